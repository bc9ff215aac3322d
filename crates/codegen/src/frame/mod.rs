//! The ELFv2 stack frame: what is in it and where.
//!
//! From the caller's stack pointer, the *top*, downwards: saved FPRs, GPRs and VRs; the stack protector's guard; other
//! slots, largest first; spill slots; the parameter save area; and the 32-byte header. A leaf that fits in the red zone
//! leaves r1 alone. Slots are addressed from r1, or from r31 once r1 may move. A realigned frame has a gap of unknown
//! size below the saved registers, so r30 keeps its top.

mod prologue;
mod shrink_wrap;
mod stand_ins;
mod unwind;

pub(crate) use shrink_wrap::ShrinkWrap;
pub(crate) use unwind::UnwindState;

use crate::Subtarget;
use crate::emit::memory::Place;
use crate::mir::registers::{BASE_POINTER, CALLEE_SAVED, CRS, FRAME_POINTER, VRS};
use crate::mir::{Block, Function, Link, Opcode, Slot, SlotData};
use brisel_ir::{AttrFlags, AttrSet, EntityVec, Error, Result};
use brisel_isa::{Cpu, Effects, Reg, RegSet};

/// Offsets in a frame's header. The first two words are for its callee to use.
pub(crate) const CR_SAVE: i64 = 8;
pub(crate) const LR_SAVE: i64 = 16;
pub(crate) const TOC_SAVE: i64 = 24;
const HEADER: u64 = 32;
const STACK_ALIGN: u64 = 16;
/// How many bytes below r1 a signal handler leaves alone.
const RED_ZONE: u64 = 288;
/// No process has more address space than this.
const MAX_SIZE: u64 = 1 << 52;
const DEFAULT_PROBE_STEP: u64 = 4096;
/// A shorter step could overwrite what the prologue has saved below r1. No page is this small.
const MIN_PROBE_STEP: u64 = 512;
/// The longest step that `stdu` takes.
const MAX_PROBE_STEP: u64 = 32752;

/// In the order of their addresses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum SlotUse {
    Spill,
    Local,
    Guard,
    Unused,
}

#[derive(Debug, Default)]
pub(crate) struct Frame {
    /// How far r1 moves, before realignment.
    pub size: i64,
    align: u64,
    /// The callee-saved registers that the function writes.
    saved: RegSet,
    pub saves_lr: bool,
    /// What stores and checks the hash of the saved LR, which lies below the saved registers.
    return_hash: Option<[brisel_isa::Op; 2]>,
    /// Whether the prologue saves the TOC pointer. Otherwise each indirect call does.
    pub saves_toc: bool,
    has_frame_pointer: bool,
    has_base_pointer: bool,
    /// Whether r1 moves after the prologue.
    dynamic: bool,
    red_zone: bool,
    /// Whether vectors have D-form loads and stores.
    pub vector_displacements: bool,
    /// How far apart the writes to a growing stack may be, if the function asks for probes.
    probe_step: Option<i64>,
    /// The size of the header and the parameter save area.
    call_area: i64,
    /// From the frame's base.
    offsets: EntityVec<Slot, i64>,
    uses: EntityVec<Slot, SlotUse>,
    order: Vec<(SlotUse, u64, Slot)>,
    /// The blocks that can only run between the prologue and the epilogue.
    users: Vec<Block>,
    /// The other blocks that name a callee-saved register.
    register_users: Vec<Block>,
    /// How often an indirect call is made.
    indirect_call_frequency: f32,
}

impl Frame {
    pub fn plan(&mut self, function: &Function, attributes: &AttrSet, target: &Subtarget) -> Result<()> {
        let needs = &function.frame;
        self.saves_lr = needs.calls;
        self.dynamic = needs.dynamic;
        self.has_frame_pointer = needs.reserved.contains(FRAME_POINTER);
        self.has_base_pointer = needs.reserved.contains(BASE_POINTER);
        self.red_zone = !attributes.has(AttrFlags::NOREDZONE);
        self.vector_displacements = target.cpu >= Cpu::Pwr9;
        self.probe_step = probe_step(attributes)?;
        let exposes_frame = self.survey(function);
        self.return_hash = target.return_hash.filter(|_| self.saves_lr);
        if self.return_hash.is_some() && !self.red_zone {
            return Err(Error::unsupported("`+rop-protect` together with `noredzone`"));
        }
        self.align = STACK_ALIGN;
        if self.has_base_pointer {
            self.align = self.align.max(attributes.int("alignstack").unwrap_or(0));
        }
        let is_leaf = !(self.saves_lr || self.dynamic || exposes_frame) && needs.reserved.is_empty();
        if attributes.has(AttrFlags::NAKED) {
            if self.uses.iter().any(|&usage| usage != SlotUse::Unused) || self.dynamic || !function.calls.is_empty() {
                return Err(Error::unsupported("a `naked` function that needs a frame"));
            }
            (self.size, self.saved, self.saves_lr) = (0, RegSet::EMPTY, false);
            return Ok(());
        }
        self.lay_out(function, is_leaf)
    }

