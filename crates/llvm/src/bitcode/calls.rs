//! `call`, `invoke` and `callbr`, and the operand bundles that precede them.

use super::body::Body;
use super::codes;
use super::stream::{Operands, invalid};
use brisel_ir::{Bundle, CallSite, Convention, Error, Flags, GlobalId, Intrinsic, Op, Result, Tail, Type, Value};

const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const NO_TAIL: u64 = 1 << 16;
const HAS_FLAGS: u64 = 1 << 17;
/// In a bundle, precedes a metadata number.
const METADATA_MARK: u64 = 1 << 31;

impl Body<'_> {
    pub(super) fn call(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let [attributes, packed] = operands.array()?;
        let flags = if packed & HAS_FLAGS != 0 { codes::flags(Op::Call, operands.next()?) } else { Flags::empty() };
        let tail = match packed {
            _ if packed & NO_TAIL != 0 => Tail::NoTail,
            _ if packed & MUST_TAIL != 0 => Tail::MustTail,
            _ if packed & TAIL != 0 => Tail::Tail,
            _ => Tail::Unmarked,
        };
        let site = CallSite { tail, ..self.site(attributes, packed >> 1)? };
        self.finish_call(Op::Call, site, flags, operands)
    }

    pub(super) fn invoke(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let [attributes, convention, normal, unwind] = operands.array()?;
        self.set_targets(normal, &[unwind])?;
        self.finish_call(Op::Invoke, self.site(attributes, convention)?, Flags::empty(), operands)
    }

    pub(super) fn call_branch(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let [attributes, packed, default] = operands.array()?;
        self.set_targets(default, operands.counted()?.0)?;
        self.finish_call(Op::CallBr, self.site(attributes, packed >> 1)?, Flags::empty(), operands)
    }

    pub(super) fn bundle(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        // Each call gets a copy.
        const MAX_TAG: usize = 256;
        let tag = self.tables.bundle_tags.get(operands.next()? as usize).ok_or_else(|| invalid("bundle tag"))?;
        if tag.len() > MAX_TAG {
            return Err(Error::unsupported(format_args!("an operand bundle whose tag has more than {MAX_TAG} bytes")));
        }
        let mut bundle = Bundle { tag: tag.clone(), operand_count: 0 };
        while let Some(&first) = operands.0.first() {
            let operand = if first == METADATA_MARK {
                operands.next()?;
                self.argument(operands, Type::METADATA)?
            } else {
                self.typed_value(operands)?
            };
            self.lists.bundle_operands.push(operand);
            bundle.operand_count += 1;
        }
        self.lists.bundles.push(bundle);
        Ok(())
    }

    fn set_targets(&mut self, first: u64, others: &[u64]) -> Result<()> {
        self.lists.targets.clear();
        self.push_target(first)?;
        others.iter().try_for_each(|&block| self.push_target(block))
    }

    #[inline]
    fn site(&self, attributes: u64, convention: u64) -> Result<CallSite> {
        let convention = Convention(convention as u16 & 1023);
        Ok(CallSite { attributes: self.tables.attributes(attributes)?, convention, ..CallSite::default() })
    }

    #[inline]
    fn argument(&mut self, operands: &mut Operands<'_>, ty: Type) -> Result<Value> {
        match ty {
            Type::METADATA => {
                let node = self.metadata_numbered(self.relative_number(operands)?.into())?;
                Ok(self.func.metadata_operand(node))
            }
            Type::LABEL => Err(Error::unsupported("a label as an argument")),
            _ => self.value(operands, ty),
        }
    }

    /// The signature, the callee and the arguments.
    #[inline]
    fn finish_call(&mut self, op: Op, mut site: CallSite, flags: Flags, operands: &mut Operands<'_>) -> Result<()> {
        site.signature = self.tables.ty(operands.next()?)?;
        let signature = self.module.types.as_function(site.signature).ok_or_else(|| invalid("type for a call"))?;
        // Globals have the first value numbers.
        let callee = GlobalId(self.relative_number(&mut { *operands })?);
        let global = self.module.globals.get(callee.0 as usize).filter(|_| op == Op::Call);
        let intrinsic = global.and_then(|global| global.as_function()?.intrinsic);
        self.lists.operands.clear();
        if intrinsic.is_some() {
            operands.next()?;
            site.declaration = callee;
        } else {
            let callee = self.typed_value(operands)?;
            self.lists.operands.push(callee);
        }
        for &ty in &signature.params {
            let argument = self.argument(operands, ty)?;
            self.lists.operands.push(argument);
        }
        while !operands.is_empty() {
            let argument = self.typed_value(operands)?;
            self.lists.operands.push(argument);
        }
        if intrinsic == Some(Intrinsic::Other) && signature.result.is_void() && self.debug_call(callee)? {
            return Ok(());
        }
        let lists = &mut *self.lists;
        if !lists.bundles.is_empty() {
            site.bundles = lists.bundles.drain(..).collect();
            lists.operands.append(&mut lists.bundle_operands);
        }
        let node = match intrinsic {
            Some(intrinsic) => self.func.intrinsic_node(intrinsic, signature.result, &lists.operands),
            None if op == Op::Call => self.func.node(op, signature.result, &lists.operands),
            None => self.func.node_with_targets(op, signature.result, &lists.operands, &lists.targets),
        };
        let data = self.func.add_call_site(site);
        self.append(node.with_flags(flags).with_data(data))
    }
}
