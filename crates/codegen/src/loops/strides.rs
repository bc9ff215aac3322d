//! Strength reduction of addresses whose stride is known only when the loop starts, as down the column of a matrix.
//!
//! Accesses that move alike share one new offset, which steps by an addition. Each adds it to a base that is worked out
//! before the loop, so selection gives it an indexed form.

use super::Rewrite;
use super::addresses::{Sum, Terms};
use brisel_ir::{Builder, Op, Position, Type, Value};
use smallvec::SmallVec;

/// Bases, offsets and strides take a register each for the whole loop.
const MAX_REGISTERS: usize = 14;
/// The new offset steps on every trip, which does not pay for an access that runs on a smaller share of them.
const MIN_SHARE: f32 = 0.45;

/// Terms, and the value that holds their sum.
type Made = SmallVec<[(Terms, Value); 4]>;

fn find(made: &Made, terms: &Terms) -> Option<Value> {
    made.iter().find(|(known, _)| known == terms).map(|&(_, value)| value)
}

impl Rewrite<'_> {
    pub(super) fn step_offsets(&mut self, accesses: &[(Value, Sum)]) {
        let (mut offsets, mut bases) = (Made::new(), Made::new());
        for (access, Sum { terms, constant }) in accesses {
            let share = self.flow.frequencies.of(self.func.block_of(*access)) / self.flow.frequencies.of(self.header);
            if self.stride(terms).terms.is_empty() || !self.is_invariant(terms[0].value) || share < MIN_SHARE {
                continue;
            }
            let (fixed, moving): (Terms, Terms) = terms.iter().copied().partition(|term| self.is_invariant(term.value));
            let (offset, base) = (find(&offsets, &moving), find(&bases, &fixed));
            let (offset_count, base_count) =
                (offsets.len() + usize::from(offset.is_none()), bases.len() + usize::from(base.is_none()));
            if 2 * offset_count + base_count > MAX_REGISTERS {
                continue;
            }
            let offset = offset.unwrap_or_else(|| {
                let offset = self.add_offset(&moving);
                offsets.push((moving, offset));
                offset
            });
            let base = base.unwrap_or_else(|| {
                let base = self.at_start(&fixed, 0).emit_address(&mut self.set_up());
                bases.push((fixed, base));
                base
            });
            let mut b = Builder::before(self.module, self.func, *access);
            let address = b.gep(Type::I8, base, &[offset]);
            let address = b.offset(address, *constant);
            self.set_address(*access, address);
        }
    }

    /// Adds a variable that equals the sum of `terms`.
    fn add_offset(&mut self, terms: &Terms) -> Value {
        let [start, stride] =
            [self.at_start(terms, 0), self.stride(terms)].map(|sum| sum.emit_number(&mut self.set_up()));
        let (entry, latch, top) = (self.entry, self.latch, self.func.first(self.header));
        let mut b = Builder::before(self.module, self.func, top);
        let phi = b.phi(Type::I64, &[start, start], &[entry, latch]);
        b.position = Position::Before(b.func.terminator(latch));
        let next = b.binary(Op::Add, phi, stride);
        self.func.operands_mut(phi)[1] = next;
        phi
    }
}
