//! Vector operations that IR spells by widening lanes, computing and narrowing again, and that POWER does in place.
//!
//! They are found before any type is split. The wide instructions stay behind, and are never selected if unused.

use super::Lowering;
use super::shape::packing;
use brisel_ir::*;
use brisel_isa::Op as Isa;

impl Lowering<'_> {
    /// Whether `node` may be the last instruction of an idiom.
    #[inline]
    pub(super) fn may_end_idiom(node: &Node) -> bool {
        node.ty.is_vector() && (node.op == Op::Trunc || node.intrinsic() == Some(Intrinsic::Abs))
    }

    pub(super) fn rewrite_idiom(&mut self, value: Value) {
        let node = self.b.func[value];
        if self.b.func.block_of(value).get().is_some_and(|block| self.is_reachable(block)) {
            (self.b.position, self.b.location) = (Position::Before(value), self.b.func.location(value));
            let shorter = if node.op == Op::Trunc { self.narrowed(node) } else { self.distance(value) };
            self.b.func[value] = shorter.unwrap_or(node);
        }
    }

    /// The operands of `value`, if it is an `op`.
    fn operands_of(&self, value: Value, op: Op) -> Option<[Value; 2]> {
        let node = &self.b.func[value];
        (node.op == op).then(|| [node.args[0], node.args[1]])
    }

    /// What two values extend in the same way from packed vectors of one type, and whether by their signs.
    fn extended_pair(&self, pair: [Value; 2]) -> Option<([Value; 2], bool)> {
        let [a, b] = pair.map(|value| &self.b.func[value]);
        (a.op == b.op && matches!(a.op, Op::ZExt | Op::SExt)).then_some(())?;
        let ty = self.ty(a.args[0]);
        (ty == self.ty(b.args[0]) && packing(ty).is_some()).then_some(([a.args[0], b.args[0]], a.op == Op::SExt))
    }

    fn is_splat_of(&self, value: Value, number: u32) -> bool {
        let (node, constants) = (&self.b.func[value], &self.b.module.constants);
        node.op == Op::Constant
            && (0..node.ty.lanes()).all(|lane| constants.lane_bits(node.constant(), lane) == Some(number.into()))
    }

    /// The high half of a product, or a mean that is rounded up.
    fn narrowed(&mut self, truncation: Node) -> Option<Node> {
        let (ty, shifted) = (truncation.ty, truncation.args[0]);
        let width = ty.scalar_bits();
        (width <= 32 && (2 * width..=64).contains(&self.ty(shifted).scalar_bits())).then_some(())?;
        let [wide, amount] = self.operands_of(shifted, Op::LShr).or(self.operands_of(shifted, Op::AShr))?;
        let (pair, is_product) = match self.operands_of(wide, Op::Mul) {
            Some(factors) => (factors, true),
            None => (self.addends_beside_one(wide)?, false),
        };
        let (operands, signed) = self.extended_pair(pair).filter(|(operands, _)| self.ty(operands[0]) == ty)?;
        self.is_splat_of(amount, if is_product { width } else { 1 }).then_some(())?;
        if is_product {
            return Some(Node::new(if signed { Op::MulHighS } else { Op::MulHighU }, ty, &operands));
        }
        let means = [[Isa::Vavgub, Isa::Vavguh, Isa::Vavguw], [Isa::Vavgsb, Isa::Vavgsh, Isa::Vavgsw]];
        let mean = means[usize::from(signed)][width.ilog2() as usize - 3];
        Some(self.b.func.node(Op::Machine, ty, &operands).with_data(mean as u32))
    }

    /// `a` and `b`, if `sum` is `a + b + 1` in some order.
    fn addends_beside_one(&self, sum: Value) -> Option<[Value; 2]> {
        let [x, y] = self.operands_of(sum, Op::Add)?;
        let nested = |inner, last| self.operands_of(inner, Op::Add).map(|[a, b]| (a, b, last));
        match nested(x, y).or(nested(y, x))? {
            (a, b, one) | (a, one, b) if self.is_splat_of(one, 1) => Some([a, b]),
            _ => None,
        }
    }

    /// The magnitude of a difference, which fits the narrow lanes as an unsigned number.
    fn distance(&mut self, magnitude: Value) -> Option<Node> {
        let (pair, signed) = self.extended_pair(self.operands_of(self.b.func.operands(magnitude)[0], Op::Sub)?)?;
        let (ty, extrema) =
            (self.ty(pair[0]), [[Intrinsic::UMax, Intrinsic::UMin], [Intrinsic::SMax, Intrinsic::SMin]]);
        let ends = extrema[usize::from(signed)].map(|extremum| self.b.intrinsic(extremum, ty, &pair));
        let distance = self.b.op(Op::Sub, ty, &ends);
        Some(Node::new(Op::ZExt, self.ty(magnitude), &[distance]))
    }
}
