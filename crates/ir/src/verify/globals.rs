//! Globals: their linkage, types, initializers and aliases.

use super::constants::{self, ConstantChecker};
use super::{calls, ensure};
use crate::{
    Compound, ConstId, Constant, Error, FunctionHeader, Global, GlobalId, GlobalKind, Linkage, Module, Result, Type,
    Variable,
};
use rustc_hash::FxHashMap;

/// Checks all of a module but its function bodies.
pub fn verify_module(module: &Module) -> Result<()> {
    let (mut constants, mut aliases) = (ConstantChecker::default(), AliasChecker::default());
    for (id, global) in module.globals.entries() {
        check_global(module, global, &mut constants, &mut aliases).map_err(|error| {
            let name = if global.name.is_empty() { id.0.to_string() } else { global.name.escape_ascii().to_string() };
            Error::new(error.kind(), format!("@{name}: {error}")).at(global.location)
        })?;
    }
    Ok(())
}

fn check_global(
    module: &Module,
    global: &Global,
    constants: &mut ConstantChecker,
    aliases: &mut AliasChecker,
) -> Result<()> {
    let held = match global.kind {
        GlobalKind::Variable(Variable { initializer, .. }) => [initializer, ConstId::NONE, ConstId::NONE],
        GlobalKind::Function(FunctionHeader { personality, prefix, prologue, .. }) => [personality, prefix, prologue],
        GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [target, ConstId::NONE, ConstId::NONE],
    };
    held.into_iter().filter_map(ConstId::get).try_for_each(|constant| constants.check(module, constant, None))?;
    if is_declaration(global) {
        let external = matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
        ensure!(external && global.comdat.is_none(), "a declaration must be external, and in no COMDAT");
    } else {
        ensure!(global.linkage != Linkage::ExternWeak, "a definition cannot be `extern_weak`");
    }
    let for_variables = matches!(global.linkage, Linkage::Common | Linkage::Appending);
    ensure!(!for_variables || global.as_variable().is_some(), "only a variable can be `common` or `appending`");
    match &global.kind {
        GlobalKind::Variable(variable) => check_variable(module, global, variable),
        GlobalKind::Function(header) => check_function(module, global, header),
        &(GlobalKind::Alias(target) | GlobalKind::IFunc(target)) => {
            ensure!(target.get().is_some_and(|id| module.constants.ty(id).is_ptr()), "the target must be a pointer");
            aliases.check(module, target, global.linkage == Linkage::AvailableExternally)
        }
    }
}

fn is_declaration(global: &Global) -> bool {
    match &global.kind {
        GlobalKind::Variable(variable) => variable.initializer.is_none(),
        GlobalKind::Function(header) => !header.has_body,
        _ => false,
    }
}

fn check_variable(module: &Module, global: &Global, variable: &Variable) -> Result<()> {
    let (types, ty) = (&module.types, global.value_type);
    let storable = types.is_sized(ty) || variable.initializer.is_none() && ty.is_compound();
    ensure!(storable && types.as_function(ty).is_none() && !ty.is_scalable(), "a variable needs a type with a size");
    let Some(initializer) = variable.initializer.get() else { return Ok(()) };
    let found = module.constants.ty(initializer);
    ensure!(found == ty, "the initializer's type ({found:?}) is not the variable's ({ty:?})");
    let element = if let Some(&Compound::Array { element, .. }) = types.compound(ty) { Some(element) } else { None };
    ensure!(global.linkage != Linkage::Appending || element.is_some(), "only an array can be `appending`");
    if global.linkage == Linkage::Common {
        let plain = !variable.constant && global.comdat.is_none() && is_zero(module, initializer);
        ensure!(plain, "a `common` variable must be zero, writable, and in no COMDAT");
    }
    match &*global.name {
        b"llvm.global_ctors" | b"llvm.global_dtors" => {
            let fields = element.and_then(|element| types.as_struct(element)).map(|entry| &*entry.fields);
            let fits = matches!(fields, Some(&[Type::I32, function, data]) if function.is_ptr() && data.is_ptr());
            ensure!(fits, "it must be an array of {{ i32, ptr, ptr }}");
        }
        b"llvm.used" | b"llvm.compiler.used" => {
            ensure!(element.is_some_and(Type::is_ptr), "it must be an array of pointers");
        }
        _ => {}
    }
    Ok(())
}

fn is_zero(module: &Module, root: ConstId) -> bool {
    let (mut stack, mut visited) = (vec![root], rustc_hash::FxHashSet::default());
    while let Some(id) = stack.pop() {
        match module.constants.get(id) {
            Constant::Zero => {}
            Constant::Bits(words) if words.iter().all(|&word| word == 0) => {}
            Constant::Data(bytes) if bytes.iter().all(|&byte| byte == 0) => {}
            whole @ (Constant::Aggregate(_) | Constant::Splat(_)) => {
                stack.extend(constants::operands(whole).iter().filter(|&&member| visited.insert(member)));
            }
            _ => return false,
        }
    }
    true
}

fn check_function(module: &Module, global: &Global, header: &FunctionHeader) -> Result<()> {
    let types = &module.types;
    let signature = types.as_function(global.value_type).ok_or_else(|| Error::malformed("it needs a function type"))?;
    let params = signature.params.iter().copied();
    ensure!(header.intrinsic.is_none() || !header.has_body, "an intrinsic cannot have a body");
    if header.has_body {
        calls::check_signature(types, signature.result, params.clone())?;
    }
    calls::check_attributes(types, module.attributes.get(global.attributes), signature.result, params)
}

/// A depth-first search through the targets of aliases.
#[derive(Default)]
struct AliasChecker {
    /// Whether the search has left a constant again.
    finished: FxHashMap<ConstId, bool>,
}

impl AliasChecker {
    fn check(&mut self, module: &Module, target: ConstId, may_be_external: bool) -> Result<()> {
        let names_global = matches!(module.constants.get(target), Constant::Global(_) | Constant::Expr(_));
        ensure!(names_global, "the target must be a global or an expression");
        let mut stack = vec![(target, false)];
        while let Some((id, leaving)) = stack.pop() {
            let state = self.finished.get(&id).copied();
            ensure!(leaving || state != Some(false), "aliases form a cycle");
            if leaving || state.is_some() {
                self.finished.insert(id, true);
                continue;
            }
            self.finished.insert(id, false);
            stack.push((id, true));
            match module.constants.get(id) {
                &Constant::Global(global) => {
                    stack.extend(follow(module, global, may_be_external)?.map(|id| (id, false)))
                }
                other => stack.extend(constants::operands(other).iter().map(|&operand| (operand, false))),
            }
        }
        Ok(())
    }
}

/// The target of a global that an alias refers to, if it is an alias too.
fn follow(module: &Module, id: GlobalId, may_be_external: bool) -> Result<Option<ConstId>> {
    let global = &module.globals[id];
    ensure!(global.is_emitted() || may_be_external, "its target @{} is not defined", global.name.escape_ascii());
    Ok(if let GlobalKind::Alias(target) = global.kind { target.get() } else { None })
}
