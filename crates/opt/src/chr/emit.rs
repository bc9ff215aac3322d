//! Computes a [conjunction](super::conjunction) as one condition.
//!
//! Terms are joined either as conditions or as 64-bit words that must be zero or must not be negative. Words need no
//! condition registers, and llc does not split them into a branch for each term again. A check that an earlier one guarded may
//! be poison, so each term is frozen before it meets another.

use brisel_ir::{Builder, FloatPredicate, IntPredicate, Op, Type, Value};

/// What must hold, of values that are available where it is computed.
#[derive(Clone, Copy, Debug)]
pub enum Demand {
    Bits { value: Value, mask: u64, expected: u64 },
    Compare(IntPredicate, Value, Value),
    FloatCompare(FloatPredicate, Value, Value),
    Is(Value, bool),
}

enum Word {
    Zero(Value),
    NotNegative(Value),
}

/// The condition that all the demands are met. It is never poison.
pub fn all_of(b: &mut Builder, demands: &[Demand], in_words: bool) -> Value {
    if let [only] = demands {
        let condition = only.condition(b);
        return b.freeze(condition);
    }
    if !in_words {
        let conditions = demands.iter().map(|demand| demand.condition(b)).collect();
        let all = join(b, Op::And, conditions);
        // Back ends make a branch for each operand of a bare `and`.
        return b.freeze(all);
    }
    let (mut zeros, mut signs) = (Vec::new(), Vec::new());
    for demand in demands {
        match demand.word(b) {
            Word::Zero(word) => zeros.push(word),
            Word::NotNegative(word) => signs.push(word),
        }
    }
    if !signs.is_empty() {
        let sign = join(b, Op::Or, signs);
        if zeros.is_empty() {
            return b.icmp_int(IntPredicate::Sge, sign, 0);
        }
        zeros.push(b.binary_int(Op::LShr, sign, 63));
    }
    let any = join(b, Op::Or, zeros);
    b.icmp_int(IntPredicate::Eq, any, 0)
}

/// Freezes the values and joins them in a balanced tree, which has the shortest path.
pub fn join(b: &mut Builder, op: Op, mut values: Vec<Value>) -> Value {
    values.iter_mut().for_each(|value| *value = b.freeze(*value));
    while values.len() > 1 {
        let join = |pair: &[Value]| if let [x, y] = *pair { b.binary(op, x, y) } else { pair[0] };
        values = values.chunks(2).map(join).collect();
    }
    values[0]
}

impl Demand {
    fn condition(self, b: &mut Builder) -> Value {
        match self {
            Demand::Bits { value, mask, expected } => compare_bits(b, value, mask, expected),
            Demand::Compare(predicate, left, right) => b.icmp(predicate, left, right),
            Demand::FloatCompare(predicate, left, right) => b.fcmp(predicate, left, right),
            Demand::Is(condition, true) => condition,
            Demand::Is(condition, false) => b.binary_int(Op::Xor, condition, 1),
        }
    }

    fn word(self, b: &mut Builder) -> Word {
        use IntPredicate::*;
        let fits = |b: &Builder, value, bits| b.func.ty(value).is_int() && b.func.ty(value).bits() <= bits;
        let failed = match self {
            Demand::Bits { value, mask, expected } => {
                let all = b.func.ty(value).mask();
                if expected == 0 && mask == all ^ all >> 1 {
                    return Word::NotNegative(b.cast(Op::SExt, value, Type::I64));
                }
                let wrong = if expected == 0 { value } else { b.binary_int(Op::Xor, value, expected) };
                if mask == all { wrong } else { b.binary_int(Op::And, wrong, mask) }
            }
            Demand::Compare(Eq, left, right) if fits(b, left, 64) => differences(b, left, right),
            Demand::Compare(Ne, left, right) if fits(b, left, 32) => {
                let different = differences(b, left, right);
                let different = b.cast(Op::ZExt, different, Type::I64);
                return Word::NotNegative(b.binary_int(Op::Add, different, u64::MAX));
            }
            Demand::Compare(predicate, left, right) if fits(b, left, 32) => {
                return Word::NotNegative(margin(b, predicate, left, right));
            }
            Demand::Compare(predicate, left, right) => b.icmp(predicate.inverse(), left, right),
            Demand::FloatCompare(predicate, left, right) => b.fcmp(predicate.inverse(), left, right),
            Demand::Is(condition, holds) => Demand::Is(condition, !holds).condition(b),
        };
        Word::Zero(b.cast(Op::ZExt, failed, Type::I64))
    }
}

fn differences(b: &mut Builder, left: Value, right: Value) -> Value {
    if b.func.as_int(right) == Some(0) { left } else { b.binary(Op::Xor, left, right) }
}

/// By how much an ordered compare of narrow integers holds. It is negative if it does not.
fn margin(b: &mut Builder, predicate: IntPredicate, left: Value, right: Value) -> Value {
    use IntPredicate::*;
    let is_signed = matches!(predicate, Slt | Sle | Sgt | Sge);
    let (is_less, gap) =
        (matches!(predicate, Ult | Ule | Slt | Sle), matches!(predicate, Ult | Ugt | Slt | Sgt).into());
    let extension = if is_signed { Op::SExt } else { Op::ZExt };
    let bound = if is_signed { b.func.as_signed(right).map(|bound| bound as u64) } else { b.func.as_int(right) };
    let left = b.cast(extension, left, Type::I64);
    let right = match bound {
        Some(bound) => b.int(Type::I64, if is_less { bound.wrapping_sub(gap) } else { bound.wrapping_add(gap) }),
        None => b.cast(extension, right, Type::I64),
    };
    let difference = if is_less { b.binary(Op::Sub, right, left) } else { b.binary(Op::Sub, left, right) };
    if bound.is_none() && gap == 1 { b.binary_int(Op::Add, difference, u64::MAX) } else { difference }
}

fn compare_bits(b: &mut Builder, value: Value, mask: u64, expected: u64) -> Value {
    let all = b.func.ty(value).mask();
    if mask == all {
        b.icmp_int(IntPredicate::Eq, value, expected)
    } else if mask == all ^ all >> 1 {
        b.icmp_int(if expected == 0 { IntPredicate::Sge } else { IntPredicate::Slt }, value, 0)
    } else if expected == 0 && mask != 0 && (all - mask + 1).is_power_of_two() {
        b.icmp_int(IntPredicate::Ult, value, all - mask + 1)
    } else {
        let bits = b.binary_int(Op::And, value, mask);
        let is_set = mask.is_power_of_two() && expected == mask;
        if is_set { b.icmp_int(IntPredicate::Ne, bits, 0) } else { b.icmp_int(IntPredicate::Eq, bits, expected) }
    }
}
