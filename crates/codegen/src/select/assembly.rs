//! Inline assembly: gives each operand the place that its constraint asks for. The text is assembled at emission.
//!
//! Two things are done by adding to the text. An operand in a register that is never allocated is moved there and
//! back. And each label of an `asm goto` is a stub that says in one more output which label it is.

use super::conditions::Condition;
use super::constraints::{Known, Place, Role, Wish, Wishes};
use super::control::{Source, Target};
use super::facts::Ext;
use super::memory::Address;
use super::{Context, class_of};
use crate::assembly::{Argument, MAX_FUNCTION_SIZE, Template, definitions, too_much};
use crate::mir::registers::{BASE_POINTER, CRS, FPRS, FRAME_POINTER, GPRS, VRS, VSRS};
use crate::mir::{Access, Class, Constraint, Operand, SlotData, Snippet, VReg};
use brisel_ir::{Constant, Error, InlineAsm, IntPredicate, Op, Result, Type, Value};
use brisel_isa::{Op as Isa, Reg, RegSet};
use brisel_object::Symbol;
use smallvec::SmallVec;

/// Far more than GCC's 30, and few enough for one machine instruction.
const MAX_OPERANDS: usize = 120;
/// Where cr0 lies in a GPR.
const FIELD_SHIFT: u32 = 28;

/// A statement whose operands are being placed.
#[derive(Default)]
struct Statement {
    operands: Vec<Operand>,
    arguments: Vec<Argument>,
    /// The registers of each output, or its address, by its number.
    outputs: Vec<Option<Argument>>,
    results: Vec<(Type, VReg, Place)>,
    /// The operands that stand in for a register that is never allocated, with that.
    stand_ins: Vec<(usize, Argument)>,
}

impl Statement {
    fn add(&mut self, operand: Operand) -> Result<u8> {
        if self.operands.len() >= MAX_OPERANDS {
            return Err(too_many());
        }
        self.operands.push(operand);
        Ok(self.operands.len() as u8 - 1)
    }
}

fn mismatch() -> Error {
    Error::malformed("the constraints of inline assembly do not match its operands")
}

fn too_many() -> Error {
    Error::unsupported("inline assembly with more operands than there are registers")
}

/// The operand for a part of type `ty` in `place`, and its class. A value's parts take successive named registers.
fn register_for(place: Place, ty: Type, part: usize) -> Result<(Class, Constraint, Reg)> {
    let own = class_of(ty);
    let (class, constraint, reg) = match place {
        Place::Register(class, constraint) => (class.unwrap_or(own), constraint, Reg::R0),
        Place::Special(_) => (Class::Int, Constraint::Any, Reg::R0),
        Place::Bit => (Class::Condition, Constraint::Any, Reg::R0),
        Place::Named(first)
            if usize::from(first.number()) + part < if first.is_cr() { 1 + first.number() as usize } else { 32 } =>
        {
            let reg = Reg(first.0 + part as u8);
            let classes = [(reg.is_gpr(), Class::Int), (reg.is_cr(), Class::Condition), (reg.is_fpr(), Class::Float)];
            let class = classes.iter().find(|class| class.0).map_or(Class::Vector, |class| class.1);
            let is_allocated = GPRS.union(CRS).union(VSRS).contains(reg);
            (class, if is_allocated { Constraint::Fixed } else { Constraint::Any }, reg)
        }
        _ => return Err(mismatch()),
    };
    let class = if (class, own) == (Class::Float, Class::Vector) { own } else { class };
    if !converts(ty, class) || constraint == Constraint::Fixed && !class.registers().contains(reg) {
        return Err(Error::unsupported(format_args!("an operand of type {ty:?} in this register of inline assembly")));
    }
    Ok((class, constraint, reg))
}

/// Whether a value of type `ty` can be held in a register of `class`.
fn converts(ty: Type, class: Class) -> bool {
    match class_of(ty) {
        Class::Vector => class == Class::Vector,
        Class::Float => class != Class::Condition,
        _ => true,
    }
}

