//! Tidies up after a rewrite: instructions that have lost their uses, and debug records that have lost their values.

use brisel_ir::{Block, DebugRecord, Entity, Function, Op, Value};

/// By value.
pub fn count_uses(func: &Function) -> Vec<u32> {
    let mut uses = vec![0; func.node_count()];
    let instructions = func.blocks().flat_map(|block| func.instructions(block));
    instructions.flat_map(|value| func.operands(value)).for_each(|operand| uses[operand.index()] += 1);
    uses
}

/// Removes those of the `suspects` that have no use and no effect, and what only they used. Debug records see poison instead.
pub fn remove_unused(func: &mut Function, mut suspects: Vec<Value>) {
    let mut uses = count_uses(func);
    while let Some(value) = suspects.pop() {
        let node = func[value];
        let is_idle = node.op.is_pure()
            || node.op == Op::Load && node.is_plain_access()
            || node.intrinsic().is_some_and(|intrinsic| intrinsic.is_pure());
        if is_idle && uses[value.index()] == 0 && !func.block_of(value).is_none() {
            for &operand in func.operands(value) {
                uses[operand.index()] -= 1;
                suspects.push(operand);
            }
            let poison = func.poison(node.ty);
            func.replace(value, poison);
        }
    }
}

/// Every value that a debug record names.
pub fn values_of(record: &mut DebugRecord) -> impl Iterator<Item = &mut Value> {
    let address = record.assignment.as_mut().map(|assignment| &mut assignment.1);
    record.values.iter_mut().chain(address).filter(|value| !value.is_none())
}

/// Makes debug records say that their variable's value is not known.
pub fn forget_values(func: &mut Function, records: Vec<usize>) {
    for index in records {
        let values = func.records()[index].values.clone();
        func.records_mut()[index].values = values.into_iter().map(|value| func.poison(func.ty(value))).collect();
    }
}

/// Has the `phis` name the last piece of each block that was split, by the block's index. Doing so at each split would cost a
/// phi's length every time.
pub fn follow_splits(func: &mut Function, phis: Vec<Value>, last_pieces: &[Block]) {
    for phi in phis {
        func.targets_mut(phi).iter_mut().for_each(|from| *from = last_pieces[from.index()].get().unwrap_or(*from));
    }
}
