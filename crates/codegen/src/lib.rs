//! The POWER code generator: IR in, finished machine code out.
//!
//! Each pass is a struct that owns its scratch memory, and is run on one function after another.

pub mod legalize;
pub mod mir;
mod target;

pub use target::{FramePointer, OptLevel, Options, Subtarget, cpu_named};
