//! The assembler for inline and module-level assembly.
//!
//! It runs after register allocation, because a template may compute with the numbers of its registers. Each statement
//! of inline assembly is assembled alone, so its labels are its own and its code can be moved or copied whole.

mod blocks;
mod data;
mod expression;
mod instructions;
mod macros;
mod sections;
mod statements;
mod template;
mod unwind;

pub use statements::Definitions;
pub(crate) use statements::{Host, MAX_FUNCTION_SIZE, assemble, too_much};
pub use template::{Argument, Template};

use brisel_ir::{Error, Result};
use brisel_object::Object;

/// Assembles a module's own assembly into its object, and returns its warnings.
pub fn add_module_assembly(module: &brisel_ir::Module, object: &mut Object<'_>) -> Result<Vec<String>> {
    if module.assembly.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let mut names = Vec::new();
    let assembled = assemble(&module.assembly, None, &mut names)?;
    object.add_assembly(assembled.annex, names).map(|()| assembled.warnings)
}

/// The macros and numbers of a module's own assembly. A mistake in that is [`add_module_assembly`]'s to report.
pub(crate) fn definitions(module: &brisel_ir::Module) -> Definitions {
    assemble(&module.assembly, None, &mut Vec::new()).unwrap_or_default().definitions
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
