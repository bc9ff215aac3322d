//! Register allocation: a plan for the whole function, then one walk that follows the plan where it can.
//!
//! 1. After `prepare`, `liveness` numbers the instructions and finds where values are live and used.
//! 2. `webs` joins values that a move would connect, if they are never live together.
//! 3. `plan` gives the most valuable webs a *home* register. The plan is only advice, so it cannot make code wrong.
//! 4. `walk` visits each instruction once, knowing what each register holds; `entry` decides that for block starts.
//! 5. `finish` reconciles the two ends of each edge through `moves`, and places the stores of spilled values.
//! 6. `redundant` drops what puts into a register the value that it holds already.
//!
//! The invariant throughout: a live value is in a register, or has a recipe, or is in its web's slot. `check` proves
//! the result without trusting any of the above.

mod check;
mod choose;
mod entry;
mod finish;
mod liveness;
mod moves;
mod occupancy;
mod plan;
mod prepare;
mod redundant;
mod state;
#[cfg(test)]
mod tests;
mod walk;
mod webs;

use crate::Subtarget;
use crate::mir::{Block, Function, Opcode, Slot, Span, VReg};
use brisel_ir::Entity;
use brisel_ir::{Error, ErrorKind, Result};
use brisel_isa::Reg;

/// Gives every operand a register.
#[derive(Debug, Default)]
pub struct Allocator {
    preparer: prepare::Preparer,
    live: liveness::Liveness,
    webs: webs::Webs,
    plan: plan::Plan,
    scratch: walk::Scratch,
    redundancies: redundant::Redundancies,
    /// The block parameters that are used, by block, if there is debug information.
    parameters: Vec<(Block, VReg)>,
}

impl Allocator {
    /// Allocates `func`, and with `check` proves that each instruction still reads the values that it named.
    pub fn run(&mut self, func: &mut Function, target: &Subtarget, check: bool) -> Result<()> {
        let original_operands = func.operands.len();
        if target.optimizes() {
            self.preparer.run(func);
        }
        self.live.compute(func)?;
        prepare::forget_long_recipes(func, target, &self.live);
        self.webs.compute(func, &self.live);
        self.plan.compute(func, target, &self.live, &mut self.webs);
        let mut walk = walk::Walk::new(func, self, check);
        walk.run()?;
        walk.finish();
        if check {
            check::check(func, original_operands)?;
            drop_idle_copies(func);
        }
        self.parameters.clear();
        for (block, data) in func.blocks.entries().filter(|_| !func.value_registers.is_empty()) {
            let used = func.list(data.params).iter().filter(|&&param| self.live.is_used(param));
            self.parameters.extend(used.map(|&param| (block, param)));
        }
        func.blocks.iter_mut().for_each(|block| block.params = Span::default());
        func.edges.iter_mut().for_each(|edge| edge.arguments = Span::default());
        // A second return from a call finds slots changed, unlike the registers that held the same.
        if target.optimizes() && !func.frame.returns_twice {
            self.redundancies.remove(func);
        }
        Ok(())
    }
}

/// Where values are after the latest run, for debug information. A block that the allocator added has none.
impl Allocator {
    /// Each value in a register, and whether it is missing from its slot. `only` is the block's one predecessor, if it
    /// has just one.
    pub(crate) fn held_at_start(&self, block: Block, only: Block) -> impl Iterator<Item = (Reg, VReg, bool)> {
        let records = &self.scratch.records;
        let (span, inherits) = match records.get(block.index()) {
            Some(record) if record.inherits => {
                (records.get(only.index()).map_or(Span::default(), |from| from.end), true)
            }
            record => (record.map_or(Span::default(), |record| record.start), false),
        };
        let held = self.scratch.held[span.range()]
            .iter()
            .filter(move |held| !inherits || self.live.is_live_in(held.vreg, block));
        let is_unsaved = |held: &state::Held| {
            held.status == state::Status::Dirty && !self.scratch.origins[held.vreg].is_stored_at_definition()
        };
        held.map(move |held| (held.reg, held.vreg, is_unsaved(held)))
    }

    /// Each parameter of a block, with the register that it arrives in unless it arrives in its slot.
    pub(crate) fn parameters(&self, block: Block) -> impl Iterator<Item = (Option<Reg>, VReg)> {
        let parameters = self.parameters[self.parameters.partition_point(|entry| entry.0 < block)..].iter();
        parameters.take_while(move |entry| entry.0 == block).map(|entry| (self.scratch.origins[entry.1].reg, entry.1))
    }

    /// The slot that a value is saved in, if it ever is.
    pub(crate) fn slot_of(&self, vreg: VReg) -> Option<Slot> {
        self.live.is_used(vreg).then(|| self.webs.of(vreg).slot.get())?
    }

    pub(crate) fn is_live_in(&self, vreg: VReg, block: Block) -> bool {
        block.index() < self.scratch.records.len() && self.live.is_live_in(vreg, block)
    }
}

/// The walk leaves these in for the checker, to which they are definitions.
fn drop_idle_copies(func: &mut Function) {
    for block in func.blocks.iter_mut() {
        let mut end = block.insts.start as usize;
        for index in block.insts.range() {
            let inst = func.insts[index];
            let operands = &func.operands[inst.operand_range()];
            if inst.opcode != Opcode::Copy || operands[0].reg != operands[1].reg {
                func.insts[end] = inst;
                end += 1;
            }
        }
        block.insts.end = end as u32;
    }
}

fn internal(message: String) -> Error {
    Error::new(ErrorKind::Internal, format!("register allocation: {message}"))
}
