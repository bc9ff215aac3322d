//! The typing rules of operations, which instructions and constant expressions share.

use super::ensure;
use crate::{
    Compound, ConstId, Constant, Error, FloatPredicate, Function, IntPredicate, Module, Node, Op, Ordering, Result,
    RmwOp, Type, Types, Value,
};

/// The operands of an instruction or constant expression.
pub(super) trait Operands {
    fn count(&self) -> usize;
    /// `void` past the last.
    fn ty(&self, index: usize) -> Type;
    /// The value of an integer constant, or of a vector with that in every lane.
    fn number(&self, index: usize) -> Option<u64>;
    /// Whether the operand is a constant vector whose defined lanes are below `limit`.
    fn is_mask(&self, index: usize, limit: u64) -> bool;
    /// Those of an `extractvalue` or `insertvalue`.
    fn indices(&self) -> &[u32];
}

pub(super) struct InFunction<'a> {
    pub module: &'a Module,
    pub func: &'a Function,
    pub value: Value,
    pub operands: &'a [Value],
}

impl Operands for InFunction<'_> {
    #[inline]
    fn count(&self) -> usize {
        self.operands.len()
    }

    #[inline]
    fn ty(&self, index: usize) -> Type {
        self.operands.get(index).map_or(Type::VOID, |&operand| self.func.ty(operand))
    }

    #[inline]
    fn number(&self, index: usize) -> Option<u64> {
        let node = &self.func[self.operands[index]];
        match node.op {
            Op::Int | Op::Zero => Some(node.bits()),
            Op::Constant => uniform(self.module, node.constant()),
            _ => None,
        }
    }

    fn is_mask(&self, index: usize, limit: u64) -> bool {
        let node = &self.func[self.operands[index]];
        matches!(node.op, Op::Zero | Op::Undef | Op::Poison)
            || node.op == Op::Constant && is_mask(self.module, node.constant(), limit)
    }

    fn indices(&self) -> &[u32] {
        self.func.indices(self.value)
    }
}

pub(super) struct InConstant<'a> {
    pub module: &'a Module,
    pub operands: &'a [ConstId],
}

impl Operands for InConstant<'_> {
    fn count(&self) -> usize {
        self.operands.len()
    }

    fn ty(&self, index: usize) -> Type {
        self.operands.get(index).map_or(Type::VOID, |&operand| self.module.constants.ty(operand))
    }

    fn number(&self, index: usize) -> Option<u64> {
        uniform(self.module, self.operands[index])
    }

    fn is_mask(&self, index: usize, limit: u64) -> bool {
        is_mask(self.module, self.operands[index], limit)
    }

    fn indices(&self) -> &[u32] {
        &[]
    }
}

fn uniform(module: &Module, id: ConstId) -> Option<u64> {
    let (constants, ty) = (&module.constants, module.constants.ty(id));
    if !ty.is_vector() {
        return constants.as_bits(id);
    }
    let first = constants.lane_bits(id, 0);
    first.filter(|_| (1..ty.lanes()).all(|lane| constants.lane_bits(id, lane) == first))
}

fn is_mask(module: &Module, id: ConstId, limit: u64) -> bool {
    let constants = &module.constants;
    match constants.get(id) {
        Constant::Zero | Constant::Undef | Constant::Poison => true,
        Constant::Aggregate(lanes) => lanes.iter().all(|&lane| is_mask(module, lane, limit)),
        &Constant::Splat(lane) => is_mask(module, lane, limit),
        Constant::Data(_) => (0..constants.ty(id).lanes()).all(|lane| constants.lane_bits(id, lane) < Some(limit)),
        _ => constants.as_bits(id).is_some_and(|lane| lane < limit),
    }
}

/// Whether values of the type can be stored, merged and passed around.
#[inline]
pub(super) fn is_data(types: &Types, ty: Type) -> bool {
    ty.scalar_bits() != 0 || types.is_sized(ty)
}

#[inline]
pub(super) fn same_shape(a: Type, b: Type) -> bool {
    a.is_vector() == b.is_vector() && a.lanes() == b.lanes() && a.is_scalable() == b.is_scalable()
}

