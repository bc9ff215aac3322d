//! The verifier, which stands between the readers and every pass: what it accepts, passes may take as well-formed.
//!
//! This file checks the shape of a body: blocks, phis and dominance, all in linear time. As in LLVM, unreachable code
//! is exempt from dominance. Metadata is not checked, nor are the signatures of intrinsics that
//! [`Intrinsic`](crate::Intrinsic) knows only by family.

mod calls;
mod constants;
mod funclets;
mod globals;
mod intrinsics;
mod operations;

pub use globals::verify_module;

use crate::analysis::ControlFlow;
use crate::{Block, Constant, EntityVec, Error, Function, GlobalId, Module, Op, Result, Type, Value};
use constants::ConstantChecker;
use rustc_hash::FxHashMap;

/// Returns a "malformed" error with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::verify::rejection(format_args!($($message)+)));
        }
    };
}
use ensure;

#[cold]
#[inline(never)]
fn rejection(message: std::fmt::Arguments<'_>) -> Error {
    Error::malformed(message.to_string())
}

const NO_EDGE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct BlockState {
    /// The head of the list of edges that enter the block, from reachable blocks or not.
    first_edge: u32,
    edge_count: u32,
    /// Of the edges from this block to the phi at hand, those that have no entry yet.
    unmatched: u32,
    /// What the phi at hand takes from this block.
    incoming: Value,
    /// Whether the block ends in an `invoke` whose result is defined wherever its normal successor dominates.
    defines_successor: bool,
    /// An `invoke` that unwinds to the block, until its `landingpad` has been seen.
    thrower: Value,
}

/// Checks function bodies. It keeps its memory from one to the next, and serves one module at a time.
#[derive(Debug, Default)]
pub struct Verifier {
    blocks: EntityVec<Block, BlockState>,
    /// An edge's source, and the next edge with the same target.
    edges: Vec<(Block, u32)>,
    visited: EntityVec<Value, bool>,
    cases: Vec<u64>,
    constants: ConstantChecker,
    /// For each function, the last block whose address the module takes.
    addressed_blocks: Option<FxHashMap<GlobalId, Block>>,
}

impl Verifier {
    /// Forgets what it knows of the last module.
    pub fn start_module(&mut self) {
        self.addressed_blocks = None;
    }

    /// Checks a body as a reader made it. On success, [`ControlFlow::compute_graph`] has been done.
    pub fn verify(&mut self, module: &Module, func: &Function, flow: &mut ControlFlow) -> Result<()> {
        self.check_body(module, func, flow).map_err(|error| error.in_function(&module.globals[func.id].name))
    }

    fn check_body(&mut self, module: &Module, func: &Function, flow: &mut ControlFlow) -> Result<()> {
        self.check_edges(func)?;
        self.check_addressed_blocks(module, func)?;
        flow.compute_graph(func);
        self.visited.reset(func.node_count(), false);
        self.constants.reset();
        if self.blocks.iter().any(|state| state.defines_successor) {
            self.examine_invokes(func, flow);
        }
        let result = module.types.as_function(module.globals[func.id].value_type).map_or(Type::VOID, |f| f.result);
        for block in func.blocks() {
            let mut previous = Value::NONE;
            for value in func.instructions(block) {
                let site = Site { module, func, flow, block, value, previous, result };
                self.check_instruction(&site).map_err(|error| error.or_at(value))?;
                self.visited[value] = true;
                previous = value;
            }
            if let Some(invoke) = self.blocks[block].thrower.get() {
                return Err(Error::malformed("an `invoke` must unwind to a `landingpad`").or_at(invoke));
            }
        }
        let recorded = func.records().iter().flat_map(|record| record.values.iter().copied());
        let addresses = func.records().iter().filter_map(|record| record.assignment?.1.get());
        for value in recorded.chain(addresses).filter(|&value| func[value].op == Op::Constant) {
            self.constants.check(module, func[value].constant(), Some(func))?;
        }
        Ok(())
    }

