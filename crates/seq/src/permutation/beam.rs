//! A beam search backwards over the moves, which keeps for each length the states that have the fewest runs left.
//!
//! What it finds that rules do not: building the result rotated, letting later inserts overwrite earlier ones, sharing rotated
//! copies, and ordering the work so that no copy is needed.

use alloc::vec::Vec;

use brisel_isa::Op;
use smallvec::SmallVec;

use super::map::{BitMap, Part};
use super::moves::{Base, Context, Move, Operand};
use crate::Sequence;
use crate::mask::{LOW_WORD, Rotate, covering_from, members, run_around, run_starts, span};

/// What remains to be built, and what the moves undone so far have settled.
#[derive(Clone, Default)]
struct State {
    goal: BitMap,
    copies: SmallVec<[Operand; 8]>,
    /// The inputs that later moves read, modulo 64.
    read_later: u64,
    /// The inputs that later moves overwrite.
    overwritten: u64,
    /// A later move writes a register of its own, so the accumulator need not be the result's register.
    detached: bool,
    /// The last move undone was a rotate, after which another is pointless unless it clears something.
    rotated: bool,
    /// Where the last move undone is in the history.
    last: Option<u32>,
}

/// A move from a state, which is made only if it ranks well.
#[derive(Clone, Copy)]
struct Candidate {
    score: u32,
    /// A digest of the state after the move, to drop other orders of the same moves.
    digest: u32,
    parent: u32,
    step: Move,
}

/// The score of one more instruction.
const UNIT: u32 = 16;

const fn flag(input: u8) -> u64 {
    1 << (input & 63)
}

struct Beam<'a> {
    context: Context<'a>,
    holder: u64,
    /// Whether to try every rotation of the accumulator.
    thorough: bool,
    history: Vec<(Move, Option<u32>)>,
    best: Option<Sequence>,
    /// The length to beat.
    bound: u32,
}

