//! The types, signatures and handles that a builder takes. A type that exists is valid.

use crate::Location;
use brisel_ir as ir;

/// The type of a value. Integers have no sign: operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// No value; only for results.
    Void,
    /// A condition, as a compare gives it.
    I1,
    /// An integer of 8 bits.
    I8,
    /// An integer of 16 bits.
    I16,
    /// An integer of 32 bits.
    I32,
    /// An integer of 64 bits.
    I64,
    /// An integer of 128 bits.
    I128,
    /// C's `float`.
    F32,
    /// C's `double`.
    F64,
    /// An address.
    Ptr,
}

impl Type {
    pub(super) fn ir(self) -> ir::Type {
        match self {
            Type::Void => ir::Type::VOID,
            Type::I1 => ir::Type::I1,
            Type::I8 => ir::Type::I8,
            Type::I16 => ir::Type::I16,
            Type::I32 => ir::Type::I32,
            Type::I64 => ir::Type::I64,
            Type::I128 => ir::Type::I128,
            Type::F32 => ir::Type::F32,
            Type::F64 => ir::Type::F64,
            Type::Ptr => ir::Type::PTR,
        }
    }
}

/// What a function takes and returns, in the C calling convention.
///
/// That convention extends an integer of under 64 bits to a whole register. `I8`, `I16` and `I32` are taken for signed
/// unless they are marked here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub(super) params: Vec<Type>,
    pub(super) result: Type,
    pub(super) unsigned_params: Vec<usize>,
    pub(super) unsigned_result: bool,
    pub(super) variadic: bool,
}

impl Signature {
    /// A function from `params` to `result`, which may be [`Type::Void`].
    pub fn new(params: &[Type], result: Type) -> Signature {
        Signature {
            params: params.into(),
            result,
            unsigned_params: Vec::new(),
            unsigned_result: false,
            variadic: false,
        }
    }

    /// Marks an argument as unsigned, counting from 0. It may be one of a variadic function's further arguments.
    #[must_use]
    pub fn unsigned_param(mut self, index: usize) -> Signature {
        self.unsigned_params.push(index);
        self
    }

    /// Marks the result as unsigned.
    #[must_use]
    pub fn unsigned_result(self) -> Signature {
        Signature { unsigned_result: true, ..self }
    }

    /// Lets calls pass further arguments, as to `printf`.
    #[must_use]
    pub fn variadic(self) -> Signature {
        Signature { variadic: true, ..self }
    }

    pub(super) fn ir(&self, module: &ir::Module) -> ir::Type {
        let params = self.params.iter().map(|ty| ty.ir()).collect();
        let function = ir::FunctionType { result: self.result.ir(), params, variadic: self.variadic };
        module.types.intern(ir::Compound::Function(function))
    }
}

/// The attribute that has a value extended as it is handed over. Nothing is assumed of a value that is received.
pub(super) fn extension(ty: ir::Type, unsigned: bool) -> ir::AttrSet {
    let mut set = ir::AttrSet::default();
    if ty.is_int() && ty.bits() < 64 {
        set.push(if unsigned || ty == ir::Type::I1 { b"zeroext" } else { b"signext" }, ir::AttrValue::None);
    }
    set
}

/// Tells the handles of one module or body from those of any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Owner(pub u64);

/// A function or variable of one [`ModuleBuilder`](super::ModuleBuilder).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(pub(super) ir::GlobalId, pub(super) Owner);

/// A basic block of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) ir::Block, pub(super) Owner);

/// A parameter, a constant or the result of an instruction, in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) ir::Value, pub(super) Owner);

impl Value {
    /// The [`location`](crate::Error::location) of an error in this instruction.
    pub fn location(self) -> Location {
        Location::Instruction(self.0)
    }
}
