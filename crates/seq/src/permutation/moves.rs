//! The instructions that build a result in one register, the accumulator, and what each leaves for earlier ones to do.
//!
//! Plans are made backwards. An insert that comes later overwrites whatever earlier instructions left in its field, so undoing
//! it makes those bits not matter, and earlier fields may then spill over them.

use brisel_isa::Op;
use smallvec::SmallVec;

use super::map::{BitMap, Input, Part};
use crate::mask::{LOW_WORD, Rotate, WORD_HOLE, low, run_around, run_from, span};
use crate::{Effort, Sequence, Source, Target, constant};

/// An input, or a copy of it rotated left, which costs one instruction however often it is read.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Operand {
    pub input: u8,
    pub rotation: u8,
}

impl Operand {
    pub const fn plain(input: u8) -> Operand {
        Operand { input, rotation: 0 }
    }
}

/// The accumulator's first value.
#[derive(Clone, Copy, Debug)]
pub(super) enum Base {
    /// An input as it is.
    Input(u8),
    Rotated(u8, Rotate),
    Constant {
        value: u64,
        care: u64,
    },
}

/// An instruction that changes the accumulator.
#[derive(Clone, Copy, Debug)]
pub(super) enum Move {
    /// `rldimi` or `rlwimi` into the accumulator.
    Insert(Operand, Rotate),
    /// `rldimi` or `rlwimi` of the accumulator into an input.
    InsertInto(u8, Rotate),
    /// Rotates and masks the accumulator.
    Rotate(Rotate),
    /// Keeps the bits `keep` and clears the bits `clear`.
    And { keep: u64, clear: u64 },
    /// Sets the bits `set` and keeps the bits `keep`.
    Or { set: u64, keep: u64 },
    /// Ors in the bits `keep` of an operand, with the bits `clear` cleared.
    Merge { operand: Operand, keep: u64, clear: u64 },
}

impl Move {
    /// The operand that the move reads besides the accumulator.
    pub fn operand(self) -> Option<Operand> {
        match self {
            Move::Insert(operand, _) | Move::Merge { operand, .. } => Some(operand),
            _ => None,
        }
    }

    /// Changes `goal` to what the accumulator must hold before this move.
    pub fn undo(self, goal: &mut BitMap) {
        match self {
            Move::Insert(_, insert) => goal.forget(insert.mask),
            Move::Rotate(rotate) | Move::InsertInto(_, rotate) if rotate.is_word() => {
                goal.forget(!rotate.mask);
                let turned = |bits: u64| u64::from((bits as u32).rotate_right(rotate.amount));
                (goal.zeros, goal.ones) = (turned(goal.zeros), turned(goal.ones));
                for part in core::mem::take(&mut goal.parts) {
                    // The bits below the amount had wrapped round, which puts them 32 further on.
                    for (bits, extra) in [(!low(rotate.amount), 0), (low(rotate.amount), 32)] {
                        let rotation = part.rotation.wrapping_sub(rotate.amount as u8).wrapping_add(extra) & 63;
                        goal.add(Part { mask: turned(part.mask & bits), rotation, ..part });
                    }
                }
            }
            Move::Rotate(rotate) | Move::InsertInto(_, rotate) => {
                goal.forget(!rotate.mask);
                goal.unrotate(rotate.amount);
            }
            Move::And { clear, .. } => goal.zeros &= !clear,
            Move::Or { set, .. } => goal.ones &= !set,
            Move::Merge { keep, .. } => {
                goal.forget(keep);
                goal.zeros |= keep;
            }
        }
    }
}

/// The inputs and the target of one planning problem.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub inputs: &'a [Input],
    pub target: Target,
}

