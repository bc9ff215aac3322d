//! Coalescing. A web is a set of values, no two live at once, that share a home register and a spill slot.
//!
//! Parameters join their arguments, and copies and tied defs their sources, the most frequent first.

use super::liveness::{Affinity, Demand, Liveness, Segment};
use crate::mir::{Function, Slot, VReg};
use brisel_ir::EntityVec;
use brisel_isa::Reg;

/// Bounds the cost of one join. Values that it keeps apart still prefer each other's register.
const MAX_SEGMENTS: usize = 4096;
const UNLISTED: u32 = u32::MAX;

/// Only `leader` is meaningful in an entry that is not its own leader.
#[derive(Clone, Copy, Debug)]
pub struct Web {
    leader: VReg,
    /// Its segments in `lists`, if it has several members.
    list: u32,
    /// Whether it is more than a temporary within one block, between calls.
    pub planned: bool,
    pub home: Option<Reg>,
    /// A value that it is moved to or from, but could not join.
    pub partner: VReg,
    pub slot: Slot,
    /// From its first position to its last.
    pub hull: Segment,
    pub demand: Demand,
}

#[derive(Debug, Default)]
pub struct Webs {
    webs: EntityVec<VReg, Web>,
    lists: Vec<Vec<Segment>>,
    lists_used: usize,
    queue: Vec<Affinity>,
}

impl Webs {
    pub fn compute(&mut self, func: &Function, live: &Liveness) {
        self.lists_used = 0;
        self.webs.clear();
        self.webs.extend(live.values.entries().map(|(vreg, value)| {
            let hull = match &live.segments[value.segments.range()] {
                [] => Segment::default(),
                all => Segment { start: all[0].start, end: all[all.len() - 1].end },
            };
            let planned = live.leaves_block(vreg) || live.calls_in(hull) > 0.0;
            let (partner, slot, demand) = (VReg::NONE, Slot::NONE, value.demand);
            Web { leader: vreg, list: UNLISTED, planned, home: None, partner, slot, hull, demand }
        }));
        for &block in live.order() {
            func.list(func.blocks[block].params).iter().for_each(|&param| self.webs[param].planned = true);
        }
        self.queue.clear();
        self.queue.extend(live.affinities.iter().rev());
        self.queue.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
        for index in 0..self.queue.len() {
            let Affinity { def, source, frequency } = self.queue[index];
            let (a, b) = (self.find(def), self.find(source));
            let joinable = func.vregs[a].class == func.vregs[b].class
                && func.recipe(a).is_none()
                && func.recipe(b).is_none()
                && !func.frame.returns_twice;
            if a == b || func.vregs[b].floating || (joinable && self.join(live, a, b)) {
                continue;
            }
            self.webs[a].demand.defs += frequency;
            self.webs[b].demand.uses += frequency;
            for (web, partner) in [(a, b), (b, a)] {
                self.webs[web].partner = self.webs[web].partner.get().unwrap_or(partner);
            }
        }
        for index in 0..self.queue.len() {
            for member in [self.queue[index].def, self.queue[index].source] {
                self.webs[member].leader = self.find(member);
            }
        }
    }

    /// Paths are short, as the web with fewer segments always joins the other.
    fn find(&self, mut vreg: VReg) -> VReg {
        while self.webs[vreg].leader != vreg {
            vreg = self.webs[vreg].leader;
        }
        vreg
    }

    fn join(&mut self, live: &Liveness, a: VReg, b: VReg) -> bool {
        let (large, small) = if self.segments(live, a).len() >= self.segments(live, b).len() { (a, b) } else { (b, a) };
        let (many, few) = (self.segments(live, large), self.segments(live, small));
        let overlaps = |one: &Segment| {
            many.get(many.partition_point(|other| other.end <= one.start)).is_some_and(|other| other.start < one.end)
        };
        if many.len() + few.len() > MAX_SEGMENTS || few.iter().any(overlaps) {
            return false;
        }
        if self.webs[large].list == UNLISTED {
            self.lists.resize_with(self.lists.len().max(self.lists_used + 1), Vec::new);
            self.lists[self.lists_used].clear();
            self.lists[self.lists_used].extend_from_slice(&live.segments[live.values[large].segments.range()]);
            self.webs[large].list = self.lists_used as u32;
            self.lists_used += 1;
        }
        let index = self.webs[large].list as usize;
        let mut list = std::mem::take(&mut self.lists[index]);
        merge(&mut list, self.segments(live, small));
        let (other, web) = (self.webs[small], &mut self.webs[large]);
        web.hull = Segment { start: list[0].start, end: list[list.len() - 1].end };
        web.planned |= other.planned;
        web.partner = web.partner.get().unwrap_or(other.partner);
        web.demand.absorb(&other.demand);
        self.lists[index] = list;
        self.webs[small].leader = large;
        true
    }

    #[inline]
    pub fn leader(&self, vreg: VReg) -> VReg {
        self.webs[vreg].leader
    }

    #[inline]
    pub fn of(&self, vreg: VReg) -> &Web {
        &self.webs[self.leader(vreg)]
    }

    #[inline]
    pub fn of_mut(&mut self, vreg: VReg) -> &mut Web {
        let leader = self.leader(vreg);
        &mut self.webs[leader]
    }

    #[inline]
    pub fn segments<'a>(&'a self, live: &'a Liveness, leader: VReg) -> &'a [Segment] {
        match self.webs[leader].list {
            UNLISTED => &live.segments[live.values[leader].segments.range()],
            list => &self.lists[list as usize],
        }
    }
}

/// Merges from the back, so that adding near the end is cheap.
fn merge(list: &mut Vec<Segment>, more: &[Segment]) {
    let mut unmoved = list.len();
    list.extend_from_slice(more);
    for (before, &segment) in more.iter().enumerate().rev() {
        let at = list[..unmoved].partition_point(|other| other.start < segment.start);
        list.copy_within(at..unmoved, at + before + 1);
        list[at + before] = segment;
        unmoved = at;
    }
}
