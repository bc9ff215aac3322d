//! Where source variables are in the finished code. Nothing here changes the code.
//!
//! `records` turns the IR's debug records into assignments of virtual registers to variables. This module then walks
//! the allocated blocks once, in reverse postorder, with a list of *bindings*: which assignment holds for each variable,
//! and which register and slot have its value. A join keeps what all its predecessors agree on, a loop header drops what
//! the loop assigns, and the allocator says where live values are at the start of a block.

mod records;

use crate::allocate::Allocator;
use crate::frame::{Frame, ShrinkWrap};
use crate::mir::{self, Block, Inst, Link, Opcode, Slot, Span, VReg};
use brisel_ir::analysis::{Cfg, ControlFlow};
use brisel_ir::{Entity, EntityVec, Function, Module};
use brisel_isa::{Reg, RegSet};
use brisel_object::{DwarfRegister, Home, Residence, SourceVariables};
use records::{Records, Source};

/// No more variables than this are followed at once, which bounds the work for each instruction.
const MAX_BINDINGS: usize = 192;
/// As the end of a stretch of words: the end of the block, with its branches.
pub(crate) const BLOCK_END: u32 = u32::MAX;

/// What the passes before emission know about variables.
#[derive(Clone, Copy)]
pub struct Provenance<'a> {
    pub flow: &'a ControlFlow,
    pub allocator: &'a Allocator,
}

/// The function, once its blocks have been encoded.
pub(crate) struct Job<'a> {
    pub module: &'a Module,
    pub source: &'a Function,
    pub function: &'a mir::Function,
    pub provenance: Provenance<'a>,
    pub frame: &'a Frame,
    pub wrap: &'a ShrinkWrap,
    /// For each instruction, the index of its first word.
    pub first_words: &'a [u32],
}

#[derive(Clone, Copy, Debug)]
struct Binding {
    /// An index into the assignments.
    assignment: u32,
    vreg: VReg,
    reg: Option<Reg>,
    slot: Slot,
    /// The word from which it has been there.
    since: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Tracker {
    records: Records,
    cfg: Cfg,
    bindings: Vec<Binding>,
    /// The bindings at the end of each block that has been walked, in `saved`, ordered by assignment.
    ends: EntityVec<Block, Option<Span>>,
    saved: Vec<Binding>,
    /// What registers and slots are known to hold in the block at hand.
    held: Vec<(Reg, VReg)>,
    spilled: Vec<(Slot, VReg)>,
    /// With `start` and `end` as indices of words.
    stretches: Vec<Residence>,
    by_block: EntityVec<Block, Span>,
    block: Block,
}

fn dwarf_register(reg: Reg) -> DwarfRegister {
    match reg.number() {
        number if reg.is_fpr() => DwarfRegister::fpr(number),
        number if reg.is_vr() => DwarfRegister::vr(number),
        number => DwarfRegister::gpr(number),
    }
}

impl Job<'_> {
    fn slot_address(&self, slot: Slot, framed: bool) -> Option<(DwarfRegister, i64)> {
        self.frame.holds(self.function, slot, framed).then(|| {
            let place = self.frame.place(self.function, slot, framed);
            (dwarf_register(place.0), place.1)
        })
    }

    /// The register that does the work of the allocator's `reg` in `block`.
    fn actual(&self, block: Block, reg: Reg) -> Reg {
        if self.wrap.is_framed(block) { reg } else { self.wrap.stand_ins.renamed(reg) }
    }
}

impl Tracker {
    pub fn run(&mut self, job: &Job<'_>) {
        let function = job.function;
        self.records.read(job);
        self.stretches.clear();
        self.by_block.reset(function.blocks.len(), Span::default());
        if self.records.assignments.is_empty() {
            return;
        }
        self.cfg.compute(function.blocks.len(), |block| function.edges_of(block).iter().map(|edge| edge.to));
        self.ends.reset(function.blocks.len(), None);
        self.saved.clear();
        for index in 0..self.cfg.order().len() {
            self.block = self.cfg.order()[index];
            self.walk(job);
        }
    }

