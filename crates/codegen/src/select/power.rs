//! The `llvm.ppc.*` intrinsics, and the instructions that legalization names itself.
//!
//! Most intrinsics are named after an instruction and take its operands in assembly order; `power_table` has the rest.
//! The instruction table both selects them and checks their signatures, which the verifier has not.

use super::conditions::Condition;
use super::facts::Ext;
use super::instructions::ZERO;
use super::power_table::{NAMESAKES, Operand, ROWS, Reading};
use super::{Context, class_of};
use crate::legalize::power_name;
use crate::mir::{self, Access, Class, Link, Snippet, VReg};
use brisel_ir::{Error, Intrinsic, Result, Type, Value};
use brisel_isa::{Cpu, CrBit, Effects, Feature, Inst, Mnemonic, Op as Isa, Reg, RegClass, Role};
use smallvec::SmallVec;

/// The part of a vector intrinsic's name after its family's.
fn vector_name(name: &str) -> Option<&str> {
    ["altivec.crypto.", "altivec.", "vsx."].iter().find_map(|family| name.strip_prefix(family))
}

/// `vec_all_eq` or one of its kin: an instruction that sets a CR field, and what is asked of that.
struct Predicate<'a> {
    op: Isa,
    operands: &'a [Value],
    bit: CrBit,
    set: bool,
}

impl<'a> Context<'a> {
    /// An `Op::Machine`.
    pub(super) fn machine_instruction(&mut self, value: Value) -> VReg {
        let node = &self.func[value];
        let inputs: SmallVec<[VReg; 3]> = self.func.operands(value).iter().map(|&operand| self.reg(operand)).collect();
        self.emit(Isa::ALL[node.data as usize], class_of(node.ty), &inputs, 0, Link::None).result
    }

    pub(super) fn power_intrinsic(&mut self, value: Value) -> Result<()> {
        match self.power_result(value)? {
            Some(result) if result.is_none() => {}
            Some(result) => self.define(value, result.into()),
            None => return Err(self.unknown_intrinsic(value)),
        }
        Ok(())
    }

