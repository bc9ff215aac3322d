//! Calls, returns and incoming arguments: moving values to and from where [`abi`](super::abi) places them.

use super::abi::{GPR_BYTES, LINKAGE_BYTES, Piece, Results};
use super::facts::{Ext, call_flags};
use super::instructions::SP;
use super::memory::Address;
use super::{Context, Int, class_of};
use crate::FramePointer;
use crate::mir::registers::{BASE_POINTER, FRAME_POINTER};
use crate::mir::{Access, CallInfo, Class, Link, Opcode, Operand, Slot, SlotData, VReg};
use brisel_ir::{AttrFlags, AttrSet, Convention, Error, FunctionType, Op, Result, Tail, Type, Value};
use brisel_isa::{Op as Isa, Reg, pack2};
use brisel_object::{Fixup, Reference, Symbol};
use smallvec::SmallVec;

pub(super) type Operands = SmallVec<[Operand; 16]>;

/// A `byval` argument of more bytes than this is copied by `memcpy`.
pub(super) const MAX_INLINE_COPY: u64 = 256;

/// How the function at hand is called.
#[derive(Default)]
pub(super) struct Entry {
    pieces: SmallVec<[Piece; 8]>,
    /// Where the named arguments end in the image.
    pub size: u64,
    /// The size of the parameter save area that callers provide.
    pub area: u64,
    results: Results,
    pub result_address: VReg,
    variadic_slot: Slot,
    pub calls_setjmp: Option<bool>,
    pub has_must_tail: bool,
    /// The registers of unnamed arguments, which a `musttail` call passes on, and their values.
    pub forwarded: Vec<(Reg, VReg)>,
}

/// A call whose arguments are in place.
pub(super) struct Prepared {
    info: CallInfo,
    operands: Operands,
    results: Results,
    result_slot: Slot,
}

