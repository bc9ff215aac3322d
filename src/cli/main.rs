//! The `brisel` command: llc's command line over the library. Every failure exits with status 1.

mod arguments;
#[cfg(unix)]
mod cargo;
#[cfg(unix)]
mod cc;
mod decisions;
mod diagnostic;
mod explain;
#[cfg(unix)]
mod interrupt;
mod manual;
mod opt;
mod output;
mod profile;
mod remarks;
mod report;

use arguments::Arguments;
use brisel::{Input, Options, Report};
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

/// A complete message for standard error.
type Failure = String;

fn main() -> ExitCode {
    // The library reports a panic as an internal error; only its place in our source is missing from that.
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|value| value == "0") {
        std::panic::set_hook(Box::new(|panic| {
            panic.location().inspect(|place| tell(format!("note: brisel has a bug at {place}\n")));
        }));
    }
    let result = dispatch(std::env::args_os().collect());
    #[cfg(unix)]
    interrupt::obey();
    result.map_err(tell).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn dispatch(words: Vec<OsString>) -> Result<(), Failure> {
    #[cfg(unix)]
    if let Some(arguments) = cc::clang_arguments(&words) {
        return cc::run(&arguments);
    } else if let Some(arguments) = cargo::linker_arguments(&words) {
        return cargo::link(&arguments);
    }
    if words.get(1).is_some_and(|word| word == "opt") {
        return opt::run(&words[1..]);
    } else if words.get(1).is_some_and(|word| word == "profile") {
        return profile::run(&words[1..]);
    }
    match Arguments::from_words(words.into_iter()) {
        Ok(Arguments { generate: Some(document), .. }) => write(Path::new("-"), &document.text()),
        Ok(arguments) if arguments.explains => {
            explain::explain(&arguments).and_then(|text| write(Path::new("-"), &text))
        }
        Ok(arguments) => run(&arguments),
        Err(error) => opt::usage(&error),
    }
}

/// Writes to standard error. If that fails there is nobody left to tell.
fn tell(message: impl AsRef<[u8]>) {
    let _ = io::stderr().write_all(message.as_ref());
}

fn run(arguments: &Arguments) -> Result<(), Failure> {
    let options = Options { decisions: arguments.decisions.load()?, ..arguments.options() };
    options.check().map_err(|error| format!("error: {error}\n"))?;
    let (name, bytes) = read(&arguments.input)?;

    let mut report = if arguments.time_passes { Report::timed() } else { Report::default() };
    let compile = if arguments.decisions.instrument { compile_instrumented } else { compile };
    let contents = compile(&name, &bytes, &options, &mut report);
    warn(&name, report.alerts.iter().filter(|alert| !alert.is_fatal()));
    let contents = contents?;
    arguments.decisions.remarks.publish(&name, &report.remarks)?;
    if arguments.time_passes {
        tell(time_table(&report));
    }
    arguments.output_path().map_or(Ok(()), |path| write(&path, &contents))
}

fn compile(name: &str, bytes: &[u8], options: &Options, report: &mut Report) -> Result<Vec<u8>, Failure> {
    // Freeing the module piece by piece would only delay the exit.
    let result = Input::read(bytes, report).and_then(|input| ManuallyDrop::new(input).compile(options, report));
    tell(&report.listing);
    warn(name, &report.warnings);
    result.map_err(|error| diagnostic::render(&error, name, bytes))
}

fn compile_instrumented(name: &str, bytes: &[u8], options: &Options, report: &mut Report) -> Result<Vec<u8>, Failure> {
    let render = |error| diagnostic::render(&error, name, bytes);
    let text = brisel::instrument(bytes, options.triple.as_deref()).map_err(render)?;
    // Whatever is wrong with the user's own module is shown at its place there.
    compile(&format!("{name} (instrumented)"), &text, options, report)
        .map_err(|failure| brisel::compile(bytes, options).err().map_or(failure, render))
}

fn warn(name: &str, warnings: impl IntoIterator<Item: Display>) {
    tell(warnings.into_iter().map(|warning| format!("warning: {name}: {warning}\n")).collect::<String>());
}

/// The input's name in messages, and its contents.
fn read(path: &Path) -> Result<(String, Vec<u8>), Failure> {
    let (name, bytes) = if path == "-" {
        let mut bytes = Vec::new();
        ("<stdin>".into(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
    } else {
        (path.display().to_string(), std::fs::read(path))
    };
    let bytes = bytes.map_err(|error| format!("error: cannot read {name}: {error}\n"))?;
    Ok((name, bytes))
}

fn write(path: &Path, contents: &[u8]) -> Result<(), Failure> {
    output::write(path, contents).map_err(|error| {
        let name = if path == "-" { Path::new("standard output") } else { path };
        format!("error: cannot write {}: {error}\n", name.display())
    })
}

#[cfg(unix)]
fn temporary_folder() -> Result<tempfile::TempDir, Failure> {
    interrupt::temporary_folder().map_err(|error| format!("error: cannot make a temporary folder: {error}\n"))
}

fn time_table(report: &Report) -> String {
    let total: Duration = report.times().map(|(_, time)| time).sum();
    let rows = report.times().map(|(pass, time)| (pass.name(), time)).chain([("total", total)]);
    let row = |(name, time): (&str, Duration)| {
        format!("{name:<10}{:>10.2} ms{:>7.1}%\n", time.as_secs_f64() * 1e3, time.div_duration_f64(total) * 100.0)
    };
    rows.map(row).collect()
}
