//! Arithmetic on whole registers, with constants folded into immediates where they fit.

use brisel_isa::{Op, pack2, pack3};

use super::graph::{Graph, Wire};
use super::{Extension, Operator};

pub(super) fn fits_i16(value: i64) -> bool {
    i16::try_from(value).is_ok()
}

/// The zeros above and below the ones of `mask`, if those form one run.
fn run(mask: u64) -> Option<(i64, i64)> {
    let (above, below) = (mask.leading_zeros(), mask.trailing_zeros());
    (above + below + mask.count_ones() == 64).then_some((above.into(), below.into()))
}

impl Graph {
    pub(super) fn operate(&mut self, operator: Operator, a: Wire, b: Wire) -> Wire {
        match (operator, self.as_constant(a), self.as_constant(b)) {
            (_, Some(a), Some(b)) => self.constant(operator.apply(a as u64, b as u64) as i64),
            (Operator::Sub, Some(0), _) => self.op(Op::Neg, &[b], 0),
            (Operator::Sub, Some(a), _) if fits_i16(a) => self.op(Op::Subfic, &[b], a),
            (Operator::Sub, Some(value), _) => {
                let (low, plain) = (i64::from(value as i16), self.on_registers(operator, a, b));
                let part = self.op(Op::Subfic, &[b], low);
                let whole = self.with_constant(Operator::Add, part, value.wrapping_sub(low));
                self.cheaper(plain, whole)
            }
            (Operator::Sub, _, Some(b)) => self.with_constant(Operator::Add, a, b.wrapping_neg()),
            (_, None, None) => self.on_registers(operator, a, b),
            (_, Some(a), _) => self.with_constant(operator, b, a),
            (_, _, Some(b)) => self.with_constant(operator, a, b),
        }
    }

    fn on_registers(&mut self, operator: Operator, a: Wire, b: Wire) -> Wire {
        self.op([Op::Add, Op::Subf, Op::And, Op::Or, Op::Xor][operator as usize], &[b, a], 0)
    }

    /// `operator` is not `Sub`.
    pub(super) fn with_constant(&mut self, operator: Operator, a: Wire, value: i64) -> Wire {
        let (low, high) = (value & 0xffff, value >> 16);
        let halves = match (operator, value) {
            _ if value as u64 == operator.identity() => return a,
            (Operator::And, 0) | (Operator::Or, -1) => return self.constant(value),
            (Operator::Xor, -1) => return self.op(Op::Nor, &[a, a], 0),
            (Operator::Add, _) => {
                let high = value.wrapping_add(0x8000) >> 16;
                fits_i16(high).then_some([(Op::Addis, high), (Op::Addi, (value as i16).into())])
            }
            (Operator::And, _) => match run(value as u64) {
                Some((above, 0)) => return self.op(Op::Rldicl, &[a], pack2(0, above)),
                Some((0, below)) => return self.op(Op::Rldicr, &[a], pack2(0, 63 - below)),
                Some((above @ 32.., below)) => return self.op(Op::Rlwinm, &[a], pack3(0, above - 32, 31 - below)),
                _ => (high >> 16 == 0 && (low == 0 || high == 0)).then_some([(Op::AndisDot, high), (Op::AndiDot, low)]),
            },
            (Operator::Or, _) => (high >> 16 == 0).then_some([(Op::Oris, high), (Op::Ori, low)]),
            _ => (high >> 16 == 0).then_some([(Op::Xoris, high), (Op::Xori, low)]),
        };
        let mut best = None;
        if let Some(halves) = halves {
            let needed = halves.into_iter().filter(|&(_, half)| half != 0);
            let folded = needed.fold(a, |wire, (op, half)| self.op(op, &[wire], half));
            if halves.iter().any(|&(_, half)| half == 0) {
                return folded;
            }
            best = Some(folded);
        }
        let constant = self.constant(value);
        let plain = self.on_registers(operator, a, constant);
        best.map_or(plain, |best| self.cheaper(best, plain))
    }

    /// A register that is zero exactly when `a` has no bit of `mask`, and whether it is known not to be negative.
    pub(super) fn gather(&mut self, a: Wire, mask: u64) -> (Wire, bool) {
        let hole = run(!mask).map(|(above, below)| (above, 64 - above - below));
        match run(mask).map(|(above, below)| (64 - below, above + below)).or(hole) {
            Some((rotation, cleared)) if mask >> 32 != 0 && cleared > 0 => {
                (self.op(Op::Rldicl, &[a], pack2(rotation % 64, cleared)), true)
            }
            _ => (self.with_constant(Operator::And, a, mask as i64), mask >> 63 == 0),
        }
    }

    /// Bit `from` of `a`, alone, at position `to`, if one instruction can do that.
    pub(super) fn move_bit(&mut self, a: Wire, from: u8, to: u32) -> Option<Wire> {
        let (from, to) = (i64::from(from), i64::from(to));
        let rotation = (to - from) & 63;
        Some(match to {
            0 => self.op(Op::Rldicl, &[a], pack2(rotation, 63)),
            63 => self.op(Op::Rldicr, &[a], pack2(rotation, 0)),
            _ if from == 0 => self.op(Op::Rldic, &[a], pack2(to, 63 - to)),
            _ if from < 32 && to < 32 => self.op(Op::Rlwinm, &[a], pack3(rotation & 31, 31 - to, 31 - to)),
            _ => return None,
        })
    }

    /// `value` where `a`, which is 0 or `unit` (1 or -1), is not zero, and otherwise zero.
    pub(super) fn scale(&mut self, a: Wire, unit: i64, value: i64) -> Option<Wire> {
        Some(match run(value as u64) {
            _ if value == unit => a,
            _ if value == -unit => self.op(Op::Neg, &[a], 0),
            Some((above, below)) if unit == -1 || value.count_ones() == 1 => {
                self.op(Op::Rldic, &[a], pack2(below, above))
            }
            _ if unit == -1 => self.with_constant(Operator::And, a, value),
            _ if fits_i16(value) => self.op(Op::Mulli, &[a], value),
            _ => return None,
        })
    }

    /// The low `width` bits of `a`, extended as `extension` says.
    pub(super) fn extend(&mut self, a: Wire, width: u8, extension: Extension) -> Wire {
        let spare = i64::from(64 - width);
        match width {
            _ if extension == Extension::ZERO => self.op(Op::Rldicl, &[a], pack2(0, spare)),
            8 => self.op(Op::Extsb, &[a], 0),
            16 => self.op(Op::Extsh, &[a], 0),
            32 => self.op(Op::Extsw, &[a], 0),
            _ => {
                let top = self.op(Op::Rldicr, &[a], pack2(spare, 63 - spare));
                self.op(Op::Sradi, &[top], spare)
            }
        }
    }
}
