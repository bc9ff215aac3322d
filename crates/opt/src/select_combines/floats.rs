//! Minimum and maximum of floats, and arithmetic on float constants.

use super::{Rules, Select};
use brisel_ir::{Flags, FloatPredicate, Intrinsic, Node, Op, Type, Value};

/// The number that a `float` or `double` holds.
fn number(ty: Type, bits: u64) -> Option<f64> {
    match ty {
        Type::F32 => Some(f32::from_bits(bits as u32).into()),
        Type::F64 => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// The operation on two constants. NaNs and subnormal numbers, whose treatment a target or a mode may change, are left alone.
pub(super) fn evaluate(node: &Node, a: u64, b: u64) -> Option<u64> {
    let ty = node.ty.scalar();
    let plain = |bits| {
        let smallest = if ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        number(ty, bits).filter(|&number| number == 0.0 || number.abs() >= smallest)
    };
    let (a, b) = (plain(a)?, plain(b)?);
    let result = match (node.op, node.intrinsic()) {
        (Op::FAdd, _) => a + b,
        (Op::FSub, _) => a - b,
        (Op::FMul, _) => a * b,
        (Op::FDiv, _) => a / b,
        (Op::FRem, _) => a % b,
        (_, Some(Intrinsic::MinNum | Intrinsic::Minimum)) => std::cmp::min_by(a, b, f64::total_cmp),
        (_, Some(Intrinsic::MaxNum | Intrinsic::Maximum)) => std::cmp::max_by(a, b, f64::total_cmp),
        _ => return None,
    };
    // A double has more than twice a float's precision, so rounding twice gives what rounding once would.
    let bits = if ty == Type::F32 { (result as f32).to_bits().into() } else { result.to_bits() };
    plain(bits).map(|_| bits)
}

impl Rules<'_> {
    fn is_constant_where(&self, value: Value, holds: impl Fn(f64) -> bool) -> bool {
        let ty = self.node(value).ty.scalar();
        self.as_splat(value).and_then(|bits| number(ty, bits)).is_some_and(holds)
    }

    fn is_never_nan(&self, value: Value) -> bool {
        let node = self.node(value);
        matches!(node.op, Op::SiToFp | Op::UiToFp)
            || node.flags.contains(Flags::NNAN)
            || self.is_constant_where(value, |number| !number.is_nan())
    }

    pub(super) fn float_extremum(&mut self, select: Select) -> Option<Value> {
        use FloatPredicate::*;
        let [a, b] = self.as_binary(select.condition, Op::FCmp)?;
        let (test, Select { ty, if_true, if_false, .. }) = (self.node(select.condition), select);
        let predicate = match (if_true, if_false) {
            arms if arms == (a, b) => test.float_predicate(),
            arms if arms == (b, a) => test.float_predicate().swapped(),
            _ => return None,
        };
        let (greater, if_unordered, other) = match predicate {
            Ogt | Oge | Olt | Ole => (matches!(predicate, Ogt | Oge), if_false, if_true),
            Ugt | Uge | Ult | Ule => (matches!(predicate, Ugt | Uge), if_true, if_false),
            _ => return None,
        };
        // A compare cannot tell the two zeros apart, and these operations can.
        let flags = self.node(select.value).flags & Flags::NSZ;
        let is_nonzero = |value| self.is_constant_where(value, |number| number.abs() >= f32::MIN_POSITIVE.into());
        if flags.is_empty() && !is_nonzero(a) && !is_nonzero(b) {
            return None;
        }
        let is_number = |value| test.flags.contains(Flags::NNAN) || self.is_never_nan(value);
        let prices = self.costs.of(ty);
        let ways = [
            (is_number(if_unordered), prices.min_max, [Intrinsic::MinNum, Intrinsic::MaxNum]),
            (is_number(other), prices.nan_min_max, [Intrinsic::Minimum, Intrinsic::Maximum]),
        ];
        let affordable = |price: Option<u32>| price.is_some_and(|price| price <= 1 + prices.select);
        let (.., intrinsics) = ways.into_iter().find(|&(applies, price, _)| applies && affordable(price))?;
        let extremum = self.b.intrinsic(intrinsics[usize::from(greater)], ty, &[a, b]);
        self.b.func[extremum].flags = flags;
        Some(extremum)
    }
}
