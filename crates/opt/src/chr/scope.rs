//! Grows a scope from its first check, and costs it.
//!
//! The walk follows the likely path in an order where each block comes after those that lead to it, and an inner loop is in one
//! piece. It takes each check whose condition can be computed at the start, and then follows only that check's likely edge. Any
//! stretch of the walk that ends outside inner loops is a valid scope: the edges that leave it go to the original code. The
//! stretch with the most gain for its size wins.

use super::conjunction::{Conjunction, Term};
use super::memory::Memory;
use super::{Bias, call_has, is_urged};
use crate::access::{Access, Base};
use crate::choices::is_speculatable;
use crate::{Context, Timing, cleanup};
use brisel_ir::analysis::{ControlFlow, Loop};
use brisel_ir::{AttrFlags, Block, Constant, Entity, Function, Intrinsic, Module, Op, Tail, Type, Value};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::iter::successors;

/// A block that less of the scope's flow reaches is not copied.
const MIN_SHARE: f32 = 0.05;
/// The most predecessors of a block that is copied.
const MAX_EDGES: usize = 64;
/// The longest chain of instructions that is hoisted for a condition.
const MAX_DEPTH: u32 = 12;
/// The walk ends when later checks would have to gain this many cycles to pay for the size so far.
const MAX_DEFICIT: f32 = 2.0;
/// The walk also ends when it has had to leave out this many biased checks.
const MAX_LEFT_OUT: u32 = 6;
/// A check that costs this many instructions more than it saves is still taken, as it may lead to better ones.
const TOLERANCE: f32 = 0.25;
/// The size of an instruction that leaves no code. It is not 0, so that size bounds the walk.
const FOLDED_SIZE: f32 = 0.125;
/// The instructions that it costs to keep a hoisted value in a register.
const PRESSURE: f32 = 0.25;

#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub site: Value,
    pub bias: Bias,
    /// How often it runs for each run of the scope.
    pub share: f32,
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// In the order of the walk. The scope has the first from its first check on, and the last up to `last`.
    pub blocks: Vec<Block>,
    pub last: Value,
    pub checks: Vec<Check>,
    /// The instructions that the test needs, each with the alignment that a load can count on there.
    pub hoisted: Vec<(Value, u64)>,
    pub test: Conjunction,
}

impl Scope {
    pub fn instructions<'a>(&'a self, func: &'a Function) -> impl Iterator<Item = Value> + 'a {
        let firsts = [self.checks[0].site].into_iter().chain(self.blocks[1..].iter().map(|&block| func.first(block)));
        firsts.flat_map(|first| successors(Some(first), |&value| func.next(value).get().filter(|_| value != self.last)))
    }

    /// The chance that some check goes its rare way, if they are independent.
    pub fn failure(&self) -> f32 {
        self.checks.iter().fold(0.0, |failure, check| failure + (1.0 - failure) * check.bias.rare)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// The cycles that the checks take as they are, and merged.
    pub cycles: [f32; 2],
    pub refusal: Option<&'static str>,
}

/// Whether a branch may go back to the head of a loop. Copying it would give the loop another latch.
pub fn ends_iteration(func: &Function, flow: &ControlFlow, site: Value) -> bool {
    func.targets(site).iter().any(|&target| flow.loops.position(target) <= flow.loops.position(func.block_of(site)))
}

/// What the walk knows of an instruction that it has passed.
#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    /// The walk's first check. Older marks have another.
    walk: Value,
    /// The value that it equals on the likely path: itself, unless it is a folded select or phi.
    same: Value,
    share: f32,
    /// How many writes come before it; `None` in an inner loop, where later ones do too.
    writes: Option<u32>,
    /// Once it is hoisted, whether its value there is right even if a check fails.
    hoisted: Option<bool>,
}

/// The memory that the walks in one function share.
pub struct Finder<'a> {
    func: &'a Function,
    flow: &'a ControlFlow,
    marks: Vec<Mark>,
    uses: Vec<u32>,
    memory: Memory,
}

