//! The model as a relocatable ELF file, written in one pass.
//!
//! Sections are numbered before anything is written: the groups, which must precede their members, then the model's
//! sections, their relocations, and the tables. Symbols and sections share one string table.

use crate::model::{Binding, Model, Place, Relocation, RelocationKind, Section, SectionId, SymbolEntry, SymbolId};
use crate::{Fixup, LocalEntry};
use brisel_ir::{EntityVec, Error, ErrorKind, Result, Visibility};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};

const ELF_V2: elf::FileFlags = elf::FileFlags(2);
const NULL_SYMBOL: Sym = Sym {
    section: None,
    st_name: 0,
    st_info: elf::SymbolInfo(0),
    st_other: elf::SymbolOther(0),
    st_shndx: elf::SHN_UNDEF,
    st_value: 0,
    st_size: 0,
};
const RELA_PREFIX: &[u8] = b".rela";

const R_PPC64_REL24_NOTOC: elf::RelocationType = elf::RelocationType(116);
const R_PPC64_PCREL34: elf::RelocationType = elf::RelocationType(132);
const R_PPC64_GOT_PCREL34: elf::RelocationType = elf::RelocationType(133);
const R_PPC64_GOT_TLSGD_PCREL34: elf::RelocationType = elf::RelocationType(148);
const R_PPC64_GOT_TLSLD_PCREL34: elf::RelocationType = elf::RelocationType(149);
const R_PPC64_GOT_TPREL_PCREL34: elf::RelocationType = elf::RelocationType(150);

fn relocation_type(kind: RelocationKind) -> elf::RelocationType {
    let fixup = match kind {
        RelocationKind::Instruction(fixup) => fixup,
        RelocationKind::Absolute(2) => return elf::R_PPC64_ADDR16,
        RelocationKind::Absolute(4) => return elf::R_PPC64_ADDR32,
        RelocationKind::Absolute(_) => return elf::R_PPC64_ADDR64,
        RelocationKind::Relative(2) => return elf::R_PPC64_REL16,
        RelocationKind::Relative(4) => return elf::R_PPC64_REL32,
        RelocationKind::Relative(_) => return elf::R_PPC64_REL64,
        RelocationKind::ThreadOffset => return elf::R_PPC64_DTPREL64,
    };
    match fixup {
        Fixup::Call => elf::R_PPC64_REL24,
        Fixup::TocHa | Fixup::EntryHa => elf::R_PPC64_TOC16_HA,
        Fixup::TocLo => elf::R_PPC64_TOC16_LO,
        Fixup::TocLoDs | Fixup::EntryLoDs => elf::R_PPC64_TOC16_LO_DS,
        Fixup::Toc16 => elf::R_PPC64_TOC16,
        Fixup::Toc16Ds | Fixup::EntryDs => elf::R_PPC64_TOC16_DS,
        Fixup::GotTlsGdHa => elf::R_PPC64_GOT_TLSGD16_HA,
        Fixup::GotTlsGdLo => elf::R_PPC64_GOT_TLSGD16_LO,
        Fixup::TlsGdCall | Fixup::TlsGdCallNoToc => elf::R_PPC64_TLSGD,
        Fixup::GotTlsLdHa => elf::R_PPC64_GOT_TLSLD16_HA,
        Fixup::GotTlsLdLo => elf::R_PPC64_GOT_TLSLD16_LO,
        Fixup::TlsLdCall | Fixup::TlsLdCallNoToc => elf::R_PPC64_TLSLD,
        Fixup::DtprelHa => elf::R_PPC64_DTPREL16_HA,
        Fixup::DtprelLo => elf::R_PPC64_DTPREL16_LO,
        Fixup::GotTprelHa => elf::R_PPC64_GOT_TPREL16_HA,
        Fixup::GotTprelLoDs => elf::R_PPC64_GOT_TPREL16_LO_DS,
        Fixup::Tls | Fixup::TlsRelative => elf::R_PPC64_TLS,
        Fixup::TprelHa => elf::R_PPC64_TPREL16_HA,
        Fixup::TprelLo => elf::R_PPC64_TPREL16_LO,
        Fixup::GlobalEntryHa => elf::R_PPC64_REL16_HA,
        Fixup::GlobalEntryLo => elf::R_PPC64_REL16_LO,
        Fixup::Handwritten(kind) => kind.relocation_type(),
        Fixup::CallNoToc => R_PPC64_REL24_NOTOC,
        Fixup::Relative => R_PPC64_PCREL34,
        Fixup::GotRelative => R_PPC64_GOT_PCREL34,
        Fixup::GotTlsGdRelative => R_PPC64_GOT_TLSGD_PCREL34,
        Fixup::GotTlsLdRelative => R_PPC64_GOT_TLSLD_PCREL34,
        Fixup::GotTprelRelative => R_PPC64_GOT_TPREL_PCREL34,
    }
}

