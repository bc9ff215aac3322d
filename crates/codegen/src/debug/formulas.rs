//! A debug record's values and expression, as a formula of machine values.
//!
//! An instruction that selection folded away is worked out by the debugger, from its operands. The bits of a narrow
//! integer above its width are arbitrary, on DWARF's stack as in a register, and are set only where they would matter.

use super::Job;
use crate::mir::{Class, Link, Opcode, Recipe, Slot, Span, VReg};
use brisel_ir::metadata::MdId;
use brisel_ir::{Entity, Op, Type, Value};
use brisel_object::dwarf::{Formula, Locations, Operation, Term, WHOLE, operations};
use gimli::constants as dw;

/// How many IR values one formula looks at.
const MAX_VALUES: u32 = 16;

/// What a term stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Source {
    Nothing,
    Register(VReg),
    /// A `float`, which registers and slots hold in double format. Debuggers convert only a register.
    Single(VReg),
    /// The slot's address.
    Slot(Slot),
}

/// What a record says of some bits of a variable.
#[derive(Clone, Copy)]
pub(super) struct Statement<'a> {
    pub variable: u32,
    pub bits: (u32, u32),
    pub values: &'a [Value],
    pub is_list: bool,
    pub expression: MdId,
    /// Whether the expression gives the variable's address.
    pub is_address: bool,
}

pub(super) struct Composer<'a> {
    job: &'a Job<'a>,
    locations: &'a mut Locations,
    /// One for each of the terms in `locations`.
    sources: &'a mut Vec<Source>,
    budget: u32,
}

impl<'a> Composer<'a> {
    pub fn new(job: &'a Job<'a>, locations: &'a mut Locations, sources: &'a mut Vec<Source>) -> Self {
        Composer { job, locations, sources, budget: MAX_VALUES }
    }

    /// Adds a formula and returns its terms, or none if the statement cannot be expressed.
    pub fn add(mut self, statement: &Statement<'_>) -> Span {
        let (first_term, start) = (self.sources.len(), self.locations.code.0.len());
        let code = if let Some(source) = self.held_whole(statement) {
            self.term(source, 0);
            None
        } else if self.compute(statement).is_some() {
            if self.sources.len() == first_term {
                self.term(Source::Nothing, 0);
            }
            Some(start as u32..self.locations.code.0.len() as u32)
        } else {
            self.locations.code.0.truncate(start);
            self.locations.terms.truncate(first_term);
            self.sources.truncate(first_term);
            return Span::default();
        };
        let (terms, Statement { variable, bits, .. }) = (Span::new(first_term, self.sources.len()), *statement);
        self.locations.formulas.push(Formula { variable, bits, code, terms: terms.start..terms.end });
        terms
    }

    fn term(&mut self, source: Source, addend: i64) {
        let (formula, hole) = (self.locations.formulas.len() as u32, self.locations.code.0.len() as u32);
        self.locations.terms.push(Term { formula, hole, addend });
        self.sources.push(source);
    }

