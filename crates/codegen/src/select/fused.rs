//! Multiply-adds of every float type, with the negations that they can absorb.

use super::Context;
use crate::mir::VReg;
use brisel_ir::{Flags, Intrinsic, Op, Type, Value};
use brisel_isa::Op as Isa;

impl Context<'_> {
    /// `value` as one multiply-add, if it is one or its flags let it become one.
    pub(super) fn fused(&mut self, value: Value) -> Option<VReg> {
        use Isa::*;
        let func = self.func;
        let mut negates = func[value].op == Op::FNeg;
        let sum = if negates { Some(func[value].args[0]).filter(|&sum| self.is_foldable(sum))? } else { value };
        let node = &func[sum];
        let ignores_zero_signs = node.flags.contains(Flags::NSZ);
        let product = |index: usize| {
            let operand = node.args[index];
            self.fold(operand, Op::FMul).filter(|_| (node.flags & func[operand].flags).contains(Flags::CONTRACT))
        };
        let mut subtracts = node.op == Op::FSub;
        let [mut a, b, mut addend] = match node.op {
            Op::FAdd | Op::FSub => match (product(0), product(1)) {
                (Some([a, b, _]), _) => [a, b, node.args[1]],
                (_, Some([a, b, _])) if !subtracts || ignores_zero_signs => {
                    negates ^= subtracts;
                    [a, b, node.args[0]]
                }
                _ => return None,
            },
            _ if matches!(node.intrinsic(), Some(Intrinsic::Fma | Intrinsic::FMulAdd)) => {
                func.call_arguments(sum).try_into().ok()?
            }
            _ => return None,
        };
        if let Some([opposite, ..]) = self.fold(addend, Op::FNeg) {
            (addend, subtracts) = (opposite, !subtracts);
        }
        if let Some([opposite, ..]) = self.fold(a, Op::FNeg).filter(|_| ignores_zero_signs) {
            (a, subtracts, negates) = (opposite, !subtracts, !negates);
        }
        let (ops, operands) = match (node.ty.scalar(), node.ty.is_vector()) {
            (Type::F32, false) => ([Fmadds, Fmsubs, Fnmadds, Fnmsubs], [a, b, addend]),
            (Type::F64, false) => ([Fmadd, Fmsub, Fnmadd, Fnmsub], [a, b, addend]),
            (Type::F32, true) => ([Xvmaddasp, Xvmsubasp, Xvnmaddasp, Xvnmsubasp], [addend, a, b]),
            (Type::F64, true) => ([Xvmaddadp, Xvmsubadp, Xvnmaddadp, Xvnmsubadp], [addend, a, b]),
            _ => ([Xsmaddqp, Xsmsubqp, Xsnmaddqp, Xsnmsubqp], [addend, a, b]),
        };
        let inputs = operands.map(|operand| self.reg(operand));
        Some(self.op(ops[usize::from(subtracts) + 2 * usize::from(negates)], &inputs, 0))
    }
}
