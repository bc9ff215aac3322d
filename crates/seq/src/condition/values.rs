//! Terms as numbers: the cheapest register for each with arbitrary upper bits, sign-extended and zero-extended.

use brisel_isa::{Cpu, CrBit, Op};

use super::compare::Operands;
use super::forms::Shape;
use super::graph::Wire;
use super::{Extension, Id, Operator, Planner, Predicate, Term};

const EXTENSIONS: [Extension; 3] = [Extension::NONE, Extension::SIGN, Extension::ZERO];

/// The best so far for each of [`EXTENSIONS`].
#[derive(Clone, Copy, Default)]
pub(super) struct Registers([Option<Wire>; 3]);

impl Planner {
    /// The cheapest register for `id` that is extended in one of the ways in `wanted`, if that names any.
    pub(super) fn value(&mut self, id: Id, wanted: Extension) -> Wire {
        if wanted == Extension::BOTH {
            let [signed, unsigned] = [Extension::SIGN, Extension::ZERO].map(|extension| self.value(id, extension));
            return self.graph.cheaper(signed, unsigned);
        }
        let registers = self.terms[id.index()].registers.unwrap_or_else(|| self.evaluate(id));
        self.terms[id.index()].registers = Some(registers);
        registers.0[usize::from(wanted.0)].expect("`evaluate` fills each entry")
    }

    fn keep(&self, best: &mut Registers, wire: Wire, extension: Extension) {
        for (entry, needed) in best.0.iter_mut().zip(EXTENSIONS) {
            if extension.contains(needed) {
                self.graph.improve(entry, wire);
            }
        }
    }

