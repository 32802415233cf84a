//! Writes each batch of commits as one transaction.
//!
//! ZooKeeper has no "create or replace", and one failed condition fails a whole transaction. So
//! the writer reads the keys' versions, settles the batch itself, and writes the result on
//! condition that those versions still stand.
//!
//! A znode that is deleted and made again counts its versions afresh, and could pass for the old
//! one. So each delete also raises its folder's version, which a condition checks too.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use tokio::time::Instant;
use zookeeper_client::{Client, CreateMode, Error, MultiWriteError, MultiWriter, Stat};

use super::reader;
use super::session::{Place, Session};
use crate::batch::Batch;
use crate::queue::{Commit, Waiting};
use crate::{LARGEST_COMMIT, Result, StoreError, record};

pub(super) struct Writer {
    session: Arc<Session>,
    /// Folders whose shards are known to be there.
    folders: HashSet<String>,
}

enum Failure {
    /// Another writer came between the read and the transaction.
    Raced,
    Full(StoreError),
    Unapplied(StoreError),
    Unknown(StoreError),
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Unapplied(error)
    }
}

impl Writer {
    pub fn new(session: Arc<Session>) -> Self {
        Self { session, folders: HashSet::new() }
    }

    pub async fn run(mut self, mut waiting: Waiting) {
        while waiting.bell.recv().await.is_some() {
            while let Some(mut commits) = waiting.take(LARGEST_COMMIT) {
                let Err(error) = self.write(&mut commits).await else { continue };
                // Those behind have waited as long, and would only fail in their turn.
                let behind = std::iter::from_fn(|| waiting.take(usize::MAX)).flatten();
                let failed: Vec<_> = commits.into_iter().chain(behind).collect();
                failed.into_iter().for_each(|commit| commit.finish(Err(error.clone())));
            }
        }
    }

    /// An error is the outcome of the commits that it leaves in `commits`.
    async fn write(&mut self, commits: &mut Vec<Commit>) -> Result<()> {
        let began = Instant::now();
        loop {
            let error = match self.try_once(commits).await {
                Ok(outcomes) => {
                    commits.drain(..).zip(outcomes).for_each(|(commit, end)| commit.finish(end));
                    return Ok(());
                }
                Err(Failure::Raced) => continue,
                // Waiting would hold up lease renewals, which take no more room.
                Err(Failure::Full(error)) if self.session.claim.is_none() => {
                    commits.drain(..).for_each(|commit| commit.finish(Err(error.clone())));
                    return Ok(());
                }
                Err(Failure::Full(error) | Failure::Unapplied(error)) => error,
                Err(Failure::Unknown(error)) => {
                    // Only a leader may write twice, since nobody else writes its records.
                    let leads = self.session.claim.is_some();
                    let stuck = |commit: &mut Commit| {
                        !leads || commit.writes.iter().any(|write| write.condition.is_some())
                    };
                    commits
                        .extract_if(.., stuck)
                        .for_each(|stuck| stuck.finish(Err(error.clone())));
                    if commits.is_empty() {
                        return Ok(());
                    }
                    error
                }
            };
            self.session.wait_to_retry(error, began).await?;
        }
    }

    async fn try_once(
        &mut self,
        commits: &[Commit],
    ) -> std::result::Result<Vec<Result<()>>, Failure> {
        let session = self.session.clone();
        let (client, place) = (session.client().await?, &session.place);
        let explain = |error| place.ensemble.explain(error);
        let writes = || commits.iter().map(|commit| commit.writes.as_slice());
        let keys: BTreeSet<&str> = writes().flatten().map(|write| write.key.as_str()).collect();
        let folders: BTreeSet<&str> = keys.iter().map(|key| record::split(key).0).collect();
        for folder in &folders {
            self.make_folder(&client, folder).await?;
        }
        let paths = folders.iter().map(|folder| place.layout.folder(folder));
        let paths = paths.chain(keys.iter().map(|key| place.layout.record(key))).collect();
        let mut stats = reader::stats(&client, paths).await.map_err(explain)?.into_iter();
        let folders: Vec<_> = folders.into_iter().zip(stats.by_ref()).collect();
        let stats: BTreeMap<&str, Option<Stat>> = keys.into_iter().zip(stats).collect();
        let batch = Batch::settle(writes(), |key| Ok(stats[key].as_ref().map(reader::version)))?;

        let mut transaction = client.new_multi_writer();
        if let Some(claim) = &session.claim {
            transaction.add_check_version(&claim.path, -1).map_err(explain)?;
        }
        for (folder, stat) in &folders {
            add_guard(&mut transaction, place, &batch, folder, stat.as_ref()).map_err(explain)?;
        }
        for (key, stat) in &stats {
            add_step(&mut transaction, place, &batch, key, stat.as_ref()).map_err(explain)?;
        }
        match transaction.commit().await {
            Ok(_) => Ok(batch.outcomes),
            Err(error) => Err(self.failure(error)),
        }
    }

