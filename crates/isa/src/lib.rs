//! One table of POWER instructions, with their encoding, printing, parsing and costs.
//!
//! Each row of the table names an [`Op`], its fixed bits and its operand fields. Everything else (the encoder's masks, the
//! decoder's index, the mnemonic index, the sibling forms) is computed from the rows at compile time.
#![cfg_attr(not(test), no_std)]

/// An array with `$value` for each [`Op`], computed at compile time.
macro_rules! per_op {
    ($filler:expr, |$op:ident| $value:expr) => {{
        let mut values = [$filler; Op::COUNT];
        let mut i = 0;
        while i < Op::COUNT {
            let $op = Op::ALL[i];
            values[i] = $value;
            i += 1;
        }
        values
    }};
}

mod alias;
mod branch;
mod cost;
mod decode;
mod encode;
mod field;
mod info;
mod inst;
mod mnemonic;
mod parse;
mod print;
mod reg;
pub mod semantics;
mod table;
#[cfg(test)]
mod tests;

pub use branch::bo;
pub use cost::{Cpu, SchedClass, Unit};
pub use info::{Effects, Feature, OpInfo, RegClass, RegOperand, Role};
pub use inst::{Inst, OperandError, pack2, pack3};
pub use parse::{Mnemonic, register_number};
pub use reg::{CrBit, Reg, RegSet};
pub use table::Op;
