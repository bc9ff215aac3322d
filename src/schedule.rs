//! Shares a module's functions among threads, and hands their code to the object in input order.
//!
//! Threads claim functions in input order, and each one that is claimed is finished. So every function before a
//! faulty one has its outcome, and the first error is the same however the threads interleave.

use crate::pipeline::{Job, Pipeline};
use crate::{Error, Pass, Report, Result};
use brisel_ir::GlobalId;
use brisel_object::{FunctionCode, Object};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::thread;

/// Less input than this does not pay for starting a thread and warming its memory.
const BYTES_PER_THREAD: usize = 128 << 10;
/// That of a main thread, so that the limits on nesting hold on every thread.
const STACK_BYTES: usize = 8 << 20;

/// `pipeline` is the calling thread's.
pub fn compile_functions(job: &Job, object: &mut Object, pipeline: &mut Pipeline, report: &mut Report) -> Result<()> {
    let functions: Vec<GlobalId> = job.module.defined_functions().collect();
    let blank = report.for_thread();
    let next = AtomicUsize::new(0);
    let queue = Mutex::new(Queue { object, report, delivered: 0, waiting: VecDeque::new(), error: None });
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);

    let work = |pipeline: &mut Pipeline| {
        let mut report = blank.clone();
        pipeline.start_module();
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(&id) = functions.get(index) else { break };
            let code = pipeline.compile(job, id, &mut report);
            let failed = code.is_err();
            let mut queue = lock();
            queue.put(job, index, Outcome { id, code, messages: report.take_messages() });
            if failed || queue.error.is_some() {
                next.store(functions.len(), Relaxed);
            }
        }
        lock().report.add_times(&report);
    };
    match thread_count(job, &functions) {
        0 | 1 => work(pipeline),
        count => thread::scope(|scope| {
            // If the system has no more threads to give, those that did start do all the work.
            (1..count).try_for_each(|_| {
                thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, || work(&mut Box::default()))
                    .ok()
                    .map(drop)
            });
            work(pipeline);
        }),
    }
    lock().error.take().map_or(Ok(()), Err)
}

fn thread_count(job: &Job, functions: &[GlobalId]) -> usize {
    if !cfg!(feature = "threads") {
        return 1;
    }
    let bytes: usize = functions.iter().map(|&id| job.source.size(id)).sum();
    let useful = functions.len().min(bytes / BYTES_PER_THREAD);
    match job.options.threads {
        0 if useful > 1 => useful.min(thread::available_parallelism().map_or(1, usize::from)),
        limit => useful.min(limit),
    }
}

struct Outcome {
    id: GlobalId,
    code: Result<Option<FunctionCode>>,
    messages: Report,
}

struct Queue<'a, 'm> {
    object: &'a mut Object<'m>,
    report: &'a mut Report,
    delivered: usize,
    /// The outcomes from `delivered` on, with gaps for the functions still being compiled.
    waiting: VecDeque<Option<Outcome>>,
    error: Option<Error>,
}

impl Queue<'_, '_> {
    fn put(&mut self, job: &Job, index: usize, outcome: Outcome) {
        let place = index - self.delivered;
        if self.waiting.len() <= place {
            self.waiting.resize_with(place + 1, || None);
        }
        self.waiting[place] = Some(outcome);
        while self.error.is_none()
            && let Some(outcome) = self.waiting.front_mut().and_then(Option::take)
        {
            self.waiting.pop_front();
            self.delivered += 1;
            self.error = self.deliver(job, outcome).err();
        }
    }

    fn deliver(&mut self, job: &Job, outcome: Outcome) -> Result<()> {
        self.report.add_messages(outcome.messages);
        let Some(code) = outcome.code? else { return Ok(()) };
        self.report.run(Pass::Write, || self.object.add_function(code)).map_err(|error| job.locate(outcome.id, error))
    }
}
