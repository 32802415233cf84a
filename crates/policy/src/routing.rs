use std::collections::BTreeSet;

use creel_model::{Resource, Time};
use serde::{Deserialize, Serialize};

use crate::{App, Fault};

pub trait RoutingPolicy: Send {
    /// The subclusters that may take the app, best first. Each is one of those offered, and
    /// is named once. A subcluster that is left out must not get the app.
    fn rank(&mut self, request: &RoutingRequest) -> Result<Vec<String>, Fault>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RoutingRequest {
    pub now: Time,
    pub app: App,
    pub subclusters: Vec<Subcluster>,
}

/// A subcluster's latest report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Subcluster {
    pub name: String,
    /// Its manager is in contact.
    pub healthy: bool,
    /// The labels of its nodes.
    pub labels: BTreeSet<String>,
    /// Nodes that can take containers.
    pub nodes: u32,
    #[serde(with = "crate::size")]
    pub capacity: Resource,
    #[serde(with = "crate::size")]
    pub used: Resource,
    #[serde(with = "crate::size")]
    pub pending: Resource,
    pub running_apps: u32,
    pub pending_apps: u32,
    /// The app's queue there, if a queue of that name exists yet.
    pub queue: Option<QueueStanding>,
}

impl Default for Subcluster {
    fn default() -> Self {
        Self {
            name: String::new(),
            healthy: true,
            labels: BTreeSet::new(),
            nodes: 0,
            capacity: Resource::default(),
            used: Resource::default(),
            pending: Resource::default(),
            running_apps: 0,
            pending_apps: 0,
            queue: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct QueueStanding {
    #[serde(with = "crate::size")]
    pub guaranteed: Resource,
    #[serde(with = "crate::size")]
    pub maximum: Resource,
    #[serde(with = "crate::size")]
    pub used: Resource,
    #[serde(with = "crate::size")]
    pub pending: Resource,
    pub running_apps: u32,
    pub pending_apps: u32,
}

impl From<&creel_model::QueueReport> for QueueStanding {
    fn from(queue: &creel_model::QueueReport) -> Self {
        Self {
            guaranteed: queue.guaranteed.clone(),
            maximum: queue.maximum.clone(),
            used: queue.used.clone(),
            pending: queue.pending.clone(),
            running_apps: queue.running_apps,
            pending_apps: queue.pending_apps,
        }
    }
}
