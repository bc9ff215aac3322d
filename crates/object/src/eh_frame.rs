//! `.eh_frame`: each procedure's unwind steps as DWARF call frame instructions. If only a debugger needs them they
//! go to `.debug_frame`, whose entries start differently.
//!
//! There is one common entry for each personality routine, and one for procedures without any. A few kinds of step are
//! all that POWER frames need, so they are encoded straight into the section.

use crate::model::{Header, Model, Place, Procedure, Relocation, RelocationKind, SymbolId};
use crate::{DwarfRegister, UnwindStep};
use brisel_ir::Result;
use object::elf;
use rustc_hash::FxHashMap;

/// `DW_EH_PE_pcrel | DW_EH_PE_sdata4`
pub const RELATIVE: u8 = 0x1b;
/// The same, of a pointer to the target.
pub const INDIRECT_RELATIVE: u8 = 0x80 | RELATIVE;

const CODE_UNIT: u8 = 4;
/// That of assemblers, on which `.cfi_escape` counts.
const DATA_UNIT: i32 = -8;

const ADVANCE: u8 = 0x40;
const OFFSET: u8 = 0x80;
const RESTORE: u8 = 0xc0;
const ADVANCE_1: u8 = 0x02;
const ADVANCE_2: u8 = 0x03;
const ADVANCE_4: u8 = 0x04;
const RESTORE_EXTENDED: u8 = 0x06;
const REGISTER: u8 = 0x09;
const REMEMBER: u8 = 0x0a;
const RECALL: u8 = 0x0b;
const DEFINE_CFA: u8 = 0x0c;
const CFA_REGISTER: u8 = 0x0d;
const CFA_OFFSET: u8 = 0x0e;
const OFFSET_SIGNED: u8 = 0x11;

