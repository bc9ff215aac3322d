//! The SSA intermediate representation: LLVM's semantics, poison included, in flat arrays.
//!
//! A [`Module`] holds what all functions share, and is only appended to once it has been read. A [`Function`] holds
//! one body and is scratch memory: a thread clears and refills the same one for every function that it compiles.

pub mod analysis;
mod attributes;
mod builder;
mod constant;
mod data_layout;
mod entity;
mod error;
mod fold;
mod function;
mod intrinsic;
pub mod metadata;
mod module;
mod node;
mod side_tables;
mod types;
mod verify;

pub use attributes::{AttrFlags, AttrList, AttrListId, AttrSet, AttrValue, Attribute, Attributes};
pub use builder::Builder;
pub use constant::{ConstExpr, ConstId, Constant, Constants, InlineAsm};
pub use data_layout::DataLayout;
pub use entity::{Entity, EntityVec};
pub use error::{Error, ErrorKind, Location, Result};
pub use function::{Block, Function, Position, Value};
pub use intrinsic::Intrinsic;
pub use module::*;
pub use node::*;
pub use side_tables::{Bundle, CallSite, DebugRecord, RecordKind, Tail};
pub use types::{Compound, FunctionType, Layout, StructType, Type, TypeKind, Types};
pub use verify::{Verifier, verify_module};
