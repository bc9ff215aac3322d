//! Adding a compiled function: its code, its tables, and the `.toc` entries and literals that it shares with others.

use crate::model::{Header, NOP, Place, Procedure, Relocation, RelocationKind, SectionId, SymbolId};
use crate::placement::Contents;
use crate::{Fixup, FunctionCode, Literal, Object, Reference, START_STEP, Symbol};
use brisel_ir::{AttrFlags, ConstId, Error, ErrorKind, Result};

impl Object<'_> {
    /// Appends a function to its section. The same functions in the same order give the same output.
    pub fn add_function(&mut self, code: FunctionCode) -> Result<()> {
        let name = &self.module.globals[code.id].name;
        self.place_function(code).map_err(|error| error.in_function(name))
    }

    fn place_function(&mut self, mut code: FunctionCode) -> Result<()> {
        let module = self.module;
        let global = &module.globals[code.id];
        let header = global.as_function().ok_or_else(|| Error::new(ErrorKind::Internal, "code for a variable"))?;
        if !global.is_emitted() {
            return Ok(());
        }
        if !header.prologue.is_none() {
            return Err(Error::unsupported("`prologue` data"));
        }
        let attributes = &module.attributes_of(code.id).function;
        let marked = [(AttrFlags::HOT, "hot"), (AttrFlags::COLD, "unlikely")];
        let marked = marked.into_iter().find(|&(flag, _)| attributes.has(flag)).map(|(_, word)| word.as_bytes());
        let section =
            self.section_for(code.id, Contents::Code, marked.or(code.section_prefix.as_deref()), code.associated)?;
        let mut align = global.align.unwrap_or(4).max(code.align.into()).max(4);
        if global.align.unwrap_or(4) <= START_STEP.into() && header.prefix.is_none() && code.prefix.is_empty() {
            align = self.skip_to_first_start(&code, section, align)?;
        }
        self.add_prefixes(&code, header.prefix, section, align)?;
        let (start, base) = self.model.append_labelled(section, align, &code.bytes)?;
        let symbol = &mut self.model.symbols[SymbolId(code.id.0)];
        symbol.place = Place::In(section, base);
        symbol.size = code.bytes.len() as u64;
        symbol.local_entry = code.local_entry;

        for &(block, offset) in &code.block_labels {
            let label = self.block_symbol(code.id, block);
            self.model.symbols[label].place = Place::In(section, base + u64::from(offset));
        }
        if let Some(offset) = code.patch_site {
            let flags = Contents::Data.header().flags | object::elf::SHF_LINK_ORDER;
            let (group, linked) = (self.group_of(code.id), SymbolId(code.id.0));
            let name = attributes.string("patchable-function-entry-section").filter(|name| !name.is_empty());
            let name = name.unwrap_or(b"__patchable_function_entries").into();
            let list = self.model.section(Header { name, group, linked, ..Header::new("", flags) });
            self.model.append_pointer(list, start, offset)?;
        }
        let tables = self.add_jump_tables(&code, start)?;
        let labels = self.label_parts(&code);
        for &(offset, reference) in &code.fixups {
            let parts =
                labels[..code.annexes.partition_point(|annex| annex.0 <= offset)].last().map_or(&[][..], |parts| parts);
            let (kind, symbol, addend) = self.resolve(&code, &tables, parts, offset, reference)?;
            let (offset, kind) = (base + u64::from(offset), RelocationKind::Instruction(kind));
            self.model.sections[section].relocations.push(Relocation { offset, kind, symbol, addend });
        }

        let size = code.bytes.len() as u32;
        if let Some(source) = &code.source {
            self.debug.add_function(source, start, size)?;
        }
        let unwinds =
            attributes.has(AttrFlags::UWTABLE) || !attributes.has(AttrFlags::NOUNWIND) || !header.personality.is_none();
        let handlers = self.add_handlers(&code, header.personality)?;
        self.model.unwinds_at_run_time |= unwinds;
        let unwind = (unwinds || code.source.is_some()).then(|| std::mem::take(&mut code.unwind));
        self.model.procedures.push(Procedure { start, size, unwind, handlers });
        self.add_annexes(&code, &labels, Some((section, base)))
    }

    /// Pads the section up to the nearest place that suits the code. Returns the alignment that is left to ask for.
    fn skip_to_first_start(&mut self, code: &FunctionCode, section: SectionId, align: u64) -> Result<u64> {
        let step = align.min(START_STEP.into());
        while let offset @ 1.. = self.model.append(section, step, &[], 0)? % align
            && code.other_starts >> (offset / step).min(7) & 1 == 0
        {
            self.model.append(section, 1, &NOP, NOP.len() as u64)?;
        }
        self.model.sections[section].align = align.max(self.model.sections[section].align);
        Ok(step)
    }

    /// Appends the data that precedes the code, placed so that it ends on a multiple of `align`.
    fn add_prefixes(&mut self, code: &FunctionCode, data: ConstId, section: SectionId, align: u64) -> Result<()> {
        let size = data.get().map_or(0, |data| self.module.types.layout(self.module.constants.ty(data)).size);
        let padding = size.wrapping_add(code.prefix.len() as u64).wrapping_neg() % align;
        self.model.append(section, align, &[], padding)?;
        if !data.is_none() {
            self.build_image(data)?;
            self.append_image(code.id, section, 1, size)?;
        }
        self.model.append(section, 1, &code.prefix, code.prefix.len() as u64).map(drop)
    }

    fn add_jump_tables(&mut self, code: &FunctionCode, start: SymbolId) -> Result<Vec<SymbolId>> {
        let add = |targets: &Vec<u32>| {
            let section = self.section_beside(code.id, Contents::ReadOnly.header());
            let table = self.model.append(section, 4, &[], 4 * targets.len() as u64)?;
            let entries = (0..).step_by(4).zip(targets).map(|(at, &target)| Relocation {
                offset: table + at,
                kind: RelocationKind::Relative(4),
                symbol: start,
                addend: i64::from(target) + at as i64,
            });
            self.model.sections[section].relocations.extend(entries);
            Ok(self.model.label(Place::In(section, table)))
        };
        code.jump_tables.iter().map(add).collect()
    }

    pub(crate) fn symbol(
        &mut self,
        code: &FunctionCode,
        tables: &[SymbolId],
        parts: &[SymbolId],
        symbol: Symbol,
    ) -> Result<SymbolId> {
        Ok(match symbol {
            Symbol::Global(global) => self.symbol_of(global),
            Symbol::Extern(name) => self.extern_symbol(name),
            Symbol::Named(index) => self.extern_symbol(&code.names[index as usize]),
            Symbol::Part(index) => parts[index as usize],
            Symbol::Block(function, block) => self.block_symbol(function, block),
            Symbol::Literal(index) => self.literal(code.literals[index as usize])?,
            Symbol::JumpTable(index) => tables[index as usize],
            Symbol::TocBase => self.extern_symbol(".TOC."),
        })
    }

    pub(crate) fn resolve(
        &mut self,
        code: &FunctionCode,
        tables: &[SymbolId],
        parts: &[SymbolId],
        offset: u32,
        Reference { symbol, mut addend, kind }: Reference,
    ) -> Result<(Fixup, SymbolId, i64)> {
        let is_named = matches!(symbol, Symbol::Named(_));
        let mut symbol = self.symbol(code, tables, parts, symbol)?;
        // Assembly says that a symbol is thread-local only by how it uses it.
        if is_named && ["tls", "tprel"].iter().any(|word| crate::assembly::modifier(kind).contains(word)) {
            self.model.symbols[symbol].kind = object::elf::STT_TLS;
        }
        match kind {
            Fixup::EntryHa | Fixup::EntryLoDs | Fixup::EntryDs => {
                (symbol, addend) = (self.toc_entry(symbol, addend)?, 0)
            }
            Fixup::GlobalEntryHa | Fixup::GlobalEntryLo => addend += i64::from(offset),
            _ if kind.implied_call().is_some() => self.model.tls_get_addr = self.extern_symbol("__tls_get_addr"),
            _ => {}
        }
        Ok((kind, symbol, addend))
    }

    fn literal(&mut self, literal: Literal) -> Result<SymbolId> {
        if let Some(&label) = self.literals.get(&literal) {
            return Ok(label);
        }
        let section = self.model.section(Contents::Literal(literal.size).header());
        let (label, _) =
            self.model.append_labelled(section, literal.size.into(), &literal.bytes[..literal.size.into()])?;
        self.literals.insert(literal, label);
        Ok(label)
    }

    fn toc_entry(&mut self, symbol: SymbolId, addend: i64) -> Result<SymbolId> {
        if let Some(&label) = self.toc_entries.get(&(symbol, addend)) {
            return Ok(label);
        }
        let section = self.model.section(Header::new(".toc", Contents::Data.header().flags));
        let label = self.model.append_pointer(section, symbol, addend)?;
        self.toc_entries.insert((symbol, addend), label);
        Ok(label)
    }
}
