//! Atomic operations, with the standard mapping of C++ orderings to POWER: `sync` before a sequentially consistent
//! operation, `lwsync` before a release, and after an acquire `isync` behind a dependent branch (loads) or `lwsync`.
//!
//! A reservation is lost by any store, so each retry loop is one snippet, into which nothing can be spilled.

use super::facts::Ext;
use super::{Context, Int, class_of};
use crate::mir::{Access, Class, Operand, Snippet, VReg};
use brisel_ir::{Atomicity, Error, Op, Ordering, Result, RmwOp, SyncScope, Value};
use brisel_isa::{CrBit, Inst, Op as Isa, Reg, bo, pack2};

const CR0: Reg = Reg::cr(0);
const OLD: Reg = Snippet::operand(0);
const BASE: Reg = Snippet::operand(2);
const OPERAND: Reg = Snippet::operand(3);
const REPLACEMENT: Reg = Snippet::operand(4);

/// A branch on a bit of cr0, over a number of instructions counted from itself.
pub(super) fn branch(when: i64, bit: CrBit, distance: i64) -> Inst {
    Inst::new(Isa::Bc, &[CR0.bit(bit)], pack2(when, 4 * distance))
}

impl Context<'_> {
    pub(super) fn fence(&mut self, atomicity: Atomicity) {
        if atomicity.scope == SyncScope::SINGLE_THREAD {
            return self.snippet(&[], Snippet::default());
        }
        self.op(if atomicity.ordering == Ordering::SeqCst { Isa::Sync } else { Isa::Lwsync }, &[], 0);
    }

    /// Emits the fence before a memory operation, and returns whether it is atomic.
    pub(super) fn before_atomic(&mut self, value: Value) -> Result<bool> {
        let node = &self.func[value];
        let mut atomicity = node.atomicity();
        if atomicity.ordering == Ordering::NotAtomic {
            return Ok(false);
        }
        let ty = if node.op == Op::Store { self.func.ty(node.args[0]) } else { node.ty };
        if class_of(ty) == Class::Float || node.align() * 8 < u64::from(ty.bits()) {
            return Err(Error::unsupported(format_args!("an atomic access to {ty:?} with alignment {}", node.align())));
        }
        if atomicity.failure == Ordering::SeqCst {
            atomicity.ordering = Ordering::SeqCst;
        }
        if atomicity.ordering.releases() {
            self.fence(atomicity);
        }
        Ok(true)
    }

    pub(super) fn after_atomic_load(&mut self, load: Value, loaded: VReg) {
        if self.func[load].atomicity().ordering.acquires() {
            let field = Operand::fixed(self.mir.add_vreg(Class::Condition), Access::Def, CR0);
            let compare = Inst::new(Isa::Cmpd, &[CR0, OLD, OLD], 0);
            let insts = [compare, branch(bo::IF_CLEAR, CrBit::Eq, 1), Inst::new(Isa::Isync, &[], 0)];
            self.snippet(&[Operand::new(loaded, Access::Use), field], Snippet::of(&insts));
        }
    }

    /// Emits `larx; body; stcx. stored; bne`, with its fences, and returns the old value.
    fn retry_loop(&mut self, value: Value, inputs: &[VReg], body: &[Inst], stored: Reg) -> Result<Int> {
        let node = &self.func[value];
        let (load, store) = match node.ty.bits() {
            8 => (Isa::Lbarx, Isa::StbcxDot),
            16 => (Isa::Lharx, Isa::SthcxDot),
            32 => (Isa::Lwarx, Isa::StwcxDot),
            _ => (Isa::Ldarx, Isa::StdcxDot),
        };
        let (old, field) = (self.mir.add_vreg(Class::Int), self.mir.add_vreg(Class::Condition));
        let mut operands = vec![Operand::new(old, Access::EarlyDef), Operand::fixed(field, Access::Def, CR0)];
        let base = self.reg(node.args[0]);
        operands.extend([base].iter().chain(inputs).map(|&input| Operand::new(input, Access::Use)));
        let mut insts = vec![Inst::new(load, &[OLD, Reg::R0, BASE], 0)];
        insts.extend(body);
        insts.push(Inst::new(store, &[stored, Reg::R0, BASE], 0));
        insts.push(branch(bo::IF_CLEAR, CrBit::Eq, -(insts.len() as i64)));
        self.before_atomic(value)?;
        self.snippet(&operands, Snippet::of(&insts));
        self.after_update(node.atomicity());
        Ok(Int { reg: old, ext: Ext::ZERO })
    }

    fn after_update(&mut self, atomicity: Atomicity) {
        if atomicity.ordering.acquires() || atomicity.failure.acquires() {
            self.fence(Atomicity { ordering: Ordering::Acquire, ..atomicity });
        }
    }

    /// Legalization gives atomic accesses of 128 bits a vector type.
    #[inline]
    pub(super) fn is_quadword_atomic(&self, value: Value) -> bool {
        let node = &self.func[value];
        node.data != 0 && self.func.ty(if node.op == Op::Store { node.args[0] } else { value }).is_vector()
    }

    /// A load, store or compare-and-exchange of 128 bits. These need register pairs, with the high half in the even one.
    pub(super) fn quadword_atomic(&mut self, value: Value) -> Result<()> {
        const LOADED: [Reg; 2] = [Reg::gpr(8), Reg::gpr(9)];
        const STORED: [Reg; 2] = [Reg::gpr(10), Reg::gpr(11)];
        let node = &self.func[value];
        let (pointer, expected, new) = match node.op {
            Op::Load => (node.args[0], None, None),
            Op::Store => (node.args[1], None, Some(node.args[0])),
            _ => (node.args[0], Some(node.args[1]), Some(node.args[2])),
        };
        let [expected, new] = [expected, new].map(|quadword| {
            let vector = self.reg(quadword?);
            Some([1, 0].map(|half| self.half_of(vector, half)))
        });
        let old = LOADED.map(|_| self.mir.add_vreg(Class::Int));
        let mut operands = Vec::new();
        if node.op != Op::Store {
            operands.extend([0, 1].map(|half| Operand::fixed(old[half], Access::EarlyDef, LOADED[half])));
        }
        if expected.is_some() {
            operands.push(Operand::fixed(self.mir.add_vreg(Class::Condition), Access::Def, CR0));
        }
        let [base, high, low] = [0, 1, 2].map(|index| Snippet::operand(operands.len() as u8 + index));
        let address = self.reg(pointer);
        operands.extend([address].iter().chain(expected.iter().flatten()).map(|&reg| Operand::new(reg, Access::Use)));
        operands.extend(new.iter().flatten().zip(STORED).map(|(&half, reg)| Operand::fixed(half, Access::Use, reg)));
        let insts: &[Inst] = match node.op {
            Op::Load => &[Inst::new(Isa::Lq, &[LOADED[0], base], 0)],
            Op::Store => &[Inst::new(Isa::Stq, &[STORED[0], base], 0)],
            _ => &[
                Inst::new(Isa::Lqarx, &[LOADED[0], Reg::R0, base], 0),
                Inst::new(Isa::Cmpld, &[CR0, LOADED[0], high], 0),
                branch(bo::IF_CLEAR, CrBit::Eq, 5),
                Inst::new(Isa::Cmpld, &[CR0, LOADED[1], low], 0),
                branch(bo::IF_CLEAR, CrBit::Eq, 3),
                Inst::new(Isa::StqcxDot, &[STORED[0], Reg::R0, base], 0),
                branch(bo::IF_CLEAR, CrBit::Eq, -6),
            ],
        };
        self.before_atomic(value)?;
        self.snippet(&operands, Snippet::of(insts));
        if node.op != Op::Store {
            self.after_update(node.atomicity());
            let halves = old.map(|half| self.op(Isa::Mtvsrd, &[half], 0));
            let whole = self.op(Isa::Xxpermdi, &halves, 0);
            self.define(value, whole.into());
        }
        Ok(())
    }

    pub(super) fn read_modify_write(&mut self, value: Value) -> Result<Int> {
        let node = &self.func[value];
        let operation = node.atomicity().operation;
        let op = match operation {
            RmwOp::Xchg => {
                let new = self.reg(node.args[1]);
                return self.retry_loop(value, &[new], &[], OPERAND);
            }
            RmwOp::Add => Isa::Add,
            RmwOp::Sub => Isa::Subf,
            RmwOp::And => Isa::And,
            RmwOp::Nand => Isa::Nand,
            RmwOp::Or => Isa::Or,
            RmwOp::Xor => Isa::Xor,
            RmwOp::Max | RmwOp::Min | RmwOp::UMax | RmwOp::UMin => return self.atomic_extremum(value, operation),
            _ => return Err(Error::unsupported(format_args!("`atomicrmw {}`", operation.keyword()))),
        };
        let operand = self.reg(node.args[1]);
        self.retry_loop(value, &[operand], &[Inst::new(op, &[Reg::R0, OPERAND, OLD], 0)], Reg::R0)
    }

    /// Always stores, even the old value, since the operation is a write for the memory model.
    fn atomic_extremum(&mut self, value: Value, operation: RmwOp) -> Result<Int> {
        let node = &self.func[value];
        let signed = matches!(operation, RmwOp::Max | RmwOp::Min);
        let operand = self.extended(node.args[1], Ext::signed(signed));
        let widen = match node.ty.bits() {
            8 if signed => Inst::new(Isa::Extsb, &[Reg::R0, OLD], 0),
            16 if signed => Inst::new(Isa::Extsh, &[Reg::R0, OLD], 0),
            32 if signed => Inst::new(Isa::Extsw, &[Reg::R0, OLD], 0),
            _ => Inst::new(Isa::Or, &[Reg::R0, OLD, OLD], 0),
        };
        let wins = if matches!(operation, RmwOp::Max | RmwOp::UMax) { CrBit::Gt } else { CrBit::Lt };
        let body = [
            widen,
            Inst::new(if signed { Isa::Cmpd } else { Isa::Cmpld }, &[CR0, OPERAND, Reg::R0], 0),
            Inst::new(Isa::Isel, &[Reg::R0, OPERAND, OLD, CR0.bit(wins)], 0),
        ];
        self.retry_loop(value, &[operand], &body, Reg::R0)
    }

    pub(super) fn compare_exchange(&mut self, value: Value) -> Result<Int> {
        let [_, expected, new] = self.func[value].args;
        let inputs = [self.extended(expected, Ext::ZERO), self.reg(new)];
        let body = [Inst::new(Isa::Cmpld, &[CR0, OLD, OPERAND], 0), branch(bo::IF_CLEAR, CrBit::Eq, 3)];
        self.retry_loop(value, &inputs, &body, REPLACEMENT)
    }
}
