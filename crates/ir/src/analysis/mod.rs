//! Analyses of control flow. All but the branch probabilities work on a bare [`Cfg`], so that they serve machine code
//! too. Each keeps its memory from one function to the next.

mod cfg;
mod dominators;
mod frequencies;
mod loops;
mod probabilities;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use frequencies::Frequencies;
pub use loops::{Loop, Loops};
pub use probabilities::Probabilities;

use crate::{Function, Module};

/// Everything known about one function's control flow.
#[derive(Debug, Default)]
pub struct ControlFlow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub probabilities: Probabilities,
    pub frequencies: Frequencies,
}

impl ControlFlow {
    /// Computes the graph and its dominators.
    pub fn compute_graph(&mut self, func: &Function) {
        self.cfg.compute(func.block_count(), |block| func.successors(block).iter().copied());
        self.dominators.compute(&self.cfg);
    }

    /// Computes loops, probabilities and frequencies from a current graph.
    pub fn compute_profile(&mut self, module: &Module, func: &Function) {
        self.loops.compute(&self.cfg, &self.dominators);
        self.probabilities.compute(module, func, &self.cfg, &self.loops);
        self.frequencies.compute(&self.cfg, &self.loops, self.probabilities.by_edge());
    }
}
