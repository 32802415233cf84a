//! Keeps the snapshot that readers see, at a cost that follows what changed.

use std::mem::take;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;
use std::time::Duration;

use creel_api::member::Status;
use creel_model::{AppId, NodeId, Time};
use creel_queues::LiveQueues;
use rustc_hash::FxHashSet;

use super::Manager;
use super::app::Durable;
use crate::snapshot::{AppView, Snapshot};

/// Changes of state show at once. Usage may be this stale on a small cluster.
const USAGE_DELAY: Duration = Duration::from_millis(100);
/// On a large one, totals wait this long for each queue, and the usage of single apps and nodes for
/// each that has changed, up to a second.
const DELAY_PER_ITEM: Duration = Duration::from_millis(1);
const USUAL_DELAY: Duration = Duration::from_secs(1);
/// On the largest, a second is too short: showing must not take the core's time from heartbeats.
const LEAST_DELAY_PER_ITEM: Duration = Duration::from_micros(200);
/// Usage is shown in slices between rounds, so that no call waits for all of it.
const APPS_PER_SLICE: usize = 16;
const NODES_PER_SLICE: usize = 64;
/// Time alone changes an app's charges and its reason for waiting, so apps take turns.
const APPS_REFRESHED_PER_SWEEP: usize = 1000;

#[derive(Default)]
pub(super) struct Publisher {
    snapshot: Snapshot,
    at_once: Changes,
    soon: Changes,
    /// What is left of those that have fallen due.
    showing: Changes,
    last_usage: Time,
    last_totals: Time,
    live_queues_due: Time,
    last_refreshed: Option<AppId>,
}

#[derive(Default)]
struct Changes {
    apps: FxHashSet<AppId>,
    nodes: FxHashSet<NodeId>,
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
        if !self.soon.nodes.contains(id) {
            self.soon.nodes.insert(id.clone());
        }
    }

    pub fn usage_changed(&mut self, app: AppId, node: &NodeId) {
        self.app_changed(app);
        self.node_changed(node);
    }

    pub fn due(&self) -> Option<Time> {
        let slice = (!self.showing.is_empty()).then_some(self.last_usage);
        [slice, self.usage_due(), self.totals_due()].into_iter().flatten().min()
    }

    fn usage_due(&self) -> Option<Time> {
        let changes = self.soon.apps.len() + self.soon.nodes.len();
        (!self.soon.is_empty()).then(|| self.last_usage + delay_for(changes))
    }

    fn totals_due(&self) -> Option<Time> {
        self.soon.cluster.then(|| self.last_totals + delay_for(self.snapshot.status.queues.len()))
    }

    /// What has waited for its turn so long that more is due goes in one piece.
    fn next_slice(&mut self, now: Time) -> Changes {
        if self.usage_due().is_some_and(|due| due <= now) {
            if !self.showing.is_empty() {
                return take(&mut self.showing);
            }
            (self.showing, self.last_usage) = (take(&mut self.soon), now);
        }
        let Changes { apps, nodes, cluster } = &mut self.showing;
        Changes {
            apps: apps.extract_if(|_| true).take(APPS_PER_SLICE).collect(),
            nodes: nodes.extract_if(|_| true).take(NODES_PER_SLICE).collect(),
            cluster: apps.is_empty() && take(cluster),
        }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn usable_nodes(&self) -> u32 {
        self.snapshot.status.nodes
    }
}

fn delay_for(items: usize) -> Duration {
    let usual = (DELAY_PER_ITEM * items as u32).clamp(USAGE_DELAY, USUAL_DELAY);
    usual.max(LEAST_DELAY_PER_ITEM * items as u32)
}

/// Queues' limits take a long walk over every queue, and this is how long one will do.
pub(crate) fn shelf_life(live: &LiveQueues) -> Duration {
    USUAL_DELAY.max(DELAY_PER_ITEM * live.queues.len() as u32)
}

impl Manager {
    /// A new snapshot, if readers are due one.
    pub fn publish(&mut self, now: Time) -> Option<Snapshot> {
        let is_due = self.publisher.due().is_some_and(|due| due <= now);
        let changes = take(&mut self.publisher.at_once);
        let mut is_news = !changes.is_empty();
        self.show(changes, now);
        if is_due {
            let mut slice = self.publisher.next_slice(now);
            slice.cluster |= self.publisher.totals_due().is_some_and(|due| due <= now);
            if slice.cluster {
                self.publisher.last_totals = now;
            }
            is_news |= slice.cluster || self.publisher.showing.is_empty();
            self.show(slice, now);
        }
        is_news.then(|| self.publisher.snapshot.clone())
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
            let report = self.nodes.get(&id).map(|node| node.report(&self.footprints));
            self.publisher.snapshot.show_node(id, report);
        }
        if changes.cluster && self.publisher.live_queues_due <= now {
            let live = self.scheduler.live_queues(false);
            self.publisher.live_queues_due = now + shelf_life(&live);
            self.publisher.snapshot.live_queues = Arc::new(live);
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
            self.counts.note_app(id, leaving.map(Box::as_ref), None, now);
            return drop(self.publisher.snapshot.apps.remove(&id));
        };
        if app.durable == Durable::Nothing {
            return;
        }
        app.charge(now);
        let app = &self.apps[&id];
        let wait = self.wait_of(app, now);
        self.counts.note_app(id, Some(app), wait.as_ref(), now);
        let (held, reserved) = (self.containers.count_of(id), self.scheduler.reserved(id));
        let mut report = app.report(app.public_outcome(), wait.as_ref(), held, reserved);
        report.usage.pending = self.scheduler.pending(id);
        let view = AppView {
            report,
            attempts: app.attempt_reports(),
            view_acl: app.submission().master_launch.view_acl.clone(),
            modify_acl: app.submission().master_launch.modify_acl.clone(),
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
