//! Constants that need no register of their own: those that fold into the instruction that uses them, and those that are one
//! instruction away from a constant that is already in a register.

use brisel_isa::{Cpu, Op, pack2};

use super::goal::Goal;
use super::search::Search;
use super::seed::Seed;
use crate::mask::{LOW_WORD, Rotate, doubled, members, run_starts};
use crate::{Sequence, Source, Target};

const X: Source = Source::Input(0);

/// `value` with the bits outside `care` chosen so that it is a small signed number, where sums allow that.
fn smallest(value: u64, care: u64) -> i64 {
    let ignored = care.leading_zeros().min(63);
    (value << ignored) as i64 >> ignored
}

/// Adds `value` to input 0 with immediates alone: `addi`, `addis`, `paddi`, or `addis` and `addi`.
///
/// Only the bits of the sum in `care` are right. The input cannot be in r0.
///
/// ```
/// use brisel_seq::{Target, constant, isa::Cpu};
///
/// let sum = constant::add(0x1234_8765, u64::MAX, Target::new(Cpu::Pwr9)).unwrap();
/// assert_eq!(sum.to_string(), "addis 3, 3, 4661; addi 3, 3, -30875");
/// ```
pub fn add(value: u64, care: u64, target: Target) -> Option<Sequence> {
    let value = smallest(value, care);
    let lower = i64::from(value as i16);
    let upper = smallest(value.wrapping_sub(lower) as u64, care) >> 16;
    let mut sequence = Sequence::of(X);
    let fits = i16::try_from(upper).is_ok();
    if (!fits || upper != 0 && lower != 0)
        && target.prefixed
        && Seed::Pli.meeting(Goal::new(value as u64, u64::MAX)).is_some()
    {
        sequence.push(Op::Paddi, &[X], pack2(0, value));
        return Some(sequence);
    }
    for (op, imm) in [(Op::Addis, upper), (Op::Addi, lower)].into_iter().filter(|&(_, imm)| imm != 0) {
        sequence.push(op, &[sequence.result], imm);
    }
    fits.then_some(sequence)
}

/// Applies the two halves of `value`, if it has no more, to input 0.
fn by_halfwords(ops: [Op; 2], value: u64) -> Option<Sequence> {
    let mut sequence = Sequence::of(X);
    for (op, imm) in ops.into_iter().zip([value >> 16, value & 0xffff]).filter(|&(_, imm)| imm != 0) {
        sequence.push(op, &[sequence.result], imm as i64);
    }
    (value <= LOW_WORD).then_some(sequence)
}

/// Ors `value` into input 0 with `oris` and `ori`. Only the bits in `care` are right.
pub fn or(value: u64, care: u64) -> Option<Sequence> {
    by_halfwords([Op::Oris, Op::Ori], value & care)
}

/// Xors `value` into input 0 with `xoris`, `xori` or a complement. Only the bits in `care` are right.
pub fn xor(value: u64, care: u64) -> Option<Sequence> {
    let complemented = by_halfwords([Op::Xoris, Op::Xori], !value & care).map(|mut sequence| {
        sequence.push(Op::Nor, &[sequence.result; 2], 0);
        sequence
    });
    by_halfwords([Op::Xoris, Op::Xori], value & care)
        .into_iter()
        .chain(complemented)
        .filter(|s| s.len() <= 2)
        .min_by_key(Sequence::len)
}

/// Multiplies input 0 by `value` with `mulli`, and a shift if `value` ends in zeros. Only the bits in `care` are right.
pub fn multiply(value: u64, care: u64) -> Option<Sequence> {
    let value = smallest(value, care);
    let shift = if i16::try_from(value).is_ok() { 0 } else { value.trailing_zeros() };
    let mut sequence = Sequence::new();
    let product = sequence.push(Op::Mulli, &[X], i16::try_from(value >> shift).ok()?.into());
    if shift != 0 {
        sequence.push(Op::Rldicr, &[product], Rotate { op: Op::Rldicr, amount: shift, mask: u64::MAX << shift }.imm());
    }
    Some(sequence)
}

/// One instruction that turns input 0, which holds `live`, into `value`, or none if it is that already.
///
/// Only the bits in `care` are right. The input cannot be in r0.
///
/// ```
/// use brisel_seq::{Target, constant, isa::Cpu};
///
/// let odd_bits = constant::derive(0xaaaa_aaaa_aaaa_aaaa, u64::MAX, 0x5555_5555_5555_5555, Target::new(Cpu::Pwr9)).unwrap();
/// assert_eq!(odd_bits.len(), 1);
/// ```
pub fn derive(value: u64, care: u64, live: u64, target: Target) -> Option<Sequence> {
    let goal = Goal::new(value, care);
    let meets = |candidate: u64| (candidate ^ value) & care == 0;
    let one = |op: Op, inputs: &[Source], imm: i64| {
        let mut sequence = Sequence::new();
        sequence.push(op, inputs, imm);
        sequence
    };
    let rotated = || {
        // Rotating and masking makes no new runs of ones.
        if goal.ones == 0 || care == u64::MAX && run_starts(value).count_ones() > 2 * run_starts(live).count_ones() + 1
        {
            return None;
        }
        let holding = |word: u64| members(u64::MAX).filter(move |&amount| goal.ones & !word.rotate_left(amount) == 0);
        let doubleword =
            holding(live).flat_map(|amount| Rotate::tightest(amount, goal.ones).map(|rotate| (rotate, live)));
        let word = goal.word_before_mask().into_iter().flat_map(|(mask, _)| {
            holding(doubled(live))
                .map(move |amount| (Rotate { op: Op::Rlwinm, amount: amount & 31, mask }, doubled(live)))
        });
        let (rotate, _) =
            doubleword.chain(word).find(|(rotate, from)| meets(from.rotate_left(rotate.amount) & rotate.mask))?;
        Some(one(rotate.op, &[X], rotate.imm()))
    };
    let short = |sequence: &Sequence| sequence.len() <= 1;
    (xor(value ^ live, care).filter(short))
        .or_else(|| add(value.wrapping_sub(live), care, target).filter(short))
        .or_else(|| meets(live.wrapping_neg()).then(|| one(Op::Neg, &[X], 0)))
        .or_else(|| (target.cpu >= Cpu::Pwr10 && meets(live.swap_bytes())).then(|| one(Op::Brd, &[X], 0)))
        .or_else(rotated)
}

/// `value` with the bits outside `care` chosen so that it is cheap to load.
///
/// ```
/// use brisel_seq::{Target, constant, isa::Cpu};
///
/// assert_eq!(constant::cheapest(0xffff_fff0, 0xffff_ffff, Target::new(Cpu::Pwr8)), -16_i64 as u64);
/// ```
pub fn cheapest(value: u64, care: u64, target: Target) -> u64 {
    let (goal, search) = (Goal::new(value, care), Search::new(target, true));
    match search.seed(goal, 1) {
        Some((_, seed)) => seed,
        None if care == u64::MAX => value,
        None => search.quick(goal).sequence(goal).evaluate(&[]).unwrap_or(value),
    }
}
