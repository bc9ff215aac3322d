//! Where a module's function bodies come from: the input's bytes, or a builder.

use crate::{Error, Result};
use brisel_ir::analysis::ControlFlow;
use brisel_ir::{EntityVec, Function, GlobalId, Module, Verifier};
use brisel_llvm::{Bodies, Scratch};

/// About what an instruction takes in bitcode.
const BYTES_PER_NODE: usize = 8;

pub enum Source<'a> {
    Encoded(Bodies<'a>),
    Built(EntityVec<GlobalId, Option<Function>>),
}

impl Source<'_> {
    /// Replaces the contents of `func` with the body of function `id`.
    pub fn read(&self, module: &Module, id: GlobalId, func: &mut Function, scratch: &mut Scratch) -> Result<()> {
        match self {
            Source::Encoded(bodies) => bodies.read(module, id, func, scratch),
            Source::Built(bodies) => {
                func.clone_from(bodies[id].as_ref().ok_or_else(|| Error::malformed("the function has no body"))?);
                Ok(())
            }
        }
    }

    /// Rejects a body that is ill-formed, and computes its graph. A builder has verified its own.
    pub fn verify(&self, module: &Module, func: &Function, flow: &mut ControlFlow, by: &mut Verifier) -> Result<()> {
        if let Source::Encoded(_) = self {
            return by.verify(module, func, flow);
        }
        flow.compute_graph(func);
        Ok(())
    }

    /// A measure of the work in a function, in bytes of input.
    pub fn size(&self, id: GlobalId) -> usize {
        match self {
            Source::Encoded(bodies) => bodies.size(id),
            Source::Built(bodies) => bodies[id].as_ref().map_or(0, |body| body.node_count() * BYTES_PER_NODE),
        }
    }
}
