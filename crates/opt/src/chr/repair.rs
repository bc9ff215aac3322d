//! Gives phis to the values that now have two definitions, one on each side of a scope's test.
//!
//! The two paths part at the test, so they can only meet in a block that the test's block immediately dominates. A use that
//! neither definition dominates takes a phi in the one such block that dominates it. No search is needed, and no phi is made that
//! nothing uses.

use crate::cleanup;
use brisel_ir::analysis::ControlFlow;
use brisel_ir::{Block, Entity, Function, Op, Position, Value};
use rustc_hash::FxHashMap;

/// The other definition of a value.
#[derive(Clone, Copy, Debug)]
pub struct Twin {
    pub copy: Value,
    /// The block of the copy from which on it holds.
    pub hot: Block,
    /// The block that ends in the test.
    pub head: Block,
}

struct Repair<'a> {
    flow: &'a ControlFlow,
    /// By value.
    twins: &'a [Option<Twin>],
    /// Every block, after its immediate dominator and its number in the dominator tree. Sorted.
    children: Vec<(Block, u32, Block)>,
    phis: FxHashMap<(Value, Block), Value>,
    /// The phis that have no operands yet, each with the value that it merges.
    pending: Vec<(Value, Value)>,
}

/// The graph in `flow` must be current.
pub fn run(func: &mut Function, flow: &ControlFlow, twins: &[Option<Twin>]) {
    let (order, dominators) = (flow.cfg.order(), &flow.dominators);
    let mut children: Vec<_> =
        order.iter().map(|&block| (dominators.parent(block), dominators.preorder_number(block), block)).collect();
    children.sort_unstable();
    let mut repair = Repair { flow, twins, children, phis: FxHashMap::default(), pending: Vec::new() };
    let users: Vec<Value> = order.iter().flat_map(|&block| func.instructions(block)).collect();
    for &user in &users {
        for index in 0..func.operands(user).len() {
            let block = if func[user].op == Op::Phi { func.targets(user)[index] } else { func.block_of(user) };
            let value = func.operands(user)[index];
            func.operands_mut(user)[index] = repair.reaching(func, value, block);
        }
    }
    repair.fill_phis(func);
    // Debug records must not change the code, so they use only the phis that exist.
    for user in users {
        for index in func.records_before(user).collect::<Vec<_>>() {
            let mut record = func.records()[index].clone();
            for value in cleanup::values_of(&mut record) {
                let found = repair.find(func, func.resolve(*value), func.block_of(user));
                *value = found.unwrap_or_else(|_| func.poison(func.ty(*value)));
            }
            func.records_mut()[index] = record;
        }
    }
}

impl Repair<'_> {
    /// What stands for `value` in `block`, or else the value and the block for which a phi is missing.
    fn find(&self, func: &Function, mut value: Value, block: Block) -> Result<Value, (Value, Block)> {
        let dominators = &self.flow.dominators;
        // A twin may itself be a value of an earlier scope.
        while let Some(twin) = self.twins.get(value.index()).copied().flatten()
            && self.flow.cfg.is_reachable(block)
            && !dominators.dominates(func.block_of(value), block)
        {
            if !dominators.dominates(twin.hot, block) {
                let key = (twin.head, dominators.preorder_number(block));
                let after = self.children.partition_point(|&(parent, number, _)| (parent, number) <= key);
                let join = after.checked_sub(1).map(|index| self.children[index]).filter(|child| child.0 == twin.head);
                let join = join.map(|child| child.2).filter(|&join| dominators.dominates(join, block));
                let key = (value, join.unwrap_or(Block::NONE));
                return self.phis.get(&key).copied().ok_or(key);
            }
            value = twin.copy;
        }
        Ok(value)
    }

    fn reaching(&mut self, func: &mut Function, value: Value, block: Block) -> Value {
        self.find(func, value, block).unwrap_or_else(|(value, join)| {
            let node = func.node_with_targets(Op::Phi, func.ty(value), &[], &[]);
            let phi = func.add(node);
            func.insert(Position::Before(func.first(join)), phi);
            self.phis.insert((value, join), phi);
            self.pending.push((phi, value));
            phi
        })
    }

    fn fill_phis(&mut self, func: &mut Function) {
        let cfg = &self.flow.cfg;
        let mut unreachable = FxHashMap::<Block, Vec<Block>>::default();
        for block in func.blocks().filter(|&block| !cfg.is_reachable(block)) {
            func.successors(block).iter().for_each(|&target| unreachable.entry(target).or_default().push(block));
        }
        while let Some((phi, value)) = self.pending.pop() {
            let join = func.block_of(phi);
            let from = [cfg.predecessors(join), unreachable.get(&join).map_or(&[], |blocks| blocks)].concat();
            let operands: Vec<Value> = from.iter().map(|&block| self.reaching(func, value, block)).collect();
            func.set_operands_and_targets(phi, &operands, &from);
        }
    }
}
