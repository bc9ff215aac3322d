//! The POWER code generator of the brisel back end.
