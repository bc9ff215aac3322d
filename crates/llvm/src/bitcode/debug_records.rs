//! Source locations and `#dbg_*` records. Both follow the instruction that they belong to.
//!
//! Before LLVM 19, records were calls to `llvm.dbg.*`. Such a call waits for the next instruction.

use super::body::Body;
use super::stream::{Operands, invalid, narrow};
use brisel_ir::metadata::{Field, MdId, MdKind, SourceLocation};
use brisel_ir::{DebugRecord, GlobalId, Op, RecordKind, Result, Value};
use smallvec::{SmallVec, smallvec};

/// The operands of a location after the call that it was inlined at. Older writers have fewer.
#[inline]
pub(super) fn location_extras(operands: &mut Operands<'_>) -> [(Field, u32); 3] {
    let mut next = |field| (field, narrow(operands.next_or_zero()));
    [next(Field::IsImplicitCode), next(Field::AtomGroup), next(Field::AtomRank)]
}

impl Body<'_> {
    pub(super) fn new_location(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let [line, column, scope, inlined_at] = operands.array()?;
        let scope = self.metadata_numbered(scope.wrapping_sub(1))?;
        let inlined_at = if inlined_at == 0 { MdId::NONE } else { self.metadata_numbered(inlined_at - 1)? };
        let location = SourceLocation { line: narrow(line), column: narrow(column), scope, inlined_at };
        self.location = self.func.metadata.add_location(false, location, location_extras(operands));
        self.apply_location()
    }

    pub(super) fn apply_location(&mut self) -> Result<()> {
        match self.lists.waiting_records.last_mut() {
            Some(record) => record.location = self.location,
            None => self.func.set_location(self.latest_instruction()?, self.location),
        }
        Ok(())
    }

    #[inline]
    fn latest_instruction(&self) -> Result<Value> {
        let latest = self.lists.instructions.last().and_then(|entry| entry.0.get());
        latest.ok_or_else(|| invalid("debug record or location: it follows no instruction"))
    }

    fn nodes<const N: usize>(&self, operands: &mut Operands<'_>) -> Result<[MdId; N]> {
        let mut nodes = [MdId::NONE; N];
        for node in &mut nodes {
            *node = self.metadata_numbered(operands.next()?)?;
        }
        Ok(nodes)
    }

    pub(super) fn direct_debug_value(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let [location, variable, expression] = self.nodes(operands)?;
        let values = smallvec![self.typed_value(operands)?];
        let kind = RecordKind::Value;
        let record = DebugRecord { kind, values, is_list: false, variable, expression, location, assignment: None };
        self.func.add_record(self.latest_instruction()?, record);
        Ok(())
    }

    pub(super) fn debug_record(&mut self, kind: RecordKind, operands: &mut Operands<'_>) -> Result<()> {
        let [location, variable] = self.nodes(operands)?;
        let record = if kind == RecordKind::Label {
            self.build_record(kind, &[variable])
        } else if kind == RecordKind::Assign {
            let [expression, value, id, address_expression, address] = self.nodes(operands)?;
            self.build_record(kind, &[value, variable, expression, id, address, address_expression])
        } else {
            let [expression, value] = self.nodes(operands)?;
            self.build_record(kind, &[value, variable, expression])
        };
        self.func.add_record(self.latest_instruction()?, DebugRecord { location, ..record? });
        Ok(())
    }

    /// Turns the call whose arguments have just been read into a record, if it is to `llvm.dbg.*`.
    pub(super) fn debug_call(&mut self, callee: GlobalId) -> Result<bool> {
        let kind = match &*self.module.globals[callee].name {
            b"llvm.dbg.value" => RecordKind::Value,
            b"llvm.dbg.declare" => RecordKind::Declare,
            b"llvm.dbg.assign" => RecordKind::Assign,
            b"llvm.dbg.label" => RecordKind::Label,
            _ => return Ok(false),
        };
        let nodes = self.lists.operands.iter().map(|&argument| self.func[argument]);
        let arguments: SmallVec<[MdId; 6]> =
            nodes.map(|node| if node.op == Op::Metadata { MdId(node.data) } else { MdId::NONE }).collect();
        let record = self.build_record(kind, &arguments)?;
        self.lists.waiting_records.push(record);
        self.lists.instructions.push((Value::NONE, self.offset));
        Ok(true)
    }

    /// A record without a location, from its arguments in the order of LLVM's text.
    fn build_record(&mut self, kind: RecordKind, arguments: &[MdId]) -> Result<DebugRecord> {
        let (value, variable, expression, assignment) = match (kind, arguments) {
            (RecordKind::Label, &[label]) => (MdId::NONE, label, MdId::NONE, None),
            (RecordKind::Assign, &[value, variable, expression, id, address, address_expression]) => {
                (value, variable, expression, Some((id, self.unwrap_value(address), address_expression)))
            }
            (RecordKind::Value | RecordKind::Declare | RecordKind::DeclareValue, &[value, variable, expression]) => {
                (value, variable, expression, None)
            }
            _ => return Err(invalid("arguments for a debug record")),
        };
        let view = self.func.metadata_view(self.module);
        let is_list = view.kind(value) == MdKind::ArgList;
        let wrapped: SmallVec<[MdId; 4]> = if is_list { view.elements(value).collect() } else { smallvec![value] };
        let values = wrapped.into_iter().filter_map(|node| self.unwrap_value(node).get()).collect();
        Ok(DebugRecord { kind, values, is_list, variable, expression, location: MdId::NONE, assignment })
    }

    /// `NONE` if the node wraps no value.
    fn unwrap_value(&mut self, node: MdId) -> Value {
        let view = self.func.metadata_view(self.module);
        match view.constant(node) {
            Some(constant) => self.func.constant(self.module, constant),
            None => view.local(node).unwrap_or_default(),
        }
    }
}
