//! What assembly written by hand adds to an object: parts of sections, and symbols.
//!
//! The code generator assembles the text. Module-level assembly is one annex, and so is each `asm` statement that
//! reaches outside its function's code.

use crate::model::{Binding, Group, Header, Place, Procedure, Relocation, RelocationKind, SectionId, SymbolId};
use crate::placement::{Contents, named_header};
use crate::{FunctionCode, LocalEntry, Object, Reference, Symbol, UnwindStep};
use brisel_ir::{Bytes, Error, Result, Visibility};
use object::elf;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

pub(crate) const FLAG_LETTERS: [(elf::SectionFlags, u8); 9] = [
    (elf::SHF_ALLOC, b'a'),
    (elf::SHF_EXCLUDE, b'e'),
    (elf::SHF_WRITE, b'w'),
    (elf::SHF_EXECINSTR, b'x'),
    (elf::SHF_MERGE, b'M'),
    (elf::SHF_STRINGS, b'S'),
    (elf::SHF_TLS, b'T'),
    (elf::SHF_LINK_ORDER, b'o'),
    (elf::SHF_GNU_RETAIN, b'R'),
];

pub(crate) const SECTION_TYPES: [(elf::SectionType, &str); 6] = [
    (elf::SHT_PROGBITS, "progbits"),
    (elf::SHT_NOBITS, "nobits"),
    (elf::SHT_NOTE, "note"),
    (elf::SHT_INIT_ARRAY, "init_array"),
    (elf::SHT_FINI_ARRAY, "fini_array"),
    (elf::SHT_PREINIT_ARRAY, "preinit_array"),
];

pub(crate) const SYMBOL_TYPES: [(elf::SymbolType, &str); 5] = [
    (elf::STT_NOTYPE, "notype"),
    (elf::STT_FUNC, "function"),
    (elf::STT_GNU_IFUNC, "gnu_indirect_function"),
    (elf::STT_TLS, "tls_object"),
    (elf::STT_OBJECT, "object"),
];

#[derive(Clone, Debug, Default)]
pub struct Annex {
    /// [`Symbol::Part`] is the start of one of these. The first of an `asm` statement is in its function's code.
    pub parts: Vec<Part>,
    pub symbols: Vec<AnnexSymbol>,
}

/// What one annex puts in one section.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub section: SectionName,
    pub bytes: Vec<u8>,
    pub align: u32,
    /// By offset, ascending.
    pub fields: Vec<(u32, Field)>,
    /// Where the instructions are.
    pub instructions: Vec<Range<u32>>,
    /// Ascending. In a function's own code there is at most one, which has no end.
    pub frames: Vec<HandwrittenFrame>,
}

/// What lies between `.cfi_startproc` and `.cfi_endproc`.
#[derive(Clone, Debug, Default)]
pub struct HandwrittenFrame {
    pub start: u32,
    pub end: Option<u32>,
    /// By their offsets from the start.
    pub steps: Vec<(u32, UnwindStep)>,
}

/// The operands of `.section`.
#[derive(Clone, Debug, Default)]
pub struct SectionName {
    pub name: Bytes,
    /// The letters. Without them, the name decides.
    pub flags: Option<Bytes>,
    /// `progbits` or the like; or empty.
    pub kind: Bytes,
    pub entry_size: u8,
    pub comdat: Option<Bytes>,
    /// The symbol with whose section it is kept or dropped.
    pub linked: Option<Bytes>,
    /// Whether it joins the group of the function that has the `asm` statement.
    pub follows_function: bool,
}

/// Something that the linker fills in.
#[derive(Clone, Copy, Debug)]
pub enum Field {
    Instruction(Reference),
    /// An address in `size` bytes, from which the field's own is subtracted if it is relative.
    Data {
        symbol: Symbol,
        addend: i64,
        size: u8,
        is_relative: bool,
    },
}

/// What is said of one symbol, which the module may define or declare too.
#[derive(Clone, Debug, Default)]
pub struct AnnexSymbol {
    pub name: Bytes,
    /// A symbol, if any, plus a number.
    pub value: Option<(Option<Symbol>, i64)>,
    /// The directives `.globl`, `.weak`, `.local`, `.hidden` and `.protected`, and the types from `.type`.
    pub marks: Vec<Bytes>,
    pub size: Option<u64>,
    /// The alignment from `.comm`.
    pub common_align: Option<u64>,
    /// Whether the value gives way to any other, since an `asm` statement may be repeated.
    pub is_tentative: bool,
    pub local_entry: LocalEntry,
    /// The names from `.symver`, and whether each replaces the symbol's own.
    pub versions: Vec<(Bytes, bool)>,
    /// What `.weakref` makes it stand for.
    pub weak_reference: Option<Bytes>,
}

