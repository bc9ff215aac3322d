//! Seeded expressions: every compare in every setting, and random trees of all terms.

use brisel_seq::condition::{Expression, Extension, Id, Operator, Predicate, Term};

use crate::common::Random;

pub const WIDTHS: [u8; 4] = [8, 16, 32, 64];
pub const EXTENSIONS: [Extension; 3] = [Extension::NONE, Extension::SIGN, Extension::ZERO];
const OPERATORS: [Operator; 5] = [Operator::And, Operator::Or, Operator::Xor, Operator::Add, Operator::Sub];

pub fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len() as u32) as usize]
}

/// The constants that rules treat specially, and some that they do not.
fn constants(width: u8) -> [u64; 14] {
    let top = 1 << (width - 1);
    [0, 1, 2, 87, 64, !0, !1, !86, top, top + 1, top - 1, 0x8000, 0x1234_5678, 0x9e37_79b9_8f4a_7c15]
}

/// Each predicate on each extension, against a register and against each constant, as 0/1 and as 0/-1.
pub fn compares(width: u8) -> Vec<Expression> {
    let mut all = Vec::new();
    for (predicate, extension) in Predicate::ALL.into_iter().flat_map(|p| EXTENSIONS.map(|extension| (p, extension))) {
        let input = |index| Term::Input { index, extension, nonnegative: false };
        for right in constants(width).map(Term::Constant).into_iter().chain([input(1)]) {
            for truth in [1, u64::MAX] {
                let mut expression = Expression::default();
                let [a, b] = [input(0), right].map(|term| expression.push(width, term));
                let condition = expression.push(1, Term::Compare(predicate, a, b));
                let [on, off] = [truth, 0].map(|value| expression.push(64, Term::Constant(value)));
                expression.push(64, Term::Select(condition, on, off));
                all.push(expression);
            }
        }
    }
    all
}

pub struct Generator<'a> {
    random: &'a mut Random,
    expression: Expression,
    width: u8,
    inputs: Vec<Id>,
    /// How many more operations there may be.
    fuel: u32,
}

impl Generator<'_> {
    /// An expression of about `operations` operations on numbers of `width` bits.
    pub fn expression(random: &mut Random, width: u8, operations: u32) -> Expression {
        let mut generator =
            Generator { random, expression: Expression::default(), width, inputs: Vec::new(), fuel: operations };
        if generator.random.below(4) == 0 {
            generator.condition()
        } else {
            generator.number()
        };
        generator.expression
    }

    fn input(&mut self, width: u8) -> Id {
        let (extension, nonnegative) = (pick(self.random, &EXTENSIONS), width > 1 && self.random.below(8) == 0);
        self.expression.push(width, Term::Input { index: self.expression.inputs(), extension, nonnegative })
    }

    fn constant(&mut self) -> Id {
        let value = match self.random.below(4) {
            0 => self.random.runs(),
            1 => 1 << self.random.below(self.width.into()),
            _ => pick(self.random, &constants(self.width)),
        };
        self.expression.push(self.width, Term::Constant(value))
    }

    fn variable(&mut self) -> Id {
        if self.inputs.is_empty() || self.random.below(2) == 0 {
            let input = self.input(self.width);
            self.inputs.push(input);
            return input;
        }
        pick(self.random, &self.inputs)
    }

    fn operand(&mut self) -> Id {
        match self.random.below(5) {
            0 | 1 => self.constant(),
            2 if self.fuel > 0 => self.number(),
            _ => self.variable(),
        }
    }

    fn binary(&mut self, a: Id, b: Id) -> Id {
        let no_wrap = if self.width < 64 { pick(self.random, &EXTENSIONS) } else { Extension::NONE };
        self.expression.push(self.width, Term::Binary(pick(self.random, &OPERATORS), a, b, no_wrap))
    }

    fn number(&mut self) -> Id {
        self.fuel = self.fuel.saturating_sub(1);
        let term = match self.random.below(10) {
            0 | 1 => Term::Select(self.condition(), self.operand(), self.operand()),
            2 | 3 => Term::Select(self.condition(), self.constant(), self.constant()),
            4 => {
                let (condition, base, change) = (self.condition(), self.variable(), self.operand());
                let changed = self.binary(base, change);
                pick(self.random, &[Term::Select(condition, changed, base), Term::Select(condition, base, changed)])
            }
            5 | 6 => {
                let arms = [0, 1].map(|_| Term::Constant(pick(self.random, &[0, 0, 1, !0, 2, 48])));
                let [on, off] = arms.map(|arm| self.expression.push(self.width, arm));
                let (condition, other) = (self.condition(), self.operand());
                let choice = self.expression.push(self.width, Term::Select(condition, on, off));
                let (a, b) = pick(self.random, &[(other, choice), (choice, other)]);
                return self.binary(a, b);
            }
            7 => Term::Extremum(pick(self.random, &Predicate::ALL), self.operand(), self.operand()),
            8 => {
                let (zero, operand) = (self.expression.push(self.width, Term::Constant(0)), self.operand());
                if self.random.below(2) == 0 {
                    Term::Absolute(operand)
                } else {
                    Term::Binary(
                        Operator::Sub,
                        zero,
                        self.expression.push(self.width, Term::Absolute(operand)),
                        Extension::NONE,
                    )
                }
            }
            _ => Term::ThreeWay { signed: self.random.below(2) == 0, left: self.operand(), right: self.operand() },
        };
        self.expression.push(self.width, term)
    }

    fn condition(&mut self) -> Id {
        let may_nest = self.fuel > 0;
        let term = match self.random.below(12) {
            0 => return self.input(1),
            1 => Term::CrBit(self.expression.inputs()),
            2..=5 if may_nest => {
                self.fuel -= 1;
                Term::Binary(pick(self.random, &OPERATORS), self.condition(), self.condition(), Extension::NONE)
            }
            6 if may_nest => {
                self.fuel = self.fuel.saturating_sub(2);
                let constant = self.expression.push(1, Term::Constant(self.random.below(2).into()));
                let (condition, a) = (self.condition(), self.condition());
                let b = if self.random.below(3) == 0 { self.condition() } else { constant };
                pick(self.random, &[Term::Select(condition, a, b), Term::Select(condition, b, a)])
            }
            7 | 8 => {
                let (a, b) = (self.variable(), self.operand());
                let (left, bound) = (self.binary(a, b), Term::Constant(pick(self.random, &[0, 0, 10, 200])));
                let predicate = pick(self.random, &[Predicate::Eq, Predicate::Ne, Predicate::Ult, Predicate::Slt]);
                Term::Compare(predicate, left, self.expression.push(self.width, bound))
            }
            _ => Term::Compare(pick(self.random, &Predicate::ALL), self.variable(), self.operand()),
        };
        self.expression.push(1, term)
    }
}
