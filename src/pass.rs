//! The names of the passes, and the one place through which each is run: timed, and with a panic turned into an error.

use crate::{Alert, Error, ErrorKind, Remark, Result};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

/// A step of compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pass {
    /// Decodes text or bitcode.
    Read,
    /// Rejects ill-formed IR.
    Verify,
    /// Chooses between branches and selects.
    Decide,
    /// Turns selects into cheaper operations.
    Combine,
    /// Rewrites types and operations that the machine lacks.
    Legalize,
    /// Finds loops and estimates how often each block runs.
    Analyze,
    /// Counts loops in CTR, and steps pointers in them.
    Loops,
    /// Chooses machine instructions.
    Select,
    /// Assigns registers.
    Allocate,
    /// Orders each frequent block's instructions by latency.
    Schedule,
    /// Builds the frame, orders the blocks and encodes.
    Finish,
    /// Lays out data and writes the output.
    Write,
}

impl Pass {
    /// Every pass, in the order in which they run.
    pub const ALL: &[Pass] = {
        use Pass::*;
        &[Read, Verify, Decide, Combine, Legalize, Analyze, Loops, Select, Allocate, Schedule, Finish, Write]
    };

    /// The name on the command line and in messages.
    pub fn name(self) -> &'static str {
        match self {
            Pass::Read => "read",
            Pass::Verify => "verify",
            Pass::Decide => "decide",
            Pass::Combine => "combine",
            Pass::Legalize => "legalize",
            Pass::Analyze => "analyze",
            Pass::Loops => "loops",
            Pass::Select => "select",
            Pass::Allocate => "allocate",
            Pass::Schedule => "schedule",
            Pass::Finish => "finish",
            Pass::Write => "write",
        }
    }

    /// Whether [`Options::print_after`](crate::Options::print_after) can list a function after this pass.
    pub fn is_printable(self) -> bool {
        !matches!(self, Pass::Verify | Pass::Analyze | Pass::Finish | Pass::Write)
    }
}

/// What compiling has to say besides its output. It is filled in even if compiling fails.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The functions that [`Options::print_after`](crate::Options::print_after) asks for, in input order.
    pub listing: Vec<u8>,
    /// What [`Decisions::remarks`](crate::Decisions::remarks) asks for, function by function.
    pub remarks: Vec<Remark>,
    /// Messages for the user.
    pub warnings: Vec<String>,
    /// What the module's attributes ask to be told of, function by function.
    pub alerts: Vec<Alert>,
    /// By pass; `None` if the clock is not read.
    times: Option<[Duration; Pass::ALL.len()]>,
}

impl Report {
    /// An empty report that also times the passes.
    pub fn timed() -> Report {
        Report { times: Some(Default::default()), ..Report::default() }
    }

    /// The time that each pass took, summed over all threads. Empty unless the report is [`timed`](Report::timed).
    pub fn times(&self) -> impl Iterator<Item = (Pass, Duration)> {
        Pass::ALL.iter().copied().zip(self.times.into_iter().flatten())
    }

    /// An empty report for one thread's share of the work.
    pub(crate) fn for_thread(&self) -> Report {
        if self.times.is_some() { Report::timed() } else { Report::default() }
    }

    /// Moves out everything but the times.
    pub(crate) fn take_messages(&mut self) -> Report {
        let times = self.times.take();
        std::mem::replace(self, Report { times, ..Report::default() })
    }

    pub(crate) fn add_messages(&mut self, other: Report) {
        self.listing.extend(other.listing);
        self.remarks.extend(other.remarks);
        self.warnings.extend(other.warnings);
        self.alerts.extend(other.alerts);
    }

    pub(crate) fn add_times(&mut self, other: &Report) {
        for (total, (_, time)) in self.times.iter_mut().flatten().zip(other.times()) {
            *total += time;
        }
    }

    /// After an error, whatever `work` was changing must not be used again.
    pub(crate) fn run<T>(&mut self, pass: Pass, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let start = self.times.is_some().then(Instant::now);
        let result = catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|panic| Err(Error::new(ErrorKind::Internal, panic_message(&*panic))));
        if let (Some(times), Some(start)) = (&mut self.times, start) {
            times[pass as usize] += start.elapsed();
        }
        result.map_err(|error| blame(pass, error))
    }
}

/// Names the pass in an internal error.
#[cold]
fn blame(pass: Pass, error: Error) -> Error {
    if error.kind() != ErrorKind::Internal {
        return error;
    }
    Error::new(error.kind(), format!("the pass `{}` failed: {error}", pass.name())).at(error.location())
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    text.unwrap_or("it panicked")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_that_names_the_pass() {
        let error = Report::default().run::<()>(Pass::Select, || panic!("no rule for {}", 7)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Internal);
        assert_eq!(error.to_string(), "the pass `select` failed: no rule for 7");
    }

    #[test]
    fn only_an_internal_error_names_the_pass() {
        let message = |kind| Report::default().run::<()>(Pass::Allocate, || Err(Error::new(kind, "no"))).unwrap_err();
        assert_eq!(message(ErrorKind::Internal).to_string(), "the pass `allocate` failed: no");
        assert_eq!(message(ErrorKind::Malformed).to_string(), "no");
    }
}
