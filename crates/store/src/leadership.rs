//! Holding a post, and elections among the tasks of one process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};
use futures_util::stream::BoxStream;
use tokio::sync::{Mutex as Turns, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use crate::{Change, Entry, Lane, Result, Store, StoreError, Versioned, Write, lock};

/// The sole hold on a post. Dropping it resigns.
pub struct Leadership {
    /// No commit through it lands after a successor has been elected. Commits without conditions
    /// are retried until the post is lost, and then fail with [`StoreError::Deposed`].
    pub store: Arc<dyn Store>,
    pub lost: CancellationToken,
    /// Lets the next contender in when it drops.
    pub(crate) _hold: Box<dyn Send + Sync>,
}

impl Drop for Leadership {
    fn drop(&mut self) {
        self.lost.cancel();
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
                _hold: Box::new(Resignation(turn)),
            })
        }
        .boxed()
    }
}

type Turn = Arc<Mutex<Option<OwnedMutexGuard<()>>>>;

struct Resignation(Turn);

impl Drop for Resignation {
    fn drop(&mut self) {
        lock(&self.0).take();
    }
}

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
}
