//! Arithmetic, logic and compares on 128-bit vectors.

use super::Context;
use crate::mir::{Class, VReg};
use brisel_ir::{FloatPredicate, IntPredicate, Intrinsic, Op, Result, Type, Value};
use brisel_isa::{Cpu, Op as Isa};

/// The instruction for lanes of 8, 16, 32 and 64 bits.
fn by_width<const N: usize>(ty: Type, ops: [Isa; N]) -> Isa {
    ops[ty.scalar_bits().ilog2() as usize - 3]
}

/// The instruction for lanes of 32 and 64 bits.
fn by_precision(ty: Type, single: Isa, double: Isa) -> Isa {
    if ty.scalar_bits() == 32 { single } else { double }
}

impl Context<'_> {
    pub(super) fn swap_halves(&mut self, reg: VReg) -> VReg {
        self.op(Isa::Xxpermdi, &[reg, reg], 2)
    }

    /// Has `value` computed with its halves swapped, if it treats both alike and all its inputs come swapped for free.
    /// POWER8 swaps halves as it loads and stores, and this spares swapping them back.
    pub(super) fn with_halves_swapped(&mut self, value: Value) -> Option<VReg> {
        const MAX_NODES: usize = 32;
        let func = self.func;
        if func.ty(value).is_vector() && self.is_symmetric(value) {
            return Some(self.reg(value));
        }
        // Each member, and how many of its uses are by the others or by the store.
        let mut web = smallvec::SmallVec::<[(Value, u32); 8]>::from_slice(&[(value, 1)]);
        let mut visited = 0;
        while let Some(&(member, _)) = web.get(visited) {
            visited += 1;
            let node = &func[member];
            let is_lane_wise = node.op.is_binary()
                || node.op.is_cast() && node.op != Op::SExt
                || matches!(node.op, Op::FNeg | Op::ICmp | Op::FCmp | Op::Select)
                || node.intrinsic().is_some_and(Intrinsic::is_pure);
            match node.op {
                _ if !node.ty.is_vector() || func.block_of(member) != self.block || web.len() > MAX_NODES => {
                    return None;
                }
                Op::Load if node.is_plain_access() => {}
                _ if is_lane_wise && func.ty(func.operands(member)[0]) != Type::F128 => {
                    for &operand in func.operands(member) {
                        match web.iter_mut().find(|(known, _)| *known == operand) {
                            Some((_, uses)) => *uses += 1,
                            None if !func.ty(operand).is_vector() || self.is_symmetric(operand) => {}
                            None => web.push((operand, 1)),
                        }
                    }
                }
                _ => return None,
            }
        }
        web.iter().all(|&(member, uses)| self.scratch.facts.uses(member) == uses).then_some(())?;
        for (load, _) in web.into_iter().filter(|&(member, _)| func[member].op == Op::Load) {
            let demand = &mut self.scratch.demands[load];
            demand.other = self.mir.add_vreg(Class::Vector);
            demand.reg = demand.other;
        }
        Some(self.reg(value))
    }

    /// Whether both halves of a vector are known to be the same.
    fn is_symmetric(&self, value: Value) -> bool {
        let node = &self.func[value];
        if node.op.is_constant() {
            return self.vector_bits(value).rotate_left(64) == self.vector_bits(value);
        }
        node.op == Op::ShuffleVector && self.func[node.args[2]].op == Op::Zero
    }

    pub(super) fn complement(&mut self, reg: VReg) -> VReg {
        self.op(Isa::Xxlnor, &[reg, reg], 0)
    }

    pub(super) fn vector_operation(&mut self, value: Value) -> Result<VReg> {
        use Isa::*;
        let node = &self.func[value];
        let ([a, b, _], ty) = (node.args, node.ty);
        let op = match node.op {
            Op::Add => by_width(ty, [Vaddubm, Vadduhm, Vadduwm, Vaddudm]),
            Op::Sub => match self.special_difference(a, b) {
                Some(difference) => return Ok(difference),
                None => by_width(ty, [Vsububm, Vsubuhm, Vsubuwm, Vsubudm]),
            },
            Op::Mul if ty.scalar() == Type::I32 => Vmuluwm,
            Op::Mul if ty.scalar() == Type::I16 => {
                let inputs = [self.reg(a), self.reg(b), self.vector_constant(0)];
                return Ok(self.op(Vmladduhm, &inputs, 0));
            }
            Op::Mul if ty.scalar() == Type::I64 => Vmulld,
            Op::MulHighU => by_precision(ty, Vmulhuw, Vmulhud),
            Op::MulHighS => by_precision(ty, Vmulhsw, Vmulhsd),
            Op::UDiv => by_precision(ty, Vdivuw, Vdivud),
            Op::SDiv => by_precision(ty, Vdivsw, Vdivsd),
            Op::URem => by_precision(ty, Vmoduw, Vmodud),
            Op::SRem => by_precision(ty, Vmodsw, Vmodsd),
            Op::And | Op::Or | Op::Xor => return Ok(self.vector_logic(value)),
            Op::Shl => return Ok(self.shift_lanes([Vslb, Vslh, Vslw, Vsld], a, b)),
            Op::LShr => return Ok(self.shift_lanes([Vsrb, Vsrh, Vsrw, Vsrd], a, b)),
            Op::AShr => return Ok(self.shift_lanes([Vsrab, Vsrah, Vsraw, Vsrad], a, b)),
            Op::FAdd => by_precision(ty, Xvaddsp, Xvadddp),
            Op::FSub => by_precision(ty, Xvsubsp, Xvsubdp),
            Op::FMul => by_precision(ty, Xvmulsp, Xvmuldp),
            Op::FDiv => by_precision(ty, Xvdivsp, Xvdivdp),
            Op::FNeg => return Ok(self.unary(by_precision(ty, Xvnegsp, Xvnegdp), a)),
            Op::SiToFp => return Ok(self.unary(by_precision(ty, Xvcvsxwsp, Xvcvsxddp), a)),
            Op::UiToFp => return Ok(self.unary(by_precision(ty, Xvcvuxwsp, Xvcvuxddp), a)),
            Op::FpToSi => return Ok(self.unary(by_precision(self.func.ty(a), Xvcvspsxws, Xvcvdpsxds), a)),
            Op::FpToUi => return Ok(self.unary(by_precision(self.func.ty(a), Xvcvspuxws, Xvcvdpuxds), a)),
            // The floats are the odd lanes.
            Op::FpExt => return Ok(self.unary(Xvcvspdp, a)),
            Op::FpTrunc => return Ok(self.unary(Xvcvdpsp, a)),
            // `data` says which half of the operand is extended.
            Op::SExt => {
                let unpack = [[Vupklsb, Vupklsh, Vupklsw], [Vupkhsb, Vupkhsh, Vupkhsw]][node.data as usize];
                return Ok(self.unary(by_width(self.func.ty(a), unpack), a));
            }
            Op::ICmp | Op::FCmp => {
                let (mask, is_complement) = self.compare_vectors(value);
                return Ok(if is_complement { self.complement(mask) } else { mask });
            }
            Op::PtrToInt | Op::IntToPtr => return Ok(self.reg(a)),
            _ => return self.refuse(value),
        };
        Ok(self.binary(op, a, b))
    }

    pub(super) fn vector_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, operands: &[Value]) -> Option<VReg> {
        use Isa::*;
        let op = match intrinsic {
            Intrinsic::SMin => by_width(ty, [Vminsb, Vminsh, Vminsw, Vminsd]),
            Intrinsic::SMax => by_width(ty, [Vmaxsb, Vmaxsh, Vmaxsw, Vmaxsd]),
            Intrinsic::UMin => by_width(ty, [Vminub, Vminuh, Vminuw, Vminud]),
            Intrinsic::UMax => by_width(ty, [Vmaxub, Vmaxuh, Vmaxuw, Vmaxud]),
            Intrinsic::SAddSat => by_width(ty, [Vaddsbs, Vaddshs, Vaddsws]),
            Intrinsic::UAddSat => by_width(ty, [Vaddubs, Vadduhs, Vadduws]),
            Intrinsic::SSubSat => by_width(ty, [Vsubsbs, Vsubshs, Vsubsws]),
            Intrinsic::USubSat => by_width(ty, [Vsububs, Vsubuhs, Vsubuws]),
            Intrinsic::Ctpop => by_width(ty, [Vpopcntb, Vpopcnth, Vpopcntw, Vpopcntd]),
            Intrinsic::Ctlz => return Some(self.unary(by_width(ty, [Vclzb, Vclzh, Vclzw, Vclzd]), operands[0])),
            Intrinsic::Cttz => return Some(self.unary(by_width(ty, [Vctzb, Vctzh, Vctzw, Vctzd]), operands[0])),
            Intrinsic::Fshl if operands[0] == operands[1] => {
                return Some(self.shift_lanes([Vrlb, Vrlh, Vrlw, Vrld], operands[0], operands[2]));
            }
            Intrinsic::CopySign => {
                return Some(self.binary(by_precision(ty, Xvcpsgnsp, Xvcpsgndp), operands[1], operands[0]));
            }
            Intrinsic::MinNum => by_precision(ty, Xvminsp, Xvmindp),
            Intrinsic::MaxNum => by_precision(ty, Xvmaxsp, Xvmaxdp),
            Intrinsic::Floor => by_precision(ty, Xvrspim, Xvrdpim),
            Intrinsic::Ceil => by_precision(ty, Xvrspip, Xvrdpip),
            Intrinsic::Trunc => by_precision(ty, Xvrspiz, Xvrdpiz),
            Intrinsic::Round => by_precision(ty, Xvrspi, Xvrdpi),
            Intrinsic::Rint => by_precision(ty, Xvrspic, Xvrdpic),
            Intrinsic::FAbs => by_precision(ty, Xvabssp, Xvabsdp),
            Intrinsic::Sqrt => by_precision(ty, Xvsqrtsp, Xvsqrtdp),
            _ => return None,
        };
        let inputs: smallvec::SmallVec<[VReg; 2]> = operands.iter().map(|&operand| self.reg(operand)).collect();
        Some(self.op(op, &inputs, 0))
    }

    /// A mask in a register, and whether that holds its complement.
    pub(super) fn lane_mask(&mut self, mask: Value) -> (VReg, bool) {
        if self.is_compare(mask) && self.is_foldable(mask) {
            self.compare_vectors(mask)
        } else {
            (self.reg(mask), false)
        }
    }

    fn compare_vectors(&mut self, compare: Value) -> (VReg, bool) {
        let node = &self.func[compare];
        match node.op {
            Op::ICmp => self.compare_lanes(node.int_predicate(), node.args[0], node.args[1]),
            _ => self.compare_float_lanes(node.float_predicate(), node.args[0], node.args[1]),
        }
    }

    fn compare_lanes(&mut self, predicate: IntPredicate, a: Value, b: Value) -> (VReg, bool) {
        use {IntPredicate::*, Isa::*};
        let ty = self.func.ty(a);
        let op = match predicate {
            Eq => by_width(ty, [Vcmpequb, Vcmpequh, Vcmpequw, Vcmpequd]),
            Ne if self.target.cpu >= Cpu::Pwr9 && ty.scalar_bits() < 64 => by_width(ty, [Vcmpneb, Vcmpneh, Vcmpnew]),
            Sgt => by_width(ty, [Vcmpgtsb, Vcmpgtsh, Vcmpgtsw, Vcmpgtsd]),
            Ugt => by_width(ty, [Vcmpgtub, Vcmpgtuh, Vcmpgtuw, Vcmpgtud]),
            Slt | Ult => return self.compare_lanes(predicate.swapped(), b, a),
            _ => return (self.compare_lanes(predicate.inverse(), a, b).0, true),
        };
        (self.binary(op, a, b), false)
    }

    fn compare_float_lanes(&mut self, predicate: FloatPredicate, a: Value, b: Value) -> (VReg, bool) {
        use {FloatPredicate::*, Isa::*};
        let ty = self.func.ty(a);
        let mask = match predicate {
            False => self.vector_constant(0),
            Ord if a == b => return self.compare_float_lanes(Oeq, a, a),
            Oeq => self.binary(by_precision(ty, Xvcmpeqsp, Xvcmpeqdp), a, b),
            Ogt => self.binary(by_precision(ty, Xvcmpgtsp, Xvcmpgtdp), a, b),
            Oge => self.binary(by_precision(ty, Xvcmpgesp, Xvcmpgedp), a, b),
            Olt | Ole => return self.compare_float_lanes(predicate.swapped(), b, a),
            One | Ord => {
                let sides =
                    [if predicate == One { Ogt } else { Oge }, Olt].map(|side| self.compare_float_lanes(side, a, b).0);
                self.op(Xxlor, &sides, 0)
            }
            _ => return (self.compare_float_lanes(predicate.inverse(), a, b).0, true),
        };
        (mask, false)
    }

    /// The operand of `value`, if that is its complement.
    fn complemented(&self, value: Value) -> Option<Value> {
        let node = &self.func[value];
        (node.op == Op::Xor && self.vector_bits(node.args[1]) == u128::MAX).then(|| node.args[0])
    }

    /// `and`, `or` or `xor`, with a complement of the result or of one operand.
    fn vector_logic(&mut self, value: Value) -> VReg {
        use Isa::*;
        let column = |op| [Op::And, Op::Or, Op::Xor].iter().position(|&known| known == op);
        if let Some(inner) = self.complemented(value) {
            let [a, b, _] = self.func[inner].args;
            return match column(self.func[inner].op).filter(|_| self.is_foldable(inner)) {
                Some(column) => self.binary([Xxlnand, Xxlnor, Xxleqv][column], a, b),
                None => self.binary(Xxlnor, inner, inner),
            };
        }
        let ([a, b, _], column) = (self.func[value].args, column(self.func[value].op).unwrap_or(0));
        let opposite = |operand| self.complemented(operand).filter(|_| self.is_foldable(operand));
        match opposite(b).map(|b| (a, b)).or(opposite(a).map(|a| (b, a))) {
            Some((plain, opposite)) => self.binary([Xxlandc, Xxlorc, Xxleqv][column], plain, opposite),
            None => self.binary([Xxland, Xxlor, Xxlxor][column], a, b),
        }
    }

    /// A subtraction that POWER9 has an instruction of its own for: from zero, or of the lesser from the greater.
    fn special_difference(&mut self, a: Value, b: Value) -> Option<VReg> {
        use Isa::*;
        let (func, ty) = (self.func, self.func.ty(a));
        match (func[a].intrinsic(), func[b].intrinsic()) {
            _ if self.target.cpu < Cpu::Pwr9 => None,
            _ if func[a].op == Op::Zero && ty.scalar_bits() >= 32 => {
                Some(self.unary(by_precision(ty, Vnegw, Vnegd), b))
            }
            (Some(Intrinsic::UMax), Some(Intrinsic::UMin)) if ty.scalar_bits() < 64 => {
                let (&[x, y], other) = (func.operands(a), func.operands(b)) else { return None };
                (self.is_foldable(a) && self.is_foldable(b) && (other == [x, y] || other == [y, x]))
                    .then(|| self.binary(by_width(ty, [Vabsdub, Vabsduh, Vabsduw]), x, y))
            }
            _ => None,
        }
    }

    fn shift_lanes(&mut self, ops: [Isa; 4], value: Value, amounts: Value) -> VReg {
        let inputs = [self.reg(value), self.shift_amounts(amounts)];
        self.op(by_width(self.func.ty(value), ops), &inputs, 0)
    }
}
