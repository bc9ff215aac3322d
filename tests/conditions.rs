//! What the compiler makes of compares, selects and extending loads.

use brisel::{Cpu, FileType, GprCompares, Options};

/// The mnemonics of a function of `%a`, `%b` and the pointer `%p`, whose result is `%r`.
fn mnemonics(operands: &str, body: &str, options: Options) -> Vec<String> {
    let ir = format!("define i64 @f({operands} %a, {operands} %b, ptr %p) nounwind {{\n{body}\nret i64 %r\n}}");
    let options = Options { file_type: FileType::Assembly, ..options };
    let text = String::from_utf8(brisel::compile(ir.as_bytes(), &options).unwrap()).unwrap();
    let words = text.lines().filter_map(|line| line.strip_prefix('\t')?.split_whitespace().next());
    words.filter(|word| !word.starts_with('.') && *word != "blr").map(String::from).collect()
}

#[test]
fn each_choice_of_gpr_compares_does_what_it_says() {
    use GprCompares::*;
    // Zero- and sign-extended, of 32 and of 64 bits; the last has to extend its operands.
    let shapes = [("i32 zeroext", "zext"), ("i64", "zext"), ("i32 zeroext", "sext"), ("i64", "sext"), ("i16", "sext")];
    let expected = [
        (All, "xxxxx"),
        (None, "-----"),
        (I32, "x-x-x"),
        (I64, "-x-x-"),
        (NonExtendingInputs, "xxxx-"),
        (Sext, "--xxx"),
        (SextI32, "--x-x"),
        (SextI64, "---x-"),
        (Zext, "xx---"),
        (ZextI32, "x----"),
        (ZextI64, "-x---"),
    ];
    for (gpr_compares, expected) in expected {
        let found = shapes.map(|(operands, cast)| {
            let body = format!("%c = icmp ult {} %a, %b\n%r = {cast} i1 %c to i64", &operands[..3]);
            let code = mnemonics(operands, &body, Options { gpr_compares, ..Options::default() });
            if code.iter().any(|mnemonic| mnemonic.starts_with("cmp")) { '-' } else { 'x' }
        });
        assert_eq!(String::from_iter(found), expected, "{gpr_compares:?}");
    }
}

#[test]
fn a_difference_of_two_compares_is_setb() {
    let body = "%g = icmp sgt i64 %a, %b\n%l = icmp slt i64 %a, %b
        %x = zext i1 %g to i64\n%y = zext i1 %l to i64\n%r = sub i64 %x, %y";
    assert_eq!(mnemonics("i64", body, Options { cpu: Cpu::Pwr9, ..Options::default() }), ["cmpd", "setb"]);
}

#[test]
fn one_load_serves_all_its_extensions() {
    let loads_and_extensions = |ty, [first, second, third]: [&str; 3]| {
        let body = format!(
            "%v = load {ty}, ptr %p\n%x = {first} {ty} %v to i32\n%y = {second} {ty} %v to i64\n%z = {third} {ty} %v to i64
            store i32 %x, ptr %p\n%r = mul i64 %y, %z"
        );
        let mut code = mnemonics("i64", &body, Options::default());
        code.retain(|mnemonic| mnemonic != "stw" && mnemonic != "mulld");
        code
    };
    assert_eq!(loads_and_extensions("i16", ["sext", "sext", "zext"]), ["lha", "clrldi"]);
    assert_eq!(loads_and_extensions("i16", ["zext", "sext", "zext"]), ["lhz", "extsh"]);
    assert_eq!(loads_and_extensions("i8", ["sext", "sext", "zext"]), ["lbz", "extsb"]);
}
