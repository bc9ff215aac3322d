//! Encodes one machine instruction, or the sequence that a pseudo-instruction stands for.

use super::body::Note;
use super::expand::{Expander, malformed};
use super::memory::{Place, fits_16};
use crate::assembly::{Host, assemble};
use crate::frame::LR_SAVE;
use crate::mir::{Class, Inst, Link, Opcode, Operand, Snippet, Template};
use brisel_ir::{Error, Result};
use brisel_isa::{Effects, Op, Reg, RegClass, RegSet, pack2, pack3};
use brisel_object::{Field, Fixup, Reference};
use brisel_seq::{Sequence, Target, constant};

type IsaInst = brisel_isa::Inst;

const R0: Reg = Reg::R0;
/// More words than a function may have, and few enough to count in bytes.
const MAX_PADDING: u32 = 1 << 24;
const CACHE_BITS: u32 = 7;

/// Recent plans for wide constants, which programs tend to repeat.
#[derive(Debug, Default)]
pub(super) struct Constants(Vec<Option<(u64, Target, Sequence)>>);

impl Constants {
    fn plan(&mut self, value: u64, target: Target) -> &Sequence {
        self.0.resize(1 << CACHE_BITS, None);
        let entry = &mut self.0[(value.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHE_BITS)) as usize];
        entry.take_if(|known| (known.0, known.1) != (value, target));
        &entry.get_or_insert_with(|| (value, target, constant::plan(value, u64::MAX, target))).2
    }
}

/// The register that an instruction encodes for its `index`-th operand.
#[inline]
fn encoded(inst: &Inst, operand: &Operand, index: usize, class: RegClass) -> Reg {
    if class == RegClass::CrBit && index < 4 { operand.reg.bit(inst.cr_bit(index)) } else { operand.reg }
}

