//! An instruction with its operands, and the checks that make it encodable.

use core::fmt;

use crate::branch::{self, bo};
use crate::field::Field;
use crate::{Effects, Op, Reg, RegClass, RegOperand, Role};

/// An instruction.
///
/// `regs` holds the register operands in assembly order, then r0. With one immediate, `imm` is its value (displacements are
/// in bytes). With several, each but the widest takes one byte from the low end in assembly order, and the widest (the last on
/// a tie) takes the upper bits, signed: `rlwinm` has `pack3(sh, mb, me)`, `bc` has `pack2(bo, disp)`, `pld` has `pack2(r, d)`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Inst {
    pub op: Op,
    pub regs: [Reg; 4],
    pub imm: i64,
}

pub(crate) const MAX_OPERANDS: usize = 5;

/// The numbers that assembly writes for a row's operands, then zeros.
pub(crate) type Operands = [i64; MAX_OPERANDS];

/// Packs a one-byte immediate and the widest one.
pub const fn pack2(a: i64, b: i64) -> i64 {
    a & 0xff | b << 8
}

/// Packs two one-byte immediates and the widest one.
pub const fn pack3(a: i64, b: i64, c: i64) -> i64 {
    pack2(a, pack2(b, c))
}

/// Why operands cannot be encoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum OperandError {
    /// A number outside `min..=max`.
    Range { value: i64, min: i64, max: i64 },
    /// A number that is not a multiple of `align`.
    Misaligned { value: i64, align: u8 },
    /// A register outside its operand's class.
    Class { reg: Reg, class: RegClass },
    /// Operands that the Power ISA does not allow together, with the rule that they break.
    InvalidForm(&'static str),
    /// No form of the mnemonic takes so many operands, or (for an extended mnemonic) these values.
    NoSuchForm,
}

impl fmt::Display for OperandError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            OperandError::Range { value, min, max } => write!(f, "operand {value} is not between {min} and {max}"),
            OperandError::Misaligned { value, align } => write!(f, "operand {value} is not a multiple of {align}"),
            OperandError::Class { reg, class } => write!(f, "{reg:?} is not in the register class {class:?}"),
            OperandError::InvalidForm(rule) => f.write_str(rule),
            OperandError::NoSuchForm => f.write_str("wrong number of operands, or an operand out of range"),
        }
    }
}

impl core::error::Error for OperandError {}

impl Field {
    pub(crate) fn check(&self, value: i64) -> Result<(), OperandError> {
        let (min, max) = self.range();
        if !(min..=max).contains(&value) {
            Err(OperandError::Range { value, min, max })
        } else if value.trailing_zeros() < self.zeros.into() {
            Err(OperandError::Misaligned { value, align: 1 << self.zeros })
        } else {
            Ok(())
        }
    }
}

impl Inst {
    #[inline]
    pub const fn new(op: Op, regs: &[Reg], imm: i64) -> Inst {
        let mut inst = Inst { op, regs: [Reg::R0; 4], imm };
        let mut i = 0;
        while i < regs.len() {
            inst.regs[i] = regs[i];
            i += 1;
        }
        inst
    }

    /// The `n`-th immediate in assembly order.
    #[inline]
    pub const fn imm_at(&self, n: usize) -> i64 {
        let info = self.op.info();
        let value = self.imm >> info.imm_shift(n as u8);
        if n as u8 == info.widest { value } else { value & 0xff }
    }

    /// The widest immediate: the displacement, if there is one.
    #[inline]
    pub const fn widest_imm(&self) -> i64 {
        self.imm_at(self.op.info().widest as usize)
    }

    /// This instruction with another widest immediate.
    #[inline]
    pub const fn with_widest_imm(self, value: i64) -> Inst {
        let shift = self.op.info().imm_shift(self.op.info().widest);
        Inst { imm: self.imm & ((1 << shift) - 1) | value << shift, ..self }
    }

