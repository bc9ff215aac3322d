//! Turns unpredictable branches into selects, where the [model](crate::model) finds that faster.
//!
//! The branch's one or two arms are short blocks that meet again. Their instructions move above it and the phis become
//! selects. A load or store on the side not taken goes to a scratch slot on the stack, through a select of addresses: that
//! needs no proof that the real address is valid, and adds no data race.

use crate::choices::{Test, is_speculatable, is_word, plain_access};
use crate::cleanup::forget_values;
use crate::model::{self, Evidence, Fork, Odds};
use crate::select_to_branch::mark_unpredictable;
use crate::{Context, Transform};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{AttrFlags, Block, Builder, Entity, Flags, Function, Module, Op, Position, RecordKind, Type, Value};
use rustc_hash::FxHashSet;

/// The most instructions in an arm, and the most phis.
const MAX_SIZE: usize = 16;
/// Rewriting a phi costs its length.
const MAX_JOIN_EDGES: u32 = 64;
/// Each round flattens one level of nesting.
const ROUNDS: usize = 3;
const SCRATCH_ALIGN: u64 = 16;

struct Diamond {
    /// By side; `None` where the branch goes straight to the join.
    arms: [Option<Block>; 2],
    join: Block,
    /// Whether no other edge leads to the join.
    owns_join: bool,
}

pub fn run(context: &mut Context, func: &mut Function, flow: &mut ControlFlow) {
    if context.has_block_addresses || context.module.attributes_of(func.id).function.has(AttrFlags::STRICTFP) {
        return;
    }
    let mut decided = FxHashSet::default();
    // Loads and stores have a slot each, or a load would wait for the stores before it.
    let mut scratch = [None; 2];
    for _ in 0..ROUNDS {
        let mut edges = vec![0; func.block_count()];
        func.blocks().flat_map(|block| func.successors(block)).for_each(|target| edges[target.index()] += 1);
        let found = flow.cfg.order().iter().filter_map(|&head| find(context, func, &edges, head));
        let (diamonds, forks): (Vec<_>, Vec<_>) = found.filter(|(_, fork)| decided.insert(fork.site)).unzip();
        let verdicts = model::decide(context, func, flow, &forks, true);
        for ((diamond, fork), verdict) in diamonds.iter().zip(&forks).zip(&verdicts) {
            context.remark(
                Transform::BranchToSelect.name(),
                func,
                fork.site,
                verdict.change,
                verdict.reason,
                verdict.costs,
            );
            if verdict.change {
                rewrite(context.module, func, diamond, fork, &mut scratch);
            }
        }
        if !verdicts.iter().any(|verdict| verdict.change) {
            return;
        }
        context.refresh(func, flow);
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
    let exit = |arm: Block| {
        (edges[arm.index()] == 1 && func[func.terminator(arm)].op == Op::Jump).then(|| func.successors(arm)[0])
    };
    let (arms, join) = match (exit(first), exit(second)) {
        (Some(join), Some(other)) if join == other => ([Some(first), Some(second)], join),
        (Some(join), _) if join == second => ([Some(first), None], join),
        (_, Some(join)) if join == first => ([None, Some(second)], join),
        _ => return None,
    };
    if edges[join.index()] > MAX_JOIN_EDGES {
        return None;
    }
    let body = |arm| func.instructions(arm).take_while(|&value| func[value].op != Op::Jump).take(MAX_SIZE + 1);
    let sides: [Vec<Value>; 2] = arms.map(|arm| arm.into_iter().flat_map(body).collect());
    let from = arms.map(|arm| arm.unwrap_or(head));
    let results = func.phis(join).map(|phi| (phi, from.map(|block| func.incoming(phi, block))));
    let results: Vec<_> = results.filter(|(_, values)| values[0] != values[1]).take(MAX_SIZE + 1).collect();
    let can_move =
        |&value: &Value| is_speculatable(context.module, func, value) || can_redirect(context.module, func, value);
    // A select of anything wider than a register becomes a branch again.
    let is_legal = sides.iter().all(|side| side.len() <= MAX_SIZE && side.iter().all(can_move))
        && results.len() <= MAX_SIZE
        && results.iter().all(|result| is_word(func.ty(result.0)));
    let fork = Fork { site, test: Test::Value(func[site].args[0]), odds, results, sides };
    is_legal.then_some((Diamond { arms, join, owns_join: edges[join.index()] == 2 }, fork))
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
        (is_word(ty) || ty == Type::F32 || ty == Type::F64)
            && module.types.store_size(ty) <= 8
            && node.align() <= SCRATCH_ALIGN
            && func.ty(address) == Type::PTR
            && !is_special
    })
}

