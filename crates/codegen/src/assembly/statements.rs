//! Labels, directives and instructions.
//!
//! The text is gone through twice: once to place the labels, and once to encode. Only the second pass reports what is
//! wrong with an instruction, since the first does not know the labels ahead.

use super::expression::{Base, Cursor, Term, local_reference};
use super::module::{Exports, declarations};
use super::{Argument, Code, mistake, quoting};
use brisel_ir::{Bytes, Error, Result};
use brisel_isa::{Inst, Mnemonic, Op, register_number};
use brisel_object::{AddressField, Declaration, Fixup, Reference, Symbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most bytes of code, and the most bytes of text once it is repeated.
const MAX_SIZE: usize = 1 << 24;
const MAX_ALIGN: usize = 1 << 16;
const MAX_NESTING: u32 = 32;
/// A prefixed instruction must not cross a boundary of this many bytes.
const PREFIX_BOUNDARY: usize = 64;

/// Assembles `text`. The symbols that it names are numbered by their place in `names`, to which they are added.
pub(crate) fn assemble(text: &[u8], arguments: &[Argument], names: &mut Vec<Bytes>) -> Result<Code> {
    let code = assemble_statements(&split(text), arguments, names, None)?;
    if code.bytes.len() % 4 != 0 {
        return mistake("inline assembly must come to a multiple of 4 bytes");
    }
    Ok(code)
}

/// With `exports`, the statements are a section of module-level assembly.
pub(super) fn assemble_statements(
    statements: &[Vec<u8>],
    arguments: &[Argument],
    names: &mut Vec<Bytes>,
    mut exports: Option<&mut Exports>,
) -> Result<Code> {
    let mut labels = FxHashMap::default();
    let mut pass = |is_final| {
        let (code, passed, values) = Default::default();
        let (labels, exports) = (&mut labels, exports.as_deref_mut());
        let mut pass = Pass { arguments, names, exports, is_final, labels, passed, values, code, budget: MAX_SIZE };
        pass.block(statements, MAX_NESTING).map(|()| pass.code)
    };
    pass(false)?;
    pass(true)
}

/// The statements, without comments.
pub(super) fn split(mut text: &[u8]) -> Vec<Vec<u8>> {
    let (mut statements, mut current, mut quoted) = (Vec::new(), Vec::new(), false);
    loop {
        let (length, is_kept) = match text {
            [] | [b'\n' | b';', ..] if !quoted || matches!(text, [] | [b'\n', ..]) => {
                statements.push(std::mem::take(&mut current));
                quoted = false;
                if text.is_empty() {
                    return statements;
                }
                (1, false)
            }
            [b'\\', _, ..] => (2, true),
            [b'"', ..] => {
                quoted = !quoted;
                (1, true)
            }
            _ if quoted => (1, true),
            [b'\'', _, b'\'', ..] => (3, true),
            [b'#', ..] | [b'/', b'/', ..] => (text.iter().take_while(|&&byte| byte != b'\n').count(), false),
            [b'/', b'*', rest @ ..] => {
                current.push(b' ');
                (rest.windows(2).position(|pair| pair == b"*/").map_or(text.len(), |end| end + 4), false)
            }
            _ => (1, true),
        };
        current.extend(text[..length].iter().filter(|_| is_kept));
        text = &text[length..];
    }
}

/// Calls `define` with each label of a statement, and returns its first word and what follows that.
pub(super) fn head<'a>(statement: &'a [u8], mut define: impl FnMut(&'a [u8])) -> (&'a [u8], Cursor<'a>) {
    let mut cursor = Cursor::new(statement);
    loop {
        let word = cursor.word();
        if word.is_empty() || !cursor.eat(":") {
            return (word, cursor);
        }
        define(word);
    }
}

struct Pass<'a, 'text> {
    arguments: &'a [Argument],
    names: &'a mut Vec<Bytes>,
    exports: Option<&'a mut Exports>,
    is_final: bool,
    /// Every place of each label.
    labels: &'a mut FxHashMap<&'text [u8], Vec<usize>>,
    /// How many places of each label lie behind.
    passed: FxHashMap<&'text [u8], usize>,
    /// What `.set` has defined.
    values: FxHashMap<&'text [u8], Term>,
    code: Code,
    budget: usize,
}

impl<'text> Pass<'_, 'text> {
    fn block(&mut self, mut statements: &'text [Vec<u8>], depth: u32) -> Result<()> {
        while let [statement, rest @ ..] = statements {
            statements = rest;
            let quote = |error: Error| quoting(&error, statement);
            let Some((body, count)) = self.statement(statement, &mut statements).map_err(quote)? else { continue };
            if depth == 0 {
                return Err(quote(Error::unsupported(format_args!("nesting more than {MAX_NESTING} deep"))));
            }
            self.spend(count).map_err(quote)?;
            (0..count).try_for_each(|_| self.block(body, depth - 1))?;
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        let left = self.budget.checked_sub(bytes);
        self.budget = left.ok_or_else(|| Error::unsupported("more than 16 MiB of text and code"))?;
        Ok(())
    }

    /// Carries out a statement. One that opens a block takes that from `rest`, and returns it and how often it counts.
    fn statement(
        &mut self,
        text: &'text [u8],
        rest: &mut &'text [Vec<u8>],
    ) -> Result<Option<(&'text [Vec<u8>], usize)>> {
        self.spend(text.len() + 1)?;
        let mut labels = SmallVec::<[_; 2]>::new();
        let (word, mut cursor) = head(text, |label| labels.push(label));
        labels.into_iter().try_for_each(|label| self.define(label))?;
        let mut block = None;
        match word {
            [] => {}
            b".rept" => block = Some((self.enclosed(rest, b".rept", b".endr")?[0], self.size(&mut cursor)?)),
            b".if" => {
                let branches = self.enclosed(rest, b".if", b".endif")?;
                block = Some((branches[usize::from(self.number(&mut cursor)? == 0)], 1));
            }
            _ if cursor.eat("=") => self.set(word, &mut cursor)?,
            [b'.', ..] => self.directive(word, &mut cursor)?,
            _ => self.instruction(word, &mut cursor)?,
        }
        if !cursor.is_done() {
            return mistake(format!("unexpected `{}`", cursor.rest.trim_ascii().escape_ascii()));
        }
        Ok(block)
    }

    /// Takes the statements up to `close` from `rest`, as those before and after `.else`.
    fn enclosed(&mut self, rest: &mut &'text [Vec<u8>], open: &[u8], close: &[u8]) -> Result<[&'text [Vec<u8>]; 2]> {
        let (all, mut depth, mut middle) = (*rest, 0, None);
        for (index, statement) in all.iter().enumerate() {
            self.spend(statement.len() + 1)?;
            let mut is_labelled = false;
            match head(statement, |_| is_labelled = true).0 {
                b".elseif" => return Err(Error::unsupported("the directive `.elseif`")),
                word if word.starts_with(open) => depth += 1,
                word if word == close && depth > 0 => depth -= 1,
                word if depth > 0 || word != close && (word != b".else" || open != b".if") => {}
                _ if is_labelled => return Err(Error::unsupported("a label on the line that ends a block")),
                b".else" => middle = middle.or(Some(index)),
                _ => {
                    *rest = &all[index + 1..];
                    return Ok(middle.map_or([&all[..index], &[]], |at| [&all[..at], &all[at + 1..index]]));
                }
            }
        }
        mistake(format!("`{}` is missing", close.escape_ascii()))
    }

    fn define(&mut self, label: &'text [u8]) -> Result<()> {
        let (passed, places) = (self.passed.entry(label).or_default(), self.labels.entry(label).or_default());
        if *passed > 0 && !label.iter().all(u8::is_ascii_digit) {
            return mistake(format!("the label `{}` is defined twice", label.escape_ascii()));
        }
        if !self.is_final {
            places.push(self.code.bytes.len());
        } else if places.get(*passed) != Some(&self.code.bytes.len()) {
            return mistake(format!("the place of `{}` depends on a later label", label.escape_ascii()));
        }
        *passed += 1;
        if let Some(exports) = self.exports.as_mut().filter(|_| self.is_final && !label[0].is_ascii_digit()) {
            exports.labels.push((label.into(), self.code.bytes.len()));
        }
        Ok(())
    }

    fn value(&mut self, name: &[u8], is_symbol: bool) -> Result<Term> {
        let at = |offset: usize| Term(Base::Start, offset as i64);
        let here = at(self.code.bytes.len());
        let local = local_reference(name);
        let (label, index) = local.map_or((name, Some(0)), |(digits, is_ahead)| {
            (digits, self.passed.get(digits).unwrap_or(&0).checked_sub(usize::from(!is_ahead)))
        });
        let argument = name.strip_prefix(b"$").and_then(|digits| str::from_utf8(digits).ok()?.parse::<usize>().ok());
        if let Some(&value) = self.values.get(name) {
            Ok(value)
        } else if let Some(&place) = self.labels.get(label).and_then(|places| places.get(index?)) {
            Ok(at(place))
        } else if let Some(&Argument::Address(symbol, offset)) = argument.and_then(|index| self.arguments.get(index)) {
            Ok(Term(Base::Symbol(symbol), offset))
        } else if let Some(number) = register_number(name).filter(|_| !is_symbol) {
            Ok(Term(Base::Zero, number))
        } else if !self.is_final || matches!(name, b"." | b"$") {
            Ok(here)
        } else if local.is_some() || name.starts_with(b".L") && self.exports.is_none() {
            mistake(format!("the label `{}` is not in this `asm` statement", name.escape_ascii()))
        } else {
            Ok(self.symbol(name))
        }
    }

    fn symbol(&mut self, name: &[u8]) -> Term {
        self.names.push(name.into());
        Term(Base::Symbol(Symbol::Named(self.names.len() as u32 - 1)), 0)
    }

    /// Whether `name` is a label that is also a symbol. A call must name that, to find its local entry.
    fn is_exported(&self, name: &[u8]) -> bool {
        self.exports.is_some() && self.is_final && !name.starts_with(b".L") && self.labels.contains_key(name)
    }

    fn term(&mut self, cursor: &mut Cursor<'_>) -> Result<Term> {
        let term = cursor.expression(&mut |name, is_symbol| self.value(name, is_symbol))?;
        match cursor.modifier {
            [] => Ok(term),
            modifier => Ok(Term(Base::Zero, halfword(term, modifier)?.into())),
        }
    }

    fn number(&mut self, cursor: &mut Cursor<'_>) -> Result<i64> {
        self.term(cursor)?.number()
    }

    fn size(&mut self, cursor: &mut Cursor<'_>) -> Result<usize> {
        usize::try_from(self.number(cursor)?).or_else(|_| mistake("a size or a count is negative"))
    }

    fn set(&mut self, name: &'text [u8], cursor: &mut Cursor<'_>) -> Result<()> {
        let value = self.term(cursor)?;
        self.values.insert(name, value);
        if let Some(exports) = self.exports.as_mut().filter(|_| self.is_final && !matches!(value.0, Base::Distance(_)))
        {
            let target = exports.name_of(value.0).map(|target| self.names[target as usize].clone());
            exports.declarations.push((name.into(), Declaration::Equals(target, value.1)));
        }
        Ok(())
    }

    fn directive(&mut self, name: &[u8], cursor: &mut Cursor<'text>) -> Result<()> {
        if self.exports.is_some() {
            // The first pass does not know the labels ahead, so what it makes of a size does not count.
            let is_final = self.is_final;
            let term = |cursor: &mut Cursor<'text>| match self.term(cursor) {
                _ if !is_final && name != b".abiversion" => Ok(Term(Base::Zero, 0)),
                term => term,
            };
            if let (Some(all), Some(exports)) = (declarations(name, cursor, term)?, &mut self.exports) {
                exports.declarations.extend(all.into_iter().filter(|_| is_final));
                return Ok(());
            }
        }
        match name {
            b".byte" => self.data(cursor, 1),
            b".short" | b".word" | b".2byte" => self.data(cursor, 2),
            b".long" | b".int" | b".4byte" => self.data(cursor, 4),
            b".quad" | b".llong" | b".8byte" => self.data(cursor, 8),
            b".ascii" | b".asciz" | b".string" => loop {
                cursor.expect("\"")?;
                while !cursor.rest.starts_with(b"\"") {
                    self.code.bytes.push(cursor.character()?);
                }
                cursor.expect("\"")?;
                self.code.bytes.extend((name != b".ascii").then_some(0));
                if !cursor.eat(",") {
                    return Ok(());
                }
            },
            b".space" | b".skip" | b".zero" => {
                let size = self.size(cursor)?;
                let fill = if cursor.eat(",") { self.number(cursor)? } else { 0 };
                self.fill(size, Some(fill as u8))
            }
            b".align" | b".p2align" | b".balign" => self.align(cursor, name == b".balign"),
            b".set" | b".equ" => {
                let name = cursor.word();
                cursor.expect(",")?;
                self.set(name, cursor)
            }
            // Every instruction is accepted on every CPU, as the code may be guarded by a test at run time.
            b".machine" => {
                cursor.rest = &[];
                Ok(())
            }
            b".else" | b".endif" | b".endr" => mistake("there is no block to end"),
            _ => Err(Error::unsupported(format_args!("the directive `{}`", name.escape_ascii()))),
        }
    }

    fn data(&mut self, cursor: &mut Cursor<'_>, size: usize) -> Result<()> {
        loop {
            let mut term = self.term(cursor)?;
            if self.is_final && term.0 != Base::Zero {
                let field = self.exports.as_mut().filter(|_| size > 1).and_then(|it| Some((it.name_of(term.0)?, it)));
                let (name, exports) = field.ok_or_else(|| Error::unsupported("an address as data in this place"))?;
                let (offset, relative) = (self.code.bytes.len(), matches!(term.0, Base::Distance(_)));
                let addend = term.1.wrapping_add(if relative { offset as i64 } else { 0 });
                exports.addresses.push(AddressField { offset, size: size as u8, name, addend, relative });
                term = Term(Base::Zero, 0);
            }
            if self.is_final && size < 8 && !(-1 << (8 * size - 1)..1 << (8 * size)).contains(&term.1) {
                return mistake(format!("{} does not fit in {} bits", term.1, 8 * size));
            }
            self.code.bytes.extend(&term.1.to_le_bytes()[..size]);
            if !cursor.eat(",") {
                return Ok(());
            }
        }
    }

    /// Appends `size` of this byte, or else of `nop`s.
    fn fill(&mut self, size: usize, byte: Option<u8>) -> Result<()> {
        self.spend(size)?;
        let nop = (Inst::new(Op::Nop, &[], 0).encode() as u32).to_le_bytes();
        let padding = (0..size).map(|at| byte.unwrap_or(at.checked_sub(size % 4).map_or(0, |at| nop[at % 4])));
        self.code.bytes.extend(padding);
        Ok(())
    }

    /// Offsets can stand for addresses, as the whole is aligned as strictly as any place in it.
    fn align(&mut self, cursor: &mut Cursor<'_>, in_bytes: bool) -> Result<()> {
        let amount = self.size(cursor)?;
        let align = if in_bytes { amount.max(1) } else { 1 << amount.min(32) };
        if !align.is_power_of_two() || align > MAX_ALIGN {
            return mistake(format!("an alignment must be a power of two, up to {MAX_ALIGN}"));
        }
        let has_fill = cursor.eat(",") && !cursor.rest.trim_ascii_start().starts_with(b",");
        let fill = if has_fill { Some(self.number(cursor)? as u8) } else { None };
        let most = if cursor.eat(",") { self.size(cursor)? } else { align };
        let size = self.code.bytes.len().wrapping_neg() % align;
        self.code.align = self.code.align.max(align);
        self.fill(if size <= most { size } else { 0 }, fill)
    }

    fn instruction(&mut self, word: &[u8], cursor: &mut Cursor<'_>) -> Result<()> {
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
            let mut term = cursor.expression(&mut |name, is_symbol| match is_call && self.is_exported(name) {
                true => Ok(self.symbol(name)),
                false => self.value(name, is_symbol || is_call),
            })?;
            if let Some(exports) =
                self.exports.as_ref().filter(|_| term.0 == Base::Start && !cursor.modifier.is_empty())
            {
                term.0 = Base::Symbol(Symbol::Named(exports.start));
            }
            if is_base {
                base = Some(operands.len());
                cursor.expect(")")?;
            }
            operands.push((term, cursor.modifier));
        }
        if base.is_some() && base != mnemonic.base_operand(operands.len()) {
            return mistake("the instruction takes no `offset(register)` there");
        }
        if self.code.bytes.len() % 4 != 0 {
            return mistake("an instruction must start at a multiple of 4 bytes");
        }
        let (inst, reference) = match self.encode(mnemonic, &operands) {
            Err(_) if !self.is_final => (Inst::new(Op::Nop, &[], 0), None),
            encoded => encoded?,
        };
        if inst.op.size() > 4 {
            self.code.align = self.code.align.max(PREFIX_BOUNDARY);
            self.fill(if self.code.bytes.len() % PREFIX_BOUNDARY == PREFIX_BOUNDARY - 4 { 4 } else { 0 }, None)?;
        }
        self.code.fixups.extend(reference.map(|reference| (self.code.bytes.len(), reference)));
        self.code.bytes.extend(&inst.encode().to_le_bytes()[..inst.op.size() as usize]);
        Ok(())
    }

    fn encode(&self, mnemonic: Mnemonic, operands: &[(Term, &[u8])]) -> Result<(Inst, Option<Reference>)> {
        let (count, mut address) = (operands.len(), None);
        let mut numbers = SmallVec::<[i64; 5]>::new();
        for (index, &(term, modifier)) in operands.iter().enumerate() {
            let is_wide = || mnemonic.symbolic_operand(count) == Some(index);
            numbers.push(match (term.0, modifier) {
                (Base::Zero, []) => term.1,
                (Base::Zero, _) => mnemonic.halfword(count, halfword(term, modifier)?),
                (Base::Start, []) if is_wide() => term.1.wrapping_sub(self.code.bytes.len() as i64),
                (Base::Symbol(_), b"@tls") if index == 2 => 13,
                (Base::Symbol(_), _) if is_wide() && modifier != b"@tls" => 0,
                (Base::Distance(_), b"@ha" | b"@l") if is_wide() && self.exports.is_some() => 0,
                (Base::Symbol(_) | Base::Distance(_), _) | (_, []) => {
                    return mistake(format!("operand {} is neither a number nor a register", index + 1));
                }
                (Base::Start, _) => return Err(Error::unsupported("the address of a label")),
            });
            if term.0 != Base::Zero && address.replace((term, modifier)).is_some() {
                return mistake("an instruction can hold only one address");
            }
        }
        let inst = mnemonic.build(&numbers).or_else(|error| mistake(error.to_string()))?;
        match address {
            Some((Term(Base::Symbol(symbol), addend), modifier)) => {
                Ok((inst, Some(Reference { symbol, addend, kind: fixup(inst.op, modifier)? })))
            }
            Some((Term(Base::Distance(symbol), addend), modifier)) if matches!(inst.op, Op::Addis | Op::Addi) => {
                let kind = if modifier == b"@ha" { Fixup::GlobalEntryHa } else { Fixup::GlobalEntryLo };
                Ok((inst, Some(Reference { symbol, addend, kind })))
            }
            Some(_) if !inst.op.is_relative_branch() => Err(Error::unsupported("the address of a label")),
            _ => Ok((inst, None)),
        }
    }
}

/// The 16 bits of a number that `@l` or one of its kin picks.
fn halfword(term: Term, modifier: &[u8]) -> Result<u16> {
    let (shift, is_adjusted) = match &*modifier.to_ascii_lowercase() {
        _ if term.0 != Base::Zero => return Err(Error::unsupported("a part of an address outside an instruction")),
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
    Ok(match (&*modifier.to_ascii_lowercase(), field) {
        (b"", _) if matches!(op, Op::B | Op::Bl) => Fixup::Call,
        (b"@notoc", _) if matches!(op, Op::B | Op::Bl) => Fixup::CallNoToc,
        (b"@pcrel", _) if op.size() == 8 => Fixup::Relative,
        (b"@got@pcrel", _) if op == Op::Pld => Fixup::GotRelative,
        (b"@tls", _) if op == Op::Add => Fixup::Tls,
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
