//! Blocks of constants.
//!
//! A record may refer to later ones, while the module's pool wants operands first. So records with operands wait for
//! the end of the block, and are then built depth-first with an explicit stack. Small constants are kept out of the
//! pool until something needs them there: those of a function normally become nodes directly.

use super::stream::{Operands, Reader, invalid, signed};
use super::{Tables, attributes, codes};
use crate::limits::{MAX_LITERAL_BITS, MAX_NESTING};
use brisel_ir::{
    Block, Compound, ConstExpr, ConstId, Constant, Error, Flags, Function, InlineAsm, Module, Op, Result, Type,
    TypeKind, Value,
};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

const SET_TYPE: u32 = 1;
const NULL: u32 = 2;
const UNDEF: u32 = 3;
const INTEGER: u32 = 4;
const WIDE_INTEGER: u32 = 5;
const FLOAT: u32 = 6;
const AGGREGATE: u32 = 7;
const STRING: u32 = 8;
const C_STRING: u32 = 9;
const BINARY: u32 = 10;
const CAST: u32 = 11;
const OLD_GEP: u32 = 12;
const SELECT: u32 = 13;
const EXTRACT_ELEMENT: u32 = 14;
const INSERT_ELEMENT: u32 = 15;
const SHUFFLE: u32 = 16;
const COMPARE: u32 = 17;
const RESIZING_SHUFFLE: u32 = 19;
const OLD_INBOUNDS_GEP: u32 = 20;
const BLOCK_ADDRESS: u32 = 21;
const DATA: u32 = 22;
const OLD_RANGED_GEP: u32 = 24;
const POISON: u32 = 26;
const DSO_LOCAL_EQUIVALENT: u32 = 27;
const NO_CFI: u32 = 29;
const INLINE_ASM: u32 = 30;
const RANGED_GEP: u32 = 31;
const GEP: u32 = 32;
const PTR_AUTH: u32 = 33;
const PTR_AUTH_WITH_SYMBOL: u32 = 34;

#[derive(Debug)]
enum State {
    Bits(u64),
    Zero,
    Undef,
    Poison,
    Pooled {
        id: ConstId,
        depth: u32,
    },
    /// Its operands are still value numbers.
    Waiting(Constant),
}

/// The constants of one block.
#[derive(Debug, Default)]
pub(super) struct ConstantBlock {
    /// The value number of the first.
    base: usize,
    entries: Vec<(Type, State)>,
    /// Entries under construction, with the operands that are yet to be visited.
    stack: Vec<(usize, Range<usize>)>,
}

impl ConstantBlock {
    pub fn reset(&mut self, base: usize) {
        self.base = base;
        self.entries.clear();
    }

    /// The value numbers of the entries.
    #[inline]
    pub fn numbers(&self) -> Range<usize> {
        self.base..self.base + self.entries.len()
    }

    pub fn read(
        &mut self,
        reader: Reader<'_, '_>,
        record: &mut Vec<u64>,
        module: &Module,
        tables: &Tables,
    ) -> Result<()> {
        let (mut ty, mut any_waiting) = (Type::I32, false);
        reader.for_each(record, |code, mut operands, _| {
            let is_small = || !ty.is_vector() && ty.bits() <= 64;
            let state = match code {
                SET_TYPE => {
                    ty = tables.ty(operands.next()?)?;
                    let valid = module.types.is_sized(ty) || ty == Type::TOKEN || module.types.as_struct(ty).is_some();
                    return if valid { Ok(()) } else { Err(invalid("type for a constant")) };
                }
                NULL => State::Zero,
                UNDEF => State::Undef,
                POISON => State::Poison,
                INTEGER if ty.is_int() && is_small() => State::Bits(signed(operands.next()?) & ty.mask()),
                FLOAT if ty.is_float() && is_small() => State::Bits(operands.next()? & ty.mask()),
                INTEGER | WIDE_INTEGER | FLOAT | STRING | C_STRING | DATA | INLINE_ASM => {
                    State::Pooled { id: module.constants.add(ty, leaf(code, operands, ty, module)?), depth: 0 }
                }
                _ => {
                    any_waiting = true;
                    State::Waiting(composite(code, operands, ty, module, tables)?)
                }
            };
            self.entries.push((ty, state));
            Ok(())
        })?;
        if any_waiting {
            for index in 0..self.entries.len() {
                self.build(index, module, tables)?;
            }
        }
        Ok(())
    }

