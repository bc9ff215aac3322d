//! Runs of bits, which may wrap from bit 63 to bit 0, and the rotate instructions whose masks they are.
//!
//! Bits are numbered from the least significant. The ISA counts from the other end, and only this module converts.

use brisel_isa::{Op, pack2, pack3};

pub(crate) const LOW_WORD: u64 = 0xffff_ffff;

/// The lowest `count` bits, up to 64.
#[inline]
pub(crate) const fn low(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// Bit 0 up to the highest bit of `bits`.
#[inline]
pub(crate) const fn up_to(bits: u64) -> u64 {
    u64::MAX.unbounded_shr(bits.leading_zeros())
}

/// The lowest bit of `bits` up to bit 63.
#[inline]
pub(crate) const fn from_lowest(bits: u64) -> u64 {
    bits | bits.wrapping_neg()
}

/// The lowest bit of `bits` up to the highest.
#[inline]
pub(crate) const fn span(bits: u64) -> u64 {
    up_to(bits) & from_lowest(bits)
}

/// The shortest run that starts at bit `start` and holds all of `bits`.
#[inline]
pub(crate) const fn covering_from(bits: u64, start: u32) -> u64 {
    up_to(bits.rotate_right(start)).rotate_left(start)
}

/// The longest run of `bits` that starts at bit `start`.
#[inline]
pub(crate) const fn run_from(bits: u64, start: u32) -> u64 {
    low(bits.rotate_right(start).trailing_ones()).rotate_left(start)
}

/// The longest run of `bits` that holds bit `at`.
#[inline]
pub(crate) const fn run_around(bits: u64, at: u32) -> u64 {
    let turned = bits.rotate_right(at);
    if turned & 1 == 0 { 0 } else { (low(turned.trailing_ones()) | !up_to(!turned)).rotate_left(at) }
}

/// The first bit of each run of `bits`.
#[inline]
pub(crate) const fn run_starts(bits: u64) -> u64 {
    bits & !bits.rotate_left(1)
}

/// The bits at which a run of `length` members of `bits` starts.
#[inline]
pub(crate) const fn windows(mut bits: u64, length: u32) -> u64 {
    let mut have = 1;
    while have < length {
        let step = if 2 * have <= length { have } else { length - have };
        bits &= bits.rotate_right(step);
        have += step;
    }
    bits
}

/// The low word of `bits` in both words.
#[inline]
pub(crate) const fn doubled(bits: u64) -> u64 {
    bits & LOW_WORD | bits << 32
}

/// The numbers of the one bits, in ascending order.
#[inline]
pub(crate) fn members(mut bits: u64) -> impl Iterator<Item = u32> {
    core::iter::from_fn(move || {
        let at = bits.trailing_zeros();
        bits &= bits.wrapping_sub(1);
        (at < 64).then_some(at)
    })
}

/// The runs of `bits`.
#[inline]
pub(crate) fn runs(mut bits: u64) -> impl Iterator<Item = u64> {
    core::iter::from_fn(move || {
        (bits != 0).then(|| run_around(bits, bits.trailing_zeros())).inspect(|run| bits &= !run)
    })
}

/// A rotate instruction, with its mask as bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Rotate {
    pub op: Op,
    pub amount: u32,
    /// One run, of a shape that `op` allows with this amount.
    pub mask: u64,
}

impl Rotate {
    /// The `rldicl`, `rldicr` and `rldic` that rotate by `amount`, keep `keep` (which is not empty) and clear all they can.
    #[inline]
    pub fn tightest(amount: u32, keep: u64) -> [Rotate; 3] {
        [
            Rotate { op: Op::Rldicl, amount, mask: up_to(keep) },
            Rotate { op: Op::Rldicr, amount, mask: from_lowest(keep) },
            Rotate { op: Op::Rldic, amount, mask: covering_from(keep, amount) },
        ]
    }

    pub const fn plain(amount: u32) -> Rotate {
        Rotate { op: Op::Rldicl, amount, mask: u64::MAX }
    }

    pub const fn is_word(self) -> bool {
        matches!(self.op, Op::Rlwinm | Op::Rlwimi)
    }

    /// The instruction's packed immediates.
    #[inline]
    pub fn imm(self) -> i64 {
        let Rotate { op, amount, mask } = self;
        let amount = i64::from(amount);
        match op {
            Op::Rldicl => pack2(amount, mask.leading_zeros().into()),
            Op::Rldicr => pack2(amount, (63 - mask.trailing_zeros()).into()),
            Op::Rldic | Op::Rldimi => pack2(amount, (64 - amount - i64::from(mask.count_ones())) & 63),
            _ if mask >> 32 == 0 => {
                pack3(amount, (mask.leading_zeros() - 32).into(), (31 - mask.trailing_zeros()).into())
            }
            // Any `mb = me + 1` keeps all 64 bits.
            _ if mask == u64::MAX => pack3(amount, 1, 0),
            _ => pack3(amount, (32 - mask.trailing_ones()).into(), (mask.leading_ones() - 33).into()),
        }
    }
}

/// The bits that a wrapping `rlwinm` or `rlwimi` can leave out of its mask: the low word but for its two ends.
pub(crate) const WORD_HOLE: u64 = 0x7fff_fffe;
