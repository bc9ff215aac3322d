//! All that the passes know of a target: what operations cost, in units of one simple instruction.

use brisel_ir::Type;

/// The prices of operations on one class of types. `None` is an operation that the target lacks.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Prices {
    pub select: u32,
    /// A select of two constants, with the constants, if the target has a better way than loading both.
    pub constant_select: Option<u32>,
    /// Whether arithmetic takes a short constant as part of the instruction.
    pub has_immediates: bool,
    /// A condition as 0 or 1.
    pub zero_extension: u32,
    /// A condition as 0 or -1.
    pub sign_extension: u32,
    /// For floats, `minnum` and `maxnum`.
    pub min_max: Option<u32>,
    /// `minimum` and `maximum`.
    pub nan_min_max: Option<u32>,
    pub absolute: Option<u32>,
    pub saturating: Option<u32>,
}

/// A target's cost table.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Costs {
    pub integer: Prices,
    pub float: Prices,
    pub vector: Prices,
    /// Negating a condition.
    pub inversion: u32,
    /// How many bits of a constant one instruction loads.
    pub immediate_bits: u32,
    /// Whether a select of conditions is dearer than logic on frozen ones.
    pub prefers_logic: bool,
    /// Whether a truncation, and a zero extension from 32 to 64 bits, cost nothing.
    pub free_casts: bool,
}

impl Costs {
    /// A target that has every operation, at the same price.
    pub const UNIFORM: Costs = {
        let prices = Prices {
            select: 1,
            constant_select: None,
            has_immediates: true,
            zero_extension: 1,
            sign_extension: 1,
            min_max: Some(1),
            nan_min_max: Some(1),
            absolute: Some(1),
            saturating: Some(1),
        };
        Costs {
            integer: prices,
            float: prices,
            vector: prices,
            inversion: 0,
            immediate_bits: 16,
            prefers_logic: true,
            free_casts: true,
        }
    };

    /// A target that LLVM compiles for. It knows better than arithmetic here how to choose between two constants.
    pub const LLVM: Costs =
        Costs { integer: Prices { constant_select: Some(1), ..Costs::UNIFORM.integer }, ..Costs::UNIFORM };

    /// POWER8 and later, as brisel selects instructions for them. The selector plans a select of constants together with its
    /// compare, and treats a select of conditions as logic already. A select of floats is a branch.
    pub const POWER: Costs = {
        let base = Prices { nan_min_max: None, saturating: None, ..Costs::UNIFORM.integer };
        Costs {
            integer: Prices { constant_select: Some(1), min_max: Some(2), absolute: Some(2), ..base },
            float: Prices { select: 4, min_max: None, ..base },
            vector: Prices { has_immediates: false, sign_extension: 0, zero_extension: 2, absolute: Some(3), ..base },
            prefers_logic: false,
            free_casts: false,
            ..Costs::UNIFORM
        }
    };

    /// Vectors of floats count as floats, for the operations that tell them apart.
    pub fn of(&self, ty: Type) -> Prices {
        match (ty.is_vector(), ty.scalar().is_float()) {
            (true, true) => Prices { select: self.vector.select, ..self.float },
            (true, false) => self.vector,
            (false, true) => self.float,
            (false, false) => self.integer,
        }
    }

    /// Loading an integer, or a vector with it in each lane.
    pub fn constant(&self, value: i64) -> u32 {
        let significant = 65 - (value ^ value >> 63).leading_zeros();
        if value == 0 { 0 } else { significant.div_ceil(self.immediate_bits) }
    }
}
