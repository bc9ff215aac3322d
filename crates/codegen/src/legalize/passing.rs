//! Values as calls pass them.
//!
//! That is as they are carried, but for most vectors whose lanes are no power of two: a function widens those, while
//! LLVM passes each of their lanes by itself.

use super::shape::{Shape, is_passed_by_lane, members, shape};
use super::{Lowering, Values};
use brisel_ir::*;
use smallvec::SmallVec;

pub(super) fn has_loose_lanes(types: &Types, ty: Type) -> bool {
    match shape(ty) {
        Shape::Aggregate => members(types, ty).any(|(member, _)| has_loose_lanes(types, member)),
        _ => is_passed_by_lane(ty),
    }
}

impl Lowering<'_> {
    /// The legal values that are passed for `value`.
    pub(super) fn passed_parts(&mut self, value: Value) -> Values {
        let (ty, parts) = (self.ty(value), self.parts(value));
        if !has_loose_lanes(self.types(), ty) {
            return parts;
        }
        if ty.is_vector() {
            return (0..ty.lanes()).map(|index| self.lane(value, index)).collect();
        }
        let (mut parts, mut passed) = (parts.into_iter(), Values::new());
        for (member, _) in members(self.types(), ty) {
            let member = self.build(member, |this, part| parts.next().unwrap_or_else(|| this.b.func.poison(part)));
            passed.extend(self.passed_parts(member));
        }
        passed
    }

    /// The types of the legal values that are passed for one of type `ty`.
    pub(super) fn passed_types(&mut self, ty: Type) -> SmallVec<[Type; 4]> {
        let mut types = SmallVec::new();
        if self.admit(ty) {
            super::parts(self.types(), ty, &mut |part| types.push(part));
        }
        types
    }

    /// The value of type `ty` for which `passed` came.
    pub(super) fn received(&mut self, ty: Type, passed: &[Value]) -> Value {
        if passed.is_empty() || !has_loose_lanes(self.types(), ty) {
            return self.join(ty, passed);
        }
        if ty.is_vector() {
            return self.pack(ty, passed);
        }
        let (types, mut rest) = (self.types(), passed);
        let member = |(member, _)| {
            let own;
            (own, rest) = rest.split_at(self.passed_types(member).len());
            self.received(member, own)
        };
        let members: Values = members(types, ty).map(member).collect();
        self.assemble(ty, &members)
    }
}
