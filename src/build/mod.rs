//! Builds a module in memory, with no text in between.
//!
//! ```
//! use brisel::build::{IntPredicate, ModuleBuilder, Signature, Type};
//!
//! let mut module = ModuleBuilder::new();
//! let factorial = module.function("factorial", &Signature::new(&[Type::I64], Type::I64));
//! let mut f = module.define(factorial);
//! let (entry, body, done) = (f.current_block(), f.block(), f.block());
//! let (n, one) = (f.param(0), f.int(Type::I64, 1));
//! f.jump(body);
//!
//! f.switch_to(body);
//! let (i, product) = (f.phi(Type::I64, &[(one, entry)]), f.phi(Type::I64, &[(one, entry)]));
//! let (next_i, next_product) = (f.add(i, one), f.mul(product, i));
//! f.add_incoming(i, next_i, body);
//! f.add_incoming(product, next_product, body);
//! let again = f.icmp(IntPredicate::Slt, i, n);
//! f.branch(again, body, done);
//!
//! f.switch_to(done);
//! f.ret(next_product);
//!
//! let object = brisel::Compiler::new(brisel::Options::default()).compile(&module.finish()?)?;
//! assert!(object.starts_with(b"\x7fELF"));
//! # Ok::<(), brisel::Error>(())
//! ```
//!
//! Instructions mean what LLVM's of the same names do. No method fails or panics: the first mistake is kept, and
//! [`ModuleBuilder::finish`] returns it.

mod calls;
mod function;
mod operations;
mod types;

pub use brisel_ir::{FloatPredicate, IntPredicate, Intrinsic, Ordering, RmwOp};
pub use function::FunctionBuilder;
pub use types::{Block, Signature, Symbol, Type, Value};

use crate::source::Source;
use crate::{Error, Input, Pass, Report, Result};
use brisel_ir::{self as ir, ConstId, Constant, EntityVec, GlobalId, GlobalKind, Linkage, Visibility};
use function::Body;
use std::hash::{BuildHasher, RandomState};
use types::Owner;

/// Collects the functions and variables of one module.
///
/// A name may be any bytes but zero. What is defined is exported, unless its name is empty.
#[derive(Debug)]
pub struct ModuleBuilder {
    module: ir::Module,
    functions: EntityVec<GlobalId, Option<Function>>,
    owner: Owner,
    mistake: Option<Error>,
}

#[derive(Debug)]
struct Function {
    signature: Signature,
    body: Option<Body>,
}

impl Default for ModuleBuilder {
    fn default() -> ModuleBuilder {
        ModuleBuilder::new()
    }
}

impl ModuleBuilder {
    /// An empty module.
    pub fn new() -> ModuleBuilder {
        // Random, because a counter would be global state. No output depends on it.
        let owner = Owner(RandomState::new().hash_one(()));
        ModuleBuilder { module: ir::Module::default(), functions: EntityVec::default(), owner, mistake: None }
    }

    /// Declares a function, which comes from elsewhere unless it is [defined](Self::define). The same name and
    /// signature give the same symbol again.
    pub fn function(&mut self, name: impl AsRef<[u8]>, signature: &Signature) -> Symbol {
        if let Some(id) = self.module.global_named(name.as_ref())
            && self.functions[id].as_ref().is_some_and(|known| known.signature == *signature)
        {
            return Symbol(id, self.owner);
        }
        self.check_signature(signature);
        let kind = GlobalKind::Function(ir::FunctionHeader::default());
        let symbol = self.declare(name.as_ref(), kind, signature.ir(&self.module));
        self.functions[symbol.0] = Some(Function { signature: signature.clone(), body: None });
        symbol
    }