/// The likely edges to a block that has not been walked yet.
#[derive(Clone, Copy, Default)]
struct Arrival {
    /// `NONE` if there are several.
    from: Block,
    share: f32,
}

/// Instructions that the checks run, for each run of the scope.
#[derive(Clone, Copy, Default)]
struct Work {
    /// What the checks take as they are.
    saved: f32,
    /// What hoisting adds.
    added: f32,
}

struct Walk<'a, 'f> {
    context: &'a Context<'a>,
    finder: &'a mut Finder<'f>,
    settled: &'a FxHashSet<Value>,
    start: Value,
    /// The cycles that one more instruction in the program must gain.
    price: f32,
    scope: Scope,
    work: Work,
    /// The instructions that the copy has so far.
    size: f32,
    /// By position in the walk's order.
    waiting: BTreeMap<u32, Arrival>,
    /// The inner loop that the walk is in, and the share of one of its blocks for each unit of its frequency.
    inner: Option<(Loop, f32)>,
    /// Why the scope has no more checks.
    limit: &'static str,
    left_out: u32,
    best: Option<(f32, Scope, Estimate)>,
}

impl<'f> Finder<'f> {
    pub fn new(func: &'f Function, flow: &'f ControlFlow) -> Finder<'f> {
        Finder { func, flow, marks: Vec::new(), uses: Vec::new(), memory: Memory::default() }
    }

    /// The best scope that starts at `site`, which runs `runs` times for each call. It takes no check that is `settled`.
    pub fn grow(
        &mut self,
        context: &Context,
        settled: &FxHashSet<Value>,
        site: Value,
        bias: Bias,
        runs: f32,
    ) -> (Scope, Estimate) {
        self.marks.resize(self.func.node_count(), Mark::default());
        self.memory.clear();
        let mut walk = Walk {
            context,
            finder: self,
            settled,
            start: site,
            price: 1.0 / (runs * context.tuning.chr_size_per_cycle).max(f32::EPSILON),
            scope: Scope::default(),
            work: Work::default(),
            size: 0.0,
            waiting: BTreeMap::new(),
            inner: None,
            limit: "too few biased checks follow it closely",
            left_out: 0,
            best: None,
        };
        walk.run(bias);
        match walk.best {
            Some((_, scope, estimate)) => (scope, estimate),
            None => (Scope::default(), Estimate { cycles: walk.cycles(), refusal: Some(walk.limit) }),
        }
    }

    fn has_one_use(&mut self, value: Value) -> bool {
        if self.uses.is_empty() {
            self.uses = cleanup::count_uses(self.func);
        }
        self.uses[value.index()] == 1
    }
}

/// The walk.
impl Walk<'_, '_> {
    fn run(&mut self, bias: Bias) -> Option<()> {
        let Finder { func, flow, .. } = *self.finder;
        let (mut first, mut arrival) = (self.start, Arrival { from: Block::NONE, share: 1.0 });
        loop {
            self.scope.blocks.push(func.block_of(first));
            for value in successors(Some(first), |&value| func.next(value).get()) {
                self.step(value, arrival, (value == self.start).then_some(bias))?;
            }
            (first, arrival) = loop {
                let next = self.waiting.pop_first();
                let next = next.map(|(position, arrival)| (flow.loops.blocks(Loop::NONE)[position as usize], arrival));
                let has_left = |inner: &mut (Loop, f32)| next.is_none_or(|next| !flow.loops.contains(inner.0, next.0));
                if self.inner.take_if(has_left).is_some() {
                    self.consider(func.terminator(*self.scope.blocks.last()?));
                }
                let (block, arrival) = next?;
                if let Some(arrival) = self.enter(block, arrival)? {
                    break (func.first(block), arrival);
                }
            };
        }
    }

