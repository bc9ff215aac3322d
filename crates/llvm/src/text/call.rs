//! `call`, `invoke` and `callbr`.
//!
//! Building a signature and an attribute list for each call would cost more than all else about it. So attributes are
//! only skipped, their text and the call's types form a key, and both are built the first time that a key is seen.

use super::Parser;
use super::lexer::error_at;
use super::spelling::{RECORD_KINDS, meaning};
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::*;

pub(super) const DEBUG_PREFIX: &[u8] = b"llvm.dbg.";

impl Parser<'_, '_> {
    /// `None` for a call that became a debug record.
    pub(super) fn call(&mut self, mut op: Op, tail: Tail, flags: Flags) -> Result<Option<Node>> {
        self.scratch.operands.clear();
        let mut site = CallSite { tail, convention: self.convention()?, ..CallSite::default() };
        self.note_result_attributes()?;
        let pointer = Type::pointer(self.code_space()?);
        let (start, stated) = (self.at, self.ty()?);
        let mut intrinsic = None;
        if op == Op::Call && self.peek() == b'@' && matches!(self.second(), b'l' | b'"') {
            let mut ahead = self.lexer;
            let name = ahead.name()?;
            if let Some(kind) = name.text().strip_prefix(DEBUG_PREFIX).and_then(|kind| meaning(RECORD_KINDS, kind)) {
                self.lexer = ahead;
                return self.debug_call(kind).map(|()| None);
            }
            site.declaration = self.symbols.globals.get(&name).map_or(GlobalId::NONE, GlobalId);
            intrinsic = match site.declaration.get() {
                Some(id) => self.module.globals[id].as_function().and_then(|function| function.intrinsic),
                None => Intrinsic::from_name(name.text()),
            };
            if intrinsic.is_some() {
                (self.lexer, op) = (ahead, Op::Intrinsic);
            }
        }
        if op != Op::Intrinsic {
            site.declaration = GlobalId::NONE;
            let callee = if self.eat_keyword("asm") {
                self.inline_assembly().map(|asm| self.func.constant(self.module, asm))?
            } else {
                self.value(pointer)?
            };
            self.scratch.operands.push(callee);
        }
        let first_argument = self.scratch.operands.len();
        self.expect(b'(')?;
        self.list(b')', |this| {
            if tail == Tail::MustTail && this.ellipsis()? {
                return Ok(());
            }
            let ty = this.value_type()?;
            this.note_attributes(ty)?;
            this.value(ty).map(|argument| this.scratch.operands.push(argument))
        })?;
        self.note_attributes(stated)?;
        (site.signature, site.attributes) = match self.scratch.calls.get(&self.scratch.call_key[..]) {
            Some(&known) => known,
            None => self.describe_call(start, stated, first_argument)?,
        };
        if let Some(intrinsic) = intrinsic {
            self.settle_intrinsic(intrinsic, &mut site);
        }
        if self.eat(b'[') {
            site.bundles = self.bundles()?;
        }
        let result = self.module.types.as_function(stated).map_or(stated, |signature| signature.result);
        let node = if op.is_terminator() {
            self.expect_keyword("to")?;
            self.push_label()?;
            if op == Op::Invoke {
                self.expect_keyword("unwind").and_then(|()| self.push_label())
            } else {
                self.push_labels()
            }?;
            self.node_with_targets(op, result)
        } else {
            self.func.node(op, result, &self.scratch.operands)
        };
        let aux = intrinsic.map_or(0, |intrinsic| intrinsic as u8);
        Ok(Some(node.with_aux(aux).with_flags(flags).with_data(self.func.add_call_site(site))))
    }

    /// `stated` is the type before the callee, at `offset`: the signature or only its result.
    #[cold]
    fn describe_call(&mut self, offset: usize, stated: Type, first_argument: usize) -> Result<(Type, AttrListId)> {
        let types: Vec<Type> =
            self.scratch.operands[first_argument..].iter().map(|&value| self.func.ty(value)).collect();
        let signature = match self.module.types.as_function(stated) {
            Some(signature)
                if *signature.params == *types || signature.variadic && types.starts_with(&signature.params) =>
            {
                stated
            }
            Some(_) => return Err(error_at(offset, "the arguments of this call do not match its signature")),
            None if matches!(stated, Type::LABEL | Type::METADATA) => {
                return Err(self.complain(offset, "cannot be returned"));
            }
            None => self.function_type(stated, &types, false)?,
        };
        let description = (signature, self.noted_attributes()?);
        self.scratch.calls.insert(self.scratch.call_key[..].into(), description);
        Ok(description)
    }

    fn bundles(&mut self) -> Result<Box<[Bundle]>> {
        let mut bundles = Vec::new();
        self.list(b']', |this| {
            let (tag, before) = (this.string()?.into(), this.scratch.operands.len());
            this.expect(b'(')?;
            this.list(b')', Self::push_typed_value)?;
            bundles.push(Bundle { tag, operand_count: (this.scratch.operands.len() - before) as u32 });
            Ok(())
        })?;
        Ok(bundles.into())
    }

    /// The rest of a call to `llvm.dbg.value` or its kin, which LLVM wrote before it had debug records.
    fn debug_call(&mut self, kind: RecordKind) -> Result<()> {
        let mut record = self.record_operands(kind, true)?;
        self.expect(b')')?;
        self.skip_attributes()?;
        while self.eat(b',') {
            if let Some((AttachmentKind::DBG, location)) = self.attachment()? {
                record.location = location;
            }
        }
        self.scratch.body.records.push(record);
        Ok(())
    }
}
