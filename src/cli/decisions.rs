//! The options that steer the choice between branches and selects, which `brisel opt` shares with a compile.

use crate::remarks::RemarkOptions;
use crate::{Failure, profile, read};
use brisel::{Decisions, Transform, Tuning};
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

// A doc comment would replace the description of each command that takes these.
#[derive(Args)]
#[command(next_help_heading = "Branch or select")]
pub struct DecisionOptions {
    /// Makes a program that records how predictable its conditions are, in $BRISEL_PROFILE
    #[arg(long, conflicts_with_all = ["profile", "passes", "report"])]
    pub instrument: bool,

    /// Chooses between branches and selects by what instrumented programs recorded
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,

    /// The passes to run on every function, with commas between
    #[arg(long, value_name = "LIST", value_parser = pass_list)]
    passes: Option<Box<[Transform]>>,

    /// Merges biased checks only in the functions that the file names, one on each line
    #[arg(long, value_name = "FILE")]
    chr_function_list: Option<PathBuf>,

    /// Merges biased checks only in the modules whose source files the file names
    #[arg(long, value_name = "FILE")]
    chr_module_list: Option<PathBuf>,

    #[command(flatten)]
    thresholds: Thresholds,

    #[command(flatten)]
    pub remarks: RemarkOptions,
}

impl DecisionOptions {
    /// Reads the profile, if there is one.
    pub fn load(&self) -> Result<Decisions, Failure> {
        let profile = self.profile.is_some().then(|| profile::load(self.profile.as_slice())).transpose()?;
        Ok(Decisions {
            passes: self.passes.as_deref().map(<[_]>::to_vec),
            tuning: Tuning {
                chr_functions: self.chr_function_list.as_deref().map(names_in).transpose()?,
                chr_modules: self.chr_module_list.as_deref().map(names_in).transpose()?,
                ..self.thresholds.0.clone()
            },
            profile: profile.map(Arc::new),
            remarks: self.remarks.are_wanted(),
        })
    }
}

fn names_in(list: &Path) -> Result<BTreeSet<Vec<u8>>, Failure> {
    Ok(read(list)?.1.split(|&byte| byte == b'\n').map(|line| line.trim_ascii().to_vec()).collect())
}

fn pass_list(list: &str) -> Result<Box<[Transform]>, String> {
    let named = |name: &str| {
        Transform::from_name(name).ok_or_else(|| {
            let known: Vec<_> = Transform::ALL.iter().map(|pass| pass.name()).collect();
            format!("there is no pass `{name}`; the passes are {}", known.join(", "))
        })
    };
    list.split(',').filter(|name| !name.is_empty()).map(named).collect()
}

/// An option for each field of [`Tuning`].
struct Thresholds(Tuning);

impl Args for Thresholds {
    fn augment_args(command: Command) -> Command {
        command.args(Tuning::default().options().into_iter().map(|(name, help, default)| {
            let option = Arg::new(name).long(name).value_name("N").value_parser(threshold);
            let option = option.help(format!("{help} [default: {default}]"));
            let is_switch = *default == 0.0 || name.starts_with("enable-");
            if is_switch { option.num_args(0..=1).require_equals(true).default_missing_value("1") } else { option }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Thresholds::augment_args(command)
    }
}

impl FromArgMatches for Thresholds {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Thresholds, clap::Error> {
        let mut thresholds = Thresholds(Tuning::default());
        thresholds.update_from_arg_matches(matches).map(|()| thresholds)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for (name, _, value) in self.0.options() {
            *value = matches.get_one(name).copied().unwrap_or(*value);
        }
        Ok(())
    }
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
