//! How a value is stored: `{"version": N, "record": …}`.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Result, StoreError};

/// Leaves room under the 1 MiB that replicated stores allow.
pub const LARGEST_RECORD: usize = 900 * 1024;

pub trait Record: Serialize + DeserializeOwned {
    const FOLDER: &str;
    /// Rises when an older Creel would misread the record. Every earlier version must still load.
    const VERSION: u32;
}

/// One change. A record that no store would take cannot become a `Write`.
#[derive(Clone, Debug)]
pub struct Write {
    pub(crate) key: String,
    /// `None` deletes.
    pub(crate) value: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
struct Envelope<R> {
    version: u32,
    record: R,
}

impl Write {
    pub fn put<R: Record>(name: &str, record: &R) -> Result<Self> {
        let key = key::<R>(name);
        let value = serde_json::to_vec(&Envelope { version: R::VERSION, record })
            .map_err(|cause| damaged(&key, &cause))?;
        if value.len() > LARGEST_RECORD {
            return Err(StoreError::TooLarge { key, size: value.len() });
        }
        Ok(Self { key, value: Some(value) })
    }

    pub fn delete<R: Record>(name: &str) -> Self {
        Self { key: key::<R>(name), value: None }
    }

    /// The bytes that it stores.
    pub fn size(&self) -> usize {
        self.value.as_ref().map_or(0, Vec::len)
    }
}

pub(crate) fn key<R: Record>(name: &str) -> String {
    format!("{}/{name}", R::FOLDER)
}

pub(crate) fn decode<R: Record>(key: &str, bytes: &[u8]) -> Result<R> {
    let Envelope::<serde::de::IgnoredAny> { version, .. } =
        serde_json::from_slice(bytes).map_err(|cause| damaged(key, &cause))?;
    if version > R::VERSION {
        return Err(StoreError::Newer { key: key.into(), found: version, known: R::VERSION });
    }
    let envelope: Envelope<R> =
        serde_json::from_slice(bytes).map_err(|cause| damaged(key, &cause))?;
    Ok(envelope.record)
}

fn damaged(key: &str, cause: &serde_json::Error) -> StoreError {
    StoreError::Damaged { key: key.into(), cause: cause.to_string() }
}
