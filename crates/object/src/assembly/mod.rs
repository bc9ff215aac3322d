//! The model as assembly text.
//!
//! Each section is printed once, from start to end, with its padding spelled out, so an assembler has no layout to
//! decide. Bytes inside a procedure are printed as instructions, and all others as data.

mod instructions;
mod line_breaks;
mod names;

pub(crate) use instructions::modifier;

use crate::LocalEntry;
use crate::annex::{FLAG_LETTERS, SECTION_TYPES, SYMBOL_TYPES};
use crate::model::{
    Binding, Header, Model, NOP, Place, Procedure, Relocation, RelocationKind, Section, SymbolEntry, SymbolId,
};
use crate::placement::Contents;
use brisel_ir::{EntityVec, Result, Visibility};
use line_breaks::Assembler;
use names::{Names, write_assembler_check, write_section_name, write_string};
use object::elf;
use rustc_hash::FxHashSet;
use std::fmt::Arguments;
use std::io::Write;

const BYTES_PER_LINE: usize = 64;

/// What is still to be printed in the current section, each by ascending offset.
#[derive(Default)]
struct Pending<'a> {
    symbols: &'a [(u64, SymbolId)],
    relocations: &'a [Relocation],
}

struct Printer<'a> {
    model: &'a Model<'a>,
    names: &'a Names,
    assembler: Assembler,
    pending: Pending<'a>,
    out: Vec<u8>,
}

pub fn write(model: &Model) -> Result<Vec<u8>> {
    let needed = model.needed_symbols();
    line_breaks::for_each_assembler(model, |assembler, out| print(model, &needed, assembler, out))
}

/// Appends the whole model to `out`.
fn print(model: &Model, needed: &EntityVec<SymbolId, bool>, assembler: Assembler, out: Vec<u8>) -> Result<Vec<u8>> {
    let names = Names::new(model, needed, assembler)?;
    let mut symbols = vec![Vec::new(); model.sections.len()];
    let mut procedures = vec![Vec::new(); model.sections.len()];
    for procedure in &model.procedures {
        if let Place::In(section, offset) = model.symbols[procedure.start].place {
            procedures[section.0 as usize].push((offset, procedure));
        }
    }
    let mut printer = Printer { model, names: &names, assembler, pending: Pending::default(), out };
    printer.introduce_stand_ins(needed)?;
    printer.preamble();
    for (id, symbol) in model.symbols.entries().filter(|&(id, _)| needed[id]) {
        match symbol.place {
            Place::In(section, offset) => symbols[section.0 as usize].push((offset, id)),
            Place::Undefined | Place::Common { .. } if assembler.needs_stand_in(symbol) => {}
            Place::Undefined => printer.declare(id),
            Place::Absolute(value) => {
                printer.declare(id);
                printer.directive(".set", id, format_args!(", {value}"));
                printer.define_by_stand_in(id);
            }
            Place::Common { align } => {
                printer.declare(id);
                printer.directive(".comm", id, format_args!(", {}, {align}", symbol.size));
            }
        }
    }
    symbols.iter_mut().for_each(|symbols| symbols.sort_unstable());
    // Assemblers start with these, and would not let a section of the same name have other flags.
    let standard = [Contents::Code, Contents::Data];
    let standard = standard.map(|contents| contents.header());
    let mut seen = FxHashSet::default();
    for (index, section) in model.sections.iter().enumerate() {
        let header = &section.header;
        if *header.name == *b".comment" && header.has(elf::SHF_STRINGS) {
            printer.comments(&section.bytes);
            continue;
        }
        let unusual = standard.iter().any(|other| other.name == header.name && other != header);
        let unique = unusual || !seen.insert((&header.name, header.group));
        printer.section_header(header, unique.then_some(index))?;
        printer.pending = Pending { symbols: &symbols[index], relocations: &section.relocations };
        printer.section(section, &procedures[index]);
    }
    Ok(printer.out)
}

