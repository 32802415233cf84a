//! Brings the nodes and apps of a run to the server, and takes them away again.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use creel_model::{ErrorKind, NodeState};
use creel_protocol::calls::{GetClusterMetrics, GetClusterNodes, GetQueueInfo};
use creel_protocol::{Client, Identity, QueueInfo, QueueQuery};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::app::{App, USER, insist};
use crate::master::Master;
use crate::node;
use crate::probe::Probe;
use crate::site::{Load, Site, connect};
use crate::workload::{Server, Workload, node_number};

const USERS: usize = 21;
const PROBES: usize = 20;
const SUBMISSIONS_AT_ONCE: usize = 50;
const LONGEST_LEAVING: Duration = Duration::from_secs(30);

pub(crate) struct Cluster {
    pub site: Arc<Site>,
    pub client: Client,
    pub probes: Vec<Probe>,
}

impl Cluster {
    /// Real apps would be given containers on the simulated nodes, so a cluster in use is refused.
    pub async fn inspect(server: Server, workload: Workload) -> Result<Self> {
        let client = connect(&server.clients, Identity::User(USER.into()));
        let nodes = client.call::<GetClusterMetrics>(()).await?.active;
        ensure!(
            nodes == 0,
            "the cluster at {} already has {nodes} nodes; the benchmark brings its own, and needs \
             a cluster without any",
            server.clients
        );
        Ok(Self { site: Site::new(server, workload), client, probes: Vec::new() })
    }

    /// Nodes go first, since Hadoop tells every app of each new node. They keep quiet until the apps
    /// are in, which is faster while nothing else calls.
    pub async fn populate(&mut self) -> Result<()> {
        let (site, queues) = (&self.site, self.leaf_queues().await?);
        node::spawn_all(site);
        let missing = || site.workload.nodes.saturating_sub(site.tally.registrations.load(Relaxed));
        site.wait_for("nodes to register", missing).await?;
        let racks = self.racks().await?;

        let user =
            |number| connect(&site.server.clients, Identity::User(format!("{USER}{number}")));
        let users: Vec<_> = (0..USERS).map(user).collect();
        // Neighbours share a queue, so that each queue has containers of every size.
        let submit = async |count: usize| {
            let apps = stream::iter(0..count).map(|number| {
                App::submit(site, &users[number % USERS], &queues[number * queues.len() / count])
            });
            apps.buffered(SUBMISSIONS_AT_ONCE).try_collect::<Vec<_>>().await
        };
        self.probes = submit(PROBES).await?.into_iter().map(Probe).collect();
        let apps = submit(site.workload.apps).await?;

        site.set_load(Load::Filling);
        let unheard = || usize::from(self.heartbeat().is_zero());
        site.wait_for("heartbeat to be answered", unheard).await?;
        for (number, app) in apps.into_iter().enumerate() {
            site.spawn(Master::new(site.clone(), number, &racks).run(app));
        }
        Ok(())
    }

    pub fn heartbeat(&self) -> Duration {
        Duration::from_millis(self.site.tally.heartbeat_millis.load(Relaxed))
    }

    /// The time in which every node and master calls once.
    pub fn round(&self) -> Duration {
        self.heartbeat().max(self.site.workload.poll)
    }

    /// Each node's, by its number.
    async fn racks(&self) -> Result<Vec<String>> {
        let all_listed = || async {
            let nodes = self.client.call::<GetClusterNodes>([NodeState::Running].into()).await?;
            match nodes.len() == self.site.workload.nodes {
                true => Ok(nodes),
                false => Err(ErrorKind::Unavailable.because("the server does not list every node")),
            }
        };
        let mut nodes = insist(&self.site, all_listed).await?;
        nodes.sort_by_key(|node| node_number(&node.id));
        Ok(nodes.into_iter().map(|node| node.rack).collect())
    }

    async fn leaf_queues(&self) -> Result<Vec<String>> {
        let query =
            QueueQuery { name: "root".into(), apps: false, children: true, recursive: true };
        let root = insist(&self.site, || self.client.call::<GetQueueInfo>(query.clone())).await?;
        let mut queues = leaves(root.context("the server has no root queue")?);
        queues.sort();
        Ok(queues)
    }

    pub async fn leave(self) {
        for Probe(app) in self.probes {
            self.site.spawn(app.finish());
        }
        self.site.stop.cancel();
        self.site.tasks.close();
        let _ = tokio::time::timeout(LONGEST_LEAVING, self.site.tasks.wait()).await;
    }
}

fn leaves(queue: QueueInfo) -> Vec<String> {
    match queue.children.is_empty() {
        true => vec![queue.report.path],
        false => queue.children.into_iter().flat_map(leaves).collect(),
    }
}