/// The symbol table, and the string table that it starts.
struct Tables {
    symbols: Vec<Sym>,
    strings: Vec<u8>,
    locals: u32,
    /// Zero for a symbol that is left out.
    symbol_indices: EntityVec<SymbolId, u32>,
    section_symbols: EntityVec<SectionId, u32>,
    signatures: Vec<u32>,
    /// The index of the model's first section.
    first_section: u32,
}

/// The section and offset that can stand for a relocation's symbol.
fn without_symbol(model: &Model, relocation: &Relocation) -> Option<(SectionId, u64)> {
    let symbol = &model.symbols[relocation.symbol];
    let Place::In(section, offset) = symbol.place else { return None };
    // In a merged section the linker picks the piece by the sum, which must not point into another.
    let plain = symbol.binding == Binding::Private
        && relocation.kind != RelocationKind::Instruction(Fixup::GotRelative)
        && symbol.local_entry == LocalEntry::Same
        && ![elf::STT_TLS, elf::STT_GNU_IFUNC].contains(&symbol.kind)
        && (relocation.addend == 0 || !model.sections[section].header.has(elf::SHF_MERGE));
    plain.then_some((section, offset))
}

impl Tables {
    fn new(model: &Model) -> Result<Tables> {
        let mut tables = Tables {
            symbols: vec![NULL_SYMBOL],
            strings: vec![0],
            locals: 0,
            symbol_indices: EntityVec::default(),
            section_symbols: EntityVec::default(),
            signatures: Vec::new(),
            first_section: 1 + model.groups.len() as u32,
        };
        tables.symbol_indices.reset(model.symbols.len(), 0);
        tables.section_symbols.reset(model.sections.len(), 0);
        if let Some(name) = model.source_name.filter(|name| !name.contains(&0)) {
            let st_name = tables.string(b"", name)?;
            tables.local(Sym { st_name, st_shndx: elf::SHN_ABS, ..NULL_SYMBOL }, elf::STT_FILE);
        }
        for relocation in model.sections.iter().flat_map(|section| &section.relocations) {
            if let Some((id, _)) = without_symbol(model, relocation) {
                if tables.section_symbols[id] == 0 {
                    let section = Some(tables.first_section + id.0);
                    tables.section_symbols[id] = tables.local(Sym { section, ..NULL_SYMBOL }, elf::STT_SECTION);
                }
            } else if model.symbols[relocation.symbol].binding == Binding::Private {
                tables.add(relocation.symbol, &model.symbols[relocation.symbol])?;
            }
        }
        for (id, symbol) in model.symbols.entries() {
            if symbol.binding == Binding::Local && symbol.place != Place::Undefined {
                tables.add(id, symbol)?;
            }
        }
        let has_symbol = |id: SymbolId| id.get().is_some_and(|id| model.symbols[id].place != Place::Undefined);
        for (id, group) in model.groups.entries() {
            let mut index = 0;
            if !has_symbol(group.signature) {
                let st_name = tables.string(b"", &group.name)?;
                index = tables.local(Sym { st_name, section: Some(1 + id.0), ..NULL_SYMBOL }, elf::STT_NOTYPE);
            }
            tables.signatures.push(index);
        }
        tables.locals = tables.symbols.len() as u32;
        let needed = model.needed_symbols();
        for (id, symbol) in model.symbols.entries().filter(|&(id, _)| needed[id]) {
            if matches!(symbol.binding, Binding::Global | Binding::Weak) {
                tables.add(id, symbol)?;
            }
        }
        for (index, group) in tables.signatures.iter_mut().zip(model.groups.iter()).filter(|(index, _)| **index == 0) {
            *index = tables.symbol_indices[group.signature];
        }
        Ok(tables)
    }

