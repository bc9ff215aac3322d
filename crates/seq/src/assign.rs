//! Gives a sequence real registers, for callers that have no allocator of their own.
//!
//! One forward pass hands out registers and takes them back at last uses. A chain of tied steps shares one register, and the
//! chain that ends in the result gets the result's register if that is free when the chain starts.

use core::fmt;

use brisel_isa::{CrBit, Effects, Inst, Op, Reg, RegClass, RegSet, Role};
use smallvec::{SmallVec, smallvec};

use crate::{Sequence, Source};

/// Instructions with their registers. Up to eight need no heap memory.
pub type Insts = SmallVec<[Inst; 8]>;

/// Why a sequence could not be given registers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AssignError {
    /// No register was given for this input.
    MissingInput(u8),
    /// The scratch set has too few registers of this class. A record form needs cr0 itself.
    OutOfRegisters(RegClass),
    /// The sequence reads this input where r0 would stand for the number 0.
    InputInR0(u8),
    /// The result register is of the wrong class.
    ResultClass,
}

impl fmt::Display for AssignError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            AssignError::MissingInput(input) => write!(f, "input {input} has no register"),
            AssignError::OutOfRegisters(class) => write!(f, "too few scratch registers of the class {class:?}"),
            AssignError::InputInR0(input) => {
                write!(f, "input {input} cannot be in r0, which an instruction would read as 0")
            }
            AssignError::ResultClass => f.write_str("the result register is of the wrong class"),
        }
    }
}

impl core::error::Error for AssignError {}

const GPRS: RegSet = RegSet::range(Reg::gpr(0), Reg::gpr(31));
const FIELDS: RegSet = RegSet::range(Reg::cr(0), Reg::cr(7));
const VRS: RegSet = RegSet::range(Reg::vr(0), Reg::vr(31));
const CR0: Reg = Reg::cr(0);

/// The register that holds all of `reg`: the field of a CR bit.
fn container(reg: Reg) -> Reg {
    if reg.is_cr_bit() { Reg::cr(reg.number() / 4) } else { reg }
}

fn copy(to: Reg, from: Reg) -> Result<Inst, AssignError> {
    match (to, from) {
        _ if to.is_gpr() && from.is_gpr() => Ok(Inst::new(Op::Or, &[to, from, from], 0)),
        _ if to.is_cr() && from.is_cr() => Ok(Inst::new(Op::Mcrf, &[to, from], 0)),
        _ if to.is_cr_bit() && from.is_cr_bit() => Ok(Inst::new(Op::Cror, &[to, from, from], 0)),
        _ => Err(AssignError::ResultClass),
    }
}

/// What is known about the register that a step writes.
#[derive(Clone, Copy, Default)]
struct Value {
    /// The last step that reads the value or one tied to it; the sequence's length for the result.
    end: usize,
    avoids_r0: bool,
    reg: Reg,
    field: Reg,
}

impl Sequence {
    /// Each step's lifetime, and the first step of the tied chain that ends in the result.
    fn lifetimes(&self) -> (SmallVec<[Value; 8]>, usize) {
        let mut values: SmallVec<[Value; 8]> = smallvec![Value::default(); self.len()];
        let mut root = self.result.step().unwrap_or(0);
        let note = |values: &mut [Value], source: Source, at: usize| {
            if let Some(from) = source.step() {
                values[from].end = values[from].end.max(at);
            }
        };
        note(&mut values, self.result, self.len());
        for (at, step) in self.steps.iter().enumerate().rev() {
            if let (true, Source::Step(base)) = (step.is_tied(), step.inputs[0])
                && values[usize::from(base)].end == 0
            {
                (values[usize::from(base)].end, values[usize::from(base)].avoids_r0) =
                    (values[at].end, values[at].avoids_r0);
                root = if root == at { base.into() } else { root };
            }
            let reads = step.op.info().regs.iter().filter(|operand| operand.role != Role::Def);
            for (operand, source) in reads.zip(step.inputs) {
                note(&mut values, source, at);
                if let (RegClass::GprOrZero, Some(from)) = (operand.class, source.step()) {
                    values[from].avoids_r0 = true;
                }
            }
        }
        (values, root)
    }

