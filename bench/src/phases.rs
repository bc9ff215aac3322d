//! Where brisel's time goes: nanoseconds for each IR instruction in each pass, on one thread.

use crate::measure::compile_command;
use crate::{Settings, run};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Prints a row for each pass and a column for each module.
pub fn print(modules: &[(&str, PathBuf)], settings: &Settings) -> Result<()> {
    let columns = modules.iter().map(|(_, bitcode)| measure(bitcode, settings)).collect::<Result<Vec<_>>>()?;
    println!("{:10}{}", "", modules.iter().map(|(name, _)| format!("{name:>9}")).collect::<String>());
    for (row, (pass, _)) in columns.first().into_iter().flatten().enumerate() {
        println!("{pass:10}{}", columns.iter().map(|column| format!("{:9.0}", column[row].1)).collect::<String>());
    }
    Ok(())
}

/// Each pass with its nanoseconds for each instruction, from the run whose total is the median.
fn measure(bitcode: &Path, settings: &Settings) -> Result<Vec<(String, f64)>> {
    let text = run(Command::new("llvm-dis-22").arg(bitcode).args(["-o", "-"]))?;
    // The lines that continue an instruction are indented further, but for the end of a switch.
    let is_instruction = |line: &&str| line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']']));
    let instructions = text.lines().filter(is_instruction).count() as f64;

    let mut compile = compile_command(&settings.brisel, settings.level, bitcode, Path::new("/dev/null"), settings);
    compile.args(["-j1", "-time-passes"]);
    let mut runs = Vec::new();
    for _ in 0..settings.repeats {
        let output = compile.output()?;
        ensure!(output.status.success(), "{compile:?}: {}", output.status);
        let row = |line: &str| {
            let mut words = line.split_whitespace();
            Some((words.next()?.to_owned(), words.next()?.parse::<f64>().ok()? * 1e6 / instructions))
        };
        let rows: Option<Vec<_>> = str::from_utf8(&output.stderr)?.lines().map(row).collect();
        runs.push(rows.context("cannot read the times of the passes")?);
    }
    runs.sort_by_key(|rows| rows.last().map(|total| total.1 as u64));
    Ok(runs.swap_remove(runs.len() / 2))
}
