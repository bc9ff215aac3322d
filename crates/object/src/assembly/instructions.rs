//! A procedure's bytes as instructions, with labels for branch targets and directives for its unwind steps.

use super::Printer;
use crate::eh_frame::{INDIRECT_RELATIVE, RELATIVE};
use crate::model::{Procedure, Relocation, RelocationKind};
use crate::{Fixup, UnwindStep};
use brisel_isa::Inst;

/// Stands for an operand while an instruction is printed, because a name need not be UTF-8.
const HOLE: char = '?';

/// What follows the symbol in an operand.
pub(crate) fn modifier(fixup: Fixup) -> &'static str {
    match fixup {
        Fixup::Call => "",
        Fixup::TocHa | Fixup::EntryHa => "@toc@ha",
        Fixup::TocLo | Fixup::TocLoDs | Fixup::EntryLoDs => "@toc@l",
        Fixup::Toc16 | Fixup::Toc16Ds | Fixup::EntryDs => "@toc",
        Fixup::GotTlsGdHa => "@got@tlsgd@ha",
        Fixup::GotTlsGdLo => "@got@tlsgd@l",
        Fixup::TlsGdCall | Fixup::TlsGdCallNoToc => "@tlsgd",
        Fixup::GotTlsLdHa => "@got@tlsld@ha",
        Fixup::GotTlsLdLo => "@got@tlsld@l",
        Fixup::TlsLdCall | Fixup::TlsLdCallNoToc => "@tlsld",
        Fixup::DtprelHa => "@dtprel@ha",
        Fixup::DtprelLo => "@dtprel@l",
        Fixup::GotTprelHa => "@got@tprel@ha",
        Fixup::GotTprelLoDs => "@got@tprel@l",
        Fixup::Tls => "@tls",
        Fixup::TprelHa => "@tprel@ha",
        Fixup::TprelLo => "@tprel@l",
        Fixup::GlobalEntryHa => "@ha",
        Fixup::GlobalEntryLo => "@l",
        Fixup::Handwritten(kind) => kind.modifier(),
        Fixup::CallNoToc => "@notoc",
        Fixup::Relative => "@pcrel",
        Fixup::GotRelative => "@got@pcrel",
        Fixup::GotTlsGdRelative => "@got@tlsgd@pcrel",
        Fixup::GotTlsLdRelative => "@got@tlsld@pcrel",
        Fixup::GotTprelRelative => "@got@tprel@pcrel",
        Fixup::TlsRelative => "@tls@pcrel",
    }
}

/// Each instruction with its offset; `None` for a word that is not one.
fn decode(bytes: &[u8]) -> Vec<(usize, Option<Inst>)> {
    let mut instructions = Vec::with_capacity(bytes.len() / 4);
    let mut offset = 0;
    while offset < bytes.len() {
        let inst = Inst::decode(&bytes[offset..]);
        instructions.push((offset, inst));
        offset += inst.map_or(4, |inst| inst.op.size() as usize);
    }
    instructions
}

