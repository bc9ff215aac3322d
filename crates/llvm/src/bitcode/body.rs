//! One function body: its blocks, its numbering of values, and the tables that follow its instructions.
//!
//! One array maps every value number, the module's included, to its node. Globals and constants get theirs when first
//! used. A value used before its definition gets a placeholder, which the definition then overwrites.

use super::codes::block;
use super::constants::ConstantBlock;
use super::metadata::{self, Scope};
use super::stream::{Entry, Operands, Reader, Span, invalid, narrow};
use super::{Bodies, Tables};
use brisel_ir::metadata::{MdId, Metadata};
use brisel_ir::{
    Block, Bundle, DebugRecord, Error, Function, GlobalId, Module, Node, Op, Position, Result, Type, Value,
};

/// Memory that one thread reuses from body to body.
#[derive(Debug, Default)]
pub struct Scratch {
    record: Vec<u64>,
    lists: Lists,
}

impl Scratch {
    /// Where an instruction of the latest body was.
    pub(super) fn offset_of(&self, instruction: Value) -> Option<usize> {
        self.lists.instructions.iter().find(|entry| entry.0 == instruction).map(|entry| entry.1)
    }
}

#[derive(Debug, Default)]
pub(super) struct Lists {
    /// By value number; `NONE` where there is no node yet.
    values: Vec<Value>,
    module_value_count: usize,
    /// The module's values that have nodes.
    touched: Vec<u32>,
    constants: ConstantBlock,
    /// With their offsets. A call that became a debug record is `NONE`.
    pub instructions: Vec<(Value, usize)>,
    pub operands: Vec<Value>,
    pub targets: Vec<Block>,
    /// Those of the next call.
    pub bundles: Vec<Bundle>,
    pub bundle_operands: Vec<Value>,
    /// Made of `llvm.dbg.*` calls, for the next instruction.
    pub waiting_records: Vec<DebugRecord>,
}

pub(super) struct Body<'a> {
    pub module: &'a Module,
    pub tables: &'a Tables,
    pub lossless: bool,
    pub func: &'a mut Function,
    pub lists: &'a mut Lists,
    /// The number of the next value to be defined.
    pub next_number: u32,
    /// No value of a body of this size can have so high a number.
    number_limit: usize,
    block: Block,
    /// The latest `DILocation`.
    pub location: MdId,
    /// Of the current record.
    pub offset: usize,
    size_bits: usize,
}

pub(super) fn read(
    bodies: &Bodies<'_>,
    module: &Module,
    id: GlobalId,
    func: &mut Function,
    scratch: &mut Scratch,
) -> Result<()> {
    let (Scratch { record, lists }, span) = (scratch, bodies.spans[id]);
    func.reset(module, id);
    lists.reset(bodies.tables.values.len(), &func.arguments);
    let mut body = Body {
        lossless: bodies.lossless,
        module,
        tables: &bodies.tables,
        func,
        next_number: lists.values.len() as u32,
        number_limit: lists.values.len() + span.bits() / 2,
        lists,
        block: Block::ENTRY,
        location: MdId::NONE,
        offset: 0,
        size_bits: span.bits(),
    };
    let mut reader = bodies.reader(span);
    body.read(bodies, &mut reader, record).map_err(|error| reader.locate(error))
}

impl Lists {
    fn reset(&mut self, module_value_count: usize, arguments: &[Value]) {
        for number in self.touched.drain(..) {
            self.values[number as usize] = Value::NONE;
        }
        self.values.truncate(self.module_value_count);
        self.values.resize(module_value_count, Value::NONE);
        self.module_value_count = module_value_count;
        self.values.extend_from_slice(arguments);
        self.constants.reset(self.values.len());
        self.instructions.clear();
        self.bundles.clear();
        self.bundle_operands.clear();
        self.waiting_records.clear();
    }
}

