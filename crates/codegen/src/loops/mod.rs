//! Loop optimizations that need to know the machine: counting in CTR, and stepping addresses instead of scaling indices.
//!
//! Both rewrite innermost loops that have one entry edge, one latch and no calls, and put their set-up on that edge.
//! In every loop, an increment also sinks to its first use, so that the old and new value can share a register.

mod addresses;
mod counted;
mod pointers;
mod strides;

use crate::Subtarget;
use brisel_ir::analysis::{ControlFlow, Loop};
use brisel_ir::{Block, Builder, EntityVec, Function, Intrinsic, Module, Op, Position, Value};
use smallvec::SmallVec;

/// Loops with more variables than this are left alone, which bounds the work for each instruction.
const MAX_INDUCTIONS: usize = 16;
/// Set-up does not pay in a loop that goes round less often than this.
const MIN_TRIPS: f32 = 3.0;
/// A switch with more cases than this may use CTR.
const MAX_SWITCH_CASES: usize = crate::select::MIN_TABLE_RANGES - 1;
/// Looking through a larger phi for each loop that leads to it would take quadratic time.
const MAX_EXIT_SOURCES: usize = 256;
const MAX_SINK_DISTANCE: usize = 48;

/// A phi that changes by a constant each time round.
#[derive(Clone, Copy)]
struct Induction {
    phi: Value,
    start: Value,
    next: Value,
    step: i64,
}

#[derive(Debug, Default)]
pub struct LoopOptimizer {
    /// Empty until a loop needs it. Never too low.
    uses: EntityVec<Value, u32>,
    released: Vec<Value>,
}

/// One loop that is being rewritten.
struct Rewrite<'a> {
    module: &'a Module,
    func: &'a mut Function,
    flow: &'a ControlFlow,
    scratch: &'a mut LoopOptimizer,
    id: Loop,
    header: Block,
    latch: Block,
    /// The one block outside the loop that leads to the header.
    entry: Block,
    inductions: SmallVec<[Induction; 4]>,
}

impl LoopOptimizer {
    /// Returns whether it added blocks, which leaves `flow` out of date.
    pub fn run(&mut self, module: &Module, func: &mut Function, flow: &ControlFlow, target: &Subtarget) -> bool {
        let blocks = func.block_count();
        self.uses.clear();
        for id in flow.loops.iter().filter(|_| target.optimizes()) {
            let header = flow.loops.header(id);
            let &[entry, latch] = flow.cfg.predecessors(header) else { continue };
            let inductions = inductions(module, func, header, latch);
            inductions.iter().for_each(|induction| sink(func, induction.next));
            let pays = flow.frequencies.of(header) >= MIN_TRIPS * flow.frequencies.entries(id) && !target.optimize_size;
            if pays && !inductions.is_empty() && is_plain(module, func, flow, id, entry) {
                self.count_uses(func, flow);
                Rewrite { module, func, flow, scratch: self, id, header, latch, entry, inductions }.run();
            }
        }
        func.block_count() != blocks
    }

    fn count_uses(&mut self, func: &Function, flow: &ControlFlow) {
        if self.uses.is_empty() {
            self.uses.reset(func.node_count(), 0);
            for value in flow.cfg.order().iter().flat_map(|&block| func.instructions(block)) {
                func.operands(value).iter().for_each(|&operand| self.uses[operand] += 1);
            }
        }
    }
}

/// What `value` adds to which value, if it adds a constant.
fn increment(module: &Module, func: &Function, value: Value) -> Option<(Value, i64)> {
    let node = &func[value];
    match node.op {
        Op::Add => Some((node.args[0], func.as_signed(node.args[1])?)),
        Op::Gep => {
            let mut constant = true;
            let offset = func.gep_terms(&module.types, value, |_, _| constant = false);
            constant.then(|| (func.operands(value)[0], offset))
        }
        _ => None,
    }
}

fn inductions(module: &Module, func: &Function, header: Block, latch: Block) -> SmallVec<[Induction; 4]> {
    let induction = |phi: Value| {
        let (&[a, b], &[first, _]) = (func.operands(phi), func.targets(phi)) else { return None };
        let (start, next) = if first == latch { (b, a) } else { (a, b) };
        let (base, step) = increment(module, func, next)?;
        (base == phi && step != 0).then_some(Induction { phi, start, next, step })
    };
    func.phis(header).filter_map(induction).take(MAX_INDUCTIONS).collect()
}

fn add(b: &mut Builder<'_>, value: Value, number: u64) -> Value {
    match b.func.as_int(value) {
        Some(known) => b.int(b.func.ty(value), known.wrapping_add(number)),
        None if number == 0 => value,
        None => b.binary_int(Op::Add, value, number),
    }
}

