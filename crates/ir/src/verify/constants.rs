//! Constants against their types. They can share operands, so each one with operands is visited once.

use super::ensure;
use super::operations::{self, InConstant};
use crate::{Block, Compound, ConstId, Constant, Function, GlobalId, GlobalKind, Module, Node, Op, Result, Type};
use rustc_hash::FxHashSet;

#[derive(Debug, Default)]
pub(super) struct ConstantChecker {
    visited: FxHashSet<ConstId>,
    stack: Vec<ConstId>,
}

impl ConstantChecker {
    pub fn reset(&mut self) {
        self.visited.clear();
        self.visited.shrink_to(256);
    }

    /// Checks a constant and all that it holds. `func` is the body that uses it, if any.
    pub fn check(&mut self, module: &Module, root: ConstId, func: Option<&Function>) -> Result<()> {
        self.stack.clear();
        self.stack.push(root);
        while let Some(id) = self.stack.pop() {
            let constant = module.constants.get(id);
            let operands = operands(constant);
            if operands.is_empty() || self.visited.insert(id) {
                check_one(module, module.constants.ty(id), constant, func)?;
                self.stack.extend_from_slice(operands);
            }
        }
        Ok(())
    }
}

pub(super) fn operands(constant: &Constant) -> &[ConstId] {
    match constant {
        Constant::Aggregate(operands) | Constant::PtrAuth(operands) => operands,
        Constant::Expr(expr) => &expr.operands,
        Constant::Splat(lane) => std::slice::from_ref(lane),
        _ => &[],
    }
}

fn check_one(module: &Module, ty: Type, constant: &Constant, func: Option<&Function>) -> Result<()> {
    let (types, type_of) = (&module.types, |id: &ConstId| module.constants.ty(*id));
    let sequence = || match types.compound(ty) {
        Some(&Compound::Array { element, len }) => Some((element, len)),
        _ => (ty.is_vector() && !ty.is_scalable()).then(|| (ty.scalar(), u64::from(ty.lanes()))),
    };
    let fits = match constant {
        Constant::Bits(words) => !ty.is_vector() && words.len() == ty.bits().div_ceil(64) as usize,
        Constant::Zero | Constant::Undef | Constant::Poison => true,
        &(Constant::Global(global) | Constant::NoCfi(global) | Constant::DsoLocalEquivalent(global)) => {
            check_address_taken(module, global)?;
            ty == module.globals[global].pointer_type()
        }
        Constant::Aggregate(members) => match types.as_struct(ty) {
            Some(fields) => !fields.opaque && members.iter().map(type_of).eq(fields.fields.iter().copied()),
            None => sequence().is_some_and(|(element, len)| {
                len == members.len() as u64 && members.iter().all(|member| type_of(member) == element)
            }),
        },
        Constant::Data(bytes) => sequence().is_some_and(|(element, len)| {
            !element.is_vector() && len.checked_mul(element.bits().into()) == Some(bytes.len() as u64 * 8)
        }),
        Constant::Splat(lane) => ty.is_vector() && type_of(lane) == ty.scalar(),
        Constant::Expr(expr) => {
            let counted = expr.op == Op::Gep || usize::from(expr.op.arity()) == expr.operands.len();
            ensure!(expr.op.is_pure() && counted, "`{}` is not a valid constant expression", expr.op.keyword());
            let node = Node::new(expr.op, ty, &[]).with_aux(expr.aux).with_data(expr.data);
            return operations::check(module, &node, &InConstant { module, operands: &expr.operands });
        }
        &Constant::BlockAddress(function, block) => {
            let defined = module.globals[function].as_function().is_some_and(|header| header.has_body);
            ensure!(defined && block != Block::ENTRY, "`blockaddress` needs a block, other than the entry, of a body");
            func.filter(|func| func.id == function).map_or(Ok(()), |func| check_addressed_block(func, block))?;
            ty.is_ptr()
        }
        Constant::PtrAuth(parts) => ty.is_ptr() && parts.first().map(type_of) == Some(ty),
        Constant::InlineAsm(_) => return Err(super::rejection(format_args!("inline assembly can only be called"))),
    };
    ensure!(fits, "a constant does not match its type, {ty:?}");
    Ok(())
}

pub(super) fn check_addressed_block(func: &Function, block: Block) -> Result<()> {
    ensure!((block.0 as usize) < func.block_count(), "`blockaddress` names a block that the function does not have");
    Ok(())
}

#[inline]
pub(super) fn check_address_taken(module: &Module, id: GlobalId) -> Result<()> {
    let global = &module.globals[id];
    let is_intrinsic = matches!(&global.kind, GlobalKind::Function(header) if header.intrinsic.is_some());
    ensure!(!is_intrinsic, "the intrinsic @{} has no address", global.name.escape_ascii());
    Ok(())
}

/// Whether two nodes are the same constant, which the pool may hold twice.
pub(super) fn equal(module: &Module, a: Node, b: Node) -> bool {
    if a.op != Op::Constant || b.op != Op::Constant {
        return false;
    }
    let constants = &module.constants;
    let (mut stack, mut visited) = (vec![(a.constant(), b.constant())], FxHashSet::default());
    while let Some((a, b)) = stack.pop() {
        if a == b || !visited.insert((a, b)) {
            continue;
        }
        let (left, right) = (constants.get(a), constants.get(b));
        let alike = match (left, right) {
            (Constant::Expr(x), Constant::Expr(y)) => (x.op, x.aux, x.data) == (y.op, y.aux, y.data),
            _ if operands(left).is_empty() => left == right,
            _ => std::mem::discriminant(left) == std::mem::discriminant(right),
        };
        if !alike || constants.ty(a) != constants.ty(b) || operands(left).len() != operands(right).len() {
            return false;
        }
        stack.extend(operands(left).iter().copied().zip(operands(right).iter().copied()));
    }
    true
}
