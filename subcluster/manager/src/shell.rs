//! The one task that owns the core, and the handle that everything else reaches it by.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
use creel_daemon::{Metrics, backlog, now};
use creel_model::{AppId, Time, YarnError};
use creel_protocol::Secret;
use creel_store::{Store, StoreError, Write};
use futures_util::future::BoxFuture;
use futures_util::stream::{self, FuturesOrdered};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{Notify, mpsc, oneshot};

use crate::launcher;
use crate::lifecycle::{Manager, Outbox};
use crate::metrics::Meters;
use crate::progress::Progress;
use crate::snapshot::Snapshot;
use crate::uplink::Uplink;

const MOST_CLUSTER_EVENTS: usize = 100_000;
/// Of changes, and of reads.
const MOST_CLIENT_EVENTS: usize = 10_000;
/// Events of each kind between two rounds of scheduling. Clients get the smaller share, so that
/// heartbeats and completions go first under load.
const CLUSTER_EVENTS_PER_ROUND: usize = 512;
const CLIENT_EVENTS_PER_ROUND: usize = 128;
const READS_PER_ROUND: usize = 16;
/// Past this, clients wait for the store, and are refused once their queue fills.
const MOST_OPEN_COMMITS: usize = 64;

const OUTCOME_PATIENCE: Duration = Duration::from_secs(1);

type Reply = Box<dyn FnOnce() + Send>;
/// Returns a reply if that must wait until the event's changes are durable.
type Event = Box<dyn FnOnce(&mut Manager, Time) -> Option<Reply> + Send>;

#[derive(Clone)]
pub(crate) struct Handle {
    cluster: backlog::Sender<Event>,
    clients: backlog::Sender<Event>,
    readers: backlog::Sender<Event>,
    snapshot: Arc<ArcSwap<Snapshot>>,
    published: Arc<Notify>,
    progress: Arc<Progress>,
}

impl Handle {
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.load_full()
    }

    /// Waits a moment for an app's outcome to be shown, which takes a call to the routers.
    pub async fn shows_outcome(&self, app: AppId) -> bool {
        let shown = async {
            loop {
                let next = self.published.notified();
                if self.snapshot().app(app).is_ok_and(|app| app.report.state.is_final()) {
                    return;
                }
                next.await;
            }
        };
        tokio::time::timeout(OUTCOME_PATIENCE, shown).await.is_ok()
    }

    pub fn backlog(&self) -> usize {
        self.cluster.depth() + self.clients.depth()
    }

    /// What has stopped, if the core or the store has.
    pub fn stall(&self) -> Option<String> {
        self.progress.stall(now())
    }

    /// For nodes and masters, which wait for room under overload.
    pub async fn ask<T: Send + 'static>(
        &self,
        event: impl FnOnce(&mut Manager, Time) -> T + Send + 'static,
    ) -> Result<T, YarnError> {
        let (event, answer) = immediate(event);
        self.cluster.send(event).await?;
        answer.await.map_err(|_| backlog::stopping())
    }

    /// For what no snapshot holds. Readers are refused under overload, and never wait for the store.
    pub async fn read<T: Send + 'static>(
        &self,
        reader: impl FnOnce(&Manager) -> T + Send + 'static,
    ) -> Result<T, YarnError> {
        let (event, answer) = immediate(|manager, _| reader(manager));
        self.readers.try_send(event)?;
        answer.await.map_err(|_| backlog::stopping())
    }

    /// As [`ask`](Self::ask), but answers once the change is durable and readers can see it.
    pub async fn ask_durably<T: Send + 'static>(
        &self,
        event: impl FnOnce(&mut Manager, Time) -> T + Send + 'static,
    ) -> Result<T, YarnError> {
        let (event, answer) = durable(event);
        self.cluster.send(event).await?;
        answer.await.map_err(|_| backlog::stopping())
    }

    /// For clients, which are refused under overload. Answers durably.
    pub async fn change<T: Send + 'static>(
        &self,
        event: impl FnOnce(&mut Manager, Time) -> Result<T, YarnError> + Send + 'static,
    ) -> Result<T, YarnError> {
        let (event, answer) = durable(event);
        self.clients.try_send(event)?;
        answer.await.map_err(|_| backlog::stopping())?
    }
}

fn immediate<T: Send + 'static>(
    event: impl FnOnce(&mut Manager, Time) -> T + Send + 'static,
) -> (Event, oneshot::Receiver<T>) {
    let (reply, answer) = oneshot::channel();
    let event: Event = Box::new(move |manager, now| {
        let _ = reply.send(event(manager, now));
        None
    });
    (event, answer)
}

fn durable<T: Send + 'static>(
    event: impl FnOnce(&mut Manager, Time) -> T + Send + 'static,
) -> (Event, oneshot::Receiver<T>) {
    let (reply, answer) = oneshot::channel();
    let event: Event = Box::new(move |manager, now| {
        let outcome = event(manager, now);
        Some(Box::new(move || drop(reply.send(outcome))))
    });
    (event, answer)
}

/// What waits on one commit.
struct Committed {
    saved: Vec<AppId>,
    replies: Vec<Reply>,
}

