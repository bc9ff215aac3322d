//! The condition planner against the meaning of its expressions.
//!
//! Every plan is run on the inputs where it is most likely to fail. z3 then proves, for all inputs and at each width, a plan
//! for each sequence of opcodes that compares give, and for each pair of dependent opcodes that larger expressions give.

mod cases;
#[path = "../common/mod.rs"]
mod common;
mod meaning;
mod smt;

use std::collections::HashSet;

use brisel_seq::condition::{Arithmetic, Expression, Extension, Goal, Operator, Predicate, Term, plan};
use brisel_seq::isa::semantics::{Algebra, Concrete};
use brisel_seq::isa::{Cpu, Effects, Op};
use brisel_seq::{Effort, Sequence, Target};
use cases::{EXTENSIONS, Generator, WIDTHS, pick};
use common::{Random, assert_available};

#[derive(Debug)]
struct Case {
    expression: Expression,
    wanted: Extension,
    sequence: Sequence,
}

impl Case {
    fn new(expression: Expression, goal: Goal, target: Target) -> Case {
        let sequence = plan(&expression, goal, target).with_constants_loaded(target);
        assert_available(&sequence, target);
        Case { expression, wanted: goal.extension, sequence }
    }

    fn run_on_edges(&self, random: &mut Random, runs: u32) {
        let mut edges = vec![0, random.bits()];
        for &(width, term) in self.expression.terms() {
            edges.push(if let Term::Constant(value) = term { value } else { 1 << (width - 1) });
        }
        for _ in 0..runs {
            let mut seed = |_| {
                let near = pick(random, &edges).wrapping_add(pick(random, &[0, 0, 1, u64::MAX]));
                [near ^ random.bits() << 8 << pick(random, &[0, 8, 24, 55]), (random.below(8) == 0).into()]
            };
            let seeds: Vec<_> = (0..self.expression.inputs()).map(&mut seed).collect();
            let fault = meaning::fault(&mut Concrete, &self.expression, self.wanted, &self.sequence, &seeds);
            assert_eq!(fault, 0, "{} from {seeds:x?} for {:?}, {:?}", self.sequence, self.expression, self.wanted);
        }
    }

    fn script(&self) -> String {
        let mut query = smt::Query::default();
        let seeds: Vec<_> = (0..self.expression.inputs()).map(|_| [query.undefined(), query.undefined()]).collect();
        let fault = meaning::fault(&mut query, &self.expression, self.wanted, &self.sequence, &seeds);
        query.can_be_nonzero(fault)
    }
}

fn prove(cases: &[Case]) {
    assert!(cases.len() > 100);
    for (case, proved) in cases.iter().zip(smt::refute(&cases.iter().map(Case::script).collect::<Vec<_>>())) {
        assert!(proved, "{} is wrong for {:?}, {:?}", case.sequence, case.expression, case.wanted);
    }
}

#[test]
fn compares_are_proved_at_each_width() {
    let (mut random, mut seen, mut distinct) = (Random(1), HashSet::new(), Vec::new());
    for width in WIDTHS {
        for expression in cases::compares(width) {
            for cpu in [Cpu::Pwr8, Cpu::Pwr9, Cpu::Pwr10] {
                let goal = Goal { free_constants: random.below(4) == 0, ..Goal::default() };
                let case = Case::new(expression.clone(), goal, Target::new(cpu));
                case.run_on_edges(&mut random, 4);
                if seen.insert((width, case.sequence.steps.iter().map(|step| step.op).collect::<Vec<_>>())) {
                    distinct.push(case);
                }
            }
        }
    }
    prove(&distinct);
}

