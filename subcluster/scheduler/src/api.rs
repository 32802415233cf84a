//! What a scheduler is told, and what it answers.

use std::collections::BTreeSet;
use std::time::Duration;

use creel_model::{AppId, Ask, ContainerId, NodeId, Resource, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct NodeSpec {
    pub id: NodeId,
    pub rack: String,
    pub label: Option<String>,
    pub capacity: Resource,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AppSpec {
    pub id: AppId,
    pub user: String,
    /// The primary group first.
    pub groups: Vec<String>,
    pub name: String,
    /// The queue asked for or, if `recovered`, the one that it was placed in.
    pub queue: String,
    pub priority: Option<i32>,
    pub tags: BTreeSet<String>,
    /// The label for asks that name none.
    pub label: Option<String>,
    pub lifetime: Option<Duration>,
    /// Empty for an unmanaged ApplicationMaster.
    pub master_asks: Vec<Ask>,
    pub submitted: Time,
    /// It was admitted before a restart, so it keeps its queue and is not checked again.
    pub recovered: bool,
}

/// The terms on which an app was let in.
#[derive(Clone, Debug, PartialEq)]
pub struct Admitted {
    /// The full path.
    pub queue: String,
    pub priority: i32,
    pub lifetime: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub id: ContainerId,
    pub node: NodeId,
    pub size: Resource,
    pub priority: i32,
    pub request_id: i64,
    /// The label asked for, which a container that borrows a labelled node lacks.
    pub label: Option<String>,
    pub is_master: bool,
    pub locality: Locality,
}

/// How close a container is to the place that its ask named.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Locality {
    Host,
    Rack,
    OffSwitch,
    /// The ask named no place.
    #[default]
    Unasked,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Grant(Grant),
    /// The container will be preempted unless things change.
    Warn(ContainerId),
    /// The warning is withdrawn.
    Reprieve(ContainerId),
    /// Kill the container, and `release` it before the next `schedule`.
    Preempt(ContainerId),
}
