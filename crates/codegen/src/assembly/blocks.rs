//! The directives that decide which statements count, and how often: conditions, repetitions and macros.

use super::expression::Cursor;
use super::macros::{self, Macro};
use super::mistake;
use super::statements::{Pass, head, split};
use brisel_ir::{Error, Result};
use std::sync::Arc;

pub(super) type Statements<'text> = &'text [Vec<u8>];

/// Statements to carry out next.
pub(super) struct Block<'text> {
    pub body: Statements<'text>,
    pub count: usize,
    /// Whether `.exitm` leaves it.
    pub is_macro: bool,
}

impl<'text> Block<'text> {
    fn once(body: Statements<'text>) -> Option<Block<'text>> {
        Some(Block { body, count: 1, is_macro: false })
    }
}

/// The directive that ends the block which `word` opens.
fn closer(word: &[u8]) -> Option<&'static [u8]> {
    match word {
        b".rept" | b".rep" | b".irp" | b".irpc" => Some(b".endr"),
        b".macro" => Some(b".endm"),
        _ => word.starts_with(b".if").then_some(b".endif"),
    }
}

impl<'text> Pass<'_, 'text> {
    pub(super) fn macro_named(&self, name: &[u8]) -> Option<Arc<Macro>> {
        self.macros.get(name).cloned().unwrap_or_else(|| self.host?.definitions.macros.get(name).cloned())
    }

    pub(super) fn invoke(&mut self, definition: &Macro, cursor: &mut Cursor<'text>) -> Result<Block<'text>> {
        // Labels that are made with `\@` must differ between `asm` statements too.
        let unique = (u64::from(self.host.map_or(0, |host| host.unique)) << 24 | self.invocations).to_string();
        self.invocations += 1;
        self.spend(definition.parameters.len().saturating_pow(2))?;
        let mut values = definition.bind(cursor)?;
        values.push((b"@", unique.as_bytes()));
        let text = macros::substitute(&definition.body, &values, |size| self.spend(size))?;
        Ok(Block { body: self.keep(&text), count: 1, is_macro: true })
    }

    fn keep(&self, text: &[u8]) -> Statements<'text> {
        &self.expansions[self.expansions.push(split(text))]
    }

    pub(super) fn opens_block(word: &[u8]) -> bool {
        closer(word).is_some()
    }

    /// Takes the block that `word` opens from `rest`, and returns what it stands for.
    pub(super) fn open_block(
        &mut self,
        word: &'text [u8],
        cursor: &mut Cursor<'text>,
        rest: &mut Statements<'text>,
    ) -> Result<Option<Block<'text>>> {
        let (body, branches) = self.enclosed(rest, closer(word).unwrap_or_default())?;
        match word {
            b".rept" | b".rep" => Ok(Some(Block { body, count: self.size(cursor)?, is_macro: false })),
            b".irp" | b".irpc" => {
                let (name, mut values, mut text) = (cursor.word(), Vec::new(), Vec::new());
                cursor.eat(",");
                while values.is_empty() || !cursor.is_done() {
                    values.push(macros::argument(cursor));
                }
                if word == b".irpc" {
                    values = values.iter().flat_map(|value| value.chunks(1)).collect();
                }
                for value in values {
                    text.extend(macros::substitute(body, &[(name, value)], |size| self.spend(size))?);
                }
                Ok(Block::once(self.keep(&text)))
            }
            b".macro" => {
                let name = cursor.word();
                cursor.eat(",");
                if name.is_empty() || self.macro_named(name).is_some() {
                    return mistake("a macro needs a name that no other has");
                }
                let definition = Macro { parameters: macros::parameters(cursor)?, body: body.to_vec() };
                self.macros.insert(name, Some(Arc::new(definition)));
                Ok(None)
            }
            _ => {
                let (mut holds, mut start) = (self.condition(word, cursor)?, 0);
                for branch in branches {
                    if holds {
                        return Ok(Block::once(&body[start..branch]));
                    }
                    let (word, mut cursor) = head(&body[branch], |_| {});
                    (holds, start) = (word == b".else" || self.number(&mut cursor)? != 0, branch + 1);
                }
                Ok(Block::once(&body[start..]).filter(|_| holds))
            }
        }
    }

    fn condition(&mut self, word: &[u8], cursor: &mut Cursor<'text>) -> Result<bool> {
        Ok(match word {
            b".if" | b".ifne" => self.number(cursor)? != 0,
            b".ifeq" => self.number(cursor)? == 0,
            b".ifgt" => self.number(cursor)? > 0,
            b".ifge" => self.number(cursor)? >= 0,
            b".iflt" => self.number(cursor)? < 0,
            b".ifle" => self.number(cursor)? <= 0,
            b".ifdef" => self.is_defined(cursor.word()),
            b".ifndef" | b".ifnotdef" => {
                let name = cursor.word();
                self.guarded.extend(self.host.map(|_| name));
                !self.is_defined(name)
            }
            b".ifb" | b".ifnb" => std::mem::take(&mut cursor.rest).trim_ascii().is_empty() == (word == b".ifb"),
            b".ifc" | b".ifeqs" | b".ifnc" | b".ifnes" => {
                let first = cursor.take_while(|byte| byte != b',').trim_ascii();
                cursor.expect(",")?;
                (first == std::mem::take(&mut cursor.rest).trim_ascii()) != word.starts_with(b".ifn")
            }
            _ => return Err(Error::unsupported(format_args!("the directive `{}`", word.escape_ascii()))),
        })
    }

    /// Takes the statements up to `close` from `rest`. Returns them, and which are its own `.else` or `.elseif`.
    fn enclosed(&mut self, rest: &mut Statements<'text>, close: &[u8]) -> Result<(Statements<'text>, Vec<usize>)> {
        let (all, mut depth, mut branches) = (*rest, 0, Vec::new());
        for (index, statement) in all.iter().enumerate() {
            self.spend(statement.len() + 1)?;
            let mut is_labelled = false;
            let word = head(statement, |_| is_labelled = true).0;
            let is_branch = close == b".endif" && matches!(word, b".else" | b".elseif");
            match word {
                _ if closer(word) == Some(close) => depth += 1,
                _ if word == close && depth > 0 => depth -= 1,
                _ if depth > 0 || word != close && !is_branch => {}
                _ if is_labelled => return Err(Error::unsupported("a label on the line that ends a block")),
                _ if is_branch => branches.push(index),
                _ => {
                    *rest = &all[index + 1..];
                    return Ok((&all[..index], branches));
                }
            }
        }
        mistake(format!("`{}` is missing", close.escape_ascii()))
    }
}
