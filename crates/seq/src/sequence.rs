//! What every planner returns: a short run of instructions in SSA form, before registers are chosen.
//!
//! A step names its operands by where they come from, so a compiler can give each step a virtual register and a JIT can call
//! [`Sequence::assign`]. The carry is not named: a step reads the carry of the last step that wrote one.

use core::fmt;

use brisel_isa::semantics::{Algebra, Concrete, Contents, Outcome, WordOp, compute, field_shift};
use brisel_isa::{Cpu, CrBit, Effects, Op, RegClass, Role};
use smallvec::SmallVec;

/// How hard a planner looks. Every search is bounded by work, not by time, so results are repeatable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Effort {
    /// Rules only, as for `-O0`.
    Quick,
    /// Rules and a small search, as for `-O2`.
    Normal,
    /// A wide search, as for `-O3`.
    Deep,
}

/// What a sequence may use, and how hard to look for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Target {
    pub cpu: Cpu,
    /// Whether POWER10's 8-byte instructions are allowed.
    pub prefixed: bool,
    /// Whether the vector unit (AltiVec, VSX, direct moves and carry-less multiplication) is allowed.
    pub vector: bool,
    pub effort: Effort,
}

impl Target {
    /// Everything that `cpu` has, at [`Effort::Normal`].
    pub const fn new(cpu: Cpu) -> Target {
        Target { cpu, prefixed: matches!(cpu, Cpu::Pwr10), vector: true, effort: Effort::Normal }
    }
    pub const fn with_effort(self, effort: Effort) -> Target {
        Target { effort, ..self }
    }
}

/// Where an operand comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Source {
    /// One of the caller's values.
    Input(u8),
    /// The GPR or vector register that a step wrote.
    Step(u8),
    /// A bit of the CR field that a compare or a record form wrote. A CR logic step writes the `Eq` bit of a field of its own.
    Bit(u8, CrBit),
    /// The whole CR field that a step wrote.
    Field(u8),
    /// The number 0, in an operand where r0 stands for it.
    Zero,
    /// No operand.
    #[default]
    None,
}

impl Source {
    /// The step that this comes from.
    pub const fn step(self) -> Option<usize> {
        match self {
            Source::Step(step) | Source::Bit(step, _) | Source::Field(step) => Some(step as usize),
            _ => None,
        }
    }
}

/// One instruction of a sequence.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Step {
    pub op: Op,
    /// The registers that the instruction reads, in assembly order, a tied destination included.
    pub inputs: [Source; 3],
    /// The immediates, packed as in [`Inst::imm`](brisel_isa::Inst::imm).
    pub imm: i64,
}

const _: () = assert!(size_of::<Step>() <= 24);

impl Step {
    #[inline]
    pub fn new(op: Op, inputs: &[Source], imm: i64) -> Step {
        Step { op, inputs: core::array::from_fn(|i| inputs.get(i).copied().unwrap_or_default()), imm }
    }
    /// Whether the instruction overwrites its first input.
    pub fn is_tied(&self) -> bool {
        self.op.info().regs.first().is_some_and(|operand| operand.role == Role::UseDef)
    }
    /// The class of the register that the instruction writes.
    pub fn class(&self) -> RegClass {
        self.op.info().regs.first().map_or(RegClass::Gpr, |operand| operand.class)
    }
}

/// Instructions that compute one result from some inputs. Up to six steps need no heap memory, and there are at most 256.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Sequence {
    pub steps: SmallVec<[Step; 6]>,
    /// With no steps this is an input.
    pub result: Source,
}

impl Sequence {
    pub fn new() -> Sequence {
        Sequence::default()
    }

    /// The sequence that does nothing but name `result`.
    pub fn of(result: Source) -> Sequence {
        Sequence { steps: SmallVec::new(), result }
    }

    /// Appends a step and makes what it writes the result, which is also returned.
    ///
    /// # Panics
    /// If there are 256 steps already.
    #[inline]
    pub fn push(&mut self, op: Op, inputs: &[Source], imm: i64) -> Source {
        let (step, index) =
            (Step::new(op, inputs, imm), u8::try_from(self.len()).expect("a sequence has at most 256 steps"));
        self.result = match step.class() {
            RegClass::Cr => Source::Field(index),
            RegClass::CrBit => Source::Bit(index, CrBit::Eq),
            _ => Source::Step(index),
        };
        self.steps.push(step);
        self.result
    }

