//! Shortest POWER sequences for constants, bit permutations and compares.
//!
//! The planners are pure functions, for any compiler, JIT or assembler. Each takes a [`Target`] and returns a [`Sequence`], whose
//! steps have no registers yet. [`Sequence::assign`] gives it some, and the instructions can then be encoded or printed.
//!
//! ```
//! use brisel_seq::isa::{Cpu, Reg, RegSet};
//! use brisel_seq::{Target, constant};
//!
//! let sequence = constant::plan(0xffff_ffff_41c0_b333, u64::MAX, Target::new(Cpu::Pwr8));
//! let insts = sequence.assign(&[], Reg::gpr(3), RegSet::of(Reg::R0))?;
//! let words: Vec<u64> = insts.iter().map(|inst| inst.encode()).collect();
//! assert_eq!(words, [0x3860_b333, 0x6c63_be3f]);
//! assert_eq!(sequence.to_string(), "li 3, -19661; xoris 3, 3, 48703");
//! # Ok::<(), brisel_seq::AssignError>(())
//! ```
#![no_std]

extern crate alloc;

mod assign;
pub mod condition;
pub mod constant;
mod mask;
pub mod permutation;
mod sequence;

pub use assign::{AssignError, Insts};
pub use brisel_isa as isa;
pub use sequence::{Effort, Sequence, Source, Step, Target, Trace};
