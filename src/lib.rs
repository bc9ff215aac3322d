//! A fast optimizing back end for 64-bit little-endian POWER: LLVM IR in, an ELF object or assembly text out.
//!
//! ```
//! let ir = b"define i64 @twice(i64 %x) {\n  %y = add i64 %x, %x\n  ret i64 %y\n}\n";
//! let object = brisel::compile(ir, &brisel::Options::default())?;
//! assert!(object.starts_with(b"\x7fELF"));
//!
//! let error = brisel::compile(b"define i64 @f() { ret i64 %x }", &brisel::Options::default()).unwrap_err();
//! assert_eq!(error.kind(), brisel::ErrorKind::Malformed);
//! assert_eq!(error.function(), Some(&b"f"[..]));
//! # Ok::<(), brisel::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | compile text or bitcode | [`compile`], or [`Input`] for a [`Report`] or several outputs |
//! | build a module without text | [`build`] |
//! | compile many small modules | [`Compiler`] |
//! | run the code in this process | [`jit`] |
//!
//! The library has no global state, and any number of threads may use it at once, however small their stacks. It does
//! not print or exit, and no input makes it panic. If a bug of its own does, that is caught, after the program's panic
//! hook has run, and comes back as an [`ErrorKind::Internal`] error.

#![warn(missing_docs)]

mod alerts;
pub mod build;
mod compiler;
mod decide;
pub mod jit;
mod optimize;
mod options;
mod pass;
mod pipeline;
mod schedule;
mod source;
mod stack;

pub use alerts::Alert;
pub use brisel_codegen::{FramePointer, GprCompares, OptLevel, cpu_named};
pub use brisel_ir::{CodeModel, Error, ErrorKind, Location, Result};
pub use brisel_isa::Cpu;
pub use brisel_llvm::is_bitcode;
pub use brisel_opt::{Counts, FunctionProfile, Place, Printable, Profile, Remark, SiteProfile, Transform, Tuning};
pub use compiler::Compiler;
pub use decide::Decisions;
pub use optimize::{OptimizeOptions, Optimized, instrument, optimize};
pub use options::{FileType, Options};
pub use pass::{Pass, Report};

use brisel_ir::Module;
use brisel_llvm::ReadOptions;
use compiler::Compilation;
use source::Source;

/// Compiles a module of LLVM IR, text or bitcode, to the contents of an output file.
///
/// An error's [`Location`] is an offset into `input`, or unknown if it concerns the module as a whole.
pub fn compile(input: &[u8], options: &Options) -> Result<Vec<u8>> {
    let mut report = Report::default();
    Input::read(input, &mut report)?.compile(options, &mut report)
}

/// A module that has been read or [built](build), and can be compiled any number of times, by any threads.
///
/// Reading leaves the function bodies in the bytes. Each is decoded as it is compiled, and its errors are found then.
pub struct Input<'a> {
    module: Module,
    source: Source<'a>,
}

impl<'a> Input<'a> {
    /// Reads text or bitcode, which are told apart by content.
    pub fn read(bytes: &'a [u8], report: &mut Report) -> Result<Input<'a>> {
        let read = || report.run(Pass::Read, || brisel_llvm::read(bytes, ReadOptions::default()));
        stack::with_room(read).map(|(module, bodies)| Input { module, source: Source::Encoded(bodies) })
    }

    /// Compiles the module. The output, or the error, is the same for any number of threads.
    ///
    /// A [`Compiler`] does this with less effort for many small modules.
    pub fn compile(&self, options: &Options, report: &mut Report) -> Result<Vec<u8>> {
        Compilation { input: self, options, pipeline: &mut Box::default(), report }.file()
    }
}

impl std::fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").field("globals", &self.module.globals.len()).finish_non_exhaustive()
    }
}
