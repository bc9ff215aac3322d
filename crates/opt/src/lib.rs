//! Target-independent passes that choose between branches and selects.

mod costs;
mod select_combines;

pub use costs::{Costs, Prices};
pub use select_combines::SelectCombiner;
