//! Rewrites a function until only the types and operations that the instruction selector knows are left.
//!
//! `table` says what happens to each operation, and `shape` how each type is carried. An expansion is written in
//! terms of other operations on any types, which are legalized as they are emitted; each step moves to a simpler type
//! or operation, so the recursion is shallow. A value of an illegal type is never placed in a block: it only names its
//! legal parts. Blocks are visited in reverse postorder, so that operands have their parts before their users need
//! them. Phis are filled, and new control flow is wired, at the end. Nothing is emitted in the order of the nodes'
//! numbers, which debug records change.

mod aggregate;
mod arithmetic;
mod atomic;
mod budget;
mod bulk;
mod call;
mod convert;
mod divide;
mod emit;
mod float;
mod idioms;
mod integer;
mod intrinsic;
mod masks;
mod memory;
mod passing;
mod power;
mod region;
mod shape;
mod shuffle;
mod table;
mod values;
mod vector;
mod vector_formulas;
mod wide;

pub(crate) use power::power_name;
pub use shape::parts;

use crate::Subtarget;
use brisel_ir::analysis::Cfg;
use brisel_ir::*;
use rustc_hash::FxHashMap;
use shape::is_legal;
use smallvec::SmallVec;
use table::{Action, Rules};

type Values = SmallVec<[Value; 4]>;

/// The pass, with the scratch memory that the next function reuses.
#[derive(Default)]
pub struct Legalizer {
    work: Vec<Value>,
    /// For each value of an illegal type, where its parts are in `part_pool`. It may be shorter than the nodes.
    part_ranges: Vec<Option<(u32, u32)>>,
    part_pool: Vec<Value>,
    phis: Vec<Value>,
    regions: Vec<region::Region>,
    vector_constants: FxHashMap<(Type, u128, u16), Value>,
    prototypes: Vec<call::Prototype>,
}

/// The state of one run.
struct Lowering<'a> {
    b: Builder<'a>,
    scratch: &'a mut Legalizer,
    rules: Rules<'a>,
    cfg: &'a Cfg,
    /// The instruction of the input that is being rewritten.
    current: Value,
    /// A marker at the top of the entry block, before which constants and arguments are computed.
    preamble: Value,
    node_limit: usize,
    changed_control_flow: bool,
    /// The first refusal. Emission goes on with poison until the current instruction is done.
    error: Option<Error>,
}

impl Legalizer {
    /// Returns whether control flow has changed. Unreachable blocks, and phis' entries for them, are left invalid.
    pub fn run(&mut self, module: &Module, func: &mut Function, target: &Subtarget, cfg: &Cfg) -> Result<bool> {
        let rules = Rules::new(module, func, target);
        budget::check_result(module, func)?;
        let (mut all_types_legal, mut has_large_values) = (true, false);
        self.work.clear();
        for (index, node) in func.nodes().iter().enumerate() {
            let value = Value::new(index);
            if !shape::is_plain(node.ty) {
                all_types_legal &= matches!(node.op, Op::Placeholder | Op::Alias);
                has_large_values |= budget::is_large(&module.types, node.ty);
                if Lowering::may_end_idiom(node) && target.optimizes() {
                    self.work.push(value);
                    continue;
                }
            }
            if table::is_doubtful(node.op)
                && (node.op == Op::Constant || rules.action(func, node, func.operands(value)) != Action::Legal)
            {
                self.work.push(value);
            }
        }
        if all_types_legal && self.work.is_empty() {
            return Ok(false);
        }
        if has_large_values {
            budget::check_parts(&module.types, func, cfg)?;
        }
        self.part_ranges.clear();
        self.part_pool.clear();
        self.phis.clear();
        self.regions.clear();
        self.vector_constants.clear();
        self.prototypes.clear();
        let lowering = Lowering {
            node_limit: budget::node_limit(func),
            b: Builder::at_end(module, func, Block::ENTRY),
            scratch: self,
            rules,
            cfg,
            current: Value::NONE,
            preamble: Value::NONE,
            changed_control_flow: false,
            error: None,
        };
        lowering.run(all_types_legal)
    }
}

