//! brisel as rustc's linker, which is how Cargo uses it.
//!
//! Under `-Clinker-plugin-lto`, rustc generates no code and hands the linker bitcode, loose and inside archives. Each
//! such input is compiled into a temporary folder, and the real linker gets the same command with those in its place.

use crate::Failure;
use brisel::{OptLevel, Options, Report};
use object::read::archive::ArchiveFile;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// How rustc passes code-generation options to the linker.
const PLUGIN_OPTIONS: &str = "-Wl,-plugin-opt=";

/// The arguments for a linker, if the words are rustc's.
pub fn linker_arguments(words: &[OsString]) -> Option<Vec<OsString>> {
    let arguments = match words.get(1..)? {
        [file] => parse_response_file(&fs::read(file.to_str()?.strip_prefix('@')?).ok()?),
        arguments => arguments.to_vec(),
    };
    // A doctest is linked with its crate's bitcode even if rustdoc was not told to make any.
    arguments.iter().any(|word| word == "-nodefaultlibs" || is_plugin_option(word)).then_some(arguments)
}

fn is_plugin_option(word: &OsString) -> bool {
    word.as_encoded_bytes().starts_with(PLUGIN_OPTIONS.as_bytes())
}

/// These variables replace the flags in Cargo's configuration, which would leave all code to LLVM unnoticed.
fn check_rustflags() -> Result<(), Failure> {
    let variable = |name| Some((name, std::env::var_os(name)?));
    match variable("CARGO_ENCODED_RUSTFLAGS").or_else(|| variable("RUSTFLAGS")) {
        Some((name, flags)) if !flags.to_string_lossy().contains("linker-plugin-lto") => {
            Err(format!("error: LLVM has generated this code; add `-Clinker-plugin-lto` to {name}\n"))
        }
        _ => Ok(()),
    }
}

pub fn link(arguments: &[OsString]) -> Result<(), Failure> {
    if !arguments.iter().any(is_plugin_option) {
        check_rustflags()?;
    }
    let scratch = crate::temporary_folder()?;
    // Position-independent code suits every kind of output, and rustc counts on the linker to drop unused sections.
    let mut options =
        Options { pic: true, function_sections: true, data_sections: true, threads: 0, ..Options::default() };
    let plugin_options = |word: &OsString| word.to_str()?.strip_prefix(PLUGIN_OPTIONS).map(String::from);
    for list in arguments.iter().filter_map(plugin_options) {
        list.split(",-plugin-opt=").try_for_each(|option| apply(option, &mut options))?;
    }

    let mut command = Vec::new();
    for (index, word) in arguments.iter().enumerate() {
        let path = Path::new(word);
        let is_output = index > 0 && arguments[index - 1] == "-o";
        if !is_output && path.extension().is_some_and(|ending| ending == "o" || ending == "rlib") && path.is_file() {
            let compiled = compile_input(path, &scratch.path().join(index.to_string()), &options)?;
            command.push(compiled.map_or_else(|| word.clone(), OsString::from));
        } else if plugin_options(word).is_none() && word != "-fuse-ld=lld" {
            // rustc asks for lld only because lld reads bitcode.
            command.push(word.clone());
        }
    }
    let linker = std::env::var_os("BRISEL_LINKER").unwrap_or_else(|| "powerpc64le-linux-gnu-gcc".into());
    run(&linker, &command, &scratch.path().join("arguments"))
}

fn apply(option: &str, options: &mut Options) -> Result<(), Failure> {
    match (option, option.strip_prefix("mcpu=")) {
        ("O0", _) => options.level = OptLevel::O0,
        ("O1", _) => options.level = OptLevel::O1,
        ("O2", _) => options.level = OptLevel::O2,
        ("O3", _) => options.level = OptLevel::O3,
        (_, Some(cpu)) => {
            options.cpu = brisel::cpu_named(cpu.as_bytes()).map_err(|error| format!("error: {error}\n"))?
        }
        _ => return Err(format!("error: the linker option `-plugin-opt={option}` is not supported\n")),
    }
    Ok(())
}

/// If an object or archive holds bitcode, makes a compiled one whose name starts with `stem`.
fn compile_input(path: &Path, stem: &Path, options: &Options) -> Result<Option<PathBuf>, Failure> {
    let (name, bytes) = crate::read(path)?;
    let write_object = |name: &str, bytes: &[u8], ending: &str| {
        let (is_bitcode, mut report) = (brisel::is_bitcode(bytes), Report::default());
        let compiled = is_bitcode.then(|| crate::compile(name, bytes, options, &mut report)).transpose()?;
        crate::warn(name, &report.alerts);
        let path = stem.with_extension(ending);
        crate::write(&path, compiled.as_deref().unwrap_or(bytes)).map(|()| path)
    };
    let Ok(archive) = ArchiveFile::parse(&*bytes) else {
        return brisel::is_bitcode(&bytes).then(|| write_object(&name, &bytes, "o")).transpose();
    };

    let members = archive.members().map(|member| member.and_then(|member| Ok((member.name(), member.data(&*bytes)?))));
    let members: Vec<_> = members.collect::<Result<_, _>>().map_err(|error| format!("error: {name}: {error}\n"))?;
    if !members.iter().any(|(_, data)| brisel::is_bitcode(data)) {
        return Ok(None);
    }
    let compiled = stem.with_extension("a");
    let mut command = vec!["qcs".into(), compiled.clone().into()];
    for (index, (member, data)) in members.into_iter().enumerate().filter(|(_, (name, _))| !name.ends_with(b".rmeta")) {
        command.push(write_object(&format!("{name}({})", member.escape_ascii()), data, &format!("{index}.o"))?.into());
    }
    run("ar".as_ref(), &command, &stem.with_extension("arguments")).map(|()| Some(compiled))
}

/// Passes the arguments through `file`, since there may be more than a command line holds.
fn run(program: &OsStr, arguments: &[OsString], file: &Path) -> Result<(), Failure> {
    crate::write(file, &response_file(arguments))?;
    let argument = OsString::from_iter(["@".as_ref(), file.as_os_str()]);
    match Command::new(program).arg(argument).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("error: {} failed ({status})\n", program.display())),
        Err(error) => Err(format!("error: cannot run {}: {error}\n", program.display())),
    }
}

/// As rustc writes them: a word on each line, in which a backslash protects the next byte.
fn response_file(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        for &byte in word.as_encoded_bytes() {
            text.extend((byte.is_ascii_whitespace() || b"\\\"'".contains(&byte)).then_some(b'\\'));
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}

fn parse_response_file(text: &[u8]) -> Vec<OsString> {
    let (mut bytes, mut words, mut word) = (text.iter(), Vec::new(), Vec::new());
    while let Some(&byte) = bytes.next() {
        match byte {
            b'\n' => words.push(OsString::from_vec(std::mem::take(&mut word))),
            b'\\' => word.extend(bytes.next()),
            _ => word.push(byte),
        }
    }
    words
}
