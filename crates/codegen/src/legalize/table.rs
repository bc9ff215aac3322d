//! The one table of what is legal, and of how everything else is rewritten.

use super::power::{Formula, formula};
use super::shape::{Shape, is_legal, is_plain, shape};
use crate::Subtarget;
use crate::select::class_mask;
use brisel_ir::*;
use brisel_isa::Cpu;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Action {
    Legal,
    /// Moves or inspects parts, without computing on them.
    Parts,
    Memory,
    Atomic,
    /// Splits the arguments and result.
    Call,
    /// Inlines `memcmp` or `bcmp`.
    Compare,
    Bitcast,
    /// A cast between integers or pointers.
    Resize,
    /// A conversion to or from a float.
    Convert,
    /// Computes in an integer that fills its parts.
    Widen,
    /// Computes word by word.
    Split,
    /// Replaces a division by a constant.
    Multiply,
    /// A float operation that the CPU lacks.
    Library,
    /// Computes on legal vectors, or failing that lane by lane.
    Vector,
    Intrinsic,
    /// A POWER intrinsic that is no instruction.
    Formula(Formula),
    Refuse(Type),
}

/// What legality depends on in one function.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    module: &'a Module,
    pub target: &'a Subtarget,
    pub attributes: AttrFlags,
}

/// Whether an operation can need rewriting even though all its types are plain.
#[inline]
pub(super) fn is_doubtful(op: Op) -> bool {
    use Op::*;
    const TABLE: [bool; 256] = {
        let doubtful = [
            Constant, UDiv, SDiv, URem, SRem, FRem, FpToUi, FpToSi, UiToFp, SiToFp, Alloca, Load, Store, AtomicRmw,
            VaArg, Intrinsic, Call, Resume, Gep,
        ];
        let mut table = [false; 256];
        let mut index = 0;
        while index < doubtful.len() {
            table[doubtful[index] as usize] = true;
            index += 1;
        }
        table
    };
    TABLE[op as usize]
}

/// Whether the selector handles a lane-wise operation whose operands have the legal vector type `ty`.
pub(super) fn is_native(node: &Node, args: &[Value], ty: Type, target: &Subtarget) -> bool {
    use Intrinsic::*;
    let bits = ty.scalar_bits();
    match node.op {
        Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr => true,
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNeg | Op::ICmp | Op::FCmp | Op::Select => true,
        Op::Mul => matches!(bits, 16 | 32) || bits == 64 && target.cpu >= Cpu::Pwr10,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::MulHighU | Op::MulHighS => {
            bits >= 32 && target.cpu >= Cpu::Pwr10
        }
        Op::SiToFp | Op::UiToFp | Op::FpToSi | Op::FpToUi => bits >= 32 && bits == node.ty.scalar_bits(),
        _ => match node.intrinsic() {
            Some(SMin | SMax | UMin | UMax | Ctlz | Ctpop | MinNum | MaxNum) => true,
            Some(SAddSat | UAddSat | SSubSat | USubSat) => bits <= 32,
            Some(Cttz) => target.cpu >= Cpu::Pwr9,
            Some(Fshl) => args[0] == args[1],
            other => other.is_some_and(is_float_instruction),
        },
    }
}

/// Whether a signed division by `divisor` is a shift and an addition of its carry.
fn is_shiftable(divisor: i64) -> bool {
    divisor > 1 && divisor.count_ones() == 1
}

fn is_extremum(node: &Node) -> bool {
    matches!(node.intrinsic(), Some(Intrinsic::MinNum | Intrinsic::MaxNum))
}

/// The intrinsics that are one instruction for every float type that has any.
fn is_float_instruction(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, FAbs | CopySign | Sqrt | Fma | FMulAdd | Floor | Ceil | Trunc | Round | Rint)
}

/// Whether POWER9 has an instruction for an operation on legal types, of which `fp128` is one.
fn is_quad_instruction(node: &Node, operand: Type) -> bool {
    use Op::*;
    match node.op {
        FAdd | FSub | FMul | FDiv | FNeg | FCmp | FpExt | FpTrunc => true,
        SiToFp | UiToFp => operand == Type::I64,
        FpToSi | FpToUi => node.ty == Type::I64,
        _ => node.intrinsic().is_some_and(is_float_instruction),
    }
}

/// Whether an intrinsic with plain types is left to the selector, which refuses those that it does not know.
#[inline]
fn is_selected(intrinsic: Intrinsic, ty: Type, operand: Type) -> bool {
    use Intrinsic::*;
    match intrinsic {
        Abs | SMin | SMax | UMin | UMax | SCmp | UCmp | Ctlz | Cttz | Ctpop | Bswap | BitReverse => operand != Type::I1,
        Fshl | Fshr => ty.bits() >= 32,
        ThreadLocalAddress | EhTypeIdFor | Prefetch | VaStart => true,
        InvariantStart | InitTrampoline | AdjustTrampoline => false,
        _ => is_float_instruction(intrinsic) || intrinsic.is_hint() || intrinsic >= StackSave,
    }
}

