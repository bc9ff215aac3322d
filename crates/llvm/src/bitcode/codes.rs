//! The numbers that bitcode gives to blocks, operations and flags, where several parts of the reader need them.

use super::stream::{invalid, pick};
use crate::limits::{MAX_ADDRESS_SPACE, MAX_ALIGN_LOG2};
use brisel_ir::{Flags, IntPredicate, Op, Result, Type};

pub(super) mod block {
    pub const INFO: u32 = 0;
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const IDENTIFICATION: u32 = 13;
    pub const VALUE_NAMES: u32 = 14;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const BUNDLE_TAGS: u32 = 21;
    pub const ATTACHMENT_KINDS: u32 = 22;
    pub const STRING_TABLE: u32 = 23;
    pub const SYNC_SCOPES: u32 = 26;
}

#[inline]
pub(super) fn binary_op(code: u64, ty: Type) -> Result<Op> {
    use Op::*;
    if !ty.scalar().is_float() {
        return pick(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], code, "operator");
    }
    match code {
        0 => Ok(FAdd),
        1 => Ok(FSub),
        2 => Ok(FMul),
        4 => Ok(FDiv),
        6 => Ok(FRem),
        _ => Err(invalid("floating-point operator")),
    }
}

#[inline]
pub(super) fn cast_op(code: u64) -> Result<Op> {
    use Op::*;
    const CASTS: &[Op] = &[
        Trunc,
        ZExt,
        SExt,
        FpToUi,
        FpToSi,
        UiToFp,
        SiToFp,
        FpTrunc,
        FpExt,
        PtrToInt,
        IntToPtr,
        Bitcast,
        AddrSpaceCast,
        PtrToAddr,
    ];
    pick(CASTS, code, "cast")
}

/// The operation and its `aux`.
#[inline]
pub(super) fn comparison(predicate: u64) -> Result<(Op, u8)> {
    match predicate {
        0..16 => Ok((Op::FCmp, predicate as u8)),
        _ => Ok((Op::ICmp, pick(IntPredicate::ALL, predicate.wrapping_sub(32), "predicate")? as u8)),
    }
}

/// The flags of an operation, from the number that follows its operands.
#[inline]
pub(super) fn flags(op: Op, bits: u64) -> Flags {
    use Op::*;
    let flag = |bit: u32, flags: Flags| if bits >> bit & 1 != 0 { flags } else { Flags::empty() };
    match op {
        _ if bits == 0 => Flags::empty(),
        Add | Sub | Mul | Shl | Trunc => flag(0, Flags::NUW) | flag(1, Flags::NSW),
        UDiv | SDiv | LShr | AShr => flag(0, Flags::EXACT),
        Or => flag(0, Flags::DISJOINT),
        ZExt | UiToFp | ICmp => flag(0, Flags::NNEG),
        Gep => flag(0, Flags::INBOUNDS | Flags::NSW) | flag(1, Flags::NSW) | flag(2, Flags::NUW),
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp | FpTrunc | FpExt | Select | Phi | Call => {
            // Bits 1 to 6 are in the order of `NNAN` to `AFN`.
            Flags::from_bits_retain((bits as u16 & 0x7e) << 8) | flag(0, Flags::FAST) | flag(7, Flags::REASSOC)
        }
        _ => Flags::empty(),
    }
}

/// An alignment's log2, which is stored plus one, with 0 for "none".
#[inline]
pub(super) fn alignment(code: u64) -> Result<Option<u8>> {
    if code > u64::from(MAX_ALIGN_LOG2) + 1 { Err(invalid("alignment")) } else { Ok((code as u8).checked_sub(1)) }
}

pub(super) fn address_space(number: u64) -> Result<u32> {
    if number <= MAX_ADDRESS_SPACE.into() { Ok(number as u32) } else { Err(invalid("address space")) }
}

/// A vector of `element` with the length of the vector `shape`.
pub(super) fn vector_like(shape: Type, element: Type) -> Result<Type> {
    Type::try_vector(element, shape.lanes(), shape.is_scalable()).ok_or_else(|| invalid("vector operand"))
}
