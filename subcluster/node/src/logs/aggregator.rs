//! Uploads each ended app's logs. Nothing waits for it, so a stalled file system delays only this.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use creel_daemon::{Line, Metrics};
use creel_files::{Actor, Rights, is_outage};
use creel_logs::{LocalLog, LogArchive, Upload};
use creel_model::{AppId, ContainerId, NodeId};
use futures_util::{StreamExt, stream};
use prometheus::IntCounterVec;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tracing::{info, warn};

use super::owners::{self, Owner};
use crate::accounts::Accounts;
use crate::folders::Folders;
use crate::shell::Handle;

const UPLOADS_AT_ONCE: usize = 4;
/// Apps whose tokens each heartbeat asks the manager to keep.
const MOST_KEPT_ALIVE: usize = 1000;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// How long after an app's end its upload is tried again.
const PERSISTENCE: Duration = Duration::from_hours(7 * 24);
/// How long a node that is told to shut down goes on uploading.
const LAST_CHANCE: Duration = Duration::from_mins(2);

pub(crate) struct Aggregator {
    archive: Option<LogArchive>,
    folders: Folders,
    accounts: Accounts,
    node: Handle,
    id: NodeId,
    http_port: u16,
    outcomes: IntCounterVec,
    line: Line,
}

impl Aggregator {
    pub fn new(
        archive: Option<LogArchive>,
        folders: &Folders,
        accounts: Accounts,
        node: &Handle,
        (id, http_port): (&NodeId, u16),
        metrics: &Metrics,
    ) -> Self {
        let help = "Tries at uploading an ended app's logs.";
        let outcomes = metrics.counter("creel_node_log_uploads_total", help, &["outcome"]);
        for outcome in ["succeeded", "failed", "abandoned"] {
            outcomes.with_label_values(&[outcome]);
        }
        let (folders, node, id) = (folders.clone(), node.clone(), id.clone());
        Self {
            archive,
            folders,
            accounts,
            node,
            id,
            http_port,
            outcomes,
            line: metrics.line("log-uploads"),
        }
    }

    pub async fn run(&self) -> Result<Infallible> {
        let (mut pause, mut waiting) = (SHORTEST_PAUSE, BTreeMap::new());
        loop {
            // In this order, since an app is live before it has an owner's record.
            let mut ended = self.node.clerk.assign(owners::apps).await.await?;
            let live: Vec<_> = self.node.with(|node| node.apps().collect()).await?;
            ended.retain(|app| live.binary_search(app).is_err());
            let place =
                |app: &AppId| (*app, waiting.remove(app).unwrap_or_else(|| self.line.join()));
            waiting = ended.iter().map(place).collect();
            self.node
                .uploads_due
                .send_replace(ended.iter().take(MOST_KEPT_ALIVE).copied().collect());
            if self.upload_all(ended).await {
                waiting.clear();
                self.node.uploads_due.send_replace(Vec::new());
                pause = SHORTEST_PAUSE;
                self.node.app_ends.notified().await;
            } else {
                let _ = timeout(pause, self.node.app_ends.notified()).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        }
    }

    /// For a node that has stopped its containers, and may never run again.
    pub async fn flush(&self) {
        let apps = self.node.clerk.assign(owners::apps).await.await.unwrap_or_default();
        if timeout(LAST_CHANCE, self.upload_all(apps)).await != Ok(true) {
            warn!("some logs were not uploaded; start this node again to finish that");
        }
    }

    /// Whether all are done. After an outage the rest are not tried.
    async fn upload_all(&self, apps: Vec<AppId>) -> bool {
        let tries = stream::iter(apps).map(|app| async move { (app, self.settle(app).await) });
        let (mut tries, mut is_done) = (tries.buffer_unordered(UPLOADS_AT_ONCE), true);
        while let Some((app, outcome)) = tries.next().await {
            let Err(cause) = outcome else { continue };
            warn!(%app, %cause, "cannot upload logs yet");
            self.outcomes.with_label_values(&["failed"]).inc();
            is_done = false;
            if is_outage(&cause) {
                break;
            }
        }
        is_done
    }

    async fn settle(&self, app: AppId) -> io::Result<()> {
        let reading = self.node.clerk.assign(move |at| owners::read(at, app)).await;
        let owner = reading.await.map_err(io::Error::other)??;
        if let (Some(archive), Some(owner)) = (&self.archive, &owner) {
            let folders = self.folders.clone();
            let age = spawn_blocking(move || super::time_since_end(&folders, app)).await?;
            match self.upload(archive, app, owner.clone()).await {
                Err(cause) if age > PERSISTENCE => {
                    warn!(%app, %cause, "giving up on uploading logs");
                    self.outcomes.with_label_values(&["abandoned"]).inc();
                }
                outcome => outcome?,
            }
        }
        let removing = self.node.clerk.assign(move |at| owners::retire(at, app, owner)).await;
        removing.await.map_err(io::Error::other)?
    }

    async fn upload(&self, archive: &LogArchive, app: AppId, owner: Owner) -> io::Result<()> {
        let folders = self.folders.clone();
        let containers = spawn_blocking(move || survey(&folders, app)).await?;
        if containers.values().all(Vec::is_empty) {
            return Ok(());
        }
        let rights = owner.hdfs_tokens.map_or(Rights::Proxy, Rights::Tokens);
        let mut upload = Upload {
            app,
            owner: Actor { rights, ..self.actor(owner.user).await? },
            view_acl: owner.view_acl,
            node: self.id.clone(),
            node_http: format!("{}:{}", self.id.host, self.http_port),
            containers,
        };
        let folders = self.folders.clone();
        let open = move |id, name: &str| super::open(&folders, id, name).map(|(file, _)| file);
        let open = Arc::new(open);
        match archive.upload(&upload, open.clone()).await {
            // Its tokens may be for another HDFS, or have ended during an outage.
            Err(error)
                if error.kind() == io::ErrorKind::PermissionDenied
                    && upload.owner.rights != Rights::Proxy =>
            {
                warn!(%app, %error, "its own tokens will not do; uploading logs as a proxy");
                upload.owner.rights = Rights::Proxy;
                archive.upload(&upload, open).await?
            }
            outcome => outcome?,
        }
        info!(%app, containers = upload.containers.len(), "uploaded logs");
        self.outcomes.with_label_values(&["succeeded"]).inc();
        Ok(())
    }

    /// Users can plant links in a `file:` folder, so root writes there only if containers are root.
    async fn actor(&self, user: String) -> io::Result<Actor> {
        let actor = Actor::named(&user).await?;
        if actor.account.uid().is_some_and(|uid| uid != 0) {
            return Ok(actor);
        }
        let accounts = self.accounts.clone();
        let account =
            spawn_blocking(move || accounts.of(&user)).await?.map_err(io::Error::other)?;
        Ok(Actor { account, ..actor })
    }
}

/// The logs that can be opened.
fn survey(folders: &Folders, app: AppId) -> BTreeMap<ContainerId, Vec<LocalLog>> {
    let logs_of = |id| {
        let names = super::list(folders, id).unwrap_or_default().into_iter().map(|(name, _)| name);
        let log =
            |name: String| Some(LocalLog { bytes: super::open(folders, id, &name).ok()?.1, name });
        (id, names.filter_map(log).collect())
    };
    folders.logged_containers(app).into_iter().map(logs_of).collect()
}
