//! `/scheduler`, whose shape depends on the kind of scheduler.

mod capacity;
mod fair;

use std::collections::BTreeMap;

use axum::Json;
use axum::response::{IntoResponse, Response};
use creel_api::member::Status;
use creel_api::overview::{Overview, QueuesWanted};
use creel_daemon::scan;
use creel_model::{ErrorKind, QueueReport, Resource, YarnError};
use creel_queues::{Calculator, Lane, LiveQueue, LiveQueues, SchedulerKind};
use serde_json::{Value, json};

use crate::shapes::{fraction, less};
use crate::{Cluster, RemoteException, Reply, State};

pub(crate) async fn describe<C: Cluster>(rest: State<C>) -> Result<Response, RemoteException> {
    let picture = Picture::of(&rest.cluster, QueuesWanted::AllWithUsers).await?;
    Ok(scan(move || scheduler(&picture).into_response()).await)
}

fn scheduler(picture: &Picture) -> Reply {
    let root = picture
        .queue("root")
        .ok_or_else(|| ErrorKind::Unavailable.because("no subcluster is answering"))?;
    let info = match picture.live.scheduler {
        SchedulerKind::Capacity => capacity::scheduler(&root),
        SchedulerKind::Fair => json!({"type": "fairScheduler", "rootQueue": fair::queue(&root)}),
        SchedulerKind::Fifo => fifo(&root),
    };
    Ok(Json(json!({"scheduler": {"schedulerInfo": info}})))
}

fn fifo(root: &QueueView) -> Value {
    let (status, report) = (&root.picture.overview.status, root.report);
    json!({
        "type": "fifoScheduler",
        "capacity": 1.0,
        "usedCapacity": root.shares("").used,
        "qstate": report.state,
        "minQueueMemoryCapacity": root.picture.live.minimum_allocation.memory_mb,
        "maxQueueMemoryCapacity": status.maximum_allocation.memory_mb,
        "numNodes": status.nodes,
        "usedNodeCapacity": report.used.memory_mb,
        "availNodeCapacity": less(&status.capacity, &report.used).memory_mb,
        "totalNodeCapacity": status.capacity.memory_mb,
        "numContainers": report.containers,
    })
}

/// Every subcluster's queues, as one tree.
pub(crate) struct Picture {
    pub overview: Overview,
    pub live: LiveQueues,
    /// Each queue's place in the overview.
    places: BTreeMap<String, usize>,
}

pub(crate) struct QueueView<'a> {
    pub picture: &'a Picture,
    pub report: &'a QueueReport,
    pub live: &'a LiveQueue,
}

/// Fractions of the nodes that have one label, unless the name says otherwise.
pub(crate) struct Shares {
    pub guaranteed: f64,
    pub maximum: f64,
    pub used: f64,
    pub guaranteed_of_parent: f64,
    pub maximum_of_parent: f64,
    pub used_of_guarantee: f64,
}

impl Picture {
    pub async fn of(cluster: &impl Cluster, wanted: QueuesWanted) -> Result<Self, YarnError> {
        let overview = Overview::sum(&cluster.overviews().await?);
        let mut live = LiveQueues::sum(cluster.live_queues(wanted).await?);
        freshen(&mut live, &overview.status);
        let paths = overview.status.queues.iter().map(|queue| queue.path.clone());
        Ok(Self { places: paths.zip(0..).collect(), overview, live })
    }

    pub fn queues(&self) -> impl Iterator<Item = QueueView<'_>> {
        self.places.keys().filter_map(|path| self.queue(path))
    }

    fn queue(&self, path: &str) -> Option<QueueView<'_>> {
        let report = &self.overview.status.queues[*self.places.get(path)?];
        Some(QueueView { picture: self, report, live: self.live.queues.get(path)? })
    }
}

/// The status is the newer, but is over all labels. What has changed since counts as unlabelled.
fn freshen(live: &mut LiveQueues, status: &Status) {
    fn settle<T>(
        parts: &mut BTreeMap<String, T>,
        whole: &Resource,
        amount: fn(&mut T) -> &mut Resource,
    ) {
        // The unlabelled part comes first.
        let mut parts = parts.values_mut().map(amount);
        if let Some(unlabelled) = parts.next() {
            *unlabelled = parts.fold(whole.clone(), |rest, part| less(&rest, part));
        }
    }
    settle(&mut live.totals, &status.capacity, |total| total);
    for report in &status.queues {
        let Some(LiveQueue { lanes, .. }) = live.queues.get_mut(&report.path) else { continue };
        settle(lanes, &report.used, |lane| &mut lane.used);
        settle(lanes, &report.reserved, |lane| &mut lane.reserved);
        settle(lanes, &report.pending, |lane| &mut lane.pending);
    }
}

impl<'a> QueueView<'a> {
    /// The queue on nodes without a label.
    pub fn lane(&self) -> &'a Lane {
        &self.live.lanes[""]
    }

    pub fn shares(&self, label: &str) -> Shares {
        let (guaranteed, maximum) = self.bounds(label);
        let of_parent = self.parent().map_or((1.0, 1.0), |parent| parent.bounds(label));
        let used = self.live.lanes.get(label).map_or(0.0, |lane| self.share(&lane.used, label));
        Shares {
            guaranteed,
            maximum,
            used,
            guaranteed_of_parent: fraction(guaranteed, of_parent.0),
            maximum_of_parent: fraction(maximum, of_parent.1),
            used_of_guarantee: fraction(used, guaranteed),
        }
    }

    /// The guarantee and the maximum. A report has them even while there are no nodes.
    fn bounds(&self, label: &str) -> (f64, f64) {
        match self.live.lanes.get(label) {
            _ if label.is_empty() => (self.report.guaranteed_share, self.report.maximum_share),
            Some(lane) => (self.share(&lane.due, label), self.share(&lane.maximum, label)),
            None => (0.0, 0.0),
        }
    }

    fn share(&self, amount: &Resource, label: &str) -> f64 {
        let LiveQueues { totals, calculator, .. } = &self.picture.live;
        let counted = if *calculator == Calculator::Memory { 1 } else { usize::MAX };
        let totals = totals.get(label).into_iter().flat_map(Resource::amounts).take(counted);
        totals
            .map(|(name, total)| fraction(amount.get(name) as f64, total as f64))
            .fold(0.0, f64::max)
    }

    fn parent(&self) -> Option<Self> {
        self.picture.queue(self.live.spec.parent_path()?)
    }

    fn children(&self) -> impl Iterator<Item = Self> {
        let (picture, path) = (self.picture, &self.report.path);
        // `/` follows `.` in the alphabet.
        let below = picture.places.range(format!("{path}.")..format!("{path}/"));
        let children = below.filter(|(child, _)| !child[path.len() + 1..].contains('.'));
        children.filter_map(|(child, _)| picture.queue(child))
    }
}
