//! Control height reduction: tests several biased conditions at once, and then runs straight through.
//!
//! A [scope](scope) starts at a biased branch, switch or select and takes in the code that follows, for as long as that
//! pays. Its likely path alone is [copied](copy), with the checks folded, behind one [test](conjunction). The original stays
//! whole as the cold side. So rare arms are never duplicated, and may leave the scope, return or unwind as they please.
//!
//! Each round rewrites scopes that do not overlap, and the next looks for more in the new copies. A scope has a bounded size,
//! so a round takes linear time.

mod conjunction;
mod copy;
mod emit;
mod memory;
mod repair;
mod scope;

use crate::heat::Heat;
use crate::{Context, Transform};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{AttrFlags, Block, Flags, Function, Intrinsic, Module, Op, Type, Value};
use rustc_hash::FxHashSet;
use scope::{Finder, Scope};

/// How often for each call a scope without counts is believed to run, at most. Its loops may all be short.
const MAX_GUESSED_RUNS: f32 = 2.0;
/// The same for a scope that is known to be hot.
const HOT_RUNS: f32 = 128.0;
/// A function with more values outgrows the instruction cache as it is, and copies would only slow its compile.
const MAX_FUNCTION_NODES: usize = 40_000;

/// The way that a branch, switch or select nearly always goes.
#[derive(Clone, Copy, Debug)]
struct Bias {
    /// The index of the target or arm.
    side: usize,
    /// The chance of all the others.
    rare: f32,
}

impl Bias {
    /// By the profile, or else by the weights.
    fn of(context: &Context, func: &Function, site: Value) -> Option<Bias> {
        let node = &func[site];
        let is_check = match node.op {
            Op::Branch => func.targets(site)[0] != func.targets(site)[1],
            Op::Switch => func.targets(site).len() > 1 && func.as_int(func.operands(site)[1]).is_some(),
            // A select of conditions is logic.
            Op::Select => func.ty(node.args[0]) == Type::I1 && node.ty != Type::I1,
            _ => false,
        };
        if !is_check
            || func[func.operands(site)[0]].op.is_constant()
            || func.attachment(site, AttachmentKind::UNPREDICTABLE).is_some()
        {
            return None;
        }
        let bias = match (context.counts.get(&site), func.weights(context.module, site)) {
            (Some(counts), _) if counts.executed > 0 => Bias::among(&[counts.taken, counts.negated_if(true).taken]),
            (_, Some(weights)) => Bias::among(&weights),
            _ => context.is_forced().then_some(Bias { side: 1, rare: 0.5 })?,
        };
        // No one test says that a switch takes its default.
        (node.op != Op::Switch || bias.side != 0).then_some(bias)
    }

    fn among<T: Copy + Into<u64>>(weights: &[T]) -> Bias {
        let weight = |side: usize| weights[side].into();
        let side = (0..weights.len()).max_by_key(|&side| weight(side)).unwrap_or(0);
        let total: f64 = (0..weights.len()).map(|side| weight(side) as f64).sum();
        Bias { side, rare: ((total - weight(side) as f64) / total) as f32 }
    }

    fn is_enough(self, context: &Context) -> bool {
        1.0 - self.rare >= context.tuning.chr_bias || context.is_forced()
    }
}

/// Whether two of the function's branches, switches and selects have weights. If not, only a profile gives the pass work.
pub fn has_weighted_checks(func: &Function) -> bool {
    let nodes = func.nodes().iter().zip(0..).filter(|(node, _)| node.flags.contains(Flags::ANNOTATED));
    let checks = nodes.filter(|(node, _)| matches!(node.op, Op::Branch | Op::Switch | Op::Select));
    func.has_attachments()
        && checks.filter_map(|(_, index)| func.attachment(Value(index), AttachmentKind::PROF)).nth(1).is_some()
}

pub fn run(context: &mut Context, func: &mut Function, flow: &mut ControlFlow) {
    let tuning = context.tuning;
    let has_work = context.is_forced() || !context.counts.is_empty() || has_weighted_checks(func);
    if !has_work || tuning.disable_chr != 0.0 || tuning.enable_chr == 0.0 {
        return;
    }
    let mut rounds = Rounds { obstacle: obstacle(context, func), settled: FxHashSet::default() };
    for round in 1u32.. {
        let scopes = rounds.choose(context, func, flow);
        if scopes.is_empty() {
            return;
        }
        copy::rewrite(context, func, flow, scopes, &mut rounds.settled);
        if round as f32 >= tuning.chr_copies {
            rounds.obstacle = Some("the code has been copied too often");
        }
    }
}

