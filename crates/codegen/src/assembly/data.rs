//! The directives for data, space and alignment.

use super::expression::{Base, Cursor, Term};
use super::mistake;
use super::statements::Pass;
use brisel_ir::{Error, Result};
use brisel_isa::{Inst, Op};
use brisel_object::{Field, write_signed, write_unsigned};

const MAX_ALIGN: usize = 1 << 16;

pub(super) fn check_alignment(align: usize) -> Result<()> {
    if !align.is_power_of_two() || align > MAX_ALIGN {
        return mistake(format!("an alignment must be a power of two, up to {MAX_ALIGN}"));
    }
    Ok(())
}

impl<'text> Pass<'_, 'text> {
    pub(super) fn data_directive(&mut self, name: &'text [u8], cursor: &mut Cursor<'text>) -> Result<()> {
        match name {
            b".byte" => self.data(cursor, 1),
            b".short" | b".word" | b".hword" | b".2byte" => self.data(cursor, 2),
            b".long" | b".int" | b".4byte" => self.data(cursor, 4),
            b".quad" | b".llong" | b".8byte" => self.data(cursor, 8),
            b".tc" => {
                cursor.take_while(|byte| byte != b',');
                cursor.expect(",")?;
                self.align_to(8, None, 8)?;
                self.data(cursor, 8)
            }
            b".ascii" | b".asciz" | b".string" | b".octa" | b".float" | b".single" | b".double" | b".uleb128"
            | b".sleb128" => loop {
                self.item(name, cursor)?;
                if !cursor.eat(",") && !cursor.rest.trim_ascii_start().starts_with(b"\"") {
                    return Ok(());
                }
            },
            b".space" | b".skip" | b".zero" | b".org" => {
                let size = if name == b".org" { self.distance_to(cursor)? } else { self.size(cursor)? };
                let fill = if cursor.eat(",") { self.number(cursor)? } else { 0 };
                self.fill(size, Some(fill as u8))
            }
            b".fill" => {
                let count = self.size(cursor)?;
                let size = if cursor.eat(",") { self.size(cursor)?.min(8) } else { 1 };
                let value = if cursor.eat(",") { u64::from(self.number(cursor)? as u32) } else { 0 };
                self.spend(count.saturating_mul(size))?;
                self.part().bytes.extend(value.to_le_bytes()[..size].repeat(count));
                Ok(())
            }
            b".align" | b".p2align" | b".balign" => self.align(cursor, name == b".balign"),
            _ => self.placing_directive(name, cursor),
        }
    }

    /// Appends a string, or a floating-point, 128-bit or LEB128 number.
    fn item(&mut self, directive: &[u8], cursor: &mut Cursor<'_>) -> Result<()> {
        if directive.ends_with(b"leb128") {
            let (number, bytes) = (self.number(cursor)?, &mut self.part().bytes);
            if directive == b".sleb128" { write_signed(bytes, number) } else { write_unsigned(bytes, number as u64) }
        } else if directive == b".octa" {
            let number = super::expression::wide_integer(cursor.word())?;
            self.part().bytes.extend(number.to_le_bytes());
        } else if matches!(directive, b".float" | b".single" | b".double") {
            let text = String::from_utf8_lossy(cursor.take_while(|byte| byte != b',').trim_ascii());
            let bytes = match directive {
                b".double" => text.parse().map(|number: f64| number.to_le_bytes().to_vec()),
                _ => text.parse().map(|number: f32| number.to_le_bytes().to_vec()),
            };
            self.part().bytes.extend(bytes.or_else(|_| mistake("expected a decimal number"))?);
        } else {
            cursor.expect("\"")?;
            while !cursor.rest.starts_with(b"\"") {
                self.part().bytes.push(cursor.character()?);
            }
            cursor.expect("\"")?;
            self.part().bytes.extend((directive != b".ascii").then_some(0));
        }
        Ok(())
    }

    /// A bare number would count from the start of the section, of which this text is only a part.
    fn distance_to(&mut self, cursor: &mut Cursor<'_>) -> Result<usize> {
        let (Term(base, to), here) = (self.term(cursor)?, self.here());
        match usize::try_from(to.wrapping_sub(here.1)) {
            _ if base == Base::Unknown => Ok(0),
            Ok(distance) if base == here.0 => Ok(distance),
            _ => mistake("`.org` must go forward from a label of the same section"),
        }
    }

    fn data(&mut self, cursor: &mut Cursor<'_>, size: usize) -> Result<()> {
        loop {
            let mut term = self.term(cursor)?;
            if self.is_final && term.0 != Base::Zero {
                self.address(term, size as u8)?;
                term.1 = 0;
            }
            if self.is_final && size < 8 && !(-1 << (8 * size - 1)..1 << (8 * size)).contains(&term.1) {
                return mistake(format!("{} does not fit in {} bits", term.1, 8 * size));
            }
            self.part().bytes.extend(&term.1.to_le_bytes()[..size]);
            if !cursor.eat(",") {
                return Ok(());
            }
        }
    }

    fn address(&mut self, Term(base, number): Term, size: u8) -> Result<()> {
        let offset = self.offset();
        let (symbol, addend, is_relative) = match base {
            _ if self.is_in_function() => return Err(Error::unsupported("an address as data in a function's code")),
            Base::Symbol(symbol) if size > 1 => (symbol, number, false),
            Base::Relative(symbol, part) if size > 1 && part as usize == self.current => {
                (symbol, number.wrapping_add(offset as i64), true)
            }
            _ => return mistake("the linker cannot compute this value"),
        };
        self.part().fields.push((offset as u32, Field::Data { symbol, addend, size, is_relative }));
        Ok(())
    }

    /// Appends `size` of this byte, or else of `nop`s.
    pub(super) fn fill(&mut self, size: usize, byte: Option<u8>) -> Result<()> {
        self.spend(size)?;
        let nop = (Inst::new(Op::Nop, &[], 0).encode() as u32).to_le_bytes();
        let padding = (0..size).map(|at| byte.unwrap_or(at.checked_sub(size % 4).map_or(0, |at| nop[at % 4])));
        self.part().bytes.extend(padding);
        Ok(())
    }

    /// Offsets can stand for addresses, as the whole is aligned as strictly as any place in it.
    fn align(&mut self, cursor: &mut Cursor<'_>, in_bytes: bool) -> Result<()> {
        let amount = self.size(cursor)?;
        let align = if in_bytes { amount.max(1) } else { 1 << amount.min(32) };
        let has_fill = cursor.eat(",") && !cursor.rest.trim_ascii_start().starts_with(b",");
        let fill = if has_fill { Some(self.number(cursor)? as u8) } else { None };
        let most = if cursor.eat(",") { self.size(cursor)? } else { align };
        self.align_to(align, fill, most)
    }

    pub(super) fn align_to(&mut self, align: usize, fill: Option<u8>, most: usize) -> Result<()> {
        check_alignment(align)?;
        let size = self.offset().wrapping_neg() % align;
        let part = self.part();
        part.align = part.align.max(align as u32);
        let is_code =
            part.section.name.starts_with(b".text") || part.section.flags.iter().flatten().any(|&flag| flag == b'x');
        let fill = fill.or((!is_code).then_some(0));
        self.fill(if size <= most { size } else { 0 }, fill)
    }
}
