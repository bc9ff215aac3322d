//! Whether a load may rise to the start of its scope.
//!
//! Nothing on the likely path may write its bytes in between. What rare arms write does not matter, as the cold side loads
//! again. And the bytes must be readable at the start: they are in an object of known size, or between accesses through the
//! same pointer that have just happened or are bound to.

use crate::access::Access;
use brisel_ir::analysis::ControlFlow;
use brisel_ir::{Function, Intrinsic, Module, Op, Value};
use std::collections::BTreeSet;
use std::iter::successors;

/// How many instructions are searched for accesses, before the start and after it.
const STEPS_BACK: usize = 32;
const STEPS_AHEAD: usize = 256;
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
