//! Everything after register allocation: from machine code with registers to the function's bytes.
//!
//! The frame is planned first. Each block is then encoded into a piece that holds no branch to another, so that layout
//! knows every size and can split, merge and copy pieces freely. Branches are made last.

mod assemble;
pub(crate) mod body;
mod exceptions;
mod expand;
pub(crate) mod memory;
mod pseudo;

use crate::Subtarget;
use crate::debug::{self, Provenance};
use crate::frame::{Frame, ShrinkWrap};
use crate::layout::Layout;
use crate::mir::{self, Block};
use brisel_ir::metadata::AttachmentKind;
use brisel_ir::{Error, Module, Result};
use brisel_object::{FunctionCode, LocalEntry};

/// The alignment of a function, unless it is to be small.
const FUNCTION_ALIGN: u32 = 16;

/// Finishes one allocated function after another.
#[derive(Debug, Default)]
pub struct Finisher {
    frame: Frame,
    wrap: ShrinkWrap,
    body: body::Body,
    constants: pseudo::Constants,
    crossings: rustc_hash::FxHashMap<Block, Block>,
    layout: Layout,
    pads: exceptions::Pads,
    assembler: assemble::Assembler,
    tracker: debug::Tracker,
}

impl Finisher {
    /// `source` is the IR that `function` was selected from.
    pub fn run(
        &mut self,
        module: &Module,
        source: &brisel_ir::Function,
        function: &mut mir::Function,
        target: &Subtarget,
        provenance: Provenance<'_>,
    ) -> Result<FunctionCode> {
        let attributes = &module.attributes_of(function.id).function;
        self.frame.plan(function, attributes, target)?;
        self.wrap.place(function, &self.frame, target.optimizes());
        if !target.pc_relative {
            self.frame.place_toc_save(self.wrap.frequency);
        }
        expand::Expander {
            function,
            target,
            frame: &self.frame,
            wrap: &self.wrap,
            body: &mut self.body,
            constants: &mut self.constants,
            has_lines: source.own_attachments.iter().any(|attachment| attachment.0 == AttachmentKind::DBG),
            framed: false,
            piece: body::Piece::default(),
            epilogue: Block::NONE,
            crossings: &mut self.crossings,
        }
        .run()?;
        self.layout.run(&mut self.body, target, !function.frame.no_merge);

        let mut code = FunctionCode {
            id: function.id,
            align: if target.optimize_size { 4 } else { FUNCTION_ALIGN },
            literals: function.literals.clone(),
            names: std::mem::take(&mut self.body.names),
            ..FunctionCode::default()
        };
        code.read_attachments(module, source)?;
        self.pads.describe(module, source, function, &self.body, &mut code)?;
        let (calls, names_toc) = (!function.calls.is_empty(), function.frame.uses_toc || self.body.uses_toc);
        if target.pc_relative && calls && names_toc {
            return Err(Error::unsupported("use of the TOC pointer in PC-relative code that makes calls"));
        }
        if target.loses_toc || target.pc_relative && !names_toc && (calls || !function.snippets.is_empty()) {
            code.local_entry = LocalEntry::ClobbersToc;
        }
        let job = assemble::Job {
            function,
            body: &self.body,
            placed: &self.layout.placed,
            frame: &self.frame,
            patch_room: target.patch_room,
            pad_numbers: &self.pads.numbers,
            uses_toc: names_toc,
        };
        self.assembler.run(&job, &mut code)?;
        if !self.body.first_words.is_empty() {
            code.source = self.tracker.run(&debug::Job {
                module,
                source,
                function,
                provenance,
                frame: &self.frame,
                wrap: &self.wrap,
                body: &self.body,
                placed: &self.layout.placed,
                origins: &self.assembler.origins,
                extents: &self.assembler.extents,
                size: code.bytes.len() as u32,
            });
        }
        Ok(code)
    }

    /// Those of the last function's inline assembly.
    pub fn assembly_warnings(&self) -> &[String] {
        &self.body.assembly_warnings
    }

    /// The bytes by which the last function's prologue moves the stack pointer.
    pub fn frame_size(&self) -> u64 {
        self.frame.size as u64
    }
}
