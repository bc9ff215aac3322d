//! Where a function's instructions came from: their lines, their scopes and inlined calls, and its variables.
//!
//! Metadata is not verified, so every walk has a limit, and a location that leads nowhere is skipped.

use super::entries::Progress;
use super::locations::{Locations, Sweep};
use super::tree::Tree;
use brisel_ir::metadata::{AttachmentKind, Field, MdId, MdKind, MdView};
use brisel_ir::{Function, Module};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Deeper nests of scopes or of inlined calls are not described.
pub(super) const MAX_DEPTH: usize = 1024;
const NO_RANGE: u32 = u32::MAX;
/// Clearing a table costs its capacity, which one huge function must not charge to all later ones.
pub const KEPT_CAPACITY: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub file: MdId,
    pub line: u32,
    pub column: u32,
}

/// The function itself, which is scope 0, an inlined call, or a block of either. Outer scopes come first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scope {
    /// A subprogram or a lexical block.
    pub node: MdId,
    pub inlined_at: MdId,
    pub parent: u32,
    depth: u32,
    last_range: u32,
}

/// One copy of a `DILocalVariable` or `DILabel`, or a name that a scope imports.
#[derive(Clone, Copy, Debug)]
pub(super) struct Variable {
    pub node: MdId,
    pub scope: u32,
    /// The offset of a label.
    pub address: Option<u32>,
}

/// The source positions and variables of one function's code. The next function reuses its memory.
#[derive(Debug, Default)]
pub struct SourceMap {
    pub locations: Locations,
    /// The module's `DICompileUnit`.
    pub(super) unit: MdId,
    pub(super) size: u32,
    pub(super) scopes: Vec<Scope>,
    /// Each with the one of the same scope before it.
    ranges: Vec<(Range<u32>, u32)>,
    /// By ascending offset. The first is the function's opening line, which stands for its prologue.
    pub(super) rows: Vec<(u32, Position)>,
    pub(super) variables: Vec<Variable>,
    /// By a node and the call that it was inlined at: a scope and its file, or a variable.
    scope_numbers: FxHashMap<(MdId, MdId), (u32, MdId)>,
    variable_numbers: FxHashMap<(MdId, MdId), Option<u32>>,
    /// The latest location, and its scope.
    current: (MdId, u32),
    pub(super) tree: Tree,
    pub(super) progress: Progress,
    pub(super) sweep: Sweep,
}

impl SourceMap {
    /// Starts on `size` bytes of code. Returns `None` if `func` is to have no debug information.
    pub fn start(&mut self, module: &Module, func: &Function, size: u32) -> Option<()> {
        let &(_, node) = func.own_attachments.iter().find(|(kind, _)| *kind == AttachmentKind::DBG)?;
        let view = func.metadata_view(module);
        (self.unit, self.size, self.current) = (view.child(node, Field::Unit), size, (MdId::NONE, 0));
        module.metadata_view().number(self.unit, Field::EmissionKind).filter(|&kind| kind != 0 && size != 0)?;
        self.locations.clear();
        self.scopes.clear();
        self.ranges.clear();
        self.rows.clear();
        self.variables.clear();
        self.scope_numbers.clear();
        self.scope_numbers.shrink_to(KEPT_CAPACITY);
        self.variable_numbers.clear();
        self.variable_numbers.shrink_to(KEPT_CAPACITY);
        self.scopes.push(Scope { node, inlined_at: MdId::NONE, parent: 0, depth: 0, last_range: 0 });
        self.ranges.push((0..size, NO_RANGE));
        let line = view.number(node, Field::ScopeLine).or(view.number(node, Field::Line)).unwrap_or(0) as u32;
        self.rows.push((0, Position { file: view.child(node, Field::File), line, column: 0 }));
        Some(())
    }

    /// Says that a `DILocation` holds from an offset on, and returns its scope. Offsets must ascend, and the prologue
    /// should have no location.
    #[inline]
    pub fn locate(&mut self, view: MdView<'_>, offset: u32, location: MdId) -> u32 {
        if location != self.current.0 && offset < self.size {
            self.add_row(view, offset, location);
        }
        self.current.1
    }

