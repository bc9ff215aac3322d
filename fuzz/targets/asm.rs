//! Assembly, at module level or in a function with operands of every kind, through to the object.

#![no_main]

use std::fmt::Write;

const GLOBALS: &str = "@g = global i64 0\n@t = thread_local global i64 0\ndeclare void @callee()\n";

fn module(assembly: &[u8], place: u8) -> String {
    let mut text = String::new();
    assembly.iter().for_each(|byte| write!(text, "\\{byte:02x}").unwrap());
    let function = |body| format!("{GLOBALS}define i64 @f(i64 %n, ptr %p, double %d, <4 x i32> %v) {{\n{body}\n}}\n");
    match place {
        0 => format!("module asm \"{text}\"\n") + &function("ret i64 0".into()),
        1 => function(format!(
            "callbr void asm \"{text}\", \"r,i,!i\"(i64 %n, ptr @g) to label %a [label %b]\na:\nret i64 0\nb:\nret i64 1"
        )),
        _ => function(format!(
            "%r = call i64 asm sideeffect \"{text}\", \"=r,r,b,i,*m,d,v,i,~{{memory}}\"\
             (i64 %n, ptr %p, i64 -7, ptr elementtype(i64) %p, double %d, <4 x i32> %v, ptr @g)\nret i64 %r"
        )),
    }
}

libfuzzer_sys::fuzz_target!(|assembly: &[u8]| {
    let rng = &mut brisel_fuzz::choices(assembly);
    brisel_fuzz::compile(module(assembly, rng.u8(..3)).as_bytes(), rng);
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    brisel_fuzz::mutate_in_place(buffer, (size, max_size, seed), |text, rng| {
        brisel_fuzz::mutate::mutate_words(text, rng).filter(|_| rng.bool())
    })
});
