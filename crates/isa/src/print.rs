//! Printing, with bare register numbers and the usual extended mnemonics. GNU as and LLVM both assemble the text to the bits
//! that [`Inst::encode`] gives.

use core::fmt::{self, Display};

use crate::alias::PRINTED;
use crate::field::Field;
use crate::inst::Operands;
use crate::{Effects, Inst, Op, branch};

/// Collects the short pieces of a line, so that the formatter is called once and not for each of them.
struct Line<'a, 'b> {
    out: &'a mut fmt::Formatter<'b>,
    /// Room for any mnemonic and five operands of any value.
    bytes: [u8; 160],
    len: usize,
    has_operand: bool,
}

impl Line<'_, '_> {
    fn push(&mut self, text: &str) {
        for &byte in text.as_bytes() {
            self.bytes[self.len] = byte;
            self.len += 1;
        }
    }

    fn number(&mut self, value: i64) {
        if value < 0 {
            self.push("-");
        }
        let mut rest = value.unsigned_abs();
        let end = self.len + rest.checked_ilog10().unwrap_or(0) as usize + 1;
        for digit in self.bytes[self.len..end].iter_mut().rev() {
            *digit = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        self.len = end;
    }

    fn start_operand(&mut self) {
        self.push(if self.has_operand { ", " } else { " " });
        self.has_operand = true;
    }

    fn operand(&mut self, field: &Field, value: i64, text: Option<&dyn Display>) -> fmt::Result {
        // LLVM would take the sign in `ba -4` for a branch hint.
        let parenthesized = field.is_base || !self.has_operand && value < 0 && !field.relative;
        if !field.is_base {
            self.start_operand();
        }
        if let Some(text) = text {
            self.flush()?;
            return write!(self.out, "{text}");
        }
        if field.relative {
            self.push(if value < 0 { "." } else { ".+" });
        }
        self.push(if parenthesized { "(" } else { "" });
        self.number(value);
        self.push(if parenthesized { ")" } else { "" });
        Ok(())
    }

    fn flush(&mut self) -> fmt::Result {
        let text = &self.bytes[..core::mem::take(&mut self.len)];
        self.out.write_str(str::from_utf8(text).map_err(|_| fmt::Error)?)
    }
}

/// The extended mnemonic for an instruction, whether it takes a dot, and which operands it shows.
fn extended(op: Op, operands: &Operands) -> Option<(&'static str, bool, &'static [usize])> {
    let plain = op.without_record();
    PRINTED.iter().filter(|alias| alias.op == plain).find_map(|alias| {
        let own: Operands = core::array::from_fn(|i| alias.shown.get(i).map_or(0, |&at| operands[at]));
        ((alias.expand)(&own[..alias.shown.len()])? == *operands).then_some((alias.mnemonic, plain != op, alias.shown))
    })
}

impl Inst {
    /// Prints `text` (a label, or `sym@toc@ha`) in place of the widest immediate.
    pub fn display_with(self, text: impl Display) -> impl Display {
        fmt::from_fn(move |out| self.print(out, Some(&text)))
    }

    fn print(&self, out: &mut fmt::Formatter, text: Option<&dyn Display>) -> fmt::Result {
        let info = self.op.info();
        let operands = self.written_operands();
        if self.op == Op::Mtcrf && text.is_none() && self.imm.count_ones() == 1 && self.check().is_ok() {
            // GNU as would turn this into mtocrf.
            return write!(out, ".long {:#x}", self.encode());
        }
        let symbolic = text.and(info.widest_operand());
        let mut line = Line { out, bytes: [0; 160], len: 0, has_operand: false };
        let mut shown = &[0, 1, 2, 3, 4][..info.fields.len()];

        if info.effects.contains(Effects::BRANCH)
            && let Some((parts, field)) = branch::spell(self.op, operands[0], operands[1])
        {
            parts.into_iter().for_each(|part| line.push(part));
            if let Some(field) = field {
                line.start_operand();
                line.number(field);
            }
            shown = &shown[2..];
        } else if let Some((mnemonic, dot, own)) = extended(self.op, &operands)
            && symbolic.is_none_or(|at| info.fields[at].width >= 16 && own.contains(&at))
        {
            line.push(mnemonic);
            line.push(if dot { "." } else { "" });
            shown = own;
        } else {
            line.push(info.mnemonic);
            let needed = |&i: &usize| operands[i] != 0 || symbolic == Some(i);
            // Assemblers want all of the optional operands or none, and it is usual to write a prefix's R.
            if !info.effects.contains(Effects::PREFIXED) && !shown[info.required_operands()..].iter().any(needed) {
                shown = &shown[..info.required_operands()];
            }
        }
        for &i in shown {
            line.operand(&info.fields[i], operands[i], text.filter(|_| symbolic == Some(i)))?;
        }
        line.flush()
    }
}

impl Display for Inst {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.print(out, None)
    }
}
