//! Sends every edge past empty pieces that only jump.

use crate::emit::body::{Body, Exit};
use crate::mir::Block;
use brisel_ir::EntityVec;

#[derive(Debug, Default)]
pub(super) struct Threader {
    /// Where control that enters a piece first does something; `NONE` until that is known.
    ends: EntityVec<Block, Block>,
    path: Vec<Block>,
}

impl Threader {
    pub fn run(&mut self, body: &mut Body) {
        self.ends.reset(body.pieces.len(), Block::NONE);
        for piece in body.pieces.keys().rev() {
            body.pieces[piece].exit = match body.pieces[piece].exit {
                Exit::Jump(to) => match self.end(body, to) {
                    to if is_never_entered(body, to) => Exit::Stop,
                    to => Exit::Jump(to),
                },
                Exit::Branch(test, targets, probability) => match targets.map(|to| self.end(body, to)) {
                    // A counting branch with equal targets ends its loop, after which CTR is dead.
                    [a, b] if a == b || is_never_entered(body, b) => Exit::Jump(a),
                    [a, b] if is_never_entered(body, a) => Exit::Jump(b),
                    targets => Exit::Branch(test, targets, probability),
                },
                other => other,
            };
        }
        for index in 0..body.targets.len() {
            body.targets[index] = self.end(body, body.targets[index]);
        }
        for index in 0..body.labels.len() {
            body.labels[index].1 = self.end(body, body.labels[index].1);
        }
        for index in 0..body.pads.len() {
            body.pads[index].0 = self.end(body, body.pads[index].0);
        }
    }

    #[inline]
    fn end(&mut self, body: &Body, mut piece: Block) -> Block {
        if piece.is_none() || body.pieces[piece].len() != 0 {
            return piece;
        }
        // Marking each piece as its own end stops the walk on a cycle.
        while self.ends[piece].is_none() {
            self.ends[piece] = piece;
            if let (Exit::Jump(to), 0) = (body.pieces[piece].exit, body.pieces[piece].len()) {
                self.path.push(piece);
                piece = to;
            }
        }
        let end = self.ends[piece];
        self.path.drain(..).for_each(|passed| self.ends[passed] = end);
        end
    }
}

fn is_never_entered(body: &Body, piece: Block) -> bool {
    body.pieces[piece].len() == 0 && body.pieces[piece].exit == Exit::Stop
}
