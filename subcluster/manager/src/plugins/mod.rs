//! The manager's plugins: scheduling, and the gate too if there is no router to hold it.

mod waits;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use creel_config::Config;
use creel_daemon::{Page, lock, now};
use creel_model::{ErrorKind, YarnError};
use creel_queues::QueueConfig;
use creel_releases::member::{Report, Rollout};
use creel_releases::{Chunk, Gate, Loader, Scheduling, Shelf, describe_plugins};
use creel_store::{Store, StoreError, Write};
use tokio::sync::Mutex;
use tokio::time::timeout;

use self::waits::Waits;
use crate::shell::Handle;

const ROLLOUT: &str = "rollout";
/// How long an offer waits for its releases to compile. They go on compiling after that.
const OFFER_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Plugins {
    pub scheduling: Scheduling,
    pub gate: Option<Gate>,
    store: Arc<dyn Store>,
    shelf: Shelf,
    /// What the scheduler runs. It is locked while the policy changes.
    running: Mutex<Rollout>,
    revision: AtomicU64,
    waits: std::sync::Mutex<Waits>,
}

impl Plugins {
    /// Loads the releases that this manager last ran, with no need of a router.
    pub async fn start(
        config: &Config,
        queues: &QueueConfig,
        store: Arc<dyn Store>,
        loader: Arc<Loader>,
    ) -> anyhow::Result<Arc<Self>> {
        let (settings, subcluster) = (&config.plugins, config.manager.subcluster.clone());
        let (gate, running) = match subcluster {
            Some(_) => (None, store.read(ROLLOUT).await?.unwrap_or_default()),
            None => (Some(Gate::start(settings, loader.clone()).await?), Rollout::default()),
        };
        let scheduling =
            Scheduling::start(settings, subcluster, queues.scheduler.name(), loader).await?;
        let shelf = Shelf::new(store.clone());
        scheduling.follow(&running.releases, &shelf).await?;
        let (revision, running) = (running.revision.into(), running.into());
        let waits = Default::default();
        Ok(Arc::new(Self { scheduling, gate, store, shelf, running, revision, waits }))
    }

    /// For after a refresh, which may have changed the queue file's kind of scheduler.
    pub async fn follow_queues(&self, core: &Handle) -> Result<(), YarnError> {
        let _turn = self.running.lock().await;
        let kind =
            core.ask(|manager, _| manager.adjust_scheduler(|it| it.config().scheduler.name()));
        let changed = self.scheduling.set_default(kind.await?).await;
        match changed.map_err(|error| ErrorKind::Refused.because(format!("{error:#}")))? {
            true => self.swap(core).await,
            false => Ok(()),
        }
    }

    pub fn describe(&self, page: &mut Page) {
        let gate = self.gate.as_ref().map(Gate::standings).unwrap_or_default();
        describe_plugins(page, &[gate, self.scheduling.standings()].concat());
    }

    pub async fn put_chunk(&self, chunk: Chunk) -> Result<(), YarnError> {
        self.shelf.put(&chunk).await.map_err(unavailable)
    }

    pub async fn consider(
        self: &Arc<Self>,
        offer: Rollout,
        core: &Handle,
    ) -> Result<Report, YarnError> {
        let mut missing = BTreeSet::new();
        if offer.revision > self.revision.load(SeqCst) {
            let (plugins, core) = (self.clone(), core.clone());
            let work = tokio::spawn(async move { plugins.take_up(offer, &core).await });
            if let Ok(Ok(outcome)) = timeout(OFFER_PATIENCE, work).await {
                missing = outcome?;
            }
        }
        let revision = self.revision.load(SeqCst);
        let mut waits = lock(&self.waits);
        let waits = waits.observe(&self.scheduling.canaries(), &core.snapshot(), now());
        Ok(Report { revision, missing, plugins: self.scheduling.standings(), waits })
    }

    /// Returns the digests of the components that it needs first.
    async fn take_up(&self, offer: Rollout, core: &Handle) -> Result<BTreeSet<String>, YarnError> {
        // Routers repeat their offers, so none needs to queue behind a compilation.
        let Ok(mut running) = timeout(OFFER_PATIENCE, self.running.lock()).await else {
            return Ok(BTreeSet::new());
        };
        if offer.revision <= running.revision {
            return Ok(BTreeSet::new());
        }
        if offer.releases != running.releases {
            let missing = self.keep(&offer, &running).await.map_err(unavailable)?;
            if !missing.is_empty() {
                return Ok(missing);
            }
            self.scheduling.follow(&offer.releases, &self.shelf).await.map_err(unavailable)?;
            self.swap(core).await?;
        }
        self.revision.store(offer.revision, SeqCst);
        *running = offer;
        self.shelf.prune(async { Ok(running.releases.clone()) }).await.map_err(unavailable)?;
        Ok(BTreeSet::new())
    }

    /// Stores `offer`, unless components are missing.
    async fn keep(&self, offer: &Rollout, last: &Rollout) -> Result<BTreeSet<String>, StoreError> {
        let (mut writes, mut missing) = (vec![Write::put(ROLLOUT, offer)?], BTreeSet::new());
        let (needed, held) = (Shelf::needed_by(&offer.releases), Shelf::needed_by(&last.releases));
        for digest in needed.difference(&held) {
            match self.shelf.claim(digest).await? {
                Some(claim) => writes.push(claim),
                None => drop(missing.insert(digest.to_string())),
            }
        }
        if missing.is_empty() {
            self.store.commit(writes).await?;
        }
        Ok(missing)
    }

    async fn swap(&self, core: &Handle) -> Result<(), YarnError> {
        let policy = self.scheduling.policy().await;
        core.ask(|manager, now| manager.adjust_scheduler(|it| it.set_policy(policy, now))).await
    }
}

fn unavailable(error: StoreError) -> YarnError {
    ErrorKind::Unavailable.because(error.to_string())
}
