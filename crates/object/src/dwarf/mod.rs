//! DWARF 2 to 5: lines, functions, inlined calls, blocks, types and variables.
//!
//! gimli encodes the sections, which join the model as plain data, so the assembly text holds the same bytes. Each
//! compile unit describes for itself every node that it refers to.

mod entries;
mod functions;
mod locations;
mod source_map;

pub use locations::{Derivation, Home};
pub use source_map::{Residence, SourceMap, SourceVariable, SourceVariables};

use crate::model::{Header, Model, Place, Relocation, RelocationKind, SymbolId};
use brisel_ir::metadata::{Field, MdId, MdView};
use brisel_ir::{Error, ErrorKind, GlobalId, Module, Result};
use gimli::write::{
    self, Address, AttributeValue as Value, EndianVec, FileId, LineProgram, LineString, Range, RangeList,
    RelocateWriter, RelocationTarget, Sections, StringTable, Unit, UnitEntryId,
};
use gimli::{DwAt, Encoding, LineEncoding, LittleEndian};
use object::elf;
use rustc_hash::FxHashMap;

/// The `emissionKind` that asks for more than lines.
const FULL_DEBUG: u64 = 1;

#[derive(Default)]
pub(crate) struct DebugInfo {
    units: Vec<UnitState>,
    unit_indices: FxHashMap<MdId, usize>,
    strings: StringTable,
}

struct UnitState {
    unit: Unit,
    ranges: Vec<Range>,
    files: FxHashMap<MdId, FileId>,
    /// The entries of the module's nodes, and of those of the function at hand, whose ids the next one reuses.
    entries: FxHashMap<MdId, UnitEntryId>,
    local_entries: FxHashMap<MdId, UnitEntryId>,
    unfilled: Vec<(MdId, UnitEntryId)>,
    /// The entries of subprograms that have code of their own.
    bodies: FxHashMap<MdId, UnitEntryId>,
}

/// Adds entries to one unit.
struct Writer<'a> {
    module: &'a Module,
    view: MdView<'a>,
    unit: &'a mut UnitState,
    strings: &'a mut StringTable,
}

fn address(start: SymbolId, offset: u32) -> Address {
    Address::Symbol { symbol: start.0 as usize, addend: offset.into() }
}

/// A string field, up to any zero byte, which DWARF cannot hold.
fn text<'a>(view: MdView<'a>, node: MdId, field: Field) -> &'a [u8] {
    let string = view.string(view.child(node, field)).unwrap_or_default();
    string.split(|&byte| byte == 0).next().unwrap_or_default()
}

fn path(name: &[u8], fallback: &[u8]) -> LineString {
    LineString::String(if name.is_empty() { fallback } else { name }.to_vec())
}

impl UnitState {
    fn new(module: &Module, node: MdId, strings: &mut StringTable) -> UnitState {
        let view = module.metadata_view();
        let version = module.int_flag("Dwarf Version").unwrap_or(4).clamp(2, 5) as u16;
        let encoding = Encoding { address_size: 8, format: gimli::Format::Dwarf32, version };
        let [directory, name] =
            [Field::Directory, Field::Filename].map(|field| text(view, view.child(node, Field::File), field));
        let steps = LineEncoding { minimum_instruction_length: 4, ..LineEncoding::default() };
        let lines = LineProgram::new(encoding, steps, path(directory, b"."), None, path(name, b"<unknown>"), None);

        let mut unit = Unit::new(encoding, lines);
        let root = unit.get_mut(unit.root());
        let producer = text(view, node, Field::Producer);
        for (key, text) in
            [(gimli::DW_AT_producer, producer), (gimli::DW_AT_name, name), (gimli::DW_AT_comp_dir, directory)]
        {
            root.set(key, Value::StringRef(strings.add(text)));
        }
        if let Some(language) = view.number(node, Field::Language) {
            root.set(gimli::DW_AT_language, Value::Language(gimli::DwLang(language as u16)));
        }
        root.set(gimli::DW_AT_low_pc, Value::Address(Address::Constant(0)));
        let (ranges, files, entries, local_entries, unfilled, bodies) = Default::default();
        UnitState { unit, ranges, files, entries, local_entries, unfilled, bodies }
    }
}

