//! Metadata: nodes, attachments and debug records.

use super::lexer::{error_at, is_name_byte};
use super::spelling::{RECORD_KINDS, meaning};
use super::{Parser, dwarf, position_of};
use brisel_ir::metadata::{AttachmentKind, Field, MdId, MdKind, MdValue};
use brisel_ir::{Constant, DebugRecord, RecordKind, Result, Type, Value};
use smallvec::SmallVec;

type Fields = SmallVec<[(Field, MdValue); 16]>;

impl Parser<'_, '_> {
    /// `!kind !node`, or `None` if this kind is not wanted.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<Option<(AttachmentKind, MdId)>> {
        match self.window(self.at) {
            Some(b"!dbg !") => {
                self.at += "!dbg ".len();
                self.metadata_reference().map(|node| Some((AttachmentKind::DBG, node)))
            }
            Some(b"!tbaa ") if !self.symbols.options.lossless => {
                self.advance("!tbaa".len());
                self.metadata_reference().map(|_| None)
            }
            _ => self.any_attachment(),
        }
    }

    fn any_attachment(&mut self) -> Result<Option<(AttachmentKind, MdId)>> {
        if self.peek() != b'!'
            || self.second().is_ascii_digit()
            || !is_name_byte(self.second()) && self.second() != b'\\'
        {
            return Err(self.expected("a metadata attachment"));
        }
        let name = self.metadata_name();
        let known = AttachmentKind::KNOWN.iter().position(|known| *known.as_bytes() == *name);
        let kind = known.or_else(|| {
            let names = &self.module.attachment_names;
            let other = || self.shared_position(|| position_of(names.iter(), &name), || names.push(name[..].into()));
            self.symbols.options.lossless.then(|| AttachmentKind::FIRST_OTHER as usize + other())
        });
        let node = self.metadata_reference()?;
        Ok(kind.map(|kind| (AttachmentKind(kind as u32), node)))
    }

    /// `!7`, or a node or string spelled in place.
    #[inline]
    pub(super) fn metadata_reference(&mut self) -> Result<MdId> {
        if self.peek() == b'!' && self.second().is_ascii_digit() {
            return self.look_up(&self.symbols.metadata).map(MdId);
        }
        self.inline_metadata()
    }

    fn inline_metadata(&mut self) -> Result<MdId> {
        if self.peek() == b'!' && self.second() == b'"' {
            self.at += 1;
            return self.metadata_string();
        }
        // Equal expressions are one node, as in bitcode, so that equal debug records are seen to be equal.
        let (start, rest) = (self.at, self.lexer.text.get(self.at..).unwrap_or_default());
        let length = rest.starts_with(b"!DIExpression(").then(|| memchr::memchr(b')', rest)).flatten();
        let expression =
            length.map(|length| &rest[..=length]).filter(|text| !text.contains(&b';') && !text.contains(&b'/'));
        if let Some((text, &known)) = expression.and_then(|text| Some((text, self.locals.expressions.get(text)?))) {
            self.move_to(start + text.len());
            return Ok(known);
        }
        let id = self.func.metadata.reserve();
        self.locals.expressions.extend(expression.map(|text| (text, id)));
        self.nested(|this| this.metadata_node(id))
    }

    fn metadata_string(&mut self) -> Result<MdId> {
        let text = self.string()?;
        Ok(self.func.metadata.add_string(&text))
    }

    /// A reference, `null`, or a typed value.
    pub(super) fn metadata_operand(&mut self) -> Result<MdId> {
        if self.peek() == b'!' || self.keyword() == b"distinct" {
            return self.metadata_reference();
        }
        if self.eat_keyword("null") {
            return Ok(MdId::NONE);
        }
        let ty = self.value_type()?;
        if self.peek() == b'%' && self.in_body() {
            let value = self.value(ty)?;
            return Ok(self.func.metadata.add_local(value));
        }
        let constant = self.constant(ty)?;
        Ok(self.func.metadata.add_constant(constant))
    }

    /// Defines `id` as the node at the cursor.
    pub(super) fn metadata_node(&mut self, id: MdId) -> Result<MdId> {
        let distinct = self.eat_keyword("distinct");
        if self.peek() != b'!' {
            return Err(self.expected("metadata"));
        }
        let (start, name) = (self.at, self.word_at(self.at + 1));
        self.advance(1 + name.len());
        let kind = if name.is_empty() { Some(MdKind::Tuple) } else { MdKind::from_keyword(name) };
        let kind = kind.ok_or_else(|| self.complain(start, "is not a kind of metadata"))?;
        let (open, close) = if kind == MdKind::Tuple { (b'{', b'}') } else { (b'(', b')') };
        self.expect(open)?;
        let mut fields = Fields::new();
        self.list(close, |this| {
            fields.push(match kind {
                MdKind::Tuple | MdKind::ArgList => (Field::Element, MdValue::Ref(this.metadata_operand()?)),
                MdKind::Expression => (Field::Element, MdValue::Int(this.symbolic_number()?)),
                _ => this.field(kind)?,
            });
            Ok(())
        })?;
        Ok(self.func.metadata.define(id, kind, distinct, fields.iter().copied()))
    }

    fn field(&mut self, kind: MdKind) -> Result<(Field, MdValue)> {
        let name = self.word_at(self.at);
        let field =
            Field::from_keyword(name).ok_or_else(|| self.expected(format_args!("a field of `{}`", kind.keyword())))?;
        self.advance(name.len());
        self.expect(b':')?;
        let value = match self.peek() {
            b'!' => MdValue::Ref(self.metadata_reference()?),
            b'"' => MdValue::Ref(self.metadata_string()?),
            b'0'..=b'9' | b'-' if kind == MdKind::Enumerator => self.enumerator_value()?,
            b'-' => MdValue::Int(self.signed_number()? as u64),
            b'0'..=b'9' | b'A'..=b'Z' => {
                let mut bits = self.symbolic_number()?;
                while self.eat(b'|') {
                    bits |= self.symbolic_number()?;
                }
                MdValue::Int(bits)
            }
            b'{' if field == Field::Operands => {
                let mut operands = Vec::new();
                self.advance(1);
                self.list(b'}', |this| this.metadata_operand().map(|operand| operands.push(operand)))?;
                MdValue::Ref(self.func.metadata.add_tuple(operands))
            }
            _ => match self.eat_one_of(&[("true", 1), ("false", 0)]) {
                Some(truth) => MdValue::Int(truth),
                None => MdValue::Ref(self.metadata_operand()?),
            },
        };
        Ok((field, value))
    }

    #[inline]
    fn symbolic_number(&mut self) -> Result<u64> {
        if self.peek().is_ascii_digit() {
            return self.number();
        }
        self.eat_known(dwarf::value_of).ok_or_else(|| self.expected("a number or a constant of DWARF"))
    }

    fn enumerator_value(&mut self) -> Result<MdValue> {
        let (start, token) = (self.at, self.word_at(self.at));
        let mut after = self.lexer;
        after.advance(token.len());
        let is_unsigned = after.eat(b',') && after.word_at(after.at) == b"isUnsigned";
        let number = str::from_utf8(token).ok().and_then(|token| token.parse::<i128>().ok());
        if let Some(number) = number.filter(|&n| i64::try_from(n).is_ok() || is_unsigned && u64::try_from(n).is_ok()) {
            self.advance(token.len());
            return Ok(MdValue::Int(number as u64));
        }
        // Four bits hold any digit, and leave room for the sign.
        let ty = Type::int((token.len().min(Type::MAX_INT_BITS as usize / 4) as u32 * 4).max(128));
        let words = self.literal(ty)?.ok_or_else(|| error_at(start, "expected a number"))?;
        let constant = self.module.constants.add(ty, Constant::Bits(words));
        Ok(MdValue::Ref(self.func.metadata.add_constant(constant)))
    }

    /// `#dbg_kind(...)`.
    pub(super) fn debug_record(&mut self) -> Result<DebugRecord> {
        let name = self.word_at(self.at + 1);
        let kind = name.strip_prefix(b"dbg_").and_then(|name| meaning(RECORD_KINDS, name));
        let kind = kind.ok_or_else(|| self.expected("a debug record"))?;
        self.advance(1 + name.len());
        let mut record = self.record_operands(kind, false)?;
        self.expect(b',')?;
        record.location = self.metadata_reference()?;
        self.expect(b')').map(|()| record)
    }

    /// From the opening parenthesis to the last operand before the location. The operands of a call to an `llvm.dbg`
    /// intrinsic each have `metadata` before them.
    pub(super) fn record_operands(&mut self, kind: RecordKind, is_call: bool) -> Result<DebugRecord> {
        let (values, none) = (SmallVec::new(), MdId::NONE);
        let mut record = DebugRecord {
            kind,
            values,
            is_list: false,
            variable: none,
            expression: none,
            location: none,
            assignment: None,
        };
        let next = |this: &mut Self, separator: u8| {
            this.expect(separator)?;
            if is_call { this.expect_keyword("metadata") } else { Ok(()) }
        };
        let node = |this: &mut Self| next(this, b',').and_then(|()| this.metadata_reference());
        next(self, b'(')?;
        if kind == RecordKind::Label {
            record.variable = self.metadata_reference()?;
            return Ok(record);
        }
        record.is_list = self.peek() == b'!' && self.eat_keyword("!DIArgList");
        if record.is_list {
            self.expect(b'(')?;
            self.list(b')', |this| this.typed_value().map(|value| record.values.push(value)))?;
        } else {
            record.values.extend(self.described_value()?.get());
        }
        (record.variable, record.expression) = (node(self)?, node(self)?);
        if kind == RecordKind::Assign {
            let id = node(self)?;
            next(self, b',')?;
            record.assignment = Some((id, self.described_value()?, node(self)?));
        }
        Ok(record)
    }

    /// `NONE` for the empty node that stands for a deleted value.
    fn described_value(&mut self) -> Result<Value> {
        if self.peek() == b'!' { self.metadata_reference().map(|_| Value::NONE) } else { self.typed_value() }
    }
}