impl Beam<'_> {
    /// Sets `next` to `state` with `step` undone, and returns the cost, copies included.
    fn undo(&self, state: &State, step: Move, next: &mut State) -> u32 {
        next.goal.parts.clear();
        next.goal.parts.extend_from_slice(&state.goal.parts);
        (next.goal.zeros, next.goal.ones) = (state.goal.zeros, state.goal.ones);
        next.copies.clear();
        next.copies.extend_from_slice(&state.copies);
        (next.read_later, next.overwritten, next.last) = (state.read_later, state.overwritten, state.last);
        next.rotated = matches!(step, Move::Rotate(_));
        next.detached = state.detached || !matches!(step, Move::Insert(..));
        step.undo(&mut next.goal);
        let mut cost = self.context.cost(step);
        match step.operand() {
            Some(Operand { input, rotation: 0 }) => next.read_later |= flag(input),
            Some(copy) if !state.copies.contains(&copy) => {
                next.copies.push(copy);
                cost += 1;
            }
            _ => {}
        }
        if let Move::InsertInto(input, _) = step {
            next.overwritten |= flag(input);
            cost += u32::from(!state.detached && self.holder & !flag(input) != 0);
        } else if next.detached && !state.detached {
            cost += u32::from(state.read_later & self.holder != 0);
        }
        cost
    }

    /// The lowest bit and the needed bits of each run of `part` that one insert could fill.
    fn fields(&self, goal: &BitMap, free: u64, part: Part) -> impl Iterator<Item = u64> + use<> {
        let zeros = goal.zeros & self.context.input(part.input).zeros.rotate_left(part.rotation.into());
        let (agreeing, mut left) = (free | part.mask | zeros, part.mask);
        core::iter::from_fn(move || {
            (left != 0).then(|| run_around(agreeing, left.trailing_zeros())).inspect(|field| left &= !field)
        })
    }

    /// An estimate of the work that `state` leaves.
    fn score(&self, state: &State) -> u32 {
        let (goal, free) = (&state.goal, !state.goal.care());
        let (mut fields, mut awkward, mut in_place) = (0, 0u32, false);
        for &part in &goal.parts {
            in_place |= part.rotation == 0;
            for field in self.fields(goal, free, part) {
                let needed = field & part.mask;
                let direct = |rotation: u8| {
                    let amount = u32::from(part.rotation.wrapping_sub(rotation));
                    covering_from(needed, amount & 63) & !field == 0
                        || (needed | needed.rotate_right(amount)) >> 32 == 0
                };
                fields += 1;
                awkward += u32::from(
                    !direct(0) && !state.copies.iter().any(|copy| copy.input == part.input && direct(copy.rotation)),
                );
            }
        }
        let copy_due = !state.detached && state.read_later & self.holder != 0;
        UNIT * (fields + u32::from(goal.ones != 0))
            + 7 * awkward.min(1)
            + 5 * awkward.saturating_sub(1)
            + 5 * u32::from(copy_due)
            + 3 * u32::from(goal.zeros != 0)
            + 2 * u32::from(!in_place)
    }

    /// Records the plan that `step` and then one base complete, if it is the best so far.
    fn try_finish(&mut self, state: &State, step: Move, cost: u32) {
        let Some(base) = self.context.base(&state.goal) else { return };
        if cost + u32::from(!matches!(base, Base::Input(_))) >= self.bound {
            return;
        }
        let earlier = core::iter::successors(state.last, |&at| self.history[at as usize].1);
        let mut undone: SmallVec<[Move; 16]> = earlier.map(|at| self.history[at as usize].0).collect();
        undone.reverse();
        undone.push(step);
        let sequence = self.context.emit(base, &undone);
        let length = self.context.length(&sequence);
        if length < self.bound {
            (self.best, self.bound) = (Some(sequence), length);
        }
    }

    fn insert_moves(&self, state: &State, moves: &mut Vec<Move>) {
        let (goal, free) = (&state.goal, !state.goal.care());
        // A new copy is worth trying if it brings some field to bit 0 or the other word down.
        let mut aligning = [1u64 << 32; 4];
        for &part in &goal.parts {
            aligning[usize::from(part.input % 4)] |= run_starts(part.taken()).reverse_bits().rotate_left(1);
        }
        for &part in &goal.parts {
            let copies = state.copies.iter().filter(|copy| copy.input == part.input);
            let at_hand = copies.fold(1, |set, copy| set | 1u64 << copy.rotation);
            for field in self.fields(goal, free, part) {
                let (needed, before) = (field & part.mask, moves.len());
                let offer = |moves: &mut Vec<Move>, rotations: u64, partly: bool| {
                    for operand in
                        members(rotations).map(|rotation| Operand { input: part.input, rotation: rotation as u8 })
                    {
                        let inserts = self
                            .context
                            .inserts(goal, free, part, needed.trailing_zeros(), operand)
                            .into_iter()
                            .flatten();
                        let useful = inserts.filter(|insert| partly || needed & !insert.mask == 0);
                        moves.extend(useful.map(|insert| Move::Insert(operand, insert)));
                    }
                };
                offer(moves, at_hand, true);
                if !moves[before..]
                    .iter()
                    .any(|step| matches!(step, Move::Insert(_, insert) if needed & !insert.mask == 0))
                {
                    let own = run_starts(field | needed) | run_starts(needed);
                    let own = own.rotate_right(part.rotation.into()).reverse_bits().rotate_left(1) | 1 << 32;
                    let others =
                        if self.thorough && goal.parts.len() <= 10 { aligning[usize::from(part.input % 4)] } else { 0 };
                    offer(moves, (own | others) & !at_hand, false);
                }
            }
            if run_starts(part.mask).count_ones() > 2 {
                let operand = Operand { input: part.input, rotation: part.rotation };
                moves.push(Move::Merge { operand, keep: part.mask, clear: !free & !part.mask & !goal.ones });
            }
        }
    }

    fn accumulator_moves(&self, state: &State, moves: &mut Vec<Move>) {
        let (goal, free) = (&state.goal, !state.goal.care());
        let keep = goal.moved() | goal.ones;
        if goal.ones != 0 {
            moves.push(Move::Or { set: goal.ones, keep: goal.moved() | goal.zeros });
        }
        if run_starts(goal.zeros).count_ones() > 1 {
            moves.push(Move::And { keep, clear: goal.zeros });
        }
        // Useful rotations put a part in place, or the edge of a run at the edge of a word.
        let (mut amounts, mut starts) = (1, run_starts(goal.zeros));
        for part in &goal.parts {
            amounts |= 1u64 << part.rotation;
            starts |= run_starts(part.mask) | run_starts(!part.mask);
        }
        amounts |= starts | starts.rotate_left(32);
        let word_amounts = (amounts | amounts >> 32) & LOW_WORD;
        let in_word = keep >> 32 == 0;
        let mut offer = |rotate: Rotate| {
            if goal.zeros & !rotate.mask != 0
                || rotate.op == Op::Rldicl && !state.rotated && rotate.amount != 0
                || rotate.is_word() && !state.rotated
            {
                moves.push(Move::Rotate(rotate));
            }
        };
        members(amounts).flat_map(|amount| Rotate::tightest(amount, keep)).for_each(&mut offer);
        members(word_amounts)
            .filter(|_| in_word)
            .for_each(|amount| offer(Rotate { op: Op::Rlwinm, amount, mask: span(keep) }));
        for part in goal.parts.iter().filter(|part| part.rotation == 0) {
            let rest = !self.context.agreeing(goal, free, part.input, 0);
            if rest == 0
                || self.context.input(part.input).live
                || (state.read_later | state.overwritten) & flag(part.input) != 0
            {
                continue;
            }
            let doubleword = members(run_starts(rest)).map(|amount| Rotate {
                op: Op::Rldimi,
                amount,
                mask: covering_from(rest, amount),
            });
            let word = members(word_amounts).filter(|_| rest >> 32 == 0).map(|amount| Rotate {
                op: Op::Rlwimi,
                amount,
                mask: span(rest),
            });
            moves.extend(doubleword.chain(word).map(|insert| Move::InsertInto(part.input, insert)));
        }
    }
}

