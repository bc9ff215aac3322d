//! Constants: making them, and choosing where.
//!
//! A constant is normally a floating register, which the allocator makes at each use. One that a loop uses often is
//! made once before the loop instead; the allocator can still make it again if registers run short.

use super::derive::is_wide;
use super::facts::Ext;
use super::{Context, class_of};
use crate::mir::{Access, Class, Inst, Link, Opcode, Operand, Recipe, Slot, VReg};
use brisel_ir::{Block, EntityVec, Op, Type, Value};
use brisel_isa::Op as Isa;
use brisel_object::{Literal, Symbol};
use brisel_seq::constant;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Key {
    Number(i64),
    Address(Symbol, i64),
    Slot(Slot),
    Float(u64),
    Vector(u128),
}

/// The constants that wait to be emitted in blocks that selection has yet to reach.
#[derive(Debug, Default)]
pub(super) struct Hoisted {
    made: FxHashMap<(Block, Key), VReg>,
    /// Lists, latest first, of an instruction and the index of the one before.
    pending: Vec<(Inst, u32)>,
    latest: EntityVec<Block, u32>,
}

impl Hoisted {
    pub(super) fn reset(&mut self, blocks: usize) {
        self.made.clear();
        self.pending.clear();
        self.latest.reset(blocks, u32::MAX);
    }
}

pub(super) fn fits_i16(value: i64) -> bool {
    i16::try_from(value).is_ok()
}

/// The halves that `addis` and a signed 16-bit field add up to `value` with.
pub(super) fn split_halves(value: i64) -> Option<(i64, i64)> {
    let low = i64::from(value as i16);
    let high = value.checked_sub(low)? >> 16;
    fits_i16(high).then_some((high, low))
}

