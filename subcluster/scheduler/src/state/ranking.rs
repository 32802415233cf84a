//! The ordered index of a queue's children.

use smallvec::SmallVec;

use super::{Entry, Rank, Wants};

/// A chunk splits beyond this many entries.
const CHUNK: usize = 32;

/// Entries in order of rank. They lie in short sorted chunks that know what their entries want,
/// so a search passes over a chunk at a time.
///
/// Up to `NEAR` entries lie beside the ranking's owner in memory.
#[derive(Debug, Default)]
pub(crate) struct Ranking<const NEAR: usize> {
    /// None is empty, unless it is the only one.
    chunks: SmallVec<[Chunk<NEAR>; 1]>,
    wants: Wants,
}

#[derive(Debug, Default)]
struct Chunk<const NEAR: usize> {
    entries: SmallVec<[Entry; NEAR]>,
    wants: Wants,
}

impl<const NEAR: usize> Chunk<NEAR> {
    fn summarise(&mut self) {
        self.wants = self.entries.iter().fold(Wants::NOTHING, |all, entry| all | entry.wants);
    }

    fn position(&self, rank: &Rank) -> usize {
        let found = self.entries.iter().position(|entry| entry.rank.id == rank.id);
        found.expect("an entry that is held is ranked")
    }

    /// Puts `new` in place of the entry at `position`, and slides it to where it belongs.
    #[inline(always)]
    fn settle(&mut self, position: usize, new: Entry) {
        let (before, after) = self.entries.split_at_mut(position);
        let (mut hole, after) = after.split_first_mut().expect("an entry at the position");
        for entry in before.iter_mut().rev().take_while(|entry| new.rank.precedes(&entry.rank)) {
            (*hole, hole) = (*entry, entry);
        }
        for entry in after.iter_mut().take_while(|entry| entry.rank.precedes(&new.rank)) {
            (*hole, hole) = (*entry, entry);
        }
        *hole = new;
        self.wants = self.wants | new.wants;
    }

    #[inline]
    fn replace(&mut self, old: &Entry, new: Entry) {
        self.settle(self.position(&old.rank), new);
        if old.wants.meets(!new.wants) {
            self.summarise();
        }
    }
}

impl<const NEAR: usize> Ranking<NEAR> {
    /// All that its entries want.
    pub(crate) fn wants(&self) -> Wants {
        self.wants
    }

    /// In order, the entries that want any of `offer`.
    pub(crate) fn wanting(&self, offer: Wants) -> impl Iterator<Item = &Entry> {
        let chunks = self.chunks.iter().filter(move |chunk| chunk.wants.meets(offer));
        chunks.flat_map(|chunk| &chunk.entries).filter(move |entry| entry.wants.meets(offer))
    }

    pub(crate) fn first(&self) -> Option<&Entry> {
        self.chunks.first()?.entries.first()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.wanting(!Wants::NOTHING)
    }

    /// Puts `new` in place of the entry that its owner has `held`, both there and here. Tells
    /// whether that changed what the entries want.
    #[inline(always)]
    pub(crate) fn update(&mut self, held: &mut Entry, new: Entry) -> bool {
        match (held.is_ranked(), new.is_ranked()) {
            (true, true) => self.replace(held, new),
            (true, false) => self.remove(&held.rank),
            (false, true) => self.insert(new),
            (false, false) => return false,
        }
        let (old, new) = (std::mem::replace(held, new).wants, new.wants);
        let before = self.wants;
        self.wants = before | new;
        if old.meets(!new) {
            self.forget_unless_wanted(old & !new);
        }
        self.wants != before
    }

    #[inline]
    fn replace(&mut self, old: &Entry, new: Entry) {
        match &mut self.chunks[..] {
            [only] => only.replace(old, new),
            _ => self.replace_among_many(old, new),
        }
    }

    fn replace_among_many(&mut self, old: &Entry, new: Entry) {
        let number = self.chunk_of(&old.rank);
        if old.rank == new.rank || number == self.chunk_of(&new.rank) {
            self.chunks[number].replace(old, new);
        } else {
            self.remove(&old.rank);
            self.insert(new);
        }
    }

    #[inline]
    fn chunk_of(&self, rank: &Rank) -> usize {
        let before =
            |chunk: &Chunk<NEAR>| chunk.entries.last().is_some_and(|last| last.rank.precedes(rank));
        self.chunks[..self.chunks.len() - 1].partition_point(before)
    }

    fn insert(&mut self, entry: Entry) {
        if self.chunks.is_empty() {
            self.chunks.push(Chunk::default());
        }
        let number = self.chunk_of(&entry.rank);
        let chunk = &mut self.chunks[number];
        chunk.entries.push(entry);
        chunk.settle(chunk.entries.len() - 1, entry);
        if chunk.entries.len() > CHUNK {
            let mut rest =
                Chunk { entries: chunk.entries.drain(CHUNK / 2..).collect(), ..Chunk::default() };
            chunk.summarise();
            rest.summarise();
            self.chunks.insert(number + 1, rest);
        }
    }

    fn remove(&mut self, rank: &Rank) {
        let number = self.chunk_of(rank);
        let chunk = &mut self.chunks[number];
        chunk.entries.remove(chunk.position(rank));
        let left = chunk.entries.len();
        if self.chunks.get(number + 1).is_some_and(|next| left + next.entries.len() <= CHUNK / 2) {
            let next = self.chunks.remove(number + 1);
            self.chunks[number].entries.extend(next.entries);
        } else if left == 0 && self.chunks.len() > 1 {
            self.chunks.remove(number);
            return;
        }
        self.chunks[number].summarise();
    }

    fn forget_unless_wanted(&mut self, mut dropped: Wants) {
        let mut chunks = self.chunks.iter();
        while dropped != Wants::NOTHING
            && let Some(chunk) = chunks.next()
        {
            dropped = dropped & !chunk.wants;
        }
        self.wants = self.wants & !dropped;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::state::{Standing, ordered};

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 32, ..Default::default()
        })]

        #[test]
        fn agrees_with_a_sorted_list(
            updates in prop::collection::vec((0..150_u32, -3..3_i8, 0..8_u64), 0..600),
        ) {
            let (mut ranking, mut held) = (Ranking::<4>::default(), [Entry::default(); 150]);
            let drain = (0..150).map(|id| (id, 0, 0));
            for (id, key, wants) in updates.into_iter().chain(drain) {
                let standing = Standing { key: [ordered(key.into()), 0, 0], ..Standing::default() };
                let new = standing.entry_for(0, id, Wants(wants));
                ranking.update(&mut held[id as usize], new);

                let mut all: Vec<&Entry> = held.iter().collect();
                all.sort_by_key(|entry| entry.rank);
                prop_assert_eq!(ranking.wants().0, all.iter().fold(0, |all, it| all | it.wants.0));
                all.retain(|entry| entry.wants.meets(Wants::shape(0)));
                prop_assert_eq!(ranking.wanting(Wants::shape(0)).collect::<Vec<_>>(), all);
            }
        }

        #[test]
        fn ordered_integers_sort_as_their_numbers(left: f64, right: f64) {
            prop_assert_eq!(Some(ordered(left).cmp(&ordered(right))), left.partial_cmp(&right));
        }
    }
}
