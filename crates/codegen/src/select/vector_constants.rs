//! Constant vectors: from immediates where two instructions do it, and otherwise from memory.

use super::Context;
use super::constants::{Key, as_single};
use super::instructions::ZERO;
use crate::mir::{Class, VReg};
use brisel_ir::{Constant, Op, Type, Value};
use brisel_isa::{Cpu, Op as Isa};

/// What the immediate of `vspltisb` and its kin can be.
const SHORT: std::ops::Range<i64> = -16..16;

/// The narrowest lane that `bits` repeat, as its width and signed value.
fn repeated_lane(bits: u128) -> Option<(u32, i64)> {
    let width = [8, 16, 32, 64].into_iter().find(|&width| bits.rotate_left(width) == bits)?;
    Some((width, Type::int(width).sign_extend(bits as u64)))
}

impl Context<'_> {
    /// The bits of a constant vector or `fp128`, with undefined lanes as zero.
    pub(super) fn vector_bits(&self, value: Value) -> u128 {
        let (node, constants) = (&self.func[value], &self.module.constants);
        if node.op != Op::Constant {
            return 0;
        }
        if let Constant::Bits(words) = constants.get(node.constant()) {
            return words.iter().rev().fold(0, |bits, &word| bits << 64 | u128::from(word));
        }
        let lanes = (0..node.ty.lanes()).rev().map(|lane| constants.lane_bits(node.constant(), lane).unwrap_or(0));
        lanes.fold(0, |bits, lane| bits << node.ty.scalar_bits() | u128::from(lane))
    }

    pub(super) fn vector_constant(&mut self, bits: u128) -> VReg {
        if bits == 0 {
            return self.zero(Key::Vector(0), Class::Vector);
        }
        self.hoisted(Key::Vector(bits), |this| {
            if let Some(splat) = repeated_lane(bits).and_then(|(width, lane)| this.splat_immediate(width, lane)) {
                return splat;
            }
            let symbol = this.literal(bits, 16);
            if this.target.pc_relative {
                let address = this.symbol_operand(symbol, 0, 16);
                return this.access(Isa::Lxv, Class::Vector, VReg::NONE, address);
            }
            let address = this.symbol_address(symbol, 0, false);
            this.op(Isa::Lvx, &[ZERO, address], 0)
        })
    }

    fn splat_immediate(&mut self, width: u32, lane: i64) -> Option<VReg> {
        use Isa::*;
        let size = width.ilog2() as usize - 3;
        let (has_bytes, prefixed) = (self.target.cpu >= Cpu::Pwr9, self.target.prefixed);
        let (first, imm, second) = match width {
            ..64 if SHORT.contains(&lane) => ([Vspltisb, Vspltish, Vspltisw][size], lane, None),
            8 if has_bytes => (Xxspltib, lane & 0xff, None),
            16 if prefixed => (Xxspltiw, (lane & 0xffff) * 0x1_0001, None),
            32 if prefixed => (Xxspltiw, lane & 0xffff_ffff, None),
            64 if SHORT.contains(&lane) => (Vspltisw, lane, Some(Vupklsw)),
            _ if has_bytes && i8::try_from(lane).is_ok() => {
                (Xxspltib, lane & 0xff, Some([Vupklsb, Vextsb2w, Vextsb2d][size - 1]))
            }
            64 => (Xxspltidp, as_single(lane as u64).filter(|_| prefixed)?, None),
            _ if lane % 2 == 0 && SHORT.contains(&(lane / 2)) => {
                ([Vspltisb, Vspltish, Vspltisw][size], lane / 2, Some([Vaddubm, Vadduhm, Vadduwm][size]))
            }
            // Ones, shifted left by all but one place.
            32 if lane == i32::MIN.into() => (Vspltisb, -1, Some(Vslw)),
            _ => return None,
        };
        let splat = self.op(first, &[], imm);
        Some(second.map_or(splat, |second| self.op(second, &[splat, splat], 0)))
    }

    /// The amounts of a shift or rotation. Only the low bits of each lane count, so a constant may fill every byte.
    pub(super) fn shift_amounts(&mut self, amounts: Value) -> VReg {
        let width = self.func.ty(amounts).scalar_bits();
        let lane =
            repeated_lane(self.vector_bits(amounts)).filter(|&(own, _)| own == width && self.is_constant(amounts));
        let Some((_, amount)) = lane else { return self.reg(amounts) };
        let amount = amount & i64::from(width - 1);
        let byte = if SHORT.contains(&amount) { amount } else { amount - i64::from(width) };
        self.vector_constant(u128::from_ne_bytes([byte as u8; 16]))
    }
}
