//! What the embedded store wrote last. A router reads each record soon after it is written, and
//! a read of the file costs a trip to another thread.

use std::collections::HashMap;
use std::mem::take;

use crate::{Version, Versioned};

/// In each of the two generations.
const MOST_BYTES: usize = 1 << 20;
/// What an entry takes besides its key and value.
const OVERHEAD: usize = 100;

/// `None` for a record that was deleted.
type Stored = Option<Versioned<Vec<u8>>>;

#[derive(Default)]
pub(crate) struct Recent {
    newer: HashMap<String, Stored>,
    /// It is dropped whole when `newer` fills up and takes its place.
    older: HashMap<String, Stored>,
    bytes_in_newer: usize,
}

impl Recent {
    /// `None` if only the file can tell.
    pub fn get(&self, key: &str) -> Option<Stored> {
        self.newer.get(key).or_else(|| self.older.get(key)).cloned()
    }

    pub fn note(&mut self, key: &str, value: Option<&[u8]>, version: Version) {
        if self.bytes_in_newer >= MOST_BYTES {
            (self.older, self.bytes_in_newer) = (take(&mut self.newer), 0);
        }
        self.bytes_in_newer += key.len() + value.map_or(0, <[u8]>::len) + OVERHEAD;
        let stored = value.map(|value| Versioned { value: value.into(), version });
        self.newer.insert(key.into(), stored);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_the_last_write_of_a_key_until_it_forgets_the_key() {
        let mut recent = Recent::default();
        let fill = |recent: &mut Recent| recent.note("large", Some(&[0; MOST_BYTES]), Version(0));
        recent.note("a", Some(b"first"), Version(1));
        fill(&mut recent);
        recent.note("b", Some(b"other"), Version(2));
        let first = Versioned { value: b"first".into(), version: Version(1) };
        assert_eq!(recent.get("a"), Some(Some(first)));

        recent.note("a", None, Version(3));
        for expected in [Some(None), None] {
            fill(&mut recent);
            recent.note("b", None, Version(4));
            assert_eq!(recent.get("a"), expected);
        }
    }
}