    /// Checks terminators and their targets, and lists each block's incoming edges.
    fn check_edges(&mut self, func: &Function) -> Result<()> {
        ensure!(func.block_count() != 0, "a function body needs a block");
        let empty = BlockState {
            first_edge: NO_EDGE,
            edge_count: 0,
            unmatched: 0,
            incoming: Value::NONE,
            defines_successor: false,
            thrower: Value::NONE,
        };
        self.blocks.reset(func.block_count(), empty);
        self.edges.clear();
        for block in func.blocks() {
            let last = func.terminator(block);
            ensure!(!last.is_none(), "a block is empty");
            self.add_edges(func, block, last).map_err(|error| error.or_at(last))?;
        }
        Ok(())
    }

    #[inline]
    fn add_edges(&mut self, func: &Function, block: Block, last: Value) -> Result<()> {
        let (op, targets) = (func[last].op, func.targets(last));
        ensure!(op.is_terminator(), "a block does not end in a terminator");
        let expected = match op {
            Op::Jump | Op::CatchRet => 1,
            Op::CleanupRet => func[last].aux.into(),
            Op::CatchSwitch => targets.len().max(1 + usize::from(func[last].aux)),
            Op::Branch | Op::Invoke => 2,
            Op::Switch => func.operands(last).len().max(1),
            Op::CallBr => targets.len().max(1),
            Op::IndirectBr => targets.len(),
            _ => 0,
        };
        ensure!(targets.len() == expected, "a terminator has the wrong number of successors");
        for &target in targets {
            let exists = (target.0 as usize) < func.block_count() && !func.first(target).is_none();
            ensure!(exists, "a branch goes to a block that is not defined");
            ensure!(target != Block::ENTRY, "the entry block cannot have predecessors");
            let state = &mut self.blocks[target];
            self.edges.push((block, std::mem::replace(&mut state.first_edge, self.edges.len() as u32)));
            state.edge_count += 1;
        }
        if op == Op::Invoke {
            self.blocks[block].defines_successor = true;
            self.blocks[targets[1]].thrower = last;
        }
        Ok(())
    }

    fn check_addressed_blocks(&mut self, module: &Module, func: &Function) -> Result<()> {
        let addressed = self.addressed_blocks.get_or_insert_with(|| {
            let mut addressed = FxHashMap::default();
            for constant in module.constants.iter() {
                if let Constant::BlockAddress(function, block) = *constant {
                    let last = addressed.entry(function).or_insert(block);
                    *last = block.max(*last);
                }
            }
            addressed
        });
        addressed.get(&func.id).map_or(Ok(()), |&block| constants::check_addressed_block(func, block))
    }

    /// An `invoke`'s result exists only on its normal edge, so that edge must be the one way into its target.
    fn examine_invokes(&mut self, func: &Function, flow: &ControlFlow) {
        for (block, state) in self.blocks.keys().zip(self.blocks.iter_mut()).filter(|entry| entry.1.defines_successor) {
            let normal = func.successors(block)[0];
            state.defines_successor = flow.cfg.predecessors(normal).split_first().is_some_and(|(&first, others)| {
                first == block && others.iter().all(|&other| flow.dominators.dominates(normal, other))
            });
        }
    }

    #[inline]
    fn check_instruction(&mut self, site: &Site<'_>) -> Result<()> {
        let &Site { module, func, block, value, .. } = site;
        let (node, operands) = (&func[value], func.operands(value));
        if node.op == Op::Phi {
            return self.check_phi(site);
        }
        for (position, &operand) in operands.iter().enumerate() {
            if self.is_instruction(site, operand, position == 0 && node.op.is_call())? {
                let home = func.block_of(operand);
                let dominates = if home == block { self.visited[operand] } else { self.reaches(site, operand, block) };
                ensure!(dominates || !site.flow.cfg.is_reachable(block), "{NOT_DOMINATED}");
            }
        }
        ensure!(!node.op.is_terminator() || func.next(value).is_none(), "a terminator is in the middle of a block");
        match node.op {
            Op::Call | Op::Intrinsic | Op::Invoke | Op::CallBr => calls::check(site),
            Op::Jump | Op::Unreachable => Ok(()),
            Op::Switch => self.check_switch(site),
            Op::LandingPad => self.check_landing_pad(site),
            Op::Resume => site.check_personality(),
            op if op.is_funclet() => self.check_funclet(site),
            Op::Ret => {
                let (found, expected) = (operands.first().map_or(Type::VOID, |&result| func.ty(result)), site.result);
                ensure!(
                    found == expected && operands.len() <= 1,
                    "`ret` gives {found:?} in a function of {expected:?}"
                );
                Ok(())
            }
            _ => operations::check(module, node, &operations::InFunction { module, func, value, operands }),
        }
    }

