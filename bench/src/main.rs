//! Compiles real programs with brisel and with `llc-22`, runs both builds under QEMU, and prints the figures side by
//! side. A build that prints something other than llc's is an error. `docs/performance.md` describes the method.

mod cycles;
mod measure;
mod programs;
mod trace;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use measure::Figures;
use programs::Program;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Compares brisel with llc-22 on real programs.
#[derive(Parser)]
struct Settings {
    /// The programs to measure [default: all]
    names: Vec<String>,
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
    /// Where the IR and the builds are kept
    #[arg(long, default_value = "target/bench")]
    cache: PathBuf,
}

const HERE: &str = env!("CARGO_MANIFEST_DIR");
const TRIPLE: &str = "powerpc64le-unknown-linux-gnu";
const LINKER: &str = "powerpc64le-linux-gnu-g++";

/// Each column's title, and the digits after its point.
const COLUMNS: [(&str, usize); 5] = [
    ("CPU time, s", 3),
    ("peak memory, MiB", 1),
    ("size, KiB", 0),
    ("executed, millions", 1),
    ("modelled cycles, millions", 1),
];

fn main() -> Result<()> {
    let mut settings = Settings::parse();
    std::fs::create_dir_all(&settings.cache)?;
    settings.cache = settings.cache.canonicalize()?;
    let programs = Program::select(&settings.names)?;
    let plugin = trace::build_plugin(&settings.cache)?;

    println!("{:8}{}", "", COLUMNS.map(|(title, _)| format!("{title:>26}")).concat());
    println!("{:8}{}", "", format!("{:>10}{:>9}{:>7}", "llc", "brisel", "ratio").repeat(COLUMNS.len()));
    let mut logarithms = [0.0; COLUMNS.len()];
    for (name, program) in &programs {
        let bitcode =
            program.bitcode(name, &settings.cpu, &settings.cache).with_context(|| format!("cannot build {name}"))?;
        let llc = Figures::of(Path::new("llc-22"), &bitcode, &plugin, &settings)?;
        let ours = Figures::of(&settings.brisel, &bitcode, &plugin, &settings)?;
        ensure!(ours.printed == llc.printed, "brisel's build of {name} prints something other than llc's");
        print!("{name:8}");
        for (column, (_, digits)) in COLUMNS.into_iter().enumerate() {
            let (llc, ours) = (llc.columns[column], ours.columns[column]);
            print!("{llc:>10.digits$}{ours:>9.digits$}{:>7.3}", ours / llc);
            logarithms[column] += (ours / llc).ln();
        }
        println!();
    }
    let means = logarithms.map(|sum| format!("{:>26.3}", (sum / programs.len() as f64).exp()));
    println!("{:8}{}\n\nThe mean is geometric. Executed instructions are counted under QEMU.", "mean", means.concat());
    Ok(())
}

/// Runs a command that must succeed, and returns what it prints.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
