//! Instruction sequences that the prologue, the epilogue and pseudo-instructions share: constants, and addresses at any
//! distance from a register.

use super::body::Body;
use brisel_isa::{Op, Reg};

/// A base register, which is not r0, and an offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place(pub Reg, pub i64);

impl Place {
    pub fn plus(self, offset: i64) -> Place {
        Place(self.0, self.1.wrapping_add(offset))
    }

    /// Whether the load or store `op` gets here without an index register.
    #[inline]
    pub fn is_direct(self, op: Op) -> bool {
        let info = op.info();
        match info.imm_count {
            0 => self.1 == 0,
            _ => fits_16(self.1) && self.1 & (i64::from(info.disp_align) - 1) == 0,
        }
    }
}

#[inline]
pub(crate) fn fits_16(value: i64) -> bool {
    i16::try_from(value).is_ok()
}

fn indexed(op: Op) -> Op {
    match op {
        Op::Lxsd => Op::Lxsdx,
        Op::Stxsd => Op::Stxsdx,
        _ => op.indexed().unwrap_or(op),
    }
}

impl Body {
    pub fn move_gpr(&mut self, to: Reg, from: Reg) {
        if to != from {
            self.put(Op::Or, &[to, from, from], 0);
        }
    }

    /// Sets any GPR without the help of another. It is shortest for values of 32 bits.
    pub fn set(&mut self, to: Reg, value: i64) {
        if fits_16(value) {
            return self.put(Op::Addi, &[to, Reg::R0], value);
        }
        if i32::try_from(value).is_ok() {
            self.put(Op::Addis, &[to, Reg::R0], value >> 16);
        } else {
            self.set(to, value >> 32);
            self.put(Op::Rldicr, &[to, to], brisel_isa::pack2(32, 31));
            self.put(Op::Oris, &[to, to], value >> 16 & 0xffff);
        }
        if value & 0xffff != 0 {
            self.put(Op::Ori, &[to, to], value & 0xffff);
        }
    }

    /// Computes an address. It may overwrite r0.
    pub fn address(&mut self, to: Reg, Place(base, offset): Place) {
        let low = i64::from(offset as i16);
        let high = offset.wrapping_sub(low) >> 16;
        if high == 0 {
            self.put(Op::Addi, &[to, base], low);
        } else if fits_16(high) && to != Reg::R0 {
            self.put(Op::Addis, &[to, base], high);
            self.put(Op::Addi, &[to, to], low);
        } else {
            self.set(Reg::R0, offset);
            self.put(Op::Add, &[to, base, Reg::R0], 0);
        }
    }

    /// Loads or stores with a D-form or indexed `op`. It may overwrite r0, unless that is what it stores.
    #[inline]
    pub fn access(&mut self, op: Op, reg: Reg, place: Place) {
        if reg == Reg::R0 {
            self.access_sparing_r0(op, reg, place);
        } else {
            self.access_through(op, reg, place, Reg::R0);
        }
    }

    /// Loads or stores, and changes no other register.
    pub fn access_sparing_r0(&mut self, op: Op, reg: Reg, place: Place) {
        if place.is_direct(op) || op == Op::Ld && reg != place.0 {
            return self.access_through(op, reg, place, reg);
        }
        // The word in which a callee saves LR is free between calls.
        let borrowed = Reg::gpr(if reg == Reg::gpr(10) || place.0 == Reg::gpr(10) { 9 } else { 10 });
        self.put(Op::Std, &[borrowed, Reg::SP], crate::frame::LR_SAVE);
        self.access_through(op, reg, place, borrowed);
        self.put(Op::Ld, &[borrowed, Reg::SP], crate::frame::LR_SAVE);
    }

    #[inline]
    fn access_through(&mut self, op: Op, reg: Reg, place: Place, index: Reg) {
        if !place.is_direct(op) {
            self.set(index, place.1);
            self.put(indexed(op), &[reg, place.0, index], 0);
        } else if op.info().imm_count == 0 {
            self.put(op, &[reg, Reg::R0, place.0], 0);
        } else {
            self.put(op, &[reg, place.0], place.1);
        }
    }
}
