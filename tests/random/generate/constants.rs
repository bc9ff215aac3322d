//! Constants, which favour the edges of immediates, masks and floating-point ranges.

use super::types::{Kind, POINTER_REACH, Shape, Type};
use super::{Generator, MEMORY_BYTES};

fn splat(ty: Type, scalar: String) -> String {
    if ty.lanes == 0 { scalar } else { format!("splat ({} {scalar})", ty.scalar()) }
}

/// The low bits of `number` in every lane, as an integer or as the bits of a float.
pub fn literal(ty: Type, number: i128) -> String {
    let unused = 128u32.saturating_sub(ty.bits);
    let number = number << unused >> unused;
    let is_float = ty.kind == Kind::Float;
    splat(ty, if is_float { format!("bitcast (i{} {number} to {})", ty.bits, ty.scalar()) } else { number.to_string() })
}

pub fn fraction_bits(ty: Type) -> u32 {
    match ty.bits {
        16 => 10,
        32 => 23,
        64 => 52,
        _ => 112,
    }
}

/// The bits of 2 to the power of `exponent`, or of zero or infinity if that is out of range.
pub fn power_of_two(ty: Type, exponent: i32) -> i128 {
    let bias = (1 << (ty.bits - fraction_bits(ty) - 2)) - 1;
    i128::from((bias + exponent).clamp(0, 2 * bias + 1)) << fraction_bits(ty)
}

pub fn quiet_nan(ty: Type) -> i128 {
    power_of_two(ty, 20_000) | 1 << (fraction_bits(ty) - 1)
}

impl Generator<'_> {
    /// A constant whose lanes are each made by `lane`, or all alike.
    pub(super) fn by_lane(&mut self, ty: Type, mut lane: impl FnMut(&mut Self) -> String) -> String {
        if ty.lanes == 0 || self.random.bool() {
            return splat(ty, lane(self));
        }
        let lanes: Vec<_> = (0..ty.lanes).map(|_| format!("{} {}", ty.scalar(), lane(self))).collect();
        format!("<{}>", lanes.join(", "))
    }

    pub(super) fn constant(&mut self, ty: Type) -> String {
        self.by_lane(ty, |this| match ty.kind {
            Kind::Int if ty.bits > 128 && this.one_in(3) => {
                format!("u0x{}", (0..ty.bits / 4).map(|_| this.random.digit(16)).collect::<String>())
            }
            Kind::Int => literal(ty.scalar(), this.number(ty.bits.min(128))),
            Kind::Float => literal(ty.scalar(), this.float_bits(ty)),
            Kind::Pointer => {
                format!("getelementptr (i8, ptr @memory, i64 {})", this.random.u32(..MEMORY_BYTES - POINTER_REACH))
            }
        })
    }

    pub(super) fn number(&mut self, bits: u32) -> i128 {
        let [low, high] = [(); 2].map(|()| 1i128 << self.random.u32(..bits));
        let edge = 1i128 << self.pick(&[7, 8, 15, 16, 31, 32, 33, bits - 1]);
        match self.random.u32(..14) {
            0 | 1 => 0,
            2 => 1,
            3 => -1,
            4..=6 => self.random.i128(-40..40),
            7 => low,
            8 => (high << 1).wrapping_sub(low),
            9 => low.wrapping_sub(1),
            10 => edge.wrapping_mul(self.pick(&[1, -1])).wrapping_add(self.random.i128(-1..=1)),
            11 => i128::from(self.random.i16(..)) << self.pick(&[0, 16, 32]),
            12 => self.random.i32(..).into(),
            _ => self.random.i128(..),
        }
    }

    fn float_bits(&mut self, ty: Type) -> i128 {
        let fraction = self.random.i128(0..1 << fraction_bits(ty));
        let magnitude = match self.random.u32(..16) {
            0 | 1 => 0,
            2 => self.pick(&[power_of_two(ty, 20_000), quiet_nan(ty), fraction]),
            3 => power_of_two(ty, self.pick(&[7, 8, 15, 31, 32, 63, 64])) - self.random.i128(0..2),
            4..=6 => power_of_two(ty, self.random.i32(-1..3)),
            7..=9 => power_of_two(ty, self.random.i32(-8..12)) | fraction,
            _ => power_of_two(ty, self.random.i32(-2..6)) | self.random.i128(0..8) << (fraction_bits(ty) - 3),
        };
        magnitude | i128::from(self.one_in(3)) << (ty.bits - 1)
    }

    pub(super) fn whole_constant(&mut self, shape: &Shape) -> String {
        match shape {
            Shape::Simple(ty) => self.constant(*ty),
            Shape::Aggregate(form, members) => {
                form.enclose(members.iter().map(|member| format!("{member} {}", self.whole_constant(member))))
            }
        }
    }

    /// Loads a constant from a variable of its own, where no optimizer can see it.
    pub(super) fn opaque(&mut self, shape: &Shape, constant: &str) -> String {
        let (name, linkage) = (self.fresh(), self.pick(&["", "dso_local", "hidden", "thread_local"]));
        self.module += &format!("@g{name} = {linkage} global {shape} {constant}\n");
        if linkage != "thread_local" {
            return emit!(self, "load {shape}, ptr @g{name}");
        }
        let address = emit!(self, "call ptr @llvm.threadlocal.address(ptr @g{name})");
        emit!(self, "load {shape}, ptr {address}")
    }
}
