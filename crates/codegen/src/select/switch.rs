//! Switches. Adjacent cases with one target merge into ranges. A run of ranges becomes a jump table if it is long and
//! dense, a test of a bit in a constant if it is narrow and has one target, and otherwise is split by one compare.

use super::Context;
use super::conditions::Condition;
use super::control::{Source, Target};
use super::facts::Ext;
use crate::mir::{Link, Opcode, VReg};
use brisel_ir::{Block, IntPredicate, Op, Value};
use brisel_isa::{Op as Isa, pack2};
use brisel_object::Symbol;
use rustc_hash::FxHashMap;

/// Below this many ranges, compares run fewer instructions than a table's ten.
pub(crate) const MIN_TABLE_RANGES: usize = 10;
const MAX_ENTRIES_PER_RANGE: i128 = 10;

#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    to: Block,
    weight: f32,
}

/// What stays the same throughout one switch.
struct Subject {
    reg: VReg,
    wide: bool,
    default: Block,
    default_is_unreachable: bool,
    tables: bool,
}

/// The cases that are left, and what is known of the value.
#[derive(Clone, Copy)]
struct Rest<'a> {
    ranges: &'a [Range],
    bounds: (i64, i64),
    default_weight: f32,
}

impl Rest<'_> {
    fn weight(&self) -> f32 {
        self.ranges.iter().map(|range| range.weight).sum::<f32>() + self.default_weight
    }

    fn extent(&self) -> (i64, i64) {
        (self.ranges[0].low, self.ranges[self.ranges.len() - 1].high)
    }
}

