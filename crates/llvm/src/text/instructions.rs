//! Every instruction but the calls. Operands are checked against their stated types, and results get their types
//! here; all other rules are the verifier's.

use super::lexer::{error_at, unsupported_at};
use super::spelling::{FAST_MATH_FLAGS, TAILS, flags_of, meaning};
use super::{Parser, position_of};
use brisel_ir::*;
use smallvec::SmallVec;

impl Parser<'_, '_> {
    /// `None` for a call that became a debug record.
    #[inline(always)]
    pub(super) fn instruction(&mut self) -> Result<Option<Node>> {
        let (start, word) = (self.at, self.keyword());
        let Some(op) = Op::from_keyword(word) else { return self.marked_call(word) };
        self.advance(word.len());
        self.scratch.operands.clear();
        self.scratch.targets.clear();
        let is_atomic = matches!(op, Op::Load | Op::Store) && self.eat_keyword("atomic");
        let flags = self.flags(op);
        let node = match op {
            Op::Call | Op::Invoke | Op::CallBr => return self.call(op, Tail::Unmarked, flags),
            Op::Load | Op::Store => self.access(op, is_atomic)?,
            Op::Gep => self.gep(start)?,
            Op::Branch => self.branch()?,
            Op::Phi => self.phi()?,
            _ if op.is_binary() || matches!(op, Op::ICmp | Op::FCmp) => {
                let (aux, ty) = (self.predicate(op)?, self.value_type()?);
                let left = self.value(ty)?;
                self.expect(b',')?;
                let result = if op.is_binary() { ty } else { ty.with_scalar(Type::I1) };
                Node::new(op, result, &[left, self.value(ty)?]).with_aux(aux)
            }
            _ if op.is_cast() => {
                let operand = self.typed_value()?;
                self.expect_keyword("to")?;
                Node::new(op, self.value_type()?, &[operand])
            }
            _ if op.is_funclet() => self.funclet(op, start)?,
            _ if op.is_terminator() => self.terminator(op)?,
            _ => self.rarer_instruction(op, start)?,
        };
        Ok(Some(node.with_flags(node.flags | flags)))
    }

    /// `tail call` and its kin, or an error.
    fn marked_call(&mut self, word: &[u8]) -> Result<Option<Node>> {
        let Some(tail) = meaning(TAILS, word) else {
            return Err(if self.peek() == b'}' || self.at_label() {
                error_at(self.at, "the block before this has no terminator")
            } else {
                self.expected("an instruction")
            });
        };
        self.advance(word.len());
        self.expect_keyword("call")?;
        let flags = self.flags(Op::Call);
        self.call(Op::Call, tail, flags)
    }

    #[inline(always)]
    pub(super) fn flags(&mut self, op: Op) -> Flags {
        let (mut flags, table) = (Flags::empty(), flags_of(op));
        // No flag starts as `i32`, `ptr` or `%name` do.
        while !table.is_empty() && self.peek() != b'p' && self.peek() > b'Z' && !self.second().is_ascii_digit() {
            let Some(flag) = self.eat_one_of(table) else { break };
            flags |= flag;
        }
        if matches!(op, Op::SiToFp | Op::UiToFp) {
            // LLVM 23 allows fast-math flags here. They only permit, and LLVM 22 could not read them back.
            while self.eat_one_of(FAST_MATH_FLAGS).is_some() {}
            flags |= self.eat_one_of(table).unwrap_or(Flags::empty());
        }
        flags
    }

    /// The `aux` of a comparison; 0 for other operations.
    #[inline(always)]
    pub(super) fn predicate(&mut self, op: Op) -> Result<u8> {
        match op {
            Op::ICmp => self.eat_known(IntPredicate::from_keyword).map(|predicate| predicate as u8),
            Op::FCmp => self.eat_known(FloatPredicate::from_keyword).map(|predicate| predicate as u8),
            _ => Some(0),
        }
        .ok_or_else(|| self.expected("a comparison predicate"))
    }

