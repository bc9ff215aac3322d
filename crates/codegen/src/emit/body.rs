//! A function as encoded instructions in pieces that may be put in any order.
//!
//! A piece holds no branch to another: its [`Exit`] says where control goes, and layout decides which branches that
//! takes. Whatever else is known of an instruction travels with it as a [`Note`], so pieces can be split and copied.

use crate::frame::UnwindState;
use crate::mir::{Block, Span};
use brisel_ir::{EntityVec, Value};
use brisel_isa::{Inst, Op, Reg, bo};
use brisel_object::Reference;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Note {
    Fixup(Reference),
    /// A call that may unwind: to this entry of [`Body::pads`], or else to the caller.
    Throws(Option<Reference>, Option<u32>),
    /// The first word of a prefixed instruction.
    Prefix(Option<Reference>),
    /// Not a word, but `nop`s up to a multiple of this many bytes.
    Align(u32),
    /// Not a word, but the start of the `asm` statement with this entry of [`Body::annexes`].
    Annex(u32),
    /// How to unwind from the next instruction on.
    Unwind(UnwindState),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Word {
    pub bits: u32,
    /// An index into the body's notes, or `u32::MAX`.
    note: u32,
}

/// What a conditional branch tests.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Test {
    pub bo: u8,
    pub bit: Reg,
}

impl Test {
    pub fn inverse(self) -> Test {
        let flip = if bo::counts(self.bo.into()) { bo::CTR_NONZERO ^ bo::CTR_ZERO } else { bo::IF_SET ^ bo::IF_CLEAR };
        Test { bo: self.bo ^ flip as u8, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Debug, Default)]
pub(crate) enum Exit {
    /// Control never gets to the end, or the last word is a tail call.
    #[default]
    Stop,
    Return,
    Jump(Block),
    /// To the first target if the test holds, which it does with this probability.
    Branch(Test, [Block; 2], f32),
    /// To CTR, which holds one of these [`Body::targets`].
    Indirect(Span),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Piece {
    pub words: Span,
    pub exit: Exit,
    /// The IR instruction that the exit came from.
    pub exit_origin: Value,
    pub frequency: f32,
    /// How to unwind from its start.
    pub state: UnwindState,
    /// The most words that its alignments add.
    pub padding: u32,
    /// Whether its words must stay together.
    pub sealed: bool,
    /// Whether it ends in a computed goto, as opposed to a jump through a table.
    pub computed_goto: bool,
    /// The entry of [`Body::pads`] to which its last call unwinds.
    pub pad: Option<u32>,
}

impl Piece {
    #[inline]
    pub fn len(&self) -> u32 {
        self.words.end - self.words.start
    }
}

#[derive(Debug, Default)]
pub(crate) struct Body {
    /// The first ones are the blocks of the machine function, under the same numbers.
    pub pieces: EntityVec<Block, Piece>,
    pub words: Vec<Word>,
    notes: Vec<Note>,
    /// The IR instruction that each word came from, as far as it goes. Empty without debug information.
    pub origins: Vec<Value>,
    /// For each instruction of the function, the index of its first word. Empty without debug information.
    pub first_words: Vec<u32>,
    pub targets: Vec<Block>,
    /// For each jump table, where its block's edges start in `targets`; `None` if nothing jumps through it.
    pub tables: Vec<Option<u32>>,
    /// Each IR block whose address is taken, with its piece.
    pub labels: Vec<(Block, Block)>,
    /// Where each invoke unwinds to, with the IR's `landingpad`.
    pub pads: Vec<(Block, Value)>,
    pub has_prefixed: bool,
    /// The symbols that inline assembly names.
    pub names: Vec<brisel_ir::Bytes>,
    pub annexes: Vec<brisel_object::Annex>,
    /// Whether inline assembly needs the TOC pointer.
    pub uses_toc: bool,
    /// How far inline assembly has said that it moves the stack pointer.
    pub cfa_change: i64,
    /// How much of its limit inline assembly has used.
    pub assembly_size: usize,
    pub assembly_warnings: Vec<String>,
}

impl Body {
    pub fn reset(&mut self, block_count: usize, table_count: usize) {
        self.pieces.reset(block_count, Piece::default());
        self.words.clear();
        self.notes.clear();
        self.origins.clear();
        self.targets.clear();
        self.tables.clear();
        self.tables.resize(table_count, None);
        self.labels.clear();
        self.pads.clear();
        self.names.clear();
        self.annexes.clear();
        self.assembly_warnings.clear();
        (self.has_prefixed, self.uses_toc, self.cfa_change, self.assembly_size) = (false, false, 0, 0);
    }

    /// Appends an instruction without a prefix.
    #[inline]
    pub fn put(&mut self, op: Op, regs: &[Reg], imm: i64) {
        self.put_word(Inst::new(op, regs, imm).encode() as u32);
    }

    #[inline]
    pub fn put_word(&mut self, bits: u32) {
        self.words.push(Word { bits, note: u32::MAX });
    }

    /// Appends any instruction.
    #[inline]
    pub fn put_inst(&mut self, inst: &Inst, reference: Option<Reference>) {
        let bits = inst.encode();
        self.put_word(bits as u32);
        if bits >> 32 != 0 {
            self.annotate(Note::Prefix(reference));
            self.put_word((bits >> 32) as u32);
            self.has_prefixed = true;
        } else if let Some(reference) = reference {
            self.annotate(Note::Fixup(reference));
        }
    }

    /// Sets the note of the last word.
    pub fn annotate(&mut self, note: Note) {
        if let Some(word) = self.words.last_mut() {
            word.note = self.notes.len() as u32;
            self.notes.push(note);
        }
    }

    #[inline]
    pub fn note(&self, word: Word) -> Option<&Note> {
        self.notes.get(word.note as usize)
    }

    #[inline]
    pub fn words_of(&self, piece: Block) -> &[Word] {
        &self.words[self.pieces[piece].words.range()]
    }

    /// Where control can go from a piece, exceptions included.
    pub fn successors(&self, piece: Block) -> impl Iterator<Item = Block> {
        let piece = &self.pieces[piece];
        let targets = match &piece.exit {
            Exit::Stop | Exit::Return => &[],
            Exit::Jump(to) => std::slice::from_ref(to),
            Exit::Branch(_, targets, _) => &targets[..],
            Exit::Indirect(targets) => &self.targets[targets.range()],
        };
        targets.iter().copied().chain(piece.pad.map(|pad| self.pads[pad as usize].0))
    }
}
