//! Writes out, as IR, what a function's attributes ask for: hooks, the stack protector and strict floating point.
//!
//! It runs before legalization, and costs a function without such attributes only the look at them.

mod hooks;
mod protector;
mod strict;

use brisel_ir::{AttrFlags, AttrList, AttrValue, Builder, CallSite, Function, Module, Op, Result, Tail, Type, Value};

/// Returns whether control flow has changed.
pub fn run(module: &Module, func: &mut Function) -> Result<bool> {
    let attributes = &module.attributes_of(func.id).function;
    if attributes.has(AttrFlags::STRICTFP) {
        strict::relax(module, func)?;
    }
    if attributes.has(AttrFlags::NAKED) {
        return Ok(false);
    }
    hooks::insert(module, func, attributes)?;
    protector::insert(module, func, attributes)
}

fn instructions(func: &Function) -> impl Iterator<Item = Value> {
    func.blocks().flat_map(|block| func.instructions(block))
}

/// Each return, or the `musttail` call that must stay next to it.
fn exits(func: &Function) -> Vec<Value> {
    let is_jump =
        |&call: &Value| func[call].op.is_call() && func.call_site(call).is_some_and(|site| site.tail == Tail::MustTail);
    let returns = func.blocks().map(|block| func.terminator(block)).filter(|&last| func[last].op == Op::Ret);
    returns.map(|ret| func.instructions_reversed(func.block_of(ret)).take(3).find(is_jump).unwrap_or(ret)).collect()
}

/// Calls something that returns nothing and does not unwind.
fn call(builder: &mut Builder<'_>, callee: Value, arguments: &[Value]) {
    let types: Vec<Type> = arguments.iter().map(|&argument| builder.func.ty(argument)).collect();
    let mut list = AttrList::default();
    list.function.push(b"nounwind", AttrValue::None);
    let signature = builder.module.types.function(Type::VOID, &types, false);
    let attributes = builder.module.attributes.intern(list);
    builder.call(CallSite { signature, attributes, ..CallSite::default() }, callee, arguments);
}
