//! LLVM's own operations, on vectors of each lane and of several lengths.

use crate::support::BRISEL;
use crate::{Bench, Probe};

const INTEGERS: &[&str] = &["i8", "i16", "i32", "i64"];
const WITH_QUADWORDS: &[&str] = &["i8", "i16", "i32", "i64", "i128"];
const FLOATS: &[&str] = &["float", "double"];
const LANES: &[&str] = &["i8", "i16", "i32", "i64", "float", "double"];

/// Each is the lanes to try, a name, the result's type, and the body. In the last two, `T` is the vector, `E` its lane,
/// `M` its mask, `I` the integer vector of its size and `W` one of twice the size; `N` counts the lanes and `B` their
/// bits. A `;` ends a line. `%s` is a scalar.
#[rustfmt::skip]
const TEMPLATES: &[(&[&str], &str, &str, &str)] = &[
    (WITH_QUADWORDS, "add|sub|mul|and|xor", "T", "%r = $ T %a, %b"),
    (WITH_QUADWORDS, "shl|lshr|ashr", "T", "%n = urem T %b, splat (E B); %r = $ T %a, %n"),
    (WITH_QUADWORDS, "shl|lshr|ashr|mul|udiv|sdiv|urem|srem", "T", "%r = $ T %a, splat (E 7)"),
    (INTEGERS, "add|mul|udiv|sdiv|urem|srem", "T", "%r = $ T %a, splat (E 16)"),
    (INTEGERS, "and|udiv|sdiv", "T", "%r = $ T %a, splat (E -100)"),
    (WITH_QUADWORDS, "udiv|sdiv|urem|srem", "T", "%x = and T %b, splat (E -4); %n = or T %x, splat (E 2); %r = $ T %a, %n"),
    (INTEGERS, "sub", "T", "%r = $ T zeroinitializer, %a"),
    (&["i32"], "and|or|xor", "T", "%n = xor T %b, splat (E -1); %r = $ T %a, %n"),
    (&["i32"], "and|or|xor", "T", "%n = $ T %a, %b; %r = xor T %n, splat (E -1)"),
    (INTEGERS, "smin|umax|sadd.sat|usub.sat", "T", "%r = call T @llvm.$(T %a, T %b)"),
    (INTEGERS, "abs|ctlz|cttz", "T", "%r = call T @llvm.$(T %a, i1 false)"),
    (INTEGERS, "ctpop|bitreverse", "T", "%r = call T @llvm.$(T %a)"),
    (&["i16", "i32", "i64", "i128"], "bswap", "T", "%r = call T @llvm.$(T %a)"),
    (WITH_QUADWORDS, "fshl|fshr", "T", "%r = call T @llvm.$(T %a, T %a, T %b)"),
    (WITH_QUADWORDS, "eq|ne|slt|uge", "T", "%m = icmp $ T %a, %b; %r = sext M %m to T"),
    (INTEGERS, "ne|sle|ugt", "T", "%m = icmp $ T %a, %b; %r = select M %m, T %c, T %a"),
    (INTEGERS, "slt", "iN", "%m = icmp $ T %a, zeroinitializer; %r = bitcast M %m to iN"),
    (INTEGERS, "eq", "iN", "%m = icmp $ T %a, %b; %r = bitcast M %m to iN"),
    (INTEGERS, "and|or", "i8", "%m = icmp ne T %a, %b; %x = call i1 @llvm.vector.reduce.$(M %m); %r = zext i1 %x to i8"),
    (INTEGERS, "eq", "i8", "%m = icmp $ T %a, %b; %x = bitcast M %m to iN; %y = icmp eq iN %x, 0; %r = zext i1 %y to i8"),
    (INTEGERS, "spread", "T", "%x = bitcast T %c to <N x iB>; %y = load iN, ptr %in; %m = bitcast iN %y to M; %r = select M %m, T %b, T %x"),
    (INTEGERS, "add|xor|smax", "E", "%r = call E @llvm.vector.reduce.$(T %a)"),
    (&["i8", "i16", "i32"], "sext|zext", "W", "%r = $ T %a to W"),
    (&["i8", "i16", "i32"], "sext|zext", "T", "%x = $ T %a to W; %y = $ T %b to W; %p = mul W %x, %y; %h = lshr W %p, splat (iD B); %r = trunc W %h to T"),
    (&["i8", "i16"], "sext|zext", "<N x i64>", "%r = $ T %a to <N x i64>"),
    (&["i16", "i32", "i64"], "trunc", "<N x i8>", "%r = $ T %a to <N x i8>"),
    (INTEGERS, "sitofp|uitofp", "<N x float>", "%r = $ T %a to <N x float>"),
    (INTEGERS, "sitofp|uitofp", "<N x double>", "%r = $ T %a to <N x double>"),
    (FLOATS, "fptosi|fptoui", "<N x i16>", "IN_RANGE; %r = $ T %x to <N x i16>"),
    (FLOATS, "fptosi|fptoui", "<N x i32>", "IN_RANGE; %r = $ T %x to <N x i32>"),
    (FLOATS, "fptosi|fptoui", "<N x i64>", "IN_RANGE; %r = $ T %x to <N x i64>"),
    (FLOATS, "fptosi|fptoui", "I", "%r = call I @llvm.$.sat(T %a)"),
    (FLOATS, "fptosi|fptoui", "<N x i8>", "%r = call <N x i8> @llvm.$.sat(T %a)"),
    (&["float"], "fptosi|fptoui", "W", "%r = call W @llvm.$.sat(T %a)"),
    (INTEGERS, "distance", "T", "%x = call T @llvm.umax(T %a, T %b); %y = call T @llvm.umin(T %b, T %a); %r = sub T %x, %y"),
    (INTEGERS, "udiv|sdiv", "T", "%x = lshr T %a, splat (E 5); %y = mul T %x, splat (E 12); %r = $ exact T %y, splat (E 12)"),
    (INTEGERS, "udiv|urem|sdiv", "T", "%r = $ T %a, splat (E 14)"),
    (INTEGERS, "shl|ashr", "T", "%n = sub T splat (E B), splat (E 3); %r = $ T %a, %n"),
    (&["i32", "i64"], "shl|ashr", "T", "%x = $ T %a, splat (E 17); %y = $ T %b, splat (E 31); %r = xor T %x, %y"),
    (&["i64"], "shl|lshr", "T", "%x = $ T %a, splat (E 47); %y = $ T %b, splat (E 48); %r = xor T %x, %y"),
    (INTEGERS, "ugt", "i32", "%m = icmp $ T %a, %b; %r = call i32 @llvm.experimental.cttz.elts(M %m, i1 false)"),
    (LANES, "0|L", "T", "%y = load E, ptr %b.at; store E %s, ptr %b.at; %r = insertelement T %a, E %y, i32 $"),
    (LANES, "0|L", "T", "%y = load E, ptr %b.at; %x = insertelement T %a, E %y, i32 1; %r = insertelement T %x, E %s, i32 $"),
    (LANES, "1", "T", "%y = load E, ptr %b.at; %r = insertelement T %a, E %y, i32 $"),
    (&["i8", "i16", "i32"], "sext|zext", "T", "%x = $ T %a to W; %y = $ T %b to W; %p = add W %x, splat (iD 1); %q = add W %p, %y; %h = lshr W %q, splat (iD 1); %r = trunc W %h to T"),
    (&["i8", "i16", "i32"], "sext|zext", "W", "%x = $ T %a to W; %y = $ T %b to W; %p = sub W %x, %y; %r = call W @llvm.abs(W %p, i1 true)"),
    (&["i8", "i64"], "9|-1|100", "T", "%r = mul T %a, splat (E $)"),
    (LANES, "unaligned", "T", "%r = load T, ptr %in, align 1"),
    (&["float"], "fpext", "<N x double>", "%r = $ T %a to <N x double>"),
    (&["double"], "fptrunc", "<N x float>", "%r = $ T %a to <N x float>"),
    (FLOATS, "fadd|fmul|fdiv", "T", "%r = $ T %a, %b"),
    (FLOATS, "fmul", "T", "%r = $ T %a, splat (E 2.5)"),
    (FLOATS, "sqrt|fabs|floor|round|rint|nearbyint", "T", "%r = call T @llvm.$(T %a)"),
    (FLOATS, "copysign|minimum", "T", "%r = call T @llvm.$(T %a, T %b)"),
    (FLOATS, "fma", "T", "%r = call T @llvm.$(T %a, T %b, T %c)"),
    (FLOATS, "fma", "T", "%n = fneg T %c; %r = call T @llvm.$(T %a, T %b, T %n)"),
    (FLOATS, "fma", "T", "%n = call T @llvm.$(T %a, T %b, T %c); %r = fneg T %n"),
    (FLOATS, "oeq|one|ult|uno", "T", "%m = fcmp $ T %a, %b; %r = select M %m, T %c, T %a"),
    (FLOATS, "fadd", "E", "%r = call E @llvm.vector.reduce.$(E 1.0, T %a)"),
    (LANES, "splat", "T", "%x = insertelement T poison, E %s, i32 0; %r = shufflevector T %x, T poison, <N x i32> zeroinitializer"),
    (LANES, "load.splat", "T", "%y = load E, ptr %in; %x = insertelement T poison, E %y, i32 0; %r = shufflevector T %x, T poison, <N x i32> zeroinitializer"),
    (LANES, "0|1|L", "T", "%r = insertelement T %a, E %s, i32 $"),
    (LANES, "0|1|L", "E", "%x = DOUBLED; %r = extractelement T %x, i32 $"),
    (LANES, "insert", "T", "INDEX; %r = insertelement T %a, E %s, i32 %i"),
    (LANES, "extract", "E", "INDEX; %x = DOUBLED; %r = extractelement T %x, i32 %i"),
    (LANES, "reverse", "T", "%r = call T @llvm.vector.$(T %a)"),
];

