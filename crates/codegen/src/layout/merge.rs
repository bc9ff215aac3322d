//! Merges the equal tails of pieces that end alike.
//!
//! Pieces are sorted by their exit and their last word. Each run of equals gives up the words that all its members share
//! to a new piece, and its members, which now jump there, are sorted again. Every round takes a word from each member, so
//! the work is near-linear.

use crate::emit::body::{Body, Exit, Note, Piece, Word};
use crate::frame::UnwindState;
use crate::mir::{Block, Span};
use std::hash::BuildHasher;
use std::ops::Range;

/// How often one more jump may run, for each call of the function, to save a word of code.
const RUNS_PER_WORD: f32 = 0.03;

#[derive(Debug, Default)]
pub(super) struct Merger {
    /// A hash of how a piece ends, and the piece.
    candidates: Vec<(u64, Block)>,
    /// Ranges of `candidates` that are still to be sorted.
    pending: Vec<Range<usize>>,
}

/// A hash of a piece's exit and last word, if it has a tail that could be merged.
fn ending(body: &Body, piece: Block) -> Option<u64> {
    let exit = match body.pieces[piece].exit {
        _ if body.pieces[piece].sealed => return None,
        Exit::Jump(to) => to.0,
        Exit::Return => u32::MAX,
        Exit::Stop => u32::MAX - 1,
        Exit::Branch(_, [taken, other], _) => taken.0.rotate_left(16) ^ !other.0,
        Exit::Indirect(_) => return None,
    };
    let words = body.words_of(piece);
    let word = words[words.len().checked_sub(last_step(body, words))?];
    let reference = match body.note(word) {
        Some(&Note::Fixup(reference) | &Note::Throws(Some(reference), _)) => {
            rustc_hash::FxBuildHasher.hash_one(reference) as u32
        }
        _ => 0,
    };
    Some(u64::from(exit) << 32 | u64::from(word.bits ^ reference))
}

/// How many of the last words belong together: a prefix and its suffix, or a call and what restores the TOC pointer.
fn last_step(body: &Body, words: &[Word]) -> usize {
    const CALL_MASK: u32 = 0xfc00_0001;
    const BL: u32 = 0x4800_0001;
    const BCTRL: u32 = 0x4e80_0421;
    let [.., before, _] = *words else { return 1 };
    let binds =
        before.bits & CALL_MASK == BL || before.bits == BCTRL || matches!(body.note(before), Some(Note::Prefix(_)));
    1 + usize::from(binds)
}

/// How to unwind before the last `count` words of a piece.
fn state_before(body: &Body, piece: Block, count: usize) -> UnwindState {
    let words = body.words_of(piece);
    let latest = words[..words.len() - count].iter().rev().find_map(|&word| match body.note(word) {
        Some(&Note::Unwind(state)) => Some(state),
        _ => None,
    });
    latest.unwrap_or(body.pieces[piece].state)
}

/// How many last words two pieces share, in whole steps, up to `limit`.
fn shared_words(body: &Body, a: Block, b: Block, limit: usize) -> usize {
    let leave_alike = match (body.pieces[a].exit, body.pieces[b].exit) {
        (Exit::Branch(test, targets, _), Exit::Branch(other_test, others, _)) => {
            (test, targets) == (other_test, others)
        }
        (exit, other) => exit == other,
    };
    if !leave_alike {
        return 0;
    }
    let (mut a, mut b, mut count) = (body.words_of(a), body.words_of(b), 0);
    while count < limit && !a.is_empty() && !b.is_empty() {
        let step = last_step(body, a);
        if step != last_step(body, b) {
            break;
        }
        let ((rest_of_a, x), (rest_of_b, y)) = (a.split_at(a.len() - step), b.split_at(b.len() - step));
        if !x.iter().zip(y).all(|(&x, &y)| x.bits == y.bits && body.note(x) == body.note(y)) {
            break;
        }
        (a, b, count) = (rest_of_a, rest_of_b, count + step);
    }
    count
}

impl Merger {
    /// Returns whether anything was merged.
    pub fn run(&mut self, body: &mut Body, optimize_size: bool) -> bool {
        let piece_count = body.pieces.len();
        self.candidates.clear();
        self.candidates.extend(body.pieces.keys().filter_map(|piece| Some((ending(body, piece)?, piece))));
        self.pending.push(0..self.candidates.len());
        while let Some(range) = self.pending.pop() {
            self.candidates[range.clone()].sort_unstable();
            let mut start = range.start;
            while start < range.end {
                let key = self.candidates[start].0;
                let end = start + self.candidates[start..range.end].iter().take_while(|other| other.0 == key).count();
                if end - start > 1 {
                    self.merge(body, start..end, optimize_size);
                }
                start = end;
            }
        }
        body.pieces.len() != piece_count
    }

    fn merge(&mut self, body: &mut Body, run: Range<usize>, optimize_size: bool) {
        let members = &mut self.candidates[run.clone()];
        let frequency = |piece: Block| body.pieces[piece].frequency;
        let hottest =
            members.iter().map(|member| member.1).reduce(|a, b| if frequency(b) > frequency(a) { b } else { a });
        let Some(model) = hottest else { return };
        let count = members
            .iter()
            .filter(|member| member.1 != model)
            .fold(usize::MAX, |limit, member| shared_words(body, model, member.1, limit));
        if count == 0 {
            return;
        }
        let state = state_before(body, model, count);
        // A member that keeps some words may have to jump twice, where it jumped once.
        let mut kept = 0;
        for index in 0..members.len() {
            let piece = members[index].1;
            let is_free = piece == model || body.pieces[piece].len() as usize == count;
            let pays = is_free || optimize_size || frequency(piece) <= RUNS_PER_WORD * count as f32;
            if pays && state_before(body, piece, count) == state {
                members.swap(kept, index);
                kept += 1;
            }
        }
        if kept < 2 {
            return;
        }
        let old = body.pieces[model];
        let words = Span { start: old.words.end - count as u32, end: old.words.end };
        let tail = body.pieces.add(Piece { words, state, frequency: 0.0, ..old });
        let mut remaining = 0;
        for index in 0..kept {
            let piece = members[index].1;
            body.pieces[tail].frequency += body.pieces[piece].frequency;
            body.pieces[piece].words.end -= count as u32;
            body.pieces[piece].exit = Exit::Jump(tail);
            if let Some(key) = ending(body, piece) {
                members[remaining] = (key, piece);
                remaining += 1;
            }
        }
        self.pending.push(run.start..run.start + remaining);
    }
}
