//! Compiles real programs with brisel and with `llc-22`, runs both builds under QEMU, and prints the figures side by
//! side. A build that prints something other than llc's is an error. `docs/performance.md` describes the method.

mod branches;
mod chart;
mod cycles;
mod measure;
mod phases;
mod programs;
mod table;
mod trace;
mod tuning;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use programs::Program;
use std::path::PathBuf;
use std::process::Command;

/// Compares brisel with llc-22 on real programs.
#[derive(Parser)]
struct Settings {
    /// The programs to measure [default: all]
    names: Vec<String>,
    /// Counts branches after control height reduction instead; the programs are then C files
    #[arg(long, group = "instead")]
    branches: bool,
    /// The brisel binary
    #[arg(long)]
    brisel: PathBuf,
    /// The -O of both back ends; the IR is always optimized at -O2
    #[arg(short = 'O', default_value_t = 2)]
    level: u8,
    /// The processor that the code is for
    #[arg(long, default_value = "pwr8", value_parser = ["pwr8", "pwr9", "pwr10"])]
    cpu: String,
    /// The median of this many compilations counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// Gives the time of each pass for an IR instruction instead
    #[arg(long, group = "instead")]
    passes: bool,
    /// Draws compile time against executed instructions instead, at -O0 and -O2
    #[arg(long, value_name = "FILE.svg", group = "instead")]
    chart: Option<PathBuf>,
    /// Times what `brisel opt` adds to clang's profile-guided build on this machine instead
    #[arg(long, group = "instead")]
    tuning: bool,
    /// Where the IR and the builds are kept
    #[arg(long, default_value = "target/bench")]
    cache: PathBuf,
}

const HERE: &str = env!("CARGO_MANIFEST_DIR");
const TRIPLE: &str = "powerpc64le-unknown-linux-gnu";
const LINKER: &str = "powerpc64le-linux-gnu-g++";

fn main() -> Result<()> {
    let mut settings = Settings::parse();
    std::fs::create_dir_all(&settings.cache)?;
    settings.cache = settings.cache.canonicalize()?;
    if settings.tuning {
        return tuning::measure(&Program::select(&settings.names)?, &settings);
    }
    let plugin = trace::build_plugin(&settings.cache)?;
    if settings.branches {
        return branches::compare(&settings, &plugin);
    }
    let (programs, mut modules) = (Program::select(&settings.names)?, Vec::new());
    for (name, program) in &programs {
        let bitcode = program.bitcode(name, &settings.cpu, &settings.cache);
        modules.push((name.as_str(), bitcode.with_context(|| format!("cannot build {name}"))?));
    }
    match &settings.chart {
        Some(file) => chart::draw(file, &modules, &plugin, &settings),
        None if settings.passes => phases::print(&modules, &settings),
        None => table::print(&modules, &plugin, &settings),
    }
}

fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

/// Runs a command that must succeed, and returns what it prints.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