    /// Appends `other` with `inputs` for its inputs, and makes its result this one's, which is also returned.
    pub fn append(&mut self, other: &Sequence, inputs: &[Source]) -> Source {
        let base = self.len() as u8;
        let moved = |source| match source {
            Source::Input(input) => inputs[usize::from(input)],
            Source::Step(step) => Source::Step(base + step),
            Source::Bit(step, bit) => Source::Bit(base + step, bit),
            Source::Field(step) => Source::Field(base + step),
            Source::Zero | Source::None => source,
        };
        for step in &other.steps {
            self.push(step.op, &step.inputs.map(moved), step.imm);
        }
        self.result = moved(other.result);
        self.result
    }

    /// The number of instructions.
    #[inline]
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// The size of the machine code.
    pub fn bytes(&self) -> u32 {
        self.steps.iter().map(|step| step.op.size()).sum()
    }

    /// The cycles from the inputs to the result along the longest chain of dependences, with units to spare.
    pub fn latency(&self, cpu: Cpu) -> u32 {
        let (mut ready, mut carry) = (SmallVec::<[u32; 16]>::new(), 0);
        for step in &self.steps {
            let operands =
                step.inputs.iter().filter_map(|input| input.step()).map(|from| ready[from]).max().unwrap_or(0);
            let start = if step.op.effects().contains(Effects::READS_CA) { operands.max(carry) } else { operands };
            let done = start + u32::from(step.op.latency(cpu));
            if step.op.effects().contains(Effects::WRITES_CA) {
                carry = done;
            }
            ready.push(done);
        }
        self.result.step().map_or(0, |step| ready[step])
    }

    /// What each step produces from `inputs`, and the result. `None` if an input is missing or a step has no semantics.
    pub fn trace<A: Algebra>(&self, algebra: &mut A, inputs: &[A::Word]) -> Option<Trace<A::Word>> {
        let (mut steps, mut carry) = (SmallVec::new(), algebra.undefined());
        let read = |algebra: &mut A, steps: &[Outcome<A::Word>], source: Source| -> Option<Contents<A::Word>> {
            let field = |step: u8| steps.get(usize::from(step)).map(|outcome| outcome.cr0.unwrap_or(outcome.result[0]));
            let word = match source {
                Source::Input(input) => *inputs.get(usize::from(input))?,
                Source::Step(step) => return Some(steps.get(usize::from(step))?.result),
                Source::Field(step) => field(step)?,
                Source::Bit(step, _) if self.steps.get(usize::from(step))?.class() == RegClass::CrBit => field(step)?,
                Source::Bit(step, bit) => {
                    let [shift, one] = [field_shift(bit), 1].map(|value| algebra.constant(value));
                    let shifted = algebra.apply(WordOp::Lshr, field(step)?, shift);
                    algebra.apply(WordOp::And, shifted, one)
                }
                Source::Zero | Source::None => algebra.constant(0),
            };
            Some([word; 2])
        };
        for step in &self.steps {
            let [a, b, c] = step.inputs.map(|source| read(algebra, &steps, source));
            let outcome = compute(algebra, step.op, step.imm, [a?, b?, c?], carry)?;
            carry = outcome.carry;
            steps.push(outcome);
        }
        Some(Trace { result: read(algebra, &steps, self.result)?[0], steps })
    }

    /// The result for these inputs, where a CR bit is 0 or 1. `None` as for [`trace`](Self::trace).
    pub fn evaluate(&self, inputs: &[u64]) -> Option<u64> {
        self.trace(&mut Concrete, inputs).map(|trace| trace.result)
    }
}

/// The values that a run of a sequence goes through.
#[derive(Clone, Debug)]
pub struct Trace<W> {
    pub steps: SmallVec<[Outcome<W>; 6]>,
    pub result: W,
}

/// The instructions, separated by `; `, with the registers of [`Sequence::assign_as_function`].
impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.assign_as_function() {
            Ok(insts) => {
                insts.iter().enumerate().try_for_each(|(i, inst)| write!(f, "{}{inst}", if i == 0 { "" } else { "; " }))
            }
            Err(_) => write!(f, "{:?}", self.steps),
        }
    }
}
