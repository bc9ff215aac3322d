//! Types, and the small clauses that go with them.

use super::Parser;
use super::lexer::{error_at, is_name_byte, unsupported_at};
use super::spelling::meaning;
use crate::limits::{MAX_ADDRESS_SPACE, MAX_ALIGN_LOG2, MAX_NESTING};
use brisel_ir::{Compound, Error, FunctionType, Result, StructType, Type, TypeKind};
use smallvec::SmallVec;

type TypeList = SmallVec<[Type; 8]>;

/// The first word of a key in the cache of compound types.
#[derive(Clone, Copy)]
enum Shape {
    Array,
    Struct,
    Function,
}

const SIMPLE_TYPES: &[(&str, Type)] = &[
    ("void", Type::VOID),
    ("double", Type::F64),
    ("float", Type::F32),
    ("label", Type::LABEL),
    ("metadata", Type::METADATA),
    ("ppc_fp128", Type::PPC_F128),
    ("fp128", Type::F128),
    ("half", Type::HALF),
    ("bfloat", Type::of(TypeKind::BFloat)),
    ("x86_fp80", Type::of(TypeKind::X86Fp80)),
    ("token", Type::TOKEN),
    ("x86_amx", Type::of(TypeKind::X86Amx)),
    ("x86_mmx", Type::vector(Type::I64, 1)),
];

impl Parser<'_, '_> {
    /// An integer type or `ptr` that is plainly complete, which is what most types are.
    #[inline(always)]
    fn common_type(&mut self) -> Option<Type> {
        let digit = |byte: u8| u32::from(byte - b'0');
        let window: &[u8; 8] = self.window(self.at)?;
        let (ty, len) = match *window {
            [b'p', b't', b'r', ..] => (Type::PTR, 3),
            [b'i', tens @ b'1'..=b'9', ones @ b'0'..=b'9', ..] => (Type::int(digit(tens) * 10 + digit(ones)), 3),
            [b'i', ones @ b'1'..=b'9', ..] => (Type::int(digit(ones)), 2),
            _ => return None,
        };
        if let [b' ', b'%', ..] = window[len..] {
            self.at += len + 1;
            return Some(ty);
        }
        let mut ahead = self.lexer;
        ahead.advance(len);
        if is_name_byte(window[len])
            || matches!(ahead.peek(), b'(' | b'*')
            || ahead.peek() == b'a' && ahead.second() == b'd'
        {
            return None;
        }
        self.at = ahead.at;
        Some(ty)
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        self.common_type().map_or_else(|| self.any_type(), Ok)
    }

    /// A type that a value can have.
    pub(super) fn value_type(&mut self) -> Result<Type> {
        self.common_type().map_or_else(|| self.type_other_than(&[Type::VOID], "a value"), Ok)
    }

    /// A type that can be part of an aggregate, or of memory.
    pub(super) fn member_type(&mut self) -> Result<Type> {
        const BARRED: &[Type] = &[Type::VOID, Type::LABEL, Type::METADATA, Type::TOKEN];
        self.common_type().map_or_else(|| self.type_other_than(BARRED, "data"), Ok)
    }

    pub(super) fn result_type(&mut self) -> Result<Type> {
        self.type_other_than(&[Type::LABEL, Type::METADATA], "a result")
    }

    #[inline(never)]
    fn type_other_than(&mut self, barred: &[Type], role: &str) -> Result<Type> {
        let (start, ty) = (self.at, self.any_type()?);
        if barred.contains(&ty) || self.module.types.as_function(ty).is_some() {
            return Err(error_at(start, format!("{role} cannot have the type `{}`", self.spell(ty))));
        }
        Ok(ty)
    }

    #[inline(never)]
    fn any_type(&mut self) -> Result<Type> {
        let mut ty = match self.peek() {
            b'%' => {
                let index = self.look_up(&self.symbols.type_names)?;
                // A typed pointer may point to the struct that holds it.
                if self.peek() == b'*' { Type::I8 } else { self.named_type(index)?.0 }
            }
            b'[' | b'{' | b'<' => self.nested(Self::bracketed_type)?,
            _ => self.keyword_type()?,
        };
        loop {
            let address_space = match self.peek() {
                b'(' => {
                    ty = self.nested(|this| this.signature(ty))?;
                    continue;
                }
                b'*' => 0,
                b'a' if self.keyword() == b"addrspace" => self.address_space()?,
                _ => return Ok(ty),
            };
            self.expect(b'*')?;
            ty = Type::pointer(address_space);
        }
    }

