//! Changes bitcode a record at a time, since a changed bit mostly shifts all that follows it into nonsense.
//!
//! The file is decoded into a flat list, and written again without abbreviations, but for those that blobs need.

use super::edge_number;
use fastrand::Rng;
use std::collections::HashMap;

const MAGIC: &[u8] = b"BC\xc0\xde";
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const BLOCK_INFO: u64 = 0;
const TOP_WIDTH: u64 = 2;
/// Of the abbreviation numbers in the blocks that are written.
const WIDTH: u64 = 4;

#[derive(Clone)]
enum Item {
    Enter(u64),
    End,
    /// The code and the operands, and a blob.
    Record(Vec<u64>, Option<Vec<u8>>),
}

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u64),
    Variable(u64),
    Array,
    Char6,
    Blob,
}

/// `None` if the input's blocks and records cannot be decoded.
pub fn mutate_records(input: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let mut items = decode(input)?;
    let records: Vec<usize> = (0..items.len()).filter(|&at| matches!(items[at], Item::Record(..))).collect();
    let index = rng.choice(0..records.len())?;
    let (here, near) = (records[index], records[(index + rng.usize(1..6)).min(records.len() - 1)]);
    match (rng.u8(..20), &mut items[here]) {
        (0, _) => drop(items.remove(here)),
        (1, _) => items.swap(here, near),
        (2, _) => items.insert(near, items[here].clone()),
        (3, _) => items[here] = items[rng.choice(records)?].clone(),
        (4..14, Item::Record(_, Some(blob))) => *rng.choice(blob)? = rng.u8(..128),
        (4, Item::Record(numbers, _)) => numbers.truncate(rng.usize(1..=numbers.len())),
        (5, Item::Record(numbers, _)) => numbers.insert(rng.usize(1..=numbers.len()), rng.u64(..8)),
        (6, Item::Record(numbers, _)) => numbers[0] = rng.u64(..70),
        (choice, Item::Record(numbers, _)) => {
            let number = rng.choice(&mut numbers[1..])?;
            *number = match choice {
                7..10 => edge_number(rng) as u64,
                10..12 => *number ^ 1 << rng.u8(..20),
                12..16 => number.wrapping_add_signed(rng.i64(-3..=3)),
                _ => rng.u64(..24),
            }
        }
        _ => return None,
    }
    Some(encode(&items))
}

struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Reader<'_> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        let bytes = self.bytes.get(self.position / 8..(self.position + width as usize).div_ceil(8))?;
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)) >> (self.position % 8);
        self.position += width as usize;
        Some(word & ((1 << width) - 1))
    }

    fn variable(&mut self, width: u64) -> Option<u64> {
        let (mut number, more) = (0, 1 << (width - 1));
        for shift in (0..64).step_by(width as usize - 1) {
            let chunk = self.fixed(width)?;
            number |= (chunk & (more - 1)) << shift;
            if chunk < more {
                return Some(number);
            }
        }
        None
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    fn list<T>(&mut self, count_width: u64, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.variable(count_width).filter(|&count| count <= self.bytes.len() as u64)?;
        (0..count).map(|_| read(self)).collect()
    }

    fn field(&mut self) -> Option<Field> {
        if self.fixed(1)? == 1 {
            return self.variable(8).map(Field::Literal);
        }
        match self.fixed(3)? {
            1 => self.variable(5).filter(|&width| width <= 32).map(Field::Fixed),
            2 => self.variable(5).filter(|width| (2..=32).contains(width)).map(Field::Variable),
            3 => Some(Field::Array),
            4 => Some(Field::Char6),
            5 => Some(Field::Blob),
            _ => None,
        }
    }

    fn scalar(&mut self, field: Field) -> Option<u64> {
        match field {
            Field::Literal(number) => Some(number),
            Field::Fixed(width) => self.fixed(width),
            Field::Variable(width) => self.variable(width),
            Field::Char6 => {
                let mut letters = (b'a'..=b'z').chain(b'A'..=b'Z').chain(b'0'..=b'9').chain(*b"._");
                letters.nth(self.fixed(6)? as usize).map(u64::from)
            }
            Field::Array | Field::Blob => None,
        }
    }

    fn record(&mut self, fields: &[Field]) -> Option<Item> {
        let (mut numbers, mut blob) = (vec![self.scalar(*fields.first()?)?], None);
        let mut fields = fields[1..].iter().copied();
        while let Some(field) = fields.next() {
            match field {
                Field::Array => {
                    let element = fields.next()?;
                    numbers.extend(self.list(6, |reader| reader.scalar(element))?);
                }
                Field::Blob => {
                    let size = self.variable(6)? as usize;
                    self.align();
                    blob = Some(self.bytes.get(self.position / 8..)?.get(..size)?.to_vec());
                    self.position += 8 * size;
                    self.align();
                }
                _ => numbers.push(self.scalar(field)?),
            }
        }
        Some(Item::Record(numbers, blob))
    }
}

