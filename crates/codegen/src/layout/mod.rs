//! Puts a function's pieces in order and chooses the branches between them.
//!
//! The aims, in order: execute few instructions, take few branches, and stay small. Jumps are threaded through empty
//! pieces, equal heads and tails are merged, the pieces are chained by the frequency of their edges, and a small piece is copied
//! where that saves a frequent jump.

mod align;
mod chains;
mod hoist;
mod merge;
mod thread;

pub(crate) use align::FETCH_BYTES;

use crate::Subtarget;
use crate::emit::body::{Body, Exit, Piece, Test};
use crate::mir::Block;
use brisel_ir::analysis::Cfg;
use brisel_ir::{Entity, EntityVec};

/// The longest computed goto that is copied to every jump to it, so that each copy is predicted on its own.
const MAX_GOTO_WORDS: u32 = 20;
/// The longest piece that is copied to save a jump.
const MAX_COPY_WORDS: u32 = 24;
/// How often a jump must run, for each call of the function, to be worth one more word of code.
const RUNS_PER_WORD: f32 = 0.25;

/// Where a branch goes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Goal {
    Piece(Block),
    Lr,
    Ctr,
}

/// A piece's words, and the branches after them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placed {
    pub piece: Block,
    /// Whether branches to the piece go elsewhere.
    pub is_copy: bool,
    pub hot_loop: Option<align::HotLoop>,
    pub branch: Option<(Test, Goal)>,
    pub jump: Option<Goal>,
}

#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub placed: Vec<Placed>,
    threader: thread::Threader,
    hoister: hoist::Hoister,
    merger: merge::Merger,
    chains: chains::Chains,
    aligner: align::Aligner,
    cfg: Cfg,
    /// Whether anything but a jump or a conditional return leads to a piece.
    addressed: EntityVec<Block, bool>,
    order: Vec<Block>,
}

/// Whether every jump to the piece gets a copy of it.
fn is_always_copied(piece: &Piece) -> bool {
    match piece.exit {
        Exit::Return => piece.len() == 0,
        Exit::Indirect(_) => piece.len() == 0 || piece.computed_goto && piece.len() <= MAX_GOTO_WORDS,
        _ => false,
    }
}

fn goal(body: &Body, to: Block) -> Goal {
    let piece = &body.pieces[to];
    if piece.len() == 0 && piece.exit == Exit::Return { Goal::Lr } else { Goal::Piece(to) }
}

impl Layout {
    /// `may_merge` is false where calls or traps must keep addresses of their own.
    pub fn run(&mut self, body: &mut Body, target: &Subtarget, may_merge: bool) {
        self.placed.clear();
        self.order.clear();
        self.threader.run(body);
        if target.optimizes() && may_merge && self.hoister.run(body) | self.merger.run(body, target.optimize_size) {
            self.threader.run(body);
        }
        self.cfg.compute(body.pieces.len(), |piece| body.successors(piece));
        self.find_addressed(body);
        if target.optimizes() {
            self.chains.order(body, &self.cfg, &mut self.order);
        } else {
            self.order.extend_from_slice(self.cfg.order());
        }
        self.order.retain(|&piece| self.addressed[piece] || !is_always_copied(&body.pieces[piece]));
        let spends_size = target.optimizes() && !target.optimize_size;
        for index in 0..self.order.len() {
            self.place(body, self.order[index], self.order.get(index + 1).copied().unwrap_or_default(), spends_size);
        }
        if spends_size {
            self.aligner.run(body, &mut self.placed);
        }
    }

    fn find_addressed(&mut self, body: &Body) {
        self.addressed.reset(body.pieces.len(), false);
        self.addressed[Block::ENTRY] = true;
        for &piece in self.cfg.order() {
            if let Exit::Branch(_, targets, _) = body.pieces[piece].exit {
                targets.into_iter().for_each(|to| self.addressed[to] |= goal(body, to) != Goal::Lr);
            }
        }
        let named = body.labels.iter().map(|label| label.1).chain(body.pads.iter().map(|pad| pad.0));
        for piece in named.chain(body.targets.iter().copied()).filter(|piece| piece.index() < body.pieces.len()) {
            self.addressed[piece] = true;
        }
    }

    /// Places a piece, and copies of those that it jumps to. `next` will follow.
    fn place(&mut self, body: &Body, first: Block, next: Block, spends_size: bool) {
        let frequency = body.pieces[first].frequency;
        let mut allowance = if spends_size { ((frequency / RUNS_PER_WORD) as u32).min(MAX_COPY_WORDS) } else { 0 };
        let mut placed = Placed { piece: first, is_copy: false, hot_loop: None, branch: None, jump: None };
        loop {
            let piece = &body.pieces[placed.piece];
            match piece.exit {
                Exit::Stop => {}
                Exit::Return => placed.jump = Some(Goal::Lr),
                Exit::Indirect(_) => placed.jump = Some(Goal::Ctr),
                Exit::Jump(to) if to == next => {}
                Exit::Jump(to) => {
                    let cost = copy_cost(body, to, next).filter(|&cost| cost <= allowance);
                    if cost.is_some() || is_always_copied(&body.pieces[to]) {
                        allowance -= cost.unwrap_or(0);
                        self.placed.push(placed);
                        placed = Placed { piece: to, is_copy: true, ..placed };
                        continue;
                    }
                    placed.jump = Some(Goal::Piece(to));
                }
                Exit::Branch(mut test, mut targets, probability) => {
                    // With two branches, the first should be the likely one.
                    if targets[0] == next || targets[1] != next && probability < 0.5 {
                        targets.reverse();
                        test = test.inverse();
                    }
                    placed.branch = Some((test, goal(body, targets[0])));
                    placed.jump = (targets[1] != next).then(|| goal(body, targets[1]));
                }
            }
            return self.placed.push(placed);
        }
    }
}

/// How many more words it takes to copy a piece than to jump to it, if a copy before `next` saves the jump.
fn copy_cost(body: &Body, piece: Block, next: Block) -> Option<u32> {
    let piece = &body.pieces[piece];
    match piece.exit {
        Exit::Return | Exit::Indirect(_) => Some(piece.len()),
        Exit::Stop if piece.len() > 0 => Some(piece.len() - 1),
        Exit::Jump(to) if to == next => Some(piece.len().saturating_sub(1)),
        Exit::Branch(_, targets, _) if targets.contains(&next) => Some(piece.len()),
        // The second branch still runs when the first is not taken, so the copy saves less.
        Exit::Branch(_, _, probability) if !(0.3..0.7).contains(&probability) => Some(2 * (piece.len() + 1)),
        _ => None,
    }
}
