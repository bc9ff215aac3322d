//! A target is two tables: the prices of operations, and the timing of its processor.

use crate::Costs;
use crate::choices::is_float_word;
use brisel_ir::{Function, Intrinsic, Module, Op, Type, Value};

/// What becomes of a select of floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatSelect {
    /// One instruction.
    Native,
    /// A branch, unless it is spelt as logic on vectors.
    Masked,
    Branch,
}

/// Latencies and penalties, in cycles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// Instructions a cycle.
    pub width: f32,
    /// What a mispredicted branch loses once its condition is known.
    pub mispredict: f32,
    pub simple: f32,
    pub compare: f32,
    pub select: f32,
    pub float_select: FloatSelect,
    /// The instructions that it takes to join two conditions into one.
    pub logic: f32,
    /// Whether it is better to join them by arithmetic on 64-bit words.
    pub joins_in_words: bool,
    pub multiply: f32,
    pub divide: f32,
    pub float: f32,
    pub load: f32,
    /// What a load adds if it misses the profile's cache of 1 MiB. Many such loads still hit a larger one.
    pub memory: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    pub costs: Costs,
    pub timing: Timing,
}

const GENERIC: Timing = Timing {
    width: 4.0,
    mispredict: 14.0,
    simple: 1.0,
    compare: 1.0,
    select: 1.0,
    float_select: FloatSelect::Branch,
    logic: 1.0,
    joins_in_words: false,
    multiply: 3.0,
    divide: 20.0,
    float: 4.0,
    load: 4.0,
    memory: 75.0,
};
const X86_64: Timing = Timing {
    mispredict: 20.0,
    load: 5.0,
    float_select: FloatSelect::Masked,
    logic: 2.0,
    joins_in_words: true,
    ..GENERIC
};
const AARCH64: Timing = Timing { divide: 12.0, float: 3.0, float_select: FloatSelect::Native, ..GENERIC };
const POWER9: Timing = Timing {
    mispredict: 16.0,
    simple: 2.0,
    compare: 2.0,
    select: 2.0,
    joins_in_words: true,
    multiply: 5.0,
    divide: 24.0,
    float: 7.0,
    ..GENERIC
};
const POWER8: Timing = Timing { compare: 5.0, select: 5.0, divide: 23.0, load: 3.0, ..POWER9 };
const POWER10: Timing = Timing { simple: 3.0, compare: 3.0, select: 3.0, divide: 25.0, load: 6.0, ..POWER9 };

impl Target {
    /// The tables for a triple and a CPU's name. What is not known gets generic ones.
    pub fn new(triple: &str, cpu: &[u8]) -> Target {
        let (costs, timing) = match triple.split('-').next().unwrap_or_default() {
            "x86_64" | "amd64" => (Costs::LLVM, X86_64),
            "aarch64" | "arm64" => (Costs::LLVM, AARCH64),
            "powerpc64le" | "ppc64le" => match cpu {
                b"pwr9" | b"power9" => (Costs::POWER, POWER9),
                b"pwr10" | b"power10" | b"pwr11" | b"power11" => (Costs::POWER, POWER10),
                _ => (Costs::POWER, POWER8),
            },
            _ => (Costs::LLVM, GENERIC),
        };
        Target { costs, timing }
    }
}

/// What an unknown callee is taken to cost.
const CALL_CYCLES: f32 = 20.0;

impl Timing {
    /// A branch counts as this many instructions, since it also ends a group of fetched ones.
    pub const BRANCH_SLOTS: f32 = 2.0;

    /// The latency of a select that is to stay free of branches.
    pub fn select_of(&self, ty: Type) -> f32 {
        if is_float_word(ty) { 3.0 * self.select } else { self.select }
    }

    /// The cycles from an instruction's operands to its result.
    pub fn latency(&self, module: &Module, func: &Function, value: Value) -> f32 {
        use Intrinsic::{SMax, SMin, UMax, UMin};
        let node = &func[value];
        match node.op {
            Op::Phi | Op::Freeze | Op::Trunc | Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::Jump => 0.0,
            Op::Gep => {
                // An access adds one index for nothing, if its scale is small.
                let mut steps = 0u16;
                func.gep_terms(&module.types, value, |_, scale| {
                    steps = steps.saturating_add(if matches!(scale, 1 | 2 | 4 | 8) { 1 } else { 3 });
                });
                f32::from(steps.saturating_sub(1)) * self.simple
            }
            Op::ZExt | Op::SExt if func[node.args[0]].op == Op::Load => 0.0,
            Op::ICmp => self.compare,
            Op::Select => self.select,
            Op::Mul => self.multiply,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem if func[node.args[1]].op.is_constant() => 2.0 * self.multiply,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::FDiv | Op::FRem => self.divide,
            Op::FAdd | Op::FSub | Op::FMul | Op::FCmp | Op::FpToSi | Op::FpToUi | Op::SiToFp | Op::UiToFp => self.float,
            Op::Load => self.load,
            Op::Intrinsic => match node.intrinsic() {
                Some(SMin | SMax | UMin | UMax) => self.compare + self.select,
                Some(Intrinsic::Sqrt) => self.divide,
                Some(Intrinsic::FMulAdd) => 1.5 * self.float,
                _ if node.ty.is_void() => 0.0,
                _ => self.multiply,
            },
            op if op.is_call() => CALL_CYCLES,
            _ => self.simple,
        }
    }

    /// The cycles for which an instruction keeps others from starting.
    pub fn occupancy(&self, module: &Module, func: &Function, value: Value) -> f32 {
        let latency = self.latency(module, func, value);
        match func[value].op {
            Op::Branch | Op::Switch => Timing::BRANCH_SLOTS / self.width,
            _ if latency >= self.divide.min(CALL_CYCLES) => latency / 3.0,
            _ if latency == 0.0 => 0.0,
            _ => 1.0 / self.width,
        }
    }
}