impl<'a> Context<'a> {
    pub(super) fn signature(&self, ty: Type) -> Result<&'a FunctionType> {
        self.module.types.as_function(ty).ok_or_else(|| Error::malformed("a function needs a function type"))
    }

    pub(super) fn plan_entry(&mut self) -> Result<()> {
        let (global, attributes) = (&self.module.globals[self.func.id], self.module.attributes_of(self.func.id));
        let (types, signature) = (&self.module.types, self.signature(global.value_type)?);
        let convention = global.as_function().map_or(Convention::C, |header| header.convention);
        let (results, placement) = (Results::of(types, signature.result), &mut self.scratch.placement);
        placement.start(convention, signature.variadic);
        if results.in_memory.is_some() {
            placement.add(types, Type::PTR, AttrFlags::empty(), &AttrSet::default())?;
            self.entry.result_address = self.mir.add_vreg(Class::Int);
        }
        for (index, &ty) in signature.params.iter().enumerate() {
            placement.add(types, ty, attributes.param(index).flags(), attributes.param(index))?;
        }
        self.entry.pieces.extend_from_slice(&placement.pieces);
        (self.entry.size, self.entry.area, self.entry.results) = (placement.size, placement.area(), results);
        self.entry.has_must_tail = self.func.has_must_tail();
        if self.entry.has_must_tail && signature.variadic {
            self.entry.forwarded = placement.unused().map(|(reg, class)| (reg, self.mir.add_vreg(class))).collect();
        }
        self.assign_slots()
    }

    pub(super) fn reserve_frame_registers(&mut self) -> Result<()> {
        let frame = &mut self.mir.frame;
        let realigns = self.mir.slots.iter().any(|slot| matches!(slot, SlotData::Local { align: 17.., .. }));
        let asked = match self.target.frame_pointer {
            FramePointer::None => false,
            FramePointer::NonLeaf => frame.calls,
            FramePointer::All => true,
        };
        if frame.dynamic || asked {
            frame.reserved.insert(FRAME_POINTER);
        }
        if realigns {
            frame.reserved.insert(BASE_POINTER);
        }
        if self.module.attributes_of(self.func.id).function.has(AttrFlags::NAKED) && !frame.dynamic && !realigns {
            frame.reserved = brisel_isa::RegSet::EMPTY;
        }
        match frame.reserved.intersect(frame.named_by_assembly).first().map(Reg::number) {
            Some(number) => Err(Error::unsupported(format_args!(
                "inline assembly that uses r{number} while it points at the frame"
            ))),
            None => Ok(()),
        }
    }

    /// The address of the first unnamed argument.
    pub(super) fn variadic_arguments(&mut self) -> VReg {
        if self.entry.variadic_slot.is_none() {
            self.entry.variadic_slot = self.incoming_slot(self.entry.size);
        }
        self.slot_address(self.entry.variadic_slot, 0, false)
    }

    pub(super) fn incoming_slot(&mut self, offset: u64) -> Slot {
        self.mir.slots.add(SlotData::Incoming { offset: LINKAGE_BYTES + offset })
    }

    /// The value that arrives in `reg`.
    fn arrival(&mut self, received: &mut Operands, reg: Reg, class: Class) -> VReg {
        if let Some(operand) = received.iter().find(|operand| operand.reg == reg) {
            return operand.vreg;
        }
        let vreg = self.mir.add_vreg(class);
        received.push(Operand::fixed(vreg, Access::Def, reg));
        vreg
    }

    pub(super) fn receive_arguments(&mut self) {
        let mut received = Operands::new();
        let pieces = std::mem::take(&mut self.entry.pieces);
        if !self.entry.result_address.is_none() {
            received.push(Operand::fixed(self.entry.result_address, Access::Def, Reg::gpr(3)));
        }
        let pieces = &pieces[received.len()..];
        received.extend(self.entry.forwarded.iter().map(|&(reg, vreg)| Operand::fixed(vreg, Access::Def, reg)));
        for (piece, &argument) in pieces.iter().zip(&self.func.arguments) {
            if !self.scratch.demands[argument].reg.is_none() {
                let int = self.receive(&mut received, piece);
                self.define(argument, int);
            }
        }
        if let Some(slot) = self.entry.variadic_slot.get() {
            for offset in (self.entry.size..GPR_BYTES).step_by(8) {
                let word = self.arrival(&mut received, Reg::gpr(3 + offset as u8 / 8), Class::Int);
                self.store_to(Type::I64, word, Address::Slot(slot, (offset - self.entry.size) as i64));
            }
        }
        self.push(Opcode::Receive, &received, 0, Link::None);
        self.scratch.buffer.rotate_right(1);
    }

    fn receive(&mut self, received: &mut Operands, piece: &Piece) -> Int {
        if let Some((size, align)) = piece.byval {
            let slot = match self.entry.area {
                0 => self.mir.slots.add(SlotData::Local { size: size.max(1).next_multiple_of(8), align }),
                _ => self.incoming_slot(piece.offset),
            };
            for (at, reg) in (0..size).step_by(8).map_while(|at| Some((at, piece.gpr(at)?))) {
                let word = self.arrival(received, reg, Class::Int);
                self.store_to(Type::I64, word, Address::Slot(slot, at as i64));
            }
            return self.slot_address(slot, 0, false).into();
        }
        let class = class_of(piece.ty);
        match (piece.reg, piece.gpr(0)) {
            (Some(reg), _) => self.arrival(received, reg, class).into(),
            (None, Some(reg)) if class == Class::Int => Int { reg: self.arrival(received, reg, class), ext: piece.ext },
            (None, Some(reg)) => {
                let word = self.arrival(received, reg, Class::Int);
                let bits = if piece.offset.is_multiple_of(8) { word } else { self.field(word, 32, 32) };
                self.float_from_bits(piece.ty, bits).into()
            }
            (None, None) => {
                let (slot, ty) =
                    (self.incoming_slot(piece.offset), if class == Class::Int { Type::I64 } else { piece.ty });
                Int { reg: self.load_from(ty, Address::Slot(slot, 0), false), ext: piece.ext }
            }
        }
    }

    pub(super) fn ret(&mut self, values: &[Value]) {
        let ext = Ext::of_attributes(self.module.attributes_of(self.func.id).result.flags());
        let mut operands = Operands::new();
        for (index, &value) in values.iter().enumerate() {
            let (ty, reg, offset) = self.entry.results.parts[index];
            match self.entry.result_address.get() {
                Some(base) => {
                    let stored = self.extended(value, Ext::ZERO.only_if(ty == Type::I1));
                    self.store_to(ty, stored, Address::Offset(base, offset as i64));
                }
                None if self.func[value].op == Op::Poison => {}
                None => operands.push(Operand::fixed(self.copied(value, ext), Access::Use, reg)),
            }
        }
        self.push(Opcode::Return, &operands, 0, Link::None);
    }

    pub(super) fn push_call(&mut self, opcode: Opcode, info: CallInfo, operands: &[Operand]) {
        let frame = &mut self.mir.frame;
        frame.uses_toc |= !self.target.pc_relative && (opcode == Opcode::Call || info.callee.is_some());
        frame.calls |= opcode == Opcode::Call;
        self.mir.calls.push(info);
        self.push(opcode, operands, 0, Link::Call(self.mir.calls.len() as u32 - 1));
    }

    pub(super) fn call(&mut self, call: Value) -> Result<()> {
        if let Some(assembly) = self.inline_assembly(call) {
            return self.assembly(call, assembly, 0).map(drop);
        }
        if self.func.call_site(call).is_some_and(|site| site.tail == Tail::MustTail) {
            return Err(Error::unsupported("a `musttail` call that is not followed by its return"));
        }
        let mut prepared = self.prepare_call(call)?;
        let uses = prepared.operands.len();
        let defs = self.result_operands(&prepared);
        prepared.operands.extend(defs);
        self.push_call(Opcode::Call, prepared.info, &prepared.operands);
        self.take_results(call, &prepared, &prepared.operands[uses..]);
        Ok(())
    }

    /// Emits the call of an `invoke`, whose results arrive in its successor.
    pub(super) fn start_invoke(&mut self, call: Value, landing_pad: Value) -> Result<Prepared> {
        if self.inline_assembly(call).is_some() {
            return Err(Error::unsupported("an `invoke` of inline assembly"));
        }
        let callee = &self.func[self.func.operands(call)[0]];
        let global = (callee.op == Op::Global).then(|| &self.module.globals[callee.global()]);
        if let Some(global) = global.filter(|global| global.as_function().is_some_and(|it| it.intrinsic.is_some())) {
            return Err(Error::unsupported(format_args!("an `invoke` of `{}`", global.name.escape_ascii())));
        }
        let prepared = self.prepare_call(call)?;
        self.push_call(Opcode::Call, CallInfo { landing_pad, may_unwind: true, ..prepared.info }, &prepared.operands);
        Ok(prepared)
    }

    pub(super) fn finish_invoke(&mut self, call: Value, prepared: &Prepared) {
        let defs = self.result_operands(prepared);
        self.push(Opcode::Receive, &defs, 0, Link::None);
        self.take_results(call, prepared, &defs);
    }

    fn result_operands(&mut self, prepared: &Prepared) -> Operands {
        let in_registers = prepared.results.parts.iter().filter(|_| prepared.result_slot.is_none());
        in_registers.map(|&(ty, reg, _)| Operand::fixed(self.mir.add_vreg(class_of(ty)), Access::Def, reg)).collect()
    }

    fn take_results(&mut self, call: Value, prepared: &Prepared, defs: &[Operand]) {
        let mut results: SmallVec<[VReg; 2]> = defs.iter().map(|def| def.vreg).collect();
        if let Some(slot) = prepared.result_slot.get() {
            let parts = prepared.results.parts.iter();
            results.extend(parts.map(|&(ty, _, offset)| self.load_from(ty, Address::Slot(slot, offset as i64), false)));
        }
        let ext = if self.func.ty(call).is_int() {
            call_flags(self.module, self.func, call, None)
        } else {
            AttrFlags::empty()
        };
        self.define_results(call, &results, Ext::of_attributes(ext));
    }

    /// The function attributes of a call and of its callee.
    pub(super) fn callee_flags(&self, call: Value) -> AttrFlags {
        let callee = &self.func[self.func.operands(call)[0]];
        let declared = (callee.op == Op::Global).then(|| self.module.attributes_of(callee.global()));
        let own = self.func.call_site(call).map(|site| self.module.attributes.get(site.attributes));
        declared.into_iter().chain(own).map(|list| list.function.flags()).collect()
    }

    /// Places a call's arguments in the scratch placement, and returns how its result comes back.
    pub(super) fn place_call(&mut self, call: Value) -> Result<Results> {
        let (module, func) = (self.module, self.func);
        let site = func.call_site(call).ok_or_else(|| Error::malformed("a call needs a call site"))?;
        if let Some(bundle) = site.bundles.first() {
            return Err(Error::unsupported(format_args!("the operand bundle `{}`", bundle.tag.escape_ascii())));
        }
        crate::support::check_convention(site.convention)?;
        let signature = self.signature(site.signature)?;
        let original = site.original_arguments.map(|ty| self.signature(ty)).transpose()?;
        let (results, placement) = (Results::of(&module.types, signature.result), &mut self.scratch.placement);
        placement.start(site.convention, signature.variadic);
        if results.in_memory.is_some() {
            placement.add(&module.types, Type::PTR, AttrFlags::empty(), &AttrSet::default())?;
        }
        let (arguments, callee) = (func.call_arguments(call), &func[func.operands(call)[0]]);
        let marks = AttrFlags::DONTCALL_ERROR | AttrFlags::DONTCALL_WARN;
        let is_marked = callee.op == Op::Global && module.attributes_of(callee.global()).function.has(marks);
        if is_marked && self.scratch.marked_calls.last() != Some(&call) {
            self.scratch.marked_calls.push(call);
        }
        let own = module.attributes.get(site.attributes);
        let matches = callee.op == Op::Global && module.globals[callee.global()].value_type == site.signature;
        let declared = if matches { module.attributes_of(callee.global()) } else { own };
        let unsplit = arguments.iter().filter(|_| original.is_none()).map(|&argument| func.ty(argument));
        for (index, ty) in
            original.into_iter().flat_map(|original| original.params.iter().copied()).chain(unsplit).enumerate()
        {
            let (own, declared) = (own.param(index), declared.param(index));
            placement.add(
                &module.types,
                ty,
                own.flags() | declared.flags(),
                if own.has(AttrFlags::BYVAL) { own } else { declared },
            )?;
        }
        Ok(results)
    }

    pub(super) fn direct_callee(&self, call: Value) -> Option<Symbol> {
        let (symbol, offset) = self.as_symbol(self.func.operands(call)[0])?;
        let is_code = match symbol {
            Symbol::Global(id) => self.module.globals[id].as_variable().is_none(),
            symbol => matches!(symbol, Symbol::Extern(_)),
        };
        (is_code && offset == 0).then_some(symbol)
    }

    fn prepare_call(&mut self, call: Value) -> Result<Prepared> {
        let results = self.place_call(call)?;
        let frame = &mut self.mir.frame;
        frame.outgoing_bytes = frame.outgoing_bytes.max(self.scratch.placement.area());
        let result_slot =
            results.in_memory.map_or(Slot::NONE, |size| self.mir.slots.add(SlotData::Local { size, align: 16 }));
        let result_address = result_slot.get().map_or(VReg::NONE, |slot| self.slot_address(slot, 0, false));
        let direct = self.direct_callee(call).filter(|_| !self.target.long_calls);
        let (info, operands) = self.pass_arguments(call, direct, result_address, Image::Outgoing);
        Ok(Prepared { info, operands, results, result_slot })
    }

    /// Moves the arguments to where the scratch placement has them. Unless it is `direct`, the call goes through r12.
    pub(super) fn pass_arguments(
        &mut self,
        call: Value,
        direct: Option<Symbol>,
        result_address: VReg,
        image: Image,
    ) -> (CallInfo, Operands) {
        let placement = std::mem::take(&mut self.scratch.placement);
        let flags = self.callee_flags(call);
        self.mir.frame.no_merge |= flags.contains(AttrFlags::NOMERGE);
        self.mir.frame.returns_twice |= flags.contains(AttrFlags::RETURNS_TWICE);
        let mut operands = Operands::new();
        operands.extend(result_address.get().map(|address| Operand::fixed(address, Access::Use, Reg::gpr(3))));
        for (piece, &argument) in placement.pieces[operands.len()..].iter().zip(self.func.call_arguments(call)) {
            self.pass(&mut operands, piece, argument, image);
        }
        self.scratch.placement = placement;
        if direct.is_none() {
            let callee = self.copied(self.func.operands(call)[0], Ext::empty());
            operands.push(Operand::fixed(callee, Access::Use, Reg::gpr(12)));
        }
        let info = CallInfo {
            callee: direct.map(|symbol| Reference { symbol, addend: 0, kind: Fixup::Call }),
            may_change_toc: direct.is_none_or(|symbol| !self.shares_toc(symbol)),
            may_unwind: !flags.contains(AttrFlags::NOUNWIND),
            landing_pad: Value::NONE,
        };
        (info, operands)
    }

    fn pass(&mut self, operands: &mut Operands, piece: &Piece, argument: Value, image: Image) {
        if piece.byval.is_some() {
            return self.pass_memory(operands, piece, argument, image);
        }
        let mut value = self.copied(argument, piece.ext);
        operands.extend(piece.reg.map(|reg| Operand::fixed(value, Access::Use, reg)));
        let class = class_of(piece.ty);
        let Some(gpr) = piece.gpr(0).filter(|_| piece.in_image) else {
            if piece.in_image {
                self.store_to(if class == Class::Int { Type::I64 } else { piece.ty }, value, image.at(piece.offset));
            }
            return;
        };
        if class == Class::Vector {
            operands.push(Operand::fixed(self.half_of(value, 1), Access::Use, Reg(gpr.0 + 1)));
            value = self.half_of(value, 0);
        } else if class == Class::Float {
            value = self.float_bits(piece.ty, value);
        }
        match operands.iter().position(|operand| operand.reg == gpr) {
            Some(low) => operands[low].vreg = self.op(Isa::Rldimi, &[operands[low].vreg, value], pack2(32, 0)),
            None => operands.push(Operand::fixed(value, Access::Use, gpr)),
        }
    }

    /// Passes a `byval` argument, reading no byte beyond it.
    fn pass_memory(&mut self, operands: &mut Operands, piece: &Piece, pointer: Value, image: Image) {
        let (base, size) = (self.reg(pointer), piece.size());
        for at in (0..size).step_by(8) {
            let gpr = piece.gpr(at);
            if gpr.is_none() && size - at > MAX_INLINE_COPY {
                let from = self.add_number(base, at as i64);
                return self.call_memcpy(image.at(piece.offset + at), from, size - at);
            }
            let word = self.load_bytes(base, at as i64, (size - at).min(8) as i64);
            match gpr {
                Some(gpr) => operands.push(Operand::fixed(word, Access::Use, gpr)),
                None => self.store_to(Type::I64, word, image.at(piece.offset + at)),
            }
        }
    }

    pub(super) fn call_memcpy(&mut self, to: Address, from: VReg, size: u64) {
        let arguments = [self.address_value(to), from, self.number(size as i64)];
        self.call_routine(Symbol::Extern("memcpy"), &arguments);
    }

    /// Calls something that takes a few integers, and does not unwind.
    pub(super) fn call_routine(&mut self, symbol: Symbol, arguments: &[VReg]) {
        let in_gpr = |(&argument, number)| Operand::fixed(argument, Access::Use, Reg::gpr(number));
        let mut uses: Operands = arguments.iter().zip(3..).map(in_gpr).collect();
        if self.target.long_calls {
            uses.push(Operand::fixed(self.symbol_address(symbol, 0, false), Access::Use, Reg::gpr(12)));
        }
        let callee = (!self.target.long_calls).then_some(Reference { symbol, addend: 0, kind: Fixup::Call });
        let info = CallInfo { callee, may_change_toc: true, may_unwind: false, landing_pad: Value::NONE };
        self.push_call(Opcode::Call, info, &uses);
    }

    fn load_bytes(&mut self, base: VReg, offset: i64, count: i64) -> VReg {
        let first = 1 << count.ilog2();
        let low = self.load_from(Type::int(8 * first as u32), Address::Offset(base, offset), false);
        if first == count {
            return low;
        }
        let rest = self.load_bytes(base, offset + first, count - first);
        self.op(Isa::Rldimi, &[low, rest], pack2(8 * first, 0))
    }
}

/// Where the image of a call's arguments is built.
#[derive(Clone, Copy)]
pub(super) enum Image {
    Outgoing,
    In(Slot),
}

impl Image {
    pub(super) fn at(self, offset: u64) -> Address {
        match self {
            Image::Outgoing => Address::Offset(SP, (LINKAGE_BYTES + offset) as i64),
            Image::In(slot) => Address::Slot(slot, offset as i64),
        }
    }
}
