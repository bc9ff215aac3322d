//! The main table: each program's figures with llc and with brisel, and the mean of their ratios.

use crate::measure::Figures;
use crate::{Settings, geometric_mean};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

struct Column {
    title: &'static str,
    digits: usize,
    figure: fn(&Figures) -> f64,
}

const COLUMNS: [Column; 5] = [
    Column { title: "CPU time, s", digits: 3, figure: |figures| figures.seconds },
    Column { title: "peak memory, MiB", digits: 1, figure: |figures| figures.peak_bytes / 1048576.0 },
    Column { title: "size, KiB", digits: 0, figure: |figures| figures.size / 1024.0 },
    Column { title: "executed, millions", digits: 1, figure: |figures| figures.executed / 1e6 },
    Column { title: "modelled cycles, millions", digits: 1, figure: |figures| figures.cycles / 1e6 },
];

pub fn print(modules: &[(&str, PathBuf)], plugin: &Path, settings: &Settings) -> Result<()> {
    println!("{:8}{}", "", COLUMNS.map(|column| format!("{:>26}", column.title)).concat());
    println!("{:8}{}", "", format!("{:>10}{:>9}{:>7}", "llc", "brisel", "ratio").repeat(COLUMNS.len()));
    let mut rows = Vec::new();
    for (name, bitcode) in modules {
        let llc = Figures::of(Path::new("llc-22"), settings.level, bitcode, plugin, settings)?;
        let ours = Figures::of(&settings.brisel, settings.level, bitcode, plugin, settings)?;
        ensure!(ours.printed == llc.printed, "brisel's build of {name} prints something other than llc's");
        let cells = COLUMNS.map(|Column { digits, figure, .. }| {
            let (llc, ours) = (figure(&llc), figure(&ours));
            format!("{llc:>10.digits$}{ours:>9.digits$}{:>7.3}", ours / llc)
        });
        println!("{name:8}{}", cells.concat());
        rows.push((llc, ours));
    }
    let mean = |Column { figure, .. }| geometric_mean(rows.iter().map(|(llc, ours)| figure(ours) / figure(llc)));
    println!("{:8}{}", "mean", COLUMNS.map(|column| format!("{:>26.3}", mean(column))).concat());
    println!("\nThe mean is geometric. Instructions are counted under QEMU, and cycles are llvm-mca's.");
    Ok(())
}
