//! Code that is loaded and called, which takes a POWER host.

use crate::{COUNTER, image_of, read};
use brisel::build::{Intrinsic, ModuleBuilder, Signature, Type};
use brisel::jit::{Code, process_symbol};
use brisel::{Compiler, Cpu, Input, OptLevel, Options};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::{fs, panic, ptr, slice, thread};

type Unary = extern "C-unwind" fn(i64) -> i64;

/// With and without a TOC, and with and without optimization.
fn compilers() -> impl Iterator<Item = Compiler> {
    let settings = [(Cpu::Pwr8, OptLevel::O0), (Cpu::Pwr8, OptLevel::O2), (Cpu::Pwr10, OptLevel::O2)];
    settings.into_iter().map(|(cpu, level)| Compiler::new(Options { cpu, level, ..Options::default() }))
}

/// Names that start with `host` are `host`, and the others are the process's.
fn load(compiler: &mut Compiler, input: &Input, host: *const ()) -> Code {
    let resolve = |name: &[u8]| if name.starts_with(b"host") { Some(host) } else { process_symbol(name) };
    // SAFETY: each test gives a `host` of the type that its module declares.
    unsafe { Code::load(&compiler.image(input).unwrap(), resolve) }.unwrap()
}

fn call(code: &Code, name: &str, argument: i64) -> i64 {
    // SAFETY: every function that the tests call takes at most one integer, and returns one.
    unsafe { code.function::<Unary>(name) }.unwrap()(argument)
}

extern "C" fn negate(x: i64) -> i64 {
    -x
}

/// Asks the kernel to store a zero there. QEMU's `/proc/self/maps` runs neighbouring ranges together.
fn is_writable(address: *const ()) -> bool {
    let zeros = fs::File::open("/dev/zero").unwrap();
    // SAFETY: the tests pass no writable address but that of a zero byte.
    unsafe { libc::read(zeros.as_raw_fd(), address.cast_mut().cast(), 1) == 1 }
}

#[test]
fn built_code_calls_the_c_library_and_reads_its_data() {
    let mut module = ModuleBuilder::new();
    let format = module.constant("", b"%d and %.1f\0", 1);
    let print = module.function("snprintf", &Signature::new(&[Type::Ptr, Type::I64, Type::Ptr], Type::I32).variadic());
    let function = module.function("describe", &Signature::new(&[Type::Ptr, Type::I32], Type::I32));
    let mut f = module.define(function);
    let (buffer, number, size, format, square) =
        (f.param(0), f.param(1), f.int(Type::I64, 32), f.address(format), f.f32(6.25));
    let root = f.intrinsic(Intrinsic::Sqrt, Type::F32, &[square]);
    let length = f.call(print, &[buffer, size, format, number, root]);
    f.ret(length);
    let input = module.finish().unwrap();

    for mut compiler in compilers() {
        let (code, mut buffer) = (load(&mut compiler, &input, ptr::null()), [0; 32]);
        // SAFETY: this is its signature.
        let describe: extern "C" fn(&mut [u8; 32], i32) -> i32 = unsafe { code.function("describe") }.unwrap();
        let length = describe(&mut buffer, -7);
        assert_eq!(&buffer[..length as usize], b"-7 and 2.5");
    }
}

#[test]
fn no_memory_is_writable_and_executable() {
    let assert_none_is = || assert!(!fs::read_to_string("/proc/self/maps").unwrap().contains(" rwx"));
    let while_linking = |_: &[u8]| {
        assert_none_is();
        Some(negate as *const ())
    };
    // SAFETY: `negate` is of the type of `host`.
    let code = unsafe { Code::load(&image_of(COUNTER).unwrap(), while_linking) }.unwrap();
    assert_none_is();
    assert_eq!(["next", "step", "count"].map(|name| is_writable(code.symbol(name).unwrap())), [false, false, true]);
    assert_eq!([0, 0].map(|unused| call(&code, "next", unused)), [-3, -6]);
}

#[test]
fn threads_load_call_and_free_code_at_once() {
    let work = |first: i64| {
        let mut compiler = Compiler::new(Options::default());
        for factor in first..first + 10 {
            let ir = format!("define i64 @f(i64 %x) {{ %y = mul i64 %x, {factor} ret i64 %y }}");
            assert_eq!(call(&load(&mut compiler, &read(&ir), ptr::null()), "f", 3), 3 * factor);
        }
    };
    thread::scope(|scope| (0..3).for_each(|index| drop(scope.spawn(move || work(100 * index)))));
}

