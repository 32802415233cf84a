//! What every input format is read into.

use std::collections::BTreeSet;
use std::time::Duration;

use creel_model::{Location, Resource, Time};
use serde::{Deserialize, Serialize};

pub(crate) const MAX_NODES: usize = 100_000;
pub(crate) const MAX_APPS: usize = 1_000_000;
pub(crate) const MAX_CONTAINERS: u64 = 100_000_000;
pub(crate) const DEFAULT_RACK: &str = "/default-rack";
pub(crate) const DEFAULT_CONTAINER: Resource = Resource::new(1024, 1);
pub(crate) const DEADLINE_TAG: &str = "deadline=";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Node {
    pub(crate) host: String,
    pub(crate) rack: String,
    pub(crate) label: Option<String>,
    pub(crate) capacity: Resource,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct App {
    pub(crate) name: String,
    pub(crate) user: String,
    pub(crate) groups: Vec<String>,
    /// Apps without one are dealt to the leaf queues in turn.
    pub(crate) queue: Option<String>,
    /// In a federation: where it is sent first. Without one, the routing policy chooses.
    pub(crate) subcluster: Option<usize>,
    pub(crate) at: Time,
    pub(crate) priority: Option<i32>,
    pub(crate) tags: BTreeSet<String>,
    pub(crate) label: Option<String>,
    pub(crate) lifetime: Option<Duration>,
    /// The size of its ApplicationMaster, unless that is unmanaged.
    pub(crate) master: Option<Resource>,
    /// Each begins when the one before has ended.
    pub(crate) stages: Vec<Vec<Tasks>>,
    /// How long its master stays once the last stage has ended.
    pub(crate) lingers: Duration,
}

/// Containers that are alike, and asked for together.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tasks {
    pub(crate) count: u32,
    pub(crate) size: Resource,
    pub(crate) duration: Duration,
    /// From the start of their stage until they are asked for.
    pub(crate) delay: Duration,
    pub(crate) priority: i32,
    /// The hosts and racks that they prefer. A host's rack is always listed too.
    pub(crate) places: Vec<Location>,
    /// They run nowhere but at `places`.
    pub(crate) strict: bool,
}

impl App {
    pub(crate) fn tasks(&self) -> impl Iterator<Item = &Tasks> {
        self.stages.iter().flatten()
    }

    /// When it is due, by the same rule as the bundled `deadline` policy.
    pub(crate) fn deadline(&self) -> Option<Time> {
        let tags = self.tags.iter().filter_map(|tag| tag.strip_prefix(DEADLINE_TAG));
        let tagged = tags.filter_map(|text| humantime::parse_duration(text).ok());
        tagged.chain(self.lifetime).min().map(|allowed| self.at + allowed)
    }
}

/// A rack's name as YARN writes it, with its leading slash.
pub(crate) fn rack_path(name: &str) -> String {
    format!("/{}", name.trim_start_matches('/'))
}
