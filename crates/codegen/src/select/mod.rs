//! Instruction selection: legal IR in, machine code in SSA form out.
//!
//! Blocks and instructions are visited last to first, so every user is seen before what it uses. A user that can fold
//! an operand (an address, an immediate, a compare) does so; one that cannot asks for the operand's register. A pure
//! instruction whose register nobody asked for emits nothing. A register that was asked for is later made an alias of
//! the one that holds the result, so no-op casts cost nothing either.
//!
//! An integer of under 64 bits has arbitrary upper bits, unless `facts` promises an extension. `define` keeps that
//! promise whatever was selected, so the promises affect only the quality of the code.

mod abi;
mod arithmetic;
mod assembly;
mod atomics;
mod bit_terms;
mod bit_trace;
mod bits;
mod calls;
mod classes;
mod conditions;
mod constants;
mod constraints;
mod control;
mod derive;
mod expressions;
mod facts;
mod float;
mod fused;
mod instructions;
mod intrinsics;
mod lanes;
mod machine_state;
mod memory;
mod permutations;
mod power;
mod power_table;
mod quad;
mod remarks;
mod selects;
mod share;
mod shuffles;
mod slots;
mod switch;
mod symbols;
mod tail_calls;
mod vector_constants;
mod vectors;

pub(crate) use classes::class_mask;
pub(crate) use switch::MIN_TABLE_RANGES;

use crate::Subtarget;
use crate::mir::{self, BlockData, Class, Inst, Span, VReg};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::{Block, EntityVec, Error, Function, Module, Op, Result, Type, Value};
use facts::{Ext, Facts};

/// An integer in a register, and how its upper bits are known to be filled.
#[derive(Clone, Copy, Debug)]
struct Int {
    reg: VReg,
    ext: Ext,
}

impl From<VReg> for Int {
    fn from(reg: VReg) -> Int {
        Int { reg, ext: Ext::empty() }
    }
}

/// What the users of one value have asked for.
#[derive(Clone, Copy, Debug, Default)]
struct Demand {
    reg: VReg,
    /// The variable part of an address; for a load, the register of its byte-swapped value; for a node with several
    /// results, the index of its latest entry in `Selector::parts`.
    other: VReg,
}

/// The selector's scratch memory.
#[derive(Debug, Default)]
pub struct Selector {
    facts: Facts,
    demands: EntityVec<Value, Demand>,
    aliases: Vec<(VReg, VReg)>,
    /// Lists of a `Part` node and the index of the next entry.
    parts: Vec<(Value, VReg)>,
    /// The code of the instruction at hand, in order.
    buffer: Vec<Inst>,
    /// The code of the block at hand, last instruction first.
    reversed: Vec<Inst>,
    hoisted: constants::Hoisted,
    edges: control::Edges,
    symbols: symbols::Symbols,
    placement: abi::Placement,
    lifetimes: slots::Lifetimes,
    sharing: share::Sharing,
    tracer: bit_trace::Tracer,
    plans: expressions::Plans,
    remarks: Option<Vec<String>>,
    /// The bytes of the templates and constraints of inline assembly so far.
    assembly_size: usize,
    /// Last first.
    marked_calls: Vec<Value>,
}

/// The state of selection in one function.
struct Context<'a> {
    module: &'a Module,
    func: &'a Function,
    flow: &'a ControlFlow,
    target: &'a Subtarget,
    mir: &'a mut mir::Function,
    scratch: &'a mut Selector,
    block: Block,
    /// The instruction at hand.
    origin: Value,
    entry: calls::Entry,
}

impl Selector {
    /// Reads what selection needs to know about the whole module.
    pub fn prepare(&mut self, module: &Module, options: &crate::Options) {
        self.symbols.prepare(module, options);
    }

    pub fn run(
        &mut self,
        module: &Module,
        func: &Function,
        flow: &ControlFlow,
        target: &Subtarget,
        mir: &mut mir::Function,
    ) -> Result<()> {
        mir.reset(func.id);
        mir.blocks.reset(func.block_count(), BlockData::default());
        self.facts.compute(module, func, flow);
        self.demands.reset(func.node_count(), Demand::default());
        self.tracer.reset(func);
        self.aliases.clear();
        self.parts.clear();
        self.marked_calls.clear();
        self.assembly_size = 0;
        self.buffer.clear();
        self.reversed.clear();
        self.hoisted.reset(func.block_count());
        let (block, origin, entry) = (Block::ENTRY, Value::NONE, calls::Entry::default());
        Context { module, func, flow, target, mir, scratch: self, block, origin, entry }.select_function()?;
        self.sharing.run(mir, &self.aliases, target);
        if !func.records().is_empty() {
            self.note_registers(func, mir);
        }
        Ok(())
    }

