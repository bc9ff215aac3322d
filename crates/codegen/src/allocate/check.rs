//! Proves an allocation right by running it on symbols.
//!
//! A fact says that a place holds a value. The instructions that the allocator inserted carry facts from place to place,
//! the original ones need and make them, edges rename arguments to parameters, and where paths meet only the facts of
//! all paths remain. Facts only ever shrink, so a use that lacks its fact on any visit is wrong.

use super::internal;
use crate::mir::registers::{FPRS, VRS};
use crate::mir::{Access, Block, Class, Constraint, Edge, Function, Inst, Link, Opcode, Operand, Recipe, VReg};
use brisel_ir::analysis::Cfg;
use brisel_ir::{EntityVec, Result};
use brisel_isa::{Reg, RegSet};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// A register's number, or 128 plus a slot's.
type Place = u32;
/// Where a parameter is whose argument was "any value".
const EVERYWHERE: Place = u32::MAX;

#[derive(Clone, PartialEq, Default)]
struct Facts(BTreeSet<(Place, VReg)>);

impl Facts {
    fn at(&self, place: Place) -> SmallVec<[VReg; 4]> {
        self.0.range((place, VReg(0))..=(place, VReg::NONE)).map(|fact| fact.1).collect()
    }

    fn set(&mut self, place: Place, values: &[VReg]) {
        for old in self.at(place) {
            self.0.remove(&(place, old));
        }
        self.0.extend(values.iter().map(|&vreg| (place, vreg)));
    }

    fn holds(&self, place: Place, vreg: VReg) -> bool {
        self.0.contains(&(place, vreg)) || self.0.contains(&(EVERYWHERE, vreg))
    }

    fn meet(&self, other: &Facts) -> Facts {
        let ours = self.0.iter().filter(|&&(place, vreg)| other.holds(place, vreg));
        Facts(ours.chain(other.0.iter().filter(|fact| self.0.contains(&(EVERYWHERE, fact.1)))).copied().collect())
    }

    fn across(&self, func: &Function, edge: &Edge) -> Facts {
        let params = func.list(func.blocks[edge.to].params);
        if params.is_empty() {
            return self.clone();
        }
        let mut names: FxHashMap<VReg, SmallVec<[VReg; 2]>> = FxHashMap::default();
        for (&argument, &param) in func.list(edge.arguments).iter().zip(params) {
            names.entry(argument).or_default().push(param);
        }
        let outdated: FxHashSet<VReg> = params.iter().copied().collect();
        let renamed = self
            .0
            .iter()
            .chain(&[(EVERYWHERE, VReg::NONE)])
            .flat_map(|&(place, vreg)| names.get(&vreg).into_iter().flatten().map(move |&param| (place, param)));
        Facts(self.0.iter().copied().filter(|fact| !outdated.contains(&fact.1)).chain(renamed).collect())
    }
}

/// Checks a function that still has its parameters. Operands from `original_operands` on are of inserted instructions.
pub fn check(func: &Function, original_operands: usize) -> Result<()> {
    let mut cfg = Cfg::default();
    cfg.compute(func.blocks.len(), |block| func.edges_of(block).iter().map(|edge| edge.to));
    let mut starts: EntityVec<Block, Option<Facts>> = EntityVec::default();
    starts.reset(func.blocks.len(), None);
    starts[Block::ENTRY] = Some(Facts::default());
    let (mut pending, mut position) = (BTreeSet::from([0]), 0);
    // Sweeping on, rather than going back at once, lets a loop's header hear from all its latches first.
    while let Some(&next) = pending.range(position..).next().or(pending.first()) {
        position = next;
        pending.remove(&position);
        let block = cfg.order()[position as usize];
        let mut facts = starts[block].clone().unwrap_or_default();
        for (index, inst) in func.insts_of(block).iter().enumerate() {
            let inserted = inst.operand_count > 0 && inst.first_operand as usize >= original_operands;
            let outcome = match inst.opcode {
                Opcode::Receive if index > 0 => Err("is not first".into()),
                _ if inserted => run_inserted(func, inst, &mut facts),
                _ => run_original(func, inst, &mut facts),
            };
            outcome.map_err(|why| internal(format!("instruction {index} of {block:?}, {:?}, {why}", inst.opcode)))?;
        }
        for edge in func.edges_of(block) {
            let arriving = facts.across(func, edge);
            let met = starts[edge.to].as_ref().map(|old| old.meet(&arriving)).unwrap_or(arriving);
            if starts[edge.to].as_ref() != Some(&met) {
                starts[edge.to] = Some(met);
                pending.insert(cfg.position(edge.to));
            }
        }
    }
    Ok(())
}

