//! Which register a value gets, and who makes room for it.
//!
//! A value goes to its home if it has one. Others take a register that the plan leaves alone for as long as they need
//! it. When none is free, the value whose next use is furthest away makes room. It is stored there and then, unless its
//! slot holds it already; [`super::finish`] may move those stores to the definition.

use super::liveness::{NEVER, Segment};
use super::moves::{Move, Place};
use super::plan::best_of;
use super::prepare::receiver;
use super::state::Status;
use super::walk::{DELAY_RESULTS, Walk};
use crate::mir::VReg;
use crate::mir::registers::VOLATILE;
use brisel_isa::{Reg, RegSet};

impl Walk<'_> {
    /// Near a jump, makes room for `vreg` in the home of its parameter, by passing on early what is there now.
    #[inline]
    pub fn overtake(&mut self, vreg: VReg, regs: RegSet) -> Option<Reg> {
        if self.position + 8 < self.block_end || self.webs.of(vreg).planned {
            return None;
        }
        let home_of_receiver = |vreg| self.webs.of(receiver(self.func, self.block, vreg)?).home;
        let wanted = home_of_receiver(vreg).filter(|&reg| regs.intersect(self.s.regs.live).contains(reg))?;
        let holder = self.s.regs.content(wanted);
        let next = home_of_receiver(holder).filter(|&reg| !self.s.regs.live.union(self.locked).contains(reg))?;
        let stays = self.live.is_live_in(holder, self.func.edges_of(self.block)[0].to);
        (!stays).then(|| self.bring(holder, next)).map(|()| wanted)
    }

    /// Frees a live register. Its value goes home if it can, or if `nearby` to any free register, or else to its slot.
    pub fn vacate(&mut self, reg: Reg, nearby: bool) {
        let vreg = self.s.regs.content(reg);
        let free = self.plan.suitable(self.func, self.webs, vreg).minus(self.s.regs.live).minus(self.locked);
        let mut refuge = self.webs.of(vreg).home.filter(|&home| free.contains(home));
        let dirty = self.s.regs.status(reg) == Status::Dirty;
        if refuge.is_none() && nearby && (dirty || self.func.recipe(vreg).is_none()) {
            let stay = self.stay(vreg, self.position);
            let free = free.intersect(self.plan.paid);
            let needed_soon = self.live.next_use(vreg, self.position).position < self.block_end;
            if needed_soon || self.webs.of(vreg).home.is_some() {
                refuge = best_of(free.minus(self.plan.homes.claimed(stay))).or(best_of(free));
            }
        }
        if let Some(refuge) = refuge {
            return self.bring(vreg, refuge);
        }
        if dirty {
            let to = Place::Slot(self.slot(vreg));
            self.emit(Move { vreg, from: Place::Reg(reg), to });
            self.count_store(vreg, self.frequency);
        }
        self.s.regs.live.remove(reg);
    }

    /// The positions of this block for which `vreg` will want its register.
    #[inline]
    fn stay(&mut self, vreg: VReg, start: u32) -> Segment {
        let end = match self.live.segment_end(vreg, self.position) {
            0 => Some(self.live.next_use(vreg, self.position + 1).position)
                .filter(|&next| next < self.block_end)
                .unwrap_or(0),
            end => end,
        };
        Segment { start: (start - 1) | 1, end: end.clamp(start + 1, self.block_end) }
    }

    /// Frees one of `regs` for `vreg`, from position `start` on. `source` is the register that it is copied from.
    #[inline]
    pub fn take(&mut self, vreg: VReg, regs: RegSet, start: u32, source: Option<Reg>) -> Option<Reg> {
        let web = self.webs.of(vreg);
        let (hint, partner) = (web.demand.hint, web.partner);
        let delay = self.plan.frameless[self.block] >= DELAY_RESULTS;
        if let Some(home) = web.home.filter(|&home| regs.contains(home) && (!delay || VOLATILE.contains(home))) {
            if !self.s.regs.live.contains(home) {
                return Some(home);
            }
            if !self.locked.contains(home) && self.webs.of(self.s.regs.content(home)).home != Some(home) {
                self.vacate(home, true);
                return Some(home);
            }
        }
        let suitable = regs.intersect(self.plan.suitable(self.func, self.webs, vreg));
        let regs = if suitable.is_empty() { regs } else { suitable };
        let free = regs.minus(self.s.regs.live).intersect(if delay { VOLATILE } else { self.plan.paid });
        let stay = self.stay(vreg, start);
        let unclaimed = free.minus(self.plan.homes.claimed(stay));
        if unclaimed.contains(hint) {
            return Some(hint);
        }
        if start > self.position && regs.contains(hint) && self.would_leave(hint, stay) {
            self.vacate(hint, false);
            return Some(hint);
        }
        let partner = partner.get().map(|partner| self.webs.of(partner));
        let wishes = [partner.map(|partner| partner.home.unwrap_or(partner.demand.hint)), source];
        if let Some(wish) = wishes.into_iter().flatten().find(|&wish| unclaimed.contains(wish)) {
            return Some(wish);
        }
        let Some(first) = best_of(unclaimed) else { return self.take_crowded(vreg, regs) };
        // Spare a constant that may be wanted again, if another volatile register will do.
        let mut others = unclaimed.intersect(VOLATILE);
        while let Some(reg) = others.last() {
            if !self.is_worth_keeping(reg) {
                return Some(reg);
            }
            others.remove(reg);
        }
        Some(first)
    }

    /// Whether the value in `reg` has to leave it for a call at the end of `stay`, and loses nothing by leaving now.
    fn would_leave(&mut self, reg: Reg, stay: Segment) -> bool {
        if !self.s.regs.live.intersect(VOLATILE).contains(reg) {
            return false;
        }
        let (holder, end) = (self.s.regs.content(reg), self.live.next_call(self.position, stay.end));
        let has_home = self
            .webs
            .of(holder)
            .home
            .is_some_and(|home| !VOLATILE.union(self.s.regs.live).union(self.locked).contains(home));
        end != NEVER
            && self.live.segment_end(holder, self.position) > end + 1
            && (has_home || self.live.next_use(holder, self.position + 1).position > end)
    }

    #[inline]
    pub fn is_worth_keeping(&mut self, reg: Reg) -> bool {
        let vreg = self.s.regs.content(reg);
        !vreg.is_none()
            && self.func.recipe(vreg).is_some()
            && self.live.next_use(vreg, self.position + 1).position != NEVER
    }

    /// As `take`, when every register that is free and paid for will be someone's home before long.
    #[cold]
    fn take_crowded(&mut self, vreg: VReg, regs: RegSet) -> Option<Reg> {
        let free = regs.minus(self.s.regs.live);
        let next_use = self.live.next_use(vreg, self.position + 1).position.min(self.block_end - 1);
        let claimed = self.plan.homes.claimed(Segment { start: self.position - 1, end: next_use + 1 });
        let paid = free.intersect(self.plan.paid);
        if let Some(reg) = best_of(paid.minus(claimed)).or(best_of(paid)) {
            return Some(reg);
        }
        let victim = regs.intersect(self.s.regs.live).iter().map(|reg| (self.dispensability(reg), reg)).max();
        let idle = victim.is_some_and(|((rank, _), _)| rank == 3);
        if let Some(reg) = free.last()
            && (victim.is_none() || !idle && 2.0 * self.frequency >= self.plan.callee_saved_cost(false))
        {
            self.plan.paid.insert(reg);
            return Some(reg);
        }
        let (_, reg) = victim?;
        self.vacate(reg, false);
        Some(reg)
    }

    /// Orders live registers by how little it costs to take them.
    fn dispensability(&mut self, reg: Reg) -> (u8, u32) {
        let vreg = self.s.regs.content(reg);
        let next_use = self.live.next_use(vreg, self.position).position;
        let clean = self.s.regs.status(reg) == Status::Clean;
        let web = self.webs.of(vreg);
        if self.func.vregs[vreg].floating && next_use > self.position + 8 {
            (3, 0)
        } else if next_use < self.block_end {
            (0, (next_use - self.position) << u32::from(clean))
        } else {
            (if web.home.is_some() { 1 } else { 2 + u8::from(clean) }, !web.demand.uses.to_bits())
        }
    }
}
