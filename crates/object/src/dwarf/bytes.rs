//! The encodings that all of DWARF's sections share.

use crate::model::{Header, Model, Place, Relocation, RelocationKind, SectionId, SymbolId};
pub(super) use crate::write_signed as signed;
use brisel_ir::{Error, Result};
use object::elf;

pub(super) const ADDRESS_SIZE: u8 = 8;
pub(super) const STRINGS: &str = ".debug_str";

#[inline]
pub(super) fn unsigned(bytes: &mut Vec<u8>, number: impl Into<u64>) {
    crate::write_unsigned(bytes, number.into());
}

/// The contents of a section, or of a part of one.
#[derive(Default)]
pub(super) struct Section {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

impl Section {
    #[inline]
    pub fn position(&self) -> u32 {
        self.bytes.len() as u32
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn relocated<const SIZE: usize>(&mut self, symbol: SymbolId, addend: u32) {
        let (offset, kind) = (self.bytes.len() as u64, RelocationKind::Absolute(SIZE as u8));
        self.relocations.push(Relocation { offset, kind, symbol, addend: addend.into() });
        self.put(&[0; SIZE]);
    }

    #[inline]
    pub fn address(&mut self, symbol: SymbolId, addend: u32) {
        self.relocated::<8>(symbol, addend);
    }

    /// An offset into another section.
    #[inline]
    pub fn offset(&mut self, symbol: SymbolId, addend: u32) {
        self.relocated::<4>(symbol, addend);
    }

    /// Appends `bytes`, whose relocations count from `origin`.
    pub fn put_relocated(&mut self, bytes: &[u8], relocations: &[Relocation], origin: u32) {
        let shift = (self.bytes.len() as u64).wrapping_sub(origin.into());
        let moved = |entry: &Relocation| Relocation { offset: entry.offset.wrapping_add(shift), ..*entry };
        self.relocations.extend(relocations.iter().map(moved));
        self.put(bytes);
    }

    /// Leaves room for the length of what follows, which [`Self::close`] fills in.
    pub fn open(&mut self) -> u32 {
        self.put(&[0; 4]);
        self.position() - 4
    }

    pub fn close(&mut self, opened: u32) {
        self.patch(opened, self.position() - opened - 4);
    }

    #[inline]
    pub fn patch(&mut self, at: u32, word: u32) {
        self.bytes[at as usize..][..4].copy_from_slice(&word.to_le_bytes());
    }
}

/// A debug section that nothing else has put anything in.
pub(super) fn section_named(model: &mut Model, name: &'static str) -> Result<SectionId> {
    let id = model.section(match name {
        STRINGS => Header { entry_size: 1, ..Header::new(name, elf::SHF_MERGE | elf::SHF_STRINGS) },
        _ => Header::new(name, elf::SectionFlags(0)),
    });
    match model.sections[id].size {
        0 => Ok(id),
        _ => Err(Error::unsupported(format!("a variable in `{name}` beside debug information"))),
    }
}

/// A label at the start of such a section.
pub(super) fn start_of(model: &mut Model, name: &'static str) -> Result<SymbolId> {
    section_named(model, name).map(|id| model.label(Place::In(id, 0)))
}
