//! The control-flow graph in flat arrays, with a depth-first numbering.

use crate::{Block, Entity, EntityVec};
use std::ops::Range;

const UNREACHABLE: u32 = u32::MAX;

/// Edges are numbered block by block, in the order of each block's successors. Parallel edges are kept.
#[derive(Debug, Default)]
pub struct Cfg {
    successor_starts: Vec<u32>,
    successors: Vec<Block>,
    predecessor_starts: Vec<u32>,
    predecessors: Vec<Block>,
    order: Vec<Block>,
    positions: EntityVec<Block, u32>,
    /// Each reachable block in preorder, with its parent in the search.
    pub(super) preorder: Vec<(Block, Block)>,
    stack: Vec<(Block, u32)>,
}

impl Cfg {
    pub fn compute<I: Iterator<Item = Block>>(&mut self, block_count: usize, successors: impl Fn(Block) -> I) {
        self.successor_starts.clear();
        self.successors.clear();
        for block in (0..block_count).map(Block::new) {
            self.successor_starts.push(self.successors.len() as u32);
            self.successors.extend(successors(block));
        }
        self.successor_starts.push(self.successors.len() as u32);
        self.search(block_count);
        self.invert(block_count);
    }

    /// Visits later successors first, which keeps the reverse postorder close to source order.
    fn search(&mut self, block_count: usize) {
        self.positions.reset(block_count, UNREACHABLE);
        self.order.clear();
        self.preorder.clear();
        self.visit(Block::ENTRY, Block::NONE);
        while let Some(&mut (block, ref mut edge)) = self.stack.last_mut() {
            if *edge == self.successor_starts[block.index()] {
                self.order.push(block);
                self.stack.pop();
                continue;
            }
            *edge -= 1;
            let successor = self.successors[*edge as usize];
            if !self.is_reachable(successor) {
                self.visit(successor, block);
            }
        }
        self.order.reverse();
        for (position, &block) in self.order.iter().enumerate() {
            self.positions[block] = position as u32;
        }
    }

    #[inline]
    fn visit(&mut self, block: Block, parent: Block) {
        self.positions[block] = 0;
        self.preorder.push((block, parent));
        self.stack.push((block, self.successor_starts[block.index() + 1]));
    }

    fn invert(&mut self, block_count: usize) {
        self.predecessor_starts.clear();
        self.predecessor_starts.resize(block_count + 1, 0);
        for &block in &self.order {
            for edge in self.edges(block) {
                self.predecessor_starts[self.successors[edge].index()] += 1;
            }
        }
        let mut total = 0;
        for start in &mut self.predecessor_starts {
            total += *start;
            *start = total;
        }
        self.predecessors.resize(total as usize, Block::NONE);
        for &block in self.order.iter().rev() {
            for edge in self.edges(block) {
                let start = &mut self.predecessor_starts[self.successors[edge].index()];
                *start -= 1;
                self.predecessors[*start as usize] = block;
            }
        }
    }

    #[inline]
    pub fn block_count(&self) -> usize {
        self.positions.len()
    }

    pub fn edge_count(&self) -> usize {
        self.successors.len()
    }

    /// The numbers of the edges that leave `block`.
    #[inline]
    pub fn edges(&self, block: Block) -> Range<usize> {
        self.successor_starts[block.index()] as usize..self.successor_starts[block.index() + 1] as usize
    }

    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.successors[self.edges(block)]
    }

    /// The reachable predecessors in reverse postorder, once for each edge.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let starts = &self.predecessor_starts[block.index()..];
        &self.predecessors[starts[0] as usize..starts[1] as usize]
    }

    /// The reachable blocks in reverse postorder.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The index of a reachable block in [`Self::order`].
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block]
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions[block] != UNREACHABLE
    }
}
