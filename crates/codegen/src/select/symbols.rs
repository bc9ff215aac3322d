//! How code reaches a symbol: at a fixed distance from the TOC or from itself, through an entry that holds its address,
//! or by a thread-local sequence.

use super::Context;
use super::constants::{Key, fits_i16};
use super::instructions::{THREAD, TOC, ZERO};
use super::memory::Address;
use crate::mir::{Access, CallInfo, Class, Link, Opcode, Operand, Recipe, VReg};
use brisel_ir::{Block, CodeModel, ConstId, Constant, GlobalId, GlobalKind, Linkage, Module, Op, TlsModel, Value};
use brisel_isa::{Op as Isa, Reg, pack2};
use brisel_object::{Fixup, Reference, Symbol};

/// What is known of the module's symbols beyond their declarations.
#[derive(Debug, Default)]
pub(super) struct Symbols {
    /// Whether the code is for a position-independent executable, and so not for a library.
    pie: bool,
    /// The blocks whose address is taken, sorted.
    labels: Vec<(GlobalId, Block)>,
    losing_toc: Vec<GlobalId>,
    /// Those of the module's assembly, once an `asm` statement has asked.
    pub definitions: Option<std::sync::Arc<crate::assembly::Definitions>>,
}

impl Symbols {
    pub(super) fn prepare(&mut self, module: &Module, options: &crate::Options) {
        self.definitions = None;
        self.losing_toc.clone_from(&options.losing_toc);
        self.pie = module.int_flag("PIE Level").is_some_and(|level| level > 0);
        self.labels = module.constants.block_addresses().collect();
        self.labels.sort_unstable();
        self.labels.dedup();
    }

    pub(super) fn labels_of(&self, function: GlobalId) -> impl Iterator<Item = Block> {
        let start = self.labels.partition_point(|label| label.0 < function);
        self.labels[start..].iter().take_while(move |label| label.0 == function).map(|label| label.1)
    }
}

