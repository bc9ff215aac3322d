//! Integers of two or more whole words.

use super::emit::operation;
use super::{Lowering, Values};
use brisel_ir::*;
use smallvec::smallvec;

/// Carry chains longer than this are cut, as all their words are in registers at once.
const MAX_CHAIN: usize = 4;
/// The code for a product grows with the square of its width.
const MAX_PRODUCT_BITS: u32 = 1 << 14;

impl Lowering<'_> {
    pub(super) fn split(&mut self, node: Node, args: &[Value]) -> Value {
        let (left, right) = (self.parts(args[0]), self.parts(args[1]));
        let words = match node.op {
            Op::ICmp => return self.compare_words(node.int_predicate(), &left, &right),
            Op::And | Op::Or | Op::Xor => left.iter().zip(&right).map(|(&a, &b)| self.binary(node.op, a, b)).collect(),
            Op::Add => self.carry_chain(Op::WideAdd, &left, &right),
            Op::Sub => self.carry_chain(Op::WideSub, &left, &right),
            Op::Mul if node.ty.bits() > MAX_PRODUCT_BITS => {
                return self.refuse(node.ty, format_args!("a multiplication of more than {MAX_PRODUCT_BITS} bits"));
            }
            Op::Mul => self.multiply_words(&left, &right),
            Op::Shl | Op::LShr | Op::AShr => self.shift_words(node.op, left, right[0]),
            _ => return self.divide_words(node.op, args[0], args[1]),
        };
        self.join(node.ty, &words)
    }

    fn is_zero(&self, word: Value) -> bool {
        self.b.func.as_int(word) == Some(0)
    }

    fn carry_chain(&mut self, op: Op, left: &[Value], right: &[Value]) -> Values {
        let adds = op == Op::WideAdd;
        // Nothing is carried out of low words to which nothing is added.
        let idle = left.iter().zip(right).take_while(|&(&a, &b)| self.is_zero(b) || adds && self.is_zero(a)).count();
        let idle = idle.min(left.len() - 1);
        let plain = if adds { Op::Add } else { Op::Sub };
        let mut words: Values = (0..idle).map(|index| self.binary(plain, left[index], right[index])).collect();
        let (mut left, mut right) = (&left[idle..], &right[idle..]);
        if let ([a], [b]) = (left, right) {
            words.push(self.binary(plain, *a, *b));
            return words;
        }
        let zero = self.int(Type::I64, 0);
        let mut carry = None;
        while !left.is_empty() {
            let is_last = left.len() <= MAX_CHAIN;
            let taken = if is_last { left.len() } else { MAX_CHAIN - 1 };
            // An extra word on top yields the carry as 1, or the borrow as -1. One below regenerates it.
            let below = carry.map(|carry| [if adds { self.int(Type::I64, -1) } else { zero }, carry]);
            let above = (!is_last).then_some(zero);
            let side = |side: usize, words: &[Value]| -> Values {
                below.map(|pair| pair[side]).into_iter().chain(words[..taken].iter().copied()).chain(above).collect()
            };
            let operands = [side(0, left), side(1, right)].concat();
            let chain = self.push(operation(op, Type::VOID), &operands);
            let results = self.results(chain, std::iter::repeat_n(Type::I64, operands.len() / 2));
            words.extend_from_slice(&results[usize::from(carry.is_some())..][..taken]);
            carry = results.last().copied();
            (left, right) = (&left[taken..], &right[taken..]);
        }
        words
    }

    fn is_sign_extended(&self, words: &[Value]) -> bool {
        let func = &*self.b.func;
        let &[low, high] = words else { return false };
        match (func.as_signed(low), func.as_signed(high), func[high]) {
            (Some(low), Some(high), _) => low >> 63 == high,
            (.., node) => node.op == Op::AShr && node.args[0] == low && func.as_int(node.args[1]) == Some(63),
        }
    }

    fn multiply_words(&mut self, left: &[Value], right: &[Value]) -> Values {
        if self.is_sign_extended(left) && self.is_sign_extended(right) {
            return [Op::Mul, Op::MulHighS].map(|op| self.binary(op, left[0], right[0])).into_iter().collect();
        }
        let zero = self.int(Type::I64, 0);
        let mut sum: Values = smallvec![zero; left.len()];
        for (row, &factor) in right.iter().enumerate() {
            for (op, at) in [(Op::Mul, row), (Op::MulHighU, row + 1)] {
                if at < sum.len() && !self.is_zero(factor) {
                    let terms: Values = left[..sum.len() - at].iter().map(|&a| self.binary(op, a, factor)).collect();
                    let added = self.carry_chain(Op::WideAdd, &sum[at..], &terms);
                    sum[at..].copy_from_slice(&added);
                }
            }
        }
        sum
    }

    /// Moves whole words by each bit of the amount from 64 up, and then funnels bits between neighbours.
    fn shift_words(&mut self, op: Op, mut words: Values, amount: Value) -> Values {
        let count = words.len();
        let fill = if op == Op::AShr { self.sign_fill(words[count - 1]) } else { self.int(Type::I64, 0) };
        // From here on, bits move towards index 0.
        if op == Op::Shl {
            words.reverse();
        }
        for step in (0..).map(|log| 1usize << log).take_while(|&step| step < count) {
            let bit = self.binary_int(Op::And, amount, 64 * step as i64);
            let moves = self.icmp_int(IntPredicate::Ne, bit, 0);
            for index in 0..count {
                words[index] = self.select(moves, words.get(index + step).copied().unwrap_or(fill), words[index]);
            }
        }
        let bits = self.binary_int(Op::And, amount, 63);
        // A funnel shift takes its amount modulo 64 by itself.
        let amount = if self.b.func.as_int(bits).is_some() { bits } else { amount };
        for index in 0..count {
            let (word, next) = (words[index], words.get(index + 1).copied().unwrap_or(fill));
            words[index] = match op {
                _ if word == fill && next == fill || self.is_zero(bits) => word,
                _ if next == fill && (op != Op::AShr || index + 1 == count || self.is_sign_extended(&[word, next])) => {
                    self.binary(op, word, bits)
                }
                Op::Shl => self.funnel(Intrinsic::Fshl, word, next, amount),
                _ => self.funnel(Intrinsic::Fshr, next, word, amount),
            };
        }
        if op == Op::Shl {
            words.reverse();
        }
        words
    }

    /// A constant `amount` is from 1 to 63.
    fn funnel(&mut self, direction: Intrinsic, high: Value, low: Value, amount: Value) -> Value {
        let is_constant = |word| self.b.func.as_int(word).is_some();
        match self.b.func.as_signed(amount) {
            Some(amount) if is_constant(high) || is_constant(low) => {
                let left = if direction == Intrinsic::Fshl { amount } else { 64 - amount };
                let (high, low) = (self.binary_int(Op::Shl, high, left), self.binary_int(Op::LShr, low, 64 - left));
                self.binary(Op::Or, high, low)
            }
            _ => self.intrinsic(direction, &[high, low, amount]),
        }
    }

    fn compare_words(&mut self, predicate: IntPredicate, left: &[Value], right: &[Value]) -> Value {
        use IntPredicate::*;
        if predicate.is_equality() {
            let mut difference = self.int(Type::I64, 0);
            for (&a, &b) in left.iter().zip(right).filter(|(a, b)| a != b) {
                let word = self.binary(Op::Xor, a, b);
                difference = self.binary(Op::Or, difference, word);
            }
            return self.icmp_int(predicate, difference, 0);
        }
        let [strict, loose] = match predicate.unsigned() {
            Ugt | Uge => [Ugt, Uge],
            _ => [Ult, Ule],
        };
        let mut outcome = self.icmp(predicate.unsigned(), left[0], right[0]);
        for (index, (&a, &b)) in left.iter().zip(right).enumerate().skip(1) {
            let is_signed = predicate.is_signed() && index + 1 == left.len();
            let signed = |p: IntPredicate| if is_signed { IntPredicate::ALL[p as usize + 4] } else { p };
            outcome = match self.b.func.as_int(outcome) {
                Some(lower) => self.icmp(signed(if lower == 0 { strict } else { loose }), a, b),
                None => {
                    let (decided, tied) = (self.icmp(signed(strict), a, b), self.icmp(Eq, a, b));
                    let by_lower = self.binary(Op::And, tied, outcome);
                    self.binary(Op::Or, decided, by_lower)
                }
            };
        }
        outcome
    }

    /// A bit count or reversal.
    pub(super) fn split_bit_operation(&mut self, intrinsic: Intrinsic, value: Value) -> Value {
        let (ty, mut words) = (self.ty(value), self.parts(value));
        if matches!(intrinsic, Intrinsic::Bswap | Intrinsic::BitReverse) {
            let reversed: Values = words.iter().rev().map(|&word| self.intrinsic(intrinsic, &[word])).collect();
            return self.join(ty, &reversed);
        }
        if intrinsic == Intrinsic::Cttz {
            words.reverse();
        }
        let mut count = self.int(Type::I64, 0);
        for (index, word) in words.into_iter().enumerate() {
            count = if intrinsic == Intrinsic::Ctpop {
                let ones = self.intrinsic(intrinsic, &[word]);
                self.binary(Op::Add, count, ones)
            } else if index == 0 {
                self.total(intrinsic, word)
            } else {
                let (within, beyond) = (self.total(intrinsic, word), self.binary_int(Op::Add, count, 64));
                let is_empty = self.icmp_int(IntPredicate::Eq, word, 0);
                self.select(is_empty, beyond, within)
            };
        }
        self.cast(Op::ZExt, count, ty)
    }
}
