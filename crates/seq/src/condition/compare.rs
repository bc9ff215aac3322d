//! The forms that a compare yields directly.
//!
//! Either extension preserves equality and unsigned order, so both are tried; signed order needs the sign extension. Numbers
//! that are extended from fewer than 64 bits cannot overflow when subtracted, so the sign of their difference decides.

use brisel_isa::{Cpu, CrBit, Op};

use super::expression::ones;
use super::forms::{Forms, Shape};
use super::graph::Wire;
use super::operate::fits_i16;
use super::{Extension, Id, Operator, Planner, Predicate, Term};

/// Two registers that stand for a compare's operands.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub left: Wire,
    pub right: Wire,
    /// `NONE` if only the low words count.
    pub extension: Extension,
    /// Whether arithmetic may be used on them.
    pub arithmetic: bool,
}

impl Planner {
    /// Each way to hold `a` and `b` that preserves their signed or their unsigned order.
    pub(super) fn operands(&mut self, signed: bool, a: Id, b: Id) -> impl Iterator<Item = Operands> + use<> {
        let (width, rules) = (self.width(a), self.arithmetic);
        let ways = [(Extension::NONE, width == 32), (Extension::SIGN, true), (Extension::ZERO, !signed && width < 64)];
        let ways = ways.map(|(extension, applies)| {
            applies.then(|| {
                let [left, mut right] = [a, b].map(|id| self.value(id, extension));
                if let (Extension::NONE, Some(value @ ..0x1_0000)) = (extension, self.known(b)) {
                    right = self.graph.constant(value as i64);
                }
                let is_ready = |this: &mut Self, id| {
                    let [plain, extended] = [Extension::NONE, extension].map(|extension| this.value(id, extension));
                    this.known(id).is_some() || this.graph.price(extended) <= this.graph.price(plain)
                };
                let arithmetic = self.may_compute(width) && (rules.extending || is_ready(self, a) && is_ready(self, b));
                Operands { left, right, extension, arithmetic }
            })
        });
        ways.into_iter().flatten()
    }

    fn may_compute(&self, width: u8) -> bool {
        if width <= 32 { self.arithmetic.narrow } else { self.arithmetic.wide }
    }

    /// The CR field of a compare instruction.
    pub(super) fn compare_field(&mut self, word: bool, signed: bool, left: Wire, right: Wire) -> Wire {
        const OPS: [[Op; 2]; 4] =
            [[Op::Cmpld, Op::Cmpldi], [Op::Cmpd, Op::Cmpdi], [Op::Cmplw, Op::Cmplwi], [Op::Cmpw, Op::Cmpwi]];
        let [on_registers, on_immediate] = OPS[usize::from(word) * 2 + usize::from(signed)];
        match self.graph.as_constant(right) {
            Some(0) if signed && !word => self.graph.sign_of(left),
            Some(value) if if signed { fits_i16(value) } else { value >> 16 == 0 } => {
                self.graph.op(on_immediate, &[left], value).field()
            }
            _ => self.graph.op(on_registers, &[left, right], 0).field(),
        }
    }

    pub(super) fn compare_forms(&mut self, predicate: Predicate, a: Id, b: Id) -> Forms {
        let mut forms = Forms::new();
        if predicate == Predicate::Eq {
            self.equal(&mut forms, a, b);
        } else {
            self.less(&mut forms, predicate.is_signed(), a, b);
        }
        forms
    }

