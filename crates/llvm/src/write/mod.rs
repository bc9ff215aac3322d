//! The writer of LLVM's text. It loses nothing that a lossless reader keeps.
//!
//! Bodies arrive one at a time, but types must be defined before any use, and a `blockaddress` may name a label that
//! has not been written yet. So everything goes to one buffer in the order in which it becomes known, and
//! [`Writer::finish`] puts the parts in order and fills in the labels.

mod attributes;
mod constants;
mod function;
mod globals;
mod instructions;
mod metadata;
mod tokens;

use brisel_ir::{AttrListId, Block, Error, Function, GlobalId, Module, Result, Type};
use function::Locals;
use rustc_hash::FxHashMap;
use std::ops::Range;

const MAX_LISTING_BYTES: usize = 1 << 30;

/// Appends one function, for people to read. Operations that only exist after legalization start with `#`.
pub fn write_function(module: &Module, func: &Function, out: &mut Vec<u8>) {
    let mut writer = Writer { has_groups: false, ..Writer::new(module, MAX_LISTING_BYTES) };
    writer.definition(func);
    writer.function_metadata(func);
    writer.copy_with_labels(0..writer.out.len(), out);
}

/// A type as the text spells it, for messages.
pub(crate) fn type_to_string(module: &Module, ty: Type) -> String {
    let mut writer = Writer::new(module, 200);
    writer.ty(ty);
    String::from_utf8_lossy(&writer.out).into_owned()
}

/// Writes a whole module. Give it each defined function in input order, and then finish it.
pub struct Writer<'a> {
    module: &'a Module,
    out: Vec<u8>,
    /// Where in `out` each function's code and own metadata are.
    functions: Vec<(Range<usize>, Range<usize>)>,
    /// The first global that might be a declaration still to be written.
    next_declaration: u32,
    /// Types and constants are cut short once `out` is this long. Bitcode shares their parts, which text must repeat.
    limit: usize,
    /// The named structs that have been mentioned.
    structs: Numbering<Type>,
    /// Whether function attributes go to groups, or are spelled in place.
    has_groups: bool,
    groups: Numbering<&'a brisel_ir::AttrSet>,
    group_of_list: FxHashMap<AttrListId, u32>,
    /// Filled when the first one is mentioned.
    unnamed_globals: FxHashMap<GlobalId, u32>,
    /// The number of the current function's first own metadata node, less the id of the module's last.
    metadata_shift: u32,
    locals: Locals,
    /// Where in `out` a block's label is to be inserted.
    label_uses: Vec<(usize, GlobalId, Block)>,
    /// By function, where in `out` each of its blocks' labels is.
    labels: FxHashMap<GlobalId, Vec<Range<usize>>>,
}

/// Numbers things in the order in which they are first seen.
struct Numbering<T> {
    order: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T: Copy + Eq + std::hash::Hash> Numbering<T> {
    fn new() -> Numbering<T> {
        Numbering { order: Vec::new(), numbers: FxHashMap::default() }
    }

    fn number(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with(|| {
            self.order.push(item);
            self.order.len() as u32 - 1
        })
    }
}

impl<'a> Writer<'a> {
    /// A writer that gives up on text of more than `limit` bytes.
    pub fn new(module: &'a Module, limit: usize) -> Writer<'a> {
        Writer {
            module,
            out: Vec::new(),
            functions: Vec::new(),
            next_declaration: 0,
            limit,
            structs: Numbering::new(),
            has_groups: true,
            groups: Numbering::new(),
            group_of_list: FxHashMap::default(),
            unnamed_globals: FxHashMap::default(),
            metadata_shift: 0,
            locals: Locals::default(),
            label_uses: Vec::new(),
            labels: FxHashMap::default(),
        }
    }

    pub fn function(&mut self, func: &Function) {
        let code = self.section(|this| {
            this.declarations_before(func.id.0);
            this.put("\n");
            this.definition(func);
        });
        let metadata = self.section(|this| this.function_metadata(func));
        self.functions.push((code, metadata));
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let declarations = self.section(|this| this.declarations_before(this.module.globals.len() as u32));
        let variables = self.section(Self::variables);
        let metadata = self.section(Self::module_metadata);
        let groups = self.section(Self::attribute_groups);
        let head = self.section(|this| {
            this.properties();
            this.struct_definitions();
            this.comdats();
        });
        if self.is_over_limit() {
            return Err(Error::unsupported(format!("a module whose text takes more than {} bytes", self.limit)));
        }
        let mut text = Vec::with_capacity(self.out.len());
        // LLVM's parser can confuse `DIAssignID`s that are defined between functions, so all metadata comes last.
        let (code, own_metadata): (Vec<_>, Vec<_>) = std::mem::take(&mut self.functions).into_iter().unzip();
        for section in [vec![head, variables], code, vec![declarations, groups, metadata], own_metadata].concat() {
            self.copy_with_labels(section, &mut text);
        }
        Ok(text)
    }

    /// From then on anything may be left out, since [`Self::finish`] will fail.
    fn is_over_limit(&self) -> bool {
        self.out.len() > self.limit
    }

    fn section(&mut self, write: impl FnOnce(&mut Self)) -> Range<usize> {
        let start = self.out.len();
        write(self);
        start..self.out.len()
    }

    fn copy_with_labels(&self, mut range: Range<usize>, text: &mut Vec<u8>) {
        let [first, end] = [range.start, range.end].map(|at| self.label_uses.partition_point(|entry| entry.0 < at));
        for &(offset, function, block) in &self.label_uses[first..end] {
            text.extend_from_slice(&self.out[range.start..offset]);
            match self.labels.get(&function).and_then(|labels| labels.get(block.0 as usize)) {
                Some(label) => text.extend_from_slice(&self.out[label.clone()]),
                None => text.extend_from_slice(format!("{block:?}").as_bytes()),
            }
            range.start = offset;
        }
        text.extend_from_slice(&self.out[range]);
    }
}
