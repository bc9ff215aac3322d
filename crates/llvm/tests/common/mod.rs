//! What the readers' and the verifier's tests share.

use brisel_ir::analysis::ControlFlow;
use brisel_ir::{Function, Result, Verifier, verify_module};
use brisel_llvm::{ReadOptions, Scratch};

/// Reads and verifies a module and each of its bodies.
pub fn check(bytes: &[u8], options: ReadOptions) -> Result<()> {
    let (module, bodies) = brisel_llvm::read(bytes, options)?;
    verify_module(&module)?;
    let (mut func, mut scratch, mut verifier) = (Function::default(), Scratch::default(), Verifier::default());
    for id in module.defined_functions() {
        bodies.read(&module, id, &mut func, &mut scratch)?;
        verifier.verify(&module, &func, &mut ControlFlow::default())?;
    }
    Ok(())
}