#[inline(always)]
pub(super) fn check(module: &Module, node: &Node, operands: &impl Operands) -> Result<()> {
    use Op::*;
    let (types, ty) = (&module.types, node.ty);
    let (a, b, c) = (operands.ty(0), || operands.ty(1), || operands.ty(2));
    let valid = match node.op {
        Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor => {
            a == ty && b() == ty && ty.scalar().is_int()
        }
        FAdd | FSub | FMul | FDiv | FRem => a == ty && b() == ty && ty.scalar().is_float(),
        FNeg => a == ty && ty.scalar().is_float(),
        Freeze => a == ty && is_data(types, ty),
        ICmp => {
            let comparable = a.scalar().is_int() || a.scalar().is_ptr();
            comparable && a == b() && ty == a.with_scalar(Type::I1) && usize::from(node.aux) < IntPredicate::ALL.len()
        }
        FCmp => {
            let comparable = a.scalar().is_float();
            comparable && a == b() && ty == a.with_scalar(Type::I1) && usize::from(node.aux) < FloatPredicate::ALL.len()
        }
        Select => b() == ty && c() == ty && is_data(types, ty) && (a == Type::I1 || a == ty.with_scalar(Type::I1)),
        ExtractElement => a.is_vector() && b().is_int() && ty == a.scalar(),
        InsertElement => a.is_vector() && a == ty && b() == a.scalar() && c().is_int(),
        ShuffleVector => {
            let (vectors, mask) = (a.is_vector() && a == b(), c().is_vector() && c().scalar() == Type::I32);
            let valid = vectors && mask && ty == c().with_scalar(a.scalar()) && a.is_scalable() == ty.is_scalable();
            let selects = !valid || operands.is_mask(2, 2 * u64::from(a.lanes()));
            ensure!(selects, "a shuffle mask must be constant, and select lanes that exist");
            valid
        }
        ExtractValue => member(types, a, operands.indices())? == ty,
        InsertValue => member(types, a, operands.indices())? == b() && a == ty,
        Gep => is_valid_gep(types, node, operands)?,
        Alloca => {
            ensure!(is_data(types, node.element_type()), "`alloca` needs a type that has a size");
            a.is_int() && ty.is_ptr()
        }
        Load => a.is_ptr() && is_valid_access(types, node, ty)?,
        Store => b().is_ptr() && ty.is_void() && is_valid_access(types, node, a)?,
        AtomicRmw => a.is_ptr() && b() == ty && is_valid_atomic(node, ty)?,
        CmpXchg => {
            let yields_pair = types.as_struct(ty).is_some_and(|pair| *pair.fields == [b(), Type::I1]);
            a.is_ptr() && b() == c() && yields_pair && is_valid_atomic(node, b())?
        }
        Fence => {
            ensure!(node.atomicity().ordering >= Ordering::Acquire, "a `fence` must acquire or release");
            true
        }
        VaArg => a.is_ptr() && is_data(types, ty),
        Branch => a == Type::I1,
        IndirectBr => a.is_ptr(),
        Bitcast if a.scalar().is_ptr() || ty.scalar().is_ptr() => {
            a.scalar() == ty.scalar() && a.lanes() == ty.lanes() && a.is_scalable() == ty.is_scalable()
        }
        Bitcast => a.bits() == ty.bits() && ty.bits() != 0 && a.is_scalable() == ty.is_scalable(),
        op if op.is_cast() => same_shape(a, ty) && is_valid_cast(op, a.scalar(), ty.scalar()),
        _ => false,
    };
    if valid { Ok(()) } else { Err(bad_types(node, operands)) }
}

#[cold]
fn bad_types(node: &Node, operands: &impl Operands) -> Error {
    let types: Vec<_> = (0..operands.count().min(8)).map(|index| format!("{:?}", operands.ty(index))).collect();
    let result = if node.ty.is_void() { String::new() } else { format!(" and yield {:?}", node.ty) };
    Error::malformed(format!("`{}` cannot take ({}){result}", node.op.keyword(), types.join(", ")))
}