    fn failure(&mut self, error: MultiWriteError) -> Failure {
        let explain = |error| self.session.place.ensemble.explain(error);
        match (error, &self.session.claim) {
            (MultiWriteError::RequestFailed { source }, _) => Failure::Unknown(explain(source)),
            (MultiWriteError::OperationFailed { index: 0, source: Error::NoNode }, Some(claim)) => {
                claim.lost.cancel();
                StoreError::Deposed.into()
            }
            (MultiWriteError::OperationFailed { source, .. }, _) => match source {
                Error::NodeExists | Error::BadVersion => Failure::Raced,
                Error::QuotaExceeded => Failure::Full(explain(source)),
                Error::NoNode => {
                    // It may be the folder that has gone.
                    self.folders.clear();
                    Failure::Raced
                }
                source => explain(source).into(),
            },
        }
    }

    async fn make_folder(&mut self, client: &Client, folder: &str) -> Result<()> {
        if self.folders.contains(folder) {
            return Ok(());
        }
        let Place { ensemble, layout } = &self.session.place;
        let explain = |error| ensemble.explain(error);
        let path = layout.folder(folder);
        ensemble.make_path(client, &path).await?;
        let there = reader::children(client, &path).await.map_err(explain)?;
        let there: HashSet<_> = there.iter().map(|shard| format!("{path}/{shard}")).collect();
        let (mut creation, options) =
            (client.new_multi_writer(), ensemble.private(CreateMode::Persistent));
        for shard in layout.shards(folder).filter(|shard| !there.contains(shard)) {
            creation.add_create(&shard, &[], &options).map_err(explain)?;
        }
        match creation.commit().await.map_err(Error::from) {
            Ok(_) | Err(Error::NodeExists) => self.folders.insert(folder.into()),
            Err(error) => return Err(explain(error)),
        };
        Ok(())
    }
}

/// Checks `folder`'s version if `batch` relies on a record in it, and raises it for a delete.
fn add_guard(
    transaction: &mut MultiWriter,
    place: &Place,
    batch: &Batch,
    folder: &str,
    stat: Option<&Stat>,
) -> std::result::Result<(), Error> {
    let (path, inside) = (place.layout.folder(folder), |key| record::split(key).0 == folder);
    if let Some(stat) = stat.filter(|_| batch.relied_on.iter().any(|key| inside(key))) {
        transaction.add_check_version(&path, stat.version)?;
    }
    if batch.changes.iter().any(|(key, value)| value.is_none() && inside(key)) {
        transaction.add_set_data(&path, &[], None)?;
    }
    Ok(())
}

/// Takes `key` from `stat` to where `batch` leaves it.
fn add_step(
    transaction: &mut MultiWriter,
    place: &Place,
    batch: &Batch,
    key: &str,
    stat: Option<&Stat>,
) -> std::result::Result<(), Error> {
    let (path, private) =
        (place.layout.record(key), place.ensemble.private(CreateMode::Persistent));
    let relied_on = batch.relied_on.contains(key);
    let expected = stat.filter(|_| relied_on).map(|stat| stat.version);
    match (stat, batch.changes.get(key)) {
        (None, Some(Some(value))) => transaction.add_create(&path, value, &private),
        (Some(_), Some(Some(value))) => transaction.add_set_data(&path, value, expected),
        (Some(_), Some(None)) => transaction.add_delete(&path, expected),
        _ if !relied_on => Ok(()),
        (Some(stat), None) => transaction.add_check_version(&path, stat.version),
        // The only way to check that a znode is absent.
        (None, _) => {
            transaction.add_create(&path, &[], &private)?;
            transaction.add_delete(&path, None)
        }
    }
}
