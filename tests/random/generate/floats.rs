//! Floating-point operations that have exactly one right result, apart from the bits of a NaN.

use super::Generator;
use super::constants::{literal, quiet_nan};
use super::types::{Kind, Type};

const UNARY: [&str; 10] = ["fabs", "fabs", "sqrt", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"];

impl Generator<'_> {
    pub(super) fn float_operation(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = (self.expression(ty, depth), self.operand(ty, 0));
        match self.random.u32(..16) {
            0 => emit!(self, "fneg {ty} {a}"),
            1 | 2 => emit!(self, "call {ty} @llvm.{}({ty} {a})", self.pick(&UNARY)),
            3 => emit!(self, "call {ty} @llvm.copysign({ty} {a}, {ty} {})", self.without_nan(b, ty)),
            4 if ty.bits > 16 => emit!(self, "call {ty} @llvm.fma({ty} {a}, {ty} {b}, {ty} {})", self.operand(ty, 0)),
            5 => {
                let [a, b] = [a, b].map(|value| self.replace_nan(&value, ty, quiet_nan(ty)));
                let name = self.pick(&["minimum", "maximum", "minimumnum", "maximumnum", "minnum", "maxnum"]);
                let value = emit!(self, "call {ty} @llvm.{name}({ty} {a}, {ty} {b})");
                // Either zero is the least or greatest for these two.
                if name.len() == 6 { emit!(self, "fadd {ty} {value}, zeroinitializer") } else { value }
            }
            6 if self.one_in(3) => emit!(self, "frem {ty} {a}, {b}"),
            7 => {
                let [a, b] = [a, b].map(|value| self.without_nan(value, ty));
                let test = emit!(self, "fcmp nnan {} {ty} {a}, {b}", self.pick(&["olt", "ole", "ugt", "uge", "one"]));
                emit!(self, "select nnan {} {test}, {ty} {a}, {ty} {b}", ty.mask())
            }
            _ => emit!(self, "{} {ty} {a}, {b}", self.pick(&["fadd", "fsub", "fmul", "fdiv"])),
        }
    }

    /// Makes a value safe to store or take apart. Only floats need it.
    pub(super) fn without_nan(&mut self, value: String, ty: Type) -> String {
        if ty.kind == Kind::Float { self.replace_nan(&value, ty, 0x1234) } else { value }
    }

    fn replace_nan(&mut self, value: &str, ty: Type, bits: i128) -> String {
        let is_nan = emit!(self, "fcmp uno {ty} {value}, {value}");
        emit!(self, "select {} {is_nan}, {ty} {}, {ty} {value}", ty.mask(), literal(ty, bits))
    }
}
