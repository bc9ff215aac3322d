//! Whether a load may rise to the start of its scope.
//!
//! Nothing on the likely path may write its bytes in between. What rare arms write does not matter, as the cold side loads
//! again. And the bytes must be readable at the start: they are in an object of known size, or between accesses through the
//! same pointer that have just happened or are bound to.

use brisel_ir::analysis::ControlFlow;
use brisel_ir::{AttrFlags, Constant, Function, GlobalId, Intrinsic, Linkage, Module, Op, Type, Value};
use std::collections::BTreeSet;
use std::iter::successors;

/// How many instructions are searched for accesses, before the start and after it.
const STEPS_BACK: usize = 32;
const STEPS_AHEAD: usize = 256;
/// How many `getelementptr`s are followed.
const MAX_DEPTH: usize = 8;
/// Bytes between two accesses that are this close share a page with one of them.
const MAX_SPAN: i128 = 4096;
const SANITIZERS: [&str; 6] = [
    "sanitize_address",
    "sanitize_hwaddress",
    "sanitize_memory",
    "sanitize_memtag",
    "sanitize_thread",
    "sanitize_type",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Global(GlobalId),
    Value(Value),
}

/// Some bytes at a constant distance from a pointer.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub base: Base,
    start: i128,
    end: i128,
    align: u64,
}

impl Access {
    /// `None` for all but plain loads and stores.
    pub fn of(module: &Module, func: &Function, value: Value) -> Option<Access> {
        let (position, ty) = crate::choices::plain_access(func, value)?;
        (!ty.is_scalable() && !ty.is_compound()).then_some(())?;
        let (mut address, mut start) = (func[value].args[position], 0);
        for _ in 0..MAX_DEPTH {
            let Some(offset) = constant_offset(module, func, address) else { break };
            (address, start) = (func.operands(address)[0], start + i128::from(offset));
        }
        let (base, offset) = match func[address].op {
            Op::Global => (Base::Global(func[address].global()), 0),
            _ => within_global(module, func, address).unwrap_or((Base::Value(address), 0)),
        };
        let (start, size) = (start + i128::from(offset), i128::from(module.types.store_size(ty)));
        // With small offsets, no size of pointer wraps round.
        (func.ty(address) == Type::PTR && start.abs() < 1 << 14).then(|| Access {
            base,
            start,
            end: start + size,
            align: func[value].align(),
        })
    }

    /// All of the object that `base` points to, if its size is known.
    fn whole(module: &Module, func: &Function, base: Base) -> Option<Access> {
        let size_of = |ty: Type| (module.types.is_sized(ty) && !ty.is_scalable()).then(|| module.types.store_size(ty));
        let (size, align) = match base {
            Base::Global(id) => {
                let global = &module.globals[id];
                (global.as_variable().is_some() && global.linkage != Linkage::ExternWeak).then_some(())?;
                (size_of(global.value_type)?, global.align)
            }
            Base::Value(value) => match func[value] {
                node if node.op == Op::Alloca && func.as_int(node.args[0])? > 0 => {
                    (size_of(node.element_type())?, Some(node.align()))
                }
                node if node.op == Op::Argument => {
                    let attributes = module.attributes_of(func.id).param(node.data as usize);
                    (attributes.int("dereferenceable")?, attributes.int("align"))
                }
                _ => return None,
            },
        };
        Some(Access { base, start: 0, end: size.into(), align: align.unwrap_or(1) })
    }

    fn may_overlap(&self, module: &Module, func: &Function, other: &Access) -> bool {
        if self.base == other.base {
            return self.start < other.end && other.start < self.end;
        }
        let [first, second] = [self, other].map(|access| object(func, access.base));
        match [first, second].map(|object| Origin::of(module, func, object)) {
            _ if first == second => true,
            [Origin::Unknown, _] | [_, Origin::Unknown] => true,
            [Origin::Private, _] | [_, Origin::Private] | [Origin::Variable, Origin::Variable] => false,
            _ => true,
        }
    }
}

fn constant_offset(module: &Module, func: &Function, address: Value) -> Option<i64> {
    let is_constant = func[address].op == Op::Gep
        && !func[address].element_type().is_scalable()
        && func.operands(address)[1..].iter().all(|&index| func.as_int(index).is_some());
    is_constant.then(|| func.gep_terms(&module.types, address, |_, _| {}))
}

/// A constant address, as a global and a number of bytes.
fn within_global(module: &Module, func: &Function, address: Value) -> Option<(Base, i64)> {
    let constants = &module.constants;
    let id = (func[address].op == Op::Constant).then(|| func[address].constant())?;
    let Constant::Expr(expression) = constants.get(id) else { return None };
    let &[base, offset] = &expression.operands[..] else { return None };
    let &Constant::Global(global) = constants.get(base) else { return None };
    let offset = constants.ty(offset).sign_extend(constants.as_bits(offset)?);
    (expression.op == Op::Gep && expression.data == Type::I8.raw()).then_some((Base::Global(global), offset))
}

