//! Starts clang's driver, and the commands that it plans.

use super::plan::Job;
use crate::Failure;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

pub struct Clang<'a> {
    program: OsString,
    arguments: &'a [OsString],
}

impl Clang<'_> {
    pub fn new(arguments: &[OsString]) -> Clang<'_> {
        Clang { program: std::env::var_os("BRISEL_CLANG").unwrap_or_else(|| "clang-22".into()), arguments }
    }

    pub fn has(&self, word: &str) -> bool {
        self.arguments.iter().any(|argument| argument == word)
    }

    /// Leaves the whole command to clang. Returns only if that cannot start.
    pub fn take_over(&self) -> Failure {
        self.cannot_run(Command::new(&self.program).args(self.arguments).exec())
    }

    /// Runs the driver with the arguments that `adjust` gives it, and collects what it prints.
    pub fn ask(&self, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Result<Output, Failure> {
        let mut command = Command::new(&self.program);
        let is_coloured = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        command.args(is_coloured.then_some("-fcolor-diagnostics"));
        adjust(&mut command).output().map_err(|error| self.cannot_run(error))
    }

    pub fn arguments(&self) -> &[OsString] {
        self.arguments
    }

    fn cannot_run(&self, error: io::Error) -> Failure {
        let advice = "install clang 22 (on Debian, `apt install clang-22`), or name it in BRISEL_CLANG";
        format!("error: cannot run {}: {error}; {advice}\n", self.program.display())
    }

    /// Runs `job`, or a variant of it, and fails as the driver would. Its own messages go straight to the user.
    pub fn finish(&self, job: &Job, command: &mut Command) -> Result<Vec<u8>, Failure> {
        let program = job.words[0].display();
        let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
        let output = output.map_err(|error| format!("error: cannot run {program}: {error}\n"))?;
        let (driver, tool) = (Path::new(&self.program).file_name().unwrap_or_default().display(), job.tool());
        let ending = match output.status.code() {
            Some(0) => return Ok(output.stdout),
            Some(1) if job.is_integrated() => return Err(Failure::new()),
            Some(code) => format!("with exit code {code}"),
            None => "due to signal".into(),
        };
        Err(format!("{driver}: error: {tool} command failed {ending} (use -v to see invocation)\n"))
    }
}
