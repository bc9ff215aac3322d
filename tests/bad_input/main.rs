//! Input that is damaged, absurdly large or oddly spelled compiles or is refused, and is never an internal error.

mod altered;
mod findings;
mod limits;
mod mutate;
mod spelling;
#[path = "../support/mod.rs"]
pub mod support;
