//! Where the variables of one function are.
//!
//! A *formula* gives a variable, or some of its bits, as a DWARF expression with holes. Each hole is a *term*: a
//! machine value, which has a *home* over some stretches of the code. A formula holds where all its terms have homes.

use super::expression::Program;
use crate::DwarfRegister;
use gimli::{DwOp, constants as dw};
use std::ops::Range;

/// As a range of bits: all of a variable.
pub const WHOLE: (u32, u32) = (0, u32::MAX);
const NO_RESIDENCE: u32 = u32::MAX;

/// Where a machine value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// For the one term of a formula that needs no value.
    Nowhere,
    Register(DwarfRegister),
    /// In memory, at an offset from a register.
    Memory(DwarfRegister, i32),
    /// It equals a register plus an offset.
    Sum(DwarfRegister, i32),
}

#[derive(Clone, Debug)]
pub struct Formula {
    pub variable: u32,
    pub bits: (u32, u32),
    /// In the code of all formulas; `None` if the variable is in the home of the one term.
    pub code: Option<Range<u32>>,
    /// In the order of their holes.
    pub terms: Range<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub formula: u32,
    /// Where in the code the value plus `addend` is to be pushed.
    pub hole: u32,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug)]
struct Residence {
    term: u32,
    start: u32,
    end: u32,
    home: Home,
    /// The one of the same variable that was added before.
    previous: u32,
}

#[derive(Debug, Default)]
pub struct Locations {
    pub code: Program,
    pub formulas: Vec<Formula>,
    pub terms: Vec<Term>,
    residences: Vec<Residence>,
    /// The latest residence of each variable, and of each term.
    of_variables: Vec<u32>,
    of_terms: Vec<u32>,
}

/// The memory that [`Locations::list`] works in.
#[derive(Debug, Default)]
pub(super) struct Sweep {
    upcoming: Vec<Residence>,
    current: Vec<Residence>,
    programs: [Program; 2],
}

impl Locations {
    pub(super) fn clear(&mut self) {
        self.code.0.clear();
        self.formulas.clear();
        self.terms.clear();
        self.residences.clear();
        self.of_variables.clear();
        self.of_terms.clear();
    }

    pub(super) fn add_variable(&mut self) {
        self.of_variables.push(NO_RESIDENCE);
    }

    /// Gives a term a home between two offsets. For each term, those must ascend.
    #[inline]
    pub fn settle(&mut self, term: u32, offsets: Range<u32>, home: Home) {
        if self.of_terms.len() < self.terms.len() {
            self.of_terms.resize(self.terms.len(), NO_RESIDENCE);
        }
        let (latest, Range { start, end }) = (&mut self.of_terms[term as usize], offsets);
        match self.residences.get_mut(*latest as usize) {
            _ if start >= end => {}
            Some(last) if last.end == start && last.home == home => last.end = end,
            _ => {
                *latest = self.residences.len() as u32;
                let variable = self.formulas[self.terms[term as usize].formula as usize].variable;
                let previous = std::mem::replace(&mut self.of_variables[variable as usize], *latest);
                self.residences.push(Residence { term, start, end, home, previous });
            }
        }
    }

    /// Calls `entry` with each stretch of code, in order, and the variable's location there.
    pub(super) fn list(&self, variable: u32, sweep: &mut Sweep, mut entry: impl FnMut(Range<u32>, &[u8])) {
        let Sweep { upcoming, current, programs: [last, program] } = sweep;
        let mut next = self.of_variables[variable as usize];
        while let Some(&residence) = self.residences.get(next as usize) {
            upcoming.push(residence);
            next = residence.previous;
        }
        upcoming.sort_unstable_by_key(|residence| std::cmp::Reverse(residence.start));
        let (mut at, mut pending) = (0, 0..0);
        last.0.clear();
        loop {
            current.retain(|residence| residence.end > at);
            if current.is_empty() {
                let Some(next) = upcoming.last() else { break };
                at = next.start;
            }
            while let Some(next) = upcoming.pop_if(|next| next.start <= at) {
                let order = |residence: &Residence| (self.formula_of(residence).bits.0, residence.term);
                current.insert(current.partition_point(|other| order(other) < order(&next)), next);
            }
            let ends = current.iter().map(|residence| residence.end);
            let end = ends.fold(upcoming.last().map_or(u32::MAX, |next| next.start), u32::min);
            self.compose(current, program);
            if pending.end != at || program.0 != last.0 {
                if !last.0.is_empty() {
                    entry(pending, &last.0);
                }
                std::mem::swap(last, program);
                pending = at..end;
            }
            (pending.end, at) = (end, end);
        }
        if !last.0.is_empty() {
            entry(pending, &last.0);
        }
    }

    #[inline]
    fn formula_of(&self, residence: &Residence) -> &Formula {
        &self.formulas[self.terms[residence.term as usize].formula as usize]
    }

    /// `residences` are in the order of their bits, and then of their terms.
    fn compose(&self, mut residences: &[Residence], program: &mut Program) {
        program.0.clear();
        let mut described = 0;
        while let Some(first) = residences.first() {
            let formula = self.formula_of(first);
            let count = residences.iter().take_while(|residence| formula.terms.contains(&residence.term)).count();
            let (own, rest) = residences.split_at(count.max(1));
            if count == formula.terms.len() {
                program.part(&mut described, formula.bits, |program| self.evaluate(formula, own, program));
            }
            residences = rest;
        }
    }

    fn evaluate(&self, formula: &Formula, residences: &[Residence], program: &mut Program) -> Option<()> {
        let Some(Range { mut start, end }) = formula.code else {
            match residences[0].home {
                Home::Register(DwarfRegister(number @ ..32)) => program.op(DwOp(dw::DW_OP_reg0.0 + number)),
                Home::Register(DwarfRegister(number)) => program.unsigned(dw::DW_OP_regx, number.into()),
                Home::Memory(base, offset) => push_sum(program, base, offset.into())?,
                Home::Sum(..) | Home::Nowhere => return None,
            }
            return Some(());
        };
        for residence in residences {
            let Term { hole, addend, .. } = self.terms[residence.term as usize];
            program.0.extend_from_slice(&self.code.0[std::mem::replace(&mut start, hole) as usize..hole as usize]);
            match residence.home {
                Home::Nowhere => {}
                Home::Register(register) => push_sum(program, register, addend)?,
                Home::Sum(base, offset) => push_sum(program, base, addend.wrapping_add(offset.into()))?,
                Home::Memory(base, offset) => {
                    push_sum(program, base, offset.into())?;
                    program.op(dw::DW_OP_deref);
                    program.add(addend);
                }
            }
        }
        program.0.extend_from_slice(&self.code.0[start as usize..end as usize]);
        Some(())
    }
}

/// Only a general register can be computed with.
#[inline]
fn push_sum(program: &mut Program, base: DwarfRegister, offset: i64) -> Option<()> {
    (base.0 < 32).then(|| program.signed(DwOp(dw::DW_OP_breg0.0 + base.0), offset))
}
