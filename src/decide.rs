//! Runs the passes that choose between branches and selects on one function, for `brisel opt` and for a compile alike.

use crate::{Cpu, Printable, Profile, Report, Transform, Tuning};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{Constant, Flags, Function, GlobalId, Module, Op, Value};
use brisel_opt::{Context, Survey, Target, has_weighted_checks};
use std::collections::HashSet;
use std::sync::Arc;

/// How a compile chooses between branches and selects. By default it does so only in the functions whose IR says how
/// their conditions behave.
#[derive(Clone, Debug, Default)]
pub struct Decisions {
    /// The passes to run on every function, in order. The select combines follow in any case.
    pub passes: Option<Vec<Transform>>,
    /// The thresholds of the passes.
    pub tuning: Tuning,
    /// What programs built by [`instrument`](crate::instrument) from the same input measured. With it, the passes run on
    /// every function.
    pub profile: Option<Arc<Profile>>,
    /// Whether the [`Report`] gets remarks. The code is the same either way.
    pub remarks: bool,
}

impl Decisions {
    pub(crate) fn for_module<'a>(&'a self, module: &'a Module) -> Decider<'a> {
        Decider { keeps_remarks: self.remarks, ..Decider::new(module, &self.tuning, self.profile.as_deref()) }
    }
}

/// What the decisions in all the functions of a module share.
pub struct Decider<'a> {
    module: &'a Module,
    tuning: &'a Tuning,
    profile: Option<&'a Profile>,
    with_block_addresses: HashSet<GlobalId>,
    pub pins_branches: bool,
    pub keeps_remarks: bool,
}

impl<'a> Decider<'a> {
    pub fn new(module: &'a Module, tuning: &'a Tuning, profile: Option<&'a Profile>) -> Decider<'a> {
        let with_block_addresses = HashSet::new();
        let mut decider =
            Decider { module, tuning, profile, with_block_addresses, pins_branches: false, keeps_remarks: false };
        decider.finds_more_block_addresses();
        decider
    }

    /// Takes note of the block addresses in the bodies read so far, and says whether they concern any further function.
    pub fn finds_more_block_addresses(&mut self) -> bool {
        let known = self.with_block_addresses.len();
        self.with_block_addresses.extend(self.module.constants.block_addresses().map(|entry| entry.0));
        self.with_block_addresses.len() > known
    }

    /// `func` must be as it was read, and the graph in `flow` current. It is so afterwards too. Returns the
    /// remarks and warnings.
    pub fn run(&self, passes: &[Transform], target: Target, func: &mut Function, flow: &mut ControlFlow) -> Report {
        let Decider { module, tuning, pins_branches, .. } = *self;
        let mut report = Report::default();
        let counts = self.profile.map(|profile| profile.apply(module, func));
        if let Some(None) = counts {
            let name = Printable(&module.globals[func.id].name);
            report.warnings.push(format!("`{name}` has changed since it was profiled, and is treated as unprofiled"));
        }
        let mut context = Context {
            module,
            target,
            tuning,
            counts: counts.flatten().unwrap_or_default(),
            has_block_addresses: self.with_block_addresses.contains(&func.id) || mentions_block_address(module, func),
            pins_branches,
            remarks: self.keeps_remarks.then(Vec::new),
        };
        flow.compute_profile(module, func);
        let survey = self.keeps_remarks.then(|| Survey::new(&context, func, flow));
        passes.iter().for_each(|pass| pass.run(&mut context, func, flow));
        report.remarks = context.remarks.unwrap_or_default();
        if let Some(survey) = survey {
            survey.finish(&mut report.remarks);
        }
        report
    }

    /// [`run`](Decider::run) as a compile for `cpu` does it.
    pub fn run_in_compile(
        &self,
        decisions: &Decisions,
        cpu: Cpu,
        func: &mut Function,
        flow: &mut ControlFlow,
    ) -> Report {
        let is_wanted = decisions.passes.is_some() || self.profile.is_some() || has_hints(func);
        let has_checks = !is_wanted && has_weighted_checks(func);
        if !is_wanted && !has_checks && !self.keeps_remarks {
            return Report::default();
        }
        let mut passes = decisions.passes.as_deref().unwrap_or(Transform::ALL).to_vec();
        passes.retain(|&pass| pass != Transform::SelectCombines && (is_wanted || pass != Transform::Chr));
        let cpu: &[u8] = match cpu {
            Cpu::Pwr8 => b"pwr8",
            Cpu::Pwr9 => b"pwr9",
            Cpu::Pwr10 => b"pwr10",
        };
        let target = Target::new("powerpc64le", cpu);
        if is_wanted {
            return self.run(&passes, target, func, flow);
        }
        let mut report = if has_checks { self.run(&[Transform::Chr], target, func, flow) } else { Report::default() };
        if self.keeps_remarks {
            // Asking for remarks must not change the code, so the other passes' costs come from a copy.
            let mut remarks = self.run(&passes, target, &mut func.clone(), flow).remarks;
            flow.compute_graph(func);
            for remark in remarks.iter_mut().filter(|remark| remark.taken) {
                (remark.taken, remark.reason) =
                    (false, "a compile makes this change only with a profile or `--passes`");
            }
            report.remarks.append(&mut remarks);
        }
        report
    }
}

/// The module knows of a constant in a body only once that has been read.
fn mentions_block_address(module: &Module, func: &Function) -> bool {
    let mut constants = func.nodes().iter().filter(|node| node.op == Op::Constant);
    constants.any(|node| matches!(module.constants.get(node.constant()), Constant::BlockAddress(..)))
}

/// Whether the function comes from a profile-guided build, or has a select with weights or an unpredictable branch.
fn has_hints(func: &Function) -> bool {
    let is_hint = |(node, index): (&brisel_ir::Node, u32)| {
        let kind = match node.op {
            Op::Select => AttachmentKind::PROF,
            Op::Branch => AttachmentKind::UNPREDICTABLE,
            _ => return false,
        };
        node.flags.contains(Flags::ANNOTATED) && func.attachment(Value(index), kind).is_some()
    };
    func.own_attachments.iter().any(|entry| entry.0 == AttachmentKind::PROF)
        || func.has_attachments() && func.nodes().iter().zip(0..).any(is_hint)
}