    /// The variables, given each block's piece in the finished code: its block, and the offset of each word or `BLOCK_END`.
    pub fn finish<F: Fn(u32) -> u32>(&mut self, pieces: impl Iterator<Item = (Block, F)>) -> SourceVariables {
        let mut variables = std::mem::take(&mut self.records.variables);
        // For each variable, its latest residence, which the next block may continue.
        let mut latest = vec![[usize::MAX; 2]; variables.variables.len()];
        for (block, offset_of) in pieces.filter(|(block, _)| block.index() < self.by_block.len()) {
            for stretch in &self.stretches[self.by_block[block].range()] {
                let new = Residence { start: offset_of(stretch.start), end: offset_of(stretch.end), ..*stretch };
                let recent = &mut latest[new.variable as usize];
                let continues =
                    |old: &Residence| (old.end, old.home, old.expression) == (new.start, new.home, new.expression);
                match recent.iter().find(|&&index| variables.residences.get(index).is_some_and(continues)) {
                    Some(&index) => variables.residences[index].end = new.end,
                    None if new.start < new.end => {
                        *recent = [variables.residences.len(), recent[0]];
                        variables.residences.push(new);
                    }
                    None => {}
                }
            }
        }
        variables
    }

    fn walk(&mut self, job: &Job<'_>) {
        let (block, first) = (self.block, self.stretches.len());
        let range = job.function.blocks[block].insts.range();
        self.enter(job, job.first_words[range.start]);
        let mut pending = self.records.of_block(block);
        for index in range.clone() {
            let (inst, word) = (&job.function.insts[index], job.first_words[index]);
            let is_last = index + 1 == range.end;
            let reached = if is_last { u32::MAX } else { self.records.position(inst.origin) };
            while pending.start < pending.end && self.records.assignments[pending.start].position <= reached {
                self.assign(job, pending.start as u32, word);
                pending.start += 1;
            }
            self.step(job, inst, word, if is_last { BLOCK_END } else { job.first_words[index + 1] });
        }
        for index in 0..self.bindings.len() {
            self.close(job, index, BLOCK_END);
        }
        self.bindings.sort_unstable_by_key(|binding| binding.assignment);
        self.ends[block] = Some(Span::new(self.saved.len(), self.saved.len() + self.bindings.len()));
        self.saved.append(&mut self.bindings);
        self.by_block[block] = Span::new(first, self.stretches.len());
    }

    fn enter(&mut self, job: &Job<'_>, word: u32) {
        let (block, flow) = (self.block, job.provenance.flow);
        let predecessors = self.cfg.predecessors(block);
        let is_header = block.index() < flow.cfg.block_count() && flow.loops.is_header(block) && {
            let sources = flow
                .cfg
                .predecessors(block)
                .iter()
                .filter(|&&from| flow.cfg.position(from) >= flow.cfg.position(block));
            sources.into_iter().all(|&from| flow.loops.contains(flow.loops.of(block), from))
        };
        let mut undisturbed = true;
        for (index, &from) in predecessors.iter().enumerate() {
            undisturbed &= self.ends[from].is_some() && job.wrap.is_framed(from) == job.wrap.is_framed(block);
            match self.ends[from].map(|span| &self.saved[span.range()]) {
                Some(theirs) if index == 0 => self.bindings.extend_from_slice(theirs),
                Some(theirs) => intersect(&mut self.bindings, theirs, &self.records),
                None if is_header => {}
                None => self.bindings.clear(),
            }
        }
        self.held.clear();
        self.spilled.clear();
        let only = if let [only] = *predecessors { only } else { Block::NONE };
        self.held.extend(
            job.provenance.allocator.held_at_start(block, only).map(|(reg, vreg)| (job.actual(block, reg), vreg)),
        );
        let (records, held) = (&self.records, &self.held);
        self.bindings.retain_mut(|binding| {
            let lingers = binding.reg.filter(|&reg| undisturbed && held.iter().all(|entry| entry.0 != reg));
            binding.reg = held.iter().find(|entry| entry.1 == binding.vreg).map(|entry| entry.0).or(lingers);
            if binding.reg.is_none() && (!undisturbed || binding.slot.is_none()) {
                binding.slot = job.provenance.allocator.slot_at_start(block, binding.vreg);
            } else if !undisturbed {
                binding.slot = Slot::NONE;
            }
            binding.since = word;
            let assignment = &records.assignments[binding.assignment as usize];
            let is_somewhere = binding.reg.is_some() || !binding.slot.is_none() || binding.vreg.is_none();
            is_somewhere && records.survives(flow, assignment.variable, block, is_header)
        });
    }

    fn assign(&mut self, job: &Job<'_>, assignment: u32, word: u32) {
        let new = self.records.assignments[assignment as usize];
        for index in (0..self.bindings.len()).rev() {
            if self.records.assignments[self.bindings[index].assignment as usize].overlaps(&new) {
                self.close(job, index, word);
                self.bindings.swap_remove(index);
            }
        }
        let mut binding = Binding { assignment, vreg: VReg::NONE, reg: None, slot: Slot::NONE, since: word };
        if let Source::Register(vreg) = new.source {
            binding.vreg = vreg;
            binding.reg = self.held.iter().find(|entry| entry.1 == vreg).map(|entry| entry.0);
            binding.slot = self.spilled.iter().find(|entry| entry.1 == vreg).map_or(Slot::NONE, |entry| entry.0);
            if binding.reg.is_none() && binding.slot.is_none() && self.spilled.is_empty() {
                binding.slot = job.provenance.allocator.slot_at_start(self.block, vreg);
            }
        }
        if new.source != Source::Unknown && self.bindings.len() < MAX_BINDINGS {
            self.bindings.push(binding);
        }
    }

