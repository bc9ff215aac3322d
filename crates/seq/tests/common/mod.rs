//! Seeded inputs that the tests of constants and of permutations share.

use brisel_seq::isa::Cpu;
use brisel_seq::{Effort, Target};

pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        (self.bits() % u64::from(limit)) as u32
    }

    /// A word with a few runs of ones, which may wrap.
    pub fn runs(&mut self) -> u64 {
        (0..=self.below(3)).fold(0, |bits, _| bits ^ (u64::MAX >> self.below(64)).rotate_left(self.below(64)))
    }

    pub fn target(&mut self, effort: Effort) -> Target {
        let target = Target::new([Cpu::Pwr8, Cpu::Pwr9, Cpu::Pwr10][self.below(3) as usize]);
        Target { prefixed: target.prefixed && self.below(4) != 0, vector: self.below(4) != 0, effort, ..target }
    }
}

/// Checks that `target` has every instruction of `sequence`.
pub fn assert_available(sequence: &brisel_seq::Sequence, target: Target) {
    for step in &sequence.steps {
        assert!(step.op.info().feature.cpu() <= target.cpu, "{sequence} on {target:?}");
        assert!(target.prefixed || step.op.size() == 4, "{sequence} on {target:?}");
        assert!(target.vector || !step.op.mnemonic().replace("eqv", "").contains('v'), "{sequence} on {target:?}");
    }
}
