//! Which section a global goes in. Linker scripts sort by name, so the names are the ones that GCC and LLVM use.

use crate::Object;
use crate::model::{Group, GroupId, Header, SectionId, SymbolId};
use brisel_ir::metadata::{AttachmentKind, MdId, MdView};
use brisel_ir::{Comdat, ComdatId, ComdatSelection, Error, Global, GlobalId, Module, Result};
use object::elf::{self, SectionFlags};

/// Of a name that the module chooses, which any number of globals may share.
const MAX_NAME: usize = 16 << 10;

/// What a global holds, as far as the choice of section goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Code,
    Data,
    Zeros,
    ReadOnly,
    /// Read-only once the dynamic linker has filled in its addresses.
    Relocated,
    /// Text that ends in its only zero, and whose address does not matter.
    String {
        width: u8,
        align: u64,
    },
    /// A constant of 4, 8, 16 or 32 bytes whose address does not matter.
    Literal(u8),
    ThreadData,
    ThreadZeros,
}

impl Contents {
    /// The section that is shared by everything of this kind.
    pub fn header(self) -> Header<'static> {
        let writable = elf::SHF_ALLOC | elf::SHF_WRITE;
        let zeros = |name, flags| Header { kind: elf::SHT_NOBITS, ..Header::new(name, flags) };
        let merged = |name, entry_size| Header { entry_size, ..Header::new(name, elf::SHF_ALLOC | elf::SHF_MERGE) };
        match self {
            Contents::Code => Header::new(".text", elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Contents::Data => Header::new(".data", writable),
            Contents::Zeros => zeros(".bss", writable),
            Contents::ReadOnly => Header::new(".rodata", elf::SHF_ALLOC),
            Contents::Relocated => Header::new(".data.rel.ro", writable),
            Contents::String { width, align } => {
                let mut header = merged(".rodata.str1.1", width);
                header.flags |= elf::SHF_STRINGS;
                if (width, align) != (1, 1) {
                    header.name = format!(".rodata.str{width}.{align}").into_bytes().into();
                }
                header
            }
            Contents::Literal(4) => merged(".rodata.cst4", 4),
            Contents::Literal(8) => merged(".rodata.cst8", 8),
            Contents::Literal(16) => merged(".rodata.cst16", 16),
            Contents::Literal(size) => merged(".rodata.cst32", size),
            Contents::ThreadData => Header::new(".tdata", writable | elf::SHF_TLS),
            Contents::ThreadZeros => zeros(".tbss", writable | elf::SHF_TLS),
        }
    }

    fn unmerged(self) -> Contents {
        if matches!(self, Contents::String { .. } | Contents::Literal(_)) { Contents::ReadOnly } else { self }
    }

    /// The attribute by which `#pragma clang section` redirects this kind.
    fn pragma(self) -> Option<&'static str> {
        match self.unmerged() {
            Contents::Code => Some("implicit-section-name"),
            Contents::Data => Some("data-section"),
            Contents::Zeros => Some("bss-section"),
            Contents::ReadOnly => Some("rodata-section"),
            Contents::Relocated => Some("relro-section"),
            _ => None,
        }
    }
}

/// A section that the user named. Some names decide the type, whatever is put there.
pub(crate) fn named_header(name: &[u8], contents: Contents) -> Header<'_> {
    let is = |families: &[&str]| {
        let mut rests = families.iter().filter_map(|family| name.strip_prefix(family.as_bytes()));
        rests.any(|rest| matches!(rest, [] | [b'.', ..]))
    };
    let contents = match contents.unmerged() {
        _ if is(&[".bss", ".sbss", ".gnu.linkonce.b", ".gnu.linkonce.sb"]) => Contents::Zeros,
        _ if is(&[".tdata", ".gnu.linkonce.td"]) => Contents::ThreadData,
        _ if is(&[".tbss", ".gnu.linkonce.tb"]) => Contents::ThreadZeros,
        contents => contents,
    };
    let mut header = Header { name: name.into(), ..contents.header() };
    if name.starts_with(b".note") {
        header.kind = elf::SHT_NOTE;
    } else if is(&[".init_array"]) {
        header.kind = elf::SHT_INIT_ARRAY;
    } else if is(&[".fini_array"]) {
        header.kind = elf::SHT_FINI_ARRAY;
    } else if is(&[".preinit_array"]) {
        header.kind = elf::SHT_PREINIT_ARRAY;
    } else if is(&["__llvm_covmap", "__llvm_covfun", "__llvm_covdata", "__llvm_covnames", ".llvmbc", ".llvmcmd"]) {
        header.flags = SectionFlags(0);
    }
    header
}