    /// Starts the body of a function, in its entry block. The body ends when the builder is last used.
    pub fn define(&mut self, function: Symbol) -> FunctionBuilder<'_> {
        let id = self.start_body(function).unwrap_or(GlobalId::NONE);
        FunctionBuilder::new(self, id)
    }

    /// Declares a variable that comes from elsewhere. The same name gives the same symbol again.
    pub fn external_variable(&mut self, name: impl AsRef<[u8]>) -> Symbol {
        match self.module.global_named(name.as_ref()) {
            Some(id) if self.functions[id].is_none() => Symbol(id, self.owner),
            _ => self.declare(name.as_ref(), GlobalKind::default(), ir::Type::I8),
        }
    }

    /// Defines read-only data.
    pub fn constant(&mut self, name: impl AsRef<[u8]>, bytes: &[u8], align: u32) -> Symbol {
        let contents = self.array(ir::Type::I8, bytes.len() as u64, Constant::Data(bytes.into()));
        self.data(name.as_ref(), contents, align, true)
    }

    /// Defines writable data that starts as `bytes`.
    pub fn variable(&mut self, name: impl AsRef<[u8]>, bytes: &[u8], align: u32) -> Symbol {
        let contents = self.array(ir::Type::I8, bytes.len() as u64, Constant::Data(bytes.into()));
        self.data(name.as_ref(), contents, align, false)
    }

    /// Defines writable data that starts as zeros.
    pub fn zeroed_variable(&mut self, name: impl AsRef<[u8]>, size: u32, align: u32) -> Symbol {
        let contents = self.array(ir::Type::I8, size.into(), Constant::Zero);
        self.data(name.as_ref(), contents, align, false)
    }

    /// Defines a read-only array of addresses, such as a table of methods.
    pub fn address_table(&mut self, name: impl AsRef<[u8]>, symbols: &[Symbol]) -> Symbol {
        let members = symbols.iter().filter_map(|&symbol| self.address(symbol)).collect();
        let contents = self.array(ir::Type::PTR, symbols.len() as u64, Constant::Aggregate(members));
        self.data(name.as_ref(), contents, 8, true)
    }

    /// The module, ready to compile, or the first mistake in building it. A mistake in a body names its function.
    pub fn finish(self) -> Result<Input<'static>> {
        let ModuleBuilder { module, mut functions, mistake, .. } = self;
        mistake.map_or(Ok(()), Err)?;
        Report::default().run(Pass::Verify, || {
            if module.globals.iter().any(|global| global.name.is_empty() && !global.is_emitted()) {
                return Err(Error::malformed("a function or variable has neither a name nor a definition"));
            }
            let (mut verifier, mut flow) = (ir::Verifier::default(), ir::analysis::ControlFlow::default());
            let mut bodies = EntityVec::default();
            for function in functions.drain(..) {
                let body = function.and_then(|function| function.body).map(Body::finish);
                body.as_ref().map_or(Ok(()), |body| verifier.verify(&module, body, &mut flow))?;
                bodies.push(body);
            }
            Ok(Input { module, source: Source::Built(bodies) })
        })
    }

    #[cold]
    fn reject(&mut self, message: impl Into<String>) {
        self.mistake.get_or_insert_with(|| Error::malformed(message));
    }

    fn check_signature(&mut self, signature: &Signature) {
        if signature.params.contains(&Type::Void) {
            self.reject("a parameter cannot be `Void`");
        }
        if !signature.variadic && signature.unsigned_params.iter().any(|&index| index >= signature.params.len()) {
            self.reject("a parameter that is marked as unsigned does not exist");
        }
    }

    fn check_align(&mut self, align: u32) -> Option<u64> {
        if !align.is_power_of_two() {
            self.reject(format!("the alignment {align} is not a power of two"));
        }
        align.is_power_of_two().then_some(align.into())
    }

    fn id(&mut self, Symbol(id, owner): Symbol) -> Option<GlobalId> {
        let is_own = owner == self.owner && (id.0 as usize) < self.functions.len();
        if !is_own {
            self.reject("a symbol belongs to another module");
        }
        is_own.then_some(id)
    }

    /// The function that `symbol` must be.
    fn function_of(&mut self, symbol: Symbol) -> Option<&mut Function> {
        let id = self.id(symbol)?;
        if self.functions[id].is_none() {
            self.reject(format!("`{}` is not a function", self.module.globals[id].name.escape_ascii()));
        }
        self.functions[id].as_mut()
    }

    fn address(&mut self, symbol: Symbol) -> Option<ConstId> {
        let id = self.id(symbol)?;
        Some(self.module.constants.add(ir::Type::PTR, Constant::Global(id)))
    }

    fn declare(&mut self, name: &[u8], kind: GlobalKind, value_type: ir::Type) -> Symbol {
        if self.module.global_named(name).is_some() {
            self.reject(format!("`{}` is declared twice, in different ways", name.escape_ascii()));
        } else if name.contains(&0) || name.starts_with(b"llvm.") || name.starts_with(b"\x01") {
            self.reject(format!("`{}` cannot be a symbol's name", name.escape_ascii()));
        }
        self.functions.push(None);
        let global = ir::Global { name: name.into(), kind, value_type, ..ir::Global::default() };
        Symbol(self.module.add_global(global), self.owner)
    }

    /// Binds the module's own references to a definition, so that they need no indirection.
    fn bind(&mut self, id: GlobalId) -> &mut ir::Global {
        let global = &mut self.module.globals[id];
        global.dso_local = true;
        match global.name.is_empty() {
            true => global.linkage = Linkage::Private,
            false => global.visibility = Visibility::Protected,
        }
        global
    }

    fn array(&self, element: ir::Type, len: u64, contents: Constant) -> ConstId {
        self.module.constants.add(self.module.types.array(element, len), contents)
    }

    fn data(&mut self, name: &[u8], initializer: ConstId, align: u32, constant: bool) -> Symbol {
        let kind = GlobalKind::Variable(ir::Variable { initializer, constant, ..ir::Variable::default() });
        let symbol = self.declare(name, kind, self.module.constants.ty(initializer));
        self.bind(symbol.0).align = self.check_align(align);
        symbol
    }

    fn start_body(&mut self, symbol: Symbol) -> Option<GlobalId> {
        let (id, function) = (symbol.0, self.function_of(symbol)?);
        let result = types::extension(function.signature.result.ir(), function.signature.unsigned_result);
        if function.body.is_some() {
            self.reject(format!("`{}` is defined twice", self.module.globals[id].name.escape_ascii()));
            return None;
        }
        if !result.flags().is_empty() {
            let attributes = self.module.attributes.intern(ir::AttrList { result, ..ir::AttrList::default() });
            self.module.globals[id].attributes = attributes;
        }
        self.bind(id).kind = GlobalKind::Function(ir::FunctionHeader { has_body: true, ..Default::default() });
        self.functions[id].as_mut()?.body = Some(Body::new(&self.module, id));
        Some(id)
    }
}
