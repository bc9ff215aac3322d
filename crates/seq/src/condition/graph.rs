//! Every instruction that a search has tried, as one graph in which equal instructions are one node.
//!
//! A candidate is a [`Wire`] out of a node, and its price counts each node beneath it once, so that what two operands share is
//! paid for once. The carry is an edge like any other until [`Graph::finish`] puts its producer right before its consumer.

use alloc::vec::Vec;

use brisel_isa::{Cpu, CrBit, Effects, Op, RegClass};
use smallvec::SmallVec;

use super::Plan;
use crate::{Sequence, Source, Target, constant};

/// What an instruction costs, in cycles of latency.
pub(super) const INSTRUCTION: u16 = 12;
/// What a constant costs that only takes up a register.
const FREE_CONSTANT: u16 = 3;
const BUCKETS: usize = 128;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Port {
    Register,
    /// Of an instruction that writes a GPR, these two make it a record form.
    Field,
    Bit(CrBit),
}

/// One output of a node.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Wire {
    node: u16,
    port: Port,
}

impl Wire {
    /// No operand, or r0 as the number zero.
    pub(super) const ZERO: Wire = Wire { node: 0, port: Port::Register };

    pub(super) fn bit(self, bit: CrBit) -> Wire {
        Wire { port: Port::Bit(bit), ..self }
    }
    pub(super) fn field(self) -> Wire {
        Wire { port: Port::Field, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Kind {
    Zero,
    Input,
    Constant,
    Instruction(Op),
}

#[derive(Clone, Copy, Debug)]
struct Node {
    kind: Kind,
    /// The registers read, and last the producer of the carry.
    inputs: [Wire; 4],
    imm: i64,
    /// The price of this node alone, and with all that it needs.
    own: u16,
    total: u16,
    ready: u16,
    next_in_bucket: u16,
    /// The latest walks that met the node, and that met it as a record form.
    seen: [u16; 2],
}

pub(super) struct Graph {
    nodes: Vec<Node>,
    buckets: [u16; BUCKETS],
    walk: u16,
    target: Target,
    free_constants: bool,
}

impl Graph {
    pub(super) fn new(target: Target, free_constants: bool) -> Graph {
        let mut nodes = Vec::with_capacity(128);
        let inputs = [Wire::ZERO; 4];
        nodes.push(Node {
            kind: Kind::Zero,
            inputs,
            imm: 0,
            own: 0,
            total: 0,
            ready: 0,
            next_in_bucket: 0,
            seen: [0; 2],
        });
        Graph { nodes, buckets: [0; BUCKETS], walk: 0, target, free_constants }
    }

    pub(super) fn cpu(&self) -> Cpu {
        self.target.cpu
    }

    fn node(&self, wire: Wire) -> &Node {
        &self.nodes[usize::from(wire.node)]
    }

    pub(super) fn input(&mut self, index: u8) -> Wire {
        self.intern(Kind::Input, [Wire::ZERO; 4], index.into())
    }

    pub(super) fn constant(&mut self, value: i64) -> Wire {
        self.intern(Kind::Constant, [Wire::ZERO; 4], value)
    }

    pub(super) fn as_constant(&self, wire: Wire) -> Option<i64> {
        (self.node(wire).kind == Kind::Constant).then(|| self.node(wire).imm)
    }

    /// The instruction behind `wire`, its first operand and its immediate.
    pub(super) fn as_instruction(&self, wire: Wire) -> Option<(Op, Wire, i64)> {
        let node = self.node(wire);
        if let Kind::Instruction(op) = node.kind { Some((op, node.inputs[0], node.imm)) } else { None }
    }

    pub(super) fn op(&mut self, op: Op, inputs: &[Wire], imm: i64) -> Wire {
        self.carrying(op, inputs, imm, Wire::ZERO)
    }

    /// An instruction that reads the carry that `producer` writes.
    pub(super) fn carrying(&mut self, op: Op, inputs: &[Wire], imm: i64, producer: Wire) -> Wire {
        let mut all = [Wire::ZERO, Wire::ZERO, Wire::ZERO, producer];
        all[..inputs.len()].copy_from_slice(inputs);
        self.intern(Kind::Instruction(op), all, imm)
    }

    /// The CR field that compares the whole register with zero as a signed number: its record form if it has one.
    pub(super) fn sign_of(&mut self, wire: Wire) -> Wire {
        match self.as_instruction(wire) {
            Some((op, ..)) if op.record().is_some() || op.effects().contains(Effects::WRITES_CR0) => wire.field(),
            _ => self.op(Op::Cmpdi, &[wire], 0).field(),
        }
    }

    /// Which bit `wire` names, if it is a bit of a field that holds the whole outcome of a comparison.
    pub(super) fn compare_bit(&self, wire: Wire) -> Option<CrBit> {
        let (op, ..) = self.as_instruction(wire)?;
        if let (Port::Bit(bit), false) = (wire.port, writes(op) == RegClass::CrBit) { Some(bit) } else { None }
    }

    fn intern(&mut self, kind: Kind, inputs: [Wire; 4], imm: i64) -> Wire {
        let code = if let Kind::Instruction(op) = kind { op as usize } else { 0 };
        let key = code + 37 * usize::from(inputs[0].node) + 11 * usize::from(inputs[1].node) + imm as u8 as usize;
        let mut index = self.buckets[key % BUCKETS];
        while index != 0 {
            let node = &self.nodes[usize::from(index)];
            if node.kind == kind && node.imm == imm && node.inputs == inputs {
                return Wire { node: index, port: Port::Register };
            }
            index = node.next_in_bucket;
        }
        let (own, latency) = match kind {
            Kind::Instruction(op) => (INSTRUCTION, op.latency(self.cpu()).into()),
            Kind::Constant if self.free_constants => (FREE_CONSTANT, 0),
            Kind::Constant => {
                let length = constant::cost(imm as u64, u64::MAX, self.target) as u16;
                (length * INSTRUCTION, length * u16::from(Op::Addi.latency(self.cpu())))
            }
            _ => (0, 0),
        };
        let ready = latency + inputs.iter().map(|&input| self.node(input).ready).fold(0, u16::max);
        let total = own + self.total_of(inputs);
        let node = u16::try_from(self.nodes.len()).expect("an expression's capacity bounds the search");
        let next_in_bucket = core::mem::replace(&mut self.buckets[key % BUCKETS], node);
        self.nodes.push(Node { kind, inputs, imm, own, total, ready, next_in_bucket, seen: [0; 2] });
        Wire { node, port: Port::Register }
    }

    /// The price of all that `inputs` need. Record forms share cr0, so each but the first is charged a copy.
    fn total_of(&mut self, inputs: [Wire; 4]) -> u16 {
        if inputs[1..].iter().all(|&input| self.node(input).total == 0) {
            return self.node(inputs[0]).total;
        }
        self.walk += 1;
        let mut records = 0u16;
        let total: u16 = inputs.iter().map(|&input| self.visit(input, &mut records)).sum();
        total + records.saturating_sub(1) * INSTRUCTION
    }

    fn visit(&mut self, wire: Wire, records: &mut u16) -> u16 {
        let is_record = self.is_record(wire);
        let node = &mut self.nodes[usize::from(wire.node)];
        if is_record && core::mem::replace(&mut node.seen[1], self.walk) != self.walk {
            *records += 1;
        }
        if node.total == 0 || core::mem::replace(&mut node.seen[0], self.walk) == self.walk {
            return 0;
        }
        let (own, inputs) = (node.own, node.inputs);
        inputs.iter().filter(|input| input.node != 0).fold(own, |sum, &input| sum + self.visit(input, records))
    }

    fn is_record(&self, wire: Wire) -> bool {
        wire.port != Port::Register && self.as_instruction(wire).is_some_and(|(op, ..)| writes(op) == RegClass::Gpr)
    }

    pub(super) fn price(&self, wire: Wire) -> u16 {
        self.node(wire).total + self.node(wire).ready
    }

    /// The cheaper of two candidates, and the first if they cost the same.
    pub(super) fn cheaper(&self, first: Wire, second: Wire) -> Wire {
        if self.price(second) < self.price(first) { second } else { first }
    }

    /// Puts `candidate` in `best` if it is the first or the cheapest.
    pub(super) fn improve(&self, best: &mut Option<Wire>, candidate: Wire) {
        *best = Some(best.map_or(candidate, |best| self.cheaper(best, candidate)));
    }

    /// Lays out the instructions that `result` needs.
    pub(super) fn finish(&self, result: Wire, inputs: u8) -> Plan {
        let plan = Plan { sequence: Sequence::new(), inputs, constants: SmallVec::new() };
        let mut layout = Layout { graph: self, plan, placed: SmallVec::new(), carry: 0 };
        layout.plan.sequence.result = layout.source(result);
        layout.plan
    }
}

fn writes(op: Op) -> RegClass {
    op.info().regs[0].class
}

struct Layout<'a> {
    graph: &'a Graph,
    plan: Plan,
    /// The node of each step.
    placed: SmallVec<[u16; 16]>,
    /// The node that wrote the carry last.
    carry: u16,
}

impl Layout<'_> {
    fn source(&mut self, wire: Wire) -> Source {
        let node = self.graph.node(wire);
        let op = match node.kind {
            Kind::Zero => return Source::Zero,
            Kind::Input => return Source::Input(node.imm as u8),
            Kind::Constant => {
                let constants = &mut self.plan.constants;
                let index = constants.iter().position(|&known| known == node.imm).unwrap_or_else(|| {
                    constants.push(node.imm);
                    constants.len() - 1
                });
                return Source::Input(self.plan.inputs + index as u8);
            }
            Kind::Instruction(op) => op,
        };
        let step = self.placed.iter().rposition(|&node| node == wire.node).unwrap_or_else(|| self.place(wire));
        if self.graph.is_record(wire) {
            self.plan.sequence.steps[step].op = op.record().unwrap_or(op);
        }
        match wire.port {
            Port::Register => Source::Step(step as u8),
            Port::Field => Source::Field(step as u8),
            Port::Bit(bit) => Source::Bit(step as u8, bit),
        }
    }

    fn place(&mut self, wire: Wire) -> usize {
        let node = self.graph.node(wire);
        let Kind::Instruction(op) = node.kind else { unreachable!("only instructions write the carry") };
        let ([registers @ .., producer], count) = (node.inputs, op.info().regs.len() - 1);
        // What takes longest goes first, except that record forms go last, so that cr0 is held briefly.
        let mut order = registers;
        order.sort_by_key(|&input| (self.graph.is_record(input), u16::MAX - self.graph.node(input).total));
        for input in order.into_iter().filter(|&input| input != producer) {
            self.source(input);
        }
        if producer != Wire::ZERO && self.carry != producer.node {
            self.place(producer);
        }
        let sources = registers.map(|input| self.source(input));
        self.plan.sequence.push(op, &sources[..count], node.imm);
        self.placed.push(wire.node);
        if op.effects().contains(Effects::WRITES_CA) {
            self.carry = wire.node;
        }
        self.placed.len() - 1
    }
}
