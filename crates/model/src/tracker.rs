//! What a node and its manager say to each other.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    AppId, AttemptId, Blob, Container, ContainerId, ContainerStatus, NodeId, NodeUsage, Resource,
    SignalCommand, Time,
};

/// A key that signs tokens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MasterKey {
    pub id: i32,
    pub bytes: Blob,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeRegistration {
    pub node: NodeId,
    pub http_port: u16,
    pub capacity: Resource,
    pub version: String,
    /// It is Hadoop's own NodeManager.
    pub stock: bool,
    pub label: Option<String>,
    /// Creel's nodes may state their rack; the manager's topology places the others.
    pub rack: Option<String>,
    pub containers: Vec<RecoveredContainer>,
    /// Apps that still have files on the node.
    pub apps: Vec<AppId>,
}

/// A container that a registering node already holds.
#[derive(Clone, Debug, PartialEq)]
pub struct RecoveredContainer {
    pub status: ContainerStatus,
    pub size: Resource,
    pub priority: i32,
    pub request_id: i64,
    pub created: Time,
    pub version: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeAction {
    #[default]
    Normal,
    /// Register again, keeping the containers.
    Resync,
    Shutdown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeWelcome {
    pub action: NodeAction,
    pub diagnostics: String,
    pub container_key: Option<MasterKey>,
    pub node_key: Option<MasterKey>,
    /// Those before the last roll, whose tokens may still be in use.
    pub previous_container_key: Option<MasterKey>,
    pub previous_node_key: Option<MasterKey>,
    /// Changes when the manager restarts, which voids unused container tokens.
    pub manager_identifier: u64,
    pub version: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeHealth {
    pub healthy: bool,
    pub report: String,
    pub checked: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Heartbeat {
    pub node: NodeId,
    /// The id of the last reply that the node saw; 0 after registering.
    pub response_id: i32,
    /// Every container that the node holds, ended ones included until it may forget them.
    pub containers: Vec<ContainerStatus>,
    pub health: NodeHealth,
    pub usage: NodeUsage,
    pub container_key_id: Option<i32>,
    pub node_key_id: Option<i32>,
    /// Apps whose tokens the node needs in order to upload their logs.
    pub keep_alive: Vec<AppId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeartbeatReply {
    pub response_id: i32,
    pub action: NodeAction,
    pub diagnostics: String,
    /// Present when the node's is out of date.
    pub container_key: Option<MasterKey>,
    pub node_key: Option<MasterKey>,
    pub containers_to_stop: Vec<ContainerId>,
    pub containers_to_forget: Vec<ContainerId>,
    pub containers_to_signal: Vec<(ContainerId, SignalCommand)>,
    /// Each at its new size and version.
    pub containers_to_update: Vec<Container>,
    pub ended_apps: Vec<AppId>,
    pub next_heartbeat: Duration,
    /// Attempts whose apps have left this subcluster. Their containers, and those of earlier
    /// attempts, get SIGKILL and no warning, and no more of them may start.
    pub moved: Vec<AttemptId>,
    /// How long fenced containers may run, counted from when the node sent this heartbeat.
    /// It holds only once the rest of this reply has been carried out. `None` extends nothing.
    pub lease: Option<Duration>,
    /// The same for each borrowed container, by its home's lease. It needs both.
    pub loans: Vec<(ContainerId, Duration)>,
}
