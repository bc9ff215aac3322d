//! The first look at a module: where each top-level entity lies, and which id each name gets.
//!
//! An entity ends where the next one starts, and a start is a keyword, or a name and `=`, outside all brackets. So
//! nothing depends on how the text is broken into lines.

use super::lexer::{Lexer, Name, error_at};
use super::spelling::COMDAT_SELECTIONS;
use super::{Bodies, Body, NamedType};
use brisel_ir::metadata::MdId;
use brisel_ir::{AttrSet, Block, Comdat, DataLayout, Global, GlobalId, Location, Module, Result, Types};
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Type(u32),
    AttributeGroup(u32),
    /// A variable, alias or ifunc.
    Global(GlobalId),
    Function(GlobalId),
    Metadata(MdId),
    NamedMetadata,
}

pub(super) struct Entity {
    pub kind: Kind,
    /// From after the `=` (from the first token of a function or named metadata) to the next entity.
    pub span: Range<usize>,
}

pub(super) fn index<'a>(module: &mut Module, symbols: &mut Bodies<'a>) -> Result<Vec<Entity>> {
    const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
    let start = if symbols.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let mut indexer = Indexer { lexer: Lexer::new(symbols.text, start), module, symbols, entities: Vec::new() };
    while !indexer.lexer.at_end() {
        indexer.entity()?;
    }
    Ok(indexer.entities)
}

struct Indexer<'a, 's> {
    lexer: Lexer<'a>,
    module: &'s mut Module,
    symbols: &'s mut Bodies<'a>,
    entities: Vec<Entity>,
}

impl<'a> Indexer<'a, '_> {
    fn entity(&mut self) -> Result<()> {
        let start = self.lexer.at;
        match self.lexer.peek() {
            b'!' if !self.lexer.second().is_ascii_digit() => {
                self.lexer.metadata_name();
                self.lexer.expect(b'=')?;
                self.skip_rest(Kind::NamedMetadata, start).map(drop)
            }
            b'!' | b'@' | b'%' | b'$' => self.definition(),
            // Summaries are for the linker's optimizer.
            b'^' => self.lexer.skip_token().and_then(|()| self.skip_to_entity()).map(drop),
            _ => match self.lexer.keyword() {
                b"define" | b"declare" => self.function(),
                b"uselistorder" | b"uselistorder_bb" => {
                    self.lexer.skip_token()?;
                    self.skip_to_entity().map(drop)
                }
                _ if self.lexer.eat_keyword("attributes") => match self.lexer.peek() {
                    b'#' => self.definition(),
                    _ => Err(self.lexer.expected("an attribute group's number")),
                },
                _ => self.property(),
            },
        }
    }

    /// An entity that starts with a name and `=`.
    fn definition(&mut self) -> Result<()> {
        let (start, sigil) = (self.lexer.at, self.lexer.peek());
        let name = self.lexer.name()?;
        self.lexer.expect(b'=')?;
        let symbols = &mut *self.symbols;
        let (is_new, kind) = match sigil {
            b'!' => {
                let id = self.module.metadata.reserve();
                (symbols.metadata.insert(name, id.0 as usize), Some(Kind::Metadata(id)))
            }
            b'%' => {
                self.lexer.expect_keyword("type")?;
                let index = symbols.types.len();
                symbols.types.push(NamedType { name: name.clone(), definition: self.lexer.at, parsed: <_>::default() });
                (symbols.type_names.insert(name, index), Some(Kind::Type(index as u32)))
            }
            b'#' => {
                let index = symbols.groups.len();
                symbols.groups.push(AttrSet::default());
                (symbols.group_names.insert(name, index), Some(Kind::AttributeGroup(index as u32)))
            }
            b'$' => {
                self.lexer.expect_keyword("comdat")?;
                let selection =
                    self.lexer.eat_one_of(COMDAT_SELECTIONS).ok_or_else(|| self.lexer.expected("a selection kind"))?;
                let id = self.module.comdats.add(Comdat { name: name.text().into(), selection });
                (symbols.comdats.insert(name, id.0 as usize), None)
            }
            _ => (true, Some(Kind::Global(self.add_global(name, start)?))),
        };
        if !is_new {
            return Err(self.lexer.complain(start, "is defined twice"));
        }
        kind.map_or(Ok(()), |kind| self.skip_rest(kind, self.lexer.at).map(drop))
    }

    fn add_global(&mut self, name: Name<'a>, offset: usize) -> Result<GlobalId> {
        let location = Location::Offset(offset);
        let id = self.module.add_global(Global { name: name.text().into(), location, ..Global::default() });
        self.symbols.bodies.push(Body::default());
        let is_new = self.symbols.globals.insert(name, id.0 as usize);
        if is_new { Ok(id) } else { Err(self.lexer.complain(offset, "is defined twice")) }
    }

    fn function(&mut self) -> Result<()> {
        let (start, has_body) = (self.lexer.at, self.lexer.keyword() == b"define");
        self.lexer.skip_token()?;
        while self.lexer.peek() != b'@' {
            if at_entity(self.lexer) {
                return Err(error_at(start, "this function has no name"));
            }
            skip_item(&mut self.lexer)?;
        }
        let offset = self.lexer.at;
        let name = self.lexer.name()?;
        let id = self.add_global(name, offset)?;
        let braces = self.skip_rest(Kind::Function(id), start)?;
        if has_body {
            self.symbols.bodies[id.0 as usize].braces = braces;
        }
        Ok(())
    }

    fn property(&mut self) -> Result<()> {
        let lexer = &mut self.lexer;
        if lexer.eat_keyword("source_filename") {
            lexer.expect(b'=')?;
            self.module.source_name = Some(lexer.string()?.into());
        } else if lexer.eat_keyword("module") {
            lexer.expect_keyword("asm")?;
            // LLVM 23 names a CPU and its features, and lists many lines. Every instruction is accepted anyway.
            if lexer.peek() == b'(' {
                lexer.skip_group()?;
            }
            loop {
                self.module.assembly.extend_from_slice(&lexer.string()?);
                if self.module.assembly.last().is_some_and(|&last| last != b'\n') {
                    self.module.assembly.push(b'\n');
                }
                if lexer.peek() != b'"' {
                    break;
                }
            }
        } else if lexer.eat_keyword("target") {
            let is_triple = lexer.eat_keyword("triple");
            if !is_triple {
                lexer.expect_keyword("datalayout")?;
            }
            lexer.expect(b'=')?;
            let location = Location::Offset(lexer.at);
            let value = String::from_utf8_lossy(&lexer.string()?).into_owned();
            if is_triple {
                self.module.triple = Some(value).filter(|value| !value.is_empty());
            } else if !value.is_empty() {
                self.module.types = Types::new(DataLayout::parse(&value).map_err(|error| error.at(location))?);
                self.module.data_layout = Some(value);
            }
        } else {
            return Err(lexer.expected("a global, function, type, attribute group or metadata"));
        }
        Ok(())
    }

    fn skip_rest(&mut self, kind: Kind, start: usize) -> Result<Range<usize>> {
        let braces = self.skip_to_entity()?;
        self.entities.push(Entity { kind, span: start..self.lexer.at });
        Ok(braces)
    }

    /// Returns the last pair of braces on the way, which for a function is its body.
    fn skip_to_entity(&mut self) -> Result<Range<usize>> {
        let mut braces = 0..0;
        while !at_entity(self.lexer) {
            match self.lexer.peek() {
                b'{' => braces = self.lexer.at..self.lexer.skip_group()?,
                _ => skip_item(&mut self.lexer)?,
            }
        }
        Ok(braces)
    }
}

