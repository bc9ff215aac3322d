//! Keywords that the text reader and the writer share. Where two spellings mean the same, the first is written.

use brisel_ir::{CodeModel, ComdatSelection, DllStorage, Flags, Linkage, RecordKind, Tail, TlsModel};
use brisel_ir::{UnnamedAddr, Visibility};

pub(crate) type Spellings<T> = &'static [(&'static str, T)];

#[inline]
pub(crate) fn meaning<T: Copy>(table: &[(&str, T)], word: &[u8]) -> Option<T> {
    // Keywords are too short to repay a call to `memcmp`.
    let is_word = |keyword: &str| keyword.len() == word.len() && keyword.bytes().zip(word).all(|(a, &b)| a == b);
    table.iter().find(|entry| is_word(entry.0)).map(|entry| entry.1)
}

pub(crate) fn spelling<T: PartialEq>(table: Spellings<T>, meaning: T) -> Option<&'static str> {
    table.iter().find(|entry| entry.1 == meaning).map(|entry| entry.0)
}

pub(crate) const LINKAGES: Spellings<Linkage> = &[
    ("private", Linkage::Private),
    ("internal", Linkage::Internal),
    ("external", Linkage::External),
    ("available_externally", Linkage::AvailableExternally),
    ("linkonce", Linkage::LinkOnce),
    ("linkonce_odr", Linkage::LinkOnceOdr),
    ("weak", Linkage::Weak),
    ("weak_odr", Linkage::WeakOdr),
    ("common", Linkage::Common),
    ("appending", Linkage::Appending),
    ("extern_weak", Linkage::ExternWeak),
];

pub(crate) const VISIBILITIES: Spellings<Visibility> =
    &[("default", Visibility::Default), ("hidden", Visibility::Hidden), ("protected", Visibility::Protected)];

pub(crate) const DLL_STORAGES: Spellings<DllStorage> =
    &[("dllimport", DllStorage::Import), ("dllexport", DllStorage::Export)];

pub(crate) const TLS_MODELS: Spellings<TlsModel> = &[
    ("localdynamic", TlsModel::LocalDynamic),
    ("initialexec", TlsModel::InitialExec),
    ("localexec", TlsModel::LocalExec),
];

pub(crate) const UNNAMED_ADDRS: Spellings<UnnamedAddr> =
    &[("unnamed_addr", UnnamedAddr::Global), ("local_unnamed_addr", UnnamedAddr::Local)];

pub(crate) const CODE_MODELS: Spellings<CodeModel> = &[
    ("tiny", CodeModel::Tiny),
    ("small", CodeModel::Small),
    ("kernel", CodeModel::Kernel),
    ("medium", CodeModel::Medium),
    ("large", CodeModel::Large),
];

pub(crate) const COMDAT_SELECTIONS: Spellings<ComdatSelection> = &[
    ("any", ComdatSelection::Any),
    ("exactmatch", ComdatSelection::ExactMatch),
    ("largest", ComdatSelection::Largest),
    ("nodeduplicate", ComdatSelection::NoDeduplicate),
    ("samesize", ComdatSelection::SameSize),
];

pub(crate) const SANITIZER_FLAGS: Spellings<u8> = &[
    ("no_sanitize_address", 1),
    ("no_sanitize_hwaddress", 2),
    ("sanitize_memtag", 4),
    ("sanitize_address_dyninit", 8),
];

pub(crate) const TAILS: Spellings<Tail> =
    &[("tail", Tail::Tail), ("musttail", Tail::MustTail), ("notail", Tail::NoTail)];

pub(crate) const RECORD_KINDS: Spellings<RecordKind> = &[
    ("value", RecordKind::Value),
    ("declare", RecordKind::Declare),
    ("assign", RecordKind::Assign),
    ("label", RecordKind::Label),
    ("declare_value", RecordKind::DeclareValue),
];

pub(crate) const WRAP_FLAGS: Spellings<Flags> = &[("nuw", Flags::NUW), ("nsw", Flags::NSW)];