    /// How the walk arrives in a block, or `Some(None)` if it leaves the block out.
    fn enter(&mut self, block: Block, mut arrival: Arrival) -> Option<Option<Arrival>> {
        let Finder { func, flow, .. } = *self.finder;
        let has_few_edges = flow.cfg.predecessors(block).len() <= MAX_EDGES;
        if self.inner.is_none() {
            // A block that is the only way on may end the scope, so it need not be copied to its end.
            let mut code = func.instructions(block).take(self.context.tuning.chr_max_size as usize);
            let is_passable = self.waiting.is_empty() || code.all(|value| self.can_copy(value));
            if arrival.share < MIN_SHARE && !self.context.is_forced() || !has_few_edges || !is_passable {
                return Some(None);
            }
        }
        if flow.loops.is_header(block) {
            let id = flow.loops.of(block);
            self.inner.get_or_insert((id, arrival.share / flow.frequencies.entries(id)));
            arrival.from = Block::NONE;
        }
        if let Some((_, scale)) = self.inner {
            arrival.share = scale * flow.frequencies.of(block);
        }
        has_few_edges.then_some(Some(arrival))
    }

    /// Passes one instruction, unless the scope must end before it.
    fn step(&mut self, value: Value, arrival: Arrival, first_bias: Option<Bias>) -> Option<()> {
        let (Finder { func, .. }, context) = (&*self.finder, self.context);
        let (func, op) = (*func, func[value].op);
        let is_hopeless = self.size * self.price > MAX_DEFICIT + self.work.saved / context.target.timing.width
            || self.left_out >= MAX_LEFT_OUT;
        if first_bias.is_none() && (is_hopeless || self.size > context.tuning.chr_max_size || !self.can_copy(value)) {
            return None;
        }
        let writes = self.inner.is_none().then(|| self.finder.memory.write_count());
        let mut mark = Mark { walk: self.start, same: value, share: arrival.share, writes, hoisted: None };
        let open = || Bias::of(context, func, value).filter(|bias| bias.is_enough(context) && self.is_open(value));
        let bias =
            first_bias.or_else(open).filter(|&bias| self.take(Check { site: value, bias, share: arrival.share }));
        match (op, bias) {
            (_, None) if first_bias.is_some() => return None,
            (Op::Select, Some(bias)) => mark.same = self.same(func[value].args[1 + bias.side]),
            (Op::Phi, _) if !arrival.from.is_none() => mark.same = self.same(func.incoming(value, arrival.from)?),
            _ => {}
        }
        let is_folded = matches!(op, Op::Jump | Op::Phi) || bias.is_some();
        self.size += if is_folded { FOLDED_SIZE } else { (func.operands(value).len() / 2).max(1) as f32 };
        self.finder.marks[value.index()] = mark;
        self.finder.memory.pass(context.module, func, value);
        if bias.is_some() {
            bias.filter(|bias| bias.is_enough(context))?;
            if self.inner.is_none() {
                self.consider(value);
            }
        }
        if op.is_terminator() {
            self.can_copy(value).then(|| self.leave(func.block_of(value), arrival.share, bias))?;
        }
        Some(())
    }

    fn is_open(&self, site: Value) -> bool {
        !self.settled.contains(&site) && !ends_iteration(self.finder.func, self.finder.flow, site)
    }

    /// Follows the edges of a block that stay in the scope's reach: only the likely one, if its terminator is a check.
    fn leave(&mut self, block: Block, share: f32, bias: Option<Bias>) {
        let Finder { func, flow, .. } = *self.finder;
        let entry = func.block_of(self.start);
        let edges = func.successors(block).iter().zip(&flow.probabilities.by_edge()[flow.cfg.edges(block)]);
        for (side, (&target, probability)) in edges.enumerate() {
            let position = flow.loops.position(target);
            if bias.is_none_or(|bias| bias.side == side)
                && position > flow.loops.position(block)
                && flow.dominators.dominates(entry, target)
                && flow.loops.contains(flow.loops.of(entry), target)
            {
                let earlier = self.waiting.get(&position);
                let from = if earlier.is_none() { block } else { Block::NONE };
                let share = share * probability + earlier.map_or(0.0, |earlier| earlier.share);
                self.waiting.insert(position, Arrival { from, share });
            }
        }
    }