    /// Finds the saved registers, the slots in use and the blocks that need the frame. Returns whether the frame's own
    /// address is taken.
    fn survey(&mut self, function: &Function) -> bool {
        self.uses.reset(function.slots.len(), SlotUse::Unused);
        self.users.clear();
        self.register_users.clear();
        self.indirect_call_frequency = 0.0;
        let (mut named, mut exposes_frame) = (function.frame.reserved, false);
        for (block, data) in function.blocks.entries() {
            let (mut registers, mut needs_frame) = (RegSet::EMPTY, false);
            for inst in function.insts_of(block) {
                // Nothing arrives in a callee-saved register, so one that is read is also written.
                function.operands_of(inst).iter().for_each(|operand| registers.insert(operand.reg));
                match inst.link {
                    Link::Slot(slot) if matches!(function.slots[slot], SlotData::Local { .. }) => {
                        let spills = matches!(inst.opcode, Opcode::Spill | Opcode::Reload);
                        self.uses[slot] = if spills { SlotUse::Spill } else { SlotUse::Local };
                        needs_frame = true;
                    }
                    Link::Call(call) if inst.opcode == Opcode::Call => {
                        (self.saves_lr, needs_frame) = (true, true);
                        if function.calls[call as usize].callee.is_none() {
                            self.indirect_call_frequency += data.frequency;
                        }
                    }
                    Link::Snippet(snippet) => {
                        let snippet = &function.snippets[snippet as usize];
                        registers = registers.union(snippet.clobbers);
                        // Inline assembly may declare that it overwrites LR, or look at the stack.
                        needs_frame |= function.frame.calls;
                        if snippet.insts.iter().any(|(inst, _)| inst.op.effects().contains(Effects::WRITES_LR)) {
                            (self.saves_lr, needs_frame) = (true, true);
                        }
                    }
                    _ => {}
                }
                exposes_frame |= inst.opcode == Opcode::FrameAddress;
                needs_frame |= matches!(inst.opcode, Opcode::FrameAddress | Opcode::ReturnAddress | Opcode::Allocate);
            }
            if needs_frame || registers.contains(Reg::SP) {
                self.users.push(block);
            } else if !registers.intersect(CALLEE_SAVED).is_empty() {
                self.register_users.push(block);
            }
            named = named.union(registers);
        }
        self.saved = named.intersect(CALLEE_SAVED);
        if let Some(guard) = function.frame.guard.get() {
            self.uses[guard] = SlotUse::Guard;
        }
        exposes_frame
    }

    fn lay_out(&mut self, function: &Function, is_leaf: bool) -> Result<()> {
        let fits = |size: Option<u64>| {
            size.filter(|&size| size <= MAX_SIZE).ok_or_else(|| Error::unsupported("a stack frame of more than 4 PiB"))
        };
        self.order.clear();
        for (slot, &data) in function.slots.entries() {
            if let (SlotData::Local { size, align }, true) = (data, self.uses[slot] != SlotUse::Unused) {
                self.order.push((self.uses[slot], size, slot));
                self.align = self.align.max(align);
            }
        }
        self.order.sort_unstable();
        if self.align > STACK_ALIGN && !self.has_base_pointer || self.dynamic && !self.has_frame_pointer {
            return Err(Error::new(brisel_ir::ErrorKind::Internal, "the frame's pointers are not reserved"));
        }
        let call_area = fits(function.frame.outgoing_bytes.checked_add(HEADER))?.next_multiple_of(STACK_ALIGN);
        // A probing allocation keeps a CR field just above the call area.
        let mut end = call_area + if self.dynamic && self.probe_step.is_some() { 4 } else { 0 };
        self.offsets.reset(function.slots.len(), 0);
        for &(_, _, slot) in &self.order {
            if let SlotData::Local { size, align } = function.slots[slot] {
                let start = fits(end.checked_next_multiple_of(align.max(1)))?;
                self.offsets[slot] = start as i64;
                end = fits(start.checked_add(size))?;
            }
        }
        let saved_bytes = self.lowest_save().unsigned_abs();
        let size = fits((end + saved_bytes).checked_next_multiple_of(self.align))?;
        (self.size, self.call_area) = (size as i64, call_area as i64);
        if is_leaf && size - call_area <= if self.red_zone { RED_ZONE } else { 0 } {
            self.offsets.iter_mut().for_each(|offset| *offset -= size as i64);
            self.size = 0;
        }
        Ok(())
    }

