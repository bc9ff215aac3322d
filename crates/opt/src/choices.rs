//! Finds the instructions that choose between two values: selects, and selects in disguise.
//!
//! A minimum, an extended condition and a shifted-down sign bit all choose. Each is described by a canonical [`Test`], so
//! that the users of one condition are found together however each of them spells or negates it.

use brisel_ir::{Block, Builder, Function, IntPredicate, Intrinsic, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// How many instructions the search for a condition's loads visits.
const FEEDING_STEPS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Value(Value),
    Compare(IntPredicate, Value, Value),
}

impl Test {
    /// The test behind a condition, and whether the condition is its negation.
    fn of(func: &Function, condition: Value) -> (Test, bool) {
        let node = &func[condition];
        let negated = node.op == Op::Xor && func.as_int(node.args[1]) == Some(1);
        let condition = if negated { node.args[0] } else { condition };
        let node = &func[condition];
        if node.op != Op::ICmp {
            return (Test::Value(condition), negated);
        }
        let (test, inverted) = Test::compare(node.int_predicate(), node.args[0], node.args[1]);
        (test, inverted != negated)
    }

    fn compare(predicate: IntPredicate, left: Value, right: Value) -> (Test, bool) {
        use IntPredicate::*;
        let (predicate, left, right) =
            if left.0 > right.0 { (predicate.swapped(), right, left) } else { (predicate, left, right) };
        let negated = matches!(predicate, Ne | Ugt | Uge | Sgt | Sge);
        (Test::Compare(if negated { predicate.inverse() } else { predicate }, left, right), negated)
    }

    pub fn inputs(self) -> [Value; 2] {
        match self {
            Test::Value(value) => [value, value],
            Test::Compare(_, left, right) => [left, right],
        }
    }

    /// Computes the test as a value that is never poison, and so can be branched on.
    pub fn build(self, b: &mut Builder) -> Value {
        let condition = match self {
            Test::Value(value) => value,
            Test::Compare(predicate, left, right) if b.func[left].op.is_constant() => {
                b.icmp(predicate.swapped(), right, left)
            }
            Test::Compare(predicate, left, right) => b.icmp(predicate, left, right),
        };
        b.freeze(condition)
    }

