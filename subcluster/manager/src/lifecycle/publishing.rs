//! Keeps the snapshot that readers see, at a cost that follows what changed.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::Duration;

use creel_api::member::Status;
use creel_model::{AppId, ContainerId, NodeId, Time};
use creel_queues::LiveQueues;
use rustc_hash::FxHashSet;

use super::Manager;
use super::app::Durable;
use crate::snapshot::{AppView, Snapshot};

/// Changes of state show at once. Usage may be this stale.
const USAGE_DELAY: Duration = Duration::from_millis(100);
/// In a flood, as after a restart, the usage of single apps and nodes waits this long for each
/// change. The core then shows each app once, and not once for each of its containers.
const DELAY_PER_CHANGE: Duration = Duration::from_micros(50);
const LONGEST_USAGE_DELAY: Duration = Duration::from_secs(1);
/// Queues' limits take a walk over every queue.
pub(crate) const LIVE_QUEUES_DELAY: Duration = Duration::from_secs(1);
/// Time alone changes an app's charges and its reason for waiting, so apps take turns.
const APPS_REFRESHED_PER_SWEEP: usize = 1000;

#[derive(Default)]
pub(super) struct Publisher {
    snapshot: Snapshot,
    at_once: Changes,
    soon: Changes,
    last_usage: Time,
    last_totals: Time,
    live_queues_due: Time,
    last_refreshed: Option<AppId>,
}

#[derive(Default)]
struct Changes {
    apps: BTreeSet<AppId>,
    nodes: FxHashSet<NodeId>,
    containers: FxHashSet<ContainerId>,
    cluster: bool,
}

impl Changes {
    fn is_empty(&self) -> bool {
        !self.cluster && self.apps.is_empty() && self.nodes.is_empty()
    }
}

impl Publisher {
    pub fn app_changed_state(&mut self, id: AppId) {
        self.at_once.apps.insert(id);
        self.soon.cluster = true;
    }

    pub fn node_changed_state(&mut self, id: &NodeId) {
        self.at_once.nodes.insert(id.clone());
        self.soon.cluster = true;
    }

    pub fn cluster_changed_state(&mut self) {
        self.at_once.cluster = true;
        self.live_queues_due = Time::default();
    }

    pub fn app_changed(&mut self, id: AppId) {
        self.soon.apps.insert(id);
        self.soon.cluster = true;
    }

    pub fn node_changed(&mut self, id: &NodeId) {
        self.soon.nodes.insert(id.clone());
    }

    pub fn container_changed(&mut self, id: ContainerId, node: &NodeId) {
        self.soon.containers.insert(id);
        self.app_changed(id.app());
        self.node_changed(node);
    }

    pub fn due(&self) -> Option<Time> {
        [self.usage_due(), self.totals_due()].into_iter().flatten().min()
    }

    fn usage_due(&self) -> Option<Time> {
        let changes = self.soon.apps.len() + self.soon.containers.len();
        let delay = (DELAY_PER_CHANGE * changes as u32).clamp(USAGE_DELAY, LONGEST_USAGE_DELAY);
        (!self.soon.is_empty()).then(|| self.last_usage + delay)
    }

    fn totals_due(&self) -> Option<Time> {
        self.soon.cluster.then(|| self.last_totals + USAGE_DELAY)
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn usable_nodes(&self) -> u32 {
        self.snapshot.status.nodes
    }
}

impl Manager {
    /// A new snapshot, if readers are due one.
    pub fn publish(&mut self, now: Time) -> Option<Snapshot> {
        let is_due = self.publisher.due().is_some_and(|due| due <= now);
        if !is_due && self.publisher.at_once.is_empty() {
            return None;
        }
        let changes = std::mem::take(&mut self.publisher.at_once);
        self.show(changes, now);
        if self.publisher.usage_due().is_some_and(|due| due <= now) {
            (self.publisher.last_usage, self.publisher.last_totals) = (now, now);
            let changes = std::mem::take(&mut self.publisher.soon);
            self.show(changes, now);
        } else if is_due {
            self.publisher.last_totals = now;
            self.show(Changes { cluster: true, ..Changes::default() }, now);
        }
        Some(self.publisher.snapshot.clone())
    }

