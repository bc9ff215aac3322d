//! Turns each block of allocated machine code into a piece, and adds the prologue and the epilogues.
//!
//! All returns from the frame jump to one epilogue, which layout copies where that pays.

use super::body::{Body, Exit, Note, Piece, Test};
use super::pseudo::Constants;
use crate::Subtarget;
use crate::frame::{Frame, ShrinkWrap, TOC_SAVE};
use crate::mir::{Block, CallInfo, Function, Inst, Link, Opcode, Span};
use brisel_ir::{Error, ErrorKind, Result, Value};
use brisel_isa::{CrBit, Op, Reg, RegSet, bo};
use brisel_object::{Fixup, Reference};

/// Holds the address of a function that is called through a pointer.
const CALLEE: Reg = Reg::gpr(12);

pub(super) struct Expander<'a> {
    pub function: &'a Function,
    pub target: &'a Subtarget,
    pub frame: &'a Frame,
    pub wrap: &'a ShrinkWrap,
    pub body: &'a mut Body,
    pub constants: &'a mut Constants,
    /// Whether the function has debug information.
    pub has_lines: bool,
    /// Whether the code at hand runs with the frame.
    pub framed: bool,
    /// The piece at hand.
    pub piece: Piece,
    /// The shared epilogue and return, once there is one.
    pub epilogue: Block,
    /// For each block at the border of the frame's region, the piece that leads to it from the other side.
    pub crossings: &'a mut rustc_hash::FxHashMap<Block, Block>,
}

pub(super) fn malformed(inst: &Inst) -> Error {
    Error::new(ErrorKind::Internal, format!("cannot emit the machine instruction {:?}", inst.opcode))
}

