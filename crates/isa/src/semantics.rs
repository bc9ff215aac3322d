//! What instructions compute: the integer, carry and condition instructions, and the vector ones that move bits about.
//!
//! Each instruction is defined once, in terms of an [`Algebra`] of 64-bit words. With [`Concrete`] the definition is an
//! interpreter, which a test compares with QEMU; with an algebra of terms it is the model that proofs reason about.
//! Truth values are the words 0 and 1, and a CR field is a number from 0 to 15 with "less than" as its top bit. XER's summary
//! overflow bit is taken to be clear.

use crate::{CrBit, Effects, Inst, Op, Reg, RegClass, Role};

/// Operations on 64-bit words, with the meanings that SMT-LIB gives them.
pub trait Algebra {
    type Word: Copy;

    fn constant(&mut self, value: u64) -> Self::Word;
    fn apply(&mut self, op: WordOp, a: Self::Word, b: Self::Word) -> Self::Word;
    /// `then` if `condition` is not zero, else `otherwise`.
    fn select(&mut self, condition: Self::Word, then: Self::Word, otherwise: Self::Word) -> Self::Word;
    /// A word about which nothing is promised.
    fn undefined(&mut self) -> Self::Word;
}

/// An operation on two words. A shift by 64 or more shifts every bit out, and a comparison gives 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum WordOp {
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Shl,
    Lshr,
    Ashr,
    Eq,
    Ult,
    Slt,
}

/// The algebra of plain numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Concrete;

impl Algebra for Concrete {
    type Word = u64;

    fn constant(&mut self, value: u64) -> u64 {
        value
    }
    fn apply(&mut self, op: WordOp, a: u64, b: u64) -> u64 {
        match op {
            WordOp::And => a & b,
            WordOp::Or => a | b,
            WordOp::Xor => a ^ b,
            WordOp::Add => a.wrapping_add(b),
            WordOp::Sub => a.wrapping_sub(b),
            WordOp::Mul => a.wrapping_mul(b),
            WordOp::Shl => a.unbounded_shl(b.min(64) as u32),
            WordOp::Lshr => a.unbounded_shr(b.min(64) as u32),
            WordOp::Ashr => (a as i64 >> b.min(63)) as u64,
            WordOp::Eq => (a == b).into(),
            WordOp::Ult => (a < b).into(),
            WordOp::Slt => ((a as i64) < b as i64).into(),
        }
    }
    fn select(&mut self, condition: u64, then: u64, otherwise: u64) -> u64 {
        if condition != 0 { then } else { otherwise }
    }
    fn undefined(&mut self) -> u64 {
        0xdead_beef_0bad_f00d
    }
}

/// The contents of a register: doublewords 0 and 1 of a vector register, or any other register's value twice.
pub type Contents<W> = [W; 2];

/// What one instruction produced.
#[derive(Clone, Copy, Debug)]
pub struct Outcome<W> {
    /// The new contents of the first operand.
    pub result: Contents<W>,
    /// The new cr0, for a record form.
    pub cr0: Option<W>,
    /// The carry afterwards.
    pub carry: W,
}

/// The mask from bit `mb` to bit `me`, both counted from the top as the ISA does. It wraps round if `mb > me`.
pub const fn rotate_mask(mb: u32, me: u32) -> u64 {
    let (from, to) = (u64::MAX >> mb, u64::MAX << (63 - me));
    if mb <= me { from & to } else { from | to }
}

/// How far `bit` is from the low end of a CR field's value.
pub const fn field_shift(bit: CrBit) -> u64 {
    3 - bit as u64
}

const LOW_WORD: u64 = 0xffff_ffff;

/// Compound operations over an algebra.
struct Ops<'a, A>(&'a mut A);

