//! Writes the function back, with the moves that its edges need and the final places of its stores.
//!
//! A value is stored either wherever it loses its register, or once at its definition, whichever runs less often. The
//! moves of an edge go before a jump, before a branch if the other side does not mind, or else in a new block.

use super::liveness::NEVER;
use super::moves::{self, Move, Place};
use super::state::Status;
use super::walk::Walk;
use crate::mir::{Block, BlockData, Edge, Inst, Link, Opcode, Span, VReg};
use brisel_ir::Value;
use brisel_isa::RegSet;

/// An edge that may need moves.
#[derive(Clone, Copy, Debug)]
struct Crossing {
    from: Block,
    edge: usize,
    moves: Span,
    /// The registers that hold something at its end.
    busy: RegSet,
}

#[derive(Debug, Default)]
pub struct Scratch {
    crossings: Vec<Crossing>,
    /// Each move, and whether it only saves a value in its own slot.
    moves: Vec<(Move, bool)>,
    /// The stores at definitions, by index in the walk's code.
    stores: Vec<(u32, VReg)>,
    insts: Vec<Inst>,
}

impl Walk<'_> {
    pub fn finish(&mut self) {
        self.s.finish.crossings.clear();
        self.s.finish.moves.clear();
        for index in 0..self.live.order().len() {
            self.find_crossings(self.live.order()[index]);
        }
        self.choose_stores();
        for block in self.func.blocks.keys().filter(|&block| !self.live.cfg.is_reachable(block)) {
            self.func.blocks[block] = BlockData::default();
        }
        let mut insts = std::mem::take(&mut self.s.finish.insts);
        insts.clear();
        let (mut next_store, mut next_crossing) = (0, 0);
        for index in 0..self.live.order().len() {
            let block = self.live.order()[index];
            let first = insts.len();
            self.copy_code(block, &mut next_store, &mut insts);
            let count = self.s.finish.crossings[next_crossing..].iter().take_while(|one| one.from == block).count();
            let crossings = next_crossing..next_crossing + count;
            next_crossing += count;
            let inline = crossings.clone().find(|&at| self.fits_before_terminator(self.s.finish.crossings[at]));
            if let Some(at) = inline {
                let terminator = insts.pop();
                self.emit_crossing(self.s.finish.crossings[at], &mut insts);
                insts.extend(terminator);
            }
            self.func.blocks[block].insts = Span::new(first, insts.len());
            for at in crossings.filter(|&at| Some(at) != inline) {
                self.split(self.s.finish.crossings[at], &mut insts);
            }
        }
        self.s.finish.insts = std::mem::replace(&mut self.func.insts, insts);
    }

    fn find_crossings(&mut self, from: Block) {
        let mut loaded = false;
        for edge in self.func.blocks[from].edges.range() {
            let Edge { to, arguments, probability } = self.func.edges[edge];
            if self.s.records[to].inherits {
                continue;
            }
            let end = self.s.records[from].end;
            if !std::mem::replace(&mut loaded, true) {
                self.s.regs.load(&self.s.held[end.range()]);
            }
            let frequency = self.live.blocks[from].frequency * probability;
            let first = self.s.finish.moves.len();
            // The registers whose values are still not expected in their slots.
            let (mut busy, mut unsaved) = (RegSet::EMPTY, RegSet::EMPTY);
            for at in self.s.records[to].start.range() {
                let held = self.s.held[at];
                busy.insert(held.reg);
                if self.s.regs.content(held.reg) != held.vreg {
                    self.add_move(held.vreg, Place::Reg(held.reg));
                }
                if let (Status::Dirty, Some(reg)) = (held.status, self.s.regs.find(held.vreg)) {
                    unsaved.insert(reg);
                }
            }
            for reg in self.s.regs.live.minus(unsaved).iter() {
                let vreg = self.s.regs.content(reg);
                if self.s.regs.status(reg) == Status::Dirty && self.live.is_live_in(vreg, to) {
                    self.add_save(vreg, frequency);
                }
            }
            for (argument, param) in arguments.range().zip(self.func.blocks[to].params.range()) {
                let (argument, param) = (self.func.lists[argument], self.func.lists[param]);
                match self.s.origins[param].reg {
                    _ if argument.is_none() || !self.live.is_used(param) => {}
                    Some(reg) => {
                        busy.insert(reg);
                        if self.s.regs.content(reg) != argument {
                            self.add_move(argument, Place::Reg(reg));
                        }
                    }
                    None if self.webs.leader(argument) != self.webs.leader(param) => {
                        let slot = self.slot(param);
                        self.add_move(argument, Place::Slot(slot));
                    }
                    None => {
                        if self.s.regs.find(argument).is_some_and(|reg| self.s.regs.status(reg) == Status::Dirty) {
                            self.add_save(argument, frequency);
                        }
                    }
                }
            }
            let moves = Span::new(first, self.s.finish.moves.len());
            if moves.start != moves.end {
                self.s.finish.crossings.push(Crossing { from, edge, moves, busy });
            }
        }
    }

    fn add_move(&mut self, vreg: VReg, to: Place) {
        let from = self.place_of(vreg);
        self.s.finish.moves.push((Move { vreg, from, to }, false));
    }

    fn add_save(&mut self, vreg: VReg, frequency: f32) {
        let (from, to) = (self.place_of(vreg), Place::Slot(self.slot(vreg)));
        self.s.finish.moves.push((Move { vreg, from, to }, true));
        self.count_store(vreg, frequency);
    }

    /// Finds the values to store at their definitions, and marks each by an infinite cost for its other stores.
    fn choose_stores(&mut self) {
        self.s.finish.stores.clear();
        for &vreg in &self.s.stored {
            let (origin, block) = (&mut self.s.origins[vreg], self.live.values[vreg].block);
            let frameless = self.plan.frameless[block] > 0.0;
            let margin = if frameless { 2.0 } else { 0.9 };
            if origin.index != NEVER && origin.stores > margin * self.live.blocks[block].frequency {
                origin.stores = f32::INFINITY;
                self.s.finish.stores.push((origin.index, vreg));
            }
        }
        self.s.finish.stores.sort_unstable();
    }

    fn is_stored_at_definition(&self, vreg: VReg) -> bool {
        self.s.origins[vreg].is_stored_at_definition()
    }

    fn copy_code(&mut self, block: Block, next_store: &mut usize, insts: &mut Vec<Inst>) {
        let code = self.s.records[block].code.range();
        if self.s.stored.is_empty() {
            return insts.extend_from_slice(&self.s.code[code]);
        }
        for index in code {
            while let Some(&(_, vreg)) = self.s.finish.stores.get(*next_store).filter(|store| store.0 as usize == index)
            {
                *next_store += 1;
                let (to, class) = (Place::Slot(self.slot(vreg)), self.func.vregs[vreg].class);
                let from = self.s.origins[vreg].reg.map(Place::Reg);
                insts.extend(from.map(|from| moves::instruction(self.func, Move { vreg, from, to }, class)));
            }
            let inst = self.s.code[index];
            if inst.opcode != Opcode::Spill || !self.is_superseded(&inst) {
                insts.push(inst);
            }
        }
    }

    /// A store to any slot but the value's own is part of a shuffle.
    fn is_superseded(&self, store: &Inst) -> bool {
        let vreg = self.func.operands_of(store)[0].vreg;
        self.is_stored_at_definition(vreg) && store.link == Link::Slot(self.webs.of(vreg).slot)
    }

    fn moves_of(&self, crossing: Crossing) -> impl Iterator<Item = Move> {
        let moves = self.s.finish.moves[crossing.moves.range()].iter();
        moves.filter(|(one, saves)| !(*saves && self.is_stored_at_definition(one.vreg))).map(|&(one, _)| one)
    }

    fn fits_before_terminator(&self, crossing: Crossing) -> bool {
        let record = self.s.records[crossing.from];
        let terminator = &self.s.code[record.code.end as usize - 1];
        if !matches!(terminator.opcode, Opcode::Branch | Opcode::Count) {
            return terminator.opcode == Opcode::Jump;
        }
        // Each move then also runs on the other side, but this side saves a jump.
        let probability = self.func.edges[crossing.edge].probability;
        let count = self.moves_of(crossing).count();
        if count == 0 || count as f32 * (1.0 - probability) > probability + 0.05 {
            return false;
        }
        let edges = self.func.blocks[crossing.from].edges;
        let other = self.func.edges[(edges.start + edges.end - 1) as usize - crossing.edge];
        let needed = |vreg: VReg| {
            self.live.is_live_in(vreg, other.to)
                || self.func.recipe(vreg).is_some()
                || self.func.list(other.arguments).contains(&vreg)
        };
        let held = self.s.held[record.end.range()].iter().filter(|held| needed(held.vreg)).map(|held| held.reg);
        let kept = held.chain(self.func.operands_of(terminator).iter().map(|operand| operand.reg));
        let kept = kept.fold(RegSet::EMPTY, |regs, reg| regs.union(RegSet::of(reg)));
        // Without cycles and slots to write, the moves touch nothing but their destinations.
        let sources = self.moves_of(crossing).fold(RegSet::EMPTY, |regs, one| regs.union(one.from.regs()));
        self.moves_of(crossing).all(|one| matches!(one.to, Place::Reg(reg) if !kept.union(sources).contains(reg)))
    }

    fn emit_crossing(&mut self, crossing: Crossing, insts: &mut Vec<Inst>) {
        let mut moves = std::mem::take(&mut self.s.shuffle.moves);
        moves.extend(self.moves_of(crossing));
        self.s.shuffle.moves = moves;
        self.s.shuffle.emit(self.func, insts, crossing.busy);
    }

    fn split(&mut self, crossing: Crossing, insts: &mut Vec<Inst>) {
        let first = insts.len();
        self.emit_crossing(crossing, insts);
        if insts.len() == first {
            return;
        }
        insts.push(self.func.inst(Opcode::Jump, &[], 0, Link::None, Value::NONE));
        let edge = self.func.edges[crossing.edge];
        self.func.edges.push(Edge { probability: 1.0, ..edge });
        let to = self.func.blocks.add(BlockData {
            insts: Span::new(first, insts.len()),
            params: Span::default(),
            edges: Span::new(self.func.edges.len() - 1, self.func.edges.len()),
            frequency: self.func.blocks[crossing.from].frequency * edge.probability,
        });
        self.func.edges[crossing.edge] = Edge { to, arguments: Span::default(), ..edge };
    }
}
