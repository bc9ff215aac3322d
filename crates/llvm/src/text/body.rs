//! A function's body: its blocks, its local names, and operands.
//!
//! A value that is used before its definition gets a placeholder node, which the definition fills. Blocks must be
//! numbered in input order, so while the body is read, targets hold the numbers of labels, in order of first mention;
//! they are translated at the end.

use super::lexer::{Name, error_at};
use super::names::{ABSENT, NameTable};
use super::{Body, Parser};
use brisel_ir::metadata::{AttachmentKind, MdId};
use brisel_ir::*;
use rustc_hash::FxHashMap;
use std::mem::take;

/// Marks the entries of [`Locals::names`] that are labels and not values.
const LABEL: u32 = 1 << 31;

#[derive(Default)]
pub(super) struct Locals<'a> {
    names: NameTable<'a>,
    next_number: u32,
    /// Keyed by their text, so that equal constants are one node.
    constants: FxHashMap<(Type, &'a [u8]), Value>,
    /// Most debug records have one, so it is shared.
    /// The `DIExpression`s that have been read, by their text.
    pub expressions: FxHashMap<&'a [u8], MdId>,
}

/// What a body needs only while it is read, in memory that the next one reuses.
#[derive(Default)]
pub(super) struct Tables {
    /// Each label's block (`NONE` until it is defined) and first mention.
    labels: Vec<(Block, usize)>,
    placeholders: Vec<(Value, usize)>,
    with_targets: Vec<Value>,
    /// Those that wait for the next instruction.
    pub records: Vec<DebugRecord>,
    /// Set to learn each instruction's offset.
    pub offsets: Option<Vec<(Value, usize)>>,
}

