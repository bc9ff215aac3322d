//! Which calls leave the TOC pointer as it was.
//!
//! A function that is entered at its local entry has to return with r2 unchanged, which it cannot promise if it jumps
//! to one that may have another TOC. Where `musttail` demands such a jump, the function *loses the TOC*: its symbol says
//! that it may overwrite r2, so linkers have its callers restore that, and it finds the TOC from its own address.
//! Callers in the same module must know this too, and only a look at every body tells them. So that look is taken only
//! after such a call has been refused.

use brisel_ir::{CodeModel, Function, GlobalId, Module, Op, Tail};

/// Whether a call certainly reaches this module's definition, which shares the caller's TOC.
pub(crate) fn is_shared(module: &Module, caller: GlobalId, callee: GlobalId, code_model: CodeModel) -> bool {
    let global = &module.globals[callee];
    // With a small TOC the linker may give each section its own.
    let same_toc = code_model != CodeModel::Small || callee == caller;
    let replaceable = global.linkage.is_weak() && callee != caller;
    global.dso_local && global.is_emitted() && global.as_function().is_some() && same_toc && !replaceable
}

/// The functions that lose the TOC, sorted. `read` decodes a body, and returns whether it could.
pub fn functions_losing_toc(
    module: &Module,
    code_model: CodeModel,
    mut read: impl FnMut(GlobalId, &mut Function) -> bool,
) -> Vec<GlobalId> {
    let (mut func, mut pending, mut local_jumps) = (Function::default(), Vec::new(), Vec::new());
    for caller in module.defined_functions() {
        if !read(caller, &mut func) || !func.has_must_tail() {
            continue;
        }
        for call in func.blocks().flat_map(|block| func.instructions(block)) {
            if func[call].op == Op::Call && func.call_site(call).is_some_and(|site| site.tail == Tail::MustTail) {
                let callee = &func[func.operands(call)[0]];
                let direct = (callee.op == Op::Global && callee.bits() == 0).then(|| callee.global());
                match direct.filter(|&callee| is_shared(module, caller, callee, code_model)) {
                    Some(callee) => local_jumps.push((callee, caller)),
                    None => pending.push(caller),
                }
            }
        }
    }
    local_jumps.sort_unstable();
    let mut losers = std::collections::BTreeSet::new();
    while let Some(loser) = pending.pop() {
        if losers.insert(loser) {
            let jumps = &local_jumps[local_jumps.partition_point(|jump| jump.0 < loser)..];
            pending.extend(jumps.iter().take_while(|jump| jump.0 == loser).map(|jump| jump.1));
        }
    }
    losers.into_iter().collect()
}
