//! Calls, intrinsics and exceptions.

use super::function::List;
use super::types::extension;
use super::{Block, FunctionBuilder, Intrinsic, Signature, Symbol, Type, Value};
use brisel_ir::{self as ir, AttrList, Builder, CallSite, GlobalKind, Node, Op};

/// What a landing pad yields: the exception and a selector.
fn exception_type(b: &Builder) -> ir::Type {
    b.module.types.tuple(&[ir::Type::PTR, ir::Type::I32])
}

/// The arguments as C passes them, and the site that says so.
fn prepare(b: &mut Builder, signature: &Signature, arguments: &[Value]) -> (CallSite, List<ir::Value>) {
    let mut arguments: List<_> = arguments.iter().map(|argument| argument.0).collect();
    for further in arguments.iter_mut().skip(signature.params.len()) {
        if b.func.ty(*further) == ir::Type::F32 {
            *further = b.cast(Op::FpExt, *further, ir::Type::F64);
        }
    }
    let extend = |(index, &argument)| extension(b.func.ty(argument), signature.unsigned_params.contains(&index));
    let params: Vec<_> = arguments.iter().enumerate().map(extend).collect();
    let mut site = CallSite { signature: signature.ir(b.module), ..CallSite::default() };
    if params.iter().any(|param| !param.flags().is_empty()) {
        site.attributes = b.module.attributes.intern(AttrList { params, ..AttrList::default() });
    }
    (site, arguments)
}

fn call_intrinsic(b: &mut Builder, intrinsic: Intrinsic, result: ir::Type, arguments: &[Value]) -> ir::Value {
    let arguments: List<_> = arguments.iter().map(|argument| argument.0).collect();
    let params: List<_> = arguments.iter().map(|&argument| b.func.ty(argument)).collect();
    let site = CallSite { signature: b.module.types.function(result, &params, false), ..CallSite::default() };
    let call = b.intrinsic(intrinsic, result, &arguments);
    b.func[call].data = b.func.add_call_site(site);
    call
}

/// Calls. A panic or exception in a callee passes through the caller, unless it uses [`invoke`](Self::invoke).
impl FunctionBuilder<'_> {
    /// Calls a function. Without a result, the value that this gives must not be used.
    pub fn call(&mut self, function: Symbol, arguments: &[Value]) -> Value {
        self.call_symbol(function, arguments, &[])
    }

    /// Calls the function at an address.
    pub fn call_indirect(&mut self, signature: &Signature, address: Value, arguments: &[Value]) -> Value {
        self.module.check_signature(signature);
        self.call_address(signature, address, arguments, &[])
    }

    /// Calls a function and ends the block. Control goes on at `normal`, where the result is defined, or at `unwind`
    /// if the callee throws. That block must start with a [`landing_pad`](Self::landing_pad).
    pub fn invoke(&mut self, function: Symbol, arguments: &[Value], normal: Block, unwind: Block) -> Value {
        self.call_symbol(function, arguments, &[normal, unwind])
    }

    fn call_symbol(&mut self, function: Symbol, arguments: &[Value], targets: &[Block]) -> Value {
        let address = self.address(function);
        let Some(signature) = self.module.function_of(function).map(|callee| callee.signature.clone()) else {
            return address;
        };
        self.call_address(&signature, address, arguments, targets)
    }

    fn call_address(&mut self, signature: &Signature, callee: Value, arguments: &[Value], targets: &[Block]) -> Value {
        self.check(&[callee], &[]);
        self.emit(arguments, targets, |b| {
            let (site, arguments) = prepare(b, signature, arguments);
            let targets: List<_> = targets.iter().map(|target| target.0).collect();
            b.call_or_invoke(site, callee.0, &arguments, &targets)
        })
    }

    /// Starts a block that cleans up while a panic or exception passes, and gives the exception for
    /// [`resume`](Self::resume). The module then needs libgcc's `__gcc_personality_v0`.
    pub fn landing_pad(&mut self) -> Value {
        let routine = self.module.function("__gcc_personality_v0", &Signature::new(&[], Type::I32).variadic());
        if let (Some(personality), Some(id)) = (self.module.address(routine), self.module.id(self.function))
            && let GlobalKind::Function(header) = &mut self.module.module.globals[id].kind
        {
            header.personality = personality;
        }
        const CLEANUP: u8 = 1;
        self.emit(&[], &[], |b| {
            let pad = b.func.node(Op::LandingPad, exception_type(b), &[]);
            b.push(pad.with_aux(CLEANUP))
        })
    }

    /// Lets the exception of a [`landing_pad`](Self::landing_pad) go on, by a call of libgcc's `_Unwind_Resume`.
    pub fn resume(&mut self, exception: Value) {
        if self.node(exception).is_none_or(|node| node.op != Op::LandingPad) {
            self.reject("`resume` needs the value of a landing pad");
        }
        self.emit(&[exception], &[], |b| b.push(Node::new(Op::Resume, ir::Type::VOID, &[exception.0])));
    }

    /// Calls one of LLVM's intrinsics, such as [`Intrinsic::Sqrt`], [`Intrinsic::Ctpop`] or [`Intrinsic::Memcpy`], with
    /// the arguments that LLVM's language reference gives it.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, result: Type, arguments: &[Value]) -> Value {
        if matches!(intrinsic, Intrinsic::Constrained | Intrinsic::Power | Intrinsic::Other) {
            return self.reject(format!("`Intrinsic::{intrinsic:?}` is a family, whose members only IR can name"));
        }
        self.emit(arguments, &[], |b| call_intrinsic(b, intrinsic, result.ir(), arguments))
    }

    /// Calls an intrinsic such as [`Intrinsic::SAddOverflow`]. Gives the wrapped result, and whether it overflowed.
    pub fn with_overflow(&mut self, intrinsic: Intrinsic, left: Value, right: Value) -> (Value, Value) {
        if !intrinsic.keyword().ends_with(".with.overflow") {
            self.reject(format!("`Intrinsic::{intrinsic:?}` does not tell of overflow"));
        }
        let pair = self.emit(&[left, right], &[], |b| {
            let result = b.module.types.tuple(&[b.func.ty(left.0), ir::Type::I1]);
            call_intrinsic(b, intrinsic, result, &[left, right])
        });
        self.split(pair)
    }
}
