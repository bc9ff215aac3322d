//! The figures of one back end on one program.

use crate::{COLUMNS, HERE, LINKER, Settings, run};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use wait4::Wait4;

pub struct Figures {
    /// In the order and units of [`COLUMNS`].
    pub columns: [f64; COLUMNS.len()],
    pub printed: String,
}

/// Builds the QEMU plugin that counts instructions.
pub fn build_plugin(cache: &Path) -> Result<PathBuf> {
    let plugin = cache.join("count.so");
    run(Command::new("gcc").args(["-O2", "-shared", "-fPIC", "count.c", "-o"]).arg(&plugin).current_dir(HERE))?;
    Ok(plugin)
}

impl Figures {
    pub fn of(back_end: &Path, bitcode: &Path, plugin: &Path, settings: &Settings) -> Result<Figures> {
        let folder = tempfile::tempdir_in(&settings.cache)?;
        let [object, program, counts] = ["program.o", "program", "counts"].map(|name| folder.path().join(name));

        let mut compile = Command::new(back_end);
        compile.args([&format!("-O{}", settings.level), "-mcpu=pwr8", "-relocation-model=pic", "-filetype=obj"]);
        compile.arg(bitcode).arg("-o").arg(&object);
        let mut costs = (0..settings.repeats).map(|_| cost(&mut compile)).collect::<Result<Vec<_>>>()?;
        costs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (seconds, mebibytes) = costs[costs.len() / 2];

        let sizes = run(Command::new("llvm-size-22").arg(&object))?;
        let text_and_data = sizes.lines().skip(1).flat_map(|line| line.split_whitespace().take(2));
        let size = sum(text_and_data)? / 1024.0;

        run(Command::new(LINKER).arg(&object).args(["-lm", "-o"]).arg(&program))?;
        let mut qemu = Command::new("qemu-ppc64le");
        qemu.args(["-cpu", "power8", "-L", "/usr/powerpc64le-linux-gnu", "-plugin"]);
        let printed = run(qemu.arg(format!("{},out={}", plugin.display(), counts.display())).arg(&program))?;
        let executed = sum(fs::read_to_string(counts)?.lines().filter_map(|line| line.split(' ').next()))? / 1e6;

        Ok(Figures { columns: [seconds, mebibytes, size, executed], printed })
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
