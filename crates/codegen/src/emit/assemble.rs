//! Writes placed pieces out as the function's bytes, with everything that refers to an offset in them.
//!
//! A conditional branch reaches 32 KiB. In a longer function all start out as an inverse branch over a jump, and those
//! that are seen to reach are shortened. Distances are upper bounds that only shrink, so a few rounds are safe.

use super::body::{Body, Note, Test};
use crate::frame::{Frame, UnwindState};
use crate::layout::{FETCH_BYTES, Goal, Placed};
use crate::mir::{Block, Function};
use brisel_ir::{EntityVec, Error, Result, Value};
use brisel_isa::{CrBit, Inst, Op, Reg, pack2};
use brisel_object::{
    CallSite, DwarfRegister, Fixup, FunctionCode, LocalEntry, Reference, START_STEP, Symbol, UnwindStep,
};

const BRANCH_REACH: u32 = 1 << 15;
const JUMP_REACH: u64 = 1 << 25;
const SHORTENING_ROUNDS: usize = 3;
/// A prefixed instruction must not cross a boundary of this many bytes.
const PREFIX_BOUNDARY: u32 = 64;
const UNPLACED: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(super) struct Assembler {
    offsets: EntityVec<Block, u32>,
    /// For each placed piece, whether its conditional branch may not reach.
    far: Vec<bool>,
    ends: Vec<u32>,
    /// The offset of each branch to a piece, and the mask of its displacement.
    branches: Vec<(u32, u32, Block)>,
    state: UnwindState,
    /// The step and the offset at which the state last ceased to be the whole frame's, which is shorter to recall.
    left_frame: Option<(usize, u32)>,
    /// The IR instruction from each offset on, if the function has debug information.
    pub origins: Vec<(u32, Value)>,
    /// For each placed piece, its first entry in `origins` and the offset of its end, if there are any.
    pub extents: Vec<(usize, u32)>,
}

/// What is being assembled.
pub(super) struct Job<'a> {
    pub function: &'a Function,
    pub body: &'a Body,
    pub placed: &'a [Placed],
    pub frame: &'a Frame,
    /// For each of the body's pads, its number in the function's code.
    pub pad_numbers: &'a [u32],
    pub uses_toc: bool,
    pub patch_room: [u32; 2],
}

fn offset(code: &FunctionCode) -> u32 {
    code.bytes.len() as u32
}

fn put(code: &mut FunctionCode, op: Op, regs: &[Reg], imm: i64) {
    code.bytes.extend_from_slice(&(Inst::new(op, regs, imm).encode() as u32).to_le_bytes());
}

/// The most bytes that a placed piece takes, with a short branch.
fn size_bound(body: &Body, placed: &Placed) -> u32 {
    let words = body.pieces[placed.piece].len();
    let padding = if body.has_prefixed { words / 14 + 1 } else { 0 } + placed.hot_loop.map_or(0, |_| FETCH_BYTES / 4);
    4 * (words
        + padding
        + body.pieces[placed.piece].padding
        + u32::from(placed.branch.is_some())
        + u32::from(placed.jump.is_some()))
}

/// Rules out some places for the function, each given by its distance from a multiple of [`PREFIX_BOUNDARY`].
fn forbid_starts(code: &mut FunctionCode, is_bad: impl Fn(u32) -> bool) {
    for index in (1..PREFIX_BOUNDARY / START_STEP).filter(|index| is_bad(index * START_STEP)) {
        code.other_starts &= !(1 << index);
    }
}

impl Assembler {
    pub fn run(&mut self, job: &Job<'_>, code: &mut FunctionCode) -> Result<()> {
        self.offsets.reset(job.body.pieces.len(), UNPLACED);
        let size: u64 = job.placed.iter().map(|placed| u64::from(size_bound(job.body, placed))).sum();
        if size + 4 * job.placed.len() as u64 >= JUMP_REACH {
            return Err(Error::unsupported("a function with more than 32 MiB of code"));
        }
        self.find_far_branches(job, size as u32);
        code.bytes.reserve(size as usize + 12);
        code.other_starts = 0b1110;
        if job.body.has_prefixed {
            code.align = code.align.max(PREFIX_BOUNDARY);
        }
        match code.local_entry {
            _ if !job.uses_toc => {}
            LocalEntry::ClobbersToc => single_entry(code),
            _ => global_entry(code),
        }
        leave_patch_room(job.patch_room, code);
        self.branches.clear();
        self.origins.clear();
        self.extents.clear();
        (self.state, self.left_frame) = (UnwindState::default(), None);
        for (index, placed) in job.placed.iter().enumerate() {
            let first = self.origins.len();
            self.piece(job, placed, self.far[index], code);
            if !job.body.origins.is_empty() {
                self.extents.push((first, offset(code)));
            }
        }
        // Every label and every return address has to lie inside the function.
        if job.placed.last().is_some_and(|last| last.jump.is_none() && !ends_safely(job.body, last)) {
            put(code, Op::Trap, &[], 0);
        }
        self.resolve(job, code);
        Ok(())
    }

