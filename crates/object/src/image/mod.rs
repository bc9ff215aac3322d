//! The model as one block of memory that can run at any address: what a linker and a loader would make of the object.
//!
//! An [`Image`] has its layout fixed and a list of the fields that still need an address. It needs no dynamic linker:
//! a symbol from outside is reached through a pointer in the image or through a stub, so it may be at any distance.

mod layout;
mod patch;

use brisel_ir::{Bytes, Error, ErrorKind, Result};
pub(crate) use layout::lay_out;
use patch::Patch;
use std::ops::Range;

/// How a part of an [`Image`] must be mapped. No part is both writable and executable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// Readable and executable: the code, and the tables for unwinding it.
    Execute,
    /// Only readable: constants, and addresses that linking fills in.
    Read,
    /// Readable and writable: variables.
    Write,
}

/// A symbol that the image uses and does not define.
#[derive(Clone, Debug)]
struct Import {
    name: Bytes,
    /// Whether its address is null if nothing defines it.
    is_weak: bool,
}

/// The symbols that an [`Image`] offers, with their offsets.
#[derive(Clone, Debug, Default)]
pub struct Exports(Vec<(Bytes, usize)>);

impl Exports {
    /// The offset of the symbol `name`.
    pub fn offset(&self, name: impl AsRef<[u8]>) -> Option<usize> {
        let index = self.0.binary_search_by_key(&name.as_ref(), |export| &export.0).ok()?;
        Some(self.0[index].1)
    }

    /// Each name and its offset, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], usize)> {
        self.0.iter().map(|(name, offset)| (&**name, *offset))
    }
}

/// A compiled module, laid out for memory but not yet tied to an address.
///
/// Every position here is an offset from the image's start.
#[derive(Clone, Debug, Default)]
pub struct Image {
    size: usize,
    align: usize,
    segments: Vec<(Range<usize>, Protection)>,
    /// What is not zero, by its offset.
    contents: Vec<(usize, Vec<u8>)>,
    patches: Vec<Patch>,
    imports: Vec<Import>,
    exports: Exports,
    eh_frame: Option<usize>,
    constructors: Vec<usize>,
    destructors: Vec<usize>,
    uses_dso_handle: bool,
}

impl Image {
    /// Segments start at multiples of this, which is the larger of the page sizes of Linux on POWER.
    pub const PAGE_SIZE: usize = 64 << 10;

    /// The bytes of memory that the image takes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// What its address must be a multiple of. Mapping it may ask for more.
    pub fn align(&self) -> usize {
        self.align
    }

    /// The parts that differ in protection, in order.
    pub fn segments(&self) -> &[(Range<usize>, Protection)] {
        &self.segments
    }

    /// The functions and variables that the module exports.
    pub fn exports(&self) -> &Exports {
        &self.exports
    }

    /// The offset of the unwind tables, which end in a zero word as `__register_frame` expects.
    pub fn eh_frame(&self) -> Option<usize> {
        self.eh_frame
    }

    /// The offsets of pointers to the functions to call before the image is used, in order.
    pub fn constructors(&self) -> &[usize] {
        &self.constructors
    }

    /// The same for the functions to call after its last use.
    pub fn destructors(&self) -> &[usize] {
        &self.destructors
    }

    /// Whether it may give destructors to `__cxa_atexit`, as C++ does. It does so under the image's address, with
    /// which `__cxa_finalize` must then be called before the memory goes.
    pub fn uses_dso_handle(&self) -> bool {
        self.uses_dso_handle
    }

    /// Fills `memory`, which must be [`size`](Self::size) zeros, with the image as it must be to run at `address`.
    ///
    /// `resolve` is asked once for each symbol that the module uses and does not define. For a function it gives the
    /// global entry point, which is what a function pointer holds.
    pub fn link(&self, memory: &mut [u8], address: u64, mut resolve: impl FnMut(&[u8]) -> Option<u64>) -> Result<()> {
        let Image { size, align, .. } = *self;
        if memory.len() != size {
            return Err(Error::malformed(format!("the image takes {size} bytes, not {}", memory.len())));
        }
        if !address.is_multiple_of(align as u64) || address.checked_add(size as u64).is_none() {
            return Err(Error::malformed(format!("{size} bytes aligned to {align} cannot be placed at {address:#x}")));
        }
        let find = |Import { name, is_weak }: &Import| {
            resolve(name).or(is_weak.then_some(0)).ok_or_else(|| {
                Error::new(ErrorKind::Unresolved, format!("the symbol `{}` is not defined", name.escape_ascii()))
            })
        };
        let imports = self.imports.iter().map(find).collect::<Result<Vec<u64>>>()?;
        for (offset, bytes) in &self.contents {
            memory[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
        self.patches.iter().try_for_each(|patch| patch.apply(self, memory, address, &imports))
    }
}
