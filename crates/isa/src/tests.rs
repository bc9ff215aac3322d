//! Every row and extended mnemonic, with seeded random operands, against GNU as and LLVM's assembler.

mod semantics;

use std::fs;
use std::process::Command;

use crate::alias::{PRINTED, SPECIAL_REGISTERS, TRAP_CONDITIONS, UNPRINTED, padded};
use crate::*;

const GNU: &[&str] = &["powerpc64le-linux-gnu-as", "-mpower10"];
const LLVM: &[&str] = &["llvm-mc-22", "-triple=powerpc64le-linux-gnu", "-mcpu=pwr10", "-filetype=obj"];

/// Rows that LLVM 22 does not know, or not with all their operands.
const NOT_IN_LLVM: &str = "prtyw prtyd slbia msgsnd msgclr msgsndp msgclrp tlbiel rfscv pnop plq pstq fmrgew fmrgow mtfsb0. mtfsb1. lwat ldat";
/// Extended mnemonics that GNU as does not know for POWER10, or not with so few operands.
const NOT_IN_GNU: &str = "msync tlbie";

fn listed(list: &str, mnemonic: &str) -> bool {
    list.split_whitespace().any(|name| name == mnemonic)
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 >> 16
    }
    /// A number in `min..=max`, often one of the two ends.
    fn between(&mut self, min: i64, max: i64) -> i64 {
        match self.next() % 8 {
            0 => min,
            1 => max,
            _ => min + (self.next() % (max - min + 1) as u64) as i64,
        }
    }
    fn inst(&mut self, op: Op) -> Option<Inst> {
        let operand = |field: &field::Field| {
            let (min, max) = field.range();
            let value = self.between(min, max) >> field.zeros << field.zeros;
            if field.one_hot { 1 << value } else { value }
        };
        let operands: Vec<i64> = op.info().fields.iter().map(operand).collect();
        Inst::from_operands(op, &padded(&operands)).ok()
    }
}

fn every_row() -> Vec<Inst> {
    let mut random = Random(1);
    let mut insts = Vec::new();
    for &op in Op::ALL {
        insts.extend(std::iter::repeat_with(|| random.inst(op)).flatten().take(12));
    }
    insts
}

fn operand_value(text: &str) -> i64 {
    text.trim_start_matches('.').parse().unwrap_or_else(|_| panic!("{text} is no number"))
}

fn parse(line: &str) -> Result<Inst, OperandError> {
    let mut words = line.split([' ', ',', '(', ')']).filter(|word| !word.is_empty());
    let mnemonic = Mnemonic::lookup(words.next().unwrap().as_bytes()).unwrap_or_else(|| panic!("unknown: {line}"));
    mnemonic.build(&words.map(operand_value).collect::<Vec<_>>())
}

fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
}

/// Checks that `assembler` turns each line into the bits of its instruction.
fn assert_assembles(assembler: &[&str], cases: &[(String, Inst)]) {
    let dir = tempfile::tempdir().unwrap();
    // A line marker makes each diagnostic name the instruction that it is about.
    let source: String = cases.iter().map(|(line, _)| format!("# 1 \"{line}\"\n{line}\n.p2align 3\n")).collect();
    fs::write(dir.path().join("a.s"), source).unwrap();
    run(Command::new(assembler[0]).args(&assembler[1..]).args(["a.s", "-o", "a.o"]).current_dir(&dir));
    run(Command::new("powerpc64le-linux-gnu-objcopy").args(["-Obinary", "-j.text", "a.o", "a.bin"]).current_dir(&dir));
    let bytes = fs::read(dir.path().join("a.bin")).unwrap();
    assert_eq!(bytes.len(), 8 * cases.len());
    let differs = |((line, inst), theirs): (&(String, Inst), &[u8])| {
        let size = inst.op.size() as usize;
        (inst.encode().to_le_bytes()[..size] != theirs[..size]).then(|| line.clone())
    };
    let wrong: Vec<String> = cases.iter().zip(bytes.chunks(8)).filter_map(differs).collect();
    assert!(wrong.is_empty(), "{} encodes these differently: {wrong:#?}", assembler[0]);
}

fn printed(insts: impl IntoIterator<Item = Inst>) -> Vec<(String, Inst)> {
    insts.into_iter().map(|inst| (inst.to_string(), inst)).collect()
}

/// Each of some mnemonics with each count of operands that it takes, and random values.
fn with_operands(names: impl IntoIterator<Item = String>) -> Vec<(String, Inst)> {
    let mut random = Random(2);
    let mut cases = Vec::new();
    for name in names {
        let mnemonic = Mnemonic::lookup(name.as_bytes()).unwrap_or_else(|| panic!("unknown: {name}"));
        let before = cases.len();
        for count in 0..=5 {
            let mut attempt = || {
                let (min, max) = [(0, 1), (0, 7), (0, 31), (0, 63), (0, 3), (268, 269)][random.next() as usize % 6];
                let mut operands: Vec<i64> = (0..count).map(|_| random.between(0, max.min(63))).collect();
                if let Some(last) = operands.last_mut() {
                    *last = random.between(min, max);
                }
                let inst = mnemonic.build(&operands).ok()?;
                let mut line = name.clone();
                for (i, value) in operands.iter().enumerate() {
                    let separator = if i == 0 { " " } else { ", " };
                    let origin = if inst.op.is_relative_branch() && i + 1 == count { ".+" } else { "" };
                    let is_base = mnemonic.base_operand(count) == Some(i);
                    line += &if is_base { format!("({value})") } else { format!("{separator}{origin}{value}") };
                }
                Some((line, inst))
            };
            cases.extend((0..200).filter_map(|_| attempt()).take(6));
        }
        assert!(cases.len() > before, "{name} accepts nothing");
    }
    cases
}

