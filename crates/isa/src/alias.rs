//! Extended mnemonics, such as `li` and `sldi`.
//!
//! Each is a pattern over its own operands and the base instruction's operands that result. The printer uses the same
//! definition backwards: it picks the alias's operands out of an instruction, expands them, and sees if that gives the
//! instruction again. A mnemonic may have several definitions, and its record form follows from the base instruction's.

use crate::Op;
use crate::inst::{MAX_OPERANDS, Operands};

pub(crate) struct Alias {
    pub mnemonic: &'static str,
    pub op: Op,
    /// The base instruction's operands, if the pattern matches.
    pub expand: fn(&[i64]) -> Option<Operands>,
    /// Where each of the alias's operands is among the base instruction's, for an alias that is printed.
    pub shown: &'static [usize],
}

impl Alias {
    /// The base instruction when the mnemonic has a dot. Hints such as `yield` have no such form.
    pub fn record(&self) -> Option<Op> {
        self.op.record().filter(|_| (self.expand)(&[]).is_none())
    }
}

/// `operands`, then zeros.
pub(crate) fn padded(operands: &[i64]) -> Operands {
    let mut all = [0; MAX_OPERANDS];
    all[..operands.len()].copy_from_slice(operands);
    all
}

macro_rules! aliases {
    ($($mnemonic:literal [$($pattern:pat),*] => $op:ident($($operand:expr),*) $(showing $shown:expr)?;)*) => {
        &[$(Alias {
            mnemonic: $mnemonic,
            op: Op::$op,
            expand: |operands| match *operands {
                [$($pattern),*] => Some(padded(&[$($operand),*])),
                _ => None,
            },
            shown: aliases!(@shown $($shown)?),
        },)*]
    };
    (@shown) => { &[] };
    (@shown $shown:expr) => { &$shown };
}

/// The aliases that are printed, in order of preference.
pub(crate) static PRINTED: &[Alias] = aliases! {
    "li" [t, i] => Addi(t, 0, i) showing [0, 2];
    "lis" [t, i] => Addis(t, 0, i) showing [0, 2];
    "pli" [t, i] => Paddi(t, 0, i, 0) showing [0, 2];
    "mr" [t, s] => Or(t, s, s) showing [0, 1];
    "not" [t, s] => Nor(t, s, s) showing [0, 1];
    "sub" [t, a, b] => Subf(t, b, a) showing [0, 2, 1];
    "subc" [t, a, b] => Subfc(t, b, a) showing [0, 2, 1];
    "cmpd" [a, b] => Cmpd(0, a, b) showing [1, 2];
    "cmpw" [a, b] => Cmpw(0, a, b) showing [1, 2];
    "cmpld" [a, b] => Cmpld(0, a, b) showing [1, 2];
    "cmplw" [a, b] => Cmplw(0, a, b) showing [1, 2];
    "cmpdi" [a, i] => Cmpdi(0, a, i) showing [1, 2];
    "cmpwi" [a, i] => Cmpwi(0, a, i) showing [1, 2];
    "cmpldi" [a, i] => Cmpldi(0, a, i) showing [1, 2];
    "cmplwi" [a, i] => Cmplwi(0, a, i) showing [1, 2];
    "isellt" [t, a, b] => Isel(t, a, b, 0) showing [0, 1, 2];
    "iselgt" [t, a, b] => Isel(t, a, b, 1) showing [0, 1, 2];
    "iseleq" [t, a, b] => Isel(t, a, b, 2) showing [0, 1, 2];
    "rotldi" [t, s, n] => Rldicl(t, s, n, 0) showing [0, 1, 2];
    "clrldi" [t, s, n] => Rldicl(t, s, 0, n) showing [0, 1, 3];
    "srdi" [t, s, n @ 0..64] => Rldicl(t, s, -n & 63, n) showing [0, 1, 3];
    "sldi" [t, s, n @ 0..64] => Rldicr(t, s, n, 63 - n) showing [0, 1, 2];
    "rotld" [t, s, b] => Rldcl(t, s, b, 0) showing [0, 1, 2];
    "rotlwi" [t, s, n] => Rlwinm(t, s, n, 0, 31) showing [0, 1, 2];
    "clrlwi" [t, s, n] => Rlwinm(t, s, 0, n, 31) showing [0, 1, 3];
    "srwi" [t, s, n @ 0..32] => Rlwinm(t, s, -n & 31, n, 31) showing [0, 1, 3];
    "slwi" [t, s, n @ 0..32] => Rlwinm(t, s, n, 0, 31 - n) showing [0, 1, 2];
    "rotlw" [t, s, b] => Rlwnm(t, s, b, 0, 31) showing [0, 1, 2];
    "crset" [t] => Creqv(t, t, t) showing [0];
    "crclr" [t] => Crxor(t, t, t) showing [0];
    "crmove" [t, a] => Cror(t, a, a) showing [0, 1];
    "crnot" [t, a] => Crnor(t, a, a) showing [0, 1];
    "vmr" [t, a] => Vor(t, a, a) showing [0, 1];
    "vnot" [t, a] => Vnor(t, a, a) showing [0, 1];
    "xxswapd" [t, a] => Xxpermdi(t, a, a, 2) showing [0, 1];
    "xxmrghd" [t, a, b] => Xxpermdi(t, a, b, 0) showing [0, 1, 2];
    "xxmrgld" [t, a, b] => Xxpermdi(t, a, b, 3) showing [0, 1, 2];
};