impl<'a> Parser<'a, '_> {
    pub(super) fn body(&mut self, body: &Body) -> Result<()> {
        let tables = &mut self.scratch.body;
        tables.labels.clear();
        tables.placeholders.clear();
        tables.with_targets.clear();
        tables.records.clear();
        self.locals.names = NameTable::new(body.braces.len(), take(&mut self.scratch.local_names));
        for (position, &offset) in body.parameters.iter().enumerate() {
            self.at = offset.unwrap_or(body.braces.start);
            let (start, name) = (self.at, offset.map(|_| self.name()).transpose()?);
            let (name, argument) = (self.name_or_number(start, name)?, self.func.arguments[position]);
            self.keep_name(argument, &name);
            if !self.locals.names.insert(name, argument.index()) {
                return Err(self.complain(start, "is defined twice"));
            }
        }
        self.at = body.attachments;
        while self.peek() == b'!' {
            let attachment = self.attachment()?;
            self.func.own_attachments.extend(attachment);
        }
        self.expect(b'{')?;
        self.block()?;
        while self.peek() != b'}' && !self.skip_use_list_order()? {
            self.block()?;
        }
        if self.at + 1 != body.braces.end {
            return Err(self.complain(self.at, "is not expected here"));
        }
        self.scratch.local_names = take(&mut self.locals.names).into_memory();
        self.resolve_forward_references()
    }

    /// Skips the directives that may end a body. They do not affect its meaning.
    fn skip_use_list_order(&mut self) -> Result<bool> {
        let start = self.at;
        while self.eat_keyword("uselistorder") {
            if self.keyword() == b"label" { self.label().map(drop) } else { self.typed_value().map(drop) }?;
            self.expect(b',')?;
            self.expect(b'{')?;
            self.list(b'}', |this| this.number::<u32>().map(drop))?;
        }
        Ok(self.at != start)
    }

    fn resolve_forward_references(&mut self) -> Result<()> {
        let Tables { labels, placeholders, with_targets, .. } = &self.scratch.body;
        let values = placeholders.iter().filter(|entry| self.func[entry.0].op == Op::Placeholder).map(|entry| entry.1);
        let blocks = labels.iter().filter(|entry| entry.0.is_none()).map(|entry| entry.1);
        if let Some(offset) = values.chain(blocks).min() {
            return Err(self.complain(offset, "is not defined"));
        }
        for &instruction in with_targets {
            self.func.targets_mut(instruction).iter_mut().for_each(|target| *target = labels[target.index()].0);
        }
        Ok(())
    }

    /// What is not named takes the next number, and numbers must rise.
    #[inline(always)]
    fn name_or_number(&mut self, offset: usize, name: Option<Name<'a>>) -> Result<Name<'a>> {
        let next = self.locals.next_number;
        let name = name.unwrap_or(Name::Number(next));
        if let Name::Number(number) = name {
            if number < next {
                return Err(self.complain(offset, format_args!("is out of order: the next free number is {next}")));
            }
            self.locals.next_number = number.saturating_add(1);
        }
        Ok(name)
    }

    #[inline(always)]
    fn keep_name(&mut self, value: Value, name: &Name) {
        if self.symbols.options.lossless
            && let Name::Text(text) = name
        {
            self.func.set_name(value, text);
        }
    }

    fn block(&mut self) -> Result<()> {
        let (start, block) = (self.at, self.func.add_block());
        let mut name = None;
        if self.at_label() {
            name = Some(self.bare_name()?);
            self.advance(1);
        }
        let name = self.name_or_number(start, name)?;
        if self.symbols.options.lossless && !name.text().is_empty() {
            self.func.set_block_name(block, name.text());
        }
        let label = self.label_named(start, name)?;
        if !std::mem::replace(&mut self.scratch.body.labels[label.index()].0, block).is_none() {
            return Err(self.complain(start, "is defined twice"));
        }
        while !self.statement(block)? {}
        Ok(())
    }

    /// Reads an instruction or a debug record, and returns whether it ends the block.
    #[inline(always)]
    fn statement(&mut self, block: Block) -> Result<bool> {
        let (start, mut name) = (self.at, None);
        if self.peek() == b'%' {
            name = Some(self.name()?);
            self.expect(b'=')?;
        } else if self.peek() == b'#' {
            let record = self.debug_record()?;
            self.scratch.body.records.push(record);
            return Ok(false);
        }
        let Some(node) = self.instruction()? else { return Ok(false) };
        let value = match name {
            None if node.ty.is_void() => self.func.add(node),
            Some(_) if node.ty.is_void() => return Err(self.complain(start, "names an instruction that has no result")),
            _ => self.define(start, name, node)?,
        };
        self.func.insert(Position::End(block), value);
        while self.eat(b',') {
            match self.attachment()? {
                Some((AttachmentKind::DBG, location)) => self.func.set_location(value, location),
                Some((kind, node)) => self.func.attach(value, kind, node),
                None => {}
            }
        }
        let tables = &mut self.scratch.body;
        if !tables.records.is_empty() {
            tables.records.drain(..).for_each(|record| self.func.add_record(value, record));
        }
        if let Some(offsets) = &mut tables.offsets {
            offsets.push((value, start));
        }
        if node.op == Op::Phi || node.op.is_terminator() {
            tables.with_targets.push(value);
        }
        Ok(node.op.is_terminator())
    }

    #[inline(always)]
    fn define(&mut self, offset: usize, name: Option<Name<'a>>, node: Node) -> Result<Value> {
        let name = self.name_or_number(offset, name)?;
        let kept = self.symbols.options.lossless.then(|| name.clone());
        let slot = self.locals.names.slot(name);
        let mut value = Value(*slot);
        if *slot == ABSENT {
            value = self.func.add(node);
            *slot = value.0;
        } else if *slot & LABEL != 0 {
            return Err(self.complain(offset, "is both a label and a value"));
        } else if self.func[value].op != Op::Placeholder {
            return Err(self.complain(offset, "is defined twice"));
        } else {
            self.check_type(offset, node.ty, self.func.ty(value))?;
            self.func[value] = node;
        }
        if let Some(name) = kept {
            self.keep_name(value, &name);
        }
        Ok(value)
    }

    #[inline(always)]
    fn label_named(&mut self, offset: usize, name: Name<'a>) -> Result<Block> {
        let (slot, labels) = (self.locals.names.slot(name), &mut self.scratch.body.labels);
        if *slot == ABSENT {
            *slot = LABEL | labels.len() as u32;
            labels.push((Block::NONE, offset));
        }
        if *slot & LABEL != 0 {
            Ok(Block(*slot & !LABEL))
        } else {
            Err(self.complain(offset, "is a value, not a label"))
        }
    }

    /// `%name`, as the number of a label.
    pub(super) fn bare_label(&mut self) -> Result<Block> {
        if self.peek() != b'%' {
            return Err(self.expected("a label"));
        }
        let (start, name) = (self.at, self.name()?);
        self.label_named(start, name)
    }

    /// `label %name`
    pub(super) fn label(&mut self) -> Result<Block> {
        self.expect_keyword("label")?;
        self.bare_label()
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.value_type()?;
        self.value(ty)
    }

    /// An operand. Most are numbered values that are defined already.
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        if self.peek() == b'%'
            && let Some((index, end)) = self.known_number(&self.locals.names)
            && self.func.nodes().get(index as usize).is_some_and(|node| node.ty == ty)
        {
            self.move_to(end);
            return Ok(Value(index));
        }
        self.other_value(ty)
    }

    #[inline(never)]
    fn other_value(&mut self, ty: Type) -> Result<Value> {
        let start = self.at;
        match ty {
            Type::METADATA => return self.nested(Self::metadata_operand).map(|id| self.func.metadata_operand(id)),
            Type::LABEL => return Err(error_at(start, "a label cannot be an operand here")),
            _ => {}
        }
        match self.peek() {
            b'%' => return self.local_value(ty),
            b'@' => return self.global_of(ty).map(|id| self.func.global(self.module, id, 0)),
            _ => {}
        }
        if let Some(bits) = self.small_literal(ty)? {
            return Ok(if ty.is_int() { self.func.int(ty, bits) } else { self.func.float(ty, bits) });
        }
        Ok(match self.keyword_constant(ty) {
            Some(Constant::Undef) => self.func.undef(ty),
            Some(Constant::Poison) => self.func.poison(ty),
            Some(_) => self.func.zero(ty),
            None => {
                let constant = self.constant(ty)?;
                let key = (ty, self.lexer.text[start..self.lexer.at].trim_ascii_end());
                *self.locals.constants.entry(key).or_insert_with(|| self.func.constant(self.module, constant))
            }
        })
    }

    fn local_value(&mut self, ty: Type) -> Result<Value> {
        let (start, name) = (self.at, self.name()?);
        let slot = self.locals.names.slot(name);
        if *slot == ABSENT {
            *slot = self.func.add(Node::new(Op::Placeholder, ty, &[])).0;
            self.scratch.body.placeholders.push((Value(*slot), start));
        }
        let value = Value(*slot);
        self.check_type(start, if value.0 & LABEL != 0 { Type::LABEL } else { self.func.ty(value) }, ty)?;
        Ok(value)
    }
}
