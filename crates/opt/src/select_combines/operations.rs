//! Moves an operation or a cast into the arms of the select that it consumes.

use super::constants::Lanes;
use super::{Rules, Select, floats};
use brisel_ir::{Flags, Intrinsic, Node, Op, Type, Value};

/// The operation on one lane of two constants. `None` where it is undefined or shifts too far; where it merely breaks the
/// promise of a flag, any value will do.
fn evaluate(node: &Node, a: u64, b: u64) -> Option<u64> {
    let ty = node.ty.scalar();
    if !ty.is_int() {
        return floats::evaluate(node, a, b);
    }
    let (x, y) = (ty.sign_extend(a), ty.sign_extend(b));
    let bits = match (node.op, node.intrinsic()) {
        (_, Some(Intrinsic::SMin)) => x.min(y) as u64,
        (_, Some(Intrinsic::SMax)) => x.max(y) as u64,
        (_, Some(Intrinsic::UMin)) => a.min(b),
        (_, Some(Intrinsic::UMax)) => a.max(b),
        (op, _) => op.evaluate(ty, a, b)?,
    };
    Some(bits & ty.mask())
}

impl Rules<'_> {
    pub(super) fn operation_into_select(&mut self, value: Value) -> Option<Value> {
        let (node, &[left, right]) = (self.node(value), self.b.func.operands(value)) else { return None };
        [(left, right, true), (right, left, false)].into_iter().find_map(|(select, other, is_left)| {
            let select = self.as_select(select).filter(|select| select.ty == node.ty)?;
            let arms = [self.lanes(select.if_true)?, self.lanes(select.if_false)?];
            match self.lanes(other) {
                Some(other) => self.fold_into_arms(&node, select, &arms, &other, is_left),
                None => self.variable_into_arms(&node, select, &arms, other, is_left),
            }
        })
    }

    fn fold_into_arms(
        &mut self,
        node: &Node,
        select: Select,
        arms: &[Lanes; 2],
        other: &Lanes,
        is_left: bool,
    ) -> Option<Value> {
        let lane = |(&arm, &other)| if is_left { evaluate(node, arm, other) } else { evaluate(node, other, arm) };
        let [if_true, if_false] = arms.each_ref().map(|arm| arm.iter().zip(other).map(lane).collect::<Option<Lanes>>());
        let folded = [if_true?, if_false?];
        let price = |arms: &[Lanes; 2]| arms.iter().map(|arm| self.constant_price(node.ty, arm)).sum::<u32>();
        if price(&folded) > price(arms) + 1 + self.constant_price(node.ty, other) || !self.has_one_use(select.value) {
            return None;
        }
        let folded = folded.map(|arm| self.constant(node.ty, &arm));
        Some(self.select_like(select, select.condition, folded, false))
    }

    /// A mask of all or nothing picks between a variable and itself, and a power of two turns into a shift or a mask.
    fn variable_into_arms(
        &mut self,
        node: &Node,
        select: Select,
        arms: &[Lanes; 2],
        other: Value,
        is_left: bool,
    ) -> Option<Value> {
        let (ty, ones) = (node.ty, node.ty.scalar().mask());
        let (op, adjust): (Op, fn(u64) -> u64) = match node.op {
            Op::And | Op::Or => {
                let masks = [self.as_splat(select.if_true)?, self.as_splat(select.if_false)?];
                let neutral = if node.op == Op::And { ones } else { 0 };
                // A vector's mask is its compare, which a select could not better.
                if masks[0] ^ masks[1] != ones
                    || !masks.contains(&0)
                    || ty.is_vector()
                    || !self.has_one_use(select.value)
                {
                    return None;
                }
                let arms = masks.map(|mask| if mask == neutral { other } else { self.splat(ty, mask) });
                return Some(self.select_like(select, select.condition, arms, false));
            }
            Op::Mul => (Op::Shl, |bits| bits.ilog2().into()),
            Op::UDiv if !is_left => (Op::LShr, |bits| bits.ilog2().into()),
            Op::URem if !is_left => (Op::And, |bits| bits - 1),
            _ => return None,
        };
        if !arms.iter().flatten().all(|bits| bits.is_power_of_two()) || op == Op::Shl && !self.has_one_use(select.value)
        {
            return None;
        }
        let arms = arms.each_ref().map(|arm| self.constant(ty, &arm.iter().copied().map(adjust).collect::<Lanes>()));
        let operand = self.select_like(select, select.condition, arms, false);
        Some(self.b.binary(op, other, operand))
    }

    pub(super) fn cast_into_select(&mut self, value: Value) -> Option<Value> {
        let Node { op, ty, args: [operand, ..], .. } = self.node(value);
        let select = self.as_select(operand).filter(|_| matches!(op, Op::Trunc | Op::ZExt | Op::SExt))?;
        let (from, arms) = (select.ty.scalar(), [select.if_true, select.if_false]);
        let is_free = self.costs.free_casts
            && !ty.is_vector()
            && (op == Op::Trunc || (op, from, ty) == (Op::ZExt, Type::I32, Type::I64));
        let is_constant = arms.iter().all(|&arm| self.lanes(arm).is_some());
        if ty.scalar_bits() > 64 || !is_free && !is_constant || !self.has_one_use(operand) {
            return None;
        }
        let cast = |bits| (if op == Op::SExt { from.sign_extend(bits) as u64 } else { bits }) & ty.scalar().mask();
        let arms = arms.map(|arm| match self.lanes(arm) {
            Some(lanes) => self.constant(ty, &lanes.into_iter().map(cast).collect::<Lanes>()),
            None => self.b.push(Node::new(op, ty, &[arm]).with_flags(self.node(value).flags - Flags::ANNOTATED)),
        });
        Some(self.select_like(select, select.condition, arms, false))
    }
}
