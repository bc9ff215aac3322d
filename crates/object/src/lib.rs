//! Finished POWER code and data out, as ELF, as assembly text, or as an image to load into memory.
//!
//! An [`Object`] lays out a module's variables, takes its compiled functions one by one, and lowers all of it to one
//! model of sections, symbols and relocations. The writers print that model and decide nothing, so that assembly text,
//! object file and image cannot differ.

mod annex;
mod assembly;
mod code;
pub mod dwarf;
mod eh_frame;
mod elf;
mod exceptions;
mod functions;
mod handwritten;
mod image;
mod initializer;
mod model;
mod placement;
mod special;
mod symbols;
mod variables;

pub use annex::{Annex, AnnexSymbol, Field, HandwrittenFrame, Part, SectionName};
pub use code::*;
pub use eh_frame::{write_signed, write_unsigned};
pub use handwritten::Handwritten;
pub use image::{Exports, Image, Protection};

use brisel_ir::{Block, Error, GlobalId, Module, Result};
use model::{Model, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Gives each function a section of its own, which the linker can drop.
    pub function_sections: bool,
    /// The same for variables.
    pub data_sections: bool,
    /// Whether the object may become part of a shared library.
    pub pic: bool,
}

/// An object file in the making.
pub struct Object<'m> {
    module: &'m Module,
    options: Options,
    /// Its first symbols are the module's globals, in order.
    model: Model<'m>,
    /// Declarations whose symbol is another global's, because a leading `\01` is no part of a name.
    twins: FxHashMap<GlobalId, GlobalId>,
    /// The members of `llvm.used`.
    retained: FxHashSet<GlobalId>,
    externs: FxHashMap<Box<[u8]>, SymbolId>,
    blocks: FxHashMap<(GlobalId, Block), SymbolId>,
    literals: FxHashMap<Literal, SymbolId>,
    toc_entries: FxHashMap<(SymbolId, i64), SymbolId>,
    /// The pointers through which unwind tables reach personality routines and type information.
    pointers: FxHashMap<SymbolId, SymbolId>,
    /// Differences of addresses, which wait until everything has its place.
    differences: Vec<initializer::Difference>,
    /// The symbols that assembly has defined.
    defined_by_hand: FxHashSet<SymbolId>,
    deferred: annex::Deferred,
    image: initializer::Image,
    debug: dwarf::DebugInfo<'m>,
}

impl<'m> Object<'m> {
    /// Lays out everything in `module` but its functions and its assembly.
    pub fn new(module: &'m Module, options: Options) -> Result<Object<'m>> {
        let mut object = Object {
            module,
            options,
            model: Model::default(),
            twins: FxHashMap::default(),
            retained: FxHashSet::default(),
            externs: FxHashMap::default(),
            blocks: FxHashMap::default(),
            literals: FxHashMap::default(),
            toc_entries: FxHashMap::default(),
            pointers: FxHashMap::default(),
            differences: Vec::new(),
            defined_by_hand: FxHashSet::default(),
            deferred: annex::Deferred::default(),
            image: initializer::Image::default(),
            debug: dwarf::DebugInfo::new(module),
        };
        object.declare_globals()?;
        object.find_retained();
        object.add_variables()?;
        Ok(object)
    }

    /// The relocatable ELF file, once every function has been added.
    pub fn write_elf(self) -> Result<Vec<u8>> {
        let mut model = self.finish()?;
        eh_frame::add(&mut model)?;
        elf::write(&model)
    }

    /// The same code and data, laid out to be loaded into memory. Calls reach any distance if each function has a
    /// section of its own.
    pub fn write_image(self) -> Result<Image> {
        let mut model = self.finish()?;
        model.unwinds_at_run_time = true;
        eh_frame::add(&mut model)?;
        image::lay_out(model)
    }

    /// Text from which GNU as or clang makes the same code and data as [`Self::write_elf`] gives.
    pub fn write_assembly(self) -> Result<Vec<u8>> {
        assembly::write(&self.finish()?)
    }

    fn finish(mut self) -> Result<Model<'m>> {
        self.place_removed_blocks()?;
        self.resolve_aliases()?;
        self.resolve_annexes()?;
        self.resolve_differences()?;
        self.add_notes()?;
        self.debug.add_sections(&mut self.model)?;
        Ok(self.model)
    }
}

/// Says in which global an error lies.
#[cold]
fn in_global(error: Error, module: &Module, id: GlobalId) -> Error {
    let name = &module.globals[id].name;
    let name = if name.is_empty() { "an unnamed global".into() } else { format!("@{}", name.escape_ascii()) };
    Error::new(error.kind(), format!("in {name}: {error}")).at(module.globals[id].location)
}
