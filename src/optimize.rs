//! IR in, IR out, for any target: the passes that choose between branches and selects, with nothing else changed.

use crate::pipeline::locate;
use crate::{Pass, Profile, Remark, Report, Result, Transform, Tuning};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::{AttrFlags, Function, GlobalId, Module, Verifier};
use brisel_llvm::{Bodies, ReadOptions, Scratch, Writer};
use brisel_opt::{Context, Instrumenter, Target};
use std::collections::HashSet;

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
    let (module, bodies) = read(input)?;
    let functions: Vec<GlobalId> = module.defined_functions().collect();
    let with_block_addresses: HashSet<GlobalId> = module.constants.block_addresses().map(|entry| entry.0).collect();
    let triple = options.triple.as_deref().or(module.triple.as_deref()).unwrap_or_default();
    let (mut result, mut writer) = (Optimized::default(), Writer::new(&module));
    each_function(&module, &bodies, &functions, |func, flow| {
        let attributes = &module.attributes_of(func.id).function;
        if !options.passes.is_empty() && is_open_to_change(&module, func) {
            let counts = options.profile.apply(&module, func).unwrap_or_else(|| {
                let name = module.globals[func.id].name.escape_ascii();
                result
                    .warnings
                    .push(format!("`{name}` has changed since it was profiled, and is treated as unprofiled"));
                Default::default()
            });
            let mut context = Context {
                module: &module,
                target: Target::new(triple, attributes.string("target-cpu").unwrap_or(options.cpu.as_bytes())),
                tuning: &options.tuning,
                counts,
                has_block_addresses: with_block_addresses.contains(&func.id),
                pins_branches: options.pin_branches,
                remarks: &mut result.remarks,
            };
            flow.compute_profile(&module, func);
            options.passes.iter().for_each(|pass| pass.run(&mut context, func, flow));
        }
        writer.function(func);
    })?;
    result.text = Report::default().run(Pass::Write, || Ok(writer.finish()))?;
    Ok(result)
}

/// Returns the text of a module that computes the same, and adds what it measures to a [`Profile`] when the program ends.
///
/// The target is `triple`, or else the module's. It must be Linux, with 64-bit little-endian words.
pub fn instrument(input: &[u8], triple: Option<&str>) -> Result<Vec<u8>> {
    let (mut module, bodies) = read(input)?;
    let functions: Vec<GlobalId> = module.defined_functions().collect();
    let triple = triple.or(module.triple.as_deref()).unwrap_or_default().to_owned();
    let mut instrumenter = Instrumenter::new(&mut module, &triple)?;
    let mut writer = Writer::new(&module);
    each_function(&module, &bodies, &functions, |func, _| {
        if is_open_to_change(&module, func) {
            instrumenter.run(&module, func);
        }
        writer.function(func);
    })?;
    Report::default().run(Pass::Write, || Ok([writer.finish(), instrumenter.runtime(&module).into_bytes()].concat()))
}

fn is_open_to_change(module: &Module, func: &Function) -> bool {
    let attributes = &module.attributes_of(func.id).function;
    !attributes.has(AttrFlags::OPTNONE) && !attributes.has(AttrFlags::NAKED)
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
        report.run(Pass::Combine, || {
            work(&mut func, &mut flow);
            Ok(())
        })
    };
    functions.iter().try_for_each(|&id| visit(id).map_err(|error| locate(module, bodies, id, error)))
}
