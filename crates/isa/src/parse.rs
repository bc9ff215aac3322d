//! From a mnemonic and evaluated operands to an instruction, for an assembler.
//!
//! Operands are numbers in the order written, with `d(ra)` counting as two and a relative branch's target given as its
//! displacement. Splitting a line, evaluating expressions and resolving labels are the caller's.

use crate::alias::{Alias, PRINTED, SPECIAL_REGISTERS, TRAP_CONDITIONS, UNPRINTED, padded};
use crate::branch::{self, Bi};
use crate::field::Kind;
use crate::inst::{MAX_OPERANDS, Operands};
use crate::{Effects, Inst, Op, OperandError};

/// A base or extended mnemonic.
#[derive(Clone, Copy, Debug)]
pub struct Mnemonic(Form);

#[derive(Clone, Copy, Debug)]
enum Form {
    /// A row, the aliases of one name (or their record forms), or both; the operands decide.
    Named {
        row: Option<Op>,
        alias: Option<&'static str>,
        record: bool,
    },
    /// A row whose operand `at` is part of the name.
    Implied {
        op: Op,
        at: usize,
        value: i64,
    },
    Branch {
        op: Op,
        bo: i64,
        bi: Bi,
    },
    /// A base conditional branch with `+` or `-`.
    Hinted {
        op: Op,
        taken: bool,
    },
}

fn aliases() -> impl Iterator<Item = &'static Alias> {
    PRINTED.iter().chain(UNPRINTED)
}

fn named(name: &str) -> Option<Form> {
    let row = Op::from_mnemonic(name.as_bytes());
    let plain = name.strip_suffix('.');
    let alias =
        aliases().find(|alias| alias.mnemonic == name || Some(alias.mnemonic) == plain && alias.record().is_some());
    let record = alias.is_some_and(|alias| alias.mnemonic != name);
    (row.is_some() || alias.is_some()).then_some(Form::Named { row, alias: alias.map(|alias| alias.mnemonic), record })
}

fn hinted(name: &str) -> Option<Form> {
    let op = Op::from_mnemonic(name.strip_suffix(['+', '-'])?.as_bytes())?;
    branch::is_conditional(op).then_some(Form::Hinted { op, taken: name.ends_with('+') })
}

fn trap(name: &str) -> Option<Form> {
    let (width, rest) = name.split_at_checked(2)?;
    let condition = rest.strip_suffix('i').unwrap_or(rest);
    let op = match (width, condition == rest) {
        ("tw", true) => Op::Tw,
        ("tw", false) => Op::Twi,
        ("td", true) => Op::Td,
        ("td", false) => Op::Tdi,
        _ => return None,
    };
    Some(Form::Implied { op, at: 0, value: TRAP_CONDITIONS.iter().find(|known| known.0 == condition)?.1 })
}

fn special_register(name: &str) -> Option<Form> {
    let (direction, register) = name.split_at_checked(2)?;
    let &(_, read, write) = SPECIAL_REGISTERS.iter().find(|known| known.0 == register)?;
    match direction {
        "mf" => Some(Form::Implied { op: Op::Mfspr, at: 1, value: read? }),
        "mt" => Some(Form::Implied { op: Op::Mtspr, at: 0, value: write? }),
        _ => None,
    }
}

/// A row's operands from those written, which may leave out optional ones.
fn complete(op: Op, written: &[i64]) -> Option<Operands> {
    let info = op.info();
    match *written {
        // `pld 3, sym@pcrel`
        [reg, offset] if info.effects.contains(Effects::PREFIXED) && info.access_size != 0 => {
            Some(padded(&[reg, offset, 0, 1]))
        }
        _ => (info.required_operands()..=info.fields.len()).contains(&written.len()).then(|| padded(written)),
    }
}

/// A row's operands from those written, with `implied` put in at `at`.
fn insert(op: Op, written: &[i64], at: usize, implied: &[i64]) -> Option<Operands> {
    if written.len() + implied.len() != op.info().fields.len() {
        return None;
    }
    let mut all = written[..at].iter().chain(implied).chain(&written[at..]).copied();
    Some(core::array::from_fn(|_| all.next().unwrap_or(0)))
}

impl Mnemonic {
    /// The mnemonic with this name, in either case.
    pub fn lookup(name: &[u8]) -> Option<Mnemonic> {
        let mut buffer = [0; 15];
        let lower = buffer.get_mut(..name.len())?;
        lower.copy_from_slice(name);
        lower.make_ascii_lowercase();
        let name = str::from_utf8(lower).ok()?;
        named(name)
            .or_else(|| branch::parse(name).map(|(op, bo, bi)| Form::Branch { op, bo, bi }))
            .or_else(|| hinted(name))
            .or_else(|| trap(name))
            .or_else(|| special_register(name))
            .map(Mnemonic)
    }

