//! The constraints of inline assembly, as LLVM spells GCC's.

use crate::mir::{Class, Constraint};
use brisel_ir::{Error, Result};
use brisel_isa::{Reg, RegSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Input,
    Output,
    /// An output that is written before the inputs have been read.
    EarlyOutput,
    Label,
}

/// The constraint on one operand.
pub(super) struct Wish<'a> {
    pub role: Role,
    /// Whether the IR passes the operand's address.
    pub is_indirect: bool,
    /// The alternatives, between `|`s.
    pub codes: &'a str,
}

/// All the constraints of one statement.
#[derive(Default)]
pub(super) struct Wishes<'a> {
    pub operands: Vec<Wish<'a>>,
    pub clobbers: RegSet,
    pub clobbers_lr: bool,
}

/// How an operand is handed to the assembly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Constant,
    Memory,
    /// Any of these; without a class, of the one that suits its type.
    Register(Option<Class>, Constraint),
    Named(Reg),
    /// LR or CTR, by its name.
    Special(&'static str),
    Bit,
    /// Where the operand with this number is.
    Tied(usize),
}

/// What is known of an operand's value.
#[derive(Clone, Copy)]
pub(super) enum Known {
    Number(i64),
    Address,
    /// It fits no GPR.
    Vector,
    Nothing,
}

fn named_register(name: &str) -> Option<Reg> {
    let name = match name {
        "cc" => "cr0",
        "sp" => "r1",
        name => name,
    };
    let (file, number) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    Some(match (&*file.to_ascii_lowercase(), number.parse().ok()?) {
        ("r" | "x" | "", number @ ..32) => Reg::gpr(number),
        ("f" | "fr", number @ ..32) => Reg::fpr(number),
        ("v", number @ ..32) => Reg::vr(number),
        ("vs", number @ ..64) => Reg::vsr(number),
        ("cr", number @ ..8) => Reg::cr(number),
        _ => return None,
    })
}

