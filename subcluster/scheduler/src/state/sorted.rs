//! An ordered set that is quickest at its upper end.

/// A run splits beyond this many values.
const RUN: usize = 32;

/// Values in short sorted runs. A change costs a binary search, and a look through one run.
#[derive(Debug)]
pub(super) struct Sorted<T> {
    /// There is always one. None is empty, unless it is the only one.
    runs: Vec<Vec<T>>,
    /// Between each two runs: no less than the lower one's values, and less than the upper one's.
    bounds: Vec<T>,
}

impl<T> Default for Sorted<T> {
    fn default() -> Self {
        Self { runs: vec![Vec::new()], bounds: Vec::new() }
    }
}

impl<T: Copy + Ord> Sorted<T> {
    pub(super) fn first(&self) -> Option<T> {
        self.runs[0].first().copied()
    }

    pub(super) fn last(&self) -> Option<T> {
        self.runs.last()?.last().copied()
    }

    #[inline]
    fn run_of(&self, value: T) -> usize {
        match self.bounds.last() {
            Some(last) if *last >= value => self.bounds.partition_point(|bound| *bound < value),
            _ => self.bounds.len(),
        }
    }

    /// The run and the place in it where `value` is, or would go.
    #[inline]
    fn locate(&self, value: T) -> (usize, usize) {
        let run = self.run_of(value);
        (run, self.runs[run].iter().rposition(|other| *other < value).map_or(0, |last| last + 1))
    }

    pub(super) fn at_least(&self, value: T) -> Option<T> {
        let (run, place) = self.locate(value);
        self.runs[run].get(place).or_else(|| self.runs.get(run + 1)?.first()).copied()
    }

    /// The greatest that is less than `value`.
    #[inline]
    pub(super) fn below(&self, value: T) -> Option<T> {
        match self.locate(value) {
            (run, 0) => self.runs[..run].last()?.last().copied(),
            (run, place) => Some(self.runs[run][place - 1]),
        }
    }

    /// `value` is not in the set.
    #[inline(never)]
    pub(super) fn insert(&mut self, value: T) {
        let run = self.run_of(value);
        self.runs[run].push(value);
        let (mut hole, rest) = self.runs[run].split_last_mut().expect("a value");
        for greater in rest.iter_mut().rev().take_while(|other| **other > value) {
            (*hole, hole) = (*greater, greater);
        }
        *hole = value;
        if self.runs[run].len() > RUN {
            self.split(run);
        }
    }

    #[cold]
    fn split(&mut self, run: usize) {
        let upper = self.runs[run].split_off(RUN / 2);
        self.bounds.insert(run, self.runs[run][RUN / 2 - 1]);
        self.runs.insert(run + 1, upper);
    }

    /// `value` is in the set.
    #[inline(never)]
    pub(super) fn remove(&mut self, value: T) {
        let run = self.run_of(value);
        let mut lifted = self.runs[run].pop().expect("a value");
        let mut below = self.runs[run].iter_mut().rev();
        while lifted != value {
            std::mem::swap(&mut lifted, below.next().expect("the value"));
        }
        if self.runs.len() > 1 && self.runs[run].len() < RUN / 2 {
            self.merge_if_short(run);
        }
    }

    #[inline(never)]
    fn merge_if_short(&mut self, run: usize) {
        let left = self.runs[run].len();
        if self.runs.get(run + 1).is_some_and(|next| left + next.len() <= RUN / 2) {
            let next = self.runs.remove(run + 1);
            self.runs[run].extend(next);
            self.bounds.remove(run);
        } else if left == 0 {
            self.runs.remove(run);
            self.bounds.remove(run.saturating_sub(1));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 16, ..Default::default()
        })]

        #[test]
        fn agrees_with_a_b_tree(steps in prop::collection::vec((0..600, 0..600), 0..1500)) {
            let (mut sorted, mut tree) = (Sorted::default(), BTreeSet::new());
            // Each value comes or goes, and the second round undoes the first.
            for &(value, probe) in steps.iter().chain(&steps) {
                if tree.remove(&value) {
                    sorted.remove(value);
                } else {
                    tree.insert(value);
                    sorted.insert(value);
                }
                prop_assert_eq!(sorted.first(), tree.first().copied());
                prop_assert_eq!(sorted.at_least(probe), tree.range(probe..).next().copied());
                prop_assert_eq!(sorted.below(probe), tree.range(..probe).next_back().copied());
            }
        }
    }
}
