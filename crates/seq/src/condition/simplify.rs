//! Brings terms into the few shapes that the search knows.
//!
//! Afterwards constants are folded and on the right, a compare is `Eq`, `Ult` or `Slt` (perhaps under a negation) and is never
//! decided by its constant alone, and a term of one bit is an input, a constant, a compare, logic or a select.

use smallvec::SmallVec;

use super::expression::ones;
use super::values::Registers;
use super::{Expression, Extension, Id, Operator, Planner, Predicate, Term};

/// A simplified term, and what the search has found for it.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub term: Term,
    pub width: u8,
    /// Whether the top bit is known to be clear.
    pub nonnegative: bool,
    pub registers: Option<Registers>,
    /// An index into `Planner::conditions`.
    pub forms: Option<u16>,
}

/// A term that depends only on how two numbers compare.
#[derive(Clone, Copy, Default)]
struct Outcomes {
    compared: Option<(Id, Id)>,
    /// `None` while only equality has been tested.
    signed: Option<bool>,
    /// For "less", "equal" and "greater".
    values: [u64; 3],
}

impl Outcomes {
    /// `None` unless both compare the same numbers with the same signedness.
    fn join(self, other: Outcomes, value: impl Fn(usize) -> u64) -> Option<Outcomes> {
        let agree = self.compared.zip(other.compared).is_none_or(|(a, b)| a == b)
            && self.signed.zip(other.signed).is_none_or(|(a, b)| a == b);
        let (compared, signed) = (self.compared.or(other.compared), self.signed.or(other.signed));
        agree.then(|| Outcomes { compared, signed, values: [0, 1, 2].map(value) })
    }
}

impl Planner {
    /// Finds a three-way comparison however it is spelled. `ids` and `earlier` are those of the terms before `term`.
    fn outcomes(term: Term, ids: &[Id], earlier: &[Option<Outcomes>]) -> Option<Outcomes> {
        match term {
            Term::Constant(value) => Some(Outcomes { values: [value; 3], ..Outcomes::default() }),
            Term::Compare(predicate, a, b) => {
                let (a, b) = (ids[a.index()], ids[b.index()]);
                let (predicate, compared) = if a.0 < b.0 { (predicate, (a, b)) } else { (predicate.swapped(), (b, a)) };
                let signed = (!matches!(predicate, Predicate::Eq | Predicate::Ne)).then_some(predicate.is_signed());
                let values = [0, 1, 2].map(|left| predicate.holds(left, 1, 64).into());
                Some(Outcomes { compared: Some(compared), signed, values })
            }
            Term::Binary(operator, a, b, _) => {
                let (a, b) = (earlier[a.index()]?, earlier[b.index()]?);
                a.join(b, |case| operator.apply(a.values[case], b.values[case]))
            }
            Term::Select(test, a, b) => {
                let (test, a, b) = (earlier[test.index()]?, earlier[a.index()]?, earlier[b.index()]?);
                test.join(a.join(b, |_| 0)?, |case| if test.values[case] != 0 { a } else { b }.values[case])
            }
            _ => None,
        }
    }

    pub(super) fn import(&mut self, expression: &Expression) -> Id {
        let (mut ids, mut outcomes) = (SmallVec::<[Id; 16]>::new(), SmallVec::<[Option<Outcomes>; 16]>::new());
        for &(width, term) in expression.terms() {
            let new = |id: Id| ids[id.index()];
            let id = match term {
                Term::Input { .. } | Term::CrBit(_) => self.intern(width, term),
                Term::Constant(value) => self.number(width, value),
                Term::Compare(predicate, a, b) => self.compare(predicate, new(a), new(b)),
                Term::Binary(operator, a, b, no_wrap) => self.binary(operator, new(a), new(b), no_wrap),
                Term::Select(condition, a, b) => self.select(new(condition), new(a), new(b)),
                Term::Extremum(predicate, a, b) => self.extremum(predicate, new(a), new(b)),
                Term::Absolute(a) => self.absolute(new(a)),
                Term::ThreeWay { signed, left, right } => self.three_way(width, signed, new(left), new(right)),
            };
            let outcome = Self::outcomes(term, &ids, &outcomes);
            let signs =
                outcome.map(|outcome| (outcome.values.map(|value| Extension::SIGN.apply(value, width)), outcome));
            ids.push(match signs {
                Some(([-1, 0, 1], Outcomes { compared: Some((a, b)), signed: Some(signed), .. })) => {
                    self.three_way(width, signed, a, b)
                }
                Some(([1, 0, -1], Outcomes { compared: Some((a, b)), signed: Some(signed), .. })) => {
                    self.three_way(width, signed, b, a)
                }
                _ => id,
            });
            outcomes.push(
                outcome.map(|outcome| Outcomes { values: outcome.values.map(|value| value & ones(width)), ..outcome }),
            );
        }
        *ids.last().expect("an expression has a result")
    }

