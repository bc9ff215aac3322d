//! The cost model that chooses between a branch and a select, in either direction.
//!
//! An innermost loop is simulated for a few iterations with expected values. An instruction finishes its latency after its
//! operands and the front end are ready. The front end advances by each instruction's share of a cycle, and at a branch it
//! waits for the condition and the penalty in proportion to the miss rate. So a select pays only for what it adds to a
//! loop-carried path or to the width, and a branch gets the credit for running ahead of a slow load. Elsewhere a fork is
//! costed alone, as if it were on the critical path.

use crate::choices::Test;
use crate::heat::{Heat, MIN_EXECUTIONS};
use crate::{Context, Timing};
use brisel_ir::analysis::{ControlFlow, Loop};
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{Block, Function, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// Larger loops, and those with more forks, have their forks costed alone. This keeps the time linear.
const MAX_LOOP_SIZE: usize = 400;
const MAX_LOOP_FORKS: usize = 24;
/// The first half of the iterations fills the pipeline, and the second is timed.
const ITERATIONS: usize = 8;
/// A block that this share of the iterations reaches is taken to run in all.
const CERTAIN: f32 = 0.9;
/// Fewer cycles than this are no difference.
const NOISE: f32 = 0.2;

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
    Verdict { change, reason, costs }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    /// A phi: the mean of its inputs.
    Merge,
    /// A branch that is not in question, with its miss rate.
    Branch(f32),
    /// The test of a fork, and its branch if it has one. If not, it passes on some misses.
    Test(usize, f32),
    Result(usize),
    /// Runs on one side of a fork.
    Side {
        fork: usize,
        side: usize,
        accesses_memory: bool,
    },
}

struct Step {
    role: Role,
    /// Executions for each iteration. For a side, those of the fork.
    weight: f32,
    latency: f32,
    occupancy: f32,
    /// Steps, each with its share in a mean.
    inputs: SmallVec<[(usize, f32); 3]>,
}

struct Simulation {
    timing: Timing,
    steps: Vec<Step>,
    /// By fork, with the step of its test.
    forks: Vec<(Odds, usize)>,
    /// By step, the last one that needs its result; `usize::MAX` if the next iteration does.
    last_uses: Vec<usize>,
}

