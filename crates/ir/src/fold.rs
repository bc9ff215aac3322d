//! Folding integer operations on constants of at most 64 bits, which are held zero-extended.

use crate::{Function, IntPredicate, Op, Type, Value};

impl Op {
    /// This binary operation on two integers of type `ty`. `None` where it is undefined or shifts too far.
    pub fn evaluate(self, ty: Type, a: u64, b: u64) -> Option<u64> {
        let (x, y) = (ty.sign_extend(a), ty.sign_extend(b));
        let amount = (b < ty.bits().into()).then_some(b);
        let divisor = || (y != 0 && (y != -1 || a != 1 << (ty.bits() - 1))).then_some(y);
        let bits = match self {
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b)?,
            Op::URem => a.checked_rem(b)?,
            Op::SDiv => (x / divisor()?) as u64,
            Op::SRem => (x % divisor()?) as u64,
            Op::Shl => a << amount?,
            Op::LShr => a >> amount?,
            Op::AShr => (x >> amount?) as u64,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            _ => return None,
        };
        Some(bits & ty.mask())
    }

    /// This truncation or extension of an integer of type `from`.
    pub fn evaluate_cast(self, from: Type, bits: u64, to: Type) -> Option<u64> {
        match self {
            _ if to.bits() > 64 => None,
            Op::Trunc | Op::ZExt => Some(bits & to.mask()),
            Op::SExt => Some(from.sign_extend(bits) as u64 & to.mask()),
            _ => None,
        }
    }
}

impl IntPredicate {
    /// Whether this holds of two integers of type `ty`.
    pub fn holds(self, ty: Type, a: u64, b: u64) -> bool {
        let order = if self.is_signed() { ty.sign_extend(a).cmp(&ty.sign_extend(b)) } else { a.cmp(&b) };
        match self.unsigned() {
            IntPredicate::Eq => order.is_eq(),
            IntPredicate::Ne => order.is_ne(),
            IntPredicate::Ugt => order.is_gt(),
            IntPredicate::Uge => order.is_ge(),
            IntPredicate::Ult => order.is_lt(),
            _ => order.is_le(),
        }
    }
}

impl Function {
    /// The value of an integer that at most `depth` levels of instructions compute from constants.
    pub fn evaluate(&self, value: Value, depth: u32) -> Option<u64> {
        let node = &self[value];
        let operand = |index: usize| self.evaluate(node.args[index], depth.checked_sub(1)?);
        match node.op {
            Op::Int => Some(node.bits()),
            Op::ICmp => Some(node.int_predicate().holds(self.ty(node.args[0]), operand(0)?, operand(1)?).into()),
            op if op.is_cast() => op.evaluate_cast(self.ty(node.args[0]), operand(0)?, node.ty),
            op if op.is_binary() => op.evaluate(node.ty, operand(0)?, operand(1)?),
            _ => None,
        }
    }
}
