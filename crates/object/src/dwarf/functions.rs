//! The entries that have code: a function with its blocks, inlined calls, variables and labels.
//!
//! An inlined copy lists only the variables that have a location. Debuggers take the others from the original.

use super::entries::{ARTIFICIAL, Describer};
use super::lines::{File, Row};
use super::locations::Sweep;
use super::source_map::{Scope, SourceMap, Variable};
use super::tree::{Kind, Link, Tree};
use super::{lists, version};
use brisel_ir::metadata::{Field, MdId, MdKind};
use brisel_ir::{Function, Module};
use gimli::constants as dw;
use std::ops::Range;

/// The debug information of one function. It refers to nodes of the module, but to none of the function.
#[derive(Clone, Debug)]
pub struct Description {
    pub(super) unit: MdId,
    pub(super) tree: Tree,
    pub(super) files: Vec<File>,
    pub(super) rows: Vec<Row>,
    /// The module's nodes that other nodes may refer to as they are in this function, with their entries.
    pub(super) concrete: Vec<(MdId, u32)>,
}

struct Writer<'a> {
    describer: Describer<'a>,
    map: &'a SourceMap,
    sweep: &'a mut Sweep,
    /// Those of the scope at hand.
    ranges: Vec<Range<u32>>,
    list: Vec<u8>,
}

impl SourceMap {
    /// Describes the function, once its code has been located and its variables settled.
    pub fn finish(&mut self, module: &Module, func: &Function) -> Box<Description> {
        let view = func.metadata_view(module);
        for node in view.elements(view.child(self.scopes[0].node, Field::RetainedNodes)) {
            self.variable(view, node, MdId::NONE);
        }
        let (mut tree, mut progress, mut sweep) =
            (std::mem::take(&mut self.tree), std::mem::take(&mut self.progress), std::mem::take(&mut self.sweep));
        tree.clear();
        progress.start(module.metadata.end(), func.metadata.end());
        let describer = Describer { module, view, version: version(module), tree: &mut tree, progress: &mut progress };
        let mut writer = Writer { describer, map: self, sweep: &mut sweep, ranges: Vec::new(), list: Vec::new() };
        writer.add_scopes();
        let rows = self.rows.iter().map(|&(offset, position)| Row {
            offset,
            file: writer.describer.file(position.file),
            line: position.line,
            column: position.column,
        });
        let rows = rows.collect();
        let concrete = progress.concrete.drain().filter(|&(node, _)| node < module.metadata.end()).collect();
        let files = std::mem::take(&mut progress.files);
        let description = Description { unit: self.unit, tree: tree.clone(), files, rows, concrete };
        (self.tree, self.progress, self.sweep) = (tree, progress, sweep);
        Box::new(description)
    }
}

