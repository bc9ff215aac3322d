//! Vectors of `i1` as the bits of an integer, and back.

use super::shape::{V2I64, VECTOR_BITS, full_vector};
use super::{Lowering, Values};
use brisel_ir::*;
use brisel_isa::{Cpu, Op as Isa};

impl Lowering<'_> {
    pub(super) fn mask_bits(&mut self, mask: Value) -> Value {
        let lanes = self.ty(mask).lanes();
        let mut parts = self.stored_parts(mask);
        if parts.len() > 1 {
            parts = self.parts(mask);
        }
        // Several parts have 16 lanes each.
        let word = |quarters: &[Value]| {
            quarters.iter().zip(0..).fold(self.int(Type::I64, 0), |word, (&part, index)| {
                let signs = self.lane_signs(part);
                let placed = self.binary_int(Op::Shl, signs, 16 * index);
                self.binary(Op::Or, word, placed)
            })
        };
        let words: Values = parts.chunks(4).map(word).collect();
        let bits = self.join(Type::int(lanes.next_multiple_of(64)), &words);
        self.cast(Op::Trunc, bits, Type::int(lanes))
    }

    /// The sign of each lane of a legal vector, in the low bits of an `i64` whose others are zero.
    fn lane_signs(&mut self, vector: Value) -> Value {
        let width = self.ty(vector).scalar_bits();
        if self.rules.target.cpu >= Cpu::Pwr10 {
            let op = [Isa::Vextractbm, Isa::Vextracthm, Isa::Vextractwm, Isa::Vextractdm][width.ilog2() as usize - 3];
            return self.machine(op, Type::I64, &[vector]);
        }
        // Bits are numbered from the most significant, and one that is out of range reads as zero.
        let position = |lane: u32| VECTOR_BITS.checked_sub(lane * width).unwrap_or(VECTOR_BITS);
        let positions: Values = (1..=16).map(|lane| self.int(Type::I8, position(lane).into())).collect();
        let positions = self.pack(full_vector(Type::I8), &positions);
        let gathered = self.machine(Isa::Vbpermq, V2I64, &[vector, positions]);
        self.lane(gathered, 1)
    }

    /// An integer of at most 32 bits as a mask: every lane gets a copy, and tests its own bit.
    pub(super) fn bits_as_mask(&mut self, bits: Value) -> Value {
        let lanes = self.ty(bits).bits();
        let lane = Type::int(lanes.next_power_of_two().max(VECTOR_BITS / lanes.next_power_of_two()));
        let (ty, bits) = (Type::vector(lane, lanes), self.cast(Op::ZExt, bits, lane));
        let weights: Values = (0..lanes).map(|index| self.b.int(lane, 1 << index)).collect();
        let (copies, weights) = (self.splat(ty, bits), self.pack(ty, &weights));
        let own = self.binary(Op::And, copies, weights);
        self.icmp(IntPredicate::Eq, own, weights)
    }
}