    pub(super) fn term(&self, id: Id) -> Term {
        self.terms[id.index()].term
    }
    pub(super) fn width(&self, id: Id) -> u8 {
        self.terms[id.index()].width
    }
    pub(super) fn is_nonnegative(&self, id: Id) -> bool {
        self.terms[id.index()].nonnegative
    }
    pub(super) fn known(&self, id: Id) -> Option<u64> {
        if let Term::Constant(value) = self.term(id) { Some(value) } else { None }
    }

    /// The condition and the arms of a select of two constants.
    pub(super) fn as_choice(&self, id: Id) -> Option<(Id, [Id; 2])> {
        let Term::Select(condition, a, b) = self.term(id) else { return None };
        self.known(a).and(self.known(b)).map(|_| (condition, [a, b]))
    }

    fn intern(&mut self, width: u8, term: Term) -> Id {
        let clear = |id| self.is_nonnegative(id);
        let nonnegative = match term {
            Term::Input { extension, nonnegative, .. } => nonnegative || width < 64 && extension == Extension::BOTH,
            Term::Constant(value) => value >> (width - 1) == 0,
            Term::Binary(Operator::And, a, b, _) | Term::Extremum(Predicate::Sgt | Predicate::Ult, a, b) => {
                clear(a) || clear(b)
            }
            Term::Binary(Operator::Or | Operator::Xor, a, b, _) | Term::Select(_, a, b) | Term::Extremum(_, a, b) => {
                clear(a) && clear(b)
            }
            _ => false,
        };
        let index =
            self.terms.iter().position(|entry| entry.width == width && entry.term == term).unwrap_or_else(|| {
                self.terms.push(Entry { term, width, nonnegative, registers: None, forms: None });
                self.terms.len() - 1
            });
        Id(index as u16)
    }

    pub(super) fn number(&mut self, width: u8, value: u64) -> Id {
        self.intern(width, Term::Constant(value & ones(width)))
    }

    pub(super) fn not(&mut self, condition: Id) -> Id {
        let one = self.number(1, 1);
        self.binary(Operator::Xor, condition, one, Extension::NONE)
    }

    pub(super) fn compare(&mut self, predicate: Predicate, a: Id, b: Id) -> Id {
        use Predicate::*;
        let width = self.width(a);
        let lowest = if predicate.is_signed() { 1 << (width - 1) } else { 0 };
        let highest = lowest ^ ones(width);
        match (predicate, self.known(a), self.known(b)) {
            (_, Some(a), Some(b)) => self.number(1, predicate.holds(a, b, width).into()),
            _ if a == b => self.number(1, predicate.holds(0, 0, width).into()),
            (_, Some(_), _) | (Ugt | Sgt, _, None) => self.compare(predicate.swapped(), b, a),
            (Ule | Sle, _, Some(bound)) if bound == highest => self.number(1, 1),
            (Ule | Sle, _, Some(bound)) => {
                let next = self.number(width, bound.wrapping_add(1));
                self.compare(if predicate == Ule { Ult } else { Slt }, a, next)
            }
            (Ult | Slt, _, Some(bound)) if bound == lowest => self.number(1, 0),
            (Ult | Slt, _, Some(bound)) if bound == lowest.wrapping_add(1) & ones(width) => {
                let lowest = self.number(width, lowest);
                self.compare(Eq, a, lowest)
            }
            (Ult | Slt, _, Some(bound)) if bound == highest => self.compare(Ne, a, b),
            (Slt, ..) if self.is_nonnegative(a) && self.is_nonnegative(b) => self.compare(Ult, a, b),
            (Eq | Ult | Slt, ..) => self.intern(1, Term::Compare(predicate, a, b)),
            _ => {
                let inverse = self.compare(predicate.inverse(), a, b);
                self.not(inverse)
            }
        }
    }

    pub(super) fn binary(&mut self, operator: Operator, a: Id, b: Id, no_wrap: Extension) -> Id {
        use Operator::*;
        let width = self.width(a);
        let is_arithmetic = matches!(operator, Add | Sub);
        match (operator, self.known(a), self.known(b)) {
            (_, Some(a), Some(b)) => return self.number(width, operator.apply(a, b)),
            (Add | Sub, ..) if width == 1 => return self.binary(Xor, a, b, Extension::NONE),
            (Add | And | Or | Xor, Some(_), _) => return self.binary(operator, b, a, no_wrap),
            (_, _, Some(value)) if value == operator.identity() & ones(width) => return a,
            (And | Or, _, Some(value)) if value == !operator.identity() & ones(width) => return b,
            (And | Or, ..) if a == b => return a,
            (Sub | Xor, ..) if a == b => return self.number(width, 0),
            _ => {}
        }
        if let Some(simpler) = self.merge_tests(operator, a, b).filter(|_| width == 1) {
            return simpler;
        }
        if let (Some(_), Some((condition, arms))) = (self.known(b), self.as_choice(a)) {
            let [if_true, if_false] = arms.map(|arm| self.binary(operator, arm, b, no_wrap));
            return self.select(condition, if_true, if_false);
        }
        if let (Some(_), Some((condition, arms))) = (self.known(a), self.as_choice(b)) {
            let [if_true, if_false] = arms.map(|arm| self.binary(operator, a, arm, no_wrap));
            return self.select(condition, if_true, if_false);
        }
        let (a, b) = if operator != Sub && self.as_choice(a).is_some() { (b, a) } else { (a, b) };
        self.intern(width, Term::Binary(operator, a, b, if is_arithmetic { no_wrap } else { Extension::BOTH }))
    }

