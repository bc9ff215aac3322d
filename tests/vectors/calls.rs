//! Odd vectors are widened within a function, but must cross calls as llc has them.

use crate::support::BRISEL;
use crate::{Bench, Probe};

const TYPES: [&str; 9] =
    ["3 x i8", "6 x i8", "12 x i8", "3 x i16", "12 x i16", "3 x i32", "5 x i32", "3 x i64", "12 x i32"];

#[test]
fn odd_vectors_pass_between_llcs_code_and_ours() {
    let (mut probes, mut callees) = (Vec::new(), String::from("target triple = \"powerpc64le-unknown-linux-gnu\"\n"));
    for (index, ty) in TYPES.map(|ty| format!("<{ty}>")).iter().enumerate() {
        let pair = format!("{{i32, {ty}}}");
        callees += &format!(
            "define {ty} @callee{index}({ty} %a, {pair} %pair) {{
               %b = extractvalue {pair} %pair, 1
               %r = sub {ty} %a, %b
               ret {ty} %r
             }}\n"
        );
        let body = format!(
            "%pair = insertvalue {pair} zeroinitializer, {ty} %b, 1
             %at = load ptr, ptr getelementptr (ptr, ptr @callees, i32 {index})
             %x = call {ty} %at({ty} %a, {pair} %pair)
             %r = xor {ty} %x, %a"
        );
        probes.push(Probe { name: format!("call.{index}"), result: ty.clone(), operands: vec![ty.clone(); 2], body });
    }
    let table: Vec<_> = (0..TYPES.len()).map(|index| format!("ptr @callee{index}")).collect();
    callees += &format!("@callees = constant [{} x ptr] [{}]\n", table.len(), table.join(", "));

    let bench = Bench::new();
    bench.0.write("callees.ll", callees);
    bench.0.write("probes.ll", crate::module(&probes) + "@callees = external constant ptr\n");
    let results = |compilers: [&str; 2]| {
        for (compiler, file) in compilers.into_iter().zip(["probes.ll", "callees.ll"]) {
            bench.0.run(compiler, &[file, "-mcpu=pwr8", "-relocation-model=pic", "-filetype=obj"]);
        }
        bench.0.link_and_run("power8", &["driver.o", "probes.o", "callees.o"])
    };
    let expected = results(["llc-22"; 2]);
    assert_eq!(expected.lines().count(), TYPES.len());
    assert_eq!(results([BRISEL, "llc-22"]), expected);
    assert_eq!(results(["llc-22", BRISEL]), expected);
}
