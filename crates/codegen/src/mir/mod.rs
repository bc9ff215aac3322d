//! Machine code, from selection to emission.
//!
//! Until allocation it is in SSA form, with block parameters for phis. The allocator fills in each operand's register,
//! inserts copies, spills and reloads, and leaves no parameters. Every edge can be split: an edge that the hardware or
//! the unwinder takes leads to a block of its own. CA and CTR are not allocated, since nothing that the allocator
//! inserts touches them.

mod inst;
mod print;
pub mod registers;

pub use crate::assembly::{Argument, Template};
pub use brisel_ir::Block;
pub use inst::{Access, Inst, Link, Opcode, Operand, Slot, VReg};
pub use registers::{Class, Constraint};

use brisel_ir::{EntityVec, GlobalId, Value};
use brisel_isa::{Reg, RegSet};
use brisel_object::{Literal, Reference};

/// A range of one of the function's arrays.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub const fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }
    #[inline]
    pub const fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A block whose `insts` are empty is unreachable. Any other ends in exactly one terminator.
#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    pub insts: Span,
    /// In `lists`.
    pub params: Span,
    pub edges: Span,
    /// Runs for each call of the function.
    pub frequency: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub to: Block,
    /// In `lists`: one for each parameter of `to`. `NONE` is any value.
    pub arguments: Span,
    pub probability: f32,
}

/// How to make a value again: an instruction with one def and no uses.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Recipe {
    pub opcode: Opcode,
    pub imm: i64,
    pub link: Link,
}

