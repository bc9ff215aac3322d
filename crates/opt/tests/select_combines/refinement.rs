//! Asks z3 whether one straight-line function refines another: wherever the first is neither undefined nor poison, the second
//! must be the same. A vector stands for one of its lanes, and any NaN is as good as another.

use brisel_ir::{Block, Entity, Flags, Function, Intrinsic, Module, Op, Type, Value};
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

fn number(bits: u64, width: u32) -> String {
    format!("(_ bv{bits} {width})")
}

fn float(bits: &str, ty: Type) -> String {
    format!("((_ to_fp {}) {bits})", if ty == Type::F32 { "8 24" } else { "11 53" })
}

/// Defines the value and the poison of each node of one function, under names that start with `side`.
struct Translator<'a> {
    module: &'a Module,
    func: &'a Function,
    side: &'a str,
    script: &'a mut String,
    undefined: String,
}

impl Translator<'_> {
    fn operand(&self, value: Value) -> [String; 2] {
        let (node, width) = (&self.func[value], self.func.ty(value).scalar_bits());
        let known = |bits, poison: bool| [number(bits, width), poison.to_string()];
        match node.op {
            Op::Argument => [format!("a{}", node.data), format!("ap{}", node.data)],
            Op::Int | Op::Float => known(node.bits(), false),
            Op::Zero | Op::Undef | Op::Poison => known(0, node.op == Op::Poison),
            Op::Constant => known(self.module.constants.lane_bits(node.constant(), 0).unwrap(), false),
            _ => ["", "p"].map(|part| format!("{}{part}{}", self.side, value.index())),
        }
    }

    /// The result, and when it is poison although no operand is.
    fn operation(&mut self, value: Value, operands: &[[String; 2]]) -> (String, String) {
        use Intrinsic::*;
        let (node, ty) = (&self.func[value], self.func.ty(self.func.operands(value)[0]).scalar());
        let (a, b, width) = (&operands[0][0], &operands[operands.len() - 1][0], ty.bits());
        let (zero, lowest, ones) = (number(0, width), number(1 << (width - 1), width), number(ty.mask(), width));
        let (keyword, never, to) = (node.op.keyword(), "false".to_string(), node.ty.scalar_bits());
        let (x, y) = (float(a, ty), float(b, ty));
        let truth = |test: String| format!("(ite {test} #b1 #b0)");
        let less = if matches!(node.intrinsic(), Some(SMin | SMax)) { "bvslt" } else { "bvult" };
        match (node.op, node.intrinsic()) {
            (Op::Add | Op::Sub, _) => {
                let wraps = |flag, extension: &str| {
                    let wide = |term: &str| format!("((_ {extension}_extend 1) {term})");
                    let (exact, result) =
                        (format!("(bv{keyword} {} {})", wide(a), wide(b)), wide(&format!("(bv{keyword} {a} {b})")));
                    format!("(and {} (distinct {exact} {result}))", node.flags.contains(flag))
                };
                (
                    format!("(bv{keyword} {a} {b})"),
                    format!("(or {} {})", wraps(Flags::NSW, "sign"), wraps(Flags::NUW, "zero")),
                )
            }
            (Op::Mul | Op::And | Op::Or | Op::Xor, _) => (format!("(bv{keyword} {a} {b})"), never),
            (Op::Shl | Op::LShr | Op::AShr, _) => {
                (format!("(bv{keyword} {a} {b})"), format!("(bvuge {b} {})", number(width.into(), width)))
            }
            (Op::UDiv | Op::URem | Op::SDiv | Op::SRem, _) => {
                let overflows = format!("(and {} (= {a} {lowest}) (= {b} {ones}))", keyword.starts_with('s'));
                write!(self.undefined, " {} (= {b} {zero}) {overflows}", operands[1][1]).unwrap();
                (format!("(bv{keyword} {a} {b})"), never)
            }
            (Op::ICmp, _) => match node.int_predicate().keyword() {
                "eq" => (truth(format!("(= {a} {b})")), never),
                "ne" => (truth(format!("(distinct {a} {b})")), never),
                ordering => (truth(format!("(bv{ordering} {a} {b})")), never),
            },
            (Op::FCmp, _) => {
                let unordered = format!("(or (fp.isNaN {x}) (fp.isNaN {y}))");
                let outcomes = ["eq", "gt", "lt"]
                    .map(|test| format!("(fp.{test} {x} {y})"))
                    .into_iter()
                    .chain([unordered.clone()]);
                let accepted: String =
                    outcomes.enumerate().filter(|(bit, _)| node.aux >> bit & 1 != 0).map(|(_, test)| test).collect();
                (truth(format!("(or {accepted})")), format!("(and {} {unordered})", node.flags.contains(Flags::NNAN)))
            }
            (Op::ZExt, _) => (format!("((_ zero_extend {}) {a})", to - width), never),
            (Op::SExt, _) => (format!("((_ sign_extend {}) {a})", to - width), never),
            (Op::Trunc, _) => (format!("((_ extract {} 0) {a})", to - 1), never),
            (_, Some(SMin | UMin)) => (format!("(ite ({less} {a} {b}) {a} {b})"), never),
            (_, Some(SMax | UMax)) => (format!("(ite ({less} {a} {b}) {b} {a})"), never),
            (_, Some(Abs)) => {
                (format!("(ite (bvslt {a} {zero}) (bvneg {a}) {a})"), format!("(and (= {b} #b1) (= {a} {lowest}))"))
            }
            (_, Some(USubSat)) => (format!("(ite (bvult {a} {b}) {zero} (bvsub {a} {b}))"), never),
            (_, Some(UAddSat)) => (format!("(ite (bvugt {a} (bvnot {b})) {ones} (bvadd {a} {b}))"), never),
            (_, Some(count @ (Ctlz | Cttz))) => {
                let zeros = (0..width).rev().fold(number(width.into(), width), |rest, zeros| {
                    let bit = if count == Ctlz { width - 1 - zeros } else { zeros };
                    format!("(ite (= ((_ extract {bit} {bit}) {a}) #b1) {} {rest})", number(zeros.into(), width))
                });
                (zeros, format!("(and (= {b} #b1) (= {a} {zero}))"))
            }
            (_, Some(kind @ (MinNum | MaxNum | Minimum | Maximum))) => {
                let below = format!("(or (fp.lt {x} {y}) (and (fp.eq {x} {y}) (fp.isNegative {x})))");
                let (low, high) = if matches!(kind, MinNum | Minimum) { (a, b) } else { (b, a) };
                let (if_x, if_y) = if matches!(kind, MinNum | MaxNum) { (b, a) } else { (a, b) };
                (format!("(ite (fp.isNaN {x}) {if_x} (ite (fp.isNaN {y}) {if_y} (ite {below} {low} {high})))"), never)
            }
            _ => panic!("no meaning for {node:?}"),
        }
    }

    /// The returned value and its poison, and when the function is undefined.
    fn function(mut self) -> ([String; 2], String) {
        for value in self.func.instructions(Block::ENTRY) {
            let operands: Vec<_> = self.func.operands(value).iter().map(|&operand| self.operand(operand)).collect();
            let (node, [name, poison_name]) = (&self.func[value], self.operand(value));
            let sort = format!("(_ BitVec {})", node.ty.scalar_bits());
            let (result, poison) = match (node.op, &operands[..]) {
                (Op::Ret, [result]) => return (result.clone(), format!("(or false{})", self.undefined)),
                (Op::Select, [[c, cp], [a, ap], [b, bp]]) => {
                    (format!("(ite (= {c} #b1) {a} {b})"), format!("(or {cp} (ite (= {c} #b1) {ap} {bp}))"))
                }
                (Op::Freeze, [[a, poison]]) => {
                    write!(self.script, "(declare-const any{name} {sort})").unwrap();
                    (format!("(ite {poison} any{name} {a})"), "false".into())
                }
                _ => {
                    let (result, own) = self.operation(value, &operands);
                    (result, operands.iter().fold(own, |rest, [_, poison]| format!("(or {poison} {rest})")))
                }
            };
            write!(self.script, "(define-fun {name} () {sort} {result})(define-fun {poison_name} () Bool {poison})")
                .unwrap();
        }
        panic!("no return")
    }
}

