//! Moving bits about: any tree of constant shifts, rotates, masks, disjoint ors, byte swaps and bit reversals.
//!
//! A [`BitMap`] says where each bit of the result comes from. Most maps are one rotate-and-mask or one insert, which rules find
//! at once. For the others a beam search orders rotates and inserts, after trying the instructions that rearrange a whole
//! register. Lengths count the copies that inserts force. A plan may write cr0 (with `andi.`), but never the carry.
//!
//! ```
//! use brisel_seq::permutation::{self, BitMap, Input};
//! use brisel_seq::{Target, isa::Cpu};
//!
//! // (x & ~0xff00) | ((y >> 8) & 0xff00), in 32 bits
//! let map = BitMap::new().with_field(0, 0, 0, 32).with_field(1, 16, 8, 8);
//! let sequence = permutation::plan(&map, &[Input::default(); 2], Target::new(Cpu::Pwr8));
//! assert_eq!(sequence.to_string(), "rlwimi 3, 4, 24, 16, 23");
//! ```

mod beam;
mod greedy;
mod map;
mod moves;
mod whole;

use alloc::vec::Vec;

pub use map::{Bit, BitMap, Input, Part};
use moves::Context;
use whole::Opening;

use crate::{Effort, Sequence, Target};

impl Context<'_> {
    /// How many states the beam keeps for `goal`: fewer for larger maps, so that the work stays bounded.
    fn width(self, goal: &BitMap) -> usize {
        match (self.target.effort, goal.parts.len()) {
            (Effort::Deep, ..=8) => 128,
            (Effort::Deep, ..=16) => 32,
            (Effort::Deep, _) => 4,
            (_, ..=6) => 2,
            _ => 1,
        }
    }

    /// Improves on `plan` with the beam, looking only for lengths under `bound`.
    fn search(self, goal: &BitMap, plan: (Sequence, u32), bound: u32) -> (Sequence, u32) {
        let bound = bound.min(plan.1);
        let hopeless = bound <= self.fewest(goal) || self.target.effort < Effort::Deep && goal.parts.len() > 16;
        if hopeless { plan } else { self.beam(goal, bound, self.width(goal)).unwrap_or(plan) }
    }

    /// Improves on `best` with the most promising openings, and then with the beam.
    fn improve(self, goal: &BitMap, mut best: (Sequence, u32)) -> Sequence {
        let after =
            |opening: &'_ Opening| Context { inputs: &opening.inputs, target: self.target }.greedy(&opening.rest);
        let mut openings = self.openings(goal, best.1);
        openings.sort_by_key(|opening| 2 * opening.sequence.len() + 3 * opening.rest.parts.len());
        let tried = if self.target.effort == Effort::Deep { 6 } else { 1 };
        let mut openings: Vec<_> =
            openings.into_iter().take(4 * tried).map(|opening| (after(&opening), opening)).collect();
        openings.sort_by_key(|(rest, opening)| opening.sequence.len() as u32 + rest.1);
        for (rest, Opening { mut sequence, sources, inputs, rest: map }) in openings.into_iter().take(tried) {
            let context = Context { inputs: &inputs, ..self };
            let (rest, _) = context.search(&map, rest, best.1.saturating_sub(sequence.len() as u32));
            sequence.append(&rest, &sources);
            let length = self.length(&sequence);
            // Whole-register instructions are slow, so they must save time as well or save two instructions.
            if length + u32::from(sequence.latency(self.target.cpu) > best.0.latency(self.target.cpu) + 3) < best.1 {
                best = (sequence, length);
            }
        }
        let bound = best.1;
        self.search(goal, best, bound).0
    }
}

/// The plan that rules give, and whether [`plan`] would search for a better one. Rules are quick enough to need no cache.
#[inline]
pub fn plan_by_rules(map: &BitMap, inputs: &[Input], target: Target) -> (Sequence, bool) {
    let context = Context { inputs, target };
    let mut sequence = Sequence::new();
    if let Some(result) = context.single(map, &mut sequence) {
        sequence.result = result;
        return (sequence, false);
    }
    let (sequence, length) = context.greedy(map);
    let reversible = target.cpu >= brisel_isa::Cpu::Pwr10 && length > 1 && map.parts.len() > 1 && inputs.len() <= 1;
    let scattered = length > 3 && inputs.len() <= 1;
    let loose =
        length > context.fewest(map) && (length > 2 || target.effort == Effort::Deep || length > sequence.len() as u32);
    let open = target.effort > Effort::Quick && length > 1 && (reversible || scattered || loose);
    (sequence, open)
}

/// A short sequence whose result is `map`. `inputs` describes the inputs that the map names; nothing is assumed of one that it
/// leaves out.
pub fn plan(map: &BitMap, inputs: &[Input], target: Target) -> Sequence {
    match plan_by_rules(map, inputs, target) {
        (sequence, false) => sequence,
        (sequence, true) => {
            let context = Context { inputs, target };
            let length = context.length(&sequence);
            context.improve(map, (sequence, length))
        }
    }
}

/// The number of instructions in `sequence`, with the copies that its inserts force.
pub fn length(sequence: &Sequence, inputs: &[Input], target: Target) -> u32 {
    Context { inputs, target }.length(sequence)
}
