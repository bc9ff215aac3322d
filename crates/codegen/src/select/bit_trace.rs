//! Traces each bit of a value back through the operations that only move bits, and plans the whole tree at once.
//!
//! An operation joins the tree once all its users have, so nothing that stays alive for another user is computed twice. That
//! order also hands each operation the bits that are demanded of it. Terms are then built from the leaves up; an `or` whose
//! sides overlap becomes a leaf, and is remembered so that no later tree walks through it again. That, and a limit on a tree's
//! size, keep the work linear.

use brisel_ir::{EntityVec, Function, Op, Value};
use brisel_seq::permutation::{self, BitMap, Input};
use brisel_seq::{Effort, Sequence, Target, constant};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bit_terms::{Motion, Moved, Term};

/// The most operations in one tree. Moving 64 bits one by one takes 191.
const LARGEST_TREE: usize = 256;
/// The same for the operations of a tree that was better left as it was written.
const SMALL_TREE: usize = 3;
/// The most terms that a value may have in the middle of an xor swap.
const MOST_TERMS: usize = 192;
/// The most plans that a thread remembers.
const MOST_REMEMBERED: usize = 4096;

/// What the selector knows about values.
pub(super) trait Facts {
    /// How many operands name `value`.
    fn uses(&self, value: Value) -> u32;
    /// The bits that are zero in the register that holds `value`.
    fn zeros(&self, value: Value) -> u64;
    /// Whether the operation `value` is best selected by itself.
    fn stands_alone(&self, value: Value) -> bool;
    /// Whether `value` arrives in the register that the tree's result must leave in.
    fn holds_result(&self, value: Value) -> bool;
}

/// A traced tree: a map over some values.
#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    pub map: BitMap,
    pub values: SmallVec<[Value; 4]>,
    pub inputs: SmallVec<[Input; 4]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
enum Verdict {
    #[default]
    Untried,
    /// Its bits depend on several others.
    Opaque,
    /// It was in a tree whose plan was longer than the operations themselves.
    Small,
}

/// A value that the walk has met.
#[derive(Debug)]
struct Entry {
    value: Value,
    /// How many of its uses are in the tree.
    hits: u32,
    demanded: u64,
    /// For an operation in the tree, what it does and the entries of its operands.
    inner: Option<(Moved, [u16; 2])>,
    terms: std::ops::Range<usize>,
    ones: u64,
}

#[derive(Debug, Default)]
pub(super) struct Tracer {
    verdicts: EntityVec<Value, Verdict>,
    entries: Vec<Entry>,
    /// The operations of the tree, each after all its users.
    order: Vec<u16>,
    terms: Vec<Term>,
    remembered: FxHashMap<(BitMap, SmallVec<[Input; 4]>, Target), Sequence>,
}

impl Tracer {
    pub fn reset(&mut self, func: &Function) {
        self.verdicts.reset(func.node_count(), Verdict::Untried);
    }

    /// Finds the operations of the tree at `root`.
    fn walk(&mut self, func: &Function, root: Value, demanded: u64, limit: usize, facts: &impl Facts) -> Option<()> {
        let moved = Moved::of(func, root, demanded)?;
        let entry = |value| Entry { value, hits: 0, demanded: 0, inner: None, terms: 0..0, ones: 0 };
        self.entries.clear();
        self.entries.push(Entry { demanded, inner: Some((moved, [0; 2])), ..entry(root) });
        self.order.clear();
        self.order.push(0);
        let mut next = 0;
        while let Some(&user) = self.order.get(next) {
            let Entry { demanded, inner, .. } = self.entries[usize::from(user)];
            let (moved, mut places) = inner?;
            for (place, (value, motion)) in places.iter_mut().zip(moved.operands.into_iter().flatten()) {
                let at = self.entries.iter().rposition(|known| known.value == value).unwrap_or_else(|| {
                    self.entries.push(entry(value));
                    self.entries.len() - 1
                });
                let operand = &mut self.entries[at];
                (*place, operand.hits) = (at as u16, operand.hits + 1);
                operand.demanded |= motion.backwards(demanded);
                if self.order.len() < limit
                    && operand.hits == facts.uses(value)
                    && self.verdicts[value] != Verdict::Opaque
                    && let Some(moved) = Moved::of(func, value, operand.demanded)
                    && func.block_of(value) == func.block_of(root)
                    && !facts.stands_alone(value)
                {
                    operand.inner = Some((moved, [0; 2]));
                    self.order.push(at as u16);
                }
            }
            self.entries[usize::from(user)].inner = Some((moved, places));
            next += 1;
        }
        Some(())
    }

    /// Makes an entry stand for itself.
    fn make_leaf(&mut self, func: &Function, at: usize, facts: &impl Facts) {
        let (entry, start) = (&mut self.entries[at], self.terms.len());
        match func.as_int(entry.value) {
            Some(bits) => entry.ones = bits & entry.demanded,
            None => {
                entry.ones = 0;
                self.terms.push(Term {
                    mask: entry.demanded & !facts.zeros(entry.value),
                    source: at as u16,
                    rotation: 0,
                });
            }
        }
        entry.terms = start..self.terms.len();
    }