impl Body<'_> {
    fn read(&mut self, bodies: &Bodies<'_>, reader: &mut Reader<'_, '_>, record: &mut Vec<u64>) -> Result<()> {
        loop {
            match reader.next(record)? {
                Entry::Record(code, operands) => {
                    self.offset = reader.offset();
                    self.record(code, operands)?;
                }
                Entry::Block(span) => self.nested_block(bodies, span, record)?,
                Entry::End => break,
            }
        }
        if self.block == Block::ENTRY || self.block.0 as usize != self.func.block_count() {
            return Err(Error::malformed("a block has no terminator"));
        }
        if self.lists.values.len() > self.next_number as usize {
            return Err(Error::malformed("a value is used but never defined"));
        }
        Ok(())
    }

    fn nested_block(&mut self, bodies: &Bodies<'_>, span: Span, record: &mut Vec<u64>) -> Result<()> {
        let reader = bodies.reader(span);
        match span.id {
            block::CONSTANTS => {
                let Lists { constants, values, .. } = &mut *self.lists;
                if values.len() != constants.numbers().start {
                    return Err(invalid("order of blocks"));
                }
                constants.read(reader, record, self.module, self.tables)?;
                values.resize(constants.numbers().end, Value::NONE);
                self.next_number = values.len() as u32;
                Ok(())
            }
            block::METADATA if self.func.metadata.end() != self.module.metadata.end() => {
                Err(invalid("order of blocks"))
            }
            block::METADATA => metadata::read(reader, record, self).map(drop),
            block::ATTACHMENTS => reader.for_each(record, |_, operands, _| self.attachments(operands)),
            block::VALUE_NAMES if bodies.lossless => reader.for_each(record, |code, name, _| self.name(code, name)),
            _ => Ok(()),
        }
    }

    /// Pairs of a kind and a node, after an instruction's index unless they are the function's own.
    fn attachments(&mut self, operands: Operands<'_>) -> Result<()> {
        let (index, pairs) = operands.0.as_rchunks();
        for &[kind, node] in pairs {
            let Some(&kind) = self.tables.attachment_kinds.get(&kind) else { continue };
            let node = self.metadata_numbered(node)?;
            match index.first().map(|&index| self.lists.instructions.get(index as usize)) {
                None => self.func.own_attachments.push((kind, node)),
                Some(None) => return Err(invalid("instruction for an attachment")),
                Some(Some((Value::NONE, _))) => {}
                Some(Some(&(instruction, _))) => self.func.attach(instruction, kind, node),
            }
        }
        Ok(())
    }

    fn name(&mut self, code: u32, mut operands: Operands<'_>) -> Result<()> {
        const BLOCK_NAME: u32 = 2;
        let number = operands.next()?;
        if code == BLOCK_NAME {
            self.func.set_block_name(self.block_numbered(number)?, &operands.bytes());
        } else {
            let value = self.value_numbered(narrow(number), Type::VOID)?;
            self.func.set_name(value, &operands.bytes());
        }
        Ok(())
    }

    pub fn declare_blocks(&mut self, count: u64) -> Result<()> {
        // Each needs a terminator, and no record is shorter than three bits.
        if self.func.block_count() != 0 || count > self.size_bits as u64 / 3 {
            return Err(invalid("number of blocks"));
        }
        for _ in 0..count {
            self.func.add_block();
        }
        Ok(())
    }

    #[inline]
    pub fn block_numbered(&self, number: u64) -> Result<Block> {
        if number < self.func.block_count() as u64 { Ok(Block(number as u32)) } else { Err(invalid("block number")) }
    }

    #[inline]
    pub fn metadata_numbered(&self, number: u64) -> Result<MdId> {
        self.tables.numbering.defined(&self.func.metadata, number)
    }

    /// `ty` is needed only if the value is yet to be defined.
    #[inline]
    pub fn value_numbered(&mut self, number: u32, ty: Type) -> Result<Value> {
        match self.lists.values.get(number as usize) {
            Some(&value) if !value.is_none() => Ok(value),
            _ => self.first_use(number as usize, ty),
        }
    }

    #[inline(never)]
    fn first_use(&mut self, number: usize, ty: Type) -> Result<Value> {
        let value = if let Some(&constant) = self.tables.values.get(number) {
            self.lists.touched.push(number as u32);
            self.func.constant(self.module, constant)
        } else if self.lists.constants.numbers().contains(&number) {
            self.lists.constants.node(number, self.module, self.func)
        } else if number < self.number_limit && !ty.is_void() {
            self.lists.values.resize(self.lists.values.len().max(number + 1), Value::NONE);
            self.func.add(Node::new(Op::Placeholder, ty, &[]))
        } else {
            return Err(invalid("value number"));
        };
        self.lists.values[number] = value;
        Ok(value)
    }

    /// The number of the value whose distance from the current instruction comes next.
    #[inline]
    pub fn relative_number(&self, operands: &mut Operands<'_>) -> Result<u32> {
        Ok(self.next_number.wrapping_sub(operands.next()? as u32))
    }

    /// An operand whose type the instruction implies.
    #[inline]
    pub fn value(&mut self, operands: &mut Operands<'_>, ty: Type) -> Result<Value> {
        self.value_numbered(self.relative_number(operands)?, ty)
    }

    /// An operand that is followed by its type if it is yet to be defined.
    #[inline]
    pub fn typed_value(&mut self, operands: &mut Operands<'_>) -> Result<Value> {
        let number = self.relative_number(operands)?;
        let ty = if number < self.next_number { Type::VOID } else { self.tables.ty(operands.next()?)? };
        self.value_numbered(number, ty)
    }

    /// Adds an instruction to the current block.
    #[inline(always)]
    pub fn append(&mut self, node: Node) -> Result<()> {
        if self.block.0 as usize >= self.func.block_count() {
            return Err(Error::malformed("an instruction follows the last block"));
        }
        let value = if node.ty.is_void() { self.func.add(node) } else { self.define(node)? };
        self.func.insert(Position::End(self.block), value);
        self.lists.instructions.push((value, self.offset));
        self.block.0 += u32::from(node.op.is_terminator());
        if !self.lists.waiting_records.is_empty() {
            self.lists.waiting_records.drain(..).for_each(|record| self.func.add_record(value, record));
        }
        Ok(())
    }

    #[inline]
    fn define(&mut self, node: Node) -> Result<Value> {
        let number = self.next_number as usize;
        self.next_number += 1;
        let Some(slot) = self.lists.values.get_mut(number) else {
            let value = self.func.add(node);
            self.lists.values.push(value);
            return Ok(value);
        };
        if slot.is_none() {
            *slot = self.func.add(node);
        } else if std::mem::replace(&mut self.func[*slot], node).ty != node.ty {
            return Err(Error::malformed("a value is used with another type than it is defined with"));
        }
        Ok(*slot)
    }
}

impl<'m> Scope<'m> for Body<'m> {
    fn context(&self) -> (&'m Module, &'m Tables) {
        (self.module, self.tables)
    }

    fn arena(&mut self) -> &mut Metadata {
        &mut self.func.metadata
    }

    fn wrap(&mut self, ty: Type, number: u64) -> Result<MdId> {
        if let Some(&constant) = self.tables.values.get(number as usize) {
            return Ok(self.func.metadata.add_constant(constant));
        }
        let value = self.value_numbered(narrow(number), ty)?;
        Ok(self.func.metadata.add_local(value))
    }
}