fn digest(state: &State) -> u32 {
    let mix = |bits: u64, salt: u8| {
        (bits ^ bits >> 29 ^ u64::from(salt) << 20).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(salt.into())
    };
    let parts = state.goal.parts.iter().map(|part| mix(part.mask, part.rotation));
    let copies = state.copies.iter().map(|copy| mix(copy.input.into(), copy.rotation));
    let rest =
        mix(state.goal.zeros, 101) ^ mix(state.goal.ones, 77) ^ mix(state.read_later, 200 + u8::from(state.detached));
    let sum = parts.chain(copies).fold(rest, u64::wrapping_add);
    (sum ^ sum >> 32) as u32
}

impl Context<'_> {
    /// A plan shorter than `bound`, copies included, found with `width` states for each length.
    pub fn beam(self, goal: &BitMap, bound: u32, width: usize) -> Option<(Sequence, u32)> {
        let holder = self.inputs.iter().position(|input| input.holds_result).map_or(0, |input| flag(input as u8));
        let mut beam = Beam { context: self, holder, thorough: width > 4, history: Vec::new(), best: None, bound };
        let mut states = alloc::vec![State { goal: goal.clone(), ..State::default() }];
        let mut waiting: Vec<Vec<Candidate>> = alloc::vec![Vec::new(); bound as usize];
        let (mut moves, mut next, mut fresh, mut cost) = (Vec::new(), State::default(), 0, 0);
        while cost + 1 < beam.bound {
            for (parent, state) in states.iter().enumerate().skip(fresh) {
                moves.clear();
                beam.insert_moves(state, &mut moves);
                beam.accumulator_moves(state, &mut moves);
                for &step in &moves {
                    let total = cost + beam.undo(state, step, &mut next);
                    if total < beam.bound {
                        beam.try_finish(&next, step, total);
                        // One instruction places two parts at most, and seldom more than one.
                        if !next.goal.parts.is_empty()
                            && total + (next.goal.parts.len() as u32).saturating_sub(3).max(1) < beam.bound
                        {
                            waiting[total as usize].push(Candidate {
                                score: beam.score(&next),
                                digest: digest(&next),
                                parent: parent as u32,
                                step,
                            });
                        }
                    }
                }
            }
            (cost, fresh) = (cost + 1, states.len());
            let mut candidates = core::mem::take(&mut waiting[cost as usize]);
            let key = |candidate: &Candidate| (candidate.score, candidate.digest);
            if candidates.len() > 4 * width {
                candidates.select_nth_unstable_by_key(4 * width, key);
                candidates.truncate(4 * width);
            }
            candidates.sort_by_key(key);
            candidates.dedup_by_key(|candidate| key(candidate));
            for candidate in candidates.into_iter().take(width) {
                let mut state = State::default();
                beam.undo(&states[candidate.parent as usize], candidate.step, &mut state);
                beam.history.push((candidate.step, state.last));
                state.last = Some(beam.history.len() as u32 - 1);
                states.push(state);
            }
        }
        beam.best.map(|sequence| (sequence, beam.bound))
    }
}
