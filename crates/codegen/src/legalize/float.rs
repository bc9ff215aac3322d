//! Float operations that the CPU lacks: library calls, and formulas on signs and bits.
//!
//! A 16-bit float is computed as a double, which is wide enough that rounding twice does no harm.

use super::emit::retyped;
use super::shape::{Shape, shape};
use super::{Lowering, Values};
use brisel_ir::FloatPredicate::*;
use brisel_ir::*;

/// A function's names for float, double, fp128 and ppc_fp128.
pub(super) type Names = [&'static str; 4];

macro_rules! libm {
    ($name:literal) => {
        [concat!($name, "f"), $name, concat!($name, "f128"), concat!($name, "l")]
    };
}

pub(super) fn name_for(names: Names, ty: Type) -> &'static str {
    names[[Type::F32, Type::F64, Type::F128].iter().position(|&known| known == ty).unwrap_or(3)]
}

/// The bits of the fraction in an IEEE format.
pub(super) fn fraction_bits(ty: Type) -> u32 {
    match ty.scalar().kind() {
        TypeKind::BFloat => 7,
        TypeKind::Half => 10,
        TypeKind::Float => 23,
        TypeKind::Double => 52,
        _ => 112,
    }
}

fn library_names(intrinsic: Intrinsic) -> Option<Names> {
    use Intrinsic::*;
    Some(match intrinsic {
        Sqrt => libm!("sqrt"),
        Fma => libm!("fma"),
        Floor => libm!("floor"),
        Ceil => libm!("ceil"),
        Trunc => libm!("trunc"),
        Rint => libm!("rint"),
        NearbyInt => libm!("nearbyint"),
        Round => libm!("round"),
        RoundEven => libm!("roundeven"),
        Lround => libm!("lround"),
        Llround => libm!("llround"),
        Lrint => libm!("lrint"),
        Llrint => libm!("llrint"),
        Sin => libm!("sin"),
        Cos => libm!("cos"),
        Tan => libm!("tan"),
        Asin => libm!("asin"),
        Acos => libm!("acos"),
        Atan => libm!("atan"),
        Atan2 => libm!("atan2"),
        Sinh => libm!("sinh"),
        Cosh => libm!("cosh"),
        Tanh => libm!("tanh"),
        Sincos => libm!("sincos"),
        Modf => libm!("modf"),
        Exp => libm!("exp"),
        Exp2 => libm!("exp2"),
        Exp10 => libm!("exp10"),
        Log => libm!("log"),
        Log2 => libm!("log2"),
        Log10 => libm!("log10"),
        Pow => libm!("pow"),
        Ldexp => libm!("ldexp"),
        Frexp => libm!("frexp"),
        Powi => ["__powisf2", "__powidf2", "__powikf2", "__powitf2"],
        _ => return None,
    })
}