    fn can_copy(&self, value: Value) -> bool {
        let Finder { func, flow, .. } = *self.finder;
        let block = func.block_of(value);
        match func[value].op {
            // An edge that goes back into a cycle with several entries would break the walk's order.
            Op::Jump | Op::Branch | Op::Switch => {
                func.targets(value).len() <= MAX_EDGES
                    && func.targets(value).iter().all(|&target| {
                        flow.loops.position(target) > flow.loops.position(block)
                            || flow.dominators.dominates(target, block)
                    })
            }
            Op::Call | Op::Intrinsic => can_copy_call(self.context.module, func, value),
            Op::Alloca | Op::LandingPad => false,
            op => !op.is_terminator(),
        }
    }

    fn mark(&self, value: Value) -> Option<Mark> {
        Some(self.finder.marks[value.index()]).filter(|mark| mark.walk == self.start)
    }

    fn same(&self, value: Value) -> Value {
        self.mark(value).map_or(value, |mark| mark.same)
    }
}

fn can_copy_call(module: &Module, func: &Function, call: Value) -> bool {
    let is_known = match func[call].intrinsic() {
        Some(intrinsic) => intrinsic <= Intrinsic::Prefetch || intrinsic == Intrinsic::Power,
        // Assembly may define a label.
        None => {
            let callee = &func[func.operands(call)[0]];
            let callee = (callee.op == Op::Constant).then(|| module.constants.get(callee.constant()));
            !matches!(callee, Some(Constant::InlineAsm(statement)) if statement.template.contains(&b':'))
        }
    };
    is_known
        && !call_has(module, func, call, AttrFlags::NODUPLICATE | AttrFlags::RETURNS_TWICE)
        && func.call_site(call).is_none_or(|site| site.tail != Tail::MustTail)
}

/// Hoisting and costs.
impl Walk<'_, '_> {
    /// Adds a check to the scope, if its condition can be tested at the start and that is no loss.
    fn take(&mut self, check: Check) -> bool {
        let (func, context) = (self.finder.func, self.context);
        let (timing, is_first) = (&context.target.timing, check.site == self.start);
        let terms = Term::of_site(func, check.site, check.bias.side, &|value| self.same(value));
        let (mut test, hoisted, work) = (self.scope.test.clone(), self.scope.hoisted.len(), self.work);
        terms.iter().for_each(|&term| test.add(term));
        let failure = self.scope.failure() + check.bias.rare;

        let refusal = if test.is_too_long() {
            Some("the test would be too long")
        } else if !is_first && failure * 100.0 > context.tuning.chr_max_failure && !is_urged(context) {
            Some("together the checks would fail too often")
        } else if terms.iter().flat_map(|term| term.inputs(func)).any(|input| self.hoist(input, MAX_DEPTH).is_none()) {
            Some("the next check cannot be computed this early")
        } else {
            self.work.saved += check.share * self.present_work(check, terms.len());
            let growth = test.instructions(func, timing) - self.scope.test.instructions(func, timing);
            let loss = growth + (self.work.added - work.added) - (self.work.saved - work.saved);
            (loss > TOLERANCE && !is_first && !is_urged(context)).then_some("the next check is cheaper where it is")
        };
        if let Some(reason) = refusal {
            self.scope.hoisted.drain(hoisted..).for_each(|(value, _)| self.finder.marks[value.index()].hoisted = None);
            (self.work, self.limit, self.left_out) = (work, reason, self.left_out + 1);
            return false;
        }
        self.scope.checks.push(check);
        self.scope.test = test;
        true
    }