    /// Checks an operand that is not an instruction, or says that it is one.
    #[inline(always)]
    fn is_instruction(&mut self, site: &Site<'_>, operand: Value, is_callee: bool) -> Result<bool> {
        let Some(node) = site.func.nodes().get(operand.0 as usize) else { return Err(undefined_operand()) };
        match node.op {
            op if op.is_instruction() => {
                if node.ty.is_void() || site.func.block_of(operand).is_none() {
                    return Err(undefined_operand());
                }
                return Ok(true);
            }
            Op::Global if !is_callee => constants::check_address_taken(site.module, node.global())?,
            Op::Constant if is_callee && site.is_inline_asm(operand) => {}
            Op::Constant => self.constants.check(site.module, node.constant(), Some(site.func))?,
            Op::Placeholder | Op::Alias => return Err(undefined_operand()),
            _ => {}
        }
        Ok(false)
    }

    /// Whether an instruction's result is defined throughout `block`, or at least at its end if it is its own.
    #[inline]
    fn reaches(&self, site: &Site<'_>, instruction: Value, block: Block) -> bool {
        let (home, dominators) = (site.func.block_of(instruction), &site.flow.dominators);
        if site.func[instruction].op != Op::Invoke {
            return dominators.dominates(home, block);
        }
        self.blocks[home].defines_successor && dominators.dominates(site.func.successors(home)[0], block)
    }

    fn sources(edges: &[(Block, u32)], first: u32) -> impl Iterator<Item = Block> {
        std::iter::successors(edges.get(first as usize), |edge| edges.get(edge.1 as usize)).map(|edge| edge.0)
    }

    fn check_phi(&mut self, site: &Site<'_>) -> Result<()> {
        const MISMATCH: &str = "a phi needs exactly one entry for each edge into its block";
        let &Site { module, func, block, value, .. } = site;
        let (ty, operands, sources) = (func.ty(value), func.operands(value), func.targets(value));
        ensure!(site.follows_only_phis(), "a phi follows another kind of instruction");
        ensure!(operations::is_data(&module.types, ty), "a phi cannot be of type {ty:?}");
        let BlockState { first_edge, edge_count, .. } = self.blocks[block];
        ensure!(sources.len() == edge_count as usize && operands.len() == sources.len(), "{MISMATCH}");
        for source in Self::sources(&self.edges, first_edge) {
            self.blocks[source].unmatched += 1;
            self.blocks[source].incoming = Value::NONE;
        }
        for (&operand, &source) in operands.iter().zip(sources) {
            ensure!(self.blocks.get(source.0 as usize).is_some_and(|state| state.unmatched != 0), "{MISMATCH}");
            if self.is_instruction(site, operand, false)? {
                let own_edge = || operand == func.terminator(source) && func.successors(source)[0] == block;
                let dominates = self.reaches(site, operand, source) || own_edge();
                ensure!(dominates || !site.flow.cfg.is_reachable(source), "{NOT_DOMINATED}");
            }
            ensure!(func.ty(operand) == ty, "a phi of {ty:?} has an entry of {:?}", func.ty(operand));
            self.blocks[source].unmatched -= 1;
            let earlier = std::mem::replace(&mut self.blocks[source].incoming, operand);
            let agrees =
                earlier.is_none() || earlier == operand || constants::equal(module, func[earlier], func[operand]);
            ensure!(agrees, "a phi has different values for the same block");
        }
        Ok(())
    }

