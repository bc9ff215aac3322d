//! Constants.

use super::Writer;
use brisel_ir::{ConstExpr, ConstId, Constant, InlineAsm, Op, Type, TypeKind};

impl Writer<'_> {
    pub(super) fn typed_constant(&mut self, id: ConstId) {
        self.ty(self.module.constants.ty(id));
        self.put(" ");
        self.constant(id);
    }

    pub(super) fn constant(&mut self, id: ConstId) {
        let ty = self.module.constants.ty(id);
        match self.module.constants.get(id) {
            _ if self.is_over_limit() => self.put("..."),
            Constant::Bits(words) => self.scalar(ty, words),
            Constant::Zero => self.zero(ty),
            Constant::Undef => self.put("undef"),
            Constant::Poison => self.put("poison"),
            &Constant::Global(global) => self.global_name(global),
            Constant::Aggregate(members) => self.aggregate(ty, |this| this.constants(members)),
            Constant::Data(bytes) => self.data(ty, bytes),
            &Constant::Splat(lane) => self.applied("splat (", &[lane]),
            Constant::PtrAuth(operands) => self.applied("ptrauth (", operands),
            Constant::Expr(expr) => self.expression(ty, expr),
            Constant::InlineAsm(asm) => self.inline_assembly(asm),
            &Constant::BlockAddress(function, block) => {
                self.put("blockaddress(");
                self.global_name(function);
                self.put(", %");
                self.label_uses.push((self.out.len(), function, block));
                self.put(")");
            }
            &Constant::DsoLocalEquivalent(global) => {
                self.put("dso_local_equivalent ");
                self.global_name(global);
            }
            &Constant::NoCfi(global) => {
                self.put("no_cfi ");
                self.global_name(global);
            }
        }
    }

    fn constants(&mut self, ids: &[ConstId]) {
        self.list(ids.iter().copied(), Self::typed_constant);
    }

    fn applied(&mut self, opening: &str, operands: &[ConstId]) {
        self.put(opening);
        self.constants(operands);
        self.put(")");
    }

    pub(super) fn zero(&mut self, ty: Type) {
        match ty.kind() {
            TypeKind::Ptr => self.put("null"),
            TypeKind::Token => self.put("none"),
            TypeKind::Int => self.put(if ty == Type::I1 { "false" } else { "0" }),
            _ => self.put("zeroinitializer"),
        }
    }

    pub(super) fn scalar(&mut self, ty: Type, words: &[u64]) {
        let (low, high) = (words[0], words.get(1).copied().unwrap_or(0));
        match ty.kind() {
            TypeKind::Int if ty == Type::I1 => self.put(if low == 0 { "false" } else { "true" }),
            TypeKind::Int if ty.bits() <= 64 => self.signed(ty.sign_extend(low)),
            TypeKind::Int => self.wide_integer(words, Some(ty.bits())),
            TypeKind::Ptr if low == 0 => self.put("null"),
            TypeKind::Ptr => self.format(format_args!("inttoptr (i64 {} to {ty:?})", low as i64)),
            TypeKind::Half => self.format(format_args!("0xH{low:04X}")),
            TypeKind::BFloat => self.format(format_args!("0xR{low:04X}")),
            TypeKind::X86Fp80 => self.format(format_args!("0xK{high:04X}{low:016X}")),
            TypeKind::Fp128 => self.format(format_args!("0xL{low:016X}{high:016X}")),
            TypeKind::PpcFp128 => self.format(format_args!("0xM{low:016X}{high:016X}")),
            TypeKind::Float => self.double(widen(low as u32)),
            _ => self.double(f64::from_bits(low)),
        }
    }

    fn double(&mut self, value: f64) {
        // In this range Rust's shortest exact spelling has a point and no exponent, as LLVM requires.
        if value == 0.0 || (1e-4..1e15).contains(&value.abs()) {
            self.format(format_args!("{value:?}"));
        } else {
            self.format(format_args!("0x{:016X}", value.to_bits()));
        }
    }

    /// In decimal; signed if its width is given.
    pub(super) fn wide_integer(&mut self, words: &[u64], signed_width: Option<u32>) {
        const CHUNK: u128 = 10u128.pow(19);
        let mut words = words.to_vec();
        if let (Some(bits), Some(top)) = (signed_width, words.last_mut())
            && *top >> ((bits - 1) % 64) != 0
        {
            *top |= u64::MAX << ((bits - 1) % 64);
            let mut carry = true;
            words.iter_mut().for_each(|word| (*word, carry) = (!*word).overflowing_add(carry.into()));
            self.put("-");
        }
        let mut chunks = Vec::new();
        loop {
            while words.pop_if(|word| *word == 0).is_some() {}
            if words.is_empty() {
                break;
            }
            chunks.push(words.iter_mut().rev().fold(0, |remainder, word| {
                let dividend = remainder << 64 | u128::from(*word);
                *word = (dividend / CHUNK) as u64;
                dividend % CHUNK
            }));
        }
        self.number(chunks.pop().unwrap_or(0) as u64);
        chunks.iter().rev().for_each(|chunk| self.format(format_args!("{chunk:019}")));
    }

    fn aggregate(&mut self, ty: Type, members: impl FnOnce(&mut Self)) {
        if let Some(body) = self.module.types.as_struct(ty) {
            return self.braces(body, members);
        }
        self.put(if ty.is_vector() { "<" } else { "[" });
        members(self);
        self.put(if ty.is_vector() { ">" } else { "]" });
    }

    fn data(&mut self, ty: Type, bytes: &[u8]) {
        let element = self.module.types.member(ty, 0).map_or(Type::I8, |member| member.0);
        if element == Type::I8 && !ty.is_vector() {
            return self.optional_string("c", Some(bytes));
        }
        self.aggregate(ty, |this| {
            this.list(bytes.chunks(element.bits().max(8) as usize / 8), |this, bytes| {
                this.ty(element);
                this.put(" ");
                this.scalar(element, &[crate::text::little_endian(bytes)]);
            });
        });
    }

    fn expression(&mut self, ty: Type, expr: &ConstExpr) {
        self.put(expr.op.keyword());
        self.modifiers(expr.op, expr.flags, expr.aux);
        if let Some((start, end)) = expr.in_range {
            self.format(format_args!(" inrange({start}, {end})"));
        }
        self.put(" (");
        if expr.op == Op::Gep {
            self.ty(Type::from_raw(expr.data));
            self.put(", ");
        }
        self.constants(&expr.operands);
        if expr.op.is_cast() {
            self.put(" to ");
            self.ty(ty);
        }
        self.put(")");
    }

    fn inline_assembly(&mut self, asm: &InlineAsm) {
        self.put("asm ");
        self.put_if(asm.side_effects, "sideeffect ");
        self.put_if(asm.align_stack, "alignstack ");
        self.put_if(asm.intel_dialect, "inteldialect ");
        self.put_if(asm.can_unwind, "unwind ");
        self.string(&asm.template);
        self.optional_string(", ", Some(&asm.constraints));
    }
}

/// The double that stands for a float in the text. A plain conversion need not keep a NaN's payload.
fn widen(bits: u32) -> f64 {
    let (value, bits) = (f32::from_bits(bits), u64::from(bits));
    if value.is_nan() {
        f64::from_bits(bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
    } else {
        value.into()
    }
}
