//! Where remarks go: to standard error, to a file in LLVM's YAML format, and to the [report](crate::report).

use crate::{Failure, report, tell, write};
use brisel::{Printable, Remark};
use regex_lite::Regex;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Remarks")]
pub struct RemarkOptions {
    /// Writes a web page that ranks the branches and selects by what a change would gain
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Prints the changes made by the passes whose names match
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    pass_remarks: Option<Regex>,

    /// Prints the changes weighed but not made by the passes whose names match
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    pass_remarks_missed: Option<Regex>,

    /// Prints the measured sites that no pass could change, if the word `profile` matches
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    pass_remarks_analysis: Option<Regex>,

    /// Writes all remarks to a file, in LLVM's format
    #[arg(long, value_name = "FILE")]
    pass_remarks_output: Option<PathBuf>,

    /// Keeps that file to the passes whose names match
    #[arg(long, value_name = "REGEX", value_parser = Regex::new)]
    pass_remarks_filter: Option<Regex>,

    /// The format of that file
    #[arg(long, value_name = "FORMAT", value_parser = ["yaml"])]
    pass_remarks_format: Option<String>,

    /// Adds to each remark how often its site ran
    #[arg(long)]
    pass_remarks_with_hotness: bool,

    /// Leaves out the remarks on sites that ran less often
    #[arg(long, value_name = "N", default_value_t = 0)]
    pass_remarks_hotness_threshold: u64,
}

/// Passes, and LLVM's names for them, which a pattern may match instead.
const LLVM_NAMES: [(&str, &str); 1] = [("select-to-branch", "select-optimize")];

fn matches(pattern: &Regex, pass: &str) -> bool {
    pattern.is_match(pass) || LLVM_NAMES.iter().any(|&(own, llvm)| own == pass && pattern.is_match(llvm))
}

impl RemarkOptions {
    pub fn are_wanted(&self) -> bool {
        let patterns = [&self.pass_remarks, &self.pass_remarks_missed, &self.pass_remarks_analysis];
        patterns.iter().any(|pattern| pattern.is_some()) || self.pass_remarks_output.is_some() || self.report.is_some()
    }

    /// Prints and writes what was asked for. `input` is the module's name in messages.
    pub fn publish(&self, input: &str, remarks: &[Remark]) -> Result<(), Failure> {
        let (mut printed, mut file) = (String::new(), String::new());
        for remark in remarks {
            let executed = remark.counts.map(|counts| counts.executed);
            if executed.unwrap_or(0) < self.pass_remarks_hotness_threshold {
                continue;
            }
            let hotness = executed.filter(|_| self.pass_remarks_with_hotness);
            let (kind, pattern) = match (remark.is_decision(), remark.taken) {
                (true, true) => ("Passed", &self.pass_remarks),
                (true, false) => ("Missed", &self.pass_remarks_missed),
                (false, _) => ("Analysis", &self.pass_remarks_analysis),
            };
            if pattern.as_ref().is_some_and(|pattern| matches(pattern, remark.pass)) {
                let hotness = hotness.map(|count| format!(" (hotness: {count})")).unwrap_or_default();
                printed += &format!("remark: {remark}{hotness}\n");
            }
            if self.pass_remarks_output.is_some()
                && self.pass_remarks_filter.as_ref().is_none_or(|filter| matches(filter, remark.pass))
            {
                file += &document(kind, remark, hotness);
            }
        }
        tell(printed);
        self.pass_remarks_output.iter().try_for_each(|path| write(path, file.as_bytes()))?;
        self.report.iter().try_for_each(|path| write(path, report::page(input, remarks).as_bytes()))
    }
}

/// One YAML document. The values of its arguments, joined, are the remark's message.
fn document(kind: &str, remark: &Remark, hotness: Option<u64>) -> String {
    let name = match kind {
        "Passed" => "Applied",
        "Missed" => "NotApplied",
        _ => "NotWeighed",
    };
    let mut text = format!("--- !{kind}\nPass:            {}\nName:            {name}\n", remark.pass);
    let place = &remark.place;
    if !place.file.is_empty() {
        let file = scalar(&place.file);
        text += &format!("DebugLoc:        {{ File: {file}, Line: {}, Column: {} }}\n", place.line, place.column);
    }
    text += &format!("Function:        {}\n", scalar(&remark.function));
    text.extend(hotness.map(|count| format!("Hotness:         {count}\n")));
    text += "Args:\n";
    for (key, value) in remark.message() {
        text += &format!("  - {:<17}{}\n", format!("{key}:"), scalar(value.as_bytes()));
    }
    text + "...\n"
}

/// LLVM's reader knows no escapes, and takes only single quotes off. So the text is first made printable.
fn scalar(text: &[u8]) -> String {
    // YAML forbids the first two, and takes the others for line breaks.
    let is_special = |letter| matches!(letter, '\u{fffe}' | '\u{ffff}' | '\u{2028}' | '\u{2029}');
    let mut quoted = String::from("'");
    for letter in Printable(text).to_string().replace('\'', "''").chars() {
        if is_special(letter) { quoted.extend(letter.escape_default()) } else { quoted.push(letter) }
    }
    quoted + "'"
}
