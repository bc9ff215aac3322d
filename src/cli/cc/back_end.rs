//! Turns the bitcode of one compile into its output, with or without a [profile](Profiling).

use super::clang::Clang;
use super::plan::Job;
use super::{alerts, flags};
use crate::{Failure, diagnostic};
use brisel::{Decisions, OptimizeOptions, Options, Profile, Report};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

// Named as clang's are, so that ccache and distcc see that the result depends on a file that they know nothing of.
const GENERATE: &str = "-fprofile-generate-brisel";
const USE: &str = "-fprofile-use-brisel";

/// The flags of `brisel cc` that are not clang's.
pub enum Profiling {
    Off,
    Generate,
    Use(PathBuf),
}

impl Profiling {
    /// Also returns the other arguments.
    pub fn take_from(arguments: &[OsString]) -> Result<(Profiling, Vec<OsString>), Failure> {
        let (mut profiling, mut rest) = (Profiling::Off, Vec::new());
        for word in arguments {
            let asked = match word.as_bytes().strip_prefix(USE.as_bytes()) {
                Some([]) => Profiling::Use("brisel.profile".into()),
                Some([b'=', path @ ..]) => Profiling::Use(OsStr::from_bytes(path).into()),
                _ if word == GENERATE => Profiling::Generate,
                _ => {
                    rest.push(word.clone());
                    continue;
                }
            };
            if let (Profiling::Generate, Profiling::Use(_)) | (Profiling::Use(_), Profiling::Generate) =
                (&profiling, &asked)
            {
                return Err(format!("error: `{GENERATE}` and `{USE}` cannot be given together\n"));
            }
            profiling = asked;
        }
        Ok((profiling, rest))
    }
}

pub struct BackEnd<'a> {
    job: &'a Job,
    /// `None` for another target, whose code LLVM generates.
    options: Option<Options>,
    instruments: bool,
    profile: Option<Arc<Profile>>,
}

impl<'a> BackEnd<'a> {
    /// Refuses what cannot be done for `job`, which must generate code.
    pub fn new(job: &'a Job, profiling: &Profiling) -> Result<BackEnd<'a>, Failure> {
        let profile = match profiling {
            Profiling::Use(path) => Some(Arc::new(crate::profile::load(std::slice::from_ref(path))?)),
            _ => None,
        };
        let is_power = job.value_of("-triple").is_some_and(|triple| triple.as_bytes().starts_with(b"powerpc64le-"));
        let options = (is_power || matches!(profiling, Profiling::Off)).then(|| flags::options(job)).transpose();
        let options = options.map_err(|error| format!("error: {error}\n"))?;
        let decisions = Decisions { profile: profile.clone(), ..Decisions::default() };
        let options = options.map(|options| Options { decisions, ..options });
        Ok(BackEnd { job, options, instruments: matches!(profiling, Profiling::Generate), profile })
    }

    pub fn run(self, clang: &Clang, bitcode: &[u8], output: &Path) -> Result<(), Failure> {
        let name = format!("the IR of {}", self.job.input().display());
        let folder = self.job.value_of("-working-directory").filter(|_| output != "-");
        let output = Path::new(folder.unwrap_or_default()).join(output);
        let compile = if self.instruments { crate::compile_instrumented } else { crate::compile };
        let contents = match &self.options {
            Some(options) => {
                let mut report = Report::default();
                let contents = compile(&name, bitcode, options, &mut report);
                alerts::give(clang, self.job, &report.alerts)?;
                contents.map_err(|failure| self.failure_with_line(options).unwrap_or(failure))?
            }
            None => self.through_llvm(clang, &name, bitcode)?,
        };
        crate::write(&output, &contents)
    }

    /// Fails once more with debug information, since only that says at which line of the source the fault lies.
    fn failure_with_line(&self, options: &Options) -> Option<Failure> {
        let mut front_end = self.job.can_repeat().then(|| self.job.front_half())?;
        let made = front_end.arg("-debug-info-kind=line-tables-only").output().ok()?;
        let error = brisel::compile(&made.stdout, options).err().filter(|_| made.status.success())?;
        Some(diagnostic::render_at_source(&error, &self.job.input().to_string_lossy()))
    }

    /// Does what `brisel opt` would, and gives the result back to clang for LLVM's back end alone.
    fn through_llvm(self, clang: &Clang, name: &str, bitcode: &[u8]) -> Result<Vec<u8>, Failure> {
        let text = match self.profile.map(Arc::unwrap_or_clone) {
            None => brisel::instrument(bitcode, None),
            Some(profile) => {
                let options = OptimizeOptions { profile, remarks: false, ..OptimizeOptions::default() };
                let optimized = brisel::optimize(bitcode, &options);
                optimized.inspect(|optimized| crate::warn(name, &optimized.warnings)).map(|optimized| optimized.text)
            }
        };
        let scratch = crate::temporary_folder()?;
        let module = scratch.path().join("module.ll");
        crate::write(&module, &text.map_err(|error| diagnostic::render(&error, name, bitcode))?)?;
        clang.finish(self.job, &mut self.job.back_half(&module))
    }
}
