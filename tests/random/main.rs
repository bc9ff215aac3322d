//! Random IR must give the same results at each of brisel's levels and CPUs as from LLVM. See `docs/random-programs.md`.

mod builds;
mod generate;
mod judge;
mod shrink;
#[path = "../support/mod.rs"]
pub mod support;

use builds::{Bench, Build};
use generate::Program;
use judge::{Failure, judge};
use shrink::shrink;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Mutex;

fn setting<T: FromStr>(name: &str, default: T) -> T {
    let text = std::env::var(format!("BRISEL_RANDOM_{name}"));
    text.map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("BRISEL_RANDOM_{name} cannot be `{text}`")))
}

/// Writes the IR that brisel gets wrong, shrunk if `shrinks`.
fn save(bench: &mut Bench, seed: u64, failure: &Failure, shrinks: bool) -> PathBuf {
    let mut fails = |program: &Program| {
        let failures = judge(bench, program, &[failure.build]).failures;
        failures.iter().any(|found| found.function == failure.function)
    };
    let whole = Program::new(seed);
    let alone = failure.function.map(|function| whole.testing_only(&[function]));
    let mut program = alone.filter(&mut fails).unwrap_or(whole);
    if shrinks {
        program = shrink(program, fails);
    }
    bench.load(program.generate().text);
    let name = failure.function.map_or(format!("random-{seed}.ll"), |function| format!("random-{seed}-f{function}.ll"));
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, format!("; {}\n{}", failure.build, bench.prepared_text(failure.build.llvm_passes))).unwrap();
    path
}

#[derive(Default)]
struct Tally {
    functions: usize,
    wrong: usize,
}

fn check(bench: &mut Bench, seed: u64, tally: &Mutex<Tally>) {
    let verdict = judge(bench, &Program::new(seed), &Build::all(seed));
    tally.lock().unwrap().functions += verdict.functions;
    verdict.notes.iter().for_each(|note| println!("seed {seed}: note: {note}"));
    for failures in verdict.failures.chunk_by(|a, b| a.function == b.function) {
        let earlier = {
            let mut tally = tally.lock().unwrap();
            tally.wrong += 1;
            tally.wrong - 1
        };
        failures.iter().for_each(|Failure { build, message, .. }| println!("seed {seed}: WRONG: {build}: {message}"));
        println!("seed {seed}: see {}", save(bench, seed, &failures[0], earlier < setting("SHRINK", 3)).display());
    }
}

#[test]
fn random_programs_give_the_results_that_llvm_gives() {
    let range = setting("SEEDS", String::from("0..2"));
    let (first, end) = range.split_once("..").expect("a range such as 10..20");
    let seeds = Mutex::new(first.parse::<u64>().unwrap()..end.parse().unwrap());
    let tally = Mutex::default();
    std::thread::scope(|scope| {
        for _ in 0..setting("JOBS", 1) {
            scope.spawn(|| {
                let mut bench = Bench::new();
                std::iter::from_fn(|| seeds.lock().unwrap().next()).for_each(|seed| check(&mut bench, seed, &tally));
            });
        }
    });
    let Tally { functions, wrong } = tally.into_inner().unwrap();
    println!("{functions} functions ran, {wrong} wrong");
    assert!(functions > 0 && wrong == 0);
}

#[test]
fn shrinking_keeps_the_fault_and_little_else() {
    let has_fault = |program: &Program| program.generate().text.contains("@llvm.fshl");
    let (mut bench, whole) = (Bench::new(), Program::new(0));
    let small = shrink(whole.clone(), has_fault);
    assert!(has_fault(&small));
    assert!(small.generate().text.len() * 100 < whole.generate().text.len());
    let verdict = judge(&mut bench, &small, &Build::all(0));
    assert_eq!((verdict.functions, verdict.failures.len()), (1, 0));
}
