//! Addresses, loads and stores.
//!
//! Constant offsets always fold into the access. A `getelementptr` with variable indices that is only ever an address
//! computes just what the accesses cannot: the index of an indexed form, or all but its constant displacement.

use super::constants::{fits_i16, split_halves};
use super::facts::Ext;
use super::instructions::{SP, TOC, ZERO};
use super::{Context, Int, class_of};
use crate::mir::{Class, Link, Opcode, Slot, VReg};
use brisel_ir::{Intrinsic, Node, Op, Result, Type, Value};
use brisel_isa::{Cpu, Op as Isa, pack2};
use brisel_object::{Fixup, Symbol};

#[derive(Clone, Copy)]
pub(super) enum Address {
    Offset(VReg, i64),
    Indexed(VReg, VReg),
    /// The sum is also wanted, in the last register.
    Update(VReg, i64, VReg),
    Slot(Slot, i64),
    /// Near the TOC; `align` is the symbol's.
    Symbol {
        symbol: Symbol,
        offset: i64,
        align: u64,
    },
}

/// How many `getelementptr`s one address looks through.
const MAX_FOLDED: usize = 6;

impl Context<'_> {
    pub(super) fn dynamic_alloca(&mut self, value: Value) -> VReg {
        let node = &self.func[value];
        self.mir.frame.dynamic = true;
        let count = self.extended(node.args[0], Ext::ZERO);
        let size = self.module.types.layout(node.element_type()).size;
        let negated = self.multiply_by(count, (size as i64).wrapping_neg());
        let rounded = self.op(Isa::Rldicr, &[negated], pack2(0, 59));
        self.pseudo(Opcode::Allocate, &[rounded], node.align().max(16) as i64)
    }

    /// Emits what was asked of a `getelementptr`, and returns the whole address if that was.
    pub(super) fn gep(&mut self, gep: Value) -> Option<VReg> {
        let mut terms = smallvec::SmallVec::<[(Value, i64); 4]>::new();
        let offset = self.func.gep_terms(&self.module.types, gep, |index, scale| terms.push((index, scale)));
        if terms.is_empty() {
            let address = self.address(gep);
            return Some(self.address_value(address));
        }
        let (mut sum, partial) = (VReg::NONE, self.scratch.demands[gep].other);
        if partial.is_none() || offset != 0 {
            sum = self.reg(self.func.operands(gep)[0]);
        }
        for (index, scale) in terms {
            let negated = self.fold(index, Op::Sub).filter(|args| self.func.as_int(args[0]) == Some(0));
            sum = match negated.filter(|_| !sum.is_none() && self.func.ty(index) == Type::I64) {
                Some([_, index, _]) => {
                    let term = self.scaled(index, scale);
                    self.op(Isa::Subf, &[term, sum], 0)
                }
                None => {
                    let term = self.scaled(index, scale);
                    if sum.is_none() { term } else { self.op(Isa::Add, &[sum, term], 0) }
                }
            };
        }
        if partial.is_none() {
            return Some(self.add_number(sum, offset));
        }
        self.scratch.aliases.push((partial, sum));
        // Some accesses, such as atomic ones of 128 bits, take only the whole.
        self.scratch.demands[gep].reg.get()?;
        Some(match offset {
            0 => {
                let base = self.reg(self.func.operands(gep)[0]);
                self.op(Isa::Add, &[base, sum], 0)
            }
            _ => self.add_number(sum, offset),
        })
    }

    pub(super) fn address(&mut self, pointer: Value) -> Address {
        let (mut base, mut offset) = (pointer, 0i64);
        for _ in 0..MAX_FOLDED {
            if self.func[base].op != Op::Gep {
                break;
            }
            let mut variable = false;
            let step = self.func.gep_terms(&self.module.types, base, |_, _| variable = true);
            if variable {
                return self.variable_address(base, step, offset);
            }
            // Folding a pointer's step would keep its old value live beside the new one.
            if self.scratch.facts.feeds_phi(base) && self.origin != base {
                break;
            }
            // A far offset is better added once, where the `getelementptr` is.
            if !fits_i16(offset.wrapping_add(step)) && base != pointer {
                break;
            }
            (base, offset) = (self.func.operands(base)[0], offset.wrapping_add(step));
        }
        if self.func[base].op == Op::Alloca && self.is_constant(base) && i32::try_from(offset).is_ok() {
            return Address::Slot(self.slot_of(base), offset);
        }
        if let Some((symbol @ Symbol::Global(id), at)) = self.as_symbol(base) {
            return self.symbol_operand(symbol, offset.wrapping_add(at), self.module.globals[id].align.unwrap_or(1));
        }
        Address::Offset(self.reg(base), offset)
    }

    /// The address of the load or store at hand, which also computes that address for later users if it can.
    fn access_address(&mut self, pointer: Value) -> Address {
        let (func, mut constant) = (self.func, true);
        if func[pointer].op == Op::Gep
            && let Some(demanded) = self.scratch.demands[pointer].reg.get()
            && func.block_of(pointer) == self.block
            && self.is_first_user(pointer)
            && let (base, step) =
                (func.operands(pointer)[0], func.gep_terms(&self.module.types, pointer, |_, _| constant = false))
            && constant
            && step != 0
            && fits_i16(step)
            && !self.is_constant(base)
            && (self.scratch.facts.feeds_phi(pointer) || self.scratch.facts.uses(base) == 1)
        {
            self.scratch.demands[pointer].reg = VReg::NONE;
            return Address::Update(self.reg(base), step, demanded);
        }
        self.address(pointer)
    }

    /// Whether the instruction at hand closely follows `value`, and is the first to use it, and only as its address.
    fn is_first_user(&self, value: Value) -> bool {
        let (func, node) = (self.func, &self.func[self.origin]);
        let later = std::iter::successors(func.next(value).get(), |&value| func.next(value).get());
        later.take(8).find(|&user| func.operands(user).contains(&value)) == Some(self.origin)
            && (node.op == Op::Load || node.args[0] != value)
    }

    fn variable_address(&mut self, gep: Value, own_offset: i64, outer_offset: i64) -> Address {
        let home = self.flow.loops.of(self.func.block_of(gep));
        let keeps_two_live = own_offset == 0 && home != self.flow.loops.of(self.block);
        let splits =
            self.scratch.facts.is_only_an_address(gep) && (!keeps_two_live || self.scratch.facts.uses(gep) > 1);
        if !splits {
            return Address::Offset(self.reg(gep), outer_offset);
        }
        if self.scratch.demands[gep].other.is_none() {
            self.scratch.demands[gep].other = self.mir.add_vreg(Class::Int);
        }
        let partial = self.scratch.demands[gep].other;
        match own_offset {
            0 => Address::Indexed(self.reg(self.func.operands(gep)[0]), partial),
            _ => Address::Offset(partial, own_offset),
        }
    }

    pub(super) fn address_value(&mut self, address: Address) -> VReg {
        match address {
            Address::Offset(SP, 0) => self.op(Isa::Addi, &[SP], 0),
            Address::Offset(base, offset) => self.add_number(base, offset),
            Address::Update(base, step, demanded) => {
                let sum = self.add_number(base, step);
                self.scratch.aliases.push((demanded, sum));
                sum
            }
            Address::Indexed(base, index) => self.op(Isa::Add, &[base, index], 0),
            Address::Slot(slot, offset) => self.slot_address(slot, offset, true),
            Address::Symbol { symbol, offset, .. } => self.symbol_address(symbol, offset, true),
        }
    }

    /// The two registers of an indexed form.
    pub(super) fn indexed(&mut self, address: Address) -> [VReg; 2] {
        match address {
            Address::Indexed(base, index) => [base, index],
            Address::Offset(base, offset) if offset != 0 && (!fits_i16(offset) || self.hoisting_place().is_some()) => {
                [base, self.number(offset)]
            }
            _ => [ZERO, self.address_value(address)],
        }
    }

    /// Emits a load, or a store of `stored`, in the form of `op` that suits the address.
    pub(super) fn access(&mut self, op: Isa, class: Class, stored: VReg, address: Address) -> VReg {
        let align = i64::from(op.info().disp_align.max(1));
        let has_displacement = op.indexed().is_some_and(|indexed| indexed != op);
        let (op, registers, imm, link) = match address {
            Address::Update(base, step, demanded) => {
                let Some(update) = op.update().filter(|_| has_displacement && step % align == 0) else {
                    let sum = self.address_value(address);
                    return self.access(op, class, stored, Address::Offset(sum, 0));
                };
                let result =
                    self.emit(update, class, &[stored, base][usize::from(stored.is_none())..], step, Link::None).result;
                let sum = VReg(self.mir.vregs.len() as u32 - 1);
                self.scratch.aliases.push((demanded, sum));
                return result;
            }
            Address::Slot(slot, offset) if has_displacement => (op, [ZERO; 2], offset, Link::Slot(slot)),
            Address::Symbol { symbol, offset, .. } if self.target.pc_relative => {
                let Some(prefixed) = op.prefixed().filter(|_| has_displacement) else {
                    let sum = self.address_value(address);
                    return self.access(op, class, stored, Address::Offset(sum, 0));
                };
                let inputs = &[stored, ZERO][usize::from(stored.is_none())..];
                return self.relative(prefixed, class, inputs, symbol, offset, Fixup::Relative);
            }
            Address::Symbol { symbol, offset, align: known }
                if has_displacement && align <= 4 && (known as i64 | offset) % align == 0 =>
            {
                let high = self.relocated(Isa::Addis, &[TOC], symbol, offset, Fixup::TocHa);
                let low = if align == 4 { Fixup::TocLoDs } else { Fixup::TocLo };
                return self.relocated(op, &[stored, high, ZERO][usize::from(stored.is_none())..], symbol, offset, low);
            }
            Address::Offset(base, offset) if has_displacement && self.needs_prefix(op, offset) => {
                (op.prefixed().unwrap_or(op), [base, ZERO], pack2(0, offset), Link::None)
            }
            Address::Offset(base, offset) if has_displacement && offset % align == 0 => match split_halves(offset) {
                Some((0, low)) => (op, [base, ZERO], low, Link::None),
                Some((high, low)) => (op, [self.op(Isa::Addis, &[base], high), ZERO], low, Link::None),
                None => (op.indexed().unwrap_or(op), self.indexed(address), 0, Link::None),
            },
            _ => (op.indexed().unwrap_or(op), self.indexed(address), 0, Link::None),
        };
        let inputs = [stored, registers[0], registers[1]];
        let end = if matches!(link, Link::Slot(_)) { 1 } else { 3 };
        self.emit(op, class, &inputs[usize::from(stored.is_none())..end], imm, link).result
    }

    /// Whether the prefixed form of `op`, and only that, has room for `offset`.
    #[inline]
    fn needs_prefix(&self, op: Isa, offset: i64) -> bool {
        self.target.prefixed
            && (!fits_i16(offset) || offset % i64::from(op.info().disp_align.max(1)) != 0)
            && (-1 << 33..1 << 33).contains(&offset)
            && op.prefixed().is_some()
    }

    /// Whether `value` is a load for the instruction at hand alone, and nothing between the two has an effect.
    pub(super) fn is_loadable_here(&self, value: Value) -> bool {
        const MAX_DISTANCE: usize = 8;
        let func = self.func;
        let is_load = |node: &Node| node.op == Op::Load && node.is_plain_access();
        let is_idle =
            |node: &Node| is_load(node) || node.op.is_pure() || node.intrinsic().is_some_and(Intrinsic::is_pure);
        is_load(&func[value])
            && self.is_foldable(value)
            && std::iter::successors(Some(value), |&value| func.next(value).get())
                .take(MAX_DISTANCE)
                .find(|&later| later == self.origin || !is_idle(&func[later]))
                == Some(self.origin)
    }

    /// Loads `value` with `op`, straight into the kind of register that wants it, if it is such a load.
    pub(super) fn load_here(&mut self, op: Isa, class: Class, value: Value) -> Option<VReg> {
        self.is_loadable_here(value).then(|| {
            let address = self.address(self.func[value].args[0]);
            self.access(op, class, VReg::NONE, address)
        })
    }

    /// Loads a value of a legal type; an integer is zero-extended unless `signed` and it has 16 or 32 bits.
    pub(super) fn load_from(&mut self, ty: Type, address: Address, signed: bool) -> VReg {
        let op = match (class_of(ty), ty.bits(), signed) {
            (Class::Vector, ..) if self.target.cpu >= Cpu::Pwr9 => Isa::Lxv,
            (Class::Vector, ..) => {
                let swapped = self.access(Isa::Lxvd2x, Class::Vector, VReg::NONE, address);
                return self.swap_halves(swapped);
            }
            (Class::Float, 32, _) => Isa::Lfs,
            (Class::Float, ..) => Isa::Lfd,
            (_, 64, _) => Isa::Ld,
            (_, 32, true) => Isa::Lwa,
            (_, 32, false) => Isa::Lwz,
            (_, 16, true) => Isa::Lha,
            (_, 16, false) => Isa::Lhz,
            _ => Isa::Lbz,
        };
        self.access(op, class_of(ty), VReg::NONE, address)
    }

    pub(super) fn store_to(&mut self, ty: Type, mut stored: VReg, address: Address) {
        let op = match (class_of(ty), ty.bits()) {
            (Class::Vector, _) if self.target.cpu >= Cpu::Pwr9 => Isa::Stxv,
            (Class::Vector, _) => {
                stored = self.swap_halves(stored);
                Isa::Stxvd2x
            }
            (Class::Float, 32) => Isa::Stfs,
            (Class::Float, _) => Isa::Stfd,
            (_, 64) => Isa::Std,
            (_, 32) => Isa::Stw,
            (_, 16) => Isa::Sth,
            _ => Isa::Stb,
        };
        self.access(op, class_of(ty), stored, address);
    }

    pub(super) fn load(&mut self, value: Value) -> Result<()> {
        let node = &self.func[value];
        let address = self.access_address(node.args[0]);
        if let Some(demanded) = self.scratch.demands[value].other.get() {
            let loaded = match node.ty.bits() {
                16 => self.access(Isa::Lhbrx, Class::Int, VReg::NONE, address),
                32 => self.access(Isa::Lwbrx, Class::Int, VReg::NONE, address),
                64 => self.access(Isa::Ldbrx, Class::Int, VReg::NONE, address),
                _ => self.access(Isa::Lxvd2x, Class::Vector, VReg::NONE, address),
            };
            self.scratch.aliases.push((demanded, loaded));
            return Ok(());
        }
        let signed = self.ext(value) == Ext::SIGN && node.ty.bits() >= 16;
        let atomic = !node.is_plain_access() && self.before_atomic(value)?;
        let reg = self.load_from(node.ty, address, signed);
        if atomic {
            self.after_atomic_load(value, reg);
        }
        self.define(value, Int { reg, ext: Ext::signed(signed) });
        Ok(())
    }

    /// If `value` is a load that nothing else uses, has it load with its bytes (a vector's halves) reversed.
    pub(super) fn reversed_load(&mut self, value: Value) -> Option<VReg> {
        let node = &self.func[value];
        let demand = &mut self.scratch.demands[value];
        let is_sole = self.scratch.facts.uses(value) == 1 && demand.reg.is_none() && demand.other.is_none();
        (node.op == Op::Load && node.is_plain_access() && is_sole).then(|| {
            demand.other = self.mir.add_vreg(class_of(node.ty));
            demand.other
        })
    }

    pub(super) fn store(&mut self, value: Value) -> Result<()> {
        let node = &self.func[value];
        let ([stored, pointer, _], ty) = (node.args, self.func.ty(node.args[0]));
        let address = self.access_address(pointer);
        if !node.is_plain_access() {
            self.before_atomic(value)?;
        } else if let Some((op, source)) = self.reversed_store(stored) {
            self.access(op, Class::Int, source, address);
            return Ok(());
        }
        let (ty, reg) = match self.func[stored].op {
            Op::Float => (Type::int(ty.bits()), self.number(ty.sign_extend(self.func[stored].bits()))),
            _ => (ty, self.extended(stored, Ext::ZERO.only_if(ty == Type::I1))),
        };
        self.store_to(ty, reg, address);
        Ok(())
    }

    /// The store that reverses bytes or halves, and its operand, if that is a cheaper way to store `stored`.
    fn reversed_store(&mut self, stored: Value) -> Option<(Isa, VReg)> {
        let node = &self.func[stored];
        if class_of(node.ty) == Class::Vector && self.target.cpu < Cpu::Pwr9 {
            let swapped = match self.is_constant(stored) {
                true => self.vector_constant(self.vector_bits(stored).rotate_left(64)),
                false => self.reversed_load(stored).or_else(|| self.with_halves_swapped(stored))?,
            };
            return Some((Isa::Stxvd2x, swapped));
        }
        (node.intrinsic() == Some(Intrinsic::Bswap) && self.is_foldable(stored)).then_some(())?;
        let op = match node.ty {
            Type::I16 => Isa::Sthbrx,
            Type::I32 => Isa::Stwbrx,
            Type::I64 => Isa::Stdbrx,
            _ => return None,
        };
        Some((op, self.reg(self.func.operands(stored)[0])))
    }
}
