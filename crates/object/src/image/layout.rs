//! Gives each section its place in an image, and turns relocations into patches.
//!
//! Code comes in stretches, each followed by the stubs for the calls that leave it. A stretch is short enough that every
//! call reaches its stub. Each function has a section of its own, so that a stretch can end after any of them.

use super::patch::{Address, Base, Form, Patch, STUB_SIZE, fits, toc_restore};
use super::{Image, Import, Protection};
use crate::model::{Binding, Header, Model, NOP, Place, Relocation, RelocationKind, Section, SectionId, SymbolId};
use crate::placement::Contents;
use crate::{Fixup, LocalEntry};
use brisel_ir::{EntityVec, Error, Result};
use object::elf;
use rustc_hash::FxHashMap;

/// With a stub for each of its instructions, a stretch still fits in the 32 MiB that `bl` reaches.
const STRETCH: usize = 2 << 20;
/// The TOC pointer is this far past the entries' start, so that 16 signed bits reach 64 KiB of them.
const TOC_BIAS: usize = 0x8000;
/// What a process can map without asking for more.
const MAX_SIZE: u64 = 1 << 46;
const EH_FRAME: &[u8] = b".eh_frame";

fn refusal(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format_args!("in the JIT, {what}"))
}

fn is_in_family(name: &[u8], family: &str) -> bool {
    name.strip_prefix(family.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
}

/// `None` for a section that is not loaded.
fn protection(header: &Header) -> Result<Option<Protection>> {
    let is = |families: &[&str]| families.iter().any(|family| is_in_family(&header.name, family));
    let name = header.name.escape_ascii();
    Ok(Some(match (header.has(elf::SHF_EXECINSTR), header.has(elf::SHF_WRITE)) {
        (true, _) if is(&[".note.GNU-stack"]) => return Err(refusal("an executable stack")),
        _ if !header.has(elf::SHF_ALLOC) => return Ok(None),
        _ if header.has(elf::SHF_TLS) => return Err(refusal(format_args!("the thread-local section `{name}`"))),
        _ if is(&[".preinit_array", ".ctors", ".dtors", ".init", ".fini"]) => {
            return Err(refusal(format_args!("the section `{name}`")));
        }
        (true, true) => return Err(refusal(format_args!("the writable and executable section `{name}`"))),
        (true, false) => Protection::Execute,
        // Beside the code, these cost a plain function no second page.
        (false, false) if is(&[".eh_frame", ".gcc_except_table"]) => Protection::Execute,
        (false, false) => Protection::Read,
        (false, true) if is(&[".toc", ".data.rel.ro", ".data.DW.ref", ".init_array", ".fini_array"]) => {
            Protection::Read
        }
        (false, true) => Protection::Write,
    }))
}

/// Adds what a linker would: room for common symbols, entries of the GOT, and the end of the unwind tables.
fn complete(model: &mut Model) -> Result<()> {
    for id in model.symbols.keys() {
        let symbol = &model.symbols[id];
        if symbol.kind == elf::STT_GNU_IFUNC {
            return Err(refusal(format_args!("the ifunc `{}`", symbol.name.escape_ascii())));
        } else if symbol.kind == elf::STT_TLS && symbol.place != Place::Undefined {
            return Err(thread_local(&symbol.name));
        } else if let Place::Common { align } = symbol.place {
            let (size, zeros) = (symbol.size, model.section(Contents::Zeros.header()));
            model.symbols[id].place = Place::In(zeros, model.append(zeros, align, &[], size)?);
        }
    }
    let mut entries = FxHashMap::default();
    for id in model.sections.keys() {
        for index in 0..model.sections[id].relocations.len() {
            let Relocation { offset, kind, symbol, addend } = model.sections[id].relocations[index];
            if kind == RelocationKind::Instruction(Fixup::GotRelative) {
                let entry = entries.entry((symbol, addend)).or_insert(SymbolId::NONE);
                if entry.is_none() {
                    let table = model.section(Header::new(".toc", Contents::Data.header().flags));
                    *entry = model.append_pointer(table, symbol, addend)?;
                }
                let kind = RelocationKind::Instruction(Fixup::Relative);
                model.sections[id].relocations[index] = Relocation { offset, kind, symbol: *entry, addend: 0 };
            }
        }
        if *model.sections[id].header.name == *EH_FRAME {
            model.append(id, 4, &[], 4)?;
        }
    }
    Ok(())
}

fn thread_local(name: &[u8]) -> Error {
    refusal(format_args!("the thread-local variable `{}`", name.escape_ascii()))
}

/// What a stub is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Call {
    symbol: SymbolId,
    addend: i64,
    /// Whether the caller has a TOC pointer that the callee may overwrite.
    saves_toc: bool,
}

