//! One input for each kind of fault that fuzzing has found, and its siblings.

use crate::support::assert_contains;
use brisel::{ErrorKind, OptLevel, Options};

const DECLARATIONS: &str = "declare void @nested(ptr nest, ptr)\ndeclare void @llvm.donothing()\n";

#[track_caller]
fn assert_refused(body: &str, message: &str) {
    let ir = format!("{DECLARATIONS}define void @f(ptr %p) personality ptr @f {{\n{body}\nret void\n}}\n");
    for level in [OptLevel::O0, OptLevel::O2] {
        let options = Options { level, check_allocation: true, ..Options::default() };
        let error = brisel::compile(ir.as_bytes(), &options).expect_err(body);
        assert_ne!(error.kind(), ErrorKind::Internal, "{body}: {error}");
        assert_contains(&error.to_string(), message);
    }
}

fn invoke(callee: &str, pad: &str) -> String {
    let handler = format!("%e = landingpad {pad} cleanup\nstore {pad} %e, ptr %p\nbr label %done");
    format!("invoke void {callee} to label %done unwind label %pad\npad:\n{handler}\ndone:")
}

#[test]
fn the_static_chain_is_one_pointer() {
    assert_refused("call void %p(float nest 1.0)", "`nest` needs a pointer");
    assert_refused("call void %p(i128 nest 1)", "`nest` needs a pointer");
    assert_refused("call void @nested(ptr %p, ptr nest null)", "which parameter is `nest`");
}

#[test]
fn a_landing_pad_yields_what_the_unwinder_gives() {
    for ty in ["double", "<4 x i32>", "{ ptr, float }", "[3 x i64]", "i256"] {
        assert_refused(&invoke("%p()", ty), "anything but two words");
    }
}

#[test]
fn an_intrinsic_is_not_invoked_as_a_function() {
    assert_refused(&invoke("@llvm.donothing()", "{ ptr, i32 }"), "an `invoke` of `llvm.donothing`");
    assert_refused(&invoke("@llvm.unknown(metadata !{}, token none)", "{ ptr, i32 }"), "an `invoke` of `llvm.unknown`");
}
