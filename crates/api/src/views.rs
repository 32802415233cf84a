//! The JSON of the router's HTTP API and of `--json`. Scripts rely on these names.
//! Times are milliseconds since the Unix epoch.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{
    AppId, AppReport, AppState, Bounds, ContainerId, Explanation, FinalStatus, NodeId, NodeReport,
    NodeState, QueueReport, Resource, SubclusterKind, Time, yarn_enum,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Info {
    pub version: String,
    /// The router's RPC port, on the host that served this.
    pub rpc_port: u16,
}

/// The body of every reply that is not a success.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    pub error: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct App {
    pub id: AppId,
    pub name: String,
    #[serde(rename = "type")]
    pub app_type: String,
    pub user: String,
    pub queue: String,
    pub subcluster: String,
    pub state: AppState,
    pub final_status: FinalStatus,
    pub priority: i32,
    pub tags: BTreeSet<String>,
    pub progress: f32,
    /// The number of the latest attempt.
    pub attempt: Option<u32>,
    pub containers: u32,
    pub used: Resource,
    pub submitted: Time,
    pub finished: Option<Time>,
    pub diagnostics: String,
}

impl App {
    pub fn new(subcluster: &str, report: AppReport) -> Self {
        Self {
            id: report.id,
            name: report.name,
            app_type: report.app_type,
            user: report.user,
            queue: report.queue,
            subcluster: subcluster.into(),
            state: report.state,
            final_status: report.final_status,
            priority: report.priority,
            tags: report.tags,
            progress: report.progress,
            attempt: report.attempt.map(|attempt| attempt.number),
            containers: report.usage.containers,
            used: report.usage.used,
            submitted: report.submitted,
            finished: report.finished,
            diagnostics: report.diagnostics,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Node {
    pub id: NodeId,
    pub subcluster: String,
    pub state: NodeState,
    pub http: String,
    pub rack: String,
    pub label: Option<String>,
    pub containers: u32,
    pub used: Resource,
    pub capacity: Resource,
    pub health_report: String,
    /// Of Creel, or of Hadoop on a stock NodeManager.
    #[serde(default)]
    pub version: String,
}

impl Node {
    pub fn new(subcluster: &str, report: NodeReport) -> Self {
        Self {
            id: report.id,
            subcluster: subcluster.into(),
            state: report.state,
            http: creel_model::web_url(report.http),
            rack: report.rack,
            label: report.label,
            containers: report.containers,
            used: report.used,
            capacity: report.capacity,
            health_report: report.health_report,
            version: report.version,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Queue {
    pub subcluster: String,
    #[serde(flatten)]
    pub report: QueueReport,
    /// The federation's guarantee and maximum, if those above are parts of them.
    #[serde(default)]
    pub global: Option<Bounds>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Subcluster {
    pub name: String,
    #[serde(default)]
    pub kind: SubclusterKind,
    pub state: SubclusterState,
    pub service: Service,
    /// What is wrong. If it does not answer, the figures are the last ones heard.
    pub problem: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub nodes: u32,
    pub used: Resource,
    pub capacity: Resource,
    pub running_apps: u32,
    pub pending_apps: u32,
    /// The release of Creel that its leading manager last stated.
    #[serde(default)]
    pub version: Option<String>,
}

yarn_enum!(SubclusterState {
    Running = "RUNNING",
    /// Ready, and takes work only in a disaster.
    Standby = "STANDBY",
    /// Takes work only if no other will.
    Degraded = "DEGRADED",
    /// Its circuit breaker is open.
    Full = "FULL",
    /// It answers, but makes no progress.
    Stalled = "STALLED",
    Drained = "DRAINED",
    Evacuated = "EVACUATED",
    Unreachable = "UNREACHABLE",
    /// Its lease is revoked.
    Lost = "LOST",
});

/// What an operator wants of a subcluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    #[default]
    Serving,
    Drained,
    Evacuated,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SubclusterChange {
    Service(Service),
    /// `None` goes back to `limits.active-apps`.
    ActiveApps(Option<usize>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Joining {
    pub kind: SubclusterKind,
    /// Their RPC addresses, as `host:port`.
    pub managers: Vec<String>,
    /// Hadoop: each manager's address for ApplicationMasters, unless that is port 8030.
    pub schedulers: Vec<String>,
    /// Hadoop without Kerberos: the administrator whom the router calls as.
    pub user: Option<String>,
    /// Hadoop with Kerberos: its managers' principal.
    pub principal: Option<String>,
    pub labels: BTreeMap<String, String>,
    /// It takes work only while another subcluster is lost.
    pub standby: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LabelChanges {
    /// A null removes the label. Those that are not named stay.
    pub labels: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct FailoverHold {
    pub held: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Evacuation {
    /// In the order that they move.
    pub apps: Vec<PlannedMove>,
    /// Whether the other subclusters have room now for all that moves.
    pub fits: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlannedMove {
    pub id: AppId,
    pub user: String,
    pub queue: String,
    /// What it uses now, or its ApplicationMaster's size if that is more or all that is known.
    pub needs: Resource,
    pub to: Option<String>,
    pub fits: bool,
    pub stays_because: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Why {
    pub id: AppId,
    pub subcluster: String,
    pub queue: String,
    pub state: AppState,
    pub waiting: bool,
    #[serde(flatten)]
    pub explanation: Explanation,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Logs {
    /// In the order that they were granted.
    pub containers: Vec<ContainerLogs>,
    /// Nodes that may hold more, each with the reason that it could not be read.
    pub unreachable: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ContainerLogs {
    pub container: ContainerId,
    /// The `host:port` of its node's HTTP server. A node leaves this out of its own reply.
    #[serde(default)]
    pub node: String,
    pub files: Vec<LogFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LogFile {
    pub name: String,
    pub bytes: u64,
}
