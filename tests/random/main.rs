//! Random IR must print the same from brisel's builds under QEMU as from LLVM's build for this machine.
//!
//! `BRISEL_RANDOM_SEEDS=first..end` runs other seeds, and keeps the IR of a failure in the working folder.

mod generate;
#[path = "../support/mod.rs"]
pub mod support;

use support::{BRISEL, Folder};

const FUNCTIONS: usize = 40;

/// What `opt` does to the IR first, then brisel's level and CPU.
const BUILDS: [(&str, &str, &str); 4] = [
    ("mem2reg", "-O2", "8"),
    ("default<O2>", "-O2", "9"),
    ("mem2reg", "-O0", "9"),
    ("mem2reg,instcombine<no-verify-fixpoint>,simplifycfg", "-O3", "10"),
];

/// The builds that differ from the reference, each with its first wrong line, which starts with a function's number.
fn failures(seed: u64, keep: bool) -> Vec<String> {
    let folder = Folder::new();
    folder.write("random.ll", generate::module(seed, FUNCTIONS));
    folder.run("clang-22", &["-w", "-O0", "random.ll", "-o", "reference", "-lm"]);
    let expected = folder.run("./reference", &[]);
    assert_eq!(expected.lines().count(), FUNCTIONS);
    let mut failures = Vec::new();
    for (number, (passes, level, cpu)) in BUILDS.into_iter().enumerate() {
        folder.run("opt-22", &["-mtriple=powerpc64le-linux-gnu", "-passes", passes, "random.ll", "-o", "ssa.bc"]);
        let printed = std::panic::catch_unwind(|| {
            folder
                .run(BRISEL, &[level, &format!("-mcpu=pwr{cpu}"), "-relocation-model=pic", "-filetype=obj", "ssa.bc"]);
            folder.link_and_run(&format!("power{cpu}"), &["ssa.o"])
        });
        let printed = printed.unwrap_or_default();
        if let Some(line) = expected.lines().find(|&line| !printed.lines().any(|ours| ours == line)) {
            failures.push(format!("seed {seed}, build {number} ({passes}, {level}, pwr{cpu}): expected `{line}`"));
            if keep {
                std::fs::copy(folder.path("ssa.bc"), format!("random-{seed}-{number}.bc")).unwrap();
            }
        }
    }
    failures
}

#[test]
fn forced_branches_and_selects_change_no_result() {
    for seed in 0..2 {
        let folder = Folder::new();
        folder.write("random.ll", generate::module(seed, FUNCTIONS));
        let printed = |file| {
            folder.run("opt-22", &["-passes=verify", "-disable-output", file]);
            folder.run("clang-22", &["-w", "-O0", file, "-o", "program", "-lm"]);
            folder.run("./program", &[])
        };
        let expected = printed("random.ll");
        folder.run("opt-22", &["-passes=mem2reg", "random.ll", "-o", "ssa.bc"]);
        for passes in ["branch-to-select,select-to-branch", "select-to-branch,branch-to-select,select-combines"] {
            folder.run(BRISEL, &["opt", "--force", "--passes", passes, "ssa.bc", "-o", "forced.ll"]);
            assert_eq!(printed("forced.ll"), expected, "seed {seed}, {passes}");
        }
    }
}

#[test]
fn random_programs_print_what_the_reference_does() {
    let chosen = std::env::var("BRISEL_RANDOM_SEEDS").ok();
    let (first, end) = chosen.as_deref().unwrap_or("0..4").split_once("..").expect("a range such as 10..20");
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let failures: Vec<_> = seeds.flat_map(|seed| failures(seed, chosen.is_some())).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
