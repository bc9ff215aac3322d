//! Statements, labels and values.
//!
//! The text is gone through once to place the labels, and again to encode; and then again while a label moves, as it does
//! when the size of something depends on a later one. Only the later passes report what is wrong with an instruction,
//! since the first does not know the labels ahead.

use super::blocks::{Block, Statements};
use super::expression::{Base, Cursor, Term, local_reference};
use super::instructions::halfword;
use super::macros::Macro;
use super::sections::is_private;
use super::{Argument, mistake, quoting};
use brisel_ir::{Bytes, Error, Result};
use brisel_isa::register_number;
use brisel_object::{Annex, Part, SectionName, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::Arc;

/// The most bytes of code, and the most bytes of text once it is repeated.
const MAX_SIZE: usize = if cfg!(fuzzing) { 1 << 16 } else { 1 << 24 };
/// The same for all the statements of a function.
pub(crate) const MAX_FUNCTION_SIZE: usize = 2 * MAX_SIZE;
const MAX_NESTING: u32 = 64;
const MAX_PASSES: usize = 6;

pub(crate) fn too_much() -> Error {
    Error::unsupported("more than 16 MiB of text and code (32 in a function)")
}

/// What module-level assembly leaves for `asm` statements to use.
#[derive(Debug, Default)]
pub struct Definitions {
    pub(super) macros: FxHashMap<Bytes, Arc<Macro>>,
    numbers: FxHashMap<Bytes, i64>,
}

/// What surrounds an `asm` statement.
#[derive(Clone, Copy)]
pub(crate) struct Host<'a> {
    pub arguments: &'a [Argument],
    pub definitions: &'a Definitions,
    /// A number that no other statement of the function has.
    pub unique: u32,
    /// How far the canonical frame address is above its register.
    pub cfa_offset: i64,
    /// The sum of [`Assembled::size`] over the earlier statements.
    pub earlier_size: usize,
}

#[derive(Default)]
pub(crate) struct Assembled {
    pub annex: Annex,
    /// Empty for an `asm` statement.
    pub definitions: Definitions,
    /// The host's, as `.cfi_*` directives have left it.
    pub cfa_offset: i64,
    /// What counts towards the limits on text and code.
    pub size: usize,
    /// The operands of `.warning`.
    pub warnings: Vec<String>,
}

