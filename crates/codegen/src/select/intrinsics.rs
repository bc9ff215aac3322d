//! The intrinsics that legalization leaves.

use super::expressions::is_choosing;
use super::facts::Ext;
use super::instructions::{SP, THREAD};
use super::memory::Address;
use super::{Context, Int};
use crate::mir::{Access, Class, Opcode, Operand, Snippet, VReg};
use brisel_ir::{AttrFlags, Error, Intrinsic, Result, Type, Value};
use brisel_isa::{Inst, Op as Isa, Reg};
use brisel_object::Symbol;

/// Where the ABI keeps the return address, from the caller's stack pointer.
const SAVED_LR: i64 = 16;
const TIME_BASE: i64 = 268;
/// The most frames that `llvm.frameaddress` and `llvm.returnaddress` climb.
const MAX_FRAME_DEPTH: u64 = 0xffff;

impl Context<'_> {
    pub(super) fn intrinsic(&mut self, value: Value) -> Result<()> {
        use Intrinsic::*;
        let (node, arguments) = (&self.func[value], self.func.call_arguments(value));
        let intrinsic = ALL[node.aux as usize];
        let single = node.ty == Type::F32;
        let counted = |reg| Int { reg, ext: Ext::ZERO };
        let result: Int = match (intrinsic, arguments) {
            (Power, _) => return self.power_intrinsic(value),
            (Fma | FMulAdd, _) => self.fused(value).ok_or_else(|| self.unknown_intrinsic(value))?.into(),
            _ if node.ty.is_vector() => match self.vector_intrinsic(intrinsic, node.ty, arguments) {
                Some(reg) => reg.into(),
                None => return Err(self.unknown_intrinsic(value)),
            },
            _ if node.ty == Type::F128 => {
                self.quad_intrinsic(intrinsic, arguments).ok_or_else(|| self.unknown_intrinsic(value))?.into()
            }
            _ if is_choosing(intrinsic) => self.planned(value),
            (IsFpClass, _) => {
                let holds = self.class_condition(value).ok_or_else(|| self.unknown_intrinsic(value))?;
                counted(self.as_number(holds))
            }
            (Ctlz, &[a, ..]) => counted(self.leading_zeros(a)),
            (Cttz, &[a, flag]) => counted(self.trailing_zeros(a, self.func.as_int(flag) == Some(1))),
            (Ctpop, &[a]) => {
                let reg = self.extended(a, Ext::ZERO);
                counted(self.op(Isa::Popcntd, &[reg], 0))
            }
            (Bswap | BitReverse, &[a]) => self.reverse(value, a)?,
            (Fshl | Fshr, &[high, low, amount]) => {
                self.permute(value).unwrap_or_else(|| self.funnel_shift(intrinsic == Fshl, high, low, amount))
            }
            (FAbs, &[a]) => self.unary(Isa::Fabs, a).into(),
            (Sqrt, &[a]) => self.unary(if single { Isa::Fsqrts } else { Isa::Fsqrt }, a).into(),
            (MinNum | MaxNum, &[a, b]) => {
                let inputs = [self.reg(a), self.reg(b)];
                self.float_op(if intrinsic == MinNum { Isa::Xsmindp } else { Isa::Xsmaxdp }, &inputs, 0).into()
            }
            (Floor, &[a]) => self.unary(Isa::Frim, a).into(),
            (Ceil, &[a]) => self.unary(Isa::Frip, a).into(),
            (Trunc, &[a]) => self.unary(Isa::Friz, a).into(),
            (Round, &[a]) => self.unary(Isa::Frin, a).into(),
            (CopySign, &[magnitude, sign]) => self.binary(Isa::Fcpsgn, sign, magnitude).into(),
            (Rint, &[a]) => {
                let reg = self.reg(a);
                self.float_op(Isa::Xsrdpic, &[reg], 0).into()
            }
            (ThreadLocalAddress, &[a]) => self.reg(a).into(),
            (ThreadPointer, _) => self.op(Isa::Or, &[THREAD; 2], 0).into(),
            (StackSave | StackAddress, _) => self.op(Isa::Or, &[SP; 2], 0).into(),
            (ReadCycleCounter, _) => self.op(Isa::Mfspr, &[], TIME_BASE).into(),
            (EhTypeIdFor, &[a]) => {
                let selector = self.type_selector(self.type_info(a)?);
                self.number(selector).into()
            }
            (FrameAddress, &[depth]) => self.frame_address(depth, 0)?.into(),
            (ReturnAddress, &[depth]) if self.func.as_int(depth) == Some(0) => {
                self.pseudo(Opcode::ReturnAddress, &[], 0).into()
            }
            (ReturnAddress, &[depth]) => {
                let frame = self.frame_address(depth, 1)?;
                self.load_from(Type::PTR, Address::Offset(frame, SAVED_LR), false).into()
            }
            (ReadRegister | ReadVolatileRegister, &[name]) if node.ty.is_int() => self.read_register(name)?.into(),
            (EhDwarfCfa, &[offset]) => {
                let own = self.pseudo(Opcode::FrameAddress, &[], 0);
                let inputs = [self.op(Isa::Ld, &[own], 0), self.extended(offset, Ext::SIGN)];
                self.op(Isa::Add, &inputs, 0).into()
            }
            (GetDynamicAreaOffset, _) => self.dynamic_area_offset().into(),
            // As in LLVM, zero says that there is no such counter.
            (ReadSteadyCounter, _) => self.number(0).into(),
            (GetRounding, _) => self.get_rounding().into(),
            (EhSjljSetjmp, &[buffer]) => self.set_jump(buffer).into(),
            (InvariantStart, _) => self.number(0).into(),
            _ => return self.intrinsic_for_effect(value, intrinsic, arguments),
        };
        self.define(value, result);
        Ok(())
    }

    fn intrinsic_for_effect(&mut self, value: Value, intrinsic: Intrinsic, arguments: &[Value]) -> Result<()> {
        match (intrinsic, arguments) {
            (Intrinsic::Trap | Intrinsic::DebugTrap | Intrinsic::UbsanTrap, _) => {
                let attributes = self.func.call_site(value).map(|site| self.module.attributes.get(site.attributes));
                self.mir.frame.no_merge |= attributes.is_some_and(|list| list.function.has(AttrFlags::NOMERGE));
                match attributes.and_then(|list| list.function.string("trap-func-name")).filter(|name| !name.is_empty())
                {
                    Some(name) => {
                        let arguments: Vec<VReg> =
                            arguments.iter().map(|&kind| self.extended(kind, Ext::ZERO)).collect();
                        self.mir.names.push(name.into());
                        self.call_routine(Symbol::Named(self.mir.names.len() as u32 - 1), &arguments);
                    }
                    None => _ = self.op(Isa::Trap, &[], 0),
                }
            }
            (Intrinsic::LoopTrap, _) => self.snippet(&[], Snippet::of(&[Inst::new(Isa::B, &[], 0)])),
            (Intrinsic::StackProtector, &[secret, slot]) => {
                let Address::Slot(guard, 0) = self.address(slot) else {
                    return Err(Error::malformed("`llvm.stackprotector` needs an `alloca` of the entry block"));
                };
                self.mir.frame.guard = guard;
                let secret = self.reg(secret);
                self.store_to(Type::PTR, secret, Address::Slot(guard, 0));
            }
            (Intrinsic::WriteRegister, &[name, new]) => self.write_register(name, new)?,
            (Intrinsic::EhUnwindInit, _) => self.save_all_registers(),
            (Intrinsic::SetRounding, &[mode]) => self.set_rounding(mode),
            (Intrinsic::EhSjljLongjmp, &[buffer]) => self.long_jump(buffer),
            (Intrinsic::VaStart, &[list]) => {
                let (first, address) = (self.variadic_arguments(), self.address(list));
                self.store_to(Type::PTR, first, address);
            }
            (Intrinsic::StackRestore, &[saved]) => {
                // The back chain is written before r1 moves, so that it is whole at every instruction.
                let to = Snippet::operand(0);
                let insts = [
                    Inst::new(Isa::Ld, &[Reg::R0, Reg::SP], 0),
                    Inst::new(Isa::Std, &[Reg::R0, to], 0),
                    Inst::new(Isa::Or, &[Reg::SP, to, to], 0),
                ];
                self.mir.frame.dynamic = true;
                let saved = self.reg(saved);
                self.snippet(&[Operand::new(saved, Access::Use)], Snippet::of(&insts));
            }
            (Intrinsic::Prefetch, &[pointer, write, _, data]) => {
                if self.func.as_int(data) != Some(0) {
                    let op = if self.func.as_int(write) == Some(0) { Isa::Dcbt } else { Isa::Dcbtst };
                    let address = self.address(pointer);
                    self.access(op, Class::Int, VReg::NONE, address);
                }
            }
            _ => return Err(self.unknown_intrinsic(value)),
        }
        Ok(())
    }

    fn frame_address(&mut self, depth: Value, extra: u64) -> Result<VReg> {
        let depth = self.func.as_int(depth).filter(|&depth| depth <= MAX_FRAME_DEPTH);
        let depth = depth.ok_or_else(|| Error::unsupported(format_args!("a frame depth over {MAX_FRAME_DEPTH}")))?;
        let own = self.pseudo(Opcode::FrameAddress, &[], 0);
        Ok((0..depth + extra).fold(own, |frame, _| self.op(Isa::Ld, &[frame], 0)))
    }

    pub(super) fn unknown_intrinsic(&self, value: Value) -> Error {
        match self.func.call_site(value).and_then(|site| site.declaration.get()) {
            Some(id) => {
                Error::unsupported(format_args!("the intrinsic `{}`", self.module.globals[id].name.escape_ascii()))
            }
            None => Error::unsupported(format_args!(
                "the intrinsic `llvm.{}`",
                ALL[self.func[value].aux as usize].keyword()
            )),
        }
    }
}

const ALL: &[Intrinsic] = Intrinsic::ALL;
