//! The cycles that `llvm-mca-22` models for a program's hottest blocks, each weighted by how often it ran.
//!
//! The model sees one block at a time, repeated. It knows latencies, units and dispatch, and nothing of caches or branch
//! prediction. The cold rest is counted at the hot blocks' cycles per instruction, so that two builds of a program
//! compare whole, wherever their blocks end.

use crate::trace::{Block, Trace};
use crate::{TRIPLE, run};
use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

/// The share of the executed instructions that the modelled blocks cover.
const HOT_SHARE: f64 = 0.95;
/// Enough repeats that filling the pipeline hardly counts.
const ITERATIONS: u32 = 50;
/// `trap`, which ends a program and so is in no hot block, parts the blocks in the disassembler's listing.
const SEPARATOR: [u8; 4] = 0x7fe0_0008u32.to_le_bytes();

/// The cycles in the program's own functions; the C library's are the same for every back end.
pub fn modelled(trace: &Trace, cpu: &str, scratch: &Path) -> Result<f64> {
    let mut blocks: Vec<&Block> = trace.blocks.iter().filter(|block| block.function.is_some()).collect();
    blocks.sort_by_key(|block| std::cmp::Reverse(block.executed()));
    let total = blocks.iter().map(|block| block.executed()).sum::<u64>() as f64;
    let mut covered = 0.0;
    blocks.retain(|block| {
        let is_hot = covered < HOT_SHARE * total;
        covered += if is_hot { block.executed() as f64 } else { 0.0 };
        is_hot
    });

    let (file, machine) = (scratch.join("blocks.s"), [format!("-mtriple={TRIPLE}"), format!("-mcpu={cpu}")]);
    fs::write(&file, regions(&blocks, cpu, scratch)?)?;
    let mut mca = Command::new("llvm-mca-22");
    mca.args(machine).arg(format!("-iterations={ITERATIONS}")).args(["-all-views=false", "-summary-view"]);
    let report = run(mca.args(["-call-latency=1", "-skip-unsupported-instructions=lack-sched"]).arg(file))?;
    let cycles: Vec<&str> = report.lines().filter_map(|line| line.strip_prefix("Total Cycles:")).collect();
    ensure!(cycles.len() == blocks.len(), "llvm-mca modelled {} blocks of {}", cycles.len(), blocks.len());

    let mut hot = 0.0;
    for (block, cycles) in blocks.iter().zip(cycles) {
        hot += block.runs as f64 * cycles.trim().parse::<f64>()? / f64::from(ITERATIONS);
    }
    Ok(hot * total / covered)
}

/// Assembly text with one of llvm-mca's regions for each block.
fn regions(blocks: &[&Block], cpu: &str, scratch: &Path) -> Result<String> {
    let mut bytes = String::new();
    for byte in blocks.iter().flat_map(|block| block.code.iter().chain(&SEPARATOR)) {
        write!(bytes, "{byte} ")?;
    }
    let file = scratch.join("blocks.txt");
    fs::write(&file, bytes)?;
    let mut disassembler = Command::new("llvm-mc-22");
    let listing = run(disassembler.args(["-disassemble", "-triple", TRIPLE, "-mcpu", cpu]).arg(file))?;
    let bodies = listing.strip_suffix("\ttrap\n").context("the listing is cut short")?.split("\ttrap\n");
    Ok(bodies.map(|body| format!("# LLVM-MCA-BEGIN\n{body}# LLVM-MCA-END\n")).collect())
}
