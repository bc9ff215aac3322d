//! The text reader and writer. The round trips are judged by `opt-22`.

use brisel_ir::{
    Compound, Constant, ErrorKind, Function, GlobalId, GlobalKind, Intrinsic, Location, Module, Op, Result, StructType,
};
use brisel_llvm::{ReadOptions, Scratch, Writer, read};
use std::io::Write;
use std::process::{Command, Stdio};

const SAMPLES: [&str; 3] =
    [include_str!("text/globals.ll"), include_str!("text/instructions.ll"), include_str!("text/debug.ll")];

fn parse(text: &[u8]) -> Result<(Module, Vec<Function>)> {
    let (module, bodies) = read(text, ReadOptions { lossless: true })?;
    let (mut functions, mut scratch) = (Vec::new(), Scratch::default());
    for id in module.defined_functions() {
        let mut func = Function::default();
        bodies.read(&module, id, &mut func, &mut scratch)?;
        functions.push(func);
    }
    Ok((module, functions))
}

fn rewrite(text: impl AsRef<[u8]>) -> Result<String> {
    let (module, functions) = parse(text.as_ref())?;
    let mut writer = Writer::new(&module, usize::MAX);
    functions.iter().for_each(|func| writer.function(func));
    Ok(String::from_utf8_lossy(&writer.finish()?).into_owned())
}

/// What LLVM prints for the module, without comments.
fn canonical(text: &str) -> String {
    let mut opt =
        Command::new("opt-22").arg("-S").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("opt-22 runs");
    opt.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = opt.wait_with_output().unwrap();
    assert!(output.status.success(), "opt-22 rejects:\n{text}");
    let printed = String::from_utf8(output.stdout).unwrap();
    printed.lines().map(|line| line.split("; preds").next().unwrap().trim_end()).collect::<Vec<_>>().join("\n")
}

#[test]
fn round_trips_lose_nothing() {
    for sample in SAMPLES {
        assert_eq!(canonical(&rewrite(sample).unwrap()), canonical(sample));
    }
}

#[test]
fn formatting_does_not_matter() {
    for sample in SAMPLES {
        let (expected, code) = (rewrite(sample).unwrap(), sample.split_once('\n').unwrap().1);
        for line_end in [" ", "\r\n", "\t; } \" ) define {\n", " /* } \" ; */ "] {
            assert_eq!(rewrite(format!("\u{feff}{}", code.replace('\n', line_end))).unwrap(), expected);
        }
    }
}

#[test]
fn calls_to_debug_intrinsics_become_records() {
    let record = "#dbg_declare(!{}, !8, !DIExpression(), !9)";
    let call = "tail call void @llvm.dbg.declare(metadata !{}, metadata !8, metadata !DIExpression()), !dbg !9";
    assert!(SAMPLES[2].contains(record));
    assert_eq!(rewrite(SAMPLES[2].replace(record, call)).unwrap(), rewrite(SAMPLES[2]).unwrap());
}

#[test]
fn typed_pointers_are_opaque() {
    let typed = "%list = type { %list*, i8 addrspace(1)**, void (i32)* } @g = external global %list";
    assert!(rewrite(typed).unwrap().contains("%list = type { ptr, ptr, ptr }"));
}

#[test]
fn intrinsics_need_no_declaration() {
    let text = "define void @f(i32 %x, i64 %y) {
        call i32 @llvm.ctpop(i32 %x) call i32 @llvm.ppc.popcntb(i32 %x) call i64 @llvm.ppc.popcntb(i64 %y) ret void }";
    let (module, bodies) = read(text.as_bytes(), ReadOptions::default()).unwrap();
    let mut func = Function::default();
    bodies.read(&module, module.global_named(b"f").unwrap(), &mut func, &mut Scratch::default()).unwrap();
    let calls: Vec<_> = func.instructions(brisel_ir::Block::ENTRY).collect();
    assert_eq!(func[calls[0]].intrinsic(), Some(Intrinsic::Ctpop));
    assert!(func.call_site(calls[0]).unwrap().declaration.is_none());
    for site in calls[1..3].iter().map(|&call| func.call_site(call).unwrap()) {
        let declaration = &module.globals[site.declaration];
        assert_eq!((&*declaration.name, declaration.value_type), (b"llvm.ppc.popcntb".as_slice(), site.signature));
    }
}

