//! What a pass decided at one place, and why.

use crate::model::{Evidence, Odds};
use crate::{Context, Counts, profile};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::{AttachmentKind, Field, MdId, MdView};
use brisel_ir::{Function, Module, Op, Value};
use rustc_hash::FxHashSet;
use std::fmt::{self, Write};
use std::iter::successors;

/// Bounds each walk through metadata, which bad input can make circular.
const MAX_DEPTH: usize = 64;
/// How many instructions on either side may lend their line to one that has none.
const NEIGHBOURS: usize = 8;
/// Each remark has its own copies of names and paths, so longer ones are cut.
const MAX_TEXT: usize = 4096;

/// Shows a name or path on one line: as it is, but for escapes for control characters and bytes that are not UTF-8.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a [u8]);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            for letter in chunk.valid().chars() {
                if letter.is_control() { write!(out, "{}", letter.escape_default()) } else { out.write_char(letter) }?;
            }
            write!(out, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}

/// A place in the user's source. The line is 0 without debug information.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub directory: Vec<u8>,
    pub file: Vec<u8>,
    pub line: u32,
    pub column: u32,
    /// The name in the source of the function that the line is in.
    pub function: Vec<u8>,
}

impl Place {
    fn at(view: MdView, location: MdId) -> Place {
        let scope = view.child(location, Field::Scope);
        let text = |node, field| view.string(view.child(node, field));
        let in_file = |field| text(view.child(scope, Field::File), field).map(start_of).unwrap_or_default();
        let number = |field| view.number(location, field).unwrap_or(0) as u32;
        let function = chain(view, scope, Field::Scope).find_map(|scope| text(scope, Field::Name));
        Place {
            directory: in_file(Field::Directory),
            file: in_file(Field::Filename),
            line: number(Field::Line),
            column: number(Field::Column),
            function: function.map(start_of).unwrap_or_default(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let file = if self.file.is_empty() { b"<unknown>" } else { &self.file[..] };
        write!(out, "{}:{}:{}", Printable(file), self.line, self.column)
    }
}

fn start_of(text: &[u8]) -> Vec<u8> {
    text[..text.len().min(MAX_TEXT)].into()
}

fn chain(view: MdView, first: MdId, link: Field) -> impl Iterator<Item = MdId> {
    successors(first.get(), move |&node| view.child(node, link).get()).take(MAX_DEPTH)
}

/// Where a branch or select is in the source. One that LLVM merged from several lines has none of its own, and takes that
/// of its condition or else of a neighbour.
pub(crate) fn source_location(module: &Module, func: &Function, site: Value) -> MdId {
    let view = func.metadata_view(module);
    let condition = func.operands(site).first().copied().filter(|&value| func[value].op.is_instruction());
    let beside = |step: fn(&Function, Value) -> Value| {
        successors(Some(site), move |&value| step(func, value).get()).skip(1).take(NEIGHBOURS)
    };
    let lenders = [site].into_iter().chain(condition).chain(beside(Function::previous)).chain(beside(Function::next));
    let has_line = |&location: &MdId| view.number(location, Field::Line).is_some_and(|line| line != 0);
    lenders.map(|value| func.location(value)).find(has_line).unwrap_or(func.location(site))
}

/// One decision, taken or not, or a measured site that no pass could change.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Remark {
    /// The pass's name in `--passes`, or [`Remark::SURVEY`].
    pub pass: &'static str,
    /// Whether the code was changed.
    pub taken: bool,
    /// Whether there was a change to weigh. If not, the reason says what stood in the way.
    pub was_possible: bool,
    pub reason: &'static str,
    /// The symbol's name.
    pub function: Vec<u8>,
    /// The same for all remarks on one instruction of a function.
    pub site: u32,
    /// Whether that instruction was a branch, and not a select.
    pub is_branch: bool,
    pub place: Place,
    /// The calls through which the code was inlined, from the innermost.
    pub inlined_at: Vec<Place>,
    /// The estimated cycles of the code as it was. In a loop they are those of a whole iteration.
    pub cost_before: f32,
    /// The same, with the change.
    pub cost_after: f32,
    /// What the profile says of the site.
    pub counts: Option<Counts>,
    /// How often the condition is true, and how often it is mispredicted: measured, or else guessed from the weights.
    pub rates: Option<[f32; 2]>,
}

impl Remark {
    /// Stands for the pass in a remark on a measured site that no pass weighed. Both costs are then the cycles that a
    /// branch there loses to misses.
    pub const SURVEY: &str = "profile";

