//! Operations that move parts around without computing on them, or that merely need a legal operand.

use super::emit::{operation, retyped};
use super::shape::{self, container, is_legal, is_mask, part_count};
use super::{Lowering, Values};
use brisel_ir::*;
use std::ops::Range;

impl Lowering<'_> {
    pub(super) fn on_parts(&mut self, node: Node, args: &[Value]) -> Value {
        if !self.admit(node.ty) || !args.first().is_none_or(|&arg| self.admit(self.ty(arg))) {
            return self.b.func.poison(node.ty);
        }
        match node.op {
            Op::Select => {
                let pairs = self.parts(args[1]).into_iter().zip(self.parts(args[2]));
                let parts: Values = pairs.map(|(yes, no)| self.select(args[0], yes, no)).collect();
                self.join(node.ty, &parts)
            }
            Op::Freeze if is_mask(node.ty) => {
                let carrier = self.carrier(args[0]);
                let frozen = self.op(Op::Freeze, self.ty(carrier), &[carrier]);
                self.icmp_int(IntPredicate::Slt, frozen, 0)
            }
            Op::Freeze => {
                let parts: Values = self.parts(args[0]).into_iter().map(|part| self.b.freeze(part)).collect();
                self.join(node.ty, &parts)
            }
            Op::ExtractValue => {
                let range = self.member_range(self.ty(args[0]));
                let parts: Values = range.map(|index| self.part(args[0], index)).collect();
                self.join(node.ty, &parts)
            }
            Op::InsertValue => {
                let (mut parts, member) = (self.parts(args[0]), self.parts(args[1]));
                parts[self.member_range(node.ty)].copy_from_slice(&member);
                self.join(node.ty, &parts)
            }
            Op::Ret => {
                let value = self.extend_for_abi(args[0], self.b.module.attributes_of(self.b.func.id).result.flags());
                let parts = self.passed_parts(value);
                self.push(node, &parts)
            }
            Op::Resume => {
                let Some(&exception) = self.parts(args[0]).first() else {
                    return self.refuse(node.ty, "`resume` without an exception");
                };
                self.unwind_resume(exception);
                self.b.op(Op::Unreachable, Type::VOID, &[])
            }
            Op::Switch => self.switch(node, args),
            Op::Alloca => {
                let count = self.resize(Op::ZExt, args[0], Type::I64);
                let count = self.known(count).map_or(count, |count| self.b.int(Type::I64, count));
                self.emit(node, &[count])
            }
            _ => {
                let mut legal = |arg| if is_legal(self.ty(arg)) { arg } else { self.resize(Op::SExt, arg, Type::I64) };
                let args: Values = args.iter().map(|&arg| legal(arg)).collect();
                self.emit(retyped(node, node.ty), &args)
            }
        }
    }

    /// Which parts of an aggregate of type `ty` the current instruction's indices name.
    fn member_range(&self, mut ty: Type) -> Range<usize> {
        let types = self.types();
        let mut start = 0;
        for &index in self.b.func.indices(self.current) {
            let member = types.member(ty, index.into()).map_or(Type::VOID, |(member, _)| member);
            start += if types.as_struct(ty).is_some() {
                shape::members(types, ty).take(index as usize).map(|(field, _)| part_count(types, field)).sum()
            } else {
                index as usize * part_count(types, member)
            };
            ty = member;
        }
        start..start + part_count(types, ty)
    }

    fn switch(&mut self, node: Node, args: &[Value]) -> Value {
        let ty = container(self.ty(args[0]));
        let mut args: Values = args.iter().map(|&arg| self.cast(Op::ZExt, arg, ty)).collect();
        if ty.bits() > 64 {
            // Switch on the position of the case that matches.
            let mut position = self.int(Type::I64, 0);
            for index in 1..args.len() {
                let matches = self.icmp(IntPredicate::Eq, args[0], args[index]);
                args[index] = self.int(Type::I64, index as i64);
                position = self.select(matches, args[index], position);
            }
            args[0] = position;
        }
        self.push(node, &args)
    }

    /// The `Part` nodes of the instruction `whole`, which was just placed.
    pub(super) fn results(&mut self, whole: Value, types: impl IntoIterator<Item = Type>) -> Values {
        let part = |(ty, index)| self.push(operation(Op::Part, ty).with_data(index), &[whole]);
        types.into_iter().zip(0..).map(part).collect()
    }
}