    fn name_of(&self, intrinsic: Value) -> &'a str {
        power_name(self.module, self.func, &self.func[intrinsic])
    }

    /// The result, which is `NONE` if none is needed; or nothing for an unknown name or a wrong signature.
    fn power_result(&mut self, value: Value) -> Result<Option<VReg>> {
        let (func, name) = (self.func, self.name_of(value));
        let (ty, arguments) = (func.ty(value), func.call_arguments(value));
        if let Some(predicate) = self.predicate(value) {
            return self.test_predicate(value, predicate);
        }
        let is_vector = |value: Value| func.ty(value).is_vector();
        Ok(Some(match (name, arguments) {
            // Without `.be`, the elements are in the order of memory.
            ("vsx.lxvd2x" | "vsx.lxvw4x", &[pointer]) if ty.is_vector() && func.ty(pointer).is_ptr() => {
                let address = self.address(pointer);
                self.load_from(ty, address, false)
            }
            ("vsx.stxvd2x" | "vsx.stxvw4x", &[stored, pointer])
                if ty.is_void() && is_vector(stored) && func.ty(pointer).is_ptr() =>
            {
                let (reg, address) = (self.reg(stored), self.address(pointer));
                self.store_to(func.ty(stored), reg, address);
                VReg::NONE
            }
            ("altivec.crypto.vpermxor", &[a, b, indices]) if [value, a, b, indices].into_iter().all(is_vector) => {
                let [a, b, indices] = [a, b, indices].map(|argument| self.reg(argument));
                let reversed = self.complement(indices);
                self.op(Isa::Vpermxor, &[a, b, reversed], 0)
            }
            ("fence", []) if ty.is_void() => {
                self.snippet(&[], Snippet::default());
                VReg::NONE
            }
            ("setflm", &[status]) if ty == Type::F64 && func.ty(status) == ty => self.exchange_status(status),
            ("setrnd", &[mode]) if ty == Type::F64 && func.ty(mode) == Type::I32 => {
                let mode = self.reg(mode);
                self.exchange_rounding(mode)
            }
            ("fixed.addr.ld", &[which]) if ty == Type::I32 => return Ok(self.processor_word(which)),
            ("amo.lwat" | "amo.lwat.cond" | "amo.lwat.csne", _) if ty == Type::I32 => {
                return self.load_atomically(value, Isa::Lwat);
            }
            ("amo.ldat" | "amo.ldat.cond" | "amo.ldat.csne", _) if ty == Type::I64 => {
                return self.load_atomically(value, Isa::Ldat);
            }
            _ => return self.by_table(value, name),
        }))
    }

    fn by_table(&mut self, value: Value, name: &str) -> Result<Option<VReg>> {
        let stem = name.trim_end_matches(".i32").trim_end_matches(".i64");
        if let Some(&(_, mnemonic, operands, reading)) = ROWS.iter().find(|row| row.0 == stem) {
            return self.power_instruction(value, mnemonic, operands, reading);
        }
        let name = vector_name(name).map_or(stem, |name| name.strip_suffix(".be").unwrap_or(name));
        let row = Isa::from_mnemonic(name.as_bytes());
        let is_vector = |op: Isa| {
            !name.ends_with('.')
                && !matches!(op, Isa::Lxvp | Isa::Stxvp)
                && !matches!(op.info().feature, Feature::Base | Feature::Float | Feature::Isa30 | Feature::Isa31)
        };
        if !if name == stem { NAMESAKES.contains(&name) } else { row.is_some_and(is_vector) } {
            return Ok(None);
        }
        let arguments = self.func.call_arguments(value);
        let registers = arguments.len().saturating_sub(row.map_or(0, |op| op.info().imm_count.into()));
        let is_tied = row.is_some_and(|op| op.info().regs.iter().any(|register| register.role == Role::UseDef));
        let mut operands = SmallVec::<[Operand; 5]>::new();
        operands.extend((!self.func.ty(value).is_void() && !is_tied).then_some(Operand::Result));
        for (index, &argument) in arguments.iter().enumerate() {
            operands.extend((index + 1 == arguments.len() && self.func.ty(argument).is_ptr()).then_some(Operand::Zero));
            operands.push(if index < registers { Operand::Register(index) } else { Operand::Immediate(index) });
        }
        self.power_instruction(value, name, &operands, Reading::Whole)
    }

    fn power_instruction(
        &mut self,
        value: Value,
        mnemonic: &str,
        operands: &[Operand],
        reading: Reading,
    ) -> Result<Option<VReg>> {
        let (func, ty, arguments) = (self.func, self.func.ty(value), self.func.call_arguments(value));
        let is_argument = |operand: &&Operand| matches!(operand, Operand::Register(_) | Operand::Immediate(_));
        if operands.iter().filter(is_argument).count() != arguments.len() {
            return Ok(None);
        }
        let (mut numbers, mut inputs) = (SmallVec::<[i64; 5]>::new(), SmallVec::<[Value; 4]>::new());
        for &operand in operands {
            numbers.push(match operand {
                Operand::Number(number) => number,
                Operand::Immediate(index) => self.immediate(value, arguments[index])?,
                _ => 0,
            });
            match operand {
                Operand::Register(index) => inputs.push(arguments[index]),
                Operand::Zero => inputs.push(Value::NONE),
                _ => {}
            }
        }
        let Some(mnemonic) = Mnemonic::lookup(mnemonic.as_bytes()) else { return Ok(None) };
        let inst = mnemonic.build(&numbers).map_err(|error| self.misuse(value, error))?;
        self.check_cpu(value, if reading == Reading::Order { Isa::Setb } else { inst.op })?;
        let result = inst.op.info().regs.iter().find(|register| register.role != Role::Use);
        let returns = match (result.map(|result| result.class), reading) {
            (None, Reading::Whole) => ty.is_void(),
            (Some(RegClass::Vr), Reading::Whole) if matches!(inst.op, Isa::Xsxexpqp | Isa::Xscvqpdpo) => {
                ty.bits() == 64
            }
            (Some(class), Reading::Whole) if class != RegClass::Cr => holds(class, ty),
            _ => matches!(ty, Type::I32 | Type::I64),
        };
        let Some(registers) = self.registers_for(inst.op, &inputs).filter(|_| returns) else { return Ok(None) };
        let written = self.emit(inst.op, class_of(func.ty(value)), &registers, inst.imm, Link::None);
        let field = written.record.get().unwrap_or(written.result);
        Ok(Some(match reading {
            _ if ty.is_void() => VReg::NONE,
            Reading::Whole => self.taken_from(written.result, ty),
            Reading::Bit(bit) => self.as_number(Condition { field, bit, set: true }),
            Reading::Order => self.op(Isa::Setb, &[field], 0),
        }))
    }

    fn immediate(&self, intrinsic: Value, argument: Value) -> Result<i64> {
        let number = self.func.as_int(argument).map(|number| number as i64);
        number.ok_or_else(|| self.misuse(intrinsic, "an operand must be a constant"))
    }

    fn misuse(&self, intrinsic: Value, why: impl std::fmt::Display) -> Error {
        Error::malformed(format!("`llvm.ppc.{}`: {why}", self.name_of(intrinsic)))
    }

    /// The registers of `inputs`, if they are what `op` reads. `NONE` stands for r0 as a base.
    fn registers_for(&mut self, op: Isa, inputs: &[Value]) -> Option<SmallVec<[VReg; 4]>> {
        let read = || op.info().regs.iter().filter(|register| register.role != Role::Def);
        (read().count() == inputs.len()).then_some(())?;
        let register = |(register, &input): (&brisel_isa::RegOperand, &Value)| {
            let Some(ty) = input.get().map(|input| self.func.ty(input)) else {
                return (register.class == RegClass::GprOrZero).then_some(ZERO);
            };
            match (op, ty) {
                (Isa::Xsiexpdp, Type::F64) => Some(self.held_in(input, Class::Int)),
                (Isa::Xsiexpqp, Type::I64) => Some(self.held_in(input, Class::Vector)),
                // Their counts come from part of a vector.
                (Isa::BcdsDot | Isa::BcdsrDot | Isa::BcdusDot | Isa::BcdtruncDot | Isa::BcdutruncDot, Type::I32) => {
                    Some(self.splat(input))
                }
                // These read all 64 bits.
                (Isa::Vclrlb | Isa::Vclrrb | Isa::Mtspr, Type::I32) if register.class == RegClass::Gpr => {
                    Some(self.extended(input, Ext::ZERO))
                }
                _ => holds(register.class, ty).then(|| self.reg(input)),
            }
        };
        read().zip(inputs).map(register).collect()
    }

    fn predicate(&self, value: Value) -> Option<Predicate<'a>> {
        const BITS: [CrBit; 4] = [CrBit::Eq, CrBit::Lt, CrBit::Gt, CrBit::Un];
        let (func, name) = (self.func, self.name_of(value));
        (func.ty(value) == Type::I32).then_some(())?;
        let arguments = func.call_arguments(value);
        if let ("vsx.xvtlsbb", &[_, ones]) = (name, arguments) {
            let bit = BITS[usize::from(func.as_int(ones)? != 0)];
            return Some(Predicate { op: Isa::Xvtlsbb, operands: &arguments[..1], bit, set: true });
        }
        let (name, (&which, operands)) = (name.strip_suffix(".p")?, arguments.split_first()?);
        let op = match name {
            "bcdadd" => Isa::BcdaddDot,
            "bcdsub" => Isa::BcdsubDot,
            _ => Isa::from_mnemonic(vector_name(name)?.as_bytes())?.record()?,
        };
        // The first argument says which bit of cr6 is wanted, and whether inverted.
        let which = func.as_int(which).filter(|_| op.effects().contains(Effects::WRITES_CR6))?;
        Some(Predicate { op, operands, bit: *BITS.get(which as usize / 2)?, set: which % 2 == 0 })
    }

    /// The condition that `value` is not zero, if it is a predicate, which then need never be a number.
    pub(super) fn predicate_condition(&mut self, value: Value) -> Option<Condition> {
        (self.func[value].intrinsic() == Some(Intrinsic::Power)).then_some(())?;
        let Predicate { bit, set, .. } = self.predicate(value)?;
        let field = &mut self.scratch.demands[value].other;
        if field.is_none() {
            *field = self.mir.add_vreg(Class::Condition);
        }
        Some(Condition { field: *field, bit, set })
    }

    fn test_predicate(&mut self, value: Value, predicate: Predicate<'_>) -> Result<Option<VReg>> {
        let Predicate { op, operands, bit, set } = predicate;
        self.check_cpu(value, op)?;
        let Some(registers) = self.registers_for(op, operands) else { return Ok(None) };
        let written = self.emit(op, Class::Vector, &registers, 0, Link::None);
        let (field, demand) = (written.record.get().unwrap_or(written.result), self.scratch.demands[value]);
        self.scratch.aliases.extend(demand.other.get().map(|demanded| (demanded, field)));
        Ok(Some(if demand.reg.is_none() { VReg::NONE } else { self.as_number(Condition { field, bit, set }) }))
    }

    /// 1 where the condition holds, and otherwise 0.
    pub(super) fn as_number(&mut self, condition: Condition) -> VReg {
        if self.target.cpu < Cpu::Pwr10 {
            let one = self.number(1);
            return self.choose(condition, one, ZERO);
        }
        let number = self.op(if condition.set { Isa::Setbc } else { Isa::Setbcr }, &[condition.field], 0);
        self.name_bit(1, condition.bit);
        number
    }

    /// `lwat` or `ldat`, which takes its operands in the registers after its result.
    fn load_atomically(&mut self, value: Value, op: Isa) -> Result<Option<VReg>> {
        const RESULT: u8 = 8;
        const COMPARE_AND_SWAP_NOT_EQUAL: i64 = 16;
        let func = self.func;
        let (pointer, inputs, function) = match (self.name_of(value).rsplit('.').next(), func.call_arguments(value)) {
            (Some("lwat" | "ldat"), [pointer, inputs @ .., function]) if inputs.len() == 1 => {
                (*pointer, inputs, self.immediate(value, *function)?)
            }
            (Some("cond"), &[pointer, function]) => (pointer, &[][..], self.immediate(value, function)?),
            (Some("csne"), [pointer, inputs @ ..]) if inputs.len() == 2 => {
                (*pointer, inputs, COMPARE_AND_SWAP_NOT_EQUAL)
            }
            _ => return Ok(None),
        };
        if !func.ty(pointer).is_ptr() || inputs.iter().any(|&input| func.ty(input) != func.ty(value)) {
            return Ok(None);
        }
        self.check_cpu(value, op)?;
        let result = Reg::gpr(RESULT);
        Inst::new(op, &[result; 2], function).check().map_err(|error| self.misuse(value, error))?;
        let old = self.mir.add_vreg(Class::Int);
        let mut operands =
            vec![mir::Operand::fixed(old, Access::EarlyDef, result), mir::Operand::new(self.reg(pointer), Access::Use)];
        for (&input, number) in inputs.iter().zip(RESULT + 1..) {
            operands.push(mir::Operand::fixed(self.reg(input), Access::Use, Reg::gpr(number)));
        }
        self.snippet(&operands, Snippet::of(&[Inst::new(op, &[result, Snippet::operand(1)], function)]));
        Ok(Some(old))
    }

    fn check_cpu(&self, intrinsic: Value, op: Isa) -> Result<()> {
        let needed = op.info().feature.cpu();
        if needed > self.target.cpu || op.size() > 4 && !self.target.prefixed {
            let (name, needed) = (self.name_of(intrinsic), format!("{needed:?}").to_lowercase());
            let what = format_args!("the intrinsic `llvm.ppc.{name}` without the features of {needed}");
            return Err(Error::unsupported(what));
        }
        Ok(())
    }
}

fn holds(class: RegClass, ty: Type) -> bool {
    ty.bits() > 0
        && matches!(
            (class, class_of(ty)),
            (RegClass::Gpr | RegClass::GprOrZero, Class::Int)
                | (RegClass::Fpr | RegClass::Vsr, Class::Float)
                | (RegClass::Vr | RegClass::Vsr, Class::Vector)
        )
}
