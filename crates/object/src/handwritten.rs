//! Module-level assembly, once it is assembled: sections with labels, and what directives say about symbols.
//!
//! Its names are the object's own, so it can define what the IR declares and refer to what the IR defines.

use crate::model::{Binding, Header, Place, Procedure, Relocation, RelocationKind, SymbolEntry, SymbolId};
use crate::placement::{Contents, named_header};
use crate::{FunctionCode, LocalEntry, Object, Reference};
use brisel_ir::{Bytes, Error, Result, Visibility};
use object::elf::{self, SectionFlags};

/// A data field that holds an address.
#[derive(Clone, Copy, Debug)]
pub struct AddressField {
    pub offset: usize,
    /// 2, 4 or 8.
    pub size: u8,
    /// An index into [`Handwritten::names`].
    pub name: u32,
    pub addend: i64,
    /// Whether the field's own address is subtracted.
    pub relative: bool,
}

/// The operands of `.section`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SectionName {
    pub name: Bytes,
    /// Letters such as `ax`.
    pub flags: Option<Bytes>,
    /// A word such as `nobits`.
    pub kind: Option<Bytes>,
    pub entry_size: u8,
}

#[derive(Clone, Debug, Default)]
pub struct HandwrittenSection {
    pub name: SectionName,
    pub bytes: Vec<u8>,
    pub align: u64,
    /// As in [`FunctionCode::fixups`], with the section's start for the function's.
    pub fixups: Vec<(u32, Reference)>,
    pub addresses: Vec<AddressField>,
    pub labels: Vec<(Bytes, usize)>,
}

/// What a directive says about a symbol.
#[derive(Clone, Debug)]
pub enum Declaration {
    Global,
    Weak,
    Local,
    Visibility(Visibility),
    /// A word such as `function`.
    Type(Bytes),
    Size(u64),
    LocalEntry(LocalEntry),
    /// It stands for this symbol, if any, plus the number.
    Equals(Option<Bytes>, i64),
    /// `.symver`, with the name that holds the version.
    Version(Bytes),
}

#[derive(Clone, Debug, Default)]
pub struct Handwritten {
    /// What [`Symbol::Named`](crate::Symbol::Named) counts.
    pub names: Vec<Bytes>,
    pub sections: Vec<HandwrittenSection>,
    pub declarations: Vec<(Bytes, Declaration)>,
}

/// The letter for each flag of a section.
pub(crate) const FLAG_LETTERS: [(SectionFlags, u8); 9] = [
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

fn look_up<T: Copy>(table: &[(T, &str)], word: &[u8]) -> Result<T> {
    let row = table.iter().find(|row| row.1.as_bytes() == word);
    row.map(|row| row.0).ok_or_else(|| Error::unsupported(format!("the type `{}`", word.escape_ascii())))
}

fn header(SectionName { name, flags, kind, entry_size }: &SectionName) -> Result<Header<'static>> {
    let family = name.strip_prefix(b".").and_then(|name| name.split(|&byte| byte == b'.').next());
    let contents = match family.unwrap_or_default() {
        b"text" | b"init" | b"fini" => Some(Contents::Code),
        b"rodata" => Some(Contents::ReadOnly),
        b"data" | b"bss" | b"tdata" | b"tbss" | b"toc" => Some(Contents::Data),
        b"init_array" | b"fini_array" | b"preinit_array" => Some(Contents::Data),
        _ => None,
    };
    let usual = named_header(name, contents.unwrap_or(Contents::ReadOnly));
    let mut header = Header { name: name.to_vec().into(), entry_size: *entry_size, ..usual };
    if contents.is_none() {
        header.flags = SectionFlags(0);
    }
    for &letter in flags.as_deref().unwrap_or_default() {
        let flag = FLAG_LETTERS.iter().find(|row| row.1 == letter && row.0 != elf::SHF_LINK_ORDER);
        header.flags |= flag.ok_or_else(|| Error::unsupported(format!("the flag `{}`", letter.escape_ascii())))?.0;
    }
    if let Some(kind) = kind {
        header.kind = look_up(&SECTION_TYPES, kind)?;
    }
    Ok(header)
}

/// Says where an error lies.
fn located(error: Error, name: &[u8]) -> Error {
    Error::new(error.kind(), format!("{error}, at `{}` in the module-level assembly", name.escape_ascii()))
}

