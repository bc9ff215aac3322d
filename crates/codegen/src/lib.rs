//! The POWER code generator: IR in, finished machine code out.
//!
//! Each pass is a struct that owns its scratch memory, and is run on one function after another.

pub mod allocate;
mod assembly;
pub mod debug;
pub mod emit;
mod features;
mod frame;
mod layout;
pub mod legalize;
pub mod loops;
pub mod mir;
pub mod prepare;
pub mod schedule;
pub mod select;
pub mod support;
mod target;
mod toc;

pub use assembly::add_module_assembly;
pub use features::check_features;
pub use target::{FramePointer, GprCompares, OptLevel, Options, Subtarget, Subtargets, cpu_named, sequence_target};
pub use toc::functions_losing_toc;
