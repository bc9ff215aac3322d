//! What the two rewrites must and must not do, on small functions. LLVM verifies every result.

use crate::support::{BRISEL, Folder, assert_contains};

const BRANCH: &[&str] = &["--passes=select-to-branch", "--force"];
const SELECT: &[&str] = &["--passes=branch-to-select", "--force"];

fn rewritten(options: &[&str], body: &str) -> String {
    rewritten_with("", options, body)
}

fn rewritten_with(attachments: &str, options: &[&str], body: &str) -> String {
    let folder = Folder::new();
    folder.write(
        "a.ll",
        format!("target triple = \"x86_64\"\ndefine i64 @f(i1 %c, i64 %a, i64 %b, ptr %p) {attachments} {{\nentry:\n{body}\n}}\ndeclare void @g()\n"),
    );
    folder.run(BRISEL, &[&["opt", "a.ll", "-o", "b.ll"], options].concat());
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

#[test]
fn shared_and_distant_work_sinks_too() {
    let body = "%q = udiv i64 %a, %b
        br label %next
        next: %m = mul i64 %q, %q
        %x = select i1 %c, i64 %m, i64 1
        %y = select i1 %c, i64 %q, i64 2
        %r = xor i64 %x, %y
        ret i64 %r";
    assert_order(&rewritten(BRANCH, body), "br i1", "udiv");
    let in_loop = body.replace("ret i64 %r", "br i1 %c, label %next, label %end\nend: ret i64 %r");
    assert_order(&rewritten(BRANCH, &in_loop), "udiv", "next:");
}

#[test]
fn a_load_sinks_past_another_place_but_not_past_the_end_of_its_object() {
    let with = |middle: &str| {
        let start = "%s = alloca [2 x i64]\n %t = getelementptr i64, ptr %s, i64 1\n %v = load i64, ptr %s";
        rewritten(BRANCH, &format!("{start}\n{middle}\n %r = select i1 %c, i64 %v, i64 %b\n ret i64 %r"))
    };
    assert_order(&with("store i64 0, ptr %t"), "br i1", "load");
    for barrier in ["call void @llvm.lifetime.end.p0(ptr %s)", "fence seq_cst", "store volatile i64 0, ptr %t"] {
        assert_order(&with(barrier), "load", barrier);
    }
}

#[test]
fn what_llvms_profile_calls_cold_stays_and_so_does_all_when_disabled() {
    let body = r#"%q = sdiv i64 %a, %b
        %r = select i1 %c, i64 %q, i64 %b, !prof !{!"branch_weights", i32 10, i32 90}
        ret i64 %r"#;
    let called = |count: u32| rewritten_with(&format!(r#"!prof !{{!"function_entry_count", i64 {count}}}"#), &[], body);
    assert_contains(&called(5), "select i1");
    assert_contains(&called(5000), "br i1");
    assert_contains(&rewritten(&["-disable-select-optimize"], body), "select i1");
}

#[test]
fn without_a_profile_only_a_condition_that_hardly_changes_leaves_the_critical_path() {
    let with = |left: &str| {
        let body = format!(
            "br label %top
            top: %i = phi i64 [0, %entry], [%j, %top]
            %x = phi i64 [%a, %entry], [%r, %top]
            %t = icmp ult i64 {left}, %b
            %m = mul i64 %x, %x
            %n = mul i64 %m, %m
            %r = select i1 %t, i64 %n, i64 %i
            %j = add i64 %i, 1
            br i1 %c, label %top, label %end
            end: ret i64 %r"
        );
        rewritten(&[], &body)
    };
    assert!(!with("%i").contains("select i1"));
    assert_contains(&with("%x"), "select i1");
}

#[test]
fn a_flattened_arm_keeps_its_unpredictable_select() {
    let arm = "%t = icmp ult i64 %a, 9\n %v = select i1 %t, i64 %a, i64 3, !unpredictable !{}";
    let text = rewritten(&["--force", "--passes=branch-to-select,select-to-branch"], &triangle(arm, ""));
    assert!(!text.contains("br "), "{text}");
}

#[test]
fn an_unpredictable_select_is_no_branch_in_disguise_either() {
    for arms in ["i64 %a, i64 %b", "i64 1, i64 0", "i64 -1, i64 0"] {
        let text = |mark: &str| {
            let body = format!("%t = icmp ult i64 %a, %b\n %r = select i1 %t, {arms}{mark}\n ret i64 %r");
            rewritten(&["--force", "--passes=select-combines,select-to-branch"], &body)
        };
        assert_contains(&text(""), "br i1");
        assert!(!text(", !unpredictable !{}").contains("br "), "{arms}");
    }
}

#[test]
fn two_branches_to_one_arm_are_flattened_without_spreading_poison() {
    let body = "br i1 %c, label %arm, label %second
        second: %v = load i64, ptr %p
        %t = icmp eq i64 %v, 0
        br i1 %t, label %arm, label %join
        arm: store i64 %a, ptr %p
        br label %join
        join: ret i64 %b";
    let text = rewritten(SELECT, body);
    assert_contains(&text, "select i1 %c, i1 true, i1 %t");
    assert!(!text.contains("br "), "{text}");
}

/// The conditional branches in what llc makes of `text`.
fn branches_after_llc(triple: &str, text: &str) -> usize {
    let folder = Folder::new();
    folder.write("a.ll", text);
    let assembly = folder.run("llc-22", &["-O2", "-mtriple", triple, "a.ll", "-o", "-"]);
    let mnemonics = assembly.lines().filter_map(|line| line.strip_prefix('\t')?.split_whitespace().next());
    let is_conditional = |name: &&str| match triple {
        "x86_64" => name.starts_with('j') && *name != "jmp",
        "aarch64" => ["b.", "tbz", "tbnz", "cbz", "cbnz"].iter().any(|start| name.starts_with(start)),
        _ => ["bc", "beq", "bne"].iter().any(|start| name.starts_with(start)),
    };
    mnemonics.filter(is_conditional).count()
}

#[test]
fn decisions_survive_llc() {
    let floats = "%x = bitcast i64 %a to double
        br i1 %c, label %arm, label %join, !unpredictable !{}
        arm: %y = fadd double %x, %x
        br label %join
        join: %z = phi double [%y, %arm], [%x, %entry]
        %r = fptosi double %z to i64
        ret i64 %r";
    for triple in ["x86_64", "aarch64", "powerpc64le"] {
        let count = |passes: &[&str], body: &str| {
            branches_after_llc(triple, &rewritten(&[passes, &["-mtriple", triple]].concat(), body))
        };
        assert_eq!(count(BRANCH, "%r = select i1 %c, i64 %a, i64 %b\n ret i64 %r"), 1, "{triple}");
        assert_eq!(count(SELECT, &triangle("%v = load i64, ptr %p", "")), 0, "{triple}");
        assert_eq!(count(&[], floats), usize::from(triple == "powerpc64le"), "{triple}");
    }
}

#[test]
fn llvm_is_left_to_choose_between_two_constants() {
    assert_contains(&rewritten(&[], "%r = select i1 %c, i64 8, i64 16\n ret i64 %r"), "select i1");
}
