//! The extended mnemonics of conditional branches, for both printing and parsing: `b`, a test, a form, and a hint, as in
//! `bnelr+`. Together they stand for a base instruction and its BO and BI operands.

use crate::{CrBit, Op};

/// Values of a conditional branch's BO operand.
pub mod bo {
    /// Branch if the CR bit is clear.
    pub const IF_CLEAR: i64 = 4;
    /// Branch if the CR bit is set.
    pub const IF_SET: i64 = 12;
    /// Count CTR down, and branch if it is not zero.
    pub const CTR_NONZERO: i64 = 16;
    /// Count CTR down, and branch if it is zero.
    pub const CTR_ZERO: i64 = 18;
    pub const ALWAYS: i64 = 20;

    /// `bo` with a prediction, if it is one of the four tests that can carry one.
    pub const fn hinted(bo: i64, taken: bool) -> Option<i64> {
        match bo {
            IF_CLEAR | IF_SET => Some(bo | 2 | taken as i64),
            CTR_NONZERO | CTR_ZERO => Some(bo | 8 | taken as i64),
            _ => None,
        }
    }

    /// Whether a branch with this BO counts CTR down.
    pub const fn counts(bo: i64) -> bool {
        bo & 4 == 0
    }

    /// Whether the Power ISA gives this BO a meaning.
    pub(crate) const fn is_valid(bo: i64) -> bool {
        matches!(bo, 0 | 2 | 4 | 6..=8 | 10 | 12 | 14..=16 | 18 | 20 | 24..=27)
    }
}

/// Where a mnemonic's BI comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Bi {
    /// This bit of the CR field in the first operand, or of cr0 if that is left out.
    OfField(CrBit),
    /// The first operand.
    Operand,
    Zero,
}

/// The first name of each test is the one printed.
const TESTS: &[(&str, i64, Bi)] = &[
    ("eq", bo::IF_SET, Bi::OfField(CrBit::Eq)),
    ("ne", bo::IF_CLEAR, Bi::OfField(CrBit::Eq)),
    ("lt", bo::IF_SET, Bi::OfField(CrBit::Lt)),
    ("ge", bo::IF_CLEAR, Bi::OfField(CrBit::Lt)),
    ("gt", bo::IF_SET, Bi::OfField(CrBit::Gt)),
    ("le", bo::IF_CLEAR, Bi::OfField(CrBit::Gt)),
    ("un", bo::IF_SET, Bi::OfField(CrBit::Un)),
    ("nu", bo::IF_CLEAR, Bi::OfField(CrBit::Un)),
    ("dnz", bo::CTR_NONZERO, Bi::Zero),
    ("dz", bo::CTR_ZERO, Bi::Zero),
    ("nl", bo::IF_CLEAR, Bi::OfField(CrBit::Lt)),
    ("ng", bo::IF_CLEAR, Bi::OfField(CrBit::Gt)),
    ("so", bo::IF_SET, Bi::OfField(CrBit::Un)),
    ("ns", bo::IF_CLEAR, Bi::OfField(CrBit::Un)),
    ("t", bo::IF_SET, Bi::Operand),
    ("f", bo::IF_CLEAR, Bi::Operand),
    ("dnzf", 0, Bi::Operand),
    ("dzf", 2, Bi::Operand),
    ("dnzt", 8, Bi::Operand),
    ("dzt", 10, Bi::Operand),
];

const FORMS: &[(&str, Op)] = &[
    ("", Op::Bc),
    ("lr", Op::Bclr),
    ("ctr", Op::Bcctr),
    ("l", Op::Bcl),
    ("lrl", Op::Bclrl),
    ("ctrl", Op::Bcctrl),
    ("a", Op::Bca),
    ("la", Op::Bcla),
];

const HINTS: [&str; 3] = ["", "+", "-"];

fn with_hint(bo: i64, hint: &str) -> Option<i64> {
    if hint.is_empty() { Some(bo) } else { bo::hinted(bo, hint == "+") }
}

pub(crate) fn is_conditional(op: Op) -> bool {
    FORMS.iter().any(|form| form.1 == op)
}

/// The instruction, BO and BI that a mnemonic stands for.
pub(crate) fn parse(mnemonic: &str) -> Option<(Op, i64, Bi)> {
    let (name, hint) = mnemonic.split_at(mnemonic.strip_suffix(['+', '-']).unwrap_or(mnemonic).len());
    let name = name.strip_prefix('b')?;
    TESTS.iter().find_map(|&(test, bo, bi)| {
        let form = name.strip_prefix(test)?;
        Some((FORMS.iter().find(|known| known.0 == form)?.1, with_hint(bo, hint)?, bi))
    })
}

/// The parts of the mnemonic for a branch, and the CR field to write after it, if any.
pub(crate) fn spell(op: Op, bo: i64, bi: i64) -> Option<([&'static str; 4], Option<i64>)> {
    let form = FORMS.iter().find(|form| form.1 == op)?.0;
    TESTS.iter().find_map(|&(test, plain, source)| {
        let field = match source {
            Bi::OfField(bit) if bit as i64 == bi & 3 => Some(bi >> 2),
            Bi::Zero if bi == 0 => None,
            _ => return None,
        };
        let hint = HINTS.into_iter().find(|hint| with_hint(plain, hint) == Some(bo))?;
        Some((["b", test, form, hint], field))
    })
}
