//! Machine registers and sets of them.
//!
//! Registers are numbered so that the low bits of a number are what an instruction encodes, and so that everything
//! an allocator hands out fits one 128-bit set.

/// A register: r0-r31, cr0-cr7, vs0-vs63 (f0-f31, then v0-v31), or one bit of the condition register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct Reg(pub u8);

impl Reg {
    /// r0, which some operands read as the number 0.
    pub const R0: Reg = Reg::gpr(0);
    /// r1, the stack pointer.
    pub const SP: Reg = Reg::gpr(1);
    /// r2, the TOC pointer.
    pub const TOC: Reg = Reg::gpr(2);
    /// r13, the thread pointer.
    pub const THREAD: Reg = Reg::gpr(13);

    pub const fn gpr(n: u8) -> Reg {
        Reg(n)
    }
    pub const fn cr(n: u8) -> Reg {
        Reg(32 + n)
    }
    pub const fn vsr(n: u8) -> Reg {
        Reg(64 + n)
    }
    pub const fn fpr(n: u8) -> Reg {
        Reg::vsr(n)
    }
    pub const fn vr(n: u8) -> Reg {
        Reg::vsr(32 + n)
    }
    /// One bit of this CR field.
    pub const fn bit(self, bit: CrBit) -> Reg {
        Reg(128 + (self.0 & 7) * 4 + bit as u8)
    }

    pub const fn is_gpr(self) -> bool {
        self.0 < 32
    }
    pub const fn is_cr(self) -> bool {
        self.0 & !7 == 32
    }
    pub const fn is_vsr(self) -> bool {
        self.0 & !63 == 64
    }
    pub const fn is_fpr(self) -> bool {
        self.0 & !31 == 64
    }
    pub const fn is_vr(self) -> bool {
        self.0 & !31 == 96
    }
    pub const fn is_cr_bit(self) -> bool {
        self.0 & !31 == 128
    }
    /// The number as a GPR, CR field, FPR, VR or CR bit.
    pub const fn number(self) -> u8 {
        self.0 & 31
    }
}

/// A bit of a CR field. `Un` is "unordered" after a floating-point compare and "summary overflow" otherwise.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum CrBit {
    Lt,
    Gt,
    Eq,
    Un,
}

/// A set of GPRs, CR fields and VSRs.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct RegSet(pub u128);

impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);

    pub const fn of(reg: Reg) -> RegSet {
        RegSet(1 << (reg.0 & 127))
    }
    /// `first` to `last`, both included.
    pub const fn range(first: Reg, last: Reg) -> RegSet {
        RegSet((u128::MAX >> (127 - last.0)) & (u128::MAX << first.0))
    }
    pub const fn union(self, other: RegSet) -> RegSet {
        RegSet(self.0 | other.0)
    }
    pub const fn intersect(self, other: RegSet) -> RegSet {
        RegSet(self.0 & other.0)
    }
    pub const fn minus(self, other: RegSet) -> RegSet {
        RegSet(self.0 & !other.0)
    }
    pub const fn contains(self, reg: Reg) -> bool {
        self.0 & RegSet::of(reg).0 != 0
    }
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
    pub const fn len(self) -> u32 {
        self.0.count_ones()
    }
    pub const fn insert(&mut self, reg: Reg) {
        *self = self.union(RegSet::of(reg));
    }
    pub const fn remove(&mut self, reg: Reg) {
        *self = self.minus(RegSet::of(reg));
    }
    pub const fn first(self) -> Option<Reg> {
        if self.is_empty() { None } else { Some(Reg(self.0.trailing_zeros() as u8)) }
    }
    pub const fn last(self) -> Option<Reg> {
        if self.is_empty() { None } else { Some(Reg(127 - self.0.leading_zeros() as u8)) }
    }
    /// The members in ascending order.
    pub fn iter(mut self) -> impl Iterator<Item = Reg> {
        core::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}
