//! Metadata. A node of the module is written under its id; those of functions get fresh numbers.

use super::Writer;
use crate::text::dwarf::CHECKSUM_KINDS;
use crate::text::spelling::spelling;
use brisel_ir::metadata::{AttachmentKind, Field, MdId, MdKind, MdValue, MdView};
use brisel_ir::{Constant, Function};
use gimli::constants::{DW_ATE_ASCII, DW_TAG_immutable_type, DwAte, DwTag};

impl<'a> Writer<'a> {
    fn view<'f>(&self, func: Option<&'f Function>) -> MdView<'f>
    where
        'a: 'f,
    {
        func.map_or(self.module.metadata_view(), |func| func.metadata_view(self.module))
    }

    pub(super) fn attachments(&mut self, func: Option<&Function>, before: &str, list: &[(AttachmentKind, MdId)]) {
        for &(kind, node) in list {
            self.put(before);
            match kind.0.checked_sub(AttachmentKind::FIRST_OTHER) {
                Some(other) => self.metadata_name(&self.module.attachment_names[other as usize]),
                None => self.metadata_name(AttachmentKind::KNOWN[kind.0 as usize].as_bytes()),
            }
            self.put(" ");
            self.metadata(func, node);
        }
    }

    /// A use of `id`.
    pub(super) fn metadata(&mut self, func: Option<&Function>, id: MdId) {
        let view = self.view(func);
        match view.kind(id) {
            MdKind::Missing => self.put("null"),
            MdKind::String => self.optional_string("!", view.string(id)),
            MdKind::Constant => view.constant(id).into_iter().for_each(|constant| self.typed_constant(constant)),
            MdKind::Local => {
                func.zip(view.local(id)).into_iter().for_each(|(func, local)| self.typed_value(func, local))
            }
            MdKind::Expression | MdKind::ArgList => self.node(func, id),
            _ => self.node_number(id),
        }
    }

    fn node_number(&mut self, id: MdId) {
        self.put("!");
        self.number(if id < self.module.metadata.end() { id.0 } else { id.0 + self.metadata_shift });
    }

    pub(super) fn module_metadata(&mut self) {
        self.put_if(!self.module.named_metadata.is_empty(), "\n");
        for (name, nodes) in &self.module.named_metadata {
            self.metadata_name(name);
            self.put(" = !{");
            self.list(nodes, |this, &node| this.metadata(None, node));
            self.put("}\n");
        }
        self.node_definitions(None, 0..self.module.metadata.end().0);
    }

    pub(super) fn function_metadata(&mut self, func: &Function) {
        let own = self.module.metadata.end().0..func.metadata.end().0;
        self.node_definitions(Some(func), own.clone());
        self.metadata_shift += own.len() as u32;
    }

    fn node_definitions(&mut self, func: Option<&Function>, ids: std::ops::Range<u32>) {
        let view = self.view(func);
        let has_number = |kind| kind >= MdKind::Tuple && kind != MdKind::Expression && kind != MdKind::ArgList;
        for (position, id) in ids.map(MdId).filter(|&id| has_number(view.kind(id))).enumerate() {
            self.put_if(position == 0, "\n");
            self.node_number(id);
            self.put(if view.is_distinct(id) { " = distinct " } else { " = " });
            self.node(func, id);
            self.put("\n");
        }
    }

    fn node(&mut self, func: Option<&Function>, id: MdId) {
        let view = self.view(func);
        let kind = view.kind(id);
        self.put("!");
        self.put_if(kind != MdKind::Tuple, kind.keyword());
        self.put(if kind == MdKind::Tuple { "{" } else { "(" });
        let omitted = required_fields(kind).iter().filter(|required| view.field(id, required.0).is_none()).copied();
        self.list(view.fields(id).chain(omitted), |this, (field, value)| {
            if field != Field::Element {
                this.put(field.keyword());
                this.put(": ");
            }
            match value {
                MdValue::Int(number) => this.number_field(view, id, field, number),
                // What is written in place must not lead back to itself.
                MdValue::Ref(child) if kind == MdKind::ArgList && view.kind(child) >= MdKind::Tuple => this.put("null"),
                MdValue::Ref(child) => this.reference_field(func, id, field, child),
            }
        });
        self.put(if kind == MdKind::Tuple { "}" } else { ")" });
    }

    fn number_field(&mut self, view: MdView, node: MdId, field: Field, number: u64) {
        use Field::*;
        let keyword = match field {
            Tag if number <= DW_TAG_immutable_type.0.into() => DwTag(number as u16).static_string(),
            Encoding if number <= DW_ATE_ASCII.0.into() => DwAte(number as u8).static_string(),
            Checksumkind => spelling(CHECKSUM_KINDS, number),
            IsUnsigned
            | IsOptimized
            | SplitDebugInlining
            | DebugInfoForProfiling
            | RangesBaseAddress
            | KeyInstructions
            | IsLocal
            | IsDefinition
            | ExportSymbols
            | IsDecl
            | Defaulted
            | IsImplicitCode
            | IsArtificial
            | PtrAuthIsAddressDiscriminated
            | PtrAuthIsaPointer
            | PtrAuthAuthenticatesNullValues => Some(if number == 0 { "false" } else { "true" }),
            Count | LowerBound | UpperBound | Stride | Bias | ThisAdjustment | Factor | Numerator | Denominator => {
                return self.signed(number as i64);
            }
            Value if !is_unsigned(view, node) => return self.signed(number as i64),
            _ => None,
        };
        match keyword {
            Some(keyword) => self.put(keyword),
            None => self.number(number),
        }
    }

    fn reference_field(&mut self, func: Option<&Function>, node: MdId, field: Field, child: MdId) {
        use Field::*;
        let (view, constants) = (self.view(func), &self.module.constants);
        match (view.kind(node), field) {
            (MdKind::Macro, Value)
            | (
                _,
                Name | LinkageName | Identifier | Filename | Directory | Checksum | Source | Producer | Flags
                | SplitDebugFilename | Sysroot | Sdk | TargetFuncName | ConfigMacros | IncludePath | Apinotes | Setter
                | Getter | Header,
            ) => self.string(view.string(child).unwrap_or_default()),
            (MdKind::Enumerator, Value) | (_, Numerator | Denominator) => {
                match view.constant(child).map(|constant| (constants.ty(constant), constants.get(constant))) {
                    Some((ty, Constant::Bits(words))) => {
                        self.wide_integer(words, (!is_unsigned(view, node)).then_some(ty.bits()))
                    }
                    _ => self.put("0"),
                }
            }
            (_, Operands) => {
                self.put("{");
                self.list(view.elements(child), |this, operand| this.metadata(func, operand));
                self.put("}");
            }
            _ => self.metadata(func, child),
        }
    }
}