/// What has to wait until every function has its place.
#[derive(Default)]
pub(crate) struct Deferred {
    aliases: Vec<(SymbolId, SymbolId, i64)>,
    versions: Vec<(SymbolId, Bytes, bool)>,
    weak_references: Vec<(SymbolId, SymbolId)>,
}

/// The labels of the parts of each of a function's annexes.
pub(crate) type PartLabels = Vec<Vec<SymbolId>>;

fn named<T: Copy>(table: &[(T, &str)], what: &str, word: &[u8]) -> Result<T> {
    let row = table.iter().find(|row| row.1.as_bytes() == word);
    row.map(|row| row.0).ok_or_else(|| Error::unsupported(format_args!("the {what} `{}`", word.escape_ascii())))
}

impl Part {
    /// The frames, and the stretches of instructions outside them, ascending.
    fn procedures(&self) -> Result<Vec<(Range<u32>, Option<&HandwrittenFrame>)>> {
        let (mut procedures, mut gap_start) = (Vec::new(), 0);
        for frame in self.frames.iter().map(Some).chain([None]) {
            let range = frame.map_or(u32::MAX..u32::MAX, |frame| frame.start..frame.end.unwrap_or(frame.start));
            let runs = &self.instructions[self.instructions.partition_point(|run| run.end <= gap_start)..];
            let runs = runs.iter().map(|run| run.start.max(gap_start)..run.end.min(range.start));
            procedures.extend(runs.take_while(|run| !run.is_empty()).map(|run| (run, None)));
            let fields = &self.fields[self.fields.partition_point(|field| field.0 < range.start)..];
            if fields.iter().take_while(|field| field.0 < range.end).any(|field| matches!(field.1, Field::Data { .. }))
            {
                return Err(Error::unsupported("an address as data between `.cfi_startproc` and `.cfi_endproc`"));
            }
            gap_start = range.end;
            procedures.extend(frame.filter(|_| !range.is_empty()).map(|frame| (range, Some(frame))));
        }
        Ok(procedures)
    }
}

impl<'m> Object<'m> {
    /// Adds module-level assembly, whose symbols are numbered by `names`.
    pub fn add_assembly(&mut self, annex: Annex, names: Vec<Bytes>) -> Result<()> {
        let code = FunctionCode { annexes: vec![(0, annex)], names, ..FunctionCode::default() };
        let labels = self.label_parts(&code);
        self.add_annexes(&code, &labels, None)
    }

    pub(crate) fn label_parts(&mut self, code: &FunctionCode) -> PartLabels {
        let mut label = |annex: &Annex| annex.parts.iter().map(|_| self.model.label(Place::Undefined)).collect();
        code.annexes.iter().map(|(_, annex)| label(annex)).collect()
    }

    /// `function` is where the code is, if it is a function's.
    pub(crate) fn add_annexes(
        &mut self,
        code: &FunctionCode,
        labels: &PartLabels,
        function: Option<(SectionId, u64)>,
    ) -> Result<()> {
        for ((offset, annex), labels) in code.annexes.iter().zip(labels) {
            for (index, (part, &label)) in annex.parts.iter().zip(labels).enumerate() {
                self.model.symbols[label].place = match function.filter(|_| index == 0) {
                    Some((section, start)) => Place::In(section, start + u64::from(*offset)),
                    None => self.add_part(code, labels, part)?,
                };
            }
            annex.symbols.iter().try_for_each(|symbol| self.add_symbol(code, labels, symbol))?;
        }
        Ok(())
    }

