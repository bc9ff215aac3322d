//! The algebra of SMT-LIB terms, and z3 to decide them.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use brisel_seq::isa::semantics::{Algebra, Concrete, WordOp};

#[derive(Clone, Copy)]
pub enum Word {
    Known(u64),
    Named(usize),
}

impl std::fmt::Display for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Word::Known(value) => write!(f, "#x{value:016x}"),
            Word::Named(name) => write!(f, "w{name}"),
        }
    }
}

/// One question under construction.
#[derive(Default)]
pub struct Query {
    declarations: String,
    bindings: String,
    names: usize,
    depth: usize,
}

impl Query {
    fn bind(&mut self, term: std::fmt::Arguments) -> Word {
        (self.names, self.depth) = (self.names + 1, self.depth + 1);
        write!(self.bindings, "(let ((w{} {term})) ", self.names).unwrap();
        Word::Named(self.names)
    }

    /// The script that asks whether `fault` can be other than zero.
    pub fn can_be_nonzero(self, fault: Word) -> String {
        let Query { declarations, bindings, depth, .. } = self;
        let (zero, closing) = (Word::Known(0), ")".repeat(depth));
        let check = "(check-sat-using (then simplify bit-blast sat))";
        format!("(push){declarations}(assert {bindings}(distinct {fault} {zero}){closing}){check}(pop)\n")
    }
}

impl Algebra for Query {
    type Word = Word;

    fn constant(&mut self, value: u64) -> Word {
        Word::Known(value)
    }

    fn apply(&mut self, op: WordOp, a: Word, b: Word) -> Word {
        use WordOp::*;
        if let (Word::Known(a), Word::Known(b)) = (a, b) {
            return Word::Known(Concrete.apply(op, a, b));
        }
        let name = match op {
            Eq => "=".into(),
            _ => format!("bv{op:?}").to_lowercase(),
        };
        match op {
            Eq | Ult | Slt => self.bind(format_args!("(ite ({name} {a} {b}) {} {})", Word::Known(1), Word::Known(0))),
            _ => self.bind(format_args!("({name} {a} {b})")),
        }
    }

    fn select(&mut self, condition: Word, then: Word, otherwise: Word) -> Word {
        self.bind(format_args!("(ite (= {condition} {}) {otherwise} {then})", Word::Known(0)))
    }

    fn undefined(&mut self) -> Word {
        self.names += 1;
        write!(self.declarations, "(declare-const w{} (_ BitVec 64))", self.names).unwrap();
        Word::Named(self.names)
    }
}

/// For each script, whether z3 proves that there is no such input.
pub fn refute(scripts: &[String]) -> Vec<bool> {
    let mut command = Command::new("z3");
    let mut z3 = command.arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("z3 is installed");
    let mut input = z3.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(scripts.concat().as_bytes()).unwrap());
        String::from_utf8(z3.wait_with_output().unwrap().stdout).unwrap()
    });
    assert!(output.lines().all(|line| line == "sat" || line == "unsat"), "{output}");
    assert_eq!(output.lines().count(), scripts.len());
    output.lines().map(|line| line == "unsat").collect()
}
