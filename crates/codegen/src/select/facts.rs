//! What selection knows before it starts: use counts, and how each narrow integer will be extended in its register.
//!
//! A backward pass adds up, by frequency, how much each value's users want it sign- or zero-extended. A forward pass
//! then promises the extension that an instruction gives for nothing, chooses where there is a choice (loads, phis), and
//! promises one that costs an instruction where that is cheaper than extending at each use. A promise of both
//! extensions is made only for a value whose top bit is known to be clear.

use super::expressions::is_choosing;
use brisel_ir::analysis::ControlFlow;
use brisel_ir::{AttrFlags, AttrSet, Block, EntityVec, Flags, Function, Intrinsic, Module, Node, Op, Value};

/// A larger phi is not looked into from another, which bounds the work for each operand.
const MAX_FORESEEN_OPERANDS: usize = 6;

bitflags::bitflags! {
    /// What the bits of a register above an integer's width equal.
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub(super) struct Ext: u8 {
        const SIGN = 1;
        const ZERO = 2;
    }
}

impl Ext {
    pub(super) const BOTH: Ext = Ext::all();

    pub(super) fn signed(signed: bool) -> Ext {
        if signed { Ext::SIGN } else { Ext::ZERO }
    }

    pub(super) fn of_attributes(flags: AttrFlags) -> Ext {
        if flags.contains(AttrFlags::SIGNEXT) {
            Ext::SIGN
        } else if flags.contains(AttrFlags::ZEROEXT) {
            Ext::ZERO
        } else {
            Ext::empty()
        }
    }

    /// The extensions that arithmetic with these flags preserves.
    pub(super) fn without_wrap(flags: Flags) -> Ext {
        Ext::SIGN.only_if(flags.contains(Flags::NSW)) | Ext::ZERO.only_if(flags.contains(Flags::NUW))
    }

