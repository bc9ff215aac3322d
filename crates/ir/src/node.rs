//! The node: one argument, constant or instruction of a function, in 24 bytes.

use crate::{ConstId, GlobalId, Intrinsic, Type, Value};

/// Declares a `u8` enum with LLVM's keyword for each variant.
macro_rules! keywords {
    ($(#[$doc:meta])* pub enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $keyword:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        #[repr(u8)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            /// Every variant, indexed by its number.
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            pub const fn keyword(self) -> &'static str {
                match self { $($name::$variant => $keyword,)* }
            }

            #[inline]
            pub fn from_keyword(keyword: &[u8]) -> Option<$name> {
                #[allow(non_upper_case_globals)]
                mod bytes { $(pub const $variant: &[u8] = $keyword.as_bytes();)* }
                match keyword {
                    $(bytes::$variant => Some($name::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use keywords;

keywords! {
    /// What a node is. Each variant lists its operands and what `aux` and `data` hold. The order matters: the
    /// predicates below test ranges. Keywords that start with `#` do not occur in LLVM's text.
    pub enum Op {
        /// An integer or pointer (null, or after legalization any) of at most 64 bits: [`Node::bits`].
        Int = "#int",
        /// A float of at most 64 bits: [`Node::bits`].
        Float = "#float",
        /// [`Node::global`]. Legalization may add an offset, [`Node::bits`].
        Global = "#global",
        /// All-zero bits, of a type that `Int` and `Float` cannot hold.
        Zero = "#zero",
        Undef = "#undef",
        Poison = "#poison",
        /// Any other constant: [`Node::constant`].
        Constant = "#constant",
        /// A library symbol that a pass introduced; `data` indexes [`Function::externs`](crate::Function::externs).
        Extern = "#extern",
        /// Metadata as a call's argument; `data` is the [`MdId`](crate::metadata::MdId).
        Metadata = "#metadata",
        /// `data` is the position.
        Argument = "#argument",
        /// Used before its definition was read, or removed.
        Placeholder = "#placeholder",
        /// Replaced by `args[0]`, until [`Function::resolve_aliases`](crate::Function::resolve_aliases).
        Alias = "#alias",

        Add = "add",
        Sub = "sub",
        Mul = "mul",
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// The upper half of the unsigned product. Only after legalization.
        MulHighU = "#mulhu",
        /// The upper half of the signed product. Only after legalization.
        MulHighS = "#mulhs",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        FRem = "frem",
        /// `aux` is an [`IntPredicate`].
        ICmp = "icmp",
        /// `aux` is a [`FloatPredicate`].
        FCmp = "fcmp",

        Trunc = "trunc",
        ZExt = "zext",
        SExt = "sext",
        FpTrunc = "fptrunc",
        FpExt = "fpext",
        FpToUi = "fptoui",
        FpToSi = "fptosi",
        UiToFp = "uitofp",
        SiToFp = "sitofp",
        PtrToInt = "ptrtoint",
        PtrToAddr = "ptrtoaddr",
        IntToPtr = "inttoptr",
        Bitcast = "bitcast",
        AddrSpaceCast = "addrspacecast",
        FNeg = "fneg",
        Freeze = "freeze",

        /// Condition, true arm, false arm.
        Select = "select",
        /// Vector, index.
        ExtractElement = "extractelement",
        /// Vector, element, index.
        InsertElement = "insertelement",
        /// Two vectors and the constant mask.
        ShuffleVector = "shufflevector",
        /// Aggregate; `data` is a list for [`Function::indices`](crate::Function::indices).
        ExtractValue = "extractvalue",
        /// Aggregate, member; `data` as for `ExtractValue`.
        InsertValue = "insertvalue",
        /// Base and indices; `data` is the source element type.
        Gep = "getelementptr",
        /// The n words of one number and then those of another, lowest first; yields n `Part`s. Only after
        /// legalization.
        WideAdd = "#wideadd",
        /// As `WideAdd`.
        WideSub = "#widesub",
        /// The operands of a target's instruction that has no effects; `data` says which. Only after legalization.
        Machine = "#machine",
        /// Result number `data` of a node with several. Only after legalization, and directly after that node or its
        /// other parts; for a terminator, first in the normal successor.
        Part = "#part",
        /// One operand for each of [`Function::targets`](crate::Function::targets).
        Phi = "phi",

        /// Count; `data` is the allocated type and `aux` the alignment's log2. `WEAK` stands for `inalloca` and
        /// `VOLATILE` for `swifterror`.
        Alloca = "alloca",
        /// Address; `aux` is the alignment's log2 and `data` an [`Atomicity`].
        Load = "load",
        /// Value, address; the rest as for `Load`.
        Store = "store",
        /// Address, value; the rest as for `Load`.
        AtomicRmw = "atomicrmw",
        /// Address, expected value, new value; the rest as for `Load`. After legalization it yields the old value
        /// alone, and is never weak.
        CmpXchg = "cmpxchg",
        /// `data` is an [`Atomicity`].
        Fence = "fence",
        /// The count for the `CountDown` of the loop that follows. Only in the code generator.
        CountStart = "#countstart",
        /// The `va_list`'s address.
        VaArg = "va_arg",
        /// Its clauses, of which those of array type are filters; `aux` is 1 for `cleanup`.
        LandingPad = "landingpad",
        /// Its `CatchSwitch`, then its arguments. Like the rest of [`Op::is_funclet`], only from a lossless reader.
        CatchPad = "catchpad",
        /// The enclosing pad or `none`, then its arguments.
        CleanupPad = "cleanuppad",
        /// The arguments, then those of bundles; [`Node::intrinsic`] says which, and `data` is the call site, or
        /// `u32::MAX` if a pass made the node.
        Intrinsic = "#intrinsic",
        /// Callee, arguments, bundle operands; `data` is the call site.
        Call = "call",

        /// As `Call`. Targets: normal, unwind.
        Invoke = "invoke",
        /// As `Call`. Targets: the default, then the indirect ones.
        CallBr = "callbr",
        /// No operand, one, or after legalization the parts of one.
        Ret = "ret",
        /// One target.
        Jump = "#jump",
        /// Condition. Targets: true, false.
        Branch = "br",
        /// The value, then the cases' constants. Targets: the default, then one for each case.
        Switch = "switch",
        /// Address.
        IndirectBr = "indirectbr",
        /// Decrements the count. Targets: where it is not zero, and the other. Only in the code generator.
        CountDown = "#countdown",
        Resume = "resume",
        /// The enclosing pad or `none`. Targets: the handlers and, if `aux` is 1, where it unwinds to.
        CatchSwitch = "catchswitch",
        /// The pad. One target.
        CatchRet = "catchret",
        /// The pad. If `aux` is 1, the target is where it unwinds to.
        CleanupRet = "cleanupret",
        Unreachable = "unreachable",
    }
}

/// The arity of a node whose operands are in the function's pool.
pub(crate) const POOLED: u8 = 4;

impl Op {
    #[inline]
    pub const fn is_constant(self) -> bool {
        self as u8 <= Op::Metadata as u8
    }
    #[inline]
    pub const fn is_instruction(self) -> bool {
        self as u8 >= Op::Add as u8
    }
    /// Arithmetic on two operands of the result's type.
    #[inline]
    pub const fn is_binary(self) -> bool {
        self as u8 >= Op::Add as u8 && self as u8 <= Op::FRem as u8
    }
    #[inline]
    pub const fn is_cast(self) -> bool {
        self as u8 >= Op::Trunc as u8 && self as u8 <= Op::AddrSpaceCast as u8
    }
    /// An instruction whose only effect is its result. A division may still be undefined for some operands.
    #[inline]
    pub const fn is_pure(self) -> bool {
        self as u8 >= Op::Add as u8 && self as u8 <= Op::Phi as u8
    }
    #[inline]
    pub const fn is_call(self) -> bool {
        matches!(self, Op::Call | Op::Invoke | Op::CallBr)
    }
    #[inline]
    pub const fn is_terminator(self) -> bool {
        self as u8 >= Op::Invoke as u8
    }
    /// An instruction of Windows' and WebAssembly's exception handling.
    pub const fn is_funclet(self) -> bool {
        matches!(self, Op::CatchPad | Op::CleanupPad | Op::CatchSwitch | Op::CatchRet | Op::CleanupRet)
    }
    #[inline]
    pub const fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | And | Or | Xor | MulHighU | MulHighS | FAdd | FMul)
    }

    #[inline]
    pub(crate) fn arity(self) -> u8 {
        const TABLE: [u8; 256] = {
            let mut table = [0; 256];
            let mut index = 0;
            while index < Op::ALL.len() {
                table[index] = Op::ALL[index].compute_arity();
                index += 1;
            }
            table
        };
        TABLE[self as usize]
    }

    const fn compute_arity(self) -> u8 {
        use Op::*;
        match self {
            Gep | WideAdd | WideSub | Phi | LandingPad | Intrinsic | Call | Invoke | CallBr | Ret | Switch => POOLED,
            CatchPad | CleanupPad | Machine => POOLED,
            Select | InsertElement | ShuffleVector | CmpXchg => 3,
            ICmp | FCmp | ExtractElement | InsertValue | Store | AtomicRmw => 2,
            Fence | Jump | CountDown | Unreachable => 0,
            _ if self.is_binary() => 2,
            _ => self.is_instruction() as u8,
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Flags: u16 {
        const NUW = 1;
        /// On a `getelementptr`, `nusw`.
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        /// On an access or `alloca` from a lossless reader: the text left the alignment to the target.
        const DEFAULT_ALIGN = 1 << 2;
        const DISJOINT = 1 << 3;
        /// On an `icmp`, `samesign`.
        const NNEG = 1 << 4;
        /// Comes with `NSW`.
        const INBOUNDS = 1 << 5;
        const VOLATILE = 1 << 6;
        const WEAK = 1 << 7;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        const FAST = 0x7f << 8;
        /// The node may have metadata attachments.
        const ANNOTATED = 1 << 15;
    }
}

keywords! {
    /// In the order of LLVM's numbers, from 32.
    pub enum IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPredicate {
    /// True exactly when this one is false.
    pub const fn inverse(self) -> IntPredicate {
        use IntPredicate::*;
        [Ne, Eq, Ule, Ult, Uge, Ugt, Sle, Slt, Sge, Sgt][self as usize]
    }
    /// The same test with the operands exchanged.
    pub const fn swapped(self) -> IntPredicate {
        use IntPredicate::*;
        [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge][self as usize]
    }
    pub const fn unsigned(self) -> IntPredicate {
        if self.is_signed() { IntPredicate::ALL[self as usize - 4] } else { self }
    }
    pub const fn is_signed(self) -> bool {
        self as u8 >= IntPredicate::Sgt as u8
    }
    pub const fn is_equality(self) -> bool {
        self as u8 <= IntPredicate::Ne as u8
    }
}

keywords! {
    /// Numbered as LLVM does: bit 0 accepts "equal", bit 1 "greater", bit 2 "less" and bit 3 "unordered".
    pub enum FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", True = "true",
    }
}

impl FloatPredicate {
    pub const fn inverse(self) -> FloatPredicate {
        FloatPredicate::ALL[self as usize ^ 15]
    }
    pub const fn swapped(self) -> FloatPredicate {
        let bits = self as usize;
        FloatPredicate::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
    }
}

keywords! {
    /// In the order of the bitcode's numbers.
    pub enum Ordering {
        NotAtomic = "#none", Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire",
        Release = "release", AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

impl Ordering {
    pub const fn acquires(self) -> bool {
        matches!(self, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }
    pub const fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

keywords! {
    /// In the order of the bitcode's numbers.
    pub enum RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor", Max = "max",
        Min = "min", UMax = "umax", UMin = "umin", FAdd = "fadd", FSub = "fsub", FMax = "fmax", FMin = "fmin",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat",
        FMaximum = "fmaximum", FMinimum = "fminimum", FMaximumNum = "fmaximumnum", FMinimumNum = "fminimumnum",
    }
}

/// Whom an atomic operation synchronizes with.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct SyncScope(pub u8);

impl SyncScope {
    pub const SYSTEM: SyncScope = SyncScope(0);
    pub const SINGLE_THREAD: SyncScope = SyncScope(1);
    pub const FIRST_OTHER: u8 = 2;
}

/// The `data` of a memory operation. It is 0 for a plain access.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Atomicity {
    pub ordering: Ordering,
    /// Of a `cmpxchg` that fails.
    pub failure: Ordering,
    pub scope: SyncScope,
    pub operation: RmwOp,
}

impl Atomicity {
    pub const fn new(ordering: Ordering) -> Atomicity {
        Atomicity { ordering, failure: Ordering::NotAtomic, scope: SyncScope::SYSTEM, operation: RmwOp::Xchg }
    }

    pub const fn pack(self) -> u32 {
        u32::from_le_bytes([self.ordering as u8, self.failure as u8, self.scope.0, self.operation as u8])
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Node {
    pub op: Op,
    pub aux: u8,
    pub flags: Flags,
    pub ty: Type,
    /// The operands, for operations with a fixed number of them. Otherwise use
    /// [`Function::operands`](crate::Function::operands): these are then a range of the pool. The last one of a phi
    /// or terminator locates its blocks.
    pub args: [Value; 3],
    pub data: u32,
}

const _: () = assert!(size_of::<Node>() == 24);

impl Node {
    /// A node with at most three operands, of an operation that does not pool them.
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Node {
        let mut args = [Value::NONE; 3];
        args[..operands.len()].copy_from_slice(operands);
        Node { op, aux: 0, flags: Flags::empty(), ty, args, data: 0 }
    }

    #[inline]
    pub const fn with_aux(self, aux: u8) -> Node {
        Node { aux, ..self }
    }
    #[inline]
    pub const fn with_flags(self, flags: Flags) -> Node {
        Node { flags, ..self }
    }
    #[inline]
    pub const fn with_data(self, data: u32) -> Node {
        Node { data, ..self }
    }

    /// An `Int`'s or `Float`'s bits, zero-extended; a `Global`'s offset.
    #[inline]
    pub const fn bits(&self) -> u64 {
        self.args[0].0 as u64 | (self.args[1].0 as u64) << 32
    }
    #[inline]
    pub const fn global(&self) -> GlobalId {
        GlobalId(self.data)
    }
    #[inline]
    pub const fn constant(&self) -> ConstId {
        ConstId(self.data)
    }
    /// A `Gep`'s source element type, or what an `Alloca` allocates.
    #[inline]
    pub const fn element_type(&self) -> Type {
        Type::from_raw(self.data)
    }
    #[inline]
    pub const fn align(&self) -> u64 {
        1 << self.aux
    }
    #[inline]
    pub const fn int_predicate(&self) -> IntPredicate {
        IntPredicate::ALL[self.aux as usize]
    }
    #[inline]
    pub const fn float_predicate(&self) -> FloatPredicate {
        FloatPredicate::ALL[self.aux as usize]
    }
    /// `None` unless the node is an `Intrinsic`.
    #[inline]
    pub fn intrinsic(&self) -> Option<Intrinsic> {
        (self.op == Op::Intrinsic).then(|| Intrinsic::ALL[self.aux as usize])
    }
    /// Whether a load or store is neither volatile nor atomic.
    #[inline]
    pub const fn is_plain_access(&self) -> bool {
        self.data == 0 && !self.flags.contains(Flags::VOLATILE)
    }
    pub const fn atomicity(&self) -> Atomicity {
        let [ordering, failure, scope, operation] = self.data.to_le_bytes();
        Atomicity {
            ordering: Ordering::ALL[ordering as usize],
            failure: Ordering::ALL[failure as usize],
            scope: SyncScope(scope),
            operation: RmwOp::ALL[operation as usize],
        }
    }
}
