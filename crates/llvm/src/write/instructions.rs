//! Instructions.

use super::Writer;
use crate::text::spelling::{TAILS, flags_of};
use brisel_ir::*;

impl Writer<'_> {
    /// The flags and predicate after an operation's keyword, each with a space before it.
    pub(super) fn modifiers(&mut self, op: Op, mut flags: Flags, aux: u8) {
        for &(keyword, flag) in flags_of(op) {
            if flags.contains(flag) {
                flags -= flag;
                self.word(keyword);
            }
        }
        match op {
            Op::ICmp => self.word(IntPredicate::ALL[usize::from(aux)].keyword()),
            Op::FCmp => self.word(FloatPredicate::ALL[usize::from(aux)].keyword()),
            _ => {}
        }
    }

    fn word(&mut self, word: &str) {
        self.put(" ");
        self.put(word);
    }

    fn typed_values(&mut self, func: &Function, values: &[Value]) {
        self.list(values, |this, &value| this.typed_value(func, value));
    }

    fn labels(&mut self, func: &Function, blocks: &[Block]) {
        self.list(blocks, |this, &block| this.block_name(func, "label %", block));
    }

    pub(super) fn instruction(&mut self, func: &Function, value: Value) {
        let (node, operands) = (&func[value], func.operands(value));
        match node.op {
            Op::Call | Op::Intrinsic | Op::Invoke | Op::CallBr => return self.call(func, value),
            Op::Jump => self.put("br"),
            op => self.put(op.keyword()),
        }
        self.put_if(matches!(node.op, Op::Load | Op::Store) && node.data != 0, " atomic");
        self.modifiers(node.op, node.flags, node.aux);
        if node.op == Op::Fence {
            return self.atomicity(node);
        }
        self.put_if(node.op != Op::Unreachable, " ");
        match node.op {
            op if op.is_binary() || matches!(op, Op::ICmp | Op::FCmp) => {
                self.typed_value(func, operands[0]);
                self.put(", ");
                self.value(func, operands[1]);
            }
            op if op.is_funclet() => self.funclet(func, value),
            op if op.is_terminator() => self.terminator(func, value),
            Op::Alloca | Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg => self.memory_operands(func, value),
            Op::Phi => {
                self.ty(node.ty);
                self.list(operands.iter().zip(func.targets(value)), |this, (&incoming, &from)| {
                    this.put(if this.out.ends_with(b" ") { "[ " } else { " [ " });
                    this.value(func, incoming);
                    this.block_name(func, ", %", from);
                    this.put(" ]");
                });
            }
            Op::LandingPad => {
                self.ty(node.ty);
                self.put_if(node.aux != 0, " cleanup");
                for &clause in operands {
                    self.put(if func.ty(clause).is_compound() { " filter " } else { " catch " });
                    self.typed_value(func, clause);
                }
            }
            Op::Part => {
                self.ty(node.ty);
                self.format(format_args!(" {} of ", node.data));
                self.value(func, operands[0]);
            }
            _ => self.listed_operands(func, value),
        }
    }

    fn listed_operands(&mut self, func: &Function, value: Value) {
        let node = &func[value];
        if node.op == Op::Gep {
            self.ty(node.element_type());
            self.put(", ");
        }
        self.typed_values(func, func.operands(value));
        if node.op.is_cast() || node.op == Op::VaArg {
            self.put(if node.op == Op::VaArg { ", " } else { " to " });
            self.ty(node.ty);
        } else if matches!(node.op, Op::ExtractValue | Op::InsertValue) {
            self.put(", ");
            self.list(func.indices(value).iter().copied(), Self::number);
        }
    }

    fn memory_operands(&mut self, func: &Function, value: Value) {
        let (node, mut operands) = (&func[value], func.operands(value));
        match node.op {
            Op::Alloca => {
                self.ty(node.element_type());
                if func.ty(operands[0]) == Type::I32 && func.as_int(operands[0]) == Some(1) {
                    operands = &[];
                }
            }
            Op::Load => self.ty(node.ty),
            Op::AtomicRmw => self.format(format_args!("{} ", node.atomicity().operation.keyword())),
            _ => {}
        }
        self.put_if(matches!(node.op, Op::Alloca | Op::Load) && !operands.is_empty(), ", ");
        self.typed_values(func, operands);
        if node.op != Op::Alloca && node.data != 0 {
            self.atomicity(node);
        }
        if !node.flags.contains(Flags::DEFAULT_ALIGN) {
            self.put(", align ");
            self.number(node.align());
        }
        if node.op == Op::Alloca && node.ty != Type::PTR {
            self.put(",");
            self.address_space(node.ty.address_space());
        }
    }

    fn atomicity(&mut self, node: &Node) {
        let Atomicity { ordering, failure, scope, .. } = node.atomicity();
        let name = match scope.0.checked_sub(SyncScope::FIRST_OTHER) {
            Some(index) => self.module.sync_scope_names.get(index.into()).map(|name| &**name),
            None => (scope == SyncScope::SINGLE_THREAD).then_some(b"singlethread".as_slice()),
        };
        self.optional_string(" syncscope(", name);
        self.put_if(name.is_some(), ")");
        self.word(ordering.keyword());
        if node.op == Op::CmpXchg {
            self.word(failure.keyword());
        }
    }

    fn terminator(&mut self, func: &Function, value: Value) {
        let (op, operands, targets) = (func[value].op, func.operands(value), func.targets(value));
        self.put_if(op == Op::Ret && operands.is_empty(), "void");
        if op == Op::Switch {
            for (position, (&operand, &target)) in operands.iter().zip(targets).enumerate() {
                self.typed_value(func, operand);
                self.block_name(func, ", label %", target);
                self.put(if position == 0 { " [\n  " } else { "\n  " });
                self.put(if position + 1 == operands.len() { "]" } else { "  " });
            }
            return;
        }
        self.typed_values(func, operands);
        self.put_if(op == Op::Branch, ", ");
        self.put_if(op == Op::IndirectBr, ", [");
        self.labels(func, targets);
        self.put_if(op == Op::IndirectBr, "]");
    }

    fn funclet(&mut self, func: &Function, value: Value) {
        let (node, operands) = (&func[value], func.operands(value));
        self.put(if matches!(node.op, Op::CatchRet | Op::CleanupRet) { "from " } else { "within " });
        self.value(func, operands[0]);
        let targets = if node.op.is_terminator() { func.targets(value) } else { &[] };
        let (normal, unwind) = targets.split_at(targets.len() - usize::from(node.aux));
        if node.op == Op::CatchRet {
            self.put(" to ");
            return self.labels(func, normal);
        }
        if node.op != Op::CleanupRet {
            self.put(" [");
            self.typed_values(func, &operands[1..]);
            self.labels(func, normal);
            self.put("]");
        }
        if node.op.is_terminator() {
            self.put(if unwind.is_empty() { " unwind to caller" } else { " unwind " });
            self.labels(func, unwind);
        }
    }

    fn call(&mut self, func: &Function, value: Value) {
        let (node, operands, plain) = (&func[value], func.operands(value), CallSite::default());
        let site = func.call_site(value).unwrap_or(&plain);
        let attributes = self.module.attributes.get(site.attributes);
        self.keyword(TAILS, site.tail);
        self.put(if node.op == Op::Intrinsic { "call" } else { node.op.keyword() });
        self.modifiers(node.op, node.flags, 0);
        self.convention(site.convention);
        self.attributes(&attributes.result);
        let callee = (node.op != Op::Intrinsic).then(|| operands[0]);
        let declared = site.declaration.get().map(|declaration| self.module.globals[declaration].address_space);
        if let Some(space) = callee.map(|callee| func.ty(callee).address_space()).or(declared) {
            self.code_space(space);
        }
        self.put(" ");
        let is_variadic = self.module.types.as_function(site.signature).is_some_and(|signature| signature.variadic);
        self.ty(if is_variadic { site.signature } else { node.ty });
        self.put(" ");
        match (callee, site.declaration.get()) {
            (Some(callee), _) => self.value(func, callee),
            (None, Some(declaration)) => self.global_name(declaration),
            (None, None) => self.format(format_args!("@llvm.{}", Intrinsic::ALL[usize::from(node.aux)].keyword())),
        }
        self.put("(");
        let arguments = func.call_arguments(value);
        self.list(arguments.iter().enumerate(), |this, (position, &argument)| {
            this.ty(func.ty(argument));
            this.attributes(attributes.param(position));
            this.put(" ");
            this.value(func, argument);
        });
        let forwards_the_rest = site.tail == Tail::MustTail
            && self.module.types.as_function(self.module.globals[func.id].value_type).is_some_and(|own| own.variadic);
        self.close_parameters(forwards_the_rest, arguments.len());
        self.function_attributes(site.attributes);
        self.bundles(func, &site.bundles, &operands[usize::from(callee.is_some()) + arguments.len()..]);
        if let [normal, others @ ..] = func.targets(value) {
            self.block_name(func, " to label %", *normal);
            self.put(if node.op == Op::Invoke { " unwind " } else { " [" });
            self.labels(func, others);
            self.put_if(node.op == Op::CallBr, "]");
        }
    }

    fn bundles(&mut self, func: &Function, bundles: &[Bundle], mut operands: &[Value]) {
        self.put_if(!bundles.is_empty(), " [ ");
        self.list(bundles, |this, bundle| {
            this.string(&bundle.tag);
            this.put("(");
            this.typed_values(func, operands.split_off(..bundle.operand_count as usize).unwrap_or_default());
            this.put(")");
        });
        self.put_if(!bundles.is_empty(), " ]");
    }
}