impl Expander<'_> {
    pub fn run(&mut self) -> Result<()> {
        let function = self.function;
        self.body.reset(function.blocks.len(), function.tables.len());
        self.body.names.clone_from(&function.names);
        self.crossings.clear();
        self.body.first_words.resize(if self.has_lines { function.insts.len() } else { 0 }, 0);
        for (block, data) in function.blocks.entries().filter(|(_, data)| !data.insts.range().is_empty()) {
            self.body.pieces[block] = self.block(block, self.wrap.is_framed(block), data.frequency)?;
        }
        let entrance = |&(label, block)| (label, self.crossings.get(&block).copied().unwrap_or(block));
        self.body.labels.extend(function.labels.iter().map(entrance));
        Ok(())
    }

    fn open(&mut self, framed: bool, frequency: f32) {
        let words = Span::new(self.body.words.len(), self.body.words.len());
        self.framed = framed;
        self.piece = Piece { words, frequency, state: self.frame.state(framed), ..Piece::default() };
    }

    fn close(&mut self) -> Piece {
        self.credit(Value::NONE);
        self.piece.words.end = self.body.words.len() as u32;
        self.piece
    }

    /// Notes where the words since the last call came from.
    #[inline]
    fn credit(&mut self, origin: Value) {
        if self.has_lines {
            self.body.origins.resize(self.body.words.len(), origin);
        }
    }

    fn block(&mut self, block: Block, framed: bool, frequency: f32) -> Result<Piece> {
        self.open(framed, frequency);
        if block == Block::ENTRY && framed {
            self.piece.state = self.frame.state(false);
            self.piece.sealed = self.frame.is_allocated_in_steps();
            self.frame.prologue(self.body);
        }
        self.insts(block)?;
        let mut piece = self.close();
        if let Some(last) = self.function.insts_of(block).last() {
            piece.exit_origin = last.origin;
            self.connect(&mut piece, block, last, framed)?;
        }
        Ok(piece)
    }

    fn insts(&mut self, block: Block) -> Result<()> {
        self.credit(Value::NONE);
        for (index, inst) in self.function.blocks[block].insts.range().zip(self.function.insts_of(block)) {
            // A copy of the block must not take the place of the original.
            if self.has_lines && self.framed == self.wrap.is_framed(block) {
                self.body.first_words[index] = self.body.words.len() as u32;
            }
            self.inst(inst).map_err(|error| inst.origin.get().into_iter().fold(error, Error::or_at))?;
            self.credit(inst.origin);
        }
        Ok(())
    }

    /// Fills in where a piece goes. This may make other pieces.
    fn connect(&mut self, piece: &mut Piece, block: Block, last: &Inst, framed: bool) -> Result<()> {
        let (edges, frequency) = (self.function.edges_of(block), piece.frequency);
        let follow = |this: &mut Self, index: usize| {
            let edge = edges.get(index).ok_or_else(|| malformed(last))?;
            match framed != this.wrap.is_framed(edge.to) {
                true => this.crossing(edge.to, frequency * edge.probability),
                false => Ok(edge.to),
            }
        };
        let branch = |this: &mut Self, bo: i64, bit| {
            let targets = [follow(this, 0)?, follow(this, 1)?];
            Ok::<_, Error>(Exit::Branch(Test { bo: bo as u8, bit }, targets, edges[0].probability))
        };
        piece.exit = match last.opcode {
            Opcode::Return if framed => Exit::Jump(self.shared_epilogue(frequency)?),
            Opcode::Return => Exit::Return,
            Opcode::Jump => Exit::Jump(follow(self, 0)?),
            Opcode::Call if edges.len() == 2 => {
                if let Some(pad) = piece.pad {
                    self.body.pads[pad as usize].0 = edges[1].to;
                }
                Exit::Jump(follow(self, 0)?)
            }
            Opcode::Branch => {
                let bit = self.function.operands_of(last)[0].reg.bit(last.cr_bit(0));
                branch(self, if last.imm != 0 { bo::IF_SET } else { bo::IF_CLEAR }, bit)?
            }
            Opcode::Count => branch(self, bo::CTR_NONZERO, Reg::cr(0).bit(CrBit::Lt))?,
            Opcode::Indirect => {
                let start = self.body.targets.len();
                for index in 0..edges.len() {
                    let target = follow(self, index)?;
                    self.body.targets.push(target);
                }
                match last.link {
                    Link::Table(table) => self.body.tables[table as usize] = Some(start as u32),
                    _ => piece.computed_goto = true,
                }
                Exit::Indirect(Span::new(start, self.body.targets.len()))
            }
            Opcode::TailCall | Opcode::Unreachable => Exit::Stop,
            _ => return Err(malformed(last)),
        };
        Ok(())
    }

    fn finish_piece(&mut self, exit: Exit) -> Block {
        let piece = Piece { exit, ..self.close() };
        self.body.pieces.add(piece)
    }

    fn shared_epilogue(&mut self, frequency: f32) -> Result<Block> {
        if self.epilogue.is_none() {
            self.open(true, 0.0);
            self.frame.epilogue(self.body, RegSet::EMPTY)?;
            let mut insts = self.function.insts.iter().rev().take_while(|_| self.has_lines);
            self.piece.exit_origin =
                insts.find(|inst| inst.opcode == Opcode::Return).map_or(Value::NONE, |inst| inst.origin);
            self.credit(self.piece.exit_origin);
            self.epilogue = self.finish_piece(Exit::Return);
        }
        self.body.pieces[self.epilogue].frequency += frequency;
        Ok(self.epilogue)
    }

    /// The piece that builds the frame or takes it down on the way to `block`.
    fn crossing(&mut self, block: Block, frequency: f32) -> Result<Block> {
        let piece = match self.crossings.get(&block) {
            Some(&piece) => piece,
            None if self.wrap.is_framed(block) => self.way_in(block),
            None => self.way_out(block)?,
        };
        self.crossings.insert(block, piece);
        self.body.pieces[piece].frequency += frequency;
        if self.body.pieces[piece].exit == Exit::Jump(self.epilogue) {
            self.shared_epilogue(frequency)?;
        }
        Ok(piece)
    }

    fn way_in(&mut self, block: Block) -> Block {
        self.open(false, 0.0);
        self.frame.prologue(self.body);
        self.wrap.stand_ins.live_into(block).for_each(|(saved, stand_in)| self.copy(saved, stand_in));
        self.finish_piece(Exit::Jump(block))
    }

    fn way_out(&mut self, block: Block) -> Result<Block> {
        let is_copied = ShrinkWrap::is_short_return(self.function, block);
        let next = if is_copied { self.shared_epilogue(0.0)? } else { block };
        self.open(true, 0.0);
        self.wrap.stand_ins.live_into(block).for_each(|(saved, stand_in)| self.copy(stand_in, saved));
        if is_copied {
            self.insts(block)?;
        } else {
            self.frame.epilogue(self.body, RegSet::EMPTY)?;
        }
        Ok(self.finish_piece(Exit::Jump(next)))
    }

    fn callee(&self, call: &CallInfo) -> Option<Reference> {
        call.callee.map(|callee| match callee.kind {
            Fixup::Call if self.target.pc_relative => Reference { kind: Fixup::CallNoToc, ..callee },
            _ => callee,
        })
    }

    pub(super) fn call(&mut self, call: &CallInfo) {
        let (call, keeps_toc) = (CallInfo { callee: self.callee(call), ..*call }, !self.target.pc_relative);
        let body = &mut *self.body;
        if call.callee.is_some() {
            body.put_inst(&brisel_isa::Inst::new(Op::Bl, &[], 0), call.callee);
        } else {
            if keeps_toc && !self.frame.saves_toc {
                body.put(Op::Std, &[Reg::TOC, Reg::SP], TOC_SAVE);
            }
            body.put(Op::Mtctr, &[CALLEE], 0);
            body.put(Op::Bctrl, &[], 0);
        }
        if !call.landing_pad.is_none() {
            (self.piece.pad, self.piece.sealed) = (Some(body.pads.len() as u32), true);
            body.pads.push((Block::NONE, call.landing_pad));
            body.annotate(Note::Throws(call.callee, self.piece.pad));
        } else if call.may_unwind {
            body.annotate(Note::Throws(call.callee, None));
        }
        if keeps_toc && call.callee.is_none() {
            body.put(Op::Ld, &[Reg::TOC, Reg::SP], TOC_SAVE);
        } else if keeps_toc && call.may_change_toc {
            body.put(Op::Nop, &[], 0);
        }
    }

    pub(super) fn tail_call(&mut self, inst: &Inst, call: &CallInfo) -> Result<()> {
        if call.callee.is_none() {
            self.body.put(Op::Mtctr, &[CALLEE], 0);
        }
        if self.framed {
            let operands = self.function.operands_of(inst).iter();
            let live = operands.fold(RegSet::EMPTY, |live, operand| live.union(RegSet::of(operand.reg)));
            self.frame.epilogue(self.body, live)?;
        }
        let op = if call.callee.is_some() { Op::B } else { Op::Bctr };
        self.body.put_inst(&brisel_isa::Inst::new(op, &[], 0), self.callee(call));
        Ok(())
    }
}