    fn keyword_type(&mut self) -> Result<Type> {
        let (start, word) = (self.at, self.keyword());
        let width = self.digits(start + 1).filter(|&(_, end)| self.peek() == b'i' && end == start + word.len());
        self.advance(word.len());
        match (word, width) {
            (_, Some((bits, _))) if (1..=Type::MAX_INT_BITS.into()).contains(&bits) => Ok(Type::int(bits as u32)),
            (_, Some(_)) => Err(self.complain(start, "has a width that is out of range")),
            (b"ptr", _) => self.address_space().map(Type::pointer),
            (b"target", _) => self.nested(Self::target_type),
            _ => meaning(SIMPLE_TYPES, word).ok_or_else(|| {
                self.at = start;
                self.expected("a type")
            }),
        }
    }

    /// The type with this index among the named ones, and the offset after its definition.
    pub(super) fn named_type(&mut self, index: u32) -> Result<(Type, usize)> {
        let named = &self.symbols.types[index as usize];
        if let Some(&parsed) = named.parsed.get() {
            return Ok(parsed);
        }
        let resume = self.lexer;
        (self.text, self.at) = (self.symbols.text, named.definition);
        let ty = self.nested(|this| {
            let opaque = this.eat_keyword("opaque");
            let packed = !opaque && this.eat_packed_opening();
            if !opaque && this.peek() != b'{' {
                return this.ty();
            }
            let fields = if opaque { TypeList::new() } else { this.fields(packed)? };
            let name = Some(named.name.text().into());
            this.intern(Compound::Struct(StructType { name, fields: fields[..].into(), packed, opaque }))
        })?;
        let end = std::mem::replace(&mut self.lexer, resume).at;
        Ok(*named.parsed.get_or_init(|| (ty, end)))
    }

    /// Eats the `<` of `<{`.
    pub(super) fn eat_packed_opening(&mut self) -> bool {
        let mut ahead = self.lexer;
        ahead.eat(b'<') && ahead.peek() == b'{' && self.eat(b'<')
    }

    fn fields(&mut self, packed: bool) -> Result<TypeList> {
        let mut fields = TypeList::new();
        self.expect(b'{')?;
        self.list(b'}', |this| {
            this.type_other_than(&[Type::VOID, Type::LABEL, Type::METADATA], "a field").map(|ty| fields.push(ty))
        })?;
        if packed {
            self.expect(b'>')?;
        }
        Ok(fields)
    }

    fn bracketed_type(&mut self) -> Result<Type> {
        let (start, packed) = (self.at, self.eat_packed_opening());
        if self.peek() == b'{' {
            let fields = self.fields(packed)?;
            return self.literal_struct(&fields, packed);
        }
        let is_vector = self.peek() == b'<';
        self.advance(1);
        let scalable = is_vector && self.eat_keyword("vscale");
        if scalable {
            self.expect_keyword("x")?;
        }
        let len: u64 = self.number()?;
        self.expect_keyword("x")?;
        let element = self.member_type()?;
        self.expect(if is_vector { b'>' } else { b']' })?;
        if is_vector {
            return self.vector_type(start, element, len, scalable);
        }
        self.cached(Shape::Array, [len as u32, (len >> 32) as u32], &[element], || Compound::Array { element, len })
    }

    pub(super) fn vector_type(&self, offset: usize, element: Type, len: u64, scalable: bool) -> Result<Type> {
        u32::try_from(len).ok().and_then(|lanes| Type::try_vector(element, lanes, scalable)).ok_or_else(|| {
            let what = format!("a vector of {len} elements of type `{}`", self.spell(element));
            if len == 0 || element.is_vector() || element.bits() == 0 {
                error_at(offset, format!("{what} is not a type"))
            } else {
                unsupported_at(offset, what)
            }
        })
    }

    pub(super) fn literal_struct(&mut self, fields: &[Type], packed: bool) -> Result<Type> {
        let make = || Compound::Struct(StructType { name: None, fields: fields.into(), packed, opaque: false });
        self.cached(Shape::Struct, [packed.into(), 0], fields, make)
    }

    /// Eats the `...` that may end a parameter list.
    pub(super) fn ellipsis(&mut self) -> Result<bool> {
        let found = self.eat_keyword("...");
        if found && self.peek() != b')' { Err(self.expected("`)`")) } else { Ok(found) }
    }

