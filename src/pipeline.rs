//! The passes that take one function from its bytes in the input to its machine code.
//!
//! A [`Pipeline`] belongs to one thread, and owns the memory that each function reuses.

use crate::decide::Decider;
use crate::source::Source;
use crate::{Error, Location, Options, Pass, Report, Result, alerts};
use brisel_codegen::allocate::Allocator;
use brisel_codegen::emit::Finisher;
use brisel_codegen::legalize::Legalizer;
use brisel_codegen::loops::LoopOptimizer;
use brisel_codegen::schedule::Scheduler;
use brisel_codegen::select::Selector;
use brisel_codegen::{Subtargets, mir, prepare};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::Field;
use brisel_ir::{Function, GlobalId, Module, Verifier};
use brisel_llvm::Bodies;
use brisel_object::FunctionCode;
use brisel_opt::{Costs, SelectCombiner};
use std::io::Write;

/// What all threads share.
pub struct Job<'a, 'input> {
    pub module: &'a Module,
    pub source: &'a Source<'input>,
    pub options: &'a Options,
    pub codegen: brisel_codegen::Options,
    pub decider: Decider<'a>,
}

#[derive(Default)]
pub struct Pipeline {
    func: Function,
    flow: ControlFlow,
    mir: mir::Function,
    reader: brisel_llvm::Scratch,
    verifier: Verifier,
    subtargets: Subtargets,
    combiner: SelectCombiner,
    legalizer: Legalizer,
    loop_optimizer: LoopOptimizer,
    selector: Selector,
    allocator: Allocator,
    scheduler: Scheduler,
    finisher: Finisher,
    is_prepared: bool,
}

impl Pipeline {
    /// Forgets what holds only for the last module, or for its options.
    pub fn start_module(&mut self) {
        self.reader = Default::default();
        self.verifier.start_module();
        self.subtargets = Subtargets::default();
        self.is_prepared = false;
    }

    /// Compiles one function. There is no code for one that another module provides, which is only verified.
    /// After an error the pipeline must not be used again.
    pub fn compile(&mut self, job: &Job, id: GlobalId, report: &mut Report) -> Result<Option<FunctionCode>> {
        self.read(job, id, report).map_err(|error| job.locate(id, error))?;
        self.run_passes(job, id, report).map_err(|error| job.locate(id, at_source_line(error, job.module, &self.func)))
    }

    fn read(&mut self, job: &Job, id: GlobalId, report: &mut Report) -> Result<()> {
        let Pipeline { func, flow, .. } = self;
        let module = job.module;
        report.run(Pass::Read, || job.source.read(module, id, func, &mut self.reader))?;
        report.run(Pass::Verify, || job.source.verify(module, func, flow, &mut self.verifier))?;
        job.list(Pass::Read, id, report, |text| brisel_llvm::write_function(module, func, text))
    }

