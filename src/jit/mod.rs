//! Runs compiled code in this process.
//!
//! [`Compiler::image`](crate::Compiler::image) makes an [`Image`] on any host. On POWER, [`Code::load`] then maps it:
//!
//! ```no_run
//! use brisel::jit::{Code, process_symbol};
//! use brisel::{Compiler, Input, Options, Report};
//!
//! let ir = b"declare double @cos(double)
//!     define double @f(double %x) {
//!       %y = call double @cos(double %x)
//!       ret double %y
//!     }";
//! let image = Compiler::new(Options::default()).image(&Input::read(ir, &mut Report::default())?)?;
//! // SAFETY: `f` has this signature, and is called while `code` lives.
//! unsafe {
//!     let code = Code::load(&image, process_symbol)?;
//!     let f: extern "C" fn(f64) -> f64 = code.function("f").unwrap();
//!     assert_eq!(f(0.0), 1.0);
//! }
//! # Ok::<(), brisel::Error>(())
//! ```

#[cfg_attr(all(target_os = "linux", target_env = "gnu"), path = "linux.rs")]
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), path = "elsewhere.rs")]
mod system;

use crate::{Error, ErrorKind, Result};
pub use brisel_object::{Exports, Image, Protection};

/// Whether this host can run the code, which takes little-endian POWER and Linux with glibc.
pub const CAN_RUN: bool =
    cfg!(all(target_arch = "powerpc64", target_endian = "little", target_os = "linux", target_env = "gnu"));

fn wrong_host() -> Error {
    Error::new(ErrorKind::WrongHost, "running the code takes a powerpc64le-unknown-linux-gnu host")
}

/// The address of a function or variable that this process exports, as `dlsym` finds it. It suits [`Code::load`].
pub fn process_symbol(name: &[u8]) -> Option<*const ()> {
    system::process_symbol(name)
}

/// A module in executable memory. Any thread may call its functions.
///
/// Dropping it runs the module's destructors and frees the memory.
#[derive(Debug)]
pub struct Code {
    loaded: system::Loaded,
}

impl Code {
    /// Maps `image`, links it, tells the unwinder of it, and runs its constructors.
    ///
    /// `resolve` gives the address of each symbol that the module uses and does not define. Those may include routines
    /// that the compiler calls on its own, such as `memcpy` and `fmod`; [`process_symbol`] finds the C library's.
    ///
    /// The error is [`WrongHost`](ErrorKind::WrongHost) unless [`CAN_RUN`], [`Unresolved`](ErrorKind::Unresolved) if
    /// `resolve` lacks a symbol that is not weak, and [`System`](ErrorKind::System) if memory is refused.
    ///
    /// # Safety
    ///
    /// The module is trusted as a shared library is: its constructors and destructors run, and its code must suit this
    /// CPU. Each address must be of what the module takes it for, and stay valid. When the `Code` is dropped, no thread
    /// may be in its functions, and none may use its addresses afterwards.
    pub unsafe fn load(image: &Image, mut resolve: impl FnMut(&[u8]) -> Option<*const ()>) -> Result<Code> {
        if !CAN_RUN {
            return Err(wrong_host());
        }
        let mut resolve = |name: &[u8]| resolve(name).map(|address| address.expose_provenance() as u64);
        // SAFETY: the host is POWER, and the caller vouches for the rest.
        Ok(Code { loaded: unsafe { system::Loaded::new(image, &mut resolve) }? })
    }

    /// The address of a function or variable that the module exports.
    pub fn symbol(&self, name: impl AsRef<[u8]>) -> Option<*const ()> {
        self.loaded.symbol(name.as_ref())
    }

    /// An exported function as a function pointer: `extern "C" fn(..)`, or `extern "C-unwind" fn(..)` if a panic or an
    /// exception may pass through it.
    ///
    /// # Safety
    ///
    /// `F` must have the function's signature, and must not be called once this `Code` is dropped.
    pub unsafe fn function<F: Copy>(&self, name: impl AsRef<[u8]>) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*const ()>(), "`F` must be a function pointer") };
        // SAFETY: the sizes agree, and the caller vouches for the type.
        self.symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }
}
