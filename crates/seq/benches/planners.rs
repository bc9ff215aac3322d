//! The time of one call to each planner.

use brisel_seq::condition::{self, Expression, Extension, Goal, Operator, Plan, Predicate, Term};
use brisel_seq::isa::Cpu;
use brisel_seq::permutation::{self, Bit, BitMap, Input};
use brisel_seq::{Effort, Sequence, Target, constant};
use divan::{Bencher, black_box};

const EFFORTS: [Effort; 3] = [Effort::Quick, Effort::Normal, Effort::Deep];

fn target(effort: Effort) -> Target {
    black_box(Target::new(Cpu::Pwr9).with_effort(effort))
}

/// Constants that take one, two, three and five instructions.
const CONSTANTS: [u64; 4] = [42, 0x100_0000_01b3, 0x5555_5555_5555_5555, 0x9e37_79b9_7f4a_7c15];

#[divan::bench(consts = CONSTANTS, args = EFFORTS)]
fn constant_plan<const VALUE: u64>(effort: Effort) -> Sequence {
    constant::plan(black_box(VALUE), black_box(u64::MAX), target(effort))
}

#[divan::bench(args = CONSTANTS)]
fn constant_cost(value: u64) -> u32 {
    constant::cost(black_box(value), black_box(u64::MAX), target(Effort::Normal))
}

fn permute(bencher: Bencher, map: BitMap, inputs: usize, effort: Effort) {
    let inputs = vec![Input::default(); inputs];
    bencher.bench(|| permutation::plan(black_box(&map), black_box(&inputs), target(effort)));
}

#[divan::bench]
fn extract_a_field(bencher: Bencher) {
    permute(bencher, BitMap::new().with_constant(0, u64::MAX).with_field(0, 20, 0, 9), 1, Effort::Normal);
}

#[divan::bench]
fn insert_a_field(bencher: Bencher) {
    permute(bencher, BitMap::new().with_field(0, 0, 0, 32).with_field(1, 16, 8, 8), 2, Effort::Normal);
}

#[divan::bench(args = EFFORTS)]
fn shuffle_eight_bytes(bencher: Bencher, effort: Effort) {
    let bit = |at: u8| Bit::Of { input: 0, bit: [24, 56, 0, 40, 16, 8, 48, 32][usize::from(at / 8)] + at % 8 };
    permute(bencher, BitMap::from_fn(bit), 1, effort);
}

#[divan::bench(args = EFFORTS)]
fn reverse_64_bits(bencher: Bencher, effort: Effort) {
    permute(bencher, BitMap::from_fn(|at| Bit::Of { input: 0, bit: 63 - at }), 1, effort);
}

/// The `and` of `COMPARES` compares of 32-bit numbers, as 0 or 1.
#[divan::bench(consts = [1, 2], args = EFFORTS)]
fn condition_plan<const COMPARES: u8>(bencher: Bencher, effort: Effort) {
    let mut expression = Expression::default();
    let mut all = expression.push(1, Term::Constant(1));
    for first in (0..COMPARES).map(|compare| 2 * compare) {
        let input = |index| Term::Input { index, extension: Extension::SIGN, nonnegative: false };
        let [a, b] = [first, first + 1].map(|index| expression.push(32, input(index)));
        let less = expression.push(1, Term::Compare(Predicate::Slt, a, b));
        all = expression.push(1, Term::Binary(Operator::And, all, less, Extension::NONE));
    }
    let goal = Goal { extension: Extension::ZERO, ..Goal::default() };
    bencher.bench(|| -> Plan { condition::plan(black_box(&expression), goal, target(effort)) });
}

fn main() {
    divan::main();
}
