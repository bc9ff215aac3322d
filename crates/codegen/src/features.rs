//! LLVM's target features, and the CPU that a list of them leaves.
//!
//! The code generator uses all of POWER8 freely, and later instructions by CPU alone. So switching off a later feature
//! lowers the CPU, and switching off one of POWER8's is refused. The last mention of a feature counts.

use brisel_ir::{Error, ErrorKind, Result};
use brisel_isa::{Cpu, Op};

/// The features that are honoured both on and off, as bits.
const ISA_3_0: u16 = 1;
const POWER9_ALTIVEC: u16 = 2;
const POWER9_VECTOR: u16 = 4;
const ISA_3_1: u16 = 8;
const POWER10_VECTOR: u16 = 16;
const PREFIXED: u16 = 32;
const ROP_PROTECT: u16 = 64;
const PRIVILEGED: u16 = 128;
const PC_RELATIVE: u16 = 256;
const QUADWORD_ATOMICS: u16 = 512;
const LONG_CALLS: u16 = 1024;
const POWER9: u16 = ISA_3_0 | POWER9_ALTIVEC | POWER9_VECTOR;
const POWER10: u16 = POWER9 | ISA_3_1 | POWER10_VECTOR;

enum Feature {
    /// Cannot be switched off.
    Required,
    /// Cannot be switched on.
    Unimplemented,
    /// A tuning hint, or instructions that only an intrinsic or inline assembly asks for.
    Neutral,
    /// What switching it on adds, and what switching it off takes away.
    Optional { adds: u16, removes: u16 },
}

#[rustfmt::skip]
fn feature_named(name: &[u8]) -> Option<Feature> {
    Some(match name {
        b"64bit" | b"64bit-support" | b"64bitregs" | b"altivec" | b"bpermd" | b"cmpb" | b"direct-move" | b"extdiv"
        | b"fcpsgn" | b"fpcvt" | b"fprnd" | b"fpu" | b"fsqrt" | b"hard-float" | b"isa-v206-instructions"
        | b"isa-v207-instructions" | b"isel" | b"ldbrx" | b"lfiwax" | b"mfocrf" | b"partword-atomics" | b"popcntd"
        | b"power8-altivec" | b"power8-vector" | b"stfiwx" | b"vsx" => Feature::Required,

        b"aix" | b"aix-shared-lib-tls-model-opt" | b"aix-small-local-dynamic-tls" | b"aix-small-local-exec-tls"
        | b"booke" | b"e500" | b"efpu2" | b"msync" | b"ppc4xx" | b"ppc6xx"
        | b"spe" => Feature::Unimplemented,

        b"allow-unaligned-fp-access" | b"crbits" | b"crypto" | b"fast-MFLR" | b"float128" | b"fre" | b"fres"
        | b"frsqrte" | b"frsqrtes" | b"fuse-add-logical" | b"fuse-addi-load" | b"fuse-addis-load" | b"fuse-arith-add"
        | b"fuse-back2back" | b"fuse-cmp" | b"fuse-logical" | b"fuse-logical-add" | b"fuse-sha3" | b"fuse-store"
        | b"fuse-wideimm" | b"fuse-zeromove" | b"fusion" | b"htm" | b"icbt" | b"invariant-function-descriptors"
        | b"isa-future-instructions" | b"mma" | b"modern-aix-as" | b"paired-vector-memops"
        | b"ppc-postra-sched" | b"ppc-prera-sched" | b"predictable-select-expensive"
        | b"recipprec" | b"secure-plt" | b"slow-popcntd" | b"two-const-nr"
        | b"vectors-use-two-units" => Feature::Neutral,

        b"isa-v30-instructions" => Feature::Optional { adds: ISA_3_0, removes: ISA_3_0 },
        b"power9-altivec" => Feature::Optional { adds: ISA_3_0 | POWER9_ALTIVEC, removes: POWER9_ALTIVEC },
        b"power9-vector" => Feature::Optional { adds: POWER9, removes: POWER9_VECTOR },
        b"isa-v31-instructions" => Feature::Optional { adds: ISA_3_0 | ISA_3_1, removes: ISA_3_1 },
        b"power10-vector" => Feature::Optional { adds: POWER10, removes: POWER10_VECTOR },
        b"pcrelative-memops" => Feature::Optional { adds: PC_RELATIVE, removes: PC_RELATIVE },
        b"prefix-instrs" => Feature::Optional { adds: PREFIXED, removes: PREFIXED },
        b"quadword-atomics" => Feature::Optional { adds: QUADWORD_ATOMICS, removes: QUADWORD_ATOMICS },
        b"rop-protect" => Feature::Optional { adds: ROP_PROTECT, removes: ROP_PROTECT },
        b"longcall" => Feature::Optional { adds: LONG_CALLS, removes: LONG_CALLS },
        b"privileged" => Feature::Optional { adds: PRIVILEGED, removes: PRIVILEGED },
        _ => return None,
    })
}

