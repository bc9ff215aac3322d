//! Each rule fires where it should, and z3 proves what it gives at each width, poison included.

mod refinement;

use brisel_ir::analysis::ControlFlow;
use brisel_ir::{Block, Function, Module, Op, Verifier};
use brisel_opt::{Costs, SelectCombiner};

/// A body, with `;` between instructions and the result in `%r`, and the operations that it must come to. In a body `T` is
/// the type, `B` that of a condition, `#` stands before a constant, and `W`, `MIN` and `MAX` depend on the width.
type Rule = (&'static str, &'static str);

const INTEGER_RULES: &[Rule] = &[
    ("%r = select B %c, T %x, T %x", ""),
    ("%r = select B #1, T %x, T %y", ""),
    ("%r = select B #0, T %x, T %y", ""),
    ("%r = select B undef, T %x, T %y", ""),
    ("%r = select B %c, T poison, T %y", ""),
    ("%r = select B %c, T %x, T poison", ""),
    ("%a = add T %x, %y; %b = add T %x, %y; %r = select B %c, T %a, T %b", "add"),
    ("%n = xor B %c, #1; %r = select B %n, T %x, T %y", "select"),
    ("%a = select B %c, T %x, T %y; %r = select B %c, T %a, T %z", "select"),
    ("%a = select B %c, T %x, T %y; %r = select B %c, T %z, T %a", "select"),
    ("%a = select B %d, T %x, T %y; %r = select B %c, T %a, T %y", "freeze and select"),
    ("%a = select B %d, T %x, T %y; %r = select B %c, T %x, T %a", "freeze or select"),
    ("%r = select B %c, T #1, T #0", "zext"),
    ("%r = select B %c, T #-1, T #0", "sext"),
    ("%r = select B %c, T #0, T #1", "xor zext"),
    ("%r = select B %c, T #0, T #-1", "xor sext"),
    ("%r = select B %c, T #5, T #4", "zext add"),
    ("%r = select B %c, T #4, T #5", "sext add"),
    ("%r = select B %c, T #8, T #0", "zext shl"),
    ("%r = select B %c, T #0, T #8", "xor zext shl"),
    ("%r = select B %c, T #-1, T #7", "sext or"),
    ("%r = select B %c, T #7, T #-1", "xor sext or"),
    ("%r = select B %c, T #69, T #0", "sext and"),
    ("%t = icmp slt T %x, %y; %r = select B %t, T %x, T %y", "smin"),
    ("%t = icmp sle T %x, %y; %r = select B %t, T %y, T %x", "smax"),
    ("%t = icmp uge T %x, %y; %r = select B %t, T %x, T %y", "umax"),
    ("%t = icmp ugt T %x, %y; %r = select B %t, T %y, T %x", "umin"),
    ("%t = icmp sgt T %x, #9; %r = select B %t, T %x, T #10", "smax"),
    ("%t = icmp ult T %x, #10; %r = select B %t, T #9, T %x", "umax"),
    ("%t = icmp sgt T %x, #9; %r = select B %t, T %x, T #8", "icmp select"),
    ("%t = icmp sgt T %x, #MAX; %r = select B %t, T %x, T #MIN", "icmp select"),
    ("%t = icmp slt T %x, #0; %n = sub T #0, %x; %r = select B %t, T %n, T %x", "abs"),
    ("%t = icmp sgt T %x, #-1; %n = sub nsw T #0, %x; %r = select B %t, T %x, T %n", "abs"),
    ("%t = icmp slt T %x, #1; %n = sub nsw T #0, %x; %r = select B %t, T %x, T %n", "abs sub"),
    ("%t = icmp ugt T %x, %y; %a = sub T %x, %y; %r = select B %t, T %a, T #0", "usub.sat"),
    ("%a = add T %x, %y; %t = icmp ult T %a, %x; %r = select B %t, T #-1, T %a", "uadd.sat"),
    ("%a = add T %x, %y; %t = icmp ule T %a, %x; %r = select B %t, T #-1, T %a", "add icmp select"),
    ("%t = icmp sgt T %x, %y; %a = sub T %x, %y; %b = sub T %y, %x; %r = select B %t, T %a, T %b", "smax smin sub"),
    ("%t = icmp eq T %x, #0; %n = call T @llvm.ctlz(T %x, i1 1); %r = select B %t, T #W, T %n", "ctlz"),
    ("%t = icmp ne T %x, #0; %n = call T @llvm.cttz(T %x, i1 1); %r = select B %t, T %n, T #W", "cttz"),
    ("%n = sub T #0, %x; %a = call T @llvm.smin(T %x, T %n); %r = sub T #0, %a", "sub smax"),
    ("%n = sub T #0, %x; %a = call T @llvm.umax(T %n, T %x); %r = sub T #0, %a", "sub umin"),
    ("%a = add nsw T %x, %y; %b = add nuw T %z, %x; %r = select B %c, T %a, T %b", "select add"),
    ("%a = shl T %y, %x; %b = shl T %z, %x; %r = select B %c, T %a, T %b", "select shl"),
];