fn extended_mnemonics() -> Vec<String> {
    let mut names = vec!["pld".to_string(), "pstfd".to_string()];
    for alias in PRINTED.iter().chain(UNPRINTED) {
        names.push(alias.mnemonic.to_string());
        names.extend(alias.record().map(|_| format!("{}.", alias.mnemonic)));
    }
    for (condition, _) in TRAP_CONDITIONS {
        names.extend(["tw", "td"].into_iter().flat_map(|width| ["", "i"].map(|i| format!("{width}{condition}{i}"))));
    }
    for (name, read, write) in SPECIAL_REGISTERS {
        names.extend(read.map(|_| format!("mf{name}")).into_iter().chain(write.map(|_| format!("mt{name}"))));
    }
    for test in "eq ne lt ge gt le un nu nl ng so ns t f dnz dz dnzt dnzf dzt dzf".split(' ') {
        let forms = ["", "l", "a", "la", "lr", "lrl", "ctr", "ctrl"];
        let hints = if test.starts_with('d') && test.ends_with(['t', 'f']) { &[""][..] } else { &["", "+", "-"] };
        for form in &forms[..if test.starts_with('d') { 6 } else { 8 }] {
            names.extend(hints.iter().map(|hint| format!("b{test}{form}{hint}")));
        }
    }
    names
}

#[test]
fn gnu_as_agrees_on_every_row() {
    assert_assembles(GNU, &printed(every_row().into_iter().filter(|inst| inst.op != Op::Nap)));
}

#[test]
fn llvm_agrees_on_every_row() {
    assert_assembles(LLVM, &printed(every_row().into_iter().filter(|inst| !listed(NOT_IN_LLVM, inst.op.mnemonic()))));
}

#[test]
fn extended_mnemonics_are_read_as_other_assemblers_read_them() {
    let (llvm, gnu): (Vec<_>, Vec<_>) = extended_mnemonics().into_iter().partition(|name| listed(NOT_IN_GNU, name));
    assert_assembles(GNU, &with_operands(gnu));
    // LLVM wants all of tlbie's optional operands or none.
    let short = with_operands(llvm).into_iter().filter(|(line, _)| line.matches(',').count() < 2);
    assert_assembles(LLVM, &short.collect::<Vec<_>>());
}

#[test]
fn extended_mnemonics_are_printed_as_both_assemblers_read_them() {
    let insts = with_operands(extended_mnemonics()).into_iter().map(|case| case.1);
    let cases = printed(insts.filter(|inst| !listed(NOT_IN_LLVM, inst.op.mnemonic())));
    assert_assembles(GNU, &cases);
    assert_assembles(LLVM, &cases);
}

#[test]
fn decoding_and_parsing_give_the_instruction_back() {
    for inst in every_row() {
        let decoded = Inst::decode(&inst.encode().to_le_bytes()).unwrap_or_else(|| panic!("cannot decode {inst}"));
        assert_eq!(decoded.encode(), inst.encode(), "{inst}");
        assert!(decoded.op == inst.op || decoded.op.info().fields.len() < inst.op.info().fields.len(), "{inst}");
        let line = inst.to_string();
        assert!(line.starts_with(".long") || parse(&line).map(|parsed| parsed.encode()) == Ok(inst.encode()), "{line}");
    }
}

#[test]
fn decoding_is_exact_on_any_bits() {
    let mut random = Random(3);
    for inst in every_row() {
        let bits = inst.encode() ^ 1 << (random.next() % u64::from(8 * inst.op.size()));
        if let Some(decoded) = Inst::decode(&bits.to_le_bytes()) {
            assert_eq!(decoded.encode(), bits & u64::MAX >> (64 - 8 * decoded.op.size()), "{decoded}");
        }
    }
    assert_eq!(Inst::decode(&[0, 0, 0]), None);
    assert_eq!(Inst::decode(&[0, 0, 0, 4]), None);
    assert_eq!(Inst::decode(&[0, 0, 0, 0x60]).map(|inst| inst.op), Some(Op::Nop));
}

