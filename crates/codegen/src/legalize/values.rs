//! The parts of values, and where they come from when no instruction computes them: constants, arguments and phis.

use super::emit::operation;
use super::passing::has_loose_lanes;
use super::shape::{self, Shape, is_legal, shape};
use super::{Lowering, Values};
use brisel_ir::*;
use smallvec::{SmallVec, smallvec};

impl Lowering<'_> {
    /// Names a value of type `ty` that consists of `parts`.
    pub(super) fn join(&mut self, ty: Type, parts: &[Value]) -> Value {
        if is_legal(ty) {
            return parts.first().copied().unwrap_or_else(|| self.b.func.poison(ty));
        }
        let value = self.b.func.add(operation(Op::Placeholder, ty));
        self.set_parts(value, parts);
        value
    }

    fn set_parts(&mut self, value: Value, parts: &[Value]) {
        self.set_part_range(value, (self.scratch.part_pool.len() as u32, parts.len() as u32));
        self.scratch.part_pool.extend_from_slice(parts);
    }

    pub(super) fn set_part_range(&mut self, value: Value, range: (u32, u32)) {
        if self.scratch.part_ranges.len() <= value.index() {
            self.scratch.part_ranges.resize(self.b.func.node_count(), None);
        }
        self.scratch.part_ranges[value.index()] = Some(range);
    }

    /// The start and length in the pool of the parts of a value of an illegal type. Constants are split on first use.
    pub(super) fn part_range(&mut self, value: Value) -> (u32, u32) {
        if let Some(&Some(range)) = self.scratch.part_ranges.get(value.index()) {
            return range;
        }
        let split = self.split_constant(value);
        let range = self.part_range(split);
        self.set_part_range(value, range);
        range
    }

    /// The parts as they are stored, which for a mask may have any lane width.
    pub(super) fn stored_parts(&mut self, value: Value) -> Values {
        if is_legal(self.ty(value)) {
            return smallvec![value];
        }
        let (start, len) = self.part_range(value);
        Values::from_slice(&self.scratch.part_pool[start as usize..][..len as usize])
    }

    /// One of the stored parts.
    pub(super) fn part(&mut self, value: Value, index: usize) -> Value {
        if is_legal(self.ty(value)) {
            return value;
        }
        let (start, _) = self.part_range(value);
        self.scratch.part_pool[start as usize + index]
    }

    /// The parts, with the types that [`shape::carried_parts`] lists.
    pub(super) fn parts(&mut self, mut value: Value) -> Values {
        if let Shape::Mask(carrier) = shape(self.ty(value)) {
            value = self.mask_as(value, carrier);
        }
        self.stored_parts(value)
    }

    pub(super) fn all_parts(&mut self, values: &[Value]) -> Values {
        values.iter().flat_map(|&value| self.parts(value)).collect()
    }

    /// Whether values of type `ty` can be split. If not, the function is refused.
    pub(super) fn admit(&mut self, ty: Type) -> bool {
        let obstacle = if is_legal(ty) { None } else { shape::obstacle(self.types(), ty) };
        obstacle.map(|what| self.refuse(ty, what)).is_none()
    }

    pub(super) fn part_types(&mut self, ty: Type) -> SmallVec<[Type; 4]> {
        let mut types = SmallVec::new();
        if self.admit(ty) {
            shape::carried_parts(self.types(), ty, &mut |part| types.push(part));
        }
        types
    }

    /// A value of type `ty` whose parts are made one by one from their types.
    pub(super) fn build(&mut self, ty: Type, mut make: impl FnMut(&mut Self, Type) -> Value) -> Value {
        let parts: Values = self.part_types(ty).into_iter().map(|part| make(self, part)).collect();
        self.join(ty, &parts)
    }

    fn split_constant(&mut self, value: Value) -> Value {
        let node = self.b.func[value];
        match node.op {
            Op::Int | Op::Float => self.build(node.ty, |this, part| this.b.int(part, node.bits())),
            Op::Constant if self.admit(node.ty) => self.in_preamble(|this| this.expand_constant(node.constant())),
            // A mask's lanes must be 0 or -1 whatever happens.
            _ if node.op == Op::Zero || shape::is_mask(node.ty) => {
                self.build(node.ty, |this, part| this.b.func.zero(part))
            }
            _ => self.build(node.ty, |this, part| this.b.func.undef(part)),
        }
    }

    /// Simplifies the constants among `nodes`. Those that take instructions get them in the order of their uses.
    pub(super) fn simplify_constants(&mut self, nodes: &[Value]) {
        let mut compound = Values::new();
        for &value in nodes {
            if self.b.func[value].op == Op::Constant && is_legal(self.ty(value)) && !self.reduce_constant(value) {
                compound.push(value);
            }
        }
        if !compound.is_empty() {
            let func = &*self.b.func;
            let instructions = self.cfg.order().iter().flat_map(|&block| func.instructions(block));
            let operands = instructions.flat_map(|value| func.operands(value)).copied();
            let is_compound = |&value: &Value| func[value].op == Op::Constant && compound.binary_search(&value).is_ok();
            operands
                .filter(is_compound)
                .collect::<Values>()
                .into_iter()
                .for_each(|value| self.simplify_constant(value));
        }
    }

    /// Reduces a constant of a legal type to one that the selector knows, if that takes no instructions.
    fn reduce_constant(&mut self, value: Value) -> bool {
        let (module, node) = (self.b.module, self.b.func[value]);
        let constants = &module.constants;
        let is_plain = |&id: &ConstId| {
            matches!(constants.get(id), Constant::Bits(_) | Constant::Zero | Constant::Undef | Constant::Poison)
        };
        match constants.get(node.constant()) {
            Constant::Bits(_) | Constant::Data(_) | Constant::BlockAddress(..) | Constant::InlineAsm(_) => return true,
            Constant::Aggregate(lanes) if lanes.iter().all(is_plain) => return true,
            Constant::Splat(lane) if is_plain(lane) => return true,
            _ => {}
        }
        let address = self.address(node.constant()).filter(|_| node.ty.is_ptr());
        address.map(|address| self.b.func[value] = self.b.func[address]).is_some()
    }

    /// Reduces a constant of a legal type to one that the selector knows, or else to instructions.
    fn simplify_constant(&mut self, value: Value) {
        let node = self.b.func[value];
        if node.op != Op::Constant || self.reduce_constant(value) {
            return;
        }
        let simpler = self.in_preamble(|this| this.expand_constant(node.constant()));
        if self.b.func[simpler].op.is_constant() {
            self.b.func[value] = self.b.func[simpler];
        } else {
            self.b.func.replace(value, simpler);
        }
    }

    fn address(&mut self, id: ConstId) -> Option<Value> {
        let module = self.b.module;
        let (global, offset) = module.constants.as_address(&module.types, id)?;
        (offset == 0 || module.globals[global].thread_local.is_none())
            .then(|| self.b.func.global(module, global, offset))
    }

    /// The recursion is as deep as the constant, which the readers limit.
    fn constant(&mut self, id: ConstId) -> Value {
        let value = self.b.func.constant(self.b.module, id);
        if is_legal(self.ty(value)) {
            self.simplify_constant(value);
        }
        self.b.func.resolve(value)
    }

    fn expand_constant(&mut self, id: ConstId) -> Value {
        let module = self.b.module;
        let ty = module.constants.ty(id);
        // In bitcode, constants can share operands, and so be exponentially large.
        if self.error.is_some() || self.is_over_budget() {
            return self.refuse(ty, super::budget::TOO_MUCH);
        }
        if let Some(address) = self.address(id).filter(|_| ty == Type::I64) {
            return self.bitcast(address, ty);
        }
        match module.constants.get(id) {
            Constant::Bits(words) => {
                let mut words = words.iter().copied();
                self.build(ty, |this, part| this.scalar(part, words.next().unwrap_or(0)))
            }
            Constant::Aggregate(members) => {
                let members: Values = members.iter().map(|&member| self.constant(member)).collect();
                self.assemble(ty, &members)
            }
            Constant::Data(bytes) => {
                let element = module.types.member(ty, 0).map_or(Type::I8, |(element, _)| element);
                let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                let chunks = bytes.chunks(element.bits() as usize / 8);
                let members: Values = chunks.map(|bytes| self.scalar(element, number(bytes))).collect();
                self.assemble(ty, &members)
            }
            &Constant::Splat(lane) => {
                let lane = self.constant(lane);
                self.splat(ty, lane)
            }
            Constant::Expr(expr) => {
                let args: Values = expr.operands.iter().map(|&operand| self.constant(operand)).collect();
                self.emit(operation(expr.op, ty).with_aux(expr.aux).with_data(expr.data), &args)
            }
            // A call through the symbol itself does the same, by way of the PLT where one is needed.
            &Constant::DsoLocalEquivalent(global) => self.b.func.global(module, global, 0),
            Constant::PtrAuth(_) => self.refuse(ty, "a `ptrauth` constant"),
            _ => self.refuse_type(ty, ty),
        }
    }

    /// An integer or float with these bits.
    pub(super) fn scalar(&mut self, ty: Type, bits: u64) -> Value {
        if ty.is_float() { self.b.func.float(ty, bits) } else { self.b.int(ty, bits) }
    }

    /// A vector or aggregate with these members.
    pub(super) fn assemble(&mut self, ty: Type, members: &[Value]) -> Value {
        if ty.is_vector() {
            return self.pack(ty, members);
        }
        let parts = self.all_parts(members);
        self.join(ty, &parts)
    }

    pub(super) fn split_arguments(&mut self) {
        if self.b.func.arguments.iter().all(|&argument| is_legal(self.ty(argument))) {
            return;
        }
        for argument in std::mem::take(&mut self.b.func.arguments) {
            let first = self.b.func.arguments.len();
            let ty = self.ty(argument);
            if is_legal(ty) {
                self.b.func[argument].data = first as u32;
                self.b.func.arguments.push(argument);
                continue;
            }
            let types = self.passed_types(ty);
            let arrive = |part| {
                let func = &mut *self.b.func;
                let value = func.add(operation(Op::Argument, part).with_data(func.arguments.len() as u32));
                func.arguments.push(value);
                value
            };
            let passed: Values = types.into_iter().map(arrive).collect();
            // Only lanes take instructions to put together.
            let split = match has_loose_lanes(self.types(), ty) {
                true => self.in_preamble(|this| this.received(ty, &passed)),
                false => self.join(ty, &passed),
            };
            self.commit(argument, split, usize::MAX);
        }
    }

    pub(super) fn split_phi(&mut self, phi: Value) {
        let types = self.part_types(self.ty(phi));
        let parts: Values = types.into_iter().map(|ty| self.b.phi(ty, &[], &[])).collect();
        self.set_parts(phi, &parts);
        self.scratch.phis.push(phi);
    }

    pub(super) fn fill_phis(&mut self) {
        let mut phis = std::mem::take(&mut self.scratch.phis);
        let (mut incoming, mut column, mut from) = (Vec::new(), Vec::new(), Vec::new());
        for &phi in &phis {
            incoming.clear();
            from.clear();
            from.extend_from_slice(self.b.func.targets(phi));
            for (index, &block) in from.iter().enumerate() {
                let mut value = self.b.func.resolve(self.b.func.operands(phi)[index]);
                if self.is_reachable(block) {
                    // A mask may have to be resized on the way.
                    let end = self.b.func.terminator(block);
                    (self.b.position, self.b.location) = (Position::Before(end), self.b.func.location(end));
                } else {
                    value = self.b.func.poison(self.ty(phi));
                }
                incoming.extend(self.parts(value));
            }
            let parts = self.stored_parts(phi);
            for (index, &part) in parts.iter().enumerate().take(if self.error.is_some() { 0 } else { usize::MAX }) {
                column.clear();
                column.extend(incoming.iter().skip(index).step_by(parts.len()));
                self.b.func.set_operands_and_targets(part, &column, &from);
            }
        }
        phis.drain(..).for_each(|phi| self.b.func.remove(phi));
        self.scratch.phis = phis;
    }
}
