//! A fast optimizing back end for 64-bit little-endian POWER.
