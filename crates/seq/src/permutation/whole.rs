//! Instructions that rearrange a whole register at once: byte reversals, the vector unit, `bpermd`, `pextd`, `pdepd` and `cfuged`.
//!
//! Each candidate is a few such instructions on a map's only input, and the simpler map that rotates and inserts must then make
//! from what they give. It may end with a `pdepd`.

use alloc::vec::Vec;

use brisel_isa::{Cpu, Op};
use smallvec::SmallVec;

use super::map::{BitMap, Input, Part};
use super::moves::{Context, push_rotate};
use crate::mask::{LOW_WORD, Rotate, low, members, run_starts};
use crate::{Sequence, Source};

/// A way to begin, and the problem that it leaves.
#[derive(Clone)]
pub(super) struct Opening {
    pub sequence: Sequence,
    /// The inputs of `rest`.
    pub sources: SmallVec<[Source; 2]>,
    pub inputs: SmallVec<[Input; 2]>,
    pub rest: BitMap,
}

/// The input bits of a map with one input, in the order of the result's bits.
type Order = SmallVec<[u8; 64]>;

const fn transposed(at: u32) -> u32 {
    at % 8 * 8 + at / 8
}

/// The ways to use the vector unit on one map.
struct Vector {
    cpu: Cpu,
    sequence: Sequence,
    amounts: SmallVec<[(Op, Source); 3]>,
}

impl Vector {
    fn apply(&mut self, op: Op, value: Source) -> Source {
        self.sequence.push(op, &[value], 0)
    }

    /// Swaps the two halves of each lane of `rotate`.
    fn swap_halves(&mut self, rotate: Op, value: Source) -> Source {
        let amount = self.amounts.iter().find(|known| known.0 == rotate).map(|known| known.1).unwrap_or_else(|| {
            let half = if rotate == Op::Vrlb {
                4
            } else if rotate == Op::Vrlh {
                8
            } else {
                -16
            };
            let amount = self.sequence.push(Op::Vspltisb, &[], half);
            self.amounts.push((rotate, amount));
            amount
        });
        self.sequence.push(rotate, &[value, amount], 0)
    }

    /// Moves byte `i` to byte `i ^ flip`. Before POWER9 `flip` is less than 4.
    fn flip_bytes(&mut self, flip: u32, mut value: Source) -> Source {
        if self.cpu >= Cpu::Pwr9 {
            // The reversals flip one, two and three bits of the byte's number.
            let reversals =
                members((flip ^ flip >> 1).into()).map(|bit| [Op::Xxbrh, Op::Xxbrw, Op::Xxbrd][bit as usize]);
            return reversals.fold(value, |value, op| self.apply(op, value));
        }
        for bit in members(flip.into()) {
            value = self.swap_halves([Op::Vrlh, Op::Vrlw][bit as usize], value);
        }
        value
    }

    /// Moves bit `i` to bit `i ^ flip`, and then transposes the 8 by 8 matrix of bits if asked to.
    fn flip_bits(cpu: Cpu, input: Source, flip: u32, transpose: bool, word: bool) -> Sequence {
        let mut vector = Vector { cpu, sequence: Sequence::new(), amounts: SmallVec::new() };
        let mut value = vector.apply(Op::Mtvsrd, input);
        value = vector.flip_bytes(flip >> 3, value);
        let mut within = flip & 7;
        if within == 4 && !transpose || within & 4 != 0 && (cpu < Cpu::Pwr9 || within == 5) {
            (value, within) = (vector.swap_halves(Op::Vrlb, value), within ^ 4);
        }
        if within != 0 || transpose {
            value = vector.apply(Op::Vgbbd, value);
            value = vector.flip_bytes(within, value);
            value = if transpose { value } else { vector.apply(Op::Vgbbd, value) };
        }
        vector.apply(if word { Op::Mfvsrwz } else { Op::Mfvsrd }, value);
        vector.sequence
    }
}

/// One map with a single input, and the openings found for it.
struct Openings<'a> {
    context: Context<'a>,
    goal: &'a BitMap,
    input: Source,
    known: Input,
    /// Only openings that may end up shorter than this are kept.
    bound: u32,
    found: Vec<Opening>,
}

