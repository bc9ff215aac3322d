//! Statements, structured control flow, and graphs of blocks with irreducible loops.

use super::Generator;
use super::constants::literal;
use super::types::{Shape, Type};
use std::collections::BTreeSet;

impl Generator<'_> {
    pub(super) fn statements(&mut self, depth: u32) {
        (0..self.random.u32(1..3)).for_each(|_| self.statement(depth));
    }

    /// A statement with others nested in it, to at most this depth.
    pub(super) fn statement(&mut self, depth: u32) {
        self.optional(|this| match (this.random.u32(..40), depth.checked_sub(1)) {
            (0..=3, Some(depth)) => this.diamond(depth),
            (4..=7, Some(depth)) => this.counted_loop(depth),
            (8 | 9, Some(depth)) => this.lifetimes(depth),
            (10, Some(depth)) => this.biased_chain(depth),
            (11, Some(_)) => this.structured_switch(),
            (12, Some(depth)) if this.one_in(3) => this.dynamic_object(depth),
            (13..=17, _) if !this.body.callees.is_empty() => this.call_statement(),
            (18..=21, _) => this.accesses(),
            (22 | 23, _) => this.rare_access(),
            (24 | 25, _) => this.leave_sometimes(),
            (26..=28, _) => {
                let ty = this.any_type();
                let value = this.expression(ty, 2);
                this.observe(&value, &Shape::Simple(ty));
            }
            _ => this.assignment(),
        });
    }

    fn arm(&mut self, label: &str, join: u32, fill: impl FnOnce(&mut Self)) {
        write_ir!(self, "{label}:");
        self.scoped(fill);
        write_ir!(self, "br label %join{join}");
    }

    /// Runs `fill` only if `test` holds.
    pub(super) fn triangle(&mut self, test: &str, bias: &str, fill: impl FnOnce(&mut Self)) {
        let id = self.fresh();
        write_ir!(self, "br i1 {test}, label %then{id}, label %join{id}{bias}");
        self.arm(&format!("then{id}"), id, fill);
        write_ir!(self, "join{id}:");
    }

    fn diamond(&mut self, depth: u32) {
        let (test, bias, id) = (self.condition(0, 1), self.bias(), self.fresh());
        if self.random.bool() {
            return self.triangle(&test, &bias, |this| this.statements(depth));
        }
        // Arms that begin or end alike are hoisted from and merged.
        let [head, tail] = [(); 2].map(|()| self.one_in(4).then(|| self.random.u64(..)));
        write_ir!(self, "br i1 {test}, label %then{id}, label %else{id}{bias}");
        for side in ["then", "else"] {
            self.arm(&format!("{side}{id}"), id, |this| {
                let shared = |this: &mut Self, seed| this.with_seed(seed, |this| this.scoped(|this| this.statement(0)));
                head.into_iter().for_each(|seed| shared(this, seed));
                this.scoped(|this| this.statement(depth));
                tail.into_iter().for_each(|seed| shared(this, seed));
            });
        }
        write_ir!(self, "join{id}:");
    }

    /// Branches and selects that mostly go one way, as their weights claim, on bits of one value or on anything.
    fn biased_chain(&mut self, depth: u32) {
        let root = self.read(Type::I32);
        for _ in 0..self.random.u32(2..5) {
            self.optional(|this| {
                let (predicate, weights) = this.pick(&[("ne", "i32 2000, i32 1"), ("eq", "i32 1, i32 2000")]);
                let bias = format!(", !prof !{{!\"branch_weights\", {weights}}}");
                let source = match this.random.u32(..4) {
                    0 => this.expression(Type::I32, 1),
                    1 => this.load_from_memory(Type::I32),
                    _ => root.clone(),
                };
                let bits = emit!(this, "and i32 {source}, {}", 7 << this.random.u32(..28));
                let test = emit!(this, "icmp {predicate} i32 {bits}, 0");
                if !this.one_in(3) {
                    return this.triangle(&test, &bias, |this| this.statement(depth));
                }
                let ty = this.any_type();
                let (a, b) = (this.expression(ty, 1), this.operand(ty, 0));
                let chosen = emit!(this, "select i1 {test}, {ty} {a}, {ty} {b}{bias}");
                this.assign(chosen, ty);
            });
        }
    }

    fn leave_sometimes(&mut self) {
        let (test, id) = (self.condition(0, 0), self.fresh());
        if self.body.may_unwind && self.one_in(3) {
            write_ir!(self, "br i1 {test}, label %raise{id}, label %stay{id}{}", self.bias());
            return write_ir!(self, "raise{id}:\ncall void @unwind()\nunreachable\nstay{id}:");
        }
        let exit = super::pick(&mut self.random, &self.body.exits);
        write_ir!(self, "br i1 {test}, label %{exit}, label %stay{id}{}\nstay{id}:", self.bias());
    }

    /// Dense, sparse and clustered cases, with a subject that is often among them.
    fn switch(&mut self, labels: &[String]) {
        let ty = Type::int(self.pick(&[5, 8, 8, 16, 24, 32, 32, 32, 64, 64, 128]));
        let (base, stride) = (self.number(ty.bits), self.pick(&[1, 1, 1, 1, 2, 3, 8, 1000]));
        let span = self.pick(&[4, 8, 16, 32, 64]).min(1 << (ty.bits.min(8) - 1));
        let mut subject = self.read(ty);
        if !self.one_in(6) {
            let small = emit!(self, "and {ty} {subject}, {}", span - 1);
            let spread = emit!(self, "mul {ty} {small}, {}", literal(ty, stride));
            subject = emit!(self, "add {ty} {spread}, {}", literal(ty, base));
        }
        let (mut seen, mut cases, mut label) = (BTreeSet::new(), String::new(), self.pick(labels));
        let gaps = self.pick(&[2, 4, 100]);
        for step in self.random.i128(-2..2)..self.random.i128(2..span + 2) {
            let case =
                literal(ty, if self.one_in(16) { self.number(ty.bits) } else { base.wrapping_add(step * stride) });
            if self.random.bool() {
                label = self.pick(labels);
            }
            if !self.one_in(gaps) && seen.insert(case.clone()) {
                cases += &format!("{ty} {case}, label %{label}\n");
            }
        }
        let weights = if self.one_in(3) { self.weights(seen.len() + 1) } else { String::new() };
        write_ir!(self, "switch {ty} {subject}, label %{} [\n{cases}]{weights}", self.pick(labels));
    }

    fn structured_switch(&mut self) {
        let id = self.fresh();
        let labels: Vec<_> = (0..self.random.u32(1..6)).map(|case| format!("case{id}.{case}")).collect();
        self.switch(&[&labels[..], &[format!("join{id}")]].concat());
        labels.iter().for_each(|label| self.arm(label, id, |this| this.statement(0)));
        write_ir!(self, "join{id}:");
    }

    /// Blocks that go on to any other while there is fuel. The last, which is left open, is `%done`.
    pub(super) fn graph(&mut self, function: usize, count: usize) {
        let mut labels: Vec<_> = (0..count).map(|block| format!("b{block}")).collect();
        labels.push("done".into());
        let fuel = self.alloca("i32");
        write_ir!(self, "store i32 12, ptr {fuel}\nbr label %{}", labels[0]);
        for (label, next) in labels.iter().zip(&labels[1..]) {
            write_ir!(self, "{label}:");
            self.scoped(|this| {
                this.body.exits.extend([next.clone(), "done".into()]);
                (0..1 + 3 / count).for_each(|_| this.statement(2));
                if !this.one_in(3) {
                    this.optional(|this| this.jump_anywhere(function, &labels, &fuel));
                }
                write_ir!(this, "br label %{next}");
            });
        }
        write_ir!(self, "done:");
    }

    fn jump_anywhere(&mut self, function: usize, labels: &[String], fuel: &str) {
        let (id, left) = (self.fresh(), emit!(self, "load i32, ptr {fuel}"));
        let less = emit!(self, "sub i32 {left}, 1");
        let spent = emit!(self, "icmp slt i32 {less}, 0");
        write_ir!(self, "store i32 {less}, ptr {fuel}\nbr i1 {spent}, label %spent{id}, label %jump{id}\njump{id}:");
        let [a, b] = [(); 2].map(|()| self.pick(labels));
        self.scoped(|this| match this.random.u32(..12) {
            0..=2 => this.switch(labels),
            3 => {
                let ([to_a, to_b], test) =
                    ([&a, &b].map(|label| format!("ptr blockaddress(@f{function}, %{label})")), this.condition(0, 0));
                let target = emit!(this, "select i1 {test}, {to_a}, {to_b}");
                write_ir!(this, "indirectbr ptr {target}, [label %{a}, label %{b}]");
            }
            _ => write_ir!(this, "br i1 {}, label %{a}, label %{b}{}", this.condition(0, 1), this.bias()),
        });
        write_ir!(self, "spent{id}:");
    }
}
