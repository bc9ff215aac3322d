//! Turns a value of any type into one of any other, by a route drawn at random.

use super::Generator;
use super::constants::{literal, power_of_two};
use super::types::{Kind, Type};

impl Generator<'_> {
    pub(super) fn convert(&mut self, value: String, from: Type, to: Type) -> String {
        if from == to {
            return value;
        }
        if from.lanes != to.lanes {
            return self.change_lanes(value, from, to);
        }
        // No library converts between these directly.
        let is_far = matches!((from.bits.min(to.bits), from.bits.max(to.bits)), (16, 65..));
        let widest_int = if from.lanes > 0 || is_far { 64 } else { 128 };
        let op = match (from.kind, to.kind) {
            (Kind::Pointer, _) => {
                let (wide, address) = (from.as_int(), emit!(self, "ptrtoint {from} {value} to {}", from.as_int()));
                let base = self.by_lane(wide, |_| "ptrtoint (ptr @memory to i64)".into());
                let offset = emit!(self, "sub {wide} {address}, {base}");
                return self.convert(offset, wide, to);
            }
            (_, Kind::Pointer) => {
                let ty = to.with_int(self.pick(&[16, 32, 64]));
                let any = self.convert(value, from, ty);
                let index = emit!(self, "and {ty} {any}, {}", literal(ty, 255));
                let element = self.pick(&["i8", "i16", "[3 x i32]", "i64"]);
                return emit!(self, "getelementptr inbounds {element}, ptr @memory, {ty} {index}");
            }
            (Kind::Float, Kind::Float) if is_far => return self.by_way_of(value, from, Type { bits: 64, ..from }, to),
            (Kind::Float, Kind::Float) => ["fptrunc", "fpext"][usize::from(from.bits < to.bits)],
            (Kind::Float, Kind::Int) if to.bits > widest_int || to.bits == 1 || self.one_in(3) => {
                let number = self.without_nan(value, from);
                let bits = emit!(self, "bitcast {from} {number} to {}", from.as_int());
                return self.convert(bits, from.as_int(), to);
            }
            (Kind::Float, Kind::Int) => return self.round_to_int(&value, from, to),
            (Kind::Int, Kind::Float) if from.bits > widest_int => {
                return self.by_way_of(value, from, from.with_int(64), to);
            }
            (Kind::Int, Kind::Float) if from.bits == to.bits && self.one_in(4) => "bitcast",
            (Kind::Int, Kind::Float) => self.pick(&["sitofp", "uitofp"]),
            (Kind::Int, Kind::Int) if from.bits < to.bits => self.pick(&["sext", "zext"]),
            (Kind::Int, Kind::Int) => "trunc",
        };
        emit!(self, "{op} {from} {value} to {to}")
    }

    pub(super) fn by_way_of(&mut self, value: String, from: Type, middle: Type, to: Type) -> String {
        let value = self.convert(value, from, middle);
        self.convert(value, middle, to)
    }

    fn round_to_int(&mut self, value: &str, from: Type, to: Type) -> String {
        // In QEMU 7.2, a NaN in one lane spoils the conversion of the lanes below it.
        let value = &if from.lanes > 0 { self.without_nan(value.into(), from) } else { value.into() };
        let is_signed = self.random.bool();
        let op = if is_signed { "fptosi" } else { "fptoui" };
        if self.random.bool() {
            return emit!(self, "call {to} @llvm.{op}.sat({from} {value})");
        }
        let limit = literal(from, power_of_two(from, to.bits as i32 - i32::from(is_signed)));
        let magnitude = emit!(self, "call {from} @llvm.fabs({from} {value})");
        let fits = emit!(self, "fcmp olt {from} {magnitude}, {limit}");
        let rounded = emit!(self, "{op} {from} {} to {to}", if is_signed { value } else { &magnitude });
        self.only_if(&fits, to, rounded)
    }

    /// A conversion of integers with a flag that promises something of the value.
    pub(super) fn flagged_cast(&mut self, value: &str, from: Type, to: Type) -> String {
        let (holds, op) = if from.bits < to.bits {
            (emit!(self, "icmp sge {from} {value}, zeroinitializer"), "zext nneg")
        } else {
            let (extension, op) = self.pick(&[("sext", "trunc nsw"), ("zext", "trunc nuw")]);
            let narrow = emit!(self, "trunc {from} {value} to {to}");
            let back = emit!(self, "{extension} {to} {narrow} to {from}");
            (emit!(self, "icmp eq {from} {value}, {back}"), op)
        };
        let cast = emit!(self, "{op} {from} {value} to {to}");
        self.only_if(&holds, to, cast)
    }
}
