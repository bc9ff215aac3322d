//! Shortest POWER sequences for constants, bit permutations and compares.