#[test]
fn extreme_operands_never_panic() {
    let mut random = Random(4);
    let values = [i64::MIN, i64::MAX, -1, 0, 1, 32, 64, 1 << 32];
    for name in extended_mnemonics().iter().map(String::as_str).chain(Op::ALL.iter().map(|op| op.mnemonic())) {
        let mnemonic = Mnemonic::lookup(name.as_bytes()).unwrap();
        for count in (0..8).cycle().take(64) {
            let operands: Vec<i64> = (0..count).map(|_| values[random.next() as usize % values.len()]).collect();
            assert!(mnemonic.build(&operands).ok().is_none_or(|inst| inst.check().is_ok()), "{name} {operands:?}");
        }
    }
}

#[test]
fn bad_operands_are_refused() {
    assert_eq!(parse("li 3, 40000"), Err(OperandError::Range { value: 40000, min: -32768, max: 32767 }));
    assert_eq!(parse("ld 3, 6(4)"), Err(OperandError::Misaligned { value: 6, align: 4 }));
    assert_eq!(parse("add 3, 4"), Err(OperandError::NoSuchForm));
    for line in
        ["ldu 3, 8(3)", "stdu 3, 8(0)", "pld 3, 8(4), 1", "lq 4, 0(4)", "bc 1, 0, 8", "bcctr 16, 0", "mfocrf 3, 3"]
    {
        assert!(matches!(parse(line), Err(OperandError::InvalidForm(_))), "{line}");
    }
    let wrong_class = Inst::new(Op::Fmr, &[Reg::fpr(1), Reg::vr(1)], 0);
    assert_eq!(wrong_class.check(), Err(OperandError::Class { reg: Reg::vr(1), class: RegClass::Fpr }));
    assert!(
        ["", "ad", "\0add", "bdnzt+", "a_very_long_name_indeed"]
            .iter()
            .all(|name| Mnemonic::lookup(name.as_bytes()).is_none())
    );
}

#[test]
fn immediates_are_packed_as_documented() {
    let (r3, r4) = (Reg::gpr(3), Reg::gpr(4));
    assert_eq!(parse("rlwinm 3, 4, 5, 6, 7"), Ok(Inst::new(Op::Rlwinm, &[r3, r4], pack3(5, 6, 7))));
    assert_eq!(parse("pld 3, -8(0), 1"), Ok(Inst::new(Op::Pld, &[r3, Reg::R0], pack2(1, -8))));
    let branch = Inst::new(Op::Bc, &[Reg::cr(1).bit(CrBit::Eq)], pack2(bo::IF_CLEAR, -8));
    assert_eq!(parse("bne 1, .-8"), Ok(branch));
    assert_eq!(branch.with_widest_imm(16).to_string(), "bne 1, .+16");
}

#[test]
fn text_replaces_the_widest_immediate() {
    for (line, expected) in [
        ("lis 3, 0", "lis 3, x"),
        ("ld 3, 0(4)", "ld 3, x(4)"),
        ("pld 3, 0", "pld 3, x(0), 1"),
        ("bdnz 0", "bdnz x"),
        ("beq+ 0", "beq+ 0, x"),
        ("sldi 3, 4, 5", "rldicr 3, 4, 5, x"),
    ] {
        assert_eq!(parse(line).unwrap().display_with("x").to_string(), expected);
    }
}

#[test]
fn mnemonics_say_where_symbols_and_bases_go() {
    let lookup = |name: &str| Mnemonic::lookup(name.as_bytes()).unwrap();
    for (name, count, symbolic, base) in [
        ("ld", 3, Some(1), Some(2)),
        ("LA", 3, Some(1), Some(2)),
        ("pld", 2, Some(1), None),
        ("cmpdi", 2, Some(1), None),
        ("beq", 1, Some(0), None),
        ("beq", 2, Some(1), None),
        ("subi", 3, None, None),
        ("sldi", 3, None, None),
    ] {
        assert_eq!(
            (lookup(name).symbolic_operand(count), lookup(name).base_operand(count)),
            (symbolic, base),
            "{name}"
        );
    }
    assert_eq!((lookup("li").halfword(2, 0x8000), lookup("ori").halfword(3, 0x8000)), (-0x8000, 0x8000));
    let numbers = ["%r3", "vs34", "cr1", "eq", "r32", "r"].map(|name| register_number(name.as_bytes()));
    assert_eq!(numbers, [Some(3), Some(34), Some(1), Some(2), None, None]);
}

#[test]
fn siblings_access_the_same_memory() {
    assert_eq!((Op::Ld.indexed(), Op::Ld.update(), Op::Ld.prefixed()), (Some(Op::Ldx), Some(Op::Ldu), Some(Op::Pld)));
    assert_eq!((Op::Lwa.update(), Op::Lwax.update(), Op::Add.record()), (None, Some(Op::Lwaux), Some(Op::AddDot)));
    assert_eq!([Op::Lwz, Op::Lwa, Op::Lxv].map(|op| op.info().disp_align), [1, 4, 16]);
    for &op in Op::ALL {
        for sibling in [op.indexed(), op.update(), op.prefixed(), op.record()].into_iter().flatten() {
            assert_eq!(sibling.info().access_size, op.info().access_size, "{op:?} and {sibling:?}");
            assert_eq!(sibling.info().regs[..].first().map(|reg| reg.role), op.info().regs.first().map(|reg| reg.role));
        }
    }
}
