//! Readers for LLVM IR text and bitcode, and a text writer, without libLLVM.
//!
//! Reading has two steps. [`read`] builds the module's tables and notes where each function's body lies; then any
//! thread decodes any body, in any order, through [`Bodies`]. Errors carry an offset into the input.

mod bitcode;
mod limits;
mod releases;
mod text;
mod write;

pub use write::{Writer, write_function};

pub use bitcode::is_bitcode;

use brisel_ir::{Function, GlobalId, Module, Result, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Keep everything, so that the module can be written back. Otherwise values have no names, and only the
    /// attachments of [`KNOWN`](brisel_ir::metadata::AttachmentKind::KNOWN) kinds are kept.
    pub lossless: bool,
}

/// Reads all of a module but its function bodies. Text and bitcode are told apart by content.
pub fn read(bytes: &[u8], options: ReadOptions) -> Result<(Module, Bodies<'_>)> {
    if bitcode::is_bitcode(bytes) {
        bitcode::read(bytes, options).map(|(module, bodies)| (module, Bodies(Format::Bitcode(Box::new(bodies)))))
    } else {
        text::read(bytes, options)
            .map_err(|error| releases::blame(bytes, error))
            .map(|(module, bodies)| (module, Bodies(Format::Text(Box::new(bodies)))))
    }
}

/// The function bodies of a module, not decoded yet.
pub struct Bodies<'a>(Format<'a>);

enum Format<'a> {
    Text(Box<text::Bodies<'a>>),
    Bitcode(Box<bitcode::Bodies<'a>>),
}

/// One thread's working memory and caches. It serves one module only.
#[derive(Default)]
pub struct Scratch {
    text: text::Scratch,
    bitcode: bitcode::Scratch,
}

impl Bodies<'_> {
    /// Replaces the contents of `func` with the body of function `id`.
    pub fn read(&self, module: &Module, id: GlobalId, func: &mut Function, scratch: &mut Scratch) -> Result<()> {
        match &self.0 {
            Format::Text(bodies) => bodies.read(module, id, func, &mut scratch.text),
            Format::Bitcode(bodies) => bodies.read(module, id, func, &mut scratch.bitcode),
        }
        .map_err(|error| error.in_function(&module.globals[id].name))
    }

    /// How many bytes of the input the body takes.
    pub fn size(&self, id: GlobalId) -> usize {
        match &self.0 {
            Format::Text(bodies) => bodies.size(id),
            Format::Bitcode(bodies) => bodies.size(id),
        }
    }

    /// The offset in the input of an instruction of function `id`. This reads the body again.
    pub fn locate(&self, module: &Module, id: GlobalId, instruction: Value) -> Option<usize> {
        match &self.0 {
            Format::Text(bodies) => bodies.locate(module, id, instruction),
            Format::Bitcode(bodies) => bodies.locate(module, id, instruction),
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.0, Format::Text(_))
    }
}
