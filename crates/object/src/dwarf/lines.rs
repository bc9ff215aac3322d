//! The line program of a unit, with its table of files. Each function is one sequence.

use super::bytes::{ADDRESS_SIZE, Section, signed, unsigned};
use super::start_of_text;
use super::tree::{Link, Target};
use crate::model::SymbolId;
use brisel_ir::metadata::{Field, MdId, MdView};
use gimli::constants as dw;
use rustc_hash::FxHashMap;

const INSTRUCTION_SIZE: u32 = 4;
const LINE_BASE: i64 = -5;
const LINE_RANGE: u32 = 14;
/// How many operands each standard opcode has, from 1 on.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const OPCODE_BASE: u32 = OPERAND_COUNTS.len() as u32 + 1;
const CHECKSUM_MD5: u64 = 1;
/// No longer path can be opened.
const MAX_PATH: usize = 4096;

/// A source position, and the offset in its function from which it holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub offset: u32,
    pub file: Link,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub(super) struct File {
    directory: Box<[u8]>,
    name: Box<[u8]>,
    md5: Option<[u8; 16]>,
}

impl File {
    pub fn of(view: MdView<'_>, node: MdId) -> File {
        let [directory, name, checksum] = [Field::Directory, Field::Filename, Field::Checksum]
            .map(|field| start_of_text(view, view.child(node, field), MAX_PATH));
        let digits =
            str::from_utf8(checksum).ok().filter(|_| view.number(node, Field::Checksumkind) == Some(CHECKSUM_MD5));
        let md5 = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok()).map(u128::to_be_bytes);
        File { directory: directory.into(), name: if name.is_empty() { b"<unknown>" } else { name }.into(), md5 }
    }
}

/// The files that only one function's metadata names.
#[derive(Default)]
pub(super) struct Files(Vec<File>);

impl Files {
    /// Returns the number of the first.
    pub fn add_all(&mut self, files: &[File]) -> u32 {
        self.0.extend_from_slice(files);
        (self.0.len() - files.len()) as u32
    }

    fn get(&self, view: MdView<'_>, link: Link) -> File {
        match link.target() {
            Target::Own(number) => self.0[number as usize].clone(),
            Target::Node(node) => File::of(view, node),
            Target::None => File::of(view, MdId::NONE),
        }
    }
}

#[derive(Default)]
pub(super) struct LineProgram {
    sequences: Section,
    files: Vec<Link>,
    numbers: FxHashMap<Link, u32>,
}

impl LineProgram {
    /// Files count from 1 in every version. File 0 of version 5 is the unit's own, and nothing refers to it.
    #[inline]
    pub fn file_number(&mut self, file: Link) -> u32 {
        *self.numbers.entry(file).or_insert_with(|| {
            self.files.push(file);
            self.files.len() as u32
        })
    }

    /// The first row stands for the prologue.
    pub fn add_sequence(&mut self, start: SymbolId, size: u32, rows: impl Iterator<Item = Row>) {
        self.sequences.put(&[0, 1 + ADDRESS_SIZE, dw::DW_LNE_set_address.0]);
        self.sequences.address(start, 0);
        let mut last = Row { offset: 0, file: Link::NONE, line: 1, column: 0 };
        for (index, row) in rows.enumerate() {
            let file = (index == 0 || row.file != last.file).then(|| self.file_number(row.file));
            let bytes = &mut self.sequences.bytes;
            if let Some(file) = file {
                bytes.push(dw::DW_LNS_set_file.0);
                unsigned(bytes, file);
            }
            if row.column != last.column {
                bytes.push(dw::DW_LNS_set_column.0);
                unsigned(bytes, row.column);
            }
            if index == 1 {
                bytes.push(dw::DW_LNS_set_prologue_end.0);
            }
            advance(bytes, i64::from(row.line) - i64::from(last.line), (row.offset - last.offset) / INSTRUCTION_SIZE);
            last = row;
        }
        self.sequences.bytes.push(dw::DW_LNS_advance_pc.0);
        unsigned(&mut self.sequences.bytes, (size - last.offset) / INSTRUCTION_SIZE);
        self.sequences.put(&[0, 1, dw::DW_LNE_end_sequence.0]);
    }

