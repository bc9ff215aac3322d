//! What the registers hold where a block starts.
//!
//! A block with one way in carries on from it. Where paths meet, values go to their homes. At the head of a loop the
//! plan is revised for the length of the loop: values that it uses get registers, from those that it does not use if
//! need be, so that loads and stores stay outside.

use super::liveness::{NEVER, Segment};
use super::plan::best_of;
use super::state::{Held, Status, index};
use super::walk::{DELAY_RESULTS, Walk};
use crate::mir::registers::{CALLEE_SAVED, VOLATILE};
use crate::mir::{Block, Function, Span, VReg};
use brisel_ir::EntityVec;
use brisel_isa::{Reg, RegSet};

/// The share of arrivals that must bring a value in a register, for the others to load it.
const WORTH_LOADING: f32 = 0.5;

/// How many positions past its block a use may be, for a parameter without a home to wait for it in a register.
const SOON: u32 = 64;

/// An edge from a block that the walk has left.
#[derive(Clone, Copy, Debug)]
struct Arrival {
    from: Block,
    edge: u32,
    frequency: f32,
    /// The arrival before it at the same block, or `NEVER`.
    previous: u32,
}

/// How the arrivals bring the value that the most frequent one has in some register.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    frequency: f32,
    /// How many have it in that same register.
    agreeing: u32,
    dirty: bool,
}

#[derive(Debug, Default)]
pub struct Scratch {
    last_arrivals: EntityVec<Block, u32>,
    arrivals: Vec<Arrival>,
    /// By register.
    tallies: Vec<Tally>,
    chosen: Vec<Held>,
    taken: RegSet,
    values: Vec<VReg>,
    wanting: Vec<(f32, VReg)>,
    /// The homes to give back, each at the position where a loop ends.
    revised: Vec<(u32, VReg, Option<Reg>)>,
}

impl Scratch {
    pub fn reset(&mut self, func: &Function) {
        self.last_arrivals.reset(func.blocks.len(), NEVER);
        self.arrivals.clear();
        self.tallies.resize(128, Tally::default());
        self.revised.clear();
    }

    fn choose(&mut self, vreg: VReg, reg: Reg, dirty: bool) {
        self.taken.insert(reg);
        self.chosen.push(Held { vreg, reg, status: if dirty { Status::Dirty } else { Status::Clean } });
    }
}

/// The arrivals at one block, summed up.
#[derive(Clone, Copy)]
struct Inflow {
    main: Arrival,
    count: u32,
    frequency: f32,
}

