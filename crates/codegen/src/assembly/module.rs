//! Module-level assembly: sections, and directives about symbols.
//!
//! The statements are first sorted by section. Each section is then assembled as one statement of inline assembly is,
//! except that its labels become symbols, and that it reaches other sections through theirs.

use super::expression::{Base, Cursor, Term};
use super::statements::{assemble_statements, head, split};
use super::{mistake, quoting};
use brisel_ir::{Bytes, Error, Result, Visibility};
use brisel_object::{AddressField, Declaration, Handwritten, HandwrittenSection, LocalEntry, SectionName, Symbol};
use rustc_hash::FxHashMap;

/// What one section's statements give besides their bytes.
#[derive(Default)]
pub(super) struct Exports {
    /// The number of the name of the section's first byte.
    pub start: u32,
    pub labels: Vec<(Bytes, usize)>,
    pub addresses: Vec<AddressField>,
    pub declarations: Vec<(Bytes, Declaration)>,
}

/// Assembles a module's top-level assembly.
pub fn assemble_module(text: &[u8]) -> Result<Handwritten> {
    let mut sections = Sections::default();
    sections.enter(SectionName { name: b".text"[..].into(), ..SectionName::default() });
    for statement in split(text) {
        if !sections.switch(&statement).map_err(|error| quoting(&error, &statement))? {
            sections.statements[sections.current].1.push(statement);
        }
    }
    let mut output = Handwritten::default();
    for (index, (name, statements)) in sections.statements.into_iter().enumerate() {
        // No name in the text holds a space.
        let start = Bytes::from(format!(".L {index}").as_bytes());
        let mut exports = Exports { start: output.names.len() as u32, ..Exports::default() };
        exports.labels.push((start.clone(), 0));
        output.names.push(start);
        let code = assemble_statements(&statements, &[], &mut output.names, Some(&mut exports))?;
        let Exports { labels, addresses, declarations, .. } = exports;
        let fixups = code.fixups.iter().map(|&(offset, reference)| (offset as u32, reference)).collect();
        let (bytes, align) = (code.bytes, code.align as u64);
        output.sections.push(HandwrittenSection { name, bytes, align, fixups, addresses, labels });
        output.declarations.extend(declarations);
    }
    // A name that is set more than once is a variable of the assembler, and has no one value as a symbol.
    let mut counts = FxHashMap::<Bytes, u32>::default();
    let is_set = |declaration: &Declaration| matches!(declaration, Declaration::Equals(..));
    for (name, _) in output.declarations.iter().filter(|(_, declaration)| is_set(declaration)) {
        *counts.entry(name.clone()).or_default() += 1;
    }
    output.declarations.retain(|(name, declaration)| !is_set(declaration) || counts[name] == 1);
    Ok(output)
}

#[derive(Default)]
struct Sections {
    statements: Vec<(SectionName, Vec<Vec<u8>>)>,
    indices: FxHashMap<Bytes, usize>,
    current: usize,
    previous: usize,
    pushed: Vec<(usize, usize)>,
}

/// Text in quotes, or up to a comma or a space.
fn operand(cursor: &mut Cursor<'_>) -> Result<Bytes> {
    if !cursor.eat("\"") {
        cursor.rest = cursor.rest.trim_ascii_start();
        return match cursor.take_while(|byte| byte != b',' && !byte.is_ascii_whitespace()) {
            [] => mistake("expected a name"),
            word => Ok(word.into()),
        };
    }
    let mut text = Vec::new();
    while !cursor.rest.starts_with(b"\"") {
        text.push(cursor.character()?);
    }
    cursor.expect("\"").map(|()| text.into())
}

/// A word such as `@function`, without its mark.
fn type_word(cursor: &mut Cursor<'_>) -> Result<Bytes> {
    let _ = cursor.eat("@") || cursor.eat("%");
    operand(cursor)
}

