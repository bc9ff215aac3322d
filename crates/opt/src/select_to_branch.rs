//! Turns groups of selects into branches, where the [model](crate::model) finds that faster.
//!
//! A group is the choices of one block on one test, adjacent or not. The branch goes where the first of them is, so a later
//! one joins only if its arms can be had there. The instructions that serve one arm alone sink into it. Each member becomes a
//! phi under its old number, so its users need no change.

use crate::access::Access;
use crate::choices::{self, Arm, Choice, is_speculatable};
use crate::cleanup::{count_uses, follow_splits, forget_values, remove_unused};
use crate::model::{self, Evidence, Fork, Odds};
use crate::{Context, FloatSelect, Transform, unpredictable};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{AttrFlags, Block, Builder, Entity, Function, Module, Node, Op, Position, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most instructions that sink for one arm of one member.
const MAX_SLICE: usize = 32;
/// The most stores that a load sinks past.
const MAX_STORES: usize = 8;
/// A measured select is marked unpredictable if a branch would lose this many cycles.
const CLEAR_LOSS: f32 = 1.0;

/// Where an instruction is in its block.
#[derive(Clone, Copy, Default)]
struct Spot {
    position: u32,
    /// How many earlier instructions of the block write memory or may not return.
    effects: u32,
    is_choice: bool,
}

struct Planner<'a> {
    module: &'a Module,
    func: &'a Function,
    flow: &'a ControlFlow,
    uses: Vec<u32>,
    /// The instructions of the present block that write memory or may not return.
    effects: Vec<Value>,
    spots: Vec<Spot>,
}

pub fn run(context: &mut Context, func: &mut Function, flow: &ControlFlow) -> bool {
    let attributes = &context.module.attributes_of(func.id).function;
    if attributes.has(AttrFlags::OPTSIZE | AttrFlags::MINSIZE | AttrFlags::STRICTFP)
        || context.tuning.disable_select_optimize != 0.0
    {
        return false;
    }
    let spots = vec![Spot::default(); func.node_count()];
    let mut planner =
        Planner { module: context.module, func, flow, uses: count_uses(func), effects: Vec::new(), spots };
    let (groups, forks): (Vec<_>, Vec<_>) =
        flow.cfg.order().iter().flat_map(|&block| planner.groups(context, block)).unzip();
    let verdicts = model::decide(context, func, flow, &forks, false);
    for (fork, verdict) in forks.iter().zip(&verdicts) {
        context.remark(
            Transform::SelectToBranch.name(),
            func,
            fork.site,
            verdict.change,
            verdict.reason,
            verdict.costs,
        );
    }
    let (mut sunk, mut conditions, mut joins) = (FxHashSet::default(), Vec::new(), Vec::new());
    let phis = func.blocks().flat_map(|block| func.phis(block)).collect();
    let mut last_pieces = vec![Block::NONE; func.block_count()];
    // Splitting a block from its end moves each instruction once.
    for ((group, fork), verdict) in groups.iter().zip(&forks).zip(&verdicts).rev() {
        if verdict.change {
            conditions.extend(group.iter().map(|choice| func.operands(choice.value)[0]));
            sunk.extend(fork.sides.iter().flatten().copied());
            let head = func.block_of(fork.site);
            let last = &mut last_pieces[head.index()];
            let join = if last.is_none() { func.move_to_new_block(fork.site) } else { func.split_block(fork.site) };
            *last = last.get().unwrap_or(join);
            rewrite(context, func, group, fork, [head, join]);
            joins.push(join);
        } else if fork.odds.evidence == Evidence::Measured && verdict.costs[1] - verdict.costs[0] >= CLEAR_LOSS {
            // Otherwise llc may make the branch after all.
            for choice in group {
                unpredictable::keep(context, func, choice.value);
            }
        }
    }
    let changed = !conditions.is_empty();
    if changed {
        follow_splits(func, phis, &last_pieces);
        for join in joins {
            fold_steps(context.module, func, join, &mut conditions);
        }
        remove_unused(func, conditions);
        let stale: Vec<usize> = (0..func.records().len())
            .filter(|&index| func.records()[index].values.iter().any(|&value| sunk.contains(&func.resolve(value))))
            .collect();
        forget_values(func, stale);
    }
    changed
}

