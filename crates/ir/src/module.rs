//! What the functions of a module share: globals, and the tables of types, constants, attributes and metadata.

use crate::metadata::{AttachmentKind, MdId, Metadata};
use crate::{
    AttrList, AttrListId, Attributes, ConstId, Constants, EntityVec, Intrinsic, Location, Type, Types, entity,
};
use rustc_hash::FxHashMap;

entity! {
    /// A variable, function, alias or ifunc.
    pub struct GlobalId = "@"
}

entity! {
    /// A COMDAT group.
    pub struct ComdatId = "$"
}

/// A name or other user's text. LLVM allows any bytes in it.
pub type Bytes = Box<[u8]>;

#[derive(Debug, Default)]
pub struct Module {
    pub source_name: Option<Bytes>,
    pub triple: Option<String>,
    /// As written; `types` holds its meaning.
    pub data_layout: Option<String>,
    /// Module-level assembly, each line ending in a newline.
    pub assembly: Vec<u8>,
    pub types: Types,
    pub constants: Constants,
    pub attributes: Attributes,
    /// Globals of each kind are in input order.
    pub globals: EntityVec<GlobalId, Global>,
    /// The globals that have names.
    pub by_name: FxHashMap<Bytes, GlobalId>,
    pub comdats: EntityVec<ComdatId, Comdat>,
    pub metadata: Metadata,
    pub named_metadata: Vec<(Bytes, Vec<MdId>)>,
    /// The names of the attachment kinds from [`AttachmentKind::FIRST_OTHER`] on.
    pub attachment_names: boxcar::Vec<Bytes>,
    /// The names of the synchronization scopes from [`SyncScope::FIRST_OTHER`](crate::SyncScope::FIRST_OTHER) on.
    pub sync_scope_names: boxcar::Vec<Bytes>,
}

impl Module {
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        let name = global.name.clone();
        let id = self.globals.add(global);
        if !name.is_empty() {
            self.by_name.insert(name, id);
        }
        id
    }

    pub fn global_named(&self, name: &[u8]) -> Option<GlobalId> {
        self.by_name.get(name).copied()
    }

    /// The functions that have bodies, in input order.
    pub fn defined_functions(&self) -> impl Iterator<Item = GlobalId> {
        self.globals.entries().filter(|(_, g)| g.as_function().is_some_and(|f| f.has_body)).map(|(id, _)| id)
    }

    /// The attributes of a function or variable.
    #[inline]
    pub fn attributes_of(&self, global: GlobalId) -> &AttrList {
        self.attributes.get(self.globals[global].attributes)
    }

    pub fn named_metadata(&self, name: &str) -> &[MdId] {
        self.named_metadata.iter().find(|(key, _)| **key == *name.as_bytes()).map_or(&[], |(_, nodes)| nodes)
    }

    /// The value of an entry of `!llvm.module.flags`.
    pub fn flag(&self, name: &str) -> Option<MdId> {
        let view = self.metadata_view();
        let mut flags = self.named_metadata("llvm.module.flags").iter();
        let flag = flags.find(|&&flag| view.string(view.element(flag, 1)) == Some(name.as_bytes()))?;
        view.element(*flag, 2).get()
    }

    pub fn int_flag(&self, name: &str) -> Option<u64> {
        self.metadata_view().int(self.flag(name)?)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Private,
    Internal,
    AvailableExternally,
    LinkOnce,
    LinkOnceOdr,
    Weak,
    WeakOdr,
    Common,
    Appending,
    ExternWeak,
}

impl Linkage {
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Private | Linkage::Internal)
    }

    /// Whether the linker may pick another module's definition, or none.
    pub fn is_weak(self) -> bool {
        use Linkage::*;
        matches!(self, LinkOnce | LinkOnceOdr | Weak | WeakOdr | Common | ExternWeak)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DllStorage {
    Import,
    Export,
}

/// In order from the most general to the fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UnnamedAddr {
    #[default]
    No,
    Local,
    Global,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeModel {
    Tiny,
    Small,
    Kernel,
    Medium,
    Large,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ComdatSelection {
    #[default]
    Any,
    ExactMatch,
    Largest,
    NoDeduplicate,
    SameSize,
}

#[derive(Clone, Debug)]
pub struct Comdat {
    pub name: Bytes,
    pub selection: ComdatSelection,
}

/// A calling convention, by LLVM's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Convention(pub u16);

impl Convention {
    pub const C: Convention = Convention(0);
    pub const FAST: Convention = Convention(8);
    pub const COLD: Convention = Convention(9);
    pub const PRESERVE_MOST: Convention = Convention(14);
    pub const PRESERVE_ALL: Convention = Convention(15);
    pub const SWIFT: Convention = Convention(16);
    pub const PRESERVE_NONE: Convention = Convention(21);
}

#[derive(Clone, Debug, Default)]
pub struct Global {
    /// Empty for a numbered global.
    pub name: Bytes,
    /// Where the input declares it.
    pub location: Location,
    pub kind: GlobalKind,
    /// The type of the contents; a function's signature.
    pub value_type: Type,
    pub address_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    pub thread_local: Option<TlsModel>,
    pub unnamed_addr: UnnamedAddr,
    /// Also set where the linkage or visibility implies it.
    pub dso_local: bool,
    pub align: Option<u64>,
    pub section: Option<Bytes>,
    pub partition: Option<Bytes>,
    pub comdat: ComdatId,
    /// A variable's are in the list's `function` set.
    pub attributes: AttrListId,
    /// Those of a function with a body are in [`Function::own_attachments`](crate::Function::own_attachments).
    pub attachments: Vec<(AttachmentKind, MdId)>,
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable(Variable),
    Function(FunctionHeader),
    Alias(ConstId),
    /// Holds the resolver.
    IFunc(ConstId),
}

impl Default for GlobalKind {
    fn default() -> GlobalKind {
        GlobalKind::Variable(Variable::default())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// `NONE` for a declaration.
    pub initializer: ConstId,
    pub constant: bool,
    pub externally_initialized: bool,
    pub code_model: Option<CodeModel>,
    /// From bit 0: `no_sanitize_address`, `no_sanitize_hwaddress`, `sanitize_memtag`, `sanitize_address_dyninit`.
    pub sanitizer_flags: u8,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionHeader {
    pub has_body: bool,
    pub convention: Convention,
    /// Set for every name that starts with `llvm.`.
    pub intrinsic: Option<Intrinsic>,
    pub personality: ConstId,
    pub prefix: ConstId,
    pub prologue: ConstId,
    pub gc: Option<Bytes>,
}

impl Global {
    #[inline]
    pub fn as_function(&self) -> Option<&FunctionHeader> {
        if let GlobalKind::Function(header) = &self.kind { Some(header) } else { None }
    }

    #[inline]
    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// Whether this module's object file defines the symbol.
    pub fn is_emitted(&self) -> bool {
        let defined = match &self.kind {
            GlobalKind::Variable(variable) => !variable.initializer.is_none(),
            GlobalKind::Function(header) => header.has_body,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => true,
        };
        defined && self.linkage != Linkage::AvailableExternally
    }

    pub fn pointer_type(&self) -> Type {
        Type::pointer(self.address_space)
    }
}