    fn add_row(&mut self, view: MdView<'_>, offset: u32, node: MdId) -> Option<()> {
        let location = view.location(node)?;
        let (scope, file) = self.scope(view, location.scope, location.inlined_at, 0)?;
        let (position, left) = (Position { file, line: location.line, column: location.column }, self.current.1);
        self.current = (node, scope);
        if scope != left || self.rows.len() == 1 || self.rows.last().is_some_and(|row| row.1 != position) {
            self.rows.push((offset, position));
        }
        self.cross(left, scope, offset);
        Some(())
    }

    /// Ends the ranges of the scopes that are left, and starts those of the scopes that are entered.
    fn cross(&mut self, mut left: u32, mut entered: u32, offset: u32) {
        while left != entered {
            let (old, new) = (self.scopes[left as usize], self.scopes[entered as usize]);
            if old.depth > new.depth {
                self.ranges[old.last_range as usize].0.end = offset;
                left = old.parent;
            } else {
                self.scopes[entered as usize].last_range = self.ranges.len() as u32;
                self.ranges.push((offset..self.size, new.last_range));
                entered = new.parent;
            }
        }
    }

    /// The scope and the file of a node.
    fn scope(&mut self, view: MdView<'_>, node: MdId, inlined_at: MdId, nesting: usize) -> Option<(u32, MdId)> {
        if let Some(&known) = self.scope_numbers.get(&(node, inlined_at)) {
            return Some(known);
        }
        let nesting = Some(nesting + 1).filter(|&nesting| nesting < MAX_DEPTH)?;
        let (kind, call) = (view.kind(node), view.location(inlined_at));
        let outer = match (kind, call) {
            (MdKind::Subprogram, None) => 0,
            (MdKind::Subprogram, Some(call)) => self.scope(view, call.scope, call.inlined_at, nesting)?.0,
            (MdKind::LexicalBlock | MdKind::LexicalBlockFile, _) => {
                self.scope(view, view.child(node, Field::Scope), inlined_at, nesting)?.0
            }
            _ => return None,
        };
        let mut scope = outer;
        if kind == MdKind::LexicalBlock || kind == MdKind::Subprogram && call.is_some() {
            let depth = Some(self.scopes[outer as usize].depth + 1).filter(|&depth| depth < MAX_DEPTH as u32)?;
            scope = self.scopes.len() as u32;
            self.scopes.push(Scope { node, inlined_at, parent: outer, depth, last_range: NO_RANGE });
        }
        let found = (scope, view.child(node, Field::File));
        self.scope_numbers.insert((node, inlined_at), found);
        Some(found)
    }

    /// For each scope, the one around it, which has a lower number.
    pub fn parents(&self) -> impl DoubleEndedIterator<Item = u32> + ExactSizeIterator {
        self.scopes.iter().map(|scope| scope.parent)
    }

    /// The number of a variable or label, once all code has been located; `None` if its scope has no code.
    #[inline]
    pub fn variable(&mut self, view: MdView<'_>, node: MdId, inlined_at: MdId) -> Option<u32> {
        *self.variable_numbers.entry((node, inlined_at)).or_insert_with(|| {
            let &(scope, _) = self.scope_numbers.get(&(view.child(node, Field::Scope), inlined_at))?;
            matches!(view.kind(node), MdKind::LocalVariable | MdKind::Label | MdKind::ImportedEntity).then(|| {
                self.variables.push(Variable { node, scope, address: None });
                self.locations.add_variable();
                self.variables.len() as u32 - 1
            })
        })
    }

    pub fn scope_of(&self, variable: u32) -> u32 {
        self.variables[variable as usize].scope
    }

    pub fn place_label(&mut self, label: u32, offset: u32) {
        self.variables[label as usize].address.get_or_insert(offset);
    }

    /// Replaces the contents of `ranges` with those of a scope, ascending.
    pub(super) fn ranges_of(&self, scope: &Scope, ranges: &mut Vec<Range<u32>>) {
        ranges.clear();
        let mut next = scope.last_range;
        while let Some((range, previous)) = self.ranges.get(next as usize) {
            match ranges.last_mut() {
                _ if range.is_empty() => {}
                Some(later) if later.start == range.end => later.start = range.start,
                _ => ranges.push(range.clone()),
            }
            next = *previous;
        }
        ranges.reverse();
    }
}