/// What some CPUs have instructions for, as the result, the operands and the body.
#[rustfmt::skip]
const SCALARS: &[(&str, &str, &str)] = &[
    ("i8", "float", "%r = call i8 @llvm.fptosi.sat(float %a)"),
    ("i16", "double", "%r = call i16 @llvm.fptoui.sat(double %a)"),
    ("i32", "double", "%r = call i32 @llvm.fptosi.sat(double %a)"),
    ("i32", "float", "%r = call i32 @llvm.fptoui.sat(float %a)"),
    ("i64", "float", "%r = call i64 @llvm.fptosi.sat(float %a)"),
    ("i64", "double", "%r = call i64 @llvm.fptoui.sat(double %a)"),
    ("i128", "fp128", "%r = call i128 @llvm.fptosi.sat(fp128 %a)"),
    ("i128", "fp128", "%r = call i128 @llvm.fptoui.sat(fp128 %a)"),
    ("fp128", "i128", "%r = sitofp i128 %a to fp128"),
    ("fp128", "i128", "%r = uitofp i128 %a to fp128"),
    ("double", "i32", "%r = sitofp i32 %a to double"),
    ("float", "i32", "%r = uitofp i32 %a to float"),
    ("float", "i64", "%r = sitofp i64 %a to float"),
    ("float", "float", "%r = call float @llvm.rint(float %a)"),
    ("double", "double", "%r = call double @llvm.nearbyint(double %a)"),
    ("fp128", "fp128", "%r = call fp128 @llvm.rint(fp128 %a)"),
    ("i64", "i32", "%x = sitofp i32 %a to double; %y = fmul double %x, 0.25; %r = call i64 @llvm.lrint(double %y)"),
    ("double", "double", "%x = call double @llvm.fabs(double %a); %r = fneg double %x"),
    ("double", "double", "%x = call double @llvm.fma(double %a, double %b, double %c); %r = fneg double %x"),
    ("fp128", "fp128", "%n = fneg fp128 %c; %x = call fp128 @llvm.fma(fp128 %a, fp128 %b, fp128 %n); %r = fneg fp128 %x"),
    ("float", "float", "%n = fneg float %a; %x = call nsz float @llvm.fma(float %n, float %b, float %c); %r = fadd float %x, 0.0"),
    ("double", "double", "%p = fmul contract double %a, -1.0; %x = fsub contract nsz double %c, %p; %r = fadd double %x, 0.0"),
    ("i64", "i64", "%at = getelementptr i8, ptr %in, i64 3; %r = load i64, ptr %at, align 1"),
    ("i32", "<4 x i32>", "%m = icmp ugt <4 x i32> %a, %b; %r = call i32 @llvm.experimental.vector.extract.last.active(<4 x i32> %c, <4 x i1> %m, i32 7)"),
    ("<2 x i64>", "i64", "%at = getelementptr i8, ptr %in, i64 8; %r = load <2 x i64>, ptr %at, align 8"),
];

