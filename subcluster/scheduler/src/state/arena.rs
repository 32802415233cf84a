//! Storage under small typed indexes, which are used again once they are free.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

macro_rules! indexes {
    ($($name:ident),+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(pub(crate) u32);

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            fn from(index: $name) -> usize {
                index.0 as usize
            }
        }
    )+};
}

indexes!(AppIx, NodeIx, PartitionIx, QueueIx, UserIx);

impl PartitionIx {
    pub(crate) const UNLABELLED: Self = Self(0);
}

impl QueueIx {
    pub(crate) const ROOT: Self = Self(0);
}

pub(crate) struct Arena<I, T> {
    slots: Vec<Option<T>>,
    free: Vec<usize>,
    index: PhantomData<I>,
}

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Self { slots: Vec::new(), free: Vec::new(), index: PhantomData }
    }
}

impl<I: From<usize> + Into<usize>, T> Arena<I, T> {
    pub(crate) fn insert(&mut self, value: T) -> I {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(value);
        slot.into()
    }

    pub(crate) fn remove(&mut self, index: I) -> T {
        let slot = index.into();
        self.free.push(slot);
        self.slots[slot].take().expect("a live index")
    }

    pub(crate) fn get(&self, index: I) -> Option<&T> {
        self.slots.get(index.into())?.as_ref()
    }

    pub(crate) fn get_mut(&mut self, index: I) -> Option<&mut T> {
        self.slots.get_mut(index.into())?.as_mut()
    }

    #[inline]
    pub(crate) fn pair_mut(&mut self, one: I, other: I) -> [&mut T; 2] {
        let slots = self.slots.get_disjoint_mut([one.into(), other.into()]);
        slots.expect("two indexes").map(|slot| slot.as_mut().expect("a live index"))
    }

    #[inline]
    pub(crate) fn prefetch(&self, index: I) {
        self.slots.get(index.into()).into_iter().for_each(super::prefetch::prefetch);
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.slots.iter().enumerate().filter_map(|(slot, it)| Some((slot.into(), it.as_ref()?)))
    }

    /// A copy of the live indexes, for a loop that changes things.
    pub(crate) fn indexes(&self) -> Vec<I> {
        self.iter().map(|(index, _)| index).collect()
    }
}

impl<I: From<usize> + Into<usize>, T> Index<I> for Arena<I, T> {
    type Output = T;

    fn index(&self, index: I) -> &T {
        self.get(index).expect("a live index")
    }
}

impl<I: From<usize> + Into<usize>, T> IndexMut<I> for Arena<I, T> {
    fn index_mut(&mut self, index: I) -> &mut T {
        self.get_mut(index).expect("a live index")
    }
}
