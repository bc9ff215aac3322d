//! The walk: gives each operand a register, and inserts what that takes just before its instruction.
//!
//! An instruction is served in this order: fixed registers, other uses, tied pairs, and then defs, which may take the
//! registers of uses that end here. [`super::choose`] picks each register.

use super::liveness::{Liveness, NEVER};
use super::moves::{self, Move, Place, Shuffle};
use super::plan::Plan;
use super::state::{Held, Registers, Status};
use super::webs::Webs;
use super::{Allocator, entry, finish};
use crate::mir::registers::{CALLEE_SAVED, FPRS, VOLATILE, VRS};
use crate::mir::{Access, Block, Constraint, Function, Inst, Link, Opcode, Operand, Recipe, Slot, Span, VReg};
use brisel_ir::{EntityVec, Error, Result};
use brisel_isa::{Reg, RegSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The chance of a frameless exit from which arguments stay out of callee-saved registers, which costs no moves.
const DELAY_ARGUMENTS: f32 = 0.08;
/// The same for other values, each of which then costs a move on the way to a call.
pub const DELAY_RESULTS: f32 = 0.3;

/// Where a value was first put.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    /// `None` for a parameter that is dead or starts in its slot.
    pub reg: Option<Reg>,
    /// The index in `code` before which a store could go, or `NEVER`.
    pub index: u32,
    /// How often the stores run that save it elsewhere.
    pub stores: f32,
}

impl Origin {
    pub fn is_stored_at_definition(&self) -> bool {
        self.stores == f32::INFINITY
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockRecord {
    /// In `code`.
    pub code: Span,
    /// In `held`.
    pub start: Span,
    pub end: Span,
    /// Whether it starts as its only predecessor ends, so that its edge needs no moves and `start` is not kept.
    pub inherits: bool,
}

#[derive(Debug, Default)]
pub struct Scratch {
    pub regs: Registers,
    pub code: Vec<Inst>,
    pub held: Vec<Held>,
    pub records: EntityVec<Block, BlockRecord>,
    pub origins: EntityVec<VReg, Origin>,
    /// The values whose `stores` is not zero.
    pub stored: Vec<VReg>,
    pub shuffle: Shuffle,
    /// By class, each slot with the position from which it is free.
    slots: [BinaryHeap<Reverse<(u32, Slot)>>; 4],
    pub entry: entry::Scratch,
    pub finish: finish::Scratch,
}

pub struct Walk<'a> {
    pub func: &'a mut Function,
    pub live: &'a mut Liveness,
    pub webs: &'a mut Webs,
    pub plan: &'a mut Plan,
    pub s: &'a mut Scratch,
    keep_idle_copies: bool,
    pub block: Block,
    pub block_end: u32,
    pub frequency: f32,
    /// Where the current instruction reads its uses.
    pub position: u32,
    /// What the current instruction reads or writes so far, which no inserted instruction may overwrite.
    pub locked: RegSet,
}

impl<'a> Walk<'a> {
    pub fn new(func: &'a mut Function, allocator: &'a mut Allocator, keep_idle_copies: bool) -> Walk<'a> {
        let Allocator { live, webs, plan, scratch: s, .. } = allocator;
        s.regs.reset(func.vregs.len());
        s.code.clear();
        s.held.clear();
        s.records.reset(func.blocks.len(), BlockRecord::default());
        s.origins.reset(func.vregs.len(), Origin::default());
        s.stored.clear();
        s.shuffle.reset();
        s.slots.iter_mut().for_each(BinaryHeap::clear);
        s.entry.reset(func);
        let (block, block_end, frequency, position, locked) = Default::default();
        Walk { func, live, webs, plan, s, keep_idle_copies, block, block_end, frequency, position, locked }
    }

    pub fn run(&mut self) -> Result<()> {
        for index in 0..self.live.order().len() {
            let block = self.live.order()[index];
            let info = self.live.blocks[block];
            (self.block, self.frequency) = (block, info.frequency);
            (self.position, self.block_end) = (info.extent.start, info.extent.end);
            let first = self.s.code.len();
            self.enter_block();
            for index in self.func.blocks[block].insts.range() {
                let inst = self.func.insts[index];
                self.position += 2;
                self.locked = RegSet::EMPTY;
                self.instruction(inst).ok_or_else(|| {
                    Error::unsupported("an instruction that needs more registers than there are").or_at(inst.origin)
                })?;
            }
            self.s.records[block].code = Span::new(first, self.s.code.len());
            self.leave_block();
        }
        Ok(())
    }

