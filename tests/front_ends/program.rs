//! A spread of Rust whose IR has changed between releases of LLVM. It prints what it computes.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicU8, Ordering};

static TURNS: AtomicU8 = AtomicU8::new(250);
thread_local!(static DEPTH: std::cell::Cell<u32> = const { std::cell::Cell::new(3) });

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let mut lengths = BTreeMap::new();
    for word in black_box("one two three four").split(' ') {
        *lengths.entry(word.len()).or_insert(0u128) += 1 << 100;
    }
    let sum: f32 = (0..black_box(100)).map(|n| (n as f32).sqrt().floor()).sum();
    let numbers = (black_box(1e30) as i32, black_box(200u8).saturating_add(100), black_box(3).cmp(&4));
    let other = std::thread::spawn(|| DEPTH.replace(9) + u32::from(TURNS.fetch_add(10, Ordering::AcqRel))).join();
    let caught = std::panic::catch_unwind(|| black_box(vec![1])[black_box(2)]).is_err();
    println!("{lengths:?} {sum} {numbers:?} {other:?} {} {TURNS:?} {caught}", DEPTH.get());
    0
}
