//! Storage under small typed indexes, which are used again once they are free.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use allocator_api2::vec::Vec as LongList;

use super::huge_pages::HugePages;
use super::prefetch::{Record, prefetch_start};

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

/// An `Option` that starts a cache line, and has its tag there.
#[repr(u8, align(64))]
enum Slot<T> {
    Free,
    Live(T),
}

impl<T> Slot<T> {
    fn get(&self) -> Option<&T> {
        if let Self::Live(value) = self { Some(value) } else { None }
    }

    fn get_mut(&mut self) -> Option<&mut T> {
        if let Self::Live(value) = self { Some(value) } else { None }
    }
}

pub(crate) struct Arena<I, T> {
    slots: LongList<Slot<T>, HugePages>,
    free: Vec<usize>,
    index: PhantomData<I>,
}

impl<I, T> Default for Arena<I, T> {
    fn default() -> Self {
        Self { slots: LongList::new_in(HugePages), free: Vec::new(), index: PhantomData }
    }
}

impl<I: From<usize> + Into<usize>, T> Arena<I, T> {
    pub(crate) fn insert(&mut self, value: T) -> I {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot::Free);
            self.slots.len() - 1
        });
        self.slots[slot] = Slot::Live(value);
        slot.into()
    }

    pub(crate) fn remove(&mut self, index: I) -> T {
        let slot = index.into();
        self.free.push(slot);
        match std::mem::replace(&mut self.slots[slot], Slot::Free) {
            Slot::Live(value) => value,
            Slot::Free => panic!("a live index"),
        }
    }

    pub(crate) fn get(&self, index: I) -> Option<&T> {
        self.slots.get(index.into())?.get()
    }

    pub(crate) fn get_mut(&mut self, index: I) -> Option<&mut T> {
        self.slots.get_mut(index.into())?.get_mut()
    }

    #[inline]
    pub(crate) fn pair_mut(&mut self, one: I, other: I) -> [&mut T; 2] {
        let slots = self.slots.get_disjoint_mut([one.into(), other.into()]);
        slots.expect("two indexes").map(|slot| slot.get_mut().expect("a live index"))
    }

    #[inline]
    pub(crate) fn prefetch(&self, index: I)
    where
        T: Record,
    {
        if let Some(slot) = self.slots.get(index.into()) {
            prefetch_start(slot, align_of::<T>() + T::HOT);
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.slots.iter().enumerate().filter_map(|(slot, it)| Some((slot.into(), it.get()?)))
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
