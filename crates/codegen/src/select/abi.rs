//! Where the ELFv2 ABI puts arguments and results.
//!
//! Arguments are laid out in order in an image of the parameter save area. Its first eight doublewords travel in
//! r3-r10 and the rest in memory, except that floats and vectors take FPRs and VRs while there are any. LLVM's `fastcc`
//! differs in that what is in a register takes no room in the image.

use super::class_of;
use super::facts::Ext;
use crate::legalize::parts;
use crate::mir::Class;
use brisel_ir::{AttrFlags, AttrSet, Compound, Convention, Error, Result, Type, Types};
use brisel_isa::Reg;
use smallvec::SmallVec;

/// The distance from the stack pointer to the parameter save area.
pub(super) const LINKAGE_BYTES: u64 = 32;
/// How much of the image travels in GPRs.
pub(super) const GPR_BYTES: u64 = 64;
const FPR_COUNT: u8 = 13;
const VR_COUNT: u8 = 12;
const MAX_IMAGE_BYTES: u64 = 1 << 30;

/// One legal part of an argument, or one whole `byval` argument.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub ty: Type,
    pub ext: Ext,
    /// The size and alignment of the memory that a `byval` pointer stands for.
    pub byval: Option<(u64, u64)>,
    /// The FPR or VR that carries it, or the static chain's register.
    pub reg: Option<Reg>,
    /// Whether it travels as part of the image, in GPRs or memory.
    pub in_image: bool,
    pub offset: u64,
    /// Eight times the index of its first GPR, plus its offset in that; `GPR_BYTES` or more if it has none.
    pub gpr_offset: u64,
}

impl Piece {
    /// The GPR that holds the piece's byte `at`.
    pub(super) fn gpr(&self, at: u64) -> Option<Reg> {
        (self.gpr_offset + at < GPR_BYTES).then(|| Reg::gpr(3 + ((self.gpr_offset + at) / 8) as u8))
    }

    pub(super) fn size(&self) -> u64 {
        self.byval.map_or(u64::from(self.ty.bits()).div_ceil(8), |(size, _)| size)
    }
}

#[derive(Debug, Default)]
pub(super) struct Placement {
    pub pieces: Vec<Piece>,
    /// The size of the image so far.
    pub size: u64,
    /// Whether the caller must provide the parameter save area.
    pub needs_memory: bool,
    variadic: bool,
    fast: bool,
    gpr_bytes: u64,
    fprs: u8,
    vrs: u8,
}

impl Placement {
    pub(super) fn start(&mut self, convention: Convention, variadic: bool) {
        let mut pieces = std::mem::take(&mut self.pieces);
        pieces.clear();
        let fast = convention == Convention::FAST && !variadic;
        *self = Placement { pieces, variadic, fast, needs_memory: variadic, ..Placement::default() };
    }

    /// Places the next argument. `attributes` are consulted only if `flags` has `byval`.
    pub(super) fn add(&mut self, types: &Types, ty: Type, flags: AttrFlags, attributes: &AttrSet) -> Result<()> {
        const FOREIGN: AttrFlags = AttrFlags::INALLOCA.union(AttrFlags::PREALLOCATED);
        if let Some((name, _)) = (flags & FOREIGN).iter_names().next() {
            return Err(Error::unsupported(format_args!("the attribute `{}`", name.replace('_', "").to_lowercase())));
        }
        let piece = Piece { ty, ext: Ext::empty(), byval: None, reg: None, in_image: true, offset: 0, gpr_offset: 0 };
        if flags.contains(AttrFlags::NEST) {
            let reg = Some(Reg::gpr(11));
            if self.pieces.iter().any(|earlier| earlier.reg == reg) {
                return Err(Error::malformed("a call and its callee disagree on which parameter is `nest`"));
            }
            self.pieces.push(Piece { reg, in_image: false, ..piece });
        } else if flags.contains(AttrFlags::BYVAL) {
            let layout = types.layout(attributes.ty("byval").unwrap_or(Type::I8));
            let align = attributes.int("align").unwrap_or(8).max(8);
            if layout.size.max(align) > MAX_IMAGE_BYTES {
                return Err(Error::unsupported("a `byval` argument of over 1 GiB"));
            }
            self.place(Piece { byval: Some((layout.size, align)), ..piece }, layout.size.next_multiple_of(8), align);
        } else if ty == Type::PTR || ty == Type::I64 || ty == Type::I32 {
            self.place(Piece { ext: Ext::of_attributes(flags), ..piece }, 8, 8);
        } else {
            self.add_parts(types, Piece { ext: Ext::of_attributes(flags), ..piece });
        }
        Ok(())
    }