    fn string(&mut self, prefix: &[u8], text: &[u8]) -> Result<u32> {
        if text.contains(&0) {
            return Err(Error::unsupported(format!("the zero byte in the name `{}`", text.escape_ascii())));
        }
        let offset = u32::try_from(self.strings.len()).map_err(|_| Error::unsupported("more than 4 GiB of names"))?;
        self.strings.extend_from_slice(prefix);
        self.strings.extend_from_slice(text);
        self.strings.push(0);
        Ok(offset)
    }

    fn local(&mut self, symbol: Sym, kind: elf::SymbolType) -> u32 {
        self.symbols.push(Sym { st_info: elf::SymbolInfo::new(elf::STB_LOCAL, kind), ..symbol });
        self.symbols.len() as u32 - 1
    }

    fn add(&mut self, id: SymbolId, symbol: &SymbolEntry) -> Result<()> {
        if self.symbol_indices[id] != 0 {
            return Ok(());
        }
        let (section, st_shndx, st_value) = match symbol.place {
            Place::Undefined => (None, elf::SHN_UNDEF, 0),
            Place::In(section, offset) => (Some(self.first_section + section.0), elf::SHN_UNDEF, offset),
            Place::Common { align } => (None, elf::SHN_COMMON, align),
            Place::Absolute(value) => (None, elf::SHN_ABS, value),
        };
        let (prefix, binding) = match symbol.binding {
            Binding::Private => (".L", elf::STB_LOCAL),
            Binding::Local => ("", elf::STB_LOCAL),
            Binding::Global => ("", elf::STB_GLOBAL),
            Binding::Weak => ("", elf::STB_WEAK),
        };
        let visibility = match symbol.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        let local_entry = match symbol.local_entry {
            LocalEntry::Same => 0,
            LocalEntry::ClobbersToc => 1,
            LocalEntry::At(offset) => offset.trailing_zeros() as u8,
        };
        let st_name = self.string(prefix.as_bytes(), &symbol.name)?;
        let st_info = elf::SymbolInfo::new(binding, symbol.kind);
        let st_other = elf::SymbolOther(local_entry << elf::STO_PPC64_LOCAL_BIT | visibility.0);
        self.symbol_indices[id] = self.symbols.len() as u32;
        self.symbols.push(Sym { section, st_name, st_info, st_other, st_shndx, st_value, st_size: symbol.size });
        Ok(())
    }
}

struct File<'a> {
    model: &'a Model<'a>,
    encoder: Encoder<LittleEndian>,
    tables: Tables,
    bytes: Vec<u8>,
    /// Without the null section.
    headers: Vec<SectionHeader>,
}

