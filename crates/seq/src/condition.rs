//! Compares, logic over them, and what consumes them: selects, arithmetic, minimum and maximum.
//!
//! A condition can live in a CR bit, in the carry, in one bit of a register, as zero or not, as 0/1 or as 0/-1, each in either
//! polarity. The planner keeps the cheapest few of each form, combines like forms for logic, and lets the consumer choose.
//!
//! What is promised of an input wider than one bit, or of a sum, need hold only where the result depends on it: a select hides
//! whatever the arm that it does not pick holds.
//!
//! ```
//! use brisel_seq::condition::{Expression, Extension, Goal, Predicate, Term, plan};
//! use brisel_seq::{Target, isa::Cpu};
//!
//! // a <u 10 ? -1 : 0
//! let mut expression = Expression::default();
//! let a = expression.push(64, Term::Input { index: 0, extension: Extension::NONE, nonnegative: false });
//! let [ten, ones, zero] = [10, u64::MAX, 0].map(|value| expression.push(64, Term::Constant(value)));
//! let less = expression.push(1, Term::Compare(Predicate::Ult, a, ten));
//! expression.push(64, Term::Select(less, ones, zero));
//!
//! let target = Target::new(Cpu::Pwr9);
//! let sequence = plan(&expression, Goal::default(), target).with_constants_loaded(target);
//! assert_eq!(sequence.len(), 2);
//! assert_eq!(sequence.evaluate(&[9]), Some(u64::MAX));
//! ```

mod compare;
mod expression;
mod forms;
mod graph;
mod logic;
mod operate;
mod simplify;
mod values;

use alloc::vec::Vec;

pub use expression::{Expression, Extension, Id, Operator, Predicate, Term};
use smallvec::SmallVec;

use crate::{Effort, Sequence, Source, Target, constant};

/// Which compares may be computed by arithmetic. The others go through a CR field.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Arithmetic {
    /// Those of up to 32 bits.
    pub narrow: bool,
    /// Those of more than 32 bits.
    pub wide: bool,
    /// Those whose operands would have to be extended first.
    pub extending: bool,
}

impl Default for Arithmetic {
    fn default() -> Arithmetic {
        Arithmetic { narrow: true, wide: true, extending: true }
    }
}

/// What the caller needs of a plan.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Goal {
    /// The result is extended in one of these ways, if that names any.
    pub extension: Extension,
    /// Whether constants cost next to nothing, as when they are loaded before a loop.
    pub free_constants: bool,
    pub arithmetic: Arithmetic,
}

/// A sequence, and the constants that it expects in registers.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Plan {
    /// Its inputs are the expression's, and then the constants.
    pub sequence: Sequence,
    /// How many inputs are the expression's.
    pub inputs: u8,
    pub constants: SmallVec<[i64; 2]>,
}

impl Plan {
    /// The sequence with the expression's inputs alone, which loads its constants first.
    pub fn with_constants_loaded(&self, target: Target) -> Sequence {
        let mut whole = Sequence::new();
        let mut inputs: SmallVec<[Source; 8]> = (0..self.inputs).map(Source::Input).collect();
        for &value in &self.constants {
            inputs.push(whole.append(&constant::plan(value as u64, u64::MAX, target), &[]));
        }
        whole.append(&self.sequence, &inputs);
        whole
    }
}

/// A short sequence that leaves the expression's last term in a GPR. It may write CR fields and the carry.
///
/// # Panics
/// If the expression is empty.
pub fn plan(expression: &Expression, goal: Goal, target: Target) -> Plan {
    let (kept, instructions) = if target.effort == Effort::Deep { (2, 4) } else { (1, 1) };
    let mut planner = Planner {
        graph: graph::Graph::new(target, goal.free_constants),
        terms: Vec::with_capacity(32),
        conditions: Vec::new(),
        arithmetic: goal.arithmetic,
        kept,
        slack: instructions * graph::INSTRUCTION + graph::INSTRUCTION / 2,
    };
    let root = planner.import(expression);
    let result = planner.value(root, goal.extension);
    planner.graph.finish(result, expression.inputs())
}

/// The state of one search.
struct Planner {
    graph: graph::Graph,
    /// The simplified expression, and the rewritings of it that were tried.
    terms: Vec<simplify::Entry>,
    conditions: Vec<forms::Forms>,
    arithmetic: Arithmetic,
    /// How many candidates of each form are kept.
    kept: usize,
    /// How much dearer than a condition's cheapest form another may be and still be built on.
    slack: u16,
}