    fn add_part(&mut self, code: &FunctionCode, labels: &[SymbolId], part: &Part) -> Result<Place> {
        let mut header = self.header_of(&part.section)?;
        if part.section.follows_function {
            header.group = self.group_of(code.id);
        }
        let is_blank = header.kind == elf::SHT_NOBITS && part.fields.is_empty() && part.bytes.iter().all(|&b| b == 0);
        let (section, contents) = (self.model.section(header), if is_blank { &[] } else { &*part.bytes });
        let start = self.model.append(section, part.align.max(1).into(), contents, part.bytes.len() as u64)?;
        for &(offset, field) in &part.fields {
            let (kind, symbol, addend) = match field {
                Field::Instruction(reference) => {
                    let (kind, symbol, addend) = self.resolve(code, &[], labels, offset, reference)?;
                    (RelocationKind::Instruction(kind), symbol, addend)
                }
                Field::Data { symbol, addend, size, is_relative } => {
                    let kind =
                        if is_relative { RelocationKind::Relative(size) } else { RelocationKind::Absolute(size) };
                    (kind, self.symbol(code, &[], labels, symbol)?, addend)
                }
            };
            let offset = start + u64::from(offset);
            self.model.sections[section].relocations.push(Relocation { offset, kind, symbol, addend });
        }
        for (range, unwind) in part.procedures()? {
            let start = self.model.label(Place::In(section, start + u64::from(range.start)));
            let unwind = unwind.map(|frame| frame.steps.clone());
            self.model.unwinds_at_run_time |= unwind.is_some();
            self.model.procedures.push(Procedure { start, size: range.end - range.start, unwind, handlers: None });
        }
        Ok(Place::In(section, start))
    }

