//! What an expression means, poison included, written apart from the planner.

use brisel_seq::Sequence;
use brisel_seq::condition::{Expression, Extension, Operator, Predicate, Term};
use brisel_seq::isa::semantics::{Algebra, WordOp, WordOp::*};

/// A zero-extended number, and 1 if it is poison.
#[derive(Clone, Copy)]
struct Value<W> {
    bits: W,
    poison: W,
}

struct Words<'a, A>(&'a mut A);

impl<A: Algebra> Words<'_, A> {
    fn op(&mut self, op: WordOp, a: A::Word, b: A::Word) -> A::Word {
        self.0.apply(op, a, b)
    }

    fn with(&mut self, op: WordOp, a: A::Word, b: u64) -> A::Word {
        let b = self.0.constant(b);
        self.op(op, a, b)
    }

    fn extend(&mut self, a: A::Word, width: u8, signed: bool) -> A::Word {
        let top = self.with(Shl, a, u64::from(64 - width));
        self.with(if signed { Ashr } else { Lshr }, top, u64::from(64 - width))
    }

    fn differ(&mut self, a: A::Word, b: A::Word) -> A::Word {
        let equal = self.op(Eq, a, b);
        self.with(Xor, equal, 1)
    }

    /// 1 if the register is not extended in the given way.
    fn is_not_extended(&mut self, register: A::Word, width: u8, signed: bool) -> A::Word {
        let extended = self.extend(register, width, signed);
        self.differ(register, extended)
    }

    fn compare(&mut self, predicate: Predicate, a: A::Word, b: A::Word, width: u8) -> A::Word {
        use Predicate as P;
        let [a, b] = [a, b].map(|operand| self.extend(operand, width, predicate.is_signed()));
        let less = if predicate.is_signed() { Slt } else { Ult };
        let (strict, negated) = match predicate {
            P::Eq | P::Ne => (self.op(Eq, a, b), predicate == P::Ne),
            P::Ult | P::Slt => (self.op(less, a, b), false),
            P::Uge | P::Sge => (self.op(less, a, b), true),
            P::Ugt | P::Sgt => (self.op(less, b, a), false),
            P::Ule | P::Sle => (self.op(less, b, a), true),
        };
        self.with(Xor, strict, negated.into())
    }

    /// The register for an input, made from arbitrary bits. One that is poison keeps none of its promises.
    fn input(
        &mut self,
        [raw, poison]: [A::Word; 2],
        width: u8,
        extension: Extension,
        nonnegative: bool,
    ) -> [A::Word; 2] {
        let poison = self.with(And, poison, (width > 1).into());
        let signed = self.with(And, raw, !(u64::from(nonnegative) << (width - 1)));
        let kept = if extension == Extension::NONE {
            signed
        } else {
            self.extend(signed, width, extension == Extension::SIGN)
        };
        [self.0.select(poison, raw, kept), poison]
    }

    fn binary(&mut self, operator: Operator, [a, b]: [A::Word; 2], width: u8, no_wrap: Extension) -> [A::Word; 2] {
        let op = [Add, Sub, And, Or, Xor][operator as usize];
        let mut poison = self.0.constant(0);
        for (promise, signed) in [(Extension::SIGN, true), (Extension::ZERO, false)] {
            if no_wrap.contains(promise) {
                let [a, b] = [a, b].map(|operand| self.extend(operand, width, signed));
                let exact = self.op(op, a, b);
                let wrapped = self.is_not_extended(exact, width, signed);
                poison = self.op(Or, poison, wrapped);
            }
        }
        [self.op(op, a, b), poison]
    }
}

/// Not zero if `sequence` fails to give the expression's value, extended as `wanted`. Each input is made from two `seeds`.
pub fn fault<A: Algebra>(
    algebra: &mut A,
    expression: &Expression,
    wanted: Extension,
    sequence: &Sequence,
    seeds: &[[A::Word; 2]],
) -> A::Word {
    let (zero, terms) = (algebra.constant(0), expression.terms());
    let (mut words, mut registers) = (Words(algebra), vec![zero; seeds.len()]);
    let mut values: Vec<Value<A::Word>> = Vec::new();
    for &(width, term) in terms {
        let mut poison = zero;
        let mut read = |words: &mut Words<A>, id: brisel_seq::condition::Id| {
            poison = words.op(Or, poison, values[id.index()].poison);
            values[id.index()].bits
        };
        let [bits, own_poison] = match term {
            Term::Input { index, extension, nonnegative } => {
                let input = words.input(seeds[usize::from(index)], width, extension, nonnegative);
                registers[usize::from(index)] = input[0];
                input
            }
            Term::CrBit(index) => {
                registers[usize::from(index)] = words.with(And, seeds[usize::from(index)][0], 1);
                [registers[usize::from(index)], zero]
            }
            Term::Constant(value) => [words.0.constant(value), zero],
            Term::Compare(predicate, a, b) => {
                let [x, y] = [a, b].map(|id| read(&mut words, id));
                [words.compare(predicate, x, y, terms[a.index()].0), zero]
            }
            Term::Binary(operator, a, b, no_wrap) => {
                let operands = [a, b].map(|id| read(&mut words, id));
                words.binary(operator, operands, width, no_wrap)
            }
            Term::Select(condition, a, b) => {
                let (condition, a, b) = (read(&mut words, condition), values[a.index()], values[b.index()]);
                [words.0.select(condition, a.bits, b.bits), words.0.select(condition, a.poison, b.poison)]
            }
            Term::Extremum(predicate, a, b) => {
                let [a, b] = [a, b].map(|id| read(&mut words, id));
                let first = words.compare(predicate, a, b, width);
                [words.0.select(first, a, b), zero]
            }
            Term::Absolute(a) => {
                let a = read(&mut words, a);
                let (negative, negated) = (words.compare(Predicate::Slt, a, zero, width), words.op(Sub, zero, a));
                [words.0.select(negative, negated, a), zero]
            }
            Term::ThreeWay { signed, left, right } => {
                let ([a, b], width) = ([left, right].map(|id| read(&mut words, id)), terms[left.index()].0);
                let predicate = if signed { Predicate::Slt } else { Predicate::Ult };
                let (less, greater) = (words.compare(predicate, a, b, width), words.compare(predicate, b, a, width));
                [words.op(Sub, greater, less), zero]
            }
        };
        values.push(Value { bits: words.extend(bits, width, false), poison: words.op(Or, poison, own_poison) });
    }
    let (expected, width) = (values[values.len() - 1], terms[terms.len() - 1].0);
    let mut result = sequence.trace(words.0, &registers).expect("every instruction has a meaning").result;
    if wanted == Extension::NONE {
        result = words.extend(result, width, false);
    }
    let bits = words.extend(expected.bits, width, wanted == Extension::SIGN);
    let wrong = words.differ(result, bits);
    words.0.select(expected.poison, zero, wrong)
}