#[inline]
fn is_valid_cast(op: Op, from: Type, to: Type) -> bool {
    match op {
        Op::Trunc => from.is_int() && to.is_int() && from.bits() > to.bits(),
        Op::ZExt | Op::SExt => from.is_int() && to.is_int() && from.bits() < to.bits(),
        Op::FpTrunc => from.is_float() && to.is_float() && from.bits() > to.bits(),
        Op::FpExt => from.is_float() && to.is_float() && from.bits() < to.bits(),
        Op::FpToUi | Op::FpToSi => from.is_float() && to.is_int(),
        Op::UiToFp | Op::SiToFp => from.is_int() && to.is_float(),
        Op::PtrToInt | Op::PtrToAddr => from.is_ptr() && to.is_int(),
        Op::IntToPtr => from.is_int() && to.is_ptr(),
        _ => from.is_ptr() && to.is_ptr() && from != to,
    }
}

fn member(types: &Types, aggregate: Type, indices: &[u32]) -> Result<Type> {
    let step = |ty, &index: &u32| {
        types.member_count(ty).filter(|&count| u64::from(index) < count)?;
        Some(types.member(ty, index.into())?.0)
    };
    let member = indices.iter().try_fold(aggregate, step).filter(|_| !indices.is_empty());
    member.ok_or_else(|| Error::malformed("the indices name no member of the aggregate"))
}

#[inline]
fn is_valid_gep(types: &Types, node: &Node, operands: &impl Operands) -> Result<bool> {
    let (base, mut element) = (operands.ty(0), node.element_type());
    ensure!(is_data(types, element) || operands.count() == 1, "`getelementptr` needs a type that has a size");
    let fits = |operand: Type| !operand.is_vector() || same_shape(operand, node.ty);
    let mut valid = base.scalar().is_ptr() && base.scalar() == node.ty.scalar() && fits(base);
    let mut any_vector = base.is_vector();
    for position in 1..operands.count() {
        let index = operands.ty(position);
        valid &= index.scalar().is_int() && fits(index);
        any_vector |= index.is_vector();
        if position == 1 {
            continue;
        }
        let member = match types.compound(element) {
            Some(&Compound::Array { element, .. }) => Some(element),
            Some(Compound::Struct(members)) if index.scalar() == Type::I32 => {
                operands.number(position).and_then(|field| members.fields.get(field as usize).copied())
            }
            _ => element.is_vector().then(|| element.scalar()),
        };
        element = member.ok_or_else(|| Error::malformed("an index of `getelementptr` names no member"))?;
    }
    Ok(valid && any_vector == node.ty.is_vector())
}

#[inline]
fn is_valid_access(types: &Types, node: &Node, ty: Type) -> Result<bool> {
    if node.data == 0 { Ok(is_data(types, ty)) } else { is_valid_atomic(node, ty) }
}

fn is_valid_atomic(node: &Node, ty: Type) -> Result<bool> {
    use Ordering::*;
    use RmwOp::*;
    let (atomicity, keyword) = (node.atomicity(), node.op.keyword());
    let ordered = match node.op {
        Op::Load => !matches!(atomicity.ordering, NotAtomic | Release | AcqRel),
        Op::Store => !matches!(atomicity.ordering, NotAtomic | Acquire | AcqRel),
        Op::CmpXchg => atomicity.ordering >= Monotonic && matches!(atomicity.failure, Monotonic | Acquire | SeqCst),
        _ => atomicity.ordering >= Monotonic,
    };
    ensure!(ordered, "`{keyword}` cannot have this memory ordering");
    let sized = ty.bits() >= 8 && ty.bits().is_power_of_two() && !ty.is_scalable();
    ensure!(sized, "an atomic `{keyword}` needs a type whose size in bytes is a power of two, not {ty:?}");
    Ok(match (node.op, atomicity.operation) {
        (Op::Load | Op::Store, _) => true,
        (Op::CmpXchg, _) => ty.is_int() || ty.is_ptr(),
        (_, Xchg) => !ty.is_vector(),
        (_, FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum) => ty.scalar().is_float(),
        _ => ty.is_int(),
    })
}
