//! Expressions, with the operators and the precedence of the GNU assembler.

use super::mistake;
use brisel_ir::Result;
use brisel_object::Symbol;

const MAX_DEPTH: u32 = 200;

/// Longer spellings come first. A higher number binds more tightly.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 19] = [
    ("||", 1), ("&&", 2), ("==", 3), ("!=", 3), ("<>", 3), ("<=", 3), (">=", 3), ("<<", 6), (">>", 6), ("<", 3),
    (">", 3), ("+", 4), ("-", 4), ("|", 5), ("&", 5), ("^", 5), ("*", 6), ("/", 6), ("%", 6),
];

/// What a value is counted from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Base {
    Zero,
    Symbol(Symbol),
    /// A symbol less the start of this part.
    Relative(Symbol, u32),
    /// What the first pass makes of anything that it has not met yet.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Term(pub Base, pub i64);

impl Term {
    pub fn number(self) -> Result<i64> {
        if matches!(self.0, Base::Zero | Base::Unknown) {
            Ok(self.1)
        } else {
            mistake("an address stands where a number is needed")
        }
    }
}

/// Gives names their values. The flag says that a relocation's modifier follows, so that the name is a symbol's.
pub(super) type Scope<'a> = dyn FnMut(&[u8], bool) -> Result<Term> + 'a;

/// The rest of a statement.
pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
    /// The latest `@toc@ha` or the like, which applies to its whole operand wherever in that it stands.
    pub modifier: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn new(rest: &'a [u8]) -> Cursor<'a> {
        Cursor { rest, modifier: &[] }
    }

    pub fn is_done(&self) -> bool {
        self.rest.trim_ascii_start().is_empty()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_ascii_start().strip_prefix(token.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { mistake(format!("expected `{token}`")) }
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.iter().take_while(|&&byte| wanted(byte)).count());
        taken
    }

    /// A name, which may be in quotes, or a number; empty if there is none.
    pub fn word(&mut self) -> &'a [u8] {
        self.rest = self.rest.trim_ascii_start();
        if let [b'"', inner @ ..] = self.rest
            && let Some(end) = inner.iter().position(|byte| b"\"\\".contains(byte)).filter(|&end| inner[end] == b'"')
        {
            self.rest = &inner[end + 1..];
            return &inner[..end];
        }
        self.plain_word()
    }

    pub fn plain_word(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte) || !byte.is_ascii())
    }

    /// The next byte of a string or a character constant.
    pub fn character(&mut self) -> Result<u8> {
        let (byte, length) = match *self.rest {
            [] | [b'\\'] => return mistake("a quote is not closed"),
            [b'\\', b'0'..=b'7' | b'x', ..] => {
                let (skipped, radix, most) = if self.rest[1] == b'x' { (2, 16, 2) } else { (1, 8, 3) };
                let digits = self.rest[skipped..].iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
                let (value, length) =
                    digits.fold((0, skipped), |(sum, length), digit| (sum * radix + digit, length + 1));
                (value as u8, length)
            }
            [b'\\', letter, ..] => {
                (b"btnvfr".iter().position(|&known| known == letter).map_or(letter, |at| 8 + at as u8), 2)
            }
            [byte, ..] => (byte, 1),
        };
        self.rest = &self.rest[length..];
        Ok(byte)
    }

    pub fn expression(&mut self, scope: &mut Scope<'_>) -> Result<Term> {
        self.modifier = &[];
        self.binary(scope, 0, MAX_DEPTH)
    }

    fn binary(&mut self, scope: &mut Scope<'_>, above: u8, depth: u32) -> Result<Term> {
        let mut left = self.unary(scope, depth)?;
        loop {
            self.rest = self.rest.trim_ascii_start();
            if self.rest.starts_with(b"@") {
                self.modifier = self.take_while(|byte| byte == b'@' || byte.is_ascii_alphanumeric());
                continue;
            }
            let next = OPERATORS.iter().find(|operator| self.rest.starts_with(operator.0.as_bytes()));
            let Some(&(operator, precedence)) = next.filter(|operator| operator.1 > above) else { return Ok(left) };
            self.rest = &self.rest[operator.len()..];
            left = apply(operator, left, self.binary(scope, precedence, depth - 1)?)?;
        }
    }

    fn unary(&mut self, scope: &mut Scope<'_>, depth: u32) -> Result<Term> {
        if depth == 0 {
            return mistake(format!("an expression is nested more than {MAX_DEPTH} deep"));
        }
        let number = if self.eat("(") {
            let inner = self.binary(scope, 0, depth - 1)?;
            return self.expect(")").map(|()| inner);
        } else if self.eat("+") || self.eat("%") {
            return self.unary(scope, depth - 1);
        } else if self.eat("-") {
            return apply("-", Term(Base::Zero, 0), self.unary(scope, depth - 1)?);
        } else if self.eat("~") {
            !self.unary(scope, depth - 1)?.number()?
        } else if self.eat("!") {
            (self.unary(scope, depth - 1)?.number()? == 0).into()
        } else if self.eat("'") {
            let byte = self.character()?;
            self.eat("'");
            byte.into()
        } else {
            match self.word() {
                [] => return mistake("expected an expression"),
                word @ [b'0'..=b'9', ..] if local_reference(word).is_none() => integer(word)?,
                name => return scope(name, matches!(self.rest, [b'@', next, ..] if !b"hl".contains(next))),
            }
        };
        Ok(Term(Base::Zero, number))
    }
}

