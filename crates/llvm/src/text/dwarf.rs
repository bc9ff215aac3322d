//! The symbolic constants of debug metadata. The standard's come from `gimli`, and LLVM's own from the tables here.

use super::spelling::Spellings;
use gimli::constants::{DwAte, DwCc, DwLang, DwOp, DwTag, DwVirtuality};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

pub(crate) const CHECKSUM_KINDS: Spellings<u64> = &[("CSK_MD5", 1), ("CSK_SHA1", 2), ("CSK_SHA256", 3)];

#[rustfmt::skip]
const OTHERS: Spellings<u64> = &[
    ("NoDebug", 0), ("FullDebug", 1), ("LineTablesOnly", 2), ("DebugDirectivesOnly", 3),
    ("Default", 0), ("GNU", 1), ("None", 2), ("Apple", 3), ("Binary", 0), ("Decimal", 1), ("Rational", 2),
    ("DW_APPLE_ENUM_KIND_Closed", 0), ("DW_APPLE_ENUM_KIND_Open", 1),
    ("DW_MACINFO_define", 1), ("DW_MACINFO_undef", 2), ("DW_MACINFO_start_file", 3), ("DW_MACINFO_end_file", 4),
    ("DW_MACINFO_vendor_ext", 0xff),

    ("DIFlagZero", 0), ("DIFlagPrivate", 1), ("DIFlagProtected", 2), ("DIFlagPublic", 3), ("DIFlagFwdDecl", 1 << 2),
    ("DIFlagAppleBlock", 1 << 3), ("DIFlagReservedBit4", 1 << 4), ("DIFlagVirtual", 1 << 5),
    ("DIFlagArtificial", 1 << 6), ("DIFlagExplicit", 1 << 7), ("DIFlagPrototyped", 1 << 8),
    ("DIFlagObjcClassComplete", 1 << 9), ("DIFlagObjectPointer", 1 << 10), ("DIFlagVector", 1 << 11),
    ("DIFlagStaticMember", 1 << 12), ("DIFlagLValueReference", 1 << 13), ("DIFlagRValueReference", 1 << 14),
    ("DIFlagExportSymbols", 1 << 15), ("DIFlagSingleInheritance", 1 << 16), ("DIFlagMultipleInheritance", 2 << 16),
    ("DIFlagVirtualInheritance", 3 << 16), ("DIFlagIntroducedVirtual", 1 << 18), ("DIFlagBitField", 1 << 19),
    ("DIFlagNoReturn", 1 << 20), ("DIFlagTypePassByValue", 1 << 22), ("DIFlagTypePassByReference", 1 << 23),
    ("DIFlagEnumClass", 1 << 24), ("DIFlagThunk", 1 << 25), ("DIFlagNonTrivial", 1 << 26), ("DIFlagBigEndian", 1 << 27),
    ("DIFlagLittleEndian", 1 << 28), ("DIFlagAllCallsDescribed", 1 << 29), ("DIFlagNameIsSimplified", 1 << 30),
    ("DIFlagIndirectVirtualBase", 1 << 2 | 1 << 5),

    ("DISPFlagZero", 0), ("DISPFlagVirtual", 1), ("DISPFlagPureVirtual", 2), ("DISPFlagLocalToUnit", 1 << 2),
    ("DISPFlagDefinition", 1 << 3), ("DISPFlagOptimized", 1 << 4), ("DISPFlagPure", 1 << 5),
    ("DISPFlagElemental", 1 << 6), ("DISPFlagRecursive", 1 << 7), ("DISPFlagMainSubprogram", 1 << 8),
    ("DISPFlagDeleted", 1 << 9), ("DISPFlagObjCDirect", 1 << 11),

    ("DW_OP_LLVM_fragment", 0x1000), ("DW_OP_LLVM_convert", 0x1001), ("DW_OP_LLVM_tag_offset", 0x1002),
    ("DW_OP_LLVM_entry_value", 0x1003), ("DW_OP_LLVM_implicit_pointer", 0x1004), ("DW_OP_LLVM_arg", 0x1005),
    ("DW_OP_LLVM_extract_bits_sext", 0x1006), ("DW_OP_LLVM_extract_bits_zext", 0x1007),
    ("DW_TAG_LLVM_ptrauth_type", 0x4300), ("DW_TAG_LLVM_annotation", 0x6000),

    ("DW_CC_GNU_renesas_sh", 0x40), ("DW_CC_GNU_borland_fastcall_i386", 0x41), ("DW_CC_BORLAND_safecall", 0xb0),
    ("DW_CC_BORLAND_stdcall", 0xb1), ("DW_CC_BORLAND_pascal", 0xb2), ("DW_CC_BORLAND_msfastcall", 0xb3),
    ("DW_CC_BORLAND_msreturn", 0xb4), ("DW_CC_BORLAND_thiscall", 0xb5), ("DW_CC_BORLAND_fastcall", 0xb6),
    ("DW_CC_LLVM_vectorcall", 0xc0), ("DW_CC_LLVM_Win64", 0xc1), ("DW_CC_LLVM_X86_64SysV", 0xc2),
    ("DW_CC_LLVM_AAPCS", 0xc3), ("DW_CC_LLVM_AAPCS_VFP", 0xc4), ("DW_CC_LLVM_IntelOclBicc", 0xc5),
    ("DW_CC_LLVM_SpirFunction", 0xc6), ("DW_CC_LLVM_OpenCLKernel", 0xc7), ("DW_CC_LLVM_DeviceKernel", 0xc7),
    ("DW_CC_LLVM_Swift", 0xc8), ("DW_CC_LLVM_PreserveMost", 0xc9), ("DW_CC_LLVM_PreserveAll", 0xca),
    ("DW_CC_LLVM_X86RegCall", 0xcb), ("DW_CC_LLVM_M68kRTD", 0xcc), ("DW_CC_LLVM_PreserveNone", 0xcd),
    ("DW_CC_LLVM_RISCVVectorCall", 0xce), ("DW_CC_LLVM_SwiftTail", 0xcf),

    ("DW_LANG_Kotlin", 0x26), ("DW_LANG_Zig", 0x27), ("DW_LANG_Crystal", 0x28), ("DW_LANG_C_plus_plus_17", 0x2a),
    ("DW_LANG_C_plus_plus_20", 0x2b), ("DW_LANG_C17", 0x2c), ("DW_LANG_Fortran18", 0x2d), ("DW_LANG_Ada2005", 0x2e),
    ("DW_LANG_Ada2012", 0x2f), ("DW_LANG_HIP", 0x30), ("DW_LANG_Assembly", 0x31), ("DW_LANG_C_sharp", 0x32),
    ("DW_LANG_Mojo", 0x33),
    ("DW_LNAME_Ada", 1), ("DW_LNAME_BLISS", 2), ("DW_LNAME_C", 3), ("DW_LNAME_C_plus_plus", 4), ("DW_LNAME_Cobol", 5),
    ("DW_LNAME_Crystal", 6), ("DW_LNAME_D", 7), ("DW_LNAME_Dylan", 8), ("DW_LNAME_Fortran", 9), ("DW_LNAME_Go", 10),
    ("DW_LNAME_Haskell", 11), ("DW_LNAME_Java", 12), ("DW_LNAME_Julia", 13), ("DW_LNAME_Kotlin", 14),
    ("DW_LNAME_Modula2", 15), ("DW_LNAME_Modula3", 16), ("DW_LNAME_ObjC", 17), ("DW_LNAME_ObjC_plus_plus", 18),
    ("DW_LNAME_OCaml", 19), ("DW_LNAME_OpenCL_C", 20), ("DW_LNAME_Pascal", 21), ("DW_LNAME_PLI", 22),
    ("DW_LNAME_Python", 23), ("DW_LNAME_RenderScript", 24), ("DW_LNAME_Rust", 25), ("DW_LNAME_Swift", 26),
    ("DW_LNAME_UPC", 27), ("DW_LNAME_Zig", 28), ("DW_LNAME_Assembly", 29),
];

pub(super) fn value_of(keyword: &[u8]) -> Option<u64> {
    static VALUES: LazyLock<FxHashMap<&[u8], u64>> = LazyLock::new(|| {
        let bytes = (0..=u8::MAX).flat_map(|n| {
            [
                DwAte(n).static_string(),
                DwCc(n).static_string(),
                DwOp(n).static_string(),
                DwVirtuality(n).static_string(),
            ]
            .map(|name| (name, u64::from(n)))
        });
        let vendor_ranges = [0..0x100, 0x4080..0x4210, 0x8000..0x8010, 0x8e57..0x8e58, 0xb000..0xb010];
        let words = vendor_ranges
            .into_iter()
            .flatten()
            .flat_map(|n| [DwTag(n).static_string(), DwLang(n).static_string()].map(|name| (name, u64::from(n))));
        let standard = bytes.chain(words).filter_map(|(name, value)| Some((name?, value)));
        let own = OTHERS.iter().chain(CHECKSUM_KINDS).copied();
        standard.chain(own).map(|(name, value)| (name.as_bytes(), value)).collect()
    });
    VALUES.get(keyword).copied()
}
