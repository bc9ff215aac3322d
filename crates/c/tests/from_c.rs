//! The header, and C programs built against each library. `scripts/test-jit` runs the example on POWER.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

const HERE: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(Path::new(HERE).join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(Path::new(HERE).join("src/lib.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    let header = Path::new(HERE).join("include/brisel.h");
    if env::var_os("BRISEL_UPDATE_HEADER").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(fs::read(header).unwrap() == generated, "run this test with BRISEL_UPDATE_HEADER=1");
}

/// Cargo leaves the libraries beside the tests.
fn library(name: &str) -> PathBuf {
    env::current_exe().unwrap().with_file_name(name)
}

/// Returns what the command prints. It must succeed, and say nothing on standard error.
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn build_and_run(folder: &TempDir, source: &str, library_name: &str) -> String {
    let (program, version) = (folder.path().join("program"), concat!("-DVERSION=\"", env!("CARGO_PKG_VERSION"), "\""));
    let flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", version, "-Iinclude", source];
    run(Command::new("cc").current_dir(HERE).args(flags).arg(library(library_name)).args(["-lm", "-o"]).arg(&program));
    run(Command::new(program).current_dir(folder).arg("triple.o"))
}

#[test]
fn the_example_runs_with_each_library() {
    for name in ["libbrisel_c.a", "libbrisel_c.so"] {
        let folder = TempDir::new().unwrap();
        let expected = if brisel::jit::CAN_RUN { "triple(14) = 42\n" } else { "running the code takes a powerpc64le" };
        assert!(build_and_run(&folder, "examples/compile.c", name).starts_with(expected));
        let symbols = run(Command::new("nm").arg(folder.path().join("triple.o")));
        assert!(symbols.contains("T triple") && symbols.contains("U twice"), "{symbols}");
    }
}

#[test]
fn misuse_gives_errors_and_prints_nothing() {
    assert_eq!(build_and_run(&TempDir::new().unwrap(), "tests/errors.c", "libbrisel_c.so"), "");
}

#[test]
fn the_header_is_also_cpp() {
    let flags = ["-x", "c++", "-fsyntax-only", "-Wall", "-Wpedantic", "include/brisel.h"];
    assert_eq!(run(Command::new("clang-22").current_dir(HERE).args(flags)), "");
}
