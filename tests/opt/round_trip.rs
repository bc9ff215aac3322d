//! `brisel opt` loses nothing of any target's IR: LLVM prints the same module for its output as for its input.

use crate::support::{BRISEL, CLANG, Folder, assert_contains};
use std::fs;

const FOREIGN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/opt/foreign");

fn as_llvm_prints(folder: &Folder, file: &str) -> String {
    let text = folder.run("opt-22", &["-S", file]);
    let lines = text.lines().filter(|line| !line.starts_with(';'));
    lines.map(|line| line.split("; preds = ").next().unwrap().trim_end().to_owned() + "\n").collect()
}

/// Checks `a.ll` as text and as bitcode, and that the passes leave it well-formed.
fn assert_survives(folder: &Folder, what: &str) {
    folder.run("llvm-as-22", &["a.ll"]);
    for input in ["a.ll", "a.bc"] {
        folder.run(BRISEL, &["opt", "--passes=", input, "-o", "b.ll"]);
        assert_eq!(as_llvm_prints(folder, input), as_llvm_prints(folder, "b.ll"), "{what}, as {input}");
    }
    folder.run(BRISEL, &["opt", "--force", "a.ll", "-o", "b.ll"]);
    folder.run("opt-22", &["-passes=verify", "-disable-output", "b.ll"]);
}

#[test]
fn what_brisel_does_not_know_passes_through() {
    let folder = Folder::new();
    for name in ["aarch64", "bare", "gpu", "windows", "x86"] {
        let text = fs::read_to_string(format!("{FOREIGN}/{name}.ll")).unwrap();
        folder.write("a.ll", format!("source_filename = \"{name}\"\n{text}"));
        assert_survives(&folder, name);
    }
}

#[test]
fn clangs_output_for_other_targets_passes_through() {
    let (folder, source) = (Folder::new(), format!("{FOREIGN}/mixed.cpp"));
    for flags in [
        "--target=x86_64-linux-gnu",
        "--target=aarch64-linux-gnu -march=armv9-a",
        "--target=arm64e-apple-macos",
        "--target=x86_64-windows-msvc",
        "--target=wasm32 -fwasm-exceptions",
        "--target=s390x-linux-gnu",
        "--target=riscv32",
        "--target=avr",
    ] {
        let common = ["-O2", "-g", "-w", "-S", "-emit-llvm", &source, "-o", "a.ll"];
        folder.run(CLANG, &flags.split(' ').chain(common).collect::<Vec<_>>());
        assert_survives(&folder, flags);
    }
}

#[test]
fn funclets_are_checked_and_never_compiled() {
    let folder = Folder::new();
    let text = include_str!("foreign/windows.ll");
    folder.write("a.ll", text.replace("catchret from %second", "catchret from %switch"));
    assert_contains(&folder.refusal(&["opt", "a.ll"]), "`catchret` names the wrong kind of pad");

    let function = "declare i32 @handler(...)\ndefine void @f() personality ptr @handler {\n  ret void\nclean:
        %pad = cleanuppad within none []\n  cleanupret from %pad unwind to caller\n}\n";
    folder.write("a.ll", function);
    folder.run("llvm-as-22", &["a.ll"]);
    for input in ["a.ll", "a.bc"] {
        assert_contains(&folder.refusal(&[input]), "Windows exception handling (`cleanuppad`)");
    }
}