impl Simulation {
    fn new(context: &Context, func: &Function, flow: &ControlFlow, id: Loop, forks: &[&Fork]) -> Option<Simulation> {
        let timing = context.target.timing;
        let mut blocks = flow.loops.blocks(id).to_vec();
        blocks.sort_unstable_by_key(|&block| flow.cfg.position(block));
        let body: Vec<Value> =
            blocks.iter().flat_map(|&block| func.instructions(block)).take(MAX_LOOP_SIZE + 1).collect();
        if body.len() > MAX_LOOP_SIZE {
            return None;
        }
        // Each instruction has two steps: one for a test that comes before it, and its own.
        let step_of: FxHashMap<Value, usize> =
            body.iter().enumerate().map(|(index, &value)| (value, 2 * index + 1)).collect();
        let input = |value: &Value, share: f32| step_of.get(value).map(|&step| (step, share));
        let iterations = flow.frequencies.of(flow.loops.header(id)).max(f32::MIN_POSITIVE);
        let weight = |value: Value| (flow.frequencies.of(func.block_of(value)) / iterations).min(1.0);
        let mut steps = Vec::new();
        for &value in &body {
            steps.push(Step { role: Role::Plain, weight: 0.0, latency: 0.0, occupancy: 0.0, inputs: SmallVec::new() });
            let mut inputs: SmallVec<_> =
                func.operands(value).iter().filter_map(|operand| input(operand, 1.0)).collect();
            let role = match func[value].op {
                Op::Phi => {
                    let shares = incoming_shares(func, flow, id, value);
                    inputs = func
                        .operands(value)
                        .iter()
                        .zip(shares)
                        .filter_map(|(from, share)| input(from, share))
                        .collect();
                    Role::Merge
                }
                Op::Branch => Role::Branch(context.counts.get(&value).map_or(0.0, |counts| counts.miss_rate())),
                _ => Role::Plain,
            };
            let (latency, occupancy) =
                (timing.latency(context.module, func, value), timing.occupancy(context.module, func, value));
            steps.push(Step { role, weight: weight(value), latency, occupancy, inputs });
        }
        // A load waits for a store to its address that every iteration makes.
        let stores = body.iter().filter(|&&value| func[value].op == Op::Store && weight(value) > CERTAIN);
        let stores: FxHashMap<Value, usize> = stores.map(|store| (func[*store].args[1], step_of[store])).collect();
        for load in body.iter().filter(|&&value| func[value].op == Op::Load) {
            let (address, step) = (func[*load].args[0], step_of[load]);
            let store = stores.get(&address).filter(|&&store| store < step || !step_of.contains_key(&address));
            steps[step].inputs.extend(store.map(|&store| (store, 1.0)));
        }
        let slow_loads = |test: Test, cache_miss: f32, steps: &mut [Step]| {
            for (load, _) in test.feeding_loads(func).iter().filter_map(|load| input(load, 1.0)) {
                steps[load].latency = steps[load].latency.max(timing.load + cache_miss * timing.memory);
            }
        };
        for value in body.iter().filter(|&&value| matches!(func[value].op, Op::Branch | Op::Select)) {
            let cache_miss = context.counts.get(value).map_or(0.0, |counts| counts.cache_miss_rate());
            slow_loads(Test::Value(func[*value].args[0]), cache_miss, &mut steps);
        }
        let mut tests = Vec::new();
        for (index, fork) in forks.iter().enumerate() {
            let (site, mut odds) = (step_of[&fork.site], fork.odds);
            let inputs: SmallVec<_> = fork.test.inputs().iter().filter_map(|operand| input(operand, 1.0)).collect();
            if odds.evidence != Evidence::Measured && changes_once(func, flow, id, fork.test) {
                odds.miss = 0.0;
            }
            let latency = if matches!(fork.test, Test::Compare(..)) { timing.compare } else { 0.0 };
            let weight = weight(fork.site);
            steps[site - 1] = Step {
                role: Role::Test(index, fork.passed_on),
                weight,
                latency,
                occupancy: 2.0 / timing.width,
                inputs,
            };
            (steps[site].role, steps[site].occupancy) = (Role::Plain, 0.0);
            for (result, arms) in &fork.results {
                let arms = arms.iter().enumerate().filter_map(|(side, arm)| input(arm.as_ref()?, odds.share(side)));
                let (latency, occupancy) = (timing.select_of(func.ty(*result)), 1.0 / timing.width);
                steps[*step_of.get(result)?] =
                    Step { role: Role::Result(index), weight, latency, occupancy, inputs: arms.collect() };
            }
            for (side, values) in fork.sides.iter().enumerate() {
                for &value in values {
                    let step = &mut steps[*step_of.get(&value)?];
                    let accesses_memory =
                        func[fork.site].op == Op::Branch && matches!(func[value].op, Op::Load | Op::Store);
                    (step.role, step.weight) = (Role::Side { fork: index, side, accesses_memory }, weight);
                }
            }
            slow_loads(fork.test, odds.cache_miss, &mut steps);
            tests.push((odds, site - 1));
        }
        let mut last_uses = vec![0; steps.len()];
        for (user, step) in steps.iter().enumerate() {
            for &(input, _) in &step.inputs {
                last_uses[input] = last_uses[input].max(if input < user { user } else { usize::MAX });
            }
        }
        Some(Simulation { timing, steps, forks: tests, last_uses })
    }

    /// The cycles of an iteration in the steady state, given which forks are branches.
    fn cycles(&self, is_branch: &[bool]) -> f32 {
        let timing = &self.timing;
        let mut times = vec![0.0f32; self.steps.len()];
        let (mut front, mut ends) = (0.0f32, [0.0; ITERATIONS]);
        // The steps of this iteration whose results may still be awaited.
        let mut pending = Vec::<usize>::new();
        for end in &mut ends {
            for (index, step) in self.steps.iter().enumerate() {
                let latest = step.inputs.iter().fold(front, |latest, input| latest.max(times[input.0]));
                let mean = || {
                    front + step.inputs.iter().map(|&(from, share)| (times[from] - front).max(0.0) * share).sum::<f32>()
                };
                let tested = |fork: usize| times[self.forks[fork].1];
                let done = latest + step.latency;
                let (time, occupancy, miss) = match step.role {
                    Role::Plain => (done, step.occupancy, 0.0),
                    Role::Merge => (mean(), 0.0, 0.0),
                    Role::Branch(miss) => (latest, step.occupancy, miss),
                    Role::Test(fork, _) if is_branch[fork] => (done, step.occupancy, self.forks[fork].0.miss),
                    Role::Test(_, passed_on) => (done, 0.0, passed_on),
                    Role::Result(fork) if is_branch[fork] => (mean(), 0.0, 0.0),
                    Role::Result(fork) => (latest.max(tested(fork)) + step.latency, step.occupancy, 0.0),
                    Role::Side { fork, side, .. } if is_branch[fork] => {
                        (done, step.occupancy * self.forks[fork].0.share(side), 0.0)
                    }
                    // The address becomes a select.
                    Role::Side { fork, accesses_memory: true, .. } => {
                        let time = latest.max(tested(fork)) + timing.select + step.latency;
                        (time, step.occupancy + 2.0 / timing.width, 0.0)
                    }
                    Role::Side { .. } => (done, step.occupancy, 0.0),
                };
                if miss > 0.0 {
                    // After a miss nothing starts before the pipeline has filled again, however early its operands are.
                    let delay = |ready: f32| miss * step.weight * (time + timing.mispredict - ready).max(0.0);
                    pending.retain(|&from| self.last_uses[from] > index && times[from] > front);
                    pending.iter().for_each(|&from| times[from] += delay(times[from]));
                    front += delay(front);
                }
                times[index] = time;
                front += occupancy * step.weight;
                if self.last_uses[index] > index {
                    pending.push(index);
                }
            }
            // The next iteration's phis have the values that it needs.
            pending.clear();
            // A result that no later iteration needs delays nothing.
            let carried =
                self.steps.iter().zip(&times).filter(|(step, _)| matches!(step.role, Role::Merge | Role::Result(_)));
            *end = carried.fold(front, |end, (_, &time)| end.max(time));
        }
        (ends[ITERATIONS - 1] - ends[ITERATIONS / 2 - 1]) / (ITERATIONS / 2) as f32
    }

