//! A table from the names of one name space to indices.

use super::lexer::Name;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

pub(super) const ABSENT: u32 = u32::MAX;

/// Numbers index a vector, except those so large that the vector would dwarf the input.
#[derive(Default)]
pub(super) struct NameTable<'a> {
    numbered: Vec<u32>,
    dense_limit: usize,
    /// Most uses closely follow their definitions, so entries in order stay in the cache.
    others: IndexMap<Name<'a>, u32, FxBuildHasher>,
}

impl<'a> NameTable<'a> {
    /// A table for the names in `input_len` bytes, reusing `memory`.
    pub fn new(input_len: usize, mut memory: Vec<u32>) -> NameTable<'a> {
        memory.clear();
        NameTable { numbered: memory, dense_limit: input_len / 4, others: IndexMap::default() }
    }

    pub fn into_memory(self) -> Vec<u32> {
        self.numbered
    }

    #[inline(always)]
    pub fn get(&self, name: &Name<'a>) -> Option<u32> {
        match *name {
            Name::Number(number) if (number as usize) < self.dense_limit => self.get_dense(number as usize),
            _ => self.others.get(name).copied(),
        }
    }

    /// A shortcut that finds most numbers, but not all.
    #[inline(always)]
    pub fn get_dense(&self, number: usize) -> Option<u32> {
        self.numbered.get(number).copied().filter(|&index| index != ABSENT)
    }

    /// Holds [`ABSENT`] for a new name, which the caller must replace.
    #[inline(always)]
    pub fn slot(&mut self, name: Name<'a>) -> &mut u32 {
        match name {
            Name::Number(number) if (number as usize) < self.dense_limit => {
                if self.numbered.len() <= number as usize {
                    self.numbered.resize(number as usize + 64, ABSENT);
                }
                &mut self.numbered[number as usize]
            }
            _ => self.others.entry(name).or_insert(ABSENT),
        }
    }

    /// Whether the name is new.
    pub fn insert(&mut self, name: Name<'a>, index: usize) -> bool {
        std::mem::replace(self.slot(name), index as u32) == ABSENT
    }
}
