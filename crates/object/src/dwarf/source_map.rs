//! Where a function's instructions came from: their lines, their scopes and inlined calls, and its variables.
//!
//! A function's metadata lives only while it is compiled, so a map keeps a copy. Metadata is not verified, so every walk
//! has a limit, and a location that leads nowhere is skipped.

use super::locations::{Derivation, Home};
use brisel_ir::metadata::{AttachmentKind, Field, MdId, MdKind, MdView, Metadata};
use brisel_ir::{Function, Module};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Deeper nests of scopes or of inlined calls are not described.
pub(super) const MAX_DEPTH: usize = 256;

/// One copy of a `DILocalVariable`.
#[derive(Clone, Copy, Debug)]
pub struct SourceVariable {
    pub node: MdId,
    /// The location of the inlined call that it belongs to, or `NONE`.
    pub inlined_at: MdId,
    /// Where it is throughout the function, if it stays in one place.
    pub fixed: Option<(Home, Derivation)>,
}

/// Where a variable, or a part of it, is from offset `start` up to `end`.
#[derive(Clone, Copy, Debug)]
pub struct Residence {
    /// An index into the variables.
    pub variable: u32,
    pub start: u32,
    pub end: u32,
    pub home: Home,
    pub expression: Derivation,
}

#[derive(Clone, Debug, Default)]
pub struct SourceVariables {
    pub variables: Vec<SourceVariable>,
    pub residences: Vec<Residence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub file: MdId,
    pub line: u32,
    pub column: u32,
}

impl Position {
    /// Of a location or a subprogram.
    pub fn of(view: MdView, node: MdId) -> Position {
        let scope = if view.kind(node) == MdKind::Location { view.child(node, Field::Scope) } else { node };
        let number = |field| view.number(node, field).unwrap_or(0) as u32;
        Position { file: view.child(scope, Field::File), line: number(Field::Line), column: number(Field::Column) }
    }
}

/// The function itself, which is scope 0, an inlined call, or a block of either. Outer scopes come first.
#[derive(Clone, Debug, Default)]
pub(super) struct Scope {
    /// A subprogram or a lexical block.
    pub node: MdId,
    pub inlined_at: MdId,
    pub parent: u32,
    pub ranges: Vec<Range<u32>>,
    /// Indices into the map's variables.
    pub variables: Vec<u32>,
    depth: usize,
}

/// The source positions and variables of one function's code.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    pub(super) metadata: Metadata,
    /// The module's `DICompileUnit`.
    pub(super) unit: MdId,
    pub(super) scopes: Vec<Scope>,
    /// By ascending offset. The first is the function's opening line, which stands for its prologue.
    pub(super) rows: Vec<(u32, Position)>,
    /// The residences are sorted by variable, and then by their start.
    pub(super) variables: SourceVariables,
    /// By a scope's node and the call that it was inlined at.
    numbers: FxHashMap<(MdId, MdId), u32>,
}

impl SourceMap {
    /// The map of `size` bytes of code; `None` if `func` has no debug information. Each of `locations` is a
    /// `DILocation` and the offset from which it holds, ascending. The prologue should have none.
    pub fn new(
        module: &Module,
        func: &Function,
        size: u32,
        locations: impl IntoIterator<Item = (u32, MdId)>,
        mut variables: SourceVariables,
    ) -> Option<Box<SourceMap>> {
        let &(_, subprogram) = func.own_attachments.iter().find(|(kind, _)| *kind == AttachmentKind::DBG)?;
        let view = func.metadata_view(module);
        let unit = view.child(subprogram, Field::Unit);
        module.metadata_view().number(unit, Field::EmissionKind).filter(|&kind| kind != 0 && size != 0)?;

        let mut map = SourceMap { unit, metadata: func.metadata.clone(), ..SourceMap::default() };
        let mut opening = Position::of(view, subprogram);
        opening.line = view.number(subprogram, Field::ScopeLine).map_or(opening.line, |line| line as u32);
        map.scopes.push(Scope { node: subprogram, ranges: Vec::from_iter(Some(0..size)), ..Scope::default() });
        map.rows.push((0, opening));
        map.add_rows(view, size, locations);

        variables.residences.sort_by_key(|residence| residence.variable);
        for (index, variable) in (0..).zip(&variables.variables) {
            if let Some(scope) = map.scope(view, view.child(variable.node, Field::Scope), variable.inlined_at, 0) {
                map.scopes[scope as usize].variables.push(index);
            }
        }
        map.variables = variables;
        Some(Box::new(map))
    }

    fn add_rows(&mut self, view: MdView, size: u32, locations: impl IntoIterator<Item = (u32, MdId)>) {
        let (mut previous, mut scope, mut start) = (MdId::NONE, 0, 0);
        for (offset, location) in locations {
            if location == previous || view.kind(location) != MdKind::Location || offset >= size {
                continue;
            }
            previous = location;
            let Some(next) = self.scope_of(view, location, 0) else { continue };
            let position = Position::of(view, location);
            if next != scope || self.rows.len() == 1 || self.rows.last().is_some_and(|row| row.1 != position) {
                self.rows.push((offset, position));
            }
            if next != scope {
                self.cover(scope, start..offset);
                (scope, start) = (next, offset);
            }
        }
        self.cover(scope, start..size);
    }

    /// Counts `range` to a scope and to those around it.
    fn cover(&mut self, mut scope: u32, range: Range<u32>) {
        while scope != 0 && !range.is_empty() {
            let Scope { ranges, parent, .. } = &mut self.scopes[scope as usize];
            match ranges.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => ranges.push(range.clone()),
            }
            scope = *parent;
        }
    }

    fn scope_of(&mut self, view: MdView, location: MdId, nesting: usize) -> Option<u32> {
        self.scope(view, view.child(location, Field::Scope), view.child(location, Field::InlinedAt), nesting)
    }

    fn scope(&mut self, view: MdView, node: MdId, inlined_at: MdId, nesting: usize) -> Option<u32> {
        if let Some(&scope) = self.numbers.get(&(node, inlined_at)) {
            return Some(scope);
        }
        let nesting = Some(nesting + 1).filter(|&nesting| nesting < MAX_DEPTH)?;
        let parent = match view.kind(node) {
            MdKind::Subprogram if inlined_at.is_none() => return Some(0),
            MdKind::Subprogram => self.scope_of(view, inlined_at, nesting)?,
            MdKind::LexicalBlock => self.scope(view, view.child(node, Field::Scope), inlined_at, nesting)?,
            MdKind::LexicalBlockFile => return self.scope(view, view.child(node, Field::Scope), inlined_at, nesting),
            _ => return None,
        };
        let depth = Some(self.scopes[parent as usize].depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
        self.numbers.insert((node, inlined_at), self.scopes.len() as u32);
        self.scopes.push(Scope { node, inlined_at, parent, depth, ..Scope::default() });
        Some(self.scopes.len() as u32 - 1)
    }
}
