//! One compiled function, as the code generator hands it over.
//!
//! Everything here is relative to the function: offsets count bytes from its first instruction, and literals and jump
//! tables are numbered from zero. So threads compile functions without sharing anything, and the output depends only
//! on the order in which the results are added to an [`Object`](crate::Object).

use crate::dwarf::Description;
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{Block, Bytes, Error, Function, GlobalId, Module, Result};

/// Something whose address an instruction needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Global(GlobalId),
    /// A library routine or variable. It is the module's own global of that name, if there is one.
    Extern(&'static str),
    /// An index into [`FunctionCode::names`], which is otherwise as `Extern`.
    Named(u32),
    /// The start of a part of the [`Annex`](crate::Annex) at hand: in code, the last that starts no later.
    Part(u32),
    /// A block of any function, which that function lists in [`FunctionCode::block_labels`].
    Block(GlobalId, Block),
    /// An index into [`FunctionCode::literals`].
    Literal(u32),
    /// An index into [`FunctionCode::jump_tables`].
    JumpTable(u32),
    /// `.TOC.`
    TocBase,
}

/// How an instruction uses an address. The field that the linker fills in is encoded as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fixup {
    /// `b` or `bl`.
    Call,
    /// `@toc@ha`: the address relative to the TOC pointer.
    TocHa,
    TocLo,
    TocLoDs,
    Toc16,
    Toc16Ds,
    /// The same, of a `.toc` entry that holds the symbol plus the addend.
    EntryHa,
    EntryLoDs,
    EntryDs,
    GotTlsGdHa,
    GotTlsGdLo,
    /// `bl __tls_get_addr(symbol@tlsgd)`: the marker and the call in one.
    TlsGdCall,
    GotTlsLdHa,
    GotTlsLdLo,
    TlsLdCall,
    DtprelHa,
    DtprelLo,
    GotTprelHa,
    GotTprelLoDs,
    /// `add rt, ra, symbol@tls`, encoded with r13 as its last operand.
    Tls,
    TprelHa,
    TprelLo,
    /// The symbol, which is [`Symbol::TocBase`], minus the function's start.
    GlobalEntryHa,
    GlobalEntryLo,
    /// `b` or `bl` in code that keeps no TOC pointer. This and those up to `TlsRelative` are for POWER10.
    CallNoToc,
    /// `@pcrel`: the address relative to a prefixed instruction.
    Relative,
    /// The same, of a GOT entry that holds the symbol.
    GotRelative,
    GotTlsGdRelative,
    TlsGdCallNoToc,
    GotTlsLdRelative,
    TlsLdCallNoToc,
    GotTprelRelative,
    TlsRelative,
    Handwritten(crate::Handwritten),
}

impl Fixup {
    /// Whether the instruction counts on a valid TOC pointer.
    pub fn needs_toc(self) -> bool {
        use Fixup::*;
        matches!(self, Call | TocHa | TocLo | TocLoDs | Toc16 | Toc16Ds | EntryHa | EntryLoDs | EntryDs)
            || matches!(self, GotTlsGdHa | GotTlsGdLo | GotTlsLdHa | GotTlsLdLo | GotTprelHa | GotTprelLoDs)
            || self == Handwritten(crate::Handwritten::GotTprelDs)
            || self.implied_call() == Some(Call)
    }

    /// The call of `__tls_get_addr` that goes with this marker.
    pub(crate) fn implied_call(self) -> Option<Fixup> {
        match self {
            Fixup::TlsGdCall | Fixup::TlsLdCall => Some(Fixup::Call),
            Fixup::TlsGdCallNoToc | Fixup::TlsLdCallNoToc => Some(Fixup::CallNoToc),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub symbol: Symbol,
    pub addend: i64,
    pub kind: Fixup,
}

/// A read-only constant: the first `size` bytes, aligned to `size`, which is 4, 8 or 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    pub bytes: [u8; 16],
    pub size: u8,
}

/// What a caller that shares the function's TOC may assume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LocalEntry {
    /// There is one entry point, and r2 is preserved.
    #[default]
    Same,
    /// There is one entry point, and r2 may be overwritten.
    ClobbersToc,
    /// The local entry is this many bytes in: 4, 8, 16, 32 or 64.
    At(u8),
}

/// A register as DWARF numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DwarfRegister(pub u8);

impl DwarfRegister {
    pub const LR: DwarfRegister = DwarfRegister(65);

    pub const fn gpr(number: u8) -> DwarfRegister {
        DwarfRegister(number)
    }

    pub const fn fpr(number: u8) -> DwarfRegister {
        DwarfRegister(32 + number)
    }

    pub const fn cr_field(number: u8) -> DwarfRegister {
        DwarfRegister(68 + number)
    }

