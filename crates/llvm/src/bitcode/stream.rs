//! The bitstream container: nested blocks of records, which abbreviations compress.
//!
//! A block states its length, so each is read by a [`Reader`] of its own while its parent skips it. Reading past the
//! end of the file yields zeros and is noticed once a record, which keeps the inner loops free of error paths.

use brisel_ir::{Error, Location, Result};

/// Hot loops work on a copy, which stays in registers as long as nothing takes its address out of line.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    /// The bits that come next, lowest first.
    buffer: u64,
    buffered: u32,
    /// The position of the bit after the buffered ones.
    limit: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Cursor<'a> {
        Cursor { bytes, buffer: 0, buffered: 0, limit: position }
    }

    #[inline(always)]
    fn position(&self) -> usize {
        self.limit - self.buffered as usize
    }

    #[inline(always)]
    fn seek(&mut self, position: usize) {
        *self = Cursor::new(self.bytes, position);
    }

    #[inline(always)]
    fn refill(&mut self) {
        const ALWAYS_LOADED: u32 = 57;
        let position = self.position();
        let word = match self.bytes.get(position / 8..position / 8 + 8) {
            Some(word) => u64::from_le_bytes(word.try_into().expect("eight bytes")),
            None => last_word(self.bytes, position / 8),
        };
        self.buffer = word >> (position % 8);
        self.buffered = ALWAYS_LOADED;
        self.limit = position + ALWAYS_LOADED as usize;
    }

    #[inline(always)]
    fn chunk(&mut self, encoding: &Encoding) -> u64 {
        if self.buffered < encoding.width {
            self.refill();
        }
        let chunk = self.buffer & encoding.mask;
        self.buffer >>= encoding.width;
        self.buffered -= encoding.width;
        chunk
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: &Encoding) -> u64 {
        const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        let (mut chunk, more) = (self.chunk(encoding), encoding.threshold);
        if chunk < more {
            return chunk | encoding.literal;
        }
        if more == 0 {
            return CHAR6[chunk as usize % 64].into();
        }
        if let Some(rest) = self.short_rest(encoding) {
            return (chunk - more) | rest;
        }
        // Only a malformed number has more than 64 bits; its excess wraps around.
        let (mut value, mut shift) = (chunk - more, 0u32);
        while chunk >= more {
            chunk = self.chunk(encoding);
            shift = shift.wrapping_add(encoding.width - 1);
            value |= (chunk & (more - 1)).wrapping_shl(shift);
        }
        value
    }

    /// The rest of a number of up to four 6-bit chunks, as most of metadata's are. A loop would mispredict its length.
    #[inline(always)]
    fn short_rest(&mut self, encoding: &Encoding) -> Option<u64> {
        const CONTINUES: u64 = 0b100000_100000_100000;
        if self.buffered < 18 {
            self.refill();
        }
        let ends = !self.buffer & CONTINUES;
        (encoding.width == 6 && ends != 0).then(|| {
            let (chunks, length) = (self.buffer & (ends ^ (ends - 1)), ends.trailing_zeros() + 1);
            self.buffer >>= length;
            self.buffered -= length;
            (chunks & 0x1f) << 5 | (chunks & 0x1f << 6) << 4 | (chunks & 0x1f << 12) << 3
        })
    }

    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        self.chunk(&Encoding::fixed(width))
    }

    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        self.scalar(&Encoding::variable(width))
    }

    #[inline(always)]
    fn fill(&mut self, slots: &mut [u64], encoding: &Encoding) {
        for slot in slots {
            *slot = self.scalar(encoding);
        }
    }

    #[inline(always)]
    fn align(&mut self) {
        self.seek(self.position().next_multiple_of(32));
    }
}

#[cold]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes.get(at..).unwrap_or_default().iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// How one number is stored. All four ways share one form, so that reading a small number does not branch on it.
#[derive(Clone, Copy, Debug)]
struct Encoding {
    /// At most 32.
    width: u32,
    mask: u64,
    /// A chunk below this is the whole number.
    threshold: u64,
    literal: u64,
}

impl Encoding {
    const CHAR6: Encoding = Encoding { threshold: 0, ..Encoding::fixed(6) };

    const fn fixed(width: u32) -> Encoding {
        Encoding { width, mask: (1 << width) - 1, threshold: u64::MAX, literal: 0 }
    }

    /// In chunks whose top bit says that another follows.
    const fn variable(width: u32) -> Encoding {
        Encoding { threshold: 1 << (width - 1), ..Encoding::fixed(width) }
    }

    const fn literal(literal: u64) -> Encoding {
        Encoding { literal, ..Encoding::fixed(0) }
    }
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

const END_BLOCK: usize = 0;
const ENTER_BLOCK: usize = 1;
const UNABBREVIATED: usize = 3;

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
                Entry::Record(SET_BLOCK, mut operands) => block = operands.next()? as usize,
                _ => {}
            }
        }
    }
}

/// Where a block's contents lie, in bits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub id: u32,
    width: u32,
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

pub(super) enum Entry<'r> {
    Record(u32, Operands<'r>),
    Block(Span),
    End,
}

