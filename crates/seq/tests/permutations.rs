//! Every planned permutation is given registers and run on symbolic bits, which proves it for all inputs.

mod common;

use std::collections::BTreeSet;

use brisel_seq::isa::semantics::{Algebra, Concrete, Machine, WordOp};
use brisel_seq::isa::{Cpu, Reg, RegSet};
use brisel_seq::permutation::{self, Bit, BitMap, Input};
use brisel_seq::{Effort, Sequence, Target};
use common::{Random, assert_available};

/// A bit as an xor of ands of variables. The form is canonical, so equal functions are equal polynomials.
type Polynomial = BTreeSet<BTreeSet<u32>>;

/// Words of polynomials, both kept by number. Polynomials 0 and 1 are the constants.
struct Symbolic {
    polynomials: Vec<Polynomial>,
    words: Vec<[u32; 64]>,
    variables: u32,
}

#[derive(Clone, Copy)]
enum Word {
    Known(u64),
    Bits(usize),
}

impl Symbolic {
    fn new() -> Symbolic {
        Symbolic { polynomials: vec![[].into(), [[].into()].into()], words: Vec::new(), variables: 0 }
    }
    fn bits(&self, word: Word) -> [u32; 64] {
        match word {
            Word::Known(value) => std::array::from_fn(|at| (value >> at & 1) as u32),
            Word::Bits(index) => self.words[index],
        }
    }
    fn word(&mut self, mut bit: impl FnMut(&mut Symbolic, usize) -> u32) -> Word {
        let bits = std::array::from_fn(|at| bit(self, at));
        if bits.iter().all(|&bit| bit < 2) {
            return Word::Known(bits.iter().rev().fold(0, |value, &bit| value << 1 | u64::from(bit)));
        }
        self.words.push(bits);
        Word::Bits(self.words.len() - 1)
    }
    fn keep(&mut self, polynomial: Polynomial) -> u32 {
        self.polynomials[..2].iter().position(|constant| *constant == polynomial).unwrap_or_else(|| {
            self.polynomials.push(polynomial);
            self.polynomials.len() - 1
        }) as u32
    }
    fn xor(&mut self, a: u32, b: u32) -> u32 {
        if a == 0 || b == 0 { a | b } else { self.keep(&self.polynomials[a as usize] ^ &self.polynomials[b as usize]) }
    }
    fn and(&mut self, a: u32, b: u32) -> u32 {
        if a < 2 || b < 2 {
            return a * b;
        }
        let [a, b] = [a, b].map(|index| &self.polynomials[index as usize]);
        let products = a.iter().flat_map(|a| b.iter().map(move |b| a | b));
        self.keep(products.fold(Polynomial::new(), |sum, product| &sum ^ &[product].into()))
    }
    fn or(&mut self, a: u32, b: u32) -> u32 {
        let (either, both) = (self.xor(a, b), self.and(a, b));
        self.xor(either, both)
    }
}

impl Algebra for Symbolic {
    type Word = Word;

    fn constant(&mut self, value: u64) -> Word {
        Word::Known(value)
    }
    fn apply(&mut self, op: WordOp, a: Word, b: Word) -> Word {
        if let (Word::Known(a), Word::Known(b)) = (a, b) {
            return Word::Known(Concrete.apply(op, a, b));
        }
        let (x, y) = (self.bits(a), self.bits(b));
        match (op, b) {
            (WordOp::And, _) => self.word(|algebra, at| algebra.and(x[at], y[at])),
            (WordOp::Or, _) => self.word(|algebra, at| algebra.or(x[at], y[at])),
            (WordOp::Xor, _) => self.word(|algebra, at| algebra.xor(x[at], y[at])),
            (WordOp::Shl, Word::Known(by)) => self.word(|_, at| at.checked_sub(by as usize).map_or(0, |from| x[from])),
            (WordOp::Lshr, Word::Known(by)) => self.word(|_, at| x.get(at + by as usize).copied().unwrap_or(0)),
            // Nothing is promised of the rest, so a plan that relied on it would fail.
            _ => self.undefined(),
        }
    }
    fn select(&mut self, condition: Word, then: Word, otherwise: Word) -> Word {
        let [condition, then, otherwise] = [condition, then, otherwise].map(|word| self.bits(word));
        if condition[1..].iter().any(|&bit| bit != 0) {
            return self.undefined();
        }
        self.word(|algebra, at| {
            let difference = algebra.xor(then[at], otherwise[at]);
            let change = algebra.and(condition[0], difference);
            algebra.xor(otherwise[at], change)
        })
    }
    fn undefined(&mut self) -> Word {
        self.word(|algebra, _| {
            algebra.variables += 1;
            algebra.keep([[algebra.variables].into()].into())
        })
    }
}

/// Whether `sequence` computes `map` for all inputs, and leaves the live ones as they were.
fn proves(sequence: &Sequence, map: &BitMap, inputs: &[Input]) -> bool {
    let algebra = &mut Symbolic::new();
    let mut machine = Machine::new(algebra.undefined());
    let regs: Vec<Reg> = (3..).take(inputs.len()).map(Reg::gpr).collect();
    let mut scratch = RegSet::range(Reg::gpr(3), Reg::gpr(31)).union(RegSet::range(Reg::cr(0), Reg::vr(31)));
    let mut before = Vec::new();
    for (input, &reg) in inputs.iter().zip(&regs) {
        let unknown = algebra.undefined();
        let word = algebra.apply(WordOp::And, unknown, Word::Known(!input.zeros));
        machine.write(algebra, reg, [word; 2]);
        before.push(algebra.bits(word));
        if input.live {
            scratch.remove(reg);
        }
    }
    let result = inputs.iter().position(|input| input.holds_result).map_or(Reg::gpr(12), |holder| regs[holder]);
    for inst in sequence.assign(&regs, result, scratch).unwrap() {
        inst.check().unwrap();
        machine.execute(algebra, &inst).unwrap();
    }
    let mut after = |reg: Reg| {
        let word = machine.read(algebra, reg)[0];
        algebra.bits(word)
    };
    let (kept, result) = ((0..inputs.len()).all(|i| !inputs[i].live || after(regs[i]) == before[i]), after(result));
    kept && (0..64).all(|at| {
        let expected = match map.bit(at) {
            Bit::Of { input, bit } => before[usize::from(input)][usize::from(bit)],
            Bit::Zero => 0,
            Bit::One => 1,
            Bit::Any => return true,
        };
        algebra.polynomials[result[usize::from(at)] as usize] == algebra.polynomials[expected as usize]
    })
}

