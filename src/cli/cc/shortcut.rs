//! Serves the usual commands with one start of clang.
//!
//! A command that is made only of familiar words may plainly generate no code, or plainly compile one source. In the
//! second case the driver is told to write bitcode to a scratch file, and to log the command that it runs. The log,
//! not the reading here, says what to do with the bitcode; if it shows anything unforeseen, the run is thrown away.

use super::clang::Clang;
use super::plan::{Job, Plan};
use crate::{Failure, tell};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Options whose value is the next word.
const WITH_VALUE: &str = "-D -I -L -MF -MQ -MT -U -idirafter -imacros -include -iquote -isystem -l -o -target -x";
/// The starts of options that are one word.
const FAMILIAR: &str = "--driver-mode= --sysroot= --target= -D -I -L -O -U -W -f -g -isystem/ -l -m -nostd -std=";
const SWITCHES: &str = "-MD -MMD -MP -P -S -ansi -c -dM -no-pie -pedantic -pedantic-errors -pie -pipe -pthread \
                        -rdynamic -shared -static -w";
/// The starts of options that look familiar, but take a further word, add a job, or use the output's name.
const EXCEPTIONS: &str = "-Wp,-M -fdebug-compilation-dir -fdriver-only -flto -fno-integrated-as \
                          -foptimization-record -fproc-stat-report -fprofile-arcs -frecord- -fsave-optimization-record \
                          -ftest-coverage -ftime-trace -gen- -grecord- -mllvm";
const STOPS_BEFORE_CODE: &str = "-E -M -MM -emit-llvm -fsyntax-only";
const SOURCE_ENDINGS: &str = "C c c++ cc cpp cxx i ii";
const CODE_ENDINGS: &str = "S a o s so";

fn is_among(word: impl AsRef<OsStr>, list: &str) -> bool {
    list.split(' ').any(|member| word.as_ref() == member)
}

fn starts_among(word: &OsStr, list: &str) -> bool {
    list.split(' ').any(|start| word.as_bytes().starts_with(start.as_bytes()))
}

#[derive(Debug)]
pub enum Shortcut<'a> {
    /// The command only preprocesses, checks, assembles or links.
    NoCode,
    OneSource(OneSource<'a>),
}

#[derive(Debug)]
pub struct OneSource<'a> {
    source: &'a Path,
    output: Option<&'a Path>,
    /// Without their values.
    options: Vec<&'a OsStr>,
}

/// A compile whose front and middle end have run.
pub struct FrontEnd {
    pub job: Job,
    pub bitcode: Vec<u8>,
    pub output: PathBuf,
}

impl Shortcut<'_> {
    pub fn for_arguments(arguments: &[OsString]) -> Option<Shortcut<'_>> {
        let (mut words, mut inputs, mut options, mut output) = (arguments.iter(), Vec::new(), Vec::new(), None);
        while let Some(word) = words.next() {
            match word.as_bytes() {
                [b'@', ..] => return None,
                [b'-', ..] if is_among(word, WITH_VALUE) => {
                    let value = words.next()?;
                    output = if word == "-o" { Some(Path::new(value)) } else { output };
                    options.push(&**word);
                }
                [b'-', ..] => {
                    let is_familiar = starts_among(word, FAMILIAR) && !starts_among(word, EXCEPTIONS);
                    (is_familiar || is_among(word, SWITCHES) || is_among(word, STOPS_BEFORE_CODE)).then_some(())?;
                    options.push(word);
                }
                _ => inputs.push(Path::new(word)),
            }
        }
        let has_any = |list| options.iter().any(|option| is_among(option, list));
        let ends_in = |path: &Path, list| path.extension().is_some_and(|ending| is_among(ending, list));
        if has_any(STOPS_BEFORE_CODE) || !has_any("-x") && inputs.iter().all(|input| ends_in(input, CODE_ENDINGS)) {
            return Some(Shortcut::NoCode);
        }
        let [source] = inputs[..] else { return None };
        // A pipe could not be read a second time.
        let is_plain = has_any("-c -S") && ends_in(source, SOURCE_ENDINGS) && source.is_file();
        is_plain.then_some(Shortcut::OneSource(OneSource { source, output, options }))
    }
}

impl OneSource<'_> {
    /// `None` if the command turns out to need a plan. The user has then seen nothing of this run.
    pub fn run_front_end(&self, clang: &Clang) -> Result<Option<FrontEnd>, Failure> {
        let scratch = crate::temporary_folder()?;
        let (log, bitcode) = (scratch.path().join("log"), scratch.path().join("module.bc"));
        let answer = clang.ask(|driver| {
            driver.args(clang.arguments()).args(self.dependency_names());
            driver.args(["-Xclang", "-emit-llvm-bc", "-o"]).arg(&bitcode);
            driver.env("CC_PRINT_OPTIONS", "1").env("CC_PRINT_OPTIONS_FILE", &log)
        })?;

        let Ok([job]) = <[Job; 1]>::try_from(Plan::parse(&fs::read(log).unwrap_or_default()).jobs) else {
            return Ok(None);
        };
        let folder = scratch.path().file_name().unwrap_or_default().to_string_lossy();
        let mentions = job.words.iter().filter(|word| word.to_string_lossy().contains(&*folder)).count();
        if !job.generates_code() || mentions != 1 || !answer.stdout.is_empty() {
            return Ok(None);
        }
        tell(answer.stderr);
        if !answer.status.success() {
            return Err(Failure::new());
        }
        let output = self.output_or(if job.has("-S") { "s" } else { "o" });
        Ok(Some(FrontEnd { job, bitcode: crate::read(&bitcode)?.1, output }))
    }

    fn output_or(&self, ending: &str) -> PathBuf {
        let named_after_source = || Path::new(self.source.file_name().unwrap_or_default()).with_extension(ending);
        self.output.map_or_else(named_after_source, Path::to_path_buf)
    }

    /// The file and the target that `-MD` takes from the name of the real output.
    fn dependency_names(&self) -> Vec<PathBuf> {
        let has_any = |list| self.options.iter().any(|option| is_among(option, list));
        let (mut words, target) = (Vec::new(), self.output_or("o"));
        if has_any("-MD -MMD") && !has_any("-MF") {
            words.extend(["-MF".into(), target.with_extension("d")]);
        }
        if has_any("-MD -MMD") && !has_any("-MQ -MT") {
            words.extend(["-MQ".into(), target]);
        }
        words
    }
}
