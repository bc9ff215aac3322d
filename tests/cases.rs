//! Compiles, links and runs every program in `tests/cases`, in each of a few ways. Its `main` returns 0 if all is well.
//!
//! A case is `NAME.ll`, or `NAME.c` or `NAME.cpp`, which clang turns into IR at `-O2`. `NAME.peer.c`, if there is one,
//! is compiled by GCC and linked in. A case that brisel must refuse has a comment `refused: PART OF THE MESSAGE`,
//! and a comment `flags: …` adds to clang's flags.

pub mod support;

use libtest_mimic::{Arguments, Trial};
use std::fs;
use std::path::Path;
use std::process::ExitCode;
use support::{BRISEL, CLANG, CLANG_TARGET, Folder, GCC, assert_contains};

#[derive(Clone, Copy)]
struct Way {
    name: &'static str,
    level: &'static str,
    /// Whether clang writes text (`-S`) or bitcode (`-c`).
    format: &'static str,
    relocation: &'static str,
    link: &'static str,
    through_assembly: bool,
}

const O2: Way = Way {
    name: "O2",
    level: "-O2",
    format: "-c",
    relocation: "-relocation-model=pic",
    link: "-pie",
    through_assembly: false,
};

const WAYS: [Way; 3] = [
    O2,
    Way { name: "O0", level: "-O0", format: "-S", ..O2 },
    Way { name: "assembly", relocation: "-relocation-model=static", link: "-no-pie", through_assembly: true, ..O2 },
];

fn main() -> ExitCode {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut names: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    let mut trials = Vec::new();
    for name in names.iter().map(|name| name.to_str().unwrap()).filter(|name| !name.ends_with(".peer.c")) {
        for way in WAYS {
            let path = folder.join(name);
            trials.push(Trial::test(format!("{name}::{}", way.name), move || {
                check(&path, way);
                Ok(())
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(path: &Path, way: Way) {
    let folder = Folder::new();
    let source = fs::read_to_string(path).unwrap();
    let name = path.to_str().unwrap();
    if name.ends_with(".ll") {
        folder.write("ir", &source);
    } else {
        let mut words = vec![CLANG_TARGET, "-O2", "-emit-llvm", way.format, name, "-o", "ir"];
        words.extend(comment(&source, "flags: ").unwrap_or_default().split_whitespace());
        folder.run(CLANG, &words);
    }

    let compile =
        |output: [&'static str; 3]| [&["ir", way.level, way.relocation, "-verify-machineinstrs"], &output[..]].concat();
    let to_object = compile(["-filetype=obj", "-o", "case.o"]);
    if let Some(message) = comment(&source, "refused: ") {
        return assert_contains(&folder.refusal(&to_object), message);
    }
    folder.run(BRISEL, &to_object);
    if way.through_assembly {
        let disassemble = || folder.run("powerpc64le-linux-gnu-objdump", &["-d", "case.o"]);
        let direct = disassemble();
        folder.run(BRISEL, &compile(["-filetype=asm", "-o", "case.s"]));
        for assembler in [&[CLANG, CLANG_TARGET][..], &[GCC]] {
            folder.run(assembler[0], &[&assembler[1..], &["-c", "case.s", "-o", "case.o"]].concat());
            assert!(code_bytes(&disassemble()).eq(code_bytes(&direct)), "{} assembles to other code", assembler[0]);
        }
    }

    let peer = path.with_extension("peer.c");
    let mut inputs = vec!["case.o", way.link];
    inputs.extend(peer.exists().then(|| peer.to_str().unwrap()));
    inputs.extend(name.ends_with(".cpp").then_some("-lstdc++"));
    let cpu = [("\"pwr10\"", "power10"), ("\"pwr9\"", "power9")].into_iter().find(|cpu| source.contains(cpu.0));
    folder.link_and_run(cpu.map_or("power8", |cpu| cpu.1), &inputs);
}

/// The rest of the first comment that starts with `label`.
fn comment<'a>(source: &'a str, label: &str) -> Option<&'a str> {
    source.lines().find_map(|line| line.strip_prefix("; ").or(line.strip_prefix("// "))?.strip_prefix(label))
}

/// The bytes of each instruction in a disassembly, but for the distance of a `b` or `bl`, which an assembler may
/// either fill in or leave to the linker.
fn code_bytes(disassembly: &str) -> impl Iterator<Item = &str> {
    disassembly.lines().filter_map(|line| {
        let mut columns = line.split('\t').skip(1);
        let bytes = columns.next()?;
        let mnemonic = columns.next().and_then(|text| text.split(' ').next());
        Some(mnemonic.filter(|mnemonic| matches!(*mnemonic, "b" | "bl")).unwrap_or(bytes))
    })
}
