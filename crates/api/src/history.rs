//! What a manager remembers of its apps' containers, from which a trace is made.

use std::collections::BTreeSet;

use creel_model::{AppId, NodeId, Resource, Time};
use creel_protocol::native_method;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

native_method!(
    /// The next few apps after the one named, in order of id. Empty once there are no more.
    pub GetHistory: Option<AppId> => Vec<AppHistory>
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AppHistory {
    pub id: AppId,
    pub user: String,
    pub groups: Vec<String>,
    pub queue: String,
    pub priority: i32,
    pub tags: BTreeSet<String>,
    pub label: Option<String>,
    pub submitted: Time,
    /// The size of its ApplicationMaster, unless that is unmanaged.
    pub master: Option<Resource>,
    pub master_started: Option<Time>,
    pub ended: Option<Time>,
    /// Without its masters, and without containers that were preempted.
    pub containers: Vec<ContainerRun>,
    /// How many more it had, for which there was no room.
    pub dropped: u64,
}

/// A container, or several of one size that share the first one's times and node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ContainerRun {
    pub count: u32,
    pub size: Resource,
    pub priority: i32,
    pub asked: Time,
    pub started: Time,
    /// Of all `count` together. For one that still runs, so far.
    pub ran_ms: u64,
    pub node: NodeId,
    /// Its ask named this node's host.
    pub node_local: bool,
}