impl<A: Algebra> Ops<'_, A> {
    fn op(&mut self, op: WordOp, a: A::Word, b: A::Word) -> A::Word {
        self.0.apply(op, a, b)
    }
    fn imm(&mut self, op: WordOp, a: A::Word, b: u64) -> A::Word {
        let b = self.0.constant(b);
        self.op(op, a, b)
    }
    fn not(&mut self, a: A::Word) -> A::Word {
        self.imm(WordOp::Xor, a, u64::MAX)
    }
    fn negate(&mut self, a: A::Word) -> A::Word {
        let zero = self.0.constant(0);
        self.op(WordOp::Sub, zero, a)
    }
    /// The `width` bits of `a` from bit `at` up.
    fn extract(&mut self, a: A::Word, at: u64, width: u64) -> A::Word {
        let shifted = self.imm(WordOp::Lshr, a, at);
        self.imm(WordOp::And, shifted, u64::MAX >> (64 - width))
    }
    /// `into | a << at`.
    fn deposit(&mut self, into: A::Word, a: A::Word, at: u64) -> A::Word {
        let shifted = self.imm(WordOp::Shl, a, at);
        self.op(WordOp::Or, into, shifted)
    }
    fn sign_extend(&mut self, a: A::Word, width: u64) -> A::Word {
        let top = self.imm(WordOp::Shl, a, 64 - width);
        self.imm(WordOp::Ashr, top, 64 - width)
    }
    /// Rotates the `width`-bit number `a` left by `amount` modulo `width`.
    fn rotate(&mut self, a: A::Word, amount: A::Word, width: u64) -> A::Word {
        let (amount, all) = (self.imm(WordOp::And, amount, width - 1), self.0.constant(width));
        let rest = self.op(WordOp::Sub, all, amount);
        let (left, right) = (self.op(WordOp::Shl, a, amount), self.op(WordOp::Lshr, a, rest));
        let both = self.op(WordOp::Or, left, right);
        self.extract(both, 0, width)
    }
    /// The rotated low word, in both words.
    fn rotate_word(&mut self, a: A::Word, amount: A::Word) -> A::Word {
        let low = self.imm(WordOp::And, a, LOW_WORD);
        let twice = self.deposit(low, low, 32);
        self.rotate(twice, amount, 64)
    }
    fn insert(&mut self, base: A::Word, a: A::Word, mask: u64) -> A::Word {
        let (kept, new) = (self.imm(WordOp::And, base, !mask), self.imm(WordOp::And, a, mask));
        self.op(WordOp::Or, kept, new)
    }
    /// `a + b + carry`, and the carry out.
    fn add_carrying(&mut self, a: A::Word, b: A::Word, carry: A::Word) -> (A::Word, A::Word) {
        let partial = self.op(WordOp::Add, a, b);
        let sum = self.op(WordOp::Add, partial, carry);
        let (first, second) = (self.op(WordOp::Ult, partial, a), self.op(WordOp::Ult, sum, partial));
        (sum, self.op(WordOp::Or, first, second))
    }
    /// An arithmetic shift, and whether a negative number lost a one bit.
    fn shift_algebraic(&mut self, a: A::Word, amount: A::Word) -> (A::Word, A::Word) {
        let result = self.op(WordOp::Ashr, a, amount);
        let back = self.op(WordOp::Shl, result, amount);
        let (exact, negative, zero) = (self.op(WordOp::Eq, back, a), self.imm(WordOp::Slt, a, 0), self.0.constant(0));
        (result, self.0.select(exact, zero, negative))
    }
    fn compare(&mut self, less: WordOp, a: A::Word, b: A::Word) -> A::Word {
        let [lt, gt, eq] = [CrBit::Lt, CrBit::Gt, CrBit::Eq].map(|bit| self.0.constant(1 << field_shift(bit)));
        let (is_less, is_equal) = (self.op(less, a, b), self.op(WordOp::Eq, a, b));
        let not_less = self.0.select(is_equal, eq, gt);
        self.0.select(is_less, lt, not_less)
    }
    /// The number of zeros before the first one of the low `width` bits, from the top or from the bottom.
    fn count_zeros(&mut self, a: A::Word, width: u64, leading: bool) -> A::Word {
        (0..width).rev().fold(self.0.constant(width), |count, zeros| {
            let bit = self.extract(a, if leading { width - 1 - zeros } else { zeros }, 1);
            let zeros = self.0.constant(zeros);
            self.0.select(bit, zeros, count)
        })
    }
    /// The word whose `width`-bit lane at bit `at` is `lane(at)`.
    fn lanes(&mut self, width: u64, mut lane: impl FnMut(&mut Self, u64) -> A::Word) -> A::Word {
        (0..64).step_by(width as usize).fold(self.0.constant(0), |word, at| {
            let value = lane(self, at);
            self.deposit(word, value, at)
        })
    }
    fn reverse_bytes(&mut self, a: A::Word, width: u64) -> A::Word {
        self.lanes(8, |ops, at| ops.extract(a, at ^ (width - 8), 8))
    }
    /// Packs the bits of `a` that `mask` names at the low end or, to `scatter`, unpacks them. Also gives their count.
    fn pack(&mut self, a: A::Word, mask: A::Word, scatter: bool) -> (A::Word, A::Word) {
        let zero = self.0.constant(0);
        (0..64).fold((zero, zero), |(word, count), at| {
            let (chosen, at) = (self.extract(mask, at, 1), self.0.constant(at));
            let (from, to) = if scatter { (count, at) } else { (at, count) };
            let shifted = self.op(WordOp::Lshr, a, from);
            let bit = self.op(WordOp::And, shifted, chosen);
            let placed = self.op(WordOp::Shl, bit, to);
            (self.op(WordOp::Or, word, placed), self.op(WordOp::Add, count, chosen))
        })
    }
    fn permute_bits(&mut self, indices: A::Word, a: A::Word) -> A::Word {
        (0..8).fold(self.0.constant(0), |word, byte| {
            let index = self.extract(indices, 8 * byte, 8);
            let top = self.op(WordOp::Shl, a, index);
            let bit = self.extract(top, 63, 1);
            self.deposit(word, bit, byte)
        })
    }
    /// The sum of the carry-less products of the two pairs of words.
    fn multiply_sum_words(&mut self, a: A::Word, b: A::Word) -> A::Word {
        (0..64).fold(self.0.constant(0), |sum, at| {
            let (word, bit, zero) = (self.extract(a, at & 32, 32), self.extract(b, at, 1), self.0.constant(0));
            let shifted = self.imm(WordOp::Shl, word, at & 31);
            let term = self.0.select(bit, shifted, zero);
            self.op(WordOp::Xor, sum, term)
        })
    }

    /// The instructions that write a GPR, a CR field or a CR bit and leave the carry alone.
    fn scalar(&mut self, op: Op, inst: &Inst, [a, b, c]: [A::Word; 3]) -> Option<A::Word> {
        use WordOp::{Add, And, Eq, Lshr, Mul, Or, Shl, Slt, Sub, Ult, Xor};
        let (signed, unsigned) = (inst.imm as i16 as u64, inst.imm as u16 as u64);
        let field = |n| inst.imm_at(n) as u32;
        Some(match op {
            Op::Addi => self.imm(Add, a, signed),
            Op::Addis => self.imm(Add, a, signed << 16),
            Op::Paddi if inst.imm & 1 == 0 => self.imm(Add, a, inst.widest_imm() as u64),
            Op::Add => self.op(Add, a, b),
            Op::Subf => self.op(Sub, b, a),
            Op::Neg => self.negate(a),
            Op::Mulli => self.imm(Mul, a, signed),
            Op::Mulld => self.op(Mul, a, b),
            Op::Mullw => {
                let [a, b] = [a, b].map(|x| self.sign_extend(x, 32));
                self.op(Mul, a, b)
            }
            Op::AndiDot => self.imm(And, a, unsigned),
            Op::AndisDot => self.imm(And, a, unsigned << 16),
            Op::Ori => self.imm(Or, a, unsigned),
            Op::Oris => self.imm(Or, a, unsigned << 16),
            Op::Xori => self.imm(Xor, a, unsigned),
            Op::Xoris => self.imm(Xor, a, unsigned << 16),
            Op::And | Op::Crand => self.op(And, a, b),
            Op::Or | Op::Cror => self.op(Or, a, b),
            Op::Xor | Op::Crxor => self.op(Xor, a, b),
            Op::Andc | Op::Orc | Op::Eqv => {
                let b = self.not(b);
                self.op(
                    if op == Op::Andc {
                        And
                    } else if op == Op::Orc {
                        Or
                    } else {
                        Xor
                    },
                    a,
                    b,
                )
            }
            Op::Nand | Op::Nor => {
                let plain = self.op(if op == Op::Nand { And } else { Or }, a, b);
                self.not(plain)
            }
            Op::Crandc | Op::Crorc | Op::Creqv | Op::Crnand | Op::Crnor => {
                let on_words = Op::from_mnemonic(&op.mnemonic().as_bytes()[2..])?;
                let word = self.scalar(on_words, inst, [a, b, c])?;
                self.imm(And, word, 1)
            }
            Op::Extsb => self.sign_extend(a, 8),
            Op::Extsh => self.sign_extend(a, 16),
            Op::Extsw => self.sign_extend(a, 32),
            Op::Extswsli => {
                let extended = self.sign_extend(a, 32);
                self.imm(Shl, extended, unsigned)
            }
            Op::Cntlzw => self.count_zeros(a, 32, true),
            Op::Cntlzd => self.count_zeros(a, 64, true),
            Op::Cnttzw => self.count_zeros(a, 32, false),
            Op::Cnttzd => self.count_zeros(a, 64, false),
            Op::Slw | Op::Srw | Op::Sld | Op::Srd => {
                let width = if matches!(op, Op::Slw | Op::Srw) { 32 } else { 64 };
                let (a, amount) = (self.extract(a, 0, width), self.imm(And, b, 2 * width - 1));
                let shifted = self.op(if matches!(op, Op::Slw | Op::Sld) { Shl } else { Lshr }, a, amount);
                self.extract(shifted, 0, width)
            }
            Op::Rlwinm | Op::Rlwimi => {
                let (amount, mask) = (self.0.constant(field(0).into()), rotate_mask(field(1) + 32, field(2) + 32));
                let rotated = self.rotate_word(if op == Op::Rlwimi { b } else { a }, amount);
                if op == Op::Rlwimi { self.insert(a, rotated, mask) } else { self.imm(And, rotated, mask) }
            }
            Op::Rlwnm => {
                let rotated = self.rotate_word(a, b);
                self.imm(And, rotated, rotate_mask(field(0) + 32, field(1) + 32))
            }
            Op::Rldicl | Op::Rldicr | Op::Rldic | Op::Rldimi => {
                let (mb, me) = match op {
                    Op::Rldicl => (field(1), 63),
                    Op::Rldicr => (0, field(1)),
                    _ => (field(1), 63 - field(0)),
                };
                let (amount, mask) = (self.0.constant(field(0).into()), rotate_mask(mb, me));
                let rotated = self.rotate(if op == Op::Rldimi { b } else { a }, amount, 64);
                if op == Op::Rldimi { self.insert(a, rotated, mask) } else { self.imm(And, rotated, mask) }
            }
            Op::Rldcl | Op::Rldcr => {
                let rotated = self.rotate(a, b, 64);
                self.imm(
                    And,
                    rotated,
                    if op == Op::Rldcl { rotate_mask(field(0), 63) } else { rotate_mask(0, field(0)) },
                )
            }
            Op::Cmpd | Op::Cmpw | Op::Cmpdi | Op::Cmpwi => {
                let b = if matches!(op, Op::Cmpd | Op::Cmpw) { b } else { self.0.constant(signed) };
                let [a, b] =
                    [a, b].map(|x| if matches!(op, Op::Cmpw | Op::Cmpwi) { self.sign_extend(x, 32) } else { x });
                self.compare(Slt, a, b)
            }
            Op::Cmpld | Op::Cmplw | Op::Cmpldi | Op::Cmplwi => {
                let b = if matches!(op, Op::Cmpld | Op::Cmplw) { b } else { self.0.constant(unsigned) };
                let [a, b] =
                    [a, b].map(|x| if matches!(op, Op::Cmplw | Op::Cmplwi) { self.extract(x, 0, 32) } else { x });
                self.compare(Ult, a, b)
            }
            Op::Cmpb => self.lanes(8, |ops, at| {
                let [a, b] = [a, b].map(|x| ops.extract(x, at, 8));
                let equal = ops.op(Eq, a, b);
                ops.imm(Mul, equal, 0xff)
            }),
            Op::Isel => self.0.select(c, a, b),
            Op::Mcrf | Op::Setbc => a,
            Op::Setbcr => self.imm(Xor, a, 1),
            Op::Setnbc => self.negate(a),
            Op::Setnbcr => self.imm(Sub, a, 1),
            Op::Setb => {
                let [less, greater] = [CrBit::Lt, CrBit::Gt].map(|bit| self.extract(a, field_shift(bit), 1));
                let minus_one = self.0.constant(u64::MAX);
                self.0.select(less, minus_one, greater)
            }
            Op::Brh => self.reverse_bytes(a, 16),
            Op::Brw => self.reverse_bytes(a, 32),
            Op::Brd => self.reverse_bytes(a, 64),
            Op::Bpermd => self.permute_bits(a, b),
            Op::Pextd | Op::Pdepd => self.pack(a, b, op == Op::Pdepd).0,
            Op::Cfuged => {
                let others = self.not(b);
                let ((low, count), (high, _)) = (self.pack(a, b, false), self.pack(a, others, false));
                let high = self.op(Shl, high, count);
                self.op(Or, high, low)
            }
            Op::Mfvsrd => a,
            Op::Mfvsrwz => self.extract(a, 0, 32),
            _ => return None,
        })
    }

    /// The instructions that write a GPR and the carry.
    fn carrying(&mut self, op: Op, inst: &Inst, [a, b, _]: [A::Word; 3], carry: A::Word) -> Option<(A::Word, A::Word)> {
        let [zero, one, ones, imm] = [0, 1, u64::MAX, inst.imm as i16 as u64].map(|value| self.0.constant(value));
        let (b, carry) = match op {
            Op::Addc => (b, zero),
            Op::Subfc => (b, one),
            Op::Addic => (imm, zero),
            Op::Subfic => (imm, one),
            Op::Adde | Op::Subfe => (b, carry),
            Op::Addme | Op::Subfme => (ones, carry),
            Op::Addze | Op::Subfze => (zero, carry),
            Op::Sraw | Op::Srawi => {
                let (a, amount) = (self.sign_extend(a, 32), if op == Op::Sraw { self.extract(b, 0, 6) } else { imm });
                return Some(self.shift_algebraic(a, amount));
            }
            Op::Srad | Op::Sradi => {
                let amount = if op == Op::Srad { self.extract(b, 0, 7) } else { imm };
                return Some(self.shift_algebraic(a, amount));
            }
            _ => return None,
        };
        let a = if op.mnemonic().starts_with("sub") { self.not(a) } else { a };
        Some(self.add_carrying(a, b, carry))
    }

    /// The instructions that write a vector register.
    fn vector(&mut self, inst: &Inst, [a, b, _]: [Contents<A::Word>; 3]) -> Option<Contents<A::Word>> {
        let width = match inst.op.mnemonic().as_bytes().last()? {
            b'b' => 8,
            b'h' => 16,
            b'w' => 32,
            _ => 64,
        };
        Some(match inst.op {
            Op::Mtvsrd => [a[0], self.0.undefined()],
            Op::Mtvsrwz => [self.extract(a[0], 0, 32), self.0.undefined()],
            Op::Xxbrh | Op::Xxbrw | Op::Xxbrd => a.map(|half| self.reverse_bytes(half, width)),
            Op::Vgbbd => a.map(|half| self.lanes(1, |ops, at| ops.extract(half, at % 8 * 8 + at / 8, 1))),
            Op::Vspltisb | Op::Vspltish | Op::Vspltisw => {
                let lane = self.0.constant(inst.imm as u64 & u64::MAX >> (64 - width));
                [self.lanes(width, |_, _| lane); 2]
            }
            Op::Vrlb | Op::Vrlh | Op::Vrlw | Op::Vrld => [0, 1].map(|half| {
                self.lanes(width, |ops, at| {
                    let [lane, amount] = [a, b].map(|x| ops.extract(x[half], at, width));
                    ops.rotate(lane, amount, width)
                })
            }),
            Op::Vpmsumw => [0, 1].map(|half| self.multiply_sum_words(a[half], b[half])),
            _ => return None,
        })
    }
}

