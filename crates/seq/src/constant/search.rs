//! The backward search: undo one instruction at a time until a seed meets what is left of the goal.
//!
//! The rules (a seed, then one rotate or self-insert, then `xoris` and `xori`) always give five instructions or fewer. The search
//! then asks for one fewer until it fails, each time trying every way to undo one further rotate or insert.

use brisel_isa::semantics::{Concrete, compute};
use brisel_isa::{Cpu, Op};
use smallvec::SmallVec;

use super::goal::{Goal, Undo};
use super::seed::Seed;
use crate::mask::{Rotate, covering_from, members, windows};
use crate::{Effort, Sequence, Source, Target};

/// How a plan begins.
#[derive(Clone, Copy)]
enum Start {
    Seed(Seed, u64),
    /// Two seeds, loaded side by side, and the `rldimi` of the second into the first.
    Pair([(Seed, u64); 2], Rotate),
}

/// A start, and the instructions that then change the register in place.
pub(super) struct Plan {
    start: Start,
    undos: SmallVec<[Undo; 4]>,
}

impl Plan {
    fn new(start: Start) -> Plan {
        Plan { start, undos: SmallVec::new() }
    }

    fn then(mut self, undo: Undo) -> Plan {
        self.undos.push(undo);
        self
    }

    pub fn len(&self) -> u32 {
        self.undos.len() as u32
            + match self.start {
                Start::Seed(seed, _) => seed.len(),
                Start::Pair([(base, _), (field, _)], _) => base.len() + field.len() + 1,
            }
    }

    /// Runs the plan forwards, which settles the immediates of xors and sums.
    pub fn sequence(&self, goal: Goal) -> Sequence {
        let mut sequence = Sequence::new();
        let mut value = match self.start {
            Start::Seed(seed, value) => {
                seed.load(value, &mut sequence);
                value
            }
            Start::Pair(seeds, insert) => {
                let inputs = seeds.map(|(seed, value)| seed.load(value, &mut sequence));
                sequence.push(insert.op, &inputs, insert.imm());
                seeds[0].1 & !insert.mask | seeds[1].1.rotate_left(insert.amount) & insert.mask
            }
        };
        for (i, &Undo { op, imm, .. }) in self.undos.iter().enumerate() {
            let after = self.undos.get(i + 1).map_or(goal, |next| next.before);
            let wrong = after.conflicts(Goal::new(value, u64::MAX));
            let (op, imm) = match op {
                Op::Xori => (if wrong & value == 0 { Op::Ori } else { op }, wrong as i64),
                Op::Xoris => (if wrong & value == 0 { Op::Oris } else { op }, wrong as i64 >> 16),
                Op::Addi => (op, after.ones.wrapping_sub(value) as i16 as i64),
                Op::Addis => (op, (after.ones >> 16).wrapping_sub(value >> 16) as i16 as i64),
                _ => (op, imm),
            };
            let last = sequence.result;
            let inputs = if matches!(op, Op::Rldimi | Op::Rlwimi) { [last, last] } else { [last, Source::None] };
            sequence.push(op, &inputs, imm);
            value = compute(&mut Concrete, op, imm, [[value; 2]; 3], 0).map_or(value, |outcome| outcome.result[0]);
        }
        sequence
    }
}

/// The halfwords that `xori` and `xoris` set at will.
const HALFWORDS: [(Op, u64); 2] = [(Op::Xori, 0xffff), (Op::Xoris, 0xffff_0000)];

#[derive(Clone, Copy)]
pub(super) struct Search {
    seeds: [Seed; 3],
    cpu: Cpu,
    effort: Effort,
    /// Whether a second register is available, and the first is not r0.
    pairs: bool,
}

impl Search {
    pub fn new(target: Target, pairs: bool) -> Search {
        let seeds = Seed::all(target.prefixed && target.cpu >= Cpu::Pwr10);
        Search { seeds, cpu: target.cpu, effort: target.effort, pairs }
    }

    #[inline]
    fn seeds(self, most: u32) -> impl Iterator<Item = Seed> {
        self.seeds.into_iter().filter(move |seed| seed.len() <= most)
    }

    #[inline]
    pub fn seed(self, goal: Goal, most: u32) -> Option<(Seed, u64)> {
        let meeting = |seed: Seed| seed.meeting(goal).filter(|_| seed.len() <= most).map(|value| (seed, value));
        meeting(Seed::Li).or_else(|| meeting(Seed::Lis)).or_else(|| meeting(self.seeds[2]))
    }