/// These are tried on scalars only.
const SCALAR_RULES: &[Rule] = &[
    ("%a = select B %c, T #-1, T #0; %r = and T %a, %x", "select"),
    ("%r = select B %c, T #9, T #5", "zext shl add"),
    ("%r = select B %c, T #MIN, T #MAX", "zext add"),
    ("%r = select B %c, T #MIN, T #0", "zext shl"),
    ("%t = icmp eq T %x, #5; %r = select B %t, T %x, T #4", "icmp zext add"),
];

/// With POWER's costs, which leave a select of constants for the instruction selector.
const POWER_RULES: &[Rule] = &[
    ("%r = select B %c, T #1, T #0", "zext"),
    ("%r = select B %c, T #5, T #4", "select"),
    ("%a = select B %c, T #8, T #16; %r = udiv T %x, %a", "select lshr"),
    ("%a = select B %c, T #8, T #16; %r = urem T %x, %a", "select and"),
    ("%a = select B %c, T #8, T #16; %r = mul T %a, %x", "select shl"),
    ("%a = select B %c, T #0, T #7; %r = udiv T #100, %a", "select udiv"),
    ("%a = select B %c, T #MIN, T #7; %r = sdiv T %a, #-1", "select sdiv"),
    ("%a = select B %c, T #9, T #7; %b = add T %a, #1; %r = xor T %a, %b", "select add xor"),
    ("%a = select B %c, T #-9, T #70; %r = call T @llvm.smin(T %a, T #5)", "select"),
    ("%a = select B %c, T #-9, T #70; %r = call T @llvm.smax(T %a, T #5)", "select"),
    ("%a = select B %c, T #-9, T #70; %r = call T @llvm.umin(T #100, T %a)", "select"),
    ("%a = select B %c, T #-9, T #70; %r = call T @llvm.umax(T #100, T %a)", "select"),
    ("%a = select B %c, i7 -9, i7 7; %r = sext i7 %a to T", "select"),
    ("%a = select B %c, i7 -9, i7 7; %r = zext i7 %a to T", "select"),
];

const CONDITION_RULES: &[Rule] = &[
    ("%r = select B %c, T #1, T %x", "freeze or"),
    ("%r = select B %c, T %c, T %x", "freeze or"),
    ("%r = select B %c, T %x, T #0", "freeze and"),
    ("%r = select B %c, T %x, T %c", "freeze and"),
    ("%r = select B %c, T %x, T #1", "xor freeze or"),
    ("%r = select B %c, T #0, T %x", "xor freeze and"),
    ("%r = select B %c, T #1, T #0", ""),
    ("%r = select B %c, T #0, T #1", "xor"),
];

