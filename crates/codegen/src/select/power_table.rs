//! The `llvm.ppc.*` intrinsics that are one instruction, but not simply the vector instruction of their name.

use Operand::{Immediate, Number, Register};
use brisel_isa::CrBit;

/// What stands for one of an instruction's operands, in assembly order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Result,
    /// The argument of this number.
    Register(usize),
    /// The same, which must be a constant.
    Immediate(usize),
    Number(i64),
    /// r0 as the base of an address, where it means 0.
    Zero,
}

/// How the intrinsic's result comes from what the instruction writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    Whole,
    Bit(CrBit),
    /// -1, 1 or 0, as the CR field says "less", "greater" or neither.
    Order,
}

pub(super) type Row = (&'static str, &'static str, &'static [Operand], Reading);

const T: Operand = Operand::Result;
const Z: Operand = Operand::Zero;
const A: Operand = Register(0);
const B: Operand = Register(1);
const C: Operand = Register(2);
const WHOLE: Reading = Reading::Whole;
const EQUAL: Reading = Reading::Bit(CrBit::Eq);

/// Those that are the instruction of their name, and take its operands in assembly order.
#[rustfmt::skip]
pub(super) const NAMESAKES: &[&str] = &[
    "addex", "addg6s", "bpermd", "cbcdtd", "cdtbcd", "cfuged", "cmpb", "cntlzdm", "cnttzdm", "dcbfl", "dcbflp", "dcbfps",
    "dcbst", "dcbstps", "dcbtstt", "dcbtt", "dcbz", "divde", "divdeu", "divwe", "divweu", "eieio", "fcfid", "fctid",
    "fctidz", "fctiw", "fmsub", "fmsubs", "fnabs", "fnmadd", "fnmadds", "frsqrte", "frsqrtes",
    "fsel", "isync", "lwsync", "maddhd", "maddhdu", "maddld", "mffsl", "mfmsr", "mfspr", "mftbu", "mtfsb0", "mtfsb1",
    "mulhd", "mulhdu", "mulhw", "mulhwu", "pdepd", "pextd", "popcntb", "sync",
];

/// The intrinsic, the mnemonic, its operands and its result.
pub(super) const ROWS: &[Row] = &[
    ("addf128.round.to.odd", "xsaddqpo", &[T, A, B], WHOLE),
    ("addg6sd", "addg6s", &[T, A, B], WHOLE),
    ("altivec.vrldmi", "vrldmi", &[C, A, B], WHOLE),
    ("altivec.vrlqmi", "vrlqmi", &[C, A, B], WHOLE),
    ("altivec.vrlwmi", "vrlwmi", &[C, A, B], WHOLE),
    ("amo.stdat", "stdat", &[B, A, Immediate(2)], WHOLE),
    ("amo.stwat", "stwat", &[B, A, Immediate(2)], WHOLE),
    ("bcdadd", "bcdadd.", &[T, A, B, Immediate(2)], WHOLE),
    ("bcdcopysign", "bcdcpsgn.", &[T, A, B], WHOLE),
    ("bcdsetsign", "bcdsetsgn.", &[T, A, Immediate(1)], WHOLE),
    ("bcdshift", "bcds.", &[T, B, A, Immediate(2)], WHOLE),
    ("bcdshiftround", "bcdsr.", &[T, B, A, Immediate(2)], WHOLE),
    ("bcdsub", "bcdsub.", &[T, A, B, Immediate(2)], WHOLE),
    ("bcdtruncate", "bcdtrunc.", &[T, B, A, Immediate(2)], WHOLE),
    ("bcdunsignedshift", "bcdus.", &[T, B, A], WHOLE),
    ("bcdunsignedtruncate", "bcdutrunc.", &[T, B, A], WHOLE),
    ("cbcdtdd", "cbcdtd", &[T, A], WHOLE),
    ("cdtbcdd", "cdtbcd", &[T, A], WHOLE),
    ("cmpeqb", "cmpeqb", &[T, A, B], Reading::Order),
    ("cmprb", "cmprb", &[T, Immediate(0), B, C], Reading::Order),
    ("compare.exp.eq", "xscmpexpdp", &[T, A, B], EQUAL),
    ("compare.exp.gt", "xscmpexpdp", &[T, A, B], Reading::Bit(CrBit::Gt)),
    ("compare.exp.lt", "xscmpexpdp", &[T, A, B], Reading::Bit(CrBit::Lt)),
    ("compare.exp.uo", "xscmpexpdp", &[T, A, B], Reading::Bit(CrBit::Un)),
    ("darn", "darn", &[T, Number(1)], WHOLE),
    ("darn32", "darn", &[T, Number(0)], WHOLE),
    ("darnraw", "darn", &[T, Number(2)], WHOLE),
    ("dcbf", "dcbf", &[Z, A], WHOLE),
    ("dcbt", "dcbt", &[Z, A], WHOLE),
    ("dcbt.with.hint", "dcbt", &[Z, A, Immediate(1)], WHOLE),
    ("dcbtst", "dcbtst", &[Z, A], WHOLE),
    ("dcbtst.with.hint", "dcbtst", &[Z, A, Immediate(1)], WHOLE),
    ("divf128.round.to.odd", "xsdivqpo", &[T, A, B], WHOLE),
    ("extract.exp", "xsxexpdp", &[T, A], WHOLE),
    ("extract.sig", "xsxsigdp", &[T, A], WHOLE),
    ("fcfud", "fcfidu", &[T, A], WHOLE),
    ("fctiwz", "xscvdpsxws", &[T, A], WHOLE),
    ("fctudz", "fctiduz", &[T, A], WHOLE),
    ("fctuwz", "xscvdpuxws", &[T, A], WHOLE),
    ("fmaf128.round.to.odd", "xsmaddqpo", &[C, A, B], WHOLE),
    ("fnabss", "fnabs", &[T, A], WHOLE),
    ("fnmsub.f128", "xsnmsubqp", &[C, A, B], WHOLE),
    ("fnmsub.f32", "fnmsubs", &[T, A, B, C], WHOLE),
    ("fnmsub.f64", "fnmsub", &[T, A, B, C], WHOLE),
    ("fnmsub.v2f64", "xvnmsubadp", &[C, A, B], WHOLE),
    ("fnmsub.v4f32", "xvnmsubasp", &[C, A, B], WHOLE),
    ("fre", "xsredp", &[T, A], WHOLE),
    ("fres", "xsresp", &[T, A], WHOLE),
    ("fsels", "fsel", &[T, A, B, C], WHOLE),
    ("icbt", "icbt", &[Number(0), Z, A], WHOLE),
    ("insert.exp", "xsiexpdp", &[T, A, B], WHOLE),
    ("iospace.eieio", "eieio", &[], WHOLE),
    ("iospace.lwsync", "lwsync", &[], WHOLE),
    ("iospace.sync", "sync", &[], WHOLE),
    ("lbarx", "lbarx", &[T, Z, A], WHOLE),
    ("ldarx", "ldarx", &[T, Z, A], WHOLE),
    ("lharx", "lharx", &[T, Z, A], WHOLE),
    ("load2r", "lhbrx", &[T, Z, A], WHOLE),
    ("load4r", "lwbrx", &[T, Z, A], WHOLE),
    ("load8r", "ldbrx", &[T, Z, A], WHOLE),
    ("lwarx", "lwarx", &[T, Z, A], WHOLE),
    ("mtfsf", "mtfsf", &[Immediate(0), B], WHOLE),
    ("mtfsfi", "mtfsfi", &[Immediate(0), Immediate(1)], WHOLE),
    ("mtmsr", "mtmsr", &[A], WHOLE),
    ("mtspr", "mtspr", &[Immediate(0), B], WHOLE),
    ("mulf128.round.to.odd", "xsmulqpo", &[T, A, B], WHOLE),
    ("national2packed", "bcdcfn.", &[T, A, Immediate(1)], WHOLE),
    ("packed2national", "bcdctn.", &[T, A], WHOLE),
    ("packed2zoned", "bcdctz.", &[T, A, Immediate(1)], WHOLE),
    ("readflm", "mffs", &[T], WHOLE),
    ("scalar.extract.expq", "xsxexpqp", &[T, A], WHOLE),
    ("scalar.insert.exp.qp", "xsiexpqp", &[T, A, B], WHOLE),
    ("setb", "cmpd", &[T, A, B], Reading::Order),
    ("sqrtf128.round.to.odd", "xssqrtqpo", &[T, A], WHOLE),
    ("stbcx", "stbcx.", &[B, Z, A], EQUAL),
    ("stdcx", "stdcx.", &[B, Z, A], EQUAL),
    ("stfiw", "stfiwx", &[B, Z, A], WHOLE),
    ("sthcx", "sthcx.", &[B, Z, A], EQUAL),
    ("store2r", "sthbrx", &[A, Z, B], WHOLE),
    ("store4r", "stwbrx", &[A, Z, B], WHOLE),
    ("store8r", "stdbrx", &[A, Z, B], WHOLE),
    ("stwcx", "stwcx.", &[B, Z, A], EQUAL),
    ("subf128.round.to.odd", "xssubqpo", &[T, A, B], WHOLE),
    ("tdw", "td", &[Immediate(2), A, B], WHOLE),
    ("test.data.class.f128", "xststdcqp", &[T, A, Immediate(1)], EQUAL),
    ("test.data.class.f32", "xststdcsp", &[T, A, Immediate(1)], EQUAL),
    ("test.data.class.f64", "xststdcdp", &[T, A, Immediate(1)], EQUAL),
    ("trap", "twnei", &[A, Number(0)], WHOLE),
    ("trapd", "tdnei", &[A, Number(0)], WHOLE),
    ("truncf128.round.to.odd", "xscvqpdpo", &[T, A], WHOLE),
    ("tw", "tw", &[Immediate(2), A, B], WHOLE),
    ("zoned2packed", "bcdcfz.", &[T, A, Immediate(1)], WHOLE),
];
