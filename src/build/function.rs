//! The cursor in a function's body: its blocks, phis and branches.
//!
//! Every instruction goes through [`FunctionBuilder::emit`], which checks that the handles are this body's and then
//! lends out the IR's own builder. Types and the shape of the body are left to the verifier.

use super::types::Owner;
use super::{Block, ModuleBuilder, Symbol, Type, Value};
use brisel_ir::{self as ir, Builder, Entity, GlobalId, Op, Position};
use smallvec::SmallVec;

#[derive(Debug)]
pub(super) struct Body {
    func: ir::Function,
    /// Each phi's entries, which go into the function once all are known.
    incoming: Vec<(ir::Value, ir::Value, ir::Block)>,
}

impl Body {
    pub fn new(module: &ir::Module, id: GlobalId) -> Body {
        let mut func = ir::Function::default();
        func.reset(module, id);
        func.add_block();
        Body { func, incoming: Vec::new() }
    }

    pub fn finish(mut self) -> ir::Function {
        self.incoming.sort_by_key(|entry| entry.0);
        for entries in self.incoming.chunk_by(|a, b| a.0 == b.0) {
            let (values, blocks): (List<_>, List<_>) = entries.iter().map(|entry| (entry.1, entry.2)).unzip();
            self.func.set_operands_and_targets(entries[0].0, &values, &blocks);
        }
        self.func
    }
}

pub(super) type List<T> = SmallVec<[T; 8]>;

/// Appends instructions to the current block of one function.
///
/// Each block must end in exactly one of [`jump`](Self::jump), [`branch`](Self::branch), [`switch`](Self::switch),
/// [`invoke`](Self::invoke), [`resume`](Self::resume), [`ret`](Self::ret), [`ret_void`](Self::ret_void) and
/// [`unreachable`](Self::unreachable). Nothing may branch to the entry block.
#[derive(Debug)]
pub struct FunctionBuilder<'m> {
    pub(super) module: &'m mut ModuleBuilder,
    /// `NONE` after a mistake in starting the body.
    pub(super) function: Symbol,
    owner: Owner,
    block: ir::Block,
}