/// Each item of a list, as whether it is switched on and its name.
fn items(list: &[u8]) -> impl Iterator<Item = (bool, &[u8])> {
    list.split(|&byte| byte == b',').filter_map(|item| match item {
        [] => None,
        [b'-', name @ ..] => Some((false, name)),
        [b'+', name @ ..] | name => Some((true, name)),
    })
}

/// Checks a list in the form of `-mattr`: every name is known, and the whole can be honoured.
pub fn check_features(list: &str) -> Result<()> {
    if let Some((_, name)) = items(list.as_bytes()).find(|(_, name)| feature_named(name).is_none()) {
        let message = format!("`{}` is not one of LLVM's features for POWER", name.escape_ascii());
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let mut features = Features::of(Cpu::Pwr8);
    features.apply(list.as_bytes());
    features.cpu().map(drop)
}

pub(crate) struct Features<'a> {
    enabled: u16,
    /// The items that cannot be honoured, and that no later item has taken back.
    refused: Vec<(bool, &'a [u8])>,
}

impl<'a> Features<'a> {
    pub fn of(cpu: Cpu) -> Features<'a> {
        let later = if cpu >= Cpu::Pwr10 {
            POWER10 | PREFIXED | PC_RELATIVE
        } else if cpu >= Cpu::Pwr9 {
            POWER9
        } else {
            0
        };
        Features { enabled: later | QUADWORD_ATOMICS, refused: Vec::new() }
    }

    pub fn apply(&mut self, list: &'a [u8]) {
        for (on, name) in items(list) {
            self.refused.retain(|&(_, earlier)| earlier != name);
            match (feature_named(name), on) {
                (Some(Feature::Required), false) | (Some(Feature::Unimplemented), true) => {
                    self.refused.push((on, name))
                }
                (Some(Feature::Optional { adds, .. }), true) => self.enabled |= adds,
                (Some(Feature::Optional { removes, .. }), false) => self.enabled &= !removes,
                _ => {}
            }
        }
    }

    /// The latest CPU all of whose instructions may be used.
    pub fn cpu(&self) -> Result<Cpu> {
        // Switching off one of these makes clang switch off those that depend on it.
        let is_refused = |name: &[u8]| self.refused.iter().find(|item| item.1 == name);
        let cause = [&b"hard-float"[..], b"altivec", b"vsx"].into_iter().find_map(is_refused);
        match cause.or(self.refused.first()) {
            Some(&(on, name)) => {
                let sign = if on { '+' } else { '-' };
                Err(Error::unsupported(format_args!("the target feature `{sign}{}`", name.escape_ascii())))
            }
            None if self.has(POWER10) => Ok(Cpu::Pwr10),
            None if self.has(POWER9) => Ok(Cpu::Pwr9),
            None => Ok(Cpu::Pwr8),
        }
    }

    pub fn prefixed(&self) -> bool {
        self.has(POWER10 | PREFIXED)
    }

    /// The instructions that store and check a hash of the return address, if that is asked for.
    pub fn return_hash(&self) -> Option<[Op; 2]> {
        let pair = if self.has(PRIVILEGED) { [Op::Hashstp, Op::Hashchkp] } else { [Op::Hashst, Op::Hashchk] };
        self.has(ROP_PROTECT).then_some(pair)
    }

    pub fn long_calls(&self) -> bool {
        self.has(LONG_CALLS)
    }

    pub fn quadword_atomics(&self) -> bool {
        self.has(QUADWORD_ATOMICS)
    }

    pub fn pc_relative(&self) -> bool {
        self.has(POWER10 | PREFIXED | PC_RELATIVE)
    }

    fn has(&self, all: u16) -> bool {
        self.enabled & all == all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(cpu: Cpu, list: &str) -> Result<(Cpu, bool), String> {
        let mut features = Features::of(cpu);
        features.apply(list.as_bytes());
        features.cpu().map(|cpu| (cpu, features.prefixed())).map_err(|error| error.to_string())
    }

    #[test]
    fn later_features_move_the_cpu() {
        assert_eq!(outcome(Cpu::Pwr10, ""), Ok((Cpu::Pwr10, true)));
        assert_eq!(outcome(Cpu::Pwr10, "-prefix-instrs"), Ok((Cpu::Pwr10, false)));
        assert_eq!(outcome(Cpu::Pwr10, "-power10-vector"), Ok((Cpu::Pwr9, false)));
        assert_eq!(outcome(Cpu::Pwr10, "-power9-vector"), Ok((Cpu::Pwr8, false)));
        assert_eq!(outcome(Cpu::Pwr8, "+power9-vector"), Ok((Cpu::Pwr9, false)));
        assert_eq!(outcome(Cpu::Pwr8, "+isa-v30-instructions,-spe,-rop-protect"), Ok((Cpu::Pwr8, false)));
    }

    #[test]
    fn the_last_mention_counts() {
        assert_eq!(outcome(Cpu::Pwr8, "-vsx,+vsx"), Ok((Cpu::Pwr8, false)));
        assert_eq!(outcome(Cpu::Pwr8, "+vsx,-vsx"), Err("the target feature `-vsx` is not supported".into()));
    }
}
