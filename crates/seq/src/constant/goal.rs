//! What a register must hold, and what it must have held one instruction earlier.

use brisel_isa::{Cpu, Op};

use crate::mask::{LOW_WORD, Rotate, WORD_HOLE, doubled, low, members, run_around, run_from, runs, span};

/// The bits that must be one and those that must be zero. The others do not matter.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Goal {
    pub ones: u64,
    pub zeros: u64,
}

/// An instruction that changes a register in place, and what the register must hold before it.
#[derive(Clone, Copy)]
pub(super) struct Undo {
    pub op: Op,
    pub imm: i64,
    pub before: Goal,
}

impl Undo {
    #[inline]
    pub fn rotate(rotate: Rotate, before: Goal) -> Undo {
        Undo { op: rotate.op, imm: rotate.imm(), before }
    }
}

impl Goal {
    pub const fn new(value: u64, care: u64) -> Goal {
        Goal { ones: value & care, zeros: !value & care }
    }
    pub const fn care(self) -> u64 {
        self.ones | self.zeros
    }
    #[inline]
    pub fn map(self, f: impl Fn(u64) -> u64) -> Goal {
        Goal { ones: f(self.ones), zeros: f(self.zeros) }
    }
    /// The part of the goal that lies in `mask`.
    #[inline]
    pub fn within(self, mask: u64) -> Goal {
        self.map(|bits| bits & mask)
    }
    /// What must be rotated left by `amount` to meet this goal.
    #[inline]
    pub fn unrotated(self, amount: u32) -> Goal {
        self.map(|bits| bits.rotate_right(amount))
    }
    #[inline]
    pub fn unrotated_word(self, amount: u32) -> Goal {
        self.map(|bits| (bits as u32).rotate_right(amount).into())
    }
    /// The bits about which the two goals disagree.
    #[inline]
    pub fn conflicts(self, other: Goal) -> u64 {
        self.ones & other.zeros | self.zeros & other.ones
    }
    /// Both goals at once, if they agree.
    #[inline]
    pub fn and(self, other: Goal) -> Option<Goal> {
        (self.conflicts(other) == 0).then_some(Goal { ones: self.ones | other.ones, zeros: self.zeros | other.zeros })
    }

    /// Undoes `rldicl`, `rldicr` or `rldic`, whose mask must hold all the ones.
    #[inline]
    pub fn undo_rotate(self, rotate: Rotate) -> Undo {
        Undo::rotate(rotate, self.within(rotate.mask).unrotated(rotate.amount))
    }

    /// The mask of an `rlwinm` that can meet this goal, and what the rotated word must then be.
    #[inline]
    pub fn word_before_mask(self) -> Option<(u64, Goal)> {
        if self.ones >> 32 == 0 {
            return Some((span(self.ones), self.within(span(self.ones))));
        }
        // The mask wraps: the word appears twice, the lower copy with a hole.
        let upper = self.map(|bits| bits >> 32);
        let hole = run_around(!self.ones & WORD_HOLE, self.conflicts(upper).trailing_zeros() & 63);
        Some((!hole, upper.and(self.within(LOW_WORD & !hole))?))
    }

    /// Undoes `rldimi` of a register into itself.
    #[inline]
    pub fn undo_insert(self, amount: u32, mask: u64) -> Option<Undo> {
        let before = self.within(!mask).and(self.within(mask).unrotated(amount))?;
        Some(Undo::rotate(Rotate { op: Op::Rldimi, amount, mask }, before))
    }

    /// Undoes `rlwimi` of a register into itself.
    #[inline]
    fn undo_word_insert(self, amount: u32, mask: u64) -> Option<Undo> {
        let moved = self.within(mask & LOW_WORD).and(self.within(mask).map(|bits| bits >> 32))?;
        let before = self.within(!mask).and(moved.unrotated_word(amount))?;
        Some(Undo::rotate(Rotate { op: Op::Rlwimi, amount, mask }, before))
    }

