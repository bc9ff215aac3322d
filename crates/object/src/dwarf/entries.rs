//! The entries that describe metadata nodes: types, namespaces, declarations and the originals of inlined code.
//!
//! An entry is made empty when something first refers to it, and filled in later from a queue, so that a long chain of
//! types needs no recursion. The same code describes a function's own nodes, where it only links to the module's.

use super::expression::Program;
use super::globals::Globals;
use super::lines::File;
use super::source_map::MAX_DEPTH;
use super::tree::{Kind, Link, Tree};
use super::{text, underlying_type};
use crate::model::Relocation;
use brisel_ir::metadata::{Field, MdId, MdKind, MdValue, MdView};
use brisel_ir::{Constant, Module, Type};
use gimli::leb128::write::Leb128;
use gimli::{DwAt, DwTag, constants as dw};
use rustc_hash::FxHashMap;

/// Bits of `DIFlags`.
const ACCESS: u64 = 3;
const FORWARD_DECLARATION: u64 = 1 << 2;
const VIRTUAL: u64 = 1 << 5;
pub(super) const ARTIFICIAL: u64 = 1 << 6;
const STATIC_MEMBER: u64 = 1 << 12;
const BIT_FIELD: u64 = 1 << 19;
const PASS_BY_VALUE: u64 = 1 << 22;
const PASS_BY_REFERENCE: u64 = 1 << 23;
const FLAGS: [(u64, DwAt); 9] = [
    (ARTIFICIAL, dw::DW_AT_artificial),
    (1 << 7, dw::DW_AT_explicit),
    (1 << 8, dw::DW_AT_prototyped),
    (1 << 11, dw::DW_AT_GNU_vector),
    (1 << 13, dw::DW_AT_reference),
    (1 << 14, dw::DW_AT_rvalue_reference),
    (1 << 15, dw::DW_AT_export_symbols),
    (1 << 20, dw::DW_AT_noreturn),
    (1 << 24, dw::DW_AT_enum_class),
];

/// Bits of `DISPFlags`.
const VIRTUALITY: u64 = 3;
const LOCAL_TO_UNIT: u64 = 1 << 2;
const DEFINITION: u64 = 1 << 3;
const MAIN_SUBPROGRAM: u64 = 1 << 8;
const DELETED: u64 = 1 << 9;

/// No valid node has more fields.
const MAX_FIELDS: usize = 64;

/// Which nodes have entries in a tree.
#[derive(Debug, Default)]
pub(super) struct Progress {
    /// The nodes before this one are for another tree to describe.
    first: MdId,
    /// For each node from `first` on, its entry plus one, or 0.
    entries: Vec<u32>,
    /// A function must be in its own unit, so each unit, named by its root, has its own namespaces.
    namespaces: FxHashMap<(Link, MdId), Link>,
    unfilled: Vec<(MdId, u32)>,
    /// The parent of what has no scope.
    pub root: Link,
    /// The entries of functions that have code, and of the variables in them that may hold an array's bound.
    pub concrete: FxHashMap<MdId, u32>,
    /// The files that are nodes of a function.
    pub files: Vec<File>,
    file_links: FxHashMap<MdId, Link>,
    pub globals: Globals,
}

impl Progress {
    /// Forgets all entries, and takes on the nodes from `first` up to `end`.
    pub fn start(&mut self, first: MdId, end: MdId) {
        self.first = first;
        self.entries.clear();
        self.entries.resize((end.0 - first.0) as usize, 0);
        self.namespaces.clear();
        self.concrete.clear();
        self.file_links.clear();
    }

    pub fn into_relocations(self) -> Vec<(u32, Vec<Relocation>)> {
        self.globals.relocations
    }
}

/// Adds entries to a tree.
pub(super) struct Describer<'a> {
    pub module: &'a Module,
    pub view: MdView<'a>,
    pub version: u8,
    pub tree: &'a mut Tree,
    pub progress: &'a mut Progress,
}

