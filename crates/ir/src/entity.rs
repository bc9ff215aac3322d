//! Typed 32-bit indices, and tables indexed by them.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

/// A typed index.
pub trait Entity: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares an index type. Its `NONE` stands in for `Option`, which would double its size.
#[macro_export]
macro_rules! entity {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident = $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        $visibility struct $name(pub u32);

        impl $name {
            pub const NONE: Self = Self(u32::MAX);

            #[inline]
            pub const fn is_none(self) -> bool {
                self.0 == u32::MAX
            }
            /// `None` for `NONE`.
            #[inline]
            pub const fn get(self) -> Option<Self> {
                if self.is_none() { None } else { Some(self) }
            }
        }

        impl $crate::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }
            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::NONE
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                if self.is_none() { f.write_str("none") } else { write!(f, "{}{}", $prefix, self.0) }
            }
        }
    };
}

/// A vector indexed by `K`.
#[derive(Clone, Debug)]
pub struct EntityVec<K, V>(Vec<V>, PhantomData<K>);

impl<K, V> Default for EntityVec<K, V> {
    fn default() -> Self {
        EntityVec(Vec::new(), PhantomData)
    }
}

impl<K: Entity, V> EntityVec<K, V> {
    /// Appends `value` and returns its key.
    #[inline]
    pub fn add(&mut self, value: V) -> K {
        let key = K::new(self.0.len());
        self.0.push(value);
        key
    }

    /// Makes the table `len` copies of `value`, keeping its memory.
    #[inline]
    pub fn reset(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.0.clear();
        self.0.resize(len, value);
    }

    /// The keys that exist now. The iterator does not borrow the table.
    #[inline]
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.0.len()).map(K::new)
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.keys().zip(&self.0)
    }
}

impl<K: Entity, V> Index<K> for EntityVec<K, V> {
    type Output = V;
    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for EntityVec<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.index()]
    }
}

impl<K, V> Deref for EntityVec<K, V> {
    type Target = Vec<V>;
    #[inline]
    fn deref(&self) -> &Vec<V> {
        &self.0
    }
}

impl<K, V> DerefMut for EntityVec<K, V> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Vec<V> {
        &mut self.0
    }
}
