//! The entries of a ranking that has too many to look through.

use super::{Entry, Wants};

/// A chunk splits beyond this many entries.
const CHUNK: usize = 32;

/// Entries in order of rank. They lie in short sorted chunks that know what their entries want,
/// so a search passes over a chunk at a time.
#[derive(Debug)]
pub(super) struct Crowd {
    /// There is always one. None is empty, unless it is the only one.
    chunks: Vec<Chunk>,
    len: usize,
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

    fn position(&self, entry: &Entry) -> usize {
        let found = self.entries.iter().position(|other| other.id == entry.id);
        found.expect("an entry that is held is ranked")
    }

    /// Puts `new` in place of the entry at `position`, and slides it to where it belongs.
    fn settle(&mut self, position: usize, new: Entry) {
        let (before, after) = self.entries.split_at_mut(position);
        let (mut hole, after) = after.split_first_mut().expect("an entry at the position");
        for entry in
            before.iter_mut().rev().take_while(|entry| new.unique_rank() < entry.unique_rank())
        {
            (*hole, hole) = (*entry, entry);
        }
        for entry in after.iter_mut().take_while(|entry| entry.unique_rank() < new.unique_rank()) {
            (*hole, hole) = (*entry, entry);
        }
        *hole = new;
        self.wants = self.wants | new.wants;
    }
}

impl Crowd {
    pub(super) fn new(entries: impl Iterator<Item = Entry>) -> Self {
        let mut crowd = Self { chunks: vec![Chunk::default()], len: 0 };
        entries.for_each(|entry| crowd.insert(entry));
        crowd
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// Together, all that its entries want.
    pub(super) fn wants(&self) -> impl Iterator<Item = Wants> {
        self.chunks.iter().map(|chunk| chunk.wants)
    }

    /// In order, the entries that want any of `offer`.
    pub(super) fn wanting(&self, offer: Wants) -> impl Iterator<Item = &Entry> {
        let chunks = self.chunks.iter().filter(move |chunk| chunk.wants.meets(offer));
        chunks.flat_map(|chunk| &chunk.entries).filter(move |entry| entry.wants.meets(offer))
    }

    pub(super) fn first(&self, offer: Wants) -> Option<&Entry> {
        self.wanting(offer).next()
    }

    pub(super) fn update(&mut self, old: &Entry, new: Entry) {
        match (old.is_ranked(), new.is_ranked()) {
            (true, true) => self.replace(old, new),
            (true, false) => self.remove(old),
            (false, true) => self.insert(new),
            (false, false) => {}
        }
    }

    fn replace(&mut self, old: &Entry, new: Entry) {
        let number = self.chunk_of(old);
        if old.rank != new.rank && number != self.chunk_of(&new) {
            self.remove(old);
            return self.insert(new);
        }
        let chunk = &mut self.chunks[number];
        chunk.settle(chunk.position(old), new);
        if old.wants.meets(!new.wants) {
            chunk.summarise();
        }
    }

    fn chunk_of(&self, entry: &Entry) -> usize {
        let before = |chunk: &Chunk| {
            chunk.entries.last().is_some_and(|it| it.unique_rank() < entry.unique_rank())
        };
        self.chunks[..self.chunks.len() - 1].partition_point(before)
    }

    fn insert(&mut self, entry: Entry) {
        self.len += 1;
        let number = self.chunk_of(&entry);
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

    fn remove(&mut self, entry: &Entry) {
        self.len -= 1;
        let number = self.chunk_of(entry);
        let chunk = &mut self.chunks[number];
        chunk.entries.remove(chunk.position(entry));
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
}
