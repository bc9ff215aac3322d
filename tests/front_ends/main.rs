//! IR from each release of LLVM, as text and as bitcode, optimized or not, with debug information and without.
//!
//! `BRISEL_CLANGS` names other clangs, between colons; `scripts/other-releases` sets it.

#[path = "../support/mod.rs"]
pub mod support;

use support::{BRISEL, CLANG, CLANG_TARGET, Folder, assert_contains};

fn fixture(name: &str) -> String {
    format!("{}/tests/front_ends/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Each level, with and without debug information, in each format.
fn ways(debug: [&'static str; 2], formats: [&'static str; 2]) -> impl Iterator<Item = [&'static str; 3]> {
    (0..8).map(move |way| [["0", "2"][way / 4], debug[way / 2 % 2], formats[way % 2]])
}

/// Compiles the file `ir`, and returns what it prints.
fn output(folder: &Folder, level: &str, library: &str) -> String {
    folder.run(BRISEL, &["ir", &format!("-O{level}"), "-relocation-model=pic", "-filetype=obj", "-o", "ir.o"]);
    folder.run("llvm-dwarfdump-22", &["--verify", "ir.o"]);
    folder.link_and_run("power8", &["ir.o", library])
}

fn check_clangs(name: &str, standard: &str) {
    let (folder, source) = (Folder::new(), fixture(name));
    let common = [CLANG_TARGET, standard, "-w", &source];
    folder.run(CLANG, &[&common[..], &["-c", "-o", "reference.o"]].concat());
    let expected = folder.link_and_run("power8", &["reference.o", "-lstdc++"]);
    for clang in std::env::var("BRISEL_CLANGS").unwrap_or("clang-16:clang-19".into()).split(':') {
        for way @ [level, debug, format] in ways(["-g0", "-g"], ["-S", "-c"]) {
            let flags = [&format!("-O{level}"), debug, format, "-emit-llvm", "-o", "ir"];
            folder.run(clang, &[&common[..], &flags].concat());
            assert_eq!(output(&folder, level, "-lstdc++"), expected, "{clang} {way:?}");
        }
    }
}

#[test]
fn c_from_each_clang_runs() {
    check_clangs("program.c", "-std=gnu17");
}

#[test]
fn cxx_from_each_clang_runs() {
    check_clangs("program.cpp", "-std=c++20");
}

#[test]
fn rust_from_rustc_runs() {
    const EXPECTED: &str = "{3: 2535301200456458802993406410752, 4: 1267650600228229401496703205376, \
        5: 1267650600228229401496703205376} 615 (2147483647, 255, Less) Ok(253) 3 4 true\n";
    let (folder, source) = (Folder::new(), fixture("program.rs"));
    folder.rust_runtime();
    for way @ [level, debug, format] in ways(["-Cdebuginfo=0", "-g"], ["--emit=llvm-ir=ir", "--emit=llvm-bc=ir"]) {
        folder.rustc(&[&format!("-Copt-level={level}"), debug, format, &source]);
        assert_eq!(output(&folder, level, "libruntime.a"), EXPECTED, "{way:?}");
    }
}

#[test]
fn other_releases_are_named() {
    let folder = Folder::new();
    folder.write("empty.c", "");
    for version in ["15.0.7", "24.1.0"] {
        let message = format!("is from LLVM {version}; LLVM 16 to 23 are supported");
        for code in ["@a = novel global i8 0", "define void @f() {\n novel\n}"] {
            let identity = format!("!llvm.ident = !{{!0}}\n!0 = !{{!\"Debian clang version {version} (1)\"}}");
            folder.write("text.ll", format!("{code}\n{identity}\n"));
            assert_contains(&folder.refusal(&["text.ll"]), &message);
        }
    }
    folder.run("clang-14", &[CLANG_TARGET, "-c", "-emit-llvm", "empty.c"]);
    assert_contains(&folder.refusal(&["empty.bc"]), "is from LLVM 14.0.6; LLVM 16 to 23 are supported");
}

#[test]
fn a_mistake_in_assembly_is_reported_at_its_line() {
    let folder = Folder::new();
    let mistakes = [
        ("__asm__(\"frob 1\");", "unknown instruction `frob`"),
        ("__asm__(\"li 3, %0\" : : \"n\"(1 << 20));", "li 3, 1048576"),
        ("__asm__(\"\" : : \"z\"(1));", "the constraint `z`"),
    ];
    for (statement, message) in mistakes {
        folder.write("unit.c", format!("void f(void) {{\n\n{statement}\n}}"));
        for debug in ["-g0", "-g"] {
            let refusal = folder.refusal(&["cc", "-O2", debug, "-c", "unit.c"]);
            assert_contains(&refusal, "unit.c:3: error: in function `f`: ");
            assert_contains(&refusal, message);
        }
    }
}