    fn signature(&mut self, result: Type) -> Result<Type> {
        let (mut params, mut variadic) = (TypeList::new(), false);
        if matches!(result, Type::LABEL | Type::METADATA) || self.module.types.as_function(result).is_some() {
            return Err(error_at(self.at, format!("a function cannot return `{}`", self.spell(result))));
        }
        self.expect(b'(')?;
        self.list(b')', |this| {
            variadic = this.ellipsis()?;
            if variadic { Ok(()) } else { this.value_type().map(|ty| params.push(ty)) }
        })?;
        self.function_type(result, &params, variadic)
    }

    pub(super) fn function_type(&mut self, result: Type, params: &[Type], variadic: bool) -> Result<Type> {
        let make = || Compound::Function(FunctionType { result, params: params.into(), variadic });
        self.cached(Shape::Function, [result.raw(), variadic.into()], params, make)
    }

    fn target_type(&mut self) -> Result<Type> {
        self.expect(b'(')?;
        let (name, mut types, mut ints) = (self.string()?.into(), Vec::new(), Vec::new());
        while self.list_continues(false, b')')? {
            if self.peek().is_ascii_digit() { ints.push(self.number()?) } else { types.push(self.ty()?) }
        }
        self.intern(Compound::Target { name, types: types.into(), ints: ints.into() })
    }

    fn cached(&mut self, shape: Shape, extra: [u32; 2], parts: &[Type], make: impl Fn() -> Compound) -> Result<Type> {
        let mut key = SmallVec::<[u32; 16]>::from_slice(&[shape as u32, extra[0], extra[1]]);
        key.extend(parts.iter().map(|part| part.raw()));
        if let Some(&ty) = self.scratch.types.get(&key[..]) {
            return Ok(ty);
        }
        let ty = self.intern(make())?;
        self.scratch.types.insert(key[..].into(), ty);
        Ok(ty)
    }

    fn intern(&self, compound: Compound) -> Result<Type> {
        let ty = self.module.types.intern(compound);
        if self.module.types.depth(ty) > MAX_NESTING { Err(self.too_deep()) } else { Ok(ty) }
    }

    /// An optional `addrspace(N)` of a function or call.
    #[inline]
    pub(super) fn code_space(&mut self) -> Result<u32> {
        if self.peek() == b'a' && self.keyword() == b"addrspace" {
            return self.address_space();
        }
        Ok(self.module.types.data_layout().code_space)
    }

    /// An optional `addrspace(N)`.
    pub(super) fn address_space(&mut self) -> Result<u32> {
        if !self.eat_keyword("addrspace") {
            return Ok(0);
        }
        let (start, layout) = (self.at, self.module.types.data_layout());
        let space = self.parenthesized(|lexer| match lexer.peek() {
            b'"' => match &*lexer.string()? {
                b"P" => Ok(layout.code_space),
                b"A" => Ok(layout.stack_space),
                b"G" => Ok(layout.variable_space),
                _ => Err(error_at(start, "the named address spaces are `P`, `A` and `G`")),
            },
            _ => lexer.number(),
        })?;
        if space <= MAX_ADDRESS_SPACE { Ok(space) } else { Err(error_at(start, "this address space is out of range")) }
    }

    /// The base-2 logarithm of the alignment at the cursor.
    #[inline]
    pub(super) fn alignment(&mut self) -> Result<u8> {
        let (start, align) = (self.at, self.number::<u64>()?);
        if !align.is_power_of_two() || align.trailing_zeros() > MAX_ALIGN_LOG2 {
            return Err(self.complain(start, format_args!("is not a power of two of at most 2^{MAX_ALIGN_LOG2}")));
        }
        Ok(align.trailing_zeros() as u8)
    }

    /// Fails unless the thing at `offset`, which has type `found`, has type `wanted`.
    #[inline(always)]
    pub(super) fn check_type(&self, offset: usize, found: Type, wanted: Type) -> Result<()> {
        if found == wanted { Ok(()) } else { Err(self.mismatch(offset, found, wanted)) }
    }

    #[cold]
    fn mismatch(&self, offset: usize, found: Type, wanted: Type) -> Error {
        let lexer = super::Lexer { text: self.symbols.text, at: offset };
        lexer.complain(
            offset,
            format_args!("has type `{}`, but `{}` is expected", self.spell(found), self.spell(wanted)),
        )
    }

    #[cold]
    pub(super) fn spell(&self, ty: Type) -> String {
        crate::write::type_to_string(self.module, ty)
    }
}
