//! How often a place runs, by brisel's profile or by the counts that LLVM's left in the IR.

use crate::Context;
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{AttrFlags, Function, Module, Value};

/// The simulated predictor is still learning at a site that ran less often.
pub const MIN_EXECUTIONS: u64 = 1000;
/// LLVM calls a count hot if it is among those that make up this many millionths of a profile.
const HOT_CUTOFF: u64 = 990_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heat {
    Cold,
    Unknown,
    Hot,
}

impl Heat {
    pub fn of(context: &Context, func: &Function, flow: &ControlFlow, site: Value) -> Heat {
        let (view, frequency) = (func.metadata_view(context.module), flow.frequencies.of(func.block_of(site)));
        let entries = func.own_attachments.iter().find(|entry| entry.0 == AttachmentKind::PROF);
        // A sample profile says -1 of a function that it knows nothing of.
        let entries = entries.and_then(|entry| view.int(view.element(entry.1, 1))).filter(|&count| count != u64::MAX);
        let measured = context.counts.get(&site).map(|counts| counts.executed as f32);
        match measured.or(entries.map(|entries| entries as f32 * frequency)) {
            Some(count) if count >= MIN_EXECUTIONS as f32 => Heat::Hot,
            Some(count) if hot_count(context.module).is_some_and(|hot| count >= hot.max(1) as f32) => Heat::Hot,
            Some(_) => Heat::Cold,
            None if context.module.attributes_of(func.id).function.has(AttrFlags::COLD) => Heat::Cold,
            None => Heat::Unknown,
        }
    }
}

/// The least count that the module's profile summary calls hot.
fn hot_count(module: &Module) -> Option<u64> {
    let view = module.metadata_view();
    let mut fields = view.elements(module.flag("ProfileSummary")?);
    let details = fields.find(|&field| view.string(view.element(field, 0)) == Some(b"DetailedSummary"))?;
    let mut rows = view.elements(view.element(details, 1));
    view.int(view.element(rows.find(|&row| view.int(view.element(row, 0)) >= Some(HOT_CUTOFF))?, 1))
}
