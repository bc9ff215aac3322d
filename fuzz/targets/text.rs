//! IR text, through to the object.

#![no_main]

use brisel_fuzz::mutate::{mutate_words, random_function};

libfuzzer_sys::fuzz_target!(|text: &[u8]| brisel_fuzz::run(text));

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    brisel_fuzz::mutate_in_place(buffer, (size, max_size, seed), |text, rng| {
        if rng.u8(..12) == 0 { Some(random_function(rng)) } else { mutate_words(text, rng) }
    })
});
