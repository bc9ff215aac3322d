//! Input past each limit of `docs/supported.md` is refused, within a second of CPU time and under a cap on memory.

use crate::support::{BRISEL, Folder, assert_contains};
use std::fmt::Write;
use std::process::Output;

const MEMORY_KIB: u32 = 512 << 10;
/// For limits that count work as it is done, which an unoptimized build does many times more slowly.
const SECONDS_OF_WORK: u32 = if cfg!(debug_assertions) { 20 } else { 1 };
const DEEP: usize = 20_000;

fn capped(folder: &Folder, seconds: u32, words: &str) -> Output {
    let script = format!("ulimit -t {seconds} && ulimit -v {MEMORY_KIB} && exec \"$0\" {words}");
    folder.command("sh", &["-c", &script, BRISEL]).output().unwrap()
}

#[track_caller]
fn assert_file_refused(folder: &Folder, file: &str, seconds: u32, message: &str) {
    let output = capped(folder, seconds, &format!("-j1 -filetype=obj {file}"));
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && !said.contains("internal error"), "{}: {said}", output.status);
    assert_contains(&said, message);
}

#[track_caller]
fn assert_refused_within(seconds: u32, ir: &str, message: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.ll", ir);
    assert_file_refused(&folder, "a.ll", seconds, message);
    folder
}

#[track_caller]
fn assert_refused(ir: &str, message: &str) -> Folder {
    assert_refused_within(1, ir, message)
}

/// As text, and then as bitcode.
#[track_caller]
fn assert_both_refused(ir: &str, message: &str) {
    let folder = assert_refused(ir, message);
    folder.run("llvm-as-22", &["a.ll"]);
    assert_file_refused(&folder, "a.bc", 1, message);
}

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn function(body: &str) -> String {
    format!("define void @f(ptr %p) {{\n{body}\nret void\n}}\n")
}

fn operation(operator: &str, ty: &str) -> String {
    function(&format!("%a = load {ty}, ptr %p\n%r = {operator} {ty} %a, %a\nstore {ty} %r, ptr %p"))
}

fn assembly(text: &str) -> String {
    format!("module asm \"{text}\"")
}

#[test]
fn nesting() {
    const MESSAGE: &str = "more than 256 deep";
    let array = |depth| format!("@g = global {} zeroinitializer", nest("[1 x ", "i8", "]", depth));
    let address = |depth| format!("@g = global ptr {}", nest("getelementptr (i8, ptr ", "@g", ", i64 1)", depth));
    let named = numbered(DEEP, |n| format!("%t{n} = type {{ %t{} }}\n", n + 1));
    assert_both_refused(&array(257), MESSAGE);
    assert_both_refused(&address(257), MESSAGE);
    assert_refused(&array(DEEP), MESSAGE);
    assert_refused(&address(DEEP), MESSAGE);
    assert_refused(&format!("{named}%t{DEEP} = type {{}}\n@g = global %t0 undef"), MESSAGE);
    assert_refused(&format!("!llvm.ident = !{{!0}}\n!0 = {}", nest("!{", "", "}", DEEP)), MESSAGE);
    assert_refused(&assembly(&format!(".long {}", nest("(", "1", ")", DEEP))), "more than 200 deep");
    assert_refused(&assembly(&nest(".if 1;", "", ".endif;", 100)), "more than 64 deep");
    assert_refused(&assembly(".macro m; m; .endm; m"), "more than 64 deep");
}

#[test]
fn widths() {
    assert_refused(&operation("add", "i8388609"), "out of range");
    assert_both_refused("@g = global i131073 -1", "a literal of more than 131072 bits");
    assert_both_refused(&operation("mul", "i16385"), "a multiplication of more than 16384 bits");
    assert_both_refused(&operation("add", "<131072 x i8>"), "131072");
    assert_both_refused(&operation("add", "<2 x i512>"), "i512");
}

#[test]
fn alignments() {
    assert_refused("@g = global i8 0, align 8589934592", "at most 2^32");
    assert_refused(&function("%a = alloca i8, align 8589934592"), "at most 2^32");
    assert_refused(&assembly(".p2align 40"), "up to 65536");
}

#[test]
fn sizes_of_values() {
    const MESSAGE: &str = "a value of more than 1048576 bytes";
    for ty in ["[1048577 x i8]", "[4000000000 x i8]"] {
        assert_both_refused(&function(&format!("%a = load {ty}, ptr %p")), MESSAGE);
        assert_both_refused(&function(&format!("%a = call {ty} %p()")), MESSAGE);
        let fill = format!("call void @llvm.experimental.memset.pattern(ptr %p, {ty} undef, i64 2, i1 true)");
        assert_refused(&function(&fill), MESSAGE);
        assert_both_refused(&format!("define {ty} @f() {{ unreachable }}"), MESSAGE);
        assert_both_refused(&format!("define void @f({ty} %a) {{ ret void }}"), MESSAGE);
    }
    assert_both_refused(&function("call void %p(ptr byval([1073741825 x i8]) %p)"), "over 1 GiB");
    assert_both_refused(&function("%a = alloca [9000000000000000000 x i8]\ncall void %p(ptr %a)"), "address space");
}

#[test]
fn splitting() {
    const MESSAGE: &str = "this much splitting";
    const LARGE: &str = "[1048576 x i8]";
    let list = |item: &dyn Fn(usize) -> String| (0..100).map(item).collect::<Vec<_>>().join(", ");
    let phis = numbered(100, |n| format!("%x{n} = phi {LARGE} [undef, %0]\n"));
    assert_refused(&format!("define void @f({}) {{ ret void }}", list(&|n| format!("{LARGE} %a{n}"))), MESSAGE);
    assert_refused(&function(&format!("call void %p({})", list(&|_| format!("{LARGE} undef")))), MESSAGE);
    assert_refused(&function(&format!("br label %b\nb:\n{phis}")), MESSAGE);
    assert_refused_within(SECONDS_OF_WORK, &operation("mul", "<16000 x i511>"), MESSAGE);
    assert_refused_within(SECONDS_OF_WORK, &operation("udiv", "i8388608"), MESSAGE);
}

