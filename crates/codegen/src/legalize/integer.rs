//! Integers that do not fill their parts, and casts between integers of any widths.
//!
//! An odd integer is computed in its container. Its operands are extended only for the operations that can see the
//! arbitrary bits above them.

use super::emit::{extension, retyped};
use super::shape::container;
use super::{Lowering, Values};
use brisel_ir::*;

impl Lowering<'_> {
    /// `value` in its container, with arbitrary upper bits.
    pub(super) fn loose(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        if ty == Type::I1 {
            return self.cast(Op::ZExt, value, Type::I8);
        }
        let parts = self.parts(value);
        self.join(container(ty), &parts)
    }

    pub(super) fn extended(&mut self, value: Value, signed: bool) -> Value {
        self.cast(extension(signed), value, container(self.ty(value)))
    }

    pub(super) fn resize_integer(&mut self, op: Op, value: Value, ty: Type) -> Value {
        match op {
            Op::PtrToInt | Op::PtrToAddr => {
                let address = self.bitcast(value, Type::I64);
                return self.resize(Op::ZExt, address, ty);
            }
            Op::IntToPtr => {
                let address = self.resize(Op::ZExt, value, Type::I64);
                return self.bitcast(address, ty);
            }
            _ => {}
        }
        let bits = self.ty(value).bits();
        let mut parts = self.parts(value);
        let count = ty.bits().div_ceil(64) as usize;
        parts.truncate(count);
        let last = parts.len() - 1;
        let part_type = if ty == Type::I1 { ty } else { Type::int(container(ty).bits().min(64)) };
        let mut top = parts[last];
        let excess = (self.ty(top).bits() + 64 * last as u32).saturating_sub(bits);
        if op != Op::Trunc && excess != 0 {
            top = if op == Op::SExt {
                let raised = self.binary_int(Op::Shl, top, excess.into());
                self.binary_int(Op::AShr, raised, excess.into())
            } else {
                self.binary_int(Op::And, top, (self.ty(top).mask() >> excess) as i64)
            };
        }
        parts[last] = self.resize(op, top, part_type);
        if parts.len() < count {
            let fill = if op == Op::SExt { self.sign_fill(parts[last]) } else { self.int(Type::I64, 0) };
            parts.resize(count, fill);
        }
        self.join(ty, &parts)
    }

    /// A binary operation or comparison on odd integers.
    pub(super) fn widen(&mut self, node: Node, args: &[Value]) -> Value {
        use Op::*;
        let signed = match node.op {
            UDiv | URem | LShr => Some(false),
            SDiv | SRem | AShr => Some(true),
            ICmp => Some(node.int_predicate().is_signed()),
            _ => None,
        };
        let right = if matches!(node.op, Shl | LShr | AShr) { Some(false) } else { signed };
        let [left, right] = [(args[0], signed), (args[1], right)].map(|(arg, signed)| match signed {
            Some(signed) => self.extended(arg, signed),
            None => self.loose(arg),
        });
        if node.op == ICmp {
            return self.icmp(node.int_predicate(), left, right);
        }
        let result = self.binary(node.op, left, right);
        self.cast(Trunc, result, node.ty)
    }

    /// A bit count or reversal of an integer that does not fill its container.
    pub(super) fn widen_bit_operation(&mut self, node: Node, intrinsic: Intrinsic, args: &[Value]) -> Value {
        let (bits, ty) = (node.ty.bits(), container(node.ty));
        let excess = i64::from(ty.bits() - bits);
        let mut args = Values::from_slice(args);
        args[0] = match intrinsic {
            Intrinsic::Ctlz | Intrinsic::Ctpop => self.extended(args[0], false),
            Intrinsic::Cttz => {
                let (value, stop) = (self.loose(args[0]), self.single_bit(ty, bits));
                self.binary(Op::Or, value, stop)
            }
            _ => self.loose(args[0]),
        };
        let result = self.emit(retyped(node, ty), &args);
        let result = match intrinsic {
            Intrinsic::Ctlz => self.binary_int(Op::Add, result, -excess),
            Intrinsic::Bswap | Intrinsic::BitReverse => self.binary_int(Op::LShr, result, excess),
            _ => result,
        };
        self.cast(Op::Trunc, result, node.ty)
    }
}
