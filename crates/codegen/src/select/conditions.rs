//! Conditions: as a bit of a CR field, for branches and plain selects.
//!
//! A compare is emitted again at each place that tests it, so that CR fields are live only briefly.

use super::Context;
use super::bits::masking;
use super::constants::fits_i16;
use super::facts::Ext;
use super::instructions::ZERO;
use crate::mir::VReg;
use brisel_ir::{Flags, IntPredicate, Op, Value};
use brisel_isa::{CrBit, Op as Isa};

/// Holds when a bit of a CR field equals `set`.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    pub field: VReg,
    pub bit: CrBit,
    pub set: bool,
}

impl Condition {
    /// The predicate, once `field` holds the result of a compare of the right signedness.
    pub(super) fn of(field: VReg, predicate: IntPredicate) -> Condition {
        use IntPredicate::*;
        let bit = match predicate.unsigned() {
            Eq | Ne => CrBit::Eq,
            Ult | Uge => CrBit::Lt,
            _ => CrBit::Gt,
        };
        Condition { field, bit, set: matches!(predicate.unsigned(), Eq | Ult | Ugt) }
    }

    pub(super) fn inverse(self) -> Condition {
        Condition { set: !self.set, ..self }
    }
}

/// How deep a tree of logic over conditions is followed.
pub(super) const MAX_LOGIC_DEPTH: u32 = 6;

