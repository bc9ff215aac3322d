//! Constants: initializers, aggregates and expressions.

use super::lexer::{error_at, unsupported_at};
use super::{Parser, index, little_endian};
use brisel_ir::*;

impl Parser<'_, '_> {
    pub(super) fn typed_constant(&mut self) -> Result<ConstId> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    /// A type, which must be `ty`, and a constant.
    fn constant_of(&mut self, ty: Type) -> Result<ConstId> {
        self.expect_type(ty)?;
        self.constant(ty)
    }

    #[inline]
    pub(super) fn expect_type(&mut self, wanted: Type) -> Result<()> {
        let start = self.at;
        if self.ty()? == wanted {
            return Ok(());
        }
        Err(error_at(start, format!("expected the type `{}` here", self.spell(wanted))))
    }

    pub(super) fn global_name(&mut self) -> Result<GlobalId> {
        if self.peek() != b'@' {
            return Err(self.expected("the name of a global"));
        }
        self.look_up(&self.symbols.globals).map(GlobalId)
    }

    /// The name of a global whose address has type `ty`.
    #[inline]
    pub(super) fn global_of(&mut self, ty: Type) -> Result<GlobalId> {
        let (start, id) = (self.at, self.global_name()?);
        if self.in_body() {
            self.check_type(start, self.module.globals[id].pointer_type(), ty)?;
        } else {
            self.global_uses.push((id, ty, start));
        }
        Ok(id)
    }

    /// `null`, `undef` and the like.
    pub(super) fn keyword_constant(&mut self, ty: Type) -> Option<Constant> {
        let has_values = !matches!(ty, Type::LABEL | Type::METADATA);
        self.eat_known(|word| match word {
            b"null" if ty.is_ptr() => Some(Constant::Zero),
            b"none" if ty == Type::TOKEN => Some(Constant::Zero),
            b"zeroinitializer" if has_values => Some(Constant::Zero),
            b"undef" if has_values => Some(Constant::Undef),
            b"poison" if has_values => Some(Constant::Poison),
            _ => None,
        })
    }

    pub(super) fn constant(&mut self, ty: Type) -> Result<ConstId> {
        let start = self.at;
        let constant = match self.peek() {
            b'@' => Constant::Global(self.global_of(ty)?),
            b'[' | b'{' | b'<' => self.nested(|this| this.aggregate(ty))?,
            b'c' if self.second() == b'"' => {
                self.at += 1;
                let bytes = self.string()?;
                if self.module.types.compound(ty)
                    != Some(&Compound::Array { element: Type::I8, len: bytes.len() as u64 })
                {
                    let message = format!("this string of {} bytes is not a `{}`", bytes.len(), self.spell(ty));
                    return Err(error_at(start, message));
                }
                Constant::Data(bytes.into())
            }
            _ if Op::from_keyword(self.keyword()).is_some() => {
                let id = self.expression()?;
                return self.check_type(start, self.module.constants.ty(id), ty).map(|()| id);
            }
            _ => match (self.literal(ty)?.map(Constant::Bits)).or_else(|| self.keyword_constant(ty)) {
                Some(constant) => constant,
                None => self.nested(|this| this.special_constant(ty))?,
            },
        };
        Ok(self.module.constants.add(ty, constant))
    }

    fn special_constant(&mut self, ty: Type) -> Result<Constant> {
        if ty.is_vector() && self.eat_keyword("splat") {
            self.expect(b'(')?;
            let lane = self.constant_of(ty.scalar())?;
            self.expect(b')').map(|()| Constant::Splat(lane))
        } else if ty.is_ptr() && self.eat_keyword("blockaddress") {
            self.block_address()
        } else if self.eat_keyword("dso_local_equivalent") {
            self.global_of(ty).map(Constant::DsoLocalEquivalent)
        } else if self.eat_keyword("no_cfi") {
            self.global_of(ty).map(Constant::NoCfi)
        } else if ty.is_ptr() && self.eat_keyword("ptrauth") {
            self.expect(b'(')?;
            self.constant_operands().map(|operands| Constant::PtrAuth(operands.into()))
        } else {
            Err(self.expected(format_args!("a value of type `{}`", self.spell(ty))))
        }
    }

    fn block_address(&mut self) -> Result<Constant> {
        self.expect(b'(')?;
        let function = self.global_name()?;
        self.expect(b',')?;
        let start = self.at;
        if self.peek() != b'%' {
            return Err(self.expected("a label"));
        }
        let (name, symbols) = (self.name()?, self.symbols);
        let body = symbols.bodies.get(function.0 as usize);
        let block = body
            .and_then(|body| body.labels.get_or_init(|| index::labels(symbols.text, body.braces.clone())).get(&name));
        let block = *block.ok_or_else(|| self.complain(start, "is not a label of that function"))?;
        self.expect(b')').map(|()| Constant::BlockAddress(function, block))
    }

