//! How to find the caller's registers at each instruction.
//!
//! Code carries whole states rather than changes, so that it can be moved and copied freely. The changes are worked out
//! once its order is final.

use super::{CR_SAVE, Frame, LR_SAVE};
use crate::emit::memory::Place;
use crate::mir::registers::CRS;
use brisel_isa::Reg;
use brisel_object::{DwarfRegister, UnwindStep};

/// Which of the frame's saved registers can be read from memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub(super) enum Saved {
    #[default]
    Nothing,
    /// LR and CR, which are in the caller's frame.
    Header,
    /// All but the VRs, which may lie beyond the red zone.
    Scalars,
    All,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct UnwindState {
    /// The top of the frame is counted from this register.
    base: Reg,
    /// Whether the top is the frame's size above it, and not right at it.
    below_top: bool,
    saved: Saved,
}

impl Default for UnwindState {
    fn default() -> UnwindState {
        UnwindState::new(Place(Reg::SP, 0), Saved::Nothing)
    }
}

impl UnwindState {
    pub(super) fn new(top: Place, saved: Saved) -> UnwindState {
        UnwindState { base: top.0, below_top: top.1 != 0, saved }
    }
}

impl Frame {
    /// The state between the prologue and the epilogue, or outside them.
    pub fn state(&self, framed: bool) -> UnwindState {
        UnwindState::new(self.top(framed), if framed { Saved::All } else { Saved::Nothing })
    }

    /// Reports the steps that lead from one state to another.
    pub fn unwind_steps(&self, from: UnwindState, to: UnwindState, mut step: impl FnMut(UnwindStep)) {
        if from.base != to.base {
            step(UnwindStep::CfaRegister(DwarfRegister::gpr(to.base.number())));
        }
        if from.below_top != to.below_top {
            step(UnwindStep::CfaOffset(if to.below_top { self.size as u64 } else { 0 }));
        }
        if from.saved == to.saved {
            return;
        }
        let mut change = |register, offset: i64, level| match (from.saved >= level, to.saved >= level) {
            (false, true) => step(UnwindStep::SavedAt(register, offset as i32)),
            (true, false) => step(UnwindStep::Restored(register)),
            _ => {}
        };
        if self.saves_lr {
            change(DwarfRegister::LR, LR_SAVE, Saved::Header);
        }
        for field in self.saved.intersect(CRS).iter() {
            change(DwarfRegister::cr_field(field.number()), CR_SAVE, Saved::Header);
        }
        for (reg, offset) in self.save_offsets() {
            match reg.number() {
                number if reg.is_gpr() => change(DwarfRegister::gpr(number), offset, Saved::Scalars),
                number if reg.is_fpr() => change(DwarfRegister::fpr(number), offset, Saved::Scalars),
                number => change(DwarfRegister::vr(number), offset, Saved::All),
            }
        }
    }
}
