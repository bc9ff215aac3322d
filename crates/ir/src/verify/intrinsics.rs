//! The signatures of intrinsics.
//!
//! A signature is a letter for the result, a colon, and a letter for each parameter. Capitals stand for the one type T
//! that the intrinsic is overloaded on: `I` integers, `F` floats, `P` pointers (each a scalar or a vector), `V` a vector
//! of integers, `W` one of floats, `X` any vector, and `T` anything. The other letters are listed in [`matches()`]. A
//! final `*` admits any further arguments, and `|` separates the forms that different versions of LLVM use.

use super::operations::same_shape;
use super::{Site, ensure};
use crate::{Intrinsic, Op, Result, Type, Types, Value};

/// The signature, and a mask of the arguments that must be plain numbers.
#[inline]
fn signature(intrinsic: Intrinsic) -> (&'static str, u8) {
    use Intrinsic::*;
    match intrinsic {
        Abs | Ctlz | Cttz => ("I:Ib", 0b10),
        SMin | SMax | UMin | UMax | Clmul | SAddSat | UAddSat | SSubSat | USubSat | SShlSat | UShlSat | Expect => {
            ("I:II", 0)
        }
        Pdep | Pext => ("I:II", 0),
        SCmp | UCmp => ("i:II", 0),
        Ctpop | Bswap | BitReverse => ("I:I", 0),
        Fshl | Fshr => ("I:III", 0),
        SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow | SMulOverflow | UMulOverflow => ("o:II", 0),
        SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat => ("I:IIw", 0b100),
        FAbs | Sqrt | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven | Canonicalize | Sin | Cos | Tan
        | Asin | Acos | Atan | Sinh | Cosh | Tanh | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | ArithmeticFence => {
            ("F:F", 0)
        }
        CopySign | MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum | Atan2 | Pow => ("F:FF", 0),
        Fma | FMulAdd => ("F:FFF", 0),
        Lround | Llround | Lrint | Llrint | FpToSiSat | FpToUiSat => ("i:F", 0),
        IsFpClass => ("m:Fw", 0b10),
        Sincos | Modf => ("t:F", 0),
        Powi => ("F:Fn", 0),
        Ldexp => ("F:Fi", 0),
        Frexp => ("r:F", 0),
        ConvertToFp16 => ("h:f", 0),
        ConvertFromFp16 => ("f:h", 0),
        ReduceAdd | ReduceMul | ReduceAnd | ReduceOr | ReduceXor | ReduceSMax | ReduceSMin | ReduceUMax
        | ReduceUMin => ("e:V", 0),
        ReduceFAdd | ReduceFMul => ("e:eW", 0),
        ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum => ("e:W", 0),
        VectorReverse => ("X:X", 0),
        VectorInsert => ("X:Xxl", 0b100),
        VectorExtract => ("x:Xl", 0b10),
        VectorInterleave2 => ("X:ss", 0),
        VectorDeinterleave2 => ("u:X", 0),
        CttzElts => ("n:Vb", 0b10),
        ExtractLastActive => ("e:Xme", 0),
        StepVector => ("V:", 0),
        GetActiveLaneMask => ("k:II", 0),
        PtrMask => ("P:Pi", 0),
        ExpectProbability => ("I:IId", 0b100),
        ObjectSize => ("n:pbbb", 0b1110),
        IsConstant => ("b:T", 0),
        SsaCopy => ("T:T", 0),
        LaunderInvariantGroup | StripInvariantGroup | ThreadLocalAddress | AdjustTrampoline => ("p:p", 0),
        EhTypeIdFor | EhSjljSetjmp => ("w:p", 0),
        AllowRuntimeCheck => ("b:@", 0),
        AllowUbsanCheck => ("b:c", 1),
        LifetimeStart | LifetimeEnd => ("v:p|v:lp", 0),
        Assume => ("v:b", 0),
        NoAliasScopeDecl | CodeviewAnnotation => ("v:@", 0),
        InvariantStart => ("p:lp", 1),
        InvariantEnd => ("v:plp", 0b10),
        DoNothing | SideEffect | Trap | DebugTrap | LoopTrap | EhUnwindInit => ("v:", 0),
        PseudoProbe => ("v:llwl", 0),
        VarAnnotation => ("v:pppwp", 0),
        FakeUse => ("v:*", 0),
        Annotation => ("I:Ippw", 0),
        PtrAnnotation => ("P:Pppwp", 0),
        Memcpy | MemcpyInline | Memmove => ("v:ppnb", 0b1000),
        Memset | MemsetInline => ("v:pcnb", 0b1000),
        MemsetPattern => ("v:pTnb", 0b1000),
        MaskedLoad | MaskedExpandLoad => ("X:pmX", 0),
        MaskedStore | MaskedCompressStore => ("v:Xpm", 0),
        MaskedGather => ("X:qmX", 0),
        MaskedScatter => ("v:Xqm", 0),
        MaskedUDiv | MaskedSDiv | MaskedURem | MaskedSRem => ("V:VVm", 0),
        LoadRelative => ("p:pn", 0),
        Prefetch => ("v:pwww", 0b1110),
        ClearCache | VaCopy | StackProtector => ("v:pp", 0),
        VaStart | VaEnd | StackRestore | EhSjljLongjmp => ("v:p", 0),
        StackSave | StackAddress | AddressOfReturnAddress | ThreadPointer | StackGuard => ("p:", 0),
        GetDynamicAreaOffset => ("n:", 0),
        FrameAddress | ReturnAddress => ("p:w", 1),
        UbsanTrap => ("v:c", 1),
        ReadCycleCounter | ReadSteadyCounter => ("l:", 0),
        ReadRegister | ReadVolatileRegister => ("n:@", 0),
        WriteRegister => ("v:@n", 0),
        GetRounding => ("w:", 0),
        SetRounding => ("v:w", 0),
        EhDwarfCfa => ("p:w", 0),
        EhReturn => ("v:np", 0),
        InitTrampoline => ("v:ppp", 0),
        Constrained | Power | Other => ("?:*", 0),
    }
}