#[derive(Clone, Copy, Default)]
struct Spot {
    /// `None` if the section is not loaded.
    offset: Option<usize>,
    /// From 1; 0 for data.
    stretch: u32,
}

struct Layout<'a, 'm> {
    model: &'a Model<'m>,
    image: Image,
    spots: EntityVec<SectionId, Spot>,
    /// The index of each symbol among the imports, once it is one.
    imports: EntityVec<SymbolId, Option<u32>>,
    /// By stretch.
    stubs: FxHashMap<(u32, Call), usize>,
    toc: usize,
}

pub(crate) fn lay_out(mut model: Model) -> Result<Image> {
    complete(&mut model)?;
    let mut layout = Layout {
        model: &model,
        image: Image { align: 8, ..Image::default() },
        spots: EntityVec::default(),
        imports: EntityVec::default(),
        stubs: FxHashMap::default(),
        toc: 0,
    };
    layout.spots.reset(model.sections.len(), Spot::default());
    layout.imports.reset(model.symbols.len(), None);
    layout.place_sections()?;
    let mut restores = Vec::new();
    for (id, section) in model.sections.entries() {
        let Some(start) = layout.spots[id].offset else { continue };
        for relocation in &section.relocations {
            if layout.add_patch(id, start, relocation)? {
                restores.push((id, relocation.offset as usize + 4));
            }
        }
    }
    layout.list_symbols()?;
    layout.image.constructors = layout.list_pointers(elf::SHT_INIT_ARRAY);
    layout.image.destructors = layout.list_pointers(elf::SHT_FINI_ARRAY);
    layout.image.destructors.reverse();

    let Layout { mut image, spots, .. } = layout;
    for (id, offset) in restores {
        model.sections[id].bytes[offset..][..4].copy_from_slice(&toc_restore());
    }
    let contents = spots.iter().zip(model.sections.drain(..));
    image.contents = contents.filter_map(|(spot, section)| Some((spot.offset?, section.bytes))).collect();
    Ok(image)
}

impl Layout<'_, '_> {
    fn reserve(&mut self, size: u64, align: u64) -> Result<usize> {
        let start = (self.image.size as u64).checked_next_multiple_of(align);
        let end = start.and_then(|start| start.checked_add(size)).filter(|&end| end <= MAX_SIZE);
        let end = end.and_then(|end| usize::try_from(end).ok());
        self.image.size = end.ok_or_else(|| refusal("a module that is larger than the address space"))?;
        Ok(self.image.size - size as usize)
    }

    fn place(&mut self, id: SectionId, stretch: u32) -> Result<()> {
        let Section { size, align, ref header, .. } = self.model.sections[id];
        let offset = self.reserve(size, align)?;
        self.image.align = self.image.align.max(align as usize);
        self.spots[id] = Spot { offset: Some(offset), stretch };
        match &*header.name {
            b".toc" => self.toc = offset + TOC_BIAS,
            EH_FRAME => self.image.eh_frame = Some(offset),
            _ => {}
        }
        Ok(())
    }

    fn place_sections(&mut self) -> Result<()> {
        let sections = &self.model.sections;
        let mut loaded = Vec::with_capacity(sections.len());
        for (id, section) in sections.entries() {
            loaded.extend(protection(&section.header)?.map(|protection| (protection, id)));
        }
        // Zeros go last: they alone can be so large that what follows is out of reach.
        let is_code = |id: SectionId| sections[id].header.has(elf::SHF_EXECINSTR);
        let is_zeros = |id: SectionId| sections[id].header.kind == elf::SHT_NOBITS;
        loaded.sort_by_key(|&(protection, id)| (protection as u8, !is_code(id), is_zeros(id)));
        for segment in loaded.chunk_by(|a, b| a.0 == b.0) {
            let start = self.image.size;
            let (code, data) = segment.split_at(segment.partition_point(|&(_, id)| is_code(id)));
            self.place_code(code.iter().map(|&(_, id)| id))?;
            data.iter().try_for_each(|&(_, id)| self.place(id, 0))?;
            // Even an empty variable has an address within the image.
            self.reserve(u64::from(start == self.image.size), 1)?;
            let end = self.reserve(0, Image::PAGE_SIZE as u64)?;
            self.image.segments.push((start..end, segment[0].0));
        }
        Ok(())
    }