#[test]
fn logic_and_selects_are_proved_at_each_width() {
    let (mut random, mut seen, mut distinct) = (Random(2), HashSet::new(), Vec::new());
    // The small expressions come first, so that they are the ones to be proved.
    for round in 0..6000 {
        let width = pick(&mut random, &[1, 8, 8, 16, 16, 24, 32, 32, 32, 64, 64, 64]);
        let [narrow, wide, extending, costly_constants] = [0; 4].map(|_| random.below(6) != 0);
        let (extension, arithmetic) = (pick(&mut random, &EXTENSIONS), Arithmetic { narrow, wide, extending });
        let target = random.target(if round % 4 == 0 { Effort::Deep } else { Effort::Normal });
        let expression = Generator::expression(&mut random, width, 1 + round / 2000);
        let case = Case::new(expression, Goal { extension, free_constants: !costly_constants, arithmetic }, target);
        case.run_on_edges(&mut random, 12);
        let steps = &case.sequence.steps;
        let fresh = steps.iter().filter(|step| seen.insert((width, step.op, None))).count();
        let pairs =
            steps.iter().flat_map(|step| step.inputs.map(|input| (0, step.op, input.step().map(|at| steps[at].op))));
        if round < 4000 && fresh + pairs.filter(|&pair| seen.insert(pair)).count() > 0 {
            distinct.push(case);
        }
    }
    prove(&distinct);
}

/// `finish` makes the result from two 64-bit inputs and the constants -1, 0 and 1.
fn of_two(finish: impl FnOnce(&mut Expression, [brisel_seq::condition::Id; 5])) -> Expression {
    let mut expression = Expression::default();
    let input = |index| Term::Input { index, extension: Extension::NONE, nonnegative: false };
    let terms = [input(0), input(1), Term::Constant(u64::MAX), Term::Constant(0), Term::Constant(1)];
    let ids = terms.map(|term| expression.push(64, term));
    finish(&mut expression, ids);
    expression
}

/// `a < b ? -1 : a > b`, with the given predicates.
fn three_way(less: Predicate, greater: Predicate) -> Expression {
    of_two(|expression, [a, b, minus_one, zero, one]| {
        let [less, greater] = [less, greater].map(|predicate| expression.push(1, Term::Compare(predicate, a, b)));
        let rest = expression.push(64, Term::Select(greater, one, zero));
        expression.push(64, Term::Select(less, minus_one, rest));
    })
}

#[test]
fn a_wrong_rule_is_caught() {
    let case = |expression| Case::new(expression, Goal::default(), Target::new(Cpu::Pwr9));
    let [agreeing, mixed] = [Predicate::Ult, Predicate::Slt].map(|less| case(three_way(less, Predicate::Ugt)));
    assert_eq!(agreeing.sequence.steps.iter().map(|step| step.op).collect::<Vec<_>>(), [Op::Cmpld, Op::Setb]);
    // LLVM 22 uses `setb` although the two tests differ in signedness.
    let wrong = Case { sequence: agreeing.sequence.clone(), expression: mixed.expression.clone(), ..mixed };
    assert_eq!(smt::refute(&[agreeing.script(), mixed.script(), wrong.script()]), [true, true, false]);
}

#[test]
fn consumers_take_the_cheapest_form() {
    let counts_if = |predicate| {
        of_two(|expression, [a, b, _, zero, one]| {
            let condition = expression.push(1, Term::Compare(predicate, a, b));
            let unit = expression.push(64, Term::Select(condition, one, zero));
            expression.push(64, Term::Binary(Operator::Add, a, unit, Extension::NONE));
        })
    };
    let length = |expression: Expression, cpu| Case::new(expression, Goal::default(), Target::new(cpu)).sequence.len();
    assert_eq!(length(counts_if(Predicate::Uge), Cpu::Pwr8), 2);
    assert_eq!(length(counts_if(Predicate::Ult), Cpu::Pwr8), 3);
    assert_eq!(length(counts_if(Predicate::Slt), Cpu::Pwr10), 3);
    assert_eq!(length(three_way(Predicate::Slt, Predicate::Ne), Cpu::Pwr9), 2);
    assert_eq!(length(three_way(Predicate::Ult, Predicate::Ugt), Cpu::Pwr8), 4);
}

#[test]
fn without_arithmetic_every_compare_goes_through_a_cr_field() {
    let goal = Goal { arithmetic: Arithmetic { narrow: false, wide: false, extending: true }, ..Goal::default() };
    for expression in cases::compares(32) {
        let steps = plan(&expression, goal, Target::new(Cpu::Pwr8)).sequence.steps;
        let compares = |op: Op| op.mnemonic().starts_with("cmp") || op.effects().contains(Effects::WRITES_CR0);
        assert!(steps.is_empty() || steps.iter().any(|step| compares(step.op)), "{steps:?}");
    }
}