/// Appends an unsigned LEB128 number.
#[inline]
pub fn write_unsigned(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Appends a signed LEB128 number.
#[inline]
pub fn write_signed(out: &mut Vec<u8>, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}

#[derive(Default)]
struct Frames {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

impl Frames {
    fn word(&mut self, value: u32) {
        self.bytes.extend(value.to_le_bytes());
    }

    fn relocated(&mut self, kind: RelocationKind, size: usize, symbol: SymbolId) {
        self.relocations.push(Relocation { offset: self.bytes.len() as u64, kind, symbol, addend: 0 });
        self.bytes.resize(self.bytes.len() + size, 0);
    }

    fn reference(&mut self, symbol: SymbolId) {
        self.relocated(RelocationKind::Relative(4), 4, symbol);
    }

    /// Writes an entry with its length in front, and returns its offset.
    fn entry(&mut self, contents: impl FnOnce(&mut Frames)) -> u32 {
        let start = self.bytes.len();
        self.word(0);
        contents(self);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        let length = (self.bytes.len() - start - 4) as u32;
        self.bytes[start..start + 4].copy_from_slice(&length.to_le_bytes());
        start as u32
    }

    /// `augment` writes the data that `augmentation` announces.
    fn common_entry(&mut self, id: u32, augmentation: &[u8], augment: impl FnOnce(&mut Frames)) -> u32 {
        const VERSION: u8 = 1;
        self.entry(|frames| {
            frames.word(id);
            frames.bytes.push(VERSION);
            frames.bytes.extend(augmentation);
            frames.bytes.extend([0, CODE_UNIT]);
            write_signed(&mut frames.bytes, DATA_UNIT.into());
            frames.bytes.push(DwarfRegister::LR.0);
            augment(frames);
            frames.bytes.extend([DEFINE_CFA, DwarfRegister::gpr(1).0, 0]);
        })
    }

    fn common_entry_with(&mut self, personality: Option<SymbolId>) -> u32 {
        match personality {
            None => self.common_entry(0, b"zR", |frames| frames.bytes.extend([1, RELATIVE])),
            Some(personality) => self.common_entry(0, b"zPLR", |frames| {
                frames.bytes.extend([7, INDIRECT_RELATIVE]);
                frames.reference(personality);
                frames.bytes.extend([RELATIVE, RELATIVE]);
            }),
        }
    }

    /// Returns where they start.
    fn add_to(self, model: &mut Model, header: Header<'static>) -> Result<Place> {
        let section = model.section(header);
        let start = model.append(section, 4, &self.bytes, self.bytes.len() as u64)?;
        let moved = self.relocations.into_iter().map(|entry| Relocation { offset: start + entry.offset, ..entry });
        model.sections[section].relocations.extend(moved);
        Ok(Place::In(section, start))
    }

    fn steps(&mut self, steps: &[(u32, UnwindStep)]) {
        let out = &mut self.bytes;
        let mut position = 0;
        for &(offset, step) in steps {
            match (offset - position) / u32::from(CODE_UNIT) {
                0 => {}
                words @ ..0x40 => out.push(ADVANCE | words as u8),
                words @ ..0x100 => out.extend([ADVANCE_1, words as u8]),
                words @ ..0x1_0000 => out.extend([ADVANCE_2, words as u8, (words >> 8) as u8]),
                words => out.extend([ADVANCE_4].into_iter().chain(words.to_le_bytes())),
            }
            position = offset;
            match step {
                UnwindStep::CfaRegister(register) => out.extend([CFA_REGISTER, register.0]),
                UnwindStep::CfaOffset(offset) => {
                    out.push(CFA_OFFSET);
                    write_unsigned(out, offset);
                }
                UnwindStep::SavedAt(DwarfRegister(register @ ..0x40), offset @ ..=0) => {
                    out.push(OFFSET | register);
                    write_unsigned(out, (offset / DATA_UNIT) as u64);
                }
                UnwindStep::SavedAt(register, offset) => {
                    out.extend([OFFSET_SIGNED, register.0]);
                    write_signed(out, (offset / DATA_UNIT).into());
                }
                UnwindStep::InRegister(register, holder) => out.extend([REGISTER, register.0, holder.0]),
                UnwindStep::Restored(DwarfRegister(register @ ..0x40)) => out.push(RESTORE | register),
                UnwindStep::Restored(register) => out.extend([RESTORE_EXTENDED, register.0]),
                UnwindStep::Raw(byte) => out.push(byte),
                UnwindStep::Remember => out.push(REMEMBER),
                UnwindStep::Recall => out.push(RECALL),
            }
        }
    }
}

pub fn add(model: &mut Model) -> Result<()> {
    let mut procedures = std::mem::take(&mut model.procedures);
    procedures.retain(|procedure| procedure.unwind.is_some());
    match procedures[..] {
        [] => Ok(()),
        _ if model.unwinds_at_run_time => add_for_run_time(model, &procedures),
        _ => add_for_debugger(model, &procedures),
    }
}

fn add_for_run_time(model: &mut Model, procedures: &[Procedure]) -> Result<()> {
    let mut frames = Frames::default();
    let mut common_entries = FxHashMap::default();
    for procedure in procedures {
        let personality = procedure.handlers.map(|handlers| handlers.personality);
        let common = *common_entries.entry(personality).or_insert_with(|| frames.common_entry_with(personality));
        frames.entry(|frames| {
            frames.word(frames.bytes.len() as u32 - common);
            frames.reference(procedure.start);
            frames.word(procedure.size);
            frames.bytes.push(if procedure.handlers.is_some() { 4 } else { 0 });
            if let Some(handlers) = procedure.handlers {
                frames.reference(handlers.table);
            }
            frames.steps(procedure.unwind.as_deref().unwrap_or_default());
        });
    }
    frames.add_to(model, Header::new(".eh_frame", elf::SHF_ALLOC)).map(drop)
}

fn add_for_debugger(model: &mut Model, procedures: &[Procedure]) -> Result<()> {
    let (mut frames, common) = (Frames::default(), model.label(Place::Undefined));
    frames.common_entry(u32::MAX, b"", |_| {});
    for procedure in procedures {
        frames.entry(|frames| {
            frames.relocated(RelocationKind::Absolute(4), 4, common);
            frames.relocated(RelocationKind::Absolute(8), 8, procedure.start);
            frames.bytes.extend(u64::from(procedure.size).to_le_bytes());
            frames.steps(procedure.unwind.as_deref().unwrap_or_default());
        });
    }
    model.symbols[common].place = frames.add_to(model, Header::new(".debug_frame", elf::SectionFlags(0)))?;
    Ok(())
}
