//! Making machine instructions, with the operands that the instruction table asks for.

use super::Context;
use crate::mir::{Access, Class, Constraint, Link, Opcode, Operand, Snippet, VReg};
use brisel_isa::{CrBit, Effects, Op, Reg, RegClass, Role};
use brisel_seq::{Sequence, Source};
use smallvec::SmallVec;

/// Stand-ins for the registers that are never allocated. `ZERO` is r0 where that reads as the number 0.
pub(super) const ZERO: VReg = unallocated(Reg::R0);
pub(super) const SP: VReg = unallocated(Reg::SP);
pub(super) const TOC: VReg = unallocated(Reg::TOC);
pub(super) const THREAD: VReg = unallocated(Reg::THREAD);

const fn unallocated(reg: Reg) -> VReg {
    VReg(u32::MAX - reg.0 as u32)
}

#[inline]
fn operand(vreg: VReg, access: Access, constraint: Constraint) -> Operand {
    if vreg >= THREAD {
        return Operand::fixed(VReg::NONE, access, Reg((u32::MAX - vreg.0) as u8));
    }
    Operand { constraint, ..Operand::new(vreg, access) }
}

/// What a real instruction wrote.
#[derive(Clone, Copy)]
pub(super) struct Written {
    pub result: VReg,
    /// The CR field of a record form.
    pub record: VReg,
}

impl Context<'_> {
    #[inline]
    pub(super) fn push(&mut self, opcode: Opcode, operands: &[Operand], imm: i64, link: Link) {
        let inst = self.mir.inst(opcode, operands, imm, link, self.origin);
        self.scratch.buffer.push(inst);
    }

    /// Emits a real instruction. `inputs` are the registers that it reads, in assembly order; if they run out, the
    /// rest are left to a `Link::Slot`. `vsr` is the class of a result that may be in any VSR.
    pub(super) fn emit(&mut self, op: Op, vsr: Class, inputs: &[VReg], imm: i64, link: Link) -> Written {
        let info = op.info();
        let mut inst = self.mir.inst(Opcode::Isa(op), &[], imm, link, self.origin);
        let mut written = Written { result: VReg::NONE, record: VReg::NONE };
        let mut inputs = inputs.iter();
        let mut tied = None;
        for (index, register) in info.regs.iter().enumerate() {
            let constraint = Constraint::of(register.class);
            if register.role != Role::Def {
                let Some(&input) = inputs.next() else { break };
                if register.role == Role::Use {
                    self.mir.operands.push(operand(input, Access::Use, constraint));
                    continue;
                }
                tied = Some(operand(input, Access::TiedTo(index as u8), constraint));
            }
            let def = self.mir.add_vreg(match register.class {
                RegClass::Gpr | RegClass::GprOrZero => Class::Int,
                RegClass::Fpr => Class::Float,
                RegClass::Vr => Class::Vector,
                RegClass::Vsr => vsr,
                RegClass::Cr | RegClass::CrBit => Class::Condition,
            });
            self.mir.operands.push(operand(def, Access::Def, constraint));
            written.result = written.result.min(def);
        }
        self.mir.operands.extend(tied);
        if info.effects.intersects(Effects::WRITES_CR0.union(Effects::WRITES_CR6)) {
            written.record = self.mir.add_vreg(Class::Condition);
            let field = Reg::cr(if info.effects.contains(Effects::WRITES_CR0) { 0 } else { 6 });
            self.mir.operands.push(Operand::fixed(written.record, Access::Def, field));
        }
        inst.operand_count = (self.mir.operands.len() - inst.first_operand as usize) as u8;
        self.scratch.buffer.push(inst);
        written
    }

    /// Emits a real instruction and returns its result.
    #[inline]
    pub(super) fn op(&mut self, op: Op, inputs: &[VReg], imm: i64) -> VReg {
        self.emit(op, Class::Vector, inputs, imm, Link::None).result
    }

    /// The same, where a result in a VSR is a float.
    pub(super) fn float_op(&mut self, op: Op, inputs: &[VReg], imm: i64) -> VReg {
        self.emit(op, Class::Float, inputs, imm, Link::None).result
    }

    /// Emits a record form and returns its CR field.
    pub(super) fn record_op(&mut self, op: Op, inputs: &[VReg], imm: i64) -> VReg {
        self.emit(op, Class::Vector, inputs, imm, Link::None).record
    }

    /// Says which bit of a CR field an operand of the latest instruction means.
    pub(super) fn name_bit(&mut self, operand: usize, bit: CrBit) {
        if let Some(inst) = self.scratch.buffer.last_mut() {
            inst.cr_bits |= (bit as u8) << (2 * operand);
        }
    }

    pub(super) fn copy(&mut self, to: VReg, from: VReg) -> VReg {
        let operands = [Operand::new(to, Access::Def), operand(from, Access::Use, Constraint::Any)];
        self.push(Opcode::Copy, &operands, 0, Link::None);
        to
    }

    /// Emits a pseudo-instruction that defines one integer.
    pub(super) fn pseudo(&mut self, opcode: Opcode, inputs: &[VReg], imm: i64) -> VReg {
        let result = self.mir.add_vreg(Class::Int);
        let uses = inputs.iter().map(|&input| Operand::new(input, Access::Use));
        let operands: SmallVec<[Operand; 2]> = std::iter::once(Operand::new(result, Access::Def)).chain(uses).collect();
        self.push(opcode, &operands, imm, Link::None);
        result
    }

    pub(super) fn snippet(&mut self, operands: &[Operand], snippet: Snippet) {
        self.mir.snippets.push(snippet);
        self.push(Opcode::Snippet, operands, 0, Link::Snippet(self.mir.snippets.len() as u32 - 1));
    }

    /// Emits a planned sequence and returns its result.
    pub(super) fn sequence(&mut self, sequence: &Sequence, inputs: &[VReg]) -> VReg {
        self.sequence_over_bits(sequence, inputs, &[])
    }

    /// The same, where an input that is read as a CR bit is the bit of its field that `bits` names.
    pub(super) fn sequence_over_bits(&mut self, sequence: &Sequence, inputs: &[VReg], bits: &[CrBit]) -> VReg {
        let mut written: SmallVec<[Written; 8]> = SmallVec::new();
        let find = |written: &[Written], source| match source {
            Source::Input(input) => inputs[usize::from(input)],
            Source::Step(step) => written[usize::from(step)].result,
            Source::Bit(step, _) | Source::Field(step) => {
                written[usize::from(step)].record.get().unwrap_or(written[usize::from(step)].result)
            }
            Source::Zero | Source::None => ZERO,
        };
        for step in &sequence.steps {
            let registers = step.inputs.map(|source| find(&written, source));
            written.push(self.emit(step.op, Class::Vector, &registers, step.imm, Link::None));
            let mut sources = step.inputs.iter();
            for (index, register) in step.op.info().regs.iter().enumerate() {
                match if register.role == Role::Def { None } else { sources.next() } {
                    Some(&Source::Bit(_, bit)) => self.name_bit(index, bit),
                    Some(&Source::Input(input)) if register.class == RegClass::CrBit => {
                        self.name_bit(index, bits[usize::from(input)]);
                    }
                    None if register.class == RegClass::CrBit => self.name_bit(index, CrBit::Eq),
                    _ => {}
                }
            }
        }
        find(&written, sequence.result)
    }
}

impl Snippet {
    pub(super) fn of(insts: &[brisel_isa::Inst]) -> Snippet {
        Snippet { insts: insts.iter().map(|&inst| (inst, None)).collect(), ..Snippet::default() }
    }
}
