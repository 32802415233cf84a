//! The timeline as it is stored: one record, with a bounded number of bounded entries.

use std::collections::BTreeMap;

use creel_model::{AppId, Time};
use creel_store::Record;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// With the lengths below, the record always fits a store.
pub(super) const MOST_ENTRIES: usize = 400;
pub(super) const MOST_APPS_NAMED: usize = 3;
const LONGEST_MESSAGE: usize = 300;
const LONGEST_NAME: usize = 64;

/// One failover or change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = TimelineEntry)]
pub(crate) struct Entry {
    pub at: Time,
    /// Such as `lost` or `drained`. Later releases may add more.
    pub kind: String,
    pub subcluster: Option<String>,
    /// The name that was stated. Null if Creel acted by itself.
    pub by: Option<String>,
    pub message: String,
    /// The first few of the apps that it is about.
    pub apps: Vec<AppId>,
}

impl Entry {
    pub fn new(at: Time, kind: &str, subcluster: Option<&str>, message: &str) -> Self {
        Self {
            at,
            kind: kind.into(),
            subcluster: subcluster.map(|name| one_line(name, LONGEST_NAME)),
            by: None,
            message: one_line(message, LONGEST_MESSAGE),
            apps: Vec::new(),
        }
    }

    pub fn by(self, name: Option<&str>) -> Self {
        Self { by: name.map(|name| one_line(name, LONGEST_NAME)), ..self }
    }

    /// Two entries with the same key tell of one event.
    fn key(&self) -> (Time, &str, Option<&str>) {
        (self.at, &self.kind, self.subcluster.as_deref())
    }
}

/// Without control characters, JSON at most doubles a text.
fn one_line(text: &str, limit: usize) -> String {
    text[..text.floor_char_boundary(limit)].replace(char::is_control, " ")
}

/// Oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entries(pub Vec<Entry>);

impl Record for Entries {
    const FOLDER: &str = "timeline";
    const VERSION: u32 = 1;
}

impl Entries {
    pub const NAME: &str = "federation";

    /// Replaces an earlier account of the same event, so a write is safe to repeat.
    pub fn put(&mut self, entry: Entry) {
        if let Some(earlier) = self.0.iter_mut().find(|known| known.key() == entry.key()) {
            *earlier = entry;
            return;
        }
        let place = self.0.partition_point(|known| known.at <= entry.at);
        self.0.insert(place, entry);
        if self.0.len() > MOST_ENTRIES {
            self.forget_one();
        }
    }

    /// The oldest of the commonest kind, so that a flapping breaker cannot push out a failover.
    fn forget_one(&mut self) {
        let mut kinds = BTreeMap::<&str, (usize, usize)>::new();
        for (place, entry) in self.0.iter().enumerate() {
            kinds.entry(&entry.kind).or_insert((0, place)).0 += 1;
        }
        if let Some((_, oldest)) = kinds.into_values().max() {
            self.0.remove(oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use creel_store::Write;

    use super::*;

    #[test]
    fn a_flood_of_one_kind_pushes_out_only_its_own() {
        let mut entries = Entries::default();
        entries.put(Entry::new(Time(1), "lost", Some("east"), ""));
        for at in 2..1000 {
            entries.put(Entry::new(Time(at), "breaker-opened", Some("east"), ""));
        }
        assert_eq!(entries.0.len(), MOST_ENTRIES);
        let times = [0, 1, MOST_ENTRIES - 1].map(|place| entries.0[place].at.0);
        assert_eq!(times, [1, 601, 999]);
    }

    #[test]
    fn a_full_record_of_the_largest_entries_fits_a_store() {
        let app: AppId = "application_9999999999999_2000000000".parse().unwrap();
        for text in ["\"", "\u{1}", "é"].map(|letter| letter.repeat(5000)) {
            let entry = Entry::new(Time(u64::MAX), "queues-refreshed", Some(&text), &text);
            let entry = Entry { apps: vec![app; MOST_APPS_NAMED], ..entry.by(Some(&text)) };
            assert!(Write::put(Entries::NAME, &Entries(vec![entry; MOST_ENTRIES])).is_ok());
        }
    }
}