#[rustfmt::skip]
const HALVES: &[(&str, &str, &str)] = &[
    ("float", "half", "%r = fpext half %a to float"),
    ("double", "half", "%r = fpext half %a to double"),
    ("half", "float", "%r = fptrunc float %a to half"),
    ("half", "double", "%r = fptrunc double %a to half"),
    ("half", "half", "%r = fmul half %a, %b"),
    ("<4 x float>", "<4 x half>", "%r = fpext <4 x half> %a to <4 x float>"),
    ("<4 x half>", "<4 x float>", "%r = fptrunc <4 x float> %a to <4 x half>"),
];

fn bits(lane: &str) -> u32 {
    match lane {
        "float" => 32,
        "double" => 64,
        _ => lane[1..].parse().unwrap(),
    }
}

fn instantiate(template: &str, lane: &str, count: u32) -> String {
    let (width, add) = (bits(lane), if FLOATS.contains(&lane) { "fadd" } else { "add" });
    let mut text = template.to_string();
    if text.contains("%s") {
        text = format!("%t = load E, ptr %c.at; %s = {add} E %t, %t; {text}");
    }
    let replacements = [
        ("IN_RANGE", "%y = call T @llvm.fabs(T %a); %m = fcmp olt T %y, splat (E 32768.0); %x = select M %m, T %y, T zeroinitializer".into()),
        ("INDEX", "%j = load i32, ptr %b.at; %i = urem i32 %j, N".into()),
        ("DOUBLED", format!("{add} T %a, %a")),
        ("T", "<N x E>".into()),
        ("M", "<N x i1>".into()),
        ("I", "<N x iB>".into()),
        ("W", "<N x iD>".into()),
        ("E", lane.into()),
        ("L", (count - 1).to_string()),
        ("N", count.to_string()),
        ("B", width.to_string()),
        ("D", (2 * width).to_string()),
        ("; ", "\n".into()),
    ];
    replacements.iter().fold(text, |text, (from, to): &(&str, String)| text.replace(from, to))
}

