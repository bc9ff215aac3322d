//! Tokens, read on demand. The cursor always rests on the first byte of a token, so one byte of lookahead decides most
//! choices, and going back is resetting an offset.

use brisel_ir::{Error, Location, Result};
use std::borrow::Cow;

/// What follows a sigil such as `%` or `@`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl Name<'_> {
    /// Empty for a number.
    pub fn text(&self) -> &[u8] {
        match self {
            Name::Number(_) => &[],
            Name::Text(text) => text,
        }
    }
}

const NAME: u8 = 1;
/// White space, or what may start a comment.
const BLANK: u8 = 2;

static CLASSES: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 128u8 {
        table[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-' => NAME,
            b' ' | b'\t' | b'\n' | b'\r' | b';' | b'/' => BLANK,
            _ => 0,
        };
        byte += 1;
    }
    table
};

#[inline(always)]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == NAME
}

#[inline(always)]
fn is_blank(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == BLANK
}

#[cold]
pub(super) fn error_at(offset: usize, message: impl Into<String>) -> Error {
    Error::malformed(message).at(Location::Offset(offset))
}

#[cold]
pub(super) fn unsupported_at(offset: usize, what: impl std::fmt::Display) -> Error {
    Error::unsupported(what).at(Location::Offset(offset))
}

