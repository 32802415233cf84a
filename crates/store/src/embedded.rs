//! The store for one process: a redb file, with one thread that batches commits.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use redb::{Database, ReadOnlyTable, ReadableDatabase, ReadableTable, TableDefinition};
use tokio::sync::oneshot;

use crate::{Result, Store, StoreError, Write};

const RECORDS: TableDefinition<&str, &[u8]> = TableDefinition::new("records-v1");
const MOST_WAITING_COMMITS: usize = 65_536;
const MOST_COMMITS_PER_SYNC: usize = 1024;
/// Daemons keep their live state in memory, so the file is seldom read.
const CACHE_BYTES: usize = 4 << 20;

pub struct Embedded {
    database: Arc<Database>,
    commits: mpsc::SyncSender<Commit>,
    // After `commits`, which must drop first to let the thread end.
    _writer: JoinOnDrop,
}

struct Commit {
    writes: Vec<Write>,
    done: oneshot::Sender<Result<()>>,
}

impl Embedded {
    /// Opens or creates the file. It is private, since submissions carry credentials.
    pub fn open(path: &Path) -> Result<Self> {
        let database = open_database(path).map_err(|cause| {
            StoreError::Backend(format!("cannot open {}: {cause}", path.display()))
        })?;
        let database = Arc::new(database);
        let (commits, waiting) = mpsc::sync_channel(MOST_WAITING_COMMITS);
        let written = database.clone();
        let writer = thread::spawn(move || write_batches(&written, &waiting));
        Ok(Self { database, commits, _writer: JoinOnDrop(Some(writer)) })
    }

    fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(ReadOnlyTable<&str, &[u8]>) -> redb::Result<T> + Send + 'static,
    ) -> BoxFuture<'static, Result<T>> {
        let database = self.database.clone();
        let reading =
            tokio::task::spawn_blocking(move || -> std::result::Result<T, redb::Error> {
                Ok(read(database.begin_read()?.open_table(RECORDS)?)?)
            });
        async { reading.await.map_err(backend)?.map_err(backend) }.boxed()
    }
}

impl Store for Embedded {
    fn get(&self, key: String) -> BoxFuture<'static, Result<Option<Vec<u8>>>> {
        self.read(move |table| Ok(table.get(key.as_str())?.map(|value| value.value().to_vec())))
    }

    fn list(&self, folder: &str) -> BoxFuture<'static, Result<Vec<(String, Vec<u8>)>>> {
        // `0` is the character after `/`.
        let (first, end) = (format!("{folder}/"), format!("{folder}0"));
        self.read(move |table| {
            let entries = table.range(first.as_str()..end.as_str())?;
            entries
                .map(|entry| entry.map(|(key, value)| (key.value().into(), value.value().into())))
                .collect()
        })
    }

    fn commit(&self, writes: Vec<Write>) -> BoxFuture<'static, Result<()>> {
        let (done, outcome) = oneshot::channel();
        let queued = self.commits.try_send(Commit { writes, done }).map_err(|_| StoreError::Busy);
        async {
            queued?;
            outcome.await.map_err(backend)?
        }
        .boxed()
    }
}

fn open_database(path: &Path) -> std::result::Result<Database, redb::Error> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
    let database = Database::builder().set_cache_size(CACHE_BYTES).create(path)?;
    apply(&database, [].iter())?;
    Ok(database)
}

fn write_batches(database: &Database, waiting: &mpsc::Receiver<Commit>) {
    while let Ok(first) = waiting.recv() {
        let batch: Vec<_> =
            [first].into_iter().chain(waiting.try_iter()).take(MOST_COMMITS_PER_SYNC).collect();
        let outcome =
            apply(database, batch.iter().flat_map(|commit| &commit.writes)).map_err(backend);
        for commit in batch {
            let _ = commit.done.send(outcome.clone());
        }
    }
}

fn apply<'a>(
    database: &Database,
    writes: impl Iterator<Item = &'a Write>,
) -> std::result::Result<(), redb::Error> {
    let transaction = database.begin_write()?;
    let mut table = transaction.open_table(RECORDS)?;
    for Write { key, value } in writes {
        match value {
            Some(value) => table.insert(key.as_str(), value.as_slice())?,
            None => table.remove(key.as_str())?,
        };
    }
    drop(table);
    Ok(transaction.commit()?)
}

fn backend(cause: impl ToString) -> StoreError {
    StoreError::Backend(cause.to_string())
}

/// Lets waiting commits finish before the store is gone.
struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}