fn attachment(global: &Global, kind: AttachmentKind) -> Option<MdId> {
    global.attachments.iter().find(|attachment| attachment.0 == kind).map(|attachment| attachment.1)
}

/// The global that an `!associated` node names, or `NONE`.
pub(crate) fn associate(module: &Module, view: &MdView<'_>, node: MdId) -> GlobalId {
    let target = view.constant(view.element(node, 0));
    target.and_then(|target| module.constants.as_address(&module.types, target)).map_or(GlobalId::NONE, |(id, _)| id)
}

impl<'m> Object<'m> {
    /// `prefix` sets the global apart from others of its kind, unless it names its section. Only a function's body
    /// tells what that is `associated` with.
    pub(crate) fn section_for(
        &mut self,
        id: GlobalId,
        contents: Contents,
        prefix: Option<&[u8]>,
        associated: Option<GlobalId>,
    ) -> Result<SectionId> {
        let module = self.module;
        let global = &module.globals[id];
        let of_variable = |node| associate(module, &module.metadata_view(), node);
        let associated = associated.or_else(|| attachment(global, AttachmentKind::ASSOCIATED).map(of_variable));
        let retained = self.retained.contains(&id);
        let pragma = || module.attributes_of(id).function.string(contents.pragma()?);
        let name = global.section.as_deref().or_else(pragma).filter(|name| !name.is_empty());
        if name.or(prefix).is_some_and(|name| name.len() > MAX_NAME) {
            return Err(Error::unsupported(format_args!("a section's name of more than {MAX_NAME} bytes")));
        }
        let mut header = if let Some(name) = name {
            named_header(name, contents)
        } else {
            let is_code = contents == Contents::Code;
            let asked = if is_code { self.options.function_sections } else { self.options.data_sections };
            let needed = !global.comdat.is_none() || associated.is_some() || retained;
            let alone = needed || asked && contents == contents.unmerged();
            let mut header = if alone { contents.unmerged() } else { contents }.header();
            if let Some(prefix) = prefix {
                // The last dot tells `.text.hot.` from the section of a function called `hot`.
                header.name = [&*header.name, b".", prefix, if alone { b"" } else { b"." }].concat().into();
            }
            if alone { self.own_header(header, id) } else { header }
        };
        header.group = self.group_of(id);
        if attachment(global, AttachmentKind::EXCLUDE).is_some() && global.section.is_some() {
            header.flags = elf::SHF_EXCLUDE;
        }
        if retained {
            header.flags |= elf::SHF_GNU_RETAIN;
        }
        if let Some(target) = associated {
            header.flags |= elf::SHF_LINK_ORDER;
            header.linked = target.get().map_or(SymbolId::NONE, |target| self.symbol_of(target));
        }
        Ok(self.model.section(header))
    }

    /// The section for a table that must go when its function goes.
    pub(crate) fn section_beside(&mut self, function: GlobalId, mut header: Header<'m>) -> SectionId {
        let global = &self.module.globals[function];
        if self.options.function_sections || !global.comdat.is_none() {
            header = Header { group: self.group_of(function), ..self.own_header(header, function) };
        }
        self.model.section(header)
    }

    fn own_header(&self, shared: Header<'m>, id: GlobalId) -> Header<'m> {
        let name = &self.model.symbols[SymbolId(id.0)].name;
        Header { name: [&*shared.name, b".", name].concat().into(), ..shared }
    }

    pub(crate) fn group_of(&mut self, id: GlobalId) -> GroupId {
        self.module.globals[id].comdat.get().map_or(GroupId::NONE, |comdat| self.group_for_comdat(comdat))
    }

    pub(crate) fn group_for_comdat(&mut self, comdat: ComdatId) -> GroupId {
        let Comdat { name, selection } = &self.module.comdats[comdat];
        let owner = self.global_with_symbol(name).filter(|&id| self.module.globals[id].is_emitted());
        let signature = owner.map_or(SymbolId::NONE, |id| SymbolId(id.0));
        let deduplicate = *selection != ComdatSelection::NoDeduplicate;
        self.model.group(Group { name: (**name).into(), signature, deduplicate })
    }
}
