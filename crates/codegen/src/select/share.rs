//! The last step of selection: resolves aliases, drops blocks that nothing reaches, and removes repeats.
//!
//! Folding emits a compare, extension or scaled index again for each user. A forward walk over each tree of blocks with
//! one predecessor remembers recent pure instructions in a small table, and reuses their results up to the next call.

use super::derive::{Recent, is_wide};
use crate::Subtarget;
use crate::mir::{Access, Block, Class, Function, Inst, Link, Opcode, Span, VReg};
use brisel_ir::EntityVec;
use brisel_isa::Op as Isa;
use brisel_object::Symbol;

const TABLE_SIZE: usize = 256;
/// How many blocks up a result is still reused, which bounds both the search and how long the register stays live.
const MAX_ANCESTORS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Computation {
    opcode: Opcode,
    imm: i64,
    inputs: [VReg; 2],
    /// Of the result. One VSX instruction may make a float for one user and a vector for another.
    class: Class,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    computation: Computation,
    result: VReg,
    block: Block,
    /// Which stretch of code between calls it is in.
    stretch: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct BlockState {
    predecessors: u32,
    /// The only predecessor, and its stretch at its end.
    parent: Block,
    stretch: u64,
}

#[derive(Debug, Default)]
pub(super) struct Sharing {
    replacements: EntityVec<VReg, VReg>,
    states: EntityVec<Block, BlockState>,
    /// The reachable blocks, each after those that dominate it.
    order: Vec<Block>,
    table: Vec<Option<Entry>>,
    /// Never reused, so that the table need not be cleared.
    stretches: u64,
    constants: Recent,
}

/// Whether nothing is reused across an instruction: it clobbers registers, or may change the floating-point mode.
fn is_barrier(opcode: Opcode) -> bool {
    use brisel_isa::Op::{Mtfsb0, Mtfsb1, Mtfsf, Mtfsfi, Mtvscr};
    matches!(opcode, Opcode::Call | Opcode::Snippet | Opcode::Isa(Mtfsb0 | Mtfsb1 | Mtfsf | Mtfsfi | Mtvscr))
}

impl Sharing {
    pub(super) fn run(&mut self, mir: &mut Function, aliases: &[(VReg, VReg)], target: &Subtarget) {
        self.replacements.clear();
        self.replacements.extend(mir.vregs.keys());
        // A definition is selected after its users, so its own alias is later in the list.
        for &(alias, target) in aliases.iter().rev() {
            self.replacements[alias] = self.replacements[target];
        }
        self.table.resize(TABLE_SIZE, None);
        self.find_reachable(mir);
        for index in 0..self.order.len() {
            self.rewrite(mir, self.order[index], target);
        }
        for vreg in mir.lists.iter_mut().filter(|vreg| !vreg.is_none()) {
            *vreg = self.resolve(*vreg);
        }
    }

    #[inline]
    pub(super) fn resolve(&self, mut vreg: VReg) -> VReg {
        while self.replacements[vreg] != vreg {
            vreg = self.replacements[vreg];
        }
        vreg
    }

    fn find_reachable(&mut self, mir: &mut Function) {
        self.states.reset(mir.blocks.len(), BlockState::default());
        self.order.clear();
        self.order.push(Block::ENTRY);
        let mut next = 0;
        while let Some(&block) = self.order.get(next) {
            for edge in mir.edges_of(block) {
                let state = &mut self.states[edge.to];
                state.predecessors += 1;
                state.parent = if state.predecessors == 1 { block } else { Block::NONE };
                if state.predecessors == 1 {
                    self.order.push(edge.to);
                }
            }
            next += 1;
        }
        for block in mir.blocks.keys().skip(1).filter(|&block| self.states[block].predecessors == 0) {
            mir.blocks[block] = Default::default();
        }
        for (_, block) in &mut mir.labels {
            *block = block.get().filter(|&block| self.states[block].predecessors > 0).unwrap_or(Block::NONE);
        }
    }

    fn new_stretch(&mut self) -> u64 {
        self.stretches += 1;
        self.stretches
    }

    fn rewrite(&mut self, mir: &mut Function, block: Block, target: &Subtarget) {
        self.constants.clear();
        let mut stretch = match self.states[block].parent.get() {
            Some(parent) => self.states[parent].stretch,
            None => self.new_stretch(),
        };
        let range = mir.blocks[block].insts.range();
        let mut kept = range.start;
        for index in range.clone() {
            let mut inst = mir.insts[index];
            for operand in mir.operands[inst.operand_range()].iter_mut().filter(|operand| !operand.vreg.is_none()) {
                operand.vreg = self.resolve(operand.vreg);
            }
            if is_barrier(inst.opcode) {
                stretch = self.new_stretch();
                self.constants.clear();
            } else if inst.opcode == Opcode::Constant && is_wide(inst.imm, target.prefixed) {
                let (planned, (shorter, result)) =
                    (mir.operands_of(&inst)[0].vreg, self.constants.shorten(mir, inst, target.for_sequences()));
                self.replacements.resize(mir.vregs.len(), result);
                self.replacements[planned] = result;
                let Some(shorter) = shorter else { continue };
                inst = shorter;
            } else if target.optimizes()
                && let Some((result, computation)) = computation(mir, &inst)
                && let Some(earlier) = self.find_or_remember(Entry { computation, result, block, stretch })
            {
                self.replacements[result] = earlier;
                continue;
            }
            mir.insts[kept] = inst;
            kept += 1;
        }
        mir.blocks[block].insts = Span::new(range.start, kept);
        self.states[block].stretch = stretch;
    }

    fn find_or_remember(&mut self, new: Entry) -> Option<VReg> {
        let Computation { opcode, imm, inputs, .. } = new.computation;
        let op = if let Opcode::Isa(op) = opcode { op as u32 } else { 0 };
        let key = [inputs[0].0, inputs[1].0, imm as u32]
            .into_iter()
            .fold(op, |key, word| (key ^ word).wrapping_mul(0x9e37_79b1));
        let slot = &mut self.table[key as usize >> (32 - TABLE_SIZE.ilog2())];
        if let Some(old) = slot.filter(|old| old.stretch == new.stretch && old.computation == new.computation) {
            let ancestors = std::iter::successors(Some(new.block), |&block| self.states[block].parent.get());
            if ancestors.take(MAX_ANCESTORS).any(|block| block == old.block) {
                return Some(old.result);
            }
        }
        *slot = Some(new);
        None
    }
}

/// What an instruction computes, if it splats an immediate or loads a literal, whose bits then stand for the inputs.
fn constant_vector(mir: &Function, inst: &Inst, op: Isa) -> Option<Computation> {
    let link = match (op, mir.operands_of(inst)) {
        (Isa::Vspltisb | Isa::Vspltish | Isa::Vspltisw | Isa::Xxspltib | Isa::Xxspltiw | Isa::Xxspltidp, [def]) => {
            let class = mir.vregs[def.vreg].class;
            return Some(Computation { opcode: inst.opcode, imm: inst.imm, inputs: [VReg::NONE; 2], class });
        }
        (Isa::Lvx, [_, base, address]) if base.vreg.is_none() => mir.recipe(address.vreg.get()?)?.link,
        (Isa::Plxv, _) => inst.link,
        _ => return None,
    };
    let Link::Reference(reference) = link else { return None };
    let Symbol::Literal(literal) = mir.references[reference as usize].symbol else { return None };
    let bits = u128::from_le_bytes(mir.literals[literal as usize].bytes);
    let inputs = [64, 96].map(|low| VReg((bits >> low) as u32));
    Some(Computation { opcode: inst.opcode, imm: bits as i64, inputs, class: Class::Vector })
}

/// The result of an instruction that depends on nothing but its immediate and one or two virtual registers.
#[inline]
fn computation(mir: &Function, inst: &Inst) -> Option<(VReg, Computation)> {
    let Opcode::Isa(op) = inst.opcode else { return None };
    let (def, first, second) = match mir.operands_of(inst) {
        [def, rest @ ..] if rest.is_empty() || matches!(op, Isa::Lvx | Isa::Plxv) => {
            return constant_vector(mir, inst, op).map(|computation| (def.vreg, computation));
        }
        [def, only] => (def, only, only),
        [def, first, second] => (def, first, second),
        _ => return None,
    };
    let plain = [first, second].iter().all(|input| input.access == Access::Use && !input.vreg.is_none());
    (plain && def.is_def() && op.effects().is_empty() && inst.link == Link::None && inst.cr_bits == 0).then(|| {
        let (inputs, class) = ([first.vreg, second.vreg], mir.vregs[def.vreg].class);
        (def.vreg, Computation { opcode: inst.opcode, imm: inst.imm, inputs, class })
    })
}
