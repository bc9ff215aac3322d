//! Control height reduction: what it merges, what it must leave, and that random chains of checks keep their results.

use crate::support::{BRISEL, CLANG, CLANG_TARGET, Folder, assert_contains};
use std::fmt::Write;

const RARE: &str = r#"!prof !{!"branch_weights", i32 1, i32 999}"#;

/// A function of checks. Each is some code that ends in the right side of its condition, and guards a call.
fn chain(attributes: &str, checks: &[&str]) -> String {
    let mut text = format!("define void @f(i64 %a, i64 %b, ptr %p, ptr %q) {attributes} {{\n");
    for (n, check) in checks.iter().enumerate() {
        let (code, condition) = check.rsplit_once('\n').unwrap_or(("", check));
        text += &format!(
            "{code}\n%c{n} = {condition}\n br i1 %c{n}, label %r{n}, label %j{n}, {RARE}
            r{n}: call void @g(i64 {n})\n br label %j{n}\nj{n}:\n"
        );
    }
    text + "ret void\n}\ndeclare void @g(i64)\ndeclare void @once() noduplicate\ndeclare void @all() convergent\n"
}

/// The verified result, and then the remarks.
fn reduced(options: &[&str], module: &str) -> String {
    let folder = Folder::new();
    folder.write("a.ll", module);
    folder.write("names", "other\nf\n");
    let fixed = ["opt", "--passes=chr", "-pass-remarks=chr", "-pass-remarks-missed=chr", "a.ll", "-o", "b.ll"];
    let output = folder.command(BRISEL, &[&fixed, options].concat()).output().unwrap();
    let remarks = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{remarks}");
    folder.run("opt-22", &["-S", "-passes=verify", "b.ll"]) + &remarks
}

#[track_caller]
fn assert_merged(options: &[&str], module: &str) -> String {
    let text = reduced(options, module);
    assert_contains(&text, "chr.hot");
    text
}

#[track_caller]
fn assert_left(options: &[&str], module: &str, reason: &str) {
    let text = reduced(options, module);
    assert!(!text.contains("chr.hot") && text.contains(reason), "not left because `{reason}`:\n{text}");
}

const UNRELATED: [&str; 2] = ["icmp eq i64 %a, 7", "icmp ugt i64 %b, 90"];

#[test]
fn bits_of_one_word_become_one_masked_compare() {
    let checks = ["%x = and i64 %a, 1\nicmp ne i64 %x, 0", "%y = and i64 %a, 4\nicmp eq i64 %y, 0"];
    let text = assert_merged(&[], &chain("", &checks));
    assert_contains(&text, "and i64 %a, 5");
    // The failure rates add up, and on the cold side each check fails half the time.
    assert_contains(&text, "i32 998001, i32 1999");
    assert_contains(&text, "i32 500250, i32 499750");
}

#[test]
fn conditions_need_no_common_root_and_are_frozen() {
    let text = assert_merged(&[], &chain("", &UNRELATED));
    assert_eq!(text.matches("freeze i1").count(), 3, "{text}");
    assert_contains(&text, "chr applied");
}

#[test]
fn a_switch_without_cases_is_copied_as_a_jump() {
    let second = format!("switch i64 %a, label %on []\non:\n{}", UNRELATED[1]);
    assert_merged(&[], &chain("", &[UNRELATED[0], &second]));
}

#[test]
fn llvms_options_steer_it() {
    let module = chain("", &UNRELATED);
    assert_left(&["-disable-chr", "-force-chr"], &module, "");
    assert_left(&["-enable-chr=false"], &module, "");
    assert_left(&["-chr-bias-threshold=0.9999"], &module, "not biased enough");
    assert_merged(&["-chr-bias-threshold=0.999"], &module);
    assert_left(&["-chr-merge-threshold=3"], &module, "too few");
    assert_left(&["-chr-dup-threshold=0"], &module, "no code may be copied");
    assert_left(&["-chr-module-list=names"], &module, "not in the lists");
    assert_merged(&["-chr-function-list=names"], &chain("cold", &UNRELATED));
    assert_contains(&Folder::new().refusal(&["opt", "-chr-function-list=missing"]), "missing");
}

