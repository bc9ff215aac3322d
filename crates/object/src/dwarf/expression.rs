//! DWARF expressions, and LLVM's `DIExpression`s from which most are made.
//!
//! The stack holds 64-bit integers. What cannot be said exactly with those is left out, so that a debugger shows no
//! wrong value.

use super::bytes;
use super::locations::WHOLE;
use brisel_ir::metadata::{MdId, MdValue, MdView};
use gimli::{DwOp, constants as dw};

const LLVM_FRAGMENT: u64 = 0x1000;
const LLVM_CONVERT: u64 = 0x1001;
const LLVM_ARG: u64 = 0x1005;
const LLVM_SIGNED_BITS: u64 = 0x1006;
const LLVM_UNSIGNED_BITS: u64 = 0x1007;
/// LLVM makes no longer ones. Each record reads its expression anew, so this bounds the work for one.
const MAX_WORDS: usize = 256;

/// One step of a `DIExpression`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operation {
    /// With its operand, or 0.
    Dwarf(DwOp, u64),
    /// Pushes one of a record's values.
    Argument(u64),
    /// Keeps `width` bits from bit `low` up, and extends them.
    Extend {
        low: u64,
        width: u64,
        signed: bool,
    },
    /// Says which bits of the variable the expression gives.
    Fragment(u64, u64),
    Unknown,
}

pub fn operations(view: MdView<'_>, node: MdId) -> impl Iterator<Item = Operation> + Clone {
    let mut words = view.fields(node).map(|(_, word)| if let MdValue::Int(word) = word { word } else { 0 });
    let is_too_long = words.len() > MAX_WORDS;
    let known = std::iter::from_fn(move || {
        let op = words.next().filter(|_| !is_too_long)?;
        let mut next = || words.next().unwrap_or(0);
        Some(match op {
            LLVM_FRAGMENT => Operation::Fragment(next(), next()),
            LLVM_CONVERT => Operation::Extend { low: 0, width: next(), signed: next() == dw::DW_ATE_signed.0.into() },
            LLVM_SIGNED_BITS | LLVM_UNSIGNED_BITS => {
                Operation::Extend { low: next(), width: next(), signed: op == LLVM_SIGNED_BITS }
            }
            LLVM_ARG => Operation::Argument(next()),
            0x10 | 0x11 | 0x23 | 0x94 => Operation::Dwarf(DwOp(op as u8), next()),
            0x06 | 0x12..=0x14 | 0x16 | 0x17 | 0x19..=0x27 | 0x29..=0x2e | 0x30..=0x4f | 0x97 | 0x9f => {
                Operation::Dwarf(DwOp(op as u8), 0)
            }
            // The tag offset and the entry value, whose operand must not be taken for an operation.
            0x1002 | 0x1003 => (next(), Operation::Unknown).1,
            _ => Operation::Unknown,
        })
    });
    known.chain(is_too_long.then_some(Operation::Unknown))
}

/// The first bit of its variable that a `DIExpression` gives, and the one after the last.
#[inline]
pub fn fragment(view: MdView<'_>, node: MdId) -> (u32, u32) {
    let clamp = |bit: u64| bit.min(u64::from(WHOLE.1) - 1) as u32;
    let bits = |step| if let Operation::Fragment(at, size) = step { Some((at, at.saturating_add(size))) } else { None };
    operations(view, node).find_map(bits).map_or(WHOLE, |(start, end)| (clamp(start), clamp(end)))
}

#[derive(Clone, Debug, Default)]
pub struct Program(pub Vec<u8>);

impl Program {
    #[inline]
    pub fn op(&mut self, op: DwOp) {
        self.0.push(op.0);
    }

    pub(super) fn ops(&mut self, ops: &[DwOp]) {
        self.0.extend(ops.iter().map(|op| op.0));
    }

    #[inline]
    pub(super) fn unsigned(&mut self, op: DwOp, operand: u64) {
        self.op(op);
        bytes::unsigned(&mut self.0, operand);
    }

    #[inline]
    pub(super) fn signed(&mut self, op: DwOp, operand: i64) {
        self.op(op);
        bytes::signed(&mut self.0, operand);
    }

    #[inline]
    pub fn number(&mut self, number: u64) {
        match number as i64 {
            0..32 => self.op(DwOp(dw::DW_OP_lit0.0 + number as u8)),
            32.. => self.unsigned(dw::DW_OP_constu, number),
            negative => self.signed(dw::DW_OP_consts, negative),
        }
    }

    #[inline]
    pub fn add(&mut self, addend: i64) {
        if addend > 0 {
            self.unsigned(dw::DW_OP_plus_uconst, addend as u64);
        } else if addend < 0 {
            self.number(addend as u64);
            self.op(dw::DW_OP_plus);
        }
    }

    /// Extends the top of the stack from `width` bits.
    pub fn extend(&mut self, width: u32, signed: bool) {
        if width < 64 && signed {
            for op in [dw::DW_OP_shl, dw::DW_OP_shra] {
                self.number(u64::from(64 - width));
                self.op(op);
            }
        } else if width < 64 {
            self.number((1 << width) - 1);
            self.op(dw::DW_OP_and);
        }
    }

    /// Appends any operation but an argument.
    pub fn apply(&mut self, operation: Operation) -> Option<()> {
        match operation {
            Operation::Dwarf(dw::DW_OP_constu | dw::DW_OP_consts, number) => self.number(number),
            Operation::Dwarf(dw::DW_OP_plus_uconst, addend) => self.add(addend as i64),
            Operation::Dwarf(op @ dw::DW_OP_deref_size, size @ 1..=8) => self.0.extend([op.0, size as u8]),
            Operation::Dwarf(op, 0) if op != dw::DW_OP_deref_size => self.op(op),
            Operation::Extend { low: low @ ..64, width: width @ 1..=64, signed } => {
                if low != 0 {
                    self.number(low);
                    self.op(dw::DW_OP_shr);
                }
                self.extend(width as u32, signed);
            }
            Operation::Fragment(..) => {}
            _ => return None,
        }
        Some(())
    }

    /// Appends a `DIExpression` that stands alone or follows a global's address.
    pub(super) fn apply_whole(&mut self, view: MdView<'_>, node: MdId) -> Option<()> {
        operations(view, node).try_for_each(|operation| self.apply(operation))
    }

    /// Appends what `locate` says of some bits of a variable, whose first `described` bits have been dealt with.
    #[inline]
    pub(super) fn part(&mut self, described: &mut u32, bits: (u32, u32), locate: impl FnOnce(&mut Self) -> Option<()>) {
        let mark = self.0.len();
        if bits.0 < *described || bits.0 >= bits.1 {
            return;
        }
        self.piece(bits.0 - *described);
        if locate(self).is_none() {
            return self.0.truncate(mark);
        }
        if bits != WHOLE {
            self.piece(bits.1 - bits.0);
        }
        *described = bits.1;
    }

    #[inline]
    fn piece(&mut self, bits: u32) {
        if !bits.is_multiple_of(8) {
            self.unsigned(dw::DW_OP_bit_piece, bits.into());
            self.0.push(0);
        } else if bits != 0 {
            self.unsigned(dw::DW_OP_piece, (bits / 8).into());
        }
    }
}
