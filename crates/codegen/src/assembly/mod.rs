//! The assembler for inline and module-level assembly.
//!
//! It runs after register allocation, because a template may compute with the numbers of its registers. Each statement
//! of inline assembly is assembled alone, so its labels are its own and its code can be moved or copied whole.

mod expression;
mod instructions;
mod sections;
mod statements;
mod template;

pub(crate) use statements::assemble;
pub use template::{Argument, Template};

use brisel_ir::{Error, Result};
use brisel_object::Object;

/// Assembles a module's own assembly into its object.
pub fn add_module_assembly(module: &brisel_ir::Module, object: &mut Object<'_>) -> Result<()> {
    if module.assembly.trim_ascii().is_empty() {
        return Ok(());
    }
    let mut names = Vec::new();
    let annex = assemble(&module.assembly, None, &mut names)?;
    object.add_assembly(annex, names)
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
