//! Operand fields: what an operand means and where its bits go.
//!
//! Bits are counted from the least significant one, and a prefix is the upper half of a 64-bit word. Registers appear here as
//! the numbers that assembly uses.

use crate::RegClass::{Cr, CrBit, Fpr, Gpr, GprOrZero, Vr, Vsr};
use crate::Role::{Def, Use, UseDef};
use crate::{RegClass, RegOperand, Role};

/// `len` bits of a value, starting at bit `from`, that sit at bit `to` of the instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub from: u8,
    pub len: u8,
    pub to: u8,
}

impl Piece {
    /// The bits of the instruction that hold this piece.
    pub const fn mask(self) -> u64 {
        ((1 << self.len) - 1) << self.to
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Kind {
    Reg(RegOperand),
    Unsigned,
    Signed,
    /// Always below zero, so the sign takes no bit.
    Negative,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub kind: Kind,
    pieces: [Piece; 3],
    piece_count: u8,
    /// The value's width, counting low bits that must be zero.
    pub width: u8,
    /// How many low bits of the value must be zero.
    pub zeros: u8,
    /// Both the signed and the unsigned spelling of the bits are accepted.
    pub either_sign: bool,
    /// Written in parentheses after a displacement.
    pub is_base: bool,
    /// May be left out at the end of the operands, and is then zero.
    pub optional: bool,
    /// A CR field encoded as a mask with one bit set.
    pub one_hot: bool,
    /// A branch's distance from the instruction.
    pub relative: bool,
}

impl Field {
    const fn new(kind: Kind, len: u8, to: u8) -> Field {
        const UNUSED: Piece = Piece { from: 0, len: 0, to: 0 };
        let pieces = [Piece { from: 0, len, to }, UNUSED, UNUSED];
        Field {
            kind,
            pieces,
            piece_count: 1,
            width: len,
            zeros: 0,
            either_sign: false,
            is_base: false,
            optional: false,
            one_hot: false,
            relative: false,
        }
    }
    /// Adds the next `len` higher bits of the value at bit `to`.
    const fn then(mut self, len: u8, to: u8) -> Field {
        self.pieces[self.piece_count as usize] = Piece { from: self.width, len, to };
        self.piece_count += 1;
        self.width += len;
        self
    }
    /// Drops the `zeros` lowest bits, which must be zero.
    const fn aligned(mut self, zeros: u8) -> Field {
        let Piece { len, to, .. } = self.pieces[0];
        self.pieces[0] = Piece { from: zeros, len: len - zeros, to: to + zeros };
        Field { zeros, ..self }
    }
    const fn either_sign(self) -> Field {
        Field { either_sign: true, ..self }
    }
    const fn base(self) -> Field {
        Field { is_base: true, ..self }
    }
    const fn optional(self) -> Field {
        Field { optional: true, ..self }
    }

    pub const fn pieces(&self) -> &[Piece] {
        self.pieces.split_at(self.piece_count as usize).0
    }
    pub const fn reg(&self) -> Option<RegOperand> {
        match self.kind {
            Kind::Reg(operand) => Some(operand),
            _ => None,
        }
    }
    /// The bits of the instruction that this field fills.
    pub const fn mask(&self) -> u64 {
        self.pieces[0].mask() | self.pieces[1].mask() | self.pieces[2].mask()
    }
    pub const fn with_one_sign(self) -> Field {
        Field { either_sign: false, ..self }
    }
    /// The usual spelling of a value's low bits.
    pub const fn canonical(&self, value: i64) -> i64 {
        let unused = 64 - self.width;
        if matches!(self.kind, Kind::Signed) { value << unused >> unused } else { value & ((1 << self.width) - 1) }
    }
    /// The least and the greatest value accepted.
    pub const fn range(&self) -> (i64, i64) {
        let half = 1 << (self.width - 1);
        match self.kind {
            _ if self.one_hot => (0, 7),
            _ if self.either_sign => (-half, 2 * half - 1),
            Kind::Signed => (-half, half - 1),
            Kind::Negative => (-2 * half, -1),
            _ => (0, 2 * half - 1),
        }
    }
}

const fn reg(role: Role, class: RegClass, to: u8) -> Field {
    Field::new(Kind::Reg(RegOperand { role, class }), if matches!(class, Cr) { 3 } else { 5 }, to)
}
const fn vsr(role: Role, to: u8, high_bit: u8) -> Field {
    reg(role, Vsr, to).then(1, high_bit)
}
const fn one_hot(role: Role) -> Field {
    Field { one_hot: true, ..Field::new(Kind::Reg(RegOperand { role, class: Cr }), 8, 12) }
}
const fn unsigned(len: u8, to: u8) -> Field {
    Field::new(Kind::Unsigned, len, to)
}
const fn signed(len: u8, to: u8) -> Field {
    Field::new(Kind::Signed, len, to)
}

/// The fields by name, mostly the Power ISA's. `_W` is written, `_RW` is read and written, and `P` is an even-odd pair.
pub(crate) mod names {
    use super::*;

    macro_rules! fields {
        ($($name:ident = $field:expr;)*) => { $(pub const $name: Field = $field;)* };
    }

    fields! {
        RT = reg(Def, Gpr, 21);
        RTP = RT.aligned(1);
        RS = reg(Use, Gpr, 21);
        RSP = RS.aligned(1);
        RA = reg(Use, Gpr, 16);
        RA0 = reg(Use, GprOrZero, 16);
        RA_W = reg(Def, Gpr, 16);
        RA_RW = reg(UseDef, Gpr, 16);
        RA_UPDATE = reg(UseDef, GprOrZero, 16);
        BASE = RA0.base();
        BASE_UPDATE = RA_UPDATE.base();
        RB = reg(Use, Gpr, 11);
        RC = reg(Use, Gpr, 6);

        BF = reg(Def, Cr, 23);
        BFA = reg(Use, Cr, 18);
        FXM_W = one_hot(Def);
        FXM_R = one_hot(Use);
        BT = reg(Def, CrBit, 21);
        BA = reg(Use, CrBit, 16);
        BB = reg(Use, CrBit, 11);
        BC = reg(Use, CrBit, 6);

        FRT = reg(Def, Fpr, 21);
        FRS = reg(Use, Fpr, 21);
        FRA = reg(Use, Fpr, 16);
        FRB = reg(Use, Fpr, 11);
        FRC = reg(Use, Fpr, 6);

        VRT = reg(Def, Vr, 21);
        VRT_RW = reg(UseDef, Vr, 21);
        VRS = reg(Use, Vr, 21);
        VRA = reg(Use, Vr, 16);
        VRB = reg(Use, Vr, 11);
        VRC = reg(Use, Vr, 6);

        XT = vsr(Def, 21, 0);
        XT_RW = vsr(UseDef, 21, 0);
        XS = vsr(Use, 21, 0);
        XA = vsr(Use, 16, 2);
        XB = vsr(Use, 11, 1);
        XC = vsr(Use, 6, 3);
        XT_DQ = vsr(Def, 21, 3);
        XS_DQ = vsr(Use, 21, 3);
        XT_8LS = vsr(Def, 21, 26);
        XS_8LS = vsr(Use, 21, 26);
        XT_8RR = vsr(Def, 21, 16);
        XT_8RR_RW = vsr(UseDef, 21, 16);
        XTP = vsr(Def, 21, 21).aligned(1);
        XSP = vsr(Use, 21, 21).aligned(1);

        SI = signed(16, 0).either_sign();
        UI = unsigned(16, 0).either_sign();
        D = signed(16, 0);
        DS = D.aligned(2);
        DQ = D.aligned(4);
        D34 = D.then(18, 32);
        DX = signed(1, 0).then(5, 16).then(10, 6).either_sign();
        DX_UNSIGNED = Field { kind: Kind::Unsigned, ..DX };
        DW = Field::new(Kind::Negative, 8, 18).aligned(3).then(1, 0);
        PCREL = unsigned(1, 52).optional();
        LI_ABSOLUTE = signed(26, 0).aligned(2);
        LI = Field { relative: true, ..LI_ABSOLUTE };
        BD_ABSOLUTE = DS;
        BD = Field { relative: true, ..BD_ABSOLUTE };
        BO = unsigned(5, 21);
        TO = BO;
        TH = BO.optional();
        SH = unsigned(5, 11);
        MB = unsigned(5, 6);
        ME = unsigned(5, 1);
        SH6 = SH.then(1, 1);
        MB6 = MB.then(1, 5);
        FXM = unsigned(8, 12);
        SPR = unsigned(5, 16).then(5, 11);
        EH = unsigned(1, 0).optional();
        LEV = unsigned(7, 5).optional();
        FLM = unsigned(8, 17);
        SIM = signed(5, 16);
        IMM8 = unsigned(8, 11).either_sign();
        IMM32 = unsigned(16, 0).then(16, 32).either_sign();
        DCMX = unsigned(5, 16).then(1, 2).then(1, 6);
    }

    /// An unsigned field of `len` bits at bit `to`, for the many that only an instruction or two have.
    pub const fn u(len: u8, to: u8) -> Field {
        unsigned(len, to)
    }
    /// As [`u`], and optional.
    pub const fn opt(len: u8, to: u8) -> Field {
        unsigned(len, to).optional()
    }
}