impl Lowering<'_> {
    /// An instruction on floats that is not selected.
    pub(super) fn soft_float(&mut self, node: Node, args: &[Value]) -> Value {
        let ty = self.ty(args[0]);
        let [quad, double_double] = match node.op {
            Op::FNeg if ty == Type::PPC_F128 => {
                let parts: Values = self.parts(args[0]).iter().map(|&x| self.op(Op::FNeg, Type::F64, &[x])).collect();
                return self.join(ty, &parts);
            }
            Op::FNeg => return self.with_sign_bit(Op::Xor, args[0]),
            _ if shape(ty) == Shape::Half => return self.as_double(node, args),
            Op::FCmp if ty == Type::F128 => return self.compare_quads(node.float_predicate(), args),
            Op::FCmp => {
                let (left, right) = (self.parts(args[0]), self.parts(args[1]));
                let is_tied = self.fcmp(Oeq, left[0], right[0]);
                let [high, low] = [0, 1].map(|index| self.fcmp(node.float_predicate(), left[index], right[index]));
                return self.select(is_tied, low, high);
            }
            Op::FAdd => ["__addkf3", "__gcc_qadd"],
            Op::FSub => ["__subkf3", "__gcc_qsub"],
            Op::FMul => ["__mulkf3", "__gcc_qmul"],
            Op::FDiv => ["__divkf3", "__gcc_qdiv"],
            _ => return self.library(name_for(libm!("fmod"), ty), ty, args),
        };
        self.library(if ty == Type::F128 { quad } else { double_double }, ty, args)
    }

    /// Performs an operation on 16-bit floats in double precision.
    fn as_double(&mut self, node: Node, args: &[Value]) -> Value {
        let mut widen = |arg| if self.ty(arg).is_float() { self.cast(Op::FpExt, arg, Type::F64) } else { arg };
        let args: Values = args.iter().map(|&arg| widen(arg)).collect();
        if !node.ty.is_float() {
            return self.emit(node, &args);
        }
        let result = self.emit(retyped(node, Type::F64), &args);
        self.cast(Op::FpTrunc, result, node.ty)
    }

    fn compare_quads(&mut self, predicate: FloatPredicate, args: &[Value]) -> Value {
        let (name, test) = match predicate {
            False | True => return self.int(Type::I1, (predicate == True).into()),
            Oeq => ("__eqkf2", IntPredicate::Eq),
            Ogt => ("__gtkf2", IntPredicate::Sgt),
            Oge => ("__gekf2", IntPredicate::Sge),
            Olt => ("__ltkf2", IntPredicate::Slt),
            Ole => ("__lekf2", IntPredicate::Sle),
            Uno => ("__unordkf2", IntPredicate::Ne),
            Ueq => {
                let (equal, unordered) = (self.compare_quads(Oeq, args), self.compare_quads(Uno, args));
                return self.binary(Op::Or, equal, unordered);
            }
            _ => {
                let opposite = self.compare_quads(predicate.inverse(), args);
                return self.not(opposite);
            }
        };
        let order = self.library(name, Type::I32, args);
        self.icmp_int(test, order, 0)
    }

    /// Combines the sign bit of an IEEE float with 1, or for `And` with 0.
    fn with_sign_bit(&mut self, op: Op, value: Value) -> Value {
        let bits = self.bits_of(value);
        let (ty, sign) = (self.ty(bits), self.ty(bits).scalar_bits() - 1);
        let operand = if op == Op::And { self.low_ones(ty, sign) } else { self.single_bit(ty, sign) };
        let result = self.binary(op, bits, operand);
        self.bitcast(result, self.ty(value))
    }

    /// The bits of an IEEE float, or of the double that decides the sign and class of a `ppc_fp128`.
    fn leading_bits(&mut self, value: Value) -> Value {
        let leading = if self.ty(value) == Type::PPC_F128 { self.part(value, 0) } else { value };
        self.bits_of(leading)
    }

    fn is_negative(&mut self, value: Value) -> Value {
        let bits = self.leading_bits(value);
        self.icmp_int(IntPredicate::Slt, bits, 0)
    }

    fn negate_if(&mut self, condition: Value, value: Value) -> Value {
        let negated = self.op(Op::FNeg, self.ty(value), &[value]);
        self.select(condition, negated, value)
    }

    /// `None` if the intrinsic has no formula that suits its type.
    pub(super) fn float_formula(&mut self, node: Node, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        use Intrinsic::*;
        let ty = self.ty(*args.first()?);
        Some(match intrinsic {
            _ if ty.is_vector() && !matches!(ty.scalar(), Type::F32 | Type::F64) => return None,
            FAbs if ty == Type::PPC_F128 => {
                let is_negative = self.is_negative(args[0]);
                self.negate_if(is_negative, args[0])
            }
            FAbs => self.with_sign_bit(Op::And, args[0]),
            CopySign => {
                let [own, wanted] = [args[0], args[1]].map(|arg| self.is_negative(arg));
                let differs = self.binary(Op::Xor, own, wanted);
                self.negate_if(differs, args[0])
            }
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => self.extremum(node, intrinsic, args),
            IsFpClass => {
                let classes = self.known(args[1]).unwrap_or(0);
                self.is_in_classes(args[0], classes)
            }
            NearbyInt if self.is_in_hardware(ty.scalar()) && !self.rules.attributes.contains(AttrFlags::STRICTFP) => {
                self.intrinsic(Rint, args)
            }
            FpToSiSat | FpToUiSat if ty.is_vector() => {
                self.saturate_in_hardware(intrinsic == FpToSiSat, args[0], node.ty)?
            }
            _ if ty.is_vector() => return None,
            Lrint | Llrint if matches!(ty, Type::F32 | Type::F64) => {
                let rounded = self.machine(brisel_isa::Op::Fctid, Type::F64, args);
                let long = self.bits_of(rounded);
                self.resize(Op::SExt, long, node.ty)
            }
            FpToSiSat | FpToUiSat => self.saturating_conversion(intrinsic == FpToSiSat, args[0], node.ty),
            ConvertToFp16 => {
                let half = self.cast(Op::FpTrunc, args[0], Type::HALF);
                self.bits_of(half)
            }
            ConvertFromFp16 => {
                let half = self.bitcast(args[0], Type::HALF);
                self.cast(Op::FpExt, half, node.ty)
            }
            Canonicalize => {
                let one = self.power_of_two(ty, 0);
                self.binary(Op::FMul, args[0], one)
            }
            FMulAdd => {
                let product = self.binary(Op::FMul, args[0], args[1]);
                self.binary(Op::FAdd, product, args[2])
            }
            Sincos | Modf | Frexp => self.two_results(node.ty, intrinsic, args[0])?,
            _ => {
                let name = name_for(library_names(intrinsic)?, ty);
                if shape(ty) == Shape::Half {
                    return Some(self.as_double(node, args));
                }
                match intrinsic {
                    Lround | Llround | Lrint | Llrint => {
                        let long = self.library(name, Type::I64, args);
                        self.resize(Op::SExt, long, node.ty)
                    }
                    Ldexp | Powi => {
                        let exponent = self.clamp_to_int(args[1]);
                        self.library(name, ty, &[args[0], exponent])
                    }
                    _ => self.library(name, ty, args),
                }
            }
        })
    }

    fn clamp_to_int(&mut self, mut value: Value) -> Value {
        let ty = self.ty(value);
        if ty.bits() > 32 {
            for (clamp, limit) in [(Intrinsic::SMin, i32::MAX), (Intrinsic::SMax, i32::MIN)] {
                let limit = self.int(ty, limit.into());
                value = self.intrinsic(clamp, &[value, limit]);
            }
        }
        self.resize(Op::SExt, value, Type::I32)
    }

    /// A library function that hands back a second result through memory.
    fn two_results(&mut self, pair: Type, intrinsic: Intrinsic, value: Value) -> Option<Value> {
        let ty = self.ty(value);
        let value = if shape(ty) == Shape::Half { self.cast(Op::FpExt, value, Type::F64) } else { value };
        let wide = self.ty(value);
        let name = name_for(library_names(intrinsic)?, wide);
        let second_type = if intrinsic == Intrinsic::Frexp { Type::I32 } else { wide };
        let second = self.temporary(second_type);
        let first = if intrinsic == Intrinsic::Sincos {
            let first = self.temporary(wide);
            self.library(name, Type::VOID, &[value, first, second]);
            self.load(wide, first, 1)
        } else {
            self.library(name, wide, &[value, second])
        };
        let second = self.load(second_type, second, 1);
        let (wanted, _) = self.types().member(pair, 1)?;
        let second =
            if wanted.is_int() { self.resize(Op::SExt, second, wanted) } else { self.cast(Op::FpTrunc, second, ty) };
        let results = [self.cast(Op::FpTrunc, first, ty), second];
        Some(self.assemble(pair, &results))
    }

    fn extremum(&mut self, node: Node, intrinsic: Intrinsic, args: &[Value]) -> Value {
        use Intrinsic::*;
        let (left, right) = (args[0], args[1]);
        let is_minimum = matches!(intrinsic, MinNum | Minimum | MinimumNum);
        let mut wins = self.fcmp(if is_minimum { Olt } else { Ogt }, left, right);
        if !node.flags.contains(Flags::NSZ) {
            let is_tied = self.fcmp(Oeq, left, right);
            let has_sign = self.is_negative(if is_minimum { left } else { right });
            let by_sign = self.binary(Op::And, is_tied, has_sign);
            wins = self.binary(Op::Or, wins, by_sign);
        }
        if !node.flags.contains(Flags::NNAN) {
            let suspect = if matches!(intrinsic, Minimum | Maximum) { left } else { right };
            let is_nan = self.fcmp(Uno, suspect, suspect);
            wins = self.binary(Op::Or, wins, is_nan);
        }
        self.select(wins, left, right)
    }

    /// Each class is a range of magnitudes, so neighbouring ones share a test.
    fn is_in_classes(&mut self, value: Value, classes: u64) -> Value {
        let bits = self.leading_bits(value);
        let ty = self.ty(bits);
        let fraction = fraction_bits(if self.ty(value) == Type::PPC_F128 { Type::F64 } else { self.ty(value) });
        let (greatest, fractions) = (self.low_ones(ty, ty.scalar_bits() - 1), self.low_ones(ty, fraction));
        let infinity = self.binary(Op::Xor, greatest, fractions);
        let (quiet, sign) = (self.single_bit(ty, fraction - 1), self.single_bit(ty, ty.scalar_bits() - 1));
        // Where zeros, subnormals, normals, infinities, signalling and quiet NaNs start, and where the last end.
        let starts = [
            self.int(ty, 0),
            self.int(ty, 1),
            self.single_bit(ty, fraction),
            infinity,
            self.binary_int(Op::Add, infinity, 1),
            self.binary(Op::Or, infinity, quiet),
            sign,
        ];
        let wanted = |order: [u32; 6]| order.iter().rev().fold(0, |set, bit| set << 1 | classes >> bit & 1);
        let (positive, negative) = (wanted([6, 7, 8, 9, 0, 1]), wanted([5, 4, 3, 2, 0, 1]));
        let (magnitude, flipped) = (self.binary(Op::And, bits, greatest), self.binary(Op::Xor, bits, sign));
        let mut result = self.int(ty.with_scalar(Type::I1), 0);
        let sets = [(magnitude, positive & negative), (bits, positive & !negative), (flipped, negative & !positive)];
        for (subject, mut set) in sets {
            while set != 0 {
                let first = set.trailing_zeros() as usize;
                let end = first + (set >> first).trailing_ones() as usize;
                set = set >> end << end;
                let offset = self.binary(Op::Sub, subject, starts[first]);
                let length = self.binary(Op::Sub, starts[end], starts[first]);
                let is_within = self.icmp(IntPredicate::Ult, offset, length);
                result = self.binary(Op::Or, result, is_within);
            }
        }
        result
    }
}
