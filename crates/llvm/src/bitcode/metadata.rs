//! Blocks of metadata, of the module or of a function.
//!
//! Each record that defines something takes the next id of the arena, so bitcode's numbers give the ids by arithmetic
//! and a forward reference needs no patching.

use super::debug_records::location_extras;
use super::stream::{Cursor, Operands, Reader, invalid, narrow, pick};
use super::{Tables, debug_nodes};
use brisel_ir::metadata::{AttachmentKind, Field, MdId, MdKind, MdValue, Metadata, SourceLocation};
use brisel_ir::{Bytes, ConstId, GlobalId, Module, Result, Type};
use smallvec::SmallVec;

const VALUE: u32 = 2;
const TUPLE: u32 = 3;
const NAME: u32 = 4;
const DISTINCT_TUPLE: u32 = 5;
const LOCATION: u32 = 7;
const NAMED: u32 = 10;
const STRINGS: u32 = 35;
const GLOBAL_ATTACHMENTS: u32 = 36;
const INDEX_OFFSET: u32 = 38;
const INDEX: u32 = 39;
const ARG_LIST: u32 = 46;

/// What differs between the module's metadata and a function's.
pub(super) trait Scope<'m> {
    fn context(&self) -> (&'m Module, &'m Tables);
    fn arena(&mut self) -> &mut Metadata;
    /// Adds the node that wraps a value.
    fn wrap(&mut self, ty: Type, number: u64) -> Result<MdId>;
    /// Reads a record that only the module may have.
    fn module_record(&mut self, _code: u32, _operands: Operands<'_>) -> Result<()> {
        Err(invalid("metadata record in a function"))
    }
}

/// What a block adds to the module.
#[derive(Default)]
pub(super) struct Additions {
    arena: Metadata,
    named: Vec<(Bytes, Vec<MdId>)>,
    attachments: Vec<(GlobalId, (AttachmentKind, MdId))>,
}

impl Additions {
    pub fn apply(self, module: &mut Module) {
        module.metadata = self.arena;
        module.named_metadata = self.named;
        for (global, attachment) in self.attachments {
            module.globals[global].attachments.push(attachment);
        }
    }
}

pub(super) struct ModuleScope<'m> {
    module: &'m Module,
    tables: &'m Tables,
    name: Bytes,
    additions: Additions,
}

impl<'m> ModuleScope<'m> {
    pub fn new(module: &'m Module, tables: &'m Tables) -> Self {
        ModuleScope { module, tables, name: Bytes::default(), additions: Additions::default() }
    }

    pub fn finish(self) -> Additions {
        self.additions
    }
}

impl<'m> Scope<'m> for ModuleScope<'m> {
    fn context(&self) -> (&'m Module, &'m Tables) {
        (self.module, self.tables)
    }

    fn arena(&mut self) -> &mut Metadata {
        &mut self.additions.arena
    }

    fn wrap(&mut self, _: Type, number: u64) -> Result<MdId> {
        Ok(self.additions.arena.add_constant(pick(&self.tables.values, number, "value in metadata")?))
    }

    fn module_record(&mut self, code: u32, mut operands: Operands<'_>) -> Result<()> {
        let Additions { arena, named, attachments } = &mut self.additions;
        let numbering = self.tables.numbering;
        match code {
            NAME => self.name = operands.bytes(),
            NAMED => {
                let nodes = operands.0.iter().map(|&number| numbering.defined(arena, number)).collect::<Result<_>>()?;
                named.push((std::mem::take(&mut self.name), nodes));
            }
            _ => {
                let global = narrow(operands.next()?);
                if global as usize >= self.module.globals.len() {
                    return Err(invalid("global for an attachment"));
                }
                for &[kind, node] in operands.0.as_chunks().0 {
                    if let Some(&kind) = self.tables.attachment_kinds.get(&kind) {
                        attachments.push((GlobalId(global), (kind, numbering.defined(arena, node)?)));
                    }
                }
            }
        }
        Ok(())
    }
}

/// The ids that follow the module's records but have no number: those of [`Fields::wide`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Numbering {
    gap_start: u64,
    gap_len: u64,
}

impl Numbering {
    #[inline]
    fn id(self, number: u64) -> u64 {
        if number < self.gap_start { number } else { number.saturating_add(self.gap_len) }
    }

