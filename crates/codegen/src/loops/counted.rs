//! Replaces a loop's exit test with `bdnz`, where the number of trips can be worked out before the loop.
//!
//! CTR counts modulo 2^64, so a count of 0 stands for 2^64 trips, just as in the loop that it replaces.

use super::{Induction, Rewrite, add};
use brisel_ir::{Block, Flags, IntPredicate, Op, Type, Value};

/// The loop goes on while `predicate(tested, bound)` holds, where `tested` is the variable before or after its step.
struct ExitTest {
    induction: Induction,
    after_step: bool,
    predicate: IntPredicate,
    bound: Value,
    /// Where the loop goes on, and where it ends.
    targets: [Block; 2],
}

impl Rewrite<'_> {
    /// Returns the variable that no longer has to be tested.
    pub(super) fn count_in_ctr(&mut self) -> Option<Value> {
        let (dominators, loops) = (&self.flow.dominators, &self.flow.loops);
        let every_trip = std::iter::successors(Some(self.latch), |&block| dominators.parent(block).get());
        let mut candidates = every_trip.take_while(|&block| loops.contains(self.id, block));
        let (branch, test) =
            candidates.find_map(|block| Some((self.func.terminator(block), self.exit_test(block)?)))?;
        let count = self.trip_count(&test);
        self.set_up().op(Op::CountStart, Type::VOID, &[count]);
        self.release(self.func[branch].args[0]);
        if self.func.targets(branch)[0] != test.targets[0]
            && let Some(weights) = self.func.weights(self.module, branch)
        {
            self.func.set_weights(self.module, branch, &[weights[1], weights[0]]);
        }
        self.func.targets_mut(branch).copy_from_slice(&test.targets);
        self.func[branch].op = Op::CountDown;
        Some(test.induction.phi)
    }

    fn exit_test(&self, block: Block) -> Option<ExitTest> {
        let branch = self.func.terminator(block);
        let compare = (self.func[branch].op == Op::Branch).then(|| &self.func[self.func[branch].args[0]])?;
        let &[yes, no] = self.func.targets(branch) else { return None };
        (compare.op == Op::ICmp && self.stays(yes) != self.stays(no)).then_some(())?;
        let (mut predicate, targets) = if self.stays(yes) {
            (compare.int_predicate(), [yes, no])
        } else {
            (compare.int_predicate().inverse(), [no, yes])
        };
        let [mut tested, mut bound, _] = compare.args;
        if self.is_invariant(tested) {
            (tested, bound, predicate) = (bound, tested, predicate.swapped());
        }
        let &induction = self.inductions.iter().find(|induction| [induction.phi, induction.next].contains(&tested))?;
        let test = ExitTest { induction, after_step: tested == induction.next, predicate, bound, targets };
        (self.is_invariant(bound) && self.func.ty(tested).bits() >= 32 && self.is_countable(&test)).then_some(test)
    }

    fn is_countable(&self, test: &ExitTest) -> bool {
        use IntPredicate::*;
        let Induction { start, next, step, .. } = test.induction;
        match (test.predicate, step) {
            (Ne | Ult | Slt, 1) | (Ne | Ugt | Sgt, -1) => true,
            (Ne, _) if step.unsigned_abs().is_power_of_two() && step != i64::MIN => {
                // The variable must land on the bound. It does if it cannot wrap round and nothing else ends the loop.
                let is_multiple = |value: Value| {
                    let mask = if self.func[value].op == Op::And { self.func[value].args[1] } else { value };
                    self.func.as_int(mask).is_some_and(|bits| bits.trailing_zeros() >= step.trailing_zeros())
                };
                let exits = self.flow.loops.blocks(self.id).iter().flat_map(|&block| self.func.successors(block));
                is_multiple(start) && is_multiple(test.bound)
                    || self.func[next].flags.intersects(Flags::NUW | Flags::NSW)
                        && exits.filter(|&&to| !self.stays(to)).count() == 1
            }
            _ => false,
        }
    }

    /// Emits how many times the test runs.
    fn trip_count(&mut self, test: &ExitTest) -> Value {
        let Induction { start, step, .. } = test.induction;
        let mut b = self.set_up();
        let ty = Type::int(b.func.ty(start).bits());
        let [start, bound] = [start, test.bound].map(|value| b.cast(Op::PtrToInt, value, ty));
        let lead = if test.after_step { step as u64 } else { 0 };
        // With 64 bits the count may wrap as CTR does, so the step before the first test needs no correction.
        let exact =
            test.after_step && ty == Type::I64 && step.unsigned_abs() == 1 && test.predicate == IntPredicate::Ne;
        let first = add(&mut b, start, if exact { 0 } else { lead });
        let (high, low) = if step > 0 { (bound, first) } else { (first, bound) };
        let mut further = match b.func.as_int(low) {
            Some(low) => add(&mut b, high, low.wrapping_neg()),
            None => b.binary(Op::Sub, high, low),
        };
        if test.predicate != IntPredicate::Ne {
            let (goes_on, none) = (b.icmp(test.predicate, first, bound), b.int(ty, 0));
            further = b.select(goes_on, further, none);
        }
        let shift = step.trailing_zeros();
        further = match b.func.as_int(further) {
            Some(known) => b.int(Type::I64, known >> shift),
            None if shift == 0 => b.cast(Op::ZExt, further, Type::I64),
            None => {
                let trips = b.binary_int(Op::LShr, further, shift.into());
                b.cast(Op::ZExt, trips, Type::I64)
            }
        };
        add(&mut b, further, u64::from(!exact))
    }
}
