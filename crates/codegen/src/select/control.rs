//! Terminators, and the edges between machine blocks.
//!
//! Each IR block keeps its number. Phis become block parameters, and a landing pad has two more, for the exception.
//! One terminator may become several blocks: a tree of compares, or the blocks that give an edge a place of its own.

use super::conditions::{Condition, MAX_LOGIC_DEPTH};
use super::facts::Ext;
use super::{Context, class_of};
use crate::mir::{Access, BlockData, Class, Edge, Link, Opcode, Operand, Span, VReg};
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{Block, ConstId, Constant, EntityVec, Error, GlobalId, IntPredicate, Op, Result, Value};
use brisel_isa::{Op as Isa, Reg};
use brisel_object::Symbol;

const END: u32 = u32::MAX;

/// The operands of phis, arranged by edge so that finding them takes no search.
#[derive(Debug, Default)]
pub(super) struct Edges {
    /// For each edge, a live phi of its target and the operand, in order.
    operands: Vec<(Value, Value)>,
    /// Lists, one for each source block, of a target, its first entry in `operands`, and the next list entry.
    lists: Vec<(Block, u32, u32)>,
    heads: EntityVec<Block, u32>,
    /// By target, for the block at hand: its first entry in `operands`, and its arguments once they are made.
    current: EntityVec<Block, (u32, Option<Span>)>,
    has_indirect: bool,
}

/// A machine block that is being filled, and how often it runs.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub block: Block,
    pub frequency: f32,
}

/// Where a branch goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Ir(Block),
    /// A block that selection made, which has no parameters.
    Made(Block),
}