    pub fn queues_with_users(&self) -> LiveQueues {
        self.scheduler.live_queues(true)
    }

    pub(super) fn refresh_some_apps(&mut self) {
        self.publisher.soon.cluster = true;
        let after = self.publisher.last_refreshed.map_or(Unbounded, Excluded);
        let turn = self.active.range((after, Unbounded)).chain(&self.active);
        for id in turn.take(APPS_REFRESHED_PER_SWEEP.min(self.active.len())) {
            self.publisher.app_changed(*id);
            self.publisher.last_refreshed = Some(*id);
        }
    }

    fn show(&mut self, changes: Changes, now: Time) {
        for id in changes.apps {
            self.show_app(id, now);
        }
        for id in changes.nodes {
            let report = self.nodes.get(&id).map(|node| node.report());
            self.publisher.snapshot.show_node(id, report);
        }
        for id in changes.containers {
            match self.container_report(id) {
                Some(report) => self.publisher.snapshot.containers.insert(id, Arc::new(report)),
                None => self.publisher.snapshot.containers.remove(&id),
            };
        }
        if changes.cluster && self.publisher.live_queues_due <= now {
            self.publisher.live_queues_due = now + LIVE_QUEUES_DELAY;
            self.publisher.snapshot.live_queues = Arc::new(self.scheduler.live_queues(false));
        }
        if changes.cluster {
            self.publisher.snapshot.census = Arc::new(self.census(now));
            let mut status = self.status(now);
            status.queue_totals = self.counts.roll_up(&status.queues);
            self.publisher.snapshot.status = Arc::new(status);
        }
    }

    fn show_app(&mut self, id: AppId, now: Time) {
        let Some(app) = self.apps.get_mut(&id).filter(|app| app.is_resident()) else {
            let leaving = self.apps.get(&id).filter(|app| app.record.guest_of.is_none());
            self.counts.note_app(id, leaving, None, now);
            return drop(self.publisher.snapshot.apps.remove(&id));
        };
        if app.durable == Durable::Nothing {
            return;
        }
        app.charge(now);
        let app = &self.apps[&id];
        let wait = self.wait_of(app, now);
        self.counts.note_app(id, Some(app), wait.as_ref(), now);
        let mut report =
            app.report(app.public_outcome(), wait.as_ref(), self.scheduler.reserved(id));
        report.usage.pending = self.scheduler.pending(id);
        let view = AppView {
            report,
            attempts: app.attempt_reports(),
            view_acl: app.submission().master_launch.view_acl.clone(),
            modify_acl: app.submission().master_launch.modify_acl.clone(),
            log_nodes: [app.record.log_nodes.clone(), app.record.borrowed_log_nodes.clone()],
        };
        self.publisher.snapshot.apps.insert(id, Arc::new(view));
    }

    fn status(&self, now: Time) -> Status {
        let census = &self.publisher.snapshot.census;
        let prioritised = self.scheduler.config().queues().filter(|queue| queue.priority != 0);
        let mut status = Status {
            subcluster: self.settings.subcluster.clone(),
            maximum_allocation: self.scheduler.maximum_allocation(None),
            running_apps: census.running.values().map(|count| count.members as u32).sum(),
            pending_apps: census.pending.values().map(|count| count.members as u32).sum(),
            node_labels: self.labels(),
            resource_names: self.scheduler.resource_names(),
            queues: self.scheduler.queue_reports(),
            queue_priorities: prioritised
                .map(|queue| (queue.path.clone(), queue.priority))
                .collect(),
            parts: self.scheduler.parts().clone(),
            full: self.breaker(),
            leased: self.holds_lease(now),
            epoch_base: Some(self.settings.epoch_base),
            ..Default::default()
        };
        for node in
            self.nodes.values().filter(|node| node.standing == super::node::Standing::Running)
        {
            status.nodes += 1;
            status.capacity += &node.spec.capacity;
            status.used += &node.used;
        }
        status
    }
}
