//! Loops and conditionals within an expansion.
//!
//! They are emitted in line, between two markers. Blocks are split only when the pass ends, from the last region
//! backwards, so that the graph stays valid meanwhile and each instruction moves once. An inner region ends, and so is
//! recorded, before the one around it.

use super::{Lowering, Values};
use brisel_ir::*;

pub(super) struct Region {
    start: Value,
    end: Value,
    /// Whether the body runs again while `condition` holds, or else once if it holds.
    repeats: bool,
    condition: Value,
    phis: Values,
    /// What each phi receives from before the region, and from its body.
    initial: Values,
    computed: Values,
}

impl Lowering<'_> {
    fn empty_phi(&mut self, ty: Type) -> Value {
        self.build(ty, |this, part| this.b.phi(part, &[], &[]))
    }

    /// Runs `body` at least once. It maps the state to the next one, and to whether to go on. Returns the last state.
    pub(super) fn repeat<const N: usize>(
        &mut self,
        state: [Value; N],
        body: impl FnOnce(&mut Self, [Value; N]) -> ([Value; N], Value),
    ) -> [Value; N] {
        let initial = self.all_parts(&state);
        let start = self.marker();
        let state = state.map(|value| self.empty_phi(self.ty(value)));
        let (next, condition) = body(self, state);
        let (phis, computed) = (self.all_parts(&state), self.all_parts(&next));
        let end = self.marker();
        self.scratch.regions.push(Region { start, end, repeats: true, condition, phis, initial, computed });
        next
    }

    /// Runs `body` only if `condition` holds. Returns its results then, and `otherwise` if not.
    pub(super) fn when<const N: usize>(
        &mut self,
        condition: Value,
        otherwise: [Value; N],
        body: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        match self.b.func.as_int(condition) {
            Some(0) => return otherwise,
            Some(_) => return body(self),
            None => {}
        }
        let initial = self.all_parts(&otherwise);
        let start = self.marker();
        let results = body(self);
        let computed = self.all_parts(&results);
        let end = self.marker();
        let merged = otherwise.map(|value| self.empty_phi(self.ty(value)));
        let phis = self.all_parts(&merged);
        self.scratch.regions.push(Region { start, end, repeats: false, condition, phis, initial, computed });
        merged
    }

    pub(super) fn wire_regions(&mut self) {
        if self.scratch.regions.is_empty() {
            return;
        }
        self.changed_control_flow = true;
        self.hoist_fixed_slots();
        while let Some(region) = self.scratch.regions.pop() {
            let b = &mut self.b;
            let before = b.func.block_of(region.start);
            let after = b.func.split_block(region.end);
            let body = b.func.split_block(region.start);
            b.location = b.func.location(region.start);
            b.switch_to(if region.repeats { body } else { before });
            b.branch(region.condition, body, after);
            b.switch_to(if region.repeats { before } else { body });
            b.jump(if region.repeats { body } else { after });
            for ((&phi, &initial), &computed) in region.phis.iter().zip(&region.initial).zip(&region.computed) {
                b.func.set_operands_and_targets(phi, &[initial, computed], &[before, body]);
            }
            b.func.remove(region.start);
            b.func.remove(region.end);
        }
    }

    /// Keeps fixed stack slots in the entry block, whose tail may be about to move.
    fn hoist_fixed_slots(&mut self) {
        let func = &mut *self.b.func;
        let is_fixed = |&value: &Value| func[value].op == Op::Alloca && func.as_int(func[value].args[0]).is_some();
        let slots: Vec<Value> = func.instructions_reversed(Block::ENTRY).filter(is_fixed).collect();
        for slot in slots {
            func.unlink(slot);
            func.insert(Position::Before(func.first(Block::ENTRY)), slot);
        }
    }
}