/// The map of `width` bits whose bit `at` is the input's bit `from(at)`, with zeros elsewhere.
fn of_one_input(width: u8, from: impl Fn(u8) -> Option<u8>) -> BitMap {
    BitMap::from_fn(|at| {
        from(at).filter(|&bit| at < width && bit < width).map_or(Bit::Zero, |bit| Bit::Of { input: 0, bit })
    })
}

fn problem(random: &mut Random) -> (BitMap, Vec<Input>) {
    let (width, flip) = (8 << random.below(4).max(random.below(4)), random.below(64) as u8);
    let (count, all) = (1 + random.below(3) * random.below(2), u64::MAX >> (64 - width));
    let mut order: Vec<u8> = (0..width).collect();
    let unit = [1, 4, 8, 8][random.below(4) as usize];
    for i in 1..width / unit {
        order.swap(i.into(), random.below(u32::from(i) + 1) as usize);
    }
    let mut map = match random.below(16) {
        0 => of_one_input(width, |at| Some(at ^ flip & (width - 1))),
        1 => of_one_input(64, |at| Some((at % 8 * 8 + at / 8) ^ flip)),
        2 => of_one_input(width, |at| if flip & 1 == 0 { Some(2 * at) } else { (at % 2 == 0).then_some(at / 2) }),
        3 | 4 => of_one_input(width, |at| order.get(usize::from(at / unit)).map(|from| from * unit + at % unit)),
        _ => (0..=random.below(3) * random.below(3)).fold(BitMap::new().with_constant(0, u64::MAX), |map, _| {
            let rotation = [0, random.below(64), random.below(64)][random.below(3) as usize] as u8;
            let mask = [random.runs(), random.runs() & random.runs(), random.bits()][random.below(9) as usize / 4];
            map.with_part(random.below(count) as u8, rotation, mask & all & all.rotate_left(rotation.into()))
        }),
    };
    if random.below(4) == 0 {
        map = map.with_constant(random.runs(), random.runs() & random.runs());
    }
    let care = [u64::MAX, all, random.runs()][random.below(3) as usize];
    let inputs = (0..count).map(|i| {
        let live = random.below(3) == 0;
        let zeros = [0, !all, !all, random.runs() & random.runs()][random.below(4) as usize];
        Input { zeros, live, holds_result: i == 0 && !live && random.below(2) == 0 }
    });
    let inputs = inputs.collect();
    (BitMap::from_fn(|at| if care >> at & 1 == 0 { Bit::Any } else { map.bit(at) }), inputs)
}

#[test]
fn plans_compute_their_maps_for_all_inputs() {
    let mut random = Random(1);
    for (effort, count) in [(Effort::Quick, 400), (Effort::Normal, 400), (Effort::Deep, 20)] {
        for _ in 0..count {
            let ((map, inputs), target) = (problem(&mut random), random.target(effort));
            let sequence = permutation::plan(&map, &inputs, target);
            assert!(proves(&sequence, &map, &inputs), "{sequence}\nfor {map:x?}\nof {inputs:x?}");
            assert_available(&sequence, target);
        }
    }
}

#[test]
fn a_plan_that_is_one_bit_out_is_caught() {
    let (map, inputs) = (BitMap::new().with_constant(0, u64::MAX).with_field(0, 20, 0, 9), [Input::default()]);
    let mut sequence = permutation::plan(&map, &inputs, Target::new(Cpu::Pwr9));
    assert!(proves(&sequence, &map, &inputs));
    sequence.steps[0].imm -= 1 << 8;
    assert!(!proves(&sequence, &map, &inputs), "{sequence}");
}

#[test]
fn known_permutations_have_their_lengths() {
    let flipped = |flip: u8| of_one_input(64, move |at| Some(at ^ flip));
    let cases = [
        ("byte swap", flipped(56), [8, 3, 1]),
        ("bit reversal", flipped(63), [13, 6, 6]),
        ("bytes of each halfword", flipped(8), [4, 3, 1]),
        ("transpose", of_one_input(64, |at| Some(at % 8 * 8 + at / 8)), [3, 3, 3]),
        ("spread", of_one_input(64, |at| (at % 2 == 0).then_some(at / 2)), [3, 3, 3]),
        ("compact", of_one_input(64, |at| Some(2 * at)), [15, 15, 3]),
    ];
    for (name, map, lengths) in cases {
        for (cpu, most) in [Cpu::Pwr8, Cpu::Pwr9, Cpu::Pwr10].into_iter().zip(lengths) {
            let sequence = permutation::plan(&map, &[Input::default()], Target::new(cpu).with_effort(Effort::Deep));
            assert!(
                sequence.len() <= most && proves(&sequence, &map, &[Input::default()]),
                "{name} on {cpu:?}: {sequence}"
            );
        }
    }
}
