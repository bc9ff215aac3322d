//! Finished POWER code and data out, as ELF or assembly text.

mod code;

pub use code::*;