fn rewrite(module: &Module, func: &mut Function, diamond: &Diamond, fork: &Fork, scratch: &mut [Option<Value>; 2]) {
    let (branch, join) = (fork.site, diamond.join);
    // An earlier rewrite may have moved the branch to another block.
    let (head, condition, location) = (func.block_of(branch), func[branch].args[0], func.location(branch));
    let weights = func.attachment(branch, AttachmentKind::PROF);
    let select = |func: &mut Function, [if_true, if_false]: [Value; 2]| {
        let select = Builder::before(module, func, branch).select(condition, if_true, if_false);
        mark_unpredictable(func, select);
        weights.inspect(|&weights| func.attach(select, AttachmentKind::PROF, weights));
        select
    };
    for (side, values) in fork.sides.iter().enumerate() {
        for &value in values {
            if let Some((position, _)) = plain_access(func, value) {
                let slot = *scratch[position]
                    .get_or_insert_with(|| Builder::before(module, func, branch).alloca(Type::I64, SCRATCH_ALIGN));
                let mut addresses = [slot; 2];
                addresses[side] = func[value].args[position];
                func[value].args[position] = select(func, addresses);
            }
            func.unlink(value);
            func.insert(Position::Before(branch), value);
            // What the attachments promise, and the source line, hold on one side only.
            func[value].flags.remove(Flags::ANNOTATED);
            func.set_location(value, location);
        }
    }

    let from = diamond.arms.map(|arm| arm.unwrap_or(head));
    for phi in func.phis(join).collect::<Vec<_>>() {
        let values = from.map(|block| func.incoming(phi, block).expect("a phi has a value for each edge"));
        let value = if values[0] == values[1] {
            values[0]
        } else {
            count(module, func, branch, values).unwrap_or_else(|| select(func, values))
        };
        let others = func.operands(phi).iter().zip(func.targets(phi)).filter(|(_, block)| !from.contains(block));
        let (operands, blocks): (Vec<Value>, Vec<Block>) = others.chain([(&value, &head)]).unzip();
        func.set_operands_and_targets(phi, &operands, &blocks);
        if diamond.owns_join {
            func.replace(phi, value);
        }
    }

    let jump = Builder { location, ..Builder::at_end(module, func, head) }.jump(join);
    for arm in diamond.arms.into_iter().flatten() {
        // All the arm's debug records are before its jump by now. They too hold on one side only.
        let end = func.terminator(arm);
        let is_value = |&index: &usize| matches!(func.records()[index].kind, RecordKind::Value | RecordKind::Assign);
        forget_values(func, func.records_before(end).filter(is_value).collect());
        func.hand_over_records(end, jump);
        for (kind, node) in func.attachments(end).to_vec() {
            func.attach(jump, kind, node);
        }
        func.remove_block(arm);
    }
    func.remove(branch);
    if diamond.owns_join {
        absorb(func, jump, join);
    }
}

/// Chooses between `x + 1` and `x` by adding the condition, which keeps a select off the counter's loop-carried path.
fn count(module: &Module, func: &mut Function, branch: Value, values: [Value; 2]) -> Option<Value> {
    let side = (0..2).find(|&side| {
        let node = &func[values[side]];
        node.op == Op::Add && node.args[0] == values[1 - side] && func.as_int(node.args[1]) == Some(1)
    })?;
    let (condition, base, ty) = (func[branch].args[0], values[1 - side], func.ty(values[side]));
    let mut b = Builder::before(module, func, branch);
    let condition = if side == 0 { condition } else { b.binary_int(Op::Xor, condition, 1) };
    let step = b.cast(Op::ZExt, condition, ty);
    mark_unpredictable(b.func, step);
    Some(b.binary(Op::Add, base, step))
}

/// Replaces `jump` with the contents of its target, which has no phis and no other predecessor.
fn absorb(func: &mut Function, jump: Value, target: Block) {
    let head = func.block_of(jump);
    let mut successors = func.successors(target).to_vec();
    successors.sort_unstable();
    successors.dedup();
    successors.into_iter().for_each(|successor| func.rename_predecessor(successor, target, head));
    // The last instruction of a block takes its debug records along.
    let mut position = Position::End(head);
    while let Some(last) = func.terminator(target).get() {
        func.unlink(last);
        func.insert(position, last);
        position = Position::Before(last);
    }
    func.remove(jump);
    func.remove_block(target);
}