impl Object<'_> {
    /// Adds the module-level assembly, which must come before any function.
    pub fn add_assembly(&mut self, Handwritten { names, sections, declarations }: Handwritten) -> Result<()> {
        let mut code = FunctionCode { names, ..FunctionCode::default() };
        for section in &sections {
            self.add_handwritten(section, &code).map_err(|error| located(error, &section.name.name))?;
        }
        for (name, declaration) in &declarations {
            if let Declaration::Equals(..) = declaration {
                self.define_named(name, Place::Undefined).map_err(|error| located(error, name))?;
            }
        }
        for name in code.names.drain(..).filter(|name| name.starts_with(b".L")) {
            let symbol = self.extern_symbol(&name);
            if self.model.symbols[symbol].binding != Binding::Private {
                return Err(located(Error::malformed("the label is not defined"), &name));
            }
        }
        self.declarations = declarations;
        Ok(())
    }

    fn add_handwritten(&mut self, written: &HandwrittenSection, code: &FunctionCode) -> Result<()> {
        let header = header(&written.name)?;
        let (is_code, is_thread_local) = (header.has(elf::SHF_EXECINSTR), header.has(elf::SHF_TLS));
        let has_addresses = !written.addresses.is_empty();
        if is_code && has_addresses || !is_code && !written.fixups.is_empty() {
            return Err(Error::unsupported("an address as data among instructions, or in an instruction among data"));
        }
        let section = self.model.section(header);
        let (size, align) = (written.bytes.len(), written.align.max(if is_code { 4 } else { 1 }));
        let is_blank = !has_addresses && written.fixups.is_empty() && written.bytes.iter().all(|&byte| byte == 0);
        let base = self.model.append(section, align, if is_blank { &[] } else { &written.bytes }, size as u64)?;
        for (name, offset) in &written.labels {
            let symbol = self.define_named(name, Place::In(section, base + *offset as u64))?;
            if is_thread_local {
                self.model.symbols[symbol].kind = elf::STT_TLS;
            }
        }
        for &(offset, reference) in &written.fixups {
            let (kind, symbol, addend) = self.resolve(code, &[], offset, reference)?;
            let (offset, kind) = (base + u64::from(offset), RelocationKind::Instruction(kind));
            self.model.sections[section].relocations.push(Relocation { offset, kind, symbol, addend });
        }
        for &AddressField { offset, size, name, addend, relative } in &written.addresses {
            let kind = if relative { RelocationKind::Relative(size) } else { RelocationKind::Absolute(size) };
            let (offset, symbol) = (base + offset as u64, self.extern_symbol(&code.names[name as usize]));
            self.model.sections[section].relocations.push(Relocation { offset, kind, symbol, addend });
        }
        if is_code && !is_blank {
            let start = self.model.label(Place::In(section, base));
            self.model.procedures.push(Procedure { start, size: size as u32, unwind: None, handlers: None });
        }
        Ok(())
    }

    /// A name that assembly defines is local unless something says otherwise.
    fn define_named(&mut self, name: &[u8], place: Place) -> Result<SymbolId> {
        let id = self.extern_symbol(name);
        let symbol = &mut self.model.symbols[id];
        if symbol.place != Place::Undefined || self.module.globals.get(id.0 as usize).is_some_and(|g| g.is_emitted()) {
            return Err(Error::malformed(format!("symbol `{}` is defined twice", name.escape_ascii())));
        }
        symbol.place = place;
        if symbol.binding != Binding::Weak {
            symbol.binding = if name.starts_with(b".L") { Binding::Private } else { Binding::Local };
        }
        Ok(id)
    }

    /// Carries out the directives, now that everything they may name has its place.
    pub(crate) fn apply_declarations(&mut self) -> Result<()> {
        let mut declarations = std::mem::take(&mut self.declarations);
        // An alias takes over what is said of its target, and a version what is said of both.
        declarations.sort_by_key(|(_, declaration)| match declaration {
            Declaration::Equals(..) => 1,
            Declaration::Version(_) => 2,
            _ => 0,
        });
        declarations.iter().try_for_each(|(name, what)| self.declare(name, what).map_err(|error| located(error, name)))
    }

    fn declare(&mut self, name: &[u8], declaration: &Declaration) -> Result<()> {
        let id = self.extern_symbol(name);
        let symbol = &mut self.model.symbols[id];
        match *declaration {
            Declaration::Global if symbol.binding == Binding::Weak => symbol.is_declared = true,
            Declaration::Global => (symbol.binding, symbol.is_declared) = (Binding::Global, true),
            Declaration::Weak => (symbol.binding, symbol.is_declared) = (Binding::Weak, true),
            Declaration::Local if matches!(symbol.place, Place::In(..)) => symbol.binding = Binding::Local,
            Declaration::Local => {}
            Declaration::Visibility(visibility) => symbol.visibility = visibility,
            Declaration::Type(_) if symbol.kind == elf::STT_TLS => {}
            Declaration::Type(ref word) => symbol.kind = look_up(&SYMBOL_TYPES, word)?,
            Declaration::Size(size) => symbol.size = size,
            Declaration::LocalEntry(entry) => symbol.local_entry = entry,
            Declaration::Equals(None, value) => symbol.place = Place::Absolute(value as u64),
            Declaration::Equals(Some(ref target), offset) => {
                let target = self.extern_symbol(target);
                let SymbolEntry { place, kind, size, local_entry, .. } = self.model.symbols[target];
                let symbol = &mut self.model.symbols[id];
                symbol.place =
                    place.plus(offset as u64).ok_or_else(|| Error::unsupported("an alias of a declaration"))?;
                if symbol.kind == elf::STT_NOTYPE {
                    symbol.kind = kind;
                }
                if offset == 0 {
                    (symbol.size, symbol.local_entry) = (size, local_entry);
                }
            }
            Declaration::Version(ref versioned) => {
                let (mut name, is_defined) = (versioned.to_vec(), symbol.place != Place::Undefined);
                // `@@@` means the default version of a definition, and that version of a reference.
                if let Some(at) = name.windows(3).position(|marks| marks == b"@@@") {
                    name.drain(at..at + if is_defined { 1 } else { 2 });
                }
                let versioned = SymbolEntry { name: name.into(), ..*symbol };
                if is_defined {
                    self.model.symbols.push(versioned);
                } else {
                    *symbol = versioned;
                }
            }
        }
        Ok(())
    }
}