fn place(reg: Reg) -> Place {
    reg.0.into()
}

fn run_inserted(func: &Function, inst: &Inst, facts: &mut Facts) -> Result<(), String> {
    let operands = func.operands_of(inst);
    let Operand { vreg, reg, .. } = operands[0];
    let class = func.vregs[vreg].class;
    if let Some(operand) = operands.iter().find(|one| one.reg != Reg::R0 && !usable(func, one)) {
        return Err(format!("cannot take {operand}"));
    }
    let (to, mut values) = match (inst.opcode, inst.link) {
        (Opcode::Copy, _) => (place(reg), facts.at(place(operands[1].reg))),
        (Opcode::Spill, Link::Slot(slot)) => (128 + slot.0, facts.at(place(reg))),
        (Opcode::Reload, Link::Slot(slot)) => (place(reg), facts.at(128 + slot.0)),
        (opcode, link) if func.recipe(vreg) == Some(&Recipe { opcode, imm: inst.imm, link }) => {
            facts.set(place(Reg::R0), &[]);
            (place(reg), SmallVec::from_slice(&[vreg]))
        }
        _ => return Err(format!("is not the recipe of {vreg:?}")),
    };
    // A move of a float carries only half of a vector.
    values.retain(|value| class == Class::Vector || func.vregs[*value].class != Class::Vector);
    if inst.opcode != Opcode::Copy && (reg.is_cr() || class == Class::Vector) {
        facts.set(place(Reg::R0), &[]);
    }
    facts.set(to, &values);
    Ok(())
}

fn usable(func: &Function, operand: &Operand) -> bool {
    let regs = func.vregs[operand.vreg].class.registers();
    match operand.constraint {
        Constraint::Fixed => regs,
        Constraint::Any => regs.minus(func.frame.reserved),
        Constraint::Fpr => regs.intersect(FPRS),
        Constraint::Vr => regs.intersect(VRS),
    }
    .contains(operand.reg)
}

fn run_original(func: &Function, inst: &Inst, facts: &mut Facts) -> Result<(), String> {
    let (operands, clobbers) = (func.operands_of(inst), func.clobbers(inst));
    let allocated = || (0u8..=255).zip(operands).filter(|(_, operand)| !operand.vreg.is_none());
    let mut written = RegSet::EMPTY;
    for (index, operand) in allocated() {
        let overlaps = |(_, other): (u8, &Operand)| {
            !other.is_def() && other.reg == operand.reg && other.access != Access::TiedTo(index)
        };
        let fault = match operand.access {
            _ if !usable(func, operand) => "is in a register that it cannot take",
            _ if operand.constraint != Constraint::Fixed && clobbers.contains(operand.reg) => "is clobbered",
            Access::Def | Access::EarlyDef if written.contains(operand.reg) => "shares a register with another def",
            Access::EarlyDef if allocated().any(overlaps) => "shares a register with a use",
            Access::Def | Access::EarlyDef => {
                written.insert(operand.reg);
                continue;
            }
            Access::TiedTo(def) if operands[def as usize].reg != operand.reg => "is apart from its def",
            _ if !facts.holds(place(operand.reg), operand.vreg) => "is not in that register",
            _ => continue,
        };
        return Err(format!("{operand} {fault}"));
    }
    clobbers.iter().chain([Reg::R0]).for_each(|reg| facts.set(place(reg), &[]));
    allocated().filter(|(_, operand)| operand.is_def()).for_each(|(_, def)| facts.set(place(def.reg), &[def.vreg]));
    Ok(())
}
