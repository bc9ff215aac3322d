//! The type table. Pointers are opaque, so a type refers only to earlier ones.

use super::codes::address_space;
use super::stream::{Operands, Reader, invalid, narrow, pick};
use crate::limits::MAX_NESTING;
use brisel_ir::{Bytes, Compound, Error, FunctionType, Result, StructType, Type, TypeKind, Types};

const COUNT: u32 = 1;
const OPAQUE_STRUCT: u32 = 6;
const INTEGER: u32 = 7;
const TYPED_POINTER: u32 = 8;
const ARRAY: u32 = 11;
const VECTOR: u32 = 12;
const LITERAL_STRUCT: u32 = 18;
const NAME: u32 = 19;
const NAMED_STRUCT: u32 = 20;
const FUNCTION: u32 = 21;
const POINTER: u32 = 25;
const TARGET: u32 = 26;

pub(super) fn read(reader: Reader<'_, '_>, types: &Types) -> Result<Vec<Type>> {
    let (mut table, mut name) = (Vec::new(), Bytes::default());
    reader.for_each(&mut Vec::new(), |code, operands, _| {
        match code {
            COUNT => {}
            NAME => name = operands.bytes(),
            _ => table.push(read_type(code, operands, &table, &mut name, types)?),
        }
        Ok(())
    })?;
    Ok(table)
}

fn read_type(code: u32, mut operands: Operands<'_>, table: &[Type], name: &mut Bytes, types: &Types) -> Result<Type> {
    let any = |id: u64| pick(table, id, "type number");
    let first_class = |id: &u64| match any(*id)? {
        ty if ty.is_void() || types.as_function(ty).is_some() => Err(invalid("member or parameter type")),
        ty => Ok(ty),
    };
    let list = |ids: Operands<'_>| ids.0.iter().map(first_class).collect::<Result<Box<[Type]>>>();
    let compound = match code {
        INTEGER => {
            let bits = narrow(operands.next()?);
            return if (1..=Type::MAX_INT_BITS).contains(&bits) { Ok(Type::int(bits)) } else { Err(invalid("width")) };
        }
        POINTER => return Ok(Type::pointer(address_space(operands.next()?)?)),
        VECTOR => {
            let (lanes, element) = (operands.next()?, any(operands.next()?)?);
            return Type::try_vector(element, narrow(lanes), operands.next_or_zero() != 0)
                .ok_or_else(|| Error::unsupported(format_args!("the type <{lanes} x {element:?}>")));
        }
        ARRAY => Compound::Array { len: operands.next()?, element: first_class(&operands.next()?)? },
        OPAQUE_STRUCT | LITERAL_STRUCT | NAMED_STRUCT => Compound::Struct(StructType {
            name: (code != LITERAL_STRUCT).then(|| std::mem::take(name)),
            packed: operands.next()? != 0,
            fields: list(operands)?,
            opaque: code == OPAQUE_STRUCT,
        }),
        FUNCTION => Compound::Function(FunctionType {
            variadic: operands.next()? != 0,
            result: any(operands.next()?)?,
            params: list(operands)?,
        }),
        TARGET => Compound::Target {
            name: std::mem::take(name),
            types: operands.counted()?.0.iter().map(|&id| any(id)).collect::<Result<_>>()?,
            ints: operands.0.iter().map(|&number| narrow(number)).collect(),
        },
        TYPED_POINTER => return Err(Error::unsupported("bitcode with typed pointers")),
        _ => return plain_type(code),
    };
    let ty = types.intern(compound);
    if types.depth(ty) > MAX_NESTING {
        return Err(Error::unsupported(format_args!("a type nested more than {MAX_NESTING} deep")));
    }
    Ok(ty)
}

fn plain_type(code: u32) -> Result<Type> {
    Ok(match code {
        2 => Type::VOID,
        3 => Type::F32,
        4 => Type::F64,
        5 => Type::LABEL,
        10 => Type::HALF,
        13 => Type::of(TypeKind::X86Fp80),
        14 => Type::F128,
        15 => Type::PPC_F128,
        16 => Type::METADATA,
        // What became of `x86_mmx`.
        17 => Type::vector(Type::I64, 1),
        22 => Type::TOKEN,
        23 => Type::of(TypeKind::BFloat),
        24 => Type::of(TypeKind::X86Amx),
        _ => return Err(Error::unsupported(format_args!("type record {code}"))),
    })
}
