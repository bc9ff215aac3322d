//! What the fuzz targets share: running an input through brisel, and mutating it.
//!
//! A hash of the input chooses the options, so a finding is an ordinary file that the `brisel` command accepts.

mod findings;
#[path = "../../tests/bad_input/mutate/mod.rs"]
pub mod mutate;

pub use findings::judge;

use brisel::{CodeModel, Cpu, FileType, OptLevel, OptimizeOptions, Options};
use fastrand::Rng;
use std::hash::{DefaultHasher, Hasher};

/// Choices that depend on the input alone.
pub fn choices(input: &[u8]) -> Rng {
    let mut hasher = DefaultHasher::new();
    hasher.write(input);
    Rng::with_seed(hasher.finish())
}

/// Compiles a module, or now and then does what `brisel opt` does.
pub fn run(module: &[u8]) {
    let rng = &mut choices(module);
    match rng.u8(..16) {
        0 => drop(judge(module, &"--instrument", || brisel::instrument(module, None))),
        1 | 2 => drop(judge(module, &"opt", || brisel::optimize(module, &OptimizeOptions::default()))),
        _ => compile(module, rng),
    }
}

pub fn compile(module: &[u8], rng: &mut Rng) {
    let options = Options {
        level: if rng.u8(..4) == 0 { OptLevel::O0 } else { OptLevel::O2 },
        file_type: if rng.u8(..4) == 0 { FileType::Assembly } else { FileType::Object },
        cpu: rng.choice([Cpu::Pwr8, Cpu::Pwr9, Cpu::Pwr10]).unwrap(),
        pic: rng.bool(),
        code_model: rng.choice([None, None, Some(CodeModel::Small), Some(CodeModel::Large)]).unwrap(),
        function_sections: rng.bool(),
        data_sections: rng.bool(),
        check_allocation: true,
        ..Options::default()
    };
    judge(module, &options, || brisel::compile(module, &options));
}

/// The body of a libFuzzer mutator. It leaves a quarter of the work, and whatever `mutate` declines, to libFuzzer's own.
pub fn mutate_in_place(
    buffer: &mut [u8],
    (size, max_size, seed): (usize, usize, u32),
    mutate: fn(&[u8], &mut Rng) -> Option<Vec<u8>>,
) -> usize {
    let rng = &mut Rng::with_seed(seed.into());
    match (rng.u8(..4) != 0).then(|| mutate(&buffer[..size], rng)).flatten() {
        Some(changed) if changed.len() <= max_size => {
            buffer[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(buffer, size, max_size),
    }
}
