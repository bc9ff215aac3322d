//! Finding a row by its mnemonic, through a hash table built at compile time. Sibling forms are found the same way, as
//! their names follow rules: `ld` has `ldx`, `ldu` and `pld`, `ldx` has `ldux`, and `add` has `add.`.

use crate::Op;

/// A mnemonic of up to 15 bytes as one number, with its last byte lowest.
type Key = u128;

const fn append(mut key: Key, mut text: &[u8]) -> Key {
    while let [byte, rest @ ..] = text {
        (key, text) = (key << 8 | *byte as Key, rest);
    }
    key
}

const SLOT_BITS: u32 = 12;
type Slots = [Option<Op>; 1 << SLOT_BITS];

/// The slot that holds `key`, or the empty one where it belongs.
const fn probe(slots: &Slots, key: Key) -> usize {
    let mut slot = ((key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize;
    while matches!(slots[slot], Some(op) if KEYS[op as usize] != key) {
        slot = (slot + 1) % slots.len();
    }
    slot
}

static KEYS: [Key; Op::COUNT] = per_op!(0, |op| append(0, op.mnemonic().as_bytes()));

static SLOTS: Slots = {
    let mut slots = [None; 1 << SLOT_BITS];
    let mut i = 0;
    while i < Op::COUNT {
        let slot = probe(&slots, KEYS[i]);
        assert!(slots[slot].is_none(), "two rows have the same mnemonic");
        slots[slot] = Some(Op::ALL[i]);
        i += 1;
    }
    slots
};

const fn find(key: Key) -> Option<Op> {
    SLOTS[probe(&SLOTS, key)]
}

#[derive(Clone, Copy)]
struct Siblings {
    record: Option<Op>,
    without_record: Option<Op>,
    indexed: Option<Op>,
    update: Option<Op>,
    prefixed: Option<Op>,
}

impl Siblings {
    const NONE: Siblings = Siblings { record: None, without_record: None, indexed: None, update: None, prefixed: None };

    const fn of(op: Op) -> Siblings {
        let key = KEYS[op as usize];
        let mut siblings = Siblings { record: find(append(key, b".")), ..Siblings::NONE };
        if key as u8 == b'.' {
            siblings.without_record = find(key >> 8);
        }
        if op.info().access_size != 0 || matches!(op, Op::Addi) {
            siblings.prefixed = find(append(b'p' as Key, op.mnemonic().as_bytes()));
            siblings.indexed = find(append(key, b"x"));
            siblings.update = find(if key as u8 == b'x' { append(key >> 8, b"ux") } else { append(key, b"u") });
        }
        siblings
    }
}

static SIBLINGS: [Siblings; Op::COUNT] = per_op!(Siblings::NONE, |op| Siblings::of(op));

impl Op {
    /// The row with this mnemonic, in lower case.
    pub fn from_mnemonic(mnemonic: &[u8]) -> Option<Op> {
        find(append(0, mnemonic)).filter(|op| op.mnemonic().len() == mnemonic.len())
    }
    /// The form that also sets a CR field: `add.` for `add`.
    #[inline]
    pub const fn record(self) -> Option<Op> {
        SIBLINGS[self as usize].record
    }
    /// `add` for `add.`, and the instruction itself if it is not another's record form.
    #[inline]
    pub fn without_record(self) -> Op {
        SIBLINGS[self as usize].without_record.unwrap_or(self)
    }
    /// The form with an index register in place of the displacement: `ldx` for `ld`, `ldux` for `ldu`.
    #[inline]
    pub const fn indexed(self) -> Option<Op> {
        SIBLINGS[self as usize].indexed
    }
    /// The form that writes the address back to the base: `ldu` for `ld`, `ldux` for `ldx`.
    #[inline]
    pub const fn update(self) -> Option<Op> {
        SIBLINGS[self as usize].update
    }
    /// The form with a 34-bit displacement: `pld` for `ld`, `paddi` for `addi`. Its `imm` is `pack2(r, d)`.
    #[inline]
    pub const fn prefixed(self) -> Option<Op> {
        SIBLINGS[self as usize].prefixed
    }
}
