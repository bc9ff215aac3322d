//! Reads what `clang -###` prints: the commands that clang's driver would run, among its own messages.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Command;

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    /// The lines that clang prints only under `-v`.
    pub banner: Vec<u8>,
    /// The driver's warnings and errors.
    pub messages: Vec<u8>,
    pub jobs: Vec<Job>,
}

#[derive(Debug, PartialEq)]
pub struct Job {
    /// The program, and then its arguments.
    pub words: Vec<OsString>,
    /// As clang printed it.
    pub line: Vec<u8>,
}

impl Plan {
    pub fn parse(mut text: &[u8]) -> Plan {
        let mut plan = Plan::default();
        while !text.is_empty() {
            let start = text;
            let words: Vec<_> = std::iter::from_fn(|| quoted_word(&mut text)).collect();
            text = text.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
            let line = &start[..start.len() - text.len()];
            if !words.is_empty() {
                plan.jobs.push(Job { words, line: line.into() });
            } else if is_banner(line) {
                plan.banner.extend(line);
            } else {
                plan.messages.extend(line);
            }
        }
        plan.jobs.iter_mut().for_each(Job::forget_planning);
        plan
    }
}

fn is_banner(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let labels =
        ["Target: ", "Thread model: ", "InstalledDir: ", "Configuration file: ", "Build config: ", " (in-process)"];
    line.contains("clang version ") || labels.iter().any(|label| line.starts_with(label))
}

/// Takes a space and a word in double quotes, in which a backslash protects the next byte.
fn quoted_word(text: &mut &[u8]) -> Option<OsString> {
    let mut bytes = text.strip_prefix(b" \"")?.iter();
    let mut word = Vec::new();
    loop {
        match *bytes.next()? {
            b'"' => break,
            b'\\' => word.push(*bytes.next()?),
            byte => word.push(byte),
        }
    }
    *text = bytes.as_slice();
    Some(OsString::from_vec(word))
}

impl Job {
    pub fn has(&self, word: impl AsRef<OsStr>) -> bool {
        self.words.iter().any(|own| own == word.as_ref())
    }

    /// The word after the last `option`.
    pub fn value_of(&self, option: &str) -> Option<&OsStr> {
        self.values_of(option).last()
    }

    pub fn values_of(&self, option: &str) -> impl Iterator<Item = &OsStr> {
        self.words.windows(2).filter(move |pair| pair[0] == option).map(|pair| &*pair[1])
    }

    /// Takes the word that asked for the plan out of the command lines that the object is to record.
    fn forget_planning(&mut self) {
        for at in 1..self.words.len() {
            if self.words[at - 1] == "-record-command-line" || self.words[at - 1] == "-dwarf-debug-flags" {
                self.words[at] = self.words[at].to_string_lossy().replacen(" -###", "", 1).into();
            }
        }
    }

    /// Whether clang itself does the job, and so explains its own failure.
    pub fn is_integrated(&self) -> bool {
        self.words.get(1).is_some_and(|word| word == "-cc1" || word == "-cc1as")
    }

    /// Whether the job would run LLVM's back end.
    pub fn generates_code(&self) -> bool {
        self.words.get(1).is_some_and(|word| word == "-cc1") && (self.has("-emit-obj") || self.has("-S"))
    }

    /// What the driver calls the program in its messages.
    pub fn tool(&self) -> &'static str {
        match self.words[0].as_encoded_bytes() {
            _ if self.is_integrated() => "clang frontend",
            [.., b'-' | b'/', b'a', b's'] => "assembler",
            _ => "linker",
        }
    }

    /// The source of a job that generates code. It comes last, after its language.
    pub fn input(&self) -> &OsStr {
        &self.words[self.words.len() - 1]
    }

    /// A pipe cannot be read a second time.
    pub fn can_repeat(&self) -> bool {
        Path::new(self.input()).is_file()
    }

    pub fn command(&self) -> Command {
        self.command_of(self.words.len(), &[])
    }

    /// Runs a job that generates code as far as its optimized bitcode, which goes to standard output.
    pub fn front_half(&self) -> Command {
        self.with_action("-emit-llvm-bc")
    }

    /// Runs a job that generates code with another action in place of that. Its result goes to standard output.
    pub fn with_action(&self, action: &str) -> Command {
        let mut command = self.command_of(self.words.len(), &["-emit-obj", "-S", "-emit-llvm-bc"]);
        command.args([action, "-o", "-"]);
        command
    }

    /// Runs the rest of that job on `module`, to standard output.
    pub fn back_half(&self, module: &Path) -> Command {
        let mut command = self.command_of(self.words.len() - 1, &["-emit-llvm-bc"]);
        command.args(["-disable-llvm-passes", "-o", "-", "-x", "ir"]).arg(module);
        command
    }

    fn command_of(&self, length: usize, without: &[&str]) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(self.words[1..length].iter().filter(|&word| !without.iter().any(|unwanted| word == unwanted)));
        command
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_told_from_messages() {
        let banner = "Debian clang version 22\nTarget: t\n";
        let warning = "clang: warning: argument unused\n";
        let text = format!("{banner}{warning} (in-process)\n \"clang\" \"-DA=\\\"\\$\n\\\\\" \"\"\n \"ld\"\n");
        let plan = Plan::parse(text.as_bytes());
        assert_eq!(plan.messages, warning.as_bytes());
        assert_eq!(plan.jobs[0].words, ["clang", "-DA=\"$\n\\", ""]);
        assert_eq!(plan.jobs[1].words, ["ld"]);
    }
}
