//! The ways in which a program is compiled and run: by brisel, by llc for POWER, and by llc for this machine.

use crate::support::{BRISEL, CLANG, Folder, GCC};
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::LazyLock;

const TRIPLE: &str = "-mtriple=powerpc64le-linux-gnu";
const LLC_OPTIONS: &[&str] = &["-fast-isel=false", "-relocation-model=pic", "-filetype=obj"];

/// What LLVM's `opt` does to the IR first. Each gives the back end other idioms and flags.
pub const PLAIN: &str = "mem2reg";
const TIDIED: &str = "mem2reg,instcombine<no-verify-fixpoint>,simplifycfg";
const DESCRIBED: &str = "debugify,function(mem2reg,instcombine<no-verify-fixpoint>,simplifycfg)";
const OPTIMIZED: &str = "default<O2>";

/// The options of `brisel opt`. Its default list has every pass.
const FORCED: [&[&str]; 2] = [&["--force"], &["--force", "--passes=select-to-branch,branch-to-select,select-combines"]];

static BINARY: LazyLock<String> = LazyLock::new(|| match std::env::var("BRISEL_RANDOM_BINARY") {
    Ok(path) => std::path::absolute(path).unwrap().to_str().unwrap().into(),
    Err(_) => BRISEL.into(),
});

/// The result of each function, by its number.
pub type Results = BTreeMap<usize, String>;
pub type Printed = Result<Results, String>;

#[derive(Clone, Copy)]
pub struct Build {
    pub llvm_passes: &'static str,
    forced: Option<&'static [&'static str]>,
    level: u32,
    cpu: u64,
    is_pic: bool,
    through_assembly: bool,
    code_model: &'static str,
}

impl Build {
    /// Every seed has each level and each CPU, and six in a row have every pairing.
    pub fn all(seed: u64) -> [Build; 5] {
        let is_even = seed.is_multiple_of(2);
        let build = |llvm_passes, level, turn: u64| Build {
            llvm_passes,
            forced: None,
            level,
            cpu: 8 + (seed + turn) % 3,
            is_pic: (seed + turn) % 4 < 3,
            through_assembly: (seed + turn) % 11 == 1,
            code_model: match (seed + turn) % 7 {
                5 => "small",
                6 => "large",
                _ => "medium",
            },
        };
        let forced = Some(FORCED[usize::from(seed % 4 == 3)]);
        let tidied = if seed % 5 == 1 { DESCRIBED } else { TIDIED };
        [
            build(PLAIN, 2, 0),
            build(PLAIN, 0, 1),
            build(tidied, if is_even { 2 } else { 3 }, 2),
            build(OPTIMIZED, if is_even { 3 } else { 2 }, 1),
            Build { forced, ..build(if is_even { PLAIN } else { tidied }, 2, 1) },
        ]
    }

    fn options(&self) -> [String; 5] {
        [
            format!("-O{}", self.level),
            format!("-mcpu=pwr{}", self.cpu),
            format!("-relocation-model={}", if self.is_pic { "pic" } else { "static" }),
            format!("-code-model={}", self.code_model),
            format!("-filetype={}", if self.through_assembly { "asm" } else { "obj" }),
        ]
    }
}

impl Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(options) = self.forced {
            write!(f, "brisel opt {} | ", options.join(" "))?;
        }
        write!(f, "brisel {}", self.options().join(" "))
    }
}

/// A folder with the runtime, and one program at a time.
pub struct Bench {
    folder: Folder,
    text: String,
    /// The passes whose output is there for the present program.
    prepared: Vec<&'static str>,
}

impl Bench {
    pub fn new() -> Bench {
        let folder = Folder::new();
        folder.write("runtime.c", include_str!("runtime.c"));
        folder.run(GCC, &["-O2", "-fPIE", "-c", "runtime.c", "-o", "runtime-power.o"]);
        folder.run(CLANG, &["-O2", "-fPIE", "-c", "runtime.c", "-o", "runtime-host.o"]);
        Bench { folder, text: String::new(), prepared: Vec::new() }
    }

