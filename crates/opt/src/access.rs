//! The bytes that a load or store touches, and whether two accesses may touch the same ones.

use brisel_ir::{AttrFlags, Constant, Function, GlobalId, Linkage, Module, Op, Type, Value};
use std::iter::successors;

/// How many `getelementptr`s are followed.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Global(GlobalId),
    Value(Value),
}

/// Some bytes at a constant distance from a pointer.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub base: Base,
    pub start: i128,
    pub end: i128,
    pub align: u64,
}

impl Access {
    /// `None` for all but plain loads and stores.
    pub fn of(module: &Module, func: &Function, value: Value) -> Option<Access> {
        let (position, ty) = crate::choices::plain_access(func, value)?;
        (!ty.is_scalable() && !ty.is_compound()).then_some(())?;
        let (mut address, mut start) = (func[value].args[position], 0);
        for _ in 0..MAX_DEPTH {
            let Some(offset) = constant_offset(module, func, address) else { break };
            (address, start) = (func.operands(address)[0], start + i128::from(offset));
        }
        let (base, offset) = match func[address].op {
            Op::Global => (Base::Global(func[address].global()), 0),
            _ => within_global(module, func, address).unwrap_or((Base::Value(address), 0)),
        };
        let (start, size) = (start + i128::from(offset), i128::from(module.types.store_size(ty)));
        // With small offsets, no size of pointer wraps round.
        (func.ty(address) == Type::PTR && start.abs() < 1 << 14).then(|| Access {
            base,
            start,
            end: start + size,
            align: func[value].align(),
        })
    }

    /// All of the object that `base` points to, if its size is known.
    pub fn whole(module: &Module, func: &Function, base: Base) -> Option<Access> {
        let size_of = |ty: Type| (module.types.is_sized(ty) && !ty.is_scalable()).then(|| module.types.store_size(ty));
        let (size, align) = match base {
            Base::Global(id) => {
                let global = &module.globals[id];
                (global.as_variable().is_some() && global.linkage != Linkage::ExternWeak).then_some(())?;
                (size_of(global.value_type)?, global.align)
            }
            Base::Value(value) => match func[value] {
                node if node.op == Op::Alloca && func.as_int(node.args[0])? > 0 => {
                    (size_of(node.element_type())?, Some(node.align()))
                }
                node if node.op == Op::Argument => {
                    let attributes = module.attributes_of(func.id).param(node.data as usize);
                    (attributes.int("dereferenceable")?, attributes.int("align"))
                }
                _ => return None,
            },
        };
        Some(Access { base, start: 0, end: size.into(), align: align.unwrap_or(1) })
    }

    pub fn may_overlap(&self, module: &Module, func: &Function, other: &Access) -> bool {
        if self.base == other.base {
            return self.start < other.end && other.start < self.end;
        }
        let [first, second] = [self, other].map(|access| object(func, access.base));
        match [first, second].map(|object| Origin::of(module, func, object)) {
            _ if first == second => true,
            [Origin::Unknown, _] | [_, Origin::Unknown] => true,
            [Origin::Private, _] | [_, Origin::Private] | [Origin::Variable, Origin::Variable] => false,
            _ => true,
        }
    }
}

fn constant_offset(module: &Module, func: &Function, address: Value) -> Option<i64> {
    let is_constant = func[address].op == Op::Gep
        && !func[address].element_type().is_scalable()
        && func.operands(address)[1..].iter().all(|&index| func.as_int(index).is_some());
    is_constant.then(|| func.gep_terms(&module.types, address, |_, _| {}))
}

/// A constant address, as a global and a number of bytes.
fn within_global(module: &Module, func: &Function, address: Value) -> Option<(Base, i64)> {
    let constants = &module.constants;
    let id = (func[address].op == Op::Constant).then(|| func[address].constant())?;
    let Constant::Expr(expression) = constants.get(id) else { return None };
    let &[base, offset] = &expression.operands[..] else { return None };
    let &Constant::Global(global) = constants.get(base) else { return None };
    let offset = constants.ty(offset).sign_extend(constants.as_bits(offset)?);
    (expression.op == Op::Gep && expression.data == Type::I8.raw()).then_some((Base::Global(global), offset))
}

/// What a pointer points into.
fn object(func: &Function, base: Base) -> Base {
    let Base::Value(pointer) = base else { return base };
    let steps = successors(Some(pointer), |&value| (func[value].op == Op::Gep).then(|| func.operands(value)[0]));
    let root = steps.take(MAX_DEPTH).last().unwrap_or(pointer);
    if func[root].op == Op::Global { Base::Global(func[root].global()) } else { Base::Value(root) }
}

#[derive(Clone, Copy)]
enum Origin {
    /// A stack slot or a `noalias` argument, which no other argument or variable reaches.
    Private,
    Variable,
    Argument,
    Unknown,
}

impl Origin {
    fn of(module: &Module, func: &Function, object: Base) -> Origin {
        let is_unique = |position: u32| module.attributes_of(func.id).param(position as usize).has(AttrFlags::NOALIAS);
        match object {
            Base::Global(id) if module.globals[id].as_variable().is_some() => Origin::Variable,
            Base::Global(_) => Origin::Unknown,
            Base::Value(value) => match func[value].op {
                Op::Alloca => Origin::Private,
                Op::Argument if is_unique(func[value].data) => Origin::Private,
                Op::Argument => Origin::Argument,
                _ => Origin::Unknown,
            },
        }
    }
}