    /// The saved FPRs, GPRs and VRs with their offsets from the top, which descend.
    fn save_offsets(&self) -> impl Iterator<Item = (Reg, i64)> + use<> {
        let (mut scalars, mut vectors) = (self.saved.minus(CRS).minus(VRS), self.saved.intersect(VRS));
        let mut offset = 0i64;
        std::iter::from_fn(move || {
            let (set, size) = if scalars.is_empty() { (&mut vectors, 16) } else { (&mut scalars, 8) };
            let reg = set.last()?;
            set.remove(reg);
            offset = (offset - size) & -size;
            Some((reg, offset))
        })
    }

    /// The offset from the top of the hash, or without one of the last saved register.
    fn lowest_save(&self) -> i64 {
        self.save_offsets().last().map_or(0, |(_, offset)| offset) - if self.return_hash.is_some() { 8 } else { 0 }
    }

    /// Whether there is neither a prologue nor an epilogue.
    pub fn is_empty(&self) -> bool {
        self.size == 0 && self.saved.is_empty()
    }

    /// About how long the prologue is, and so the epilogue.
    fn prologue_words(&self) -> u32 {
        self.saved.len() + 2 * u32::from(self.saves_lr) + u32::from(self.size != 0)
    }

    /// Whether the prologue and the epilogue need no register but r0, and so can stand anywhere.
    fn is_plain(&self) -> bool {
        self.red_zone && !self.has_frame_pointer && !self.is_allocated_in_steps()
    }

    pub fn is_allocated_in_steps(&self) -> bool {
        self.has_base_pointer || self.probe_step.is_some_and(|step| self.size > step)
    }

    /// The register that holds the frame's address.
    pub fn base(&self) -> Reg {
        if self.has_frame_pointer { FRAME_POINTER } else { Reg::SP }
    }

    /// The caller's stack pointer, inside or outside the part of the function that has the frame.
    pub fn top(&self, framed: bool) -> Place {
        match framed {
            false => Place(Reg::SP, 0),
            true if self.has_base_pointer => Place(BASE_POINTER, 0),
            true => Place(self.base(), self.size),
        }
    }

    /// Whether a slot has a place, inside or outside the part of the function that has the frame.
    pub fn holds(&self, function: &Function, slot: Slot, framed: bool) -> bool {
        matches!(function.slots[slot], SlotData::Incoming { .. })
            || self.uses[slot] != SlotUse::Unused && (framed || self.is_empty())
    }

    #[inline]
    pub fn place(&self, function: &Function, slot: Slot, framed: bool) -> Place {
        match function.slots[slot] {
            SlotData::Local { .. } => Place(self.base(), self.offsets[slot]),
            SlotData::Incoming { offset } => self.top(framed).plus(offset as i64),
        }
    }

    /// Saves the TOC pointer wherever that happens less often. It has to follow r1 if that moves.
    pub fn place_toc_save(&mut self, prologue_frequency: f32) {
        self.saves_toc = !self.dynamic && self.size != 0 && self.indirect_call_frequency > prologue_frequency;
    }
}

fn probe_step(attributes: &AttrSet) -> Result<Option<i64>> {
    match attributes.string("probe-stack") {
        None => return Ok(None),
        Some(b"inline-asm") => {}
        Some(routine) => {
            return Err(Error::unsupported(format_args!("probing the stack with `{}`", routine.escape_ascii())));
        }
    }
    let step = match attributes.string("stack-probe-size") {
        None => DEFAULT_PROBE_STEP,
        Some(text) => str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
            Error::malformed(format!("`stack-probe-size` is `{}`, which is not a number", text.escape_ascii()))
        })?,
    };
    Ok(Some((step.clamp(MIN_PROBE_STEP, MAX_PROBE_STEP) & !(STACK_ALIGN - 1)) as i64))
}
