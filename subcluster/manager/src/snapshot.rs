//! What readers see. A copy is cheap, and reading one never waits on the core.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use creel_api::member::Status;
use creel_model::{
    AppFilter, AppId, AppReport, AttemptId, AttemptReport, ClusterMetrics, ErrorKind, Location,
    NodeId, NodeReport, NodeState, YarnError,
};
use creel_queues::LiveQueues;
use imbl::OrdMap;

use crate::lifecycle::Census;

#[derive(Clone, Default)]
pub(crate) struct Snapshot {
    pub apps: OrdMap<AppId, Arc<AppView>>,
    pub nodes: OrdMap<NodeId, Arc<NodeReport>>,
    pub status: Arc<Status>,
    pub live_queues: Arc<LiveQueues>,
    pub census: Arc<Census>,
    node_counts: BTreeMap<NodeState, u32>,
}

pub(crate) struct AppView {
    pub report: AppReport,
    pub attempts: Vec<AttemptReport>,
    pub view_acl: Option<String>,
    pub modify_acl: Option<String>,
}

pub(crate) fn app_not_found(id: AppId) -> YarnError {
    ErrorKind::AppNotFound.because(format!("there is no application {id}"))
}

impl Snapshot {
    pub fn app(&self, id: AppId) -> Result<&AppView, YarnError> {
        self.apps.get(&id).map(Arc::as_ref).ok_or_else(|| app_not_found(id))
    }

    /// Newest first.
    pub fn apps(&self, filter: &AppFilter) -> Vec<AppReport> {
        let matching =
            self.apps.values().rev().map(|app| &app.report).filter(|app| filter.matches(app));
        matching.take(filter.limit.unwrap_or(usize::MAX)).cloned().collect()
    }

    pub fn attempt(&self, id: AttemptId) -> Result<&AttemptReport, YarnError> {
        let found = self.app(id.app)?.attempts.iter().find(|attempt| attempt.id == id);
        found.ok_or_else(|| ErrorKind::AttemptNotFound.because(format!("there is no attempt {id}")))
    }

    /// No states means all of them.
    pub fn nodes_in(&self, states: &BTreeSet<NodeState>) -> Vec<NodeReport> {
        let matching =
            self.nodes.values().filter(|node| states.is_empty() || states.contains(&node.state));
        matching.map(|node| NodeReport::clone(node)).collect()
    }

    /// Those of the hosts and racks that have a running node.
    pub fn places_among(&self, mut places: BTreeSet<Location>) -> BTreeSet<Location> {
        let runs = |node: &&Arc<NodeReport>| node.state == NodeState::Running;
        let mut racks = BTreeSet::new();
        if places.iter().any(|place| matches!(place, Location::Rack(_))) {
            racks.extend(self.nodes.values().filter(runs).map(|node| &node.rack));
        }
        places.retain(|place| match place {
            Location::Host(host) => {
                let at = |port| NodeId { host: host.as_str().into(), port };
                self.nodes.range(at(0)..=at(u16::MAX)).any(|(_, node)| runs(&node))
            }
            Location::Rack(rack) => racks.contains(rack),
            Location::Any => true,
        });
        places
    }

    pub fn count_nodes(&self, state: NodeState) -> u32 {
        self.node_counts.get(&state).copied().unwrap_or(0)
    }

    /// `None` takes the node out.
    pub fn show_node(&mut self, id: NodeId, report: Option<NodeReport>) {
        let before = match report {
            Some(report) => {
                *self.node_counts.entry(report.state).or_default() += 1;
                self.nodes.insert(id, Arc::new(report))
            }
            None => self.nodes.remove(&id),
        };
        if let Some(before) = before {
            *self.node_counts.entry(before.state).or_default() -= 1;
        }
    }

    pub fn cluster_metrics(&self) -> ClusterMetrics {
        ClusterMetrics {
            active: self.count_nodes(NodeState::Running),
            unhealthy: self.count_nodes(NodeState::Unhealthy),
            decommissioning: self.count_nodes(NodeState::Decommissioning),
            decommissioned: self.count_nodes(NodeState::Decommissioned),
            lost: self.count_nodes(NodeState::Lost),
            rebooted: self.count_nodes(NodeState::Rebooted),
            shutdown: self.count_nodes(NodeState::Shutdown),
        }
    }
}
