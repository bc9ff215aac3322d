//! What an IR operation does to bits, if it only moves them.
//!
//! A value is kept as an xor of masked, rotated sources and a constant. That form survives the middle of an xor swap, where a
//! bit briefly depends on several others, and it is a plain bit map again once no two terms overlap.

use brisel_ir::{Function, Intrinsic, Op, Value};

/// The bits `mask` of a source rotated left.
#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub mask: u64,
    pub source: u16,
    pub rotation: u8,
}

/// How an operation moves the bits of one operand.
#[derive(Clone, Copy, Debug)]
pub(super) enum Motion {
    /// Rotates 64 bits left and keeps the bits `keep`.
    Rotate { by: u8, keep: u64 },
    /// Moves bit `i` to bit `last - i`, in units of `unit` bits.
    Reverse { last: u8, unit: u8 },
}

impl Motion {
    const fn keep(keep: u64) -> Motion {
        Motion::Rotate { by: 0, keep }
    }
    const fn left(by: u32, all: u64) -> Motion {
        Motion::Rotate { by: by as u8 & 63, keep: all.unbounded_shl(by) & all }
    }
    const fn right(by: u32, all: u64) -> Motion {
        Motion::Rotate { by: by.wrapping_neg() as u8 & 63, keep: all.unbounded_shr(by) }
    }

    /// Where the operand's bits `bits` end up.
    #[inline]
    pub const fn forwards(self, bits: u64) -> u64 {
        match self {
            Motion::Rotate { by, keep } => bits.rotate_left(by as u32) & keep,
            Motion::Reverse { last, unit: 8 } => bits.swap_bytes() >> (63 - last),
            Motion::Reverse { last, .. } => bits.reverse_bits() >> (63 - last),
        }
    }

    /// The operand's bits that end up in `bits`.
    #[inline]
    pub const fn backwards(self, bits: u64) -> u64 {
        match self {
            Motion::Rotate { by, keep } => (bits & keep).rotate_right(by as u32),
            Motion::Reverse { .. } => self.forwards(bits),
        }
    }

    /// Calls `each` with the terms that `term` becomes.
    #[inline]
    pub fn apply(self, term: Term, mut each: impl FnMut(Term)) {
        let mut moved = |mask: u64, by: u8| each(Term { mask, rotation: term.rotation.wrapping_add(by) & 63, ..term });
        match self {
            Motion::Rotate { by, .. } => moved(self.forwards(term.mask), by),
            Motion::Reverse { last, unit } => {
                for from in (0..=last).step_by(unit.into()) {
                    let piece = term.mask & ((1 << unit) - 1) << from;
                    moved(self.forwards(piece), (last + 1 - unit).wrapping_sub(2 * from));
                }
            }
        }
    }
}

/// An operation as the combination of one or two moved operands.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moved {
    pub operands: [Option<(Value, Motion)>; 2],
    /// The operands are combined by xor, so they may overlap.
    pub exclusive: bool,
    /// Bits that are set whatever the operands hold.
    pub ones: u64,
}

impl Moved {
    /// What `value` does to bits, if the bits `demanded` of it are only moved.
    #[inline]
    pub fn of(func: &Function, value: Value, demanded: u64) -> Option<Moved> {
        let node = &func[value];
        if !node.ty.is_int() || node.ty.bits() > 64 {
            return None;
        }
        let ([a, b, _], width, all) = (node.args, node.ty.bits(), node.ty.mask());
        let one =
            |a: Value, motion: Motion| Some(Moved { operands: [Some((a, motion)), None], exclusive: false, ones: 0 });
        let two = |a, b, exclusive| Some(Moved { operands: [Some(a), Some(b)], exclusive, ones: 0 });
        let amount = || func.as_int(b).filter(|&by| by < width.into()).map(|by| by as u32);
        let with_constant = || func.as_int(b).map(|bits| (a, bits)).or_else(|| func.as_int(a).map(|bits| (b, bits)));
        match node.op {
            Op::Shl => one(a, Motion::left(amount()?, all)),
            Op::LShr => one(a, Motion::right(amount()?, all)),
            Op::AShr if demanded & !(all >> amount()?) == 0 => one(a, Motion::right(amount()?, all)),
            Op::And => with_constant().and_then(|(a, bits)| one(a, Motion::keep(bits))),
            Op::Or | Op::Xor => match with_constant() {
                None => two((a, Motion::keep(all)), (b, Motion::keep(all)), node.op == Op::Xor),
                Some((a, ones)) if node.op == Op::Or => {
                    one(a, Motion::keep(all & !ones)).map(|moved| Moved { ones, ..moved })
                }
                Some(_) => None,
            },
            Op::Trunc if func.ty(a).bits() <= 64 => one(a, Motion::keep(all)),
            Op::ZExt => one(a, Motion::keep(func.ty(a).mask())),
            Op::SExt if demanded & !func.ty(a).mask() == 0 => one(a, Motion::keep(func.ty(a).mask())),
            Op::Intrinsic => match (node.intrinsic()?, func.operands(value)) {
                (Intrinsic::Bswap, &[a]) => one(a, Motion::Reverse { last: width as u8 - 1, unit: 8 }),
                (Intrinsic::BitReverse, &[a]) => one(a, Motion::Reverse { last: width as u8 - 1, unit: 1 }),
                (funnel @ (Intrinsic::Fshl | Intrinsic::Fshr), &[high, low, by]) => {
                    let by = (func.as_int(by)? % u64::from(width)) as u32;
                    let left = if funnel == Intrinsic::Fshl { by } else { width - by };
                    two((high, Motion::left(left, all)), (low, Motion::right(width - left, all)), false)
                }
                _ => None,
            },
            _ => None,
        }
    }
}
