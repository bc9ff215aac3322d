//! Keeps the prologue and the epilogue off paths that need no frame.
//!
//! The prologue opens the nearest block that dominates every user of the frame and lies on no cycle. The blocks that it
//! dominates have the frame, and each edge that leaves them takes it down. No path comes back, since it would pass the
//! prologue's block again.

use super::Frame;
use crate::mir::{Block, Function, Opcode};
use brisel_ir::EntityVec;
use brisel_ir::analysis::{Cfg, Dominators};

/// Beyond this share of the calls, skipping the prologue in the rest is not worth more epilogues.
const MAX_FRAMED_SHARE: f32 = 0.99;
const MAX_EXTRA_EPILOGUES: usize = 2;
const MAX_COPIED_INSTS: usize = 6;

#[derive(Debug, Default)]
pub(crate) struct ShrinkWrap {
    /// The block that starts with the prologue; `NONE` if there is none.
    pub start: Block,
    cfg: Cfg,
    dominators: Dominators,
    seen: EntityVec<Block, bool>,
    stack: Vec<Block>,
}

impl ShrinkWrap {
    pub fn place(&mut self, function: &Function, frame: &Frame, optimizes: bool) {
        self.start = if frame.is_empty() { Block::NONE } else { Block::ENTRY };
        let may_move = optimizes && !frame.is_empty() && frame.is_plain() && !function.frame.returns_twice;
        if !may_move || frame.users.first().is_none_or(|&user| user == Block::ENTRY) {
            return;
        }
        self.cfg.compute(function.blocks.len(), |block| function.edges_of(block).iter().map(|edge| edge.to));
        self.dominators.compute(&self.cfg);
        let users = frame.users.iter().copied().filter(|&user| self.cfg.is_reachable(user));
        let mut start = users.reduce(|a, b| self.dominators.common(a, b)).unwrap_or(Block::ENTRY);
        self.seen.reset(function.blocks.len(), false);
        while start != Block::ENTRY && self.is_on_cycle(start) {
            start = self.dominators.parent(start);
        }
        self.start = start;
        let frequency = |block| function.blocks[block].frequency;
        if frequency(start) > MAX_FRAMED_SHARE * frequency(Block::ENTRY)
            || self.extra_epilogues(function) > MAX_EXTRA_EPILOGUES
        {
            self.start = Block::ENTRY;
        }
    }

    /// Each block asked about dominates the one before, so what that one reached, it reaches too.
    fn is_on_cycle(&mut self, block: Block) -> bool {
        self.stack.push(block);
        while let Some(from) = self.stack.pop() {
            for &to in self.cfg.successors(from) {
                if !std::mem::replace(&mut self.seen[to], true) {
                    self.stack.push(to);
                }
            }
        }
        self.seen[block]
    }

    fn extra_epilogues(&self, function: &Function) -> usize {
        let needs_one = |&&block: &&Block| {
            !self.is_framed(block)
                && !Self::is_short_return(function, block)
                && self.cfg.predecessors(block).iter().any(|&from| self.is_framed(from))
        };
        self.cfg.order().iter().filter(needs_one).count()
    }

    /// Whether a block is better copied into the frame's part than given an epilogue on the way to it.
    pub fn is_short_return(function: &Function, block: Block) -> bool {
        let insts = function.insts_of(block);
        insts.len() <= MAX_COPIED_INSTS && insts.last().is_some_and(|inst| inst.opcode == Opcode::Return)
    }

    /// Whether the frame exists in this block, after any prologue.
    #[inline]
    pub fn is_framed(&self, block: Block) -> bool {
        match self.start {
            Block::NONE => false,
            Block::ENTRY => true,
            start => !self.cfg.is_reachable(block) || self.dominators.dominates(start, block),
        }
    }
}
