//! IR in, IR out, for any target: the passes that choose between branches and selects, with nothing else changed.

use crate::decide::Decider;
use crate::pipeline::locate;
use crate::{Pass, Profile, Remark, Report, Result, Transform, Tuning, stack};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::{AttrFlags, Function, GlobalId, Module, Verifier};
use brisel_llvm::{Bodies, ReadOptions, Scratch, Writer};
use brisel_opt::{Instrumenter, Target};

/// What [`optimize`] does.
#[derive(Clone, Debug)]
pub struct OptimizeOptions {
    /// The passes, in order. With none, the module is only read and written.
    pub passes: Vec<Transform>,
    /// The thresholds of the passes.
    pub tuning: Tuning,
    /// What programs built by [`instrument`] from the same input measured.
    pub profile: Profile,
    /// Chooses the cost table in place of the module's triple.
    pub triple: Option<String>,
    /// The CPU of functions without a `target-cpu` attribute.
    pub cpu: String,
    /// Whether new branches get an empty statement of assembly, which keeps LLVM from undoing them.
    pub pin_branches: bool,
    /// Whether to collect [`Optimized::remarks`].
    pub remarks: bool,
}

impl Default for OptimizeOptions {
    fn default() -> OptimizeOptions {
        OptimizeOptions {
            passes: Transform::ALL.to_vec(),
            tuning: Tuning::default(),
            profile: Profile::default(),
            triple: None,
            cpu: String::new(),
            pin_branches: true,
            remarks: true,
        }
    }
}

/// The result of [`optimize`].
#[derive(Clone, Debug, Default)]
pub struct Optimized {
    /// The module, as LLVM's text.
    pub text: Vec<u8>,
    /// Every decision, function by function.
    pub remarks: Vec<Remark>,
    /// Messages for the user.
    pub warnings: Vec<String>,
}

/// Runs passes on a module for any target, text or bitcode.
///
/// ```
/// let ir = b"define i32 @f(i1 %c, i32 %x) {\n  %y = select i1 %c, i32 %x, i32 %x\n  ret i32 %y\n}\n";
/// let optimized = brisel::optimize(ir, &brisel::OptimizeOptions::default())?;
/// assert!(String::from_utf8_lossy(&optimized.text).contains("ret i32 %x"));
/// # Ok::<(), brisel::Error>(())
/// ```
pub fn optimize(input: &[u8], options: &OptimizeOptions) -> Result<Optimized> {
    stack::with_room(|| optimize_module(input, options))
}

fn optimize_module(input: &[u8], options: &OptimizeOptions) -> Result<Optimized> {
    let (module, bodies) = read(input)?;
    let mut decider = Decider::new(&module, &options.tuning, Some(&options.profile));
    (decider.pins_branches, decider.keeps_remarks) = (options.pin_branches, options.remarks);
    let run =
        |decider: &Decider| run_passes(&module, &bodies, decider, options, Writer::new(&module, text_limit(input)));
    let first = run(&decider)?;
    // A body may take the address of another function's block, which a pass must then leave in place.
    let is_final = options.passes.is_empty() || !decider.finds_more_block_addresses();
    if is_final { Ok(first) } else { run(&decider) }
}

fn run_passes(
    module: &Module,
    bodies: &Bodies,
    decider: &Decider,
    options: &OptimizeOptions,
    mut writer: Writer,
) -> Result<Optimized> {
    let functions: Vec<GlobalId> = module.defined_functions().collect();
    let triple = options.triple.as_deref().or(module.triple.as_deref()).unwrap_or_default();
    let mut report = Report::default();
    each_function(module, bodies, &functions, |func, flow| {
        let attributes = &module.attributes_of(func.id).function;
        if !options.passes.is_empty() && !attributes.has(AttrFlags::OPTNONE) && takes_new_code(module, func) {
            let target = Target::new(triple, attributes.string("target-cpu").unwrap_or(options.cpu.as_bytes()));
            report.add_messages(decider.run(&options.passes, target, func, flow));
        }
        writer.function(func);
    })?;
    let text = report.run(Pass::Write, || writer.finish())?;
    Ok(Optimized { text, remarks: report.remarks, warnings: report.warnings })
}

/// Returns the text of a module that computes the same, and adds what it measures to a [`Profile`] when the program ends.
///
/// The target is `triple`, or else the module's. It must be Linux, with 64-bit little-endian words.
pub fn instrument(input: &[u8], triple: Option<&str>) -> Result<Vec<u8>> {
    stack::with_room(|| instrument_module(input, triple))
}

fn instrument_module(input: &[u8], triple: Option<&str>) -> Result<Vec<u8>> {
    let (mut module, bodies) = read(input)?;
    let functions: Vec<GlobalId> = module.defined_functions().collect();
    let triple = triple.or(module.triple.as_deref()).unwrap_or_default().to_owned();
    let mut instrumenter = Instrumenter::new(&mut module, &triple)?;
    let mut writer = Writer::new(&module, text_limit(input));
    each_function(&module, &bodies, &functions, |func, _| {
        if takes_new_code(&module, func) {
            instrumenter.run(&module, func);
        }
        writer.function(func);
    })?;
    Report::default().run(Pass::Write, || Ok([writer.finish()?, instrumenter.runtime(&module).into_bytes()].concat()))
}

/// The most text that is written for an input. Real modules take a few times their size as bitcode.
fn text_limit(input: &[u8]) -> usize {
    input.len().saturating_mul(1024).saturating_add(64 << 20)
}

/// Code in a funclet must name its pad, which no pass does.
fn takes_new_code(module: &Module, func: &Function) -> bool {
    !module.attributes_of(func.id).function.has(AttrFlags::NAKED)
        && !func.nodes().iter().any(|node| node.op.is_funclet())
}

fn read(input: &[u8]) -> Result<(Module, Bodies<'_>)> {
    let mut report = Report::default();
    let (module, bodies) = report.run(Pass::Read, || brisel_llvm::read(input, ReadOptions { lossless: true }))?;
    report.run(Pass::Verify, || brisel_ir::verify_module(&module))?;
    Ok((module, bodies))
}

/// Reads and verifies each function, and hands it to `work` with its graph.
fn each_function(
    module: &Module,
    bodies: &Bodies,
    functions: &[GlobalId],
    mut work: impl FnMut(&mut Function, &mut ControlFlow),
) -> Result<()> {
    let (mut func, mut flow, mut report) = (Function::default(), ControlFlow::default(), Report::default());
    let (mut scratch, mut verifier) = (Scratch::default(), Verifier::default());
    let mut visit = |id| {
        report.run(Pass::Read, || bodies.read(module, id, &mut func, &mut scratch))?;
        report.run(Pass::Verify, || verifier.verify(module, &func, &mut flow))?;
        report.run(Pass::Decide, || {
            work(&mut func, &mut flow);
            Ok(())
        })
    };
    functions.iter().try_for_each(|&id| visit(id).map_err(|error| locate(module, bodies, id, error)))
}
