//! Carries the code-generation flags of a `clang -cc1` command across to brisel.
//!
//! Most flags leave their mark in the IR, as attributes or module flags, and are honoured or refused there. Only those
//! that clang hands straight to LLVM's back end are of concern here.

use super::plan::Job;
use brisel::{Error, FileType, OptLevel, Options, Result};
use std::ffi::OsStr;

/// The starts of the flags that only a back end sees, and that brisel does not implement.
const REFUSED: [&str; 23] = [
    "-falign-loops=",
    "-fbasic-block-address-map",
    "-fbasic-block-sections=",
    "-fdebug-info-for-profiling",
    "-femulated-tls",
    "-fexperimental-call-graph-section",
    "-fforce-dwarf-frame",
    "-fjmc",
    "-fno-unique-section-names",
    "-fno-use-init-array",
    "-fno-zero-initialized-in-bss",
    "-fpartition-static-data-sections",
    "-fpseudo-probe-for-profiling",
    "-fseparate-named-sections",
    "-fsplit-machine-functions",
    "-fstack-size-section",
    "-gcodeview",
    "-gdwarf64",
    "-gembed-source",
    "-ggnu-pubnames",
    "-gpubnames",
    "-gstrict-dwarf",
    "-mregnames",
];

/// The same for those that the driver respells, each with what the user wrote.
const REFUSED_RESPELLED: [(&str, &str); 9] = [
    ("--crel", "-Wa,--crel"),
    ("-debug-info-kind=line-directives-only", "-gline-directives-only"),
    ("-debug-info-macro", "-fdebug-macro"),
    ("-exception-model=sjlj", "-fsjlj-exceptions"),
    ("-generate-arange-section", "-gdwarf-aranges"),
    ("-generate-type-units", "-fdebug-types-section"),
    ("-msave-temp-labels", "-Wa,-L"),
    ("-split-dwarf-file", "-gsplit-dwarf"),
    ("-stack-usage-file", "-fstack-usage"),
];

/// The starts of the options that the driver itself gives to `-mllvm`, and that ask nothing of a back end.
const HARMLESS_TO_LLVM: [&str; 6] = [
    "--pgo-temporal-instrumentation",
    "-crash-diagnostics-dir=",
    "-enable-machine-outliner=never",
    "-enable-matrix",
    "-global-isel=0",
    "-runtime-counter-relocation",
];

/// Refuses a job that would have the linker run LLVM's back end.
fn check_no_lto(job: &Job) -> Result<()> {
    let asks = |word: &[u8]| word.starts_with(b"-flto=") || word.starts_with(b"-plugin-opt=mcpu=");
    match job.words.iter().any(|word| asks(word.as_encoded_bytes())) {
        true => Err(Error::unsupported("link-time optimization (`-flto`)")),
        false => Ok(()),
    }
}

/// Refuses what shows in the jobs that brisel takes no part in.
pub fn check_plan(jobs: &[Job]) -> Result<()> {
    jobs.iter().try_for_each(check_no_lto)?;
    // Inline assembly is assembled before another assembler sees it, and would miss that one's symbols.
    let defines = |job: &Job| {
        job.tool() == "assembler" && job.words.iter().any(|word| word.to_string_lossy().contains("-defsym"))
    };
    match jobs.iter().any(Job::generates_code) && jobs.iter().any(defines) {
        true => Err(Error::unsupported("`-Wa,-defsym` with `-fno-integrated-as`")),
        false => Ok(()),
    }
}

fn check_flags(job: &Job) -> Result<()> {
    check_no_lto(job)?;
    let compression = job.words.iter().rev().find_map(|word| word.to_str()?.strip_prefix("--compress-debug-sections"));
    if compression.is_some_and(|kind| kind != "=none") {
        return Err(Error::unsupported("compressing debug sections (`-gz` or `-Wa,--compress-debug-sections`)"));
    }
    let starting = |flag| job.words.iter().filter_map(|word| word.to_str()).find(|word| word.starts_with(flag));
    let respelled = REFUSED_RESPELLED.iter().find_map(|&(flag, name)| starting(flag).map(|_| name));
    let refused = respelled.or_else(|| REFUSED.into_iter().find_map(starting)).map(String::from);
    let is_harmless =
        |option: &&OsStr| HARMLESS_TO_LLVM.iter().any(|start| option.as_encoded_bytes().starts_with(start.as_bytes()));
    let for_llvm = job.values_of("-mllvm").find(|option| !is_harmless(option));
    let refused = refused.or_else(|| for_llvm.map(|option| format!("-mllvm {}", option.display())));
    let abi = job.value_of("-target-abi").filter(|&abi| abi != "elfv2").map(|abi| format!("-mabi={}", abi.display()));
    refused.or(abi).map_or(Ok(()), |flag| Err(Error::unsupported(format_args!("the code-generation flag `{flag}`"))))
}

pub fn options(job: &Job) -> Result<Options> {
    let text_of = |option| job.value_of(option).map(|value| value.to_string_lossy().into_owned());
    let mut options = Options {
        file_type: if job.has("-S") { FileType::Assembly } else { FileType::Object },
        level: job.words.iter().rev().find_map(|word| level(word.to_str()?)).unwrap_or(OptLevel::O0),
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
    check_flags(job).map(|()| options)
}

fn level(word: &str) -> Option<OptLevel> {
    Some(match word.strip_prefix("-O")? {
        "" | "g" => OptLevel::O1,
        "s" | "z" => OptLevel::O2,
        "fast" => OptLevel::O3,
        number => [OptLevel::O0, OptLevel::O1, OptLevel::O2, OptLevel::O3][number.parse::<usize>().ok()?.min(3)],
    })
}
