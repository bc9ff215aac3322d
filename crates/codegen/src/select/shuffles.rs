//! Shuffles. The mask becomes a map of bytes in the ISA's order, which is matched against what each permuting
//! instruction does; `vperm` does the rest.

use super::Context;
use crate::mir::VReg;
use brisel_ir::{Op, Value};
use brisel_isa::Op as Isa;

/// For each byte of the result, from the most significant, the byte of the two operands that it copies.
type ByteMap = [Option<u8>; 16];

/// An instruction, how many immediates it can have, and the source of byte `i` given one of them.
type Pattern = (Isa, u8, fn(imm: u8, i: u8) -> u8);

const fn merge<const SIZE: u8, const START: u8>(_: u8, i: u8) -> u8 {
    i / SIZE % 2 * 16 + START + i / (2 * SIZE) * SIZE + i % SIZE
}

const fn pack<const SIZE: u8>(_: u8, i: u8) -> u8 {
    i / SIZE * 2 * SIZE + SIZE + i % SIZE
}

const fn merge_alternate<const START: u8>(_: u8, i: u8) -> u8 {
    i / 4 % 2 * 16 + i / 8 * 8 + START + i % 4
}

const PATTERNS: [Pattern; 21] = [
    (Isa::Xxpermdi, 4, |imm, i| if i < 8 { (imm >> 1) * 8 + i } else { 8 + (imm & 1) * 8 + i }),
    (Isa::Xxspltw, 4, |imm, i| imm * 4 + i % 4),
    (Isa::Xxsldwi, 4, |imm, i| imm * 4 + i),
    (Isa::Xxmrghw, 1, merge::<4, 0>),
    (Isa::Xxmrglw, 1, merge::<4, 8>),
    (Isa::Vmrghh, 1, merge::<2, 0>),
    (Isa::Vmrglh, 1, merge::<2, 8>),
    (Isa::Vmrghb, 1, merge::<1, 0>),
    (Isa::Vmrglb, 1, merge::<1, 8>),
    (Isa::Vpkudum, 1, pack::<4>),
    (Isa::Vpkuwum, 1, pack::<2>),
    (Isa::Vpkuhum, 1, pack::<1>),
    (Isa::Vsplth, 8, |imm, i| imm * 2 + i % 2),
    (Isa::Vspltb, 16, |imm, _| imm),
    (Isa::Vsldoi, 16, |imm, i| imm + i),
    (Isa::Vmrgew, 1, merge_alternate::<0>),
    (Isa::Vmrgow, 1, merge_alternate::<4>),
    (Isa::Xxbrh, 1, |_, i| i ^ 1),
    (Isa::Xxbrw, 1, |_, i| i ^ 3),
    (Isa::Xxbrd, 1, |_, i| i ^ 7),
    (Isa::Xxbrq, 1, |_, i| i ^ 15),
];

/// Which operand of the shuffle each operand of the instruction must be, if the instruction can do it.
fn operands_for(map: &ByteMap, source: impl Fn(u8) -> u8) -> Option<[usize; 2]> {
    let mut operands = [None; 2];
    for (i, wanted) in (0..).zip(map) {
        let Some(wanted) = *wanted else { continue };
        let from = source(i);
        if from % 16 != wanted % 16 || *operands[usize::from(from / 16)].get_or_insert(wanted / 16) != wanted / 16 {
            return None;
        }
    }
    let any = operands[0].or(operands[1]).unwrap_or(0);
    Some(operands.map(|operand| operand.unwrap_or(any).into()))
}

impl Context<'_> {
    fn byte_map(&self, shuffle: Value) -> ByteMap {
        let node = &self.func[shuffle];
        let (mask, size) = (&self.func[node.args[2]], node.ty.scalar_bits() / 8);
        std::array::from_fn(|i| {
            let byte = 15 - i as u32;
            let lane = match mask.op {
                Op::Zero => 0,
                Op::Constant => self.module.constants.lane_bits(mask.constant(), byte / size)? as u32,
                _ => return None,
            };
            let from = (lane * size + byte % size) as u8;
            let operand = if node.args[0] == node.args[1] { 0 } else { from / 16 % 2 };
            (self.func[node.args[usize::from(operand)]].op != Op::Poison).then_some(operand * 16 + 15 - from % 16)
        })
    }

    pub(super) fn shuffle_vector(&mut self, shuffle: Value) -> VReg {
        let (map, sources) = (self.byte_map(shuffle), self.func[shuffle].args);
        if let Some([_, scalar, lane]) = self.fold(sources[0], Op::InsertElement)
            && self.func.as_int(lane) == Some(0)
            && self.func[sources[2]].op == Op::Zero
        {
            return self.splat(scalar);
        }
        if let Some([only, _]) = operands_for(&map, |i| i) {
            return self.reg(sources[only]);
        }
        let cpu = self.target.cpu;
        for (op, immediates, source) in PATTERNS.into_iter().filter(|(op, ..)| op.info().feature.cpu() <= cpu) {
            for imm in 0..immediates {
                if let Some(operands) = operands_for(&map, |i| source(imm, i)) {
                    let inputs = operands.map(|operand| self.reg(sources[operand]));
                    return self.op(op, &inputs, imm.into());
                }
            }
        }
        let control = u128::from_be_bytes(map.map(|byte| byte.unwrap_or(0)));
        let first = self.reg(sources[0]);
        let second = if map.iter().flatten().any(|&byte| byte >= 16) { self.reg(sources[1]) } else { first };
        let control = self.vector_constant(control);
        self.op(Isa::Vperm, &[first, second, control], 0)
    }
}
