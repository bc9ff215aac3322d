//! The module block: globals, and the tables that function bodies refer to.

use super::codes::{self, block};
use super::constants::ConstantBlock;
use super::metadata::{self, ModuleScope};
use super::stream::{BlockInfo, Entry, Operands, Reader, Span, invalid, pick, pick_optional};
use super::{Bodies, attributes, types};
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{
    Bytes, CodeModel, Comdat, ComdatId, ComdatSelection, ConstId, Constant, Convention, DataLayout, DllStorage, Error,
    FunctionHeader, Global, GlobalId, GlobalKind, Intrinsic, Linkage, Location, Module, Result, SyncScope, TlsModel,
    Types, UnnamedAddr, Variable, Visibility,
};
use std::collections::VecDeque;

const VERSION: u32 = 1;
const TRIPLE: u32 = 2;
const DATA_LAYOUT: u32 = 3;
const ASSEMBLY: u32 = 4;
const SECTION: u32 = 5;
const VARIABLE: u32 = 7;
const FUNCTION: u32 = 8;
const GC: u32 = 11;
const COMDAT: u32 = 12;
const SYMBOL_TABLE_OFFSET: u32 = 13;
const ALIAS: u32 = 14;
const SOURCE_NAME: u32 = 16;
const HASH: u32 = 17;
/// The CPU or the features for module-level assembly, in which every instruction is accepted anyway.
const ASSEMBLY_PROPERTY: u32 = 19;
/// The hashes by which link-time optimization knows globals.
const GLOBAL_HASHES: u32 = 20;
const IFUNC: u32 = 18;

struct ModuleReader<'a> {
    module: Module,
    bodies: Bodies<'a>,
    names: &'a [u8],
    sections: Vec<Bytes>,
    collectors: Vec<Bytes>,
    groups: attributes::Groups,
    /// The defined functions whose bodies are yet to come, in order.
    awaiting_body: VecDeque<GlobalId>,
    has_bodies: bool,
    /// What is left of the bytes that names may be copied to.
    name_budget: usize,
}

pub(super) fn read<'a>(bodies: Bodies<'a>, span: Span, names: &'a [u8]) -> Result<(Module, Bodies<'a>)> {
    let no_info = BlockInfo::default();
    let mut reader = Reader::new(bodies.bytes, &no_info, span);
    let mut state = ModuleReader {
        module: Module::default(),
        name_budget: bodies.bytes.len() * 64,
        bodies,
        names,
        sections: Vec::new(),
        collectors: Vec::new(),
        groups: attributes::Groups::default(),
        awaiting_body: VecDeque::new(),
        has_bodies: false,
    };
    state.read(span, &mut reader).map_err(|error| reader.locate(error))?;
    Ok((state.module, state.bodies))
}