/// The aliases that are only read.
pub(crate) static UNPRINTED: &[Alias] = aliases! {
    "la" [t, d, a] => Addi(t, a, d);
    "pla" [t, d] => Paddi(t, 0, d, 1);
    "pla" [t, d, a] => Paddi(t, a, d, 0);
    "pla" [t, d, a, r] => Paddi(t, a, d, r);
    "lnia" [t] => Addpcis(t, 0);
    "subi" [t, a, i] => Addi(t, a, i.saturating_neg());
    "subis" [t, a, i] => Addis(t, a, i.saturating_neg());
    "subic" [t, a, i] => Addic(t, a, i.saturating_neg());
    "subpcis" [t, i] => Addpcis(t, i.saturating_neg());
    "psubi" [t, a, i] => Paddi(t, a, i.saturating_neg(), 0);
    "subo" [t, a, b] => Subfo(t, b, a);
    "subco" [t, a, b] => Subfco(t, b, a);
    "cmp" [f, 0, a, b] => Cmpw(f, a, b);
    "cmp" [f, 1, a, b] => Cmpd(f, a, b);
    "cmpl" [f, 0, a, b] => Cmplw(f, a, b);
    "cmpl" [f, 1, a, b] => Cmpld(f, a, b);
    "cmpi" [f, 0, a, i] => Cmpwi(f, a, i);
    "cmpi" [f, 1, a, i] => Cmpdi(f, a, i);
    "cmpli" [f, 0, a, i] => Cmplwi(f, a, i);
    "cmpli" [f, 1, a, i] => Cmpldi(f, a, i);

    "rotrdi" [t, s, n @ 0..64] => Rldicl(t, s, -n & 63, 0);
    "clrrdi" [t, s, n @ 0..64] => Rldicr(t, s, 0, 63 - n);
    "clrlsldi" [t, s, b @ 0..64, n @ 0..64] => Rldic(t, s, n, b - n);
    "extldi" [t, s, n @ 1..=64, b] => Rldicr(t, s, b, n - 1);
    "extrdi" [t, s, n @ 1..=64, b @ 0..64] => Rldicl(t, s, (b + n) & 63, 64 - n);
    "insrdi" [t, s, n @ 1..=64, b @ 0..64] => Rldimi(t, s, 64 - b - n, b);
    "rotrwi" [t, s, n @ 0..32] => Rlwinm(t, s, -n & 31, 0, 31);
    "clrrwi" [t, s, n @ 0..32] => Rlwinm(t, s, 0, 0, 31 - n);
    "clrlslwi" [t, s, b @ 0..32, n @ 0..32] => Rlwinm(t, s, n, b - n, 31 - n);
    "extlwi" [t, s, n @ 1..=32, b] => Rlwinm(t, s, b, 0, n - 1);
    "extrwi" [t, s, n @ 1..=32, b @ 0..32] => Rlwinm(t, s, (b + n) & 31, 32 - n, 31);
    "inslwi" [t, s, n @ 1..=32, b @ 0..32] => Rlwimi(t, s, -b & 31, b, b + n - 1);
    "insrwi" [t, s, n @ 1..=32, b @ 0..32] => Rlwimi(t, s, 32 - b - n, b, b + n - 1);
    "rlwinm" [t, s, n, mask] => Rlwinm(t, s, n, mask_ends(mask)?.0, mask_ends(mask)?.1);
    "rlwimi" [t, s, n, mask] => Rlwimi(t, s, n, mask_ends(mask)?.0, mask_ends(mask)?.1);
    "rlwnm" [t, s, b, mask] => Rlwnm(t, s, b, mask_ends(mask)?.0, mask_ends(mask)?.1);

    "bclr" [bo, bi, 0] => Bclr(bo, bi);
    "bclrl" [bo, bi, 0] => Bclrl(bo, bi);
    "bcctr" [bo, bi, 0] => Bcctr(bo, bi);
    "bcctrl" [bo, bi, 0] => Bcctrl(bo, bi);
    "mtcr" [s] => Mtcrf(255, s);
    "mfcr" [t, mask] => Mfocrf(t, mask);
    "mftb" [t, spr @ 268..=269] => Mfspr(t, spr);
    "mfsprg" [t, n @ 0..4] => Mfspr(t, 272 + n);
    "mtsprg" [n @ 0..4, s] => Mtspr(272 + n, s);

    "xnop" [] => Xori(0, 0, 0);
    "miso" [] => Or(26, 26, 26);
    "yield" [] => Or(27, 27, 27);
    "mdoio" [] => Or(29, 29, 29);
    "mdoom" [] => Or(30, 30, 30);
    "exser" [] => Ori(31, 31, 0);
    "hwsync" [] => Sync();
    "msync" [] => Sync();
    "sync" [0] => Sync();
    "sync" [1] => Lwsync();
    "sync" [2] => Ptesync();
    "sync" [4] => Phwsync();
    "sync" [5] => Plwsync();
    "sync" [0, 0] => Sync();
    "sync" [1, 0] => Lwsync();
    "sync" [2, 0] => Ptesync();
    "sync" [4, 0] => Phwsync();
    "sync" [5, 0] => Plwsync();
    "sync" [1, 1] => Stncisync();
    "sync" [0, 2] => Stcisync();
    "sync" [0, 3] => Stsync();
    "wait" [condition, 0] => Wait(condition);
    "waitrsv" [] => Wait(1);
    "pause_short" [] => Wait(2);
    "rfebb" [] => Rfebb(1);
    "tbegin." [] => TbeginDot(0);
    "tend." [] => TendDot(0);
    "tendall." [] => TendDot(1);
    "tsuspend." [] => TsrDot(0);
    "tresume." [] => TsrDot(1);
    "paste." [a, b] => PasteDot(a, b, 1);
    "tlbie" [b] => Tlbie(b);
    "tlbiel" [b] => Tlbiel(b);
    "dcbfl" [a, b] => Dcbf(a, b, 1);
    "dcbflp" [a, b] => Dcbf(a, b, 3);
    "dcbfps" [a, b] => Dcbf(a, b, 4);
    "dcbstps" [a, b] => Dcbf(a, b, 6);
    "dcbtt" [a, b] => Dcbt(a, b, 16);
    "dcbtstt" [a, b] => Dcbtst(a, b, 16);
    "dcbtct" [a, b, hint @ 0..8] => Dcbt(a, b, hint);
    "dcbtds" [a, b, hint @ 8..16] => Dcbt(a, b, hint);
    "dcbtstct" [a, b, hint @ 0..8] => Dcbtst(a, b, hint);
    "dcbtstds" [a, b, hint @ 8..16] => Dcbtst(a, b, hint);

    "xxspltd" [t, a, n @ 0..2] => Xxpermdi(t, a, a, 3 * n);
    "xvmovdp" [t, a] => Xvcpsgndp(t, a, a);
    "xvmovsp" [t, a] => Xvcpsgnsp(t, a, a);
    "xxmr" [t, a] => Xxlor(t, a, a);
    "xxlnot" [t, a] => Xxlnor(t, a, a);
    "mffprd" [t, f @ 0..32] => Mfvsrd(t, f);
    "mffprwz" [t, f @ 0..32] => Mfvsrwz(t, f);
    "mtfprd" [f @ 0..32, a] => Mtvsrd(f, a);
    "mtfprwa" [f @ 0..32, a] => Mtvsrwa(f, a);
    "mtfprwz" [f @ 0..32, a] => Mtvsrwz(f, a);
    "mfvrd" [t, v @ 0..32] => Mfvsrd(t, 32 + v);
    "mfvrwz" [t, v @ 0..32] => Mfvsrwz(t, 32 + v);
    "mtvrd" [v @ 0..32, a] => Mtvsrd(32 + v, a);
    "mtvrwa" [v @ 0..32, a] => Mtvsrwa(32 + v, a);
    "mtvrwz" [v @ 0..32, a] => Mtvsrwz(32 + v, a);
};

