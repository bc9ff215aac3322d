//! Vector operations and POWER's intrinsics compute what they do in llc's code, on each CPU.
//!
//! A probe is a function of a few instructions. `driver.c` runs it on seeded operands and prints a hash of the results.

mod calls;
mod intrinsics;
mod operations;
#[path = "../support/mod.rs"]
pub mod support;

use std::collections::HashSet;
use std::fmt::Write;
use support::{BRISEL, Folder, GCC};

/// The bytes between operands, as `driver.c` has them.
const OPERAND_BYTES: usize = 256;

/// Computes `%r` from `%a`, `%b`, `%c` and `%d`. `%memory` points to 128 bytes that it may read and write.
#[derive(Clone)]
struct Probe {
    name: String,
    result: String,
    operands: Vec<String>,
    body: String,
}

/// The letter that `driver.c` has for the lanes of a type.
fn kind(ty: &str) -> char {
    match ty.trim_end_matches('>').rsplit(' ').next().unwrap() {
        "i16" => 's',
        "i32" => 'w',
        "i64" => 'l',
        "i128" => 'o',
        "half" => 'h',
        "float" => 'f',
        "double" | "ppc_fp128" => 'd',
        "fp128" => 'q',
        _ => 'b',
    }
}

fn module(probes: &[Probe]) -> String {
    let (mut text, mut table) = (String::from("target triple = \"powerpc64le-unknown-linux-gnu\"\n"), String::new());
    for (index, Probe { name, result, operands, body }) in probes.iter().enumerate() {
        writeln!(text, "define void @\"{name}\"(ptr %in, ptr %out) nounwind {{").unwrap();
        for ((ty, operand), offset) in operands.iter().zip('a'..).zip((0..).step_by(OPERAND_BYTES)) {
            writeln!(text, "%{operand}.at = getelementptr i8, ptr %in, i64 {offset}").unwrap();
            writeln!(text, "%{operand} = load {ty}, ptr %{operand}.at").unwrap();
        }
        let store = if result == "void" { String::new() } else { format!("store {result} %r, ptr %out") };
        writeln!(text, "%memory = getelementptr i8, ptr %out, i64 128\n{body}\n{store}\nret void\n}}").unwrap();
        let kinds: String = std::iter::once(result).chain(operands).map(|ty| kind(ty)).collect();
        for (label, string) in [("name", name), ("kinds", &kinds)] {
            writeln!(text, "@{label}{index} = private constant [{} x i8] c\"{string}\\00\"", string.len() + 1).unwrap();
        }
        write!(table, "[3 x ptr] [ptr @name{index}, ptr @kinds{index}, ptr @\"{name}\"], ").unwrap();
    }
    text + &format!("@probes = constant [{} x [3 x ptr]] [{table}[3 x ptr] zeroinitializer]\n", probes.len() + 1)
}

/// A folder with the driver compiled.
struct Bench(Folder);

impl Bench {
    fn new() -> Bench {
        let folder = Folder::new();
        folder.write("driver.c", include_str!("driver.c"));
        folder.run(GCC, &["-O1", "-c", "driver.c"]);
        Bench(folder)
    }

    fn load(&self, probes: &[Probe]) {
        self.0.write("probes.ll", module(probes));
    }

    /// What the probes print when `compiler` builds them for POWER`cpu`.
    fn results(&self, compiler: &[&str], cpu: u32) -> String {
        let target = format!("-mcpu=pwr{cpu}");
        let common = ["probes.ll", &target, "-relocation-model=pic", "-filetype=obj", "-o", "probes.o"];
        self.0.run(compiler[0], &[&compiler[1..], &common].concat());
        self.0.link_and_run(&format!("power{cpu}"), &["driver.o", "probes.o"])
    }

    fn reference(&self, cpu: u32) -> String {
        self.results(&["llc-22", "-O1"], cpu)
    }

    /// What the probes print on this machine, where llc has fewer faults with odd vectors than it has on POWER.
    fn host_reference(&self) -> String {
        let triple = format!("-mtriple={}", self.0.run("gcc", &["-dumpmachine"]).trim());
        self.0.run("llc-22", &["-O1", &triple, "-relocation-model=pic", "-filetype=obj", "probes.ll", "-o", "host.o"]);
        self.0.run("gcc", &["-O1", "driver.c", "host.o", "-lm", "-o", "host"]);
        self.0.run("./host", &[])
    }

    /// The probes for which brisel's code prints something else than `expected` has.
    fn differences(&self, expected: &str, level: &str, cpu: u32) -> Vec<String> {
        let actual = self.results(&[BRISEL, level, "-verify-machineinstrs"], cpu);
        assert!(!actual.is_empty());
        let expected: HashSet<&str> = expected.lines().collect();
        let wrong = actual.lines().filter(|line| !expected.contains(line));
        wrong.map(|line| format!("{} ({level}, pwr{cpu})", line.split(':').next().unwrap())).collect()
    }
}
