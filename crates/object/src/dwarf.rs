//! DWARF for source lines, functions and inlined calls: what breakpoints, backtraces and profilers need.
//!
//! Variables and types are not described. gimli encodes the sections, which join the model as plain data, so the
//! assembly text holds the same bytes.

use crate::model::{Header, Model, Place, Relocation, RelocationKind, SymbolId};
use crate::source_map::{self, File, Position, Routine, SourceMap};
use brisel_ir::metadata::{Field, MdId};
use brisel_ir::{Bytes, Error, ErrorKind, Module, Result};
use gimli::write::{
    self, Address, AttributeValue as Value, EndianVec, FileId, LineProgram, LineString, Range, RangeList,
    RelocateWriter, RelocationTarget, Sections, StringTable, Unit, UnitEntryId,
};
use gimli::{DwAt, Encoding, LineEncoding, LittleEndian};
use object::elf;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct DebugInfo {
    units: Vec<UnitWriter>,
    unit_indices: FxHashMap<MdId, usize>,
    strings: StringTable,
}

struct UnitWriter {
    unit: Unit,
    ranges: Vec<Range>,
    /// The entries that describe inlined routines, by name, linkage name and line.
    origins: FxHashMap<(Bytes, Bytes, FileId, u32), UnitEntryId>,
}

fn address(start: SymbolId, offset: u32) -> Address {
    Address::Symbol { symbol: start.0 as usize, addend: offset.into() }
}

fn path(name: &[u8], fallback: &[u8]) -> LineString {
    LineString::String(if name.is_empty() { fallback } else { name }.to_vec())
}

impl UnitWriter {
    fn new(module: &Module, node: MdId, strings: &mut StringTable) -> UnitWriter {
        let view = module.metadata_view();
        let version = module.int_flag("Dwarf Version").unwrap_or(4).clamp(2, 5) as u16;
        let encoding = Encoding { address_size: 8, format: gimli::Format::Dwarf32, version };
        let File { directory, name } = File::read(view, view.child(node, Field::File));
        let steps = LineEncoding { minimum_instruction_length: 4, ..LineEncoding::default() };
        let lines = LineProgram::new(encoding, steps, path(&directory, b"."), None, path(&name, b"<unknown>"), None);

        let mut unit = Unit::new(encoding, lines);
        let root = unit.get_mut(unit.root());
        let producer = source_map::text(view, node, Field::Producer);
        for (key, text) in
            [(gimli::DW_AT_producer, producer), (gimli::DW_AT_name, name), (gimli::DW_AT_comp_dir, directory)]
        {
            root.set(key, Value::StringRef(strings.add(text)));
        }
        if let Some(language) = view.number(node, Field::Language) {
            root.set(gimli::DW_AT_language, Value::Language(gimli::DwLang(language as u16)));
        }
        root.set(gimli::DW_AT_low_pc, Value::Address(Address::Constant(0)));
        UnitWriter { unit, ranges: Vec::new(), origins: FxHashMap::default() }
    }

    fn file(&mut self, file: &File) -> FileId {
        let lines = &mut self.unit.line_program;
        let directory = match &*file.directory {
            [] => lines.default_directory(),
            directory => lines.add_directory(LineString::String(directory.to_vec())),
        };
        lines.add_file(path(&file.name, b"<unknown>"), directory, None)
    }

    fn set(&mut self, entry: UnitEntryId, key: DwAt, value: Value) {
        self.unit.get_mut(entry).set(key, value);
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: Vec<Range>) {
        if let [Range::StartLength { begin, length }] = *ranges
            && self.unit.version() >= 4
            // The unit's own low address is the base of every list in it, and must stay zero.
            && entry != self.unit.root()
        {
            self.set(entry, gimli::DW_AT_low_pc, Value::Address(begin));
            self.set(entry, gimli::DW_AT_high_pc, Value::Udata(length));
        } else {
            let list = self.unit.ranges.add(RangeList(ranges));
            self.set(entry, gimli::DW_AT_ranges, Value::RangeListRef(list));
        }
    }

