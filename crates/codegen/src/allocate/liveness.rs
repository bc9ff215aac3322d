//! Where each value is live and where it is used, along one order of the blocks in which loops are contiguous.
//!
//! Each block's head and each instruction takes two positions: uses are read at the even one, and defs written at the
//! odd one. Values that leave their block are numbered in order of definition, so those that can be live into a block
//! are a prefix of the numbers, and its set is a row of that many bits. Where the rows would be out of proportion to
//! the function, each value gets one segment instead, a *hull* that covers everywhere it may be live.

use super::internal;
use crate::mir::{Access, Block, Constraint, Function, Opcode, Operand, Span, VReg};
use brisel_ir::analysis::{Cfg, Dominators, Loop, Loops};
use brisel_ir::{EntityVec, Result};
use brisel_isa::Reg;

pub const NEVER: u32 = u32::MAX;
/// How many words of rows each position may cost before hulls are used. A quarter of a word stands for a set bit.
const BUDGET_PER_POSITION: usize = 24;
const MAX_IRREDUCIBLE_PASSES: usize = 24;
/// Added to each frequency, so that code size counts for something in blocks that hardly run.
const SIZE_WEIGHT: f32 = 0.06;
/// The share of a reload that a use costs when another follows closely.
const SHARED_USE: f32 = 0.25;

/// Positions from `start` up to, and without, `end`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub position: u32,
    /// The same value's next use. Entry 0 ends every chain, and is at `NEVER`.
    pub next: u32,
    pub frequency: f32,
}

/// What a value, or a web of them, asks of a register.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    /// The loads and stores that it would run if it lived in memory.
    pub uses: f32,
    pub defs: f32,
    /// How often it is an operand in a fixed register.
    pub fixed: f32,
    /// The fixed register that leads a weighted majority vote, and its lead.
    pub hint: Reg,
    pub lead: f32,
    pub needs_fpr: bool,
    pub needs_vr: bool,
}

impl Demand {
    fn vote(&mut self, reg: Reg, weight: f32) {
        if reg == self.hint {
            self.lead += weight;
        } else if weight >= self.lead {
            (self.hint, self.lead) = (reg, weight - self.lead / 2.0);
        } else {
            self.lead -= weight / 2.0;
        }
    }

    #[inline]
    fn note(&mut self, operand: &Operand, frequency: f32) {
        match operand.constraint {
            Constraint::Any => {}
            Constraint::Fixed => {
                self.fixed += frequency;
                self.vote(operand.reg, frequency);
            }
            Constraint::Fpr => self.needs_fpr = true,
            Constraint::Vr => self.needs_vr = true,
        }
    }