impl Expander<'_> {
    #[inline]
    pub(super) fn inst(&mut self, inst: &Inst) -> Result<()> {
        let function = self.function;
        let operands = function.operands_of(inst);
        let reg = |index: usize| operands[index].reg;
        match (inst.opcode, inst.link) {
            (Opcode::Isa(op), Link::Slot(slot)) => {
                self.body.access(op, reg(0), self.frame.place(function, slot, self.framed).plus(inst.imm));
            }
            (Opcode::Isa(op), link) => {
                let mut real = IsaInst::new(op, &[], inst.imm);
                for (index, (operand, kind)) in operands.iter().zip(op.info().regs).enumerate() {
                    real.regs[index] = encoded(inst, operand, index, kind.class);
                }
                let reference =
                    if let Link::Reference(index) = link { function.references.get(index as usize) } else { None };
                self.body.put_inst(&real, reference.copied());
            }
            (Opcode::Copy, _) => self.copy(reg(0), reg(1)),
            (Opcode::Constant, _) => self.constant(reg(0), inst.imm),
            (Opcode::Address, Link::Reference(index)) => self.symbol(reg(0), function.references[index as usize]),
            (Opcode::SlotAddress, Link::Slot(slot)) => {
                self.body.address(reg(0), self.frame.place(function, slot, self.framed).plus(inst.imm));
            }
            (Opcode::Zero, _) => self.body.put(Op::Xxlxor, &[reg(0); 3], 0),
            (Opcode::Spill | Opcode::Reload, Link::Slot(slot)) => {
                self.spill(inst, reg(0), self.frame.place(function, slot, self.framed));
            }
            (Opcode::Snippet, Link::Snippet(index)) => self.snippet(inst, &function.snippets[index as usize])?,
            (Opcode::Allocate, _) => {
                self.frame.allocate_dynamically(self.body, reg(0), reg(1), inst.imm as u64);
                self.piece.sealed = true;
            }
            (Opcode::FrameAddress, _) => self.body.move_gpr(reg(0), self.frame.base()),
            (Opcode::ReturnAddress, _) if self.frame.saves_lr => {
                self.body.access(Op::Ld, reg(0), self.frame.top(self.framed).plus(LR_SAVE));
            }
            (Opcode::ReturnAddress, _) => self.body.put(Op::Mflr, &[reg(0)], 0),
            (Opcode::Call, Link::Call(index)) => self.call(&function.calls[index as usize]),
            (Opcode::TailCall, Link::Call(index)) => self.tail_call(inst, &function.calls[index as usize])?,
            (Opcode::Undefined | Opcode::Receive | Opcode::Return | Opcode::Unreachable, _) => {}
            (Opcode::Jump | Opcode::Branch | Opcode::Count | Opcode::Indirect, _) => {}
            _ => return Err(malformed(inst)),
        }
        Ok(())
    }

    /// In a GPR, a CR field has the place of cr0.
    pub(super) fn copy(&mut self, to: Reg, from: Reg) {
        let body = &mut *self.body;
        let rotation = |bits: u8| pack3(bits.into(), 0, 31);
        match (to.is_gpr(), from.is_gpr()) {
            _ if to == from => {}
            (true, true) => body.move_gpr(to, from),
            (true, false) if from.is_cr() => {
                body.put(Op::Mfocrf, &[to, from], 0);
                if from.number() != 0 {
                    body.put(Op::Rlwinm, &[to, to], rotation(4 * from.number()));
                }
            }
            (false, true) if to == Reg::cr(0) => body.put(Op::Mtocrf, &[to, from], 0),
            (false, true) if to.is_cr() => {
                body.put(Op::Rlwinm, &[R0, from], rotation(32 - 4 * to.number()));
                body.put(Op::Mtocrf, &[to, R0], 0);
            }
            (true, false) => body.put(Op::Mfvsrd, &[to, from], 0),
            (false, true) => body.put(Op::Mtvsrd, &[to, from], 0),
            _ if to.is_cr() => body.put(Op::Mcrf, &[to, from], 0),
            _ if to.is_vr() && from.is_vr() => body.put(Op::Vor, &[to, from, from], 0),
            _ => body.put(Op::Xxlor, &[to, from, from], 0),
        }
    }

    fn constant(&mut self, to: Reg, value: i64) {
        let is_short = fits_16(value) || i32::try_from(value).is_ok() && (value as u16 == 0 || !self.target.prefixed);
        if !is_short && to != R0 {
            let plan = self.constants.plan(value as u64, self.target.for_sequences());
            if let Ok(insts) = plan.assign(&[], to, RegSet::of(R0)) {
                return insts.iter().for_each(|inst| self.body.put_inst(inst, None));
            }
        }
        self.body.set(to, value);
    }

    fn symbol(&mut self, to: Reg, reference: Reference) {
        if let Fixup::Relative | Fixup::GotRelative = reference.kind {
            let op = if reference.kind == Fixup::Relative { Op::Paddi } else { Op::Pld };
            return self.body.put_inst(&IsaInst::new(op, &[to, R0], pack2(1, 0)), Some(reference));
        }
        let mut put = |op, base, kind| {
            self.body.put_inst(&IsaInst::new(op, &[to, base], 0), Some(Reference { kind, ..reference }));
        };
        match reference.kind {
            Fixup::EntryDs => put(Op::Ld, Reg::TOC, Fixup::EntryDs),
            Fixup::EntryHa => {
                put(Op::Addis, Reg::TOC, Fixup::EntryHa);
                put(Op::Ld, to, Fixup::EntryLoDs);
            }
            Fixup::Toc16 => put(Op::Addi, Reg::TOC, Fixup::Toc16),
            _ => {
                put(Op::Addis, Reg::TOC, Fixup::TocHa);
                put(Op::Addi, to, Fixup::TocLo);
            }
        }
    }

    /// Spills or reloads. Only a CR field overwrites r0, and a vector that has no D-form access.
    fn spill(&mut self, inst: &Inst, reg: Reg, place: Place) {
        let stores = inst.opcode == Opcode::Spill;
        let pick = |store, load| if stores { store } else { load };
        if inst.imm == Class::Vector as i64 {
            let op = match self.frame.vector_displacements {
                true => pick(Op::Stxv, Op::Lxv),
                false => pick(Op::Stxvd2x, Op::Lxvd2x),
            };
            self.body.access(op, reg, place);
        } else if inst.imm != Class::Condition as i64 {
            let op = if reg.is_gpr() { pick(Op::Std, Op::Ld) } else { pick(Op::Stfd, Op::Lfd) };
            self.body.access_sparing_r0(op, reg, place);
        } else if stores {
            self.copy(R0, reg);
            self.body.access_sparing_r0(Op::Stw, R0, place);
        } else {
            self.body.access_sparing_r0(Op::Lwz, R0, place);
            self.copy(reg, R0);
        }
    }

    fn inline_assembly(&mut self, template: &Template, operands: &[Operand]) -> Result<()> {
        let body = &mut *self.body;
        let (Template { arguments, definitions, .. }, unique) = (template, body.words.len() as u32);
        let frame_size = self.frame.top(self.framed).1;
        let cfa_offset = frame_size.wrapping_add(body.cfa_change);
        let host = Host { arguments, definitions, unique, cfa_offset, earlier_size: body.assembly_size };
        let assembled = assemble(&template.expand(operands, unique)?, Some(host), &mut body.names)?;
        body.cfa_change = assembled.cfa_offset.wrapping_sub(frame_size);
        body.assembly_size += assembled.size;
        body.assembly_warnings.extend(assembled.warnings);
        let mut annex = assembled.annex;
        for (_, field) in annex.parts.iter_mut().flat_map(|part| &mut part.fields) {
            if let Field::Instruction(Reference { kind, .. }) = field {
                if self.target.pc_relative && *kind == Fixup::Call {
                    *kind = Fixup::CallNoToc;
                }
                body.uses_toc |= kind.needs_toc();
            }
        }
        let mut code = std::mem::take(&mut annex.parts[0]);
        annex.parts[0].frames = std::mem::take(&mut code.frames);
        self.piece.sealed |= !code.bytes.is_empty();
        if code.align > 4 {
            body.put(Op::Nop, &[], 0);
            body.annotate(Note::Align(code.align));
            self.piece.padding = self.piece.padding.saturating_add(code.align / 4).min(MAX_PADDING);
            self.piece.sealed = true;
        }
        if annex.parts.len() > 1
            || !annex.symbols.is_empty()
            || !code.fields.is_empty()
            || !annex.parts[0].frames.is_empty()
        {
            body.put(Op::Nop, &[], 0);
            body.annotate(Note::Annex(body.annexes.len() as u32));
            body.annexes.push(annex);
            self.piece.sealed = true;
        }
        let mut fields = code.fields.iter().peekable();
        for (index, &word) in code.bytes.as_chunks().0.iter().enumerate() {
            body.put_word(u32::from_le_bytes(word));
            if let Some(&(_, Field::Instruction(reference))) = fields.next_if(|field| field.0 as usize == 4 * index) {
                body.annotate(Note::Fixup(reference));
            }
        }
        Ok(())
    }

    fn snippet(&mut self, inst: &Inst, snippet: &Snippet) -> Result<()> {
        let operands = self.function.operands_of(inst);
        if let Some(template) = &snippet.template {
            if template.clobbers_stack_pointer {
                self.body.assembly_warnings.push("r1 is reserved, so clobbering it has no effect".into());
            }
            return self.inline_assembly(template, operands);
        }
        self.piece.sealed |= snippet.insts.iter().any(|(inst, _)| inst.op.effects().contains(Effects::BRANCH));
        for &(mut real, reference) in &snippet.insts {
            for (reg, kind) in real.regs.iter_mut().zip(real.op.info().regs) {
                if let Some(index) = reg.0.checked_sub(Snippet::FIRST_OPERAND).map(usize::from) {
                    *reg = encoded(inst, operands.get(index).ok_or_else(|| malformed(inst))?, index, kind.class);
                }
            }
            real.check().map_err(|error| Error::malformed(format!("`{}`: {error}", real.op.mnemonic())))?;
            self.body.put_inst(&real, reference);
        }
        Ok(())
    }
}
