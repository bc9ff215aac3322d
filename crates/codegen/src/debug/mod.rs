//! Where the source's lines and variables are in the finished code. Nothing here changes the code.
//!
//! Each instruction is given the location of the IR that it came from. `records` then turns the IR's debug records into
//! assignments of `formulas` to variables, `follow` finds the homes of their values from word to word of each block,
//! and those stretches become offsets wherever layout has put the block.

mod follow;
mod formulas;
mod records;

use crate::allocate::Allocator;
use crate::emit::body::Body;
use crate::frame::{Frame, ShrinkWrap};
use crate::layout::Placed;
use crate::mir::{self, Block, Slot};
use brisel_ir::analysis::{Cfg, ControlFlow};
use brisel_ir::metadata::MdId;
use brisel_ir::{Entity, Function, Module, Value};
use brisel_isa::Reg;
use brisel_object::DwarfRegister;
use brisel_object::dwarf::{Description, Home, SourceMap};
use follow::Follower;
use records::Records;

/// What the passes before emission know about variables.
#[derive(Clone, Copy)]
pub struct Provenance<'a> {
    pub flow: &'a ControlFlow,
    pub allocator: &'a Allocator,
}

/// The function, once it has been assembled.
pub(crate) struct Job<'a> {
    pub module: &'a Module,
    pub source: &'a Function,
    pub function: &'a mir::Function,
    pub provenance: Provenance<'a>,
    pub frame: &'a Frame,
    pub wrap: &'a ShrinkWrap,
    pub body: &'a Body,
    pub placed: &'a [Placed],
    /// The offset of each placed word, and of the branches after a piece, with the IR instruction that it came from.
    pub origins: &'a [(u32, Value)],
    /// For each placed piece, its first entry in `origins` and the offset of its end.
    pub extents: &'a [(usize, u32)],
    pub size: u32,
}

/// A piece in the finished code.
struct Placement<'a> {
    piece: Block,
    first_word: u32,
    origins: &'a [(u32, Value)],
    end: u32,
}

impl Placement<'_> {
    /// Layout may have taken the piece's first or last words away.
    #[inline]
    fn offset_of(&self, word: u32) -> u32 {
        self.origins.get(word.saturating_sub(self.first_word) as usize).map_or(self.end, |origin| origin.0)
    }
}

fn dwarf_register(reg: Reg) -> DwarfRegister {
    match reg.number() {
        number if reg.is_fpr() => DwarfRegister::fpr(number),
        number if reg.is_vr() => DwarfRegister::vr(number),
        number => DwarfRegister::gpr(number),
    }
}

impl Job<'_> {
    fn slot_address(&self, slot: Slot, framed: bool) -> Option<(DwarfRegister, i32)> {
        let place =
            self.frame.holds(self.function, slot, framed).then(|| self.frame.place(self.function, slot, framed))?;
        Some((dwarf_register(place.0), place.1.try_into().ok()?))
    }

    fn placements(&self) -> impl Iterator<Item = Placement<'_>> {
        self.placed.iter().zip(self.extents).enumerate().map(|(index, (placed, &(first, end)))| {
            let next = self.extents.get(index + 1).map_or(self.origins.len(), |extent| extent.0);
            let first_word = self.body.pieces[placed.piece].words.start;
            Placement { piece: placed.piece, first_word, origins: &self.origins[first..next], end }
        })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tracker {
    map: SourceMap,
    cfg: Cfg,
    /// For each scope, the last block that has code of it, by position in `cfg`.
    scope_ends: Vec<u32>,
    records: Records,
    follower: Follower,
}

impl Tracker {
    pub fn run(&mut self, job: &Job<'_>) -> Option<Box<Description>> {
        let function = job.function;
        self.map.start(job.module, job.source, job.size)?;
        self.cfg.compute(function.blocks.len(), |block| function.edges_of(block).iter().map(|edge| edge.to));
        self.locate_code(job);
        if !job.source.records().is_empty() {
            self.records.read(job, &mut self.map, &self.scope_ends);
            if !self.records.assignments.is_empty() {
                self.follower.run(job, &self.cfg, &self.records);
                job.placements().for_each(|placement| self.settle(job, &placement));
            }
        }
        Some(self.map.finish(job.module, job.source))
    }

    fn locate_code(&mut self, job: &Job<'_>) {
        let view = job.source.metadata_view(job.module);
        let location_of = |origin: Value| job.source.location(origin.get()?).get();
        self.scope_ends.clear();
        for Placement { piece, origins, .. } in job.placements() {
            let position = if piece.index() < job.function.blocks.len() { self.cfg.position(piece) } else { 0 };
            // The moves that start a block are part of what follows them, but the prologue is not.
            let mut start = origins.first().filter(|_| piece != Block::ENTRY).map(|origin| origin.0);
            let mut latest = MdId::NONE;
            for &(offset, origin) in origins {
                let Some(location) = location_of(origin).filter(|&location| location != latest) else { continue };
                latest = location;
                let scope = self.map.locate(view, start.take().unwrap_or(offset), location) as usize;
                if self.scope_ends.len() <= scope {
                    self.scope_ends.resize(scope + 1, 0);
                }
                self.scope_ends[scope] = self.scope_ends[scope].max(position);
            }
        }
        self.scope_ends.resize(self.map.parents().len(), 0);
        for (scope, parent) in self.map.parents().enumerate().rev() {
            self.scope_ends[parent as usize] = self.scope_ends[parent as usize].max(self.scope_ends[scope]);
        }
        self.scope_ends[0] = u32::MAX;
    }

    fn settle(&mut self, job: &Job<'_>, placement: &Placement<'_>) {
        // The prologue leaves arguments where they arrived.
        let is_entry = placement.piece == Block::ENTRY;
        let arrival = is_entry.then(|| job.body.first_words[job.function.blocks[Block::ENTRY].insts.start as usize]);
        let (stretches, labels) = self.follower.findings(placement.piece);
        for stretch in stretches {
            let arrives = Some(stretch.start) == arrival && matches!(stretch.home, Home::Register(_) | Home::Nowhere);
            let start = if arrives { 0 } else { placement.offset_of(stretch.start) };
            self.map.locations.settle(stretch.term, start..placement.offset_of(stretch.end), stretch.home);
        }
        labels.iter().for_each(|&(label, word)| self.map.place_label(label, placement.offset_of(word)));
    }
}
