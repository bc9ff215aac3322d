//! Moves a branch's arms above it, and makes selects of the phis where they meet.
//!
//! A load or store on the side not taken goes to a scratch slot on the stack, through a select of addresses: that needs no proof
//! that the real address is valid, and adds no data race.

use super::{Diamond, Merged, SCRATCH_ALIGN};
use crate::choices::plain_access;
use crate::cleanup::forget_values;
use crate::model::Fork;
use crate::{Context, unpredictable};
use brisel_ir::metadata::{AttachmentKind, MdId};
use brisel_ir::{Block, Builder, Flags, Function, Module, Op, Position, RecordKind, Type, Value};

/// Loads and stores have a `scratch` slot each, or a load would wait for the stores before it.
pub fn run(
    context: &mut Context,
    func: &mut Function,
    diamond: &Diamond,
    fork: &Fork,
    scratch: &mut [Option<Value>; 2],
) {
    let (module, branch, join) = (context.module, fork.site, diamond.join);
    // An earlier rewrite may have moved the branch to another block.
    let (head, condition, location) = (func.block_of(branch), func[branch].args[0], func.location(branch));
    let weights = func.attachment(branch, AttachmentKind::PROF);
    let mut select = |func: &mut Function, [if_true, if_false]: [Value; 2]| {
        let select = Builder::before(module, func, branch).select(condition, if_true, if_false);
        weights.inspect(|&weights| func.attach(select, AttachmentKind::PROF, weights));
        unpredictable::keep(context, func, select);
        if let Some(&counts) = context.counts.get(&branch).filter(|_| func[select].op == Op::Select) {
            context.counts.insert(select, counts);
        }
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
            // What attachments promise, and the source line, hold on one side only. A hint holds on both.
            let is_marked = func.attachment(value, AttachmentKind::UNPREDICTABLE).is_some();
            let weights = func.attachment(value, AttachmentKind::PROF);
            func[value].flags.remove(Flags::ANNOTATED);
            weights.inspect(|&weights| func.attach(value, AttachmentKind::PROF, weights));
            if is_marked {
                unpredictable::mark(func, value);
            }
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

    let end = match &diamond.merged {
        Some(merged) => merged.branch,
        None => Builder { location, ..Builder::at_end(module, func, head) }.jump(join),
    };
    for arm in diamond.arms.into_iter().flatten() {
        // All the arm's debug records are before its terminator by now. They too hold on one side only.
        let last = func.terminator(arm);
        let is_value = |&index: &usize| matches!(func.records()[index].kind, RecordKind::Value | RecordKind::Assign);
        forget_values(func, func.records_before(last).filter(is_value).collect());
        func.hand_over_records(last, branch);
        if let Some(merged) = diamond.merged.as_ref().filter(|_| last == end) {
            func.unlink(end);
            func.insert(Position::End(head), end);
            func.rename_predecessor(merged.exit, arm, head);
            merge_conditions(context, func, condition, merged);
        } else {
            for (kind, node) in func.attachments(last).to_vec() {
                func.attach(end, kind, node);
            }
        }
        func.remove_block(arm);
    }
    func.remove(branch);
    if diamond.absorbs_join {
        absorb(func, end, join);
    }
}

/// Has an arm's branch take its exit only where the `outer` condition led to that arm.
fn merge_conditions(context: &mut Context, func: &mut Function, outer: Value, merged: &Merged) {
    let (second, inner) = (merged.branch, func[merged.branch].args[0]);
    let leaves_if_true = func.targets(second)[0] == merged.exit;
    let mut b = Builder::before(context.module, func, second);
    // Unlike `and`, a select ignores a condition that is poison on the side not taken.
    let mut arms = [b.int(Type::I1, (!leaves_if_true).into()); 2];
    arms[merged.side] = inner;
    let both = b.select(outer, arms[0], arms[1]);
    func[second].args[0] = both;
    // Without the mark, back ends make two branches again.
    unpredictable::mark(func, second);
    match merged.counts {
        Some(counts) => {
            context.counts.insert(second, counts);
            func.set_weights(context.module, second, &counts.weights());
        }
        None => func.attach(second, AttachmentKind::PROF, MdId::NONE),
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
    unpredictable::mark(b.func, step);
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