    pub(super) fn only_if(self, condition: bool) -> Ext {
        if condition { self } else { Ext::empty() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Fact {
    uses: u32,
    /// By frequency, the uses that would need a sign extension and a zero extension.
    wants: [f32; 2],
    ext: Ext,
    /// How many of the top bits, within the type's width, are zero.
    leading_zeros: u8,
    /// Whether anything uses it other than as the address of a load or store.
    escapes: bool,
    feeds_phi: bool,
    decided: bool,
}

#[derive(Debug, Default)]
pub(super) struct Facts(EntityVec<Value, Fact>);

/// Whether an instruction must run even if its result is unused.
#[inline]
pub(super) fn has_effect(node: &Node) -> bool {
    match node.op {
        Op::Load => !node.is_plain_access(),
        Op::Alloca => false,
        Op::Intrinsic => node.intrinsic().is_some_and(|intrinsic| !intrinsic.is_pure() && !intrinsic.is_hint()),
        op => !op.is_pure(),
    }
}

/// The attributes that a call and its callee, if it is known, give to an argument, or with `None` to the result.
pub(super) fn call_flags(module: &Module, func: &Function, call: Value, argument: Option<usize>) -> AttrFlags {
    let Some(site) = func.call_site(call) else { return AttrFlags::empty() };
    let callee = &func[func.operands(call)[0]];
    let declared = (callee.op == Op::Global && module.globals[callee.global()].value_type == site.signature)
        .then(|| module.attributes_of(callee.global()));
    let lists = std::iter::once(module.attributes.get(site.attributes)).chain(declared);
    lists.map(|list| argument.map_or(&list.result, |index| list.param(index))).map(AttrSet::flags).collect()
}

fn is_narrow(node: &Node) -> bool {
    node.ty.is_int() && node.ty.bits() < 64
}

fn is_choice(func: &Function, node: &Node) -> bool {
    match node.op {
        Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor => node.args[..2].iter().any(|&operand| {
            let operand = &func[operand];
            match operand.op {
                Op::ZExt | Op::SExt => func[operand.args[0]].op == Op::ICmp,
                op => op == Op::Select || operand.intrinsic() == Some(Intrinsic::Abs),
            }
        }),
        op => op == Op::Select || node.intrinsic().is_some_and(is_choosing),
    }
}

fn moves_bits(func: &Function, node: &Node) -> bool {
    use Intrinsic::{BitReverse, Bswap, Fshl, Fshr};
    matches!(node.op, Op::Shl | Op::And) && func[node.args[1]].op == Op::Int
        || matches!(node.intrinsic(), Some(Bswap | BitReverse | Fshl | Fshr))
}

impl Facts {
    #[inline]
    pub(super) fn uses(&self, value: Value) -> u32 {
        self.0[value].uses
    }

    /// `BOTH` for a value that fills its register.
    #[inline]
    pub(super) fn ext(&self, value: Value) -> Ext {
        self.0[value].ext
    }

    #[inline]
    pub(super) fn leading_zeros(&self, value: Value) -> u32 {
        self.0[value].leading_zeros.into()
    }

    #[inline]
    pub(super) fn is_only_an_address(&self, value: Value) -> bool {
        !self.0[value].escapes
    }

    #[inline]
    pub(super) fn feeds_phi(&self, value: Value) -> bool {
        self.0[value].feeds_phi
    }

    pub(super) fn compute(&mut self, module: &Module, func: &Function, flow: &ControlFlow) {
        self.0.clear();
        self.0.extend(func.nodes().iter().map(initial));
        self.count_uses(module, func, flow);
        let attributes = module.attributes_of(func.id);
        let signature = module.types.as_function(module.globals[func.id].value_type);
        let unsplit = signature.map_or(&[][..], |signature| &signature.params).iter().zip(&func.arguments);
        for (index, (_, &argument)) in unsplit.take_while(|&(&ty, &argument)| ty == func.ty(argument)).enumerate() {
            self.0[argument].ext |= Ext::of_attributes(attributes.param(index).flags());
        }
        for &block in flow.cfg.order() {
            for value in func.instructions(block) {
                if func.ty(value).is_int() && self.uses(value) > 0 {
                    self.decide(module, func, flow, value);
                }
            }
        }
    }

    fn count_uses(&mut self, module: &Module, func: &Function, flow: &ControlFlow) {
        for phi in flow.cfg.order().iter().flat_map(|&block| func.phis(block)) {
            for &operand in func.operands(phi) {
                self.0[operand].uses += 1;
                (self.0[operand].escapes, self.0[operand].feeds_phi) = (true, true);
            }
        }
        for &block in flow.cfg.order().iter().rev() {
            let frequency = flow.frequencies.of(block);
            for value in func.instructions_reversed(block) {
                let node = &func[value];
                if self.uses(value) == 0 && !has_effect(node) {
                    continue;
                }
                let mut any_narrow = false;
                for (index, &operand) in func.operands(value).iter().enumerate() {
                    let fact = &mut self.0[operand];
                    fact.uses += u32::from(node.op != Op::Phi);
                    fact.escapes |= !matches!((node.op, index), (Op::Load, 0) | (Op::Store, 1));
                    any_narrow |= fact.ext.is_empty();
                }
                if any_narrow {
                    self.note_wants(module, func, value, frequency);
                }
            }
        }
    }

    fn want(&mut self, value: Value, ext: Ext, weight: f32) {
        if !ext.is_empty() {
            self.0[value].wants[usize::from(!ext.contains(Ext::SIGN))] += weight;
        }
    }

    fn note_wants(&mut self, module: &Module, func: &Function, value: Value, frequency: f32) {
        let (node, operands) = (&func[value], func.operands(value));
        let short = operands.first().is_some_and(|&first| func.ty(first).bits() < 32);
        let (direct, preserved) = match node.op {
            Op::SExt | Op::Gep => (Ext::SIGN, Ext::empty()),
            Op::ZExt => (Ext::signed(node.flags.contains(Flags::NNEG) && !short), Ext::empty()),
            Op::ICmp => (Ext::signed(node.int_predicate().is_signed()).only_if(short), Ext::empty()),
            Op::Switch => (Ext::ZERO.only_if(short), Ext::empty()),
            Op::Ret => (Ext::of_attributes(module.attributes_of(func.id).result.flags()), Ext::empty()),
            Op::Add | Op::Sub => (Ext::empty(), Ext::without_wrap(node.flags)),
            Op::Or | Op::Xor | Op::Select | Op::Phi => (Ext::empty(), Ext::BOTH),
            Op::Call | Op::Invoke => {
                for (index, &argument) in operands[1..].iter().enumerate() {
                    if self.ext(argument).is_empty() {
                        self.want(
                            argument,
                            Ext::of_attributes(call_flags(module, func, value, Some(index))),
                            frequency,
                        );
                    }
                }
                return;
            }
            _ => return,
        };
        let [signed, unsigned] = self.0[value].wants;
        let share = if node.op == Op::Phi { 1.0 / operands.len() as f32 } else { 0.99 };
        for &operand in &operands[usize::from(node.op == Op::Select)..] {
            self.want(operand, direct, frequency);
            self.want(operand, preserved & Ext::SIGN, signed.min(frequency) * share);
            self.want(operand, preserved & Ext::ZERO, unsigned.min(frequency) * share);
        }
    }

    fn decide(&mut self, module: &Module, func: &Function, flow: &ControlFlow, value: Value) {
        let node = &func[value];
        let leading_zeros = self.known_leading_zeros(func, value);
        self.0[value].leading_zeros = leading_zeros as u8;
        if !is_narrow(node) {
            return;
        }
        let [signed, unsigned] = self.0[value].wants;
        let mut ext = match node.op {
            Op::Phi => self.choose_for_phi(func, flow, value),
            Op::Load => Ext::signed(signed > unsigned && node.ty.bits() >= 16 && node.data == 0),
            Op::Call | Op::Invoke => Ext::of_attributes(call_flags(module, func, value, None)).only_if(
                func.call_site(value).and_then(|site| module.types.as_function(site.signature)).map(|f| f.result)
                    == Some(node.ty),
            ),
            _ => self.natural(func, value),
        };
        // The planner extends a choice for no more than its user could, and a negative constant is cheapest sign-extended.
        if is_choice(func, node) {
            let is_wanted = signed.max(unsigned) >= 0.995 * flow.frequencies.of(func.block_of(value));
            if ext == Ext::BOTH || is_wanted && (ext.is_empty() || signed.min(unsigned) == 0.0) {
                ext = Ext::signed(signed >= unsigned);
            }
        }
        // The rotate that moves bits can usually clear the upper ones too.
        if ext.is_empty() && unsigned > signed && moves_bits(func, node) {
            ext = Ext::ZERO;
        }
        if ext.is_empty()
            && node.op != Op::Phi
            && signed.max(unsigned) > 1.5 * flow.frequencies.of(func.block_of(value))
        {
            ext = Ext::signed(signed >= unsigned);
        }
        // A promise of both must follow from the value, since `define` accepts either as keeping it.
        if !ext.is_empty() {
            ext = if leading_zeros > 0 {
                Ext::BOTH
            } else {
                Ext::signed(ext == Ext::SIGN || ext == Ext::BOTH && signed > unsigned)
            };
        }
        (self.0[value].ext, self.0[value].decided) = (ext, true);
    }

    /// The extension that the usual instruction for `value` leaves.
    fn natural(&self, func: &Function, value: Value) -> Ext {
        let node = &func[value];
        let [a, b, c] = node.args;
        let word = node.ty.bits() == 32;
        match node.op {
            Op::ZExt | Op::ICmp | Op::FCmp | Op::LShr | Op::AtomicRmw | Op::CmpXchg => Ext::ZERO,
            Op::SExt | Op::AShr => Ext::SIGN,
            Op::Trunc if node.ty.bits() > 1 => self.ext(a) & self.kept_by_truncation(func, value),
            Op::Add | Op::Sub => self.ext(a) & self.ext(b) & self.kept_by_arithmetic(func, value),
            Op::Mul => Ext::SIGN.only_if(word && node.flags.contains(Flags::NSW) && func[b].op != Op::Int),
            Op::Shl => Ext::ZERO.only_if(word),
            Op::And if func[b].op == Op::Int && self.leading_zeros(b) > 0 => Ext::ZERO,
            Op::And => self.ext(a) & self.ext(b) | (self.ext(a) | self.ext(b)) & Ext::ZERO,
            Op::Or | Op::Xor => self.ext(a) & self.attainable(func, b),
            Op::Select => self.attainable(func, b) & self.attainable(func, c),
            Op::Intrinsic => match (node.intrinsic(), func.operands(value)) {
                (Some(Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop | Intrinsic::Abs), _) => Ext::ZERO,
                (Some(Intrinsic::SCmp | Intrinsic::UCmp), _) => Ext::SIGN,
                (Some(Intrinsic::SMin | Intrinsic::SMax | Intrinsic::UMin | Intrinsic::UMax), &[a, b]) => {
                    self.attainable(func, a) & self.attainable(func, b)
                }
                _ => Ext::empty(),
            },
            _ => Ext::empty(),
        }
    }

    /// The extensions that `value` can be had in for nothing: a constant can be made in either.
    pub(super) fn attainable(&self, func: &Function, value: Value) -> Ext {
        if matches!(func[value].op, Op::Int | Op::Undef | Op::Poison) { Ext::BOTH } else { self.ext(value) }
    }

    /// Which extensions of a truncation's operand are also extensions of its result.
    pub(super) fn kept_by_truncation(&self, func: &Function, value: Value) -> Ext {
        let (node, source) = (&func[value], func[value].args[0]);
        let dropped = func.ty(source).bits() - node.ty.bits();
        let shifted = func[source].op == Op::AShr && func.as_int(func[source].args[1]) >= Some(dropped.into());
        Ext::without_wrap(node.flags)
            | Ext::ZERO.only_if(self.leading_zeros(source) >= dropped)
            | Ext::SIGN.only_if(shifted || self.leading_zeros(source) > dropped)
    }

    /// Which extensions of both operands of an addition or subtraction its result has too.
    pub(super) fn kept_by_arithmetic(&self, func: &Function, value: Value) -> Ext {
        let node = &func[value];
        let headroom = self.leading_zeros(node.args[0]).min(self.leading_zeros(node.args[1]));
        let proven = if node.op == Op::Add { Ext::ZERO.only_if(headroom > 0) } else { Ext::SIGN.only_if(headroom > 0) };
        (Ext::without_wrap(node.flags) | proven).only_if(node.ty.bits() > 1)
    }

    fn choose_for_phi(&mut self, func: &Function, flow: &ControlFlow, phi: Value) -> Ext {
        let frequency = flow.frequencies.of(func.block_of(phi));
        let mut gains = self.0[phi].wants;
        for (gain, ext) in gains.iter_mut().zip([Ext::SIGN, Ext::ZERO]).filter(|(gain, _)| **gain > 0.0) {
            *gain -= self.cost_of_promise(func, flow, phi, ext, 2);
        }
        let known = |&operand: &Value| self.attainable(func, operand).only_if(self.is_settled(func, operand));
        let free = func.operands(phi).iter().map(known).fold(Ext::BOTH, Ext::intersection);
        let ext = if gains[0].max(gains[1]) > 0.0 { Ext::signed(gains[0] >= gains[1]) } else { free };
        for &operand in func.operands(phi) {
            self.want(operand, ext, frequency / func.operands(phi).len() as f32);
        }
        ext
    }

    fn is_settled(&self, func: &Function, value: Value) -> bool {
        self.0[value].decided || !func[value].op.is_instruction()
    }

    /// How often an operand of `phi` would have to be extended. Phis further on in a loop are looked into, `depth` deep.
    fn cost_of_promise(&self, func: &Function, flow: &ControlFlow, phi: Value, ext: Ext, depth: u32) -> f32 {
        let frequency = flow.frequencies.of(func.block_of(phi));
        let cost = |(&operand, &from): (&Value, &Block)| {
            let (node, always) = (&func[operand], flow.frequencies.of(from).min(frequency));
            let has = match node.op {
                _ if self.is_settled(func, operand) => self.attainable(func, operand),
                Op::Phi if depth > 0 && func.operands(operand).len() <= MAX_FORESEEN_OPERANDS => {
                    return self.cost_of_promise(func, flow, operand, ext, depth - 1).min(always);
                }
                Op::Add | Op::Sub => Ext::without_wrap(node.flags),
                Op::Load | Op::Phi | Op::Select | Op::ZExt => Ext::BOTH,
                Op::And | Op::LShr | Op::ICmp => Ext::ZERO,
                Op::Call | Op::SExt | Op::AShr => Ext::SIGN,
                _ => Ext::empty(),
            };
            if has.contains(ext) { 0.0 } else { always }
        };
        func.operands(phi).iter().zip(func.targets(phi)).map(cost).sum()
    }

    fn known_leading_zeros(&self, func: &Function, value: Value) -> u32 {
        let node = &func[value];
        let ([a, b, c], width) = (node.args, node.ty.bits());
        let zeros = |operand: Value| self.leading_zeros(operand);
        let amount = || func.as_int(b).map(|amount| amount.min(64) as u32);
        let zeros = match node.op {
            Op::ZExt => width - func.ty(a).bits() + zeros(a).max(node.flags.contains(Flags::NNEG).into()),
            Op::Trunc => zeros(a).saturating_sub(func.ty(a).bits() - width),
            Op::And => zeros(a).max(zeros(b)),
            Op::Or | Op::Xor => zeros(a).min(zeros(b)),
            Op::Add => zeros(a).min(zeros(b)).saturating_sub(1),
            Op::Mul => (zeros(a) + zeros(b)).saturating_sub(width),
            Op::Shl => amount().map_or(0, |amount| zeros(a).saturating_sub(amount)),
            Op::LShr => zeros(a) + amount().unwrap_or(0),
            Op::UDiv => zeros(a),
            Op::URem => zeros(a).max(zeros(b)),
            Op::Select => zeros(b).min(zeros(c)),
            Op::Phi => func.operands(value).iter().map(|&operand| zeros(operand)).min().unwrap_or(0),
            Op::Intrinsic => match (node.intrinsic(), func.operands(value)) {
                (Some(Intrinsic::Ctlz | Intrinsic::Cttz | Intrinsic::Ctpop), _) => width - 1 - width.ilog2(),
                (Some(Intrinsic::UMin), &[a, b]) => zeros(a).max(zeros(b)),
                (Some(Intrinsic::SMin), &[a, b]) if zeros(a).min(zeros(b)) > 0 => zeros(a).max(zeros(b)),
                (Some(Intrinsic::SMax), &[a, b]) => zeros(a).min(zeros(b)).max(zeros(a).max(zeros(b)).min(1)),
                (Some(Intrinsic::UMax), &[a, b]) => zeros(a).min(zeros(b)),
                (Some(Intrinsic::Abs), &[_, lowest_is_poison]) => (func.as_int(lowest_is_poison) == Some(1)).into(),
                _ => 0,
            },
            _ => 0,
        };
        zeros.min(width)
    }
}

/// A constant's register is sign-extended, except that `true` is 1.
#[inline]
fn initial(node: &Node) -> Fact {
    let mut fact = Fact { ext: Ext::BOTH.only_if(!is_narrow(node)), ..Fact::default() };
    if node.op == Op::Int {
        fact.leading_zeros = (node.bits().leading_zeros() + node.ty.bits() - 64) as u8;
        fact.ext |= Ext::signed(node.ty.bits() > 1) | Ext::BOTH.only_if(fact.leading_zeros > 0);
    }
    fact
}
