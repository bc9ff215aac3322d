//! Constant shifts, masks, rotates, byte swaps and bit reversals, selected a whole tree at a time.
//!
//! [`bit_trace`](super::bit_trace) turns a tree into a bit map and the permutation planner turns that into instructions. This
//! module tells them what the selector knows and wants, and hands the plan's constants to the selector so that loops hoist them.

use super::bit_trace::{Facts, Tree};
use super::facts::{self, Ext};
use super::{Context, Int};
use crate::mir::VReg;
use brisel_ir::{Function, Intrinsic, Op, Type, Value};
use brisel_isa::semantics::Concrete;
use brisel_isa::{Op as Isa, RegClass};
use brisel_seq::permutation::{BitMap, Input};
use brisel_seq::{Sequence, Source};
use smallvec::SmallVec;

/// What the selector knows, for the tree at `root`.
struct Known<'a> {
    func: &'a Function,
    facts: &'a facts::Facts,
    root: Value,
}

impl Facts for Known<'_> {
    #[inline]
    fn uses(&self, value: Value) -> u32 {
        self.facts.uses(value)
    }

    #[inline]
    fn zeros(&self, value: Value) -> u64 {
        let (node, all) = (&self.func[value], self.func.ty(value).mask());
        let cleared = match node.op {
            Op::And => self.func.as_int(node.args[1]).map_or(0, |mask| !mask),
            Op::Shl => self.func.as_int(node.args[1]).map_or(0, |amount| !(u64::MAX << (amount & 63))),
            _ => 0,
        };
        let above = if self.facts.ext(value).contains(Ext::ZERO) { !all } else { 0 };
        above | all & (cleared | !all.unbounded_shr(self.facts.leading_zeros(value)))
    }

    #[inline]
    fn stands_alone(&self, value: Value) -> bool {
        let node = &self.func[value];
        let reverses_load = || {
            let operand = self.func.operands(value)[0];
            self.func[operand].op == Op::Load && self.func[operand].is_plain_access() && self.uses(operand) == 1
        };
        node.ty == Type::I1 || node.intrinsic() == Some(Intrinsic::Bswap) && reverses_load()
    }

    #[inline]
    fn holds_result(&self, value: Value) -> bool {
        self.func.arguments.first() == Some(&value) && {
            let next = self.func.next(self.root);
            self.func[next].op == Op::Ret && self.func.operands(next).first() == Some(&self.root)
        }
    }
}