    fn run_passes(&mut self, job: &Job, id: GlobalId, report: &mut Report) -> Result<Option<FunctionCode>> {
        let Pipeline { func, flow, mir, .. } = self;
        let module = job.module;

        if !module.globals[id].is_emitted() {
            return Ok(None);
        }
        let target = &self.subtargets.of(module, id, &job.codegen)?;

        if target.optimizes() {
            let decide = || Ok(job.decider.run_in_compile(&job.options.decisions, target.cpu, func, flow));
            report.run(Pass::Decide, decide).map(|messages| report.add_messages(messages))?;
        }
        job.list(Pass::Decide, id, report, |text| brisel_llvm::write_function(module, func, text))?;

        if target.optimizes() {
            report.run(Pass::Combine, || Ok(self.combiner.run(module, func, flow, &Costs::POWER)))?;
        }
        job.list(Pass::Combine, id, report, |text| brisel_llvm::write_function(module, func, text))?;

        let graph_changed = report.run(Pass::Legalize, || {
            if prepare::run(module, func)? {
                flow.compute_graph(func);
            }
            self.legalizer.run(module, func, target, &flow.cfg)
        })?;
        job.list(Pass::Legalize, id, report, |text| brisel_llvm::write_function(module, func, text))?;

        report.run(Pass::Analyze, || {
            if graph_changed {
                flow.compute_graph(func);
            }
            flow.compute_profile(module, func);
            Ok(())
        })?;

        let explains = job.options.explain.as_ref().is_some_and(|name| name[..] == module.globals[id].name[..]);
        self.selector.keep_remarks(explains);
        report.run(Pass::Loops, || {
            if self.loop_optimizer.run(module, func, flow, target) {
                flow.compute_graph(func);
                flow.compute_profile(module, func);
            }
            Ok(())
        })?;
        job.list(Pass::Loops, id, report, |text| brisel_llvm::write_function(module, func, text))?;

        report.run(Pass::Select, || {
            if !std::mem::replace(&mut self.is_prepared, true) {
                self.selector.prepare(module, &job.codegen);
            }
            self.selector.run(module, func, flow, target, mir)
        })?;
        alerts::report_marked_calls(module, func, self.selector.marked_calls(), report)?;
        if explains {
            let remarks: String = self.selector.remarks().collect();
            report
                .listing
                .extend(if remarks.is_empty() { "nothing here needs a planned sequence\n" } else { &remarks }.bytes());
        }
        job.list(Pass::Select, id, report, |text| write!(text, "{mir}"))?;

        report.run(Pass::Allocate, || self.allocator.run(mir, target, job.codegen.check_allocation))?;
        job.list(Pass::Allocate, id, report, |text| write!(text, "{mir}"))?;

        report.run(Pass::Schedule, || {
            self.scheduler.run(module, func, mir, target);
            Ok(())
        })?;
        job.list(Pass::Schedule, id, report, |text| write!(text, "{mir}"))?;

        let provenance = brisel_codegen::debug::Provenance { flow, allocator: &self.allocator };
        let code = report.run(Pass::Finish, || self.finisher.run(module, func, mir, target, provenance))?;
        alerts::report_assembly(Some(&module.globals[id].name), self.finisher.assembly_warnings(), report);
        alerts::check_frame(module, func, self.finisher.frame_size(), report);
        Ok(Some(code))
    }
}

impl Job<'_, '_> {
    /// Adds the function to the listing, if that is asked for after `pass`.
    fn list<T>(
        &self,
        pass: Pass,
        id: GlobalId,
        report: &mut Report,
        print: impl FnOnce(&mut Vec<u8>) -> T,
    ) -> Result<()> {
        if self.options.print_after.contains(&pass) {
            let name = self.module.globals[id].name.escape_ascii();
            let mut text = format!("; `{name}` after {}\n", pass.name()).into_bytes();
            report.run(pass, || Ok(print(&mut text)))?;
            report.listing.extend(text);
            report.listing.push(b'\n');
        }
        Ok(())
    }

    pub fn locate(&self, id: GlobalId, error: Error) -> Error {
        match self.source {
            Source::Encoded(bodies) => locate(self.module, bodies, id, error),
            Source::Built(_) => error.in_function(&self.module.globals[id].name),
        }
    }
}

/// Names the function, and turns an instruction into an offset. The function's header stands in for an instruction
/// that a pass made.
#[cold]
pub fn locate(module: &Module, bodies: &Bodies, id: GlobalId, error: Error) -> Error {
    let function = &module.globals[id];
    let offset = match error.location() {
        Location::Offset(offset) => Some(offset),
        Location::Instruction(value) => {
            Report::default().run(Pass::Read, || Ok(bodies.locate(module, id, value))).ok().flatten()
        }
        Location::Unknown => None,
    };
    error.in_function(&function.name).at(offset.map_or(function.location, Location::Offset))
}

/// Adds the file and line in the user's source to an error in an instruction, if debug information has that.
#[cold]
fn at_source_line(error: Error, module: &Module, func: &Function) -> Error {
    let Location::Instruction(instruction) = error.location() else { return error };
    if instruction.0 as usize >= func.node_count() {
        return error;
    }
    let (view, location) = (func.metadata_view(module), func.location(instruction));
    let file = view.child(view.child(location, Field::Scope), Field::File);
    let Some((name, line)) = view.string(view.child(file, Field::Filename)).zip(view.number(location, Field::Line))
    else {
        return error;
    };
    let name = String::from_utf8_lossy(name).replace(char::is_control, " ");
    error.at_source_line(format!("{name}:{line}"))
}
