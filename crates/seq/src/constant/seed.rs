//! The values that a sequence starts from, and the goals that are one rotate or one self-insert away from them.
//!
//! A seed is a small signed number, so it has a long run of equal bits. Looking for such a run at all 64 rotations at once takes
//! a few word operations, which is what makes two-instruction constants cheap to find and the search affordable.

use brisel_isa::{Op, pack2};

use super::goal::{Goal, Undo};
use crate::mask::{LOW_WORD, Rotate, covering_from, doubled, from_lowest, low, members, up_to, windows};
use crate::{Sequence, Source};

/// A way to load a sign-extended number.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Seed {
    Li,
    Lis,
    Pli,
    /// `lis` and `ori`.
    Word,
}

impl Seed {
    /// The seeds on offer, the smallest code first.
    pub const fn all(prefixed: bool) -> [Seed; 3] {
        [Seed::Li, Seed::Lis, if prefixed { Seed::Pli } else { Seed::Word }]
    }

    pub const fn len(self) -> u32 {
        if matches!(self, Seed::Word) { 2 } else { 1 }
    }

    /// The lowest bit that equals the sign.
    const fn sign_bit(self) -> u32 {
        match self {
            Seed::Li => 15,
            Seed::Lis | Seed::Word => 31,
            Seed::Pli => 33,
        }
    }

    /// The bits that every positive, and every negative, value of this kind has.
    #[inline]
    pub const fn patterns(self) -> [Goal; 2] {
        let (sign, zeros) = (u64::MAX << self.sign_bit(), if matches!(self, Seed::Lis) { 0xffff } else { 0 });
        [Goal { ones: 0, zeros: zeros | sign }, Goal { ones: sign, zeros }]
    }

    /// A value of this kind that meets `goal`.
    #[inline]
    pub fn meeting(self, goal: Goal) -> Option<u64> {
        let [positive, negative] = self.patterns();
        goal.and(positive).or(goal.and(negative)).map(|both| both.ones)
    }

    /// Appends the instructions that load `value`, which is of this kind.
    pub fn load(self, value: u64, sequence: &mut Sequence) -> Source {
        match self {
            Seed::Li => sequence.push(Op::Addi, &[Source::Zero], value as i64),
            Seed::Lis => sequence.push(Op::Addis, &[Source::Zero], value as i64 >> 16),
            Seed::Pli => sequence.push(Op::Paddi, &[Source::Zero], pack2(0, value as i64)),
            Seed::Word => {
                let upper = Seed::Lis.load(value, sequence);
                sequence.push(Op::Ori, &[upper], value as i64 & 0xffff)
            }
        }
    }

    /// The amounts by which a `width`-bit value of this kind can be rotated to meet `goal`, which repeats every `width` bits.
    #[inline(always)]
    fn rotations(self, goal: Goal, width: u32) -> u64 {
        let length = width.saturating_sub(self.sign_bit());
        if length <= 1 && self != Seed::Lis {
            return u64::MAX;
        }
        let signs = (windows(!goal.ones, length) | windows(!goal.zeros, length)).rotate_right(self.sign_bit());
        if self == Seed::Lis { signs & windows(!goal.ones, 16) } else { signs }
    }

    /// One rotate or self-insert that turns a value of this kind into `goal`, which has a one bit.
    pub fn one_step_to(self, goal: Goal) -> Option<Undo> {
        // One copy for each kind, in which the lengths of runs are constants. Only `rlwinm` can leave `li` or `lis` without 15
        // equal bits in a row.
        let plain = || windows(!goal.ones, 15) | windows(!goal.zeros, 15) != 0;
        match self {
            Seed::Li => (plain() || goal.word_before_mask().is_some()).then(|| Seed::Li.rotate_or_insert(goal))?,
            Seed::Lis => (plain() || goal.word_before_mask().is_some()).then(|| Seed::Lis.rotate_or_insert(goal))?,
            Seed::Pli => Seed::Pli.rotate_or_insert(goal),
            Seed::Word => Seed::Word.rotate_or_insert(goal),
        }
    }

    #[inline(always)]
    fn rotate_or_insert(self, goal: Goal) -> Option<Undo> {
        if let Some((mask, word)) = goal.word_before_mask()
            && let Some(amount) = members(self.rotations(word.map(doubled), 32) & LOW_WORD).next()
        {
            return Some(Undo::rotate(Rotate { op: Op::Rlwinm, amount, mask }, word.unrotated_word(amount)));
        }
        for (op, mask) in [(Op::Rldicl, up_to(goal.ones)), (Op::Rldicr, from_lowest(goal.ones))] {
            if let Some(amount) = members(self.rotations(goal.within(mask), 64)).next() {
                return Some(goal.undo_rotate(Rotate { op, amount, mask }));
            }
        }
        // `rldic` clears the bits below the seed's lowest, which may as well be the first one after some zeros. That splits
        // the seed's run of equal bits in two at most.
        let starts = match self {
            _ if windows(!goal.ones, 15) | windows(!goal.zeros, 15) == 0 => 0,
            Seed::Lis => goal.ones.rotate_right(16) & windows(!goal.ones, 16),
            _ => goal.ones & !goal.ones.rotate_left(1),
        };
        for amount in members(starts) {
            let mask = covering_from(goal.ones, amount);
            if self.meeting(goal.within(mask).unrotated(amount)).is_some() {
                return Some(goal.undo_rotate(Rotate { op: Op::Rldic, amount, mask }));
            }
        }
        self.patterns().into_iter().find_map(|pattern| self.insert_to(pattern, goal))
    }

    /// An `rldimi` of a value with this pattern into itself that meets `goal`.
    #[inline]
    fn insert_to(self, pattern: Goal, goal: Goal) -> Option<Undo> {
        // The insert must bring each bit that breaks the pattern from a place where the pattern allows it.
        let broken = goal.conflicts(pattern);
        let may_be = [!pattern.ones, !pattern.zeros].map(|places| places.reverse_bits().rotate_left(1));
        let (mut amounts, mut left) = (!1, broken);
        while left != 0 && amounts != 0 {
            for at in
                [left.trailing_zeros(), 63 - left.leading_zeros(), (left.rotate_left(24).trailing_zeros() + 40) & 63]
            {
                amounts &= may_be[(goal.ones >> at & 1) as usize].rotate_left(at);
                left &= !(1 << at);
            }
        }
        members(amounts).find_map(|amount| {
            let (shortest, longest) =
                (covering_from(broken, amount).count_ones(), goal.fillable_from(pattern, amount).count_ones());
            let mut undos = (shortest.max(1)..=longest)
                .filter_map(|length| goal.undo_insert(amount, low(length).rotate_left(amount)));
            undos.find(|undo| undo.before.conflicts(pattern) == 0)
        })
    }
}