    /// The extensions that are worth telling apart for `id`.
    fn extensions(&self, id: Id) -> &'static [Extension] {
        &EXTENSIONS[..if self.width(id) == 64 { 1 } else { 3 }]
    }

    fn evaluate(&mut self, id: Id) -> Registers {
        let (mut best, width) = (Registers::default(), self.width(id));
        match self.term(id) {
            Term::Constant(value) => {
                for extension in [Extension::SIGN, Extension::ZERO] {
                    let wire = self.graph.constant(extension.apply(value, width));
                    self.keep(&mut best, wire, extension);
                }
            }
            _ if width == 1 => {
                for form in self.forms(id).into_iter().filter(|form| form.positive) {
                    match form.shape {
                        Shape::Unit => self.keep(&mut best, form.wire, Extension::ZERO),
                        Shape::Mask => self.keep(&mut best, form.wire, Extension::SIGN),
                        Shape::Bit(0) => self.keep(&mut best, form.wire, Extension::NONE),
                        _ => {}
                    }
                }
            }
            Term::Input { index, extension, .. } => {
                let wire = self.graph.input(index);
                self.keep(&mut best, wire, extension);
            }
            Term::Binary(..) | Term::Select(..) => {
                for id in [Some(id), self.other_way_round(id)].into_iter().flatten() {
                    self.evaluate_as_written(&mut best, id);
                }
            }
            Term::Extremum(predicate, a, b) => {
                // The operands are equal where the strict and the lax test differ.
                for (a, b) in [(a, b), (b, a)] {
                    let condition = self.compare(predicate, a, b);
                    self.evaluate_select(&mut best, condition, a, b);
                }
            }
            Term::Absolute(a) => self.evaluate_absolute(&mut best, a, false),
            Term::ThreeWay { signed, left, right } => self.evaluate_three_way(&mut best, signed, left, right),
            Term::CrBit(_) | Term::Compare(..) => unreachable!("a condition has one bit"),
        }
        let plain = best.0[0].expect("every term has a way");
        for (index, extension) in EXTENSIONS.into_iter().enumerate().skip(1) {
            let extended = match best.0[index] {
                _ if width == 64 => plain,
                Some(wire) if self.known(id).is_some() => wire,
                _ => self.graph.extend(plain, width, extension),
            };
            self.graph.improve(&mut best.0[index], extended);
        }
        if self.is_nonnegative(id) {
            best.0.into_iter().skip(1).flatten().for_each(|wire| self.keep(&mut best, wire, Extension::BOTH));
        }
        best
    }

    /// Moves an operation into the arms of a select of constants, or out of a select between its result and its operand.
    fn other_way_round(&mut self, id: Id) -> Option<Id> {
        match self.term(id) {
            Term::Binary(operator, base, choice, no_wrap) => {
                let (condition, arms) = self.as_choice(choice)?;
                let [if_true, if_false] = arms.map(|arm| self.binary(operator, base, arm, no_wrap));
                Some(self.select(condition, if_true, if_false))
            }
            Term::Select(condition, if_true, if_false) => {
                [(if_true, if_false), (if_false, if_true)].into_iter().find_map(|(changed, base)| {
                    let Term::Binary(operator, a, b, no_wrap) = self.term(changed) else { return None };
                    let change = if a == base { b } else { (b == base && operator != Operator::Sub).then_some(a)? };
                    let identity = self.number(self.width(id), operator.identity());
                    let (if_true, if_false) = if base == if_false { (change, identity) } else { (identity, change) };
                    let choice = self.select(condition, if_true, if_false);
                    Some(self.binary(operator, base, choice, no_wrap))
                })
            }
            _ => None,
        }
    }

    fn evaluate_as_written(&mut self, best: &mut Registers, id: Id) {
        match self.term(id) {
            Term::Select(condition, a, b) => self.evaluate_select(best, condition, a, b),
            Term::Binary(operator, a, b, kept) => {
                self.evaluate_binary(best, operator, a, b, kept);
                match (operator, self.known(a), self.term(b)) {
                    (Operator::Sub, Some(0), Term::Absolute(operand)) => self.evaluate_absolute(best, operand, true),
                    (Operator::Add | Operator::Sub, ..) => self.add_condition(best, operator, a, b, kept),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn evaluate_select(&mut self, best: &mut Registers, condition: Id, a: Id, b: Id) {
        let (forms, mut previous) = (self.forms(condition), None);
        for &extension in self.extensions(a) {
            let arms = [a, b].map(|arm| self.value(arm, extension));
            let chosen = match previous {
                Some((same, chosen)) if same == arms => chosen,
                _ => self.choose(&forms, arms[0], arms[1]),
            };
            previous = Some((arms, chosen));
            self.keep(best, chosen, extension);
        }
    }

    fn evaluate_binary(&mut self, best: &mut Registers, operator: Operator, a: Id, b: Id, kept: Extension) {
        for &left in self.extensions(a) {
            for &right in self.extensions(b) {
                let cleared =
                    if operator == Operator::And { (left | right) & Extension::ZERO } else { Extension::NONE };
                let [x, y] = [(a, left), (b, right)].map(|(id, extension)| self.value(id, extension));
                let result = self.graph.operate(operator, x, y);
                self.keep(best, result, left & right & kept | cleared);
            }
        }
    }

    /// Adds or subtracts a select of constants: by the opposite operation on their negations, or through the carry.
    fn add_condition(&mut self, best: &mut Registers, operator: Operator, base: Id, choice: Id, kept: Extension) {
        let Some((condition, arms)) = self.as_choice(choice) else { return };
        let (forms, width, adds) = (self.forms(condition), self.width(base), operator == Operator::Add);
        for &extension in self.extensions(base) {
            let base = self.value(base, extension);
            let [if_true, if_false] = arms.map(|arm| extension.apply(self.known(arm).unwrap_or(0), width));
            let negated = self.choose_constants(&forms, if_true.wrapping_neg(), if_false.wrapping_neg());
            let result = self.graph.operate(if adds { Operator::Sub } else { Operator::Add }, base, negated);
            self.keep(best, result, extension & kept);
            let [if_true, if_false] = [if_true, if_false].map(|value| if adds { value } else { value.wrapping_neg() });
            for form in forms.iter().filter(|form| form.shape == Shape::Carry) {
                let (on, off) = form.orient(if_true, if_false);
                if on == off.wrapping_add(1) {
                    let (op, rest) = if on == 0 { (Op::Addme, 0) } else { (Op::Addze, off) };
                    let base = self.graph.with_constant(Operator::Add, base, rest);
                    let result = self.graph.carrying(op, &[base], 0, form.wire);
                    self.keep(best, result, extension & kept);
                }
            }
        }
    }

    /// In 64 bits the negation of a narrower number cannot overflow, so the result is extended.
    fn evaluate_absolute(&mut self, best: &mut Registers, a: Id, negated: bool) {
        let operand = self.value(a, Extension::SIGN);
        let opposite = self.graph.op(Op::Neg, &[operand], 0);
        let (bit, extension) = if negated { (CrBit::Lt, Extension::SIGN) } else { (CrBit::Gt, Extension::ZERO) };
        let chosen = self.graph.op(Op::Isel, &[opposite, operand, opposite.bit(bit)], 0);
        self.keep(best, chosen, extension);

        let zero = self.number(self.width(a), 0);
        let opposite = self.binary(Operator::Sub, zero, a, Extension::NONE);
        let condition = self.compare(if negated { Predicate::Sge } else { Predicate::Slt }, a, zero);
        self.evaluate_select(best, condition, opposite, a);
    }

    fn evaluate_three_way(&mut self, best: &mut Registers, signed: bool, a: Id, b: Id) {
        for Operands { left, right, extension, arithmetic } in self.operands(signed, a, b) {
            let field = self.compare_field(extension == Extension::NONE, signed, left, right);
            let graph = &mut self.graph;
            let mut result = if graph.cpu() >= Cpu::Pwr9 {
                graph.op(Op::Setb, &[field], 0)
            } else {
                let [minus_one, one] = [-1, 1].map(|value| graph.constant(value));
                let unequal = graph.op(Op::Isel, &[minus_one, one, field.bit(CrBit::Lt)], 0);
                graph.op(Op::Isel, &[Wire::ZERO, unequal, field.bit(CrBit::Eq)], 0)
            };
            if arithmetic && extension != Extension::NONE {
                let difference = graph.operate(Operator::Sub, left, right);
                if !signed {
                    // The second step is the difference less "greater", and leaves "less" as a borrow.
                    let not_greater = graph.op(Op::Subfc, &[left, right], 0);
                    let reduced = graph.carrying(Op::Subfe, &[right, left], 0, not_greater);
                    let sign = graph.carrying(Op::Subfe, &[reduced, difference], 0, reduced);
                    result = graph.cheaper(result, sign);
                } else if self.terms[a.index()].width < 64 || difference == left {
                    let (mask, nonzero) =
                        (graph.op(Op::Sradi, &[difference], 63), graph.op(Op::Addic, &[difference], -1));
                    let sign = graph.carrying(Op::Adde, &[mask; 2], 0, nonzero);
                    result = graph.cheaper(result, sign);
                }
            }
            self.keep(best, result, Extension::SIGN);
        }
    }
}