#[test]
fn size_and_the_combined_failure_rate_are_priced() {
    let long = "call void @g(i64 %a)\n".repeat(60) + UNRELATED[1];
    let module = chain("", &[UNRELATED[0], &long]);
    assert_left(&[], &module, "too small for the code that it adds");
    assert_merged(&["-force-chr"], &module);
    assert_left(&[], &chain("optsize", &UNRELATED), "optimized for size");
    assert_left(&["-chr-max-failure-rate=0.15"], &chain("", &UNRELATED), "fail too often");
    let long = format!("{}{}", "store i64 %a, ptr %p\n".repeat(40_000), UNRELATED[0]);
    assert_left(&[], &chain("", &[&long, UNRELATED[1]]), "the function is too large");
}

#[test]
fn a_hot_loop_counts_in_a_function_that_is_called_once() {
    let once = chain(r#"!prof !{!"function_entry_count", i64 1}"#, &UNRELATED);
    assert_left(&[], &once, "hardly runs");
    let latch = r#"%more = load volatile i1, ptr %p
        br i1 %more, label %top, label %end, !prof !{!"branch_weights", i32 99999, i32 1}
        end: ret void"#;
    assert_merged(&[], &once.replacen("{\n", "{\nbr label %top\ntop:\n", 1).replace("ret void", latch));
}

#[test]
fn only_what_is_safe_rises_to_the_test() {
    let with = |attributes: &str, code: &str| {
        let first = "%far = getelementptr i64, ptr %p, i64 2\n%v = load i64, ptr %far\n%u = load i64, ptr %p
            icmp eq i64 %u, %v";
        chain(attributes, &[first, &format!("%near = getelementptr i64, ptr %p, i64 1\n{code}\nicmp eq i64 %w, 3")])
    };
    let load = "%w = load i64, ptr %near, !noundef !{}";
    assert_eq!(assert_merged(&["-force-chr"], &with("", load)).matches("!noundef").count(), 1);
    assert_merged(&["-force-chr"], &with("", &format!("store i64 0, ptr %p\n{load}")));
    assert_left(&["-force-chr"], &with("sanitize_address", load), "this early");
    for code in [
        "%w = load i64, ptr %q",
        "%w = load volatile i64, ptr %near",
        "%w = udiv i64 %a, %b",
        &format!("store i64 0, ptr %q\n{load}"),
        &format!("call void @g(i64 0)\n{load}"),
    ] {
        assert_left(&["-force-chr"], &with("", code), "this early");
    }
}

#[test]
fn some_code_is_never_copied() {
    for code in ["call void @once()", "call void @all()", "%s = alloca i8, i64 %a", r#"call void asm "here:", ""()"#] {
        assert_left(&["--force"], &chain("", &[UNRELATED[0], &format!("{code}\n{}", UNRELATED[1])]), "not applied");
    }
    let taken = chain("", &UNRELATED) + "@label = global ptr blockaddress(@f, %j0)";
    assert_left(&["--force"], &taken, "address of a block");
}

#[test]
fn the_copy_has_debug_records_of_its_own() {
    let folder = Folder::new();
    let source = "void g(int); int h(void); int f(int x) { if (__builtin_expect(x & 1, 0)) g(1); int y = h();
        if (__builtin_expect(x & 2, 0)) g(2); return y; }";
    folder.write("a.c", source);
    let text = assert_merged(&[], &folder.run(CLANG, &["-O2", "-g", "-S", "-emit-llvm", "a.c", "-o", "-"]));
    let results: Vec<_> = text.lines().filter_map(|line| line.trim().split_once(" = tail call i32 @h")).collect();
    assert_eq!(results.len(), 2, "{text}");
    results.iter().for_each(|(name, _)| assert_contains(&text, &format!("#dbg_value(i32 {name},")));
}

/// Writes C functions full of checks, which mostly go the way that they are expected to.
struct Generator(fastrand::Rng);