#[derive(Clone, Copy, Debug)]
pub struct VRegData {
    pub class: Class,
    /// No instruction defines it and it is live nowhere: the allocator follows its recipe at each use.
    pub floating: bool,
    /// Index into `recipes`, or `u32::MAX`. A value with a recipe is never spilled.
    recipe: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum SlotData {
    Local {
        size: u64,
        align: u64,
    },
    /// At this offset from the caller's stack pointer.
    Incoming {
        offset: u64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct CallInfo {
    /// `None` for a call through r12, after which the TOC pointer is reloaded.
    pub callee: Option<Reference>,
    /// Whether the linker may need a `nop` after it, to restore the TOC pointer.
    pub may_change_toc: bool,
    pub may_unwind: bool,
    /// For a call that ends a block, the IR's `landingpad`.
    pub landing_pad: Value,
}

#[derive(Clone, Debug, Default)]
pub struct Snippet {
    /// Registers from [`Snippet::operand`] stand for the operands. Branches stay inside, or go to its end.
    pub insts: Vec<(brisel_isa::Inst, Option<Reference>)>,
    /// Inline assembly, in place of `insts`.
    pub template: Option<Box<Template>>,
    /// What it overwrites besides its defs. Only fixed operands are in these registers.
    pub clobbers: RegSet,
}

impl Snippet {
    pub const FIRST_OPERAND: u8 = 192;

    pub const fn operand(index: u8) -> Reg {
        Reg(Snippet::FIRST_OPERAND + index)
    }
}

/// What selection and allocation learn about the frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameNeeds {
    /// Whether anything but a tail call overwrites LR.
    pub calls: bool,
    pub uses_toc: bool,
    /// The size of the parameter save area for calls, which starts 32 bytes above r1.
    pub outgoing_bytes: u64,
    /// Whether r1 moves after the prologue.
    pub dynamic: bool,
    /// Whether a callee may return twice, so that no two values may share a spill slot.
    pub returns_twice: bool,
    /// Whether a call or trap is `nomerge`.
    pub no_merge: bool,
    /// Not to be allocated: the frame and base pointers, if the function has them. The prologue sets those up.
    pub reserved: RegSet,
    /// The registers that inline assembly names as operands or clobbers.
    pub named_by_assembly: RegSet,
    /// The stack protector's slot, which goes above all others; or `NONE`.
    pub guard: Slot,
}

#[derive(Debug, Default)]
pub struct Function {
    pub id: GlobalId,
    /// The entry is block 0, and no edge leads to it.
    pub blocks: EntityVec<Block, BlockData>,
    pub insts: Vec<Inst>,
    pub operands: Vec<Operand>,
    pub edges: Vec<Edge>,
    pub lists: Vec<VReg>,
    pub vregs: EntityVec<VReg, VRegData>,
    pub slots: EntityVec<Slot, SlotData>,
    pub references: Vec<Reference>,
    pub calls: Vec<CallInfo>,
    pub snippets: Vec<Snippet>,
    pub literals: Vec<Literal>,
    /// What each `Symbol::Named` stands for.
    pub names: Vec<brisel_ir::Bytes>,
    /// For each entry of each jump table, which of its `Indirect` block's edges it takes, counted from the first.
    pub tables: Vec<Vec<u32>>,
    /// The IR blocks whose address is taken, each with the block that the address is of; `NONE` if it is unreachable.
    pub labels: Vec<(Block, Block)>,
    /// The type table for exceptions; `NONE` catches all. A selector is an index into it, plus one.
    pub type_infos: Vec<GlobalId>,
    /// If the function has debug records, the register of each IR value that has one.
    pub value_registers: Vec<VReg>,
    pub frame: FrameNeeds,
    recipes: Vec<Recipe>,
}

impl Function {
    pub fn reset(&mut self, id: GlobalId) {
        self.id = id;
        self.blocks.clear();
        self.insts.clear();
        self.operands.clear();
        self.edges.clear();
        self.lists.clear();
        self.vregs.clear();
        self.slots.clear();
        self.references.clear();
        self.calls.clear();
        self.snippets.clear();
        self.literals.clear();
        self.names.clear();
        self.tables.clear();
        self.labels.clear();
        self.type_infos.clear();
        self.value_registers.clear();
        self.frame = FrameNeeds::default();
        self.recipes.clear();
    }

    #[inline]
    pub fn add_vreg(&mut self, class: Class) -> VReg {
        self.vregs.add(VRegData { class, floating: false, recipe: u32::MAX })
    }

    #[inline]
    pub fn add_remakable(&mut self, class: Class, recipe: Recipe, floating: bool) -> VReg {
        self.recipes.push(recipe);
        self.vregs.add(VRegData { class, floating, recipe: self.recipes.len() as u32 - 1 })
    }

    #[inline]
    pub fn recipe(&self, vreg: VReg) -> Option<&Recipe> {
        self.recipes.get(self.vregs[vreg].recipe as usize)
    }

    /// For a value that an instruction defines.
    pub fn forget_recipe(&mut self, vreg: VReg) {
        self.vregs[vreg].recipe = u32::MAX;
    }

    pub fn add_reference(&mut self, reference: Reference) -> Link {
        self.references.push(reference);
        Link::Reference(self.references.len() as u32 - 1)
    }

    /// Makes an instruction that is in no block yet.
    #[inline]
    pub fn inst(&mut self, opcode: Opcode, operands: &[Operand], imm: i64, link: Link, origin: Value) -> Inst {
        let first_operand = self.operands.len() as u32;
        self.operands.extend_from_slice(operands);
        Inst { opcode, operand_count: operands.len() as u8, cr_bits: 0, first_operand, imm, link, origin }
    }

    #[inline]
    pub fn insts_of(&self, block: Block) -> &[Inst] {
        &self.insts[self.blocks[block].insts.range()]
    }

    #[inline]
    pub fn operands_of(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.operand_range()]
    }

    #[inline]
    pub fn edges_of(&self, block: Block) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline]
    pub fn list(&self, span: Span) -> &[VReg] {
        &self.lists[span.range()]
    }

    /// The registers that an instruction overwrites besides its defs.
    #[inline]
    pub fn clobbers(&self, inst: &Inst) -> RegSet {
        match inst.link {
            Link::Call(_) => registers::VOLATILE,
            Link::Snippet(index) => self.snippets[index as usize].clobbers,
            _ => RegSet::EMPTY,
        }
    }
}
