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

/// One value for each partition. A partition that was never written reads as `None`.
#[derive(Default)]
pub(crate) struct Lanes<T> {
    unlabelled: T,
    labelled: Vec<T>,
}

impl<T: Default> Lanes<T> {
    pub(crate) fn get(&self, partition: PartitionIx) -> Option<&T> {
        match usize::from(partition) {
            0 => Some(&self.unlabelled),
            number => self.labelled.get(number - 1),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (PartitionIx, &T)> {
        let all = std::iter::once(&self.unlabelled).chain(&self.labelled);
        all.enumerate().map(|(number, lane)| (number.into(), lane))
    }

    pub(crate) fn partitions(&self) -> impl Iterator<Item = PartitionIx> + use<T> {
        (0..=self.labelled.len()).map(PartitionIx::from)
    }
}

impl<T: Default> Index<PartitionIx> for Lanes<T> {
    type Output = T;

    fn index(&self, partition: PartitionIx) -> &T {
        self.get(partition).expect("a lane that was written")
    }
}

impl<T: Default> IndexMut<PartitionIx> for Lanes<T> {
    fn index_mut(&mut self, partition: PartitionIx) -> &mut T {
        let Some(slot) = usize::from(partition).checked_sub(1) else { return &mut self.unlabelled };
        if self.labelled.len() <= slot {
            self.labelled.resize_with(slot + 1, T::default);
        }
        &mut self.labelled[slot]
    }
}