impl Printer<'_> {
    pub(super) fn procedure(&mut self, procedure: &Procedure, start: u64, bytes: &[u8]) {
        let instructions = decode(bytes);
        // The index of the instruction that a branch within the procedure goes to.
        let target = |offset: usize, inst: Inst| {
            let distance = inst.op.is_relative_branch().then(|| inst.widest_imm()).filter(|&distance| distance != 0)?;
            let target = offset.checked_add_signed(distance as isize)?;
            instructions.binary_search_by_key(&target, |&(offset, _)| offset).ok()
        };
        let mut labels = vec![false; instructions.len()];
        instructions.iter().filter_map(|&(offset, inst)| target(offset, inst?)).for_each(|index| labels[index] = true);
        let prefix = format!("{}B{}_", self.names.label_prefix, procedure.start.0);

        self.define_symbols(start, start);
        if procedure.unwind.is_some() {
            self.text("\t.cfi_startproc\n");
        }
        if let Some(handlers) = procedure.handlers {
            write!(self, "\t.cfi_personality {INDIRECT_RELATIVE}, ");
            self.name(handlers.personality);
            write!(self, "\n\t.cfi_lsda {RELATIVE}, ");
            self.name(handlers.table);
            self.text("\n");
        }
        let mut steps = procedure.unwind.iter().flatten().peekable();
        for (index, &(offset, inst)) in instructions.iter().enumerate() {
            let position = start + offset as u64;
            self.define_symbols(position, position);
            if labels[index] {
                writeln!(self, "{prefix}{index}:");
            }
            while let Some(&(_, step)) = steps.next_if(|step| step.0 as usize <= offset) {
                self.unwind_step(step);
            }
            match (inst, self.relocation_at(position)) {
                (Some(inst), Some(relocation)) => self.relocated(inst, relocation, procedure, offset),
                (Some(inst), None) => match target(offset, inst) {
                    Some(index) => writeln!(self, "\t{}", inst.display_with(format_args!("{prefix}{index}"))),
                    None => writeln!(self, "\t{inst}"),
                },
                (None, _) => self.bytes(&bytes[offset..bytes.len().min(offset + 4)], false),
            }
        }
        steps.for_each(|&(_, step)| self.unwind_step(step));
        if procedure.unwind.is_some() {
            self.text("\t.cfi_endproc\n");
        }
    }

    fn relocated(&mut self, inst: Inst, relocation: Relocation, procedure: &Procedure, offset: usize) {
        let RelocationKind::Instruction(fixup) = relocation.kind else { unreachable!("procedures hold no data") };
        // To clang an operand cannot start with a quote, and one with `@tls` cannot be a sum either.
        let quoted = self.names.get(relocation.symbol).starts_with(b"\"");
        let is_marker = matches!(fixup, Fixup::Tls | Fixup::TlsRelative);
        if quoted && is_marker {
            write!(self, "\t.reloc {}, R_PPC64_TLS, ", if fixup == Fixup::Tls { "." } else { ".+1" });
            self.name(relocation.symbol);
            return writeln!(self, "\n\t{inst}");
        }
        let line = self.out.len();
        if is_marker {
            write!(self, "\t{inst}");
            self.out.truncate(self.out.len() - "13".len());
            write!(self, "{HOLE}");
        } else {
            write!(self, "\t{}", inst.display_with(HOLE));
        }
        let hole = self.out[line..].iter().position(|&byte| byte == HOLE as u8).expect("a fixup has an operand");
        let rest = self.out.split_off(line + hole);
        let mut addend = relocation.addend;
        match fixup {
            _ if fixup.implied_call().is_some() => {
                self.name(self.model.tls_get_addr);
                write!(self, "{}(", fixup.implied_call().map_or("", modifier));
                self.name(relocation.symbol);
                write!(self, "{})", modifier(fixup));
                addend = 0;
            }
            Fixup::GlobalEntryHa | Fixup::GlobalEntryLo => {
                self.name(relocation.symbol);
                self.text("-");
                self.label(procedure.start);
                self.text(modifier(fixup));
                addend -= offset as i64;
            }
            _ => {
                self.text(if quoted { "0+" } else { "" });
                self.name(relocation.symbol);
                self.text(modifier(fixup));
            }
        }
        self.addend(addend);
        self.out.extend_from_slice(&rest[1..]);
        self.text("\n");
    }

    fn unwind_step(&mut self, step: UnwindStep) {
        match step {
            UnwindStep::CfaRegister(register) => writeln!(self, "\t.cfi_def_cfa_register {}", register.0),
            UnwindStep::CfaOffset(offset) => writeln!(self, "\t.cfi_def_cfa_offset {offset}"),
            UnwindStep::SavedAt(register, offset) => writeln!(self, "\t.cfi_offset {}, {offset}", register.0),
            UnwindStep::InRegister(register, holder) => writeln!(self, "\t.cfi_register {}, {}", register.0, holder.0),
            UnwindStep::Restored(register) => writeln!(self, "\t.cfi_restore {}", register.0),
            UnwindStep::Raw(byte) => writeln!(self, "\t.cfi_escape {byte}"),
            UnwindStep::Remember => writeln!(self, "\t.cfi_remember_state"),
            UnwindStep::Recall => writeln!(self, "\t.cfi_restore_state"),
        }
    }
}