impl Context<'_> {
    pub(super) fn switch(&mut self, from: Source, switch: Value, probabilities: &[f32]) {
        let (func, operands, targets) = (self.func, self.func.operands(switch), self.func.targets(switch));
        let ty = func.ty(operands[0]);
        let ext = Ext::signed(ty.bits() >= 32 || self.ext(operands[0]) == Ext::SIGN);
        let cases = (1..operands.len()).filter(|&index| targets[index] != targets[0]).map(|index| {
            let low = self.constant_bits(operands[index], ext).unwrap_or(0);
            Range { low, high: low, to: targets[index], weight: probabilities[index] }
        });
        let mut ranges: Vec<Range> = cases.collect();
        ranges.sort_unstable_by_key(|range| range.low);
        ranges.dedup_by(|next, range| {
            let adjoins = next.to == range.to && next.low - 1 == range.high;
            if adjoins {
                (range.high, range.weight) = (next.high, range.weight + next.weight);
            }
            adjoins
        });
        let subject = Subject {
            reg: self.extended(operands[0], ext.only_if(ty.bits() < 32)),
            wide: ty.bits() == 64,
            default: targets[0],
            default_is_unreachable: func[func.first(targets[0])].op == Op::Unreachable,
            tables: self.module.attributes_of(func.id).function.string("no-jump-tables") != Some(b"true"),
        };
        let top = (ty.mask() >> 1) as i64;
        let bounds = match self.scratch.facts.leading_zeros(operands[0]) {
            0 if ext == Ext::SIGN => (!top, top),
            zeros => (0, ty.mask().checked_shr(zeros).unwrap_or(0) as i64),
        };
        ranges.retain(|range| range.high >= bounds.0 && range.low <= bounds.1);
        self.dispatch(from, &subject, Rest { ranges: &ranges, bounds, default_weight: probabilities[0] });
    }

    /// Where the value goes if no test is needed to tell.
    fn settled(subject: &Subject, rest: Rest<'_>) -> Option<Block> {
        match rest.ranges {
            [] => Some(subject.default),
            [only] if subject.default_is_unreachable || only.low <= rest.bounds.0 && only.high >= rest.bounds.1 => {
                Some(only.to)
            }
            _ => None,
        }
    }

    /// The edge to the code for `rest`, from a block where it is a part of `whole`.
    fn subtree(&mut self, from: Source, whole: f32, subject: &Subject, rest: Rest<'_>) -> (Target, f32) {
        let weight = rest.weight();
        let target = Self::settled(subject, rest).map_or_else(
            || {
                Target::Made(
                    self.new_block(from.frequency * weight / whole, |this, own| this.dispatch(own, subject, rest)),
                )
            },
            Target::Ir,
        );
        (target, weight)
    }

    fn dispatch(&mut self, from: Source, subject: &Subject, rest: Rest<'_>) {
        if let Some(to) = Self::settled(subject, rest) {
            return self.jump(from.block, Target::Ir(to));
        }
        let (ranges, (low, high)) = (rest.ranges, rest.extent());
        let span = i128::from(high) - i128::from(low) + 1;
        if subject.tables && ranges.len() >= MIN_TABLE_RANGES && span <= MAX_ENTRIES_PER_RANGE * ranges.len() as i128 {
            self.when_within(from, subject, rest, |this, own, index, low| {
                this.jump_table(own, subject, rest, index, low)
            });
        } else if ranges.len() >= 3 && span <= 64 && ranges.iter().all(|range| range.to == ranges[0].to) {
            self.when_within(from, subject, rest, |this, own, index, low| {
                this.bit_test(own, subject, rest, index, low)
            });
        } else if ranges.len() <= 2 {
            self.test_one(from, subject, rest);
        } else {
            self.split(from, subject, rest);
        }
    }

    /// Tests the likelier of one or two ranges.
    fn test_one(&mut self, from: Source, subject: &Subject, rest: Rest<'_>) {
        let last = rest.ranges.len() - 1;
        let takes_last = rest.ranges[last].weight > rest.ranges[0].weight;
        let (range, ranges) =
            if takes_last { (rest.ranges[last], &rest.ranges[..last]) } else { (rest.ranges[0], &rest.ranges[1..]) };
        let mut bounds = rest.bounds;
        let (reg, number, predicate) = if range.low <= bounds.0 {
            bounds.0 = range.high.saturating_add(1);
            (subject.reg, range.high, IntPredicate::Sle)
        } else if range.high >= bounds.1 {
            bounds.1 = range.low - 1;
            (subject.reg, range.low, IntPredicate::Sge)
        } else if range.low == range.high {
            (subject.reg, range.low, IntPredicate::Eq)
        } else {
            (
                self.add_number(subject.reg, range.low.wrapping_neg()),
                range.high.wrapping_sub(range.low),
                IntPredicate::Ule,
            )
        };
        let otherwise = self.subtree(from, rest.weight(), subject, Rest { ranges, bounds, ..rest });
        let field =
            self.compare_number(reg, number, subject.wide, predicate != IntPredicate::Ule, predicate.is_equality());
        self.branch(from.block, Condition::of(field, predicate), [(Target::Ir(range.to), range.weight), otherwise]);
    }

    /// Compares with a pivot. If that is a single case, the one compare also tests for it.
    fn split(&mut self, from: Source, subject: &Subject, rest: Rest<'_>) {
        let (ranges, whole) = (rest.ranges, rest.weight());
        let at = pivot(ranges, whole - rest.default_weight);
        let pivot = ranges[at];
        let singled_out = pivot.low == pivot.high && ranges.len() < MIN_TABLE_RANGES;
        let default_weight = rest.default_weight / 2.0;
        let below = Rest { ranges: &ranges[..at], bounds: (rest.bounds.0, pivot.low - 1), default_weight };
        let skipped = usize::from(singled_out);
        let above_bounds = (pivot.low.saturating_add(skipped as i64), rest.bounds.1);
        let above = Rest { ranges: &ranges[at + skipped..], bounds: above_bounds, default_weight };
        let sides = [below, above].map(|side| self.subtree(from, whole, subject, side));
        let field = self.compare_number(subject.reg, pivot.low, subject.wide, true, false);
        let less = Condition::of(field, IntPredicate::Slt);
        if !singled_out {
            return self.branch(from.block, less, sides);
        }
        let unequal = sides[0].1 + sides[1].1;
        let second = self.new_block(from.frequency * unequal / whole, |this, own| this.branch(own.block, less, sides));
        let edges = [(Target::Ir(pivot.to), pivot.weight), (Target::Made(second), unequal)];
        self.branch(from.block, Condition::of(field, IntPredicate::Eq), edges);
    }

    /// Sends values outside the cases to the default, and calls `inside` with the value less a base, and that base.
    fn when_within(
        &mut self,
        from: Source,
        subject: &Subject,
        rest: Rest<'_>,
        inside: impl FnOnce(&mut Self, Source, VReg, i64),
    ) {
        let (low, high) = rest.extent();
        // A few unused entries are cheaper than a subtraction.
        let low = if (0..16).contains(&low) && (high < 64 || high - low >= 64) { 0 } else { low };
        let index = self.add_number(subject.reg, low.wrapping_neg());
        if subject.default_is_unreachable || low <= rest.bounds.0 && high >= rest.bounds.1 {
            return inside(self, from, index, low);
        }
        let (outside, whole) = (rest.default_weight / 2.0, rest.weight());
        let within =
            self.new_block(from.frequency * (1.0 - outside / whole), |this, own| inside(this, own, index, low));
        let field = self.compare_number(index, high - low, subject.wide, false, false);
        let edges = [(Target::Made(within), whole - outside), (Target::Ir(subject.default), outside)];
        self.branch(from.block, Condition::of(field, IntPredicate::Ule), edges);
    }

    fn bit_test(&mut self, from: Source, subject: &Subject, rest: Rest<'_>, index: VReg, low: i64) {
        let members = rest.ranges.iter().flat_map(|range| range.low..=range.high);
        let set = self.number(members.fold(0, |set, member| set | 1 << (member - low)));
        let shifted = self.op(Isa::Srd, &[set, index], 0);
        let field = self.record_op(Isa::AndiDot, &[shifted], 1);
        let hit = (Target::Ir(rest.ranges[0].to), rest.weight() - rest.default_weight);
        self.branch(
            from.block,
            Condition::of(field, IntPredicate::Ne),
            [hit, (Target::Ir(subject.default), rest.default_weight / 2.0)],
        );
    }

    fn jump_table(&mut self, from: Source, subject: &Subject, rest: Rest<'_>, index: VReg, low: i64) {
        let mut edges = Vec::<(Target, f32)>::new();
        let mut numbers = FxHashMap::default();
        let mut edge_to = |to: Block, weight: f32| {
            let number = *numbers.entry(to).or_insert_with(|| {
                edges.push((Target::Ir(to), 0.0));
                edges.len() - 1
            });
            edges[number].1 += weight;
            number as u32
        };
        let mut table = Vec::new();
        for range in rest.ranges {
            if table.len() < (range.low - low) as usize {
                let hole = if subject.default_is_unreachable { range.to } else { subject.default };
                table.resize((range.low - low) as usize, edge_to(hole, rest.default_weight / rest.ranges.len() as f32));
            }
            table.resize((range.high - low) as usize + 1, edge_to(range.to, range.weight));
        }
        let number = self.mir.tables.len() as u32;
        self.mir.tables.push(table);
        let base = self.symbol_address(Symbol::JumpTable(number), 0, true);
        let offset = self.op(Isa::Rldic, &[index], pack2(2, 30));
        let distance = self.op(Isa::Lwax, &[base, offset], 0);
        let address = self.op(Isa::Add, &[base, distance], 0);
        self.op(Isa::Mtctr, &[address], 0);
        self.finish_block(from.block, Opcode::Indirect, Link::Table(number), &edges);
    }
}

/// Where to split: at a gap that parts dense runs, or else where the weight is halved. Neither side gets under an
/// eighth of the ranges, which bounds the depth.
fn pivot(ranges: &[Range], weight: f32) -> usize {
    let margin = (ranges.len() / 8).max(1);
    let allowed = margin..ranges.len() - margin + usize::from(ranges.len() >= MIN_TABLE_RANGES);
    let gap = |at: usize| i128::from(ranges[at].low) - i128::from(ranges[at - 1].high);
    let span = i128::from(ranges[ranges.len() - 1].high) - i128::from(ranges[0].low);
    let widest = allowed.clone().max_by_key(|&at| gap(at));
    if let Some(at) = widest.filter(|&at| ranges.len() > MIN_TABLE_RANGES && gap(at) > span / 4) {
        return at;
    }
    let mut passed = 0.0;
    let middle = ranges.iter().position(|range| {
        passed += range.weight;
        passed > weight / 2.0
    });
    middle.unwrap_or(ranges.len() / 2).clamp(allowed.start, allowed.end - 1)
}
