//! Where things are under the root znode.
//!
//! ```text
//! layout                                   the version of this arrangement
//! NAMESPACE/records/FOLDER/SHARD/NAME      a record
//! NAMESPACE/posts/POST/claim-SEQUENCE      a contender; the lowest holds the post
//! NAMESPACE/restoring                      there until a restore has finished
//! ```

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha1::{Digest, Sha1};

use crate::record;

pub(super) const VERSION: &str = "1";
/// Half a million records then make child lists of 300 KiB.
const SHARDS: u8 = 64;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// A znode cannot have an empty name, and no other name escapes to this.
const EMPTY: &str = "%";

/// The paths of one namespace.
#[derive(Clone)]
pub(super) struct Layout(String);

impl Layout {
    pub fn new(root: &str, namespace: &str) -> Self {
        Self(format!("{root}/{namespace}"))
    }

    pub fn records(&self) -> String {
        format!("{}/records", self.0)
    }

    pub fn folder(&self, folder: &str) -> String {
        format!("{}/records/{}", self.0, escape(folder))
    }

    pub fn shards(&self, folder: &str) -> impl Iterator<Item = String> + use<> {
        let folder = self.folder(folder);
        (0..SHARDS).map(move |shard| format!("{folder}/{shard:02}"))
    }

    pub fn record(&self, key: &str) -> String {
        let (folder, name) = record::split(key);
        format!("{}/{:02}/{}", self.folder(folder), Sha1::digest(name)[0] % SHARDS, escape(name))
    }

    /// The key that `path` stores, if it is a record's.
    pub fn key(&self, path: &str) -> Option<String> {
        let inside = path.strip_prefix(&self.0)?.strip_prefix("/records/")?;
        let (folder, sharded) = inside.split_once('/')?;
        Some(format!("{}/{}", unescape(folder), unescape(sharded.split_once('/')?.1)))
    }

    pub fn post(&self, post: &str) -> String {
        format!("{}/posts/{}", self.0, escape(post))
    }

    pub fn restoring(&self) -> String {
        format!("{}/restoring", self.0)
    }
}

fn escape(name: &str) -> String {
    if name.is_empty() { EMPTY.into() } else { utf8_percent_encode(name, ESCAPED).to_string() }
}

pub(super) fn unescape(name: &str) -> String {
    if name == EMPTY { String::new() } else { percent_decode_str(name).decode_utf8_lossy().into() }
}
