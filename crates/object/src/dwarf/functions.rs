//! The entries that have addresses: functions with their lines, blocks, inlined calls and variables, and globals.

use super::locations::{self, Program};
use super::source_map::{Position, Scope, SourceMap};
use super::{Writer, address};
use crate::model::SymbolId;
use brisel_ir::metadata::{Field, MdId, MdKind};
use gimli::constants as dw;
use gimli::write::{
    AttributeValue as Value, Expression, Location, LocationList, Range, RangeList, UnitEntryId as Entry,
};

impl Writer<'_> {
    pub(super) fn add_function(&mut self, map: &SourceMap, start: SymbolId, size: u32) {
        self.add_lines(map, start, size);
        let subprogram = map.scopes[0].node;
        let parent = self.parent(subprogram);
        let mut entries = vec![self.unit.unit.add(parent, dw::DW_TAG_subprogram)];
        self.describe(subprogram, entries[0]);
        self.set_ranges(entries[0], &map.scopes[0], start);
        self.set(entries[0], dw::DW_AT_frame_base, Value::Exprloc(Expression::raw(vec![dw::DW_OP_call_frame_cfa.0])));
        self.unit.ranges.push(Range::StartLength { begin: address(start, 0), length: size.into() });
        self.unit.bodies.extend((subprogram < self.module.metadata.end()).then_some((subprogram, entries[0])));
        self.add_variables(map, &map.scopes[0], entries[0], start);
        for scope in &map.scopes[1..] {
            let (mut entry, is_call) =
                (entries[scope.parent as usize], self.view.kind(scope.node) == MdKind::Subprogram);
            if !scope.ranges.is_empty() && (is_call || !scope.variables.is_empty()) {
                entry = self
                    .unit
                    .unit
                    .add(entry, if is_call { dw::DW_TAG_inlined_subroutine } else { dw::DW_TAG_lexical_block });
                if !scope.inlined_at.is_none() {
                    self.refer(entry, dw::DW_AT_abstract_origin, scope.node);
                }
                self.set_ranges(entry, scope, start);
                if is_call {
                    self.set_call(entry, Position::of(self.view, scope.inlined_at));
                }
                self.add_variables(map, scope, entry, start);
            }
            entries.push(entry);
        }
        self.fill_entries();
    }

    fn add_lines(&mut self, map: &SourceMap, start: SymbolId, size: u32) {
        self.unit.unit.line_program.begin_sequence(Some(address(start, 0)));
        for (index, &(offset, position)) in map.rows.iter().enumerate() {
            let file = self.file(position.file);
            let row = self.unit.unit.line_program.row();
            (row.address_offset, row.file, row.prologue_end) = (offset.into(), file, index == 1);
            (row.line, row.column) = (position.line.into(), position.column.into());
            self.unit.unit.line_program.generate_row();
        }
        self.unit.unit.line_program.end_sequence(size.into());
    }

    fn set_call(&mut self, entry: Entry, call: Position) {
        let file = self.file(call.file);
        self.set(entry, dw::DW_AT_call_file, Value::FileIndex(Some(file)));
        self.set(entry, dw::DW_AT_call_line, Value::Udata(call.line.into()));
        self.set(entry, dw::DW_AT_call_column, Value::Udata(call.column.into()));
    }

    /// Lists count from a base address, so that each needs one relocation.
    fn set_ranges(&mut self, entry: Entry, scope: &Scope, start: SymbolId) {
        if let [only] = &*scope.ranges
            && self.unit.unit.version() >= 4
        {
            self.set(entry, dw::DW_AT_low_pc, Value::Address(address(start, only.start)));
            return self.set(entry, dw::DW_AT_high_pc, Value::Udata(only.len() as u64));
        }
        let pairs =
            scope.ranges.iter().map(|range| Range::OffsetPair { begin: range.start.into(), end: range.end.into() });
        let list = self
            .unit
            .unit
            .ranges
            .add(RangeList([Range::BaseAddress { address: address(start, 0) }].into_iter().chain(pairs).collect()));
        self.set(entry, dw::DW_AT_ranges, Value::RangeListRef(list));
    }

    /// Parameters come first and in order, even those of which nothing is left.
    fn add_variables(&mut self, map: &SourceMap, scope: &Scope, parent: Entry, start: SymbolId) {
        let view = self.view;
        let retained = view.elements(view.child(scope.node, Field::RetainedNodes));
        let own = retained
            .filter(|&node| view.kind(node) == MdKind::LocalVariable && view.child(node, Field::Scope) == scope.node);
        let placed = scope.variables.iter().map(|&index| (map.variables.variables[index as usize].node, index));
        let mut variables: Vec<(MdId, u32)> = placed.chain(own.map(|node| (node, u32::MAX))).collect();
        variables.sort_unstable_by_key(|&(node, index)| {
            (view.number(node, Field::Arg).unwrap_or(0).wrapping_sub(1), node, index)
        });
        variables.dedup_by_key(|variable| variable.0);
        for (node, index) in variables {
            let Some(tag) = self.tag(node).filter(|_| view.kind(node) == MdKind::LocalVariable) else { continue };
            let entry = self.unit.unit.add(parent, tag);
            if scope.inlined_at.is_none() {
                self.describe(node, entry);
            } else {
                self.refer(entry, dw::DW_AT_abstract_origin, node);
            }
            if let Some(location) = self.location(map, index, scope, start) {
                self.set(entry, dw::DW_AT_location, location);
            }
        }
    }

    fn location(&mut self, map: &SourceMap, variable: u32, scope: &Scope, start: SymbolId) -> Option<Value> {
        if let Some((home, derivation)) = map.variables.variables.get(variable as usize)?.fixed {
            let mut program = Program::default();
            return program.locate(self.view, home, derivation).map(|()| Value::Exprloc(Expression::raw(program.0)));
        }
        let all = &map.variables.residences;
        let own = &all[all.partition_point(|other| other.variable < variable)
            ..all.partition_point(|other| other.variable <= variable)];
        let mut list = vec![Location::BaseAddress { address: address(start, 0) }];
        locations::list(self.view, own, |begin, end, bytes| {
            let next = scope.ranges.get(scope.ranges.partition_point(|range| range.end <= begin));
            if next.is_some_and(|range| range.start < end) {
                list.push(Location::OffsetPair { begin: begin.into(), end: end.into(), data: Expression::raw(bytes) });
            }
        });
        (list.len() > 1).then(|| Value::LocationListRef(self.unit.unit.locations.add(LocationList(list))))
    }

    /// Describes what a compile unit lists. `symbol_of` finds the symbol that a `DIGlobalVariableExpression` is attached to.
    pub(super) fn add_globals(&mut self, unit: MdId, symbol_of: impl Fn(MdId) -> Option<SymbolId>) {
        let view = self.view;
        for pair in view.elements(view.child(unit, Field::Globals)) {
            let variable = view.child(pair, Field::Var);
            let mut scopes =
                std::iter::successors(Some(variable), |&node| view.child(node, Field::Scope).get()).take(16);
            if view.kind(variable) != MdKind::GlobalVariable || self.known(variable).contains_key(&variable) {
                continue;
            }
            let parent =
                scopes.find_map(|scope| self.unit.bodies.get(&scope).copied()).unwrap_or_else(|| self.parent(variable));
            let entry = self.unit.unit.add(parent, dw::DW_TAG_variable);
            self.known(variable).insert(variable, entry);
            self.describe(variable, entry);
            let mut location = Expression::new();
            match (symbol_of(pair), Program::whole(view, view.child(pair, Field::Expr))) {
                (Some(symbol), Some(steps)) if steps.is_empty() => location.op_addr(address(symbol, 0)),
                (None, Some(steps)) if steps.last() == Some(&dw::DW_OP_stack_value.0) => {
                    location = Expression::raw(steps)
                }
                _ => continue,
            }
            self.set(entry, dw::DW_AT_location, Value::Exprloc(location));
        }
        for list in [Field::Enums, Field::RetainedTypes, Field::Imports] {
            view.elements(view.child(unit, list)).for_each(|node| _ = self.entry(node));
        }
        self.fill_entries();
    }
}
