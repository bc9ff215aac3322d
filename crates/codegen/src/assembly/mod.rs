//! The assembler for inline assembly.
//!
//! It runs after register allocation, because a template may compute with the numbers of its registers. Each statement
//! of inline assembly is assembled alone, so its labels are its own and its code can be moved or copied whole.

mod expression;
mod module;
mod statements;
mod template;

pub use module::assemble_module;
pub(crate) use statements::assemble;
pub use template::{Argument, Template};

use brisel_ir::{Error, Result};
use brisel_object::Reference;

/// Assembled inline assembly.
#[derive(Debug, Default)]
pub(crate) struct Code {
    /// A whole number of words.
    pub bytes: Vec<u8>,
    /// By offset, ascending.
    pub fixups: Vec<(usize, Reference)>,
    /// What the address of the first byte must be a multiple of.
    pub align: usize,
}

fn mistake<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::malformed(message))
}

/// Says in which line of inline assembly an error lies.
fn quoting(error: &Error, line: &[u8]) -> Error {
    const MAX_QUOTED: usize = 200;
    let line = String::from_utf8_lossy(&line[..line.len().min(MAX_QUOTED)]).replace(char::is_control, " ");
    Error::new(error.kind(), format!("{error}, in the inline assembly `{}`", line.trim()))
}
