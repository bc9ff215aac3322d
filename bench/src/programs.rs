//! The programs of `programs/programs.toml`: downloading each, and making one module of IR of it and its workload.

use crate::{HERE, LINKER, TRIPLE, run};
use anyhow::{Context, Result, bail};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Program {
    Clang {
        #[serde(rename = "crate")]
        package: String,
        driver: String,
        sources: Vec<String>,
        include: Vec<String>,
        #[serde(default)]
        flags: Vec<String>,
    },
    Rust {
        cargo: String,
    },
}

fn workloads() -> PathBuf {
    Path::new(HERE).join("programs")
}

impl Program {
    /// The named programs, or else all that this machine can build.
    pub fn select(names: &[String]) -> Result<BTreeMap<String, Program>> {
        let mut all: BTreeMap<String, Program> =
            toml::from_str(&fs::read_to_string(workloads().join("programs.toml"))?)?;
        if let Some(name) = names.iter().find(|name| !all.contains_key(*name)) {
            bail!("there is no program `{name}`; there are {}", all.into_keys().collect::<Vec<_>>().join(", "));
        }
        let libraries = run(Command::new("rustc").args(["--print", "target-libdir", "--target", TRIPLE]))?;
        if !names.is_empty() {
            all.retain(|name, _| names.contains(name));
        } else if !Path::new(libraries.trim_end()).exists() {
            eprintln!("Leaving out the Rust program, which needs `rustup target add {TRIPLE}`.");
            all.retain(|_, program| matches!(program, Program::Clang { .. }));
        }
        Ok(all)
    }

    /// The program's IR, which is built once and then kept in `cache`.
    pub fn bitcode(&self, name: &str, cpu: &str, cache: &Path) -> Result<PathBuf> {
        let kept = cache.join(format!("{name}-{cpu}.bc"));
        if kept.exists() {
            return Ok(kept);
        }
        let scratch = tempfile::tempdir_in(cache)?;
        let (scratch, whole) = (scratch.path(), scratch.path().join("whole"));
        match self {
            Program::Clang { .. } => {
                self.compile_with_clang(&["-target", TRIPLE, "-O2", &format!("-mcpu={cpu}"), "-fPIC"], scratch, &whole)?
            }
            Program::Rust { cargo } => {
                let module = compile_rust(&workloads().join(cargo), cpu, scratch)?;
                run(Command::new("opt-22").arg("-strip-debug").arg(module).arg("-o").arg(&whole))?;
            }
        }
        fs::rename(whole, &kept)?;
        Ok(kept)
    }

    pub fn is_c(&self) -> bool {
        matches!(self, Program::Clang { driver, .. } if driver.ends_with(".c"))
    }

    /// Compiles each source with `options`, and links them into the module `whole`.
    pub fn compile_with_clang(&self, options: &[&str], scratch: &Path, whole: &Path) -> Result<()> {
        let Program::Clang { package, driver, sources, include, flags } = self else { bail!("it is not C or C++") };
        let root = download(package, scratch)?;
        let include = expand(&root, include)?;
        let sources = [vec![workloads().join(driver)], expand(&root, sources)?].concat();
        let mut link = Command::new("llvm-link-22");
        for (index, source) in sources.iter().enumerate() {
            let part = scratch.join(format!("{index}.bc"));
            let mut clang = Command::new("clang-22");
            clang.args(options).args(["-w", "-emit-llvm", "-c"]).args(flags);
            clang.args(include.iter().flat_map(|folder| [Path::new("-I"), folder]));
            run(clang.arg(source).arg("-o").arg(&part))?;
            link.arg(part);
        }
        run(link.arg("-o").arg(whole)).map(drop)
    }
}

/// Has cargo fetch `name@version`, and returns the folder of its source.
fn download(package: &str, scratch: &Path) -> Result<PathBuf> {
    let (name, version) = package.split_once('@').context("a crate is written name@version")?;
    let header = "[workspace]\n[package]\nname = 'fetch'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n[dependencies]";
    fs::write(scratch.join("Cargo.toml"), format!("{header}\n{name} = '={version}'\n"))?;
    let metadata = run(Command::new("cargo").args(["metadata", "--format-version=1"]).current_dir(scratch))?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let found = metadata["packages"].as_array().and_then(|all| all.iter().find(|package| package["name"] == name));
    let manifest = found.and_then(|package| package["manifest_path"].as_str()).context("cargo did not fetch it")?;
    Ok(Path::new(manifest).with_file_name(""))
}

/// Compiles a crate, its dependencies and the standard library to one module.
fn compile_rust(project: &Path, cpu: &str, scratch: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new("cargo");
    cargo.current_dir(project).args(["rustc", "--release", "--target", TRIPLE, "--target-dir"]).arg(scratch);
    cargo.envs([("CARGO_PROFILE_RELEASE_LTO", "fat"), ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1")]);
    cargo.env("RUSTFLAGS", format!("-Ctarget-cpu={cpu} -Clinker={LINKER}"));
    run(cargo.args(["--", "--emit=llvm-bc"]))?;
    expand(scratch, &[format!("{TRIPLE}/release/deps/workload-*.bc")])?.pop().context("rustc wrote no bitcode")
}

fn expand(root: &Path, patterns: &[String]) -> Result<Vec<PathBuf>> {
    let root = glob::Pattern::escape(root.to_str().context("the path is not UTF-8")?);
    let mut paths = Vec::new();
    for pattern in patterns {
        paths.extend(glob::glob(&format!("{root}/{pattern}"))?.collect::<Result<Vec<_>, _>>()?);
    }
    Ok(paths)
}
