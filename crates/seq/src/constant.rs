//! Loading 64-bit constants.
//!
//! An instruction carries 16 bits of a constant (34 with POWER10's prefix), so a wide one is put together from a small seed by
//! rotating, masking, inserting the register into itself and flipping halfwords. The planner works backwards from the bits that
//! matter. No plan writes the condition register or the carry, so one can be placed anywhere.
//!
//! ```
//! use brisel_seq::{Target, constant, isa::Cpu};
//!
//! let fnv_prime = constant::plan(0x100_0000_01b3, u64::MAX, Target::new(Cpu::Pwr9));
//! assert_eq!(fnv_prime.len(), 2);
//! assert_eq!(fnv_prime.evaluate(&[]), Some(0x100_0000_01b3));
//! ```

mod fold;
mod goal;
mod search;
mod seed;

pub use fold::{add, cheapest, derive, multiply, or, xor};
use goal::Goal;
use search::Search;

use crate::{Sequence, Target};

/// A short sequence whose result has the bits of `value` wherever `care` has ones.
///
/// It has at most five instructions (three with prefixed ones) and may need one register besides the result's. That one
/// may be r0, but the result's may not.
pub fn plan(value: u64, care: u64, target: Target) -> Sequence {
    let goal = Goal::new(value, care);
    Search::new(target, true).sequence(goal)
}

/// As [`plan`], but every step writes the result's register, which may be r0. That can take more instructions or more time.
pub fn plan_in_place(value: u64, care: u64, target: Target) -> Sequence {
    let goal = Goal::new(value, care);
    Search::new(target, false).sequence(goal)
}

/// The number of instructions that the rules alone need, at any effort. [`plan`] never takes more.
#[inline]
pub fn cost(value: u64, care: u64, target: Target) -> u32 {
    let (goal, search) = (Goal::new(value, care), Search::new(target, true));
    search.seed(goal, 2).map_or_else(|| search.quick(goal).len(), |(seed, _)| seed.len())
}