    /// The instructions that compute the sequence from the registers `inputs` into `result`, with the copies that tied operands
    /// force. They write only `result` and members of `scratch`, so an input survives unless it is one of those.
    ///
    /// ```
    /// use brisel_isa::{Cpu, Reg, RegSet};
    /// use brisel_seq::{Target, constant};
    ///
    /// let sequence = constant::plan(0x1234_5678, u64::MAX, Target::new(Cpu::Pwr9));
    /// let insts = sequence.assign(&[], Reg::gpr(9), RegSet::EMPTY)?;
    /// assert_eq!(format!("{}; {}", insts[0], insts[1]), "lis 9, 4660; ori 9, 9, 22136");
    /// # Ok::<(), brisel_seq::AssignError>(())
    /// ```
    pub fn assign(&self, inputs: &[Reg], result: Reg, scratch: RegSet) -> Result<Insts, AssignError> {
        let (mut values, root) = self.lifetimes();
        let usable = if result.is_cr_bit() { scratch } else { scratch.union(RegSet::of(result)) };
        let input_reg = |input: u8| inputs.get(usize::from(input)).copied().ok_or(AssignError::MissingInput(input));
        // The registers whose values are read after step `at`, or by it if `inclusive`.
        let busy = |values: &[Value], at: usize, inclusive: bool| {
            let later =
                self.steps[at + usize::from(!inclusive)..].iter().flat_map(|step| step.inputs).chain([self.result]);
            later.fold(RegSet::EMPTY, |set, source| match source {
                Source::Input(input) => input_reg(input).map_or(set, |reg| set.union(RegSet::of(container(reg)))),
                Source::Step(from) if usize::from(from) < at => set.union(RegSet::of(values[usize::from(from)].reg)),
                Source::Bit(from, _) | Source::Field(from) if usize::from(from) < at => {
                    set.union(RegSet::of(values[usize::from(from)].field))
                }
                _ => set,
            })
        };
        let locate = |values: &[Value], source: Source| match source {
            Source::Input(input) => input_reg(input),
            Source::Step(from) => Ok(values[usize::from(from)].reg),
            Source::Bit(from, _) if values[usize::from(from)].reg.is_cr_bit() => Ok(values[usize::from(from)].reg),
            Source::Bit(from, bit) => Ok(values[usize::from(from)].field.bit(bit)),
            Source::Field(from) => Ok(values[usize::from(from)].field),
            Source::Zero | Source::None => Ok(Reg::R0),
        };
        let mut insts = Insts::new();
        for (at, step) in self.steps.iter().enumerate() {
            let (value, class, free) = (values[at], step.class(), usable.minus(busy(&values, at, false)));
            let pick = |free: RegSet| {
                let mut free = free.intersect(match class {
                    RegClass::Gpr | RegClass::GprOrZero => GPRS,
                    RegClass::Cr | RegClass::CrBit => FIELDS,
                    _ => VRS,
                });
                if value.avoids_r0 {
                    free.remove(Reg::R0);
                }
                if free.contains(result) && !result.is_cr_bit() && (value.end == self.len() || value.end <= root) {
                    return Ok(result);
                }
                // cr0 is kept for record forms, and the result's register for the result.
                let records = self.steps[at..].iter().any(|step| step.op.effects().contains(Effects::WRITES_CR0));
                let spare = free.minus(RegSet::of(container(result))).minus(if records {
                    RegSet::of(CR0)
                } else {
                    RegSet::EMPTY
                });
                spare.first().or(free.first()).ok_or(AssignError::OutOfRegisters(class))
            };
            let records = step.op.effects().contains(Effects::WRITES_CR0);
            if records && !free.contains(CR0) {
                let out = AssignError::OutOfRegisters(RegClass::Cr);
                let spare = usable.minus(busy(&values, at, true)).intersect(FIELDS).first().ok_or(out)?;
                let holder = values[..at].iter_mut().rfind(|earlier| earlier.field == CR0).ok_or(out)?;
                holder.field = spare;
                holder.reg = if holder.reg.is_cr_bit() { spare.bit(CrBit::Eq) } else { holder.reg };
                insts.push(copy(spare, CR0)?);
            }
            let mut reads =
                [locate(&values, step.inputs[0])?, locate(&values, step.inputs[1])?, locate(&values, step.inputs[2])?];
            let written = if !step.is_tied() {
                pick(free)?
            } else if free.contains(reads[0]) && !(value.avoids_r0 && reads[0] == Reg::R0) {
                reads[0]
            } else {
                let fresh = pick(usable.minus(busy(&values, at, true)))?;
                insts.push(copy(fresh, core::mem::replace(&mut reads[0], fresh))?);
                fresh
            };
            values[at].field = if records { CR0 } else { written };
            values[at].reg = if class == RegClass::CrBit { written.bit(CrBit::Eq) } else { written };
            let (mut inst, mut reads) = (Inst::new(step.op, &[], step.imm), reads.into_iter().zip(step.inputs));
            for (reg, operand) in inst.regs.iter_mut().zip(step.op.info().regs) {
                *reg = match if operand.role == Role::Def { None } else { reads.next() } {
                    Some((Reg::R0, Source::Input(input))) if operand.class == RegClass::GprOrZero => {
                        return Err(AssignError::InputInR0(input));
                    }
                    Some((read, _)) => read,
                    None => values[at].reg,
                };
            }
            insts.push(inst);
        }
        match (self.result, locate(&values, self.result)?) {
            (Source::Zero, _) => insts.push(Inst::new(Op::Addi, &[result, Reg::R0], 0)),
            (_, held) if held != result => insts.push(copy(result, held)?),
            _ => {}
        }
        Ok(insts)
    }

    /// [`assign`](Self::assign) as for the body of a leaf function: inputs from r3 up, the result in r3 (or in cr0), and the
    /// volatile registers as scratch.
    pub fn assign_as_function(&self) -> Result<Insts, AssignError> {
        let scratch = RegSet::range(Reg::gpr(3), Reg::gpr(12))
            .union(RegSet::range(Reg::vr(2), Reg::vr(19)))
            .union(FIELDS.minus(RegSet::range(Reg::cr(2), Reg::cr(4))));
        let result = match self.result {
            Source::Bit(_, bit) => CR0.bit(bit),
            Source::Field(_) => CR0,
            _ => Reg::gpr(3),
        };
        self.assign(&[3, 4, 5, 6, 7, 8, 9, 10].map(Reg::gpr), result, scratch)
    }
}