    fn equal(&mut self, forms: &mut Forms, a: Id, b: Id) {
        let width = self.width(a);
        // A subtraction gains nothing over `xor` unless it has the shorter immediate.
        let is_wide = self.known(b).is_some_and(|value| value >> 15 != 0 || value >> (width - 1) != 0);
        let differences = &[Operator::Xor, Operator::Sub][..1 + usize::from(is_wide)];
        for Operands { left, right, extension, arithmetic } in self.operands(false, a, b) {
            let word = extension == Extension::NONE;
            for signed in [true, false] {
                let field = self.compare_field(word, signed, left, right);
                self.offer(forms, Shape::Cr, field.bit(CrBit::Eq), true);
            }
            let constant = self.graph.as_constant(right).map(|value| if word { value & 0xffff_ffff } else { value });
            if let Some(value @ 0x1_0000..=0xffff_ffff) = constant {
                let rest = self.graph.op(Op::Xoris, &[left], value >> 16);
                let low = self.graph.constant(value & 0xffff);
                let field = self.compare_field(word, false, rest, low);
                self.offer(forms, Shape::Cr, field.bit(CrBit::Eq), true);
            }
            if !arithmetic {
                continue;
            }
            for &operator in differences {
                let difference = self.graph.operate(operator, left, right);
                let small = extension == Extension::ZERO || self.is_nonnegative(a) && self.is_nonnegative(b);
                self.zero_test(forms, difference, width <= 32, !word, small && operator == Operator::Xor);
            }
            if constant == Some(-1) {
                self.derive(forms, Shape::Carry, (Op::Addic, &[left], 1), true);
                self.derive(forms, Shape::Carry, (Op::Subfic, &[left], -2), false);
            }
        }
        if !self.may_compute(width) {
            return;
        }
        match (self.term(a), self.known(b)) {
            (Term::Binary(Operator::And, bits, mask, _), Some(0)) if self.known(mask).is_some() => {
                let bits = self.value(bits, Extension::NONE);
                self.bits_clear(forms, bits, self.known(mask).unwrap_or(0));
            }
            _ if width < 64 && self.arithmetic.extending => {
                let [left, right] = [a, b].map(|id| self.value(id, Extension::NONE));
                for &operator in differences {
                    let difference = self.graph.operate(operator, left, right);
                    self.bits_clear(forms, difference, ones(width));
                }
            }
            _ => {}
        }
        if self.known(b) == Some(0) {
            self.below_by_top_bit(forms, false, a, 1);
        }
    }

    /// The condition that `wire` is zero, which its low `word` or the `whole` register shows.
    fn zero_test(&mut self, forms: &mut Forms, wire: Wire, word: bool, whole: bool, nonnegative: bool) {
        if word {
            self.offer(forms, Shape::NonZero { word: true }, wire, false);
        }
        if whole {
            self.offer(forms, Shape::NonZero { word: false }, wire, false);
        }
        if whole && nonnegative {
            self.derive(forms, Shape::Bit(63), (Op::Addi, &[wire], -1), true);
            self.derive(forms, Shape::Bit(63), (Op::Neg, &[wire], 0), false);
            let field = self.graph.sign_of(wire);
            self.offer(forms, Shape::Cr, field.bit(CrBit::Gt), false);
        }
    }

    /// The condition that `wire` has no bit of `mask`.
    fn bits_clear(&mut self, forms: &mut Forms, wire: Wire, mask: u64) {
        if mask.is_power_of_two() {
            self.offer(forms, Shape::Bit(mask.trailing_zeros() as u8), wire, false);
        }
        if mask >> 16 == 0 {
            // A rotate takes longer to set cr0.
            let masked = self.graph.op(Op::AndiDot, &[wire], mask as i64);
            self.offer(forms, Shape::Cr, masked.bit(CrBit::Eq), true);
            self.offer(forms, Shape::Cr, masked.bit(CrBit::Gt), false);
        }
        let (gathered, nonnegative) = self.graph.gather(wire, mask);
        if nonnegative && self.graph.cpu() == Cpu::Pwr9 {
            let field = self.graph.sign_of(gathered);
            self.derive(forms, Shape::Unit, (Op::Setb, &[field], 0), false);
        }
        self.zero_test(forms, gathered, mask >> 32 == 0, true, nonnegative);
    }

    fn less(&mut self, forms: &mut Forms, signed: bool, a: Id, b: Id) {
        let width = self.width(a);
        let small = width < 64 || self.is_nonnegative(a) && self.is_nonnegative(b);
        for operands in self.operands(signed, a, b) {
            // A sign extension keeps unsigned order, but not the sign of the difference.
            let by_sign = small && (signed || operands.extension == Extension::ZERO || width == 64);
            let previous = self.known(b).map(|bound| operands.extension.apply(bound.wrapping_sub(1), width));
            self.order(forms, operands, signed, by_sign, previous);
        }
        let Some(bound) = self.known(b).filter(|_| self.may_compute(width)) else { return };
        self.below_by_top_bit(forms, signed, a, bound);
        if !signed && bound.is_power_of_two() {
            let bits = self.value(a, Extension::NONE);
            self.bits_clear(forms, bits, ones(width) & bound.wrapping_neg());
        }
        if let (false, Term::Binary(Operator::Add, base, offset, _)) = (signed, self.term(a))
            && let Some(offset) = self.known(offset).filter(|_| width < 64)
        {
            self.in_range(forms, base, offset.wrapping_neg(), bound);
        }
    }

