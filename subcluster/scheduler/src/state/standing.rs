//! An app's or a queue's place among its siblings.

use creel_policy::scheduling::Key;

use super::{Seat, Wants};

/// An integer that sorts as `number` does.
pub(crate) fn ordered(number: f64) -> u64 {
    // Adding zero turns -0 into 0.
    let bits = (number + 0.0).to_bits();
    // The sign is flipped and, in a negative number, all else too.
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// The policy's key and then the arrival, as the digits of one long number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank([u64; 4]);

impl Default for Rank {
    /// After all that have a key.
    fn default() -> Self {
        Self([u64::MAX - 1, 0, 0, 0])
    }
}

impl Rank {
    #[inline(always)]
    pub(super) fn new(key: &Key, arrival: u64) -> Self {
        let [first, second, third] = key.map(ordered);
        Self([first, second, third, arrival])
    }

    fn with_arrival(self, arrival: u64) -> Self {
        let [first, second, third, _] = self.0;
        Self([first, second, third, arrival])
    }

    /// The same as `<`, with no branch to mispredict.
    #[inline(always)]
    pub(super) fn precedes(&self, other: &Self) -> bool {
        let ([high, low], [other_high, other_low]) = (self.halves(), other.halves());
        high < other_high + u128::from(low < other_low)
    }

    #[inline(always)]
    fn halves(&self) -> [u128; 2] {
        [0, 2].map(|upper| u128::from(self.0[upper]) << 64 | u128::from(self.0[upper + 1]))
    }
}

/// One that wants nothing is in no ranking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) rank: Rank,
    pub(crate) id: u32,
    /// A user's first app, so that it can be fetched beside the user.
    pub(crate) lead: u32,
    pub(crate) wants: Wants,
}

impl Entry {
    /// Comes after every entry of a ranking.
    pub(super) const NOBODY: Self =
        Self { rank: Rank([u64::MAX, 0, 0, 0]), id: 0, lead: 0, wants: Wants::NOTHING };

    /// Tells any two siblings apart.
    pub(super) fn unique_rank(&self) -> (Rank, u32) {
        (self.rank, self.id)
    }

    pub(crate) fn is_ranked(&self) -> bool {
        self.wants.is_any()
    }

    /// Whether a ranking would be just the same with `other` in its place.
    #[inline]
    pub(crate) fn ranks_as(&self, other: &Self) -> bool {
        self.wants == other.wants && (!self.is_ranked() || self.rank == other.rank)
    }
}

/// Where an app or a queue stands among its siblings.
#[derive(Debug, Default)]
pub(crate) struct Standing {
    /// The policy's generation when it gave the key; 0 once the row has changed.
    pub(crate) keyed_in: u64,
    /// In its parent's ranking.
    pub(crate) seat: Seat,
    /// It is listed to have its entry brought up to date. The root, which has none, stays so.
    pub(crate) outdated: bool,
}

impl Standing {
    #[inline]
    pub(crate) fn outdate_key_if(&mut self, changed: bool) {
        if changed {
            self.keyed_in = 0;
        }
    }

    /// Its next entry, which has the last one's key unless there is a new `key`.
    #[inline(always)]
    pub(crate) fn entry_for(
        &mut self,
        key: Option<Keyed>,
        arrival: u64,
        id: u32,
        wants: Wants,
    ) -> Entry {
        let rank = match key {
            Some(Keyed { key, generation }) => {
                self.keyed_in = generation;
                Rank::new(&key, arrival)
            }
            None => self.seat.entry.rank.with_arrival(arrival),
        };
        Entry { rank, id, lead: id, wants }
    }
}

/// A policy's answer.
#[derive(Clone, Copy)]
pub(crate) struct Keyed {
    pub(crate) key: Key,
    pub(crate) generation: u64,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn key() -> impl Strategy<Value = Key> {
        const NUMBERS: &[f64] = &[f64::NEG_INFINITY, -1.5, -0.0, 0.0, 5e-324, f64::INFINITY];
        prop::array::uniform3(prop::sample::select(NUMBERS))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn ordered_integers_sort_as_their_numbers(left: f64, right: f64) {
            prop_assert_eq!(Some(ordered(left).cmp(&ordered(right))), left.partial_cmp(&right));
        }

        #[test]
        fn keys_go_from_the_left_and_then_by_arrival(
            [own, other] in [key(), key()],
            shared in 0..=3_usize,
            arrivals: (u64, u64),
        ) {
            let other = std::array::from_fn(|it| if it < shared { own[it] } else { other[it] });
            let ranks = (Rank::new(&own, arrivals.0), Rank::new(&other, arrivals.1));
            prop_assert_eq!(ranks.0.precedes(&ranks.1), (own, arrivals.0) < (other, arrivals.1));
            prop_assert!(ranks.0.precedes(&Rank::default()));
            prop_assert!(!Rank::default().precedes(&Rank::default()));
        }
    }
}
