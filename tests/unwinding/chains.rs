//! Unwinds through every chain of links from four compilers, and prints how many chains there were.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

type Step = extern "C-unwind" fn(*mut i64);
type Relay = extern "C-unwind" fn(Step, *mut i64);

#[repr(C)]
struct Links {
    handle: extern "C" fn(Relay, Step) -> i64,
    relay: Relay,
    fail: Step,
}

unsafe extern "C" {
    safe static by_brisel: Links;
    safe static by_gcc: Links;
    safe static by_llc: Links;
}

struct Guard(*mut i64);

impl Drop for Guard {
    fn drop(&mut self) {
        // SAFETY: the count is in a frame further up.
        unsafe { *self.0 += 1 }
    }
}

extern "C-unwind" fn relay(next: Step, count: *mut i64) {
    let _guard = Guard(count);
    next(count);
}

extern "C-unwind" fn panic(count: *mut i64) {
    let _guard = Guard(count);
    resume_unwind(Box::new(5));
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let (compilers, mut chains) = ([&by_brisel, &by_gcc, &by_llc], 0);
    for through in compilers.map(|links| links.relay).into_iter().chain([relay as Relay]) {
        for (first, last) in compilers.into_iter().flat_map(|first| compilers.map(|last| (first, last))) {
            assert_eq!((first.handle)(through, last.fail), 11_152);
            chains += 1;
        }
        let mut count = 0;
        let payload = catch_unwind(AssertUnwindSafe(|| through(panic, &raw mut count))).unwrap_err();
        assert_eq!((payload.downcast_ref(), count), (Some(&5), 2));
        chains += 1;
    }
    println!("{chains}");
    0
}