/// Assembles `text`, which is an `asm` statement's if it has a `host`. The symbols that it names are numbered by their
/// place in `names`, to which they are added.
pub(crate) fn assemble(text: &[u8], host: Option<Host<'_>>, names: &mut Vec<Bytes>) -> Result<Assembled> {
    let budget = MAX_SIZE.min(MAX_FUNCTION_SIZE - host.map_or(0, |host| host.earlier_size));
    let (statements, expansions, first_name) = (split(text), boxcar::Vec::new(), names.len());
    let (mut labels, mut guarded) = Default::default();
    for number in 0..MAX_PASSES {
        names.truncate(first_name);
        let (annex, passed, values, stack, part_numbers, symbol_numbers, macros, cfa_offsets) = Default::default();
        #[rustfmt::skip]
        let mut pass = Pass {
            host, names, is_final: number > 0, labels: &mut labels, guarded: &mut guarded, has_moved: false, passed,
            values, annex, current: 0, previous: 0, stack, part_numbers, symbol_numbers, macros,
            expansions: &expansions, invocations: 0, is_leaving: false, cfa_offsets, size: 0, budget, warnings: Vec::new(),
        };
        pass.enter(SectionName { name: b".text"[..].into(), ..SectionName::default() });
        let outcome = pass.block(&statements, MAX_NESTING);
        if if pass.is_final { !pass.has_moved } else { outcome.is_err() } {
            return outcome.and_then(|()| pass.finish());
        }
    }
    mistake("the places of the assembly's labels depend on each other")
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

pub(super) struct Pass<'a, 'text> {
    /// `None` for module-level assembly.
    pub host: Option<Host<'a>>,
    names: &'a mut Vec<Bytes>,
    pub is_final: bool,
    /// Every place of each label.
    pub labels: &'a mut FxHashMap<&'text [u8], Vec<Term>>,
    /// The names that an `asm` statement defines unless `.ifndef` finds them. The first definition counts for all.
    pub guarded: &'a mut FxHashSet<&'text [u8]>,
    has_moved: bool,
    /// How many places of each label lie behind.
    pub passed: FxHashMap<&'text [u8], usize>,
    /// What `.set` has defined.
    pub values: FxHashMap<&'text [u8], Term>,
    pub annex: Annex,
    /// The part at hand, and the one before.
    pub current: usize,
    pub previous: usize,
    pub stack: Vec<(usize, usize)>,
    /// By the names of the section, its group and the symbol that it is linked to.
    pub part_numbers: FxHashMap<(Bytes, [Option<Bytes>; 2]), usize>,
    pub symbol_numbers: FxHashMap<&'text [u8], usize>,
    /// `None` for one that has been purged.
    pub macros: FxHashMap<&'text [u8], Option<Arc<Macro>>>,
    /// The statements that macros have made.
    pub expansions: &'text boxcar::Vec<Vec<Vec<u8>>>,
    pub invocations: u64,
    /// Whether `.exitm` has been met, and the end of its macro has not.
    is_leaving: bool,
    /// By part.
    pub cfa_offsets: FxHashMap<usize, Vec<i64>>,
    warnings: Vec<String>,
    /// The text and code so far, and how much there may be.
    size: usize,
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
        self.host.is_some() && self.current == 0
    }

    /// Whether a name that the text defines is a symbol without being declared one.
    fn is_symbol(&self, name: &[u8]) -> bool {
        self.host.is_none() && !is_private(name)
    }

    fn finish(mut self) -> Result<Assembled> {
        if self.host.is_some() && (self.current != 0 || !self.offset().is_multiple_of(4)) {
            return mistake("an `asm` statement must end in its function's section, at a multiple of 4 bytes");
        }
        if self.is_leaving {
            return mistake("`.exitm` is outside a macro");
        }
        let mut frames = self.annex.parts[usize::from(self.host.is_some())..].iter().flat_map(|part| &part.frames);
        if frames.any(|frame| frame.end.is_none()) {
            return mistake("`.cfi_endproc` is missing");
        }
        self.define_symbols()?;
        let (cfa_offset, mut definitions) = (self.cfa_offset(), Definitions::default());
        if self.host.is_none() {
            definitions.macros.extend(self.macros.into_iter().filter_map(|(name, it)| Some((name.into(), it?))));
            definitions
                .numbers
                .extend(self.values.iter().filter_map(|(&name, it)| Some((name.into(), it.number().ok()?))));
        }
        Ok(Assembled { annex: self.annex, definitions, cfa_offset, size: self.size, warnings: self.warnings })
    }

    fn block(&mut self, mut statements: Statements<'text>, depth: u32) -> Result<()> {
        while let [statement, rest @ ..] = statements
            && !self.is_leaving
        {
            statements = rest;
            let quote = |error: Error| quoting(&error, statement);
            let Some(block) = self.statement(statement, &mut statements).map_err(quote)? else { continue };
            if depth == 0 {
                return Err(quote(Error::unsupported(format_args!("nesting more than {MAX_NESTING} deep"))));
            }
            self.spend(block.count).map_err(quote)?;
            (0..block.count).try_for_each(|_| self.block(block.body, depth - 1))?;
            self.is_leaving &= !block.is_macro;
        }
        Ok(())
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Result<()> {
        let size = self.size.checked_add(bytes).filter(|&size| size <= self.budget);
        self.size = size.ok_or_else(too_much)?;
        Ok(())
    }

    /// Carries out a statement. One that opens a block takes that from `rest`, and returns it.
    fn statement(&mut self, text: &'text [u8], rest: &mut Statements<'text>) -> Result<Option<Block<'text>>> {
        self.spend(text.len() + 1)?;
        let mut labels = SmallVec::<[_; 2]>::new();
        let (word, mut cursor) = head(text, |label| labels.push(label));
        labels.into_iter().try_for_each(|label| self.define(label))?;
        let mut block = None;
        match (word, self.macro_named(word)) {
            ([], _) => {}
            _ if cursor.eat("=") => self.set(word, &mut cursor)?,
            (_, Some(definition)) => block = Some(self.invoke(&definition, &mut cursor)?),
            _ if Self::opens_block(word) => block = self.open_block(word, &mut cursor, rest)?,
            ([b'.', ..], _) => self.directive(word, &mut cursor)?,
            _ => self.instruction(word, &mut cursor)?,
        }
        if !cursor.is_done() {
            return mistake(format!("unexpected `{}`", cursor.rest.trim_ascii().escape_ascii()));
        }
        Ok(block)
    }

    pub(super) fn define(&mut self, label: &'text [u8]) -> Result<()> {
        if !is_private(label) {
            self.symbol(label);
        }
        let here = self.here();
        let (passed, places) = (self.passed.entry(label).or_default(), self.labels.entry(label).or_default());
        if *passed > 0 && !label.iter().all(u8::is_ascii_digit) {
            return mistake(format!("the label `{}` is defined twice", label.escape_ascii()));
        }
        self.has_moved |= places.get(*passed) != Some(&here);
        match places.get_mut(*passed) {
            Some(place) => *place = here,
            None => places.push(here),
        }
        *passed += 1;
        Ok(())
    }

    /// What `.set` has made of a name, here or in the module's assembly.
    fn set_value(&self, name: &[u8]) -> Option<Term> {
        let inherited = || self.host?.definitions.numbers.get(name).map(|&number| Term(Base::Zero, number));
        self.values.get(name).copied().or_else(inherited)
    }

    /// Whether a term is the symbol with this name, which the text does not define.
    pub(super) fn is_named(&self, term: Term, name: &[u8]) -> bool {
        matches!(term, Term(Base::Symbol(Symbol::Named(index)), 0) if *self.names[index as usize] == *name)
    }

    pub(super) fn is_defined(&self, name: &[u8]) -> bool {
        self.passed.contains_key(name) || self.set_value(name).is_some()
    }

    pub(super) fn value(&mut self, name: &[u8], is_symbol: bool) -> Result<Term> {
        // A call needs the symbol itself, which may be replaced or have a local entry.
        let is_by_name = is_symbol && self.is_symbol(name) || self.guarded.contains(name) && !is_private(name);
        let local = local_reference(name);
        let (label, index) = local.map_or((name, Some(0)), |(digits, is_ahead)| {
            (digits, self.passed.get(digits).unwrap_or(&0).checked_sub(usize::from(!is_ahead)))
        });
        let argument = name.strip_prefix(b"$").and_then(|digits| str::from_utf8(digits).ok()?.parse::<usize>().ok());
        if let Some(value) = self.set_value(name) {
            Ok(value)
        } else if let Some(&place) =
            self.labels.get(label).and_then(|places| places.get(index?)).filter(|_| !is_by_name)
        {
            Ok(place)
        } else if let Some(&Argument::Address(symbol, offset)) =
            argument.and_then(|index| self.host?.arguments.get(index))
        {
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

    pub(super) fn term(&mut self, cursor: &mut Cursor<'_>) -> Result<Term> {
        let term = cursor.expression(&mut |name, is_symbol| self.value(name, is_symbol))?;
        match cursor.modifier {
            [] => Ok(term),
            modifier => Ok(Term(Base::Zero, halfword(term, modifier)?.into())),
        }
    }

    pub(super) fn number(&mut self, cursor: &mut Cursor<'_>) -> Result<i64> {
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
            b".set" | b".equ" | b".equiv" => {
                let symbol = cursor.word();
                cursor.expect(",")?;
                if name == b".equiv" && self.is_defined(symbol) {
                    return mistake(format!("`{}` is defined twice", symbol.escape_ascii()));
                }
                return self.set(symbol, cursor);
            }
            b".purgem" => _ = self.macros.insert(cursor.word(), None),
            b".exitm" => self.is_leaving = true,
            b".error" | b".err" if self.is_final => return mistake("the assembly reports an error"),
            b".warning" => {
                self.warnings.push(String::from_utf8_lossy(std::mem::take(&mut cursor.rest).trim_ascii()).into())
            }
            // Every instruction is accepted on every CPU, as the code may be guarded by a test at run time.
            b".machine" | b".file" | b".ident" | b".error" | b".err" => cursor.rest = &[],
            b".else" | b".elseif" | b".endif" | b".endr" | b".endm" => return mistake("there is no block to end"),
            _ if name.starts_with(b".cfi_") => return self.unwind_directive(name, cursor),
            _ => return self.data_directive(name, cursor),
        }
        Ok(())
    }
}
