//! The intrinsics that reach into the machine: named registers, the kind of processor, the rounding mode and `__builtin_setjmp`.

use super::Context;
use super::instructions::{SP, THREAD, TOC};
use super::memory::Address;
use crate::mir::registers::{BASE_POINTER, CALLEE_SAVED, CRS, FRAME_POINTER, GPRS, VSRS};
use crate::mir::{Access, Class, Opcode, Operand, Snippet, VReg};
use brisel_ir::metadata::MdId;
use brisel_ir::{Error, Op, Result, Type, Value};
use brisel_isa::{CrBit, Inst, Op as Isa, Reg, pack2};
use brisel_object::Symbol;

/// What the five words of `__builtin_setjmp`'s buffer hold, as in LLVM. The front end stores the stack pointer.
const SAVED_REGISTERS: [(Reg, i64); 3] = [(FRAME_POINTER, 0), (Reg::TOC, 24), (BASE_POINTER, 32)];
const SAVED_ADDRESS: i64 = 8;
const SAVED_STACK: i64 = 16;
const BUFFER: Reg = Reg::gpr(3);
/// The mask of the FPSCR's field that holds the rounding mode.
const LAST_FIELD: i64 = 1;
/// The BO operand of a branch that is always taken.
const ALWAYS: i64 = 20;

