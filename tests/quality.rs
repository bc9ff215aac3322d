//! What makes code fast or small, and running it cannot show:
//! the order of instructions, the size of frames and the work in loops.

pub mod support;

use support::{BRISEL, Folder};

fn assembly_of(ir: &str) -> String {
    let folder = Folder::new();
    folder.write("a.ll", ir);
    folder.run(BRISEL, &["a.ll", "-mcpu=pwr9", "-o", "-"])
}

/// The instructions of a module with one function.
fn instructions_of(ir: &str) -> Vec<String> {
    let assembly = assembly_of(ir);
    let instructions = assembly.lines().filter_map(|line| line.strip_prefix('\t'));
    instructions.filter(|line| !line.starts_with('.')).map(String::from).collect()
}

/// Whether `store` still comes before the load of `%from`, which starts the longest chain.
fn store_stays_first(store: &str, from: &str, load: &str) -> bool {
    let instructions = instructions_of(&format!(
        "define i64 @f(ptr %p, ptr %q, i8 %x, i64 %y) {{
           %near = getelementptr i8, ptr %p, i64 7
           %far = getelementptr i8, ptr %p, i64 8
           {store}
           %a = {load} i64, ptr {from}
           %b = mul i64 %a, %y
           %c = mul i64 %b, %b
           ret i64 %c
         }}"
    ));
    let position = |mnemonic| instructions.iter().position(|line| line.starts_with(mnemonic)).unwrap();
    position("stb") < position("ld")
}

#[test]
fn a_load_passes_only_the_stores_that_cannot_touch_it() {
    assert!(!store_stays_first("store i8 %x, ptr %far", "%p", "load"));
    assert!(store_stays_first("store i8 %x, ptr %near", "%p", "load"));
    assert!(store_stays_first("store i8 %x, ptr %far", "%q", "load"));
    assert!(store_stays_first("store volatile i8 %x, ptr %far", "%p", "load"));
    assert!(store_stays_first("store i8 %x, ptr %far", "%p", "load volatile"));
}

/// How many variables of 1,000 bytes the frame has room for. `+a` starts a lifetime, `-a` ends it, and `a` uses it.
fn room_for(steps: &str) -> u32 {
    let line = |step: &str| match step.trim().split_at(1) {
        ("+", name) => format!("call void @llvm.lifetime.start.p0(ptr %{name})\n"),
        ("-", name) => format!("call void @llvm.lifetime.end.p0(ptr %{name})\n"),
        (name, "") => format!("call void @use(ptr %{name})\n"),
        _ => format!("{step}\n"),
    };
    let variables = ["a", "b", "c"].map(|name| format!("%{name} = alloca [1000 x i8]\n")).concat();
    let instructions = instructions_of(&format!(
        "declare void @use(ptr)\ndeclare i32 @setjmp() returns_twice
         define void @f(i1 %again) {{\n{variables}{}ret void\n}}",
        steps.split(';').map(line).collect::<String>()
    ));
    let size = instructions.iter().find_map(|line| line.strip_prefix("stdu 1, -")?.strip_suffix("(1)"));
    size.unwrap().parse::<u32>().unwrap() / 1000
}

#[test]
fn variables_share_a_slot_only_if_they_are_never_alive_together() {
    assert_eq!(room_for("+a; a; -a; +b; b; -b; +c; c; -c"), 1);
    assert_eq!(room_for("+a; a; +b; b; -a; +c; c; -b; -c"), 2);
    assert_eq!(room_for("a; -a; +b; b; -b; +c; c; -c"), 2, "one with no start is alive from the entry");
    assert_eq!(room_for("+a; a; -a; call i32 @setjmp(); +b; b; -b"), 2);
    let round_a_loop = "br label %top; top:; +a; a; -a; +b; b; br i1 %again, label %top, label %out; out:; -b";
    assert_eq!(room_for(round_a_loop), 2, "the second is still alive when the first starts again");
}

/// The mnemonics of the one loop in a function, up to the branch that closes it.
fn loop_of(ir: &str) -> Vec<String> {
    let assembly = assembly_of(ir);
    let (before, branch) = assembly.split_once("\tbdnz ").unwrap();
    let (_, body) = before.split_once(&format!("{}:", branch.lines().next().unwrap())).unwrap();
    body.lines().filter_map(|line| line.strip_prefix('\t')?.split(' ').next()).map(String::from).collect()
}

#[test]
fn a_loop_down_a_column_adds_its_stride() {
    let body = loop_of(
        "define void @f(ptr %a, i64 %rows, i64 %width) {
         entry:
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           %next = add i64 %i, 1
           %here = mul i64 %i, %width
           %below = mul i64 %next, %width
           %to = getelementptr i32, ptr %a, i64 %here
           %from = getelementptr i32, ptr %a, i64 %below
           %x = load i32, ptr %from
           store i32 %x, ptr %to
           %more = icmp ne i64 %next, %rows
           br i1 %more, label %loop, label %done
         done:
           ret void
         }",
    );
    assert_eq!(body, ["lwzx", "stwx", "add"]);
}