    /// `N` typed values with commas between them.
    #[inline(always)]
    fn typed_values<const N: usize>(&mut self) -> Result<[Value; N]> {
        let mut values = [Value::NONE; N];
        for (position, value) in values.iter_mut().enumerate() {
            if position > 0 {
                self.expect(b',')?;
            }
            *value = self.typed_value()?;
        }
        Ok(values)
    }

    #[inline(always)]
    fn access(&mut self, op: Op, is_atomic: bool) -> Result<Node> {
        let ty = self.value_type()?;
        let stored = if op == Op::Store { self.value(ty)? } else { Value::NONE };
        self.expect(b',')?;
        let address = self.typed_value()?;
        let data = if is_atomic { self.atomicity()?.pack() } else { 0 };
        let node =
            if op == Op::Store { Node::new(op, Type::VOID, &[stored, address]) } else { Node::new(op, ty, &[address]) };
        self.trailing_alignment(node.with_data(data), |types| types.layout(ty).align)
    }

    #[inline(always)]
    fn trailing_alignment(&mut self, node: Node, default: impl FnOnce(&Types) -> u64) -> Result<Node> {
        if !self.eat_operand_comma() {
            return Ok(self.with_default_alignment(node, default(&self.module.types)));
        }
        self.expect_keyword("align")?;
        Ok(node.with_aux(self.alignment()?))
    }

    /// Only LLVM knows every target's defaults, so a missing alignment is to be written back as missing.
    fn with_default_alignment(&self, node: Node, align: u64) -> Node {
        let flags = if self.symbols.options.lossless { Flags::DEFAULT_ALIGN } else { Flags::empty() };
        node.with_aux(align.max(1).ilog2() as u8).with_flags(flags)
    }

    /// An optional scope, and an ordering.
    fn atomicity(&mut self) -> Result<Atomicity> {
        let mut scope = SyncScope::SYSTEM;
        if self.eat_keyword("syncscope") {
            let (start, names) = (self.at, &self.module.sync_scope_names);
            scope = match &*self.parenthesized(|lexer| lexer.string())? {
                b"" => SyncScope::SYSTEM,
                b"singlethread" => SyncScope::SINGLE_THREAD,
                name => {
                    let position = self.shared_position(|| position_of(names.iter(), name), || names.push(name.into()));
                    let number = u8::try_from(position + usize::from(SyncScope::FIRST_OTHER));
                    SyncScope(number.map_err(|_| unsupported_at(start, "a 257th synchronization scope"))?)
                }
            };
        }
        Ok(Atomicity { scope, ..Atomicity::new(self.ordering()?) })
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.eat_known(Ordering::from_keyword).ok_or_else(|| self.expected("an atomic ordering"))
    }

    #[inline(always)]
    fn gep(&mut self, start: usize) -> Result<Node> {
        let element = self.member_type()?;
        self.expect(b',')?;
        loop {
            self.push_typed_value()?;
            if !self.eat_operand_comma() {
                break;
            }
        }
        let operands = &self.scratch.operands;
        let ty =
            self.gep_type(start, self.func.ty(operands[0]), operands[1..].iter().map(|&index| self.func.ty(index)))?;
        Ok(self.func.node(Op::Gep, ty, operands).with_data(element.raw()))
    }

    /// A vector among the indices makes the result one.
    #[inline(always)]
    pub(super) fn gep_type(&self, offset: usize, base: Type, mut indices: impl Iterator<Item = Type>) -> Result<Type> {
        match indices.find(|index| index.is_vector()) {
            Some(index) => self.vector_type(offset, base.scalar(), index.lanes().into(), index.is_scalable()),
            None => Ok(base),
        }
    }

    #[inline(always)]
    pub(super) fn push_typed_value(&mut self) -> Result<()> {
        self.typed_value().map(|value| self.scratch.operands.push(value))
    }

    pub(super) fn push_label(&mut self) -> Result<()> {
        self.label().map(|label| self.scratch.targets.push(label))
    }

