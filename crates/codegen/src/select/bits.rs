//! Shifts, masks, rotates, byte swaps, bit reversals and bit counts.

use super::facts::Ext;
use super::{Context, Int};
use crate::mir::VReg;
use brisel_ir::{Flags, Op, Type, Value};
use brisel_isa::{Cpu, Op as Isa, pack2, pack3};

/// The one instruction that keeps just the bits of `mask`, if there is one that leaves CR alone.
pub(super) fn masking(mask: u64) -> Option<(Isa, i64)> {
    let (leading, trailing) = (i64::from(mask.leading_zeros()), i64::from(mask.trailing_zeros()));
    match (leading + trailing + i64::from(mask.count_ones()) == 64, leading, trailing) {
        (true, _, 0) => Some((Isa::Rldicl, pack2(0, leading))),
        (true, 0, _) => Some((Isa::Rldicr, pack2(0, 63 - trailing))),
        (true, 32.., _) => Some((Isa::Rlwinm, pack3(0, leading - 32, 31 - trailing))),
        _ => None,
    }
}

impl Context<'_> {
    pub(super) fn shift_left(&mut self, reg: VReg, amount: u32) -> VReg {
        if amount == 0 { reg } else { self.op(Isa::Rldicr, &[reg], pack2(amount.into(), 63 - i64::from(amount))) }
    }

    /// The `width` bits of `reg` from bit `low` up, zero-extended.
    pub(super) fn field(&mut self, reg: VReg, low: u32, width: u32) -> VReg {
        self.op(Isa::Rldicl, &[reg], pack2(i64::from(64 - low) % 64, i64::from(64 - width)))
    }

    /// An index, sign-extended and multiplied by `scale`.
    pub(super) fn scaled(&mut self, index: Value, scale: i64) -> VReg {
        let (node, shift) = (&self.func[index], scale.trailing_zeros());
        if scale > 1 && scale.count_ones() == 1 && shift <= 32 && node.ty == Type::I64 {
            let source = node.args[0];
            let accepted = if node.flags.contains(Flags::NNEG) { Ext::BOTH } else { Ext::ZERO };
            if node.op == Op::ZExt && !self.ext(source).intersects(accepted) && self.is_foldable(index) {
                let (reg, width) = (self.reg(source), self.func.ty(source).bits());
                return self.op(Isa::Rldic, &[reg], pack2(shift.into(), (64 - width - shift).into()));
            }
        }
        let reg = self.extended(index, Ext::SIGN);
        self.multiply_by(reg, scale)
    }

    /// An `and` with a constant.
    pub(super) fn mask(&mut self, value: Value, mask: u64) -> Int {
        let (reg, ty) = (self.reg(value), self.func.ty(value));
        let zeroed = |reg| Int { reg, ext: Ext::ZERO };
        if let Some((op, imm)) = masking(mask) {
            return zeroed(self.op(op, &[reg], imm));
        }
        if mask >> 16 == 0 {
            return zeroed(self.op(Isa::AndiDot, &[reg], mask as i64));
        }
        if mask & !0xffff_0000 == 0 {
            return zeroed(self.op(Isa::AndisDot, &[reg], (mask >> 16) as i64));
        }
        if let (Type::I32, Some((Isa::Rlwinm, _))) = (ty, masking(u64::from(!mask as u32))) {
            let hole = !mask as u32;
            let wrapping = pack3(0, (32 - hole.trailing_zeros()).into(), (hole.leading_zeros() - 1).into());
            return self.op(Isa::Rlwinm, &[reg], wrapping).into();
        }
        let mask = self.number(mask as i64);
        zeroed(self.op(Isa::And, &[reg, mask], 0))
    }

    pub(super) fn shift(&mut self, value: Value) -> Int {
        let node = &self.func[value];
        let ([source, amount, _], width) = (node.args, node.ty.bits());
        let ext = match node.op {
            Op::Shl => Ext::ZERO.only_if(width == 32),
            op => Ext::signed(op == Op::AShr),
        };
        let known = self.func.as_int(amount).map(|amount| (amount % u64::from(width)) as u32);
        let needs_extension = width < 32 && (node.op == Op::AShr || node.op == Op::LShr && known.is_none());
        let reg = self.extended(source, ext.only_if(needs_extension));
        let reg = match (node.op, known) {
            (Op::Shl, Some(n)) if width == 32 => self.op(Isa::Rlwinm, &[reg], pack3(n.into(), 0, (31 - n).into())),
            (Op::Shl, Some(n)) => self.shift_left(reg, n),
            (Op::LShr, Some(n)) => self.field(reg, n, width - n),
            (_, Some(n)) => self.op(if width == 64 { Isa::Sradi } else { Isa::Srawi }, &[reg], n.into()),
            (op, None) => {
                let ops = if width == 64 { [Isa::Sld, Isa::Srd, Isa::Srad] } else { [Isa::Slw, Isa::Srw, Isa::Sraw] };
                let amount = self.extended(amount, Ext::ZERO.only_if(width == 1));
                self.op(ops[op as usize - Op::Shl as usize], &[reg, amount], 0)
            }
        };
        Int { reg, ext }
    }

    /// `fshl` or `fshr` of 32 or 64 bits.
    pub(super) fn funnel_shift(&mut self, left: bool, high: Value, low: Value, amount: Value) -> Int {
        let width = i64::from(self.func.ty(high).bits());
        let [high_reg, low_reg] = [self.reg(high), self.reg(low)];
        let rotation = |n| if width == 64 { pack2(n, 0) } else { pack3(n, 0, 31) };
        if let Some(n) = self.func.as_int(amount).map(|n| (n % width as u64) as i64) {
            if n == 0 {
                return (if left { high_reg } else { low_reg }).into();
            }
            let n = if left { n } else { width - n };
            let mut reg = self.op(if width == 64 { Isa::Rldicl } else { Isa::Rlwinm }, &[low_reg], rotation(n));
            if high != low {
                let (op, imm) =
                    if width == 64 { (Isa::Rldimi, pack2(n, 0)) } else { (Isa::Rlwimi, pack3(n, 0, 31 - n)) };
                reg = self.op(op, &[reg, high_reg], imm);
            }
            return Int { reg, ext: Ext::ZERO };
        }
        let amount = self.reg(amount);
        let reg = if high == low {
            let amount = if left { amount } else { self.op(Isa::Neg, &[amount], 0) };
            let (op, imm) = if width == 64 { (Isa::Rldcl, 0) } else { (Isa::Rlwnm, pack2(0, 31)) };
            self.op(op, &[high_reg, amount], imm)
        } else {
            let amount = self.field(amount, 0, width.ilog2());
            let rest = self.op(Isa::Subfic, &[amount], width);
            let (up, down) = if left { (amount, rest) } else { (rest, amount) };
            let upper = self.op(if width == 64 { Isa::Sld } else { Isa::Slw }, &[high_reg, up], 0);
            let lower = self.op(if width == 64 { Isa::Srd } else { Isa::Srw }, &[low_reg, down], 0);
            self.op(Isa::Or, &[upper, lower], 0)
        };
        Int { reg, ext: Ext::ZERO }
    }

    pub(super) fn byte_swap(&mut self, value: Value) -> Int {
        let reg = self.reversed_load(value).unwrap_or_else(|| {
            let reg = self.reg(value);
            self.swap_bytes(reg, self.func.ty(value).bits())
        });
        Int { reg, ext: Ext::ZERO }
    }

    fn swap_bytes(&mut self, reg: VReg, width: u32) -> VReg {
        match width {
            64 if self.target.cpu >= Cpu::Pwr10 => self.op(Isa::Brd, &[reg], 0),
            64 => {
                let high = self.field(reg, 32, 32);
                let halves = [self.swap_bytes(high, 32), self.swap_bytes(reg, 32)];
                self.op(Isa::Rldimi, &halves, pack2(32, 0))
            }
            32 => {
                let odd = self.op(Isa::Rlwinm, &[reg], pack3(8, 0, 31));
                let three = self.op(Isa::Rlwimi, &[odd, reg], pack3(24, 0, 7));
                self.op(Isa::Rlwimi, &[three, reg], pack3(24, 16, 23))
            }
            _ => {
                let high = self.field(reg, 8, width - 8);
                self.op(Isa::Rlwimi, &[high, reg], pack3(8, 16, 23))
            }
        }
    }

    pub(super) fn bit_reverse(&mut self, value: Value) -> Int {
        let (mut reg, width) = (self.reg(value), self.func.ty(value).bits());
        if width == 1 {
            return reg.into();
        }
        for distance in [1, 2, 4] {
            let mask = self.number((u64::MAX / (1 << distance | 1)) as i64);
            let (down, kept) = (self.field(reg, distance, 64 - distance), self.op(Isa::And, &[reg, mask], 0));
            let halves = [self.op(Isa::And, &[down, mask], 0), self.shift_left(kept, distance)];
            reg = self.op(Isa::Or, &halves, 0);
        }
        if width == 8 { reg.into() } else { Int { reg: self.swap_bytes(reg, width), ext: Ext::ZERO } }
    }

    pub(super) fn leading_zeros(&mut self, value: Value) -> VReg {
        let width = i64::from(self.func.ty(value).bits());
        let reg = self.extended(value, Ext::ZERO.only_if(width < 32));
        let count = self.op(if width == 64 { Isa::Cntlzd } else { Isa::Cntlzw }, &[reg], 0);
        self.add_number(count, width.min(32) - 32)
    }

    pub(super) fn trailing_zeros(&mut self, value: Value, zero_is_poison: bool) -> VReg {
        let (mut reg, width) = (self.reg(value), self.func.ty(value).bits());
        if width < 32 && !zero_is_poison {
            reg = if width == 16 { self.op(Isa::Oris, &[reg], 1) } else { self.op(Isa::Ori, &[reg], 1 << width) };
        }
        if self.target.cpu >= Cpu::Pwr9 {
            return self.op(if width == 64 { Isa::Cnttzd } else { Isa::Cnttzw }, &[reg], 0);
        }
        let less = self.op(Isa::Addi, &[reg], -1);
        let mut below = self.op(Isa::Andc, &[less, reg], 0);
        if width == 32 && !zero_is_poison {
            below = self.field(below, 0, 32);
        }
        self.op(Isa::Popcntd, &[below], 0)
    }
}
