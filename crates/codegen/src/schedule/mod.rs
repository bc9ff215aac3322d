//! Reorders each frequent block so that long chains start first and independent work fills their latencies.
//!
//! POWER processors issue out of order, but they dispatch in order, so a load or a compare that stands late starts
//! late. This is list scheduling by critical path. It runs after allocation, where it cannot add a spill or a copy: the
//! same instructions run, in another order. A *region* is up to `WINDOW` instructions that may move, which bounds the
//! work for each.

mod footprint;

use crate::Subtarget;
use crate::mir::{Function, Inst, Opcode};
use brisel_ir::AttrFlags;
use brisel_isa::{Cpu, Unit};
use footprint::Footprint;

/// A set of a region's instructions.
type Members = u32;
const WINDOW: usize = Members::BITS as usize;
/// Blocks that run less often than this, for each call of the function, keep their order, so that layout can merge them.
const MIN_FREQUENCY: f32 = 0.3;
/// How many instructions, and how many loads among them, are taken to start in a cycle.
const WIDTH: u16 = 4;
const LOAD_WIDTH: u16 = 2;

#[derive(Clone, Copy, Debug)]
struct Node {
    inst: Inst,
    footprint: Footprint,
    /// The instructions that must come before it.
    after: Members,
    /// Those of them whose result it waits for.
    awaits: Members,
    /// The cycles from its start to the end of the longest chain that it begins.
    height: u16,
    /// The first cycle in which its operands are there.
    ready: u16,
}

/// The scheduler's scratch memory.
#[derive(Debug, Default)]
pub struct Scheduler {
    region: Vec<Node>,
}

fn members(mut set: Members) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || (set != 0).then(|| set.trailing_zeros() as usize).inspect(|_| set &= set - 1))
}

impl Scheduler {
    /// `source` is the IR that the allocated `function` was selected from.
    pub fn run(
        &mut self,
        module: &brisel_ir::Module,
        source: &brisel_ir::Function,
        function: &mut Function,
        target: &Subtarget,
    ) {
        // With floating-point traps enabled, every operation has an effect.
        if !target.optimizes() || module.attributes_of(function.id).function.has(AttrFlags::STRICTFP) {
            return;
        }
        for block in function.blocks.keys() {
            let data = function.blocks[block];
            if data.frequency < MIN_FREQUENCY || data.insts.range().len() <= 3 {
                continue;
            }
            // The terminator cannot move, so it ends the last region.
            for index in data.insts.range() {
                let footprint = Footprint::of(source, function, &function.insts[index], target.cpu);
                if footprint.is_none() || self.region.len() == WINDOW {
                    self.reorder(function, index, target.cpu);
                }
                if let Some(footprint) = footprint {
                    self.add(function.insts[index], footprint);
                }
            }
        }
    }

    fn add(&mut self, inst: Inst, mut footprint: Footprint) {
        footprint.date_base(self.region.iter().map(|node| &node.footprint));
        let (mut after, mut awaits) = (0, 0);
        for (index, earlier) in self.region.iter().enumerate() {
            after |= Members::from(footprint.conflicts_with(&earlier.footprint)) << index;
            awaits |= Members::from(footprint.needs_result_of(&earlier.footprint)) << index;
        }
        self.region.push(Node { inst, footprint, after, awaits, height: footprint.latency.into(), ready: 0 });
    }

    /// Schedules the region that ends before `end`, and empties it.
    fn reorder(&mut self, function: &mut Function, end: usize, cpu: Cpu) {
        let count = self.region.len();
        if count > 2 {
            self.measure_heights(function, &function.insts[end], cpu);
            self.issue(&mut function.insts[end - count..end]);
        }
        self.region.clear();
    }

    fn measure_heights(&mut self, function: &Function, next: &Inst, cpu: Cpu) {
        // The sooner a branch knows its way, the less a wrong guess costs.
        if let Opcode::Branch = next.opcode {
            let field = function.operands_of(next)[0].reg;
            if let Some(test) = self.region.iter_mut().rfind(|node| node.footprint.writes(field)) {
                test.height += u16::from(brisel_isa::Op::Bc.latency(cpu));
            }
        }
        for index in (0..self.region.len()).rev() {
            let Node { after, awaits, height, .. } = self.region[index];
            for earlier in members(after) {
                let node = &mut self.region[earlier];
                let delay = if awaits >> earlier & 1 != 0 { node.footprint.latency } else { 0 };
                node.height = node.height.max(height + u16::from(delay));
            }
        }
    }

    /// Fills `order` cycle by cycle, with what can start soonest and, of that, what begins the longest chain.
    fn issue(&mut self, order: &mut [Inst]) {
        let mut waiting = Members::MAX >> (WINDOW - order.len());
        let (mut cycle, mut started, mut loads, mut fused) = (0, 0, 0, 0);
        for slot in order {
            let region = &self.region;
            let start = |node: &Node| {
                let is_full = started == WIDTH || loads == LOAD_WIDTH && node.footprint.unit == Unit::Load;
                node.ready.max(cycle + u16::from(is_full))
            };
            let free = members(waiting).filter(|&index| region[index].after & waiting == 0);
            let rank = |&index: &usize| (fused >> index & 1 == 0, start(&region[index]), !region[index].height);
            let Some(chosen) = free.min_by_key(rank) else { unreachable!("the first that waits is always free") };
            let node = region[chosen];
            if start(&node) > cycle && fused >> chosen & 1 == 0 {
                (cycle, started, loads) = (start(&node), 0, 0);
            }
            started = WIDTH.min(started + 1);
            loads = LOAD_WIDTH.min(loads + u16::from(node.footprint.unit == Unit::Load));
            (*slot, waiting, fused) = (node.inst, waiting & !(1 << chosen), 0);
            for later in members(waiting) {
                let user = &mut self.region[later];
                if user.awaits >> chosen & 1 != 0 {
                    user.ready = user.ready.max(cycle + u16::from(node.footprint.latency));
                    fused |= Members::from(node.footprint.fuses && later == chosen + 1) << later;
                }
            }
        }
    }
}