    pub fn write(&self, out: &mut Section, version: u8, view: MdView<'_>, unit_file: MdId, own_files: &Files) {
        let length = out.open();
        out.put(&[version, 0]);
        out.put(if version >= 5 { &[ADDRESS_SIZE, 0] } else { &[] });
        let header_length = out.open();
        out.put(&[INSTRUCTION_SIZE as u8]);
        // Each instruction is one operation, and each row is a statement.
        out.put(if version >= 4 { &[1, 1] } else { &[1] });
        out.put(&[LINE_BASE as u8, LINE_RANGE as u8, OPCODE_BASE as u8]);
        out.put(&OPERAND_COUNTS);
        let listed = self.files.iter().map(|&link| own_files.get(view, link));
        let files: Vec<File> = [File::of(view, unit_file)].into_iter().chain(listed).collect();
        write_files(&mut out.bytes, version, &files);
        out.close(header_length);
        out.put_relocated(&self.sequences.bytes, &self.sequences.relocations, 0);
        out.close(length);
    }
}

/// Adds a row that lies so many lines and instructions after the last.
#[inline]
fn advance(bytes: &mut Vec<u8>, mut lines: i64, instructions: u32) {
    if !(LINE_BASE..LINE_BASE + i64::from(LINE_RANGE)).contains(&lines) {
        bytes.push(dw::DW_LNS_advance_line.0);
        signed(bytes, std::mem::take(&mut lines));
    }
    let opcode = OPCODE_BASE + (lines - LINE_BASE) as u32;
    if let Ok(special) = u8::try_from(opcode + LINE_RANGE * instructions) {
        return bytes.push(special);
    }
    bytes.push(dw::DW_LNS_advance_pc.0);
    unsigned(bytes, instructions);
    bytes.push(opcode as u8);
}

/// The first file is the unit's own. Before version 5 it and its directory are implied.
fn write_files(bytes: &mut Vec<u8>, version: u8, files: &[File]) {
    let mut directories = vec![if files[0].directory.is_empty() { &b"."[..] } else { &files[0].directory }];
    let mut numbers = FxHashMap::from_iter([(&b""[..], 0), (directories[0], 0)]);
    for file in files {
        numbers.entry(&file.directory).or_insert_with(|| {
            directories.push(&file.directory);
            directories.len() as u64 - 1
        });
    }
    let string = |bytes: &mut Vec<u8>, text: &[u8]| bytes.extend(text.iter().chain(&[0]));
    if version < 5 {
        directories[1..].iter().for_each(|directory| string(bytes, directory));
        bytes.push(0);
        for file in &files[1..] {
            string(bytes, &file.name);
            unsigned(bytes, numbers[&*file.directory]);
            // No time and no size.
            bytes.extend([0, 0]);
        }
        return bytes.push(0);
    }
    let columns = [
        (dw::DW_LNCT_path, dw::DW_FORM_string),
        (dw::DW_LNCT_directory_index, dw::DW_FORM_udata),
        (dw::DW_LNCT_MD5, dw::DW_FORM_data16),
    ];
    let heading = |bytes: &mut Vec<u8>, width: usize, length: usize| {
        bytes.push(width as u8);
        bytes.extend(columns[..width].iter().flat_map(|(content, form)| [content.0 as u8, form.0 as u8]));
        unsigned(bytes, length as u64);
    };
    heading(bytes, 1, directories.len());
    directories.iter().for_each(|directory| string(bytes, directory));
    let has_checksums = files.iter().all(|file| file.md5.is_some());
    heading(bytes, 2 + usize::from(has_checksums), files.len());
    for file in files {
        string(bytes, &file.name);
        unsigned(bytes, numbers[&*file.directory]);
        bytes.extend(file.md5.iter().flatten().filter(|_| has_checksums));
    }
}
