//! Readers for LLVM IR text and bitcode, and a text writer, without libLLVM.
