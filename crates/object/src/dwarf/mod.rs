//! DWARF 2 to 5: lines, functions, inlined calls, blocks, types and variables.
//!
//! The thread that compiles a function turns its [`SourceMap`] into a [`Description`], which needs the function's
//! metadata no longer. Descriptions join one tree in input order, and bring in the module's nodes that they refer to.
//! A node is described once, in the first compile unit that needs it. The sections join the model as plain data, so
//! assembly text holds the same bytes.
//!
//! The bytes are encoded here and not by gimli's writer, whose tree has several heap blocks for each entry: with it,
//! Luau took 1.7 seconds and 330 MiB, of which the code itself needs a fifth.

mod bytes;
mod entries;
mod expression;
mod functions;
mod globals;
mod lines;
mod lists;
mod locations;
mod source_map;
mod strings;
mod tree;
mod units;

pub use expression::{Operation, Program, fragment, operations};
pub use functions::Description;
pub use locations::{Formula, Home, Locations, Term, WHOLE};
pub use source_map::{KEPT_CAPACITY, SourceMap};

use crate::model::{Model, SymbolId, check_contents_size};
use brisel_ir::metadata::{Field, MdId, MdView};
use brisel_ir::{Module, Result};
use bytes::Section;
use entries::{Describer, Progress};
use gimli::constants as dw;
use lines::{Files, LineProgram};
use lists::Lists;
use rustc_hash::FxHashMap;
use strings::Strings;
use tree::{Attribute, Kind, Link, Target, Tree};

/// The `emissionKind` that asks for more than lines.
const FULL_DEBUG: u64 = 1;

/// The debug information of a module.
pub(crate) struct DebugInfo<'m> {
    module: &'m Module,
    version: u8,
    /// Its entries link only to each other. Its own strings and files are numbers in `strings` and `files`.
    tree: Tree,
    progress: Progress,
    units: Vec<Unit>,
    unit_numbers: FxHashMap<MdId, u32>,
    strings: Strings,
    files: Files,
    lists: Lists,
}

struct Unit {
    node: MdId,
    root: u32,
    lines: LineProgram,
    /// The start and size of each function.
    code: Vec<(SymbolId, u32)>,
}

/// Version 2 cannot refer from one unit to another as the later ones do.
fn version(module: &Module) -> u8 {
    let oldest = if module.named_metadata("llvm.dbg.cu").len() > 1 { 3 } else { 2 };
    module.int_flag("Dwarf Version").unwrap_or(4).clamp(oldest, 5) as u8
}

/// A string, up to any zero byte, which DWARF cannot hold.
fn text(view: MdView<'_>, string: MdId) -> &[u8] {
    start_of_text(view, string, usize::MAX)
}

/// At most `limit` bytes of the same, for a string that is copied for each of its uses.
fn start_of_text(view: MdView<'_>, string: MdId, limit: usize) -> &[u8] {
    let string = view.string(string).unwrap_or_default();
    let string = &string[..string.len().min(limit)];
    &string[..memchr::memchr(0, string).unwrap_or(string.len())]
}

/// The type that is left without typedefs and qualifiers.
pub fn underlying_type(view: MdView<'_>, ty: MdId) -> MdId {
    const TRANSPARENT: [gimli::DwTag; 6] = [
        dw::DW_TAG_typedef,
        dw::DW_TAG_const_type,
        dw::DW_TAG_volatile_type,
        dw::DW_TAG_atomic_type,
        dw::DW_TAG_member,
        dw::DW_TAG_enumeration_type,
    ];
    let inner = |&ty: &MdId| {
        let tag = view.number(ty, Field::Tag)?;
        TRANSPARENT.iter().any(|known| tag == known.0.into()).then(|| view.child(ty, Field::BaseType).get())?
    };
    std::iter::successors(Some(ty), inner).take(source_map::MAX_DEPTH).last().unwrap_or(ty)
}

