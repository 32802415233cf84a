//! A file for each container that the node has accepted. With it a restarted daemon can describe
//! the containers that it adopts, report those that were lost, and never run one twice.

use std::{fs, io};

use anyhow::{Context, ensure};
use creel_model::{ContainerId, Resource, Time};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::folders::{Folders, ids_in};
use crate::localise::CacheKey;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub id: ContainerId,
    pub user: String,
    pub size: Resource,
    /// Of the token that gave it this size.
    #[serde(default)]
    pub version: u32,
    pub priority: i32,
    pub request_id: i64,
    pub created: Time,
    /// When its token stops working, and so when a forgotten record can go.
    pub expires: Time,
    pub resources: Vec<CacheKey>,
    pub fenced: bool,
    /// Its app's home is another subcluster.
    #[serde(default)]
    pub borrowed: bool,
    /// The manager has learnt how it ended.
    pub forgotten: bool,
    /// The indices of its GPUs, on a node that offers any.
    #[serde(default)]
    pub gpus: Option<Vec<u32>>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    container: T,
}

/// Not synced to disk: a crash of the machine ends the containers too.
pub(crate) fn write(folders: &Folders, record: &Record) -> io::Result<()> {
    let draft = folders.scratch();
    fs::write(&draft, serde_json::to_vec(&Versioned { version: VERSION, container: record })?)?;
    fs::rename(draft, folders.ledger().join(record.id.to_string()))
}

pub(crate) fn remove(folders: &Folders, id: ContainerId) -> io::Result<()> {
    fs::remove_file(folders.ledger().join(id.to_string()))
}

pub(crate) fn read_all(folders: &Folders) -> anyhow::Result<Vec<Record>> {
    let mut records = Vec::new();
    for id in ids_in::<ContainerId>(&folders.ledger())? {
        let path = folders.ledger().join(id.to_string());
        let unreadable = || format!("cannot read {}", path.display());
        let bytes = fs::read(&path).with_context(unreadable)?;
        let Ok(Versioned { version, container }) = serde_json::from_slice(&bytes) else {
            warn!(container = %id, "dropping a record that a crash left incomplete");
            remove(folders, id)?;
            continue;
        };
        ensure!(
            version <= VERSION,
            "{} has format version {version}, and this release reads up to {VERSION}; run the \
             newer release that wrote it",
            path.display()
        );
        records.push(serde_json::from_value(container).with_context(unreadable)?);
    }
    Ok(records)
}
