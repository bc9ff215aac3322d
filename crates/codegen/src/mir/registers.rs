//! Which registers the allocator may hand out, and which of them the ELFv2 ABI keeps across calls.
//!
//! r0 is never allocated. No operand then needs a "not r0" rule, and every stage after allocation has a scratch
//! register, which is dead between machine instructions.

use brisel_isa::{Reg, RegClass, RegSet};

pub const GPRS: RegSet = RegSet::range(Reg::gpr(3), Reg::gpr(12)).union(RegSet::range(Reg::gpr(14), Reg::gpr(31)));
pub const CRS: RegSet = RegSet::range(Reg::cr(0), Reg::cr(7));
pub const FPRS: RegSet = RegSet::range(Reg::fpr(0), Reg::fpr(31));
pub const VRS: RegSet = RegSet::range(Reg::vr(0), Reg::vr(31));
pub const VSRS: RegSet = FPRS.union(VRS);

/// Of f14-f31 a call keeps only the scalar half, so they cannot carry a vector across one.
pub const CALLEE_SAVED: RegSet = RegSet::range(Reg::gpr(14), Reg::gpr(31))
    .union(RegSet::range(Reg::cr(2), Reg::cr(4)))
    .union(RegSet::range(Reg::fpr(14), Reg::fpr(31)))
    .union(RegSet::range(Reg::vr(20), Reg::vr(31)));
pub const VOLATILE: RegSet = GPRS.union(CRS).union(VSRS).minus(CALLEE_SAVED);

/// Holds the frame's address in a function that needs a frame pointer.
pub const FRAME_POINTER: Reg = Reg::gpr(31);
/// Holds the caller's stack pointer in a function that realigns its stack.
pub const BASE_POINTER: Reg = Reg::gpr(30);

/// What a virtual register holds, which decides where it may live and how it is copied and spilled.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Class {
    Int,
    /// A float or double, in double format. It lives in an FPR.
    Float,
    /// 128 bits. It lives in a VR or in f0-f13.
    Vector,
    /// A CR field.
    Condition,
}

impl Class {
    pub const fn registers(self) -> RegSet {
        match self {
            Class::Int => GPRS,
            Class::Float => FPRS,
            Class::Vector => VRS.union(RegSet::range(Reg::fpr(0), Reg::fpr(13))),
            Class::Condition => CRS,
        }
    }
}

/// The registers that an operand accepts, beyond what its virtual register's class allows.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constraint {
    Any,
    /// Exactly the operand's `reg`.
    Fixed,
    /// The FPR half of the VSRs.
    Fpr,
    /// The VR half of the VSRs.
    Vr,
}

impl Constraint {
    pub const fn of(class: RegClass) -> Constraint {
        match class {
            RegClass::Fpr => Constraint::Fpr,
            RegClass::Vr => Constraint::Vr,
            _ => Constraint::Any,
        }
    }
}
