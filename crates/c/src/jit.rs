//! Compiling a module into this process's memory.

use crate::error::produce;
use crate::{BriselCompiler, BriselError, BriselModule, c_string, required};
use brisel::jit::{Code, process_symbol};
use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

/// A module in executable memory. Any thread may call its functions.
pub struct BriselCode(Code);

/// Gives the address of the function or variable `name`, or null if there is none.
pub type BriselResolver = Option<unsafe extern "C" fn(context: *mut c_void, name: *const c_char) -> *mut c_void>;

fn or_null(address: Option<*const ()>) -> *mut c_void {
    address.map_or(ptr::null_mut(), |address| address.cast_mut().cast())
}

/// A resolver that finds what this process exports, as `dlsym` does. It ignores `context`.
///
/// # Safety
///
/// `name` must end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn brisel_process_symbol(context: *mut c_void, name: *const c_char) -> *mut c_void {
    let _ = context;
    // SAFETY: the caller's promise.
    or_null(unsafe { c_string(name) }.and_then(|name| process_symbol(name.to_bytes())))
}

/// Compiles a module into memory, and runs its constructors. The host must be ppc64le Linux with glibc.
///
/// Before this returns, `resolver` is called with `context`, which may be null, once for each symbol that the module uses
/// and does not define. Those may include routines that the compiler calls on its own, such as `memcpy`.
///
/// # Safety
///
/// The module is trusted as a shared library is, and the addresses must stay valid until the code is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn brisel_jit(
    compiler: Option<&mut BriselCompiler>,
    module: Option<&BriselModule>,
    resolver: BriselResolver,
    context: *mut c_void,
    result: Option<&mut MaybeUninit<Option<Box<BriselCode>>>>,
) -> Option<Box<BriselError>> {
    produce(result, || {
        let resolver = required(resolver, "resolver")?;
        let image = required(compiler, "compiler")?.0.image(&required(module, "module")?.input)?;
        let resolve = |name: &[u8]| {
            let name = CString::new(name).ok()?;
            // SAFETY: the resolver gets its own context, and a name that ends in a zero.
            let address = unsafe { resolver(context, name.as_ptr()) };
            (!address.is_null()).then_some(address.cast_const().cast())
        };
        // SAFETY: the caller's promise.
        Ok(BriselCode(unsafe { Code::load(&image, resolve) }?))
    })
}

/// The address of a function or variable that the code exports, or null.
///
/// # Safety
///
/// `name` must end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn brisel_code_symbol(code: Option<&BriselCode>, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller's promise.
    or_null(code.zip(unsafe { c_string(name) }).and_then(|(code, name)| code.0.symbol(name.to_bytes())))
}

/// Runs the code's destructors, and frees its memory. No thread may be in its functions.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_code_free(code: Option<Box<BriselCode>>) {
    drop(code);
}
