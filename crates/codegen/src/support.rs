//! Refuses, by name, the targets, module flags and function attributes that change behaviour and are not implemented.
//!
//! An attribute that is not listed here is either implemented, or a fact or hint that is safe to leave unused.

use brisel_ir::{AttrSet, AttrValue, CodeModel, Convention, DataLayout, Error, ErrorKind, Global, Module, Result};

/// Accepts 64-bit little-endian POWER on Linux, or on bare ELF.
pub fn check_triple(triple: &str) -> Result<()> {
    let mut parts = triple.split('-');
    let is_power = matches!(parts.next(), Some("powerpc64le" | "ppc64le"));
    let is_linux = triple.contains("-linux") && !triple.ends_with("elfv1");
    if is_power && (is_linux || parts.all(|part| matches!(part, "" | "unknown" | "none" | "ibm" | "elf"))) {
        return Ok(());
    }
    let message = format!("the target `{}` is not supported; use powerpc64le-unknown-linux-gnu", triple.escape_debug());
    Err(Error::new(ErrorKind::Unsupported, message))
}

/// Checks all that concerns a whole module, but for its triple, which the caller may override.
pub fn check_module(module: &Module) -> Result<()> {
    if let Some(layout) = module.data_layout.as_deref().filter(|layout| !layout.is_empty()) {
        // Earlier releases of LLVM left these items out.
        let completed = DataLayout::parse(&format!("i128:128-v256:256:256-v512:512:512-{layout}"))?;
        if completed != DataLayout::default() {
            let (found, wanted) = (layout.escape_debug(), DataLayout::PPC64LE);
            let message = format!("the data layout `{found}` is not supported; use `{wanted}`");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
    }
    const FLAGS: [&str; 4] = ["cf-protection-branch", "cf-protection-return", "cfguard", "override-stack-alignment"];
    if let Some(flag) = FLAGS.iter().find(|flag| module.int_flag(flag).is_some_and(|value| value != 0)) {
        return Err(Error::unsupported(format_args!("the module flag `{flag}`")));
    }
    match module.flag("target-abi").and_then(|abi| module.metadata_view().string(abi)) {
        None | Some(b"" | b"elfv2") => Ok(()),
        Some(abi) => Err(Error::unsupported(format_args!("the ABI `{}`", abi.escape_ascii()))),
    }
}

/// The code model that the caller asks for, or else the module's, or else the medium one.
pub fn code_model(module: &Module, requested: Option<CodeModel>) -> Result<CodeModel> {
    const BY_NUMBER: [CodeModel; 5] =
        [CodeModel::Tiny, CodeModel::Small, CodeModel::Kernel, CodeModel::Medium, CodeModel::Large];
    let of_module = || BY_NUMBER.get(usize::try_from(module.int_flag("Code Model")?).ok()?).copied();
    match requested.or_else(of_module).unwrap_or(CodeModel::Medium) {
        CodeModel::Tiny => Err(Error::unsupported("the tiny code model")),
        CodeModel::Kernel => Err(Error::unsupported("the kernel code model")),
        model => Ok(model),
    }
}

/// On POWER, LLVM too makes no difference between C's convention and those of Swift and `preserve_*`.
#[inline]
pub(crate) fn check_convention(convention: Convention) -> Result<()> {
    match convention {
        Convention::C | Convention::FAST | Convention::COLD | Convention::SWIFT => Ok(()),
        Convention::PRESERVE_MOST | Convention::PRESERVE_ALL | Convention::PRESERVE_NONE => Ok(()),
        Convention(number) => Err(Error::unsupported(format_args!("the calling convention `cc {number}`"))),
    }
}

pub(crate) fn check_header(function: &Global) -> Result<()> {
    let Some(header) = function.as_function() else { return Ok(()) };
    check_convention(header.convention)?;
    // It keeps more registers than we do, which only a caller compiled by LLVM would notice.
    if header.convention == Convention::COLD && !function.linkage.is_local() {
        return Err(Error::unsupported("`coldcc` on a function that other modules can call"));
    }
    if let Some(collector) = &header.gc {
        return Err(Error::unsupported(format_args!("garbage collection (`gc \"{}\"`)", collector.escape_ascii())));
    }
    if !header.prologue.is_none() {
        return Err(Error::unsupported("`prologue` data"));
    }
    Ok(())
}

pub(crate) fn check_attributes(attributes: &AttrSet) -> Result<()> {
    for attribute in attributes.entries() {
        let value = if let AttrValue::String(value) = &attribute.value { &**value } else { b"" };
        if let Some(what) = unimplemented_request(&attribute.name, value) {
            let name = attribute.name.escape_ascii();
            return Err(Error::unsupported(format_args!("{what} (the attribute `{name}`)")));
        }
    }
    Ok(())
}

fn unimplemented_request(name: &[u8], value: &[u8]) -> Option<&'static str> {
    Some(match name {
        b"safestack" | b"shadowcallstack" => "a second stack",
        b"split-stack" => "a segmented stack",
        b"probe-stack" if value != b"inline-asm" => "probing the stack by a call",
        b"patchable-function" => "this kind of patchable entry",
        b"fentry-call" if value == b"true" => "calling a hook on entry or exit",
        b"function-instrument" if value != b"xray-never" => "XRay instrumentation",
        b"xray-instruction-threshold" => "XRay instrumentation",
        b"zero-call-used-regs" if value != b"skip" => "clearing registers on return",
        b"speculative_load_hardening" => "hardening against speculation",
        b"use-soft-float" if value == b"true" => "software floating point",
        b"noimplicitfloat" => "keeping out of the floating-point registers",
        b"no_caller_saved_registers" | b"no_callee_saved_registers" => "changing which registers a call keeps",
        _ => return None,
    })
}
