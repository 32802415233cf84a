//! The outcome of a run. As JSON this is a public format, described in `docs/simulator.md`.

use std::collections::BTreeMap;
use std::ops::Range;

use creel_model::{AppState, Explanation, Time};
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub(crate) name: String,
    pub(crate) time_s: f64,
    pub(crate) cluster: Cluster,
    pub(crate) summary: Summary,
    pub(crate) queues: BTreeMap<String, QueueResult>,
    pub(crate) apps: BTreeMap<String, AppResult>,
    pub(crate) notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) federation: Option<FederationResult>,
    /// From the first submission to the end.
    #[serde(skip)]
    pub(crate) span: Range<Time>,
    /// Of each leaf queue that had an app.
    #[serde(skip)]
    pub(crate) courses: BTreeMap<String, Course>,
}

#[derive(Serialize)]
pub(crate) struct Cluster {
    pub(crate) nodes: usize,
    pub(crate) memory_mb: u64,
    pub(crate) vcores: u64,
}

#[derive(Serialize)]
pub(crate) struct Summary {
    pub(crate) apps: BTreeMap<AppState, usize>,
    pub(crate) tasks_started: u64,
    pub(crate) preempted_containers: u64,
    pub(crate) wait_s: Option<Waits>,
    pub(crate) turnaround_s: Option<Waits>,
    pub(crate) wait_reasons: BTreeMap<String, usize>,
    pub(crate) utilization: Utilization,
    pub(crate) fairness: Fairness,
    pub(crate) locality: Locality,
    pub(crate) deadlines: Deadlines,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Waits {
    pub(crate) mean: f64,
    pub(crate) p50: f64,
    pub(crate) p95: f64,
    pub(crate) max: f64,
}

#[derive(Serialize)]
pub(crate) struct Utilization {
    pub(crate) memory: f64,
    pub(crate) vcores: f64,
    pub(crate) busy_nodes: f64,
}

#[derive(Serialize)]
pub(crate) struct Fairness {
    pub(crate) between_apps: Option<f64>,
    pub(crate) guarantees_met: Option<f64>,
}

/// Counts only tasks that prefer a place.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Locality {
    pub(crate) node_local: u64,
    pub(crate) rack_local: u64,
    pub(crate) off_rack: u64,
}

#[derive(Serialize)]
pub(crate) struct Deadlines {
    pub(crate) met: usize,
    pub(crate) missed: usize,
}

/// A parent's figures cover all the queues below it.
#[derive(Default, Serialize)]
pub(crate) struct QueueResult {
    pub(crate) containers: u64,
    pub(crate) memory_mb: u64,
    pub(crate) vcores: u64,
    pub(crate) pending_containers: u64,
    pub(crate) apps: usize,
    pub(crate) guaranteed_share: Option<f64>,
    pub(crate) mean_share: f64,
    pub(crate) guarantee_met: Option<f64>,
    pub(crate) wait_s: Option<Waits>,
}

#[derive(Serialize)]
pub(crate) struct AppResult {
    pub(crate) state: AppState,
    pub(crate) containers: u64,
    pub(crate) memory_mb: u64,
    pub(crate) vcores: u64,
    pub(crate) pending_containers: u64,
    pub(crate) preempted_containers: u64,
    pub(crate) queue: String,
    pub(crate) user: String,
    pub(crate) submitted_s: f64,
    pub(crate) ended_s: Option<f64>,
    pub(crate) wait_s: Option<f64>,
    pub(crate) missed_deadline: Option<bool>,
    pub(crate) first_wait_reason: Option<String>,
    pub(crate) why: Option<Explanation>,
    pub(crate) diagnostics: Option<String>,
}

/// How a federation did against one cluster of all its nodes.
#[derive(Serialize)]
pub(crate) struct FederationResult {
    pub(crate) one_cluster_mean_wait_s: Option<f64>,
    pub(crate) wait_ratio: Option<f64>,
    pub(crate) worst_share_error: Option<f64>,
    /// By leaf queue.
    pub(crate) tenants: BTreeMap<String, Tenant>,
    pub(crate) subclusters: BTreeMap<String, Traffic>,
}

#[derive(Serialize)]
pub(crate) struct Tenant {
    pub(crate) share: Option<f64>,
    pub(crate) one_cluster_share: Option<f64>,
    pub(crate) share_error: Option<f64>,
    pub(crate) mean_wait_s: Option<f64>,
    pub(crate) one_cluster_mean_wait_s: Option<f64>,
}

/// Counts of one subcluster's apps.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Traffic {
    pub(crate) submitted: u64,
    pub(crate) moved_in: u64,
    pub(crate) moved_out: u64,
}

/// A queue's mean memory in each step of a run.
pub(crate) struct Course {
    pub(crate) step_ms: u64,
    pub(crate) used_mb: Vec<f64>,
    pub(crate) pending_mb: Vec<f64>,
}