    fn add_parts(&mut self, types: &Types, whole: Piece) {
        // The members of an array are packed, which is how front ends pass homogeneous and over-aligned aggregates.
        let mut member = whole.ty;
        while let Some(&Compound::Array { element, .. }) = types.compound(member) {
            member = element;
        }
        let is_array = member != whole.ty;
        if is_array && member.is_int() && member.bits() > 64 {
            self.size = self.size.next_multiple_of(16);
        }
        parts(types, whole.ty, &mut |ty| {
            let (class, mut piece) = (class_of(ty), Piece { ty, ..whole });
            if class == Class::Float && self.fprs < FPR_COUNT {
                piece.reg = Some(Reg::fpr(1 + self.fprs));
                self.fprs += 1;
            } else if class == Class::Vector && self.vrs < VR_COUNT {
                piece.reg = Some(Reg::vr(2 + self.vrs));
                self.vrs += 1;
            }
            piece.in_image = piece.reg.is_none() || self.variadic;
            let size = match class {
                Class::Vector => 16,
                Class::Float if is_array => piece.size(),
                _ => 8,
            };
            self.place(piece, size, size);
            // A doubleword of the image travels whole, even if its first float has an FPR.
            if let [.., first, second] = &mut self.pieces[..] {
                first.in_image |= size == 4 && second.offset % 8 == 4 && second.in_image && !self.fast;
            }
        });
        self.size = self.size.next_multiple_of(8);
    }

    fn place(&mut self, mut piece: Piece, size: u64, align: u64) {
        piece.offset = (LINKAGE_BYTES + self.size).next_multiple_of(align) - LINKAGE_BYTES;
        piece.gpr_offset = piece.offset;
        let mut takes_room = true;
        if self.fast {
            let takes_gprs = class_of(piece.ty) == Class::Int;
            piece.gpr_offset = if takes_gprs { self.gpr_bytes } else { GPR_BYTES };
            self.gpr_bytes += if takes_gprs { size } else { 0 };
            takes_room = piece.byval.is_some() || piece.in_image && piece.gpr(0).is_none();
        }
        if takes_room {
            self.size = piece.offset + size;
        }
        self.needs_memory |= piece.in_image && size > 0 && piece.gpr(size - 1).is_none();
        self.pieces.push(piece);
    }

    /// The registers that later arguments would take.
    pub(super) fn unused(&self) -> impl Iterator<Item = (Reg, Class)> {
        let gprs = (self.size / 8..GPR_BYTES / 8).map(|index| (Reg::gpr(3 + index as u8), Class::Int));
        let fprs = (self.fprs..FPR_COUNT).map(|index| (Reg::fpr(1 + index), Class::Float));
        gprs.chain(fprs).chain((self.vrs..VR_COUNT).map(|index| (Reg::vr(2 + index), Class::Vector)))
    }

    /// Where the part of the image that can be in memory starts.
    pub(super) fn memory_start(&self) -> u64 {
        if self.fast { 0 } else { GPR_BYTES }
    }

    /// The size of the parameter save area that the caller provides.
    pub(super) fn area(&self) -> u64 {
        if self.needs_memory { self.size.max(GPR_BYTES) } else { 0 }
    }
}

/// How a function returns its result.
#[derive(Debug, Default)]
pub(super) struct Results {
    /// Each part, its register, and its offset if the result is in memory.
    pub parts: SmallVec<[(Type, Reg, u64); 2]>,
    /// If the registers do not suffice, the size of the memory whose address is passed as a first argument.
    pub in_memory: Option<u64>,
}

impl Results {
    pub(super) fn of(types: &Types, ty: Type) -> Results {
        let mut results = Results::default();
        let (mut counts, mut size, mut fits) = ([0u8; 3], 0u64, true);
        if !ty.is_void() {
            parts(types, ty, &mut |part| {
                let (file, first, limit) = match class_of(part) {
                    Class::Float => (1, Reg::fpr(1), 8),
                    Class::Vector => (2, Reg::vr(2), 8),
                    _ => (0, Reg::gpr(3), 4),
                };
                let offset = size.next_multiple_of(types.store_size(part));
                results.parts.push((part, Reg(first.0 + counts[file]), offset));
                size = offset + types.store_size(part);
                fits &= counts[file] < limit;
                counts[file] += u8::from(fits);
            });
        }
        results.in_memory = (!fits).then(|| size.max(types.layout(ty).size));
        results
    }
}
