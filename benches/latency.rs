//! The time from nothing to machine code for one function of 30 instructions: `cargo bench --bench latency`.
//!
//! Each run has other constants, so that no cache of plans has seen the function before.

use brisel::build::{IntPredicate, ModuleBuilder, Signature, Type};
use brisel::jit::{CAN_RUN, Code, Image};
use brisel::{Compiler, Input, Options};
use std::hint::black_box;
use std::time::Instant;

const RUNS: usize = 2000;

/// Hashes an array in a loop, reports the result to the host, and clamps it.
fn build(seed: i64) -> Input<'static> {
    let mut module = ModuleBuilder::new();
    let report = module.function("report", &Signature::new(&[Type::I64, Type::I64], Type::I64));
    let hash = module.function("hash", &Signature::new(&[Type::Ptr, Type::I64, Type::I64], Type::I64));
    let mut f = module.define(hash);
    let (entry, body, done) = (f.current_block(), f.block(), f.block());
    let [array, count, limit] = [0, 1, 2].map(|index| f.param(index));
    let [zero, one, shift, mask] = [0, 1, 1 + seed % 31, 0xff00].map(|number| f.int(Type::I64, number));
    let [start, factor] = [0x811c_9dc5 + seed, 0x100_0000_01b3 + 2 * seed].map(|number| f.int(Type::I64, number));

    let is_empty = f.icmp(IntPredicate::Sle, count, zero);
    f.branch(is_empty, done, body);

    f.switch_to(body);
    let [index, state, total] = [zero, start, zero].map(|first| f.phi(Type::I64, &[(first, entry)]));
    let address = f.element(Type::I32, array, index);
    let narrow = f.load(Type::I32, address);
    let item = f.sext(narrow, Type::I64);
    let mixed = f.xor(state, item);
    let product = f.mul(mixed, factor);
    let high = f.lshr(product, shift);
    let next_state = f.xor(product, high);
    let field = f.and(item, mask);
    let next_total = f.add(total, field);
    let low = f.trunc(next_state, Type::I32);
    f.store(low, address);
    let next_index = f.add(index, one);
    let again = f.icmp(IntPredicate::Slt, next_index, count);
    f.branch(again, body, done);
    for (phi, next) in [(index, next_index), (state, next_state), (total, next_total)] {
        f.add_incoming(phi, next, body);
    }

    f.switch_to(done);
    let state = f.phi(Type::I64, &[(start, entry), (next_state, body)]);
    let total = f.phi(Type::I64, &[(zero, entry), (next_total, body)]);
    let reported = f.call(report, &[state, total]);
    let scaled = f.shl(reported, shift);
    let sum = f.add(scaled, state);
    let difference = f.sub(sum, total);
    let is_over = f.icmp(IntPredicate::Ugt, difference, limit);
    let clamped = f.select(is_over, limit, difference);
    let result = f.or(clamped, one);
    f.ret(result);
    module.finish().expect("the function is well-formed")
}

/// On POWER this loads the image and frees it again. Elsewhere it only links it.
fn place(image: &Image, memory: &mut Vec<u8>) {
    if CAN_RUN {
        // SAFETY: the code has no constructors, and is never called.
        black_box(unsafe { Code::load(image, |_| Some(std::ptr::dangling())) }.expect("the image loads"));
    } else {
        memory.clear();
        memory.resize(image.size(), 0);
        image.link(memory, 1 << 40, |_| Some(1 << 20)).expect("the image links");
    }
}

fn measure<T>(name: &str, mut work: impl FnMut(i64) -> T) {
    let time = |seed| {
        let start = Instant::now();
        black_box(work(black_box(seed)));
        start.elapsed().as_secs_f64() * 1e6
    };
    let mut times: Vec<f64> = (0..RUNS as i64).map(time).collect();
    times.sort_by(f64::total_cmp);
    let [least, median, high] = [0, RUNS / 2, RUNS * 99 / 100].map(|rank| times[rank]);
    println!("{name:<40}{least:>8.1}{median:>8.1}{high:>8.1}");
}

fn main() {
    let (mut compiler, mut memory) = (Compiler::new(Options::default()), Vec::new());
    println!("{:<40}{:>8}{:>8}{:>8}", "microseconds to", "least", "median", "99%");
    measure("build", build);
    measure("build, compile to an object", |seed| compiler.compile(&build(seed)).unwrap());
    let name = if CAN_RUN { "build, compile, load, free" } else { "build, compile, link in memory" };
    measure(name, |seed| place(&compiler.image(&build(seed)).unwrap(), &mut memory));
    measure("the same, with a new compiler each time", |seed| {
        place(&Compiler::new(Options::default()).image(&build(seed)).unwrap(), &mut memory);
    });
}