pub(crate) struct Shell {
    manager: Manager,
    store: Arc<dyn Store>,
    uplink: Option<Arc<Uplink>>,
    /// Launches, announcements and the lease. Each app has few at a time, which bounds them.
    errands: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
    handle: Handle,
    cluster: backlog::Receiver<Event>,
    clients: backlog::Receiver<Event>,
    readers: backlog::Receiver<Event>,
    commits: FuturesOrdered<BoxFuture<'static, Result<Committed, StoreError>>>,
    meters: Meters,
}

impl Shell {
    /// Also gives the work of its errands, which must run beside it, so that a stream of events
    /// cannot starve them, and end with it.
    pub fn new(
        mut manager: Manager,
        store: Arc<dyn Store>,
        secret: &Secret,
        metrics: &Metrics,
    ) -> (Self, impl Future<Output = ()> + use<>) {
        let (to_cluster, cluster) = backlog::channel("cluster", MOST_CLUSTER_EVENTS, metrics);
        let (to_clients, clients) = backlog::channel("clients", MOST_CLIENT_EVENTS, metrics);
        let (to_readers, readers) = backlog::channel("readers", MOST_CLIENT_EVENTS, metrics);
        manager.adjust_scheduler(|_| ());
        let snapshot = Arc::new(ArcSwap::from_pointee(manager.publish(now()).unwrap_or_default()));
        let handle = Handle {
            cluster: to_cluster,
            clients: to_clients,
            readers: to_readers,
            snapshot,
            published: Arc::default(),
            progress: Arc::new(Progress::new(now())),
        };
        let uplink = Uplink::new(manager.settings(), secret).map(Arc::new);
        let (errands, mut sent) = mpsc::unbounded_channel();
        let shell = Self {
            manager,
            store,
            uplink,
            errands,
            handle,
            cluster,
            clients,
            readers,
            commits: FuturesOrdered::new(),
            meters: Meters::new(metrics),
        };
        if let Some(uplink) = &shell.uplink {
            shell.send(uplink.clone().keep_lease(shell.handle()));
        }
        let errands = stream::poll_fn(move |context| sent.poll_recv(context));
        (shell, errands.for_each_concurrent(None, |errand| errand))
    }

    fn send(&self, errand: impl Future<Output = ()> + Send + 'static) {
        let _ = self.errands.send(errand.boxed());
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Ends only if the store fails, since memory would then run ahead of what is durable.
    pub async fn run(mut self) -> Result<()> {
        loop {
            let (mut events, mut committed) = (Vec::new(), None);
            let store_keeps_up = self.commits.len() < MOST_OPEN_COMMITS;
            tokio::select! {
                biased;
                Some(commit) = self.commits.next() => committed = Some(commit.context("cannot save applications")?),
                Some(event) = self.cluster.recv() => events.push(event),
                Some(event) = self.clients.recv(), if store_keeps_up => events.push(event),
                Some(event) = self.readers.recv() => events.push(event),
                () = tokio::time::sleep(self.manager.next_wakeup() - now()) => {}
            }
            events.extend(
                std::iter::from_fn(|| self.cluster.try_recv()).take(CLUSTER_EVENTS_PER_ROUND),
            );
            if store_keeps_up {
                events.extend(
                    std::iter::from_fn(|| self.clients.try_recv()).take(CLIENT_EVENTS_PER_ROUND),
                );
            }
            events.extend(std::iter::from_fn(|| self.readers.try_recv()).take(READS_PER_ROUND));
            let started = Instant::now();
            self.round(events, committed, now());
            self.meters.round_ended(started.elapsed(), self.manager.take_waits());
        }
    }

    fn round(&mut self, events: Vec<Event>, committed: Option<Committed>, now: Time) {
        if let Some(committed) = &committed {
            self.manager.saved(&committed.saved, now);
            self.publish(now);
        }
        let replies =
            events.into_iter().filter_map(|event| event(&mut self.manager, now)).collect();
        let Outbox { writes, saving, launches, announcements, span_calls } =
            self.manager.advance(now);
        self.commit(writes, saving, replies);
        self.publish(now);
        self.handle.progress.round_ended(now, committed.is_some() || self.commits.is_empty());
        committed.into_iter().flat_map(|committed| committed.replies).for_each(|reply| reply());

        for launch in launches {
            let launching = launcher::launch(launch, self.handle());
            self.send(self.meters.launches.during(launching));
        }
        for (announcement, uplink) in announcements.into_iter().zip(self.uplink.iter().cycle()) {
            let announcing = uplink.clone().announce(announcement.into(), self.handle.clone());
            self.send(self.meters.announcements.during(announcing));
        }
        for (call, uplink) in span_calls.into_iter().zip(self.uplink.iter().cycle()) {
            self.send(uplink.clone().call_for_span(call, self.handle.clone()));
        }
    }

    fn commit(&mut self, writes: Vec<Write>, saving: Vec<AppId>, replies: Vec<Reply>) {
        if writes.is_empty() && replies.is_empty() {
            return;
        }
        // With nothing to write, a reply still waits its turn: a retry must not overtake the original.
        let writing = (!writes.is_empty()).then(|| self.store.commit_each(writes));
        let commit = async move {
            if let Some(writing) = writing {
                writing.await?;
            }
            Ok(Committed { saved: saving, replies })
        };
        self.commits.push_back(commit.boxed());
    }

    fn publish(&mut self, now: Time) {
        if let Some(snapshot) = self.manager.publish(now) {
            self.handle.snapshot.store(Arc::new(snapshot));
            self.handle.published.notify_waiters();
        }
    }
}