impl Generator {
    fn place(&mut self) -> &'static str {
        self.0.choice(["a", "b", "c", "a", "b", "p[0]", "p[1]", "p[3]", "q[1]", "t[0]", "t[1]"]).unwrap()
    }

    fn rarely(&mut self) -> String {
        let (x, y, n) = (self.place(), self.place(), self.0.u32(..32));
        let (order, edge) = self.0.choice([("<", "-"), ("<=", "-"), (">", ""), (">=", "")]).unwrap();
        let condition = match self.0.u8(..11) {
            0 => format!("{x} % 16 == {}", n % 16),
            1 => format!("{x} & {y} & {x} >> 1 & 1u << {n}"),
            2 => format!("{x} < 1u << 28 || {y} > 0xf8000000"),
            3 => format!("{x} && {y} / {x} > 20"),
            4 => format!("{x} & 1u << {n}"),
            5 => format!("(int){x} >> 1 {order} {edge}(int)({y} / 4 + 0x30000000)"),
            6 => format!("(signed char){x} {order} {edge}120"),
            7 => format!("{x} % 8 {order} ({y} & 3) + {}", if edge.is_empty() { 5 } else { 0 }),
            8 => format!("(unsigned long){x} * {y} < 1ul << 56 || (float){x} > 4.2e9f"),
            9 => format!("({x} & 3) != ({y} & 3 | {x} & 1)"),
            _ => format!("__builtin_add_overflow({x}, {y} >> 3, &(unsigned){{0}})"),
        };
        format!("__builtin_expect(!!({condition}), 0)")
    }

    fn block(&mut self, depth: u32) -> String {
        (0..self.0.u32(1..=2 * depth + 1)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        let (x, y, z, rare) = (self.place(), self.place(), self.place(), self.rarely());
        let [first, second] = [(); 2].map(|()| if depth == 0 { String::new() } else { self.block(depth - 1) });
        match self.0.u8(..12) {
            0 => format!("{x} = {y} * 77 + {z};"),
            1 => format!("{x} = {rare} ? {y} : {x} + 1;"),
            2 => format!("note({x});"),
            3 => format!("if ({rare}) return note({x}), {y};"),
            4 => format!("if ({rare}) {{ note({x}); goto end; }}"),
            5 => format!("if (!{rare}) {{ {first} }} else {{ note(1); {second} }}"),
            6 => format!("if ({x} & 64) {{ {first} }} else {{ {second} }}"),
            7 => format!("for (unsigned i = {x} % 4; i--;) {{ {first} if ({rare}) break; note(i); }}"),
            8 => format!(
                "switch (__builtin_expect({x} % 3, 1)) {{ case 0: note(2); case 1: {first} break; case 2: {y}++; }}"
            ),
            _ => format!("if ({rare}) {{ note({x}); {y} ^= {z} >> 1; }}"),
        }
    }

    fn program(&mut self, functions: u32) -> String {
        let mut text = "int printf(const char *, ...); unsigned sum, t[2], m[6], seed;
            __attribute__((noinline)) void note(unsigned x) { sum = sum * 31 + x; }
            unsigned draw(void) { seed = seed * 1664525 + 1013904223; return seed ^ seed >> 15; }\n"
            .to_owned();
        let mut main = String::new();
        for n in 0..functions {
            let head = "(unsigned a, unsigned b, unsigned c, unsigned *p, unsigned *q) { c += p[0] ^ p[3];";
            let body = self.block(2) + &self.block(2);
            writeln!(text, "__attribute__((noinline)) unsigned f{n}{head} {body} end: return a + 3 * b + c; }}")
                .unwrap();
            writeln!(
                main,
                r#"for (int i = 0; i < 300; i++) {{ m[i % 6] = draw(); t[i % 2] = draw(); unsigned a = draw(), b = draw();
                note(f{n}(a, b, draw(), m, i % 5 ? m + i % 3 : t)); }} printf("{n} %u\n", sum);"#
            )
            .unwrap();
        }
        text + "int main(void) {" + &main + "}"
    }
}

#[test]
fn random_chains_of_checks_keep_their_results() {
    let count = std::env::var("BRISEL_CHAINS").map_or(2, |count| count.parse().unwrap());
    for seed in 0..count {
        let folder = Folder::new();
        folder.write("a.c", Generator(fastrand::Rng::with_seed(seed)).program(40));
        folder.run(CLANG, &["-w", "a.c", "-o", "reference"]);
        let expected = folder.run("./reference", &[]);
        let level = ["-O2", "-O1"][seed as usize % 2];
        folder.run(CLANG, &["-w", CLANG_TARGET, level, "-g", "-S", "-emit-llvm", "a.c"]);
        for options in ["-enable-chr", "-force-chr", "--force"] {
            folder.run(BRISEL, &["opt", options, "a.ll", "-o", "b.ll"]);
            assert!(folder.run("opt-22", &["-S", "-passes=verify", "b.ll"]).matches("chr.cold").count() > 20);
            folder.run(BRISEL, &[options, "-filetype=obj", "-relocation-model=pic", "a.ll"]);
            assert_eq!(folder.link_and_run("power8", &["a.o"]), expected, "seed {seed}, {options}");
        }
    }
}