impl Context<'_> {
    /// Where to make a constant for the block at hand, if that is before a loop.
    pub(super) fn hoisting_place(&self) -> Option<Block> {
        /// Bounds the work in deep nests.
        const MAX_LEVELS: usize = 4;
        let (loops, frequencies) = (&self.flow.loops, &self.flow.frequencies);
        let innermost = loops.of(self.block).get().filter(|_| self.target.optimizes())?;
        let enclosing = std::iter::successors(Some(innermost), |&id| loops.parent(id).get()).take(MAX_LEVELS);
        enclosing
            .map(|id| self.flow.dominators.parent(loops.header(id)))
            .min_by(|&a, &b| frequencies.of(a).total_cmp(&frequencies.of(b)))
            .filter(|&place| frequencies.of(self.block) > 3.0 * frequencies.of(place))
    }

    /// The result of `make`, which has no inputs, emitted here or once before a loop.
    pub(super) fn hoisted(&mut self, key: Key, make: impl FnOnce(&mut Self) -> VReg) -> VReg {
        let Some(place) = self.hoisting_place() else { return make(self) };
        if let Some(&reg) = self.scratch.hoisted.made.get(&(place, key)) {
            return reg;
        }
        let start = self.scratch.buffer.len();
        let here = (std::mem::replace(&mut self.block, Block::ENTRY), std::mem::take(&mut self.origin));
        let reg = make(self);
        (self.block, self.origin) = here;
        let hoisted = &mut self.scratch.hoisted;
        for inst in self.scratch.buffer.drain(start..) {
            let previous = std::mem::replace(&mut hoisted.latest[place], hoisted.pending.len() as u32);
            hoisted.pending.push((inst, previous));
        }
        hoisted.made.insert((place, key), reg);
        reg
    }

    pub(super) fn emit_hoisted(&mut self, block: Block) {
        let scratch = &mut *self.scratch;
        let mut index = scratch.hoisted.latest[block];
        while let Some(&(inst, previous)) = scratch.hoisted.pending.get(index as usize) {
            scratch.buffer.push(inst);
            index = previous;
        }
        scratch.buffer.reverse();
    }

    /// A value that one pseudo-instruction makes.
    pub(super) fn remakable(&mut self, key: Key, class: Class, recipe: Recipe, may_hoist: bool) -> VReg {
        if !may_hoist || self.hoisting_place().is_none() {
            return self.mir.add_remakable(class, recipe, true);
        }
        self.hoisted(key, |this| this.make(class, recipe))
    }

    fn make(&mut self, class: Class, recipe: Recipe) -> VReg {
        let reg = self.mir.add_remakable(class, recipe, false);
        self.push(recipe.opcode, &[Operand::new(reg, Access::Def)], recipe.imm, recipe.link);
        reg
    }

    pub(super) fn number(&mut self, number: i64) -> VReg {
        if !is_wide(number, self.target.prefixed) || !self.target.optimizes() || self.hoisting_place().is_some() {
            return self.placed_number(number, true);
        }
        // An instruction of its own, so that later constants can be derived from it.
        self.remark_on_number(number);
        let recipe = Recipe { opcode: Opcode::Constant, imm: number, link: Link::None };
        self.make(Class::Int, recipe)
    }

    #[inline]
    fn remark_on_number(&mut self, number: i64) {
        if self.scratch.remarks.is_some() && !fits_i16(number) {
            let sequence = constant::plan(number as u64, u64::MAX, self.target.for_sequences());
            let place = if self.hoisting_place().is_some() { ", once before the loop" } else { "" };
            self.remark("constant", &sequence, || {
                format!("{number:#x} is loaded{place}, unless a live one leads to it")
            });
        }
    }

    fn placed_number(&mut self, number: i64, may_hoist: bool) -> VReg {
        self.remark_on_number(number);
        let recipe = Recipe { opcode: Opcode::Constant, imm: number, link: Link::None };
        self.remakable(Key::Number(number), Class::Int, recipe, may_hoist)
    }

    /// The register that an integer constant would have, if extended as `wanted`. Undefined values are zero.
    #[inline]
    pub(super) fn constant_bits(&self, value: Value, wanted: Ext) -> Option<i64> {
        let node = &self.func[value];
        match node.op {
            Op::Int if wanted == Ext::ZERO || node.ty == Type::I1 && wanted != Ext::SIGN => Some(node.bits() as i64),
            Op::Int => Some(node.ty.sign_extend(node.bits())),
            Op::Undef | Op::Poison if class_of(node.ty) == Class::Int => Some(0),
            _ => None,
        }
    }

    /// The register of a value that is only going to be copied, so that a short constant is better made on the spot.
    pub(super) fn copied(&mut self, value: Value, wanted: Ext) -> VReg {
        match self.constant_bits(value, wanted) {
            Some(bits) => self.placed_number(bits, !fits_i16(bits)),
            None if self.is_constant(value) => self.constant(value, false),
            None => self.extended(value, wanted),
        }
    }

    pub(super) fn constant(&mut self, value: Value, may_hoist: bool) -> VReg {
        if let Some(bits) = self.constant_bits(value, Ext::empty()) {
            return if may_hoist { self.number(bits) } else { self.placed_number(bits, false) };
        }
        let node = &self.func[value];
        match (node.op, class_of(node.ty)) {
            (Op::Alloca, _) => self.slot_address(self.slot_of(value), 0, may_hoist),
            (_, Class::Vector) => self.vector_constant(self.vector_bits(value)),
            (Op::Float, _) if node.ty == Type::F32 => self.float_constant(widen(node.bits() as u32)),
            (Op::Float, _) => self.float_constant(node.bits()),
            (_, Class::Float) => self.float_constant(0),
            _ => self.address_constant(value, may_hoist),
        }
    }

    pub(super) fn slot_address(&mut self, slot: Slot, offset: i64, may_hoist: bool) -> VReg {
        let recipe = Recipe { opcode: Opcode::SlotAddress, imm: offset, link: Link::Slot(slot) };
        self.remakable(Key::Slot(slot), Class::Int, recipe, may_hoist && offset == 0)
    }

    pub(super) fn zero(&mut self, key: Key, class: Class) -> VReg {
        self.remakable(key, class, Recipe { opcode: Opcode::Zero, imm: 0, link: Link::None }, true)
    }

    /// A float register with these bits in double format.
    fn float_constant(&mut self, bits: u64) -> VReg {
        if bits == 0 {
            return self.zero(Key::Float(0), Class::Float);
        }
        self.hoisted(Key::Float(bits), |this| {
            if let Some(single) = as_single(bits).filter(|_| this.target.prefixed) {
                return this.float_op(Isa::Xxspltidp, &[], single);
            }
            let single = (f64::from_bits(bits) as f32).to_bits();
            let (op, bits, size) =
                if widen(single) == bits { (Isa::Lfs, single.into(), 4) } else { (Isa::Lfd, bits, 8) };
            let symbol = this.literal(bits.into(), size);
            let address = this.symbol_operand(symbol, 0, size.into());
            this.access(op, Class::Float, VReg::NONE, address)
        })
    }

    pub(super) fn literal(&mut self, bits: u128, size: u8) -> Symbol {
        self.mir.literals.push(Literal { bytes: bits.to_le_bytes(), size });
        Symbol::Literal(self.mir.literals.len() as u32 - 1)
    }
}

/// The immediate with which `xxspltidp` makes a double, which must be a normal float.
pub(super) fn as_single(bits: u64) -> Option<i64> {
    let single = f64::from_bits(bits) as f32;
    (single.is_normal() && widen(single.to_bits()) == bits).then(|| single.to_bits().into())
}

/// A float's bits in double format, as `lfs` gives them: a NaN keeps its payload and stays signalling.
fn widen(bits: u32) -> u64 {
    let single = f32::from_bits(bits);
    if single.is_nan() {
        return u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29;
    }
    f64::from(single).to_bits()
}