impl Context<'_> {
    /// Only registers that are never allocated can be named.
    fn named_register(&mut self, name: Value) -> Result<(VReg, Reg)> {
        let (view, node) = (self.func.metadata_view(self.module), &self.func[name]);
        let name = (node.op == Op::Metadata).then(|| view.string(view.element(MdId(node.data), 0))).flatten();
        let reg = match name.unwrap_or_default() {
            b"r1" | b"sp" => (SP, Reg::SP),
            b"r2" => (TOC, Reg::TOC),
            b"r13" => (THREAD, Reg::gpr(13)),
            name => {
                return Err(Error::unsupported(format_args!(
                    "a global variable in the register `{}`",
                    name.escape_ascii()
                )));
            }
        };
        self.mir.frame.uses_toc |= reg.0 == TOC;
        Ok(reg)
    }

    pub(super) fn read_register(&mut self, name: Value) -> Result<VReg> {
        let (reg, _) = self.named_register(name)?;
        Ok(self.op(Isa::Or, &[reg; 2], 0))
    }

    pub(super) fn write_register(&mut self, name: Value, new: Value) -> Result<()> {
        let (_, reg) = self.named_register(name)?;
        self.mir.frame.dynamic |= reg == Reg::SP;
        let (new, from) = (self.reg(new), Snippet::operand(0));
        self.snippet(&[Operand::new(new, Access::Use)], Snippet::of(&[Inst::new(Isa::Or, &[reg, from, from], 0)]));
        Ok(())
    }

    /// One of the words behind `__builtin_cpu_supports` and `__builtin_cpu_is`, which glibc keeps for each thread.
    pub(super) fn processor_word(&mut self, which: Value) -> Option<VReg> {
        const HWCAP: i64 = -0x7064;
        const HWCAP2: i64 = -0x7068;
        const PLATFORM: i64 = -0x705c;
        let offset = *[HWCAP, HWCAP2, PLATFORM].get(self.func.as_int(which)?.checked_sub(1)? as usize)?;
        // Naming this makes the link fail with a C library that does not fill those words in.
        let promise = self.symbol_address(Symbol::Extern("__parse_hwcap_and_convert_at_platform"), 0, false);
        self.snippet(&[Operand::new(promise, Access::Use)], Snippet::default());
        Some(self.load_from(Type::I32, Address::Offset(THREAD, offset), false))
    }

    /// Makes the frame save every register that its caller may need, where a garbage collector finds them.
    pub(super) fn save_all_registers(&mut self) {
        self.mir.frame.calls = true;
        self.snippet(&[], Snippet { clobbers: CALLEE_SAVED, ..Snippet::default() });
    }

    /// The distance from r1 to the latest dynamic `alloca`, which is where one of no bytes would be.
    pub(super) fn dynamic_area_offset(&mut self) -> VReg {
        self.mir.frame.dynamic = true;
        let size = self.number(0);
        let start = self.pseudo(Opcode::Allocate, &[size], 16);
        self.op(Isa::Subf, &[SP, start], 0)
    }

    /// Turns the two bits of the FPSCR's rounding mode into C's `FLT_ROUNDS`, or back: 0 and 1 change places.
    fn translate_rounding(&mut self, bits: VReg) -> VReg {
        let high = self.field(bits, 1, 1);
        let toggle = self.op(Isa::Xori, &[high], 1);
        let mode = self.op(Isa::Xor, &[bits, toggle], 0);
        self.field(mode, 0, 2)
    }

    pub(super) fn get_rounding(&mut self) -> VReg {
        let status = self.op(Isa::Mffs, &[], 0);
        let bits = self.float_bits(Type::F64, status);
        self.translate_rounding(bits)
    }

    pub(super) fn set_rounding(&mut self, mode: Value) {
        let mode = self.reg(mode);
        let mode = self.translate_rounding(mode);
        self.exchange_rounding(mode);
    }

    /// Sets the FPSCR's rounding mode to the low two bits of `mode`, and returns the old FPSCR.
    pub(super) fn exchange_rounding(&mut self, mode: VReg) -> VReg {
        let old = self.op(Isa::Mffs, &[], 0);
        let bits = self.float_bits(Type::F64, old);
        let bits = self.op(Isa::Rldimi, &[bits, mode], pack2(0, 62));
        let status = self.float_from_bits(Type::F64, bits);
        self.write_status(status, LAST_FIELD);
        old
    }

    /// Sets the FPSCR, and returns the old one.
    pub(super) fn exchange_status(&mut self, status: Value) -> VReg {
        let (old, status) = (self.op(Isa::Mffs, &[], 0), self.reg(status));
        self.write_status(status, u8::MAX.into());
        old
    }

    fn write_status(&mut self, status: VReg, fields: i64) {
        self.op(Isa::Mtfsf, &[status], Inst::new(Isa::Mtfsf, &[], 0).with_widest_imm(fields).imm);
    }

    /// Every register is lost on the way back, so the frame saves all that its caller may need.
    pub(super) fn set_jump(&mut self, buffer: Value) -> VReg {
        let mut insts = SAVED_REGISTERS.map(|(reg, at)| Inst::new(Isa::Std, &[reg, BUFFER], at)).to_vec();
        insts.extend([
            Inst::new(Isa::Bcl, &[Reg::cr(7).bit(CrBit::Un)], pack2(ALWAYS, 12)),
            Inst::new(Isa::Addi, &[BUFFER, Reg::R0], 1),
            Inst::new(Isa::B, &[], 16),
            Inst::new(Isa::Mflr, &[Reg::R0], 0),
            Inst::new(Isa::Std, &[Reg::R0, BUFFER], SAVED_ADDRESS),
            Inst::new(Isa::Addi, &[BUFFER, Reg::R0], 0),
        ]);
        (self.mir.frame.calls, self.mir.frame.returns_twice) = (true, true);
        let (result, buffer) = (self.mir.add_vreg(Class::Int), self.reg(buffer));
        let operands = [Operand::fixed(result, Access::Def, BUFFER), Operand::fixed(buffer, Access::Use, BUFFER)];
        self.snippet(&operands, Snippet { clobbers: GPRS.union(CRS).union(VSRS), ..Snippet::of(&insts) });
        result
    }

    pub(super) fn long_jump(&mut self, buffer: Value) {
        let load = |(reg, at)| Inst::new(Isa::Ld, &[reg, BUFFER], at);
        let mut insts = vec![load((Reg::R0, SAVED_ADDRESS)), Inst::new(Isa::Mtctr, &[Reg::R0], 0)];
        insts.extend(SAVED_REGISTERS.into_iter().chain([(Reg::SP, SAVED_STACK)]).map(load));
        insts.push(Inst::new(Isa::Bctr, &[], 0));
        let buffer = self.reg(buffer);
        self.snippet(&[Operand::fixed(buffer, Access::Use, BUFFER)], Snippet::of(&insts));
    }
}