/// Where `x + zext(c)` now adds a phi of a step and 0, adds the step on its side only. The old phis go to `unused`.
fn fold_steps(module: &Module, func: &mut Function, join: Block, unused: &mut Vec<Value>) {
    for value in func.instructions(join).collect::<Vec<_>>() {
        let Node { op: op @ (Op::Add | Op::Or | Op::Sub), args: [left, right, _], ty, .. } = func[value] else {
            continue;
        };
        let (base, step) = if op != Op::Sub && func.block_of(left) == join { (right, left) } else { (left, right) };
        if func[step].op != Op::Phi || func.block_of(step) != join || func.block_of(base) == join {
            continue;
        }
        let (&[first, second], &[first_block, second_block]) = (func.operands(step), func.targets(step)) else {
            continue;
        };
        if func.as_int(first) != Some(0) && func.as_int(second) != Some(0) {
            continue;
        }
        let location = func.location(value);
        let results = [(first, first_block), (second, second_block)].map(|(amount, block)| {
            let end = func.terminator(block);
            if func.as_int(amount) == Some(0) {
                base
            } else {
                Builder { location, ..Builder::before(module, func, end) }.binary(op, base, amount)
            }
        });
        func.unlink(value);
        func[value] = func.node_with_targets(Op::Phi, ty, &results, &[first_block, second_block]);
        func.insert(Position::Before(step), value);
        unused.push(step);
    }
}

impl Planner<'_> {
    /// In the order of their first members.
    fn groups(&mut self, context: &Context, block: Block) -> Vec<(Vec<Choice>, Fork)> {
        let func = self.func;
        let mut last_slot = 0;
        self.effects.clear();
        for (position, value) in (0..).zip(func.instructions(block)) {
            self.spots[value.index()] = Spot { position, effects: self.effects.len() as u32, is_choice: false };
            if !self.is_movable(value) {
                self.effects.push(value);
            }
            if block == Block::ENTRY && func[value].op == Op::Alloca {
                last_slot = position;
            }
        }
        let sets = choices::sets(func, block);
        sets.iter().flatten().for_each(|choice| self.spots[choice.value.index()].is_choice = true);
        let mut groups: Vec<(Vec<Choice>, Fork)> = Vec::new();
        for set in sets {
            if set.iter().any(|choice| func.attachment(choice.value, AttachmentKind::UNPREDICTABLE).is_some()) {
                continue;
            }
            let known = set.iter().find(|choice| context.probability(func, choice.value).is_some()).unwrap_or(&set[0]);
            let mut odds = Odds::of(context, func, known.value);
            if known.negated {
                odds.taken = 1.0 - odds.taken;
            }
            let (start, mut members) = (groups.len(), FxHashSet::default());
            // A stack slot that left the entry block would be allocated dynamically.
            for choice in set.into_iter().filter(|choice| self.spots[choice.value.index()].position >= last_slot) {
                if !groups[start..].last_mut().is_some_and(|(_, fork)| self.join(fork, &members, &choice)) {
                    let mut fork = Fork {
                        site: choice.value,
                        test: choice.test,
                        odds,
                        results: Vec::new(),
                        sides: Default::default(),
                        passed_on: 0.0,
                    };
                    members.clear();
                    self.join(&mut fork, &members, &choice);
                    groups.push((Vec::new(), fork));
                }
                members.insert(choice.value);
                groups.last_mut().expect("the choice is in a group").0.push(choice);
            }
        }
        for (_, fork) in &mut groups {
            [0, 1].into_iter().for_each(|side| self.deepen(fork, side));
            let has_float = fork.results.iter().any(|result| func.ty(result.0).is_float());
            if has_float && context.target.timing.float_select == FloatSelect::Branch {
                fork.passed_on = fork.odds.miss;
            }
        }
        groups.sort_unstable_by_key(|group| self.spots[group.1.site.index()].position);
        groups
    }

    /// Whether an instruction may move within a stretch that has no effects.
    fn is_movable(&self, value: Value) -> bool {
        let node = &self.func[value];
        match node.op {
            Op::Phi => false,
            Op::Load => node.is_plain_access(),
            op => op.is_pure() || is_speculatable(self.module, self.func, value),
        }
    }

    /// Adds a choice to a fork, unless one of its arms cannot be had at the fork's site. The first one always can.
    fn join(&self, fork: &mut Fork, members: &FxHashSet<Value>, choice: &Choice) -> bool {
        let arms = choice.arms.map(Arm::value);
        let [Some(first), Some(second)] = arms.map(|arm| self.slice(fork, members, arm)) else { return false };
        fork.sides[0].extend(first);
        fork.sides[1].extend(second);
        fork.results.push((choice.value, arms));
        true
    }

    /// Adds to a side what its slices could not take one by one: values that they share, loads from before stores to other
    /// places, and arithmetic from earlier blocks of the same loop.
    fn deepen(&self, fork: &mut Fork, side: usize) {
        let (func, taken) = (self.func, FxHashSet::from_iter(fork.sides[side].iter().copied()));
        let arms = fork.results.iter().filter(|result| func[result.0].op == Op::Select);
        let mut pending: Vec<Value> = arms.filter_map(|result| result.1[side]).collect();
        pending.extend(fork.sides[side].iter().flat_map(|&value| func.operands(value)));
        let (mut seen, mut found) = (FxHashMap::<Value, u32>::default(), Vec::new());
        while let Some(value) = pending.pop().filter(|_| found.len() < MAX_SLICE) {
            let count = seen.entry(value).or_default();
            *count += 1;
            if *count == self.uses[value.index()] && !taken.contains(&value) && self.can_sink(fork, value) {
                found.push(value);
                pending.extend(func.operands(value));
            }
        }
        // Each was found after all its users.
        fork.sides[side].splice(..0, found.into_iter().rev());
    }

    /// Whether a value from before a fork may be computed in it instead.
    fn can_sink(&self, fork: &Fork, value: Value) -> bool {
        let Planner { module, func, flow, .. } = *self;
        let (spot, site) = (self.spots[value.index()], self.spots[fork.site.index()]);
        if !func[value].op.is_instruction() || spot.is_choice || fork.test.inputs().contains(&value) {
            return false;
        }
        let (from, to) = (func.block_of(value), func.block_of(fork.site));
        if func[value].op != Op::Load {
            return self.is_movable(value) && flow.loops.of(from) == flow.loops.of(to);
        }
        let access = |value| Access::of(module, func, value);
        let Some(load) = access(value).filter(|_| from == to) else { return false };
        let is_apart = |&effect: &Value| access(effect).is_some_and(|store| !store.may_overlap(module, func, &load));
        let passed = self.effects.get(spot.effects as usize..site.effects as usize);
        passed.is_some_and(|passed| passed.len() <= MAX_STORES && passed.iter().all(is_apart))
    }

    /// The instructions that only `arm` needs, in order.
    fn slice(&self, fork: &Fork, members: &FxHashSet<Value>, arm: Option<Value>) -> Option<Vec<Value>> {
        let (func, site) = (self.func, self.spots[fork.site.index()]);
        let (mut slice, mut pending) = (Vec::new(), Vec::from_iter(arm));
        while let Some(value) = pending.pop() {
            if func.block_of(value) != func.block_of(fork.site) || members.contains(&value) {
                continue;
            }
            let spot = self.spots[value.index()];
            let can_move =
                is_speculatable(self.module, func, value) || self.is_movable(value) && spot.effects == site.effects;
            let is_private = self.uses[value.index()] == 1 && !spot.is_choice && !fork.test.inputs().contains(&value);
            if can_move && is_private && slice.len() < MAX_SLICE {
                slice.push(value);
                pending.extend(func.operands(value));
            } else if spot.position >= site.position {
                return None;
            }
        }
        slice.sort_unstable_by_key(|value| self.spots[value.index()].position);
        Some(slice)
    }
}

