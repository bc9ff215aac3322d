//! The reader of LLVM's text.
//!
//! Text may use a name before it defines it, so a module is read in two steps: [`index`] finds every top-level entity
//! by skipping brackets and numbers the names, and [`entities`] then parses each with all names known. Bodies are
//! only skipped, and parsed later by whichever thread wants them. One [`Parser`] does all parsing; it only appends to
//! the module's shared tables.

mod attributes;
mod body;
mod call;
mod constants;
pub(crate) mod dwarf;
mod entities;
mod index;
mod instructions;
mod intrinsics;
pub(crate) mod lexer;
mod literals;
mod metadata;
mod names;
pub(crate) mod spelling;
mod types;

pub(crate) use literals::little_endian;

use crate::ReadOptions;
use crate::limits::MAX_NESTING;
use brisel_ir::{AttrListId, AttrSet, Block, Bytes, Function, GlobalId, Module, Result, Type, Value};
use lexer::{Lexer, Name};
use names::NameTable;
use rustc_hash::FxHashMap;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Mutex, OnceLock, PoisonError};

/// The text of a module, and what its names mean.
#[derive(Default)]
pub(crate) struct Bodies<'a> {
    text: &'a [u8],
    options: ReadOptions,
    globals: NameTable<'a>,
    comdats: NameTable<'a>,
    metadata: NameTable<'a>,
    type_names: NameTable<'a>,
    types: Vec<NamedType<'a>>,
    group_names: NameTable<'a>,
    groups: Vec<AttrSet>,
    /// By global.
    bodies: Vec<Body<'a>>,
    /// For an intrinsic that the text does not declare, the declaration that was made up for each signature.
    overloads: FxHashMap<(GlobalId, Type), GlobalId>,
    /// Held while adding to one of the module's lists of names.
    naming: Mutex<()>,
}

struct NamedType<'a> {
    name: Name<'a>,
    /// The offset of what follows `type`.
    definition: usize,
    /// The type, and the offset after its definition.
    parsed: OnceLock<(Type, usize)>,
}

#[derive(Default)]
struct Body<'a> {
    /// The braces and all between them; empty for other globals.
    braces: Range<usize>,
    /// The offset of the function's own attachments, which precede the braces.
    attachments: usize,
    /// The offset of each parameter's name.
    parameters: Vec<Option<usize>>,
    /// Only found if a `blockaddress` asks.
    labels: OnceLock<FxHashMap<Name<'a>, Block>>,
}

#[derive(Default)]
pub(crate) struct Scratch {
    /// Keyed by a compound type's shape, to spare the lock on the module's table.
    types: FxHashMap<Box<[u32]>, Type>,
    /// A call's signature and attributes, keyed by its types and the text of its attributes. Outside bodies, the
    /// attributes of function headers.
    calls: FxHashMap<Box<[u8]>, (Type, AttrListId)>,
    call_key: Vec<u8>,
    /// Where the attributes of a call's result and arguments start.
    attribute_offsets: Vec<usize>,
    operands: Vec<Value>,
    targets: Vec<Block>,
    local_names: Vec<u32>,
    body: body::Tables,
}

struct Parser<'a, 's> {
    lexer: Lexer<'a>,
    module: &'s Module,
    symbols: &'s Bodies<'a>,
    scratch: &'s mut Scratch,
    /// The function being read. Outside bodies, it only lends its arena of metadata.
    func: &'s mut Function,
    locals: body::Locals<'a>,
    /// Uses of globals outside bodies, whose types can only be checked once all globals have been read.
    global_uses: Vec<(GlobalId, Type, usize)>,
    nesting: u32,
}

impl<'a> Deref for Parser<'a, '_> {
    type Target = Lexer<'a>;
    #[inline(always)]
    fn deref(&self) -> &Lexer<'a> {
        &self.lexer
    }
}

impl DerefMut for Parser<'_, '_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.lexer
    }
}