    pub fn load(&mut self, text: String) {
        if text != self.text {
            self.folder.write("random.ll", &text);
            (self.text, self.prepared) = (text, Vec::new());
        }
    }

    fn attempt(&self, program: &str, arguments: &[&str]) -> Result<String, String> {
        let output = self.folder.command(program, arguments).output().expect("`timeout` runs");
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        let message = String::from_utf8_lossy(&output.stderr);
        Err(format!("{program}: {}: {}", output.status, message.lines().next().unwrap_or_default()))
    }

    /// The name of the bitcode that these passes make of the program. An error is LLVM's own.
    pub fn prepare(&mut self, passes: &'static str) -> Result<String, String> {
        let known = self.prepared.iter().position(|&done| done == passes);
        let source = match passes {
            PLAIN if known.is_none() => "random.ll".into(),
            _ if known.is_none() => self.prepare(PLAIN)?,
            _ => String::new(),
        };
        let name = format!("prepared{}.bc", known.unwrap_or(self.prepared.len()));
        if known.is_none() {
            let made = self.attempt("opt-22", &[TRIPLE, "-passes", passes, &source, "-o", &name]);
            assert!(made.is_ok() || passes != PLAIN, "the generator wrote bad IR: {made:?}");
            made?;
            self.prepared.push(passes);
        }
        Ok(name)
    }

    pub fn prepared_text(&mut self, passes: &'static str) -> String {
        let name = self.prepare(passes).expect("it was prepared before");
        self.folder.run("llvm-dis-22", &[&name, "-o", "-"])
    }

    /// The name of the prepared program as llc can take it. For POWER, llc gives up on most `musttail` calls.
    fn prepare_for_llc(&mut self, passes: &'static str) -> Result<&'static str, String> {
        self.prepare(passes)?;
        let text = self.prepared_text(passes).replace("musttail call", "call");
        self.folder.write("llc.ll", text);
        Ok("llc.ll")
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Printed {
        let row =
            |line: &str| line.split_once(' ').and_then(|(number, rest)| Some((number.parse().ok()?, rest.into())));
        Ok(self.attempt(program, arguments)?.lines().filter_map(row).collect())
    }

    fn run_on_power(&self, code: &str, cpu: u64, is_pic: bool) -> Printed {
        let kind = if is_pic { "-pie" } else { "-no-pie" };
        self.attempt(GCC, &[kind, code, "runtime-power.o", "-lm", "-o", "power"])?;
        self.run("qemu-ppc64le", &["-cpu", &format!("power{cpu}"), "-L", "/usr/powerpc64le-linux-gnu", "power"])
    }

    pub fn brisel(&self, build: &Build, mut input: &str) -> Printed {
        if let Some(options) = build.forced {
            self.attempt(&BINARY, &[&["opt", input, "-o", "forced.ll"], options].concat())?;
            self.attempt("opt-22", &["-passes=verify", "-disable-output", "forced.ll"])?;
            input = "forced.ll";
        }
        let (options, output) = (build.options(), if build.through_assembly { "power.s" } else { "power.o" });
        let others = [input, "-j1", "-verify-machineinstrs", "-o", output];
        self.attempt(&BINARY, &[options.each_ref().map(String::as_str), others].concat())?;
        self.run_on_power(output, build.cpu, build.is_pic)
    }

    /// llc crashes least for POWER9.
    pub fn llc(&mut self, level: &str) -> Printed {
        let input = self.prepare_for_llc(PLAIN)?;
        self.attempt("llc-22", &[&[input, level, "-mcpu=pwr9", "-o=power.o"], LLC_OPTIONS].concat())?;
        self.run_on_power("power.o", 9, true)
    }

    pub fn host(&mut self, passes: &'static str) -> Printed {
        let (triple, input) = (format!("-mtriple={}-linux-gnu", std::env::consts::ARCH), self.prepare_for_llc(passes)?);
        self.attempt("llc-22", &[&[input, "-O0", &triple, "-o=host.o"], LLC_OPTIONS].concat())?;
        self.attempt(CLANG, &["host.o", "runtime-host.o", "-lm", "-o", "host"])?;
        self.run("./host", &[])
    }
}