    fn check_switch(&mut self, site: &Site<'_>) -> Result<()> {
        let &Site { module, func, value, .. } = site;
        let operands = func.operands(value);
        let ty = operands.first().map_or(Type::VOID, |&tested| func.ty(tested));
        ensure!(ty.is_int(), "`switch` needs an integer, not {ty:?}");
        let mut wide_cases: Vec<&[u64]> = Vec::new();
        self.cases.clear();
        for node in operands[1..].iter().map(|&case| &func[case]) {
            let constant = (node.op == Op::Constant).then(|| module.constants.get(node.constant()));
            match (node.op, constant) {
                _ if node.ty != ty => ensure!(false, "a `switch` on {ty:?} has a case of {:?}", node.ty),
                (Op::Int | Op::Zero, _) => self.cases.push(node.bits()),
                (_, Some(Constant::Bits(words))) if words.iter().all(|&word| word == 0) => self.cases.push(0),
                (_, Some(Constant::Bits(words))) => wide_cases.push(words),
                _ => ensure!(false, "a `switch` case must be an integer constant"),
            }
        }
        ensure!(all_differ(&mut self.cases) && all_differ(&mut wide_cases), "a `switch` has the same case twice");
        Ok(())
    }

    fn check_landing_pad(&mut self, site: &Site<'_>) -> Result<()> {
        let &Site { module, func, block, value, .. } = site;
        let (node, clauses) = (&func[value], func.operands(value));
        ensure!(site.follows_only_phis(), "a `landingpad` must be the first in its block, phis apart");
        ensure!(node.aux != 0 || !clauses.is_empty(), "a `landingpad` needs a clause or `cleanup`");
        ensure!(operations::is_data(&module.types, node.ty), "a `landingpad` cannot be of type {:?}", node.ty);
        for clause in clauses.iter().map(|&clause| &func[clause]) {
            let list = module.types.member_count(clause.ty).filter(|_| module.types.as_struct(clause.ty).is_none());
            let ty = list.and_then(|_| module.types.member(clause.ty, 0)).map_or(clause.ty, |element| element.0);
            ensure!(clause.op.is_constant() && ty.is_ptr(), "a clause must be a constant pointer or array of them");
        }
        for source in Self::sources(&self.edges, self.blocks[block].first_edge) {
            let unwinds = func[func.terminator(source)].op == Op::Invoke && func.successors(source)[0] != block;
            ensure!(unwinds, "a `landingpad` can be reached only by unwinding from an `invoke`");
        }
        self.blocks[block].thrower = Value::NONE;
        site.check_personality()
    }
}

const NOT_DOMINATED: &str = "an operand's definition does not dominate this use";

#[cold]
fn undefined_operand() -> Error {
    Error::malformed("an operand is not a defined value")
}

fn all_differ<T: Ord>(items: &mut [T]) -> bool {
    items.sort_unstable();
    items.windows(2).all(|pair| pair[0] != pair[1])
}

/// The instruction that is being checked.
struct Site<'a> {
    module: &'a Module,
    func: &'a Function,
    flow: &'a ControlFlow,
    block: Block,
    value: Value,
    previous: Value,
    /// The type that the function returns.
    result: Type,
}

impl Site<'_> {
    fn follows_only_phis(&self) -> bool {
        self.previous.is_none() || self.func[self.previous].op == Op::Phi
    }

    fn is_inline_asm(&self, value: Value) -> bool {
        let node = &self.func[value];
        node.op == Op::Constant && matches!(self.module.constants.get(node.constant()), Constant::InlineAsm(_))
    }

    fn check_personality(&self) -> Result<()> {
        let header = self.module.globals[self.func.id].as_function();
        let keyword = self.func[self.value].op.keyword();
        ensure!(header.is_some_and(|header| !header.personality.is_none()), "`{keyword}` needs a personality function");
        Ok(())
    }
}
