//! The calls on entry and exit that `-pg` and `-finstrument-functions` ask for.

use super::{call, exits};
use brisel_ir::{AttrSet, AttrValue, Block, Builder, Error, Function, Intrinsic, Module, Result, Type};

/// Each hook, and whether it is told the function and its caller.
const HOOKS: [(&str, bool); 6] = [
    ("_mcount", false),
    ("mcount", false),
    ("__mcount", false),
    ("__cyg_profile_func_enter_bare", false),
    ("__cyg_profile_func_enter", true),
    ("__cyg_profile_func_exit", true),
];

pub(super) fn insert(module: &Module, func: &mut Function, attributes: &AttrSet) -> Result<()> {
    for attribute in attributes.entries() {
        let (Some(when), AttrValue::String(name)) =
            (attribute.name.strip_prefix(b"instrument-function-"), &attribute.value)
        else {
            continue;
        };
        let Some(&(hook, is_told)) = HOOKS.iter().find(|hook| hook.0.as_bytes() == &**name) else {
            return Err(Error::unsupported(format_args!("the hook `{}` on entry or exit", name.escape_ascii())));
        };
        for place in if when.starts_with(b"entry") { vec![func.first(Block::ENTRY)] } else { exits(func) } {
            let mut builder = Builder::before(module, func, place);
            let (hook, mut arguments) = (builder.func.external(hook), Vec::new());
            if is_told {
                let depth = builder.int(Type::I32, 0);
                arguments.push(builder.func.global(module, builder.func.id, 0));
                arguments.push(builder.intrinsic(Intrinsic::ReturnAddress, Type::PTR, &[depth]));
            }
            call(&mut builder, hook, &arguments);
        }
    }
    Ok(())
}
