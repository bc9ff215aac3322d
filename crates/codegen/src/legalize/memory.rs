//! Loads and stores of illegal types, in pieces that touch no other bytes; masked ones; and `va_arg`.

use super::emit::operation;
use super::shape::{self, Shape, V2I64, container, shape};
use super::{Lowering, Values};
use brisel_ir::*;

/// Half a vector is accessed as a double, which keeps it out of the integer registers.
const V2F64: Type = Type::vector(Type::F64, 2);

/// A place in memory, and how it is accessed.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub base: Value,
    pub offset: u64,
    /// Of the base.
    pub align: u64,
    pub volatile: bool,
}

impl Place {
    pub fn new(base: Value, align: u64) -> Place {
        Place { base, offset: 0, align, volatile: false }
    }

    pub fn plus(self, bytes: u64) -> Place {
        Place { offset: self.offset + bytes, ..self }
    }

    fn access(self, op: Op, ty: Type) -> Node {
        let flags = if self.volatile { Flags::VOLATILE } else { Flags::empty() };
        operation(op, ty).with_aux((self.align | self.offset).trailing_zeros() as u8).with_flags(flags)
    }
}

/// The offsets and types of the fewest integers that make up `bytes`, which is at most 8.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, Type)> {
    [8, 4, 2, 1]
        .into_iter()
        .filter(move |size| bytes & size != 0)
        .map(move |size| (bytes & !(2 * size - 1), Type::int(8 * size)))
}

/// The pieces of a value that are accessed separately, as types and offsets; `None` if it goes as one integer.
fn layout(types: &Types, ty: Type) -> Option<Vec<(Type, u64)>> {
    let row = |part: Type, count: u32| (0..count).map(move |index| (part, u64::from(index * part.bits() / 8)));
    Some(match shape(ty) {
        Shape::Aggregate => shape::members(types, ty).collect(),
        Shape::DoubleDouble => row(Type::F64, 2).collect(),
        Shape::Quadwords => row(V2I64, ty.lanes()).collect(),
        Shape::Lanes if ty.scalar_bits().is_multiple_of(8) => row(ty.scalar(), ty.lanes()).collect(),
        Shape::Packed(part, 2..) => {
            let (whole, rest) = (ty.lanes() / part.lanes(), ty.lanes() % part.lanes());
            // The rest goes as bytes, whatever its lanes are.
            let tail = Type::try_vector(Type::I8, rest * ty.scalar_bits() / 8, false);
            row(part, whole).chain(tail.map(|tail| (tail, u64::from(whole) * 16))).collect()
        }
        _ => return None,
    })
}