    /// The node of a number that may not refer forwards.
    #[inline]
    pub fn defined(self, arena: &Metadata, number: u64) -> Result<MdId> {
        let id = self.id(number);
        if id < arena.end().0.into() { Ok(MdId(id as u32)) } else { Err(invalid("metadata number")) }
    }
}

/// The fields of the node that is being read.
#[derive(Default)]
pub(super) struct Fields {
    pub list: SmallVec<[(Field, MdValue); 32]>,
    /// A constant that needs a node of its own, for which there is no id until the block ends.
    pub wide: SmallVec<[(Field, ConstId); 1]>,
    /// One more than the highest id referred to in the block.
    limit: u64,
    numbering: Numbering,
}

impl Fields {
    /// The node of a number that counts from 1, with 0 for `null`.
    #[inline]
    pub fn reference(&mut self, number: u64) -> MdId {
        let Some(id) = number.checked_sub(1).map(|number| self.numbering.id(number)) else { return MdId::NONE };
        self.limit = self.limit.max(id.saturating_add(1));
        MdId(id as u32)
    }

    pub fn push_elements(&mut self, numbers: impl Iterator<Item = u64>) {
        for number in numbers {
            let element = self.reference(number);
            self.list.push((Field::Element, MdValue::Ref(element)));
        }
    }
}

pub(super) fn read<'m>(reader: Reader<'_, '_>, record: &mut Vec<u64>, scope: &mut impl Scope<'m>) -> Result<Numbering> {
    let (module, tables) = scope.context();
    let (mut fields, mut unfinished) = (Fields { numbering: tables.numbering, ..Fields::default() }, Vec::new());
    reader.for_each(record, |code, mut operands, blob| {
        fields.list.clear();
        let (kind, distinct) = match code {
            INDEX | INDEX_OFFSET => return Ok(()),
            NAME | NAMED | GLOBAL_ATTACHMENTS => return scope.module_record(code, operands),
            STRINGS => return strings(operands, blob, scope.arena()).ok_or_else(|| invalid("metadata strings")),
            VALUE => return scope.wrap(tables.ty(operands.next()?)?, operands.next()?).map(drop),
            LOCATION => {
                let [distinct, line, column, owner, inlined_at] = operands.array()?;
                let (owner, inlined_at) = (fields.reference(owner.saturating_add(1)), fields.reference(inlined_at));
                let location = SourceLocation { line: narrow(line), column: narrow(column), scope: owner, inlined_at };
                scope.arena().add_location(distinct & 1 != 0, location, location_extras(&mut operands));
                return Ok(());
            }
            TUPLE | DISTINCT_TUPLE => {
                fields.push_elements(operands.0.iter().copied());
                (MdKind::Tuple, code == DISTINCT_TUPLE)
            }
            ARG_LIST => {
                fields.push_elements(operands.0.iter().map(|number| number.saturating_add(1)));
                (MdKind::ArgList, false)
            }
            _ => debug_nodes::read(code, operands, module, scope.arena(), &mut fields)?,
        };
        let id = scope.arena().add(kind, distinct, fields.list.iter().copied());
        if !fields.wide.is_empty() {
            unfinished.push((id, kind, distinct, fields.list.to_vec(), std::mem::take(&mut fields.wide)));
        }
        Ok(())
    })?;
    let arena = scope.arena();
    let gap_start = u64::from(arena.end().0);
    if fields.limit > gap_start {
        return Err(invalid("metadata number"));
    }
    for (id, kind, distinct, mut list, wide) in unfinished {
        list.extend(wide.into_iter().map(|(field, constant)| (field, MdValue::Ref(arena.add_constant(constant)))));
        arena.define(id, kind, distinct, list);
    }
    Ok(Numbering { gap_start, gap_len: u64::from(arena.end().0) - gap_start })
}

/// The blob holds the lengths, as a bitstream, and then the text.
fn strings(mut operands: Operands<'_>, blob: &[u8], arena: &mut Metadata) -> Option<()> {
    let [count, text_offset] = operands.array().ok()?;
    let (lengths, mut text) = blob.split_at_checked(text_offset as usize)?;
    (count <= lengths.len() as u64 * 8 / 6).then_some(())?;
    let mut lengths = Cursor::new(lengths, 0);
    for _ in 0..count {
        arena.add_string(text.split_off(..lengths.variable(6) as usize)?);
    }
    Some(())
}
