//! Vector operations that POWER lacks, or that IR has no name for, as a few of its instructions.

use super::shape::{V2I64, as_integer, full_vector, packing};
use super::{Lowering, Values};
use brisel_ir::*;
use brisel_isa::{Cpu, Op as Isa};

impl Lowering<'_> {
    /// A vector of type `ty`, each part of which `compute` makes from the same part of the operands.
    pub(super) fn by_parts<const N: usize>(
        &mut self,
        ty: Type,
        operands: [Value; N],
        compute: impl Fn(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let mut index = 0;
        self.build(ty, |this, part| {
            let operands = operands.map(|operand| this.part(operand, index));
            let result = compute(this, operands);
            index += 1;
            this.bitcast(result, part)
        })
    }

    /// One half of the full products of packed lanes of at most 32 bits.
    pub(super) fn half_products(&mut self, op: Op, left: Value, right: Value) -> Value {
        use Isa::*;
        let ty = self.ty(left);
        // The ISA counts from the other end, so its odd lanes are the even ones here.
        let [unsigned, signed] = match ty.scalar_bits() {
            8 => [[Vmuloub, Vmuleub], [Vmulosb, Vmulesb]],
            16 => [[Vmulouh, Vmuleuh], [Vmulosh, Vmulesh]],
            _ => [[Vmulouw, Vmuleuw], [Vmulosw, Vmulesw]],
        };
        let part = full_vector(ty.scalar());
        let pick = |lane: u32| Some(lane % 2 * part.lanes() + (lane & !1) + u32::from(op != Op::Mul));
        let picks: super::shuffle::Picks = (0..part.lanes()).map(pick).collect();
        self.by_parts(ty, [left, right], |this, operands| {
            let ops = if op == Op::MulHighS { signed } else { unsigned };
            let products = ops.map(|op| this.machine(op, part, &operands));
            this.shuffle(&products, &picks)
        })
    }

    /// A product with a constant that is a power of two, or one away from it.
    pub(super) fn product_by_shift(&mut self, value: Value, factor: Value) -> Option<Value> {
        let factor = self.uniform(factor)?;
        let power = [0, 1, -1].into_iter().filter_map(|step| factor.checked_add_signed(step));
        let power = power.filter(|&power| power <= self.ty(value).mask()).find(|power| power.is_power_of_two())?;
        let shifted = self.binary_int(Op::Shl, value, power.ilog2().into());
        Some(if power == factor {
            shifted
        } else {
            self.binary(if power < factor { Op::Add } else { Op::Sub }, shifted, value)
        })
    }

    /// Products of 64-bit lanes, from those of their words.
    pub(super) fn doubleword_products(&mut self, left: Value, right: Value) -> Value {
        self.by_parts(self.ty(left), [left, right], |this, [left, right]| {
            let (low, word) = (this.machine(Isa::Vmulouw, V2I64, &[left, right]), this.int(V2I64, 32));
            let swapped = this.intrinsic(Intrinsic::Fshl, &[right, right, word]);
            let crossed = this.machine(Isa::Vmuluwm, V2I64, &[left, swapped]);
            let upper = this.binary(Op::LShr, crossed, word);
            let sum = this.binary(Op::Add, crossed, upper);
            let high = this.binary(Op::Shl, sum, word);
            this.binary(Op::Add, low, high)
        })
    }

    /// An operation on vectors of `i128`, if the vector unit has it.
    pub(super) fn on_quadwords(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let ty = self.ty(left);
        let instruction = match op {
            Op::And | Op::Or | Op::Xor => {
                return Some(self.by_parts(ty, [left, right], |this, [left, right]| this.binary(op, left, right)));
            }
            Op::Add => Isa::Vadduqm,
            Op::Sub => Isa::Vsubuqm,
            _ if self.rules.target.cpu < Cpu::Pwr10 => return None,
            Op::Shl => Isa::Vslq,
            Op::LShr => Isa::Vsrq,
            Op::AShr => Isa::Vsraq,
            Op::UDiv => Isa::Vdivuq,
            Op::SDiv => Isa::Vdivsq,
            Op::URem => Isa::Vmoduq,
            Op::SRem => Isa::Vmodsq,
            _ => return None,
        };
        Some(self.by_parts(ty, [left, right], |this, [left, mut right]| {
            if matches!(op, Op::Shl | Op::LShr | Op::AShr) {
                // The amount is read from the high doubleword.
                right = this.shuffle(&[right], &[Some(0); 2]);
            }
            this.machine(instruction, V2I64, &[left, right])
        }))
    }

    /// Converts packed 64-bit integers to floats, which the instructions leave in the odd lanes.
    pub(super) fn doublewords_to_floats(&mut self, signed: bool, value: Value) -> Value {
        let (lanes, op) = (self.ty(value).lanes(), if signed { Isa::Xvcvsxdsp } else { Isa::Xvcvuxdsp });
        let spaced = Type::vector(Type::F32, 2 * lanes);
        let spaced = self.by_parts(spaced, [value], |this, part| this.machine(op, full_vector(Type::F32), &part));
        self.shuffle(&[spaced], &(0..lanes).map(|lane| Some(2 * lane + 1)).collect::<Vec<_>>())
    }

    /// `llvm.fptosi.sat` or `llvm.fptoui.sat`, where an instruction converts. Those all saturate.
    pub(super) fn saturate_in_hardware(&mut self, signed: bool, mut value: Value, ty: Type) -> Option<Value> {
        let (from, bits) = (self.ty(value), ty.scalar_bits());
        let is_handled = if ty.is_vector() { packing(ty).is_some() } else { matches!(bits, 8 | 16 | 32 | 64) };
        (is_handled && matches!(from.scalar(), Type::F32 | Type::F64)).then_some(())?;
        if ty.is_vector() && bits > from.scalar_bits() {
            value = self.cast(Op::FpExt, value, from.with_scalar(Type::F64));
        }
        let wide = if ty.is_vector() { as_integer(self.ty(value)) } else { Type::int(bits.max(32)) };
        let is_nan = self.fcmp(FloatPredicate::Uno, value, value);
        // NaNs go first from a vector, since QEMU 7.2 lets one spoil the lanes below it.
        if ty.is_vector() {
            let zero = self.b.func.zero(self.ty(value));
            value = self.select(is_nan, zero, value);
        }
        let mut result = self.cast(if signed { Op::FpToSi } else { Op::FpToUi }, value, wide);
        if signed && !ty.is_vector() {
            result = self.select_int(is_nan, 0, result);
        }
        if wide != ty {
            let greatest = self.low_ones(wide, bits - u32::from(signed));
            result = self.intrinsic(if signed { Intrinsic::SMin } else { Intrinsic::UMin }, &[result, greatest]);
            if signed {
                let least = self.int(wide, -1 << (bits - 1));
                result = self.intrinsic(Intrinsic::SMax, &[result, least]);
            }
        }
        Some(self.cast(Op::Trunc, result, ty))
    }

    /// Reverses the bytes of each packed lane, and looks up the mirror image of each half of a byte.
    pub(super) fn reverse_lane_bits(&mut self, value: Value) -> Option<Value> {
        let (swapped, bytes) = (self.swap_lane_bytes(value)?, full_vector(Type::I8));
        // `vperm` counts bytes from the last lane.
        let [raising, lowering] = [0, 4].map(|shift| {
            let entries = (0..16u8).rev().map(|nibble| self.int(Type::I8, (nibble.reverse_bits() >> shift).into()));
            let entries: Values = entries.collect();
            self.pack(bytes, &entries)
        });
        Some(self.by_parts(self.ty(value), [swapped], |this, [part]| {
            let part = this.bitcast(part, bytes);
            let high = this.binary_int(Op::LShr, part, 4);
            let [a, b] = [(raising, part), (lowering, high)]
                .map(|(table, indices)| this.machine(Isa::Vperm, bytes, &[table, table, indices]));
            this.binary(Op::Or, a, b)
        }))
    }

    /// The byte at which a lane of a one-register vector starts.
    fn lane_offset(&mut self, ty: Type, index: Value) -> Value {
        let index = self.resize(Op::ZExt, index, Type::I64);
        self.binary_int(Op::Shl, index, (ty.scalar_bits() / 8).ilog2().into())
    }

    /// A lane at a variable index, without a trip through memory.
    pub(super) fn extract_in_register(&mut self, vector: Value, index: Value) -> Option<Value> {
        let ty = self.ty(vector);
        packing(ty).filter(|_| ty.bits() <= 128 && self.rules.target.cpu >= Cpu::Pwr9)?;
        let op = *[Isa::Vextubrx, Isa::Vextuhrx, Isa::Vextuwrx].get(ty.scalar_bits().ilog2() as usize - 3)?;
        let operands = [self.lane_offset(ty, index), self.part(vector, 0)];
        let bits = self.machine(op, as_integer(ty.scalar()), &operands);
        Some(self.bitcast(bits, ty.scalar()))
    }

    pub(super) fn insert_in_register(&mut self, vector: Value, element: Value, index: Value) -> Option<Value> {
        let ty = self.ty(vector);
        let part = packing(ty).filter(|_| ty.bits() <= 128 && self.rules.target.cpu >= Cpu::Pwr10)?;
        let op = [Isa::Vinsbrx, Isa::Vinshrx, Isa::Vinswrx, Isa::Vinsdrx][ty.scalar_bits().ilog2() as usize - 3];
        let operands = [self.part(vector, 0), self.lane_offset(ty, index), self.bits_of(element)];
        let changed = self.machine(op, part, &operands);
        Some(self.join(ty, &[changed]))
    }
}
