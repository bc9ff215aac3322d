//! Inline assembly with an empty template: a barrier, and a way to hide a value from the optimizer. Its operands still
//! get the registers that their constraints name.

use super::facts::Ext;
use super::{Context, class_of};
use crate::mir::registers::{CRS, Constraint, GPRS, VSRS};
use crate::mir::{Access, Class, Operand, Snippet};
use brisel_ir::{Constant, Error, InlineAsm, Op, Result, Type, Value};
use brisel_isa::{Reg, RegSet};
use smallvec::SmallVec;

/// GCC's limit.
const MAX_OPERANDS: usize = 30;

/// The allocatable register in a constraint such as `{r5}`.
fn named_register(constraint: &str) -> Option<Reg> {
    let name = constraint.strip_prefix('{')?.strip_suffix('}')?;
    let (file, number) =
        if name == "cc" { ("cr", "0") } else { name.split_at(name.find(|c: char| c.is_ascii_digit())?) };
    let reg = match (file, number.parse().ok()?) {
        ("r" | "x", number @ ..32) => Reg::gpr(number),
        ("f", number @ ..32) => Reg::fpr(number),
        ("v", number @ ..32) => Reg::vr(number),
        ("vs", number @ ..64) => Reg::vsr(number),
        ("cr", number @ ..8) => Reg::cr(number),
        _ => return None,
    };
    GPRS.union(CRS).union(VSRS).contains(reg).then_some(reg)
}

fn operand_for(constraint: &str, class: Class, operand: Operand) -> Result<Operand> {
    match named_register(constraint) {
        Some(reg) if class.registers().contains(reg) => Ok(Operand::fixed(operand.vreg, operand.access, reg)),
        None if !constraint.contains('{') => Ok(operand),
        _ => Err(Error::unsupported(format_args!("the inline assembly constraint `{constraint}`"))),
    }
}

impl<'a> Context<'a> {
    pub(super) fn inline_assembly(&self, call: Value) -> Option<&'a InlineAsm> {
        let callee = &self.func[self.func.operands(call)[0]];
        match (callee.op == Op::Constant).then(|| self.module.constants.get(callee.constant()))? {
            Constant::InlineAsm(assembly) => Some(assembly),
            _ => None,
        }
    }

    /// The legal types of the parts of `ty`.
    fn part_types(&self, ty: Type) -> SmallVec<[Type; 2]> {
        let mut types = SmallVec::new();
        if !ty.is_void() {
            crate::legalize::parts(&self.module.types, ty, &mut |part| types.push(part));
        }
        types
    }

    pub(super) fn empty_assembly(&mut self, call: Value, assembly: &InlineAsm) -> Result<()> {
        let mut lines = assembly.template.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        if !lines.all(|line| line.is_empty() || line.starts_with(b"#")) {
            return Err(Error::unsupported("inline assembly with instructions"));
        }
        let (types, text) = (&self.module.types, String::from_utf8_lossy(&assembly.constraints));
        let signature = self.func.call_site(call).and_then(|site| types.as_function(site.signature));
        let (result, params) =
            signature.map_or((Type::VOID, &[][..]), |signature| (signature.result, &signature.params));
        let mut outputs = types.as_struct(result).map_or(std::slice::from_ref(&result), |tuple| &tuple.fields).iter();
        let (mut params, mut arguments) = (params.iter(), self.func.call_arguments(call).iter());
        let mismatch = || Error::malformed("the constraints of inline assembly do not match its operands");
        let (mut operands, mut clobbers) = (Vec::<Operand>::new(), RegSet::EMPTY);
        let (mut results, mut defined_by) = (Vec::new(), Vec::new());
        for constraint in text.split(',').filter(|constraint| !constraint.is_empty()) {
            let code = constraint.trim_start_matches(['=', '&', '%', '*']).split('|').next().unwrap_or_default();
            let first = operands.len();
            if let Some(name) = constraint.strip_prefix('~') {
                clobbers = named_register(name).map_or(clobbers, |reg| clobbers.union(RegSet::of(reg)));
            } else if constraint.starts_with('=') && !constraint.contains('*') {
                for ty in self.part_types(*outputs.next().ok_or_else(mismatch)?) {
                    let reg = self.mir.add_vreg(class_of(ty));
                    results.push(reg);
                    operands.push(operand_for(code, class_of(ty), Operand::new(reg, Access::Def))?);
                }
            } else {
                let tied: Option<&std::ops::Range<usize>> =
                    code.parse::<usize>().ok().and_then(|output| defined_by.get(output));
                let mut tied = tied.cloned().unwrap_or_default();
                for ty in self.part_types(*params.next().ok_or_else(mismatch)?) {
                    let argument = *arguments.next().ok_or_else(mismatch)?;
                    let def = tied.next().filter(|&def| operands[def].is_def());
                    let Some(def) = def else {
                        if !self.is_constant(argument) || code.contains('{') {
                            operands.push(operand_for(
                                code,
                                class_of(ty),
                                Operand::new(self.reg(argument), Access::Use),
                            )?);
                        }
                        continue;
                    };
                    if self.mir.vregs[operands[def].vreg].class != class_of(ty) {
                        return Err(Error::unsupported("inline assembly that ties operands of different kinds"));
                    }
                    operands.push(Operand {
                        vreg: self.reg(argument),
                        access: Access::TiedTo(def as u8),
                        ..operands[def]
                    });
                }
            }
            defined_by.push(first..operands.len());
        }
        // Only an input that shares an output's register can be read. Leaving out the others lets there be any number.
        let is_read =
            |operand: &Operand| matches!(operand.access, Access::TiedTo(_)) || operand.constraint == Constraint::Fixed;
        let defs = operands.iter().rposition(Operand::is_def).map_or(0, |last| last + 1);
        let kept = |(index, operand): (usize, Operand)| (index < defs || is_read(&operand)).then_some(operand);
        let operands: Vec<_> = operands.into_iter().enumerate().filter_map(kept).collect();
        if operands.len() > 2 * MAX_OPERANDS || defs + 2 > GPRS.minus(clobbers).len().max(2) as usize {
            return Err(Error::unsupported("inline assembly with more outputs than there are registers"));
        }
        self.snippet(&operands, Snippet { insts: Vec::new(), clobbers });
        self.define_results(call, &results, Ext::empty());
        Ok(())
    }
}
