//! Home registers for the webs that outlive a block or a call, the most valuable first.
//!
//! Each web takes the cheapest of three lives, counted in executed instructions: a volatile register, saved round the
//! calls that it crosses; a callee-saved register, whose webs pay for it together; or memory. Temporaries get
//! no home, but enough registers are set aside for them.

use super::liveness::{BlockInfo, Liveness, Segment};
use super::occupancy::Occupancy;
use super::prepare::recipe_length;
use super::state;
use super::webs::Webs;
use crate::Subtarget;
use crate::mir::registers::{CALLEE_SAVED, FPRS, VOLATILE, VRS};
use crate::mir::{Block, Class, Function, Opcode, VReg};
use brisel_ir::EntityVec;
use brisel_isa::{Reg, RegSet};

const CLASSES: [Class; 4] = [Class::Int, Class::Float, Class::Vector, Class::Condition];
/// A save and a restore, a little discounted, as a guess at frequencies costs a spilled value more.
const CALLEE_SAVED_COST: f32 = 1.6;
/// Discounts distant exits, for each block on the way, since moves that wait for them are repeated on more paths.
const FRAMELESS_DECAY: f32 = 0.9;
/// The most temporaries of a class that get registers set aside, outside the hot blocks of loops.
const FEW_TEMPORARIES: usize = 3;
const MANY_TEMPORARIES: usize = 24;

#[derive(Debug, Default)]
pub struct Plan {
    /// By class.
    allowed: [RegSet; 4],
    /// The registers that cost nothing more to use: volatile ones, and callee-saved ones that are in use already.
    pub paid: RegSet,
    pub homes: Occupancy,
    /// What is set aside for temporaries.
    pub temporaries: Occupancy,
    /// For a block that no call precedes, the chance of leaving the function from it without one; otherwise 0.
    pub frameless: EntityVec<Block, f32>,
    /// By class, the registers to set aside for each number of temporaries.
    set_aside: [[RegSet; MANY_TEMPORARIES + 1]; 4],
    pressure_steps: Vec<u64>,
    queue: Vec<u64>,
    /// The webs that were given callee-saved registers.
    lodgers: Vec<VReg>,
}

/// The register to take from `regs`: a volatile one, far from those that pass arguments; else from r31 downwards.
#[inline]
pub fn best_of(regs: RegSet) -> Option<Reg> {
    regs.intersect(VOLATILE).last().or(regs.last())
}

impl Plan {
    pub fn compute(&mut self, func: &Function, target: &Subtarget, live: &Liveness, webs: &mut Webs) {
        let allowed = CLASSES.map(|class| class.registers().minus(func.frame.reserved));
        if allowed != self.allowed {
            self.allow(allowed);
        }
        self.paid = VOLATILE;
        self.find_frameless(func, live);
        self.homes.rebuild(|cells| cells.resize(live.position_count() / 2, 0));
        for &(position, inst) in &live.snippets {
            self.homes.claim(Segment { start: position, end: position + 2 }, func.clobbers(&func.insts[inst as usize]));
        }
        self.queue.clear();
        self.pressure_steps.clear();
        self.pressure_steps.resize(live.position_count() / 2 + 1, 0);
        for &vreg in live.defined.iter().filter(|&&vreg| webs.leader(vreg) == vreg) {
            let web = webs.of(vreg);
            if web.planned {
                let length: u32 = webs.segments(live, vreg).iter().map(|segment| segment.end - segment.start).sum();
                // Nearly the uses for each position: long webs gain a little, as they are harder to fit later.
                let root = (length as f32 + 40.0).sqrt();
                let priority = (web.demand.uses + web.demand.defs) / (root * root.sqrt());
                self.queue.push(u64::from(!priority.to_bits()) << 32 | u64::from(vreg.0));
            } else {
                // The four classes are counted at once, in 16 bits each.
                let one = 1u64 << (16 * func.vregs[vreg].class as u32);
                for (position, step) in [(web.hull.start, one), (web.hull.end, one.wrapping_neg())] {
                    let total = &mut self.pressure_steps[position as usize / 2];
                    *total = total.wrapping_add(step);
                }
            }
        }
        if self.queue.is_empty() {
            return;
        }
        self.set_temporaries_aside(live);
        self.queue.sort_unstable();
        // Callee-saved registers are first handed out for nothing. Those that then gain less than they cost are
        // taken back, and their webs choose again.
        let mut gains = [0.0; 128];
        self.lodgers.clear();
        for index in 0..self.queue.len() {
            let leader = VReg(self.queue[index] as u32);
            if let Some((home, gain)) = self.house(func, target, live, webs, leader, CALLEE_SAVED)
                && CALLEE_SAVED.contains(home)
            {
                gains[state::index(home)] += gain;
                self.lodgers.push(leader);
            }
        }
        for reg in self.paid.intersect(CALLEE_SAVED).iter() {
            if gains[state::index(reg)] < self.callee_saved_cost(true) {
                self.paid.remove(reg);
            }
        }
        for index in 0..self.lodgers.len() {
            let leader = self.lodgers[index];
            if webs.of_mut(leader).home.take_if(|home| !self.paid.contains(*home)).is_some() {
                self.house(func, target, live, webs, leader, self.paid.intersect(CALLEE_SAVED));
            }
        }
    }

