//! The forms of a term of one bit. Logic combines like forms of its operands, and the instruction absorbs their polarities.

use brisel_isa::{CrBit, Op};

use super::forms::{Form, Forms, Shape, inverse};
use super::graph::{INSTRUCTION, Wire};
use super::{Extension, Id, Operator, Planner, Term};

/// An instruction on GPRs and its twin on CR bits.
type Gate = (Op, Op);

/// The gate that is on where `a` and `b` both hold (or just one, if `exclusive`), or with `!positive` where they do not, and
/// whether it takes them exchanged.
fn gate(exclusive: bool, a: Form, b: Form, positive: bool) -> (Gate, bool) {
    match (a.positive, b.positive, positive) {
        _ if exclusive && (a.positive == b.positive) == positive => ((Op::Xor, Op::Crxor), false),
        _ if exclusive => ((Op::Eqv, Op::Creqv), false),
        (true, true, true) => ((Op::And, Op::Crand), false),
        (true, true, false) => ((Op::Nand, Op::Crnand), false),
        (false, false, true) => ((Op::Nor, Op::Crnor), false),
        (false, false, false) => ((Op::Or, Op::Cror), false),
        (_, exchanged, true) => ((Op::Andc, Op::Crandc), exchanged),
        (exchanged, _, false) => ((Op::Orc, Op::Crorc), exchanged),
    }
}

/// The shape that a gate on GPRs makes of two, if they have their truth in a common bit.
fn gated(op: Op, a: Shape, b: Shape) -> Option<Shape> {
    use Shape::{Bit, Mask, Unit};
    Some(match (a, b) {
        (Mask, Mask) => Mask,
        (Unit, Unit) if matches!(op, Op::Or | Op::Xor) => Unit,
        (Unit, Unit | Mask | Bit(0)) if matches!(op, Op::And | Op::Andc) => Unit,
        (Mask | Bit(0), Unit) if op == Op::And => Unit,
        (Unit, Unit | Mask | Bit(0)) | (Mask | Bit(0), Unit) => Bit(0),
        (Bit(bit), Mask) | (Mask, Bit(bit)) => Bit(bit),
        (Bit(bit), Bit(other)) if bit == other => Bit(bit),
        _ => return None,
    })
}

impl Planner {
    pub(super) fn forms(&mut self, id: Id) -> Forms {
        if let Some(index) = self.terms[id.index()].forms {
            return self.conditions[usize::from(index)].clone();
        }
        let mut forms = Forms::new();
        match self.term(id) {
            Term::Binary(Operator::Xor, a, b, _) if self.known(b).is_some() => return inverse(self.forms(a)),
            Term::Binary(Operator::Or, a, b, _) => {
                let [a, b] = [a, b].map(|operand| inverse(self.forms(operand)));
                forms = inverse(self.combine(false, &a, &b));
            }
            Term::Binary(operator, a, b, _) => {
                let [a, b] = [a, b].map(|operand| self.forms(operand));
                forms = self.combine(operator == Operator::Xor, &a, &b);
            }
            Term::Select(condition, a, b) => forms = self.choose_condition(condition, a, b),
            Term::Compare(predicate, a, b) => forms = self.compare_forms(predicate, a, b),
            Term::Constant(value) => {
                let wire = self.graph.constant(value as i64);
                self.offer(&mut forms, Shape::Unit, wire, true);
            }
            Term::CrBit(index) => {
                let wire = self.graph.input(index);
                self.offer(&mut forms, Shape::Cr, wire, true);
            }
            Term::Input { index, extension, .. } => {
                let wire = self.graph.input(index);
                for (needed, shape) in
                    [(Extension::NONE, Shape::Bit(0)), (Extension::ZERO, Shape::Unit), (Extension::SIGN, Shape::Mask)]
                {
                    if extension.contains(needed) {
                        self.offer(&mut forms, shape, wire, true);
                    }
                }
            }
            _ => unreachable!("simplifying leaves no other condition"),
        }
        self.close(&mut forms);
        self.terms[id.index()].forms = Some(self.conditions.len() as u16);
        self.conditions.push(forms.clone());
        forms
    }

