//! Integer intrinsics as formulas, which hold for any width and for vectors.

use super::Lowering;
use super::emit::extension;
use super::shape::{container, packing};
use brisel_ir::IntPredicate::*;
use brisel_ir::*;

/// The code for a formula that goes bit by bit grows with the square of the width.
const MAX_SERIAL_BITS: u32 = 1024;

impl Lowering<'_> {
    /// `None` if the intrinsic has no formula that suits its type.
    pub(super) fn integer_formula(&mut self, node: Node, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        use Intrinsic::*;
        let ty = node.ty;
        Some(match intrinsic {
            SMin | SMax | UMin | UMax => {
                let predicate = [Slt, Sgt, Ult, Ugt][intrinsic as usize - SMin as usize];
                let first = self.icmp(predicate, args[0], args[1]);
                self.select(first, args[0], args[1])
            }
            Abs if ty.is_vector() => {
                let negated = self.negate(args[0]);
                self.intrinsic(SMax, &[args[0], negated])
            }
            Abs => {
                let sign = self.sign_fill(args[0]);
                self.apply_sign(args[0], sign)
            }
            SCmp | UCmp => {
                let [greater, less] = if intrinsic == SCmp { [Sgt, Slt] } else { [Ugt, Ult] }.map(|predicate| {
                    let holds = self.icmp(predicate, args[0], args[1]);
                    self.cast(Op::ZExt, holds, ty)
                });
                self.binary(Op::Sub, greater, less)
            }
            Fshr if args[0] == args[1] && packing(ty).is_some() => {
                let opposite = match self.uniform(args[2]) {
                    Some(amount) => self.int(ty, (amount.wrapping_neg() % u64::from(ty.scalar_bits())) as i64),
                    None => self.negate(args[2]),
                };
                self.intrinsic(Fshl, &[args[0], args[0], opposite])
            }
            Cttz if packing(ty).is_some() => {
                let (below, clear) = (self.binary_int(Op::Add, args[0], -1), self.not(args[0]));
                let trailing = self.binary(Op::And, below, clear);
                self.intrinsic(Ctpop, &[trailing])
            }
            Fshl | Fshr => self.funnel_shift(intrinsic == Fshl, args),
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => {
                let pair = self.checked(intrinsic, args[0], args[1]);
                self.assemble(ty, &pair)
            }
            UAddSat => {
                let room = self.not(args[1]);
                let clamped = self.intrinsic(UMin, &[args[0], room]);
                self.binary(Op::Add, clamped, args[1])
            }
            USubSat => {
                let clamped = self.intrinsic(UMax, args);
                self.binary(Op::Sub, clamped, args[1])
            }
            SAddSat | SSubSat => {
                let checked = if intrinsic == SAddSat { SAddOverflow } else { SSubOverflow };
                let [result, overflows] = self.checked(checked, args[0], args[1]);
                let limit = self.limit_with_sign_of(args[0]);
                self.select(overflows, limit, result)
            }
            SShlSat | UShlSat => {
                let result = self.binary(Op::Shl, args[0], args[1]);
                let back = self.binary(if intrinsic == SShlSat { Op::AShr } else { Op::LShr }, result, args[1]);
                let overflows = self.icmp(Ne, back, args[0]);
                let limit = if intrinsic == SShlSat { self.limit_with_sign_of(args[0]) } else { self.int(ty, -1) };
                self.select(overflows, limit, result)
            }
            Bswap if ty.is_vector() => self.swap_lane_bytes(args[0])?,
            BitReverse if ty.is_vector() => self.reverse_lane_bits(args[0])?,
            _ if ty.is_vector() => return None,
            Ctlz | Cttz | Ctpop | Bswap | BitReverse if container(ty) == ty => {
                self.split_bit_operation(intrinsic, args[0])
            }
            Ctlz | Cttz | Ctpop | Bswap | BitReverse => self.widen_bit_operation(node, intrinsic, args),
            Clmul if ty.bits() <= MAX_SERIAL_BITS => self.carryless_product(args[0], args[1]),
            Pdep | Pext if ty == Type::I1 => self.binary(Op::And, args[0], args[1]),
            Pdep if ty.bits() <= MAX_SERIAL_BITS => self.deposit_bits(args[0], args[1]),
            Pext if ty.bits() <= MAX_SERIAL_BITS => self.extract_bits(args[0], args[1]),
            SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat => {
                self.fixed_point(intrinsic, args)
            }
            _ => return None,
        })
    }

    /// The least signed number if `value` is negative, else the greatest.
    fn limit_with_sign_of(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let (sign, greatest) = (self.sign_fill(value), self.low_ones(ty, ty.scalar_bits() - 1));
        self.binary(Op::Xor, sign, greatest)
    }

    fn funnel_shift(&mut self, is_left: bool, args: &[Value]) -> Value {
        let bits = i64::from(self.ty(args[0]).scalar_bits());
        let (near, far, towards, away) =
            if is_left { (args[0], args[1], Op::Shl, Op::LShr) } else { (args[1], args[0], Op::LShr, Op::Shl) };
        let (kept, entering) = match self.uniform(args[2]).map(|amount| (amount % bits as u64) as i64) {
            _ if bits == 1 => return near,
            Some(0) => return near,
            Some(amount) => (self.binary_int(towards, near, amount), self.binary_int(away, far, bits - amount)),
            None => {
                let is_power = bits.count_ones() == 1;
                let (op, modulus) = if is_power { (Op::And, bits - 1) } else { (Op::URem, bits) };
                let amount = self.binary_int(op, args[2], modulus);
                // Two steps, because one by the whole width would be poison.
                let most = self.int(self.ty(amount), bits - 1);
                let rest = self.binary(if is_power { Op::Xor } else { Op::Sub }, most, amount);
                let nudged = self.binary_int(away, far, 1);
                (self.binary(towards, near, amount), self.binary(away, nudged, rest))
            }
        };
        self.binary(Op::Or, kept, entering)
    }

    /// The wrapped result, and whether it overflowed.
    fn checked(&mut self, intrinsic: Intrinsic, left: Value, right: Value) -> [Value; 2] {
        use Intrinsic::*;
        let ty = self.ty(left);
        let (op, signed) = match intrinsic {
            SAddOverflow | UAddOverflow => (Op::Add, intrinsic == SAddOverflow),
            SSubOverflow | USubOverflow => (Op::Sub, intrinsic == SSubOverflow),
            _ => (Op::Mul, intrinsic == SMulOverflow),
        };
        if op == Op::Mul && ty.is_vector() {
            let lanes = (0..ty.lanes()).map(|lane| {
                let (left, right) = (self.lane(left, lane), self.lane(right, lane));
                self.checked(intrinsic, left, right).into()
            });
            let (results, flags): (Vec<_>, Vec<_>) = lanes.collect();
            return [self.pack(ty, &results), self.pack(ty.with_scalar(Type::I1), &flags)];
        }
        if op == Op::Mul && ty != Type::I64 || signed && ty.is_int() && ty.bits() <= 32 {
            let wide = Type::int((2 * ty.bits()).max(64));
            let [left, right] = [left, right].map(|value| self.cast(extension(signed), value, wide));
            let exact = self.binary(op, left, right);
            let result = self.cast(Op::Trunc, exact, ty);
            let (a, b) = if signed {
                (self.cast(Op::SExt, result, wide), exact)
            } else {
                (self.binary_int(Op::LShr, exact, ty.bits().into()), self.int(wide, 0))
            };
            return [result, self.icmp(Ne, a, b)];
        }
        let result = self.binary(op, left, right);
        let overflows = match (op, signed) {
            (Op::Mul, _) => {
                let high = self.binary(if signed { Op::MulHighS } else { Op::MulHighU }, left, right);
                let expected = if signed { self.sign_fill(result) } else { self.int(ty, 0) };
                self.icmp(Ne, high, expected)
            }
            (Op::Add, false) => self.icmp(Ult, result, left),
            (_, false) => self.icmp(Ult, left, right),
            _ => match self.b.func.as_signed(right) {
                Some(constant) => self.icmp(if (constant < 0) == (op == Op::Add) { Sgt } else { Slt }, result, left),
                None => {
                    let changed = self.binary(Op::Xor, result, left);
                    let differs = self.binary(Op::Xor, if op == Op::Add { result } else { left }, right);
                    let both = self.binary(Op::And, changed, differs);
                    self.icmp_int(Slt, both, 0)
                }
            },
        };
        [result, overflows]
    }

    fn carryless_product(&mut self, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        let mut product = self.int(ty, 0);
        for bit in 0..ty.bits() {
            let raised = self.binary_int(Op::Shl, right, (ty.bits() - 1 - bit).into());
            let (wanted, shifted) = (self.sign_fill(raised), self.binary_int(Op::Shl, left, bit.into()));
            let term = self.binary(Op::And, wanted, shifted);
            product = self.binary(Op::Xor, product, term);
        }
        product
    }

    /// Spreads the low bits of `value` over the places that `mask` has set.
    fn deposit_bits(&mut self, mut value: Value, mask: Value) -> Value {
        let ty = self.ty(value);
        (0..ty.bits()).fold(self.int(ty, 0), |result, place| {
            let taken = self.bit_at(mask, place);
            let bit = self.binary(Op::And, value, taken);
            let placed = self.binary_int(Op::Shl, bit, place.into());
            value = self.binary(Op::LShr, value, taken);
            self.binary(Op::Or, result, placed)
        })
    }

    /// Gathers the bits of `value` that `mask` has set at the low end.
    fn extract_bits(&mut self, value: Value, mask: Value) -> Value {
        let (ty, chosen) = (self.ty(value), self.binary(Op::And, value, mask));
        (0..ty.bits()).rev().fold(self.int(ty, 0), |result, place| {
            let (taken, bit) = (self.bit_at(mask, place), self.bit_at(chosen, place));
            let raised = self.binary(Op::Shl, result, taken);
            self.binary(Op::Or, raised, bit)
        })
    }

    fn bit_at(&mut self, value: Value, place: u32) -> Value {
        let lowered = self.binary_int(Op::LShr, value, place.into());
        self.binary_int(Op::And, lowered, 1)
    }

    /// Computes in twice the width, rounding towards negative infinity.
    fn fixed_point(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        use Intrinsic::*;
        let ty = self.ty(args[0]);
        let signed = matches!(intrinsic, SMulFix | SMulFixSat | SDivFix | SDivFixSat);
        let wide = Type::int(2 * ty.bits());
        let scale = self.known(args[2]).unwrap_or(0) as i64;
        let [left, right] = [args[0], args[1]].map(|value| self.cast(extension(signed), value, wide));
        let mut result;
        if intrinsic <= UMulFixSat {
            let product = self.binary(Op::Mul, left, right);
            result = self.binary_int(if signed { Op::AShr } else { Op::LShr }, product, scale);
        } else {
            let scaled = self.binary_int(Op::Shl, left, scale);
            result = self.binary(if signed { Op::SDiv } else { Op::UDiv }, scaled, right);
            if signed {
                let (back, signs) = (self.binary(Op::Mul, result, right), self.binary(Op::Xor, left, right));
                let (is_exact, sign) = (self.icmp(Eq, back, scaled), self.sign_fill(signs));
                let correction = self.select_int(is_exact, 0, sign);
                result = self.binary(Op::Add, result, correction);
            }
        }
        if matches!(intrinsic, SMulFixSat | UMulFixSat | SDivFixSat | UDivFixSat) {
            let greatest = self.low_ones(wide, ty.bits() - u32::from(signed));
            result = self.intrinsic(if signed { SMin } else { UMin }, &[result, greatest]);
            if signed {
                let least = self.not(greatest);
                result = self.intrinsic(SMax, &[result, least]);
            }
        }
        self.cast(Op::Trunc, result, ty)
    }
}