    /// The instruction that assembly writes with these numbers.
    pub(crate) fn from_operands(op: Op, operands: &Operands) -> Result<Inst, OperandError> {
        let info = op.info();
        let mut inst = Inst::new(op, &[], 0);
        let (mut regs, mut imms) = (0, 0);
        for (field, &(mut value)) in info.fields.iter().zip(operands) {
            if field.one_hot {
                let mask = u8::try_from(value).ok().filter(|mask| mask.is_power_of_two());
                value = mask
                    .ok_or(OperandError::InvalidForm("the mask must select exactly one CR field"))?
                    .leading_zeros()
                    .into();
            }
            field.check(value)?;
            if let Some(operand) = field.reg() {
                inst.regs[regs] = Reg(operand.class.first().0 + value as u8);
                regs += 1;
            } else {
                inst.imm |= value << info.imm_shift(imms);
                imms += 1;
            }
        }
        inst.check_form().map(|()| inst)
    }

    /// The numbers that assembly writes for this instruction.
    pub(crate) fn written_operands(&self) -> Operands {
        let mut written = [0; MAX_OPERANDS];
        for (slot, (field, value)) in written.iter_mut().zip(self.operands()) {
            *slot = match field {
                Field { one_hot: true, .. } => 0x80 >> (value & 7),
                Field { either_sign: true, .. } if field.check(value).is_ok() => field.canonical(value),
                _ => value,
            };
        }
        written
    }

    /// Every operand in assembly order: a register's number in its class, or an immediate.
    fn operands(&self) -> impl Iterator<Item = (&'static Field, i64)> {
        let (mut regs, mut imms) = (0, 0);
        self.op.info().fields.iter().map(move |field| match field.reg() {
            Some(operand) => {
                regs += 1;
                (field, i64::from(self.regs[regs - 1].0) - i64::from(operand.class.first().0))
            }
            None => {
                imms += 1;
                (field, self.imm_at(imms - 1))
            }
        })
    }

    /// Checks that every operand fits its field and that together they make a valid form.
    pub fn check(&self) -> Result<(), OperandError> {
        for (field, value) in self.operands() {
            field.check(value).map_err(|error| match (field.reg(), error) {
                (Some(RegOperand { class, .. }), OperandError::Range { .. }) => {
                    OperandError::Class { reg: Reg((value + i64::from(class.first().0)) as u8), class }
                }
                _ => error,
            })?;
        }
        self.check_form()
    }

    fn check_form(&self) -> Result<(), OperandError> {
        self.broken_rule().map_or(Ok(()), |rule| Err(OperandError::InvalidForm(rule)))
    }

    fn broken_rule(&self) -> Option<&'static str> {
        const UPDATED: RegOperand = RegOperand { role: Role::UseDef, class: RegClass::GprOrZero };
        let info = self.op.info();
        let [target, base, index, _] = self.regs;
        let updates = info.regs.get(1) == Some(&UPDATED);
        let pc_relative = info.effects.contains(Effects::PREFIXED)
            && info.imm_count == 2
            && info.regs.len() == 2
            && self.imm & 1 == 1;
        if updates && base == Reg::R0 {
            Some("an update form cannot have r0 as its base")
        } else if updates && info.effects.contains(Effects::LOAD) && target == base {
            Some("a load with update cannot load its base register")
        } else if pc_relative && base != Reg::R0 {
            Some("a PC-relative instruction cannot have a base register")
        } else if matches!(self.op, Op::Lq | Op::Plq | Op::Lqarx) && target == base
            || self.op == Op::Lqarx && target == index
        {
            Some("a quadword load cannot load a register of its address")
        } else if branch::is_conditional(self.op) && !bo::is_valid(self.imm_at(0)) {
            Some("the BO operand is a reserved value")
        } else if matches!(self.op, Op::Bcctr | Op::Bcctrl) && bo::counts(self.imm) {
            Some("a branch to CTR cannot count it down")
        } else if matches!((self.op, self.imm), (Op::Dcbf, 2 | 5 | 7) | (Op::Wait, 3)) {
            Some("the last operand is a reserved value")
        } else {
            None
        }
    }
}
