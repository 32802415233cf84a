//! Queues as a running scheduler has them, in the detail that YARN's REST API shows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use creel_model::Resource;
use serde::{Deserialize, Serialize};

use super::{AppCounts, Calculator, Queue, SchedulerKind};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LiveQueues {
    pub scheduler: SchedulerKind,
    pub calculator: Calculator,
    pub minimum_allocation: Resource,
    /// What the nodes have, by label.
    pub totals: BTreeMap<String, Resource>,
    /// By path.
    pub queues: BTreeMap<String, LiveQueue>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveQueue {
    /// Without its children.
    pub spec: Arc<Queue>,
    pub app_counts: Option<AppCounts>,
    /// Fair: its share if every queue were busy.
    pub steady_share: Resource,
    /// By label. `""` is always there.
    pub lanes: BTreeMap<String, Lane>,
    /// Running apps that want more containers.
    pub asking_apps: u32,
    /// Empty unless they were asked for.
    pub users: BTreeMap<String, LiveUser>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveUser {
    pub weight: f64,
    pub running_apps: u32,
    pub pending_apps: u32,
    /// Running apps that want more containers.
    pub asking_apps: u32,
    /// By label. `""` is always there.
    pub lanes: BTreeMap<String, Lane>,
}

/// A queue or a user, on the nodes that have one label.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lane {
    /// The guarantee or, under the fair scheduler, the present fair share.
    pub due: Resource,
    pub maximum: Resource,
    pub used: Resource,
    pub reserved: Resource,
    pub pending: Resource,
    /// What ApplicationMasters hold.
    pub masters: Resource,
    pub master_limit: Resource,
    pub user_master_limit: Resource,
}

impl LiveQueues {
    pub fn only(&self, paths: &BTreeSet<String>) -> Self {
        let queues =
            paths.iter().filter_map(|path| Some((path.clone(), self.queues.get(path)?.clone())));
        Self {
            minimum_allocation: self.minimum_allocation.clone(),
            totals: self.totals.clone(),
            queues: queues.collect(),
            ..*self
        }
    }

    /// Several subclusters as one. Amounts add up, and settings are those of the first to have them.
    pub fn sum(parts: Vec<Arc<Self>>) -> Self {
        let mut parts = parts.into_iter();
        let mut sum = parts.next().map(Arc::unwrap_or_clone).unwrap_or_default();
        for part in parts {
            add_each(&mut sum.totals, &part.totals, |sum, more| *sum += more);
            add_each(&mut sum.queues, &part.queues, LiveQueue::add);
        }
        sum
    }
}

impl LiveQueue {
    fn add(&mut self, other: &Self) {
        self.app_counts = self.app_counts.zip(other.app_counts).map(|(one, other)| AppCounts {
            queue: one.queue.saturating_add(other.queue),
            per_user: one.per_user.saturating_add(other.per_user),
        });
        self.asking_apps += other.asking_apps;
        self.steady_share += &other.steady_share;
        add_each(&mut self.lanes, &other.lanes, Lane::add);
        add_each(&mut self.users, &other.users, |user, other| {
            user.running_apps += other.running_apps;
            user.pending_apps += other.pending_apps;
            user.asking_apps += other.asking_apps;
            add_each(&mut user.lanes, &other.lanes, Lane::add);
        });
    }
}

impl Lane {
    fn add(&mut self, other: &Self) {
        self.due += &other.due;
        self.maximum += &other.maximum;
        self.used += &other.used;
        self.reserved += &other.reserved;
        self.pending += &other.pending;
        self.masters += &other.masters;
        self.master_limit += &other.master_limit;
        self.user_master_limit += &other.user_master_limit;
    }
}

fn add_each<T: Clone>(
    sums: &mut BTreeMap<String, T>,
    more: &BTreeMap<String, T>,
    add: fn(&mut T, &T),
) {
    for (key, value) in more {
        sums.entry(key.clone()).and_modify(|sum| add(sum, value)).or_insert_with(|| value.clone());
    }
}
