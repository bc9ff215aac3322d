//! Makes a wide constant from one that is already in a register, where that takes one instruction or none.

use crate::mir::{Access, Class, Constraint, Function, Inst, Link, Opcode, Operand, VReg};
use brisel_isa::Role;
use brisel_seq::{Target, constant};
use smallvec::SmallVec;

/// How many constants are remembered, which bounds both the search and the registers that it keeps alive.
const REMEMBERED: usize = 4;

/// Whether `number` is too wide for `lis` and `ori`, or for `pli` where there is one.
pub(super) fn is_wide(number: i64, prefixed: bool) -> bool {
    let unused = if prefixed { 30 } else { 32 };
    number << unused >> unused != number
}

/// The latest wide constants in a stretch of code without calls or branches, oldest first.
#[derive(Debug, Default)]
pub(super) struct Recent(SmallVec<[(u64, VReg); REMEMBERED]>);

impl Recent {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    /// Shortens the `Constant` `inst` if it can, and returns the register that then has its value. With `None` for the
    /// instruction, that register has it already.
    pub(super) fn shorten(&mut self, mir: &mut Function, inst: Inst, target: Target) -> (Option<Inst>, VReg) {
        let (value, mut result) = (inst.imm as u64, mir.operands_of(&inst)[0].vreg);
        if let Some(&(_, same)) = self.0.iter().find(|recent| recent.0 == value) {
            return (None, same);
        }
        let derived = self
            .0
            .iter()
            .rev()
            .find_map(|&(live, reg)| Some((*constant::derive(value, u64::MAX, live, target)?.steps.first()?, reg)));
        let inst = derived.map_or(inst, |(step, from)| {
            result = mir.add_vreg(Class::Int);
            let operands = step.op.info().regs.iter().map(|register| {
                let (vreg, access) =
                    if register.role == Role::Def { (result, Access::Def) } else { (from, Access::Use) };
                Operand { constraint: Constraint::of(register.class), ..Operand::new(vreg, access) }
            });
            mir.inst(
                Opcode::Isa(step.op),
                &operands.collect::<SmallVec<[Operand; 3]>>(),
                step.imm,
                Link::None,
                inst.origin,
            )
        });
        if self.0.len() == REMEMBERED {
            self.0.remove(0);
        }
        self.0.push((value, result));
        (Some(inst), result)
    }
}
