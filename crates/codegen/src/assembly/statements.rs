//! Statements, labels, and the directives for data and repetition.
//!
//! The text is gone through twice: once to place the labels, and once to encode. Only the second pass reports what is
//! wrong with an instruction, since the first does not know the labels ahead.

use super::expression::{Base, Cursor, Term, local_reference};
use super::instructions::halfword;
use super::sections::is_private;
use super::{Argument, mistake, quoting};
use brisel_ir::{Bytes, Error, Result};
use brisel_isa::{Inst, Op, register_number};
use brisel_object::{Annex, Field, Part, SectionName, Symbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most bytes of code, and the most bytes of text once it is repeated.
const MAX_SIZE: usize = 1 << 24;
const MAX_ALIGN: usize = 1 << 16;
const MAX_NESTING: u32 = 32;

/// Statements, and how often they count.
type Repeat<'text> = (&'text [Vec<u8>], usize);

/// Assembles `text`, which is an `asm` statement's if there are `arguments`. The symbols that it names are numbered by
/// their place in `names`, to which they are added.
pub(crate) fn assemble(text: &[u8], arguments: Option<&[Argument]>, names: &mut Vec<Bytes>) -> Result<Annex> {
    let statements = split(text);
    let mut labels = FxHashMap::default();
    let mut pass = |is_final| {
        let (annex, passed, values, stack, part_numbers, symbol_numbers) = Default::default();
        let (labels, current, previous, budget) = (&mut labels, 0, 0, MAX_SIZE);
        #[rustfmt::skip]
        let mut pass = Pass {
            arguments, names, is_final, labels, passed, values, annex, current, previous, stack, part_numbers,
            symbol_numbers, budget,
        };
        pass.enter(SectionName { name: b".text"[..].into(), ..SectionName::default() });
        pass.block(&statements, MAX_NESTING)?;
        if arguments.is_some() && (pass.current != 0 || !pass.offset().is_multiple_of(4)) {
            return mistake("an `asm` statement must end in its function's section, at a multiple of 4 bytes");
        }
        if is_final {
            pass.define_symbols()?;
        }
        Ok(pass.annex)
    };
    pass(false)?;
    pass(true)
}

