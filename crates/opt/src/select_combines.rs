//! Rewrites selects, and operations on selects, into what the target's cost table says is cheaper.
//!
//! One walk visits each instruction after its operands and tries the rules again on what replaces it. A rule only ever makes a
//! result less poisonous, and never uses an operand more often than before, so it is right for `undef` too. Uses are counted
//! when a rule first needs them, which in most functions is never.

mod constants;
mod floats;
mod idioms;
mod operations;
mod structure;

use crate::{Costs, unpredictable};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{Builder, Entity, Flags, Function, Intrinsic, Module, Node, Op, Type, Value};

/// How often the rules are tried on one instruction and its replacements.
const MAX_ROUNDS: usize = 4;

/// The pass, and the memory that it reuses.
#[derive(Debug, Default)]
pub struct SelectCombiner {
    /// By value; empty until a rule needs it.
    uses: Vec<u32>,
    unused: Vec<Value>,
    /// The selects of constants, which turn into arithmetic only after their users have had the chance to fold into them.
    of_constants: Vec<Value>,
}

/// A select's operands.
#[derive(Clone, Copy)]
struct Select {
    value: Value,
    ty: Type,
    condition: Value,
    if_true: Value,
    if_false: Value,
}

/// The state of the rules at one instruction, before which they insert.
struct Rules<'a> {
    b: Builder<'a>,
    costs: &'a Costs,
    scratch: &'a mut SelectCombiner,
}

impl SelectCombiner {
    /// Returns how many rules fired. The control-flow graph, which `flow` must describe, does not change.
    pub fn run(&mut self, module: &Module, func: &mut Function, flow: &ControlFlow, costs: &Costs) -> usize {
        let is_extremum = |node: &Node| node.intrinsic().is_some_and(|intrinsic| intrinsic <= Intrinsic::UMax);
        if !func.nodes().iter().any(|node| node.op == Op::Select || is_extremum(node)) {
            return 0;
        }
        self.uses.clear();
        let mut fired = 0;
        for &block in flow.cfg.order() {
            let mut next = func.first(block);
            while let Some(mut value) = next.get() {
                next = func.next(value);
                for _ in 0..MAX_ROUNDS {
                    let Some(new) = self.visit(module, func, costs, value) else { break };
                    (value, fired) = (new, fired + 1);
                }
            }
        }
        while let Some(value) = self.of_constants.pop() {
            if func[value].op == Op::Select {
                func[value].args[0] = func.resolve(func[value].args[0]);
                let mut rules = Rules { b: Builder::before(module, func, value), costs, scratch: self };
                fired += usize::from(rules.apply(value, |rules| rules.of_constants(rules.as_select(value)?)).is_some());
            }
        }
        func.resolve_aliases();
        fired
    }

    #[inline]
    fn visit(&mut self, module: &Module, func: &mut Function, costs: &Costs, value: Value) -> Option<Value> {
        let op = func[value].op;
        if !(op.is_binary() || op.is_cast() || matches!(op, Op::Select | Op::Intrinsic | Op::ICmp | Op::FCmp)) {
            return None;
        }
        let mut is_candidate = op == Op::Select;
        for index in 0..func.operands(value).len() {
            let mut operand = func.operands(value)[index];
            if func[operand].op == Op::Alias {
                operand = func.resolve(operand);
                func.operands_mut(value)[index] = operand;
            }
            is_candidate |= func[operand].op == Op::Select || op == Op::Sub && func[operand].op == Op::Intrinsic;
        }
        let mut rules =
            is_candidate.then(|| Rules { b: Builder::before(module, func, value), costs, scratch: self })?;
        rules.apply(value, |rules| rules.first_match(value))
    }
}

