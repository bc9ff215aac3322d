//! The one condition that says that all of a scope's checks go their likely way.
//!
//! Tests of bits of one value become one masked compare, and values whose same bits must be clear share one.

use super::emit::{self, Demand};
use crate::Timing;
use brisel_ir::{Builder, Function, IntPredicate, Op, Type, Value};
use smallvec::SmallVec;

/// More terms would need too many registers at once.
const MAX_TERMS: usize = 16;
/// How deep logic, masks and truncations are taken apart.
const MAX_DEPTH: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// `value & mask == expected`
    Bits { value: Value, mask: u64, expected: u64 },
    /// A compare or any other condition, and the result that it must have.
    Holds(Value, bool),
}

pub type Terms = SmallVec<[Term; 4]>;

impl Term {
    /// What must hold for a branch, switch or select to take `side`. `same` names the value that another is known to equal.
    pub fn of_site(func: &Function, site: Value, side: usize, same: &impl Fn(Value) -> Value) -> Terms {
        let (subject, mut terms) = (func.operands(site)[0], Terms::new());
        if func[site].op == Op::Switch {
            let expected = func[func.operands(site)[side]].bits();
            terms.push(Term::bits(func, subject, func.ty(subject).mask(), expected, same));
            return terms;
        }
        let mut pending: SmallVec<[_; 4]> = SmallVec::from_elem((subject, side == 0, MAX_DEPTH), 1);
        while let Some((condition, holds, depth)) = pending.pop() {
            let condition = same(condition);
            let [a, b, c] = func[condition].args;
            let parts = match func[condition].op {
                _ if depth == 0 => [None, None],
                Op::Xor if func.as_int(b) == Some(1) => [Some((a, !holds)), None],
                op @ (Op::And | Op::Or) if holds == (op == Op::And) => [Some((b, holds)), Some((a, holds))],
                Op::Select if holds && func.as_int(c) == Some(0) => [Some((b, holds)), Some((a, holds))],
                Op::Select if !holds && func.as_int(b) == Some(1) => [Some((c, holds)), Some((a, holds))],
                _ => [None, None],
            };
            if parts[0].is_none() {
                terms.push(Term::of_bits(func, condition, holds, same).unwrap_or(Term::Holds(condition, holds)));
            }
            pending.extend(parts.into_iter().flatten().map(|(part, holds)| (part, holds, depth - 1)));
        }
        terms
    }

    fn of_bits(func: &Function, condition: Value, holds: bool, same: &impl Fn(Value) -> Value) -> Option<Term> {
        use IntPredicate::*;
        let node = &func[condition];
        if node.op == Op::Trunc && func.ty(node.args[0]).bits() <= 64 {
            return Some(Term::bits(func, node.args[0], 1, holds.into(), same));
        }
        let (value, ty) = (node.op == Op::ICmp).then(|| (node.args[0], func.ty(node.args[0])))?;
        let (bound, all) = (func.as_int(node.args[1]).filter(|_| ty.is_int())?, ty.mask());
        let sign = all ^ all >> 1;
        let (mask, expected, is_equal) = match node.int_predicate() {
            Eq => (all, bound, holds),
            Ne => (all, bound, !holds),
            Slt if bound == 0 => (sign, 0, !holds),
            Sgt if bound == all => (sign, 0, holds),
            Ult if bound.is_power_of_two() => (all & !(bound - 1), 0, holds),
            Ugt if bound.wrapping_add(1).is_power_of_two() => (all & !bound, 0, !holds),
            _ => return None,
        };
        match Term::bits(func, value, mask, expected, same) {
            term if is_equal => Some(term),
            Term::Bits { value, mask, expected } if mask.is_power_of_two() => {
                Some(Term::Bits { value, mask, expected: expected ^ mask })
            }
            _ => None,
        }
    }

    /// Looks through the masks and truncations that give `value`.
    fn bits(func: &Function, value: Value, mut mask: u64, expected: u64, same: &impl Fn(Value) -> Value) -> Term {
        let mut value = same(value);
        for _ in 0..MAX_DEPTH {
            let [source, kept, _] = func[value].args;
            mask &= match (func[value].op, kept.get().filter(|_| func[value].op == Op::And)) {
                (Op::Trunc, _) if func.ty(source).bits() <= 64 => mask,
                (_, Some(kept)) if func.as_int(kept).is_some_and(|kept| expected & !kept == 0) => func[kept].bits(),
                _ => break,
            };
            value = same(source);
        }
        Term::Bits { value, mask, expected }
    }

