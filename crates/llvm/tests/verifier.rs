//! The verifier against modules that are wrong in one way each, and against near misses that are right.

mod common;

use brisel_ir::{Location, Result};
use brisel_llvm::ReadOptions;

const DECLARATIONS: &str = "
    declare i32 @get()
    declare i32 @personality(...)
    %opaque = type opaque
    @byte = global i8 0
";

fn verify(text: &str) -> Result<()> {
    let text = format!("{DECLARATIONS}{text}");
    common::check(text.as_bytes(), ReadOptions::default())
}

/// A function around lines that `|` separates.
fn function(body: &str) -> String {
    let header = "define void @f(i1 %c, i32 %x, float %y, ptr %p, <4 x i32> %v) personality ptr @personality";
    format!("{header} {{\nentry:\n{}\n}}\n", body.replace('|', "\n"))
}

/// Each line is a case, `=>`, and a part of its error message.
fn assert_rejected(cases: &str, wrap: impl Fn(&str) -> String) {
    let mut failures = String::new();
    for line in cases.trim().lines() {
        let (case, expected) = line.split_once(" => ").expect("a case and a message");
        let outcome = verify(&wrap(case)).map_or_else(|error| error.to_string(), |()| "accepted".into());
        if !outcome.contains(expected) {
            failures += &format!("{line}\n    but: {outcome}\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn operations_are_typed() {
    let cases = "
        add float %y, %y => `add` cannot take (float, float)
        fmul i32 %x, %x => `fmul` cannot take
        fneg i32 %x => `fneg` cannot take
        icmp eq float %y, %y => `icmp` cannot take
        fcmp oeq i32 %x, %x => `fcmp` cannot take
        select i32 %x, i32 %x, i32 %x => `select` cannot take
        select i1 %c, i32 %x, float %y => `select` cannot take
        trunc i32 %x to i64 => `trunc` cannot take
        zext i32 %x to i32 => `zext` cannot take
        sext <4 x i32> %v to <2 x i64> => `sext` cannot take
        fpext float %y to half => `fpext` cannot take
        fptosi i32 %x to i32 => `fptosi` cannot take
        ptrtoint i32 %x to i64 => `ptrtoint` cannot take
        bitcast i32 %x to double => `bitcast` cannot take
        bitcast ptr %p to i64 => `bitcast` cannot take
        addrspacecast ptr %p to ptr => `addrspacecast` cannot take
        insertelement <4 x i32> %v, float %y, i32 0 => `insertelement` cannot take
        extractelement <4 x i32> %v, float %y => `extractelement` cannot take
        shufflevector <4 x i32> %v, <4 x i32> %v, <2 x i32> <i32 0, i32 8> => shuffle mask
        shufflevector <4 x i32> %v, <4 x i32> %v, <4 x i32> %v => shuffle mask
        insertvalue [2 x i32] poison, i32 %x, 2 => index
        insertvalue { i32 } poison, float %y, 0 => `insertvalue` cannot take
        getelementptr { i32 }, ptr %p, i32 0, i32 1 => no member
        getelementptr { i32 }, ptr %p, i32 0, i32 %x => no member
        getelementptr i32, ptr %p, i32 0, i32 0 => no member
        getelementptr i32, ptr %p, float %y => `getelementptr` cannot take
        getelementptr %opaque, ptr %p, i32 1 => has a size
        alloca %opaque, align 1 => size
        load i32, i32 %x => `load` cannot take
        store i32 %x, float %y => `store` cannot take
        load atomic i32, ptr %p release, align 4 => ordering
        store atomic i32 %x, ptr %p acquire, align 4 => ordering
        load atomic i24, ptr %p acquire, align 4 => power of two
        atomicrmw add ptr %p, float %y seq_cst => `atomicrmw` cannot take
        atomicrmw fadd ptr %p, i32 %x seq_cst => `atomicrmw` cannot take
        cmpxchg ptr %p, float %y, float %y seq_cst seq_cst => `cmpxchg` cannot take
        cmpxchg ptr %p, i32 %x, i32 %x seq_cst release => ordering
        fence monotonic => acquire or release
        store i64 ptrtoint (i32 1 to i64), ptr %p => `ptrtoint` cannot take";
    assert_rejected(cases, |case| function(&format!("{case} | ret void")));
}

#[test]
fn calls_match_their_signatures() {
    let cases = "
        call void (i32, i32) %p(i32 %x) => arguments
        call void (i32) %p(float %y) => signature
        call void %p(i32 byval(i32) %x) => needs a pointer
        call void %p(ptr byval(%opaque) %p) => has a size
        call void %p(ptr byval(i8) sret(i8) %p) => exclude each other
        call void %p(ptr sret(i8) %p, ptr sret(i8) %p) => only one
        call void %p(float signext %y) => need an integer
        call void %p(metadata !{}) => cannot take metadata
        musttail call void %p() | call void %p() => followed by a `ret`
        call float @llvm.ctpop.f32(float %y) => wrong signature
        call i32 @llvm.smax.i32(i32 %x) => wrong signature
        call { i32, i32 } @llvm.sadd.with.overflow.i32(i32 %x, i32 %x) => wrong signature
        call i64 @llvm.vector.reduce.add.v4i32(<4 x i32> %v) => wrong signature
        call i32 @llvm.ctlz.i32(i32 %x, i1 %c) => argument 2
        call void @llvm.memset.p0.i32(ptr %p, i8 0, i32 %x, i1 %c) => argument 4
        call i8 @llvm.bswap.i8(i8 1) => cannot be used
        call <2 x i32> @llvm.vector.extract.v2i32.v4i32(<4 x i32> %v, i64 4) => cannot be used
        call void @llvm.va_start.p0(ptr %p) => cannot be used";
    assert_rejected(cases, |case| function(&format!("{case} | ret void")) + &declaration(case));
}

/// Declares the intrinsic that a case calls, with the type that it is called with.
fn declaration(call: &str) -> String {
    let Some((head, arguments)) = call.split_once('(').filter(|parts| parts.0.contains("@llvm.")) else {
        return String::new();
    };
    let types: Vec<_> = arguments.split(", ").filter_map(|argument| Some(argument.rsplit_once(' ')?.0)).collect();
    format!("{}({})\n", head.replace("call", "declare"), types.join(", "))
}

#[test]
fn control_flow_is_well_formed() {
    let cases = "
        ret i32 %x => `ret` gives i32
        br i32 %x, label %a, label %a | a: ret void => `br` cannot take
        br label %entry => entry block
        %a = add i32 %a, 1 | ret void => dominate
        %a = add i32 %b, 1 | %b = add i32 %x, 1 | ret void => dominate
        br i1 %c, label %a, label %b | a: %s = add i32 %x, 1 | br label %b | b: add i32 %s, 1 | ret void => dominate
        br label %b | a: %s = add i32 %x, 1 | br label %b | b: add i32 %s, 1 | ret void => dominate
        br label %a | a: %s = phi i32 [ %t, %entry ] | %t = add i32 %x, 1 | ret void => dominate
        br label %a | a: add i32 %x, 1 | phi i32 [ 0, %entry ] | ret void => follows another
        br i1 %c, label %a, label %a | a: phi i32 [ 0, %entry ] | ret void => one entry
        br i1 %c, label %a, label %a | a: phi i32 [ 0, %entry ], [ 1, %entry ] | ret void => different values
        br label %a | a: phi i32 [ 0, %a ] | ret void => one entry
        br label %a | dead: br label %a | a: phi i32 [ 0, %entry ] | ret void => one entry
        br label %a | a: phi i32 [ 0, %entry ], [ 0, %entry ] | br label %a => one entry
        switch i32 %x, label %a [ i32 1, label %a i32 1, label %a ] | a: ret void => twice
        switch i128 0, label %a [ i128 1, label %a i128 1, label %a ] | a: ret void => twice
        switch i32 %x, label %a [ i32 %x, label %a ] | a: ret void => integer constant
        switch float %y, label %a [ ] | a: ret void => needs an integer
        invoke i32 @get() to label %a unwind label %b | a: ret void | b: ret void => must unwind
        br label %a | a: landingpad i32 cleanup | ret void => only by unwinding
        invoke i32 @get() to label %a unwind label %a | a: landingpad i32 cleanup | ret void => only by unwinding
        callbr void %p() to label %a [] | a: ret void => inline assembly";
    assert_rejected(cases, function);
}

#[test]
fn an_invokes_result_exists_only_on_its_normal_edge() {
    let cases = "
        a: ret void | b: landingpad i32 cleanup | add i32 %r, 1 | ret void => dominate
        a: add i32 %r, 1 | ret void | b: landingpad i32 cleanup | br label %a => dominate
        a: ret void | b: phi i32 [ %r, %entry ] | landingpad i32 cleanup | ret void => dominate
        a: ret void | b: landingpad i32 | ret void => needs a clause
        a: ret void | b: add i32 %x, 1 | landingpad i32 cleanup | ret void => must be the first";
    assert_rejected(cases, |case| function(&format!("%r = invoke i32 @get() to label %a unwind label %b | {case}")));
}

#[test]
fn globals_are_well_formed() {
    let cases = "
        @a = alias i8, ptr @b | @b = alias i8, ptr getelementptr (i8, ptr @a, i64 1) => cycle
        @a = alias i8, ptr @get => not defined
        @a = global %opaque undef => size
        @a = common global i8 1 => must be zero
        @a = appending global i8 1 => only an array
        @a = global { i8 } { i16 1 } => type
        @llvm.global_ctors = appending global [1 x ptr] [ptr @get] => must be an array of
        declare void @llvm.trap() | @a = global ptr @llvm.trap => has no address
        define void @llvm.trap() { | ret void | } => cannot have a body
        declare void @g(i32 sret(i8)) => needs a pointer
        define void @g() { | resume i32 0 | } => personality
        @a = global ptr blockaddress(@g, %b) | define void @g() { | b: ret void | } => blockaddress";
    assert_rejected(cases, |case| case.replace('|', "\n"));
}

#[test]
fn near_misses_are_accepted() {
    let address = "getelementptr (i8, ptr @byte, i64 1)";
    for body in [
        "ret void | dead: %a = add i32 %a, %b | %b = add i32 %a, 1 | br label %dead",
        "br label %a | a: %s = phi i32 [ 0, %entry ], [ %s, %a ] | br label %a",
        &format!("br i1 %c, label %a, label %a | a: phi ptr [ {address}, %entry ], [ {address}, %entry ] | ret void"),
        "%r = invoke i32 @get() to label %a unwind label %b | a: add i32 %r, 1 | br label %a | \
         b: landingpad i32 cleanup | ret void",
        "%r = invoke i32 @get() to label %a unwind label %b | a: phi i32 [ %r, %entry ], [ 0, %b ] | ret void | \
         b: landingpad i32 cleanup | br label %a",
        "getelementptr { i8, i8 }, ptr %p, <4 x i32> %v, <4 x i32> splat (i32 1) | ret void",
    ] {
        assert_eq!(verify(&function(body)).map_err(|error| error.to_string()), Ok(()), "{body}");
    }
}

#[test]
fn an_error_names_its_function_and_instruction() {
    let error = verify(&function("trunc i32 %x to i64 | ret void")).unwrap_err();
    assert_eq!(error.function(), Some(&b"f"[..]));
    assert!(matches!(error.location(), Location::Instruction(_)));
}
