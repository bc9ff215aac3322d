//! Arithmetic on 128-bit vectors, and moving their lanes in and out.
//!
//! A register holds a vector as a little-endian number: lane 0 is at the low end, which the ISA calls the last element.

use super::facts::Ext;
use super::{Context, Int};
use crate::mir::{Class, VReg};
use brisel_ir::{FloatPredicate, IntPredicate, Intrinsic, Op, Result, Type, Value};
use brisel_isa::{Cpu, Op as Isa, pack2};

/// The instruction for lanes of 8, 16, 32 and 64 bits.
fn by_width<const N: usize>(ty: Type, ops: [Isa; N]) -> Isa {
    ops[ty.scalar_bits().ilog2() as usize - 3]
}

/// The instruction for floats and for doubles.
fn by_precision(ty: Type, single: Isa, double: Isa) -> Isa {
    if ty.scalar() == Type::F32 { single } else { double }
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
        let mut tree = smallvec::SmallVec::<[Value; 8]>::from_slice(&[value]);
        let mut visited = 0;
        while let Some(&member) = tree.get(visited) {
            visited += 1;
            let node = &func[member];
            let is_lane_wise = node.op.is_binary()
                || node.op.is_cast() && node.op != Op::SExt
                || matches!(node.op, Op::FNeg | Op::ICmp | Op::FCmp | Op::Select)
                || node.intrinsic().is_some_and(Intrinsic::is_pure);
            match node.op {
                _ if !node.ty.is_vector() => return None,
                _ if self.is_symmetric(member) => {}
                _ if !self.is_foldable(member) || tree.len() > MAX_NODES => return None,
                Op::Load if node.is_plain_access() => {}
                _ if is_lane_wise && func.ty(func.operands(member)[0]) != Type::F128 => {
                    tree.extend(func.operands(member).iter().copied().filter(|&operand| func.ty(operand).is_vector()));
                }
                _ => return None,
            }
        }
        for load in tree.into_iter().filter(|&member| func[member].op == Op::Load) {
            self.scratch.demands[load].reg = self.reversed_load(load)?;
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
            Op::Sub => by_width(ty, [Vsububm, Vsubuhm, Vsubuwm, Vsubudm]),
            Op::Mul if ty.scalar() == Type::I32 => Vmuluwm,
            Op::Mul if ty.scalar() == Type::I16 => {
                let inputs = [self.reg(a), self.reg(b), self.vector_constant(0)];
                return Ok(self.op(Vmladduhm, &inputs, 0));
            }
            Op::Mul if ty.scalar() == Type::I64 => Vmulld,
            Op::And => Xxland,
            Op::Or => Xxlor,
            Op::Xor => Xxlxor,
            Op::Shl => by_width(ty, [Vslb, Vslh, Vslw, Vsld]),
            Op::LShr => by_width(ty, [Vsrb, Vsrh, Vsrw, Vsrd]),
            Op::AShr => by_width(ty, [Vsrab, Vsrah, Vsraw, Vsrad]),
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
            Op::ICmp => return Ok(self.compare_lanes(node.int_predicate(), a, b)),
            Op::FCmp => return Ok(self.compare_float_lanes(node.float_predicate(), a, b)),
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
                return Some(self.binary(by_width(ty, [Vrlb, Vrlh, Vrlw, Vrld]), operands[0], operands[2]));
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
            Intrinsic::Fma | Intrinsic::FMulAdd => {
                let inputs = [2, 0, 1].map(|index| self.reg(operands[index]));
                return Some(self.op(by_precision(ty, Xvmaddasp, Xvmaddadp), &inputs, 0));
            }
            _ => return None,
        };
        let inputs: smallvec::SmallVec<[VReg; 2]> = operands.iter().map(|&operand| self.reg(operand)).collect();
        Some(self.op(op, &inputs, 0))
    }

    fn compare_lanes(&mut self, predicate: IntPredicate, a: Value, b: Value) -> VReg {
        use {IntPredicate::*, Isa::*};
        let ops = match predicate {
            Eq => [Vcmpequb, Vcmpequh, Vcmpequw, Vcmpequd],
            Sgt => [Vcmpgtsb, Vcmpgtsh, Vcmpgtsw, Vcmpgtsd],
            Ugt => [Vcmpgtub, Vcmpgtuh, Vcmpgtuw, Vcmpgtud],
            Slt | Ult => return self.compare_lanes(predicate.swapped(), b, a),
            _ => {
                let opposite = self.compare_lanes(predicate.inverse(), a, b);
                return self.complement(opposite);
            }
        };
        self.binary(by_width(self.func.ty(a), ops), a, b)
    }

    fn compare_float_lanes(&mut self, predicate: FloatPredicate, a: Value, b: Value) -> VReg {
        use {FloatPredicate::*, Isa::*};
        let ty = self.func.ty(a);
        match predicate {
            False => self.vector_constant(0),
            Oeq => self.binary(by_precision(ty, Xvcmpeqsp, Xvcmpeqdp), a, b),
            Ogt => self.binary(by_precision(ty, Xvcmpgtsp, Xvcmpgtdp), a, b),
            Oge => self.binary(by_precision(ty, Xvcmpgesp, Xvcmpgedp), a, b),
            Olt | Ole => self.compare_float_lanes(predicate.swapped(), b, a),
            One | Ord => {
                let sides =
                    [if predicate == One { Ogt } else { Oge }, Olt].map(|side| self.compare_float_lanes(side, a, b));
                self.op(Xxlor, &sides, 0)
            }
            _ => {
                let opposite = self.compare_float_lanes(predicate.inverse(), a, b);
                self.complement(opposite)
            }
        }
    }

    /// The low (0) or high (1) half of a vector, in a GPR.
    pub(super) fn half_of(&mut self, vector: VReg, half: u32) -> VReg {
        if half == 0 && self.target.cpu >= Cpu::Pwr9 {
            return self.op(Isa::Mfvsrld, &[vector], 0);
        }
        let vector = if half == 0 { self.swap_halves(vector) } else { vector };
        self.op(Isa::Mfvsrd, &[vector], 0)
    }

    fn lane_index(&self, value: Value, index: Value) -> Result<u32> {
        let lanes = self.func.ty(self.func[value].args[0]).lanes();
        self.func.as_int(index).map_or_else(|| self.refuse(value), |lane| Ok(lane as u32 % lanes))
    }

    pub(super) fn extract_element(&mut self, value: Value) -> Result<Int> {
        let ([vector, index, _], ty) = (self.func[value].args, self.func.ty(value));
        let (lane, width, reg) = (self.lane_index(value, index)?, ty.bits(), self.reg(vector));
        Ok(match ty {
            Type::F64 => self.float_op(Isa::Xxpermdi, &[reg, reg], if lane == 0 { 2 } else { 0 }).into(),
            Type::F32 => {
                let first = if lane == 3 { reg } else { self.op(Isa::Xxsldwi, &[reg, reg], (3 - lane).into()) };
                self.float_op(Isa::Xscvspdpn, &[first], 0).into()
            }
            _ => match (self.half_of(reg, lane * width / 64), lane * width % 64) {
                (half, 0) => half.into(),
                (half, low) => Int { reg: self.field(half, low, width), ext: Ext::ZERO },
            },
        })
    }

    /// Selects a whole chain of insertions at once. Each half that changes is put together in a GPR.
    pub(super) fn insert_element(&mut self, value: Value) -> Result<VReg> {
        let ty = self.func.ty(value);
        let mut lanes = [Value::NONE; 16];
        let mut base = value;
        while self.func[base].op == Op::InsertElement && (base == value || self.is_foldable(base)) {
            let [vector, element, index] = self.func[base].args;
            let lane = &mut lanes[self.lane_index(base, index)? as usize];
            *lane = lane.get().unwrap_or(element);
            base = vector;
        }
        let (low, high) = lanes[..ty.lanes() as usize].split_at(ty.lanes() as usize / 2);
        let undefined = matches!(self.func[base].op, Op::Undef | Op::Poison);
        let [low, high] = [(0, low), (1, high)].map(|(half, lanes)| self.build_half(base, half, lanes));
        Ok(match (high, low) {
            (Some(high), Some(low)) => self.op(Isa::Xxpermdi, &[high, low], 0),
            (Some(only), None) | (None, Some(only)) if undefined => self.op(Isa::Xxpermdi, &[only, only], 0),
            _ => {
                let old = self.reg(base);
                self.op(Isa::Xxpermdi, &[high.unwrap_or(old), low.unwrap_or(old)], low.is_none().into())
            }
        })
    }

    /// A VSR whose first doubleword is one half of `base` with `lanes` replaced; `None` if none are.
    fn build_half(&mut self, base: Value, half: u32, lanes: &[Value]) -> Option<VReg> {
        let element = self.func.ty(base).scalar();
        let width = i64::from(element.bits());
        let inserted = lanes.iter().filter(|lane| !lane.is_none()).count();
        if inserted > 0 && element == Type::F64 {
            return Some(self.reg(lanes[0]));
        }
        let mut bits = match self.func[base].op {
            _ if inserted == 0 => return None,
            Op::Undef | Op::Poison => VReg::NONE,
            _ if inserted == lanes.len() => VReg::NONE,
            op if op.is_constant() => self.number((self.vector_bits(base) >> (64 * half)) as i64),
            _ => {
                let old = self.reg(base);
                self.half_of(old, half)
            }
        };
        for (low, &lane) in (0..).step_by(width as usize).zip(lanes).filter(|(_, lane)| !lane.is_none()) {
            let reg = self.reg(lane);
            let reg = if element.is_float() { self.float_bits(element, reg) } else { reg };
            bits = match bits.get() {
                Some(bits) => self.op(Isa::Rldimi, &[bits, reg], pack2(low, 64 - low - width)),
                None => self.shift_left(reg, low as u32),
            };
        }
        Some(self.emit(Isa::Mtvsrd, Class::Vector, &[bits], 0, crate::mir::Link::None).result)
    }
}
