//! What a POWER program executes under QEMU, block by block, as the plugin `count.c` records it.

use crate::{HERE, run};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Instructions that QEMU runs in one go: up to the next branch, or to the end of a page.
pub struct Block {
    pub runs: u64,
    pub instructions: u64,
    pub code: Vec<u8>,
    /// `None` in a shared library.
    pub function: Option<String>,
}

pub struct Trace {
    pub printed: String,
    pub blocks: Vec<Block>,
}

pub fn build_plugin(cache: &Path) -> Result<PathBuf> {
    let plugin = cache.join("count.so");
    run(Command::new("gcc").args(["-O2", "-shared", "-fPIC", "count.c", "-o"]).arg(&plugin).current_dir(HERE))?;
    Ok(plugin)
}

impl Trace {
    /// Runs `program` on a processor that is named as in `-mcpu`.
    pub fn of(program: &Path, cpu: &str, plugin: &Path) -> Result<Trace> {
        let counts = program.with_extension("counts");
        let mut qemu = Command::new("qemu-ppc64le");
        qemu.args(["-cpu", &cpu.replace("pwr", "power"), "-L", "/usr/powerpc64le-linux-gnu", "-plugin"]);
        let printed = run(qemu.arg(format!("{},out={}", plugin.display(), counts.display())).arg(program))?;
        let counts = fs::read_to_string(counts)?;
        let blocks = counts.lines().map(|line| Block::parse(line).with_context(|| format!("bad count: {line}")));
        Ok(Trace { printed, blocks: blocks.collect::<Result<_>>()? })
    }

    pub fn executed(&self) -> u64 {
        self.blocks.iter().map(Block::executed).sum()
    }
}

impl Block {
    fn parse(line: &str) -> Option<Block> {
        let [runs, instructions, _misses, code, function] = line.splitn(5, ' ').collect::<Vec<_>>().try_into().ok()?;
        Some(Block {
            runs: runs.parse().ok()?,
            instructions: instructions.parse().ok()?,
            code: hex::decode(code).ok()?,
            function: (function != "(libraries)").then(|| function.into()),
        })
    }

    pub fn executed(&self) -> u64 {
        self.runs * self.instructions
    }
}
