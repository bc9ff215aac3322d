//! Calls: splitting their arguments and results, and calling the run-time libraries.

use super::emit::{extension, operation};
use super::shape::{Shape, container, is_legal, shape};
use super::{Lowering, Values};
use brisel_ir::*;
use smallvec::SmallVec;

/// The C signature of a library function, kept so that the module's tables are consulted once for each function.
pub(super) struct Prototype {
    /// The result, then the parameters.
    types: SmallVec<[Type; 6]>,
    signature: Type,
    attributes: AttrListId,
}

/// The libraries take and return no narrow integers but `int` and `bool`.
fn c_attributes(ty: Type) -> AttrSet {
    let mut set = AttrSet::default();
    match ty {
        Type::I32 => set.push(b"signext", AttrValue::None),
        Type::I1 => set.push(b"zeroext", AttrValue::None),
        _ => {}
    }
    set
}

impl Lowering<'_> {
    /// Fills the parts of an odd integer as its `signext` or `zeroext` attribute asks.
    pub(super) fn extend_for_abi(&mut self, value: Value, attributes: AttrFlags) -> Value {
        let ty = self.ty(value);
        if !matches!(shape(ty), Shape::Integer(..)) || !attributes.intersects(AttrFlags::SIGNEXT | AttrFlags::ZEROEXT) {
            return value;
        }
        self.cast(extension(attributes.contains(AttrFlags::SIGNEXT)), value, container(ty))
    }

    /// A call, landing pad or POWER intrinsic with an illegal type.
    pub(super) fn call(&mut self, mut node: Node, args: &[Value]) -> Value {
        let mut operands = Values::from_slice(args);
        if node.op != Op::LandingPad && !args.iter().all(|&arg| is_legal(self.ty(arg))) {
            if !args.iter().all(|&arg| self.admit(self.ty(arg))) {
                return self.b.func.poison(node.ty);
            }
            operands = self.split_call_arguments(&mut node, args);
        }
        let types = self.passed_types(node.ty);
        let whole = self.push(Node { ty: if let [only] = types[..] { only } else { Type::VOID }, ..node }, &operands);
        if node.flags.contains(Flags::ANNOTATED) {
            for (kind, attachment) in self.b.func.attachments(self.current).to_vec() {
                self.b.func.attach(whole, kind, attachment);
            }
        }
        if types.len() <= 1 {
            return self.join(node.ty, &[whole][..types.len().max(usize::from(node.ty.is_void()))]);
        }
        let position = self.b.position;
        if node.op.is_terminator() {
            self.b.position = Position::Before(self.normal_continuation(whole));
        }
        let parts = self.results(whole, types);
        let result = self.received(node.ty, &parts);
        self.b.position = position;
        result
    }

    fn split_call_arguments(&mut self, node: &mut Node, args: &[Value]) -> Values {
        let module = self.b.module;
        let mut site = self.b.func.call_site_at(node.data).cloned().unwrap_or_default();
        let bundled: u32 = site.bundles.iter().map(|bundle| bundle.operand_count).sum();
        let (callee, rest) = args.split_at(usize::from(node.op != Op::Intrinsic));
        let (arguments, bundled) = rest.split_at(rest.len() - bundled as usize);
        if bundled.iter().any(|&operand| !is_legal(self.ty(operand))) {
            self.refuse(node.ty, "an operand bundle with a value that needs splitting");
        }
        let declared = callee.first().map(|&callee| self.b.func[callee]).filter(|callee| callee.op == Op::Global);
        let declared = declared.map_or(AttrListId::NONE, |callee| module.globals[callee.global()].attributes);
        let mut operands = Values::from_slice(callee);
        for (index, &argument) in arguments.iter().enumerate() {
            let [here, there] =
                [site.attributes, declared].map(|list| module.attributes.get(list).param(index).flags());
            let extended = self.extend_for_abi(argument, here | there);
            operands.extend(self.passed_parts(extended));
        }
        operands.extend_from_slice(bundled);
        let original: SmallVec<[Type; 8]> = arguments.iter().map(|&argument| self.ty(argument)).collect();
        site.original_arguments = Some(module.types.function(node.ty, &original, false));
        node.data = self.b.func.add_call_site(site);
        operands
    }

    /// The first instruction of a block that only the normal edge of `terminator` reaches, and that has no phis.
    fn normal_continuation(&mut self, terminator: Value) -> Value {
        let func = &mut *self.b.func;
        let (from, to) = (func.block_of(terminator), func.targets(terminator)[0]);
        if self.cfg.predecessors(to).len() == 1 && func[func.first(to)].op != Op::Phi {
            return func.first(to);
        }
        let edge = func.add_block_after(from);
        func.targets_mut(terminator)[0] = edge;
        for phi in func.phis(to).collect::<Vec<_>>() {
            func.targets_mut(phi).iter_mut().filter(|block| **block == from).take(1).for_each(|block| *block = edge);
        }
        self.changed_control_flow = true;
        self.b.switch_to(edge);
        self.b.jump(to)
    }

    /// Calls a library function that does not unwind. Every `i32` is a C `int`.
    pub(super) fn library(&mut self, name: &'static str, result: Type, args: &[Value]) -> Value {
        self.library_with(Tail::Unmarked, name, result, args)
    }

    pub(super) fn library_with(&mut self, tail: Tail, name: &'static str, result: Type, args: &[Value]) -> Value {
        let types: SmallVec<_> = std::iter::once(result).chain(args.iter().map(|&arg| self.ty(arg))).collect();
        let (module, prototypes) = (self.b.module, &mut self.scratch.prototypes);
        let index = prototypes.iter().position(|known| known.types == types).unwrap_or_else(|| {
            let params = types[1..].iter().map(|&ty| c_attributes(ty)).collect();
            let mut list = AttrList { function: AttrSet::default(), result: c_attributes(result), params };
            list.function.push(b"nounwind", AttrValue::None);
            let signature = module.types.function(result, &types[1..], false);
            prototypes.push(Prototype { types, signature, attributes: module.attributes.intern(list) });
            prototypes.len() - 1
        });
        let Prototype { signature, attributes, .. } = prototypes[index];
        let site = self.b.func.add_call_site(CallSite { signature, attributes, tail, ..CallSite::default() });
        let operands: Values = std::iter::once(self.b.func.external(name)).chain(args.iter().copied()).collect();
        self.emit(operation(Op::Call, result).with_data(site), &operands)
    }

    pub(super) fn unwind_resume(&mut self, exception: Value) {
        let mut list = AttrList::default();
        list.function.push(b"noreturn", AttrValue::None);
        let signature = self.types().function(Type::VOID, &[self.ty(exception)], false);
        let site = CallSite { signature, attributes: self.b.module.attributes.intern(list), ..CallSite::default() };
        let callee = self.b.func.external("_Unwind_Resume");
        self.b.call(site, callee, &[exception]);
    }
}
