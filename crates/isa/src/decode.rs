//! Decoding. Rows are bucketed at compile time by their primary opcode and five bits of the extended one; a word is compared
//! with the few rows in its bucket. Reserved bits must be zero, so encoding the result gives the same bits back.

use crate::field::{Field, Kind};
use crate::inst::MAX_OPERANDS;
use crate::{Inst, Op};

/// The bits of each row that no operand fills.
static FIXED: [u64; Op::COUNT] = per_op!(0, |op| {
    let (mut fixed, mut fields) = (u64::MAX, op.info().fields);
    while let [field, rest @ ..] = fields {
        (fixed, fields) = (fixed & !field.mask(), rest);
    }
    assert!(op.info().bits & !fixed == 0, "a row has fixed bits inside a field");
    fixed
});

const BUCKETS: usize = 1 << 11;

const fn bucket(bits: u64) -> usize {
    (bits >> 21 & 0x7e0 | bits >> 6 & 0x1f) as usize
}

/// The bits of a bucket's number that the operands of `op` decide.
const fn free_bits(op: Op) -> usize {
    bucket(!FIXED[op as usize])
}

const ENTRIES: usize = {
    let (mut count, mut i) = (1, 0);
    while i < Op::COUNT {
        count += 1 << free_bits(Op::ALL[i]).count_ones();
        i += 1;
    }
    count
};

/// A linked list of rows for each bucket. Entry 0 ends a list.
struct Index {
    heads: [u16; BUCKETS],
    entries: [(Op, u16); ENTRIES],
}

static INDEX: Index = {
    let mut index = Index { heads: [0; BUCKETS], entries: [(Op::Nop, 0); ENTRIES] };
    let (mut entry, mut i) = (1, 0);
    while i < Op::COUNT {
        let op = Op::ALL[i];
        let (first, free) = (bucket(op.info().bits), free_bits(op));
        let mut subset = free;
        loop {
            index.entries[entry] = (op, index.heads[first | subset]);
            index.heads[first | subset] = entry as u16;
            entry += 1;
            if subset == 0 {
                break;
            }
            subset = (subset - 1) & free;
        }
        i += 1;
    }
    index
};

impl Field {
    /// The number that assembly writes for this field of `bits`.
    fn extract(&self, bits: u64) -> i64 {
        let pieces = self.pieces().iter().map(|piece| (bits & piece.mask()) >> piece.to << piece.from);
        let value = pieces.sum::<u64>() as i64;
        if self.kind == Kind::Negative { value - (1 << self.width) } else { self.canonical(value) }
    }
}

impl Inst {
    /// The instruction at the start of `bytes`, if they hold a valid form of one in the table.
    pub fn decode(bytes: &[u8]) -> Option<Inst> {
        let word = |at: usize| Some(u64::from(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?)));
        let first = word(0)?;
        let bits = if first >> 26 == 1 { first << 32 | word(4)? } else { first };

        let entry = |link: u16| (link != 0).then(|| INDEX.entries[usize::from(link)]);
        let op = core::iter::successors(entry(INDEX.heads[bucket(bits)]), |&(_, next)| entry(next))
            .map(|(op, _)| op)
            .filter(|&op| bits & FIXED[op as usize] == op.info().bits)
            .max_by_key(|&op| FIXED[op as usize].count_ones())?;

        let mut operands = [0; MAX_OPERANDS];
        for (operand, field) in operands.iter_mut().zip(op.info().fields) {
            *operand = field.extract(bits);
        }
        Inst::from_operands(op, &operands).ok()
    }
}
