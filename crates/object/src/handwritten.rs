//! The relocations that only assembly written by hand asks for.

use object::elf::{self, RelocationType};

/// A part of an absolute address, or the target of a conditional branch.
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
    Branch,
}

/// In the order of the variants.
const TABLE: [(Handwritten, &str, RelocationType); 11] = [
    (Handwritten::Lo, "@l", elf::R_PPC64_ADDR16_LO),
    (Handwritten::Hi, "@h", elf::R_PPC64_ADDR16_HI),
    (Handwritten::Ha, "@ha", elf::R_PPC64_ADDR16_HA),
    (Handwritten::High, "@high", elf::R_PPC64_ADDR16_HIGH),
    (Handwritten::HighA, "@higha", elf::R_PPC64_ADDR16_HIGHA),
    (Handwritten::Higher, "@higher", elf::R_PPC64_ADDR16_HIGHER),
    (Handwritten::HigherA, "@highera", elf::R_PPC64_ADDR16_HIGHERA),
    (Handwritten::Highest, "@highest", elf::R_PPC64_ADDR16_HIGHEST),
    (Handwritten::HighestA, "@highesta", elf::R_PPC64_ADDR16_HIGHESTA),
    (Handwritten::LoDs, "@l", elf::R_PPC64_ADDR16_LO_DS),
    (Handwritten::Branch, "", elf::R_PPC64_REL14),
];

impl Handwritten {
    /// The 16 bits that a modifier such as `@ha` picks.
    pub fn half(modifier: &[u8]) -> Option<Handwritten> {
        TABLE.iter().find(|row| row.1.as_bytes() == modifier && row.0 != Handwritten::Branch).map(|row| row.0)
    }

    pub(crate) fn modifier(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub(crate) fn relocation_type(self) -> RelocationType {
        TABLE[self as usize].2
    }
}
