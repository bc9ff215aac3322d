//! `fp128` arithmetic on POWER9 and later, where legalization leaves it.

use super::{Context, Int};
use crate::mir::{Class, Link, VReg};
use brisel_ir::{Intrinsic, Op, Result, Type, Value};
use brisel_isa::{Op as Isa, pack2};

impl Context<'_> {
    /// An instruction whose result is an `fp128`. Conversions are from double or from `i64`.
    pub(super) fn quad_operation(&mut self, value: Value) -> Result<VReg> {
        let node = &self.func[value];
        let [a, b, _] = node.args;
        let op = match node.op {
            Op::FAdd => Isa::Xsaddqp,
            Op::FSub => Isa::Xssubqp,
            Op::FMul => Isa::Xsmulqp,
            Op::FDiv => Isa::Xsdivqp,
            Op::FNeg => return Ok(self.unary(Isa::Xsnegqp, a)),
            Op::FpExt => {
                let double = self.reg(a);
                let vector = self.op(Isa::Xxpermdi, &[double, double], 0);
                return Ok(self.op(Isa::Xscvdpqp, &[vector], 0));
            }
            Op::SiToFp | Op::UiToFp => {
                let moved = self.unary(Isa::Mtvsrd, a);
                return Ok(self.op(if node.op == Op::SiToFp { Isa::Xscvsdqp } else { Isa::Xscvudqp }, &[moved], 0));
            }
            _ => return self.refuse(value),
        };
        Ok(self.binary(op, a, b))
    }

    /// A conversion from `fp128` to a float, a double or an `i64`.
    pub(super) fn convert_quad(&mut self, value: Value) -> Int {
        let node = &self.func[value];
        let (convert, deliver, class) = match (node.op, node.ty) {
            (Op::FpToSi, _) => (Isa::Xscvqpsdz, Isa::Mfvsrd, Class::Int),
            (Op::FpToUi, _) => (Isa::Xscvqpudz, Isa::Mfvsrd, Class::Int),
            // Rounding to odd first makes the second rounding exact.
            (_, Type::F32) => (Isa::Xscvqpdpo, Isa::Xsrsp, Class::Float),
            _ => {
                let double = self.unary(Isa::Xscvqpdp, node.args[0]);
                return self.float_op(Isa::Xxpermdi, &[double, double], 0).into();
            }
        };
        let converted = self.unary(convert, node.args[0]);
        self.emit(deliver, class, &[converted], 0, Link::None).result.into()
    }

    pub(super) fn quad_intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Value]) -> Option<VReg> {
        let (op, order, imm): (_, &[usize], _) = match intrinsic {
            Intrinsic::FAbs => (Isa::Xsabsqp, &[0], 0),
            Intrinsic::Sqrt => (Isa::Xssqrtqp, &[0], 0),
            Intrinsic::CopySign => (Isa::Xscpsgnqp, &[1, 0], 0),
            Intrinsic::Rint => (Isa::Xsrqpix, &[0], pack2(0, 3)),
            Intrinsic::Round => (Isa::Xsrqpi, &[0], pack2(0, 0)),
            Intrinsic::Trunc => (Isa::Xsrqpi, &[0], pack2(1, 1)),
            Intrinsic::Ceil => (Isa::Xsrqpi, &[0], pack2(1, 2)),
            Intrinsic::Floor => (Isa::Xsrqpi, &[0], pack2(1, 3)),
            _ => return None,
        };
        let inputs: smallvec::SmallVec<[VReg; 3]> = order.iter().map(|&index| self.reg(operands[index])).collect();
        Some(self.op(op, &inputs, imm))
    }
}