impl Openings<'_> {
    /// The goal in terms of a value that has the input's bit `i` at `place(i)`, if that leaves few enough parts.
    fn rest(&self, spent: u32, place: impl Fn(u32) -> u32) -> Option<BitMap> {
        let mut rest = BitMap { parts: SmallVec::new(), ..*self.goal };
        for (to, from) in self.goal.moves() {
            rest.add(Part { mask: 1 << to, input: 0, rotation: to.wrapping_sub(place(from)) as u8 & 63 });
            if spent + rest.parts.len() as u32 > self.bound + 1 {
                return None;
            }
        }
        Some(rest)
    }

    /// The bits that are zero in a value that has the input's bit `i` at `place(i)`.
    fn zeros(&self, place: impl Fn(u32) -> u32) -> u64 {
        !members(!self.known.zeros).fold(0, |bits, at| bits | 1u64.unbounded_shl(place(at)))
    }

    fn add(&mut self, sequence: Sequence, zeros: u64, rest: BitMap) {
        let input = Input { zeros, live: false, holds_result: false };
        self.found.push(Opening { sources: [sequence.result][..].into(), sequence, inputs: [input][..].into(), rest });
    }

    fn reversals(&mut self) {
        for (op, flip) in [(Op::Brh, 8), (Op::Brw, 24), (Op::Brd, 56)] {
            if let Some(rest) = self.rest(1, |at| at ^ flip) {
                let mut sequence = Sequence::new();
                sequence.push(op, &[self.input], 0);
                self.add(sequence, self.zeros(|at| at ^ flip), rest);
            }
        }
    }

    fn vectors(&mut self) {
        let cpu = self.context.target.cpu;
        let bytes_only = self.goal.parts.iter().all(|part| part.rotation % 8 == 0);
        let flips = (0..if cpu >= Cpu::Pwr9 { 64 } else { 32 }).filter(|flip| !bytes_only || flip % 8 == 0);
        let place =
            |flip: u32, transpose: bool| move |at: u32| if transpose { transposed(at ^ flip) } else { at ^ flip };
        let moves: SmallVec<[(u32, u32); 64]> = self.goal.moves().collect();
        // The parts that a chain leaves, and roughly its own length.
        let estimate = |(flip, transpose): (u32, bool)| {
            let rotations = moves
                .iter()
                .fold(0u64, |set, &(to, from)| set | 1 << (to.wrapping_sub(place(flip, transpose)(from)) & 63));
            (rotations.count_ones() + if flip & 3 == 0 { 2 } else { 4 }, flip, transpose)
        };
        let chains = flips.flat_map(|flip| [(flip, false), (flip, true)]);
        let chains: Vec<_> =
            chains.filter(|&(flip, transpose)| if transpose { !bytes_only } else { flip != 0 }).map(estimate).collect();
        let worthwhile = chains.iter().map(|chain| chain.0 + 2).fold(self.bound - 1, u32::min);
        for (_, flip, transpose) in chains.into_iter().filter(|chain| chain.0 <= worthwhile) {
            let place = place(flip, transpose);
            if let Some(rest) = self.rest(3, place) {
                let word = rest.parts.iter().all(|part| part.taken() >> 32 == 0);
                let zeros = self.zeros(place) | if word { !LOW_WORD } else { 0 };
                self.add(Vector::flip_bits(cpu, self.input, flip, transpose, word), zeros, rest);
            }
        }
        // The carry-less square of a word has its bits at the even places.
        if self.goal.parts.iter().all(|part| part.taken() >> 32 == 0)
            && let Some(rest) = self.rest(3, |at| 2 * at)
        {
            let mut sequence = Sequence::new();
            let word = sequence.push(Op::Mtvsrwz, &[self.input], 0);
            let square = sequence.push(Op::Vpmsumw, &[word, word], 0);
            sequence.push(Op::Mfvsrd, &[square], 0);
            self.add(sequence, self.zeros(|at| 2 * at), rest);
        }
    }

    /// One `bpermd` for each eight bits of the result. A byte that repeats an earlier one's pattern rotates the input instead of
    /// loading new indices.
    fn gathers(&mut self, from: &[u8; 64]) {
        let mut opening = Opening {
            sequence: Sequence::new(),
            sources: SmallVec::new(),
            inputs: SmallVec::new(),
            rest: BitMap { parts: SmallVec::new(), ..*self.goal },
        };
        let (mut left, mut loaded) = (self.goal.moved(), SmallVec::<[(u32, u64, Source); 8]>::new());
        while left != 0 && (opening.sequence.len() as u32) < self.bound {
            let start = left.trailing_zeros();
            let bits = left >> start & 0xff;
            let distance =
                |earlier: u32, bit: u32| from[(earlier + bit) as usize].wrapping_sub(from[(start + bit) as usize]) & 63;
            let repeated = loaded.iter().find(|&&(earlier, same, _)| {
                same == bits && members(bits).all(|bit| distance(earlier, bit) == distance(earlier, 0))
            });
            let (indices, value) = match repeated {
                Some(&(earlier, _, indices)) => (
                    indices,
                    push_rotate(&mut opening.sequence, &[self.input], Rotate::plain(distance(earlier, 0).into())),
                ),
                None => {
                    // An index of 64 or more gives a zero.
                    let index = |bit: u32| {
                        if bits >> bit & 1 == 0 {
                            (0x40, 0x40)
                        } else {
                            (63 - u64::from(from[(start + bit) as usize]), 0xff)
                        }
                    };
                    let (value, care) = (0..8).fold((0, 0), |(value, care), bit| {
                        (value | index(bit).0 << (8 * bit), care | index(bit).1 << (8 * bit))
                    });
                    let indices = self.context.push_constant(&mut opening.sequence, value, care);
                    loaded.push((start, bits, indices));
                    (indices, self.input)
                }
            };
            opening.rest.add(Part { mask: bits << start, input: opening.sources.len() as u8, rotation: start as u8 });
            opening.sources.push(opening.sequence.push(Op::Bpermd, &[indices, value], 0));
            opening.inputs.push(Input { zeros: !bits, ..Input::default() });
            left &= !(bits << start);
        }
        if left == 0 {
            self.found.push(opening);
        }
    }

    fn push_masked(&self, sequence: &mut Sequence, op: Op, value: Source, mask: u64, care: u64) -> Source {
        let mask = self.context.push_constant(sequence, mask, care);
        sequence.push(op, &[value, mask], 0)
    }

    /// Packs the needed bits with `pextd`, sorts them into the result's order with one `cfuged` for each bit of the number of
    /// ascending stretches, and spreads them with `pdepd`. Stages that would do nothing are left out.
    fn sorts(&mut self, order: &Order) {
        let (taken, moved) = (order.iter().fold(0, |bits, &at| bits | 1u64 << at), self.goal.moved());
        let count = order.len() as u32;
        if taken.count_ones() != count {
            return;
        }
        let rank = |at: u32| (taken & low(at)).count_ones();
        let (mut sequence, mut zeros) = (Sequence::of(self.input), self.known.zeros);
        if taken != low(count) {
            self.push_masked(&mut sequence, Op::Pextd, self.input, taken, !(zeros & !crate::mask::up_to(taken)));
            zeros = !low(count);
            if let Some(rest) = self.rest(2, rank) {
                self.add(sequence.clone(), zeros, rest);
            }
        }
        let mut stretches = [0u8; 64];
        let mut last = 0;
        for (i, &at) in order.iter().enumerate() {
            last += u8::from(i > 0 && at < order[i - 1]);
            stretches[rank(at.into()) as usize] = last;
        }
        let stretches = &mut stretches[..count as usize];
        for digit in 0..8 - last.leading_zeros() {
            let first = stretches
                .iter()
                .enumerate()
                .fold(0, |bits, (at, stretch)| bits | u64::from(!stretch >> digit & 1) << at);
            let value = sequence.result;
            self.push_masked(&mut sequence, Op::Cfuged, value, first, u64::MAX);
            stretches.sort_by_key(|stretch| stretch >> digit & 1);
        }
        let zeros = zeros & !low(count);
        let sorted = |at: u32| order.iter().position(|&from| u32::from(from) == at).unwrap_or(0) as u32;
        if last > 0
            && let Some(rest) = self.rest(sequence.len() as u32, sorted)
        {
            self.add(sequence.clone(), zeros, rest);
        }
        if run_starts(moved).count_ones() > 1 {
            let (value, above) = (sequence.result, !crate::mask::up_to(moved));
            let unneeded = if zeros == !low(count) { above } else { above & !self.goal.zeros };
            self.push_masked(&mut sequence, Op::Pdepd, value, moved, !unneeded);
            let rest = BitMap { parts: [Part { mask: moved, input: 0, rotation: 0 }][..].into(), ..*self.goal };
            self.add(sequence, !moved & (!unneeded | self.goal.zeros), rest);
        }
    }
}

impl Context<'_> {
    /// The openings for `goal` that may lead to fewer than `bound` instructions.
    pub fn openings(self, goal: &BitMap, bound: u32) -> Vec<Opening> {
        let Some(input) = goal
            .parts
            .first()
            .map(|part| part.input)
            .filter(|&input| goal.parts.iter().all(|part| part.input == input))
        else {
            return Vec::new();
        };
        let mut openings = Openings {
            context: self,
            goal,
            input: Source::Input(input),
            known: self.input(input),
            bound,
            found: Vec::new(),
        };
        let mut from = [0; 64];
        goal.moves().for_each(|(to, at)| from[to as usize] = at as u8);
        if self.target.cpu >= Cpu::Pwr10 {
            openings.reversals();
            if bound > 2 {
                openings.sorts(&members(goal.moved()).map(|to| from[to as usize]).collect());
            }
        }
        if self.target.vector && bound > 4 {
            openings.vectors();
        }
        if bound > 3 {
            openings.gathers(&from);
        }
        openings.found
    }
}
