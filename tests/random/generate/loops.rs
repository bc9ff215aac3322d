//! Counted loops over arrays, of the forms that count in CTR and step pointers, and of forms that only look so.

use super::constants::literal;
use super::memory::{Place, align_after};
use super::types::{Shape, Type};
use super::{Generator, MEMORY_BYTES};

/// No counter goes further from its origin than this, and no loop makes more trips.
const REACH: i128 = 64;
/// How much memory follows each moving pointer.
const WINDOW: u32 = 64;

/// A loop's counter, which stays within `REACH` of `origin`.
struct Counter {
    ty: Type,
    origin: i128,
    step: i128,
    start: String,
    end: String,
    /// Whether it meets `end` exactly.
    lands: bool,
    tested_after_step: bool,
    /// Which of `s` and `u` it does not wrap round in.
    signs: Vec<&'static str>,
}

impl Generator<'_> {
    fn counter(&mut self) -> Counter {
        let ty = Type::int(self.pick(&[8, 16, 32, 32, 32, 33, 64, 64, 64, 64]));
        let (half, step) = (1i128 << (ty.bits - 1), self.pick(&[1, 1, 1, 1, -1, -1, -1, 2, -2, 3, 4, -4]));
        let origin = self.pick(&[0, 0, 0, 0, 0, 1, 8, -8, -half, half - REACH, half - 8, half, -REACH]);
        let (lands, tested_after_step, size) = (self.random.bool(), !self.one_in(4), i128::abs(step));
        let above = |this: &mut Self, base: &str, mask: i128, unit: i128| {
            let some = emit!(this, "and {ty} {}, {mask}", this.read(ty));
            let scaled = if unit == 1 { some } else { emit!(this, "mul {ty} {some}, {unit}") };
            if base == "0" { scaled } else { emit!(this, "add {ty} {scaled}, {base}") }
        };
        let (first, is_fixed) = (literal(ty, origin), !self.one_in(3));
        let low = if is_fixed { first.clone() } else { above(self, &first, 7, 1) };
        let high = match (lands, is_fixed && self.one_in(4)) {
            (_, true) => literal(ty, origin + size * self.random.i128(1..9)),
            (true, false) => {
                let next = emit!(self, "add {ty} {low}, {size}");
                above(self, &next, 7, size)
            }
            (false, false) => above(self, &first, 15, 1),
        };
        let overshoot = if step > 0 || lands && tested_after_step { 0 } else { 2 * size };
        let (least, most) = (origin - overshoot, origin + REACH - 1);
        let stays_above = |floor: i128| (least - floor).div_euclid(2 * half) == (most - floor).div_euclid(2 * half);
        let signs: Vec<_> =
            [("s", -half), ("u", 0)].iter().filter(|sign| stays_above(sign.1)).map(|sign| sign.0).collect();
        let (start, end) = if step > 0 { (low, high) } else { (high, low) };
        Counter { ty, origin, step, start, end, lands, tested_after_step, signs }
    }

    /// The predicate under which the loop goes on, and its inverse.
    fn predicates(&mut self, counter: &Counter) -> [String; 2] {
        if counter.lands && self.random.bool() {
            return ["ne", "eq"].map(String::from);
        }
        let is_inclusive = !counter.lands && self.one_in(3);
        let relations = match (counter.step > 0, is_inclusive) {
            (true, false) => ["lt", "ge"],
            (true, true) => ["le", "gt"],
            (false, false) => ["gt", "le"],
            (false, true) => ["ge", "lt"],
        };
        let sign = self.pick(&counter.signs);
        relations.map(|relation| format!("{sign}{relation}"))
    }

    /// The middle of `@memory`, as a constant or not.
    fn middle(&mut self) -> String {
        let middle = format!("getelementptr (i8, ptr @memory, i64 {})", MEMORY_BYTES / 2 + 16 * self.random.u32(..4));
        if self.random.bool() { middle } else { self.opaque(&Shape::Simple(Type::POINTER), &middle) }
    }

    /// An element of an array that the counter indexes. `pitch` is a multiple of 4 that is known only at run time.
    fn indexed(&mut self, base: &str, counter: &Counter, value: &str, pitch: &str) -> Place {
        let (ty, stride) = (counter.ty, self.pick(&[1, 2, 4, 4, 8, 8, 12, 16]));
        let mut index = value.to_string();
        if counter.origin.abs() > 8 || self.one_in(4) {
            index = emit!(self, "sub {ty} {value}, {}", literal(ty, counter.origin));
        }
        if ty.bits < 64 {
            index = emit!(self, "sext {ty} {index} to i64");
        }
        if self.one_in(4) {
            let row = emit!(self, "add i64 {index}, {}", self.random.i32(-2..3));
            let (a, b) = self.pick(&[(&row[..], pitch), (pitch, &index)]);
            let bytes = emit!(self, "mul i64 {a}, {b}");
            return Place {
                pointer: emit!(self, "getelementptr i8, ptr {base}, i64 {bytes}"),
                bytes: WINDOW,
                align: 4,
            };
        }
        let (element, index) = match self.random.u32(..6) {
            0 => (1, emit!(self, "mul i64 {index}, {stride}")),
            1 => (stride, emit!(self, "sub i64 {}, {index}", self.random.u32(..8))),
            _ => (stride, index),
        };
        let pointer = emit!(self, "getelementptr inbounds [{element} x i8], ptr {base}, i64 {index}");
        Place { pointer, bytes: WINDOW, align: align_after(16, stride) }
    }

    pub(super) fn counted_loop(&mut self, depth: u32) {
        let (counter, id) = (self.counter(), self.fresh());
        let Counter { ty, step, start, end, .. } = &counter;
        let (base, stride) = (self.middle(), self.pick(&[1, 2, 4, 8, 8, 16, 24, -1, -4, -8, -16i32]));
        let (mut tested, mut bound, mut compared) = ([format!("%i{id}"), format!("%next{id}")], end.clone(), *ty);
        let mut predicates = self.predicates(&counter);
        if self.one_in(5) {
            let trips = emit!(self, "and i64 {}, 7", self.read(Type::I64));
            let last = emit!(self, "getelementptr i8, ptr {base}, i64 {stride}");
            let distance = emit!(self, "mul i64 {trips}, {stride}");
            bound = emit!(self, "getelementptr i8, ptr {last}, i64 {distance}");
            (tested, compared) = ([format!("%p{id}"), format!("%further{id}")], Type::POINTER);
            let relations = if stride > 0 { ["ult", "uge"] } else { ["ugt", "ule"] };
            predicates = self.pick(&[["ne", "eq"], relations]).map(String::from);
        }
        let pitch = emit!(self, "and i64 {}, 28", self.input(Type::I64));
        let pitch = emit!(self, "sub i64 {pitch}, 16");
        let counts = compared == *ty;
        let keeps = |sign| counts && counter.signs.contains(&sign);
        let signed = if keeps("s") { self.sometimes(2, "nsw") } else { "" };
        let unsigned = if keeps("u") && *step > 0 { self.sometimes(2, "nuw") } else { "" };
        let advance = format!(
            "%next{id} = add {unsigned} {signed} {ty} %i{id}, {step}\n\
             %further{id} = getelementptr {} i8, ptr %p{id}, i64 {stride}",
            self.sometimes(2, "inbounds")
        );
        let exit_test = |this: &mut Self, onward: &str| {
            let (inverse, tested) = (this.random.usize(..2), &tested[usize::from(counter.tested_after_step)]);
            let test = emit!(this, "icmp {} {compared} {tested}, {bound}", predicates[inverse]);
            let labels = [format!("label %{onward}{id}"), format!("label %after{id}")];
            let bias = if this.one_in(4) { this.weights(2) } else { String::new() };
            write_ir!(this, "br i1 {test}, {}, {}{bias}", labels[inverse], labels[1 - inverse]);
        };

        write_ir!(self, "br label %before{id}\nbefore{id}:\nbr label %loop{id}\nloop{id}:");
        write_ir!(self, "%i{id} = phi {ty} [{start}, %before{id}], [%next{id}, %latch{id}]");
        write_ir!(self, "%p{id} = phi ptr [{base}, %before{id}], [%further{id}, %latch{id}]");
        let tests_first = self.one_in(4);
        if tests_first {
            write_ir!(self, "{advance}");
            exit_test(self, "body");
            write_ir!(self, "body{id}:");
        }
        self.scoped(|this| {
            this.body.exits.extend([format!("after{id}"), format!("latch{id}")]);
            if counts {
                this.body.known.push((format!("%i{id}"), *ty));
                for _ in 0..this.random.u32(..3) {
                    let place = this.indexed(&base, &counter, &format!("%i{id}"), &pitch);
                    this.body.places.extend([place.clone(), place]);
                }
            }
            let align = align_after(16, stride.unsigned_abs());
            this.body.places.push(Place { pointer: format!("%p{id}"), bytes: WINDOW, align });
            this.optional(Self::accesses);
            if this.random.bool() {
                this.statements(depth);
            }
        });
        write_ir!(self, "br label %latch{id}\nlatch{id}:");
        if tests_first {
            write_ir!(self, "br label %loop{id}");
        } else {
            write_ir!(self, "{advance}");
            exit_test(self, "loop");
        }
        write_ir!(self, "after{id}:");
        match self.random.u32(..6) {
            0 => self.observe(&format!("%i{id}"), &Shape::Simple(*ty)),
            1 => self.observe(&format!("%p{id}"), &Shape::Simple(Type::POINTER)),
            _ => {}
        }
    }
}
