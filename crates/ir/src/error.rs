//! The one error type of every stage, from reading to writing.

use crate::Value;

/// A result whose error is brisel's, unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an error is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ErrorKind {
    /// The input is not well-formed.
    Malformed,
    /// The input is valid, but asks for something that brisel does not do.
    Unsupported,
    /// A bug in brisel.
    Internal,
    /// The JIT was given no address for a symbol.
    Unresolved,
    /// The JIT was asked to load code on a host that cannot run it.
    WrongHost,
    /// The operating system refused memory: for the JIT, or for a huge output.
    System,
}

/// Where in the input an error lies.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Location {
    /// In the module as a whole.
    #[default]
    Unknown,
    /// A byte offset into the input.
    Offset(usize),
    /// An instruction of the function at hand, which its reader can turn into an offset.
    Instruction(Value),
}

/// What went wrong, and where. It displays as its message, after its line in the user's source if that is known.
// Boxed, so that a `Result` stays small on the paths that succeed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{}", .0.source_line.as_ref().map_or_else(String::new, |line| format!("{line}: ")), .0.message)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Location,
    function: Option<Box<[u8]>>,
    source_line: Option<String>,
}

impl Error {
    /// An error without a location.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            kind,
            message: message.into(),
            location: Location::Unknown,
            function: None,
            source_line: None,
        }))
    }

    /// An error in the input.
    #[cold]
    pub fn malformed(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Malformed, message)
    }

    /// Refuses `what` by name.
    #[cold]
    pub fn unsupported(what: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Unsupported, format!("{what} is not supported"))
    }

    /// Sets the location, replacing any earlier one.
    pub fn at(mut self, location: Location) -> Error {
        self.0.location = location;
        self
    }

    /// Names the instruction, unless the error has a location already.
    pub fn or_at(self, instruction: Value) -> Error {
        if self.0.location == Location::Unknown { self.at(Location::Instruction(instruction)) } else { self }
    }

    /// Names the function.
    pub fn in_function(mut self, name: &[u8]) -> Error {
        self.0.function = Some(name.into());
        self
    }

    /// Names the place in the user's source, as `file:line`.
    pub fn at_source_line(mut self, line: String) -> Error {
        self.0.source_line = Some(line);
        self
    }

    /// What went wrong, without any place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The `file:line` in the user's source, if debug information has it.
    pub fn source_line(&self) -> Option<&str> {
        self.0.source_line.as_deref()
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where in the input it lies.
    pub fn location(&self) -> Location {
        self.0.location
    }

    /// The name of the function in which it lies.
    pub fn function(&self) -> Option<&[u8]> {
        self.0.function.as_deref()
    }
}