pub(crate) const GEP_FLAGS: Spellings<Flags> =
    &[("inbounds", Flags::INBOUNDS.union(Flags::NSW)), ("nusw", Flags::NSW), ("nuw", Flags::NUW)];

pub(crate) const FAST_MATH_FLAGS: Spellings<Flags> = &[
    ("fast", Flags::FAST),
    ("reassoc", Flags::REASSOC),
    ("nnan", Flags::NNAN),
    ("ninf", Flags::NINF),
    ("nsz", Flags::NSZ),
    ("arcp", Flags::ARCP),
    ("contract", Flags::CONTRACT),
    ("afn", Flags::AFN),
];

/// The flags that may follow an operation's keyword, in the order in which they are written.
#[inline(always)]
pub(crate) fn flags_of(op: brisel_ir::Op) -> Spellings<Flags> {
    use brisel_ir::Op::*;
    match op {
        Add | Sub | Mul | Shl | Trunc => WRAP_FLAGS,
        UDiv | SDiv | LShr | AShr => &[("exact", Flags::EXACT)],
        Or => &[("disjoint", Flags::DISJOINT)],
        ZExt | UiToFp => &[("nneg", Flags::NNEG)],
        ICmp => &[("samesign", Flags::NNEG)],
        Gep => GEP_FLAGS,
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp | FpTrunc | FpExt | Select | Phi | Call | Intrinsic => {
            FAST_MATH_FLAGS
        }
        Alloca => &[("inalloca", Flags::WEAK), ("swifterror", Flags::VOLATILE)],
        CmpXchg => &[("weak", Flags::WEAK), ("volatile", Flags::VOLATILE)],
        Load | Store | AtomicRmw => &[("volatile", Flags::VOLATILE)],
        _ => &[],
    }
}

#[rustfmt::skip]
pub(crate) const CONVENTIONS: Spellings<u16> = &[
    ("fastcc", 8), ("ccc", 0), ("coldcc", 9), ("ghccc", 10), ("anyregcc", 13), ("preserve_mostcc", 14),
    ("preserve_allcc", 15), ("swiftcc", 16), ("cxx_fast_tlscc", 17), ("tailcc", 18), ("cfguard_checkcc", 19),
    ("swifttailcc", 20), ("preserve_nonecc", 21), ("x86_stdcallcc", 64), ("x86_fastcallcc", 65), ("arm_apcscc", 66),
    ("arm_aapcscc", 67), ("arm_aapcs_vfpcc", 68), ("msp430_intrcc", 69), ("x86_thiscallcc", 70), ("ptx_kernel", 71),
    ("ptx_device", 72), ("spir_func", 75), ("spir_kernel", 76), ("intel_ocl_bicc", 77), ("x86_64_sysvcc", 78),
    ("win64cc", 79), ("x86_vectorcallcc", 80), ("hhvmcc", 81), ("hhvm_ccc", 82), ("x86_intrcc", 83), ("avr_intrcc", 84),
    ("avr_signalcc", 85), ("amdgpu_vs", 87), ("amdgpu_gs", 88), ("amdgpu_ps", 89), ("amdgpu_cs", 90),
    ("amdgpu_kernel", 91), ("x86_regcallcc", 92), ("amdgpu_hs", 93), ("amdgpu_ls", 95), ("amdgpu_es", 96),
    ("aarch64_vector_pcs", 97), ("aarch64_sve_vector_pcs", 98), ("amdgpu_gfx", 100),
    ("aarch64_sme_preservemost_from_x0", 102), ("aarch64_sme_preservemost_from_x2", 103), ("amdgpu_cs_chain", 104),
    ("amdgpu_cs_chain_preserve", 105), ("m68k_rtdcc", 106), ("graalcc", 107), ("riscv_vector_cc", 110),
    ("aarch64_sme_preservemost_from_x1", 111), ("amdgpu_gfx_whole_wave", 124),
];
