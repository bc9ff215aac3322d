//! The bitstream container: nested blocks of records, which abbreviations compress.
//!
//! A block states its length, so each is read by a [`Reader`] of its own while its parent skips it. Reading past the
//! end of the file yields zeros and is noticed once a record, which keeps the inner loops free of error paths.

use brisel_ir::{Error, Location, Result};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    bit: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Cursor<'a> {
        Cursor { bytes, bit: 0 }
    }

    /// At least 57 bits.
    #[inline(always)]
    fn peek(self) -> u64 {
        let at = self.bit / 8;
        let word = match self.bytes.get(at..at + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().expect("eight bytes")),
            None => last_word(self.bytes, at),
        };
        word >> (self.bit % 8)
    }

    /// `width` is at most 32.
    #[inline(always)]
    fn fixed(&mut self, width: u8) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.bit += usize::from(width);
        value
    }

    /// A number in chunks of 2 to 32 bits, whose top bit says that another follows. Bits beyond 64 are dropped.
    #[inline(always)]
    pub fn variable(&mut self, width: u8) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        if chunk < more {
            return chunk;
        }
        let (mut value, mut shift) = (chunk - more, 0u32);
        while chunk >= more {
            chunk = self.fixed(width);
            shift = (shift + u32::from(width) - 1).min(64);
            value |= (chunk & (more - 1)).unbounded_shl(shift);
        }
        value
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: Encoding) -> u64 {
        const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Literal(value) => value,
            Encoding::Char6 => CHAR6[self.fixed(6) as usize].into(),
        }
    }

    fn align(&mut self) {
        self.bit = self.bit.next_multiple_of(32);
    }
}

#[cold]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes.get(at..).unwrap_or_default().iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Literal(u64),
    Fixed(u8),
    Variable(u8),
    Char6,
}

#[derive(Clone, Copy, Debug)]
enum Tail {
    None,
    Array(Encoding),
    Blob,
}

#[derive(Debug)]
struct Abbreviation {
    code: Encoding,
    scalars: Vec<Encoding>,
    tail: Tail,
}

/// Literals take no room in a record, so their number bounds how far a small file can expand.
const MAX_ABBREVIATION_OPERANDS: u64 = 256;

/// The abbreviations that every block of a kind starts with.
#[derive(Debug, Default)]
pub(super) struct BlockInfo([Vec<Abbreviation>; 32]);

impl BlockInfo {
    pub fn read(bytes: &[u8], span: Span) -> Result<BlockInfo> {
        const SET_BLOCK: u32 = 1;
        let (mut info, empty) = (BlockInfo::default(), BlockInfo::default());
        let mut reader = Reader::new(bytes, &empty, span);
        let (mut record, mut block) = (Vec::new(), usize::MAX);
        loop {
            let entry = reader.next(&mut record)?;
            let defined = std::mem::take(&mut reader.own);
            if let Some(list) = info.0.get_mut(block) {
                list.extend(defined);
            }
            match entry {
                Entry::End => return Ok(info),
                Entry::Record(SET_BLOCK) => block = Operands(&record).next()? as usize,
                _ => {}
            }
        }
    }
}

/// Where a block's contents lie, in bits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub id: u32,
    width: u8,
    start: usize,
    end: usize,
}

impl Span {
    /// What follows the magic number of a file of `len` bytes.
    pub fn top_level(len: usize) -> Span {
        Span { id: u32::MAX, width: 2, start: 32, end: len * 8 }
    }

    pub fn bits(self) -> usize {
        self.end - self.start
    }
}

pub(super) enum Entry {
    Record(u32),
    Block(Span),
    End,
}

pub(super) struct Reader<'a, 'i> {
    cursor: Cursor<'a>,
    width: u8,
    end: usize,
    entry_start: usize,
    shared: &'i [Abbreviation],
    own: Vec<Abbreviation>,
    /// That of the last record that had one.
    pub blob: &'a [u8],
}

