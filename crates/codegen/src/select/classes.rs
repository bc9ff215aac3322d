//! `llvm.is.fpclass` as POWER9's test of a float's class.

use super::Context;
use super::conditions::Condition;
use brisel_ir::{Type, Value};
use brisel_isa::{CrBit, Op as Isa};

/// The instruction's mask for LLVM's set of classes, and whether it tests the complement. It has no bit for normal
/// numbers, and only one for NaNs.
pub(crate) fn class_mask(ty: Type, classes: u64) -> Option<(i64, bool)> {
    const NORMAL: u64 = 0x108;
    // From the mask's lowest bit: subnormals, zeros and infinities, each negative and then positive; and NaNs.
    const BITS: [u64; 7] = [0x10, 0x80, 0x20, 0x40, 0x04, 0x200, 0x03];
    let is_complement = classes & NORMAL != 0;
    let mut left = if is_complement { !classes } else { classes } & 0x3ff;
    let mut mask = 0;
    for (index, bits) in BITS.into_iter().enumerate() {
        if left & bits == bits {
            (mask, left) = (mask | 1 << index, left & !bits);
        }
    }
    // A float is tested as a double, where it is never subnormal: QEMU 7.2 gets `xststdcsp` wrong.
    (left == 0 && (ty != Type::F32 || mask & 3 == 0)).then_some((mask, is_complement))
}

impl Context<'_> {
    pub(super) fn class_condition(&mut self, test: Value) -> Option<Condition> {
        let &[subject, classes] = self.func.call_arguments(test) else { return None };
        let (mask, is_complement) = class_mask(self.func.ty(subject), self.func.as_int(classes)?)?;
        let op = if self.func.ty(subject) == Type::F128 { Isa::Xststdcqp } else { Isa::Xststdcdp };
        let subject = self.reg(subject);
        Some(Condition { field: self.op(op, &[subject], mask), bit: CrBit::Eq, set: !is_complement })
    }
}
