//! Selects on an integer compare that spell out an operation which the target may have.

use super::{Rules, Select};
use brisel_ir::{Flags, IntPredicate, Intrinsic, Op, Type, Value};

/// `left predicate right ? if_true : if_false`.
#[derive(Clone, Copy)]
struct Choice {
    predicate: IntPredicate,
    left: Value,
    right: Value,
    if_true: Value,
    if_false: Value,
}

impl Choice {
    /// The four ways to write the same choice.
    fn spellings(self) -> [Choice; 4] {
        let swapped = |c: Choice| Choice { predicate: c.predicate.swapped(), left: c.right, right: c.left, ..c };
        let inverted =
            Choice { predicate: self.predicate.inverse(), if_true: self.if_false, if_false: self.if_true, ..self };
        [self, inverted, swapped(self), swapped(inverted)]
    }

    fn is_greater(self) -> bool {
        matches!(self.predicate.unsigned(), IntPredicate::Ugt | IntPredicate::Uge)
    }
}

fn extremum(signed: bool, greater: bool) -> Intrinsic {
    [[Intrinsic::UMin, Intrinsic::UMax], [Intrinsic::SMin, Intrinsic::SMax]][usize::from(signed)][usize::from(greater)]
}

impl Rules<'_> {
    pub(super) fn integer_idiom(&mut self, select: Select) -> Option<Value> {
        let [left, right] = self.as_binary(select.condition, Op::ICmp)?;
        let (ty, lane) = (select.ty, select.ty.scalar());
        if !lane.is_int() || !(2..=64).contains(&lane.bits()) || ty.is_scalable() || self.node(left).ty != ty {
            return None;
        }
        let (predicate, Select { if_true, if_false, .. }) = (self.node(select.condition).int_predicate(), select);
        let prices = self.costs.of(ty);
        // What the compare and the select cost, and with them each operation that the idiom makes unnecessary.
        let affords = |price: Option<u32>, saved: u32| price.is_some_and(|price| price <= 1 + prices.select + saved);
        Choice { predicate, left, right, if_true, if_false }.spellings().into_iter().find_map(|choice| {
            if predicate.is_equality() {
                return self.guarded_count(ty, choice);
            }
            (affords(prices.min_max, 0).then(|| self.min_max(ty, choice)).flatten())
                .or_else(|| affords(prices.absolute, 1).then(|| self.absolute(ty, choice))?)
                .or_else(|| affords(prices.saturating, 1).then(|| self.saturating(ty, choice))?)
                .or_else(|| affords(prices.min_max.map(|price| 2 * price), 0).then(|| self.distance(ty, choice))?)
        })
    }

    /// Whether the test is the same with `bound` for its right operand, except where the left one equals `bound`.
    fn switches_at(&self, ty: Type, choice: Choice, bound: u64) -> bool {
        use IntPredicate::*;
        let Some(right) = self.as_splat(choice.right) else { return false };
        let number =
            |bits| if choice.predicate.is_signed() { i128::from(ty.scalar().sign_extend(bits)) } else { bits.into() };
        let step = if matches!(choice.predicate.unsigned(), Ugt | Ule) { 1 } else { -1 };
        right == bound || number(right) + step == number(bound)
    }

    fn min_max(&mut self, ty: Type, choice: Choice) -> Option<Value> {
        let Choice { predicate, left, right, if_true, if_false } = choice;
        let bound = self.as_splat(if_false).filter(|&bound| self.switches_at(ty, choice, bound));
        if if_true != left || if_false != right && bound.is_none() {
            return None;
        }
        let other = bound.map_or(right, |bound| self.splat(ty, bound));
        Some(self.b.intrinsic(extremum(predicate.is_signed(), choice.is_greater()), ty, &[left, other]))
    }

    fn is_negation(&self, value: Value, of: Value) -> bool {
        self.as_binary(value, Op::Sub).is_some_and(|[zero, operand]| operand == of && self.as_splat(zero) == Some(0))
    }

    fn absolute(&mut self, ty: Type, choice: Choice) -> Option<Value> {
        let Choice { predicate, left, if_true, if_false, .. } = choice;
        if !predicate.is_signed()
            || if_false != left
            || !self.is_negation(if_true, left)
            || !self.switches_at(ty, choice, 0)
        {
            return None;
        }
        // The lowest number is poison only if the select chose a negation that was.
        let is_poison = !choice.is_greater() && self.node(if_true).flags.contains(Flags::NSW);
        let flag = self.b.int(Type::I1, is_poison.into());
        let (magnitude, zero) = (self.b.intrinsic(Intrinsic::Abs, ty, &[left, flag]), self.splat(ty, 0));
        Some(if choice.is_greater() { self.b.binary(Op::Sub, zero, magnitude) } else { magnitude })
    }

    /// `a > b ? a - b : 0` and `a > a + b ? -1 : a + b`.
    fn saturating(&mut self, ty: Type, choice: Choice) -> Option<Value> {
        let Choice { predicate, left, right, if_true, if_false } = choice;
        if !choice.is_greater() || predicate.is_signed() {
            return None;
        }
        if self.as_binary(if_true, Op::Sub) == Some([left, right]) && self.as_splat(if_false) == Some(0) {
            return Some(self.b.intrinsic(Intrinsic::USubSat, ty, &[left, right]));
        }
        let addends = self.as_binary(right, Op::Add).filter(|addends| addends.contains(&left))?;
        let saturates =
            predicate == IntPredicate::Ugt && if_false == right && self.as_splat(if_true) == Some(ty.scalar().mask());
        saturates.then(|| self.b.intrinsic(Intrinsic::UAddSat, ty, &addends))
    }

    /// `a > b ? a - b : b - a` is the greater less the lesser.
    fn distance(&mut self, ty: Type, choice: Choice) -> Option<Value> {
        let Choice { predicate, left, right, if_true, if_false } = choice;
        let differences = [if_true, if_false].map(|arm| self.as_binary(arm, Op::Sub));
        if differences != [Some([left, right]), Some([right, left])] || !choice.is_greater() {
            return None;
        }
        if !self.has_one_use(if_true) || !self.has_one_use(if_false) {
            return None;
        }
        let [greater, lesser] =
            [true, false].map(|greater| self.b.intrinsic(extremum(predicate.is_signed(), greater), ty, &[left, right]));
        Some(self.b.binary(Op::Sub, greater, lesser))
    }

    /// `x == 0 ? width : ctlz(x)` needs no guard once the count is defined for zero.
    fn guarded_count(&mut self, ty: Type, choice: Choice) -> Option<Value> {
        let Choice { predicate, left, right, if_true, if_false } = choice;
        let count =
            self.node(if_false).intrinsic().filter(|count| matches!(count, Intrinsic::Ctlz | Intrinsic::Cttz))?;
        let guards = predicate == IntPredicate::Eq
            && self.b.func.operands(if_false)[0] == left
            && self.as_splat(right) == Some(0);
        (guards && self.as_splat(if_true) == Some(ty.scalar_bits().into())).then(|| {
            let zero_is_poison = self.b.int(Type::I1, 0);
            self.b.intrinsic(count, ty, &[left, zero_is_poison])
        })
    }

    /// `-min(x, -x)` is `max(x, -x)`, and the reverse.
    pub(super) fn negated_extremum(&mut self, value: Value) -> Option<Value> {
        use Intrinsic::*;
        let [_, inner] = self.as_binary(value, Op::Sub).filter(|&[_, inner]| self.is_negation(value, inner))?;
        let opposite = match self.node(inner).intrinsic()? {
            found @ (SMin | SMax | UMin | UMax) => extremum(matches!(found, SMin | SMax), matches!(found, SMin | UMin)),
            _ => return None,
        };
        let (ty, &[a, b]) = (self.node(value).ty, self.b.func.operands(inner)) else { return None };
        let applies = (self.is_negation(a, b) || self.is_negation(b, a)) && self.costs.of(ty).min_max.is_some();
        (applies && self.has_one_use(inner)).then(|| self.b.intrinsic(opposite, ty, &[a, b]))
    }
}
