//! One function body: its nodes, and their order in blocks.
//!
//! Arguments, constants and instructions are all nodes of one array, so that a side table is a plain vector and
//! looking at an operand takes no branch. Constants are interned, and belong to no block. Instructions and blocks are
//! doubly linked lists threaded through arrays. There are no use lists: a pass turns a node into an alias of its
//! replacement, and rewrites all operands in one sweep when it is done.

use crate::metadata::{AttachmentKind, MdId, Metadata};
use crate::node::POOLED;
use crate::side_tables::SideTables;
use crate::{ConstId, Constant, Entity, EntityVec, GlobalId, Intrinsic, Module, Node, Op, Type, Types, entity};
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

entity! {
    /// A node of a function.
    pub struct Value = "v"
}

entity! {
    /// A basic block. Readers number blocks in input order.
    pub struct Block = "b"
}

impl Block {
    pub const ENTRY: Block = Block(0);
}

/// Where an instruction is inserted.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Position {
    Before(Value),
    End(Block),
}

#[derive(Clone, Copy, Debug, Default)]
struct Link {
    previous: Value,
    next: Value,
    block: Block,
    location: MdId,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockLink {
    first: Value,
    last: Value,
    previous: Block,
    next: Block,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Which function of the module this is.
    pub id: GlobalId,
    /// In order. Legalization replaces each with its parts.
    pub arguments: Vec<Value>,
    pub metadata: Metadata,
    /// The metadata attached to the function itself.
    pub own_attachments: Vec<(AttachmentKind, MdId)>,
    /// The names of `Extern` nodes.
    pub externs: Vec<&'static str>,
    nodes: EntityVec<Value, Node>,
    links: EntityVec<Value, Link>,
    blocks: EntityVec<Block, BlockLink>,
    last_block: Block,
    operand_pool: Vec<Value>,
    /// Lists, each preceded by its length.
    block_pool: Vec<Block>,
    interned: FxHashMap<(u64, u64), Value>,
    has_aliases: bool,
    pub(crate) side: SideTables,
}

impl Index<Value> for Function {
    type Output = Node;
    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value]
    }
}

/// Nodes.
impl Function {
    /// Empties the body, keeping its memory, and gives it the arguments of function `id`.
    pub fn reset(&mut self, module: &Module, id: GlobalId) {
        self.id = id;
        self.arguments.clear();
        self.metadata.reset_after(&module.metadata);
        self.own_attachments.clear();
        self.externs.clear();
        self.nodes.clear();
        self.links.clear();
        self.blocks.clear();
        self.last_block = Block::NONE;
        self.operand_pool.clear();
        self.block_pool.clear();
        // Clearing costs the capacity, which one huge function must not charge to all later ones.
        self.interned.clear();
        self.interned.shrink_to(1024);
        self.has_aliases = false;
        self.side.clear();
        let signature = module.types.as_function(module.globals[id].value_type);
        for (position, &ty) in signature.iter().flat_map(|signature| &signature.params).enumerate() {
            let argument = self.add(Node::new(Op::Argument, ty, &[]).with_data(position as u32));
            self.arguments.push(argument);
        }
    }

