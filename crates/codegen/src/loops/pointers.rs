//! Strength reduction of addresses. Accesses whose addresses differ by constants, and move by a constant each trip,
//! share one new pointer. It starts a step early and steps at the first access, which selection makes an update form.

use super::{Induction, Rewrite};
use brisel_ir::{Builder, Flags, Op, Position, Type, Value};
use smallvec::SmallVec;

/// Each group takes a register for the whole loop.
const MAX_GROUPS: usize = 8;
/// How many nodes of one address are looked at.
const MAX_NODES: u32 = 16;

/// A sum of values, each times a factor, and a constant. One of the values is a pointer.
#[derive(Clone, Default)]
struct Sum {
    terms: SmallVec<[(Value, i64); 3]>,
    constant: i64,
}

struct Group {
    terms: SmallVec<[(Value, i64); 3]>,
    stride: i64,
    /// Each load or store, with its constant.
    accesses: SmallVec<[(Value, i64); 4]>,
}

impl Rewrite<'_> {
    /// `counter` is a variable that may have no use left but in addresses.
    pub(super) fn step_pointers(&mut self, counter: Option<Value>) {
        let mut groups = SmallVec::<[Group; 4]>::new();
        for access in self.flow.loops.blocks(self.id).iter().flat_map(|&block| self.func.instructions(block)) {
            let Some((Sum { terms, constant }, stride)) = self.moving_address(access) else { continue };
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

    fn address_operand(&self, access: Value) -> Option<usize> {
        match self.func[access].op {
            Op::Load => Some(0),
            Op::Store => Some(1),
            _ => None,
        }
    }

    fn induction(&self, phi: Value) -> Option<&Induction> {
        self.inductions.iter().find(|induction| induction.phi == phi)
    }

    /// The address of a load or store as a sum of invariants and variables, and how far it moves each trip.
    fn moving_address(&self, access: Value) -> Option<(Sum, i64)> {
        let (mut sum, mut budget) = (Sum::default(), MAX_NODES);
        self.expand(self.func[access].args[self.address_operand(access)?], 1, &mut sum, &mut budget)?;
        let steps =
            sum.terms.iter().filter_map(|&(value, factor)| Some(self.induction(value)?.step.wrapping_mul(factor)));
        let stride = steps.fold(0, i64::wrapping_add);
        (stride != 0 && i16::try_from(stride).is_ok()).then_some((sum, stride))
    }

    /// Adds `value` times `factor` to `sum`. A pointer's base comes first.
    fn expand(&self, value: Value, factor: i64, sum: &mut Sum, budget: &mut u32) -> Option<()> {
        let node = &self.func[value];
        let [a, b, _] = node.args;
        *budget = budget.checked_sub(1)?;
        if let Some(number) = self.func.as_signed(value).filter(|_| node.ty.is_int()) {
            sum.constant = sum.constant.wrapping_add(number.wrapping_mul(factor));
            return Some(());
        }
        if self.is_invariant(value) || node.ty.bits() == 64 && self.induction(value).is_some() {
            sum.terms.push((value, factor));
            return Some(());
        }
        (node.ty.bits() == 64).then_some(())?;
        match node.op {
            Op::Or if !node.flags.contains(Flags::DISJOINT) => None,
            Op::Add | Op::Or | Op::Sub => {
                self.expand(a, factor, sum, budget)?;
                self.expand(b, if node.op == Op::Sub { factor.wrapping_neg() } else { factor }, sum, budget)
            }
            Op::Shl => self.expand(a, factor.checked_shl(self.func.as_int(b)?.try_into().ok()?)?, sum, budget),
            Op::Mul => self.expand(a, factor.wrapping_mul(self.func.as_signed(b)?), sum, budget),
            Op::Gep => {
                let mut whole = self.expand(self.func.operands(value)[0], 1, sum, budget);
                let offset = self.func.gep_terms(&self.module.types, value, |index, scale| {
                    whole = whole.and_then(|()| self.expand(index, scale, sum, budget));
                });
                sum.constant = sum.constant.wrapping_add(offset);
                whole
            }
            _ => None,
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
        let frees_counter = group.terms.iter().any(|term| Some(term.0) == counter);
        if let [(pointer, _)] = group.terms[..] {
            return is_free && self.is_only_used_inside(pointer, group);
        }
        let scaled = group.terms.iter().any(|&(value, factor)| factor != 1 && self.induction(value).is_some());
        let displaced = group.accesses.iter().any(|access| access.1 != 0);
        let saved = u32::from(scaled) + u32::from(displaced) + (group.terms.len() as u32 - 2);
        let frequency = |access: Value| self.flow.frequencies.of(self.func.block_of(access));
        let hottest = group.accesses.iter().map(|access| frequency(access.0)).fold(0.0, f32::max);
        let saved = saved as f32 * hottest / self.flow.frequencies.of(self.header);
        if is_free { saved > 0.0 || frees_counter } else { saved + f32::from(u8::from(frees_counter)) > 1.0 }
    }

    /// Whether a pointer variable would die once the group no longer uses it.
    fn is_only_used_inside(&self, pointer: Value, group: &Group) -> bool {
        let Some(own) = self.induction(pointer) else { return false };
        let addresses = group
            .accesses
            .iter()
            .filter_map(|&(access, _)| Some(self.func[access].args[self.address_operand(access)?]));
        let mut derived: SmallVec<[Value; 8]> = SmallVec::new();
        let mut direct = 0;
        for address in addresses {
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
        let start = self.first_address(group, if steps_early { origin.wrapping_sub(group.stride) } else { origin });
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
            let operand = usize::from(self.func[access].op == Op::Store);
            let old = std::mem::replace(&mut self.func[access].args[operand], address);
            self.release(old);
        }
    }

    /// Emits the group's terms as they are on the first trip, plus `constant`.
    fn first_address(&mut self, group: &Group, mut constant: i64) -> Value {
        let at_start = |&(value, factor): &(Value, i64)| (self.induction(value).map_or(value, |own| own.start), factor);
        let terms: SmallVec<[(Value, i64); 3]> = group.terms.iter().map(at_start).collect();
        let mut b = self.set_up();
        let mut address = terms[0].0;
        for &(value, factor) in &terms[1..] {
            if let Some(number) = b.func.as_signed(value) {
                constant = constant.wrapping_add(number.wrapping_mul(factor));
                continue;
            }
            let index = b.cast(Op::SExt, value, Type::I64);
            let bytes = if factor == 1 { index } else { b.binary_int(Op::Mul, index, factor as u64) };
            address = b.gep(Type::I8, address, &[bytes]);
        }
        b.offset(address, constant)
    }
}
