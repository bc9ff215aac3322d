//! Types and their layout in memory.
//!
//! Scalars and vectors describe themselves in their 32 bits, so the hot paths never consult a table. Arrays, structs
//! and function types are interned in [`Types`], which any thread may append to. Equal types have equal handles; the
//! handles' order depends on thread timing, so no output may depend on it.

use crate::DataLayout;
use rustc_hash::FxHashMap;
use std::sync::{PoisonError, RwLock};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum TypeKind {
    Void,
    Int,
    Ptr,
    Half,
    BFloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
    PpcFp128,
    Label,
    Metadata,
    Token,
    X86Amx,
    /// Look it up with [`Types::compound`].
    Compound,
    Vector,
}

/// Bits 0-3 hold the kind (of the element, for a vector), bit 4 marks a vector and bit 5 a scalable one. The rest is
/// a width, an address space or a table index; a vector has 9 bits of that, and then its length.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct Type(u32);

const VECTOR: u32 = 1 << 4;
const SCALABLE: u32 = 1 << 5;
const PAYLOAD_SHIFT: u32 = 6;
const LANES_SHIFT: u32 = 15;

impl Type {
    pub const VOID: Type = Type::of(TypeKind::Void);
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);
    pub const PTR: Type = Type::pointer(0);
    pub const HALF: Type = Type::of(TypeKind::Half);
    pub const F32: Type = Type::of(TypeKind::Float);
    pub const F64: Type = Type::of(TypeKind::Double);
    pub const F128: Type = Type::of(TypeKind::Fp128);
    pub const PPC_F128: Type = Type::of(TypeKind::PpcFp128);
    pub const LABEL: Type = Type::of(TypeKind::Label);
    pub const METADATA: Type = Type::of(TypeKind::Metadata);
    pub const TOKEN: Type = Type::of(TypeKind::Token);

    pub const MAX_INT_BITS: u32 = 1 << 23;
    pub const MAX_LANES: u32 = (1 << (32 - LANES_SHIFT)) - 1;

    /// The type of a kind that has no parameters.
    pub const fn of(kind: TypeKind) -> Type {
        Type(kind as u32)
    }

    pub const fn int(bits: u32) -> Type {
        Type(TypeKind::Int as u32 | bits << PAYLOAD_SHIFT)
    }

    pub const fn pointer(address_space: u32) -> Type {
        Type(TypeKind::Ptr as u32 | address_space << PAYLOAD_SHIFT)
    }

    /// `None` unless the element is a scalar of under 512 bits and there are 1 to [`Self::MAX_LANES`] of them.
    pub const fn try_vector(element: Type, lanes: u32, scalable: bool) -> Option<Type> {
        let scalar = element.is_int() || element.is_ptr() || element.is_float();
        if !scalar || element.0 >> LANES_SHIFT != 0 || lanes == 0 || lanes > Type::MAX_LANES {
            return None;
        }
        Some(Type(element.0 | VECTOR | if scalable { SCALABLE } else { 0 } | lanes << LANES_SHIFT))
    }

    /// A fixed vector whose shape the caller knows to be valid.
    pub const fn vector(element: Type, lanes: u32) -> Type {
        Type::try_vector(element, lanes, false).expect("a valid vector shape")
    }

    #[inline]
    pub const fn kind(self) -> TypeKind {
        use TypeKind::*;
        const KINDS: [TypeKind; 16] = [
            Void, Int, Ptr, Half, BFloat, Float, Double, X86Fp80, Fp128, PpcFp128, Label, Metadata, Token, X86Amx,
            Compound, Vector,
        ];
        if self.is_vector() { Vector } else { KINDS[(self.0 & 15) as usize] }
    }

    #[inline]
    pub const fn is_void(self) -> bool {
        self.0 == 0
    }
    #[inline]
    pub const fn is_int(self) -> bool {
        self.0 & 31 == TypeKind::Int as u32
    }
    #[inline]
    pub const fn is_ptr(self) -> bool {
        self.0 & 31 == TypeKind::Ptr as u32
    }
    /// Any scalar floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.0 & 31 >= TypeKind::Half as u32 && self.0 & 31 <= TypeKind::PpcFp128 as u32
    }
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & VECTOR != 0
    }
    #[inline]
    pub const fn is_scalable(self) -> bool {
        self.0 & SCALABLE != 0
    }
    #[inline]
    pub const fn is_compound(self) -> bool {
        self.0 & 31 == TypeKind::Compound as u32
    }

    /// A vector's element; any other type itself.
    #[inline]
    pub const fn scalar(self) -> Type {
        if self.is_vector() { Type(self.0 & ((1 << LANES_SHIFT) - 1) & !(VECTOR | SCALABLE)) } else { self }
    }

    /// A vector's length; 1 for any other type.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.0 >> LANES_SHIFT } else { 1 }
    }

    /// This type's shape with another element.
    pub const fn with_scalar(self, element: Type) -> Type {
        if !self.is_vector() {
            return element;
        }
        Type::try_vector(element, self.lanes(), self.is_scalable()).expect("a valid vector element")
    }

    pub const fn address_space(self) -> u32 {
        self.scalar().0 >> PAYLOAD_SHIFT
    }

    /// The width of a scalar or of a vector's element, with pointers as 64 bits; 0 for other types.
    #[inline]
    pub const fn scalar_bits(self) -> u32 {
        const BITS: [u8; 16] = [0, 0, 64, 16, 16, 32, 64, 80, 128, 128, 0, 0, 0, 0, 0, 0];
        let scalar = self.scalar();
        if scalar.is_int() { scalar.0 >> PAYLOAD_SHIFT } else { BITS[(self.0 & 15) as usize] as u32 }
    }

    /// The width of a scalar or of a whole vector.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.scalar_bits() * self.lanes()
    }

    /// Ones in the bits of a scalar (or element) of 1 to 64 bits.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64u32.saturating_sub(self.scalar_bits()) & 63)
    }

    /// Extends the low bits of `value` by the sign bit of a scalar (or element) of 1 to 64 bits.
    #[inline]
    pub const fn sign_extend(self, value: u64) -> i64 {
        let unused = 64u32.saturating_sub(self.scalar_bits()) & 63;
        (value << unused) as i64 >> unused
    }

    /// The handle as a number, for storing in a node.
    pub const fn raw(self) -> u32 {
        self.0
    }
    pub const fn from_raw(raw: u32) -> Type {
        Type(raw)
    }
}