#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], at: usize) -> Lexer<'a> {
        let mut lexer = Lexer { text, at };
        lexer.move_to(at);
        lexer
    }

    /// 0 beyond the end.
    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    /// The `N` bytes at `at`, which a fast path can match with one check of the bounds.
    #[inline(always)]
    pub fn window<const N: usize>(&self, at: usize) -> Option<&'a [u8; N]> {
        self.text.get(at..at + N)?.first_chunk()
    }

    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    #[inline(always)]
    pub fn second(&self) -> u8 {
        self.byte(self.at + 1)
    }

    pub fn at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// Goes to the first token at or after `at`.
    #[inline(always)]
    pub fn move_to(&mut self, mut at: usize) {
        let mut byte = self.byte(at);
        if byte == b' ' {
            at += 1;
            byte = self.byte(at);
        }
        self.at = at;
        if is_blank(byte) {
            self.skip_blanks();
        }
    }

    fn skip_blanks(&mut self) {
        let mut at = self.at;
        if let Some(&[b'\n', b' ', b' ', next]) = self.window(at)
            && !is_blank(next)
        {
            self.at += 3;
            return;
        }
        loop {
            match self.byte(at) {
                b' ' => {
                    // LLVM pads each label's comment with some fifty spaces.
                    let others = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes) ^ u64::from_le_bytes([b' '; 8]);
                    at += self.window(at).map_or(1, |bytes| others(bytes).trailing_zeros() as usize / 8);
                }
                b'\n' | b'\t' | b'\r' => at += 1,
                b';' => at = memchr::memchr2(b'\n', b'\r', &self.text[at..]).map_or(self.text.len(), |len| at + len),
                b'/' if self.byte(at + 1) == b'*' => match memchr::memmem::find(&self.text[at + 2..], b"*/") {
                    Some(len) => at += len + 4,
                    None => break,
                },
                _ => break,
            }
        }
        self.at = at;
    }

    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.move_to(self.at + bytes);
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.missing(&[byte])) }
    }

    /// Eats a comma, unless it starts the metadata attachments.
    #[inline(always)]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = *self;
        let found = ahead.eat(b',') && ahead.peek() != b'!';
        if found {
            self.at = ahead.at;
        }
        found
    }

    /// Drives a comma-separated list whose opening bracket has been read: whether another item follows.
    #[inline(always)]
    pub fn list_continues(&mut self, is_first: bool, close: u8) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if is_first || self.eat(b',') {
            Ok(true)
        } else {
            Err(self.expected(format_args!("`,` or `{}`", close as char)))
        }
    }

    #[inline(always)]
    pub fn word_at(&self, start: usize) -> &'a [u8] {
        // The search of a window is unrolled.
        if let Some(window) = self.window::<16>(start)
            && let Some(len) = window.iter().position(|&byte| !is_name_byte(byte))
        {
            return &window[..len];
        }
        let rest = self.text.get(start..).unwrap_or_default();
        &rest[..rest.iter().position(|&byte| !is_name_byte(byte)).unwrap_or(rest.len())]
    }

    /// The keyword at the cursor; empty if there is none, or if it is a label.
    #[inline(always)]
    pub fn keyword(&self) -> &'a [u8] {
        let word = self.word_at(self.at);
        if self.byte(self.at + word.len()) == b':' { &[] } else { word }
    }

    #[inline(always)]
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let end = self.at + keyword.len();
        let found = self.text.get(self.at..end) == Some(keyword.as_bytes())
            && !is_name_byte(self.byte(end))
            && self.byte(end) != b':';
        if found {
            self.move_to(end);
        }
        found
    }

    #[inline(always)]
    pub fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(self.missing(keyword.as_bytes())) }
    }

    /// Eats the keyword at the cursor if `lookup` knows it.
    #[inline(always)]
    pub fn eat_known<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = self.keyword();
        let meaning = lookup(word)?;
        self.advance(word.len());
        Some(meaning)
    }

    pub fn eat_one_of<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.eat_known(|word| super::spelling::meaning(table, word))
    }

    /// The decimal number at `at` and its end, without moving. `None` if there is none or it overflows.
    #[inline(always)]
    pub fn digits(&self, start: usize) -> Option<(u64, usize)> {
        if let Some(&bytes) = self.window::<8>(start) {
            // Up to seven digits at once. A carry out of a byte only spoils those after the first that is no digit.
            const ONES: u64 = u64::MAX / 255;
            let values = u64::from_le_bytes(bytes) ^ (ONES * 0x30);
            let len = ((values | values.wrapping_add(ONES * 0x76)) & (ONES * 0x80)).trailing_zeros() / 8;
            if (1..8).contains(&len) {
                let pairs = (values << (64 - 8 * len)).wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
                let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
                return Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, start + len as usize));
            }
        }
        self.any_digits(start)
    }

    fn any_digits(&self, start: usize) -> Option<(u64, usize)> {
        let (mut at, mut number) = (start, 0u64);
        while let digit @ 0..=9 = self.byte(at).wrapping_sub(b'0') {
            number = number.wrapping_mul(10).wrapping_add(digit.into());
            at += 1;
        }
        let always_fits = (1..20).contains(&(at - start));
        (always_fits || self.fits_64_bits(start, at)).then_some((number, at))
    }

    #[cold]
    fn fits_64_bits(&self, start: usize, end: usize) -> bool {
        start < end && str::from_utf8(&self.text[start..end]).is_ok_and(|digits| digits.parse::<u64>().is_ok())
    }

    #[inline(always)]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let Some((Ok(number), end)) = self.digits(self.at).map(|(number, end)| (T::try_from(number), end)) else {
            return Err(self.expected(if self.peek().is_ascii_digit() { "a smaller number" } else { "a number" }));
        };
        self.move_to(end);
        Ok(number)
    }

    pub fn signed_number(&mut self) -> Result<i64> {
        let negative = self.eat(b'-');
        self.number::<u64>().map(|number| if negative { number.wrapping_neg() } else { number } as i64)
    }

    pub fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let value = inner(self)?;
        self.expect(b')').map(|()| value)
    }

    /// A string's contents with the escapes still in it.
    pub fn raw_string(&mut self) -> Result<&'a [u8]> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let rest = &self.text[self.at + 1..];
        let len = memchr::memchr(b'"', rest).ok_or_else(|| error_at(self.at, "this string never ends"))?;
        self.advance(len + 2);
        Ok(&rest[..len])
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.raw_string().map(unescape)
    }

    /// The name after the sigil at the cursor.
    #[inline(always)]
    pub fn name(&mut self) -> Result<Name<'a>> {
        self.at += 1;
        self.bare_name()
    }

    #[inline(always)]
    pub fn bare_name(&mut self) -> Result<Name<'a>> {
        match self.digits(self.at) {
            Some((number, end)) if number < u32::MAX.into() && !is_name_byte(self.byte(end)) => {
                self.move_to(end);
                Ok(Name::Number(number as u32))
            }
            _ => self.textual_name().map(Name::Text),
        }
    }

    fn textual_name(&mut self) -> Result<Cow<'a, [u8]>> {
        let (start, word) = (self.at, self.word_at(self.at));
        if !word.is_empty() {
            self.advance(word.len());
            return Ok(word.into());
        }
        if self.peek() != b'"' {
            return Err(self.expected("a name"));
        }
        let name = self.string()?;
        if name.is_empty() || name.contains(&0) {
            return Err(error_at(start, "a name may not be empty or hold a null byte"));
        }
        Ok(name)
    }

    /// The name after the `!` at the cursor, which has escapes but no quotes.
    #[inline]
    pub fn metadata_name(&mut self) -> Cow<'a, [u8]> {
        let start = self.at + 1;
        let mut end = start + self.word_at(start).len();
        let has_escapes = self.byte(end) == b'\\';
        while self.byte(end) == b'\\' {
            end += 1 + self.word_at(end + 1).len();
        }
        self.move_to(end);
        if has_escapes { unescape(&self.text[start..end]) } else { self.text[start..end].into() }
    }

    /// Whether the cursor is on `name:` or `"name":`.
    pub fn at_label(&self) -> bool {
        let len = match self.peek() {
            b'"' => memchr::memchr(b'"', &self.text[self.at + 1..]).map_or(0, |len| len + 2),
            _ => self.word_at(self.at).len(),
        };
        len > 0 && self.byte(self.at + len) == b':'
    }

    /// Skipping on would search for the end of the same comment again and again.
    fn refuse_slash(&self) -> Result<()> {
        if self.peek() == b'/' { Err(error_at(self.at, "a stray `/`, or a comment that never ends")) } else { Ok(()) }
    }

    /// Skips a word, a string or a single byte, with its sigil if it has one.
    pub fn skip_token(&mut self) -> Result<()> {
        self.refuse_slash()?;
        let sigil = usize::from(matches!(self.peek(), b'%' | b'@' | b'$' | b'!' | b'#' | b'^'));
        if self.byte(self.at + sigil) == b'"' {
            self.at += sigil;
            return self.raw_string().map(drop);
        }
        self.advance((sigil + self.word_at(self.at + sigil).len()).max(1));
        Ok(())
    }

    /// Skips from the opening bracket at the cursor to just after its partner, and returns that offset.
    pub fn skip_group(&mut self) -> Result<usize> {
        let (start, open) = (self.at, self.peek());
        let close = if open == b'(' { b')' } else { open + 2 };
        let (mut at, mut depth) = (start + 1, 1usize);
        while let Some(len) = memchr::memchr3(open, close, b'"', &self.text[at..]) {
            let found = at + len;
            while at <= found
                && let Some(len) = memchr::memchr2(b';', b'/', &self.text[at..found])
            {
                self.move_to(at + len);
                self.refuse_slash()?;
                at = self.at;
            }
            if at > found {
                continue;
            }
            (self.at, at) = (found, found + 1);
            if self.peek() == b'"' {
                self.raw_string()?;
                at = self.at;
            } else if self.peek() == open {
                depth += 1;
            } else if depth > 1 {
                depth -= 1;
            } else {
                self.move_to(at);
                return Ok(at);
            }
        }
        Err(error_at(start, format!("this `{}` is never closed", open as char)))
    }

    /// The token at `offset`, fit for a message.
    #[cold]
    pub fn quote(&self, offset: usize) -> String {
        const LONGEST: usize = 60;
        if offset >= self.text.len() {
            return "nothing more".into();
        }
        let mut end = offset + 1 + self.word_at(offset + 1).len();
        if b"()[]{}<>,=*".contains(&self.text[offset]) {
            end = offset + 1;
        } else if let Some(quote) = (offset..offset + 2).find(|&at| self.byte(at) == b'"') {
            end = memchr::memchr(b'"', &self.text[quote + 1..]).map_or(end, |len| quote + len + 2);
        }
        let token = self.text[offset..end.min(offset + LONGEST)].escape_ascii().to_string();
        format!("`{}`", token.replace("\\\"", "\""))
    }

    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Error {
        error_at(self.at.min(self.text.len()), format!("expected {what}, found {}", self.quote(self.at)))
    }

    #[cold]
    fn missing(&self, token: &[u8]) -> Error {
        self.expected(format_args!("`{}`", token.escape_ascii()))
    }

    /// An error about the token at `offset`: "`%x` is not defined".
    #[cold]
    pub fn complain(&self, offset: usize, complaint: impl std::fmt::Display) -> Error {
        error_at(offset, format!("{} {complaint}", self.quote(offset)))
    }
}

fn unescape(raw: &[u8]) -> Cow<'_, [u8]> {
    if !raw.contains(&b'\\') {
        return raw.into();
    }
    let hex = |at: usize| (*raw.get(at)? as char).to_digit(16);
    let (mut bytes, mut at) = (Vec::with_capacity(raw.len()), 0);
    while let Some(&byte) = raw.get(at) {
        let (byte, len) = match byte {
            b'\\' if raw.get(at + 1) == Some(&b'\\') => (byte, 2),
            b'\\' => hex(at + 1).zip(hex(at + 2)).map_or((byte, 1), |(high, low)| ((high << 4 | low) as u8, 3)),
            _ => (byte, 1),
        };
        bytes.push(byte);
        at += len;
    }
    bytes.into()
}
