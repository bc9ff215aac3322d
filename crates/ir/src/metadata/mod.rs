//! Metadata: one generic form for tuples and for every kind of debug node.
//!
//! A node is a kind and a list of named fields, which is how LLVM's text shows it; absent fields have the default
//! that LLVM's parser gives them. DWARF keywords and flags are stored as their numbers, booleans as 0 and 1. The
//! module has one arena, and each function has another whose ids continue the module's. Accessors accept any id and
//! answer "nothing" for one of the wrong kind, since metadata is not verified.

mod names;

pub use names::{Field, MdKind};

use crate::{ConstId, Function, Module, Value, entity};

entity! {
    /// A node, string or wrapped value. `NONE` is `null`.
    pub struct MdId = "!"
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum MdValue {
    Ref(MdId),
    /// Signed fields are in two's complement. An enumerator's value that does not fit refers to a constant instead.
    Int(u64),
}

/// The name under which metadata is attached to an instruction or global.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct AttachmentKind(pub u32);

impl AttachmentKind {
    /// The kinds that brisel itself looks at, by number. Readers may drop all others for code generation.
    pub const KNOWN: [&str; 12] = [
        "dbg",
        "prof",
        "unpredictable",
        "range",
        "invariant.load",
        "srcloc",
        "associated",
        "func_sanitize",
        "section_prefix",
        "exclude",
        "kcfi_type",
        "pcsections",
    ];
    pub const DBG: AttachmentKind = AttachmentKind(0);
    pub const PROF: AttachmentKind = AttachmentKind(1);
    pub const UNPREDICTABLE: AttachmentKind = AttachmentKind(2);
    pub const RANGE: AttachmentKind = AttachmentKind(3);
    pub const INVARIANT_LOAD: AttachmentKind = AttachmentKind(4);
    pub const SRCLOC: AttachmentKind = AttachmentKind(5);
    pub const ASSOCIATED: AttachmentKind = AttachmentKind(6);
    pub const FUNC_SANITIZE: AttachmentKind = AttachmentKind(7);
    pub const SECTION_PREFIX: AttachmentKind = AttachmentKind(8);
    pub const EXCLUDE: AttachmentKind = AttachmentKind(9);
    pub const KCFI_TYPE: AttachmentKind = AttachmentKind(10);
    pub const PC_SECTIONS: AttachmentKind = AttachmentKind(11);
    pub const FIRST_OTHER: u32 = Self::KNOWN.len() as u32;
}

#[derive(Clone, Copy, Debug)]
struct Header {
    kind: MdKind,
    distinct: bool,
    /// Into the fields, or the text for a string. For a wrapped value, its index.
    start: u32,
    len: u32,
}

const MISSING: Header = Header { kind: MdKind::Missing, distinct: false, start: 0, len: 0 };

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Form {
    Ref,
    Int,
    /// An index into the numbers that need more than 32 bits.
    WideInt,
}

/// One field. Debug information has millions, and most of the time spent on them goes to touching their memory.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(2))]
struct Slot {
    name: Field,
    form: Form,
    payload: u32,
}

/// The fields of a `DILocation`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct SourceLocation {
    pub line: u32,
    pub column: u32,
    pub scope: MdId,
    pub inlined_at: MdId,
}

/// An arena of metadata, whose ids start at `base`.
#[derive(Clone, Debug, Default)]
pub struct Metadata {
    base: u32,
    headers: Vec<Header>,
    slots: Vec<Slot>,
    wide_ints: Vec<u64>,
    text: Vec<u8>,
}

impl Metadata {
    /// Empties the arena and makes its ids follow those of `outer`.
    pub fn reset_after(&mut self, outer: &Metadata) {
        self.base = outer.end().0;
        self.headers.clear();
        self.slots.clear();
        self.wide_ints.clear();
        self.text.clear();
    }

    /// The id that the next node gets.
    #[inline]
    pub fn end(&self) -> MdId {
        MdId(self.base + self.headers.len() as u32)
    }

    /// A new id, of kind `Missing` until it is defined.
    #[inline]
    pub fn reserve(&mut self) -> MdId {
        self.headers.push(MISSING);
        MdId(self.end().0 - 1)
    }