    fn place_code(&mut self, sections: impl Iterator<Item = SectionId>) -> Result<()> {
        let (mut members, mut stretch, mut start) = (Vec::new(), 1, 0);
        for id in sections {
            let Section { size, align, .. } = self.model.sections[id];
            if ((self.image.size - start) as u64).saturating_add(size).saturating_add(align) > STRETCH as u64 {
                self.add_stubs(&members, stretch)?;
                members.clear();
                (stretch, start) = (stretch + 1, self.image.size);
            }
            self.place(id, stretch)?;
            members.push(id);
        }
        self.add_stubs(&members, stretch)
    }

    /// What the stub of a call would do, and whether the call needs one even if its callee is close.
    fn call(&self, relocation: &Relocation) -> Option<(Call, bool)> {
        let RelocationKind::Instruction(kind @ (Fixup::Call | Fixup::CallNoToc)) = relocation.kind else { return None };
        let (Relocation { symbol, addend, .. }, callee) = (*relocation, &self.model.symbols[relocation.symbol]);
        let is_foreign = !matches!(callee.place, Place::In(..));
        let saves_toc = kind == Fixup::Call && (is_foreign || callee.local_entry == LocalEntry::ClobbersToc);
        let needs_r12 = kind == Fixup::CallNoToc && matches!(callee.local_entry, LocalEntry::At(_));
        Some((Call { symbol, addend, saves_toc }, is_foreign || saves_toc || needs_r12))
    }

    fn add_stubs(&mut self, members: &[SectionId], stretch: u32) -> Result<()> {
        let model = self.model;
        for relocation in members.iter().flat_map(|&id| &model.sections[id].relocations) {
            let Some((call, needs_stub)) = self.call(relocation) else { continue };
            let is_close =
                matches!(model.symbols[call.symbol].place, Place::In(id, _) if self.spots[id].stretch == stretch);
            if (needs_stub || !is_close) && !self.stubs.contains_key(&(stretch, call)) {
                let stub = self.reserve(STUB_SIZE as u64, 4)?;
                self.stubs.insert((stretch, call), stub);
            }
        }
        Ok(())
    }

    fn address(&mut self, id: SymbolId) -> Result<Address> {
        let symbol = &self.model.symbols[id];
        Ok(match (symbol.place, &*symbol.name) {
            (Place::In(section, offset), _) => {
                let name = self.model.sections[section].header.name.escape_ascii();
                let refuse = || refusal(format_args!("an address in the section `{name}`, which is not loaded,"));
                Address::in_image(self.spots[section].offset.ok_or_else(refuse)?).plus(offset as i64)
            }
            (Place::Absolute(offset), _) => Address { base: Base::Zero, offset },
            (_, b".TOC.") => Address::in_image(self.toc),
            (_, b"__dso_handle") => {
                self.image.uses_dso_handle = true;
                Address::in_image(0)
            }
            (_, name) => {
                let index = *self.imports[id].get_or_insert_with(|| {
                    self.image.imports.push(Import { name: name.into(), is_weak: symbol.binding == Binding::Weak });
                    self.image.imports.len() as u32 - 1
                });
                Address { base: Base::Import(index), offset: 0 }
            }
        })
    }

