//! What every deciding pass is given besides its function.

use crate::{Remark, Target, Tuning};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::{Builder, CallSite, Constant, Function, InlineAsm, Module, Type, Value};
use rustc_hash::FxHashMap;

/// What a profile says of one condition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub executed: u64,
    /// How often the condition was true.
    pub taken: u64,
    /// How often the simulated predictor was wrong.
    pub missed: u64,
    /// How many of the loads that feed the condition missed the simulated cache.
    pub cache_misses: u64,
}

impl Counts {
    fn share(self, count: u64) -> f32 {
        (count as f64 / self.executed.max(1) as f64).min(1.0) as f32
    }

    pub fn bias(self) -> f32 {
        self.share(self.taken)
    }

    pub fn miss_rate(self) -> f32 {
        self.share(self.missed)
    }

    pub fn cache_miss_rate(self) -> f32 {
        self.share(self.cache_misses)
    }

    /// As a branch's weights.
    pub fn weights(self) -> [u32; 2] {
        let scale = self.executed / u64::from(u32::MAX) + 1;
        [self.taken, self.negated_if(true).taken].map(|count| (count / scale) as u32)
    }

    /// The counts of the opposite condition, if `negated`.
    pub fn negated_if(self, negated: bool) -> Counts {
        if negated { Counts { taken: self.executed.saturating_sub(self.taken), ..self } } else { self }
    }
}

pub struct Context<'a> {
    pub module: &'a Module,
    pub target: Target,
    pub tuning: &'a Tuning,
    /// By branch or select. Empty for a function without a profile.
    pub counts: FxHashMap<Value, Counts>,
    /// Whether the function has a block whose address is taken.
    pub has_block_addresses: bool,
    /// Whether LLVM compiles the result, and so must be kept from undoing a new branch.
    pub pins_branches: bool,
    /// `None` if nobody asked for them.
    pub remarks: Option<Vec<Remark>>,
}

impl Context<'_> {
    pub fn is_forced(&self) -> bool {
        self.tuning.force != 0.0
    }

    /// How likely the condition of a branch or select is to be true, by the profile or else by its weights.
    pub fn probability(&self, func: &Function, site: Value) -> Option<f32> {
        if let Some(counts) = self.counts.get(&site).filter(|counts| counts.executed > 0) {
            return Some(counts.bias());
        }
        let [taken, other] = func.weights(self.module, site)?[..] else { return None };
        Some(taken as f32 / (taken as f32 + other as f32))
    }

    /// Brings the function's operands and `flow` up to date after a change.
    pub(crate) fn refresh(&self, func: &mut Function, flow: &mut ControlFlow) {
        func.resolve_aliases();
        flow.compute_graph(func);
        flow.compute_profile(self.module, func);
    }

    /// Notes a decision about `site`, which must still be in place. `costs` are those without and with the change.
    /// Returns the remark, if they are kept.
    pub fn remark(
        &mut self,
        pass: &'static str,
        func: &Function,
        site: Value,
        taken: bool,
        reason: &'static str,
        costs: [f32; 2],
    ) -> Option<&mut Remark> {
        let mut remarks = self.remarks.take()?;
        remarks.push(Remark::new(self, pass, func, site, taken, reason, costs));
        self.remarks.insert(remarks).last_mut()
    }

    /// Keeps LLVM from turning the arm that `b` is in into selects, with an empty statement of assembly.
    pub fn pin(&self, b: &mut Builder) {
        if self.pins_branches {
            let statement = InlineAsm { side_effects: true, ..InlineAsm::default() };
            let statement = self.module.constants.add(Type::PTR, Constant::InlineAsm(Box::new(statement)));
            let callee = b.func.constant(self.module, statement);
            let signature = self.module.types.function(Type::VOID, &[], false);
            b.call(CallSite { signature, ..CallSite::default() }, callee, &[]);
        }
    }
}
