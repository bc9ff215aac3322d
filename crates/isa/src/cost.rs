//! What instructions cost. Each row has a scheduling class, and each class a unit and a latency on each processor.

use crate::Op;

/// A processor. POWER11 runs and schedules as POWER10.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Cpu {
    Pwr8,
    Pwr9,
    Pwr10,
}

/// The kind of execution unit that an instruction occupies.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unit {
    Fixed,
    Multiply,
    Divide,
    Load,
    Store,
    Branch,
    Condition,
    Float,
    Vector,
    Permute,
    System,
}

macro_rules! classes {
    ($($class:ident $unit:ident $latencies:expr;)*) => {
        /// Instructions that schedule alike.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum SchedClass { $($class),* }

        const COSTS: &[(Unit, [u8; 3])] = &[$((Unit::$unit, $latencies)),*];
    };
}

// The unit, and the latency on POWER8, POWER9 and POWER10. These follow LLVM 22's scheduling models and are not measurements.
classes! {
    Alu Fixed [2, 2, 3];
    RotateRecord Fixed [2, 4, 4];
    Compare Fixed [5, 2, 3];
    SetSign Fixed [3, 3, 3];
    Count Fixed [3, 3, 4];
    BitGather Multiply [7, 7, 7];
    Mul Multiply [5, 5, 5];
    DivWord Divide [15, 16, 20];
    Div Divide [23, 24, 25];
    DivExtended Divide [41, 40, 41];
    Load Load [3, 4, 6];
    LoadSigned Load [3, 6, 6];
    LoadDouble Load [5, 4, 6];
    LoadVector Load [5, 5, 6];
    LoadSingle Load [5, 7, 6];
    LoadShuffled Load [5, 8, 6];
    Store Store [1, 1, 3];
    StoreUpdate Store [1, 2, 3];
    Branch Branch [2, 2, 2];
    Cr Condition [3, 2, 3];
    CrWhole Condition [1, 6, 4];
    FpMove Float [6, 2, 3];
    Fp Float [6, 7, 7];
    FpCompare Float [9, 3, 4];
    FpDivSingle Divide [26, 22, 22];
    FpDiv Divide [32, 33, 27];
    FpSqrtSingle Divide [31, 22, 26];
    FpSqrt Divide [43, 36, 36];
    Quad Float [12, 12, 13];
    QuadMul Float [24, 24, 25];
    QuadDiv Divide [58, 58, 59];
    QuadSqrt Divide [76, 76, 77];
    Vec Vector [2, 2, 3];
    VecCompare Vector [2, 3, 3];
    VecComplex Vector [2, 3, 4];
    VecWide Vector [4, 3, 5];
    VecMul Vector [7, 7, 7];
    VecDiv Divide [54, 54, 54];
    VecDivExtended Divide [79, 79, 79];
    Crypto Vector [6, 6, 7];
    Perm Permute [2, 3, 4];
    Transfer Vector [5, 2, 3];
    ToSpecial System [5, 12, 6];
    System System [5, 12, 13];
}

impl Op {
    /// The cycles until an instruction that needs this one's result can start.
    #[inline]
    pub const fn latency(self, cpu: Cpu) -> u8 {
        COSTS[self.info().class as usize].1[cpu as usize]
    }
    #[inline]
    pub const fn unit(self) -> Unit {
        COSTS[self.info().class as usize].0
    }
}
