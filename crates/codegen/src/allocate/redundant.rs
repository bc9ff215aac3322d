//! Drops instructions that put into a GPR what it holds already.
//!
//! The allocator remakes constants and reloads values without knowing what an earlier use left behind. One forward pass
//! finds out. A block starts with what all its predecessors agree on, or with nothing if one of them is still to come,
//! as at the head of a loop.

use crate::mir::registers::GPRS;
use crate::mir::{Block, Class, Function, Inst, Link, Opcode};
use brisel_ir::EntityVec;
use brisel_isa::{CrBit, Op, Reg};

/// Two registers with the same number here, other than `UNKNOWN`, hold the same bits.
type Content = u32;
type Contents = [Content; 32];

const UNKNOWN: Content = 0;
/// The kinds of content are told apart by the two lowest bits.
const SMALL_CONSTANT: Content = 1;
const IN_SLOT: Content = 2;
const ADDRESS: Content = 3;
const COPIED: Content = 0;

fn content(kind: Content, number: i64) -> Content {
    let fits = number == number << 34 >> 34;
    if fits { (number as u32) << 2 | kind } else { UNKNOWN }
}

#[derive(Clone, Copy, Debug, Default)]
struct Progress {
    /// How many of the edges to the block have not been followed.
    waiting: u32,
    done: bool,
    /// Where what the others agree on is kept, once one has been.
    contents: Option<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Redundancies {
    progress: EntityVec<Block, Progress>,
    ready: Vec<Block>,
    kept: Vec<Contents>,
    free: Vec<u32>,
}

impl Redundancies {
    pub fn remove(&mut self, function: &mut Function) {
        self.progress.reset(function.blocks.len(), Progress::default());
        self.kept.clear();
        self.free.clear();
        for block in function.blocks.keys() {
            function.edges_of(block).iter().for_each(|edge| self.progress[edge.to].waiting += 1);
        }
        for block in function.blocks.keys() {
            self.ready.push(block);
            while let Some(block) = self.ready.pop() {
                if !std::mem::replace(&mut self.progress[block].done, true) {
                    self.visit(function, block);
                }
            }
        }
    }

    fn visit(&mut self, function: &mut Function, block: Block) {
        let Progress { waiting, contents, .. } = self.progress[block];
        self.free.extend(contents);
        let mut contents = contents.filter(|_| waiting == 0).map_or([UNKNOWN; 32], |index| self.kept[index as usize]);
        for index in function.blocks[block].insts.range() {
            if step(function, index, &mut contents) {
                let inst = &mut function.insts[index];
                (inst.opcode, inst.operand_count, inst.link) = (Opcode::Undefined, 0, Link::None);
            }
        }
        let equality = tested_equality(function, block);
        for (index, edge) in function.edges_of(block).iter().enumerate() {
            match equality {
                Some((edge_index, reg, constant)) if edge_index == index => {
                    let mut refined = contents;
                    refined[usize::from(reg.0)] = constant;
                    self.follow(edge.to, &refined);
                }
                _ => self.follow(edge.to, &contents),
            }
        }
    }

    #[inline]
    fn follow(&mut self, to: Block, contents: &Contents) {
        let progress = &mut self.progress[to];
        if progress.done {
            return;
        }
        if let Some(index) = progress.contents {
            for (agreed, &content) in self.kept[index as usize].iter_mut().zip(contents) {
                *agreed = if *agreed == content { content } else { UNKNOWN };
            }
        } else if let Some(index) = self.free.pop() {
            (progress.contents, self.kept[index as usize]) = (Some(index), *contents);
        } else {
            progress.contents = Some(self.kept.len() as u32);
            self.kept.push(*contents);
        }
        progress.waiting -= 1;
        if progress.waiting == 0 {
            self.ready.push(to);
        }
    }
}

/// Follows one instruction. Returns whether it changes nothing.
#[inline]
fn step(function: &Function, index: usize, contents: &mut Contents) -> bool {
    let inst = &function.insts[index];
    let operands = function.operands_of(inst);
    let tracked =
        |operand: usize| Some(operands[operand].reg).filter(|&reg| GPRS.contains(reg)).map(|reg| usize::from(reg.0));
    let new = match (inst.opcode, inst.link) {
        (Opcode::Constant, _) => content(SMALL_CONSTANT, inst.imm),
        (Opcode::Address, Link::Reference(reference)) => content(ADDRESS, reference.into()),
        (Opcode::Reload, Link::Slot(slot)) if inst.imm == Class::Int as i64 => content(IN_SLOT, slot.0.into()),
        (Opcode::Copy, _) => tracked(1).map_or(UNKNOWN, |from| {
            if contents[from] == UNKNOWN {
                contents[from] = content(COPIED, index as i64 + 1);
            }
            contents[from]
        }),
        (Opcode::Spill, Link::Slot(slot)) => {
            let stored = content(IN_SLOT, slot.0.into());
            let from = tracked(0).filter(|_| stored != UNKNOWN);
            if from.is_some_and(|from| contents[from] == stored) {
                return true;
            }
            contents.iter_mut().for_each(|content| *content = if *content == stored { UNKNOWN } else { *content });
            from.into_iter().for_each(|from| contents[from] = stored);
            return false;
        }
        (_, link) => {
            for operand in operands.iter().filter(|operand| operand.is_def() && operand.reg.is_gpr()) {
                contents[usize::from(operand.reg.0)] = UNKNOWN;
            }
            if let Link::Call(_) | Link::Snippet(_) = link {
                function.clobbers(inst).intersect(GPRS).iter().for_each(|reg| contents[usize::from(reg.0)] = UNKNOWN);
            }
            return false;
        }
    };
    tracked(0).is_some_and(|to| std::mem::replace(&mut contents[to], new) == new && new != UNKNOWN)
}

/// If a block ends by comparing a whole register with a constant: the edge on which they are equal, and the two.
#[inline]
fn tested_equality(function: &Function, block: Block) -> Option<(usize, Reg, Content)> {
    let [.., compare @ Inst { opcode: Opcode::Isa(Op::Cmpdi | Op::Cmpldi), .. }, branch] = function.insts_of(block)
    else {
        return None;
    };
    let (&[field, compared], &[tested]) = (function.operands_of(compare), function.operands_of(branch)) else {
        return None;
    };
    let tests_it = branch.opcode == Opcode::Branch && tested.reg == field.reg && branch.cr_bit(0) == CrBit::Eq;
    tests_it.then(|| (usize::from(branch.imm == 0), compared.reg, content(SMALL_CONSTANT, compare.imm)))
}
