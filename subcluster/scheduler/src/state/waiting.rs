use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use super::Turn;

/// Apps at the gate, in lines of those that the same limits treat alike. When the first of a line
/// is barred, the rest need no look.
pub(crate) struct Waiting<K>(BTreeMap<K, BTreeSet<Turn>>);

impl<K> Default for Waiting<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Copy> Waiting<K> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn insert(&mut self, line: K, turn: Turn) {
        self.0.entry(line).or_default().insert(turn);
    }

    pub(crate) fn remove(&mut self, line: K, turn: Turn) {
        if self.0.get_mut(&line).is_some_and(|turns| turns.remove(&turn) && turns.is_empty()) {
            self.0.remove(&line);
        }
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = &BTreeSet<Turn>> {
        self.0.values()
    }

    /// The first of each line.
    pub(crate) fn heads(&self) -> BTreeSet<(Turn, K)> {
        self.0.iter().filter_map(|(line, turns)| Some((*turns.first()?, *line))).collect()
    }

    pub(crate) fn behind(&self, turn: Turn, line: K) -> Option<(Turn, K)> {
        Some((*self.0.get(&line)?.range((Excluded(turn), Unbounded)).next()?, line))
    }
}