    /// The loads that the test waits for directly, within one iteration.
    pub fn feeding_loads(self, func: &Function) -> SmallVec<[Value; 2]> {
        let mut seen: SmallVec<[Value; 16]> = self.inputs().into_iter().collect();
        seen.dedup();
        for index in 0..FEEDING_STEPS {
            let Some(&value) = seen.get(index) else { break };
            if func[value].op.is_pure() && func[value].op != Op::Phi {
                for &operand in func.operands(value).iter().take(3) {
                    if func[operand].op.is_instruction() && !seen.contains(&operand) {
                        seen.push(operand);
                    }
                }
            }
        }
        let may_miss =
            |address: Value| func.ty(address) == Type::PTR && !matches!(func[address].op, Op::Global | Op::Alloca);
        seen.into_iter().filter(|&value| func[value].op == Op::Load && may_miss(func[value].args[0])).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Arm {
    Value(Value),
    Int(u64),
}

impl Arm {
    pub fn value(self) -> Option<Value> {
        if let Arm::Value(value) = self { Some(value) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub value: Value,
    pub test: Test,
    /// Whether the instruction's own condition, which its weights and counts describe, is the test's negation.
    pub negated: bool,
    /// The results if the test holds, and if it does not.
    pub arms: [Arm; 2],
}

impl Choice {
    fn new(value: Value, (test, negated): (Test, bool), [first, second]: [Arm; 2]) -> Choice {
        Choice { value, test, negated, arms: if negated { [second, first] } else { [first, second] } }
    }

    /// A choice that names its condition. A select of conditions is logic, and is left out.
    fn explicit(func: &Function, value: Value) -> Option<Choice> {
        let node = &func[value];
        let arms = match node.op {
            Op::Select if node.ty != Type::I1 => [Arm::Value(node.args[1]), Arm::Value(node.args[2])],
            Op::ZExt if is_word(node.ty) => [Arm::Int(1), Arm::Int(0)],
            Op::SExt if is_word(node.ty) => [Arm::Int(u64::MAX), Arm::Int(0)],
            _ => return None,
        };
        let condition = node.args[0];
        (func.ty(condition) == Type::I1 && !func[condition].op.is_constant())
            .then(|| Choice::new(value, Test::of(func, condition), arms))
    }

    /// A minimum or maximum. Ties may go either way, so it takes the strictness of a test that is `known`.
    fn extremum(func: &Function, value: Value, known: &FxHashSet<Test>) -> Option<Choice> {
        use IntPredicate::*;
        let predicates = match func[value].intrinsic()? {
            Intrinsic::UMin => [Ult, Ule],
            Intrinsic::UMax => [Ugt, Uge],
            Intrinsic::SMin => [Slt, Sle],
            Intrinsic::SMax => [Sgt, Sge],
            _ => return None,
        };
        let &[left, right] = func.operands(value) else { return None };
        let [strict, loose] = predicates.map(|predicate| Test::compare(predicate, left, right));
        let test = if known.contains(&loose.0) { loose } else { strict };
        is_word(func.ty(value)).then(|| Choice::new(value, test, [Arm::Value(left), Arm::Value(right)]))
    }

    /// A sign bit shifted down, if the block also tests that sign.
    fn sign_bit(func: &Function, value: Value, signs: &FxHashMap<Value, (Test, bool)>) -> Option<Choice> {
        let node = &func[value];
        let set = match node.op {
            Op::LShr => 1,
            Op::AShr => u64::MAX,
            _ => return None,
        };
        (func.as_int(node.args[1])?.checked_add(1)? == u64::from(node.ty.bits())).then_some(())?;
        Some(Choice::new(value, *signs.get(&node.args[0])?, [Arm::Int(set), Arm::Int(0)]))
    }
}

/// Whether values of the type fit a general register.
pub fn is_word(ty: Type) -> bool {
    !ty.is_vector() && (ty.is_ptr() || ty.is_int() && ty.bits() <= 64)
}

/// Whether the type is a float whose bits fit a general register.
pub fn is_float_word(ty: Type) -> bool {
    ty == Type::F32 || ty == Type::F64
}

/// The block's choices, gathered by test. The sets, and the choices in each, are in the block's order.
pub fn sets(func: &Function, block: Block) -> Vec<Vec<Choice>> {
    let known: FxHashSet<Test> =
        func.instructions(block).filter_map(|value| Some(Choice::explicit(func, value)?.test)).collect();
    let mut signs = FxHashMap::default();
    let (mut sets, mut set_of) = (Vec::<Vec<Choice>>::new(), FxHashMap::default());
    for value in func.instructions(block) {
        let node = &func[value];
        if node.op == Op::ICmp
            && let (predicate @ IntPredicate::Slt, Some(0)) | (predicate @ IntPredicate::Sgt, Some(-1)) =
                (node.int_predicate(), func.as_signed(node.args[1]))
            && let (test, negated) = Test::of(func, value)
            && known.contains(&test)
        {
            signs.insert(node.args[0], (test, negated != (predicate == IntPredicate::Sgt)));
        }
        let choice = Choice::explicit(func, value)
            .or_else(|| Choice::extremum(func, value, &known))
            .or_else(|| Choice::sign_bit(func, value, &signs));
        if let Some(choice) = choice {
            let index = *set_of.entry(choice.test).or_insert(sets.len());
            if index == sets.len() {
                sets.push(Vec::new());
            }
            sets[index].push(choice);
        }
    }
    sets
}

/// Whether an instruction may run where it did not: it has no effect, and no operands make it undefined.
pub fn is_speculatable(module: &brisel_ir::Module, func: &Function, value: Value) -> bool {
    let node = &func[value];
    match node.op {
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => func.as_signed(node.args[1]).is_some_and(|by| by > 0),
        Op::Intrinsic => {
            let accepts_poison = |site: &brisel_ir::CallSite| {
                let list = module.attributes.get(site.attributes);
                let mut sets = (0..func.operands(value).len()).map(|index| list.param(index)).chain([&list.result]);
                site.bundles.is_empty() && !sets.any(|set| set.has(brisel_ir::AttrFlags::NOUNDEF))
            };
            let is_total = |known| {
                use Intrinsic::*;
                known <= Fshr || (SAddOverflow..=USubSat).contains(&known) || matches!(known, FAbs | CopySign | FMulAdd)
            };
            node.intrinsic().is_some_and(is_total) && func.call_site(value).is_none_or(accepts_poison)
        }
        op => op.is_pure() && op != Op::Phi,
    }
}

/// The position of the address among the operands of a plain load or store, and the type accessed.
pub fn plain_access(func: &Function, value: Value) -> Option<(usize, Type)> {
    let node = &func[value];
    match node.op {
        Op::Load if node.is_plain_access() => Some((0, node.ty)),
        Op::Store if node.is_plain_access() => Some((1, func.ty(node.args[0]))),
        _ => None,
    }
}
