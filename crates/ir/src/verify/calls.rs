//! Calls against their signatures, and attributes against the types that they describe.

use super::operations::is_data;
use super::{Site, ensure, intrinsics};
use crate::{AttrFlags, AttrList, AttrSet, Error, Intrinsic, Op, Result, Tail, Type, Types};

pub(super) fn check(site: &Site<'_>) -> Result<()> {
    let &Site { module, func, value, .. } = site;
    let node = &func[value];
    let Some(call) = func.call_site(value) else {
        ensure!(node.op == Op::Intrinsic, "a call has no signature");
        return intrinsics::check(site, func.operands(value));
    };
    let signature =
        module.types.as_function(call.signature).ok_or_else(|| Error::malformed("a call needs a function type"))?;
    let (arguments, expected) = (func.call_arguments(value), signature.params.len());
    let count_fits = arguments.len() == expected || signature.variadic && arguments.len() > expected;
    ensure!(count_fits, "a call has {} arguments where its type has {expected}", arguments.len());
    ensure!(node.ty == signature.result, "a call yields {:?} where its type has {:?}", node.ty, signature.result);
    for (&argument, &param) in arguments.iter().zip(&signature.params) {
        ensure!(func.ty(argument) == param, "a call passes {:?} where its type has {param:?}", func.ty(argument));
    }
    let argument_types = arguments.iter().map(|&argument| func.ty(argument));
    check_attributes(&module.types, module.attributes.get(call.attributes), node.ty, argument_types.clone())?;
    if node.op == Op::Intrinsic {
        let declared = module.globals.get(call.declaration.0 as usize).map(|global| global.value_type);
        ensure!(declared.is_none_or(|ty| ty == call.signature), "an intrinsic is called with another type than it has");
        return intrinsics::check(site, arguments);
    }
    check_callee(site, node.ty, argument_types)?;
    if call.tail == Tail::MustTail {
        check_must_tail(site)?;
    }
    Ok(())
}

fn check_callee(site: &Site<'_>, result: Type, arguments: impl Iterator<Item = Type>) -> Result<()> {
    let &Site { module, func, value, .. } = site;
    let (op, callee) = (func[value].op, func.operands(value)[0]);
    ensure!(func.ty(callee).is_ptr(), "a callee must be a pointer, not {:?}", func.ty(callee));
    let global = (func[callee].op == Op::Global).then(|| &module.globals[func[callee].global()]);
    if let Some(intrinsic) = global.and_then(|global| global.as_function()?.intrinsic) {
        let may_unwind = op != Op::Call && matches!(intrinsic, Intrinsic::DoNothing | Intrinsic::Other);
        ensure!(may_unwind, "`{}` cannot call this intrinsic", op.keyword());
        return Ok(());
    }
    ensure!(op != Op::CallBr || site.is_inline_asm(callee), "`callbr` needs inline assembly");
    check_signature(&module.types, result, arguments)
}

/// Only intrinsics may take or yield metadata and tokens.
pub(super) fn check_signature(types: &Types, result: Type, params: impl Iterator<Item = Type>) -> Result<()> {
    ensure!(result.is_void() || is_data(types, result), "a function cannot return {result:?}");
    for param in params {
        ensure!(is_data(types, param), "a function cannot take {param:?}");
    }
    Ok(())
}

fn check_must_tail(site: &Site<'_>) -> Result<()> {
    let func = site.func;
    let (mut result, mut next) = (site.value, func.next(site.value));
    if next.get().is_some_and(|cast| func[cast].op == Op::Bitcast && func.operands(cast) == [result]) {
        (result, next) = (next, func.next(next));
    }
    let is_result = |&returned: &_| returned == result || matches!(func[returned].op, Op::Undef | Op::Poison);
    let returns = next.get().is_some_and(|ret| func[ret].op == Op::Ret && func.operands(ret).iter().all(is_result));
    ensure!(returns, "a `musttail` call must be followed by a `ret` of its result");
    ensure!(func.ty(result) == site.result, "a `musttail` call must return what its caller does");
    Ok(())
}

const EXTENSIONS: AttrFlags = AttrFlags::SIGNEXT.union(AttrFlags::ZEROEXT);
/// Each has a type as its argument.
const IN_MEMORY: AttrFlags =
    AttrFlags::BYVAL.union(AttrFlags::SRET).union(AttrFlags::INALLOCA).union(AttrFlags::PREALLOCATED);

#[inline]
pub(super) fn check_attributes(
    types: &Types,
    list: &AttrList,
    result: Type,
    params: impl Iterator<Item = Type>,
) -> Result<()> {
    const CHECKED: AttrFlags = EXTENSIONS.union(IN_MEMORY).union(AttrFlags::NEST);
    if list.result.has(CHECKED) {
        ensure!(!list.result.has(CHECKED.difference(EXTENSIONS)), "a result has an attribute that is for parameters");
        check_set(types, &list.result, result)?;
    }
    let mut seen = AttrFlags::empty();
    for (set, ty) in list.params.iter().zip(params).filter(|entry| entry.0.has(CHECKED)) {
        ensure!(!set.has(seen & (AttrFlags::SRET | AttrFlags::NEST)), "only one parameter can be `sret` or `nest`");
        seen |= set.flags();
        check_set(types, set, ty)?;
    }
    Ok(())
}

fn check_set(types: &Types, set: &AttrSet, ty: Type) -> Result<()> {
    ensure!(!set.has(EXTENSIONS) || ty.scalar().is_int(), "`signext` and `zeroext` need an integer, not {ty:?}");
    ensure!(!set.flags().contains(EXTENSIONS), "`signext` and `zeroext` exclude each other");
    ensure!(!set.has(AttrFlags::NEST) || ty.is_ptr(), "`nest` needs a pointer, not {ty:?}");
    if !set.has(IN_MEMORY) {
        return Ok(());
    }
    let passing = set.flags() & (IN_MEMORY | AttrFlags::NEST);
    ensure!(passing.bits().is_power_of_two(), "a parameter has attributes that exclude each other");
    let name = match passing {
        AttrFlags::BYVAL => "byval",
        AttrFlags::SRET => "sret",
        AttrFlags::INALLOCA => "inalloca",
        _ => "preallocated",
    };
    ensure!(ty.is_ptr(), "`{name}` needs a pointer, not {ty:?}");
    let pointee = set.ty(name).filter(|&pointee| types.is_sized(pointee));
    ensure!(pointee.is_some(), "`{name}` needs a type that has a size");
    let huge = passing != AttrFlags::SRET && pointee.is_some_and(|pointee| types.layout(pointee).size >= 1 << 32);
    ensure!(!huge, "`{name}` needs a type of less than 4 GiB");
    Ok(())
}
