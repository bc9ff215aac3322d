//! The `llvm.ppc.*` intrinsics that are formulas, and no one instruction.

use super::Lowering;
use brisel_ir::*;

/// The name of a POWER intrinsic, without `llvm.ppc.`.
pub(crate) fn power_name<'a>(module: &'a Module, func: &Function, node: &Node) -> &'a str {
    let declaration = func.call_site_at(node.data).and_then(|site| site.declaration.get());
    let name = declaration.and_then(|id| str::from_utf8(&module.globals[id].name).ok());
    name.and_then(|name| name.strip_prefix("llvm.ppc.")).unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Formula {
    Convert,
    Pack,
    Unpack,
    /// The argument that beats all others by this predicate.
    Extremum(FloatPredicate),
    RotateAndInsert,
    RotateAndMask,
}

const LONG: Type = Type::PPC_F128;

/// Each formula's intrinsic, with the types of its result and its parameters.
const FORMULAS: &[(&str, Formula, Type, &[Type])] = {
    use {FloatPredicate::*, Formula::*, Type as T};
    &[
        ("convert.f128.to.ppcf128", Convert, LONG, &[T::F128]),
        ("convert.ppcf128.to.f128", Convert, T::F128, &[LONG]),
        ("pack.longdouble", Pack, LONG, &[T::F64; 2]),
        ("unpack.longdouble", Unpack, T::F64, &[LONG, T::I32]),
        ("maxfs", Extremum(Ogt), T::F32, &[T::F32; 3]),
        ("maxfl", Extremum(Ogt), T::F64, &[T::F64; 3]),
        ("maxfe", Extremum(Ogt), LONG, &[LONG; 3]),
        ("minfs", Extremum(Olt), T::F32, &[T::F32; 3]),
        ("minfl", Extremum(Olt), T::F64, &[T::F64; 3]),
        ("minfe", Extremum(Olt), LONG, &[LONG; 3]),
        ("rldimi", RotateAndInsert, T::I64, &[T::I64, T::I64, T::I32, T::I64]),
        ("rlwimi", RotateAndInsert, T::I32, &[T::I32; 4]),
        ("rlwnm", RotateAndMask, T::I32, &[T::I32; 3]),
    ]
};

/// The formula for a POWER intrinsic, if it has one and is called with the right types.
pub(super) fn formula(module: &Module, func: &Function, node: &Node, args: &[Value]) -> Option<Formula> {
    let name = power_name(module, func, node);
    let &(_, formula, result, params) = FORMULAS.iter().find(|row| row.0 == name)?;
    let (fixed, rest) = args.split_at_checked(params.len())?;
    let is_variadic = matches!(formula, Formula::Extremum(_));
    let fits = fixed.iter().map(|&arg| func.ty(arg)).eq(params.iter().copied())
        && rest.iter().all(|&arg| is_variadic && func.ty(arg) == result);
    (fits && node.ty == result).then_some(formula)
}

impl Lowering<'_> {
    pub(super) fn power_formula(&mut self, formula: Formula, ty: Type, args: &[Value]) -> Value {
        match formula {
            Formula::Convert => self.convert(Op::FpExt, args[0], ty),
            Formula::Pack => self.join(ty, args),
            // As in LLVM, 0 names the smaller double.
            Formula::Unpack => {
                let is_smaller = self.icmp_int(IntPredicate::Eq, args[1], 0);
                let parts = self.parts(args[0]);
                self.select(is_smaller, parts[1], parts[0])
            }
            // The order is LLVM's, which decides among NaNs and zeros.
            Formula::Extremum(predicate) => {
                let (&last, others) = args.split_last().expect("the signature was checked");
                let mut rivals = others.iter().rev().copied().chain([last]);
                let first = rivals.next().unwrap_or(last);
                rivals.fold(first, |best, rival| {
                    let stays = self.fcmp(predicate, best, rival);
                    self.select(stays, best, rival)
                })
            }
            Formula::RotateAndMask => self.masked_rotation(args[0], args[1], args[2]),
            Formula::RotateAndInsert => {
                let (inserted, others) = (self.masked_rotation(args[0], args[2], args[3]), self.not(args[3]));
                let kept = self.binary(Op::And, args[1], others);
                self.binary(Op::Or, inserted, kept)
            }
        }
    }

    fn masked_rotation(&mut self, value: Value, amount: Value, mask: Value) -> Value {
        let amount = self.cast(Op::ZExt, amount, self.ty(value));
        let rotated = self.intrinsic(Intrinsic::Fshl, &[value, value, amount]);
        self.binary(Op::And, rotated, mask)
    }
}
