//! The planner's input: a small expression over integers of 1 to 64 bits. A condition is an integer of one bit.

use core::ops::{BitAnd, BitOr};

use smallvec::SmallVec;

/// What the bits of a register above an integer's width equal: a set of the two extensions.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Extension(pub(super) u8);

impl Extension {
    pub const NONE: Extension = Extension(0);
    pub const SIGN: Extension = Extension(1);
    pub const ZERO: Extension = Extension(2);
    pub const BOTH: Extension = Extension(3);

    pub const fn new(sign: bool, zero: bool) -> Extension {
        Extension(sign as u8 | (zero as u8) << 1)
    }
    pub const fn contains(self, other: Extension) -> bool {
        self.0 & other.0 == other.0
    }
    /// The register that holds the low `width` bits of `value`: zero-extended for `ZERO`, and otherwise sign-extended.
    pub const fn apply(self, value: u64, width: u8) -> i64 {
        let top = value << (64 - width);
        if self.0 == Extension::ZERO.0 { (top >> (64 - width)) as i64 } else { top as i64 >> (64 - width) }
    }
}

impl BitOr for Extension {
    type Output = Extension;
    fn bitor(self, other: Extension) -> Extension {
        Extension(self.0 | other.0)
    }
}

impl BitAnd for Extension {
    type Output = Extension;
    fn bitand(self, other: Extension) -> Extension {
        Extension(self.0 & other.0)
    }
}

/// The integer comparisons.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Predicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

impl Predicate {
    pub const ALL: [Predicate; 10] = {
        use Predicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
    };

    pub const fn is_signed(self) -> bool {
        self as u8 >= Predicate::Sgt as u8
    }
    /// The same test with the operands exchanged.
    pub const fn swapped(self) -> Predicate {
        use Predicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }
    /// True exactly when this one is false.
    pub const fn inverse(self) -> Predicate {
        use Predicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }
    /// Whether the test holds of two numbers of `width` bits.
    pub const fn holds(self, a: u64, b: u64, width: u8) -> bool {
        use Predicate::*;
        let (a, b) = (a << (64 - width), b << (64 - width));
        let less = if self.is_signed() { (a as i64) < b as i64 } else { a < b };
        match self {
            Eq => a == b,
            Ne => a != b,
            Ult | Slt => less,
            Uge | Sge => !less,
            Ule | Sle => less || a == b,
            Ugt | Sgt => !less && a != b,
        }
    }
}

/// Wrapping arithmetic and logic.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operator {
    Add,
    Sub,
    And,
    Or,
    Xor,
}

impl Operator {
    pub const fn apply(self, a: u64, b: u64) -> u64 {
        match self {
            Operator::Add => a.wrapping_add(b),
            Operator::Sub => a.wrapping_sub(b),
            Operator::And => a & b,
            Operator::Or => a | b,
            Operator::Xor => a ^ b,
        }
    }
    /// The right operand that changes nothing.
    pub(super) const fn identity(self) -> u64 {
        if matches!(self, Operator::And) { u64::MAX } else { 0 }
    }
}

/// A term's position in its expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Id(pub(super) u16);

impl Id {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// One operation. Operands have the term's own width, except a select's condition and the two that a `Compare` or
/// `ThreeWay` compares.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Term {
    /// A GPR, with what is known of its upper bits, and whether the integer's own top bit is known to be clear.
    Input {
        index: u8,
        extension: Extension,
        nonnegative: bool,
    },
    /// An input that is a CR bit.
    CrBit(u8),
    Constant(u64),
    Compare(Predicate, Id, Id),
    /// The extension says that an addition or subtraction does not wrap as a signed or as an unsigned number.
    Binary(Operator, Id, Id, Extension),
    Select(Id, Id, Id),
    /// The first operand if the ordering holds of the two, and otherwise the second.
    Extremum(Predicate, Id, Id),
    /// The absolute value. The lowest number is its own.
    Absolute(Id),
    /// -1, 0 or 1 as the first operand is less than, equal to or greater than the second.
    ThreeWay {
        signed: bool,
        left: Id,
        right: Id,
    },
}

/// Terms with their widths, each after its operands. The last is the result.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Expression(SmallVec<[(u8, Term); 8]>);

impl Expression {
    /// The most terms that an expression may have.
    pub const CAPACITY: usize = 32;

    /// Appends a term of `width` bits.
    ///
    /// # Panics
    /// If the width is not from 1 to 64, or the expression is full.
    #[inline]
    pub fn push(&mut self, width: u8, term: Term) -> Id {
        assert!((1..=64).contains(&width) && self.0.len() < Self::CAPACITY);
        self.0.push((width, term));
        Id(self.0.len() as u16 - 1)
    }

    pub fn terms(&self) -> &[(u8, Term)] {
        &self.0
    }

    /// One more than the highest index of an input.
    pub fn inputs(&self) -> u8 {
        let count = |&(_, term): &(u8, Term)| match term {
            Term::Input { index, .. } | Term::CrBit(index) => index + 1,
            _ => 0,
        };
        self.0.iter().map(count).max().unwrap_or(0)
    }
}

/// The lowest `width` bits.
pub(super) const fn ones(width: u8) -> u64 {
    u64::MAX >> (64 - width)
}
