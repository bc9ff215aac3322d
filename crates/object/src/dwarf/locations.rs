//! DWARF location expressions, from where the code generator keeps a value and the `DIExpression` that leads from that
//! value to the variable. What cannot be said exactly is left out, so that a debugger shows no wrong value.

use super::source_map::Residence;
use crate::DwarfRegister;
use brisel_ir::metadata::{MdId, MdValue, MdView};
use gimli::leb128::write::Leb128;
use gimli::{DwOp, constants as dw};

const LLVM_FRAGMENT: u64 = 0x1000;
const LLVM_CONVERT: u64 = 0x1001;
const LLVM_ARG: u64 = 0x1005;
/// A variable in more parts than this has only its first ones described.
const MAX_PIECES: usize = 32;

/// Where a machine value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Register(DwarfRegister),
    /// In memory, at an offset from a register.
    Memory(DwarfRegister, i64),
    /// Nowhere: it equals a register plus an offset.
    Sum(DwarfRegister, i64),
    Number(u64),
}

/// How a variable follows from a machine value: add `addend`, keep `width` bits, and apply the `DIExpression`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Derivation {
    pub node: MdId,
    pub addend: i64,
    pub width: u8,
    /// Whether the result is the variable's address, and not its value.
    pub is_address: bool,
}

/// The operations of a `DIExpression`, each with its operands.
fn operations<'a>(view: MdView<'a>, node: MdId) -> impl Iterator<Item = (u64, [u64; 2])> + 'a {
    let mut words = view.fields(node).1.iter().map(|word| if let MdValue::Int(word) = *word { word } else { 0 });
    std::iter::from_fn(move || {
        let op = words.next()?;
        let count = match op {
            LLVM_FRAGMENT | LLVM_CONVERT | 0x1006 | 0x1007 | 0x92 => 2,
            0x1002 | 0x1003 | LLVM_ARG | 0x10 | 0x11 | 0x23 | 0x70..=0x90 | 0x94 => 1,
            _ => 0,
        };
        Some((op, std::array::from_fn(|index| if index < count { words.next().unwrap_or(0) } else { 0 })))
    })
}

impl Derivation {
    /// The offset and size in bits of the part of its variable that a `DIExpression` gives, unless it gives all.
    pub fn fragment(view: MdView, node: MdId) -> Option<(u64, u64)> {
        operations(view, node).find(|(op, _)| *op == LLVM_FRAGMENT).map(|(_, [offset, size])| (offset, size))
    }
}

#[derive(Default)]
pub(super) struct Program(pub Vec<u8>);

impl Program {
    fn op(&mut self, op: DwOp) {
        self.0.push(op.0);
    }

    fn unsigned(&mut self, op: DwOp, operand: u64) {
        self.op(op);
        self.0.extend_from_slice(Leb128::unsigned(operand).bytes());
    }

    fn signed(&mut self, op: DwOp, operand: i64) {
        self.op(op);
        self.0.extend_from_slice(Leb128::signed(operand).bytes());
    }

    fn based(&mut self, base: DwarfRegister, offset: i64) -> Option<()> {
        (base.0 < 32).then(|| self.signed(DwOp(dw::DW_OP_breg0.0 + base.0), offset))
    }

    /// Extends the top of the stack from `width` bits.
    fn extend(&mut self, width: u64, signed: bool) {
        for op in
            [dw::DW_OP_shl, if signed { dw::DW_OP_shra } else { dw::DW_OP_shr }].into_iter().filter(|_| width < 64)
        {
            self.unsigned(dw::DW_OP_constu, 64 - width);
            self.op(op);
        }
    }

    fn push(&mut self, home: Home, addend: i64) -> Option<()> {
        match home {
            Home::Register(reg) => self.based(reg, addend)?,
            Home::Sum(base, offset) => self.based(base, offset.wrapping_add(addend))?,
            Home::Number(number) => self.unsigned(dw::DW_OP_constu, number.wrapping_add(addend as u64)),
            Home::Memory(base, offset) => {
                self.based(base, offset)?;
                self.op(dw::DW_OP_deref);
                if addend != 0 {
                    self.signed(dw::DW_OP_consts, addend);
                    self.op(dw::DW_OP_plus);
                }
            }
        }
        Some(())
    }

