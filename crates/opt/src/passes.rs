//! The list of passes, and the one place through which each is run.

use crate::{Context, SelectCombiner, branch_to_select, chr, select_to_branch};
use brisel_ir::Function;
use brisel_ir::analysis::ControlFlow;

/// A pass of `brisel opt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transform {
    /// Control height reduction: tests several biased conditions at once.
    Chr,
    /// Turns unpredictable branches into selects.
    BranchToSelect,
    /// Turns predictable selects, and those with a dear arm, into branches.
    SelectToBranch,
    /// Rewrites selects into cheaper operations.
    SelectCombines,
}

impl Transform {
    /// Every pass, in the default order.
    pub const ALL: &[Transform] =
        &[Transform::Chr, Transform::BranchToSelect, Transform::SelectToBranch, Transform::SelectCombines];

    /// The name in `--passes` and in remarks.
    pub fn name(self) -> &'static str {
        match self {
            Transform::Chr => "chr",
            Transform::BranchToSelect => "branch-to-select",
            Transform::SelectToBranch => "select-to-branch",
            Transform::SelectCombines => "select-combines",
        }
    }

    /// The pass with this [`name`](Transform::name), or with this other one.
    pub fn from_name(name: &str) -> Option<Transform> {
        match name {
            "control-height-reduction" => Some(Transform::Chr),
            "select-optimize" => Some(Transform::SelectToBranch),
            _ => Transform::ALL.iter().copied().find(|pass| pass.name() == name),
        }
    }

    /// `flow` must be current in full, and is so again afterwards. No aliases are left.
    pub fn run(self, context: &mut Context, func: &mut Function, flow: &mut ControlFlow) {
        match self {
            Transform::Chr => chr::run(context, func, flow),
            Transform::BranchToSelect => branch_to_select::run(context, func, flow),
            Transform::SelectToBranch => {
                if select_to_branch::run(context, func, flow) {
                    context.refresh(func, flow);
                }
            }
            Transform::SelectCombines => {
                SelectCombiner::default().run(context.module, func, flow, &context.target.costs);
            }
        }
    }
}
