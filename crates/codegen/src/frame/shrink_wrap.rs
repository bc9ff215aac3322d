//! Keeps the prologue and the epilogue off paths that need no frame.
//!
//! A block has the frame if it lies on a path between two of the frame's users, or if no call of the function can run
//! it and avoid them all. An edge into that region builds the frame and an edge out of it takes it down; no path does
//! either twice. Naming a callee-saved register does not make a block a user, if a volatile one can stand in for it.

use super::Frame;
use super::stand_ins::StandIns;
use crate::mir::{Block, Function, Opcode};
use brisel_ir::EntityVec;
use brisel_ir::analysis::Cfg;

/// How many instructions a call must save on average, to be worth one more word of code.
const RUNS_PER_WORD: f32 = 0.25;
const MAX_COPIED_INSTS: usize = 6;

const AFTER_USER: u8 = 1;
const BEFORE_USER: u8 = 2;
const BARE: u8 = 4;

#[derive(Debug, Default)]
pub(crate) struct ShrinkWrap {
    /// Whether every block has the frame or none has; `None` if `marks` says which.
    everywhere: Option<bool>,
    /// How often the prologue runs, for each call of the function.
    pub frequency: f32,
    pub stand_ins: StandIns,
    cfg: Cfg,
    marks: EntityVec<Block, u8>,
    stack: Vec<Block>,
}

impl ShrinkWrap {
    pub fn place(&mut self, function: &mut Function, frame: &Frame, optimizes: bool) {
        self.stand_ins.clear();
        self.everywhere = None;
        let may_move = optimizes && !frame.is_empty() && frame.is_plain() && !function.frame.returns_twice;
        if may_move && frame.users.first() != Some(&Block::ENTRY) {
            self.cfg.compute(function.blocks.len(), |block| function.edges_of(block).iter().map(|edge| edge.to));
            if !frame.users.is_empty() && self.try_region(function, frame, &[]) {
                return;
            }
            if !frame.register_users.is_empty() && self.try_region(function, frame, &frame.register_users) {
                return;
            }
        }
        self.everywhere = Some(!frame.is_empty());
        self.frequency = function.blocks[Block::ENTRY].frequency;
    }

    /// Confines the frame to its users and `more_users`, if that is possible and pays.
    fn try_region(&mut self, function: &mut Function, frame: &Frame, more_users: &[Block]) -> bool {
        if more_users.first() == Some(&Block::ENTRY) {
            return false;
        }
        self.mark_region(frame.users.iter().chain(more_users).copied());
        if self.is_framed(Block::ENTRY) {
            return false;
        }
        let gain = self.weigh(function, frame);
        let is_bare = |block| self.marks[block] & BARE != 0;
        gain > 0.0
            && (!frame.register_users.iter().any(|&block| is_bare(block))
                || self.stand_ins.substitute(function, &self.cfg, is_bare, gain))
    }

    fn mark_region(&mut self, users: impl Iterator<Item = Block> + Clone) {
        const BETWEEN: u8 = AFTER_USER | BEFORE_USER;
        self.marks.reset(self.cfg.block_count(), 0);
        self.spread(users.clone(), AFTER_USER, Cfg::successors, |_| true);
        self.spread(users, BEFORE_USER, Cfg::predecessors, |_| true);
        self.spread(std::iter::once(Block::ENTRY), BARE, Cfg::successors, |marks| marks != BETWEEN);
        for &block in self.cfg.order().iter().rev() {
            let successors = self.cfg.successors(block);
            if !successors.is_empty() && successors.iter().all(|&to| self.marks[to] & BARE == 0) {
                self.marks[block] &= !BARE;
            }
        }
    }

    /// Marks the blocks that `roots` lead to, through those whose marks `admits` accepts.
    #[inline]
    fn spread(
        &mut self,
        roots: impl Iterator<Item = Block>,
        mark: u8,
        neighbours: impl Fn(&Cfg, Block) -> &[Block],
        admits: impl Fn(u8) -> bool,
    ) {
        self.stack.extend(roots);
        while let Some(block) = self.stack.pop() {
            if self.marks[block] & mark == 0 && admits(self.marks[block]) {
                self.marks[block] |= mark;
                self.stack.extend_from_slice(neighbours(&self.cfg, block));
            }
        }
    }

    /// Sets the prologue's frequency. Returns the instructions saved in a call, less what the longer code is worth.
    fn weigh(&mut self, function: &Function, frame: &Frame) -> f32 {
        let (mut frequency, mut extra_halves) = (0.0, -1.0);
        for &block in self.cfg.order() {
            let framed = self.is_framed(block);
            if self.cfg.predecessors(block).iter().any(|&from| self.is_framed(from) != framed) {
                extra_halves += if framed || !Self::is_short_return(function, block) { 1.0 } else { 0.0 };
            }
            if !framed {
                let inward = function.edges_of(block).iter().filter(|edge| self.is_framed(edge.to));
                frequency += function.blocks[block].frequency * inward.map(|edge| edge.probability).sum::<f32>();
            }
        }
        self.frequency = frequency;
        let skipped = function.blocks[Block::ENTRY].frequency - frequency;
        frame.prologue_words() as f32 * (2.0 * skipped - RUNS_PER_WORD * extra_halves)
    }

    /// Whether a block is better copied into the frame's region than given an epilogue on the way to it.
    pub fn is_short_return(function: &Function, block: Block) -> bool {
        let insts = function.insts_of(block);
        insts.len() <= MAX_COPIED_INSTS && insts.last().is_some_and(|inst| inst.opcode == Opcode::Return)
    }

    /// Whether the frame exists in this block, after any prologue.
    #[inline]
    pub fn is_framed(&self, block: Block) -> bool {
        self.everywhere.unwrap_or_else(|| self.marks[block] & BARE == 0)
    }
}
