//! A cursor that inserts instructions. Readers, passes and library users all build functions through it.
//!
//! It folds nothing and checks nothing: the verifier does the checking.

use crate::metadata::MdId;
use crate::*;
use smallvec::SmallVec;

pub struct Builder<'a> {
    pub module: &'a Module,
    pub func: &'a mut Function,
    pub position: Position,
    /// The source location that new instructions get.
    pub location: MdId,
}

impl<'a> Builder<'a> {
    pub fn at_end(module: &'a Module, func: &'a mut Function, block: Block) -> Builder<'a> {
        Builder { module, func, position: Position::End(block), location: MdId::NONE }
    }

    /// Inserts before `instruction`, with its source location.
    pub fn before(module: &'a Module, func: &'a mut Function, instruction: Value) -> Builder<'a> {
        let location = func.location(instruction);
        Builder { module, func, position: Position::Before(instruction), location }
    }

    pub fn switch_to(&mut self, block: Block) {
        self.position = Position::End(block);
    }

    #[inline]
    pub fn push(&mut self, node: Node) -> Value {
        let value = self.func.add(node);
        self.place(value)
    }

    /// Defines a `Placeholder` that earlier instructions already use.
    #[inline]
    pub fn define(&mut self, placeholder: Value, node: Node) -> Value {
        self.func[placeholder] = node;
        self.place(placeholder)
    }

    #[inline]
    fn place(&mut self, value: Value) -> Value {
        self.func.set_location(value, self.location);
        self.func.insert(self.position, value);
        value
    }

    /// An instruction that has no flags, `aux` or `data`.
    #[inline]
    pub fn op(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let node = self.func.node(op, ty, operands);
        self.push(node)
    }

    pub fn int(&mut self, ty: Type, bits: u64) -> Value {
        self.func.int(ty, bits)
    }

    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.op(op, self.func.ty(left), &[left, right])
    }

    /// A scalar operation with a constant on the right.
    pub fn binary_int(&mut self, op: Op, left: Value, right: u64) -> Value {
        let right = self.int(self.func.ty(left), right);
        self.binary(op, left, right)
    }

    /// A cast, or `value` itself if it has the type already.
    pub fn cast(&mut self, op: Op, value: Value, ty: Type) -> Value {
        if self.func.ty(value) == ty { value } else { self.op(op, ty, &[value]) }
    }

    /// Truncates an integer, or widens it with `extension`.
    pub fn resize(&mut self, extension: Op, value: Value, ty: Type) -> Value {
        self.cast(if ty.bits() < self.func.ty(value).bits() { Op::Trunc } else { extension }, value, ty)
    }

    pub fn freeze(&mut self, value: Value) -> Value {
        self.op(Op::Freeze, self.func.ty(value), &[value])
    }

    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let ty = self.func.ty(left).with_scalar(Type::I1);
        self.push(Node::new(Op::ICmp, ty, &[left, right]).with_aux(predicate as u8))
    }

    pub fn icmp_int(&mut self, predicate: IntPredicate, left: Value, right: u64) -> Value {
        let right = self.int(self.func.ty(left), right);
        self.icmp(predicate, left, right)
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        let ty = self.func.ty(left).with_scalar(Type::I1);
        self.push(Node::new(Op::FCmp, ty, &[left, right]).with_aux(predicate as u8))
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.op(Op::Select, self.func.ty(if_true), &[condition, if_true, if_false])
    }

    pub fn gep(&mut self, element: Type, base: Value, indices: &[Value]) -> Value {
        let operands: SmallVec<[Value; 4]> = std::iter::once(base).chain(indices.iter().copied()).collect();
        let node = self.func.node(Op::Gep, self.func.ty(base), &operands);
        self.push(node.with_data(element.raw()))
    }

    /// `base` plus a number of bytes.
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return base;
        }
        let bytes = self.int(Type::I64, bytes as u64);
        self.gep(Type::I8, base, &[bytes])
    }

    /// A stack slot of fixed size, placed in the entry block.
    pub fn alloca(&mut self, ty: Type, align: u64) -> Value {
        let one = self.int(Type::I32, 1);
        let node = Node::new(Op::Alloca, Type::PTR, &[one]).with_data(ty.raw()).with_aux(align.trailing_zeros() as u8);
        let slot = self.func.add(node);
        self.func
            .insert(self.func.first(Block::ENTRY).get().map_or(Position::End(Block::ENTRY), Position::Before), slot);
        slot
    }

    pub fn load(&mut self, ty: Type, address: Value, align: u64) -> Value {
        self.push(Node::new(Op::Load, ty, &[address]).with_aux(align.trailing_zeros() as u8))
    }

    pub fn store(&mut self, value: Value, address: Value, align: u64) -> Value {
        self.push(Node::new(Op::Store, Type::VOID, &[value, address]).with_aux(align.trailing_zeros() as u8))
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Value {
        let node = self.func.intrinsic_node(intrinsic, ty, arguments);
        self.push(node)
    }

    /// Member `index` of a struct or array.
    pub fn extract_value(&mut self, aggregate: Value, index: u32) -> Value {
        let member = self.module.types.member(self.func.ty(aggregate), index.into());
        let node = Node::new(Op::ExtractValue, member.map_or(Type::VOID, |(ty, _)| ty), &[aggregate]);
        let indices = self.func.add_indices(&[index]);
        self.push(node.with_data(indices))
    }

    pub fn call(&mut self, site: CallSite, callee: Value, arguments: &[Value]) -> Value {
        self.call_or_invoke(site, callee, arguments, &[])
    }

    /// A call, or with a normal and an unwinding target an `invoke`.
    pub fn call_or_invoke(&mut self, site: CallSite, callee: Value, arguments: &[Value], targets: &[Block]) -> Value {
        let result = self.module.types.as_function(site.signature).map_or(Type::VOID, |signature| signature.result);
        let operands: SmallVec<[Value; 8]> = std::iter::once(callee).chain(arguments.iter().copied()).collect();
        let site = self.func.add_call_site(site);
        let node = match targets {
            [] => self.func.node(Op::Call, result, &operands),
            _ => self.func.node_with_targets(Op::Invoke, result, &operands, targets),
        };
        self.push(node.with_data(site))
    }

    fn with_targets(&mut self, op: Op, ty: Type, operands: &[Value], targets: &[Block]) -> Value {
        let node = self.func.node_with_targets(op, ty, operands, targets);
        self.push(node)
    }

    pub fn phi(&mut self, ty: Type, values: &[Value], from: &[Block]) -> Value {
        self.with_targets(Op::Phi, ty, values, from)
    }

    pub fn jump(&mut self, target: Block) -> Value {
        self.with_targets(Op::Jump, Type::VOID, &[], &[target])
    }

    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) -> Value {
        self.with_targets(Op::Branch, Type::VOID, &[condition], &[if_true, if_false])
    }

    pub fn switch(&mut self, value: Value, default: Block, cases: &[(Value, Block)]) -> Value {
        let (operands, targets): (Vec<_>, Vec<_>) =
            std::iter::once((value, default)).chain(cases.iter().copied()).unzip();
        self.with_targets(Op::Switch, Type::VOID, &operands, &targets)
    }

    pub fn ret(&mut self, values: &[Value]) -> Value {
        self.op(Op::Ret, Type::VOID, values)
    }
}