    /// The values that the term is computed from.
    pub fn inputs(self, func: &Function) -> [Value; 2] {
        match self {
            Term::Holds(compare, _) if matches!(func[compare].op, Op::ICmp | Op::FCmp) => {
                [func[compare].args[0], func[compare].args[1]]
            }
            Term::Bits { value, .. } | Term::Holds(value, _) => [value; 2],
        }
    }

    /// Terms with the same key can share one compare.
    fn key(self, func: &Function) -> Option<(Type, u64)> {
        if let Term::Bits { value, mask, expected: 0 } = self { Some((func.ty(value), mask)) } else { None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Conjunction(SmallVec<[Term; MAX_TERMS]>);

impl Conjunction {
    pub fn add(&mut self, new: Term) {
        for term in &mut self.0 {
            *term = match (*term, new) {
                (Term::Bits { value, mask, expected }, Term::Bits { value: other, mask: more, expected: wanted })
                    if value == other && (expected ^ wanted) & mask & more == 0 =>
                {
                    Term::Bits { value, mask: mask | more, expected: expected | wanted }
                }
                (old, _) if old == new => old,
                _ => continue,
            };
            return;
        }
        self.0.push(new);
    }

    pub fn is_too_long(&self) -> bool {
        self.0.len() > MAX_TERMS
    }

    /// For each term, the first one with which it shares a compare.
    fn leaders(&self, func: &Function) -> SmallVec<[usize; MAX_TERMS]> {
        let keys: SmallVec<[_; MAX_TERMS]> = self.0.iter().map(|term| term.key(func)).collect();
        let leader = |index: usize| keys.iter().position(|&key| key.is_some() && key == keys[index]).unwrap_or(index);
        (0..keys.len()).map(leader).collect()
    }

    /// How many instructions it takes, without the branch.
    pub fn instructions(&self, func: &Function, timing: &Timing) -> f32 {
        let cost = |(index, (&term, leader)): (usize, (&Term, usize))| match term {
            _ if leader != index => 1.0,
            Term::Bits { value, mask, expected } if expected != 0 && mask != func.ty(value).mask() => {
                timing.logic + if mask.is_power_of_two() { 1.0 } else { 2.0 }
            }
            _ => timing.logic + 1.0,
        };
        self.0.iter().zip(self.leaders(func)).enumerate().map(cost).sum::<f32>() - timing.logic
    }

    /// `hoisted` gives each input's value where `b` is.
    pub fn build(&self, b: &mut Builder, in_words: bool, hoisted: impl Fn(Value) -> Value) -> Value {
        let (leaders, mut demands) = (self.leaders(b.func), Vec::new());
        for (index, &term) in self.0.iter().enumerate().filter(|&(index, _)| leaders[index] == index) {
            let [left, right] = term.inputs(b.func).map(&hoisted);
            demands.push(match term {
                Term::Bits { mask, expected, .. } => {
                    let sharing = self.0.iter().zip(&leaders).filter(|entry| *entry.1 == index);
                    let values: Vec<Value> = sharing.map(|entry| hoisted(entry.0.inputs(b.func)[0])).collect();
                    let value = if values.len() == 1 { left } else { emit::join(b, Op::Or, values) };
                    Demand::Bits { value, mask, expected }
                }
                Term::Holds(condition, holds) => match (b.func[condition].op, &b.func[condition], holds) {
                    (Op::ICmp, node, true) => Demand::Compare(node.int_predicate(), left, right),
                    (Op::ICmp, node, false) => Demand::Compare(node.int_predicate().inverse(), left, right),
                    (Op::FCmp, node, true) => Demand::FloatCompare(node.float_predicate(), left, right),
                    (Op::FCmp, node, false) => Demand::FloatCompare(node.float_predicate().inverse(), left, right),
                    _ => Demand::Is(left, holds),
                },
            });
        }
        emit::all_of(b, &demands, in_words)
    }
}