/// What `op` computes from the registers that it reads, which `inputs` holds in assembly order (a tied destination included,
/// and zero where r0 stands for zero). `None` if the instruction has no definition here.
pub fn compute<A: Algebra>(
    algebra: &mut A,
    op: Op,
    imm: i64,
    inputs: [Contents<A::Word>; 3],
    carry: A::Word,
) -> Option<Outcome<A::Word>> {
    let (inst, ops, scalars) = (Inst::new(op, &[], imm), &mut Ops(algebra), inputs.map(|input| input[0]));
    let plain = op.mnemonic().strip_suffix('.').and_then(|name| Op::from_mnemonic(name.as_bytes())).unwrap_or(op);
    let (result, carry) = if op.effects().contains(Effects::WRITES_CA) {
        ops.carrying(plain, &inst, scalars, carry).map(|(result, carry)| ([result; 2], carry))?
    } else if let Some(result) = ops.scalar(plain, &inst, scalars) {
        ([result; 2], carry)
    } else {
        (ops.vector(&inst, inputs)?, carry)
    };
    let cr0 = op.effects().contains(Effects::WRITES_CR0).then(|| {
        let zero = ops.0.constant(0);
        ops.compare(WordOp::Slt, result[0], zero)
    });
    Some(Outcome { result, cr0, carry })
}

