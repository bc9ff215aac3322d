//! One table of POWER instructions, with their encoding, printing, parsing and costs.
#![no_std]

mod reg;

pub use reg::{CrBit, Reg, RegSet};
