//! What the registers hold at one point of the walk.
//!
//! A value has at most one *live* register, which is not free for others. A register that it has left, or that holds a
//! value that can be made again, remains a *spare* copy until it is overwritten.

use crate::mir::VReg;
use brisel_ir::EntityVec;
use brisel_isa::{Reg, RegSet};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Status {
    Spare,
    /// The value is also in its slot, or has a recipe.
    Clean,
    /// The register is the only place that is sure to hold the value.
    Dirty,
}

/// One register in the record of a block's start or end.
#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub vreg: VReg,
    pub reg: Reg,
    pub status: Status,
}

#[derive(Debug)]
pub struct Registers {
    contents: [VReg; 128],
    /// Where `contents` is meaningful.
    pub known: RegSet,
    pub live: RegSet,
    /// Meaningful for live registers.
    dirty: [bool; 128],
    /// Where each value was last put, which counts only while `contents` agrees.
    places: EntityVec<VReg, Reg>,
}

impl Default for Registers {
    fn default() -> Registers {
        let (known, live, places) = Default::default();
        Registers { contents: [VReg::NONE; 128], known, live, dirty: [false; 128], places }
    }
}

#[inline]
pub fn index(reg: Reg) -> usize {
    usize::from(reg.0 & 127)
}

impl Registers {
    pub fn reset(&mut self, value_count: usize) {
        self.places.reset(value_count, Reg::R0);
        self.clear();
    }

    #[inline]
    pub fn clear(&mut self) {
        self.contents = [VReg::NONE; 128];
        (self.known, self.live) = (RegSet::EMPTY, RegSet::EMPTY);
    }

    /// Adopts a record, in which spare copies come first.
    pub fn load(&mut self, record: &[Held]) {
        self.clear();
        record.iter().for_each(|&held| self.hold(held));
    }

    #[inline]
    pub fn hold(&mut self, Held { vreg, reg, status }: Held) {
        self.places[vreg] = reg;
        self.put_spare(reg, vreg);
        if status != Status::Spare {
            self.live.insert(reg);
            self.dirty[index(reg)] = status == Status::Dirty;
        }
    }

    /// Notes a copy in a register that is not live.
    #[inline]
    pub fn put_spare(&mut self, reg: Reg, vreg: VReg) {
        self.contents[index(reg)] = vreg;
        self.known.insert(reg);
    }

    #[inline]
    pub fn forget(&mut self, regs: RegSet) {
        regs.intersect(self.known).iter().for_each(|reg| self.contents[index(reg)] = VReg::NONE);
        (self.known, self.live) = (self.known.minus(regs), self.live.minus(regs));
    }

    #[inline]
    pub fn content(&self, reg: Reg) -> VReg {
        self.contents[index(reg)]
    }

    /// The value's live register, or else perhaps a spare one.
    #[inline]
    pub fn find(&self, vreg: VReg) -> Option<Reg> {
        Some(self.places[vreg]).filter(|&reg| self.content(reg) == vreg)
    }

    #[inline]
    pub fn status(&self, reg: Reg) -> Status {
        match (self.live.contains(reg), self.dirty[index(reg)]) {
            (false, _) => Status::Spare,
            (true, false) => Status::Clean,
            (true, true) => Status::Dirty,
        }
    }

    /// Appends the live registers to a record.
    #[inline]
    pub fn record_live(&self, record: &mut Vec<Held>) {
        for reg in self.live.iter() {
            let status = if self.dirty[index(reg)] { Status::Dirty } else { Status::Clean };
            record.push(Held { vreg: self.content(reg), reg, status });
        }
    }
}
