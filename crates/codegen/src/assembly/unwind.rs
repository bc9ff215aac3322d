//! The `.cfi_*` directives. In a function's own code they add to its unwind steps; elsewhere they describe a frame.

use super::expression::Cursor;
use super::mistake;
use super::statements::Pass;
use brisel_ir::{Error, Result};
use brisel_isa::register_number;
use brisel_object::{DwarfRegister, HandwrittenFrame, UnwindStep};

/// DWARF's call frame instructions.
const UNDEFINED: u8 = 0x07;
const SAME_VALUE: u8 = 0x08;

impl Pass<'_, '_> {
    pub(super) fn unwind_directive(&mut self, name: &[u8], cursor: &mut Cursor<'_>) -> Result<()> {
        let (offset, is_in_function) = (self.offset() as u32, self.is_in_function());
        if name == b".cfi_sections" {
            cursor.rest = &[];
            return Ok(());
        }
        if !offset.is_multiple_of(4) {
            return mistake("unwind information must be at a multiple of 4 bytes");
        }
        let is_open = self.part().frames.last().is_some_and(|frame| frame.end.is_none());
        match name {
            b".cfi_startproc" if is_open || is_in_function => return mistake("the frame before has not ended"),
            b".cfi_startproc" => {
                self.part().frames.push(HandwrittenFrame { start: offset, ..HandwrittenFrame::default() });
                self.cfa_offsets.insert(self.current, vec![0]);
                return Ok(());
            }
            _ if !is_open && is_in_function => self.part().frames.push(HandwrittenFrame::default()),
            _ if !is_open => return mistake("`.cfi_startproc` is missing"),
            _ => {}
        }
        let ends = name == b".cfi_endproc" && !is_in_function;
        let steps = if ends { Vec::new() } else { self.steps(name, cursor)? };
        if let Some(frame) = self.part().frames.last_mut() {
            frame.steps.extend(steps.into_iter().map(|step| (offset - frame.start, step)));
            frame.end = ends.then_some(offset);
        }
        Ok(())
    }

    /// The offset of the CFA in the part at hand, after those that `.cfi_remember_state` has kept.
    fn cfa_offsets(&mut self) -> &mut Vec<i64> {
        let offset = self.cfa_offset();
        self.cfa_offsets.entry(self.current).or_insert_with(|| vec![offset])
    }

    pub(super) fn cfa_offset(&self) -> i64 {
        let changed = self.cfa_offsets.get(&self.current).and_then(|offsets| offsets.last().copied());
        changed.unwrap_or(self.host.map_or(0, |host| host.cfa_offset))
    }

    fn steps(&mut self, name: &[u8], cursor: &mut Cursor<'_>) -> Result<Vec<UnwindStep>> {
        let cfa_offset = self.cfa_offset();
        Ok(match name {
            b".cfi_def_cfa" => vec![UnwindStep::CfaRegister(self.register(cursor)?), self.move_cfa(0, cursor)?],
            b".cfi_def_cfa_register" => vec![UnwindStep::CfaRegister(self.register(cursor)?)],
            b".cfi_def_cfa_offset" => vec![self.move_cfa(0, cursor)?],
            b".cfi_adjust_cfa_offset" => vec![self.move_cfa(cfa_offset, cursor)?],
            b".cfi_offset" | b".cfi_rel_offset" => {
                let (register, base) = (self.register(cursor)?, if name == b".cfi_offset" { 0 } else { cfa_offset });
                match i32::try_from(self.number(cursor)?.wrapping_sub(base)) {
                    Ok(offset) if offset % 8 == 0 => vec![UnwindStep::SavedAt(register, offset)],
                    _ => return mistake("a register must be saved at a multiple of 8 bytes, within 2 GiB"),
                }
            }
            b".cfi_register" => vec![UnwindStep::InRegister(self.register(cursor)?, self.register(cursor)?)],
            b".cfi_restore" | b".cfi_undefined" | b".cfi_same_value" | b".cfi_escape" => {
                let mut steps = Vec::new();
                while steps.is_empty() || !cursor.is_done() {
                    match name {
                        b".cfi_restore" => steps.push(UnwindStep::Restored(self.register(cursor)?)),
                        b".cfi_undefined" => steps.extend([UNDEFINED, self.register(cursor)?.0].map(UnwindStep::Raw)),
                        b".cfi_same_value" => steps.extend([SAME_VALUE, self.register(cursor)?.0].map(UnwindStep::Raw)),
                        _ => steps.push(UnwindStep::Raw(self.number(cursor)? as u8)),
                    }
                    cursor.eat(",");
                }
                steps
            }
            b".cfi_remember_state" => {
                self.cfa_offsets().push(cfa_offset);
                vec![UnwindStep::Remember]
            }
            b".cfi_restore_state" if self.cfa_offsets().len() > 1 => {
                self.cfa_offsets().pop();
                vec![UnwindStep::Recall]
            }
            b".cfi_restore_state" => return mistake("no state has been remembered"),
            _ => return Err(Error::unsupported(format_args!("the directive `{}` here", name.escape_ascii()))),
        })
    }

    fn move_cfa(&mut self, from: i64, cursor: &mut Cursor<'_>) -> Result<UnwindStep> {
        let offset = from.wrapping_add(self.number(cursor)?);
        self.cfa_offsets().pop();
        self.cfa_offsets().push(offset);
        u64::try_from(offset).map(UnwindStep::CfaOffset).or_else(|_| mistake("the offset of the CFA is negative"))
    }

    /// A register by its name or DWARF's number, and the comma after it.
    fn register(&mut self, cursor: &mut Cursor<'_>) -> Result<DwarfRegister> {
        cursor.eat("%");
        let name = Cursor::new(cursor.rest).word();
        let first = match name {
            // These two are special registers 8 and 9.
            b"lr" | b"ctr" => DwarfRegister::LR.0 - 8,
            [b'f', ..] => DwarfRegister::fpr(0).0,
            [b'c', b'r', ..] => DwarfRegister::cr_field(0).0,
            [b'v', b'0'..=b'9', ..] => DwarfRegister::vr(0).0,
            _ => 0,
        };
        let first = if register_number(name).is_some() && !self.is_defined(name) { first } else { 0 };
        let number = self.number(cursor)?.wrapping_add(first.into());
        cursor.eat(",");
        if (0..128).contains(&number) { Ok(DwarfRegister(number as u8)) } else { mistake("there is no such register") }
    }
}