    /// Builds the terms of one operation. `None` if it mixes bits, which an xor may do only if `swaps`.
    fn combine(&mut self, at: usize, swaps: bool) -> Option<()> {
        let (Entry { demanded, inner, .. }, start) = (&self.entries[at], self.terms.len());
        let (demanded, (moved, places)) = (*demanded, (*inner)?);
        let (mut ones, mut covered) = (moved.ones & demanded, 0);
        for (place, (_, motion)) in places.into_iter().zip(moved.operands.into_iter().flatten()) {
            let operand = &self.entries[usize::from(place)];
            let mut mine = motion.forwards(operand.ones) & demanded;
            ones ^= mine;
            for index in operand.terms.clone() {
                motion.apply(self.terms[index], |term| {
                    let mask = term.mask & demanded;
                    mine |= mask;
                    match self.terms[start..]
                        .iter_mut()
                        .find(|old| (old.source, old.rotation) == (term.source, term.rotation))
                    {
                        Some(old) => old.mask ^= mask,
                        None if mask != 0 => self.terms.push(Term { mask, ..term }),
                        None => {}
                    }
                });
            }
            if mine & covered != 0 && !(moved.exclusive && swaps) || self.terms.len() - start > MOST_TERMS {
                return None;
            }
            covered = mine;
        }
        (self.entries[at].terms, self.entries[at].ones) = (start..self.terms.len(), ones);
        Some(())
    }

    /// Builds the terms of the whole tree. Whether the root's are a bit map, or `None` if the root itself mixes bits.
    fn evaluate(&mut self, func: &Function, swaps: bool, facts: &impl Facts) -> Option<bool> {
        self.terms.clear();
        for at in 0..self.entries.len() {
            if self.entries[at].inner.is_none() {
                self.make_leaf(func, at, facts);
            }
        }
        for next in (0..self.order.len()).rev() {
            let at = usize::from(self.order[next]);
            if self.combine(at, swaps).is_none() {
                self.verdicts[self.entries[at].value] = Verdict::Opaque;
                (at != 0).then(|| self.make_leaf(func, at, facts))?;
            }
        }
        let root = &self.entries[0];
        let covered = self.terms[root.terms.clone()]
            .iter()
            .try_fold(root.ones, |covered, term| (covered & term.mask == 0).then_some(covered | term.mask));
        Some(covered.is_some())
    }

    /// The bits `care` of `root`, those above its width being zeros. `None` if `root` does more than move bits.
    pub fn trace(
        &mut self,
        func: &Function,
        root: Value,
        care: u64,
        effort: Effort,
        facts: &impl Facts,
    ) -> Option<Tree> {
        let limit = match self.verdicts[root] {
            Verdict::Opaque => 1,
            _ if effort == Effort::Quick => 1,
            Verdict::Small => SMALL_TREE,
            Verdict::Untried => LARGEST_TREE,
        };
        self.walk(func, root, care & func.ty(root).mask(), limit, facts)?;
        if self.evaluate(func, true, facts) != Some(true) {
            self.evaluate(func, false, facts)?;
        }
        let mut tree = Tree { map: BitMap::new().with_constant(self.entries[0].ones, care), ..Tree::default() };
        for term in self.terms[self.entries[0].terms.clone()].iter().filter(|term| term.mask != 0) {
            let Entry { value, hits, .. } = self.entries[usize::from(term.source)];
            let input = tree.values.iter().position(|&known| known == value).unwrap_or_else(|| {
                let live = facts.uses(value) > hits;
                tree.inputs.push(Input {
                    zeros: facts.zeros(value),
                    live,
                    holds_result: !live && facts.holds_result(value),
                });
                tree.values.push(value);
                tree.values.len() - 1
            });
            tree.map.set_part(input as u8, term.rotation, term.mask);
        }
        Some(tree)
    }

    /// A sequence for `tree`. All but the simplest plans are remembered.
    pub fn plan(&mut self, tree: &Tree, target: Target) -> Sequence {
        if let Some(sequence) = permutation::plan_if_simple(&tree.map, &tree.inputs, target) {
            return sequence;
        }
        if self.remembered.len() == MOST_REMEMBERED {
            self.remembered.clear();
        }
        let key = (tree.map.clone(), tree.inputs.clone(), target);
        self.remembered.entry(key).or_insert_with(|| permutation::plan(&tree.map, &tree.inputs, target)).clone()
    }

    /// The operations in the tree that was traced last.
    pub fn operations(&self) -> usize {
        self.order.len()
    }

    /// Whether the operations of the last tree, one by one, take fewer than `length` instructions. If so, later trees at those
    /// operations stay small.
    pub fn give_up_if_longer(&mut self, func: &Function, length: usize, target: Target) -> bool {
        if length <= self.order.len() || self.order.len() <= SMALL_TREE {
            return false;
        }
        let operations = || self.order.iter().map(|&at| &self.entries[usize::from(at)]);
        let cost = |entry: &Entry| match (func[entry.value].op, entry.inner.and_then(|inner| inner.0.operands[0])) {
            (Op::And, Some((_, Motion::Rotate { keep, .. }))) => {
                1 + constant::cost(keep, entry.demanded, target) as usize
            }
            (_, Some((_, Motion::Reverse { .. }))) => 12,
            _ => 1,
        };
        let longer = length > operations().map(cost).sum();
        for entry in operations().filter(|_| longer) {
            if self.verdicts[entry.value] == Verdict::Untried {
                self.verdicts[entry.value] = Verdict::Small;
            }
        }
        longer
    }
}
