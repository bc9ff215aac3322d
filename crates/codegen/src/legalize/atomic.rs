//! Atomic operations that are not one instruction or reservation loop.
//!
//! Floats and vectors are accessed as integers, and 128 bits as a vector. Wider or misaligned accesses go to libatomic,
//! and every other update is a loop around a compare-and-exchange.

use super::emit::operation;
use super::shape::V2I64;
use super::table::is_atomic_width;
use super::{Lowering, Values};
use brisel_ir::*;

impl Lowering<'_> {
    pub(super) fn atomic(&mut self, node: Node, args: &[Value]) -> Value {
        let (address, ty) = match node.op {
            Op::Load => (args[0], node.ty),
            Op::Store => (args[1], self.ty(args[0])),
            _ => (args[0], self.ty(args[1])),
        };
        if ty.bits() < 8 || !ty.bits().is_power_of_two() {
            return self.refuse(node.ty, format_args!("an atomic access to `{ty:?}`"));
        }
        let native = self.native_type(&node, ty);
        let carrier = native.unwrap_or(ty);
        match node.op {
            Op::CmpXchg => {
                let results = self.compare_exchange(node, address, args[1], args[2]);
                self.assemble(node.ty, &results)
            }
            Op::Load if native.is_some() => {
                let bits = self.push(Node { ty: carrier, ..node }, args);
                self.bitcast(bits, ty)
            }
            Op::Store if native.is_some() => {
                let bits = self.bitcast(args[0], carrier);
                self.push(node, &[bits, address])
            }
            Op::AtomicRmw if native.is_some_and(Type::is_int) && node.atomicity().operation == RmwOp::Xchg => {
                let bits = self.bitcast(args[1], carrier);
                let old = self.push(Node { ty: carrier, ..node }, &[address, bits]);
                self.bitcast(old, ty)
            }
            Op::Load => {
                let slot = self.temporary(ty);
                self.call_libatomic("__atomic_load", Type::VOID, ty, &[address, slot], &[node.atomicity().ordering]);
                self.load(ty, slot, 8)
            }
            Op::Store => {
                let slot = self.in_memory(args[0]);
                self.call_libatomic("__atomic_store", Type::VOID, ty, &[address, slot], &[node.atomicity().ordering])
            }
            _ => self.update_loop(node, address, args[1]),
        }
    }

    /// The legal type that carries an access to a value of type `ty`, if the machine makes that atomically.
    fn native_type(&self, access: &Node, ty: Type) -> Option<Type> {
        let integer = Type::int(ty.bits());
        let is_quadword = ty.bits() == 128 && access.align() >= 16 && self.rules.target.quadword_atomics;
        is_atomic_width(access, integer).then_some(integer).or(is_quadword.then_some(V2I64))
    }

    fn in_memory(&mut self, value: Value) -> Value {
        let slot = self.temporary(self.ty(value));
        self.store(value, slot, 8);
        slot
    }

    fn call_libatomic(
        &mut self,
        name: &'static str,
        result: Type,
        ty: Type,
        at: &[Value],
        orders: &[Ordering],
    ) -> Value {
        let mut args = Values::from_slice(at);
        args.insert(0, self.int(Type::I64, (ty.bits() / 8).into()));
        // C's numbers for relaxed, acquire, release, acq_rel and seq_cst.
        args.extend(orders.iter().map(|&order| self.int(Type::I32, [0, 0, 0, 2, 3, 4, 5][order as usize])));
        self.library(name, result, &args)
    }

    /// The old value, and whether it was the expected one.
    fn compare_exchange(&mut self, node: Node, address: Value, expected: Value, new: Value) -> [Value; 2] {
        let ty = self.ty(expected);
        if let Some(carrier) = self.native_type(&node, ty) {
            let [wanted, new] = [expected, new].map(|value| self.bitcast(value, carrier));
            let exchange = Node { ty: carrier, flags: node.flags & Flags::VOLATILE, ..node };
            let old = self.push(exchange, &[address, wanted, new]);
            let old = self.bitcast(old, ty);
            return [old, self.icmp(IntPredicate::Eq, old, expected)];
        }
        let places = [address, self.in_memory(expected), self.in_memory(new)];
        let orders = [node.atomicity().ordering, node.atomicity().failure];
        let succeeded = self.call_libatomic("__atomic_compare_exchange", Type::I1, ty, &places, &orders);
        [self.load(ty, places[1], 8), succeeded]
    }

    fn update_loop(&mut self, node: Node, address: Value, operand: Value) -> Value {
        let (atomicity, integer) = (node.atomicity(), Type::int(node.ty.bits()));
        let exchange = Atomicity { failure: Ordering::Monotonic, operation: RmwOp::Xchg, ..atomicity };
        let exchange = Node { op: Op::CmpXchg, data: exchange.pack(), ..node };
        // A torn guess only costs one more round.
        let guess = self.load(integer, address, node.align());
        let [old] = self.repeat([guess], |this, [expected]| {
            let old = this.bitcast(expected, node.ty);
            let new = this.updated(atomicity.operation, old, operand);
            let new = this.bitcast(new, integer);
            let [found, succeeded] = this.compare_exchange(exchange, address, expected, new);
            ([found], this.not(succeeded))
        });
        self.bitcast(old, node.ty)
    }

    fn updated(&mut self, update: RmwOp, old: Value, operand: Value) -> Value {
        use super::emit::intrinsic_operation as intrinsic;
        let ty = self.ty(old);
        let node = match update {
            RmwOp::Xchg => return operand,
            RmwOp::Add => operation(Op::Add, ty),
            RmwOp::Sub => operation(Op::Sub, ty),
            RmwOp::And => operation(Op::And, ty),
            RmwOp::Or => operation(Op::Or, ty),
            RmwOp::Xor => operation(Op::Xor, ty),
            RmwOp::FAdd => operation(Op::FAdd, ty),
            RmwOp::FSub => operation(Op::FSub, ty),
            RmwOp::Max => intrinsic(Intrinsic::SMax, ty),
            RmwOp::Min => intrinsic(Intrinsic::SMin, ty),
            RmwOp::UMax => intrinsic(Intrinsic::UMax, ty),
            RmwOp::UMin => intrinsic(Intrinsic::UMin, ty),
            RmwOp::USubSat => intrinsic(Intrinsic::USubSat, ty),
            RmwOp::FMax => intrinsic(Intrinsic::MaxNum, ty),
            RmwOp::FMin => intrinsic(Intrinsic::MinNum, ty),
            RmwOp::FMaximum => intrinsic(Intrinsic::Maximum, ty),
            RmwOp::FMinimum => intrinsic(Intrinsic::Minimum, ty),
            RmwOp::FMaximumNum => intrinsic(Intrinsic::MaximumNum, ty),
            RmwOp::FMinimumNum => intrinsic(Intrinsic::MinimumNum, ty),
            RmwOp::Nand => {
                let both = self.binary(Op::And, old, operand);
                return self.not(both);
            }
            RmwOp::UIncWrap => {
                let (wraps, next) = (self.icmp(IntPredicate::Uge, old, operand), self.binary_int(Op::Add, old, 1));
                return self.select_int(wraps, 0, next);
            }
            RmwOp::UDecWrap => {
                let previous = self.binary_int(Op::Add, old, -1);
                return self.intrinsic(Intrinsic::UMin, &[previous, operand]);
            }
            RmwOp::USubCond => {
                let (fits, less) = (self.icmp(IntPredicate::Uge, old, operand), self.binary(Op::Sub, old, operand));
                return self.select(fits, less, old);
            }
        };
        self.emit(node, &[old, operand])
    }
}