    fn header_of(&mut self, section: &SectionName) -> Result<Header<'m>> {
        const USUAL: [(&str, Contents); 6] = [
            (".text", Contents::Code),
            (".data", Contents::Data),
            (".toc", Contents::Data),
            (".init_array", Contents::Data),
            (".fini_array", Contents::Data),
            (".rodata", Contents::ReadOnly),
        ];
        let usual = USUAL.iter().find(|usual| section.name.starts_with(usual.0.as_bytes())).map(|usual| usual.1);
        let implied = named_header(&section.name, usual.unwrap_or(Contents::ReadOnly));
        let is_known = usual.is_some() || implied.has(elf::SHF_WRITE);
        let mut header = Header { name: section.name.to_vec().into(), entry_size: section.entry_size, ..implied };
        if !is_known {
            header.flags = elf::SectionFlags(0);
        }
        for letter in section.flags.iter().flatten().filter(|&&letter| !b"G?".contains(&letter)) {
            let flag = FLAG_LETTERS.iter().find(|flag| flag.1 == *letter);
            let refusal = || Error::unsupported(format_args!("the section flag `{}`", letter.escape_ascii()));
            header.flags |= flag.ok_or_else(refusal)?.0;
        }
        header.kind = match &*section.kind {
            b"" if *section.name != *b".note.GNU-stack" => header.kind,
            b"" => elf::SHT_PROGBITS,
            word => named(&SECTION_TYPES, "section type", word)?,
        };
        if let Some(name) = &section.linked {
            header.linked = self.extern_symbol(name);
        }
        if let Some(name) = &section.comdat {
            let signature = self.extern_symbol(name);
            header.group = self.model.group(Group { name: name.to_vec().into(), signature, deduplicate: true });
        }
        Ok(header)
    }

    fn add_symbol(&mut self, code: &FunctionCode, labels: &[SymbolId], said: &AnnexSymbol) -> Result<()> {
        let id = self.extern_symbol(&said.name);
        let is_emitted = self.module.globals.get(id.0 as usize).is_some_and(|global| global.is_emitted());
        let defined_twice = || Error::malformed(format!("symbol `{}` is defined twice", said.name.escape_ascii()));
        if let Some((base, offset)) = said.value {
            if is_emitted || !self.defined_by_hand.insert(id) {
                if said.is_tentative {
                    return Ok(());
                }
                return Err(defined_twice());
            }
            if self.model.symbols[id].binding == Binding::Global {
                self.model.symbols[id].binding = Binding::Local;
            }
            match base.map(|base| self.symbol(code, &[], labels, base)).transpose()? {
                Some(base) => self.deferred.aliases.push((id, base, offset)),
                None => self.model.symbols[id].place = Place::Absolute(offset as u64),
            }
        }
        if let Some(align) = said.common_align {
            if is_emitted || self.defined_by_hand.contains(&id) {
                return Err(defined_twice());
            }
            (self.model.symbols[id].place, self.model.symbols[id].kind) = (Place::Common { align }, elf::STT_OBJECT);
        }
        self.deferred.versions.extend(said.versions.iter().map(|(name, replaces)| (id, name.clone(), *replaces)));
        if let Some(target) = &said.weak_reference {
            if is_emitted || said.value.is_some() {
                return Err(defined_twice());
            }
            let target = self.extern_symbol(target);
            self.deferred.weak_references.push((id, target));
        }
        let symbol = &mut self.model.symbols[id];
        symbol.is_declared |= said.marks.iter().any(|mark| matches!(&**mark, b".globl" | b".global" | b".weak"));
        symbol.size = said.size.unwrap_or(symbol.size);
        if said.local_entry != LocalEntry::Same {
            symbol.local_entry = said.local_entry;
        }
        for mark in &said.marks {
            match &**mark {
                b".globl" | b".global" if symbol.binding == Binding::Weak => {}
                b".globl" | b".global" => symbol.binding = Binding::Global,
                b".weak" => symbol.binding = Binding::Weak,
                b".local" if said.value.is_some() => symbol.binding = Binding::Local,
                b".local" => {
                    return Err(Error::unsupported("`.local` of a symbol that the same assembly does not define"));
                }
                b".hidden" => symbol.visibility = Visibility::Hidden,
                b".protected" => symbol.visibility = Visibility::Protected,
                word => symbol.kind = named(&SYMBOL_TYPES, "symbol type", word)?,
            }
        }
        Ok(())
    }

    /// Places the symbols that assembly defines, and names the versions of symbols.
    pub(crate) fn resolve_annexes(&mut self) -> Result<()> {
        let Deferred { mut aliases, versions, weak_references } = std::mem::take(&mut self.deferred);
        let mut redirected = FxHashMap::default();
        let defined_later: FxHashSet<SymbolId> = aliases.iter().map(|alias| alias.0).collect();
        // Labels come first, as other names may stand for them.
        aliases.sort_by_key(|alias| !self.model.symbols[alias.1].name.is_empty());
        for (id, base, offset) in aliases {
            // As in `memcpy = own_memcpy`, which sends every use to another object.
            if self.model.symbols[base].place == Place::Undefined && !defined_later.contains(&base) && offset == 0 {
                redirected.insert(id, base);
                continue;
            }
            let (base, symbol) = (self.model.symbols[base].clone(), &mut self.model.symbols[id]);
            let Place::In(section, start) = base.place else {
                let name = symbol.name.escape_ascii();
                return Err(Error::unsupported(format_args!("setting `{name}` to a symbol that has no place yet")));
            };
            symbol.place = Place::In(section, start.wrapping_add_signed(offset));
            if self.model.sections[section].header.has(elf::SHF_TLS) {
                symbol.kind = elf::STT_TLS;
            }
            if offset == 0 && !base.name.is_empty() {
                symbol.kind = if symbol.kind == elf::STT_NOTYPE { base.kind } else { symbol.kind };
                (symbol.size, symbol.local_entry) = (base.size, base.local_entry);
            }
        }
        if !weak_references.is_empty() {
            let needed = self.model.needed_symbols();
            for &(_, target) in weak_references.iter().filter(|reference| !needed[reference.1]) {
                self.model.symbols[target].binding = Binding::Weak;
            }
            redirected.extend(weak_references);
        }
        self.redirect(&redirected)?;
        versions.into_iter().for_each(|(id, name, replaces)| self.add_version(id, name.into_vec(), replaces));
        Ok(())
    }

    /// Makes the uses of each key refer to its value.
    fn redirect(&mut self, targets: &FxHashMap<SymbolId, SymbolId>) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let symbols = &self.model.symbols;
        let unfit = targets.iter().filter(|(id, target)| symbols[**id].is_declared || targets.contains_key(target));
        if let Some(name) = unfit.map(|(&id, _)| &symbols[id].name).min() {
            let name = name.escape_ascii();
            return Err(Error::unsupported(format_args!("setting `{name}` to a symbol that has no place")));
        }
        for relocation in self.model.sections.iter_mut().flat_map(|section| &mut section.relocations) {
            relocation.symbol = *targets.get(&relocation.symbol).unwrap_or(&relocation.symbol);
        }
        Ok(())
    }

    /// `@@@` stands for `@@` in a definition and for `@` in a use, and leaves no symbol of the plain name.
    fn add_version(&mut self, id: SymbolId, mut name: Vec<u8>, replaces: bool) {
        let is_undefined = self.model.symbols[id].place == Place::Undefined;
        let triple = name.windows(3).position(|signs| signs == b"@@@");
        if let Some(at) = triple {
            name.drain(at..=at + usize::from(is_undefined));
        }
        let versioned = crate::model::SymbolEntry { name: name.into(), ..self.model.symbols[id] };
        if is_undefined || replaces || triple.is_some() {
            self.model.symbols[id] = versioned;
        } else {
            self.model.symbols.add(versioned);
        }
    }
}
