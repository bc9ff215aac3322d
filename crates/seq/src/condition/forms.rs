//! The forms that a condition can take, the conversions between them, and choosing by a condition.
//!
//! A `Unit` or `Mask` is one of its two values whatever the inputs hold, so an operand that is poison in the caller's terms
//! cannot leak through logic that should hide it.

use brisel_isa::{Cpu, CrBit, Op};
use smallvec::SmallVec;

use super::graph::{INSTRUCTION, Wire};
use super::operate::fits_i16;
use super::{Operator, Planner};

/// Where a truth value is, and what counts as "on".
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Shape {
    /// A CR bit that is set.
    Cr,
    /// The carry that the instruction writes.
    Carry,
    /// This bit of a register.
    Bit(u8),
    /// A register, or its low word, that is not zero.
    NonZero { word: bool },
    /// 1 rather than 0.
    Unit,
    /// -1 rather than 0.
    Mask,
}

impl Shape {
    /// The value of a `Unit` or `Mask` that is on.
    pub(super) fn on(self) -> Option<i64> {
        match self {
            Shape::Unit => Some(1),
            Shape::Mask => Some(-1),
            _ => None,
        }
    }
}

/// The condition holds where `wire` is on, or if not `positive` where it is off.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Form {
    pub shape: Shape,
    pub wire: Wire,
    pub positive: bool,
}

impl Form {
    /// Reorders what is wanted where the condition holds and fails into what is wanted where the wire is on and off.
    pub(super) fn orient<T>(self, if_true: T, if_false: T) -> (T, T) {
        if self.positive { (if_true, if_false) } else { (if_false, if_true) }
    }
}

pub(super) type Forms = SmallVec<[Form; 24]>;

/// The forms of the opposite condition.
pub(super) fn inverse(mut forms: Forms) -> Forms {
    forms.iter_mut().for_each(|form| form.positive ^= true);
    forms
}

impl Planner {
    /// Adds a form if it is among the cheapest of its shape and polarity.
    pub(super) fn offer(&self, forms: &mut Forms, shape: Shape, wire: Wire, positive: bool) {
        let (mut rivals, mut dearest) = (0, (0, 0));
        for (index, form) in forms.iter().enumerate() {
            if form.shape == shape && form.positive == positive {
                if form.wire == wire {
                    return;
                }
                rivals += 1;
                dearest = dearest.max((self.graph.price(form.wire), index));
            }
        }
        if rivals < self.kept {
            forms.push(Form { shape, wire, positive });
        } else if self.graph.price(wire) < dearest.0 {
            forms[dearest.1].wire = wire;
        }
    }

    /// Adds the form that one more instruction makes.
    pub(super) fn derive(&mut self, forms: &mut Forms, shape: Shape, op: (Op, &[Wire], i64), positive: bool) {
        let wire = self.graph.op(op.0, op.1, op.2);
        self.offer(forms, shape, wire, positive);
    }

    /// The price above which a form is not worth building on.
    pub(super) fn limit(&self, forms: &Forms) -> u16 {
        forms.iter().map(|form| self.graph.price(form.wire)).min().unwrap_or(0) + self.slack
    }

    /// Adds what the forms can be converted to. Afterwards there is a `Cr`, and each `Unit` and `Mask`.
    pub(super) fn close(&mut self, forms: &mut Forms) {
        let limit = self.limit(forms);
        for convert in [Self::convert_zero_test, Self::add_cr, Self::add_bits, Self::add_numbers] {
            for index in 0..forms.len() {
                if self.graph.price(forms[index].wire) <= limit {
                    convert(self, forms, forms[index]);
                }
            }
        }
        for (shape, on) in [(Shape::Unit, 1), (Shape::Mask, -1)] {
            for (positive, (if_true, if_false)) in [(true, (on, 0)), (false, (0, on))] {
                let wire = self.choose_constants(forms, if_true, if_false);
                self.offer(forms, shape, wire, positive);
            }
        }
    }

