//! Pages that end at a place in the order, so that arrivals and departures shift nothing.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::str::FromStr;

use creel_model::{ErrorKind, YarnError};
use serde::{Deserialize, Serialize};

/// A place in an order: the heaviest first, and then by id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cursor<Id> {
    weight: Reverse<u64>,
    id: Id,
}

impl<Id> Cursor<Id> {
    pub(super) fn new(weight: u64, id: Id) -> Self {
        Self { weight: Reverse(weight), id }
    }
}

impl<Id: Display> Display for Cursor<Id> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.weight.0, self.id)
    }
}

impl<Id: FromStr> FromStr for Cursor<Id> {
    type Err = YarnError;

    fn from_str(text: &str) -> Result<Self, YarnError> {
        let read =
            |(weight, id): (&str, &str)| Some(Self::new(weight.parse().ok()?, id.parse().ok()?));
        text.split_once('.').and_then(read).ok_or_else(|| {
            ErrorKind::Refused.because(format!("{text:?} is not the `next` of an earlier page"))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page<Id, T> {
    /// In order.
    pub items: Vec<(Cursor<Id>, T)>,
    /// Where the page stops, if anything follows.
    pub next: Option<Cursor<Id>>,
}

impl<Id: Ord + Clone, T> Page<Id, T> {
    /// The first `limit` of `items`. They may come from other pages, which say where they `stop`:
    /// nothing is shown past the first stop, since that page's source may have items before it.
    pub fn of(
        mut items: Vec<(Cursor<Id>, T)>,
        limit: usize,
        stops: impl IntoIterator<Item = Cursor<Id>>,
    ) -> Self {
        let last = limit.max(1) - 1;
        let full = (items.len() > last + 1).then(|| {
            let (_, (cursor, _), _) = items.select_nth_unstable_by(last, |a, b| a.0.cmp(&b.0));
            cursor.clone()
        });
        let next = stops.into_iter().chain(full).min();
        items.retain(|(cursor, _)| next.as_ref().is_none_or(|next| cursor <= next));
        items.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Self { items, next }
    }

    pub fn map<U>(self, mut change: impl FnMut(T) -> U) -> Page<Id, U> {
        let items = self.items.into_iter().map(|(cursor, item)| (cursor, change(item)));
        Page { items: items.collect(), next: self.next }
    }

    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.items.into_iter().map(|(_, item)| item)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SOURCES: usize = 3;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// A stale item is one that a source lists and the one who joins the pages drops.
        #[test]
        fn joined_pages_show_each_item_once_and_in_order(
            items in vec((0..5u64, 0..SOURCES, any::<bool>()), 0..60),
            limit in 1..8usize,
        ) {
            let all: Vec<_> = items.iter().enumerate()
                .map(|(id, &(weight, source, stale))| (Cursor::new(weight, id), (source, stale)))
                .collect();
            let (mut shown, mut after) = (Vec::new(), None);
            loop {
                let (mut joined, mut stops) = (Vec::new(), Vec::new());
                for source in 0..SOURCES {
                    let mut own = all.clone();
                    own.retain(|(cursor, (at, _))| *at == source && Some(cursor) > after.as_ref());
                    let page = Page::of(own, limit, []);
                    stops.extend(page.next);
                    joined.extend(page.items.into_iter().filter(|(_, (_, stale))| !stale));
                }
                let page = Page::of(joined, limit, stops);
                prop_assert!(page.items.len() <= limit);
                shown.extend(page.items);
                let Some(next) = page.next else { break };
                after = Some(next.to_string().parse()?);
            }
            let mut expected = all;
            expected.retain(|(_, (_, stale))| !stale);
            expected.sort();
            prop_assert_eq!(shown, expected);
        }
    }
}
