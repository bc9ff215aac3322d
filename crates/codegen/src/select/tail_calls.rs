//! Calls that become jumps.
//!
//! A `tail` call does where that is free: its arguments are all in registers, and the TOC pointer survives it. A
//! `musttail` call always does. It has its caller's prototype, so its arguments take the place of the caller's own.

use super::Context;
use super::calls::{Image, MAX_INLINE_COPY};
use super::facts::{Ext, call_flags};
use crate::mir::{Access, Opcode, Operand, SlotData, VReg};
use brisel_ir::{AttrFlags, Error, Intrinsic, Op, Result, Tail, Type, Value};
use brisel_object::Symbol;

impl Context<'_> {
    fn is_marked(&self, call: Value, tail: Tail) -> bool {
        self.func[call].op == Op::Call
            && self.func.call_site(call).is_some_and(|site| site.tail == tail)
            && self.inline_assembly(call).is_none()
    }

    /// The callee, if `b` can go straight to it: nothing would put the TOC pointer back after one that has another.
    fn jump_target(&self, call: Value) -> Option<Symbol> {
        self.direct_callee(call).filter(|&symbol| self.target.pc_relative || self.shares_toc(symbol))
    }

    /// Emits the `tail` call before a return as a jump, if it may be one, and returns that call. `returned` is what the
    /// function returns after `last`.
    pub(super) fn tail_call(&mut self, last: Value, returned: Option<Value>) -> Result<Option<Value>> {
        let func = self.func;
        let needs_code =
            |&value: &Value| func[value].op != Op::Part && !func[value].intrinsic().is_some_and(Intrinsic::is_hint);
        let call = std::iter::successors(last.get(), |&value| func.previous(value).get()).find(needs_code);
        let Some(call) = call.filter(|&call| self.target.optimizes() && self.is_marked(call, Tail::Tail)) else {
            return Ok(None);
        };
        let direct = self.jump_target(call).filter(|_| !self.target.long_calls);
        if direct.is_none() && !self.target.pc_relative {
            return Ok(None);
        }
        let own = self.module.attributes_of(func.id);
        let promised = Ext::of_attributes(own.result.flags());
        let delivered = Ext::of_attributes(call_flags(self.module, func, call, None));
        let returns_it = returned.is_none_or(|value| value == call && delivered.contains(promised));
        if !returns_it || own.function.string("disable-tail-calls") == Some(b"true") || self.calls_setjmp() {
            return Ok(None);
        }
        let results = self.place_call(call)?;
        if self.scratch.placement.needs_memory || results.in_memory.is_some() || self.passes_by_value() {
            return Ok(None);
        }
        self.origin = call;
        let (info, operands) = self.pass_arguments(call, direct, VReg::NONE, Image::Outgoing);
        self.push_call(Opcode::TailCall, info, &operands);
        Ok(Some(call))
    }

    fn passes_by_value(&self) -> bool {
        self.scratch.placement.pieces.iter().any(|piece| piece.byval.is_some())
    }

    /// Emits the `musttail` call that goes with a terminator, if there is one, and returns that call. Whatever
    /// legalization has put between the two only passes the result on.
    #[inline]
    pub(super) fn must_tail_call(&mut self, terminator: Value) -> Result<Option<Value>> {
        if !self.entry.has_must_tail {
            return Ok(None);
        }
        let mut instructions = self.func.instructions_reversed(self.func.block_of(terminator));
        let Some(call) = instructions.find(|&call| self.is_marked(call, Tail::MustTail)) else { return Ok(None) };
        self.origin = call;
        self.replace_frame(call).map_err(|error| error.or_at(call))?;
        Ok(Some(call))
    }

    fn replace_frame(&mut self, call: Value) -> Result<()> {
        let direct = self.jump_target(call);
        if direct.is_none() && !self.target.pc_relative && !self.target.loses_toc {
            return Err(Error::unsupported("`musttail` through a pointer or to another module, before POWER10"));
        }
        self.place_call(call)?;
        let placement = &self.scratch.placement;
        if (placement.size, placement.area()) != (self.entry.size, self.entry.area)
            || placement.unused().filter(|_| !self.entry.forwarded.is_empty()).count() != self.entry.forwarded.len()
        {
            return Err(Error::malformed("a `musttail` call must have the parameters of its caller"));
        }
        // Arguments may be read from the caller's own `byval` ones, which must not be overwritten meanwhile.
        let (start, size) = (placement.memory_start(), placement.size);
        let is_staged = placement.needs_memory && self.passes_by_value();
        let incoming = Image::In(self.incoming_slot(0));
        let image =
            if is_staged { Image::In(self.mir.slots.add(SlotData::Local { size, align: 16 })) } else { incoming };
        let (info, mut operands) = self.pass_arguments(call, direct, self.entry.result_address, image);
        if is_staged && size > start + MAX_INLINE_COPY {
            let from = self.address_value(image.at(start));
            self.call_memcpy(incoming.at(start), from, size - start);
        } else if is_staged {
            for offset in (start..size).step_by(8) {
                let word = self.load_from(Type::I64, image.at(offset), false);
                self.store_to(Type::I64, word, incoming.at(offset));
            }
        }
        operands.extend(self.entry.forwarded.iter().map(|&(reg, vreg)| Operand::fixed(vreg, Access::Use, reg)));
        self.push_call(Opcode::TailCall, info, &operands);
        Ok(())
    }

    /// A frame that `longjmp` may come back to must outlive every call.
    pub(super) fn calls_setjmp(&mut self) -> bool {
        if self.entry.calls_setjmp.is_none() {
            let mut calls =
                self.func.blocks().flat_map(|block| self.func.instructions(block)).filter(|&v| {
                    self.func[v].op.is_call() || self.func[v].intrinsic() == Some(Intrinsic::EhSjljSetjmp)
                });
            self.entry.calls_setjmp = Some(calls.any(|call| {
                !self.func[call].op.is_call() || self.callee_flags(call).contains(AttrFlags::RETURNS_TWICE)
            }));
        }
        self.entry.calls_setjmp == Some(true)
    }
}
