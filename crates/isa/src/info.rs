//! What the table says about an instruction: its operands, its effects and the facility that it needs.

use core::ops::BitOr;

use crate::field::Field;
use crate::{Cpu, Op, Reg, SchedClass};

/// What an instruction does with a register operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Role {
    Def,
    Use,
    UseDef,
}

/// The registers that an operand may name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum RegClass {
    Gpr,
    /// A GPR, except that r0 stands for the number 0 (and is not allowed as an update form's base).
    GprOrZero,
    Fpr,
    Vr,
    Vsr,
    Cr,
    CrBit,
}

impl RegClass {
    /// The register that assembly calls 0.
    pub const fn first(self) -> Reg {
        match self {
            RegClass::Gpr | RegClass::GprOrZero => Reg::R0,
            RegClass::Fpr | RegClass::Vsr => Reg::vsr(0),
            RegClass::Vr => Reg::vr(0),
            RegClass::Cr => Reg::cr(0),
            RegClass::CrBit => Reg::cr(0).bit(crate::CrBit::Lt),
        }
    }
}

/// A register operand of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct RegOperand {
    pub role: Role,
    pub class: RegClass,
}

/// What an instruction does besides reading and writing its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Effects(pub u16);

impl Effects {
    pub const NONE: Effects = Effects(0);
    pub const READS_CA: Effects = Effects(1);
    pub const WRITES_CA: Effects = Effects(1 << 1);
    pub const WRITES_CR0: Effects = Effects(1 << 2);
    pub const WRITES_CR1: Effects = Effects(1 << 3);
    pub const WRITES_CR6: Effects = Effects(1 << 4);
    pub const READS_CTR: Effects = Effects(1 << 5);
    pub const WRITES_CTR: Effects = Effects(1 << 6);
    pub const READS_LR: Effects = Effects(1 << 7);
    pub const WRITES_LR: Effects = Effects(1 << 8);
    pub const LOAD: Effects = Effects(1 << 9);
    pub const STORE: Effects = Effects(1 << 10);
    /// A conditional branch also counts CTR down if its BO operand says so, which the table cannot show.
    pub const BRANCH: Effects = Effects(1 << 11);
    /// Touches state that no operand or other effect describes, so it is neither moved nor deleted.
    pub const SIDE_EFFECT: Effects = Effects(1 << 12);
    pub const PREFIXED: Effects = Effects(1 << 13);
    /// Sets XER's overflow bits.
    pub const WRITES_OV: Effects = Effects(1 << 14);

    pub const fn union(self, other: Effects) -> Effects {
        Effects(self.0 | other.0)
    }
    /// Whether all of `other` is in this set.
    pub const fn contains(self, other: Effects) -> bool {
        self.0 & other.0 == other.0
    }
    /// Whether any of `other` is in this set.
    pub const fn intersects(self, other: Effects) -> bool {
        self.0 & other.0 != 0
    }
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl BitOr for Effects {
    type Output = Effects;
    fn bitor(self, other: Effects) -> Effects {
        self.union(other)
    }
}

/// The facility that an instruction belongs to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Feature {
    Base,
    Float,
    Altivec,
    Vsx,
    Crypto,
    /// POWER9's scalar instructions.
    Isa30,
    Power9Vector,
    /// POWER10's scalar instructions, prefixed ones included.
    Isa31,
    Power10Vector,
}

impl Feature {
    /// The first processor with this facility.
    pub const fn cpu(self) -> Cpu {
        match self {
            Feature::Isa30 | Feature::Power9Vector => Cpu::Pwr9,
            Feature::Isa31 | Feature::Power10Vector => Cpu::Pwr10,
            _ => Cpu::Pwr8,
        }
    }
}

/// A row of the table.
#[derive(Debug)]
pub struct OpInfo {
    pub mnemonic: &'static str,
    /// The register operands in assembly order.
    pub regs: &'static [RegOperand],
    pub effects: Effects,
    pub feature: Feature,
    pub class: SchedClass,
    /// How many bytes a load or store accesses (at most, if a register decides); 0 for other instructions.
    pub access_size: u8,
    /// What the displacement must be a multiple of; 1 without one.
    pub disp_align: u8,
    /// How many immediate operands there are.
    pub imm_count: u8,
    /// Which of the immediates is the widest.
    pub(crate) widest: u8,
    /// The fixed bits, with a prefix in the upper half.
    pub(crate) bits: u64,
    /// All operands in assembly order.
    pub(crate) fields: &'static [Field],
}

/// The register operands among some fields, and their count.
pub(crate) type RegOperands = ([RegOperand; 4], usize);

pub(crate) const fn reg_operands(fields: &[Field]) -> RegOperands {
    let (mut regs, mut count, mut i) = ([RegOperand { role: Role::Use, class: RegClass::Gpr }; 4], 0, 0);
    while i < fields.len() {
        if let Some(operand) = fields[i].reg() {
            regs[count] = operand;
            count += 1;
        }
        i += 1;
    }
    (regs, count)
}

impl OpInfo {
    pub(crate) const fn new(
        (mnemonic, bits): (&'static str, u64),
        (fields, regs): (&'static [Field], &'static RegOperands),
        feature: Feature,
        class: SchedClass,
        effects: Effects,
        access_size: u8,
    ) -> OpInfo {
        let (mut imm_count, mut widest, mut width, mut disp_align, mut i) = (0, 0, 0, 1, 0);
        while i < fields.len() {
            if fields[i].reg().is_none() {
                if fields[i].width >= width {
                    (widest, width, disp_align) = (imm_count, fields[i].width, 1 << fields[i].zeros);
                }
                imm_count += 1;
            }
            i += 1;
        }
        let effects = if bits >> 32 == 0 { effects } else { effects.union(Effects::PREFIXED) };
        let regs = regs.0.split_at(regs.1).0;
        OpInfo { mnemonic, regs, effects, feature, class, access_size, disp_align, imm_count, widest, bits, fields }
    }

    /// Where the widest immediate is among all the operands.
    pub(crate) fn widest_operand(&self) -> Option<usize> {
        (0..self.fields.len()).filter(|&i| self.fields[i].reg().is_none()).nth(self.widest.into())
    }

    /// How many operands cannot be left out.
    pub(crate) fn required_operands(&self) -> usize {
        self.fields.iter().take_while(|field| !field.optional).count()
    }

    /// The bit of [`Inst::imm`](crate::Inst::imm) at which the `n`-th immediate starts.
    pub(crate) const fn imm_shift(&self, n: u8) -> u8 {
        8 * if n == self.widest { self.imm_count.saturating_sub(1) } else { n - (n > self.widest) as u8 }
    }
}

impl Op {
    #[inline]
    pub const fn info(self) -> &'static OpInfo {
        &crate::table::ROWS[self as usize]
    }
    #[inline]
    pub const fn mnemonic(self) -> &'static str {
        self.info().mnemonic
    }
    #[inline]
    pub const fn effects(self) -> Effects {
        self.info().effects
    }
    /// Whether the widest immediate is a branch's distance from the instruction.
    pub fn is_relative_branch(self) -> bool {
        self.info().fields.last().is_some_and(|field| field.relative)
    }
    /// The length in bytes: 4, or 8 with a prefix.
    #[inline]
    pub const fn size(self) -> u32 {
        if self.effects().contains(Effects::PREFIXED) { 8 } else { 4 }
    }
}