impl Lowering<'_> {
    fn run(mut self, all_types_legal: bool) -> Result<bool> {
        let work = std::mem::take(&mut self.scratch.work);
        self.simplify_constants(&work);
        if self.rules.target.optimizes() && work.iter().any(|&value| Self::may_end_idiom(&self.b.func[value])) {
            let instructions = self.cfg.order().iter().flat_map(|&block| self.b.func.instructions(block));
            let is_end =
                |&value: &Value| Self::may_end_idiom(&self.b.func[value]) && work.binary_search(&value).is_ok();
            for value in instructions.filter(is_end).collect::<Values>() {
                if Self::may_end_idiom(&self.b.func[value]) {
                    self.rewrite_idiom(value);
                }
            }
        }
        if !all_types_legal || work.iter().any(|&value| !self.b.func.block_of(value).is_none()) {
            self.split_arguments();
            self.check()?;
            for &block in self.cfg.order() {
                let mut value = self.b.func.first(block);
                while !value.is_none() {
                    let next = self.b.func.next(value);
                    let is_listed = || table::is_doubtful(self.b.func[value].op) && work.binary_search(&value).is_ok();
                    if !all_types_legal || is_listed() {
                        self.visit(value)?;
                    }
                    value = next;
                }
            }
            self.fill_phis();
        }
        self.scratch.work = work;
        self.check()?;
        if let Some(preamble) = self.preamble.get() {
            self.b.func.remove(preamble);
        }
        self.wire_regions();
        self.b.func.resolve_aliases();
        Ok(self.changed_control_flow)
    }

    fn check(&mut self) -> Result<()> {
        if self.is_over_budget() {
            self.refuse(Type::VOID, budget::TOO_MUCH);
        }
        self.error.take().map_or(Ok(()), Err)
    }

    /// Blocks that this pass added are all reachable.
    fn is_reachable(&self, block: Block) -> bool {
        block.index() >= self.cfg.block_count() || self.cfg.is_reachable(block)
    }

    fn visit(&mut self, value: Value) -> Result<()> {
        let func = &*self.b.func;
        let node = func[value];
        if self.rules.action(func, &node, func.operands(value)) == Action::Legal {
            return Ok(());
        }
        let operands: Values = func.operands(value).iter().map(|&operand| func.resolve(operand)).collect();
        let first_new = func.node_count();
        self.b.location = func.location(value);
        self.b.position = Position::Before(value);
        self.current = value;
        if node.op == Op::Phi {
            self.split_phi(value);
        } else {
            let result = self.emit(node, &operands);
            if self.error.is_none() {
                self.commit(value, result, first_new);
            }
        }
        self.check().map_err(|error| error.or_at(value))
    }

    /// Makes `result` take the place of the instruction `value`.
    fn commit(&mut self, value: Value, result: Value, first_new: usize) {
        let ty = self.ty(value);
        if !is_legal(ty) {
            let range = self.part_range(result);
            self.set_part_range(value, range);
            self.b.func.remove(value);
        } else if !result.is_none() && result.index() >= first_new && self.b.func.previous(value) == result {
            // Nothing uses the last new instruction yet. Moving it spares the sweep that an alias needs.
            self.b.func[value] = self.b.func[result];
            self.b.func.remove(result);
        } else if ty.is_void() {
            self.b.func.remove(value);
        } else {
            self.b.func.replace(value, result);
        }
    }

    /// Emits an operation on any types. The operands in `node` itself are ignored.
    fn emit(&mut self, node: Node, args: &[Value]) -> Value {
        if self.error.is_some() || self.is_over_budget() {
            return self.refuse(node.ty, budget::TOO_MUCH);
        }
        match self.rules.action(self.b.func, &node, args) {
            Action::Legal => self.push(node, args),
            Action::Parts => self.on_parts(node, args),
            Action::Memory => self.access(node, args),
            Action::Atomic => self.atomic(node, args),
            Action::Call => self.call(node, args),
            Action::Compare => self.compare_memory(node, args),
            Action::Bitcast => self.reinterpret(args[0], node.ty),
            Action::Resize => self.resize_integer(node.op, args[0], node.ty),
            Action::Convert => self.convert(node.op, args[0], node.ty),
            Action::Widen => self.widen(node, args),
            Action::Split => self.split(node, args),
            Action::Multiply => self.divide_by_constant(node, args[0], self.b.func[args[1]].bits()),
            Action::Library => self.soft_float(node, args),
            Action::Vector => self.vector(node, args),
            Action::Intrinsic => self.expand_intrinsic(node, args),
            Action::Formula(formula) => self.power_formula(formula, node.ty, args),
            Action::Refuse(ty) => self.refuse_type(node.ty, ty),
        }
    }

    fn refuse(&mut self, result: Type, what: impl std::fmt::Display) -> Value {
        self.error.get_or_insert_with(|| Error::unsupported(what));
        self.b.func.poison(result)
    }

    fn refuse_type(&mut self, result: Type, ty: Type) -> Value {
        self.refuse(result, format_args!("the type `{ty:?}`"))
    }

    /// Emits at the top of the function, where the result dominates every use.
    fn in_preamble<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.b.position, std::mem::take(&mut self.b.location));
        if self.preamble.is_none() {
            self.b.position = Position::Before(self.b.func.first(Block::ENTRY));
            self.preamble = self.marker();
        }
        self.b.position = Position::Before(self.preamble);
        let result = emit(self);
        (self.b.position, self.b.location) = saved;
        result
    }
}
