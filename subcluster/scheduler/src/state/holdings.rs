//! An app's running containers, by id.
//!
//! The standard map reads an index and then the entry, which is two waits for memory in a row.
//! Here an id leads straight to its entry, so that it can also be sent for in advance.

use creel_model::ContainerId;

use super::Container;
use super::container::Packed;
use super::prefetch::prefetch;

/// The attempt's number, and the id within it.
pub(super) type Key = (u32, u64);
type Slot = Option<(Key, Packed)>;

pub(super) fn key(id: ContainerId) -> Key {
    (id.attempt.number, id.id)
}

/// An entry lies at its home, or else after it with no free slot between.
#[derive(Default)]
pub(super) struct Holdings {
    /// A power of two, or none. At least a quarter are free.
    slots: Box<[Slot]>,
    len: usize,
}

impl Holdings {
    pub(super) fn iter(&self) -> impl Iterator<Item = (Key, Container)> {
        self.slots.iter().flatten().map(|(key, container)| (*key, container.unpack()))
    }

    pub(super) fn get(&self, key: Key) -> Option<Container> {
        self.slots.get(self.place(key))?.as_ref().map(|(_, container)| container.unpack())
    }

    pub(super) fn insert(&mut self, key: Key, container: Container) {
        if self.len >= self.slots.len() / 4 * 3 {
            self.grow();
        }
        let replaced = self.slots[self.place(key)].replace((key, Packed::new(container)));
        self.len += usize::from(replaced.is_none());
    }

    #[inline]
    pub(super) fn remove(&mut self, key: Key) -> Option<Container> {
        let mut gap = self.place(key);
        let (_, container) = self.slots.get_mut(gap)?.take()?;
        self.len -= 1;
        let mut next = self.wrap(gap + 1);
        while let Some((key, _)) = self.slots[next] {
            let behind = |place: usize| self.wrap(next.wrapping_sub(place));
            if behind(self.home(key)) >= behind(gap) {
                self.slots.swap(std::mem::replace(&mut gap, next), next);
            }
            next = self.wrap(next + 1);
        }
        Some(container.unpack())
    }

    pub(super) fn whereabouts(&self) -> Whereabouts {
        let size = self.slots.len().max(1).ilog2() as usize;
        Whereabouts(self.slots.as_ptr().addr() << SIZE_BITS | size)
    }

    /// Where `key` is, or else the free slot where it would go.
    fn place(&self, key: Key) -> usize {
        let mut place = self.home(key);
        while matches!(self.slots.get(place), Some(Some((other, _))) if *other != key) {
            place = self.wrap(place + 1);
        }
        place
    }

    fn home(&self, key: Key) -> usize {
        home(key, self.slots.len())
    }

    fn wrap(&self, place: usize) -> usize {
        place & (self.slots.len() - 1)
    }

    #[cold]
    fn grow(&mut self) {
        let more = std::iter::repeat_with(|| None).take((self.slots.len() * 2).max(4)).collect();
        for (key, container) in std::mem::replace(&mut self.slots, more).into_iter().flatten() {
            self.slots[self.place(key)] = Some((key, container));
        }
    }
}

/// Steps of the golden ratio spread consecutive ids evenly.
fn home((attempt, id): Key, slots: usize) -> usize {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let fraction = (id ^ u64::from(attempt) << 32).wrapping_mul(GOLDEN);
    ((u128::from(fraction) * slots as u128) >> 64) as usize
}

/// Where a table lay when it was last seen: its address, and the logarithm of its size. Nothing is
/// read through it, so one that is out of date costs only time.
#[derive(Clone, Copy)]
pub(crate) struct Whereabouts(pub(super) usize);

const SIZE_BITS: u32 = 6;

impl Whereabouts {
    /// Sends for the slots where the container most likely is, or would go.
    #[inline(always)]
    pub(crate) fn prefetch(self, id: ContainerId) {
        let (address, size) = (self.0 >> SIZE_BITS, self.0 % (1 << SIZE_BITS));
        let home =
            std::ptr::without_provenance::<Slot>(address).wrapping_add(home(key(id), 1 << size));
        prefetch(home.cast::<[Slot; 3]>());
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use creel_model::Time;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::state::{NodeIx, PartitionIx, Quantity};

    fn container(started: u64) -> Container {
        Container {
            node: NodeIx(0),
            partition: PartitionIx::UNLABELLED,
            priority: 0,
            is_master: false,
            borrowed: false,
            started: Time(started),
            size: Quantity::ZERO,
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default()
        })]

        #[test]
        fn agrees_with_a_map(
            keys in prop::collection::vec((1..3_u32, 0..1000_u64), 1..60),
            steps in prop::collection::vec(any::<(prop::sample::Index, bool)>(), 0..300),
        ) {
            let (mut holdings, mut map) = (Holdings::default(), BTreeMap::new());
            for (time, (which, comes)) in (0..).zip(steps) {
                let key = *which.get(&keys);
                if comes {
                    holdings.insert(key, container(time));
                    map.insert(key, container(time));
                } else {
                    prop_assert_eq!(holdings.remove(key), map.remove(&key));
                }
                prop_assert!(keys.iter().all(|key| holdings.get(*key) == map.get(key).copied()));
                prop_assert_eq!((holdings.len, holdings.iter().count()), (map.len(), map.len()));
            }
        }
    }
}
