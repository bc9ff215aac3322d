//! Rules that look only at how a select is put together.

use super::{Rules, Select};
use brisel_ir::{Flags, IntPredicate, Op, Type, Value};

impl Rules<'_> {
    pub(super) fn trivial(&mut self, select: Select) -> Option<Value> {
        let Select { condition, if_true, if_false, .. } = select;
        let [test, a, b] = [condition, if_true, if_false].map(|value| self.node(value));
        // Operations of fixed arity hold their operands in the node. Two freezes of one value may differ.
        let is_repeat = (a.op.is_binary() || a.op.is_cast() || a.op == Op::ICmp) && a == b;
        match self.as_splat(condition) {
            Some(truth) => Some(if truth != 0 { if_true } else { if_false }),
            _ if matches!(test.op, Op::Undef | Op::Poison) || a.op == Op::Poison => Some(if_false),
            _ if if_true == if_false || is_repeat || b.op == Op::Poison => Some(if_true),
            _ => None,
        }
    }

    /// Removes a negation of the condition, and what the condition decides in an arm.
    pub(super) fn restructure(&mut self, select: Select) -> Option<Value> {
        let Select { condition, if_true, if_false, .. } = select;
        if let Some([inner, ones]) = self.as_binary(condition, Op::Xor)
            && self.as_splat(ones) == Some(1)
        {
            return Some(self.reselect(select, inner, [if_false, if_true], true));
        }
        let arms = [(if_true, if_false, true), (if_false, if_true, false)];
        let decided = arms.map(|(arm, other, holds)| self.decided_arm(select, arm, other, holds));
        if decided != [if_true, if_false] {
            return Some(self.reselect(select, condition, decided, false));
        }
        arms.into_iter().find_map(|(arm, other, holds)| self.merge_nested(select, self.as_select(arm)?, other, holds))
    }

    /// What `arm` is, given that the condition `holds` or does not.
    fn decided_arm(&mut self, select: Select, arm: Value, other: Value, holds: bool) -> Value {
        let test = self.node(select.condition);
        if let Some(inner) = self.as_select(arm).filter(|inner| inner.condition == select.condition) {
            return if holds { inner.if_true } else { inner.if_false };
        }
        if arm == select.condition && !select.ty.is_scalable() {
            return self.splat(select.ty, holds.into());
        }
        // Only a select of two constants gains from loading one.
        let equality = if holds { IntPredicate::Eq } else { IntPredicate::Ne };
        let is_known = test.op == Op::ICmp && test.int_predicate() == equality && test.args[0] == arm;
        let both_constant = || [test.args[1], other].iter().all(|&value| self.node(value).op == Op::Int);
        if is_known && select.ty.is_int() && both_constant() && self.costs.of(select.ty).constant_select.is_none() {
            return test.args[1];
        }
        arm
    }

    /// `c ? (d ? a : b) : b` is `c && d ? a : b`, and likewise for the other arms.
    fn merge_nested(&mut self, outer: Select, inner: Select, shared: Value, in_true_arm: bool) -> Option<Value> {
        let ty = self.node(outer.condition).ty;
        let (kept, taken) = if in_true_arm { (inner.if_false, inner.if_true) } else { (inner.if_true, inner.if_false) };
        let is_cheaper = self.costs.of(outer.ty).select > 1 || self.costs.prefers_logic;
        if kept != shared || !is_cheaper || ty != self.node(inner.condition).ty || ty.is_scalable() {
            return None;
        }
        if outer.ty.scalar() == Type::I1 || !self.has_one_use(inner.value) {
            return None;
        }
        let order = |variable, fixed| if in_true_arm { (variable, fixed) } else { (fixed, variable) };
        let joined = if self.costs.prefers_logic {
            let frozen = self.b.freeze(inner.condition);
            self.b.binary(if in_true_arm { Op::And } else { Op::Or }, outer.condition, frozen)
        } else {
            let (a, b) = order(inner.condition, self.splat(ty, (!in_true_arm).into()));
            self.b.select(outer.condition, a, b)
        };
        let (a, b) = order(taken, shared);
        Some(self.b.select(joined, a, b))
    }

    /// Turns a select of conditions into logic. The arm is frozen, since logic does not hide poison.
    pub(super) fn of_conditions(&mut self, select: Select) -> Option<Value> {
        if !self.costs.prefers_logic || select.ty != self.node(select.condition).ty {
            return None;
        }
        let (op, inverted, other) = match (self.as_splat(select.if_true), self.as_splat(select.if_false)) {
            (Some(1), _) => (Op::Or, false, select.if_false),
            (_, Some(0)) => (Op::And, false, select.if_true),
            (_, Some(_)) => (Op::Or, true, select.if_true),
            (Some(_), _) => (Op::And, true, select.if_false),
            _ => return None,
        };
        let condition = if inverted { self.not(select.condition) } else { select.condition };
        let frozen = self.b.freeze(other);
        Some(self.b.binary(op, condition, frozen))
    }

    /// `c ? x op y : x op z` is `x op (c ? y : z)`.
    pub(super) fn common_operation(&mut self, select: Select) -> Option<Value> {
        let (a, b) = (self.node(select.if_true), self.node(select.if_false));
        // A poison condition must not reach a divisor.
        if a.op != b.op || !a.op.is_binary() || matches!(a.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem) {
            return None;
        }
        let places = [(0, 0), (1, 1), (0, 1), (1, 0)];
        let mut places = places.into_iter().filter(|(left, right)| left == right || a.op.is_commutative());
        let (left, right) = places.find(|&(left, right)| a.args[left] == b.args[right])?;
        let different = [a.args[1 - left], b.args[1 - right]];
        // An immediate costs nothing where it is.
        let has_immediate = select.ty.is_int() && different.iter().any(|&value| self.node(value).op == Op::Int);
        if has_immediate || !self.has_one_use(select.if_true) || !self.has_one_use(select.if_false) {
            return None;
        }
        let mut merged = a.with_flags((a.flags & b.flags) - Flags::ANNOTATED);
        merged.args[1 - left] = self.select_like(select, select.condition, different, false);
        Some(self.b.push(merged))
    }
}
