//! A stock cluster's size and load, in the shapes that a Creel manager gives.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use creel_api::member::Status;
use creel_api::overview::{Overview, QueuesWanted};
use creel_model::{
    ClusterMetrics, ErrorKind, NodeReport, NodeState, QueueReport, Resource, Utilisation, YarnError,
};
use creel_protocol::calls::{
    GetClusterMetrics, GetClusterNodeLabels, GetClusterNodes, GetNewApplication, GetQueueInfo,
    GetResourceTypeInfo,
};
use creel_protocol::{QueueInfo, QueueQuery};
use creel_queues::{Lane, LiveQueue, LiveQueues, Queue};
use tokio::time::timeout;

use super::{ResourceManager, Stock};
use crate::member::POLL_TIMEOUT;

/// Each look at the queues adds a line to the ResourceManager's audit log.
pub(super) const FRESH: Duration = Duration::from_secs(1);
/// It is also taken again whenever the number of nodes in some state changes.
const INVENTORY_LIFETIME: Duration = Duration::from_secs(30);

/// What changes seldom, and takes a list of every node to learn.
pub(super) struct Inventory {
    counts: ClusterMetrics,
    nodes: u32,
    capacity: Resource,
    /// Of the nodes without a label, of which queues have their shares.
    unlabelled: Resource,
    utilisation: Utilisation,
    maximum_allocation: Resource,
    node_labels: BTreeMap<String, bool>,
    resource_names: Vec<String>,
}

impl Stock {
    pub(crate) async fn status(&self, manager: usize) -> Result<Status, YarnError> {
        let manager = &self.managers[manager];
        let fetch = async {
            let unseen = self.breaker.unseen.load(Relaxed);
            let status = manager.fetch_status().await?;
            self.breaker.unseen.update(Relaxed, Relaxed, |sent| sent.saturating_sub(unseen));
            Ok(status)
        };
        let status = Status::clone(&*manager.status.get(FRESH, fetch).await?);
        Ok(Status { full: self.breaker.refusal(&status, 0), ..status })
    }
}

impl ResourceManager {
    async fn fetch_status(&self) -> Result<Status, YarnError> {
        let inventory = self.inventory().await?;
        let query =
            QueueQuery { name: "root".into(), apps: false, children: true, recursive: true };
        let root = self.line.ask::<GetQueueInfo>(query).await?;
        let root = root.ok_or_else(|| ErrorKind::Unavailable.because("it has no root queue"))?;
        let mut status = Status {
            nodes: inventory.nodes,
            capacity: inventory.capacity.clone(),
            used: root.report.used.clone(),
            maximum_allocation: inventory.maximum_allocation.clone(),
            running_apps: root.report.running_apps,
            pending_apps: root.report.pending_apps,
            node_labels: inventory.node_labels.clone(),
            resource_names: inventory.resource_names.clone(),
            // It needs none to launch an attempt.
            leased: true,
            ..Status::default()
        };
        add_queue(&mut status, root, &inventory);
        Ok(status)
    }

    async fn inventory(&self) -> Result<Arc<Inventory>, YarnError> {
        let silent = |_| ErrorKind::Unavailable.because(format!("no answer in {POLL_TIMEOUT:?}"));
        let counting = timeout(POLL_TIMEOUT, self.line.ask::<GetClusterMetrics>(()));
        let counts = counting.await.map_err(silent)??;
        let known = self.inventory.get(INVENTORY_LIFETIME, self.take_inventory(&counts)).await?;
        // The scheduler learns of a node after it is counted.
        if known.counts == counts && (counts.active == 0 || known.maximum_allocation.memory_mb > 0)
        {
            return Ok(known);
        }
        self.inventory.get(Duration::ZERO, self.take_inventory(&counts)).await
    }

    async fn take_inventory(&self, counts: &ClusterMetrics) -> Result<Inventory, YarnError> {
        let nodes = self.line.ask::<GetClusterNodes>([NodeState::Running].into()).await?;
        let mut inventory = Inventory {
            counts: counts.clone(),
            nodes: nodes.len() as u32,
            capacity: Resource::default(),
            unlabelled: Resource::default(),
            utilisation: Utilisation::default(),
            maximum_allocation: self.line.ask::<GetNewApplication>(()).await?.maximum_allocation,
            node_labels: self.line.ask::<GetClusterNodeLabels>(()).await?,
            resource_names: self.line.ask::<GetResourceTypeInfo>(()).await?,
        };
        for node in nodes {
            inventory.capacity += &node.capacity;
            if node.label.is_none() {
                inventory.unlabelled += &node.capacity;
            }
            inventory.utilisation.memory_mb += node.machine_utilisation.memory_mb;
            inventory.utilisation.millicores += node.machine_utilisation.millicores;
        }
        Ok(inventory)
    }

    pub(super) async fn all_nodes(&self) -> Result<Arc<Vec<NodeReport>>, YarnError> {
        self.all_nodes.get(FRESH, self.line.ask::<GetClusterNodes>([].into())).await
    }

    pub(super) async fn overview(&self, status: &Status) -> Result<Overview, YarnError> {
        let inventory = self.inventory().await?;
        let (nodes, utilisation) = (inventory.counts.clone(), inventory.utilisation);
        Ok(Overview { status: status.clone(), nodes, utilisation, ..Overview::default() })
    }
}

/// With those below it.
fn add_queue(status: &mut Status, queue: QueueInfo, inventory: &Inventory) {
    let part = |share: f64| {
        let whole = inventory.unlabelled.amounts();
        whole.fold(Resource::default(), |part, (name, amount)| {
            part.with(name, (amount as f64 * share) as u64)
        })
    };
    status.queue_totals.insert(queue.report.path.clone(), queue.totals);
    status.queues.push(QueueReport {
        guaranteed: part(queue.report.guaranteed_share),
        maximum: part(queue.report.maximum_share),
        maximum_allocation: inventory.maximum_allocation.clone(),
        ..queue.report
    });
    queue.children.into_iter().for_each(|child| add_queue(status, child, inventory));
}

/// YARN's client protocol tells of no limits, ACLs or users, so those are left at their defaults.
pub(super) fn live_queues(status: &Status, wanted: &QueuesWanted) -> LiveQueues {
    let live = |queue: &QueueReport| LiveQueue {
        spec: Arc::new(Queue {
            leaf: queue.leaf,
            labels: queue.labels.clone(),
            default_label: queue.default_label.clone(),
            preemptable: queue.preemptable,
            ..Queue::new(&queue.path)
        }),
        app_counts: None,
        steady_share: queue.guaranteed.clone(),
        lanes: [(
            String::new(),
            Lane {
                due: queue.guaranteed.clone(),
                maximum: queue.maximum.clone(),
                ..Lane::default()
            },
        )]
        .into(),
        asking_apps: 0,
        users: BTreeMap::new(),
    };
    let all = LiveQueues {
        totals: [(String::new(), status.capacity.clone())].into(),
        queues: status.queues.iter().map(|queue| (queue.path.clone(), live(queue))).collect(),
        ..LiveQueues::default()
    };
    match wanted {
        QueuesWanted::Only(paths) => all.only(paths),
        QueuesWanted::All | QueuesWanted::AllWithUsers => all,
    }
}
