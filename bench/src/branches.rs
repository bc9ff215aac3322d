//! Counts the branches that programs with chains of biased checks execute after control height reduction, by LLVM and by
//! brisel. Every build starts from the same IR, with the same weights.

use crate::trace::Trace;
use crate::{HERE, LINKER, Settings, TRIPLE, run};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

const BUILDS: [&str; 4] = ["llc", "LLVM's pass, llc", "brisel opt, llc", "brisel"];

/// Measures the C files that `settings` names, or else those in `checks/`.
pub fn compare(settings: &Settings, plugin: &Path) -> Result<()> {
    let mut sources: Vec<PathBuf> = settings.names.iter().map(PathBuf::from).collect();
    if sources.is_empty() {
        sources = glob::glob(&format!("{}/checks/*.c", glob::Pattern::escape(HERE)))?.collect::<Result<_, _>>()?;
    }
    println!("{:12}{}", "", BUILDS.map(|title| format!("{title:>20}")).concat());
    for source in sources {
        let traces =
            traces(&source, settings, plugin).with_context(|| format!("cannot measure {}", source.display()))?;
        let cell =
            |trace: &Trace| format!("{:>20}", format!("{} ({})", branches(trace) / 1000, trace.executed() / 1000));
        println!(
            "{:12}{}",
            source.file_stem().unwrap_or_default().display(),
            traces.iter().map(cell).collect::<String>()
        );
    }
    println!("\nThousands of branches (and of all instructions) executed under QEMU.");
    Ok(())
}

/// In the order of [`BUILDS`].
fn traces(source: &Path, settings: &Settings, plugin: &Path) -> Result<Vec<Trace>> {
    let (folder, source) = (tempfile::tempdir_in(&settings.cache)?, source.canonicalize()?);
    let brisel = settings.brisel.canonicalize()?;
    let tool = |program: &dyn AsRef<Path>, arguments: &str| {
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace()).current_dir(folder.path()).env("LLVM_PROFILE_FILE", "counts.raw");
        command
    };
    // The front end's counters describe the source, so those of this machine serve for POWER.
    run(tool(&"clang-22", "-O2 -fprofile-instr-generate -o counted").arg(&source))?;
    run(&mut tool(&folder.path().join("counted"), ""))?;
    run(&mut tool(&"llvm-profdata-22", "merge counts.raw -o counts"))?;
    let target = format!("--target={TRIPLE} -mcpu={}", settings.cpu);
    run(tool(&"clang-22", &format!("{target} -O2 -fprofile-instr-use=counts -S -emit-llvm -o plain.ll")).arg(&source))?;
    let llvm = "-passes=require<profile-summary>,function(chr,instcombine,simplifycfg) -force-chr";
    run(&mut tool(&"opt-22", &format!("{llvm} -S plain.ll -o llvm.ll")))?;
    run(&mut tool(&brisel, "opt --passes=chr plain.ll -o ours.ll"))?;

    let (llc, mut traces) = (Path::new("llc-22"), Vec::<Trace>::new());
    for (back_end, input) in [(llc, "plain.ll"), (llc, "llvm.ll"), (llc, "ours.ll"), (&brisel, "plain.ll")] {
        run(&mut tool(&back_end, &format!("-O2 -relocation-model=pic -filetype=obj {input} -o program.o")))?;
        run(&mut tool(&LINKER, "program.o -o program"))?;
        let mut trace = Trace::of(&folder.path().join("program"), &settings.cpu, plugin)?;
        ensure!(traces.iter().all(|other| other.printed == trace.printed), "the builds print different things");
        trace.blocks.retain(|block| block.function.is_some());
        traces.push(trace);
    }
    Ok(traces)
}

/// Taken or not, with calls and returns. Only a block's last instruction can be one.
fn branches(trace: &Trace) -> u64 {
    let is_branch = |word: u32| matches!((word >> 26, word >> 1 & 0x3ff), (16 | 18, _) | (19, 16 | 528));
    let ends_in_branch = |code: &[u8]| code.last_chunk().is_some_and(|&word| is_branch(u32::from_le_bytes(word)));
    trace.blocks.iter().filter(|block| ends_in_branch(&block.code)).map(|block| block.runs).sum()
}
