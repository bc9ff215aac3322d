//! Orders pieces by joining them into chains along the edges that gain most from falling through (Pettis and Hansen,
//! 1990).
//!
//! A jump gains more than a conditional branch, since it vanishes. So a loop whose latch jumps to its test is rotated:
//! that edge is joined first, and the cycle is left open at a conditional branch.

use super::is_always_copied;
use crate::emit::body::{Body, Exit};
use crate::mir::Block;
use brisel_ir::EntityVec;
use brisel_ir::analysis::Cfg;

/// What a jump costs, as an instruction and as a taken branch, where taking a conditional branch costs 1.
const JUMP_COST: f32 = 3.0;
/// A conditional back edge is the best place to leave a cycle open.
const BACK_EDGE_SHARE: f32 = 1.0 / 64.0;
/// Chains that run less often than this, for each call of the function, go last.
const COLD: f32 = 0.01;

#[derive(Clone, Copy, Debug, Default)]
struct Link {
    next: Block,
    has_previous: bool,
    /// For the first or last piece of a chain, the other of the two.
    other_end: Block,
    /// The most that a jump to this piece gains.
    best_jump: f32,
}

#[derive(Debug, Default)]
pub(super) struct Chains {
    links: EntityVec<Block, Link>,
    /// The gain above the source's position and the edge's index, so that the best sorts first.
    edges: Vec<u64>,
    cold: Vec<Block>,
}

impl Chains {
    pub fn order(&mut self, body: &Body, cfg: &Cfg, order: &mut Vec<Block>) {
        self.links.clear();
        self.links.extend(body.pieces.keys().map(|piece| Link { other_end: piece, ..Link::default() }));
        self.weigh_edges(body, cfg);
        self.edges.sort_unstable();
        for &edge in &self.edges {
            let from = cfg.order()[edge as u32 as usize >> 1];
            let to = cfg.successors(from)[edge as usize & 1];
            let (head, tail) = (self.links[from].other_end, self.links[to].other_end);
            if self.links[from].next.is_none() && !self.links[to].has_previous && head != to {
                (self.links[from].next, self.links[to].has_previous) = (to, true);
                (self.links[head].other_end, self.links[tail].other_end) = (tail, head);
            }
        }
        for &head in cfg.order().iter().filter(|&&piece| !self.links[piece].has_previous) {
            let chain = std::iter::successors(Some(head), |&piece| self.links[piece].next.get());
            if head != Block::ENTRY && chain.clone().all(|piece| body.pieces[piece].frequency < COLD) {
                self.cold.extend(chain);
            } else {
                order.extend(chain);
            }
        }
        order.append(&mut self.cold);
    }

    fn weigh_edges(&mut self, body: &Body, cfg: &Cfg) {
        self.edges.clear();
        let mut add = |gain: f32, from: Block, index: u32| {
            let rank = !gain.max(0.0).abs().to_bits();
            self.edges.push(u64::from(rank) << 32 | u64::from(cfg.position(from) << 1 | index));
        };
        for &from in cfg.order() {
            if let Exit::Jump(to) = body.pieces[from].exit
                && !is_always_copied(&body.pieces[to])
            {
                let gain = JUMP_COST * body.pieces[from].frequency;
                self.links[to].best_jump = self.links[to].best_jump.max(gain);
                add(gain, from, 0);
            }
        }
        for &from in cfg.order() {
            let Exit::Branch(_, targets, probability) = body.pieces[from].exit else { continue };
            let shares = [probability, 1.0 - probability];
            // If neither edge falls through, the likely one is taken and the other needs a jump.
            let cost_of_neither = shares[0].max(shares[1]) + JUMP_COST * shares[0].min(shares[1]);
            for (index, to) in targets.into_iter().enumerate() {
                let mut gain = (cost_of_neither - shares[1 - index]) * body.pieces[from].frequency;
                if cfg.position(to) <= cfg.position(from) {
                    gain *= BACK_EDGE_SHARE;
                }
                if super::goal(body, to) != super::Goal::Lr {
                    add(gain - self.links[to].best_jump, from, index as u32);
                }
            }
        }
    }
}
