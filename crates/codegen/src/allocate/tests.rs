//! Random machine functions, allocated under the checker.

use super::Allocator;
use crate::mir::{
    Access, Block, BlockData, Class, Constraint, Edge, Function, Link, Opcode, Operand, Recipe, Snippet, Span, VReg,
};
use crate::{FramePointer, GprCompares, OptLevel, Subtarget};
use brisel_ir::analysis::{Cfg, Dominators};
use brisel_ir::{CodeModel, Value};
use brisel_isa::{Cpu, Op, Reg, RegSet};

const CLASSES: [Class; 4] = [Class::Int, Class::Float, Class::Vector, Class::Condition];
const TARGET: Subtarget = Subtarget {
    cpu: Cpu::Pwr8,
    quadword_atomics: true,
    pc_relative: false,
    loses_toc: false,
    long_calls: false,
    prefixed: false,
    level: OptLevel::O2,
    optimize_size: false,
    minimize_size: false,
    return_hash: None,
    patch_room: [0; 2],
    pic: false,
    code_model: CodeModel::Medium,
    far_imports: false,
    gpr_compares: GprCompares::All,
    frame_pointer: FramePointer::None,
};

struct Generator {
    state: u64,
    func: Function,
    /// The values that dominate the point being generated.
    visible: Vec<VReg>,
    /// Half of all values have this class, so that its registers run out.
    crowded: Class,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn class(&mut self) -> Class {
        CLASSES.get(self.below(8)).copied().unwrap_or(self.crowded)
    }

    fn value(&mut self, class: Class) -> VReg {
        let mut values = self.visible.clone();
        values.retain(|&vreg| self.func.vregs[vreg].class == class);
        let reach = if self.below(2) == 0 { values.len().min(3) } else { values.len() };
        values[values.len() - 1 - self.below(reach)]
    }

    fn operand(&mut self, vreg: VReg, access: Access, fixed: bool, taken: &mut RegSet) -> Operand {
        let class = self.func.vregs[vreg].class;
        let choice = self.below(4);
        if fixed && let Some(reg) = class.registers().minus(*taken).iter().nth(choice) {
            taken.insert(reg);
            return Operand::fixed(vreg, access, reg);
        }
        let constraints = [Constraint::Vr, Constraint::Fpr, Constraint::Any, Constraint::Any];
        let constraint = if class == Class::Vector { constraints[choice] } else { Constraint::Any };
        Operand { constraint, ..Operand::new(vreg, access) }
    }

    fn push(&mut self, opcode: Opcode, operands: &[Operand], imm: i64, link: Link) {
        let inst = self.func.inst(opcode, operands, imm, link, Value::NONE);
        self.func.insts.push(inst);
        self.visible.extend(operands.iter().filter(|operand| operand.is_def()).map(|operand| operand.vreg));
    }

    fn constant(&mut self, class: Class, floating: bool) -> VReg {
        let recipe = Recipe { opcode: Opcode::Constant, imm: self.func.vregs.len() as i64, link: Link::None };
        let vreg = self.func.add_remakable(class, recipe, floating);
        if !floating {
            self.push(recipe.opcode, &[Operand::new(vreg, Access::Def)], recipe.imm, recipe.link);
        }
        vreg
    }

