//! Times a loop with each of its forks as a branch or as selects.
//!
//! An innermost loop is simulated for a few iterations with expected values. An instruction finishes its latency after its
//! operands and the front end are ready. The front end advances by each instruction's share of a cycle, and at a branch it
//! waits for the condition and the penalty in proportion to the miss rate. So a select pays only for what it adds to a
//! loop-carried path or to the width, and a branch gets the credit for running ahead of a slow load.

use super::{Evidence, Fork, Odds, Verdict, carried, is_worthwhile};
use crate::choices::Test;
use crate::{Context, Timing};
use brisel_ir::analysis::{ControlFlow, Loop};
use brisel_ir::{Block, Function, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The forks of a larger loop are costed alone. This keeps the time linear.
const MAX_LOOP_SIZE: usize = 400;
/// The first half of the iterations fills the pipeline, and the second is timed.
const ITERATIONS: usize = 8;
/// Fewer cycles than this are no difference.
const NOISE: f32 = 0.2;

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

pub struct Simulation {
    timing: Timing,
    steps: Vec<Step>,
    /// By fork, with the step of its test.
    forks: Vec<(Odds, usize)>,
    /// By step, the last one that needs its result; `usize::MAX` if the next iteration does.
    last_uses: Vec<usize>,
}

impl Simulation {
    pub fn new(
        context: &Context,
        func: &Function,
        flow: &ControlFlow,
        id: Loop,
        forks: &[&Fork],
    ) -> Option<Simulation> {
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
        for (load, store) in carried::forwardings(context.module, func, flow, id, &body) {
            steps[step_of[&load]].inputs.push((step_of[&store], 1.0));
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
            if odds.evidence != Evidence::Measured && carried::changes_once(context.module, func, flow, id, fork.test) {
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
        self.simulate(is_branch, true)
    }

    fn simulate(&self, is_branch: &[bool], has_misses: bool) -> f32 {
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
                if has_misses && miss > 0.0 {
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
            let is_carried = |&index: &usize| {
                matches!(self.steps[index].role, Role::Merge | Role::Result(_)) || self.last_uses[index] == usize::MAX
            };
            *end = (0..times.len()).filter(is_carried).fold(front, |end, index| end.max(times[index]));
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

    pub fn decide(&self, context: &Context, present: bool) -> Vec<Verdict> {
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
        let ideal = self.simulate(&vec![present; count], false);
        let risk_of = |forms: &[bool]| self.simulate(forms, false) - ideal;
        let risk = risk_of(&forms);
        let pays = tuning.no_loop_thresholds != 0.0 || is_sure && is_worthwhile(context, [before, after], risk);
        let verdict = |fork: usize| {
            if forms[fork] != present {
                let reason = if pays { "the loop is faster" } else { "the call is close" };
                return Verdict { change: pays, reason, costs: [before, after], risk };
            }
            forms[fork] = !present;
            let (changed, risk) = (self.cycles(&forms), risk_of(&forms));
            forms[fork] = present;
            Verdict { change: false, reason: "the loop would be no faster", costs: [after, changed], risk }
        };
        (0..count).map(verdict).collect()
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
