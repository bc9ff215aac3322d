//! What a pass decided at one place, and why.

use crate::Counts;
use brisel_ir::metadata::Field;
use brisel_ir::{Function, Module, Value};
use std::fmt;

/// A place in the user's source. The line is 0 without debug information.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub directory: Vec<u8>,
    pub file: Vec<u8>,
    pub line: u32,
    pub column: u32,
}

impl Place {
    pub fn of(module: &Module, func: &Function, instruction: Value) -> Place {
        let (view, location) = (func.metadata_view(module), func.location(instruction));
        let file = view.child(view.child(location, Field::Scope), Field::File);
        let text = |field| view.string(view.child(file, field)).unwrap_or_default().to_vec();
        let number = |field| view.number(location, field).unwrap_or(0) as u32;
        Place {
            directory: text(Field::Directory),
            file: text(Field::Filename),
            line: number(Field::Line),
            column: number(Field::Column),
        }
    }
}

/// One decision, taken or not.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    /// The pass's name in `--passes`.
    pub pass: &'static str,
    /// Whether the code was changed.
    pub taken: bool,
    pub reason: &'static str,
    pub function: Vec<u8>,
    pub place: Place,
    /// The estimated cycles of the code as it was. In a loop they are those of a whole iteration.
    pub cost_before: f32,
    /// The same, with the change.
    pub cost_after: f32,
    /// What the profile says of the site.
    pub counts: Option<Counts>,
}

impl fmt::Display for Remark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Place { file, line, column, .. } = &self.place;
        let file = if file.is_empty() { "<unknown>".into() } else { String::from_utf8_lossy(file) };
        write!(out, "{}:{line}:{column}: in `{}`: {}", file.escape_debug(), self.function.escape_ascii(), self.pass)?;
        write!(out, " {}: {}", if self.taken { "applied" } else { "not applied" }, self.reason)?;
        write!(out, " ({:.1} cycles as it was, {:.1} changed", self.cost_before, self.cost_after)?;
        if let Some(counts) = self.counts {
            write!(out, "; {:.1}% true, {:.1}% missed", counts.bias() * 100.0, counts.miss_rate() * 100.0)?;
        }
        out.write_str(")")
    }
}
