//! What an allocated instruction reads and writes, and so which others it may change places with.
//!
//! Two accesses are taken to overlap unless they are to different slots, or to separate bytes of one slot or from one
//! base register. A volatile or atomic access counts as a store to anywhere, so it keeps its place among all the others.

use crate::mir::{Function, Inst, Link, Opcode, Slot, SlotData};
use brisel_ir::Op as IrOp;
use brisel_isa::{Cpu, Effects, Op, Reg, RegSet, Unit};

/// Stand-ins for the registers that no operand names, with numbers that no [`Reg`] has.
const CA: Reg = Reg(40);
const CTR: Reg = Reg(41);
/// The effects that a footprint can describe.
const DESCRIBED: Effects = Effects::READS_CA
    .union(Effects::WRITES_CA)
    .union(Effects::WRITES_CR0)
    .union(Effects::WRITES_CR6)
    .union(Effects::WRITES_CTR)
    .union(Effects::LOAD)
    .union(Effects::STORE)
    .union(Effects::PREFIXED);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Base {
    /// No pointer leads to a spill slot.
    Spill(Slot),
    Variable(Slot),
    /// A register, as it is after this many writes in the region.
    Register(Reg, u8),
    Unknown,
}

#[derive(Clone, Copy, Debug)]
struct Memory {
    base: Base,
    offset: i32,
    size: u8,
    stores: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Footprint {
    reads: RegSet,
    written: RegSet,
    memory: Option<Memory>,
    pub latency: u8,
    pub unit: Unit,
    /// Whether the processor joins it with its user, if that follows at once.
    pub fuses: bool,
}

impl Footprint {
    /// `None` for an instruction that nothing may move across.
    #[inline]
    pub fn of(source: &brisel_ir::Function, function: &Function, inst: &Inst, cpu: Cpu) -> Option<Footprint> {
        let (mut reads, mut written) = (RegSet::EMPTY, RegSet::EMPTY);
        for operand in function.operands_of(inst) {
            if operand.is_def() { &mut written } else { &mut reads }.insert(operand.reg);
        }
        // Other pseudo-instructions overwrite r0, so none may come between moves that keep a value there.
        let holds_r0 = reads.union(written).contains(Reg::R0);
        let like = match inst.opcode {
            Opcode::Isa(op) if DESCRIBED.contains(op.effects()) && !written.contains(Reg::SP) => op,
            Opcode::Copy if !holds_r0 => Op::Or,
            Opcode::Spill if !holds_r0 => Op::Std,
            Opcode::Reload if !holds_r0 => Op::Ld,
            Opcode::Address => Op::Mulli,
            Opcode::Constant | Opcode::SlotAddress | Opcode::Zero | Opcode::Undefined if !holds_r0 => Op::Addi,
            _ => return None,
        };
        let effects = like.effects();
        if effects.contains(Effects::READS_CA) {
            reads.insert(CA);
        }
        for (effect, reg) in [(Effects::WRITES_CA, CA), (Effects::WRITES_CTR, CTR)] {
            if effects.contains(effect) {
                written.insert(reg);
            }
        }
        let memory =
            effects.intersects(Effects::LOAD | Effects::STORE).then(|| Memory::of(source, function, inst, like));
        Some(Footprint {
            reads,
            written,
            memory,
            latency: like.latency(cpu),
            unit: like.unit(),
            fuses: like == Op::Addis,
        })
    }

    /// Notes which value of its base register an access uses, given the region's instructions before it.
    #[inline]
    pub fn date_base<'a>(&mut self, earlier: impl Iterator<Item = &'a Footprint>) {
        if let Some(Memory { base: Base::Register(reg, writes), .. }) = &mut self.memory {
            *writes = earlier.filter(|footprint| footprint.writes(*reg)).count() as u8;
        }
    }

    #[inline]
    pub fn writes(&self, reg: Reg) -> bool {
        self.written.contains(reg)
    }

    #[inline]
    pub fn conflicts_with(&self, earlier: &Footprint) -> bool {
        let clashes = self.reads.union(self.written).intersect(earlier.written);
        !clashes.union(self.written.intersect(earlier.reads)).is_empty()
            || self.memory.zip(earlier.memory).is_some_and(|(a, b)| (a.stores || b.stores) && a.may_overlap(&b))
    }

    #[inline]
    pub fn needs_result_of(&self, earlier: &Footprint) -> bool {
        !self.reads.intersect(earlier.written).is_empty()
    }
}

impl Memory {
    #[inline]
    fn of(source: &brisel_ir::Function, function: &Function, inst: &Inst, op: Op) -> Memory {
        let stores = op.effects().contains(Effects::STORE);
        let anywhere = Memory { base: Base::Unknown, offset: 0, size: 0, stores };
        let local = match inst.link {
            Link::Slot(slot) if matches!(function.slots[slot], SlotData::Local { .. }) => Some(slot),
            _ => None,
        };
        if let Opcode::Spill | Opcode::Reload = inst.opcode {
            return local.map_or(anywhere, |slot| Memory { base: Base::Spill(slot), size: 1, ..anywhere });
        }
        let is_ordered = inst.origin.get().is_some_and(|origin| match source[origin].op {
            IrOp::Load | IrOp::Store => !source[origin].is_plain_access(),
            op => matches!(op, IrOp::Intrinsic | IrOp::AtomicRmw | IrOp::CmpXchg),
        });
        // An update form names its base twice, and a prefixed one has a second immediate.
        let base = match (local, function.operands_of(inst)) {
            _ if is_ordered => return Memory { stores: true, ..anywhere },
            _ if op.info().imm_count != 1 => Base::Unknown,
            (Some(slot), _) => Base::Variable(slot),
            (None, [_, base]) if inst.link == Link::None => Base::Register(base.reg, 0),
            _ => Base::Unknown,
        };
        i32::try_from(inst.imm).map_or(anywhere, |offset| Memory { base, offset, size: op.info().access_size, stores })
    }

    #[inline]
    fn may_overlap(&self, other: &Memory) -> bool {
        let end = |memory: &Memory| i64::from(memory.offset) + i64::from(memory.size);
        match (self.base, other.base) {
            (a, b) if a == b && a != Base::Unknown => {
                i64::from(self.offset) < end(other) && i64::from(other.offset) < end(self)
            }
            (Base::Spill(_), _) | (_, Base::Spill(_)) | (Base::Variable(_), Base::Variable(_)) => false,
            _ => true,
        }
    }
}
