//! What happens to apps when their subcluster is lost.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::by_queue::nearest;

const SHORTEST_LEASE: Duration = Duration::from_millis(500);
const LONGEST_LEASE: Duration = Duration::from_hours(24);
const MODE_TAG: &str = "creel.failover=";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Failover {
    #[serde(with = "humantime_serde")]
    pub lease: Duration,
    pub mode: FailoverMode,
    /// A further wait before a started app restarts, such as for its HDFS leases to run out.
    #[serde(with = "humantime_serde")]
    pub restart_delay: Duration,
    /// How long an app that cannot move waits before it fails.
    #[serde(with = "humantime_serde")]
    pub give_up_after: Duration,
    pub moves_per_second: NonZeroU32,
    /// By queue path. A queue without an entry takes its parent's.
    queues: BTreeMap<String, QueueFailover>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct QueueFailover {
    mode: FailoverMode,
    #[serde(default)]
    overlap: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailoverMode {
    PendingOnly,
    Restart,
    Never,
}

impl Default for Failover {
    fn default() -> Self {
        Self {
            lease: Duration::from_secs(30),
            mode: FailoverMode::PendingOnly,
            restart_delay: Duration::ZERO,
            give_up_after: Duration::from_hours(1),
            moves_per_second: const { NonZeroU32::new(500).unwrap() },
            queues: BTreeMap::new(),
        }
    }
}

impl Failover {
    /// An app's own tag wins over its queue, and its queue over the federation.
    pub fn mode_of(&self, queue: &str, tags: &BTreeSet<String>) -> FailoverMode {
        let of_queue = nearest(&self.queues, queue).map(|(_, settings)| settings.mode);
        FailoverMode::tagged(tags).ok().flatten().or(of_queue).unwrap_or(self.mode)
    }

    /// Whether `queue`'s apps may restart elsewhere although nothing has stopped their old attempt.
    pub fn allows_overlap(&self, queue: &str) -> bool {
        nearest(&self.queues, queue).is_some_and(|(_, settings)| settings.overlap)
    }

    pub fn validate(&self) -> Result<()> {
        ensure!(
            (SHORTEST_LEASE..=LONGEST_LEASE).contains(&self.lease),
            "`failover.lease` must be between 500ms and 24h"
        );
        for (path, queue) in &self.queues {
            ensure!(
                !queue.overlap || queue.mode == FailoverMode::Restart,
                "`failover.queues.{path:?}`: `overlap` needs `mode = \"restart\"`"
            );
        }
        crate::by_queue::check_paths("failover.queues", &self.queues)
    }
}

impl FailoverMode {
    /// The mode in a `creel.failover=MODE` tag.
    pub fn tagged(tags: &BTreeSet<String>) -> Result<Option<Self>, String> {
        let read = |name: &str| {
            Self::deserialize(name.into_deserializer()).map_err(|error: serde::de::value::Error| {
                format!("the tag {MODE_TAG}{name} has an {error}")
            })
        };
        tags.iter().find_map(|tag| tag.strip_prefix(MODE_TAG)).map(read).transpose()
    }
}
