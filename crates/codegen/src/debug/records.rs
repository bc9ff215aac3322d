//! The IR's debug records, as assignments of formulas to numbered variables.
//!
//! A variable that lives in a stack slot is there throughout, and needs no following.

use super::Job;
use super::formulas::{Composer, Source, Statement};
use crate::mir::{Block, Span};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::{Field, MdId, MdView};
use brisel_ir::{DebugRecord, Entity, EntityVec, Op, RecordKind, Value};
use brisel_object::dwarf::{Home, KEPT_CAPACITY, SourceMap, WHOLE, fragment, operations, underlying_type};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug)]
pub(super) struct Assignment {
    pub variable: u32,
    /// The first bit of the variable that it gives, and the one after the last; `None` for a label.
    pub bits: Option<(u32, u32)>,
    /// Empty if those bits are unknown from here on.
    pub terms: Span,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Variable {
    /// The last block in which it is in scope, by position.
    pub end: u32,
    /// Whether all of it is in one slot.
    pub is_fixed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Operand {
    Value(Value),
    Number(u64),
}

#[derive(Debug, Default)]
pub(super) struct Records {
    /// By block, in order.
    pub assignments: Vec<Assignment>,
    pub variables: Vec<Variable>,
    /// For each term.
    pub sources: Vec<Source>,
    pub bits: Vec<(u32, u32)>,
    by_block: EntityVec<Block, Span>,
    /// For each instruction, how many assignments come before it.
    cursors: EntityVec<Value, u32>,
    /// Each variable with each block of a loop that assigns it, by position among the loops' blocks; sorted.
    assigned_in: Vec<(u32, u32)>,
    /// Equal statements of one value share their terms, so that they are seen to agree where paths join.
    formulas: FxHashMap<(u32, MdId, Operand, bool), Span>,
}

impl Records {
    pub fn read(&mut self, job: &Job<'_>, map: &mut SourceMap, scope_ends: &[u32]) {
        let (func, flow) = (job.source, job.provenance.flow);
        let view = func.metadata_view(job.module);
        self.assignments.clear();
        self.variables.clear();
        self.sources.clear();
        self.bits.clear();
        self.assigned_in.clear();
        self.formulas.clear();
        self.formulas.shrink_to(KEPT_CAPACITY);
        self.by_block.reset(func.block_count(), Span::default());
        self.cursors.reset(func.node_count(), 0);
        for &block in flow.cfg.order() {
            let start = self.assignments.len();
            for value in func.instructions(block) {
                for record in func.records_before(value).map(|index| &func.records()[index]) {
                    let call = view.child(record.location, Field::InlinedAt);
                    let Some(variable) = map.variable(view, record.variable, call) else { continue };
                    if variable as usize == self.variables.len() {
                        let end = scope_ends[map.scope_of(variable) as usize];
                        self.variables.push(Variable { end, is_fixed: false });
                    }
                    self.add(job, view, map, record, variable);
                }
                self.cursors[value] = self.assignments.len() as u32;
            }
            self.by_block[block] = Span::new(start, self.assignments.len());
            if !flow.loops.of(block).is_none() {
                let position = flow.loops.position(block);
                self.assigned_in.extend(self.assignments[start..].iter().map(|it| (it.variable, position)));
            }
        }
        self.assigned_in.sort_unstable();
    }

    fn add(&mut self, job: &Job<'_>, view: MdView<'_>, map: &mut SourceMap, record: &DebugRecord, variable: u32) {
        if record.kind == RecordKind::Label {
            return self.assignments.push(Assignment { variable, bits: None, terms: Span::default() });
        } else if self.variables[variable as usize].is_fixed {
            return;
        }
        let DebugRecord { ref values, is_list, expression, .. } = *record;
        let (bits, is_address) = (fragment(view, expression), record.kind == RecordKind::Declare);
        let mut statement = Statement { variable, bits, values, is_list, expression, is_address };
        let mut stays = is_address;
        let address;
        if let Some((_, pointer, expression)) = record.assignment
            && let Some((alloca, offset)) = within_alloca(job, pointer)
        {
            let is_whole = bits != WHOLE
                && operations(view, expression).next().is_none()
                && offset == i64::from(bits.0 / 8)
                && holds_all(job, alloca, record.variable);
            (address, stays) = ([if is_whole { alloca } else { pointer }], is_whole || bits == WHOLE);
            let bits = if is_whole { WHOLE } else { bits };
            statement = Statement { variable, bits, values: &address, is_list: false, expression, is_address: true };
        }
        let terms = self.formula(job, map, &statement);
        self.bits.resize(self.sources.len(), statement.bits);
        if let (true, &[Source::Slot(slot)]) = (stays, &self.sources[terms.range()])
            && let Some((base, offset)) = job.slot_address(slot, true)
        {
            self.variables[variable as usize].is_fixed = statement.bits == WHOLE;
            map.locations.settle(terms.start, 0..job.size, Home::Sum(base, offset));
        } else {
            self.assignments.push(Assignment { variable, bits: Some(statement.bits), terms });
        }
    }

    fn formula(&mut self, job: &Job<'_>, map: &mut SourceMap, statement: &Statement<'_>) -> Span {
        let mut add = || Composer::new(job, &mut map.locations, &mut self.sources).add(statement);
        let (&[value], false) = (statement.values, statement.is_address) else { return add() };
        let value = job.source.resolve(value);
        let operand = match job.source[value].op {
            Op::Undef | Op::Poison | Op::Placeholder => return Span::default(),
            Op::Int => Operand::Number(job.source[value].bits()),
            _ => Operand::Value(value),
        };
        let key = (statement.variable, statement.expression, operand, statement.is_list);
        *self.formulas.entry(key).or_insert_with(add)
    }

    /// The indices of a machine block's assignments.
    pub fn of_block(&self, block: Block) -> Span {
        self.by_block.get(block.index()).copied().unwrap_or_default()
    }

    /// How many assignments come before an instruction, if that is one of `block`.
    #[inline]
    pub fn cursor(&self, job: &Job<'_>, block: Block, instruction: Value) -> Option<u32> {
        instruction.get().filter(|&value| job.source.block_of(value) == block).map(|value| self.cursors[value])
    }

    pub fn is_assigned_in_loop(&self, flow: &ControlFlow, variable: u32, header: Block) -> bool {
        let (start, len) = (flow.loops.position(header), flow.loops.blocks(flow.loops.of(header)).len() as u32);
        let next = self.assigned_in.get(self.assigned_in.partition_point(|&entry| entry < (variable, start)));
        next.is_some_and(|&entry| entry < (variable, start + len))
    }
}

/// The `alloca` that a pointer is at a constant offset in, and that offset.
fn within_alloca(job: &Job<'_>, pointer: Value) -> Option<(Value, i64)> {
    let func = job.source;
    let (mut base, mut offset) = (func.resolve(pointer.get()?), Some(0));
    if func[base].op == Op::Gep {
        let constant = func.gep_terms(&job.module.types, base, |_, _| offset = None);
        (base, offset) = (func.resolve(func.operands(base)[0]), offset.and(Some(constant)));
    }
    let has_slot = || job.function.value_registers.get(base.index()).is_some_and(|vreg| !vreg.is_none());
    Some((base, offset?)).filter(|_| func[base].op == Op::Alloca && has_slot())
}

/// Whether an `alloca` is as large as a variable.
fn holds_all(job: &Job<'_>, alloca: Value, variable: MdId) -> bool {
    let (view, node) = (job.source.metadata_view(job.module), &job.source[alloca]);
    let bits = view.number(underlying_type(view, view.child(variable, Field::Type)), Field::Size);
    bits.map(|bits| bits / 8) == Some(job.module.types.layout(node.element_type()).size)
}
