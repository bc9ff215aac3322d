//! Writes the module's tree as `.debug_info`, in one pass, and then the sections that it refers to.
//!
//! All units share one table of abbreviations, one of strings and one of addresses. References are patched at the end.

use super::bytes::{self, ADDRESS_SIZE, Section, unsigned};
use super::lines::LineProgram;
use super::strings::{self, Strings};
use super::tree::{Attribute, Kind, Link, Target, Tree};
use super::{DebugInfo, add_section, lists, start_of_text};
use crate::model::{Model, Relocation, SymbolId, check_contents_size};
use brisel_ir::Result;
use brisel_ir::metadata::{Field, MdId, MdView};
use gimli::{DwForm, constants as dw};
use rustc_hash::FxHashMap;

const INFO: &str = ".debug_info";
const ABBREVIATIONS: &str = ".debug_abbrev";
const LINES: &str = ".debug_line";
/// No entry has a unit's root, of which entry 0 is one, as a child or sibling.
const NO_ENTRY: u32 = 0;

struct Writer<'a, 'm> {
    model: &'a mut Model<'m>,
    view: MdView<'a>,
    version: u8,
    tree: &'a Tree,
    strings: &'a mut Strings,
    /// Those of the tree's blocks.
    relocations: &'a [(u32, Vec<Relocation>)],
    has_several_units: bool,
    info: Section,
    abbreviations: Vec<u8>,
    /// The code of each abbreviation, by its shape: the tag and whether it has children, then names and forms.
    codes: FxHashMap<Box<[u32]>, u32>,
    shape: Vec<u32>,
    /// For each entry, its first child and its next sibling.
    family: Vec<[u32; 2]>,
    /// For each entry that has been written, its offset in its unit.
    offsets: Vec<u32>,
    /// Where references within the unit lie, and the relocations of those that leave it. Each holds an entry's number.
    near: Vec<u32>,
    far: Vec<u32>,
    /// The starts of the sections that attributes point into, by kind.
    starts: [SymbolId; Kind::AddressTable as usize + 1],
    function: SymbolId,
    /// The offset in the function of the latest address.
    address: u32,
}

pub(super) fn write(mut debug: DebugInfo<'_>, model: &mut Model) -> Result<()> {
    let (view, version) = (debug.module.metadata_view(), debug.version);
    (0..debug.units.len()).for_each(|unit| describe_unit(&mut debug, unit));
    let DebugInfo { tree, progress, mut units, mut strings, files, lists, .. } = debug;
    let relocations = progress.into_relocations();
    let mut family = vec![[NO_ENTRY; 2]; tree.entries.len()];
    for (index, entry) in tree.entries.iter().enumerate().rev() {
        if let Target::Own(parent) = entry.parent.target() {
            family[index][1] = std::mem::replace(&mut family[parent as usize][0], index as u32);
        }
    }
    let (info, abbreviations, codes, shape, near, far, starts, function, address) = Default::default();
    let mut writer = Writer {
        model,
        view,
        version,
        tree: &tree,
        strings: &mut strings,
        relocations: &relocations,
        has_several_units: units.len() > 1,
        offsets: vec![0; family.len()],
        family,
        info,
        abbreviations,
        codes,
        shape,
        near,
        far,
        starts,
        function,
        address,
    };
    let (mut lines, mut unit_offsets) = (Section::default(), FxHashMap::default());
    for unit in &mut units {
        unit_offsets.insert(unit.root, writer.info.position());
        writer.unit(unit.root, &mut unit.lines, lines.position())?;
        std::mem::take(&mut unit.lines).write(&mut lines, version, view, view.child(unit.node, Field::File), &files);
    }
    let Writer { mut info, abbreviations: mut bytes, offsets, far, .. } = writer;
    for index in far {
        let addend = &mut info.relocations[index as usize].addend;
        *addend = i64::from(unit_offsets[&tree.entries[*addend as usize].root] + offsets[*addend as usize]);
    }
    bytes.push(0);
    add_section(model, INFO, info)?;
    add_section(model, ABBREVIATIONS, Section { bytes, relocations: Vec::new() })?;
    add_section(model, LINES, lines)?;
    lists.add_sections(version, model)?;
    strings.add_sections(version, model)
}

