//! Profiles of predictability: which places are measured, and how the measurements find their way back.
//!
//! Sites are numbered on a function as it was read, in block order. A hash of the function's instructions tells whether the
//! numbers still mean the same. `docs/profiles.md` describes the file.

mod format;
mod instrument;

pub use format::{FunctionProfile, Profile, SiteProfile};
pub use instrument::Instrumenter;

use crate::Counts;
use crate::choices::{self, Test};
use brisel_ir::{Entity, Function, Intrinsic, Module, Op, Value};
use rustc_hash::FxHashMap;

/// A branch, or all the choices of one block on one test.
pub(crate) struct Site {
    test: Test,
    /// Each instruction, and whether its condition is the test's negation. The counts describe the first one's.
    pub members: Vec<(Value, bool)>,
}

pub(crate) fn sites(func: &Function) -> Vec<Site> {
    let mut sites = Vec::new();
    for block in func.blocks() {
        for set in choices::sets(func, block) {
            sites.push(Site {
                test: set[0].test,
                members: set.iter().map(|choice| (choice.value, choice.negated)).collect(),
            });
        }
        let last = func.terminator(block);
        if func[last].op == Op::Branch {
            sites.push(Site { test: Test::Value(func[last].args[0]), members: vec![(last, false)] });
        }
    }
    sites
}

/// One step of the hash for shapes and checksums. `runtime.ll` has the same.
fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}

/// A hash of the instructions and how they connect. Names of values, metadata and the input's form do not enter it.
fn shape(func: &Function) -> u64 {
    let instructions = || func.blocks().flat_map(|block| func.instructions(block));
    let mut ordinals = vec![0; func.node_count()];
    func.arguments
        .iter()
        .copied()
        .chain(instructions())
        .zip(1..)
        .for_each(|(value, ordinal)| ordinals[value.index()] = ordinal);
    instructions().fold(1, |hash, value| {
        let node = &func[value];
        let predicate = if matches!(node.op, Op::ICmp | Op::FCmp) { node.aux } else { 0 };
        let keyword = node.intrinsic().map_or(node.op.keyword(), hashed_name);
        let operands = func
            .operands(value)
            .iter()
            .map(|&operand| func.as_int(operand).map_or(ordinals[operand.index()], |bits| !bits));
        let targets = func.targets(value).iter().map(|block| u64::from(block.0));
        let own = keyword.bytes().chain([predicate]).map(u64::from).chain([u64::from(node.ty.bits())]);
        own.chain(operands).chain(targets).fold(hash, mix)
    })
}

/// An intrinsic that was unknown when version 1 of the format was fixed keeps its hash, so that older profiles still apply.
fn hashed_name(intrinsic: Intrinsic) -> &'static str {
    use Intrinsic::*;
    match intrinsic {
        ExtractLastActive | StackAddress | Pdep | Pext | MaskedUDiv | MaskedSDiv | MaskedURem | MaskedSRem
        | LoopTrap => Other.keyword(),
        _ => intrinsic.keyword(),
    }
}

/// A function's name in a profile. A local one is preceded by that of its source file, without the folders.
fn name(module: &Module, func: &Function) -> Vec<u8> {
    let global = &module.globals[func.id];
    match module.source_name.as_deref().and_then(|path| path.rsplit(|&byte| byte == b'/').next()) {
        Some(file) if global.linkage.is_local() => [file, b":", &global.name].concat(),
        _ => global.name.to_vec(),
    }
}

impl Profile {
    /// The counts of a function as it was read, by instruction, or `None` if it has changed since it was profiled.
    /// Branches without weights get them.
    pub fn apply(&self, module: &Module, func: &mut Function) -> Option<FxHashMap<Value, Counts>> {
        let mut found = FxHashMap::default();
        let Some(versions) = self.functions.get(&name(module, func)) else { return Some(found) };
        let (shape, sites) = (shape(func), sites(func));
        let version = versions.iter().find(|version| version.shape == shape && version.sites.len() == sites.len())?;
        for (site, measured) in sites.iter().zip(&version.sites) {
            let (first, first_negated) = site.members[0];
            let counts = measured.counts;
            found.extend(
                site.members.iter().map(|&(value, negated)| (value, counts.negated_if(negated != first_negated))),
            );
            if func[first].op == Op::Branch && counts.executed > 0 && func.weights(module, first).is_none() {
                func.set_weights(module, first, &counts.weights());
            }
        }
        Some(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    /// The number is that of the first release's names, and must never change. List a new intrinsic in [`hashed_name`].
    #[test]
    fn shapes_know_the_same_intrinsics_as_the_first_profiles() {
        let names = BTreeSet::from_iter(Intrinsic::ALL.iter().map(|&intrinsic| hashed_name(intrinsic)));
        assert_eq!(Vec::from_iter(names).join(" ").bytes().map(u64::from).fold(1, mix), 0xdd5f_9155_f34f_05f1);
    }
}