impl File<'_> {
    fn section(&mut self, name: &[u8], header: SectionHeader, contents: impl FnOnce(&mut Self)) -> Result<()> {
        let sh_name = self.tables.string(b"", name)?;
        self.named_section(SectionHeader { sh_name, ..header }, contents);
        Ok(())
    }

    fn named_section(&mut self, header: SectionHeader, contents: impl FnOnce(&mut Self)) {
        // Linkers copy contents, so these need no more alignment in the file than their fields do.
        let start = self.bytes.len().next_multiple_of(header.sh_addralign.clamp(1, 16) as usize);
        self.bytes.resize(start, 0);
        contents(self);
        let sh_size = header.sh_size.max((self.bytes.len() - start) as u64);
        self.headers.push(SectionHeader { sh_offset: start as u64, sh_size, ..header });
    }

    fn words(&mut self, words: &[u32]) {
        self.bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    }

    fn groups(&mut self, symbol_table: u32) -> Result<()> {
        let model = self.model;
        let flags = model.groups.iter().map(|group| vec![if group.deduplicate { elf::GRP_COMDAT.0 } else { 0 }]);
        let mut contents: Vec<_> = flags.collect();
        let mut next_relocations = self.tables.first_section + model.sections.len() as u32;
        for (id, section) in model.sections.entries() {
            let relocations = (!section.relocations.is_empty()).then_some(next_relocations);
            next_relocations += u32::from(relocations.is_some());
            if let Some(members) = contents.get_mut(section.header.group.0 as usize) {
                members.extend([self.tables.first_section + id.0].into_iter().chain(relocations));
            }
        }
        let sh_name = self.tables.string(b"", b".group")?;
        for (words, sh_info) in contents.iter().zip(std::mem::take(&mut self.tables.signatures)) {
            let header =
                SectionHeader { sh_name, sh_link: symbol_table, sh_info, ..self.encoder.comdat_section_header() };
            self.named_section(header, |file| file.words(words));
        }
        Ok(())
    }

    fn contents(&mut self, symbol_table: u32) -> Result<()> {
        let (model, first) = (self.model, self.tables.first_section);
        let in_group = |section: &Section| section.header.group.get().map_or(elf::SectionFlags(0), |_| elf::SHF_GROUP);
        let mut relocated = Vec::new();
        for (id, section) in model.sections.entries() {
            // A section's name is the end of the name of its relocations.
            let prefix = if section.relocations.is_empty() { &[] } else { RELA_PREFIX };
            let name = self.tables.string(prefix, &section.header.name)?;
            let header = SectionHeader {
                sh_name: name + prefix.len() as u32,
                sh_type: section.header.kind,
                sh_flags: section.header.flags | in_group(section),
                sh_size: section.size,
                sh_link: model.linked_section(&section.header).map_or(0, |linked| first + linked.0),
                sh_addralign: section.align,
                sh_entsize: section.header.entry_size.into(),
                ..SectionHeader::default()
            };
            self.named_section(header, |file| file.bytes.extend_from_slice(&section.bytes));
            if !section.relocations.is_empty() {
                relocated.push((first + id.0, name, section));
            }
        }
        for (sh_info, sh_name, section) in relocated {
            let plain = self.encoder.relocation_section_header(true);
            let sh_flags = plain.sh_flags | in_group(section);
            let header = SectionHeader { sh_name, sh_flags, sh_link: symbol_table, sh_info, ..plain };
            self.named_section(header, |file| section.relocations.iter().for_each(|entry| file.relocation(entry)));
        }
        Ok(())
    }

    fn relocation(&mut self, relocation: &Relocation) {
        let (r_sym, r_addend) = match without_symbol(self.model, relocation) {
            Some((id, offset)) => (self.tables.section_symbols[id], relocation.addend.wrapping_add(offset as i64)),
            None => (self.tables.symbol_indices[relocation.symbol], relocation.addend),
        };
        // An odd offset tells the linker that a thread-local access is the PC-relative kind.
        let r_offset =
            relocation.offset + u64::from(relocation.kind == RelocationKind::Instruction(Fixup::TlsRelative));
        let entry = Rel { r_offset, r_sym, r_type: relocation_type(relocation.kind), r_addend };
        self.encoder.relocation(&mut self.bytes, true, &entry);
        if let RelocationKind::Instruction(marker) = relocation.kind
            && let Some(call) = marker.implied_call()
        {
            let r_sym = self.tables.symbol_indices[self.model.tls_get_addr];
            let call = Rel { r_sym, r_type: relocation_type(RelocationKind::Instruction(call)), r_addend: 0, ..entry };
            self.encoder.relocation(&mut self.bytes, true, &call);
        }
    }

    /// Writes the symbols and the strings, and returns the index of the latter.
    fn tables(&mut self, symbol_table: u32) -> Result<u32> {
        let (encoder, string_table) = (self.encoder, symbol_table + 1);
        let symbols = std::mem::take(&mut self.tables.symbols);
        let mut large_indices = Vec::with_capacity(symbols.len());
        self.section(b".symtab", encoder.symtab_section_header(string_table, self.tables.locals), |file| {
            large_indices.extend(symbols.iter().map(|symbol| encoder.symbol(&mut file.bytes, symbol).unwrap_or(0)));
        })?;
        let indices_name = self.tables.string(b"", b".symtab_shndx")?;
        let attributes_name = self.tables.string(b"", b".gnu.attributes")?;
        self.section(b".strtab", encoder.strtab_section_header(), |file| file.bytes.append(&mut file.tables.strings))?;
        if symbol_table >= u32::from(elf::SHN_LORESERVE) {
            let header = SectionHeader { sh_name: indices_name, ..encoder.symtab_shndx_section_header(symbol_table) };
            self.named_section(header, |file| file.words(&large_indices));
        }
        if let Some(value) = self.model.float_abi {
            // Version A; 15 bytes from vendor "gnu"; 7 of them about the whole file; tag 4.
            const START: &[u8] = b"A\x0f\0\0\0gnu\0\x01\x07\0\0\0\x04";
            let header = SectionHeader { sh_name: attributes_name, ..encoder.gnu_attributes_section_header() };
            self.named_section(header, |file| file.bytes.extend(START.iter().chain(&[value])));
        }
        Ok(string_table)
    }
}