    /// Puts a waiting entry into the pool, after its operands.
    fn build(&mut self, root: usize, module: &Module, tables: &Tables) -> Result<()> {
        self.stack.clear();
        self.enter(root)?;
        while let Some((index, unvisited)) = self.stack.last_mut() {
            let index = *index;
            let (ty, State::Waiting(constant)) = &mut self.entries[index] else {
                unreachable!("only these are entered")
            };
            if let Some(position) = unvisited.next() {
                let number = operands_mut(constant)[position].0 as usize;
                if self.numbers().contains(&number) {
                    self.enter(number - self.base)?;
                } else if number >= tables.values.len() {
                    return Err(invalid("operand of a constant"));
                }
                continue;
            }
            let (ty, mut constant) = (*ty, std::mem::replace(constant, Constant::Zero));
            let mut depth = 0;
            for operand in operands_mut(&mut constant) {
                let (id, below) = match (operand.0 as usize).checked_sub(self.base) {
                    Some(index) => self.pooled(index, module),
                    None => (tables.values[operand.0 as usize], 0),
                };
                (*operand, depth) = (id, depth.max(below + 1));
            }
            if depth > MAX_NESTING {
                return Err(too_deep());
            }
            self.entries[index].1 = State::Pooled { id: module.constants.add(ty, constant), depth };
            self.stack.pop();
        }
        Ok(())
    }

    fn enter(&mut self, index: usize) -> Result<()> {
        if let State::Waiting(constant) = &mut self.entries[index].1 {
            self.stack.push((index, 0..operands_mut(constant).len()));
        }
        if self.stack.len() > MAX_NESTING as usize { Err(too_deep()) } else { Ok(()) }
    }

    /// An entry's place in the pool, and how deep it nests.
    fn pooled(&mut self, index: usize, module: &Module) -> (ConstId, u32) {
        let (ty, state) = &mut self.entries[index];
        let constant = match *state {
            State::Pooled { id, depth } => return (id, depth),
            State::Bits(bits) => Constant::Bits(smallvec![bits]),
            State::Zero if ty.is_int() && ty.bits() <= 64 => Constant::Bits(smallvec![0]),
            State::Zero => Constant::Zero,
            State::Undef => Constant::Undef,
            State::Poison => Constant::Poison,
            State::Waiting(_) => unreachable!("operands are built first"),
        };
        let id = module.constants.add(*ty, constant);
        *state = State::Pooled { id, depth: 0 };
        (id, 0)
    }

    /// Puts every entry into the pool.
    pub fn pool_all(&mut self, module: &Module) -> impl Iterator<Item = ConstId> {
        (0..self.entries.len()).map(move |index| self.pooled(index, module).0)
    }

    /// The node for one of [`Self::numbers`].
    #[inline]
    pub fn node(&self, number: usize, module: &Module, func: &mut Function) -> Value {
        match self.entries[number - self.base] {
            (ty, State::Bits(bits)) if ty.is_int() => func.int(ty, bits),
            (ty, State::Bits(bits)) => func.float(ty, bits),
            (ty, State::Zero) => func.zero(ty),
            (ty, State::Undef) => func.undef(ty),
            (ty, State::Poison) => func.poison(ty),
            (_, State::Pooled { id, .. }) => func.constant(module, id),
            (_, State::Waiting(_)) => unreachable!("the block was read to its end"),
        }
    }
}

fn too_deep() -> Error {
    Error::unsupported(format_args!("a constant that holds itself, or is nested more than {MAX_NESTING} deep,"))
}

fn operands_mut(constant: &mut Constant) -> &mut [ConstId] {
    match constant {
        Constant::Aggregate(operands) | Constant::PtrAuth(operands) => operands,
        Constant::Expr(expr) => &mut expr.operands,
        _ => &mut [],
    }
}

/// A constant that refers to no other.
fn leaf(code: u32, mut operands: Operands<'_>, ty: Type, module: &Module) -> Result<Constant> {
    let scalar = ty.scalar();
    let words: SmallVec<[u64; 2]> = match code {
        INLINE_ASM if ty.is_ptr() => {
            let [_signature, flags] = operands.array()?;
            return Ok(Constant::InlineAsm(Box::new(InlineAsm {
                template: operands.counted()?.bytes(),
                constraints: operands.counted()?.bytes(),
                side_effects: flags & 1 != 0,
                align_stack: flags & 2 != 0,
                intel_dialect: flags & 4 != 0,
                can_unwind: flags & 8 != 0,
            })));
        }
        STRING | C_STRING | DATA => return data(operands.0, code == C_STRING, ty, module),
        _ if scalar.bits() > MAX_LITERAL_BITS => {
            return Err(Error::unsupported(format_args!("a literal of more than {MAX_LITERAL_BITS} bits")));
        }
        INTEGER if scalar.is_int() => smallvec![signed(operands.next()?)],
        WIDE_INTEGER if scalar.is_int() => operands.0.iter().map(|&word| signed(word)).collect(),
        FLOAT if scalar.kind() == TypeKind::X86Fp80 => {
            let [high, low] = operands.array()?;
            smallvec![high << 16 | low & 0xffff, high >> 48]
        }
        FLOAT if scalar.is_float() => operands.0.into(),
        _ => return Err(invalid("type for a constant")),
    };
    let bits = Constant::Bits(fit(words, scalar.bits(), code == INTEGER));
    Ok(if ty.is_vector() { Constant::Splat(module.constants.add(scalar, bits)) } else { bits })
}