fn decode(bytes: &[u8]) -> Option<Vec<Item>> {
    let mut reader = Reader { bytes: bytes.strip_prefix(MAGIC)?, position: 0 };
    let (mut items, mut shared, mut described) = (Vec::new(), HashMap::<u64, Vec<Vec<Field>>>::new(), 0);
    // The kind, the width and the abbreviations of each open block.
    let mut open = vec![(u64::MAX, TOP_WIDTH, Vec::new())];
    while open.len() > 1 || reader.position + 64 < 8 * reader.bytes.len() {
        let (kind, width, abbreviations) = open.last_mut()?;
        let is_info = *kind == BLOCK_INFO;
        let item = match reader.fixed(*width)? {
            END_BLOCK => {
                reader.align();
                open.pop();
                Item::End
            }
            ENTER_BLOCK => {
                let (kind, width) = (reader.variable(8)?, reader.variable(4).filter(|width| (2..=32).contains(width))?);
                reader.align();
                reader.fixed(32)?;
                open.push((kind, width, shared.get(&kind).cloned().unwrap_or_default()));
                Item::Enter(kind)
            }
            DEFINE_ABBREVIATION => {
                let list = if is_info { shared.entry(described).or_default() } else { abbreviations };
                list.push(reader.list(5, Reader::field)?);
                continue;
            }
            UNABBREVIATED => reader.record(&[Field::Variable(6), Field::Array, Field::Variable(6)])?,
            number => reader.record(abbreviations.get((number - UNABBREVIATED - 1) as usize)?)?,
        };
        match item {
            Item::Record(numbers, _) if is_info => described = *numbers.last()?,
            _ => items.push(item),
        }
    }
    Some(items)
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    /// The bits that do not fill a byte yet, and their number.
    pending: (u64, u64),
}

impl Writer {
    fn fixed(&mut self, number: u64, width: u64) {
        let (mut bits, mut count) = self.pending;
        (bits, count) = (bits | (number & ((1 << width) - 1)) << count, count + width);
        while count >= 8 {
            self.bytes.push(bits as u8);
            (bits, count) = (bits >> 8, count - 8);
        }
        self.pending = (bits, count);
    }

    fn variable(&mut self, mut number: u64, width: u64) {
        let more = 1 << (width - 1);
        while number >= more {
            self.fixed(number | more, width);
            number >>= width - 1;
        }
        self.fixed(number, width);
    }

    fn align(&mut self) {
        self.fixed(0, (8 - self.pending.1) % 8);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }
}

fn encode(items: &[Item]) -> Vec<u8> {
    let mut out = Writer { bytes: MAGIC.into(), ..Writer::default() };
    // Where each open block starts, and its last abbreviation.
    let mut open: Vec<(usize, u64)> = Vec::new();
    for item in items {
        let width = if open.is_empty() { TOP_WIDTH } else { WIDTH };
        match (item, open.last_mut()) {
            (&Item::Enter(kind), _) => {
                out.fixed(ENTER_BLOCK, width);
                out.variable(kind, 8);
                out.variable(WIDTH, 4);
                out.align();
                out.fixed(0, 32);
                open.push((out.bytes.len(), UNABBREVIATED));
            }
            (_, None) => {}
            (Item::End, Some(&mut (start, _))) => {
                out.fixed(END_BLOCK, width);
                out.align();
                let words = (out.bytes.len() - start) as u32 / 4;
                out.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
                open.pop();
            }
            (Item::Record(numbers, None), _) => {
                out.fixed(UNABBREVIATED, width);
                out.variable(numbers[0], 6);
                out.variable(numbers.len() as u64 - 1, 6);
                numbers[1..].iter().for_each(|&number| out.variable(number, 6));
            }
            (Item::Record(numbers, Some(blob)), Some((_, abbreviation))) => {
                const BLOB_FIELD: u64 = 5 << 1;
                out.fixed(DEFINE_ABBREVIATION, width);
                out.variable(numbers.len() as u64 + 1, 5);
                for &literal in numbers {
                    out.fixed(1, 1);
                    out.variable(literal, 8);
                }
                out.fixed(BLOB_FIELD, 4);
                *abbreviation += 1;
                out.fixed(*abbreviation, width);
                out.variable(blob.len() as u64, 6);
                out.align();
                out.bytes.extend(blob);
                out.align();
            }
        }
    }
    out.bytes
}
