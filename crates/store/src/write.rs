//! Changes, their conditions and their limits.

use crate::record::{self, Record, Version};
use crate::{Result, StoreError};

/// Half of the 1 MiB that ZooKeeper allows in one message.
pub const LARGEST_RECORD: usize = 512 * 1024;
/// Counted by [`weight`]. It has room for the largest record and its companions.
pub const LARGEST_COMMIT: usize = 768 * 1024;
/// More than a backend adds to a write: its root, a shard, an ACL and headers.
const OVERHEAD: usize = 512;

/// One change. A record that no store would take cannot become a `Write`.
#[derive(Clone, Debug)]
pub struct Write {
    pub(crate) key: String,
    pub(crate) action: Action,
    pub(crate) condition: Option<Condition>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Put(Vec<u8>),
    Delete,
    Check,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Absent,
    Unchanged(Version),
}

impl Write {
    pub fn put<R: Record>(name: &str, record: &R) -> Result<Self> {
        let key = record::key::<R>(name);
        let value = record::encode(&key, record)?;
        Self::put_bytes(key, value)
    }

    pub(crate) fn put_bytes(key: String, value: Vec<u8>) -> Result<Self> {
        if value.len() > LARGEST_RECORD {
            return Err(StoreError::TooLarge { key, size: value.len() });
        }
        Ok(Self { key, action: Action::Put(value), condition: None })
    }

    /// Deleting a record that is not there succeeds.
    pub fn delete<R: Record>(name: &str) -> Self {
        Self::delete_key(record::key::<R>(name))
    }

    pub(crate) fn delete_key(key: String) -> Self {
        Self { key, action: Action::Delete, condition: None }
    }

    /// Changes nothing, but fails its commit unless the record is still at `version`.
    pub fn check<R: Record>(name: &str, version: Version) -> Self {
        Self { action: Action::Check, ..Self::delete::<R>(name) }.if_unchanged(version)
    }

    pub fn if_absent(self) -> Self {
        Self { condition: Some(Condition::Absent), ..self }
    }

    pub fn if_unchanged(self, version: Version) -> Self {
        Self { condition: Some(Condition::Unchanged(version)), ..self }
    }

    /// The bytes that it stores.
    pub fn size(&self) -> usize {
        match &self.action {
            Action::Put(value) => value.len(),
            Action::Delete | Action::Check => 0,
        }
    }
}

/// At least the bytes that `writes` take in a message to any backend.
pub(crate) fn weight(writes: &[Write]) -> usize {
    // Escaping may triple a key.
    writes.iter().map(|write| write.size() + 3 * write.key.len() + OVERHEAD).sum()
}

pub(crate) fn check_weights(commits: &[Vec<Write>]) -> Result<()> {
    match commits.iter().map(|writes| weight(writes)).find(|size| *size > LARGEST_COMMIT) {
        Some(size) => Err(StoreError::CommitTooLarge { size }),
        None => Ok(()),
    }
}
