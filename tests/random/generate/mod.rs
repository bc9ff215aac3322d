//! Random, well-defined IR, much of it of kinds that C never gives.
//!
//! Variables are stack slots, which `opt` later turns into SSA values. Every loop is counted or burns fuel, every
//! address stays in its object, poison is never chosen, and a NaN is replaced before its bits can be seen. So one
//! result is right on any little-endian machine.
//!
//! A program is a tree of *parts*, each drawn from a seed of its own. Cutting one leaves the others as they were, and
//! the program well defined, which is what the shrinker needs.

/// Adds an instruction, and gives the name of its result.
macro_rules! emit {
    ($generator:ident, $($format:tt)*) => {{
        let instruction = format!($($format)*);
        $generator.emit(&instruction)
    }};
}

/// Adds lines that have no result, or that name their own.
macro_rules! write_ir {
    ($generator:ident, $($format:tt)*) => {{
        let lines = format!($($format)*);
        $generator.body.text.extend([&lines, "\n"]);
    }};
}

mod calls;
mod constants;
mod control;
mod convert;
mod expressions;
mod floats;
mod functions;
mod integers;
mod loops;
mod memory;
mod types;
mod variables;
mod vectors;

use fastrand::Rng;
use std::collections::{BTreeSet, HashSet};
use types::Type;

pub const FUNCTIONS: usize = 100;

/// The sizes of the arrays that `runtime.c` fills before each round, and hashes after it.
const INPUT_BYTES: u32 = 256;
const MEMORY_BYTES: u32 = 4096;
const OTHER_BYTES: u32 = 256;
const LOG_BYTES: u32 = 4096;

/// The seed of a part.
pub type Part = u64;

#[derive(Clone)]
pub struct Program {
    seed: u64,
    cuts: HashSet<Part>,
}

pub struct Module {
    pub text: String,
    /// Each comes before the parts within it.
    pub parts: Vec<Part>,
    /// The numbers of the functions for which the program prints a line.
    pub tested: Vec<usize>,
}

impl Program {
    pub fn new(seed: u64) -> Program {
        Program { seed, cuts: HashSet::new() }
    }

    pub fn without(&self, parts: &[Part]) -> Program {
        Program { seed: self.seed, cuts: self.cuts.iter().chain(parts).copied().collect() }
    }

    pub fn testing_only(&self, functions: &[usize]) -> Program {
        let others = (0..FUNCTIONS).filter(|number| !functions.contains(number));
        self.without(&others.map(|number| self.test_part(number)).collect::<Vec<_>>())
    }

    fn function_part(&self, number: usize) -> Part {
        Rng::with_seed(self.seed.wrapping_mul(FUNCTIONS as u64).wrapping_add(number as u64)).u64(..)
    }

    fn test_part(&self, number: usize) -> Part {
        !self.function_part(number)
    }

    pub fn generate(&self) -> Module {
        let mut plans = Vec::new();
        (0..FUNCTIONS).for_each(|number| plans.push(functions::Plan::new(&plans, self.function_part(number))));
        let mut generator = Generator {
            program: self,
            random: Rng::with_seed(self.seed),
            plans,
            called: BTreeSet::new(),
            parts: Vec::new(),
            names: 0,
            module: prelude(),
            body: Body::default(),
        };
        let tested: Vec<_> = (0..FUNCTIONS).filter(|&number| !self.cuts.contains(&self.test_part(number))).collect();
        tested.iter().for_each(|&number| generator.test(number));
        // A function calls only those with lower numbers.
        while let Some(number) = generator.called.pop_last() {
            generator.function(number);
        }
        let rows: String = tested.iter().map(|number| format!("%row {{i64 {number}, ptr @test{number}}}, ")).collect();
        let table = format!("@tests = constant [{} x %row] [{rows}%row zeroinitializer]\n", tested.len() + 1);
        Module { text: generator.module + &table, parts: generator.parts, tested }
    }
}

fn prelude() -> String {
    format!(
        "%row = type {{i64, ptr}}
@input = dso_local global [{INPUT_BYTES} x i8] zeroinitializer, align 16
@memory = dso_local global [{MEMORY_BYTES} x i8] zeroinitializer, align 16
@other = global [{OTHER_BYTES} x i8] zeroinitializer, align 16
@record = dso_local global [{LOG_BYTES} x i8] zeroinitializer, align 16
declare void @absorb(ptr, i64) nounwind
declare void @clobber() nounwind
declare void @unwind() noreturn
declare i32 @__gcc_personality_v0(...)
"
    )
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    allocas: String,
    text: String,
    /// The types that it favours. Few types make operations meet more often.
    palette: Vec<Type>,
    variables: Vec<variables::Variable>,
    /// Values that dominate this point, and are not poison.
    known: Vec<(String, Type)>,
    /// The memory that may be used here.
    places: Vec<memory::Place>,
    /// The labels that a statement may leave for.
    exits: Vec<String>,
    /// The functions that it may call.
    callees: Vec<usize>,
    may_unwind: bool,
    /// Where in `@record` the next observed value goes.
    recorded: u32,
}

struct Generator<'a> {
    program: &'a Program,
    random: Rng,
    plans: Vec<functions::Plan>,
    /// The functions that are yet to be written.
    called: BTreeSet<usize>,
    parts: Vec<Part>,
    names: u32,
    module: String,
    body: Body,
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

impl Generator<'_> {
    fn fresh(&mut self) -> u32 {
        self.names += 1;
        self.names
    }

    fn emit(&mut self, instruction: &str) -> String {
        let name = format!("%t{}", self.fresh());
        self.body.text.extend([&name, " = ", instruction, "\n"]);
        name
    }

    fn alloca(&mut self, operands: &str) -> String {
        let name = format!("%a{}", self.fresh());
        self.body.allocas.extend([&name, " = alloca ", operands, "\n"]);
        name
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(&mut self.random, choices)
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }

    /// `text` once in so many times, and otherwise nothing.
    fn sometimes(&mut self, times: u32, text: &'static str) -> &'static str {
        if self.one_in(times) { text } else { "" }
    }

    fn any_type(&mut self) -> Type {
        pick(&mut self.random, &self.body.palette)
    }

    fn with_seed<T>(&mut self, seed: u64, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.random, Rng::with_seed(seed));
        let made = make(self);
        self.random = outer;
        made
    }

    /// A part that becomes `simple` when it is cut.
    fn part<T>(&mut self, whole: impl FnOnce(&mut Self) -> T, simple: impl FnOnce(&mut Self) -> T) -> T {
        let part = self.random.u64(..);
        if self.program.cuts.contains(&part) {
            return self.with_seed(part, simple);
        }
        self.parts.push(part);
        self.with_seed(part, whole)
    }

    /// A part that vanishes when it is cut.
    fn optional(&mut self, make: impl FnOnce(&mut Self)) {
        self.part(make, |_| ());
    }

    /// Writes code that does not dominate what follows.
    fn scoped<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let lengths = (self.body.known.len(), self.body.places.len(), self.body.exits.len());
        let made = make(self);
        self.body.known.truncate(lengths.0);
        self.body.places.truncate(lengths.1);
        self.body.exits.truncate(lengths.2);
        made
    }
}