    pub const fn vr(number: u8) -> DwarfRegister {
        DwarfRegister(77 + number)
    }
}

/// A change in how to find the caller's frame. At the function's start the canonical frame address (CFA) is r1 + 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindStep {
    /// The CFA is now counted from this register, with the same offset.
    CfaRegister(DwarfRegister),
    /// The CFA is now this far above the same register.
    CfaOffset(u64),
    /// The caller's value is in memory, this far from the CFA; a multiple of 8.
    SavedAt(DwarfRegister, i32),
    /// The caller's value of the first register is in the second.
    InRegister(DwarfRegister, DwarfRegister),
    /// The register holds the caller's value again.
    Restored(DwarfRegister),
    /// Pushes the whole state on a stack.
    Remember,
    /// Pops it.
    Recall,
    /// One byte of DWARF's call frame instructions.
    Raw(u8),
}

/// Code from which an exception may come. A function that has any lists all such code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub start: u32,
    pub end: u32,
    /// An index into [`FunctionCode::landing_pads`]; `None` if the exception goes to the caller.
    pub pad: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LandingPad {
    /// Never zero.
    pub offset: u32,
    /// In the order in which they are tried.
    pub clauses: Vec<Clause>,
    pub cleanup: bool,
}

/// Types are named by their selector, as `llvm.eh.typeid.for` gives it: 1 for the first of [`FunctionCode::types`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clause {
    Catch(u32),
    /// Lets only these types pass. The landing pad gets a negative selector for any other.
    Filter(Vec<u32>),
}

/// The unit of [`FunctionCode::other_starts`].
pub const START_STEP: u32 = 16;

#[derive(Clone, Debug, Default)]
pub struct FunctionCode {
    pub id: GlobalId,
    /// Encoded instructions, with local branches resolved and padding as `nop`s.
    pub bytes: Vec<u8>,
    /// In bytes. The function's own `align` is honoured as well.
    pub align: u32,
    /// Bit `n` says that the code may as well start `n` times [`START_STEP`] bytes after a multiple of `align`.
    pub other_starts: u8,
    pub local_entry: LocalEntry,
    /// By the offset of the instruction, ascending; at most one for each.
    pub fixups: Vec<(u32, Reference)>,
    pub literals: Vec<Literal>,
    /// The symbols that inline assembly names.
    pub names: Vec<Bytes>,
    /// What `asm` statements add outside the code, by their offsets, ascending.
    pub annexes: Vec<(u32, crate::Annex)>,
    /// The targets' offsets. A table in memory holds each target minus the table's address, in 32 signed bits.
    pub jump_tables: Vec<Vec<u32>>,
    /// Where the blocks whose addresses are taken start, by their numbers in the function as it was read.
    pub block_labels: Vec<(Block, u32)>,
    /// By the offset from which each step holds, ascending.
    pub unwind: Vec<(u32, UnwindStep)>,
    /// Ascending and disjoint.
    pub call_sites: Vec<CallSite>,
    pub landing_pads: Vec<LandingPad>,
    /// The type information that clauses name; `None` catches everything.
    pub types: Vec<Option<GlobalId>>,
    /// Present if the function has debug information.
    pub source: Option<Box<Description>>,
    /// A word such as `hot`, by which the linker gathers functions.
    pub section_prefix: Option<Bytes>,
    /// The global, or `NONE`, with whose section the function's is kept or dropped.
    pub associated: Option<GlobalId>,
    /// Bytes that go just before the code.
    pub prefix: Vec<u8>,
    /// The offset to list in `__patchable_function_entries`.
    pub patch_site: Option<i64>,
}

impl FunctionCode {
    /// Takes over what the metadata of `func` says about the function's place.
    pub fn read_attachments(&mut self, module: &Module, func: &Function) -> Result<()> {
        let view = func.metadata_view(module);
        for &(kind, node) in &func.own_attachments {
            if kind == AttachmentKind::SECTION_PREFIX {
                self.section_prefix = view.string(view.element(node, 1)).map(Bytes::from);
            } else if kind == AttachmentKind::FUNC_SANITIZE || kind == AttachmentKind::KCFI_TYPE {
                // Under `-fsanitize=function` or `kcfi`, callers look here for a hash of the function's type.
                let words = view.elements(node).filter_map(|word| view.int(word));
                self.prefix = words.flat_map(|word| (word as u32).to_le_bytes()).collect();
            } else if kind == AttachmentKind::ASSOCIATED {
                self.associated = Some(crate::placement::associate(module, &view, node));
            } else if kind == AttachmentKind::PC_SECTIONS {
                return Err(Error::unsupported("listing code addresses in sections (`!pcsections`)"));
            }
        }
        Ok(())
    }
}