/// Why nothing in the function may change.
fn obstacle(context: &Context, func: &Function) -> Option<&'static str> {
    let (module, tuning) = (context.module, context.tuning);
    let is_tied = |(node, index): (&brisel_ir::Node, u32)| {
        node.ty == Type::TOKEN || call_has(module, func, Value(index), AttrFlags::CONVERGENT)
    };
    let is_small = module.attributes_of(func.id).function.has(AttrFlags::OPTSIZE | AttrFlags::MINSIZE);
    if context.has_block_addresses {
        Some("the function takes the address of a block")
    } else if func.nodes().iter().zip(0..).any(is_tied) {
        Some("the function has a token or a convergent call")
    } else if tuning.chr_copies < 1.0 {
        Some("no code may be copied")
    } else if is_urged(context) {
        None
    } else if func.node_count() > MAX_FUNCTION_NODES {
        Some("the function is too large")
    } else if is_listed(context, func) == Some(false) {
        Some("the function is not in the lists")
    } else {
        is_small.then_some("the function is optimized for size")
    }
}

/// Whether `value` is a call with one of the attributes, of its own or of its callee.
fn call_has(module: &Module, func: &Function, value: Value, flags: AttrFlags) -> bool {
    let Some(site) = func.call_site(value) else { return false };
    let callee = match func[value].op {
        Op::Intrinsic => site.declaration.get(),
        _ => Some(&func[func.operands(value)[0]]).filter(|node| node.op == Op::Global).map(|node| node.global()),
    };
    module.attributes.get(site.attributes).function.has(flags)
        || callee.is_some_and(|callee| module.attributes_of(callee).function.has(flags))
}

/// Whether hotness and costs are to be ignored.
fn is_urged(context: &Context) -> bool {
    context.is_forced() || context.tuning.force_chr != 0.0
}

/// `None` if there are no lists.
fn is_listed(context: &Context, func: &Function) -> Option<bool> {
    let (module, tuning) = (context.module, context.tuning);
    let lists = [
        (&tuning.chr_functions, Some(&module.globals[func.id].name)),
        (&tuning.chr_modules, module.source_name.as_ref()),
    ];
    let given = lists.into_iter().filter_map(|(list, name)| list.as_ref().map(|list| (list, name)));
    given.map(|(list, name)| name.is_some_and(|name| list.contains(&name[..]))).reduce(|a, b| a || b)
}

/// How much a scope's cycles count against its size: how often it is taken to run, or 0 if it hardly runs.
fn importance(context: &Context, func: &Function, flow: &ControlFlow, site: Value) -> f32 {
    match Heat::of(context, func, flow, site) {
        _ if is_urged(context) || is_listed(context, func) == Some(true) => HOT_RUNS,
        Heat::Hot => HOT_RUNS,
        Heat::Cold => 0.0,
        Heat::Unknown => flow.frequencies.of(func.block_of(site)).min(MAX_GUESSED_RUNS),
    }
}

struct Rounds {
    obstacle: Option<&'static str>,
    /// The checks that have been decided, and those that are now on a cold side.
    settled: FxHashSet<Value>,
}

impl Rounds {
    /// Decides every open check, and returns the scopes to rewrite in the order of the code.
    fn choose(&mut self, context: &mut Context, func: &Function, flow: &ControlFlow) -> Vec<Scope> {
        let (mut finder, mut scopes) = (Finder::new(func, flow), Vec::new());
        // Stack slots, and perhaps unknown intrinsics, must stay in the entry block.
        let must_stay =
            |&value: &Value| func[value].op == Op::Alloca || func[value].intrinsic() == Some(Intrinsic::Other);
        let mut prologue_end = func.instructions_reversed(Block::ENTRY).find(must_stay);
        for site in flow.loops.blocks(Default::default()).iter().flat_map(|&block| func.instructions(block)) {
            prologue_end.take_if(|end| *end == site);
            let Some(bias) = Bias::of(context, func, site) else { continue };
            if prologue_end.is_some() || scope::ends_iteration(func, flow, site) || !self.settled.insert(site) {
                continue;
            }
            let runs = importance(context, func, flow, site);
            let hindrance = match bias.is_enough(context) {
                true => self.obstacle.or((runs == 0.0).then_some("it hardly runs")),
                false => Some("the condition is not biased enough"),
            };
            // Only a remark needs the costs of what cannot be done.
            if hindrance.is_some() && context.remarks.is_none() {
                continue;
            }
            let (scope, estimate) = finder.grow(context, &self.settled, site, bias, runs);
            let refusal = hindrance.or(estimate.refusal);
            let was_possible = bias.is_enough(context) && !scope.checks.is_empty();
            let mut remark = |site, reason| {
                let (pass, taken) = (Transform::Chr.name(), refusal.is_none());
                if let Some(remark) = context.remark(pass, func, site, taken, reason, estimate.cycles) {
                    remark.was_possible = was_possible;
                }
            };
            remark(site, refusal.unwrap_or("the checks that start here are tested at once"));
            if refusal.is_none() {
                scope.checks[1..].iter().for_each(|check| remark(check.site, "it is tested with an earlier check"));
                self.settled.extend(scope.instructions(func).filter(|&value| Bias::of(context, func, value).is_some()));
                scopes.push(scope);
            }
        }
        scopes
    }
}
