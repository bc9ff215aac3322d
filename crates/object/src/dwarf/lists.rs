//! Lists of ranges and of locations.
//!
//! A list's entries count from the start of their function, so any thread can encode them. The base address is put in
//! front when the function has a symbol.

use super::add_section;
use super::bytes::{ADDRESS_SIZE, Section, unsigned};
use crate::model::{Model, SymbolId};
use brisel_ir::Result;
use gimli::constants as dw;

pub(super) const ADDRESSES: &str = ".debug_addr";
/// Where the addresses start, after their header.
pub(super) const ADDRESSES_START: u32 = 8;

/// The names of the sections for ranges and for locations.
pub(super) fn section_names(version: u8) -> [&'static str; 2] {
    if version >= 5 { [".debug_rnglists", ".debug_loclists"] } else { [".debug_ranges", ".debug_loc"] }
}

/// Appends an entry of a range list. Version 5 starts an entry of a location list with the same code.
#[inline]
pub(super) fn range(version: u8, bytes: &mut Vec<u8>, start: u32, end: u32) {
    if version >= 5 {
        bytes.push(dw::DW_RLE_offset_pair.0);
        unsigned(bytes, start);
        unsigned(bytes, end);
    } else {
        bytes.extend_from_slice(&(u128::from(end) << 64 | u128::from(start)).to_le_bytes());
    }
}

/// Appends an entry of a location list, unless its expression is too long for one.
#[inline]
pub(super) fn location(version: u8, bytes: &mut Vec<u8>, start: u32, end: u32, expression: &[u8]) {
    let Ok(length) = u16::try_from(expression.len()) else { return };
    range(version, bytes, start, end);
    if version >= 5 {
        unsigned(bytes, length);
    } else {
        bytes.extend_from_slice(&length.to_le_bytes());
    }
    bytes.extend_from_slice(expression);
}

#[derive(Default)]
pub(super) struct Lists {
    ranges: Section,
    locations: Section,
    /// In version 5, the address of each function.
    addresses: Section,
    base: Base,
}

#[derive(Clone, Copy, Default)]
struct Base {
    symbol: SymbolId,
    index: u32,
}

fn start_list(section: &mut Section, version: u8) -> u32 {
    if version >= 5 && section.bytes.is_empty() {
        section.open();
        section.put(&[version, 0, ADDRESS_SIZE, 0, 0, 0, 0, 0]);
    }
    section.position()
}

fn end_list(section: &mut Section, version: u8) {
    if version >= 5 { section.bytes.push(dw::DW_RLE_end_of_list.0) } else { section.put(&[0; 16]) }
}

fn add_list(section: &mut Section, version: u8, base: Base, entries: &[u8]) -> u32 {
    let start = start_list(section, version);
    if version >= 5 {
        section.bytes.push(dw::DW_RLE_base_addressx.0);
        unsigned(&mut section.bytes, base.index);
    } else {
        section.put(&u64::MAX.to_le_bytes());
        section.address(base.symbol, 0);
    }
    section.put(entries);
    end_list(section, version);
    start
}

impl Lists {
    pub fn size(&self) -> usize {
        self.ranges.bytes.len() + self.locations.bytes.len()
    }

    pub fn has_addresses(&self) -> bool {
        !self.addresses.bytes.is_empty()
    }

    pub fn enter_function(&mut self, version: u8, symbol: SymbolId) {
        self.base = Base { symbol, index: self.addresses.relocations.len() as u32 };
        if version >= 5 {
            if !self.has_addresses() {
                self.addresses.open();
                self.addresses.put(&[version, 0, ADDRESS_SIZE, 0]);
            }
            self.addresses.address(symbol, 0);
        }
    }

    pub fn add_ranges(&mut self, version: u8, entries: &[u8]) -> u32 {
        add_list(&mut self.ranges, version, self.base, entries)
    }

    pub fn add_locations(&mut self, version: u8, entries: &[u8]) -> u32 {
        add_list(&mut self.locations, version, self.base, entries)
    }

    /// A list of whole functions, which a linker may move or drop one by one.
    pub fn add_code(&mut self, version: u8, code: &[(SymbolId, u32)]) -> u32 {
        let section = &mut self.ranges;
        let start = start_list(section, version);
        for &(symbol, size) in code {
            if version >= 5 {
                section.bytes.push(dw::DW_RLE_start_length.0);
                section.address(symbol, 0);
                unsigned(&mut section.bytes, size);
            } else {
                section.address(symbol, 0);
                section.address(symbol, size);
            }
        }
        end_list(section, version);
        start
    }

    pub fn add_sections(self, version: u8, model: &mut Model) -> Result<()> {
        let [ranges, locations] = section_names(version);
        for (name, mut section) in [(ranges, self.ranges), (locations, self.locations), (ADDRESSES, self.addresses)] {
            if version >= 5 && !section.bytes.is_empty() {
                section.close(0);
            }
            add_section(model, name, section)?;
        }
        Ok(())
    }
}
