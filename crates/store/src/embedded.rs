//! The store for one process: a redb file, with one thread that batches commits.

use std::fmt::Display;
use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockWriteGuard};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use creel_daemon::lock;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use futures_util::stream::BoxStream;
use redb::{
    Database, DatabaseError, ReadOnlyTable, ReadableDatabase, ReadableTable, ReadableTableMetadata,
    TableDefinition,
};
use tokio::sync::Semaphore;

use crate::backup::Records;
use crate::batch::Batch;
use crate::leadership::Posts;
use crate::queue::{self, Commit, Queue, Waiting};
use crate::recent::Recent;
use crate::watch::Watches;
use crate::{
    Change, Entry, Lane, Leadership, Result, Size, Store, Version, Versioned, Write, backend,
    record,
};

/// A version and a value.
type Row<'a> = (u64, &'a [u8]);

const RECORDS: TableDefinition<&str, Row> = TableDefinition::new("records-v1");
const LAST_VERSION: TableDefinition<(), u64> = TableDefinition::new("last-version-v1");
const MOST_BYTES_PER_SYNC: usize = 4 << 20;
/// A sync costs as much as dozens of writes. After one that carried so many commits, the writer
/// pauses to let more gather. A quiet store never does.
const BUSY: usize = 4;
const GATHERING: Duration = Duration::from_millis(4);
/// Daemons keep their live state in memory, so the file is seldom read.
const CACHE_BYTES: usize = 4 << 20;
/// Each takes a thread, whose memory outlasts it. A flood of submissions would make hundreds.
const READS_AT_ONCE: usize = 4;

pub struct Embedded {
    file: Arc<File>,
    watches: Arc<Watches>,
    posts: Posts,
    readers: Arc<Semaphore>,
    queue: Queue,
    // After `queue`, which must drop first to let the thread end.
    _writer: JoinOnDrop,
}

impl Embedded {
    /// Opens or creates the file. It is private, since submissions carry credentials.
    pub fn open(path: &Path) -> Result<Self> {
        let database = RwLock::new(Some(open_database(path)?));
        let file = Arc::new(File { path: path.into(), database, recent: Mutex::default() });
        let watches = Arc::<Watches>::default();
        let (queue, waiting) = queue::new();
        let writer = thread::spawn({
            let (file, watches) = (file.clone(), watches.clone());
            move || write_batches(&file, waiting, &watches)
        });
        let _writer = JoinOnDrop(Some(writer));
        let readers = Arc::new(Semaphore::new(READS_AT_ONCE));
        Ok(Self { file, watches, posts: Posts::default(), readers, queue, _writer })
    }

    fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(ReadOnlyTable<&str, Row>) -> redb::Result<T> + Send + 'static,
    ) -> BoxFuture<'static, Result<T>> {
        let (file, turn) = (self.file.clone(), self.readers.clone().acquire_owned());
        let read = move || {
            file.with(|database| {
                let transaction = database.begin_read().map_err(backend)?;
                read(transaction.open_table(RECORDS).map_err(backend)?).map_err(backend)
            })
        };
        // A task of its own, or a caller that stopped polling would keep its turn.
        let reading = tokio::spawn(async {
            let turn = turn.await;
            tokio::task::spawn_blocking(move || (read(), turn).0).await
        });
        async { reading.await.flatten().map_err(backend)? }.boxed()
    }

    pub(crate) async fn everything(&self) -> Result<Records> {
        let all = |table: ReadOnlyTable<&str, Row>| {
            let rows = table.iter()?;
            rows.map(|row| row.map(|(key, row)| (key.value().into(), row.value().1.into())))
                .collect()
        };
        self.read(all).await
    }
}

struct File {
    path: PathBuf,
    /// `None` after a failure, such as a full disk: redb must then be opened again.
    database: RwLock<Option<Database>>,
    /// Of the folders that are watched. Nobody reads the others back.
    recent: Mutex<Recent>,
}

impl File {
    fn with<T>(&self, act: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        let exclusive = || self.database.write().unwrap_or_else(PoisonError::into_inner);
        let mut open = self.database.read().unwrap_or_else(PoisonError::into_inner);
        if open.is_none() {
            drop(open);
            let mut closed = exclusive();
            if closed.is_none() {
                *closed = Some(open_database(&self.path)?);
            }
            open = RwLockWriteGuard::downgrade(closed);
        }
        let outcome = act(open.as_ref().expect("it was opened above"));
        drop(open);
        outcome.inspect_err(|_| *exclusive() = None)
    }
}

