//! Shows an error: with its line of the input for text, and with its offset for bitcode.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use brisel::{Error, ErrorKind, Location, Printable};
use std::io::{self, IsTerminal};

pub fn render(error: &Error, name: &str, input: &[u8]) -> String {
    let title = title(error, &error.to_string());
    match error.location() {
        Location::Offset(offset) if brisel::is_bitcode(input) => format!("error: {name}: at byte {offset}: {title}\n"),
        Location::Offset(offset) => with_source_line(&title, name, input, offset.min(input.len())),
        _ => format!("error: {name}: {title}\n"),
    }
}

/// As a C compiler shows it, for a user who has not seen the IR that was made of `source`.
#[cfg(unix)]
pub fn render_at_source(error: &Error, source: &str) -> String {
    format!("{}: error: {}\n", error.source_line().unwrap_or(source), title(error, error.message()))
}

fn title(error: &Error, message: &str) -> String {
    let blame = if error.kind() == ErrorKind::Internal { "internal error (a bug in brisel) " } else { "" };
    match error.function() {
        Some([]) => format!("{blame}in an unnamed function: {message}"),
        Some(function) => format!("{blame}in function `{}`: {message}", Printable(function)),
        None => format!("{blame}{message}"),
    }
}

fn with_source_line(title: &str, name: &str, input: &[u8], offset: usize) -> String {
    let (before, after) = input.split_at(offset);
    let line_number = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
    let head = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let tail = after.split(|&byte| byte == b'\n' || byte == b'\r').next().unwrap_or_default();
    let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
    let head = head.trim_start_matches('\u{feff}');
    let word = tail.find(|letter: char| letter.is_whitespace() || ",()".contains(letter)).unwrap_or(tail.len());

    // The space gives the mark a place at the end of a line.
    let line = format!("{head}{tail} ");
    let mark = AnnotationKind::Primary.span(head.len()..head.len() + word);
    let snippet = Snippet::source(line).path(name).line_start(line_number).annotation(mark);
    let is_coloured = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let renderer = if is_coloured { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[Level::ERROR.primary_title(title).element(snippet)]) + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bug_is_called_one_and_names_its_function() {
        let error = Error::new(ErrorKind::Internal, "the pass `select` failed").in_function(b"f");
        let expected = "error: a.ll: internal error (a bug in brisel) in function `f`: the pass `select` failed\n";
        assert_eq!(render(&error, "a.ll", b""), expected);
    }
}
