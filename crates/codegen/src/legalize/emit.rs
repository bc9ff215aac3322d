//! Shorthands that emit operations on any types.
//!
//! They fold constants and identities on legal integers, which is what makes the generic expansions good when some
//! words are known: a product of two zero-extended words, say, or a wide comparison with zero.

use super::shape::{Shape, as_integer, is_plain, shape};
use super::{Lowering, Values};
use brisel_ir::*;

pub(super) fn operation(op: Op, ty: Type) -> Node {
    Node::new(op, ty, &[])
}

pub(super) fn intrinsic_operation(intrinsic: Intrinsic, ty: Type) -> Node {
    operation(Op::Intrinsic, ty).with_aux(intrinsic as u8).with_data(u32::MAX)
}

/// The same operation with another result type, and without the promises that held for the old one.
pub(super) fn retyped(node: Node, ty: Type) -> Node {
    let data = if node.op == Op::Intrinsic { u32::MAX } else { node.data };
    Node { ty, data, flags: node.flags & Flags::FAST, ..node }
}

pub(super) fn extension(signed: bool) -> Op {
    if signed { Op::SExt } else { Op::ZExt }
}

impl<'a> Lowering<'a> {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.b.func.ty(value)
    }

    pub(super) fn types(&self) -> &'a Types {
        &self.b.module.types
    }

    /// Places an instruction as it is. A terminator keeps its targets.
    pub(super) fn push(&mut self, node: Node, args: &[Value]) -> Value {
        let mut fresh = self.b.func.node(node.op, node.ty, args).args;
        if node.op.is_terminator() {
            fresh[2] = node.args[2];
        }
        self.b.push(Node { args: fresh, ..node })
    }

    /// An instruction that only marks a place, and is removed before the pass ends.
    pub(super) fn marker(&mut self) -> Value {
        self.b.intrinsic(Intrinsic::DoNothing, Type::VOID, &[])
    }

    pub(super) fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emit(operation(op, ty), args)
    }

    /// An instruction of the CPU's, on legal types, that has no effects and no immediates.
    pub(super) fn machine(&mut self, op: brisel_isa::Op, ty: Type, args: &[Value]) -> Value {
        self.push(operation(Op::Machine, ty).with_data(op as u32), args)
    }

    /// An intrinsic whose result has the type of its first argument.
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.emit(intrinsic_operation(intrinsic, self.ty(args[0])), args)
    }

    /// `ctlz`, `cttz` or `abs`, defined for every operand.
    pub(super) fn total(&mut self, intrinsic: Intrinsic, value: Value) -> Value {
        let no = self.int(Type::I1, 0);
        self.intrinsic(intrinsic, &[value, no])
    }

    /// `number`, sign-extended or truncated to an integer, or to each lane of a vector.
    pub(super) fn int(&mut self, ty: Type, number: i64) -> Value {
        if ty.is_vector() {
            let lane = self.int(ty.scalar(), number);
            return self.splat(ty, lane);
        }
        let Shape::Integer(Type::I64, count @ 2..) = shape(ty) else { return self.b.int(ty, number as u64) };
        let word = |index| if index == 0 { number } else { number >> 63 };
        let words: Values = (0..count).map(|index| self.b.int(Type::I64, word(index) as u64)).collect();
        self.join(ty, &words)
    }

    /// Ones in the lowest `count` bits of each lane.
    pub(super) fn low_ones(&mut self, ty: Type, count: u32) -> Value {
        let ones = self.int(ty.scalar(), if count == 0 { 0 } else { -1 });
        let lane = self.binary_int(Op::LShr, ones, ((ty.scalar_bits() - count) % ty.scalar_bits()).into());
        self.splat(ty, lane)
    }

    /// Two to the power of `bit` in each lane.
    pub(super) fn single_bit(&mut self, ty: Type, bit: u32) -> Value {
        let one = self.int(ty.scalar(), 1);
        let lane = self.binary_int(Op::Shl, one, bit.into());
        self.splat(ty, lane)
    }

    fn fold(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        use Op::*;
        let ty = self.ty(left);
        match (self.b.func.as_int(left), self.b.func.as_int(right)) {
            (Some(left), Some(right)) if op != MulHighU => Some(self.b.int(ty, op.evaluate(ty, left, right)?)),
            (Some(_), None) if op.is_commutative() => Some(self.binary(op, right, left)),
            (Some(0), _) if matches!(op, Shl | LShr | AShr | MulHighU) => Some(left),
            (_, Some(0)) if matches!(op, Add | Sub | Or | Xor | Shl | LShr | AShr) => Some(left),
            (_, Some(0)) if matches!(op, And | Mul | MulHighU | MulHighS) => Some(right),
            (_, Some(1)) if op == Mul => Some(left),
            (_, Some(bits)) if bits == ty.mask() && op == And => Some(left),
            (_, Some(bits)) if bits == ty.mask() && op == Or => Some(right),
            _ => None,
        }
    }

    pub(super) fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.fold(op, left, right).unwrap_or_else(|| self.op(op, self.ty(left), &[left, right]))
    }

    pub(super) fn binary_int(&mut self, op: Op, left: Value, right: i64) -> Value {
        if right == 0 && matches!(op, Op::Shl | Op::LShr | Op::AShr) {
            return left;
        }
        let right = self.int(self.ty(left), right);
        self.binary(op, left, right)
    }

    pub(super) fn not(&mut self, value: Value) -> Value {
        self.binary_int(Op::Xor, value, -1)
    }

    pub(super) fn negate(&mut self, value: Value) -> Value {
        let zero = self.int(self.ty(value), 0);
        self.binary(Op::Sub, zero, value)
    }

    /// -1 if `value` is negative, else 0.
    pub(super) fn sign_fill(&mut self, value: Value) -> Value {
        self.binary_int(Op::AShr, value, i64::from(self.ty(value).scalar_bits()) - 1)
    }

    /// Negates `value` where `sign` is -1.
    pub(super) fn apply_sign(&mut self, value: Value, sign: Value) -> Value {
        let flipped = self.binary(Op::Xor, value, sign);
        self.binary(Op::Sub, flipped, sign)
    }

    /// A cast, or `value` itself if it has the type already.
    pub(super) fn cast(&mut self, op: Op, value: Value, ty: Type) -> Value {
        let node = self.b.func[value];
        let is_small = ty.is_int() && ty.bits() <= 64;
        let inner = |this: &Self| this.b.func.resolve(node.args[0]);
        match (op, node.op) {
            _ if node.ty == ty => value,
            (Op::Trunc | Op::ZExt | Op::SExt, Op::Int) if is_small => {
                op.evaluate_cast(node.ty, node.bits(), ty).map_or(value, |bits| self.b.int(ty, bits))
            }
            (Op::Bitcast, Op::Float) if is_small => self.b.int(ty, node.bits()),
            (Op::Bitcast, Op::Int) if ty.is_float() => self.b.func.float(ty, node.bits()),
            (Op::Bitcast, Op::Zero) => self.b.func.zero(ty),
            (Op::Bitcast, Op::Undef | Op::Poison) => self.b.func.undef(ty),
            (Op::Bitcast, Op::Bitcast) | (Op::Trunc, Op::ZExt | Op::SExt) if self.ty(inner(self)) == ty => inner(self),
            _ => self.op(op, ty, &[value]),
        }
    }

    /// The same bits as another type. Unlike the instruction, this also casts between pointers and other types.
    pub(super) fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            value
        } else if self.ty(value).is_ptr() {
            let bits = self.cast(Op::PtrToInt, value, Type::I64);
            self.cast(Op::Bitcast, bits, ty)
        } else if ty.is_ptr() {
            let bits = self.cast(Op::Bitcast, value, Type::I64);
            self.cast(Op::IntToPtr, bits, ty)
        } else {
            self.cast(Op::Bitcast, value, ty)
        }
    }

    /// The bits of a scalar, or of each lane.
    pub(super) fn bits_of(&mut self, value: Value) -> Value {
        self.bitcast(value, as_integer(self.ty(value)))
    }

    /// Truncates integers, or widens them with `extension`.
    pub(super) fn resize(&mut self, extension: Op, value: Value, ty: Type) -> Value {
        self.cast(if ty.bits() < self.ty(value).bits() { Op::Trunc } else { extension }, value, ty)
    }

    pub(super) fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let ty = self.ty(left);
        let outcome = match (self.b.func.as_int(left), self.b.func.as_int(right)) {
            (Some(left), Some(right)) => Some(predicate.holds(ty, left, right)),
            (Some(_), None) => return self.icmp(predicate.swapped(), right, left),
            (None, Some(right)) if !predicate.is_equality() => {
                let lowest = if predicate.is_signed() { ty.mask() ^ (ty.mask() >> 1) } else { 0 };
                let [low, high] = [lowest, lowest ^ ty.mask()].map(|end| predicate.holds(ty, end, right));
                (low == high).then_some(low)
            }
            _ => None,
        };
        match outcome {
            Some(outcome) => self.int(Type::I1, outcome.into()),
            None => self.emit(operation(Op::ICmp, ty.with_scalar(Type::I1)).with_aux(predicate as u8), &[left, right]),
        }
    }

    pub(super) fn icmp_int(&mut self, predicate: IntPredicate, left: Value, right: i64) -> Value {
        let right = self.int(self.ty(left), right);
        self.icmp(predicate, left, right)
    }

    pub(super) fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        let ty = self.ty(left).with_scalar(Type::I1);
        self.emit(operation(Op::FCmp, ty).with_aux(predicate as u8), &[left, right])
    }

    pub(super) fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        match self.b.func.as_int(condition) {
            Some(0) => if_false,
            None if if_true != if_false => self.op(Op::Select, self.ty(if_true), &[condition, if_true, if_false]),
            _ => if_true,
        }
    }

    /// `number` if `condition` holds, else `otherwise`.
    pub(super) fn select_int(&mut self, condition: Value, number: i64, otherwise: Value) -> Value {
        let number = self.int(self.ty(otherwise), number);
        self.select(condition, number, otherwise)
    }

    /// The value of a constant scalar integer that fits in 64 bits.
    pub(super) fn known(&mut self, value: Value) -> Option<u64> {
        let ty = self.ty(value);
        if is_plain(ty) || !ty.is_int() {
            return self.b.func.as_int(value);
        }
        let parts = self.parts(value);
        let is_small = parts[1..].iter().all(|&word| self.b.func.as_int(word) == Some(0));
        self.b.func.as_int(parts[0]).filter(|_| is_small).map(|bits| bits & ty.mask())
    }
}
