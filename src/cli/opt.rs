//! `brisel opt`: IR in, IR out.

use crate::arguments::with_two_dashes;
use crate::decisions::DecisionOptions;
use crate::{Failure, diagnostic, read, warn, write};
use brisel::{OptimizeOptions, Optimized, Transform};
use clap::{CommandFactory, Parser};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Chooses between branches and selects in LLVM IR for any target, and writes it as text.
#[derive(Parser)]
#[command(name = "brisel opt", bin_name = "brisel opt", args_override_self = true)]
pub struct Arguments {
    /// The input file, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,

    /// The output file, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-", allow_hyphen_values = true)]
    output: PathBuf,

    /// Writes text, as it always does; for scripts written for LLVM's opt
    #[arg(short = 'S')]
    _text: bool,

    /// Chooses the cost table in place of the module's triple
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,

    /// The CPU of functions that name none
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,

    #[command(flatten)]
    decisions: DecisionOptions,
}

/// The first word is the command's name.
pub fn run(words: &[OsString]) -> Result<(), Failure> {
    let arguments = match Arguments::try_parse_from(with_two_dashes(&Arguments::command(), words.iter().cloned())) {
        Ok(arguments) => arguments,
        Err(error) => return usage(&error),
    };
    let decisions = arguments.decisions.load()?;
    let options = OptimizeOptions {
        passes: decisions.passes.unwrap_or_else(|| Transform::ALL.to_vec()),
        tuning: decisions.tuning,
        profile: decisions.profile.map(Arc::unwrap_or_clone).unwrap_or_default(),
        remarks: decisions.remarks,
        triple: arguments.mtriple,
        cpu: arguments.mcpu.unwrap_or_default(),
        ..OptimizeOptions::default()
    };
    let (name, bytes) = read(&arguments.input)?;
    let result = if arguments.decisions.instrument {
        brisel::instrument(&bytes, options.triple.as_deref()).map(|text| Optimized { text, ..Optimized::default() })
    } else {
        brisel::optimize(&bytes, &options)
    };
    let optimized = result.map_err(|error| diagnostic::render(&error, &name, &bytes))?;
    warn(&name, &optimized.warnings);
    arguments.decisions.remarks.publish(&name, &optimized.remarks)?;
    write(&arguments.output, &optimized.text)
}

/// Fails with a mistake on the command line, or prints the help that was asked for.
pub fn usage(error: &clap::Error) -> Result<(), Failure> {
    if error.use_stderr() { Err(error.to_string()) } else { write(Path::new("-"), error.to_string().as_bytes()) }
}
