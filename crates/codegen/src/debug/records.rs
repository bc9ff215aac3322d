//! The IR's debug records, as assignments of machine values to numbered variables.
//!
//! A value that selection folded away is described by the value that it was computed from, plus a constant. A variable
//! that lives in a stack slot is there throughout, and needs no following.

use super::Job;
use crate::mir::{Block, Link, Opcode, Slot, Span, VReg};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::metadata::{Field, MdId, MdKind, MdView};
use brisel_ir::{DebugRecord, Entity, EntityVec, Op, RecordKind, Type, Value};
use brisel_object::{Derivation, Home, SourceVariable, SourceVariables};
use rustc_hash::FxHashMap;

/// How many folded instructions a description looks through.
const MAX_FOLDED: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Source {
    Unknown,
    Register(VReg),
    Number(u64),
    /// The slot's address.
    Slot(Slot),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Assignment {
    pub variable: u32,
    pub source: Source,
    pub expression: Derivation,
    /// The first bit of the variable that it gives, and the one after the last.
    bits: (u64, u64),
    /// The position of the instruction that it precedes.
    pub position: u32,
    /// A slot holds a float in double format, which DWARF cannot describe.
    pub is_single_float: bool,
}

impl Assignment {
    pub fn overlaps(&self, other: &Assignment) -> bool {
        self.variable == other.variable && self.bits.0 < other.bits.1 && other.bits.0 < self.bits.1
    }

    pub fn equals(&self, other: &Assignment) -> bool {
        (self.variable, self.source, self.expression) == (other.variable, other.source, other.expression)
    }
}

#[derive(Debug, Default)]
pub(super) struct Records {
    pub variables: SourceVariables,
    /// By block, in order.
    pub assignments: Vec<Assignment>,
    by_block: EntityVec<Block, Span>,
    numbers: FxHashMap<(MdId, MdId), u32>,
    /// Each instruction's place in its block, from 1.
    positions: EntityVec<Value, u32>,
    /// Each variable with each block that assigns it, by position among the loops' blocks; sorted.
    assigned_in: Vec<(u32, u32)>,
    /// For each inlined call, the last block with code of it, by position in reverse postorder.
    call_ends: FxHashMap<MdId, u32>,
    variable_ends: Vec<u32>,
}

impl Records {
    pub fn read(&mut self, job: &Job<'_>) {
        let (func, flow) = (job.source, job.provenance.flow);
        let view = func.metadata_view(job.module);
        self.variables = SourceVariables::default();
        self.assignments.clear();
        self.numbers.clear();
        self.assigned_in.clear();
        self.call_ends.clear();
        self.by_block.reset(func.block_count(), Span::default());
        self.positions.reset(func.node_count(), 0);
        for &block in flow.cfg.order().iter().rev().filter(|_| !func.records().is_empty()) {
            let (start, mut last_call) = (self.assignments.len(), MdId::NONE);
            for (position, value) in (1..).zip(func.instructions(block)) {
                self.positions[value] = position;
                for index in func.records_before(value) {
                    self.add(job, view, &func.records()[index], block, position);
                }
                let call = view.child(func.location(value), Field::InlinedAt);
                if call != std::mem::replace(&mut last_call, call) {
                    self.note_code_of(view, call, flow.cfg.position(block));
                }
            }
            self.by_block[block] = Span::new(start, self.assignments.len());
        }
        self.assigned_in.sort_unstable();
        self.variable_ends.clear();
        let end = |variable: &SourceVariable| {
            variable.inlined_at.get().map_or(u32::MAX, |call| self.call_ends.get(&call).copied().unwrap_or(0))
        };
        self.variable_ends.extend(self.variables.variables.iter().map(end));
    }

    /// Blocks come last to first, so the first mention of a call is its end.
    fn note_code_of(&mut self, view: MdView<'_>, mut call: MdId, position: u32) {
        while view.kind(call) == MdKind::Location && !self.call_ends.contains_key(&call) {
            self.call_ends.insert(call, position);
            call = view.child(call, Field::InlinedAt);
        }
    }

    fn add(&mut self, job: &Job<'_>, view: MdView<'_>, record: &DebugRecord, block: Block, position: u32) {
        if record.kind == RecordKind::Label {
            return;
        }
        let (node, inlined_at) = (record.variable, view.child(record.location, Field::InlinedAt));
        let variables = &mut self.variables.variables;
        let variable = *self.numbers.entry((node, inlined_at)).or_insert_with(|| {
            variables.push(SourceVariable { node, inlined_at, fixed: None });
            variables.len() as u32 - 1
        });
        let value = if let [only] = *record.values { only } else { Value::NONE };
        let (source, mut expression) = describe(job, value, record.expression);
        expression.is_address = record.kind == RecordKind::Declare;
        let bits = Derivation::fragment(view, record.expression)
            .map_or((0, u64::MAX), |(at, size)| (at, at.saturating_add(size)));
        let in_memory = match record.assignment {
            Some((_, address, node)) => describe(job, address, node),
            None => (if expression.is_address { source } else { Source::Unknown }, expression),
        };
        let size = view.number(view.child(node, Field::Type), Field::Size);
        if let (Source::Slot(slot), mut derivation) = in_memory
            && let Some((base, offset)) = job.slot_address(slot, true)
            && (bits.1 == u64::MAX
                || record.assignment.is_some() && fills_slot(job, slot, size, bits.0, derivation.addend))
        {
            (derivation.is_address, derivation.addend) = (true, derivation.addend.wrapping_sub(bits.0 as i64 / 8));
            variables[variable as usize].fixed = Some((Home::Sum(base, offset), derivation));
        } else {
            let is_single_float = value.get().is_some_and(|value| job.source.ty(value) == Type::F32);
            self.assignments.push(Assignment { variable, source, expression, bits, position, is_single_float });
            self.assigned_in.push((variable, job.provenance.flow.loops.position(block)));
        }
    }

    /// The indices of a machine block's assignments.
    pub fn of_block(&self, block: Block) -> std::ops::Range<usize> {
        self.by_block.get(block.index()).map_or(0..0, |span| span.range())
    }

    /// 0 for an instruction that came from nowhere.
    pub fn position(&self, origin: Value) -> u32 {
        self.positions.get(origin.index()).copied().unwrap_or(0)
    }

    /// Whether what is known of a variable before `block` is still true and of use in it.
    pub fn survives(&self, flow: &ControlFlow, variable: u32, block: Block, is_header: bool) -> bool {
        if is_header {
            let (start, len) = (flow.loops.position(block), flow.loops.blocks(flow.loops.of(block)).len() as u32);
            let next = self.assigned_in.get(self.assigned_in.partition_point(|&entry| entry < (variable, start)));
            if next.is_some_and(|&entry| entry < (variable, start + len)) {
                return false;
            }
        }
        block.index() >= flow.cfg.block_count() || flow.cfg.position(block) <= self.variable_ends[variable as usize]
    }
}

/// Whether a part of a variable lies in a slot just where it would if the slot held all of the variable.
fn fills_slot(job: &Job<'_>, slot: Slot, size: Option<u64>, first_bit: u64, offset: i64) -> bool {
    let holds_all = matches!(job.function.slots[slot], crate::mir::SlotData::Local { size: bytes, .. } if size.is_none_or(|bits| bits / 8 == bytes));
    holds_all && size.is_some() && first_bit / 8 == offset as u64
}

fn describe(job: &Job<'_>, mut value: Value, node: MdId) -> (Source, Derivation) {
    let (func, mir) = (job.source, job.function);
    let mut derivation = Derivation { node, addend: 0, width: 64, is_address: false };
    for step in 0..MAX_FOLDED {
        let Some(own) = value.get().map(|value| func.resolve(value)) else { break };
        let (node, vreg) = (&func[own], mir.value_registers.get(own.index()).copied().unwrap_or_default());
        if step == 0 && node.ty.is_int() {
            derivation.width = node.ty.bits().min(64) as u8;
        }
        let mut is_constant = true;
        let (base, addend) = match (node.op, vreg.get().map(|vreg| mir.recipe(vreg))) {
            (Op::Int | Op::Float, _) => return (Source::Number(node.bits()), derivation),
            (_, Some(Some(recipe))) => {
                let source = match (recipe.opcode, recipe.link) {
                    (Opcode::SlotAddress, Link::Slot(slot)) => Source::Slot(slot),
                    (Opcode::Constant, _) => Source::Number(0),
                    _ => break,
                };
                return (source, Derivation { addend: derivation.addend.wrapping_add(recipe.imm), ..derivation });
            }
            (_, Some(None)) => return (Source::Register(vreg), derivation),
            (Op::Add, _) => (node.args[0], func.as_signed(node.args[1])),
            (Op::Gep, _) => {
                (func.operands(own)[0], Some(func.gep_terms(&job.module.types, own, |_, _| is_constant = false)))
            }
            (Op::Trunc | Op::PtrToInt | Op::Freeze, _) => (node.args[0], Some(0)),
            _ => break,
        };
        let Some(addend) = addend.filter(|_| is_constant && !node.ty.is_vector()) else { break };
        (value, derivation.addend) = (base, derivation.addend.wrapping_add(addend));
    }
    (Source::Unknown, derivation)
}