/// The script that looks for an input on which `after` does not refine `before`.
pub fn question(module: &Module, before: &Function, after: &Function) -> String {
    let mut script = String::from("(push)");
    for (index, &argument) in before.arguments.iter().enumerate() {
        let width = before.ty(argument).scalar_bits();
        write!(script, "(declare-const a{index} (_ BitVec {width}))(declare-const ap{index} Bool)").unwrap();
    }
    let [([old, old_poison], old_undefined), ([new, new_poison], new_undefined)] =
        [("s", before), ("t", after)].map(|(side, func)| {
            Translator { module, func, side, script: &mut script, undefined: String::new() }.function()
        });
    let result = &before[before.operands(before.terminator(Block::ENTRY))[0]];
    let mut same = format!("(= {old} {new})");
    if result.ty.is_float() {
        let (old, new) = (float(&old, result.ty), float(&new, result.ty));
        same = format!("(or (= {old} {new}) (and {} (fp.eq {old} {new})))", result.flags.contains(Flags::NSZ));
    }
    let fault = format!("(or {new_undefined} (and (not {old_poison}) (or {new_poison} (not {same}))))");
    script
        + &format!(
            "(assert (and (not {old_undefined}) {fault}))(check-sat-using (then simplify fpa2bv cofactor-term-ite simplify bit-blast smt))(pop)\n"
        )
}

/// For each question, whether z3 proves the refinement.
pub fn prove(questions: &[String]) -> Vec<bool> {
    let mut script =
        Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("z3 is installed");
    // The answers are too short to fill a pipe.
    script.stdin.take().unwrap().write_all(questions.concat().as_bytes()).unwrap();
    let answers = String::from_utf8(script.wait_with_output().unwrap().stdout).unwrap();
    let is_answer = |line: &str| line == "sat" || line == "unsat";
    assert!(answers.lines().count() == questions.len() && answers.lines().all(is_answer), "{answers}");
    answers.lines().map(|line| line == "unsat").collect()
}
