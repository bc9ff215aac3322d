//! The POWER code generator: IR in, finished machine code out.
//!
//! Each pass is a struct that owns its scratch memory, and is run on one function after another.

pub mod emit;
mod features;
mod frame;
mod layout;
pub mod allocate;
pub mod legalize;
pub mod loops;
pub mod mir;
mod protect;
pub mod select;
pub mod support;
mod target;

pub use features::check_features;
pub use protect::protect_stack;
pub use target::{FramePointer, GprCompares, OptLevel, Options, Subtarget, Subtargets, cpu_named, sequence_target};
