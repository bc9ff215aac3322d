//! Natural loops and their nesting. A cycle with several entries is not a loop here.
//!
//! Headers are visited innermost first, and each loop is gathered by walking back from its latches, stepping over the
//! loops already found. Loops are numbered in that order, so a loop's number is lower than its parent's.

use super::{Cfg, Dominators};
use crate::{Block, EntityVec, entity};

entity! {
    /// A natural loop.
    pub struct Loop = "loop"
}

#[derive(Clone, Copy, Debug, Default)]
struct LoopData {
    header: Block,
    parent: Loop,
    /// Leads to the outermost loop found so far.
    shortcut: Loop,
    depth: u32,
    /// Its blocks, those of inner loops included, are this range of `members`.
    start: u32,
    len: u32,
    /// Where the next of its own blocks or inner loops goes.
    cursor: u32,
    has_inner: bool,
}

#[derive(Debug, Default)]
pub struct Loops {
    loops: EntityVec<Loop, LoopData>,
    innermost: EntityVec<Block, Loop>,
    members: Vec<Block>,
    positions: EntityVec<Block, u32>,
    stack: Vec<Block>,
}

impl Loops {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.loops.clear();
        self.innermost.reset(cfg.block_count(), Loop::NONE);
        for &header in cfg.order().iter().rev() {
            self.stack.extend(cfg.predecessors(header).iter().filter(|&&latch| dominators.dominates(header, latch)));
            if !self.stack.is_empty() {
                self.gather(cfg, header);
            }
        }
        self.arrange(cfg);
    }

    fn gather(&mut self, cfg: &Cfg, header: Block) {
        let new = self.loops.add(LoopData { header, len: 1, ..LoopData::default() });
        self.innermost[header] = new;
        while let Some(mut block) = self.stack.pop() {
            if let Some(inner) = self.innermost[block].get() {
                let outermost = self.outermost(inner);
                if outermost == new {
                    continue;
                }
                (self.loops[outermost].parent, self.loops[outermost].shortcut) = (new, new);
                self.loops[new].len += self.loops[outermost].len;
                self.loops[new].has_inner = true;
                block = self.loops[outermost].header;
            } else {
                self.innermost[block] = new;
                self.loops[new].len += 1;
            }
            self.stack.extend(cfg.predecessors(block));
        }
    }

    fn outermost(&mut self, mut inner: Loop) -> Loop {
        while let Some(outer) = self.loops[inner].shortcut.get() {
            if let Some(further) = self.loops[outer].shortcut.get() {
                self.loops[inner].shortcut = further;
            }
            inner = outer;
        }
        inner
    }

    fn arrange(&mut self, cfg: &Cfg) {
        self.members.clear();
        self.members.resize(cfg.order().len(), Block::NONE);
        self.positions.reset(cfg.block_count(), u32::MAX);
        let mut top_cursor = 0;
        let mut claim = |loops: &mut EntityVec<Loop, LoopData>, owner: Loop, len: u32| {
            let cursor = if owner.is_none() { &mut top_cursor } else { &mut loops[owner].cursor };
            std::mem::replace(cursor, *cursor + len)
        };
        for &block in cfg.order() {
            let owner = self.innermost[block];
            if self.is_header(block) {
                let LoopData { parent, len, .. } = self.loops[owner];
                let (start, depth) = (claim(&mut self.loops, parent, len), self.depth(parent) + 1);
                self.loops[owner] = LoopData { start, cursor: start, depth, ..self.loops[owner] };
            }
            self.positions[block] = claim(&mut self.loops, owner, 1);
            self.members[self.positions[block] as usize] = block;
        }
    }

    /// Every loop, inner ones before those round them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// The innermost loop that holds `block`, or `NONE`.
    #[inline]
    pub fn of(&self, block: Block) -> Loop {
        self.innermost[block]
    }

    #[inline]
    pub fn header(&self, id: Loop) -> Block {
        self.loops[id].header
    }

    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.of(block).get().is_some_and(|id| self.header(id) == block)
    }

    #[inline]
    pub fn parent(&self, id: Loop) -> Loop {
        self.loops[id].parent
    }

    /// 1 for an outermost loop and 0 for `NONE`.
    #[inline]
    pub fn depth(&self, id: Loop) -> u32 {
        id.get().map_or(0, |id| self.loops[id].depth)
    }

    pub fn is_innermost(&self, id: Loop) -> bool {
        !self.loops[id].has_inner
    }

    /// Whether `block` is in the loop or an inner one. `NONE` stands for the whole function.
    #[inline]
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        id.is_none() || self.positions[block].wrapping_sub(self.loops[id].start) < self.loops[id].len
    }

    /// The blocks of a loop (of the whole function, for `NONE`), header first, in an order where each inner loop is
    /// contiguous and, in a reducible graph, only back edges lead backwards.
    #[inline]
    pub fn blocks(&self, id: Loop) -> &[Block] {
        id.get()
            .map_or(&self.members, |id| &self.members[self.loops[id].start as usize..][..self.loops[id].len as usize])
    }

    /// The index of a reachable block in `blocks(Loop::NONE)`.
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block]
    }
}