    /// The row and all its operands, not yet checked.
    fn expand(self, written: &[i64]) -> Option<(Op, Operands)> {
        match self.0 {
            Form::Named { row, alias, record } => row.and_then(|op| Some((op, complete(op, written)?))).or_else(|| {
                aliases()
                    .filter(|known| Some(known.mnemonic) == alias)
                    .find_map(|alias| Some((if record { alias.record()? } else { alias.op }, (alias.expand)(written)?)))
            }),
            Form::Implied { op, at, value } => Some((op, insert(op, written, at, &[value])?)),
            Form::Branch { op, bo, bi } => {
                let operands = match (bi, written) {
                    (Bi::Operand, _) => insert(op, written, 0, &[bo]),
                    (Bi::Zero, _) => insert(op, written, 0, &[bo, 0]),
                    (Bi::OfField(bit), &[field @ 0..8, ref rest @ ..]) if rest.len() + 2 == op.info().fields.len() => {
                        insert(op, rest, 0, &[bo, 4 * field + bit as i64])
                    }
                    (Bi::OfField(bit), _) => insert(op, written, 0, &[bo, bit as i64]),
                };
                Some((op, operands?))
            }
            Form::Hinted { op, taken } => {
                let mut operands = complete(op, written)?;
                // Any other BO is left to say what it says.
                operands[0] = branch::bo::hinted(operands[0], taken).unwrap_or(operands[0]);
                Some((op, operands))
            }
        }
    }

    /// The instruction with these operands.
    ///
    /// As in other assemblers, a 16-bit operand must be written with its field's sign (`li 3, 40000` is refused), except in
    /// `addis` and unsigned compares. See [`Mnemonic::halfword`] for the result of `@l` and its kin.
    pub fn build(self, operands: &[i64]) -> Result<Inst, OperandError> {
        let (op, all) = self.expand(operands).ok_or(OperandError::NoSuchForm)?;
        for (field, &value) in op.info().fields.iter().zip(&all) {
            if field.width == 16 && !matches!(op, Op::Addis | Op::Addpcis | Op::Cmpldi | Op::Cmplwi) {
                field.with_one_sign().check(value)?;
            }
        }
        Inst::from_operands(op, &all)
    }

    /// The row that `count` operands select, and which of them is copied to the row's operand that `pick` chooses.
    fn trace(self, count: usize, pick: impl Fn(Op) -> Option<usize>) -> Option<(Op, usize)> {
        // No row's operand is this unless it is a copy, as aliases do arithmetic only on small numbers.
        const MARK: i64 = 1 << 40;
        (0..count.min(MAX_OPERANDS)).find_map(|i| {
            let probe: Operands = core::array::from_fn(|at| if at == i { MARK } else { 0 });
            let (op, operands) = self.expand(probe.get(..count)?)?;
            (operands[pick(op)?] == MARK).then_some((op, i))
        })
    }

    /// Which of `count` operands becomes the widest immediate, if that has 16 bits or more and so can carry a relocation.
    pub fn symbolic_operand(self, count: usize) -> Option<usize> {
        let wide = |op: Op| op.info().widest_operand().filter(|&at| op.info().fields[at].width >= 16);
        Some(self.trace(count, wide)?.1)
    }

    /// Which of `count` operands is the `ra` of a `d(ra)` pair.
    pub fn base_operand(self, count: usize) -> Option<usize> {
        let address = matches!(self.0, Form::Named { alias: Some("la" | "pla"), .. });
        let base = |op: Op| if address { Some(1) } else { op.info().fields.iter().position(|field| field.is_base) };
        Some(self.trace(count, base)?.1)
    }

    /// The operand that puts `bits` (the value of `@l`, `@ha` or the like) in the widest immediate, given `count` operands.
    pub fn halfword(self, count: usize, bits: u16) -> i64 {
        let row = self.trace(count, |op| op.info().widest_operand());
        let unsigned =
            row.and_then(|(op, _)| Some(op.info().fields[op.info().widest_operand()?].kind)) == Some(Kind::Unsigned);
        if unsigned { bits.into() } else { bits.cast_signed().into() }
    }
}

/// The number that a register's name stands for in an operand: `r3`, `%r3`, `f1`, `v2`, `vs34`, `cr1`, `sp`, or a CR bit's
/// name, as in `4*cr1+eq`.
pub fn register_number(name: &[u8]) -> Option<i64> {
    const NAMES: &[(&str, i64)] = &[
        ("lt", 0),
        ("gt", 1),
        ("eq", 2),
        ("so", 3),
        ("un", 3),
        ("sp", 1),
        ("rtoc", 2),
        ("xer", 1),
        ("lr", 8),
        ("ctr", 9),
        ("vrsave", 256),
    ];
    const FILES: &[(&str, u8)] = &[("r", 32), ("f", 32), ("v", 32), ("vs", 64), ("vsp", 64), ("cr", 8)];
    let name = str::from_utf8(name.strip_prefix(b"%").unwrap_or(name)).ok()?;
    let (letters, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    if digits.is_empty() {
        return Some(NAMES.iter().find(|known| known.0.eq_ignore_ascii_case(letters))?.1);
    }
    let count = FILES.iter().find(|file| file.0.eq_ignore_ascii_case(letters))?.1;
    digits.parse::<u8>().ok().filter(|&number| number < count).map(i64::from)
}
