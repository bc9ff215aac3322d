//! Scalar floating point, and moves between register files. A `float` is kept in double format, as POWER does.

use super::facts::Ext;
use super::{Context, Int, class_of};
use crate::mir::{Class, VReg};
use brisel_ir::{Intrinsic, Op, Result, Type, Value};
use brisel_isa::Op as Isa;

impl Context<'_> {
    pub(super) fn float_operation(&mut self, value: Value) -> Result<VReg> {
        let node = &self.func[value];
        let [a, b, _] = node.args;
        let single = node.ty == Type::F32;
        if class_of(node.ty) != Class::Float {
            return self.refuse(value);
        }
        let ops = match node.op {
            Op::FAdd => [Isa::Fadd, Isa::Fadds],
            Op::FSub => [Isa::Fsub, Isa::Fsubs],
            Op::FMul => [Isa::Fmul, Isa::Fmuls],
            Op::FDiv => [Isa::Fdiv, Isa::Fdivs],
            Op::FNeg if self.func[a].intrinsic() == Some(Intrinsic::FAbs) && self.is_foldable(a) => {
                return Ok(self.unary(Isa::Fnabs, self.func.operands(a)[0]));
            }
            Op::FNeg => return Ok(self.unary(Isa::Fneg, a)),
            Op::FpTrunc => return Ok(self.unary(Isa::Frsp, a)),
            Op::FpExt => return Ok(self.reg(a)),
            Op::SiToFp | Op::UiToFp => return Ok(self.int_to_float(single, node.op == Op::SiToFp, a)),
            _ => return self.refuse(value),
        };
        Ok(self.binary(ops[usize::from(single)], a, b))
    }

    pub(super) fn unary(&mut self, op: Isa, operand: Value) -> VReg {
        let reg = self.reg(operand);
        self.op(op, &[reg], 0)
    }

    fn int_to_float(&mut self, single: bool, signed: bool, source: Value) -> VReg {
        let word = self.func.ty(source) == Type::I32;
        let (load, transfer) = match (word, signed) {
            (true, true) => (Isa::Lfiwax, Isa::Mtvsrwa),
            (true, false) => (Isa::Lfiwzx, Isa::Mtvsrwz),
            _ => (Isa::Lfd, Isa::Mtvsrd),
        };
        let moved = self.load_here(load, Class::Float, source).unwrap_or_else(|| {
            let reg = self.reg(source);
            self.float_op(transfer, &[reg], 0)
        });
        self.op(
            [[Isa::Fcfidu, Isa::Fcfidus], [Isa::Fcfid, Isa::Fcfids]][usize::from(signed)][usize::from(single)],
            &[moved],
            0,
        )
    }

    pub(super) fn float_to_int(&mut self, value: Value) -> Int {
        let node = &self.func[value];
        let (wide, signed) = (node.ty == Type::I64, node.op == Op::FpToSi);
        let convert =
            [[Isa::Fctiwuz, Isa::Fctiwz], [Isa::Fctiduz, Isa::Fctidz]][usize::from(wide)][usize::from(signed)];
        let converted = self.unary(convert, node.args[0]);
        let reg = self.op(if wide { Isa::Mfvsrd } else { Isa::Mfvsrwz }, &[converted], 0);
        Int { reg, ext: Ext::ZERO.only_if(node.ty == Type::I32) }
    }

    /// The bits of a float or double, zero-extended in a GPR.
    pub(super) fn float_bits(&mut self, ty: Type, reg: VReg) -> VReg {
        if ty == Type::F64 {
            return self.op(Isa::Mfvsrd, &[reg], 0);
        }
        let single = self.op(Isa::Xscvdpspn, &[reg], 0);
        // The float is in both words of the doubleword.
        self.op(Isa::Mfvsrwz, &[single], 0)
    }

    /// The float or double whose bits are the low ones of a GPR.
    pub(super) fn float_from_bits(&mut self, ty: Type, reg: VReg) -> VReg {
        if ty == Type::F64 {
            return self.float_op(Isa::Mtvsrd, &[reg], 0);
        }
        let high = self.shift_left(reg, 32);
        let moved = self.op(Isa::Mtvsrd, &[high], 0);
        self.float_op(Isa::Xscvspdpn, &[moved], 0)
    }

    pub(super) fn bitcast(&mut self, value: Value) -> Result<Int> {
        let (source, to) = (self.func[value].args[0], self.func.ty(value));
        let (reg, from) = (self.reg(source), self.func.ty(source));
        match (class_of(from), class_of(to)) {
            (from, to) if from == to => Ok(reg.into()),
            (Class::Float, Class::Int) => Ok(Int { reg: self.float_bits(from, reg), ext: Ext::ZERO }),
            (Class::Int, Class::Float) => Ok(self.float_from_bits(to, reg).into()),
            _ => self.refuse(value),
        }
    }
}
