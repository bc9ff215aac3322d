//! `brisel profile`: shows and merges profiles of predictability.

use crate::opt::usage;
use crate::{Failure, read, warn, write};
use brisel::Profile;
use clap::Parser;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Shows and merges the profiles that instrumented programs write.
#[derive(Parser)]
#[command(name = "brisel profile", bin_name = "brisel profile")]
pub enum Command {
    /// Lists each site that ran, with its bias and its miss rates
    Show {
        /// The profiles, which are added up
        #[arg(default_value = "brisel.profile")]
        files: Vec<PathBuf>,
    },
    /// Adds profiles up, and writes the sum in its shortest form
    Merge {
        /// The profiles
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// The output file, which may be one of the inputs
        #[arg(short, value_name = "FILE")]
        output: PathBuf,
    },
}

/// The first word is the command's name.
pub fn run(words: &[OsString]) -> Result<(), Failure> {
    match Command::try_parse_from(words) {
        Ok(Command::Show { files }) => write(Path::new("-"), table(&load(&files)?).as_bytes()),
        Ok(Command::Merge { files, output }) => write(&output, &load(&files)?.to_file()),
        Err(error) => usage(&error),
    }
}

pub fn load(files: &[PathBuf]) -> Result<Profile, Failure> {
    let mut profile = Profile::default();
    for file in files {
        let (name, bytes) = read(file)?;
        if bytes.is_empty() {
            warn(&name, ["the profile is empty: no run has added to it"]);
        }
        profile.add_file(&bytes).map_err(|error| format!("error: {name}: {error}\n"))?;
    }
    Ok(profile)
}

fn table(profile: &Profile) -> String {
    let mut text = String::from(" site   line       executed   true%  missed%  cache%  function\n");
    for (name, function) in profile.functions() {
        for (number, site) in function.sites.iter().enumerate().filter(|(_, site)| site.counts.executed > 0) {
            let (line, counts, name) = (site.line, site.counts, name.escape_ascii());
            let [bias, missed, cache] =
                [counts.bias(), counts.miss_rate(), counts.cache_miss_rate()].map(|share| share * 100.0);
            text +=
                &format!("{number:>5}{line:>7}{:>15}{bias:>8.1}{missed:>9.1}{cache:>8.1}  {name}\n", counts.executed);
        }
    }
    text
}
