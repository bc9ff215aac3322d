//! What few nodes have: call sites, index lists, attachments, names and debug records.

use crate::metadata::{AttachmentKind, MdId};
use crate::{AttrListId, Block, Bytes, Convention, Entity, Flags, Function, GlobalId, Module, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tail {
    #[default]
    Unmarked,
    Tail,
    MustTail,
    NoTail,
}

/// An operand bundle, whose operands follow the call's arguments and those of earlier bundles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle {
    pub tag: Bytes,
    pub operand_count: u32,
}

#[derive(Clone, Debug, Default)]
pub struct CallSite {
    pub signature: Type,
    pub attributes: AttrListId,
    pub convention: Convention,
    pub tail: Tail,
    /// The declaration that an `Intrinsic` node calls.
    pub declaration: GlobalId,
    /// Set by legalization if it splits or widens any argument: a function type with the original type of each one,
    /// variadic ones included.
    pub original_arguments: Option<Type>,
    pub bundles: Box<[Bundle]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    Value,
    Declare,
    DeclareValue,
    Assign,
    Label,
}

/// A `#dbg_*` record. Its values are not uses: they may have been replaced or removed.
#[derive(Clone, Debug)]
pub struct DebugRecord {
    pub kind: RecordKind,
    /// None for `!{}` or a label.
    pub values: SmallVec<[Value; 2]>,
    /// Whether the values are a `DIArgList`.
    pub is_list: bool,
    /// The `DILocalVariable` or `DILabel`.
    pub variable: MdId,
    pub expression: MdId,
    pub location: MdId,
    /// An assignment's `DIAssignID`, address (`NONE` for `!{}`) and address expression.
    pub assignment: Option<(MdId, Value, MdId)>,
}

const END: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub(crate) struct SideTables {
    call_sites: Vec<CallSite>,
    /// Lists, each preceded by its length.
    index_pool: Vec<u32>,
    attachments: FxHashMap<Value, SmallVec<[(AttachmentKind, MdId); 2]>>,
    value_names: FxHashMap<Value, Bytes>,
    block_names: FxHashMap<Block, Bytes>,
    records: Vec<DebugRecord>,
    next_record: Vec<u32>,
    /// By instruction, the first and last record before it. Shorter than the nodes where there are none.
    record_lists: Vec<(u32, u32)>,
}

impl SideTables {
    pub(crate) fn clear(&mut self) {
        self.call_sites.clear();
        self.index_pool.clear();
        self.attachments.clear();
        self.value_names.clear();
        self.block_names.clear();
        self.records.clear();
        self.next_record.clear();
        self.record_lists.clear();
    }

    fn record_list(&mut self, value: Value) -> &mut (u32, u32) {
        if self.record_lists.len() <= value.index() {
            self.record_lists.resize(value.index() + 1, (END, END));
        }
        &mut self.record_lists[value.index()]
    }

    fn concatenate(&mut self, front: (u32, u32), back: (u32, u32)) -> (u32, u32) {
        match (front.0, back.0) {
            (END, _) => back,
            (_, END) => front,
            _ => {
                self.next_record[front.1 as usize] = back.0;
                (front.0, back.1)
            }
        }
    }
}

impl Function {
    /// Returns the `data` for the call's node.
    #[inline]
    pub fn add_call_site(&mut self, site: CallSite) -> u32 {
        self.side.call_sites.push(site);
        self.side.call_sites.len() as u32 - 1
    }

    /// `None` unless `value` is a call, or an intrinsic that was read from the input.
    #[inline]
    pub fn call_site(&self, value: Value) -> Option<&CallSite> {
        let node = &self[value];
        if node.op.is_call() || node.op == Op::Intrinsic { self.call_site_at(node.data) } else { None }
    }

    /// The call site that a call's or intrinsic's `data` names.
    #[inline]
    pub fn call_site_at(&self, data: u32) -> Option<&CallSite> {
        self.side.call_sites.get(data as usize)
    }

    /// Whether any call is, or was, marked `musttail`.
    pub fn has_must_tail(&self) -> bool {
        self.side.call_sites.iter().any(|site| site.tail == Tail::MustTail)
    }

    /// The arguments of a call or intrinsic, without the callee and bundle operands.
    #[inline]
    pub fn call_arguments(&self, value: Value) -> &[Value] {
        let operands = &self.operands(value)[usize::from(self[value].op != Op::Intrinsic)..];
        let bundled = self.call_site(value).map_or(0, |site| site.bundles.iter().map(|b| b.operand_count).sum());
        &operands[..operands.len() - bundled as usize]
    }

    /// Returns the `data` for an `ExtractValue` or `InsertValue`.
    pub fn add_indices(&mut self, indices: &[u32]) -> u32 {
        let start = self.side.index_pool.len() as u32;
        self.side.index_pool.push(indices.len() as u32);
        self.side.index_pool.extend_from_slice(indices);
        start
    }

