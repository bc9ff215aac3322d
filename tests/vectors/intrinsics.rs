//! Every `llvm.ppc.*` intrinsic that the installed LLVM knows.

use crate::support::{CLANG, Folder};
use crate::{Bench, Probe, module};

/// Those with more than one signature, which LLVM cannot list.
const OVERLOADED: &str = "
declare i64 @llvm.ppc.cmpb.i64.i64.i64(i64, i64)
declare i32 @llvm.ppc.popcntb.i32.i32(i32)
declare i64 @llvm.ppc.popcntb.i64.i64(i64)
declare float @llvm.ppc.fnmsub.f32(float, float, float)
declare double @llvm.ppc.fnmsub.f64(double, double, double)
declare fp128 @llvm.ppc.fnmsub.f128(fp128, fp128, fp128)
declare <4 x float> @llvm.ppc.fnmsub.v4f32(<4 x float>, <4 x float>, <4 x float>)
declare <2 x double> @llvm.ppc.fnmsub.v2f64(<2 x double>, <2 x double>, <2 x double>)
declare i64 @llvm.ppc.mfspr.i64(i32 immarg)
declare void @llvm.ppc.mtspr.i64(i32 immarg, i64)
declare i32 @llvm.ppc.test.data.class.f32(float, i32 immarg)
declare i32 @llvm.ppc.test.data.class.f64(double, i32 immarg)
declare i32 @llvm.ppc.test.data.class.f128(fp128, i32 immarg)
";

/// Parts of the names of those that are refused.
#[rustfmt::skip]
const REFUSED: &[&str] = &[
    // MMA and its pairs of vectors.
    ".mma.", ".pair", "xvp",
    // Transactional memory.
    ".tabort", ".tbegin", ".tcheck", ".tend", ".trec", ".tresume", ".tsr", ".tsuspend", ".ttest", "et.t",
    // Those that only llc's own passes make, and those of other processors.
    ".i128", ".dcba", ".dcbi", ".dcbzl", "xvrl",
];

/// Parts of the names of those that must compile, but whose results cannot be compared.
#[rustfmt::skip]
const NOT_RUN: &[&str] = &[
    // They trap, need privileges, or are illegal to QEMU 7.2.
    ".trap", ".tw", ".tdw", "msr", "spr", ".setflm", ".dcbflp", ".dcbfps", ".dcbstps", ".icbt",
    // All or part of the result is arbitrary.
    ".darn", ".mftbu", ".lve",
    // llc stops at these, or gets them wrong.
    ".fence", "xvrdpip", "xvrspip", ".insert.exp.qp",
];

/// The values to try for an operand that must be a constant.
fn constants(name: &str, index: usize, parameter: &str) -> Option<[i64; 2]> {
    let is = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    Some(match index {
        0 if name.ends_with(".p") && is(&["vstri"]) => [0; 2],
        0 if name.ends_with(".p") => [1, 2],
        0 if is(&[".fixed.addr"]) => [1, 3],
        0 if is(&["spr"]) => [256; 2],
        0 if is(&["mtfsb", ".dss"]) => [2, 3],
        1 if is(&["xxextractuw"]) => [0, 9],
        1 if is(&["xxgenpcv", "xvtlsbb", "unpack"]) => [0, 1],
        2 if is(&["xxinsertw", ".dst"]) => [0, 3],
        _ if !parameter.ends_with("immarg") => return None,
        3 if is(&["rldimi"]) => [0xff00, 0xf0],
        2 if is(&["rldimi"]) => [8, 3],
        2 if is(&["rlwnm"]) => [0xff00, 0xf0],
        _ if is(&["addex"]) => [0; 2],
        _ if is(&["vgnb", "vinsw", "vinsd", ".tw", ".tdw", "dbi", "vcf", "vct", "xxpermx", "rlwimi"]) => [2, 7],
        _ if is(&["xxeval", "tstdc", "data.class"]) => [0x35, 0x4a],
        _ => [0, 1],
    })
}

