//! Limits that both readers put on their input, so that later stages may recurse and need not fear overflow.

use brisel_ir::{AttrSet, Error, Result};

/// How deep types, constants and inline metadata may nest.
pub(crate) const MAX_NESTING: u32 = 256;
/// In one set, which is searched for each function or call that has it.
const MAX_ATTRIBUTES: usize = 256;
pub(crate) const MAX_ALIGN_LOG2: u32 = 32;
pub(crate) const MAX_ADDRESS_SPACE: u32 = (1 << 24) - 1;
/// An integer constant takes as much memory as its type, however short it is in the input.
pub(crate) const MAX_LITERAL_BITS: u32 = 1 << 17;

#[inline]
pub(crate) fn check_attribute_count(set: &AttrSet) -> Result<()> {
    match set.entries().len() > MAX_ATTRIBUTES {
        true => Err(Error::unsupported(format_args!("a set of more than {MAX_ATTRIBUTES} attributes"))),
        false => Ok(()),
    }
}