impl<'a, 'i> Reader<'a, 'i> {
    pub fn new(bytes: &'a [u8], info: &'i BlockInfo, span: Span) -> Self {
        Reader {
            cursor: Cursor { bytes, bit: span.start },
            width: span.width,
            end: span.end,
            entry_start: span.start,
            shared: info.0.get(span.id as usize).map_or(&[], |list| list),
            own: Vec::new(),
            blob: &[],
        }
    }

    /// The byte in which the latest entry starts.
    #[inline]
    pub fn offset(&self) -> usize {
        self.entry_start / 8
    }

    pub fn remaining_bits(&self) -> usize {
        self.end.saturating_sub(self.cursor.bit)
    }

    /// Places an error at the latest entry, unless it has a place.
    #[cold]
    pub fn locate(&self, error: Error) -> Error {
        if error.location() == Location::Unknown { error.at(Location::Offset(self.offset())) } else { error }
    }

    #[cold]
    fn fail(&self, message: &str) -> Error {
        self.locate(Error::malformed(message))
    }

    /// Hands each record to `visit` with its code and blob, and skips nested blocks.
    #[inline]
    pub fn for_each(
        mut self,
        record: &mut Vec<u64>,
        mut visit: impl FnMut(u32, Operands<'_>, &'a [u8]) -> Result<()>,
    ) -> Result<()> {
        loop {
            match self.next(record)? {
                Entry::Record(code) => visit(code, Operands(record), self.blob).map_err(|error| self.locate(error))?,
                Entry::Block(_) => {}
                Entry::End => return Ok(()),
            }
        }
    }

    /// Reads the next entry, leaving a record's operands in `record`.
    #[inline]
    pub fn next(&mut self, record: &mut Vec<u64>) -> Result<Entry> {
        record.clear();
        loop {
            self.entry_start = self.cursor.bit;
            // A copy stays in registers.
            let mut cursor = self.cursor;
            let id = cursor.fixed(self.width) as usize;
            let (code, tail) = match id {
                0..=2 => {
                    self.cursor = cursor;
                    match id {
                        0 if cursor.bit.next_multiple_of(32) == self.end => return Ok(Entry::End),
                        0 => return Err(self.fail("a block does not end where its length says")),
                        1 => return self.skip_block().map(Entry::Block),
                        _ => self.define_abbreviation()?,
                    }
                    continue;
                }
                3 => (cursor.variable(6), Tail::Array(Encoding::Variable(6))),
                _ => {
                    let found = self.shared.get(id - 4).or_else(|| self.own.get(id - 4 - self.shared.len()));
                    let Some(abbreviation) = found else { return Err(self.fail("undefined abbreviation")) };
                    let code = cursor.scalar(abbreviation.code);
                    record.extend(abbreviation.scalars.iter().map(|&encoding| cursor.scalar(encoding)));
                    (code, abbreviation.tail)
                }
            };
            match tail {
                Tail::None => {}
                Tail::Array(encoding) => {
                    let len = cursor.variable(6) as usize;
                    if len > self.end.saturating_sub(cursor.bit) {
                        return Err(self.fail(OVERRUN));
                    }
                    match encoding {
                        Encoding::Variable(6) => record.extend((0..len).map(|_| cursor.variable(6))),
                        Encoding::Fixed(width) => record.extend((0..len).map(|_| cursor.fixed(width))),
                        _ => record.extend((0..len).map(|_| cursor.scalar(encoding))),
                    }
                }
                Tail::Blob => {
                    let len = cursor.variable(6) as usize;
                    cursor.align();
                    let blob = cursor.bytes.get(cursor.bit / 8..).and_then(|rest| rest.get(..len));
                    self.blob = blob.ok_or_else(|| self.fail(OVERRUN))?;
                    cursor.bit += len * 8;
                    cursor.align();
                }
            }
            self.cursor.bit = cursor.bit;
            if cursor.bit > self.end {
                return Err(self.fail(OVERRUN));
            }
            return Ok(Entry::Record(narrow(code)));
        }
    }

