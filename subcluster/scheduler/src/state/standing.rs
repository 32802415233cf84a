//! An app's or a queue's place among its siblings.

use super::Wants;

/// An integer that sorts as `number` does.
pub(crate) fn ordered(number: f64) -> u64 {
    // Adding zero turns -0 into 0.
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

/// The policy's key, the arrival and the id. The words are paired, since a pair compares without
/// a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(Rust, packed(8))]
pub(crate) struct Rank {
    pub(crate) order: (u128, u128),
    pub(crate) id: u32,
}

impl Rank {
    #[inline]
    pub(super) fn precedes(&self, other: &Self) -> bool {
        let ((high, low), (other_high, other_low)) = (self.order, other.order);
        if high == other_high { (low, self.id) < (other_low, other.id) } else { high < other_high }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) rank: Rank,
    pub(crate) wants: Wants,
}

/// Where an app or a queue stands among its siblings.
#[derive(Debug)]
pub(crate) struct Standing {
    pub(crate) key: [u64; 3],
    /// The policy's generation when it gave `key`; 0 once the row has changed.
    pub(crate) keyed_in: u64,
    /// Its entry in its parent's ranking.
    pub(crate) entry: Option<Entry>,
    /// It is listed to have `entry` brought up to date.
    pub(crate) outdated: bool,
}

impl Default for Standing {
    /// Last, until a policy says otherwise.
    fn default() -> Self {
        Self { key: [u64::MAX; 3], keyed_in: 0, entry: None, outdated: false }
    }
}

impl Standing {
    #[inline]
    pub(crate) fn outdate_key_if(&mut self, changed: bool) {
        if changed {
            self.keyed_in = 0;
        }
    }

    /// What wants nothing has no entry.
    pub(crate) fn entry_for(&self, arrival: u64, id: u32, wants: Wants) -> Option<Entry> {
        let pair = |high: u64, low: u64| u128::from(high) << 64 | u128::from(low);
        let [first, second, third] = self.key;
        let rank = Rank { order: (pair(first, second), pair(third, arrival)), id };
        (wants != Wants::NOTHING).then_some(Entry { rank, wants })
    }
}