impl<'m> DebugInfo<'m> {
    pub fn new(module: &'m Module) -> DebugInfo<'m> {
        let (tree, progress, units, unit_numbers, strings, files, lists) = Default::default();
        DebugInfo { module, version: version(module), tree, progress, units, unit_numbers, strings, files, lists }
    }

    fn describer(&mut self) -> Describer<'_> {
        let (module, version) = (self.module, self.version);
        Describer { module, view: module.metadata_view(), version, tree: &mut self.tree, progress: &mut self.progress }
    }

    /// Makes the unit of a `DICompileUnit` the one that new entries go to, and returns its number.
    fn enter_unit(&mut self, node: MdId) -> usize {
        if self.units.is_empty() {
            self.progress.start(MdId(0), self.module.metadata.end());
            self.progress.globals = globals::Globals::new(self.module);
        }
        let number = *self.unit_numbers.entry(node).or_insert_with(|| {
            let root = self.tree.add(Link::NONE, dw::DW_TAG_compile_unit);
            self.units.push(Unit { node, root, lines: LineProgram::default(), code: Vec::new() });
            self.units.len() as u32 - 1
        });
        self.progress.root = Link::own(self.units[number as usize].root);
        number as usize
    }

    pub fn add_function(&mut self, function: &Description, start: SymbolId, size: u32) -> Result<()> {
        let unit = self.enter_unit(function.unit);
        let share = &function.tree;
        self.units[unit].code.push((start, size));
        self.lists.enter_function(self.version, start);
        let first_file = self.files.add_all(&function.files);
        let file =
            |link: Link| if let Target::Own(index) = link.target() { Link::own(first_file + index) } else { link };
        let rows = function.rows.iter().map(|row| lines::Row { file: file(row.file), ..*row });
        self.units[unit].lines.add_sequence(start, size, rows);

        // The function's entries keep their order, so those that they bring in must come after them all.
        let first = self.tree.entries.len() as u32;
        share.entries.iter().for_each(|entry| _ = self.tree.add(Link::NONE, entry.tag));
        self.progress.concrete.extend(function.concrete.iter().map(|&(node, entry)| (node, first + entry)));
        let resolve = |this: &mut Self, link: Link| match link.target() {
            Target::Own(index) => Some(Link::own(first + index)),
            Target::Node(node) => this.describer().entry(node),
            Target::None => None,
        };
        let root = self.progress.root;
        for (index, entry) in (first..).zip(&share.entries) {
            let parent = resolve(self, entry.parent).unwrap_or(root);
            self.tree.set_parent(index, parent);
            self.tree.open(index);
            for &Attribute { name, kind, value } in share.attributes_of(entry) {
                let value = match (kind, Link(value).target()) {
                    (Kind::Reference, _) => match resolve(self, Link(value)) {
                        Some(link) => link.0,
                        None => continue,
                    },
                    (Kind::String, Target::Own(at)) => Link::own(self.strings.add(share.block(at))).0,
                    (Kind::File, _) => file(Link(value)).0,
                    (Kind::Start, _) => start.0,
                    (Kind::Ranges, _) => self.lists.add_ranges(self.version, share.block(value)),
                    (Kind::Locations, _) => self.lists.add_locations(self.version, share.block(value)),
                    _ if kind.is_block() => self.tree.add_block(share.block(value)),
                    _ => value,
                };
                self.tree.set(name, kind, value);
            }
        }
        self.describer().fill_entries();
        check_contents_size((self.tree.size() + self.lists.size() + self.strings.size()) as u64).map(drop)
    }

    /// Describes what the compile units list, and adds the sections, once every function has been added.
    pub fn add_sections(mut self, model: &mut Model) -> Result<()> {
        let view = self.module.metadata_view();
        for &unit in self.module.named_metadata("llvm.dbg.cu") {
            if view.number(unit, Field::EmissionKind) == Some(FULL_DEBUG) {
                self.enter_unit(unit);
                self.describer().add_listed(unit);
            }
        }
        if self.units.is_empty() { Ok(()) } else { units::write(self, model) }
    }
}

/// Makes a section part of the model, unless it is empty.
fn add_section(model: &mut Model, name: &'static str, section: Section) -> Result<()> {
    if section.bytes.is_empty() {
        return Ok(());
    }
    let id = bytes::section_named(model, name)?;
    model.fill(id, section.bytes, section.relocations)
}
