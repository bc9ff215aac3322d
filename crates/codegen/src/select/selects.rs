//! Selects. Those of integers go to the planner, unless nothing can beat a compare and an `isel`.

use super::atomics::branch;
use super::conditions::Condition;
use super::constants::fits_i16;
use super::{Context, Int, class_of};
use crate::mir::{Access, Class, Operand, Snippet, VReg};
use brisel_ir::{FloatPredicate, Op, Result, Type, Value};
use brisel_isa::{Cpu, Inst, Op as Isa, Reg, bo};

impl Context<'_> {
    pub(super) fn select(&mut self, value: Value) -> Result<Int> {
        let node = &self.func[value];
        let [test, if_true, if_false] = node.args;
        if self.func.ty(test).is_vector() {
            let (mask, is_complement) = self.lane_mask(test);
            let [clear, set] = if is_complement { [if_true, if_false] } else { [if_false, if_true] };
            let inputs = [self.reg(clear), self.reg(set), mask];
            return Ok(self.op(Isa::Xxsel, &inputs, 0).into());
        }
        if let Some(op) = self.float_extremum(value) {
            let inputs = [self.reg(if_true), self.reg(if_false)];
            return Ok(self.float_op(op, &inputs, 0).into());
        }
        if class_of(node.ty) != Class::Int {
            let (condition, arms) = (self.condition(test), [self.reg(if_true), self.reg(if_false)]);
            return Ok(self.conditional_move(class_of(node.ty), condition, arms).into());
        }
        if !self.is_plain_select(value) {
            return Ok(self.planned(value));
        }
        let (condition, ext) = (self.condition(test), self.ext(if_true) & self.ext(if_false));
        let arms = [self.reg(if_true), self.reg(if_false)];
        Ok(Int { reg: self.choose(condition, arms[0], arms[1]), ext })
    }

    /// POWER9's instruction for `a > b ? a : b` or `a < b ? a : b`, which is exactly that for NaNs and zeros too.
    fn float_extremum(&self, value: Value) -> Option<Isa> {
        let [test, if_true, if_false] = self.func[value].args;
        let (test, is_float) = (&self.func[test], class_of(self.func.ty(value)) == Class::Float);
        let predicate = match test.args {
            _ if !is_float || test.op != Op::FCmp || self.target.cpu < Cpu::Pwr9 => return None,
            [a, b, _] if (a, b) == (if_true, if_false) => test.float_predicate(),
            [a, b, _] if (b, a) == (if_true, if_false) => test.float_predicate().swapped(),
            _ => return None,
        };
        match predicate {
            FloatPredicate::Ogt => Some(Isa::Xsmaxcdp),
            FloatPredicate::Olt => Some(Isa::Xsmincdp),
            _ => None,
        }
    }

    /// Whether a compare and an `isel` of two registers are all that there is to it.
    fn is_plain_select(&self, value: Value) -> bool {
        let [test, if_true, if_false] = self.func[value].args;
        let is_plain = |arm: Value, other| {
            !matches!(self.func[arm].op, Op::Int | Op::ZExt | Op::SExt | Op::Select) && !self.modifies(arm, other)
        };
        let [left, right, _] = self.func[test].args;
        let fits = |number| fits_i16(number) && number >= 0;
        self.func[test].op == Op::ICmp
            && self.func.ty(left).bits() >= 32
            && self.func.as_signed(right).is_none_or(fits)
            && self.func.ty(value) != Type::I1
            && is_plain(if_true, if_false)
            && is_plain(if_false, if_true)
    }

    /// POWER has no `isel` for floats or vectors, so this branches round a copy.
    fn conditional_move(&mut self, class: Class, condition: Condition, [if_true, if_false]: [VReg; 2]) -> VReg {
        let result = self.mir.add_vreg(class);
        let operands = [
            Operand::new(result, Access::Def),
            Operand::new(if_false, Access::Use),
            Operand::new(if_true, Access::TiedTo(0)),
            Operand::fixed(condition.field, Access::Use, Reg::cr(0)),
        ];
        let (to, from) = (Snippet::operand(0), Snippet::operand(1));
        let skip = branch(if condition.set { bo::IF_SET } else { bo::IF_CLEAR }, condition.bit, 2);
        self.snippet(&operands, Snippet::of(&[skip, Inst::new(Isa::Xxlor, &[to, from, from], 0)]));
        result
    }
}
