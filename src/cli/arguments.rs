//! llc's options. llc takes one dash or two before any name, so words are brought to the two-dash form for clap.

use crate::decisions::DecisionOptions;
use crate::manual::{DOCUMENTS, Document};
use brisel::{CodeModel, Cpu, FileType, FramePointer, GprCompares, OptLevel, Options, Pass};
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Compiles LLVM IR, text or bitcode, for 64-bit little-endian POWER.
#[derive(Parser)]
#[command(name = "brisel", version, args_override_self = true, after_help = NOTES)]
pub struct Arguments {
    /// The input file, or - for standard input
    #[arg(default_value = "-")]
    pub input: PathBuf,

    /// The output file, or - for standard output [default: the input's name, ending in .s or .o]
    #[arg(short, value_name = "FILE", allow_hyphen_values = true)]
    output: Option<PathBuf>,

    /// How hard to optimize
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = one_of(LEVELS))]
    level: OptLevel,

    /// What to write
    #[arg(long, value_name = "TYPE", default_value = "asm", value_parser = one_of(FILE_TYPES))]
    filetype: Output,

    /// Replaces the module's target triple
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,

    /// Replaces the module's architecture
    #[arg(long, value_name = "ARCH", value_parser = ["ppc64le"])]
    march: Option<String>,

    /// The CPU of functions that name none: ppc64le, pwr8, pwr9, pwr10 or pwr11
    #[arg(long, value_name = "CPU", default_value = "ppc64le", value_parser = |name: &str| brisel::cpu_named(name.as_bytes()))]
    mcpu: Cpu,

    /// Switches target features on (+name) or off (-name), with commas between
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,

    /// Use pic for shared libraries and position-independent executables
    #[arg(long = "relocation-model", value_name = "MODEL", default_value = "static", action = ArgAction::Set, value_parser = one_of(RELOCATION_MODELS))]
    pic: bool,

    /// How far data may lie from the TOC [default: the module's, or medium]
    #[arg(long, value_name = "MODEL", value_parser = one_of(CODE_MODELS))]
    code_model: Option<CodeModel>,

    /// Which functions keep a frame pointer, of those that do not say
    #[arg(long, value_name = "WHICH", default_value = "none", value_parser = one_of(FRAME_POINTERS))]
    frame_pointer: FramePointer,

    /// Which integer compares may be computed by arithmetic, without a CR field
    #[arg(long, value_name = "WHICH", default_value = "all", value_parser = one_of(GPR_COMPARES))]
    ppc_gpr_icmps: GprCompares,

    /// Puts each function in a section of its own
    #[arg(long)]
    function_sections: bool,

    /// Puts each variable in a section of its own
    #[arg(long)]
    data_sections: bool,

    /// The most threads to use [default: one for each core]
    #[arg(short = 'j', value_name = "N")]
    threads: Option<usize>,

    /// Prints the time that each pass took
    #[arg(long)]
    pub time_passes: bool,

    /// Prints each function after a pass
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = one_of(printable_passes()))]
    print_after: Vec<Pass>,

    /// Proves each register allocation right
    #[arg(long)]
    verify_machineinstrs: bool,

    /// Prints the manual page or a shell's completions, and compiles nothing
    #[arg(long, value_name = "WHAT", value_parser = one_of(DOCUMENTS))]
    pub generate: Option<Document>,

    /// The function that `brisel explain FILE` explains
    #[arg(long, value_name = "NAME")]
    pub function: Option<OsString>,

    #[command(flatten)]
    pub decisions: DecisionOptions,

    /// Whether the first word was `explain`.
    #[arg(skip)]
    pub explains: bool,
}

const NOTES: &str = "Options take one dash or two, and a value after `=` or a space.
`brisel cc` and `brisel c++` take clang's command line instead, and stand in for it.
`brisel opt` chooses between branches and selects in IR for any target; see `brisel opt --help`.
`brisel profile show` and `brisel profile merge` read the profiles of instrumented programs.
`brisel explain CONSTANT` shows how a constant is loaded.
`brisel explain FILE --function NAME` shows which sequences were chosen in a function, and why.";

/// `None` for no output.
type Output = Option<FileType>;

const LEVELS: [(&str, OptLevel); 4] =
    [("0", OptLevel::O0), ("1", OptLevel::O1), ("2", OptLevel::O2), ("3", OptLevel::O3)];
const FILE_TYPES: [(&str, Output); 3] =
    [("asm", Some(FileType::Assembly)), ("obj", Some(FileType::Object)), ("null", None)];
const RELOCATION_MODELS: [(&str, bool); 3] = [("static", false), ("pic", true), ("dynamic-no-pic", false)];
const CODE_MODELS: [(&str, CodeModel); 3] =
    [("small", CodeModel::Small), ("medium", CodeModel::Medium), ("large", CodeModel::Large)];
const FRAME_POINTERS: [(&str, FramePointer); 5] = [
    ("none", FramePointer::None),
    ("non-leaf", FramePointer::NonLeaf),
    ("non-leaf-no-reserve", FramePointer::NonLeaf),
    ("reserved", FramePointer::NonLeaf),
    ("all", FramePointer::All),
];
const GPR_COMPARES: [(&str, GprCompares); 11] = [
    ("all", GprCompares::All),
    ("none", GprCompares::None),
    ("i32", GprCompares::I32),
    ("i64", GprCompares::I64),
    ("nonextin", GprCompares::NonExtendingInputs),
    ("sext", GprCompares::Sext),
    ("sexti32", GprCompares::SextI32),
    ("sexti64", GprCompares::SextI64),
    ("zext", GprCompares::Zext),
    ("zexti32", GprCompares::ZextI32),
    ("zexti64", GprCompares::ZextI64),
];

