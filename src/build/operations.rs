//! Constants, arithmetic, conversions and memory.

use super::{FloatPredicate, FunctionBuilder, IntPredicate, Ordering, RmwOp, Symbol, Type, Value};
use brisel_ir::{self as ir, Atomicity, Builder, Constant, Node, Op};

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident = $op:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, left: Value, right: Value) -> Value {
            self.binary(Op::$op, left, right)
        }
    )*};
}

macro_rules! conversions {
    ($($(#[$doc:meta])* $name:ident = $op:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, value: Value, ty: Type) -> Value {
            self.convert(Op::$op, value, ty)
        }
    )*};
}

/// An atomic access of `ty`, which is aligned to its size.
fn atomic(b: &mut Builder, node: Node, ty: ir::Type, atomicity: Atomicity) -> ir::Value {
    let align = b.module.types.layout(ty).align.max(1);
    b.push(node.with_aux(align.trailing_zeros() as u8).with_data(atomicity.pack()))
}

/// Constants.
impl FunctionBuilder<'_> {
    /// An integer, or a `Ptr` with this address. Bits that do not fit are dropped, and `I128` extends the sign.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.integer(ty.ir(), value)
    }

    pub(super) fn integer(&mut self, ty: ir::Type, value: i64) -> Value {
        if !ty.is_int() && !ty.is_ptr() {
            return self.reject(format!("an integer cannot be of type {ty:?}"));
        }
        self.emit(&[], &[], |b| match ty {
            ir::Type::PTR if value != 0 => {
                let address = b.int(ir::Type::I64, value as u64);
                b.cast(Op::IntToPtr, address, ty)
            }
            ir::Type::I128 => {
                let words = [value, value >> 63].map(|word| word as u64);
                b.func.constant(b.module, b.module.constants.add(ty, Constant::Bits(words.into())))
            }
            _ => b.int(ty, value as u64),
        })
    }

    /// An `F32`.
    pub fn f32(&mut self, value: f32) -> Value {
        self.emit(&[], &[], |b| b.func.float(ir::Type::F32, value.to_bits().into()))
    }

    /// An `F64`.
    pub fn f64(&mut self, value: f64) -> Value {
        self.emit(&[], &[], |b| b.func.float(ir::Type::F64, value.to_bits()))
    }

    /// The address of a function or variable.
    pub fn address(&mut self, symbol: Symbol) -> Value {
        self.module.id(symbol);
        self.emit(&[], &[], |b| b.func.global(b.module, symbol.0, 0))
    }
}

/// Arithmetic. Both operands have the result's type.
impl FunctionBuilder<'_> {
    fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.emit(&[left, right], &[], |b| b.binary(op, left.0, right.0))
    }

    binary! {
        /// Adds integers, wrapping.
        add = Add,
        /// Subtracts integers, wrapping.
        sub = Sub,
        /// Multiplies integers, wrapping.
        mul = Mul,
        /// Divides signed integers. Dividing by zero, or the least number by -1, is undefined.
        sdiv = SDiv,
        /// Divides unsigned integers. Dividing by zero is undefined.
        udiv = UDiv,
        /// The remainder of [`sdiv`](Self::sdiv).
        srem = SRem,
        /// The remainder of [`udiv`](Self::udiv).
        urem = URem,
        /// Bitwise and.
        and = And,
        /// Bitwise or.
        or = Or,
        /// Bitwise exclusive or.
        xor = Xor,
        /// Shifts left, by less than the width.
        shl = Shl,
        /// Shifts right, by less than the width, filling with zeros.
        lshr = LShr,
        /// Shifts right, by less than the width, filling with the sign.
        ashr = AShr,
        /// Adds floats.
        fadd = FAdd,
        /// Subtracts floats.
        fsub = FSub,
        /// Multiplies floats.
        fmul = FMul,
        /// Divides floats.
        fdiv = FDiv,
        /// The remainder of floats, by a call of `fmod` or `fmodf`.
        frem = FRem,
    }

    /// Flips the sign of a float.
    pub fn fneg(&mut self, value: Value) -> Value {
        self.emit(&[value], &[], |b| b.op(Op::FNeg, b.func.ty(value.0), &[value.0]))
    }

    /// Compares integers or pointers, giving an `I1`.
    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.emit(&[left, right], &[], |b| b.icmp(predicate, left.0, right.0))
    }

    /// Compares floats, giving an `I1`.
    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.emit(&[left, right], &[], |b| b.fcmp(predicate, left.0, right.0))
    }

    /// One of two values, by an `I1`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(&[condition, if_true, if_false], &[], |b| b.select(condition.0, if_true.0, if_false.0))
    }
}