    /// Follows one instruction, which takes the words from `word` up to `next`.
    fn step(&mut self, job: &Job<'_>, inst: &Inst, word: u32, next: u32) {
        let operands = job.function.operands_of(inst);
        if let (Opcode::Spill, Link::Slot(slot)) = (inst.opcode, inst.link) {
            return self.spill(job, slot, operands[0].vreg, next);
        }
        let defs = operands.iter().filter(|operand| operand.is_def());
        let mut lost = defs.clone().fold(job.function.clobbers(inst), |set, def| set.union(RegSet::of(def.reg)));
        if inst.opcode == Opcode::TailCall {
            lost = RegSet(u128::MAX);
        }
        if lost.is_empty() {
            return;
        }
        self.held.retain(|entry| !lost.contains(entry.0));
        self.held.extend(defs.clone().map(|def| (def.reg, def.vreg)));
        // A debugger that looks at a caller's frame asks about the call itself.
        let overwritten = if matches!(inst.link, Link::Call(_)) { word } else { next.min(word + 1) };
        for index in 0..self.bindings.len() {
            let Binding { vreg, reg, .. } = self.bindings[index];
            let moves = match reg {
                Some(reg) => lost.contains(reg),
                None => defs.clone().any(|def| def.vreg == vreg),
            };
            if moves {
                self.close(job, index, if reg.is_some() { overwritten } else { next });
                let other = self.held.iter().find(|entry| entry.1 == vreg).map(|entry| entry.0);
                let since = if other.is_some_and(|other| lost.contains(other)) { next } else { overwritten };
                self.bindings[index] = Binding { reg: other, since, ..self.bindings[index] };
            }
        }
    }

    fn spill(&mut self, job: &Job<'_>, slot: Slot, stored: VReg, next: u32) {
        self.spilled.retain(|entry| entry.0 != slot);
        self.spilled.truncate(MAX_BINDINGS);
        self.spilled.push((slot, stored));
        for index in 0..self.bindings.len() {
            let binding = self.bindings[index];
            if (binding.vreg == stored) != (binding.slot == slot) {
                if binding.reg.is_none() {
                    self.close(job, index, next);
                }
                self.bindings[index].slot = if binding.vreg == stored { slot } else { Slot::NONE };
            }
        }
    }

    /// Notes where a binding has been up to `end`.
    fn close(&mut self, job: &Job<'_>, index: usize, end: u32) {
        let binding = &mut self.bindings[index];
        let (start, assignment) =
            (std::mem::replace(&mut binding.since, end), &self.records.assignments[binding.assignment as usize]);
        let framed = job.wrap.is_framed(self.block);
        let home = match (assignment.source, binding.reg) {
            _ if start >= end => None,
            (Source::Number(number), _) => Some(Home::Number(number)),
            (Source::Slot(slot), _) => job.slot_address(slot, framed).map(|(base, offset)| Home::Sum(base, offset)),
            (_, Some(reg)) => Some(Home::Register(dwarf_register(reg))),
            _ if binding.slot.is_none() || assignment.is_single_float => None,
            _ => job.slot_address(binding.slot, framed).map(|(base, offset)| Home::Memory(base, offset)),
        };
        let (variable, expression) = (assignment.variable, assignment.expression);
        self.stretches.extend(home.map(|home| Residence { variable, expression, start, end, home }));
    }
}

/// Keeps the bindings that `theirs` has too, and of their places those that agree.
fn intersect(ours: &mut Vec<Binding>, theirs: &[Binding], records: &Records) {
    let assignment = |binding: &Binding| &records.assignments[binding.assignment as usize];
    ours.retain_mut(|binding| {
        let same =
            theirs.binary_search_by_key(&binding.assignment, |other| other.assignment).ok().map(|at| &theirs[at]);
        let Some(other) = same.or_else(|| theirs.iter().find(|other| assignment(other).equals(assignment(binding))))
        else {
            return false;
        };
        binding.reg = binding.reg.filter(|_| binding.reg == other.reg);
        binding.slot = if binding.slot == other.slot { binding.slot } else { Slot::NONE };
        true
    });
}
