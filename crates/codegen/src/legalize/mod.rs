//! Legalization.
