//! Constants, lane by lane, and selects of two of them.

use super::{Rules, Select};
use brisel_ir::{Constant, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

/// The bits of each lane of a vector, or of a scalar.
pub(super) type Lanes = SmallVec<[u64; 4]>;

const MAX_LANES: u32 = 64;

/// The value that all of `lanes` have.
fn uniform(mut lanes: impl Iterator<Item = u64>) -> Option<u64> {
    lanes.next().filter(|&first| lanes.all(|lane| lane == first))
}

/// How a select of constants becomes arithmetic: `(extension(condition) scale.0 scale.1) finish off`, where `off` is the false
/// arm, or if `inverted` the true one.
#[derive(Clone, Copy)]
struct Recipe {
    inverted: bool,
    extension: Op,
    scale: Option<(Op, u64)>,
    finish: Option<Op>,
}

impl Rules<'_> {
    /// An integer or float constant. An undefined lane is given the value of a defined one.
    pub(super) fn lanes(&self, value: Value) -> Option<Lanes> {
        let (node, constants) = (self.node(value), &self.b.module.constants);
        let ty = node.ty;
        let is_short = ty.is_vector() && !ty.is_scalable() && ty.lanes() <= MAX_LANES && ty.scalar_bits() <= 64;
        match node.op {
            Op::Int | Op::Float if !ty.is_ptr() => Some(smallvec![node.bits()]),
            _ if !is_short || ty.scalar().is_ptr() => None,
            Op::Zero => Some(smallvec![0; ty.lanes() as usize]),
            Op::Constant => {
                let bits = |lane| constants.lane_bits(node.constant(), lane);
                let is_undefined = |lane: u32| match constants.get(node.constant()) {
                    Constant::Aggregate(all) => {
                        matches!(constants.get(all[lane as usize]), Constant::Undef | Constant::Poison)
                    }
                    _ => false,
                };
                let defined = (0..ty.lanes()).find_map(bits)?;
                (0..ty.lanes()).map(|lane| bits(lane).or(is_undefined(lane).then_some(defined))).collect()
            }
            _ => None,
        }
    }

    /// The value of a scalar constant, or of every lane of a vector.
    pub(super) fn as_splat(&self, value: Value) -> Option<u64> {
        uniform(self.lanes(value)?.into_iter())
    }

    pub(super) fn constant(&mut self, ty: Type, lanes: &[u64]) -> Value {
        if !ty.is_vector() {
            return if ty.is_float() { self.b.func.float(ty, lanes[0]) } else { self.b.int(ty, lanes[0]) };
        }
        let constants = &self.b.module.constants;
        let lane = |bits| constants.add_bits(ty.scalar(), bits);
        let constant = match uniform(lanes.iter().copied()) {
            Some(0) => Constant::Zero,
            Some(bits) => Constant::Splat(lane(bits)),
            None => Constant::Aggregate(lanes.iter().copied().map(lane).collect()),
        };
        self.b.func.constant(self.b.module, constants.add(ty, constant))
    }

    pub(super) fn splat(&mut self, ty: Type, bits: u64) -> Value {
        self.constant(ty, &[bits])
    }

    pub(super) fn constant_price(&self, ty: Type, lanes: &[u64]) -> u32 {
        let price =
            |&bits: &u64| if ty.scalar().is_float() { 1 } else { self.costs.constant(ty.scalar().sign_extend(bits)) };
        lanes.iter().map(price).max().unwrap_or(0)
    }

    /// Turns a select of two integer constants into the cheapest arithmetic on its extended condition.
    pub(super) fn of_constants(&mut self, select: Select) -> Option<Value> {
        let (ty, lane) = (select.ty, select.ty.scalar());
        let arms = [self.lanes(select.if_true)?, self.lanes(select.if_false)?];
        if !lane.is_int() || !self.is_lanewise(select) {
            return None;
        }
        let (prices, costs) = (self.costs.of(ty), self.costs);
        let operand = |lanes: &[u64]| self.constant_price(ty, lanes).saturating_sub(prices.has_immediates.into());
        let price = |recipe: &Recipe| {
            (if recipe.extension == Op::ZExt { prices.zero_extension } else { prices.sign_extension })
                + u32::from(recipe.inverted) * costs.inversion
                + recipe.scale.map_or(0, |(_, bits)| 1 + operand(&[bits]))
                + recipe.finish.map_or(0, |_| 1 + operand(&arms[usize::from(!recipe.inverted)]))
        };
        let recipes = [false, true].map(|inverted| recipes(lane, &arms, inverted));
        let recipe =
            recipes.into_iter().flatten().flatten().min_by_key(|recipe| (price(recipe), recipe.scale.is_some()))?;
        let loaded = prices.select + arms.iter().map(|arm| self.constant_price(ty, arm)).sum::<u32>();
        if price(&recipe) > prices.constant_select.unwrap_or(loaded) {
            return None;
        }
        let condition = if recipe.inverted { self.not(select.condition) } else { select.condition };
        let mut result = self.b.cast(recipe.extension, condition, ty);
        if let Some((op, bits)) = recipe.scale {
            let operand = self.splat(ty, bits);
            result = self.b.binary(op, result, operand);
        }
        if let Some(op) = recipe.finish {
            let off = self.constant(ty, &arms[usize::from(!recipe.inverted)]);
            result = self.b.binary(op, result, off);
        }
        Some(result)
    }
}

/// The ways to get the first of `arms` from a true condition and the second from a false one, or if `inverted` the reverse.
fn recipes(lane: Type, arms: &[Lanes; 2], inverted: bool) -> [Option<Recipe>; 3] {
    let (on, off, ones) = (&arms[usize::from(inverted)], &arms[usize::from(!inverted)], lane.mask());
    let recipe = |extension, scale, finish| Recipe { inverted, extension, scale, finish };
    let add = off.iter().any(|&bits| bits != 0).then_some(Op::Add);
    let step = uniform(on.iter().zip(off).map(|(on, off)| on.wrapping_sub(*off) & ones));
    let shifted = |step: u64| recipe(Op::ZExt, (step != 1).then_some((Op::Shl, step.ilog2().into())), add);
    [
        step.filter(|step| step.is_power_of_two()).map(shifted),
        step.map(|step| recipe(Op::SExt, (step != ones).then_some((Op::And, step)), add)),
        on.iter().all(|&bits| bits == ones).then(|| recipe(Op::SExt, None, Some(Op::Or))),
    ]
}
