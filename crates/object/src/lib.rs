//! Finished POWER code and data out, as ELF or assembly text.
