//! Sends each intrinsic that is not selected to its expansion.

use super::Lowering;
use brisel_ir::*;

/// What libgcc's `__trampoline_setup` is told that it may fill.
const TRAMPOLINE_BYTES: i64 = 48;

impl Lowering<'_> {
    pub(super) fn expand_intrinsic(&mut self, node: Node, args: &[Value]) -> Value {
        use Intrinsic::*;
        let (intrinsic, ty) = (Intrinsic::ALL[node.aux as usize], node.ty);
        if !self.admit(ty) {
            return self.b.func.poison(ty);
        }
        match intrinsic {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => self.bulk_memory(node, intrinsic, args),
            MemsetPattern => {
                let (count, volatile) = (self.resize(Op::ZExt, args[2], Type::I64), self.known(args[3]) != Some(0));
                self.element_loop(args[0], args[1], true, count, volatile)
            }
            Expect
            | ExpectProbability
            | SsaCopy
            | LaunderInvariantGroup
            | StripInvariantGroup
            | Annotation
            | PtrAnnotation
            | AdjustTrampoline
            | ArithmeticFence => args[0],
            ObjectSize => {
                let wants_least = self.known(args[1]) == Some(1);
                self.int(ty, if wants_least { 0 } else { -1 })
            }
            IsConstant => self.int(ty, matches!(self.b.func[args[0]].op, Op::Int | Op::Float | Op::Zero).into()),
            AllowRuntimeCheck | AllowUbsanCheck => self.int(ty, 1),
            PtrMask => {
                let address = self.bits_of(args[0]);
                let mask = self.resize(Op::SExt, args[1], self.ty(address));
                let masked = self.binary(Op::And, address, mask);
                self.bitcast(masked, ty)
            }
            MaskedUDiv | MaskedSDiv | MaskedURem | MaskedSRem => {
                let op = [Op::UDiv, Op::SDiv, Op::URem, Op::SRem][intrinsic as usize - MaskedUDiv as usize];
                let one = self.int(ty, 1);
                let divisor = self.select(args[2], args[1], one);
                self.binary(op, args[0], divisor)
            }
            LoadRelative => {
                let index = self.resize(Op::SExt, args[1], Type::I64);
                let entry = self.b.gep(Type::I8, args[0], &[index]);
                let offset = self.load(Type::I32, entry, 4);
                self.b.gep(Type::I8, args[0], &[offset])
            }
            VaCopy => {
                let position = self.load(Type::PTR, args[1], 8);
                self.b.store(position, args[0], 8)
            }
            InitTrampoline => {
                let size = self.int(Type::I64, TRAMPOLINE_BYTES);
                self.library("__trampoline_setup", Type::VOID, &[args[0], size, args[1], args[2]])
            }
            ClearCache => self.library("__clear_cache", Type::VOID, args),
            _ if intrinsic == VaEnd || intrinsic.is_hint() => self.b.func.poison(ty),
            _ if (MaskedLoad..=MaskedCompressStore).contains(&intrinsic) => self.masked_access(node, intrinsic, args),
            _ if (ReduceAdd..=GetActiveLaneMask).contains(&intrinsic) => self.across_lanes(node, intrinsic, args),
            _ if intrinsic <= ConvertFromFp16 => self.lane_wise(node, intrinsic, args),
            _ => self.refuse_intrinsic(node, intrinsic),
        }
    }

    fn lane_wise(&mut self, node: Node, intrinsic: Intrinsic, args: &[Value]) -> Value {
        let is_vector = self.ty(args[0]).is_vector();
        self.natively(node, args)
            .or_else(|| {
                if intrinsic < Intrinsic::FAbs {
                    self.integer_formula(node, intrinsic, args)
                } else {
                    self.float_formula(node, intrinsic, args)
                }
            })
            .unwrap_or_else(
                || if is_vector { self.scalarize(node, args) } else { self.refuse_intrinsic(node, intrinsic) },
            )
    }

    fn refuse_intrinsic(&mut self, node: Node, intrinsic: Intrinsic) -> Value {
        let declaration = self.b.func.call_site_at(node.data).and_then(|site| site.declaration.get());
        let name = match declaration {
            Some(global) => self.b.module.globals[global].name.escape_ascii().to_string(),
            None => format!("llvm.{}", intrinsic.keyword()),
        };
        self.refuse(node.ty, format_args!("the intrinsic `{name}`"))
    }
}
