//! The command line as a user meets it: options, messages, and the names of outputs.

pub mod support;

use std::fmt::Write;
use std::fs::{self, File};
use support::{BRISEL, CLANG, CLANG_TARGET, Folder, assert_contains};

const HELLO: &str = r#"@text = private constant [6 x i8] c"hello\00"
@count = global i32 1
declare i32 @puts(ptr)
define i32 @main() {
  call i32 @puts(ptr @text)
  ret i32 0
}
"#;

fn folder_with(ir: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    folder.write("a.ll", ir);
    folder
}

fn assembly(ir: impl AsRef<[u8]>, options: &[&str]) -> String {
    folder_with(ir).run(BRISEL, &[&["a.ll", "-o", "-"], options].concat())
}

fn refusal(ir: impl AsRef<[u8]>, options: &[&str]) -> String {
    folder_with(ir).refusal(&[&["a.ll"], options].concat())
}

fn read(folder: &Folder, name: &str) -> Vec<u8> {
    fs::read(folder.path(name)).unwrap()
}

fn files(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(folder.path(".")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn the_output_is_named_after_the_input() {
    let folder = folder_with(HELLO);
    folder.write("b.ir", HELLO);
    folder.run(BRISEL, &["a.ll"]);
    folder.run(BRISEL, &["a.ll", "-filetype=obj"]);
    folder.run(BRISEL, &["b.ir"]);
    folder.run(BRISEL, &["b.ir", "-filetype=null"]);
    assert_eq!(files(&folder), ["a.ll", "a.o", "a.s", "b.ir", "b.ir.s"]);
    assert_eq!(folder.link_and_run("power8", &["a.o", "-no-pie"]), "hello\n");
    assert_eq!(folder.link_and_run("power8", &["a.s", "-static"]), "hello\n");
}

#[test]
fn standard_input_goes_to_standard_output() {
    let folder = folder_with(HELLO);
    let output = folder.command(BRISEL, &["-O1"]).stdin(File::open(folder.path("a.ll")).unwrap()).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&output.stdout), "main:");
}

#[test]
fn options_take_one_dash_or_two_and_either_separator() {
    let plain = assembly(HELLO, &["-O0", "-mcpu=pwr9", "-mattr=-htm", "-function-sections", "-data-sections", "-j1"]);
    assert_contains(&plain, ".text.main");
    assert_contains(&plain, ".data.count");
    let spaced =
        ["-O3", "--O=0", "--mcpu", "pwr9", "-mattr", "-htm", "--function-sections=1", "--data-sections", "-j", "1"];
    assert_eq!(assembly(HELLO, &spaced), plain);
    assert_eq!(assembly(HELLO, &["-function-sections=false", "-march=ppc64le"]), assembly(HELLO, &[]));
}

#[test]
fn help_and_version_succeed() {
    assert_contains(&Folder::new().run(BRISEL, &["-help"]), "--relocation-model");
    assert_contains(&Folder::new().run(BRISEL, &["--version"]), env!("CARGO_PKG_VERSION"));
    assert_contains(&Folder::new().run(BRISEL, &["-generate=man"]), ".SH OPTIONS");
}

