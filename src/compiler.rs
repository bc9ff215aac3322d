//! Takes a whole module through the passes, to a file's contents or to an image for the JIT.

use crate::jit::Image;
use crate::pipeline::{Job, Pipeline};
use crate::{ErrorKind, FileType, Input, Options, Pass, Report, Result, alerts, schedule, stack};
use brisel_codegen::support;
use brisel_object::Object;

/// Compiles one module after another with the same options, and keeps its working memory in between.
///
/// That makes small modules quicker to compile; the output is the same as a new compiler's. Give each thread its own.
pub struct Compiler {
    options: Options,
    pipeline: Box<Pipeline>,
    report: Report,
}

impl Compiler {
    /// The options are checked when they are first used.
    pub fn new(options: Options) -> Compiler {
        Compiler { options, pipeline: Box::default(), report: Report::default() }
    }

    /// The options, which may change between modules.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.options
    }

    /// What compiling the last module had to say besides its output.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The contents of an object or assembly file.
    pub fn compile(&mut self, input: &Input) -> Result<Vec<u8>> {
        self.start(input).file()
    }

    /// Code and data for the [JIT](crate::jit), on any host. The options for the form of a file do not apply.
    pub fn image(&mut self, input: &Input) -> Result<Image> {
        self.start(input).run(Destination::Memory, |object| object.write_image())
    }

    fn start<'a, 'input>(&'a mut self, input: &'a Input<'input>) -> Compilation<'a, 'input> {
        self.report = Report::default();
        Compilation { input, options: &self.options, pipeline: &mut self.pipeline, report: &mut self.report }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Linker,
    Memory,
}

pub(crate) struct Compilation<'a, 'input> {
    pub input: &'a Input<'input>,
    pub options: &'a Options,
    /// The calling thread's.
    pub pipeline: &'a mut Pipeline,
    pub report: &'a mut Report,
}

impl Compilation<'_, '_> {
    pub fn file(self) -> Result<Vec<u8>> {
        let file_type = self.options.file_type;
        self.run(Destination::Linker, |object| match file_type {
            FileType::Object => object.write_elf(),
            FileType::Assembly => object.write_assembly(),
        })
    }

    fn run<T>(mut self, destination: Destination, write: impl FnOnce(Object) -> Result<T>) -> Result<T> {
        // A pass that fails leaves its memory in any state.
        stack::with_room(|| self.run_passes(destination, write)).inspect_err(|_| *self.pipeline = Pipeline::default())
    }

    fn run_passes<T>(&mut self, destination: Destination, write: impl FnOnce(Object) -> Result<T>) -> Result<T> {
        let Compilation { input: Input { module, source }, options, .. } = *self;
        let report = &mut *self.report;
        let mut codegen = report.run(Pass::Verify, || {
            let codegen = options.for_module(module)?;
            brisel_ir::verify_module(module)?;
            support::check_module(module)?;
            Ok(codegen)
        })?;
        let mut layout = options.for_object();
        if destination == Destination::Memory {
            (codegen.far_imports, layout.function_sections) = (true, true);
        }

        let (decider, unused) = (options.decisions.for_module(module), report.clone());
        let mut job = Job { module, source, options, codegen, decider };
        let object = self.generate(&job, layout).or_else(|error| {
            if error.kind() == ErrorKind::Unsupported {
                job.codegen.losing_toc = self.report.run(Pass::Read, || Ok(functions_losing_toc(&job)))?;
            }
            if job.codegen.losing_toc.is_empty() {
                return Err(error);
            }
            (*self.report, *self.pipeline) = (unused, Pipeline::default());
            self.generate(&job, layout)
        })?;
        self.report.run(Pass::Write, || write(object))
    }

    fn generate<'m>(&mut self, job: &Job<'m, '_>, layout: brisel_object::Options) -> Result<Object<'m>> {
        let mut object = self.report.run(Pass::Write, || Object::new(job.module, layout))?;
        let warnings = self.report.run(Pass::Write, || brisel_codegen::add_module_assembly(job.module, &mut object))?;
        alerts::report_assembly(None, &warnings, self.report);
        schedule::compile_functions(job, &mut object, self.pipeline, self.report)?;
        Ok(object)
    }
}

/// The functions whose `musttail` calls are refused until their callers have been told of them.
fn functions_losing_toc(job: &Job) -> Vec<brisel_ir::GlobalId> {
    let mut scratch = brisel_llvm::Scratch::default();
    brisel_codegen::functions_losing_toc(job.module, job.codegen.code_model, |id, func| {
        job.source.read(job.module, id, func, &mut scratch).is_ok()
    })
}