    fn instruction(&mut self, inst: Inst) -> Option<()> {
        let (mut fixed, mut tied) = (matches!(inst.link, Link::Call(_) | Link::Snippet(_)), false);
        for operand in self.func.operands_of(&inst) {
            fixed |= operand.constraint == Constraint::Fixed && !operand.vreg.is_none();
            tied |= matches!(operand.access, Access::TiedTo(_));
        }
        if matches!(inst.opcode, Opcode::Branch | Opcode::Count | Opcode::Indirect) {
            self.settle();
        } else if !fixed && self.is_better_remade(&inst) {
            return Some(());
        }
        // What the operands that are not fixed must keep out of.
        let barred = if fixed { self.place_fixed(&inst) } else { RegSet::EMPTY };
        for index in inst.operand_range() {
            let operand = self.func.operands[index];
            if operand.access == Access::Use && is_open(&operand) {
                let heir = if inst.opcode == Opcode::Copy { self.func.operands[index - 1].vreg } else { VReg::NONE };
                self.func.operands[index].reg = self.fetch(operand, barred, heir)?;
            }
        }
        let mut written = if tied { self.place_tied(&inst, barred)? } else { RegSet::EMPTY };
        for index in inst.operand_range() {
            let operand = self.func.operands[index];
            if !operand.is_def() && !operand.vreg.is_none() && !self.survives(operand.vreg) {
                self.release(operand.vreg);
            }
        }
        for index in inst.operand_range() {
            let operand = self.func.operands[index];
            if operand.is_def() && is_open(&operand) && !(tied && self.is_tied(&inst, index)) {
                let early = if operand.access == Access::EarlyDef { self.locked } else { RegSet::EMPTY };
                let regs = self.accepted(&operand).minus(barred).minus(written).minus(early);
                let source = (inst.opcode == Opcode::Copy).then(|| self.func.operands[index + 1].reg);
                let ahead = self.overtake(operand.vreg, regs);
                let reg = ahead.or_else(|| self.take(operand.vreg, regs, self.position + 1, source))?;
                self.func.operands[index].reg = reg;
                written.insert(reg);
                self.locked.insert(reg);
            }
        }
        let operands = self.func.operands_of(&inst);
        if inst.opcode != Opcode::Copy || operands[0].reg != operands[1].reg || self.keep_idle_copies {
            self.s.code.push(inst);
        }
        if fixed {
            self.s.regs.forget(self.func.clobbers(&inst));
        }
        for index in inst.operand_range() {
            let operand = self.func.operands[index];
            if operand.is_def() && !operand.vreg.is_none() {
                self.define(operand.vreg, operand.reg);
                if !self.live.is_used(operand.vreg) {
                    self.s.regs.live.remove(operand.reg);
                }
            }
        }
        Some(())
    }

    /// Whether `inst` defines a long-lived value that has a recipe and no home, and so is made where it is used.
    #[inline]
    fn is_better_remade(&self, inst: &Inst) -> bool {
        matches!(self.func.operands_of(inst), [def] if def.is_def()
            && !def.vreg.is_none()
            && self.func.recipe(def.vreg).is_some()
            && self.webs.of(def.vreg).planned
            && self.webs.of(def.vreg).home.is_none())
    }

    #[inline]
    pub fn define(&mut self, vreg: VReg, reg: Reg) {
        let status = if self.func.recipe(vreg).is_some() { Status::Clean } else { Status::Dirty };
        self.s.regs.hold(Held { vreg, reg, status });
        let index = if self.position + 2 < self.block_end { self.s.code.len() as u32 } else { NEVER };
        self.s.origins[vreg] = Origin { reg: Some(reg), index, stores: 0.0 };
    }

    /// Whether a value that is live at the current instruction is wanted after it.
    #[inline]
    fn survives(&mut self, vreg: VReg) -> bool {
        match self.live.segment_end(vreg, self.position) {
            0 => self.live.next_use(vreg, self.position + 1).position < self.block_end,
            end => end > self.position + 1,
        }
    }

    #[inline]
    fn release(&mut self, vreg: VReg) {
        if let Some(reg) = self.s.regs.find(vreg) {
            self.s.regs.live.remove(reg);
        }
    }

    #[inline]
    fn accepted(&self, operand: &Operand) -> RegSet {
        let regs = self.plan.allowed(self.func.vregs[operand.vreg].class);
        match operand.constraint {
            Constraint::Any => regs,
            Constraint::Fixed => RegSet::of(operand.reg),
            Constraint::Fpr => regs.intersect(FPRS),
            Constraint::Vr => regs.intersect(VRS),
        }
    }

