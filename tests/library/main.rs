//! The library as a program that embeds it meets it. `scripts/test-jit` runs this on POWER, where code can be called.

mod builder;
#[cfg(target_arch = "powerpc64")]
mod running;

use brisel::jit::{CAN_RUN, Code, Image, Protection};
use brisel::{Compiler, ErrorKind, Input, Options, Report, Result};
use std::thread;

const COUNTER: &str = "@count = global i64 0
@step = constant i64 3
declare i64 @host(i64)
define i64 @next() {
  %old = load i64, ptr @count
  %step = load volatile i64, ptr @step
  %new = add i64 %old, %step
  store i64 %new, ptr @count
  %result = call i64 @host(i64 %new)
  ret i64 %result
}";

fn read(ir: &str) -> Input<'_> {
    Input::read(ir.as_bytes(), &mut Report::default()).unwrap()
}

fn image_of(ir: &str) -> Result<Image> {
    Compiler::new(Options::default()).image(&read(ir))
}

#[test]
fn threads_with_small_stacks_share_a_module() {
    let (input, expected) = (read(COUNTER), brisel::compile(COUNTER.as_bytes(), &Options::default()).unwrap());
    thread::scope(|scope| {
        for _ in 0..4 {
            let compile = || assert!(Compiler::new(Options::default()).compile(&input).unwrap() == expected);
            thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, compile).unwrap();
        }
    });
}

#[test]
fn a_compiler_is_as_good_as_new_after_an_error() {
    let mut compiler = Compiler::new(Options::default());
    let expected = compiler.compile(&read(COUNTER)).unwrap();
    for (ir, kind) in [
        ("define i64 @f() { ret i32 0 }", ErrorKind::Malformed),
        ("define void @f() safestack { ret void }", ErrorKind::Unsupported),
    ] {
        let error = compiler.compile(&read(ir)).unwrap_err();
        assert_eq!((error.kind(), error.function()), (kind, Some(&b"f"[..])));
        assert!(compiler.compile(&read(COUNTER)).unwrap() == expected);
    }
}

#[test]
fn an_image_keeps_code_constants_and_variables_apart() {
    let image = image_of(COUNTER).unwrap();
    for (name, expected) in [("next", Protection::Execute), ("step", Protection::Read), ("count", Protection::Write)] {
        let offset = image.exports().offset(name).unwrap();
        let (range, protection) = image.segments().iter().find(|segment| segment.0.contains(&offset)).unwrap();
        assert_eq!((*protection, range.start % Image::PAGE_SIZE), (expected, 0));
    }
}

#[test]
fn what_cannot_be_loaded_is_a_typed_error() {
    // SAFETY: the module has no constructors.
    let error = unsafe { Code::load(&image_of(COUNTER).unwrap(), |_| None) }.unwrap_err();
    assert_eq!(error.kind(), if CAN_RUN { ErrorKind::Unresolved } else { ErrorKind::WrongHost });

    let error = image_of("@mine = thread_local global i32 1").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("thread-local"), "{error}");
}