impl Writer<'_> {
    fn add_scopes(&mut self) {
        let (map, view) = (self.map, self.describer.view);
        // By scope; parameters first and in order, then the rest as the source has them.
        let order = |(index, variable): (u32, &Variable)| {
            let number = |field| view.number(variable.node, field).unwrap_or(0) as u32;
            let rank = match number(Field::Arg) {
                0 => number(Field::Line) | 1 << 31,
                position => position,
            };
            (variable.scope, rank, index)
        };
        let mut variables: Vec<_> = (0..).zip(&map.variables).map(order).collect();
        variables.sort_unstable();
        let mut variables = variables.as_slice();
        let mut entries = Vec::with_capacity(map.scopes.len());
        for (number, scope) in (0..).zip(&map.scopes) {
            let own;
            (own, variables) = variables.split_at(variables.iter().take_while(|it| it.0 == number).count());
            map.ranges_of(scope, &mut self.ranges);
            let is_call = view.kind(scope.node) == MdKind::Subprogram;
            let entry = match entries.get(scope.parent as usize) {
                None => self.add_function(scope.node),
                Some(&parent) if !self.ranges.is_empty() && (is_call || !own.is_empty()) => {
                    self.add_scope(parent, scope, is_call)
                }
                Some(&parent) => {
                    entries.push(parent);
                    continue;
                }
            };
            entries.push(entry);
            own.iter().for_each(|&(.., variable)| self.add_variable(entry, variable, !scope.inlined_at.is_none()));
        }
        self.describer.add_children(map.scopes[0].node, entries[0]);
        self.describer.fill_entries();
    }

    fn add_function(&mut self, node: MdId) -> u32 {
        let (view, describer) = (self.describer.view, &mut self.describer);
        let scope = view.child(node, Field::Scope);
        let nests = matches!(view.kind(scope), MdKind::Namespace | MdKind::Module)
            && view.child(node, Field::Declaration).is_none();
        let parent = nests.then(|| describer.entry(scope)).flatten().unwrap_or(Link::NONE);
        let entry = describer.tree.add_open(parent, dw::DW_TAG_subprogram);
        describer.tree.set(dw::DW_AT_low_pc, Kind::Start, 0);
        describer.tree.set(dw::DW_AT_high_pc, Kind::End, self.map.size);
        describer.tree.set_block(dw::DW_AT_frame_base, Kind::Expression, &[dw::DW_OP_call_frame_cfa.0]);
        describer.describe(node, entry);
        describer.progress.concrete.insert(node, entry);
        entry
    }

    fn add_scope(&mut self, parent: u32, scope: &Scope, is_call: bool) -> u32 {
        let describer = &mut self.describer;
        let tag = if is_call { dw::DW_TAG_inlined_subroutine } else { dw::DW_TAG_lexical_block };
        let entry = describer.tree.add_open(Link::own(parent), tag);
        if !scope.inlined_at.is_none() {
            describer.refer(dw::DW_AT_abstract_origin, scope.node);
        }
        if let [only] = &*self.ranges {
            describer.tree.set(dw::DW_AT_low_pc, Kind::Address, only.start);
            describer.tree.set(dw::DW_AT_high_pc, Kind::End, only.end);
        } else {
            self.list.clear();
            self.ranges
                .iter()
                .for_each(|range| lists::range(describer.version, &mut self.list, range.start, range.end));
            describer.tree.set_block(dw::DW_AT_ranges, Kind::Ranges, &self.list);
        }
        if is_call && let Some(call) = describer.view.location(scope.inlined_at) {
            let file = describer.file(describer.view.child(call.scope, Field::File));
            describer.tree.set(dw::DW_AT_call_file, Kind::File, file.0);
            describer.tree.set(dw::DW_AT_call_line, Kind::Number, call.line);
            describer.tree.set(dw::DW_AT_call_column, Kind::Number, call.column);
        }
        entry
    }

    fn add_variable(&mut self, parent: u32, number: u32, is_inlined: bool) {
        let variable = self.map.variables[number as usize];
        let (location, node, describer) = (self.encode_location(number), variable.node, &mut self.describer);
        let Some(tag) = describer.tag(node) else { return };
        if is_inlined && location.is_none() && variable.address.is_none() {
            describer.entry(node);
            return;
        }
        let entry = describer.tree.add_open(Link::own(parent), tag);
        if is_inlined {
            describer.refer(dw::DW_AT_abstract_origin, node);
        } else {
            describer.describe(node, entry);
            if tag == dw::DW_TAG_variable && describer.view.number(node, Field::Flags).unwrap_or(0) & ARTIFICIAL != 0 {
                describer.progress.concrete.insert(node, entry);
            }
        }
        if let Some(offset) = variable.address {
            describer.tree.set(dw::DW_AT_low_pc, Kind::Address, offset);
        } else if let Some(kind) = location {
            describer.tree.set_block(dw::DW_AT_location, kind, &self.list);
        }
    }

    /// Puts a variable's location in the scope at hand into `list`, and returns its kind.
    fn encode_location(&mut self, variable: u32) -> Option<Kind> {
        let (ranges, list, version) = (&self.ranges, &mut self.list, self.describer.version);
        let (extent, mut throughout) = (ranges.first()?.start..ranges.last()?.end, None);
        list.clear();
        self.map.locations.list(variable, self.sweep, |Range { start, end }, expression| {
            if start <= extent.start && extent.end <= end {
                list.extend_from_slice(expression);
                throughout = Some(Kind::Expression);
            } else if ranges
                .get(ranges.partition_point(|range| range.end <= start))
                .is_some_and(|next| next.start < end)
            {
                lists::location(version, list, start, end, expression);
            }
        });
        throughout.or((!list.is_empty()).then_some(Kind::Locations))
    }
}
