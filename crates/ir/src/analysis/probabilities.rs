//! How likely each edge is: from `!prof` weights where there are any, and otherwise from the shape of the code (after
//! Ball and Larus, 1993). Paths that end badly are rare, loops usually go round, and equalities usually fail.

use super::{Cfg, Loops};
use crate::{AttrFlags, Block, EntityVec, FloatPredicate, Function, IntPredicate, Intrinsic, Module, Op, Value};

/// Weights of blocks, against 1 for an ordinary one.
const DOOMED: f32 = 1e-6;
const COLD: f32 = 1.0 / 16.0;
const LOOP_EXIT: f32 = 1.0 / 31.0;
/// Of the side that a compare's form makes less likely.
const UNLIKELY: f32 = 0.6;

#[derive(Debug, Default)]
pub struct Probabilities {
    edges: Vec<f32>,
    block_weights: EntityVec<Block, f32>,
}

impl Probabilities {
    pub fn compute(&mut self, module: &Module, func: &Function, cfg: &Cfg, loops: &Loops) {
        self.block_weights.reset(cfg.block_count(), 1.0);
        self.edges.clear();
        self.edges.resize(cfg.edge_count(), 1.0);
        for &block in cfg.order().iter().rev() {
            let (terminator, successors) = (func.terminator(block), cfg.successors(block));
            let onward = successors.iter().map(|&to| self.block_weights[to]).reduce(f32::max).unwrap_or(1.0);
            self.block_weights[block] = own_weight(module, func, block).min(onward);
            if successors.len() < 2 {
                continue;
            }
            let edges = &mut self.edges[cfg.edges(block)];
            if let Some(weights) = func.weights(module, terminator) {
                edges.iter_mut().zip(weights).for_each(|(edge, weight)| *edge = (weight as f32).max(DOOMED));
            } else {
                for (edge, &to) in edges.iter_mut().zip(successors) {
                    *edge = self.block_weights[to] * if loops.contains(loops.of(block), to) { 1.0 } else { LOOP_EXIT };
                }
                if func[terminator].op == Op::Branch && edges[0] == edges[1] {
                    edges[0] *= odds(func, func[terminator].args[0]);
                }
            }
            let total: f32 = edges.iter().sum();
            edges.iter_mut().for_each(|edge| *edge /= total);
        }
    }

    /// Indexed by [`Cfg::edges`].
    #[inline]
    pub fn by_edge(&self) -> &[f32] {
        &self.edges
    }
}

fn own_weight(module: &Module, func: &Function, block: Block) -> f32 {
    if func[func.terminator(block)].op == Op::Unreachable {
        return DOOMED;
    }
    let mut weight = 1.0;
    for value in func.instructions(block) {
        match func[value].op {
            Op::LandingPad => return DOOMED,
            Op::Call | Op::Invoke if is_cold_call(module, func, value) => weight = COLD,
            _ => {}
        }
    }
    weight
}

fn is_cold_call(module: &Module, func: &Function, call: Value) -> bool {
    let callee = &func[func.operands(call)[0]];
    callee.op == Op::Global && module.attributes_of(callee.global()).function.has(AttrFlags::COLD)
        || func.call_site(call).is_some_and(|site| module.attributes.get(site.attributes).function.has(AttrFlags::COLD))
}

/// How much likelier `condition` is to be true than false.
fn odds(func: &Function, condition: Value) -> f32 {
    use IntPredicate::*;
    let node = &func[condition];
    let likely = match node.op {
        Op::ICmp => {
            let [left, right, _] = node.args;
            let tests_one_bit =
                func[left].op == Op::And && func.as_int(func[left].args[1]).is_some_and(u64::is_power_of_two);
            match (node.int_predicate(), func.as_signed(right)) {
                _ if tests_one_bit => return 1.0,
                (predicate @ (Eq | Ne), _) if func.ty(left).is_ptr() => predicate == Ne,
                (Eq, Some(0 | -1)) | (Slt, Some(0 | 1)) => false,
                (Ne | Sgt, Some(0 | -1)) => true,
                _ => return 1.0,
            }
        }
        Op::FCmp => match node.float_predicate() {
            FloatPredicate::Uno => return DOOMED,
            FloatPredicate::Ord => return 1.0 / DOOMED,
            FloatPredicate::Oeq | FloatPredicate::Ueq => false,
            FloatPredicate::One | FloatPredicate::Une => true,
            _ => return 1.0,
        },
        _ if node.intrinsic() == Some(Intrinsic::Expect) => {
            return if func.as_int(func.operands(condition)[1]) == Some(0) { 1.0 / 2000.0 } else { 2000.0 };
        }
        _ => return 1.0,
    };
    if likely { 1.0 / UNLIKELY } else { UNLIKELY }
}