/// The digits of `1b` or `1f`, and whether it looks forward.
pub(super) fn local_reference(word: &[u8]) -> Option<(&[u8], bool)> {
    let (&direction, digits) = word.split_last()?;
    let is_local = matches!(direction, b'b' | b'f') && !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
    is_local.then_some((digits, direction == b'f'))
}

fn integer(word: &[u8]) -> Result<i64> {
    let number = wide_integer(word).ok().and_then(|number| u64::try_from(number).ok());
    number.map_or_else(
        || mistake(format!("`{}` is not a number of at most 64 bits", word.escape_ascii())),
        |n| Ok(n as i64),
    )
}

pub(super) fn wide_integer(word: &[u8]) -> Result<u128> {
    let text = String::from_utf8_lossy(word);
    let (digits, radix) = match word {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', ..] => (&text[2..], 2),
        [b'0', ..] => (&text[..], 8),
        _ => (&text[..], 10),
    };
    u128::from_str_radix(digits.trim_end_matches(['u', 'U', 'l', 'L']), radix)
        .or_else(|_| mistake(format!("`{}` is not a number of at most 128 bits", word.escape_ascii())))
}

fn apply(operator: &str, left: Term, right: Term) -> Result<Term> {
    match (operator, left, right) {
        (_, Term(Base::Unknown, _), _) | (_, _, Term(Base::Unknown, _)) => return Ok(Term(Base::Unknown, 0)),
        ("+", Term(base, a), Term(Base::Zero, b)) | ("+", Term(Base::Zero, a), Term(base, b)) => {
            return Ok(Term(base, a.wrapping_add(b)));
        }
        ("-", Term(base, a), Term(Base::Zero, b)) => return Ok(Term(base, a.wrapping_sub(b))),
        ("-", Term(base, a), Term(other, b)) if base == other => return Ok(Term(Base::Zero, a.wrapping_sub(b))),
        ("-", Term(Base::Symbol(symbol), a), Term(Base::Symbol(Symbol::Part(part)), b)) => {
            return Ok(Term(Base::Relative(symbol, part), a.wrapping_sub(b)));
        }
        _ => {}
    }
    let (a, b) = (left.number()?, right.number()?);
    let shifted = |shift: fn(u64, u32) -> u64| u32::try_from(b).map_or(0, |count| shift(a as u64, count) as i64);
    let number = match operator {
        "/" | "%" if b == 0 => return mistake("division by zero"),
        "*" => a.wrapping_mul(b),
        "/" => a.wrapping_div(b),
        "%" => a.wrapping_rem(b),
        "<<" => shifted(u64::unbounded_shl),
        ">>" => shifted(u64::unbounded_shr),
        "|" => a | b,
        "&" => a & b,
        "^" => a ^ b,
        "||" => (a != 0 || b != 0).into(),
        "&&" => (a != 0 && b != 0).into(),
        // A comparison that holds is all ones.
        "==" => -i64::from(a == b),
        "<" => -i64::from(a < b),
        ">" => -i64::from(a > b),
        "<=" => -i64::from(a <= b),
        ">=" => -i64::from(a >= b),
        _ => -i64::from(a != b),
    };
    Ok(Term(Base::Zero, number))
}
