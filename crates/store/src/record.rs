//! How a value is stored: `{"version": N, "record": …}`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Result, StoreError};

pub trait Record: Serialize + DeserializeOwned {
    /// It has no `/`.
    const FOLDER: &str;
    /// Rises when an older Creel would misread the record. Every earlier version must still load.
    const VERSION: u32;
}

/// Rises with each write of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(pub(crate) u64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Versioned<T> {
    pub value: T,
    pub version: Version,
}

#[derive(Serialize, Deserialize)]
struct Envelope<R> {
    version: u32,
    record: R,
}

pub(crate) fn key<R: Record>(name: &str) -> String {
    format!("{}/{name}", R::FOLDER)
}

/// A key's folder and name.
pub(crate) fn split(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or((key, ""))
}

/// The keys of `folder`, in an ordered map.
pub(crate) fn keys_in(folder: &str) -> std::ops::Range<String> {
    // `0` is the character after `/`.
    format!("{folder}/")..format!("{folder}0")
}

pub(crate) fn encode<R: Record>(key: &str, record: &R) -> Result<Vec<u8>> {
    serde_json::to_vec(&Envelope { version: R::VERSION, record })
        .map_err(|cause| damaged(key, &cause))
}

pub(crate) fn decode<R: Record>(key: &str, stored: &Versioned<Vec<u8>>) -> Result<Versioned<R>> {
    let newer = |found| StoreError::Newer { key: key.into(), found, known: R::VERSION };
    match serde_json::from_slice::<Envelope<R>>(&stored.value) {
        Ok(Envelope { version, .. }) if version > R::VERSION => Err(newer(version)),
        Ok(Envelope { record, .. }) => Ok(Versioned { value: record, version: stored.version }),
        Err(cause) => match serde_json::from_slice(&stored.value) {
            Ok(Envelope::<serde::de::IgnoredAny> { version, .. }) if version > R::VERSION => {
                Err(newer(version))
            }
            _ => Err(damaged(key, &cause)),
        },
    }
}

fn damaged(key: &str, cause: &serde_json::Error) -> StoreError {
    StoreError::Damaged { key: key.into(), cause: cause.to_string() }
}