    /// The first answer of `try_undo` over the self-inserts and byte reversals that work on words or bytes.
    pub fn find_word_undo<T>(self, cpu: Cpu, mut try_undo: impl FnMut(Undo) -> Option<T>) -> Option<T> {
        let differing = self.conflicts(self.map(|bits| bits >> 32));
        let wrapping = (1..32).filter(|_| differing & !WORD_HOLE == 0).map(|amount| (amount, !span(differing)));
        let plain = (1..32).flat_map(|amount| {
            // Bits that can be copied from `amount` places below, and then those that an overlap lets follow them.
            let copyable = !self.conflicts(self.map(|bits| doubled(bits).rotate_left(amount))) & LOW_WORD;
            runs(copyable).filter(|run| run.count_ones() > 3).flat_map(move |run| {
                let onwards = LOW_WORD & !low(run.trailing_zeros());
                [(amount, run)]
                    .into_iter()
                    .chain((run.count_ones() >= amount && onwards != run).then_some((amount, onwards)))
            })
        });
        let inserts = wrapping.chain(plain).filter_map(|(amount, mask)| self.undo_word_insert(amount, mask));
        let reversals = [Op::Brd, Op::Brw, Op::Brh].into_iter().filter(|_| cpu >= Cpu::Pwr10);
        inserts
            .chain(reversals.map(|op| Undo { op, imm: 0, before: self.map(|bits| reverse_bytes(op, bits)) }))
            .find_map(&mut try_undo)
    }

    /// The first answer of `try_undo` over the self-inserts by `rldimi`.
    pub fn find_insert_undo<T>(self, least_freed: u32, mut try_undo: impl FnMut(Undo) -> Option<T>) -> Option<T> {
        (least_freed.max(1)..=64 - least_freed.max(1)).find_map(|amount| {
            // A field of `length` bits frees `min(length, 64 - length, amount, 64 - amount)` of them.
            let differing = self.conflicts(self.unrotated(amount));
            (least_freed.max(1)..=64 - least_freed.max(1)).rev().find_map(|length| {
                let mask = low(length).rotate_left(amount);
                (differing & low(length) & !mask == 0).then(|| try_undo(self.undo_insert(amount, mask)?))?
            })
        })
    }

    /// The first answer of `try_undo` over the sums that carry into, or borrow from, the bits above their immediate.
    /// Their immediates are left to be settled.
    pub fn find_sum_undo<T>(self, try_undo: impl FnMut(Undo) -> Option<T>) -> Option<T> {
        let sums =
            [(Op::Addi, 0), (Op::Addis, 16)].into_iter().filter(|&(_, shift)| self.care() | low(shift) == u64::MAX);
        let undos = sums.filter_map(|(op, shift)| {
            // The halfword must have been close enough to the boundary that the sum crosses.
            let half = i64::from((self.ones >> shift) as i16);
            let (edge, slack) = if half < 0 { (0, 0x8001 + half) } else { (-1, 0x7fff - half) };
            let free = low(slack.checked_ilog2()?) << shift;
            let value = self.ones.wrapping_sub(((half - edge) << shift) as u64);
            Some(Undo { op, imm: 0, before: Goal::new(value, self.care() & !free) })
        });
        let negation = Undo { op: Op::Neg, imm: 0, before: Goal::new(self.ones.wrapping_neg(), u64::MAX) };
        undos.chain([negation]).find_map(try_undo)
    }

    /// The first answer of `try_undo` over the rotates that mask.
    pub fn find_rotate_undo<T>(self, mut try_undo: impl FnMut(Undo) -> Option<T>) -> Option<T> {
        let word = self.word_before_mask().into_iter().flat_map(|(mask, word)| {
            (0..32)
                .map(move |amount| Undo::rotate(Rotate { op: Op::Rlwinm, amount, mask }, word.unrotated_word(amount)))
        });
        let doubleword = members(u64::MAX).flat_map(|amount| {
            let rotates = Rotate::tightest(amount, self.ones).into_iter();
            let useful = rotates.filter(move |rotate| rotate.op == Op::Rldicl || self.zeros & !rotate.mask != 0);
            useful.map(move |rotate| self.undo_rotate(rotate))
        });
        word.chain(doubleword).find_map(&mut try_undo)
    }

    /// The longest field at bit `start` that an insert could fill from a register that meets `source`.
    #[inline]
    pub fn fillable_from(self, source: Goal, start: u32) -> u64 {
        run_from(!self.conflicts(source.map(|bits| bits.rotate_left(start))), start)
    }
}

fn reverse_bytes(op: Op, bits: u64) -> u64 {
    const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    match op {
        Op::Brd => bits.swap_bytes(),
        Op::Brw => bits.swap_bytes().rotate_left(32),
        _ => (bits & EVEN_BYTES) << 8 | bits >> 8 & EVEN_BYTES,
    }
}
