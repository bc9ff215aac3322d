//! The lines of source round a site. Each file is read once, from where the debug information says it is.

use brisel::{Place, Printable};
use maud::{Markup, html};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// The lines shown before and after a site's own.
const CONTEXT: usize = 2;
/// Generated source can have a whole program on one line.
const MAX_LINE_BYTES: usize = 300;
const MAX_FILE_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Sources {
    /// `None` for one that cannot be read.
    files: HashMap<PathBuf, Option<Vec<Vec<u8>>>>,
}

impl Sources {
    /// The place must have a line.
    pub fn excerpt(&mut self, place: &Place) -> Markup {
        let file = path(&place.file);
        // A tree that has moved since it was compiled is looked for in the working folder.
        let load = |whole: &PathBuf| read_lines(whole).or_else(|| read_lines(&file));
        let Some(lines) = self.files.entry(path(&place.directory).join(&file)).or_insert_with_key(load) else {
            return html! { p.quiet { "The source file cannot be read." } };
        };
        let own = place.line as usize;
        if own > lines.len() {
            return html! { p.quiet { "The source file has no such line; it has changed since it was compiled." } };
        }
        html! {
            pre {
                @for number in own.saturating_sub(CONTEXT).max(1)..=lines.len().min(own + CONTEXT) {
                    span.own[number == own] data-line=(number) { (line(&lines[number - 1])) "\n" }
                }
            }
        }
    }
}

fn line(text: &[u8]) -> Markup {
    let shown = &text[..text.len().min(MAX_LINE_BYTES)];
    html! {
        @for (index, piece) in shown.split(|&byte| byte == b'\t').enumerate() {
            @if index > 0 { "\t" }
            (Printable(piece))
        }
        @if shown.len() < text.len() { "…" }
    }
}

fn read_lines(path: &Path) -> Option<Vec<Vec<u8>>> {
    // Reading a device or a pipe might never end, and the kernel's own files claim to be empty.
    fs::metadata(path).ok().filter(|file| file.is_file() && (1..=MAX_FILE_BYTES).contains(&file.len()))?;
    let text = fs::read(path).ok()?;
    Some(text.split_inclusive(|&byte| byte == b'\n').map(|line| line.trim_ascii_end().to_vec()).collect())
}

#[cfg(unix)]
fn path(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
fn path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
