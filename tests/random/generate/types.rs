//! The types of random programs, and how a function's few are drawn.

use super::pick;
use fastrand::Rng;
use std::fmt::{self, Display};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Int,
    Float,
    /// It always points into `@memory`, at least `POINTER_REACH` bytes from the end.
    Pointer,
}

pub const POINTER_REACH: u32 = 128;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
    /// 0 for a scalar.
    pub lanes: u32,
}

impl Type {
    pub const BOOL: Type = Type::int(1);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const POINTER: Type = Type { kind: Kind::Pointer, ..Type::I64 };

    pub const fn int(bits: u32) -> Type {
        Type { kind: Kind::Int, bits, lanes: 0 }
    }

    pub const fn float(bits: u32) -> Type {
        Type { kind: Kind::Float, bits, lanes: 0 }
    }

    pub fn with_lanes(self, lanes: u32) -> Type {
        Type { lanes, ..self }
    }

    pub fn scalar(self) -> Type {
        self.with_lanes(0)
    }

    pub fn with_int(self, bits: u32) -> Type {
        Type::int(bits).with_lanes(self.lanes)
    }

    pub fn as_int(self) -> Type {
        self.with_int(self.bits)
    }

    /// What comparing two of these gives.
    pub fn mask(self) -> Type {
        self.with_int(1)
    }

    pub fn total_bits(self) -> u32 {
        self.bits * self.lanes.max(1)
    }

    /// The nearest type for which any bytes are a value, and a store defines every bit.
    pub fn storable(self) -> Type {
        match self.kind {
            Kind::Int => self.with_int(self.bits.next_multiple_of(8)),
            Kind::Float => self,
            Kind::Pointer => self.with_int(16),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.lanes, self.kind, self.bits) {
            (1.., ..) => write!(f, "<{} x {}>", self.lanes, self.scalar()),
            (_, Kind::Int, bits) => write!(f, "i{bits}"),
            (_, Kind::Pointer, _) => f.write_str("ptr"),
            (_, Kind::Float, 16) => f.write_str("half"),
            (_, Kind::Float, 32) => f.write_str("float"),
            (_, Kind::Float, 64) => f.write_str("double"),
            (_, Kind::Float, _) => f.write_str("fp128"),
        }
    }
}

fn common(random: &mut Rng) -> Type {
    Type::int(pick(random, &[1, 8, 8, 16, 16, 32, 32, 32, 32, 64, 64, 64]))
}

fn odd(random: &mut Rng) -> Type {
    let any = random.u32(2..64);
    Type::int(pick(random, &[2, 7, 9, 24, 31, 33, 48, 63, any, any, any]))
}

fn wide(random: &mut Rng) -> Type {
    let any = random.u32(65..260);
    Type::int(pick(random, &[65, 96, 127, 128, 128, 128, 128, 129, 192, 256, any]))
}

fn float(random: &mut Rng) -> Type {
    Type::float(pick(random, &[16, 32, 32, 32, 64, 64, 64, 128]))
}

/// What a vector register has lanes of.
fn lane(random: &mut Rng) -> Type {
    pick(random, &[Type::int(8), Type::int(16), Type::I32, Type::I32, Type::I64, Type::float(32), Type::float(64)])
}

fn full_vector(random: &mut Rng) -> Type {
    let lane = lane(random);
    lane.with_lanes(128 / lane.bits)
}

fn vector(random: &mut Rng, lanes: u32) -> Type {
    let is_short = lanes <= 4;
    let element = match random.u32(..16) {
        0 | 1 => Type::BOOL,
        2 if is_short => odd(random),
        3 if is_short => float(random),
        4 if is_short => pick(random, &[Type::POINTER, Type::int(128)]),
        _ => lane(random),
    };
    if element.bits * lanes > 512 { Type::int(8) } else { element }.with_lanes(lanes)
}

/// A few types with a theme.
pub fn palette(random: &mut Rng) -> Vec<Type> {
    let theme = random.u32(..13);
    let lanes = pick(random, &[1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7, 8, 8, 12, 16, 17]);
    let mut types = vec![common(random)];
    for _ in 0..random.u32(1..5) {
        types.push(match if theme == 12 { random.u32(..12) } else { theme } {
            0..=4 if random.u32(..8) == 0 => Type::POINTER,
            0..=4 => common(random),
            5 => odd(random),
            6 => wide(random),
            7 | 8 => float(random),
            9 => full_vector(random),
            _ => vector(random, lanes),
        });
    }
    types
}

/// A type for each register file.
pub fn every_file(random: &mut Rng) -> Vec<Type> {
    vec![Type::BOOL, Type::I64, common(random), Type::float(pick(random, &[32, 64])), full_vector(random)]
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Struct,
    Packed,
    Array,
}

impl Form {
    pub fn enclose(self, members: impl Iterator<Item = String>) -> String {
        let members = members.collect::<Vec<_>>().join(", ");
        match self {
            Form::Struct => format!("{{{members}}}"),
            Form::Packed => format!("<{{{members}}}>"),
            Form::Array => format!("[{members}]"),
        }
    }
}

/// A type that may be an aggregate.
#[derive(Clone, PartialEq)]
pub enum Shape {
    Simple(Type),
    Aggregate(Form, Vec<Shape>),
}

impl Shape {
    /// An aggregate that holds at least one value.
    pub fn aggregate(random: &mut Rng, palette: &[Type], depth: u32) -> Shape {
        let member = |random: &mut Rng| match depth > 0 && random.u32(..4) == 0 {
            true => Shape::aggregate(random, palette, depth - 1),
            false => Shape::Simple(pick(random, palette)),
        };
        let (form, count) =
            (pick(random, &[Form::Struct, Form::Struct, Form::Packed, Form::Array]), random.usize(1..4));
        if form == Form::Array {
            return Shape::Aggregate(form, vec![member(random); count + random.usize(..2)]);
        }
        let mut members: Vec<_> = (0..count).map(|_| member(random)).collect();
        if random.u32(..8) == 0 {
            members.insert(random.usize(..=count), Shape::Aggregate(Form::Struct, Vec::new()));
        }
        Shape::Aggregate(form, members)
    }

    /// The values within, each with the indices that lead to it.
    pub fn leaves(&self) -> Vec<(Vec<usize>, Type)> {
        let within = |(index, member): (usize, &Shape)| {
            member.leaves().into_iter().map(move |(path, ty)| ([&[index], &path[..]].concat(), ty))
        };
        match self {
            Shape::Simple(ty) => vec![(Vec::new(), *ty)],
            Shape::Aggregate(_, members) => members.iter().enumerate().flat_map(within).collect(),
        }
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Shape::Simple(ty) => ty.fmt(f),
            Shape::Aggregate(Form::Array, members) => write!(f, "[{} x {}]", members.len(), members[0]),
            Shape::Aggregate(form, members) => f.write_str(&form.enclose(members.iter().map(Shape::to_string))),
        }
    }
}
