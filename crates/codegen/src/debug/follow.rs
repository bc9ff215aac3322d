//! Follows variables through the allocated code.
//!
//! One walk over the blocks, in reverse postorder, keeps a list of *bindings*: the terms of the assignments that hold,
//! each with the register or slot that has its value. A join keeps what all its predecessors agree on, a loop header
//! drops what the loop assigns, and the allocator says where live values are at the start of a block.
//!
//! Scheduling leaves instructions out of the order of the records. So that each sees the variables as its own source
//! line does, a binding that was displaced is kept for a while, and shows only at instructions that came before that.

use super::formulas::Source;
use super::records::Records;
use super::{Job, dwarf_register};
use crate::mir::{Block, Class, Inst, Link, Opcode, Slot, Span, VReg};
use brisel_ir::analysis::Cfg;
use brisel_ir::{Entity, EntityVec, Op};
use brisel_isa::{Reg, RegSet};
use brisel_object::dwarf::Home;

/// No more values than this are followed at once, which bounds the work for each instruction.
const MAX_BINDINGS: usize = 256;
/// For how many more assignments a displaced binding is kept.
const GRACE: u32 = 32;
/// As a word: the end of the block, with its branches. As an assignment: none yet.
const END: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Place {
    /// The term is not a value that the allocator moves.
    Fixed,
    Register(Reg),
    Slot(Slot),
    /// The value is lost, or still to be computed.
    Missing,
}

#[derive(Clone, Copy, Debug)]
struct Binding {
    variable: u32,
    term: u32,
    /// The assignment that made it, and the one that displaced it. A block numbers its own from 1.
    made: u32,
    displaced: u32,
    vreg: VReg,
    place: Place,
    /// The word from which it has been there.
    since: u32,
}

/// The words over which a term has a home.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub term: u32,
    pub start: u32,
    pub end: u32,
    pub home: Home,
}

#[derive(Clone, Copy, Debug)]
struct Outcome {
    /// The bindings at the block's end.
    saved: Span,
    stretches: Span,
    labels: Span,
}

#[derive(Debug, Default)]
pub(super) struct Follower {
    bindings: Vec<Binding>,
    outcomes: EntityVec<Block, Option<Outcome>>,
    saved: Vec<Binding>,
    stretches: Vec<Stretch>,
    /// Each with its word.
    labels: Vec<(u32, u32)>,
    /// For each term, the latest edge into a join that brought it, and its place there.
    arrivals: Vec<(u32, Place)>,
    /// For each slot, the latest block that wrote or read it, and the value.
    in_slots: EntityVec<Slot, (Block, VReg)>,
    /// For each value, the latest block at whose start it was not in its slot.
    unsaved_in: EntityVec<VReg, Block>,
}

struct Walk<'a> {
    job: &'a Job<'a>,
    records: &'a Records,
    cfg: &'a Cfg,
    s: &'a mut Follower,
    block: Block,
    framed: bool,
    /// The values of the registers in `known`.
    in_registers: [VReg; u128::BITS as usize],
    known: RegSet,
    /// At least the registers that bindings are in, and whether any may be waiting for its value.
    watched: RegSet,
    is_waiting: bool,
    /// The block's assignments that have been made.
    made: Span,
    /// The number of the first assignment after the instruction at hand.
    cursor: u32,
    edges: u32,
}

impl Follower {
    pub fn run(&mut self, job: &Job<'_>, cfg: &Cfg, records: &Records) {
        let function = job.function;
        self.outcomes.reset(function.blocks.len(), None);
        self.in_slots.reset(function.slots.len(), (Block::NONE, VReg::NONE));
        self.unsaved_in.reset(function.vregs.len(), Block::NONE);
        self.saved.clear();
        self.stretches.clear();
        self.labels.clear();
        self.arrivals.clear();
        self.arrivals.resize(records.sources.len(), (0, Place::Missing));
        let (block, framed, known, watched, is_waiting, made, cursor, edges) = Default::default();
        let (s, in_registers) = (self, [VReg::NONE; _]);
        let mut walk =
            Walk { job, records, cfg, s, block, framed, in_registers, known, watched, is_waiting, made, cursor, edges };
        cfg.order().iter().for_each(|&block| walk.visit(block));
    }

