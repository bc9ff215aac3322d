//! Errors as C sees them, and the guard that turns a panic into one.

use crate::required;
use brisel::{ErrorKind, Location};
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Once;

/// Whose fault an error is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum BriselStatus {
    /// There is no error.
    Ok = 0,
    /// The input is not well-formed.
    Malformed = 1,
    /// The input is valid, but asks for something that brisel does not do.
    Unsupported = 2,
    /// A bug in brisel.
    Internal = 3,
    /// The JIT was given no address for a symbol.
    Unresolved = 4,
    /// The JIT was asked to load code on a host that cannot run it.
    WrongHost = 5,
    /// The operating system refused the JIT its memory.
    System = 6,
    /// An argument is null, or an option or its value is unknown.
    InvalidArgument = 7,
}

/// What went wrong, and where.
pub struct BriselError {
    status: BriselStatus,
    message: CString,
    function: Option<CString>,
    offset: isize,
}

/// A zero byte, which would cut the text short, is escaped.
fn c_text(bytes: &[u8]) -> CString {
    CString::new(bytes.split(|&byte| byte == 0).collect::<Vec<_>>().join(&b"\\00"[..])).unwrap_or_default()
}

impl BriselError {
    fn new(status: BriselStatus, message: &str) -> BriselError {
        BriselError { status, message: c_text(message.as_bytes()), function: None, offset: -1 }
    }

    pub(crate) fn invalid_argument(message: String) -> BriselError {
        BriselError::new(BriselStatus::InvalidArgument, &message)
    }
}

impl From<brisel::Error> for BriselError {
    fn from(error: brisel::Error) -> BriselError {
        let status = match error.kind() {
            ErrorKind::Malformed => BriselStatus::Malformed,
            ErrorKind::Unsupported => BriselStatus::Unsupported,
            ErrorKind::Internal => BriselStatus::Internal,
            ErrorKind::Unresolved => BriselStatus::Unresolved,
            ErrorKind::WrongHost => BriselStatus::WrongHost,
            ErrorKind::System => BriselStatus::System,
        };
        let offset = if let Location::Offset(offset) = error.location() { offset as isize } else { -1 };
        BriselError { function: error.function().map(c_text), offset, ..BriselError::new(status, &error.to_string()) }
    }
}

pub(crate) fn guard(work: impl FnOnce() -> Result<(), BriselError>) -> Option<Box<BriselError>> {
    // The library has its own copy of Rust's runtime, whose only hook would print what the error says anyway.
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| std::panic::set_hook(Box::new(|_| {})));
    let panicked = |_| Err(BriselError::new(BriselStatus::Internal, "the C interface panicked"));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked).err().map(Box::new)
}

/// Stores what `work` makes in `*result`, or null if it fails.
pub(crate) fn produce<T>(
    result: Option<&mut MaybeUninit<Option<Box<T>>>>,
    work: impl FnOnce() -> Result<T, BriselError>,
) -> Option<Box<BriselError>> {
    guard(|| {
        let result = required(result, "result")?.write(None);
        *result = Some(Box::new(work()?));
        Ok(())
    })
}

/// The kind of an error; `BRISEL_STATUS_OK` for null.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_error_status(error: Option<&BriselError>) -> BriselStatus {
    error.map_or(BriselStatus::Ok, |error| error.status)
}

/// The message, which lives as long as the error; empty for null.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_error_message(error: Option<&BriselError>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// The name of the function in which the error lies, or null.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_error_function(error: Option<&BriselError>) -> *const c_char {
    error.and_then(|error| error.function.as_ref()).map_or(ptr::null(), |name| name.as_ptr())
}

/// The error's offset in the module's bytes, or -1.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_error_offset(error: Option<&BriselError>) -> isize {
    error.map_or(-1, |error| error.offset)
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_error_free(error: Option<Box<BriselError>>) {
    drop(error);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_and_leaves_no_result() {
        let mut result = MaybeUninit::uninit();
        let error = produce::<u8>(Some(&mut result), || panic!("a bug"));
        assert_eq!(brisel_error_status(error.as_deref()), BriselStatus::Internal);
        // SAFETY: `produce` writes the result first.
        assert_eq!(unsafe { result.assume_init() }, None);
    }
}
