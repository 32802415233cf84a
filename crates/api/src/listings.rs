//! The parameters and replies of the routes that search, page and sum. Scripts rely on these names.

use std::collections::BTreeMap;

use creel_model::{
    AppReport, AppState, AttemptId, AttemptReport, AttemptState, ContainerId, ContainerReport,
    ContainerState, MasterPlace, NodeId, NodeState, Resource, Time,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::cost::Cost;
use crate::search::Sum;
use crate::views::{App, Node};

/// Which apps a route is about.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
pub struct AppQuery {
    /// Looked for, in any case, in the id, name, user, queue, type and tags.
    pub text: Option<String>,
    /// States, joined by commas.
    pub state: Option<String>,
    pub user: Option<String>,
    /// A queue with those below it, or a leaf's short name.
    pub queue: Option<String>,
    pub subcluster: Option<String>,
    /// Only apps that are live, or ended at or after this time.
    #[param(value_type = Option<u64>)]
    pub since: Option<Time>,
    /// Only apps that ended before this time.
    #[param(value_type = Option<u64>)]
    pub until: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AppPage {
    pub apps: Vec<App>,
    /// The `after` of the next page. Null on the last.
    pub next: Option<String>,
    /// How many match in each state, whatever `state` and `after` say.
    pub counts: BTreeMap<AppState, u64>,
    /// Subclusters that did not answer. Their apps are as last known.
    pub missing: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NodePage {
    pub nodes: Vec<Node>,
    /// The `after` of the next page. Null on the last.
    pub next: Option<String>,
    /// How many match in each state, whatever `state` and `after` say.
    pub counts: BTreeMap<NodeState, u64>,
    /// Subclusters that did not answer. Their nodes are left out.
    pub missing: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CostedApp {
    #[serde(flatten)]
    pub app: App,
    pub cost: Cost,
}

impl CostedApp {
    pub fn new(subcluster: &str, report: AppReport, now: Time) -> Self {
        Self { cost: Cost::new(&report, now), app: App::new(subcluster, report) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AppDetail {
    #[serde(flatten)]
    pub app: CostedApp,
    /// When its first ApplicationMaster was granted a container.
    pub launched: Option<Time>,
    /// When its lifetime runs out.
    pub expires: Option<Time>,
    /// As its ApplicationMaster gave it.
    pub tracking_url: Option<String>,
    pub unmanaged: bool,
    pub label: Option<String>,
    /// The latest ones, oldest first, in whichever subcluster each ran.
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    pub id: AttemptId,
    pub subcluster: String,
    pub state: AttemptState,
    pub started: Time,
    pub finished: Option<Time>,
    pub master_container: Option<ContainerId>,
    pub master_node: Option<NodeId>,
    /// The `host:port` of that node's HTTP server.
    pub master_node_http: Option<String>,
    pub diagnostics: String,
}

impl Attempt {
    pub fn new(subcluster: String, report: AttemptReport) -> Self {
        let place =
            report.master_place.map(|MasterPlace { node, node_http, .. }| (node, node_http));
        let (master_node, master_node_http) = place.unzip();
        Self {
            id: report.id,
            subcluster,
            state: report.state,
            started: report.started,
            finished: report.finished,
            master_container: report.master_container,
            master_node,
            master_node_http,
            diagnostics: report.diagnostics,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ContainerPage {
    /// Live ones, in the order that they were granted.
    pub containers: Vec<Container>,
    /// The `after` of the next page. Null on the last.
    pub next: Option<ContainerId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Container {
    pub id: ContainerId,
    pub node: NodeId,
    /// The `host:port` of that node's HTTP server.
    pub node_http: String,
    pub size: Resource,
    pub priority: i32,
    pub state: ContainerState,
    pub created: Time,
    /// Whether it is the ApplicationMaster's.
    pub master: bool,
}

impl Container {
    pub fn new(report: ContainerReport, master: Option<ContainerId>) -> Self {
        let ContainerReport { id, node, node_http, size, priority, state, created, .. } = report;
        Self { id, node, node_http, size, priority, state, created, master: master == Some(id) }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Top {
    pub apps: Vec<CostedApp>,
    /// Subclusters that did not answer. Their apps are as last known.
    pub missing: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// The most memory-time first.
    pub rows: Vec<UsageRow>,
    /// Subclusters that did not answer. Their apps are as last known.
    pub missing: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UsageRow {
    /// Null unless the rows are by user.
    pub user: Option<String>,
    /// Null unless the rows are by queue.
    pub queue: Option<String>,
    #[serde(flatten)]
    pub sum: Sum,
}