impl<'a, 's> Parser<'a, 's> {
    fn new(module: &'s Module, symbols: &'s Bodies<'a>, func: &'s mut Function, scratch: &'s mut Scratch) -> Self {
        let (lexer, locals) = (Lexer { text: symbols.text, at: 0 }, body::Locals::default());
        Parser { lexer, module, symbols, scratch, func, locals, global_uses: Vec::new(), nesting: 0 }
    }

    fn in_body(&self) -> bool {
        !self.func.id.is_none()
    }

    /// Every recursion of the parser passes through here.
    #[inline]
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return Err(self.too_deep());
        }
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }

    #[cold]
    fn too_deep(&self) -> brisel_ir::Error {
        let what = format!("a type that contains itself, or nesting more than {MAX_NESTING} deep,");
        lexer::unsupported_at(self.at, what)
    }

    /// Parses the items of a list whose opening bracket has been read, and its closing one.
    #[inline]
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut is_first = true;
        while self.list_continues(is_first, close)? {
            item(self)?;
            is_first = false;
        }
        Ok(())
    }

    /// What the name at the cursor stands for in `table`.
    #[inline]
    fn look_up(&mut self, table: &NameTable<'a>) -> Result<u32> {
        if let Some((index, end)) = self.known_number(table) {
            self.move_to(end);
            return Ok(index);
        }
        let start = self.at;
        table.get(&self.name()?).ok_or_else(|| self.complain(start, "is not defined"))
    }

    /// A shortcut for the commonest names: the meaning and the end of a number that `table` knows.
    #[inline(always)]
    fn known_number(&self, table: &NameTable) -> Option<(u32, usize)> {
        let (number, end) = self.digits(self.at + 1).filter(|&(_, end)| !lexer::is_name_byte(self.byte(end)))?;
        Some((table.get_dense(usize::try_from(number).ok()?)?, end))
    }

    /// The position of `name` in a list that threads share, which `find` searches and `add` extends.
    fn shared_position(&self, find: impl Fn() -> Option<usize>, add: impl FnOnce() -> usize) -> usize {
        find().unwrap_or_else(|| {
            let _guard = self.symbols.naming.lock().unwrap_or_else(PoisonError::into_inner);
            find().unwrap_or_else(add)
        })
    }
}

fn position_of<'n>(mut names: impl Iterator<Item = (usize, &'n Bytes)>, name: &[u8]) -> Option<usize> {
    names.find(|(_, known)| ***known == *name).map(|(position, _)| position)
}

pub(crate) fn read(text: &[u8], options: ReadOptions) -> Result<(Module, Bodies<'_>)> {
    let mut module = Module::default();
    let table = || NameTable::new(text.len(), Vec::new());
    let mut bodies = Bodies { text, options, globals: table(), metadata: table(), ..Bodies::default() };
    (bodies.type_names, bodies.group_names) = (table(), table());
    let entities = index::index(&mut module, &mut bodies)?;
    entities::parse(&mut module, &mut bodies, &entities)?;
    bodies.declare_intrinsics(&mut module);
    Ok((module, bodies))
}

impl Bodies<'_> {
    pub(crate) fn read(&self, module: &Module, id: GlobalId, func: &mut Function, scratch: &mut Scratch) -> Result<()> {
        func.reset(module, id);
        Parser::new(module, self, func, scratch)
            .body(&self.bodies[id.0 as usize])
            .map_err(|error| crate::releases::blame(self.text, error))
    }

    pub(crate) fn size(&self, id: GlobalId) -> usize {
        self.bodies.get(id.0 as usize).map_or(0, |body| body.braces.len())
    }

    pub(crate) fn locate(&self, module: &Module, id: GlobalId, instruction: Value) -> Option<usize> {
        let mut scratch = Scratch::default();
        scratch.body.offsets = Some(Vec::new());
        self.read(module, id, &mut Function::default(), &mut scratch).ok()?;
        scratch.body.offsets?.into_iter().find(|entry| entry.0 == instruction).map(|entry| entry.1)
    }
}