    fn instruction(&mut self) {
        let (kind, class) = (self.below(12), self.class());
        if kind == 0 {
            self.constant(class, false);
            return;
        } else if kind == 1 {
            let operands = [(self.func.add_vreg(class), Access::Def), (self.value(class), Access::Use)];
            return self.push(Opcode::Copy, &operands.map(|(vreg, access)| Operand::new(vreg, access)), 0, Link::None);
        }
        let is_call = kind == 2;
        let (mut operands, mut defs, mut uses) = (Vec::new(), RegSet::EMPTY, RegSet::EMPTY);
        for _ in 0..self.below(3) {
            let (class, fixed) = (self.class(), is_call || self.below(8) == 0);
            let access = if !is_call && self.below(4) == 0 { Access::EarlyDef } else { Access::Def };
            let vreg = self.func.add_vreg(class);
            let def = self.operand(vreg, access, fixed, &mut defs);
            operands.push(def);
        }
        for index in 0..operands.len() {
            let (def, tied) = (operands[index], !is_call && self.below(3) == 0);
            if def.constraint == Constraint::Fixed && (tied || def.access == Access::EarlyDef) {
                uses.insert(def.reg);
            }
            if tied {
                let vreg = self.value(self.func.vregs[def.vreg].class);
                operands.push(Operand::new(vreg, Access::TiedTo(index as u8)));
            }
        }
        for _ in 0..self.below(if is_call { 5 } else { 4 }) {
            let (class, fixed) = (self.class(), is_call || self.below(8) == 0);
            let vreg = self.value(class);
            let operand = self.operand(vreg, Access::Use, fixed, &mut uses);
            operands.push(operand);
        }
        match kind {
            2 => self.push(Opcode::Call, &operands, 0, Link::Call(0)),
            4 => self.push(Opcode::Isa(Op::Addi), &operands, 0, Link::None),
            3 => self.push(Opcode::Snippet, &operands, 0, Link::Snippet(0)),
            _ => self.push(Opcode::Isa(Op::Add), &operands, 0, Link::None),
        }
    }

    fn list(&mut self, values: Vec<VReg>) -> Span {
        self.func.lists.extend(&values);
        Span::new(self.func.lists.len() - values.len(), self.func.lists.len())
    }

    fn terminate(&mut self, block: Block, successors: &[Block]) {
        let condition = [Operand::new(self.value(Class::Condition), Access::Use)];
        let result = [Operand::fixed(self.value(Class::Int), Access::Use, Reg::gpr(3))];
        match successors.len() {
            0 => self.push(Opcode::Return, &result, 0, Link::None),
            1 => self.push(Opcode::Jump, &[], 0, Link::None),
            2 => self.push(Opcode::Branch, &condition, 0, Link::None),
            _ => self.push(Opcode::Indirect, &[], 0, Link::Table(0)),
        }
        let first = self.func.edges.len();
        for &to in successors {
            let params = self.func.list(self.func.blocks[to].params).to_vec();
            let argument =
                |param| if self.below(20) == 0 { VReg::NONE } else { self.value(self.func.vregs[param].class) };
            let arguments = params.into_iter().map(argument).collect();
            let edge = Edge { to, arguments: self.list(arguments), probability: self.below(11) as f32 / 10.0 };
            self.func.edges.push(edge);
        }
        self.func.blocks[block].edges = Span::new(first, self.func.edges.len());
    }
}

fn random_function(seed: u64) -> Function {
    let mut g = Generator { state: seed, func: Function::default(), visible: Vec::new(), crowded: Class::Int };
    g.crowded = g.class();
    g.func.snippets.push(Snippet { clobbers: RegSet::range(Reg::gpr(10), Reg::gpr(15)), ..Snippet::default() });
    g.func.frame.returns_twice = g.below(20) == 0;
    let (count, length, params) = (1 + g.below(14), [3, 12, 60][g.below(3)], [1, 4, 4, 90][g.below(4)]);
    let mut graph = Vec::new();
    for index in 0..count {
        let mut successors: Vec<Block> = (index + 1..count).take(1).map(|next| Block(next as u32)).collect();
        for _ in 0..[0, 1, 1, 3][g.below(4)].min(count - 1) {
            successors.push(Block(1 + g.below(count - 1) as u32));
        }
        successors.drain(..usize::from(successors.len() > 1 && g.below(4) == 0));
        graph.push(successors);
        let classes: Vec<Class> = (0..g.below(params) * index.min(1)).map(|_| g.class()).collect();
        let params = classes.into_iter().map(|class| g.func.add_vreg(class)).collect();
        let (params, frequency) = (g.list(params), [0.001, 0.5, 1.0, 30.0][g.below(4)]);
        g.func.blocks.add(BlockData { params, frequency, ..BlockData::default() });
    }
    let (mut cfg, mut dominators) = (Cfg::default(), Dominators::default());
    cfg.compute(count, |block| graph[block.0 as usize].iter().copied());
    dominators.compute(&cfg);
    let floating = CLASSES.map(|class| g.constant(class, true)).to_vec();
    let mut visible_after = vec![Vec::new(); count];
    for &block in cfg.order() {
        g.visible = visible_after.get(dominators.parent(block).0 as usize).unwrap_or(&floating).clone();
        g.visible.extend(g.func.list(g.func.blocks[block].params));
        let first = g.func.insts.len();
        if block == Block::ENTRY {
            let arguments = [3, 4, 5].map(|n| Operand::fixed(g.func.add_vreg(Class::Int), Access::Def, Reg::gpr(n)));
            g.push(Opcode::Receive, &arguments, 0, Link::None);
        }
        (0..g.below(length)).for_each(|_| g.instruction());
        g.terminate(block, &graph[block.0 as usize]);
        g.func.blocks[block].insts = Span::new(first, g.func.insts.len());
        visible_after[block.0 as usize] = g.visible.clone();
    }
    g.func
}

