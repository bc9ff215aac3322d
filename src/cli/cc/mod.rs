//! `brisel cc` and `brisel c++`: clang, with brisel in place of LLVM's back end.
//!
//! Only clang knows what its command line means, so its driver is asked for the commands that it would run. They are
//! run here as they are, except that one that would generate code writes bitcode for brisel instead. If none would,
//! clang does the whole job. Asking costs half as much as compiling a small file, so the usual commands take a
//! [shortcut] with the same result.

mod alerts;
mod back_end;
mod clang;
mod driver_outputs;
mod flags;
mod plan;
mod shortcut;

use crate::{Failure, tell};
use back_end::{BackEnd, Profiling};
use clang::Clang;
use plan::{Job, Plan};
use shortcut::Shortcut;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Stdio;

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
    let (profiling, arguments) = Profiling::take_from(arguments)?;
    let clang = Clang::new(&arguments);
    if clang.has("-emit-llvm") && !matches!(profiling, Profiling::Off) {
        return Err(
            "error: `-emit-llvm` leaves brisel out; give its IR to `brisel opt` to make or use a profile\n".into()
        );
    }
    match Shortcut::for_arguments(&arguments) {
        Some(Shortcut::NoCode) => return Err(clang.take_over()),
        Some(Shortcut::OneSource(source)) => {
            if let Some(front) = source.run_front_end(&clang)? {
                return BackEnd::new(&front.job, &profiling)?.run(&clang, &front.bitcode, &front.output);
            }
        }
        None => {}
    }
    plan_and_run(&clang, &profiling)
}

fn plan_and_run(clang: &Clang, profiling: &Profiling) -> Result<(), Failure> {
    // clang names its intermediate files now, and they are made later: they need a folder that nobody else can write.
    let scratch = crate::temporary_folder()?;
    let answer = clang.ask(|driver| driver.arg("-###").args(clang.arguments()).env("TMPDIR", scratch.path()))?;
    let plan = Plan::parse(&answer.stderr);

    flags::check_plan(&plan.jobs).map_err(|error| format!("error: {error}\n"))?;
    let back_end_of = |job| Job::generates_code(job).then(|| BackEnd::new(job, profiling)).transpose();
    let back_ends: Vec<_> = plan.jobs.iter().map(back_end_of).collect::<Result<_, _>>()?;
    if clang.has("-###") || clang.has("-fdriver-only") || back_ends.iter().all(Option::is_none) {
        drop(scratch);
        return Err(clang.take_over());
    }
    if !answer.status.success() {
        return Err(String::from_utf8_lossy(&plan.messages).into());
    }
    driver_outputs::write(clang)?;
    if clang.has("-v") {
        tell(&plan.banner);
    }
    tell(&plan.messages);
    run_jobs(clang, plan.jobs.iter().zip(back_ends))
}

/// As clang does, goes on after a failure with the jobs that do not depend on it.
fn run_jobs<'a>(clang: &Clang, jobs: impl Iterator<Item = (&'a Job, Option<BackEnd<'a>>)>) -> Result<(), Failure> {
    let mut missing: Vec<&OsStr> = Vec::new();
    for (job, back_end) in jobs {
        let output = job.value_of("-o").unwrap_or_default();
        if missing.iter().any(|&file| file != output && job.has(file)) {
            missing.push(output);
            continue;
        }
        if clang.has("-v") {
            tell(&job.line);
        }
        let result = match back_end {
            Some(back_end) => clang
                .finish(job, &mut job.front_half())
                .and_then(|bitcode| back_end.run(clang, &bitcode, Path::new(output))),
            None => clang.finish(job, job.command().stdout(Stdio::inherit())).map(drop),
        };
        if let Err(message) = result {
            tell(message);
            missing.push(output);
        }
    }
    if missing.is_empty() { Ok(()) } else { Err(Failure::new()) }
}