    /// Gives a web a volatile home, or one of `saved`, if that pays. Returns it, and what it gains over the next best.
    fn house(
        &mut self,
        func: &Function,
        target: &Subtarget,
        live: &Liveness,
        webs: &mut Webs,
        leader: VReg,
        saved: RegSet,
    ) -> Option<(Reg, f32)> {
        let (home, gain) = self.choose_home(func, target, live, webs, leader, saved)?;
        webs.of_mut(leader).home = Some(home);
        webs.segments(live, leader).iter().for_each(|&segment| self.homes.claim(segment, RegSet::of(home)));
        self.paid.insert(home);
        Some((home, gain))
    }

    fn allow(&mut self, allowed: [RegSet; 4]) {
        self.allowed = allowed;
        for (sets, mut regs) in self.set_aside.iter_mut().zip(allowed) {
            let all = regs;
            for set in sets {
                *set = all.minus(regs);
                regs = regs.minus(best_of(regs).filter(|_| regs.len() > 4).map_or(RegSet::EMPTY, RegSet::of));
            }
        }
    }

    #[inline]
    pub fn allowed(&self, class: Class) -> RegSet {
        self.allowed[class as usize]
    }

    /// The registers that suit every operand of a value's web, if any do.
    #[inline]
    pub fn suitable(&self, func: &Function, webs: &Webs, vreg: VReg) -> RegSet {
        let (class, demand) = (func.vregs[vreg].class, &webs.of(vreg).demand);
        match class {
            Class::Vector if demand.needs_vr => VRS,
            Class::Vector if demand.needs_fpr => self.allowed(class).intersect(FPRS),
            _ => self.allowed(class),
        }
    }

    /// What one more callee-saved register costs, if the prologue runs only on the way to calls.
    pub fn callee_saved_cost(&self, crosses_calls: bool) -> f32 {
        CALLEE_SAVED_COST * if crosses_calls { (1.0 - self.frameless[Block::ENTRY]).max(0.02) } else { 1.0 }
    }

    fn find_frameless(&mut self, func: &Function, live: &Liveness) {
        self.frameless.reset(func.blocks.len(), 0.0);
        for &block in live.order().iter().rev().filter(|&&block| !live.blocks[block].has_call) {
            self.frameless[block] = match func.insts_of(block).last().map(|inst| inst.opcode) {
                Some(Opcode::Return | Opcode::TailCall) => 1.0,
                // Moves that are put off past a switch would be repeated in each of its cases.
                Some(Opcode::Indirect) => 0.0,
                _ => {
                    FRAMELESS_DECAY
                        * func
                            .edges_of(block)
                            .iter()
                            .map(|edge| edge.probability * self.frameless[edge.to])
                            .sum::<f32>()
                }
            };
        }
        for &block in live.order() {
            if live.cfg.predecessors(block).iter().any(|&from| self.frameless[from] == 0.0)
                || !live.loops.of(block).is_none()
            {
                self.frameless[block] = 0.0;
            }
        }
    }

