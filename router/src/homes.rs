//! Home records: in the store, and in memory for reading.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use creel_api::member::Delivery;
use creel_model::{AppId, AppState, ErrorKind, YarnError};
use creel_store::{Store, StoreError, Write};
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

use crate::home::{Home, Kept, Stage};

/// Apps that calls are changing at one moment. Past it, callers are told to retry.
const MOST_CLAIMS: usize = 10_000;

pub(crate) struct Homes {
    store: Arc<dyn Store>,
    most_ended: usize,
    index: Mutex<Index>,
    claims: Mutex<HashMap<AppId, Weak<AsyncMutex<()>>>>,
}

#[derive(Default)]
struct Index {
    homes: BTreeMap<AppId, Arc<Home>>,
    /// Oldest first.
    ended: VecDeque<AppId>,
}

/// The sole right to change one app's record.
pub(crate) struct Claim<'a> {
    homes: &'a Homes,
    id: AppId,
    guard: OwnedMutexGuard<()>,
}

impl Homes {
    pub async fn load(store: Arc<dyn Store>, most_ended: usize) -> Result<Self, StoreError> {
        let mut homes: Vec<Home> = store.read_all().await?;
        homes.sort_by_key(|home| home.report.finished);
        let index = Index {
            ended: homes
                .iter()
                .filter(|home| home.stage == Stage::Ended)
                .map(|home| home.report.id)
                .collect(),
            homes: homes.into_iter().map(|home| (home.report.id, Arc::new(home))).collect(),
        };
        Ok(Self { store, most_ended, index: Mutex::new(index), claims: Mutex::default() })
    }

    pub fn get(&self, id: AppId) -> Option<Arc<Home>> {
        lock(&self.index).homes.get(&id).cloned()
    }

    pub fn matching(&self, wanted: impl Fn(&Home) -> bool) -> Vec<Arc<Home>> {
        lock(&self.index).homes.values().filter(|home| wanted(home)).cloned().collect()
    }

    /// In memory only: it is a hint for lists.
    pub fn note_states(&self, states: &BTreeMap<AppId, AppState>) {
        let mut index = lock(&self.index);
        for (id, state) in states {
            let home = index.homes.get_mut(id).filter(|home| home.stage == Stage::Delivered);
            if let Some(home) = home.filter(|home| home.report.state != *state) {
                Arc::make_mut(home).report.state = *state;
            }
        }
    }

    pub async fn claim(&self, id: AppId) -> Result<Claim<'_>, YarnError> {
        let turn = {
            let mut claims = lock(&self.claims);
            if claims.len() >= MOST_CLAIMS {
                return Err(ErrorKind::Unavailable.because(format!(
                    "overloaded: {MOST_CLAIMS} submissions are under way; try again shortly"
                )));
            }
            let turn = claims.get(&id).and_then(Weak::upgrade).unwrap_or_default();
            claims.insert(id, Arc::downgrade(&turn));
            turn
        };
        Ok(Claim { homes: self, id, guard: turn.lock_owned().await })
    }
}

impl Claim<'_> {
    pub fn home(&self) -> Option<Home> {
        self.homes.get(self.id).map(Arc::unwrap_or_clone)
    }

    pub async fn delivery(&self) -> Result<Option<Delivery>, YarnError> {
        let kept =
            self.homes.store.read::<Kept>(&self.id.to_string()).await.map_err(unavailable)?;
        Ok(kept.map(|kept| kept.0))
    }

    /// Stores a home together with its submission.
    pub async fn create(&self, home: Home, delivery: Delivery) -> Result<(), YarnError> {
        let kept = Write::put(&self.id.to_string(), &Kept(delivery)).map_err(unavailable)?;
        self.commit(home, vec![kept]).await
    }

    pub async fn update(&self, home: Home) -> Result<(), YarnError> {
        if home.stage != Stage::Ended {
            return self.commit(home, Vec::new()).await;
        }
        self.commit(home, vec![Write::delete::<Kept>(&self.id.to_string())]).await?;
        let forgotten: Vec<_> = {
            let index = &mut *lock(&self.homes.index);
            index.ended.push_back(self.id);
            let excess = index.ended.len().saturating_sub(self.homes.most_ended);
            index.ended.drain(..excess).inspect(|id| drop(index.homes.remove(id))).collect()
        };
        if !forgotten.is_empty() {
            let deletes = forgotten.iter().map(|id| Write::delete::<Home>(&id.to_string()));
            self.homes.store.commit(deletes.collect()).await.map_err(unavailable)?;
        }
        Ok(())
    }

    /// For a change that the reconciler would make again if a crash lost it.
    pub fn update_without_waiting(&self, home: Home) {
        if let Ok(write) = Write::put(&self.id.to_string(), &home) {
            drop(self.homes.store.commit(vec![write]));
        }
        lock(&self.homes.index).homes.insert(self.id, Arc::new(home));
    }

    /// For a submission that every subcluster refused.
    pub async fn remove(&self) -> Result<(), YarnError> {
        let name = self.id.to_string();
        let deletes = vec![Write::delete::<Home>(&name), Write::delete::<Kept>(&name)];
        self.homes.store.commit(deletes).await.map_err(unavailable)?;
        lock(&self.homes.index).homes.remove(&self.id);
        Ok(())
    }

    async fn commit(&self, home: Home, mut writes: Vec<Write>) -> Result<(), YarnError> {
        writes.push(Write::put(&self.id.to_string(), &home).map_err(unavailable)?);
        self.homes.store.commit(writes).await.map_err(unavailable)?;
        lock(&self.homes.index).homes.insert(self.id, Arc::new(home));
        Ok(())
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut claims = lock(&self.homes.claims);
        let nobody_waits = Arc::strong_count(OwnedMutexGuard::mutex(&self.guard)) == 1;
        if nobody_waits {
            claims.remove(&self.id);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn unavailable(error: StoreError) -> YarnError {
    tracing::error!(%error, "cannot use the federation store");
    ErrorKind::Unavailable.because(error.to_string())
}
