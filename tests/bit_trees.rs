//! Seeded trees of shifts, masks, casts and wide constants, compiled and run, against a plain evaluation of each operation.
//! Also the lengths of some shapes that front ends emit, and `brisel explain`.

pub mod support;

use std::fmt::Write;
use support::{BRISEL, Folder, assert_contains};

const TRIALS: usize = 6;
const WIDTHS: [u32; 6] = [8, 16, 32, 32, 64, 64];
const ATTRIBUTES: [&str; 3] = ["", "zeroext", "signext"];

fn ones(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// A value of the function being made, with what it holds in each trial.
#[derive(Clone)]
struct Value {
    name: String,
    width: u32,
    trials: [u64; TRIALS],
}

impl Value {
    fn constant(width: u32, bits: u64) -> Value {
        Value { name: signed(bits, width).to_string(), width, trials: [bits & ones(width); TRIALS] }
    }

    /// What its register holds, given the attribute and the bits that the attribute leaves open.
    fn register(&self, trial: usize, attribute: &str, open: u64) -> u64 {
        match attribute {
            "signext" => signed(self.trials[trial], self.width) as u64,
            "zeroext" => self.trials[trial],
            _ => self.trials[trial] | open & !ones(self.width),
        }
    }
}

struct Generator {
    seed: u64,
    body: String,
    values: Vec<Value>,
}

impl Generator {
    fn bits(&mut self) -> u64 {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed ^ self.seed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(32)
    }

    fn below(&mut self, limit: u32) -> u32 {
        (self.bits() % u64::from(limit)) as u32
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    fn mask(&mut self, width: u32) -> u64 {
        let [one, other] = [0; 2].map(|_| ones(1 + self.below(width)) << self.below(width));
        let any = self.bits();
        self.pick(&[one, one, !one, one ^ other, any]) & ones(width)
    }

    fn emit(&mut self, text: String, width: u32, trial: impl Fn(usize) -> u64) -> Value {
        let name = format!("%v{}", self.values.len());
        writeln!(self.body, "  {name} = {text}").unwrap();
        self.values.push(Value { name, width, trials: std::array::from_fn(|i| trial(i) & ones(width)) });
        self.values[self.values.len() - 1].clone()
    }

    fn binary(&mut self, op: &str, a: &Value, b: &Value) -> Value {
        self.emit(format!("{op} i{} {}, {}", a.width, a.name, b.name), a.width, |i| {
            match (op, a.trials[i], b.trials[i]) {
                ("shl", x, y) => x << y,
                ("lshr", x, y) => x >> y,
                ("ashr", x, y) => (signed(x, a.width) >> y) as u64,
                ("and", x, y) => x & y,
                ("or", x, y) => x | y,
                ("xor", x, y) => x ^ y,
                ("add", x, y) => x.wrapping_add(y),
                (_, x, y) => x.wrapping_mul(y),
            }
        })
    }

    fn with(&mut self, op: &str, a: &Value, bits: u64) -> Value {
        self.binary(op, a, &Value::constant(a.width, bits))
    }

    fn cast(&mut self, a: Value, width: u32) -> Value {
        let op = if a.width > width { "trunc" } else { self.pick(&["zext", "zext", "sext"]) };
        let trial = |i: usize| if op == "sext" { signed(a.trials[i], a.width) as u64 } else { a.trials[i] };
        if a.width == width { a } else { self.emit(format!("{op} i{} {} to i{width}", a.width, a.name), width, trial) }
    }

    fn tree(&mut self, width: u32, depth: u32) -> Value {
        if depth == 0 {
            let count = if self.below(3) == 0 { self.values.len() as u32 } else { 3 };
            let index = self.below(count) as usize;
            return self.cast(self.values[index].clone(), width);
        }
        let (kind, other_width) = (self.below(16), self.pick(&WIDTHS));
        let a = self.tree(if kind < 2 { other_width } else { width }, depth - 1);
        let (amount, mask, lower) = (u64::from(self.below(width)), self.mask(width), self.below(depth));
        let intrinsic = |name: &str, arguments: &[&Value]| {
            let arguments: Vec<_> = arguments.iter().map(|value| format!("i{width} {}", value.name)).collect();
            format!("call i{width} @llvm.{name}.i{width}({})", arguments.join(", "))
        };
        match kind {
            0 | 1 => self.cast(a, width),
            2 if mask & 1 == 0 => {
                let up = u64::from(width - self.pick(&[8, 16, 32]).min(width));
                let (raised, down) = (self.with("shl", &a, up), self.pick(&[up, amount]));
                self.with("ashr", &raised, down)
            }
            2..=4 => {
                let op = self.pick(&["shl", "shl", "lshr", "lshr", "ashr"]);
                self.with(op, &a, amount)
            }
            5 | 6 => self.with("and", &a, mask),
            7 => {
                let (op, near) =
                    (self.pick(&["or", "xor", "add", "mul"]), 0x9e37_79b9_7f4a_7c15u64.rotate_left(amount as u32 & 3));
                let bits = self.pick(&[mask, near, !near, near + (mask & 0xfff), mask >> 31]);
                self.with(op, &a, bits)
            }
            8..=10 => {
                let (b, op) = (self.tree(width, lower), self.pick(&["or", "or", "xor"]));
                let [a, b] = [self.with("and", &a, mask), self.with("and", &b, !mask)];
                self.binary(op, &a, &b)
            }
            11 => {
                let (b, op) = (self.tree(width, lower), self.pick(&["or", "xor", "and"]));
                self.binary(op, &a, &b)
            }
            12 => {
                let moved = self.with("lshr", &a, amount);
                let differing = self.binary("xor", &moved, &a);
                let swapped = self.with("and", &differing, mask & !(mask << amount) & ones(width) >> amount);
                let [low, high] = [self.binary("xor", &a, &swapped), self.with("shl", &swapped, amount)];
                self.binary("xor", &low, &high)
            }
            13 if width > 8 && amount % 3 != 0 => {
                self.emit(intrinsic("bswap", &[&a]), width, |i| a.trials[i].swap_bytes() >> (64 - width))
            }
            13 => self.emit(intrinsic("bitreverse", &[&a]), width, |i| a.trials[i].reverse_bits() >> (64 - width)),
            14 if width == 64 => {
                let scale = self.pick(&[2, 4, 8, 64]);
                let address = self.emit(format!("getelementptr [{scale} x i8], ptr null, i64 {}", a.name), 64, |i| {
                    a.trials[i].wrapping_mul(scale)
                });
                self.values.pop();
                self.values.push(Value::constant(64, 0));
                self.emit(format!("ptrtoint ptr {} to i64", address.name), 64, |i| address.trials[i])
            }
            _ => {
                let b = if amount % 3 == 0 { self.tree(width, lower) } else { a.clone() };
                let by = if self.below(3) == 0 { self.tree(width, 0) } else { Value::constant(width, amount) };
                let name = self.pick(&["fshl", "fshr"]);
                self.emit(intrinsic(name, &[&a, &b, &by]), width, |i| {
                    let (both, by) =
                        (u128::from(a.trials[i]) << width | u128::from(b.trials[i]), by.trials[i] as u32 % width);
                    (both >> if name == "fshl" { width - by } else { by }) as u64
                })
            }
        }
    }

    /// Appends a function, which also stores one of its inner values and may run in a loop, and the C that checks it.
    fn function(&mut self, name: &str, ir: &mut String, checks: &mut String) {
        let (width, looped) = (self.pick(&WIDTHS), self.below(5) == 0);
        let attributes = [0; 4].map(|_| if width == 64 { "" } else { self.pick(&ATTRIBUTES) });
        self.body.clear();
        self.values = (0..3)
            .map(|i| Value { name: format!("%v{i}"), width, trials: [0; TRIALS].map(|_| self.bits() & ones(width)) })
            .collect();
        let depth = 1 + self.below(5);
        let (result, stored) = (self.tree(width, depth), self.tree(64, 0));
        let parameters: String = (0..3).map(|i| format!("i{width} {} %v{i}, ", attributes[i])).collect();
        let (head, tail) = match looped {
            true => (
                "  br label %loop\nloop:\n",
                "  %again = load volatile i1, ptr @again\n  br i1 %again, label %loop, label %done\ndone:\n",
            ),
            false => ("", ""),
        };
        let (body, store) = (&self.body, format!("  store i64 {}, ptr %out\n", stored.name));
        let signature = format!("{} i{width} @{name}({parameters}ptr %out)", attributes[3]);
        writeln!(ir, "define {signature} {{\n{head}{body}{store}{tail}  ret i{width} {}\n}}", result.name).unwrap();
        writeln!(checks, "extern function {name};").unwrap();
        for trial in 0..TRIALS {
            let open = self.bits();
            let [a, b, c] = [0, 1, 2].map(|i| self.values[i].register(trial, attributes[i], open));
            let (care, stored) = (if attributes[3].is_empty() { ones(width) } else { u64::MAX }, stored.trials[trial]);
            let result = result.register(trial, attributes[3], 0);
            writeln!(checks, "CASE({name}, {trial}, {a:#x}, {b:#x}, {c:#x}, {care:#x}, {result:#x}, {stored:#x})")
                .unwrap();
        }
    }
}

const CHECKER: &str = r#"#include <stdio.h>
typedef unsigned long word, function(word, word, word, word *);
struct test { const char *name; function *run; word a, b, c, care, result, stored; };
#define CASE(f, n, ...) __attribute__((section("tests"), used)) static struct test f##_##n = {#f, f, __VA_ARGS__};
#include "cases.h"
extern struct test __start_tests[], __stop_tests[];
int main(void) {
  for (struct test *t = __start_tests; t < __stop_tests; t++) {
    word stored, result = t->run(t->a, t->b, t->c, &stored) & t->care;
    if (result != t->result || stored != t->stored) printf("%s\n", t->name);
  }
  printf("%ld ran\n", __stop_tests - __start_tests);
}
"#;

#[test]
fn trees_compute_what_their_operations_do() {
    const FUNCTIONS: usize = 400;
    let mut generator = Generator { seed: 1, body: String::new(), values: Vec::new() };
    for (cpu, level) in [("8", "-O2"), ("9", "-O2"), ("10", "-O2"), ("9", "-O0")] {
        let (folder, mut ir, mut checks) = (Folder::new(), String::from("@again = global i1 false\n"), String::new());
        (0..FUNCTIONS).for_each(|i| generator.function(&format!("f{i}"), &mut ir, &mut checks));
        [("a.ll", &ir[..]), ("cases.h", &checks), ("main.c", CHECKER)]
            .iter()
            .for_each(|(name, text)| folder.write(name, text));
        folder.run(BRISEL, &["a.ll", level, &format!("-mcpu=pwr{cpu}"), "-filetype=obj"]);
        let output = folder.link_and_run(&format!("power{cpu}"), &["a.o", "main.c"]);
        let first = format!("@{}(", output.lines().next().unwrap());
        let faulty = ir.split("define").find(|function| function.contains(&first));
        assert_eq!(output, format!("{} ran\n", FUNCTIONS * TRIALS), "pwr{cpu} {level}: {}", faulty.unwrap_or_default());
    }
}

/// The mnemonics of each function that clang makes of `source`, without the return.
fn mnemonics(source: &str, cpu: &str) -> Vec<String> {
    let folder = Folder::new();
    folder.write("a.c", format!("typedef unsigned long u64; typedef unsigned u32;\n{source}"));
    folder.run(support::CLANG, &[support::CLANG_TARGET, "-O2", &format!("-mcpu={cpu}"), "-S", "-emit-llvm", "a.c"]);
    let assembly = folder.run(BRISEL, &["a.ll", "-o", "-"]);
    let words =
        assembly.lines().filter(|line| line.starts_with('\t')).filter_map(|line| line.split_whitespace().next());
    words.filter(|word| !word.starts_with(['.', '#']) && *word != "blr").map(String::from).collect()
}

#[test]
fn what_clang_emits_is_selected_as_a_whole() {
    let cases = [
        ("u32 f(u32 x, u32 y) { return x & ~0xff00 | y >> 8 & 0xff00; }", "pwr8", 1),
        ("u64 f(u64 x, long y) { return x & ~255ul | y >> 60 & 255; }", "pwr8", 2),
        ("u32 f(u32 *table, u32 x) { return table[x >> 8 & 255]; }", "pwr8", 2),
        ("struct s { u32 a : 5, b : 9, c : 18; }; void f(struct s *s, u32 b) { s->b = b; }", "pwr8", 3),
        ("u64 f(u64 x) { return x >> 8 & 0xff00ff00ff00ff | (x & 0xff00ff00ff00ff) << 8; }", "pwr10", 1),
        ("u64 f(u64 x) { return __builtin_bitreverse64(x); }", "pwr9", 6),
        ("long f(long x) { return (int)x; }", "pwr8", 1),
        ("long f(long *table, u32 x, u32 y) { return table[(int)(x + y)]; }", "pwr9", 3),
        ("u64 f(u64 x) { return x + 0x12345678; }", "pwr10", 1),
        ("u64 f(u64 x, u64 y) { return x * 0x9e3779b97f4a7c15 ^ y * 0x9e3779b97f4a7c17; }", "pwr9", 9),
    ];
    for (source, cpu, length) in cases {
        let found = mnemonics(source, cpu);
        assert_eq!(found.len(), length, "{source}: {found:?}");
    }
}

#[test]
fn explain_shows_a_constant_step_by_step() {
    let folder = Folder::new();
    let expected = "\
li 3, 435                       # r3 = 0x00000000000001b3
rldimi 3, 3, 40, 23             # r3 = 0x00000100000001b3
2 instructions, 8 bytes, modelled latency 4 on pwr9
";
    assert_eq!(folder.run(BRISEL, &["explain", "0x100000001b3", "--mcpu=pwr9"]), expected);
    assert_contains(&folder.run(BRISEL, &["explain", "-2", "-O3"]), "0xfffffffffffffffe\n1 instruction,");
    assert_contains(&folder.run(BRISEL, &["explain", "0x12345678", "-mcpu=pwr10"]), "1 instruction, 8 bytes");
    assert_contains(
        &folder.run(BRISEL, &["explain", "0x12345678", "-mcpu=pwr10", "-mattr=-prefix-instrs"]),
        "2 instructions",
    );
    assert_contains(&folder.refusal(&["explain", "0x10000000000000000"]), "does not fit in 64 bits");
    assert_contains(&folder.refusal(&["explain", "a.ll"]), "name a function with --function");
}

#[test]
fn explain_shows_the_choices_in_one_function() {
    let folder = Folder::new();
    let swap = "define i64 @swap(i64 %x) {\n  %y = call i64 @llvm.bswap.i64(i64 %x)\n  %z = add i64 %y, 305419896\n  ret i64 %z\n}\n";
    folder.write("a.ll", format!("{swap}define void @idle() {{\n  ret void\n}}\n"));
    let text = folder.run(BRISEL, &["explain", "a.ll", "--function", "swap", "-mcpu=pwr9"]);
    for part in ["bit permutation for `bswap`", "xxbrd", "constant for `add`", "0x12345678 needs no register"] {
        assert_contains(&text, part);
    }
    assert_contains(&folder.run(BRISEL, &["explain", "a.ll", "--function=idle"]), "nothing here");
    assert_contains(
        &folder.refusal(&["explain", "a.ll", "--function=absent"]),
        "does not define the function `absent`",
    );
    assert_contains(&folder.refusal(&["a.ll", "--function=swap"]), "goes with `brisel explain`");
}
