//! Gives the diagnostics that clang takes from its back end, under clang's flags for them.
//!
//! Only clang knows where a marked call or an `asm` statement stands, and which pragmas hold there. So if brisel warns
//! of one, clang is run again with every other warning off and no output. The size of a frame is brisel's own, and
//! is reported here.

use super::clang::Clang;
use super::plan::Job;
use crate::{Failure, tell};
use brisel::Alert;

const MARKED_CALL: &str = "attribute-warning";
const ASSEMBLY: &str = "inline-asm";
const LARGE_FRAME: &str = "frame-larger-than";

#[derive(Clone, Copy, PartialEq)]
enum Severity {
    Ignored,
    Warning,
    Error,
}

/// Fails if an alert counts as an error. A fatal one that clang cannot word is left to the compile's own failure.
pub fn give(clang: &Clang, job: &Job, alerts: &[Alert]) -> Result<(), Failure> {
    let heeded = alerts.iter().filter(|alert| alert.is_fatal() || severity(job, group(alert)) != Severity::Ignored);
    let (for_clang, own): (Vec<_>, _) = heeded.partition(|alert| group(alert) != LARGE_FRAME && job.can_repeat());
    let from_clang = if for_clang.is_empty() { Ok(()) } else { have_clang_report(clang, job) };
    report(job, &own).and(from_clang)
}

/// clang's name for such warnings.
fn group(alert: &Alert) -> &'static str {
    match alert {
        Alert::MarkedCall { .. } => MARKED_CALL,
        Alert::LargeFrame { .. } => LARGE_FRAME,
        _ => ASSEMBLY,
    }
}

fn have_clang_report(clang: &Clang, job: &Job) -> Result<(), Failure> {
    let switch = |group| match severity(job, group) {
        Severity::Ignored => format!("-Wno-{group}"),
        Severity::Warning => format!("-W{group}"),
        Severity::Error => format!("-Werror={group}"),
    };
    let mut command = job.with_action("-emit-codegen-only");
    clang.finish(job, command.arg("-Wno-everything").args([MARKED_CALL, ASSEMBLY].map(switch))).map(drop)
}

fn report(job: &Job, alerts: &[&Alert]) -> Result<(), Failure> {
    let mut result = Ok(());
    for alert in alerts.iter().filter(|alert| !alert.is_fatal()) {
        let (source, group) = (job.input().display(), group(alert));
        if severity(job, group) == Severity::Error {
            tell(format!("{source}: error: {alert} [-Werror,-W{group}]\n"));
            result = Err(Failure::new());
        } else {
            tell(format!("{source}: warning: {alert} [-W{group}]\n"));
        }
    }
    result
}

/// What the job's flags make of a group of warnings that is on by default.
fn severity(job: &Job, group: &str) -> Severity {
    let (mut is_on, mut is_error, mut all_are_errors) = (true, None, false);
    for flag in job.words.iter().filter_map(|word| word.to_str()?.strip_prefix("-W")) {
        let (flag, enables) = flag.strip_prefix("no-").map_or((flag, true), |flag| (flag, false));
        let names_group = |flag: &str| flag.split('=').next() == Some(group);
        match flag.strip_prefix("error") {
            Some("") => all_are_errors = enables,
            Some(rest) if rest.strip_prefix('=').is_some_and(names_group) => {
                (is_on, is_error) = (is_on || enables, Some(enables));
            }
            _ if names_group(flag) || flag == "everything" && !enables => is_on = enables,
            _ => {}
        }
    }
    match is_error.unwrap_or(all_are_errors) {
        _ if !is_on || job.has("-w") => Severity::Ignored,
        true => Severity::Error,
        false => Severity::Warning,
    }
}