    fn is_tied(&self, inst: &Inst, def: usize) -> bool {
        let access = Access::TiedTo((def - inst.first_operand as usize) as u8);
        self.func.operands_of(inst).iter().any(|operand| operand.access == access)
    }

    /// Before a branch, moves values to their callee-saved homes once, rather than on each path that follows.
    fn settle(&mut self) {
        if self.plan.frameless[self.block] >= DELAY_ARGUMENTS {
            return;
        }
        for reg in self.s.regs.live.intersect(VOLATILE).iter() {
            let vreg = self.s.regs.content(reg);
            if let Some(home) = self.webs.of(vreg).home
                && CALLEE_SAVED.minus(self.s.regs.live).contains(home)
                && self.live.cfg.successors(self.block).iter().take(4).all(|&to| self.live.is_live_in(vreg, to))
            {
                self.bring(vreg, home);
            }
        }
    }

    /// Clears the registers that `inst` names or clobbers, and fills those of its fixed uses. Returns the registers
    /// that it writes or clobbers.
    fn place_fixed(&mut self, inst: &Inst) -> RegSet {
        let (mut written, mut read) = (self.func.clobbers(inst), RegSet::EMPTY);
        for index in inst.operand_range() {
            if let Access::TiedTo(def) = self.func.operands[index].access {
                let pair = [index, inst.first_operand as usize + def as usize];
                let fixed = pair.map(|at| self.func.operands[at]).into_iter().find(|one| !is_open(one));
                for (at, Operand { reg, .. }) in pair.into_iter().zip(fixed.into_iter().cycle()) {
                    (self.func.operands[at].constraint, self.func.operands[at].reg) = (Constraint::Fixed, reg);
                }
            }
        }
        let mut displaced = RegSet::EMPTY;
        for operand in self.func.operands_of(inst).iter().filter(|operand| is_fixed(operand)) {
            if operand.is_def() { &mut written } else { &mut read }.insert(operand.reg);
            if !operand.is_def() && self.s.regs.content(operand.reg) != operand.vreg {
                displaced.insert(operand.reg);
            }
        }
        let named = written.union(read);
        self.plan.paid = self.plan.paid.union(named);
        self.locked = named;
        for reg in written.union(displaced).intersect(self.s.regs.live).iter() {
            let vreg = self.s.regs.content(reg);
            let read_elsewhere = |operand: &Operand| operand.vreg == vreg && is_open(operand);
            if self.survives(vreg) || self.func.operands_of(inst).iter().any(read_elsewhere) {
                self.vacate(reg, inst.opcode != Opcode::Call);
            }
        }
        for index in inst.operand_range() {
            let Operand { vreg, reg, .. } = self.func.operands[index];
            if is_fixed(&self.func.operands[index]) && !self.func.operands[index].is_def() && displaced.contains(reg) {
                displaced.remove(reg);
                let from = self.place_of(vreg);
                self.s.shuffle.moves.push(Move { vreg, from, to: Place::Reg(reg) });
            }
        }
        if !self.s.shuffle.moves.is_empty() {
            let changed = self.s.shuffle.moves.iter().fold(RegSet::EMPTY, |regs, one| regs.union(one.to.regs()));
            let used = self.s.shuffle.emit(self.func, &mut self.s.code, self.s.regs.live.union(named));
            self.s.regs.forget(changed.union(used));
            for operand in self.func.operands_of(inst).iter().filter(|operand| is_fixed(operand) && !operand.is_def()) {
                self.s.regs.put_spare(operand.reg, operand.vreg);
            }
        }
        self.s.regs.live = self.s.regs.live.minus(written);
        written
    }

