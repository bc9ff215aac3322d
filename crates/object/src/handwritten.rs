//! The relocations that only assembly written by hand asks for.

use object::elf::{self, RelocationType};

/// A part of an absolute or thread-local address, or the target of a conditional branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handwritten {
    Lo,
    Hi,
    Ha,
    High,
    HighA,
    Higher,
    HigherA,
    Highest,
    HighestA,
    LoDs,
    Tprel,
    TprelDs,
    TprelLoDs,
    DtprelLoDs,
    GotTprelDs,
    Branch,
}

/// In the order of the variants: the modifier, the unit of the 16-bit field, and the relocation.
const TABLE: [(Handwritten, &str, u8, RelocationType); 16] = [
    (Handwritten::Lo, "@l", 1, elf::R_PPC64_ADDR16_LO),
    (Handwritten::Hi, "@h", 1, elf::R_PPC64_ADDR16_HI),
    (Handwritten::Ha, "@ha", 1, elf::R_PPC64_ADDR16_HA),
    (Handwritten::High, "@high", 1, elf::R_PPC64_ADDR16_HIGH),
    (Handwritten::HighA, "@higha", 1, elf::R_PPC64_ADDR16_HIGHA),
    (Handwritten::Higher, "@higher", 1, elf::R_PPC64_ADDR16_HIGHER),
    (Handwritten::HigherA, "@highera", 1, elf::R_PPC64_ADDR16_HIGHERA),
    (Handwritten::Highest, "@highest", 1, elf::R_PPC64_ADDR16_HIGHEST),
    (Handwritten::HighestA, "@highesta", 1, elf::R_PPC64_ADDR16_HIGHESTA),
    (Handwritten::LoDs, "@l", 4, elf::R_PPC64_ADDR16_LO_DS),
    (Handwritten::Tprel, "@tprel", 1, elf::R_PPC64_TPREL16),
    (Handwritten::TprelDs, "@tprel", 4, elf::R_PPC64_TPREL16_DS),
    (Handwritten::TprelLoDs, "@tprel@l", 4, elf::R_PPC64_TPREL16_LO_DS),
    (Handwritten::DtprelLoDs, "@dtprel@l", 4, elf::R_PPC64_DTPREL16_LO_DS),
    (Handwritten::GotTprelDs, "@got@tprel", 4, elf::R_PPC64_GOT_TPREL16_DS),
    (Handwritten::Branch, "", 0, elf::R_PPC64_REL14),
];

impl Handwritten {
    /// The 16 bits that a modifier such as `@ha` picks, for a field that holds multiples of `unit`.
    pub fn half(modifier: &[u8], unit: u8) -> Option<Handwritten> {
        TABLE.iter().find(|row| row.1.as_bytes() == modifier && row.2 == unit && unit > 0).map(|row| row.0)
    }

    pub(crate) fn modifier(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub(crate) fn relocation_type(self) -> RelocationType {
        TABLE[self as usize].3
    }
}
