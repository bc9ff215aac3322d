//! Tells a finding from a refusal, and reports it.
//!
//! A finding normally ends the run. With a folder in `FINDINGS` the run goes on, and the folder gets the shortest input
//! for each place that panics, beside a note with the message and the options.

use brisel::ErrorKind;
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::{env, fs, panic};

/// Where the latest panic was.
static PLACE: Mutex<Option<String>> = Mutex::new(None);

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let folder = PathBuf::from(env::var_os("FINDINGS")?);
    fs::create_dir_all(&folder).unwrap();
    // libFuzzer's hook aborts.
    panic::set_hook(Box::new(|panic| *PLACE.lock().unwrap() = panic.location().map(ToString::to_string)));
    Some(folder)
});

/// Any refusal of `input` is fine, and an internal error is a finding.
pub fn judge<T>(input: &[u8], options: &dyn Debug, work: impl FnOnce() -> brisel::Result<T>) -> Option<T> {
    let folder = FOLDER.as_ref();
    let error = match work() {
        Err(error) if error.kind() == ErrorKind::Internal => error,
        result => return result.ok(),
    };
    let note = format!("{error}\n{options:?}\n");
    let Some(folder) = folder else { panic!("{note}") };
    let place = PLACE.lock().unwrap().take().unwrap_or_else(|| error.to_string().replace(char::is_numeric, ""));
    let name = place.rsplit("crates/").next().unwrap().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let path = folder.join(&name[..name.len().min(120)]);
    if path.metadata().map_or(true, |earlier| earlier.len() > input.len() as u64) {
        fs::write(&path, input).and_then(|()| fs::write(path.with_extension("note"), note)).unwrap();
    }
    None
}