const FLOAT_RULES: &[Rule] = &[
    ("%t = fcmp ogt T %x, 1.0; %r = select B %t, T %x, T 1.0", "maxnum"),
    ("%t = fcmp ugt T %x, 1.0; %r = select B %t, T %x, T 1.0", "maximum"),
    ("%t = fcmp oge T %x, 1.0; %r = select B %t, T 1.0, T %x", "minimum"),
    ("%t = fcmp ule T 1.0, %x; %r = select B %t, T 1.0, T %x", "minnum"),
    ("%t = fcmp nnan olt T %x, %y; %r = select nsz B %t, T %x, T %y", "minnum"),
    ("%t = fcmp olt T %x, %y; %r = select nsz B %t, T %x, T %y", "fcmp select"),
    ("%t = fcmp ogt T 0.0, %x; %r = select B %t, T 0.0, T %x", "fcmp select"),
];

fn source(body: &str, ty: &str, lanes: Option<u32>) -> String {
    let width: u32 = ty[1..].parse().unwrap_or(32);
    let widen = |scalar: &str| lanes.map_or(scalar.into(), |lanes| format!("<{lanes} x {scalar}>"));
    let mut text = String::from("define T @f(B %c, B %d, T %x, T %y, T %z) {\n");
    let mut last_type = "T";
    for word in format!("{body}; ret T %r").replace(';', " \n").split(' ') {
        last_type = if word == "T" || word == "B" { ["T", "B"][usize::from(word == "B")] } else { last_type };
        let Some(constant) = word.strip_prefix('#') else {
            text += &format!("{word} ");
            continue;
        };
        let (number, rest) = constant.split_at(constant.find([',', ')']).unwrap_or(constant.len()));
        let number = match number {
            "W" => width.to_string(),
            "MIN" => (i64::MIN >> (64 - width)).to_string(),
            "MAX" => (i64::MAX >> (64 - width)).to_string(),
            _ => number.into(),
        };
        let lane = if last_type == "B" { "i1" } else { ty };
        text += &if lanes.is_some() { format!("splat ({lane} {number}){rest} ") } else { format!("{number}{rest} ") };
    }
    text.replace('T', &widen(ty)).replace('B', &widen("i1")) + "\n}\n"
}

/// The module, and each function that it defines.
fn read(text: &str) -> (Module, Vec<Function>) {
    let (module, bodies) =
        brisel_llvm::read(text.as_bytes(), Default::default()).unwrap_or_else(|error| panic!("{error}: {text}"));
    let read_body = |id| {
        let mut func = Function::default();
        bodies.read(&module, id, &mut func, &mut Default::default()).unwrap_or_else(|error| panic!("{error}: {text}"));
        func
    };
    let functions = module.globals.keys().filter(|&id| module.globals[id].name.len() == 1).map(read_body).collect();
    (module, functions)
}

fn combined(module: &Module, before: &Function, costs: &Costs) -> Function {
    let (mut after, mut flow) = (before.clone(), ControlFlow::default());
    flow.compute_graph(before);
    SelectCombiner::default().run(module, &mut after, &flow, costs);
    Verifier::default().verify(module, &after, &mut flow).unwrap();
    after
}

fn check<'a>(rules: impl IntoIterator<Item = (&'a str, &'a str)>, types: &[(&str, Option<u32>)], costs: &Costs) {
    let (mut texts, mut questions) = (Vec::new(), Vec::new());
    for (body, expected) in rules {
        for &(ty, lanes) in types {
            let text = source(body, ty, lanes);
            let (module, functions) = read(&text);
            let after = combined(&module, &functions[0], costs);
            let nodes = after.instructions(Block::ENTRY).map(|value| &after[value]).filter(|node| node.op != Op::Ret);
            let names: Vec<_> =
                nodes.map(|node| node.intrinsic().map_or(node.op.keyword(), |name| name.keyword())).collect();
            assert_eq!(names.join(" "), expected, "{text}");
            questions.push(refinement::question(&module, &functions[0], &after));
            texts.push(text);
        }
    }
    for (text, proved) in texts.iter().zip(refinement::prove(&questions)) {
        assert!(proved, "{text}");
    }
}