/// LLVM's spelling, except for compound types, which need their table.
impl std::fmt::Debug for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.kind() {
            TypeKind::Int => return write!(f, "i{}", self.bits()),
            TypeKind::Ptr if self.address_space() != 0 => return write!(f, "ptr addrspace({})", self.address_space()),
            TypeKind::Vector => {
                let scale = if self.is_scalable() { "vscale x " } else { "" };
                return write!(f, "<{scale}{} x {:?}>", self.lanes(), self.scalar());
            }
            TypeKind::Compound => "an aggregate",
            TypeKind::Void => "void",
            TypeKind::Ptr => "ptr",
            TypeKind::Half => "half",
            TypeKind::BFloat => "bfloat",
            TypeKind::Float => "float",
            TypeKind::Double => "double",
            TypeKind::X86Fp80 => "x86_fp80",
            TypeKind::Fp128 => "fp128",
            TypeKind::PpcFp128 => "ppc_fp128",
            TypeKind::Label => "label",
            TypeKind::Metadata => "metadata",
            TypeKind::Token => "token",
            TypeKind::X86Amx => "x86_amx",
        })
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct StructType {
    /// `None` for a literal struct. Numbered ones (`%0`) have an empty name.
    pub name: Option<Box<[u8]>>,
    pub fields: Box<[Type]>,
    pub packed: bool,
    pub opaque: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct FunctionType {
    pub result: Type,
    pub params: Box<[Type]>,
    pub variadic: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Compound {
    Array { element: Type, len: u64 },
    Struct(StructType),
    Function(FunctionType),
    Target { name: Box<[u8]>, types: Box<[Type]>, ints: Box<[u32]> },
}

/// Size (padding included, saturating at `u64::MAX`) and alignment, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

#[derive(Debug)]
struct Entry {
    compound: Compound,
    layout: Layout,
    offsets: Box<[u64]>,
    sized: bool,
    depth: u32,
}

/// The compound types of a module.
#[derive(Debug, Default)]
pub struct Types {
    data_layout: DataLayout,
    entries: boxcar::Vec<Entry>,
    interned: RwLock<FxHashMap<Compound, Type>>,
}

impl Types {
    pub fn new(data_layout: DataLayout) -> Types {
        Types { data_layout, ..Types::default() }
    }

    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    /// The one handle of `compound`. A named struct is a new type each time.
    pub fn intern(&self, compound: Compound) -> Type {
        if matches!(compound, Compound::Struct(StructType { name: Some(_), .. })) {
            return self.append(compound);
        }
        if let Some(&ty) = self.interned.read().unwrap_or_else(PoisonError::into_inner).get(&compound) {
            return ty;
        }
        let mut interned = self.interned.write().unwrap_or_else(PoisonError::into_inner);
        *interned.entry(compound).or_insert_with_key(|compound| self.append(compound.clone()))
    }

    pub fn array(&self, element: Type, len: u64) -> Type {
        self.intern(Compound::Array { element, len })
    }

    /// A literal, unpacked struct.
    pub fn tuple(&self, fields: &[Type]) -> Type {
        self.intern(Compound::Struct(StructType { name: None, fields: fields.into(), packed: false, opaque: false }))
    }

    pub fn function(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        self.intern(Compound::Function(FunctionType { result, params: params.into(), variadic }))
    }

    fn append(&self, compound: Compound) -> Type {
        let deepest = |types: &[Type]| types.iter().map(|&ty| self.depth(ty)).max().unwrap_or(0);
        let mut layout = Layout { size: 0, align: 1 };
        let mut offsets = Vec::new();
        let (sized, depth) = match &compound {
            &Compound::Array { element, len } => {
                layout = self.layout(element);
                layout.size = layout.size.saturating_mul(len);
                (self.is_sized(element), self.depth(element))
            }
            Compound::Struct(StructType { fields, packed, opaque, .. }) => {
                let round_up = |size: u64, align| size.checked_next_multiple_of(align).unwrap_or(u64::MAX);
                for &field in fields {
                    let field = self.layout(field);
                    let align = if *packed { 1 } else { field.align };
                    let offset = round_up(layout.size, align);
                    offsets.push(offset);
                    layout = Layout { size: offset.saturating_add(field.size), align: layout.align.max(align) };
                }
                layout.size = round_up(layout.size, layout.align);
                (!opaque && fields.iter().all(|&field| self.is_sized(field)), deepest(fields))
            }
            Compound::Function(function) => (false, deepest(&function.params).max(self.depth(function.result))),
            Compound::Target { types, .. } => (true, deepest(types)),
        };
        let index = self.entries.push(Entry { compound, layout, offsets: offsets.into(), sized, depth: depth + 1 });
        Type(TypeKind::Compound as u32 | (index as u32) << PAYLOAD_SHIFT)
    }

    #[inline]
    fn entry(&self, ty: Type) -> Option<&Entry> {
        if ty.is_compound() { self.entries.get((ty.0 >> PAYLOAD_SHIFT) as usize) } else { None }
    }

    #[inline]
    pub fn compound(&self, ty: Type) -> Option<&Compound> {
        self.entry(ty).map(|entry| &entry.compound)
    }

    #[inline]
    pub fn as_function(&self, ty: Type) -> Option<&FunctionType> {
        if let Some(Compound::Function(function)) = self.compound(ty) { Some(function) } else { None }
    }

    #[inline]
    pub fn as_struct(&self, ty: Type) -> Option<&StructType> {
        if let Some(Compound::Struct(fields)) = self.compound(ty) { Some(fields) } else { None }
    }

    /// How many compound types deep `ty` nests. Readers refuse deep nests, so that others may recurse.
    pub fn depth(&self, ty: Type) -> u32 {
        self.entry(ty).map_or(0, |entry| entry.depth)
    }

    pub fn is_sized(&self, ty: Type) -> bool {
        self.entry(ty).map_or(ty.scalar_bits() != 0 || ty.kind() == TypeKind::X86Amx, |entry| entry.sized)
    }

    #[inline]
    pub fn layout(&self, ty: Type) -> Layout {
        self.entry(ty).map_or_else(|| self.data_layout.layout(ty), |entry| entry.layout)
    }

    /// The bytes that a load or store of `ty` touches.
    #[inline]
    pub fn store_size(&self, ty: Type) -> u64 {
        self.entry(ty).map_or_else(|| self.data_layout.store_size(ty), |entry| entry.layout.size)
    }

    /// How many members an array or struct has.
    pub fn member_count(&self, ty: Type) -> Option<u64> {
        match self.compound(ty)? {
            Compound::Array { len, .. } => Some(*len),
            Compound::Struct(StructType { fields, .. }) => Some(fields.len() as u64),
            _ => None,
        }
    }

    /// The type and offset of a member of a struct, array or vector. Only a struct's index is checked.
    #[inline]
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        let Some(entry) = self.entry(ty) else {
            return ty.is_vector().then(|| (ty.scalar(), self.layout(ty.scalar()).size.wrapping_mul(index)));
        };
        match &entry.compound {
            &Compound::Array { element, .. } => Some((element, self.layout(element).size.wrapping_mul(index))),
            Compound::Struct(StructType { fields, .. }) => {
                fields.get(index as usize).map(|&field| (field, entry.offsets[index as usize]))
            }
            _ => None,
        }
    }
}
