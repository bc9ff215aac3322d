//! Puts operands into the text of inline assembly.

use super::{mistake, quoting};
use crate::mir::Operand;
use brisel_ir::{Error, Result};
use brisel_object::Symbol;

/// Which of `$(old$|new$)` is meant.
const DIALECT: u32 = 1;

/// What `$N` stands for. Registers are named by their index among the machine instruction's operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The first of `count` registers.
    Registers {
        first: u8,
        count: u8,
    },
    /// A GPR that is never allocated.
    Reserved(u8),
    /// LR or CTR.
    Special(&'static str),
    /// The last bit of a CR field.
    Bit(u8),
    /// The memory that a register points at.
    Memory(u8),
    Number(i64),
    Address(Symbol, i64),
    /// The label `.L.goto.N`.
    Label(usize),
}

/// Inline assembly whose operands have yet to get registers.
#[derive(Clone, Debug, Default)]
pub struct Template {
    pub text: Vec<u8>,
    pub arguments: Vec<Argument>,
    pub definitions: std::sync::Arc<super::Definitions>,
    pub clobbers_stack_pointer: bool,
}

impl Template {
    /// The text with its operands. An address stays `$N`, which the assembler looks up.
    pub(crate) fn expand(&self, operands: &[Operand], unique: u32) -> Result<Vec<u8>> {
        let (mut text, mut dialect) = (Vec::with_capacity(self.text.len()), None);
        for line in self.text.split_inclusive(|&byte| byte == b'\n') {
            let mut rest = line;
            while let [byte, after @ ..] = rest {
                let is_wanted = dialect.is_none_or(|dialect| dialect == DIALECT);
                rest = after;
                if *byte != b'$' {
                    text.extend(is_wanted.then_some(byte));
                    continue;
                }
                let escape;
                (escape, rest) = split_escape(rest).map_err(|error| quoting(&error, line))?;
                match escape {
                    b"(" => dialect = Some(0),
                    b"|" if dialect.is_some() => dialect = dialect.map(|dialect| dialect + 1),
                    b")" => dialect = None,
                    _ if !is_wanted => {}
                    b"$" | b"|" => text.extend(escape),
                    b":uid" => text.extend(unique.to_string().bytes()),
                    b":comment" => text.push(b'#'),
                    b":private" => text.extend(b".L"),
                    _ => text.extend(self.operand(escape, operands).map_err(|error| quoting(&error, line))?.bytes()),
                }
            }
        }
        Ok(text)
    }

    /// The text for `N` or `N:modifier`.
    fn operand(&self, escape: &[u8], operands: &[Operand]) -> Result<String> {
        let escape = String::from_utf8_lossy(escape);
        let (index, modifier) = escape.split_once(':').unwrap_or((&escape, ""));
        let Some(&argument) = index.parse().ok().and_then(|index: usize| self.arguments.get(index)) else {
            return mistake(format!("there is no operand `{}`", index.escape_debug()));
        };
        let reg = |operand: u8| operands[usize::from(operand)].reg;
        let number = |operand: u8| reg(operand).number();
        Ok(match (argument, modifier) {
            (Argument::Number(_), "I") => "i".into(),
            // An address is always in one register, so it is neither updated nor indexed.
            (_, "I" | "U" | "X") => String::new(),
            (Argument::Registers { first, .. }, "x") if reg(first).is_vr() => (32 + number(first)).to_string(),
            (Argument::Registers { first, .. }, "" | "x") => number(first).to_string(),
            (Argument::Registers { first, count: 2.. }, "L") => number(first + 1).to_string(),
            (Argument::Registers { first: base, .. }, "a") | (Argument::Memory(base), "") => {
                format!("0({})", number(base))
            }
            (Argument::Memory(base), "L") => format!("8({})", number(base)),
            (Argument::Memory(base), "y") => format!("0,{}", number(base)),
            (Argument::Special(name), "") => name.into(),
            (Argument::Bit(field), "") => (4 * number(field) + 3).to_string(),
            (Argument::Reserved(number), "") => number.to_string(),
            (Argument::Reserved(number), "a") => format!("0({number})"),
            (Argument::Number(number), "" | "c" | "a") => number.to_string(),
            (Argument::Number(number), "n") => number.wrapping_neg().to_string(),
            (Argument::Number(number), "k") => (!number).to_string(),
            (Argument::Number(number), "h") => (number & 31).to_string(),
            (Argument::Number(number), "H") => (number & 63).to_string(),
            (Argument::Number(number), "w") => (number as i16).to_string(),
            (Argument::Number(number), "u") => ((number >> 16) as u16).to_string(),
            (Argument::Number(number), "p") if number.count_ones() == 1 => number.trailing_zeros().to_string(),
            (Argument::Memory(base), "P") => number(base).to_string(),
            (Argument::Address(..), "" | "c" | "a" | "l" | "z") => format!("${index}"),
            (Argument::Label(label), "" | "l") => format!(".L.goto.{label}"),
            _ => {
                let modifier = modifier.escape_debug();
                return Err(Error::unsupported(format_args!("the modifier `{modifier}` on operand {index}")));
            }
        })
    }
}

/// What follows a `$`, without braces, and the text after that.
fn split_escape(text: &[u8]) -> Result<(&[u8], &[u8])> {
    match text {
        [b'{', inner @ ..] => match inner.iter().position(|&byte| byte == b'}') {
            Some(end) => Ok((&inner[..end], &inner[end + 1..])),
            None => mistake("`${` is not closed"),
        },
        [b'$' | b'(' | b'|' | b')', ..] => Ok(text.split_at(1)),
        [b'0'..=b'9', ..] => Ok(text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())),
        _ => mistake("`$` needs the number of an operand"),
    }
}
