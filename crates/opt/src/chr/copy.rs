//! Rewrites scopes: puts the test before each, and a copy of its likely path behind the test.
//!
//! All the scopes of a round are done together, so that a phi with many operands is rewritten once and not once for each.

use super::repair::{self, Twin};
use super::scope::{Check, Scope};
use crate::{Context, Counts, cleanup};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::{Field, MdId, MdKind, MdValue};
use brisel_ir::{Block, Builder, Entity, Flags, Function, Op, Position, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// What the weights of a branch add up to.
const TOTAL_WEIGHT: f32 = 1e6;

/// By target, the edges that leave the copies: the block that each was copied from, and the block that it leaves.
type Exits = BTreeMap<Block, Vec<(Block, Block)>>;

/// Adds the new tests to `settled`, and brings `flow` up to date.
pub fn rewrite(
    context: &mut Context,
    func: &mut Function,
    flow: &mut ControlFlow,
    mut scopes: Vec<Scope>,
    settled: &mut FxHashSet<Value>,
) {
    let first_new = func.node_count();
    let heads = isolate(context, func, &mut scopes);
    let (mut twins, mut exits, mut suspects) = (vec![None; func.node_count()], Exits::new(), Vec::new());
    for (scope, &head) in scopes.iter().zip(&heads) {
        let mut copier = Copier::new(func, scope, head);
        copier.copy_blocks(context, func, &mut twins);
        copier.connect(context, func, &mut exits);
        settled.insert(copier.add_test(context, func));
        reweigh_cold_side(context, func, scope);
        repeat_first_condition(func, scope, &mut suspects);
    }
    for (target, edges) in exits {
        extend_phis(func, target, &edges);
    }
    flow.compute_graph(func);
    repair::run(func, flow, &twins);
    suspects.extend((first_new..func.node_count()).map(Value::new));
    cleanup::remove_unused(func, suspects);
    func.resolve_aliases();
    flow.compute_profile(context.module, func);
}

/// Splits blocks so that each scope has whole ones, and returns the block before each.
fn isolate(context: &Context, func: &mut Function, scopes: &mut [Scope]) -> Vec<Block> {
    let mut last_pieces = vec![Block::NONE; func.block_count()];
    let mut split = |func: &mut Function, first: Value| {
        let (old, location) = (func.block_of(first), func.location(first));
        let new = func.move_to_new_block(first);
        last_pieces[old.index()] = last_pieces[old.index()].get().unwrap_or(new);
        Builder { location, ..Builder::at_end(context.module, func, old) }.jump(new)
    };
    let mut jumps = vec![Value::NONE; scopes.len()];
    // Splitting a block from its end moves each instruction once.
    for (scope, jump) in scopes.iter_mut().zip(&mut jumps).rev() {
        if let Some(rest) = func.next(scope.last).get() {
            split(func, rest);
        }
        *jump = split(func, scope.checks[0].site);
        scope.blocks[0] = func.targets(*jump)[0];
    }
    let phis = func.blocks().flat_map(|block| func.phis(block)).collect();
    cleanup::follow_splits(func, phis, &last_pieces);
    jumps.into_iter().map(|jump| func.block_of(jump)).collect()
}

struct Copier<'a> {
    scope: &'a Scope,
    head: Block,
    /// The side that each check takes.
    sides: FxHashMap<Value, usize>,
    /// For each block of the scope, the blocks of the scope that lead to it on the likely path, once for each edge.
    sources: FxHashMap<Block, Vec<Block>>,
    /// Where each block's copy is. It shares that with its source's if it simply follows.
    blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Value, Value>,
    /// The conditions of the checks, as constants.
    assumed: FxHashMap<Value, Value>,
}

