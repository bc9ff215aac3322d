//! Makes a failing program small, by cutting runs of its parts, long ones first, for as long as it still fails.

use crate::generate::Program;

pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    let mut parts = program.generate().parts;
    let mut length = parts.len().div_ceil(2);
    while length > 0 {
        let mut start = 0;
        while start < parts.len() {
            let smaller = program.without(&parts[start..parts.len().min(start + length)]);
            if fails(&smaller) {
                parts = smaller.generate().parts;
                program = smaller;
            } else {
                start += length;
            }
        }
        length = if length == 1 { 0 } else { (length / 3).min(parts.len() / 2).max(1) };
    }
    program
}