impl Context<'_> {
    #[inline]
    pub fn input(self, input: u8) -> Input {
        self.inputs.get(usize::from(input)).copied().unwrap_or_default()
    }

    /// The bits of `goal` that `input` rotated left by `rotation` gets right. `free` are those that do not matter.
    #[inline]
    pub fn agreeing(self, goal: &BitMap, free: u64, input: u8, rotation: u32) -> u64 {
        let part = goal.parts.iter().find(|part| part.input == input && u32::from(part.rotation) == rotation & 63);
        free | part.map_or(0, |part| part.mask) | goal.zeros & self.input(input).zeros.rotate_left(rotation)
    }

    /// The same for the rotated low word of an operand, repeated in both words.
    #[inline]
    pub fn word_agreeing(self, goal: &BitMap, free: u64, operand: Operand, amount: u32) -> u64 {
        let (unwrapped, rotation) = (LOW_WORD.rotate_left(amount), u32::from(operand.rotation) + amount);
        self.agreeing(goal, free, operand.input, rotation) & unwrapped
            | self.agreeing(goal, free, operand.input, rotation + 32) & !unwrapped
    }

    /// The widest inserts of `operand` that put bit `at` of `part` in place and nothing wrong anywhere: an `rldimi`, an `rlwimi`
    /// and a wrapping `rlwimi`, where they exist.
    #[inline]
    pub fn inserts(self, goal: &BitMap, free: u64, part: Part, at: u32, operand: Operand) -> [Option<Rotate>; 3] {
        let amount = u32::from(part.rotation.wrapping_sub(operand.rotation) & 63);
        let mask = run_from(self.agreeing(goal, free, part.input, part.rotation.into()), amount);
        let doubleword = (mask >> at & 1 != 0).then_some(Rotate { op: Op::Rldimi, amount, mask });
        if at.wrapping_sub(amount) & 32 != 0 {
            return [doubleword, None, None];
        }
        let agreeing = self.word_agreeing(goal, free, operand, amount & 31);
        let word = |mask: u64| (mask >> at & 1 != 0).then_some(Rotate { op: Op::Rlwimi, amount: amount & 31, mask });
        let wrapping = (!agreeing & !WORD_HOLE == 0).then(|| word(!span(!agreeing))).flatten();
        [doubleword, word(run_around(agreeing & LOW_WORD, at)), wrapping]
    }

    /// A first value that meets all of `goal` in one instruction or none.
    #[inline]
    pub fn base(self, goal: &BitMap) -> Option<Base> {
        let (part, moved) = match goal.parts[..] {
            [] => return Some(Base::Constant { value: goal.ones, care: goal.care() }),
            [part] => (part, part.mask),
            [part, other] if part.input == other.input && part.rotation ^ other.rotation == 32 => {
                (part, part.mask | other.mask)
            }
            _ => return None,
        };
        let (free, amount) = (!(moved | goal.zeros | goal.ones), u32::from(part.rotation));
        let right = |agreeing: u64, rotate: &Rotate| rotate.mask & !agreeing == 0 && goal.ones == 0;
        let agreeing = self.agreeing(goal, free, part.input, amount);
        if amount == 0 && agreeing == u64::MAX {
            return Some(Base::Input(part.input));
        }
        for rotate in Rotate::tightest(amount, moved) {
            if right(agreeing, &rotate) {
                return Some(Base::Rotated(part.input, rotate));
            }
        }
        let agreeing = self.word_agreeing(goal, free, Operand::plain(part.input), amount & 31);
        let word = |mask: u64| {
            let rotate = Rotate { op: Op::Rlwinm, amount: amount & 31, mask };
            (moved & !mask == 0 && right(agreeing, &rotate)).then_some(Base::Rotated(part.input, rotate))
        };
        word(span(moved) & LOW_WORD).or_else(|| word(!span(!agreeing & WORD_HOLE)))
    }

    fn constant_target(self) -> Target {
        self.target.with_effort(Effort::Quick)
    }

    pub fn constant_cost(self, value: u64, care: u64) -> u32 {
        constant::cost(value, care, self.target)
    }

    pub fn push_constant(self, sequence: &mut Sequence, value: u64, care: u64) -> Source {
        sequence.append(&constant::plan(value, care, self.constant_target()), &[])
    }

    pub fn and_cost(self, keep: u64, clear: u64) -> u32 {
        if keep & !0xffff == 0 || keep & !0xffff_0000 == 0 {
            return 1;
        }
        1 + self.constant_cost(keep, keep | clear).min(self.constant_cost(clear, keep | clear))
    }

    pub fn push_and(self, sequence: &mut Sequence, value: Source, keep: u64, clear: u64) -> Source {
        if keep & !0xffff == 0 {
            return sequence.push(Op::AndiDot, &[value], keep as i64);
        } else if keep & !0xffff_0000 == 0 {
            return sequence.push(Op::AndisDot, &[value], keep as i64 >> 16);
        }
        let care = keep | clear;
        let (op, mask) = if self.constant_cost(clear, care) < self.constant_cost(keep, care) {
            (Op::Andc, clear)
        } else {
            (Op::And, keep)
        };
        let mask = self.push_constant(sequence, mask, care);
        sequence.push(op, &[value, mask], 0)
    }

    /// The instructions that a move takes, without the copy that its operand may need.
    pub fn cost(self, step: Move) -> u32 {
        match step {
            Move::Insert(..) | Move::InsertInto(..) | Move::Rotate(_) => 1,
            Move::And { keep, clear } => self.and_cost(keep, clear),
            Move::Or { set, keep } => constant::or(set, u64::MAX)
                .map_or_else(|| 1 + self.constant_cost(set, set | keep), |or| or.len() as u32),
            Move::Merge { keep, clear, .. } => 1 + self.and_cost(keep, clear),
        }
    }

    #[inline]
    pub fn push_base(self, sequence: &mut Sequence, base: Base) -> Source {
        match base {
            Base::Input(input) => Source::Input(input),
            Base::Rotated(input, rotate) => push_rotate(sequence, &[Source::Input(input)], rotate),
            Base::Constant { value, care } => self.push_constant(sequence, value, care),
        }
    }

    /// The instructions for `base` and then `undone`, which is in backward order.
    pub fn emit(self, base: Base, undone: &[Move]) -> Sequence {
        let mut sequence = Sequence::new();
        let mut copies = SmallVec::<[(Operand, Source); 4]>::new();
        let mut read = |sequence: &mut Sequence, operand: Operand| match copies.iter().find(|copy| copy.0 == operand) {
            _ if operand.rotation == 0 => Source::Input(operand.input),
            Some(&(_, copy)) => copy,
            None => {
                let copy =
                    push_rotate(sequence, &[Source::Input(operand.input)], Rotate::plain(operand.rotation.into()));
                copies.push((operand, copy));
                copy
            }
        };
        // Copies of an input are made before anything overwrites it. Others are made when needed, to keep few alive.
        let overwritten = |input: u8| {
            self.input(input).holds_result
                || matches!(base, Base::Input(base) if base == input)
                || undone.iter().any(|step| matches!(step, Move::InsertInto(into, _) if *into == input))
        };
        let operands = || undone.iter().rev().filter_map(|step| step.operand()).filter(|operand| operand.rotation != 0);
        if operands().count() <= 8 {
            operands()
                .filter(|operand| overwritten(operand.input))
                .for_each(|operand| _ = read(&mut sequence, operand));
        }
        let mut value = self.push_base(&mut sequence, base);
        for &step in undone.iter().rev() {
            let operand = step.operand().map_or(Source::None, |operand| read(&mut sequence, operand));
            value = match step {
                Move::Insert(_, insert) => push_rotate(&mut sequence, &[value, operand], insert),
                Move::InsertInto(input, insert) => push_rotate(&mut sequence, &[Source::Input(input), value], insert),
                Move::Rotate(rotate) => push_rotate(&mut sequence, &[value], rotate),
                Move::And { keep, clear } => self.push_and(&mut sequence, value, keep, clear),
                Move::Or { set, keep } => match constant::or(set, u64::MAX) {
                    Some(or) => sequence.append(&or, &[value]),
                    None => {
                        let bits = self.push_constant(&mut sequence, set, set | keep);
                        sequence.push(Op::Or, &[value, bits], 0)
                    }
                },
                Move::Merge { keep, clear, .. } => {
                    let masked = self.push_and(&mut sequence, operand, keep, clear);
                    sequence.push(Op::Or, &[value, masked], 0)
                }
            };
        }
        sequence.result = value;
        sequence
    }

    /// The length of `sequence` with the copies that its inserts force.
    pub fn length(self, sequence: &Sequence) -> u32 {
        let read_after =
            |source: Source, at: usize| sequence.steps[at + 1..].iter().any(|step| step.inputs.contains(&source));
        let mut copies = 0;
        for (at, step) in sequence.steps.iter().enumerate().filter(|(_, step)| step.is_tied()) {
            let live = matches!(step.inputs[0], Source::Input(input) if self.input(input).live);
            copies += u32::from(live || matches!(step.inputs[0], Source::Input(_)) && read_after(step.inputs[0], at));
        }
        if let Some(holder) = self.inputs.iter().position(|input| input.holds_result) {
            let (holder, mut first, mut reader) = (Source::Input(holder as u8), sequence.result, None);
            while let Some(at) = first.step().filter(|&at| sequence.steps[at].is_tied()) {
                (first, reader) = (sequence.steps[at].inputs[0], Some(at));
            }
            let elsewhere = first.step().is_none() && first != holder;
            copies += u32::from(elsewhere || first.step().or(reader).is_some_and(|at| read_after(holder, at)));
        }
        sequence.len() as u32 + copies
    }
}

#[inline]
pub(super) fn push_rotate(sequence: &mut Sequence, inputs: &[Source], rotate: Rotate) -> Source {
    sequence.push(rotate.op, inputs, rotate.imm())
}
