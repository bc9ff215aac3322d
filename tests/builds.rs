//! brisel inside builds: as `brisel cc`, and as rustc's linker. `scripts/real-builds` tries real projects.

pub mod support;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use support::{BRISEL, CLANG, CLANG_TARGET, Folder, assert_contains};

const WARNS: &str = "#include <stddef.h>\nint count;\nint next(void) { size_t unused; return ++count; }\n";

const MARKED: &str = r#"void risky(void) __attribute__((warning("take care")));
void forbidden(void) __attribute__((error("never")));
void f(void) { CALLEE(); }
#pragma GCC diagnostic ignored "-Wattribute-warning"
void g(void) { risky(); }
"#;

/// What a user can see of a command.
#[derive(Debug, PartialEq)]
struct Outcome {
    status: Option<i32>,
    messages: String,
    files: String,
    dependencies: String,
}

/// Also returns the number of times that brisel started clang's driver.
fn outcome(program: &[&str], words: &str) -> (Outcome, usize) {
    let (folder, tools) = (Folder::new(), Folder::new());
    folder.run("mkdir", &["src", "out"]);
    folder.write("src/a.b.c", WARNS);
    folder.write("src/bad.c", "int f() { return missing; }");
    folder.write("src/marked.c", MARKED);
    folder.write("src/asm.c", r#"void f(void) { asm(".warning \"take care\""); } void g(void) { asm("" ::: "r1"); }"#);
    folder.write("src/bad.s", "nonsense\n");
    tools.write("starts", "");
    tools.write(CLANG, format!("#!/bin/sh\necho >>\"${{0%/*}}/starts\"\nexec {CLANG} \"$@\"\n"));
    fs::set_permissions(tools.path(CLANG), fs::Permissions::from_mode(0o755)).unwrap();

    let arguments: Vec<_> = program[1..].iter().copied().chain(words.split(' ')).collect();
    let output = folder.command(program[0], &arguments).env("BRISEL_CLANG", tools.path(CLANG)).output().unwrap();
    let outcome = Outcome {
        status: output.status.code(),
        messages: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        files: folder.run("ls", &["-AR"]),
        dependencies: folder.run("find", &["-name", "*.d", "-exec", "cat", "{}", "+"]),
    };
    (outcome, fs::read(tools.path("starts")).unwrap().len())
}

#[test]
fn cc_leaves_the_files_and_messages_of_clang_and_usually_starts_it_once() {
    for (words, starts) in [
        ("-O2 -Wall -c src/a.b.c", 1),
        ("-S -MD src/a.b.c", 1),
        ("-c -MMD -MP -Lunused src/a.b.c -o out/$x.obj", 1),
        ("-MD -MT target -MF out/y.d -o out/x.o -x c++ -c src/a.b.c", 1),
        ("-c src/a.b.c -o /dev/null", 1),
        ("-c src/bad.c", 1),
        ("-Wall -Werror -c src/a.b.c", 1),
        ("-E -P -DNULL=0 src/bad.c", 1),
        ("-c src/bad.s", 1),
        ("-c -Wp,-MD,out/z.d src/a.b.c -oout/x.o", 1),
        ("-c -MD src/bad.c src/bad.s src/a.b.c", 1),
        ("-c --coverage src/a.b.c -o out/x.o", 1),
        ("-c -O2 -DCALLEE=risky src/marked.c", 1),
        ("-c -Werror -DCALLEE=risky src/marked.c", 1),
        ("-c -Werror -Wno-error=attribute-warning -DCALLEE=risky src/marked.c", 1),
        ("-c -Werror -Wno-attribute-warning -DCALLEE=risky src/marked.c", 1),
        ("-c -Werror -DCALLEE=f src/marked.c", 1),
        ("-c -O2 -DCALLEE=forbidden src/marked.c src/a.b.c", 1),
        ("-c src/asm.c", 1),
        ("-c -Werror src/asm.c", 1),
        ("-c -Wa,--fatal-warnings src/asm.c", 1),
        ("-c -Werror -Wno-inline-asm src/asm.c", 1),
        ("-c -fcrash-diagnostics-dir=out -mno-outline -fenable-matrix src/a.b.c", 1),
        ("-c -fdriver-only src/a.b.c", 2),
        ("-c -fembed-bitcode -Wall src/a.b.c", 2),
        ("-c -fno-such-flag src/a.b.c", 3),
    ] {
        assert_eq!(outcome(&[BRISEL, "cc"], words), (outcome(&[CLANG, CLANG_TARGET], words).0, starts), "{words}");
    }
}

#[test]
fn cc_warns_of_a_large_frame_as_the_flags_say() {
    let folder = Folder::new();
    folder.write("a.c", "void use(char *); void f(void) { char buffer[2000]; use(buffer); }");
    let cc = |flags: &str| {
        let words = format!("cc -O2 -c a.c -Wframe-larger-than={flags}");
        let output = folder.command(BRISEL, &words.split(' ').collect::<Vec<_>>()).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let fact = "stack frame size (2032) exceeds limit (1000) in 'f'";
    for flags in ["1000 -Werror", "1000 -Werror=frame-larger-than", "1000 -Werror -Wno-error=unused"] {
        assert_eq!(cc(flags), (Some(1), format!("a.c: error: {fact} [-Werror,-Wframe-larger-than]\n")), "{flags}");
        assert!(!folder.path("a.o").exists());
    }
    for flags in ["1000", "1000 -Wno-error=frame-larger-than -Werror", "1000 -Werror -Wno-error"] {
        assert_eq!(cc(flags), (Some(0), format!("a.c: warning: {fact} [-Wframe-larger-than]\n")), "{flags}");
    }
    for flags in ["2032 -Werror", "1000 -Werror -w", "1000 -Werror -Wno-frame-larger-than"] {
        assert_eq!(cc(flags), (Some(0), String::new()), "{flags}");
    }
}

#[test]
fn cc_records_the_command_that_it_was_given() {
    let folder = Folder::new();
    folder.write("a.c", WARNS);
    let words = ["-g", "-grecord-gcc-switches", "-frecord-gcc-switches", "-MJ", "a.json", "-c", "a.c"];
    let records = |program: &[&str]| {
        folder.run(program[0], &[&program[1..], &words].concat());
        let strings = folder.run("strings", &["a.o"]);
        let commands: Vec<_> = strings.lines().filter(|line| line.contains("-c a.c")).map(String::from).collect();
        let entry = fs::read_to_string(folder.path("a.json")).unwrap();
        folder.run("rm", &["a.o", "a.json"]);
        (BTreeSet::from_iter(commands), entry)
    };
    let found = records(&[BRISEL, "cc"]);
    assert_eq!(found.0.len(), 2);
    assert_eq!(found, records(&[CLANG, "--driver-mode=gcc", CLANG_TARGET]));
}

#[test]
fn cc_writes_in_the_working_directory_that_it_is_given() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    elsewhere.write("a.c", WARNS);
    let flag = format!("-working-directory={}", elsewhere.path(".").display());
    folder.run(BRISEL, &["cc", &flag, "-c", "a.c"]);
    assert_contains(&folder.run(BRISEL, &["cc", &flag, "-S", "a.c", "-o", "-"]), "next:");
    assert_eq!([folder, elsewhere].map(|folder| folder.run("ls", &[])), ["", "a.c\na.o\n"]);
}

#[test]
fn cc_carries_flags_across_with_and_without_a_plan() {
    let folder = Folder::new();
    folder.write("a.c", "int count; long f(long x, long y) { return count + x % y; }");
    for (flags, expected) in [
        ("-O2 -ffunction-sections", ".text.f"),
        ("-O2 -fdata-sections", ".bss.count"),
        ("-O2 -mcpu=power9", "modsd"),
        ("-O2 -mcpu=power10 -fPIC", "count@got@pcrel"),
        ("-O1 -fno-pic", "count@toc@ha"),
        ("-O0 -g -fstack-protector-all", "__stack_chk_fail"),
    ] {
        let words = format!("{flags} -S a.c -o -");
        folder.write("words", &words);
        let assembly = folder.run(BRISEL, &["cc"].into_iter().chain(words.split(' ')).collect::<Vec<_>>());
        assert_contains(&assembly, expected);
        assert_eq!(folder.run(BRISEL, &["cc", "@words"]), assembly);
    }
}

#[test]
fn cc_makes_and_uses_a_profile_on_power_and_on_the_host() {
    let host = format!("--target={}-linux-gnu", std::env::consts::ARCH);
    let emulated = ["qemu-ppc64le", "-L", "/usr/powerpc64le-linux-gnu", "./scan"];
    for (target, run) in [(CLANG_TARGET, &emulated[..]), (&host, &["./scan"])] {
        let folder = Folder::new();
        folder.write("scan.c", include_str!("opt/scan.c"));
        let cc = |words: &[&str]| folder.run(BRISEL, &[&["cc", target, "-O2"], words].concat());
        cc(&["-fprofile-generate-brisel", "scan.c", "-o", "scan"]);
        let expected = folder.run(run[0], &run[1..]);

        folder.run(BRISEL, &["profile", "merge", "brisel.profile", "-o", "trained"]);
        cc(&["-fprofile-use-brisel=trained", "-c", "scan.c"]);
        cc(&["-fprofile-use-brisel=trained", "scan.o", "-o", "scan"]);
        fs::remove_file(folder.path("brisel.profile")).unwrap();
        assert_eq!(folder.run(run[0], &run[1..]), expected);
        assert!(!folder.path("brisel.profile").exists());

        // Only a compile that reads the profile can tell that the program has changed.
        let changed = ["cc", target, "-O1", "-fprofile-use-brisel=trained", "-c", "scan.c"];
        let output = folder.command(BRISEL, &changed).output().unwrap();
        assert_contains(&String::from_utf8_lossy(&output.stderr), "has changed since it was profiled");
    }
}

#[test]
fn cc_compiles_and_links_as_clang_does() {
    let folder = Folder::new();
    folder.write("a b.c", "#include <stdio.h>\nint answer(void);\nint main() { printf(FORMAT, answer()); }");
    folder.write("answer.S", ".abiversion 2\n.globl answer\nanswer: li 3, 42\nblr\n.section .note.GNU-stack");
    folder.write("flags", r#"'-DFORMAT="$%d"' -O2"#);
    folder.run(BRISEL, &["cc", "@flags", "-MD", "-c", "a b.c"]);
    assert_contains(&fs::read_to_string(folder.path("a b.d")).unwrap(), "stdio.h");
    assert!(!folder.run("powerpc64le-linux-gnu-objdump", &["-h", "a b.o"]).contains("llvm_addrsig"));
    assert_eq!(folder.link_and_run("power8", &["a b.o", "answer.S"]), "$42");

    symlink(BRISEL, folder.path("brisel-cc")).unwrap();
    folder.run("./brisel-cc", &["@flags", "a b.c", "answer.S", "-static", "-o", "program"]);
    assert_eq!(folder.run("qemu-ppc64le", &["./program"]), "$42");
    assert_contains(&folder.run(BRISEL, &["c++", "-E", "-dM", "-xc++", "-"]), "__powerpc64__");
}

#[test]
fn cc_refuses_what_it_cannot_carry_across() {
    let folder = Folder::new();
    folder.write("good.c", "int main() {}");
    folder.write("bad.c", "int f() { return missing; }");
    for (word, message) in [
        ("-flto", "`-flto`"),
        ("-femulated-tls", "`-femulated-tls`"),
        ("-gz", "`-gz`"),
        ("-Wa,--compress-debug-sections", "compressing debug sections"),
        ("-gembed-source", "`-gembed-source`"),
        ("-gline-directives-only", "`-gline-directives-only`"),
        ("-fproc-stat-report", "`-fproc-stat-report`"),
        ("-gsplit-dwarf", "`-gsplit-dwarf`"),
        ("-gdwarf64", "`-gdwarf64`"),
        ("-fstack-usage", "`-fstack-usage`"),
        ("-mllvm=-enable-misched", "`-mllvm -enable-misched`"),
        ("-fprofile-use-brisel=missing", "cannot read missing"),
        ("--target=x86_64-linux-gnu", "the target `x86_64"),
        ("-fno-such-flag", "unknown argument"),
        ("bad.c", "undeclared identifier 'missing'"),
        ("-lmissing", "clang-22: error: linker command failed with exit code 1"),
    ] {
        assert_contains(&folder.refusal(&["cc", "-g", word, "good.c"]), message);
        if word.starts_with("-") && !word.starts_with("-l") {
            assert_contains(&folder.refusal(&["cc", "-g", "-c", word, "good.c"]), message);
        }
    }
    let defines = ["cc", "-c", "-fno-integrated-as", "-Wa,-defsym,A=1", "good.c"];
    assert_contains(&folder.refusal(&defines), "`-Wa,-defsym` with");
    assert_contains(&folder.refusal(&["cc", "-S", "-emit-llvm", "-fprofile-generate-brisel", "good.c"]), "brisel opt");
    assert_eq!(folder.run("ls", &["-A"]), "bad.c\ngood.c\n");
    let output = folder.command(BRISEL, &["cc", "good.c"]).env("BRISEL_CLANG", "./none").output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stderr), "install clang 22");
}

