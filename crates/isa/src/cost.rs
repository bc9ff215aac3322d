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

// The unit, and the latency on POWER8, POWER9 and POWER10.
classes! {
    Alu Fixed [1, 2, 2];
    Mul Multiply [4, 5, 5];
    Div Divide [23, 24, 27];
    Load Load [3, 4, 6];
    Store Store [1, 1, 3];
    Branch Branch [1, 2, 2];
    Cr Condition [3, 2, 4];
    Fp Float [5, 7, 7];
    FpDiv Divide [33, 33, 27];
    Vec Vector [2, 3, 3];
    Perm Permute [2, 3, 4];
    System System [5, 5, 5];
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
