//! The ordered index of a queue's children.

use std::ops::{BitAnd, BitOr, Not};

use smallvec::SmallVec;

/// A chunk splits beyond this many entries.
const CHUNK: usize = 32;

/// The chances that would be of use to an app, or to some app below a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wants(u64);

impl Wants {
    pub(crate) const NOTHING: Self = Self(0);
    /// Any free space at all: it has not looked since it last changed.
    pub(crate) const ANY_SPACE: Self = Self(1 << 0);
    /// Idle nodes with a shared label, whatever its limits.
    pub(crate) const TO_BORROW: Self = Self(1 << 1);
    pub(crate) const EITHER: Self = Self(Self::ANY_SPACE.0 | Self::TO_BORROW.0);
    /// How many container sizes can be waited for by name.
    pub(crate) const SHAPES: usize = 62;

    /// Room for one size of container.
    pub(crate) fn shape(number: usize) -> Self {
        Self(1 << (number + 2))
    }

    pub(crate) fn shapes(self) -> impl Iterator<Item = usize> {
        let mut left = self.0 >> 2;
        std::iter::from_fn(move || {
            let lowest = (left != 0).then(|| left.trailing_zeros())?;
            left &= left - 1;
            Some(lowest as usize)
        })
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Wants {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Wants {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Wants {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// An integer that sorts as `number` does.
pub(crate) fn ordered(number: f64) -> u64 {
    // Adding zero turns -0 into 0.
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub(crate) key: [u64; 3],
    pub(crate) arrival: u64,
    pub(crate) id: u32,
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
    /// What wants nothing has no entry.
    pub(crate) fn entry_for(&self, arrival: u64, id: u32, wants: Wants) -> Option<Entry> {
        let rank = Rank { key: self.key, arrival, id };
        (wants != Wants::NOTHING).then_some(Entry { rank, wants })
    }
}

/// Entries in order of rank. They lie in short sorted chunks that know what their entries want,
/// so a search passes over a chunk at a time.
#[derive(Debug, Default)]
pub(crate) struct Ranking {
    /// None is empty, unless it is the only one.
    chunks: SmallVec<[Chunk; 1]>,
    wants: Wants,
}

#[derive(Debug, Default)]
struct Chunk {
    entries: Vec<Entry>,
    wants: Wants,
}

impl Chunk {
    fn summarise(&mut self) {
        self.wants = self.entries.iter().fold(Wants::NOTHING, |all, entry| all | entry.wants);
    }

    fn position(&self, rank: &Rank) -> usize {
        let found = self.entries.iter().position(|entry| entry.rank.id == rank.id);
        found.expect("an entry that is held is ranked")
    }

    /// Puts `new` in place of the entry at `position`, and slides it to where it belongs.
    fn settle(&mut self, mut position: usize, new: Entry) {
        let entries = &mut self.entries[..];
        while position > 0 && new.rank < entries[position - 1].rank {
            entries[position] = entries[position - 1];
            position -= 1;
        }
        while position + 1 < entries.len() && entries[position + 1].rank < new.rank {
            entries[position] = entries[position + 1];
            position += 1;
        }
        entries[position] = new;
        self.wants = self.wants | new.wants;
    }

    fn replace(&mut self, old: &Entry, new: Entry) {
        let position = self.position(&old.rank);
        if old.rank == new.rank {
            self.entries[position].wants = new.wants;
            self.wants = self.wants | new.wants;
        } else {
            self.settle(position, new);
        }
        if old.wants.meets(!new.wants) {
            self.summarise();
        }
    }
}

impl Ranking {
    /// All that its entries want.
    pub(crate) fn wants(&self) -> Wants {
        self.wants
    }

    /// In order, the entries that want any of `offer`.
    pub(crate) fn wanting(&self, offer: Wants) -> impl Iterator<Item = &Entry> {
        let chunks = self.chunks.iter().filter(move |chunk| chunk.wants.meets(offer));
        chunks.flat_map(|chunk| &chunk.entries).filter(move |entry| entry.wants.meets(offer))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.wanting(!Wants::NOTHING)
    }

    /// Replaces the entry that `held` remembers by `new`, and has it remember that.
    #[inline]
    pub(crate) fn update(&mut self, held: &mut Option<Entry>, new: Option<Entry>) {
        match (&*held, new) {
            (Some(old), Some(new)) if *old == new => return,
            (Some(old), Some(new)) => self.replace(old, new),
            (Some(old), None) => self.remove(&old.rank),
            (None, Some(new)) => self.insert(new),
            (None, None) => return,
        }
        let wants = |entry: &Option<Entry>| entry.map_or(Wants::NOTHING, |entry| entry.wants);
        self.wants = self.wants | wants(&new);
        self.forget_unless_wanted(wants(held) & !wants(&new));
        *held = new;
    }

    fn replace(&mut self, old: &Entry, new: Entry) {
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
        let before = |chunk: &Chunk| chunk.entries.last().is_some_and(|last| last.rank < *rank);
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
                Chunk { entries: chunk.entries.split_off(CHUNK / 2), ..Chunk::default() };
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

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 32, ..Default::default()
        })]

        #[test]
        fn agrees_with_a_sorted_list(
            updates in prop::collection::vec((0..150_u32, -3..3_i8, 0..8_u64), 0..600),
        ) {
            let (mut ranking, mut held) = (Ranking::default(), [None; 150]);
            let drain = (0..150).map(|id| (id, 0, 0));
            for (id, key, wants) in updates.into_iter().chain(drain) {
                let standing = Standing { key: [ordered(key.into()), 0, 0], ..Standing::default() };
                ranking.update(&mut held[id as usize], standing.entry_for(0, id, Wants(wants)));

                let mut all: Vec<&Entry> = held.iter().flatten().collect();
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
