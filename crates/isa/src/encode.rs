//! Encoding. Each row's fields are flattened at compile time into masks and shifts that fill one cache line, so that
//! encoding any instruction is the same short run of code, with no loop over its fields.

use crate::{Inst, Op, OpInfo};

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Recipe {
    bits: u64,
    /// Each piece of an immediate is `imm.rotate_left(rotation) & mask`.
    imm_masks: [u64; 4],
    imm_rotations: [u8; 4],
    reg_masks: [u8; 4],
    /// Where each register's low five bits go.
    reg_shifts: [u8; 4],
    /// Where the sixth bit of a VSR's number goes.
    high_shifts: [u8; 4],
    /// The register operand that is a CR field encoded as a mask.
    one_hot: Option<u8>,
}

impl Recipe {
    const EMPTY: Recipe = Recipe {
        bits: 0,
        imm_masks: [0; 4],
        imm_rotations: [0; 4],
        reg_masks: [0; 4],
        reg_shifts: [0; 4],
        high_shifts: [0; 4],
        one_hot: None,
    };

    const fn new(info: &OpInfo) -> Recipe {
        // The table has a prefix in the upper half, and memory has it first.
        let swap = if info.bits >> 32 == 0 { 0 } else { 32 };
        let mut recipe = Recipe { bits: info.bits.rotate_left(swap as u32), ..Recipe::EMPTY };
        let (mut regs, mut imms, mut slot, mut i) = (0, 0, 0, 0);
        while i < info.fields.len() {
            let field = &info.fields[i];
            let mut pieces = field.pieces();
            if field.one_hot {
                recipe.one_hot = Some(regs as u8);
                regs += 1;
            } else if field.reg().is_some() {
                recipe.reg_masks[regs] = (1 << field.width) - 1;
                recipe.reg_shifts[regs] = (pieces[0].to - pieces[0].from) ^ swap;
                recipe.high_shifts[regs] = pieces[pieces.len() - 1].to ^ swap;
                regs += 1;
            } else {
                while let [piece, rest @ ..] = pieces {
                    recipe.imm_masks[slot] = piece.mask().rotate_left(swap as u32);
                    recipe.imm_rotations[slot] = (piece.to ^ swap).wrapping_sub(piece.from + info.imm_shift(imms)) % 64;
                    (pieces, slot) = (rest, slot + 1);
                }
                imms += 1;
            }
            i += 1;
        }
        recipe
    }
}

static RECIPES: [Recipe; Op::COUNT] = per_op!(Recipe::EMPTY, |op| Recipe::new(op.info()));

impl Inst {
    /// The instruction's bits: the first word in memory in the low half and, if prefixed, the second in the high half.
    /// The operands must pass [`Inst::check`].
    #[inline]
    pub fn encode(&self) -> u64 {
        debug_assert_eq!(self.check(), Ok(()), "{self:?}");
        let recipe = &RECIPES[self.op as usize];
        let mut bits = recipe.bits;
        for i in 0..4 {
            let number = u64::from(self.regs[i].0 & recipe.reg_masks[i]);
            bits |= (number & 31) << recipe.reg_shifts[i] | (number >> 5) << recipe.high_shifts[i];
            bits |= (self.imm as u64).rotate_left(recipe.imm_rotations[i].into()) & recipe.imm_masks[i];
        }
        if let Some(i) = recipe.one_hot {
            bits |= 0x8_0000 >> self.regs[usize::from(i)].number();
        }
        bits
    }
}