    /// The size of a table indexed by [`Value`].
    #[inline]
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Every node, placed or not, indexed by its value's number.
    #[inline]
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value].ty
    }

    /// Adds a node that is in no block yet.
    #[inline]
    pub fn add(&mut self, node: Node) -> Value {
        self.links.push(Link::default());
        self.nodes.add(node)
    }

    /// A node of any operation, with the operands in the pool if the operation keeps them there.
    #[inline]
    pub fn node(&mut self, op: Op, ty: Type, operands: &[Value]) -> Node {
        if op.arity() != POOLED {
            return Node::new(op, ty, operands);
        }
        let range = [Value::new(self.operand_pool.len()), Value::new(operands.len())];
        self.operand_pool.extend_from_slice(operands);
        Node::new(op, ty, &range)
    }

    /// A phi or terminator.
    #[inline]
    pub fn node_with_targets(&mut self, op: Op, ty: Type, operands: &[Value], targets: &[Block]) -> Node {
        let mut node = self.node(op, ty, operands);
        node.args[2] = Value::new(self.block_pool.len());
        self.block_pool.push(Block::new(targets.len()));
        self.block_pool.extend_from_slice(targets);
        node
    }

    /// A copy of an instruction, in no block yet. It has the same location, and no attachments.
    pub fn duplicate(&mut self, value: Value) -> Value {
        let (mut node, operands) = (self[value], self.operands(value).to_vec());
        node.args = if node.op == Op::Phi || node.op.is_terminator() {
            let targets = self.targets(value).to_vec();
            self.node_with_targets(node.op, node.ty, &operands, &targets).args
        } else {
            self.node(node.op, node.ty, &operands).args
        };
        if let Some(site) = self.call_site(value).cloned() {
            node.data = self.add_call_site(site);
        }
        let copy = self.add(node.with_flags(node.flags - crate::Flags::ANNOTATED));
        self.set_location(copy, self.location(value));
        copy
    }

    /// An intrinsic without a call site.
    pub fn intrinsic_node(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Node {
        self.node(Op::Intrinsic, ty, arguments).with_aux(intrinsic as u8).with_data(u32::MAX)
    }

    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        let node = &self.nodes[value];
        match node.op.arity() {
            POOLED => &self.operand_pool[node.args[0].index()..][..node.args[1].index()],
            arity => &node.args[..arity as usize],
        }
    }

    #[inline]
    pub fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        let node = &mut self.nodes[value];
        match node.op.arity() {
            POOLED => &mut self.operand_pool[node.args[0].index()..][..node.args[1].index()],
            arity => &mut node.args[..arity as usize],
        }
    }

    /// Replaces the operands, whose number may change if the operation pools them.
    pub fn set_operands(&mut self, value: Value, operands: &[Value]) {
        if self.operands(value).len() == operands.len() {
            return self.operands_mut(value).copy_from_slice(operands);
        }
        let fresh = self.node(self[value].op, Type::VOID, operands);
        self[value].args[..2].copy_from_slice(&fresh.args[..2]);
    }

    /// Replaces the operands and blocks of a phi or terminator.
    pub fn set_operands_and_targets(&mut self, value: Value, operands: &[Value], targets: &[Block]) {
        self[value].args = self.node_with_targets(self[value].op, Type::VOID, operands, targets).args;
    }

    #[inline]
    fn target_range(&self, value: Value) -> std::ops::Range<usize> {
        let node = &self.nodes[value];
        match node.args[2].get() {
            Some(list) if node.op == Op::Phi || node.op.is_terminator() => {
                list.index() + 1..list.index() + 1 + self.block_pool[list.index()].index()
            }
            _ => 0..0,
        }
    }

    /// A terminator's successors or a phi's incoming blocks, with one entry for each edge.
    #[inline]
    pub fn targets(&self, value: Value) -> &[Block] {
        &self.block_pool[self.target_range(value)]
    }

    #[inline]
    pub fn targets_mut(&mut self, value: Value) -> &mut [Block] {
        let range = self.target_range(value);
        &mut self.block_pool[range]
    }

    /// A phi's operand for an edge from `block`.
    pub fn incoming(&self, phi: Value, block: Block) -> Option<Value> {
        self.targets(phi).iter().position(|&from| from == block).map(|index| self.operands(phi)[index])
    }

    /// Calls `term` with each variable index of a `getelementptr` and its scale, and returns the constant offset.
    #[inline]
    pub fn gep_terms(&self, types: &Types, gep: Value, mut term: impl FnMut(Value, i64)) -> i64 {
        let mut ty = self[gep].element_type();
        let mut offset = 0i64;
        for (position, &index) in self.operands(gep)[1..].iter().enumerate() {
            let known = self.as_signed(index);
            let steps = known.unwrap_or(1) as u64;
            let bytes;
            (ty, bytes) = match position {
                0 if ty == Type::I8 => (ty, steps),
                0 => (ty, types.layout(ty).size.wrapping_mul(steps)),
                _ => types.member(ty, steps).unwrap_or((ty, 0)),
            };
            match known {
                Some(_) => offset = offset.wrapping_add(bytes as i64),
                None if bytes != 0 => term(index, bytes as i64),
                None => {}
            }
        }
        offset
    }

    /// An instruction's `DILocation`, or `NONE`.
    #[inline]
    pub fn location(&self, value: Value) -> MdId {
        self.links[value].location
    }

    #[inline]
    pub fn set_location(&mut self, value: Value, location: MdId) {
        self.links[value].location = location;
    }

    /// Removes `old`, and has its users use `new` after the next [`Self::resolve_aliases`].
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        self.unlink(old);
        // Only unreachable code can define a value by itself.
        let new = if new == old { self.poison(self.ty(old)) } else { new };
        self[old] = Node::new(Op::Alias, self.ty(old), &[new]);
        self.has_aliases = true;
    }

    /// What `value` stands for, if it has been replaced.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self[value].op == Op::Alias {
            value = self[value].args[0];
        }
        value
    }

    /// Makes every operand name its replacement. Debug records are left to [`Self::resolve`].
    pub fn resolve_aliases(&mut self) {
        if !std::mem::take(&mut self.has_aliases) {
            return;
        }
        for value in self.nodes.keys() {
            let (mut alias, end) = (value, self.resolve(value));
            while alias != end {
                alias = std::mem::replace(&mut self[alias].args[0], end);
            }
        }
        for value in self.nodes.keys() {
            for index in 0..self.operands(value).len() {
                let operand = self.operands(value)[index];
                if !operand.is_none() && self[operand].op == Op::Alias {
                    self.operands_mut(value)[index] = self[operand].args[0];
                }
            }
        }
    }
}

