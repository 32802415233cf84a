//! An app's or a queue's place among its siblings.

use super::Wants;

/// An integer that sorts as `number` does.
pub(crate) fn ordered(number: f64) -> u64 {
    // Adding zero turns -0 into 0.
    let bits = (number + 0.0).to_bits();
    // The sign is flipped and, in a negative number, all else too.
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// The policy's key, and then the arrival.
    pub(crate) order: [u64; 4],
    pub(crate) id: u32,
}

impl Rank {
    #[inline]
    pub(super) fn precedes(&self, other: &Self) -> bool {
        let differing = self.order.iter().zip(&other.order).find(|(own, other)| own != other);
        differing.map_or(self.id < other.id, |(own, other)| own < other)
    }
}

/// One that wants nothing is in no ranking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) rank: Rank,
    pub(crate) wants: Wants,
}

impl Entry {
    pub(crate) fn is_ranked(&self) -> bool {
        self.wants != Wants::NOTHING
    }
}

/// Where an app or a queue stands among its siblings.
#[derive(Debug)]
pub(crate) struct Standing {
    pub(crate) key: [u64; 3],
    /// The policy's generation when it gave `key`; 0 once the row has changed.
    pub(crate) keyed_in: u64,
    /// Its entry in its parent's ranking.
    pub(crate) entry: Entry,
    /// It is listed to have `entry` brought up to date.
    pub(crate) outdated: bool,
}

impl Default for Standing {
    /// Last, until a policy says otherwise.
    fn default() -> Self {
        Self { key: [u64::MAX; 3], keyed_in: 0, entry: Entry::default(), outdated: false }
    }
}

impl Standing {
    #[inline]
    pub(crate) fn outdate_key_if(&mut self, changed: bool) {
        if changed {
            self.keyed_in = 0;
        }
    }

    pub(crate) fn entry_for(&self, arrival: u64, id: u32, wants: Wants) -> Entry {
        let [first, second, third] = self.key;
        Entry { rank: Rank { order: [first, second, third, arrival], id }, wants }
    }
}