impl Store for Embedded {
    fn get(&self, key: String) -> BoxFuture<'static, Result<Option<Versioned<Vec<u8>>>>> {
        if let Some(stored) = lock(&self.file.recent).get(&key) {
            return ready(Ok(stored)).boxed();
        }
        self.read(move |table| Ok(table.get(key.as_str())?.map(|row| versioned(row.value()))))
    }

    fn list(&self, folder: &str) -> BoxFuture<'static, Result<Vec<Entry>>> {
        let keys = record::keys_in(folder);
        self.read(move |table| {
            let rows = table.range(keys.start.as_str()..keys.end.as_str())?;
            rows.map(|row| row.map(|(key, row)| (key.value().into(), versioned(row.value()))))
                .collect()
        })
    }

    fn submit(&self, commits: Vec<Vec<Write>>, lane: Lane) -> BoxFuture<'static, Result<()>> {
        self.queue.submit(commits, lane)
    }

    fn watch(&self, folder: &str) -> BoxStream<'static, Change> {
        self.watches.add(folder)
    }

    fn lead(self: Arc<Self>, post: &str) -> BoxFuture<'static, Result<Leadership>> {
        self.posts.lead(post, self.clone())
    }

    fn size(&self) -> BoxFuture<'static, Result<Size>> {
        let path = self.file.path.clone();
        self.read(move |table| Ok(Size { records: table.len()?, bytes: path.metadata()?.len() }))
    }
}

fn versioned((version, value): Row) -> Versioned<Vec<u8>> {
    Versioned { value: value.into(), version: Version(version) }
}

fn open_database(path: &Path) -> Result<Database> {
    let failed = |cause: &dyn Display| backend(format!("cannot open {}: {cause}", path.display()));
    let created = OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    created.map_err(|cause| failed(&cause))?;
    let database = match Database::builder().set_cache_size(CACHE_BYTES).create(path) {
        Err(DatabaseError::DatabaseAlreadyOpen) => {
            Err(failed(&"a daemon is using it; stop that first"))
        }
        opened => opened.map_err(|cause| failed(&cause)),
    }?;
    apply(&database, &[])?;
    Ok(database)
}

fn write_batches(file: &File, mut waiting: Waiting, watches: &Watches) {
    while waiting.bell.blocking_recv().is_some() {
        while let Some(commits) = waiting.take(MOST_BYTES_PER_SYNC) {
            let outcomes = match file.with(|database| apply(database, &commits)) {
                Ok((mut batch, version)) => {
                    batch.changes.retain(|key, _| watches.cover(key));
                    for (key, value) in &batch.changes {
                        lock(&file.recent).note(key, *value, version);
                    }
                    watches.announce(batch.changes.into_keys());
                    batch.outcomes
                }
                Err(error) => {
                    // The batch may have reached the file all the same.
                    *lock(&file.recent) = Recent::default();
                    vec![Err(error); commits.len()]
                }
            };
            let is_busy = commits.len() >= BUSY;
            commits.into_iter().zip(outcomes).for_each(|(commit, outcome)| commit.finish(outcome));
            if is_busy {
                thread::sleep(GATHERING);
            }
        }
    }
}

fn apply<'a>(database: &Database, commits: &'a [Commit]) -> Result<(Batch<'a>, Version)> {
    let transaction = database.begin_write().map_err(backend)?;
    let mut records = transaction.open_table(RECORDS).map_err(backend)?;
    let stored =
        |key: &str| Ok(records.get(key).map_err(backend)?.map(|row| Version(row.value().0)));
    let batch = Batch::settle(commits.iter().map(|commit| commit.writes.as_slice()), stored)?;
    let version = next_version(&transaction).map_err(backend)?;
    for (&key, value) in &batch.changes {
        match value {
            Some(value) => records.insert(key, (version, *value)).map_err(backend)?,
            None => records.remove(key).map_err(backend)?,
        };
    }
    drop(records);
    transaction.commit().map_err(backend)?;
    Ok((batch, Version(version)))
}

fn next_version(transaction: &redb::WriteTransaction) -> std::result::Result<u64, redb::Error> {
    let mut last = transaction.open_table(LAST_VERSION)?;
    let version = last.get(())?.map_or(1, |last| last.value() + 1);
    last.insert((), version)?;
    Ok(version)
}

/// Lets waiting commits finish before the store is gone.
struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}
