//! How a value of each type is carried in legal ones.

use brisel_ir::{Compound, Type, TypeKind, Types};

pub(super) const VECTOR_BITS: u32 = 128;
pub(super) const V2I64: Type = Type::vector(Type::I64, 2);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Shape {
    Legal,
    /// An integer in the low bits of this many parts, lowest first. The bits above it are arbitrary.
    Integer(Type, u32),
    /// A 16-bit float, as its bits.
    Half,
    /// A `ppc_fp128`: the larger double, then the smaller.
    DoubleDouble,
    /// A vector in the low lanes of this many legal ones. The other lanes are arbitrary.
    Packed(Type, u32),
    /// A vector of `i1`, as this vector with lanes of 0 or -1. Between phis and calls any lane width will do.
    Mask(Type),
    /// A vector of `i128`, with a `<2 x i64>` for each lane.
    Quadwords,
    /// A vector as the parts of each lane.
    Lanes,
    Aggregate,
    Unsupported,
}

/// Whether `ty` is legal, and neither a vector nor a float that needs a library.
#[inline]
pub(super) fn is_plain(ty: Type) -> bool {
    const PLAIN: [Type; 11] = {
        use Type as T;
        [T::VOID, T::PTR, T::I1, T::I8, T::I16, T::I32, T::I64, T::F32, T::F64, T::METADATA, T::TOKEN]
    };
    // The handles differ modulo this, so that one comparison decides.
    const MODULUS: u32 = 61;
    const TABLE: [Type; MODULUS as usize] = {
        let mut table = [Type::VOID; MODULUS as usize];
        let mut index = 0;
        while index < PLAIN.len() {
            let slot = (PLAIN[index].raw() % MODULUS) as usize;
            assert!(table[slot].is_void());
            table[slot] = PLAIN[index];
            index += 1;
        }
        table
    };
    TABLE[(ty.raw() % MODULUS) as usize] == ty
}

#[inline]
pub(super) fn is_legal(ty: Type) -> bool {
    is_plain(ty) || ty == Type::F128 || ty.bits() == VECTOR_BITS && !ty.is_scalable() && is_lane(ty.scalar())
}

fn is_lane(ty: Type) -> bool {
    is_plain(ty) && ty.bits() >= 8
}

/// The legal vector with this element.
pub(super) fn full_vector(element: Type) -> Type {
    Type::vector(element, VECTOR_BITS / element.bits())
}

/// The legal vector that holds the lanes of `ty`, if they are packed into any.
pub(super) fn packing(ty: Type) -> Option<Type> {
    (ty.lanes() > 1 && !ty.is_scalable() && is_lane(ty.scalar())).then(|| full_vector(ty.scalar()))
}

/// LLVM, whose calls we must match, packs a number of lanes that is no power of two only if rounding it up fills one
/// register.
pub(super) fn is_passed_by_lane(ty: Type) -> bool {
    ty.is_vector()
        && !ty.lanes().is_power_of_two()
        && match shape(ty) {
            Shape::Packed(..) => ty.bits().next_power_of_two() != VECTOR_BITS,
            Shape::Mask(carrier) => is_passed_by_lane(carrier),
            _ => false,
        }
}

pub(super) fn is_mask(ty: Type) -> bool {
    matches!(shape(ty), Shape::Mask(_))
}

/// The integer that fills all the parts of an integer `ty`, and has at least 8 bits.
pub(super) fn container(ty: Type) -> Type {
    Type::int(if ty.bits() <= 64 { ty.bits().next_power_of_two().max(8) } else { ty.bits().next_multiple_of(64) })
}

/// The integer, or vector of them, with the lanes of `ty`.
pub(super) fn as_integer(ty: Type) -> Type {
    ty.with_scalar(Type::int(ty.scalar_bits()))
}