/// Constants.
impl Function {
    #[inline]
    fn intern(&mut self, op: Op, ty: Type, bits: u64, data: u32) -> Value {
        // A `Global` has no type but the one that its `data` implies.
        let tag = if op == Op::Global { data } else { ty.raw() };
        let key = (
            u64::from(tag) << 8 | op as u64,
            if matches!(op, Op::Int | Op::Float | Op::Global) { bits } else { data.into() },
        );
        *self.interned.entry(key).or_insert_with(|| {
            self.links.push(Link::default());
            self.nodes.add(Node::new(op, ty, &[Value(bits as u32), Value((bits >> 32) as u32)]).with_data(data))
        })
    }

    /// An integer or pointer of at most 64 bits. Excess bits are dropped.
    #[inline]
    pub fn int(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Int, ty, bits & ty.mask(), 0)
    }

    /// A float of at most 64 bits.
    pub fn float(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Float, ty, bits, 0)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        match ty.bits() {
            1..=64 if ty.is_float() => self.float(ty, 0),
            1..=64 if !ty.is_vector() => self.int(ty, 0),
            _ => self.intern(Op::Zero, ty, 0, 0),
        }
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty, 0, 0)
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.intern(Op::Poison, ty, 0, 0)
    }

    /// The address of a global. Only legalization may give an offset.
    #[inline]
    pub fn global(&mut self, module: &Module, id: GlobalId, offset: i64) -> Value {
        self.intern(Op::Global, module.globals[id].pointer_type(), offset as u64, id.0)
    }

    /// The address of a library function or variable, which the module need not declare.
    pub fn external(&mut self, name: &'static str) -> Value {
        let index = self.externs.iter().position(|&known| known == name).unwrap_or_else(|| {
            self.externs.push(name);
            self.externs.len() - 1
        });
        self.intern(Op::Extern, Type::PTR, 0, index as u32)
    }

    pub fn metadata_operand(&mut self, id: MdId) -> Value {
        self.intern(Op::Metadata, Type::METADATA, 0, id.0)
    }

    /// A constant of the module, in the simplest node that can hold it.
    #[inline]
    pub fn constant(&mut self, module: &Module, id: ConstId) -> Value {
        let ty = module.constants.ty(id);
        match module.constants.get(id) {
            Constant::Bits(words) if words.len() == 1 && ty.is_float() => self.float(ty, words[0]),
            Constant::Bits(words) if words.len() == 1 => self.int(ty, words[0]),
            Constant::Zero => self.zero(ty),
            Constant::Undef => self.undef(ty),
            Constant::Poison => self.poison(ty),
            &Constant::Global(global) => self.global(module, global, 0),
            _ => self.intern(Op::Constant, ty, 0, id.0),
        }
    }

    /// The zero-extended value of an `Int`.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<u64> {
        let node = &self[value];
        (node.op == Op::Int).then(|| node.bits())
    }

    /// The sign-extended value of an `Int`.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_int(value).map(|bits| self.ty(value).sign_extend(bits))
    }
}

/// The order of blocks and instructions.
impl Function {
    /// The size of a table indexed by [`Block`].
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// Adds an empty block at the end of the function.
    pub fn add_block(&mut self) -> Block {
        self.add_block_after(self.last_block)
    }

    pub fn add_block_after(&mut self, previous: Block) -> Block {
        let next = previous.get().map_or(Block::NONE, |previous| self.blocks[previous].next);
        let block = self.blocks.add(BlockLink { previous, next, ..BlockLink::default() });
        self.chain_blocks(previous, block);
        self.chain_blocks(block, next);
        block
    }

    /// Drops a block, other than the entry, with its instructions. Nothing may refer to it afterwards.
    pub fn remove_block(&mut self, block: Block) {
        while let Some(first) = self.first(block).get() {
            self.remove(first);
        }
        let BlockLink { previous, next, .. } = self.blocks[block];
        self.chain_blocks(previous, next);
    }

