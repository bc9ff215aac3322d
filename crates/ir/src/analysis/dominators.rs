//! The dominator tree, by the semi-NCA algorithm (Georgiadis, 2005), which stays near-linear on the long chains that
//! make the iterative algorithm quadratic. Each block gets an interval, so that a dominance query is one comparison.

use super::Cfg;
use crate::{Block, EntityVec};

/// A block during the computation. All numbers are preorder numbers of the depth-first search.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    /// The parent in the search, until it becomes the immediate dominator.
    dominator: u32,
    ancestor: u32,
    semi: u32,
    /// The least `semi` on the compressed path to `ancestor`.
    least: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct TreeNode {
    parent: Block,
    start: u32,
    size: u32,
}

#[derive(Debug, Default)]
pub struct Dominators {
    tree: EntityVec<Block, TreeNode>,
    numbers: EntityVec<Block, u32>,
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

impl Dominators {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.numbers.reset(cfg.block_count(), 0);
        self.vertices.clear();
        for (number, &(block, parent)) in (0..).zip(&cfg.preorder) {
            self.numbers[block] = number;
            let parent = parent.get().map_or(0, |parent| self.numbers[parent]);
            self.vertices.push(Vertex { dominator: parent, ancestor: parent, semi: parent, least: number });
        }
        for (number, &(block, _)) in cfg.preorder.iter().enumerate().skip(1).rev() {
            let mut semi = self.vertices[number].semi;
            for &predecessor in cfg.predecessors(block) {
                semi = semi.min(self.least_above(self.numbers[predecessor], number as u32));
            }
            self.vertices[number].semi = semi;
            self.vertices[number].least = semi;
        }
        self.tree.reset(cfg.block_count(), TreeNode::default());
        for (number, &(block, _)) in cfg.preorder.iter().enumerate().skip(1) {
            let Vertex { mut dominator, semi, .. } = self.vertices[number];
            while dominator > semi {
                dominator = self.vertices[dominator as usize].dominator;
            }
            self.vertices[number].dominator = dominator;
            self.tree[block].parent = cfg.preorder[dominator as usize].0;
        }
        self.assign_intervals(cfg);
    }

    /// The least semidominator among `vertex` and its ancestors numbered above `current`; `vertex` itself if it is not.
    #[inline]
    fn least_above(&mut self, vertex: u32, current: u32) -> u32 {
        let mut top = vertex;
        while top > current && self.vertices[top as usize].ancestor > current {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        while let Some(below) = self.path.pop() {
            let Vertex { ancestor, least, .. } = self.vertices[top as usize];
            let vertex = &mut self.vertices[below as usize];
            (vertex.ancestor, vertex.least) = (ancestor, vertex.least.min(least));
            top = below;
        }
        self.vertices[vertex as usize].least
    }

    fn assign_intervals(&mut self, cfg: &Cfg) {
        // First `start` is the offset within the parent's interval, counted from its end.
        for &block in cfg.order().iter().rev() {
            self.tree[block].size += 1;
            let TreeNode { parent, size, .. } = self.tree[block];
            if !parent.is_none() {
                self.tree[parent].size += size;
                self.tree[block].start = self.tree[parent].size;
            }
        }
        for &block in &cfg.order()[1..] {
            let parent = self.tree[self.tree[block].parent];
            self.tree[block].start = parent.start + parent.size - self.tree[block].start;
        }
    }

    /// The immediate dominator; `NONE` for the entry and unreachable blocks.
    #[inline]
    pub fn parent(&self, block: Block) -> Block {
        self.tree[block].parent
    }

    /// Whether every path to the reachable block `b` passes `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.tree[b].start.wrapping_sub(self.tree[a].start) < self.tree[a].size
    }

    /// The block's number in a preorder walk of the tree.
    #[inline]
    pub fn preorder_number(&self, block: Block) -> u32 {
        self.tree[block].start
    }

    /// The nearest block that dominates two reachable ones. It costs the distance from `a`.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.parent(a);
        }
        a
    }
}
