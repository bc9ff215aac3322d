//! gdb, attached to QEMU's stub, must show the source's view of our code, and `-g` must not change that code.

pub mod support;

use std::collections::BTreeSet;
use std::time::Duration;
use support::{BRISEL, CLANG, CLANG_TARGET, Folder, GCC, assert_contains};

const PROGRAM: &str = include_str!("debugger/program.c");
const PLACES: &str = include_str!("debugger/places.c");

const NO_TABLES: &str = "-g -fno-asynchronous-unwind-tables";
/// Clang's options, and the kind of file that brisel writes.
const BUILDS: [(&str, &str, &str); 6] = [
    ("-O0", "-gdwarf-5", "obj"),
    ("-O2", "-gdwarf-4", "obj"),
    ("-O2", "-gdwarf-5", "obj"),
    ("-O2", "-gdwarf-5", "asm"),
    ("-O2", NO_TABLES, "obj"),
    ("-O2", NO_TABLES, "asm"),
];

fn session(source: &str, (level, debug, kind): (&str, &str, &str), commands: &str) -> String {
    let folder = Folder::new();
    folder.write("program.c", source);
    folder.write("commands", format!("target remote ./stub\n{commands}\nkill\n"));
    let words = [CLANG_TARGET, level, "-c", "-emit-llvm", "program.c"].into_iter().chain(debug.split(' '));
    folder.run(CLANG, &words.collect::<Vec<_>>());
    folder.run(BRISEL, &[level, &format!("-filetype={kind}"), "program.bc"]);
    if kind == "asm" {
        folder.run(GCC, &["-c", "program.s"]);
    }
    folder.run("llvm-dwarfdump-22", &["--verify", "program.o"]);
    let sections = folder.run("llvm-objdump-22", &["-h", "program.o"]);
    assert_eq!(
        [".debug_frame", ".eh_frame"].map(|name| sections.contains(name)),
        [debug == NO_TABLES, debug != NO_TABLES]
    );
    folder.run(GCC, &["-static", "program.o", "-o", "program"]);
    let mut qemu = folder.command("qemu-ppc64le", &["-g", "./stub", "./program"]).spawn().unwrap();
    while !folder.path("stub").exists() && qemu.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let printed = folder.run("gdb-multiarch", &["-nx", "-batch", "-x", "commands", "program"]);
    qemu.wait().unwrap();
    printed
}

#[test]
fn gdb_shows_frames_locals_and_structs() {
    const COMMANDS: &str = "break program.c:7\ncontinue\ncontinue\nbacktrace\nup\nprint tripled\nup\n\
                            print total\nprint i\nprint local\nprint origin.side";
    for build in BUILDS {
        let printed = session(PROGRAM, build, COMMANDS);
        for expected in [
            "observe (value=2103) at program.c:7",
            "triple (seed=",
            "work (count=",
            "main () at program.c:27",
            "$1 = 2103\n",
            "$2 = 700\n",
            "$3 = 1\n",
            "$4 = {x = 1, y = 7, flag = 5, side = RIGHT, name = 0x0}",
            "$5 = RIGHT",
        ] {
            assert_contains(&printed, expected);
        }
    }
}

#[test]
fn gdb_finds_labels_parts_computed_values_and_shared_slots() {
    const COMMANDS: &str = "break places:again\ncontinue\nprint lengths\nprint split\nprint *inner\nprint is_odd\n\
                            print scale\ninfo address per_thread\n\
                            break stop\ncontinue\ncontinue\nup\nprint first\ncontinue\nup\nprint second";
    for build in BUILDS {
        let printed = session(PLACES, build, COMMANDS);
        for expected in [
            "$1 = {7, 8, 9}\n",
            "$2 = {low = 24, high = 9}\n",
            "$3 = 14\n",
            "$4 = true\n",
            "$5 = 3.5\n",
            "\"per_thread\" is a thread-local variable at offset 0x0 ",
            "$6 = {7, 2, 3, 4}\n",
            "$7 = {5, 6, 7, 8}\n",
        ] {
            assert_contains(&printed, expected);
        }
    }
}

#[test]
fn each_scheduled_instruction_sees_the_values_of_its_line() {
    const COMMANDS: &str = "break *scheduled\ncontinue\nwhile $pc != $lr\ninfo line *$pc\ninfo locals\nstepi\nend";
    let printed = session(PLACES, BUILDS[2], COMMANDS);
    let (mut lines, mut seen) = (Vec::new(), BTreeSet::new());
    for words in printed.lines().map(|line| line.split(' ').collect::<Vec<_>>()) {
        match words[..] {
            ["Line", line, ..] => lines.push(line.parse::<u32>().unwrap()),
            ["x", "=", value] => _ = seen.insert((lines[lines.len() - 1], value)),
            _ => {}
        }
    }
    assert!(!lines.is_sorted(), "nothing was reordered:\n{printed}");
    let right = BTreeSet::from([(29, "7"), (30, "7"), (31, "11"), (32, "11"), (33, "77"), (34, "77")]);
    assert!(seen.is_subset(&right) && seen.len() >= 3, "{seen:?} in:\n{printed}");
}

#[test]
fn debug_information_changes_no_code() {
    let folder = Folder::new();
    folder.write("constants.ll", include_str!("debugger/constants.ll"));
    for (name, source) in [("program.c", PROGRAM), ("places.c", PLACES)] {
        folder.write(name, source);
        folder.run(CLANG, &[CLANG_TARGET, "-O2", "-g", "-S", "-emit-llvm", name]);
    }
    let code = |input: &str, options: &[&str], level: &str| {
        folder.run("opt-22", &[options, &[input, "-o", "module.bc"]].concat());
        folder.run(BRISEL, &[level, "-filetype=obj", "module.bc"]);
        folder.run("llvm-objdump-22", &["--disassemble", "--reloc", "module.o"])
    };
    for input in ["constants.ll", "program.ll", "places.ll"] {
        for level in ["-O0", "-O2"] {
            let stripped = code(input, &["-strip-debug"], level);
            assert_contains(&stripped, "blr");
            assert_eq!(code(input, &[], level), stripped, "{input} at {level}");
        }
    }
}