    fn steps(&self, statement: &Statement<'_>) -> impl Iterator<Item = Operation> + Clone + use<'a> {
        let view = self.job.source.metadata_view(self.job.module);
        operations(view, statement.expression).filter(|step| !matches!(step, Operation::Fragment(..)))
    }

    fn register_of(&self, value: Value) -> Option<VReg> {
        self.job.function.value_registers.get(value.index())?.get()
    }

    /// The machine value that is the variable, with nothing to compute.
    fn held_whole(&self, statement: &Statement<'_>) -> Option<Source> {
        let (func, mir) = (self.job.source, self.job.function);
        let &[value] = statement.values else { return None };
        let (value, mut steps) = (func.resolve(value), self.steps(statement));
        let (vreg, ty) = (self.register_of(value)?, func.ty(value));
        let is_plain = (!statement.is_list || steps.next() == Some(Operation::Argument(0))) && steps.next().is_none();
        let is_known =
            mir.recipe(vreg).is_some_and(|recipe| recipe.opcode != Opcode::Address) || func[value].op == Op::Float;
        match mir.vregs[vreg].class {
            _ if !is_plain || is_known || statement.is_address || has_odd_width(ty) => None,
            Class::Condition => None,
            _ if ty == Type::F32 => (statement.bits == WHOLE).then_some(Source::Single(vreg)),
            _ => Some(Source::Register(vreg)),
        }
    }

    fn compute(&mut self, statement: &Statement<'_>) -> Option<()> {
        let steps = self.steps(statement);
        let (mut count, mut last, mut extension) = (0, None, None);
        for step in steps.clone() {
            match step {
                Operation::Dwarf(dw::DW_OP_shra | dw::DW_OP_div | dw::DW_OP_consts, _) => extension = Some(true),
                Operation::Dwarf(op, _) if reads_high_bits(op) => extension = extension.or(Some(false)),
                _ => {}
            }
            (count, last) = (count + 1, Some(step));
        }
        let is_bare = count == usize::from(statement.is_list);
        // To load the value last is to say where the variable is.
        let loads = !statement.is_address && last == Some(Operation::Dwarf(dw::DW_OP_deref, 0));
        let first = (!statement.is_list).then_some(Operation::Argument(0));
        for step in first.into_iter().chain(steps.take(count - usize::from(loads))) {
            let Operation::Argument(index) = step else {
                self.locations.code.apply(step)?;
                continue;
            };
            let value = *statement.values.get(index as usize)?;
            match extension.or(has_odd_width(self.job.source.ty(value)).then_some(false)) {
                Some(signed) => self.push_extended(value, signed)?,
                None => self.push(value, 0)?,
            }
        }
        if is_bare && !statement.is_address {
            self.locations.code.op(dw::DW_OP_stack_value);
        }
        Some(())
    }

    fn push_extended(&mut self, value: Value, signed: bool) -> Option<()> {
        self.push(value, 0)?;
        self.locations.code.extend(self.job.source.ty(value).bits(), signed);
        Some(())
    }

    /// Pushes `value` plus `addend`.
    fn push(&mut self, value: Value, addend: i64) -> Option<()> {
        let (func, mir) = (self.job.source, self.job.function);
        let value = func.resolve(value);
        let node = &func[value];
        self.budget = self.budget.checked_sub(1)?;
        (node.ty.is_int() || node.ty.is_float() || node.ty == Type::PTR)
            .then_some(())
            .filter(|()| node.ty.bits() <= 64)?;
        match (node.op, self.register_of(value).map(|vreg| (vreg, mir.recipe(vreg)))) {
            (Op::Int | Op::Float, _) => self.locations.code.number(node.bits().wrapping_add_signed(addend)),
            (Op::Zero, _) => self.locations.code.number(addend as u64),
            (Op::Undef | Op::Poison, _) => return None,
            (_, Some((vreg, _))) if mir.vregs[vreg].class != Class::Int => return None,
            (_, Some((_, Some(&Recipe { opcode: Opcode::SlotAddress, link: Link::Slot(slot), imm })))) => {
                self.term(Source::Slot(slot), addend.wrapping_add(imm))
            }
            (_, Some((_, Some(&Recipe { opcode: Opcode::Constant, imm, .. })))) => {
                self.locations.code.number(addend.wrapping_add(imm) as u64)
            }
            (_, Some((vreg, _))) => self.term(Source::Register(vreg), addend),
            (_, None) => return self.push_folded(value, addend),
        }
        Some(())
    }

    fn push_folded(&mut self, value: Value, addend: i64) -> Option<()> {
        let (func, node) = (self.job.source, &self.job.source[value]);
        let [a, b, _] = node.args;
        match node.op {
            Op::Trunc | Op::Freeze => return self.push(a, addend),
            Op::Add if func.as_signed(b).is_some() => return self.push(a, addend.wrapping_add(func.as_signed(b)?)),
            Op::Gep => return self.push_address(value, addend),
            Op::ZExt | Op::SExt | Op::PtrToInt | Op::IntToPtr => self.push_extended(a, node.op == Op::SExt)?,
            Op::LShr | Op::AShr | Op::Shl => {
                self.push_extended(a, node.op == Op::AShr)?;
                self.push_extended(b, false)?;
                self.locations.code.op(operator(node.op)?);
            }
            op => {
                let operator = operator(op)?;
                self.push(a, 0)?;
                self.push(b, 0)?;
                self.locations.code.op(operator);
            }
        }
        self.locations.code.add(addend);
        Some(())
    }

    fn push_address(&mut self, gep: Value, addend: i64) -> Option<()> {
        let (func, mut indices) = (self.job.source, smallvec::SmallVec::<[_; 2]>::new());
        let offset = func.gep_terms(&self.job.module.types, gep, |index, scale| indices.push((index, scale)));
        self.push(func.operands(gep)[0], addend.wrapping_add(offset))?;
        for (index, scale) in indices {
            self.push_extended(index, true)?;
            if scale != 1 {
                self.locations.code.number(scale as u64);
                self.locations.code.op(dw::DW_OP_mul);
            }
            self.locations.code.op(dw::DW_OP_plus);
        }
        Some(())
    }
}

/// Whether a variable that holds such an integer has more bits than it.
fn has_odd_width(ty: Type) -> bool {
    ty.is_int() && !matches!(ty.bits(), 8 | 16 | 32 | 64)
}

fn reads_high_bits(op: gimli::DwOp) -> bool {
    matches!(op, dw::DW_OP_shr | dw::DW_OP_mod | dw::DW_OP_abs) || (dw::DW_OP_eq.0..=dw::DW_OP_ne.0).contains(&op.0)
}

fn operator(op: Op) -> Option<gimli::DwOp> {
    Some(match op {
        Op::Add => dw::DW_OP_plus,
        Op::Sub => dw::DW_OP_minus,
        Op::Mul => dw::DW_OP_mul,
        Op::And => dw::DW_OP_and,
        Op::Or => dw::DW_OP_or,
        Op::Xor => dw::DW_OP_xor,
        Op::Shl => dw::DW_OP_shl,
        Op::LShr => dw::DW_OP_shr,
        Op::AShr => dw::DW_OP_shra,
        _ => return None,
    })
}
