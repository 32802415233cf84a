//! A set of numbers that takes about two bits for each where they lie close together.

/// Sorted blocks of 64 numbers: each block's place, and which of its numbers are members.
#[derive(Default)]
pub(super) struct NumberSet(Vec<(u64, u64)>);

impl NumberSet {
    /// Returns whether it is new.
    pub fn insert(&mut self, number: u64) -> bool {
        let (found, bit) = self.locate(number);
        let at = found.unwrap_or_else(|at| {
            self.0.insert(at, (number / 64, 0));
            at
        });
        let members = &mut self.0[at].1;
        std::mem::replace(members, *members | bit) & bit == 0
    }

    pub fn remove(&mut self, number: u64) {
        let (Ok(at), bit) = self.locate(number) else { return };
        self.0[at].1 &= !bit;
        if self.0[at].1 == 0 {
            self.0.remove(at);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|&(block, members)| {
            (0..64).filter(move |bit| members >> bit & 1 == 1).map(move |bit| block * 64 + bit)
        })
    }

    fn locate(&self, number: u64) -> (Result<usize, usize>, u64) {
        (self.0.binary_search_by_key(&(number / 64), |(block, _)| *block), 1 << (number % 64))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_holds_what_an_ordinary_set_would(
            changes in prop::collection::vec((0..200_u64, any::<bool>()), 0..300),
        ) {
            let (mut set, mut ordinary) = (NumberSet::default(), BTreeSet::new());
            for (number, is_added) in changes {
                if is_added {
                    prop_assert_eq!(set.insert(number), ordinary.insert(number));
                } else {
                    set.remove(number);
                    ordinary.remove(&number);
                }
            }
            prop_assert!(set.iter().eq(ordinary));
            prop_assert!(set.0.iter().all(|(_, members)| *members != 0));
        }
    }
}
