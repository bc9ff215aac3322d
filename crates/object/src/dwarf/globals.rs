//! What a compile unit lists, and where global variables are.

use super::entries::Describer;
use super::expression::{Program, fragment};
use super::tree::Kind;
use crate::model::{Relocation, RelocationKind, SymbolId};
use brisel_ir::metadata::{AttachmentKind, Field, MdId};
use brisel_ir::{GlobalId, Module};
use gimli::constants as dw;
use rustc_hash::FxHashMap;

/// The ABI counts a thread-local variable's offset from this far into its block, and debuggers from the start.
const THREAD_OFFSET_BIAS: i64 = 0x8000;

/// A `DIExpression`, and the global that it starts from, if any.
type Part = (MdId, GlobalId);

#[derive(Debug, Default)]
pub(super) struct Globals {
    /// By `DIGlobalVariable`. The optimizer may have split one into several globals and constants.
    parts: FxHashMap<MdId, Vec<Part>>,
    /// The blocks that hold addresses, ascending, each with its relocations.
    pub relocations: Vec<(u32, Vec<Relocation>)>,
}

impl Globals {
    pub fn new(module: &Module) -> Globals {
        let view = module.metadata_view();
        let variables = module.globals.entries().filter(|(_, it)| it.is_emitted() && it.as_function().is_none());
        let attached = variables.flat_map(|(id, global)| {
            global.attachments.iter().filter(|it| it.0 == AttachmentKind::DBG).map(move |it| (it.1, id))
        });
        let units = module.named_metadata("llvm.dbg.cu").iter();
        let listed = units.flat_map(|&unit| view.elements(view.child(unit, Field::Globals)));
        let mut globals = Globals::default();
        for (pair, global) in attached.chain(listed.map(|pair| (pair, GlobalId::NONE))) {
            globals
                .parts
                .entry(view.child(pair, Field::Var))
                .or_default()
                .push((view.child(pair, Field::Expr), global));
        }
        globals
    }
}

impl Describer<'_> {
    pub(super) fn add_listed(&mut self, unit: MdId) {
        let view = self.view;
        view.elements(view.child(unit, Field::Globals)).for_each(|pair| _ = self.entry(view.child(pair, Field::Var)));
        for list in [Field::Enums, Field::RetainedTypes, Field::Imports] {
            view.elements(view.child(unit, list)).for_each(|node| _ = self.entry(node));
        }
        self.fill_entries();
    }

    /// Sets the location of the open entry.
    pub(super) fn locate_global(&mut self, variable: MdId) {
        let mut parts = self.progress.globals.parts.remove(&variable).unwrap_or_default();
        parts.sort_by_key(|part| fragment(self.view, part.0));
        let (mut program, mut relocations, mut described) = (Program::default(), Vec::new(), 0);
        for (expression, global) in parts {
            program.part(&mut described, fragment(self.view, expression), |program| {
                let relocation = global.get().map(|global| self.push_address(program, global));
                let start = program.0.len();
                program.apply_whole(self.view, expression)?;
                let is_constant = program.0[start..].last() == Some(&dw::DW_OP_stack_value.0);
                (relocation.is_some() || is_constant).then(|| relocations.extend(relocation))
            });
        }
        if !program.0.is_empty() {
            let block = self.tree.add_block(&program.0);
            self.tree.set(dw::DW_AT_location, Kind::Relocated, block);
            self.progress.globals.relocations.push((block, relocations));
        }
    }

    fn push_address(&self, program: &mut Program, global: GlobalId) -> Relocation {
        let is_shared = self.module.globals[global].thread_local.is_none();
        program.op(if is_shared { dw::DW_OP_addr } else { dw::DW_OP_const8u });
        let (offset, symbol) = (program.0.len() as u64, SymbolId(global.0));
        program.0.extend([0; 8]);
        if is_shared {
            return Relocation { offset, kind: RelocationKind::Absolute(8), symbol, addend: 0 };
        }
        program.op(if self.version >= 3 { dw::DW_OP_form_tls_address } else { dw::DW_OP_GNU_push_tls_address });
        Relocation { offset, kind: RelocationKind::ThreadOffset, symbol, addend: THREAD_OFFSET_BIAS }
    }
}
