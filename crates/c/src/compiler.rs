//! Reading a module, and compiling it to a file's contents.

use crate::error::produce;
use crate::{BriselError, required};
use brisel::{Compiler, Input, Options, Report};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::{ptr, slice};

/// A module that has been read. Any number of threads may compile it at once.
pub struct BriselModule {
    /// Borrows `_bytes`, and is dropped before them.
    pub(crate) input: Input<'static>,
    _bytes: Vec<u8>,
}

/// Options, and working memory that is kept from one module to the next. It serves one thread at a time.
pub struct BriselCompiler(pub(crate) Compiler);

/// The contents of an object or assembly file.
pub struct BriselOutput(Vec<u8>);

/// Reads LLVM IR, as text or bitcode. An error in a function's body is found only when the module is compiled.
///
/// # Safety
///
/// There must be `size` bytes at `bytes`. They are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn brisel_module_read(
    bytes: *const c_void,
    size: usize,
    result: Option<&mut MaybeUninit<Option<Box<BriselModule>>>>,
) -> Option<Box<BriselError>> {
    produce(result, || {
        required((!bytes.is_null()).then_some(()), "bytes")?;
        // SAFETY: the caller's promise.
        let copy = unsafe { slice::from_raw_parts(bytes.cast::<u8>(), size) }.to_vec();
        // SAFETY: the copy's contents neither move nor change until the module, which alone borrows them, is dropped.
        let borrowed = unsafe { slice::from_raw_parts(copy.as_ptr(), size) };
        Ok(BriselModule { input: Input::read(borrowed, &mut Report::default())?, _bytes: copy })
    })
}

/// Frees a module. What was compiled from it stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_module_free(module: Option<Box<BriselModule>>) {
    drop(module);
}

/// A compiler with the options of `llc -O2 -filetype=obj`, on one thread.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_compiler_new() -> Box<BriselCompiler> {
    Box::new(BriselCompiler(Compiler::new(Options::default())))
}

/// Frees a compiler. What it compiled stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_compiler_free(compiler: Option<Box<BriselCompiler>>) {
    drop(compiler);
}

/// Compiles a module to an ELF object, or to assembly text.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_compile(
    compiler: Option<&mut BriselCompiler>,
    module: Option<&BriselModule>,
    result: Option<&mut MaybeUninit<Option<Box<BriselOutput>>>>,
) -> Option<Box<BriselError>> {
    produce(result, || Ok(BriselOutput(required(compiler, "compiler")?.0.compile(&required(module, "module")?.input)?)))
}

/// The bytes, which live as long as the output and do not end in a zero; null for null.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_output_data(output: Option<&BriselOutput>) -> *const u8 {
    output.map_or(ptr::null(), |output| output.0.as_ptr())
}

/// The number of bytes; 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_output_size(output: Option<&BriselOutput>) -> usize {
    output.map_or(0, |output| output.0.len())
}

/// Frees an output.
#[unsafe(no_mangle)]
pub extern "C" fn brisel_output_free(output: Option<Box<BriselOutput>>) {
    drop(output);
}