fn describe_unit(debug: &mut DebugInfo<'_>, number: usize) {
    let (view, unit, tree) = (debug.module.metadata_view(), &debug.units[number], &mut debug.tree);
    let file = view.child(unit.node, Field::File);
    tree.open(unit.root);
    if debug.version >= 5 {
        tree.set(dw::DW_AT_str_offsets_base, Kind::StringTable, strings::TABLE_START);
    }
    if debug.lists.has_addresses() {
        tree.set(dw::DW_AT_addr_base, Kind::AddressTable, lists::ADDRESSES_START);
    }
    tree.set(dw::DW_AT_producer, Kind::String, producer(view, unit.node, &mut debug.strings).0);
    for (name, string) in
        [(dw::DW_AT_name, view.child(file, Field::Filename)), (dw::DW_AT_comp_dir, view.child(file, Field::Directory))]
    {
        tree.set(name, Kind::String, Link::node(string).0);
    }
    if let Some(language) = view.number(unit.node, Field::Language) {
        tree.set_number(dw::DW_AT_language, language);
    }
    tree.set(dw::DW_AT_stmt_list, Kind::Lines, 0);
    if !unit.code.is_empty() {
        tree.set(dw::DW_AT_low_pc, Kind::Start, SymbolId::NONE.0);
        tree.set(dw::DW_AT_ranges, Kind::Ranges, debug.lists.add_code(debug.version, &unit.code));
    }
}

/// The compiler's name, and its command line if that is recorded.
fn producer(view: MdView<'_>, unit: MdId, strings: &mut Strings) -> Link {
    const MAX_COPIED: usize = 16 << 10;
    let nodes = [Field::Producer, Field::Flags].map(|field| view.child(unit, field));
    match nodes.map(|node| start_of_text(view, node, MAX_COPIED)) {
        [_, []] => Link::node(nodes[0]),
        parts => Link::own(strings.add(&parts.join(&b' '))),
    }
}

