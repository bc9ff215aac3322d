//! Where a function's instructions came from: their lines, and the calls that were inlined.
//!
//! A function's metadata lives only while it is compiled, so a map copies what it needs. Metadata is not verified, so
//! every walk has a limit, and a location that leads nowhere is skipped.

use brisel_ir::metadata::{AttachmentKind, Field, MdId, MdKind, MdView};
use brisel_ir::{Bytes, Function, Module};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Deeper nests of scopes or of inlined calls are not described.
const MAX_DEPTH: usize = 256;
const LOCAL_TO_UNIT: u64 = 1 << 2;

#[derive(Clone, Debug)]
pub(crate) struct File {
    pub directory: Bytes,
    pub name: Bytes,
}

impl File {
    pub fn read(view: MdView, file: MdId) -> File {
        File { directory: text(view, file, Field::Directory), name: text(view, file, Field::Filename) }
    }
}

/// A string field, up to any zero byte, which DWARF cannot hold.
pub(crate) fn text(view: MdView, node: MdId, field: Field) -> Bytes {
    let string = view.string(view.child(node, field)).unwrap_or_default();
    string.split(|&byte| byte == 0).next().unwrap_or_default().into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    /// An index into the map's files.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Routine {
    pub name: Bytes,
    pub linkage_name: Bytes,
    pub declared: Position,
    pub external: bool,
}

/// The function itself, which is frame 0, or a call that was inlined. Callers come before their callees.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    pub routine: u32,
    pub caller: u32,
    pub call: Position,
    pub ranges: Vec<Range<u32>>,
    depth: usize,
}

/// The source positions of one function's code.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// The module's `DICompileUnit`.
    pub(crate) unit: MdId,
    pub(crate) files: Vec<File>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) frames: Vec<Frame>,
    /// By ascending offset. The first is the function's opening line, which stands for its prologue.
    pub(crate) rows: Vec<(u32, Position)>,
}

impl SourceMap {
    /// The map of `size` bytes of code; `None` if `func` has no debug information. Each of `locations` is a
    /// `DILocation` and the offset from which it holds, ascending. The prologue should have none.
    pub fn new(
        module: &Module,
        func: &Function,
        size: u32,
        locations: impl IntoIterator<Item = (u32, MdId)>,
    ) -> Option<Box<SourceMap>> {
        let &(_, subprogram) = func.own_attachments.iter().find(|(kind, _)| *kind == AttachmentKind::DBG)?;
        let view = func.metadata_view(module);
        let unit = view.child(subprogram, Field::Unit);
        module.metadata_view().number(unit, Field::EmissionKind).filter(|&kind| kind != 0 && size != 0)?;

        let map = SourceMap { unit, ..SourceMap::default() };
        let (files, routines, frames) = Default::default();
        let mut reader = Reader { view, map, files, routines, frames };
        let routine = reader.routine(subprogram)?;
        let mut opening = reader.map.routines[routine as usize].declared;
        opening.line = view.number(subprogram, Field::ScopeLine).map_or(opening.line, |line| line as u32);
        reader.map.frames.push(Frame { routine, ..Frame::default() });
        reader.map.rows.push((0, opening));

        let (mut previous, mut frame, mut start) = (MdId::NONE, 0, 0);
        for (offset, location) in locations {
            if location == previous || view.kind(location) != MdKind::Location || offset >= size {
                continue;
            }
            previous = location;
            let Some(next) = reader.frame(location, 0) else { continue };
            let position = reader.position(location);
            if next != frame
                || reader.map.rows.len() == 1
                || reader.map.rows.last().is_some_and(|row| row.1 != position)
            {
                reader.map.rows.push((offset, position));
            }
            if next != frame {
                reader.map.cover(frame, start..offset);
                (frame, start) = (next, offset);
            }
        }
        reader.map.cover(frame, start..size);
        Some(Box::new(reader.map))
    }

    /// Counts `range` to an inlined call and to those around it.
    fn cover(&mut self, mut frame: u32, range: Range<u32>) {
        while frame != 0 && !range.is_empty() {
            let Frame { ranges, caller, .. } = &mut self.frames[frame as usize];
            match ranges.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => ranges.push(range.clone()),
            }
            frame = *caller;
        }
    }
}

/// Builds a map, and remembers the index that each node got.
struct Reader<'a> {
    view: MdView<'a>,
    map: SourceMap,
    files: FxHashMap<MdId, u32>,
    /// By any scope in the routine.
    routines: FxHashMap<MdId, u32>,
    /// By the call's location and the routine called.
    frames: FxHashMap<(MdId, u32), u32>,
}

impl Reader<'_> {
    /// Of a location or a subprogram.
    fn position(&mut self, node: MdId) -> Position {
        let view = self.view;
        let scope = if view.kind(node) == MdKind::Location { view.child(node, Field::Scope) } else { node };
        let file = *self.files.entry(view.child(scope, Field::File)).or_insert_with_key(|&file| {
            self.map.files.push(File::read(view, file));
            self.map.files.len() as u32 - 1
        });
        let number = |field| view.number(node, field).unwrap_or(0) as u32;
        Position { file, line: number(Field::Line), column: number(Field::Column) }
    }

    fn routine(&mut self, scope: MdId) -> Option<u32> {
        if let Some(&routine) = self.routines.get(&scope) {
            return Some(routine);
        }
        let view = self.view;
        let outwards = std::iter::successors(Some(scope), |&scope| view.child(scope, Field::Scope).get());
        let subprogram = outwards.take(MAX_DEPTH).find(|&scope| view.kind(scope) == MdKind::Subprogram)?;
        let declared = self.position(subprogram);
        let routine = *self.routines.entry(subprogram).or_insert_with(|| {
            self.map.routines.push(Routine {
                name: text(view, subprogram, Field::Name),
                linkage_name: text(view, subprogram, Field::LinkageName),
                declared,
                external: view.number(subprogram, Field::SpFlags).unwrap_or(0) & LOCAL_TO_UNIT == 0,
            });
            self.map.routines.len() as u32 - 1
        });
        self.routines.insert(scope, routine);
        Some(routine)
    }

    fn frame(&mut self, location: MdId, nesting: usize) -> Option<u32> {
        let Some(call) = self.view.child(location, Field::InlinedAt).get() else { return Some(0) };
        let routine = self.routine(self.view.child(location, Field::Scope)).filter(|_| nesting < MAX_DEPTH)?;
        if let Some(&frame) = self.frames.get(&(call, routine)) {
            return Some(frame);
        }
        let caller = self.frame(call, nesting + 1)?;
        let depth = Some(self.map.frames[caller as usize].depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
        let frame = Frame { routine, caller, call: self.position(call), ranges: Vec::new(), depth };
        self.frames.insert((call, routine), self.map.frames.len() as u32);
        self.map.frames.push(frame);
        Some(self.map.frames.len() as u32 - 1)
    }
}
