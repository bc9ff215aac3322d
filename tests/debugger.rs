//! gdb, attached to QEMU's stub, must show the source's view of our code.

pub mod support;

use std::time::Duration;
use support::{BRISEL, CLANG, CLANG_TARGET, Folder, GCC, assert_contains};

const COMMANDS: &str = "target remote ./stub\nbreak program.c:7\ncontinue\ncontinue\nbacktrace\nup\nprint tripled\nup\n\
                        print total\nprint i\nprint local\nprint origin.side\nkill\n";

fn session(level: &str, version: &str) -> String {
    let folder = Folder::new();
    folder.write("program.c", include_str!("debugger/program.c"));
    folder.write("commands", COMMANDS);
    folder.run(CLANG, &[CLANG_TARGET, level, version, "-c", "-emit-llvm", "program.c"]);
    folder.run(BRISEL, &[level, "-filetype=obj", "program.bc"]);
    folder.run("llvm-dwarfdump-22", &["--verify", "program.o"]);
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
    for (level, version) in [("-O0", "-gdwarf-5"), ("-O2", "-gdwarf-4"), ("-O2", "-gdwarf-5")] {
        let printed = session(level, version);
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