pub(super) fn shape(ty: Type) -> Shape {
    match ty.kind() {
        _ if is_legal(ty) => Shape::Legal,
        TypeKind::Int => Shape::Integer(Type::int(container(ty).bits().min(64)), ty.bits().div_ceil(64)),
        TypeKind::Half | TypeKind::BFloat => Shape::Half,
        TypeKind::PpcFp128 => Shape::DoubleDouble,
        TypeKind::Compound => Shape::Aggregate,
        TypeKind::Vector if ty.is_scalable() || shape(ty.scalar()) == Shape::Unsupported => Shape::Unsupported,
        TypeKind::Vector => match packing(ty) {
            Some(part) => Shape::Packed(part, ty.bits().div_ceil(VECTOR_BITS)),
            None if ty.scalar() == Type::I128 => Shape::Quadwords,
            None if ty.scalar() == Type::I1 && ty.lanes() > 1 => {
                Shape::Mask(ty.with_scalar(Type::int((VECTOR_BITS / ty.lanes().next_power_of_two()).max(8))))
            }
            None => Shape::Lanes,
        },
        _ => Shape::Unsupported,
    }
}

/// The type and offset of each member of an aggregate that has any size.
pub(super) fn members(types: &Types, ty: Type) -> impl Iterator<Item = (Type, u64)> {
    let count = if types.layout(ty).size == 0 { 0 } else { types.member_count(ty).unwrap_or(0) };
    (0..count).filter_map(move |index| types.member(ty, index))
}

/// Visits the legal types that a call passes for a value of type `ty`, in memory order.
///
/// Void has none, and so has a type that legalization refuses.
pub fn parts(types: &Types, ty: Type, visit: &mut impl FnMut(Type)) {
    visit_parts(types, ty, true, visit);
}

/// The same for the parts that carry a value within a function.
pub(super) fn carried_parts(types: &Types, ty: Type, visit: &mut impl FnMut(Type)) {
    visit_parts(types, ty, false, visit);
}

fn visit_parts(types: &Types, ty: Type, in_call: bool, visit: &mut impl FnMut(Type)) {
    let mut inner = |ty| visit_parts(types, ty, in_call, visit);
    let (part, count) = match shape(ty) {
        _ if in_call && is_passed_by_lane(ty) => (ty.scalar(), ty.lanes()),
        Shape::Legal => (ty, u32::from(!ty.is_void())),
        Shape::Integer(part, count) | Shape::Packed(part, count) => (part, count),
        Shape::Half => (Type::I16, 1),
        Shape::DoubleDouble => (Type::F64, 2),
        Shape::Quadwords => (V2I64, ty.lanes()),
        Shape::Mask(carrier) => return inner(carrier),
        Shape::Lanes => return (0..ty.lanes()).for_each(|_| inner(ty.scalar())),
        Shape::Aggregate => return members(types, ty).for_each(|(member, _)| inner(member)),
        Shape::Unsupported => return,
    };
    (0..count).for_each(|_| visit(part));
}

pub(super) fn part_count(types: &Types, ty: Type) -> usize {
    if let Some(&Compound::Array { element, len }) = types.compound(ty) {
        return if types.layout(ty).size == 0 { 0 } else { len as usize * part_count(types, element) };
    }
    let mut count = 0;
    carried_parts(types, ty, &mut |_| count += 1);
    count
}

const MAX_BYTES: u64 = 1 << 20;

pub(super) fn is_oversized(types: &Types, ty: Type) -> bool {
    types.layout(ty).size > MAX_BYTES
}

pub(super) fn oversized() -> String {
    format!("a value of more than {MAX_BYTES} bytes")
}

/// What keeps a value of type `ty` from being split, if anything does.
pub(super) fn obstacle(types: &Types, ty: Type) -> Option<String> {
    match shape(ty) {
        _ if is_oversized(types, ty) => Some(oversized()),
        Shape::Unsupported => Some(format!("the type `{ty:?}`")),
        Shape::Aggregate if types.member_count(ty).is_none() => Some("a target extension type".into()),
        Shape::Aggregate if types.as_struct(ty).is_none() => obstacle(types, members(types, ty).next()?.0),
        Shape::Aggregate => members(types, ty).find_map(|(member, _)| obstacle(types, member)),
        _ => None,
    }
}
