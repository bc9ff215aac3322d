//! Target-independent passes that choose between branches and selects.
