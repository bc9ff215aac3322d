//! Debug-info nodes. A table gives the field and form of each operand of each kind of record.
//!
//! A field that has its default is left out, as in LLVM's text. Older writers stop early, which comes to the same.

use super::constants::fit;
use super::metadata::Fields;
use super::stream::{Operands, invalid, signed};
use brisel_ir::metadata::{Field, MdKind, MdValue, MdView, Metadata};
use brisel_ir::{Constant, Error, Module, Result, Type};

#[derive(Clone, Copy)]
enum Slot {
    /// A node or string, or `null`.
    Ref(Field),
    /// The same, shown even if it is `null`.
    RequiredRef(Field),
    Int(Field),
    /// A number that is shown even if it is 0.
    Always(Field),
    /// A number that is left out if it has the given value.
    Unless(Field, u64),
    /// A number plus one, or 0.
    Biased(Field),
    /// A signed constant or a node.
    Bound(Field),
    /// A size or offset: a number or, if the record's first operand says so, a constant or a node.
    Extent(Field),
    /// Nothing, or something that [`read`] decodes.
    Skip,
}

/// The kind of a record, and its operands after the first, which holds `distinct` and format flags.
#[rustfmt::skip]
fn layout(code: u32) -> Option<(MdKind, &'static [Slot])> {
    use Field::*;
    use Slot::*;
    Some(match code {
        12 => (MdKind::Generic, &[Always(Tag), Skip, Ref(Header)]),
        13 => (MdKind::Subrange, &[Bound(Count), Bound(LowerBound), Bound(UpperBound), Bound(Stride)]),
        14 => (MdKind::Enumerator, &[Skip, RequiredRef(Name)]),
        15 => (MdKind::BasicType, &[
            Unless(Tag, 0x24), Ref(Name), Extent(Size), Int(Align), Int(Encoding), Int(Flags), Int(NumExtraInhabitants),
            Int(DataSize),
        ]),
        16 => (MdKind::File, &[RequiredRef(Filename), RequiredRef(Directory), Int(Checksumkind), Ref(Checksum), Ref(Source)]),
        17 => (MdKind::DerivedType, &[
            Always(Tag), Ref(Name), Ref(File), Int(Line), Ref(Scope), RequiredRef(BaseType), Extent(Size), Int(Align),
            Extent(Offset), Int(Flags), Ref(ExtraData), Biased(DwarfAddressSpace), Ref(Annotations),
        ]),
        18 => (MdKind::CompositeType, &[
            Always(Tag), Ref(Name), Ref(File), Int(Line), Ref(Scope), Ref(BaseType), Extent(Size), Int(Align),
            Extent(Offset), Int(Flags), Ref(Elements), Int(RuntimeLang), Ref(VtableHolder), Ref(TemplateParams),
            Ref(Identifier), Ref(Discriminator), Ref(DataLocation), Ref(Associated), Ref(Allocated), Bound(Rank),
            Ref(Annotations), Int(NumExtraInhabitants), Ref(Specification), Unless(EnumKind, 0xffff_ffff),
            Ref(BitStride),
        ]),
        19 => (MdKind::SubroutineType, &[Int(Flags), RequiredRef(Types), Int(Cc)]),
        20 => (MdKind::CompileUnit, &[
            Skip, RequiredRef(File), Ref(Producer), Always(IsOptimized), Ref(Flags), Always(RuntimeVersion),
            Ref(SplitDebugFilename), Always(EmissionKind), Ref(Enums), Ref(RetainedTypes), Skip, Ref(Globals),
            Ref(Imports), Int(DwoId), Ref(Macros), Unless(SplitDebugInlining, 1), Int(DebugInfoForProfiling),
            Int(NameTableKind), Int(RangesBaseAddress), Ref(Sysroot), Ref(Sdk), Int(SourceLanguageVersion),
        ]),
        21 => (MdKind::Subprogram, &[
            RequiredRef(Scope), Ref(Name), Ref(LinkageName), Ref(File), Int(Line), Ref(Type), Int(ScopeLine),
            Ref(ContainingType), Always(SpFlags), Int(VirtualIndex), Int(Flags), Ref(Unit), Ref(TemplateParams),
            Ref(Declaration), Ref(RetainedNodes), Int(ThisAdjustment), Ref(ThrownTypes), Ref(Annotations),
            Ref(TargetFuncName), Int(KeyInstructions),
        ]),
        22 => (MdKind::LexicalBlock, &[RequiredRef(Scope), Ref(File), Int(Line), Int(Column)]),
        23 => (MdKind::LexicalBlockFile, &[RequiredRef(Scope), Ref(File), Always(Discriminator)]),
        24 => (MdKind::Namespace, &[RequiredRef(Scope), Ref(Name)]),
        25 => (MdKind::TemplateTypeParameter, &[Ref(Name), RequiredRef(Type), Int(Defaulted)]),
        26 => (MdKind::TemplateValueParameter, &[
            Unless(Tag, 0x30), Ref(Name), Ref(Type), Int(Defaulted), RequiredRef(Value),
        ]),
        27 => (MdKind::GlobalVariable, &[
            RequiredRef(Scope), Ref(Name), Ref(LinkageName), Ref(File), Int(Line), Ref(Type), Always(IsLocal),
            Always(IsDefinition), Ref(Declaration), Ref(TemplateParams), Int(Align), Ref(Annotations),
        ]),
        28 => (MdKind::LocalVariable, &[
            RequiredRef(Scope), Ref(Name), Ref(File), Int(Line), Ref(Type), Int(Arg), Int(Flags), Int(Align),
            Ref(Annotations),
        ]),
        29 => (MdKind::Expression, &[]),
        30 => (MdKind::ObjCProperty, &[
            Ref(Name), Ref(File), Int(Line), Ref(Getter), Ref(Setter), Int(Attributes), Ref(Type),
        ]),
        31 => (MdKind::ImportedEntity, &[
            Always(Tag), RequiredRef(Scope), Ref(Entity), Int(Line), Ref(Name), Ref(File), Ref(Elements),
        ]),
        32 => (MdKind::Module, &[
            Ref(File), RequiredRef(Scope), RequiredRef(Name), Ref(ConfigMacros), Ref(IncludePath), Ref(Apinotes), Int(Line),
            Int(IsDecl),
        ]),
        33 => (MdKind::Macro, &[Always(Type), Int(Line), RequiredRef(Name), Ref(Value)]),
        34 => (MdKind::MacroFile, &[Unless(Type, 3), Int(Line), RequiredRef(File), Ref(Nodes)]),
        37 => (MdKind::GlobalVariableExpression, &[RequiredRef(Var), RequiredRef(Expr)]),
        40 => (MdKind::Label, &[
            RequiredRef(Scope), RequiredRef(Name), RequiredRef(File), Always(Line), Int(Column),
            Unless(CoroSuspendIdx, u64::MAX),
        ]),
        41 => (MdKind::StringType, &[
            Unless(Tag, 0x12), Ref(Name), Ref(StringLength), Ref(StringLengthExpression),
            Ref(StringLocationExpression), Extent(Size), Int(Align), Int(Encoding),
        ]),
        44 => (MdKind::CommonBlock, &[RequiredRef(Scope), RequiredRef(Declaration), Ref(Name), Ref(File), Int(Line)]),
        45 => (MdKind::GenericSubrange, &[Ref(Count), Ref(LowerBound), Ref(UpperBound), Ref(Stride)]),
        47 => (MdKind::AssignId, &[]),
        48 => (MdKind::SubrangeType, &[
            Ref(Name), Ref(File), Int(Line), Ref(Scope), Extent(Size), Int(Align), Int(Flags), Ref(BaseType),
            Ref(LowerBound), Ref(UpperBound), Ref(Stride), Ref(Bias),
        ]),
        49 => (MdKind::FixedPointType, &[
            Unless(Tag, 0x24), Ref(Name), Extent(Size), Int(Align), Int(Encoding), Int(Flags), Always(Kind), Int(Factor),
        ]),
        _ => return None,
    })
}

