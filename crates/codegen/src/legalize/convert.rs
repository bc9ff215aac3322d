//! Conversions to and from floats that the CPU lacks, and reinterpreting the bits of any type as another.

use super::emit::extension;
use super::float::{fraction_bits, name_for};
use super::shape::{Shape, V2I64, as_integer, container, full_vector, is_legal, is_mask, packing, shape};
use super::{Lowering, Values};
use brisel_ir::*;
use brisel_isa::{Cpu, Op as Isa};
use smallvec::smallvec;

fn exponent_bias(ty: Type) -> i64 {
    (1 << (ty.bits() - fraction_bits(ty) - 2)) - 1
}

impl Lowering<'_> {
    /// Two to the power of `exponent`, or infinity if that is too large.
    pub(super) fn power_of_two(&mut self, ty: Type, exponent: i64) -> Value {
        if ty == Type::PPC_F128 {
            let parts = [self.power_of_two(Type::F64, exponent), self.b.func.zero(Type::F64)];
            return self.join(ty, &parts);
        }
        let bias = exponent_bias(ty);
        let biased = self.int(as_integer(ty), exponent.min(bias + 1) + bias);
        let bits = self.binary_int(Op::Shl, biased, fraction_bits(ty).into());
        self.bitcast(bits, ty)
    }

    pub(super) fn convert(&mut self, op: Op, value: Value, ty: Type) -> Value {
        let from = self.ty(value);
        match op {
            Op::SiToFp | Op::UiToFp => self.integer_to_float(op, value, ty),
            _ if shape(from) == Shape::Half => {
                let single = self.half_to_float(value);
                self.cast(op, single, ty)
            }
            Op::FpToSi | Op::FpToUi => self.float_to_integer(op, value, ty),
            _ if shape(ty) == Shape::Half => self.round_to_half(value, ty),
            _ => match (from, ty) {
                (Type::F128, Type::PPC_F128) => self.library("__extendkftf2", ty, &[value]),
                (Type::PPC_F128, Type::F128) => self.library("__trunctfkf2", ty, &[value]),
                (_, Type::PPC_F128) => {
                    let parts = [self.cast(op, value, Type::F64), self.b.func.zero(Type::F64)];
                    self.join(ty, &parts)
                }
                (Type::PPC_F128, _) => {
                    let larger = self.part(value, 0);
                    self.cast(op, larger, ty)
                }
                (Type::F32, _) => self.library("__extendsfkf2", ty, &[value]),
                (Type::F64, _) => self.library("__extenddfkf2", ty, &[value]),
                (_, Type::F32) => self.library("__trunckfsf2", ty, &[value]),
                _ => self.library("__trunckfdf2", ty, &[value]),
            },
        }
    }

    pub(super) fn is_in_hardware(&self, ty: Type) -> bool {
        ty.bits() <= 64 || ty == Type::F128 && self.rules.has_quads()
    }

    fn has_quadword_conversions(&self, ty: Type) -> bool {
        ty == Type::F128 && self.rules.target.cpu >= Cpu::Pwr10
    }

    fn integer_to_float(&mut self, op: Op, value: Value, ty: Type) -> Value {
        let (signed, bits) = (op == Op::SiToFp, self.ty(value).bits());
        if shape(ty) == Shape::Half {
            // Whatever a double rounds is infinite as a half. A bfloat has the range for that to matter.
            let is_exact = bits <= 53 || ty == Type::HALF;
            let wide = self.cast(op, value, if is_exact { Type::F64 } else { Type::F128 });
            return self.cast(Op::FpTrunc, wide, ty);
        }
        if bits > 128 {
            return self.huge_integer_to_float(signed, value, ty);
        }
        if ty == Type::PPC_F128 && bits <= 53 {
            let exact = self.cast(op, value, Type::F64);
            return self.cast(Op::FpExt, exact, ty);
        }
        let wide = self.cast(extension(signed), value, if bits <= 64 { Type::I64 } else { Type::I128 });
        let names = match (bits <= 64, signed) {
            (true, _) if self.is_in_hardware(ty) => {
                return self.cast(if bits < 64 { Op::SiToFp } else { op }, wide, ty);
            }
            (false, _) if self.has_quadword_conversions(ty) => {
                let moved = self.bitcast(wide, V2I64);
                return self.machine(if signed { Isa::Xscvsqqp } else { Isa::Xscvuqqp }, ty, &[moved]);
            }
            (true, true) => ["__floatdisf", "__floatdidf", "__floatdikf", "__floatditf"],
            (true, false) => ["__floatundisf", "__floatundidf", "__floatundikf", "__floatunditf"],
            (false, true) => ["__floattisf", "__floattidf", "__floattikf", "__floattitf"],
            (false, false) => ["__floatuntisf", "__floatuntidf", "__floatuntikf", "__floatuntitf"],
        };
        self.library(name_for(names, ty), ty, &[wide])
    }

    /// Converts the leading 127 bits, with a sticky bit for the rest, and scales the result.
    fn huge_integer_to_float(&mut self, signed: bool, value: Value, ty: Type) -> Value {
        let value = self.extended(value, signed);
        let wide = self.ty(value);
        let sign = if signed { self.sign_fill(value) } else { self.int(wide, 0) };
        let magnitude = self.binary(Op::Xor, value, sign);
        let zeros = self.total(Intrinsic::Ctlz, magnitude);
        let (zeros, most) = (self.cast(Op::Trunc, zeros, Type::I32), self.int(Type::I32, i64::from(wide.bits()) - 127));
        let dropped = self.intrinsic(Intrinsic::USubSat, &[most, zeros]);
        let amount = self.cast(Op::ZExt, dropped, wide);
        let leading = self.binary(if signed { Op::AShr } else { Op::LShr }, value, amount);
        let kept = self.binary(Op::Shl, leading, amount);
        let is_inexact = self.icmp(IntPredicate::Ne, kept, value);
        let (leading, sticky) =
            (self.cast(Op::Trunc, leading, Type::I128), self.cast(Op::ZExt, is_inexact, Type::I128));
        let odd = self.binary(Op::Or, leading, sticky);
        let rounded = self.cast(Op::SiToFp, odd, ty);
        self.intrinsic(Intrinsic::Ldexp, &[rounded, dropped])
    }

    fn float_to_integer(&mut self, op: Op, value: Value, ty: Type) -> Value {
        let (from, bits) = (self.ty(value), ty.bits());
        // An unsigned result that is narrower than the conversion fits its signed range.
        let signed = op == Op::FpToSi || !matches!(bits, 64 | 128);
        let names = match (bits, signed) {
            (129.., _) => return self.float_to_huge_integer(value, ty),
            (..64, _) if self.is_in_hardware(from) => {
                let wide = self.cast(Op::FpToSi, value, Type::I64);
                return self.cast(Op::Trunc, wide, ty);
            }
            (65.., _) if self.has_quadword_conversions(from) => {
                let converted = self.machine(if signed { Isa::Xscvqpsqz } else { Isa::Xscvqpuqz }, V2I64, &[value]);
                let wide = self.bitcast(converted, Type::I128);
                return self.cast(Op::Trunc, wide, ty);
            }
            (..=64, true) => ["__fixsfdi", "__fixdfdi", "__fixkfdi", "__fixtfdi"],
            (..=64, false) => ["__fixunssfdi", "__fixunsdfdi", "__fixunskfdi", "__fixunstfdi"],
            (_, true) => ["__fixsfti", "__fixdfti", "__fixkfti", "__fixtfti"],
            (_, false) => ["__fixunssfti", "__fixunsdfti", "__fixunskfti", "__fixunstfti"],
        };
        let wide = self.library(name_for(names, from), if bits <= 64 { Type::I64 } else { Type::I128 }, &[value]);
        self.cast(Op::Trunc, wide, ty)
    }

    /// Shifts the significand into place.
    fn float_to_huge_integer(&mut self, value: Value, ty: Type) -> Value {
        let from = self.ty(value);
        if from == Type::PPC_F128 {
            let whole = self.intrinsic(Intrinsic::Trunc, &[value]);
            let [larger, smaller] = [0, 1].map(|index| {
                let part = self.part(whole, index);
                self.float_to_huge_integer(part, ty)
            });
            return self.binary(Op::Add, larger, smaller);
        }
        let (fraction, bias) = (fraction_bits(from), exponent_bias(from));
        let bits = self.bits_of(value);
        let bits = self.cast(Op::SExt, bits, ty);
        let (fractions, hidden) = (self.low_ones(ty, fraction), self.single_bit(ty, fraction));
        let significand = self.binary(Op::And, bits, fractions);
        let significand = self.binary(Op::Or, significand, hidden);
        let exponent = self.binary_int(Op::LShr, bits, fraction.into());
        let exponent = self.binary_int(Op::And, exponent, 2 * bias + 1);
        let is_below_one = self.icmp_int(IntPredicate::Ult, exponent, bias);
        let up = self.binary_int(Op::Sub, exponent, bias + i64::from(fraction));
        let (down, is_small) = (self.negate(up), self.icmp_int(IntPredicate::Slt, up, 0));
        let (lowered, raised) = (self.binary(Op::LShr, significand, down), self.binary(Op::Shl, significand, up));
        let magnitude = self.select(is_small, lowered, raised);
        let (magnitude, sign) = (self.select_int(is_below_one, 0, magnitude), self.sign_fill(bits));
        self.apply_sign(magnitude, sign)
    }

    pub(super) fn saturating_conversion(&mut self, signed: bool, value: Value, ty: Type) -> Value {
        let value = if shape(self.ty(value)) == Shape::Half { self.half_to_float(value) } else { value };
        if let Some(result) = self.saturate_in_hardware(signed, value, ty) {
            return result;
        }
        let (from, value_bits) = (self.ty(value), ty.bits() - u32::from(signed));
        let mut result = self.cast(if signed { Op::FpToSi } else { Op::FpToUi }, value, ty);
        let (bound, greatest) = (self.power_of_two(from, value_bits.into()), self.low_ones(ty, value_bits));
        let is_high = self.fcmp(FloatPredicate::Oge, value, bound);
        result = self.select(is_high, greatest, result);
        let is_zero = if signed {
            let (bound, least) = (self.op(Op::FNeg, from, &[bound]), self.not(greatest));
            let is_low = self.fcmp(FloatPredicate::Ole, value, bound);
            result = self.select(is_low, least, result);
            self.fcmp(FloatPredicate::Uno, value, value)
        } else {
            let zero = self.b.func.zero(from);
            self.fcmp(FloatPredicate::Ult, value, zero)
        };
        self.select_int(is_zero, 0, result)
    }

    /// In line, because libgcc has no 16-bit conversions on POWER.
    fn half_to_float(&mut self, value: Value) -> Value {
        let bits = self.bits_of(value);
        if self.ty(value) == Type::HALF && self.rules.target.cpu >= Cpu::Pwr9 {
            let moved = self.machine(Isa::Mtvsrwz, Type::F64, &[bits]);
            return self.machine(Isa::Xscvhpdp, Type::F32, &[moved]);
        }
        let bits = self.cast(Op::ZExt, bits, Type::I32);
        let raised = self.binary_int(Op::Shl, bits, 16);
        if self.ty(value) != Type::HALF {
            return self.bitcast(raised, Type::F32);
        }
        let magnitude = self.binary_int(Op::And, bits, 0x7fff);
        let aligned = self.binary_int(Op::Shl, magnitude, 13);
        let (tiny, rebias) = (self.bitcast(aligned, Type::F32), self.power_of_two(Type::F32, 127 - 15));
        let finite = self.binary(Op::FMul, tiny, rebias);
        let (finite, special) = (self.bits_of(finite), self.binary_int(Op::Or, aligned, 0x7f80_0000));
        let is_finite = self.icmp_int(IntPredicate::Ult, magnitude, 0x7c00);
        let (result, sign) = (self.select(is_finite, finite, special), self.binary_int(Op::And, raised, 1 << 31));
        let result = self.binary(Op::Or, result, sign);
        self.bitcast(result, Type::F32)
    }

    /// A double that rounds to 16 bits just as `value` does.
    fn sticky_double(&mut self, value: Value) -> Value {
        if self.ty(value).bits() <= 64 {
            return self.cast(Op::FpExt, value, Type::F64);
        }
        let quad = self.cast(Op::FpExt, value, Type::F128);
        let bits = self.bits_of(quad);
        let (low, high) = (self.part(bits, 0), self.part(bits, 1));
        let is_inexact = self.icmp_int(IntPredicate::Ne, low, 0);
        let sticky = self.cast(Op::ZExt, is_inexact, Type::I64);
        let words = [self.int(Type::I64, 0), self.binary(Op::Or, high, sticky)];
        let short = self.join(Type::I128, &words);
        let short = self.bitcast(short, Type::F128);
        self.cast(Op::FpTrunc, short, Type::F64)
    }

    fn round_to_half(&mut self, value: Value, ty: Type) -> Value {
        let (fraction, bias) = (i64::from(fraction_bits(ty)), exponent_bias(ty));
        let (dropped, infinity) = (52 - fraction, (2 * bias + 1) << fraction);
        let double = self.sticky_double(value);
        if ty == Type::HALF && self.rules.target.cpu >= Cpu::Pwr9 {
            let rounded = self.machine(Isa::Xscvdphp, Type::F64, &[double]);
            let bits = self.machine(Isa::Mfvsrwz, Type::I16, &[rounded]);
            return self.join(ty, &[bits]);
        }
        let bits = self.bits_of(double);
        let magnitude = self.binary_int(Op::And, bits, i64::MAX);
        // A normal result is rounded to even by adding just under a half, and its own last bit.
        let truncated = self.binary_int(Op::LShr, magnitude, dropped);
        let last_bit = self.binary_int(Op::And, truncated, 1);
        let nudged = self.binary_int(Op::Add, magnitude, (1 << (dropped - 1)) - 1 - ((1023 - bias) << 52));
        let nudged = self.binary(Op::Add, nudged, last_bit);
        let (normal, limit) = (self.binary_int(Op::LShr, nudged, dropped), self.int(Type::I64, infinity));
        let normal = self.intrinsic(Intrinsic::UMin, &[normal, limit]);
        // A subnormal one is rounded by adding a number whose last place is that of the subnormals.
        let (absolute, big) =
            (self.intrinsic(Intrinsic::FAbs, &[double]), self.power_of_two(Type::F64, 53 - bias - fraction));
        let sum = self.binary(Op::FAdd, absolute, big);
        let subnormal = self.bits_of(sum);
        let is_subnormal = self.icmp_int(IntPredicate::Ult, magnitude, (1024 - bias) << 52);
        let number = self.select(is_subnormal, subnormal, normal);
        let payload = self.binary_int(Op::And, truncated, (1 << fraction) - 1);
        let nan = self.binary_int(Op::Or, payload, infinity | 1 << (fraction - 1));
        let is_nan = self.icmp_int(IntPredicate::Ugt, magnitude, 0x7ff << 52);
        let (result, sign) = (self.select(is_nan, nan, number), self.binary_int(Op::LShr, bits, 48));
        let sign = self.binary_int(Op::And, sign, 0x8000);
        let result = self.binary(Op::Or, result, sign);
        let result = self.cast(Op::Trunc, result, Type::I16);
        self.join(ty, &[result])
    }

    /// A bitcast with an illegal type. Whatever is not in vector registers on both sides goes by way of an integer.
    pub(super) fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        let in_vectors = |ty: Type| match shape(ty) {
            Shape::Quadwords => Some(V2I64),
            _ => packing(ty).or((ty == Type::F128).then_some(ty)),
        };
        let from = self.ty(value);
        if let (Some(_), Some(part)) = (in_vectors(from), in_vectors(ty)) {
            let parts: Values = self.parts(value).into_iter().map(|vector| self.bitcast(vector, part)).collect();
            return self.join(ty, &parts);
        }
        let integer = if from.is_int() { value } else { self.gather_bits(value, in_vectors(from).is_some()) };
        if ty.is_int() { integer } else { self.spread_bits(integer, ty, in_vectors(ty).is_some()) }
    }

    fn gather_bits(&mut self, value: Value, is_in_vectors: bool) -> Value {
        let from = self.ty(value);
        let ty = Type::int(from.bits());
        let word = Type::int(container(ty).bits().min(64));
        let words: Values = match shape(from) {
            _ if is_in_vectors => {
                let word = |index: u32| {
                    let part = self.part(value, index as usize / 2);
                    let words = self.bitcast(part, full_vector(word));
                    self.lane(words, index % 2)
                };
                (0..ty.bits().div_ceil(64)).map(word).collect()
            }
            Shape::Mask(_) => return self.mask_bits(value),
            Shape::Lanes => return self.concatenate_lanes(value, 0, from.lanes()),
            _ => self.parts(value).into_iter().map(|part| self.bits_of(part)).collect(),
        };
        self.join(ty, &words)
    }

    /// The bits of `count` lanes as one integer. Going by halves keeps long vectors from costing their square.
    fn concatenate_lanes(&mut self, vector: Value, first: u32, count: u32) -> Value {
        if count == 1 {
            let lane = self.lane(vector, first);
            return self.bits_of(lane);
        }
        let (half, lane_bits) = (count.next_power_of_two() / 2, self.ty(vector).scalar_bits());
        let [low, high] = [(first, half), (first + half, count - half)].map(|(first, count_here)| {
            let bits = self.concatenate_lanes(vector, first, count_here);
            self.cast(Op::ZExt, bits, Type::int(count * lane_bits))
        });
        let high = self.binary_int(Op::Shl, high, (half * lane_bits).into());
        self.binary(Op::Or, low, high)
    }

    fn cut_into_lanes(&mut self, integer: Value, lane: Type, lanes: &mut Values) {
        let bits = self.ty(integer).bits();
        if bits == lane.bits() {
            return lanes.push(self.bitcast(integer, lane));
        }
        let low_bits = (bits / lane.bits()).next_power_of_two() / 2 * lane.bits();
        let high = self.binary_int(Op::LShr, integer, low_bits.into());
        for (half, bits) in [(integer, low_bits), (high, bits - low_bits)] {
            let half = self.cast(Op::Trunc, half, Type::int(bits));
            self.cut_into_lanes(half, lane, lanes);
        }
    }

    fn spread_bits(&mut self, integer: Value, ty: Type, is_in_vectors: bool) -> Value {
        if is_in_vectors {
            let words = self.parts(integer);
            let mut pairs = words.chunks(2);
            return self.build(ty, |this, part| {
                let pair = pairs.next().unwrap_or_default();
                let vector = this.pack_part(full_vector(this.ty(words[0])), pair);
                this.bitcast(vector, part)
            });
        }
        if is_mask(ty) && ty.lanes() <= 32 {
            return self.bits_as_mask(integer);
        }
        if ty.is_vector() {
            let mut lanes = Values::new();
            self.cut_into_lanes(integer, ty.scalar(), &mut lanes);
            return self.pack(ty, &lanes);
        }
        let mut words = if is_legal(ty) { smallvec![integer] } else { self.parts(integer) }.into_iter();
        self.build(ty, |this, part| this.bitcast(words.next().unwrap_or(integer), part))
    }
}