    /// The instructions that a check of so many terms takes where it is.
    fn present_work(&mut self, check: Check, terms: usize) -> f32 {
        let (func, Context { module, target, .. }) = (self.finder.func, self.context);
        let slots = |value| target.timing.occupancy(module, func, value) * target.timing.width;
        let tests = terms as f32 + (terms - 1) as f32 * target.timing.logic.min(Timing::BRANCH_SLOTS);
        if func[check.site].op != Op::Select {
            return tests + Timing::BRANCH_SLOTS;
        }
        let unused = func[check.site].args[2 - check.bias.side];
        let is_dropped = self.mark(unused).is_some() && func[unused].op.is_pure() && self.finder.has_one_use(unused);
        // A select of anything but a word is a branch, or as dear as one.
        let select = if crate::choices::is_word(func.ty(check.site)) { 1.0 } else { Timing::BRANCH_SLOTS };
        tests + select + if is_dropped { slots(unused) } else { 0.0 }
    }

    /// Makes a value available at the start, and says whether it is right there even if a check fails.
    fn hoist(&mut self, value: Value, depth: u32) -> Option<bool> {
        let Some(mark) = self.mark(value) else { return Some(true) };
        let (Finder { func, flow, .. }, Context { module, target, .. }) = (&*self.finder, self.context);
        let (func, flow, depth) = (*func, *flow, depth.checked_sub(1)?);
        if mark.same != value {
            return self.hoist(mark.same, depth).map(|_| false);
        } else if mark.hoisted.is_some() {
            return mark.hoisted;
        }
        let (mut is_exact, mut align) = (true, 1);
        if func[value].op == Op::Load {
            let access = Access::of(module, func, value)?;
            (!self.finder.memory.is_overwritten(module, func, &access, mark.writes?)).then_some(())?;
            if let Base::Value(base) = access.base {
                self.hoist(base, depth)?.then_some(())?;
            }
            (is_exact, align) = (false, self.finder.memory.readable(module, func, flow, self.start, &access)?);
        } else if !is_speculatable(module, func, value) {
            return None;
        }
        for &operand in func.operands(value) {
            is_exact &= self.hoist(operand, depth)?;
        }
        self.finder.marks[value.index()].hoisted = Some(is_exact);
        self.scope.hoisted.push((value, align));
        let slots = target.timing.occupancy(module, func, value) * target.timing.width;
        // A result with other uses holds a register for longer, across whatever has been called or written since.
        let is_held = mark.writes != Some(0) && func.ty(value) != Type::I1 && !self.finder.has_one_use(value);
        self.work.added += (1.0 - mark.share).max(0.0) * slots + if is_held { PRESSURE } else { 0.0 };
        Some(is_exact)
    }

    /// The cycles of the checks so far: as they are, and merged.
    fn cycles(&self) -> [f32; 2] {
        let (timing, count) = (&self.context.target.timing, self.scope.checks.len().max(1) as f32);
        let branches = self.scope.checks.iter().filter(|check| self.finder.func[check.site].op != Op::Select);
        let misses: f32 = branches.map(|check| check.share * check.bias.rare).sum::<f32>() * timing.mispredict;
        let before = self.work.saved / timing.width;
        let test = self.scope.test.instructions(self.finder.func, timing) + Timing::BRANCH_SLOTS + self.work.added;
        // A failed test is a miss, and then the checks run after all. Only the last of them has become predictable.
        let failures = self.scope.failure() * (timing.mispredict + before) + misses * (1.0 - 1.0 / count);
        [before + misses, test / timing.width + failures]
    }

    /// Weighs ending the scope with `last`.
    fn consider(&mut self, last: Value) {
        let (context, cycles) = (self.context, self.cycles());
        if (self.scope.checks.len() as f32) < context.tuning.chr_min_checks {
            return;
        }
        let size = self.size + self.scope.test.instructions(self.finder.func, &context.target.timing) + 2.0;
        let (gain, urged) = (cycles[0] - cycles[1], is_urged(context));
        let worth = if urged { self.scope.checks.len() as f32 } else { gain - size * self.price };
        let refusal = match worth > 0.0 {
            true => None,
            false if gain > 0.0 => Some("the gain is too small for the code that it adds"),
            false => Some("the change would be no faster"),
        };
        if self.best.as_ref().is_none_or(|best| worth > best.0) {
            self.best = Some((worth, Scope { last, ..self.scope.clone() }, Estimate { cycles, refusal }));
        }
    }
}
