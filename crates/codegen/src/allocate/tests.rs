//! Random machine functions, allocated under the checker.

use super::Allocator;
use crate::mir::{
    Access, Block, BlockData, Class, Constraint, Edge, Function, Link, Opcode, Operand, Recipe, Snippet, Span, VReg,
};
use crate::{FramePointer, OptLevel, Subtarget};
use brisel_ir::analysis::{Cfg, Dominators};
use brisel_ir::{CodeModel, Value};
use brisel_isa::{Cpu, Op, Reg, RegSet};

const CLASSES: [Class; 4] = [Class::Int, Class::Float, Class::Vector, Class::Condition];
const TARGET: Subtarget = Subtarget {
    cpu: Cpu::Pwr8,
    altivec: true,
    vsx: true,
    pc_relative: false,
    prefixed: false,
    level: OptLevel::O2,
    optimize_size: false,
    minimize_size: false,
    return_hash: None,
    patch_room: [0; 2],
    pic: false,
    code_model: CodeModel::Medium,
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
    for seed in 0..200 {
        allocator.live.hulls_only = seed % 4 == 0;
        let mut func = random_function(seed);
        if let Err(error) = allocator.run(&mut func, &TARGET, true) {
            panic!("seed {seed}: {error}\n{}\n{func}", random_function(seed));
        }
    }
}
