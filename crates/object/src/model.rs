//! Sections, symbols and relocations: what both writers print.
//!
//! Contents are final bytes, with zeros wherever a relocation applies. Only unwind steps stay symbolic, because
//! assemblers build `.eh_frame` themselves.

use crate::{Fixup, LocalEntry, UnwindStep};
use brisel_ir::{EntityVec, Error, ErrorKind, Result, Visibility, entity};
use object::elf::{self, SectionFlags, SectionType, SymbolType};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

entity! { pub struct SectionId = "section" }
entity! { pub struct SymbolId = "symbol" }
entity! { pub struct GroupId = "group" }

pub type Name<'m> = Cow<'m, [u8]>;

/// The most bytes of contents in one object. A short input can ask for any number, and all are held in memory.
/// Fuzzing has less, or it would spend its time clearing memory.
const MAX_CONTENTS: u64 = if cfg!(fuzzing) { 1 << 22 } else { 1 << 31 };

pub const NOP: [u8; 4] = 0x6000_0000u32.to_le_bytes();

pub fn check_contents_size(size: u64) -> Result<usize> {
    if size > MAX_CONTENTS {
        return Err(Error::unsupported("more than 2 GiB of code and initialized data"));
    }
    Ok(size as usize)
}

/// Makes room for `size` bytes in all. Sizes come from the input, so a lack of memory is an error like any other.
#[inline]
pub fn reserve(bytes: &mut Vec<u8>, size: usize) -> Result<()> {
    let lack = |_| Error::new(ErrorKind::System, format!("there is not enough memory for {size} bytes of output"));
    bytes.try_reserve(size.saturating_sub(bytes.len())).map_err(lack)
}

/// What tells one section from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Header<'m> {
    pub name: Name<'m>,
    pub kind: SectionType,
    pub flags: SectionFlags,
    /// The size of the pieces that the linker may merge, or zero.
    pub entry_size: u8,
    pub group: GroupId,
    /// With `SHF_LINK_ORDER`, the symbol whose section this one is kept or dropped with.
    pub linked: SymbolId,
}

impl<'m> Header<'m> {
    pub fn new(name: &'m str, flags: SectionFlags) -> Header<'m> {
        let name = name.as_bytes().into();
        Header { name, kind: elf::SHT_PROGBITS, flags, entry_size: 0, group: GroupId::NONE, linked: SymbolId::NONE }
    }

    pub fn has(&self, flag: SectionFlags) -> bool {
        self.flags.0 & flag.0 != 0
    }
}

pub struct Section<'m> {
    pub header: Header<'m>,
    pub align: u64,
    pub size: u64,
    /// Empty for `SHT_NOBITS`.
    pub bytes: Vec<u8>,
    /// By ascending offset.
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Instruction(Fixup),
    /// An address in this many bytes: 2, 4 or 8.
    Absolute(u8),
    /// The same, less the address of the field.
    Relative(u8),
    /// A thread-local variable's offset in its module's block, less 0x8000, in 8 bytes.
    ThreadOffset,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub symbol: SymbolId,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Undefined,
    /// The offset of an alias may lie outside the section.
    In(SectionId, u64),
    Common {
        align: u64,
    },
    Absolute(u64),
}

impl Place {
    /// `None` unless this object fixes the place.
    pub fn plus(self, offset: u64) -> Option<Place> {
        match self {
            Place::In(section, base) => Some(Place::In(section, base.wrapping_add(offset))),
            Place::Absolute(base) => Some(Place::Absolute(base.wrapping_add(offset))),
            Place::Undefined | Place::Common { .. } => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// Left out of the symbol table where a section and an offset say the same.
    #[default]
    Private,
    Local,
    Global,
    Weak,
}

#[derive(Clone, Default)]
pub struct SymbolEntry<'m> {
    /// Empty for a label.
    pub name: Name<'m>,
    pub place: Place,
    pub size: u64,
    pub kind: SymbolType,
    pub binding: Binding,
    pub visibility: Visibility,
    pub local_entry: LocalEntry,
    /// Whether the linker is to look for it even if nothing refers to it.
    pub is_declared: bool,
}

pub struct Group<'m> {
    pub name: Name<'m>,
    /// The symbol of that name, if this object defines one.
    pub signature: SymbolId,
    /// Whether the linker keeps only one of the groups of this name.
    pub deduplicate: bool,
}

/// A stretch of instructions.
pub struct Procedure {
    /// A label at the first instruction.
    pub start: SymbolId,
    pub size: u32,
    /// `None` if it needs no entry in `.eh_frame` or `.debug_frame`.
    pub unwind: Option<Vec<(u32, UnwindStep)>>,
    pub handlers: Option<Handlers>,
}

#[derive(Clone, Copy)]
pub struct Handlers {
    /// A pointer to the personality routine.
    pub personality: SymbolId,
    pub table: SymbolId,
}