    fn find_far_branches(&mut self, job: &Job<'_>, size: u32) {
        self.far.clear();
        self.far.resize(job.placed.len(), size >= BRANCH_REACH);
        for _ in 0..if size >= BRANCH_REACH { SHORTENING_ROUNDS } else { 0 } {
            let mut at = 0;
            self.ends.clear();
            for (placed, &far) in job.placed.iter().zip(&self.far) {
                if !placed.is_copy {
                    self.offsets[placed.piece] = at;
                }
                at += size_bound(job.body, placed) + 4 * u32::from(far && placed.branch.is_some());
                self.ends.push(at);
            }
            for ((placed, far), &end) in job.placed.iter().zip(&mut self.far).zip(&self.ends) {
                // The margin covers the branches at the piece's end and padding before the target.
                let misses = |to| self.offsets[to].abs_diff(end) + 2 * FETCH_BYTES >= BRANCH_REACH;
                *far &= matches!(placed.branch, Some((_, Goal::Piece(to))) if misses(to));
            }
        }
    }

    fn enter(&mut self, job: &Job<'_>, state: UnwindState, code: &mut FunctionCode) {
        if state == self.state {
            return;
        }
        let (at, framed) = (offset(code), job.frame.state(true));
        if let Some((index, left_at)) = self.left_frame.take_if(|_| state == framed) {
            code.unwind.insert(index, (left_at, UnwindStep::Remember));
            code.unwind.push((at, UnwindStep::Recall));
        } else {
            if self.state == framed {
                self.left_frame = Some((code.unwind.len(), at));
            }
            job.frame.unwind_steps(self.state, state, |step| code.unwind.push((at, step)));
        }
        self.state = state;
    }

    fn piece(&mut self, job: &Job<'_>, placed: &Placed, far: bool, code: &mut FunctionCode) {
        let (body, piece) = (job.body, &job.body.pieces[placed.piece]);
        if let Some(hot_loop) = placed.hot_loop {
            code.align = code.align.max(FETCH_BYTES);
            (0..hot_loop.padding(offset(code)) / 4).for_each(|_| put(code, Op::Nop, &[], 0));
            let at = offset(code);
            forbid_starts(code, |start| hot_loop.fetches(start + at) > hot_loop.fetches(at));
        }
        if !placed.is_copy {
            self.offsets[placed.piece] = offset(code);
        }
        if piece.len() != 0 || placed.branch.is_some() || placed.jump.is_some() {
            self.enter(job, piece.state, code);
        }
        for (&word, index) in body.words_of(placed.piece).iter().zip(piece.words.range()) {
            if let Some(&origin) = body.origins.get(index) {
                self.origins.push((offset(code), origin));
            }
            match body.note(word) {
                None => code.bytes.extend_from_slice(&word.bits.to_le_bytes()),
                Some(note) => self.noted_word(job, word.bits, note, code),
            }
        }
        if !body.origins.is_empty() && (placed.branch.is_some() || placed.jump.is_some()) {
            self.origins.push((offset(code), piece.exit_origin));
        }
        match placed.branch {
            Some((test, Goal::Piece(to))) if far => {
                conditional(code, Op::Bc, test.inverse(), 8);
                self.jump(Goal::Piece(to), code);
            }
            Some((test, Goal::Piece(to))) => {
                self.branches.push((offset(code), 0xfffc, to));
                conditional(code, Op::Bc, test, 0);
            }
            Some((test, Goal::Lr)) => conditional(code, Op::Bclr, test, 0),
            Some((test, Goal::Ctr)) => conditional(code, Op::Bcctr, test, 0),
            None => {}
        }
        if let Some(goal) = placed.jump {
            self.jump(goal, code);
        }
    }

    fn noted_word(&mut self, job: &Job<'_>, bits: u32, note: &Note, code: &mut FunctionCode) {
        if let Note::Prefix(_) = note {
            let crosses = |offset: u32| offset % PREFIX_BOUNDARY == PREFIX_BOUNDARY - 4;
            if crosses(offset(code)) {
                put(code, Op::Nop, &[], 0);
            }
            let at = offset(code);
            forbid_starts(code, |start| crosses(start + at));
        }
        if let Note::Annex(index) = *note {
            let (start, annex) = (offset(code), &job.body.annexes[index as usize]);
            let steps = annex.parts[0].frames.iter().flat_map(|frame| &frame.steps);
            code.unwind.extend(steps.map(|&(at, step)| (start + at, step)));
            return code.annexes.push((start, annex.clone()));
        }
        if let Note::Align(align) = *note {
            code.align = code.align.max(align);
            forbid_starts(code, |start| start % align != 0);
            return (0..offset(code).wrapping_neg() % align / 4).for_each(|_| put(code, Op::Nop, &[], 0));
        }
        let start = offset(code);
        code.bytes.extend_from_slice(&bits.to_le_bytes());
        match *note {
            Note::Fixup(reference @ Reference { kind: Fixup::GlobalEntryHa | Fixup::GlobalEntryLo, addend, .. }) => {
                code.fixups.push((start, Reference { addend: addend.wrapping_sub(start.into()), ..reference }));
            }
            Note::Fixup(reference) => code.fixups.push((start, reference)),
            Note::Prefix(reference) => code.fixups.extend(reference.map(|reference| (start, reference))),
            Note::Align(_) | Note::Annex(_) => {}
            Note::Unwind(state) => self.enter(job, state, code),
            Note::Throws(callee, pad) => {
                code.fixups.extend(callee.map(|callee| (start, callee)));
                let pad = pad.map(|pad| job.pad_numbers[pad as usize]);
                match code.call_sites.last_mut() {
                    _ if job.pad_numbers.is_empty() => {}
                    Some(site) if site.pad == pad => site.end = start + 4,
                    _ => code.call_sites.push(CallSite { start, end: start + 4, pad }),
                }
            }
        }
    }

