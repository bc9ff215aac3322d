//! The fields of an image that hold an address, and the stubs that carry a call any distance.

use super::Image;
use brisel_ir::{Error, Result};
use brisel_isa::{Inst, Op, Reg, pack2};

/// Where a caller's TOC pointer waits while a function of another module runs.
const TOC_SAVE: i64 = 24;
pub(super) const STUB_SIZE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Zero,
    Image,
    Import(u32),
}

/// An address, as far as it is known before linking.
#[derive(Clone, Copy, Debug)]
pub(super) struct Address {
    pub base: Base,
    pub offset: u64,
}

impl Address {
    pub fn in_image(offset: usize) -> Address {
        Address { base: Base::Image, offset: offset as u64 }
    }

    pub fn plus(self, addend: i64) -> Address {
        Address { offset: self.offset.wrapping_add_signed(addend), ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    /// Data of this many bytes.
    Data(u8),
    /// The upper half of 32 bits, adjusted for the sign of the lower.
    High,
    /// The lower half, in an instruction whose displacement is a multiple of `unit`.
    Low { unit: u8 },
    /// The same, where there is no upper half.
    Short { unit: u8 },
    /// The 34 bits of a prefixed instruction.
    Prefixed,
    /// `b` or `bl`.
    Branch,
    /// A whole stub that jumps to the address.
    Stub { saves_toc: bool },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Patch {
    pub at: usize,
    pub form: Form,
    pub target: Address,
    /// The offset that the field counts from; `None` if it holds the address itself.
    pub origin: Option<usize>,
}

pub(super) fn fits(value: i64, bits: u32) -> bool {
    matches!(value >> (bits - 1), 0 | -1)
}

fn word(op: Op, registers: &[Reg], immediate: i64) -> [u8; 4] {
    (Inst::new(op, registers, immediate).encode() as u32).to_le_bytes()
}

/// What follows a call through a stub that saves the TOC pointer. The unwinder looks for this very instruction.
pub(super) fn toc_restore() -> [u8; 4] {
    word(Op::Ld, &[Reg::TOC, Reg::SP], TOC_SAVE)
}

/// The address is in the instructions, so the stub suits callers with and without a TOC. r12 is free at a call, and
/// is where a global entry point expects its own address.
fn stub(target: u64, saves_toc: bool) -> [[u8; 4]; STUB_SIZE / 4] {
    let (r12, half) = (Reg::gpr(12), |shift: u32| (target >> shift) as u16);
    [
        if saves_toc { word(Op::Std, &[Reg::TOC, Reg::SP], TOC_SAVE) } else { crate::model::NOP },
        word(Op::Addis, &[r12, Reg::R0], (half(48) as i16).into()),
        word(Op::Ori, &[r12, r12], half(32).into()),
        word(Op::Rldicr, &[r12, r12], pack2(32, 31)),
        word(Op::Oris, &[r12, r12], half(16).into()),
        word(Op::Ori, &[r12, r12], half(0).into()),
        word(Op::Mtctr, &[r12], 0),
        word(Op::Bctr, &[], 0),
    ]
}

impl Patch {
    pub fn apply(&self, image: &Image, memory: &mut [u8], address: u64, imports: &[u64]) -> Result<()> {
        let base = match self.target.base {
            Base::Zero => 0,
            Base::Image => address,
            Base::Import(index) => imports[index as usize],
        };
        let origin = self.origin.map_or(0, |origin| address.wrapping_add(origin as u64));
        let value = base.wrapping_add(self.target.offset).wrapping_sub(origin) as i64;
        let is_multiple = |unit: u8| value % i64::from(unit) == 0;
        let adjusted = value.wrapping_add(0x8000);
        let (size, bits, is_valid) = match self.form {
            Form::Stub { saves_toc } => {
                memory[self.at..][..STUB_SIZE].copy_from_slice(stub(value as u64, saves_toc).as_flattened());
                return Ok(());
            }
            Form::Data(size) => {
                let width = 8 * u32::from(size);
                (size, value, fits(value, width) || self.origin.is_none() && value >> width == 0)
            }
            Form::High => (2, adjusted >> 16, fits(adjusted, 32)),
            Form::Low { unit } => (2, value, is_multiple(unit)),
            Form::Short { unit } => (2, value, is_multiple(unit) && fits(value, 16)),
            Form::Prefixed => (8, value >> 16 & 0x3_ffff | (value & 0xffff) << 32, fits(value, 34)),
            Form::Branch => (4, value & 0x3ff_fffc, is_multiple(4) && fits(value, 26)),
        };
        if !is_valid {
            return Err(self.failure(image));
        }
        // The model has zeros in every field.
        memory[self.at..][..size.into()].iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
        Ok(())
    }

    #[cold]
    fn failure(&self, image: &Image) -> Error {
        let target = match self.target.base {
            Base::Import(index) => format!("`{}`", image.imports[index as usize].name.escape_ascii()),
            Base::Image => format!("offset {:#x}", self.target.offset),
            Base::Zero => format!("the address {:#x}", self.target.offset),
        };
        let message = format!("{target} is too far away, or misaligned, for the field at offset {:#x}", self.at);
        Error::new(brisel_ir::ErrorKind::Unsupported, message)
    }
}
