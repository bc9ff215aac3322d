//! The address of a load or store in a loop, as a sum of the loop's variables and of values that it leaves alone.
//!
//! Only 64-bit arithmetic is looked through, so the sum equals the address modulo 2^64 whatever wraps.

use super::{Induction, Rewrite};
use brisel_ir::{Builder, Flags, Op, Type, Value};
use smallvec::SmallVec;

/// How many nodes of one address are looked at.
const MAX_NODES: u32 = 16;

/// A variable or an invariant, times a constant, and perhaps times an invariant.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Term {
    pub value: Value,
    pub factor: i64,
    pub times: Option<Value>,
}

pub(super) type Terms = SmallVec<[Term; 3]>;

/// The first term is the pointer.
#[derive(Clone, Default)]
pub(super) struct Sum {
    pub terms: Terms,
    pub constant: i64,
}

impl Sum {
    /// Emits the sum of terms that are all integers.
    pub fn emit_number(&self, b: &mut Builder<'_>) -> Value {
        let (mut constant, mut total) = (self.constant, None);
        for &Term { value, mut factor, times } in &self.terms {
            let mut product = None;
            for operand in std::iter::once(value).chain(times) {
                if let Some(number) = b.func.as_signed(operand) {
                    factor = factor.wrapping_mul(number);
                } else {
                    let wide = b.cast(Op::SExt, operand, Type::I64);
                    product = Some(product.map_or(wide, |product| b.binary(Op::Mul, product, wide)));
                }
            }
            match product.filter(|_| factor != 0) {
                Some(product) => {
                    let term = if factor == 1 { product } else { b.binary_int(Op::Mul, product, factor as u64) };
                    total = Some(total.map_or(term, |total| b.binary(Op::Add, total, term)));
                }
                None => constant = constant.wrapping_add(factor),
            }
        }
        let total = total.unwrap_or_else(|| b.int(Type::I64, 0));
        super::add(b, total, constant as u64)
    }

    pub fn emit_address(&self, b: &mut Builder<'_>) -> Value {
        let bytes = Sum { terms: self.terms[1..].into(), constant: 0 }.emit_number(b);
        match b.func.as_signed(bytes) {
            Some(known) => b.offset(self.terms[0].value, self.constant.wrapping_add(known)),
            None => {
                let address = b.gep(Type::I8, self.terms[0].value, &[bytes]);
                b.offset(address, self.constant)
            }
        }
    }
}

impl Rewrite<'_> {
    /// The loop's loads and stores whose addresses are such sums, in the order of the blocks.
    pub(super) fn accesses(&self) -> SmallVec<[(Value, Sum); 8]> {
        let instructions = self.flow.loops.blocks(self.id).iter().flat_map(|&block| self.func.instructions(block));
        let accesses = instructions.filter(|&value| matches!(self.func[value].op, Op::Load | Op::Store));
        let with_sum = |access| {
            let (mut sum, mut budget) = (Sum::default(), MAX_NODES);
            self.expand(Term { value: self.address(access), factor: 1, times: None }, &mut sum, &mut budget)?;
            Some((access, sum))
        };
        accesses.filter_map(with_sum).collect()
    }

    pub(super) fn address(&self, access: Value) -> Value {
        self.func[access].args[usize::from(self.func[access].op == Op::Store)]
    }

    pub(super) fn set_address(&mut self, access: Value, address: Value) {
        let (old, node) = (self.address(access), &mut self.func[access]);
        node.args[usize::from(node.op == Op::Store)] = address;
        self.release(old);
    }

    pub(super) fn induction(&self, phi: Value) -> Option<&Induction> {
        self.inductions.iter().find(|induction| induction.phi == phi)
    }

    /// The terms as they are on the first trip, and a constant.
    pub(super) fn at_start(&self, terms: &[Term], constant: i64) -> Sum {
        let start =
            |term: &Term| Term { value: self.induction(term.value).map_or(term.value, |own| own.start), ..*term };
        Sum { terms: terms.iter().map(start).collect(), constant }
    }

    /// How much the terms change on each trip.
    pub(super) fn stride(&self, terms: &[Term]) -> Sum {
        let mut stride = Sum::default();
        for term in terms {
            if let Some(own) = self.induction(term.value) {
                add_constant(&mut stride, own.step, term);
            }
        }
        stride
    }

    /// Adds a term to `sum`, in as many parts as it has.
    fn expand(&self, term: Term, sum: &mut Sum, budget: &mut u32) -> Option<()> {
        let node = &self.func[term.value];
        let [a, b, _] = node.args;
        let part = |value: Value, by: i64| Term { value, factor: term.factor.wrapping_mul(by), ..term };
        *budget = budget.checked_sub(1)?;
        if let Some(number) = self.func.as_signed(term.value).filter(|_| node.ty.is_int()) {
            add_constant(sum, number, &term);
            return Some(());
        }
        if self.is_invariant(term.value) || node.ty.bits() == 64 && self.induction(term.value).is_some() {
            sum.terms.push(term);
            return Some(());
        }
        (node.ty.bits() == 64).then_some(())?;
        match node.op {
            Op::Or if !node.flags.contains(Flags::DISJOINT) => None,
            Op::Add | Op::Or | Op::Sub => {
                self.expand(part(a, 1), sum, budget)?;
                self.expand(part(b, if node.op == Op::Sub { -1 } else { 1 }), sum, budget)
            }
            Op::Shl => self.expand(part(a, 1i64.checked_shl(self.func.as_int(b)?.try_into().ok()?)?), sum, budget),
            Op::Mul => {
                let (value, by) = if self.is_invariant(a) { (b, a) } else { (a, b) };
                if let Some(number) = self.func.as_signed(by) {
                    return self.expand(part(value, number), sum, budget);
                }
                (self.is_invariant(by) && term.times.is_none()).then_some(())?;
                self.expand(Term { value, times: Some(by), ..term }, sum, budget)
            }
            Op::Gep => {
                let mut whole = self.expand(part(self.func.operands(term.value)[0], 1), sum, budget);
                let offset = self.func.gep_terms(&self.module.types, term.value, |index, scale| {
                    whole = whole.and_then(|()| self.expand(part(index, scale), sum, budget));
                });
                sum.constant = sum.constant.wrapping_add(offset);
                whole
            }
            _ => None,
        }
    }
}

/// Adds what a term comes to when its value is `number`.
fn add_constant(sum: &mut Sum, number: i64, term: &Term) {
    let factor = number.wrapping_mul(term.factor);
    match term.times {
        Some(value) => sum.terms.push(Term { value, factor, times: None }),
        None => sum.constant = sum.constant.wrapping_add(factor),
    }
}
