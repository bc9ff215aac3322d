//! Operations across lanes: shuffles, insertions, extractions, reductions and bit casts.

use super::Generator;
use super::types::{Kind, Type};

const REDUCTIONS: [&str; 9] = ["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"];

impl Generator<'_> {
    pub(super) fn rearrange(&mut self, ty: Type, depth: u32) -> String {
        let a = self.expression(ty, depth);
        match self.random.u32(..8) {
            0 | 1 => {
                let scalar = self.operand(ty.scalar(), depth);
                emit!(self, "insertelement {ty} {a}, {} {scalar}, {}", ty.scalar(), self.lane_index(ty))
            }
            2 if ty.lanes <= 8 => (0..ty.lanes).fold("poison".into(), |vector, lane| {
                emit!(self, "insertelement {ty} {vector}, {} {}, i32 {lane}", ty.scalar(), self.operand(ty.scalar(), 0))
            }),
            3 => self.shuffle(ty, [&a, "poison"], ty.lanes),
            _ => {
                let b = self.operand(ty, 0);
                self.shuffle(ty, [&a, &b], ty.lanes)
            }
        }
    }

    fn lane_index(&mut self, ty: Type) -> String {
        if !self.one_in(3) {
            return format!("i32 {}", self.random.u32(..ty.lanes));
        }
        let index = Type::int(self.pick(&[8, 32, 64]));
        format!("{index} {}", emit!(self, "urem {index} {}, {}", self.input(index), ty.lanes))
    }

    /// A shuffle with a mask that some instruction may match, or nearly.
    fn shuffle(&mut self, ty: Type, [a, b]: [&str; 2], lanes: u32) -> String {
        let sources = if b == "poison" { ty.lanes } else { 2 * ty.lanes };
        let (pattern, start, group) = (self.random.u32(..9), self.random.u32(..sources), self.pick(&[1, 1, 2, 4]));
        let flaw = self.random.u32(..4 * lanes);
        let mut mask = Vec::new();
        for lane in 0..lanes {
            let (unit, within) = (lane / group, lane % group);
            let source = match pattern {
                _ if lane == flaw => self.random.u32(..sources),
                0 => start / group * group + within,
                1 => start + lane,
                2 => unit / 2 * group + within + unit % 2 * ty.lanes + start % 2 * (ty.lanes / 2),
                3 => (2 * unit + start % 2) * group + within,
                4 => lane ^ start,
                5 => lane + self.pick(&[0, ty.lanes]),
                6 => (unit / 2 * 2 + start % 2) * group + within + unit % 2 * ty.lanes,
                7 => lane,
                _ => self.random.u32(..sources),
            };
            mask.push(format!("i32 {}", source % sources));
        }
        emit!(self, "shufflevector {ty} {a}, {ty} {b}, <{lanes} x i32> <{}>", mask.join(", "))
    }

    pub(super) fn change_lanes(&mut self, value: String, from: Type, to: Type) -> String {
        let is_same_size = from.total_bits() == to.total_bits();
        if is_same_size && !self.one_in(4) || from.total_bits().max(to.total_bits()) <= 256 && self.one_in(5) {
            return self.reinterpret(value, from, to);
        }
        match (from.lanes, to.lanes) {
            (0, _) => {
                let (scalar, element) = (self.convert(value, from, to.scalar()), to.scalar());
                if self.one_in(3) {
                    let base = self.constant(to);
                    return emit!(self, "insertelement {to} {base}, {element} {scalar}, {}", self.lane_index(to));
                }
                let first = emit!(self, "insertelement {to} poison, {element} {scalar}, i32 0");
                emit!(self, "shufflevector {to} {first}, {to} poison, {} zeroinitializer", to.with_int(32))
            }
            (_, 0) => {
                let element = from.scalar();
                let scalar = match (from.kind, self.one_in(3)) {
                    (Kind::Int, true) => {
                        emit!(self, "call {element} @llvm.vector.reduce.{}({from} {value})", self.pick(&REDUCTIONS))
                    }
                    (Kind::Float, true) => {
                        let (op, start) = (self.pick(&["fadd", "fmul"]), self.constant(element));
                        emit!(self, "call {element} @llvm.vector.reduce.{op}({element} {start}, {from} {value})")
                    }
                    _ => emit!(self, "extractelement {from} {value}, {}", self.lane_index(from)),
                };
                self.convert(scalar, element, to)
            }
            (more, fewer) if more > fewer => {
                let short = self.shuffle(from, [&value, "poison"], fewer);
                self.convert(short, from.with_lanes(fewer), to)
            }
            (fewer, more) => {
                let short = to.with_lanes(fewer);
                let (converted, other) = (self.convert(value, from, short), self.constant(short));
                self.shuffle(short, [&converted, &other], more)
            }
        }
    }

    /// Goes by way of one integer with all the bits, unless the sizes are equal.
    fn reinterpret(&mut self, value: String, from: Type, to: Type) -> String {
        let (mut ty, mut value) = (from.as_int(), self.convert(value, from, from.as_int()));
        if from.total_bits() != to.total_bits() {
            let (all, resized) = (Type::int(from.total_bits()), Type::int(to.total_bits()));
            let bits = emit!(self, "bitcast {ty} {value} to {all}");
            (ty, value) = (resized, self.convert(bits, all, resized));
        }
        let cast = emit!(self, "bitcast {ty} {value} to {}", to.as_int());
        self.convert(cast, to.as_int(), to)
    }
}