#[test]
fn old_masked_accesses_are_upgraded() {
    let text = "define void @f(ptr %p, <2 x i1> %m) {
        %v = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, i32 2, <2 x i1> %m, <2 x i8> poison)
        call void @llvm.masked.store.v2i8.p0(<2 x i8> %v, ptr %p, i32 4, <2 x i1> noundef %m)
        ret void }";
    let written = rewrite(text).unwrap();
    assert!(written.contains("@llvm.masked.load(ptr align 2 %p, <2 x i1> %m, <2 x i8> poison)"), "{written}");
    assert!(written.contains("@llvm.masked.store(<2 x i8> %v, ptr align 4 %p, <2 x i1> noundef %m)"), "{written}");
}

#[test]
fn literals_have_the_right_bits() {
    let cases: [(&str, &[u64]); 13] = [
        ("i8 -1", &[0xff]),
        ("i8 257", &[1]),
        ("i64 18446744073709551615", &[u64::MAX]),
        ("i16 s0x80", &[0xff80]),
        ("i65 -2", &[u64::MAX - 1, 1]),
        ("float 0x7FF0000020000000", &[0x7f80_0001]),
        ("float 0.1", &[0x3dcc_cccd]),
        ("float f0x3F800000", &[0x3f80_0000]),
        ("double -inf", &[0xfff0 << 48]),
        ("half +qnan", &[0x7e00]),
        ("fp128 1.5", &[0, 0x3fff_8000 << 32]),
        ("ppc_fp128 1.0", &[0x3ff0 << 48, 0]),
        ("ppc_fp128 0xM3FF00000000000000000000000000002", &[0x3ff0 << 48, 2]),
    ];
    for (literal, words) in cases {
        let (module, _) = parse(format!("@g = global {literal}").as_bytes()).unwrap();
        let initializer = module.globals.first().unwrap().as_variable().unwrap().initializer;
        assert_eq!(module.constants.get(initializer), &Constant::Bits(words.into()), "{literal}");
    }
}

#[test]
fn instructions_can_be_located() {
    let text = "define i8 @f(i8 %x) {\n  %y = mul i8 %x, 3\n  ret i8 %y\n}";
    let (module, bodies) = read(text.as_bytes(), ReadOptions::default()).unwrap();
    let (id, mut func) = (module.global_named(b"f").unwrap(), Function::default());
    bodies.read(&module, id, &mut func, &mut Scratch::default()).unwrap();
    let product = func.first(brisel_ir::Block::ENTRY);
    assert_eq!((func[product].op, func.name(product)), (Op::Mul, None));
    assert_eq!(bodies.locate(&module, id, product), text.find("%y"));
}

/// In each text, `^` marks where the error must point.
#[test]
fn errors_are_located() {
    let body = |body: &str| format!("define i32 @f(i32 %x) {{ {body} }}");
    let cases = [
        ("^int main() {}".into(), "expected a global, function"),
        ("@g = global i32 0 ^@g = global i32 1".into(), "`@g` is defined twice"),
        ("@g = global ptr ^@h".into(), "`@h` is not defined"),
        ("@g = global i32 ^@g".into(), "`@g` has type `ptr`, but `i32` is expected"),
        ("@g = global [2 x i8] ^[i8 1]".into(), "a `[2 x i8]` needs 2 members"),
        ("@g = global [9999999999 x i8] ^c\"a\"".into(), "this string of 1 bytes"),
        ("@g = global float ^1".into(), "is not a value of type `float`"),
        ("@g = global float ^0x3FB999999999999A".into(), "is not a value of type `float`"),
        ("@g = global i32 0, align ^3".into(), "is not a power of two"),
        ("@g = global ^i0 0".into(), "width that is out of range"),
        ("@g = global i8 0, section ^\"open".into(), "never ends"),
        ("@g = global i8 0 ^/* /* /*".into(), "a comment that never ends"),
        ("!0 = !{^!1}".into(), "`!1` is not defined"),
        ("!0 = !DIFile(^colour: 1)".into(), "expected a field of `DIFile`"),
        ("attributes #0 = { ^fancy }".into(), "expected an attribute"),
        ("define void @f() ^{ ret void".into(), "is never closed"),
        (body("ret i32 ^%y"), "`%y` is not defined"),
        (body("ret i64 ^%x"), "`%x` has type `i32`, but `i64` is expected"),
        (body("br label ^%nowhere"), "`%nowhere` is not defined"),
        (body("br label ^%x"), "is a value, not a label"),
        (body("^%x = add i32 1, 2 ret i32 0"), "`%x` is defined twice"),
        (body("^%0 = add i32 1, 2 ret i32 0"), "is out of order"),
        (body("%a = add i64 %b, 1 ^%b = add i32 1, 2 ret i32 0"), "`%b` has type `i32`, but `i64` is expected"),
        (body("%a = add i32 1, 2 ^next: ret i32 0"), "has no terminator"),
        (body("%a = ^plus i32 1, 2"), "expected an instruction, found `plus`"),
        (body("^%a = store i32 1, ptr null"), "has no result"),
        (body("%a = extractvalue { i8 } undef, ^1"), "is no index of `{ i8 }`"),
        (body("%a = call ^i32 (i32) @f(i64 1)"), "do not match its signature"),
    ];
    for (marked, message) in cases {
        let error = rewrite(marked.replace('^', "")).expect_err(&marked);
        assert!(error.to_string().contains(message), "{marked}: {error}");
        assert_eq!(
            (error.kind(), error.location()),
            (ErrorKind::Malformed, Location::Offset(marked.find('^').unwrap())),
            "{marked}"
        );
    }
}

