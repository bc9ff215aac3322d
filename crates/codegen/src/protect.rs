//! The stack protector: a function that is at risk copies the thread's secret word to a slot above its other locals,
//! and calls `__stack_chk_fail` if the slot has changed when it returns.
//!
//! This rewrites IR, before legalization. It protects every function that LLVM would, and a few more.

use brisel_ir::*;

/// Where the C library keeps the secret, from the thread pointer.
const SECRET_OFFSET: i64 = -0x7010;
const DEFAULT_BUFFER_SIZE: u64 = 8;

/// Returns whether the function, and so its control flow, has changed.
pub fn protect_stack(module: &Module, func: &mut Function) -> Result<bool> {
    let attributes = &module.attributes_of(func.id).function;
    if !attributes.has(AttrFlags::SSP | AttrFlags::SSP_STRONG | AttrFlags::SSP_REQ) {
        return Ok(false);
    }
    const FLAGS: [&str; 3] = ["stack-protector-guard", "stack-protector-guard-reg", "stack-protector-guard-offset"];
    if let Some(flag) = FLAGS.iter().find(|flag| module.flag(flag).is_some()) {
        return Err(Error::unsupported(format_args!("the module flag `{flag}`")));
    }
    let exits: Vec<Value> = func.blocks().filter_map(|block| exit_of(func, block)).collect();
    if exits.is_empty() || !is_at_risk(module, func, attributes) {
        return Ok(false);
    }

    let first = func.first(Block::ENTRY);
    let mut b = Builder::before(module, func, first);
    let slot = b.alloca(Type::PTR, 8);
    let secret = load_secret(&mut b);
    b.intrinsic(Intrinsic::StackProtector, Type::VOID, &[secret, slot]);

    let smashed = b.func.add_block();
    b.switch_to(smashed);
    let signature = module.types.function(Type::VOID, &[], false);
    let handler = b.func.external("__stack_chk_fail");
    b.call(CallSite { signature, ..CallSite::default() }, handler, &[]);
    b.op(Op::Unreachable, Type::VOID, &[]);

    for exit in exits {
        let (block, location) = (b.func.block_of(exit), b.func.location(exit));
        let rest = b.func.split_block(exit);
        b.switch_to(block);
        b.location = location;
        let (secret, copy) = (load_secret(&mut b), load_volatile(&mut b, slot));
        let is_intact = b.icmp(IntPredicate::Eq, secret, copy);
        b.branch(is_intact, rest, smashed);
    }
    Ok(true)
}

/// The instruction with which a block leaves the function, if it does.
fn exit_of(func: &Function, block: Block) -> Option<Value> {
    let ret = Some(func.terminator(block)).filter(|&last| func[last].op == Op::Ret)?;
    let must_be_last =
        |&call: &Value| func[call].op.is_call() && func.call_site(call).is_some_and(|site| site.tail == Tail::MustTail);
    func.instructions_reversed(block).take(3).find(must_be_last).or(Some(ret))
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
    func.blocks().flat_map(|block| func.instructions(block)).any(|value| match (func[value].op, func.operands(value)) {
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

fn load_secret(b: &mut Builder) -> Value {
    let thread = b.intrinsic(Intrinsic::ThreadPointer, Type::PTR, &[]);
    let address = b.offset(thread, SECRET_OFFSET);
    load_volatile(b, address)
}

fn load_volatile(b: &mut Builder, address: Value) -> Value {
    let value = b.load(Type::PTR, address, 8);
    b.func[value].flags |= Flags::VOLATILE;
    value
}