impl<'a> Rules<'a> {
    pub fn new(module: &'a Module, func: &Function, target: &'a Subtarget) -> Rules<'a> {
        Rules { module, target, attributes: module.attributes_of(func.id).function.flags() }
    }

    #[inline]
    pub fn action(&self, func: &Function, node: &Node, args: &[Value]) -> Action {
        if is_plain(node.ty) && args.iter().all(|&arg| is_plain(func.ty(arg))) {
            self.plain_action(func, node, args)
        } else {
            self.general_action(func, node, args)
        }
    }

    #[inline]
    fn plain_action(&self, func: &Function, node: &Node, args: &[Value]) -> Action {
        use Op::*;
        let operand = || args.first().map_or(node.ty, |&arg| func.ty(arg));
        match node.op {
            SDiv if !node.flags.contains(Flags::EXACT) && func.as_signed(args[1]).is_some_and(is_shiftable) => {
                Action::Legal
            }
            UDiv | SDiv | URem | SRem if self.is_constant_divisor(func, args[1]) => Action::Multiply,
            FRem => Action::Library,
            FpToUi | FpToSi if node.ty.bits() < 32 => Action::Convert,
            UiToFp | SiToFp if operand().bits() < 32 => Action::Convert,
            Alloca | Gep if node.element_type().is_scalable() => Action::Refuse(node.element_type()),
            Load if node.data != 0 && !is_atomic_width(node, node.ty) => Action::Atomic,
            Store if node.data != 0 && !is_atomic_width(node, operand()) => Action::Atomic,
            AtomicRmw if node.atomicity().operation > RmwOp::UMin || !is_atomic_width(node, node.ty) => Action::Atomic,
            VaArg => Action::Memory,
            Resume => Action::Parts,
            Intrinsic if is_extremum(node) || self.is_class_test(func, node, args) => Action::Legal,
            Intrinsic if node.intrinsic() == Some(brisel_ir::Intrinsic::Power) => {
                formula(self.module, func, node, args).map_or(Action::Legal, Action::Formula)
            }
            Call if args.len() == 4 && super::bulk::comparison(self.module, func, node, args).is_some() => {
                Action::Compare
            }
            Intrinsic if !is_selected(brisel_ir::Intrinsic::ALL[node.aux as usize], node.ty, operand()) => {
                Action::Intrinsic
            }
            _ => Action::Legal,
        }
    }

    /// Whether `fp128` is computed in hardware.
    pub fn has_quads(&self) -> bool {
        self.target.cpu >= Cpu::Pwr9
    }

    /// Whether `node` is an `llvm.is.fpclass` that one instruction answers.
    fn is_class_test(&self, func: &Function, node: &Node, args: &[Value]) -> bool {
        node.intrinsic() == Some(Intrinsic::IsFpClass)
            && self.target.cpu >= Cpu::Pwr9
            && func.as_int(args[1]).and_then(|classes| class_mask(func.ty(args[0]), classes)).is_some()
    }

    fn is_constant_divisor(&self, func: &Function, divisor: Value) -> bool {
        let is_worthwhile = |bits: u64| bits.is_power_of_two() || !self.attributes.contains(AttrFlags::MINSIZE);
        func.ty(divisor) != Type::I1 && func.as_int(divisor).is_some_and(|bits| bits != 0 && is_worthwhile(bits))
    }

    fn general_action(&self, func: &Function, node: &Node, args: &[Value]) -> Action {
        use Op::*;
        let types = || std::iter::once(node.ty).chain(args.iter().map(|&arg| func.ty(arg)));
        if let Some(ty) = types().find(|&ty| shape(ty) == Shape::Unsupported) {
            return Action::Refuse(ty);
        }
        let legal = types().all(is_legal);
        let unless_legal = |action| if legal { Action::Legal } else { action };
        let operand = args.first().map_or(node.ty, |&arg| func.ty(arg));
        let is_lane_index = |index| func.as_int(index).is_some_and(|lane| lane < operand.lanes().into());
        match node.op {
            _ if legal && self.has_quads() && !operand.is_vector() && is_quad_instruction(node, operand) => {
                Action::Legal
            }
            Intrinsic if operand == Type::F128 && self.is_class_test(func, node, args) => Action::Legal,
            AtomicRmw | CmpXchg => Action::Atomic,
            Load | Store if node.data != 0 => Action::Atomic,
            Load | Store => unless_legal(Action::Memory),
            VaArg => Action::Memory,
            Call | Invoke | CallBr | LandingPad => unless_legal(Action::Call),
            Select if operand.is_vector() => Action::Vector,
            Select | Phi | Part | Freeze | Ret => unless_legal(Action::Parts),
            ExtractValue | InsertValue | Resume | Switch | Alloca => Action::Parts,
            Bitcast => unless_legal(Action::Bitcast),
            Machine => unless_legal(Action::Vector),
            ExtractElement | InsertElement if is_lane_index(args[args.len() - 1]) => unless_legal(Action::Vector),
            ShuffleVector if operand == node.ty && is_legal(operand) => Action::Legal,
            Intrinsic => match brisel_ir::Intrinsic::ALL[node.aux as usize] {
                brisel_ir::Intrinsic::Power => {
                    formula(self.module, func, node, args).map_or(unless_legal(Action::Call), Action::Formula)
                }
                intrinsic if intrinsic >= brisel_ir::Intrinsic::StackSave => unless_legal(Action::Intrinsic),
                _ => Action::Intrinsic,
            },
            _ if types().any(Type::is_vector) => Action::Vector,
            Gep => Action::Parts,
            Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr => Action::Resize,
            _ if node.op.is_cast() => Action::Convert,
            _ if operand.is_float() => Action::Library,
            _ if operand.bits() > 64 && operand.bits().is_multiple_of(64) => Action::Split,
            _ => Action::Widen,
        }
    }
}

/// Whether one instruction accesses a value of type `ty` atomically, given the alignment of `access`.
pub(super) fn is_atomic_width(access: &Node, ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::PTR) && access.align() * 8 >= ty.bits().into()
}
