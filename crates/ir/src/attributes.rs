//! Attributes of functions, results and parameters.
//!
//! Every attribute is kept by name, so that unknown ones can be written back or refused. Those that passes ask about
//! for each call are also summarized as flags.

use crate::{Type, entity};
use rustc_hash::FxHashMap;
use std::sync::{Arc, PoisonError, RwLock};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttrValue {
    /// `nounwind`
    None,
    /// `align 8`, `dereferenceable(8)`, `alignstack(16)`, `dereferenceable_or_null(8)`
    Int(u64),
    /// `byval(%T)`, `sret(%T)`, `elementtype(i32)`
    Type(Type),
    /// What LLVM's text has between the parentheses of any other attribute: `memory(read)`, `range(i8 0, 2)`.
    Arguments(Arc<str>),
    /// `"name"="value"`, or `"name"` with an empty value.
    String(Arc<[u8]>),
}

/// Its texts are shared, since any number of sets may include one group.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub name: Arc<[u8]>,
    pub value: AttrValue,
}

macro_rules! attribute_flags {
    ($($flag:ident = $name:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($flag,)* }

        bitflags::bitflags! {
            /// Which of the often-consulted attributes are present.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct AttrFlags: u64 { $(const $flag = 1 << Position::$flag as u32;)* }
        }

        fn flag_named(name: &[u8]) -> AttrFlags {
            match name {
                $($name => AttrFlags::$flag,)*
                _ => AttrFlags::empty(),
            }
        }
    };
}

attribute_flags! {
    SIGNEXT = b"signext",
    ZEROEXT = b"zeroext",
    INREG = b"inreg",
    BYVAL = b"byval",
    SRET = b"sret",
    NEST = b"nest",
    RETURNED = b"returned",
    NOALIAS = b"noalias",
    NONNULL = b"nonnull",
    NOUNDEF = b"noundef",
    INALLOCA = b"inalloca",
    PREALLOCATED = b"preallocated",
    SWIFT_SELF = b"swiftself",
    SWIFT_ERROR = b"swifterror",
    SWIFT_ASYNC = b"swiftasync",
    COLD = b"cold",
    HOT = b"hot",
    CONVERGENT = b"convergent",
    DONTCALL_ERROR = b"dontcall-error",
    DONTCALL_WARN = b"dontcall-warn",
    MINSIZE = b"minsize",
    NAKED = b"naked",
    NOBUILTIN = b"nobuiltin",
    BUILTIN = b"builtin",
    NODUPLICATE = b"noduplicate",
    NOIMPLICITFLOAT = b"noimplicitfloat",
    NOMERGE = b"nomerge",
    NONLAZYBIND = b"nonlazybind",
    NOREDZONE = b"noredzone",
    NORETURN = b"noreturn",
    NOUNWIND = b"nounwind",
    OPTNONE = b"optnone",
    OPTSIZE = b"optsize",
    RETURNS_TWICE = b"returns_twice",
    SPECULATABLE = b"speculatable",
    SSP = b"ssp",
    SSP_REQ = b"sspreq",
    SSP_STRONG = b"sspstrong",
    STRICTFP = b"strictfp",
    UWTABLE = b"uwtable",
    WARN_STACK_SIZE = b"warn-stack-size",
    WILLRETURN = b"willreturn",
}

/// The attributes of one function, result or parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrSet {
    flags: AttrFlags,
    /// Shared, since many lists have the same long set.
    entries: Option<Arc<Vec<Attribute>>>,
}

static NO_ATTRIBUTES: AttrSet = AttrSet { flags: AttrFlags::empty(), entries: None };

impl AttrSet {
    pub fn push(&mut self, name: &[u8], value: AttrValue) {
        // Any other string is not the keyword of the same spelling.
        if !matches!(value, AttrValue::String(_))
            || matches!(name, b"dontcall-error" | b"dontcall-warn" | b"warn-stack-size")
        {
            self.flags |= flag_named(name);
        }
        Arc::make_mut(self.entries.get_or_insert_default()).push(Attribute { name: name.into(), value });
    }

    /// Adds all the attributes of `other`.
    pub fn include(&mut self, other: &AttrSet) {
        self.flags |= other.flags;
        match &mut self.entries {
            None => self.entries.clone_from(&other.entries),
            Some(entries) => Arc::make_mut(entries).extend_from_slice(other.entries()),
        }
    }

    /// Whether any of `flags` is present.
    #[inline]
    pub fn has(&self, flags: AttrFlags) -> bool {
        self.flags.intersects(flags)
    }

    #[inline]
    pub fn flags(&self) -> AttrFlags {
        self.flags
    }

    pub fn entries(&self) -> &[Attribute] {
        self.entries.as_deref().map_or(&[], |entries| entries)
    }

    pub fn get(&self, name: &str) -> Option<&AttrValue> {
        self.entries().iter().rev().find(|entry| *entry.name == *name.as_bytes()).map(|entry| &entry.value)
    }

    pub fn string(&self, name: &str) -> Option<&[u8]> {
        if let AttrValue::String(value) = self.get(name)? { Some(value) } else { None }
    }

    pub fn int(&self, name: &str) -> Option<u64> {
        if let AttrValue::Int(value) = self.get(name)? { Some(*value) } else { None }
    }

    pub fn ty(&self, name: &str) -> Option<Type> {
        if let AttrValue::Type(ty) = self.get(name)? { Some(*ty) } else { None }
    }
}

/// The attributes of a function or a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrList {
    pub function: AttrSet,
    pub result: AttrSet,
    /// May be shorter than the parameter list.
    pub params: Vec<AttrSet>,
}

impl AttrList {
    #[inline]
    pub fn param(&self, index: usize) -> &AttrSet {
        self.params.get(index).unwrap_or(&NO_ATTRIBUTES)
    }
}

entity! {
    /// An entry of [`Attributes`]. `NONE` is the empty list.
    pub struct AttrListId = "attrs"
}

/// The attribute lists of a module. Any thread may add to it.
#[derive(Debug, Default)]
pub struct Attributes {
    empty: AttrList,
    lists: boxcar::Vec<AttrList>,
    interned: RwLock<FxHashMap<AttrList, AttrListId>>,
}

impl Attributes {
    /// Adds a list without looking for an equal one.
    pub fn add(&self, list: AttrList) -> AttrListId {
        AttrListId(self.lists.push(list) as u32)
    }

    pub fn intern(&self, list: AttrList) -> AttrListId {
        let mut interned = self.interned.write().unwrap_or_else(PoisonError::into_inner);
        *interned.entry(list).or_insert_with_key(|list| self.add(list.clone()))
    }

    #[inline]
    pub fn get(&self, id: AttrListId) -> &AttrList {
        id.get().map_or(&self.empty, |id| &self.lists[id.0 as usize])
    }
}
