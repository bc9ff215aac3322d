//! Loads an image on Linux with glibc.
//!
//! Each image has a mapping of its own, which is writable while it is linked. Its code then becomes executable and is
//! never writable again, so no page is ever both and no running code shares a page with code being written.

use super::{Exports, Image, Protection};
use crate::{Error, ErrorKind, Result};
use std::ffi::{CString, c_void};
use std::ops::Range;
use std::{io, ptr, slice};

/// The smaller page size of Linux on POWER, to which any mapping is aligned.
const SMALL_PAGE: usize = 4096;
/// Of POWER8 and all later CPUs.
const CACHE_BLOCK: usize = 128;

unsafe extern "C" {
    fn __register_frame(eh_frame: *const u8);
    fn __deregister_frame(eh_frame: *const u8);
    fn __cxa_finalize(dso_handle: *const u8);
}

/// `fn(start, blocks)`, which makes new instructions visible to instruction fetch. It is machine code because Rust 1.93
/// has no inline assembly for POWER, and libgcc's `__clear_cache` does nothing there.
#[cfg_attr(target_arch = "powerpc64", unsafe(link_section = ".text"))]
static FLUSH: [u32; 13] = [
    0x7c89_03a6,                      //    mtctr r4
    0x7c65_1b78,                      //    mr r5, r3
    0x7c00_286c,                      // 1: dcbst 0, r5
    0x38a5_0000 | CACHE_BLOCK as u32, // addi r5, r5, CACHE_BLOCK
    0x4200_fff8,                      //    bdnz 1b
    0x7c00_04ac,                      //    sync
    0x7c89_03a6,                      //    mtctr r4
    0x7c00_1fac,                      // 2: icbi 0, r3
    0x3863_0000 | CACHE_BLOCK as u32, // addi r3, r3, CACHE_BLOCK
    0x4200_fff8,                      //    bdnz 2b
    0x7c00_04ac,                      //    sync
    0x4c00_012c,                      //    isync
    0x4e80_0020,                      //    blr
];

pub fn process_symbol(name: &[u8]) -> Option<*const ()> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends in a zero.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address.cast_const().cast())
}

fn refused(action: &str) -> Error {
    Error::new(ErrorKind::System, format!("cannot {action}: {}", io::Error::last_os_error()))
}

/// Zeroed, writable memory, with `start` aligned as asked.
#[derive(Debug)]
struct Mapping {
    whole: *mut c_void,
    size: usize,
    start: *mut u8,
}

impl Mapping {
    fn new(size: usize, align: usize) -> Result<Mapping> {
        let size = size.max(1) + align.saturating_sub(SMALL_PAGE);
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the kernel picks an unused address.
        let whole = unsafe { libc::mmap(ptr::null_mut(), size, access, flags, -1, 0) };
        if whole == libc::MAP_FAILED {
            return Err(refused("map memory for the code"));
        }
        Ok(Mapping { whole, size, start: whole.cast::<u8>().map_addr(|address| address.next_multiple_of(align)) })
    }

    fn at(&self, offset: usize) -> *mut u8 {
        self.start.wrapping_add(offset)
    }

    /// # Safety
    ///
    /// The range must be whole pages of this mapping, to which there is no `&mut`, and the host must be POWER.
    unsafe fn protect(&self, range: &Range<usize>, protection: Protection) -> Result<()> {
        let access = match protection {
            Protection::Write => return Ok(()),
            Protection::Read => libc::PROT_READ,
            Protection::Execute => {
                // SAFETY: `FLUSH` is executable and of this type, and a segment is never empty.
                unsafe {
                    let flush: unsafe extern "C" fn(*const u8, usize) = std::mem::transmute(&raw const FLUSH);
                    flush(self.at(range.start), range.len().div_ceil(CACHE_BLOCK));
                }
                libc::PROT_READ | libc::PROT_EXEC
            }
        };
        // SAFETY: the caller's promise.
        match unsafe { libc::mprotect(self.at(range.start).cast(), range.len(), access) } {
            0 => Ok(()),
            _ => Err(refused("protect the code's memory")),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, which nothing uses any more.
        unsafe { libc::munmap(self.whole, self.size) };
    }
}

#[derive(Debug)]
pub struct Loaded {
    memory: Mapping,
    exports: Exports,
    eh_frame: Option<usize>,
    destructors: Vec<usize>,
    uses_dso_handle: bool,
}

// SAFETY: the mapping belongs to no thread, and any thread may deregister its frames.
unsafe impl Send for Loaded {}
// SAFETY: a shared reference only gives out addresses.
unsafe impl Sync for Loaded {}

impl Loaded {
    /// # Safety
    ///
    /// As for [`Code::load`](super::Code::load), and the host must be POWER.
    pub unsafe fn new(image: &Image, resolve: &mut dyn FnMut(&[u8]) -> Option<u64>) -> Result<Loaded> {
        let memory = Mapping::new(image.size(), image.align())?;
        // SAFETY: the mapping is new, and has this many zeros from its start.
        let bytes = unsafe { slice::from_raw_parts_mut(memory.start, image.size()) };
        image.link(bytes, memory.start.expose_provenance() as u64, resolve)?;
        for (range, protection) in image.segments() {
            // SAFETY: segments start on pages, and `bytes` is not used again.
            unsafe { memory.protect(range, *protection) }?;
        }
        let loaded = Loaded {
            memory,
            exports: image.exports().clone(),
            eh_frame: image.eh_frame(),
            destructors: image.destructors().to_vec(),
            uses_dso_handle: image.uses_dso_handle(),
        };
        // SAFETY: the tables stay mapped until `drop` deregisters them, and the caller trusts the constructors.
        unsafe {
            loaded.eh_frame.inspect(|&offset| __register_frame(loaded.memory.at(offset)));
            loaded.call_each(image.constructors());
        }
        Ok(loaded)
    }

    pub fn symbol(&self, name: &[u8]) -> Option<*const ()> {
        self.exports.offset(name).map(|offset| self.memory.at(offset).cast_const().cast())
    }

    /// # Safety
    ///
    /// Each offset must be that of a null pointer, or of one to a function that is safe to call without arguments.
    unsafe fn call_each(&self, pointers: &[usize]) {
        for &offset in pointers {
            // SAFETY: the caller's promise.
            unsafe {
                let function = self.memory.at(offset).cast::<Option<unsafe extern "C-unwind" fn()>>().read_unaligned();
                function.inspect(|function| function());
            }
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the memory is still mapped, `new` registered the tables, and its caller trusts the destructors.
        unsafe {
            if self.uses_dso_handle {
                __cxa_finalize(self.memory.start);
            }
            self.call_each(&self.destructors);
            self.eh_frame.inspect(|&offset| __deregister_frame(self.memory.at(offset)));
        }
    }
}