    /// Changes one fork at a time, for as long as that pays.
    fn improve(&self, mut forms: Vec<bool>, present: bool) -> (f32, Vec<bool>) {
        let mut best = self.cycles(&forms);
        for fork in (0..forms.len()).cycle().take(2 * forms.len()) {
            forms[fork] ^= true;
            let cycles = self.cycles(&forms);
            // A tie goes to the code as it is.
            if cycles < best + if forms[fork] == present { NOISE } else { -NOISE } {
                best = cycles;
            } else {
                forms[fork] ^= true;
            }
        }
        (best, forms)
    }

    fn decide(&self, context: &Context, present: bool) -> Vec<Verdict> {
        let (tuning, count) = (context.tuning, self.forks.len());
        let before = self.cycles(&vec![present; count]);
        // Forks on parallel paths only pay together, so the search starts from both ends.
        let [few, many] = [present, !present].map(|start| self.improve(vec![start; count], present));
        let (after, mut forms) = if many.0 < few.0 - NOISE { many } else { few };
        let gain = before - after;
        let is_measured =
            self.forks.iter().zip(&forms).all(|(fork, &form)| form == present || fork.0.evidence == Evidence::Measured);
        let is_sure =
            is_measured || 2.0 * gain >= tuning.loop_cycle_gain && 100.0 * gain >= tuning.loop_gradient_gain * before;
        let pays = tuning.no_loop_thresholds != 0.0 || is_sure && gain * tuning.loop_relative_gain >= before;
        let verdict = |fork: usize| {
            if forms[fork] != present {
                let reason = if pays { "the loop is faster" } else { "the call is close" };
                return Verdict { change: pays, reason, costs: [before, after] };
            }
            forms[fork] = !present;
            let changed = self.cycles(&forms);
            forms[fork] = present;
            Verdict { change: false, reason: "the loop would be no faster", costs: [after, changed] }
        };
        (0..count).map(verdict).collect()
    }
}

/// Whether a test gives one answer throughout a loop, or compares a counter with a bound and so changes it only once or twice.
fn changes_once(func: &Function, flow: &ControlFlow, id: Loop, test: Test) -> bool {
    let is_fixed = |value: Value| !func[value].op.is_instruction() || !flow.loops.contains(id, func.block_of(value));
    let before_step = |value: Value| {
        let node = &func[value];
        if node.op == Op::Add && func.as_int(node.args[1]).is_some() { node.args[0] } else { value }
    };
    let is_counter = |value: Value| {
        let phi = before_step(value);
        func[phi].op == Op::Phi
            && func.block_of(phi) == flow.loops.header(id)
            && matches!(*func.operands(phi), [a, b] if before_step(a) == phi || before_step(b) == phi)
    };
    match test {
        Test::Value(condition) => is_fixed(condition),
        Test::Compare(_, left, right) => [left, right].into_iter().all(|value| is_fixed(value) || is_counter(value)),
    }
}

/// For each operand of a phi, its share of the arrivals from within the loop.
fn incoming_shares(func: &Function, flow: &ControlFlow, id: Loop, phi: Value) -> Vec<f32> {
    let arrivals = |&from: &Block| {
        if !flow.cfg.is_reachable(from) || !flow.loops.contains(id, from) {
            return 0.0;
        }
        let mut edges = flow.cfg.successors(from).iter().zip(&flow.probabilities.by_edge()[flow.cfg.edges(from)]);
        edges.find(|edge| *edge.0 == func.block_of(phi)).map_or(0.0, |edge| edge.1 * flow.frequencies.of(from))
    };
    let arrivals: Vec<f32> = func.targets(phi).iter().map(arrivals).collect();
    let total = arrivals.iter().sum::<f32>().max(f32::MIN_POSITIVE);
    arrivals.into_iter().map(|count| count / total).collect()
}