/// The registers and the carry.
#[derive(Clone, Debug)]
pub struct Machine<W> {
    /// Indexed by register number. CR bits live in their fields.
    regs: [Contents<W>; 128],
    pub carry: W,
}

impl<W: Copy> Machine<W> {
    /// A machine with `fill` in every register and in the carry.
    pub fn new(fill: W) -> Self {
        Machine { regs: [[fill; 2]; 128], carry: fill }
    }

    /// The field of a CR bit, and the bit's distance from the field's low end.
    fn locate(bit: Reg) -> (usize, u64) {
        (Reg::cr(bit.number() / 4).0.into(), u64::from(3 - bit.number() % 4))
    }

    pub fn read(&self, algebra: &mut impl Algebra<Word = W>, reg: Reg) -> Contents<W> {
        if !reg.is_cr_bit() {
            return self.regs[usize::from(reg.0)];
        }
        let (field, shift) = Self::locate(reg);
        [Ops(algebra).extract(self.regs[field][0], shift, 1); 2]
    }

    pub fn write(&mut self, algebra: &mut impl Algebra<Word = W>, reg: Reg, contents: Contents<W>) {
        if reg.is_cr_bit() {
            let ((field, shift), mut ops) = (Self::locate(reg), Ops(algebra));
            let bit = ops.imm(WordOp::Shl, contents[0], shift);
            self.regs[field] = [ops.insert(self.regs[field][0], bit, 1 << shift); 2];
        } else {
            self.regs[usize::from(reg.0)] = contents;
        }
    }

    /// Runs one instruction. `None`, with nothing changed, if it has no definition here.
    pub fn execute(&mut self, algebra: &mut impl Algebra<Word = W>, inst: &Inst) -> Option<()> {
        let mut inputs = [[algebra.constant(0); 2]; 3];
        let reads = inst.op.info().regs.iter().zip(inst.regs).filter(|(operand, _)| operand.role != Role::Def);
        for (input, (operand, reg)) in inputs.iter_mut().zip(reads) {
            if (operand.class, reg) != (RegClass::GprOrZero, Reg::R0) {
                *input = self.read(algebra, reg);
            }
        }
        let Outcome { result, cr0, carry } = compute(algebra, inst.op, inst.imm, inputs, self.carry)?;
        self.write(algebra, inst.regs[0], result);
        if let Some(field) = cr0 {
            self.write(algebra, Reg::cr(0), [field; 2]);
        }
        self.carry = carry;
        Some(())
    }
}
