//! The task that owns the lifecycle and carries out its effects.

use std::collections::HashMap;
use std::io;
use std::io::ErrorKind::{ReadOnlyFilesystem, StorageFull};
use std::sync::Arc;

use anyhow::Context;
use creel_daemon::{Metrics, backlog};
use creel_model::{AppId, ContainerId, ContainerStatus, ExitStatus, LaunchContext, YarnError};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::clerk::Clerk;
use crate::folders::{Folders, NoGoodDisk};
use crate::launch::Launcher;
use crate::ledger::{self, Record};
use crate::lifecycle::{Effect, MAX_CONTAINERS, Node};
use crate::localise::{Pin, outage_in};
use crate::logs;
use crate::metrics::NodeMetrics;
use crate::supervisor::Order;

/// The result of a job is handed over only once its effects are under way.
type Job = Box<dyn FnOnce(&mut Shell) -> Answer + Send>;
type Answer = Box<dyn FnOnce() + Send>;

/// The way to the lifecycle, for every other task.
#[derive(Clone)]
pub(crate) struct Handle {
    jobs: backlog::Sender<Job>,
    /// Notified when a heartbeat should not wait.
    pub news: Arc<Notify>,
    /// Notified when an app has ended here.
    pub app_ends: Arc<Notify>,
    /// Ended apps whose logs have yet to be uploaded.
    pub uploads_due: watch::Sender<Vec<AppId>>,
    pub clerk: Clerk,
}

impl Handle {
    pub async fn with<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Node) -> T + Send + 'static,
    ) -> Result<T, YarnError> {
        self.with_shell(|shell| call(&mut shell.node)).await
    }

    /// Sends orders to this supervisor from now on.
    pub async fn attach(
        &self,
        orders: mpsc::Sender<Order>,
        supervised: Vec<ContainerStatus>,
    ) -> Result<(), YarnError> {
        self.with_shell(|shell| {
            shell.orders = Some(orders);
            shell.node.reconcile(supervised);
        })
        .await
    }

    async fn with_shell<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Shell) -> T + Send + 'static,
    ) -> Result<T, YarnError> {
        let (reply, result) = oneshot::channel();
        let job = move |shell: &mut Shell| -> Answer {
            let value = call(shell);
            Box::new(move || drop(reply.send(value)))
        };
        self.jobs.send(Box::new(job)).await?;
        result.await.map_err(|_| backlog::stopping())
    }
}

/// What a container holds until it ends.
struct Holdings {
    _pins: Vec<Pin>,
    cancel: CancellationToken,
}

pub(crate) struct Shell {
    node: Node,
    handle: Handle,
    launcher: Arc<Launcher>,
    orders: Option<mpsc::Sender<Order>>,
    holdings: HashMap<ContainerId, Holdings>,
    metrics: NodeMetrics,
}

impl Shell {
    pub fn spawn(node: Node, launcher: Launcher, metrics: NodeMetrics, all: &Metrics) -> Handle {
        let (jobs, mut inbox) = backlog::channel::<Job>("node", MAX_CONTAINERS, all);
        let clerk = Clerk::spawn(launcher.folders.clone(), all);
        let handle = Handle {
            jobs,
            news: Arc::default(),
            app_ends: Arc::default(),
            uploads_due: Default::default(),
            clerk,
        };
        let holdings = node.containers().map(|(record, _)| (record.id, hold(&launcher, record)));
        let mut shell = Self {
            holdings: holdings.collect(),
            node,
            handle: handle.clone(),
            launcher: Arc::new(launcher),
            orders: None,
            metrics,
        };
        tokio::spawn(async move {
            while let Some(job) = inbox.recv().await {
                let answer = job(&mut shell);
                for effect in shell.node.take_effects() {
                    shell.perform(effect).await;
                }
                answer();
            }
        });
        handle
    }

