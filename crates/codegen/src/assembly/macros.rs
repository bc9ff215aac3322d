//! Macros: their parameters and arguments, and putting the one in place of the other.

use super::expression::Cursor;
use super::mistake;
use brisel_ir::{Bytes, Result};

#[derive(Debug, Default)]
pub(super) struct Parameter {
    pub name: Bytes,
    default: Bytes,
    is_required: bool,
    takes_the_rest: bool,
}

#[derive(Debug)]
pub(super) struct Macro {
    pub parameters: Vec<Parameter>,
    pub body: Vec<Vec<u8>>,
}

/// The next argument, without its quotes. It ends at a comma, or at a space that no operator stands beside.
pub(super) fn argument<'a>(cursor: &mut Cursor<'a>) -> &'a [u8] {
    let is_operator = |byte: &u8| b"+-*/|&^<>=~".contains(byte);
    let text = cursor.rest.trim_ascii_start();
    let (mut end, mut depth, mut is_quoted) = (0, 0u32, false);
    while let Some(&byte) = text.get(end) {
        match byte {
            b'\\' if is_quoted && end + 1 < text.len() => end += 1,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => break,
            b' ' | b'\t' if depth == 0 => {
                let after = text[end..].trim_ascii_start();
                if !is_operator(&text[end - 1]) && !after.first().is_some_and(is_operator) {
                    break;
                }
                end = text.len() - after.len() - 1;
            }
            _ => {}
        }
        end += 1;
    }
    cursor.rest = &text[end..];
    cursor.eat(",");
    match &text[..end] {
        [b'"', inner @ .., b'"'] => inner,
        whole => whole,
    }
}

pub(super) fn parameters(cursor: &mut Cursor<'_>) -> Result<Vec<Parameter>> {
    let mut parameters = Vec::new();
    while !cursor.is_done() {
        let mut parameter = Parameter { name: cursor.word().into(), ..Parameter::default() };
        if parameter.name.is_empty() {
            return mistake("expected the name of a parameter");
        }
        (parameter.is_required, parameter.takes_the_rest) = (cursor.eat(":req"), cursor.eat(":vararg"));
        match cursor.eat("=") {
            true => parameter.default = argument(cursor).into(),
            false => _ = cursor.eat(","),
        }
        parameters.push(parameter);
    }
    Ok(parameters)
}

impl Macro {
    /// Each parameter's name and value.
    pub fn bind<'a, 'text: 'a>(&'a self, cursor: &mut Cursor<'text>) -> Result<Vec<(&'a [u8], &'a [u8])>> {
        let mut bound: Vec<(&[u8], &[u8])> = self.parameters.iter().map(|it| (&*it.name, &*it.default)).collect();
        let mut next = 0;
        while !cursor.is_done() {
            let mut ahead = Cursor::new(cursor.rest);
            let (name, is_named) = (ahead.word(), ahead.eat("=") && !ahead.eat("="));
            if let Some(index) = bound.iter().position(|pair| is_named && pair.0 == name) {
                (next, cursor.rest) = (index, ahead.rest);
            }
            let value = match self.parameters.get(next) {
                None => return mistake("the macro takes fewer arguments"),
                Some(parameter) if parameter.takes_the_rest => std::mem::take(&mut cursor.rest).trim_ascii(),
                Some(_) => argument(cursor),
            };
            if !value.is_empty() {
                bound[next].1 = value;
            }
            next += 1;
        }
        match self.parameters.iter().zip(&bound).find(|(parameter, pair)| parameter.is_required && pair.1.is_empty()) {
            Some((parameter, _)) => mistake(format!("the macro needs `{}`", parameter.name.escape_ascii())),
            None => Ok(bound),
        }
    }
}

/// The body, with a value for each `\name`. `spend` is told the work that each replacement takes.
pub(super) fn substitute(
    body: &[Vec<u8>],
    values: &[(&[u8], &[u8])],
    mut spend: impl FnMut(usize) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for statement in body {
        spend(statement.len() + 1)?;
        let mut cursor = Cursor::new(statement);
        loop {
            text.extend(cursor.take_while(|byte| byte != b'\\'));
            let Some(rest) = cursor.rest.strip_prefix(b"\\") else { break };
            cursor.rest = rest;
            let name = if rest.starts_with(b"@") { &rest[..1] } else { Cursor::new(rest).plain_word() };
            if let Some(after) = rest.strip_prefix(b"()") {
                cursor.rest = after;
            } else if let Some((_, value)) = values.iter().find(|pair| pair.0 == name) {
                spend(value.len())?;
                text.extend(*value);
                cursor.rest = &rest[name.len()..];
            } else {
                text.push(b'\\');
            }
            spend(values.len())?;
        }
        text.push(b'\n');
    }
    Ok(text)
}
