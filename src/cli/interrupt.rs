//! Keeps a signal that ends the process from leaving temporary files behind.
//!
//! A temporary file lives for one write, so the signal is put off until the file is gone. A temporary folder lives
//! while other programs run, so a thread waits for the signal and removes it. Either way the process then dies of that
//! signal, as shells and `make` expect. Nothing is set up before the first temporary is made.

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::{flag, iterator::Signals, low_level::emulate_default_handler};
use std::ffi::c_int;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io, thread};
use tempfile::TempDir;

struct Temporaries {
    /// Whether there are none, so that a signal may end the process at once.
    may_die: Arc<AtomicBool>,
    /// The signal that was put off, or 0.
    received: Arc<AtomicUsize>,
    folders: Vec<PathBuf>,
}

/// Locked while a temporary file exists.
static TEMPORARIES: Mutex<Option<Temporaries>> = Mutex::new(None);

fn lock() -> MutexGuard<'static, Option<Temporaries>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Temporaries {
    fn new() -> Temporaries {
        const CATCHABLE: &str = "these signals can be caught";
        let (may_die, received) = (Arc::new(AtomicBool::new(true)), Arc::<AtomicUsize>::default());
        for signal in fatal_signals() {
            flag::register_conditional_default(signal, may_die.clone()).expect(CATCHABLE);
            flag::register_usize(signal, received.clone(), signal as usize).expect(CATCHABLE);
        }
        // With a handler, a write past `ulimit -f` fails like one to a full disk.
        flag::register(SIGXFSZ, Arc::default()).expect(CATCHABLE);
        Temporaries { may_die, received, folders: Vec::new() }
    }

    fn die_if_interrupted(&self) {
        if let signal @ 1.. = self.received.load(SeqCst) {
            self.folders.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
            let _ = emulate_default_handler(signal as c_int);
        }
    }

    fn put_off<T>(work: impl FnOnce(&mut Temporaries) -> T) -> T {
        let mut guard = lock();
        let temporaries = guard.get_or_insert_with(Temporaries::new);
        temporaries.may_die.store(false, SeqCst);
        let result = work(temporaries);
        temporaries.may_die.store(temporaries.folders.is_empty(), SeqCst);
        temporaries.die_if_interrupted();
        result
    }
}

/// Leaves out those that the parent, such as `nohup`, has asked to be ignored.
fn fatal_signals() -> impl Iterator<Item = c_int> {
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&signal| {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills in the old one.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction != libc::SIG_IGN
        }
    })
}

/// Puts signals off until `work` has returned. Its argument tells whether one has come.
pub fn put_off<T>(work: impl FnOnce(&dyn Fn() -> bool) -> T) -> T {
    Temporaries::put_off(|temporaries| work(&|| temporaries.received.load(SeqCst) != 0))
}

/// Ends the process if a signal has been put off.
pub fn obey() {
    lock().iter().for_each(Temporaries::die_if_interrupted);
}

/// A folder that is removed when it is dropped or a signal comes.
pub fn temporary_folder() -> io::Result<TempDir> {
    Temporaries::put_off(|temporaries| {
        let mut signals = Signals::new(fatal_signals())?;
        thread::Builder::new().spawn(move || signals.forever().for_each(|_| obey()))?;
        tempfile::tempdir().inspect(|folder| temporaries.folders.push(folder.path().into()))
    })
}
