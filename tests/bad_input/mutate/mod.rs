//! Mutations that know the formats, and so often leave an input well-formed enough to reach the back end.
//!
//! The fuzz targets include this module too.

mod functions;
mod records;
mod words;

pub use functions::random_function;
pub use records::mutate_records;
pub use words::mutate_words;

use fastrand::Rng;

/// A number near a power of two, where fields and immediates end.
pub fn edge_number(rng: &mut Rng) -> i64 {
    let exponent =
        if rng.bool() { rng.u32(..8) } else { rng.choice([12, 15, 16, 24, 31, 32, 33, 47, 62, 63]).unwrap() };
    let number = (1i64 << exponent).wrapping_add(rng.i64(-1..=1));
    if rng.u8(..4) == 0 { number.wrapping_neg() } else { number }
}

/// One of the words, which have spaces between them.
fn pick<'a>(words: &'a str, rng: &mut Rng) -> &'a str {
    words.split(' ').nth(rng.usize(..words.split(' ').count())).unwrap()
}