pub(super) struct Reader<'a, 'i> {
    cursor: Cursor<'a>,
    width: u32,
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
            cursor: Cursor::new(bytes, span.start),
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
        self.end.saturating_sub(self.cursor.position())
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
                Entry::Record(code, operands) => {
                    visit(code, operands, self.blob).map_err(|error| self.locate(error))?
                }
                Entry::Block(_) => {}
                Entry::End => return Ok(()),
            }
        }
    }

    /// Reads the next entry. A record's operands go to the start of `buffer`, which only grows.
    #[inline]
    pub fn next<'r>(&mut self, buffer: &'r mut Vec<u64>) -> Result<Entry<'r>> {
        let mut cursor = self.cursor;
        self.entry_start = cursor.position();
        let mut id = cursor.fixed(self.width) as usize;
        while id < UNABBREVIATED {
            self.cursor = cursor;
            if let Some(entry) = self.structural_entry(id)? {
                return Ok(entry);
            }
            cursor = self.cursor;
            self.entry_start = cursor.position();
            id = cursor.fixed(self.width) as usize;
        }
        let (code, len) = if id == UNABBREVIATED {
            let (code, len) = (cursor.variable(6), cursor.variable(6) as usize);
            cursor.fill(self.room(buffer, 0, len, cursor.position())?, &Encoding::variable(6));
            (code, len)
        } else {
            let found = self.shared.get(id - 4).or_else(|| self.own.get(id - 4 - self.shared.len()));
            let Some(abbreviation) = found else { return Err(self.fail("undefined abbreviation")) };
            let (code, mut len) = (cursor.scalar(&abbreviation.code), abbreviation.scalars.len());
            if buffer.len() < len {
                buffer.resize(len, 0);
            }
            for (slot, encoding) in buffer.iter_mut().zip(&abbreviation.scalars) {
                *slot = cursor.scalar(encoding);
            }
            match &abbreviation.tail {
                Tail::None => {}
                Tail::Array(encoding) => {
                    let count = cursor.variable(6) as usize;
                    cursor.fill(self.room(buffer, len, count, cursor.position())?, encoding);
                    len += count;
                }
                Tail::Blob => {
                    let size = cursor.variable(6) as usize;
                    let start = cursor.position().next_multiple_of(32) / 8;
                    let blob = cursor.bytes.get(start..).and_then(|rest| rest.get(..size));
                    self.blob = blob.ok_or_else(|| self.fail(OVERRUN))?;
                    cursor.seek((start + size).next_multiple_of(4) * 8);
                }
            }
            (code, len)
        };
        self.cursor = cursor;
        if cursor.position() > self.end {
            return Err(self.fail(OVERRUN));
        }
        Ok(Entry::Record(narrow(code), Operands(&buffer[..len])))
    }

    /// The slots for an array at `position`, each of whose elements takes at least a bit.
    #[inline(always)]
    fn room<'r>(&self, buffer: &'r mut Vec<u64>, start: usize, count: usize, position: usize) -> Result<&'r mut [u64]> {
        if count > buffer.len() - start {
            if count > self.end.saturating_sub(position) {
                return Err(self.fail(OVERRUN));
            }
            buffer.resize(start + count, 0);
        }
        Ok(&mut buffer[start..start + count])
    }

    /// `None` for the definition of an abbreviation.
    #[inline(never)]
    fn structural_entry(&mut self, id: usize) -> Result<Option<Entry<'static>>> {
        match id {
            END_BLOCK if self.cursor.position().next_multiple_of(32) == self.end => Ok(Some(Entry::End)),
            END_BLOCK => Err(self.fail("a block does not end where its length says")),
            ENTER_BLOCK => self.skip_block().map(|span| Some(Entry::Block(span))),
            _ => self.define_abbreviation().map(|()| None),
        }
    }

    fn skip_block(&mut self) -> Result<Span> {
        let id = narrow(self.cursor.variable(8));
        let width = narrow(self.cursor.variable(4));
        self.cursor.align();
        let (words, start) = (self.cursor.fixed(32) as usize, self.cursor.position());
        let span = Span { id, width, start, end: start + words * 32 };
        if span.end > self.end {
            return Err(self.fail("the bitcode is cut short: a block is longer than what holds it"));
        }
        if !(2..=32).contains(&width) {
            return Err(self.fail("a block has a bad abbreviation width"));
        }
        self.cursor.seek(span.end);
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
                scalars.push(Encoding::literal(cursor.variable(8)));
                continue;
            }
            match cursor.fixed(3) {
                kind @ (1 | 2) => scalars.push(match (kind, cursor.variable(5)) {
                    (_, 0) => Encoding::literal(0),
                    (1, width @ 1..=32) => Encoding::fixed(width as u32),
                    (2, width @ 2..=32) => Encoding::variable(width as u32),
                    _ => return None,
                }),
                3 if remaining == 1 => is_array = true,
                4 => scalars.push(Encoding::CHAR6),
                5 if remaining == 0 && !is_array => tail = Tail::Blob,
                _ => return None,
            }
        }
        if is_array {
            tail = Tail::Array(scalars.pop().filter(|element| element.width != 0)?);
        }
        (!scalars.is_empty() && cursor.position() <= self.end).then(|| Abbreviation {
            code: scalars.remove(0),
            scalars,
            tail,
        })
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