#[test]
fn deep_nesting_is_refused() {
    let nest = |open: &str, core: &str, close: &str| format!("{}{core}{}", open.repeat(20_000), close.repeat(20_000));
    let chain: String = (0..20_000).map(|n| format!("%t{} = type {{ %t{n} }}\n", n + 1)).collect();
    for text in [
        format!("@g = external global {}", nest("[1 x ", "i8", "]")),
        format!("@g = global ptr {}", nest("getelementptr (i8, ptr ", "@g", ", i64 1)")),
        format!("!0 = {}", nest("!{", "", "}")),
        format!("%t0 = type {{}} {chain}"),
        "%t = type { %t }".into(),
    ] {
        assert_eq!(rewrite(text).unwrap_err().kind(), ErrorKind::Unsupported);
    }
}

#[test]
fn damaged_input_gets_a_located_error_or_is_read() {
    const REPLACEMENTS: &[u8] = b"%@!#\"{}()[]<>,=:*-09 x\0\xff";
    for sample in SAMPLES.map(str::as_bytes) {
        for at in 0..sample.len() {
            let mut changed = sample.to_vec();
            changed[at] = REPLACEMENTS[at % REPLACEMENTS.len()];
            for text in [&sample[..at], &changed] {
                if let Err(error) = rewrite(text) {
                    assert!(
                        matches!(error.location(), Location::Offset(offset) if offset <= text.len()),
                        "{at}: {error}"
                    );
                }
            }
        }
    }
}

#[test]
fn llvm_23_spellings_are_read() {
    let newer = r#"module asm(target_cpu: "ppc64le") "nop" "blr"
        @low = global ppc_fp128 -Inf
        define double @f(i32 %x) {
          %y = uitofp nsz nneg i32 %x to double
          ret double %y
        }"#;
    let older = newer.replace(r#"(target_cpu: "ppc64le") "nop""#, r#" "nop" module asm"#).replace("nsz ", "");
    let older = older.replace("-Inf", "0xMFFF00000000000000000000000000000");
    assert_eq!(rewrite(newer).unwrap(), rewrite(older).unwrap());
}

#[test]
fn shared_parts_cannot_make_the_text_grow_without_bound() {
    for name in [None, Some(Box::default())] {
        let (mut module, _) = parse(b"@g = global i8 1").unwrap();
        let global = &mut module.globals[GlobalId(0)];
        let GlobalKind::Variable(variable) = &mut global.kind else { panic!() };
        for _ in 0..50 {
            let (name, fields) = (name.clone(), Box::from([global.value_type; 2]));
            global.value_type =
                module.types.intern(Compound::Struct(StructType { name, fields, packed: false, opaque: false }));
            variable.initializer =
                module.constants.add(global.value_type, Constant::Aggregate(Box::from([variable.initializer; 2])));
        }
        let error = Writer::new(&module, 10_000).finish().unwrap_err();
        assert!(error.to_string().contains("more than 10000 bytes"), "{error}");
    }
}