fn skip_item(lexer: &mut Lexer) -> Result<()> {
    if matches!(lexer.peek(), b'(' | b'[' | b'{') { lexer.skip_group().map(drop) } else { lexer.skip_token() }
}

/// Whether an entity, or the end of the input, is at the cursor.
#[inline]
fn at_entity(mut lexer: Lexer) -> bool {
    match lexer.peek() {
        b'!' => {
            lexer.metadata_name();
            lexer.peek() == b'='
        }
        b'@' | b'%' | b'$' | b'^' => lexer.skip_token().is_ok() && lexer.peek() == b'=',
        b'a' | b'd' | b'm' | b's' | b'u' => matches!(
            lexer.keyword(),
            b"define"
                | b"declare"
                | b"attributes"
                | b"module"
                | b"source_filename"
                | b"uselistorder"
                | b"uselistorder_bb"
        ),
        b't' => lexer.eat_keyword("target") && lexer.peek() != b'(',
        _ => lexer.at_end(),
    }
}

/// The labelled blocks of the body in `braces`. A block's number is that of the terminators before it.
pub(super) fn labels(text: &[u8], braces: Range<usize>) -> FxHashMap<Name<'_>, Block> {
    let mut lexer = Lexer::new(&text[..braces.end], braces.start + 1);
    let (mut labels, mut terminators) = (FxHashMap::default(), 0);
    while !lexer.at_end() {
        let word = lexer.word_at(lexer.at);
        if lexer.byte(lexer.at + word.len()) == b':' && !word.is_empty() || lexer.peek() == b'"' && lexer.at_label() {
            let Ok(name) = lexer.bare_name() else { break };
            labels.insert(name, Block(terminators));
        } else if !word.is_empty() {
            terminators += u32::from(matches!(
                word,
                b"br" | b"ret" | b"switch" | b"indirectbr" | b"invoke" | b"callbr" | b"resume" | b"unreachable"
            ));
            lexer.advance(word.len());
        } else if lexer.skip_token().is_err() {
            break;
        }
    }
    labels
}
