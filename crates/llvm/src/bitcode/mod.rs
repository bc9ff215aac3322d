//! The reader of LLVM bitcode.
//!
//! [`read`] makes one pass over the module and skips each function body by its length. [`Bodies`] then reads bodies on
//! any thread, in any order. The reader checks what it needs to build well-shaped nodes, and leaves the rest to the
//! verifier.

mod attributes;
mod body;
mod calls;
mod codes;
mod constants;
mod debug_nodes;
mod debug_records;
mod instructions;
mod metadata;
mod module;
mod stream;
mod types;

pub use body::Scratch;

use crate::ReadOptions;
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{
    AttrListId, Bytes, ConstId, EntityVec, Error, Function, GlobalId, Location, Module, Result, SyncScope, Type, Value,
};
use codes::block;
use rustc_hash::FxHashMap;
use stream::{BlockInfo, Entry, Reader, Span, pick};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// Whether `bytes` starts as bitcode does.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// What the numbers in records stand for.
#[derive(Debug, Default)]
struct Tables {
    types: Vec<Type>,
    /// The globals, and then the module's constants.
    values: Vec<ConstId>,
    attribute_lists: Vec<AttrListId>,
    /// Only those that are kept.
    attachment_kinds: FxHashMap<u64, AttachmentKind>,
    bundle_tags: Vec<Bytes>,
    sync_scopes: Vec<SyncScope>,
    numbering: metadata::Numbering,
}

impl Tables {
    #[inline]
    fn ty(&self, id: u64) -> Result<Type> {
        pick(&self.types, id, "type number")
    }

    #[inline]
    fn attributes(&self, id: u64) -> Result<AttrListId> {
        Ok(stream::pick_optional(&self.attribute_lists, id, "attribute list number")?.unwrap_or_default())
    }
}

/// The function bodies of a module, still unread.
#[derive(Debug, Default)]
pub struct Bodies<'a> {
    bytes: &'a [u8],
    /// Where `bytes` starts in the input, which may have a wrapper.
    origin: usize,
    lossless: bool,
    info: BlockInfo,
    tables: Tables,
    spans: EntityVec<GlobalId, Span>,
}

impl<'a> Bodies<'a> {
    /// Replaces the contents of `func` with the body of function `id`.
    pub fn read(&self, module: &Module, id: GlobalId, func: &mut Function, scratch: &mut Scratch) -> Result<()> {
        body::read(self, module, id, func, scratch).map_err(|error| relocate(error, self.origin))
    }

    /// The bytes that a body takes in the input.
    pub fn size(&self, id: GlobalId) -> usize {
        self.spans[id].bits() / 8
    }

    /// The offset of an instruction's record. This reads the body again.
    pub fn locate(&self, module: &Module, id: GlobalId, instruction: Value) -> Option<usize> {
        let mut scratch = Scratch::default();
        self.read(module, id, &mut Function::default(), &mut scratch).ok()?;
        Some(self.origin + scratch.offset_of(instruction)?)
    }

    fn reader(&self, span: Span) -> Reader<'a, '_> {
        Reader::new(self.bytes, &self.info, span)
    }
}

/// Reads all of a module but its function bodies.
pub fn read(input: &[u8], options: ReadOptions) -> Result<(Module, Bodies<'_>)> {
    let (origin, bytes) = unwrap(input).ok_or_else(|| stream::invalid("bitcode header").at(Location::Offset(0)))?;
    let bodies = Bodies { bytes, origin, lossless: options.lossless, ..Bodies::default() };
    let outline = find_module(&bodies);
    outline.and_then(|(span, names)| module::read(bodies, span, names)).map_err(|error| relocate(error, origin))
}

fn relocate(error: Error, origin: usize) -> Error {
    let Location::Offset(offset) = error.location() else { return error };
    error.at(Location::Offset(origin + offset))
}

/// The bitcode proper, and its offset.
fn unwrap(input: &[u8]) -> Option<(usize, &[u8])> {
    let word = |index: usize| Some(u32::from_le_bytes(*input.as_chunks().0.get(index)?) as usize);
    let (origin, len) = if input.starts_with(WRAPPER_MAGIC) { (word(2)?, word(3)?) } else { (0, input.len()) };
    input.get(origin..origin + len).filter(|bytes| bytes.starts_with(MAGIC)).map(|bytes| (origin, bytes))
}

/// The module's block and the string table that holds its names.
fn find_module<'a>(bodies: &Bodies<'a>) -> Result<(Span, &'a [u8])> {
    /// A block's header and end. Less than this is padding.
    const SMALLEST_BLOCK_BITS: usize = 96;
    let mut reader = bodies.reader(Span::top_level(bodies.bytes.len()));
    let (mut module, mut names, mut record) = (None, &[][..], Vec::new());
    while reader.remaining_bits() >= SMALLEST_BLOCK_BITS {
        let span = match reader.next(&mut record) {
            Ok(Entry::Block(span)) => span,
            Err(error) if names.is_empty() => return Err(error),
            _ => break,
        };
        match span.id {
            block::IDENTIFICATION => bodies.reader(span).for_each(&mut record, check_producer)?,
            block::MODULE if module.replace(span).is_some() => {
                return Err(reader.locate(Error::unsupported("a bitcode file with several modules")));
            }
            block::STRING_TABLE => bodies.reader(span).for_each(&mut record, |_, _, blob| {
                names = blob;
                Ok(())
            })?,
            _ => {}
        }
    }
    Ok((module.ok_or_else(|| reader.locate(Error::malformed("the bitcode holds no module")))?, names))
}

fn check_producer(code: u32, mut operands: stream::Operands<'_>, _: &[u8]) -> Result<()> {
    const PRODUCER: u32 = 1;
    const EPOCH: u32 = 2;
    let producer = match code {
        PRODUCER => operands.text(),
        EPOCH if operands.next()? != 0 => return Err(Error::unsupported("bitcode of a later epoch")),
        _ => return Ok(()),
    };
    match producer.strip_prefix("LLVM").and_then(crate::releases::objection) {
        Some(objection) => Err(Error::new(brisel_ir::ErrorKind::Unsupported, format!("this bitcode {objection}"))),
        None => Ok(()),
    }
}
