//! Holding a post, and elections among the tasks of one process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_daemon::lock;
use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};
use futures_util::stream::BoxStream;
use tokio::sync::{Mutex as Turns, OwnedMutexGuard};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::{Change, Entry, Lane, Result, Size, Store, StoreError, Versioned, Write};

const RESIGNATION_PATIENCE: Duration = Duration::from_secs(1);

/// The sole hold on a post. Dropping it resigns.
pub struct Leadership {
    /// No commit through it lands after a successor has been elected. On ZooKeeper, commits without
    /// conditions are retried until the post is lost, and then fail with [`StoreError::Deposed`].
    pub store: Arc<dyn Store>,
    pub lost: CancellationToken,
    pub(crate) hold: Hold,
}

pub(crate) enum Hold {
    Turn(Turn),
    /// The task that withdraws the claim once the post is lost.
    Claim(JoinHandle<()>),
}

impl Leadership {
    /// Like dropping it, but waits for the store to hear: for a process that is about to exit.
    pub async fn resign(mut self) {
        self.lost.cancel();
        if let Hold::Claim(withdrawal) = &mut self.hold {
            let _ = tokio::time::timeout(RESIGNATION_PATIENCE, withdrawal).await;
        }
    }
}

impl Drop for Leadership {
    fn drop(&mut self) {
        self.lost.cancel();
        if let Hold::Turn(turn) = &self.hold {
            lock(turn).take();
        }
    }
}

#[derive(Default)]
pub(crate) struct Posts(Mutex<HashMap<String, Arc<Turns<()>>>>);

impl Posts {
    pub fn lead(
        &self,
        post: &str,
        store: Arc<dyn Store>,
    ) -> BoxFuture<'static, Result<Leadership>> {
        let turns = lock(&self.0).entry(post.into()).or_default().clone();
        async move {
            let turn = Arc::new(Mutex::new(Some(turns.lock_owned().await)));
            // The last holder's commits must land before this one reads.
            store.commit(Vec::new()).await?;
            Ok(Leadership {
                store: Arc::new(Fenced { store, turn: turn.clone() }),
                lost: CancellationToken::new(),
                hold: Hold::Turn(turn),
            })
        }
        .boxed()
    }
}

type Turn = Arc<Mutex<Option<OwnedMutexGuard<()>>>>;

struct Fenced {
    store: Arc<dyn Store>,
    turn: Turn,
}

impl Store for Fenced {
    fn get(&self, key: String) -> BoxFuture<'static, Result<Option<Versioned<Vec<u8>>>>> {
        self.store.get(key)
    }

    fn list(&self, folder: &str) -> BoxFuture<'static, Result<Vec<Entry>>> {
        self.store.list(folder)
    }

    fn submit(&self, commits: Vec<Vec<Write>>, lane: Lane) -> BoxFuture<'static, Result<()>> {
        match &*lock(&self.turn) {
            Some(_) => self.store.submit(commits, lane),
            None => future::err(StoreError::Deposed).boxed(),
        }
    }

    fn watch(&self, folder: &str) -> BoxStream<'static, Change> {
        self.store.watch(folder)
    }

    fn lead(self: Arc<Self>, post: &str) -> BoxFuture<'static, Result<Leadership>> {
        self.store.clone().lead(post)
    }

    fn size(&self) -> BoxFuture<'static, Result<Size>> {
        self.store.size()
    }
}