impl Rules<'_> {
    fn apply(&mut self, value: Value, rule: impl FnOnce(&mut Self) -> Option<Value>) -> Option<Value> {
        let first_new = self.b.func.node_count();
        let new = rule(self)?;
        // What stands for the select is a select in disguise, and must not become a branch either.
        if self.b.func.attachment(value, AttachmentKind::UNPREDICTABLE).is_some() {
            (first_new..self.b.func.node_count()).for_each(|made| unpredictable::mark(self.b.func, Value::new(made)));
        }
        self.replace(value, new, first_new);
        Some(new)
    }

    fn first_match(&mut self, value: Value) -> Option<Value> {
        match self.as_select(value) {
            Some(select) => self.trivial(select).or_else(|| self.restructure(select)).or_else(|| self.by_arms(select)),
            None if self.node(value).op.is_cast() => self.cast_into_select(value),
            None => self.operation_into_select(value).or_else(|| self.negated_extremum(value)),
        }
    }

    fn by_arms(&mut self, select: Select) -> Option<Value> {
        if [select.if_true, select.if_false].iter().all(|&arm| self.node(arm).op.is_constant()) {
            self.scratch.of_constants.push(select.value);
            return None;
        }
        self.of_conditions(select)
            .or_else(|| self.integer_idiom(select))
            .or_else(|| self.float_extremum(select))
            .or_else(|| self.common_operation(select))
    }

    fn node(&self, value: Value) -> Node {
        self.b.func[value]
    }

    fn as_select(&self, value: Value) -> Option<Select> {
        let Node { op, ty, args: [condition, if_true, if_false], .. } = self.node(value);
        (op == Op::Select).then_some(Select { value, ty, condition, if_true, if_false })
    }

    /// The operands of `value`, if it is an `op` of two.
    fn as_binary(&self, value: Value, op: Op) -> Option<[Value; 2]> {
        let node = self.node(value);
        (node.op == op).then_some([node.args[0], node.args[1]])
    }

    /// A rule must ask before it inserts anything.
    fn has_one_use(&mut self, value: Value) -> bool {
        if self.scratch.uses.is_empty() {
            self.count_uses(0);
        }
        self.scratch.uses[value.index()] == 1
    }

    /// Adds the uses by the nodes from number `first` on.
    fn count_uses(&mut self, first: usize) {
        let (func, uses) = (&*self.b.func, &mut self.scratch.uses);
        uses.resize(func.node_count(), 0);
        for user in (first..func.node_count()).map(Value::new).filter(|&user| !func.block_of(user).is_none()) {
            func.operands(user).iter().for_each(|operand| uses[func.resolve(*operand).index()] += 1);
        }
    }

    /// Has the users of `old` use `new`, and drops what nothing uses any more.
    fn replace(&mut self, old: Value, new: Value, first_new: usize) {
        self.count_uses(if self.scratch.uses.is_empty() { 0 } else { first_new });
        let (func, SelectCombiner { uses, unused, .. }) = (&mut *self.b.func, &mut *self.scratch);
        uses[new.index()] += std::mem::take(&mut uses[old.index()]);
        unused.push(old);
        while let Some(value) = unused.pop() {
            for &operand in func.operands(value) {
                let operand = func.resolve(operand);
                let node = &func[operand];
                uses[operand.index()] -= 1;
                let is_pure = node.op.is_pure() || node.intrinsic().is_some_and(|intrinsic| intrinsic.is_pure());
                // A phi's operands may lie ahead of the walk.
                if uses[operand.index()] == 0 && is_pure && node.op != Op::Phi && operand != new {
                    unused.push(operand);
                }
            }
            let replacement = if value == old { new } else { func.poison(func.ty(value)) };
            func.replace(value, replacement);
        }
        uses.resize(func.node_count(), 0);
    }

    /// A select that takes over the profile of `like`, whose arms it may have `exchanged`.
    fn select_like(&mut self, like: Select, condition: Value, arms: [Value; 2], exchanged: bool) -> Value {
        let (new, module) = (self.b.select(condition, arms[0], arms[1]), self.b.module);
        if let Some(mut weights) = self.b.func.weights(module, like.value) {
            weights.rotate_left(exchanged.into());
            self.b.func.set_weights(module, new, &weights);
        }
        if let Some(hint) = self.b.func.attachment(like.value, AttachmentKind::UNPREDICTABLE) {
            self.b.func.attach(new, AttachmentKind::UNPREDICTABLE, hint);
        }
        new
    }

    /// The same select, with its fast-math flags, of other operands.
    fn reselect(&mut self, like: Select, condition: Value, arms: [Value; 2], exchanged: bool) -> Value {
        let (new, flags) = (self.select_like(like, condition, arms, exchanged), self.node(like.value).flags);
        self.b.func[new].flags |= flags & Flags::FAST;
        new
    }

    fn not(&mut self, condition: Value) -> Value {
        let ones = self.splat(self.node(condition).ty, 1);
        self.b.binary(Op::Xor, condition, ones)
    }

    /// Whether the condition has a lane for each of the result's.
    fn is_lanewise(&self, select: Select) -> bool {
        self.node(select.condition).ty.is_vector() == select.ty.is_vector()
    }
}