fn is_unsigned(view: MdView, enumerator: MdId) -> bool {
    view.number(enumerator, Field::IsUnsigned).is_some_and(|flag| flag != 0)
}

/// The fields that LLVM's parser insists on even when they are empty, with their empty values.
fn required_fields(kind: MdKind) -> &'static [(Field, MdValue)] {
    use Field::*;
    const NULL: MdValue = MdValue::Ref(MdId::NONE);
    const ZERO: MdValue = MdValue::Int(0);
    match kind {
        MdKind::DerivedType => &[(BaseType, NULL)],
        MdKind::SubroutineType => &[(Types, NULL)],
        MdKind::File => &[(Filename, NULL), (Directory, NULL)],
        MdKind::Enumerator => &[(Name, NULL), (Value, ZERO)],
        MdKind::Namespace | MdKind::CommonBlock | MdKind::ImportedEntity => &[(Scope, NULL)],
        MdKind::Module => &[(Scope, NULL), (Name, NULL)],
        MdKind::TemplateTypeParameter => &[(Type, NULL)],
        MdKind::TemplateValueParameter => &[(Value, NULL)],
        MdKind::Label => &[(Name, NULL), (File, NULL), (Line, ZERO)],
        MdKind::LexicalBlockFile => &[(Discriminator, ZERO)],
        MdKind::Macro => &[(Name, NULL)],
        MdKind::MacroFile => &[(File, NULL)],
        _ => &[],
    }
}
