//! What clients are told about apps, nodes and queues.

use std::collections::BTreeSet;
use std::ops::{AddAssign, RangeInclusive};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::yarn_enum;
use crate::{
    AppId, AttemptId, ContainerId, ContainerState, ExitStatus, NodeId, Resource, Time, Token,
    Utilisation,
};

yarn_enum!(AppState {
    New = "NEW",
    NewSaving = "NEW_SAVING",
    Submitted = "SUBMITTED",
    Accepted = "ACCEPTED",
    Running = "RUNNING",
    Finished = "FINISHED",
    Failed = "FAILED",
    Killed = "KILLED",
});

impl AppState {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Finished | Self::Failed | Self::Killed)
    }
}

yarn_enum!(
    /// The application's own verdict on its work.
    FinalStatus {
        Undefined = "UNDEFINED",
        Succeeded = "SUCCEEDED",
        Failed = "FAILED",
        Killed = "KILLED",
        Ended = "ENDED",
    }
);

yarn_enum!(AttemptState {
    New = "NEW",
    Submitted = "SUBMITTED",
    Scheduled = "SCHEDULED",
    AllocatedSaving = "ALLOCATED_SAVING",
    Allocated = "ALLOCATED",
    Launched = "LAUNCHED",
    Running = "RUNNING",
    Finishing = "FINISHING",
    Finished = "FINISHED",
    Failed = "FAILED",
    Killed = "KILLED",
});

yarn_enum!(NodeState {
    New = "NEW",
    Running = "RUNNING",
    Unhealthy = "UNHEALTHY",
    Decommissioning = "DECOMMISSIONING",
    Decommissioned = "DECOMMISSIONED",
    Lost = "LOST",
    Rebooted = "REBOOTED",
    Shutdown = "SHUTDOWN",
});

yarn_enum!(QueueState { Running = "RUNNING", Draining = "DRAINING", Stopped = "STOPPED" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppReport {
    pub id: AppId,
    pub name: String,
    pub app_type: String,
    pub user: String,
    pub queue: String,
    pub priority: i32,
    pub tags: BTreeSet<String>,
    pub state: AppState,
    pub final_status: FinalStatus,
    pub diagnostics: String,
    pub progress: f32,
    pub submitted: Time,
    pub launched: Option<Time>,
    pub finished: Option<Time>,
    /// When its lifetime runs out.
    pub expires: Option<Time>,
    pub attempt: Option<AttemptId>,
    pub unmanaged: bool,
    #[serde(default)]
    pub master_place: Option<MasterPlace>,
    pub master_host: Option<String>,
    pub master_port: Option<u16>,
    /// The master's own.
    pub tracking_url: Option<String>,
    /// Where whoever answers sends people for those pages: a router names its proxy.
    #[serde(skip)]
    pub tracking_link: Option<String>,
    pub label: Option<String>,
    pub master_label: Option<String>,
    pub usage: AppUsage,
    /// For the submitter of an unmanaged app alone.
    #[serde(skip)]
    pub master_token: Option<Token>,
    /// With Kerberos, what whoever asked calls the master with.
    #[serde(skip)]
    pub client_token: Option<Token>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AppUsage {
    pub containers: u32,
    pub used: Resource,
    pub reserved_containers: u32,
    pub reserved: Resource,
    /// What it still asks for.
    pub pending: Resource,
    pub preemptions: Preemptions,
    pub memory_mb_seconds: u64,
    pub vcore_seconds: u64,
    pub preempted_memory_mb_seconds: u64,
    pub preempted_vcore_seconds: u64,
    /// What its containers really used, of the memory-time and CPU-time that they held.
    pub measured_memory_mb_seconds: u64,
    pub measured_cpu_millis: u64,
    /// The most that any one container used. The master counts only until another is measured.
    pub peak_memory_mb: u64,
    pub peak_millicores: u64,
    /// The largest size among the containers that the peaks cover.
    pub largest_container: Resource,
    /// In all its life here, masters included.
    pub granted_containers: u64,
}

/// The containers that have been taken from an app.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preemptions {
    pub masters: u32,
    pub tasks: u32,
    /// Of all together.
    pub size: Resource,
}

/// The container that an attempt's ApplicationMaster was granted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MasterPlace {
    pub container: ContainerId,
    pub node: NodeId,
    /// `host:port`.
    pub node_http: String,
    pub size: Resource,
    pub granted: Time,
}

/// Which apps to list. An empty set lets every value through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AppFilter {
    pub states: BTreeSet<AppState>,
    pub app_types: BTreeSet<String>,
    pub users: BTreeSet<String>,
    pub queues: BTreeSet<String>,
    pub tags: BTreeSet<String>,
    pub name: Option<String>,
    pub submitted: Option<RangeInclusive<Time>>,
    pub finished: Option<RangeInclusive<Time>>,
    pub limit: Option<usize>,
    /// Only the caller's apps. A server resolves it with [`Self::asked_by`].
    pub own: bool,
}