impl<'a> Copier<'a> {
    fn new(func: &mut Function, scope: &'a Scope, head: Block) -> Copier<'a> {
        let mut assumed = FxHashMap::default();
        for &Check { site, bias, .. } in &scope.checks {
            if func[site].op != Op::Switch {
                assumed.insert(func[site].args[0], func.int(Type::I1, (bias.side == 0).into()));
            }
        }
        let sides = scope.checks.iter().map(|check| (check.site, check.bias.side)).collect();
        let sources = scope.blocks.iter().map(|&block| (block, Vec::new())).collect();
        let (blocks, values) = Default::default();
        let mut copier = Copier { scope, head, sides, sources, blocks, values, assumed };
        for &block in &scope.blocks {
            for target in copier.likely_targets(func, block) {
                copier.sources.entry(*target).and_modify(|sources| sources.push(block));
            }
        }
        copier
    }

    fn likely_targets<'f>(&self, func: &'f Function, block: Block) -> &'f [Block] {
        let targets = func.successors(block);
        self.sides.get(&func.terminator(block)).map_or(targets, |&side| &targets[side..=side])
    }

    /// The block of the scope that alone leads to `block`, and only there.
    fn follows(&self, func: &Function, block: Block) -> Option<Block> {
        let &[source] = &self.sources.get(&block)?[..] else { return None };
        (self.likely_targets(func, source).len() == 1).then_some(source)
    }

    fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// The same, where the test has passed.
    fn hot_value(&self, value: Value) -> Value {
        self.assumed.get(&value).copied().unwrap_or_else(|| self.value(value))
    }

    /// Copies every instruction. Phis and terminators still name the original blocks afterwards.
    fn copy_blocks(&mut self, context: &mut Context, func: &mut Function, twins: &mut [Option<Twin>]) {
        let hoisted: FxHashMap<Value, u64> = self.scope.hoisted.iter().copied().collect();
        let (mut newest, mut records) = (self.head, FxHashMap::<Block, Vec<_>>::default());
        for &block in &self.scope.blocks {
            let hot = self.follows(func, block).map(|source| self.blocks[&source]).unwrap_or_else(|| {
                newest = func.add_block_after(newest);
                func.set_block_name(newest, b"chr.hot");
                newest
            });
            self.blocks.insert(block, hot);
            let records = records.entry(hot).or_default();
            for value in func.instructions(block).collect::<Vec<_>>() {
                records.extend(func.records_before(value));
                let end = func.terminator(hot);
                let copy = match hoisted.get(&value) {
                    Some(&align) => self.hoist(func, value, align),
                    None => self.copy(context, func, value, hot),
                };
                if func.terminator(hot) != end {
                    records.drain(..).for_each(|index| self.copy_record(func, index, copy));
                }
                if !func.ty(value).is_void() {
                    self.values.insert(value, copy);
                    twins[value.index()] = Some(Twin { copy, hot, head: self.head });
                }
            }
        }
    }

    /// Returns what stands for `value` in the copy; `NONE` for a jump that is not needed.
    fn copy(&self, context: &mut Context, func: &mut Function, value: Value, hot: Block) -> Value {
        let (node, block) = (func[value], func.block_of(value));
        let copy = match (node.op, self.sides.get(&value), &self.sources[&block][..]) {
            (Op::Select, Some(&side), _) => return self.value(node.args[1 + side]),
            (Op::Phi, _, &[source]) => return self.value(func.incoming(value, source).expect("the phi has the edge")),
            (op, ..) if op.is_terminator() && self.likely_targets(func, block).len() == 1 => {
                let target = self.likely_targets(func, block)[0];
                if self.follows(func, target).is_some() {
                    return Value::NONE;
                } else if op != Op::Jump {
                    let location = func.location(value);
                    return Builder { location, ..Builder::at_end(context.module, func, hot) }.jump(target);
                }
                func.duplicate(value)
            }
            _ => func.duplicate(value),
        };
        if node.op != Op::Phi {
            func.operands_mut(copy).iter_mut().for_each(|operand| *operand = self.hot_value(*operand));
        }
        for (kind, attached) in func.attachments(value).to_vec() {
            func.attach(copy, kind, attached);
        }
        if let Some(&counts) = context.counts.get(&value) {
            context.counts.insert(copy, counts);
        }
        func.insert(Position::End(hot), copy);
        copy
    }

    /// What attachments promise, and the source line, hold only where the instruction was.
    fn hoist(&self, func: &mut Function, value: Value, align: u64) -> Value {
        let (copy, end) = (func.duplicate(value), func.terminator(self.head));
        func.operands_mut(copy).iter_mut().for_each(|operand| *operand = self.value(*operand));
        match func[copy].op {
            Op::Load => func[copy].aux = align.trailing_zeros() as u8,
            // Any other poison is frozen before it matters, but an address is loaded from.
            Op::Gep => func[copy].flags = Flags::empty(),
            _ => {}
        }
        func.set_location(copy, func.location(end));
        func.insert(Position::Before(end), copy);
        copy
    }

    fn copy_record(&self, func: &mut Function, index: usize, before: Value) {
        let mut record = func.records()[index].clone();
        for value in cleanup::values_of(&mut record) {
            *value = self.value(func.resolve(*value));
        }
        func.add_record(before, record);
    }

    /// Makes the copy's phis and terminators name its own blocks, and notes the edges that leave it.
    fn connect(&self, context: &Context, func: &mut Function, exits: &mut Exits) {
        let mut loop_ids = FxHashMap::default();
        for &block in &self.scope.blocks {
            let (hot, sources) = (self.blocks[&block], &self.sources[&block]);
            for phi in func.phis(block).filter(|_| sources.len() > 1).collect::<Vec<_>>() {
                let operand =
                    |&source: &Block| self.hot_value(func.incoming(phi, source).expect("the phi has the edge"));
                let operands: Vec<Value> = sources.iter().map(operand).collect();
                let from: Vec<Block> = sources.iter().map(|source| self.blocks[source]).collect();
                func.set_operands_and_targets(self.value(phi), &operands, &from);
            }
            if self.follows(func, self.likely_targets(func, block)[0]).is_some() {
                continue;
            }
            let (end, mut is_latch) = (func.terminator(hot), false);
            for target in func.targets_mut(end) {
                match self.blocks.get(target) {
                    Some(&copy) => (*target, is_latch) = (copy, is_latch || copy <= hot),
                    None => exits.entry(*target).or_default().push((block, hot)),
                }
            }
            for (kind, id) in func.attachments(end).to_vec().into_iter().filter(|_| is_latch) {
                let new = *loop_ids.entry(id).or_insert_with(|| fresh_loop_id(context, func, id));
                func.attach(end, kind, new);
            }
        }
    }

    /// Returns the new branch.
    fn add_test(&self, context: &Context, func: &mut Function) -> Value {
        let (cold, jump) = (self.scope.blocks[0], func.terminator(self.head));
        func.set_block_name(cold, b"chr.cold");
        let first = func.first(cold);
        context.pin(&mut Builder::before(context.module, func, first));
        let mut b = Builder::before(context.module, func, jump);
        let test = self.scope.test.build(&mut b, context.target.timing.joins_in_words, |value| self.value(value));
        let branch = b.branch(test, self.blocks[&cold], cold);
        func.remove(jump);
        let failure = self.scope.failure();
        func.set_weights(context.module, branch, &[1.0 - failure, failure].map(weight));
        branch
    }
}