    async fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Prepare(record, context) => self.prepare(record, *context).await,
            Effect::Cancel(id) => self.holdings.get(&id).iter().for_each(|h| h.cancel.cancel()),
            Effect::Tell(order) => {
                // Hanging up leads to a new connection, on which the lifecycle reconciles.
                self.orders.take_if(|orders| orders.try_send(order).is_err());
            }
            Effect::Release(status) => self.release(status).await,
            Effect::Save(record) => {
                self.tidy("update the ledger", move |at| ledger::write(at, &record)).await;
            }
            Effect::Expunge(id) => {
                self.tidy("update the ledger", move |at| ledger::remove(at, id)).await;
            }
            Effect::Sweep(live) => {
                let sweep = move |at: &Folders| {
                    let ended = at.local_apps().into_iter().filter(|app| !live.contains(app));
                    ended.flat_map(|app| at.app_folders(app)).for_each(|it| at.discard(&it));
                };
                self.handle.clerk.assign(sweep).await;
            }
            Effect::RemoveApp(app) => {
                let cache = self.launcher.localiser.cache.clone();
                self.launcher.services.app_ended(app);
                let remove = move |at: &Folders| {
                    let retained = logs::begin_retention(at, app);
                    at.app_folders(app).iter().for_each(|folder| at.discard(folder));
                    cache.trim();
                    retained
                };
                self.tidy("date an ended app's logs", remove).await;
                self.handle.app_ends.notify_one();
            }
        }
    }

    async fn prepare(&mut self, record: Record, context: LaunchContext) {
        let id = record.id;
        info!(container = %id, user = ?record.user, size = %record.size, "starting");
        let holdings = hold(&self.launcher, &record);
        let cancel = holdings.cancel.clone();
        self.holdings.insert(id, holdings);
        let timer = self.metrics.preparation_seconds.start_timer();
        let (user, view_acl) = (record.user.clone(), context.view_acl.clone());
        let hdfs_tokens = creel_files::hdfs_tokens(&context.credentials);
        let admit = move |at: &Folders| -> io::Result<Record> {
            ledger::write(at, &record)?;
            logs::Owner { user, view_acl, hdfs_tokens, newest_container: id }.write(at)?;
            Ok(record)
        };
        let admitted = self.handle.clerk.assign(admit).await;
        let (launcher, handle) = (self.launcher.clone(), self.handle.clone());
        tokio::spawn(async move {
            let prepared = async {
                let record = admitted.await?.context("cannot write to the node's data folder")?;
                launcher.prepare(record, context, cancel).await
            };
            let outcome = prepared.await.map_err(|error| (exit_for(&error), format!("{error:#}")));
            timer.observe_duration();
            handle.with(move |node| node.prepared(id, outcome)).await
        });
    }

    async fn release(&mut self, ContainerStatus { id, exit, diagnostics, .. }: ContainerStatus) {
        self.handle.news.notify_one();
        info!(container = %id, %exit, why = diagnostics.lines().next(), "ended");
        self.metrics.count_end(exit);
        self.holdings.remove(&id);
        let remove = move |at: &Folders| at.work_folders(id).iter().for_each(|it| at.discard(it));
        self.handle.clerk.assign(remove).await;
    }

    async fn tidy(
        &self,
        purpose: &'static str,
        chore: impl FnOnce(&Folders) -> io::Result<()> + Send + 'static,
    ) {
        let logged =
            move |at: &Folders| chore(at).map_err(|error| warn!(%error, "cannot {purpose}"));
        self.handle.clerk.assign(logged).await;
    }
}

/// How a container that could not be prepared ends.
fn exit_for(error: &anyhow::Error) -> ExitStatus {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    let is_disk = error.is::<NoGoodDisk>()
        || causes.any(|cause| matches!(cause.kind(), StorageFull | ReadOnlyFilesystem));
    match outage_in(error) {
        Some(_) => ExitStatus::FILES_UNREACHABLE,
        None if is_disk => ExitStatus::DISKS_FAILED,
        None => ExitStatus::UNKNOWN,
    }
}

fn hold(launcher: &Launcher, record: &Record) -> Holdings {
    let pins = record.resources.iter().map(|key| launcher.localiser.cache.pin(key));
    Holdings { _pins: pins.collect(), cancel: CancellationToken::new() }
}
