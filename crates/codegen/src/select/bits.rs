//! Shifts and rotates that are part of no larger tree, and bit counts.

use super::facts::Ext;
use super::{Context, Int};
use crate::mir::VReg;
use brisel_ir::{Intrinsic, Op, Result, Type, Value};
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
        if scale > 1
            && scale.count_ones() == 1
            && self.func.ty(index) == Type::I64
            && let shift = scale.trailing_zeros()
            && let Some(reg) = self.permute_index(index, shift).or_else(|| self.extending_shift(Op::Shl, index, shift))
        {
            return reg;
        }
        let reg = self.extended(index, Ext::SIGN);
        self.multiply_by(reg, scale)
    }

    /// A rotate by a variable amount and the `and` with `mask`, if one instruction does both.
    pub(super) fn masked_rotation(&mut self, value: Value, mask: u64) -> Option<Int> {
        let intrinsic = self.func[value].intrinsic().filter(|_| self.is_foldable(value))?;
        let (Intrinsic::Fshl | Intrinsic::Fshr, &[high, low, amount]) = (intrinsic, self.func.operands(value)) else {
            return None;
        };
        (high == low && self.func[amount].op != Op::Int).then_some(())?;
        let run =
            |bits: u32| masking(bits.into()).map(|_| [bits.leading_zeros(), bits.trailing_zeros()].map(i64::from));
        let (op, imm, ext) = match (self.func.ty(value), masking(mask), run(mask as u32), run(!mask as u32)) {
            (Type::I64, Some((Isa::Rldicl, imm)), ..) => (Isa::Rldcl, imm >> 8, Ext::ZERO),
            (Type::I64, Some((Isa::Rldicr, imm)), ..) => (Isa::Rldcr, imm >> 8, Ext::ZERO),
            (Type::I32, _, Some([above, below]), _) => (Isa::Rlwnm, pack2(above, 31 - below), Ext::ZERO),
            (Type::I32, _, _, Some([above @ 1..32, below @ 1..32])) => {
                (Isa::Rlwnm, pack2(32 - below, above - 1), Ext::empty())
            }
            _ => return None,
        };
        Some(Int { reg: self.rotate(intrinsic == Intrinsic::Fshl, high, amount, op, imm), ext })
    }

    fn rotate(&mut self, left: bool, value: Value, amount: Value, op: Isa, imm: i64) -> VReg {
        let [reg, amount] = [self.reg(value), self.reg(amount)];
        let amount = if left { amount } else { self.op(Isa::Neg, &[amount], 0) };
        self.op(op, &[reg, amount], imm)
    }

    /// A shift of `source` by a constant, if it is or absorbs a sign extension.
    fn extending_shift(&mut self, op: Op, source: Value, amount: u32) -> Option<VReg> {
        let width = self.func.ty(source).bits();
        if op == Op::Shl {
            let [word, ..] = self.fold(source, Op::SExt).filter(|_| width == 64 && self.target.cpu >= Cpu::Pwr9)?;
            let unextended = self.func.ty(word) == Type::I32 && !self.ext(word).contains(Ext::SIGN);
            let reg = unextended.then(|| self.reg(word))?;
            return Some(self.op(Isa::Extswsli, &[reg], amount.into()));
        }
        // Front ends spell the extension of a value's own low bits as a shift up and a shift down.
        let [inner, up, _] = self.fold(source, Op::Shl).filter(|_| op == Op::AShr)?;
        let up = self.func.as_int(up).filter(|&up| up < width.into())? as u32;
        if width - up == 32 && width == 64 && amount > up {
            let reg = self.reg(inner);
            return Some(self.op(Isa::Srawi, &[reg], (amount - up).into()));
        }
        let reg = (amount == up && matches!(width - up, 8 | 16 | 32)).then(|| self.reg(inner))?;
        Some(self.extend(reg.into(), width - up, Ext::SIGN))
    }

    pub(super) fn shift(&mut self, value: Value) -> Int {
        let node = &self.func[value];
        let ([source, amount, _], width) = (node.args, node.ty.bits());
        let ext = match node.op {
            Op::Shl => Ext::ZERO.only_if(width == 32),
            op => Ext::signed(op == Op::AShr),
        };
        let known = self.func.as_int(amount).map(|amount| (amount % u64::from(width)) as u32);
        if let Some(reg) = known.and_then(|amount| self.extending_shift(node.op, source, amount)) {
            return Int { reg, ext: Ext::SIGN };
        }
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

    /// `fshl` or `fshr` of 32 or 64 bits, by a variable amount.
    pub(super) fn funnel_shift(&mut self, left: bool, high: Value, low: Value, amount: Value) -> Int {
        let width = i64::from(self.func.ty(high).bits());
        if high == low {
            let (op, imm) = if width == 64 { (Isa::Rldcl, 0) } else { (Isa::Rlwnm, pack2(0, 31)) };
            return Int { reg: self.rotate(left, high, amount, op, imm), ext: Ext::ZERO };
        }
        let [high, low, amount] = [self.reg(high), self.reg(low), self.reg(amount)];
        let amount = self.field(amount, 0, width.ilog2());
        let rest = self.op(Isa::Subfic, &[amount], width);
        let (up, down) = if left { (amount, rest) } else { (rest, amount) };
        let upper = self.op(if width == 64 { Isa::Sld } else { Isa::Slw }, &[high, up], 0);
        let lower = self.op(if width == 64 { Isa::Srd } else { Isa::Srw }, &[low, down], 0);
        Int { reg: self.op(Isa::Or, &[upper, lower], 0), ext: Ext::ZERO }
    }

    /// The `bswap` or `bitreverse` `value` of `operand`.
    pub(super) fn reverse(&mut self, value: Value, operand: Value) -> Result<Int> {
        let node = &self.func[value];
        if node.ty == Type::I1 {
            return Ok(self.reg(operand).into());
        }
        if node.intrinsic() == Some(Intrinsic::Bswap)
            && let Some(reg) = self.reversed_load(operand)
        {
            return Ok(Int { reg, ext: Ext::ZERO });
        }
        self.permute(value).map_or_else(|| self.refuse(value), Ok)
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
