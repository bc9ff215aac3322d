//! Constants as bytes and addresses.
//!
//! A constant is first drawn into an [`Image`], whose bytes grow only as far as something nonzero is written. So the
//! image says which kind of section fits, and zeros of any size cost nothing. The walk recurses as deep as the type
//! nests, which the readers limit.

use crate::model::{Binding, Place, Relocation, RelocationKind, SectionId, SymbolId, check_contents_size, reserve};
use crate::{Object, in_global};
use brisel_ir::{ConstExpr, ConstId, Constant, Error, GlobalId, Op, Result, Type};
use object::elf;
use rustc_hash::FxHashSet;

/// The most operations in one constant expression, which bounds both time and recursion.
const MAX_OPERATIONS: u32 = 500;

/// `plus - minus + number`, which is all that a linker can compute. Either symbol may be `NONE`.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub plus: SymbolId,
    pub minus: SymbolId,
    pub number: u64,
}

impl Sum {
    fn is_number(self) -> bool {
        self.plus.is_none() && self.minus.is_none()
    }

    fn negated(self) -> Sum {
        Sum { plus: self.minus, minus: self.plus, number: self.number.wrapping_neg() }
    }

    fn add(mut self, mut other: Sum) -> Option<Sum> {
        for (plus, minus) in [(&mut self.plus, &mut other.minus), (&mut other.plus, &mut self.minus)] {
            if plus == minus {
                (*plus, *minus) = (SymbolId::NONE, SymbolId::NONE);
            }
        }
        let either = |a: SymbolId, b: SymbolId| (a.is_none() || b.is_none()).then_some(a.min(b));
        let number = self.number.wrapping_add(other.number);
        Some(Sum { plus: either(self.plus, other.plus)?, minus: either(self.minus, other.minus)?, number })
    }
}

/// Bytes whose value depends on addresses.
#[derive(Clone, Copy)]
pub struct Field {
    offset: u64,
    size: u8,
    pub value: Sum,
}

pub struct Difference {
    owner: GlobalId,
    section: SectionId,
    field: Field,
}

#[derive(Default)]
pub struct Image {
    /// Empty if all are zero. It covers every field in `addresses`.
    pub bytes: Vec<u8>,
    pub addresses: Vec<Field>,
    /// Large aggregates that turned out to be all zeros. Bitcode can repeat one exponentially often.
    blank: FxHashSet<ConstId>,
}

impl Image {
    fn span(&mut self, offset: u64, size: usize) -> Result<&mut [u8]> {
        let end = check_contents_size(offset.saturating_add(size as u64))?;
        if self.bytes.len() < end {
            reserve(&mut self.bytes, end)?;
            self.bytes.resize(end, 0);
        }
        Ok(&mut self.bytes[end - size..end])
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.iter().any(|&byte| byte != 0) {
            self.span(offset, bytes.len())?.copy_from_slice(bytes);
        }
        Ok(())
    }
}

fn not_relocatable(op: Op) -> Error {
    Error::unsupported(format!("a constant `{}` that the linker cannot compute", op.keyword()))
}