impl Writer<'_> {
    /// The table that has the entry of `node`, if it has one.
    fn known(&mut self, node: MdId) -> &mut FxHashMap<MdId, UnitEntryId> {
        if node < self.module.metadata.end() { &mut self.unit.entries } else { &mut self.unit.local_entries }
    }

    fn file(&mut self, node: MdId) -> FileId {
        let lines = &mut self.unit.unit.line_program;
        *self.unit.files.entry(node).or_insert_with(|| {
            let directory = match text(self.view, node, Field::Directory) {
                [] => lines.default_directory(),
                directory => lines.add_directory(LineString::String(directory.to_vec())),
            };
            lines.add_file(path(text(self.view, node, Field::Filename), b"<unknown>"), directory, None)
        })
    }

    fn set(&mut self, entry: UnitEntryId, key: DwAt, value: Value) {
        self.unit.unit.get_mut(entry).set(key, value);
    }

    fn set_flag(&mut self, entry: UnitEntryId, key: DwAt) {
        self.set(entry, key, Value::FlagPresent);
    }

    fn set_text(&mut self, entry: UnitEntryId, key: DwAt, text: &[u8]) {
        if !text.is_empty() {
            let string = self.strings.add(text);
            self.set(entry, key, Value::StringRef(string));
        }
    }
}

/// One section as gimli writes it.
#[derive(Clone)]
struct Encoded {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<write::Relocation>,
}

impl RelocateWriter for Encoded {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

fn header(id: gimli::SectionId) -> Header<'static> {
    match id {
        gimli::SectionId::DebugStr => {
            Header { entry_size: 1, ..Header::new(id.name(), elf::SHF_MERGE | elf::SHF_STRINGS) }
        }
        _ => Header::new(id.name(), elf::SectionFlags(0)),
    }
}

impl DebugInfo {
    fn writer<'a>(&'a mut self, module: &'a Module, view: MdView<'a>, node: MdId) -> Writer<'a> {
        let index = *self.unit_indices.entry(node).or_insert_with(|| {
            self.units.push(UnitState::new(module, node, &mut self.strings));
            self.units.len() - 1
        });
        let unit = &mut self.units[index];
        unit.local_entries.clear();
        unit.files.retain(|&file, _| file < module.metadata.end());
        Writer { module, view, unit, strings: &mut self.strings }
    }

    pub fn add_function(&mut self, module: &Module, map: &SourceMap, start: SymbolId, size: u32) {
        self.writer(module, MdView::new(module, &map.metadata), map.unit).add_function(map, start, size);
    }

    /// Describes the globals and types that the compile units list, once every function has been added.
    pub fn add_globals(&mut self, module: &Module, symbol_of: impl Fn(GlobalId) -> SymbolId) {
        let (view, units) = (module.metadata_view(), module.named_metadata("llvm.dbg.cu"));
        let described = module
            .globals
            .entries()
            .filter(|(_, global)| !units.is_empty() && global.is_emitted() && global.thread_local.is_none());
        let symbols: FxHashMap<MdId, GlobalId> = described
            .flat_map(|(id, global)| global.attachments.iter().map(move |attachment| (attachment.1, id)))
            .collect();
        for &unit in units.iter().filter(|&&unit| view.number(unit, Field::EmissionKind) == Some(FULL_DEBUG)) {
            self.writer(module, view, unit).add_globals(unit, |pair| symbols.get(&pair).map(|&id| symbol_of(id)));
        }
    }

    pub fn add_sections(self, model: &mut Model) -> Result<()> {
        let mut dwarf = write::Dwarf { strings: self.strings, ..write::Dwarf::new() };
        for UnitState { mut unit, ranges, .. } in self.units {
            if !ranges.is_empty() {
                let list = unit.ranges.add(RangeList(ranges));
                unit.get_mut(unit.root()).set(gimli::DW_AT_ranges, Value::RangeListRef(list));
            }
            dwarf.units.add(unit);
        }
        let mut sections = Sections::new(Encoded { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
        dwarf.write(&mut sections).map_err(|error| Error::new(ErrorKind::Internal, format!("DWARF: {error}")))?;
        sections.for_each_mut(|id, encoded| {
            let bytes = encoded.bytes.slice();
            if bytes.is_empty() {
                return Ok(());
            }
            let section = model.section(header(id));
            if model.append(section, 1, bytes, bytes.len() as u64)? != 0 {
                return Err(Error::unsupported(format!("a variable in `{}` beside debug information", id.name())));
            }
            encoded.relocations.sort_by_key(|relocation| relocation.offset);
            for &write::Relocation { offset, size, target, addend, .. } in &encoded.relocations {
                let (symbol, addend) = match target {
                    RelocationTarget::Symbol(symbol) => (SymbolId(symbol as u32), addend),
                    RelocationTarget::Section(id) => {
                        let target = model.section(header(id));
                        (model.label(Place::In(target, addend as u64)), 0)
                    }
                };
                let (offset, kind) = (offset as u64, RelocationKind::Absolute(size));
                model.sections[section].relocations.push(Relocation { offset, kind, symbol, addend });
            }
            Ok(())
        })
    }
}
