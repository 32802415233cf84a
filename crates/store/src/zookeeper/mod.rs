//! The store that several processes share: a ZooKeeper ensemble, of version 3.6 or later.

pub(crate) mod copy;
mod election;
mod ensemble;
mod gets;
mod layout;
mod reader;
mod session;
mod size;
mod writer;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, TryFutureExt};
use tokio::sync::broadcast;
use zookeeper_client::{AddWatchMode, EventType, SessionState};

pub(crate) use self::ensemble::Ensemble;
use self::gets::Gets;
use self::session::{Place, RETRY_PAUSE, Session};
use self::writer::Writer;
use crate::queue::{self, Queue};
use crate::{
    Change, Entry, Lane, Leadership, Result, Size, Store, Versioned, Write, record, watch,
};

pub(crate) struct ZooKeeper {
    session: Arc<Session>,
    gets: Gets,
    queue: Queue,
}

impl ZooKeeper {
    pub fn new(ensemble: Ensemble, namespace: &str) -> Self {
        Self::on(Arc::new(Session::new(Place::new(Arc::new(ensemble), namespace))))
    }

    fn on(session: Arc<Session>) -> Self {
        let (queue, waiting) = queue::new();
        let lost = session.claim.as_ref().map(|claim| claim.lost.clone()).unwrap_or_default();
        tokio::spawn(lost.run_until_cancelled_owned(Writer::new(session.clone()).run(waiting)));
        Self { gets: Gets::start(session.clone()), session, queue }
    }
}

impl Store for ZooKeeper {
    fn get(&self, key: String) -> BoxFuture<'static, Result<Option<Versioned<Vec<u8>>>>> {
        self.gets.get(key)
    }

    fn list(&self, folder: &str) -> BoxFuture<'static, Result<Vec<Entry>>> {
        let (session, folder) = (self.session.clone(), folder.to_owned());
        async move {
            let (Place { ensemble, layout }, folder) = (&session.place, &folder);
            let read = |client| async move { reader::list(&client, layout, folder).await };
            session.retry(|client| read(client).map_err(|error| ensemble.explain(error))).await
        }
        .boxed()
    }

    fn submit(&self, commits: Vec<Vec<Write>>, lane: Lane) -> BoxFuture<'static, Result<()>> {
        self.queue.submit(commits, lane)
    }

    fn watch(&self, folder: &str) -> BoxStream<'static, Change> {
        // A leader's session ends with its term, and a watch should outlive that.
        let session = match self.session.claim {
            Some(_) => Arc::new(Session::new(self.session.place.clone())),
            None => self.session.clone(),
        };
        let (sender, path) = (watch::channel(), session.place.layout.folder(folder));
        let changes = watch::changes(&sender);
        tokio::spawn(async move {
            let relaying = async {
                loop {
                    relay_changes(&session, &path, &sender).await;
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            };
            tokio::select! { () = sender.closed() => {}, () = relaying => {} }
        });
        changes
    }

    fn lead(self: Arc<Self>, post: &str) -> BoxFuture<'static, Result<Leadership>> {
        election::lead(self.session.place.clone(), post.into()).boxed()
    }

    fn size(&self) -> BoxFuture<'static, Result<Size>> {
        let session = self.session.clone();
        async move {
            let Place { ensemble, layout } = &session.place;
            let read = |client| async move { size::measure(&client, layout).await };
            session.retry(|client| read(client).map_err(|error| ensemble.explain(error))).await
        }
        .boxed()
    }
}

/// Ends with the session.
async fn relay_changes(session: &Session, path: &str, to: &broadcast::Sender<Change>) {
    let Ok(client) = session.client().await else { return };
    let Ok(mut watcher) = client.watch(path, AddWatchMode::PersistentRecursive).await else {
        return;
    };
    let mut change = Some(Change::Missed);
    loop {
        let _ = change.map(|change| to.send(change));
        let event = watcher.changed().await;
        change = match (event.event_type, event.session_state) {
            (EventType::Session, state) if state.is_terminated() => return,
            // A persistent watch does not replay what happened while the client was away.
            (EventType::Session, SessionState::SyncConnected) => Some(Change::Missed),
            _ => {
                let key = session.place.layout.key(&event.path);
                key.map(|key| Change::Written(record::split(&key).1.into()))
            }
        };
    }
}
