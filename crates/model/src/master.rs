//! What an ApplicationMaster and its manager say to each other.

use crate::{
    Ask, Blob, Container, ContainerId, ContainerStatus, FinalStatus, NodeId, NodeReport, Resource,
    Token, UpdateError, UpdateRequest, UpdatedContainer,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MasterRegistration {
    pub host: String,
    /// -1 if the master has no RPC port.
    pub rpc_port: i32,
    pub tracking_url: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MasterWelcome {
    pub maximum_allocation: Resource,
    pub queue: String,
    /// Whether the scheduler counts vcores as well as memory.
    pub counts_vcores: bool,
    /// The named resources that this cluster knows.
    pub resource_names: Vec<String>,
    pub view_acl: Option<String>,
    pub modify_acl: Option<String>,
    pub inherited_containers: Vec<Container>,
    pub node_tokens: Vec<NodeToken>,
    /// With Kerberos, what the master checks its own clients' tokens by.
    pub client_key: Option<Blob>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeToken {
    pub node: NodeId,
    pub token: Token,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Allocate {
    /// The id of the last reply that the master saw; 0 after registering.
    pub response_id: i32,
    pub progress: f32,
    pub asks: Vec<Ask>,
    pub releases: Vec<ContainerId>,
    pub updates: Vec<UpdateRequest>,
    pub blacklist_additions: Vec<String>,
    pub blacklist_removals: Vec<String>,
    pub tracking_url: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Allocation {
    pub response_id: i32,
    pub granted: Vec<Container>,
    pub completed: Vec<ContainerStatus>,
    pub updated: Vec<UpdatedContainer>,
    pub update_errors: Vec<UpdateError>,
    pub node_tokens: Vec<NodeToken>,
    pub headroom: Resource,
    pub cluster_nodes: u32,
    pub updated_nodes: Vec<NodeReport>,
    pub app_priority: i32,
    /// Containers that will be taken unless the master gives them up first.
    pub preempting: Vec<ContainerId>,
    /// Takes the place of the master's own token.
    pub master_token: Option<Token>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MasterExit {
    pub final_status: FinalStatus,
    pub diagnostics: String,
    pub tracking_url: String,
}