impl Context<'_> {
    pub(super) fn plan_edges(&mut self) {
        let (func, cfg, count) = (self.func, &self.flow.cfg, self.func.block_count());
        let edges = &mut self.scratch.edges;
        edges.operands.clear();
        edges.lists.clear();
        edges.heads.reset(count, END);
        edges.current.reset(count, (0, None));
        edges.has_indirect = false;
        for &block in cfg.order() {
            let start = self.mir.lists.len();
            for phi in func.phis(block) {
                if self.scratch.facts.uses(phi) > 0 {
                    let parameter = self.reg(phi);
                    self.mir.lists.push(parameter);
                }
            }
            self.arrange_operands(block, self.mir.lists.len() - start);
            if let Some(pad) = self.landing_pad_of(block) {
                let exception = [(); 2].map(|()| self.mir.add_vreg(Class::Int));
                self.mir.lists.extend(exception);
                self.register_clauses(pad);
            }
            self.mir.blocks[block].params = Span::new(start, self.mir.lists.len());
        }
        let local = func.nodes().iter().filter(|node| node.op == Op::Constant).filter_map(|node| {
            match *self.module.constants.get(node.constant()) {
                Constant::BlockAddress(function, block) if function == func.id => Some(block),
                _ => None,
            }
        });
        let labels = self.scratch.symbols.labels_of(func.id).chain(local);
        self.mir.labels.extend(labels.map(|label| (label, if cfg.is_reachable(label) { label } else { Block::NONE })));
        self.mir.labels.sort_unstable();
        self.mir.labels.dedup();
    }

    fn arrange_operands(&mut self, block: Block, live_phis: usize) {
        let (func, edges) = (self.func, &mut self.scratch.edges);
        if live_phis == 0 {
            return;
        }
        for &from in self.flow.cfg.predecessors(block) {
            if edges.lists.get(edges.heads[from] as usize).is_none_or(|latest| latest.0 != block) {
                edges.lists.push((block, edges.operands.len() as u32, edges.heads[from]));
                edges.heads[from] = edges.lists.len() as u32 - 1;
                edges.operands.resize(edges.operands.len() + live_phis, Default::default());
            }
        }
        for (index, phi) in func.phis(block).filter(|&phi| self.scratch.facts.uses(phi) > 0).enumerate() {
            for (&operand, &from) in func.operands(phi).iter().zip(func.targets(phi)) {
                if self.flow.cfg.is_reachable(from) {
                    edges.operands[edges.lists[edges.heads[from] as usize].1 as usize + index] = (phi, operand);
                }
            }
        }
    }

    fn landing_pad_of(&self, block: Block) -> Option<Value> {
        self.func
            .instructions(block)
            .find(|&value| self.func[value].op != Op::Phi)
            .filter(|&value| self.func[value].op == Op::LandingPad)
    }

    /// The live phis of `to`, each with its operand from the block at hand.
    fn incoming(&self, to: Block) -> std::ops::Range<usize> {
        let count = self.mir.blocks[to].params.range().len();
        let exception = if count >= 2 && self.landing_pad_of(to).is_some() { 2 } else { 0 };
        let start = if count > exception { self.scratch.edges.current[to].0 as usize } else { 0 };
        start..start + count - exception
    }

    /// Emits what the arguments of the edges to `to` need, unless that has been done.
    pub(super) fn prepare_arguments(&mut self, to: Block, exception: &[VReg]) {
        if self.mir.blocks[to].params.range().is_empty() || self.scratch.edges.current[to].1.is_some() {
            return;
        }
        let start = self.mir.lists.len();
        for index in self.incoming(to) {
            let (phi, operand) = self.scratch.edges.operands[index];
            let promised = self.ext(phi).only_if(class_of(self.func.ty(phi)) == Class::Int);
            let argument = match self.func[operand].op {
                // Logic hides a poisoned condition from its result, but not the upper bits of its register.
                Op::Poison if self.func.ty(phi) == brisel_ir::Type::I1 => self.copied(operand, promised),
                Op::Undef if !promised.is_empty() && self.func.ty(phi).bits() < 64 => self.copied(operand, promised),
                Op::Undef | Op::Poison => VReg::NONE,
                _ => self.copied(operand, promised),
            };
            self.mir.lists.push(argument);
        }
        self.mir.lists.extend(exception);
        self.scratch.edges.current[to].1 = Some(Span::new(start, self.mir.lists.len()));
    }

    /// Ends `from` with a terminator and its edges, each with its weight.
    pub(super) fn finish_block(&mut self, from: Block, opcode: Opcode, link: Link, edges: &[(Target, f32)]) {
        self.push(opcode, &[], 0, link);
        self.set_edges(from, edges);
    }

    fn set_edges(&mut self, from: Block, edges: &[(Target, f32)]) {
        let (start, total) = (self.mir.edges.len(), edges.iter().map(|edge| edge.1).sum::<f32>());
        for &(target, weight) in edges {
            let first = self.mir.lists.len();
            let to = match target {
                Target::Made(block) => block,
                Target::Ir(block) => {
                    self.mir.lists.extend_from_within(self.scratch.edges.current[block].1.unwrap_or_default().range());
                    block
                }
            };
            let probability = if total > 0.0 { weight / total } else { 1.0 / edges.len() as f32 };
            self.mir.edges.push(Edge { to, arguments: Span::new(first, self.mir.lists.len()), probability });
        }
        self.mir.blocks[from].edges = Span::new(start, self.mir.edges.len());
    }

    /// Makes a block of its own from what `fill` emits.
    pub(super) fn new_block(&mut self, frequency: f32, fill: impl FnOnce(&mut Self, Source)) -> Block {
        let frequency = frequency.max(f32::MIN_POSITIVE);
        let (block, mark) =
            (self.mir.blocks.add(BlockData { frequency, ..BlockData::default() }), self.scratch.buffer.len());
        fill(self, Source { block, frequency });
        let start = self.mir.insts.len();
        self.mir.insts.extend(self.scratch.buffer.drain(mark..));
        self.mir.blocks[block].insts = Span::new(start, self.mir.insts.len());
        block
    }

    pub(super) fn jump(&mut self, from: Block, to: Target) {
        self.finish_block(from, Opcode::Jump, Link::None, &[(to, 1.0)]);
    }

    pub(super) fn branch(&mut self, from: Block, condition: Condition, edges: [(Target, f32); 2]) {
        self.push(Opcode::Branch, &[Operand::new(condition.field, Access::Use)], condition.set.into(), Link::None);
        self.name_bit(0, condition.bit);
        self.set_edges(from, &edges);
    }

    /// Selects a terminator, and returns the last instruction before it that is left to select.
    pub(super) fn terminator(&mut self, terminator: Value) -> Result<Value> {
        let (func, block) = (self.func, self.block);
        let (node, targets, previous) = (&func[terminator], func.targets(terminator), func.previous(terminator));
        let edges = &mut self.scratch.edges;
        targets.iter().for_each(|&to| edges.current[to].1 = None);
        let mut entry = edges.heads[block];
        while let Some(&(to, start, next)) = edges.lists.get(entry as usize) {
            (edges.current[to].0, entry) = (start, next);
        }
        if let Some(call) = self.must_tail_call(terminator)? {
            return Ok(func.previous(call));
        }
        if let Some(returned) = self.returned_after(terminator)
            && let Some(call) = self.tail_call(previous, returned)?
        {
            return Ok(func.previous(call));
        }
        if !matches!(node.op, Op::Invoke | Op::CallBr) {
            targets.iter().for_each(|&to| self.prepare_arguments(to, &[]));
        }
        let source = Source { block, frequency: self.flow.frequencies.of(block) };
        let probabilities = &self.flow.probabilities.by_edge()[self.flow.cfg.edges(block)];
        if let Some(only) = self.only_target(terminator) {
            self.jump(block, Target::Ir(only));
            return Ok(previous);
        }
        match node.op {
            Op::Ret => self.ret(func.operands(terminator)),
            Op::Branch => {
                let whole = func.attachment(terminator, AttachmentKind::UNPREDICTABLE).is_some();
                let edges = [0, 1].map(|side| (Target::Ir(targets[side]), probabilities[side]));
                self.branch_on(source, node.args[0], edges, if whole { 0 } else { MAX_LOGIC_DEPTH });
            }
            Op::CountDown => {
                let edges = [0, 1].map(|side| (Target::Ir(targets[side]), probabilities[side]));
                self.finish_block(block, Opcode::Count, Link::None, &edges);
            }
            Op::Switch => self.switch(source, terminator, probabilities),
            Op::IndirectBr => self.indirect_branch(source, node.args[0], targets, probabilities),
            Op::Invoke => self.invoke(source, terminator, probabilities)?,
            Op::Unreachable => self.finish_block(block, Opcode::Unreachable, Link::None, &[]),
            Op::CallBr => self.assembly_goto(source, terminator, probabilities)?,
            _ => return self.refuse(terminator),
        }
        Ok(previous)
    }

    /// Where a terminator always goes. Even unoptimized code relies on this, to drop calls of what is never defined.
    fn only_target(&self, terminator: Value) -> Option<Block> {
        let (operands, targets) = (self.func.operands(terminator), self.func.targets(terminator));
        let index = match self.func[terminator].op {
            Op::Jump => 0,
            Op::Branch if targets[0] == targets[1] => 0,
            Op::Branch => usize::from(self.func.evaluate(operands[0], MAX_LOGIC_DEPTH)? == 0),
            Op::Switch => {
                let subject = self.func.evaluate(operands[0], MAX_LOGIC_DEPTH)?;
                (1..operands.len()).find(|&case| self.func.as_int(operands[case]) == Some(subject)).unwrap_or(0)
            }
            _ => return None,
        };
        Some(targets[index])
    }

    /// If the function returns straight after `terminator`, the one value that it returns, if any.
    fn returned_after(&self, terminator: Value) -> Option<Option<Value>> {
        let func = self.func;
        let (ret, via) = match func[terminator].op {
            Op::Ret => (terminator, None),
            Op::Jump => {
                let to = func.targets(terminator)[0];
                let mut code = func.instructions(to).take(8).filter(|&value| {
                    func[value].op != Op::Phi && !func[value].intrinsic().is_some_and(|intrinsic| intrinsic.is_hint())
                });
                (code.next().filter(|&value| func[value].op == Op::Ret)?, Some(to))
            }
            _ => return None,
        };
        match *func.operands(ret) {
            [] => Some(None),
            [value] => {
                let mut incoming = via.into_iter().flat_map(|to| &self.scratch.edges.operands[self.incoming(to)]);
                Some(Some(incoming.find(|entry| entry.0 == value).map_or(value, |entry| entry.1)))
            }
            [first, ..] => {
                let whole = func[first].args[0];
                let is_part = |(index, &part): (usize, &Value)| {
                    func[part].op == Op::Part && func[part].args[0] == whole && func[part].data as usize == index
                };
                func.operands(ret).iter().enumerate().all(is_part).then_some(Some(whole))
            }
        }
    }

    /// Branches on each operand of an `and` or `or` in turn, which runs fewer instructions than combining them.
    fn branch_on(&mut self, from: Source, test: Value, [yes, no]: [(Target, f32); 2], depth: u32) {
        if let Some(negated) = self.fold_not(test).filter(|_| depth > 0) {
            return self.branch_on(from, negated, [no, yes], depth - 1);
        }
        let Some((both, first, second)) = self.fold_logic(test).filter(|_| depth > 0) else {
            let condition = self.condition(test);
            return self.branch(from.block, condition, [yes, no]);
        };
        // Each operand is taken to decide the outcome equally often.
        let (decided, undecided) = if both { (no, yes) } else { (yes, no) };
        let decided = (decided.0, decided.1 / 2.0);
        let in_order = |other| if both { [other, decided] } else { [decided, other] };
        let onward = decided.1 + undecided.1;
        let rest = self.new_block(from.frequency * onward / (yes.1 + no.1).max(f32::MIN_POSITIVE), |this, block| {
            this.branch_on(block, second, in_order(undecided), depth - 1);
        });
        self.branch_on(from, first, in_order((Target::Made(rest), onward)), depth - 1);
    }

    /// A label has one address, which must lead to the moves of one edge. So only one `indirectbr` of a function jumps;
    /// front ends emit no more, and any other compares the address with each of its targets.
    fn indirect_branch(&mut self, from: Source, address: Value, targets: &[Block], probabilities: &[f32]) {
        let address = self.reg(address);
        let has_label = |this: &Self, to: Block| this.mir.labels.binary_search_by_key(&to, |label| label.0).ok();
        if std::mem::replace(&mut self.scratch.edges.has_indirect, true) {
            let mut rest =
                self.new_block(0.0, |this, end| this.finish_block(end.block, Opcode::Unreachable, Link::None, &[]));
            for &to in targets {
                if has_label(self, to).is_some() {
                    rest = self.new_block(from.frequency, |this, test| {
                        let label = this.symbol_address(Symbol::Block(this.func.id, to), 0, false);
                        let field = this.op(Isa::Cmpld, &[address, label], 0);
                        let edges = [(Target::Ir(to), 1.0), (Target::Made(rest), 1.0)];
                        this.branch(test.block, Condition::of(field, IntPredicate::Eq), edges);
                    });
                }
            }
            return self.jump(from.block, Target::Made(rest));
        }
        let mut edges = Vec::new();
        for (&to, &probability) in targets.iter().zip(probabilities) {
            if let Some(label) = has_label(self, to).filter(|&label| self.mir.labels[label].1 == to) {
                let landing =
                    self.new_block(from.frequency * probability, |this, own| this.jump(own.block, Target::Ir(to)));
                self.mir.labels[label].1 = landing;
                edges.push((Target::Made(landing), probability));
            }
        }
        self.op(Isa::Mtctr, &[address], 0);
        self.finish_block(
            from.block,
            if edges.is_empty() { Opcode::Unreachable } else { Opcode::Indirect },
            Link::None,
            &edges,
        );
    }

    fn invoke(&mut self, from: Source, invoke: Value, probabilities: &[f32]) -> Result<()> {
        let (normal, unwind) = (self.func.targets(invoke)[0], self.func.targets(invoke)[1]);
        let pad = self
            .landing_pad_of(unwind)
            .ok_or_else(|| Error::unsupported("unwinding to anything but a `landingpad`"))?;
        let prepared = self.start_invoke(invoke, pad)?;
        let returned = self.new_block(from.frequency * probabilities[0], |this, own| {
            this.finish_invoke(invoke, &prepared);
            this.prepare_arguments(normal, &[]);
            this.jump(own.block, Target::Ir(normal));
        });
        let thrown = self.new_block(from.frequency * probabilities[1], |this, own| {
            let defs =
                [3, 4].map(|number| Operand::fixed(this.mir.add_vreg(Class::Int), Access::Def, Reg::gpr(number)));
            this.push(Opcode::Receive, &defs, 0, Link::None);
            this.prepare_arguments(unwind, &defs.map(|def| def.vreg));
            this.jump(own.block, Target::Ir(unwind));
        });
        self.set_edges(
            from.block,
            &[(Target::Made(returned), probabilities[0]), (Target::Made(thrown), probabilities[1])],
        );
        Ok(())
    }

    pub(super) fn landing_pad(&mut self, pad: Value) -> Result<()> {
        let (func, listed) = (self.func, |entry: VReg| self.scratch.parts.get(entry.0 as usize));
        let mut parts = std::iter::successors(listed(self.scratch.demands[pad].other), |&&(_, next)| listed(next));
        let is_word = |value: Value| func.ty(value).is_void() || class_of(func.ty(value)) == Class::Int;
        if !is_word(pad) || parts.any(|&(part, _)| func[part].data >= 2 || !is_word(part)) {
            return Err(Error::unsupported("a `landingpad` that yields anything but two words"));
        }
        let end = self.mir.blocks[self.block].params.end as usize;
        let exception = [self.mir.lists[end - 2], self.mir.lists[end - 1]];
        self.define_results(pad, &exception[..if self.func.ty(pad).is_void() { 2 } else { 1 }], Ext::empty());
        Ok(())
    }

    /// Enters the types that a landing pad names in the function's table.
    fn register_clauses(&mut self, pad: Value) {
        let constants = &self.module.constants;
        let global =
            |id: ConstId| constants.as_address(&self.module.types, id).map_or(GlobalId::NONE, |(global, _)| global);
        for &clause in self.func.operands(pad) {
            let node = &self.func[clause];
            let types: Vec<GlobalId> = match (node.op, node.ty.is_compound()) {
                (Op::Constant, true) => match constants.get(node.constant()) {
                    Constant::Aggregate(members) => members.iter().map(|&member| global(member)).collect(),
                    _ => vec![GlobalId::NONE],
                },
                (Op::Global, _) => vec![node.global()],
                _ => vec![GlobalId::NONE],
            };
            types.into_iter().for_each(|ty| _ = self.type_selector(ty));
        }
    }

    pub(super) fn type_info(&self, value: Value) -> Result<GlobalId> {
        match self.func[value].op {
            Op::Global => Ok(self.func[value].global()),
            Op::Int => Ok(GlobalId::NONE),
            _ => Err(Error::unsupported("an exception type that is not a global")),
        }
    }

    pub(super) fn type_selector(&mut self, ty: GlobalId) -> i64 {
        let table = &mut self.mir.type_infos;
        let index = table.iter().position(|&known| known == ty).unwrap_or_else(|| {
            table.push(ty);
            table.len() - 1
        });
        index as i64 + 1
    }
}