    pub fn indices(&self, value: Value) -> &[u32] {
        let list = &self.side.index_pool[self[value].data as usize..];
        &list[1..=list[0] as usize]
    }

    /// Whether any instruction has, or had, an attachment.
    #[inline]
    pub fn has_attachments(&self) -> bool {
        !self.side.attachments.is_empty()
    }

    /// All but `!dbg`, which is the location.
    #[inline]
    pub fn attachments(&self, value: Value) -> &[(AttachmentKind, MdId)] {
        if !self[value].flags.contains(Flags::ANNOTATED) {
            return &[];
        }
        self.side.attachments.get(&value).map_or(&[], |list| list)
    }

    #[inline]
    pub fn attachment(&self, value: Value, kind: AttachmentKind) -> Option<MdId> {
        self.attachments(value).iter().find(|entry| entry.0 == kind).map(|entry| entry.1)
    }

    /// Sets an attachment, or with `NONE` removes it.
    pub fn attach(&mut self, value: Value, kind: AttachmentKind, node: MdId) {
        let was_annotated = self[value].flags.contains(Flags::ANNOTATED);
        self[value].flags |= Flags::ANNOTATED;
        let list = self.side.attachments.entry(value).or_default();
        list.retain(|entry| was_annotated && entry.0 != kind);
        list.extend(node.get().map(|node| (kind, node)));
    }

    /// The `!prof` weights of a branch, switch or select, in the order of its targets or arms.
    pub fn weights(&self, module: &Module, value: Value) -> Option<SmallVec<[u32; 2]>> {
        let view = self.metadata_view(module);
        let mut elements = view.elements(self.attachment(value, AttachmentKind::PROF)?);
        (view.string(elements.next()?)? == b"branch_weights").then_some(())?;
        let weights: SmallVec<_> = elements.filter_map(|id| view.int(id)).map(|weight| weight as u32).collect();
        let expected = if self[value].op == Op::Select { 2 } else { self.targets(value).len() };
        (weights.len() == expected && weights.iter().any(|&weight| weight != 0)).then_some(weights)
    }

    pub fn set_weights(&mut self, module: &Module, value: Value, weights: &[u32]) {
        let mut elements = vec![self.metadata.add_string(b"branch_weights")];
        let constants = weights.iter().map(|&weight| module.constants.add_bits(Type::I32, weight.into()));
        elements.extend(constants.map(|constant| self.metadata.add_constant(constant)));
        let node = self.metadata.add_tuple(elements);
        self.attach(value, AttachmentKind::PROF, node);
    }

    pub fn name(&self, value: Value) -> Option<&[u8]> {
        self.side.value_names.get(&value).map(|name| &**name)
    }

    /// Names need not be unique: the writer makes them so.
    pub fn set_name(&mut self, value: Value, name: &[u8]) {
        self.side.value_names.insert(value, name.into());
    }

    pub fn block_name(&self, block: Block) -> Option<&[u8]> {
        self.side.block_names.get(&block).map(|name| &**name)
    }

    pub fn set_block_name(&mut self, block: Block, name: &[u8]) {
        self.side.block_names.insert(block, name.into());
    }

    /// Every debug record, placed or not.
    #[inline]
    pub fn records(&self) -> &[DebugRecord] {
        &self.side.records
    }

    pub fn records_mut(&mut self) -> &mut [DebugRecord] {
        &mut self.side.records
    }

    /// Adds a record directly before an instruction, after those that are there.
    pub fn add_record(&mut self, before: Value, record: DebugRecord) {
        let index = self.side.records.len() as u32;
        self.side.records.push(record);
        self.side.next_record.push(END);
        let earlier = *self.side.record_list(before);
        *self.side.record_list(before) = self.side.concatenate(earlier, (index, index));
    }

    /// The indices into [`Self::records`] of those directly before an instruction.
    #[inline]
    pub fn records_before(&self, value: Value) -> impl Iterator<Item = usize> {
        let valid = |index: u32| (index != END).then_some(index as usize);
        let first = self.side.record_lists.get(value.index()).and_then(|list| valid(list.0));
        std::iter::successors(first, move |&index| valid(self.side.next_record[index]))
    }

    /// Moves the records before `from` to the front of those before `to`. With `to` as `NONE` they stay.
    #[inline]
    pub fn hand_over_records(&mut self, from: Value, to: Value) {
        if !to.is_none() && self.records_before(from).next().is_some() {
            let moved = std::mem::replace(self.side.record_list(from), (END, END));
            let present = *self.side.record_list(to);
            *self.side.record_list(to) = self.side.concatenate(moved, present);
        }
    }
}
