//! The manual page and the shells' completions, made from the definitions of the options.

use crate::arguments::Arguments;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use std::io;

#[derive(Clone, Copy)]
pub enum Document {
    ManualPage,
    Completions(Shell),
}

pub const DOCUMENTS: [(&str, Document); 4] = [
    ("man", Document::ManualPage),
    ("bash", Document::Completions(Shell::Bash)),
    ("zsh", Document::Completions(Shell::Zsh)),
    ("fish", Document::Completions(Shell::Fish)),
];

const SYNOPSIS: &str = r".SH SYNOPSIS
.nf
\fBbrisel\fR [\fIOPTIONS\fR] [\fIINPUT\fR]
\fBbrisel cc\fR|\fBc++\fR \fICLANG\-ARGUMENTS\fR
\fBbrisel opt\fR [\fIOPTIONS\fR] [\fIINPUT\fR]
\fBbrisel profile show\fR|\fBmerge\fR \fIFILE\fR...
\fBbrisel explain\fR \fICONSTANT\fR|\fIFILE\fR
.fi
";

impl Document {
    pub fn text(self) -> Vec<u8> {
        let mut text = Vec::new();
        match self {
            Document::ManualPage => manual_page(&mut text).expect("memory takes any write"),
            Document::Completions(shell) => clap_complete::generate(shell, &mut all_commands(), "brisel", &mut text),
        }
        text
    }
}

fn manual_page(text: &mut Vec<u8>) -> io::Result<()> {
    let command = Arguments::command();
    let notes = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let page = Man::new(command.long_about(notes.replace('\n', "\n\n")));
    page.render_title(text)?;
    page.render_name_section(text)?;
    text.extend(SYNOPSIS.bytes());
    page.render_description_section(text)?;
    page.render_options_section(text)?;
    page.render_version_section(text)
}

/// The other commands are told apart before clap sees the words, so it has to be told of them here.
fn all_commands() -> Command {
    let named = |command: Command, name| command.name(name).bin_name(format!("brisel {name}"));
    Arguments::command().disable_help_subcommand(true).subcommands([
        Command::new("cc").about("Stands in for clang"),
        Command::new("c++").about("Stands in for clang++"),
        named(crate::opt::Arguments::command(), "opt"),
        named(crate::profile::Command::command(), "profile"),
        named(Arguments::command(), "explain").about("Shows which sequences are chosen, and why"),
    ])
}
