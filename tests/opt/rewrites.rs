//! What the two rewrites must and must not do, on small functions. LLVM verifies every result.

use crate::support::{BRISEL, Folder, assert_contains};

const BRANCH: &[&str] = &["--passes=select-to-branch", "--force"];
const SELECT: &[&str] = &["--passes=branch-to-select", "--force"];

fn rewritten(options: &[&str], body: &str) -> String {
    let folder = Folder::new();
    folder.write(
        "a.ll",
        format!("define i64 @f(i1 %c, i64 %a, i64 %b, ptr %p) {{\nentry:\n{body}\n}}\ndeclare void @g()\n"),
    );
    folder.run(BRISEL, &[&["opt", "-mtriple=x86_64", "a.ll", "-o", "b.ll"], options].concat());
    folder.run("opt-22", &["-S", "-passes=verify", "b.ll"])
}

#[track_caller]
fn assert_order(text: &str, first: &str, second: &str) {
    assert!(text.find(first).unwrap() < text.find(second).unwrap(), "`{first}` is after `{second}` in:\n{text}");
}

#[test]
fn a_cold_division_sinks_and_negated_weights_are_swapped() {
    let body = r#"%q = sdiv i64 %a, %b
        %n = xor i1 %c, true
        %r = select i1 %n, i64 %q, i64 %b, !prof !{!"branch_weights", i32 10, i32 90}
        ret i64 %r"#;
    let text = rewritten(&[], body);
    assert_order(&text, "freeze i1 %c", "sdiv");
    assert_contains(&text, "i32 900000, i32 100000");
    assert_contains(&text, "asm sideeffect");
    assert_contains(&rewritten(&["-cold-operand-threshold=5"], body), "select");
}

#[test]
fn the_users_of_a_condition_share_one_branch() {
    let body = "%t = icmp ule i64 %a, %b
        %x = zext i1 %t to i64
        store i64 %x, ptr %p
        %m = call i64 @llvm.umin.i64(i64 %a, i64 %b)
        %u = icmp ult i64 %b, %a
        %y = add i64 %m, 3
        %r = select i1 %u, i64 %y, i64 %x
        ret i64 %r";
    let text = rewritten(BRANCH, body);
    assert_eq!(
        [text.matches("br i1").count(), text.matches("phi").count(), text.matches("icmp").count()],
        [1, 3, 1],
        "{text}"
    );
    assert_contains(&text, "add i64 %b, 3");
}

#[test]
fn a_conditional_step_is_taken_on_one_side() {
    let text = rewritten(BRANCH, "%e = sext i1 %c to i64\n %r = sub i64 %a, %e\n ret i64 %r");
    assert_contains(&text, "sub i64 %a, -1");
    assert_eq!(text.matches("phi").count(), 1, "{text}");
}

#[test]
fn a_load_does_not_sink_past_a_write() {
    let body = "%v = load i64, ptr %p\n store i64 0, ptr %p\n %r = select i1 %c, i64 %v, i64 %b\n ret i64 %r";
    assert_order(&rewritten(BRANCH, body), "load", "store");
}

#[test]
fn a_division_does_not_rise_past_a_call() {
    let body = "%x = select i1 %c, i64 %a, i64 1
        call void @g()
        %q = udiv i64 %a, %b
        %r = select i1 %c, i64 %q, i64 %x
        ret i64 %r";
    assert_order(&rewritten(BRANCH, body), "call void @g", "udiv");
}

#[test]
fn some_selects_stay_even_when_forced() {
    assert_contains(&rewritten(BRANCH, "%r = select i1 %c, i64 %a, i64 %b, !unpredictable !{}\n ret i64 %r"), "select");
    assert_contains(&rewritten(BRANCH, "%r = select i1 %c, i64 %a, i64 %b\n %s = alloca i64\n ret i64 %r"), "select");
}

fn triangle(arm: &str, marks: &str) -> String {
    format!(
        "br i1 %c, label %arm, label %join{marks}\narm:\n{arm}\n br label %join\njoin:\n %r = phi i64 [%v, %arm], [%b, %entry]\n ret i64 %r"
    )
}

#[test]
fn accesses_go_to_scratch_on_the_other_side() {
    let arm = "%v = load i64, ptr %p, !noundef !{}\n store i64 %a, ptr %p";
    let text = rewritten(&[], &triangle(arm, ", !unpredictable !{}"));
    assert_eq!(text.matches("select i1 %c, ptr %p, ptr %").count(), 2, "{text}");
    assert!(!text.contains("br ") && !text.contains("noundef"), "{text}");
    assert_contains(&rewritten(&[], &triangle(arm, "")), "br i1 %c");
}

#[test]
fn a_conditional_increment_adds_the_condition() {
    let text = rewritten(&[], &triangle("%v = add i64 %b, 1", ", !unpredictable !{}"));
    assert!(text.contains("zext i1 %c to i64") && !text.contains("select") && !text.contains("br "), "{text}");
}

#[test]
fn what_may_trap_or_be_seen_is_not_speculated() {
    let arms = [
        "%v = udiv i64 %a, %b",
        "%v = sdiv i64 %a, -1",
        "%v = load volatile i64, ptr %p",
        "%v = add i64 %a, 1\n call void @g()",
    ];
    for arm in arms {
        assert_contains(&rewritten(SELECT, &triangle(arm, "")), "br i1 %c");
    }
}
