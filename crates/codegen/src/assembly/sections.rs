//! The directives that change section or describe a symbol.

use super::data::check_alignment;
use super::expression::{Base, Cursor, Term};
use super::mistake;
use super::statements::Pass;
use brisel_ir::{Error, Result};
use brisel_object::{AnnexSymbol, LocalEntry, Part, SectionName};

/// A name, which may be in quotes and may hold more than a symbol's.
fn name<'a>(cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
    if !cursor.eat("\"") {
        cursor.rest = cursor.rest.trim_ascii_start();
        return Ok(cursor.take_while(|byte| byte != b',' && !byte.is_ascii_whitespace()));
    }
    let name = cursor.take_while(|byte| !b"\"\\".contains(&byte));
    cursor.expect("\"").map(|()| name)
}

/// `@word` or `%word`, without its sign.
fn type_name<'a>(cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
    let _ = cursor.eat("@") || cursor.eat("%");
    name(cursor)
}

/// Whether a label stays out of the symbol table.
pub(super) fn is_private(label: &[u8]) -> bool {
    label.starts_with(b".L") || label.first().is_none_or(u8::is_ascii_digit)
}

impl<'text> Pass<'_, 'text> {
    /// Refuses any other directive.
    pub(super) fn placing_directive(&mut self, directive: &'text [u8], cursor: &mut Cursor<'text>) -> Result<()> {
        match directive {
            b".text" | b".data" | b".bss" | b".rodata" => {
                self.enter(SectionName { name: directive.into(), ..SectionName::default() })
            }
            b".section" | b".pushsection" => {
                if directive == b".pushsection" {
                    self.stack.push((self.current, self.previous));
                }
                let section = self.section_name(cursor)?;
                self.enter(section);
            }
            b".popsection" => match self.stack.pop() {
                Some(saved) => (self.current, self.previous) = saved,
                None => return mistake("no section has been pushed"),
            },
            b".previous" => std::mem::swap(&mut self.current, &mut self.previous),
            b".globl" | b".global" | b".weak" | b".local" | b".hidden" | b".protected" => loop {
                self.described(cursor)?.marks.push(directive.into());
                if !cursor.eat(",") {
                    break;
                }
            },
            b".type" => {
                let symbol = self.described(cursor)?;
                cursor.eat(",");
                symbol.marks.push(type_name(cursor)?.into());
            }
            b".symver" => {
                let symbol = self.described(cursor)?;
                cursor.expect(",")?;
                let version = name(cursor)?;
                if !matches!(version.iter().filter(|&&byte| byte == b'@').count(), 1..=3) {
                    return mistake("a version needs `@`, `@@` or `@@@`");
                }
                let removes = cursor.eat(",") && cursor.expect("remove").map(|()| true)?;
                symbol.versions.push((version.into(), removes));
            }
            b".size" | b".localentry" => {
                let mut subject = Cursor::new(cursor.word());
                cursor.expect(",")?;
                let (number, is_final) = (self.size(cursor)?, self.is_final);
                let symbol = self.described(&mut subject)?;
                match number {
                    _ if directive == b".size" => symbol.size = Some(number as u64),
                    1 => symbol.local_entry = LocalEntry::ClobbersToc,
                    4 | 8 | 16 | 32 | 64 => symbol.local_entry = LocalEntry::At(number as u8),
                    _ if number == 0 || !is_final => {}
                    _ => return mistake("a local entry must be 0, 1, 4, 8, 16, 32 or 64"),
                }
            }
            b".weakref" => {
                let symbol = self.described(cursor)?;
                cursor.expect(",")?;
                symbol.weak_reference = Some(name(cursor)?.into());
            }
            b".comm" | b".lcomm" => self.common(cursor, directive == b".lcomm")?,
            b".abiversion" if self.size(cursor)? == 2 => {}
            _ => return Err(Error::unsupported(format_args!("the directive `{}`", directive.escape_ascii()))),
        }
        Ok(())
    }

    fn common(&mut self, cursor: &mut Cursor<'text>, is_local: bool) -> Result<()> {
        let name = Cursor::new(cursor.rest).word();
        let is_local = self.described(cursor)?.marks.iter().any(|mark| **mark == *b".local") || is_local;
        cursor.expect(",")?;
        let size = self.size(cursor)?;
        let align = if cursor.eat(",") { self.size(cursor)?.max(1) } else { size.min(16).next_power_of_two() };
        check_alignment(align)?;
        self.symbol(name).size = Some(size as u64);
        if is_local {
            let saved = (self.current, self.previous);
            self.enter(SectionName { name: b".bss"[..].into(), ..SectionName::default() });
            self.align_to(align, None, align)?;
            self.define(name)?;
            self.fill(size, Some(0))?;
            (self.current, self.previous) = saved;
        } else {
            self.symbol(name).common_align = Some(align as u64);
        }
        Ok(())
    }

    fn section_name(&mut self, cursor: &mut Cursor<'_>) -> Result<SectionName> {
        let mut section = SectionName { name: name(cursor)?.into(), ..SectionName::default() };
        if section.name.is_empty() {
            return mistake("expected the name of a section");
        }
        if cursor.eat(",") {
            let flags = name(cursor)?;
            section.flags = Some(flags.into());
            if cursor.eat(",") {
                section.kind = type_name(cursor)?.into();
            }
            if flags.contains(&b'M') {
                cursor.expect(",")?;
                let size = u8::try_from(self.size(cursor)?).ok().filter(|&size| size > 0);
                section.entry_size = size.ok_or_else(|| Error::unsupported("this size of a section's entries"))?;
            }
            if flags.contains(&b'o') {
                cursor.expect(",")?;
                section.linked = Some(name(cursor)?).filter(|name| !is_private(name)).map(Into::into);
                if section.linked.is_none() {
                    return Err(Error::unsupported("linking a section to anything but a symbol"));
                }
            }
            if flags.contains(&b'?') {
                let enclosing = &self.annex.parts[self.current].section;
                section.comdat = enclosing.comdat.clone();
                section.follows_function = enclosing.follows_function || self.is_in_function();
            }
            if flags.contains(&b'G') {
                cursor.expect(",")?;
                section.comdat = Some(name(cursor)?.into());
                cursor.expect(",").and_then(|()| cursor.expect("comdat"))?;
            }
        }
        Ok(section)
    }

    /// The first part is `.text`, which for an `asm` statement stands for its function's section.
    pub(super) fn enter(&mut self, section: SectionName) {
        let count = self.annex.parts.len();
        let index = *self
            .part_numbers
            .entry((section.name.clone(), [&section.comdat, &section.linked].map(Clone::clone)))
            .or_insert(count);
        if index == count {
            self.annex.parts.push(Part { section, ..Part::default() });
        }
        self.previous = std::mem::replace(&mut self.current, index);
    }

    fn described(&mut self, cursor: &mut Cursor<'text>) -> Result<&mut AnnexSymbol> {
        match cursor.word() {
            name if is_private(name) => mistake("expected the name of a symbol"),
            name => Ok(self.symbol(name)),
        }
    }

    pub(super) fn symbol(&mut self, name: &'text [u8]) -> &mut AnnexSymbol {
        let symbols = &mut self.annex.symbols;
        let index = *self.symbol_numbers.entry(name).or_insert_with(|| {
            symbols.push(AnnexSymbol { name: name.into(), ..AnnexSymbol::default() });
            symbols.len() - 1
        });
        &mut symbols[index]
    }

    /// Gives its value to each symbol that the text defines.
    pub(super) fn define_symbols(&mut self) -> Result<()> {
        for symbol in &mut self.annex.symbols {
            let label =
                || self.labels.get(&*symbol.name)?.first().copied().filter(|_| self.passed.contains_key(&*symbol.name));
            symbol.is_tentative = self.host.is_some() && !symbol.marks.iter().any(|mark| mark.starts_with(b".glob"));
            symbol.value = match self.values.get(&*symbol.name).copied().or_else(label) {
                None => None,
                Some(Term(Base::Zero, number)) => Some((None, number)),
                Some(Term(Base::Symbol(base), offset)) => Some((Some(base), offset)),
                Some(_) => return Err(Error::unsupported("a symbol that is the difference of two others")),
            };
        }
        Ok(())
    }
}
