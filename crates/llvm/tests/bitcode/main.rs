//! The bitcode reader, on what LLVM's own assembler makes of `features.ll`.

#[path = "../common/mod.rs"]
mod common;

use brisel_ir::{ErrorKind, Function, Location, Op, Result};
use brisel_llvm::{ReadOptions, Scratch, Writer};
use std::io::Write;
use std::process::{Command, Stdio};

/// Runs one of LLVM's tools as a filter. They read all of their input before they write.
fn filter(tool: &str, input: &[u8]) -> Vec<u8> {
    let mut child = Command::new(tool).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect(tool);
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{tool} failed");
    output.stdout
}

fn assemble() -> Vec<u8> {
    filter("llvm-as-22", include_bytes!("features.ll"))
}

fn read_and_verify(bytes: &[u8]) -> Result<()> {
    common::check(bytes, ReadOptions { lossless: true })
}

#[test]
fn llvm_sees_no_change_after_reading_and_writing() {
    let bitcode = assemble();
    let (module, bodies) = brisel_llvm::read(&bitcode, ReadOptions { lossless: true }).unwrap();
    let (mut func, mut scratch, mut writer) =
        (Function::default(), Scratch::default(), Writer::new(&module, usize::MAX));
    for id in module.defined_functions() {
        bodies.read(&module, id, &mut func, &mut scratch).unwrap();
        writer.function(&func);
    }
    let [before, after] = [&bitcode, &filter("llvm-as-22", &writer.finish().unwrap())]
        .map(|bitcode| String::from_utf8(filter("llvm-dis-22", bitcode)).unwrap());
    assert!(before.contains("#dbg_assign") && before.lines().count() == after.lines().count());
    for (before, after) in before.lines().zip(after.lines()) {
        assert_eq!(before.split("; preds").next(), after.split("; preds").next());
    }
}

#[test]
fn a_wrapper_is_looked_through() {
    let bitcode = assemble();
    let header = [0x0b17_c0de, 0, 20, bitcode.len() as u32, 0].map(u32::to_le_bytes);
    read_and_verify(&[header.as_flattened(), &bitcode, &[0; 12]].concat()).unwrap();
}

#[test]
fn bodies_are_read_in_any_order_and_instructions_located() {
    let bitcode = assemble();
    let (module, bodies) = brisel_llvm::read(&bitcode, ReadOptions::default()).unwrap();
    let (mut func, mut scratch) = (Function::default(), Scratch::default());
    for name in ["debugged", "memory", "flow"] {
        bodies.read(&module, module.global_named(name.as_bytes()).unwrap(), &mut func, &mut scratch).unwrap();
    }
    let instructions: Vec<_> = func.blocks().flat_map(|block| func.instructions(block)).collect();
    let switch = instructions.iter().find(|&&value| func[value].op == Op::Switch).unwrap();
    assert_eq!(func.weights(&module, *switch).unwrap()[..], [1, 2, 3]);
    let offsets: Vec<_> = instructions.iter().map(|&value| bodies.locate(&module, func.id, value).unwrap()).collect();
    assert!(offsets.is_sorted() && offsets[offsets.len() - 1] - offsets[0] < bodies.size(func.id));
}

#[test]
fn another_version_is_refused_by_name() {
    // The producer is in six-bit characters, in which each digit is its value plus 52.
    let (mut bitcode, digits) = (assemble(), |first: u64, second: u64| (first + 52) | (second + 52) << 6);
    let word = |bytes: &[u8], bit: usize| u64::from_le_bytes(bytes[bit / 8..][..8].try_into().unwrap());
    let bit = (0..256).find(|&bit| word(&bitcode, bit) >> (bit % 8) & 0xfff == digits(2, 2)).unwrap();
    let changed = word(&bitcode, bit) ^ (digits(2, 2) ^ digits(1, 4)) << (bit % 8);
    bitcode[bit / 8..][..8].copy_from_slice(&changed.to_le_bytes());
    let error = read_and_verify(&bitcode).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("LLVM 14.") && error.to_string().contains("16 to 23"), "{error}");
}

#[test]
fn a_file_that_is_cut_short_gets_a_located_error() {
    let bitcode = assemble();
    for len in (4..bitcode.len()).step_by(7) {
        let location = read_and_verify(&bitcode[..len]).unwrap_err().location();
        assert!(matches!(location, Location::Offset(offset) if offset <= len), "{location:?} with {len} bytes");
    }
}

#[test]
fn no_flipped_bit_panics() {
    let mut bitcode = assemble();
    let mut rejected = 0;
    for bit in (32..bitcode.len() * 8).step_by(11) {
        bitcode[bit / 8] ^= 1 << (bit % 8);
        rejected += usize::from(read_and_verify(&bitcode).is_err());
        bitcode[bit / 8] ^= 1 << (bit % 8);
    }
    assert!(rejected > 100, "only {rejected} were rejected");
}
