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

use brisel_isa::Cpu;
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

    /// Whether a search is worth its time, given the plan that the rules made.
    fn may_improve(self, goal: &BitMap, (sequence, length): &(Sequence, u32)) -> bool {
        let (length, effort) = (*length, self.target.effort);
        let reversible = self.target.cpu >= Cpu::Pwr10 && goal.parts.len() > 1;
        let whole = self.inputs.len() <= 1 && (reversible || length > 3);
        let loose =
            length > self.fewest(goal) && (length > 2 || effort == Effort::Deep || length > sequence.len() as u32);
        effort > Effort::Quick && length > 1 && (whole || loose)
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
            // Whole-register instructions are slow, so each cycle that they add must save an instruction more.
            let delay = sequence.latency(self.target.cpu).saturating_sub(best.0.latency(self.target.cpu));
            if length + delay < best.1 {
                best = (sequence, length);
            }
        }
        let bound = best.1;
        self.search(goal, best, bound).0
    }
}

/// The plan for a map that is a constant, an input, one rotate or one insert. That is quicker to make than to look up in a
/// cache, which is worth having for the others.
#[inline]
pub fn plan_if_simple(map: &BitMap, inputs: &[Input], target: Target) -> Option<Sequence> {
    let mut sequence = Sequence::new();
    sequence.result = Context { inputs, target }.single(map, &mut sequence)?;
    Some(sequence)
}

/// A short sequence whose result is `map`. `inputs` describes the inputs that the map names; nothing is assumed of one
/// that it leaves out.
pub fn plan(map: &BitMap, inputs: &[Input], target: Target) -> Sequence {
    plan_if_simple(map, inputs, target).unwrap_or_else(|| {
        let context = Context { inputs, target };
        let plan = context.greedy(map);
        if context.may_improve(map, &plan) { context.improve(map, plan) } else { plan.0 }
    })
}

/// The number of instructions in `sequence`, with the copies that its inserts force.
pub fn length(sequence: &Sequence, inputs: &[Input], target: Target) -> u32 {
    Context { inputs, target }.length(sequence)
}