/// Extends or truncates a number to `bits` bits.
pub(super) fn fit(mut words: SmallVec<[u64; 2]>, bits: u32, is_signed: bool) -> SmallVec<[u64; 2]> {
    let negative = is_signed && words.last().is_some_and(|&word| (word as i64) < 0);
    let len = bits.div_ceil(64) as usize;
    words.resize(len, if negative { u64::MAX } else { 0 });
    words[len - 1] &= u64::MAX >> (bits.wrapping_neg() % 64);
    words
}

fn data(elements: &[u64], terminated: bool, ty: Type, module: &Module) -> Result<Constant> {
    let (element, len) = match module.types.compound(ty) {
        Some(&Compound::Array { element, len }) => (element, len),
        _ if ty.is_vector() && !ty.is_scalable() => (ty.scalar(), ty.lanes().into()),
        _ => return Err(invalid("type for constant data")),
    };
    let plain = (element.is_int() || element.is_float()) && matches!(element.bits(), 8 | 16 | 32 | 64);
    if !plain || len != elements.len() as u64 + u64::from(terminated) {
        return Err(invalid("type for constant data"));
    }
    let size = element.bits() as usize / 8;
    let mut bytes = vec![0; len as usize * size];
    if size == 1 {
        bytes.iter_mut().zip(elements).for_each(|(byte, &element)| *byte = element as u8);
    } else {
        for (chunk, element) in bytes.chunks_exact_mut(size).zip(elements) {
            chunk.copy_from_slice(&element.to_le_bytes()[..size]);
        }
    }
    Ok(Constant::Data(bytes.into()))
}

/// A constant that refers to others, with value numbers in their places.
fn composite(code: u32, mut operands: Operands<'_>, ty: Type, module: &Module, tables: &Tables) -> Result<Constant> {
    let numbers = |numbers: &[u64]| numbers.iter().map(|&number| ConstId(super::stream::narrow(number))).collect();
    let global = |number: u64| match tables.values.get(number as usize).map(|&id| module.constants.get(id)) {
        Some(&Constant::Global(global)) if ty.is_ptr() => Ok(global),
        _ => Err(invalid("global in a constant")),
    };
    let expr = |op, values: &[u64]| ConstExpr {
        op,
        aux: 0,
        flags: Flags::empty(),
        data: 0,
        operands: numbers(values),
        in_range: None,
    };
    let expr = match (code, operands.0) {
        (AGGREGATE, members) => return Ok(Constant::Aggregate(numbers(members))),
        (PTR_AUTH | PTR_AUTH_WITH_SYMBOL, members) => return Ok(Constant::PtrAuth(numbers(members))),
        (BLOCK_ADDRESS, &[_, function, block]) => {
            return Ok(Constant::BlockAddress(global(function)?, Block(super::stream::narrow(block))));
        }
        (DSO_LOCAL_EQUIVALENT, &[_, target]) => return Ok(Constant::DsoLocalEquivalent(global(target)?)),
        (NO_CFI, &[_, target]) => return Ok(Constant::NoCfi(global(target)?)),
        (BINARY, &[op, left, right, ref rest @ ..]) => {
            let op = codes::binary_op(op, ty)?;
            ConstExpr { flags: codes::flags(op, Operands(rest).next_or_zero()), ..expr(op, &[left, right]) }
        }
        (CAST, &[op, _, value]) => expr(codes::cast_op(op)?, &[value]),
        (SELECT, values) => expr(Op::Select, values),
        (EXTRACT_ELEMENT, &[_, vector, _, index]) => expr(Op::ExtractElement, &[vector, index]),
        (INSERT_ELEMENT, &[vector, element, _, index]) => expr(Op::InsertElement, &[vector, element, index]),
        (SHUFFLE, values) | (RESIZING_SHUFFLE, [_, values @ ..]) => expr(Op::ShuffleVector, values),
        (COMPARE, &[_, left, right, predicate]) => {
            let (op, aux) = codes::comparison(predicate)?;
            ConstExpr { aux, ..expr(op, &[left, right]) }
        }
        (OLD_GEP | OLD_INBOUNDS_GEP | OLD_RANGED_GEP | RANGED_GEP | GEP, _) => {
            let data = tables.ty(operands.next()?)?.raw();
            let flags = match code {
                OLD_GEP => 0,
                OLD_INBOUNDS_GEP => 1,
                OLD_RANGED_GEP => operands.next()? & 1,
                _ => operands.next()?,
            };
            let mut in_range = None;
            if code == RANGED_GEP {
                let bits = operands.next()?;
                in_range = Some(attributes::range(&mut operands, bits).map(|(low, high)| (low as i64, high as i64))?);
            }
            let values: SmallVec<[u64; 4]> = operands.0.iter().copied().skip(1).step_by(2).collect();
            ConstExpr { flags: codes::flags(Op::Gep, flags), data, in_range, ..expr(Op::Gep, &values) }
        }
        _ => return Err(Error::malformed(format!("invalid constant record (code {code})"))),
    };
    Ok(Constant::Expr(Box::new(expr)))
}