impl Lowering<'_> {
    /// A stack slot for one value.
    pub(super) fn temporary(&mut self, ty: Type) -> Value {
        self.b.alloca(ty, if ty.bits() > 64 || ty.is_vector() { 16 } else { 8 })
    }

    pub(super) fn load(&mut self, ty: Type, address: Value, align: u64) -> Value {
        self.read(ty, Place::new(address, align))
    }

    pub(super) fn store(&mut self, value: Value, address: Value, align: u64) {
        self.write(value, Place::new(address, align));
    }

    pub(super) fn access(&mut self, node: Node, args: &[Value]) -> Value {
        let ty = if node.op == Op::Store { self.ty(args[0]) } else { node.ty };
        let volatile = node.flags.contains(Flags::VOLATILE);
        let place = Place { volatile, ..Place::new(args[args.len() - 1], node.align()) };
        match node.op {
            _ if !self.admit(ty) => self.b.func.poison(node.ty),
            Op::VaArg => self.next_variadic(ty, args[0]),
            Op::Load => self.read(ty, place),
            _ => {
                self.write(args[0], place);
                Value::NONE
            }
        }
    }

    pub(super) fn read(&mut self, ty: Type, place: Place) -> Value {
        let shape = shape(ty);
        if shape == Shape::Legal {
            let address = self.b.offset(place.base, place.offset as i64);
            return self.push(place.access(Op::Load, ty), &[address]);
        }
        if let Shape::Integer(part, count) = shape {
            let word = |index: u32| {
                let mut word = self.int(part, 0);
                for (at, piece) in pieces((ty.bits().div_ceil(8) - 8 * index).min(8)) {
                    let piece = self.read(piece, place.plus((8 * index + at).into()));
                    let piece = self.cast(Op::ZExt, piece, part);
                    let piece = self.binary_int(Op::Shl, piece, (8 * at).into());
                    word = self.binary(Op::Or, word, piece);
                }
                word
            };
            let words: Values = (0..count).map(word).collect();
            return self.join(ty, &words);
        }
        // What is aligned to its rounded size ends on the page of its last lane, so that the spare ones can be read too.
        if let Shape::Packed(_, 1) = shape
            && !ty.lanes().is_power_of_two()
            && !place.volatile
            && 8 << (place.align | place.offset).trailing_zeros().min(4) >= ty.bits()
        {
            let whole = self.read(Type::vector(ty.scalar(), ty.lanes().next_power_of_two()), place);
            let parts = self.parts(whole);
            return self.join(ty, &parts);
        }
        if let (Shape::Packed(part, _), 64) = (shape, ty.bits()) {
            let double = self.read(Type::F64, place);
            let vector = self.pack_part(V2F64, &[double]);
            let vector = self.bitcast(vector, part);
            return self.join(ty, &[vector]);
        }
        let Some(layout) = layout(self.types(), ty) else {
            // LLVM narrows loads of bytes to their first lanes, so the spare bits may be set, unlike an `i1`'s.
            let bits = self.read(Type::int(ty.bits().next_multiple_of(8)), place);
            let bits = self.cast(Op::Trunc, bits, Type::int(ty.bits()));
            return self.bitcast(bits, ty);
        };
        let mut parts = Values::new();
        for (piece, offset) in layout {
            let mut piece = self.read(piece, place.plus(offset));
            if let (Shape::Packed(part, _), true) = (shape, self.ty(piece).bits() < 128) {
                piece = self.part(piece, 0);
                piece =
                    if self.ty(piece).is_vector() { self.bitcast(piece, part) } else { self.pack_part(part, &[piece]) };
            }
            parts.extend(self.parts(piece));
        }
        self.join(ty, &parts)
    }

    pub(super) fn write(&mut self, value: Value, place: Place) {
        let ty = self.ty(value);
        let shape = shape(ty);
        if shape == Shape::Legal {
            let address = self.b.offset(place.base, place.offset as i64);
            self.push(place.access(Op::Store, Type::VOID), &[value, address]);
        } else if let Shape::Integer(..) = shape {
            let value = if ty.bits().is_multiple_of(8) { value } else { self.cast(Op::ZExt, value, container(ty)) };
            for (word, index) in self.parts(value).into_iter().zip(0..) {
                for (at, piece) in pieces((ty.bits().div_ceil(8) - 8 * index).min(8)) {
                    let shifted = self.binary_int(Op::LShr, word, (8 * at).into());
                    let piece = self.cast(Op::Trunc, shifted, piece);
                    self.write(piece, place.plus((8 * index + at).into()));
                }
            }
        } else if let (Shape::Packed(..), 64) = (shape, ty.bits()) {
            let vector = self.part(value, 0);
            let vector = self.bitcast(vector, V2F64);
            let double = self.lane(vector, 0);
            self.write(double, place);
        } else if let Some(layout) = layout(self.types(), ty) {
            let mut parts = self.parts(value).into_iter();
            for (piece, offset) in layout {
                let piece = self.build(piece, |this, wanted| {
                    let part = parts.next().unwrap_or_else(|| this.b.func.poison(wanted));
                    if this.ty(part).bits() == wanted.bits() { this.bitcast(part, wanted) } else { this.lane(part, 0) }
                });
                self.write(piece, place.plus(offset));
            }
        } else {
            let bits = self.bitcast(value, Type::int(ty.bits()));
            self.write(bits, place);
        }
    }

    /// A `va_list` is a pointer into the parameter save area.
    fn next_variadic(&mut self, ty: Type, list: Value) -> Value {
        let mut address = self.load(Type::PTR, list, 8);
        if ty.is_vector() && ty.lanes() > 1 || ty == Type::F128 || shape(ty) == Shape::Quadwords {
            let bits = self.bits_of(address);
            let bumped = self.binary_int(Op::Add, bits, 15);
            let aligned = self.binary_int(Op::And, bumped, -16);
            address = self.bitcast(aligned, Type::PTR);
        }
        let next = self.b.offset(address, self.types().layout(ty).size.next_multiple_of(8) as i64);
        self.store(next, list, 8);
        self.load(ty, address, 8)
    }

    /// A masked load, store, gather, scatter, expansion or compression: one conditional access for each lane.
    pub(super) fn masked_access(&mut self, node: Node, intrinsic: Intrinsic, args: &[Value]) -> Value {
        let loads = !node.ty.is_void();
        let (data, mask, mut pointer) = if loads {
            (args[args.len() - 1], args[args.len() - 2], args[0])
        } else {
            (args[0], args[args.len() - 1], args[1])
        };
        let ty = self.ty(data);
        if !ty.scalar_bits().is_multiple_of(8) && !self.ty(pointer).is_vector() {
            return self.refuse(node.ty, format_args!("a masked access to `{ty:?}`"));
        }
        let size = i64::from(ty.scalar_bits() / 8);
        let mut lanes = Values::new();
        for index in 0..ty.lanes() {
            let (is_active, lane, address) =
                (self.lane(mask, index), self.lane(data, index), self.lane(pointer, index));
            if loads {
                lanes.extend(self.when(is_active, [lane], |this| [this.load(ty.scalar(), address, 1)]));
            } else {
                self.when(is_active, [], |this| {
                    this.store(lane, address, 1);
                    []
                });
            }
            match intrinsic {
                Intrinsic::MaskedLoad | Intrinsic::MaskedStore => pointer = self.b.offset(pointer, size),
                Intrinsic::MaskedGather | Intrinsic::MaskedScatter => {}
                _ => {
                    let next = self.b.offset(pointer, size);
                    pointer = self.select(is_active, next, pointer);
                }
            }
        }
        if loads { self.pack(ty, &lanes) } else { Value::NONE }
    }
}
