//! Instructions: their operands, and the relocations for those that are addresses.

use super::expression::{Base, Cursor, Term};
use super::mistake;
use super::statements::Pass;
use brisel_ir::{Error, Result};
use brisel_isa::{Inst, Mnemonic, Op};
use brisel_object::{Field, Fixup, Handwritten, Reference, Symbol};
use smallvec::SmallVec;

/// A prefixed instruction must not cross a boundary of this many bytes.
const PREFIX_BOUNDARY: usize = 64;

impl Pass<'_, '_> {
    pub(super) fn instruction(&mut self, word: &[u8], cursor: &mut Cursor<'_>) -> Result<()> {
        let hint = if word[0] | 0x20 == b'b' { cursor.take_while(|byte| b"+-".contains(&byte)) } else { &[] };
        let name = [word, hint].concat();
        let Some(mnemonic) = Mnemonic::lookup(&name) else {
            return mistake(format!("unknown instruction `{}`", name.escape_ascii()));
        };
        let is_call = matches!(word, b"b" | b"bl");
        let (mut operands, mut base) = (SmallVec::<[(Term, &[u8]); 5]>::new(), None);
        while !cursor.is_done() {
            let is_base = !operands.is_empty() && cursor.eat("(");
            if !is_base && !operands.is_empty() {
                cursor.expect(",")?;
            }
            let term = cursor.expression(&mut |name, is_symbol| self.value(name, is_symbol || is_call))?;
            if is_base {
                base = Some(operands.len());
                cursor.expect(")")?;
            }
            operands.push((term, cursor.modifier));
        }
        // The marker in `bl __tls_get_addr(x@tlsgd)` implies the call.
        if let (b"bl", [(callee, how), (_, marker @ (b"@tlsgd" | b"@tlsld"))], Some(_)) = (word, &mut *operands, base) {
            if self.is_final && !self.is_named(*callee, b"__tls_get_addr") {
                return mistake("only a call of `__tls_get_addr` takes a marker");
            }
            if *how == b"@notoc" {
                *marker = if *marker == b"@tlsgd" { b"@tlsgd@notoc" } else { b"@tlsld@notoc" };
            }
            operands.remove(0);
        } else if base.is_some() && base != mnemonic.base_operand(operands.len()) {
            return mistake("the instruction takes no `offset(register)` there");
        }
        if !self.offset().is_multiple_of(4) {
            return mistake("an instruction must start at a multiple of 4 bytes");
        }
        let (inst, reference) = match self.encode(mnemonic, &operands) {
            Err(_) if !self.is_final => (Inst::new(Op::Nop, &[], 0), None),
            encoded => encoded?,
        };
        if inst.op.size() > 4 {
            self.part().align = self.part().align.max(PREFIX_BOUNDARY as u32);
            self.fill(if self.offset() % PREFIX_BOUNDARY == PREFIX_BOUNDARY - 4 { 4 } else { 0 }, None)?;
        }
        let (start, part) = (self.offset() as u32, self.part());
        part.align = part.align.max(4);
        part.fields.extend(reference.map(|reference| (start, Field::Instruction(reference))));
        part.bytes.extend(&inst.encode().to_le_bytes()[..inst.op.size() as usize]);
        match part.instructions.last_mut() {
            Some(run) if run.end == start => run.end += inst.op.size(),
            _ => part.instructions.push(start..start + inst.op.size()),
        }
        Ok(())
    }

    fn encode(&self, mnemonic: Mnemonic, operands: &[(Term, &[u8])]) -> Result<(Inst, Option<Reference>)> {
        let (count, here, mut address) = (operands.len(), self.here(), None);
        let mut numbers = SmallVec::<[i64; 5]>::new();
        for (index, &(term, modifier)) in operands.iter().enumerate() {
            let is_wide = || mnemonic.symbolic_operand(count) == Some(index);
            numbers.push(match (term.0, modifier) {
                (Base::Zero, []) | (Base::Unknown, _) => term.1,
                (Base::Zero, _) => mnemonic.halfword(count, halfword(term, modifier)?),
                (Base::Symbol(_), b"@tls" | b"@tls@pcrel") if index == 2 => 13,
                _ if !is_wide() || matches!(modifier, b"@tls" | b"@tls@pcrel") => {
                    return mistake(format!("operand {} is neither a number nor a register", index + 1));
                }
                (base, []) if base == here.0 => term.1.wrapping_sub(here.1),
                _ => 0,
            });
            if !matches!(term.0, Base::Zero | Base::Unknown) && address.replace((term, modifier)).is_some() {
                return mistake("an instruction can hold only one address");
            }
        }
        let inst = mnemonic.build(&numbers).or_else(|error| mistake(error.to_string()))?;
        let (symbol, addend, kind) = match address {
            None => return Ok((inst, None)),
            Some((Term(base, _), [])) if base == here.0 && inst.op.is_relative_branch() => return Ok((inst, None)),
            Some((Term(Base::Symbol(symbol), addend), modifier)) => (symbol, addend, fixup(inst.op, modifier)?),
            // The usual way to find the TOC: `.TOC.-0b@ha` and `@l`.
            Some((Term(Base::Relative(symbol, part), addend), half @ (b"@ha" | b"@l")))
                if Base::Symbol(Symbol::Part(part)) == here.0 && matches!(inst.op, Op::Addi | Op::Addis) =>
            {
                // In a function it counts from the instruction, until the statement has its place.
                let addend = addend.wrapping_add(if self.is_in_function() { here.1 } else { 0 });
                (symbol, addend, if half == b"@ha" { Fixup::GlobalEntryHa } else { Fixup::GlobalEntryLo })
            }
            Some(_) => return Err(Error::unsupported("this difference of addresses")),
        };
        Ok((inst, Some(Reference { symbol, addend, kind })))
    }
}