    fn set_temporaries_aside(&mut self, live: &Liveness) {
        self.temporaries.rebuild(|cells| {
            let mut pressure = 0u64;
            for &block in live.order() {
                let BlockInfo { extent, frequency, .. } = live.blocks[block];
                let header = live.loops.of(block).get().map(|id| live.loops.header(id));
                let hot = header.is_some_and(|header| frequency * 4.0 > live.blocks[header].frequency);
                let most = if hot { MANY_TEMPORARIES } else { FEW_TEMPORARIES };
                // One more than is counted stands for reloads and floating values.
                let aside = |pressure: u64, class: Class| {
                    let count = (pressure >> (16 * class as u32)) as u16 as usize + usize::from(class == Class::Int);
                    self.set_aside[class as usize][count.min(most)].0
                };
                cells.extend(self.pressure_steps[extent.start as usize / 2..extent.end as usize / 2].iter().map(
                    |&step| {
                        pressure = pressure.wrapping_add(step);
                        let classes = if pressure >> 16 == 0 { &CLASSES[..1] } else { &CLASSES };
                        classes.iter().fold(0, |regs, &class| regs | aside(pressure, class))
                    },
                ));
            }
        });
    }

    fn choose_home(
        &self,
        func: &Function,
        target: &Subtarget,
        live: &Liveness,
        webs: &Webs,
        leader: VReg,
        saved: RegSet,
    ) -> Option<(Reg, f32)> {
        let (web, segments) = (webs.of(leader), webs.segments(live, leader));
        let (mut free, mut calls) = (self.suitable(func, webs, leader), 0.0);
        for &segment in segments {
            free = free.minus(self.homes.claimed(segment));
            calls += live.calls_in(segment);
            if free.is_empty() {
                return None;
            }
        }
        let demand = &web.demand;
        let partner = web.partner.get().map(|partner| webs.of(partner));
        let wishes = [Some(demand.hint), partner.map(|partner| partner.home.unwrap_or(partner.demand.hint))];
        let wish = |regs: RegSet| wishes.into_iter().flatten().find(|&reg| regs.contains(reg));
        if calls == 0.0
            && let Some(reg) = wish(free.intersect(self.paid))
        {
            return Some((reg, 0.0));
        }
        let roomy = segments.iter().fold(free, |regs, &segment| regs.minus(self.temporaries.claimed(segment)));
        let (in_memory, round_calls) = match func.recipe(leader) {
            Some(recipe) => {
                let size = recipe_length(recipe, target);
                (size * (demand.uses - demand.defs), size * calls)
            }
            None => (demand.uses + demand.defs, calls + calls.min(demand.defs)),
        };
        let volatile = wish(free.intersect(VOLATILE)).or(roomy.intersect(VOLATILE).last());
        let moves = |reg: Reg| demand.fixed - if reg == demand.hint { demand.lead } else { 0.0 };
        let volatile = volatile.map(|reg| (reg, round_calls + (moves(reg) - calls).max(0.0)));
        let volatile = volatile.filter(|&(_, cost)| cost <= in_memory);
        let gain = volatile.map_or(in_memory, |(_, cost)| cost) - demand.fixed;
        let saved =
            if gain > 0.0 && (calls > 0.0 || volatile.is_none()) { roomy.intersect(saved) } else { RegSet::EMPTY };
        let paid = saved.intersect(self.paid);
        wish(paid).or(paid.last()).or(saved.last()).or(volatile.map(|(reg, _)| reg)).map(|reg| (reg, gain))
    }
}
