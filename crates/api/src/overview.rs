//! What YARN's REST API shows of a subcluster as a whole.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use creel_model::{ClusterMetrics, Utilisation};
use creel_protocol::native_method;
use creel_queues::LiveQueues;
use serde::{Deserialize, Serialize};

use crate::member::Status;
use crate::{merge_queues, merge_totals};

native_method!(pub GetOverview: () => Overview);
native_method!(pub GetLiveQueues: QueuesWanted => Arc<LiveQueues>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QueuesWanted {
    /// By path.
    Only(BTreeSet<String>),
    All,
    /// The one answer that waits for the scheduler.
    AllWithUsers,
}

/// The least age in each of YARN's buckets.
pub const AGE_BUCKET_MINUTES: [u64; 4] = [0, 60, 300, 1440];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overview {
    pub status: Status,
    pub nodes: ClusterMetrics,
    /// Of the machines that can take containers.
    pub utilisation: Utilisation,
    /// Events that wait for the core.
    pub backlog: usize,
    /// Running apps by queue, those below it included, and by [`AGE_BUCKET_MINUTES`].
    pub ages: BTreeMap<String, [u32; 4]>,
}

impl Overview {
    /// Several subclusters as one. Of their statuses, only amounts and queues are kept.
    pub fn sum(parts: &[Self]) -> Self {
        let statuses = || parts.iter().map(|part| &part.status);
        let (queues, queue_totals) = (merge_queues(statuses()), merge_totals(statuses()));
        let mut sum = Self {
            status: Status { queues, queue_totals, ..Status::default() },
            ..Self::default()
        };
        for Self { status, nodes, utilisation, backlog, ages } in parts {
            sum.status.nodes += status.nodes;
            sum.status.capacity += &status.capacity;
            sum.status.maximum_allocation =
                sum.status.maximum_allocation.max_each(&status.maximum_allocation);
            sum.status.running_apps += status.running_apps;
            sum.status.pending_apps += status.pending_apps;
            sum.nodes += nodes;
            sum.utilisation.memory_mb += utilisation.memory_mb;
            sum.utilisation.millicores += utilisation.millicores;
            sum.backlog += backlog;
            for (queue, counts) in ages {
                let sums = sum.ages.entry(queue.clone()).or_default();
                sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            }
        }
        sum
    }
}
