//! Carries the code-generation flags of a `clang -cc1` command across to brisel.
//!
//! Most flags leave their mark in the IR, as attributes or module flags, and are honoured or refused there. Only those
//! that clang hands straight to LLVM's back end are of concern here.

use super::plan::Job;
use brisel::{Error, FileType, OptLevel, Options, Result};

/// The starts of the flags that only a back end sees, and that brisel does not implement.
const REFUSED: [&str; 14] = [
    "-exception-model=sjlj",
    "-fbasic-block-address-map",
    "-fbasic-block-sections=",
    "-fexperimental-call-graph-section",
    "-femulated-tls",
    "-fno-unique-section-names",
    "-fno-use-init-array",
    "-fno-zero-initialized-in-bss",
    "-fseparate-named-sections",
    "-fsplit-machine-functions",
    "-fstack-size-section",
    "-mllvm",
    "-split-dwarf-output",
    "-stack-usage-file",
];

/// What the job has LLVM's back end write, if anything.
pub fn file_type(job: &Job) -> Option<FileType> {
    let kinds = [("-emit-obj", FileType::Object), ("-S", FileType::Assembly)];
    kinds.into_iter().find(|(flag, _)| job.is_front_end() && job.has(flag)).map(|(_, kind)| kind)
}

/// Refuses a job that would have the linker run LLVM's back end.
pub fn check_no_lto(job: &Job) -> Result<()> {
    let asks = |word: &[u8]| word.starts_with(b"-flto=") || word.starts_with(b"-plugin-opt=mcpu=");
    match job.words.iter().any(|word| asks(word.as_encoded_bytes())) {
        true => Err(Error::unsupported("link-time optimization (`-flto`)")),
        false => Ok(()),
    }
}

pub fn options(job: &Job, file_type: FileType) -> Result<Options> {
    let text_of = |option| job.value_of(option).map(|value| value.to_string_lossy().into_owned());
    let mut options = Options {
        file_type,
        level: OptLevel::O0,
        triple: text_of("-triple"),
        pic: text_of("-mrelocation-model").is_none_or(|model| model == "pic"),
        function_sections: job.has("-ffunction-sections"),
        data_sections: job.has("-fdata-sections"),
        ..Options::default()
    };
    options.check()?;
    if let Some(cpu) = job.value_of("-target-cpu") {
        options.cpu = brisel::cpu_named(cpu.as_encoded_bytes())?;
    }
    if let Some(abi) = text_of("-target-abi").filter(|abi| abi != "elfv2") {
        return Err(Error::unsupported(format_args!("`-mabi={abi}`")));
    }
    for word in job.words.iter().filter_map(|word| word.to_str()) {
        if REFUSED.iter().any(|flag| word.starts_with(flag)) {
            return Err(Error::unsupported(format_args!("clang's code-generation flag `{word}`")));
        }
        options.level = match word {
            "-O0" => OptLevel::O0,
            "-O" | "-O1" | "-Og" => OptLevel::O1,
            "-O2" | "-Os" | "-Oz" => OptLevel::O2,
            "-O3" | "-Ofast" => OptLevel::O3,
            _ => continue,
        };
    }
    Ok(options)
}