    /// The calls that were selected although their callee is marked `dontcall-error` or `dontcall-warn`.
    pub fn marked_calls(&self) -> impl Iterator<Item = Value> {
        self.marked_calls.iter().rev().copied()
    }

    /// Tells debug information where values went.
    fn note_registers(&self, func: &Function, mir: &mut mir::Function) {
        for (value, demand) in self.demands.entries() {
            let reg = match (func[value].op, demand.reg.get(), demand.other.get()) {
                (Op::Alloca, _, Some(slot)) => {
                    let link = mir::Link::Slot(mir::Slot(slot.0));
                    mir.add_remakable(Class::Int, mir::Recipe { opcode: mir::Opcode::SlotAddress, imm: 0, link }, true)
                }
                (_, reg, _) => reg.map_or(VReg::NONE, |reg| self.sharing.resolve(reg)),
            };
            mir.value_registers.push(reg);
        }
    }
}

fn class_of(ty: Type) -> Class {
    if ty.is_vector() || ty == Type::F128 {
        Class::Vector
    } else if ty.is_float() {
        Class::Float
    } else {
        Class::Int
    }
}

impl Context<'_> {
    fn select_function(&mut self) -> Result<()> {
        self.plan_entry()?;
        self.plan_edges();
        for &block in self.flow.cfg.order().iter().rev() {
            self.select_block(block)?;
        }
        self.reserve_frame_registers()
    }

    fn select_block(&mut self, block: Block) -> Result<()> {
        let func = self.func;
        self.block = block;
        self.origin = func.terminator(block);
        self.emit_hoisted(block);
        let mut value = self.terminator(self.origin).map_err(|error| error.or_at(self.origin))?;
        self.flush();
        while !value.is_none() && func[value].op != Op::Phi {
            let demand = self.scratch.demands[value];
            if !demand.reg.is_none() || !demand.other.is_none() || facts::has_effect(&func[value]) {
                self.origin = value;
                self.instruction(value).map_err(|error| error.or_at(value))?;
                self.flush();
            }
            value = func.previous(value);
        }
        if block == Block::ENTRY {
            self.origin = Value::NONE;
            self.receive_arguments();
            self.flush();
        }
        let start = self.mir.insts.len();
        self.mir.insts.extend(self.scratch.reversed.drain(..).rev());
        self.mir.blocks[block].insts = Span::new(start, self.mir.insts.len());
        self.mir.blocks[block].frequency = self.flow.frequencies.of(block);
        Ok(())
    }

    #[inline]
    fn flush(&mut self) {
        while let Some(inst) = self.scratch.buffer.pop() {
            self.scratch.reversed.push(inst);
        }
    }

    fn instruction(&mut self, value: Value) -> Result<()> {
        let node = &self.func[value];
        let result: Int = match node.op {
            Op::Load | Op::Store | Op::CmpXchg if self.is_quadword_atomic(value) => return self.quadword_atomic(value),
            Op::Load => return self.load(value),
            Op::Store => return self.store(value),
            Op::Call => return self.call(value),
            Op::Intrinsic => return self.intrinsic(value),
            Op::Gep => match self.gep(value) {
                Some(address) => address.into(),
                None => return Ok(()),
            },
            Op::Part => {
                let list = &mut self.scratch.demands[node.args[0]].other;
                self.scratch.parts.push((value, std::mem::replace(list, VReg(self.scratch.parts.len() as u32))));
                return Ok(());
            }
            Op::WideAdd | Op::WideSub => {
                self.carry_chain(value);
                return Ok(());
            }
            Op::LandingPad => return self.landing_pad(value),
            Op::CountStart => {
                self.unary(brisel_isa::Op::Mtctr, node.args[0]);
                return Ok(());
            }
            Op::Fence => {
                self.fence(node.atomicity());
                return Ok(());
            }
            Op::AtomicRmw => self.read_modify_write(value)?,
            Op::CmpXchg => self.compare_exchange(value)?,
            Op::Alloca if self.is_constant(value) => return Ok(()),
            Op::Alloca => self.dynamic_alloca(value).into(),
            Op::Select => self.select(value)?,
            Op::Freeze => self.freeze(node.args[0]).into(),
            Op::Machine => self.machine_instruction(value).into(),
            Op::Bitcast => self.bitcast(value)?,
            Op::ExtractElement => self.extract_element(value)?,
            Op::InsertElement => self.insert_element(value)?.into(),
            Op::ShuffleVector => self.shuffle_vector(value).into(),
            Op::FAdd | Op::FSub | Op::FNeg => self.fused(value).map_or_else(|| self.outside_gprs(value), Ok)?.into(),
            Op::FpTrunc | Op::FpToSi | Op::FpToUi if self.func.ty(node.args[0]) == Type::F128 => {
                self.convert_quad(value)
            }
            _ if class_of(node.ty) != Class::Int => self.outside_gprs(value)?.into(),
            _ => self.integer_operation(value)?,
        };
        self.define(value, result);
        Ok(())
    }

    /// An operation whose result is a float or a vector.
    fn outside_gprs(&mut self, value: Value) -> Result<VReg> {
        match self.func.ty(value) {
            ty if ty.is_vector() => self.vector_operation(value),
            Type::F128 => self.quad_operation(value),
            _ => self.float_operation(value),
        }
    }

    /// Refuses an instruction that legalization should have rewritten or that nothing implements.
    fn refuse<T>(&self, value: Value) -> Result<T> {
        let node = &self.func[value];
        Err(Error::unsupported(format_args!("`{}` of type {:?}", node.op.keyword(), node.ty)))
    }

    /// Asks for the register of a value.
    #[inline]
    fn reg(&mut self, value: Value) -> VReg {
        if self.is_constant(value) {
            return self.constant(value, true);
        }
        let demand = &mut self.scratch.demands[value];
        if demand.reg.is_none() {
            demand.reg = self.mir.add_vreg(class_of(self.func.ty(value)));
        }
        demand.reg
    }

    /// Whether `value` is made where it is used: a constant or the address of a stack slot.
    #[inline]
    fn is_constant(&self, value: Value) -> bool {
        let op = self.func[value].op;
        op.is_constant() || op == Op::Alloca && !self.scratch.demands[value].other.is_none()
    }

    #[inline]
    fn int(&mut self, value: Value) -> Int {
        Int { reg: self.reg(value), ext: self.ext(value) }
    }

    /// How `reg(value)` is extended.
    #[inline]
    fn ext(&self, value: Value) -> Ext {
        self.scratch.facts.ext(value)
    }

    /// The register of an integer, extended to 64 bits in one of the ways in `wanted`, if that names any.
    #[inline]
    fn extended(&mut self, value: Value, wanted: Ext) -> VReg {
        if wanted.is_empty() || self.ext(value).intersects(wanted) {
            return self.reg(value);
        }
        if let Some(bits) = self.constant_bits(value, wanted) {
            return self.number(bits);
        }
        let int = self.int(value);
        self.extend(int, self.func.ty(value).bits(), wanted)
    }

    /// Whether `value` is an instruction of the block at hand with one use, so that folding it repeats nothing.
    #[inline]
    fn is_foldable(&self, value: Value) -> bool {
        self.scratch.facts.uses(value) == 1 && self.func.block_of(value) == self.block
    }

    /// The operands of `value`, if it is a foldable `op`.
    #[inline]
    fn fold(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        (self.func[value].op == op && self.is_foldable(value)).then(|| self.func[value].args)
    }

    /// Says which register holds `value`, extending it if more was promised.
    #[inline]
    fn define(&mut self, value: Value, result: Int) {
        let (promised, width) = (self.ext(value), self.func.ty(value).bits());
        let kept =
            promised.is_empty() || width >= 64 || self.func.ty(value) == Type::F32 || result.ext.intersects(promised);
        let reg = if kept { result.reg } else { self.extend(result, width, promised) };
        match self.scratch.demands[value].reg.get() {
            Some(demanded) => self.scratch.aliases.push((demanded, reg)),
            None => self.scratch.demands[value].reg = reg,
        }
    }

    /// Defines the results of a node that may have several.
    fn define_results(&mut self, value: Value, results: &[VReg], ext: Ext) {
        if let (&[reg], false) = (results, self.func.ty(value).is_void()) {
            return self.define(value, Int { reg, ext });
        }
        let mut entry = self.scratch.demands[value].other;
        while let Some(&(part, next)) = self.scratch.parts.get(entry.0 as usize) {
            self.define(part, results[self.func[part].data as usize].into());
            entry = next;
        }
    }

    /// Every use of a frozen value must see the same bits, which an undefined register does not promise.
    fn freeze(&mut self, operand: Value) -> VReg {
        let (source, copy) = (self.reg(operand), self.mir.add_vreg(class_of(self.func.ty(operand))));
        if self.func[operand].op != Op::Phi {
            return source;
        }
        self.copy(copy, source)
    }
}
