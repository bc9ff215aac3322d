//! Machine instructions and their operands.

use super::registers::Constraint;
use brisel_ir::{Value, entity};
use brisel_isa::{CrBit, Op, Reg};

entity! {
    /// A virtual register, defined once.
    pub struct VReg = "%"
}

entity! {
    /// A piece of the stack frame.
    pub struct Slot = "slot"
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Access {
    Use,
    /// Written after every use has been read.
    Def,
    /// Written while uses are still needed, so it shares a register with none of them.
    EarlyDef,
    /// A use that is overwritten by the def with this index, which gets the same register.
    TiedTo(u8),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Operand {
    /// `NONE` where `reg` is r0, r1, r2 or r13, which the allocator leaves alone.
    pub vreg: VReg,
    /// Set beforehand for a `Fixed` operand, and by the allocator for the others. For a CR bit it is the field.
    pub reg: Reg,
    pub constraint: Constraint,
    pub access: Access,
}

impl Operand {
    #[inline]
    pub const fn new(vreg: VReg, access: Access) -> Operand {
        Operand { vreg, reg: Reg::R0, constraint: Constraint::Any, access }
    }

    #[inline]
    pub const fn fixed(vreg: VReg, access: Access, reg: Reg) -> Operand {
        Operand { vreg, reg, constraint: Constraint::Fixed, access }
    }

    #[inline]
    pub const fn is_def(&self) -> bool {
        matches!(self.access, Access::Def | Access::EarlyDef)
    }
}

/// Pseudo-instructions are expanded after allocation. They may use r0, and never touch CA or an unnamed CR field.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Opcode {
    /// A real instruction. Its operands are the table's registers in order, with the def standing for one that is
    /// both read and written; then come tied uses, and the def of cr0 or cr6 by a record form. With a `Link::Slot`
    /// it is a D-form load or store, or an indexed vector one, whose address operands are left out: the address is
    /// the slot's plus `imm`. With a `Link::Reference`, that fills its widest immediate.
    Isa(Op),
    /// Def, use; of any one class. Also converts between `Float` and `Vector`, whose first doubleword a float is.
    Copy,
    /// Def: the integer `imm`.
    Constant,
    /// Def: the address that the `Link::Reference` names. Its kind is `TocHa` for an address at a fixed distance from
    /// the TOC, and `EntryHa` or `EntryDs` for one that is loaded from it.
    Address,
    /// Def: the address of the `Link::Slot`, plus `imm`.
    SlotAddress,
    /// Def: all-zero bits, of class `Float` or `Vector`.
    Zero,
    /// Def: any value.
    Undefined,
    /// Use, saved in the `Link::Slot`. Made by the allocator; `imm` is the `Class`.
    Spill,
    /// Def, from the `Link::Slot`. Made by the allocator; `imm` is the `Class`.
    Reload,
    /// Fixed defs of what arrives in registers: arguments, the results of an invoke, or an exception. It is first in
    /// the entry block or in a block whose only predecessor ends in a `Call`.
    Receive,
    /// Instructions between which nothing may be inserted, in the `Link::Snippet`.
    Snippet,
    /// Def, use: grows the stack by the use, a negative multiple of 16, and yields memory aligned to `imm` bytes.
    Allocate,
    /// Def: the address of this function's frame, which starts with the back chain.
    FrameAddress,
    /// Def: the address that this function returns to.
    ReturnAddress,
    /// Fixed uses and defs; clobbers every volatile register. The `Link::Call` says whom it calls. It may end a
    /// block that has two edges, normal and unwind, to blocks that have no other predecessor and no parameters.
    Call,

    /// As `Call`, without defs, and in place of a `Return`.
    TailCall,
    /// Fixed uses.
    Return,
    /// One edge.
    Jump,
    /// A use of a CR bit. Edges: where the bit equals `imm` (0 or 1), and the other.
    Branch,
    /// Decrements CTR. Edges: where it is not zero, and the other.
    Count,
    /// Jumps to CTR, which an earlier instruction of the block set: to an entry of the `Link::Table`, or else to the
    /// start of a successor that has no other predecessor and no parameters.
    Indirect,
    Unreachable,
}

/// What an instruction refers to besides registers. The numbers index tables of the function.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Link {
    None,
    Slot(Slot),
    Reference(u32),
    Call(u32),
    Snippet(u32),
    Table(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub opcode: Opcode,
    pub operand_count: u8,
    /// Two bits for each of the first four operands: which bit is meant, where the instruction takes a CR bit.
    pub cr_bits: u8,
    pub first_operand: u32,
    /// Packed as in [`brisel_isa::Inst`].
    pub imm: i64,
    pub link: Link,
    /// The IR instruction that it came from, for its source location and what it knows of memory; or `NONE`.
    pub origin: Value,
}

const _: () = assert!(size_of::<Inst>() == 32 && size_of::<Operand>() == 8);

impl Inst {
    #[inline]
    pub const fn operand_range(&self) -> std::ops::Range<usize> {
        self.first_operand as usize..self.first_operand as usize + self.operand_count as usize
    }

    #[inline]
    pub const fn cr_bit(&self, operand: usize) -> CrBit {
        [CrBit::Lt, CrBit::Gt, CrBit::Eq, CrBit::Un][self.cr_bits as usize >> (2 * operand) & 3]
    }
}