    fn aggregate(&mut self, ty: Type) -> Result<Constant> {
        let (start, types) = (self.at, &self.module.types);
        let packed = self.eat_packed_opening();
        let (close, len) = match (self.peek(), types.compound(ty)) {
            (b'<', _) if ty.is_vector() && !ty.is_scalable() => (b'>', ty.lanes().into()),
            (b'[', Some(&Compound::Array { len, .. })) => (b']', len),
            (b'{', Some(Compound::Struct(s))) if s.packed == packed && !s.opaque => (b'}', s.fields.len() as u64),
            _ => return Err(error_at(start, format!("this aggregate is not a `{}`", self.spell(ty)))),
        };
        self.advance(1);
        let wrong_length = |this: &Self| error_at(start, format!("a `{}` needs {len} members", this.spell(ty)));
        // Leading numbers are gathered as bytes, which is all that most arrays hold.
        let (mut bytes, mut members, mut count) = (Vec::new(), Vec::new(), 0);
        self.list(close, |this| {
            let (member, _) = types.member(ty, count).filter(|_| count < len).ok_or_else(|| wrong_length(this))?;
            count += 1;
            this.expect_type(member)?;
            let width = member.bits() as usize / 8;
            if close != b'}' && members.is_empty() && !member.is_vector() && matches!(member.bits(), 8 | 16 | 32 | 64) {
                if let Some(bits) = this.small_literal(member)? {
                    bytes.extend_from_slice(&bits.to_le_bytes()[..width]);
                    return Ok(());
                }
                members.extend(
                    bytes.chunks(width).map(|bytes| this.module.constants.add_bits(member, little_endian(bytes))),
                );
            }
            this.constant(member).map(|constant| members.push(constant))
        })?;
        if count != len {
            return Err(wrong_length(self));
        }
        if packed {
            self.expect(b'>')?;
        }
        Ok(match (count, members.len()) {
            (0, _) if close == b']' => Constant::Poison,
            (0, _) => Constant::Zero,
            (_, 0) => Constant::Data(bytes.into()),
            _ => Constant::Aggregate(members.into()),
        })
    }

    fn constant_operands(&mut self) -> Result<Vec<ConstId>> {
        let mut operands = Vec::new();
        self.list(b')', |this| {
            // Before LLVM 19 this marked one index; the hint cannot be carried over.
            this.eat_keyword("inrange");
            this.typed_constant().map(|operand| operands.push(operand))
        })?;
        Ok(operands)
    }

    pub(super) fn expression(&mut self) -> Result<ConstId> {
        self.nested(Self::expression_parts)
    }

    fn expression_parts(&mut self) -> Result<ConstId> {
        let (start, constants) = (self.at, &self.module.constants);
        let op = self.eat_known(Op::from_keyword).ok_or_else(|| self.expected("an operation"))?;
        let flags = self.flags(op);
        let mut expr = ConstExpr { op, aux: self.predicate(op)?, flags, data: 0, operands: [].into(), in_range: None };
        if op == Op::Gep && self.eat_keyword("inrange") {
            let bounds =
                self.parenthesized(|l| Ok((l.signed_number()?, l.expect(b',').and_then(|()| l.signed_number())?)));
            expr.in_range = Some(bounds?);
        }
        self.expect(b'(')?;
        if op.is_cast() {
            let operand = self.typed_constant()?;
            self.expect_keyword("to")?;
            let ty = self.value_type()?;
            self.expect(b')')?;
            expr.operands = [operand].into();
            return Ok(constants.add(ty, Constant::Expr(expr.into())));
        }
        if op == Op::Gep {
            expr.data = self.member_type()?.raw();
            self.expect(b',')?;
        }
        expr.operands = self.constant_operands()?.into();
        let types: Vec<Type> = expr.operands.iter().map(|&operand| constants.ty(operand)).collect();
        let ty = match (op, &types[..]) {
            (Op::Gep, &[base, ref indices @ ..]) if base.scalar().is_ptr() && self.indices_fit(&expr) => {
                self.gep_type(start, base, indices.iter().copied())?
            }
            (Op::ICmp | Op::FCmp, &[left, right]) if left == right => left.with_scalar(Type::I1),
            (Op::Select, &[condition, left, right]) if condition.scalar() == Type::I1 && left == right => left,
            (Op::ExtractElement, &[vector, index]) if vector.is_vector() && index.is_int() => vector.scalar(),
            (Op::InsertElement, &[vector, lane, index])
                if vector.is_vector() && vector.scalar() == lane && index.is_int() =>
            {
                vector
            }
            (Op::ShuffleVector, &[left, right, mask])
                if left.is_vector() && left == right && mask.scalar() == Type::I32 =>
            {
                self.vector_type(start, left.scalar(), mask.lanes().into(), mask.is_scalable())?
            }
            (_, &[left, right]) if op.is_binary() && op < Op::FAdd && left == right && left.scalar().is_int() => left,
            (Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FNeg, _) => {
                return Err(unsupported_at(start, "a floating-point constant expression"));
            }
            _ => return Err(self.complain(start, "cannot make a constant of these operands")),
        };
        Ok(constants.add(ty, Constant::Expr(expr.into())))
    }

    /// Whether the indices of a constant `getelementptr` lead into its element type.
    fn indices_fit(&self, gep: &ConstExpr) -> bool {
        let Module { types, constants, .. } = self.module;
        let step = |ty: Type, &index: &ConstId| {
            let field = || constants.as_bits(index).or_else(|| constants.lane_bits(index, 0));
            types.member(ty, if types.as_struct(ty).is_some() { field()? } else { 0 }).map(|member| member.0)
        };
        let element = Type::from_raw(gep.data);
        gep.operands[1..].iter().all(|&index| constants.ty(index).scalar().is_int())
            && types.is_sized(element)
            && gep.operands.iter().skip(2).try_fold(element, step).is_some()
    }

    /// What follows `asm`.
    pub(super) fn inline_assembly(&mut self) -> Result<ConstId> {
        let mut asm = InlineAsm {
            side_effects: self.eat_keyword("sideeffect"),
            align_stack: self.eat_keyword("alignstack"),
            intel_dialect: self.eat_keyword("inteldialect"),
            can_unwind: self.eat_keyword("unwind"),
            template: self.string()?.into(),
            constraints: [].into(),
        };
        self.expect(b',')?;
        asm.constraints = self.string()?.into();
        Ok(self.module.constants.add(Type::PTR, Constant::InlineAsm(asm.into())))
    }
}