impl<'a> Wishes<'a> {
    pub fn parse(text: &'a str) -> Result<Wishes<'a>> {
        let mut wishes = Wishes::default();
        for item in text.split(',').filter(|item| !item.is_empty()) {
            let codes = item.trim_start_matches(['~', '!', '=', '&', '%', '*']);
            let marks = &item[..item.len() - codes.len()];
            let role = match item.as_bytes()[0] {
                b'~' => {
                    wishes.clobber(codes.trim_matches(['{', '}']))?;
                    continue;
                }
                b'!' => Role::Label,
                b'=' if item.contains('&') => Role::EarlyOutput,
                b'=' => Role::Output,
                _ => Role::Input,
            };
            wishes.operands.push(Wish { role, is_indirect: marks.contains('*'), codes });
        }
        Ok(wishes)
    }

    fn clobber(&mut self, name: &str) -> Result<()> {
        match (name, named_register(name)) {
            (_, Some(reg)) => self.clobbers.insert(reg),
            ("lr" | "lr8", _) => self.clobbers_lr = true,
            ("cr", _) => self.clobbers = self.clobbers.union(crate::mir::registers::CRS),
            // No value stays in these across a statement, and memory is never accessed out of order.
            ("memory" | "ctr" | "ctr8" | "xer" | "ca" | "carry" | "vscr" | "vrsave" | "fpscr" | "rm", _) => {}
            // Names that clang accepts for registers that these CPUs lack.
            ("mq" | "ap" | "sfp" | "spe_acc" | "spefscr", _) => {}
            _ => return Err(Error::unsupported(format_args!("the clobber `{}`", name.escape_debug()))),
        }
        Ok(())
    }

    /// The places in the first alternative that suits every operand.
    pub fn choose(&self, known: &[Known]) -> Result<Vec<Place>> {
        let count = self.operands.iter().map(|wish| wish.codes.split('|').count()).max().unwrap_or(1);
        let attempt = |alternative| {
            let place = |(index, (wish, &known)): (usize, (&Wish<'_>, _))| {
                wish.place(alternative, known).ok_or_else(|| {
                    let codes = wish.codes.escape_debug();
                    Error::unsupported(format_args!(
                        "the constraint `{codes}` on this operand {index} of inline assembly"
                    ))
                })
            };
            self.operands.iter().zip(known).enumerate().map(place).collect::<Result<Vec<_>>>()
        };
        (1..count.min(MAX_ALTERNATIVES)).fold(attempt(0), |best, next| best.or_else(|_| attempt(next)))
    }
}

/// GCC's limit.
const MAX_ALTERNATIVES: usize = 35;

impl Wish<'_> {
    /// A constant if it may be one, or else a register, or else memory.
    fn place(&self, alternative: usize, known: Known) -> Option<Place> {
        let mut codes = self.codes.split('|').take(alternative + 1).last()?;
        let (mut constant, mut register, mut memory) = (self.role == Role::Label, None, false);
        while !codes.is_empty() {
            let length = match codes.as_bytes()[0] {
                b'{' => codes.find('}')? + 1,
                b'^' => 3,
                b'0'..=b'9' => codes.bytes().take_while(u8::is_ascii_digit).count(),
                _ => 1,
            };
            let code;
            (code, codes) = codes.split_at_checked(length)?;
            constant |= accepts_constant(code, known);
            memory |= matches!(code, "m" | "o" | "V" | "Q" | "Y" | "Z" | "g" | "X" | "^es" | "^Zy");
            let is_too_narrow = matches!((known, code), (Known::Vector, "r" | "b" | "g"));
            register = register.or_else(|| register_place(code).filter(|_| !is_too_narrow));
        }
        let in_memory = memory.then_some(Place::Memory);
        match self.is_indirect {
            true => in_memory.or(register.filter(|place| matches!(place, Place::Tied(_)))),
            false if constant => Some(Place::Constant),
            false if self.role == Role::Input => register.or(in_memory),
            false => register.filter(|place| !matches!(place, Place::Tied(_))),
        }
    }
}

fn accepts_constant(code: &str, known: Known) -> bool {
    let number = match known {
        Known::Number(number) => number,
        Known::Address => return matches!(code, "i" | "s" | "g" | "X"),
        Known::Vector | Known::Nothing => return false,
    };
    match code {
        "i" | "n" | "g" | "X" => true,
        "I" => i16::try_from(number).is_ok(),
        "J" => number as u16 == 0 && (u32::try_from(number).is_ok() || i32::try_from(number).is_ok()),
        "K" => u16::try_from(number).is_ok(),
        "L" => number as u16 == 0 && i32::try_from(number).is_ok(),
        "M" => number > 31,
        "N" => number > 0 && number.count_ones() == 1,
        "O" => number == 0,
        "P" => i16::try_from(number.wrapping_neg()).is_ok(),
        _ => false,
    }
}

fn register_place(code: &str) -> Option<Place> {
    Some(match code {
        // r0 is never allocated, so any GPR can be a base.
        "r" | "b" | "g" | "a" | "p" => Place::Register(Some(Class::Int), Constraint::Any),
        "f" | "d" => Place::Register(Some(Class::Float), Constraint::Fpr),
        "v" => Place::Register(Some(Class::Vector), Constraint::Vr),
        "^wa" | "^wd" | "^wf" | "^wi" | "^ws" | "^ww" => Place::Register(Some(Class::Float), Constraint::Any),
        "y" => Place::Register(Some(Class::Condition), Constraint::Any),
        "^wc" => Place::Bit,
        "c" | "{ctr}" | "{ctr8}" => Place::Special("ctr"),
        "l" | "{lr}" | "{lr8}" => Place::Special("lr"),
        "x" => Place::Named(Reg::cr(0)),
        "X" => Place::Register(None, Constraint::Any),
        _ => match code.strip_prefix('{') {
            Some(name) => Place::Named(named_register(name.strip_suffix('}')?)?),
            None => Place::Tied(code.parse().ok()?),
        },
    })
}
