//! Turns moves that are meant to happen at once into a sequence.
//!
//! A move is made when nothing still reads its destination. What then remains is simple cycles, each broken by holding
//! one value elsewhere: in r0, in a free register, or in a slot. Recipes read nothing and may use r0, so they are last.

use crate::mir::registers::{VOLATILE, VRS};
use crate::mir::{Access, Class, Function, Inst, Link, Opcode, Operand, Slot, SlotData, VReg};
use brisel_ir::Value;
use brisel_isa::{Reg, RegSet};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Reg(Reg),
    Slot(Slot),
    /// As a source: the value's recipe.
    Recipe,
}

impl Place {
    /// No operand is ever allocated r0, so its number is free for recipes.
    fn index(self) -> usize {
        match self {
            Place::Recipe => 0,
            Place::Reg(reg) => reg.0 as usize,
            Place::Slot(slot) => 128 + slot.0 as usize,
        }
    }

    pub fn regs(self) -> RegSet {
        if let Place::Reg(reg) = self { RegSet::of(reg) } else { RegSet::EMPTY }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub vreg: VReg,
    pub from: Place,
    pub to: Place,
}

pub fn add_slot(func: &mut Function, class: Class) -> Slot {
    let size = if class == Class::Vector { 16 } else { 8 };
    func.slots.add(SlotData::Local { size, align: size })
}

/// The one instruction for a move to or from a register.
pub fn instruction(func: &mut Function, Move { vreg, from, to }: Move, class: Class) -> Inst {
    let (def, source) = (|reg| Operand::fixed(vreg, Access::Def, reg), |reg| Operand::fixed(vreg, Access::Use, reg));
    let origin = Value::NONE;
    match (from, to, func.recipe(vreg).copied()) {
        (Place::Reg(from), Place::Reg(to), _) => {
            func.inst(Opcode::Copy, &[def(to), source(from)], 0, Link::None, origin)
        }
        (Place::Reg(from), Place::Slot(to), _) => {
            func.inst(Opcode::Spill, &[source(from)], class as i64, Link::Slot(to), origin)
        }
        (Place::Slot(from), Place::Reg(to), _) => {
            func.inst(Opcode::Reload, &[def(to)], class as i64, Link::Slot(from), origin)
        }
        (Place::Recipe, Place::Reg(to), Some(recipe)) => {
            func.inst(recipe.opcode, &[def(to)], recipe.imm, recipe.link, origin)
        }
        _ => unreachable!("a move without a register"),
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Traffic {
    readers: u32,
    /// One more than the index of the pending move to here, or 0.
    writer: u32,
}

#[derive(Debug, Default)]
pub struct Shuffle {
    /// No two have one destination.
    pub moves: Vec<Move>,
    /// By place. All zero between runs.
    traffic: Vec<Traffic>,
    ready: Vec<u32>,
    /// By class, for the value that breaks a cycle; then one for a borrowed register.
    scratch_slots: [Slot; 5],
    free: RegSet,
    overwritten: RegSet,
}

impl Shuffle {
    pub fn reset(&mut self) {
        self.scratch_slots = Default::default();
        self.moves.clear();
    }

    /// Appends the moves to `code` and forgets them. Returns the registers outside `busy` that it used on the way.
    pub fn emit(&mut self, func: &mut Function, code: &mut Vec<Inst>, busy: RegSet) -> RegSet {
        self.moves.retain(|one| one.from != one.to);
        self.free =
            self.moves.iter().fold(VOLATILE.minus(busy), |free, one| free.minus(one.from.regs()).minus(one.to.regs()));
        self.overwritten = RegSet::EMPTY;
        if let [only] = self.moves[..] {
            self.transfer(func, code, only);
        } else {
            self.sequence(func, code);
        }
        self.moves.clear();
        self.overwritten
    }

    fn sequence(&mut self, func: &mut Function, code: &mut Vec<Inst>) {
        self.traffic.resize(self.traffic.len().max(128 + func.slots.len()), Traffic::default());
        let mut through_memory = false;
        for (number, one) in (1..).zip(&self.moves).filter(|(_, one)| one.from != Place::Recipe) {
            self.traffic[one.from.index()].readers += 1;
            self.traffic[one.to.index()].writer = number;
            through_memory |= matches!((one.from, one.to), (Place::Slot(_), Place::Slot(_)));
        }
        for (number, one) in (1..self.moves.len() as u32 + 1).zip(&self.moves).rev() {
            if one.from != Place::Recipe && self.traffic[one.to.index()].readers == 0 {
                self.ready.push(number);
            }
        }
        self.drain(func, code, 0);
        for (index, number) in (0..self.moves.len()).zip(1..) {
            let one = self.moves[index];
            if self.traffic[one.to.index()].writer != number {
                continue;
            }
            let class = func.vregs[one.vreg].class;
            let reg = if class == Class::Int { Some(Reg::R0) } else { self.free.intersect(class.registers()).last() };
            let holder = match reg.filter(|_| !through_memory) {
                Some(reg) => Place::Reg(reg),
                None => Place::Slot(self.scratch_slot(func, class as usize, class)),
            };
            self.overwritten = self.overwritten.union(holder.regs());
            self.transfer(func, code, Move { to: holder, ..one });
            self.release(one.from);
            self.moves[index].from = holder;
            self.drain(func, code, number);
        }
        // A recipe bound for a slot needs a free register, so the others wait for it.
        for to_slot in [true, false] {
            for index in 0..self.moves.len() {
                let one = self.moves[index];
                if matches!(one.to, Place::Slot(_)) == to_slot && one.from == Place::Recipe {
                    self.transfer(func, code, one);
                }
            }
        }
    }

    /// Makes every move that is or becomes ready. The source of move `held` is not counted in `traffic`.
    fn drain(&mut self, func: &mut Function, code: &mut Vec<Inst>, held: u32) {
        while let Some(number) = self.ready.pop() {
            let one = self.moves[number as usize - 1];
            self.transfer(func, code, one);
            self.traffic[one.to.index()].writer = 0;
            if number != held {
                self.release(one.from);
            }
        }
    }

    fn release(&mut self, source: Place) {
        let traffic = &mut self.traffic[source.index()];
        traffic.readers -= 1;
        if traffic.readers == 0 && traffic.writer != 0 {
            self.ready.push(traffic.writer);
        }
    }

    fn scratch_slot(&mut self, func: &mut Function, index: usize, class: Class) -> Slot {
        if self.scratch_slots[index].is_none() {
            self.scratch_slots[index] = add_slot(func, class);
        }
        self.scratch_slots[index]
    }

    fn transfer(&mut self, func: &mut Function, code: &mut Vec<Inst>, one: Move) {
        let class = func.vregs[one.vreg].class;
        if matches!(one.from, Place::Reg(_)) || matches!(one.to, Place::Reg(_)) {
            return code.push(instruction(func, one, class));
        }
        // r0 can carry the bits of any slot but a vector's. A recipe may need r0 for itself.
        let (class, via) = match class {
            Class::Int | Class::Float | Class::Condition if one.from != Place::Recipe => (Class::Int, Some(Reg::R0)),
            Class::Vector => (class, self.free.intersect(VRS).last()),
            _ => (class, self.free.intersect(class.registers()).last()),
        };
        if let Some(via) = via {
            self.overwritten.insert(via);
            code.push(instruction(func, Move { to: Place::Reg(via), ..one }, class));
            return code.push(instruction(func, Move { from: Place::Reg(via), ..one }, class));
        }
        // f31 is never the place of a vector, so saving it as a float loses nothing.
        let borrowed = Place::Reg([Reg::gpr(12), Reg::fpr(31), Reg::vr(0), Reg::cr(7)][class as usize]);
        let slot = Place::Slot(self.scratch_slot(func, 4, Class::Vector));
        for (from, to) in [(borrowed, slot), (one.from, borrowed), (borrowed, one.to), (slot, borrowed)] {
            code.push(instruction(func, Move { from, to, ..one }, class));
        }
    }
}
