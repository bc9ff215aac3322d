//! Plans made by rule, in time linear in the number of runs for the small maps that programs are full of.

use brisel_isa::Op;
use smallvec::SmallVec;

use super::map::{BitMap, Part};
use super::moves::{Base, Context, Move, Operand, push_rotate};
use crate::mask::{Rotate, run_around, run_starts, runs, span};
use crate::{Sequence, Source};

pub(super) type Moves = SmallVec<[Move; 6]>;

impl Context<'_> {
    /// Undoes rotates that each clear one stretch of zeros, until one instruction can make the rest of a one-part goal.
    fn clear_by_rotates(self, goal: &mut BitMap, undone: &mut Moves) -> Base {
        loop {
            if let Some(base) = self.base(goal) {
                return base;
            }
            let part = goal.parts[0];
            let dirty = goal.zeros & !self.input(part.input).zeros.rotate_left(part.rotation.into());
            let [left, right, _] = Rotate::tightest(0, part.mask);
            let both_ends = dirty & !left.mask != 0 && dirty & !right.mask != 0;
            let step = Move::Rotate(if both_ends && part.mask >> 32 == 0 {
                Rotate { op: Op::Rlwinm, amount: 0, mask: span(part.mask) }
            } else {
                // Clears the stretch at one end, if there is one, and turns another to the top for the rotate before it.
                let end = if dirty & !left.mask != 0 || dirty & !right.mask == 0 { left } else { right };
                let next = run_around(!part.mask, (dirty & end.mask).trailing_zeros() & 63);
                Rotate { amount: run_starts(!next).trailing_zeros() & 63, ..end }
            });
            step.undo(goal);
            undone.push(step);
        }
    }

    /// The plan that starts from part number `first` and inserts the others.
    fn greedy_from(self, goal: &BitMap, first: usize) -> Sequence {
        let (mut goal, mut undone) = (goal.clone(), Moves::new());
        if goal.ones != 0 {
            undone.push(Move::Or { set: goal.ones, keep: goal.moved() | goal.zeros });
            goal.ones = 0;
        }
        let kept = (goal.parts[first].input, goal.parts[first].rotation);
        let base = loop {
            if let Some(base) = self.base(&goal) {
                break base;
            }
            let Some(&part) = goal.parts.iter().rfind(|part| (part.input, part.rotation) != kept) else {
                break self.masked(&mut goal, &mut undone);
            };
            let step = self.insert(&goal, part, &undone);
            step.undo(&mut goal);
            undone.push(step);
        };
        self.emit(base, &undone)
    }

    /// A move that puts the lowest run of `part` in place, from the input or a copy of it that is made anyway if possible.
    fn insert(self, goal: &BitMap, part: Part, undone: &[Move]) -> Move {
        let (free, at) = (!goal.care(), part.mask.trailing_zeros());
        let field = run_around(part.mask, at);
        let at_hand = undone
            .iter()
            .rev()
            .take(16)
            .filter_map(|step| step.operand())
            .filter(|operand| operand.input == part.input);
        let start = run_starts(field).trailing_zeros() as u8;
        let aligned = Operand { input: part.input, rotation: part.rotation.wrapping_sub(start) & 63 };
        let mut operands = [Operand::plain(part.input)]
            .into_iter()
            .chain(at_hand)
            .chain([Operand { rotation: 32, ..aligned }, aligned]);
        let widest = |operand: Operand| {
            let inserts = self.inserts(goal, free, part, at, operand).into_iter().flatten();
            let filling = inserts.filter(|insert| field & !insert.mask == 0);
            filling
                .max_by_key(|insert| ((insert.mask & !free).count_ones(), !insert.mask.count_ones()))
                .map(|insert| Move::Insert(operand, insert))
        };
        operands.find_map(widest).expect("an aligned copy can fill any field")
    }

    /// Finishes a goal of one part with rotates or with an `and`, whichever is shorter.
    fn masked(self, goal: &mut BitMap, undone: &mut Moves) -> Base {
        let part = goal.parts[0];
        let clear = goal.zeros & !self.input(part.input).zeros.rotate_left(part.rotation.into());
        let (rotation, before) = (u32::from(part.rotation != 0), undone.len());
        if runs(!part.mask).filter(|gap| gap & clear != 0).count() <= 6 {
            let base = self.clear_by_rotates(goal, undone);
            let rotates = (undone.len() - before) as u32 + 1;
            // On a tie the `and` wins: its mask is ready early, and a loop need load it only once.
            let halfword = part.mask & !0xffff == 0 || part.mask & !0xffff_0000 == 0;
            if rotates <= 1 + rotation
                || rotates == 2 && !halfword && !self.target.prefixed
                || rotates < rotation + self.and_cost(part.mask, clear)
            {
                return base;
            }
            undone.truncate(before);
        }
        undone.push(Move::And { keep: part.mask, clear });
        if rotation == 0 {
            Base::Input(part.input)
        } else {
            Base::Rotated(part.input, Rotate::plain(part.rotation.into()))
        }
    }

    /// Appends the plan for a goal that takes one rotate, or one insert into an input that is not needed afterwards.
    #[inline]
    pub fn single(self, goal: &BitMap, sequence: &mut Sequence) -> Option<Source> {
        if let Some(base) = self.base(goal) {
            return Some(self.push_base(sequence, base));
        }
        let [first, second] = goal.parts[..] else { return None };
        let free = !goal.care();
        [(first, second), (second, first)].into_iter().find_map(|(base, part)| {
            let misplaced = self.input(part.input).holds_result && part.input != base.input;
            if base.rotation != 0 || self.input(base.input).live || misplaced {
                return None;
            }
            let rest = !self.agreeing(goal, free, base.input, 0);
            let inserts = self.inserts(goal, free, part, part.mask.trailing_zeros(), Operand::plain(part.input));
            let insert = inserts.into_iter().flatten().find(|insert| rest & !insert.mask == 0)?;
            Some(push_rotate(sequence, &[Source::Input(base.input), Source::Input(part.input)], insert))
        })
    }

    /// The best plan that the rules give, and its length with copies.
    pub fn greedy(self, goal: &BitMap) -> (Sequence, u32) {
        let measured = |sequence: Sequence| {
            let length = self.length(&sequence);
            (sequence, length)
        };
        if let Some(base) = self.base(goal) {
            return measured(self.emit(base, &[]));
        }
        // A part that is in place already may cost nothing, and one with many runs gains most from being first.
        let merit = |&index: &usize| {
            let part = goal.parts[index];
            (run_starts(part.mask).count_ones(), part.rotation == 0, part.taken() & 1 == 0)
        };
        let favourite = (0..goal.parts.len()).max_by_key(merit).unwrap_or(0);
        let mut best = measured(self.greedy_from(goal, favourite));
        for first in (0..goal.parts.len()).filter(|&first| goal.parts.len() <= 5 && first != favourite) {
            if best.1 > self.fewest(goal) {
                best = core::cmp::min_by_key(best, measured(self.greedy_from(goal, first)), |plan| {
                    (plan.1, plan.0.latency(self.target.cpu))
                });
            }
        }
        best
    }

    /// A length that rotates and inserts seldom beat: one for each part, but none for a part that is in place.
    pub fn fewest(self, goal: &BitMap) -> u32 {
        let wrapped = |part: &Part| {
            goal.parts.iter().any(|other| other.input == part.input && other.rotation == part.rotation + 32)
        };
        let parts = goal.parts.iter().filter(|part| !wrapped(part)).count() as u32;
        let in_place = goal.parts.iter().any(|part| part.rotation == 0 && !self.input(part.input).live);
        (parts - u32::from(in_place)).max(1)
    }
}
