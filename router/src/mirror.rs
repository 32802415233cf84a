//! One folder of the store, followed in memory. It may lag, so changes compare versions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use creel_model::{ErrorKind, YarnError};
use creel_store::{Change, Record, Store, StoreError, Versioned, Write};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::BoxStream;
use tokio::sync::Mutex;

use crate::swap;

const CHANGES_AT_ONCE: usize = 1024;
const CATCH_UP_POLL: Duration = Duration::from_millis(5);
const RETRY: Duration = Duration::from_millis(200);

pub(crate) type Stored<R> = Arc<Versioned<R>>;
/// Hears of each record that is read, and with `None` of each that has gone.
type Observer<R> = Box<dyn Fn(&str, Option<&R>) + Send + Sync>;

pub(crate) struct Mirror<R> {
    store: Arc<dyn Store>,
    records: RwLock<BTreeMap<String, Stored<R>>>,
    observer: Observer<R>,
    /// Since it was loaded.
    changes: Mutex<BoxStream<'static, Change>>,
    /// It has heard of changes that it has yet to read.
    is_behind: AtomicBool,
}

impl<R: Record + Clone + PartialEq + 'static> Mirror<R> {
    pub async fn load(store: Arc<dyn Store>) -> Result<Self, StoreError> {
        Self::load_observed(store, |_, _| ()).await
    }

    pub async fn load_observed(
        store: Arc<dyn Store>,
        observer: impl Fn(&str, Option<&R>) + Send + Sync + 'static,
    ) -> Result<Self, StoreError> {
        let mut changes = store.watch(R::FOLDER);
        // The first says that the watch is set, and that the folder must be read.
        changes.next().await;
        let (observer, changes) = (Box::new(observer), changes.into());
        let mirror =
            Self { store, records: RwLock::default(), observer, changes, is_behind: false.into() };
        mirror.read_everything().await?;
        Ok(mirror)
    }

    pub fn cached(&self, name: &str) -> Option<Stored<R>> {
        self.records.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned()
    }

    pub fn matching(&self, wanted: impl Fn(&R) -> bool) -> Vec<Stored<R>> {
        let records = self.records.read().unwrap_or_else(PoisonError::into_inner);
        records.values().filter(|stored| wanted(&stored.value)).cloned().collect()
    }

    pub async fn fresh(&self, name: &str) -> Result<Option<Stored<R>>, YarnError> {
        Ok(self.store.read_versioned(name).await.map_err(unavailable)?.map(Arc::new))
    }

    /// From memory, unless that is known to be out of date.
    pub async fn latest(&self, name: &str) -> Result<Option<Stored<R>>, YarnError> {
        if self.is_behind.load(SeqCst) { self.fresh(name).await } else { Ok(self.cached(name)) }
    }

    /// See [`swap::update`]. A change to the cached record saves a read, and fails if that was
    /// out of date. Any other answer must come from the store.
    pub async fn update<T>(
        &self,
        name: String,
        change: impl Fn(&mut Option<R>) -> T,
    ) -> Result<T, YarnError> {
        if let Some(seen) = self.cached(&name) {
            let mut record = Some(seen.value.clone());
            let answer = change(&mut record);
            if let Some(record) = record.filter(|record| *record != seen.value) {
                match self.store.commit(vec![replacing(Some(&seen), &name, &record)?]).await {
                    Err(StoreError::Conflict) => {}
                    outcome => return outcome.map(|()| answer).map_err(unavailable),
                }
            }
        }
        swap::update(&*self.store, &name, change).await
    }

    /// Waits until the cached record is at least as new as the stored one now is.
    pub async fn caught_up(&self, name: &str) -> Result<(), YarnError> {
        let stored = self.fresh(name).await?.map(|stored| stored.version);
        while self.cached(name).map(|cached| cached.version) < stored {
            tokio::time::sleep(CATCH_UP_POLL).await;
        }
        Ok(())
    }

    pub async fn follow(&self) {
        let mut changes = self.changes.lock().await;
        let mut batches = changes.as_mut().ready_chunks(CHANGES_AT_ONCE);
        while let Some(changes) = batches.next().await {
            self.is_behind.store(true, SeqCst);
            let mut is_told = false;
            while let Err(cause) = self.catch_up(&changes).await {
                let lasts = matches!(cause, StoreError::Newer { .. } | StoreError::Damaged { .. });
                if lasts && !std::mem::replace(&mut is_told, true) {
                    tracing::error!(%cause, "cannot follow the store");
                }
                tokio::time::sleep(RETRY).await;
            }
            self.is_behind.store(false, SeqCst);
        }
    }

    async fn catch_up(&self, changes: &[Change]) -> Result<(), StoreError> {
        let mut names = BTreeSet::new();
        for change in changes {
            match change {
                Change::Written(name) => names.insert(name),
                Change::Missed => return self.read_everything().await,
            };
        }
        let reads: Vec<_> = names.iter().map(|name| self.store.read_versioned(name)).collect();
        let read = try_join_all(reads).await?;
        let mut records = self.records.write().unwrap_or_else(PoisonError::into_inner);
        for (name, stored) in names.into_iter().zip(read) {
            (self.observer)(name, stored.as_ref().map(|stored| &stored.value));
            match stored {
                Some(stored) => records.insert(name.clone(), Arc::new(stored)),
                None => records.remove(name),
            };
        }
        Ok(())
    }

    async fn read_everything(&self) -> Result<(), StoreError> {
        let all = self.store.read_all_versioned().await?;
        let all: BTreeMap<_, _> = all.into_iter().map(|(name, it)| (name, Arc::new(it))).collect();
        all.iter().for_each(|(name, stored)| (self.observer)(name, Some(&stored.value)));
        let mut records = self.records.write().unwrap_or_else(PoisonError::into_inner);
        let gone = records.keys().filter(|name| !all.contains_key(*name));
        gone.for_each(|name| (self.observer)(name, None));
        *records = all;
        Ok(())
    }
}

/// A write that holds only if the record is still as `seen`.
pub(crate) fn replacing<R: Record>(
    seen: Option<&Versioned<R>>,
    name: &str,
    record: &R,
) -> Result<Write, YarnError> {
    let write = Write::put(name, record).map_err(unavailable)?;
    Ok(match seen {
        Some(seen) => write.if_unchanged(seen.version),
        None => write.if_absent(),
    })
}

/// Whatever is wrong with the store, the caller should try again.
pub(crate) fn unavailable(error: StoreError) -> YarnError {
    ErrorKind::Unavailable.because(error.to_string())
}

#[cfg(test)]
mod tests {
    use creel_store::Memory;
    use serde::{Deserialize, Serialize};

    use super::*;

    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    struct Count(u32);

    impl Record for Count {
        const FOLDER: &str = "counts";
        const VERSION: u32 = 1;
    }

    #[tokio::test]
    async fn an_update_through_a_mirror_that_lags_acts_on_the_stored_record() {
        let store: Arc<dyn Store> = Arc::new(Memory::default());
        store.put("a", &Count(1)).await.unwrap();
        let mirror = Mirror::<Count>::load(store.clone()).await.unwrap();
        let add = |more: u32| {
            mirror.update("a".into(), move |count| {
                let Count(count) = count.as_mut()?;
                *count += more;
                Some(*count)
            })
        };
        assert_eq!(add(1).await, Ok(Some(2)));
        assert_eq!(add(1).await, Ok(Some(3)));
        assert_eq!(add(0).await, Ok(Some(3)));
        store.commit(vec![Write::delete::<Count>("a")]).await.unwrap();
        assert_eq!(add(1).await, Ok(None));
    }
}
