//! Questions that change nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_model::{AppId, QueueReport, QueueState, Resource};
use creel_queues::{Ceiling, Entitlement, Preemption};

use crate::Scheduler;
use crate::state::{MEMORY, PartitionIx, Quantity, QueueIx, Usage};

/// Stands for "no bound", and fits the 32 bits that older clients read.
const UNBOUNDED: f64 = i32::MAX as f64;

impl Scheduler {
    /// How much more the app could get, as of the last `schedule`.
    pub fn headroom(&self, id: AppId) -> Resource {
        let Some(app) = self.app(id) else { return Resource::default() };
        let queue = &self.tree.queues[app.queue];
        let label = app.profile.spec.label.as_ref().or(queue.spec.default_label.as_ref());
        let at = label.and_then(|label| self.cluster.partition(label));
        let at = at.unwrap_or(PartitionIx::UNLABELLED);
        let mut room = self.room(app.queue, at).min_each(self.unallocated(at));
        if self.is_fair() {
            let lane = &queue.lanes[at];
            let divided = |resource| resource == MEMORY || lane.fair_share[resource] > 0.0;
            let left = lane.fair_share - lane.usage.used;
            room = room
                .min_each(Quantity::from_fn(|it| if divided(it) { left[it] } else { room[it] }));
        } else if queue.limits_users {
            let left = self.user_limit(app.queue, app.user, at) - self.user_used(app.user, at);
            room = room.min_each(left).round_down(self.cluster.calculator.minimum);
        }
        self.names.resource(room)
    }

    /// The largest container that the app, or anyone, may ask for.
    pub fn maximum_allocation(&self, app: Option<AppId>) -> Resource {
        let queue = app.and_then(|id| self.app(id)).map(|app| &self.tree.queues[app.queue]);
        self.largest_container(
            queue.map_or(&self.config.maximum_allocation, |it| &it.spec.maximum_allocation),
        )
    }

    fn largest_container(&self, configured: &Ceiling) -> Resource {
        let unknown = self.cluster.nodes.len() == 0;
        let of_nodes =
            if unknown { Quantity::from_fn(|_| UNBOUNDED) } else { self.cluster.largest };
        self.names.resource(self.names.bounds(configured).min_each(of_nodes))
    }

    /// The longest lifetime that the app's queue allows.
    pub fn maximum_lifetime(&self, id: AppId) -> Option<Duration> {
        self.tree.queues[self.app(id)?.queue].spec.maximum_lifetime
    }

    pub fn counts_vcores(&self) -> bool {
        self.cluster.calculator.counts_vcores
    }

    /// The kinds of resource beside memory and vcores.
    pub fn resource_names(&self) -> Vec<String> {
        self.names.all()[2..].to_vec()
    }

    /// The labels that nodes have or queues name, and whether each is exclusive.
    pub fn labels(&self) -> BTreeMap<String, bool> {
        let carried = self.cluster.partitions.iter().filter(|(_, it)| it.has_nodes());
        let labels = carried.map(|(_, it)| it.label.clone()).chain(self.config.labels());
        let exclusive =
            |label: String| (label.clone(), !self.config.shared_labels.contains(&label));
        labels.filter(|label| !label.is_empty()).map(exclusive).collect()
    }

    /// How many nodes are reserved for the app, and for how much.
    pub fn reserved(&self, id: AppId) -> (u32, Resource) {
        let usage = self.app_usage(id);
        (usage.reservations as u32, self.names.resource(usage.reserved))
    }

    /// How many containers the app still wants.
    pub fn pending_containers(&self, id: AppId) -> u64 {
        self.app_usage(id).wanted as u64
    }

    pub(crate) fn app_usage(&self, id: AppId) -> Usage {
        self.app(id).iter().flat_map(|app| app.lanes.iter()).map(|(_, lane)| lane.usage).sum()
    }

    /// Every queue, parents first. Usage is over all labels.
    pub fn queue_reports(&self) -> Vec<QueueReport> {
        let fresh = self.stale.limits.then(|| self.entitlements(PartitionIx::UNLABELLED));
        let report = |queue| {
            let settled = &self.tree.queues[queue].lanes[PartitionIx::UNLABELLED].due;
            self.queue_report(queue, fresh.as_ref().map_or(settled, |fresh| &fresh[&queue]))
        };
        self.tree.parents_first().into_iter().map(report).collect()
    }

    fn queue_report(&self, index: QueueIx, due: &Entitlement) -> QueueReport {
        let queue = &self.tree.queues[index];
        let usage: Usage = queue.lanes.iter().map(|(_, lane)| lane.usage).sum();
        QueueReport {
            path: queue.spec.path.clone(),
            leaf: queue.leaf,
            state: match self.tree.stopped_at(index) {
                None => QueueState::Running,
                Some(_) if queue.app_count > 0 => QueueState::Draining,
                Some(_) => QueueState::Stopped,
            },
            guaranteed_share: due.guaranteed_share,
            maximum_share: due.maximum_share,
            weight: if self.is_fair() {
                Some(queue.spec.weight)
            } else {
                queue.spec.capacity_weight()
            },
            guaranteed: due.guaranteed.clone(),
            maximum: due.maximum.clone(),
            maximum_allocation: self.largest_container(&queue.spec.maximum_allocation),
            used: self.names.resource(usage.allocated()),
            reserved: self.names.resource(usage.reserved),
            pending: self.names.resource(usage.pending),
            containers: usage.containers as u32,
            reserved_containers: usage.reservations as u32,
            pending_containers: usage.wanted as u64,
            running_apps: queue.active,
            pending_apps: queue.app_count - queue.active,
            active_users: queue.active_users,
            labels: queue.spec.labels.clone(),
            default_label: queue.spec.default_label.clone(),
            preemptable: queue.spec.preemptable && self.config.preemption != Preemption::Off,
        }
    }
}