impl<'m> FunctionBuilder<'m> {
    pub(super) fn new(module: &'m mut ModuleBuilder, id: GlobalId) -> FunctionBuilder<'m> {
        let owner = Owner(module.owner.0.wrapping_add(id.0.into()));
        FunctionBuilder { function: Symbol(id, module.owner), module, owner, block: ir::Block::ENTRY }
    }

    /// `None` once there has been a mistake, after which nothing more is built.
    fn body(&mut self) -> Option<(&ir::Module, &mut Body)> {
        let id = self.module.id(self.function).filter(|_| self.module.mistake.is_none())?;
        Some((&self.module.module, self.module.functions[id].as_mut()?.body.as_mut()?))
    }

    #[cold]
    pub(super) fn reject(&mut self, message: impl Into<String>) -> Value {
        if let Some((module, body)) = self.body() {
            self.module.mistake =
                Some(crate::Error::malformed(message).in_function(&module.globals[body.func.id].name));
        }
        Value(ir::Value::NONE, self.owner)
    }

    /// Runs `build` at the end of the current block, if all the handles that it uses are this body's.
    #[inline]
    pub(super) fn emit(
        &mut self,
        values: &[Value],
        blocks: &[Block],
        build: impl FnOnce(&mut Builder) -> ir::Value,
    ) -> Value {
        let (owner, block) = (self.owner, self.block);
        let Some((module, Body { func, .. })) = self.body() else { return Value(ir::Value::NONE, owner) };
        let has_value = |value: &Value| value.1 == owner && value.0.index() < func.node_count();
        let has_block = |block: &Block| block.1 == owner && block.0.index() < func.block_count();
        if !values.iter().all(has_value) || !blocks.iter().all(has_block) {
            return self.reject("a value or block belongs to another function");
        }
        Value(build(&mut Builder::at_end(module, func, block)), owner)
    }

    /// Whether the handles are this body's, and there has been no mistake.
    pub(super) fn check(&mut self, values: &[Value], blocks: &[Block]) -> bool {
        self.emit(values, blocks, |_| ir::Value::NONE);
        self.body().is_some()
    }

    /// Looks at a value of this body.
    pub(super) fn node(&mut self, value: Value) -> Option<ir::Node> {
        self.check(&[value], &[]);
        Some(self.body()?.1.func[value.0])
    }

    /// The module, to declare what the body turns out to need.
    pub fn module(&mut self) -> &mut ModuleBuilder {
        self.module
    }

    /// A parameter of the function, counting from 0.
    pub fn param(&mut self, index: usize) -> Value {
        match self.body().and_then(|(_, body)| body.func.arguments.get(index).copied()) {
            Some(argument) => Value(argument, self.owner),
            None => self.reject(format!("there is no parameter {index}")),
        }
    }

    /// Adds an empty block. The current one stays as it is.
    pub fn block(&mut self) -> Block {
        Block(self.body().map(|(_, body)| body.func.add_block()).unwrap_or_default(), self.owner)
    }

    /// The block that instructions go to.
    pub fn current_block(&self) -> Block {
        Block(self.block, self.owner)
    }

    /// Makes instructions go to the end of `block`.
    pub fn switch_to(&mut self, block: Block) {
        if self.check(&[], &[block]) {
            self.block = block.0;
        }
    }

    /// A value that depends on the block from which control came. It goes at the start of the current block, and needs
    /// an entry for each edge into it, here or through [`add_incoming`](Self::add_incoming).
    pub fn phi(&mut self, ty: Type, incoming: &[(Value, Block)]) -> Value {
        let block = self.block;
        let phi = self.emit(&[], &[], |b| {
            b.position = b.func.first(block).get().map_or(b.position, Position::Before);
            b.phi(ty.ir(), &[], &[])
        });
        incoming.iter().for_each(|&(value, from)| self.add_incoming(phi, value, from));
        phi
    }

    /// Gives `phi` the `value` that it has when control comes `from` a block.
    pub fn add_incoming(&mut self, phi: Value, value: Value, from: Block) {
        self.check(&[value], &[from]);
        if self.node(phi).is_none_or(|node| node.op != Op::Phi) {
            self.reject("only a phi has incoming values");
        } else if let Some((_, body)) = self.body() {
            body.incoming.push((phi.0, value.0, from.0));
        }
    }

    /// Goes to `target`.
    pub fn jump(&mut self, target: Block) {
        self.emit(&[], &[target], |b| b.jump(target.0));
    }

    /// Goes one of two ways, by an `I1`.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.emit(&[condition], &[if_true, if_false], |b| b.branch(condition.0, if_true.0, if_false.0));
    }

    /// A [`branch`](Self::branch) with how often each way is taken, relative to the other, which guides the layout.
    pub fn weighted_branch(&mut self, condition: Value, if_true: (Block, u32), if_false: (Block, u32)) {
        let ((yes, yes_weight), (no, no_weight)) = (if_true, if_false);
        self.emit(&[condition], &[yes, no], |b| {
            let branch = b.branch(condition.0, yes.0, no.0);
            b.func.set_weights(b.module, branch, &[yes_weight, no_weight]);
            branch
        });
    }

    /// Goes to the block of the case that equals an integer, or else to `default`.
    pub fn switch(&mut self, value: Value, default: Block, cases: &[(i64, Block)]) {
        let Some(ir::Node { ty, .. }) = self.node(value) else { return };
        let (numbers, mut blocks): (Vec<_>, Vec<_>) =
            cases.iter().map(|&(number, block)| (self.integer(ty, number).0, block)).unzip();
        blocks.push(default);
        self.emit(&[], &blocks, |b| {
            let cases: Vec<_> = numbers.into_iter().zip(blocks.iter().map(|block| block.0)).collect();
            b.switch(value.0, default.0, &cases)
        });
    }

    /// Returns `value`.
    pub fn ret(&mut self, value: Value) {
        self.emit(&[value], &[], |b| b.ret(&[value.0]));
    }

    /// Returns from a function without a result.
    pub fn ret_void(&mut self) {
        self.emit(&[], &[], |b| b.ret(&[]));
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&mut self) {
        self.emit(&[], &[], |b| b.op(Op::Unreachable, ir::Type::VOID, &[]));
    }
}