#[test]
fn random_functions_pass_the_checker() {
    let mut allocator = Allocator::default();
    for seed in 0..150 {
        allocator.live.hulls_only = seed % 4 == 0;
        let mut func = random_function(seed);
        if let Err(error) = allocator.run(&mut func, &TARGET, true) {
            panic!("seed {seed}: {error}\n{}\n{func}", random_function(seed));
        }
    }
}

/// Builds a function from blocks given in order, each with its frequency, parameters, code and edges.
struct Sketch(Generator);

impl Sketch {
    fn new() -> Sketch {
        Sketch(Generator { state: 0, func: Function::default(), visible: Vec::new(), crowded: Class::Int })
    }

    fn ints<const N: usize>(&mut self) -> [VReg; N] {
        [(); N].map(|()| self.0.func.add_vreg(Class::Int))
    }

    fn through_r3(&mut self, opcode: Opcode, vreg: VReg) {
        let access = if opcode == Opcode::Receive { Access::Def } else { Access::Use };
        self.0.push(opcode, &[Operand::fixed(vreg, access, Reg::gpr(3))], 0, Link::None);
    }

    fn op(&mut self, op: Op, def: VReg, source: VReg) {
        self.0.push(
            Opcode::Isa(op),
            &[Operand::new(def, Access::Def), Operand::new(source, Access::Use)],
            0,
            Link::None,
        );
    }

    fn call(&mut self) {
        self.0.push(Opcode::Call, &[], 0, Link::Call(0));
    }

    fn branch_on(&mut self, vreg: VReg) {
        let condition = self.0.func.add_vreg(Class::Condition);
        self.op(Op::Cmpdi, condition, vreg);
        self.0.push(Opcode::Branch, &[Operand::new(condition, Access::Use)], 0, Link::None);
    }

    /// Makes a block of the instructions since the last one. It jumps if it has one edge.
    fn block(&mut self, frequency: f32, params: &[VReg], edges: &[(u32, f32, &[VReg])]) {
        let g = &mut self.0;
        if edges.len() == 1 {
            g.push(Opcode::Jump, &[], 0, Link::None);
        }
        for &(to, probability, arguments) in edges {
            let arguments = g.list(arguments.to_vec());
            g.func.edges.push(Edge { to: Block(to), arguments, probability });
        }
        let insts = Span::new(g.func.blocks.last().map_or(0, |last| last.insts.end as usize), g.func.insts.len());
        let (params, edges) =
            (g.list(params.to_vec()), Span::new(g.func.edges.len() - edges.len(), g.func.edges.len()));
        g.func.blocks.add(BlockData { insts, params, edges, frequency });
    }

