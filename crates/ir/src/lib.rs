//! The SSA intermediate representation of the brisel back end.
