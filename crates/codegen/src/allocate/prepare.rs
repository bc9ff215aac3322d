//! Small changes to the function that let it be allocated with fewer instructions.

use super::liveness::Liveness;
use crate::Subtarget;
use crate::mir::{Block, Function, Inst, Link, Opcode, Recipe, VReg};
use brisel_ir::EntityVec;
use brisel_isa::Op;
use brisel_seq::constant;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

const REMEMBERED_RECIPES: usize = 64;
/// How many instructions an increment may be moved past.
const SINK_DISTANCE: usize = 24;

#[derive(Debug, Default)]
pub struct Preparer {
    replacements: EntityVec<VReg, VReg>,
    is_argument: EntityVec<VReg, bool>,
}

impl Preparer {
    pub fn run(&mut self, func: &mut Function) {
        self.share_floating_values(func);
        if !func.lists.is_empty() {
            self.sink_increments(func);
        }
    }

    /// Gives floating values with equal recipes one name, so that one can be found in a register for the next.
    fn share_floating_values(&mut self, func: &mut Function) {
        let key = |vreg: VReg| {
            let &Recipe { opcode, imm, link } = func.recipe(vreg)?;
            let reference =
                if let Link::Reference(index) = link { Some(func.references[index as usize]) } else { None };
            Some((imm, reference, func.vregs[vreg].class, opcode, if reference.is_some() { Link::None } else { link }))
        };
        let (mut recent, mut changed) = ([VReg::NONE; REMEMBERED_RECIPES], false);
        self.replacements.clear();
        self.replacements.extend(func.vregs.keys());
        for (vreg, _) in func.vregs.entries().filter(|(_, data)| data.floating) {
            let own = key(vreg);
            let hash = FxBuildHasher.hash_one(own.map(|(imm, reference, class, ..)| (imm, reference, class as u8)));
            let earlier = &mut recent[hash as usize % REMEMBERED_RECIPES];
            if !earlier.is_none() && key(*earlier) == own {
                (self.replacements[vreg], changed) = (*earlier, true);
            } else {
                *earlier = vreg;
            }
        }
        if changed {
            for vreg in func.operands.iter_mut().map(|operand| &mut operand.vreg).chain(&mut func.lists) {
                *vreg = self.replacements.get(vreg.0 as usize).copied().unwrap_or(VReg::NONE);
            }
        }
    }

    /// Moves `new = old + n` below the other uses of `old`, as in `*p++`, so that both can have one register.
    fn sink_increments(&mut self, func: &mut Function) {
        self.is_argument.reset(func.vregs.len(), false);
        func.lists.iter().filter_map(|vreg| vreg.get()).for_each(|vreg| self.is_argument[vreg] = true);
        for block in func.blocks.keys() {
            let range = func.blocks[block].insts.range();
            for index in range.clone().rev().skip(1) {
                if func.insts[index].opcode != Opcode::Isa(Op::Addi) {
                    continue;
                }
                let [new, old] = *func.operands_of(&func.insts[index]) else { continue };
                if old.vreg.is_none()
                    || old.is_def()
                    || !new.is_def()
                    || self.is_argument.get(new.vreg.0 as usize) != Some(&true)
                {
                    continue;
                }
                let names = |inst: &Inst, vreg| func.operands_of(inst).iter().any(|operand| operand.vreg == vreg);
                let later = &func.insts[index + 1..(range.end - 1).min(index + 1 + SINK_DISTANCE)];
                let passable = later.iter().take_while(|inst| !names(inst, new.vreg)).count();
                let distance = if index + passable + 2 == range.end && receiver(func, block, old.vreg).is_some() {
                    passable
                } else {
                    later[..passable].iter().rposition(|inst| names(inst, old.vreg)).map_or(0, |last| last + 1)
                };
                func.insts[index..=index + distance].rotate_left(1);
            }
        }
    }
}

/// The parameter that `block` passes `vreg` to, if it has one edge. Only the first few are looked at.
pub fn receiver(func: &Function, block: Block, vreg: VReg) -> Option<VReg> {
    let [edge] = func.edges_of(block) else { return None };
    let index = func.list(edge.arguments).iter().take(32).position(|&argument| argument == vreg)?;
    Some(func.list(func.blocks[edge.to].params)[index])
}

/// How many instructions a recipe takes.
pub fn recipe_length(recipe: &Recipe, target: &Subtarget) -> f32 {
    match recipe.opcode {
        Opcode::Constant if i16::try_from(recipe.imm).is_err() => {
            constant::cost(recipe.imm as u64, u64::MAX, target.for_sequences()) as f32
        }
        Opcode::Address => 2.0,
        _ => 1.0,
    }
}

/// Lets a value be spilled like any other, if loading it for its uses would cost less than making it again.
pub fn forget_long_recipes(func: &mut Function, target: &Subtarget, live: &Liveness) {
    for &vreg in &live.defined {
        if let Some(recipe) = func.recipe(vreg) {
            let (demand, length) = (&live.values[vreg].demand, recipe_length(recipe, target));
            if demand.uses * (length - 1.0) > 2.0 * demand.defs * (length + 1.0) {
                func.forget_recipe(vreg);
            }
        }
    }
}