fn section_name(cursor: &mut Cursor<'_>) -> Result<SectionName> {
    let name = operand(cursor)?;
    let flags = cursor.eat(",").then(|| operand(cursor)).transpose()?;
    let kind = cursor.eat(",").then(|| type_word(cursor)).transpose()?;
    let mut entry_size = 0;
    if flags.as_ref().is_some_and(|flags| flags.contains(&b'M')) {
        cursor.expect(",")?;
        let size = cursor.expression(&mut |_, _| mistake("expected a number"))?.number()?;
        entry_size = u8::try_from(size).map_err(|_| Error::unsupported("that size of entry"))?;
    }
    Ok(SectionName { name, flags, kind, entry_size })
}

impl Sections {
    fn enter(&mut self, section: SectionName) {
        self.previous = self.current;
        self.current = *self.indices.entry(section.name.clone()).or_insert_with(|| {
            self.statements.push((section, Vec::new()));
            self.statements.len() - 1
        });
    }

    /// Carries out the statement if it changes the section, and says whether it does.
    fn switch(&mut self, statement: &[u8]) -> Result<bool> {
        let mut is_labelled = false;
        let (word, mut cursor) = head(statement, |_| is_labelled = true);
        match word {
            b".text" | b".data" | b".bss" => self.enter(SectionName { name: word.into(), ..SectionName::default() }),
            b".section" | b".pushsection" => {
                self.pushed.extend((word == b".pushsection").then_some((self.current, self.previous)));
                self.enter(section_name(&mut cursor)?);
            }
            b".popsection" => {
                (self.current, self.previous) = self.pushed.pop().map_or_else(|| mistake("nothing was pushed"), Ok)?;
            }
            b".previous" => std::mem::swap(&mut self.current, &mut self.previous),
            _ => return Ok(false),
        }
        if is_labelled || !cursor.is_done() {
            return Err(Error::unsupported("a label, a subsection or a group in a change of section"));
        }
        Ok(true)
    }
}

impl Exports {
    /// The number of the name that a term counts from.
    pub fn name_of(&self, base: Base) -> Option<u32> {
        match base {
            Base::Start => Some(self.start),
            Base::Symbol(Symbol::Named(name)) | Base::Distance(Symbol::Named(name)) => Some(name),
            _ => None,
        }
    }
}

/// Reads a directive about symbols; `None` if `directive` is another.
pub(super) fn declarations<'a>(
    directive: &[u8],
    cursor: &mut Cursor<'a>,
    mut term: impl FnMut(&mut Cursor<'a>) -> Result<Term>,
) -> Result<Option<Vec<(Bytes, Declaration)>>> {
    let plain = match directive {
        b".globl" | b".global" => Declaration::Global,
        b".weak" => Declaration::Weak,
        b".local" => Declaration::Local,
        b".hidden" | b".internal" => Declaration::Visibility(Visibility::Hidden),
        b".protected" => Declaration::Visibility(Visibility::Protected),
        b".type" | b".size" | b".localentry" | b".symver" => {
            let name = operand(cursor)?;
            cursor.eat(",");
            let declaration = match directive {
                b".type" => Declaration::Type(type_word(cursor)?),
                b".symver" => Declaration::Version(operand(cursor)?),
                b".size" => Declaration::Size(term(cursor)?.number()? as u64),
                _ => Declaration::LocalEntry(match term(cursor)?.number()? {
                    0 => LocalEntry::Same,
                    1 => LocalEntry::ClobbersToc,
                    offset @ (4 | 8 | 16 | 32 | 64) => LocalEntry::At(offset as u8),
                    _ => return mistake("a local entry must be 0, 1, or a power of two from 4 to 64"),
                }),
            };
            return Ok(Some(vec![(name, declaration)]));
        }
        // These change nothing that runs.
        b".file" | b".ident" | b".extern" => return operand(cursor).map(|_| Some(Vec::new())),
        b".abiversion" if term(cursor)?.number()? == 2 => return Ok(Some(Vec::new())),
        _ => return Ok(None),
    };
    let mut all = vec![(operand(cursor)?, plain.clone())];
    while cursor.eat(",") {
        all.push((operand(cursor)?, plain.clone()));
    }
    Ok(Some(all))
}
