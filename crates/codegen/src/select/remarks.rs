//! Says what the sequence planners chose and why, for `brisel explain`. It costs one test when nobody asks.

use super::{Context, Selector};
use brisel_seq::Sequence;

impl Selector {
    /// Whether to keep remarks on the functions that are selected from now on.
    pub fn keep_remarks(&mut self, keep: bool) {
        self.remarks = keep.then(Vec::new);
    }

    /// The remarks that were kept, in the order of the code. Each is a few whole lines.
    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        self.remarks.iter().flatten().rev().map(String::as_str)
    }
}

impl Context<'_> {
    /// Notes that the planner for `kind` chose `sequence` for the instruction at hand.
    #[inline]
    pub(super) fn remark(&mut self, kind: &str, sequence: &Sequence, why: impl FnOnce() -> String) {
        if self.scratch.remarks.is_some() {
            self.keep_remark(kind, sequence, &why());
        }
    }

    #[cold]
    fn keep_remark(&mut self, kind: &str, sequence: &Sequence, why: &str) {
        let name =
            |value| self.func[value].intrinsic().map_or(self.func[value].op.keyword(), |intrinsic| intrinsic.keyword());
        let place = match self.origin.get() {
            Some(origin) => format!("for `{}` in block {}", name(origin).trim_start_matches('#'), self.block.0),
            None => "before a loop".into(),
        };
        let (length, cycles) = (sequence.len(), sequence.latency(self.target.cpu));
        let text = format!("{kind} {place}: {why}\n  {length} instruction(s), {cycles} cycles: {sequence}\n");
        self.scratch.remarks.get_or_insert_default().push(text);
    }
}
