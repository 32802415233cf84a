//! What an operator asks of a cluster's nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{NodeId, Resource};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NodeOrder {
    /// Read the include and exclude lists again.
    Refresh(Decommission),
    Resize(BTreeMap<NodeId, NewSize>),
    /// Each with whether it is exclusive.
    AddLabels(BTreeMap<String, bool>),
    RemoveLabels(BTreeSet<String>),
    Relabel(Relabelling),
}

/// How nodes that the lists shut out are to leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decommission {
    AtOnce,
    /// `None` takes the configured timeout, and [`Duration::MAX`] waits for ever.
    Graceful(Option<Duration>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewSize {
    pub capacity: Resource,
    /// When containers that no longer fit are preempted. With `None` they run to their end.
    pub fit_within: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relabelling {
    /// Port [`NodeId::ANY_PORT`] stands for every node of a host.
    pub labels: BTreeMap<NodeId, Option<String>>,
    /// Otherwise a node may be labelled before it joins.
    pub known_nodes_only: bool,
}

impl NodeId {
    pub const ANY_PORT: u16 = 0;

    /// The name for every node of this one's host.
    pub fn whole_host(&self) -> Self {
        Self { host: self.host.clone(), port: Self::ANY_PORT }
    }
}

/// Whose managers a subcluster runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SubclusterKind {
    #[default]
    Creel,
    Hadoop,
}
