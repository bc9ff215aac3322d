//! The code that builds the frame, grows it and takes it down.
//!
//! r1 only ever moves down by a store of the back chain, so the chain is whole at every instruction. Scalar registers
//! are saved in the red zone before r1 moves and restored after it is back, which keeps their offsets small in a frame
//! of any size.

use super::unwind::Saved;
use super::{CR_SAVE, Frame, LR_SAVE, STACK_ALIGN, TOC_SAVE, UnwindState};
use crate::emit::body::{Body, Note};
use crate::emit::memory::{Place, fits_16};
use crate::mir::registers::{BASE_POINTER, CRS, FRAME_POINTER};
use brisel_ir::{Error, Result};
use brisel_isa::{CrBit, Op, Reg, RegSet, bo, pack2};

const R0: Reg = Reg::R0;
const SP: Reg = Reg::SP;
/// Free on entry to a function.
const R12: Reg = Reg::gpr(12);
/// The field that a probing loop overwrites.
const PROBE_FIELD: Reg = Reg::cr(0);

/// Says that after the last instruction the frame's top is at `top`.
fn mark(body: &mut Body, top: Place, saved: Saved) {
    body.annotate(Note::Unwind(UnwindState::new(top, saved)));
}

fn align_down(body: &mut Body, reg: Reg, align: u64) {
    body.put(Op::Rldicr, &[reg, reg], pack2(0, i64::from(63 - align.trailing_zeros())));
}

impl Frame {
    pub fn prologue(&self, body: &mut Body) {
        let mut top = Place(SP, 0);
        let fields = self.saved.intersect(CRS);
        if let Some(field) = fields.first() {
            match fields.len() {
                1 => body.put(Op::Mfocrf, &[R0, field], 0),
                _ => body.put(Op::Mfcr, &[R0], 0),
            }
            body.put(Op::Stw, &[R0, SP], CR_SAVE);
        }
        if self.saves_lr {
            body.put(Op::Mflr, &[R0], 0);
        }
        if self.red_zone {
            self.transfer_scalars(body, top, [Op::Std, Op::Stfd]);
        }
        if self.saves_lr {
            body.put(Op::Std, &[R0, SP], LR_SAVE);
            if let Some([store, _]) = self.return_hash {
                body.put(store, &[R0, SP], self.lowest_save());
            }
        }
        if self.size != 0 {
            top = self.allocate(body);
            mark(body, top, Saved::Nothing);
        }
        if !self.red_zone {
            self.transfer_scalars(body, top, [Op::Std, Op::Stfd]);
        }
        self.transfer_vectors(body, top, [Op::Stvx, Op::Stxv]);
        mark(body, top, Saved::All);
        if self.has_frame_pointer {
            body.move_gpr(FRAME_POINTER, SP);
        }
        if self.has_base_pointer {
            body.move_gpr(BASE_POINTER, top.0);
        }
        mark(body, self.top(true), Saved::All);
        if self.saves_toc {
            body.put(Op::Std, &[Reg::TOC, SP], TOC_SAVE);
        }
    }

    /// Moves r1, and returns where the top is then.
    fn allocate(&self, body: &mut Body) -> Place {
        if self.is_allocated_in_steps() {
            body.move_gpr(R0, SP);
            mark(body, Place(R0, 0), Saved::Nothing);
            body.set(R12, -self.size);
            if self.align > STACK_ALIGN {
                body.put(Op::Add, &[R12, R12, SP], 0);
                align_down(body, R12, self.align);
                body.put(Op::Subf, &[R12, SP, R12], 0);
            }
            self.grow(body, R12);
            body.move_gpr(R12, R0);
            return Place(R12, 0);
        }
        if fits_16(-self.size) {
            body.put(Op::Stdu, &[SP, SP], -self.size);
        } else {
            body.set(R0, -self.size);
            body.put(Op::Stdux, &[SP, SP, R0], 0);
        }
        Place(SP, self.size)
    }