impl Walk<'_> {
    pub fn leave_block(&mut self) {
        let edges = self.func.blocks[self.block].edges;
        if edges.start == edges.end {
            return;
        }
        let first = self.s.held.len();
        for reg in self.s.regs.known.minus(self.s.regs.live).iter() {
            let vreg = self.s.regs.content(reg);
            let is_second_copy = self.s.regs.find(vreg).is_some_and(|other| other != reg);
            if is_second_copy || self.is_worth_keeping(reg) {
                self.s.held.push(Held { vreg, reg, status: Status::Spare });
            }
        }
        self.s.regs.record_live(&mut self.s.held);
        self.s.records[self.block].end = Span::new(first, self.s.held.len());
        let entry = &mut self.s.entry;
        for edge in edges.start..edges.end {
            let data = &self.func.edges[edge as usize];
            let previous = std::mem::replace(&mut entry.last_arrivals[data.to], entry.arrivals.len() as u32);
            let frequency = self.frequency * data.probability.max(1e-6);
            entry.arrivals.push(Arrival { from: self.block, edge, frequency, previous });
        }
    }

    pub fn enter_block(&mut self) {
        let block = self.block;
        while let Some((_, vreg, home)) = self.s.entry.revised.pop_if(|revised| revised.0 <= self.position) {
            self.webs.of_mut(vreg).home = home;
        }
        let params = self.func.blocks[block].params;
        match *self.live.cfg.predecessors(block) {
            [] => return,
            [from] if params.start == params.end => return self.inherit(from),
            _ => {}
        }
        let inflow = self.tally();
        self.s.entry.chosen.clear();
        self.s.entry.taken = RegSet::EMPTY;
        if self.live.loops.is_header(block) {
            self.enter_loop(inflow);
        } else {
            self.merge(inflow);
        }
        self.s.regs.clear();
        let first = self.s.held.len();
        for index in 0..self.s.entry.chosen.len() {
            let held = self.s.entry.chosen[index];
            if self.live.values[held.vreg].block == block {
                self.define(held.vreg, held.reg);
            } else {
                self.s.regs.hold(held);
                self.s.held.push(held);
            }
        }
        self.s.records[block].start = Span::new(first, self.s.held.len());
    }

    fn inherit(&mut self, from: Block) {
        self.s.records[self.block].inherits = true;
        self.s.regs.clear();
        for &held in &self.s.held[self.s.records[from].end.range()] {
            if self.live.is_live_in(held.vreg, self.block) {
                self.s.regs.hold(held);
            } else if self.func.recipe(held.vreg).is_some() {
                self.s.regs.hold(Held { status: Status::Spare, ..held });
            }
        }
    }

    /// Loads the registers of the most frequent arrival, and compares the others with it.
    fn tally(&mut self) -> Inflow {
        let entry = &mut self.s.entry;
        let last = entry.arrivals[entry.last_arrivals[self.block] as usize];
        let arrivals = std::iter::successors(Some(last), |one| entry.arrivals.get(one.previous as usize).copied());
        let main = arrivals.clone().fold(last, |best, one| if one.frequency > best.frequency { one } else { best });
        let record = |arrival: Arrival| &self.s.held[self.s.records[arrival.from].end.range()];
        self.s.regs.load(record(main));
        record(main).iter().for_each(|held| entry.tallies[index(held.reg)] = Tally::default());
        let mut inflow = Inflow { main, count: 0, frequency: 0.0 };
        for arrival in arrivals {
            inflow.count += 1;
            inflow.frequency += arrival.frequency;
            for held in record(arrival).iter().filter(|held| held.status != Status::Spare) {
                if let Some(reg) = self.s.regs.find(held.vreg) {
                    let tally = &mut entry.tallies[index(reg)];
                    tally.frequency += arrival.frequency;
                    tally.agreeing += u32::from(reg == held.reg);
                    tally.dirty |= held.status == Status::Dirty;
                }
            }
        }
        inflow
    }

    fn merge(&mut self, inflow: Inflow) {
        let block = self.block;
        let frameless = self.plan.frameless[block];
        let (mut staying, mut homing) = (RegSet::EMPTY, RegSet::EMPTY);
        for &Held { vreg, reg, status } in &self.s.held[self.s.records[inflow.main.from].end.range()] {
            if status == Status::Spare || !self.live.is_live_in(vreg, block) {
                continue;
            }
            let tally = self.s.entry.tallies[index(reg)];
            let agreed = tally.agreeing == inflow.count;
            match self.webs.of(vreg).home {
                Some(home) if home == reg && tally.frequency >= WORTH_LOADING * inflow.frequency => {
                    self.s.entry.choose(vreg, reg, tally.dirty);
                }
                Some(_) if tally.frequency < WORTH_LOADING * inflow.frequency => {}
                Some(_) if !agreed => homing.insert(reg),
                _ if agreed => staying.insert(reg),
                // The few arrivals that lack it load it, in place of a load in this block.
                None if tally.agreeing + 2 >= inflow.count && tally.frequency >= WORTH_LOADING * inflow.frequency => {
                    let next_use = self.live.next_use(vreg, self.position).position;
                    if next_use < self.live.blocks[block].extent.end
                        && self.live.next_call(self.position, next_use) == NEVER
                    {
                        staying.insert(reg);
                    }
                }
                _ => {}
            }
        }
        let params = self.func.blocks[block].params;
        self.s.entry.values.clear();
        for at in params.range() {
            let param = self.func.lists[at];
            let usable = |&home: &Reg| {
                !self.s.entry.taken.contains(home) && (frameless < DELAY_RESULTS || VOLATILE.contains(home))
            };
            let home = self.webs.of(param).home.filter(usable).filter(|_| self.live.is_used(param));
            home.into_iter().for_each(|home| self.s.entry.choose(param, home, true));
            self.s.entry.values.push(if home.is_none() && self.live.is_used(param) { param } else { VReg::NONE });
        }
        for reg in homing.iter().chain(staying.iter()) {
            let vreg = self.s.regs.content(reg);
            let home = self.webs.of(vreg).home;
            let choices = if homing.contains(reg) { [home, Some(reg)] } else { [Some(reg), home] };
            if let Some(choice) = choices.into_iter().flatten().find(|&choice| !self.s.entry.taken.contains(choice)) {
                self.s.entry.choose(vreg, choice, self.s.entry.tallies[index(reg)].dirty);
            }
        }
        let arguments = self.func.edges[inflow.main.edge as usize].arguments;
        for (at, argument) in arguments.range().enumerate() {
            if let Some(param) = self.s.entry.values[at].get() {
                self.place_homeless_param(param, self.func.lists[argument]);
            }
        }
    }

    /// Leaves a parameter in its slot if its argument is there already, or if it is not used soon.
    fn place_homeless_param(&mut self, param: VReg, argument: VReg) {
        let source = argument.get().and_then(|argument| self.s.regs.find(argument));
        let extent = self.live.blocks[self.block].extent;
        let next_use = self.live.next_use(param, self.position).position;
        let soon = Segment { end: next_use.min(extent.end), ..extent };
        let in_slot = !argument.is_none()
            && self.webs.leader(argument) == self.webs.leader(param)
            && source.is_none_or(|reg| self.s.regs.status(reg) != Status::Dirty);
        let terminator = &self.func.insts[self.func.blocks[self.block].insts.end as usize - 1];
        let passed_on =
            next_use == extent.end - 2 && self.func.operands_of(terminator).iter().all(|operand| operand.vreg != param);
        let idle = passed_on || next_use >= extent.end + if in_slot { 0 } else { SOON };
        if self.webs.of(param).home.is_none() && (idle || in_slot && source.is_none()) {
            return;
        }
        let free = self.plan.suitable(self.func, self.webs, param).intersect(self.plan.paid).minus(self.s.entry.taken);
        let unclaimed = free.minus(self.plan.homes.claimed(soon));
        let wish =
            [source, Some(self.webs.of(param).demand.hint)].into_iter().flatten().find(|&reg| unclaimed.contains(reg));
        if let Some(reg) = wish.or(best_of(unclaimed)).or(best_of(free)) {
            self.s.entry.choose(param, reg, true);
        }
    }

    fn revise(&mut self, vreg: VReg, home: Option<Reg>, extent: Segment) {
        let old = std::mem::replace(&mut self.webs.of_mut(vreg).home, home);
        self.s.entry.revised.push((extent.end, vreg, old));
    }

    /// Puts a value in `reg` for a loop. One that calls will displace often is stored before the loop.
    fn carry(&mut self, vreg: VReg, reg: Reg, displaced_often: bool) {
        let arrives_dirty = self.s.regs.find(vreg).is_some_and(|from| self.s.entry.tallies[index(from)].dirty);
        self.s.entry.choose(vreg, reg, arrives_dirty && !(displaced_often && VOLATILE.contains(reg)));
    }

    fn enter_loop(&mut self, inflow: Inflow) {
        let block = self.block;
        let members = self.live.loops.blocks(self.live.loops.of(block));
        let extent = Segment { start: self.position, end: self.live.blocks[members[members.len() - 1]].extent.end };
        let (calls, entries) = (self.live.calls_in(extent), inflow.frequency);
        let entry = &mut self.s.entry;
        entry.values.clear();
        entry.wanting.clear();
        match self.live.live_in(block) {
            Some(values) => entry.values.extend(values),
            None => {
                let held = self.s.regs.live.iter().map(|reg| self.s.regs.content(reg));
                entry.values.extend(held.filter(|&vreg| self.live.is_live_in(vreg, block)));
            }
        }
        for at in self.func.blocks[block].params.range() {
            let param = self.func.lists[at];
            match self.webs.of(param).home {
                _ if !self.live.is_used(param) => {}
                Some(home) if !self.s.entry.taken.contains(home) => self.s.entry.choose(param, home, true),
                _ => self.s.entry.wanting.push((2.0 * self.live.use_frequency(param, extent), param)),
            }
        }
        // The homes of values that the loop does not use, by whether the value is in a register now.
        let (mut idle, mut vacant) = (RegSet::EMPTY, RegSet::EMPTY);
        let mut owners = [VReg::NONE; 128];
        for at in 0..self.s.entry.values.len() {
            let vreg = self.s.entry.values[at];
            let uses = self.live.use_frequency(vreg, extent);
            let present = self.s.regs.find(vreg).is_some();
            if let Some(home) = self.webs.of(vreg).home.filter(|&home| !self.s.entry.taken.contains(home)) {
                let reloads = if VOLATILE.contains(home) { calls } else { 0.0 };
                owners[index(home)] = vreg;
                if uses > reloads {
                    self.carry(vreg, home, calls > entries);
                    continue;
                } else if present && reloads < entries {
                    idle.insert(home);
                    continue;
                }
                vacant.insert(home);
                self.revise(vreg, None, extent);
            }
            if uses > entries || (present && uses > 0.0) {
                self.s.entry.wanting.push((uses, vreg));
            }
        }
        if !self.s.entry.wanting.is_empty() {
            self.s.entry.wanting.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            let usable = RegSet(!self.plan.temporaries.claimed(extent).0);
            let open = usable.minus(self.plan.homes.claimed(extent).minus(vacant));
            for at in 0..self.s.entry.wanting.len() {
                let (uses, vreg) = self.s.entry.wanting[at];
                let regs = self.plan.suitable(self.func, self.webs, vreg).minus(self.s.entry.taken);
                let regs = if uses > 2.0 * calls { regs } else { regs.intersect(CALLEE_SAVED) };
                let free = regs.intersect(open).minus(idle);
                let paid = free.intersect(self.plan.paid);
                let quiet = if calls > 0.0 { paid.intersect(CALLEE_SAVED).last() } else { None };
                let current = self.s.regs.find(vreg).filter(|&reg| paid.contains(reg));
                let new = free.last().filter(|_| uses > entries + self.plan.callee_saved_cost(calls > 0.0));
                let stolen = best_of(regs.intersect(idle)).filter(|_| uses > 3.0 * entries);
                let (first, second) = if entries < 1.0 { (stolen, new) } else { (new, stolen) };
                let Some(reg) = quiet.or(current).or(best_of(paid)).or(first).or(second) else { continue };
                if idle.contains(reg) {
                    idle.remove(reg);
                    self.revise(owners[index(reg)], None, extent);
                }
                self.plan.paid.insert(reg);
                self.plan.homes.claim(extent, RegSet::of(reg));
                self.revise(vreg, Some(reg), extent);
                self.carry(vreg, reg, calls > entries);
            }
        }
        idle.minus(self.s.entry.taken).iter().for_each(|home| self.carry(owners[index(home)], home, false));
    }
}
