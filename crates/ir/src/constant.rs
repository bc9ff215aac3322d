//! Constants that outlive one function: initializers, expressions, and whatever does not fit in a node.
//!
//! The pool only grows and any thread may add to it. Entries are not deduplicated, and refer only to earlier ones.

use crate::{Block, Flags, GlobalId, Op, Type, Types, entity};
use smallvec::SmallVec;

entity! {
    /// An entry of [`Constants`].
    pub struct ConstId = "const"
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constant {
    /// An integer or a float's bits: little-endian words, as many as the width needs, with the excess bits clear.
    /// Word 0 of a `ppc_fp128` is its larger double.
    Bits(SmallVec<[u64; 2]>),
    /// `zeroinitializer`, `null` or the token `none`.
    Zero,
    Undef,
    Poison,
    Global(GlobalId),
    /// The members of a struct, array or vector.
    Aggregate(Box<[ConstId]>),
    /// An array or vector of 8- to 64-bit integers or floats, as little-endian bytes.
    Data(Box<[u8]>),
    /// A vector with the same value in every lane.
    Splat(ConstId),
    Expr(Box<ConstExpr>),
    /// The block is numbered by its position in the function as it was read.
    BlockAddress(GlobalId, Block),
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    PtrAuth(Box<[ConstId]>),
    InlineAsm(Box<InlineAsm>),
}

/// An instruction over constants. `aux` and `data` are as in [`Node`](crate::Node).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConstExpr {
    pub op: Op,
    pub aux: u8,
    pub flags: Flags,
    pub data: u32,
    pub operands: Box<[ConstId]>,
    /// A `getelementptr`'s `inrange(start, end)`.
    pub in_range: Option<(i64, i64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Default)]
pub struct InlineAsm {
    pub template: Box<[u8]>,
    pub constraints: Box<[u8]>,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub can_unwind: bool,
}

#[derive(Debug, Default)]
pub struct Constants(boxcar::Vec<(Type, Constant)>);

impl Constants {
    pub fn add(&self, ty: Type, constant: Constant) -> ConstId {
        ConstId(self.0.push((ty, constant)) as u32)
    }

    /// An integer or float of at most 64 bits.
    pub fn add_bits(&self, ty: Type, bits: u64) -> ConstId {
        self.add(ty, Constant::Bits(SmallVec::from_slice(&[bits & ty.mask()])))
    }

    #[inline]
    pub fn get(&self, id: ConstId) -> &Constant {
        &self.0[id.0 as usize].1
    }

    #[inline]
    pub fn ty(&self, id: ConstId) -> Type {
        self.0[id.0 as usize].0
    }

    /// Every entry so far.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Constant> {
        self.0.iter().map(|(_, entry)| &entry.1)
    }

    /// Every block whose address the pool holds so far, with its function.
    pub fn block_addresses(&self) -> impl Iterator<Item = (GlobalId, Block)> {
        self.0.iter().filter_map(|(_, entry)| match entry.1 {
            Constant::BlockAddress(function, block) => Some((function, block)),
            _ => None,
        })
    }

    /// The bits of a scalar of at most 64 bits.
    pub fn as_bits(&self, id: ConstId) -> Option<u64> {
        match self.get(id) {
            Constant::Bits(words) if words.len() == 1 => Some(words[0]),
            Constant::Zero if !self.ty(id).is_vector() && (1..=64).contains(&self.ty(id).bits()) => Some(0),
            _ => None,
        }
    }

    /// The bits of one lane of a vector with lanes of at most 64 bits; `None` if it is undefined or an expression.
    pub fn lane_bits(&self, id: ConstId, lane: u32) -> Option<u64> {
        match self.get(id) {
            Constant::Zero => Some(0),
            &Constant::Splat(value) => self.as_bits(value),
            Constant::Aggregate(lanes) => self.as_bits(*lanes.get(lane as usize)?),
            Constant::Data(bytes) => {
                let lane = bytes.chunks(self.ty(id).scalar_bits().max(8) as usize / 8).nth(lane as usize)?;
                Some(lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
            }
            _ => None,
        }
    }

    /// The global and offset that a pointer or 64-bit integer amounts to, if it is that simple.
    pub fn as_address(&self, types: &Types, mut id: ConstId) -> Option<(GlobalId, i64)> {
        let mut offset = 0u64;
        loop {
            let expr = match self.get(id) {
                &Constant::Global(global) | &Constant::NoCfi(global) => return Some((global, offset as i64)),
                Constant::Expr(expr) if self.ty(id).bits() == 64 && !self.ty(id).is_vector() => expr,
                _ => return None,
            };
            let step = match expr.op {
                Op::Gep => self.gep_offset(types, expr)?,
                Op::Add => self.as_bits(*expr.operands.get(1)?)?,
                Op::Sub => self.as_bits(*expr.operands.get(1)?)?.wrapping_neg(),
                Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr | Op::Bitcast | Op::AddrSpaceCast => 0,
                _ => return None,
            };
            offset = offset.wrapping_add(step);
            id = *expr.operands.first()?;
        }
    }

    /// What a `getelementptr` adds to its base, if its indices are plain numbers.
    pub fn gep_offset(&self, types: &Types, gep: &ConstExpr) -> Option<u64> {
        let mut indices =
            gep.operands.iter().skip(1).map(|&id| Some(self.ty(id).sign_extend(self.as_bits(id)?) as u64));
        let mut ty = Type::from_raw(gep.data);
        let mut offset = indices.next().unwrap_or(Some(0))?.wrapping_mul(types.layout(ty).size);
        for index in indices {
            let (member, at) = types.member(ty, index?)?;
            (ty, offset) = (member, offset.wrapping_add(at));
        }
        Some(offset)
    }
}