    #[inline]
    fn set(&mut self, id: MdId, header: Header) -> MdId {
        self.headers[(id.0 - self.base) as usize] = header;
        id
    }

    pub fn define(
        &mut self,
        id: MdId,
        kind: MdKind,
        distinct: bool,
        fields: impl IntoIterator<Item = (Field, MdValue)>,
    ) -> MdId {
        let (start, wide_ints) = (self.slots.len() as u32, &mut self.wide_ints);
        self.slots.extend(fields.into_iter().map(|(name, value)| match value {
            MdValue::Ref(id) => Slot { name, form: Form::Ref, payload: id.0 },
            MdValue::Int(number @ ..=0xffff_ffff) => Slot { name, form: Form::Int, payload: number as u32 },
            MdValue::Int(number) => {
                wide_ints.push(number);
                Slot { name, form: Form::WideInt, payload: wide_ints.len() as u32 - 1 }
            }
        }));
        self.set(id, Header { kind, distinct, start, len: self.slots.len() as u32 - start })
    }

    #[inline]
    fn slots_of(&self, header: Header) -> &[Slot] {
        if header.kind < MdKind::Tuple { &[] } else { &self.slots[header.start as usize..][..header.len as usize] }
    }

    #[inline]
    fn value(&self, slot: Slot) -> MdValue {
        match slot.form {
            Form::Ref => MdValue::Ref(MdId(slot.payload)),
            Form::Int => MdValue::Int(slot.payload.into()),
            Form::WideInt => MdValue::Int(self.wide_ints[slot.payload as usize]),
        }
    }

    /// Adds a `DILocation`, of which there are more than of all other nodes together. `rest` is its other numbers.
    #[inline]
    pub fn add_location(&mut self, distinct: bool, location: SourceLocation, rest: [(Field, u32); 3]) -> MdId {
        let SourceLocation { line, column, scope, inlined_at } = location;
        let (mut slots, mut len) = ([Slot { name: Field::Line, form: Form::Int, payload: line }; 8], 1);
        let mut put = |name, form, payload, is_present| {
            slots[len] = Slot { name, form, payload };
            len += usize::from(is_present);
        };
        put(Field::Column, Form::Int, column, column != 0);
        put(Field::Scope, Form::Ref, scope.0, true);
        put(Field::InlinedAt, Form::Ref, inlined_at.0, !inlined_at.is_none());
        rest.into_iter().for_each(|(name, number)| put(name, Form::Int, number, number != 0));
        // A copy of a fixed length has no branches.
        let start = self.slots.len();
        self.slots.extend_from_slice(&slots);
        self.slots.truncate(start + len);
        self.headers.push(Header { kind: MdKind::Location, distinct, start: start as u32, len: len as u32 });
        MdId(self.end().0 - 1)
    }

    pub fn add(&mut self, kind: MdKind, distinct: bool, fields: impl IntoIterator<Item = (Field, MdValue)>) -> MdId {
        let id = self.reserve();
        self.define(id, kind, distinct, fields)
    }

    pub fn add_tuple(&mut self, elements: impl IntoIterator<Item = MdId>) -> MdId {
        self.add(MdKind::Tuple, false, elements.into_iter().map(|id| (Field::Element, MdValue::Ref(id))))
    }

    pub fn add_string(&mut self, text: &[u8]) -> MdId {
        let (id, start) = (self.reserve(), self.text.len() as u32);
        self.text.extend_from_slice(text);
        self.set(id, Header { kind: MdKind::String, distinct: false, start, len: text.len() as u32 })
    }

    pub fn add_constant(&mut self, constant: ConstId) -> MdId {
        let id = self.reserve();
        self.set(id, Header { kind: MdKind::Constant, start: constant.0, ..MISSING })
    }

    pub fn add_local(&mut self, value: Value) -> MdId {
        let id = self.reserve();
        self.set(id, Header { kind: MdKind::Local, start: value.0, ..MISSING })
    }
}

/// The module's metadata together with one function's.
#[derive(Clone, Copy)]
pub struct MdView<'a> {
    module: &'a Module,
    local: &'a Metadata,
}

