//! The strings of all units, each once.

use super::bytes::{self, STRINGS, Section};
use super::tree::{Link, Target};
use super::{add_section, text};
use crate::model::{Model, Place, SymbolId};
use brisel_ir::Result;
use brisel_ir::metadata::MdView;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

pub(super) const TABLE: &str = ".debug_str_offsets";
/// Where the table's entries start, after its header.
pub(super) const TABLE_START: u32 = 8;

#[derive(Default)]
pub(super) struct Strings {
    bytes: Vec<u8>,
    starts: Vec<u32>,
    /// By hash. Of two strings with one hash, the later is not shared.
    numbers: FxHashMap<u64, u32>,
    /// For each node of the module, the number of its string plus one, once that is known.
    of_nodes: Vec<u32>,
    labels: Vec<SymbolId>,
}

impl Strings {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Returns the number of a string that has no zero byte.
    pub fn add(&mut self, string: &[u8]) -> u32 {
        let next = self.starts.len() as u32;
        let known = *self.numbers.entry(FxBuildHasher.hash_one(string)).or_insert(next);
        let rest = self.starts.get(known as usize).and_then(|&start| self.bytes[start as usize..].strip_prefix(string));
        if let Some([0, ..]) = rest {
            return known;
        }
        self.starts.push(self.bytes.len() as u32);
        self.bytes.extend_from_slice(string);
        self.bytes.push(0);
        next
    }

    #[inline]
    pub fn number(&mut self, view: MdView<'_>, link: Link) -> u32 {
        let node = match link.target() {
            Target::Own(number) => return number,
            Target::None => return self.add(b""),
            Target::Node(node) => node,
        };
        let index = node.0 as usize;
        if self.of_nodes.len() <= index {
            self.of_nodes.resize(index + 1, 0);
        }
        if self.of_nodes[index] == 0 {
            self.of_nodes[index] = self.add(text(view, node)) + 1;
        }
        self.of_nodes[index] - 1
    }

    /// Linkers move strings one by one, so each needs a label of its own.
    #[inline]
    pub fn label(&mut self, model: &mut Model, number: u32) -> Result<SymbolId> {
        if self.labels.len() <= number as usize {
            let section = bytes::section_named(model, STRINGS)?;
            let starts = self.starts[self.labels.len()..].iter();
            self.labels.extend(starts.map(|&start| model.label(Place::In(section, start.into()))));
        }
        Ok(self.labels[number as usize])
    }

    pub fn add_sections(mut self, version: u8, model: &mut Model) -> Result<()> {
        if version >= 5 {
            let mut table = Section::default();
            let length = table.open();
            table.put(&[version, 0, 0, 0]);
            for number in 0..self.starts.len() as u32 {
                table.offset(self.label(model, number)?, 0);
            }
            table.close(length);
            add_section(model, TABLE, table)?;
        }
        add_section(model, STRINGS, Section { bytes: self.bytes, relocations: Vec::new() })
    }
}