impl Writer<'_, '_> {
    fn unit(&mut self, root: u32, lines: &mut LineProgram, lines_offset: u32) -> Result<()> {
        let (start, abbreviations) = (self.info.open(), bytes::start_of(self.model, ABBREVIATIONS)?);
        self.info.put(&[self.version, 0]);
        self.info.put(if self.version >= 5 { &[dw::DW_UT_compile.0, ADDRESS_SIZE] } else { &[] });
        self.info.offset(abbreviations, 0);
        self.info.put(if self.version >= 5 { &[] } else { &[ADDRESS_SIZE] });
        let mut entry = root;
        'entries: loop {
            self.offsets[entry as usize] = self.info.position() - start;
            self.entry(entry, root, lines, lines_offset)?;
            let mut next = self.family[entry as usize][0];
            while next == NO_ENTRY {
                if entry == root {
                    break 'entries;
                }
                next = self.family[entry as usize][1];
                if next == NO_ENTRY {
                    self.info.bytes.push(0);
                    entry = self.tree.entries[entry as usize].parent.index();
                }
            }
            entry = next;
        }
        check_contents_size(self.info.bytes.len() as u64)?;
        for at in self.near.drain(..) {
            let target = self.info.bytes[at as usize..].first_chunk().map_or(0, |&word| u32::from_le_bytes(word));
            self.info.patch(at, self.offsets[target as usize]);
        }
        self.info.close(start);
        Ok(())
    }

    #[inline]
    fn form(&self, attribute: Attribute, root: u32) -> DwForm {
        let since = |version, new, old| if self.version >= version { new } else { old };
        let is_far = || self.tree.entries[Link(attribute.value).index() as usize].root != root;
        match attribute.kind {
            Kind::Flag => since(4, dw::DW_FORM_flag_present, dw::DW_FORM_flag),
            Kind::Byte => dw::DW_FORM_data1,
            Kind::Number | Kind::Unsigned | Kind::File => dw::DW_FORM_udata,
            Kind::Signed => dw::DW_FORM_sdata,
            Kind::Reference if self.has_several_units && is_far() => dw::DW_FORM_ref_addr,
            Kind::Reference => dw::DW_FORM_ref4,
            Kind::String => since(5, dw::DW_FORM_strx, dw::DW_FORM_strp),
            Kind::Start | Kind::Address => dw::DW_FORM_addr,
            Kind::End => since(4, dw::DW_FORM_udata, dw::DW_FORM_addr),
            Kind::Ranges | Kind::Locations | Kind::Lines | Kind::StringTable | Kind::AddressTable => {
                since(4, dw::DW_FORM_sec_offset, dw::DW_FORM_data4)
            }
            Kind::Bytes => dw::DW_FORM_block,
            Kind::Expression | Kind::Relocated => since(4, dw::DW_FORM_exprloc, dw::DW_FORM_block),
        }
    }

    fn entry(&mut self, index: u32, root: u32, lines: &mut LineProgram, lines_offset: u32) -> Result<()> {
        let entry = &self.tree.entries[index as usize];
        let attributes = self.tree.attributes_of(entry);
        let mut shape = std::mem::take(&mut self.shape);
        shape.clear();
        shape.push(u32::from(entry.tag.0) << 16 | u32::from(self.family[index as usize][0] != NO_ENTRY));
        shape.extend(attributes.iter().map(|&it| u32::from(it.name.0) << 16 | u32::from(self.form(it, root).0)));
        let code = self.codes.get(&*shape).copied().unwrap_or_else(|| self.add_abbreviation(&shape));
        unsigned(&mut self.info.bytes, code);
        for (&Attribute { kind, value, .. }, &pair) in attributes.iter().zip(&shape[1..]) {
            match kind {
                Kind::File => unsigned(&mut self.info.bytes, lines.file_number(Link(value))),
                Kind::Lines => self.value(kind, DwForm(pair as u16), lines_offset)?,
                _ => self.value(kind, DwForm(pair as u16), value)?,
            }
        }
        self.shape = shape;
        Ok(())
    }

    #[cold]
    fn add_abbreviation(&mut self, shape: &[u32]) -> u32 {
        let code = self.codes.len() as u32 + 1;
        self.codes.insert(shape.into(), code);
        let numbers = shape.iter().flat_map(|pair| [pair >> 16, pair & 0xffff]);
        [code].into_iter().chain(numbers).chain([0, 0]).for_each(|number| unsigned(&mut self.abbreviations, number));
        code
    }

    /// The label that an attribute of this kind counts from.
    #[inline]
    fn start(&mut self, kind: Kind) -> Result<SymbolId> {
        if self.starts[kind as usize].is_none() {
            let name = match kind {
                Kind::Ranges => lists::section_names(self.version)[0],
                Kind::Locations => lists::section_names(self.version)[1],
                Kind::Lines => LINES,
                Kind::StringTable => strings::TABLE,
                Kind::AddressTable => lists::ADDRESSES,
                _ => INFO,
            };
            self.starts[kind as usize] = bytes::start_of(self.model, name)?;
        }
        Ok(self.starts[kind as usize])
    }

    #[inline]
    fn value(&mut self, kind: Kind, form: DwForm, value: u32) -> Result<()> {
        match kind {
            Kind::Flag if form == dw::DW_FORM_flag_present => {}
            Kind::Flag | Kind::Byte => self.info.bytes.push(value as u8),
            Kind::Number | Kind::File => unsigned(&mut self.info.bytes, value),
            Kind::Reference if form == dw::DW_FORM_ref4 => {
                self.near.push(self.info.position());
                self.info.put(&Link(value).index().to_le_bytes());
            }
            Kind::Reference => {
                let start = self.start(kind)?;
                self.far.push(self.info.relocations.len() as u32);
                self.info.offset(start, Link(value).index());
            }
            Kind::String => match self.strings.number(self.view, Link(value)) {
                number if form == dw::DW_FORM_strx => unsigned(&mut self.info.bytes, number),
                number => self.info.offset(self.strings.label(self.model, number)?, 0),
            },
            Kind::Start if SymbolId(value).is_none() => self.info.put(&[0; ADDRESS_SIZE as usize]),
            Kind::Start => {
                (self.function, self.address) = (SymbolId(value), 0);
                self.info.address(self.function, 0);
            }
            Kind::End if form == dw::DW_FORM_udata => unsigned(&mut self.info.bytes, value - self.address),
            Kind::Address | Kind::End => {
                self.address = value;
                self.info.address(self.function, value);
            }
            Kind::Ranges | Kind::Locations | Kind::Lines | Kind::StringTable | Kind::AddressTable => {
                let start = self.start(kind)?;
                self.info.offset(start, value);
            }
            Kind::Unsigned | Kind::Signed => self.info.put(self.tree.block(value)),
            Kind::Bytes | Kind::Expression | Kind::Relocated => {
                let block = self.tree.block(value);
                unsigned(&mut self.info.bytes, block.len() as u64);
                let found = (kind == Kind::Relocated).then(|| self.relocations.binary_search_by_key(&value, |it| it.0));
                let relocations = found.and_then(|found| found.ok()).map_or(&[][..], |at| &self.relocations[at].1);
                self.info.put_relocated(block, relocations, 0);
            }
        }
        Ok(())
    }
}
