//! Hands compares, logic over them and their consumers to the planner in [`brisel_seq::condition`].
//!
//! The instruction at hand and what can be folded into it become an expression that names no value of the function, so the same
//! shape is planned once and found in a table afterwards.

use super::facts::Ext;
use super::instructions::ZERO;
use super::{Context, Int};
use crate::mir::VReg;
use brisel_ir::{Intrinsic, Op, Type, Value};
use brisel_isa::CrBit;
use brisel_seq::condition::{self, Expression, Extension, Goal, Id, Operator, Plan, Predicate, Term};
use brisel_seq::{Source, Target};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most instructions in one expression. Each adds at most three terms.
const MAX_FOLDS: u32 = 8;
const _: () = assert!(3 * (MAX_FOLDS as usize) < Expression::CAPACITY);
/// How far back an instruction may lie and still be folded, which keeps its operands alive for longer.
const MAX_DISTANCE: usize = 16;
const MAX_PLANS: usize = 1 << 14;

/// The plans made so far. A plan depends on its key alone, so output does not depend on what a thread compiled before.
#[derive(Debug, Default)]
pub(super) struct Plans(FxHashMap<(Expression, Goal, Target), Plan>);

#[derive(Clone, Copy)]
enum Input {
    Value(Value, Id),
    Bit(VReg, CrBit),
}

#[derive(Default)]
struct Draft {
    expression: Expression,
    inputs: SmallVec<[Input; 6]>,
    folds: u32,
}

fn extension(ext: Ext) -> Extension {
    Extension::new(ext.contains(Ext::SIGN), ext.contains(Ext::ZERO))
}

fn operator(op: Op) -> Option<Operator> {
    Some(match op {
        Op::Add => Operator::Add,
        Op::Sub => Operator::Sub,
        Op::And => Operator::And,
        Op::Or => Operator::Or,
        Op::Xor => Operator::Xor,
        _ => return None,
    })
}

/// Whether the intrinsic is a select in disguise.
pub(super) fn is_choosing(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, SMin | SMax | UMin | UMax | Abs | SCmp | UCmp)
}