/// Gives the cold side its own compare for the first check, so that the one before the test may lose its last use.
fn repeat_first_condition(func: &mut Function, scope: &Scope, suspects: &mut Vec<Value>) {
    let mut user = scope.checks[0].site;
    for op in [Op::ICmp, Op::And] {
        let original = func.operands(user)[0];
        if func[original].op != op {
            return;
        }
        let copy = func.duplicate(original);
        func.insert(Position::Before(user), copy);
        (func.operands_mut(user)[0], user) = (copy, copy);
        suspects.push(original);
    }
}

/// No edge is called impossible.
fn weight(probability: f32) -> u32 {
    ((probability * TOTAL_WEIGHT).round() as u32).max(1)
}

/// A loop's identity is a node that names itself. A copied loop gets its own, with the same properties.
fn fresh_loop_id(context: &Context, func: &mut Function, id: MdId) -> MdId {
    let mut elements: Vec<MdId> = func.metadata_view(context.module).elements(id).collect();
    if elements.first() != Some(&id) {
        return id;
    }
    let new = func.metadata.reserve();
    elements[0] = new;
    func.metadata.define(new, MdKind::Tuple, true, elements.into_iter().map(|id| (Field::Element, MdValue::Ref(id))))
}

/// On the cold side some check is bound to go its rare way. Each keeps its rare outcomes, and loses most of the others.
fn reweigh_cold_side(context: &mut Context, func: &mut Function, scope: &Scope) {
    let (module, failure) = (context.module, scope.failure());
    for &Check { site, bias, share } in &scope.checks {
        // Where earlier rare arms leave the scope, less of the failing flow gets this far.
        let failing = if (1.0 - failure..1.0).contains(&share) { failure - (1.0 - share) } else { failure };
        let rare = (bias.rare / failing.max(f32::MIN_POSITIVE)).min(1.0);
        let old = func
            .weights(module, site)
            .filter(|_| func[site].op == Op::Switch)
            .unwrap_or_else(|| std::iter::repeat_n(1, func.targets(site).len().max(2)).collect());
        let others = old.iter().map(|&old| old as f32).sum::<f32>() - old[bias.side] as f32;
        let mut new: Vec<u32> = old.iter().map(|&old| weight(rare * (old as f32 / others.max(1.0)).min(1.0))).collect();
        new[bias.side] = weight(1.0 - rare);
        func.set_weights(module, site, &new);
        context.counts.remove(&site);
    }
    for value in scope.blocks.iter().flat_map(|&block| func.instructions(block)) {
        context.counts.entry(value).and_modify(|counts| *counts = scaled(*counts, failure));
    }
}

fn scaled(counts: Counts, share: f32) -> Counts {
    let scale = |count: u64| (count as f64 * f64::from(share)) as u64;
    let Counts { executed, taken, missed, cache_misses } = counts;
    Counts { executed: scale(executed), taken: scale(taken), missed: scale(missed), cache_misses: scale(cache_misses) }
}

/// Gives each phi of `target` the same operands for the new edges as for their originals. [`repair`] renames them.
fn extend_phis(func: &mut Function, target: Block, edges: &[(Block, Block)]) {
    for phi in func.phis(target).collect::<Vec<_>>() {
        let (mut operands, mut from) = (func.operands(phi).to_vec(), func.targets(phi).to_vec());
        let by_source: FxHashMap<Block, Value> = from.iter().copied().zip(operands.iter().copied()).collect();
        operands.extend(edges.iter().map(|(original, _)| by_source[original]));
        from.extend(edges.iter().map(|edge| edge.1));
        func.set_operands_and_targets(phi, &operands, &from);
    }
}
