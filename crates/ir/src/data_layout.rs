//! The part of LLVM's `target datalayout` string that decides sizes, alignments and default address spaces.

use crate::{Error, Layout, Result, Type, TypeKind};

/// Pairs of a width in bits and an alignment in bytes, sorted by width.
type Alignments = Vec<(u32, u64)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    pub big_endian: bool,
    /// In the default address space.
    pub pointer_bits: u32,
    /// The address spaces of functions, of the stack, and of the variables that LLVM adds.
    pub code_space: u32,
    pub stack_space: u32,
    pub variable_space: u32,
    pointer_align: u64,
    ints: Alignments,
    floats: Alignments,
    vectors: Alignments,
}

impl Default for DataLayout {
    fn default() -> DataLayout {
        DataLayout::parse(DataLayout::PPC64LE).expect("the built-in layout is well-formed")
    }
}

impl DataLayout {
    pub const PPC64LE: &str = "e-m:e-Fn32-i64:64-i128:128-n32:64-S128-v256:256:256-v512:512:512";

    pub fn parse(text: &str) -> Result<DataLayout> {
        let mut layout = DataLayout {
            big_endian: false,
            pointer_bits: 64,
            code_space: 0,
            stack_space: 0,
            variable_space: 0,
            pointer_align: 8,
            ints: vec![(8, 1), (16, 2), (32, 4), (64, 4)],
            floats: Vec::new(),
            vectors: Vec::new(),
        };
        for item in text.split('-').filter(|item| !item.is_empty()) {
            layout.apply(item).ok_or_else(|| Error::malformed(format!("bad item `{item}` in the data layout")))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, item: &str) -> Option<()> {
        let (letter, rest) = item.split_at_checked(1)?;
        let mut numbers = rest.split(':').map(|number| number.parse::<u32>().ok().filter(|&n| n < 1 << 24));
        let bytes = |bits: u32| (bits >= 8 && bits.is_power_of_two()).then_some(u64::from(bits / 8));
        let table = match letter {
            "i" => &mut self.ints,
            "f" => &mut self.floats,
            "v" => &mut self.vectors,
            "p" if rest.starts_with(':') || rest.starts_with("0:") => {
                self.pointer_bits = numbers.nth(1)??;
                self.pointer_align = bytes(numbers.next()??)?;
                return Some(());
            }
            "e" | "E" => {
                self.big_endian = letter == "E";
                return Some(());
            }
            "P" => return numbers.next()?.map(|space| self.code_space = space),
            "A" => return numbers.next()?.map(|space| self.stack_space = space),
            "G" => return numbers.next()?.map(|space| self.variable_space = space),
            _ => return "pamnSFs".contains(letter).then_some(()),
        };
        let entry = (numbers.next()??, bytes(numbers.next()??)?);
        match table.binary_search_by_key(&entry.0, |&(bits, _)| bits) {
            Ok(at) => table[at] = entry,
            Err(at) => table.insert(at, entry),
        }
        Some(())
    }

    #[inline]
    pub(crate) fn store_size(&self, ty: Type) -> u64 {
        let scalar = if ty.scalar().is_ptr() { self.pointer_bits } else { ty.scalar_bits() };
        (u64::from(scalar) * u64::from(ty.lanes())).div_ceil(8)
    }

    #[inline]
    pub(crate) fn layout(&self, ty: Type) -> Layout {
        let size = self.store_size(ty);
        let exact = |table: &Alignments| table.iter().find(|entry| entry.0 == ty.bits()).map(|entry| entry.1);
        let align = match ty.kind() {
            TypeKind::Ptr => Some(self.pointer_align),
            TypeKind::Int => self.ints.iter().find(|entry| entry.0 >= ty.bits()).or(self.ints.last()).map(|e| e.1),
            TypeKind::Vector => exact(&self.vectors),
            _ => exact(&self.floats),
        };
        let align = align.unwrap_or(size.next_power_of_two());
        Layout { size: (size + align - 1) & !(align - 1), align }
    }
}