    /// The condition that the left is less than the right. If the right is a constant, `previous` is the one before it.
    fn order(&mut self, forms: &mut Forms, operands: Operands, signed: bool, by_sign: bool, previous: Option<i64>) {
        let Operands { left, right, extension, arithmetic } = operands;
        let word = extension == Extension::NONE;
        let previous = previous.map(|value| self.graph.constant(value));
        let field = self.compare_field(word, signed, left, right);
        self.offer(forms, Shape::Cr, field.bit(CrBit::Lt), true);
        if let Some(previous) = previous {
            let field = self.compare_field(word, signed, left, previous);
            self.offer(forms, Shape::Cr, field.bit(CrBit::Gt), false);
        }
        if word || !arithmetic {
            return;
        }
        for (less, greater, positive) in
            [(left, right, true)].into_iter().chain(previous.map(|wire| (wire, left, false)))
        {
            if by_sign {
                let difference = self.graph.operate(Operator::Sub, less, greater);
                self.offer(forms, Shape::Bit(63), difference, positive);
            }
            if !signed {
                let producer = match (self.graph.as_constant(less), self.graph.as_constant(greater)) {
                    (Some(value), _) if fits_i16(value) => self.graph.op(Op::Subfic, &[greater], value),
                    (_, Some(value)) if value != 0 && fits_i16(value.wrapping_neg()) => {
                        self.graph.op(Op::Addic, &[less], -value)
                    }
                    _ => self.graph.op(Op::Subfc, &[greater, less], 0),
                };
                self.offer(forms, Shape::Carry, producer, !positive);
            }
        }
    }

    /// `a < bound` from the top bits of `a` and of `a - bound`, which needs no extension and cannot overflow.
    fn below_by_top_bit(&mut self, forms: &mut Forms, signed: bool, a: Id, bound: u64) {
        let width = self.width(a);
        let [plain, extended] = [Extension::NONE, Extension::SIGN].map(|extension| self.value(a, extension));
        let number = Extension::SIGN.apply(bound, width);
        let is_free = self.graph.price(extended) <= self.graph.price(plain);
        let tops =
            [(plain, width - 1, true), (extended, 63, is_free && width < 64), (extended, 31, is_free && width < 32)];
        for (wire, top, _) in tops.into_iter().filter(|way| way.2) {
            if bound == if signed { 0 } else { 1 << (width - 1) } {
                self.offer(forms, Shape::Bit(top), wire, signed);
                self.derive(forms, Shape::Bit(top), (Op::Nor, &[wire; 2], 0), !signed);
                continue;
            }
            let difference = self.graph.with_constant(Operator::Add, wire, number.wrapping_neg());
            let (holds, fails) = match (signed, number < 0) {
                (true, false) => (Op::Or, Op::Nor),
                (true, true) => (Op::And, Op::Nand),
                (false, false) => (Op::Andc, Op::Orc),
                (false, true) => (Op::Orc, Op::Andc),
            };
            self.derive(forms, Shape::Bit(top), (holds, &[difference, wire], 0), true);
            self.derive(forms, Shape::Bit(top), (fails, &[wire, difference], 0), false);
        }
    }

    /// `base - low <u count`. Where the range does not wrap in an extension of `base`, the difference needs none of its own.
    fn in_range(&mut self, forms: &mut Forms, base: Id, low: u64, count: u64) {
        let width = self.width(base);
        for extension in [Extension::SIGN, Extension::ZERO] {
            let [first, last] = [low, low.wrapping_add(count - 1)].map(|end| extension.apply(end, width));
            if first <= last {
                let base = self.value(base, extension);
                let left = self.graph.with_constant(Operator::Add, base, -first);
                let right = self.graph.constant(count as i64);
                self.order(
                    forms,
                    Operands { left, right, extension, arithmetic: true },
                    false,
                    false,
                    Some(last - first),
                );
            }
        }
    }
}
