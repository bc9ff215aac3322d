//! Turns unpredictable branches into selects, where the [model](crate::model) finds that faster.
//!
//! The branch's one or two arms are short blocks that meet again, and are [flattened](flatten). One arm may instead end in a
//! second branch with one edge to the same place, as `a || b` does; the two branches then become one.

mod flatten;

use crate::choices::{Test, is_float_word, is_speculatable, is_word, plain_access};
use crate::model::{self, Evidence, Fork, Odds, Verdict};
use crate::{Context, Counts, FloatSelect, Transform};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::{AttrFlags, Block, Entity, Flags, Function, Module, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most instructions in an arm, and the most phis.
const MAX_SIZE: usize = 24;
/// Rewriting a phi costs its length.
const MAX_JOIN_EDGES: u32 = 64;
/// Each round flattens one level of nesting.
const ROUNDS: usize = 6;
/// A branch that is missed less often is not worth flattening another for.
const MIN_NEXT_MISS: f32 = 0.1;
const SCRATCH_ALIGN: u64 = 16;

struct Diamond {
    /// By side; `None` where the branch goes straight to the join.
    arms: [Option<Block>; 2],
    join: Block,
    /// Whether no other edge leads to the join.
    owns_join: bool,
    /// Whether the join becomes part of the branch's block.
    absorbs_join: bool,
    merged: Option<Merged>,
}

/// The branch in which an arm ends.
struct Merged {
    branch: Value,
    side: usize,
    /// Its target other than the join.
    exit: Block,
    /// What its counts will be once it stands for both branches.
    counts: Option<Counts>,
}

pub fn run(context: &mut Context, func: &mut Function, flow: &mut ControlFlow) {
    if context.has_block_addresses || context.module.attributes_of(func.id).function.has(AttrFlags::STRICTFP) {
        return;
    }
    let (mut decided, mut scratch) = (FxHashSet::default(), [None; 2]);
    for _ in 0..ROUNDS {
        let (diamonds, forks) = candidates(context, func, flow, &decided);
        if forks.is_empty() {
            return;
        }
        decided.extend(forks.iter().map(|fork| fork.site));
        let mut verdicts = model::decide(context, func, flow, &forks, true);
        look_ahead(context, func, flow, &diamonds, &forks, &mut verdicts);
        for ((diamond, fork), &Verdict { change, reason, costs, .. }) in diamonds.iter().zip(&forks).zip(&verdicts) {
            context.remark(Transform::BranchToSelect.name(), func, fork.site, change, reason, costs);
            if change {
                // A merged branch is a new question.
                if let Some(merged) = &diamond.merged {
                    decided.remove(&merged.branch);
                }
                flatten::run(context, func, diamond, fork, &mut scratch);
            }
        }
        if verdicts.iter().any(|verdict| verdict.change) {
            context.refresh(func, flow);
        }
    }
}

/// The branches that are not `decided` and could go now. Their rewrites do not overlap.
fn candidates(
    context: &Context,
    func: &Function,
    flow: &ControlFlow,
    decided: &FxHashSet<Value>,
) -> (Vec<Diamond>, Vec<Fork>) {
    let mut edges = vec![0; func.block_count()];
    func.blocks().flat_map(|block| func.successors(block)).for_each(|target| edges[target.index()] += 1);
    let open = flow.cfg.order().iter().filter(|&&head| !decided.contains(&func.terminator(head)));
    let found: Vec<_> = open.filter_map(|&head| find(context, func, &edges, head)).collect();
    let heads: FxHashSet<Block> = found.iter().map(|(_, fork)| func.block_of(fork.site)).collect();
    found.into_iter().filter(|(diamond, _)| !diamond.arms.iter().flatten().any(|arm| heads.contains(arm))).unzip()
}

/// Accepts a change that gains too little itself, if a second branch can then go and the two gain together: the one that it
/// merges with, or the one round it. A copy of the function shows that.
fn look_ahead(
    context: &Context,
    func: &Function,
    flow: &ControlFlow,
    diamonds: &[Diamond],
    forks: &[Fork],
    verdicts: &mut [Verdict],
) {
    let next = |index: usize| {
        let (next, counts) = match (&diamonds[index].merged, flow.cfg.predecessors(func.block_of(forks[index].site))) {
            (Some(merged), _) => (merged.branch, merged.counts?),
            (None, &[parent]) => (func.terminator(parent), *context.counts.get(&func.terminator(parent))?),
            _ => return None,
        };
        (!verdicts[index].change && counts.miss_rate() > MIN_NEXT_MISS).then_some((next, index))
    };
    let blockers: FxHashMap<Value, usize> = (0..forks.len()).filter_map(next).collect();
    if blockers.is_empty() {
        return;
    }
    let (mut func, mut flow, mut scratch) = (func.clone(), ControlFlow::default(), [None; 2]);
    let context = &mut Context { counts: context.counts.clone(), remarks: None, ..*context };
    let tried: FxHashSet<usize> = blockers.values().copied().collect();
    for index in (0..forks.len()).filter(|index| verdicts[*index].change || tried.contains(index)) {
        flatten::run(context, &mut func, &diamonds[index], &forks[index], &mut scratch);
    }
    context.refresh(&mut func, &mut flow);
    let later = candidates(context, &func, &flow, &FxHashSet::default()).1;
    for (fork, next) in later.iter().zip(model::decide(context, &func, &flow, &later, true)) {
        let Some(verdict) = blockers.get(&fork.site).map(|&index| &mut verdicts[index]) else { continue };
        let (costs, risk) = ([verdict.costs[0], next.costs[1]], verdict.risk + next.risk);
        if next.change && model::is_worthwhile(context, costs, risk) {
            *verdict = Verdict { change: true, reason: "another branch can then go too", costs, risk };
        }
    }
}

fn find(context: &Context, func: &Function, edges: &[u32], head: Block) -> Option<(Diamond, Fork)> {
    let site = func.terminator(head);
    let (Op::Branch, &[first, second]) = (func[site].op, func.targets(site)) else { return None };
    let odds = Odds::of(context, func, site);
    // Weights cannot tell an unpredictable branch from one that is merely unbiased.
    if first == second || odds.evidence != Evidence::Measured && !context.is_forced() {
        return None;
    }
    let exits = |arm: Block| {
        let is_plain = edges[arm.index()] == 1 && matches!(func[func.terminator(arm)].op, Op::Jump | Op::Branch);
        if is_plain { func.successors(arm) } else { &[] }
    };
    let (arms, join) = match (exits(first), exits(second)) {
        (&[join], others) | (others, &[join]) if others.contains(&join) => ([Some(first), Some(second)], join),
        (exits, _) if exits.contains(&second) => ([Some(first), None], second),
        (_, exits) if exits.contains(&first) => ([None, Some(second)], first),
        _ => return None,
    };
    let branching = (0..2).find_map(|side| Some((side, arms[side].filter(|&arm| exits(arm).len() == 2)?)));
    let exit = match branching {
        Some((_, arm)) => Some(*exits(arm).iter().find(|&&exit| exit != join)?),
        None => None,
    };
    let has_few_edges = |block: &Block| edges[block.index()] <= MAX_JOIN_EDGES;
    if !has_few_edges(&join) || !exit.iter().all(has_few_edges) {
        return None;
    }
    let body = |arm| func.instructions(arm).take_while(|&value| !func[value].op.is_terminator()).take(MAX_SIZE + 1);
    let sides: [Vec<Value>; 2] = arms.map(|arm| arm.into_iter().flat_map(body).collect());
    let from = arms.map(|arm| arm.unwrap_or(head));
    let results = func.phis(join).map(|phi| (phi, from.map(|block| func.incoming(phi, block))));
    let results: Vec<_> = results.filter(|(_, values)| values[0] != values[1]).take(MAX_SIZE + 1).collect();
    let can_move =
        |&value: &Value| is_speculatable(context.module, func, value) || can_redirect(context.module, func, value);
    // A select of anything wider than a register becomes a branch again.
    let can_select = |ty| is_word(ty) || is_float_word(ty) && context.target.timing.float_select != FloatSelect::Branch;
    let is_legal = sides.iter().all(|side| side.len() <= MAX_SIZE && side.iter().all(can_move))
        && results.len() <= MAX_SIZE
        && results.iter().all(|result| can_select(func.ty(result.0)));
    let mut fork = Fork { site, test: Test::Value(func[site].args[0]), odds, results, sides, passed_on: 0.0 };
    let owns_join = edges[join.index()] == 2;
    let absorbs_join = owns_join && exit.is_none() && func.successors(join).iter().all(has_few_edges);
    let mut diamond = Diamond { arms, join, owns_join, absorbs_join, merged: None };
    if let Some(((side, arm), exit)) = branching.zip(exit) {
        let inner = func.terminator(arm);
        let counts = context.counts.get(&site).zip(context.counts.get(&inner));
        let counts = counts.map(|(outer, own)| {
            let merged = merged_counts(*outer, *own, func.targets(inner)[0] == exit);
            fork.passed_on = merged.missed.saturating_sub(own.missed) as f32 / outer.executed.max(1) as f32;
            merged
        });
        (counts.is_some() || context.is_forced()).then_some(())?;
        diamond.merged = Some(Merged { branch: inner, side, exit, counts });
    }
    is_legal.then_some((diamond, fork))
}

/// The counts of an `inner` branch once it also stands for the `outer` one. It misses no more than both did, nor much more often
/// than its rarer outcome comes.
fn merged_counts(outer: Counts, inner: Counts, leaves_if_true: bool) -> Counts {
    let left = inner.negated_if(!leaves_if_true).taken.min(outer.executed);
    let rare = left.min(outer.executed - left);
    let missed = outer.missed.saturating_add(inner.missed).min(rare.saturating_add(rare / 8)).min(outer.executed / 2);
    let cache_misses = outer.cache_misses.saturating_add(inner.cache_misses);
    Counts { executed: outer.executed, taken: left, missed, cache_misses }.negated_if(!leaves_if_true)
}

/// Whether a scratch slot can stand in for the memory that an instruction accesses.
fn can_redirect(module: &Module, func: &Function, value: Value) -> bool {
    plain_access(func, value).is_some_and(|(position, ty)| {
        let (node, address) = (&func[value], func[value].args[position]);
        // A `swifterror` slot may not be selected, and some targets keep their stack in another address space.
        let is_special = func[address].op == Op::Alloca && func[address].flags.contains(Flags::VOLATILE)
            || func[address].op == Op::Argument
                && module.attributes_of(func.id).param(func[address].data as usize).has(AttrFlags::SWIFT_ERROR)
            || module.data_layout.as_deref().is_some_and(|layout| layout.split('-').any(|part| part.starts_with('A')));
        (is_word(ty) || is_float_word(ty))
            && module.types.store_size(ty) <= 8
            && node.align() <= SCRATCH_ALIGN
            && func.ty(address) == Type::PTR
            && !is_special
    })
}
