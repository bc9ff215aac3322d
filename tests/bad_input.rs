//! Truncated and altered copies of the cases, text and bitcode, compile or are refused: none is an internal error.
//!
//! The copies are seeded. `MUTATIONS=20000 cargo test --profile checked --test bad_input` tries many more of them.

use brisel::{Cpu, ErrorKind, FileType, OptLevel, Options};
use fastrand::Rng;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const DEFAULT_MUTATIONS: u64 = 500;

/// Words that are seldom in the cases, by the kind of word that they can replace.
const TYPES: &str = "i1 i7 i8 i33 i64 i65 i128 i1000 ptr half bfloat float double fp128 ppc_fp128 x86_fp80 void label {} \
                     <1xi1> <2xi64> <3xi8> <16xi1> <4xfloat> <2xptr> <1xi128> [0xi8] [3xdouble] {i1,float}";
const VALUES: &str = "0 1 -1 63 64 32768 4294967296 9223372036854775807 undef poison zeroinitializer null true @main";

fn text_cases() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.retain(|path| path.metadata().unwrap().len() < 20_000);
    paths.sort();
    paths
}

fn check_mutations(inputs: &[Vec<u8>], extension: &str, mutate: fn(&[u8], &mut Rng) -> Vec<u8>) {
    let count = std::env::var("MUTATIONS").map_or(DEFAULT_MUTATIONS, |count| count.parse().unwrap());
    let mut bugs = Vec::new();
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        let input = mutate(rng.choice(inputs).unwrap(), rng);
        let options = Options {
            level: rng.choice([OptLevel::O0, OptLevel::O2]).unwrap(),
            cpu: rng.choice([Cpu::Pwr8, Cpu::Pwr9, Cpu::Pwr10]).unwrap(),
            file_type: rng.choice([FileType::Object, FileType::Assembly]).unwrap(),
            pic: true,
            check_allocation: true,
            ..Options::default()
        };
        if let Err(error) = brisel::compile(&input, &options)
            && error.kind() == ErrorKind::Internal
        {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("mutation-{seed}.{extension}"));
            fs::write(&path, &input).unwrap();
            bugs.push(format!("{} ({:?}, {:?}): {error}", path.display(), options.level, options.cpu));
        }
    }
    assert!(bugs.is_empty(), "{}", bugs.join("\n"));
}

fn mutate_bytes(input: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut bytes, at) = (input.to_vec(), rng.usize(..input.len()));
    match rng.u8(..8) {
        0 => bytes.truncate(at),
        1 | 2 => bytes[at] = rng.u8(..),
        _ => bytes[at] ^= 1 << rng.u8(..8),
    }
    bytes
}

/// Mostly puts a word of the same kind in another's place, which often leaves the module well-formed.
fn mutate_words(input: &[u8], rng: &mut Rng) -> Vec<u8> {
    let is_separator = |letter: char| letter.is_whitespace() || ",()[]<>".contains(letter);
    let lines = str::from_utf8(input).unwrap().lines().filter(|line| !line.starts_with(';'));
    let mut lines: Vec<&str> = lines.collect();
    let (a, b) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
    match rng.u8(..16) {
        0 => return mutate_bytes(input, rng),
        1 => drop(lines.remove(a)),
        2 => lines.swap(a, b),
        _ => {}
    }
    let text = lines.join("\n");
    let words: Vec<&str> = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    let old = *rng.choice(&words).unwrap();
    let kin: Vec<&str> = if TYPES.split(' ').any(|ty| ty == old) {
        TYPES.split(' ').collect()
    } else if old.starts_with(|letter: char| letter == '%' || letter.is_ascii_digit()) && rng.bool() {
        VALUES.split(' ').collect()
    } else {
        words.iter().copied().filter(|word| word.as_bytes()[0] == old.as_bytes()[0]).collect()
    };
    let new = rng.choice(kin).unwrap();
    let new = if new.starts_with(['<', '[']) { new.replace('x', " x ") } else { new.into() };

    let everywhere = rng.bool();
    let mut changed = String::new();
    for piece in text.split_inclusive(is_separator) {
        match piece.strip_prefix(old).filter(|rest| rest.chars().all(is_separator)) {
            Some(rest) if everywhere || std::ptr::eq(piece.as_ptr(), old.as_ptr()) => changed.extend([&new, rest]),
            _ => changed += piece,
        }
    }
    changed.into()
}

#[test]
fn altered_text_is_never_an_internal_error() {
    let inputs: Vec<_> = text_cases().iter().map(|path| fs::read(path).unwrap()).collect();
    check_mutations(&inputs, "ll", mutate_words);
}

#[test]
fn altered_bitcode_is_never_an_internal_error() {
    let assemble = |path: &PathBuf| {
        let output = Command::new("llvm-as-22").stdin(fs::File::open(path).unwrap()).output().expect("llvm-as-22 runs");
        assert!(output.status.success(), "llvm-as-22 refuses {}", path.display());
        output.stdout
    };
    check_mutations(&text_cases().iter().map(assemble).collect::<Vec<_>>(), "bc", mutate_bytes);
}
