//! Bounds the work of splitting, since a few bytes of input can name a value of a million parts.
//!
//! New nodes are counted as they are made. Parts that are only handed on, to a call or a phi, make none, so a function
//! with large values has those counted beforehand.

use super::{Lowering, shape};
use brisel_ir::analysis::Cfg;
use brisel_ir::{Error, Function, Module, Op, Result, Type, Types, Value};
use rustc_hash::FxHashMap;

/// How many nodes any function may gain. Fuzzing has less, so that it reaches the limit often and soon.
const BASE_GROWTH: usize = if cfg!(fuzzing) { 1 << 13 } else { 1 << 20 };
/// How many more for each node that it has.
const GROWTH_PER_NODE: usize = 64;
/// A part is a handle, and costs less than a node.
const PARTS_PER_NODE: usize = 4;

pub(super) const TOO_MUCH: &str = "a function that needs this much splitting";

pub(super) fn node_limit(func: &Function) -> usize {
    BASE_GROWTH + func.node_count() * GROWTH_PER_NODE
}

/// Whether a value may have more parts than its node adds to the budget.
pub(super) fn is_large(types: &Types, ty: Type) -> bool {
    ty.lanes() as usize > GROWTH_PER_NODE || types.store_size(ty) > GROWTH_PER_NODE as u64
}

/// The selector splits the result's type even if no value has it.
#[inline]
pub(super) fn check_result(module: &Module, func: &Function) -> Result<()> {
    let result = module.types.as_function(module.globals[func.id].value_type).map(|signature| signature.result);
    match result {
        Some(ty) if ty.is_compound() && shape::is_oversized(&module.types, ty) => {
            Err(Error::unsupported(shape::oversized()))
        }
        _ => Ok(()),
    }
}

/// Refuses oversized values, and counts the parts of every definition and use of a large one.
#[cold]
pub(super) fn check_parts(types: &Types, func: &Function, cfg: &Cfg) -> Result<()> {
    let (mut counts, mut left) = (FxHashMap::default(), node_limit(func) * PARTS_PER_NODE);
    let instructions = cfg.order().iter().flat_map(|&block| func.instructions(block));
    for value in func.arguments.iter().copied().chain(instructions) {
        let (op, refuse) = (func[value].op, |what: &str| Error::unsupported(what).or_at(value));
        let operands: &[Value] = if op.is_instruction() { func.operands(value) } else { &[] };
        for &used in operands.iter().chain([&value]).filter(|&&used| is_large(types, func.ty(used))) {
            let ty = func.ty(used);
            if shape::is_oversized(types, ty) {
                return Err(refuse(&shape::oversized()));
            }
            // A member is taken out without touching the others.
            if op != Op::ExtractValue || used == value {
                let count = *counts.entry(ty).or_insert_with(|| shape::part_count(types, ty));
                left = left.checked_sub(count).ok_or_else(|| refuse(TOO_MUCH))?;
            }
        }
    }
    Ok(())
}

impl Lowering<'_> {
    pub(super) fn is_over_budget(&self) -> bool {
        self.b.func.node_count().max(self.scratch.part_pool.len() / PARTS_PER_NODE) > self.node_limit
    }
}
