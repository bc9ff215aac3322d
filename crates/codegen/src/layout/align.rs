//! Finds the short, hot loops of the placed code, and says how much padding each is worth.
//!
//! POWER fetches aligned groups of 32 bytes. A loop is moved to the start of a group only if it then lies in fewer of
//! them. Padding that control falls through runs once for each entry to the loop, so less of that is allowed.

use super::{Goal, Placed};
use crate::emit::body::Body;
use crate::mir::Block;
use brisel_ir::EntityVec;

pub(crate) const FETCH_BYTES: u32 = 32;
/// One fetch more or less hardly matters to a longer loop.
const MAX_LOOP_BYTES: u32 = 4 * FETCH_BYTES;
/// How often a loop must go round, for each call of the function.
const MIN_FREQUENCY: f32 = 16.0;
const MAX_EXECUTED_PADDING: u32 = 8;

/// A loop that starts at a placed piece.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HotLoop {
    bytes: u32,
    /// Whether the piece before it falls through into it.
    is_fallen_into: bool,
}

impl HotLoop {
    /// How many groups the loop lies in if it starts at `offset`.
    pub fn fetches(self, offset: u32) -> u32 {
        (offset % FETCH_BYTES + self.bytes).div_ceil(FETCH_BYTES)
    }

    /// The bytes of `nop`s to put before the loop, which would otherwise start at `offset`.
    pub fn padding(self, offset: u32) -> u32 {
        let padding = offset.wrapping_neg() % FETCH_BYTES;
        let saves_a_fetch = self.fetches(offset) > self.fetches(0);
        if saves_a_fetch && (!self.is_fallen_into || padding <= MAX_EXECUTED_PADDING) { padding } else { 0 }
    }
}

#[derive(Debug, Default)]
pub(super) struct Aligner {
    /// For each piece so far, its index among the placed ones and about where it starts.
    starts: EntityVec<Block, Option<(u32, u32)>>,
}

impl Aligner {
    pub fn run(&mut self, body: &Body, placed: &mut [Placed]) {
        self.starts.reset(body.pieces.len(), None);
        // Loops are aligned from the inside, and one that is must not be moved by padding in another.
        let (mut offset, mut aligned_until) = (0, 0);
        for index in 0..placed.len() {
            let Placed { piece, is_copy, branch, jump, .. } = placed[index];
            if !is_copy {
                self.starts[piece] = Some((index as u32, offset));
            }
            offset += 4 * (body.pieces[piece].len() + u32::from(branch.is_some()) + u32::from(jump.is_some()));
            if body.pieces[piece].frequency >= MIN_FREQUENCY
                && let Some(Goal::Piece(to)) = branch.map(|branch| branch.1)
                && let Some((top, start)) = self.starts[to]
                && body.pieces[to].frequency >= MIN_FREQUENCY
                && start >= aligned_until
                && offset - start <= MAX_LOOP_BYTES
            {
                let is_fallen_into = placed[..top as usize].last().is_none_or(|before| before.jump.is_none());
                placed[top as usize].hot_loop = Some(HotLoop { bytes: offset - start, is_fallen_into });
                aligned_until = offset;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_is_spent_only_to_save_a_fetch() {
        let padding = |bytes, is_fallen_into, offset| HotLoop { bytes, is_fallen_into }.padding(offset);
        assert_eq!(padding(16, true, 48), 0, "it fits where it is");
        assert_eq!(padding(16, true, 56), 8);
        assert_eq!(padding(32, true, 40), 0, "six nops would run on each entry");
        assert_eq!(padding(32, false, 40), 24);
        assert_eq!(padding(40, false, 40), 0, "it needs two fetches anywhere");
    }
}