    fn convert_zero_test(&mut self, forms: &mut Forms, Form { shape, wire, positive }: Form) {
        let Shape::NonZero { word } = shape else { return };
        let (count, bit, compare) = if word { (Op::Cntlzw, 5, Op::Cmplwi) } else { (Op::Cntlzd, 6, Op::Cmpldi) };
        self.derive(forms, Shape::Bit(bit), (count, &[wire], 0), !positive);
        let field = self.graph.op(compare, &[wire], 0).field();
        self.offer(forms, Shape::Cr, field.bit(CrBit::Gt), positive);
        let zero = if word { field } else { self.graph.sign_of(wire) };
        self.offer(forms, Shape::Cr, zero.bit(CrBit::Eq), !positive);
        if self.graph.cpu() == Cpu::Pwr9 {
            self.derive(forms, Shape::Unit, (Op::Setb, &[field], 0), positive);
        }
        if !word {
            self.derive(forms, Shape::Carry, (Op::Addic, &[wire], -1), positive);
            self.derive(forms, Shape::Carry, (Op::Subfic, &[wire], 0), !positive);
        }
    }

    fn add_cr(&mut self, forms: &mut Forms, Form { shape, wire, positive }: Form) {
        let (tested, on) = match shape {
            Shape::Bit(63) | Shape::Mask => (wire, CrBit::Lt),
            Shape::Bit(bit @ ..16) => (self.graph.op(Op::AndiDot, &[wire], 1 << bit), CrBit::Gt),
            Shape::Bit(bit) => (self.graph.gather(wire, 1 << bit).0, CrBit::Gt),
            Shape::Unit => (wire, CrBit::Gt),
            _ => return,
        };
        let field = self.graph.sign_of(tested);
        self.offer(forms, Shape::Cr, field.bit(on), positive);
        if shape != Shape::Bit(63) {
            self.offer(forms, Shape::Cr, field.bit(CrBit::Eq), !positive);
        }
    }

    fn add_bits(&mut self, forms: &mut Forms, Form { shape, wire, positive }: Form) {
        if shape != Shape::Cr || self.graph.cpu() != Cpu::Pwr9 {
            return;
        }
        match self.graph.compare_bit(wire) {
            Some(CrBit::Lt) => self.derive(forms, Shape::Bit(63), (Op::Setb, &[wire.field()], 0), positive),
            Some(CrBit::Eq) => self.derive(forms, Shape::Bit(0), (Op::Setb, &[wire.field()], 0), !positive),
            _ => {}
        }
    }

    fn add_numbers(&mut self, forms: &mut Forms, Form { shape, wire, positive }: Form) {
        match shape {
            Shape::Cr if self.graph.cpu() >= Cpu::Pwr10 => {
                for (shape, ops) in [(Shape::Unit, [Op::Setbc, Op::Setbcr]), (Shape::Mask, [Op::Setnbc, Op::Setnbcr])] {
                    self.derive(forms, shape, (ops[0], &[wire], 0), positive);
                    self.derive(forms, shape, (ops[1], &[wire], 0), !positive);
                }
            }
            Shape::Carry => {
                let mask = self.graph.carrying(Op::Subfe, &[wire; 2], 0, wire);
                self.offer(forms, Shape::Mask, mask, !positive);
            }
            Shape::Bit(bit) => {
                if let Some(unit) = self.graph.move_bit(wire, bit, 0) {
                    self.offer(forms, Shape::Unit, unit, positive);
                }
                if bit % 32 == 31 {
                    let spread = if bit == 63 { Op::Sradi } else { Op::Srawi };
                    self.derive(forms, Shape::Mask, (spread, &[wire], bit.into()), positive);
                }
            }
            _ => {}
        }
    }

