//! Describes what each landing pad catches.

use super::body::Body;
use crate::mir::{Block, Function};
use brisel_ir::{Compound, Constant, Error, GlobalId, Module, Op, Result, Value};
use brisel_object::{Clause, FunctionCode, LandingPad};
use rustc_hash::FxHashMap;

#[derive(Debug, Default)]
pub(super) struct Pads {
    /// For each of the body's pads, its index in [`FunctionCode::landing_pads`].
    pub numbers: Vec<u32>,
    known: FxHashMap<(Block, Value), u32>,
    selectors: FxHashMap<GlobalId, u32>,
}

impl Pads {
    /// Fills in the types and the landing pads, but for their offsets.
    pub fn describe(
        &mut self,
        module: &Module,
        source: &brisel_ir::Function,
        function: &Function,
        body: &Body,
        code: &mut FunctionCode,
    ) -> Result<()> {
        self.numbers.clear();
        if body.pads.is_empty() {
            return Ok(());
        }
        self.known.clear();
        self.selectors.clear();
        self.selectors.extend(function.type_infos.iter().copied().zip(1..));
        code.types.extend(function.type_infos.iter().map(|global| global.get()));
        for &(piece, pad) in &body.pads {
            let number = *self.known.entry((piece, pad)).or_insert(code.landing_pads.len() as u32);
            if number as usize == code.landing_pads.len() {
                let clauses = source.operands(pad).iter().map(|&clause| self.clause(module, source, clause, code));
                let clauses = clauses.collect::<Result<_>>().map_err(|error| error.or_at(pad))?;
                code.landing_pads.push(LandingPad { offset: 0, clauses, cleanup: source[pad].aux & 1 != 0 });
            }
            self.numbers.push(number);
        }
        Ok(())
    }

    fn selector(&mut self, global: GlobalId, code: &mut FunctionCode) -> u32 {
        *self.selectors.entry(global).or_insert_with(|| {
            code.types.push(global.get());
            code.types.len() as u32
        })
    }

    fn clause(
        &mut self,
        module: &Module,
        source: &brisel_ir::Function,
        clause: Value,
        code: &mut FunctionCode,
    ) -> Result<Clause> {
        let node = &source[clause];
        let unknown = || Error::unsupported("a `landingpad` clause that is neither a global nor null");
        let Some(&Compound::Array { len, .. }) = module.types.compound(source.ty(clause)) else {
            return match node.op {
                Op::Global => Ok(Clause::Catch(self.selector(node.global(), code))),
                _ if source.as_int(clause) == Some(0) => Ok(Clause::Catch(self.selector(GlobalId::NONE, code))),
                _ => Err(unknown()),
            };
        };
        let constant = (node.op == Op::Constant).then(|| module.constants.get(node.constant()));
        let types = match constant {
            _ if len == 0 => Vec::new(),
            None if node.op == Op::Zero => vec![self.selector(GlobalId::NONE, code)],
            Some(Constant::Aggregate(members)) => {
                let selectors = members.iter().map(|&member| match *module.constants.get(member) {
                    Constant::Global(global) => Ok(self.selector(global, code)),
                    Constant::Zero => Ok(self.selector(GlobalId::NONE, code)),
                    _ => Err(unknown()),
                });
                selectors.collect::<Result<_>>()?
            }
            _ => return Err(unknown()),
        };
        Ok(Clause::Filter(types))
    }
}