impl Context<'_> {
    pub(super) fn is_compare(&self, value: Value) -> bool {
        matches!(self.func[value].op, Op::ICmp | Op::FCmp)
    }

    /// If `value` is a foldable `and` (true) or `or` (false) of conditions, or a select that amounts to one.
    pub(super) fn fold_logic(&self, value: Value) -> Option<(bool, Value, Value)> {
        let [a, b, c] = self.func[value].args;
        match self.func[value].op {
            Op::And => Some((true, a, b)),
            Op::Or => Some((false, a, b)),
            Op::Select if self.func.as_int(c) == Some(0) => Some((true, a, b)),
            Op::Select if self.func.as_int(b) == Some(1) => Some((false, a, c)),
            _ => None,
        }
        .filter(|_| self.is_foldable(value))
    }

    pub(super) fn condition(&mut self, value: Value) -> Condition {
        self.condition_within(value, MAX_LOGIC_DEPTH)
    }

    fn condition_within(&mut self, value: Value, depth: u32) -> Condition {
        let node = &self.func[value];
        let [a, b, _] = node.args;
        match node.op {
            Op::ICmp => return self.compare(node.int_predicate(), a, b),
            Op::FCmp => return self.compare_floats(value),
            Op::Intrinsic if node.intrinsic() == Some(brisel_ir::Intrinsic::IsFpClass) => {
                if let Some(holds) = self.class_condition(value) {
                    return holds;
                }
            }
            Op::Xor if depth > 0 && self.func.as_int(b) == Some(1) => {
                return self.condition_within(a, depth - 1).inverse();
            }
            // One test of a frozen compare sees one outcome, whatever the operands hold.
            Op::Freeze if depth > 0 && self.is_foldable(value) => return self.condition_within(a, depth - 1),
            _ => {}
        }
        if let Some((both, a, b)) = self.fold_logic(value).filter(|_| depth > 0) {
            let (a, b) = (self.condition_within(a, depth - 1), self.condition_within(b, depth - 1));
            return if both { self.both(a, b) } else { self.both(a.inverse(), b.inverse()).inverse() };
        }
        let reg = self.reg(value);
        let field = if self.ext(value).is_empty() {
            self.record_op(Isa::AndiDot, &[reg], 1)
        } else {
            self.op(Isa::Cmpwi, &[reg], 0)
        };
        Condition::of(field, IntPredicate::Ne)
    }

    fn both(&mut self, a: Condition, b: Condition) -> Condition {
        let (op, a, b) = match (a.set, b.set) {
            (true, true) => (Isa::Crand, a, b),
            (true, false) => (Isa::Crandc, a, b),
            (false, true) => (Isa::Crandc, b, a),
            (false, false) => (Isa::Crnor, a, b),
        };
        let field = self.op(op, &[a.field, b.field], 0);
        for (operand, bit) in [CrBit::Eq, a.bit, b.bit].into_iter().enumerate() {
            self.name_bit(operand, bit);
        }
        Condition { field, bit: CrBit::Eq, set: true }
    }

    fn compare_floats(&mut self, value: Value) -> Condition {
        const BITS: [CrBit; 4] = [CrBit::Eq, CrBit::Gt, CrBit::Lt, CrBit::Un];
        let node = &self.func[value];
        let compare = if self.func.ty(node.args[0]).bits() > 64 { Isa::Xscmpuqp } else { Isa::Fcmpu };
        let field = self.binary(compare, node.args[0], node.args[1]);
        let mut accepted = node.aux;
        if node.flags.contains(Flags::NNAN) && accepted.count_ones() == 2 {
            accepted ^= 8;
        }
        let lowest = |bits: u8| Condition { field, bit: BITS[bits.trailing_zeros() as usize], set: true };
        match accepted.count_ones() {
            1 => lowest(accepted),
            3 => lowest(!accepted).inverse(),
            2 => self.both(lowest(accepted).inverse(), lowest(accepted & (accepted - 1)).inverse()).inverse(),
            count => Condition { set: count == 0, ..self.both(lowest(1), lowest(2)) },
        }
    }

    pub(super) fn compare(&mut self, predicate: IntPredicate, a: Value, b: Value) -> Condition {
        if self.func[a].op == Op::Int && self.func[b].op != Op::Int {
            return self.compare(predicate.swapped(), b, a);
        }
        if predicate.is_equality() && self.func.as_int(b) == Some(0) {
            if let Some(field) = self.test_bits(a) {
                return Condition::of(field, predicate);
            }
            if let Some(holds) = self.predicate_condition(a) {
                return if predicate == IntPredicate::Ne { holds } else { holds.inverse() };
            }
        }
        Condition::of(self.compare_field(predicate, a, b), predicate)
    }

    /// Compares with the signedness of `predicate`. Unless that is an equality, every bit of the field is right.
    pub(super) fn compare_field(&mut self, predicate: IntPredicate, a: Value, b: Value) -> VReg {
        let width = self.func.ty(a).bits();
        let signed = match predicate.is_equality() {
            true if width < 32 => {
                self.ext(a) == Ext::SIGN && self.scratch.facts.attainable(self.func, b).contains(Ext::SIGN)
            }
            true => self.constant_bits(b, Ext::SIGN).is_none_or(fits_i16),
            false => predicate.is_signed(),
        };
        let wanted = Ext::signed(signed).only_if(width < 32);
        let left = self.extended(a, wanted);
        if let Some(number) = self.constant_bits(b, Ext::signed(signed)) {
            return self.compare_number(left, number, width == 64, signed, predicate.is_equality());
        }
        let right = self.extended(b, wanted);
        self.op(compare_op(width == 64, signed, false), &[left, right], 0)
    }

    /// Compares the low word of `reg`, or all of it if `wide`, with a number that is extended as `signed` says.
    pub(super) fn compare_number(&mut self, reg: VReg, number: i64, wide: bool, signed: bool, equality: bool) -> VReg {
        if if signed { fits_i16(number) } else { u16::try_from(number).is_ok() } {
            return self.op(compare_op(wide, signed, true), &[reg], number);
        }
        if equality && (!wide || u32::try_from(number).is_ok()) && self.hoisting_place().is_none() {
            let rest = self.op(Isa::Xoris, &[reg], number >> 16 & 0xffff);
            return self.op(compare_op(wide, false, true), &[rest], number & 0xffff);
        }
        let number = self.number(if wide { number } else { (number as i32).into() });
        self.op(compare_op(wide, signed, false), &[reg, number], 0)
    }

    /// A field whose "equal" bit says whether `value` is zero, if one record form can stand for it and its compare.
    fn test_bits(&mut self, value: Value) -> Option<VReg> {
        let (node, ty) = (&self.func[value], self.func.ty(value));
        let (source, mask) = match node.op {
            Op::And if self.scratch.facts.uses(value) == 1 => (node.args[0], self.func.as_int(node.args[1])),
            _ if ty.bits() < 32 && self.ext(value).is_empty() => (value, Some(ty.mask())),
            _ => return None,
        };
        let (op, imm) = match mask {
            Some(mask) if mask >> 16 == 0 => (Isa::AndiDot, mask as i64),
            Some(mask) if mask & !0xffff_0000 == 0 => (Isa::AndisDot, (mask >> 16) as i64),
            Some(mask) => masking(mask).and_then(|(op, imm)| Some((op.record()?, imm)))?,
            None => {
                let zeroed = (self.ext(source) | self.ext(node.args[1])).contains(Ext::ZERO);
                (zeroed && self.is_foldable(value)).then_some(())?;
                let inputs = [self.reg(source), self.reg(node.args[1])];
                return Some(self.record_op(Isa::AndDot, &inputs, 0));
            }
        };
        let reg = self.reg(source);
        Some(self.record_op(op, &[reg], imm))
    }

    /// `if_true` where the condition holds, and otherwise `if_false`. Either may be `ZERO`.
    pub(super) fn choose(&mut self, condition: Condition, if_true: VReg, if_false: VReg) -> VReg {
        let (if_set, if_clear) = if condition.set { (if_true, if_false) } else { (if_false, if_true) };
        let if_clear = if if_clear == ZERO { self.number(0) } else { if_clear };
        let result = self.op(Isa::Isel, &[if_set, if_clear, condition.field], 0);
        self.name_bit(3, condition.bit);
        result
    }
}

fn compare_op(wide: bool, signed: bool, immediate: bool) -> Isa {
    const OPS: [Isa; 8] =
        [Isa::Cmplw, Isa::Cmplwi, Isa::Cmpw, Isa::Cmpwi, Isa::Cmpld, Isa::Cmpldi, Isa::Cmpd, Isa::Cmpdi];
    OPS[usize::from(wide) * 4 + usize::from(signed) * 2 + usize::from(immediate)]
}