    pub fn absorb(&mut self, other: &Demand) {
        self.uses += other.uses;
        self.defs += other.defs;
        self.fixed += other.fixed;
        self.needs_fpr |= other.needs_fpr;
        self.needs_vr |= other.needs_vr;
        if other.hint != Reg::R0 {
            self.vote(other.hint, other.lead);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ValueInfo {
    /// The block that defines it; `NONE` for a floating value.
    pub block: Block,
    /// Its bit in the rows, or `NEVER` if it stays in its block.
    number: u32,
    /// In `segments`, ascending. The walk drops those that it has passed.
    pub segments: Span,
    /// In `uses`. The walk advances it.
    next_use: u32,
    /// During the backward scan, the end of the segment whose start is yet to be found, or 0.
    open_end: u32,
    used: bool,
    pub demand: Demand,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockInfo {
    pub extent: Segment,
    pub frequency: f32,
    pub has_call: bool,
    /// How many numbered values are defined before it.
    earlier_values: u32,
    row: usize,
}

impl BlockInfo {
    fn row(&self) -> std::ops::Range<usize> {
        self.row..self.row + self.earlier_values.div_ceil(64) as usize
    }
}

/// Two values that would like one register, and how often a move would run otherwise.
#[derive(Clone, Copy, Debug)]
pub struct Affinity {
    pub def: VReg,
    pub source: VReg,
    pub frequency: f32,
}

#[derive(Debug, Default)]
pub struct Liveness {
    pub cfg: Cfg,
    dominators: Dominators,
    pub loops: Loops,
    pub blocks: EntityVec<Block, BlockInfo>,
    pub values: EntityVec<VReg, ValueInfo>,
    pub segments: Vec<Segment>,
    pub affinities: Vec<Affinity>,
    /// The position of each snippet's defs, and the instruction's index.
    pub snippets: Vec<(u32, u32)>,
    /// Every value that is not floating, in order of definition.
    pub defined: Vec<VReg>,
    uses: Vec<Use>,
    /// For each pair of positions, the total frequency of the calls before it.
    calls_before: Vec<f64>,
    numbered: Vec<VReg>,
    exposed: Vec<(Block, VReg)>,
    rows: Vec<u64>,
    exact: bool,
    /// Treats every function as a large one.
    pub hulls_only: bool,
    live_out: Vec<u64>,
    found: Vec<(VReg, Segment)>,
    cycles: Vec<Segment>,
}

fn bits(index: usize, mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| index * 64 + word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

impl Liveness {
    pub fn compute(&mut self, func: &Function) -> Result<()> {
        self.cfg.compute(func.blocks.len(), |block| func.edges_of(block).iter().map(|edge| edge.to));
        self.dominators.compute(&self.cfg);
        self.loops.compute(&self.cfg, &self.dominators);
        self.number(func)?;
        self.exact = self.solve_rows();
        self.scan(func);
        self.sort_segments();
        Ok(())
    }

    pub fn order(&self) -> &[Block] {
        self.loops.blocks(Loop::NONE)
    }

    pub fn position_count(&self) -> usize {
        2 * (self.calls_before.len() - 1)
    }

    fn number(&mut self, func: &Function) -> Result<()> {
        let (segments, demand) = Default::default();
        let unseen =
            ValueInfo { block: Block::NONE, number: NEVER, segments, next_use: 0, open_end: 0, used: false, demand };
        self.values.reset(func.vregs.len(), unseen);
        self.blocks.reset(func.blocks.len(), BlockInfo::default());
        self.defined.clear();
        self.exposed.clear();
        self.calls_before.clear();
        let (mut calls, mut undefined) = (0.0, VReg::NONE);
        for &block in self.loops.blocks(Loop::NONE) {
            let info = &mut self.blocks[block];
            // The bound keeps sums of frequencies exact enough to subtract.
            info.frequency = func.blocks[block].frequency.min(1e9) + SIZE_WEIGHT;
            info.extent.start = 2 * self.calls_before.len() as u32;
            self.calls_before.push(calls);
            let mut visit = |vreg: VReg, is_def: bool| {
                let Some(value) = self.values.get_mut(vreg.0 as usize) else { return };
                if is_def {
                    value.block = block;
                    self.defined.push(vreg);
                } else if value.block.is_none() {
                    undefined = if func.vregs[vreg].floating { undefined } else { vreg };
                } else if value.block != block {
                    value.number = 0;
                    self.exposed.push((block, vreg));
                }
            };
            func.list(func.blocks[block].params).iter().for_each(|&param| visit(param, true));
            for inst in func.insts_of(block) {
                self.calls_before.push(calls);
                func.operands_of(inst).iter().for_each(|operand| visit(operand.vreg, operand.is_def()));
                if inst.opcode == Opcode::Call {
                    calls += f64::from(info.frequency);
                    info.has_call = true;
                }
            }
            for edge in func.edges_of(block) {
                func.list(edge.arguments).iter().for_each(|&argument| visit(argument, false));
            }
            info.extent.end = 2 * self.calls_before.len() as u32;
        }
        self.calls_before.push(calls);
        undefined.get().map_or(Ok(()), |vreg| Err(internal(format!("{vreg:?} is used before it is defined"))))
    }

    /// Finds the values that are live into each block, unless that would cost too much.
    fn solve_rows(&mut self) -> bool {
        self.numbered.clear();
        let (mut words, mut defined) = (0, self.defined.iter().peekable());
        for &block in self.loops.blocks(Loop::NONE) {
            (self.blocks[block].earlier_values, self.blocks[block].row) = (self.numbered.len() as u32, words);
            words = self.blocks[block].row().end;
            while let Some(&vreg) = defined.next_if(|&&vreg| self.values[vreg].block == block) {
                if self.values[vreg].number != NEVER {
                    self.values[vreg].number = self.numbered.len() as u32;
                    self.numbered.push(vreg);
                }
            }
        }
        if self.hulls_only || words > BUDGET_PER_POSITION * self.position_count() {
            return false;
        }
        self.rows.clear();
        self.rows.resize(words, 0);
        for &(block, vreg) in &self.exposed {
            let number = self.values[vreg].number as usize;
            self.rows[self.blocks[block].row + number / 64] |= 1 << (number % 64);
        }
        let mut irreducible = false;
        for index in (0..self.order().len()).rev() {
            let block = self.order()[index];
            for edge in 0..self.cfg.successors(block).len() {
                let successor = self.cfg.successors(block)[edge];
                if self.loops.position(successor) > index as u32 {
                    self.include(block, successor);
                } else {
                    irreducible |= !self.dominators.dominates(successor, block);
                }
            }
        }
        // What is live into a loop is live all through it.
        for index in 0..self.order().len() {
            let block = self.order()[index];
            let inner = self.loops.of(block);
            if let Some(around) = if self.loops.is_header(block) { self.loops.parent(inner) } else { inner }.get() {
                self.include(block, self.loops.header(around));
            }
        }
        (!irreducible || (0..MAX_IRREDUCIBLE_PASSES).any(|_| !self.propagate())) && self.segments_are_few()
    }

    fn propagate(&mut self) -> bool {
        let mut changed = false;
        for index in (0..self.order().len()).rev() {
            let block = self.order()[index];
            for edge in 0..self.cfg.successors(block).len() {
                changed |= self.include(block, self.cfg.successors(block)[edge]);
            }
        }
        changed
    }

    /// Makes live into `block` whatever is live into `other` and defined before `block`. Says whether that was news.
    #[inline]
    fn include(&mut self, block: Block, other: Block) -> bool {
        let (to, from) = (self.blocks[block], self.blocks[other]);
        let count = to.earlier_values.min(from.earlier_values) as usize;
        let mut added = 0;
        for word in 0..count.div_ceil(64) {
            let mask = if word == count / 64 { (1 << (count % 64)) - 1 } else { u64::MAX };
            let new = self.rows[from.row + word] & mask & !self.rows[to.row + word];
            self.rows[to.row + word] |= new;
            added |= new;
        }
        added != 0
    }

    fn segments_are_few(&self) -> bool {
        let budget = BUDGET_PER_POSITION * self.position_count();
        self.rows.len() * 64 <= 4 * budget
            || self.rows.iter().map(|word| word.count_ones() as usize).sum::<usize>() <= 4 * budget
    }

    /// Goes backwards through the function, and finds segments, uses and demands.
    fn scan(&mut self, func: &Function) {
        self.found.clear();
        self.affinities.clear();
        self.snippets.clear();
        self.cycles.clear();
        self.uses.clear();
        self.uses.push(Use { position: NEVER, next: 0, frequency: 0.0 });
        let mut following = Block::NONE;
        for index in (0..self.order().len()).rev() {
            let block = self.order()[index];
            if self.exact {
                self.cross_boundary(block, following);
            }
            self.scan_block(func, block);
            if !self.exact {
                self.note_cycles(block);
            }
            following = block;
        }
    }

    /// Ends the segments that are live into `following` but not out of `block`, and opens those that are the reverse.
    fn cross_boundary(&mut self, block: Block, following: Block) {
        let end = self.blocks[block].extent.end;
        let below = following.get().map_or(&[][..], |following| &self.rows[self.blocks[following].row()]);
        self.live_out.clear();
        self.live_out.resize(following.get().map_or(self.numbered.len().div_ceil(64), |_| below.len()), 0);
        for &successor in self.cfg.successors(block) {
            self.live_out.iter_mut().zip(&self.rows[self.blocks[successor].row()]).for_each(|(out, row)| *out |= row);
        }
        for (index, &out) in self.live_out.iter().enumerate() {
            for number in bits(index, out ^ below.get(index).unwrap_or(&0)) {
                let vreg = self.numbered[number];
                let open_end = &mut self.values[vreg].open_end;
                if *open_end == 0 {
                    *open_end = end;
                } else {
                    self.found.push((vreg, Segment { start: end, end: std::mem::take(open_end) }));
                }
            }
        }
    }

    /// Keeps the stretches that backward edges span, merged, from `block` on; the earliest is last.
    fn note_cycles(&mut self, block: Block) {
        let start = self.blocks[block].extent.start;
        let mut end = self.cfg.predecessors(block).iter().map(|&from| self.blocks[from].extent.end).max().unwrap_or(0);
        if end > start {
            while let Some(inner) = self.cycles.pop_if(|inner| inner.start < end) {
                end = end.max(inner.end);
            }
            self.cycles.push(Segment { start, end });
        }
    }

    fn scan_block(&mut self, func: &Function, block: Block) {
        let BlockInfo { extent, frequency, .. } = self.blocks[block];
        let mut position = extent.end - 2;
        for edge in func.edges_of(block) {
            let frequency = frequency * edge.probability;
            for (&source, &def) in func.list(edge.arguments).iter().zip(func.list(func.blocks[edge.to].params)) {
                if !source.is_none() {
                    // Most arguments share a web with their parameter, and then cost nothing.
                    self.add_use(source, position, extent.end, frequency * SHARED_USE);
                    self.affinities.push(Affinity { def, source, frequency });
                    // Only a value that is made for the edge would cost the parameter a store of its own.
                    if func.recipe(source).is_some() {
                        self.values[def].demand.defs += frequency;
                    }
                }
            }
        }
        let mut next_call = extent.end - 1;
        for index in func.blocks[block].insts.range().rev() {
            let inst = &func.insts[index];
            let operands = func.operands_of(inst);
            match inst.opcode {
                Opcode::Call => next_call = position,
                Opcode::Snippet => self.snippets.push((position + 1, index as u32)),
                Opcode::Copy if operands.iter().all(|operand| !operand.vreg.is_none()) => {
                    self.affinities.push(Affinity { def: operands[0].vreg, source: operands[1].vreg, frequency });
                }
                _ => {}
            }
            for operand in operands.iter().filter(|operand| !operand.vreg.is_none()) {
                let value = &mut self.values[operand.vreg];
                value.demand.note(operand, frequency);
                if operand.is_def() {
                    value.demand.defs += frequency;
                    self.close(operand.vreg, position + u32::from(operand.access == Access::Def), position + 2);
                    continue;
                }
                let shared = self.uses[value.next_use as usize].position <= next_call && next_call != position;
                let cost = if shared { frequency * SHARED_USE } else { frequency };
                value.demand.uses += cost;
                self.add_use(operand.vreg, position, position + 1, cost);
                if let Access::TiedTo(def) = operand.access
                    && let Some(def) = operands[def as usize].vreg.get()
                {
                    self.affinities.push(Affinity { def, source: operand.vreg, frequency });
                }
            }
            position -= 2;
        }
        func.list(func.blocks[block].params).iter().for_each(|&param| self.close(param, position, position + 2));
    }

    #[inline]
    fn add_use(&mut self, vreg: VReg, position: u32, end: u32, frequency: f32) {
        let value = &mut self.values[vreg];
        let next = std::mem::replace(&mut value.next_use, self.uses.len() as u32);
        self.uses.push(Use { position, next, frequency });
        value.used = true;
        if value.open_end == 0 {
            value.open_end = end;
        }
    }

    /// Records the segment that a definition starts.
    #[inline]
    fn close(&mut self, vreg: VReg, start: u32, least_end: u32) {
        let mut end = std::mem::take(&mut self.values[vreg].open_end).max(least_end);
        if let Some(cycle) = self.cycles.get(self.cycles.partition_point(|cycle| cycle.start >= end)) {
            end = end.max(cycle.end);
        }
        self.found.push((vreg, Segment { start, end }));
    }

    fn sort_segments(&mut self) {
        self.found.iter().for_each(|&(vreg, _)| self.values[vreg].segments.end += 1);
        let mut total = 0;
        for value in self.values.iter_mut() {
            total += value.segments.end;
            value.segments = Span { start: total, end: total };
        }
        self.segments.resize(total as usize, Segment::default());
        for &(vreg, segment) in &self.found {
            let start = &mut self.values[vreg].segments.start;
            *start -= 1;
            self.segments[*start as usize] = segment;
        }
    }

    #[inline]
    pub fn is_used(&self, vreg: VReg) -> bool {
        self.values[vreg].used
    }

    #[inline]
    pub fn leaves_block(&self, vreg: VReg) -> bool {
        self.values[vreg].number != NEVER
    }

    /// Whether `vreg`, which is not a parameter of `block`, may be needed from its start on.
    #[inline]
    pub fn is_live_in(&self, vreg: VReg, block: Block) -> bool {
        let (value, block) = (&self.values[vreg], &self.blocks[block]);
        value.number < block.earlier_values
            && if self.exact {
                self.rows[block.row + value.number as usize / 64] >> (value.number % 64) & 1 != 0
            } else {
                self.segments[value.segments.end as usize - 1].end > block.extent.start
            }
    }

    /// The values that are live into `block`; `None` where only hulls are known.
    pub fn live_in(&self, block: Block) -> Option<impl Iterator<Item = VReg>> {
        let row = self.exact.then(|| &self.rows[self.blocks[block].row()])?;
        Some(row.iter().enumerate().flat_map(|(index, &word)| bits(index, word)).map(|number| self.numbered[number]))
    }

    /// The end of the first segment that ends after `position`, or else of the last; 0 for a floating value.
    /// `position` must not decrease from call to call.
    #[inline]
    pub fn segment_end(&mut self, vreg: VReg, position: u32) -> u32 {
        let span = &mut self.values[vreg].segments;
        if span.start == span.end {
            return 0;
        }
        while self.segments[span.start as usize].end <= position && span.start + 1 < span.end {
            span.start += 1;
        }
        self.segments[span.start as usize].end
    }

    /// The first use at or after `position`, which must not decrease from call to call.
    #[inline]
    pub fn next_use(&mut self, vreg: VReg, position: u32) -> Use {
        let next = &mut self.values[vreg].next_use;
        while self.uses[*next as usize].position < position {
            *next = self.uses[*next as usize].next;
        }
        self.uses[*next as usize]
    }

    /// How often the first few uses in `stretch` run.
    pub fn use_frequency(&mut self, vreg: VReg, stretch: Segment) -> f32 {
        let first = self.next_use(vreg, stretch.start);
        let chain = std::iter::successors(Some(first), |one| Some(self.uses[one.next as usize]));
        chain.take(64).take_while(|one| one.position < stretch.end).map(|one| one.frequency).sum()
    }

    /// The position of the first call after `position` and before `end`, if it is near; or `NEVER`.
    pub fn next_call(&self, position: u32, end: u32) -> u32 {
        let is_call = |at: &u32| self.calls_before[*at as usize / 2 + 1] > self.calls_before[*at as usize / 2];
        (position + 2..end).step_by(2).take(16).find(is_call).unwrap_or(NEVER)
    }

    /// How often the calls run that something live in `segment` has to survive.
    #[inline]
    pub fn calls_in(&self, segment: Segment) -> f32 {
        let (first, end) = (segment.start.div_ceil(2) as usize, segment.end as usize / 2);
        (self.calls_before[end.max(first)] - self.calls_before[first]) as f32
    }
}