    /// The predicate and operands of a compare, or of the negation of one.
    fn as_test(&self, id: Id) -> Option<(Predicate, Id, Id)> {
        match self.term(id) {
            Term::Compare(predicate, a, b) => Some((predicate, a, b)),
            Term::Binary(Operator::Xor, inner, one, _) if self.known(one).is_some() => {
                self.as_test(inner).map(|(predicate, a, b)| (predicate.inverse(), a, b))
            }
            _ => None,
        }
    }

    /// Logic over two tests of one number against constants, if it comes to a constant or to a single test.
    fn merge_tests(&mut self, operator: Operator, a: Id, b: Id) -> Option<Id> {
        let ((first, number, x), (second, same, y)) = (self.as_test(a)?, self.as_test(b)?);
        let (x, y, width) = (self.known(x)?, self.known(y).filter(|_| same == number)?, self.width(number));
        // Every test in question changes its outcome only next to one of these.
        let edges = [x, y, 0, 1 << (width - 1)];
        let samples = || edges.into_iter().flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]);
        let holds = |at| operator.apply(first.holds(at, x, width).into(), second.holds(at, y, width).into()) != 0;
        let mut tests = edges.into_iter().flat_map(|bound| Predicate::ALL.map(|predicate| (predicate, bound)));
        let (predicate, bound) =
            tests.find(|&(predicate, bound)| samples().all(|at| predicate.holds(at, bound, width) == holds(at)))?;
        let bound = self.number(width, bound);
        Some(self.compare(predicate, number, bound))
    }

    pub(super) fn select(&mut self, condition: Id, a: Id, b: Id) -> Id {
        let width = self.width(a);
        match self.as_test(condition).filter(|&(_, x, y)| (x, y) == (a, b) || (x, y) == (b, a)) {
            Some((Predicate::Eq, ..)) => return b,
            Some((Predicate::Ne, ..)) => return a,
            _ => {}
        }
        let (operator, condition, other) = match (self.known(condition), self.known(a), self.known(b)) {
            (Some(truth), ..) => return if truth != 0 { a } else { b },
            _ if a == b => return a,
            (_, Some(1), _) if width == 1 => (Operator::Or, condition, b),
            (_, _, Some(0)) if width == 1 => (Operator::And, condition, a),
            (_, Some(_), _) if width == 1 => (Operator::And, self.not(condition), b),
            (_, _, Some(_)) if width == 1 => (Operator::Or, self.not(condition), a),
            _ => return self.intern(width, Term::Select(condition, a, b)),
        };
        self.binary(operator, condition, other, Extension::NONE)
    }

    fn extremum(&mut self, predicate: Predicate, a: Id, b: Id) -> Id {
        use Predicate::*;
        let width = self.width(a);
        if matches!(predicate, Eq | Ne) {
            return if predicate == Eq { b } else { a };
        }
        let (a, b) = if self.known(a).is_some() { (b, a) } else { (a, b) };
        let strict = if matches!(predicate, Uge | Ule | Sge | Sle) { predicate.inverse().swapped() } else { predicate };
        let [chosen, passed] = [(a, b), (b, a)].map(|(a, b)| self.compare(strict, a, b));
        if let Some(passed) = self.known(passed) {
            return if passed == 0 { a } else { b };
        }
        if self.known(chosen).is_some() || width == 1 {
            return self.select(chosen, a, b);
        }
        match (strict, self.known(b)) {
            (Ult, Some(1)) => {
                let zero = self.number(width, 0);
                self.select(chosen, zero, b)
            }
            (Ugt, Some(1)) => {
                let next = self.binary(Operator::Add, a, b, Extension::BOTH);
                self.select(passed, next, a)
            }
            _ => self.intern(width, Term::Extremum(strict, a, b)),
        }
    }

    fn absolute(&mut self, a: Id) -> Id {
        let width = self.width(a);
        match self.known(a) {
            _ if width == 1 || self.is_nonnegative(a) => a,
            Some(value) => self.number(width, value.wrapping_neg()),
            None => self.intern(width, Term::Absolute(a)),
        }
    }

    fn three_way(&mut self, width: u8, signed: bool, left: Id, right: Id) -> Id {
        let predicate = if signed { Predicate::Slt } else { Predicate::Ult };
        let [less, greater] = [(left, right), (right, left)].map(|(a, b)| self.compare(predicate, a, b));
        if self.known(less).is_none() && self.known(greater).is_none() && width > 1 {
            return self.intern(width, Term::ThreeWay { signed, left, right });
        }
        let [minus_one, zero, one] = [u64::MAX, 0, 1].map(|value| self.number(width, value));
        let not_less = self.select(greater, one, zero);
        self.select(less, minus_one, not_less)
    }
}
