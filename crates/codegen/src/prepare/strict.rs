//! Constrained floating point, as the plain operations.
//!
//! That is enough because floating-point operations are never folded or moved, and in a `strictfp` function never
//! shared. An empty `asm` keeps one whose only effect is on the exception flags.

use super::{call, instructions};
use brisel_ir::*;

pub(super) fn relax(module: &Module, func: &mut Function) -> Result<()> {
    let is_constrained = |&value: &Value| func[value].intrinsic() == Some(Intrinsic::Constrained);
    for value in instructions(func).filter(is_constrained).collect::<Vec<_>>() {
        let Some(id) = func.call_site(value).and_then(|site| site.declaration.get()) else { continue };
        let name = &module.globals[id].name;
        if relax_one(module, func, value, name).is_none() {
            return Err(Error::unsupported(format_args!("this use of `{}`", name.escape_ascii())).or_at(value));
        }
    }
    Ok(())
}

fn relax_one(module: &Module, func: &mut Function, value: Value, name: &[u8]) -> Option<()> {
    let name = name.strip_prefix(b"llvm.experimental.constrained.")?.split(|&byte| byte == b'.').next()?;
    let (notes, operands): (Vec<Value>, Vec<Value>) =
        func.operands(value).iter().partition(|&&operand| func.ty(operand) == Type::METADATA);
    let view = func.metadata_view(module);
    let note = |operand: Option<&Value>| view.string(metadata::MdId(func[*operand?].data));
    let is_observed = note(notes.last())? == b"fpexcept.strict";
    let predicate = note(notes.first()).and_then(FloatPredicate::from_keyword);
    let (Node { ty, flags, .. }, from) = (func[value], func.ty(*operands.first()?));
    let types: Vec<Type> = operands.iter().map(|&operand| func.ty(operand)).collect();
    let (to_float, from_float) = (ty.scalar().is_float(), from.scalar().is_float());
    let is_uniform = |count: usize| to_float && types == [ty; 3][..count];
    let is_cast = types.len() == 1 && ty.with_scalar(from.scalar()) == from;
    let (narrows, widens) = (ty.scalar_bits() < from.scalar_bits(), ty.scalar_bits() > from.scalar_bits());

    let node = if matches!(name, b"fcmp" | b"fcmps") {
        (from_float && types == [from; 2] && ty == from.with_scalar(Type::I1)).then_some(())?;
        Node::new(Op::FCmp, ty, &operands).with_aux(predicate? as u8)
    } else if let Some(intrinsic) = Intrinsic::from_keyword(name) {
        use Intrinsic::*;
        let fits = match intrinsic {
            Fma | FMulAdd => is_uniform(3),
            MinNum | MaxNum | Minimum | Maximum | Atan2 | Pow => is_uniform(2),
            Powi | Ldexp => to_float && types == [ty, Type::I32],
            Lround | Llround | Lrint | Llrint => is_cast && from_float && ty.is_int(),
            Sqrt | Floor | Ceil | Trunc | Rint | NearbyInt | Round | RoundEven => is_uniform(1),
            Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Exp | Exp2 | Log | Log2 | Log10 => {
                is_uniform(1)
            }
            _ => false,
        };
        fits.then(|| func.intrinsic_node(intrinsic, ty, &operands))?
    } else {
        let op = Op::from_keyword(name)?;
        let fits = match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem => is_uniform(2),
            Op::FpToSi | Op::FpToUi => is_cast && from_float && ty.scalar().is_int(),
            Op::SiToFp | Op::UiToFp => is_cast && to_float && from.scalar().is_int(),
            Op::FpTrunc => is_cast && from_float && to_float && narrows,
            Op::FpExt => is_cast && from_float && to_float && widens,
            _ => false,
        };
        fits.then(|| Node::new(op, ty, &operands))?
    };
    func[value] = node.with_flags(flags);

    if is_observed {
        let next = func.next(value);
        let mut builder = Builder::before(module, func, next);
        // A plain comparison lets a quiet NaN pass without raising the invalid flag.
        if name == b"fcmps" {
            let operands = if matches!(from, Type::F32 | Type::F64) {
                operands
            } else {
                vec![nan_if_any(&mut builder, &operands); 2]
            };
            assembly(&mut builder, "fcmpo 0,$0,$1", "f,f,~{cr0}", &operands);
        } else {
            assembly(&mut builder, "", "X", &[value]);
        }
    }
    Some(())
}

/// A double that is a NaN if either operand has one.
fn nan_if_any(builder: &mut Builder<'_>, operands: &[Value]) -> Value {
    let mut is_unordered = builder.fcmp(FloatPredicate::Uno, operands[0], operands[1]);
    if builder.func.ty(is_unordered).is_vector() {
        is_unordered = builder.intrinsic(Intrinsic::ReduceOr, Type::I1, &[is_unordered]);
    }
    let [nan, zero] = [f64::NAN, 0.0].map(|number| builder.func.float(Type::F64, number.to_bits()));
    builder.select(is_unordered, nan, zero)
}

fn assembly(builder: &mut Builder<'_>, template: &str, constraints: &str, operands: &[Value]) {
    let assembly = InlineAsm {
        template: template.as_bytes().into(),
        constraints: constraints.as_bytes().into(),
        side_effects: true,
        align_stack: false,
        intel_dialect: false,
        can_unwind: false,
    };
    let id = builder.module.constants.add(Type::PTR, Constant::InlineAsm(assembly.into()));
    let callee = builder.func.constant(builder.module, id);
    call(builder, callee, operands);
}