/// The statements, without comments.
fn split(mut text: &[u8]) -> Vec<Vec<u8>> {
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
fn head<'a>(statement: &'a [u8], mut define: impl FnMut(&'a [u8])) -> (&'a [u8], Cursor<'a>) {
    let mut cursor = Cursor::new(statement);
    loop {
        let word = cursor.word();
        if word.is_empty() || !cursor.eat(":") {
            return (word, cursor);
        }
        define(word);
    }
}

pub(super) struct Pass<'a, 'text> {
    /// `None` for module-level assembly.
    arguments: Option<&'a [Argument]>,
    names: &'a mut Vec<Bytes>,
    pub is_final: bool,
    /// Every place of each label.
    pub labels: &'a mut FxHashMap<&'text [u8], Vec<Term>>,
    /// How many places of each label lie behind.
    passed: FxHashMap<&'text [u8], usize>,
    /// What `.set` has defined.
    pub values: FxHashMap<&'text [u8], Term>,
    pub annex: Annex,
    /// The part at hand, and the one before.
    pub current: usize,
    pub previous: usize,
    pub stack: Vec<(usize, usize)>,
    /// By the names of the section and its group.
    pub part_numbers: FxHashMap<(Bytes, Option<Bytes>), usize>,
    pub symbol_numbers: FxHashMap<&'text [u8], usize>,
    budget: usize,
}

impl<'text> Pass<'_, 'text> {
    pub(super) fn part(&mut self) -> &mut Part {
        &mut self.annex.parts[self.current]
    }

    pub(super) fn offset(&self) -> usize {
        self.annex.parts[self.current].bytes.len()
    }

    pub(super) fn here(&self) -> Term {
        Term(Base::Symbol(Symbol::Part(self.current as u32)), self.offset() as i64)
    }

    /// Whether the part at hand becomes a function's code.
    pub(super) fn is_in_function(&self) -> bool {
        self.arguments.is_some() && self.current == 0
    }

    /// Whether a name that the text defines is a symbol without being declared one.
    fn is_symbol(&self, name: &[u8]) -> bool {
        self.arguments.is_none() && !is_private(name)
    }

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
    fn statement(&mut self, text: &'text [u8], rest: &mut &'text [Vec<u8>]) -> Result<Option<Repeat<'text>>> {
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
        if self.is_symbol(label) {
            self.symbol(label);
        }
        let here = self.here();
        let (passed, places) = (self.passed.entry(label).or_default(), self.labels.entry(label).or_default());
        if *passed > 0 && !label.iter().all(u8::is_ascii_digit) {
            return mistake(format!("the label `{}` is defined twice", label.escape_ascii()));
        }
        if !self.is_final {
            places.push(here);
        } else if places.get(*passed) != Some(&here) {
            return mistake(format!("the place of `{}` depends on a later label", label.escape_ascii()));
        }
        *passed += 1;
        Ok(())
    }

    pub(super) fn value(&mut self, name: &[u8], is_symbol: bool) -> Result<Term> {
        // A call needs the symbol itself, which may be replaced or have a local entry.
        let is_by_name = is_symbol && self.is_symbol(name);
        let local = local_reference(name);
        let (label, index) = local.map_or((name, Some(0)), |(digits, is_ahead)| {
            (digits, self.passed.get(digits).unwrap_or(&0).checked_sub(usize::from(!is_ahead)))
        });
        let argument = name.strip_prefix(b"$").and_then(|digits| str::from_utf8(digits).ok()?.parse::<usize>().ok());
        if let Some(&value) = self.values.get(name) {
            Ok(value)
        } else if let Some(&place) =
            self.labels.get(label).and_then(|places| places.get(index?)).filter(|_| !is_by_name)
        {
            Ok(place)
        } else if let Some(&Argument::Address(symbol, offset)) = argument.and_then(|index| self.arguments?.get(index)) {
            Ok(Term(Base::Symbol(symbol), offset))
        } else if let Some(number) = register_number(name).filter(|_| !is_symbol) {
            Ok(Term(Base::Zero, number))
        } else if matches!(name, b"." | b"$") {
            Ok(self.here())
        } else if !self.is_final {
            Ok(Term(Base::Unknown, 0))
        } else if local.is_some() || name.starts_with(b".L") {
            mistake(format!("the label is not defined in this assembly: `{}`", name.escape_ascii()))
        } else {
            self.names.push(name.into());
            Ok(Term(Base::Symbol(Symbol::Named(self.names.len() as u32 - 1)), 0))
        }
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

    pub(super) fn size(&mut self, cursor: &mut Cursor<'_>) -> Result<usize> {
        usize::try_from(self.number(cursor)?).or_else(|_| mistake("a size or a count is negative"))
    }

    fn set(&mut self, name: &'text [u8], cursor: &mut Cursor<'_>) -> Result<()> {
        // Another name for a symbol has its type and its local entry too.
        let whole = cursor.rest.trim_ascii();
        let is_alias = self.is_symbol(whole) && self.labels.contains_key(whole);
        let value = if is_alias { self.value(cursor.word(), true)? } else { self.term(cursor)? };
        if self.is_symbol(name) {
            self.symbol(name);
        }
        self.values.insert(name, value);
        Ok(())
    }

    fn directive(&mut self, name: &'text [u8], cursor: &mut Cursor<'text>) -> Result<()> {
        match name {
            b".byte" => self.data(cursor, 1),
            b".short" | b".word" | b".2byte" => self.data(cursor, 2),
            b".long" | b".int" | b".4byte" => self.data(cursor, 4),
            b".quad" | b".llong" | b".8byte" => self.data(cursor, 8),
            b".ascii" | b".asciz" | b".string" => loop {
                cursor.expect("\"")?;
                while !cursor.rest.starts_with(b"\"") {
                    self.part().bytes.push(cursor.character()?);
                }
                cursor.expect("\"")?;
                self.part().bytes.extend((name != b".ascii").then_some(0));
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
            _ => self.placing_directive(name, cursor),
        }
    }

    fn data(&mut self, cursor: &mut Cursor<'_>, size: usize) -> Result<()> {
        loop {
            let mut term = self.term(cursor)?;
            if self.is_final && term.0 != Base::Zero {
                self.address(term, size as u8)?;
                term.1 = 0;
            }
            if self.is_final && size < 8 && !(-1 << (8 * size - 1)..1 << (8 * size)).contains(&term.1) {
                return mistake(format!("{} does not fit in {} bits", term.1, 8 * size));
            }
            self.part().bytes.extend(&term.1.to_le_bytes()[..size]);
            if !cursor.eat(",") {
                return Ok(());
            }
        }
    }

    fn address(&mut self, Term(base, number): Term, size: u8) -> Result<()> {
        let offset = self.offset();
        let (symbol, addend, is_relative) = match base {
            _ if self.is_in_function() => return Err(Error::unsupported("an address as data in a function's code")),
            Base::Symbol(symbol) if size > 1 => (symbol, number, false),
            Base::Relative(symbol, part) if size > 1 && part as usize == self.current => {
                (symbol, number.wrapping_add(offset as i64), true)
            }
            _ => return mistake("the linker cannot compute this value"),
        };
        self.part().fields.push((offset as u32, Field::Data { symbol, addend, size, is_relative }));
        Ok(())
    }

    /// Appends `size` of this byte, or else of `nop`s.
    pub(super) fn fill(&mut self, size: usize, byte: Option<u8>) -> Result<()> {
        self.spend(size)?;
        let nop = (Inst::new(Op::Nop, &[], 0).encode() as u32).to_le_bytes();
        let padding = (0..size).map(|at| byte.unwrap_or(at.checked_sub(size % 4).map_or(0, |at| nop[at % 4])));
        self.part().bytes.extend(padding);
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
        let size = self.offset().wrapping_neg() % align;
        let part = self.part();
        part.align = part.align.max(align as u32);
        let is_code =
            part.section.name.starts_with(b".text") || part.section.flags.iter().flatten().any(|&flag| flag == b'x');
        let fill = fill.or((!is_code).then_some(0));
        self.fill(if size <= most { size } else { 0 }, fill)
    }
}