    fn skip_block(&mut self) -> Result<Span> {
        let id = narrow(self.cursor.variable(8));
        let width = self.cursor.variable(4);
        self.cursor.align();
        let words = self.cursor.fixed(32) as usize;
        let span = Span { id, width: width as u8, start: self.cursor.bit, end: self.cursor.bit + words * 32 };
        if span.end > self.end {
            return Err(self.fail("the bitcode is cut short: a block is longer than what holds it"));
        }
        if !(2..=32).contains(&width) {
            return Err(self.fail("a block has a bad abbreviation width"));
        }
        self.cursor.bit = span.end;
        Ok(span)
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        let abbreviation = self.abbreviation().ok_or_else(|| self.fail("bad abbreviation"))?;
        self.own.push(abbreviation);
        Ok(())
    }

    fn abbreviation(&mut self) -> Option<Abbreviation> {
        let cursor = &mut self.cursor;
        let count = Some(cursor.variable(5)).filter(|&count| count <= MAX_ABBREVIATION_OPERANDS)?;
        let (mut scalars, mut tail, mut is_array) = (Vec::with_capacity(count as usize), Tail::None, false);
        for remaining in (0..count).rev() {
            if cursor.fixed(1) == 1 {
                scalars.push(Encoding::Literal(cursor.variable(8)));
                continue;
            }
            match cursor.fixed(3) {
                kind @ (1 | 2) => scalars.push(match (kind, cursor.variable(5)) {
                    (_, 0) => Encoding::Literal(0),
                    (1, width @ 1..=32) => Encoding::Fixed(width as u8),
                    (2, width @ 2..=32) => Encoding::Variable(width as u8),
                    _ => return None,
                }),
                3 if remaining == 1 => is_array = true,
                4 => scalars.push(Encoding::Char6),
                5 if remaining == 0 && !is_array => tail = Tail::Blob,
                _ => return None,
            }
        }
        if is_array {
            tail = Tail::Array(scalars.pop().filter(|element| !matches!(element, Encoding::Literal(_)))?);
        }
        (!scalars.is_empty() && cursor.bit <= self.end).then(|| Abbreviation { code: scalars.remove(0), scalars, tail })
    }
}

const OVERRUN: &str = "a record runs past the end of its block";

/// A number too large for 32 bits becomes one that no table holds.
#[inline]
pub(super) fn narrow(number: u64) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

/// Decodes a number whose lowest bit is its sign.
#[inline]
pub(super) fn signed(number: u64) -> u64 {
    match number {
        1 => 1 << 63,
        _ if number & 1 == 0 => number >> 1,
        _ => (number >> 1).wrapping_neg(),
    }
}

#[cold]
pub(super) fn invalid(what: &str) -> Error {
    Error::malformed(format!("invalid {what}"))
}

/// The entry of `table` that a record names.
#[inline]
pub(super) fn pick<T: Copy>(table: &[T], index: u64, what: &str) -> Result<T> {
    table.get(index as usize).copied().ok_or_else(|| invalid(what))
}

/// As [`pick`], for an index that counts from 1 and is 0 for "none".
#[inline]
pub(super) fn pick_optional<T: Copy>(table: &[T], index: u64, what: &str) -> Result<Option<T>> {
    index.checked_sub(1).map(|index| pick(table, index, what)).transpose()
}

/// The operands of a record that are yet to be read.
#[derive(Clone, Copy)]
pub(super) struct Operands<'a>(pub &'a [u64]);

impl<'a> Operands<'a> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.0.split_off_first().copied().ok_or_else(too_short)
    }

    /// For trailing operands that a writer may leave out.
    #[inline]
    pub fn next_or_zero(&mut self) -> u64 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(*first)
    }

    pub fn take(&mut self, count: u64) -> Result<Operands<'a>> {
        self.0.split_off(..count as usize).map(Operands).ok_or_else(too_short)
    }

    /// A length, and that many operands.
    pub fn counted(&mut self) -> Result<Operands<'a>> {
        let count = self.next()?;
        self.take(count)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(self) -> Box<[u8]> {
        self.0.iter().map(|&byte| byte as u8).collect()
    }

    pub fn text(self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }
}

#[cold]
fn too_short() -> Error {
    Error::malformed("a record has too few operands")
}
