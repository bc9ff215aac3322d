//! What the source asked to be told of, and only a back end can know: calls that survive, the size of a
//! frame, and warnings in assembly.

use crate::{Error, Location, Printable, Report, Result};
use brisel_ir::{AttrFlags, Function, Module, Value};
use std::fmt;

// These keep the alerts in proportion to the input, in which one text may serve any number of them.
const MAX_PER_FUNCTION: usize = 16;
const MAX_TEXT: usize = 1024;

/// A warning that the module asks for, or the cause of an error that it asks for. Names are the symbols' bytes.
///
/// A function gets at most 16 of each kind, and very long texts are cut.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Alert {
    /// The code calls a function that C marks with `__attribute__((warning))` or `__attribute__((error))`.
    MarkedCall {
        /// The function that makes the call.
        function: Vec<u8>,
        /// The marked function.
        callee: Vec<u8>,
        /// The attribute's text.
        reason: Vec<u8>,
        /// Whether the mark is `error`, so that compiling fails.
        is_forbidden: bool,
    },
    /// A frame is larger than `-Wframe-larger-than` allows.
    LargeFrame {
        /// The function that has the frame.
        function: Vec<u8>,
        /// In bytes.
        size: u64,
        /// In bytes.
        limit: u64,
    },
    /// Assembly has a `.warning`, or clobbers the stack pointer.
    Assembly {
        /// `None` at module level.
        function: Option<Vec<u8>>,
        /// What it warns of.
        message: String,
    },
}

impl Alert {
    /// Whether compiling failed, with an error that says the same.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Alert::MarkedCall { is_forbidden: true, .. })
    }
}

impl fmt::Display for Alert {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Alert::MarkedCall { callee, reason, is_forbidden: true, .. } => {
                write!(out, "`{}` must not be called: {}", Printable(callee), Printable(reason))
            }
            Alert::MarkedCall { function, callee, reason, .. } => {
                let (function, callee) = (Printable(function), Printable(callee));
                write!(out, "in function `{function}`: `{callee}` should not be called: {}", Printable(reason))
            }
            Alert::LargeFrame { function, size, limit } => {
                write!(out, "stack frame size ({size}) exceeds limit ({limit}) in '{}'", Printable(function))
            }
            Alert::Assembly { function: Some(function), message } => {
                write!(out, "in the inline assembly of `{}`: {}", Printable(function), Printable(message.as_bytes()))
            }
            Alert::Assembly { message, .. } => {
                write!(out, "in module-level assembly: {}", Printable(message.as_bytes()))
            }
        }
    }
}

/// Reports calls to functions that are marked either way, and fails at the first that is forbidden.
pub(crate) fn report_marked_calls(
    module: &Module,
    func: &Function,
    calls: impl Iterator<Item = Value>,
    report: &mut Report,
) -> Result<()> {
    let clipped = |text: &[u8]| text[..text.len().min(MAX_TEXT)].to_vec();
    for (index, call) in calls.enumerate() {
        let callee = func[func.operands(call)[0]].global();
        let attributes = &module.attributes_of(callee).function;
        let is_forbidden = attributes.has(AttrFlags::DONTCALL_ERROR);
        if index >= MAX_PER_FUNCTION && !is_forbidden {
            continue;
        }
        let reason = attributes.string(if is_forbidden { "dontcall-error" } else { "dontcall-warn" });
        let alert = Alert::MarkedCall {
            function: module.globals[func.id].name.to_vec(),
            callee: clipped(&module.globals[callee].name),
            reason: clipped(reason.unwrap_or_default()),
            is_forbidden,
        };
        report.alerts.push(alert.clone());
        if is_forbidden {
            return Err(Error::malformed(alert.to_string()).at(Location::Instruction(call)));
        }
    }
    Ok(())
}

pub(crate) fn report_assembly(function: Option<&[u8]>, warnings: &[String], report: &mut Report) {
    let alert = |message: &String| Alert::Assembly {
        function: function.map(Vec::from),
        message: message.chars().take(MAX_TEXT).collect(),
    };
    report.alerts.extend(warnings.iter().take(MAX_PER_FUNCTION).map(alert));
}

pub(crate) fn check_frame(module: &Module, func: &Function, size: u64, report: &mut Report) {
    let attributes = &module.attributes_of(func.id).function;
    let digits = || attributes.string("warn-stack-size").filter(|digits| digits.len() <= MAX_TEXT);
    let limit = || str::from_utf8(digits()?).ok()?.parse().ok();
    if attributes.has(AttrFlags::WARN_STACK_SIZE)
        && let Some(limit) = limit().filter(|&limit| size > limit)
    {
        report.alerts.push(Alert::LargeFrame { function: module.globals[func.id].name.to_vec(), size, limit });
    }
}