    fn subprogram(&mut self, routine: &Routine, file: FileId, strings: &mut StringTable) -> UnitEntryId {
        let entry = self.unit.add(self.unit.root(), gimli::DW_TAG_subprogram);
        for (key, name) in [(gimli::DW_AT_name, &routine.name), (gimli::DW_AT_linkage_name, &routine.linkage_name)] {
            if !name.is_empty() {
                self.set(entry, key, Value::StringRef(strings.add(&**name)));
            }
        }
        self.set(entry, gimli::DW_AT_decl_file, Value::FileIndex(Some(file)));
        self.set(entry, gimli::DW_AT_decl_line, Value::Udata(routine.declared.line.into()));
        if routine.external {
            self.set(entry, gimli::DW_AT_external, Value::Flag(true));
        }
        entry
    }

    fn origin(&mut self, routine: &Routine, file: FileId, strings: &mut StringTable) -> UnitEntryId {
        let key = (routine.name.clone(), routine.linkage_name.clone(), file, routine.declared.line);
        if let Some(&entry) = self.origins.get(&key) {
            return entry;
        }
        let entry = self.subprogram(routine, file, strings);
        self.set(entry, gimli::DW_AT_inline, Value::Inline(gimli::DW_INL_inlined));
        self.origins.insert(key, entry);
        entry
    }

    fn add_function(&mut self, map: &SourceMap, start: SymbolId, size: u32, strings: &mut StringTable) {
        let files: Vec<FileId> = map.files.iter().map(|file| self.file(file)).collect();
        let file = |position: Position| files[position.file as usize];
        let lines = &mut self.unit.line_program;
        lines.begin_sequence(Some(address(start, 0)));
        for (index, &(offset, position)) in map.rows.iter().enumerate() {
            let row = lines.row();
            (row.address_offset, row.file, row.prologue_end) = (offset.into(), file(position), index == 1);
            (row.line, row.column) = (position.line.into(), position.column.into());
            lines.generate_row();
        }
        lines.end_sequence(size.into());

        let range = |from: u32, to: u32| Range::StartLength { begin: address(start, from), length: (to - from).into() };
        let mut entries = Vec::with_capacity(map.frames.len());
        for frame in &map.frames {
            let routine = &map.routines[frame.routine as usize];
            if entries.is_empty() {
                entries.push(self.subprogram(routine, file(routine.declared), strings));
                self.set_ranges(entries[0], vec![range(0, size)]);
                self.ranges.push(range(0, size));
                continue;
            }
            let mut entry = entries[frame.caller as usize];
            if !frame.ranges.is_empty() {
                let origin = self.origin(routine, file(routine.declared), strings);
                entry = self.unit.add(entry, gimli::DW_TAG_inlined_subroutine);
                self.set(entry, gimli::DW_AT_abstract_origin, Value::UnitRef(origin));
                self.set_ranges(entry, frame.ranges.iter().map(|part| range(part.start, part.end)).collect());
                self.set(entry, gimli::DW_AT_call_file, Value::FileIndex(Some(file(frame.call))));
                self.set(entry, gimli::DW_AT_call_line, Value::Udata(frame.call.line.into()));
                self.set(entry, gimli::DW_AT_call_column, Value::Udata(frame.call.column.into()));
            }
            entries.push(entry);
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
    pub fn add_function(&mut self, module: &Module, map: &SourceMap, start: SymbolId, size: u32) {
        let index = *self.unit_indices.entry(map.unit).or_insert_with(|| {
            self.units.push(UnitWriter::new(module, map.unit, &mut self.strings));
            self.units.len() - 1
        });
        self.units[index].add_function(map, start, size, &mut self.strings);
    }

    pub fn add_sections(self, model: &mut Model) -> Result<()> {
        let mut dwarf = write::Dwarf { strings: self.strings, ..write::Dwarf::new() };
        for mut writer in self.units {
            let ranges = std::mem::take(&mut writer.ranges);
            writer.set_ranges(writer.unit.root(), ranges);
            dwarf.units.add(writer.unit);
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
