//! The cost model that chooses between a branch and a select, in either direction.
//!
//! The forks of an innermost loop are decided together, by [simulation]. Elsewhere a fork is costed alone, as if it were on the
//! critical path.

mod carried;
mod simulation;

use crate::Context;
use crate::choices::Test;
use crate::heat::{Heat, MIN_EXECUTIONS};
use brisel_ir::analysis::{ControlFlow, Loop};
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{Function, Value};
use simulation::Simulation;
use std::collections::BTreeMap;

/// A loop with more forks has them costed alone. This keeps the time linear.
const MAX_LOOP_FORKS: usize = 24;
/// See [`is_worthwhile`].
const RISK_SHARE: f32 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    None,
    Weights,
    /// The profile says that the site hardly runs.
    Cold,
    /// A profile, or the programmer's word that the condition is unpredictable.
    Measured,
}

/// How a condition behaves.
#[derive(Clone, Copy, Debug)]
pub struct Odds {
    pub taken: f32,
    pub miss: f32,
    pub cache_miss: f32,
    pub evidence: Evidence,
}

impl Odds {
    pub fn of(context: &Context, func: &Function, site: Value) -> Odds {
        let probability = context.probability(func, site);
        let taken = probability.unwrap_or(0.5);
        let rare = taken.min(1.0 - taken);
        let counts = context.counts.get(&site);
        let (miss, evidence) = match counts {
            Some(counts) if counts.executed < MIN_EXECUTIONS => (0.0, Evidence::Cold),
            Some(counts) => (counts.miss_rate(), Evidence::Measured),
            None if func.attachment(site, AttachmentKind::UNPREDICTABLE).is_some() => (rare, Evidence::Measured),
            None => (
                rare.min(context.tuning.default_miss_rate / 100.0),
                if probability.is_some() { Evidence::Weights } else { Evidence::None },
            ),
        };
        Odds { taken, miss, cache_miss: counts.map_or(0.0, |counts| counts.cache_miss_rate()), evidence }
    }

    fn share(self, side: usize) -> f32 {
        if side == 0 { self.taken } else { 1.0 - self.taken }
    }
}

/// A place that could be either a branch or a group of selects. Side 0 is where the test holds.
#[derive(Clone, Debug)]
pub struct Fork {
    /// The branch, or the first select.
    pub site: Value,
    pub test: Test,
    pub odds: Odds,
    /// Each phi or select, and its value on each side unless that is a constant.
    pub results: Vec<(Value, [Option<Value>; 2])>,
    /// The instructions that a branch runs on one side only, in order.
    pub sides: [Vec<Value>; 2],
    /// The misses that some other branch makes instead if the fork is no branch, for each run of it.
    pub passed_on: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub change: bool,
    pub reason: &'static str,
    /// As it is, and changed.
    pub costs: [f32; 2],
    /// What the change would lose in a loop whose branches were never missed.
    pub risk: f32,
}

/// Whether a loop gains enough. A real predictor may do better than the simulated one, as it sees other branches and remembers
/// more, so a gain that comes from misses must also make up for some of the `risk`.
pub fn is_worthwhile(context: &Context, [before, after]: [f32; 2], risk: f32) -> bool {
    let gain = before - after;
    gain * context.tuning.loop_relative_gain >= before && gain >= RISK_SHARE * risk
}

/// Decides each fork. They are all branches now, or all selects.
pub fn decide(
    context: &Context,
    func: &Function,
    flow: &ControlFlow,
    forks: &[Fork],
    are_branches: bool,
) -> Vec<Verdict> {
    let mut verdicts: Vec<_> = forks.iter().map(|fork| decide_alone(context, func, fork, are_branches)).collect();
    let mut by_loop = BTreeMap::<u32, Vec<usize>>::new();
    for (index, fork) in forks.iter().enumerate() {
        let id = flow.loops.of(func.block_of(fork.site));
        if !id.is_none() && flow.loops.is_innermost(id) && fork.odds.evidence != Evidence::Cold {
            by_loop.entry(id.0).or_default().push(index);
        }
    }
    for (id, indices) in by_loop.into_iter().filter(|(_, indices)| indices.len() <= MAX_LOOP_FORKS) {
        let inside: Vec<&Fork> = indices.iter().map(|&index| &forks[index]).collect();
        if let Some(simulation) = Simulation::new(context, func, flow, Loop(id), &inside) {
            for (&index, verdict) in indices.iter().zip(simulation.decide(context, are_branches)) {
                verdicts[index] = verdict;
            }
        }
    }
    for (fork, verdict) in forks.iter().zip(&mut verdicts) {
        if context.is_forced() {
            (verdict.change, verdict.reason) = (true, "it is forced");
        } else if fork.odds.evidence == Evidence::Cold || Heat::of(context, func, flow, fork.site) == Heat::Cold {
            (verdict.change, verdict.reason) = (false, "it hardly runs");
        }
    }
    verdicts
}

fn decide_alone(context: &Context, func: &Function, fork: &Fork, is_branch: bool) -> Verdict {
    let (timing, tuning, odds) = (&context.target.timing, context.tuning, fork.odds);
    let work = fork
        .sides
        .each_ref()
        .map(|side| side.iter().map(|&value| timing.latency(context.module, func, value)).sum::<f32>());
    let branch = timing.simple + odds.miss * timing.mispredict + odds.share(0) * work[0] + odds.share(1) * work[1];
    let width = (fork.results.len() + fork.sides[0].len() + fork.sides[1].len()) as f32 / timing.width;
    let latency = fork.results.iter().map(|result| timing.select_of(func.ty(result.0))).fold(timing.select, f32::max);
    let waiting = (1.0 - odds.miss) * odds.cache_miss * timing.memory + fork.passed_on * timing.mispredict;
    let select = latency + work[0].max(work[1]) + width + waiting;
    let costs = if is_branch { [branch, select] } else { [select, branch] };
    let (gain, cold) = (costs[0] - costs[1], usize::from(odds.taken > 0.5));
    let (change, reason) = if gain <= 0.0 {
        (false, "the change would be slower")
    } else if odds.evidence == Evidence::None {
        (false, "nothing is known of the condition")
    } else if !is_branch && odds.share(1 - cold) * 100.0 > tuning.predictable_threshold {
        (true, "the condition is predictable")
    } else if !is_branch
        && odds.share(cold) * 100.0 < tuning.cold_operand_threshold
        && (work[cold] * odds.share(1 - cold)).round() >= 4.0 * tuning.cold_operand_multiplier
    {
        (true, "a dear arm is seldom chosen")
    } else if odds.evidence == Evidence::Measured && gain >= tuning.loop_cycle_gain {
        (true, "the change is faster")
    } else {
        (false, "the call is close")
    };
    Verdict { change, reason, costs, risk: 0.0 }
}
