//! What containers really use, as their nodes measure it.

use serde::{Deserialize, Serialize};

use crate::ContainerId;

/// Memory and CPU in use at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Utilisation {
    pub memory_mb: u64,
    /// A thousand is one busy core.
    pub millicores: u64,
}

impl Utilisation {
    /// The larger amount of each.
    pub fn max_each(self, other: Self) -> Self {
        Self {
            memory_mb: self.memory_mb.max(other.memory_mb),
            millicores: self.millicores.max(other.millicores),
        }
    }
}

/// What one container has used since its launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consumption {
    pub memory_mb_millis: u64,
    pub cpu_millis: u64,
    pub peak: Utilisation,
}

/// A node's latest measurements.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeUsage {
    /// All of its containers together.
    pub containers: Utilisation,
    pub machine: Utilisation,
    /// Running totals, so that a heartbeat may be lost or repeated. YARN's nodes send none.
    pub consumed: Vec<(ContainerId, Consumption)>,
}
