//! Gives each `alloca` of fixed size in the entry block a slot, and lets those that are never alive together share one.
//!
//! A variable with a `llvm.lifetime.start` is alive only from there to a `llvm.lifetime.end`. A forward data flow finds
//! which may be alive at each point. If two are ever alive together, one started while the other was alive, so only
//! starts are checked. The largest variables choose first, each taking the first slot with none that it clashes with.

use super::Context;
use crate::mir::{Slot, SlotData, VReg};
use brisel_ir::analysis::Cfg;
use brisel_ir::{Block, EntityVec, Error, Function, Intrinsic, Op, Result, Value};

/// A set of the variables that may share. Where there are more, the largest are chosen.
type Variables = u128;
const MAX_VARIABLES: usize = Variables::BITS as usize;
/// The data flow settles in two rounds more than loops nest. If it takes longer than this, nothing is shared.
const MAX_ROUNDS: usize = 12;

#[derive(Clone, Copy, Debug)]
struct Variable {
    alloca: Value,
    size: u64,
    align: u64,
    has_start: bool,
    /// The variables that may be alive when it starts.
    clashes: Variables,
}

#[derive(Clone, Copy, Debug)]
struct Marker {
    block: Block,
    alloca: Value,
    starts: bool,
}

#[derive(Debug, Default)]
pub(super) struct Lifetimes {
    variables: Vec<Variable>,
    /// In the order of the blocks.
    markers: Vec<Marker>,
    /// For each `alloca`, its index in `variables`.
    numbers: EntityVec<Value, u32>,
    alive_at_start: EntityVec<Block, Variables>,
    /// Each shared slot, its variables, and what they clash with.
    groups: Vec<(Slot, Variables, Variables)>,
}

impl Lifetimes {
    /// Collects the markers. Returns false if one is of something other than a variable, which could be any of them.
    fn find_markers(&mut self, func: &Function, cfg: &Cfg) -> bool {
        self.markers.clear();
        for &block in cfg.order() {
            for value in func.instructions(block) {
                let starts = match func[value].intrinsic() {
                    Some(Intrinsic::LifetimeStart) => true,
                    Some(Intrinsic::LifetimeEnd) => false,
                    _ => continue,
                };
                match func.operands(value).last() {
                    Some(&alloca) if func[alloca].op == Op::Alloca => {
                        self.markers.push(Marker { block, alloca, starts })
                    }
                    Some(&pointer) if func[pointer].op.is_constant() => {}
                    _ => return false,
                }
            }
        }
        true
    }

    fn number_variables(&mut self) {
        for (index, variable) in self.variables.iter().enumerate() {
            self.numbers[variable.alloca] = index as u32;
        }
    }

    /// Moves the variables that may share to the front, finds their clashes, and returns how many they are.
    fn analyze(&mut self, func: &Function, cfg: &Cfg) -> usize {
        if self.variables.len() < 2 || !self.find_markers(func, cfg) || self.markers.is_empty() {
            return 0;
        }
        self.numbers.reset(func.node_count(), u32::MAX);
        self.number_variables();
        for marker in self.markers.iter().filter(|marker| marker.starts) {
            if let Some(variable) = self.variables.get_mut(self.numbers[marker.alloca] as usize) {
                variable.has_start = true;
            }
        }
        self.variables.sort_by_key(|variable| (!variable.has_start, !variable.size));
        self.number_variables();
        let count = self.variables.partition_point(|variable| variable.has_start).min(MAX_VARIABLES);
        self.markers.retain(|marker| (self.numbers[marker.alloca] as usize) < count);
        self.alive_at_start.reset(func.block_count(), 0);
        if (0..MAX_ROUNDS).any(|_| !self.propagate(cfg)) { count } else { 0 }
    }

    /// One round of the data flow. Returns whether another is needed.
    fn propagate(&mut self, cfg: &Cfg) -> bool {
        let (mut markers, mut changed) = (self.markers.iter().peekable(), false);
        for &block in cfg.order() {
            let mut alive = self.alive_at_start[block];
            while let Some(marker) = markers.next_if(|marker| marker.block == block) {
                let number = self.numbers[marker.alloca];
                if marker.starts {
                    self.variables[number as usize].clashes |= alive;
                }
                alive = alive & !(1 << number) | Variables::from(marker.starts) << number;
            }
            for &to in cfg.successors(block) {
                changed |= alive & !self.alive_at_start[to] != 0 && cfg.position(to) <= cfg.position(block);
                self.alive_at_start[to] |= alive;
            }
        }
        changed
    }
}

impl Context<'_> {
    pub(super) fn assign_slots(&mut self) -> Result<()> {
        self.collect_variables()?;
        let analyzed = self.target.optimizes().then(|| self.scratch.lifetimes.analyze(self.func, &self.flow.cfg));
        // A second return from `setjmp` goes back into lifetimes that have ended.
        let sharing = analyzed.filter(|&count| count > 1 && !self.calls_setjmp()).unwrap_or(0);
        let lifetimes = &mut self.scratch.lifetimes;
        lifetimes.groups.clear();
        for (index, &Variable { alloca, size, align, clashes, .. }) in lifetimes.variables.iter().enumerate() {
            let own: Variables = if index < sharing { 1 << index } else { 0 };
            let fits = |group: &&mut (Slot, Variables, Variables)| group.1 & clashes == 0 && group.2 & own == 0;
            let slot = match lifetimes.groups.iter_mut().take_while(|_| index < sharing).find(fits) {
                Some(group) => {
                    *group = (group.0, group.1 | own, group.2 | clashes);
                    if let SlotData::Local { align: shared, .. } = &mut self.mir.slots[group.0] {
                        *shared = align.max(*shared);
                    }
                    group.0
                }
                None => {
                    let slot = self.mir.slots.add(SlotData::Local { size, align });
                    lifetimes.groups.push((slot, own, clashes));
                    slot
                }
            };
            self.scratch.demands[alloca].other = VReg(slot.0);
        }
        Ok(())
    }

    fn collect_variables(&mut self) -> Result<()> {
        self.scratch.lifetimes.variables.clear();
        for alloca in self.func.instructions(Block::ENTRY) {
            let node = &self.func[alloca];
            if node.op == Op::Alloca
                && self.scratch.facts.uses(alloca) > 0
                && let Some(count) = self.func.as_int(node.args[0])
            {
                let size = self.module.types.layout(node.element_type()).size.saturating_mul(count).max(1);
                if size >= 1 << 47 {
                    return Err(Error::unsupported("an `alloca` larger than the address space").or_at(alloca));
                }
                let variable = Variable { alloca, size, align: node.align(), has_start: false, clashes: 0 };
                self.scratch.lifetimes.variables.push(variable);
            }
        }
        Ok(())
    }

    pub(super) fn slot_of(&self, alloca: Value) -> Slot {
        Slot(self.scratch.demands[alloca].other.0)
    }
}