#[test]
fn bash_completes_options_and_commands() {
    let folder = Folder::new();
    folder.write("completions", folder.run(BRISEL, &["-generate=bash"]));
    for (words, expected) in [("--filet", "--filetype\n"), ("expl", "explain\n"), ("profile me", "merge\n")] {
        let script = format!(
            "source completions; COMP_WORDS=(brisel {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _brisel brisel ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        assert_eq!(folder.run("bash", &["-c", &script]), expected);
    }
}

#[test]
fn bad_options_say_what_is_supported() {
    for (option, message) in [
        ("-fast-isel", "`-fast-isel` is not supported; the options are -o, -O, -filetype"),
        ("-O4", "0, 1, 2, 3"),
        ("-mcpu=pwr7", "use ppc64le, pwr8"),
        ("-march=x86-64", "ppc64le"),
        ("-mtriple=powerpc64-linux-gnu", "use powerpc64le-unknown-linux-gnu"),
        ("-mattr=+avx", "`avx` is not one of LLVM's features"),
        ("-mattr=-hard-float", "`-hard-float` is not supported"),
        ("-code-model=kernel", "small, medium, large"),
        ("-print-after=isel", "select, allocate"),
        ("b.ll", "second input"),
    ] {
        assert_contains(&refusal(HELLO, &[option]), message);
    }
    assert_contains(&Folder::new().refusal(&["missing.ll"]), "cannot read missing.ll");
}

#[test]
fn what_changes_behaviour_is_refused_by_name() {
    for (header, name) in [
        ("safestack", "`safestack`"),
        (r#""patchable-function-entry"="many""#, "`patchable-function-entry`"),
        (r#""zero-call-used-regs"="all""#, "`zero-call-used-regs`"),
        (r#""target-features"="+spe""#, "`+spe`"),
        (r#""target-features"="-direct-move,+vsx,-altivec""#, "`-altivec`"),
        (r#""target-cpu"="pwr6""#, "`pwr6`"),
        (r#"gc "shadow-stack""#, "shadow-stack"),
        ("prologue i32 0", "`prologue`"),
    ] {
        let message = refusal(format!("define void @guarded() {header} {{\n  unreachable\n}}"), &[]);
        assert_contains(&message, name);
        assert_contains(&message, "in function `guarded`");
    }
    assert_contains(&refusal(r#"target triple = "x86_64-pc-linux-gnu""#, &[]), "`x86_64-pc-linux-gnu`");
    assert_contains(&refusal(r#"target datalayout = "E-m:e-i64:64""#, &[]), "data layout");
    assert_contains(&refusal("!llvm.module.flags = !{!0}\n!0 = !{i32 4, !\"cfguard\", i32 1}", &[]), "`cfguard`");
}

#[test]
fn a_forbidden_call_is_an_error() {
    let ir =
        "declare void @bad() \"dontcall-error\"=\"too long\"\ndefine void @f() {\n  call void @bad()\n  ret void\n}";
    assert_contains(&refusal(ir, &[]), "`bad` must not be called: too long");
}

#[test]
fn marked_calls_and_large_frames_get_warnings() {
    let folder = Folder::new();
    let ir = r#"declare void @risky(ptr) "dontcall-warn"="take care"
        define void @large() "warn-stack-size"="1000" {
          %buffer = alloca [1000 x i8]
          call void @risky(ptr %buffer)
          ret void
        }
        define void @small() "warn-stack-size"="1000" { ret void }"#;
    folder.write("a.ll", ir);
    let output = folder.command(BRISEL, &["a.ll"]).output().unwrap();
    let expected = "warning: a.ll: in function `large`: `risky` should not be called: take care\n\
                    warning: a.ll: stack frame size (1040) exceeds limit (1000) in 'large'\n";
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), expected));
}

#[test]
fn warnings_stay_in_proportion_to_the_input() {
    let (reason, calls) = ("x".repeat(100_000), "call void @risky()\n".repeat(1000));
    let ir = format!(
        r#"module asm ".rept 1000; .warning; .endr"
        declare void @risky() "dontcall-warn"="{reason}"
        define void @f() {{ {calls} ret void }}"#
    );
    let folder = Folder::new();
    folder.write("a.ll", ir);
    let messages = String::from_utf8(folder.command(BRISEL, &["a.ll"]).output().unwrap().stderr).unwrap();
    assert!(messages.lines().count() == 32 && messages.len() < 20_000, "{messages}");
}

#[test]
fn mcpu_yields_to_a_function_and_mattr_overrides_it() {
    let ir = |attributes: &str| {
        format!("define i64 @f(i64 %x, i64 %y) {attributes} {{\n  %r = urem i64 %x, %y\n  ret i64 %r\n}}")
    };
    let uses_power9 = |attributes, options: &[&str]| assembly(ir(attributes), options).contains("modud");
    assert!(uses_power9("", &["-mcpu=pwr9"]));
    assert!(!uses_power9(r#""target-cpu"="pwr8""#, &["-mcpu=pwr9"]));
    assert!(uses_power9(r#""target-cpu"="pwr9""#, &["-mcpu=pwr8"]));
    assert!(!uses_power9(r#""target-cpu"="pwr9""#, &["-mattr=-isa-v30-instructions"]));
}

#[test]
fn quadword_atomics_can_be_switched_off() {
    let ir = "define i128 @f(ptr %p) {\n  %x = atomicrmw add ptr %p, i128 1 seq_cst\n  ret i128 %x\n}";
    assert_contains(&assembly(ir, &[]), "lqarx");
    assert_contains(&assembly(ir, &["-mattr=-quadword-atomics"]), "__atomic_");
}

#[test]
fn an_error_in_text_shows_its_line_and_keeps_the_old_output() {
    let folder = folder_with("define i32 @f() {\n  ret i32 %missing\n}\n");
    folder.write("a.s", "old");
    let message = folder.refusal(&["a.ll"]);
    assert_contains(&message, "a.ll:2:11");
    assert_contains(&message, "ret i32 %missing");
    assert_eq!(read(&folder, "a.s"), b"old");
    assert_eq!(files(&folder), ["a.ll", "a.s"]);
}

#[test]
fn an_error_in_a_global_shows_its_line() {
    assert_contains(&refusal("\n@a = appending global i32 0", &[]), "a.ll:2:1");
    assert_contains(&refusal("\n\n@a = global i32 0, partition \"p\"", &[]), "a.ll:3:1");
    assert_contains(&refusal("define void @f() safestack {\n  ret void\n}", &[]), "a.ll:1:13");
}

#[test]
fn an_error_in_bitcode_gives_its_offset_and_function() {
    let folder = Folder::new();
    folder.write("a.c", "int guarded(void) { return 0; }");
    folder.run(CLANG, &[CLANG_TARGET, "-fxray-instrument", "-emit-llvm", "-c", "a.c"]);
    let message = folder.refusal(&["a.bc"]);
    assert_contains(&message, "a.bc: at byte ");
    assert_contains(&message, "in function `guarded`");
}

#[test]
fn a_body_from_another_module_is_verified_but_not_emitted() {
    assert!(!assembly("define available_externally i32 @elsewhere() { ret i32 0 }", &[]).contains("elsewhere:"));
    assert_contains(&refusal("define available_externally i32 @elsewhere() { ret void }", &[]), "`elsewhere`");
}

#[test]
fn passes_can_be_timed_and_printed() {
    let output = folder_with(HELLO).command(BRISEL, &["a.ll", "-time-passes", "-print-after=select"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert_contains(&text, "`main` after select");
    assert_contains(&text, "\nallocate ");
}

/// A module large enough for several threads, in which the functions from `faulty` on are ill-formed.
fn large_module(faulty: usize) -> String {
    let mut ir = String::new();
    for n in 0..2000 {
        let (result, next) = (if n < faulty { "double" } else { "float" }, (n + 1) % 2000);
        writeln!(ir, "@g{n} = external global i128\ndefine {result} @f{n}(double %x) {{").unwrap();
        writeln!(ir, "  %a = load i128, ptr @g{next}\n  %b = udiv i128 %a, {next}1\n  store i128 %b, ptr @g{n}")
            .unwrap();
        writeln!(ir, "  %c = fmul double %x, {n}.1e0\n  %d = frem double %c, %x").unwrap();
        writeln!(ir, "  %e = call double @f{next}(double %d)\n  ret double %e\n}}").unwrap();
    }
    ir
}

#[test]
fn threads_change_neither_the_output_nor_the_first_error() {
    let folder = folder_with(large_module(usize::MAX));
    folder.run(BRISEL, &["a.ll", "-filetype=obj", "-j1", "-o", "one.o"]);
    folder.run(BRISEL, &["a.ll", "-filetype=obj", "-j3", "-o", "three.o"]);
    assert!(read(&folder, "one.o") == read(&folder, "three.o"));

    let message = refusal(large_module(500), &["-j3"]);
    assert_contains(&message, "`f500`");
    assert_eq!(message, refusal(large_module(500), &["-j1"]));
}