fn printable_passes() -> impl Iterator<Item = (&'static str, Pass)> {
    Pass::ALL.iter().filter(|pass| pass.is_printable()).map(|&pass| (pass.name(), pass))
}

fn one_of<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    let choices: Vec<_> = choices.into_iter().collect();
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(move |word| {
        choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or("no such choice")
    })
}

impl Arguments {
    /// The first word is the program's name.
    pub fn from_words(words: impl Iterator<Item = OsString>) -> Result<Arguments, clap::Error> {
        let mut command = Arguments::command().mut_args(accept_truth_value);
        let mut words: Vec<OsString> = words.collect();
        let explains = words.get(1).is_some_and(|word| word == "explain");
        if explains {
            words.remove(1);
            // A negative constant is not an option.
            if words.get(1).is_some_and(|word| matches!(word.as_encoded_bytes(), [b'-', b'0'..=b'9', ..])) {
                let constant = words.remove(1);
                words.extend(["--".into(), constant]);
            }
        }
        let words = with_two_dashes(&command, words.into_iter());
        let matches = command.try_get_matches_from_mut(words).map_err(|error| list_options(&command, error))?;
        let arguments = Arguments { explains, ..Arguments::from_arg_matches(&matches)? };
        if arguments.function.is_some() && !explains {
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, "`-function` goes with `brisel explain`\n"));
        }
        Ok(arguments)
    }

    pub fn options(&self) -> Options {
        let defaults = Options::default();
        Options {
            level: self.level,
            file_type: self.filetype.unwrap_or_default(),
            triple: self.mtriple.clone().or(self.march.clone()),
            cpu: self.mcpu,
            features: self.mattr.join(","),
            pic: self.pic,
            code_model: self.code_model,
            frame_pointer: self.frame_pointer,
            gpr_compares: self.ppc_gpr_icmps,
            function_sections: self.function_sections,
            data_sections: self.data_sections,
            decisions: defaults.decisions,
            threads: self.threads.unwrap_or(0),
            check_allocation: self.verify_machineinstrs || defaults.check_allocation,
            print_after: self.print_after.clone(),
            explain: self.function.as_ref().map(|name| name.as_encoded_bytes().into()),
        }
    }

    /// `None` if nothing is to be written.
    pub fn output_path(&self) -> Option<PathBuf> {
        let extension = match self.filetype? {
            FileType::Assembly => "s",
            FileType::Object => "o",
        };
        let input: &Path = &self.input;
        Some(match &self.output {
            Some(path) => path.clone(),
            None if input == "-" => input.into(),
            None if input.extension().is_some_and(|old| old == "ll" || old == "bc") => input.with_extension(extension),
            None => input.with_added_extension(extension),
        })
    }
}

/// Lets a switch be spelled `-function-sections=false`.
fn accept_truth_value(option: clap::Arg) -> clap::Arg {
    if !matches!(option.get_action(), ArgAction::SetTrue) {
        return option;
    }
    let option = option.action(ArgAction::Set).num_args(0..=1).require_equals(true).value_name("BOOL");
    let option = option.value_parser(BoolishValueParser::new()).hide_possible_values(true);
    option.default_value("false").hide_default_value(true).default_missing_value("true")
}

pub fn with_two_dashes(command: &clap::Command, words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let takes_next_word = |word: &str| {
        let is_named = |option: &&clap::Arg| match option.get_long() {
            Some(long) => word.strip_prefix("--") == Some(long),
            None => option.get_short().is_some_and(|short| word.chars().eq(['-', short])),
        };
        command
            .get_arguments()
            .find(is_named)
            .is_some_and(|option| option.get_action().takes_values() && !option.is_require_equals_set())
    };
    let (mut is_value, mut options_ended) = (false, false);
    let respell = |word: OsString| {
        options_ended |= !is_value && word == "--";
        if std::mem::take(&mut is_value) || options_ended {
            return word;
        }
        let Some(text) = word.to_str().filter(|text| text.len() > 1 && text.starts_with('-')) else { return word };
        let bare = text.strip_prefix("--").unwrap_or(&text[1..]);
        let is_short = matches!(bare.as_bytes(), [_] | [_, b'=', ..] | [b'O', ..] | [b'j', b'0'..=b'9', ..]);
        let text = format!("{}{bare}", if is_short { "-" } else { "--" });
        is_value = takes_next_word(&text);
        text.into()
    };
    words.map(respell).collect()
}

/// Makes the error for an unknown option say which ones there are.
fn list_options(command: &clap::Command, error: clap::Error) -> clap::Error {
    let (ErrorKind::UnknownArgument, Some(ContextValue::String(word))) =
        (error.kind(), error.get(ContextKind::InvalidArg))
    else {
        return error;
    };
    let Some(name) = word.strip_prefix('-') else {
        return clap::Error::raw(
            error.kind(),
            format!("`{word}` is a second input; brisel compiles one file at a time\n"),
        );
    };
    let spelling = |option: &clap::Arg| option.get_long().map(String::from).or(option.get_short().map(String::from));
    let known: Vec<String> = command.get_arguments().filter_map(spelling).collect();
    let (name, known) = (name.trim_start_matches('-'), known.join(", -"));
    clap::Error::raw(error.kind(), format!("the option `-{name}` is not supported; the options are -{known}\n"))
}
