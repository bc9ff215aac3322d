//! Runs brisel and the cross tools in a folder of their own. A missing tool fails the test; `scripts/test` installs them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use tempfile::TempDir;

pub const BRISEL: &str = env!("CARGO_BIN_EXE_brisel");
pub const GCC: &str = "powerpc64le-linux-gnu-gcc";
pub const CLANG: &str = "clang-22";
pub const CLANG_TARGET: &str = "--target=powerpc64le-linux-gnu";
/// Makes one module of a crate that defines C's `main`; see [`Folder::rust_runtime`].
const RUST_TARGET: [&str; 4] =
    ["--target=powerpc64le-unknown-linux-gnu", "--edition=2024", "--crate-type=staticlib", "-Ccodegen-units=1"];

/// Turns a program that never ends into a failure.
const SECONDS_ALLOWED: &str = "120";

/// A temporary folder, in which every command runs.
pub struct Folder(TempDir);

impl Default for Folder {
    fn default() -> Folder {
        Folder::new()
    }
}

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::new().expect("a temporary folder"))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn command(&self, program: &str, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("timeout");
        command.args([SECONDS_ALLOWED, program]).args(arguments).current_dir(self.0.path()).stdin(Stdio::null());
        // The flags with which the tests were built mean something to brisel as a linker.
        command.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
        command
    }

    fn finish(&self, program: &str, arguments: &[&str], status: i32) -> Output {
        let output = self.command(program, arguments).output().expect("`timeout` runs");
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let command = arguments.join(" ");
        assert!(output.status.code() == Some(status), "{program} {command}: {}\n{stdout}{stderr}", output.status);
        output
    }

    /// Runs a command that must succeed, and returns its standard output.
    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        String::from_utf8_lossy(&self.finish(program, arguments, 0).stdout).into()
    }

    /// Runs brisel, which must exit with status 1 and no internal error, and returns its message.
    pub fn refusal(&self, arguments: &[&str]) -> String {
        let message = String::from_utf8_lossy(&self.finish(BRISEL, arguments, 1).stderr).into_owned();
        assert!(!message.contains("internal error"), "{message}");
        message
    }

    /// Runs rustc for POWER: the one that `BRISEL_RUSTC` names, or else the default.
    pub fn rustc(&self, arguments: &[&str]) {
        self.run(&std::env::var("BRISEL_RUSTC").unwrap_or("rustc".into()), &[&RUST_TARGET[..], arguments].concat());
    }

    /// Makes `libruntime.a`, which holds Rust's standard library.
    pub fn rust_runtime(&self) {
        self.write("runtime.rs", "");
        self.rustc(&["runtime.rs"]);
    }

    /// Links objects, assembly and C with GCC, runs the program under QEMU, and returns what it prints.
    pub fn link_and_run(&self, cpu: &str, inputs: &[&str]) -> String {
        self.run(GCC, &[&["-O2", "-Wno-psabi", "-o", "program"], inputs, &["-latomic", "-lm", "-lpthread"]].concat());
        self.run("qemu-ppc64le", &["-cpu", cpu, "-L", "/usr/powerpc64le-linux-gnu", "./program"])
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
