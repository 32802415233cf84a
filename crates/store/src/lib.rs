//! Durable records, watches and elections: in one file, on ZooKeeper, or in memory.

mod backup;
mod batch;
mod embedded;
mod format;
mod later;
mod leadership;
mod memory;
mod metered;
mod queue;
mod recent;
mod record;
mod watch;
mod write;
mod zookeeper;

use std::path::Path;
use std::sync::Arc;

use creel_config::StoreSettings;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;

pub use backup::{Backup, Location};
pub use embedded::Embedded;
pub use format::Format;
pub use later::{LaterFields, known_fields};
pub use leadership::Leadership;
pub use memory::Memory;
pub use metered::metered;
pub use record::{Record, Version, Versioned};
pub use watch::Change;
pub use write::{LARGEST_COMMIT, LARGEST_RECORD, Write};

use crate::zookeeper::{Ensemble, ZooKeeper};

/// The routers' namespace.
pub const FEDERATION: &str = "federation";
/// The embedded store's file in a data folder.
pub const EMBEDDED_FILE: &str = "store.redb";

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// A commit that fails this way may have been applied, or not.
    #[error("the store failed: {0}")]
    Backend(String),
    /// Trying again will not help until someone acts on the message.
    #[error("{0}")]
    Unusable(String),
    #[error("the store is behind: too many writes are waiting")]
    Busy,
    #[error("another writer changed a record first")]
    Conflict,
    #[error("this process is no longer the leader")]
    Deposed,
    #[error("the record {key} takes {size} bytes, and the limit is {LARGEST_RECORD}")]
    TooLarge { key: String, size: usize },
    #[error("a commit takes {size} bytes, and the limit is {LARGEST_COMMIT}")]
    CommitTooLarge { size: usize },
    #[error(
        "the record {key} has format {found}, and this Creel reads up to {known}; run a newer Creel"
    )]
    Newer { key: String, found: u32, known: u32 },
    #[error("the record {key} is damaged: {cause}")]
    Damaged { key: String, cause: String },
}

pub type Result<T> = std::result::Result<T, StoreError>;

/// A key and its value.
pub type Entry = (String, Versioned<Vec<u8>>);

/// Where a commit joins those that wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Ordinary,
    Urgent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub records: u64,
    /// Of the embedded store's file. On ZooKeeper, an estimate of the records' own.
    pub bytes: u64,
}

/// Bytes under keys of the form `folder/name`. A read sees every commit that resolved before it.
pub trait Store: Send + Sync {
    fn get(&self, key: String) -> BoxFuture<'static, Result<Option<Versioned<Vec<u8>>>>>;

    /// Every key and value in `folder`, in key order. It is no snapshot of the whole folder.
    fn list(&self, folder: &str) -> BoxFuture<'static, Result<Vec<Entry>>>;

    /// Applies each commit whole or not at all, and resolves with the first failure once all are
    /// settled. Within a lane, commits take effect in the order of these calls, polled or not.
    fn submit(&self, commits: Vec<Vec<Write>>, lane: Lane) -> BoxFuture<'static, Result<()>>;

    /// Changes in `folder` by any process, starting with [`Change::Missed`].
    fn watch(&self, folder: &str) -> BoxStream<'static, Change>;

    /// Resolves when this process holds `post`. Contenders are served in turn.
    fn lead(self: Arc<Self>, post: &str) -> BoxFuture<'static, Result<Leadership>>;

    /// It reads no record, so it is cheap however many there are.
    fn size(&self) -> BoxFuture<'static, Result<Size>>;
}

/// The namespace of a subcluster's managers. One outside a federation has no name.
pub fn subcluster_namespace(name: Option<&str>) -> String {
    format!("subclusters/{}", name.unwrap_or("default"))
}

/// The store for `namespace`. On ZooKeeper, it connects when first used.
pub fn open(settings: &StoreSettings, data_dir: &Path, namespace: &str) -> Result<Arc<dyn Store>> {
    if settings.zookeeper.is_empty() {
        return Ok(Arc::new(Embedded::open(&data_dir.join(EMBEDDED_FILE))?));
    }
    let mut ensemble = Ensemble::new(settings)?;
    ensemble.seat = creel_daemon::DataDir::seat(data_dir);
    Ok(Arc::new(ZooKeeper::new(ensemble, namespace)))
}

/// Whether ZooKeeper gives a session, and takes the password. It makes no znode.
pub async fn probe_zookeeper(settings: &StoreSettings) -> Result<()> {
    Ensemble::new(settings)?.probe().await
}

impl dyn Store {
    pub async fn read<R: Record>(&self, name: &str) -> Result<Option<R>> {
        Ok(self.read_versioned(name).await?.map(|stored| stored.value))
    }

    pub async fn read_versioned<R: Record>(&self, name: &str) -> Result<Option<Versioned<R>>> {
        let key = record::key::<R>(name);
        self.get(key.clone()).await?.map(|stored| record::decode(&key, &stored)).transpose()
    }

    pub async fn read_all<R: Record>(&self) -> Result<Vec<R>> {
        Ok(self.read_all_versioned().await?.into_iter().map(|(_, stored)| stored.value).collect())
    }

    /// With their names.
    pub async fn read_all_versioned<R: Record>(&self) -> Result<Vec<(String, Versioned<R>)>> {
        let decode = |(key, stored): Entry| {
            Ok((record::split(&key).1.to_owned(), record::decode(&key, &stored)?))
        };
        self.list(R::FOLDER).await?.into_iter().map(decode).collect()
    }

    pub async fn put<R: Record>(&self, name: &str, record: &R) -> Result<()> {
        self.commit(vec![Write::put(name, record)?]).await
    }

    /// Applies all of `writes` or none, and resolves once that is durable.
    pub fn commit(&self, writes: Vec<Write>) -> BoxFuture<'static, Result<()>> {
        self.submit(vec![writes], Lane::Ordinary)
    }

    /// Like [`Self::commit`], but ahead of the commits that wait.
    pub fn commit_first(&self, writes: Vec<Write>) -> BoxFuture<'static, Result<()>> {
        self.submit(vec![writes], Lane::Urgent)
    }

    /// Applies any number of `writes` in order, each by itself.
    pub fn commit_each(&self, writes: Vec<Write>) -> BoxFuture<'static, Result<()>> {
        self.submit(writes.into_iter().map(|write| vec![write]).collect(), Lane::Ordinary)
    }
}

fn backend(cause: impl ToString) -> StoreError {
    StoreError::Backend(cause.to_string())
}
