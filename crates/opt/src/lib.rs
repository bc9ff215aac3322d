//! Target-independent passes that choose between branches and selects.

mod access;
mod branch_to_select;
mod choices;
mod chr;
mod cleanup;
mod context;
mod costs;
mod heat;
mod model;
mod passes;
mod profile;
mod remark;
mod select_combines;
mod select_to_branch;
mod target;
mod tuning;
mod unpredictable;

pub use chr::has_weighted_checks;
pub use context::{Context, Counts};
pub use costs::{Costs, Prices};
pub use passes::Transform;
pub use profile::{FunctionProfile, Instrumenter, Profile, SiteProfile};
pub use remark::{Place, Printable, Remark, Survey};
pub use select_combines::SelectCombiner;
pub use target::{FloatSelect, Target, Timing};
pub use tuning::Tuning;