/// The MB and ME that describe a 32-bit mask, if it is one run of ones (which may wrap around).
fn mask_ends(mask: i64) -> Option<(i64, i64)> {
    let mask = u32::try_from(mask).ok().or(i32::try_from(mask).ok().map(i32::cast_unsigned))?;
    if mask == u32::MAX {
        return Some((0, 31));
    }
    let (first, last) = (mask & !mask.rotate_right(1), mask & !mask.rotate_left(1));
    first.is_power_of_two().then(|| (first.leading_zeros().into(), last.leading_zeros().into()))
}

/// The conditions in `twlt`, `tdnei` and the like, with their TO operands.
#[rustfmt::skip]
pub(crate) const TRAP_CONDITIONS: &[(&str, i64)] = &[
    ("lt", 16), ("le", 20), ("eq", 4), ("ge", 12), ("gt", 8), ("nl", 12), ("ne", 24), ("ng", 20),
    ("llt", 2), ("lle", 6), ("lge", 5), ("lgt", 1), ("lnl", 5), ("lng", 6), ("u", 31),
];

/// The special registers in `mfxer`, `mtppr` and the like, with their numbers for reading and for writing.
#[rustfmt::skip]
pub(crate) const SPECIAL_REGISTERS: &[(&str, Option<i64>, Option<i64>)] = {
    const fn both(name: &str, number: i64) -> (&str, Option<i64>, Option<i64>) {
        (name, Some(number), Some(number))
    }
    &[
        both("xer", 1), both("udscr", 3), both("uamr", 13), both("dscr", 17), both("dsisr", 18), both("dar", 19),
        both("dec", 22), both("srr0", 26), both("srr1", 27), both("cfar", 28), both("amr", 29), both("vrsave", 256),
        both("sprg0", 272), both("sprg1", 273), both("sprg2", 274), both("sprg3", 275), both("tar", 815),
        both("ppr", 896), both("ppr32", 898), ("tb", Some(268), None), ("tbl", Some(268), Some(284)),
        ("tbu", Some(269), Some(285)), ("pvr", Some(287), None),
    ]
};