#[test]
fn sizes_of_code() {
    const MESSAGE: &str = "more than 16 MiB of text and code";
    let statement = |text: &str| format!("call void asm sideeffect \"{text}\", \"\"()\n");
    assert_refused(&assembly(".zero 4000000000"), MESSAGE);
    assert_refused(&assembly(".rept 4000000000; nop; .endr"), MESSAGE);
    assert_refused_within(SECONDS_OF_WORK, &assembly(".rept 10000; .rept 10000; .zero 64; .endr; .endr"), MESSAGE);
    let data = statement(".pushsection .data; .zero 16000000; .popsection");
    assert_refused_within(SECONDS_OF_WORK, &function(&data.repeat(300)), MESSAGE);
    let padded = statement(".p2align 16; nop").repeat(600);
    assert_refused_within(SECONDS_OF_WORK, &function(&padded), "more than 32 MiB of code");
}

#[test]
fn sizes_of_data() {
    const MESSAGE: &str = "more than 2 GiB";
    let late_one = |size: u64| format!("@g = global {{ [{size} x i8], i8 }} {{ [{size} x i8] undef, i8 1 }}");
    assert_both_refused(&late_one(1 << 31), MESSAGE);
    assert_both_refused(&numbered(3, |n| format!("@g{n} = constant [1000000000 x i8] zeroinitializer\n")), MESSAGE);
    assert_both_refused("@a = global i8 1\n@b = global i8 1, align 4294967296", MESSAGE);

    let mut sum = String::from("i64 ptrtoint (ptr @g to i64)");
    for _ in 0..9 {
        let half = std::mem::take(&mut sum);
        write!(sum, "i64 sub ({half}, {half})").unwrap();
    }
    assert_refused(&format!("@g = global {sum}"), "more than 500 operations");

    // These are within the limits, but not within the cap.
    for ir in [&late_one(1 << 30), "@a = global i8 1\n@b = global i8 1, align 1073741824"] {
        assert_refused(ir, "not enough memory");
    }
}

/// Bitcode of a function that has `instruction` 4,000 times, and each of its strings once.
fn repeated(declarations: &str, instruction: &str) -> Folder {
    let body = format!(
        "br label %loop\nloop:\n%i = phi i32 [0, %0], [%next, %loop]\n{instruction}\n%next = add i32 %i, 1
        %more = icmp ult i32 %next, 4000\nbr i1 %more, label %loop, label %end\nend:"
    );
    let folder = Folder::new();
    folder.write("a.ll", format!("{declarations}\n{}", function(&body)));
    folder
        .run("opt-22", &["-disable-verify", "-passes=loop-unroll", "-unroll-threshold=1000000", "a.ll", "-o", "a.bc"]);
    folder
}

#[test]
fn long_texts_that_are_used_often() {
    let long = "n".repeat(200_000);
    let variables = numbered(DEEP, |n| format!("@g{n} = global i8 1 #0 nounwind\n"));
    assert_refused(&format!(r#"{variables} attributes #0 = {{ "data-section"="{long}" }}"#), "name of more than 16384");
    assert_both_refused(&format!("declare void @f() {}", numbered(257, |n| format!("\"{n}\" "))), "256 attributes");

    let folder = repeated(&format!("declare void @{long}()"), &format!("call void @{long}()"));
    assert_file_refused(&folder, "-filetype=asm a.bc", 1, "repeats long names");
    let folder = repeated("", &format!(r##"call void asm sideeffect "#{long}", ""()"##));
    assert_file_refused(&folder, "a.bc", SECONDS_OF_WORK, "32 in a function");
    let folder = repeated("", &format!(r#"call void asm sideeffect "", "{}~{{r6}}"()"#, "~{r5},".repeat(30_000)));
    assert_file_refused(&folder, "a.bc", SECONDS_OF_WORK, "32 in a function");

    let folder = repeated("", &format!(r#"call void %p() ["{long}"()]"#));
    assert_file_refused(&folder, "a.bc", 1, "more than 256 bytes");

    let select = |n| format!("%x{} = select i1 %c, i64 %x{n}, i64 {n}\n", n + 1);
    folder.write("a.ll", format!("define i64 @{long}(i1 %c, i64 %x0) {{ {} ret i64 %x4000 }}", numbered(4000, select)));
    assert!(capped(&folder, SECONDS_OF_WORK, "opt a.ll -pass-remarks-output=a.yaml").status.success());

    let unit = |n| {
        format!(
            "!{} = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug, retainedTypes: !{{!2}})\n",
            n + 3
        )
    };
    let units = (3..4003).map(|n| format!("!{n}")).collect::<Vec<_>>().join(", ");
    let ir = format!(
        r#"!llvm.dbg.cu = !{{{units}}}
        !llvm.module.flags = !{{!0}}
        !0 = !{{i32 2, !"Debug Info Version", i32 3}}
        !1 = !DIFile(filename: "{long}", directory: "{long}")
        !2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
        {}"#,
        numbered(4000, unit)
    );
    folder.write("a.ll", ir);
    assert!(capped(&folder, SECONDS_OF_WORK, "a.ll -filetype=obj").status.success());
    assert_contains(&folder.run("llvm-objdump-22", &["-h", "a.o"]), ".debug_line");
}
