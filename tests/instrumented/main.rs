//! The IR that sanitizers and profilers produce.

#[path = "../support/mod.rs"]
pub mod support;

use std::collections::BTreeSet;
use support::{BRISEL, CLANG, CLANG_TARGET, Folder, assert_contains};

const PROGRAMS: [&str; 2] = ["front_ends/program.c", "front_ends/program.cpp"];
const OBJECT: [&str; 3] = ["unit.bc", "-relocation-model=pic", "-filetype=obj"];

/// Makes `brisel.o` and `llc.o` of a source file under `tests`.
fn compile(folder: &Folder, source: &str, flags: &str) {
    let path = format!("{}/tests/{source}", env!("CARGO_MANIFEST_DIR"));
    let mut words = vec![CLANG_TARGET, "-O1", "-w", "-c", "-emit-llvm", &path, "-o", "unit.bc"];
    words.extend(flags.split(' ').chain(source.ends_with(".cpp").then_some("-std=c++20")));
    folder.run(CLANG, &words);
    folder.run(BRISEL, &[&OBJECT[..], &["-verify-machineinstrs", "-o", "brisel.o"]].concat());
    folder.run("llc-22", &[&OBJECT[..], &["-O0", "-o", "llc.o"]].concat());
}

/// None of their libraries runs under QEMU, or is packaged for POWER.
#[test]
fn objects_have_the_symbols_and_sections_that_runtimes_look_for() {
    let kinds = [
        ("-fsanitize=address", "asan"),
        ("-fsanitize=memory -fsanitize-memory-track-origins", "msan"),
        ("-fsanitize=thread", "tsan"),
        ("-fsanitize=fuzzer-no-link", "sancov"),
        ("-fprofile-instr-generate -fcoverage-mapping", "__llvm_"),
        ("--coverage", "llvm_gc"),
    ];
    let folder = Folder::new();
    for (source, (flags, mark)) in PROGRAMS.into_iter().flat_map(|source| kinds.map(|kind| (source, kind))) {
        compile(&folder, source, flags);
        let [ours, theirs] = ["brisel.o", "llc.o"].map(|object| {
            let listing = folder.run("llvm-readelf-22", &["-SsW", object]);
            let names = listing.split_whitespace().filter(|name| name.contains(mark) && !name.starts_with(".L"));
            names.map(String::from).collect::<BTreeSet<_>>()
        });
        assert!(!theirs.is_empty() && ours == theirs, "{source} {flags}: {:?}", ours.symmetric_difference(&theirs));
    }
}

#[test]
fn counters_and_hooks_count_what_they_do_in_llcs_build() {
    let (folder, runtime) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/instrumented/runtime.c"));
    let kinds = [
        "-fprofile-generate",
        "-fprofile-instr-generate -fprofile-update=atomic",
        "-fsanitize-coverage=edge,inline-8bit-counters",
        "-finstrument-functions",
    ];
    for (source, flags) in PROGRAMS.into_iter().flat_map(|source| kinds.map(|flags| (source, flags))) {
        compile(&folder, source, flags);
        let [ours, theirs] = ["brisel.o", "llc.o"].map(|it| folder.link_and_run("power8", &[it, runtime, "-lstdc++"]));
        assert_eq!(ours, theirs, "{source} {flags}");
        assert!(ours.contains("digest") && !ours.contains("digest 0"), "{source} {flags}: {ours}");
    }
}

#[test]
fn gprof_sees_the_calls() {
    let folder = Folder::new();
    compile(&folder, PROGRAMS[0], "-pg");
    folder.link_and_run("power8", &["-pg", "-no-pie", "brisel.o"]);
    let graph = folder.run("powerpc64le-linux-gnu-gprof", &["-bq", "program"]);
    assert!(graph.lines().any(|line| line.contains(" 1/1 ") && line.contains("main")), "{graph}");
}

#[test]
fn ubsan_reports_each_fault_at_its_line() {
    // GCC's library has no handler for the check of function types.
    const FLAGS: &str = "-fsanitize=undefined -fno-sanitize=function";
    let folder = Folder::new();
    compile(&folder, PROGRAMS[1], FLAGS);
    let [ours, theirs] = ["brisel.o", "llc.o"].map(|it| folder.link_and_run("power8", &[it, "-lubsan", "-lstdc++"]));
    assert_eq!(ours, theirs);

    compile(&folder, "instrumented/undefined.c", FLAGS);
    folder.link_and_run("power8", &["brisel.o", "-lubsan"]);
    let run = folder.command("qemu-ppc64le", &["-L", "/usr/powerpc64le-linux-gnu", "./program"]).output().unwrap();
    let reports = [
        "5:17: runtime error: signed integer overflow: 2147483647 + 1",
        "6:18: runtime error: shift exponent 41",
        "7:12: runtime error: load of misaligned address",
        "8:12: runtime error: 1e+30 is outside the range",
    ];
    for report in reports {
        assert_contains(&String::from_utf8_lossy(&run.stderr), report);
    }
}