impl Object<'_> {
    pub(crate) fn build_image(&mut self, constant: ConstId) -> Result<()> {
        self.image.bytes.clear();
        self.image.addresses.clear();
        self.draw(constant, 0)
    }

    /// Appends the image, padded to `size`, and returns its offset.
    pub(crate) fn append_image(&mut self, owner: GlobalId, section: SectionId, align: u64, size: u64) -> Result<u64> {
        let start = self.model.append(section, align, &self.image.bytes, size)?;
        for field in &self.image.addresses {
            let (offset, Sum { plus, minus, number }) = (start + field.offset, field.value);
            if minus.is_none() {
                let kind = RelocationKind::Absolute(field.size);
                let relocation = Relocation { offset, kind, symbol: plus, addend: number as i64 };
                self.model.sections[section].relocations.push(relocation);
            } else {
                self.differences.push(Difference { owner, section, field: Field { offset, ..*field } });
            }
        }
        Ok(start)
    }

    fn draw(&mut self, mut id: ConstId, offset: u64) -> Result<()> {
        let (constants, types) = (&self.module.constants, &self.module.types);
        // These casts keep every bit, and what they add are zeros.
        while let Constant::Expr(expr) = constants.get(id)
            && let [operand] = *expr.operands
            && (expr.op == Op::Bitcast || expr.op == Op::PtrToInt && constants.ty(id).is_int())
            && constants.ty(id).bits() >= constants.ty(operand).bits()
        {
            id = operand;
        }
        let ty = constants.ty(id);
        match constants.get(id) {
            Constant::Zero | Constant::Undef | Constant::Poison => Ok(()),
            Constant::Data(bytes) => self.image.write(offset, bytes),
            Constant::Bits(words) => {
                let size = types.store_size(ty);
                (0..size).step_by(8).zip(words).try_for_each(|(at, word)| {
                    self.image.write(offset.saturating_add(at), &word.to_le_bytes()[..(size - at).min(8) as usize])
                })
            }
            &Constant::Splat(lane) => self.draw_lanes(ty, std::iter::repeat_n(lane, ty.lanes() as usize), offset),
            Constant::Aggregate(lanes) if ty.is_vector() => self.draw_lanes(ty, lanes.iter().copied(), offset),
            Constant::Aggregate(_) if self.image.blank.contains(&id) => Ok(()),
            Constant::Aggregate(members) => {
                let before = self.image.bytes.len();
                for (index, &member) in members.iter().enumerate() {
                    let (_, at) = types.member(ty, index as u64).ok_or_else(|| Error::malformed("too many members"))?;
                    self.draw(member, offset.saturating_add(at))?;
                }
                if self.image.bytes.len() == before && types.depth(ty) > 2 {
                    self.image.blank.insert(id);
                }
                Ok(())
            }
            _ => {
                let (value, size) = (self.evaluate(id)?, types.store_size(ty) as usize);
                if value.is_number() {
                    return self.image.write(offset, &value.number.to_le_bytes()[..size]);
                }
                if value.plus.is_none() || !matches!(ty.bits(), 8 | 16 | 32 | 64) || size == 1 && value.minus.is_none()
                {
                    return Err(Error::unsupported(format!("an `{ty:?}` that the linker cannot compute")));
                }
                self.image.span(offset, size)?;
                self.image.addresses.push(Field { offset, size: size as u8, value });
                Ok(())
            }
        }
    }

    /// A vector's lanes are packed without padding, even where they are not whole bytes.
    fn draw_lanes(&mut self, ty: Type, lanes: impl Iterator<Item = ConstId>, offset: u64) -> Result<()> {
        let width = u64::from(ty.scalar_bits());
        for (first, lane) in (0..).map(|index| index * width).zip(lanes) {
            if width.is_multiple_of(8) {
                self.draw(lane, offset.saturating_add(first / 8))?;
                continue;
            }
            let words = match self.module.constants.get(lane) {
                Constant::Bits(words) => words,
                Constant::Zero | Constant::Undef | Constant::Poison => continue,
                _ => return Err(Error::unsupported(format!("an expression in a constant `{ty:?}`"))),
            };
            for (at, &word) in (first / 8..).step_by(8).zip(words).filter(|entry| *entry.1 != 0) {
                let shifted = u128::from(word) << (first % 8);
                let span = self.image.span(offset.saturating_add(at), shifted.ilog2() as usize / 8 + 1)?;
                span.iter_mut().zip(shifted.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
            }
        }
        Ok(())
    }

    /// The value of a scalar of at most 64 bits.
    pub(crate) fn evaluate(&mut self, id: ConstId) -> Result<Sum> {
        self.evaluate_within(id, &mut { MAX_OPERATIONS })
    }

    fn evaluate_within(&mut self, id: ConstId, operations: &mut u32) -> Result<Sum> {
        let constants = &self.module.constants;
        let ty = constants.ty(id);
        if ty.is_vector() || !(1..=64).contains(&ty.bits()) {
            return Err(Error::unsupported(format!("a constant expression of type `{ty:?}` in an initializer")));
        }
        let address = |plus| Sum { plus, ..Sum::default() };
        match *constants.get(id) {
            Constant::Zero | Constant::Undef | Constant::Poison => Ok(Sum::default()),
            Constant::Bits(ref words) => Ok(Sum { number: words[0], ..Sum::default() }),
            Constant::Global(global) | Constant::NoCfi(global) => Ok(address(self.symbol_of(global))),
            Constant::DsoLocalEquivalent(global) if self.module.globals[global].dso_local => {
                Ok(address(self.symbol_of(global)))
            }
            Constant::DsoLocalEquivalent(_) => {
                Err(Error::unsupported("`dso_local_equivalent` of a preemptible symbol"))
            }
            Constant::BlockAddress(function, block) => Ok(address(self.block_symbol(function, block))),
            Constant::Expr(ref expr) => {
                *operations = operations.checked_sub(1).ok_or_else(|| {
                    Error::unsupported(format!("a constant expression of more than {MAX_OPERATIONS} operations"))
                })?;
                let sum = self.evaluate_expression(expr, ty, operations)?;
                Ok(if sum.is_number() { Sum { number: sum.number & ty.mask(), ..sum } } else { sum })
            }
            Constant::PtrAuth(_) => Err(Error::unsupported("`ptrauth`")),
            _ => Err(Error::malformed("the constant is not a scalar")),
        }
    }

    fn evaluate_expression(&mut self, expr: &ConstExpr, ty: Type, operations: &mut u32) -> Result<Sum> {
        let (constants, types) = (&self.module.constants, &self.module.types);
        let mut operand = |index: usize| {
            let &id = expr.operands.get(index).ok_or_else(|| not_relocatable(expr.op))?;
            Ok::<_, Error>((self.evaluate_within(id, operations)?, constants.ty(id)))
        };
        let number = |number| Sum { number, ..Sum::default() };
        let (first, first_type) = operand(0)?;
        let sum = match expr.op {
            Op::Add => first.add(operand(1)?.0),
            Op::Sub => first.add(operand(1)?.0.negated()),
            Op::Xor | Op::Mul => {
                let (second, _) = operand(1)?;
                let (a, b) = (first.number, second.number);
                let result = if expr.op == Op::Xor { a ^ b } else { a.wrapping_mul(b) };
                (first.is_number() && second.is_number()).then_some(number(result))
            }
            Op::Gep => match constants.gep_offset(types, expr) {
                Some(offset) => first.add(number(offset)),
                None if expr.operands.len() == 2 => {
                    let ((index, index_type), stride) = (operand(1)?, types.layout(Type::from_raw(expr.data)).size);
                    if index.is_number() {
                        first.add(number((index_type.sign_extend(index.number) as u64).wrapping_mul(stride)))
                    } else {
                        first.add(index).filter(|_| stride == 1 && index_type.bits() == 64)
                    }
                }
                None => None,
            },
            Op::Trunc | Op::PtrToInt | Op::PtrToAddr | Op::IntToPtr | Op::Bitcast | Op::AddrSpaceCast => {
                (first.is_number() || ty.bits() <= first_type.bits()).then_some(first)
            }
            _ => None,
        };
        sum.ok_or_else(|| not_relocatable(expr.op))
    }

    /// Turns each difference into a number or a relative relocation.
    pub(crate) fn resolve_differences(&mut self) -> Result<()> {
        let model = &mut self.model;
        for &Difference { owner, section, field: Field { offset, size, value } } in &self.differences {
            let (plus, minus) = (&model.symbols[value.plus], &model.symbols[value.minus]);
            let relative = matches!(minus.place, Place::In(base, _) if base == section) && size > 1;
            match (plus.place, minus.place) {
                (Place::In(a, to), Place::In(b, from))
                    if a == b
                        && !model.sections[a].header.has(elf::SHF_MERGE)
                        && !(relative && (plus.binding == Binding::Weak || plus.kind == elf::STT_GNU_IFUNC)) =>
                {
                    let bytes = to.wrapping_sub(from).wrapping_add(value.number).to_le_bytes();
                    let size = usize::from(size);
                    model.sections[section].bytes[offset as usize..][..size].copy_from_slice(&bytes[..size]);
                }
                (_, Place::In(_, from)) if relative => {
                    let addend = value.number.wrapping_add(offset).wrapping_sub(from) as i64;
                    let kind = RelocationKind::Relative(size);
                    model.sections[section].relocations.push(Relocation { offset, kind, symbol: value.plus, addend });
                }
                _ => {
                    let error = Error::unsupported("a difference between addresses in different sections");
                    return Err(in_global(error, self.module, owner));
                }
            }
        }
        if !self.differences.is_empty() {
            model.sections.iter_mut().for_each(|section| section.relocations.sort_by_key(|entry| entry.offset));
        }
        Ok(())
    }
}