/// Conversions. A value that has the type already stays as it is.
impl FunctionBuilder<'_> {
    fn convert(&mut self, op: Op, value: Value, ty: Type) -> Value {
        self.emit(&[value], &[], |b| b.cast(op, value.0, ty.ir()))
    }

    conversions! {
        /// The low bits of an integer.
        trunc = Trunc,
        /// Widens an unsigned integer.
        zext = ZExt,
        /// Widens a signed integer.
        sext = SExt,
        /// Rounds an `F64` to an `F32`.
        fptrunc = FpTrunc,
        /// Widens an `F32` to an `F64`.
        fpext = FpExt,
        /// Rounds a float towards zero, to a signed integer that must be able to hold it.
        fptosi = FpToSi,
        /// Rounds a float towards zero, to an unsigned integer that must be able to hold it.
        fptoui = FpToUi,
        /// The float nearest to a signed integer.
        sitofp = SiToFp,
        /// The float nearest to an unsigned integer.
        uitofp = UiToFp,
        /// An address as an integer.
        ptrtoint = PtrToInt,
        /// An integer as an address.
        inttoptr = IntToPtr,
        /// The bits of a float as an integer of the same width, or the reverse.
        bitcast = Bitcast,
    }
}

/// Memory. Only an atomic access needs an aligned address.
impl FunctionBuilder<'_> {
    /// The address of memory in the function's frame, which is the same each time that control passes here.
    pub fn stack_slot(&mut self, size: u32, align: u32) -> Value {
        let align = self.module.check_align(align).unwrap_or(1);
        self.emit(&[], &[], |b| b.alloca(b.module.types.array(ir::Type::I8, size.into()), align))
    }

    /// `base` plus a number of bytes.
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        let bytes = self.int(Type::I64, bytes);
        self.element(Type::I8, base, bytes)
    }

    /// The address of element `index`, which is signed, of an array of `ty` at `base`.
    pub fn element(&mut self, ty: Type, base: Value, index: Value) -> Value {
        self.emit(&[base, index], &[], |b| b.gep(ty.ir(), base.0, &[index.0]))
    }

    /// Reads memory.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.emit(&[address], &[], |b| b.load(ty.ir(), address.0, 1))
    }

    /// Writes memory.
    pub fn store(&mut self, value: Value, address: Value) {
        self.emit(&[value, address], &[], |b| b.store(value.0, address.0, 1));
    }

    /// Reads memory atomically.
    pub fn atomic_load(&mut self, ty: Type, address: Value, ordering: Ordering) -> Value {
        let node = Node::new(Op::Load, ty.ir(), &[address.0]);
        self.emit(&[address], &[], |b| atomic(b, node, node.ty, Atomicity::new(ordering)))
    }

    /// Writes memory atomically.
    pub fn atomic_store(&mut self, value: Value, address: Value, ordering: Ordering) {
        let node = Node::new(Op::Store, ir::Type::VOID, &[value.0, address.0]);
        self.emit(&[value, address], &[], |b| atomic(b, node, b.func.ty(value.0), Atomicity::new(ordering)));
    }

    /// Combines `value` into memory atomically, and gives what was there.
    pub fn atomic_update(&mut self, operation: RmwOp, address: Value, value: Value, ordering: Ordering) -> Value {
        self.emit(&[address, value], &[], |b| {
            let node = Node::new(Op::AtomicRmw, b.func.ty(value.0), &[address.0, value.0]);
            atomic(b, node, node.ty, Atomicity { operation, ..Atomicity::new(ordering) })
        })
    }

    /// Atomically writes `new` if memory holds `expected`. Gives what was there, and whether it was replaced.
    pub fn compare_exchange(&mut self, address: Value, expected: Value, new: Value, order: Ordering) -> (Value, Value) {
        let failure = match order {
            Ordering::AcqRel => Ordering::Acquire,
            Ordering::Release => Ordering::Monotonic,
            other => other,
        };
        let pair = self.emit(&[address, expected, new], &[], |b| {
            let ty = b.func.ty(new.0);
            let node =
                Node::new(Op::CmpXchg, b.module.types.tuple(&[ty, ir::Type::I1]), &[address.0, expected.0, new.0]);
            atomic(b, node, ty, Atomicity { failure, ..Atomicity::new(order) })
        });
        self.split(pair)
    }

    /// The two members of a struct.
    pub(super) fn split(&mut self, pair: Value) -> (Value, Value) {
        [0, 1].map(|index| self.emit(&[pair], &[], |b| b.extract_value(pair.0, index))).into()
    }
}
