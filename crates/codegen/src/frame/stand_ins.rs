//! Replaces callee-saved registers by volatile ones in the blocks that are to run without a frame.
//!
//! The allocator puts a value that lives across a call in a callee-saved register from its definition on, which would
//! need the prologue on paths that never get to the call. Here each such register gets a stand-in that does not interfere
//! with it outside the frame's region, if possible the register that it is copied from or to, and values change places
//! on the edges into and out of the region.

use crate::mir::registers::{CALLEE_SAVED, FPRS, GPRS, VOLATILE};
use crate::mir::{Access, Block, Constraint, Function, Inst, Opcode};
use brisel_ir::EntityVec;
use brisel_ir::analysis::Cfg;
use brisel_isa::{Reg, RegSet};

/// Liveness settles in two more passes than loops are deep. Deeper nests go without stand-ins.
const MAX_PASSES: usize = 10;

#[derive(Clone, Copy, Debug)]
struct Tenant {
    reg: Reg,
    stand_in: Option<Reg>,
    interferes: RegSet,
    /// The registers that it is copied from or to.
    partners: RegSet,
}

#[derive(Clone, Copy, Debug, Default)]
struct Liveness {
    live_in: RegSet,
    written: RegSet,
}

#[derive(Debug, Default)]
pub(crate) struct StandIns {
    tenants: Vec<Tenant>,
    blocks: EntityVec<Block, Liveness>,
}

/// What an instruction reads and what it writes.
#[inline]
fn footprint(function: &Function, inst: &Inst) -> (RegSet, RegSet) {
    let (mut read, mut written) = (RegSet::EMPTY, function.clobbers(inst));
    for operand in function.operands_of(inst) {
        if operand.is_def() { written.insert(operand.reg) } else { read.insert(operand.reg) }
    }
    (read, written)
}

impl StandIns {
    pub fn clear(&mut self) {
        self.tenants.clear();
    }

    /// Each callee-saved register that is live into a block, with its stand-in.
    pub fn live_into(&self, block: Block) -> impl Iterator<Item = (Reg, Reg)> {
        let live = self.tenants.iter().filter(move |tenant| self.blocks[block].live_in.contains(tenant.reg));
        live.filter_map(|tenant| Some((tenant.reg, tenant.stand_in?)))
    }

    /// Rewrites the bare blocks, unless that is impossible or adds more than `budget` copies to a call on average.
    pub(super) fn substitute(
        &mut self,
        function: &mut Function,
        cfg: &Cfg,
        is_bare: impl Fn(Block) -> bool,
        budget: f32,
    ) -> bool {
        let bare = cfg.order().iter().copied().filter(|&block| is_bare(block));
        let is_possible = self.find_tenants(function, bare.clone()) && self.find_liveness(function, cfg) && {
            for block in bare.clone() {
                let is_way_out = cfg.predecessors(block).iter().any(|&from| !is_bare(from));
                self.find_interference(function, cfg, block, is_way_out);
            }
            self.choose()
        };
        if !is_possible || self.added_copies(function, cfg, &is_bare) > budget {
            self.clear();
            return false;
        }
        for block in bare {
            for inst in &function.insts[function.blocks[block].insts.range()] {
                for operand in &mut function.operands[inst.operand_range()] {
                    operand.reg = self.renamed(operand.reg);
                }
            }
        }
        true
    }

    #[inline]
    pub fn renamed(&self, reg: Reg) -> Reg {
        self.tenants.iter().find(|tenant| tenant.reg == reg).and_then(|tenant| tenant.stand_in).unwrap_or(reg)
    }

    fn find_tenants(&mut self, function: &Function, bare: impl Iterator<Item = Block>) -> bool {
        let (mut named, mut pinned) = (RegSet::EMPTY, RegSet::EMPTY);
        for inst in bare.flat_map(|block| function.insts_of(block)) {
            if inst.opcode != Opcode::TailCall {
                pinned = pinned.union(function.clobbers(inst));
            }
            for operand in function.operands_of(inst) {
                // Copies and spills name fixed registers too, but any other would do for them.
                if inst.opcode == Opcode::Snippet && operand.constraint == Constraint::Fixed {
                    pinned.insert(operand.reg);
                }
                named.insert(operand.reg);
            }
        }
        let tenants = named.intersect(CALLEE_SAVED);
        let tenant = |reg| Tenant { reg, stand_in: None, interferes: pinned, partners: RegSet::EMPTY };
        self.tenants.extend(tenants.iter().map(tenant));
        pinned.intersect(CALLEE_SAVED).is_empty() && tenants.minus(GPRS.union(FPRS)).is_empty()
    }

