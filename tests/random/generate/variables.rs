//! Variables and aggregates: where values come from, and how they are seen by `runtime.c`.

use super::types::{Kind, Shape, Type};
use super::{Generator, INPUT_BYTES, LOG_BYTES};

#[derive(Clone)]
pub struct Variable {
    slot: String,
    shape: Shape,
    /// Whether it is an array of two, whose varying index keeps it in memory.
    in_memory: bool,
}

fn indices(path: &[usize], ty: &str) -> String {
    path.iter().map(|index| format!(", {ty}{index}")).collect()
}

impl Generator<'_> {
    pub(super) fn declare(&mut self, shape: &Shape, value: &str) {
        let in_memory = self.one_in(if matches!(shape, Shape::Simple(_)) { 16 } else { 4 });
        let slot = self.alloca(&if in_memory { format!("[2 x {shape}]") } else { shape.to_string() });
        write_ir!(self, "store {shape} {value}, ptr {slot}");
        if in_memory {
            let second = emit!(self, "getelementptr {shape}, ptr {slot}, i64 1");
            write_ir!(self, "store {shape} {}, ptr {second}", self.whole_constant(shape));
        }
        self.body.variables.push(Variable { slot, shape: shape.clone(), in_memory });
    }

    /// Any variable, but more likely one of this shape.
    fn variable(&mut self, wanted: Option<&Shape>) -> Variable {
        let all = &self.body.variables;
        let candidates = [(); 4].map(|()| &all[self.random.usize(..all.len())]);
        candidates.into_iter().find(|variable| Some(&variable.shape) == wanted).unwrap_or(candidates[0]).clone()
    }

    fn address_of(&mut self, Variable { slot, shape, in_memory }: &Variable) -> String {
        if !in_memory {
            return slot.clone();
        }
        let any = self.input(Type::BOOL);
        let index = emit!(self, "zext i1 {any} to i32");
        emit!(self, "getelementptr inbounds [2 x {shape}], ptr {slot}, i64 0, i32 {index}")
    }

    fn load(&mut self, variable: &Variable) -> String {
        let address = self.address_of(variable);
        emit!(self, "load {}, ptr {address}", variable.shape)
    }

    fn extract(&mut self, whole: &str, shape: &Shape, path: &[usize]) -> String {
        match (shape, path) {
            (Shape::Aggregate(_, members), [first, rest @ ..]) if self.random.bool() => {
                let member = emit!(self, "extractvalue {shape} {whole}, {first}");
                self.extract(&member, &members[*first], rest)
            }
            (_, []) => whole.into(),
            _ => emit!(self, "extractvalue {shape} {whole}{}", indices(path, "")),
        }
    }

    /// A value that changes from round to round.
    pub(super) fn input(&mut self, ty: Type) -> String {
        let stored = if ty.kind == Kind::Float && !self.one_in(4) { ty.with_int(16) } else { ty.storable() };
        let offset = self.random.u32(..=(INPUT_BYTES - stored.total_bits() / 8) / 8) * 8;
        let value = emit!(self, "load {stored}, ptr getelementptr (i8, ptr @input, i64 {offset}), align 8");
        self.convert(value, stored, ty)
    }

    /// A value made without any variable.
    pub(super) fn initial(&mut self, shape: &Shape) -> String {
        let varying = |this: &mut Self| match (this.random.u32(..8), shape) {
            (0, _) => this.whole_constant(shape),
            (2.., &Shape::Simple(ty)) => this.input(ty),
            (4.., _) => this.assemble(shape, Self::initial),
            _ => {
                let constant = this.whole_constant(shape);
                this.opaque(shape, &constant)
            }
        };
        self.part(varying, |this| this.whole_constant(shape))
    }

    fn assemble(&mut self, shape: &Shape, make: fn(&mut Self, &Shape) -> String) -> String {
        let Shape::Aggregate(_, members) = shape else { return make(self, shape) };
        members.iter().enumerate().fold("poison".into(), |whole, (index, member)| {
            emit!(self, "insertvalue {shape} {whole}, {member} {}, {index}", make(self, member))
        })
    }

    /// A recent value, or what a variable holds.
    pub(super) fn read(&mut self, ty: Type) -> String {
        let (reuses, age) = (self.one_in(3), self.random.usize(..3));
        if let Some((value, _)) = self.body.known.iter().rev().filter(|known| known.1 == ty).nth(age).filter(|_| reuses)
        {
            return value.clone();
        }
        let from_variable = |this: &mut Self| {
            let variable = this.variable(Some(&Shape::Simple(ty)));
            let ((path, own), shape) = (this.pick(&variable.shape.leaves()), &variable.shape);
            let value = if variable.in_memory && this.random.bool() {
                let whole = this.address_of(&variable);
                let field = emit!(this, "getelementptr {shape}, ptr {whole}, i32 0{}", indices(&path, "i32 "));
                emit!(this, "load {own}, ptr {field}, align 1")
            } else {
                let whole = this.load(&variable);
                this.extract(&whole, shape, &path)
            };
            this.convert(value, own, ty)
        };
        self.part(from_variable, |this| this.initial(&Shape::Simple(ty)))
    }

    /// A value of any shape, made from the variables.
    pub(super) fn whole(&mut self, shape: &Shape) -> String {
        if let &Shape::Simple(ty) = shape {
            return self.operand(ty, 0);
        }
        let variable = self.variable(Some(shape));
        match self.random.u32(..8) {
            0 => self.whole_constant(shape),
            1 | 2 => {
                let (test, a, b) = (self.condition(0, 0), self.whole(shape), self.whole_constant(shape));
                let chosen = emit!(self, "select i1 {test}, {shape} {a}, {shape} {b}{}", self.bias());
                if self.one_in(4) { emit!(self, "freeze {shape} {chosen}") } else { chosen }
            }
            _ if variable.shape == *shape => self.load(&variable),
            _ => self.assemble(shape, Self::whole),
        }
    }

    /// Gives a variable, or a part of one, the value that `make` makes for its type.
    fn update(&mut self, variable: &Variable, make: impl FnOnce(&mut Self, Type) -> String) {
        let ((path, ty), shape) = (self.pick(&variable.shape.leaves()), &variable.shape);
        let mut value = make(self, ty);
        if !path.is_empty() {
            let old = self.load(variable);
            value = emit!(self, "insertvalue {shape} {old}, {ty} {value}{}", indices(&path, ""));
        }
        self.store(variable, &value);
    }

    fn store(&mut self, variable: &Variable, value: &str) {
        write_ir!(self, "store {} {value}, ptr {}", variable.shape, self.address_of(variable));
    }

    pub(super) fn assign(&mut self, value: String, from: Type) {
        let variable = self.variable(Some(&Shape::Simple(from)));
        self.update(&variable, |this, ty| this.convert(value, from, ty));
    }

    pub(super) fn assign_whole(&mut self, value: &str, shape: &Shape) {
        let variable = self.variable(Some(shape));
        if variable.shape == *shape {
            return self.store(&variable, value);
        }
        let (path, ty) = self.pick(&shape.leaves());
        let leaf = self.extract(value, shape, &path);
        self.assign(leaf, ty);
    }

    pub(super) fn assignment(&mut self) {
        let (variable, depth) = (self.variable(None), self.random.u32(1..4));
        match self.random.u32(..10) {
            0 => {
                // A swap makes the phis of a loop a cycle of moves.
                let other = self.variable(Some(&variable.shape));
                let (mine, theirs) = (self.load(&variable), self.load(&other));
                self.assign_whole(&theirs, &other.shape);
                if other.shape == variable.shape {
                    self.store(&other, &mine);
                    self.store(&variable, &theirs);
                }
            }
            1 | 2 => {
                let value = self.whole(&variable.shape);
                self.store(&variable, &value);
            }
            _ => self.update(&variable, |this, ty| this.expression(ty, depth)),
        }
    }

    /// Stores every bit of a value in `@record`.
    pub(super) fn observe(&mut self, whole: &str, shape: &Shape) {
        for (path, ty) in shape.leaves() {
            self.optional(|this| {
                // Extending shows whether the upper bits of a register were what selection thought.
                let widens = ty.kind == Kind::Int && ty.lanes == 0 && ty.bits < 64 && this.random.bool();
                let (leaf, stored) =
                    (this.extract(whole, shape, &path), if widens { Type::I64 } else { ty.storable() });
                let value = this.convert(leaf, ty, stored);
                let (value, offset) = (this.without_nan(value, stored), this.body.recorded % (LOG_BYTES - 256));
                write_ir!(this, "store {stored} {value}, ptr getelementptr (i8, ptr @record, i64 {offset}), align 8");
                this.body.recorded += stored.total_bits().div_ceil(64) * 8;
            });
        }
    }

    pub(super) fn observe_variables(&mut self) {
        for variable in self.body.variables.clone() {
            self.optional(|this| {
                let value = this.load(&variable);
                this.observe(&value, &variable.shape);
            });
        }
    }
}
