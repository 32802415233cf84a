//! YARN's shapes. As there, an empty list is left out.

use std::collections::BTreeMap;

use creel_model::{AppId, ContainerId, ExitStatus, NodeHealth, NodeRegistration, Time};
use creel_rest::HADOOP_VERSION;
use serde::Serialize;

use crate::folders::Folders;
use crate::ledger::Record;
use crate::lifecycle::{Node, Phase};

pub(super) const APP_STATES: [&str; 6] = [
    "NEW",
    "INITING",
    "RUNNING",
    "FINISHING_CONTAINERS_WAIT",
    "APPLICATION_RESOURCES_CLEANINGUP",
    "FINISHED",
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NodeInfo {
    id: String,
    node_host_name: String,
    node_healthy: bool,
    health_report: String,
    last_node_update_time: Time,
    nm_startup_time: Time,
    #[serde(rename = "totalVmemAllocatedContainersMB")]
    virtual_memory: u64,
    #[serde(rename = "totalPmemAllocatedContainersMB")]
    memory: u64,
    #[serde(rename = "totalVCoresAllocatedContainers")]
    vcores: u64,
    vmem_check_enabled: bool,
    pmem_check_enabled: bool,
    resource_types: String,
    node_manager_version: String,
    node_manager_build_version: String,
    node_manager_version_built_on: &'static str,
    hadoop_version: &'static str,
    hadoop_build_version: String,
    hadoop_version_built_on: &'static str,
}

impl NodeInfo {
    pub fn new(node: &NodeRegistration, health: NodeHealth, started: Time) -> Self {
        let (capacity, build) = (&node.capacity, format!("Creel {}", node.version));
        let others = capacity.named.keys().map(|name| format!(", {name}"));
        Self {
            id: node.node.to_string(),
            node_host_name: node.node.host.to_string(),
            node_healthy: health.healthy,
            health_report: health.report,
            last_node_update_time: health.checked,
            nm_startup_time: started,
            virtual_memory: capacity.memory_mb,
            memory: capacity.memory_mb,
            vcores: capacity.vcores,
            vmem_check_enabled: false,
            pmem_check_enabled: true,
            resource_types: format!("memory-mb (unit=Mi), vcores{}", others.collect::<String>()),
            node_manager_version: node.version.clone(),
            node_manager_build_version: build.clone(),
            node_manager_version_built_on: "",
            hadoop_version: HADOOP_VERSION,
            hadoop_build_version: build,
            hadoop_version_built_on: "",
        }
    }
}

#[derive(Serialize)]
pub(super) struct Apps {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub app: Vec<App>,
}

#[derive(Serialize)]
pub(super) struct App {
    pub id: AppId,
    pub state: &'static str,
    pub user: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    containerids: Vec<ContainerId>,
}

impl App {
    /// One with no container has no user yet.
    pub fn all(node: &Node, only: Option<AppId>) -> Vec<Self> {
        let new = |id| Self { id, state: "RUNNING", user: String::new(), containerids: Vec::new() };
        let wanted = node.apps().filter(|id| only.is_none_or(|only| only == *id));
        let mut apps: BTreeMap<_, _> = wanted.map(|id| (id, new(id))).collect();
        for (record, _) in node.containers() {
            if let Some(app) = apps.get_mut(&record.id.app()) {
                app.user.clone_from(&record.user);
                app.containerids.push(record.id);
            }
        }
        apps.into_values().collect()
    }
}

#[derive(Serialize)]
pub(super) struct Containers {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub container: Vec<Container>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Container {
    id: ContainerId,
    state: &'static str,
    exit_code: ExitStatus,
    diagnostics: String,
    user: String,
    #[serde(rename = "totalMemoryNeededMB")]
    memory: u64,
    #[serde(rename = "totalVCoresNeeded")]
    vcores: u64,
    execution_type: &'static str,
    container_logs_link: String,
    node_id: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    container_log_files: Vec<String>,
}

impl Container {
    pub fn new((record, phase): (Record, Phase), node: &NodeRegistration, at: &Folders) -> Self {
        let (id, status) = (record.id, phase.status(record.id));
        let (host, port) = (&node.node.host, node.http_port);
        let logs = crate::logs::list(at, id).unwrap_or_default();
        Self {
            id,
            state: match phase {
                Phase::Preparing => "LOCALIZING",
                Phase::Running => "RUNNING",
                Phase::Cancelling(_) | Phase::Stopping(_) => "KILLING",
                Phase::Ended(_) => "DONE",
            },
            exit_code: status.exit,
            diagnostics: status.diagnostics,
            user: record.user,
            memory: record.size.memory_mb,
            vcores: record.size.vcores,
            execution_type: "GUARANTEED",
            container_logs_link: creel_model::web_url(format!(
                "{host}:{port}/ws/v1/node/containers/{id}/logs"
            )),
            node_id: node.node.to_string(),
            container_log_files: logs.into_iter().map(|(name, _)| name).collect(),
        }
    }
}
