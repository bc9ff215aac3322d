//! The figures of one back end on one program.

use crate::trace::Trace;
use crate::{LINKER, Settings, cycles, run};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;
use wait4::Wait4;

pub struct Figures {
    pub seconds: f64,
    pub peak_bytes: f64,
    /// The bytes of the object's text and data.
    pub size: f64,
    pub executed: f64,
    pub cycles: f64,
    pub printed: String,
}

impl Figures {
    pub fn of(back_end: &Path, level: u8, bitcode: &Path, plugin: &Path, settings: &Settings) -> Result<Figures> {
        let folder = tempfile::tempdir_in(&settings.cache)?;
        let [object, program] = ["program.o", "program"].map(|name| folder.path().join(name));

        let mut compile = compile_command(back_end, level, bitcode, &object, settings);
        let mut costs = (0..settings.repeats).map(|_| cost(&mut compile)).collect::<Result<Vec<_>>>()?;
        costs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (seconds, peak_bytes) = costs[costs.len() / 2];

        let sizes = run(Command::new("llvm-size-22").arg(&object))?;
        let text_and_data = sizes.lines().skip(1).flat_map(|line| line.split_whitespace().take(2));
        let size = sum(text_and_data)?;

        run(Command::new(LINKER).arg(&object).args(["-lm", "-o"]).arg(&program))?;
        let trace = Trace::of(&program, &settings.cpu, plugin)?;
        let executed = trace.executed() as f64;
        let cycles = cycles::modelled(&trace, &settings.cpu, folder.path())?;

        Ok(Figures { seconds, peak_bytes, size, executed, cycles, printed: trace.printed })
    }
}

pub fn compile_command(back_end: &Path, level: u8, bitcode: &Path, object: &Path, settings: &Settings) -> Command {
    let mut compile = Command::new(back_end);
    compile.args([format!("-O{level}"), format!("-mcpu={}", settings.cpu)]);
    compile.args(["-relocation-model=pic", "-filetype=obj"]).arg(bitcode).arg("-o").arg(object);
    compile
}

/// The CPU seconds of all the command's threads, and its peak memory in bytes.
pub fn cost(command: &mut Command) -> Result<(f64, f64)> {
    let ended = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?.wait4()?;
    ensure!(ended.status.success(), "{command:?}: {}", ended.status);
    let usage = ended.rusage;
    Ok(((usage.utime + usage.stime).as_secs_f64(), usage.maxrss as f64))
}

fn sum<'a>(numbers: impl Iterator<Item = &'a str>) -> Result<f64> {
    numbers.map(|number| Ok(number.parse::<f64>()?)).sum()
}