/// Every template on vectors that fill a register, and one in `thinning` on each of the other lengths.
fn templated(random: &mut fastrand::Rng, thinning: u32) -> Vec<Probe> {
    let mut probes = Vec::new();
    for (row, &(lanes, names, result, body)) in TEMPLATES.iter().enumerate() {
        for (&lane, name) in lanes.iter().flat_map(|lane| names.split('|').map(move |name| (lane, name))) {
            let full = 128 / bits(lane);
            for count in [2, 3, 4, 5, 6, 8, 12, 16, 24, 64].into_iter().chain((full == 1).then_some(1)) {
                let result = instantiate(result, lane, count);
                // llc is wrong about masks that are not whole bytes, or are three.
                let is_comparable = !body.contains("iN") || matches!(count, 8 | 16 | 64) || count == full;
                let fits = count * bits(lane) <= 512 && (full > 1 || count <= 2);
                if fits && is_comparable && (count == full || random.u32(..thinning) == 0) {
                    probes.push(Probe {
                        name: format!("{name}.{row}.v{count}{lane}"),
                        operands: vec![instantiate("T", lane, count); 3],
                        body: instantiate(&body.replace('$', name), lane, count),
                        result,
                    });
                }
            }
        }
    }
    probes
}

/// Shuffles with the regular masks that instructions exist for, and with random ones.
fn shuffles(random: &mut fastrand::Rng) -> Vec<Probe> {
    let mut probes = Vec::new();
    for (lane, n) in [("i8", 16), ("i16", 8), ("i32", 4), ("double", 2), ("i16", 6), ("float", 3), ("i32", 8)] {
        let (ty, k, at) = (format!("<{n} x {lane}>"), random.u32(..n), random.u32(..n));
        let scattered: Vec<u32> = (0..n).map(|_| random.u32(..2 * n)).collect();
        let masks: [(&str, &dyn Fn(u32) -> u32); 10] = [
            ("splat", &|_| k),
            ("slide", &|i| i + k),
            ("zip", &|i| i / 2 + i % 2 * n),
            ("even", &|i| 2 * i),
            ("odd", &|i| 2 * i + 1),
            ("merge.even", &|i| i / 2 * 2 + i % 2 * n),
            ("merge.odd", &|i| (i | 1).min(n - 1) + i % 2 * n),
            ("pairs", &|i| i ^ 1),
            ("one", &|i| if i == at { n + k } else { i }),
            ("random", &|i| scattered[i as usize]),
        ];
        for (name, mask) in masks {
            let mask = (0..n).map(|i| format!("i32 {}", mask(i))).collect::<Vec<_>>().join(", ");
            let body = format!("%r = shufflevector {ty} %a, {ty} %b, <{n} x i32> <{mask}>");
            let operands = vec![ty.clone(); 2];
            probes.push(Probe { name: format!("{name}.v{n}{lane}"), result: ty.clone(), operands, body });
        }
    }
    probes
}

