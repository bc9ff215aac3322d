//! What clang's driver writes itself, and leaves out when it is only asked for a plan.

use super::clang::Clang;
use crate::Failure;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const REFUSED: [&str; 2] = ["-fproc-stat-report", "-gen-cdb-fragment-path"];

/// Writes the entries for a compilation database that `-MJ` asks for, and refuses the other such outputs.
pub fn write(clang: &Clang) -> Result<(), Failure> {
    let words = clang.arguments();
    if let Some(flag) =
        REFUSED.iter().find(|flag| words.iter().any(|word| word.as_bytes().starts_with(flag.as_bytes())))
    {
        return Err(format!("error: the flag `{flag}` is not supported\n"));
    }
    let file_at = |at: usize| match words[at].as_bytes().strip_prefix(b"-MJ")? {
        [] => words.get(at + 1).map(Path::new),
        joined => Some(Path::new(OsStr::from_bytes(joined))),
    };
    let Some(file) = (0..words.len()).rev().find_map(file_at) else { return Ok(()) };
    let entries = clang.ask(|driver| driver.args(["-fdriver-only"]).args(words).args(["-MJ", "-"]))?.stdout;
    crate::write(file, String::from_utf8_lossy(&entries).replace(r#", "-fdriver-only""#, "").as_bytes())
}