/// Fills in `fields`, and returns the node's kind and whether it is distinct.
pub(super) fn read(
    code: u32,
    mut operands: Operands<'_>,
    module: &Module,
    arena: &Metadata,
    fields: &mut Fields,
) -> Result<(MdKind, bool)> {
    let (kind, slots) = layout(code).ok_or_else(|| Error::unsupported(format_args!("metadata record {code}")))?;
    let format = operands.next()?;
    let extents_are_nodes = format & if matches!(kind, MdKind::CompositeType) { 4 } else { 2 } != 0;
    let view = MdView::new(module, arena);
    for (&slot, &operand) in slots.iter().zip(operands.0) {
        let mut reference = |field, number| (field, MdValue::Ref(fields.reference(number)));
        let entry = match slot {
            Slot::Always(field) => (field, MdValue::Int(operand)),
            Slot::Unless(field, default) if operand != default => (field, MdValue::Int(operand)),
            Slot::RequiredRef(field) => reference(field, operand),
            Slot::Skip | Slot::Unless(..) => continue,
            _ if operand == 0 => continue,
            Slot::Ref(field) => reference(field, operand),
            Slot::Biased(field) => (field, MdValue::Int(operand - 1)),
            Slot::Int(field) => (field, MdValue::Int(operand)),
            Slot::Extent(field) if !extents_are_nodes => (field, MdValue::Int(operand)),
            Slot::Extent(field) | Slot::Bound(field) => {
                let node = fields.reference(operand);
                let constant = view.constant(node).map(|id| (module.constants.ty(id), module.constants.as_bits(id)));
                match constant {
                    Some((_, Some(0))) if matches!(slot, Slot::Extent(_)) => continue,
                    Some((ty, Some(bits))) => (field, MdValue::Int(ty.sign_extend(bits) as u64)),
                    _ => (field, MdValue::Ref(node)),
                }
            }
        };
        fields.list.push(entry);
    }
    let rest = Operands(operands.0.get(slots.len()..).unwrap_or_default());
    let mut number = |field, value: u64| fields.list.extend((value != 0).then_some((field, MdValue::Int(value))));
    match kind {
        MdKind::Namespace => number(Field::ExportSymbols, format >> 1 & 1),
        MdKind::Label => number(Field::IsArtificial, format >> 1 & 1),
        MdKind::DerivedType => {
            let packed = rest.0.first().copied().unwrap_or(0);
            number(Field::PtrAuthKey, packed & 15);
            number(Field::PtrAuthIsAddressDiscriminated, packed >> 4 & 1);
            number(Field::PtrAuthExtraDiscriminator, packed >> 5 & 0xffff);
            number(Field::PtrAuthIsaPointer, packed >> 21 & 1);
            number(Field::PtrAuthAuthenticatesNullValues, packed >> 22 & 1);
        }
        MdKind::CompileUnit => {
            let language = operands.next()?;
            number(if language >> 63 == 0 { Field::Language } else { Field::SourceLanguageName }, language << 1 >> 1);
        }
        MdKind::Expression => fields.list.extend(rest.0.iter().map(|&word| (Field::Element, MdValue::Int(word)))),
        MdKind::Enumerator => {
            number(Field::IsUnsigned, format >> 1 & 1);
            wide_number(Field::Value, operands.next()?, rest, format & 2 == 0, module, fields)?;
        }
        MdKind::FixedPointType if operands.0.get(6) == Some(&RATIONAL) => {
            let mut rest = rest;
            for field in [Field::Numerator, Field::Denominator] {
                let shape = rest.next()?;
                wide_number(field, shape & 0xffff_ffff, rest.take(shape >> 32)?, true, module, fields)?;
            }
        }
        MdKind::Generic if !rest.is_empty() => return Err(Error::unsupported("a GenericDINode with operands")),
        _ => {}
    }
    Ok((kind, format & 1 != 0))
}

const RATIONAL: u64 = 2;

/// A number of any width, which becomes a constant if it does not fit in 64 bits.
fn wide_number(
    field: Field,
    bits: u64,
    words: Operands<'_>,
    is_signed: bool,
    module: &Module,
    fields: &mut Fields,
) -> Result<()> {
    if !(1..=1024).contains(&bits) {
        return Err(invalid("width for a number in debug information"));
    }
    let ty = Type::int(bits as u32);
    let words = fit(words.0.iter().map(|&word| signed(word)).collect(), ty.bits(), false);
    let low = if is_signed { ty.sign_extend(words[0]) as u64 } else { words[0] };
    if words == fit([low].as_slice().into(), ty.bits(), is_signed) {
        fields.list.push((field, MdValue::Int(low)));
    } else {
        fields.wide.push((field, module.constants.add(ty, Constant::Bits(words))));
    }
    Ok(())
}