    /// `[label %a, label %b]`
    pub(super) fn push_labels(&mut self) -> Result<()> {
        self.expect(b'[')?;
        self.list(b']', Self::push_label)
    }

    /// A node of the operands and targets that have been pushed.
    pub(super) fn node_with_targets(&mut self, op: Op, ty: Type) -> Node {
        self.func.node_with_targets(op, ty, &self.scratch.operands, &self.scratch.targets)
    }

    fn branch(&mut self) -> Result<Node> {
        if self.peek() == b'l' {
            let target = self.label()?;
            return Ok(self.func.node_with_targets(Op::Jump, Type::VOID, &[], &[target]));
        }
        let condition = self.typed_value()?;
        self.expect(b',')?;
        let if_true = self.label()?;
        self.expect(b',')?;
        let if_false = self.label()?;
        Ok(self.func.node_with_targets(Op::Branch, Type::VOID, &[condition], &[if_true, if_false]))
    }

    fn phi(&mut self) -> Result<Node> {
        let ty = self.value_type()?;
        let mut more = self.peek() == b'[';
        while more {
            self.expect(b'[')?;
            let value = self.value(ty)?;
            self.expect(b',')?;
            let from = self.bare_label()?;
            self.expect(b']')?;
            self.scratch.operands.push(value);
            self.scratch.targets.push(from);
            more = self.eat_operand_comma();
        }
        Ok(self.node_with_targets(Op::Phi, ty))
    }

    fn terminator(&mut self, op: Op) -> Result<Node> {
        if op != Op::Unreachable && !(op == Op::Ret && self.eat_keyword("void")) {
            self.push_typed_value()?;
        }
        if op == Op::IndirectBr {
            self.expect(b',')?;
            self.push_labels()?;
        } else if op == Op::Switch {
            self.expect(b',')?;
            self.push_label()?;
            self.expect(b'[')?;
            while !self.eat(b']') {
                self.push_typed_value()?;
                self.expect(b',')?;
                self.push_label()?;
            }
        }
        Ok(self.node_with_targets(op, Type::VOID))
    }

    #[cold]
    fn funclet(&mut self, op: Op, start: usize) -> Result<Node> {
        if !self.symbols.options.lossless {
            return Err(unsupported_at(start, format_args!("Windows exception handling (`{}`)", op.keyword())));
        }
        self.expect_keyword(if matches!(op, Op::CatchRet | Op::CleanupRet) { "from" } else { "within" })?;
        self.value(Type::TOKEN).map(|parent| self.scratch.operands.push(parent))?;
        if !op.is_terminator() {
            self.expect(b'[')?;
            self.list(b']', Self::push_typed_value)?;
            return Ok(self.func.node(op, Type::TOKEN, &self.scratch.operands));
        }
        if op == Op::CatchRet {
            self.expect_keyword("to")?;
            self.push_label()?;
            return Ok(self.node_with_targets(op, Type::VOID));
        }
        if op == Op::CatchSwitch {
            self.push_labels()?;
        }
        self.expect_keyword("unwind")?;
        let unwinds = !self.eat_keyword("to");
        if unwinds { self.push_label() } else { self.expect_keyword("caller") }?;
        let ty = if op == Op::CatchSwitch { Type::TOKEN } else { Type::VOID };
        Ok(self.node_with_targets(op, ty).with_aux(unwinds.into()))
    }

