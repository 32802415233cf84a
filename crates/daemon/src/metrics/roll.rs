//! Counts that are kept as things change, so that a scrape walks groups and never their members.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use creel_model::Time;

/// Which group each member is in, and since when.
pub struct Roll<Id, Group> {
    members: HashMap<Id, (Group, Time)>,
    groups: BTreeMap<Group, BTreeSet<(Time, Id)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count {
    pub members: usize,
    pub oldest: Time,
}

impl Count {
    pub fn merge(self, other: Self) -> Self {
        Self { members: self.members + other.members, oldest: self.oldest.min(other.oldest) }
    }
}

impl<Id, Group> Default for Roll<Id, Group> {
    fn default() -> Self {
        Self { members: HashMap::new(), groups: BTreeMap::new() }
    }
}

impl<Id: Clone + Hash + Ord, Group: Clone + Ord> Roll<Id, Group> {
    /// `None` takes the member off. One that stays in its group keeps its time.
    pub fn put(&mut self, id: Id, place: Option<(Group, Time)>) {
        let (was, is) = (self.members.get(&id), place.as_ref());
        if was.map(|(group, _)| group) == is.map(|(group, _)| group) {
            return;
        }
        if let Some((group, since)) = self.members.remove(&id)
            && let Some(members) = self.groups.get_mut(&group)
        {
            members.remove(&(since, id.clone()));
            if members.is_empty() {
                self.groups.remove(&group);
            }
        }
        if let Some((group, since)) = place {
            self.groups.entry(group.clone()).or_default().insert((since, id.clone()));
            self.members.insert(id, (group, since));
        }
    }

    /// The groups that have members.
    pub fn counts(&self) -> BTreeMap<Group, Count> {
        let counts = self.groups.iter().filter_map(|(group, members)| {
            Some((group.clone(), Count { members: members.len(), oldest: members.first()?.0 }))
        });
        counts.collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_counts_are_those_of_a_walk_over_every_member(
            changes in prop::collection::vec((0..8u8, prop::option::of((0..3u8, 0..5u64))), 0..60),
        ) {
            let (mut roll, mut members) = (Roll::default(), BTreeMap::new());
            for (id, place) in changes {
                let place = place.map(|(group, since)| (group, Time(since)));
                roll.put(id, place);
                let kept = members.remove(&id).filter(|was: &(u8, Time)| {
                    place.is_some_and(|(group, _)| group == was.0)
                });
                members.extend(kept.or(place).map(|place| (id, place)));
            }
            let mut walked = BTreeMap::<u8, Count>::new();
            for (group, oldest) in members.into_values() {
                let one = Count { members: 1, oldest };
                walked.entry(group).and_modify(|count| *count = count.merge(one)).or_insert(one);
            }
            prop_assert_eq!(roll.counts(), walked);
        }
    }
}
