//! How often each block runs for each call of the function, from the probabilities of the edges.
//!
//! Each loop is solved alone, innermost first, for one unit of flow into its header; the share that comes back gives
//! its trip count, and to the loop round it, it is then one node with several exits (Wu and Larus, 1994). Flow along
//! the backward edges of an irreducible cycle is dropped.

use super::{Cfg, Loop, Loops};
use crate::{Block, EntityVec};
use std::ops::Range;

const MAX_TRIPS: f32 = 4096.0;
/// Frequencies stay in this range, so that sums and ratios of them are finite.
const LIMITS: (f32, f32) = (1e-12, 1e18);

#[derive(Clone, Debug, Default)]
struct Summary {
    /// The flow into the loop for each run of its parent's header; in the end, for each call.
    inflow: f32,
    trips: f32,
    exits: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Frequencies {
    blocks: EntityVec<Block, f32>,
    loops: EntityVec<Loop, Summary>,
    exits: Vec<(Block, f32)>,
}

impl Frequencies {
    pub fn compute(&mut self, cfg: &Cfg, loops: &Loops, edge_probabilities: &[f32]) {
        self.blocks.reset(cfg.block_count(), 0.0);
        self.loops.reset(loops.iter().len(), Summary::default());
        self.exits.clear();
        for id in loops.iter().chain([Loop::NONE]) {
            self.solve(cfg, loops, edge_probabilities, id);
        }
        let header_runs = |summaries: &EntityVec<Loop, Summary>, id: Loop| {
            id.get().map_or(1.0, |id| (summaries[id].inflow * summaries[id].trips).min(LIMITS.1))
        };
        for id in loops.iter().rev() {
            self.loops[id].inflow *= header_runs(&self.loops, loops.parent(id));
        }
        for &block in cfg.order() {
            let runs = self.blocks[block] * header_runs(&self.loops, loops.of(block));
            self.blocks[block] = runs.clamp(LIMITS.0, LIMITS.1);
        }
    }

    fn solve(&mut self, cfg: &Cfg, loops: &Loops, probabilities: &[f32], id: Loop) {
        let members = loops.blocks(id);
        let first_exit = self.exits.len();
        let mut returning = 0.0;
        let mut send = |this: &mut Self, to: Block, flow: f32| {
            if to == members[0] {
                returning += flow;
            } else if !loops.contains(id, to) {
                this.exits.push((to, flow));
            } else if loops.of(to) == id {
                this.blocks[to] += flow;
            } else {
                this.loops[loops.of(to)].inflow += flow;
            }
        };
        self.blocks[members[0]] = 1.0;
        let mut index = 0;
        while let Some(&block) = members.get(index) {
            let owner = loops.of(block);
            if owner == id {
                let flow = self.blocks[block];
                for (&to, &probability) in cfg.successors(block).iter().zip(&probabilities[cfg.edges(block)]) {
                    send(self, to, flow * probability);
                }
                index += 1;
            } else {
                let Summary { inflow, exits, .. } = self.loops[owner].clone();
                for exit in exits {
                    let (to, share) = self.exits[exit];
                    send(self, to, inflow * share);
                }
                index += loops.blocks(owner).len();
            }
        }
        if !id.is_none() {
            let leaving: f32 = self.exits[first_exit..].iter().map(|exit| exit.1).sum();
            self.exits[first_exit..].iter_mut().for_each(|exit| exit.1 /= leaving.max(f32::MIN_POSITIVE));
            let trips = 1.0 / (1.0 - returning).max(1.0 / MAX_TRIPS);
            self.loops[id] = Summary { inflow: 0.0, trips, exits: first_exit..self.exits.len() };
        }
    }

    /// 1 for the entry, positive for every reachable block and 0 for the others.
    #[inline]
    pub fn of(&self, block: Block) -> f32 {
        self.blocks[block]
    }

    /// How often a loop is entered from outside.
    #[inline]
    pub fn entries(&self, id: Loop) -> f32 {
        self.loops[id].inflow.max(LIMITS.0)
    }
}