#[test]
fn calls_and_data_reach_an_address_terabytes_away() {
    let far = image_of("define i64 @far(i64 %x) { %y = add i64 %x, 1 ret i64 %y }").unwrap();
    // SAFETY: without `MAP_FIXED` the memory is new, and is used only as the image asks.
    let (far, first_word) = unsafe {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let start = libc::mmap(ptr::without_provenance_mut(0x1234_8765_0000), far.size(), access, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        far.link(slice::from_raw_parts_mut(start.cast(), far.size()), start.addr() as u64, |_| None).unwrap();
        assert_eq!(libc::mprotect(start, far.size(), libc::PROT_READ | libc::PROT_EXEC), 0);
        let function = start.byte_add(far.exports().offset("far").unwrap());
        (function.cast_const().cast::<()>(), function.cast::<i64>().read())
    };
    let ir = "declare dso_local i64 @host(i64)
        @host_data = external dso_local global i64
        define i64 @twice(i64 %x) { %y = call i64 @host(i64 %x) %z = tail call i64 @host(i64 %y) ret i64 %z }
        define i64 @peek() { %word = load i64, ptr @host_data ret i64 %word }";
    for mut compiler in compilers() {
        let code = load(&mut compiler, &read(ir), far);
        assert!(code.symbol("twice").unwrap().addr().abs_diff(far.addr()) > 1 << 40);
        assert_eq!((call(&code, "twice", 40), call(&code, "peek", 0)), (42, first_word));
    }
}

#[test]
fn calls_within_a_module_reach_past_32_mib() {
    let ir = "@bias = global i64 1
        define i64 @near(i64 %x) { %y = call i64 @far(i64 %x) %z = shl i64 %y, 1 ret i64 %z }
        define dso_local i64 @far(i64 %x) align 67108864 { %b = load i64, ptr @bias %y = add i64 %x, %b ret i64 %y }";
    for mut compiler in compilers() {
        let code = load(&mut compiler, &read(ir), ptr::null());
        assert!(code.symbol("near").unwrap().addr().abs_diff(code.symbol("far").unwrap().addr()) > 32 << 20);
        assert_eq!(call(&code, "near", 20), 42);
    }
}

#[test]
fn a_panic_passes_through_frames_and_runs_their_cleanups() {
    extern "C-unwind" fn throw(x: i64) -> i64 {
        panic::resume_unwind(Box::new(x))
    }
    let (mut module, unary) = (ModuleBuilder::new(), Signature::new(&[Type::I64], Type::I64));
    let [host, inner, outer] = ["host", "inner", "outer"].map(|name| module.function(name, &unary));
    let cleaned = module.zeroed_variable("cleaned", 8, 8);

    // The register that holds `x` for the cleanup is one that `inner` saves and overwrites.
    let mut f = module.define(inner);
    let x = f.param(0);
    let result = f.call(host, &[x]);
    let sum = f.add(result, x);
    f.ret(sum);

    let mut f = module.define(outer);
    let (x, normal, unwind) = (f.param(0), f.block(), f.block());
    let square = f.mul(x, x);
    let result = f.invoke(inner, &[square], normal, unwind);
    f.switch_to(normal);
    f.ret(result);
    f.switch_to(unwind);
    let (exception, cleaned) = (f.landing_pad(), f.address(cleaned));
    f.store(x, cleaned);
    f.resume(exception);
    let input = module.finish().unwrap();

    for mut compiler in compilers() {
        let code = load(&mut compiler, &input, throw as *const ());
        let payload = panic::catch_unwind(|| call(&code, "outer", 7)).unwrap_err();
        // SAFETY: the variable has this size and alignment.
        let cleaned = unsafe { code.symbol("cleaned").unwrap().cast::<i64>().read() };
        assert_eq!((payload.downcast_ref::<i64>(), cleaned), (Some(&49), 7));
    }
}

#[test]
fn constructors_and_destructors_run_in_order() {
    static DIGITS: AtomicI64 = AtomicI64::new(0);
    extern "C" fn append(digit: i64) {
        DIGITS.store(10 * DIGITS.load(Relaxed) + digit, Relaxed);
    }
    let mut ir = String::from("declare void @host(i64)\n");
    for (list, [low, high]) in [("ctors", [1, 2]), ("dtors", [4, 3])] {
        let entry = |priority, digit| format!("{{ i32, ptr, ptr }} {{ i32 {priority}, ptr @f{digit}, ptr null }}");
        let entries = [entry(300, high), entry(200, low)].join(", ");
        ir += &format!("@llvm.global_{list} = appending global [2 x {{ i32, ptr, ptr }}] [{entries}]\n");
    }
    ir.extend((1..=4).map(|digit| format!("define void @f{digit}() {{ call void @host(i64 {digit}) ret void }}\n")));
    let code = load(&mut Compiler::new(Options::default()), &read(&ir), append as *const ());
    assert_eq!(DIGITS.load(Relaxed), 12);
    drop(code);
    assert_eq!(DIGITS.load(Relaxed), 1234);
}