/// Moves a pure instruction down to its first use in its block, or to the end.
fn sink(func: &mut Function, value: Value) {
    let later = std::iter::successors(func.next(value).get(), |&value| func.next(value).get());
    let stops = |&user: &Value| func[user].op.is_terminator() || func.operands(user).contains(&value);
    if let Some(user) = later.take(MAX_SINK_DISTANCE).find(stops).filter(|&user| user != func.next(value)) {
        func.unlink(value);
        func.insert(Position::Before(user), value);
    }
}

/// Whether the loop is innermost, has an entry edge that can be split, and leaves CTR and volatile registers alone.
fn is_plain(module: &Module, func: &Function, flow: &ControlFlow, id: Loop, entry: Block) -> bool {
    let is_thread_local =
        |&value: &Value| func[value].op == Op::Global && module.globals[func[value].global()].thread_local.is_some();
    let is_harmless = |value: Value| match func[value].op {
        Op::Call | Op::Invoke | Op::CallBr | Op::IndirectBr | Op::Alloca => false,
        Op::Switch if func.targets(value).len() > MAX_SWITCH_CASES + 1 => false,
        Op::Intrinsic
            if func[value].intrinsic().is_some_and(|which: Intrinsic| !which.is_pure() && !which.is_hint()) =>
        {
            false
        }
        _ => !func.operands(value).iter().any(is_thread_local),
    };
    // A block of an irreducible cycle may run many times in one trip, and an exit's phi operands are made in the loop.
    let is_simple_edge = |from: Block, to: Block| match stays(flow, id, to) {
        true => to == flow.loops.header(id) || flow.cfg.position(to) > flow.cfg.position(from),
        false => func.phis(to).all(|phi| func.operands(phi).len() <= MAX_EXIT_SOURCES && is_harmless(phi)),
    };
    flow.loops.is_innermost(id)
        && matches!(func[func.terminator(entry)].op, Op::Jump | Op::Branch | Op::CountDown)
        && flow.loops.blocks(id).iter().all(|&block| {
            func.instructions(block).all(is_harmless)
                && func.successors(block).iter().all(|&to| is_simple_edge(block, to))
        })
}

/// Whether `block`, which may be `NONE` or newer than `flow`, is in the loop.
fn stays(flow: &ControlFlow, id: Loop, block: Block) -> bool {
    (block.0 as usize) < flow.cfg.block_count() && flow.loops.contains(id, block)
}

impl Rewrite<'_> {
    fn run(&mut self) {
        let known = self.func.node_count();
        let counter = self.count_in_ctr();
        let accesses = self.accesses();
        self.step_offsets(&accesses);
        self.step_pointers(accesses, counter);
        // Set-up code uses values that other loops may step.
        self.scratch.uses.resize(self.func.node_count(), 2);
        for value in (known..self.func.node_count()).map(|index| Value(index as u32)) {
            self.func.operands(value).iter().for_each(|&operand| self.scratch.uses[operand] += 1);
        }
        for Induction { phi, next, .. } in self.inductions.clone() {
            if self.scratch.uses[phi] == 1 && self.scratch.uses[next] == 1 {
                let poison = self.func.poison(self.func.ty(phi));
                self.func.operands_mut(phi).fill(poison);
            }
        }
        self.scratch.uses.resize(self.func.node_count(), 2);
    }

    /// A builder for code that runs once before the loop.
    fn set_up(&mut self) -> Builder<'_> {
        let exit = self.func.terminator(self.entry);
        if self.func[exit].op != Op::Jump {
            let (header, new) = (self.header, self.func.add_block_after(self.entry));
            self.func.targets_mut(exit).iter_mut().filter(|to| **to == header).for_each(|to| *to = new);
            self.func.rename_predecessor(header, self.entry, new);
            Builder::at_end(self.module, self.func, new).jump(header);
            self.entry = new;
        }
        let end = self.func.terminator(self.entry);
        Builder::before(self.module, self.func, end)
    }

    fn is_invariant(&self, value: Value) -> bool {
        !self.stays(self.func.block_of(value))
    }

    fn stays(&self, block: Block) -> bool {
        stays(self.flow, self.id, block)
    }

    /// Notes that `value` has lost a use, and so perhaps have its operands. Invariants may gain uses in the set-up.
    fn release(&mut self, value: Value) {
        let LoopOptimizer { uses, released } = self.scratch;
        released.push(value);
        while let Some(value) = released.pop() {
            uses[value] -= 1;
            let inside = stays(self.flow, self.id, self.func.block_of(value));
            if uses[value] == 0 && inside && self.func[value].op.is_pure() && self.func[value].op != Op::Phi {
                released.extend(self.func.operands(value));
            }
        }
    }
}