    #[inline(never)]
    fn rarer_instruction(&mut self, op: Op, start: usize) -> Result<Node> {
        Ok(match op {
            Op::Select | Op::InsertElement => {
                let operands: [_; 3] = self.typed_values()?;
                Node::new(op, self.func.ty(operands[usize::from(op == Op::Select)]), &operands)
            }
            Op::FNeg | Op::Freeze => {
                let operand = self.typed_value()?;
                Node::new(op, self.func.ty(operand), &[operand])
            }
            Op::ExtractElement => {
                let operands: [_; 2] = self.typed_values()?;
                Node::new(op, self.func.ty(operands[0]).scalar(), &operands)
            }
            Op::ShuffleVector => {
                let operands: [_; 3] = self.typed_values()?;
                let (element, mask) = (self.func.ty(operands[0]).scalar(), self.func.ty(operands[2]));
                Node::new(op, self.vector_type(start, element, mask.lanes().into(), mask.is_scalable())?, &operands)
            }
            Op::ExtractValue => self.typed_values::<1>().and_then(|operands| self.member_access(op, &operands))?,
            Op::InsertValue => self.typed_values::<2>().and_then(|operands| self.member_access(op, &operands))?,
            Op::Alloca => self.alloca()?,
            Op::AtomicRmw | Op::CmpXchg => self.atomic_update(op)?,
            Op::Fence => Node::new(op, Type::VOID, &[]).with_data(self.atomicity()?.pack()),
            Op::VaArg => {
                let list = self.typed_value()?;
                self.expect(b',')?;
                Node::new(op, self.value_type()?, &[list])
            }
            Op::LandingPad => {
                let (ty, is_cleanup) = (self.value_type()?, self.eat_keyword("cleanup"));
                while self.eat_keyword("catch") || self.eat_keyword("filter") {
                    self.push_typed_value()?;
                }
                self.func.node(op, ty, &self.scratch.operands).with_aux(is_cleanup.into())
            }
            _ => return Err(self.complain(start, "is not an instruction")),
        })
    }

    fn member_access(&mut self, op: Op, operands: &[Value]) -> Result<Node> {
        let (types, aggregate) = (&self.module.types, self.func.ty(operands[0]));
        let (mut member, mut indices) = (aggregate, SmallVec::<[u32; 4]>::new());
        self.expect(b',')?;
        while indices.is_empty() || self.eat_operand_comma() {
            let (start, index) = (self.at, self.number::<u32>()?);
            let found = types.member_count(member).filter(|&count| u64::from(index) < count);
            let found = found.and_then(|_| types.member(member, index.into()));
            member =
                found.ok_or_else(|| self.complain(start, format_args!("is no index of `{}`", self.spell(member))))?.0;
            indices.push(index);
        }
        let ty = if op == Op::ExtractValue { member } else { aggregate };
        Ok(Node::new(op, ty, operands).with_data(self.func.add_indices(&indices)))
    }

    fn alloca(&mut self) -> Result<Node> {
        let ty = self.member_type()?;
        let (mut count, mut align, mut address_space) = (None, None, 0);
        while self.eat_operand_comma() {
            if self.eat_keyword("align") {
                align = Some(self.alignment()?);
            } else if self.peek() == b'a' || count.is_some() {
                if self.keyword() != b"addrspace" {
                    return Err(self.expected("`align` or `addrspace`"));
                }
                address_space = self.address_space()?;
            } else {
                count = Some(self.typed_value()?);
            }
        }
        let count = count.unwrap_or_else(|| self.func.int(Type::I32, 1));
        let node = Node::new(Op::Alloca, Type::pointer(address_space), &[count]).with_data(ty.raw());
        Ok(match align {
            Some(align) => node.with_aux(align),
            None => self.with_default_alignment(node, self.module.types.layout(ty).align),
        })
    }

    fn atomic_update(&mut self, op: Op) -> Result<Node> {
        let (node, accessed);
        if op == Op::AtomicRmw {
            let operation = self.eat_known(RmwOp::from_keyword).ok_or_else(|| self.expected("an atomic operation"))?;
            let operands: [_; 2] = self.typed_values()?;
            accessed = self.func.ty(operands[1]);
            node = Node::new(op, accessed, &operands).with_data(Atomicity { operation, ..self.atomicity()? }.pack());
        } else {
            let (operands, success) = (self.typed_values::<3>()?, self.atomicity()?);
            accessed = self.func.ty(operands[1]);
            let ty = self.literal_struct(&[accessed, Type::I1], false)?;
            node = Node::new(op, ty, &operands).with_data(Atomicity { failure: self.ordering()?, ..success }.pack());
        }
        self.trailing_alignment(node, |types| types.store_size(accessed))
    }
}
