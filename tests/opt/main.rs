//! `brisel opt` and the profiles, on programs for this machine and for POWER.

mod chr;
mod rewrites;
#[path = "../support/mod.rs"]
pub mod support;

use std::fs;
use support::{BRISEL, CLANG, CLANG_TARGET, Folder, assert_contains};

const SCAN: &str = include_str!("scan.c");

/// A folder with `a.ll`.
fn with_module(source: &str, flags: &[&str]) -> Folder {
    let folder = Folder::new();
    folder.write("a.c", source);
    folder.run(CLANG, &[&["-O2", "-g", "-S", "-emit-llvm", "a.c"], flags].concat());
    folder
}

/// What a shell script with brisel on its path prints to either stream.
fn shell(folder: &Folder, script: &str) -> String {
    folder.run("sh", &["-ec", &format!("exec 2>&1; PATH=$(dirname \"$0\"):$PATH\n{script}"), BRISEL])
}

#[test]
fn no_passes_change_nothing_on_any_target() {
    let source = "struct s { int a; float b; }; float f(struct s *p, int n) { float t = 0; while (n--) t += p[n].a ? p[n].b : 1; return t; }";
    for target in ["--target=x86_64-linux-gnu", "--target=aarch64-linux-gnu", "--target=riscv32"] {
        let folder = with_module(source, &[target]);
        folder.run(BRISEL, &["opt", "--passes=", "a.ll", "-o", "b.ll"]);
        let [before, after] = ["a.ll", "b.ll"].map(|file| {
            let text = folder.run("opt-22", &["-S", file]);
            text.lines().map(|line| line.split(';').next().unwrap().to_owned() + "\n").collect::<String>()
        });
        assert_eq!(before, after);
    }
}

#[test]
fn the_manual_leads_from_c_to_a_tuned_program() {
    let manual = include_str!("../../docs/branch-or-select.md");
    let script = manual.split("```sh\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let folder = Folder::new();
    folder.write("scan.c", SCAN);
    let printed = shell(&folder, script);
    assert_contains(&printed, "in `filter`: branch-to-select applied");
    assert_contains(&printed, "in `merge`: select-to-branch applied");
    folder.run("opt-22", &["-passes=verify", "-disable-output", "tuned.ll"]);
    folder.run(CLANG, &["scan.c", "-o", "plain"]);
    let expected = folder.run("./plain", &[]);
    assert_eq!([folder.run("./probed", &[]), folder.run("./tuned", &[])], [expected.clone(), expected]);
}

#[test]
fn a_power_compile_records_and_uses_a_profile() {
    let folder = with_module(SCAN, &[CLANG_TARGET]);
    let compile = |options: &str| {
        let remarks = shell(&folder, &format!("brisel -filetype=obj -relocation-model=pic {options} a.ll"));
        (remarks, folder.link_and_run("power8", &["a.o"]))
    };
    let expected = compile("").1;
    assert_eq!(compile("--instrument").1, expected);
    let (remarks, printed) = compile("--profile brisel.profile -pass-remarks=to-");
    assert_eq!(printed, expected);
    assert_contains(&remarks, "in `merge`: select-to-branch applied");
}

#[test]
fn threads_children_and_runs_add_up_and_a_killed_run_harms_nothing() {
    let folder = with_module(include_str!("crowd.c"), &[]);
    shell(&folder, "brisel opt --instrument a.ll -o b.ll; clang-22 -w -O1 b.ll -o crowd");
    let steps = |files: &str| {
        let table = shell(&folder, &format!("brisel profile show {files}"));
        let row: Vec<_> = table.lines().find(|row| row.ends_with(" step")).unwrap().split_whitespace().collect();
        format!("{} {}", row[2], row[3])
    };
    shell(&folder, "export BRISEL_PROFILE=p; ./crowd & ./crowd & ./crowd; wait");
    assert_eq!(steps("p"), "18000 25.0");
    // This is what a run leaves if it is killed while it writes.
    shell(&folder, "printf 'part of a record' >> p");
    assert_eq!(steps("p"), "18000 25.0");
    shell(&folder, "BRISEL_PROFILE=p ./crowd; brisel profile merge p p -o twice");
    assert_eq!(steps("p"), "24000 25.0");
    assert_eq!(shell(&folder, "brisel profile show twice"), shell(&folder, "brisel profile show p p"));

    assert_contains(&shell(&folder, "BRISEL_PROFILE=a.c ./crowd"), "cannot add to the profile");
    assert_eq!(fs::read_to_string(folder.path("a.c")).unwrap(), include_str!("crowd.c"));
    assert_contains(&folder.refusal(&["opt", "--instrument", "b.ll"]), "instrumented already");
    assert_contains(&folder.refusal(&["opt", "--profile", "a.c", "a.ll"]), "not a brisel profile");

    let file = fs::read(folder.path("twice")).unwrap();
    for at in 0..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= 1;
        assert!(brisel::Profile::default().add_file(&damaged).is_err(), "byte {at}");
        assert!(at == 0 || brisel::Profile::default().add_file(&file[..at]).is_err(), "{at} bytes");
    }

    let warnings = || shell(&folder, "brisel opt --profile p a.ll -o c.ll");
    folder.run(CLANG, &["-O2", "-c", "-emit-llvm", "a.c", "-o", "a.ll"]);
    assert_eq!(warnings(), "");
    shell(&folder, "sed -i 's/i % 4/i % 8/' a.c; clang-22 -O2 -S -emit-llvm a.c");
    assert_eq!(warnings(), "warning: a.ll: `step` has changed since it was profiled, and is treated as unprofiled\n");
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    let folder = Folder::new();
    assert_contains(&folder.refusal(&["opt", "--passes=inline"]), "there is no pass `inline`");
    assert_contains(&folder.refusal(&["opt", "-cold-operand-threshold=x"]), "expected a number");
    assert_contains(&folder.refusal(&["opt", "--instrument", "-mtriple=arm64-apple-macos"]), "arm64-apple-macos");
}