    /// Two seeds and an insert, which take less time than any chain of the same length.
    fn pair(self, goal: Goal, most: u32) -> Option<Plan> {
        let mut bases = self.seeds(most - 2).flat_map(|seed| seed.patterns().map(|pattern| (seed, pattern)));
        bases.find_map(|(base, pattern)| {
            let broken = goal.conflicts(pattern);
            // The field starts at a bit that breaks the pattern after a gap, or 16 below it for the sake of `lis`.
            let firsts = members(broken & windows(!broken, 4).rotate_left(4));
            firsts.flat_map(|first| [first, first.wrapping_sub(16) & 63]).find_map(|amount| {
                let mask = covering_from(broken, amount);
                let field = self.seed(goal.within(mask).unrotated(amount), most - 1 - base.len())?;
                let base = (base, goal.within(!mask).and(pattern)?.ones);
                Some(Plan::new(Start::Pair([base, field], Rotate { op: Op::Rldimi, amount, mask })))
            })
        })
    }

    /// A plan of at most `most` instructions that the rules give, or that `extra` gives for a goal with some halfwords set aside.
    fn by_rules(
        self,
        goal: Goal,
        most: u32,
        halfwords: &[(Op, u64)],
        extra: &impl Fn(Goal, u32) -> Option<Plan>,
    ) -> Option<Plan> {
        if let Some((seed, value)) = self.seed(goal, most) {
            return Some(Plan::new(Start::Seed(seed, value)));
        }
        if most < 2 {
            return None;
        }
        let one_step = |seed: Seed| {
            let undo = seed.one_step_to(goal)?;
            Some(Plan::new(Start::Seed(seed, seed.meeting(undo.before)?)).then(undo))
        };
        let with_halfword = |(i, &(op, halfword)): (usize, &(Op, u64))| {
            let before = goal.within(!halfword);
            let plan = (before != goal).then(|| self.by_rules(before, most - 1, &halfwords[i + 1..], extra))??;
            Some(plan.then(Undo { op, imm: 0, before }))
        };
        (self.pairs && most > 2)
            .then(|| self.pair(goal, most))
            .flatten()
            .or_else(|| self.seeds(most - 1).find_map(one_step))
            .or_else(|| halfwords.iter().enumerate().find_map(with_halfword))
            .or_else(|| extra(goal, most))
    }

    /// A plan of at most `most` instructions. [`Effort::Normal`] adds to the rules a self-insert that frees many bits, and
    /// [`Effort::Deep`] any rotate or self-insert.
    fn within(self, goal: Goal, most: u32, effort: Effort) -> Option<Plan> {
        let whole = goal;
        self.by_rules(goal, most, &HALFWORDS, &|goal, most| {
            let finish = |effort| move |undo: Undo| Some(self.within(undo.before, most - 1, effort)?.then(undo));
            match effort {
                Effort::Quick => None,
                Effort::Normal => (most > 2 && (goal == whole || self.effort == Effort::Deep))
                    .then(|| goal.find_insert_undo(16, finish(Effort::Quick)))?,
                Effort::Deep if most == 2 => goal.find_word_undo(self.cpu, finish(Effort::Quick)),
                Effort::Deep => {
                    let finish = finish(Effort::Normal);
                    self.pairs
                        .then(|| goal.find_sum_undo(finish))
                        .flatten()
                        .or_else(|| goal.find_word_undo(self.cpu, finish))
                        .or_else(|| goal.find_insert_undo(1, finish))
                        .or_else(|| goal.find_rotate_undo(finish))
                }
            }
        })
    }

    /// The shortest plan that the rules give.
    pub fn quick(self, goal: Goal) -> Plan {
        let plan = (1..=5).find_map(|most| self.within(goal, most, Effort::Quick));
        plan.expect("any upper word takes three instructions, and the lower word two more")
    }

    /// The best sequence that the effort finds.
    #[inline]
    pub fn sequence(self, goal: Goal) -> Sequence {
        let Some((seed, value)) = self.seed(goal, 2) else { return self.best(goal).sequence(goal) };
        let mut sequence = Sequence::new();
        seed.load(value, &mut sequence);
        sequence
    }

    fn best(self, goal: Goal) -> Plan {
        let mut best = self.quick(goal);
        while self.effort > Effort::Quick
            && best.len() > 2
            && let Some(shorter) = self.within(goal, best.len() - 1, self.effort)
        {
            best = shorter;
        }
        best
    }
}