    /// Adds the negative `distance` to r1, with r0 as the back chain. Probing overwrites `distance` and a CR field.
    fn grow(&self, body: &mut Body, distance: Reg) {
        if let Some(step) = self.probe_step {
            body.put(Op::B, &[], 12);
            body.put(Op::Stdu, &[R0, SP], -step);
            body.put(Op::Addi, &[distance, distance], step);
            body.put(Op::Cmpdi, &[PROBE_FIELD, distance], -step);
            body.put(Op::Bc, &[PROBE_FIELD.bit(CrBit::Lt)], pack2(bo::IF_SET, -12));
            // A size of 2^63 or more must run into the guard page too.
            body.put(Op::Cmpdi, &[PROBE_FIELD, distance], 0);
            body.put(Op::Bc, &[PROBE_FIELD.bit(CrBit::Gt)], pack2(bo::IF_SET, -20));
        }
        body.put(Op::Stdux, &[R0, SP, distance], 0);
    }

    /// Adds the negative `distance` to r1, and points `result` at that much memory.
    pub fn allocate_dynamically(&self, body: &mut Body, result: Reg, mut distance: Reg, align: u64) {
        let kept_field = Place(FRAME_POINTER, self.call_area);
        let slack = align.saturating_sub(STACK_ALIGN) as i64;
        if slack != 0 || self.probe_step.is_some() {
            body.address(result, Place(distance, -slack));
            distance = result;
        }
        if self.probe_step.is_some() {
            body.put(Op::Mfocrf, &[R0, PROBE_FIELD], 0);
            body.access(Op::Stw, R0, kept_field);
        }
        body.put(Op::Ld, &[R0, SP], 0);
        self.grow(body, distance);
        if self.probe_step.is_some() {
            body.access(Op::Lwz, R0, kept_field);
            body.put(Op::Mtocrf, &[PROBE_FIELD, R0], 0);
        }
        body.address(result, Place(SP, self.call_area + slack));
        if slack != 0 {
            align_down(body, result, align);
        }
    }

    /// Takes the frame down, leaving `live` alone.
    pub fn epilogue(&self, body: &mut Body, live: RegSet) -> Result<()> {
        let mut top = self.top(true);
        self.transfer_vectors(body, top, [Op::Lvx, Op::Lxv]);
        if !self.red_zone && !self.saved.is_empty() {
            if top.0 != SP {
                let spare = RegSet::range(Reg::gpr(11), R12).minus(live).first();
                let spare =
                    spare.ok_or_else(|| Error::unsupported("an indirect tail call with `nest` and `noredzone`"))?;
                body.address(spare, top);
                top = Place(spare, 0);
                mark(body, top, Saved::All);
            }
            self.transfer_scalars(body, top, [Op::Ld, Op::Lfd]);
        }
        if self.size != 0 {
            if fits_16(top.1) {
                body.address(SP, top);
            } else {
                body.put(Op::Ld, &[SP, SP], 0);
            }
            mark(body, Place(SP, 0), if self.red_zone { Saved::Scalars } else { Saved::Header });
        }
        let fields = self.saved.intersect(CRS);
        if !fields.is_empty() {
            body.put(Op::Lwz, &[R0, SP], CR_SAVE);
            fields.iter().for_each(|field| body.put(Op::Mtocrf, &[field, R0], 0));
        }
        if self.saves_lr {
            body.put(Op::Ld, &[R0, SP], LR_SAVE);
        }
        if self.red_zone {
            self.transfer_scalars(body, Place(SP, 0), [Op::Ld, Op::Lfd]);
        }
        if self.saves_lr {
            body.put(Op::Mtlr, &[R0], 0);
            if let Some([_, check]) = self.return_hash {
                body.put(check, &[R0, SP], self.lowest_save());
            }
        }
        Ok(())
    }

    fn saves_vectors(&self) -> bool {
        self.saved.last().is_some_and(Reg::is_vr)
    }

    fn transfer_scalars(&self, body: &mut Body, top: Place, [for_gpr, for_fpr]: [Op; 2]) {
        for (reg, offset) in self.save_offsets().take_while(|(reg, _)| !reg.is_vr()) {
            body.access(if reg.is_gpr() { for_gpr } else { for_fpr }, reg, top.plus(offset));
        }
    }

    fn transfer_vectors(&self, body: &mut Body, top: Place, [indexed, displaced]: [Op; 2]) {
        if self.saves_vectors() {
            for (reg, offset) in self.save_offsets().filter(|(reg, _)| reg.is_vr()) {
                body.access(if self.vector_displacements { displaced } else { indexed }, reg, top.plus(offset));
            }
        }
    }
}