/// The fields of a node that matter in combination.
#[derive(Clone, Copy, Default)]
struct Traits {
    flags: u64,
    subprogram_flags: u64,
    size: u64,
    offset: u64,
    is_local: bool,
}

impl Describer<'_> {
    pub fn tag(&self, node: MdId) -> Option<DwTag> {
        let own = || self.view.number(node, Field::Tag).map(|tag| DwTag(tag as u16)).filter(|tag| tag.0 != 0);
        Some(match self.view.kind(node) {
            MdKind::DerivedType | MdKind::CompositeType | MdKind::ImportedEntity => own()?,
            MdKind::BasicType | MdKind::FixedPointType => own().unwrap_or(dw::DW_TAG_base_type),
            MdKind::StringType => dw::DW_TAG_string_type,
            MdKind::SubroutineType => dw::DW_TAG_subroutine_type,
            MdKind::Subrange | MdKind::SubrangeType => dw::DW_TAG_subrange_type,
            MdKind::Enumerator => dw::DW_TAG_enumerator,
            MdKind::TemplateTypeParameter => dw::DW_TAG_template_type_parameter,
            MdKind::TemplateValueParameter => own().unwrap_or(dw::DW_TAG_template_value_parameter),
            MdKind::Namespace => dw::DW_TAG_namespace,
            MdKind::Module => dw::DW_TAG_module,
            MdKind::Subprogram => dw::DW_TAG_subprogram,
            MdKind::LexicalBlock => dw::DW_TAG_lexical_block,
            MdKind::Label => dw::DW_TAG_label,
            MdKind::LocalVariable if self.view.number(node, Field::Arg) > Some(0) => dw::DW_TAG_formal_parameter,
            MdKind::LocalVariable | MdKind::GlobalVariable => dw::DW_TAG_variable,
            _ => return None,
        })
    }

    /// The entry of a node. For a function, block or local variable, that is the original of its inlined copies.
    #[inline]
    pub fn entry(&mut self, node: MdId) -> Option<Link> {
        self.entry_within(node, MAX_DEPTH)
    }

    #[inline]
    fn entry_within(&mut self, node: MdId, depth: usize) -> Option<Link> {
        let Some(index) = node.0.checked_sub(self.progress.first.0) else { return Some(Link::node(node)) };
        match *self.progress.entries.get(index as usize)? {
            0 => self.add_entry(node, depth.checked_sub(1)?),
            known => Some(Link::own(known - 1)),
        }
    }

    fn add_entry(&mut self, node: MdId, depth: usize) -> Option<Link> {
        let (view, kind, key) = (self.view, self.view.kind(node), (self.progress.root, node));
        let is_namespace = matches!(kind, MdKind::Namespace | MdKind::Module);
        if kind == MdKind::LexicalBlockFile {
            return self.entry_within(view.child(node, Field::Scope), depth);
        } else if is_namespace && let Some(&known) = self.progress.namespaces.get(&key) {
            return Some(known);
        }
        let (tag, parent) = (self.tag(node)?, self.parent_within(node, depth));
        let index = (node.0 - self.progress.first.0) as usize;
        // A function brings in its variables, of which this may be one.
        if let Some(known) = self.progress.entries[index].checked_sub(1) {
            return Some(Link::own(known));
        }
        let entry = self.tree.add(parent, tag);
        self.progress.unfilled.push((node, entry));
        if is_namespace {
            self.progress.namespaces.insert(key, Link::own(entry));
        } else {
            self.progress.entries[index] = entry + 1;
        }
        if kind == MdKind::Subprogram && self.is_definition(node) {
            let retained = view.elements(view.child(node, Field::RetainedNodes));
            retained.filter(|&id| view.kind(id) != MdKind::Subprogram).for_each(|id| _ = self.entry_within(id, depth));
        }
        Some(Link::own(entry))
    }

    /// Types that a function declares, and definitions of what is declared elsewhere, are at the top of the unit.
    fn parent_within(&mut self, node: MdId, depth: usize) -> Link {
        use MdKind::*;
        let (scope, kind) = (self.view.child(node, Field::Scope), self.view.kind(node));
        let nests = match self.view.kind(scope) {
            Subprogram | LexicalBlock | LexicalBlockFile if kind == GlobalVariable => {
                return self.enclosing_function(scope).unwrap_or(self.progress.root);
            }
            Subprogram | LexicalBlock | LexicalBlockFile => {
                matches!(kind, LocalVariable | LexicalBlock | Label | ImportedEntity)
            }
            _ => !matches!(kind, Subprogram | GlobalVariable) || self.view.child(node, Field::Declaration).is_none(),
        };
        nests.then(|| self.entry_within(scope, depth)).flatten().unwrap_or(self.progress.root)
    }

    /// The entry with the code of the function that `scope` is part of.
    fn enclosing_function(&self, scope: MdId) -> Option<Link> {
        let scopes = std::iter::successors(Some(scope), |&node| self.view.child(node, Field::Scope).get());
        let function = scopes.take(MAX_DEPTH).find(|&node| self.view.kind(node) == MdKind::Subprogram)?;
        self.progress.concrete.get(&function).map(|&entry| Link::own(entry))
    }

    /// Fills in every entry that has been made so far, and those that they refer to.
    pub fn fill_entries(&mut self) {
        let root = self.progress.root;
        while let Some((node, entry)) = self.progress.unfilled.pop() {
            if root != Link::NONE {
                self.progress.root = Link::own(self.tree.entries[entry as usize].root);
            }
            self.tree.open(entry);
            self.describe(node, entry);
            match self.view.kind(node) {
                MdKind::Subprogram if self.is_definition(node) => {
                    self.tree.set(dw::DW_AT_inline, Kind::Byte, dw::DW_INL_inlined.0.into());
                }
                MdKind::GlobalVariable => self.locate_global(node),
                _ => {}
            }
            self.add_children(node, entry);
        }
        self.progress.root = root;
    }

    fn is_definition(&self, subprogram: MdId) -> bool {
        self.view.number(subprogram, Field::SpFlags).unwrap_or(0) & DEFINITION != 0
    }

    #[inline]
    pub fn refer(&mut self, name: DwAt, node: MdId) {
        if let Some(target) = self.entry(node) {
            self.tree.set(name, Kind::Reference, target.0);
        }
    }

    pub fn file(&mut self, node: MdId) -> Link {
        if node < self.module.metadata.end() || node.is_none() {
            return Link::node(node);
        }
        *self.progress.file_links.entry(node).or_insert_with(|| {
            self.progress.files.push(File::of(self.view, node));
            Link::own(self.progress.files.len() as u32 - 1)
        })
    }

    fn set_text(&mut self, name: DwAt, string: MdId) {
        if self.view.string(string).is_some_and(|text| !text.is_empty()) {
            let link = match string < self.module.metadata.end() {
                true => Link::node(string),
                false => Link::own(self.tree.add_block(text(self.view, string))),
            };
            self.tree.set(name, Kind::String, link.0);
        }
    }

    /// Adds an entry that no other refers to.
    pub fn add_child(&mut self, parent: u32, node: MdId) -> Option<u32> {
        let child = self.tree.add(Link::own(parent), self.tag(node)?);
        self.progress.unfilled.push((node, child));
        Some(child)
    }

    /// Sets the attributes that a node has wherever its code is, on the entry that is open.
    pub fn describe(&mut self, node: MdId, entry: u32) {
        let (view, kind, tag) = (self.view, self.view.kind(node), self.tree.entries[entry as usize].tag);
        if kind == MdKind::LexicalBlock {
            return;
        }
        let is_symbol = matches!(kind, MdKind::Subprogram | MdKind::GlobalVariable);
        let declaration = if is_symbol { view.child(node, Field::Declaration) } else { MdId::NONE };
        let mut traits = Traits::default();
        for (name, value) in view.fields(node).take(MAX_FIELDS) {
            let child = if let MdValue::Ref(child) = value { child } else { MdId::NONE };
            match name {
                Field::Name | Field::LinkageName
                    if !declaration.is_none() && view.string(view.child(declaration, name)) == view.string(child) => {}
                Field::Name => self.set_text(dw::DW_AT_name, child),
                Field::LinkageName => self.set_text(dw::DW_AT_linkage_name, child),
                Field::Type if kind == MdKind::Subprogram => {
                    self.refer(dw::DW_AT_type, view.element(view.child(child, Field::Types), 0))
                }
                Field::Types => self.refer(dw::DW_AT_type, view.element(child, 0)),
                Field::Type | Field::BaseType => self.refer(dw::DW_AT_type, child),
                Field::Declaration => self.refer(dw::DW_AT_specification, child),
                Field::Entity => self.refer(dw::DW_AT_import, child),
                Field::ContainingType | Field::VtableHolder => self.refer(dw::DW_AT_containing_type, child),
                Field::Discriminator if kind == MdKind::CompositeType && view.kind(child) == MdKind::DerivedType => {
                    if let Some(member) = self.add_child(entry, child) {
                        self.tree.set(dw::DW_AT_discr, Kind::Reference, Link::own(member).0);
                    }
                }
                Field::Count => self.describe_bound(dw::DW_AT_count, value),
                Field::LowerBound => self.describe_bound(dw::DW_AT_lower_bound, value),
                Field::UpperBound => self.describe_bound(dw::DW_AT_upper_bound, value),
                Field::Value if tag == dw::DW_TAG_GNU_template_template_param => {
                    self.set_text(dw::DW_AT_GNU_template_name, child)
                }
                Field::Value if kind == MdKind::Enumerator => self.describe_constant(
                    dw::DW_AT_const_value,
                    value,
                    view.number(node, Field::IsUnsigned) == Some(1),
                ),
                Field::Value => self.describe_constant(
                    dw::DW_AT_const_value,
                    value,
                    self.is_unsigned(view.child(node, Field::Type)),
                ),
                Field::ExtraData if tag == dw::DW_TAG_ptr_to_member_type => {
                    self.refer(dw::DW_AT_containing_type, child)
                }
                Field::ExtraData if view.number(node, Field::Flags).unwrap_or(0) & STATIC_MEMBER != 0 => {
                    let is_unsigned = self.is_unsigned(view.child(node, Field::BaseType));
                    self.describe_constant(dw::DW_AT_const_value, value, is_unsigned)
                }
                Field::Scope | Field::File | Field::Elements | Field::Identifier | Field::Unit => {}
                _ => match if let MdValue::Int(number) = value { Some(number) } else { view.int(child) } {
                    None | Some(0) => {}
                    Some(number) => self.describe_number(node, name, number, &mut traits),
                },
            }
        }
        if is_symbol && !traits.is_local && traits.subprogram_flags & LOCAL_TO_UNIT == 0 {
            self.tree.set_flag(dw::DW_AT_external);
        }
        let is_declaration = match kind {
            MdKind::Subprogram => traits.subprogram_flags & DEFINITION == 0,
            MdKind::GlobalVariable => view.number(node, Field::IsDefinition) == Some(0),
            _ => traits.flags & (FORWARD_DECLARATION | STATIC_MEMBER) != 0,
        };
        if is_declaration {
            self.tree.set_flag(dw::DW_AT_declaration);
        } else if matches!(tag, dw::DW_TAG_member | dw::DW_TAG_inheritance) {
            self.describe_offset(traits);
        } else if matches!(kind, MdKind::BasicType | MdKind::CompositeType | MdKind::StringType)
            && (traits.size != 0 || matches!(tag, dw::DW_TAG_structure_type | dw::DW_TAG_union_type))
        {
            self.tree.set_number(dw::DW_AT_byte_size, traits.size.div_ceil(8));
        }
    }

    fn is_unsigned(&self, ty: MdId) -> bool {
        let encoding = self.view.number(underlying_type(self.view, ty), Field::Encoding);
        ![dw::DW_ATE_signed, dw::DW_ATE_signed_char].iter().any(|signed| encoding == Some(signed.0.into()))
    }

    fn describe_number(&mut self, node: MdId, name: Field, number: u64, traits: &mut Traits) {
        match name {
            Field::Line => {
                let file = self.file(self.view.child(node, Field::File));
                self.tree.set(dw::DW_AT_decl_file, Kind::File, file.0);
                self.tree.set_number(dw::DW_AT_decl_line, number);
            }
            Field::Size => traits.size = number,
            Field::Offset => traits.offset = number,
            Field::IsLocal => traits.is_local = true,
            Field::Align if self.version >= 5 => self.tree.set_number(dw::DW_AT_alignment, number / 8),
            Field::Encoding => self.tree.set(dw::DW_AT_encoding, Kind::Byte, number as u32),
            Field::ExportSymbols => self.tree.set_flag(dw::DW_AT_export_symbols),
            Field::SpFlags => {
                traits.subprogram_flags = number;
                self.set_flags(number, &[(MAIN_SUBPROGRAM, dw::DW_AT_main_subprogram), (DELETED, dw::DW_AT_deleted)]);
                if number & VIRTUALITY != 0 {
                    let mut slot = Program::default();
                    slot.unsigned(dw::DW_OP_constu, self.view.number(node, Field::VirtualIndex).unwrap_or(0));
                    self.tree.set(dw::DW_AT_virtuality, Kind::Byte, (number & VIRTUALITY) as u32);
                    self.tree.set_block(dw::DW_AT_vtable_elem_location, Kind::Expression, &slot.0);
                }
            }
            Field::Flags => {
                traits.flags = number;
                self.set_flags(number, &FLAGS);
                // LLVM counts from private and DWARF from public.
                if number & ACCESS != 0 {
                    self.tree.set(dw::DW_AT_accessibility, Kind::Byte, 4 - (number & ACCESS) as u32);
                }
                if number & (PASS_BY_VALUE | PASS_BY_REFERENCE) != 0 {
                    let how =
                        if number & PASS_BY_VALUE != 0 { dw::DW_CC_pass_by_value } else { dw::DW_CC_pass_by_reference };
                    self.tree.set(dw::DW_AT_calling_convention, Kind::Byte, how.0.into());
                }
            }
            _ => {}
        }
    }

    fn set_flags(&mut self, bits: u64, meanings: &[(u64, DwAt)]) {
        meanings.iter().filter(|(bit, _)| bits & bit != 0).for_each(|&(_, name)| self.tree.set_flag(name));
    }

    fn describe_offset(&mut self, Traits { flags, size, offset, .. }: Traits) {
        if flags & BIT_FIELD != 0 {
            self.tree.set_number(dw::DW_AT_bit_size, size);
            self.tree.set_number(dw::DW_AT_data_bit_offset, offset);
        } else if flags & VIRTUAL != 0 {
            // The distance to a virtual base is in the vtable, `offset` bytes before where the object points.
            let mut place = Program::default();
            place.ops(&[dw::DW_OP_dup, dw::DW_OP_deref]);
            place.number(offset);
            place.ops(&[dw::DW_OP_minus, dw::DW_OP_deref, dw::DW_OP_plus]);
            self.tree.set(dw::DW_AT_virtuality, Kind::Byte, dw::DW_VIRTUALITY_virtual.0.into());
            self.tree.set_block(dw::DW_AT_data_member_location, Kind::Expression, &place.0);
        } else {
            self.tree.set_number(dw::DW_AT_data_member_location, offset / 8);
        }
    }

    fn describe_bound(&mut self, name: DwAt, value: MdValue) {
        let node = if let MdValue::Ref(node) = value { node } else { MdId::NONE };
        match self.view.kind(node) {
            MdKind::Expression => {
                let mut program = Program::default();
                if program.apply_whole(self.view, node).is_some() {
                    self.tree.set_block(name, Kind::Expression, &program.0);
                }
            }
            MdKind::LocalVariable => match self.progress.concrete.get(&node) {
                Some(&entry) => self.tree.set(name, Kind::Reference, Link::own(entry).0),
                None => self.refer(name, node),
            },
            MdKind::GlobalVariable => self.refer(name, node),
            _ if name == dw::DW_AT_count
                && (value == MdValue::Int(u64::MAX) || self.view.int(node) == Some(u64::MAX)) => {}
            _ => self.describe_constant(name, value, name == dw::DW_AT_count),
        }
    }

    fn describe_constant(&mut self, name: DwAt, value: MdValue, is_unsigned: bool) {
        let constants = &self.module.constants;
        let (bits, ty) = match value {
            MdValue::Int(bits) => (bits, Type::I64),
            MdValue::Ref(node) => match self.view.constant(node).map(|id| (constants.get(id), constants.ty(id))) {
                Some((Constant::Zero, _)) => (0, Type::I64),
                Some((Constant::Bits(words), ty)) if words.len() == 1 => (words[0], ty),
                Some((Constant::Bits(words), _)) => {
                    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
                    return self.tree.set_block(name, Kind::Bytes, &bytes);
                }
                _ => return,
            },
        };
        match ty.sign_extend(bits) {
            number @ ..0 if !is_unsigned => self.tree.set_block(name, Kind::Signed, Leb128::signed(number).bytes()),
            _ => self.tree.set_number(name, bits),
        }
    }

    /// Adds what a node lists, once its own attributes are set.
    pub fn add_children(&mut self, node: MdId, entry: u32) {
        let view = self.view;
        match view.kind(node) {
            MdKind::SubroutineType => return self.add_parameters(node, entry),
            MdKind::Subprogram if !self.is_definition(node) => {
                self.add_parameters(view.child(node, Field::Type), entry)
            }
            MdKind::CompositeType => self.add_elements(node, entry),
            MdKind::TemplateValueParameter => {
                return self.add_template_parameters(view.child(node, Field::Value), entry, false);
            }
            MdKind::Subprogram | MdKind::GlobalVariable => {}
            _ => return,
        }
        self.add_template_parameters(view.child(node, Field::TemplateParams), entry, true);
    }

    /// A pack within a pack is left out, since it could be the same one.
    fn add_template_parameters(&mut self, list: MdId, parent: u32, with_packs: bool) {
        let view = self.view;
        for node in view.elements(list) {
            let is_pack = || view.kind(view.child(node, Field::Value)) == MdKind::Tuple;
            match view.kind(node) {
                MdKind::TemplateValueParameter if !with_packs && is_pack() => {}
                MdKind::TemplateTypeParameter | MdKind::TemplateValueParameter => _ = self.add_child(parent, node),
                _ => {}
            }
        }
    }

    fn add_parameters(&mut self, signature: MdId, parent: u32) {
        for ty in self.view.elements(self.view.child(signature, Field::Types)).skip(1) {
            let tag = if ty.is_none() { dw::DW_TAG_unspecified_parameters } else { dw::DW_TAG_formal_parameter };
            self.tree.add_open(Link::own(parent), tag);
            self.refer(dw::DW_AT_type, ty);
            self.set_flags(self.view.number(ty, Field::Flags).unwrap_or(0), &FLAGS[..1]);
        }
    }

    fn add_elements(&mut self, composite: MdId, entry: u32) {
        let view = self.view;
        let has_variants = self.tree.entries[entry as usize].tag == dw::DW_TAG_variant_part;
        for element in view.elements(view.child(composite, Field::Elements)) {
            if has_variants && view.kind(element) == MdKind::DerivedType && self.tag(element) == Some(dw::DW_TAG_member)
            {
                let variant = self.tree.add_open(Link::own(entry), dw::DW_TAG_variant);
                let is_unsigned = self.is_unsigned(view.child(composite, Field::Discriminator));
                let value = MdValue::Ref(view.child(element, Field::ExtraData));
                self.describe_constant(dw::DW_AT_discr_value, value, is_unsigned);
                self.add_child(variant, element);
            } else if matches!(view.kind(element), MdKind::Subrange | MdKind::Enumerator)
                || view.kind(element) == MdKind::DerivedType && view.child(element, Field::Scope) != composite
            {
                self.add_child(entry, element);
            } else {
                self.entry(element);
            }
        }
    }
}