impl Context<'_> {
    /// Whether an integer operation consumes a condition in a way that the planner may improve.
    #[inline]
    pub(super) fn consumes_condition(&self, value: Value) -> bool {
        let node = &self.func[value];
        let [a, b, _] = node.args;
        match node.op {
            Op::ZExt | Op::SExt => self.func.ty(a) == Type::I1 && self.is_foldable(a) && self.is_computed_condition(a),
            Op::Shl => self.shifted_unit(value).is_some(),
            Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor if node.ty == Type::I1 => {
                self.target.optimizes() && (self.is_computed_condition(a) || self.is_computed_condition(b))
            }
            Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor => {
                let negates_absolute = node.op == Op::Sub && self.func[b].intrinsic() == Some(Intrinsic::Abs);
                (self.is_choice(a) || self.is_choice(b) || negates_absolute) && self.target.optimizes()
            }
            _ => false,
        }
    }

    fn is_computed_condition(&self, value: Value) -> bool {
        let op = self.func[value].op;
        self.is_compare(value) || (op == Op::Select || operator(op).is_some()) && self.is_foldable(value)
    }

    /// Whether `value` is one of two constants, and can be folded.
    #[inline]
    fn is_choice(&self, value: Value) -> bool {
        let [a, b, c] = self.func[value].args;
        (match self.func[value].op {
            Op::ZExt | Op::SExt => self.func.ty(a) == Type::I1 && self.is_compare(a),
            Op::Shl => self.shifted_unit(value).is_some(),
            Op::Select => self.func[b].op == Op::Int && self.func[c].op == Op::Int,
            _ => false,
        }) && self.is_recent(value)
    }

    /// The condition and the bit of `zext(compare) << constant`.
    fn shifted_unit(&self, value: Value) -> Option<(Value, u64)> {
        let [unit, amount, _] = self.func[value].args;
        let [condition, ..] = self.fold(unit, Op::ZExt).filter(|args| self.is_compare(args[0]))?;
        Some((condition, 1 << self.func.as_int(amount).filter(|&amount| amount < 64)?))
    }

    fn is_recent(&self, value: Value) -> bool {
        let later = std::iter::successors(Some(value), |&value| self.func.next(value).get());
        self.is_foldable(value) && later.take(MAX_DISTANCE).any(|value| value == self.origin)
    }

    /// Whether `changed` is a foldable operation on `base`.
    pub(super) fn modifies(&self, changed: Value, base: Value) -> bool {
        let node = &self.func[changed];
        operator(node.op).is_some() && node.args[..2].contains(&base) && self.is_recent(changed)
    }

    /// Selects the instruction at hand by the planner, with the extension that was promised for it.
    pub(super) fn planned(&mut self, value: Value) -> Int {
        let mut draft = Draft::default();
        self.add_instruction(&mut draft, value);
        let (node, ext) = (&self.func[value], self.ext(value));
        let goal = Goal {
            extension: extension(ext),
            free_constants: self.hoisting_place().is_some(),
            arithmetic: self.target.gpr_compares.arithmetic(node.op),
        };
        let plans = &mut self.scratch.plans.0;
        if plans.len() >= MAX_PLANS {
            plans.clear();
        }
        let entry = plans.entry((draft.expression, goal, self.target.for_sequences()));
        let plan = entry.or_insert_with_key(|(expression, goal, target)| condition::plan(expression, *goal, *target));
        let plan = plan.clone();

        let sources = || plan.sequence.steps.iter().flat_map(|step| step.inputs).chain([plan.sequence.result]);
        let (mut registers, mut bits) = (SmallVec::<[VReg; 8]>::new(), SmallVec::<[CrBit; 8]>::new());
        for (index, &input) in draft.inputs.iter().enumerate() {
            let (register, bit) = match input {
                Input::Bit(field, bit) => (field, bit),
                _ if !sources().any(|source| source == Source::Input(index as u8)) => (ZERO, CrBit::Lt),
                Input::Value(value, _) => (self.reg(value), CrBit::Lt),
            };
            registers.push(register);
            bits.push(bit);
        }
        for &constant in &plan.constants {
            registers.push(self.number(constant));
        }
        if self.scratch.remarks.is_some() {
            self.explain_plan(value, &plan, draft.folds, goal);
        }
        Int { reg: self.sequence_over_bits(&plan.sequence, &registers, &bits), ext }
    }

    #[cold]
    fn explain_plan(&mut self, value: Value, plan: &Plan, folds: u32, goal: Goal) {
        let (node, whole) = (&self.func[value], plan.with_constants_loaded(self.target.for_sequences()));
        let is_select = matches!(node.op, Op::Select | Op::Intrinsic);
        let name = node.intrinsic().map_or(node.op.keyword(), Intrinsic::keyword);
        let hoisted = if goal.free_constants && !plan.constants.is_empty() {
            ", with constants loaded before the loop"
        } else {
            ""
        };
        self.remark(if is_select { "select" } else { "compare" }, &whole, || {
            format!("the cheapest form of the condition for this `{name}` ({folds} of the IR's instructions){hoisted}")
        });
    }

    /// The term for an operand, which is folded if it is a condition or a choice, or if `arithmetic` is welcome.
    fn add_operand(&mut self, draft: &mut Draft, value: Value, arithmetic: bool) -> Id {
        let (node, width) = (&self.func[value], self.func.ty(value).bits() as u8);
        if let Some(bits) = self.constant_bits(value, Ext::ZERO) {
            return draft.expression.push(width, Term::Constant(bits as u64));
        }
        for &input in &draft.inputs {
            if let Input::Value(known, id) = input
                && known == value
            {
                return id;
            }
        }
        let folds = match node.op {
            Op::ICmp | Op::FCmp => true,
            _ if !self.target.optimizes() => false,
            Op::Xor if width == 1 && self.func[node.args[1]].op == Op::Int => true,
            Op::Select | Op::And | Op::Or | Op::Xor if width == 1 => self.is_foldable(value),
            Op::Freeze => width == 1 && self.is_compare(node.args[0]) && self.is_foldable(value),
            Op::Select => self.is_recent(value),
            Op::Shl => self.is_choice(value),
            Op::ZExt | Op::SExt => self.func.ty(node.args[0]) == Type::I1 && self.is_recent(value),
            Op::Intrinsic => node.intrinsic().is_some_and(is_choosing) && self.is_recent(value),
            op => arithmetic && operator(op).is_some() && self.is_recent(value),
        };
        if folds && draft.folds < MAX_FOLDS {
            return self.add_instruction(draft, value);
        }
        let (index, nonnegative) = (draft.inputs.len() as u8, self.scratch.facts.leading_zeros(value) > 0);
        let id =
            draft.expression.push(width, Term::Input { index, extension: extension(self.ext(value)), nonnegative });
        draft.inputs.push(Input::Value(value, id));
        id
    }

    /// Whether the planner can do more with a compare if it sees the arithmetic that gives the left operand.
    fn tests_arithmetic(&self, left: Value, right: Value) -> bool {
        let node = &self.func[left];
        match (node.op, self.func.as_int(right)) {
            // A shift and a mask are one rotate when they are selected together.
            (Op::And, _) if matches!(self.func[node.args[0]].op, Op::Shl | Op::LShr) => false,
            (Op::Add, Some(_)) if self.func[node.args[1]].op == Op::Int => true,
            (_, bound) => bound == Some(0),
        }
    }

    fn add_instruction(&mut self, draft: &mut Draft, value: Value) -> Id {
        draft.folds += 1;
        let node = &self.func[value];
        let ([a, b, c], width) = (node.args, node.ty.bits() as u8);
        let term = match (node.op, operator(node.op)) {
            (_, Some(operator)) => {
                let no_wrap = extension(self.scratch.facts.kept_by_arithmetic(self.func, value));
                Term::Binary(operator, self.add_operand(draft, a, false), self.add_operand(draft, b, false), no_wrap)
            }
            // The condition is tested once, so it has one outcome whatever its operands hold.
            (Op::Freeze, _) => return self.add_operand(draft, a, false),
            (Op::ICmp, _) => {
                let left = self.add_operand(draft, a, self.tests_arithmetic(a, b));
                Term::Compare(Predicate::ALL[node.int_predicate() as usize], left, self.add_operand(draft, b, false))
            }
            (Op::FCmp, _) => {
                let condition = self.condition(value);
                let bit = draft.expression.push(1, Term::CrBit(draft.inputs.len() as u8));
                draft.inputs.push(Input::Bit(condition.field, condition.bit));
                let flip = draft.expression.push(1, Term::Constant((!condition.set).into()));
                Term::Binary(Operator::Xor, bit, flip, Extension::NONE)
            }
            (Op::ZExt | Op::SExt | Op::Shl, _) => {
                let shifted = (node.op == Op::Shl).then(|| self.shifted_unit(value)).flatten();
                let (condition, on) = shifted.unwrap_or((a, if node.op == Op::ZExt { 1 } else { u64::MAX }));
                let condition = self.add_operand(draft, condition, false);
                let [on, off] = [on, 0].map(|arm| draft.expression.push(width, Term::Constant(arm)));
                Term::Select(condition, on, off)
            }
            (Op::Select, _) => {
                let condition = self.add_operand(draft, a, false);
                let [on, off] =
                    [(b, c), (c, b)].map(|(arm, other)| self.add_operand(draft, arm, self.modifies(arm, other)));
                Term::Select(condition, on, off)
            }
            _ => self.intrinsic_term(draft, value),
        };
        draft.expression.push(width, term)
    }

    fn intrinsic_term(&mut self, draft: &mut Draft, value: Value) -> Term {
        let (intrinsic, arguments) = (self.func[value].intrinsic(), self.func.operands(value));
        let left = self.add_operand(draft, arguments[0], false);
        if intrinsic == Some(Intrinsic::Abs) {
            return Term::Absolute(left);
        }
        let right = self.add_operand(draft, arguments[1], false);
        let predicate = match intrinsic {
            Some(Intrinsic::SMin) => Predicate::Slt,
            Some(Intrinsic::SMax) => Predicate::Sgt,
            Some(Intrinsic::UMin) => Predicate::Ult,
            Some(Intrinsic::UMax) => Predicate::Ugt,
            _ => return Term::ThreeWay { signed: intrinsic == Some(Intrinsic::SCmp), left, right },
        };
        Term::Extremum(predicate, left, right)
    }
}
