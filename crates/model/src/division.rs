//! What a subcluster reports for global queues, and what it is given. Both cover unlabelled nodes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Resource;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub capacity: Resource,
    /// Whether the scheduler fits vcores, and not memory alone.
    pub counts_vcores: bool,
    /// By path. A parent's figures include its children's.
    pub queues: BTreeMap<String, QueueLoad>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueLoad {
    pub used: Resource,
    /// What it uses, and what it would take if nothing held it back.
    pub wanted: Resource,
    /// The mean size of the containers that it waits for.
    pub next_container: Resource,
    /// The maximum that holds now.
    pub maximum: Resource,
    /// The largest container that it grants.
    pub largest_container: Resource,
    /// Running and waiting.
    pub apps: u32,
    pub leaf: bool,
    pub stopped: bool,
    /// Whether queues are made below it on demand.
    pub creates_queues: bool,
}

/// One subcluster's parts of the global queues, by path. The root's is the capacity that they
/// were made for.
pub type Parts = BTreeMap<String, Part>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub here: Bounds,
    pub global: Bounds,
    /// Multiplies a fair queue's weight.
    pub weight_factor: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bounds {
    pub guaranteed: Resource,
    pub maximum: Resource,
}
