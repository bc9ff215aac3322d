//! Division: by constants with a multiplication (Granlund and Montgomery, PLDI 1994), and of wide integers.

use super::Lowering;
use brisel_ir::*;

/// The multiplier `m` and the least `p` from `least_shift` up for which `x * m >> p` is `x / divisor` for every `x` of
/// `precision` bits. The divisor is below 2^63 and no power of two.
fn reciprocal(divisor: u64, precision: u32, least_shift: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let (mut quotient, mut remainder) = ((1 << least_shift) / divisor, (1 << least_shift) % divisor);
    let mut shift = least_shift;
    while divisor - remainder > 1 << (shift - precision) {
        let carries = 2 * remainder >= divisor;
        (quotient, remainder) = (2 * quotient + u128::from(carries), 2 * remainder - if carries { divisor } else { 0 });
        shift += 1;
    }
    (quotient + 1, shift)
}

/// The inverse of an odd number modulo 2^64, by Newton's iteration.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |x, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x))))
}

impl Lowering<'_> {
    /// Divides a legal integer, or each lane of a packed vector.
    pub(super) fn divide_by_constant(&mut self, node: Node, x: Value, bits: u64) -> Value {
        let signed = node.ty.sign_extend(bits);
        match node.op {
            Op::UDiv | Op::SDiv if node.flags.contains(Flags::EXACT) => {
                let zeros = bits.trailing_zeros();
                let (shift, odd) =
                    if node.op == Op::SDiv { (Op::AShr, (signed >> zeros) as u64) } else { (Op::LShr, bits >> zeros) };
                let shifted = self.binary_int(shift, x, zeros.into());
                self.binary_int(Op::Mul, shifted, inverse(odd) as i64)
            }
            Op::UDiv => self.unsigned_quotient(x, bits),
            Op::SDiv => {
                let quotient = self.signed_quotient(x, signed.unsigned_abs());
                if signed < 0 { self.negate(quotient) } else { quotient }
            }
            Op::URem if bits.is_power_of_two() => self.binary_int(Op::And, x, (bits - 1) as i64),
            _ => {
                let divisor = if node.op == Op::URem { bits } else { signed.unsigned_abs() };
                let quotient = if node.op == Op::URem {
                    self.unsigned_quotient(x, divisor)
                } else {
                    self.signed_quotient(x, divisor)
                };
                let multiple = if divisor.is_power_of_two() {
                    self.binary_int(Op::Shl, quotient, divisor.ilog2().into())
                } else {
                    self.binary_int(Op::Mul, quotient, divisor as i64)
                };
                self.binary(Op::Sub, x, multiple)
            }
        }
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u64) -> Value {
        let ty = self.ty(x);
        if divisor.is_power_of_two() {
            return self.binary_int(Op::LShr, x, divisor.ilog2().into());
        }
        if divisor > ty.mask() >> 1 {
            let fits = self.icmp_int(IntPredicate::Uge, x, divisor as i64);
            return self.cast(Op::ZExt, fits, ty);
        }
        let width = ty.scalar_bits();
        let (multiplier, shift) = reciprocal(divisor, width, width);
        if ty.is_int() && width < 64 {
            let wide = self.cast(Op::ZExt, x, Type::I64);
            let quotient = if multiplier >> 32 == 0 {
                let product = self.binary_int(Op::Mul, wide, multiplier as i64);
                self.binary_int(Op::LShr, product, shift.into())
            } else {
                self.binary_int(Op::MulHighU, wide, (multiplier << (64 - shift)) as i64)
            };
            return self.cast(Op::Trunc, quotient, ty);
        }
        let zeros = if multiplier >> width == 0 { 0 } else { divisor.trailing_zeros() };
        let (multiplier, shift) =
            if zeros == 0 { (multiplier, shift) } else { reciprocal(divisor >> zeros, width - zeros, width) };
        let shifted = self.binary_int(Op::LShr, x, zeros.into());
        let high = self.binary_int(Op::MulHighU, shifted, multiplier as i64);
        if multiplier >> width == 0 {
            return self.binary_int(Op::LShr, high, (shift - width).into());
        }
        // The multiplier's extra bit adds x, which is done by halves so that it cannot overflow.
        let difference = self.binary(Op::Sub, x, high);
        let half = self.binary_int(Op::LShr, difference, 1);
        let mean = self.binary(Op::Add, half, high);
        self.binary_int(Op::LShr, mean, (shift - width - 1).into())
    }

    fn signed_quotient(&mut self, x: Value, magnitude: u64) -> Value {
        let ty = self.ty(x);
        if magnitude.is_power_of_two() {
            let is_selected = ty.is_int() && magnitude > 1 && magnitude <= ty.mask() >> 1;
            return if is_selected {
                self.binary_int(Op::SDiv, x, magnitude as i64)
            } else {
                self.signed_shift(x, magnitude.ilog2())
            };
        }
        let width = ty.scalar_bits();
        let (multiplier, shift) = reciprocal(magnitude, width - 1, width);
        let wide = if ty.is_int() { self.cast(Op::SExt, x, Type::I64) } else { x };
        let (product, shift) = if ty.is_vector() || width == 64 {
            let high = self.binary_int(Op::MulHighS, x, multiplier as i64);
            (if multiplier >> (width - 1) == 0 { high } else { self.binary(Op::Add, high, x) }, shift - width)
        } else {
            (self.binary_int(Op::Mul, wide, multiplier as i64), shift)
        };
        let floor = self.binary_int(Op::AShr, product, shift.into());
        let is_negative = self.binary_int(Op::LShr, wide, i64::from(self.ty(wide).scalar_bits()) - 1);
        let quotient = self.binary(Op::Add, floor, is_negative);
        self.cast(Op::Trunc, quotient, ty)
    }

    /// Divides by two to the power of `log`, rounding towards zero.
    pub(super) fn signed_shift(&mut self, x: Value, log: u32) -> Value {
        if log == 0 {
            return x;
        }
        let sign = if log == 1 { x } else { self.sign_fill(x) };
        let bias = self.binary_int(Op::LShr, sign, (self.ty(x).scalar_bits() - log).into());
        let biased = self.binary(Op::Add, x, bias);
        self.binary_int(Op::AShr, biased, log.into())
    }

    pub(super) fn divide_words(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        if let Some(divisor) = self.known(right).filter(|divisor| divisor.is_power_of_two() && op == Op::SDiv) {
            return self.signed_shift(left, divisor.ilog2());
        }
        if ty == Type::I128 {
            let name = match op {
                Op::UDiv => "__udivti3",
                Op::SDiv => "__divti3",
                Op::URem => "__umodti3",
                _ => "__modti3",
            };
            return self.library(name, ty, &[left, right]);
        }
        if matches!(op, Op::UDiv | Op::URem) {
            return self.long_division(left, right)[usize::from(op == Op::URem)];
        }
        let (left_sign, right_sign) = (self.sign_fill(left), self.sign_fill(right));
        let (left, right) = (self.apply_sign(left, left_sign), self.apply_sign(right, right_sign));
        let [quotient, remainder] = self.long_division(left, right);
        if op == Op::SRem {
            return self.apply_sign(remainder, left_sign);
        }
        let sign = self.binary(Op::Xor, left_sign, right_sign);
        self.apply_sign(quotient, sign)
    }

    /// The quotient and remainder, a bit at a time. The dividend is shifted out as the quotient is shifted in.
    fn long_division(&mut self, dividend: Value, divisor: Value) -> [Value; 2] {
        let ty = self.ty(dividend);
        let state = [dividend, self.int(ty, 0), self.int(Type::I64, ty.bits().into())];
        let [quotient, remainder, _] = self.repeat(state, |this, [bits, remainder, steps]| {
            let next_bit = this.binary_int(Op::LShr, bits, i64::from(ty.bits()) - 1);
            let doubled = this.binary_int(Op::Shl, remainder, 1);
            let partial = this.binary(Op::Or, doubled, next_bit);
            let fits = this.icmp(IntPredicate::Uge, partial, divisor);
            let reduced = this.binary(Op::Sub, partial, divisor);
            let (shifted, digit) = (this.binary_int(Op::Shl, bits, 1), this.cast(Op::ZExt, fits, ty));
            let steps = this.binary_int(Op::Add, steps, -1);
            let next = [this.binary(Op::Or, shifted, digit), this.select(fits, reduced, partial), steps];
            (next, this.icmp_int(IntPredicate::Ne, steps, 0))
        });
        [quotient, remainder]
    }
}
