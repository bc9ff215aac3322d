//! Unwind tables and exceptions, as the system's unwinder meets them.

#[path = "../support/mod.rs"]
pub mod support;

use support::{BRISEL, CLANG, CLANG_TARGET, Folder, GCC};

const OBJECT: [&str; 2] = ["-relocation-model=pic", "-filetype=obj"];

fn fixture(name: &str) -> String {
    format!("{}/tests/unwinding/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn unwind_tables_are_right_at_every_instruction() {
    let (folder, subjects) = (Folder::new(), fixture("subjects.c"));
    folder.run(GCC, &["-O1", "-w", "-c", &fixture("stops.c")]);
    let ways: [&[&str]; 5] = [
        &["-O0"],
        &["-O2"],
        &["-O2", "-fstack-clash-protection", "-mcpu=pwr10"],
        &["-O2", "-fstack-clash-protection", "-mno-red-zone"],
        &["-O2", "-fno-omit-frame-pointer", "-mrop-protect", "-mcpu=pwr9"],
    ];
    for flags in ways {
        folder.run(CLANG, &[&[CLANG_TARGET, "-c", "-emit-llvm", &subjects], flags].concat());
        folder.run(BRISEL, &[&["subjects.bc", flags[0]], &OBJECT[..]].concat());
        let counts = folder.link_and_run("power10", &["stops.o", "subjects.o"]);
        let (stops, instructions) = counts.split_once(' ').unwrap();
        let [stops, instructions] = [stops, instructions].map(|count| count.parse::<u32>().unwrap());
        assert!(stops > 400 && stops >= instructions * 98 / 100, "{flags:?}: {counts}");
    }
}

#[test]
fn exceptions_and_panics_cross_other_compilers_frames_and_libraries() {
    let (folder, link) = (Folder::new(), fixture("link.cpp"));
    let cxx = ["-std=c++14", "-O2", "-w", "-fPIC", "-c", &link];
    folder.run(GCC, &[&cxx[..], &["-DLINKS=by_gcc", "-o", "gcc.o"]].concat());
    folder.run(CLANG, &[&cxx[..], &[CLANG_TARGET, "-DLINKS=by_llc", "-o", "llc.o"]].concat());
    folder.run(CLANG, &[&cxx[..], &[CLANG_TARGET, "-DLINKS=by_brisel", "-emit-llvm", "-o", "brisel.bc"]].concat());
    folder.rustc(&["-O", "--emit=llvm-bc", &fixture("chains.rs")]);
    folder.rust_runtime();
    for level in ["-O0", "-O2"] {
        for module in ["brisel.bc", "chains.bc"] {
            folder.run(BRISEL, &[&[module, level], &OBJECT[..]].concat());
        }
        for unit in ["brisel", "gcc", "llc"] {
            folder.run(GCC, &["-shared", &format!("{unit}.o"), "-lstdc++", "-o", &format!("{unit}.so")]);
        }
        for links in [["brisel.o", "gcc.o", "llc.o"], ["./brisel.so", "./gcc.so", "./llc.so"]] {
            let inputs = [&["chains.o"], &links[..], &["libruntime.a", "-lstdc++"]].concat();
            assert_eq!(folder.link_and_run("power8", &inputs), "40\n");
        }
    }
}