/// The directives that give a symbol its binding and visibility.
fn scope_directives(symbol: &SymbolEntry) -> impl Iterator<Item = &'static str> {
    let binding = match symbol.binding {
        Binding::Private | Binding::Local => None,
        Binding::Global => Some(".globl"),
        Binding::Weak => Some(".weak"),
    };
    let visibility = match symbol.visibility {
        Visibility::Default => None,
        Visibility::Hidden => Some(".hidden"),
        Visibility::Protected => Some(".protected"),
    };
    binding.into_iter().chain(visibility)
}

impl Printer<'_> {
    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    /// Lets `write!` and `writeln!` print without a result, as appending to memory cannot fail.
    fn write_fmt(&mut self, arguments: Arguments) {
        self.out.write_fmt(arguments).expect("a vector takes any bytes");
    }

    /// Names a symbol in order to define or describe it.
    fn label(&mut self, symbol: SymbolId) {
        self.out.extend_from_slice(self.names.get(symbol));
    }

    /// Names a symbol in an expression.
    fn name(&mut self, symbol: SymbolId) {
        self.label(symbol);
        if self.assembler.needs_stand_in(&self.model.symbols[symbol]) {
            self.text(line_breaks::REFERENCE);
        }
    }

    fn addend(&mut self, addend: i64) {
        if addend != 0 {
            write!(self, "{addend:+}");
        }
    }

    fn directive(&mut self, directive: &str, symbol: SymbolId, rest: Arguments) {
        write!(self, "\t{directive} ");
        self.label(symbol);
        writeln!(self, "{rest}");
    }

    fn preamble(&mut self) {
        // Naming the newest CPU only lets the assembler accept every instruction; the object does not record it.
        self.text("\t.abiversion 2\n\t.machine power10\n");
        write_assembler_check(&mut self.out, self.model);
        if let Some(name) = self.model.source_name.filter(|name| !name.contains(&0)) {
            self.text("\t.file ");
            write_string(&mut self.out, name);
            self.text("\n");
        }
        if !self.model.unwinds_at_run_time && self.model.procedures.iter().any(|procedure| procedure.unwind.is_some()) {
            self.text("\t.cfi_sections .debug_frame\n");
        }
        if let Some(value) = self.model.float_abi {
            writeln!(self, "\t.gnu_attribute 4, {value}");
        }
    }

    /// GNU as wants to make `.comment` itself.
    fn comments(&mut self, strings: &[u8]) {
        for string in strings.split(|&byte| byte == 0).filter(|string| !string.is_empty()) {
            self.text("\t.ident ");
            write_string(&mut self.out, string);
            self.text("\n");
        }
    }

    fn section_header(&mut self, header: &Header, unique: Option<usize>) -> Result<()> {
        self.text("\n\t.section ");
        write_section_name(&mut self.out, &header.name, self.assembler)?;
        self.text(",\"");
        self.out.extend(FLAG_LETTERS.iter().filter(|(flag, _)| header.has(*flag)).map(|(_, letter)| letter));
        self.text(if header.group.is_none() { "\",@" } else { "G\",@" });
        match SECTION_TYPES.iter().find(|row| row.0 == header.kind) {
            Some((_, word)) => self.text(word),
            None => write!(self, "{:#x}", header.kind.0),
        }
        if header.entry_size != 0 {
            write!(self, ",{}", header.entry_size);
        }
        if header.has(elf::SHF_LINK_ORDER) {
            self.text(",");
            match self.model.linked_section(header) {
                Some(_) => self.label(header.linked),
                None => self.text("0"),
            }
        }
        if let Some(group) = header.group.get().map(|group| &self.model.groups[group]) {
            self.text(",");
            write_section_name(&mut self.out, &group.name, self.assembler)?;
            self.text(if group.deduplicate { ",comdat" } else { "" });
        }
        if let Some(number) = unique {
            write!(self, ",unique,{number}");
        }
        self.text("\n");
        Ok(())
    }

    fn section(&mut self, section: &Section, procedures: &[(u64, &Procedure)]) {
        if section.align > 1 {
            writeln!(self, "\t.p2align {}", section.align.ilog2());
        }
        let mut position = 0;
        for &(start, procedure) in procedures {
            self.data(section, position, start);
            position = start + u64::from(procedure.size);
            self.procedure(procedure, start, &section.bytes[start as usize..position as usize]);
        }
        self.data(section, position, section.size);
        self.define_symbols(section.size, u64::MAX);
    }

    fn declare(&mut self, id: SymbolId) {
        let symbol = &self.model.symbols[id];
        if !self.assembler.needs_stand_in(symbol) {
            scope_directives(symbol).for_each(|directive| self.directive(directive, id, format_args!("")));
        }
        let is_label = symbol.kind == elf::STT_NOTYPE && symbol.size == 0
            || symbol.kind == elf::STT_OBJECT && symbol.binding == Binding::Private;
        let Some((_, kind)) = SYMBOL_TYPES.iter().find(|row| row.0 == symbol.kind && !is_label) else { return };
        self.directive(".type", id, format_args!(", @{kind}"));
        if matches!(symbol.place, Place::In(..)) {
            self.directive(".size", id, format_args!(", {}", symbol.size));
        }
    }

    /// Defines the symbols up to the offset `last`, when the text has reached `position`.
    fn define_symbols(&mut self, position: u64, last: u64) {
        while let [(offset, id), ref rest @ ..] = *self.pending.symbols
            && offset <= last
        {
            self.pending.symbols = rest;
            self.declare(id);
            if offset == position {
                self.label(id);
                self.text(":\n");
            } else {
                self.directive(".set", id, format_args!(", .{:+}", offset.wrapping_sub(position) as i64));
            }
            match self.model.symbols[id].local_entry {
                LocalEntry::Same => {}
                LocalEntry::ClobbersToc => self.directive(".localentry", id, format_args!(", 1")),
                LocalEntry::At(offset) => self.directive(".localentry", id, format_args!(", {offset}")),
            }
            self.define_by_stand_in(id);
        }
    }

    fn relocation_at(&mut self, position: u64) -> Option<Relocation> {
        let (first, rest) = self.pending.relocations.split_first().filter(|(first, _)| first.offset == position)?;
        self.pending.relocations = rest;
        Some(*first)
    }

    fn data(&mut self, section: &Section, mut position: u64, end: u64) {
        while position < end {
            self.define_symbols(position, position);
            if let Some(relocation) = self.relocation_at(position) {
                position += self.address(relocation);
                continue;
            }
            let next_symbol = self.pending.symbols.first().map_or(end, |symbol| symbol.0);
            let next = self.pending.relocations.first().map_or(end, |entry| entry.offset).min(next_symbol).min(end);
            match section.bytes.get(position as usize..next as usize) {
                Some(bytes) => self.bytes(bytes, section.header.has(elf::SHF_EXECINSTR)),
                None => writeln!(self, "\t.zero {}", next - position),
            }
            position = next;
        }
    }

    /// Prints a relocated field and returns its size.
    fn address(&mut self, relocation: Relocation) -> u64 {
        let (size, end) = match relocation.kind {
            RelocationKind::Absolute(size) => (size, "\n"),
            RelocationKind::Relative(size) => (size, "-.\n"),
            RelocationKind::ThreadOffset => (8, "\n"),
            RelocationKind::Instruction(_) => unreachable!("only procedures hold instructions"),
        };
        self.text(match size {
            2 => "\t.short ",
            4 => "\t.long ",
            _ => "\t.quad ",
        });
        self.name(relocation.symbol);
        self.text(if relocation.kind == RelocationKind::ThreadOffset { "@dtprel" } else { "" });
        self.addend(relocation.addend);
        self.text(end);
        size.into()
    }

    fn bytes(&mut self, mut bytes: &[u8], among_code: bool) {
        while among_code && let Some(rest) = bytes.strip_prefix(&NOP) {
            self.text("\tnop\n");
            bytes = rest;
        }
        while !bytes.is_empty() {
            let mut count = bytes.iter().take_while(|&&byte| byte == 0).count();
            if count >= bytes.len().min(16) {
                writeln!(self, "\t.zero {count}");
            } else {
                count = bytes.len().min(BYTES_PER_LINE);
                self.text("\t.ascii ");
                write_string(&mut self.out, &bytes[..count]);
                self.text("\n");
            }
            bytes = &bytes[count..];
        }
    }
}