/// What a pointer points into.
fn object(func: &Function, base: Base) -> Base {
    let Base::Value(pointer) = base else { return base };
    let steps = successors(Some(pointer), |&value| (func[value].op == Op::Gep).then(|| func.operands(value)[0]));
    let root = steps.take(MAX_DEPTH).last().unwrap_or(pointer);
    if func[root].op == Op::Global { Base::Global(func[root].global()) } else { Base::Value(root) }
}

#[derive(Clone, Copy)]
enum Origin {
    /// A stack slot or a `noalias` argument, which no other argument or variable reaches.
    Private,
    Variable,
    Argument,
    Unknown,
}

impl Origin {
    fn of(module: &Module, func: &Function, object: Base) -> Origin {
        let is_unique = |position: u32| module.attributes_of(func.id).param(position as usize).has(AttrFlags::NOALIAS);
        match object {
            Base::Global(id) if module.globals[id].as_variable().is_some() => Origin::Variable,
            Base::Global(_) => Origin::Unknown,
            Base::Value(value) => match func[value].op {
                Op::Alloca => Origin::Private,
                Op::Argument if is_unique(func[value].data) => Origin::Private,
                Op::Argument => Origin::Argument,
                _ => Origin::Unknown,
            },
        }
    }
}

/// Whether an instruction always lets the next one run, and touches no memory but by a plain access.
fn is_quiet(func: &Function, value: Value) -> bool {
    match func[value].op {
        Op::Load | Op::Store => func[value].is_plain_access(),
        Op::Jump | Op::Branch | Op::Switch => true,
        Op::Intrinsic => func[value].intrinsic().is_some_and(|known| known.is_pure() || known == Intrinsic::Assume),
        op => op.is_pure(),
    }
}

/// What one scope's likely path has done to memory so far.
#[derive(Debug, Default)]
pub struct Memory {
    /// `None` stands for anything.
    writes: Vec<Option<Access>>,
    /// The accesses that show their bytes to be readable at the start, once a load has asked.
    witnesses: Option<Vec<Access>>,
}

impl Memory {
    pub fn clear(&mut self) {
        self.writes.clear();
        self.witnesses = None;
    }

    /// Takes note of the next instruction.
    pub fn pass(&mut self, module: &Module, func: &Function, value: Value) {
        if func[value].op == Op::Store || !is_quiet(func, value) {
            self.writes.push(Access::of(module, func, value));
        }
    }

    pub fn write_count(&self) -> u32 {
        self.writes.len() as u32
    }

    /// Whether one of the first `count` writes may change the bytes.
    pub fn is_overwritten(&self, module: &Module, func: &Function, load: &Access, count: u32) -> bool {
        self.writes[..count as usize]
            .iter()
            .any(|write| write.is_none_or(|write| write.may_overlap(module, func, load)))
    }

    /// If the bytes can be read just before `start`, the alignment that they are known to have there.
    pub fn readable(
        &mut self,
        module: &Module,
        func: &Function,
        flow: &ControlFlow,
        start: Value,
        load: &Access,
    ) -> Option<u64> {
        // A sanitizer would report a load that the program does not make.
        if SANITIZERS.iter().any(|name| module.attributes_of(func.id).function.get(name).is_some()) {
            return None;
        }
        let witnesses = self.witnesses.get_or_insert_with(|| witnesses(module, func, flow, start));
        let near = |access: &&Access| access.base == load.base && (access.start - load.start).abs() < MAX_SPAN / 2;
        let known = witnesses.iter().filter(near).copied().chain(Access::whole(module, func, load.base));
        known.clone().any(|access| access.end >= load.end).then_some(())?;
        let aligned = |access: Access| 1 << (i128::from(access.align) | (load.start - access.start)).trailing_zeros();
        known.filter(|access| access.start <= load.start).map(aligned).max().map(|align: u64| align.min(load.align))
    }
}

/// The accesses on every path through `start`, with no call between it and them.
fn witnesses(module: &Module, func: &Function, flow: &ControlFlow, start: Value) -> Vec<Access> {
    let before = successors(func.previous(start).get(), |&value| func.previous(value).get()).take(STEPS_BACK);
    let before = before.take_while(|&value| is_quiet(func, value));
    let mut found: Vec<Access> = before.filter_map(|value| Access::of(module, func, value)).collect();
    // Blocks are visited in an order in which a block is on every path if no other is waiting.
    let (mut waiting, mut value) = (BTreeSet::new(), start);
    for _ in 0..STEPS_AHEAD {
        if !is_quiet(func, value) {
            break;
        }
        found.extend(Access::of(module, func, value).filter(|_| waiting.is_empty()));
        if let Some(next) = func.next(value).get() {
            value = next;
            continue;
        }
        let (here, targets) = (flow.cfg.position(func.block_of(value)), func.targets(value));
        if targets.len() > STEPS_BACK || targets.iter().any(|&target| flow.cfg.position(target) <= here) {
            break;
        }
        waiting.extend(targets.iter().map(|&target| flow.cfg.position(target)));
        let Some(position) = waiting.pop_first() else { break };
        value = func.first(flow.cfg.order()[position as usize]);
    }
    found
}