impl AppFilter {
    pub fn asked_by(self, caller: Option<&str>) -> Self {
        let admitted = |user: &&str| self.users.is_empty() || self.users.contains(*user);
        match caller.filter(admitted) {
            _ if !self.own => self,
            Some(user) => Self { users: [user.into()].into(), own: false, ..self },
            None => Self { limit: Some(0), ..self },
        }
    }

    /// Apps that have not ended.
    pub fn live() -> Self {
        Self {
            states: AppState::ALL.iter().copied().filter(|state| !state.is_final()).collect(),
            ..Self::default()
        }
    }

    pub fn matches(&self, app: &AppReport) -> bool {
        fn admits<T>(wanted: &BTreeSet<T>, test: impl FnMut(&T) -> bool) -> bool {
            wanted.is_empty() || wanted.iter().any(test)
        }
        let leaf = || app.queue.rsplit('.').next().unwrap_or_default();
        admits(&self.states, |state| *state == app.state)
            && admits(&self.app_types, |name| name.eq_ignore_ascii_case(&app.app_type))
            && admits(&self.users, |user| *user == app.user)
            && admits(&self.queues, |queue| *queue == app.queue || queue == leaf())
            && admits(&self.tags, |tag| app.tags.contains(tag))
            && self.name.as_ref().is_none_or(|name| *name == app.name)
            && self.submitted.as_ref().is_none_or(|span| span.contains(&app.submitted))
            && self
                .finished
                .as_ref()
                .is_none_or(|span| span.contains(&app.finished.unwrap_or_default()))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttemptReport {
    pub id: AttemptId,
    pub state: AttemptState,
    pub master_container: Option<ContainerId>,
    #[serde(default)]
    pub master_place: Option<MasterPlace>,
    pub master_host: Option<String>,
    pub master_port: Option<u16>,
    pub tracking_url: Option<String>,
    /// As in an [`AppReport`].
    #[serde(skip)]
    pub tracking_link: Option<String>,
    pub diagnostics: String,
    pub started: Time,
    pub finished: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContainerReport {
    pub id: ContainerId,
    pub node: NodeId,
    /// `host:port`.
    pub node_http: String,
    pub size: Resource,
    pub priority: i32,
    pub state: ContainerState,
    pub exit: ExitStatus,
    pub diagnostics: String,
    pub log_url: String,
    pub created: Time,
    pub finished: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeReport {
    pub id: NodeId,
    /// `host:port`.
    pub http: String,
    #[serde(default)]
    pub version: String,
    /// It is Hadoop's own NodeManager.
    #[serde(default)]
    pub stock: bool,
    pub rack: String,
    pub label: Option<String>,
    pub state: NodeState,
    pub capacity: Resource,
    pub used: Resource,
    pub containers: u32,
    pub health_report: String,
    pub health_checked: Time,
    /// The time that a decommissioning node was given, if it is limited.
    #[serde(default)]
    pub decommission_timeout: Option<Duration>,
    /// What its containers really use.
    #[serde(default)]
    pub utilisation: Utilisation,
    #[serde(default)]
    pub machine_utilisation: Utilisation,
}

/// How many nodes are in each state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterMetrics {
    pub active: u32,
    pub unhealthy: u32,
    pub decommissioning: u32,
    pub decommissioned: u32,
    pub lost: u32,
    pub rebooted: u32,
    pub shutdown: u32,
}

impl AddAssign<&Self> for ClusterMetrics {
    fn add_assign(&mut self, more: &Self) {
        self.active += more.active;
        self.unhealthy += more.unhealthy;
        self.decommissioning += more.decommissioning;
        self.decommissioned += more.decommissioned;
        self.lost += more.lost;
        self.rebooted += more.rebooted;
        self.shutdown += more.shutdown;
    }
}

/// One queue. Shares are fractions of the unlabelled part of the cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QueueReport {
    pub path: String,
    pub leaf: bool,
    pub state: QueueState,
    pub guaranteed_share: f64,
    pub maximum_share: f64,
    pub weight: Option<f64>,
    pub guaranteed: Resource,
    pub maximum: Resource,
    /// The largest container that the queue grants.
    pub maximum_allocation: Resource,
    pub used: Resource,
    pub reserved: Resource,
    pub pending: Resource,
    pub containers: u32,
    pub reserved_containers: u32,
    pub pending_containers: u64,
    pub running_apps: u32,
    pub pending_apps: u32,
    pub active_users: u32,
    pub labels: BTreeSet<String>,
    pub default_label: Option<String>,
    pub preemptable: bool,
}

/// What holds an app back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    /// A stable kebab-case name for the limit, from a small fixed set.
    pub reason: String,
    /// The limit, its numbers, who holds the resources, and how to lift it.
    pub message: String,
    /// The setting to change, under the name that the queue file uses, if one would help.
    pub setting: Option<String>,
    /// A value for `setting` that would be enough.
    pub suggested_value: Option<String>,
}
