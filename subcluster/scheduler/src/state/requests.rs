use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use creel_model::Time;

use super::{Request, RequestKey};

/// An app's requests, in order of key. Most apps have one, which lies beside the app in memory.
#[derive(Default)]
pub(crate) struct Requests {
    first: Option<Request>,
    /// Empty unless there is a first.
    rest: VecDeque<Request>,
}

impl Requests {
    pub(crate) fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.rest.len()
    }

    pub(crate) fn first(&self) -> Option<&Request> {
        self.first.as_ref()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Request> {
        self.first.iter().chain(&self.rest)
    }

    /// Where the request is among the others, or where it would go.
    #[inline(always)]
    pub(crate) fn position(&self, key: &RequestKey) -> Result<usize, usize> {
        match &self.first {
            Some(first) if first.key == *key => Ok(0),
            Some(first) if first.key < *key => {
                let found = self.rest.binary_search_by_key(key, |request| request.key);
                found.map(|it| it + 1).map_err(|it| it + 1)
            }
            _ => Err(0),
        }
    }

    pub(crate) fn find(&self, key: &RequestKey) -> Option<&Request> {
        self.position(key).ok().map(|position| &self[position])
    }

    /// Where the request is, once it has been made if need be.
    #[inline(always)]
    pub(crate) fn open(&mut self, key: RequestKey, now: Time) -> usize {
        if self.first.is_none() {
            self.first = Some(Request::new(key, now));
        }
        self.position(&key).unwrap_or_else(|position| self.insert(position, Request::new(key, now)))
    }

    fn insert(&mut self, position: usize, request: Request) -> usize {
        if position > 0 {
            self.rest.insert(position - 1, request);
        } else if let Some(second) = self.first.replace(request) {
            self.rest.push_front(second);
        }
        position
    }

    #[inline]
    pub(crate) fn remove(&mut self, position: usize) {
        match position {
            0 => self.first = self.rest.pop_front(),
            _ => drop(self.rest.remove(position - 1)),
        }
    }
}

impl Index<usize> for Requests {
    type Output = Request;

    fn index(&self, position: usize) -> &Request {
        match position {
            0 => self.first.as_ref().expect("a first request"),
            _ => &self.rest[position - 1],
        }
    }
}

impl IndexMut<usize> for Requests {
    fn index_mut(&mut self, position: usize) -> &mut Request {
        match position {
            0 => self.first.as_mut().expect("a first request"),
            _ => &mut self.rest[position - 1],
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
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_a_sorted_set(toggled in prop::collection::vec(0..4, 0..30)) {
            let (mut requests, mut keys) = (Requests::default(), BTreeSet::new());
            for key in toggled.into_iter().map(|priority| RequestKey::Task { priority, id: 0 }) {
                match requests.position(&key) {
                    Ok(position) => requests.remove(position),
                    Err(position) => prop_assert_eq!(requests.open(key, Time(0)), position),
                }
                keys = &keys ^ &BTreeSet::from([key]);
                prop_assert!(requests.iter().map(|it| &it.key).eq(&keys));
                prop_assert!((0..requests.len()).map(|it| &requests[it].key).eq(&keys));
            }
        }
    }
}
