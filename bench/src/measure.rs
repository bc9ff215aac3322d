//! The figures of one back end on one program.

use crate::trace::Trace;
use crate::{COLUMNS, LINKER, Settings, cycles, run};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;
use wait4::Wait4;

pub struct Figures {
    /// In the order and units of [`COLUMNS`].
    pub columns: [f64; COLUMNS.len()],
    pub printed: String,
}

impl Figures {
    pub fn of(back_end: &Path, bitcode: &Path, plugin: &Path, settings: &Settings) -> Result<Figures> {
        let folder = tempfile::tempdir_in(&settings.cache)?;
        let [object, program] = ["program.o", "program"].map(|name| folder.path().join(name));

        let mut compile = Command::new(back_end);
        compile.args([format!("-O{}", settings.level), format!("-mcpu={}", settings.cpu)]);
        compile.args(["-relocation-model=pic", "-filetype=obj"]);
        compile.arg(bitcode).arg("-o").arg(&object);
        let mut costs = (0..settings.repeats).map(|_| cost(&mut compile)).collect::<Result<Vec<_>>>()?;
        costs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (seconds, mebibytes) = costs[costs.len() / 2];

        let sizes = run(Command::new("llvm-size-22").arg(&object))?;
        let text_and_data = sizes.lines().skip(1).flat_map(|line| line.split_whitespace().take(2));
        let size = sum(text_and_data)? / 1024.0;

        run(Command::new(LINKER).arg(&object).args(["-lm", "-o"]).arg(&program))?;
        let trace = Trace::of(&program, &settings.cpu, plugin)?;
        let executed = trace.executed() as f64 / 1e6;
        let cycles = cycles::modelled(&trace, &settings.cpu, folder.path())? / 1e6;

        Ok(Figures { columns: [seconds, mebibytes, size, executed, cycles], printed: trace.printed })
    }
}

/// The CPU seconds of all the command's threads, and its peak memory in MiB.
fn cost(command: &mut Command) -> Result<(f64, f64)> {
    let ended = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?.wait4()?;
    ensure!(ended.status.success(), "{command:?}: {}", ended.status);
    let usage = ended.rusage;
    Ok(((usage.utime + usage.stime).as_secs_f64(), usage.maxrss as f64 / f64::from(1 << 20)))
}

fn sum<'a>(numbers: impl Iterator<Item = &'a str>) -> Result<f64> {
    numbers.map(|number| Ok(number.parse::<f64>()?)).sum()
}