impl ModuleReader<'_> {
    fn read(&mut self, span: Span, reader: &mut Reader<'_, '_>) -> Result<()> {
        let mut record = Vec::new();
        self.find_data_layout(span, &mut record)?;
        loop {
            let location = Location::Offset(self.bodies.origin + reader.offset());
            match reader.next(&mut record)? {
                Entry::Record(code, operands) => self.record(code, operands, location)?,
                Entry::Block(span) => self.block(span, &mut record)?,
                Entry::End => return self.finish(),
            }
        }
    }

    /// Types need the layout, which comes after them.
    fn find_data_layout(&mut self, span: Span, record: &mut Vec<u64>) -> Result<()> {
        let mut reader = self.bodies.reader(span);
        let text = loop {
            match reader.next(record)? {
                Entry::Record(DATA_LAYOUT, operands) => break operands.text(),
                Entry::Record(VARIABLE | FUNCTION, _) | Entry::End => return Ok(()),
                _ => {}
            }
        };
        self.module.types = Types::new(DataLayout::parse(&text).map_err(|error| reader.locate(error))?);
        self.module.data_layout = Some(text);
        Ok(())
    }

    fn block(&mut self, span: Span, record: &mut Vec<u64>) -> Result<()> {
        let Bodies { bytes, info, tables, spans, lossless, .. } = &mut self.bodies;
        let (module, reader) = (&mut self.module, Reader::new(bytes, info, span));
        match span.id {
            block::INFO => *info = BlockInfo::read(bytes, span)?,
            block::TYPES => tables.types = types::read(reader, &module.types)?,
            block::ATTRIBUTE_GROUPS => self.groups = attributes::read_groups(reader, tables)?,
            block::ATTRIBUTE_LISTS => {
                tables.attribute_lists = attributes::read_lists(reader, &self.groups, &module.attributes, bytes.len())?;
            }
            block::CONSTANTS | block::METADATA if self.has_bodies => return Err(invalid("order of blocks")),
            block::METADATA if module.metadata.end().0 != 0 => return Err(invalid("second block of metadata")),
            block::CONSTANTS => {
                let mut constants = ConstantBlock::default();
                constants.reset(tables.values.len());
                constants.read(reader, record, module, tables)?;
                tables.values.extend(constants.pool_all(module));
            }
            block::METADATA => {
                let mut scope = ModuleScope::new(module, tables);
                let numbering = metadata::read(reader, record, &mut scope)?;
                scope.finish().apply(module);
                tables.numbering = numbering;
            }
            block::ATTACHMENT_KINDS => reader.for_each(record, |_, mut operands, _| {
                let (number, name) = (operands.next()?, operands.bytes());
                let known = AttachmentKind::KNOWN.iter().position(|known| *known.as_bytes() == *name);
                let other = || lossless.then(|| AttachmentKind::KNOWN.len() + module.attachment_names.push(name));
                tables.attachment_kinds.extend(known.or_else(other).map(|kind| (number, AttachmentKind(kind as u32))));
                Ok(())
            })?,
            block::BUNDLE_TAGS => reader.for_each(record, |_, operands, _| {
                tables.bundle_tags.push(operands.bytes());
                Ok(())
            })?,
            block::SYNC_SCOPES => reader.for_each(record, |_, operands, _| {
                tables.sync_scopes.push(sync_scope(module, operands.bytes())?);
                Ok(())
            })?,
            block::FUNCTION => {
                spans[self.awaiting_body.pop_front().ok_or_else(|| invalid("body: no function has it"))?] = span;
                self.has_bodies = true;
            }
            _ => {}
        }
        Ok(())
    }

    fn record(&mut self, code: u32, mut operands: Operands<'_>, location: Location) -> Result<()> {
        match code {
            VERSION if operands.next()? != 2 => return Err(Error::unsupported("bitcode from before LLVM 5")),
            DATA_LAYOUT if self.module.data_layout != Some(operands.text()) => return Err(invalid("late data layout")),
            VERSION | DATA_LAYOUT | SYMBOL_TABLE_OFFSET | HASH | ASSEMBLY_PROPERTY | GLOBAL_HASHES => {}
            TRIPLE => self.module.triple = Some(operands.text()),
            SOURCE_NAME => self.module.source_name = Some(operands.bytes()),
            ASSEMBLY => {
                let assembly = &mut self.module.assembly;
                assembly.extend(operands.bytes());
                if assembly.last().is_some_and(|&last| last != b'\n') {
                    assembly.push(b'\n');
                }
            }
            SECTION => self.sections.push(operands.bytes()),
            GC => self.collectors.push(operands.bytes()),
            COMDAT => {
                use ComdatSelection::*;
                let name = self.name(&mut operands)?;
                let kinds = [Any, ExactMatch, Largest, NoDeduplicate, SameSize];
                let selection = pick(&kinds, operands.next()?.wrapping_sub(1), "COMDAT selection")?;
                self.module.comdats.push(Comdat { name, selection });
            }
            VARIABLE | FUNCTION | ALIAS | IFUNC => self.global(code, operands, location)?,
            _ => return Err(Error::unsupported(format_args!("module record {code}"))),
        }
        Ok(())
    }

    /// Many records can name one long string, so copies are charged.
    fn charge(&mut self, len: usize) -> Result<()> {
        self.name_budget =
            self.name_budget.checked_sub(len).ok_or_else(|| invalid("names: too long for their file"))?;
        Ok(())
    }

    /// An offset and a length in the string table.
    fn name(&mut self, operands: &mut Operands<'_>) -> Result<Bytes> {
        let (offset, len) = (operands.next_or_zero() as usize, operands.next_or_zero() as usize);
        let name = self.names.get(offset..).and_then(|rest| rest.get(..len));
        let name = name.ok_or_else(|| invalid("name: it lies outside the string table, or the file is cut short"))?;
        self.charge(len).map(|()| name.into())
    }

    fn partition(&mut self, operands: &mut Operands<'_>) -> Result<Option<Bytes>> {
        Ok(Some(self.name(operands)?).filter(|name| !name.is_empty()))
    }

    fn comdat(&self, number: u64) -> Result<ComdatId> {
        let valid = number <= self.module.comdats.len() as u64;
        if valid { Ok(ComdatId((number as u32).wrapping_sub(1))) } else { Err(invalid("COMDAT number")) }
    }

    fn global(&mut self, code: u32, mut operands: Operands<'_>, location: Location) -> Result<()> {
        if self.has_bodies || self.bodies.tables.values.len() != self.module.globals.len() {
            return Err(invalid("global after the constants"));
        }
        let mut global = Global { name: self.name(&mut operands)?, location, ..Global::default() };
        global.value_type = self.bodies.tables.ty(operands.next()?)?;
        match code {
            VARIABLE => self.variable(&mut global, operands)?,
            FUNCTION => self.function(&mut global, operands)?,
            _ => self.indirect(&mut global, code, operands)?,
        }
        if global.linkage.is_local() {
            global.visibility = Visibility::Default;
        }
        let hidden = global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak;
        global.dso_local |= hidden || global.linkage.is_local();
        self.charge(global.section.as_ref().map_or(0, |section| section.len()))?;
        let (pointer, named) =
            (global.pointer_type(), self.module.by_name.len() + usize::from(!global.name.is_empty()));
        let has_body = global.as_function().is_some_and(|header| header.has_body);
        let id = self.module.add_global(global);
        if self.module.by_name.len() != named {
            return Err(Error::malformed(format!("@{} is defined twice", self.module.globals[id].name.escape_ascii())));
        }
        self.awaiting_body.extend(has_body.then_some(id));
        self.bodies.spans.push(Span::default());
        self.bodies.tables.values.push(self.module.constants.add(pointer, Constant::Global(id)));
        Ok(())
    }

    fn variable(&mut self, global: &mut Global, mut operands: Operands<'_>) -> Result<()> {
        use CodeModel::*;
        let [flags, initializer, linkage_code, align, section] = operands.array()?;
        global.address_space = codes::address_space(flags >> 2)?;
        global.linkage = linkage(linkage_code)?;
        global.align = codes::alignment(align)?.map(|log2| 1 << log2);
        global.section = listed(&self.sections, section)?;
        global.visibility = visibility(operands.next_or_zero())?;
        global.thread_local = tls_model(operands.next_or_zero())?;
        global.unnamed_addr = unnamed_addr(operands.next_or_zero())?;
        let externally_initialized = operands.next_or_zero() != 0;
        global.dll_storage = dll_storage(operands.next_or_zero())?;
        global.comdat = self.comdat(operands.next_or_zero())?;
        global.attributes = self.bodies.tables.attributes(operands.next_or_zero())?;
        global.dso_local = operands.next_or_zero() != 0;
        global.partition = self.partition(&mut operands)?;
        global.kind = GlobalKind::Variable(Variable {
            initializer: optional_value(initializer)?,
            constant: flags & 1 != 0,
            externally_initialized,
            sanitizer_flags: operands.next_or_zero() as u8,
            code_model: pick_optional(&[Tiny, Small, Kernel, Medium, Large], operands.next_or_zero(), "code model")?,
        });
        Ok(())
    }

    fn function(&mut self, global: &mut Global, mut operands: Operands<'_>) -> Result<()> {
        let [convention, is_declaration, linkage_code, attributes, align, section] = operands.array()?;
        if self.module.types.as_function(global.value_type).is_none() || convention > 1023 {
            return Err(invalid("type or calling convention for a function"));
        }
        global.linkage = linkage(linkage_code)?;
        global.attributes = self.bodies.tables.attributes(attributes)?;
        global.align = codes::alignment(align)?.map(|log2| 1 << log2);
        global.section = listed(&self.sections, section)?;
        global.visibility = visibility(operands.next_or_zero())?;
        let gc = listed(&self.collectors, operands.next_or_zero())?;
        self.charge(gc.as_ref().map_or(0, |name| name.len()))?;
        global.unnamed_addr = unnamed_addr(operands.next_or_zero())?;
        let prologue = optional_value(operands.next_or_zero())?;
        global.dll_storage = dll_storage(operands.next_or_zero())?;
        global.comdat = self.comdat(operands.next_or_zero())?;
        global.kind = GlobalKind::Function(FunctionHeader {
            has_body: is_declaration == 0,
            convention: Convention(convention as u16),
            intrinsic: Intrinsic::from_name(&global.name),
            prefix: optional_value(operands.next_or_zero())?,
            personality: optional_value(operands.next_or_zero())?,
            prologue,
            gc,
        });
        global.dso_local = operands.next_or_zero() != 0;
        global.address_space = codes::address_space(operands.next_or_zero())?;
        global.partition = self.partition(&mut operands)?;
        Ok(())
    }

    fn indirect(&mut self, global: &mut Global, code: u32, mut operands: Operands<'_>) -> Result<()> {
        let [address_space, target, linkage_code] = operands.array()?;
        let target = optional_value(target.saturating_add(1))?;
        global.address_space = codes::address_space(address_space)?;
        global.linkage = linkage(linkage_code)?;
        global.visibility = visibility(operands.next_or_zero())?;
        global.kind = if code == ALIAS { GlobalKind::Alias(target) } else { GlobalKind::IFunc(target) };
        if code == ALIAS {
            global.dll_storage = dll_storage(operands.next_or_zero())?;
            global.thread_local = tls_model(operands.next_or_zero())?;
            global.unnamed_addr = unnamed_addr(operands.next_or_zero())?;
        }
        global.dso_local = operands.next_or_zero() != 0;
        global.partition = self.partition(&mut operands)?;
        Ok(())
    }

    /// Replaces the value numbers that globals hold with their constants.
    fn finish(&mut self) -> Result<()> {
        if let Some(&id) = self.awaiting_body.front() {
            return Err(Error::malformed("a function's body is missing").in_function(&self.module.globals[id].name));
        }
        let resolve = |slot: &mut ConstId| -> Result<()> {
            if let Some(number) = slot.get() {
                *slot = pick(&self.bodies.tables.values, number.0.into(), "value number in a global")?;
            }
            Ok(())
        };
        self.module.globals.iter_mut().try_for_each(|global| match &mut global.kind {
            GlobalKind::Variable(Variable { initializer: slot, .. })
            | GlobalKind::Alias(slot)
            | GlobalKind::IFunc(slot) => resolve(slot),
            GlobalKind::Function(FunctionHeader { personality, prefix, prologue, .. }) => {
                [personality, prefix, prologue].into_iter().try_for_each(resolve)
            }
        })
    }
}

