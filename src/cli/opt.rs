//! `brisel opt`: IR in, IR out.

use crate::arguments::with_two_dashes;
use crate::{Failure, diagnostic, profile, read, tell, write};
use brisel::{OptimizeOptions, Transform, Tuning};
use clap::{Arg, CommandFactory, FromArgMatches, Parser};
use regex_lite::Regex;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Chooses between branches and selects in LLVM IR for any target, and writes it as text.
#[derive(Parser)]
#[command(name = "brisel opt", bin_name = "brisel opt", args_override_self = true)]
struct Arguments {
    /// The input file, or - for standard input
    #[arg(default_value = "-")]
    input: PathBuf,

    /// The output file, or - for standard output
    #[arg(short, value_name = "FILE", default_value = "-", allow_hyphen_values = true)]
    output: PathBuf,

    /// The passes to run, with commas between [default: all]
    #[arg(long, value_name = "LIST", value_parser = pass_list, conflicts_with = "instrument")]
    passes: Option<Box<[Transform]>>,

    /// Chooses the cost table in place of the module's triple
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,

    /// The CPU of functions that name none
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,

    #[command(flatten)]
    profiling: Profiling,
}

// The options that `brisel opt` shares with a compile.
#[derive(clap::Args)]
pub struct Profiling {
    /// Makes a program that records how predictable its conditions are, in $BRISEL_PROFILE
    #[arg(long, conflicts_with = "profile")]
    instrument: bool,

    /// Chooses between branches and selects by what instrumented programs recorded
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,

    /// Prints the changes made by the passes whose names match
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    pass_remarks: Option<Regex>,

    /// Prints the changes considered but not made by the passes whose names match
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    pass_remarks_missed: Option<Regex>,
}

fn pass_list(list: &str) -> Result<Box<[Transform]>, String> {
    let named = |name: &str| {
        Transform::ALL.iter().copied().find(|pass| pass.name() == name).ok_or_else(|| {
            let known: Vec<_> = Transform::ALL.iter().map(|pass| pass.name()).collect();
            format!("there is no pass `{name}`; the passes are {}", known.join(", "))
        })
    };
    list.split(',').filter(|name| !name.is_empty()).map(named).collect()
}

fn threshold(word: &str) -> Result<f32, &'static str> {
    match word {
        "true" => Ok(1.0),
        "false" => Ok(0.0),
        _ => word
            .parse()
            .ok()
            .filter(|number| (0.0..f32::INFINITY).contains(number))
            .ok_or("expected a number from 0 up"),
    }
}

/// The first word is the command's name.
pub fn run(words: &[OsString]) -> Result<(), Failure> {
    let mut tuning = Tuning::default();
    let command = Arguments::command().args(tuning.options().into_iter().map(|(name, help, default)| {
        let option = Arg::new(name).long(name).value_name("N").value_parser(threshold);
        let option = option.help(format!("{help} [default: {default}]"));
        if *default == 0.0 { option.num_args(0..=1).require_equals(true).default_missing_value("1") } else { option }
    }));
    let words = with_two_dashes(&command, words.iter().cloned());
    let parsed =
        command.try_get_matches_from(words).and_then(|found| Ok((Arguments::from_arg_matches(&found)?, found)));
    let (arguments, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => return usage(&error),
    };
    for (name, _, value) in tuning.options() {
        *value = matches.get_one(name).copied().unwrap_or(*value);
    }
    let options = OptimizeOptions {
        passes: arguments.passes.as_deref().unwrap_or(Transform::ALL).to_vec(),
        tuning,
        triple: arguments.mtriple.clone(),
        cpu: arguments.mcpu.clone().unwrap_or_default(),
        ..OptimizeOptions::default()
    };
    let (name, bytes) = read(&arguments.input)?;
    write(&arguments.output, &arguments.profiling.transform(&name, &bytes, options)?)
}

/// Fails with a mistake on the command line, or prints the help that was asked for.
pub fn usage(error: &clap::Error) -> Result<(), Failure> {
    if error.use_stderr() { Err(error.to_string()) } else { write(Path::new("-"), error.to_string().as_bytes()) }
}

impl Profiling {
    pub fn is_used(&self) -> bool {
        self.instrument || self.profile.is_some()
    }

    /// Instruments or optimizes, prints the warnings and the remarks, and returns the new module's text.
    pub fn transform(&self, name: &str, bytes: &[u8], options: OptimizeOptions) -> Result<Vec<u8>, Failure> {
        let render = |error| diagnostic::render(&error, name, bytes);
        if self.instrument {
            return brisel::instrument(bytes, options.triple.as_deref()).map_err(render);
        }
        let options = OptimizeOptions { profile: profile::load(self.profile.as_slice())?, ..options };
        let optimized = brisel::optimize(bytes, &options).map_err(render)?;
        for warning in &optimized.warnings {
            tell(format!("warning: {name}: {warning}\n"));
        }
        for remark in &optimized.remarks {
            let filter = if remark.taken { &self.pass_remarks } else { &self.pass_remarks_missed };
            if filter.as_ref().is_some_and(|filter| filter.is_match(remark.pass)) {
                tell(format!("remark: {remark}\n"));
            }
        }
        Ok(optimized.text)
    }
}
