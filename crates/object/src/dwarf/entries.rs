//! The entries that describe metadata nodes: types, namespaces, declarations and the originals of inlined code.
//!
//! An entry is made empty when something first refers to it, and filled in later from a queue, so that a long chain of
//! types needs no recursion. Most fields map to an attribute by one table.

use super::locations::Program;
use super::source_map::MAX_DEPTH;
use super::{Writer, text};
use brisel_ir::Constant;
use brisel_ir::metadata::{Field, MdId, MdKind, MdValue};
use gimli::write::{AttributeValue as Value, Expression, UnitEntryId as Entry};
use gimli::{DwAt, DwTag, constants as dw};

/// Bits of `DIFlags`.
const ACCESS: u64 = 3;
const FORWARD_DECLARATION: u64 = 1 << 2;
const VIRTUAL: u64 = 1 << 5;
const STATIC_MEMBER: u64 = 1 << 12;
const BIT_FIELD: u64 = 1 << 19;
const PASS_BY_VALUE: u64 = 1 << 22;
const PASS_BY_REFERENCE: u64 = 1 << 23;
const FLAGS: [(u64, DwAt); 10] = [
    (FORWARD_DECLARATION | STATIC_MEMBER, dw::DW_AT_declaration),
    (1 << 6, dw::DW_AT_artificial),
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

fn expression(bytes: Vec<u8>) -> Value {
    Value::Exprloc(Expression::raw(bytes))
}

impl Writer<'_> {
    pub(super) fn tag(&self, node: MdId) -> Option<DwTag> {
        let own = self.view.number(node, Field::Tag).map(|tag| DwTag(tag as u16)).filter(|tag| tag.0 != 0);
        Some(match self.view.kind(node) {
            MdKind::DerivedType | MdKind::CompositeType | MdKind::ImportedEntity => own?,
            MdKind::BasicType | MdKind::FixedPointType => own.unwrap_or(dw::DW_TAG_base_type),
            MdKind::StringType => dw::DW_TAG_string_type,
            MdKind::SubroutineType => dw::DW_TAG_subroutine_type,
            MdKind::Subrange | MdKind::SubrangeType => dw::DW_TAG_subrange_type,
            MdKind::Enumerator => dw::DW_TAG_enumerator,
            MdKind::TemplateTypeParameter => dw::DW_TAG_template_type_parameter,
            MdKind::TemplateValueParameter => own.unwrap_or(dw::DW_TAG_template_value_parameter),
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
    pub(super) fn entry(&mut self, node: MdId) -> Option<Entry> {
        self.entry_within(node, MAX_DEPTH)
    }

    fn entry_within(&mut self, node: MdId, depth: usize) -> Option<Entry> {
        if let Some(&entry) = self.known(node).get(&node) {
            return Some(entry);
        }
        let depth = depth.checked_sub(1)?;
        if self.view.kind(node) == MdKind::LexicalBlockFile {
            return self.entry_within(self.view.child(node, Field::Scope), depth);
        }
        let (tag, parent) = (self.tag(node)?, self.parent_within(node, depth));
        let entry = self.unit.unit.add(parent, tag);
        self.known(node).insert(node, entry);
        self.unit.unfilled.push((node, entry));
        Some(entry)
    }

    pub(super) fn parent(&mut self, node: MdId) -> Entry {
        self.parent_within(node, MAX_DEPTH)
    }

    /// Types that a function declares, and definitions of what is declared elsewhere, are at the top of the unit.
    fn parent_within(&mut self, node: MdId, depth: usize) -> Entry {
        use MdKind::*;
        let scope = self.view.child(node, Field::Scope);
        let nests = match self.view.kind(scope) {
            Subprogram | LexicalBlock | LexicalBlockFile => {
                matches!(self.view.kind(node), LocalVariable | LexicalBlock | Label)
            }
            _ => self.view.child(node, Field::Declaration).is_none(),
        };
        nests.then(|| self.entry_within(scope, depth)).flatten().unwrap_or(self.unit.unit.root())
    }

    /// Fills in every entry that has been made so far, and those that they refer to.
    pub(super) fn fill_entries(&mut self) {
        while let Some((node, entry)) = self.unit.unfilled.pop() {
            self.describe(node, entry);
            if self.view.kind(node) == MdKind::Subprogram && self.is_definition(node) {
                self.set(entry, dw::DW_AT_inline, Value::Inline(dw::DW_INL_inlined));
            }
        }
    }

    fn is_definition(&self, subprogram: MdId) -> bool {
        self.view.number(subprogram, Field::SpFlags).unwrap_or(0) & DEFINITION != 0
    }

    pub(super) fn refer(&mut self, entry: Entry, key: DwAt, node: MdId) {
        if let Some(target) = self.entry(node) {
            self.set(entry, key, Value::UnitRef(target));
        }
    }

    fn add_child(&mut self, parent: Entry, node: MdId) {
        if let Some(tag) = self.tag(node) {
            let child = self.unit.unit.add(parent, tag);
            self.unit.unfilled.push((node, child));
        }
    }

    /// Sets the attributes that a node has wherever its code is.
    pub(super) fn describe(&mut self, node: MdId, entry: Entry) {
        let (view, kind, tag) = (self.view, self.view.kind(node), self.unit.unit.get(entry).tag());
        if kind == MdKind::LexicalBlock {
            return;
        }
        let (names, values) = view.fields(node);
        for (&name, &value) in names.iter().zip(values) {
            let child = if let MdValue::Ref(child) = value { child } else { MdId::NONE };
            match name {
                Field::Name => self.set_text(entry, dw::DW_AT_name, text(view, node, name)),
                Field::LinkageName => self.set_text(entry, dw::DW_AT_linkage_name, text(view, node, name)),
                Field::Type if kind == MdKind::Subprogram => {
                    self.describe_signature(child, entry, !self.is_definition(node))
                }
                Field::Type | Field::BaseType => self.refer(entry, dw::DW_AT_type, child),
                Field::Declaration => self.refer(entry, dw::DW_AT_specification, child),
                Field::Entity => self.refer(entry, dw::DW_AT_import, child),
                Field::ContainingType | Field::VtableHolder => self.refer(entry, dw::DW_AT_containing_type, child),
                Field::ExtraData if tag == dw::DW_TAG_ptr_to_member_type => {
                    self.refer(entry, dw::DW_AT_containing_type, child)
                }
                Field::Types => self.describe_signature(node, entry, true),
                Field::Elements if kind == MdKind::CompositeType => self.describe_elements(node, entry, tag),
                Field::TemplateParams => view
                    .elements(child)
                    .filter(|&id| self.is_parameter(id))
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|id| self.add_child(entry, id)),
                Field::Count => self.describe_bound(entry, dw::DW_AT_count, value),
                Field::LowerBound => self.describe_bound(entry, dw::DW_AT_lower_bound, value),
                Field::UpperBound => self.describe_bound(entry, dw::DW_AT_upper_bound, value),
                Field::Value => self.describe_constant(
                    entry,
                    dw::DW_AT_const_value,
                    value,
                    view.number(node, Field::IsUnsigned) == Some(1),
                ),
                Field::ExtraData if tag == dw::DW_TAG_variable => {
                    self.describe_constant(entry, dw::DW_AT_const_value, value, false)
                }
                _ => {
                    if let Some(number) = view.number(node, name).filter(|&number| number != 0) {
                        self.describe_number(node, entry, name, number);
                    }
                }
            }
        }
        let is_local = view.number(node, Field::IsLocal) == Some(1)
            || view.number(node, Field::SpFlags).unwrap_or(0) & LOCAL_TO_UNIT != 0;
        if matches!(kind, MdKind::Subprogram | MdKind::GlobalVariable) && !is_local {
            self.set_flag(entry, dw::DW_AT_external);
        }
        if kind == MdKind::Subprogram && !self.is_definition(node) {
            self.set_flag(entry, dw::DW_AT_declaration);
        }
        if matches!(tag, dw::DW_TAG_member | dw::DW_TAG_inheritance) {
            self.describe_offset(node, entry);
        }
    }

    fn is_parameter(&self, node: MdId) -> bool {
        matches!(self.view.kind(node), MdKind::TemplateTypeParameter | MdKind::TemplateValueParameter)
    }

    fn describe_number(&mut self, node: MdId, entry: Entry, name: Field, number: u64) {
        let is_sized = matches!(self.view.kind(node), MdKind::BasicType | MdKind::CompositeType | MdKind::StringType);
        match name {
            Field::Line => {
                let file = self.file(self.view.child(node, Field::File));
                self.set(entry, dw::DW_AT_decl_file, Value::FileIndex(Some(file)));
                self.set(entry, dw::DW_AT_decl_line, Value::Udata(number));
            }
            Field::Size if is_sized => self.set(entry, dw::DW_AT_byte_size, Value::Udata(number.div_ceil(8))),
            Field::Align if self.unit.unit.version() >= 5 => {
                self.set(entry, dw::DW_AT_alignment, Value::Udata(number / 8))
            }
            Field::Encoding => self.set(entry, dw::DW_AT_encoding, Value::Data1(number as u8)),
            Field::ExportSymbols => self.set_flag(entry, dw::DW_AT_export_symbols),
            Field::SpFlags if number & VIRTUALITY != 0 => {
                let mut slot = Expression::new();
                slot.op_constu(self.view.number(node, Field::VirtualIndex).unwrap_or(0));
                self.set(entry, dw::DW_AT_virtuality, Value::Data1((number & VIRTUALITY) as u8));
                self.set(entry, dw::DW_AT_vtable_elem_location, Value::Exprloc(slot));
            }
            Field::Flags => {
                FLAGS.iter().filter(|(bits, _)| number & bits != 0).for_each(|&(_, key)| self.set_flag(entry, key));
                // LLVM counts from private and DWARF from public.
                if number & ACCESS != 0 {
                    self.set(entry, dw::DW_AT_accessibility, Value::Data1(4 - (number & ACCESS) as u8));
                }
                if number & (PASS_BY_VALUE | PASS_BY_REFERENCE) != 0 {
                    let how =
                        if number & PASS_BY_VALUE != 0 { dw::DW_CC_pass_by_value } else { dw::DW_CC_pass_by_reference };
                    self.set(entry, dw::DW_AT_calling_convention, Value::CallingConvention(how));
                }
            }
            _ => {}
        }
    }

    fn describe_offset(&mut self, member: MdId, entry: Entry) {
        let [flags, offset, size] =
            [Field::Flags, Field::Offset, Field::Size].map(|name| self.view.number(member, name).unwrap_or(0));
        if flags & BIT_FIELD != 0 {
            self.set(entry, dw::DW_AT_bit_size, Value::Udata(size));
            self.set(entry, dw::DW_AT_data_bit_offset, Value::Udata(offset));
        } else if flags & VIRTUAL != 0 {
            // The distance to a virtual base is in the vtable, `offset` bytes before where the object points.
            let mut place = Expression::new();
            place.op(dw::DW_OP_dup);
            place.op_deref();
            place.op_constu(offset);
            place.op(dw::DW_OP_minus);
            place.op_deref();
            place.op(dw::DW_OP_plus);
            self.set(entry, dw::DW_AT_virtuality, Value::Virtuality(dw::DW_VIRTUALITY_virtual));
            self.set(entry, dw::DW_AT_data_member_location, Value::Exprloc(place));
        } else if flags & STATIC_MEMBER == 0 {
            self.set(entry, dw::DW_AT_data_member_location, Value::Udata(offset / 8));
        }
    }

    /// Sets the result of a `DISubroutineType`, and lists its parameters unless variables stand for them.
    fn describe_signature(&mut self, signature: MdId, entry: Entry, with_parameters: bool) {
        let mut types = self.view.elements(self.view.child(signature, Field::Types));
        self.refer(entry, dw::DW_AT_type, types.next().unwrap_or_default());
        for ty in types.filter(|_| with_parameters) {
            let tag = if ty.is_none() { dw::DW_TAG_unspecified_parameters } else { dw::DW_TAG_formal_parameter };
            let parameter = self.unit.unit.add(entry, tag);
            self.refer(parameter, dw::DW_AT_type, ty);
            if self.view.number(ty, Field::Flags).unwrap_or(0) & FLAGS[1].0 != 0 {
                self.set_flag(parameter, dw::DW_AT_artificial);
            }
        }
    }

    fn describe_elements(&mut self, composite: MdId, entry: Entry, tag: DwTag) {
        let view = self.view;
        let discriminant = view.child(composite, Field::Discriminator);
        if self.tag(discriminant) == Some(dw::DW_TAG_member) {
            let member = self.unit.unit.add(entry, dw::DW_TAG_member);
            self.unit.unfilled.push((discriminant, member));
            self.set(entry, dw::DW_AT_discr, Value::UnitRef(member));
        }
        for element in view.elements(view.child(composite, Field::Elements)) {
            match self.tag(element) {
                Some(dw::DW_TAG_member) if tag == dw::DW_TAG_variant_part => {
                    let variant = self.unit.unit.add(entry, dw::DW_TAG_variant);
                    self.describe_constant(
                        variant,
                        dw::DW_AT_discr_value,
                        MdValue::Ref(view.child(element, Field::ExtraData)),
                        true,
                    );
                    self.add_child(variant, element);
                }
                _ if matches!(view.kind(element), MdKind::Subrange | MdKind::Enumerator) => {
                    self.add_child(entry, element)
                }
                _ => _ = self.entry(element),
            }
        }
    }

    /// A bound that a variable holds is left unknown.
    fn describe_bound(&mut self, entry: Entry, key: DwAt, value: MdValue) {
        match value {
            MdValue::Ref(node) if self.view.kind(node) == MdKind::Expression => {
                Program::whole(self.view, node).into_iter().for_each(|bytes| self.set(entry, key, expression(bytes)));
            }
            MdValue::Ref(node) if key == dw::DW_AT_count && self.view.int(node) == Some(u64::MAX) => {}
            MdValue::Int(u64::MAX) if key == dw::DW_AT_count => {}
            _ => self.describe_constant(entry, key, value, key == dw::DW_AT_count),
        }
    }

    fn describe_constant(&mut self, entry: Entry, key: DwAt, value: MdValue, unsigned: bool) {
        let constants = &self.module.constants;
        let number = |bits: u64, signed: i64| if unsigned { Value::Udata(bits) } else { Value::Sdata(signed) };
        let value = match value {
            MdValue::Int(bits) => number(bits, bits as i64),
            MdValue::Ref(node) => match self.view.constant(node).map(|id| (constants.get(id), constants.ty(id))) {
                Some((Constant::Zero, _)) => number(0, 0),
                Some((Constant::Bits(words), ty)) if words.len() == 1 => number(words[0], ty.sign_extend(words[0])),
                Some((Constant::Bits(words), _)) => {
                    Value::Block(words.iter().flat_map(|word| word.to_le_bytes()).collect())
                }
                _ => return,
            },
        };
        self.set(entry, key, value);
    }
}
