//! Integer arithmetic, logic and casts.

use super::constants::fits_i16;
use super::facts::Ext;
use super::{Context, Int};
use crate::mir::VReg;
use brisel_ir::{Flags, Op, Result, Type, Value};
use brisel_isa::{Cpu, Op as Isa, pack2};
use brisel_seq::{Sequence, constant};
use smallvec::SmallVec;

impl Context<'_> {
    pub(super) fn integer_operation(&mut self, value: Value) -> Result<Int> {
        let node = &self.func[value];
        let [mut a, mut b, _] = node.args;
        if node.op.is_commutative() && self.func[a].op == Op::Int {
            (a, b) = (b, a);
        }
        if self.consumes_condition(value) {
            return Ok(self.planned(value));
        }
        if matches!(node.op, Op::Shl | Op::LShr | Op::And | Op::Or | Op::Xor | Op::ZExt | Op::Trunc)
            && let Some(permuted) = self.permute(value)
        {
            return Ok(permuted);
        }
        Ok(match node.op {
            Op::Add => self.add(value, a, b),
            Op::Sub => self.subtract(value, a, b),
            Op::Mul => self.multiply(value, a, b),
            Op::MulHighU => self.binary(Isa::Mulhdu, a, b).into(),
            Op::MulHighS => self.binary(Isa::Mulhd, a, b).into(),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.divide(node.op, a, b).into(),
            Op::And | Op::Or | Op::Xor => self.logic(value, a, b),
            Op::Shl | Op::LShr | Op::AShr => self.shift(value),
            Op::ICmp | Op::FCmp => self.planned(value),
            Op::ZExt | Op::IntToPtr => self.zero_extension(value),
            Op::SExt => Int { reg: self.extended(a, Ext::SIGN), ext: Ext::SIGN },
            Op::Trunc => {
                let kept = self.scratch.facts.kept_by_truncation(self.func, value).only_if(node.ty != Type::I1);
                Int { reg: self.reg(a), ext: self.ext(a) & kept }
            }
            Op::PtrToInt | Op::PtrToAddr | Op::AddrSpaceCast => self.reg(a).into(),
            Op::FpToSi | Op::FpToUi => self.float_to_int(value),
            _ => return self.refuse(value),
        })
    }

    pub(super) fn binary(&mut self, op: Isa, a: Value, b: Value) -> VReg {
        let inputs = [self.reg(a), self.reg(b)];
        self.op(op, &inputs, 0)
    }

    fn zero_extension(&mut self, value: Value) -> Int {
        let node = &self.func[value];
        let wanted = if node.flags.contains(Flags::NNEG) { Ext::BOTH } else { Ext::ZERO };
        Int { reg: self.extended(node.args[0], wanted), ext: Ext::BOTH }
    }

    /// Extends an integer of `width` bits in one of the ways in `wanted`.
    pub(super) fn extend(&mut self, int: Int, width: u32, wanted: Ext) -> VReg {
        if wanted != Ext::SIGN {
            return self.op(Isa::Rldicl, &[int.reg], pack2(0, 64 - i64::from(width)));
        }
        match width {
            32 => self.op(Isa::Extsw, &[int.reg], 0),
            16 => self.op(Isa::Extsh, &[int.reg], 0),
            8 => self.op(Isa::Extsb, &[int.reg], 0),
            _ => {
                let bit = if int.ext.contains(Ext::ZERO) { int.reg } else { self.extend(int, 1, Ext::ZERO) };
                self.op(Isa::Neg, &[bit], 0)
            }
        }
    }

    pub(super) fn add_number(&mut self, reg: VReg, number: i64) -> VReg {
        if fits_i16(number) {
            return if number == 0 { reg } else { self.op(Isa::Addi, &[reg], number) };
        }
        match constant::add(number as u64, u64::MAX, self.target.for_sequences()) {
            Some(sum) => self.folded(&sum, reg, number),
            None => {
                let number = self.number(number);
                self.op(Isa::Add, &[reg, number], 0)
            }
        }
    }

    /// Emits the instructions that take `number` as immediates.
    fn folded(&mut self, sequence: &Sequence, reg: VReg, number: i64) -> VReg {
        if sequence.len() > 1 || sequence.bytes() > 4 {
            self.remark("constant", sequence, || format!("{number:#x} needs no register"));
        }
        self.sequence(sequence, &[reg])
    }

    fn add(&mut self, value: Value, a: Value, b: Value) -> Int {
        let ext = self.ext(a) & self.ext(b) & self.scratch.facts.kept_by_arithmetic(self.func, value);
        if let Some(number) = self.constant_bits(b, Ext::empty()) {
            let reg = self.reg(a);
            return Int { reg: self.add_number(reg, number), ext };
        }
        for (product, addend) in [(a, b), (b, a)] {
            if let Some([x, y, _]) = self.fold(product, Op::Mul).filter(|_| self.target.cpu >= Cpu::Pwr9)
                && self.func[y].op != Op::Int
                && self.func.ty(value) == Type::I64
            {
                let inputs = [self.reg(x), self.reg(y), self.reg(addend)];
                return self.op(Isa::Maddld, &inputs, 0).into();
            }
        }
        Int { reg: self.binary(Isa::Add, a, b), ext }
    }

    fn subtract(&mut self, value: Value, a: Value, b: Value) -> Int {
        let ext = self.ext(a) & self.ext(b) & self.scratch.facts.kept_by_arithmetic(self.func, value);
        let reg = match (self.constant_bits(a, Ext::empty()), self.constant_bits(b, Ext::empty())) {
            (_, Some(number)) => {
                let reg = self.reg(a);
                self.add_number(reg, number.wrapping_neg())
            }
            (Some(number), _) if fits_i16(number) => {
                let reg = self.reg(b);
                self.op(if number == 0 { Isa::Neg } else { Isa::Subfic }, &[reg], number)
            }
            _ => self.binary(Isa::Subf, b, a),
        };
        Int { reg, ext }
    }

    pub(super) fn multiply_by(&mut self, reg: VReg, factor: i64) -> VReg {
        let shift = factor.trailing_zeros() % 64;
        let odd = match factor >> shift {
            1 => reg,
            -1 => self.op(Isa::Neg, &[reg], 0),
            _ => {
                if let Some(product) = constant::multiply(factor as u64, u64::MAX) {
                    return self.folded(&product, reg, factor);
                }
                let factor = self.number(factor);
                return self.op(Isa::Mulld, &[reg, factor], 0);
            }
        };
        self.shift_left(odd, shift)
    }

    fn multiply(&mut self, value: Value, a: Value, b: Value) -> Int {
        let node = &self.func[value];
        let no_wrap = Ext::without_wrap(node.flags).only_if(node.ty != Type::I1);
        if let Some(factor) = self.constant_bits(b, Ext::empty()) {
            let reg = self.reg(a);
            return Int { reg: self.multiply_by(reg, factor), ext: self.ext(a) & self.ext(b) & no_wrap };
        }
        let op = if node.ty == Type::I64 { Isa::Mulld } else { Isa::Mullw };
        Int { reg: self.binary(op, a, b), ext: (no_wrap & Ext::SIGN).only_if(node.ty == Type::I32) }
    }

    fn divide(&mut self, op: Op, a: Value, b: Value) -> VReg {
        let (signed, width) = (matches!(op, Op::SDiv | Op::SRem), self.func.ty(a).bits());
        let wanted = Ext::signed(signed).only_if(width < 32);
        if let Some(divisor) = self.func.as_signed(b).filter(|&d| op == Op::SDiv && d > 0 && d.count_ones() == 1) {
            // The shift sets CA if it drops ones from a negative number.
            let dividend = self.extended(a, wanted);
            let floor = self.op(if width == 64 { Isa::Sradi } else { Isa::Srawi }, &[dividend], divisor.ilog2().into());
            return self.op(Isa::Addze, &[floor], 0);
        }
        let inputs = [self.extended(a, wanted), self.extended(b, wanted)];
        let (divide, remainder, multiply) = match (width == 64, signed) {
            (true, true) => (Isa::Divd, Isa::Modsd, Isa::Mulld),
            (true, false) => (Isa::Divdu, Isa::Modud, Isa::Mulld),
            (false, true) => (Isa::Divw, Isa::Modsw, Isa::Mullw),
            (false, false) => (Isa::Divwu, Isa::Moduw, Isa::Mullw),
        };
        if matches!(op, Op::UDiv | Op::SDiv) {
            return self.op(divide, &inputs, 0);
        }
        if self.target.cpu >= Cpu::Pwr9 {
            return self.op(remainder, &inputs, 0);
        }
        let quotient = self.op(divide, &inputs, 0);
        let product = self.op(multiply, &[quotient, inputs[1]], 0);
        self.op(Isa::Subf, &[product, inputs[0]], 0)
    }

    /// The operand of a foldable `xor` with all ones.
    pub(super) fn fold_not(&self, value: Value) -> Option<Value> {
        self.fold(value, Op::Xor).filter(|args| self.func.as_signed(args[1]) == Some(-1)).map(|args| args[0])
    }

    fn logic(&mut self, value: Value, a: Value, b: Value) -> Int {
        let node = &self.func[value];
        if let Some(bits) = self.func.as_int(b) {
            return if node.op == Op::And { self.mask(value, a, bits) } else { self.set_or_flip(value, a, b) };
        }
        let (plain, complemented) = match node.op {
            Op::And => (Isa::And, Isa::Andc),
            Op::Or => (Isa::Or, Isa::Orc),
            _ => (Isa::Xor, Isa::Eqv),
        };
        for (a, b) in [(a, b), (b, a)] {
            if let Some(b) = self.fold_not(b) {
                let ext = self.ext(a) & (self.ext(b) & Ext::SIGN | Ext::ZERO.only_if(node.op == Op::And));
                return Int { reg: self.binary(complemented, a, b), ext };
            }
        }
        let ext = self.ext(a) & self.ext(b) | ((self.ext(a) | self.ext(b)) & Ext::ZERO).only_if(node.op == Op::And);
        Int { reg: self.binary(plain, a, b), ext }
    }

    /// An `or` or `xor` with a constant.
    fn set_or_flip(&mut self, value: Value, a: Value, constant: Value) -> Int {
        let (node, bits) = (&self.func[value], self.func[constant].bits());
        if node.op == Op::Xor && bits == node.ty.mask() && (self.ext(value) != Ext::ZERO && bits > 1) {
            for (op, complemented) in [(Op::And, Isa::Nand), (Op::Or, Isa::Nor), (Op::Xor, Isa::Eqv)] {
                if let Some([x, y, _]) = self.fold(a, op).filter(|args| self.func[args[1]].op != Op::Int) {
                    return Int { reg: self.binary(complemented, x, y), ext: self.ext(x) & self.ext(y) & Ext::SIGN };
                }
            }
            return Int { reg: self.binary(Isa::Nor, a, a), ext: self.ext(a) & Ext::SIGN };
        }
        let folded = if node.op == Op::Or { constant::or(bits, u64::MAX) } else { constant::xor(bits, u64::MAX) };
        let Some(folded) = folded else {
            let start = bits.trailing_zeros();
            if node.op == Op::Or
                && (bits >> start).trailing_ones() == bits.count_ones()
                && self.is_foldable(a)
                && self.hoisting_place().is_none()
            {
                let inputs = [self.reg(a), self.number(-1)];
                return self.op(Isa::Rldimi, &inputs, pack2(start.into(), bits.leading_zeros().into())).into();
            }
            return self.binary(if node.op == Op::Or { Isa::Or } else { Isa::Xor }, a, constant).into();
        };
        let reg = self.reg(a);
        let reg = self.folded(&folded, reg, bits as i64);
        let keeps_sign = self.scratch.facts.leading_zeros(constant) > 0;
        Int { reg, ext: self.ext(a) & (Ext::ZERO | Ext::SIGN.only_if(keeps_sign)) }
    }

    /// A `WideAdd` or `WideSub`. Every operand is in a register before the first instruction, as making one may write CA.
    pub(super) fn carry_chain(&mut self, value: Value) {
        let (left, right) = self.func.operands(value).split_at(self.func.operands(value).len() / 2);
        let adds = self.func[value].op == Op::WideAdd;
        let mut steps = SmallVec::<[(Isa, [VReg; 2], i64); 2]>::new();
        for (index, (&a, &b)) in left.iter().zip(right).enumerate() {
            let (variable, other) = if adds && self.func[a].op != Op::Int { (a, b) } else { (b, a) };
            let short = match (index, adds, self.func.as_signed(other)) {
                (0, _, Some(number)) if fits_i16(number) => Some((if adds { Isa::Addic } else { Isa::Subfic }, number)),
                (1.., _, Some(0)) => Some((if adds { Isa::Addze } else { Isa::Subfze }, 0)),
                (1.., _, Some(-1)) => Some((if adds { Isa::Addme } else { Isa::Subfme }, 0)),
                _ => None,
            };
            let general = [[Isa::Subfc, Isa::Subfe], [Isa::Addc, Isa::Adde]][usize::from(adds)][index.min(1)];
            steps.push(match short {
                Some((op, imm)) => (op, [self.reg(variable); 2], imm),
                None => (general, [self.reg(variable), self.reg(other)], 0),
            });
        }
        let words: SmallVec<[VReg; 2]> = steps.iter().map(|(op, inputs, imm)| self.op(*op, inputs, *imm)).collect();
        self.define_results(value, &words, Ext::empty());
    }
}