/// The block has been split before the group, into `head` and `join`.
fn rewrite(context: &mut Context, func: &mut Function, group: &[Choice], fork: &Fork, [head, join]: [Block; 2]) {
    let (module, location) = (context.module, func.location(fork.site));
    // The pin goes on a side that needs a block anyway, or else on the rarer one.
    let has_work = fork.sides.each_ref().map(|side| !side.is_empty());
    let pinned = if has_work[0] == has_work[1] { usize::from(fork.odds.taken > 0.5) } else { usize::from(has_work[1]) };
    let mut from = [head; 2];
    let mut results = vec![[Value::NONE; 2]; group.len()];
    for side in [1, 0] {
        // On one side, an earlier member is just its arm.
        let mut known = FxHashMap::default();
        for (choice, result) in group.iter().zip(&mut results) {
            result[side] = match choice.arms[side] {
                Arm::Value(value) => known.get(&value).copied().unwrap_or(value),
                Arm::Int(bits) => func.int(func.ty(choice.value), bits),
            };
            known.insert(choice.value, result[side]);
        }
        if !has_work[side] && side != pinned {
            continue;
        }
        from[side] = func.add_block_after(head);
        for &value in &fork.sides[side] {
            func.unlink(value);
            func.insert(Position::End(from[side]), value);
            func.operands_mut(value)
                .iter_mut()
                .for_each(|operand| *operand = known.get(operand).copied().unwrap_or(*operand));
        }
        let mut b = Builder { location, ..Builder::at_end(module, func, from[side]) };
        if side == pinned {
            context.pin(&mut b);
        }
        b.jump(join);
    }

    let mut b = Builder { location, ..Builder::at_end(module, func, head) };
    let condition = fork.test.build(&mut b);
    let [if_true, if_false] = from.map(|block| if block == head { join } else { block });
    let branch = b.branch(condition, if_true, if_false);
    if fork.odds.evidence != Evidence::None {
        let weights = [fork.odds.taken, 1.0 - fork.odds.taken].map(|share| (share * 1e6).round() as u32);
        func.set_weights(module, branch, &weights);
    }
    if let Some(counts) = context.counts.get(&fork.site) {
        context.counts.insert(branch, counts.negated_if(group[0].negated));
    }

    group.iter().for_each(|choice| func.unlink(choice.value));
    let position = Position::Before(func.first(join));
    for (choice, result) in group.iter().zip(results) {
        func[choice.value] = func.node_with_targets(Op::Phi, func.ty(choice.value), &result, &from);
        func.insert(position, choice.value);
    }
}