impl Context<'_> {
    /// Whether the linker knows the symbol's distance from the TOC, and it fits 32 bits.
    fn is_near(&self, symbol: Symbol) -> bool {
        self.target.code_model == CodeModel::Medium
            && match symbol {
                Symbol::Global(id) => {
                    let global = &self.module.globals[id];
                    global.dso_local
                        && (!self.target.far_imports || global.is_emitted())
                        && !matches!(global.linkage, Linkage::ExternWeak | Linkage::Common)
                        && !matches!(global.kind, GlobalKind::IFunc(_))
                        && global.as_variable().is_none_or(|variable| variable.code_model != Some(CodeModel::Large))
                }
                Symbol::Extern(_) | Symbol::Named(_) => false,
                _ => true,
            }
    }

    /// Whether a call certainly comes back with the caller's TOC pointer.
    pub(super) fn shares_toc(&self, callee: Symbol) -> bool {
        let Symbol::Global(id) = callee else { return false };
        crate::toc::is_shared(self.module, self.func.id, id, self.target.code_model)
            && self.scratch.symbols.losing_toc.binary_search(&id).is_err()
    }

    fn reference(&mut self, symbol: Symbol, addend: i64, kind: Fixup) -> Link {
        self.mir.frame.uses_toc |= kind.needs_toc();
        self.mir.add_reference(Reference { symbol, addend, kind })
    }

    /// Emits an instruction whose immediate the linker fills in.
    pub(super) fn relocated(&mut self, op: Isa, inputs: &[VReg], symbol: Symbol, addend: i64, kind: Fixup) -> VReg {
        let link = self.reference(symbol, addend, kind);
        self.emit(op, Class::Float, inputs, 0, link).result
    }

    /// The same for a prefixed instruction that counts from its own address. Its last input is `ZERO`.
    pub(super) fn relative(
        &mut self,
        op: Isa,
        class: Class,
        inputs: &[VReg],
        symbol: Symbol,
        addend: i64,
        kind: Fixup,
    ) -> VReg {
        let link = self.reference(symbol, addend, kind);
        self.emit(op, class, inputs, pack2(1, 0), link).result
    }

    pub(super) fn symbol_address(&mut self, symbol: Symbol, offset: i64, may_hoist: bool) -> VReg {
        let near = self.is_near(symbol);
        if offset != 0 && !(near && fits_i16(offset >> 8)) {
            let base = self.symbol_address(symbol, 0, true);
            return self.add_number(base, offset);
        }
        let kind = match self.target.code_model {
            _ if self.target.pc_relative && near => Fixup::Relative,
            _ if self.target.pc_relative => Fixup::GotRelative,
            CodeModel::Small => Fixup::EntryDs,
            _ if near => Fixup::TocHa,
            _ => Fixup::EntryHa,
        };
        let recipe = Recipe { opcode: Opcode::Address, imm: 0, link: self.reference(symbol, offset, kind) };
        self.remakable(Key::Address(symbol, offset), Class::Int, recipe, may_hoist)
    }

    /// The memory operand at `offset` from a symbol that is aligned to `align`.
    pub(super) fn symbol_operand(&mut self, symbol: Symbol, offset: i64, align: u64) -> Address {
        if self.is_near(symbol) && fits_i16(offset >> 8) && self.hoisting_place().is_none() {
            return Address::Symbol { symbol, offset, align };
        }
        Address::Offset(self.symbol_address(symbol, 0, true), offset)
    }

    /// The symbol and offset that a constant pointer names, unless it is thread-local.
    pub(super) fn as_symbol(&self, value: Value) -> Option<(Symbol, i64)> {
        let node = &self.func[value];
        match node.op {
            Op::Global if self.module.globals[node.global()].thread_local.is_none() => {
                Some((Symbol::Global(node.global()), node.bits() as i64))
            }
            Op::Extern => Some((Symbol::Extern(self.func.externs[node.data as usize]), 0)),
            Op::Constant => self.constant_symbol(node.constant()).map(|symbol| (symbol, 0)),
            _ => None,
        }
    }

    fn constant_symbol(&self, id: ConstId) -> Option<Symbol> {
        match *self.module.constants.get(id) {
            Constant::BlockAddress(function, block) => Some(Symbol::Block(function, block)),
            Constant::DsoLocalEquivalent(global) | Constant::NoCfi(global) => Some(Symbol::Global(global)),
            _ => None,
        }
    }

    pub(super) fn address_constant(&mut self, value: Value, may_hoist: bool) -> VReg {
        if let Some((symbol, offset)) = self.as_symbol(value) {
            return self.symbol_address(symbol, offset, may_hoist);
        }
        let node = &self.func[value];
        assert!(node.op == Op::Global, "legalization left a constant of type {:?}", node.ty);
        let base = self.thread_local_address(node.global());
        self.add_number(base, node.bits() as i64)
    }

    fn thread_local_address(&mut self, id: GlobalId) -> VReg {
        let (global, symbol) = (&self.module.globals[id], Symbol::Global(id));
        let implied = match (self.target.pic && !self.scratch.symbols.pie, global.dso_local) {
            (true, false) => TlsModel::GeneralDynamic,
            (true, true) => TlsModel::LocalDynamic,
            (false, false) => TlsModel::InitialExec,
            (false, true) => TlsModel::LocalExec,
        };
        let (base, high, low) = match implied.max(global.thread_local.unwrap_or(implied)) {
            TlsModel::GeneralDynamic => return self.ask_for_address(symbol, false),
            TlsModel::LocalDynamic => (self.ask_for_address(symbol, true), Fixup::DtprelHa, Fixup::DtprelLo),
            TlsModel::InitialExec if self.target.pc_relative => {
                let offset = self.relative(Isa::Pld, Class::Int, &[ZERO], symbol, 0, Fixup::GotTprelRelative);
                return self.relocated(Isa::Add, &[offset, THREAD], symbol, 0, Fixup::TlsRelative);
            }
            TlsModel::InitialExec => {
                let high = self.relocated(Isa::Addis, &[TOC], symbol, 0, Fixup::GotTprelHa);
                let offset = self.relocated(Isa::Ld, &[high], symbol, 0, Fixup::GotTprelLoDs);
                return self.relocated(Isa::Add, &[offset, THREAD], symbol, 0, Fixup::Tls);
            }
            TlsModel::LocalExec => (THREAD, Fixup::TprelHa, Fixup::TprelLo),
        };
        let high = self.relocated(Isa::Addis, &[base], symbol, 0, high);
        self.relocated(Isa::Addi, &[high], symbol, 0, low)
    }

    /// Calls `__tls_get_addr`, for the symbol or for the block that it is in. Linkers rewrite the sequence on the
    /// assumption that the addition writes r3.
    fn ask_for_address(&mut self, symbol: Symbol, of_block: bool) -> VReg {
        let (high, low, kind) = match (self.target.pc_relative, of_block) {
            (false, false) => (Some(Fixup::GotTlsGdHa), Fixup::GotTlsGdLo, Fixup::TlsGdCall),
            (false, true) => (Some(Fixup::GotTlsLdHa), Fixup::GotTlsLdLo, Fixup::TlsLdCall),
            (true, false) => (None, Fixup::GotTlsGdRelative, Fixup::TlsGdCallNoToc),
            (true, true) => (None, Fixup::GotTlsLdRelative, Fixup::TlsLdCallNoToc),
        };
        let (op, base, imm) = match high {
            Some(high) => {
                (Isa::Addi, Operand::new(self.relocated(Isa::Addis, &[TOC], symbol, 0, high), Access::Use), 0)
            }
            None => (Isa::Paddi, Operand::fixed(VReg::NONE, Access::Use, Reg::R0), pack2(1, 0)),
        };
        let [argument, result] = [(); 2].map(|()| self.mir.add_vreg(Class::Int));
        let in_r3 = |vreg, access| Operand::fixed(vreg, access, Reg::gpr(3));
        let link = self.reference(symbol, 0, low);
        self.push(Opcode::Isa(op), &[in_r3(argument, Access::Def), base], imm, link);
        let callee = Some(Reference { symbol, addend: 0, kind });
        let info = CallInfo { callee, may_change_toc: true, may_unwind: false, landing_pad: Value::NONE };
        self.push_call(Opcode::Call, info, &[in_r3(argument, Access::Use), in_r3(result, Access::Def)]);
        result
    }
}