    fn jump(&mut self, goal: Goal, code: &mut FunctionCode) {
        let op = match goal {
            Goal::Piece(to) => {
                self.branches.push((offset(code), 0x03ff_fffc, to));
                Op::B
            }
            Goal::Lr => Op::Blr,
            Goal::Ctr => Op::Bctr,
        };
        put(code, op, &[], 0);
    }

    fn resolve(&self, job: &Job<'_>, code: &mut FunctionCode) {
        let (words, _) = code.bytes.as_chunks_mut::<4>();
        for &(at, mask, to) in &self.branches {
            let word = &mut words[at as usize / 4];
            *word = (u32::from_le_bytes(*word) | self.offsets[to].wrapping_sub(at) & mask).to_le_bytes();
        }
        // Nothing jumps to a piece that was left out, so any address but the function's own will do.
        let last = offset(code) - 4;
        let address = |piece: Block| piece.get().map_or(last, |piece| self.offsets[piece].min(last));
        let body = job.body;
        for (entries, start) in job.function.tables.iter().zip(&body.tables) {
            let target =
                |&entry: &u32| address(start.map_or(Block::NONE, |start| body.targets[(start + entry) as usize]));
            code.jump_tables.push(entries.iter().map(target).collect());
        }
        code.block_labels.extend(body.labels.iter().map(|&(block, piece)| (block, address(piece))));
        for (&(piece, _), &number) in body.pads.iter().zip(job.pad_numbers) {
            code.landing_pads[number as usize].offset = address(piece);
        }
    }
}

fn leave_patch_room([before, after]: [u32; 2], code: &mut FunctionCode) {
    if before + after > 0 {
        let nops = |count: u32| (Inst::new(Op::Nop, &[], 0).encode() as u32).to_le_bytes().repeat(count as usize);
        code.prefix.splice(..0, nops(before));
        code.bytes.extend(nops(after));
        code.patch_site = Some(if before > 0 { -(code.prefix.len() as i64) } else { 0 });
    }
}

fn conditional(code: &mut FunctionCode, op: Op, test: Test, distance: i64) {
    put(code, op, &[test.bit], if op == Op::Bc { pack2(test.bo.into(), distance) } else { test.bo.into() });
}

/// Whether a piece has code, and does not end in a call.
fn ends_safely(body: &Body, placed: &Placed) -> bool {
    let decoded = body.words_of(placed.piece).last().map(|word| Inst::decode(&word.bits.to_le_bytes()));
    decoded.flatten().is_some_and(|inst| !inst.op.effects().contains(brisel_isa::Effects::WRITES_LR))
}

/// Computes the TOC pointer from r12, which holds the function's address.
fn global_entry(code: &mut FunctionCode) {
    find_toc(code, Reg::gpr(12), 0);
    code.local_entry = LocalEntry::At(8);
}

/// The same in a function with one entry, whose callers need not have set r12.
fn single_entry(code: &mut FunctionCode) {
    const ALWAYS: i64 = 20;
    put(code, Op::Mflr, &[Reg::R0], 0);
    code.unwind.push((offset(code), UnwindStep::InRegister(DwarfRegister::LR, DwarfRegister::gpr(0))));
    put(code, Op::Bcl, &[Reg::cr(7).bit(CrBit::Un)], pack2(ALWAYS, 4));
    let here = offset(code);
    put(code, Op::Mflr, &[Reg::TOC], 0);
    put(code, Op::Mtlr, &[Reg::R0], 0);
    code.unwind.push((offset(code), UnwindStep::Restored(DwarfRegister::LR)));
    find_toc(code, Reg::TOC, here);
}

/// Sets the TOC pointer from `base`, which holds the address of the code at offset `at`.
fn find_toc(code: &mut FunctionCode, base: Reg, at: u32) {
    for (op, base, kind) in [(Op::Addis, base, Fixup::GlobalEntryHa), (Op::Addi, Reg::TOC, Fixup::GlobalEntryLo)] {
        code.fixups.push((offset(code), Reference { symbol: Symbol::TocBase, addend: -i64::from(at), kind }));
        put(code, op, &[Reg::TOC, base], 0);
    }
}
