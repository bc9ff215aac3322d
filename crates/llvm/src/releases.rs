//! The releases of LLVM whose IR is read.
//!
//! Bitcode says which release wrote it, and is refused outright. Text says only which clang it started from, and another
//! release may have rewritten it since; so it is tried, and its release is named if that fails.

use brisel_ir::{Error, ErrorKind};
use std::ops::RangeInclusive;

const SUPPORTED: RangeInclusive<u32> = 16..=23;

/// The rest of a sentence about input from a version such as `15.0.7`, unless that is supported.
pub(crate) fn objection(version: &str) -> Option<String> {
    let major = version.split('.').next()?.parse().ok()?;
    let (version, first, last) = (version.escape_debug(), SUPPORTED.start(), SUPPORTED.end());
    (!SUPPORTED.contains(&major)).then(|| format!("is from LLVM {version}; LLVM {first} to {last} are supported"))
}

/// Adds to an error in `text` that its release is not supported, if that is so.
#[cold]
pub(crate) fn blame(text: &[u8], error: Error) -> Error {
    const IDENTITY: &str = "clang version ";
    let lines = text.rsplit(|&byte| byte == b'\n').filter(|line| line.starts_with(b"!"));
    let version = lines.filter_map(|line| str::from_utf8(line).ok()?.split_once(IDENTITY)).map(|parts| parts.1).next();
    let numbers = version.and_then(|rest| rest.split(|letter: char| !letter.is_ascii_digit() && letter != '.').next());
    let Some(objection) = numbers.and_then(objection) else { return error };
    Error::new(ErrorKind::Unsupported, format!("{error} (this text {objection})")).at(error.location())
}
