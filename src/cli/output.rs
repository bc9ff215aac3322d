//! Writes the output so that a file holds either its old contents or all of the new ones.
//!
//! A regular file is replaced by renaming a finished one over it. Devices and pipes are written in place.

#[cfg(unix)]
use crate::interrupt::put_off;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// As many links as Linux follows.
const MAX_LINKS: usize = 40;

#[cfg(not(unix))]
fn put_off<T>(work: impl FnOnce(&dyn Fn() -> bool) -> T) -> T {
    work(&|| false)
}

pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    if path == "-" {
        let mut stdout = io::stdout().lock();
        return stdout.write_all(contents).and_then(|()| stdout.flush());
    }
    let old = match fs::metadata(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        found => found.ok(),
    };
    match follow_links(path) {
        Some(file) if old.as_ref().is_none_or(fs::Metadata::is_file) => {
            put_off(|is_interrupted| replace(&file, old, contents, is_interrupted))
        }
        _ => OpenOptions::new().append(true).open(path)?.write_all(contents),
    }
}

/// The file that `path` leads to, which need not exist. `None` for an open descriptor, such as `/dev/stdout`.
fn follow_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_path_buf();
    for _ in 0..MAX_LINKS {
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return None;
        }
        let Ok(target) = fs::read_link(&path) else { return Some(path) };
        path.pop();
        path.push(target);
    }
    None
}

fn replace(
    path: &Path,
    old: Option<fs::Metadata>,
    contents: &[u8],
    is_interrupted: &dyn Fn() -> bool,
) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let create = |name: &Path| OpenOptions::new().write(true).create_new(true).open(name);
    let mut new = tempfile::Builder::new().prefix(".brisel-").make_in(folder, create)?;
    if let Some(old) = old {
        // Some file systems have no permissions to keep.
        let _ = new.as_file().set_permissions(old.permissions());
    }
    new.as_file_mut().write_all(contents)?;
    if is_interrupted() {
        return Err(io::ErrorKind::Interrupted.into());
    }
    new.persist(path).map(drop).map_err(|failure| failure.error)
}
