//! Moving scalars into and out of the lanes of 128-bit vectors.
//!
//! A register holds a vector as a little-endian number: lane 0 is at the low end, which the ISA calls the last element.
//! Scalars come and go through the high doubleword.

use super::facts::Ext;
use super::{Context, Int};
use crate::mir::{Class, VReg};
use brisel_ir::{Op, Result, Type, Value};
use brisel_isa::{Cpu, Op as Isa, pack2};

impl Context<'_> {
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

    /// A vector with one of its four words rotated into the highest.
    fn word_first(&mut self, vector: VReg, lane: u32) -> VReg {
        if lane == 3 { vector } else { self.op(Isa::Xxsldwi, &[vector, vector], (3 - lane).into()) }
    }

    pub(super) fn extract_element(&mut self, value: Value) -> Result<Int> {
        let ([vector, index, _], ty) = (self.func[value].args, self.func.ty(value));
        let (lane, width, reg) = (self.lane_index(value, index)?, ty.bits(), self.reg(vector));
        Ok(match ty {
            Type::F64 => self.float_op(Isa::Xxpermdi, &[reg, reg], if lane == 0 { 2 } else { 0 }).into(),
            Type::F32 => {
                let first = self.word_first(reg, lane);
                self.float_op(Isa::Xscvspdpn, &[first], 0).into()
            }
            Type::I32 if lane == 2 => Int { reg: self.op(Isa::Mfvsrwz, &[reg], 0), ext: Ext::ZERO },
            _ => match (self.half_of(reg, lane * width / 64), lane * width % 64) {
                (half, 0) => half.into(),
                (half, low) => Int { reg: self.field(half, low, width), ext: Ext::ZERO },
            },
        })
    }

    /// A VSR whose high doubleword ends with the bits of `scalar`, which is no `float` unless it is loaded.
    fn transferred(&mut self, scalar: Value) -> VReg {
        let ty = self.func.ty(scalar);
        let load = match ty.bits() {
            8 | 16 if self.target.cpu < Cpu::Pwr9 => None,
            8 => Some(Isa::Lxsibzx),
            16 => Some(Isa::Lxsihzx),
            32 => Some(Isa::Lxsiwzx),
            _ => Some(Isa::Lxsdx),
        };
        load.and_then(|load| self.load_here(load, Class::Vector, scalar))
            .unwrap_or_else(|| self.unary(Isa::Mtvsrd, scalar))
    }

    /// `scalar` in every lane.
    pub(super) fn splat(&mut self, scalar: Value) -> VReg {
        let (ty, is_pwr9) = (self.func.ty(scalar), self.target.cpu >= Cpu::Pwr9);
        let load =
            if ty.bits() == 64 { Some(Isa::Lxvdsx) } else { (ty.bits() == 32 && is_pwr9).then_some(Isa::Lxvwsx) };
        if let Some(loaded) = load.and_then(|load| self.load_here(load, Class::Vector, scalar)) {
            return loaded;
        }
        let (op, source, imm) = match ty.bits() {
            _ if ty == Type::F64 => (Isa::Xxpermdi, self.reg(scalar), 0),
            _ if ty == Type::F32 && !self.is_loadable_here(scalar) => {
                (Isa::Xxspltw, self.unary(Isa::Xscvdpspn, scalar), 0)
            }
            64 if is_pwr9 => (Isa::Mtvsrdd, self.reg(scalar), 0),
            32 if is_pwr9 => (Isa::Mtvsrws, self.reg(scalar), 0),
            width => {
                let op = [Isa::Vspltb, Isa::Vsplth, Isa::Xxspltw, Isa::Xxpermdi][width.ilog2() as usize - 3];
                (op, self.transferred(scalar), 64 / width - 1)
            }
        };
        self.op(op, &[source, source], imm.into())
    }

    /// Selects a whole chain of insertions at once.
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
        let undefined = matches!(self.func[base].op, Op::Undef | Op::Poison);
        let mut inserted = (0..).zip(lanes).filter(|(_, lane)| !lane.is_none());
        match (inserted.next(), inserted.next()) {
            (Some((_, only)), None) if undefined => return Ok(self.splat(only)),
            (Some((lane, only)), None) if self.has_insertion(ty) => return Ok(self.insert_one(base, lane, only)),
            _ => {}
        }
        let (low, high) = lanes[..ty.lanes() as usize].split_at(ty.lanes() as usize / 2);
        let [low, high] = [(0, low), (1, high)].map(|(half, lanes)| self.build_half(base, half, lanes));
        let is_integer = !ty.scalar().is_float();
        if let (Some(high), Some(low), true) = (high, low, is_integer && self.target.cpu >= Cpu::Pwr9) {
            return Ok(self.op(Isa::Mtvsrdd, &[high, low], 0));
        }
        let halves =
            [high, low].map(|half| half.map(|half| if is_integer { self.op(Isa::Mtvsrd, &[half], 0) } else { half }));
        Ok(match halves {
            [Some(high), Some(low)] => self.op(Isa::Xxpermdi, &[high, low], 0),
            [Some(only), None] | [None, Some(only)] if undefined => self.op(Isa::Xxpermdi, &[only, only], 0),
            [high, low] => {
                let old = self.reg(base);
                self.op(Isa::Xxpermdi, &[high.unwrap_or(old), low.unwrap_or(old)], low.is_none().into())
            }
        })
    }

    /// Whether the CPU has an instruction that is the best way to replace one lane.
    fn has_insertion(&self, ty: Type) -> bool {
        ty.scalar() != Type::F64 && self.target.cpu >= if ty.scalar_bits() == 64 { Cpu::Pwr10 } else { Cpu::Pwr9 }
    }

    fn insert_one(&mut self, base: Value, lane: u32, scalar: Value) -> VReg {
        let ty = self.func.ty(scalar);
        let (op, source) = match ty.bits() {
            8 => (Isa::Vinsertb, self.transferred(scalar)),
            16 => (Isa::Vinserth, self.transferred(scalar)),
            64 => (Isa::Vinsd, self.reg(scalar)),
            _ if ty == Type::F32 && !self.is_loadable_here(scalar) => {
                (Isa::Xxinsertw, self.unary(Isa::Xscvdpspn, scalar))
            }
            _ if ty == Type::I32 && self.target.cpu >= Cpu::Pwr10 => (Isa::Vinsw, self.reg(scalar)),
            _ => (Isa::Xxinsertw, self.transferred(scalar)),
        };
        let old = self.reg(base);
        self.op(op, &[old, source], (16 - (lane + 1) * ty.bits() / 8).into())
    }

    /// One half of `base` with `lanes` replaced; `None` if none are. Integers are put together in a GPR, and floats in
    /// the high doubleword of a VSR.
    fn build_half(&mut self, base: Value, half: u32, lanes: &[Value]) -> Option<VReg> {
        let (element, is_undefined) =
            (self.func.ty(base).scalar(), matches!(self.func[base].op, Op::Undef | Op::Poison));
        let inserted = lanes.iter().filter(|lane| !lane.is_none()).count();
        let mut bits = match self.func[base].op {
            _ if inserted == 0 => return None,
            _ if element == Type::F64 => return Some(self.reg(lanes[0])),
            _ if element == Type::F32 => {
                let words = [1, 0].map(|index| match lanes[index as usize].get() {
                    Some(float) => self.unary(Isa::Xscvdpspn, float),
                    None => {
                        let old = self.reg(base);
                        if is_undefined { old } else { self.word_first(old, 2 * half + index) }
                    }
                });
                return Some(self.op(Isa::Xxmrghw, &words, 0));
            }
            _ if is_undefined || inserted == lanes.len() => VReg::NONE,
            op if op.is_constant() => self.number((self.vector_bits(base) >> (64 * half)) as i64),
            _ => {
                let old = self.reg(base);
                self.half_of(old, half)
            }
        };
        let width = i64::from(element.bits());
        for (low, &lane) in (0..).step_by(width as usize).zip(lanes).filter(|(_, lane)| !lane.is_none()) {
            let reg = self.reg(lane);
            bits = match bits.get() {
                Some(bits) => self.op(Isa::Rldimi, &[bits, reg], pack2(low, 64 - low - width)),
                None => self.shift_left(reg, low as u32),
            };
        }
        Some(bits)
    }
}