impl Context<'_> {
    fn trace(&mut self, root: Value, care: u64) -> Option<Tree> {
        let known = Known { func: self.func, facts: &self.scratch.facts, root };
        if self.func.ty(root) == Type::I1 {
            return None;
        }
        self.scratch.tracer.trace(self.func, root, care, self.target.for_sequences().effort, &known)
    }

    /// Whether `value` may be an inner operation of a tree.
    #[inline]
    fn moves_bits(&self, value: Value) -> bool {
        matches!(
            self.func[value].op,
            Op::Shl
                | Op::LShr
                | Op::AShr
                | Op::And
                | Op::Or
                | Op::Xor
                | Op::Trunc
                | Op::ZExt
                | Op::SExt
                | Op::Intrinsic
        ) && self.is_foldable(value)
    }

    /// Selects the tree at `value`. `None` if it does more than move bits, or is better selected by itself.
    pub(super) fn permute(&mut self, value: Value) -> Option<Int> {
        let (node, promised) = (&self.func[value], self.ext(value));
        // These take one instruction or none by themselves, so only a larger tree can gain.
        let simple = matches!(node.op, Op::Or | Op::Xor | Op::ZExt | Op::Trunc | Op::And);
        let operands = self.func.operands(value);
        let lone_shift = node.op == Op::LShr || node.op == Op::Shl && (node.ty.bits() >= 32 || promised.is_empty());
        if (simple || lone_shift) && !operands.iter().any(|&operand| self.moves_bits(operand))
            || node.op == Op::Trunc && promised == Ext::SIGN
        {
            return None;
        }
        let ext = promised & Ext::ZERO;
        let care = if ext.is_empty() { node.ty.mask() } else { u64::MAX };
        let mut tree = self.trace(value, care)?;
        let is_flat =
            |tree: &Tree| simple && tree.values.iter().all(|leaf| operands.contains(leaf)) && !tree.values.is_empty();
        if is_flat(&tree) && (self.scratch.tracer.operations() == 1 || node.op != Op::And) {
            return None;
        }
        let target = self.target.for_sequences();
        let mut sequence = self.scratch.tracer.plan(&tree, target);
        if self.scratch.tracer.give_up_if_longer(self.func, sequence.len(), target) {
            tree = self.trace(value, care)?;
            sequence = self.scratch.tracer.plan(&tree, target);
        }
        let operations = self.scratch.tracer.operations();
        if matches!(node.op, Op::Or | Op::Xor)
            && operations <= 3
            && sequence.len() > operations
            && !operands.iter().any(|&operand| self.func[operand].op == Op::Intrinsic)
        {
            return None;
        }
        Some(Int { reg: self.emit_tree(&tree, &sequence, operations), ext })
    }

    /// The 64-bit `index` shifted left, if it is the root of a tree that one rotate can then do.
    pub(super) fn permute_index(&mut self, index: Value, shift: u32) -> Option<VReg> {
        (self.moves_bits(index) && self.func[index].op != Op::Intrinsic).then_some(())?;
        let tree = self.trace(index, u64::MAX >> shift).filter(|tree| tree.map.parts().len() == 1)?;
        let tree = Tree { map: tree.map.shifted_left(shift), ..tree };
        let sequence = self.scratch.tracer.plan(&tree, self.target.for_sequences());
        let operations = self.scratch.tracer.operations() + 1;
        (sequence.len() == 1).then(|| self.emit_tree(&tree, &sequence, operations))
    }

    /// The `and` of `operand` and a constant, which is the instruction `value`.
    pub(super) fn mask(&mut self, value: Value, operand: Value, mask: u64) -> Int {
        if let Some(rotated) = self.masked_rotation(operand, mask) {
            return rotated;
        }
        let (ty, promised) = (self.func.ty(value), self.ext(value));
        let (mask, care, ext) = match promised {
            Ext::SIGN if self.ext(operand).contains(Ext::SIGN) => (ty.sign_extend(mask) as u64, u64::MAX, Ext::SIGN),
            _ if promised.contains(Ext::ZERO) => (mask, u64::MAX, Ext::ZERO),
            _ => (mask, ty.mask(), Ext::empty()),
        };
        let known = Known { func: self.func, facts: &self.scratch.facts, root: value };
        let input = Input { zeros: known.zeros(operand), ..Input::default() };
        let map = BitMap::new().with_constant(0, care).with_part(0, 0, mask & !input.zeros);
        let tree = Tree { map, values: [operand][..].into(), inputs: [input][..].into() };
        let sequence = self.scratch.tracer.plan(&tree, self.target.for_sequences());
        if sequence.len() > 1 && self.hoisting_place().is_some() {
            let inputs = [self.reg(operand), self.number(mask as i64)];
            return Int { reg: self.op(Isa::And, &inputs, 0), ext };
        }
        Int { reg: self.emit_tree(&tree, &sequence, 1), ext }
    }

    fn emit_tree(&mut self, tree: &Tree, sequence: &Sequence, operations: usize) -> VReg {
        if operations > 1 || sequence.len() > 1 {
            let (parts, values) = (tree.map.parts().len(), tree.values.len());
            self.remark("bit permutation", sequence, || {
                format!("{operations} operation(s) only move the bits of {values} value(s), in {parts} rotation(s)")
            });
        }
        let mut inputs: SmallVec<[VReg; 4]> = tree.values.iter().map(|&value| self.reg(value)).collect();
        if !sequence.steps.iter().any(|step| step.inputs[0] == Source::Zero) {
            return self.sequence(sequence, &inputs);
        }
        let rest = self.without_constants(sequence, &mut inputs);
        self.sequence(&rest, &inputs)
    }

    /// `sequence` with further `inputs` in place of the steps that build constants.
    fn without_constants(&mut self, sequence: &Sequence, inputs: &mut SmallVec<[VReg; 4]>) -> Sequence {
        let Some(trace) = sequence.trace(&mut Concrete, &[0; 64]) else { return sequence.clone() };
        // For each step, where it went; `None` for a constant that nothing has asked for yet.
        let (mut rest, mut moved) = (Sequence::new(), SmallVec::<[Option<Source>; 16]>::new());
        let mut constants = SmallVec::<[bool; 16]>::new();
        let mut find = |moved: &mut [Option<Source>], source: Source| match source.step() {
            Some(step) => *moved[step].get_or_insert_with(|| {
                inputs.push(self.number(trace.steps[step].result[0] as i64));
                Source::Input(inputs.len() as u8 - 1)
            }),
            None => source,
        };
        for step in &sequence.steps {
            let is_constant =
                |source: &Source| source.step().map_or(!matches!(source, Source::Input(_)), |step| constants[step]);
            let constant = step.class() == RegClass::Gpr && step.inputs.iter().all(is_constant);
            let place =
                (!constant).then(|| rest.push(step.op, &step.inputs.map(|source| find(&mut moved, source)), step.imm));
            moved.push(place);
            constants.push(constant);
        }
        rest.result = find(&mut moved, sequence.result);
        rest
    }
}
