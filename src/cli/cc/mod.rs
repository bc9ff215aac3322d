//! `brisel cc` and `brisel c++`: clang, with brisel in place of LLVM's back end.
//!
//! Only clang knows what its command line means, so its driver is asked for the commands that it would run. They are
//! run here as they are, except that one that would generate code writes bitcode for brisel instead. If none would,
//! clang does the whole job.

mod flags;
mod plan;

use crate::{Failure, tell};
use brisel::{Options, Report};
use plan::{Job, Plan};
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// The arguments for clang, if the words are `brisel cc …` or `brisel c++ …`, or start with a link named `brisel-cc` or
/// `brisel-c++`.
pub fn clang_arguments(words: &[OsString]) -> Option<Vec<OsString>> {
    let name = Path::new(words.first()?).file_name()?.to_string_lossy();
    let (language, rest) = match name.rsplit_once("brisel-") {
        Some((_, language @ ("cc" | "c++"))) => (language, &words[1..]),
        _ => (words.get(1)?.to_str()?, &words[2..]),
    };
    let mode = match language {
        "cc" => "--driver-mode=gcc",
        "c++" => "--driver-mode=g++",
        _ => return None,
    };
    Some([&[mode.into(), "--target=powerpc64le-linux-gnu".into()], rest].concat())
}

pub fn run(arguments: &[OsString]) -> Result<(), Failure> {
    let clang = std::env::var_os("BRISEL_CLANG").unwrap_or_else(|| "clang-22".into());
    let cannot_run = |error: io::Error| {
        let advice = "install clang 22 (on Debian, `apt install clang-22`), or name it in BRISEL_CLANG";
        format!("error: cannot run {}: {error}; {advice}\n", clang.display())
    };
    // clang names its intermediate files now, and they are made later: they need a folder that nobody else can write.
    let scratch = crate::temporary_folder()?;
    let mut ask = Command::new(&clang);
    ask.arg("-###").args(io::stderr().is_terminal().then_some("-fcolor-diagnostics")).args(arguments);
    let answer = ask.env("TMPDIR", scratch.path()).output().map_err(cannot_run)?;
    let plan = Plan::parse(&answer.stderr);

    let refuse = |error| format!("error: {error}\n");
    plan.jobs.iter().try_for_each(flags::check_no_lto).map_err(refuse)?;
    let options_of = |job| flags::file_type(job).map(|kind| flags::options(job, kind)).transpose();
    let options: Vec<_> = plan.jobs.iter().map(options_of).collect::<Result<_, _>>().map_err(refuse)?;
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    if has("-###") || options.iter().all(Option::is_none) {
        drop(scratch);
        return Err(cannot_run(Command::new(&clang).args(arguments).exec()));
    }
    if !answer.status.success() {
        return Err(String::from_utf8_lossy(&plan.messages).into());
    }
    if has("-v") {
        tell(&plan.banner);
    }
    tell(&plan.messages);
    run_jobs(plan.jobs.iter().zip(options), has("-v"))
}

/// As clang does, goes on after a failure with the jobs that do not depend on it.
fn run_jobs<'a>(jobs: impl Iterator<Item = (&'a Job, Option<Options>)>, verbose: bool) -> Result<(), Failure> {
    let mut missing: Vec<&OsStr> = Vec::new();
    for (job, options) in jobs {
        let output = job.value_of("-o").unwrap_or_default();
        if missing.iter().any(|file| job.has(file)) {
            missing.push(output);
            continue;
        }
        if verbose {
            tell(&job.line);
        }
        let result = match options {
            Some(options) => compile(job, &options, output),
            None => finish(job, Command::new(&job.words[0]).args(&job.words[1..]).stdout(Stdio::inherit())).map(drop),
        };
        if let Err(message) = result {
            tell(message);
            missing.push(output);
        }
    }
    if missing.is_empty() { Ok(()) } else { Err(Failure::new()) }
}

fn compile(job: &Job, options: &Options, output: &OsStr) -> Result<(), Failure> {
    let mut front_end = Command::new(&job.words[0]);
    front_end.args(job.words[1..].iter().filter(|&word| word != "-emit-obj" && word != "-S"));
    let bitcode = finish(job, front_end.args(["-emit-llvm-bc", "-o", "-"]))?.stdout;
    let name = format!("the IR of {}", job.words[job.words.len() - 1].display());
    crate::write(Path::new(output), &crate::compile(&name, &bitcode, options, &mut Report::default())?)
}

/// Runs a job's command, whose own messages go straight to the user.
fn finish(job: &Job, command: &mut Command) -> Result<Output, Failure> {
    let program = job.words[0].display();
    let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| format!("error: cannot run {program}: {error}\n"))?;
    match output.status.code() {
        Some(0) => Ok(output),
        Some(1) if job.is_front_end() => Err(Failure::new()),
        _ => Err(format!("error: {program} failed ({})\n", output.status)),
    }
}
