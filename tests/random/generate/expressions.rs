//! Expressions and conditions of any type. The operations of one kind of type have files of their own.

use super::Generator;
use super::constants::literal;
use super::types::{Kind, Type};

const INT_PREDICATES: [&str; 12] = ["eq", "ne", "eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const FLOAT_PREDICATES: [&str; 14] =
    ["oeq", "one", "olt", "ole", "ogt", "oge", "ord", "ueq", "une", "ult", "ule", "ugt", "uge", "uno"];

impl Generator<'_> {
    pub(super) fn operand(&mut self, ty: Type, depth: u32) -> String {
        if self.one_in(3) { self.constant(ty) } else { self.expression(ty, depth) }
    }

    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.read(ty) };
        let value = self.part(|this| this.operation(ty, depth), |this| this.read(ty));
        self.body.known.push((value.clone(), ty));
        value
    }

    fn operation(&mut self, ty: Type, depth: u32) -> String {
        match (self.random.u32(..16), ty.kind) {
            (0..=2, _) => self.select(ty, depth),
            (3, _) => {
                let test = self.condition(ty.lanes, depth);
                self.convert(test, ty.mask(), ty)
            }
            (4 | 5, _) => {
                let from = self.any_type();
                let value = self.expression(from, depth);
                let is_resized = from.kind == Kind::Int && from.bits != ty.bits && from.with_int(ty.bits) == ty;
                if is_resized && self.one_in(3) {
                    self.flagged_cast(&value, from, ty)
                } else {
                    self.convert(value, from, ty)
                }
            }
            (6, _) => self.load_from_memory(ty),
            (7..=9, _) if ty.lanes > 0 => self.rearrange(ty, depth),
            (_, Kind::Int) => self.integer_operation(ty, depth),
            (_, Kind::Float) => self.float_operation(ty, depth),
            (_, Kind::Pointer) => self.read(ty),
        }
    }

    fn select(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = (self.expression(ty, depth), self.operand(ty, 0));
        let lanes = self.pick(&[0, ty.lanes, ty.lanes]);
        let (test, a, b) = match self.random.u32(..8) {
            // Minimums, clamps and their near misses.
            0 | 1 if lanes == ty.lanes => (self.compare(ty, &a, &b), a, self.near(ty, b)),
            2 => (self.condition(lanes, depth), self.near(ty, b.clone()), b),
            3 => (self.condition(lanes, depth), b, a),
            4 => (self.condition(lanes, depth), self.near(ty, a.clone()), a),
            _ => (self.condition(lanes, depth), a, b),
        };
        let bias = if lanes == 0 { self.bias() } else { String::new() };
        emit!(self, "select {} {test}, {ty} {a}, {ty} {b}{bias}", Type::BOOL.with_lanes(lanes))
    }

    /// The same value, or one a step away.
    fn near(&mut self, ty: Type, value: String) -> String {
        match (ty.kind, self.random.u32(..6)) {
            (Kind::Int, 0) => emit!(self, "sub {ty} zeroinitializer, {value}"),
            (Kind::Int, 1) => emit!(self, "add {ty} {value}, {}", literal(ty, self.pick(&[1, -1]))),
            (Kind::Int, 2) => {
                emit!(self, "{} {ty} {value}, {}", self.pick(&["add", "sub", "and", "or", "xor"]), self.constant(ty))
            }
            (Kind::Float, 0) => emit!(self, "fneg {ty} {value}"),
            (Kind::Int | Kind::Float, 3) => "zeroinitializer".into(),
            _ => value,
        }
    }

    /// Metadata for a branch or select, which need not be true.
    pub(super) fn bias(&mut self) -> String {
        match self.random.u32(..8) {
            0 => ", !unpredictable !{}".into(),
            1..=3 => self.weights(2),
            _ => String::new(),
        }
    }

    pub(super) fn weights(&mut self, count: usize) -> String {
        let weights: String = (0..count).map(|_| format!(", i32 {}", self.pick(&[0, 1, 1, 30, 2000, 2000]))).collect();
        format!(", !prof !{{!\"branch_weights\"{weights}}}")
    }

    /// `risky` where `holds`, and a constant where it may be poison.
    pub(super) fn only_if(&mut self, holds: &str, ty: Type, mut risky: String) -> String {
        let (fallback, id) = (self.constant(ty), self.fresh());
        let mut zero = None;
        if self.one_in(4) {
            risky = emit!(self, "freeze {ty} {risky}");
            zero = (ty.kind == Kind::Int && ty.bits < 64).then(|| self.disagreement(&risky, ty));
        }
        let value = if ty.lanes == 0 && self.one_in(4) {
            write_ir!(self, "br i1 {holds}, label %holds{id}, label %fails{id}");
            write_ir!(self, "holds{id}:\nbr label %safe{id}\nfails{id}:\nbr label %safe{id}\nsafe{id}:");
            emit!(self, "phi {ty} [{risky}, %holds{id}], [{fallback}, %fails{id}]")
        } else {
            emit!(self, "select {} {holds}, {ty} {risky}, {ty} {fallback}", ty.mask())
        };
        zero.into_iter().fold(value, |value, zero| emit!(self, "xor {ty} {value}, {zero}"))
    }

    /// Zero, if both extensions of frozen poison see one and the same value.
    fn disagreement(&mut self, frozen: &str, ty: Type) -> String {
        let (wide, spare) = (ty.with_int(64), literal(ty.with_int(64), (64 - ty.bits).into()));
        let (first, second, shift) = self.pick(&[("sext", "zext", "ashr"), ("zext", "sext", "lshr")]);
        let [direct, other] = [first, second].map(|extension| emit!(self, "{extension} {ty} {frozen} to {wide}"));
        let high = emit!(self, "shl {wide} {other}, {spare}");
        let indirect = emit!(self, "{shift} {wide} {high}, {spare}");
        let differs = emit!(self, "icmp ne {wide} {direct}, {indirect}");
        self.convert(differs, ty.mask(), ty)
    }

    pub(super) fn condition(&mut self, lanes: u32, depth: u32) -> String {
        let mask = Type::BOOL.with_lanes(lanes);
        let test = self.part(|this| this.test_something(mask, depth), |this| this.read(mask));
        self.body.known.push((test.clone(), mask));
        test
    }

    fn test_something(&mut self, mask: Type, depth: u32) -> String {
        let any = self.any_type();
        let ty = if any.lanes == mask.lanes || mask.lanes == 0 { any } else { Type::int(8) }.with_lanes(mask.lanes);
        let earlier = self.body.known.iter().rev().find(|known| known.1 == mask).map(|known| known.0.clone());
        match (self.random.u32(..12), earlier) {
            (0 | 1, Some(earlier)) => earlier,
            (2..=4, _) if depth > 0 => {
                let [a, b] = [(); 2].map(|()| self.condition(mask.lanes, depth - 1));
                match self.random.u32(..6) {
                    0 => emit!(self, "select {mask} {a}, {mask} {b}, {mask} zeroinitializer"),
                    1 => emit!(self, "select {mask} {a}, {mask} {}, {mask} {b}", literal(mask, 1)),
                    2 => emit!(self, "xor {mask} {a}, {}", literal(mask, 1)),
                    _ => emit!(self, "{} {mask} {a}, {b}", self.pick(&["and", "or", "xor"])),
                }
            }
            (5, _) if ty.kind == Kind::Int => {
                let bits = emit!(self, "and {ty} {}, {}", self.expression(ty, depth), self.constant(ty));
                self.compare(ty, &bits, "zeroinitializer")
            }
            (5, _) if ty.kind == Kind::Float => {
                // Arithmetic may or may not make a NaN quiet.
                let classes = self.random.u32(..256) << 2 | self.pick(&[0, 3]);
                emit!(self, "call {mask} @llvm.is.fpclass({ty} {}, i32 {classes})", self.expression(ty, depth))
            }
            _ => {
                let (a, b) = (self.expression(ty, depth), self.operand(ty, 0));
                self.compare(ty, &a, &b)
            }
        }
    }

    fn compare(&mut self, ty: Type, a: &str, b: &str) -> String {
        match ty.kind {
            Kind::Float => emit!(self, "fcmp {} {ty} {a}, {b}", self.pick(&FLOAT_PREDICATES)),
            Kind::Int if self.one_in(10) => {
                let signs = emit!(self, "xor {ty} {a}, {b}");
                let holds = emit!(self, "icmp sge {ty} {signs}, zeroinitializer");
                let test = emit!(self, "icmp samesign {} {ty} {a}, {b}", self.pick(&INT_PREDICATES));
                self.only_if(&holds, ty.mask(), test)
            }
            Kind::Int => emit!(self, "icmp {} {ty} {a}, {b}", self.pick(&INT_PREDICATES)),
            Kind::Pointer => emit!(self, "icmp {} {ty} {a}, {b}", self.pick(&INT_PREDICATES[..8])),
        }
    }
}