    /// The forms of "both hold", or if `exclusive` of "just one holds".
    fn combine(&mut self, exclusive: bool, left: &Forms, right: &Forms) -> Forms {
        let mut forms = Forms::new();
        let [left, right] = [left, right].map(|forms| {
            let limit = self.limit(forms) + INSTRUCTION / 2;
            let is_worthwhile = |form: &Form| form.shape == Shape::Cr || self.graph.price(form.wire) <= limit;
            forms.iter().copied().filter(is_worthwhile).collect::<Forms>()
        });
        for (&a, &b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            let is_cr = (a.shape, b.shape) == (Shape::Cr, Shape::Cr);
            if is_cr || gated(Op::And, a.shape, b.shape).is_some() {
                for positive in [true, false] {
                    let ((on_gprs, on_bits), exchanged) = gate(exclusive, a, b, positive);
                    let (a, b) = if exchanged { (b, a) } else { (a, b) };
                    if let Some(shape) = gated(on_gprs, a.shape, b.shape) {
                        self.derive(&mut forms, shape, (on_gprs, &[a.wire, b.wire], 0), positive);
                    } else {
                        let wire = self.graph.op(on_bits, &[a.wire, b.wire], 0);
                        self.offer(&mut forms, Shape::Cr, wire.bit(CrBit::Eq), positive);
                    }
                }
            }
            for (a, b) in [(a, b), (b, a)] {
                self.combine_unlike(exclusive, a, b, &mut forms);
            }
        }
        forms
    }

    fn combine_unlike(&mut self, exclusive: bool, a: Form, b: Form, forms: &mut Forms) {
        match (a.shape, b.shape) {
            (Shape::Carry, Shape::Unit | Shape::Mask | Shape::Bit(0)) if exclusive => {
                let sum = self.graph.carrying(Op::Addze, &[b.wire], 0, a.wire);
                self.offer(forms, Shape::Bit(0), sum, a.positive == b.positive);
            }
            _ if exclusive => {}
            (Shape::NonZero { .. }, _)
                if !a.positive && !b.positive && (a.shape == b.shape || b.shape.on().is_some()) =>
            {
                self.derive(forms, a.shape, (Op::Or, &[a.wire, b.wire], 0), false);
            }
            (Shape::Cr, Shape::Unit | Shape::Mask | Shape::Bit(_) | Shape::NonZero { .. }) => {
                let failed = if b.positive { 0 } else { b.shape.on().unwrap_or(-1) };
                let failed = if failed == 0 && !a.positive { Wire::ZERO } else { self.graph.constant(failed) };
                let (on, off) = a.orient(b.wire, failed);
                self.derive(forms, b.shape, (Op::Isel, &[on, off, a.wire], 0), b.positive);
            }
            _ => {}
        }
    }

    /// A select between two conditions: logic, or an `isel` of like forms.
    fn choose_condition(&mut self, condition: Id, if_true: Id, if_false: Id) -> Forms {
        let opposite = self.not(condition);
        let [first, second] = [(condition, if_true), (opposite, if_false)]
            .map(|(condition, arm)| self.binary(Operator::And, condition, arm, Extension::NONE));
        let either = self.binary(Operator::Or, first, second, Extension::NONE);
        let [mut forms, test, left, right] = [either, condition, if_true, if_false].map(|id| self.forms(id));
        for a in left.iter().filter(|form| !matches!(form.shape, Shape::Cr | Shape::Carry)) {
            for b in right.iter().filter(|b| (b.shape, b.positive) == (a.shape, a.positive)) {
                let chosen = self.choose(&test, a.wire, b.wire);
                self.offer(&mut forms, a.shape, chosen, a.positive);
            }
        }
        forms
    }
}