/// The 16 bits of a number that `@l` or one of its kin picks.
pub(super) fn halfword(term: Term, modifier: &[u8]) -> Result<u16> {
    let (shift, is_adjusted) = match &*modifier.to_ascii_lowercase() {
        _ if !matches!(term.0, Base::Zero | Base::Unknown) => {
            return Err(Error::unsupported("a part of an address outside an instruction"));
        }
        b"@l" => (0, false),
        b"@h" | b"@high" => (16, false),
        b"@ha" | b"@higha" => (16, true),
        b"@higher" => (32, false),
        b"@highera" => (32, true),
        b"@highest" => (48, false),
        b"@highesta" => (48, true),
        _ => return mistake(format!("`{}` does not apply to a number", modifier.escape_ascii())),
    };
    Ok((term.1.wrapping_add(if is_adjusted { 0x8000 } else { 0 }) >> shift) as u16)
}

fn fixup(op: Op, modifier: &[u8]) -> Result<Fixup> {
    // The alignment of a 16-bit field, which decides the relocation.
    let field = (op.size() == 4 && !op.effects().contains(brisel_isa::Effects::BRANCH)).then(|| op.info().disp_align);
    let modifier = &*modifier.to_ascii_lowercase();
    if let Some(part) = field.and_then(|unit| Handwritten::half(modifier, unit)) {
        return Ok(Fixup::Handwritten(part));
    }
    let takes_thread_pointer = op == Op::Add || op.info().access_size != 0;
    Ok(match (modifier, field) {
        (b"", _) if matches!(op, Op::Bc | Op::Bcl) => Fixup::Handwritten(Handwritten::Branch),
        (b"" | b"@plt" | b"@local", _) if matches!(op, Op::B | Op::Bl) => Fixup::Call,
        (b"@tlsgd", _) if op == Op::Bl => Fixup::TlsGdCall,
        (b"@tlsld", _) if op == Op::Bl => Fixup::TlsLdCall,
        (b"@tlsgd@notoc", _) if op == Op::Bl => Fixup::TlsGdCallNoToc,
        (b"@tlsld@notoc", _) if op == Op::Bl => Fixup::TlsLdCallNoToc,
        (b"@got@tlsgd@pcrel", _) if op == Op::Paddi => Fixup::GotTlsGdRelative,
        (b"@got@tlsld@pcrel", _) if op == Op::Paddi => Fixup::GotTlsLdRelative,
        (b"@got@tprel@pcrel", _) if op == Op::Pld => Fixup::GotTprelRelative,
        (b"@notoc", _) if matches!(op, Op::B | Op::Bl) => Fixup::CallNoToc,
        (b"@pcrel", _) if op.size() == 8 => Fixup::Relative,
        (b"@got@pcrel", _) if op == Op::Pld => Fixup::GotRelative,
        (b"@tls", _) if takes_thread_pointer => Fixup::Tls,
        (b"@tls@pcrel", _) if takes_thread_pointer => Fixup::TlsRelative,
        (b"@got@tlsgd@ha", Some(1)) => Fixup::GotTlsGdHa,
        (b"@got@tlsgd@l", Some(1)) => Fixup::GotTlsGdLo,
        (b"@got@tlsld@ha", Some(1)) => Fixup::GotTlsLdHa,
        (b"@got@tlsld@l", Some(1)) => Fixup::GotTlsLdLo,
        (b"@toc@ha", Some(1)) => Fixup::TocHa,
        (b"@toc@l", Some(1)) => Fixup::TocLo,
        (b"@toc@l", Some(4)) => Fixup::TocLoDs,
        (b"@toc", Some(1)) => Fixup::Toc16,
        (b"@toc", Some(4)) => Fixup::Toc16Ds,
        (b"@got@ha", Some(1)) => Fixup::EntryHa,
        (b"@got@l", Some(4)) => Fixup::EntryLoDs,
        (b"@got", Some(4)) => Fixup::EntryDs,
        (b"@got@tprel@ha", Some(1)) => Fixup::GotTprelHa,
        (b"@got@tprel@l", Some(4)) => Fixup::GotTprelLoDs,
        (b"@tprel@ha", Some(1)) => Fixup::TprelHa,
        (b"@tprel@l", Some(1)) => Fixup::TprelLo,
        (b"@dtprel@ha", Some(1)) => Fixup::DtprelHa,
        (b"@dtprel@l", Some(1)) => Fixup::DtprelLo,
        _ => {
            return Err(Error::unsupported(format_args!("`symbol{}` in `{}`", modifier.escape_ascii(), op.mnemonic())));
        }
    })
}
