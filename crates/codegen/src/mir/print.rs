//! Machine code as text, for `--print-after`.

use super::{Access, Constraint, Function, Link, Opcode, Operand};
use brisel_isa::Reg;
use std::fmt::{Display, Formatter, Result};

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self.access {
            Access::Use => "",
            Access::Def => "=",
            Access::EarlyDef => "=&",
            Access::TiedTo(_) => "+",
        })?;
        if !self.vreg.is_none() {
            write!(f, "{:?}", self.vreg)?;
        }
        if self.constraint == Constraint::Fixed || self.reg != Reg::R0 {
            let files = [(self.reg.is_gpr(), "r"), (self.reg.is_cr(), "cr"), (self.reg.is_fpr(), "f")];
            write!(f, ":{}{}", files.iter().find(|file| file.0).map_or("v", |file| file.1), self.reg.number())?;
        }
        Ok(())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        for (vreg, _) in self.vregs.entries().filter(|(_, data)| data.floating) {
            self.recipe(vreg).map_or(Ok(()), |recipe| writeln!(f, "{vreg:?} = {recipe:?}"))?;
        }
        for (block, data) in self.blocks.entries().filter(|(_, data)| !data.insts.range().is_empty()) {
            writeln!(f, "{block:?}{:?}: ; runs {:.3}", self.list(data.params), data.frequency)?;
            for inst in self.insts_of(block) {
                match inst.opcode {
                    Opcode::Isa(op) => write!(f, "  {}", op.mnemonic())?,
                    pseudo => write!(f, "  {pseudo:?}")?,
                }
                self.operands_of(inst).iter().try_for_each(|operand| write!(f, " {operand}"))?;
                if inst.imm != 0 {
                    write!(f, " #{:#x}", inst.imm)?;
                }
                match inst.link {
                    Link::None => writeln!(f)?,
                    Link::Reference(index) => writeln!(f, " {:?}", self.references[index as usize])?,
                    link => writeln!(f, " {link:?}")?,
                }
            }
            for edge in self.edges_of(block) {
                writeln!(f, "  -> {:?}{:?} ; {:.3}", edge.to, self.list(edge.arguments), edge.probability)?;
            }
        }
        Ok(())
    }
}
