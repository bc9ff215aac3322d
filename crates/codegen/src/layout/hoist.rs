//! Moves the instructions that both sides of a branch start with to before the branch. Each path runs as many as it did,
//! and a side that is left with only a jump can be threaded.

use crate::emit::body::{Body, Exit, Piece, Word};
use crate::mir::{Block, Span};
use brisel_ir::EntityVec;
use brisel_isa::{Effects, Inst, RegClass};

#[derive(Debug, Default)]
pub(super) struct Hoister {
    /// How many edges lead to each piece, up to 255.
    entrances: EntityVec<Block, u8>,
}

/// Whether an instruction leaves alone what a branch may test.
fn may_precede_branch(word: Word) -> bool {
    const HARMLESS: Effects = Effects::LOAD.union(Effects::STORE).union(Effects::READS_CA).union(Effects::WRITES_CA);
    Inst::decode(&word.bits.to_le_bytes()).is_some_and(|inst| {
        let names_cr = inst.op.info().regs.iter().any(|reg| matches!(reg.class, RegClass::Cr | RegClass::CrBit));
        HARMLESS.contains(inst.op.effects()) && !names_cr
    })
}

impl Hoister {
    /// Returns whether anything was moved. Jumps must have been threaded.
    pub fn run(&mut self, body: &mut Body) -> bool {
        let piece_count = body.pieces.len();
        self.entrances.reset(piece_count, 0);
        for (piece, data) in body.pieces.entries() {
            if piece == Block::ENTRY || data.len() != 0 || !matches!(data.exit, Exit::Jump(_)) {
                body.successors(piece).for_each(|to| self.entrances[to] = self.entrances[to].saturating_add(1));
            }
        }
        for piece in body.pieces.keys() {
            if let Exit::Branch(_, sides, _) = body.pieces[piece].exit
                && sides.iter().all(|&side| self.entrances[side] == 1 && !body.pieces[side].sealed && side != piece)
            {
                hoist(body, piece, sides);
            }
        }
        body.pieces.len() != piece_count
    }
}

fn hoist(body: &mut Body, piece: Block, sides: [Block; 2]) {
    let is_shared = |&(&a, &b): &(&Word, &Word)| {
        a.bits == b.bits && body.note(a).is_none() && body.note(b).is_none() && may_precede_branch(a)
    };
    let count = body.words_of(sides[0]).iter().zip(body.words_of(sides[1])).take_while(is_shared).count() as u32;
    if count != 0 {
        let (branch, Piece { words: Span { start, .. }, state, .. }) = (body.pieces[piece], body.pieces[sides[0]]);
        let shared = Piece { words: Span { start, end: start + count }, state, ..branch };
        body.pieces[piece].exit = Exit::Jump(body.pieces.add(Piece { sealed: false, padding: 0, pad: None, ..shared }));
        sides.into_iter().for_each(|side| body.pieces[side].words.start += count);
    }
}
