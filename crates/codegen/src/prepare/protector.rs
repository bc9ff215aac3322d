//! The stack protector: a function that is at risk copies the thread's secret word to a slot above its other locals,
//! and calls `__stack_chk_fail` if the slot has changed when it returns or throws.
//!
//! It protects every function that LLVM would, and a few more.

use super::{call, exits, instructions};
use brisel_ir::*;

/// Where the C library keeps the secret, from the thread pointer.
const SECRET_OFFSET: i64 = -0x7010;
const DEFAULT_BUFFER_SIZE: u64 = 8;

/// Returns whether the function, and so its control flow, has changed.
pub(super) fn insert(module: &Module, func: &mut Function, attributes: &AttrSet) -> Result<bool> {
    if !attributes.has(AttrFlags::SSP | AttrFlags::SSP_STRONG | AttrFlags::SSP_REQ) {
        return Ok(false);
    }
    let (offset, mut exits) = (secret_offset(module)?, exits(func));
    exits.extend(instructions(func).filter(|&value| throws(module, func, value)));
    exits.sort_by_key(|exit| exit.0);
    exits.dedup();
    if exits.is_empty() || !is_at_risk(module, func, attributes) {
        return Ok(false);
    }

    let first = func.first(Block::ENTRY);
    let mut b = Builder::before(module, func, first);
    let slot = b.alloca(Type::PTR, 8);
    let secret = load_secret(&mut b, offset);
    b.intrinsic(Intrinsic::StackProtector, Type::VOID, &[secret, slot]);

    let smashed = b.func.add_block();
    b.switch_to(smashed);
    let handler = b.func.external("__stack_chk_fail");
    call(&mut b, handler, &[]);
    b.op(Op::Unreachable, Type::VOID, &[]);

    for exit in exits {
        let (block, location) = (b.func.block_of(exit), b.func.location(exit));
        let rest = b.func.split_block(exit);
        b.switch_to(block);
        b.location = location;
        let (secret, copy) = (load_secret(&mut b, offset), load_volatile(&mut b, slot));
        let is_intact = b.icmp(IntPredicate::Eq, secret, copy);
        b.branch(is_intact, rest, smashed);
    }
    Ok(true)
}

/// Whether a call can leave only by unwinding, which follows the saved return address just as a return does.
fn throws(module: &Module, func: &Function, value: Value) -> bool {
    let Some(site) = func[value].op.is_call().then(|| func.call_site(value)).flatten() else { return false };
    let callee = &func[func.operands(value)[0]];
    let mut flags = module.attributes.get(site.attributes).function.flags();
    if callee.op == Op::Global {
        flags |= module.attributes_of(callee.global()).function.flags();
    }
    flags & (AttrFlags::NORETURN | AttrFlags::NOUNWIND) == AttrFlags::NORETURN
}

/// The secret's offset from the thread pointer; `None` if it is in `__stack_chk_guard`.
fn secret_offset(module: &Module) -> Result<Option<i64>> {
    let text = |flag| module.flag(flag).and_then(|id| module.metadata_view().string(id));
    let refuse = |what, name: &[u8]| Err(Error::unsupported(format_args!("the {what} `{}`", name.escape_ascii())));
    if let Some(name) = text("stack-protector-guard-reg").filter(|&name| name != b"r13") {
        return refuse("stack protector's register", name);
    }
    if let Some(name) = text("stack-protector-guard-symbol").filter(|&name| name != b"__stack_chk_guard") {
        return refuse("stack protector's symbol", name);
    }
    let offset = module.int_flag("stack-protector-guard-offset").map_or(SECRET_OFFSET, |offset| (offset as i32).into());
    match text("stack-protector-guard") {
        None if module.triple.as_ref().is_some_and(|triple| !triple.contains("-linux")) => Ok(None),
        None | Some(b"tls") => Ok(Some(offset)),
        Some(b"global") => Ok(None),
        Some(kind) => refuse("kind of stack protector", kind),
    }
}

/// `sspreq` protects always, `sspstrong` if a local's address is used for more than a plain access, and `ssp` if a
/// local is large enough to be a buffer.
fn is_at_risk(module: &Module, func: &Function, attributes: &AttrSet) -> bool {
    if attributes.has(AttrFlags::SSP_REQ) {
        return true;
    }
    let is_strong = attributes.has(AttrFlags::SSP_STRONG);
    let stated =
        attributes.string("stack-protector-buffer-size").and_then(|size| str::from_utf8(size).ok()?.parse().ok());
    let buffer_size = if is_strong { 0 } else { stated.unwrap_or(DEFAULT_BUFFER_SIZE) };
    let is_local = |operand: &Value| func[*operand].op == Op::Alloca;
    let overruns = |address: Value, ty| {
        is_local(&address) && module.types.layout(ty).size > module.types.layout(func[address].element_type()).size
    };
    instructions(func).any(|value| match (func[value].op, func.operands(value)) {
        (Op::Alloca, &[count]) => {
            let ty = func[value].element_type();
            func.as_int(count) != Some(1)
                || ty.kind() == TypeKind::Compound && module.types.layout(ty).size >= buffer_size
        }
        _ if !is_strong => false,
        (Op::Load, &[address]) => overruns(address, func.ty(value)),
        (Op::Store, &[stored, address]) => is_local(&stored) || overruns(address, func.ty(stored)),
        (_, operands) => operands.iter().any(is_local),
    })
}

fn load_secret(b: &mut Builder, offset: Option<i64>) -> Value {
    let base = match offset {
        Some(_) => b.intrinsic(Intrinsic::ThreadPointer, Type::PTR, &[]),
        None => b.func.external("__stack_chk_guard"),
    };
    let address = b.offset(base, offset.unwrap_or(0));
    load_volatile(b, address)
}

fn load_volatile(b: &mut Builder, address: Value) -> Value {
    let value = b.load(Type::PTR, address, 8);
    b.func[value].flags |= Flags::VOLATILE;
    value
}
