//! `--tuning`: what `brisel opt` adds to clang's profile-guided build of the C programs, timed on this machine.
//!
//! Both builds start from the same `clang -O2 -fprofile-use` IR and go through `llc -O2`. What does not depend on brisel is
//! built once and kept. So is the last tuned program, for as long as brisel writes the same IR.

use crate::programs::Program;
use crate::{Settings, geometric_mean, run};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The workloads are short, so each of `--repeats` stands for this many runs.
const RUNS_PER_REPEAT: u32 = 20;
const FLAGS: [&str; 3] = ["-O2", "-fPIC", "-gline-tables-only"];

pub fn measure(programs: &BTreeMap<String, Program>, settings: &Settings) -> Result<()> {
    println!("{:8}{:>9}{:>11}{:>11}{:>8}", "", "changes", "clang, ms", "tuned, ms", "speed");
    let mut speeds = Vec::new();
    for (name, program) in programs.iter().filter(|(_, program)| program.is_c()) {
        let folder = settings.cache.join("tuning").join(name);
        fs::create_dir_all(&folder)?;
        let plain = guided_build(program, &folder).with_context(|| format!("cannot build {name}"))?;
        let (tuned, changes) = tuned_build(&plain, &settings.brisel).with_context(|| format!("cannot tune {name}"))?;
        let [before, after] = least_times([&plain, &tuned], u32::from(settings.repeats) * RUNS_PER_REPEAT)?;
        println!("{name:8}{changes:>9}{:>11.2}{:>11.2}{:>8.3}", before * 1e3, after * 1e3, before / after);
        speeds.push(before / after);
    }
    ensure!(!speeds.is_empty(), "none of these programs is in C");
    let mean = geometric_mean(speeds.into_iter());
    println!("{:8}{mean:>39.3}\n\nThe mean is geometric. Each time is the least CPU time of alternating runs.", "mean");
    Ok(())
}

/// Builds a program from its IR, and returns it. Those that only count need no good code.
fn build(ir: &Path, level: &str, link_flags: &[&str]) -> Result<PathBuf> {
    let (object, program) = (ir.with_extension("o"), ir.with_extension(""));
    run(Command::new("llc-22").args([level, "-relocation-model=pic", "-filetype=obj"]).arg(ir).arg("-o").arg(&object))?;
    run(Command::new("clang-22").args(link_flags).arg(&object).args(["-lm", "-o"]).arg(&program))?;
    Ok(program)
}

/// clang's profile-guided build. Its IR is beside it, with the ending `.bc`.
fn guided_build(program: &Program, folder: &Path) -> Result<PathBuf> {
    let plain = folder.join("plain");
    if plain.exists() {
        return Ok(plain);
    }
    let scratch = tempfile::tempdir_in(folder)?;
    let [counted, raw, counts] = ["counted.bc", "counts.raw", "counts"].map(|name| scratch.path().join(name));
    let compile =
        |flag: &str, ir: &Path| program.compile_with_clang(&[&FLAGS[..], &[flag]].concat(), scratch.path(), ir);
    compile("-fprofile-generate", &counted)?;
    run(Command::new(build(&counted, "-O0", &["-fprofile-generate"])?).env("LLVM_PROFILE_FILE", &raw))?;
    run(Command::new("llvm-profdata-22").arg("merge").arg(raw).arg("-o").arg(&counts))?;
    let ir = plain.with_extension("bc");
    compile(&format!("-fprofile-use={}", counts.display()), &ir)?;
    build(&ir, "-O2", &[])
}

/// The program with brisel's decisions on top, and how many changes those are.
fn tuned_build(plain: &Path, brisel: &Path) -> Result<(PathBuf, usize)> {
    let scratch = tempfile::tempdir_in(plain.with_file_name(""))?;
    let [probed, profile, remarks, new] =
        ["probed.ll", "profile", "remarks", "tuned.ll"].map(|name| scratch.path().join(name));
    let opt = |output: &Path| {
        let mut command = Command::new(brisel);
        command.arg("opt").arg(plain.with_extension("bc")).arg("-o").arg(output);
        command
    };
    let expected = run(&mut Command::new(plain))?;
    run(opt(&probed).arg("--instrument"))?;
    let printed = run(Command::new(build(&probed, "-O0", &[])?).env("BRISEL_PROFILE", &profile))?;
    ensure!(printed == expected, "the instrumented build prints something other than clang's");

    let mut tune = opt(&new);
    tune.arg("--profile").arg(profile).arg("--report").arg(plain.with_file_name("report.html"));
    run(tune.arg("-pass-remarks-output").arg(&remarks))?;
    let changes = fs::read_to_string(remarks)?.lines().filter(|&line| line == "--- !Passed").count();
    let (tuned, ir) = (plain.with_file_name("tuned"), plain.with_file_name("tuned.ll"));
    if fs::read(&ir).ok() != Some(fs::read(&new)?) {
        fs::rename(build(&new, "-O2", &[])?, &tuned)?;
        fs::rename(new, ir)?;
    }
    ensure!(run(&mut Command::new(&tuned))? == expected, "the tuned build prints something other than clang's");
    Ok((tuned, changes))
}

fn least_times(programs: [&Path; 2], rounds: u32) -> Result<[f64; 2]> {
    let mut least = [f64::INFINITY; 2];
    for _ in 0..rounds {
        for (program, least) in programs.iter().zip(&mut least) {
            *least = least.min(crate::measure::cost(Command::new(program).stdout(Stdio::null()))?.0);
        }
    }
    Ok(least)
}