fn constants() -> Vec<Probe> {
    let values = [
        -1,
        15,
        16,
        30,
        -32,
        31,
        63,
        127,
        -128,
        255,
        0x1234,
        i32::MIN.into(),
        i64::MIN,
        0x0101_0101_0101_0101,
        0x4004 << 48,
    ];
    let probe = |lane: &str, value: i64| {
        let (ty, unused) = (instantiate("T", lane, 128 / bits(lane)), 64 - bits(lane));
        let body = format!("%r = xor {ty} %a, splat ({lane} {})", value << unused >> unused);
        Probe { name: format!("constant.{value}.{lane}"), result: ty.clone(), operands: vec![ty], body }
    };
    INTEGERS.iter().flat_map(|lane| values.map(|value| probe(lane, value))).collect()
}

fn class_tests() -> Vec<Probe> {
    let probe = |ty: &str, classes: u32| Probe {
        name: format!("class.{classes}.{ty}"),
        result: "i32".into(),
        operands: vec![ty.into(); 2],
        body: format!(
            "%x = call i1 @llvm.is.fpclass({ty} %a, i32 {classes})
             %y = call i1 @llvm.is.fpclass({ty} %b, i32 {classes})
             %n = zext i1 %x to i32
             %r = select i1 %y, i32 7, i32 %n"
        ),
    };
    let sets = [0x3, 0x4, 0x8, 0x10, 0x20, 0x40, 0x80, 0x200, 0x108, 0x1f8, 0x207, 0x3fd];
    ["float", "double", "fp128"].into_iter().flat_map(|ty| sets.map(|classes| probe(ty, classes))).collect()
}

fn listed(rows: &[(&str, &str, &str)]) -> Vec<Probe> {
    let probe = |(index, &(result, operand, body)): (usize, &(&str, &str, &str))| Probe {
        name: format!("listed.{index}"),
        result: result.into(),
        operands: vec![operand.into(); 3],
        body: body.replace("; ", "\n"),
    };
    rows.iter().enumerate().map(probe).collect()
}

/// `BRISEL_VECTOR_SEED` picks other lengths and masks, and all lengths if it is 0.
#[test]
fn each_computes_what_it_does_in_llc() {
    let seed = std::env::var("BRISEL_VECTOR_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let probes = [
        templated(&mut random, if seed == 0 { 1 } else { 8 }),
        shuffles(&mut random),
        constants(),
        class_tests(),
        listed(SCALARS),
    ]
    .concat();
    let bench = Bench::new();
    bench.load(&probes);
    let expected = bench.host_reference();
    let ways = [("-O2", 8), ("-O2", 9), ("-O2", 10), ("-O0", 10)];
    let wrong: Vec<_> = ways.into_iter().flat_map(|(level, cpu)| bench.differences(&expected, level, cpu)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Whole registers are never taken apart, but for the divisions that POWER lacks.
#[test]
fn lanes_stay_in_vector_registers() {
    let mut probes = templated(&mut fastrand::Rng::with_seed(1), 4);
    probes.retain(|Probe { name, result, operands, body }| {
        let is_whole = |ty: &str| {
            let shape = ty.strip_prefix('<').and_then(|ty| ty.trim_end_matches('>').split_once(" x "));
            shape.is_some_and(|(count, lane)| {
                lane != "i128" && (count.parse::<u32>().unwrap() * bits(lane)).is_multiple_of(128)
            })
        };
        let divides = (name.contains("div") || name.contains("rem")) && (body.contains("%n") || result.contains("i64"));
        is_whole(result) && is_whole(&operands[0]) && !divides && !body.contains("insertelement")
    });
    assert!(probes.len() > 300);
    let bench = Bench::new();
    bench.load(&probes);
    for cpu in ["-mcpu=pwr8", "-mcpu=pwr10"] {
        let assembly = bench.0.run(BRISEL, &["probes.ll", cpu, "-o", "-"]);
        let functions = assembly.split(".globl").filter(|code| code.contains("mfvsr") || code.contains("\tbl "));
        let names: Vec<_> = functions.filter_map(|code| code.split_whitespace().next()).collect();
        assert_eq!(names, [""; 0], "{cpu}");
    }
}

/// llc calls a library that libgcc lacks before POWER9, so its POWER9 code is the reference.
#[test]
fn halves_convert_alike_on_each_cpu() {
    let bench = Bench::new();
    bench.load(&listed(HALVES));
    let expected = bench.reference(9);
    assert_eq!([8, 9].map(|cpu| bench.differences(&expected, "-O2", cpu)).concat(), [""; 0]);
    let assembly = bench.0.run(BRISEL, &["probes.ll", "-mcpu=pwr9", "-o", "-"]);
    assert!(assembly.contains("xscvhpdp") && assembly.contains("xscvdphp"));
}
