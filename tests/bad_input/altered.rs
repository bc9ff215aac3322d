//! Truncated and altered copies of the cases, text and bitcode, and functions on unusual types.
//!
//! They are seeded. `MUTATIONS=20000 cargo test --profile checked --test bad_input altered` tries many more of them.

use crate::mutate::{mutate_records, mutate_words, random_function};
use brisel::{Cpu, ErrorKind, FileType, OptLevel, Options};
use fastrand::Rng;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const DEFAULT_MUTATIONS: u64 = 500;

fn text_cases() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    paths.retain(|path| path.metadata().unwrap().len() < 20_000);
    paths.sort();
    paths
}

/// `name` ends the name of the file in which a failing input is left.
fn check(name: &str, make: impl Fn(&mut Rng) -> Vec<u8>) {
    let count = std::env::var("MUTATIONS").map_or(DEFAULT_MUTATIONS, |count| count.parse().unwrap());
    let mut bugs = Vec::new();
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        let input = make(rng);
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
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{seed}-{name}"));
            fs::write(&path, &input).unwrap();
            bugs.push(format!("{} ({:?}, {:?}): {error}", path.display(), options.level, options.cpu));
        }
    }
    assert!(bugs.is_empty(), "{}", bugs.join("\n"));
}

/// Changes one of the inputs: mostly by `mutate`, which knows their format, and else a byte at a time.
fn alter(inputs: &[Vec<u8>], mutate: fn(&[u8], &mut Rng) -> Option<Vec<u8>>, rng: &mut Rng) -> Vec<u8> {
    let input = rng.choice(inputs).unwrap();
    let (mut bytes, at) = (input.clone(), rng.usize(..input.len()));
    match rng.u8(..12) {
        0 => bytes.truncate(at),
        1 => bytes[at] = rng.u8(..),
        2 | 3 => bytes[at] ^= 1 << rng.u8(..8),
        _ => return mutate(input, rng).unwrap_or(bytes),
    }
    bytes
}

#[test]
fn text_is_never_an_internal_error() {
    let inputs: Vec<_> = text_cases().iter().map(|path| fs::read(path).unwrap()).collect();
    check("altered.ll", |rng| alter(&inputs, mutate_words, rng));
}

#[test]
fn bitcode_is_never_an_internal_error() {
    let assemble = |path: &PathBuf| {
        let output = Command::new("llvm-as-22").stdin(fs::File::open(path).unwrap()).output().expect("llvm-as-22 runs");
        assert!(output.status.success(), "llvm-as-22 refuses {}", path.display());
        output.stdout
    };
    let inputs: Vec<_> = text_cases().iter().map(assemble).collect();
    check("altered.bc", |rng| alter(&inputs, mutate_records, rng));
}

#[test]
fn unusual_types_are_never_an_internal_error() {
    check("unusual.ll", random_function);
}
