//! Strength reduction of addresses. Accesses whose addresses differ by constants, and move by a constant each trip,
//! share one new pointer. It starts a step early and steps at the first access, which selection makes an update form.

use super::Rewrite;
use super::addresses::{Sum, Term, Terms};
use brisel_ir::{Builder, Op, Position, Type, Value};
use smallvec::SmallVec;

/// Each group takes a register for the whole loop.
const MAX_GROUPS: usize = 8;

struct Group {
    terms: Terms,
    stride: i64,
    /// Each load or store, with its constant.
    accesses: SmallVec<[(Value, i64); 4]>,
}

impl Rewrite<'_> {
    /// `counter` is a variable that may have no use left but in addresses.
    pub(super) fn step_pointers(&mut self, accesses: SmallVec<[(Value, Sum); 8]>, counter: Option<Value>) {
        let mut groups = SmallVec::<[Group; 4]>::new();
        for (access, Sum { terms, constant }) in accesses {
            let Sum { terms: unknown, constant: stride } = self.stride(&terms);
            if !unknown.is_empty() || stride == 0 || i16::try_from(stride).is_err() {
                continue;
            }
            let is_near = |group: &Group| i16::try_from(constant.wrapping_sub(group.accesses[0].1)).is_ok();
            match groups.iter().position(|group| group.terms == terms && is_near(group)) {
                Some(index) => groups[index].accesses.push((access, constant)),
                None if groups.len() == MAX_GROUPS => return,
                None => groups.push(Group { terms, stride, accesses: smallvec::smallvec![(access, constant)] }),
            }
        }
        for group in &groups {
            if self.pays(group, counter) {
                self.rewrite(group);
            }
        }
    }

    fn runs_every_trip(&self, access: Value) -> bool {
        self.flow.dominators.dominates(self.func.block_of(access), self.latch)
    }

    /// Whether the new pointer's step costs less than the instructions that it saves.
    fn pays(&self, group: &Group, counter: Option<Value>) -> bool {
        let (first, node) = (group.accesses[0].0, &self.func[group.accesses[0].0]);
        let ty = if node.op == Op::Load { node.ty } else { self.func.ty(node.args[0]) };
        let is_free = self.runs_every_trip(first) && ty.bits() <= 64;
        if let [pointer] = group.terms[..] {
            return is_free && self.is_only_used_inside(pointer.value, group);
        }
        let dies = |term: &Term| Some(term.value) == counter || self.is_only_used_inside(term.value, group);
        let frees_variable = group.terms.iter().any(dies);
        let scaled = group.terms.iter().any(|term| term.factor != 1 && self.induction(term.value).is_some());
        let displaced = group.accesses.iter().any(|access| access.1 != 0);
        let saved = u32::from(scaled) + u32::from(displaced) + (group.terms.len() as u32 - 2);
        let frequency = |access: Value| self.flow.frequencies.of(self.func.block_of(access));
        let hottest = group.accesses.iter().map(|access| frequency(access.0)).fold(0.0, f32::max);
        let saved = saved as f32 * hottest / self.flow.frequencies.of(self.header);
        if is_free { saved > 0.0 || frees_variable } else { saved + f32::from(u8::from(frees_variable)) > 1.0 }
    }

    /// Whether a variable would die once the group no longer uses it.
    fn is_only_used_inside(&self, variable: Value, group: &Group) -> bool {
        let Some(own) = self.induction(variable) else { return false };
        let mut derived: SmallVec<[Value; 8]> = SmallVec::new();
        let mut direct = 0;
        for address in group.accesses.iter().map(|&(access, _)| self.address(access)) {
            if address == own.phi || address == own.next {
                direct += 1;
            } else if !derived.contains(&address) {
                derived.push(address);
            }
        }
        (self.scratch.uses[own.phi] + self.scratch.uses[own.next]) as usize <= 2 + direct + derived.len()
    }

    fn rewrite(&mut self, group: &Group) {
        let (first, origin) = group.accesses[0];
        let steps_early = self.runs_every_trip(first);
        let start = self.at_start(&group.terms, if steps_early { origin.wrapping_sub(group.stride) } else { origin });
        let start = start.emit_address(&mut self.set_up());
        let (entry, latch, top) = (self.entry, self.latch, self.func.first(self.header));
        let mut b = Builder::before(self.module, self.func, top);
        let phi = b.phi(Type::PTR, &[start, start], &[entry, latch]);
        b.position = Position::Before(if steps_early { first } else { b.func.terminator(latch) });
        let next = b.offset(phi, group.stride);
        self.func.operands_mut(phi)[1] = next;
        for &(access, constant) in &group.accesses {
            let follows = self.flow.dominators.dominates(self.func.block_of(first), self.func.block_of(access));
            let (base, ahead) =
                if steps_early && follows { (next, 0) } else { (phi, if steps_early { group.stride } else { 0 }) };
            let address =
                Builder::before(self.module, self.func, access).offset(base, constant.wrapping_sub(origin) + ahead);
            self.set_address(access, address);
        }
    }
}