    pub(crate) fn new(
        context: &Context,
        pass: &'static str,
        func: &Function,
        site: Value,
        taken: bool,
        reason: &'static str,
        [cost_before, cost_after]: [f32; 2],
    ) -> Remark {
        let (module, counts) = (context.module, context.counts.get(&site).copied());
        let view = func.metadata_view(module);
        let mut places =
            chain(view, source_location(module, func, site), Field::InlinedAt).map(|at| Place::at(view, at));
        let rates = match counts {
            Some(counts) => (counts.executed > 0).then(|| [counts.bias(), counts.miss_rate()]),
            None => Some(Odds::of(context, func, site))
                .filter(|odds| odds.evidence != Evidence::None)
                .map(|odds| [odds.taken, odds.miss]),
        };
        Remark {
            pass,
            taken,
            was_possible: pass != Remark::SURVEY,
            reason,
            function: start_of(&module.globals[func.id].name),
            site: site.0,
            is_branch: func[site].op == Op::Branch,
            place: places.next().unwrap_or_default(),
            inlined_at: places.collect(),
            cost_before,
            cost_after,
            counts,
            rates,
        }
    }

    /// Whether it comes from a pass.
    pub fn is_decision(&self) -> bool {
        self.pass != Remark::SURVEY
    }

    /// The cycles that the change saves: in the whole of the training, or without a profile each time that the site runs.
    pub fn gain(&self) -> f64 {
        let saved = if self.was_possible { self.cost_before - self.cost_after } else { 0.0 };
        f64::from(saved) * self.counts.map_or(1.0, |counts| counts.executed as f64)
    }

    /// What was done, in a few words.
    pub fn verdict(&self) -> String {
        match (self.is_decision(), self.taken) {
            (true, true) => format!("{} applied", self.pass),
            (true, false) => format!("{} not applied", self.pass),
            (false, _) => format!("stays a {}", if self.is_branch { "branch" } else { "select" }),
        }
    }

    /// The message in pieces, each with its key in LLVM's remarks file. Plain words have the key `String`.
    pub fn message(&self) -> Vec<(&'static str, String)> {
        let words = |text: &str| ("String", text.to_owned());
        let number = |key, number: f32| (key, format!("{number:.1}"));
        let mut pieces = vec![words(&(self.verdict() + ": ")), ("Reason", self.reason.to_owned())];
        if self.is_decision() {
            pieces.extend([words(" ("), number("CostBefore", self.cost_before), words(" cycles as it was, ")]);
            pieces.extend([number("CostAfter", self.cost_after), words(" changed")]);
        } else {
            pieces.extend([
                words(" (a branch loses "),
                number("MissCost", self.cost_before),
                words(" cycles to misses"),
            ]);
        }
        if let Some([bias, missed]) = self.rates {
            pieces.extend([words("; "), number("Bias", bias * 100.0), words("% true, ")]);
            let ending = if self.counts.is_some() { "% missed" } else { "% missed, by its weights" };
            pieces.extend([number("MissRate", missed * 100.0), words(ending)]);
        }
        pieces.push(words(")"));
        pieces
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: in `{}`: ", self.place, Printable(&self.function))?;
        self.message().iter().try_for_each(|piece| out.write_str(&piece.1))
    }
}

/// The sites of a function that ran in training, noted before the passes move them.
pub struct Survey {
    /// Each with its instructions.
    sites: Vec<(Remark, Vec<Value>)>,
}

impl Survey {
    pub fn new(context: &Context, func: &Function, flow: &ControlFlow) -> Survey {
        let describe = |site: profile::Site| {
            let first = site.members[0].0;
            let counts = context.counts.get(&first).filter(|counts| counts.executed > 0)?;
            let costs = [counts.miss_rate() * context.target.timing.mispredict; 2];
            let remark = Remark::new(context, Remark::SURVEY, func, first, false, obstacle(func, flow, first), costs);
            Some((remark, site.members.iter().map(|member| member.0).collect()))
        };
        let sites = if context.counts.is_empty() { Vec::new() } else { profile::sites(func) };
        Survey { sites: sites.into_iter().filter_map(describe).collect() }
    }

    /// Adds to the function's remarks one for each site where no pass had a change to weigh.
    pub fn finish(self, remarks: &mut Vec<Remark>) {
        let weighed: FxHashSet<u32> =
            remarks.iter().filter(|remark| remark.was_possible).map(|remark| remark.site).collect();
        let others = self.sites.into_iter().filter(|site| !site.1.iter().any(|value| weighed.contains(&value.0)));
        remarks.extend(others.map(|site| site.0));
    }
}

fn obstacle(func: &Function, flow: &ControlFlow, site: Value) -> &'static str {
    let within = flow.loops.of(func.block_of(site));
    if func[site].op != Op::Branch && func.attachment(site, AttachmentKind::UNPREDICTABLE).is_some() {
        "it is marked unpredictable"
    } else if !within.is_none() && func.targets(site).iter().any(|&target| !flow.loops.contains(within, target)) {
        "it decides when its loop ends"
    } else {
        "none of the passes that ran can change it"
    }
}