impl<'a> Context<'a> {
    pub(super) fn inline_assembly(&self, call: Value) -> Option<&'a InlineAsm> {
        let callee = &self.func[self.func.operands(call)[0]];
        match (callee.op == Op::Constant).then(|| self.module.constants.get(callee.constant()))? {
            Constant::InlineAsm(assembly) => Some(assembly),
            _ => None,
        }
    }

    /// The legal types of the parts of `ty`.
    pub(super) fn part_types(&self, ty: Type) -> SmallVec<[Type; 2]> {
        let mut types = SmallVec::new();
        crate::legalize::parts(&self.module.types, ty, &mut |part| types.push(part));
        types
    }

    /// Selects a statement with this many labels, and returns the register that says which it went to, from 1.
    pub(super) fn assembly(&mut self, call: Value, assembly: &InlineAsm, labels: usize) -> Result<VReg> {
        self.statement(call, assembly, labels).map_err(|error| error.or_at(call))
    }

    fn statement(&mut self, call: Value, assembly: &InlineAsm, labels: usize) -> Result<VReg> {
        // In bitcode any number of statements can share one text.
        self.scratch.assembly_size += assembly.template.len() + assembly.constraints.len();
        if self.scratch.assembly_size > MAX_FUNCTION_SIZE {
            return Err(too_much());
        }
        let (types, text) = (&self.module.types, String::from_utf8_lossy(&assembly.constraints));
        let wishes = Wishes::parse(&text)?;
        if assembly.can_unwind || assembly.intel_dialect {
            return Err(Error::unsupported("inline assembly that unwinds or is in Intel's dialect"));
        }
        let signature = self.func.call_site(call).and_then(|site| types.as_function(site.signature));
        let signature = signature.ok_or_else(mismatch)?;
        let is_result = |wish: &Wish<'_>| matches!(wish.role, Role::Output | Role::EarlyOutput) && !wish.is_indirect;
        let results = match wishes.operands.iter().filter(|wish| is_result(wish)).count() {
            0 if signature.result.is_void() => &[][..],
            1 => std::slice::from_ref(&signature.result),
            _ => &types.as_struct(signature.result).ok_or_else(mismatch)?.fields,
        };

        // Each operand's type if it is a result, and otherwise its parts.
        let (mut results, mut params, mut rest) =
            (results.iter(), signature.params.iter(), self.func.call_arguments(call));
        let mut given = Vec::new();
        for wish in &wishes.operands {
            given.push(match wish.role {
                Role::Label => (Type::VOID, &[][..]),
                _ if is_result(wish) => (*results.next().ok_or_else(mismatch)?, &[][..]),
                _ => {
                    let (ty, parts) = (*params.next().ok_or_else(mismatch)?, rest);
                    rest = rest.get(self.part_types(ty).len()..).ok_or_else(mismatch)?;
                    (ty, &parts[..parts.len() - rest.len()])
                }
            });
        }
        let wished_labels = wishes.operands.iter().filter(|wish| wish.role == Role::Label).count();
        if results.next().is_some() || !rest.is_empty() || wished_labels != labels {
            return Err(mismatch());
        }
        let known: Vec<Known> = given.iter().map(|(_, parts)| self.known_operand(parts)).collect();
        let places = wishes.choose(&known)?;

        let (mut statement, mut label, mut clobbers) = (Statement::default(), 0, wishes.clobbers);
        for ((wish, &place), &(ty, parts)) in wishes.operands.iter().zip(&places).zip(&given) {
            let argument = match (place, parts) {
                _ if wish.role == Role::Label => {
                    label += 1;
                    Argument::Label(label)
                }
                // rustc clobbers a VSR by way of an output, beside another for the FPR in it.
                (Place::Named(reg), _)
                    if is_result(wish)
                        && reg.is_fpr()
                        && ty.is_vector()
                        && self.part_types(ty).len() == 1
                        && !places.contains(&Place::Tied(statement.outputs.len()))
                        && !self.is_result_used(call, statement.results.len()) =>
                {
                    clobbers.insert(reg);
                    statement.results.push((ty, VReg::NONE, place));
                    Argument::Number(reg.number().into())
                }
                _ if is_result(wish) => self.output(&mut statement, wish.role, place, ty)?,
                (Place::Memory, &[pointer]) if wish.is_indirect && ty.is_ptr() => {
                    Argument::Memory(statement.add(Operand::new(self.reg(pointer), Access::Use))?)
                }
                // An object in memory that is both read and written.
                (Place::Tied(output), _)
                    if wish.is_indirect && places.get(output) == Some(&Place::Memory) && given[output].1 == parts =>
                {
                    *statement.arguments.get(output).ok_or_else(mismatch)?
                }
                _ if wish.is_indirect => return Err(mismatch()),
                (Place::Constant, &[value]) => match (self.constant_bits(value, Ext::empty()), self.as_symbol(value)) {
                    (_, Some((symbol, offset))) => Argument::Address(symbol, offset),
                    (number, None) => Argument::Number(number.unwrap_or(0)),
                },
                (Place::Memory, _) => {
                    let slot = self.mir.slots.add(SlotData::Local { size: 16 * parts.len().max(1) as u64, align: 16 });
                    let address = self.slot_address(slot, 0, false);
                    self.store_parts(parts, address);
                    Argument::Memory(statement.add(Operand::new(address, Access::Use))?)
                }
                (Place::Tied(output), _) => self.tie(&mut statement, output, parts)?,
                _ => self.input(&mut statement, place, parts)?,
            };
            statement.outputs.push((wish.role != Role::Input).then_some(argument));
            let reserved = statement.stand_ins.iter().find(
                |stand_in| matches!(argument, Argument::Registers { first, .. } if usize::from(first) == stand_in.0),
            );
            let is_bit =
                place == Place::Bit || matches!(place, Place::Tied(output) if places.get(output) == Some(&Place::Bit));
            statement.arguments.push(match argument {
                Argument::Registers { first, .. } if is_bit => Argument::Bit(first),
                _ => reserved.map_or(argument, |stand_in| stand_in.1),
            });
        }
        // With `alignstack` it may use the stack as a callee would, which rules out the red zone.
        self.mir.frame.calls |= assembly.align_stack || wishes.clobbers_lr || places.contains(&Place::Special("lr"));
        self.finish_assembly(call, statement, &assembly.template, clobbers, labels)
    }

    fn is_result_used(&self, call: Value, index: usize) -> bool {
        let entry = |at: VReg| self.scratch.parts.get(at.0 as usize);
        let mut parts = std::iter::successors(entry(self.scratch.demands[call].other), |part| entry(part.1));
        !self.func.ty(call).is_void() || parts.any(|part| self.func[part.0].data as usize == index)
    }

    fn known_operand(&self, parts: &[Value]) -> Known {
        let &[value] = parts else { return Known::Nothing };
        match (self.constant_bits(value, Ext::empty()), self.as_symbol(value)) {
            (Some(number), _) => Known::Number(number),
            (_, Some((Symbol::Global(_) | Symbol::Block(..), _))) => Known::Address,
            _ if class_of(self.func.ty(value)) == Class::Vector => Known::Vector,
            _ => Known::Nothing,
        }
    }

    fn store_parts(&mut self, parts: &[Value], address: VReg) {
        let mut offset = 0;
        for &part in parts {
            let (ty, reg) = (self.func.ty(part), self.reg(part));
            self.store_to(ty, reg, Address::Offset(address, offset));
            offset += self.module.types.store_size(ty) as i64;
        }
    }

    fn output(&mut self, statement: &mut Statement, role: Role, place: Place, ty: Type) -> Result<Argument> {
        let (first, parts) = (statement.operands.len() as u8, self.part_types(ty));
        for (index, &ty) in parts.iter().enumerate() {
            let (class, constraint, reg) = register_for(place, ty, index)?;
            let vreg = self.mir.add_vreg(class);
            let access = if role == Role::EarlyOutput { Access::EarlyDef } else { Access::Def };
            statement.results.push((ty, vreg, place));
            add_register(statement, place, Operand { vreg, reg, constraint, access })?;
        }
        (!parts.is_empty()).then_some(Argument::Registers { first, count: parts.len() as u8 }).ok_or_else(mismatch)
    }

    fn input(&mut self, statement: &mut Statement, place: Place, parts: &[Value]) -> Result<Argument> {
        let first = statement.operands.len() as u8;
        for (index, &part) in parts.iter().enumerate() {
            let (class, constraint, reg) = register_for(place, self.func.ty(part), index)?;
            let is_undefined = matches!(self.func[part].op, Op::Undef | Op::Poison);
            if is_undefined && parts.len() == 1 && matches!(place, Place::Named(_)) && constraint != Constraint::Fixed {
                return Ok(Argument::Reserved(reg.number()));
            }
            let is_same = |def: &Operand| def.is_def() && def.constraint == Constraint::Fixed && def.reg == reg;
            let def = statement.operands.iter().position(is_same).filter(|_| constraint == Constraint::Fixed);
            let def = def.filter(|&def| self.mir.vregs[statement.operands[def].vreg].class == class);
            let access = def.map_or(Access::Use, |def| Access::TiedTo(def as u8));
            add_register(statement, place, Operand { vreg: self.held_in(part, class), reg, constraint, access })?;
        }
        (!parts.is_empty()).then_some(Argument::Registers { first, count: parts.len() as u8 }).ok_or_else(mismatch)
    }

    fn tie(&mut self, statement: &mut Statement, output: usize, parts: &[Value]) -> Result<Argument> {
        let argument = statement.outputs.get_mut(output).and_then(Option::take).ok_or_else(mismatch)?;
        match argument {
            Argument::Memory(base) => self.store_parts(parts, statement.operands[usize::from(base)].vreg),
            Argument::Registers { first, count } if parts.len() <= count.into() => {
                for (index, &part) in (first..).zip(parts) {
                    let def = statement.operands[usize::from(index)];
                    let class = self.mir.vregs[def.vreg].class;
                    if !converts(self.func.ty(part), class) {
                        return Err(Error::unsupported("inline assembly that ties operands of different kinds"));
                    }
                    let tied = Operand { vreg: self.held_in(part, class), access: Access::TiedTo(index), ..def };
                    let tied = statement.add(tied)?;
                    let stand_in = statement.stand_ins.iter().find(|stand_in| stand_in.0 == index.into());
                    statement.stand_ins.extend(stand_in.map(|stand_in| (tied.into(), stand_in.1)));
                }
            }
            _ => return Err(mismatch()),
        }
        Ok(argument)
    }

    /// A value in a register of any class. A CR field stands for the low four bits of an integer.
    pub(super) fn held_in(&mut self, value: Value, class: Class) -> VReg {
        let (ty, reg) = (self.func.ty(value), self.copied(value, Ext::empty()));
        let reg = match (class_of(ty), class) {
            (own, _) if own == class => return reg,
            (Class::Float, Class::Int) => return self.float_bits(ty, reg),
            (_, Class::Condition) => self.shift_left(reg, FIELD_SHIFT),
            (Class::Int, _) => return self.emit(Isa::Mtvsrd, class, &[reg], 0, crate::mir::Link::None).result,
            _ => reg,
        };
        let held = self.mir.add_vreg(class);
        self.copy(held, reg)
    }

    /// The inverse of `held_in`.
    pub(super) fn taken_from(&mut self, reg: VReg, ty: Type) -> VReg {
        match (self.mir.vregs[reg].class, class_of(ty)) {
            (class, own) if own == class => reg,
            (Class::Int, _) => self.float_from_bits(ty, reg),
            (Class::Float | Class::Vector, Class::Int) => self.op(Isa::Mfvsrd, &[reg], 0),
            (class, own) => {
                let copy = self.mir.add_vreg(own);
                self.copy(copy, reg);
                if class == Class::Condition { self.field(copy, FIELD_SHIFT, 4) } else { copy }
            }
        }
    }

    fn finish_assembly(
        &mut self,
        call: Value,
        mut statement: Statement,
        template: &[u8],
        clobbers: RegSet,
        labels: usize,
    ) -> Result<VReg> {
        let (mut before, mut after, mut taken) = (String::new(), String::new(), VReg::NONE);
        let mut name = |operand: u8| {
            statement.arguments.push(Argument::Registers { first: operand, count: 1 });
            statement.arguments.len() - 1
        };
        if labels > 0 {
            taken = self.mir.add_vreg(Class::Int);
            let output = name(statement.operands.len() as u8);
            statement.operands.push(Operand::new(taken, Access::Def));
            after = format!("\nli ${output},0");
            after.extend((1..=labels).map(|label| format!("\nb .L.goto.end\n.L.goto.{label}: li ${output},{label}")));
            after += "\n.L.goto.end:";
        }
        for &(operand, reserved) in &statement.stand_ins {
            let stand_in = name(operand as u8);
            match (statement.operands[operand].is_def(), reserved) {
                (true, Argument::Special(name)) => after += &format!("\nmf{name} ${stand_in}"),
                (false, Argument::Special(name)) => before += &format!("mt{name} ${stand_in}\n"),
                (true, Argument::Reserved(number)) => after += &format!("\nmr ${stand_in},{number}"),
                (false, Argument::Reserved(number)) => before += &format!("mr {number},${stand_in}\n"),
                _ => return Err(mismatch()),
            }
        }
        let clobbers_stack_pointer = clobbers.contains(Reg::gpr(1));
        let clobbers = clobbers.intersect(GPRS.union(CRS).union(VSRS));
        self.check_registers(&statement.operands, clobbers)?;
        let text = [before.as_bytes(), template, after.as_bytes()].concat();
        let definitions =
            self.scratch.symbols.definitions.get_or_insert_with(|| definitions(self.module).into()).clone();
        let template =
            Some(Box::new(Template { text, arguments: statement.arguments, definitions, clobbers_stack_pointer }));
        self.snippet(&statement.operands, Snippet { template, clobbers, ..Snippet::default() });
        let result = |&(ty, reg, place): &(Type, VReg, Place)| {
            let value = if reg.is_none() { reg } else { self.taken_from(reg, ty) };
            if place == Place::Bit { self.field(value, 0, 1) } else { value }
        };
        let results: Vec<VReg> = statement.results.iter().map(result).collect();
        self.define_results(call, &results, Ext::empty());
        Ok(taken)
    }

    /// Makes sure that the allocator can give every operand a register.
    fn check_registers(&mut self, operands: &[Operand], clobbers: RegSet) -> Result<()> {
        let (mut written, mut read) = (RegSet::EMPTY, RegSet::EMPTY);
        for operand in operands.iter().filter(|operand| operand.constraint == Constraint::Fixed) {
            let is_early = |def: &Operand| def.access == Access::EarlyDef && def.reg == operand.reg;
            let set = if operand.is_def() { &mut written } else { &mut read };
            if set.contains(operand.reg) || operand.access == Access::Use && operands.iter().any(is_early) {
                return Err(Error::malformed("two operands of inline assembly are in the same register"));
            }
            set.insert(operand.reg);
        }
        let named = clobbers.union(written).union(read);
        self.mir.frame.named_by_assembly = self.mir.frame.named_by_assembly.union(named);
        let free = |set: RegSet| set.minus(named).minus(RegSet::range(BASE_POINTER, FRAME_POINTER));
        let accepted = |operand: &Operand| {
            let class = self.mir.vregs[operand.vreg].class.registers();
            match operand.constraint {
                Constraint::Fpr => class.intersect(FPRS),
                Constraint::Vr => VRS,
                _ => class,
            }
        };
        let open = || operands.iter().filter(|operand| operand.constraint != Constraint::Fixed);
        for set in open().map(accepted) {
            let count = |wanted: fn(Access) -> bool| {
                open().filter(|other| wanted(other.access) && !accepted(other).intersect(set).is_empty()).count()
            };
            let is_tied_def = |index: usize| operands.iter().any(|other| other.access == Access::TiedTo(index as u8));
            let tied_early =
                (0..operands.len()).filter(|&at| operands[at].access == Access::EarlyDef && is_tied_def(at));
            let shared = tied_early.filter(|&at| accepted(&operands[at]) == set).count();
            let at_start = count(|access| access != Access::Def).saturating_sub(shared);
            if at_start.max(count(|access| matches!(access, Access::Def | Access::EarlyDef))) > free(set).len() as usize
            {
                return Err(too_many());
            }
        }
        Ok(())
    }

    /// Selects a `callbr`.
    pub(super) fn assembly_goto(&mut self, from: Source, call: Value, probabilities: &[f32]) -> Result<()> {
        let (func, targets) = (self.func, self.func.targets(call));
        // The results are named in the first successor alone, which may have been selected before their users.
        self.scratch.demands[call].other = VReg::NONE;
        for part in
            func.instructions(targets[0]).filter(|&part| func[part].op == Op::Part && func[part].args[0] == call)
        {
            self.instruction(part)?;
        }
        let taken = self.assembly(call, self.inline_assembly(call).ok_or_else(mismatch)?, targets.len() - 1)?;
        targets.iter().for_each(|&to| self.prepare_arguments(to, &[]));
        let mut rest = (Target::Ir(targets[0]), probabilities[0]);
        for (label, &to) in targets.iter().enumerate().skip(1) {
            let edges = [(Target::Ir(to), probabilities[label]), rest];
            let weight = edges[0].1 + rest.1;
            let test = self.new_block(from.frequency * weight, |this, test| {
                let field = this.op(Isa::Cmpdi, &[taken], label as i64);
                this.branch(test.block, Condition::of(field, IntPredicate::Eq), edges);
            });
            rest = (Target::Made(test), weight);
        }
        self.jump(from.block, rest.0);
        Ok(())
    }
}

fn add_register(statement: &mut Statement, place: Place, mut operand: Operand) -> Result<()> {
    if matches!(place, Place::Named(_)) && operand.constraint != Constraint::Fixed {
        let reserved = Argument::Reserved(std::mem::replace(&mut operand.reg, Reg::R0).number());
        statement.stand_ins.push((statement.operands.len(), reserved));
    } else if let Place::Special(name) = place {
        statement.stand_ins.push((statement.operands.len(), Argument::Special(name)));
    }
    statement.add(operand).map(drop)
}