    fn live_out(&self, cfg: &Cfg, block: Block) -> RegSet {
        cfg.successors(block).iter().fold(RegSet::EMPTY, |live, &to| live.union(self.blocks[to].live_in))
    }

    fn find_liveness(&mut self, function: &Function, cfg: &Cfg) -> bool {
        self.blocks.reset(cfg.block_count(), Liveness::default());
        for &block in cfg.order() {
            let summary = &mut self.blocks[block];
            for inst in function.insts_of(block) {
                let (read, written) = footprint(function, inst);
                summary.live_in = summary.live_in.union(read.minus(summary.written));
                summary.written = summary.written.union(written);
            }
        }
        (0..MAX_PASSES).any(|_| {
            let mut settled = true;
            for &block in cfg.order().iter().rev() {
                let Liveness { live_in, written } = self.blocks[block];
                self.blocks[block].live_in = live_in.union(self.live_out(cfg, block).minus(written));
                settled &= self.blocks[block].live_in == live_in;
            }
            settled
        })
    }

    /// Records that no register of `a` may share with one of `b`.
    #[inline]
    fn separate(&mut self, a: RegSet, b: RegSet) {
        for tenant in &mut self.tenants {
            for (own, other) in [(a, b), (b, a)] {
                if own.contains(tenant.reg) {
                    tenant.interferes = tenant.interferes.union(other);
                }
            }
        }
    }

    fn find_interference(&mut self, function: &Function, cfg: &Cfg, block: Block, is_way_out: bool) {
        let mut live = self.live_out(cfg, block);
        for inst in function.insts_of(block).iter().rev().filter(|inst| inst.operand_count != 0) {
            let (read, written) = footprint(function, inst);
            let operands = function.operands_of(inst);
            let mut others = live.union(written);
            if inst.opcode == Opcode::Copy {
                others = others.minus(read);
                let pair = read.union(written);
                for tenant in self.tenants.iter_mut().filter(|tenant| pair.contains(tenant.reg)) {
                    tenant.partners = tenant.partners.union(pair);
                }
            } else if operands.iter().any(|operand| operand.access == Access::EarlyDef) {
                others = others.union(read);
            }
            self.separate(written, others);
            live = live.minus(written).union(read);
        }
        if is_way_out {
            self.separate(live, live);
        }
    }

    fn choose(&mut self) -> bool {
        let mut free = VOLATILE;
        for wants_partner in [true, false] {
            for tenant in self.tenants.iter_mut().filter(|tenant| tenant.stand_in.is_none()) {
                let choices = free.intersect(if tenant.reg.is_gpr() { GPRS } else { FPRS }).minus(tenant.interferes);
                tenant.stand_in =
                    if wants_partner { choices.intersect(tenant.partners).first() } else { choices.last() };
                tenant.stand_in.inspect(|&reg| free.remove(reg));
            }
        }
        self.tenants.iter().all(|tenant| tenant.stand_in.is_some())
    }

    /// How many more copies a call makes on average: those on the region's edges, less those that vanish.
    fn added_copies(&self, function: &Function, cfg: &Cfg, is_bare: impl Fn(Block) -> bool) -> f32 {
        let of_block = |&block: &Block| {
            let crossing = function.edges_of(block).iter().filter(|edge| is_bare(edge.to) != is_bare(block));
            let added: f32 = crossing.map(|edge| edge.probability * self.live_into(edge.to).count() as f32).sum();
            let vanishes = |inst: &&Inst| match function.operands_of(inst) {
                [to, from] if inst.opcode == Opcode::Copy => self.renamed(to.reg) == self.renamed(from.reg),
                _ => false,
            };
            let removed = if is_bare(block) { function.insts_of(block).iter().filter(vanishes).count() } else { 0 };
            function.blocks[block].frequency * (added - removed as f32)
        };
        cfg.order().iter().map(of_block).sum()
    }
}