const SCALARS: [(&str, Option<u32>); 4] = [("i8", None), ("i16", None), ("i32", None), ("i64", None)];

#[test]
fn rules_for_integers_are_proved() {
    check(INTEGER_RULES.iter().chain(SCALAR_RULES).copied(), &SCALARS, &Costs::UNIFORM);
    check(INTEGER_RULES.iter().copied(), &[("i16", Some(8))], &Costs::UNIFORM);
    check(CONDITION_RULES.iter().copied(), &[("i1", None), ("i1", Some(4))], &Costs::UNIFORM);
    let casts = [("%a = select B %c, T %x, T #7; %b = trunc T %a to i32; %r = zext i32 %b to T", "trunc zext select")];
    check(casts, &[("i64", None)], &Costs::UNIFORM);
}

#[test]
fn operations_move_into_selects_of_constants() {
    check(POWER_RULES.iter().copied(), &SCALARS, &Costs::POWER);
    let mut bodies = Vec::new();
    for op in ["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"] {
        bodies.push(format!("%a = select B %c, T #106, T #47; %r = {op} T %a, #4"));
        bodies.push(format!("%a = select B %c, T #3, T #5; %r = {op} T #114, %a"));
    }
    bodies.push("%a = select B %c, T #0, T #-1; %r = or T %x, %a".into());
    check(bodies.iter().map(|body| (&body[..], "select")), &SCALARS, &Costs::POWER);
}

#[test]
fn rules_for_floats_are_proved() {
    check(FLOAT_RULES.iter().copied(), &[("float", None), ("double", None)], &Costs::UNIFORM);
    let nested = [("%a = select B %d, T %x, T %y; %r = select B %c, T %a, T %y", "select select")];
    check(nested, &[("float", None)], &Costs::POWER);
}

#[test]
fn float_constants_fold_unless_they_give_a_nan() {
    let arms = |body| {
        let (module, functions) = read(&source(body, "float", None));
        let after = combined(&module, &functions[0], &Costs::POWER);
        let result = after[after.operands(after.terminator(Block::ENTRY))[0]];
        (result.op == Op::Select).then(|| [1, 2].map(|arm| f32::from_bits(after[result.args[arm]].bits() as u32)))
    };
    assert_eq!(arms("%a = select B %c, T 3.0, T 0.5; %r = fdiv T 1.0, %a"), Some([1.0 / 3.0, 2.0]));
    assert_eq!(arms("%a = select B %c, T 3.0, T 0.5; %r = fsub T %a, 1.0"), Some([2.0, -0.5]));
    assert_eq!(arms("%a = select B %c, T 3.0, T 0.0; %r = fdiv T 0.0, %a"), None);
}

#[test]
fn exchanged_arms_take_their_weights_along() {
    let text = source("%n = xor B %c, #1; %r = select B %n, T %x, T %y, !prof !0", "i32", None);
    let (module, functions) = read(&(text + "!0 = !{!\"branch_weights\", i32 1, i32 99}"));
    let after = combined(&module, &functions[0], &Costs::POWER);
    assert_eq!(after.weights(&module, after.first(Block::ENTRY)).unwrap()[..], [99, 1]);
}

#[test]
fn wrong_rules_are_caught() {
    let wrong = [
        ("i1", "%r = select B %c, T %x, T #0", "%r = and T %c, %x"),
        ("i8", "%r = select B %c, T #MIN, T #MAX", "%a = zext B %c to T; %r = add nsw T %a, #MAX"),
        ("double", "%t = fcmp ogt T 0.0, %x; %r = select B %t, T 0.0, T %x", "%r = call T @llvm.maximum(T 0.0, T %x)"),
    ];
    let questions = wrong.map(|(ty, before, after)| {
        let (module, functions) = read(&(source(before, ty, None) + &source(after, ty, None).replace("@f", "@g")));
        refinement::question(&module, &functions[0], &functions[1])
    });
    assert_eq!(refinement::prove(&questions), [false; 3]);
}
