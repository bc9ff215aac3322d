//! Selects, and the intrinsics that are selects in disguise.

use super::atomics::branch;
use super::conditions::Condition;
use super::facts::Ext;
use super::instructions::ZERO;
use super::{Context, Int, class_of};
use crate::mir::{Access, Class, Operand, Snippet, VReg};
use brisel_ir::{IntPredicate, Result, Type, Value};
use brisel_isa::{Cpu, Inst, Op as Isa, Reg, bo};

impl Context<'_> {
    pub(super) fn select(&mut self, value: Value) -> Result<Int> {
        let node = &self.func[value];
        let [test, if_true, if_false] = node.args;
        if self.func.ty(test).is_vector() {
            let inputs = [self.reg(if_false), self.reg(if_true), self.reg(test)];
            return Ok(self.op(Isa::Xxsel, &inputs, 0).into());
        }
        if class_of(node.ty) != Class::Int {
            let (condition, arms) = (self.condition(test), [self.reg(if_true), self.reg(if_false)]);
            return Ok(self.conditional_move(class_of(node.ty), condition, arms).into());
        }
        if node.ty == Type::I1 && !self.is_compare(test) {
            let logic = match (self.func.as_int(if_true), self.func.as_int(if_false)) {
                (_, Some(0)) => Some((Isa::And, if_true)),
                (Some(1), _) => Some((Isa::Or, if_false)),
                _ => None,
            };
            if let Some((op, other)) = logic {
                return Ok(Int { reg: self.binary(op, test, other), ext: self.ext(test) & self.ext(other) });
            }
        }
        let condition = self.condition(test);
        Ok(self.select_ints(value, condition, if_true, if_false))
    }

    fn select_ints(&mut self, value: Value, condition: Condition, if_true: Value, if_false: Value) -> Int {
        let facts = &self.scratch.facts;
        let shared = facts.attainable(self.func, if_true) & facts.attainable(self.func, if_false);
        let ext = if shared.intersects(self.ext(value)) { shared & self.ext(value) } else { shared };
        let ext = if ext == Ext::BOTH { Ext::SIGN } else { ext };
        let arms = [if_true, if_false].map(|arm| match self.constant_bits(arm, ext) {
            Some(0) => ZERO,
            _ => self.extended(arm, ext),
        });
        Int { reg: self.choose(condition, arms[0], arms[1]), ext }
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

    /// `a` where the predicate holds of `a` and `b`, and otherwise `b`.
    pub(super) fn extremum(&mut self, value: Value, predicate: IntPredicate, a: Value, b: Value) -> Int {
        let condition = self.compare(predicate, a, b);
        // The arms are equal when the operands are, so a zero may take the side where it costs nothing.
        if self.func.as_int(b) == Some(0) {
            return self.select_ints(value, Condition::of(condition.field, predicate.swapped()), b, a);
        }
        self.select_ints(value, condition, a, b)
    }

    pub(super) fn absolute(&mut self, value: Value) -> Int {
        let reg = self.extended(value, Ext::SIGN);
        let negated = self.emit(Isa::NegDot, Class::Int, &[reg], 0, crate::mir::Link::None);
        Int { reg: self.choose(Condition::of(negated.record, IntPredicate::Sgt), negated.result, reg), ext: Ext::ZERO }
    }

    /// -1, 0 or 1.
    pub(super) fn three_way(&mut self, less: IntPredicate, a: Value, b: Value) -> Int {
        let field = self.compare_field(less, a, b);
        let reg = if self.target.cpu >= Cpu::Pwr9 {
            self.op(Isa::Setb, &[field], 0)
        } else {
            let (one, minus_one) = (self.number(1), self.number(-1));
            let unequal = self.choose(Condition::of(field, less), minus_one, one);
            self.choose(Condition::of(field, IntPredicate::Eq), ZERO, unequal)
        };
        Int { reg, ext: Ext::SIGN }
    }
}