    /// Gives each tied pair a register that holds the use and may be overwritten. Returns those registers.
    fn place_tied(&mut self, inst: &Inst, barred: RegSet) -> Option<RegSet> {
        let mut written = RegSet::EMPTY;
        for index in inst.operand_range() {
            let operand = self.func.operands[index];
            let Access::TiedTo(def) = operand.access else { continue };
            if !is_open(&operand) {
                continue;
            }
            let def_index = inst.first_operand as usize + def as usize;
            let def = self.func.operands[def_index];
            let regs = self.accepted(&operand).intersect(self.accepted(&def)).minus(barred).minus(written);
            let shareable = if def.access == Access::EarlyDef { regs.minus(self.locked) } else { regs };
            let current = self.s.regs.find(operand.vreg).filter(|&reg| shareable.contains(reg));
            let reg = match current {
                Some(reg) if !self.survives(operand.vreg) => reg,
                _ => {
                    let reg = self.take(def.vreg, regs.minus(self.locked), self.position + 1, None)?;
                    if self.s.regs.content(reg) != operand.vreg {
                        let from = self.place_of(operand.vreg);
                        self.emit(Move { vreg: operand.vreg, from, to: Place::Reg(reg) });
                        self.s.regs.put_spare(reg, operand.vreg);
                    }
                    reg
                }
            };
            (self.func.operands[index].reg, self.func.operands[def_index].reg) = (reg, reg);
            written.insert(reg);
            self.locked.insert(reg);
        }
        Some(written)
    }

    /// Finds or puts a use in a register. If it must be loaded only to be copied to `heir`, it goes straight there.
    #[inline]
    fn fetch(&mut self, operand: Operand, barred: RegSet, heir: VReg) -> Option<Reg> {
        let (vreg, regs) = (operand.vreg, self.accepted(&operand).minus(barred));
        let reg = match self.s.regs.find(vreg).filter(|&reg| regs.contains(reg)) {
            Some(reg) if self.s.regs.live.contains(reg) => reg,
            Some(reg) => {
                self.s.regs.hold(Held { vreg, reg, status: Status::Clean });
                reg
            }
            None => {
                let owner = if heir.is_none() || self.survives(vreg) { vreg } else { heir };
                let reg = self.take(owner, regs.minus(self.locked), self.position, None)?;
                self.bring(vreg, reg);
                reg
            }
        };
        self.locked.insert(reg);
        Some(reg)
    }

    /// Makes the free register `reg` the live one of `vreg`.
    pub fn bring(&mut self, vreg: VReg, reg: Reg) {
        let from = self.place_of(vreg);
        let mut status = Status::Clean;
        if let Some(old) = self.s.regs.find(vreg) {
            if self.s.regs.status(old) == Status::Dirty {
                status = Status::Dirty;
            }
            self.s.regs.live.remove(old);
        }
        if self.s.regs.content(reg) != vreg {
            self.emit(Move { vreg, from, to: Place::Reg(reg) });
        }
        self.s.regs.hold(Held { vreg, reg, status });
    }

    /// Where to read a live value from.
    #[inline]
    pub fn place_of(&mut self, vreg: VReg) -> Place {
        match self.s.regs.find(vreg) {
            Some(reg) if !self.func.recipe(vreg).is_some_and(is_small_number) => Place::Reg(reg),
            _ if self.func.recipe(vreg).is_some() => Place::Recipe,
            _ => Place::Slot(self.slot(vreg)),
        }
    }

    /// The slot of a value's web. Webs share one if their hulls are apart.
    pub fn slot(&mut self, vreg: VReg) -> Slot {
        let web = self.webs.of_mut(vreg);
        if web.slot.is_none() {
            let class = self.func.vregs[vreg].class;
            let slots = &mut self.s.slots[class as usize];
            let reusable = slots.peek().is_some_and(|top| top.0.0 <= web.hull.start && !self.func.frame.returns_twice);
            let reused = if reusable { slots.pop() } else { None };
            web.slot = reused.map_or_else(|| moves::add_slot(self.func, class), |Reverse((_, slot))| slot);
            slots.push(Reverse((web.hull.end, web.slot)));
        }
        web.slot
    }

    pub fn count_store(&mut self, vreg: VReg, frequency: f32) {
        if self.s.origins[vreg].stores == 0.0 {
            self.s.stored.push(vreg);
        }
        self.s.origins[vreg].stores += frequency.max(f32::MIN_POSITIVE);
    }

    pub fn emit(&mut self, one: Move) {
        let class = self.func.vregs[one.vreg].class;
        self.s.code.push(moves::instruction(self.func, one, class));
    }
}

/// Making one costs no more than a copy, and waits for nothing.
#[inline]
fn is_small_number(recipe: &Recipe) -> bool {
    recipe.opcode == Opcode::Constant && i16::try_from(recipe.imm).is_ok()
}

/// Whether the allocator chooses the operand's register.
#[inline]
fn is_open(operand: &Operand) -> bool {
    operand.constraint != Constraint::Fixed && !operand.vreg.is_none()
}

#[inline]
fn is_fixed(operand: &Operand) -> bool {
    operand.constraint == Constraint::Fixed && !operand.vreg.is_none()
}
