//! The C interface of brisel. `include/brisel.h` is generated from this crate, and `examples/compile.c` shows its use.
//!
//! Every object is opaque, and has a function that frees it. A function that can fail returns an error, or null for
//! success, and does its work inside a guard, so that no panic reaches C.

mod compiler;
mod error;
mod jit;
mod options;

pub use compiler::*;
pub use error::*;
pub use jit::*;
pub use options::*;

use std::ffi::{CStr, c_char};

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn brisel_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

fn required<T>(argument: Option<T>, name: &str) -> Result<T, BriselError> {
    argument.ok_or_else(|| BriselError::invalid_argument(format!("`{name}` is null")))
}

/// # Safety
///
/// `text` must be null, or end in a zero.
unsafe fn c_string<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}
