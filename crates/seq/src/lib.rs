//! Shortest POWER sequences for constants, bit permutations and compares.
#![no_std]

extern crate alloc;

mod assign;
pub mod constant;
mod mask;
pub mod permutation;
mod sequence;

pub use assign::{AssignError, Insts};
pub use brisel_isa as isa;
pub use sequence::{Effort, Sequence, Source, Step, Target, Trace};
