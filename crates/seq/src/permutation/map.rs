//! Bit maps: where each bit of a result comes from.

use smallvec::SmallVec;

use crate::mask::{low, members};

/// Where one bit of a result comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Bit {
    /// Bit `bit` of an input, counted from the least significant.
    Of {
        input: u8,
        bit: u8,
    },
    Zero,
    One,
    /// The bit does not matter.
    Any,
}

/// The result bits that come from one input rotated left by one amount.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Part {
    pub mask: u64,
    pub input: u8,
    pub rotation: u8,
}

impl Part {
    /// The input's bits that this part takes.
    #[inline]
    pub const fn taken(self) -> u64 {
        self.mask.rotate_right(self.rotation as u32)
    }
}

/// Where each of 64 result bits comes from. Bits that are not mentioned do not matter, so a 32-bit result simply leaves the
/// upper word out. Up to four parts need no heap memory.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct BitMap {
    /// No mask is empty, no two masks overlap, and no two parts have the same input and rotation.
    pub(super) parts: SmallVec<[Part; 4]>,
    pub(super) zeros: u64,
    pub(super) ones: u64,
}

impl BitMap {
    /// The map in which no bit matters.
    pub fn new() -> BitMap {
        BitMap::default()
    }

    /// The map whose bit `at` is `bit(at)`.
    pub fn from_fn(mut bit: impl FnMut(u8) -> Bit) -> BitMap {
        let mut map = BitMap::new();
        for at in 0..64 {
            match bit(at) {
                Bit::Of { input, bit } => map.add(Part { mask: 1 << at, input, rotation: at.wrapping_sub(bit) & 63 }),
                Bit::Zero => map.zeros |= 1 << at,
                Bit::One => map.ones |= 1 << at,
                Bit::Any => {}
            }
        }
        map
    }

    /// Takes the bits of `mask` from `input` rotated left by `rotation`.
    #[inline]
    pub fn set_part(&mut self, input: u8, rotation: u8, mask: u64) {
        self.forget(mask);
        self.add(Part { mask, input, rotation: rotation & 63 });
    }

    /// This map after [`set_part`](Self::set_part).
    pub fn with_part(mut self, input: u8, rotation: u8, mask: u64) -> BitMap {
        self.set_part(input, rotation, mask);
        self
    }

    /// This map with the `length` bits from bit `to` up taken from bit `from` up of `input`.
    pub fn with_field(self, input: u8, from: u8, to: u8, length: u8) -> BitMap {
        self.with_part(input, to.wrapping_sub(from), low(length.into()).rotate_left(to.into()))
    }

    /// This map with the bits of `mask` set to those of `value`.
    #[inline]
    pub fn with_constant(mut self, value: u64, mask: u64) -> BitMap {
        self.forget(mask);
        self.ones |= value & mask;
        self.zeros |= !value & mask;
        self
    }

    /// This map shifted left by `amount`, which is less than 64, with zeros coming in.
    pub fn shifted_left(mut self, amount: u32) -> BitMap {
        self.unrotate(amount.wrapping_neg() & 63);
        self.with_constant(0, low(amount))
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub fn bit(&self, at: u8) -> Bit {
        let bit = 1 << (at & 63);
        match self.parts.iter().find(|part| part.mask & bit != 0) {
            Some(part) => Bit::Of { input: part.input, bit: at.wrapping_sub(part.rotation) & 63 },
            None if self.zeros & bit != 0 => Bit::Zero,
            None if self.ones & bit != 0 => Bit::One,
            None => Bit::Any,
        }
    }

    /// The bits that come from inputs.
    #[inline]
    pub(super) fn moved(&self) -> u64 {
        self.parts.iter().fold(0, |bits, part| bits | part.mask)
    }

    /// The bits that matter.
    #[inline]
    pub fn care(&self) -> u64 {
        self.moved() | self.zeros | self.ones
    }

    /// Adds a part whose bits are not yet mentioned.
    #[inline]
    pub(super) fn add(&mut self, new: Part) {
        match self.parts.iter_mut().find(|part| (part.input, part.rotation) == (new.input, new.rotation)) {
            Some(part) => part.mask |= new.mask,
            None if new.mask != 0 => self.parts.push(new),
            None => {}
        }
    }

    /// Makes the bits of `mask` not matter.
    #[inline]
    pub(super) fn forget(&mut self, mask: u64) {
        self.zeros &= !mask;
        self.ones &= !mask;
        self.parts.retain(|part| {
            part.mask &= !mask;
            part.mask != 0
        });
    }

    /// What must be rotated left by `amount` to give this map.
    pub(super) fn unrotate(&mut self, amount: u32) {
        self.zeros = self.zeros.rotate_right(amount);
        self.ones = self.ones.rotate_right(amount);
        for part in &mut self.parts {
            part.mask = part.mask.rotate_right(amount);
            part.rotation = part.rotation.wrapping_sub(amount as u8) & 63;
        }
    }

    /// Each bit that comes from an input: where it goes, and where it is in its input.
    pub(super) fn moves(&self) -> impl Iterator<Item = (u32, u32)> {
        self.parts.iter().flat_map(|part| members(part.mask).map(|to| (to, to.wrapping_sub(part.rotation.into()) & 63)))
    }
}

/// What is known about an input.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Input {
    /// Bits that are zero already, and so need no mask.
    pub zeros: u64,
    /// The input is needed afterwards, so inserting into it costs a copy.
    pub live: bool,
    /// The result must end up in this input's register, as for the first argument of a function that returns it.
    pub holds_result: bool,
}