impl Module {
    pub fn metadata_view(&self) -> MdView<'_> {
        MdView::new(self, &self.metadata)
    }
}

impl Function {
    pub fn metadata_view<'a>(&'a self, module: &'a Module) -> MdView<'a> {
        MdView::new(module, &self.metadata)
    }
}

impl<'a> MdView<'a> {
    pub fn new(module: &'a Module, local: &'a Metadata) -> MdView<'a> {
        MdView { module, local }
    }

    #[inline]
    fn find(self, id: MdId) -> (&'a Metadata, Header) {
        let arena = if id.0 < self.local.base { &self.module.metadata } else { self.local };
        (arena, arena.headers.get((id.0 - arena.base) as usize).copied().unwrap_or(MISSING))
    }

    #[inline]
    pub fn kind(self, id: MdId) -> MdKind {
        self.find(id).1.kind
    }

    pub fn is_distinct(self, id: MdId) -> bool {
        self.find(id).1.distinct
    }

    #[inline]
    pub fn fields(self, id: MdId) -> impl ExactSizeIterator<Item = (Field, MdValue)> + Clone + use<'a> {
        let (arena, header) = self.find(id);
        arena.slots_of(header).iter().map(|&slot| (slot.name, arena.value(slot)))
    }

    #[inline]
    pub fn field(self, id: MdId, name: Field) -> Option<MdValue> {
        let (arena, header) = self.find(id);
        arena.slots_of(header).iter().find(|slot| slot.name == name).map(|&slot| arena.value(slot))
    }

    /// `None` unless `id` is a `DILocation`.
    #[inline]
    pub fn location(self, id: MdId) -> Option<SourceLocation> {
        let (arena, header) = self.find(id);
        (header.kind == MdKind::Location).then(|| {
            let mut location = SourceLocation::default();
            for slot in arena.slots_of(header) {
                match (slot.name, slot.form) {
                    (Field::Line, Form::Int) => location.line = slot.payload,
                    (Field::Column, Form::Int) => location.column = slot.payload,
                    (Field::Scope, Form::Ref) => location.scope = MdId(slot.payload),
                    (Field::InlinedAt, Form::Ref) => location.inlined_at = MdId(slot.payload),
                    _ => {}
                }
            }
            location
        })
    }

    /// The node or string in a field, or `NONE`.
    #[inline]
    pub fn child(self, id: MdId, name: Field) -> MdId {
        if let Some(MdValue::Ref(child)) = self.field(id, name) { child } else { MdId::NONE }
    }

    /// The number in a field, whether it is written directly or as a constant.
    #[inline]
    pub fn number(self, id: MdId, name: Field) -> Option<u64> {
        match self.field(id, name)? {
            MdValue::Int(number) => Some(number),
            MdValue::Ref(constant) => self.int(constant),
        }
    }

    /// The elements of a tuple or `DIArgList`.
    pub fn elements(self, id: MdId) -> impl ExactSizeIterator<Item = MdId> + use<'a> {
        self.fields(id).map(|(_, value)| if let MdValue::Ref(element) = value { element } else { MdId::NONE })
    }

    pub fn element(self, id: MdId, index: usize) -> MdId {
        self.elements(id).nth(index).unwrap_or(MdId::NONE)
    }

    #[inline]
    pub fn string(self, id: MdId) -> Option<&'a [u8]> {
        let (arena, Header { kind, start, len, .. }) = self.find(id);
        (kind == MdKind::String).then(|| &arena.text[start as usize..(start + len) as usize])
    }

    #[inline]
    pub fn constant(self, id: MdId) -> Option<ConstId> {
        let header = self.find(id).1;
        (header.kind == MdKind::Constant).then_some(ConstId(header.start))
    }

    /// The zero-extended value of a wrapped integer constant.
    pub fn int(self, id: MdId) -> Option<u64> {
        self.module.constants.as_bits(self.constant(id)?)
    }

    #[inline]
    pub fn local(self, id: MdId) -> Option<Value> {
        let header = self.find(id).1;
        (header.kind == MdKind::Local).then_some(Value(header.start))
    }
}