    /// The stretches of a piece, ascending for each term, and its labels. Only the pieces that are blocks have any.
    pub fn findings(&self, piece: Block) -> (&[Stretch], &[(u32, u32)]) {
        match self.outcomes.get(piece.index()) {
            Some(Some(outcome)) => (&self.stretches[outcome.stretches.range()], &self.labels[outcome.labels.range()]),
            _ => (&[], &[]),
        }
    }
}

impl Binding {
    #[inline]
    fn shows_at(&self, cursor: u32) -> bool {
        (self.made < cursor) & (cursor <= self.displaced)
    }
}

impl Walk<'_> {
    fn visit(&mut self, block: Block) {
        let (job, records) = (self.job, self.records);
        let (range, first_words) = (job.function.blocks[block].insts.range(), &job.body.first_words);
        let firsts = (self.s.saved.len(), self.s.stretches.len(), self.s.labels.len());
        let own = records.of_block(block);
        self.enter(block, first_words[range.start]);
        (self.made, self.cursor) = (Span { end: own.start, ..own }, 1);
        if own.start != own.end {
            let first = job.source.instructions(block).find(|&value| job.source[value].op != Op::Phi);
            self.seek(first.and_then(|first| records.cursor(job, block, first)), first_words[range.start]);
        }
        for index in range.clone() {
            let (inst, word, is_last) = (&job.function.insts[index], first_words[index], index + 1 == range.end);
            if own.start != own.end {
                self.seek(if is_last { Some(own.end) } else { records.cursor(job, block, inst.origin) }, word);
            }
            self.step(inst, word, if is_last { END } else { first_words[index + 1] });
        }
        for index in 0..self.s.bindings.len() {
            self.close(index, END);
        }
        let s = &mut *self.s;
        s.saved.extend(s.bindings.drain(..).filter(|it| it.displaced == END));
        s.outcomes[block] = Some(Outcome {
            saved: Span::new(firsts.0, s.saved.len()),
            stretches: Span::new(firsts.1, s.stretches.len()),
            labels: Span::new(firsts.2, s.labels.len()),
        });
    }

    /// Whether every edge to the block that is still to be walked comes from a loop that it heads.
    fn is_header(&self, block: Block) -> bool {
        let flow = self.job.provenance.flow;
        block.index() < flow.cfg.block_count() && flow.loops.is_header(block) && {
            let mut sources = flow.cfg.predecessors(block).iter();
            let is_earlier = |from| flow.cfg.position(from) < flow.cfg.position(block);
            sources.all(|&from| is_earlier(from) || flow.loops.contains(flow.loops.of(block), from))
        }
    }

    fn enter(&mut self, block: Block, word: u32) {
        let (job, records, predecessors) = (self.job, self.records, self.cfg.predecessors(block));
        let (previous, position) = (std::mem::replace(&mut self.block, block), self.cfg.position(block));
        self.framed = job.wrap.is_framed(block);
        let (mut is_first, mut repeats, mut is_disturbed) = (true, false, false);
        for &from in predecessors {
            is_disturbed |= job.wrap.is_framed(from) != self.framed;
            match self.s.outcomes[from] {
                None => repeats = true,
                Some(outcome) if std::mem::take(&mut is_first) => {
                    let in_scope = |binding: &&Binding| position <= records.variables[binding.variable as usize].end;
                    let theirs = self.s.saved[outcome.saved.range()].iter().filter(in_scope);
                    self.s.bindings.extend(theirs.map(|&binding| Binding { made: 0, since: word, ..binding }));
                }
                Some(outcome) => self.intersect(outcome.saved),
            }
        }
        if repeats {
            let (is_header, flow) = (self.is_header(block), job.provenance.flow);
            self.s.bindings.retain(|binding| is_header && !records.is_assigned_in_loop(flow, binding.variable, block));
        }
        let only = if let [only] = *predecessors { only } else { Block::NONE };
        if only != previous || is_disturbed {
            self.known = RegSet::EMPTY;
        }
        (self.watched, self.is_waiting) = (RegSet::EMPTY, false);
        let mut is_any_missing = false;
        for binding in &mut self.s.bindings {
            match binding.place {
                Place::Fixed => {}
                _ if repeats || is_disturbed => (binding.place, is_any_missing) = (Place::Missing, true),
                Place::Register(reg) => {
                    self.in_registers[usize::from(reg.0)] = binding.vreg;
                    self.watched.insert(reg);
                }
                Place::Slot(slot) => self.s.in_slots[slot] = (block, binding.vreg),
                Place::Missing => is_any_missing = true,
            }
        }
        self.known = self.known.union(self.watched);
        self.ask_allocator(only);
        if is_any_missing {
            self.rehouse(word, word, RegSet::EMPTY, |binding| binding.place == Place::Missing);
            self.s.bindings.retain(|binding| binding.place != Place::Missing);
        }
    }

    /// Keeps the bindings that a predecessor has too, and of their places those that agree.
    fn intersect(&mut self, theirs: Span) {
        let Follower { bindings, saved, arrivals, .. } = &mut *self.s;
        if bindings.is_empty() {
            return;
        }
        self.edges += 1;
        saved[theirs.range()].iter().for_each(|other| arrivals[other.term as usize] = (self.edges, other.place));
        bindings.retain_mut(|binding| {
            let (edge, place) = arrivals[binding.term as usize];
            binding.place = if binding.place == place { place } else { Place::Missing };
            edge == self.edges
        });
    }

    fn ask_allocator(&mut self, only: Block) {
        let (job, block) = (self.job, self.block);
        let allocator = job.provenance.allocator;
        let hold = |this: &mut Self, reg, vreg| {
            this.hold(if this.framed { reg } else { job.wrap.stand_ins.renamed(reg) }, vreg);
        };
        for (reg, vreg, is_unsaved) in allocator.held_at_start(block, only) {
            hold(self, reg, vreg);
            if is_unsaved {
                self.s.unsaved_in[vreg] = block;
            }
        }
        for (reg, vreg) in allocator.parameters(block) {
            self.s.unsaved_in[vreg] = block;
            match (reg, allocator.slot_of(vreg)) {
                (Some(reg), _) => hold(self, reg, vreg),
                (None, Some(slot)) => self.s.in_slots[slot] = (block, vreg),
                (None, None) => {}
            }
        }
    }

    #[inline]
    fn hold(&mut self, reg: Reg, vreg: VReg) {
        self.in_registers[usize::from(reg.0)] = vreg;
        self.known.insert(reg);
    }

    /// A place for a binding of `vreg`.
    fn find(&mut self, vreg: VReg) -> Place {
        // The higher registers are the ones that calls keep.
        let mut known = self.known.0;
        while let Some(number) = known.checked_ilog2() {
            if self.in_registers[number as usize] == vreg {
                self.watched.insert(Reg(number as u8));
                return Place::Register(Reg(number as u8));
            }
            known ^= 1 << number;
        }
        let allocator = self.job.provenance.allocator;
        let is_there = |&slot: &Slot| match self.s.in_slots[slot] {
            (block, content) if block == self.block => content == vreg,
            _ if self.s.unsaved_in[vreg] == self.block || self.job.function.recipe(vreg).is_some() => false,
            _ => allocator.is_live_in(vreg, self.block),
        };
        allocator.slot_of(vreg).filter(is_there).map_or(Place::Missing, Place::Slot)
    }

    /// Makes the variables from `word` on what they are after so many assignments.
    #[inline]
    fn seek(&mut self, assignments: Option<u32>, word: u32) {
        let Some(assignments) = assignments else { return };
        let (old, new) = (self.cursor, assignments - self.made.start + 1);
        if old == new {
            return;
        }
        let latest = self.made.end - self.made.start + 1;
        if old < latest || new < latest {
            let reached = new.min(latest);
            for index in 0..self.s.bindings.len() {
                if self.s.bindings[index].shows_at(old) != self.s.bindings[index].shows_at(reached) {
                    self.close(index, word);
                }
            }
            self.cursor = reached;
        }
        while self.made.end < assignments {
            self.assign(word);
            (self.made.end, self.cursor) = (self.made.end + 1, self.cursor + 1);
        }
    }

    /// Makes the next assignment.
    fn assign(&mut self, word: u32) {
        let (records, made) = (self.records, self.cursor);
        let new = records.assignments[self.made.end as usize];
        let Some(bits) = new.bits else { return self.s.labels.push((new.variable, word)) };
        let variable = records.variables[new.variable as usize];
        if variable.is_fixed || variable.end < self.cfg.position(self.block) {
            return;
        }
        for index in 0..self.s.bindings.len() {
            let binding = &self.s.bindings[index];
            if binding.variable == new.variable && binding.displaced == END {
                let other = records.bits[binding.term as usize];
                if other.0 < bits.1 && bits.0 < other.1 {
                    self.close(index, word);
                    self.s.bindings[index].displaced = made;
                }
            }
        }
        if made.is_multiple_of(GRACE) {
            self.s.bindings.retain(|binding| binding.displaced > made - GRACE);
        }
        for term in (new.terms.start..new.terms.end).take(MAX_BINDINGS.saturating_sub(self.s.bindings.len())) {
            let (vreg, place) = match records.sources[term as usize] {
                Source::Register(vreg) | Source::Single(vreg) => (vreg, self.find(vreg)),
                Source::Nothing | Source::Slot(_) => (VReg::NONE, Place::Fixed),
            };
            self.is_waiting |= place == Place::Missing;
            let variable = new.variable;
            self.s.bindings.push(Binding { variable, term, made, displaced: END, vreg, place, since: word });
        }
    }

    /// Follows one instruction, which takes the words from `word` up to `next`.
    #[inline]
    fn step(&mut self, inst: &Inst, word: u32, next: u32) {
        let operands = self.job.function.operands_of(inst);
        if let (Opcode::Spill | Opcode::Reload, Link::Slot(slot)) = (inst.opcode, inst.link) {
            self.s.in_slots[slot] = (self.block, operands[0].vreg);
            if inst.opcode == Opcode::Spill {
                return self.rehouse(next, next, RegSet::EMPTY, |it| {
                    it.place == Place::Slot(slot) && it.vreg != operands[0].vreg
                });
            }
        }
        let mut lost =
            if inst.opcode == Opcode::TailCall { RegSet(u128::MAX) } else { self.job.function.clobbers(inst) };
        self.known = self.known.minus(lost);
        for def in operands.iter().filter(|operand| operand.is_def()) {
            self.hold(def.reg, def.vreg);
            lost.insert(def.reg);
        }
        if !lost.intersect(self.watched).is_empty() {
            // A debugger that looks at a caller's frame asks about the call itself.
            let overwritten = if matches!(inst.link, Link::Call(_)) { word } else { next.min(word + 1) };
            self.watched = self.watched.minus(lost);
            self.rehouse(overwritten, next, lost, |it| matches!(it.place, Place::Register(reg) if lost.contains(reg)));
        }
        if self.is_waiting {
            for def in operands.iter().filter(|operand| operand.is_def()) {
                self.rehouse(next, next, RegSet::EMPTY, |it| it.vreg == def.vreg && it.place == Place::Missing);
            }
        }
    }

    /// Ends the stretches of some bindings at `end`, and finds where their values are: from `next` on, if that is in a
    /// register that is being written.
    #[inline]
    fn rehouse(&mut self, end: u32, next: u32, written: RegSet, is_affected: impl Fn(&Binding) -> bool) {
        for index in 0..self.s.bindings.len() {
            if is_affected(&self.s.bindings[index]) {
                self.close(index, end);
                let place = self.find(self.s.bindings[index].vreg);
                let is_new = matches!(place, Place::Register(reg) if written.contains(reg));
                let binding = &mut self.s.bindings[index];
                (binding.place, binding.since) = (place, if is_new { next } else { end });
            }
        }
    }

    /// Notes where a binding has been up to `end`.
    #[inline]
    fn close(&mut self, index: usize, end: u32) {
        let binding = &mut self.s.bindings[index];
        let (start, term) = (std::mem::replace(&mut binding.since, end), binding.term);
        if start >= end || !binding.shows_at(self.cursor) {
            return;
        }
        let address = |slot| self.job.slot_address(slot, self.framed);
        let home = match binding.place {
            // DWARF numbers only the scalar half of these registers.
            Place::Register(reg) if reg.is_fpr() && self.job.function.vregs[binding.vreg].class == Class::Vector => {
                None
            }
            Place::Register(reg) => Some(Home::Register(dwarf_register(reg))),
            Place::Missing => None,
            place => match (self.records.sources[term as usize], place) {
                (Source::Single(_), _) => None,
                (_, Place::Slot(slot)) => address(slot).map(|(base, offset)| Home::Memory(base, offset)),
                (Source::Slot(slot), _) => address(slot).map(|(base, offset)| Home::Sum(base, offset)),
                _ => Some(Home::Nowhere),
            },
        };
        if let Some(home) = home {
            self.s.stretches.push(Stretch { term, start, end, home });
        }
    }
}