#[derive(Default)]
pub struct Model<'m> {
    pub source_name: Option<&'m [u8]>,
    pub sections: EntityVec<SectionId, Section<'m>>,
    pub symbols: EntityVec<SymbolId, SymbolEntry<'m>>,
    pub groups: EntityVec<GroupId, Group<'m>>,
    pub procedures: Vec<Procedure>,
    /// Whether the running program needs unwind steps. Otherwise only a debugger does, and they are not loaded.
    pub unwinds_at_run_time: bool,
    /// `__tls_get_addr`, if a relocation implies a call to it.
    pub tls_get_addr: SymbolId,
    /// The value of `Tag_GNU_Power_ABI_FP`.
    pub float_abi: Option<u8>,
    section_ids: FxHashMap<Header<'m>, SectionId>,
    group_ids: FxHashMap<Name<'m>, GroupId>,
    contents_size: u64,
}

impl<'m> Model<'m> {
    pub fn section(&mut self, header: Header<'m>) -> SectionId {
        *self.section_ids.entry(header).or_insert_with_key(|header| {
            let header = header.clone();
            self.sections.add(Section { header, align: 1, size: 0, bytes: Vec::new(), relocations: Vec::new() })
        })
    }

    pub fn group(&mut self, group: Group<'m>) -> GroupId {
        *self.group_ids.entry(group.name.clone()).or_insert_with(|| self.groups.add(group))
    }

    pub fn label(&mut self, place: Place) -> SymbolId {
        self.symbols.add(SymbolEntry { place, ..SymbolEntry::default() })
    }

    /// Appends `size` bytes, which are `start` and then zeros, and returns their offset.
    pub fn append(&mut self, id: SectionId, align: u64, start: &[u8], size: u64) -> Result<u64> {
        let section = &mut self.sections[id];
        let offset = section.size.checked_next_multiple_of(align);
        let end = offset.and_then(|offset| offset.checked_add(size)).filter(|&end| end <= i64::MAX as u64);
        let (Some(offset), Some(end)) = (offset, end) else {
            return Err(Error::malformed("the section is larger than the address space"));
        };
        if section.header.kind != elf::SHT_NOBITS {
            self.contents_size += end - section.size;
            check_contents_size(self.contents_size)?;
            reserve(&mut section.bytes, end as usize)?;
            if section.header.has(elf::SHF_EXECINSTR) && section.size.is_multiple_of(4) {
                section.bytes.extend(NOP.iter().cycle().take((offset - section.size) as usize));
            }
            section.bytes.resize(offset as usize, 0);
            section.bytes.extend_from_slice(start);
            section.bytes.resize(end as usize, 0);
        } else if !start.is_empty() {
            let name = section.header.name.escape_ascii();
            return Err(Error::malformed(format!("section `{name}` can hold only zeros")));
        }
        section.align = section.align.max(align);
        section.size = end;
        Ok(offset)
    }

    /// Gives a section that has no contents yet all of them, without a copy.
    pub fn fill(&mut self, id: SectionId, bytes: Vec<u8>, relocations: Vec<Relocation>) -> Result<()> {
        self.contents_size += bytes.len() as u64;
        check_contents_size(self.contents_size)?;
        let section = &mut self.sections[id];
        (section.size, section.bytes, section.relocations) = (bytes.len() as u64, bytes, relocations);
        Ok(())
    }

    /// Appends `bytes` and returns a label for them.
    pub fn append_labelled(&mut self, section: SectionId, align: u64, bytes: &[u8]) -> Result<(SymbolId, u64)> {
        let offset = self.append(section, align, bytes, bytes.len() as u64)?;
        Ok((self.label(Place::In(section, offset)), offset))
    }

    /// Appends the address of `symbol` plus `addend`, and returns a label for it.
    pub fn append_pointer(&mut self, section: SectionId, symbol: SymbolId, addend: i64) -> Result<SymbolId> {
        let (label, offset) = self.append_labelled(section, 8, &[0; 8])?;
        let kind = RelocationKind::Absolute(8);
        self.sections[section].relocations.push(Relocation { offset, kind, symbol, addend });
        Ok(label)
    }

    /// Which symbols a reader must be told of: the defined ones, and those that something refers to.
    pub fn needed_symbols(&self) -> EntityVec<SymbolId, bool> {
        let mut needed = EntityVec::default();
        needed.extend(self.symbols.iter().map(|symbol| symbol.place != Place::Undefined || symbol.is_declared));
        let relocations = self.sections.iter().flat_map(|section| &section.relocations);
        for symbol in relocations.map(|relocation| relocation.symbol).chain(self.tls_get_addr.get()) {
            needed[symbol] = true;
        }
        needed
    }

    /// The section that `header` is kept or dropped with.
    pub fn linked_section(&self, header: &Header) -> Option<SectionId> {
        if let Place::In(section, _) = self.symbols[header.linked.get()?].place { Some(section) } else { None }
    }
}
