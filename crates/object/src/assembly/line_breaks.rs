//! Names with line breaks, which no one spelling gets through both assemblers.
//!
//! clang takes a line break in quotes as it is, and has no escape for one. GNU as ends an operand there, and takes an
//! escape in only a few directives. So such a module is printed once for each, and GNU as stops after its own copy. In
//! that copy a label stands in for the symbol, and expressions reach the symbol itself through a `.weakref`.
//!
//! GNU as meets a raw line break only in directives at the very start of the text. It reads in chunks of 32 KiB that end
//! at a line break, so further on the rest of a name could be taken for code.

use super::names::{section_names, write_name, write_string};
use super::{Printer, scope_directives};
use crate::model::{Binding, Model, Place, SymbolEntry, SymbolId};
use brisel_ir::{EntityVec, Error, Result};

/// What follows a stand-in's name in an expression.
pub const REFERENCE: &str = ".ref";
const MAX_RAW_BYTES: usize = 16 << 10;

/// Who reads the text. It matters only to names with line breaks.
#[derive(Clone, Copy, PartialEq)]
pub enum Assembler {
    Gnu,
    Clang,
}

impl Assembler {
    pub fn needs_stand_in(self, symbol: &SymbolEntry) -> bool {
        self == Assembler::Gnu && symbol.binding != Binding::Private && has_line_break(&symbol.name)
    }
}

pub fn has_line_break(name: &[u8]) -> bool {
    name.iter().any(|byte| b"\n\r".contains(byte))
}

/// Has `print` append the model to some text, as often as it takes.
pub fn for_each_assembler(model: &Model, print: impl Fn(Assembler, Vec<u8>) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let has_stand_ins = model.symbols.iter().any(|symbol| Assembler::Gnu.needs_stand_in(symbol));
    if !has_stand_ins && !section_names(model).any(has_line_break) {
        return print(Assembler::Clang, Vec::new());
    }
    let mut text = print(Assembler::Gnu, b"\t.ifdef .gasversion.\n".into())?;
    // `.end` cannot stand inside a condition.
    text.extend(b"\t.macro stop\n\t.end\n\t.endm\n\t.else\n\t.macro stop\n\t.endm\n\t.endif\n\tstop\n\n");
    print(Assembler::Clang, text)
}

impl Printer<'_> {
    /// Declares each symbol that has a stand-in. This must come first in the text.
    pub(super) fn introduce_stand_ins(&mut self, needed: &EntityVec<SymbolId, bool>) -> Result<()> {
        let (model, assembler) = (self.model, self.assembler);
        let symbols = || model.symbols.entries().filter(|&(id, symbol)| needed[id] && assembler.needs_stand_in(symbol));
        for (_, symbol) in symbols() {
            for directive in scope_directives(symbol).filter(|&directive| directive != ".globl") {
                write!(self, "\t{directive} ");
                write_name(&mut self.out, &symbol.name)?;
                self.text("\n");
                if self.out.len() > MAX_RAW_BYTES {
                    let what = "more than 16 KiB of weak, hidden or protected names with line breaks in assembly text";
                    return Err(Error::unsupported(what));
                }
            }
        }
        for (id, symbol) in symbols() {
            let (name, label) = self.name_and_stand_in(id);
            writeln!(self, "\t.weakref {label}{REFERENCE}, {name}");
            if symbol.binding == Binding::Global {
                writeln!(self, "\t.globl {name}");
            }
            if let Place::Common { align } = symbol.place {
                writeln!(self, "\t.comm {name}, {}, {align}", symbol.size);
            }
        }
        Ok(())
    }

    /// Makes a symbol a copy of its stand-in, if it has one. That must be complete: GNU as would replace a symbol that
    /// is set to a later label by that label in some expressions, and so bind it too early.
    pub(super) fn define_by_stand_in(&mut self, id: SymbolId) {
        if self.assembler.needs_stand_in(&self.model.symbols[id]) {
            let (name, label) = self.name_and_stand_in(id);
            writeln!(self, "\t.set {name}, {label}");
        }
    }

    /// Both are ASCII.
    fn name_and_stand_in(&self, id: SymbolId) -> (String, String) {
        let mut name = Vec::new();
        write_string(&mut name, &self.model.symbols[id].name);
        (String::from_utf8_lossy(&name).into(), String::from_utf8_lossy(self.names.get(id)).into())
    }
}