    /// Appends the location of a variable or of one part of it.
    pub fn locate(&mut self, view: MdView, home: Home, how: Derivation) -> Option<()> {
        let mut steps = operations(view, how.node).filter(|(op, _)| *op != LLVM_FRAGMENT).peekable();
        steps.next_if(|step| *step == (LLVM_ARG, [0, 0]));
        let is_plain = steps.peek().is_none();
        if is_plain {
            return self.locate_plainly(home, how);
        }
        self.push(home, how.addend)?;
        self.extend(how.width.into(), false);
        self.apply(steps, how.is_address)
    }

    fn locate_plainly(&mut self, home: Home, how: Derivation) -> Option<()> {
        match (home, how.addend) {
            _ if how.is_address => self.push(home, how.addend)?,
            (Home::Register(DwarfRegister(number @ ..32)), 0) => self.op(DwOp(dw::DW_OP_reg0.0 + number)),
            (Home::Register(DwarfRegister(number)), 0) => self.unsigned(dw::DW_OP_regx, number.into()),
            (Home::Memory(base, offset), 0) => self.based(base, offset)?,
            _ => {
                self.push(home, how.addend)?;
                self.op(dw::DW_OP_stack_value);
            }
        }
        Some(())
    }

    /// Appends a `DIExpression`, for which what is on the stack is a value, or with `is_address` an address.
    pub fn apply(&mut self, steps: impl Iterator<Item = (u64, [u64; 2])>, is_address: bool) -> Option<()> {
        let mut steps = steps.peekable();
        while let Some((op, [first, second])) = steps.next() {
            if op == LLVM_CONVERT {
                self.extend(first, second == u64::from(dw::DW_ATE_signed.0));
                continue;
            }
            match DwOp(op.try_into().ok()?) {
                // What is left without `DW_OP_stack_value` is an address, which the debugger reads.
                dw::DW_OP_deref if steps.peek().is_none() && !is_address => {}
                op @ (dw::DW_OP_constu | dw::DW_OP_plus_uconst) => self.unsigned(op, first),
                op @ dw::DW_OP_consts => self.signed(op, first as i64),
                op @ dw::DW_OP_deref_size => self.0.extend([op.0, first as u8]),
                op @ (dw::DW_OP_deref | dw::DW_OP_stack_value | dw::DW_OP_push_object_address) => self.op(op),
                op @ DwOp(0x12..=0x14 | 0x16 | 0x17 | 0x19..=0x27 | 0x29..=0x2e | 0x30..=0x4f) => self.op(op),
                _ => return None,
            }
        }
        Some(())
    }

    /// A `DIExpression` that stands alone or follows a global's address; `None` if it gives only a part.
    pub fn whole(view: MdView, node: MdId) -> Option<Vec<u8>> {
        let mut program = Program::default();
        program.apply(operations(view, node), true).map(|()| program.0)
    }

    fn piece(&mut self, bits: u64) {
        if bits.is_multiple_of(8) {
            return self.unsigned(dw::DW_OP_piece, bits / 8);
        }
        self.unsigned(dw::DW_OP_bit_piece, bits);
        self.0.push(0);
    }
}

/// Calls `entry` with each stretch of code and the variable's location there. `residences` ascend by their start.
pub(super) fn list(view: MdView, residences: &[Residence], mut entry: impl FnMut(u32, u32, Vec<u8>)) {
    let fragment = |residence: &Residence| Derivation::fragment(view, residence.expression.node);
    let mut upcoming = residences.iter().peekable();
    let (mut current, mut at) = (Vec::<&Residence>::new(), 0);
    loop {
        current.retain(|residence| residence.end > at);
        if current.is_empty() {
            let Some(next) = upcoming.peek() else { return };
            at = at.max(next.start);
        }
        while let Some(next) = upcoming.next_if(|next| next.start <= at) {
            current.extend(Some(next).filter(|next| next.end > at && current.len() < MAX_PIECES));
        }
        let Some(end) = current.iter().map(|part| part.end).chain(upcoming.peek().map(|next| next.start)).min() else {
            return;
        };
        current.sort_by_key(|part| fragment(part));
        let (mut program, mut described) = (Program::default(), 0);
        for part in &current {
            let (mark, (offset, size)) = (program.0.len(), fragment(part).unwrap_or((0, u64::MAX)));
            if offset > described {
                program.piece(offset - described);
            }
            if offset < described || program.locate(view, part.home, part.expression).is_none() {
                program.0.truncate(mark);
                continue;
            }
            if size != u64::MAX {
                program.piece(size);
            }
            described = offset.saturating_add(size);
        }
        if !program.0.is_empty() {
            entry(at, end, program.0);
        }
        at = end;
    }
}
