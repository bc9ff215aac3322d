//! Bitcode, through to the object.

#![no_main]

libfuzzer_sys::fuzz_target!(|bitcode: &[u8]| {
    if brisel::is_bitcode(bitcode) {
        brisel_fuzz::run(bitcode);
    }
});

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    brisel_fuzz::mutate_in_place(buffer, (size, max_size, seed), brisel_fuzz::mutate::mutate_records)
});
