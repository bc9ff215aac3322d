//! How symbols and sections are spelled, so that GNU as and clang both read back the same bytes.

use super::line_breaks::{Assembler, has_line_break};
use crate::model::{Binding, Header, Model, SymbolId};
use brisel_ir::{EntityVec, Error, Result};

const FREE_BYTES_PER_USE: usize = 1 << 10;
const MAX_FURTHER_BYTES: usize = 256 << 20;

fn unspellable(name: &[u8]) -> Error {
    Error::unsupported(format!("the name `{}` in assembly text", name.escape_ascii()))
}

fn is_plain(name: &[u8]) -> bool {
    name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte))
}

/// Appends a name, in quotes unless it is an identifier.
pub fn write_name(out: &mut Vec<u8>, name: &[u8]) -> Result<()> {
    // A lone dot is the current position even in quotes.
    if name.contains(&0) || name == b"." {
        return Err(unspellable(name));
    }
    if is_plain(name) && !matches!(name, [] | [b'0'..=b'9' | b'$', ..] | [b'.', b'0'..=b'9', ..]) {
        out.extend_from_slice(name);
        return Ok(());
    }
    out.push(b'"');
    for &byte in name {
        out.extend(b"\"\\".contains(&byte).then_some(b'\\'));
        out.push(byte);
    }
    out.push(b'"');
    Ok(())
}

fn needs_escapes(name: &[u8]) -> bool {
    name.iter().any(|byte| b"\"\\".contains(byte))
}

/// Appends the name of a section or group.
pub fn write_section_name(out: &mut Vec<u8>, name: &[u8], assembler: Assembler) -> Result<()> {
    if (needs_escapes(name) || assembler == Assembler::Gnu && has_line_break(name)) && !name.contains(&0) {
        write_string(out, name);
        return Ok(());
    }
    write_name(out, name)
}

/// Those of groups too.
pub fn section_names<'a>(model: &'a Model) -> impl Iterator<Item = &'a [u8]> {
    let sections = model.sections.iter().map(|section| &*section.header.name);
    sections.chain(model.groups.iter().map(|group| &*group.name))
}

/// Only GNU as undoes the escapes in such a name. This stops another assembler from making the wrong section.
pub fn write_assembler_check(out: &mut Vec<u8>, model: &Model) {
    if section_names(model).any(needs_escapes) {
        out.extend(b"\t.ifndef .gasversion.\n\t.error \"a section's name has escapes, which need GNU as\"\n\t.endif\n");
    }
}

/// Appends a string literal.
pub fn write_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            b' '..=b'~' => out.push(byte),
            _ => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
        }
    }
    out.push(b'"');
}

/// The spelling of every symbol that the text mentions.
pub struct Names {
    /// What labels start with. No other name does.
    pub label_prefix: String,
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl Names {
    pub fn new(model: &Model, needed: &EntityVec<SymbolId, bool>, assembler: Assembler) -> Result<Names> {
        let public = model.symbols.iter().filter(|symbol| symbol.binding != Binding::Private);
        let names = public.map(|symbol| &symbol.name).chain(model.groups.iter().map(|group| &group.name));
        let underscores = |rest: &[u8]| 1 + rest.iter().take_while(|&&byte| byte == b'_').count();
        let longest = names.filter_map(|name| name.strip_prefix(b".L")).map(underscores).max();
        let label_prefix = format!(".L{}", "_".repeat(longest.unwrap_or(0)));

        let (mut text, mut ends) = (Vec::new(), vec![0]);
        for (id, symbol) in model.symbols.entries() {
            if symbol.binding == Binding::Private || assembler.needs_stand_in(symbol) {
                text.extend(format!("{label_prefix}{}", id.0).bytes());
                if !symbol.name.is_empty() && is_plain(&symbol.name) {
                    text.extend(b".".iter().chain(symbol.name.strip_prefix(b".").unwrap_or(&symbol.name)));
                }
            } else if needed[id] {
                // To clang's assembler such a name is always a label.
                if symbol.binding != Binding::Local && symbol.name.starts_with(b".L") {
                    return Err(unspellable(&symbol.name));
                }
                write_name(&mut text, &symbol.name)?;
            }
            ends.push(text.len());
        }
        let names = Names { label_prefix, text, ends };
        names.check_total(model).map(|()| names)
    }

    /// An object holds each name once, and text holds it at each use.
    fn check_total(&self, model: &Model) -> Result<()> {
        let relocations = model.sections.iter().flat_map(|section| &section.relocations);
        let in_header = |header: &Header| {
            let group = header.group.get().map_or(0, |group| model.groups[group].name.len());
            group + header.linked.get().map_or(0, |symbol| self.get(symbol).len())
        };
        let uses = relocations.map(|relocation| self.get(relocation.symbol).len());
        let uses = uses.chain(model.sections.iter().map(|section| in_header(&section.header)));
        match uses.map(|length| length.saturating_sub(FREE_BYTES_PER_USE)).sum::<usize>() > MAX_FURTHER_BYTES {
            true => Err(Error::unsupported("assembly text that repeats long names this often")),
            false => Ok(()),
        }
    }

    pub fn get(&self, symbol: SymbolId) -> &[u8] {
        &self.text[self.ends[symbol.0 as usize]..self.ends[symbol.0 as usize + 1]]
    }
}
