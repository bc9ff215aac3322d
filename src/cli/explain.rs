//! `brisel explain`: shows how a constant is loaded, or what the sequence planners chose in one function.

use crate::arguments::Arguments;
use crate::{Failure, diagnostic};
use brisel::{Input, Report};
use brisel_seq::isa::semantics::Concrete;
use brisel_seq::isa::{Reg, RegSet};
use brisel_seq::{Target, constant};
use std::fmt::Write;
use std::num::IntErrorKind;

/// The text for standard output.
pub fn explain(arguments: &Arguments) -> Result<Vec<u8>, Failure> {
    let options = arguments.options();
    let Some(function) = &arguments.function else {
        let target = options.sequence_target().map_err(|error| format!("error: {error}\n"))?;
        return explain_constant(parse_constant(&arguments.input.to_string_lossy())?, target).map(String::into_bytes);
    };
    let (name, bytes) = crate::read(&arguments.input)?;
    let mut report = Report::default();
    let result = Input::read(&bytes, &mut report).and_then(|input| input.compile(&options, &mut report));
    result.map_err(|error| diagnostic::render(&error, &name, &bytes))?;
    if report.listing.is_empty() {
        return Err(format!(
            "error: {name} does not define the function `{}`\n",
            function.as_encoded_bytes().escape_ascii()
        ));
    }
    Ok(report.listing)
}

/// A decimal, hexadecimal or binary number, which may be negative.
fn parse_constant(text: &str) -> Result<u64, Failure> {
    let digits = text.strip_prefix('-').unwrap_or(text).replace('_', "").to_ascii_lowercase();
    let prefixed =
        [("0x", 16), ("0b", 2)].into_iter().find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((&digits, 10));
    match u64::from_str_radix(digits, radix) {
        Ok(value) if !text.starts_with('-') => Ok(value),
        Ok(value) if value <= 1 << 63 => Ok(value.wrapping_neg()),
        Err(error) if *error.kind() != IntErrorKind::PosOverflow => Err(format!(
            "error: `{}` is not a number; to explain a file, name a function with --function\n",
            text.escape_debug()
        )),
        _ => Err(format!("error: {text} does not fit in 64 bits\n")),
    }
}

fn explain_constant(value: u64, target: Target) -> Result<String, Failure> {
    let sequence = constant::plan(value, u64::MAX, target);
    let insts = sequence.assign(&[], Reg::gpr(3), RegSet::of(Reg::R0)).ok();
    let (insts, trace) =
        insts.zip(sequence.trace(&mut Concrete, &[])).ok_or("error: internal error: the plan cannot be run\n")?;
    let mut text = String::new();
    for (inst, outcome) in insts.iter().zip(trace.steps) {
        let _ = writeln!(text, "{:<32}# r{} = {:#018x}", inst.to_string(), inst.regs[0].number(), outcome.result[0]);
    }
    let (length, bytes, cycles) = (sequence.len(), sequence.bytes(), sequence.latency(target.cpu));
    let (plural, cpu) = (if length == 1 { "" } else { "s" }, format!("{:?}", target.cpu).to_lowercase());
    let _ = writeln!(text, "{length} instruction{plural}, {bytes} bytes, modelled latency {cycles} on {cpu}");
    Ok(text)
}