#[test]
fn the_bitcode_that_rustc_gives_its_linker_is_compiled() {
    let folder = Folder::new();
    folder.write("main.c", "int one(void), two(void); int main() { return one() + two() - 3; }");
    folder.write("one.c", "int one(void) { return 1; }");
    folder.write("two.c", "int two(void) { return 2; }");
    folder.write("lib.rmeta", "not an object");
    folder.run(CLANG, &[CLANG_TARGET, "-c", "-flto=thin", "main.c", "one.c"]);
    folder.run(CLANG, &[CLANG_TARGET, "-c", "two.c"]);
    folder.run("ar", &["qcS", "a library.rlib", "lib.rmeta", "one.o", "two.o"]);

    let words =
        ["-m64", "main.o", "a library.rlib", "-Wl,-plugin-opt=O2,-plugin-opt=mcpu=pwr8", "-static", "-o", "a b"];
    folder.write("words", words.map(|word| word.replace(' ', "\\ ") + "\n").concat());
    let from_rustdoc =
        ["main.o", "a library.rlib", "-nodefaultlibs", "-static", "-lc", "-lgcc", "-lgcc_eh", "-lc", "-o", "a b"];
    for arguments in [&words[..], &["@words"], &from_rustdoc] {
        folder.run(BRISEL, arguments);
        folder.run("qemu-ppc64le", &["./a b"]);
        fs::remove_file(folder.path("a b")).unwrap();
    }
    let output = folder.command(BRISEL, &from_rustdoc).env("RUSTFLAGS", "-Dwarnings").output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stderr), "add `-Clinker-plugin-lto` to RUSTFLAGS");
    assert_eq!(output.status.code(), Some(1));
}