    /// The cheapest way to one of two constants.
    pub(super) fn choose_constants(&mut self, forms: &Forms, if_true: i64, if_false: i64) -> Wire {
        let mut best = None;
        // The latest forms are the nearest to a number, and rule out most of the others.
        for &form in forms.iter().rev() {
            let (on, off) = form.orient(if_true, if_false);
            let is_ready = off == 0 && form.shape.on() == Some(on);
            let least = self.graph.price(form.wire) + if is_ready { 0 } else { INSTRUCTION };
            if best.is_some_and(|best| self.graph.price(best) <= least) {
                continue;
            }
            match form.shape {
                Shape::Cr => {
                    let [first, second] = [on, off].map(|value| self.graph.constant(value));
                    let mut chosen = self.isel(form.wire, first, second);
                    if !fits_i16(on) || !fits_i16(off) {
                        let step = on.wrapping_sub(off);
                        let derived = self.graph.with_constant(Operator::Add, second, step);
                        let up = self.isel(form.wire, derived, second);
                        let derived = self.graph.with_constant(Operator::Add, first, step.wrapping_neg());
                        let down = self.isel(form.wire, first, derived);
                        chosen = self.graph.cheaper(chosen, self.graph.cheaper(up, down));
                    }
                    self.graph.improve(&mut best, chosen);
                }
                Shape::Carry if on == off.wrapping_add(1) => {
                    let sum = self.constant_plus_carry(form.wire, off);
                    self.graph.improve(&mut best, sum);
                }
                Shape::Bit(_) | Shape::Unit | Shape::Mask => self.compute_constants(form, on, off, &mut best),
                _ => {}
            }
        }
        best.expect("every condition has a CR form")
    }

    /// Where the producer adds an immediate, its result and its operand cancel and leave a constant for nothing.
    fn constant_plus_carry(&mut self, producer: Wire, value: i64) -> Wire {
        let (op, inputs) = match self.graph.as_instruction(producer) {
            Some((Op::Addic, operand, imm)) if value == !imm => (Op::Subfe, [producer, operand]),
            Some((Op::Addic, operand, imm)) if value == imm - 1 => (Op::Subfe, [operand, producer]),
            Some((Op::Subfic, operand, imm)) if value == imm => (Op::Adde, [operand, producer]),
            _ => (Op::Addze, [self.graph.constant(value), Wire::ZERO]),
        };
        self.graph.carrying(op, &inputs, 0, producer)
    }

    /// Scales a form to the difference between two constants, and then applies the one for "off".
    fn compute_constants(&mut self, form: Form, on: i64, off: i64, best: &mut Option<Wire>) {
        let ways = [
            (Operator::Add, on.wrapping_sub(off), true),
            (Operator::Sub, off.wrapping_sub(on), off != 0),
            (Operator::Xor, on ^ off, off != 0),
            (Operator::Or, on, off != 0 && on == -1),
        ];
        for (operator, difference, _) in ways.into_iter().filter(|way| way.2) {
            let scaled = match (form.shape, form.shape.on()) {
                (_, Some(unit)) => self.graph.scale(form.wire, unit, difference),
                (Shape::Bit(bit), _) if difference.count_ones() == 1 => {
                    self.graph.move_bit(form.wire, bit, difference.trailing_zeros())
                }
                _ => None,
            };
            if let Some(scaled) = scaled {
                let off = self.graph.constant(off);
                let result = self.graph.operate(operator, off, scaled);
                self.graph.improve(best, result);
            }
        }
    }

    fn isel(&mut self, bit: Wire, on: Wire, off: Wire) -> Wire {
        let on = if self.graph.as_constant(on) == Some(0) { Wire::ZERO } else { on };
        self.graph.op(Op::Isel, &[on, off, bit], 0)
    }

    /// The cheapest way to one of two registers.
    pub(super) fn choose(&mut self, forms: &Forms, if_true: Wire, if_false: Wire) -> Wire {
        if let (Some(if_true), Some(if_false)) = (self.graph.as_constant(if_true), self.graph.as_constant(if_false)) {
            return self.choose_constants(forms, if_true, if_false);
        }
        let mut best = None;
        for &form in forms {
            let (on, off) = form.orient(if_true, if_false);
            let chosen = match (form.shape, self.graph.as_constant(on), self.graph.as_constant(off)) {
                (Shape::Cr, ..) => self.isel(form.wire, on, off),
                (Shape::Mask, _, Some(0)) => self.graph.op(Op::And, &[on, form.wire], 0),
                (Shape::Mask, _, Some(-1)) => self.graph.op(Op::Orc, &[on, form.wire], 0),
                (Shape::Mask, Some(0), _) => self.graph.op(Op::Andc, &[off, form.wire], 0),
                (Shape::Mask, Some(-1), _) => self.graph.op(Op::Or, &[off, form.wire], 0),
                _ => continue,
            };
            self.graph.improve(&mut best, chosen);
        }
        best.expect("every condition has a CR form")
    }
}