    fn chain_blocks(&mut self, previous: Block, next: Block) {
        if !previous.is_none() {
            self.blocks[previous].next = next;
        }
        *(if next.is_none() { &mut self.last_block } else { &mut self.blocks[next].previous }) = previous;
    }

    /// The blocks in layout order, from the entry.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        std::iter::successors((!self.blocks.is_empty()).then_some(Block::ENTRY), |&block| self.next_block(block).get())
    }

    #[inline]
    pub fn next_block(&self, block: Block) -> Block {
        self.blocks[block].next
    }

    #[inline]
    pub fn instructions(&self, block: Block) -> impl Iterator<Item = Value> {
        std::iter::successors(self.first(block).get(), |&value| self.next(value).get())
    }

    #[inline]
    pub fn instructions_reversed(&self, block: Block) -> impl Iterator<Item = Value> {
        std::iter::successors(self.terminator(block).get(), |&value| self.previous(value).get())
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self.instructions(block).take_while(|&value| self[value].op == Op::Phi)
    }

    #[inline]
    pub fn first(&self, block: Block) -> Value {
        self.blocks[block].first
    }

    /// The last instruction, or `NONE` in an empty or removed block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.blocks[block].last
    }

    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.terminator(block).get().map_or(&[], |terminator| self.targets(terminator))
    }

    #[inline]
    pub fn next(&self, value: Value) -> Value {
        self.links[value].next
    }

    #[inline]
    pub fn previous(&self, value: Value) -> Value {
        self.links[value].previous
    }

    /// `NONE` for constants, arguments and removed instructions.
    #[inline]
    pub fn block_of(&self, value: Value) -> Block {
        self.links[value].block
    }

    /// Places a node that is in no block.
    #[inline]
    pub fn insert(&mut self, position: Position, value: Value) {
        let (block, previous, next) = match position {
            Position::Before(next) => (self.block_of(next), self.previous(next), next),
            Position::End(block) => (block, self.terminator(block), Value::NONE),
        };
        self.links[value].block = block;
        self.chain(block, previous, value);
        self.chain(block, value, next);
    }

    #[inline]
    fn chain(&mut self, block: Block, previous: Value, next: Value) {
        *(if previous.is_none() { &mut self.blocks[block].first } else { &mut self.links[previous].next }) = next;
        *(if next.is_none() { &mut self.blocks[block].last } else { &mut self.links[next].previous }) = previous;
    }

    /// Takes an instruction out of its block, if it is in one. The debug records before it stay where they are.
    pub fn unlink(&mut self, value: Value) {
        let Link { previous, next, block, .. } = self.links[value];
        if !block.is_none() {
            self.chain(block, previous, next);
            self.links[value].block = Block::NONE;
            self.hand_over_records(value, next);
        }
    }

    /// Deletes an instruction that nothing uses.
    pub fn remove(&mut self, value: Value) {
        self.unlink(value);
        self[value] = Node::new(Op::Placeholder, self.ty(value), &[]);
    }

    /// Moves `first` and all that follows it to a new block, and leaves the old one without a terminator. This costs as
    /// much as what moves, so split one block many times from its end backwards.
    pub fn move_to_new_block(&mut self, first: Value) -> Block {
        let old = self.block_of(first);
        let new = self.add_block_after(old);
        self.blocks[new].last = self.terminator(old);
        self.chain(old, self.previous(first), Value::NONE);
        self.chain(new, Value::NONE, first);
        let mut moved = first;
        while !moved.is_none() {
            self.links[moved].block = new;
            moved = self.next(moved);
        }
        new
    }

    /// As [`Self::move_to_new_block`], and updates the successors' phis.
    pub fn split_block(&mut self, first: Value) -> Block {
        let (old, new) = (self.block_of(first), self.move_to_new_block(first));
        let mut successors = self.successors(new).to_vec();
        successors.sort_unstable();
        successors.dedup();
        for successor in successors {
            self.rename_predecessor(successor, old, new);
        }
        new
    }

    /// Makes the phis of `block` name `new` where they name `old`.
    pub fn rename_predecessor(&mut self, block: Block, old: Block, new: Block) {
        let mut phi = self.first(block);
        while !phi.is_none() && self[phi].op == Op::Phi {
            self.targets_mut(phi).iter_mut().filter(|from| **from == old).for_each(|from| *from = new);
            phi = self.next(phi);
        }
    }
}