/// A value number plus one, held as a constant until the constants have been read.
fn optional_value(number: u64) -> Result<ConstId> {
    u32::try_from(number).map(|number| ConstId(number.wrapping_sub(1))).map_err(|_| invalid("value number"))
}

fn listed(names: &[Bytes], number: u64) -> Result<Option<Bytes>> {
    let name = |index| names.get(index as usize).cloned().ok_or_else(|| invalid("section or collector number"));
    number.checked_sub(1).map(name).transpose()
}

fn sync_scope(module: &Module, name: Bytes) -> Result<SyncScope> {
    match &*name {
        b"" => Ok(SyncScope::SYSTEM),
        b"singlethread" => Ok(SyncScope::SINGLE_THREAD),
        _ => u8::try_from(module.sync_scope_names.push(name) + usize::from(SyncScope::FIRST_OTHER))
            .map(SyncScope)
            .map_err(|_| Error::unsupported("a module with more than 256 synchronization scopes")),
    }
}

fn linkage(code: u64) -> Result<Linkage> {
    Ok(match code {
        0 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        16 => Linkage::Weak,
        17 => Linkage::WeakOdr,
        18 => Linkage::LinkOnce,
        19 => Linkage::LinkOnceOdr,
        _ => return Err(invalid("linkage")),
    })
}

fn visibility(code: u64) -> Result<Visibility> {
    pick(&[Visibility::Default, Visibility::Hidden, Visibility::Protected], code, "visibility")
}

fn tls_model(code: u64) -> Result<Option<TlsModel>> {
    use TlsModel::*;
    pick_optional(&[GeneralDynamic, LocalDynamic, InitialExec, LocalExec], code, "thread-local model")
}

fn unnamed_addr(code: u64) -> Result<UnnamedAddr> {
    pick(&[UnnamedAddr::No, UnnamedAddr::Global, UnnamedAddr::Local], code, "unnamed_addr")
}

fn dll_storage(code: u64) -> Result<Option<DllStorage>> {
    pick_optional(&[DllStorage::Import, DllStorage::Export], code, "DLL storage class")
}
