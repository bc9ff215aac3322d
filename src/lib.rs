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
//! The library has no global state, and any number of threads may use it at once. It does not print or exit. A bug
//! that panics is caught, after the program's panic hook has run, and comes back as an [`ErrorKind::Internal`] error.

#![warn(missing_docs)]

mod decide;
mod optimize;
mod options;
mod pass;
mod pipeline;
mod schedule;

pub use brisel_codegen::{FramePointer, GprCompares, OptLevel, cpu_named};
pub use brisel_ir::{CodeModel, Error, ErrorKind, Location, Result};
pub use brisel_isa::Cpu;
pub use brisel_llvm::is_bitcode;
pub use brisel_opt::{Counts, FunctionProfile, Place, Printable, Profile, Remark, SiteProfile, Transform, Tuning};
pub use decide::Decisions;
pub use optimize::{OptimizeOptions, Optimized, instrument, optimize};
pub use options::{FileType, Options};
pub use pass::{Pass, Report};

use brisel_codegen::support;
use brisel_ir::Module;
use brisel_llvm::{Bodies, ReadOptions};
use brisel_object::Object;
use pipeline::Job;

/// Compiles a module of LLVM IR, text or bitcode, to the contents of an output file.
///
/// An error's [`Location`] is an offset into `input`, or unknown if it concerns the module as a whole.
pub fn compile(input: &[u8], options: &Options) -> Result<Vec<u8>> {
    let mut report = Report::default();
    Input::read(input, &mut report)?.compile(options, &mut report)
}

/// A module that has been read but for its function bodies, which are decoded one at a time as they are compiled.
///
/// This is [`compile`] in two steps, for callers that want a [`Report`] or several outputs.
pub struct Input<'a> {
    module: Module,
    bodies: Bodies<'a>,
}

impl<'a> Input<'a> {
    /// Reads text or bitcode, which are told apart by content.
    pub fn read(bytes: &'a [u8], report: &mut Report) -> Result<Input<'a>> {
        let (module, bodies) = report.run(Pass::Read, || brisel_llvm::read(bytes, ReadOptions::default()))?;
        Ok(Input { module, bodies })
    }

    /// Compiles the module. The output, or the error, is the same for any number of threads.
    pub fn compile(&self, options: &Options, report: &mut Report) -> Result<Vec<u8>> {
        let module = &self.module;
        let codegen = report.run(Pass::Verify, || {
            let codegen = options.for_module(module)?;
            brisel_ir::verify_module(module)?;
            support::check_module(module)?;
            Ok(codegen)
        })?;

        let (decider, unused) = (options.decisions.for_module(module), report.clone());
        let mut job = Job { module, bodies: &self.bodies, options, codegen, decider };
        self.generate(&job, report).or_else(|error| {
            if error.kind() == ErrorKind::Unsupported {
                job.codegen.losing_toc = report.run(Pass::Read, || Ok(self.functions_losing_toc(&job)))?;
            }
            if job.codegen.losing_toc.is_empty() {
                return Err(error);
            }
            *report = unused;
            self.generate(&job, report)
        })
    }

    /// The functions whose `musttail` calls are refused until their callers have been told of them.
    fn functions_losing_toc(&self, job: &Job) -> Vec<brisel_ir::GlobalId> {
        let mut scratch = brisel_llvm::Scratch::default();
        brisel_codegen::functions_losing_toc(&self.module, job.codegen.code_model, |id, func| {
            self.bodies.read(&self.module, id, func, &mut scratch).is_ok()
        })
    }

    fn generate(&self, job: &Job, report: &mut Report) -> Result<Vec<u8>> {
        let (module, options) = (job.module, job.options);
        let mut object = report.run(Pass::Write, || Object::new(module, options.for_object()))?;
        report.run(Pass::Write, || brisel_codegen::add_module_assembly(module, &mut object))?;
        schedule::compile_functions(job, &mut object, report)?;
        report.run(Pass::Write, || match options.file_type {
            FileType::Object => object.write_elf(),
            FileType::Assembly => object.write_assembly(),
        })
    }
}
