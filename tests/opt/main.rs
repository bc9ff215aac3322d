//! `brisel opt` and the profiles, on programs for this machine and for POWER.

mod chr;
mod profiles;
mod report;
mod rewrites;
mod round_trip;
#[path = "../support/mod.rs"]
pub mod support;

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
    folder.run("bash", &["-ec", &format!("exec 2>&1; PATH=$(dirname \"$0\"):$PATH\n{script}"), BRISEL])
}

#[test]
fn the_manual_leads_from_c_to_a_tuned_program() {
    let manual = include_str!("../../docs/tuning.md");
    let script: String = manual.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let folder = Folder::new();
    folder.write("scan.c", SCAN);
    let printed = shell(&folder, &script);
    assert_contains(&printed, "in `filter`: branch-to-select applied");
    assert_contains(&printed, "in `merge`: select-to-branch applied");
    folder.run("opt-22", &["-passes=verify", "-disable-output", "tuned.ll"]);
    assert!(folder.path("report.html").exists());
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
fn mistakes_on_the_command_line_are_named() {
    let folder = Folder::new();
    assert_contains(&folder.refusal(&["opt", "--passes=inline"]), "there is no pass `inline`");
    assert_contains(&folder.refusal(&["opt", "-cold-operand-threshold=x"]), "expected a number");
    assert_contains(&folder.refusal(&["opt", "--instrument", "-mtriple=arm64-apple-macos"]), "arm64-apple-macos");
}