pub fn write(model: &Model) -> Result<Vec<u8>> {
    let encoder = Encoder::new(LittleEndian, true, elf::EM_PPC64);
    let tables = Tables::new(model)?;
    let relocated = model.sections.iter().filter(|section| !section.relocations.is_empty()).count();
    let symbol_table = tables.first_section + (model.sections.len() + relocated) as u32;

    let sizes = model.sections.iter().map(|s| s.bytes.len() + 24 * s.relocations.len() + s.header.name.len() + 256);
    let mut bytes = Vec::new();
    crate::model::reserve(&mut bytes, sizes.sum::<usize>() + 28 * tables.symbols.len() + tables.strings.len() + 1024)?;
    bytes.resize(encoder.file_header_size() as usize, 0);
    let mut file = File { model, encoder, tables, bytes, headers: Vec::new() };
    file.groups(symbol_table)?;
    file.contents(symbol_table)?;
    let shstrtab_index = file.tables(symbol_table)?;

    let File { mut bytes, headers, .. } = file;
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    let (e_shoff, section_num) = (bytes.len() as u64, 1 + headers.len() as u32);
    let layout = FileHeaderLayout { e_phoff: 0, segment_num: 0, e_shoff, section_num, shstrtab_index };
    encoder.null_section_header(&mut bytes, &layout);
    headers.iter().for_each(|header| encoder.section_header(&mut bytes, header));

    let uses_gnu_extensions = model.symbols.iter().any(|symbol| symbol.kind == elf::STT_GNU_IFUNC)
        || model.sections.iter().any(|section| section.header.has(elf::SHF_GNU_RETAIN));
    let header = FileHeader {
        os_abi: if uses_gnu_extensions { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine: elf::EM_PPC64,
        e_entry: 0,
        e_flags: ELF_V2,
    };
    let mut start = Vec::new();
    encoder.file_header(&mut start, &header, &layout).map_err(|e| Error::new(ErrorKind::Internal, e.to_string()))?;
    bytes[..start.len()].copy_from_slice(&start);
    Ok(bytes)
}
