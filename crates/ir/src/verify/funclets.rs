//! The pads of Windows' and WebAssembly's exception handling. No pass changes a function that has them, so only their
//! places and operands are checked, and not how they nest.

use super::{Site, Verifier, ensure};
use crate::{Op, Result, Type, Value};

impl Verifier {
    #[cold]
    pub(super) fn check_funclet(&mut self, site: &Site<'_>) -> Result<()> {
        let &Site { func, block, value, .. } = site;
        let (op, parent) = (func[value].op, &func[func.operands(value)[0]]);
        let keyword = op.keyword();
        let fits = match op {
            Op::CatchPad => parent.op == Op::CatchSwitch,
            Op::CatchRet => parent.op == Op::CatchPad,
            Op::CleanupRet => parent.op == Op::CleanupPad,
            _ => matches!(parent.op, Op::CatchPad | Op::CleanupPad) || parent.op.is_constant(),
        };
        ensure!(fits && parent.ty == Type::TOKEN, "`{keyword}` names the wrong kind of pad");
        if matches!(op, Op::CatchPad | Op::CleanupPad | Op::CatchSwitch) {
            ensure!(site.follows_only_phis(), "a `{keyword}` must be the first in its block, phis apart");
        }
        if matches!(op, Op::CleanupPad | Op::CatchSwitch) {
            self.blocks[block].thrower = Value::NONE;
        }
        site.check_personality()
    }
}