/// Whether `ty` is what `letter` asks for, where `t` is the overloaded type.
fn matches(types: &Types, letter: u8, ty: Type, t: Type) -> bool {
    let pair = |first, second| match types.as_struct(ty).map(|pair| &*pair.fields) {
        Some(&[a, b]) => matches(types, first, a, t) && matches(types, second, b, t),
        _ => false,
    };
    match letter {
        b'I' => ty == t && t.scalar().is_int(),
        b'F' => ty == t && t.scalar().is_float(),
        b'P' => ty == t && t.scalar().is_ptr(),
        b'V' => ty == t && t.is_vector() && t.scalar().is_int(),
        b'W' => ty == t && t.is_vector() && t.scalar().is_float(),
        b'X' => ty == t && t.is_vector(),
        b'T' => ty == t && types.is_sized(t),
        b'v' => ty.is_void(),
        b'b' => ty == Type::I1,
        b'c' => ty == Type::I8,
        b'h' => ty == Type::I16,
        b'w' => ty == Type::I32,
        b'l' => ty == Type::I64,
        b'd' => ty == Type::F64,
        b'@' => ty == Type::METADATA,
        b'n' => ty.is_int(),
        b'f' => ty.is_float(),
        b'p' => ty.is_ptr(),
        b'k' => ty.is_vector() && ty.scalar() == Type::I1 && !t.is_vector(),
        b'e' => ty == t.scalar(),
        b'm' => ty == t.with_scalar(Type::I1),
        b'i' => same_shape(ty, t) && ty.scalar().is_int(),
        b'q' => same_shape(ty, t) && ty.scalar().is_ptr(),
        b'x' => ty.is_vector() && ty.scalar() == t.scalar(),
        b's' => ty.is_vector() && ty.scalar() == t.scalar() && ty.lanes() * 2 == t.lanes(),
        b'o' => pair(b'T', b'm'),
        b't' => pair(b'T', b'T'),
        b'r' => pair(b'T', b'i'),
        b'u' => pair(b's', b's'),
        _ => true,
    }
}

pub(super) fn check(site: &Site<'_>, arguments: &[Value]) -> Result<()> {
    let &Site { module, func, value, .. } = site;
    let (intrinsic, result) = (Intrinsic::ALL[usize::from(func[value].aux)], func.ty(value));
    let (name, (forms, immediates)) = (intrinsic.keyword(), signature(intrinsic));
    let fits = |form: &[u8]| {
        let (params, variadic) = form[2..].strip_suffix(b"*").map_or((&form[2..], false), |params| (params, true));
        let typed = params.iter().zip(arguments).map(|(&letter, &argument)| (letter, func.ty(argument)));
        let mut typed = typed.chain([(form[0], result)]);
        let t = typed.clone().find(|entry| entry.0.is_ascii_uppercase()).map_or(result, |entry| entry.1);
        (arguments.len() == params.len() || variadic) && typed.all(|(letter, ty)| matches(&module.types, letter, ty, t))
    };
    ensure!(forms.as_bytes().split(|&byte| byte == b'|').any(fits), "`llvm.{name}` has the wrong signature");
    for (position, &argument) in arguments.iter().enumerate().take(4).filter(|entry| immediates >> entry.0 & 1 != 0) {
        let is_number = matches!(func[argument].op, Op::Int | Op::Float);
        ensure!(is_number, "argument {} of `llvm.{name}` must be a number", position + 1);
    }
    ensure!(is_in_range(site, intrinsic, arguments), "`llvm.{name}` cannot be used with these arguments or here");
    Ok(())
}

/// What a signature cannot say.
fn is_in_range(site: &Site<'_>, intrinsic: Intrinsic, arguments: &[Value]) -> bool {
    use Intrinsic::*;
    let &Site { module, func, value, .. } = site;
    let (result, number) = (func.ty(value), |index: usize| func[arguments[index]].bits());
    let holds = |whole: Type, part: Type, index: u64| {
        let lanes = u64::from(part.lanes());
        index.is_multiple_of(lanes) && (whole.is_scalable() || index.saturating_add(lanes) <= whole.lanes().into())
    };
    match intrinsic {
        Bswap => result.scalar_bits().is_multiple_of(16),
        SCmp | UCmp => result.scalar_bits() >= 2,
        SMulFix | SMulFixSat | SDivFix | SDivFixSat => number(2) < result.scalar_bits().into(),
        UMulFix | UMulFixSat | UDivFix | UDivFixSat => number(2) <= result.scalar_bits().into(),
        IsFpClass => number(1) < 1 << 10,
        Prefetch => number(1) < 2 && number(2) < 4 && number(3) < 2,
        VectorInsert => holds(result, func.ty(arguments[1]), number(2)),
        VectorExtract => holds(func.ty(arguments[0]), result, number(1)),
        VaStart => module.types.as_function(module.globals[func.id].value_type).is_some_and(|own| own.variadic),
        _ => true,
    }
}