    /// Returns whether the next instruction must restore the TOC pointer.
    fn add_patch(&mut self, section: SectionId, start: usize, relocation: &Relocation) -> Result<bool> {
        use Fixup::*;
        let at = start + relocation.offset as usize;
        let target = self.address(relocation.symbol)?.plus(relocation.addend);
        if let Some((call, needs_stub)) = self.call(relocation) {
            let target = self.route(section, at, target, call, needs_stub);
            self.image.patches.push(Patch { at, form: Form::Branch, target, origin: Some(at) });
            return if call.saves_toc { self.check_room_to_restore(section, relocation) } else { Ok(false) };
        }
        let (here, toc) = (Some(at), Some(self.toc));
        let (form, origin) = match relocation.kind {
            RelocationKind::Absolute(size) => (Form::Data(size), None),
            RelocationKind::Relative(size) => (Form::Data(size), here),
            RelocationKind::Instruction(TocHa | EntryHa) => (Form::High, toc),
            RelocationKind::Instruction(TocLo) => (Form::Low { unit: 1 }, toc),
            RelocationKind::Instruction(TocLoDs | EntryLoDs) => (Form::Low { unit: 4 }, toc),
            RelocationKind::Instruction(Toc16) => (Form::Short { unit: 1 }, toc),
            RelocationKind::Instruction(Toc16Ds | EntryDs) => (Form::Short { unit: 4 }, toc),
            RelocationKind::Instruction(GlobalEntryHa) => (Form::High, here),
            RelocationKind::Instruction(GlobalEntryLo) => (Form::Low { unit: 1 }, here),
            RelocationKind::Instruction(Relative) => (Form::Prefixed, here),
            other => {
                let symbol = &self.model.symbols[relocation.symbol];
                let refuse = || refusal(format_args!("the relocation {other:?} of `{}`", symbol.name.escape_ascii()));
                return Err(if symbol.kind == elf::STT_TLS { thread_local(&symbol.name) } else { refuse() });
            }
        };
        self.image.patches.push(Patch { at, form, target, origin });
        Ok(false)
    }

    /// Where a call branches to: the callee's local entry, or a stub that goes on to `target`.
    fn route(&mut self, section: SectionId, at: usize, target: Address, call: Call, needs_stub: bool) -> Address {
        let local = match self.model.symbols[call.symbol].local_entry {
            LocalEntry::At(offset) if !needs_stub => target.plus(offset.into()),
            _ => target,
        };
        let is_direct = !needs_stub && fits((local.offset as i64).wrapping_sub(at as i64), 26);
        let Some(&stub) = self.stubs.get(&(self.spots[section].stretch, call)).filter(|_| !is_direct) else {
            return local;
        };
        self.image.patches.push(Patch {
            at: stub,
            form: Form::Stub { saves_toc: call.saves_toc },
            target,
            origin: None,
        });
        Address::in_image(stub)
    }

    fn check_room_to_restore(&self, section: SectionId, call: &Relocation) -> Result<bool> {
        let words = &self.model.sections[section].bytes[call.offset as usize..];
        let (links, next) = (words[0] & 1 != 0, words.get(4..8).unwrap_or_default());
        if links && (next == NOP || next == toc_restore()) {
            return Ok(true);
        }
        let name = self.model.symbols[call.symbol].name.escape_ascii();
        Err(Error::malformed(format!("a branch to `{name}` may change r2, so it must be a `bl` with a `nop` after it")))
    }

    fn list_symbols(&mut self) -> Result<()> {
        for (id, symbol) in self.model.symbols.entries() {
            let is_loaded = matches!(symbol.place, Place::In(section, _) if self.spots[section].offset.is_some());
            if is_loaded && matches!(symbol.binding, Binding::Global | Binding::Weak) {
                let offset = self.address(id)?.offset as usize;
                self.image.exports.0.push(((*symbol.name).into(), offset));
            }
        }
        self.image.exports.0.sort_unstable();
        Ok(())
    }

    /// The entries of the sections of one kind, by the priority that ends each section's name.
    fn list_pointers(&self, kind: elf::SectionType) -> Vec<usize> {
        let mut pointers = Vec::new();
        for (id, section) in self.model.sections.entries().filter(|(_, section)| section.header.kind == kind) {
            let Some(start) = self.spots[id].offset else { continue };
            let suffix = section.header.name.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
            let priority = str::from_utf8(suffix).ok().and_then(|suffix| suffix.parse().ok()).unwrap_or(u32::MAX);
            pointers.extend((0..section.bytes.len() / 8).map(|index| (priority, start + 8 * index)));
        }
        pointers.sort_unstable();
        pointers.into_iter().map(|(_, offset)| offset).collect()
    }
}
