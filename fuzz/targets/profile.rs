//! A profile, which is read, written again, and used to optimize and compile `profiled.ll`.

#![no_main]

use brisel::{OptimizeOptions, Profile};
use brisel_fuzz::judge;
use fastrand::Rng;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let mut profile = Profile::default();
    if judge(file, &"profile", || profile.add_file(file)).is_none() {
        return;
    }
    Profile::default().add_file(&profile.to_file()).expect("a merged profile can be read");
    let options = OptimizeOptions { profile, ..OptimizeOptions::default() };
    let optimized = brisel::optimize(include_bytes!("profiled.ll"), &options).expect("any profile can be used");
    brisel_fuzz::compile(&optimized.text, &mut brisel_fuzz::choices(file));
});

/// Changes a word of a file, and repairs the lengths and the checksum as if it had one record.
fn mutate_record(file: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let mut words: Vec<u64> = file.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let at = rng.choice(5..words.len())?;
    match rng.u8(..16) {
        0 => drop(words.remove(at)),
        1 => words.insert(at, words[at]),
        2..6 => words[at] = rng.u64(..) >> rng.u8(..64),
        _ => words[at] = brisel_fuzz::mutate::edge_number(rng) as u64,
    }
    let ([magic, _, bytes, length, checksum], body) = words.split_first_chunk_mut()?;
    (*bytes, *length) = (8 * (5 + body.len() as u64), body.len() as u64);
    *checksum = body.iter().fold(*magic, |hash, word| {
        let product = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        product ^ product >> 32
    });
    Some(words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    brisel_fuzz::mutate_in_place(buffer, (size, max_size, seed), mutate_record)
});
