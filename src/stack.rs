//! Makes sure of enough stack for the deepest input that the limits on nesting admit, whatever thread the caller is on.

use crate::{Error, ErrorKind, Result};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Four times what such input was seen to take. Unoptimized frames are larger.
const NEEDED: usize = if cfg!(debug_assertions) { 8 << 20 } else { 1 << 20 };

/// Runs `work` on this thread, on a temporary stack if too little is left of the thread's own.
pub fn with_room<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // Each pass catches its own panics. This catches those between passes, and the lack of memory for a stack.
    catch_unwind(AssertUnwindSafe(|| stacker::maybe_grow(NEEDED, 2 * NEEDED, work)))
        .unwrap_or_else(|panic| Err(Error::new(ErrorKind::Internal, crate::pass::panic_message(&*panic))))
}