/// One probe for each choice of constants.
fn probes_of(declaration: &str) -> Vec<Probe> {
    let (result, rest) = declaration.split_once(" @").unwrap();
    let (name, rest) = rest.split_once('(').unwrap();
    let parameters = rest.rsplit_once(')').unwrap().0.replace(" captures(none)", "");
    let probe = |choice: usize| {
        let (mut operands, mut arguments) = (Vec::new(), Vec::new());
        for (index, parameter) in parameters.split(", ").filter(|ty| !matches!(*ty, "" | "...")).enumerate() {
            let ty = parameter.trim_end_matches(" immarg");
            arguments.push(match constants(name, index, parameter) {
                Some(values) => format!("{ty} {}", values[choice]),
                None if ty == "ptr" => "ptr %memory".into(),
                None => {
                    operands.push(ty.to_string());
                    format!("{ty} %{}", char::from(b'`' + operands.len() as u8))
                }
            });
        }
        let (target, types) = (if result == "void" { "" } else { "%r = " }, parameters.replace(" immarg", ""));
        let body = format!("{target}call {result} ({types}) @{name}({})", arguments.join(", "));
        Probe {
            name: format!("{}.{choice}", &name["llvm".len()..]).replacen('.', "", 1),
            result: result.into(),
            operands,
            body,
        }
    };
    let mut probes = vec![probe(0), probe(1)];
    probes.dedup_by(|second, first| second.body == first.body);
    probes
}

fn all_probes(folder: &Folder) -> Vec<Probe> {
    folder.write("declarations.c", include_str!("declarations.c"));
    folder.run(CLANG, &["declarations.c", "-L/usr/lib/llvm-22/lib", "-l:libLLVM.so.22.1", "-o", "declarations"]);
    let declarations = folder.run("./declarations", &[]) + OVERLOADED;
    let probes: Vec<_> =
        declarations.lines().filter_map(|line| line.strip_prefix("declare ")).flat_map(probes_of).collect();
    assert!(probes.len() > 600);
    probes
}

/// brisel's message, if it refuses the probe.
fn refusal(probe: &Probe, cpu: u32) -> Option<String> {
    let cpu = brisel::cpu_named(format!("pwr{cpu}").as_bytes()).unwrap();
    let options = brisel::Options { cpu, ..Default::default() };
    brisel::compile(module(std::slice::from_ref(probe)).as_bytes(), &options).err().map(|error| error.to_string())
}

#[test]
fn each_is_refused_by_name_or_does_what_llc_makes_of_it() {
    let bench = Bench::new();
    let is_among = |probe: &Probe, parts: &[&str]| parts.iter().any(|part| probe.name.contains(part));
    let (mut faults, mut by_cpu) = (Vec::new(), [8, 9, 10].map(|cpu| (cpu, Vec::new())));
    for probe in all_probes(&bench.0) {
        let name = probe.name.rsplit_once('.').unwrap().0;
        for (cpu, probes) in &mut by_cpu {
            match (refusal(&probe, *cpu), is_among(&probe, REFUSED)) {
                (Some(message), false) if *cpu < 10 && message.contains("without the features of") => continue,
                (Some(message), true) if message.contains(name) && message.contains("is not supported") => {}
                (None, false) => probes.extend((!is_among(&probe, NOT_RUN)).then(|| probe.clone())),
                (message, _) => faults.push(format!("{name}: {}", message.as_deref().unwrap_or("not refused"))),
            }
            break;
        }
    }
    bench.load(&by_cpu.iter().flat_map(|(_, probes)| probes.clone()).collect::<Vec<_>>());
    let expected = bench.reference(10);
    faults.extend(bench.differences(&expected, "-O0", 10));
    for (cpu, probes) in by_cpu {
        bench.load(&probes);
        faults.extend(bench.differences(&expected, "-O2", cpu));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