    /// The copies, stores and loads of each block after allocation.
    fn traffic(mut self) -> Vec<Vec<Opcode>> {
        let func = &mut self.0.func;
        Allocator::default().run(func, &TARGET, true).unwrap();
        let is_traffic = |opcode: &Opcode| matches!(opcode, Opcode::Copy | Opcode::Spill | Opcode::Reload);
        let opcodes = |block| func.insts_of(block).iter().map(|inst| inst.opcode).filter(is_traffic).collect();
        func.blocks.keys().map(opcodes).collect()
    }
}

#[test]
fn a_pointer_that_steps_before_its_last_use_keeps_one_register() {
    let mut s = Sketch::new();
    let [start, pointer, next, loaded] = s.ints();
    s.through_r3(Opcode::Receive, start);
    s.block(1.0, &[], &[(1, 1.0, &[start])]);
    s.op(Op::Addi, next, pointer);
    s.op(Op::Lbz, loaded, pointer);
    s.branch_on(loaded);
    s.block(10.0, &[pointer], &[(1, 0.9, &[next]), (2, 0.1, &[])]);
    s.through_r3(Opcode::Return, next);
    s.block(1.0, &[], &[]);
    assert_eq!(s.traffic(), [[], [], []]);
}

/// A loop that uses its function's argument, and calls out in this share of its rounds.
fn loop_with_call(share: f32) -> Vec<Vec<Opcode>> {
    let mut s = Sketch::new();
    let [argument] = s.ints();
    s.through_r3(Opcode::Receive, argument);
    s.block(1.0, &[], &[(1, 1.0, &[])]);
    s.branch_on(argument);
    s.block(10.0, &[], &[(2, share, &[]), (3, 1.0 - share, &[])]);
    s.call();
    s.block(10.0 * share, &[], &[(3, 1.0, &[])]);
    s.branch_on(argument);
    s.block(10.0, &[], &[(1, 0.9, &[]), (4, 0.1, &[])]);
    s.through_r3(Opcode::Return, argument);
    s.block(1.0, &[], &[]);
    s.traffic()
}

#[test]
fn a_value_is_saved_round_a_rare_call_and_kept_across_a_frequent_one() {
    use Opcode::{Copy, Reload, Spill};
    assert_eq!(loop_with_call(0.001), [vec![], vec![], vec![Spill, Reload], vec![], vec![]]);
    assert_eq!(loop_with_call(0.9), [vec![Copy], vec![], vec![], vec![], vec![Copy]]);
}

#[test]
fn an_early_exit_moves_nothing() {
    let mut s = Sketch::new();
    let [argument] = s.ints();
    s.through_r3(Opcode::Receive, argument);
    s.branch_on(argument);
    s.block(1.0, &[], &[(1, 0.5, &[]), (2, 0.5, &[])]);
    s.through_r3(Opcode::Return, argument);
    s.block(0.5, &[], &[]);
    for _ in 0..9 {
        let [loaded] = s.ints();
        s.call();
        s.op(Op::Lbz, loaded, argument);
    }
    s.through_r3(Opcode::Return, argument);
    s.block(0.5, &[], &[]);
    assert_eq!(s.traffic(), [vec![], vec![], vec![Opcode::Copy; 2]]);
}

#[test]
fn the_checker_finds_a_wrong_register_and_a_clobbered_one() {
    let outcome = |read: u8, calls: bool| {
        let mut s = Sketch::new();
        let [argument] = s.ints();
        s.through_r3(Opcode::Receive, argument);
        if calls {
            s.call();
        }
        s.0.push(Opcode::Return, &[Operand::fixed(argument, Access::Use, Reg::gpr(read))], 0, Link::None);
        s.block(1.0, &[], &[]);
        super::check::check(&s.0.func, usize::MAX).map_err(|error| error.to_string())
    };
    assert_eq!(outcome(3, false), Ok(()));
    assert!(outcome(4, false).unwrap_err().contains("%0:r4 is not in that register"));
    assert!(outcome(3, true).unwrap_err().contains("%0:r3 is not in that register"));
}
